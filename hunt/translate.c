#include "hunt/translate.h"

enum {
    FIRST_PLACE = -2, // an index may lie behind the first that the loop touches
    LAST_PLACE = 2 * VV_MOST_ITERATIONS,
    OVERLAP_BYTES = 256,
};
static const uint64_t ADDRESS_SPACING = 1 << 24;

static VvPyNumber number_of(const VvPyTypeInfo *type, uint64_t bits) {
    if (type->is_float)
        return vv_as_float(bits, type->bytes);
    return type->is_signed ? (VvPyNumber)vv_sign_extend(bits, type->bytes) : (VvPyNumber)bits;
}

static uint64_t bits_of(const VvPyTypeInfo *type, VvPyNumber number) {
    return type->is_float ? vv_float_bits((double)number, type->bytes) : (uint64_t)(int64_t)number;
}

// An integer k is converted before the loop if it meets only floats.
static const VvPyTypeInfo *type_of_input(const VvInputRoles *roles, VvRef input) {
    return &vv_py_types[vv_op(roles->trace, input)->type.kind == VV_KIND_FLOAT ? VV_PY_DOUBLES
                                                                               : VV_PY_INT64S];
}

// From an input to a call.

typedef struct Reader {
    const VvPyLoop *loop;
    const VvInputRoles *roles;
    const VvInput *input;
} Reader;

// 0 if no input has the role.
static int64_t word_in_role(const Reader *r, VvInputRoleKind kind, uint32_t array) {
    VvRef ref = vv_input_in_role(r->roles, kind, array);
    return ref == VV_NONE ? 0 : (int64_t)*vv_word_of(r->roles->trace, r->input, ref);
}

static bool has_role(const Reader *r, VvInputRoleKind kind, uint32_t array) {
    return vv_input_in_role(r->roles, kind, array) != VV_NONE;
}

static uint32_t iterations_left(const Reader *r) {
    const VvPyHeadInfo *head = &vv_py_heads[r->loop->head];
    int64_t i = word_in_role(r, VV_INPUT_IS_I, 0);
    int64_t distance = head->step < 0 ? i : vv_wrap_sub(word_in_role(r, VV_INPUT_IS_N, 0), i);
    if (distance < 0 || distance > LAST_PLACE)
        return VV_MOST_ITERATIONS;
    uint64_t step = vv_magnitude(head->step);
    return (uint32_t)VV_MIN(((uint64_t)distance + head->reaches_n + step - 1) / step, VV_MOST_ITERATIONS);
}

// The trace's index of the anchor.
static int64_t anchor_of(const Reader *r, uint32_t array) {
    int64_t index = vv_index_at(vv_py_array_use(r->loop, array).first_index,
                                word_in_role(r, VV_INPUT_IS_I, 0), word_in_role(r, VV_INPUT_IS_N, 0));
    return vv_wrap_add(index, word_in_role(r, VV_INPUT_IS_START, array));
}

static uint64_t address_of(const Reader *r, uint32_t array, int32_t place) {
    return (uint64_t)word_in_role(r, VV_INPUT_IS_BASE, array) + (uint64_t)r->roles->items_offset[array] +
           (uint64_t)vv_wrap_add(anchor_of(r, array), place) * vv_py_type_of(r->loop, array)->bytes;
}

static VvPyArgument argument_of(const Reader *r, uint32_t array) {
    for (uint32_t other = 0; other < array; other++)
        if (has_role(r, VV_INPUT_IS_BASE, other) &&
            vv_magnitude((int64_t)(address_of(r, array, 0) - address_of(r, other, 0))) < OVERLAP_BYTES)
            return (VvPyArgument){.is_alias = true, .original = other};
    int64_t room = vv_wrap_sub(word_in_role(r, VV_INPUT_IS_LENGTH, array), anchor_of(r, array));
    if (has_role(r, VV_INPUT_IS_LENGTH, array) && room <= LAST_PLACE)
        return (VvPyArgument){.is_short = true, .room = (int32_t)VV_MAX(room, 0)};
    return (VvPyArgument){0};
}

// Returns false if neither side of the pair touched the item.
static bool read_item(const Reader *r, VvOddItem *item) {
    const VvPyTypeInfo *type = vv_py_type_of(r->loop, item->array);
    uint64_t address = address_of(r, item->array, item->place);
    bool is_there = false;
    VV_FOR_EACH (range, r->input->memory) {
        uint64_t offset = address - range->address;
        if (offset >= range->size || range->size - offset < type->bytes)
            continue;
        uint64_t bits = 0;
        memcpy(&bits, range->bytes + offset, type->bytes);
        item->value = number_of(type, bits);
        is_there = true;
    }
    return is_there;
}

VvPyCall vv_call_like_input(const VvPyLoop *loop, const VvInputRoles *roles, const VvInput *input) {
    const Reader r = {loop, roles, input};
    VvPyCall call = {.lead = VV_LEAST_LEAD, .iterations = iterations_left(&r)};
    call.has_odd_k = has_role(&r, VV_INPUT_IS_K, 0);
    if (call.has_odd_k)
        call.k = number_of(type_of_input(roles, vv_input_in_role(roles, VV_INPUT_IS_K, 0)),
                           (uint64_t)word_in_role(&r, VV_INPUT_IS_K, 0));
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (has_role(&r, VV_INPUT_IS_BASE, array))
            call.arrays[array] = argument_of(&r, array);
    // The nearest first, in case there are too many. An array that is only stored to keeps its ordinary
    // items.
    for (int32_t place = FIRST_PLACE; place <= LAST_PLACE; place++)
        for (uint32_t array = 0; array < VV_PY_ARRAYS && call.odd_count < VV_MOST_ODD_ITEMS; array++) {
            VvOddItem item = {array, place, 0};
            if (has_role(&r, VV_INPUT_IS_BASE, array) && vv_py_array_use(loop, array).is_loaded &&
                read_item(&r, &item))
                call.odd_items[call.odd_count++] = item;
        }
    return call;
}

// From a call to an input.

static uint64_t base_of(const VvPyCall *call, uint32_t array) {
    return (1 + vv_array_behind(call, array)) * ADDRESS_SPACING;
}

static void add_item(VvArena *arena, VvInput *input, const VvPyLoop *loop, const VvInputRoles *roles,
                     const VvPyCall *call, const VvOddItem *item) {
    const VvPyTypeInfo *type = vv_py_type_of(loop, item->array);
    uint64_t bits = bits_of(type, item->value);
    uint64_t index = vv_index_of(loop, call, item->array, item->place);
    vv_add_range(arena, input,
                 base_of(call, item->array) + (uint64_t)roles->items_offset[item->array] +
                     index * type->bytes,
                 &bits, type->bytes);
}

static void add_ordinary_items(VvArena *arena, VvInput *input, const VvPyLoop *loop,
                               const VvInputRoles *roles, const VvPyCall *call, uint32_t array) {
    const VvPyTypeInfo *type = vv_py_type_of(loop, array);
    uint32_t count = vv_items_in_reach(loop, array, vv_n_of(loop, call));
    uint8_t *bytes = vv_arena_alloc(arena, count, type->bytes);
    for (uint32_t k = 0; k < count; k++) {
        uint64_t bits = bits_of(type, vv_ordinary_item(loop, vv_array_behind(call, array), k));
        memcpy(bytes + k * type->bytes, &bits, type->bytes);
    }
    vv_add_range(arena, input, base_of(call, array) + (uint64_t)roles->items_offset[array], bytes,
                 count * type->bytes);
}

VvInput *vv_input_like_call(VvArena *arena, const VvPyLoop *loop, const VvInputRoles *roles,
                            const VvPyCall *call, uint32_t iterations) {
    // A scalar loop has a word for each input.
    VvInput *input = vv_new_input(arena, roles->trace->input_count);
    int64_t n = vv_n_of(loop, call);
    for (VvRef ref = 0; ref < input->word_count; ref++) {
        uint64_t *word = &input->words[ref];
        uint32_t array = roles->inputs[ref].array;
        switch (roles->inputs[ref].kind) {
        case VV_INPUT_IS_OTHER:
        case VV_INPUT_IS_START: break;
        case VV_INPUT_IS_OBJECT: *word = (1 + VV_PY_ARRAYS + ref) * ADDRESS_SPACING; break;
        case VV_INPUT_IS_I: *word = (uint64_t)vv_counter_after(loop, n, iterations); break;
        case VV_INPUT_IS_N: *word = (uint64_t)n; break;
        case VV_INPUT_IS_K: *word = bits_of(type_of_input(roles, ref), vv_k_of(call)); break;
        case VV_INPUT_IS_LENGTH: *word = vv_length_in_call(loop, call, array); break;
        case VV_INPUT_IS_BASE:
            *word = base_of(call, array);
            add_ordinary_items(arena, input, loop, roles, call, array);
            break;
        }
    }
    for (uint32_t k = 0; k < call->odd_count; k++)
        add_item(arena, input, loop, roles, call, &call->odd_items[k]);
    return input;
}

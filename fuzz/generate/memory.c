// Arrays in each way that a trace can address them, fields, class guards and the ticker.
#include "fuzz/generate/generator.h"
#include "text/vocabulary.h"

enum { BYTES_OBJECT_OFFSET = 24 };

static const VvDescr INT_FIELDS[] = {
    {.kind = VV_DESCR_FIELD, .element = 'S', .size = 8, .offset = 16, .name = "Box.count"},
    {.kind = VV_DESCR_FIELD, .element = 'S', .size = 8, .offset = 24, .name = "Box.limit"},
};
// Neighbours, so that an access of the wrong size shows.
static const VvDescr NARROW_FIELDS[] = {
    {.kind = VV_DESCR_FIELD, .element = 'U', .size = 1, .is_sized = true, .offset = 48, .name = "Box.flag"},
    {.kind = VV_DESCR_FIELD, .element = 'S', .size = 1, .is_sized = true, .offset = 49, .name = "Box.sign"},
    {.kind = VV_DESCR_FIELD, .element = 'S', .size = 2, .is_sized = true, .offset = 50, .name = "Box.short"},
    {.kind = VV_DESCR_FIELD, .element = 'U', .size = 4, .is_sized = true, .offset = 52, .name = "Box.letter"},
    {.kind = VV_DESCR_FIELD, .element = 'S', .size = 4, .is_sized = true, .offset = 56, .name = "Box.int"},
};
static const VvDescr FLOAT_FIELD = {
    .kind = VV_DESCR_FIELD, .element = 'F', .size = 8, .offset = 32, .name = "Box.scale"};
static const VvDescr ITEMS_FIELD = {
    .kind = VV_DESCR_FIELD, .element = 'P', .size = 8, .offset = 40, .name = "Box.items"};
static const VvDescr TICKER = {.kind = VV_DESCR_FIELD,
                               .element = 'S',
                               .size = 8,
                               .is_ticker = true,
                               .name = "pypysig_long_struct.c_value"};

VvRef vv_gen_access(Generator *g, VvOpcode opcode, const VvDescr *descr, VvRef x, VvRef y, VvRef z) {
    VvRef ref = vv_add3(g->draft.b, opcode, x, y, z);
    vv_draft_op(&g->draft, ref)->descr = descr;
    vv_set_gc_offset(vv_draft_op(&g->draft, ref));
    return ref;
}

static VvRef object(Generator *g) {
    if (g->object == VV_NONE)
        g->object = vv_draft_input(&g->draft, VV_REF);
    return g->object;
}

const VvDescr *vv_gen_descr(Generator *g, bool is_float) {
    if (is_float)
        return vv_array_descr('F', 8);
    uint32_t size = 1U << vv_choose(g, 4);
    bool is_unsigned = vv_chance(g, size == 8 ? 8 : 2);
    return vv_array_descr(is_unsigned ? 'U' : 'S', size);
}

static void choose_items(Generator *g, GenArray *array) {
    bool is_float = g->uses_floats && !vv_chance(g, 6);
    array->holds_singles = is_float && (g->usual_descr->size == 4) != vv_chance(g, 8);
    if (array->holds_singles)
        array->descr = vv_array_descr('U', 4);
    else
        array->descr = is_float || vv_chance(g, 4) ? vv_gen_descr(g, is_float) : g->usual_descr;
}

static VvRef new_base(Generator *g, const GenArray *array) {
    bool is_gc = array->form == GEN_GC_ITEM || array->form == GEN_GC_INDEXED;
    // Two views of one buffer, with different items.
    if (array != g->arrays && g->arrays[0].base != VV_NONE && g->arrays[0].form != GEN_MOVING_POINTER &&
        array->form != GEN_MOVING_POINTER && vv_chance(g, 10))
        return g->arrays[0].base;
    if (g->reloads && !is_gc && array->form != GEN_MOVING_POINTER && vv_chance(g, 2))
        return vv_gen_raw_field_load(g);
    if (is_gc && (g->reloads || vv_chance(g, 6)))
        return vv_gen_access(g, vv_chance(g, 4) ? VV_GETFIELD_RAW_R : VV_GETFIELD_GC_R, &ITEMS_FIELD,
                             vv_draft_input(&g->draft, VV_REF), VV_NONE, VV_NONE);
    if (is_gc && vv_chance(g, 16)) {
        VvRef rows = vv_draft_input(&g->draft, VV_REF);
        VvRef row = vv_gen_access(g, VV_GETARRAYITEM_GC_R, vv_array_descr('P', 8), rows,
                                  vv_gen_invariant(g, false), VV_NONE);
        return vv_gen_op1(g, VV_SAME_AS_R, row);
    }
    return vv_draft_input(&g->draft, is_gc ? VV_REF : VV_INT);
}

// As PyPy does with `len(a)`: the label gets the same value again, worked out from other invariants.
static void recompute(Generator *g, VvRef input) {
    VvRef x = vv_draft_input(&g->draft, VV_INT);
    VvRef y = vv_chance(g, 3) ? vv_add_int(g->draft.b, 1) : vv_gen_invariant(g, false);
    vv_draft_carry(&g->draft, input, vv_gen_op2(g, vv_chance(g, 3) ? VV_INT_ADD : VV_INT_SUB, x, y));
}

static void set_up_array(Generator *g, GenArray *array) {
    static const GenForm forms[] = {GEN_RAW_ITEM,    GEN_RAW_ITEM,      GEN_RAW_ITEM,       GEN_RAW_ITEM,
                                    GEN_RAW_ITEM,    GEN_RAW_ITEM,      GEN_GC_ITEM,        GEN_GC_ITEM,
                                    GEN_BYTE_OFFSET, GEN_COMPUTED_BASE, GEN_MOVING_POINTER, GEN_GC_INDEXED};
    static const int64_t strides[] = {-1, -1, -1, 2, 2, 3, 4, -2, 0, 5};
    choose_items(g, array);
    array->form = VV_CHOOSE(g, forms);
    bool is_strided = vv_chance(g, g->is_wild ? 3 : 10);
    array->stride = is_strided ? VV_CHOOSE(g, strides) : 1;
    array->base = new_base(g, array);
    array->origin = array->stride < 0 || vv_chance(g, 8) ? vv_draft_input(&g->draft, VV_INT) : VV_NONE;
    if (array->stride < 0 && vv_chance(g, 3))
        array->origin = vv_add_int(g->draft.b, 1000);
    else if (array->origin != VV_NONE && vv_chance(g, 3))
        recompute(g, array->origin);
    array->length = VV_NONE;
    if (array->form == GEN_MOVING_POINTER) {
        int64_t items = array->stride * g->copies;
        vv_draft_carry(&g->draft, array->base,
                       vv_gen_with(g, VV_INT_ADD, array->base, items * array->descr->size));
    } else if (g->like_pypy ? !vv_chance(g, 4) : vv_chance(g, 10)) {
        array->length = array->form == GEN_GC_ITEM && vv_chance(g, 2)
                            ? vv_gen_access(g, VV_ARRAYLEN_GC, array->descr, array->base, VV_NONE, VV_NONE)
                            : vv_draft_input(&g->draft, VV_INT);
    }
}

GenArray *vv_gen_array(Generator *g) {
    GenArray *array = &g->arrays[vv_choose(g, g->array_count)];
    // It is set up from choices of its own, so that later copies of a statement stay in step with the first.
    uint32_t seed = vv_choose(g, 65536);
    if (!array->descr) {
        GenChoices choices = g->choices;
        g->choices = (GenChoices){.random = {seed}};
        set_up_array(g, array);
        g->choices = choices;
    }
    return array;
}

bool vv_gen_holds_floats(const GenArray *array) {
    return array->holds_singles || array->descr->element == 'F';
}

static VvRef multiply(Generator *g, VvRef x, int64_t factor) {
    uint32_t way = vv_choose(g, 4);
    if (factor == 1)
        return x;
    if (way == 0 && factor > 0 && (factor & (factor - 1)) == 0)
        return vv_gen_with(g, VV_INT_LSHIFT, x, __builtin_ctzll((uint64_t)factor));
    if (way == 1 && factor == 2)
        return vv_gen_op2(g, VV_INT_ADD, x, x);
    if (way != 2 || !g->like_pypy)
        return vv_gen_with(g, VV_INT_MUL, x, factor);
    VvRef product = vv_gen_op2(g, VV_INT_MUL_OVF, vv_add_int(g->draft.b, factor), x);
    GenChoices choices = g->choices;
    vv_gen_guard(g, VV_GUARD_NO_OVERFLOW, product, VV_NONE);
    g->choices = choices;
    return product;
}

static VvRef add_offset(Generator *g, VvRef x, int64_t offset) {
    bool subtracts = vv_chance(g, 3);
    if (offset == 0)
        return x;
    return subtracts ? vv_gen_with(g, VV_INT_SUB, x, -offset) : vv_gen_with(g, VV_INT_ADD, x, offset);
}

// In items. Most are short dependence distances.
static int64_t choose_offset(Generator *g, const GenArray *array) {
    static const int64_t offsets[] = {1, 1, -1, -1, 2, -2, 3, 4, -4, 5, 7, 8, -8, 15, 16, 31, 32, 100};
    int64_t copy = g->copies > 1 && vv_chance(g, 8) ? g->copies - 1 - g->copy : g->copy;
    int64_t offset = array->stride > 1 ? vv_choose(g, (uint32_t)array->stride) : 0;
    if (vv_chance(g, 4))
        offset += VV_CHOOSE(g, offsets);
    return offset + copy * array->stride;
}

static VvRef gathered_index(Generator *g) {
    VvRef table = vv_draft_input(&g->draft, VV_INT);
    bool is_float = g->uses_floats && vv_chance(g, 2);
    const VvDescr *descr = vv_gen_descr(g, is_float);
    VvRef index = vv_gen_access(g, is_float ? VV_GETARRAYITEM_RAW_F : VV_GETARRAYITEM_RAW_I, descr, table,
                                g->counter, VV_NONE);
    index = vv_gen_convert(g, index, false);
    return vv_chance(g, 2) ? vv_gen_with(g, VV_INT_AND, index, 63) : index;
}

static VvRef item_index(Generator *g, const GenArray *array) {
    int64_t offset = choose_offset(g, array);
    if (vv_chance(g, g->is_wild ? 12 : 60))
        return gathered_index(g);
    if (vv_chance(g, g->has_odd_indexes ? 3 : 100))
        return add_offset(g, vv_gen_irregular_index(g), offset);
    if (array->stride == 0 || vv_chance(g, 40))
        return vv_chance(g, 2) ? vv_gen_invariant(g, false) : vv_add_int(g->draft.b, offset);
    int64_t scale = array->stride * (g->counter_step == g->copies ? 1 : g->copies);
    bool offset_first = offset % scale == 0 && vv_chance(g, 3);
    VvRef index = offset_first ? add_offset(g, g->counter, offset / scale) : g->counter;
    index = multiply(g, index, scale < 0 ? -scale : scale);
    if (array->origin != VV_NONE)
        index = scale < 0 ? vv_gen_op2(g, VV_INT_SUB, array->origin, index)
                          : vv_gen_op2(g, VV_INT_ADD, index, array->origin);
    return offset_first ? index : add_offset(g, index, offset);
}

static void guard_bounds(Generator *g, const GenArray *array, VvRef index) {
    if (array->length == VV_NONE)
        return;
    if (array->form == GEN_GC_ITEM) {
        vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_op2(g, VV_UINT_GE, index, array->length), VV_NONE);
        return;
    }
    if (vv_chance(g, 3))
        vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_with(g, VV_INT_LT, index, 0), VV_NONE);
    bool negated = vv_chance(g, 3);
    VvRef test = vv_gen_op2(g, negated ? VV_INT_GE : VV_INT_LT, index, array->length);
    vv_gen_guard(g, negated ? VV_GUARD_FALSE : VV_GUARD_TRUE, test, VV_NONE);
}

typedef struct Place {
    GenForm form; // GEN_RAW_ITEM, GEN_GC_ITEM, GEN_BYTE_OFFSET or GEN_GC_INDEXED
    VvRef base;
    VvRef index;
} Place;

static Place choose_place(Generator *g, const GenArray *array, bool stores) {
    int64_t size = array->descr->size;
    if (array->form == GEN_MOVING_POINTER)
        return (Place){GEN_RAW_ITEM, array->base, vv_add_int(g->draft.b, choose_offset(g, array))};
    VvRef index = item_index(g, array);
    guard_bounds(g, array, index);
    if (array->form == GEN_COMPUTED_BASE) {
        VvRef base = vv_gen_op2(g, VV_INT_ADD, array->base, multiply(g, index, size));
        return (Place){GEN_RAW_ITEM, base, vv_add_int(g->draft.b, 0)};
    }
    if (array->form != GEN_BYTE_OFFSET && !(array->form == GEN_GC_INDEXED && stores))
        return (Place){array->form, array->base, index};
    int64_t bytes = array->form == GEN_GC_INDEXED ? BYTES_OBJECT_OFFSET : 0;
    if (vv_chance(g, 4))
        bytes += vv_choose(g, 9);
    return (Place){GEN_BYTE_OFFSET, array->base, add_offset(g, multiply(g, index, size), bytes)};
}

VvRef vv_gen_load(Generator *g, GenArray *array) {
    static const VvOpcode opcodes[][2] = {[GEN_RAW_ITEM] = {VV_GETARRAYITEM_RAW_I, VV_GETARRAYITEM_RAW_F},
                                          [GEN_GC_ITEM] = {VV_GETARRAYITEM_GC_I, VV_GETARRAYITEM_GC_F},
                                          [GEN_BYTE_OFFSET] = {VV_RAW_LOAD_I, VV_RAW_LOAD_F},
                                          [GEN_GC_INDEXED] = {VV_GC_LOAD_INDEXED_I, VV_GC_LOAD_INDEXED_F}};
    const VvDescr *descr = array->descr;
    Place place = choose_place(g, array, false);
    VvRef item =
        vv_gen_access(g, opcodes[place.form][descr->element == 'F'], descr, place.base, place.index, VV_NONE);
    if (place.form == GEN_GC_INDEXED) {
        VvOp *op = vv_draft_op(&g->draft, item);
        op->descr = NULL;
        op->imm[0] = descr->size;
        op->imm[1] = BYTES_OBJECT_OFFSET;
        op->imm[2] = descr->element == 'S' ? -descr->size : descr->size;
    }
    return array->holds_singles ? vv_gen_op1(g, VV_SINGLE_TO_FLOAT, item) : item;
}

// As PyPy checks a value before it stores it in a narrow item.
static VvRef check_range(Generator *g, const VvDescr *descr, VvRef value) {
    int64_t mask = (int64_t)vv_byte_mask(descr->size);
    if (descr->element == 'U' && vv_chance(g, 2)) {
        vv_gen_guard(g, VV_GUARD_TRUE, vv_gen_with(g, VV_INT_GE, value, 0), VV_NONE);
        vv_gen_guard(g, VV_GUARD_TRUE, vv_gen_with(g, VV_INT_LT, value, mask + 1), VV_NONE);
        return value;
    }
    VvRef cut = vv_gen_wrapped(g, value, descr);
    vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_op2(g, VV_INT_NE, cut, value), VV_NONE);
    return vv_chance(g, 2) ? cut : value;
}

void vv_gen_store(Generator *g, GenArray *array, VvRef value) {
    static const VvOpcode opcodes[] = {[GEN_RAW_ITEM] = VV_SETARRAYITEM_RAW,
                                       [GEN_GC_ITEM] = VV_SETARRAYITEM_GC,
                                       [GEN_BYTE_OFFSET] = VV_RAW_STORE};
    value = vv_gen_convert(g, value, vv_gen_holds_floats(array));
    if (array->holds_singles)
        value = vv_gen_op1(g, VV_FLOAT_TO_SINGLE, value);
    else if (array->descr->size < 8 && vv_chance(g, g->like_pypy ? 2 : 12))
        value = check_range(g, array->descr, value);
    Place place = choose_place(g, array, true);
    vv_gen_access(g, opcodes[place.form], array->descr, place.base, place.index, value);
}

// The check that a converted float fits 32 bits is no exit, yet loads and later checks wait for it.
void vv_gen_late_address(Generator *g) {
    VvRef floats = vv_draft_input(&g->draft, VV_INT);
    VvRef item = vv_gen_access(g, VV_GETARRAYITEM_RAW_F, vv_array_descr('F', 8), floats, g->counter, VV_NONE);
    VvRef whole = vv_gen_op1(g, VV_FLOAT_TO_INT, item);
    const VvDescr *descr = vv_array_descr('S', 8);
    if (!g->reloads) {
        VvRef table = vv_draft_input(&g->draft, VV_INT);
        GenCarried *total = vv_gen_carried(g, false);
        VvRef entry = vv_gen_access(g, VV_GETARRAYITEM_RAW_I, descr, table, whole, VV_NONE);
        // A second check that needs the entry puts its load among the checks.
        if (vv_chance(g, 2))
            entry = vv_gen_op1(g, VV_FLOAT_TO_INT, vv_gen_op1(g, VV_INT_TO_FLOAT, entry));
        total->now = vv_gen_op2(g, VV_INT_ADD, total->now, entry);
        return;
    }
    VvRef items = vv_gen_access(g, VV_GETFIELD_GC_R, &ITEMS_FIELD, object(g), VV_NONE, VV_NONE);
    vv_gen_access(g, VV_SETARRAYITEM_GC, descr, items, g->counter, whole);
}

void vv_gen_store_pair(Generator *g) {
    static const VvOpcode opcodes[] = {VV_INT_SUB, VV_INT_SUB, VV_INT_ADD, VV_INT_MUL, VV_INT_RSHIFT};
    static const int64_t offsets[] = {0, 0, 0, 0, 1, 2, -1, -2, -7, -8, -9};
    const VvDescr *descr = g->usual_descr;
    VvRef to = vv_draft_input(&g->draft, VV_INT);
    VvRef from = vv_chance(g, 2) ? to : vv_draft_input(&g->draft, VV_INT);
    VvRef first = multiply(g, g->counter, 2);
    VvOpcode opcode = VV_CHOOSE(g, opcodes);
    VvRef fixed = vv_chance(g, 2) ? vv_gen_invariant(g, false) : vv_gen_constant(g, false);
    uint32_t is_reversed = vv_chance(g, 4);
    for (uint32_t k = 0; k < 2; k++) {
        int64_t member = k ^ is_reversed;
        VvRef index = add_offset(g, first, member + VV_CHOOSE(g, offsets));
        VvRef item = vv_gen_access(g, VV_GETARRAYITEM_RAW_I, descr, from, index, VV_NONE);
        VvRef value =
            vv_chance(g, 3) ? vv_gen_op2(g, opcode, fixed, item) : vv_gen_op2(g, opcode, item, fixed);
        vv_gen_access(g, VV_SETARRAYITEM_RAW, descr, to, add_offset(g, first, member), value);
    }
}

static const VvDescr *int_field(Generator *g) {
    return vv_chance(g, 4) ? &VV_CHOOSE(g, NARROW_FIELDS) : &VV_CHOOSE(g, INT_FIELDS);
}

VvRef vv_gen_raw_field_load(Generator *g) {
    return vv_gen_access(g, VV_GETFIELD_RAW_I, INT_FIELDS, vv_draft_input(&g->draft, VV_INT), VV_NONE,
                         VV_NONE);
}

// Raw fields are plain memory, so they get an object of their own.
VvRef vv_gen_field_load(Generator *g, bool is_float) {
    const VvDescr *descr = is_float ? &FLOAT_FIELD : int_field(g);
    if (vv_chance(g, 4))
        return vv_gen_access(g, is_float ? VV_GETFIELD_RAW_F : VV_GETFIELD_RAW_I, descr,
                             vv_draft_input(&g->draft, VV_INT), VV_NONE, VV_NONE);
    VvRef base = vv_chance(g, 4) ? vv_draft_input(&g->draft, VV_REF) : object(g);
    return vv_gen_access(g, is_float ? VV_GETFIELD_GC_F : VV_GETFIELD_GC_I, descr, base, VV_NONE, VV_NONE);
}

void vv_gen_field_store(Generator *g, VvRef value) {
    const VvDescr *descr = vv_gen_type(g, value).kind == VV_KIND_FLOAT ? &FLOAT_FIELD : int_field(g);
    bool is_raw = vv_chance(g, 8);
    VvRef base = is_raw ? vv_draft_input(&g->draft, VV_INT) : object(g);
    vv_gen_access(g, is_raw ? VV_SETFIELD_RAW : VV_SETFIELD_GC, descr, base, value, VV_NONE);
}

void vv_gen_class_guard(Generator *g) {
    static const VvOpcode opcodes[] = {VV_GUARD_CLASS, VV_GUARD_NONNULL_CLASS, VV_GUARD_SUBCLASS,
                                       VV_GUARD_NONNULL, VV_GUARD_ISNULL};
    VvOpcode opcode = VV_CHOOSE(g, opcodes);
    VvRef tested = opcode == VV_GUARD_ISNULL ? vv_draft_input(&g->draft, VV_REF) : object(g);
    VvRef class = vv_op_table[opcode].operands[1] ? vv_draft_input(&g->draft, VV_INT) : VV_NONE;
    vv_gen_guard(g, opcode, tested, class);
}

// PyPy subtracts a constant. Anything else must be right too.
static VvRef counted_down(Generator *g, VvRef ticker) {
    static const int64_t counts[] = {1, 1, 2, 2, 3, 5, 14, 100, 0, -1};
    if (!vv_chance(g, 8))
        return vv_gen_with(g, VV_INT_SUB, ticker, VV_CHOOSE(g, counts));
    VvRef other = vv_chance(g, 2) ? vv_gen_invariant(g, false) : vv_gen_earlier(g, VV_INT);
    return vv_chance(g, 3) ? other : vv_gen_op2(g, VV_INT_SUB, ticker, other);
}

void vv_gen_ticker(Generator *g) {
    if (g->ticker == VV_NONE)
        g->ticker = vv_draft_input(&g->draft, VV_INT);
    VvRef address = vv_chance(g, 32) ? vv_draft_input(&g->draft, VV_INT) : g->ticker;
    VvRef ticker = vv_gen_access(g, VV_GETFIELD_RAW_I, &TICKER, address, VV_NONE, VV_NONE);
    if (g->counts_ticker) {
        ticker = counted_down(g, ticker);
        vv_gen_access(g, VV_SETFIELD_RAW, &TICKER, g->ticker, ticker, VV_NONE);
        if (vv_chance(g, 2))
            *VV_PUSH(g->draft.b.arena, g->data) = ticker;
    }
    vv_gen_guard(g, VV_GUARD_FALSE, vv_gen_with(g, VV_INT_LT, ticker, 0), VV_NONE);
}

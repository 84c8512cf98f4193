// Gives each pointer its address. It moves a pointer by where its accesses fall, so any index will do.
#include "oracle/inputs/plan.h"

enum { CACHE_LINE = 64, STAGGER = 9 * CACHE_LINE };

// The bytes that are reached through one pointer during the run, as offsets from its first access.
typedef struct Buffer {
    VvRef root;
    uint64_t first; // that access's address
    uint32_t item_bytes;
    int64_t low, high;
    int64_t step_bytes; // how far the first access moves in an iteration
    bool is_stored;
} Buffer;

typedef VV_LIST(Buffer) Buffers;

static void extend(Buffer *buffer, uint64_t address, uint32_t bytes) {
    int64_t offset = (int64_t)(address - buffer->first);
    const int64_t reach = (int64_t)VV_BUFFER_SPACING / 2;
    if (offset < -reach || offset > reach)
        return;
    buffer->low = VV_MIN(buffer->low, offset);
    buffer->high = VV_MAX(buffer->high, offset + bytes);
}

static void add_access(const VvInputPlan *plan, Buffer *buffer, const VvDecodedOp *op) {
    uint64_t first = vv_decoded_address(op, plan->moments[VV_AT_FIRST]);
    if (buffer->item_bytes == 0) {
        buffer->first = first;
        buffer->item_bytes = op->access.bytes;
        buffer->step_bytes = (int16_t)(vv_decoded_address(op, plan->moments[VV_AT_SECOND]) - first);
    }
    buffer->is_stored |= op->kind == VV_DECODED_STORE;
    extend(buffer, first, op->access.bytes);
    bool in_last_iteration = plan->exit_guard != VV_NONE && op->ref < plan->exit_guard;
    extend(buffer, vv_decoded_address(op, plan->moments[in_last_iteration ? VV_AT_EXIT : VV_AT_LAST]),
           op->access.bytes);
}

static Buffers find_buffers(VvInputPlan *plan) {
    const VvShape *shape = plan->shape;
    Buffers buffers = {0};
    uint32_t *number = VV_NEW(plan->arena, uint32_t, shape->trace->ops.count);
    VV_FOR_EACH (leaf, shape->leaves) {
        const VvValueShape *value = &shape->of[*leaf];
        uint64_t pointer = plan->start[*leaf].words[0];
        // A null is there because a guard asked for it.
        if (!value->is_parameter || !(value->roles & VV_ROLE_POINTER) || pointer == 0)
            continue;
        *VV_PUSH(plan->arena, buffers) = (Buffer){.root = *leaf, .first = pointer};
        number[*leaf] = buffers.count;
    }
    VV_FOR_EACH (op, shape->decoded.ops) {
        bool is_item =
            vv_op_is_access(op->opcode) && (op->access.region == VV_REGION_PLAIN || vv_writes_ticker(op->ir));
        VvRef root = is_item ? shape->of[op->access.base].root : VV_NONE;
        if (root != VV_NONE && number[root])
            add_access(plan, &buffers.items[number[root] - 1], op);
    }
    return buffers;
}

static void move_to(VvInputPlan *plan, Buffer *buffer, uint64_t first) {
    plan->start[buffer->root].words[0] += first - buffer->first;
    buffer->first = first;
}

// An address for the first access, near the page boundary `page`.
static uint64_t scattered_address(VvRandom *random, const Buffer *buffer, uint64_t page) {
    uint64_t item = buffer->item_bytes;
    uint32_t span = (uint32_t)(buffer->high - buffer->low);
    switch (vv_random_below(random, 6)) {
    case 0:
    case 1: return page - (uint64_t)buffer->high;
    case 2: return page - (uint64_t)buffer->low;
    case 3: return page - (uint64_t)buffer->low - vv_random_below(random, span + 1) / item * item;
    case 4: return page - (uint64_t)buffer->low - vv_random_below(random, span + 1);
    default: return page + vv_random_below(random, VV_PAGE_BYTES / 2) / item * item;
    }
}

static uint64_t draw_distance(VvInputPlan *plan, const Buffer *buffer) {
    VvRandom *random = &plan->random;
    uint64_t stride = buffer->step_bytes ? (uint64_t)buffer->step_bytes : buffer->item_bytes;
    uint64_t lanes = plan->step >> vv_random_below(random, 3);
    uint64_t distance = 0;
    switch (vv_random_below(random, 8)) {
    case 0: distance = vv_random_below(random, 2 * buffer->item_bytes + 1); break;
    case 1: distance = vv_random_below(random, 5) * (uint64_t)buffer->item_bytes; break;
    case 2:
    case 3: distance = (lanes + vv_random_below(random, 3) - 1) * stride; break;
    case 4: distance = plan->step * stride - vv_random_below(random, buffer->item_bytes + 1); break;
    case 5: distance = vv_random_below(random, plan->step + 2) * stride; break;
    case 6: distance = vv_random_below(random, (uint32_t)(buffer->high - buffer->low) + 1); break;
    default: distance = vv_random_below(random, plan->iterations + 1) * stride; break;
    }
    return vv_one_in(random, 2) ? distance : 0 - distance;
}

static bool is_object(const VvInputPlan *plan, const Buffer *buffer) {
    return plan->shape->of[buffer->root].roles & VV_ROLE_OBJECT;
}

// One of the buffers that are objects, or arrays, as asked. Those stored to are likelier.
static Buffer *pick_buffer(VvInputPlan *plan, const Buffers *buffers, bool object, const Buffer *except) {
    Buffer *chosen = NULL;
    uint32_t total = 0;
    VV_FOR_EACH (buffer, *buffers) {
        if (buffer == except || is_object(plan, buffer) != object || (!object && !buffer->item_bytes))
            continue;
        uint32_t weight = buffer->is_stored && !except ? 8 : 1;
        total += weight;
        if (vv_random_below(&plan->random, total) < weight)
            chosen = buffer;
    }
    return chosen;
}

static void overlap_two(VvInputPlan *plan, const Buffers *buffers, bool objects) {
    Buffer *moved = pick_buffer(plan, buffers, objects, NULL);
    const Buffer *other = moved ? pick_buffer(plan, buffers, objects, moved) : NULL;
    if (!other)
        return;
    uint64_t apart = plan->start[other->root].words[0] - plan->start[moved->root].words[0];
    if (objects || vv_one_in(&plan->random, 6))
        move_to(plan, moved, moved->first + apart);
    else
        move_to(plan, moved, other->first + draw_distance(plan, vv_one_in(&plan->random, 2) ? moved : other));
}

void vv_place_buffers(VvInputPlan *plan) {
    Buffers buffers = find_buffers(plan);
    for (uint32_t k = 0; k < buffers.count; k++) {
        Buffer *buffer = &buffers.items[k];
        uint64_t page = VV_FIRST_BUFFER + k * VV_BUFFER_SPACING + VV_BUFFER_SPACING / 2;
        if (!buffer->item_bytes)
            move_to(plan, buffer, page);
        else if (plan->layout == VV_LAYOUT_ALIGNED)
            // Buffers at one offset in their pages would compete for cache sets.
            move_to(plan, buffer, page + k * STAGGER % VV_PAGE_BYTES - (uint64_t)buffer->low);
        else
            move_to(plan, buffer, scattered_address(&plan->random, buffer, page));
    }
    if (plan->layout != VV_LAYOUT_OVERLAPPING)
        return;
    do
        overlap_two(plan, &buffers, false);
    while (vv_one_in(&plan->random, 4));
    if (vv_one_in(&plan->random, 4))
        overlap_two(plan, &buffers, true);
}

// The copy's items differ a little, so that a load from the wrong one shows.
static void copy_buffer(VvArena *arena, VvInput *input, uint64_t pointer, uint64_t distance, bool is_array) {
    for (uint32_t k = 0, count = input->memory.count; k < count; k++) {
        VvMemoryRange range = input->memory.items[k];
        if (vv_magnitude((int64_t)(range.address - pointer)) >= distance / 2)
            continue;
        vv_add_range(arena, input, range.address + distance, range.bytes, range.size);
        for (uint32_t at = 0; is_array && at < range.size; at++)
            input->memory.items[input->memory.count - 1].bytes[at] ^= (range.address + at - pointer) % 8 == 0;
    }
}

// Makes a length in memory so short that the first check of it may fail. False if the value is not loaded.
static bool shorten(VvInputPlan *plan, VvInput *input, VvRef length) {
    uint64_t bits = vv_random_below(&plan->random, plan->step);
    VV_FOR_EACH (op, plan->shape->decoded.ops) {
        if (op->ref == length && op->kind == VV_DECODED_LOAD) {
            vv_add_range(plan->arena, input, vv_decoded_address(op, plan->moments[VV_AT_FIRST]), &bits,
                         op->access.bytes);
            return true;
        }
    }
    return false;
}

void vv_make_stale(VvInputPlan *plan, VvInput *input) {
    const VvShape *shape = plan->shape;
    VvRandom *random = &plan->random;
    VvRef stale = VV_NONE;
    for (VvRef ref = 0, seen = 0; ref < shape->given_inputs; ref++)
        if (shape->of[ref].tied_to != VV_NONE && vv_one_in(random, ++seen))
            stale = ref;
    if (stale == VV_NONE || !vv_one_in(random, 3))
        return;
    uint8_t roles = shape->of[stale].roles;
    uint64_t *word = vv_word_of(shape->trace, input, stale);
    if (roles & VV_ROLE_OBJECT || (roles & VV_ROLE_POINTER && vv_one_in(random, 2))) {
        copy_buffer(plan->arena, input, *word, VV_BUFFER_SPACING / 4, !(roles & VV_ROLE_OBJECT));
        *word += VV_BUFFER_SPACING / 4;
        return;
    }
    if (roles & VV_ROLE_BOUND && vv_one_in(random, 2) && shorten(plan, input, shape->of[stale].tied_to))
        return;
    uint64_t distance = 1 + vv_random_below(random, vv_one_in(random, 2) ? 4 : plan->iterations + 1);
    distance *= roles & VV_ROLE_POINTER ? 8 : 1;
    *word += vv_one_in(random, 2) ? distance : 0 - distance;
}

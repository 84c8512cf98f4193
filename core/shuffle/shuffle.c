/* Each lane of a vector is followed back through the operations that only move lanes, the links. The latest
 * link is always undone first, so every link is met once, whatever the order of the inserts and whether they
 * form a chain or a tree. The last state in which the lanes lie in at most two vectors gives the shuffle.
 *
 * The trace is walked backwards, so a link is looked at by itself only if something still needs it. */
#include "shuffle/shuffle.h"

#include "ir/build.h"

// Bounds the search from one operation, which keeps the pass linear. A full chain has an insert for each
// lane.
enum { MAX_LINKS = 8 * VV_MAX_VECTOR_BYTES };

typedef struct Lane {
    VvRef vector; // VV_NONE if the lane is zero
    uint32_t index;
} Lane;

// Where each lane of a vector comes from.
typedef struct Origins {
    Lane lanes[VV_MAX_VECTOR_BYTES];
    uint32_t count;
    uint32_t passed; // links and extracts that lie between
} Origins;

// In `Recovery.user`. No operation at index 0 has operands.
#define NO_USER 0U
#define MANY_USERS VV_NONE

typedef struct Recovery {
    VvArena *arena;
    const VvTarget *target;
    VvTrace *trace;
    VvRef *user;             // of each value, among the operations that are known to stay
    const Origins **rewrite; // for each operation that becomes a shuffle
} Recovery;

static const Lane zero_lane = {VV_NONE, 0};

static bool is_unpack(const VvOp *op) {
    return op->opcode == VV_VEC_UNPACK_I || op->opcode == VV_VEC_UNPACK_F;
}

static bool is_pack(const VvOp *op) {
    return op->opcode == VV_VEC_PACK_I || op->opcode == VV_VEC_PACK_F;
}

static bool is_link(const VvOp *op) {
    return vv_op_class(op->opcode) == VV_CLASS_MOVE && vv_is_vector(op->type) &&
           op->opcode != VV_VEC_SHUFFLE && op->opcode != VV_VEC_BITCAST;
}

static bool keeps_low_bytes(const VvOp *op, uint32_t bytes) {
    VvOpcode opcode = op->opcode;
    return vv_is_copy(opcode) || opcode == VV_SAME_AS_F || opcode == VV_FLOAT_TO_BITS ||
           opcode == VV_BITS_TO_FLOAT || (opcode == VV_INT_SIGNEXT && op->imm[0] >= bytes);
}

// The lane of that size which the scalar's low bytes were extracted from, if there is one.
static bool scalar_origin(const VvTrace *trace, VvRef scalar, uint32_t bytes, Lane *lane) {
    for (uint32_t step = 0; step < MAX_LINKS && keeps_low_bytes(vv_op(trace, scalar), bytes); step++)
        scalar = vv_op(trace, scalar)->args[0];
    const VvOp *op = vv_op(trace, scalar);
    int64_t bits = 0;
    if (vv_known_const(trace, scalar, &bits) && bits == 0)
        *lane = zero_lane;
    else if (is_unpack(op) && vv_op(trace, op->args[0])->type.lane_bytes == bytes)
        *lane = (Lane){op->args[0], (uint32_t)op->imm[0]};
    else
        return false;
    return true;
}

// The operand, a vector or a scalar, from which a link or a shuffle takes that lane.
static Lane source_of(const VvTrace *trace, VvRef ref, uint32_t index) {
    const VvOp *op = vv_op(trace, ref);
    uint32_t at = (uint32_t)op->imm[0];
    uint32_t lanes = op->arg_count ? vv_op(trace, op->args[0])->type.lanes : 0;
    switch ((VvMoveOpcode)op->opcode) {
    case VV_VEC_I:
    case VV_VEC_F: return zero_lane;
    case VV_VEC_EXPAND_I:
    case VV_VEC_EXPAND_F: return (Lane){op->args[0], 0};
    case VV_VEC_BUILD: return (Lane){op->args[index], 0};
    case VV_VEC_UNPACK_I:
    case VV_VEC_UNPACK_F: return (Lane){op->args[0], at + index};
    case VV_VEC_PACK_I:
    case VV_VEC_PACK_F:
        if (index >= at && index - at < op->imm[1])
            return (Lane){op->args[1], index - at};
        return index < lanes ? (Lane){op->args[0], index} : zero_lane;
    case VV_VEC_SHUFFLE: {
        uint32_t number = (uint8_t)op->lanes[index];
        if (op->lanes[index] == VV_ZERO_LANE)
            return zero_lane;
        return number < lanes ? (Lane){op->args[0], number} : (Lane){op->args[1], number - lanes};
    }
    case VV_VEC_MASK_BITS:
    case VV_VEC_MASK_OF_BITS:
    case VV_VEC_BITCAST: break;
    }
    return (Lane){ref, index};
}

// Moves the lanes that lie in `link` to its operands. If one was computed as a scalar, none moves.
static bool undo(const VvTrace *trace, VvRef link, Origins *origins) {
    const VvOp *op = vv_op(trace, link);
    Origins earlier = *origins;
    earlier.passed++;
    for (uint32_t k = 0; k < earlier.count; k++) {
        Lane *lane = &earlier.lanes[k];
        if (lane->vector != link)
            continue;
        *lane = source_of(trace, link, lane->index);
        const VvOp *source = lane->vector == VV_NONE ? NULL : vv_op(trace, lane->vector);
        if (!source || vv_is_vector(source->type))
            continue;
        if (!scalar_origin(trace, lane->vector, op->type.lane_bytes, lane))
            return false;
        earlier.passed += source->opcode == VV_CONST ? 0 : 1;
    }
    *origins = earlier;
    return true;
}

static Origins own_lanes(const VvTrace *trace, VvRef vector) {
    Origins origins = {.count = vv_op(trace, vector)->type.lanes};
    for (uint32_t k = 0; k < origins.count; k++)
        origins.lanes[k] = (Lane){vector, k};
    return origins;
}

// Returns how many vectors the lanes lie in, up to 3, and gives the first two in the trace's order.
static uint32_t find_sources(const Origins *origins, VvRef *sources) {
    uint32_t count = 0;
    sources[0] = sources[1] = VV_NONE;
    for (uint32_t k = 0; k < origins->count; k++) {
        VvRef vector = origins->lanes[k].vector;
        if (vector == VV_NONE || vector == sources[0] || vector == sources[1])
            continue;
        if (++count > 2)
            break;
        sources[1] = count == 1 ? vector : VV_MAX(vector, sources[0]);
        sources[0] = VV_MIN(vector, sources[0]);
    }
    return count;
}

static VvRef latest_link_before(const VvTrace *trace, const Origins *origins, VvRef limit) {
    VvRef latest = VV_NONE;
    for (uint32_t k = 0; k < origins->count; k++) {
        VvRef vector = origins->lanes[k].vector;
        if (vector < limit && (latest == VV_NONE || vector > latest) && is_link(vv_op(trace, vector)))
            latest = vector;
    }
    return latest;
}

// An operation that takes its lanes straight from its operands is as cheap as a shuffle. A vec_pack is
// rewritten all the same where that takes nothing more, as the shortest chain.
static bool is_worth_rewriting(const VvTrace *trace, const VvOp *root, const Origins *origins) {
    if (origins->passed != 1)
        return origins->passed > 1;
    return is_pack(root) &&
           vv_types_match(vv_op(trace, root->args[0])->type, vv_op(trace, root->args[1])->type);
}

static bool follow_chain(const Recovery *r, VvRef root, Origins *best) {
    const VvTrace *trace = r->trace;
    Origins origins = own_lanes(trace, root);
    if (!undo(trace, root, &origins))
        return false;
    best->passed = 0;
    VvRef link = root;
    for (uint32_t step = 0; step < MAX_LINKS; step++) {
        VvRef sources[2];
        bool fits = find_sources(&origins, sources) <= 2;
        if (fits)
            *best = origins;
        link = latest_link_before(trace, &origins, link);
        if (link == VV_NONE)
            break;
        // An insert that stays for another user is as good a source as any.
        if (!fits || !is_pack(vv_op(trace, link)) || r->user[link] == NO_USER)
            undo(trace, link, &origins);
    }
    return is_worth_rewriting(trace, vv_op(trace, root), best);
}

static bool stays_inside_blocks(const Origins *origins, uint32_t block_lanes) {
    for (uint32_t k = 0; k < origins->count; k++) {
        const Lane *lane = &origins->lanes[k];
        if (lane->vector != VV_NONE && lane->index / block_lanes != k / block_lanes)
            return false;
    }
    return true;
}

// Two cheap shuffles can compose into a costly one, so only a result of one source that stays inside the
// target's blocks is taken: that is at most one instruction for each register.
static bool compose_shuffles(const Recovery *r, VvRef root, const VvRef *sole_user, Origins *best) {
    const VvTrace *trace = r->trace;
    Origins origins = own_lanes(trace, root);
    uint32_t size = vv_op(trace, root)->type.lane_bytes;
    // A target that permutes only wider lanes moves these as if it had the least blocks.
    bool is_too_narrow = vv_shuffles_freely(r->target, 8) && !vv_shuffles_freely(r->target, size);
    uint32_t block_bytes = is_too_narrow ? VV_LEAST_BLOCK_BYTES : r->target->block_bytes;
    bool found = false;
    VvRef shuffle = root;
    for (uint32_t step = 0; step < MAX_LINKS; step++) {
        VvRef sources[2];
        undo(trace, shuffle, &origins);
        if (find_sources(&origins, sources) != 1)
            break;
        if (shuffle != root && stays_inside_blocks(&origins, block_bytes / size)) {
            *best = origins;
            found = true;
        }
        if (vv_op(trace, sources[0])->opcode != VV_VEC_SHUFFLE || sole_user[sources[0]] != shuffle)
            break;
        shuffle = sources[0];
    }
    return found;
}

static void note_users(VvRef *user, const VvRef *values, uint32_t count, VvRef by) {
    for (uint32_t k = 0; k < count; k++)
        if (values[k] != VV_NONE)
            user[values[k]] = user[values[k]] == NO_USER || user[values[k]] == by ? by : MANY_USERS;
}

static void note_operands(VvRef *user, const VvOp *op, VvRef by) {
    note_users(user, op->args, op->arg_count, by);
    if (op->edge)
        note_users(user, op->edge->args, op->edge->arg_count, by);
}

// Whether the operation moves lanes that something else has moved already. Few traces have one.
static bool may_end_chain(const VvTrace *trace, const VvOp *op) {
    if (vv_op_class(op->opcode) != VV_CLASS_MOVE || !vv_is_vector(op->type))
        return false;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        const VvOp *operand = vv_op(trace, op->args[k]);
        if (vv_op_class(operand->opcode) == VV_CLASS_MOVE || keeps_low_bytes(operand, op->type.lane_bytes))
            return true;
    }
    return is_pack(op);
}

static bool plan_rewrites(const Recovery *r) {
    const VvTrace *trace = r->trace;
    VvRef *sole_user = VV_NEW(r->arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        note_operands(sole_user, op, ref);
        if (!vv_op_is_pure(op->opcode))
            note_operands(r->user, op, ref);
    }
    bool found_any = false;
    for (VvRef ref = trace->ops.count; ref-- > trace->input_count;) {
        const VvOp *op = vv_op(trace, ref);
        if (r->user[ref] == NO_USER && vv_op_is_pure(op->opcode))
            continue;
        Origins origins;
        bool found = may_end_chain(trace, op) &&
                     (op->opcode == VV_VEC_SHUFFLE ? compose_shuffles(r, ref, sole_user, &origins)
                                                   : is_link(op) && follow_chain(r, ref, &origins));
        if (!found) {
            note_operands(r->user, op, ref);
            continue;
        }
        VvRef sources[2];
        find_sources(&origins, sources);
        note_users(r->user, sources, 2, ref);
        r->rewrite[ref] = vv_arena_copy(r->arena, &origins, 1, sizeof origins);
        found_any = true;
    }
    return found_any;
}

// A shuffle's operands have one shape, so the narrower source is padded with zeros.
static VvRef widened(VvBuilder b, VvRef vector, uint32_t lanes) {
    VvType type = vv_op(b.trace, vector)->type;
    if (type.lanes == lanes)
        return vector;
    bool is_float = type.kind == VV_KIND_FLOAT && type.lane_bytes >= 4;
    VvRef args[] = {vector, vector};
    return vv_append(b, (VvOp){.opcode = is_float ? VV_VEC_PACK_F : VV_VEC_PACK_I,
                               .type = vv_vector_type(type.kind, type.lane_bytes, lanes),
                               .arg_count = 2,
                               .args = args,
                               .imm = {0, type.lanes}});
}

static VvRef add_shuffle(VvBuilder b, const VvOp *replaced, const Origins *origins, const VvRef *renamed) {
    VvRef sources[2];
    // Not vec_i(), which PyPy's convention takes as arbitrary.
    if (find_sources(origins, sources) == 0)
        return vv_add_typed(b, VV_VEC_EXPAND_I, replaced->type, vv_add_int(b, 0), VV_NONE, VV_NONE);
    uint32_t first = vv_op(b.trace, renamed[sources[0]])->type.lanes;
    uint32_t second = vv_op(b.trace, renamed[sources[1]])->type.lanes;
    uint32_t width = VV_MAX(first, second);
    int8_t *numbers = VV_NEW(b.arena, int8_t, origins->count);
    for (uint32_t k = 0; k < origins->count; k++) {
        Lane lane = origins->lanes[k];
        int number = (int)(lane.index + (lane.vector == sources[0] ? 0 : width));
        numbers[k] = (int8_t)(lane.vector == VV_NONE ? VV_ZERO_LANE : number);
    }
    VvRef args[2];
    for (uint32_t k = 0; k < 2; k++)
        args[k] = widened(b, renamed[sources[k]], width);
    return vv_append(b, (VvOp){VV_VEC_SHUFFLE, replaced->type, .arg_count = 2, .args = args, .lanes = numbers,
                               .line = replaced->line, .name = replaced->name});
}

static void apply_rewrites(const Recovery *r) {
    VvTrace *trace = r->trace;
    VvBuilder b = vv_build_trace(r->arena, trace->name);
    VvRef *renamed = VV_NEW(r->arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (r->rewrite[ref])
            renamed[ref] = add_shuffle(b, op, r->rewrite[ref], renamed);
        else if (r->user[ref] != NO_USER || ref < trace->input_count || !vv_op_is_pure(op->opcode))
            renamed[ref] = vv_add_copy(b, op, renamed);
    }
    b.trace->witness = trace->witness;
    *trace = *b.trace;
}

static bool has_chain(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (may_end_chain(trace, op))
            return true;
    return false;
}

bool vv_recover_shuffles(VvArena *arena, VvProgram *program, const VvTarget *target) {
    bool changed = false;
    VV_FOR_EACH (trace, program->traces) {
        if (!has_chain(*trace))
            continue;
        uint32_t count = (*trace)->ops.count;
        Recovery r = {arena, target, *trace, VV_NEW(arena, VvRef, count),
                      VV_NEW(arena, const Origins *, count)};
        if (plan_rewrites(&r)) {
            apply_rewrites(&r);
            changed = true;
        }
    }
    return changed;
}

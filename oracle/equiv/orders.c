#include "oracle/equiv/orders.h"

#include "ir/access.h"

// Returns whether that is news.
static bool mark(bool *marks, VvRef ref) {
    bool is_news = !marks[ref];
    marks[ref] = true;
    return is_news;
}

static bool is_float(const VvOp *op) {
    return op->type.kind == VV_KIND_FLOAT;
}

// A float32 is kept in an integer, so the types alone do not tell.
static bool *find_made_from_floats(VvArena *arena, const VvTrace *source) {
    bool *is_made = VV_NEW(arena, bool, source->ops.count);
    for (bool grew = true; grew;) {
        for (VvRef ref = 0; ref < source->ops.count; ref++) {
            const VvOp *op = vv_op(source, ref);
            is_made[ref] |= is_float(op);
            for (uint32_t k = 0; k < op->arg_count; k++)
                is_made[ref] |= is_made[op->args[k]];
        }
        grew = false;
        for (VvRef input = 0; input < source->input_count; input++)
            grew |= is_made[vv_jump_of(source)->edge->args[input]] && mark(is_made, input);
    }
    return is_made;
}

// Whether that operand is only stored, moved or computed with as a float.
static bool hands_on(const VvTrace *source, const VvOp *op, uint32_t k) {
    if (vv_op_is_store(op->opcode)) {
        VvAccess access = vv_access_of(source, op);
        return op->args[k] != access.base && op->args[k] != access.index;
    }
    if (op->edge || vv_op_has(op->opcode, VV_MAY_FAULT))
        return false;
    if (op->opcode == VV_VEC_SELECT || vv_op_table[op->opcode].twin == VV_VEC_SELECT)
        return k > 0;
    return is_float(op) || is_float(vv_op(source, op->args[k])) || vv_is_copy(op->opcode) ||
           vv_op_class(op->opcode) == VV_CLASS_MOVE;
}

// `reader` is a load, or a guard that reads a class.
static bool may_read(const VvPairing *pairing, bool no_alias, const VvOp *reader, const VvOp *store) {
    const VvTrace *source = vv_source_of(pairing);
    VvRegion stored = vv_access_of(source, store).region;
    if (!vv_op_is_access(reader->opcode))
        return stored != VV_REGION_FIELD;
    VvRegion read = vv_access_of(source, reader).region;
    if (read != stored && !(read == VV_REGION_PLAIN && stored == VV_REGION_TICKER))
        return false;
    if (read == VV_REGION_FIELD && !vv_same_field(reader->descr, store->descr))
        return false;
    uint32_t from = vv_base_of_access(source, pairing->source_flows, reader);
    uint32_t to = vv_base_of_access(source, pairing->source_flows, store);
    return !no_alias || !from || !to || from == to;
}

static bool mark_stores_read_by(const VvPairing *pairing, bool no_alias, const VvOp *reader, bool *steers) {
    const VvTrace *source = vv_source_of(pairing);
    bool grew = false;
    for (VvRef ref = 0; ref < source->ops.count; ref++)
        if (vv_op_is_store(vv_op(source, ref)->opcode) && !steers[ref] &&
            may_read(pairing, no_alias, reader, vv_op(source, ref)))
            grew |= mark(steers, ref);
    return grew;
}

// What a guard, an address or an integer operation depends on.
static bool *find_steering(VvArena *arena, const VvPairing *pairing, bool no_alias) {
    const VvTrace *source = vv_source_of(pairing);
    bool *steers = VV_NEW(arena, bool, source->ops.count);
    bool *is_followed = VV_NEW(arena, bool, source->ops.count); // to the stores that it may read
    for (bool grew = true; grew;) {
        grew = false;
        for (VvRef ref = source->ops.count; ref-- > source->input_count;) {
            const VvOp *op = vv_op(source, ref);
            for (uint32_t k = 0; k < op->arg_count; k++)
                steers[op->args[k]] |= steers[ref] || !hands_on(source, op, k);
            if ((steers[ref] || op->edge) && vv_op_has(op->opcode, VV_READS) && mark(is_followed, ref))
                grew |= mark_stores_read_by(pairing, no_alias, op, steers);
        }
        for (VvRef input = 0; input < source->input_count; input++)
            grew |= steers[input] && mark(steers, vv_jump_of(source)->edge->args[input]);
    }
    return steers;
}

VvFloatRole *vv_find_float_roles(VvArena *arena, const VvPairing *pairing, bool no_alias) {
    const VvTrace *source = vv_source_of(pairing);
    const bool *is_made_from_floats = find_made_from_floats(arena, source);
    const bool *steers = find_steering(arena, pairing, no_alias);
    VvFloatRole *roles = VV_NEW(arena, VvFloatRole, source->ops.count);
    for (VvRef ref = 0; ref < source->ops.count; ref++)
        if (is_made_from_floats[ref])
            roles[ref] = steers[ref] ? VV_STEERING_FLOAT : VV_FLOAT_RESULT;
    return roles;
}

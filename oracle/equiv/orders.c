#include "oracle/equiv/orders.h"

#include "ir/access.h"
#include "oracle/equiv/nans.h"

// Returns whether that is news.
static bool mark(bool *marks, VvRef ref) {
    bool is_news = !marks[ref];
    marks[ref] = true;
    return is_news;
}

// Whether that operand is only stored, moved or computed with as a float.
static bool hands_on(const VvTrace *source, const VvOp *op, uint32_t k) {
    if (!vv_op_is_store(op->opcode))
        return vv_keeps_a_float(op, k);
    VvAccess access = vv_access_of(source, op);
    return op->args[k] != access.base && op->args[k] != access.index;
}

// A float32 is kept in an integer, so the types alone do not tell.
static bool gives_float(const VvTrace *source, const VvOp *op, const bool *is_float) {
    uint32_t floats = 0;
    uint32_t others = 0;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        floats += hands_on(source, op, k) && is_float[op->args[k]];
        others += hands_on(source, op, k) && !is_float[op->args[k]];
    }
    return op->type.kind == VV_KIND_FLOAT || (floats > 0 && others == 0);
}

static bool *find_floats(VvArena *arena, const VvTrace *source) {
    bool *is_float = VV_NEW(arena, bool, source->ops.count);
    for (bool grew = true; grew;) {
        for (VvRef ref = 0; ref < source->ops.count; ref++)
            is_float[ref] |= gives_float(source, vv_op(source, ref), is_float);
        grew = false;
        for (VvRef input = 0; input < source->input_count; input++)
            grew |= is_float[vv_jump_of(source)->edge->args[input]] && mark(is_float, input);
    }
    return is_float;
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
    const bool *is_float = find_floats(arena, source);
    const bool *steers = find_steering(arena, pairing, no_alias);
    VvFloatRole *roles = VV_NEW(arena, VvFloatRole, source->ops.count);
    for (VvRef ref = 0; ref < source->ops.count; ref++)
        if (is_float[ref])
            roles[ref] = steers[ref] ? VV_STEERING_FLOAT : VV_FLOAT_RESULT;
    return roles;
}

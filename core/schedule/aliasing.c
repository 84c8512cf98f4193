#include "schedule/aliasing.h"

static VvLinear *find_forms(VvArena *arena, const VvTrace *trace) {
    VvLinear *forms = VV_NEW(arena, VvLinear, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        int64_t bits = 0;
        if (vv_known_const(trace, ref, &bits)) {
            forms[ref].constant = bits;
            continue;
        }
        const VvLinear *x = &forms[op->arg_count ? op->args[0] : ref];
        const VvLinear *y = op->arg_count > 1 ? &forms[op->args[1]] : x;
        VvLinearOp view;
        if (!vv_linear_op(op, x, y, &view) || !vv_linear_apply(view, x, y, &forms[ref]))
            forms[ref] = vv_linear_atom(ref);
    }
    return forms;
}

static bool is_class_guard(const VvOp *op) {
    return op->opcode == VV_GUARD_CLASS || op->opcode == VV_GUARD_NONNULL_CLASS ||
           op->opcode == VV_GUARD_SUBCLASS;
}

// False if the operation touches no memory that a trace may store to.
static bool find_footprint(const VvTrace *trace, const VvLinear *forms, VvRef ref, Footprint *footprint) {
    const VvOp *op = vv_op(trace, ref);
    VvOpClass class = vv_op_class(op->opcode);
    *footprint = (Footprint){.ref = ref, .region = VV_REGION_PLAIN, .descr = op->descr};
    if (class != VV_CLASS_LOAD && class != VV_CLASS_STORE)
        return is_class_guard(op);
    VvAccess access = vv_access_of(trace, op);
    footprint->region = access.region;
    footprint->stores = class == VV_CLASS_STORE;
    footprint->bytes = access.bytes;
    const VvLinear *index = access.index == VV_NONE ? &(VvLinear){0} : &forms[access.index];
    footprint->has_address = vv_linear_apply((VvLinearOp){access.offset, {1, access.scale}},
                                             &forms[access.base], index, &footprint->address);
    return footprint->stores || access.region == VV_REGION_PLAIN || access.region == VV_REGION_FIELD;
}

Footprints vv_find_footprints(VvArena *arena, const VvTrace *trace) {
    const VvLinear *forms = find_forms(arena, trace);
    Footprints footprints = {.place = VV_NEW(arena, uint32_t, trace->ops.count)};
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        Footprint footprint;
        footprints.place[ref] = VV_NONE;
        if (find_footprint(trace, forms, ref, &footprint)) {
            footprints.place[ref] = footprints.list.count;
            *VV_PUSH(arena, footprints.list) = footprint;
        }
    }
    return footprints;
}

// Whether b's address minus a's is a constant, modulo 2^64.
static bool known_distance(const Footprint *a, const Footprint *b, uint64_t *distance) {
    if (!a->has_address || !b->has_address || a->address.count != b->address.count)
        return false;
    for (uint32_t k = 0; k < a->address.count; k++)
        if (a->address.atoms[k] != b->address.atoms[k] || a->address.factors[k] != b->address.factors[k])
            return false;
    *distance = (uint64_t)b->address.constant - (uint64_t)a->address.constant;
    return true;
}

bool vv_footprints_conflict(const Footprint *a, const Footprint *b) {
    if ((!a->stores && !b->stores) || a->region != b->region)
        return false;
    if (a->region == VV_REGION_FIELD && !vv_same_field(a->descr, b->descr))
        return false;
    uint64_t distance = 0;
    return !known_distance(a, b, &distance) || distance < a->bytes || 0 - distance < b->bytes;
}

// The next access that conflicts with `footprint`, or else the one at which the search gave up.
static const Footprint *next_obstacle(const Footprints *footprints, const Footprint *footprint) {
    const Footprint *end = footprints->list.items + footprints->list.count;
    for (const Footprint *next = footprint + 1; next != end; next++)
        if (next - footprint > MAX_ACCESSES_SEARCHED || vv_footprints_conflict(footprint, next))
            return next;
    return NULL;
}

bool vv_load_can_wait(const Footprints *footprints, VvRef load, VvRef until) {
    if (footprints->place[load] == VV_NONE)
        return true;
    const Footprint *obstacle = next_obstacle(footprints, &footprints->list.items[footprints->place[load]]);
    return !obstacle || obstacle->ref >= until;
}

VvRef vv_overwriting_store(const Footprints *footprints, VvRef store) {
    const Footprint *first = &footprints->list.items[footprints->place[store]];
    const Footprint *next = next_obstacle(footprints, first);
    uint64_t distance = 0;
    bool covers = next && next->stores && vv_footprints_conflict(first, next) &&
                  known_distance(next, first, &distance) && first->bytes <= next->bytes &&
                  distance <= next->bytes - first->bytes;
    return covers ? next->ref : VV_NONE;
}

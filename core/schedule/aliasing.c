#include "schedule/aliasing.h"

// False if the operation touches no memory that a trace may store to.
static bool find_footprint(const VvTrace *trace, const VvLinear *forms, VvRef ref, Footprint *footprint) {
    const VvOp *op = vv_op(trace, ref);
    *footprint = (Footprint){ref, VV_REGION_PLAIN, op->descr, .stores = vv_op_has(op->opcode, VV_WRITES)};
    // A guard that touches memory may do so anywhere.
    if (!vv_op_is_access(op->opcode))
        return vv_op_has(op->opcode, VV_READS | VV_WRITES);
    VvAccess access = vv_access_of(trace, op);
    footprint->region = access.region;
    footprint->is_masked = access.mask != VV_NONE;
    footprint->bytes = access.bytes;
    footprint->has_address = vv_linear_address(&access, forms, &footprint->address);
    return access.region != VV_REGION_LENGTH;
}

Footprints vv_find_footprints(VvArena *arena, const VvTrace *trace) {
    const VvLinear *forms = vv_linear_forms(arena, trace, NULL);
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
    if (!a->has_address || !b->has_address || vv_compare_terms(&a->address, &b->address) != 0)
        return false;
    *distance = (uint64_t)b->address.constant - (uint64_t)a->address.constant;
    return true;
}

// Only its own field stores to the ticker, but an array may still read it.
static bool may_read_ticker(const Footprint *load, const Footprint *store) {
    return !load->stores && load->region == VV_REGION_PLAIN && store->region == VV_REGION_TICKER;
}

bool vv_footprints_conflict(const Footprint *a, const Footprint *b) {
    if (!a->stores && !b->stores)
        return false;
    if (a->region != b->region && !may_read_ticker(a, b) && !may_read_ticker(b, a))
        return false;
    // A store takes back a signal, so its place among the reads matters whatever their addresses.
    if (a->region == VV_REGION_TICKER && b->region == VV_REGION_TICKER)
        return true;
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
    bool covers = next && next->stores && !next->is_masked && vv_footprints_conflict(first, next) &&
                  known_distance(next, first, &distance) && first->bytes <= next->bytes &&
                  distance <= next->bytes - first->bytes;
    return covers ? next->ref : VV_NONE;
}

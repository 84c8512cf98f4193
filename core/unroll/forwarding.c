// Finds the loads that read what a recent store wrote. Going through memory would add several cycles to a
// recurrence such as b[i + 1] = b[i] + a[i].
#include "unroll/study.h"

enum { MOST_CARRIED = 6 };

typedef struct Place {
    const VvOp *op;
    VvAccess access;
    bool is_affine;
    VvLinear address;
} Place;

static Place place_of(const VvLoopStudy *s, VvRef ref) {
    Place place = {.op = vv_op(s->tree, ref)};
    place.access = vv_access_of(s->tree, place.op);
    place.is_affine = s->notes[place.access.base].is_affine &&
                      (place.access.index == VV_NONE || s->notes[place.access.index].is_affine) &&
                      vv_linear_address(&place.access, s->forms, &place.address);
    return place;
}

typedef enum Meeting { MISSES, MAY_MEET, SAME_PLACE } Meeting;

// How a store, `distance` iterations earlier, relates to a load whose address is affine.
static Meeting meeting_of(const VvLoopStudy *s, const Place *load, const Place *store, uint32_t distance) {
    VvRegion region = load->access.region;
    if (region == VV_REGION_PLAIN && store->access.region == VV_REGION_TICKER)
        return MAY_MEET;
    if (region != store->access.region ||
        (region == VV_REGION_FIELD && !vv_same_field(load->op->descr, store->op->descr)))
        return MISSES;
    if (!store->is_affine || vv_compare_terms(&load->address, &store->address) != 0)
        return MAY_MEET;
    int64_t then =
        vv_wrap_sub(store->address.constant, vv_wrap_mul(distance, vv_step_of_form(s, &store->address)));
    int64_t gap = vv_wrap_sub(then, load->address.constant);
    if (gap >= (int64_t)load->access.bytes || gap <= -(int64_t)store->access.bytes)
        return MISSES;
    bool is_whole = gap == 0 && load->access.bytes == store->access.bytes;
    return is_whole && vv_types_match(load->op->type, vv_op(s->tree, store->access.value)->type) ? SAME_PLACE
                                                                                                 : MAY_MEET;
}

// Walks back through the stores, and round the loop, to the first that may reach the load.
static void find_store(VvLoopStudy *s, VvRef ref, const Place *stores, uint32_t count, uint32_t farthest) {
    Place load = place_of(s, ref);
    if (!load.is_affine || load.access.region == VV_REGION_TICKER)
        return;
    for (uint32_t distance = 0; distance <= farthest; distance++)
        for (const Place *store = stores + count; store-- > stores;) {
            Meeting meeting =
                distance == 0 && store->op > load.op ? MISSES : meeting_of(s, &load, store, distance);
            if (meeting == SAME_PLACE) {
                s->notes[ref].stored_by = (VvRef)(store->op - s->tree->ops.items);
                s->notes[ref].distance = distance;
            }
            if (meeting != MISSES)
                return;
        }
}

// Returns how many more values are carried for this load.
static uint32_t carry(VvLoopStudy *s, VvRef load) {
    VvCarriedStore wanted = {s->notes[load].stored_by, load, s->notes[load].distance};
    VV_FOR_EACH (carried, s->carried) {
        if (carried->store != wanted.store)
            continue;
        uint32_t before = carried->count;
        *carried = wanted.count > before ? wanted : *carried;
        return carried->count - before;
    }
    *VV_PUSH(s->arena, s->carried) = wanted;
    return wanted.count;
}

void vv_find_forwarding(VvLoopStudy *study) {
    const VvTrace *tree = study->tree;
    VV_LIST(Place) stores = {0};
    for (VvRef ref = 0; ref < tree->ops.count; ref++)
        if (vv_op_is_store(vv_op(tree, ref)->opcode))
            *VV_PUSH(study->arena, stores) = place_of(study, ref);
    uint32_t spare = MOST_CARRIED;
    for (VvRef ref = 0; stores.count && ref < tree->ops.count; ref++) {
        if (vv_op_class(vv_op(tree, ref)->opcode) != VV_CLASS_LOAD)
            continue;
        find_store(study, ref, stores.items, stores.count, VV_MIN(spare, VV_FARTHEST_FORWARDING));
        if (study->notes[ref].distance)
            spare -= carry(study, ref);
    }
}

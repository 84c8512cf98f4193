/* Run-time checks that two arrays do not overlap in any way that a vector step would get wrong.
 *
 * Each pair of arrays takes one comparison. The ticker's word takes part too, since an array may read it. */
#include "vectorize/plan/plan.h"

// With more pairs of accesses than this, two arrays are compared as wholes, which admits no update in place.
enum { MOST_PAIRS_COMPARED = 256 };

// Its bytes, as offsets from its array's address. The high end is exclusive.
static VvRange extent_of(const VvMemoryUse *use) {
    return (VvRange){use->offset, use->offset + use->bytes};
}

static VvRange whole_extent(const VvArray *array) {
    VvRange all = extent_of(array->uses.items[0]);
    VV_FOR_EACH (use, array->uses)
        all.high = VV_MAX(all.high, extent_of(*use).high);
    return all;
}

// The values of (address of y's array - address of x's array) at which the two share a byte.
static VvRange meeting(VvRange x, VvRange y) {
    return (VvRange){x.low - y.high + 1, x.high - y.low - 1};
}

static bool loads_before(VvPlan *plan, const VvMemoryUse *load, const VvMemoryUse *store) {
    return !load->is_store && !vv_node(&plan->body, load->node)->carry_distance &&
           plan->order.places[load->node].rank < plan->order.places[store->node].rank;
}

// For equal strides. A load that runs before a store only has to avoid what earlier iterations store, which
// is what admits updates in place.
static VvRange forbidden_for_pair(VvPlan *plan, const VvMemoryUse *x, const VvMemoryUse *y, int64_t last) {
    int64_t stride = x->array->stride;
    if (loads_before(plan, x, y))
        return meeting(vv_swept(extent_of(x), stride, y->position < x->last_position ? 0 : 1, last),
                       extent_of(y));
    if (loads_before(plan, y, x))
        return meeting(extent_of(x),
                       vv_swept(extent_of(y), stride, x->position < y->last_position ? 0 : 1, last));
    return meeting(vv_swept(extent_of(x), stride, -last, last), extent_of(y));
}

static VvRange forbidden_distances(VvPlan *plan, const VvArray *x, const VvArray *y) {
    int64_t last = (int64_t)plan->factor * plan->interleave - 1;
    if (x->stride != y->stride || (uint64_t)x->uses.count * y->uses.count > MOST_PAIRS_COMPARED)
        return meeting(vv_swept(whole_extent(x), x->stride, 0, last),
                       vv_swept(whole_extent(y), y->stride, 0, last));
    VvRange all = VV_NO_VALUE;
    VV_FOR_EACH (a, x->uses)
        VV_FOR_EACH (b, y->uses)
            if ((*a)->is_store || (*b)->is_store)
                all = vv_range_union(all, forbidden_for_pair(plan, *a, *b, last));
    return all;
}

// Whether the flags allow an arm that accesses it.
static VvRef is_in_use(VvBody *body, const VvArray *array) {
    VvRef any = array->uses.items[0]->applies;
    VV_FOR_EACH (use, array->uses)
        any = vv_body_either(body, any, (*use)->applies);
    return any;
}

// Two walks through one buffer, as `a[i]` and `a[mid]` are, will probably meet, and part again.
static bool are_likely_to_pass(VvBody *body, const VvArray *x, const VvArray *y) {
    const VvLinear *form = &vv_node(body, x->address)->form;
    for (uint32_t k = 0; k < form->count && x->stride != y->stride; k++)
        if (form->factors[k] == 1 && vv_is_uniform(vv_node(body, form->atoms[k])) &&
            vv_linear_factor(&vv_node(body, y->address)->form, form->atoms[k]) == 1)
            return true;
    return false;
}

// One unsigned comparison of a wrapping difference: right wherever in memory the arrays lie. With unequal
// strides the difference moves, and the check is one more guard on an index.
static void add_check(VvPlan *plan, const VvArray *x, const VvArray *y) {
    VvBody *body = &plan->body;
    VvRange forbidden = forbidden_distances(plan, x, y);
    VvLinear form = vv_node(body, vv_number2(&body->values, VV_INT_SUB, y->address, x->address))->form;
    VvRef past =
        vv_number_plus(&body->values, vv_body_terms(body, &form), vv_wrap_sub(form.constant, forbidden.low));
    VvRef apart = vv_number_with(&body->values, VV_UINT_GT, past, forbidden.high - forbidden.low);
    VvGuard check = {.condition = apart, .expected = true, .is_added = true};
    check.applies = vv_body_both(body, is_in_use(body, x), is_in_use(body, y));
    check.is_temporary = check.applies != VV_ALWAYS || are_likely_to_pass(body, x, y);
    if (vv_node(body, apart)->is_loaded || !vv_node(body, past)->is_affine)
        *VV_PUSH(body->arena, plan->late_checks) =
            (VvLateCheck){check, vv_overlap_known_by(&plan->order, x, y)};
    else
        vv_add_condition(body, check);
}

bool vv_add_overlap_checks(VvPlan *plan) {
    VvBody *body = &plan->body;
    uint32_t checks = 0;
    for (uint32_t j = 0; j < body->arrays.count; j++) {
        const VvArray *stored = body->arrays.items[j];
        for (uint32_t i = 0; i < body->arrays.count && stored->store_count; i++) {
            const VvArray *other = vv_as_checked(body->arrays.items[i]);
            if (!vv_is_checked_for_overlap(other) || (other->store_count && i >= j))
                continue;
            if (++checks > VV_MAX_OVERLAP_CHECKS)
                return vv_refuse_at(body, VV_REFUSE_TOO_MANY_ARRAYS, stored->uses.items[0]->node);
            add_check(plan, other, stored);
        }
    }
    return true;
}

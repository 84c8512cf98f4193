#include "hunt/call.h"

#include <math.h>

enum { OVERRUN_ITEMS = 20 };
static const VvPyNumber ORDINARY_K = 3;

// The periods share no factor with each other or with a count of lanes, so an item from the wrong place is
// seldom the right one.
static const struct {
    uint32_t first;
    uint32_t period;
} ORDINARY_ITEMS[VV_PY_ARRAYS] = {{11, 7}, {4, 5}, {1, 3}};

uint32_t vv_ordinary_period(const VvPyLoop *loop, uint32_t array) {
    return ORDINARY_ITEMS[loop->has_equal_arrays && array == 1 ? 0 : array].period;
}

VvPyNumber vv_ordinary_item(const VvPyLoop *loop, uint32_t array, uint32_t index) {
    return ORDINARY_ITEMS[loop->has_equal_arrays && array == 1 ? 0 : array].first +
           index % vv_ordinary_period(loop, array);
}

VvPyNumber vv_k_of(const VvPyCall *call) {
    return call->has_odd_k ? call->k : ORDINARY_K;
}

int64_t vv_n_for(const VvPyLoop *loop, uint32_t trips) {
    const VvPyHeadInfo *head = &vv_py_heads[loop->head];
    return (int64_t)(trips * vv_magnitude(head->step)) - head->reaches_n;
}

int64_t vv_counter_after(const VvPyLoop *loop, int64_t n, uint32_t iterations) {
    const VvPyHeadInfo *head = &vv_py_heads[loop->head];
    return (head->step < 0 ? n : 0) + (int64_t)iterations * head->step;
}

int64_t vv_index_at(VvPyIndex index, int64_t i, int64_t n) {
    const VvPyIndexInfo *info = &vv_py_indexes[index];
    return vv_wrap_add(vv_wrap_add(vv_wrap_mul(i, info->times_i), vv_wrap_mul(n, info->times_n)), info->plus);
}

uint32_t vv_items_in_reach(const VvPyLoop *loop, uint32_t array, int64_t n) {
    int64_t last = 0;
    VvPyUses uses = vv_py_uses(loop);
    VV_FOR_EACH (use, uses)
        if (use->term.kind == VV_PY_ITEM && use->term.which == (int32_t)array) {
            int64_t further = VV_MAX(vv_index_at(use->term.index, 0, n), vv_index_at(use->term.index, n, n));
            last = VV_MAX(last, further);
        }
    return (uint32_t)last + OVERRUN_ITEMS;
}

uint32_t vv_index_of(const VvPyLoop *loop, const VvPyCall *call, uint32_t array, int32_t place) {
    int64_t n = vv_n_of(loop, call);
    int64_t anchor =
        vv_index_at(vv_py_array_use(loop, array).first_index, vv_counter_after(loop, n, call->lead), n);
    return (uint32_t)VV_MAX(anchor + place, 0);
}

uint32_t vv_array_behind(const VvPyCall *call, uint32_t array) {
    return call->arrays[array].is_alias ? call->arrays[array].original : array;
}

bool vv_has_alias(const VvPyCall *call) {
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (call->arrays[array].is_alias)
            return true;
    return false;
}

bool vv_has_short_array(const VvPyCall *call) {
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (call->arrays[array].is_short)
            return true;
    return false;
}

uint32_t vv_ordinary_length(const VvPyLoop *loop, uint32_t array) {
    // A round number of periods, and room for any call even if the warm-up touches one item only.
    uint32_t unit = 100 * vv_ordinary_period(loop, array);
    return (vv_items_in_reach(loop, array, vv_n_for(loop, VV_WARM_UP_TRIPS)) / unit + 1) * unit;
}

uint32_t vv_length_in_call(const VvPyLoop *loop, const VvPyCall *call, uint32_t array) {
    uint32_t behind = vv_array_behind(call, array);
    const VvPyArgument *argument = &call->arrays[behind];
    return argument->is_short ? vv_index_of(loop, call, behind, argument->room)
                              : vv_ordinary_length(loop, behind);
}

VvPyNumber vv_least_item(const VvPyTypeInfo *type) {
    return type->is_signed ? -ldexpl(1, 8 * type->bytes - 1) : 0;
}

VvPyNumber vv_greatest_item(const VvPyTypeInfo *type) {
    return ldexpl(1, 8 * type->bytes - type->is_signed) - 1;
}

static bool can_hold(const VvPyTypeInfo *type, VvPyNumber value) {
    return type->is_float ||
           (value == truncl(value) && value >= vv_least_item(type) && value <= vv_greatest_item(type));
}

static VvPyArgument fit_argument(const VvPyLoop *loop, const VvPyCall *call, uint32_t array) {
    VvPyArgument argument = call->arrays[array];
    if (!vv_py_has_array(loop, array))
        return (VvPyArgument){0};
    argument.is_alias = argument.is_alias && vv_py_has_array(loop, argument.original) &&
                        loop->types[argument.original] == loop->types[array] &&
                        !call->arrays[argument.original].is_alias;
    argument.is_short &= !argument.is_alias;
    return argument;
}

VvPyCall vv_fit_call(const VvPyLoop *loop, VvPyCall call) {
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        call.arrays[array] = fit_argument(loop, &call, array);
    const VvPyTypeInfo *k_type = &vv_py_types[vv_py_has_floats(loop) ? VV_PY_DOUBLES : VV_PY_INT64S];
    call.has_odd_k &= vv_py_has_term(loop, VV_PY_VARIABLE, VV_PY_K) && can_hold(k_type, call.k);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < call.odd_count; k++) {
        VvOddItem odd = call.odd_items[k];
        if (vv_py_has_array(loop, odd.array) && can_hold(vv_py_type_of(loop, odd.array), odd.value) &&
            vv_index_of(loop, &call, odd.array, odd.place) < vv_length_in_call(loop, &call, odd.array))
            call.odd_items[kept++] = odd;
    }
    call.odd_count = kept;
    return call;
}

void vv_add_every_parity(VvArena *arena, VvPyCalls *calls, const VvPyLoop *loop, VvPyCall call) {
    for (uint32_t lane = 0; lane < vv_py_lanes(loop); lane++) {
        call.lead = VV_LEAST_LEAD + lane;
        *VV_PUSH(arena, *calls) = vv_fit_call(loop, call);
    }
}

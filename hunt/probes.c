// vv_generate_probes: calls that are worth trying on any loop.
#include "hunt/generate.h"

#include <math.h>

enum { ODD_ITEM_PROBES = 5 }; // for each array that is loaded

typedef struct Prober {
    VvArena *arena;
    VvRandom *random;
    const VvPyLoop *loop;
    VvPyCalls calls;
} Prober;

// Each call costs time, so two neighbouring lanes have to stand for all of them.
static void add_both_parities(Prober *p, VvPyCall call) {
    uint32_t lead = VV_LEAST_LEAD + vv_random_below(p->random, vv_py_lanes(p->loop));
    for (call.lead = lead; call.lead < lead + 2; call.lead++)
        *VV_PUSH(p->arena, p->calls) = vv_fit_call(p->loop, call);
}

// The array ends in the middle of the loop, or just too soon for its last iteration.
static void add_short_arrays(Prober *p, uint32_t array) {
    static const uint32_t iterations[] = {VV_MOST_ITERATIONS, 1};
    for (uint32_t k = 0; k < VV_COUNT(iterations); k++) {
        VvPyCall call = {.iterations = iterations[k]};
        call.arrays[array].is_short = true;
        add_both_parities(p, call);
    }
}

static void add_aliases(Prober *p, uint32_t array) {
    for (uint32_t original = 0; original < array; original++) {
        VvPyCall call = {.lead = VV_LEAST_LEAD, .iterations = VV_MOST_ITERATIONS};
        call.arrays[array] = (VvPyArgument){.is_alias = true, .original = original};
        call = vv_fit_call(p->loop, call);
        if (call.arrays[array].is_alias)
            *VV_PUSH(p->arena, p->calls) = call;
    }
}

static VvPyNumber some_extreme(Prober *p, const VvPyTypeInfo *type) {
    static const VvPyNumber floats[] = {-0.0L, 0.5L, 2.5L, -1.5L, 0x1p31L, 0x1p40L, 0x1p100L, INFINITY, NAN};
    if (type->is_float)
        return VV_PICK(p->random, floats);
    VvPyNumber greatest = vv_greatest_item(type);
    const VvPyNumber ints[] = {greatest, greatest, vv_least_item(type), truncl(greatest / 2) + 1,
                               type->is_signed ? -1 : 1};
    return VV_PICK(p->random, ints);
}

// A search ends at zero, or at one of the loop's own constants.
static VvPyNumber some_odd_value(Prober *p, const VvPyTypeInfo *type) {
    VvPyUses uses = vv_py_uses(p->loop);
    const VvPyTerm *term = &uses.items[vv_random_below(p->random, uses.count)].term;
    if (term->kind == VV_PY_CONSTANT)
        return term->which;
    return vv_one_in(p->random, 4) ? 0 : some_extreme(p, type);
}

static void add_odd_items(Prober *p, uint32_t array) {
    for (uint32_t k = 0; k < ODD_ITEM_PROBES; k++) {
        VvPyCall call = {.lead = VV_LEAST_LEAD + k, .iterations = VV_MOST_ITERATIONS, .odd_count = 1};
        call.odd_items[0] = (VvOddItem){array, 0, some_odd_value(p, vv_py_type_of(p->loop, array))};
        call = vv_fit_call(p->loop, call);
        if (call.odd_count)
            *VV_PUSH(p->arena, p->calls) = call;
    }
}

VvPyCalls vv_generate_probes(VvArena *arena, VvRandom *random, const VvPyLoop *loop) {
    Prober p = {.arena = arena, .random = random, .loop = loop};
    add_both_parities(&p, (VvPyCall){.iterations = VV_MOST_ITERATIONS});
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++) {
        add_aliases(&p, array);
        if (vv_py_array_use(loop, array).is_loaded)
            add_odd_items(&p, array);
    }
    // Last, since a store beyond the end can spoil the calls that follow.
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (vv_py_has_array(loop, array))
            add_short_arrays(&p, array);
    return p.calls;
}

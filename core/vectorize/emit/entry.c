// The way into vector code: the checks that are made once, the count of iterations left, and peeling.
#include "vectorize/arms/flags.h"
#include "vectorize/emit/assembly.h"
#include "vectorize/emit/scalar.h"

enum {
    SEPARATE_CHECKS = 24, // see Checks; more than an ordinary loop has
    // Peeling costs about as much as so many steps lose on addresses that are not aligned.
    STEPS_TO_PEEL_FOR = 24,
    MOST_WORK_TO_PEEL_FOR = 32, // in packs; a longer step hides its accesses
};

// The entry's checks that fail to one place. An edge carries the whole state, so only the first few get a
// guard of their own, and the rest share one.
typedef struct Checks {
    VvEdge on_failure;
    uint32_t count;
    VvRef rest; // whether all of those hold; VV_NONE while there are none
} Checks;

static void add_check(VvWriter *w, Checks *checks, const VvGuard *guard) {
    if (checks->count++ < SEPARATE_CHECKS) {
        vv_write_guard(w, guard, checks->on_failure);
        return;
    }
    VvRef holds = vv_write_passes(w, guard);
    checks->rest = checks->rest == VV_NONE ? holds : vv_number2(&w->out, VV_INT_AND, checks->rest, holds);
}

static void finish_checks(VvWriter *w, const Checks *checks) {
    if (checks->rest != VV_NONE)
        vv_add_guard(w->out.b, VV_GUARD_TRUE, checks->rest, checks->on_failure);
}

// Never more than distance / step.
static VvRef write_further_iterations(VvWriter *w, VvTripBound bound) {
    VvRef distance = vv_write_node(w, bound.distance);
    if (bound.step & (bound.step - 1))
        return vv_number_with(&w->out, VV_UINT_MUL_HIGH, distance, (int64_t)(UINT64_MAX / bound.step));
    return bound.step == 1 ? distance
                           : vv_number_with(&w->out, VV_UINT_RSHIFT, distance, __builtin_ctzll(bound.step));
}

// `further` counts the iterations after the first.
static void require_length(VvNumbering *out, VvRef further, int64_t needed, VvEdge too_few) {
    vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_UINT_GE, further, needed - 1), too_few);
}

static VvRef capped(VvNumbering *out, VvRef further) {
    return vv_write_lesser(out, further, vv_number_int(out, VV_MOST_LEFT - 1));
}

// The iterations after the first that every hoisted guard allows.
typedef struct Count {
    VvRef further;
    bool is_capped; // a single bound is left as it is, so that short runs do not pay for that
} Count;

static Count write_checks(const VvAssembly *a, VvWriter *w) {
    VvBody *body = &a->plan->body;
    VvNumbering *out = &w->out;
    Checks exact = {.on_failure = vv_to_scalar(a), .rest = VV_NONE};
    Checks settling = {.on_failure = vv_to_detour(a, out, VV_SETTLING_DETOUR), .rest = VV_NONE};
    // The check may be of an arm that is taken no more.
    if (a->flat->flagged)
        settling.on_failure.args[vv_flags_input(a->flat)] = vv_number_int(out, 0);
    Count count = {VV_NONE, false};
    VvRef tested = VV_NONE;
    for (uint32_t k = 0; k < body->hoisted_guards.count; k++) {
        const VvGuard *guard = &body->hoisted_guards.items[k];
        add_check(w, guard->is_temporary ? &settling : &exact, guard);
        if (a->bounds[k].distance == VV_NONE)
            continue;
        VvRef own = vv_write_if_applies(w, guard, write_further_iterations(w, a->bounds[k]), VV_MOST_LEFT);
        // The first is usually the loop's own bound: a short loop need not pay for the other checks.
        if (tested == VV_NONE && !guard->is_temporary)
            require_length(out, tested = own, vv_fewest_iterations(a), vv_to_scalar(a));
        if (count.further == VV_NONE)
            count.further = own;
        else
            count = (Count){
                vv_write_lesser(out, own, count.is_capped ? count.further : capped(out, count.further)),
                true};
    }
    VV_FOR_EACH (guard, body->entry_guards)
        add_check(w, guard->is_temporary ? &settling : &exact, guard);
    finish_checks(w, &exact);
    finish_checks(w, &settling);
    if (count.further != tested)
        require_length(out, count.further, vv_fewest_iterations(a),
                       a->has_temporary_bounds ? vv_to_detour(a, out, VV_SETTLING_DETOUR) : vv_to_scalar(a));
    return count.further == VV_NONE ? (Count){vv_number_int(out, VV_MOST_LEFT - 1), true} : count;
}

// Peeling.

static bool fills_registers(const VvAssembly *a, const VvArray *array) {
    uint64_t stride = vv_magnitude(array->stride);
    uint32_t register_bytes = vv_vector_bytes(a->plan->body.target);
    return vv_is_checked_for_overlap(array) && !vv_node(&a->plan->body, array->address)->is_loaded &&
           (stride & (stride - 1)) == 0 && stride * a->plan->factor >= register_bytes &&
           stride * (a->overlap ? 1 : (uint64_t)vv_fewest_iterations(a)) < register_bytes;
}

// The access that loses most by crossing cache lines: a store before a load, and wide items before narrow.
static const VvMemoryUse *access_to_align(const VvAssembly *a) {
    const VvMemoryUse *best = NULL;
    uint64_t best_weight = 0;
    VV_FOR_EACH (array, a->plan->body.arrays) {
        uint64_t weight = vv_magnitude((*array)->stride) * ((*array)->store_count ? 3 : 2);
        if (weight <= best_weight || !fills_registers(a, *array))
            continue;
        best_weight = weight;
        best = (*array)->uses.items[0];
        for (uint32_t k = (*array)->uses.count; k-- > 0;)
            best = (*array)->uses.items[k]->is_store ? (*array)->uses.items[k] : best;
    }
    return a->plan->packs.count <= MOST_WORK_TO_PEEL_FOR ? best : NULL;
}

// The address at which the first register of its items begins, or ends if they are walked downwards.
static VvRef write_boundary(VvWriter *w, const VvMemoryUse *use) {
    int64_t stride = use->array->stride;
    return vv_number_plus(&w->out, vv_write_node(w, use->array->address),
                          use->offset + (stride < 0 ? -stride : 0));
}

static VvRef write_remainder(VvNumbering *out, VvRef value, int64_t power_of_two) {
    return vv_number_with(out, VV_INT_AND, value, power_of_two - 1);
}

// Gives the tail the iterations before the next aligned address, if whole steps can reach that.
static VvTrace *write_align(const VvAssembly *a, const VvMemoryUse *use) {
    VvWriter w = vv_start_trace(a, "align", 1, 24);
    VvNumbering *out = &w.out;
    int64_t register_bytes = vv_vector_bytes(a->plan->body.target);
    int64_t stride = (int64_t)vv_magnitude(use->array->stride);
    int64_t fewest = vv_fewest_iterations(a);
    VvEdge as_it_is = vv_passing(a, a->loops[0].slot + VV_ENTER, a->left + 1, 0);
    vv_add_guard(out->b, VV_GUARD_TRUE,
                 vv_number_with(out, VV_INT_GE, a->left, (int64_t)STEPS_TO_PEEL_FOR * a->plan->factor),
                 as_it_is);
    VvRef boundary = write_boundary(&w, use);
    int64_t grain = stride * (a->overlap ? 1 : fewest);
    if (grain > 1)
        vv_add_guard(out->b, VV_GUARD_FALSE, write_remainder(out, boundary, grain), as_it_is);
    VvRef ahead = vv_number_times(out, boundary, use->array->stride > 0 ? -1 : 1);
    // Overlapping steps have a least count, so they may have to go to the aligned address after next.
    VvRef bytes = write_remainder(out, vv_number_plus(out, ahead, -stride * a->overlap), register_bytes);
    VvRef count = vv_number_with(out, VV_UINT_RSHIFT, bytes, __builtin_ctzll((uint64_t)stride));
    if (!a->overlap)
        vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_INT_GE, count, fewest), as_it_is);
    vv_add_jump(out->b, vv_passing_left(a, vv_tail_slot(a), vv_number_plus(out, count, a->overlap)));
    int64_t least = a->loop_count > 1 ? vv_needed_for_loop(a, a->loops) : fewest;
    out->b.trace->witness = vv_counted_witness(a, (VvRange){least, VV_MOST_LEFT});
    return out->b.trace;
}

static VvEdge redirected(VvEdge edge, uint32_t target) {
    edge.target = target;
    return edge;
}

void vv_write_entry(VvAssembly *a) {
    VvWriter w = vv_start_trace(a, "entry", 0, 24 + 10 * a->plan->body.hoisted_guards.count);
    VvNumbering *out = &w.out;
    Count count = write_checks(a, &w);
    VvRef further = count.further;
    VvEdge onward = vv_passing_left(a, a->loops[0].slot + VV_ENTER, vv_number_plus(out, further, 1));
    onward = vv_with_assumptions(a, &w, onward);
    // Short runs go straight to the code for their length.
    const VvVectorLoop *narrowest = vv_narrowest_loop(a);
    if (a->overlap)
        require_length(out, further, vv_needed_for(a, a->overlap), redirected(onward, VV_SLOT_LAST_STEP));
    if (a->tail_count)
        require_length(out, further, vv_needed_for_loop(a, narrowest), redirected(onward, VV_SLOT_TAIL));
    if (narrowest != a->loops)
        require_length(out, further, vv_needed_for_loop(a, a->loops),
                       redirected(onward, narrowest->slot + VV_ENTER));
    onward.args[a->left] = vv_number_plus(out, count.is_capped ? further : capped(out, further), 1);

    const VvMemoryUse *aligned = access_to_align(a);
    if (aligned) {
        VvRef skew = write_remainder(out, write_boundary(&w, aligned), vv_vector_bytes(a->plan->body.target));
        vv_add_guard(out->b, VV_GUARD_FALSE, skew, redirected(onward, VV_SLOT_ALIGN));
        a->slots.traces.items[VV_SLOT_ALIGN] = write_align(a, aligned);
    }
    vv_add_jump(out->b, onward);
    out->b.trace->witness = vv_flat_witness(a->arena, a->flat, out->b.trace);
    a->slots.traces.items[VV_SLOT_ENTRY] = out->b.trace;
}

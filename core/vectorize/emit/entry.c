// The way into vector code: the checks that are made once, and the count of iterations left.
#include "vectorize/arms/flags.h"
#include "vectorize/emit/assembly.h"
#include "vectorize/emit/scalar.h"

enum { SEPARATE_CHECKS = 24 }; // see Checks; more than an ordinary loop has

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

static VvRef write_further_iterations(VvWriter *w, VvTripBound bound) {
    return vv_write_further_trips(&w->out, (VvTripBound){vv_write_node(w, bound.distance), bound.step});
}

// `further` counts the iterations after the first.
static void require_length(VvNumbering *out, VvRef further, int64_t needed, VvEdge too_few) {
    int64_t known = 0;
    if (needed == 1 || (vv_known_const(out->b.trace, further, &known) && known >= needed))
        return;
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

static VvEdge redirected(VvEdge edge, uint32_t target) {
    edge.target = target;
    return edge;
}

static Count write_checks(const VvAssembly *a, VvWriter *w) {
    VvBody *body = &a->plan->body;
    VvNumbering *out = &w->out;
    Checks exact = {.on_failure = vv_to_scalar(a), .rest = VV_NONE};
    Checks guesses = {.on_failure = redirected(vv_to_scalar(a), VV_SLOT_OTHER_VERSION), .rest = VV_NONE};
    Checks settling = {.on_failure = vv_to_detour(a, out, VV_SETTLING_DETOUR), .rest = VV_NONE};
    // The check may be of an arm that is taken no more.
    if (a->flat->flagged)
        settling.on_failure.args[vv_flags_input(a->flat)] = vv_number_int(out, 0);
    // The other checks take the guesses for granted, and might turn away a run that the other version can do.
    VV_FOR_EACH (guard, body->entry_guards)
        if (guard->is_a_guess)
            add_check(w, &guesses, guard);
    finish_checks(w, &guesses);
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
        if (!guard->is_a_guess)
            add_check(w, guard->is_temporary ? &settling : &exact, guard);
    finish_checks(w, &exact);
    finish_checks(w, &settling);
    if (count.further != tested)
        require_length(out, count.further, vv_fewest_iterations(a),
                       a->has_temporary_bounds ? vv_to_detour(a, out, VV_SETTLING_DETOUR) : vv_to_scalar(a));
    return count.further == VV_NONE ? (Count){vv_number_int(out, VV_MOST_LEFT - 1), true} : count;
}

void vv_write_entry(VvAssembly *a) {
    VvWriter w = vv_start_trace(a, "entry", 0, 24 + 10 * a->plan->body.hoisted_guards.count);
    VvNumbering *out = &w.out;
    Count count = write_checks(a, &w);
    VvRef further = count.further;
    VvEdge onward = vv_passing_left(a, VV_SLOT_LONG_RUN, vv_number_plus(out, further, 1));
    onward = vv_with_assumptions(a, &w, onward);
    // Short runs go straight to the code for their length.
    const VvVectorLoop *narrowest = vv_narrowest_loop(a);
    if (a->overlap)
        require_length(out, further, vv_needed_for(a, a->overlap), redirected(onward, VV_SLOT_LAST_STEP));
    if (a->tail_count || a->masks_tail)
        require_length(out, further, a->shortest_for_loops, redirected(onward, vv_tail_slot(a)));
    // So does the first step of a run that may end soon. The epilogue loop then resumes the main one.
    if (narrowest != a->loops && a->may_leave_early && a->reads_ahead)
        onward.target = narrowest->slot + VV_ENTER;
    else if (narrowest != a->loops && a->shortest_for_loops != vv_needed_for_loop(a, a->loops))
        require_length(out, further, vv_needed_for_loop(a, a->loops),
                       redirected(onward, narrowest->slot + VV_ENTER));
    onward.args[a->left] = vv_number_plus(out, count.is_capped ? further : capped(out, further), 1);
    vv_add_jump(out->b, onward);
    out->b.trace->witness = vv_flat_witness(a->arena, a->flat, out->b.trace);
    a->slots.traces.items[VV_SLOT_ENTRY] = out->b.trace;
}

/* The ways out of vector code: to the source's exit, to the scalar loop, and to the detour, a scalar loop
 * that returns to the entry after a count.
 *
 * A check that keeps failing must not cost a failed step each time, so the detour backs off. It adds the
 * `debt` to its count, and leaves twice that count as the next debt, plus the price of a failure. Each
 * iteration of a vector loop pays one off. */
#include "unroll/unroll.h"
#include "vectorize/emit/assembly.h"
#include "vectorize/emit/scalar.h"

enum { PRICE_OF_A_FAILURE = 32, HOPELESS_DEBT = 112, MOST_DEBT = 1 << 16 }; // in iterations
enum { DETOUR_COPIES = 4, FAILURES_FOR_A_FLAG = 2 };

VvEdge vv_to_detour(const VvAssembly *a, VvNumbering *out, int64_t count) {
    return vv_passing_left(a, vv_has_debt(a) ? VV_SLOT_BACK_OFF : VV_SLOT_DETOUR, vv_number_int(out, count));
}

VvEdge vv_giving_up(const VvAssembly *a, VvNumbering *out, int64_t iterations) {
    return a->may_fail_in_vain ? vv_to_detour(a, out, iterations) : vv_to_scalar(a);
}

bool vv_may_skip(const VvAssembly *a) {
    VvPlan *plan = a->plan;
    // A later test might fail in an earlier lane.
    VV_FOR_EACH (guard, plan->body.data_guards)
        if (plan->order.places[guard->node].segment + 1 != plan->order.last_segment)
            return false;
    return vv_only_counts(plan) && !plan->is_descending;
}

VvRef vv_write_first_failure(const VvAssembly *a, VvNumbering *out, VvRef bits, uint32_t lanes) {
    if (!a->plan->is_descending)
        return vv_number2(out, VV_INT_CTZ, bits, VV_NONE);
    return vv_number2(out, VV_INT_CLZ, vv_number_with(out, VV_INT_LSHIFT, bits, 64 - lanes), VV_NONE);
}

void vv_write_skip(VvAssembly *a, VvType type, VvPendingTest test) {
    VvWriter finding = vv_start_trace(a, "find", 0, 12);
    VvNumbering *out = &finding.out;
    VvRef bits = test.vector = vv_add_input(out->b, type);
    if (vv_is_vector(type))
        bits = vv_number2(out, VV_VEC_MASK_BITS, vv_write_failing_lanes(out, test), VV_NONE);
    VvRef passed = vv_write_first_failure(a, out, bits, a->plan->factor);
    vv_add_jump(out->b, vv_passing_left(a, VV_SLOT_SKIPPED, passed));
    a->slots.traces.items[VV_SLOT_SKIP] = out->b.trace;

    VvWriter w = vv_start_trace(a, "skip", 1, 12);
    for (VvRef input = 0; input < a->state_count; input++)
        w.written[input] = vv_write_later(&w, input, input, a->left) + 1;
    VvEdge onward = vv_with_assumptions(a, &w, vv_giving_up(a, &w.out, 1));
    onward.most_iterations = a->plan->factor - 1;
    vv_add_jump(w.out.b, onward);
    a->slots.traces.items[VV_SLOT_SKIPPED] = w.out.b.trace;
}

// The loop with one more input, which it only hands on.
static const VvProgram *with_extra_input(VvArena *arena, const VvTrace *loop) {
    VvBuilder b = vv_build_trace(arena, NULL);
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        if (ref == loop->input_count)
            vv_add_input(b, VV_INT);
        renamed[ref] = vv_add_copy(b, vv_op(loop, ref), renamed);
    }
    VvEdge *back = vv_jump_of(b.trace)->edge;
    VvRef *args = VV_NEW(arena, VvRef, back->arg_count + 1);
    for (VvRef input = 0; input <= back->arg_count; input++)
        args[input] = input < back->arg_count ? back->args[input] : input;
    back->args = args;
    back->arg_count++;
    VvProgram *program = VV_NEW(arena, VvProgram, 1);
    vv_add_trace(arena, program, b.trace);
    return program;
}

// A long detour must be no slower than the source, although it counts.
static uint32_t add_unrolled_detour(VvAssembly *a) {
    const VvProgram *source = a->flat->source;
    const VvLoopStudy *study =
        source->traces.count == 1
            ? vv_study_loop(a->arena, with_extra_input(a->arena, source->traces.items[0]))
            : NULL;
    uint32_t copies = study ? VV_MIN(vv_copies_for(study), DETOUR_COPIES) : 0;
    if (copies < 2)
        return VV_SLOT_DETOUR;
    uint32_t first = vv_add_unrolled_loop(
        study, &a->slots, (VvUnrolling){copies, VV_COUNTED_STEPS, VV_SLOT_DETOUR, VV_SLOT_ENTRY});
    // The debt is no part of the source's state.
    for (uint32_t index = first; index < a->slots.traces.count; index++)
        if (a->slots.traces.items[index]->witness)
            vv_jump_of(a->slots.traces.items[index]->witness)->edge->arg_count--;
    VvTrace *count = a->slots.traces.items[first];
    count->witness = vv_flat_witness(a->arena, a->flat, count);
    return first;
}

static VvEdge backing_off(const VvAssembly *a, VvNumbering *out, VvRef owed, uint32_t detour) {
    VvRef count =
        vv_number2(out, VV_INT_ADD, a->left, vv_write_lesser(out, owed, vv_number_int(out, MOST_DEBT)));
    VvEdge onward = vv_passing_left(a, detour, count);
    onward.args[a->state_count] =
        vv_number_plus(out, vv_number2(out, VV_INT_ADD, count, count), PRICE_OF_A_FAILURE);
    return onward;
}

// A detour that is slower than the source stays short, and soon gives way to that for good.
static VvEdge unless_hopeless(const VvAssembly *a, VvNumbering *out, VvRef owed) {
    VvRef debt = vv_number_plus(out, vv_number2(out, VV_INT_ADD, a->left, owed), PRICE_OF_A_FAILURE);
    // Each flag may take a failed step to raise, or more where flags are raised in order.
    int64_t for_a_flag = FAILURES_FOR_A_FLAG * ((int64_t)a->plan->factor + PRICE_OF_A_FAILURE);
    int64_t hopeless = HOPELESS_DEBT + for_a_flag * __builtin_popcount(a->flat->flagged);
    vv_add_guard(out->b, VV_GUARD_TRUE, vv_number_with(out, VV_UINT_LT, debt, hopeless), vv_to_scalar(a));
    VvEdge onward = vv_passing_left(a, VV_SLOT_DETOUR, a->left);
    onward.args[a->state_count] = debt;
    return onward;
}

static VvTrace *write_back_off(VvAssembly *a) {
    VvWriter w = vv_start_trace(a, "back_off", 1, 12);
    VvNumbering *out = &w.out;
    VvRef owed = vv_number2(out, VV_INT_FORCE_GE_ZERO, a->state_count, VV_NONE);
    uint32_t detour = add_unrolled_detour(a);
    vv_add_jump(out->b,
                detour == VV_SLOT_DETOUR ? unless_hopeless(a, out, owed) : backing_off(a, out, owed, detour));
    return out->b.trace;
}

// The source's first guard, if that is a plain test of its label arguments with an exit; else VV_NONE.
static VvRef opening_test(const VvTrace *loop) {
    VvRef ref = loop->input_count;
    while (vv_op_is_pure(vv_op(loop, ref)->opcode) || vv_op(loop, ref)->opcode == VV_CONST)
        ref++;
    const VvOp *op = vv_op(loop, ref);
    return (op->opcode == VV_GUARD_TRUE || op->opcode == VV_GUARD_FALSE) && op->edge->leaves ? ref : VV_NONE;
}

// Most runs end here, so the loop's own test is made on the spot.
static VvTrace *write_finish(const VvAssembly *a) {
    const VvTrace *loop = a->flat->source->traces.items[0];
    VvWriter w = vv_start_trace(a, "finish", 0, 8);
    VvBuilder b = w.out.b;
    VvEdge goes_on = vv_with_assumptions(a, &w, vv_passing(a, VV_SLOT_ENTRY, a->left, 0));
    VvRef test = opening_test(loop);
    if (test == VV_NONE) {
        vv_add_jump(b, goes_on);
        return b.trace;
    }
    VvRef *renamed = VV_NEW(a->arena, VvRef, test);
    for (VvRef ref = 0; ref < test; ref++)
        renamed[ref] =
            ref < loop->input_count ? goes_on.args[ref] : vv_add_copy(b, vv_op(loop, ref), renamed);
    const VvOp *guard = vv_op(loop, test);
    vv_add_guard(b, guard->opcode == VV_GUARD_TRUE ? VV_GUARD_FALSE : VV_GUARD_TRUE, renamed[guard->args[0]],
                 goes_on);
    vv_add_copy(b, &(VvOp){.opcode = VV_JUMP, .edge = guard->edge}, renamed);
    return b.trace;
}

void vv_write_exits(VvAssembly *a) {
    a->slots.traces.items[VV_SLOT_FINISH] = write_finish(a);
    if (vv_has_debt(a)) {
        VvTrace *back_off = write_back_off(a);
        a->slots.traces.items[VV_SLOT_BACK_OFF] = back_off;
    }
    if (vv_is_entered(a, VV_SLOT_DETOUR))
        vv_write_detour(a->arena, a->flat, &a->slots, VV_SLOT_DETOUR, VV_SLOT_ENTRY);
    vv_write_scalar_loop(a->arena, a->flat, &a->slots, VV_SLOT_SCALAR);
}

#include "oracle/equiv/auxiliaries.h"

#include "oracle/equiv/match.h"
#include "oracle/equiv/observe.h"

static void advance_counters(const VvPairing *pairing, const VvPath *path, VvSymbolic *state) {
    VvSymFrame frame = vv_run_counters(pairing, path, state);
    for (VvRef input = 0; input < path->source->input_count; input++)
        if (vv_is_source_counter(pairing, input))
            state[input] = frame.values[vv_jump_of(path->source)->edge->args[input]];
}

// How far the input that `claim` defines is from its definition.
static VvTerm *residue(VvTerms *terms, VvClaims claims, const VvOp *claim) {
    const VvSymbolic *values = claims.frame.values;
    return vv_sym_minus(terms, values[claim->args[0]].scalar, values[claim->args[1]].scalar);
}

// The iterations that make some definition true, if each of them moves it by a constant.
static uint64_t count_iterations(const VvPairing *pairing, const VvPath *path, const VvSymbolic *inputs) {
    VvTerms *terms = path->heap.rules->decider->terms;
    VvSymbolic *later = vv_sym_frame(terms, path->witness, inputs).values;
    advance_counters(pairing, path, later + path->edge->arg_count);
    VvClaims after_none = vv_sym_claims(terms, path->witness, inputs);
    VvClaims after_one = vv_sym_claims(terms, path->witness, later);
    VV_FOR_EACH (op, path->witness->ops) {
        if (op->opcode != VV_ASSUME_EQUAL || !inputs[op->args[0]].scalar)
            continue;
        VvTerm *gap = residue(terms, after_none, op);
        VvTerm *step = vv_sym_minus(terms, gap, residue(terms, after_one, op));
        for (uint64_t k = 0; !vv_term_is_value(step, 0) && k <= VV_MOST_ITERATIONS_IN_A_STEP; k++)
            if (vv_term_is_constant(step) ? vv_term_is_value(gap, k * step->imm[0])
                                          : vv_sym_affine(terms, step, k, 0) == gap)
                return k;
    }
    return 0;
}

// Each place gets what it holds after the path. The heap is a copy, since the path makes no such load.
static void load_places(const VvPath *path, VvSymFrame frame) {
    VvHeap heap = path->heap;
    VV_COPY_ON_PUSH(heap.reads);
    for (VvRef ref = frame.trace->input_count; ref + 1 < frame.trace->ops.count; ref++) {
        const VvOp *op = vv_op(frame.trace, ref);
        if (op->opcode == VV_ASSUME_HOLDS)
            frame.values[op->args[2]].scalar =
                vv_heap_load(&heap, vv_sym_access(heap.rules, frame, vv_op(frame.trace, op->args[1])));
        else if (vv_op_only_computes(op->opcode))
            frame.values[ref] = vv_sym_compute(heap.rules->decider->terms, frame.trace, ref, frame.values);
    }
}

const VvSymbolic *vv_choose_auxiliaries(const VvPairing *pairing, const VvPath *path) {
    if (path->edge->leaves || path->witness->input_count <= path->edge->arg_count)
        return NULL;
    VvTerms *terms = path->heap.rules->decider->terms;
    VvSymFrame frame = vv_sym_frame(terms, path->witness, vv_sym_any_inputs(terms, path->witness));
    const VvSymbolic *passed = vv_sym_edge_values(terms, path->frame, path->edge);
    VvSymbolic *state = frame.values + path->edge->arg_count;
    for (VvRef input = 0; input < path->edge->arg_count; input++)
        frame.values[input] = passed[input];
    for (VvRef input = 0; input < path->source->input_count; input++)
        state[input] = path->start[input];
    for (uint64_t left = count_iterations(pairing, path, frame.values); left > 0; left--)
        advance_counters(pairing, path, state);
    load_places(path, frame);
    return state;
}

/* Follows every path of the code from one head, in step with the trace. Each branch must be the trace's next
 * test, be decided by those before it, or start a detour (detour.c). A path ends at the head of the trace
 * that its edge names, or at a return.
 *
 * So one edge of the program is a bounded run of instructions, and the code cannot cycle unless the program
 * does. An edge of no instructions must go to a later trace, so the program cannot cycle unless the code
 * does. */
#include "oracle/machine/state.h"

static void follow(VvCodePath *path);

static const VvTest *next_test(const VvCodePath *path) {
    return &path->proof->effects.tests.items[path->passed];
}

const VvInstruction *vv_fetch(const VvCodePath *path) {
    VvCodeProof *proof = path->proof;
    const VvCode *code = proof->code;
    if (path->offset < code->size && proof->decoded[path->offset])
        return proof->decoded[path->offset];
    VvInstruction *ins = VV_TERMS_NEW(proof->terms, VvInstruction, 1);
    const char *fault = vv_decode(code->bytes, code->size, path->offset, proof->isa, ins);
    if (fault)
        vv_fail_at(path, NULL, "%s", fault);
    proof->decoded[path->offset] = ins;
    return ins;
}

static const VvEdge *edge_taken(VvCodePath *path) {
    while (!path->has_failed)
        if (!vv_settle_test(path)) {
            VvTerm *passes = next_test(path)->passes;
            path->proof->failure.symptoms[1] = passes;
            vv_fail_at(path, vv_sym_not(path->proof->terms, passes),
                       "a guard of the trace has not been tested");
        }
    return next_test(path)->edge;
}

static bool has_arrived(VvCodePath *path) {
    const VvCodeProof *proof = path->proof;
    if (path->offset >= proof->code->size || !proof->is_head[path->offset] ||
        (path->steps == 0 && !path->has_failed))
        return false;
    const VvEdge *edge = edge_taken(path);
    if (edge->leaves || proof->code->map.traces[edge->target].head != path->offset)
        return false;
    return path->steps > 0 || proof->trace == VV_NONE || edge->target > proof->trace;
}

// Whether `taken` looks more like `passes` than like its negation.
static bool agrees_mostly(VvCodeProof *proof, VvTerm *taken, VvTerm *passes) {
    if (taken == passes || taken == vv_sym_not(proof->terms, passes))
        return taken == passes;
    const VvSamples *first = vv_samples_of(proof->terms, NULL, taken);
    const VvSamples *second = vv_samples_of(proof->terms, NULL, passes);
    uint32_t agreeing = 0;
    for (uint32_t k = 0; k < VV_SAMPLES; k++)
        agreeing += first->values[k] == second->values[k];
    return agreeing > VV_SAMPLES / 2;
}

// Follows the path on which the next test fails, which never forks again, and moves this one past the test.
static void fork_at_test(VvCodePath *path, uint64_t if_failing) {
    VvTerm *passes = next_test(path)->passes;
    VvCodePath failing = *path;
    failing.has_failed = true;
    failing.offset = if_failing;
    vv_assume(&failing, vv_sym_not(path->proof->terms, passes));
    follow(&failing);
    vv_assume(path, passes);
    path->passed++;
    vv_skip_constant_tests(path);
}

// Returns where this path goes on.
static uint64_t branch(VvCodePath *path, const VvInstruction *ins) {
    VvTerms *terms = path->proof->terms;
    VvTerm *taken = vv_flags_meet(&path->machine, ins->condition);
    const uint64_t targets[] = {path->offset + ins->length, ins->immediate};
    if (vv_term_is_constant(taken))
        return targets[vv_term_is_value(taken, 1)];
    // A branch to the next instruction decides nothing, but it is a guard's if both of its ways go on alike.
    bool is_idle = targets[0] == targets[1];
    while (true) {
        if (!is_idle && vv_starts_detour(path, ins, taken)) {
            vv_follow_detour(path);
            return path->offset;
        }
        VvTerm *passes = next_test(path)->passes;
        bool passing_jumps = agrees_mostly(path->proof, taken, passes);
        VvTerm *goes_on = passing_jumps ? taken : vv_sym_not(terms, taken);
        if (!path->has_failed && vv_path_shows(path, goes_on, passes, 64)) {
            fork_at_test(path, targets[!passing_jumps]);
            return targets[passing_jumps];
        }
        if (is_idle)
            return targets[0];
        for (uint32_t outcome = 0; outcome <= 1; outcome++)
            if (vv_path_shows(path, taken, vv_sym_constant(terms, outcome), 64))
                return targets[outcome];
        if (path->has_failed) {
            path->proof->failure.symptoms[1] = vv_sym_not(terms, taken);
            vv_fail_at(path, taken, "the trace has no guard for this branch");
        }
        if (!vv_settle_test(path)) {
            path->proof->failure.symptoms[1] = vv_sym_and(terms, vv_sym_not(terms, goes_on), passes);
            vv_fail_at(path, vv_sym_and(terms, goes_on, vv_sym_not(terms, passes)),
                       "the branch may disagree with the trace's guard");
        }
    }
}

// The code may fault in a division only if the trace does in one that it has reached.
static void check_division(VvCodePath *path, VvTerm *faults) {
    VvTerms *terms = path->proof->terms;
    VvTerm *is_excused = vv_sym_not(terms, faults);
    vv_terms_tick(terms, path->proof->effects.divisions.count);
    VV_FOR_EACH (division, path->proof->effects.divisions)
        if (division->tests <= path->passed && division->faults == faults)
            return;
    VV_FOR_EACH (division, path->proof->effects.divisions) {
        while (division->tests > path->passed && !path->has_failed && vv_settle_test(path))
            continue;
        if (division->tests > path->passed)
            break;
        if (vv_path_shows(path, faults, division->faults, 64))
            return;
        is_excused = vv_sym_or(terms, is_excused, division->faults);
    }
    if (!vv_path_shows(path, is_excused, vv_sym_constant(terms, 1), 64))
        vv_fail_at(path, vv_sym_not(terms, is_excused), "the division may fault where the trace does not");
}

void vv_execute(VvCodePath *path, const VvInstruction *ins) {
    VvCodeProof *proof = path->proof;
    VvTerm *rsp = path->machine.gprs[VV_RSP];
    if (proof->points) {
        VvHistory *step = VV_TERMS_NEW(proof->terms, VvHistory, 1);
        *step = (VvHistory){.ins = ins, .before = path->machine, .earlier = path->history};
        path->history = step;
    }
    vv_lift(&path->machine, ins);
    if (path->machine.division_faults)
        check_division(path, path->machine.division_faults);
    if (path->machine.gprs[VV_RSP] != rsp) {
        // A signal handler may overwrite whatever is below rsp.
        int64_t old_height = (int64_t)vv_place_at(proof->terms, rsp, 0).offset;
        int64_t height = vv_stack_height(path);
        if (height > old_height)
            vv_add_write(proof->terms, &path->stack, old_height, (uint64_t)(height - old_height), NULL);
    }
    if (proof->points)
        vv_recognize_points(proof->points, &path->machine, path->history);
    path->offset += ins->length;
}

static void follow(VvCodePath *path) {
    while (!has_arrived(path)) {
        if (++path->steps > path->proof->code->size)
            vv_fail_at(path, NULL, "the code cycles where the trace does not");
        vv_terms_tick(path->proof->terms, 1);
        const VvInstruction *ins = vv_fetch(path);
        if (vv_starts_compress_store(path, ins)) {
            vv_follow_compress_store(path);
            continue;
        }
        switch (ins->form.action) {
        case VV_DO_RETURN:
            if (ins->immediate)
                vv_fail_at(path, NULL, "it pops the caller's stack");
            vv_check_return(path, edge_taken(path));
            return;
        case VV_DO_JUMP: path->offset = ins->immediate; break;
        case VV_DO_BRANCH: path->offset = branch(path, ins); break;
        default: vv_execute(path, ins); break;
        }
    }
    vv_check_arrival(path, next_test(path)->edge);
}

// The entry is a trace that only jumps to the first.
static VvEffects effects_of_entry(const VvCodeProof *proof, const VvSymbolic *inputs) {
    VvTerms *terms = proof->terms;
    const VvTrace *first = proof->program->traces.items[0];
    VvEffects effects = {.frame = vv_sym_frame(terms, first, inputs)};
    const VvEdge *edge = vv_entry_edge(terms, first);
    *VV_PUSH(terms->arena, effects.tests) = (VvTest){.passes = vv_sym_constant(terms, 0), .edge = edge};
    return effects;
}

bool vv_walk_trace(VvCodeProof *proof, uint32_t trace, const VvSymbolic *inputs,
                   const VvCondition *conditions, uint32_t first_version) {
    jmp_buf on_failure;
    proof->trace = trace;
    proof->on_failure = &on_failure;
    proof->failure = (VvCodeFailure){0};
    proof->effects = trace == VV_NONE ? effects_of_entry(proof, inputs)
                                      : vv_expected_effects(proof->terms, proof->program->traces.items[trace],
                                                            inputs, first_version);
    proof->adviser = trace == VV_NONE ? NULL : vv_new_adviser(proof->terms, proof->effects.frame);
    proof->points = trace == VV_NONE
                        ? NULL
                        : vv_find_equivalence_points(proof->decider, proof->effects.frame, proof->isa);
    if (setjmp(on_failure) == 0) {
        VvCodePath path = vv_start_path(proof, inputs);
        path.conditions = conditions;
        vv_skip_constant_tests(&path);
        follow(&path);
    }
    proof->on_failure = NULL;
    return proof->failure.text == NULL;
}

#include "fuzz/reduce/reduce.h"

#include "fuzz/generate/draft.h"
#include "fuzz/reduce/check_case.h"
#include "fuzz/reduce/ordinary.h"
#include "fuzz/reduce/shrink.h"
#include "oracle/check/isolate.h"
#include "oracle/check/options.h"
#include "oracle/check/replay.h"
#include "oracle/support/clock.h"

#include <string.h>

enum { FIRST_RUNS = 512, CANDIDATE_RUNS = 96, ORDINARY_RUNS = 384, CANDIDATE_MUTANTS = 6 };
// In processor time. A compilation takes microseconds, so one that outlasts COMPILE_SECONDS is taken for the
// same hang; the result must then outlast hang_seconds again.
static const double USUAL_HANG_SECONDS = 3;
static const double COMPILE_SECONDS = 0.1;
static const double PROOF_SECONDS = 2;
static const double CONFIRMATION_SECONDS = 10; // for the first case; a candidate gets PROOF_SECONDS
static const double INPUT_SHARE = 0.2;         // of the time, kept for shrinking the input

typedef struct Reducer {
    VvArena *arena;
    VvReduceOptions options;
    double deadline;
    VvReproducer best;
    // The source is edited one part at a time.
    const VvProgram *split_source;
    VvParts parts;
    const VvTrace *outline; // of its loop
    bool edits_preamble;
    bool stays_ordinary; // no candidate may be odder than the best
    VvBudget budget;
    double cpu_seconds;     // for one candidate
    VvReproducer candidate; // what the next child works on
} Reducer;

static bool has_run_out(const VvFailure *failure) {
    return failure->kind == VV_FAILURE_UNDECIDED && strstr(failure->text, "ran out of");
}

static bool fails_as_best(const Reducer *reducer, const VvReproducer *candidate) {
    // A proof that is only slow says nothing of an obligation that could not be shown.
    if (has_run_out(&candidate->failure) && !has_run_out(&reducer->best.failure))
        return false;
    return strcmp(vv_failure_look(reducer->arena, &candidate->failure),
                  vv_failure_look(reducer->arena, &reducer->best.failure)) == 0;
}

static bool is_out_of_time(const Reducer *reducer) {
    return vv_seconds() > reducer->deadline || (reducer->options.stop && *reducer->options.stop);
}

static VvReproducer check_candidate(void *context, VvArena *arena, volatile VvStage *stage) {
    const Reducer *reducer = context;
    VvBudget budget = reducer->budget;
    budget.optimizer = reducer->options.optimizer;
    VvReproducer finding = vv_check_case(arena, &reducer->candidate, &budget, stage).finding;
    return reducer->stays_ordinary ? vv_with_small_start(arena, budget.optimizer, &finding) : finding;
}

static VvReproducer replay_candidate(void *context, VvArena *arena, volatile VvStage *stage) {
    const Reducer *reducer = context;
    return (VvReproducer){
        .failure = vv_run_reproducer(arena, reducer->options.optimizer, &reducer->candidate, stage)};
}

static VvReproducer simplify_input(void *context, VvArena *arena, volatile VvStage *stage) {
    const Reducer *reducer = context;
    *stage = VV_STAGE_PROGRAM;
    return vv_with_simplest_input(arena, reducer->options.optimizer, &reducer->candidate, reducer->deadline);
}

// The candidate as the child left it, with how it failed.
static VvReproducer run_child(Reducer *reducer, VvWork *work, VvReproducer candidate) {
    reducer->candidate = candidate;
    VvReproducer answer = vv_isolate(reducer->arena, work, reducer, reducer->cpu_seconds, NULL);
    answer.seed = candidate.seed;
    candidate.failure = answer.failure;
    return answer.source ? answer : candidate;
}

static uint32_t oddness_of(const Reducer *reducer, const VvProgram *source) {
    const VvTrace *outline = vv_outline_of(reducer->arena, vv_split_source(reducer->arena, source).loop);
    return outline ? vv_oddness(reducer->arena, outline) : UINT32_MAX;
}

static bool try_case(Reducer *reducer, VvReproducer candidate) {
    if (!candidate.source || is_out_of_time(reducer))
        return false;
    if (reducer->stays_ordinary &&
        oddness_of(reducer, candidate.source) > oddness_of(reducer, reducer->best.source))
        return false;
    candidate.given = (VvCompiled){0};
    if (reducer->budget.prover)
        candidate.input = NULL;
    candidate = run_child(reducer, check_candidate, candidate);
    if (!fails_as_best(reducer, &candidate))
        return false;
    if (reducer->stays_ordinary && vv_has_large_start(reducer->arena, &candidate) &&
        !vv_has_large_start(reducer->arena, &reducer->best))
        return false;
    reducer->best = candidate;
    return true;
}

static VvParts best_parts(Reducer *reducer) {
    if (reducer->split_source != reducer->best.source) {
        reducer->parts = vv_split_source(reducer->arena, reducer->best.source);
        reducer->outline = vv_outline_of(reducer->arena, reducer->parts.loop);
    }
    reducer->split_source = reducer->best.source;
    return reducer->parts;
}

// vv_rejoin would put a new input in place of the lost value, so such an edit could be made without end.
static bool takes_from_label(Reducer *reducer, const VvProgram *part) {
    const VvEdge *label = reducer->edits_preamble ? vv_label_edge(part) : NULL;
    return label && label->arg_count < vv_label_edge(best_parts(reducer).preamble)->arg_count;
}

static bool try_edit(Reducer *reducer, VvEdit edit) {
    const VvProgram *part = edit.loop;
    if (!part || !vv_outline_of(reducer->arena, part) || takes_from_label(reducer, part))
        return false;
    const VvProgram *source =
        vv_rejoin(reducer->arena, vv_with_part(best_parts(reducer), reducer->edits_preamble, part));
    VvReproducer candidate = reducer->best;
    candidate.source = source;
    // New inputs come last, and start as zeros unless the edit knows better.
    if (source && candidate.input && vv_input_words(source) > candidate.input->word_count) {
        VvInput *input = vv_copy_input(reducer->arena, candidate.input);
        input->word_count = vv_input_words(source);
        input->words = VV_NEW(reducer->arena, uint64_t, input->word_count);
        memcpy(input->words, candidate.input->words, candidate.input->word_count * sizeof(uint64_t));
        for (uint32_t k = 0; k < edit.new_words.count; k++)
            input->words[input->word_count - edit.new_words.count + k] = edit.new_words.items[k];
        candidate.input = input;
    }
    return try_case(reducer, candidate);
}

static bool try_source(Reducer *reducer, VvProgram *part) {
    return try_edit(reducer, (VvEdit){.loop = part});
}

static const VvTrace *best_loop(Reducer *reducer) {
    VvParts parts = best_parts(reducer);
    return reducer->edits_preamble ? parts.preamble->traces.items[0] : reducer->outline;
}

// The loop alone takes other inputs, so they are found afresh.
static void remove_preamble(Reducer *reducer) {
    VvReproducer candidate = reducer->best;
    candidate.source = best_parts(reducer).loop;
    candidate.input = NULL;
    if (best_parts(reducer).preamble)
        (void)try_case(reducer, candidate);
}

// In halves first, then quarters, and so on, from the end.
static bool remove_effects(Reducer *reducer) {
    bool shrank = false;
    for (uint32_t size = best_loop(reducer)->ops.count / 2; size > 0; size /= 2)
        for (uint32_t end = best_loop(reducer)->ops.count; end > 0 && !is_out_of_time(reducer);) {
            uint32_t first = end > size ? end - size : 0;
            shrank |= try_source(reducer, vv_without_effects(reducer->arena, best_loop(reducer), first, end));
            end = first;
        }
    return shrank;
}

static bool simplify_branches(Reducer *reducer) {
    bool shrank = false;
    for (VvRef ref = best_loop(reducer)->ops.count; ref-- > 0 && !is_out_of_time(reducer);)
        for (uint32_t way = 0; way < VV_BRANCH_WAYS && ref < best_loop(reducer)->ops.count; way++)
            shrank |=
                try_source(reducer, vv_with_simpler_branch(reducer->arena, best_loop(reducer), ref, way));
    return shrank;
}

static bool remove_exit_values(Reducer *reducer) {
    VvArena *arena = reducer->arena;
    if (try_source(reducer, vv_without_exit_values(arena, best_loop(reducer), 0, VV_NONE, VV_ALL_POSITIONS)))
        return true;
    bool shrank = false;
    for (VvRef ref = best_loop(reducer)->ops.count; ref-- > 0 && !is_out_of_time(reducer);) {
        const VvEdge *edge =
            ref + 1 < best_loop(reducer)->ops.count ? vv_op(best_loop(reducer), ref)->edge : NULL;
        if (!edge)
            continue;
        bool is_bare = try_source(
            reducer, vv_without_exit_values(arena, best_loop(reducer), ref, ref + 1, VV_ALL_POSITIONS));
        shrank |= is_bare;
        for (uint32_t k = edge->arg_count; !is_bare && edge->arg_count > 1 && k-- > 0;)
            shrank |= try_source(reducer, vv_without_exit_values(arena, best_loop(reducer), ref, ref + 1, k));
    }
    return shrank;
}

static bool simplify_values(Reducer *reducer) {
    bool shrank = false;
    for (VvRef ref = best_loop(reducer)->ops.count; ref-- > 0 && !is_out_of_time(reducer);)
        for (uint32_t way = 0; way < VV_SIMPLER_WAYS && ref < best_loop(reducer)->ops.count; way++)
            if (try_source(reducer, vv_with_simpler_value(reducer->arena, best_loop(reducer), ref, way))) {
                shrank = true;
                break;
            }
    return shrank;
}

static uint32_t count_inputs(const VvProgram *source) {
    uint32_t count = 0;
    VV_FOR_EACH (trace, source->traces)
        count += (*trace)->input_count;
    return count;
}

static void remove_inputs(Reducer *reducer) {
    uint32_t tried = 0;
    for (int keeps_assigned = 0; keeps_assigned < 2; keeps_assigned++) {
        VvReproducer candidate = vv_without_unused_inputs(reducer->arena, &reducer->best, keeps_assigned);
        uint32_t count = candidate.source ? count_inputs(candidate.source) : UINT32_MAX;
        if (count < count_inputs(reducer->best.source) && count != tried && try_case(reducer, candidate))
            return;
        tried = count;
    }
}

// Tries the best case with one option changed.
#define TRY_OPTION(reducer, field, value)                                                                    \
    do {                                                                                                     \
        VvReproducer candidate = (reducer)->best;                                                            \
        candidate.options.field = (value);                                                                   \
        if (candidate.options.field != (reducer)->best.options.field)                                        \
            (void)try_case((reducer), candidate);                                                            \
    } while (false)

// Later passes go first, so that the last one left is the first that went wrong.
static void simplify_options(Reducer *reducer) {
    for (unsigned pass = (VV_PASS_ALL + 1) / 2; pass; pass /= 2)
        TRY_OPTION(reducer, passes, reducer->best.options.passes & ~pass);
    TRY_OPTION(reducer, reassociate, false);
    TRY_OPTION(reducer, sink_stores, false);
    TRY_OPTION(reducer, lift_budget, VV_DEFAULT_LIFT_BUDGET);
}

static bool shrink_part(Reducer *reducer, bool is_preamble) {
    reducer->edits_preamble = is_preamble;
    bool shrank = remove_effects(reducer);
    shrank |= simplify_branches(reducer);
    shrank |= remove_exit_values(reducer);
    remove_inputs(reducer);
    shrank |= simplify_values(reducer);
    remove_inputs(reducer);
    return shrank;
}

static void shrink_parts(Reducer *reducer) {
    for (bool shrank = true; shrank && !is_out_of_time(reducer);) {
        remove_preamble(reducer);
        shrank = shrink_part(reducer, false);
        if (best_parts(reducer).preamble)
            shrank |= shrink_part(reducer, true);
    }
}

typedef struct LoopEntry {
    uint32_t trace;
    VvRef count;
    uint64_t *inputs;
} LoopEntry;

static bool see_loop_entry(void *context, uint32_t trace, const VvDecodedOp *op, VvValue *values,
                           bool takes_edge) {
    LoopEntry *entry = context;
    (void)op;
    (void)takes_edge;
    for (; trace == entry->trace && entry->count > 0; entry->count--)
        entry->inputs[entry->count - 1] = values[entry->count - 1].words[0];
    return true;
}

static VvKeptRun best_run(Reducer *reducer) {
    const VvReproducer *best = &reducer->best;
    VvRef count = best_loop(reducer)->input_count;
    LoopEntry entry = {best_parts(reducer).preamble != NULL, count, VV_NEW(reducer->arena, uint64_t, count)};
    VvKeptRun kept = {.inputs = entry.inputs};
    VvRunOptions options = {.iteration_limit = best->iteration_limit,
                            .fill = true,
                            .watcher = see_loop_entry,
                            .watcher_context = &entry};
    VvArena scratch = {0};
    if (best->input && best->failure.kind == VV_FAILURE_DIFFERENCE)
        kept.iterations = vv_interpret(&scratch, best->source, best->input, options).iterations;
    vv_arena_release(&scratch);
    return kept;
}

// The jump comes last: it is better to turn a guard into the bound than to add one.
static bool make_more_ordinary(Reducer *reducer) {
    reducer->edits_preamble = false;
    const VvTrace *loop = best_loop(reducer);
    uint32_t oddness = vv_oddness(reducer->arena, loop);
    VvKeptRun run = best_run(reducer);
    for (VvRef ref = 0; oddness > 0 && ref < loop->ops.count && !is_out_of_time(reducer); ref++)
        for (uint32_t way = 0; way < VV_ORDINARY_WAYS; way++) {
            VvEdit edit = vv_more_ordinary(reducer->arena, loop, run, ref, way);
            if (edit.loop && oddness_of(reducer, edit.loop) < oddness && try_edit(reducer, edit))
                return true;
        }
    return false;
}

// These edits change what an input does, so the failure often has to be found again, in more runs.
static void make_ordinary(Reducer *reducer) {
    uint32_t runs = reducer->budget.runs;
    reducer->stays_ordinary = true;
    if (vv_has_large_start(reducer->arena, &reducer->best))
        (void)try_case(reducer, reducer->best);
    for (bool changed = true; changed;) {
        changed = false;
        reducer->budget.runs = runs ? ORDINARY_RUNS : 0;
        while (make_more_ordinary(reducer))
            changed = true;
        reducer->budget.runs = runs;
        if (changed)
            shrink_parts(reducer);
    }
}

static void shrink_source(Reducer *reducer) {
    enum { ALWAYS_VECTORIZE = -1000000 };
    simplify_options(reducer);
    // A small loop is rarely worth vectorizing, so the cost model is switched off while it shrinks.
    TRY_OPTION(reducer, cost_threshold, ALWAYS_VECTORIZE);
    if (vv_is_editable(reducer->arena, reducer->best.source)) {
        shrink_parts(reducer);
        make_ordinary(reducer);
    }
    simplify_options(reducer);
    TRY_OPTION(reducer, cost_threshold, 0);
}

// A compiler that crashes or hangs only if it makes code does so in its back end.
static bool needs_back_end(Reducer *reducer) {
    VvReproducer candidate = reducer->best;
    candidate.options.skips_code = true;
    candidate = run_child(reducer, check_candidate, candidate);
    return !fails_as_best(reducer, &candidate);
}

static const char *pass_to_blame(Reducer *reducer) {
    VvStage stage = reducer->best.failure.stage;
    const char *pass = "back end";
    if (stage == VV_STAGE_PROVER || vv_is_given(&reducer->best))
        return NULL;
    if (stage == VV_STAGE_CODE || (stage == VV_STAGE_COMPILER && needs_back_end(reducer)))
        return pass;
    for (uint32_t k = 0; vv_pass_names[k]; k++)
        if (reducer->best.options.passes >> k & 1)
            pass = vv_pass_names[k];
    return pass;
}

// The case as it stands, then with many inputs, then before the prover.
static void diagnose(Reducer *reducer, const VvReproducer *start, VvProver *prover) {
    bool is_mutant = start->failure.stage == VV_STAGE_PROVER && start->given.program;
    reducer->budget = (VvBudget){.runs = FIRST_RUNS};
    reducer->cpu_seconds = reducer->options.hang_seconds;
    if (!is_mutant)
        reducer->best = run_child(reducer, check_candidate, *start);
    if (reducer->best.failure.kind && start->failure.stage != VV_STAGE_PROVER)
        return;
    reducer->budget = (VvBudget){.runs = CANDIDATE_RUNS,
                                 .prover = prover,
                                 .proof_seconds = PROOF_SECONDS,
                                 .mutants = CANDIDATE_MUTANTS,
                                 .undecided_fails = start->failure.kind == VV_FAILURE_UNDECIDED};
    reducer->cpu_seconds = reducer->options.hang_seconds + PROOF_SECONDS * (1 + CANDIDATE_MUTANTS);
    VvReproducer candidate = *start;
    if (!is_mutant)
        candidate.input = NULL;
    reducer->best = run_child(reducer, is_mutant ? replay_candidate : check_candidate, candidate);
}

static void diagnose_with_confirmation(Reducer *reducer, const VvReproducer *start, VvProver *prover,
                                       VvConfirmer *confirmer) {
    reducer->budget =
        (VvBudget){.prover = prover, .confirmer = confirmer, .proof_seconds = CONFIRMATION_SECONDS};
    reducer->cpu_seconds = reducer->options.hang_seconds + CONFIRMATION_SECONDS;
    VvReproducer candidate = *start;
    candidate.input = NULL;
    reducer->best = run_child(reducer, check_candidate, candidate);
    // It has ended once, so it is safe to run here. Every candidate then inherits the lemmas that it
    // confirms.
    VvStage stage = VV_STAGE_PROVER;
    reducer->candidate = candidate;
    if (reducer->best.failure.kind == VV_FAILURE_FALSE_STEP)
        (void)check_candidate(reducer, reducer->arena, &stage);
    reducer->budget.proof_seconds = PROOF_SECONDS;
}

static void fit_budget_to_failure(Reducer *reducer) {
    const VvFailure *failure = &reducer->best.failure;
    if (failure->stage == VV_STAGE_PROVER) {
        reducer->budget.mutants =
            failure->kind == VV_FAILURE_UNDECIDED || reducer->budget.confirmer ? 0 : CANDIDATE_MUTANTS;
        return;
    }
    bool is_compiler = failure->stage == VV_STAGE_COMPILER;
    reducer->budget = (VvBudget){.runs = is_compiler ? 0 : CANDIDATE_RUNS, .only_kind = failure->difference};
    reducer->cpu_seconds =
        is_compiler && failure->kind == VV_FAILURE_HANG ? COMPILE_SECONDS : reducer->options.hang_seconds;
    if (is_compiler)
        reducer->best.input = NULL;
}

static void shrink_all(Reducer *reducer) {
    double end = reducer->deadline;
    fit_budget_to_failure(reducer);
    VvReproducer unreduced = reducer->best;
    reducer->deadline -= unreduced.input ? reducer->options.seconds * INPUT_SHARE : 0;
    // What was made elsewhere belongs to this very source. A mutant can be made again.
    if (!vv_is_given(&unreduced) || unreduced.failure.stage == VV_STAGE_PROVER)
        shrink_source(reducer);
    reducer->deadline = end;
    reducer->cpu_seconds = reducer->options.hang_seconds;
    if (unreduced.failure.stage == VV_STAGE_COMPILER && unreduced.failure.kind == VV_FAILURE_HANG &&
        !run_child(reducer, check_candidate, reducer->best).failure.kind)
        reducer->best = unreduced;
    if (!reducer->best.input || is_out_of_time(reducer))
        return;
    reducer->cpu_seconds += reducer->options.seconds;
    VvReproducer simpler = run_child(reducer, simplify_input, reducer->best);
    if (fails_as_best(reducer, &simpler))
        reducer->best = simpler;
}

VvReproducer vv_reduce(VvArena *arena, const VvReproducer *start, VvReduceOptions options) {
    // The two sides of a pair belong together, so only its input shrinks.
    if (start->pair.applies)
        return vv_rerun_pair_case(arena, start, true, options.seconds);
    if (options.hang_seconds <= 0)
        options.hang_seconds = USUAL_HANG_SECONDS;
    Reducer reducer = {.arena = arena, .options = options};
    VvProver *prover = vv_prover_new();
    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    if (start->failure.kind != VV_FAILURE_FALSE_STEP)
        diagnose(&reducer, start, prover);
    // An engine's crash file does not say how it failed.
    if (!reducer.best.failure.kind && (!start->failure.kind || start->failure.stage == VV_STAGE_PROVER))
        diagnose_with_confirmation(&reducer, start, prover, confirmer);
    reducer.deadline = vv_seconds() + options.seconds;
    if (reducer.best.failure.kind) {
        shrink_all(&reducer);
        reducer.best.pass = pass_to_blame(&reducer);
    }
    vv_prover_free(prover);
    vv_confirmer_free(confirmer);
    return reducer.best;
}

const char *vv_failure_signature(VvArena *arena, const VvReproducer *reduced) {
    const char *signature = vv_failure_look(arena, &reduced->failure);
    if (reduced->failure.kind == VV_FAILURE_ABORT)
        return signature;
    signature = vv_arena_printf(arena, "%s %s", signature, reduced->pass ? reduced->pass : "");
    // Nearly every loop has sums, comparisons, guards and accesses. The rest tells bugs apart.
    bool is_present[VV_OPCODE_COUNT] = {0};
    VV_FOR_EACH (trace, reduced->source->traces) {
        VV_FOR_EACH (op, (*trace)->ops) {
            VvOpClass class = vv_op_class(op->opcode);
            is_present[op->opcode] = op->type.kind != VV_KIND_VOID && class != VV_CLASS_LOAD &&
                                     class != VV_CLASS_LEAF && class != VV_CLASS_COMPARE &&
                                     op->opcode != VV_INT_ADD;
        }
    }
    if (vv_split_source(arena, reduced->source).loop->traces.count > 1)
        signature = vv_arena_printf(arena, "%s bridges", signature);
    for (uint32_t opcode = 0; opcode < VV_OPCODE_COUNT; opcode++)
        if (is_present[opcode])
            signature = vv_arena_printf(arena, "%s %s", signature, vv_op_table[opcode].name);
    return signature;
}

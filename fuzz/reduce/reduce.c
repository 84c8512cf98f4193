#include "fuzz/reduce/reduce.h"

#include "fuzz/generate/draft.h"
#include "fuzz/reduce/probe.h"
#include "fuzz/reduce/shrink.h"
#include "oracle/equiv/equiv.h"
#include "oracle/prove/prove.h"
#include "oracle/support/clock.h"
#include "oracle/support/isolate.h"

#include <string.h>

enum { FIRST_RUNS = 512, CANDIDATE_RUNS = 96, CANDIDATE_MUTANTS = 6, MAX_CASE_BYTES = 1 << 28 };
// In processor time. A compilation takes microseconds, so one that outlasts COMPILE_SECONDS is taken for the
// same hang; the result must then outlast hang_seconds again.
static const double USUAL_HANG_SECONDS = 3;
static const double COMPILE_SECONDS = 0.1;
static const double PROOF_SECONDS = 2;
static const double INPUT_SHARE = 0.2;

typedef struct Reducer {
    VvArena *arena;
    VvReduceOptions options;
    double deadline;
    VvReproducer best;
    // The source is edited one part at a time.
    const VvProgram *split_source;
    VvParts parts;
    bool edits_preamble;
    VvEffort effort;
    double cpu_seconds;     // for one candidate
    VvReproducer candidate; // what the next child works on
    char *answer;           // shared with it: the text of its finding
} Reducer;

static bool is_kind(const VvFailure *failure, const char *kind) {
    return strcmp(failure->kind, kind) == 0;
}

// How much of an abort's message says where it happened. UBSan goes on with values, which vary.
static int place_length(const VvFailure *failure) {
    const char *end = strstr(failure->text, "runtime error");
    return (int)(end ? (size_t)(end - failure->text) : strlen(failure->text));
}

static bool is_same_failure(const VvFailure *a, const VvFailure *b) {
    return a->stage == b->stage && is_kind(a, b->kind) &&
           (!is_kind(a, "abort") || strncmp(a->text, b->text, (size_t)place_length(b)) == 0);
}

static bool is_out_of_time(const Reducer *reducer) {
    return vv_seconds() > reducer->deadline || (reducer->options.stop && *reducer->options.stop);
}

static VvFailure answer_with(Reducer *reducer, VvArena *arena, const VvReproducer *finding) {
    const char *text = finding->failure.kind[0] ? vv_reproducer_text(arena, finding) : "";
    if (strlen(text) < MAX_CASE_BYTES)
        memcpy(reducer->answer, text, strlen(text) + 1);
    return finding->failure;
}

static VvFailure probe_candidate(void *context, volatile VvStage *stage) {
    Reducer *reducer = context;
    VvArena arena = {0};
    VvProbe probe = vv_probe(&arena, &reducer->candidate, &reducer->effort, stage);
    return answer_with(reducer, &arena, &probe.finding);
}

static VvFailure replay_candidate(void *context, volatile VvStage *stage) {
    Reducer *reducer = context;
    VvArena arena = {0};
    return vv_run_reproducer(&arena, &reducer->candidate, stage);
}

static VvFailure simplify_input(void *context, volatile VvStage *stage) {
    Reducer *reducer = context;
    VvArena arena = {0};
    *stage = VV_STAGE_PROGRAM;
    VvReproducer simpler = vv_with_simplest_input(&arena, &reducer->candidate, reducer->deadline);
    return answer_with(reducer, &arena, &simpler);
}

// The candidate as the child left it, with how it failed.
static VvReproducer run_child(Reducer *reducer, VvWork *work, VvReproducer candidate) {
    reducer->candidate = candidate;
    reducer->answer[0] = '\0';
    VvFailure failure = vv_isolate(work, reducer, reducer->cpu_seconds);
    VvDiagnostic diagnostic;
    VvReproducer answer;
    if (reducer->answer[0] &&
        vv_parse_reproducer(reducer->arena, reducer->answer, strlen(reducer->answer), &answer, &diagnostic)) {
        answer.seed = candidate.seed;
        candidate = answer;
    }
    candidate.failure = failure;
    return candidate;
}

static bool try_case(Reducer *reducer, VvReproducer candidate) {
    if (!candidate.source || is_out_of_time(reducer))
        return false;
    candidate.given = (VvCompiled){0};
    if (reducer->effort.prover)
        candidate.input = NULL;
    candidate = run_child(reducer, probe_candidate, candidate);
    if (!is_same_failure(&candidate.failure, &reducer->best.failure))
        return false;
    reducer->best = candidate;
    return true;
}

static VvParts best_parts(Reducer *reducer) {
    if (reducer->split_source != reducer->best.source)
        reducer->parts = vv_split_source(reducer->arena, reducer->best.source);
    reducer->split_source = reducer->best.source;
    return reducer->parts;
}

static bool try_source(Reducer *reducer, const VvProgram *part) {
    if (!part)
        return false;
    const VvProgram *source =
        vv_rejoin(reducer->arena, vv_with_part(best_parts(reducer), reducer->edits_preamble, part));
    VvReproducer candidate = reducer->best;
    candidate.source = source;
    // New inputs come last, and start as zeros.
    if (source && candidate.input && vv_input_words(source) > candidate.input->word_count) {
        VvInput *input = vv_copy_input(reducer->arena, candidate.input);
        input->word_count = vv_input_words(source);
        input->words = VV_NEW(reducer->arena, uint64_t, input->word_count);
        memcpy(input->words, candidate.input->words, candidate.input->word_count * sizeof(uint64_t));
        candidate.input = input;
    }
    return try_case(reducer, candidate);
}

static const VvTrace *best_loop(Reducer *reducer) {
    return vv_trace_of_part(best_parts(reducer), reducer->edits_preamble);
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
    VvReproducer candidate = vv_without_unused_inputs(reducer->arena, &reducer->best);
    if (candidate.source && count_inputs(candidate.source) < count_inputs(reducer->best.source))
        (void)try_case(reducer, candidate);
}

static void simplify_options(Reducer *reducer) {
    enum { NO_SCHEDULE, NO_SHUFFLE, NO_VECTORIZE, NO_REASSOCIATE, NO_SINKING, USUAL_BUDGET, CHANGE_COUNT };
    unsigned usual_budget = vv_default_options().lift_budget;
    for (int change = 0; change < CHANGE_COUNT; change++) {
        VvReproducer candidate = reducer->best;
        const VvOptions *old = &reducer->best.options;
        VvOptions *options = &candidate.options;
        if (change <= NO_VECTORIZE)
            options->passes &= ~((unsigned)VV_PASS_SCHEDULE >> change);
        options->reassociate &= change != NO_REASSOCIATE;
        options->sink_stores &= change != NO_SINKING;
        options->lift_budget = change == USUAL_BUDGET ? usual_budget : options->lift_budget;
        if (options->passes != old->passes || options->reassociate != old->reassociate ||
            options->sink_stores != old->sink_stores || options->lift_budget != old->lift_budget)
            (void)try_case(reducer, candidate);
    }
}

// A small loop is rarely worth vectorizing, so the cost model is switched off while it shrinks.
static void try_threshold(Reducer *reducer, int threshold) {
    VvReproducer candidate = reducer->best;
    candidate.options.cost_threshold = threshold;
    if (threshold != reducer->best.options.cost_threshold)
        (void)try_case(reducer, candidate);
}

static bool shrink_part(Reducer *reducer, bool is_preamble) {
    reducer->edits_preamble = is_preamble;
    bool shrank = remove_effects(reducer);
    shrank |= remove_exit_values(reducer);
    remove_inputs(reducer);
    shrank |= simplify_values(reducer);
    remove_inputs(reducer);
    return shrank;
}

static void shrink_source(Reducer *reducer) {
    enum { ALWAYS_VECTORIZE = -1000000 };
    simplify_options(reducer);
    try_threshold(reducer, ALWAYS_VECTORIZE);
    for (bool shrank = vv_is_editable(reducer->arena, reducer->best.source);
         shrank && !is_out_of_time(reducer);) {
        remove_preamble(reducer);
        shrank = shrink_part(reducer, false);
        if (best_parts(reducer).preamble)
            shrank |= shrink_part(reducer, true);
    }
    simplify_options(reducer);
    try_threshold(reducer, 0);
}

// With the passes that it does not need switched off, the last one left is the first that went wrong.
static const char *pass_to_blame(const VvReproducer *reduced) {
    static const char back_end[] = "back end";
    unsigned passes = reduced->options.passes;
    if (reduced->failure.stage == VV_STAGE_PROVER || reduced->given.program || reduced->given.code.size > 0)
        return NULL;
    if (reduced->failure.stage == VV_STAGE_CODE ||
        strncmp(reduced->failure.text, "x86/", strlen("x86/")) == 0)
        return back_end;
    if (passes & (VV_PASS_SCHEDULE | VV_PASS_SHUFFLE))
        return passes & VV_PASS_SCHEDULE ? "schedule" : "shuffle";
    return passes ? "vectorize" : back_end;
}

static VvDifferenceKind difference_named(const char *name) {
    VvDifferenceKind kind = VV_DIFFERENCE_CRASH;
    while (kind != VV_DIFFERENCE_NONE && strcmp(vv_difference_name(kind), name) != 0)
        kind--;
    return kind;
}

// The case as it stands, then with many inputs, then before the prover.
static void diagnose(Reducer *reducer, const VvReproducer *start, VvProver *prover) {
    bool is_mutant = start->failure.stage == VV_STAGE_PROVER && start->given.program;
    reducer->effort = (VvEffort){.runs = FIRST_RUNS};
    reducer->cpu_seconds = reducer->options.hang_seconds;
    if (!is_mutant)
        reducer->best = run_child(reducer, probe_candidate, *start);
    if (reducer->best.failure.kind[0] && start->failure.stage != VV_STAGE_PROVER)
        return;
    reducer->effort = (VvEffort){.runs = CANDIDATE_RUNS,
                                 .prover = prover,
                                 .proof_seconds = PROOF_SECONDS,
                                 .mutants = CANDIDATE_MUTANTS,
                                 .undecided_fails = is_kind(&start->failure, "undecided")};
    reducer->cpu_seconds = reducer->options.hang_seconds + PROOF_SECONDS * (1 + CANDIDATE_MUTANTS);
    VvReproducer candidate = *start;
    if (!is_mutant)
        candidate.input = NULL;
    reducer->best = run_child(reducer, is_mutant ? replay_candidate : probe_candidate, candidate);
}

static void fit_effort_to_failure(Reducer *reducer) {
    const VvFailure *failure = &reducer->best.failure;
    if (failure->stage == VV_STAGE_PROVER) {
        reducer->effort.mutants = is_kind(failure, "undecided") ? 0 : CANDIDATE_MUTANTS;
        return;
    }
    bool is_compiler = failure->stage == VV_STAGE_COMPILER;
    reducer->effort =
        (VvEffort){.runs = is_compiler ? 0 : CANDIDATE_RUNS, .only_kind = difference_named(failure->kind)};
    reducer->cpu_seconds =
        is_compiler && is_kind(failure, "hang") ? COMPILE_SECONDS : reducer->options.hang_seconds;
    if (is_compiler)
        reducer->best.input = NULL;
}

static void shrink_all(Reducer *reducer) {
    double end = reducer->deadline;
    fit_effort_to_failure(reducer);
    VvReproducer unreduced = reducer->best;
    bool is_given = unreduced.given.program || unreduced.given.code.size > 0;
    reducer->deadline -= unreduced.input ? reducer->options.seconds * INPUT_SHARE : 0;
    // What was made elsewhere belongs to this very source. A mutant can be made again.
    if (!is_given || unreduced.failure.stage == VV_STAGE_PROVER)
        shrink_source(reducer);
    reducer->deadline = end;
    reducer->cpu_seconds = reducer->options.hang_seconds;
    if (unreduced.failure.stage == VV_STAGE_COMPILER && is_kind(&unreduced.failure, "hang") &&
        !run_child(reducer, probe_candidate, reducer->best).failure.kind[0])
        reducer->best = unreduced;
    if (!reducer->best.input || is_out_of_time(reducer))
        return;
    reducer->cpu_seconds += reducer->options.seconds;
    VvReproducer simpler = run_child(reducer, simplify_input, reducer->best);
    if (is_same_failure(&simpler.failure, &reducer->best.failure))
        reducer->best = simpler;
}

VvReproducer vv_reduce(VvArena *arena, const VvReproducer *start, VvReduceOptions options) {
    // The two sides of a pair belong together, so only its input shrinks.
    if (start->pair.applies)
        return vv_rerun_pair(arena, start, true, options.seconds);
    if (options.hang_seconds <= 0)
        options.hang_seconds = USUAL_HANG_SECONDS;
    Reducer reducer = {.arena = arena, .options = options, .answer = vv_map_shared(MAX_CASE_BYTES)};
    VvProver *prover = vv_prover_new();
    diagnose(&reducer, start, prover);
    reducer.deadline = vv_seconds() + options.seconds;
    if (reducer.best.failure.kind[0]) {
        shrink_all(&reducer);
        reducer.best.pass = pass_to_blame(&reducer.best);
    }
    vv_prover_free(prover);
    vv_unmap_shared(reducer.answer, MAX_CASE_BYTES);
    return reducer.best;
}

const char *vv_failure_signature(VvArena *arena, const VvReproducer *reduced) {
    const VvFailure *failure = &reduced->failure;
    const char *signature = vv_arena_printf(arena, "%s %s %s", vv_stage_name(failure->stage), failure->kind,
                                            reduced->pass ? reduced->pass : "");
    if (is_kind(failure, "abort"))
        return vv_arena_printf(arena, "%s %.*s", vv_stage_name(failure->stage), place_length(failure),
                               failure->text);
    // Nearly every loop has sums, comparisons, guards and accesses. The rest tells bugs apart.
    bool is_present[VV_OPCODE_COUNT] = {0};
    const VvTrace *first_pass = vv_first_pass(arena, vv_split_source(arena, reduced->source));
    VV_FOR_EACH (op, first_pass->ops) {
        VvOpClass class = vv_op_class(op->opcode);
        is_present[op->opcode] = vv_op_is_pure(op->opcode) && class != VV_CLASS_LEAF &&
                                 class != VV_CLASS_COMPARE && op->opcode != VV_INT_ADD;
    }
    for (uint32_t opcode = 0; opcode < VV_OPCODE_COUNT; opcode++)
        if (is_present[opcode])
            signature = vv_arena_printf(arena, "%s %s", signature, vv_op_table[opcode].name);
    return signature;
}

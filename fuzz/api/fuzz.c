// vecverify_fuzz and its mutator. The mutator knows no limits, since AFL++ runs it in another process: each
// input is confined when it is used.
#include "fuzz/generate/confine.h"
#include "fuzz/generate/draft.h"
#include "fuzz/generate/generate.h"
#include "fuzz/generate/mutate.h"
#include "fuzz/reduce/check_case.h"
#include "fuzz/reduce/reduce.h"
#include "oracle/api/report.h"
#include "oracle/check/isolate.h"
#include "oracle/support/process.h"

#include <math.h>
#include <stdlib.h>

enum { PAIRS_WITH_ONE_CACHE = 256 };
static const double HANG_SECONDS = 5; // of processor time, in a child

// NOLINTBEGIN(bugprone-reserved-identifier): LeakSanitizer chooses the names
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));
// NOLINTEND(bugprone-reserved-identifier)

typedef struct Trial {
    VecverifyFuzzTarget target;
    VvOptimizer optimizer;
    VvBudget budget;
    VvReproducer subject;
} Trial;

// Z3 leaks when it is interrupted, and the engine would blame the optimizer. So only that one is watched.
static void watch_for_leaks(bool watches) {
    if (__lsan_enable && __lsan_disable)
        watches ? __lsan_enable() : __lsan_disable();
}

static VvReply call_optimizer(void *context, VvArena *arena, const char *before, double seconds) {
    const VecverifyFuzzTarget *target = context;
    (void)seconds;
    char *bytes = NULL;
    size_t size = 0;
    FILE *after = open_memstream(&bytes, &size);
    if (!after)
        vv_give_up("keep the optimizer's output");
    watch_for_leaks(true);
    target->optimize(target->context, before, after);
    watch_for_leaks(false);
    if (fclose(after) != 0)
        vv_give_up("keep the optimizer's output");
    VvReply reply = {.output = vv_arena_text(arena, bytes, size), .output_size = size};
    free(bytes);
    return reply;
}

static VvForeignRules read_target(VvArena *arena, const VecverifyFuzzTarget *given,
                                  VecverifyFuzzTarget *target) {
    enum { FIRST_SIZE = offsetof(VecverifyFuzzTarget, reproducer_dir) + sizeof(char *) };
    if (!vv_read_sized_struct(target, sizeof *target, FIRST_SIZE, given) ||
        !vv_knows_equiv_flags(target->flags))
        vv_give_up_because("fuzz", "the target lacks its size, or has a field or a flag of a later version");
    if (!target->optimize)
        vv_give_up_because("fuzz", "the target has no optimizer");
    VvForeignRules rules = {.pair = {.assumptions = vv_assumptions_of_flags(target->flags),
                                     .operations = target->operations,
                                     .types = target->types},
                            .reassociate = target->flags & VECVERIFY_EQUIV_REASSOCIATE,
                            .once = target->flags & VECVERIFY_EQUIV_ONCE};
    const char *error = vv_parse_limits(arena, target->operations, target->types, &rules.limits);
    if (error)
        vv_give_up_because("fuzz", error);
    return rules;
}

// It has no source if the bytes give no loop. A saved case keeps its loop and its input, if the limits allow.
static VvReproducer decode(VvArena *arena, const VvForeignRules *rules, const uint8_t *bytes, size_t size) {
    VvReproducer decoded = vv_decode_fuzz_input(arena, bytes, size);
    const VvProgram *loop = vv_confine(arena, vv_as_loop(arena, decoded.source), &rules->limits, 0);
    if (!loop)
        return (VvReproducer){0};
    VvReproducer subject = vv_foreign_case(arena, rules, loop, decoded.seed);
    if (decoded.input && decoded.input->word_count == vv_input_words(loop)) {
        subject.input = decoded.input;
        subject.iteration_limit = decoded.iteration_limit;
    }
    return subject;
}

static VvProver *shared_prover(void) {
    static VvProver *prover;
    static uint32_t pairs;
    if (pairs++ % PAIRS_WITH_ONE_CACHE == 0) {
        vv_prover_free(prover);
        prover = vv_prover_new();
    }
    return prover;
}

static VvReproducer try_subject(void *context, VvArena *arena, volatile VvStage *stage) {
    const Trial *trial = context;
    return vv_check_case(arena, &trial->subject, &trial->budget, stage).finding;
}

static void reduce_and_save(VvArena *arena, const Trial *trial, const VvReproducer *found) {
    VvReduceOptions options = {.optimizer = &trial->optimizer,
                               .seconds = VV_FOREIGN_REDUCE_SECONDS,
                               .hang_seconds = HANG_SECONDS,
                               .is_fresh = true};
    VvReproducer reduced = vv_reduce(arena, found, options);
    const char *directory =
        trial->target.reproducer_dir ? trial->target.reproducer_dir : "vecverify-findings";
    const char *error = NULL;
    const char *path = vv_write_reproducer(arena, &reduced, directory, &error);
    (void)fputs(vv_short_reproducer_text(arena, &reduced), stderr);
    if (path)
        (void)fprintf(stderr, "vecverify: reduced to %u operations, and saved as %s\n",
                      vv_count_operations(reduced.source), path);
    else
        (void)fprintf(stderr, "vecverify: error: %s\n", error);
}

// An optimizer that dies in this process leaves nobody to reduce the loop.
static void try_in_child(VvArena *arena, const Trial *trial) {
    Trial unjudged = *trial;
    unjudged.budget = (VvBudget){.optimizer = &trial->optimizer};
    VvReproducer outcome = vv_isolate(arena, try_subject, &unjudged, HANG_SECONDS, NULL);
    if (!outcome.failure.kind || outcome.source)
        return;
    VvReproducer found = trial->subject;
    found.failure = outcome.failure;
    reduce_and_save(arena, trial, &found);
    if (found.failure.kind == VV_FAILURE_HANG)
        abort();
}

static void judge(VvArena *arena, Trial *trial, bool is_first) {
    // afl-fuzz tells its targets where the map of coverage is.
    bool may_reduce = !getenv("__AFL_SHM_ID");
    // It may be a crash file.
    if (is_first && may_reduce) {
        trial->budget.run_seconds = VV_PATIENT_RUN_SECONDS;
        if (trial->budget.prover)
            trial->budget.proof_seconds = fmax(trial->budget.proof_seconds, VV_UNDECIDED_SECONDS);
        try_in_child(arena, trial);
    }
    VvStage stage = VV_STAGE_OPTIMIZER;
    VvReproducer finding = try_subject(trial, arena, &stage);
    if (!finding.failure.kind)
        return;
    (void)fprintf(stderr, "vecverify: %s\n", vv_failure_text(arena, &finding.failure));
    if (may_reduce)
        reduce_and_save(arena, trial, &finding);
    abort();
}

int vecverify_fuzz(const VecverifyFuzzTarget *target, const uint8_t *bytes, size_t size) {
    static uint64_t inputs;
    watch_for_leaks(false);
    VvArena arena = {0};
    Trial trial = {.optimizer = {.reply = call_optimizer, .context = &trial.target}};
    VvForeignRules rules = read_target(&arena, target, &trial.target);
    trial.subject = decode(&arena, &rules, bytes, size);
    trial.budget = (VvBudget){.optimizer = &trial.optimizer,
                              .run_seconds = VV_QUICK_RUN_SECONDS,
                              .prover = trial.target.proof_seconds > 0 ? shared_prover() : NULL,
                              .proof_seconds = trial.target.proof_seconds,
                              .skips_unchanged = true};
    if (trial.subject.source)
        judge(&arena, &trial, inputs++ == 0);
    vv_arena_release(&arena);
    watch_for_leaks(true);
    return 0;
}

size_t vecverify_fuzz_mutate(const uint8_t *bytes, size_t size, const uint8_t *other, size_t other_size,
                             uint8_t *out, size_t room, uint64_t seed) {
    return vv_mutate_bytes((VvBytes){bytes, size}, (VvBytes){other, other_size}, out, room, seed);
}

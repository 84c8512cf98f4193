// A campaign's jobs and its use of time, on an optimizer and a prover that misbehave on purpose.
#include "fuzz/campaign/campaign.h"
#include "fuzz/generate/draft.h"
#include "ir/build.h"
#include "oracle/support/process.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"

#include <assert.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define V VECVERIFY_COMMAND " "

typedef enum Quirk {
    NO_QUIRK,
    ABORTS_ON_XOR,
    ABORTS_IN_TWO_PLACES,
    SPINS_ONCE,
    SLEEPS_ONCE,
    IS_STOPPED_AND_SPINS,
    PROOFS_NEED_A_TENTH,
    PROOFS_NEVER_END,
    TAKES_A_FALSE_STEP,
    ABORTS_IF_CONFIRMED,
} Quirk;

// Shared with the children.
typedef struct Log {
    atomic_uint_fast64_t compilations;
    atomic_uint_fast64_t sum_of_loops; // of their hashes, so that the order does not matter
    atomic_uint_fast64_t processes;
    atomic_uint_fast64_t stalled_proofs;
    volatile sig_atomic_t stop;
} Log;

enum { ODD_COMPILATION = 20 }; // the one that hangs

static VvArena arena;
static Quirk quirk;
static Log *seen;
static uint32_t findings_told;
static uint32_t last_operations; // of the last finding

static uint64_t hash_of(const VvProgram *source) {
    uint64_t hash = 0;
    VV_FOR_EACH (trace, source->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            hash = vv_scramble(hash + op->opcode + (uint64_t)op->imm[0]);
    return hash;
}

static VvCompiled compile(void *context, VvArena *into, const VvProgram *source, const VvOptions *options) {
    static pid_t last_process;
    (void)context;
    seen->processes += last_process != getpid();
    last_process = getpid();
    seen->sum_of_loops += hash_of(source);
    if (++seen->compilations == ODD_COMPILATION) {
        seen->stop = quirk == IS_STOPPED_AND_SPINS;
        for (volatile bool spins = quirk == SPINS_ONCE || quirk == IS_STOPPED_AND_SPINS; spins;)
            continue;
        while (quirk == SLEEPS_ONCE)
            pause();
    }
    bool has_xor = count_ops(source->traces.items[0], VV_INT_XOR) > 0;
    assert(!(quirk == ABORTS_ON_XOR && has_xor));
    assert(!(quirk == ABORTS_IN_TWO_PLACES && has_xor));
    assert(!(quirk == ABORTS_IN_TWO_PLACES && !has_xor));
    // The proof of the code would add steps of its own.
    VvOptions chosen = *options;
    chosen.skips_code |= quirk == TAKES_A_FALSE_STEP;
    return vv_compile(into, source, &chosen);
}

// The only step is the claim that 2 is 3, and only a loop that uses an int_xor takes it. Every edit of the
// reducer would drop one that is unused.
static VvProof with_false_step(VvArena *into, const VvProgram *source, VvProof proof) {
    bool was_recorded = proof.records.count > 0;
    proof.records = (VvRecords){0};
    VvTrace *used = vv_copy_trace(into, source->traces.items[0]);
    vv_remove_dead_ops(into, used);
    if (!was_recorded || count_ops(used, VV_INT_XOR) == 0)
        return proof;
    VvSteps *steps = VV_NEW(into, VvSteps, 1);
    steps->arena = into;
    vv_begin_step(steps);
    vv_conclude(steps, vv_equality(vv_raw_constant(steps, 2), vv_raw_constant(steps, 3)), false);
    *VV_PUSH(into, proof.records) = steps;
    return proof;
}

static VvProof prove(VvProver *prover, VvArena *into, const VvProgram *source, const VvProgram *program,
                     const VvProofOptions *options) {
    assert(!(quirk == ABORTS_IF_CONFIRMED && options->records_steps));
    if (quirk == TAKES_A_FALSE_STEP)
        return with_false_step(into, source, vv_prove(prover, into, source, program, options));
    bool stalls =
        quirk == PROOFS_NEVER_END || (quirk == PROOFS_NEED_A_TENTH && options->timeout_seconds < 0.1);
    if (!stalls)
        return vv_prove(prover, into, source, program, options);
    seen->stalled_proofs++;
    usleep((useconds_t)(options->timeout_seconds * 1e6) + 1);
    return (VvProof){.verdict = VV_UNKNOWN, .detail = "the proof ran out of time"};
}

static const VvOptimizer quirky = {.compile = compile, .prove = prove, .context = NULL};

static int map_log(void **state) {
    (void)state;
    seen = vv_map_shared(sizeof *seen);
    return 0;
}

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

static void count_finding(void *context, const VvReproducer *finding, const char *path, const char *error) {
    (void)error;
    (void)path;
    *(VvFailure *)context = finding->failure;
    last_operations = vv_count_operations(finding->source);
    findings_told++;
}

static VvFailure last_failure;

static VvTally run_with(Quirk chosen, VvCampaign campaign) {
    quirk = chosen;
    memset(seen, 0, sizeof *seen);
    findings_told = 0;
    campaign.optimizer = &quirky;
    campaign.seconds = campaign.seconds > 0 ? campaign.seconds : 600;
    campaign.out_dir = shell_run(&arena, "rm -rf $T/found; mkdir $T/found; printf %%s $T/found").out;
    campaign.stop = &seen->stop;
    campaign.context = &last_failure;
    campaign.on_finding = count_finding;
    VvTally tally = vv_run_campaign(&campaign);
    assert_string_equal(tally.interruption, "");
    assert_int_equal(findings_told, tally.failures);
    return tally;
}

static long count_saved(void) {
    return strtol(shell_run(&arena, "ls $T/found | wc -l").out, NULL, 10);
}

static void a_seed_names_the_same_loops_with_any_number_of_jobs(void **state) {
    (void)state;
    VvCampaign campaign = {.seed = 5, .max_traces = 400, .judges = VV_JUDGES_RUNS};
    VvTally alone = run_with(NO_QUIRK, campaign);
    uint64_t loops = seen->sum_of_loops;
    assert_int_equal(seen->processes, 1);
    campaign.jobs = 3;
    VvTally together = run_with(NO_QUIRK, campaign);
    assert_in_range(seen->processes, 2, 3);
    assert_int_equal(seen->compilations, 400);
    assert_int_equal(seen->sum_of_loops, loops);
    assert_int_equal(together.loops.traces, 400);
    assert_int_equal(together.loops.vectorized, alone.loops.vectorized);
    campaign.seed++;
    run_with(NO_QUIRK, campaign);
    assert_int_not_equal(seen->sum_of_loops, loops);
}

static void a_bug_that_every_job_meets_is_saved_once(void **state) {
    (void)state;
    VvCampaign campaign = {.seed = 1, .max_traces = 100, .judges = VV_JUDGES_RUNS};
    VvTally alone = run_with(ABORTS_ON_XOR, campaign);
    campaign.jobs = 4;
    VvTally together = run_with(ABORTS_ON_XOR, campaign);
    assert_true(together.loops.traces == 100 && together.failures == 1 && together.duplicates > 0);
    assert_int_equal(together.duplicates, alone.duplicates);
    assert_int_equal(count_saved(), 1);
    shell_expect_part(shell_run(&arena, "cat $T/found/*.case").out, "ABORTS_ON_XOR");
}

static void jobs_together_keep_to_the_most_failures(void **state) {
    (void)state;
    VvCampaign campaign = {
        .seed = 1, .jobs = 8, .max_traces = 60, .judges = VV_JUDGES_RUNS, .skips_reduction = true};
    assert_int_equal(run_with(ABORTS_IN_TWO_PLACES, campaign).failures, 2);
    campaign.max_failures = 1;
    assert_int_equal(run_with(ABORTS_IN_TWO_PLACES, campaign).failures, 1);
    assert_int_equal(count_saved(), 1);
}

static void a_job_that_spins_or_sleeps_costs_one_loop(void **state) {
    (void)state;
    static const Quirk hangs[] = {SPINS_ONCE, SLEEPS_ONCE};
    for (size_t k = 0; k < VV_COUNT(hangs); k++) {
        VvTally tally = run_with(hangs[k], (VvCampaign){.seed = 1,
                                                        .jobs = 2,
                                                        .hang_seconds = 1,
                                                        .max_traces = 100,
                                                        .judges = VV_JUDGES_RUNS,
                                                        .skips_reduction = true});
        assert_true(tally.loops.traces == 100 && tally.failures == 1);
        assert_true(last_failure.kind == VV_FAILURE_HANG && last_failure.stage == VV_STAGE_COMPILER);
    }
}

// If the job were waited for, it would end as a hang.
static void a_stop_does_not_wait_for_a_job_that_is_stuck(void **state) {
    (void)state;
    VvTally tally =
        run_with(IS_STOPPED_AND_SPINS, (VvCampaign){.jobs = 2, .hang_seconds = 60, .judges = VV_JUDGES_RUNS});
    assert_true(tally.loops.traces >= ODD_COMPILATION && tally.failures == 0);
}

static void one_loop_in_thirteen_is_put_to_the_prover(void **state) {
    (void)state;
    VvCounts loops = run_with(NO_QUIRK, (VvCampaign){.seed = 2, .jobs = 2, .max_traces = 520}).loops;
    assert_int_equal(loops.proved + loops.undecided + loops.waiting, 40);
    assert_true(loops.proved > 0);
}

static void a_slow_proof_is_tried_again_with_more_time(void **state) {
    (void)state;
    VvCounts loops = run_with(PROOFS_NEED_A_TENTH, (VvCampaign){.seed = 2, .max_traces = 130}).loops;
    assert_int_equal(loops.slow, 10);
    assert_true(loops.proved > 0);
    assert_int_equal(loops.proved + loops.undecided + loops.waiting, 10);
}

// A share of 7 seconds has room for one or two second looks, and for no last one.
static void proofs_that_never_end_wait_and_keep_to_their_share(void **state) {
    (void)state;
    VvTally tally = run_with(
        PROOFS_NEVER_END, (VvCampaign){.seed = 2, .seconds = 7, .max_traces = 220, .undecided_fails = true});
    assert_true(tally.loops.proved == 0 && tally.loops.undecided == 0 && tally.failures == 0);
    assert_true(tally.loops.waiting > 0 && tally.loops.waiting == tally.loops.slow);
    assert_in_range(seen->stalled_proofs - tally.loops.slow, 1, 2);
}

static void a_sample_of_the_proofs_is_confirmed_or_all_or_none(void **state) {
    (void)state;
    VvCampaign campaign = {.seed = 2, .max_traces = 220};
    VvCounts sample = run_with(NO_QUIRK, campaign).loops;
    assert_in_range(sample.confirmed + sample.unconfirmed, 1, sample.proved);
    campaign.skips_confirmation = true;
    VvCounts none = run_with(NO_QUIRK, campaign).loops;
    assert_true(none.proved > 0 && none.confirmed + none.unconfirmed == 0);
    VvCounts all =
        run_with(NO_QUIRK, (VvCampaign){.seed = 2, .max_traces = 2, .judges = VV_JUDGES_STEPS}).loops;
    assert_true(all.confirmed > 0 && all.confirmed + all.unconfirmed == all.proved);
    assert_int_equal(shell_run(&arena, V "fuzz --judges steps --no-confirm --out $T/none").status, 2);
}

static void a_false_step_is_reduced_and_saved_with_its_lemma(void **state) {
    (void)state;
    VvTally tally =
        run_with(TAKES_A_FALSE_STEP, (VvCampaign){.seed = 1, .max_failures = 1, .judges = VV_JUDGES_STEPS});
    assert_int_equal(last_failure.kind, VV_FAILURE_FALSE_STEP);
    assert_true(tally.loops.proved < tally.loops.traces);
    const char *path = shell_run(&arena, "printf %%s $T/found/*.case").out;
    const char *text = shell_read_file(&arena, path);
    shell_expect_part(text, "\nlemma:");
    shell_expect_part(text, "int_xor");
    assert_in_range(last_operations, 2, 8);
    assert_true(vv_replay(&arena, &quirky, path).fails);
    quirk = NO_QUIRK;
    assert_false(vv_replay(&arena, &quirky, path).fails);
}

static void a_crash_that_needs_confirmation_comes_again(void **state) {
    (void)state;
    run_with(ABORTS_IF_CONFIRMED, (VvCampaign){.seed = 1, .max_failures = 1, .skips_reduction = true});
    shell_expect_part(last_failure.text, "ABORTS_IF_CONFIRMED");
    assert_int_equal(count_saved(), 1);
}

static json_int_t summary_count(const char *command, const char *key) {
    ShellResult result = shell_run(&arena, "%s", command);
    assert_int_equal(result.status, 0);
    json_t *summary = json_loads(result.out, 0, NULL); // which refuses a second object
    assert_true(json_is_integer(json_object_get(summary, key)));
    json_int_t count = json_integer_value(json_object_get(summary, key));
    json_decref(summary);
    return count;
}

static void the_command_gives_one_summary_and_refuses_a_bad_count(void **state) {
    (void)state;
    assert_int_equal(summary_count(V "fuzz --jobs 3 --traces 50 --out $T/none --json", "traces"), 50);
    assert_int_equal(summary_count(V "fuzz -j 99999999999 --seconds 0 --out $T/none --json", "jobs"), 256);
    assert_int_equal(summary_count(V "fuzz --jobs 0 --seconds 0 --out $T/none --json", "jobs"),
                     strtol(shell_run(&arena, "nproc").out, NULL, 10));
    static const char *const bad[] = {"-1", "two", "1.5", "''"};
    for (size_t k = 0; k < VV_COUNT(bad); k++) {
        ShellResult result = shell_run(&arena, V "fuzz --jobs %s --out $T/none", bad[k]);
        assert_int_equal(result.status, 2);
        shell_expect_part(result.err, "--jobs takes a whole number");
    }
}

static void an_interrupt_ends_every_job_and_gives_the_summary(void **state) {
    (void)state;
    static const char *const signals[] = {"INT", "TERM"};
    for (size_t k = 0; k < VV_COUNT(signals); k++) {
        const char *script = vv_arena_printf(
            &arena,
            V "fuzz --jobs 2 --seconds 600 --judges runs --out $T/none --json & parent=$!\n"
              "until set -- $(cat /proc/$parent/task/$parent/children); [ $# = 2 ]; do sleep 0.01; done\n"
              "kill -%s $parent $1 $2; wait $parent && [ ! -d /proc/$1 ] && [ ! -d /proc/$2 ]",
            signals[k]);
        assert_int_equal(summary_count(script, "jobs"), 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_names_the_same_loops_with_any_number_of_jobs),
        cmocka_unit_test(a_bug_that_every_job_meets_is_saved_once),
        cmocka_unit_test(jobs_together_keep_to_the_most_failures),
        cmocka_unit_test(a_job_that_spins_or_sleeps_costs_one_loop),
        cmocka_unit_test(a_stop_does_not_wait_for_a_job_that_is_stuck),
        cmocka_unit_test(one_loop_in_thirteen_is_put_to_the_prover),
        cmocka_unit_test(a_slow_proof_is_tried_again_with_more_time),
        cmocka_unit_test(proofs_that_never_end_wait_and_keep_to_their_share),
        cmocka_unit_test(a_sample_of_the_proofs_is_confirmed_or_all_or_none),
        cmocka_unit_test(a_false_step_is_reduced_and_saved_with_its_lemma),
        cmocka_unit_test(a_crash_that_needs_confirmation_comes_again),
        cmocka_unit_test(the_command_gives_one_summary_and_refuses_a_bad_count),
        cmocka_unit_test(an_interrupt_ends_every_job_and_gives_the_summary),
    };
    return cmocka_run_group_tests(tests, map_log, release);
}

// The synthesizer, on loops that need more than distinct arrays and a bound.
#include "fuzz/generate/generate.h"
#include "ir/preamble.h"
#include "oracle/check/timing.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/run/memory.h"
#include "oracle/support/bits.h"
#include "tests/support/passes.h"

enum { STEP = 8, SEEDS = 400, MOST_TRACES = 16, MOST_INPUTS = 16 };

static VvArena arena;

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

/* `b[i] = 0 if a[i] < 60 else c[i] if a[i] > 190 else a[i]`, as PyPy has it. The first bridge loads the
 * length and the buffer of `a` again, repeats the test, and passes them to the label. */
static const char THREE_ARMS[] =
    "trace 0:\n[i0, i1, p2, i3, i4, i5, i6, i7]\n"
    "i10 = int_lt(i0, i1)\nguard_true(i10) [i0] -> exit 0\n"
    "i11 = int_lt(i0, i3)\nguard_true(i11) [i0] -> exit 1\n"
    "i12 = getarrayitem_raw_i(i4, i0, descr=<ArrayU 1>)\ni13 = int_lt(i12, 60)\n"
    "guard_true(i13) [i0, i1, p2, i5, i6, i7] -> trace 1\n"
    "setarrayitem_raw(i5, i0, 0, descr=<ArrayU 1>)\ni14 = int_add(i0, 1)\n"
    "jump(i14, i1, p2, i3, i4, i5, i6, i7) -> trace 0 after 1\n"
    "trace 1:\n[i0, i1, p2, i5, i6, i7]\nguard_class(p2, 4711) [i0] -> exit 2\n"
    "p8 = getfield_gc_r(p2, descr=<FieldP W.data 8>)\ni3 = getfield_gc_i(p8, descr=<FieldS list.length 8>)\n"
    "i11 = int_lt(i0, i3)\nguard_true(i11) [i0] -> exit 3\n"
    "i4 = getfield_gc_i(p8, descr=<FieldU list.buffer 16>)\n"
    "i12 = getarrayitem_raw_i(i4, i0, descr=<ArrayU 1>)\ni13 = int_lt(i12, 60)\n"
    "guard_false(i13) [i0] -> exit 4\ni15 = int_gt(i12, 190)\ni14 = int_add(i0, 1)\n"
    "guard_false(i15) [i0, i14, i1, p2, i3, i4, i5, i6, i7] -> trace 2\n"
    "setarrayitem_raw(i5, i0, i12, descr=<ArrayU 1>)\n"
    "jump(i14, i1, p2, i3, i4, i5, i6, i7) -> trace 0 after 1\n"
    "trace 2:\n[i0, i14, i1, p2, i3, i4, i5, i6, i7]\ni16 = int_lt(i0, i7)\nguard_true(i16) [i0] -> exit 5\n"
    "i17 = getarrayitem_raw_i(i6, i0, descr=<ArrayU 1>)\nsetarrayitem_raw(i5, i0, i17, descr=<ArrayU 1>)\n"
    "jump(i14, i1, p2, i3, i4, i5, i6, i7) -> trace 0 after 1\n";

// What one run did.
typedef struct Walk {
    VvRun run;
    uint32_t jumps[MOST_TRACES]; // by trace
    uint32_t turns;              // iterations that ended in another trace than the one before
    uint32_t last;
    uint64_t carried[MOST_INPUTS]; // by the last jump
} Walk;

static bool watch(void *context, uint32_t trace, const VvDecodedOp *op, VvValue *values, bool takes_edge) {
    Walk *walk = context;
    if (!takes_edge || op->kind != VV_DECODED_JUMP || trace >= MOST_TRACES)
        return true;
    walk->jumps[trace]++;
    walk->turns += trace != walk->last;
    walk->last = trace;
    for (uint32_t k = 0; k < op->ir->edge->arg_count && k < MOST_INPUTS; k++)
        walk->carried[k] = values[op->ir->edge->args[k]].words[0];
    return true;
}

static Walk walk_through(const VvProgram *source, const VvInput *input, VvRunOptions options) {
    Walk walk = {0};
    options.watcher = watch;
    options.watcher_context = &walk;
    walk.run = vv_interpret(&arena, source, input, options);
    return walk;
}

static void arms_are_taken_in_every_way(void **state) {
    enum { LENGTH = 3, BUFFER = 4, OWN_ARRAY = 6 };
    const VvProgram *source = parsed(&arena, THREE_ARMS);
    const VvShape *shape = vv_find_shape(&arena, source);
    uint32_t exits = 0;
    struct {
        uint32_t all_arms, steady, stale_length, stale_buffer, unmapped, unmapped_later;
    } runs = {0};
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        VvSynthesized made = vv_synthesize(&arena, shape, (VvInputRequest){.seed = seed, .step = STEP});
        Walk walk = walk_through(source, made.input, made.options);
        const uint64_t *words = made.input->words;
        exits |= walk.run.ending == VV_ENDING_EXIT ? 1U << walk.run.exit : 0;
        if (walk.run.iterations < 2 * (uint64_t)STEP)
            continue;
        bool is_unmapped = !vv_find_page(walk.run.memory, words[OWN_ARRAY] + walk.carried[0] - 1);
        runs.all_arms += walk.jumps[0] && walk.jumps[1] && walk.jumps[2];
        runs.stale_length += walk.carried[LENGTH] != words[LENGTH];
        runs.stale_buffer += walk.carried[BUFFER] != words[BUFFER];
        runs.steady +=
            walk.jumps[1] && walk.carried[LENGTH] == words[LENGTH] && walk.carried[BUFFER] == words[BUFFER];
        runs.unmapped += is_unmapped && !walk.jumps[2];
        runs.unmapped_later += is_unmapped && walk.jumps[2];
    }
    assert_int_equal(exits, 0x3F);
    assert_true(runs.all_arms > SEEDS / 8 && runs.steady > SEEDS / 8);
    assert_true(runs.stale_length > SEEDS / 100 && runs.stale_buffer > SEEDS / 100);
    assert_true(runs.unmapped > SEEDS / 20 && runs.unmapped_later > SEEDS / 100);
}

static void timed_runs_take_each_arm_by_chance(void **state) {
    enum { ITERATIONS = 400, SAMPLES = 3 };
    const VvProgram *source = parsed(&arena, THREE_ARMS);
    const VvInput *inputs[SAMPLES];
    uint32_t turns[SAMPLES];
    (void)state;
    assert_int_equal(vv_long_run_inputs(&arena, source, NULL, ITERATIONS, SAMPLES, inputs), SAMPLES);
    for (uint32_t k = 0; k < SAMPLES; k++) {
        Walk walk = walk_through(source, inputs[k], (VvRunOptions){0});
        assert_int_equal(walk.run.iterations, ITERATIONS);
        for (uint32_t trace = 0; trace < source->traces.count; trace++)
            assert_true(walk.jumps[trace] > ITERATIONS / 8);
        assert_in_range(turns[k] = walk.turns, ITERATIONS / 2, ITERATIONS * 3 / 4);
    }
    assert_true(turns[0] != turns[1] || turns[1] != turns[2]);
}

// Whether a plain input takes the loop through two vector steps' worth of iterations, and into a bridge.
static void most_generated_loops_run_long_and_into_their_bridges(void **state) {
    enum { LOOPS = 1500, TRIES = 4 };
    uint32_t with_bridges = 0;
    uint32_t reached = 0;
    (void)state;
    for (uint64_t number = 0; number < LOOPS; number++, vv_arena_release(&arena)) {
        uint64_t bytes = vv_scramble(number);
        const VvProgram *source = vv_generate(&arena, (const uint8_t *)&bytes, sizeof bytes).source;
        VvParts parts = vv_split_source(&arena, source);
        if (parts.loop->traces.count == 1)
            continue;
        const VvShape *shape = vv_find_shape(&arena, source);
        bool is_reached = false;
        for (uint64_t seed = 0; seed < TRIES && !is_reached; seed++) {
            VvSynthesized made =
                vv_synthesize(&arena, shape, (VvInputRequest){.seed = seed, .step = STEP, .plain = true});
            Walk walk = walk_through(source, made.input, made.options);
            is_reached = walk.run.ending == VV_ENDING_EXIT && walk.run.iterations >= 2 * (uint64_t)STEP &&
                         walk.jumps[parts.preamble != NULL] < walk.run.iterations;
        }
        with_bridges++;
        reached += is_reached;
    }
    assert_in_range(with_bridges, LOOPS / 6, LOOPS / 4);
    assert_true(reached > with_bridges * 3 / 4);
}

typedef bool Wanted(const uint64_t *words, const Walk *walk);

// Of the runs that are long enough for a vector step.
static uint32_t count_runs(const char *text, Wanted *wanted) {
    const VvProgram *source = parsed(&arena, text);
    const VvShape *shape = vv_find_shape(&arena, source);
    const VvInput *input = NULL;
    assert_int_equal(vv_long_run_inputs(&arena, source, NULL, 200, 1, &input), 1);
    uint32_t count = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        VvSynthesized made = vv_synthesize(&arena, shape, (VvInputRequest){.seed = seed, .step = STEP});
        Walk walk = walk_through(source, made.input, made.options);
        count += walk.run.ending != VV_ENDING_FAULT && walk.run.iterations >= STEP &&
                 wanted(made.input->words, &walk);
    }
    return count;
}

static bool keeps_input_2(const uint64_t *words, const Walk *walk) {
    return walk->carried[2] == words[2];
}

static bool changes_input_2(const uint64_t *words, const Walk *walk) {
    return !keeps_input_2(words, walk);
}

static void a_carried_value_mostly_equals_the_one_that_replaces_it(void **state) {
    static const char *const loops[] = {
        // append
        "[i0, p1, p2]\ni3 = int_add(i0, 1)\ni4 = arraylen_gc(p2, descr=<ArrayS 8>)\ni5 = int_lt(i4, i3)\n"
        "guard_false(i5) []\np6 = getfield_gc_r(p1, descr=<FieldP list.items 16>)\n"
        "setarrayitem_gc(p6, i0, i0, descr=<ArrayS 8>)\nsetfield_gc(p1, i3, descr=<FieldS list.length 8>)\n"
        "jump(i3, p1, p6)\n",
        // a[i + len(b)]
        "[i0, i1, i2, i3, i4, i5]\ni6 = int_add(i0, i2)\ni7 = uint_lt(i6, i1)\nguard_true(i7) []\n"
        "setarrayitem_raw(i3, i6, 1, descr=<ArrayU 1>)\ni8 = int_sub(i4, i5)\ni9 = int_add(i0, 1)\n"
        "jump(i9, i1, i8, i3, i4, i5)\n"};
    (void)state;
    for (size_t k = 0; k < VV_COUNT(loops); k++) {
        assert_true(count_runs(loops[k], keeps_input_2) > SEEDS / 4);
        assert_true(count_runs(loops[k], changes_input_2) > SEEDS / 20);
    }
}

static const char ZIP[] = "[p0, p1, i2, i3]\ni4 = getfield_gc_i(p0, descr=<FieldS it.index 8>)\n"
                          "i5 = uint_ge(i4, i2)\nguard_false(i5) []\ni6 = int_add(i4, 1)\n"
                          "setfield_gc(p0, i6, descr=<FieldS it.index 8>)\n"
                          "i7 = getfield_gc_i(p1, descr=<FieldS it.index 8>)\n"
                          "setarrayitem_raw(i3, i7, i4, descr=<ArrayS 8>)\ni8 = int_add(i7, 1)\n"
                          "setfield_gc(p1, i8, descr=<FieldS it.index 8>)\njump(p0, p1, i2, i3)\n";

static bool has_one_iterator(const uint64_t *words, const Walk *walk) {
    (void)walk;
    return words[0] == words[1];
}

static void two_iterators_are_sometimes_one(void **state) {
    (void)state;
    assert_in_range(count_runs(ZIP, has_one_iterator), SEEDS / 100, SEEDS / 4);
}

// On its own output it would leave at once, which takes a thousandth of the time.
static void a_counter_in_a_field_is_set_back_for_each_timed_call(void **state) {
    (void)state;
    VvOptions scalar = {.isa = VV_ISA_SSE41};
    VvLoopTiming timing = vv_time_loop(&arena, &vv_own_optimizer, parsed(&arena, ZIP), &scalar, 2000);
    assert_null(timing.problem);
    assert_true(timing.scalar_ns > 0.1);
}

static bool wraps(const uint64_t *words, const Walk *walk) {
    return (int64_t)walk->carried[0] < (int64_t)words[0] && words[0] >> 32 == 0;
}

static bool passes_the_whole_numbers(const uint64_t *words, const Walk *walk) {
    return vv_as_double(words[0]) < 0x1p53 && vv_as_double(walk->carried[0]) >= 0x1p53;
}

static void counters_reach_the_ends_of_their_types(void **state) {
    static const char narrow[] = "[i0, i1, i2]\ni3 = int_ne(i0, i1)\nguard_true(i3) []\n"
                                 "setarrayitem_raw(i2, i0, 1, descr=<ArrayU 1>)\ni4 = int_add(i0, 1)\n"
                                 "i5 = int_signext(i4, 4)\njump(i5, i1, i2)\n";
    static const char in_double[] =
        "[f0, f1, i2]\ni3 = float_le(f0, f1)\nguard_true(i3) []\n"
        "i4 = cast_float_to_int(f0)\nsetarrayitem_raw(i2, i4, 1, descr=<ArrayU 1>)\n"
        "f5 = float_add(f0, 1.0)\njump(f5, f1, i2)\n";
    (void)state;
    assert_true(count_runs(narrow, wraps) > SEEDS / 100);
    assert_true(count_runs(with_edit(&arena, narrow, "int_signext(i4, 4)", "int_and(i4, 65535)"), wraps) >
                SEEDS / 100);
    assert_true(count_runs(in_double, passes_the_whole_numbers) > SEEDS / 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arms_are_taken_in_every_way),
        cmocka_unit_test(timed_runs_take_each_arm_by_chance),
        cmocka_unit_test(most_generated_loops_run_long_and_into_their_bridges),
        cmocka_unit_test(a_carried_value_mostly_equals_the_one_that_replaces_it),
        cmocka_unit_test(two_iterators_are_sometimes_one),
        cmocka_unit_test(a_counter_in_a_field_is_set_back_for_each_timed_call),
        cmocka_unit_test(counters_reach_the_ends_of_their_types),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}

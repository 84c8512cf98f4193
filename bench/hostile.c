// Races loops against their own scalar code, on each `# inputs:` line. A loop that leaves early is entered
// again after that item, as a JIT would.
#include "bench/summary.h"
#include "bench/workload.h"
#include "oracle/check/options.h"
#include "pipeline/compile.h"

#include <string.h>

enum { SCALAR, OURS, RIVALS };
// How well short runs are predicted depends on where the code lies, so the median of several places counts.
enum { PLACEMENTS = 9 };

static VvEntry *entries[RIVALS];

// Exit 0 is the loop's end. Any other gives the index first.
static int64_t run_to_the_end(VvEntry *entry, const uint64_t *inputs, uint64_t *exit_values) {
    uint64_t state[BENCH_MOST_WORDS];
    memcpy(state, inputs, sizeof state);
    int64_t exits = 0;
    for (; entry(state, exit_values) != 0; exits++)
        state[0] = exit_values[0] + 1;
    return exits;
}

static int64_t run_scalar(const uint64_t *inputs, uint64_t *exit_values) {
    return run_to_the_end(entries[SCALAR], inputs, exit_values);
}

static int64_t run_ours(const uint64_t *inputs, uint64_t *exit_values) {
    return run_to_the_end(entries[OURS], inputs, exit_values);
}

// `inputs` is the rest of its line.
static double speed_up(const BenchLoop *loop, const char *inputs, VvIsa isa) {
    VvArena arena = {0};
    VvOptions options = vv_default_options_for(isa);
    VvCompiled ours = vv_compile(&arena, loop->source, &options);
    VvCompiled scalar = vv_compile(&arena, loop->source, &(VvOptions){.isa = isa});
    BenchWorkload workload = bench_workload(&arena, loop, inputs, BENCH_USUAL_LENGTH, 0);
    VvEntry *const rivals[] = {[SCALAR] = run_scalar, [OURS] = run_ours};
    double ratios[PLACEMENTS];
    for (int placement = 0; placement < PLACEMENTS; placement++) {
        entries[OURS] = bench_map(loop, &ours.code);
        entries[SCALAR] = bench_map(loop, &scalar.code);
        if (bench_wrong_rivals(&arena, &workload, rivals, RIVALS))
            bench_fail(loop->name, "the results differ");
        VvContest result = bench_contest(&arena, &workload, rivals, RIVALS, BENCH_ROUNDS);
        ratios[placement] = result.nanoseconds[SCALAR] / result.nanoseconds[OURS];
    }
    vv_arena_release(&arena);
    return bench_summarize(ratios, PLACEMENTS).median;
}

int main(int argc, char **argv) {
    if (argc < 2)
        bench_fail("usage", "hostile LOOP.trace...");
    VvArena arena = {0};
    VV_LIST(double) all = {0};
    BenchIsas isas = bench_runnable_isas();
    printf("| Loop | Inputs |");
    for (uint32_t k = 0; k < isas.count; k++)
        printf(" %s |", vv_isa_names[isas.items[k]]);
    printf("\n|---|---|");
    for (uint32_t k = 0; k < isas.count; k++)
        printf("--:|");
    printf("\n");
    for (int file = 1; file < argc; file++) {
        BenchLoop loop = bench_read_loop(&arena, argv[file]);
        for (const char *inputs = loop.text; (inputs = bench_find_inputs(inputs));) {
            printf("| %s | `%.*s` |", loop.name, (int)strcspn(inputs, "\n"), inputs);
            for (uint32_t k = 0; k < isas.count; k++) {
                double figure = speed_up(&loop, inputs, isas.items[k]);
                printf(" %.2f |", figure);
                *VV_PUSH(&arena, all) = figure;
            }
            printf("\n");
        }
    }
    BenchSummary summary = bench_summarize(all.items, all.count);
    printf("\nThe geometric mean is %.2f, the median %.2f and the lowest %.2f.\n", summary.mean,
           summary.median, summary.lowest);
    vv_arena_release(&arena);
    return 0;
}

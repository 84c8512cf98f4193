// Races loops against their own scalar code, on each `# inputs:` line. A loop that leaves early is entered
// again after that item, as a JIT would.
#include "bench/summary.h"
#include "bench/workload.h"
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
static void speed_ups(const BenchLoop *loop, const char *inputs, double figures[2]) {
    VvArena arena = {0};
    const VvIsa isas[] = {VV_ISA_AVX2, VV_ISA_SSE41};
    for (size_t k = 0; k < VV_COUNT(isas); k++) {
        VvOptions options = vv_default_options_for(isas[k]);
        VvCompiled ours = vv_compile(&arena, loop->source, &options);
        VvCompiled scalar = vv_compile(&arena, loop->source, &(VvOptions){.isa = isas[k]});
        BenchWorkload workload = bench_workload(&arena, loop, inputs, BENCH_USUAL_LENGTH, 0);
        double ratios[PLACEMENTS];
        for (int placement = 0; placement < PLACEMENTS; placement++) {
            entries[OURS] = bench_map(loop, &ours.code);
            entries[SCALAR] = bench_map(loop, &scalar.code);
            VvContest result = bench_contest(&arena, &workload, (VvEntry *[]){run_scalar, run_ours}, RIVALS);
            ratios[placement] = result.nanoseconds[SCALAR] / result.nanoseconds[OURS];
        }
        figures[k] = bench_summarize(ratios, PLACEMENTS).median;
    }
    vv_arena_release(&arena);
}

int main(int argc, char **argv) {
    if (argc < 2)
        bench_fail("usage", "hostile LOOP.trace...");
    VvArena arena = {0};
    VV_LIST(double) all = {0};
    printf("| Loop | Inputs | AVX2 | SSE4.1 |\n|---|---|--:|--:|\n");
    for (int k = 1; k < argc; k++) {
        BenchLoop loop = bench_read_loop(&arena, argv[k]);
        for (const char *inputs = loop.text; (inputs = bench_find_inputs(inputs));) {
            double figures[2];
            speed_ups(&loop, inputs, figures);
            printf("| %s | `%.*s` | %.2f | %.2f |\n", loop.name, (int)strcspn(inputs, "\n"), inputs,
                   figures[0], figures[1]);
            *VV_PUSH(&arena, all) = figures[0];
            *VV_PUSH(&arena, all) = figures[1];
        }
    }
    BenchSummary summary = bench_summarize(all.items, all.count);
    printf("\nThe geometric mean is %.2f, the median %.2f and the lowest %.2f.\n", summary.mean,
           summary.median, summary.lowest);
    vv_arena_release(&arena);
    return 0;
}

// Checks the cost model against the fuzzer's loops. Each that is vectorized is timed against its scalar code,
// as by `vecverify bench`, and so is each that the model refuses, with the threshold forced.
#include "bench/summary.h"
#include "bench/workload.h"
#include "fuzz/generate/generate.h"
#include "ir/preamble.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/check/options.h"
#include "oracle/support/bits.h"
#include "text/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ITERATIONS = 1000, ANYTHING_LEGAL = -1000000 };
#define SLOWER 0.9
#define MUCH_SLOWER 0.7
#define FASTER 1.25

typedef VV_LIST(double) Figures;

typedef struct Sample {
    Figures vectorized; // speed-ups
    Figures refused;
    // The factor between the estimated and the measured speed-up, for loops without bridges and with them.
    Figures errors[2];
} Sample;

typedef struct Request {
    uint64_t seed;
    uint32_t count;
    const char *folder; // for the loops that lose
} Request;

static void save(VvArena *arena, const char *path, const VvProgram *source) {
    FILE *file = fopen(path, "w");
    if (!file)
        bench_fail(path, "cannot be written");
    vv_print_program(arena, source, file);
    if (fclose(file) != 0)
        bench_fail(path, "cannot be written");
}

static void try_loop(VvArena *kept, VvArena *arena, Request request, uint32_t number, VvIsa isa,
                     Sample *sample) {
    uint64_t bytes = vv_scramble(vv_scramble(request.seed) + number);
    const VvProgram *source = vv_generate(arena, (const uint8_t *)&bytes, sizeof bytes).source;
    VvOptions options = vv_default_options_for(isa);
    VvCompiled chosen = vv_optimize(arena, &vv_own_optimizer, source, &options);
    if (!chosen.lanes &&
        (!chosen.reason || strncmp(chosen.reason, "unprofitable", strlen("unprofitable")) != 0))
        return;
    options.cost_threshold = chosen.lanes ? options.cost_threshold : ANYTHING_LEGAL;
    VvLoopTiming timing = vv_time_loop(arena, &vv_own_optimizer, source, &options, ITERATIONS);
    const char *path = vv_arena_printf(arena, "%s/%s-%u.trace", request.folder, vv_isa_names[isa], number);
    if (timing.is_wrong) {
        save(arena, path, source);
        bench_fail(path, timing.problem);
    }
    if (timing.problem)
        return;
    double speed_up = timing.scalar_ns / timing.optimized_ns;
    Figures *figures = chosen.lanes ? &sample->vectorized : &sample->refused;
    *VV_PUSH(kept, *figures) = speed_up;
    Figures *errors = &sample->errors[vv_split_source(arena, source).loop->traces.count > 1];
    *VV_PUSH(kept, *errors) = exp(fabs(log(timing.compiled.gain / speed_up)));
    if (chosen.lanes && speed_up < SLOWER) {
        save(arena, path, source);
        (void)fprintf(stderr, "%s: %.2fx, estimated at %.2fx\n", path, speed_up, timing.compiled.gain);
    }
}

static uint32_t count_below(Figures figures, double bound) {
    uint32_t count = 0;
    VV_FOR_EACH (figure, figures)
        count += *figure < bound;
    return count;
}

static void print_share(uint32_t count, Figures of) {
    printf(" %u (%.1f%%) |", count, 100.0 * count / VV_MAX(of.count, 1));
}

static void print_errors(Figures errors) {
    if (errors.count == 0) {
        printf(" |");
        return;
    }
    double median = bench_summarize(errors.items, errors.count).median;
    printf(" %.2f, %.2f |", median, errors.items[errors.count * 9 / 10]);
}

static void print_row(VvIsa isa, const Sample *sample) {
    BenchSummary summary = bench_summarize(sample->vectorized.items, sample->vectorized.count);
    printf("| %s | %u | %.2f | %.2f | %.2f |", vv_isa_names[isa], sample->vectorized.count, summary.mean,
           summary.median, summary.lowest);
    print_share(count_below(sample->vectorized, SLOWER), sample->vectorized);
    print_share(count_below(sample->vectorized, MUCH_SLOWER), sample->vectorized);
    printf(" %u |", sample->refused.count);
    print_share(sample->refused.count - count_below(sample->refused, FASTER), sample->refused);
    print_errors(sample->errors[false]);
    print_errors(sample->errors[true]);
    printf("\n");
    (void)fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc != 4 || strtol(argv[2], NULL, 10) < 1)
        bench_fail("usage", "generated SEED COUNT FOLDER-FOR-LOSERS");
    Request request = {strtoull(argv[1], NULL, 10), (uint32_t)strtol(argv[2], NULL, 10), argv[3]};
    printf("| Target | Vectorized | Geometric mean | Median | Lowest | Below %gx | Below %gx | Refused | "
           "Would gain %gx "
           "| Error | Error with bridges |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n",
           SLOWER, MUCH_SLOWER, FASTER);
    BenchIsas isas = bench_runnable_isas();
    for (uint32_t k = 0; k < isas.count; k++) {
        VvArena kept = {0};
        Sample sample = {0};
        for (uint32_t number = 0; sample.vectorized.count < request.count; number++) {
            VvArena arena = {0};
            try_loop(&kept, &arena, request, number, isas.items[k], &sample);
            vv_arena_release(&arena);
        }
        print_row(isas.items[k], &sample);
        vv_arena_release(&kept);
    }
    printf("\nAn error is the factor between the estimated and the measured speed-up: its median, and what "
           "nine loops "
           "in ten stay within.\n");
    return 0;
}

// Races loops against the same ones from gcc and clang. bench/run builds those and starts this.
#include "bench/chart.h"
#include "bench/summary.h"
#include "bench/workload.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/check/check.h"
#include "oracle/support/clock.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

enum { OURS, GCC, CLANG, SCALAR, GCC_SCALAR, RIVALS };
enum { CHART_PATH = 1, CLANG_MS, PEER_FOLDER, FIRST_KERNEL };
enum { MALLOC_SKEW = 16 };
// A busy neighbour slows a core for seconds on end, so each loop's races are spread over the whole run.
enum { SWEEPS = 6 };

typedef enum Figure {
    BY_SCALAR,
    BY_GCC,
    BY_CLANG,
    BY_BEST,
    AT_7,
    AT_20,
    AT_100,
    SKEWED,
    BASELINE,
    COMPILE_US,
    PROOF_MS,
    CONFIRMATION_MS,
    FIGURES
} Figure;

// The ways in which each loop is run. Only the first has the scalar rivals.
static const struct {
    Figure figure;
    uint32_t length;
    uint32_t skew;
} settings[] = {{BY_BEST, BENCH_USUAL_LENGTH, 0},
                {AT_7, 7, 0},
                {AT_20, 20, 0},
                {AT_100, 100, 0},
                {SKEWED, BENCH_USUAL_LENGTH, MALLOC_SKEW}};

typedef struct Kernel {
    BenchLoop loop;
    VvEntry *rivals[RIVALS];
    double fastest[VV_COUNT(settings)][RIVALS]; // nanoseconds; 0 before the first race
    double figures[FIGURES];
} Kernel;

static void race(Kernel *kernel) {
    for (size_t k = 0; k < VV_COUNT(settings); k++) {
        VvArena arena = {0};
        BenchWorkload workload = bench_workload(&arena, &kernel->loop, bench_find_inputs(kernel->loop.text),
                                                settings[k].length, settings[k].skew);
        VvContest result = bench_contest(&arena, &workload, kernel->rivals, k == 0 ? RIVALS : CLANG + 1);
        double *times = kernel->fastest[k];
        for (uint32_t rival = 0; rival < result.count; rival++)
            if (times[rival] == 0 || result.nanoseconds[rival] < times[rival])
                times[rival] = result.nanoseconds[rival];
        kernel->figures[settings[k].figure] = fmin(times[GCC], times[CLANG]) / times[OURS];
        vv_arena_release(&arena);
    }
    const double *times = kernel->fastest[0];
    kernel->figures[BY_SCALAR] = times[SCALAR] / times[OURS];
    kernel->figures[BY_GCC] = times[GCC] / times[OURS];
    kernel->figures[BY_CLANG] = times[CLANG] / times[OURS];
    kernel->figures[BASELINE] = times[GCC_SCALAR] / times[SCALAR];
}

static VvEntry *peer(VvArena *arena, const char *folder, const char *compiler, const char *name) {
    const char *path = vv_arena_printf(arena, "%s/%s.so", folder, compiler);
    void *library = dlopen(path, RTLD_NOW);
    VvEntry *entry = library ? (VvEntry *)dlsym(library, name) : NULL;
    if (!entry)
        bench_fail(name, vv_arena_printf(arena, "cannot load it from %s", path));
    return entry;
}

// The fastest of five, as bench/run takes for clang.
static double compile_microseconds(const BenchLoop *loop) {
    enum { COMPILATIONS = 5 };
    VvOptions options = vv_default_options();
    double fastest = INFINITY;
    for (int k = 0; k < COMPILATIONS; k++) {
        VvArena arena = {0};
        double start = vv_seconds();
        vv_compile(&arena, loop->source, &options);
        fastest = fmin(fastest, vv_seconds() - start);
        vv_arena_release(&arena);
    }
    return fastest * 1e6;
}

static void load(VvArena *arena, Kernel *kernel, const char *peers) {
    const BenchLoop *loop = &kernel->loop;
    VvConfirmer *confirmer = vv_confirmer_new(NULL); // so that its cache is empty
    VvReport report = vv_check(arena, loop->source,
                               &(VvCheckOptions){.optimizer = &vv_own_optimizer,
                                                 .compile = vv_default_options(),
                                                 .skip_runs = true,
                                                 .confirmer = confirmer});
    vv_confirmer_free(confirmer);
    if (report.verdict != VV_PROVED || report.machine_verdict != VV_PROVED ||
        !vv_is_confirmed(&report.confirmation))
        bench_fail(loop->name,
                   vv_arena_printf(arena, "%s, machine code %s, %s", vv_verdict_name(report.verdict),
                                   vv_verdict_name(report.machine_verdict),
                                   vv_confirmation_text(arena, &report.confirmation)));
    kernel->figures[COMPILE_US] = compile_microseconds(loop);
    kernel->figures[PROOF_MS] = report.proof_ms;
    kernel->figures[CONFIRMATION_MS] = report.confirmation.ms;
    VvCompiled scalar = vv_compile(arena, loop->source, &(VvOptions){.isa = vv_default_options().isa});
    kernel->rivals[OURS] = bench_map(loop, &report.compiled.code);
    kernel->rivals[SCALAR] = bench_map(loop, &scalar.code);
    kernel->rivals[GCC] = peer(arena, peers, "gcc", loop->name);
    kernel->rivals[CLANG] = peer(arena, peers, "clang", loop->name);
    kernel->rivals[GCC_SCALAR] = peer(arena, peers, "scalar", loop->name);
}

static void print_row(const char *name, const double *figures) {
    printf("| %s |", name);
    for (int figure = 0; figure < FIGURES; figure++) {
        int decimals = figure == PROOF_MS ? 1 : 2;
        printf(" %.*f |", figure == COMPILE_US || figure == CONFIRMATION_MS ? 0 : decimals, figures[figure]);
    }
    printf("\n");
}

static void summarize(VvArena *arena, const Kernel *kernels, size_t count, double clang_ms) {
    enum { MEAN, LOWEST, MEDIAN, HIGHEST, ROWS };
    double rows[ROWS][FIGURES] = {{0}};
    double *column = VV_NEW(arena, double, count);
    for (int figure = 0; figure < FIGURES; figure++) {
        for (size_t k = 0; k < count; k++)
            column[k] = kernels[k].figures[figure];
        BenchSummary summary = bench_summarize(column, count);
        rows[MEAN][figure] = summary.mean;
        rows[LOWEST][figure] = summary.lowest;
        rows[MEDIAN][figure] = summary.median;
        rows[HIGHEST][figure] = summary.highest;
    }
    print_row("**Geometric mean**", rows[MEAN]);
    print_row("**Lowest**", rows[LOWEST]);
    print_row("**Median**", rows[MEDIAN]);
    print_row("**Highest**", rows[HIGHEST]);
    printf("\nclang takes %.1f ms for one function. The median compilation takes 1/%.0f of that, the "
           "median proof %.2f times as long, and its confirmation %.0f times.\n",
           clang_ms, clang_ms * 1000 / rows[MEDIAN][COMPILE_US], rows[MEDIAN][PROOF_MS] / clang_ms,
           rows[MEDIAN][CONFIRMATION_MS] / clang_ms);
}

int main(int argc, char **argv) {
    if (argc <= FIRST_KERNEL)
        bench_fail("usage", "race CHART.svg CLANG_MS PEER_FOLDER KERNEL.trace...");
    VvArena arena = {0};
    size_t count = (size_t)(argc - FIRST_KERNEL);
    Kernel *kernels = VV_NEW(&arena, Kernel, count);
    VvBar *bars = VV_NEW(&arena, VvBar, count);
    printf(
        "| Kernel | vs scalar | vs gcc | vs clang | vs the faster | n = 7 | n = 20 | n = 100 | 16 bytes off "
        "| Scalar vs gcc -O2 | Compile, µs | Proof, ms | Confirmation, ms |\n"
        "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n");
    for (size_t k = 0; k < count; k++) {
        VvArena scratch = {0};
        kernels[k].loop = bench_read_loop(&arena, argv[FIRST_KERNEL + k]);
        load(&scratch, &kernels[k], argv[PEER_FOLDER]);
        vv_arena_release(&scratch);
    }
    for (size_t k = 0; k < SWEEPS * count; k++)
        race(&kernels[k % count]);
    for (size_t k = 0; k < count; k++) {
        print_row(kernels[k].loop.name, kernels[k].figures);
        bars[k] = (VvBar){kernels[k].loop.name, kernels[k].figures[BY_BEST]};
    }
    summarize(&arena, kernels, count, strtod(argv[CLANG_MS], NULL));
    FILE *chart = fopen(argv[CHART_PATH], "w");
    if (!chart)
        bench_fail(argv[CHART_PATH], "cannot write it");
    vv_write_chart(chart, "Speed against the faster of gcc and clang at -O3, AVX2, n = 1000", bars, count);
    vv_arena_release(&arena);
    return fclose(chart) != 0;
}

// Races the kernels against the same loops from gcc and clang. bench/run builds those and starts this.
#include "bench/chart.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/check/check.h"
#include "oracle/check/timing.h"
#include "oracle/support/bits.h"
#include "oracle/support/files.h"
#include "text/text.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 1000,
    SHORT_N = 3,
    ITEMS = 4 * N + 8,
    MOST_WORDS = 16,
    ARRAYS = 3,
    ARRAY_BYTES = 9 * VV_PAGE_BYTES
};
enum { OURS, SCALAR, GCC, CLANG, GCC_SCALAR, RIVALS };
enum { CHART_PATH = 1, CLANG_MS, FIRST_PEER, FIRST_KERNEL = FIRST_PEER + RIVALS - GCC };
typedef enum Figure {
    BY_SCALAR,
    BY_GCC,
    BY_CLANG,
    BY_BEST,
    BASELINE,
    SHORT,
    OVERLAPPED,
    COMPILE_US,
    PROOF_MS,
    CONFIRMATION_MS,
    FIGURES
} Figure;

typedef struct Kernel {
    const char *name;
    const char *text;
    const VvTrace *loop;
    VvEntry *rivals[RIVALS];
    uint64_t inputs[MOST_WORDS];
    VvRef arrays[ARRAYS]; // which inputs they are
    uint32_t array_count;
    double figures[FIGURES];
} Kernel;

static _Alignas(VV_PAGE_BYTES) uint8_t memory[ARRAYS * ARRAY_BYTES];
static uint8_t pristine[sizeof memory];

static _Noreturn void fail(const char *what, const char *why) {
    (void)fprintf(stderr, "race: %s: %s\n", what, why);
    exit(1); // NOLINT(concurrency-mt-unsafe): there is one thread
}

static const VvDescr *items_at(const VvTrace *loop, VvRef input) {
    VV_FOR_EACH (op, loop->ops)
        if (op->descr && op->descr->kind == VV_DESCR_ARRAY && op->args[0] == input)
            return op->descr;
    return NULL;
}

// Whole numbers from 1 to 100, in arrays at different offsets within a page.
static uint64_t new_array(Kernel *kernel, VvRef input, const VvDescr *items) {
    size_t start = (size_t)kernel->array_count * (ARRAY_BYTES + 17 * 64);
    kernel->arrays[kernel->array_count++] = input;
    uint64_t random = input;
    for (size_t k = 0; k < ITEMS; k++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        uint64_t value = 1 + (random >> 33) % 100;
        if (items->element == 'F')
            value = vv_double_bits((double)value);
        else if (strstr(kernel->text, "singlefloat"))
            value = vv_single_bits((float)value);
        memcpy(&pristine[start + k * items->size], &value, items->size);
    }
    return (uintptr_t)&memory[start];
}

static uint64_t parameter(const char *name, size_t length) {
    const struct {
        const char *name;
        uint64_t value;
    } values[] = {{"n", N},
                  {"k", vv_double_bits(0.5)},
                  {"lo", vv_double_bits(20)},
                  {"hi", vv_double_bits(80)},
                  {"la", 5000},
                  {"lb", 5000},
                  {"lc", 5000},
                  {"key", (uint64_t)-7}};
    for (size_t k = 0; k < VV_COUNT(values); k++)
        if (strlen(values[k].name) == length && memcmp(values[k].name, name, length) == 0)
            return values[k].value;
    return 0;
}

static void make_inputs(Kernel *kernel) {
    const char *names = strstr(kernel->text, "# inputs:");
    if (!names || kernel->loop->input_count > MOST_WORDS)
        fail(kernel->name, "expected a comment that names up to 16 inputs");
    names += strlen("# inputs:");
    for (VvRef input = 0; input < kernel->loop->input_count; input++) {
        names += strspn(names, ", ");
        size_t length = strcspn(names, ",\n");
        const VvDescr *items = items_at(kernel->loop, input);
        if (items && kernel->array_count == ARRAYS)
            fail(kernel->name, "too many arrays");
        kernel->inputs[input] = items ? new_array(kernel, input, items) : parameter(names, length);
        names += length;
    }
}

static void restore(const void *context) {
    (void)context;
    memcpy(memory, pristine, sizeof memory);
}

static void compare_results(const Kernel *kernel) {
    static uint8_t expected[sizeof memory];
    uint64_t outcomes[RIVALS][MOST_WORDS + 1] = {{0}};
    for (int k = 0; k < RIVALS; k++) {
        restore(NULL);
        outcomes[k][0] = (uint64_t)kernel->rivals[k](kernel->inputs, &outcomes[k][1]);
        if (k == 0)
            memcpy(expected, memory, sizeof memory);
        if (memcmp(outcomes[k], outcomes[0], sizeof outcomes[0]) != 0 ||
            memcmp(expected, memory, sizeof memory) != 0)
            fail(kernel->name, "the results differ");
    }
}

static VvContest contest(const Kernel *kernel, uint32_t count) {
    uint64_t exit_values[MOST_WORDS];
    VvContest result = {.count = count,
                        .inputs = kernel->inputs,
                        .exit_values = exit_values,
                        .calls = VV_TIMED_CALLS,
                        .reset = restore};
    memcpy(result.rivals, kernel->rivals, sizeof kernel->rivals);
    vv_run_contest(&result);
    result.exit_values = NULL;
    return result;
}

static double slowdown(const Kernel *kernel) {
    VvContest result = contest(kernel, SCALAR + 1);
    return result.nanoseconds[OURS] / result.nanoseconds[SCALAR];
}

static void race(Kernel *kernel) {
    compare_results(kernel);
    VvContest result = contest(kernel, RIVALS);
    const double *times = result.nanoseconds;
    kernel->figures[BY_SCALAR] = times[SCALAR] / times[OURS];
    kernel->figures[BY_GCC] = times[GCC] / times[OURS];
    kernel->figures[BY_CLANG] = times[CLANG] / times[OURS];
    kernel->figures[BY_BEST] = fmin(times[GCC], times[CLANG]) / times[OURS];
    kernel->figures[BASELINE] = times[SCALAR] / times[GCC_SCALAR];
    kernel->inputs[1] = SHORT_N;
    kernel->figures[SHORT] = slowdown(kernel);
    kernel->inputs[1] = N;
    // The last array is the one that is stored to, if any: 16 bytes ahead of the first fails every overlap
    // check.
    if (kernel->array_count > 1)
        kernel->inputs[kernel->arrays[kernel->array_count - 1]] = kernel->inputs[kernel->arrays[0]] + 16;
    kernel->figures[OVERLAPPED] = slowdown(kernel);
}

static VvEntry *map(const Kernel *kernel, const VvCode *code) {
    VvEntry *entry = (VvEntry *)vv_map_code(code);
    if (!entry)
        fail(kernel->name, "cannot map the code");
    return entry;
}

static void load(VvArena *arena, Kernel *kernel, const char *path, char **peers) {
    const char *name = basename(path);
    size_t length = 0;
    VvDiagnostic diagnostic = {.message = "cannot read it"};
    kernel->name = vv_arena_text(arena, name, strcspn(name, "."));
    kernel->text = vv_read_whole_file(arena, path, &length);
    const VvProgram *source =
        kernel->text ? vv_parse_program(arena, kernel->text, length, &diagnostic) : NULL;
    if (!source)
        fail(path, diagnostic.message);
    kernel->loop = source->traces.items[0];
    VvConfirmer *confirmer = vv_confirmer_new(NULL); // so that its cache is empty
    VvReport report = vv_check(arena, source,
                               &(VvCheckOptions){.optimizer = &vv_own_optimizer,
                                                 .compile = vv_default_options(),
                                                 .warms_up = true,
                                                 .skip_runs = true,
                                                 .confirmer = confirmer});
    vv_confirmer_free(confirmer);
    if (report.verdict != VV_PROVED || !vv_is_confirmed(&report.confirmation) || !report.compiled.lanes)
        (void)fprintf(stderr, "race: %s: %s, %s, %u lanes\n", path, vv_verdict_name(report.verdict),
                      vv_confirmation_text(arena, &report.confirmation), report.compiled.lanes);
    kernel->figures[COMPILE_US] = report.compile_us;
    kernel->figures[PROOF_MS] = report.proof_ms;
    kernel->figures[CONFIRMATION_MS] = report.confirmation.ms;
    VvCompiled scalar = vv_compile(arena, source, &(VvOptions){.isa = vv_default_options().isa});
    kernel->rivals[OURS] = map(kernel, &report.compiled.code);
    kernel->rivals[SCALAR] = map(kernel, &scalar.code);
    for (int k = GCC; k < RIVALS; k++) {
        void *library = dlopen(peers[k - GCC], RTLD_NOW);
        if (!library || !(kernel->rivals[k] = (VvEntry *)dlsym(library, kernel->name)))
            fail(peers[k - GCC], "cannot load the kernel");
    }
}

static int ascending(const void *left, const void *right) {
    return VV_ORDER(*(const double *)left, *(const double *)right);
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
        double logs = 0;
        for (size_t k = 0; k < count; k++)
            logs += log(column[k] = kernels[k].figures[figure]);
        qsort(column, count, sizeof *column, ascending);
        rows[MEAN][figure] = exp(logs / (double)count);
        rows[LOWEST][figure] = column[0];
        rows[MEDIAN][figure] = (column[count / 2] + column[(count - 1) / 2]) / 2;
        rows[HIGHEST][figure] = column[count - 1];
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
        fail("usage", "race CHART.svg CLANG_MS GCC.so CLANG.so GCC_SCALAR.so KERNEL.trace...");
    VvArena arena = {0};
    size_t count = (size_t)(argc - FIRST_KERNEL);
    Kernel *kernels = VV_NEW(&arena, Kernel, count);
    VvBar *bars = VV_NEW(&arena, VvBar, count);
    printf("| Kernel | vs scalar | vs gcc | vs clang | vs the faster | Scalar / gcc -O2 | n = 3 | Overlapped "
           "| Compile, µs | Proof, ms | Confirmation, ms |\n"
           "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n");
    for (size_t k = 0; k < count; k++) {
        VvArena scratch = {0};
        load(&scratch, &kernels[k], argv[FIRST_KERNEL + k], &argv[FIRST_PEER]);
        make_inputs(&kernels[k]);
        race(&kernels[k]);
        print_row(kernels[k].name, kernels[k].figures);
        bars[k] = (VvBar){vv_arena_printf(&arena, "%s", kernels[k].name), kernels[k].figures[BY_BEST]};
        vv_arena_release(&scratch);
    }
    summarize(&arena, kernels, count, strtod(argv[CLANG_MS], NULL));
    FILE *chart = fopen(argv[CHART_PATH], "w");
    if (!chart)
        fail(argv[CHART_PATH], "cannot write it");
    vv_write_chart(chart, "Speed against the faster of gcc and clang at -O3, AVX2, n = 1000", bars, count);
    vv_arena_release(&arena);
    return fclose(chart) != 0;
}

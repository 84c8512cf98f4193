#include "bench/workload.h"

#include "oracle/check/options.h"
#include "oracle/run/native.h"
#include "oracle/support/bits.h"
#include "oracle/support/files.h"
#include "text/text.h"

#include <stdlib.h>
#include <string.h>

// A batch is short enough to run often between two interruptions.
enum { BATCH_NANOSECONDS = 40000, TRIAL_ROUNDS = 4, LONGEST_RESTORED = 10000 };
enum { CACHE_LINE = 64, LINES_BETWEEN_ARRAYS = 17, SPARE_ITEMS = 64 };

_Noreturn void bench_fail(const char *what, const char *why) {
    (void)fprintf(stderr, "bench: %s: %s\n", what, why);
    exit(1); // NOLINT(concurrency-mt-unsafe): there is one thread
}

BenchIsas bench_runnable_isas(void) {
    BenchIsas isas = {0};
    for (int isa = VV_COUNT(isas.items) - 1; isa >= 0; isa--)
        if (vv_runner_supports((VvIsa)isa))
            isas.items[isas.count++] = (VvIsa)isa;
        else
            (void)fprintf(stderr, "bench: skipping %s, which this processor lacks\n", vv_isa_names[isa]);
    return isas;
}

BenchLoop bench_read_loop(VvArena *arena, const char *path) {
    const char *name = basename(path);
    size_t length = 0;
    VvDiagnostic diagnostic = {.message = "cannot read it"};
    BenchLoop loop = {vv_arena_text(arena, name, strcspn(name, ".")),
                      vv_read_whole_file(arena, path, &length), NULL};
    loop.source = loop.text ? vv_parse_program(arena, loop.text, length, &diagnostic) : NULL;
    if (!loop.source)
        bench_fail(path, diagnostic.message);
    if (!bench_find_inputs(loop.text) || vv_input_words(loop.source) > BENCH_MOST_WORDS ||
        vv_exit_words(loop.source) > BENCH_MOST_WORDS)
        bench_fail(path, "expected an `# inputs:` line, and at most 16 inputs and exit values");
    return loop;
}

VvEntry *bench_map(const BenchLoop *loop, const VvCode *code) {
    VvEntry *entry = (VvEntry *)vv_map_code(code);
    if (!entry)
        bench_fail(loop->name, "cannot map the code");
    return entry;
}

const char *bench_find_inputs(const char *text) {
    const char *line = strstr(text, "# inputs: ");
    return line ? line + strlen("# inputs: ") : NULL;
}

// No less than the largest constant by which the loop multiplies its index.
uint32_t bench_stride(const BenchLoop *loop) {
    const VvTrace *trace = loop->source->traces.items[0];
    int64_t widest = 4;
    int64_t factor = 0;
    VV_FOR_EACH (op, trace->ops)
        if (op->opcode == VV_INT_MUL && op->args[0] == 0 && vv_known_const(trace, op->args[1], &factor) &&
            factor < VV_PAGE_BYTES)
            widest = VV_MAX(widest, factor);
    return (uint32_t)widest;
}

// `[256]`, `[n]`, `[2 * n]` or `[n + 500]`. The runs at other lengths keep the scalars of the usual one.
static size_t stated_items(const char *text, uint32_t length) {
    char *rest = NULL;
    size_t number = strtoul(text + 1, &rest, 10);
    if (*rest == ']')
        return number;
    const char *n = strchr(rest, 'n');
    return VV_MAX(number, 1) * VV_MAX(length, BENCH_USUAL_LENGTH) +
           (n[1] == ']' ? 0 : strtoul(n + 3, NULL, 10));
}

// `rest` is what follows the type.
static BenchArray new_array(VvArena *arena, char kind, uint32_t size, const char *rest, size_t items,
                            size_t offset) {
    const char *range = strchr(rest, ':');
    char *dots = NULL;
    int64_t low = range ? strtoll(range + 1, &dots, 10) : 1;
    int64_t high = range ? strtoll(dots + 2, NULL, 10) : 100;
    size_t period = strchr(rest, '/') ? strtoul(strchr(rest, '/') + 1, NULL, 10) : SIZE_MAX;
    size_t bytes = (items + SPARE_ITEMS) * size;
    uint8_t *pristine = VV_NEW(arena, uint8_t, bytes);
    VvRandom random = {offset / CACHE_LINE};
    bool rises = strstr(rest, " rising") != NULL;
    int64_t value = 0;
    for (size_t at = 0; at < bytes; at += size) {
        value = (rises ? value : 0) + low + (int64_t)(vv_random(&random) % ((uint64_t)(high - low) + 1));
        value = (at / size + 1) % period == 0 ? 0 : value;
        uint64_t bits = kind == 'f' ? vv_float_bits((double)value, size) : (uint64_t)value;
        memcpy(&pristine[at], &bits, size);
    }
    uint8_t *room = VV_NEW(arena, uint8_t, bytes + VV_PAGE_BYTES);
    return (BenchArray){&room[(offset - (uintptr_t)room) % VV_PAGE_BYTES], pristine, bytes, true};
}

// `place` is `NAME+BYTES`.
static uint64_t inside_earlier(const BenchWorkload *workload, char *const *items, uint32_t count,
                               const char *place) {
    size_t length = strcspn(place, "+");
    for (uint32_t k = 0; k < count; k++)
        if (strncmp(items[k], place, length) == 0 && items[k][length] == ':')
            return workload->inputs[k] + strtoul(place + length, NULL, 10);
    bench_fail(workload->name, "no earlier array has that name");
}

BenchWorkload bench_workload(VvArena *arena, const BenchLoop *loop, const char *inputs, uint32_t length,
                             uint32_t skew) {
    BenchWorkload workload = {.name = loop->name};
    char *items[BENCH_MOST_WORDS] = {0};
    for (uint32_t k = 0; k < vv_input_words(loop->source); k++) {
        inputs += strspn(inputs, ", ");
        char *item = items[k] = (char *)vv_arena_text(arena, inputs, strcspn(inputs, ",\n"));
        inputs += strlen(item);
        const char *type = strstr(item, ": ");
        if (!type) {
            length = strncmp(item, "n=", 2) == 0 ? (uint32_t)strtoul(item + 2, NULL, 10) : length;
            workload.inputs[k] = item[0] == 'n' ? length : 0;
            continue;
        }
        char kind = type[2];
        char *rest = NULL;
        uint32_t size = (uint32_t)strtoul(type + 3, &rest, 10) / 8;
        if (strncmp(rest, "=[", 2) == 0) {
            workload.inputs[k] = stated_items(rest + 1, length);
        } else if (*rest == '=') {
            workload.inputs[k] = kind == 'f' ? vv_float_bits(strtod(rest + 1, NULL), size)
                                             : (uint64_t)strtoll(rest + 1, NULL, 10);
        } else if (*rest == '@') {
            workload.inputs[k] = inside_earlier(&workload, items, k, rest + 1);
        } else {
            size_t count = *rest == '[' ? stated_items(rest, length) : (size_t)bench_stride(loop) * length;
            size_t offset = (size_t)workload.arrays.count * LINES_BETWEEN_ARRAYS * CACHE_LINE + skew;
            BenchArray *array = VV_PUSH(arena, workload.arrays);
            *array = new_array(arena, kind, size, rest, count, offset);
            workload.inputs[k] = (uintptr_t)array->items;
        }
    }
    workload.length = length;
    return workload;
}

static void restore(const void *context) {
    const BenchWorkload *workload = context;
    VV_FOR_EACH (array, workload->arrays)
        if (array->is_stored)
            memcpy(array->items, array->pristine, array->bytes);
}

// Also finds the arrays that need no restoring, and so may stay in the cache as they are.
uint32_t bench_wrong_rivals(VvArena *arena, BenchWorkload *workload, VvEntry *const *rivals, uint32_t count) {
    uint64_t outcomes[VV_MOST_RIVALS][BENCH_MOST_WORDS + 1] = {{0}};
    uint8_t **expected = VV_NEW(arena, uint8_t *, workload->arrays.count);
    uint32_t wrong = 0;
    for (uint32_t k = 0; k < count; k++) {
        restore(workload);
        outcomes[k][0] = (uint64_t)rivals[k](workload->inputs, &outcomes[k][1]);
        bool agrees = memcmp(outcomes[k], outcomes[0], sizeof outcomes[0]) == 0;
        for (uint32_t at = 0; at < workload->arrays.count; at++) {
            BenchArray *array = &workload->arrays.items[at];
            bool is_stored = memcmp(array->items, array->pristine, array->bytes) != 0;
            if (k == 0)
                expected[at] = is_stored ? vv_arena_copy(arena, array->items, array->bytes, 1) : NULL;
            agrees &= expected[at] ? memcmp(expected[at], array->items, array->bytes) == 0 : !is_stored;
            array->is_stored = is_stored || expected[at];
        }
        wrong |= (uint32_t)!agrees << k;
    }
    return wrong;
}

VvContest bench_contest(VvArena *arena, const BenchWorkload *workload, VvEntry *const *rivals, uint32_t count,
                        uint32_t rounds) {
    VvContest contest = {.count = count,
                         .inputs = workload->inputs,
                         .exit_values = VV_NEW(arena, uint64_t, BENCH_MOST_WORDS),
                         .rounds = TRIAL_ROUNDS,
                         .calls = 2,
                         .context = workload};
    memcpy(contest.rivals, rivals, count * sizeof *rivals);
    restore(workload);
    vv_run_contest(&contest);
    double fastest = contest.nanoseconds[0];
    for (uint32_t k = 1; k < count; k++)
        fastest = VV_MIN(fastest, contest.nanoseconds[k]);
    contest.rounds = rounds;
    contest.calls = (uint32_t)((double)BATCH_NANOSECONDS / fastest) + 2;
    // To restore the arrays of a long run would push them out of the cache.
    contest.reset = workload->length <= LONGEST_RESTORED ? restore : NULL;
    vv_run_contest(&contest);
    return contest;
}

#include "oracle/run/compare.h"

#include "ir/preamble.h"
#include "oracle/run/memory.h"

#include <inttypes.h>
#include <math.h>

// How much further than the program a source that does not end is run, to learn what it may touch.
enum { ENDLESS_MARGIN = 4, CONFIRMING_MARGIN = 8, MAX_SIGNAL_POINTS = 1024 };

static const char PROGRAM[] = "the program";

typedef struct Pair {
    VvArena *arena;
    const VvProgram *source;
    const VvProgram *program;
    const VvInput *input;
    VvRunOptions options;
    // With a signal, the source's run without it. Its pages may be read too, since the signal might have come
    // later, and they hold the bytes that were made up for it.
    const VvRun *quiet;
} Pair;

const char *vv_difference_name(VvDifferenceKind kind) {
    static const char *const names[] = {"none",       "exit",     "value",  "memory", "stray-store",
                                        "stray-read", "progress", "ticker", "crash"};
    _Static_assert(VV_COUNT(names) == VV_DIFFERENCE_CRASH + 1, "one name for each kind");
    return names[kind];
}

static bool both_single_nans(uint64_t x, uint64_t y) {
    return isnan(vv_as_single(x)) && isnan(vv_as_single(y));
}

static bool differ_only_in_nans(uint64_t x, uint64_t y) {
    return (isnan(vv_as_double(x)) && isnan(vv_as_double(y))) ||
           (((uint32_t)x == (uint32_t)y || both_single_nans(x, y)) &&
            (x >> 32 == y >> 32 || both_single_nans(x >> 32, y >> 32)));
}

VvDifference vv_compare_exits(VvArena *arena, const VvRun *expected, const char *who, int64_t exit,
                              const uint64_t *values, bool ignore_nan_payloads) {
    if (exit != expected->exit)
        return (VvDifference){VV_DIFFERENCE_EXIT,
                              vv_arena_printf(arena,
                                              "%s leaves by exit %" PRId64 ", but should leave by exit %u in "
                                              "iteration %" PRIu64,
                                              who, exit, expected->exit, expected->iterations)};
    for (uint32_t k = 0; k < expected->value_count; k++) {
        uint64_t wanted = expected->values[k];
        if (values[k] != wanted && !(ignore_nan_payloads && differ_only_in_nans(values[k], wanted)))
            return (VvDifference){VV_DIFFERENCE_VALUE,
                                  vv_arena_printf(arena,
                                                  "at exit %u in iteration %" PRIu64 ", %s gives 0x%" PRIx64
                                                  " for value %u, which should be 0x%" PRIx64,
                                                  expected->exit, expected->iterations, who, values[k], k,
                                                  wanted)};
    }
    return (VvDifference){0};
}

// Whether byte `at` is part of a float, at any alignment, that is a NaN in both pages or is cut by their
// edge.
static bool is_in_nan(const uint8_t *a, const uint8_t *b, uint32_t at) {
    if (at < 7 || at + 8 > VV_PAGE_BYTES)
        return true;
    for (uint32_t start = at - 7; start <= at; start++) {
        uint64_t x = 0;
        uint64_t y = 0;
        memcpy(&x, a + start, sizeof x);
        memcpy(&y, b + start, sizeof y);
        if ((isnan(vv_as_double(x)) && isnan(vv_as_double(y))) || (at < start + 4 && both_single_nans(x, y)))
            return true;
    }
    return false;
}

static const char *moment_text(VvArena *arena, const VvRun *run) {
    if (run->ending == VV_ENDING_EXIT)
        return vv_arena_printf(arena, "at exit %u in iteration %" PRIu64, run->exit, run->iterations);
    return vv_arena_printf(arena, "after %" PRIu64 " iterations", run->iterations);
}

static const uint8_t *final_bytes(const VvRun *run, const VvPage *page) {
    const VvPage *own = vv_find_page(run->memory, page->address);
    return own && own->stored ? own->bytes : page->initial;
}

VvDifference vv_compare_page(VvArena *arena, const VvRun *expected, const char *who, uint64_t address,
                             const uint8_t *bytes, bool ignore_nan_payloads) {
    const VvMemory *all = expected->memory->fence ? expected->memory->fence : expected->memory;
    const uint8_t *wanted = final_bytes(expected, vv_find_page(all, address));
    if (wanted == bytes || memcmp(wanted, bytes, VV_PAGE_BYTES) == 0)
        return (VvDifference){0};
    for (uint32_t at = 0; at < VV_PAGE_BYTES; at++)
        if (wanted[at] != bytes[at] && !(ignore_nan_payloads && is_in_nan(wanted, bytes, at)))
            return (VvDifference){
                VV_DIFFERENCE_MEMORY,
                vv_arena_printf(arena, "%s, %s leaves 0x%02x in byte 0x%" PRIx64 ", which should hold 0x%02x",
                                moment_text(arena, expected), who, bytes[at], address + at, wanted[at])};
    return (VvDifference){0};
}

static VvDifference compare_memory(VvArena *arena, const VvRun *source, const VvRun *program) {
    VvDifference difference = {0};
    VV_FOR_EACH (page, program->memory->fence->pages)
        if (!difference.kind)
            difference =
                vv_compare_page(arena, source, PROGRAM, (*page)->address, final_bytes(program, *page), false);
    return difference;
}

static VvDifference fence_difference(VvArena *arena, const VvRun *program) {
    bool stores = program->memory->fault == VV_MEMORY_STRAY_STORE;
    VvDifferenceKind stray = stores ? VV_DIFFERENCE_STRAY_STORE : VV_DIFFERENCE_STRAY_READ;
    return (VvDifference){program->fault_is_in_division ? VV_DIFFERENCE_CRASH : stray,
                          vv_arena_printf(arena, "after %" PRIu64 " iterations, trace %u of the program %s",
                                          program->iterations, program->trace, program->fault)};
}

static VvDifference cycle_difference(const VvRun *source, const VvRun *program) {
    if (source->edges == 0)
        return (VvDifference){0};
    if (program->cycle_skips_ticker && !source->cycle_skips_ticker)
        return (VvDifference){VV_DIFFERENCE_TICKER, "a cycle of the program does not read the ticker"};
    if (program->cycle_skips_validation && !source->cycle_skips_validation)
        return (VvDifference){VV_DIFFERENCE_TICKER, "a cycle of the program lacks guard_not_invalidated"};
    return (VvDifference){0};
}

static bool may_round_differently(const VvRun *source, const VvRun *program) {
    return source->rounded || (program->rounded && source->order_matters);
}

// The program's exit values, with the source's in place of each float that reordering may change. It may
// always quiet a NaN, since spare lanes add their zeros even when the source adds nothing.
static const uint64_t *excusing_floats(const Pair *pair, const VvRun *source, const VvRun *program) {
    uint64_t *values = vv_arena_copy(pair->arena, program->values, program->value_count, sizeof(uint64_t));
    const VvTrace *trace = pair->source->traces.items[source->trace];
    VV_FOR_EACH_WORD (word, trace, vv_op(trace, source->op)->edge) {
        uint32_t first = word.index - word.part;
        bool are_nans =
            isnan(vv_as_double(program->values[first])) && isnan(vv_as_double(source->values[first]));
        if (word.type.kind == VV_KIND_FLOAT && (are_nans || may_round_differently(source, program)))
            values[word.index] = source->values[word.index];
    }
    return values;
}

static VvDifference compare_ended(const Pair *pair, const VvRun *source, const VvRun *program) {
    VvArena *arena = pair->arena;
    if (program->ending == VV_ENDING_FAULT)
        return fence_difference(arena, program);
    if (program->ending == VV_ENDING_LIMIT)
        return (VvDifference){VV_DIFFERENCE_PROGRESS,
                              vv_arena_printf(arena,
                                              "the source ends %s, but the program goes round trace %u",
                                              moment_text(arena, source), program->trace)};
    if (program->exit == source->exit && program->value_count != source->value_count)
        return (VvDifference){VV_DIFFERENCE_VALUE,
                              vv_arena_printf(arena, "%s, the program gives %u words of values, not %u",
                                              moment_text(arena, source), program->value_count,
                                              source->value_count)};
    bool is_reordered = pair->options.reassociate && program->exit == source->exit;
    const uint64_t *values = is_reordered ? excusing_floats(pair, source, program) : program->values;
    VvDifference difference = vv_compare_exits(arena, source, PROGRAM, program->exit, values, false);
    if (!difference.kind && !may_round_differently(source, program))
        difference = compare_memory(arena, source, program);
    return difference.kind ? difference : cycle_difference(source, program);
}

// Each cycle covers a source iteration, so between two of them the program passes each trace once at most.
static uint64_t edges_allowed(const Pair *pair, const VvRun *source) {
    return (VV_MAX(source->iterations, source->edges) + 2) * (pair->program->traces.count + 1);
}

// The source's input, which differs from the program's in when the signal arrives.
typedef struct Start {
    VvInput input;
    VvRunOptions options;
} Start;

// The first `iterations` of the source's run `whole`.
static VvRun run_source_for(const Pair *pair, VvArena *arena, const Start *start, const VvRun *whole,
                            uint64_t iterations) {
    VvRunOptions options = start->options;
    options.iteration_limit = iterations;
    return vv_interpret_fenced(arena, pair->source, &start->input, options, whole, whole->edges);
}

// The counts on a program's edges are only a claim, so any other number of iterations may be the one.
static bool memory_ever_agrees(const Pair *pair, const Start *start, const VvComparedRuns *runs) {
    bool agrees = false;
    for (uint64_t factor = 1; factor <= VV_MAX_VECTOR_BYTES && !agrees; factor *= 2) {
        VvArena scratch = {.out_of_memory = pair->arena->out_of_memory};
        uint64_t iterations = runs->program.edges * factor;
        if (iterations <= runs->source.iterations) {
            VvRun source = run_source_for(pair, &scratch, start, &runs->source, iterations);
            agrees = !compare_memory(&scratch, &source, &runs->program).kind;
        }
        vv_arena_release(&scratch);
    }
    return agrees;
}

static VvDifference compare_endless(const Pair *pair, const Start *start, const VvComparedRuns *runs) {
    const VvRun *program = &runs->program;
    if (program->ending == VV_ENDING_FAULT)
        return fence_difference(pair->arena, program);
    if (program->ending == VV_ENDING_EXIT)
        return (VvDifference){VV_DIFFERENCE_EXIT,
                              vv_arena_printf(pair->arena, "the program ends %s, but the source goes on",
                                              moment_text(pair->arena, program))};
    if (program->iterations == 0 && runs->source.iterations > 0)
        return (VvDifference){VV_DIFFERENCE_PROGRESS, "the program goes round and covers no iteration"};
    if (program->iterations == 0 || program->iterations > runs->source.iterations)
        return (VvDifference){0};
    VvRun source = run_source_for(pair, pair->arena, start, &runs->source, program->iterations);
    VvDifference difference = {0};
    if (source.iterations == program->iterations && !may_round_differently(&source, program))
        difference = compare_memory(pair->arena, &source, program);
    if (difference.kind && memory_ever_agrees(pair, start, runs))
        difference = (VvDifference){0};
    return difference.kind ? difference : cycle_difference(&source, program);
}

static VvComparedRuns compare_once(const Pair *pair, const Start *start, uint64_t source_limit,
                                   uint64_t endless_limit) {
    VvRunOptions options = start->options;
    options.iteration_limit = source_limit;
    VvComparedRuns runs = {.source = vv_interpret(pair->arena, pair->source, &start->input, options)};
    if (runs.source.ending == VV_ENDING_FAULT)
        return runs;
    if (pair->quiet)
        vv_memory_add_pages(runs.source.memory, pair->quiet->memory, VV_BYTE_EXISTS);
    bool ends = runs.source.ending == VV_ENDING_EXIT;
    options = pair->options;
    options.iteration_limit = ends ? UINT64_MAX : endless_limit;
    runs.program = vv_interpret_fenced(pair->arena, pair->program, pair->input, options, &runs.source,
                                       edges_allowed(pair, &runs.source));
    runs.difference =
        ends ? compare_ended(pair, &runs.source, &runs.program) : compare_endless(pair, start, &runs);
    return runs;
}

static VvComparedRuns compare_from(const Pair *pair, Start start) {
    uint64_t limit =
        pair->options.iteration_limit ? pair->options.iteration_limit : VV_DEFAULT_ITERATION_LIMIT;
    uint64_t endless_limit = limit / ENDLESS_MARGIN + 1;
    VvComparedRuns runs = compare_once(pair, &start, limit, endless_limit);
    if (!runs.difference.kind || runs.source.ending != VV_ENDING_LIMIT)
        return runs;
    // The program may only be further ahead than it claims. Give the source room to catch up.
    start.options.fill = true;
    if (!compare_once(pair, &start, limit * CONFIRMING_MARGIN, endless_limit).difference.kind)
        runs.difference = (VvDifference){0};
    return runs;
}

// See VvRunOptions.signal_at_entry. With 0, no signal comes.
static Start signal_at(const Pair *pair, uint64_t entry) {
    Start start = {*pair->input, pair->options};
    start.input.signal_after = 0;
    start.options.signal_at_entry = entry;
    return start;
}

// The program has seen the signal, so a run of the source that does not is no match.
static bool another_signal_point_matches(const Pair *pair) {
    bool matches = pair->quiet->edges > MAX_SIGNAL_POINTS;
    for (uint64_t entry = 1; entry <= pair->quiet->edges + 1 && !matches; entry++) {
        VvArena scratch = {.out_of_memory = pair->arena->out_of_memory};
        Pair trial = *pair;
        trial.arena = &scratch;
        VvComparedRuns runs = compare_from(&trial, signal_at(pair, entry));
        matches = !runs.difference.kind && runs.source.signal_iteration != UINT64_MAX;
        vv_arena_release(&scratch);
    }
    return matches;
}

uint64_t vv_edges_before(VvArena *arena, const VvProgram *source, const VvInput *input, const VvRun *whole,
                         uint64_t iteration) {
    if (iteration > whole->iterations)
        return whole->edges + 1;
    if (iteration == 0)
        return vv_split_source(arena, source).preamble != NULL;
    return vv_interpret_fenced(arena, source, input, (VvRunOptions){.iteration_limit = iteration}, whole,
                               whole->edges)
        .edges;
}

// For a program that ended before the signal. It must not meet it when it is run further.
static VvComparedRuns compare_quietly(Pair pair, Start quiet) {
    pair.input = &quiet.input;
    pair.quiet = NULL;
    return compare_from(&pair, quiet);
}

// One read of the program's may stand for many of the source's. So the program runs first, and the source
// gets the signal in the iteration where the program saw it.
static VvComparedRuns compare_with_signal(Pair *pair) {
    Start quiet = signal_at(pair, 0);
    VvRun source = vv_interpret(pair->arena, pair->source, &quiet.input, quiet.options);
    if (source.ending == VV_ENDING_FAULT)
        return (VvComparedRuns){.source = source};
    VvRun program = vv_interpret_fenced(pair->arena, pair->program, pair->input, pair->options, &source,
                                        edges_allowed(pair, &source));
    if (program.signal_iteration == UINT64_MAX)
        return compare_quietly(*pair, quiet);
    pair->quiet = vv_arena_copy(pair->arena, &source, 1, sizeof source);
    uint64_t edges =
        vv_edges_before(pair->arena, pair->source, &quiet.input, &source, program.signal_iteration);
    VvComparedRuns runs = compare_from(pair, signal_at(pair, 1 + edges));
    // More bytes were made up for this run, so a step may now fail before its read of the ticker.
    if (runs.difference.kind && runs.program.signal_iteration == UINT64_MAX && pair->options.fill)
        return compare_quietly(*pair, quiet);
    if (runs.difference.kind && another_signal_point_matches(pair))
        runs.difference = (VvDifference){0};
    return runs;
}

VvComparedRuns vv_compare(VvArena *arena, const VvProgram *source, const VvProgram *program,
                          const VvInput *input, VvRunOptions options) {
    Pair pair = {arena, source, program, input, options, NULL};
    return input->signal_after ? compare_with_signal(&pair) : compare_from(&pair, (Start){*input, options});
}

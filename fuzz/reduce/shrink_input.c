#include "fuzz/reduce/shrink.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/run/memory.h"
#include "oracle/run/trial.h"
#include "oracle/support/clock.h"

#include <string.h>

enum { FRESH_INPUTS = 600, LONGEST_STEP = 128, WORD_ROUNDS = 3 };

typedef struct Shrinker {
    VvArena *arena;
    VvSubject subject;
    double deadline;
    VvReproducer best;
    VvTrial trial;       // of the best input
    VvArena trial_arena; // which holds it
} Shrinker;

// Keeps `input` if it shows the same difference, in a run that is no longer.
static bool try_input(Shrinker *shrinker, const VvInput *input, uint64_t iteration_limit,
                      bool must_be_shorter) {
    if (vv_seconds() > shrinker->deadline)
        return false;
    VvArena arena = {0};
    VvTrial trial = vv_run_trial(&arena, &shrinker->subject, input,
                                 (VvRunOptions){.iteration_limit = iteration_limit, .fill = true});
    const VvTrial *best = &shrinker->trial;
    bool is_better = trial.difference.kind == best->difference.kind &&
                     trial.ran_natively == best->ran_natively &&
                     trial.source.iterations + must_be_shorter <= best->source.iterations;
    if (is_better) {
        shrinker->best.input = vv_touched_input(shrinker->arena, input, &trial.source);
        shrinker->best.iteration_limit = iteration_limit;
        shrinker->trial = trial;
        vv_arena_release(&shrinker->trial_arena);
        shrinker->trial_arena = arena;
    } else {
        vv_arena_release(&arena);
    }
    return is_better;
}

static void try_shorter_runs(Shrinker *shrinker) {
    const VvShape *shape = vv_find_shape(shrinker->arena, shrinker->best.source);
    for (uint32_t k = 0; k < FRESH_INPUTS && shrinker->trial.source.iterations > 0; k++) {
        VvArena arena = {0};
        uint32_t step = LONGEST_STEP >> k % 8;
        while (step > shrinker->trial.source.iterations)
            step /= 2;
        VvSynthesized made = vv_synthesize(&arena, shape, (VvInputRequest){.seed = k, .step = step});
        (void)try_input(shrinker, made.input, made.iteration_limit, true);
        vv_arena_release(&arena);
    }
}

static bool try_word(Shrinker *shrinker, uint32_t index, uint64_t word) {
    VvArena arena = {0};
    VvInput *input = vv_copy_input(&arena, shrinker->best.input);
    input->words[index] = word;
    bool kept = try_input(shrinker, input, shrinker->best.iteration_limit, false);
    vv_arena_release(&arena);
    return kept;
}

// An address stays: the memory is laid out around it.
static bool is_near_memory(const VvInput *input, uint64_t word) {
    VV_FOR_EACH (range, input->memory)
        if (word - range->address + VV_PAGE_BYTES < 2 * VV_PAGE_BYTES + (uint64_t)range->size)
            return true;
    return false;
}

static void shrink_word(Shrinker *shrinker, uint32_t index) {
    enum { SMALL = 1 << 16 };
    uint64_t word = shrinker->best.input->words[index];
    if (word == 0 || is_near_memory(shrinker->best.input, word) || try_word(shrinker, index, 0))
        return;
    if (word >= SMALL) {
        (void)try_word(shrinker, index, 1);
        return;
    }
    for (uint64_t cut = word / 2 + 1; cut > 0; cut /= 2)
        if (cut < word && try_word(shrinker, index, word - cut))
            word -= cut;
}

static void keep_touched_bytes(Shrinker *shrinker) {
    VvInput input = *shrinker->best.input;
    input.memory = (__typeof__(input.memory)){0};
    vv_memory_export(shrinker->arena, shrinker->trial.source.memory, VV_BYTE_TOUCHED, 0, &input);
    (void)try_input(shrinker, &input, shrinker->best.iteration_limit, false);
}

// Zeroes the bytes that would be numbered from `first` up to `end` if the ranges were put end to end.
static void zero_bytes(Shrinker *shrinker, uint64_t first, uint64_t end) {
    VvArena arena = {0};
    VvInput *input = vv_copy_input(&arena, shrinker->best.input);
    uint64_t number = 0;
    bool changed = false;
    VV_FOR_EACH (range, input->memory)
        for (uint32_t k = 0; k < range->size; k++, number++)
            if (number >= first && number < end) {
                changed |= range->bytes[k] != 0;
                range->bytes[k] = 0;
            }
    bool is_done = !changed || try_input(shrinker, input, shrinker->best.iteration_limit, false);
    vv_arena_release(&arena);
    if (is_done || end - first == 1 || vv_seconds() > shrinker->deadline)
        return;
    zero_bytes(shrinker, first, first + (end - first) / 2);
    zero_bytes(shrinker, first + (end - first) / 2, end);
}

static void shrink(Shrinker *shrinker) {
    try_shorter_runs(shrinker);
    for (int round = 0; round < WORD_ROUNDS; round++)
        for (uint32_t index = 0; index < shrinker->best.input->word_count; index++)
            shrink_word(shrinker, index);
    keep_touched_bytes(shrinker);
    uint64_t bytes = 0;
    VV_FOR_EACH (range, shrinker->best.input->memory)
        bytes += range->size;
    zero_bytes(shrinker, 0, bytes);
    keep_touched_bytes(shrinker);
    VvFailure *failure = &shrinker->best.failure;
    *failure = vv_failure_of(failure->stage, shrinker->trial.difference);
    if (shrinker->trial.source.ending == VV_ENDING_EXIT &&
        shrinker->trial.source.iterations < VV_DEFAULT_ITERATION_LIMIT)
        shrinker->best.iteration_limit = 0;
}

VvReproducer vv_with_simplest_input(VvArena *arena, const VvOptimizer *optimizer,
                                    const VvReproducer *reproducer, double deadline) {
    VvCompiled compiled = vv_compile_case(arena, optimizer, reproducer);
    Shrinker shrinker = {.arena = arena,
                         .subject = vv_open_subject(reproducer->source, &compiled, reproducer->options.isa),
                         .deadline = deadline,
                         .best = *reproducer};
    shrinker.trial =
        vv_run_trial(&shrinker.trial_arena, &shrinker.subject, reproducer->input,
                     (VvRunOptions){.iteration_limit = reproducer->iteration_limit, .fill = true});
    if (shrinker.trial.difference.kind)
        shrink(&shrinker);
    vv_close_subject(&shrinker.subject);
    vv_arena_release(&shrinker.trial_arena);
    return shrinker.best;
}

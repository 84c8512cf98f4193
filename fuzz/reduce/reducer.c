#include "fuzz/reduce/reducer.h"

#include "fuzz/generate/draft.h"
#include "fuzz/reduce/culprits.h"
#include "fuzz/reduce/ordinary.h"
#include "fuzz/reduce/shrink.h"
#include "oracle/support/clock.h"

#include <string.h>

enum { ORDINARY_RUNS = 384 };

static bool has_run_out(const VvFailure *failure) {
    return failure->kind == VV_FAILURE_UNDECIDED && strstr(failure->text, "ran out of");
}

bool vv_fails_as_best(const VvReducer *reducer, const VvReproducer *candidate) {
    // A proof that is only slow says nothing of an obligation that could not be shown.
    if (has_run_out(&candidate->failure) && !has_run_out(&reducer->best.failure))
        return false;
    // Which kind of difference `equiv` shows depends on the input, and it picks the simplest.
    if (reducer->limits && reducer->best.failure.kind == VV_FAILURE_DIFFERENCE)
        return candidate->failure.kind == VV_FAILURE_DIFFERENCE;
    return strcmp(vv_failure_look(reducer->arena, &candidate->failure),
                  vv_failure_look(reducer->arena, &reducer->best.failure)) == 0;
}

bool vv_is_out_of_time(const VvReducer *reducer) {
    return vv_seconds() > reducer->deadline || (reducer->options.stop && *reducer->options.stop);
}

VvReproducer vv_check_candidate(void *context, VvArena *arena, volatile VvStage *stage) {
    const VvReducer *reducer = context;
    VvBudget budget = reducer->budget;
    budget.optimizer = reducer->options.optimizer;
    VvReproducer finding = vv_check_case(arena, &reducer->candidate, &budget, stage).finding;
    return reducer->stays_ordinary ? vv_with_small_start(arena, budget.optimizer, &finding) : finding;
}

VvReproducer vv_run_child(VvReducer *reducer, VvWork *work, VvReproducer candidate) {
    reducer->candidate = candidate;
    if (reducer->is_one_pass)
        reducer->candidate.source = vv_as_one_pass(reducer->arena, candidate.source);
    VvReproducer answer = vv_isolate(reducer->arena, work, reducer, reducer->cpu_seconds, NULL);
    if (reducer->is_one_pass && answer.source)
        answer.source = vv_as_loop(reducer->arena, answer.source);
    answer.seed = candidate.seed;
    candidate.failure = answer.failure;
    return answer.source ? answer : candidate;
}

static uint32_t oddness_of(const VvReducer *reducer, const VvProgram *source) {
    const VvTrace *outline = vv_outline_of(reducer->arena, vv_split_source(reducer->arena, source).loop);
    return outline ? vv_oddness(reducer->arena, outline) : UINT32_MAX;
}

// What is added to make a loop ordinary may meet another bug, which must not take the place of this one.
static bool loses_more_operations(const VvReducer *reducer, const VvReproducer *candidate) {
    VvOpSet now = vv_lost_operations(candidate);
    VvOpSet before = vv_lost_operations(&reducer->best);
    return !vv_is_subset(&now, &before);
}

// 2 for a loop that counts up to a bound, 1 for any other with a guard that can fail, and 0 for the rest.
static int how_surely_it_ends(VvArena *arena, const VvProgram *source) {
    uint32_t word = 0;
    if (vv_find_index(arena, source, &word))
        return 2;
    VV_FOR_EACH (op, source->traces.items[0]->ops)
        if (vv_op_class(op->opcode) == VV_CLASS_GUARD && op->arg_count > 0)
            return 1;
    return 0;
}

bool vv_try_case(VvReducer *reducer, VvReproducer candidate) {
    if (!candidate.source || vv_is_out_of_time(reducer))
        return false;
    if (reducer->limits && !vv_is_within_limits(reducer->limits, candidate.source))
        return false;
    if (reducer->keeps_ending && how_surely_it_ends(reducer->arena, candidate.source) <
                                     how_surely_it_ends(reducer->arena, reducer->best.source))
        return false;
    if (reducer->stays_ordinary &&
        oddness_of(reducer, candidate.source) > oddness_of(reducer, reducer->best.source))
        return false;
    candidate.given = (VvCompiled){0};
    if (reducer->budget.prover && !reducer->limits)
        candidate.input = NULL;
    candidate = vv_run_child(reducer, vv_check_candidate, candidate);
    if (!vv_fails_as_best(reducer, &candidate))
        return false;
    if (reducer->stays_ordinary && vv_has_large_start(reducer->arena, &candidate) &&
        !vv_has_large_start(reducer->arena, &reducer->best))
        return false;
    if (reducer->stays_ordinary && loses_more_operations(reducer, &candidate))
        return false;
    reducer->best = candidate;
    return true;
}

static VvParts best_parts(VvReducer *reducer) {
    if (reducer->split_source != reducer->best.source) {
        reducer->parts = vv_split_source(reducer->arena, reducer->best.source);
        reducer->outline = vv_outline_of(reducer->arena, reducer->parts.loop);
    }
    reducer->split_source = reducer->best.source;
    return reducer->parts;
}

// vv_rejoin would put a new input in place of the lost value, so such an edit could be made without end.
static bool takes_from_label(VvReducer *reducer, const VvProgram *part) {
    const VvEdge *label = reducer->edits_preamble ? vv_label_edge(part) : NULL;
    return label && label->arg_count < vv_label_edge(best_parts(reducer).preamble)->arg_count;
}

static bool try_edit(VvReducer *reducer, VvEdit edit) {
    const VvProgram *part = edit.loop;
    if (!part || !vv_outline_of(reducer->arena, part) || takes_from_label(reducer, part))
        return false;
    const VvProgram *source =
        vv_rejoin(reducer->arena, vv_with_part(best_parts(reducer), reducer->edits_preamble, part));
    VvReproducer candidate = reducer->best;
    candidate.source = source;
    // New inputs come last, and start as zeros unless the edit knows better.
    if (source && candidate.input && vv_input_words(source) > candidate.input->word_count) {
        VvInput *input = vv_copy_input(reducer->arena, candidate.input);
        input->word_count = vv_input_words(source);
        input->words = VV_NEW(reducer->arena, uint64_t, input->word_count);
        memcpy(input->words, candidate.input->words, candidate.input->word_count * sizeof(uint64_t));
        for (uint32_t k = 0; k < edit.new_words.count; k++)
            input->words[input->word_count - edit.new_words.count + k] = edit.new_words.items[k];
        candidate.input = input;
    }
    return vv_try_case(reducer, candidate);
}

static bool try_source(VvReducer *reducer, VvProgram *part) {
    return try_edit(reducer, (VvEdit){.loop = part});
}

static const VvTrace *best_loop(VvReducer *reducer) {
    VvParts parts = best_parts(reducer);
    return reducer->edits_preamble ? parts.preamble->traces.items[0] : reducer->outline;
}

// The loop alone takes other inputs, so they are found afresh.
static void remove_preamble(VvReducer *reducer) {
    VvReproducer candidate = reducer->best;
    candidate.source = best_parts(reducer).loop;
    candidate.input = NULL;
    if (best_parts(reducer).preamble)
        (void)vv_try_case(reducer, candidate);
}

typedef VvProgram *Removal(VvArena *arena, const VvTrace *loop, VvRef first, VvRef end);

// In halves first, then quarters, and so on, from the end.
static bool remove_ranges(VvReducer *reducer, Removal *without) {
    bool shrank = false;
    for (uint32_t size = best_loop(reducer)->ops.count / 2; size > 0; size /= 2)
        for (uint32_t end = best_loop(reducer)->ops.count; end > 0 && !vv_is_out_of_time(reducer);) {
            uint32_t first = end > size ? end - size : 0;
            shrank |= try_source(reducer, without(reducer->arena, best_loop(reducer), first, end));
            end = first;
        }
    return shrank;
}

static bool simplify_branches(VvReducer *reducer) {
    bool shrank = false;
    for (VvRef ref = best_loop(reducer)->ops.count; ref-- > 0 && !vv_is_out_of_time(reducer);)
        for (uint32_t way = 0; way < VV_BRANCH_WAYS && ref < best_loop(reducer)->ops.count; way++)
            shrank |=
                try_source(reducer, vv_with_simpler_branch(reducer->arena, best_loop(reducer), ref, way));
    return shrank;
}

static bool remove_exit_values(VvReducer *reducer) {
    VvArena *arena = reducer->arena;
    if (try_source(reducer, vv_without_exit_values(arena, best_loop(reducer), 0, VV_NONE, VV_ALL_POSITIONS)))
        return true;
    bool shrank = false;
    for (VvRef ref = best_loop(reducer)->ops.count; ref-- > 0 && !vv_is_out_of_time(reducer);) {
        const VvEdge *edge =
            ref + 1 < best_loop(reducer)->ops.count ? vv_op(best_loop(reducer), ref)->edge : NULL;
        if (!edge)
            continue;
        bool is_bare = try_source(
            reducer, vv_without_exit_values(arena, best_loop(reducer), ref, ref + 1, VV_ALL_POSITIONS));
        shrank |= is_bare;
        for (uint32_t k = edge->arg_count; !is_bare && edge->arg_count > 1 && k-- > 0;)
            shrank |= try_source(reducer, vv_without_exit_values(arena, best_loop(reducer), ref, ref + 1, k));
    }
    return shrank;
}

static bool simplify_values(VvReducer *reducer) {
    bool shrank = false;
    for (VvRef ref = best_loop(reducer)->ops.count; ref-- > 0 && !vv_is_out_of_time(reducer);)
        for (uint32_t way = 0; way < VV_SIMPLER_WAYS && ref < best_loop(reducer)->ops.count; way++)
            if (try_source(reducer, vv_with_simpler_value(reducer->arena, best_loop(reducer), ref, way))) {
                shrank = true;
                break;
            }
    return shrank;
}

// A wrong value may show only through a chain of casts, or as a fault of a division, of which no link can go.
static bool show_a_value_directly(VvReducer *reducer) {
    // To lose just the stores would make the loop no clearer.
    uint32_t size = vv_count_operations(reducer->best.source);
    VV_FOR_EACH (op, best_loop(reducer)->ops)
        size -= vv_op_is_store(op->opcode);
    for (VvRef ref = 0; ref < best_loop(reducer)->ops.count && !vv_is_out_of_time(reducer); ref++) {
        VvProgram *shown = vv_showing_only(reducer->arena, best_loop(reducer), ref);
        if (shown && vv_count_operations(shown) < size && try_source(reducer, shown))
            return true;
    }
    return false;
}

static uint32_t count_inputs(const VvProgram *source) {
    uint32_t count = 0;
    VV_FOR_EACH (trace, source->traces)
        count += (*trace)->input_count;
    return count;
}

static void remove_inputs(VvReducer *reducer) {
    uint32_t tried = 0;
    for (int keeps_assigned = 0; keeps_assigned < 2; keeps_assigned++) {
        VvReproducer candidate = vv_without_unused_inputs(reducer->arena, &reducer->best, keeps_assigned);
        uint32_t count = candidate.source ? count_inputs(candidate.source) : UINT32_MAX;
        if (count < count_inputs(reducer->best.source) && count != tried && vv_try_case(reducer, candidate))
            return;
        tried = count;
    }
}

// A foreign optimizer may trip over one, and then fails on none of the edits that tidy up.
static bool has_unused_values(VvReducer *reducer) {
    VvTrace *tidy = vv_copy_trace(reducer->arena, best_loop(reducer));
    vv_remove_dead_ops(reducer->arena, tidy);
    return tidy->ops.count < best_loop(reducer)->ops.count;
}

static bool shrink_part(VvReducer *reducer, bool is_preamble) {
    reducer->edits_preamble = is_preamble;
    bool shrank = remove_ranges(reducer, vv_without_effects);
    // If nothing is run, any line may go, whatever that does to the values.
    if (reducer->best.failure.stage == VV_STAGE_OPTIMIZER || (reducer->limits && has_unused_values(reducer)))
        shrank |= remove_ranges(reducer, vv_without_operations);
    shrank |= simplify_branches(reducer);
    shrank |= remove_exit_values(reducer);
    remove_inputs(reducer);
    shrank |= simplify_values(reducer);
    remove_inputs(reducer);
    return shrank;
}

void vv_shrink_parts(VvReducer *reducer) {
    for (bool shrank = true; shrank && !vv_is_out_of_time(reducer);) {
        remove_preamble(reducer);
        shrank = shrink_part(reducer, false);
        if (best_parts(reducer).preamble)
            shrank |= shrink_part(reducer, true);
        if (!shrank && reducer->limits && reducer->best.failure.kind == VV_FAILURE_DIFFERENCE)
            shrank = show_a_value_directly(reducer);
    }
}

typedef struct LoopEntry {
    uint32_t trace;
    VvRef count;
    uint64_t *inputs;
} LoopEntry;

static bool see_loop_entry(void *context, uint32_t trace, const VvDecodedOp *op, VvValue *values,
                           bool takes_edge) {
    LoopEntry *entry = context;
    (void)op;
    (void)takes_edge;
    for (; trace == entry->trace && entry->count > 0; entry->count--)
        entry->inputs[entry->count - 1] = values[entry->count - 1].words[0];
    return true;
}

static VvKeptRun best_run(VvReducer *reducer) {
    const VvReproducer *best = &reducer->best;
    VvRef count = best_loop(reducer)->input_count;
    LoopEntry entry = {best_parts(reducer).preamble != NULL, count, VV_NEW(reducer->arena, uint64_t, count)};
    VvKeptRun kept = {.inputs = entry.inputs};
    VvRunOptions options = {.iteration_limit = best->iteration_limit,
                            .fill = true,
                            .watcher = see_loop_entry,
                            .watcher_context = &entry};
    VvArena scratch = {0};
    if (best->input && best->failure.kind == VV_FAILURE_DIFFERENCE)
        kept.iterations = vv_interpret(&scratch, best->source, best->input, options).iterations;
    vv_arena_release(&scratch);
    return kept;
}

// The jump comes last: it is better to turn a guard into the bound than to add one.
static bool make_more_ordinary(VvReducer *reducer) {
    reducer->edits_preamble = false;
    const VvTrace *loop = best_loop(reducer);
    uint32_t oddness = vv_oddness(reducer->arena, loop);
    VvKeptRun run = best_run(reducer);
    for (VvRef ref = 0; oddness > 0 && ref < loop->ops.count && !vv_is_out_of_time(reducer); ref++)
        for (uint32_t way = 0; way < VV_ORDINARY_WAYS; way++) {
            VvEdit edit = vv_more_ordinary(reducer->arena, loop, run, ref, way);
            if (edit.loop && oddness_of(reducer, edit.loop) < oddness && try_edit(reducer, edit))
                return true;
        }
    return false;
}

void vv_add_bound(VvReducer *reducer) {
    uint32_t word = 0;
    if (vv_find_index(reducer->arena, reducer->best.source, &word))
        return;
    const VvTrace *loop = best_loop(reducer);
    VvKeptRun run = best_run(reducer);
    reducer->stays_ordinary = true;
    for (uint32_t way = 0; way < VV_ORDINARY_WAYS; way++)
        if (try_edit(reducer, vv_more_ordinary(reducer->arena, loop, run, loop->ops.count - 1, way)))
            break;
    reducer->stays_ordinary = false;
}

// These edits change what an input does, so the failure often has to be found again, in more runs.
void vv_make_ordinary(VvReducer *reducer) {
    uint32_t runs = reducer->budget.runs;
    reducer->stays_ordinary = true;
    if (vv_has_large_start(reducer->arena, &reducer->best))
        (void)vv_try_case(reducer, reducer->best);
    for (bool changed = true; changed;) {
        changed = false;
        reducer->budget.runs = runs ? ORDINARY_RUNS : 0;
        while (make_more_ordinary(reducer))
            changed = true;
        reducer->budget.runs = runs;
        if (changed)
            vv_shrink_parts(reducer);
    }
}

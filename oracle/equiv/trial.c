/* AFTER runs to its end. It is right if BEFORE has the same values and memory where it ends itself, or at
 * another guard that the conventions allow: a ticker guard after a signal, or the guard that a vector guard
 * hands back to. */
#include "oracle/equiv/trial.h"

#include "oracle/bits.h"
#include "oracle/equiv/assumptions.h"
#include "oracle/memory.h"

// No step of AFTER is taken to cover more iterations than WIDEST_STEP.
enum { SPARE_EDGES = 32, WIDEST_STEP = 256 };

// One byte that either side touches.
typedef struct Cell {
    uint64_t address;
    uint32_t base;
    bool is_used;
    bool before_stores;
    uint8_t initial;
    uint8_t before;
    uint8_t after;
    const VvEvent *last_store; // of AFTER
} Cell;

typedef struct Judge {
    const VvPairing *pairing;
    VvPairTrial *trial;
    Cell *cells;
    size_t mask;
    uint32_t applied;  // BEFORE's events so far
    int64_t differing; // bytes, at that point
    bool has_aliases;
} Judge;

static Cell *cell_at(const Judge *j, uint64_t address) {
    size_t at = (size_t)(vv_scramble(address / 8) + address % 8) & j->mask;
    while (j->cells[at].is_used && j->cells[at].address != address)
        at = (at + 1) & j->mask;
    return &j->cells[at];
}

static void enter_events(Judge *j, const VvRecording *side) {
    bool is_after = side == &j->trial->after;
    VV_FOR_EACH (event, side->events)
        for (uint32_t k = 0; k < event->bytes; k++) {
            Cell *cell = cell_at(j, event->address + k);
            if (!cell->is_used) {
                uint8_t initial = (uint8_t)vv_initial_value(side, event->address + k, 1);
                *cell = (Cell){.address = event->address + k,
                               .is_used = true,
                               .initial = initial,
                               .before = initial,
                               .after = initial};
            }
            j->has_aliases |= cell->base && event->base && cell->base != event->base;
            cell->base = event->base ? event->base : cell->base;
            cell->before_stores |= event->stores && !is_after;
            if (event->stores && is_after) {
                j->differing -= cell->after != cell->before;
                cell->after = (uint8_t)(event->value >> 8 * k);
                cell->last_store = event;
                j->differing += cell->after != cell->before;
            }
        }
}

static void make_cells(VvArena *arena, Judge *j) {
    size_t bytes = 1;
    VV_FOR_EACH (event, j->trial->before.events)
        bytes += event->bytes;
    VV_FOR_EACH (event, j->trial->after.events)
        bytes += event->bytes;
    for (j->mask = 63; j->mask < bytes + bytes / 4;)
        j->mask = 2 * j->mask + 1;
    j->cells = VV_NEW(arena, Cell, j->mask + 1);
    enter_events(j, &j->trial->before);
    enter_events(j, &j->trial->after);
}

static void set_before(Judge *j, Cell *cell, uint8_t byte) {
    j->differing += (cell->after != byte) - (cell->after != cell->before);
    cell->before = byte;
}

// Brings BEFORE's memory to where it is at the visit, and tells whether AFTER's is the same.
static bool memory_agrees(Judge *j, const VvVisit *visit) {
    for (size_t at = 0; visit->events < j->applied && at <= j->mask; at++)
        set_before(j, &j->cells[at], j->cells[at].initial);
    for (j->applied = visit->events < j->applied ? 0 : j->applied; j->applied < visit->events; j->applied++) {
        const VvEvent *event = &j->trial->before.events.items[j->applied];
        for (uint32_t k = 0; event->stores && k < event->bytes; k++)
            set_before(j, cell_at(j, event->address + k), (uint8_t)(event->value >> 8 * k));
    }
    return j->differing == 0;
}

// Matching AFTER's end with a visit.

static const VvEdge *edge_at(const Judge *j, const VvVisit *visit) {
    return vv_op(vv_source_of(j->pairing), visit->ref)->edge;
}

static bool is_final(const Judge *j, const VvVisit *visit) {
    const VvRecording *before = &j->trial->before;
    return before->run.ending == VV_ENDING_EXIT && visit + 1 == before->visits.items + before->visits.count;
}

static bool tests_ticker(const Judge *j, const VvVisit *visit) {
    return edge_at(j, visit)->leaves && (j->pairing->source_flows[visit->ref].reads & VV_READS_TICKER);
}

static bool is_allowed(const Judge *j, const VvVisit *visit) {
    const VvRecording *after = &j->trial->after;
    if (after->run.ending != VV_ENDING_EXIT)
        return !edge_at(j, visit)->leaves;
    return is_final(j, visit) || (after->saw_signal && tests_ticker(j, visit)) ||
           vv_hands_back_to(j->pairing, after->run.trace, after->run.op, visit->ref);
}

static bool is_same_exit(const Judge *j, const VvVisit *visit) {
    const VvRun *after = &j->trial->after.run;
    return after->value_count == visit->word_count &&
           (after->exit == VV_SOME_EXIT || after->exit == edge_at(j, visit)->target);
}

// Counts the words that differ, and gives the first. After a signal, the ticker's own value may be any.
static uint32_t count_other_values(const Judge *j, const VvVisit *visit, uint32_t *first) {
    const VvTrace *source = vv_source_of(j->pairing);
    const VvEdge *edge = edge_at(j, visit);
    uint32_t count = 0;
    for (uint32_t k = 0, word = 0; k < edge->arg_count; k++) {
        VvRef ref = edge->args[k];
        bool is_free = ref != VV_NONE && j->trial->after.saw_signal &&
                       (j->pairing->source_flows[ref].reads & VV_READS_TICKER);
        for (uint32_t end = word + (ref == VV_NONE ? 1 : vv_type_words(vv_op(source, ref)->type)); word < end;
             word++)
            if (!is_free && visit->words[word] != j->trial->after.run.values[word] && count++ == 0)
                *first = word;
    }
    return count;
}

// 0 if they agree. Otherwise, the smaller it is, the better the visit explains the difference.
static uint64_t distance_to(Judge *j, const VvVisit *visit) {
    enum { BYTE_BITS = 32 };
    uint32_t first = 0;
    if (j->trial->after.run.ending == VV_ENDING_EXIT) {
        uint64_t values = is_same_exit(j, visit) ? count_other_values(j, visit, &first) : INT32_MAX;
        if (values)
            return values << BYTE_BITS | (is_final(j, visit) == j->trial->after.saw_signal);
    }
    (void)memory_agrees(j, visit);
    return (uint64_t)j->differing;
}

static bool find_in_events(Judge *j, const VvRecording *side, uint32_t count, bool stray) {
    for (const VvEvent *event = side->events.items; count-- > 0; event++)
        for (uint32_t k = 0; event->stores && k < event->bytes; k++) {
            const Cell *cell = cell_at(j, event->address + k);
            if (stray ? cell->before_stores : cell->before == cell->after)
                continue;
            j->trial->address = cell->address;
            j->trial->culprit = cell->last_store;
            return true;
        }
    return false;
}

static VvDifferenceKind difference_at(Judge *j, const VvVisit *visit) {
    VvPairTrial *trial = j->trial;
    trial->visit = visit;
    if (!memory_agrees(j, visit) && (find_in_events(j, &trial->before, visit->events, false) ||
                                     find_in_events(j, &trial->after, trial->after.events.count, false)))
        return VV_DIFFERENCE_MEMORY;
    if (!is_same_exit(j, visit))
        return VV_DIFFERENCE_EXIT;
    (void)count_other_values(j, visit, &trial->word);
    return VV_DIFFERENCE_VALUE;
}

static VvDifferenceKind stray_access(Judge *j) {
    VvPairTrial *trial = j->trial;
    if (find_in_events(j, &trial->after, trial->after.events.count, true))
        return VV_DIFFERENCE_STRAY_STORE;
    VV_FOR_EACH (event, trial->after.events)
        for (uint32_t k = 0; k < event->bytes; k++)
            if (!vv_find_page(trial->before.run.memory, event->address + k)) {
                trial->address = event->address + k;
                trial->culprit = event;
                return VV_DIFFERENCE_STRAY_READ;
            }
    return VV_DIFFERENCE_NONE;
}

static VvDifferenceKind compare(Judge *j) {
    VvPairTrial *trial = j->trial;
    bool ends = trial->before.run.ending == VV_ENDING_EXIT;
    // A run of BEFORE that was cut off shows nothing, unless it never would have ended.
    if (!ends && !vv_is_endless(j->pairing))
        return VV_DIFFERENCE_NONE;
    trial->visit = &trial->before.visits.items[trial->before.visits.count - 1];
    // Nor does one that a ticker guard ended with no signal, since another run might have gone on.
    if (ends && j->pairing->source_flows[trial->visit->ref].reads == VV_READS_TICKER)
        return VV_DIFFERENCE_NONE;
    if (trial->after.run.ending != VV_ENDING_EXIT && (ends || !trial->after.was_stopped))
        return !ends                      ? VV_DIFFERENCE_NONE
               : trial->after.was_stopped ? VV_DIFFERENCE_PROGRESS
                                          : stray_access(j);
    const VvVisit *nearest = NULL;
    uint64_t least = UINT64_MAX;
    VV_FOR_EACH (visit, trial->before.visits) {
        uint64_t distance = least && is_allowed(j, visit) ? distance_to(j, visit) : UINT64_MAX;
        nearest = distance < least ? visit : nearest;
        least = distance < least ? distance : least;
    }
    if (!nearest)
        return VV_DIFFERENCE_EXIT;
    if (least)
        return difference_at(j, nearest);
    trial->visit = nearest;
    VvDifferenceKind stray = ends ? stray_access(j) : VV_DIFFERENCE_NONE;
    bool skips = trial->after.run.cycle_skips_ticker && trial->before.run.edges &&
                 !trial->before.run.cycle_skips_ticker;
    return stray || !skips ? stray : VV_DIFFERENCE_TICKER;
}

static void run_both(VvArena *arena, const VvPairing *pairing, const VvInput *input, VvRecordOptions options,
                     VvPairTrial *trial) {
    if (vv_is_endless(pairing)) {
        options.run.iteration_limit =
            options.run.iteration_limit > 3 * WIDEST_STEP ? options.run.iteration_limit : 3 * WIDEST_STEP;
        options.most_turns = options.run.iteration_limit / WIDEST_STEP;
    }
    trial->before = vv_record_before(arena, pairing, input, options);
    trial->is_valid = trial->before.run.ending != VV_ENDING_FAULT;
    if (!trial->is_valid || (trial->before.run.ending == VV_ENDING_LIMIT && !options.most_turns))
        return;
    // Each cycle must cover an iteration, so AFTER passes each trace at most once for each of them.
    options.most_edges = (trial->before.run.iterations + 2) * pairing->program->traces.count + SPARE_EDGES;
    trial->after = vv_record_after(arena, pairing, input, options);
    Judge j = {.pairing = pairing, .trial = trial};
    make_cells(arena, &j);
    trial->kind = compare(&j);
    trial->survives = (j.has_aliases ? 0 : VV_NO_ALIAS) |
                      (trial->after.saw_signal || trial->kind == VV_DIFFERENCE_TICKER ? 0 : VV_NO_SIGNALS) |
                      (trial->kind == VV_DIFFERENCE_STRAY_READ ? 0 : VV_READABLE) |
                      (trial->before.wrapped || trial->after.wrapped ? 0 : VV_NO_WRAP);
}

VvPairTrial vv_run_pair(VvArena *arena, const VvPairing *pairing, const VvInput *input,
                        VvRunOptions options) {
    VvPairTrial trial = {0};
    run_both(arena, pairing, input, (VvRecordOptions){.run = options}, &trial);
    if (!trial.kind || !(trial.before.made_nan || trial.after.made_nan))
        return trial;
    VvPairTrial unified = {0};
    run_both(arena, pairing, input, (VvRecordOptions){.run = options, .unifies_nans = true}, &unified);
    trial.differs_in_nan =
        !unified.kind || (unified.kind == VV_DIFFERENCE_STRAY_READ && trial.kind != unified.kind);
    trial.kind = trial.differs_in_nan ? VV_DIFFERENCE_NONE : trial.kind;
    return trial;
}

VvInput *vv_complete_input(VvArena *arena, const VvInput *input, const VvPairTrial *trial) {
    VvArena scratch = {0};
    VvInput touched = {0};
    VvMemory both = {.arena = &scratch, .input = &(VvInput){0}};
    vv_memory_export(&scratch, trial->before.run.memory, VV_BYTE_TOUCHED, 0, &touched);
    if (trial->after.run.memory)
        vv_memory_export(&scratch, trial->after.run.memory, VV_BYTE_TOUCHED, 0, &touched);
    VV_FOR_EACH (range, touched.memory)
        for (uint32_t k = 0; k < range->size; k++)
            vv_memory_provide(&both, range->address + k, &(uint64_t){range->bytes[k]}, 1);
    VvInput *complete =
        vv_copy_input(arena, &(VvInput){.word_count = input->word_count,
                                        .words = input->words,
                                        .signal_after = trial->after.saw_signal ? input->signal_after : 0});
    vv_memory_export(arena, &both, VV_BYTE_EXISTS, 0, complete);
    vv_arena_release(&scratch);
    return complete;
}

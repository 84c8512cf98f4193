/* AFTER runs to its end. It is right if BEFORE has the same values and memory where it ends itself, or at
 * another guard that the conventions allow: a ticker guard after a signal, or the guard that a vector guard
 * hands back to. A ticker that BEFORE counts down is memory like any other, and its guard an exit like any
 * other. */
#include "oracle/equiv/trial.h"

#include "oracle/equiv/exits.h"
#include "oracle/equiv/run_length.h"
#include "oracle/run/memory.h"
#include "oracle/support/bits.h"

enum { SPARE_EDGES = 32, FIRST_TURNS = 4 };

// One byte that either side touches.
typedef struct MemoryCell {
    uint64_t address;
    uint32_t base;
    bool is_used;
    bool before_stores;
    uint8_t initial;
    uint8_t before;
    uint8_t after;
    const VvEvent *last_store; // of AFTER
} MemoryCell;

typedef struct Judge {
    const VvPairing *pairing;
    VvPairTrial *trial;
    MemoryCell *cells;
    size_t mask;
    uint32_t applied;  // BEFORE's events so far
    int64_t differing; // bytes, at that point
    uint32_t reach;    // of the guard that AFTER left by; see vv_hand_back_reach
    bool has_aliases;
} Judge;

static MemoryCell *cell_at(const Judge *j, uint64_t address) {
    size_t at = (size_t)(vv_scramble(address / 8) + address % 8) & j->mask;
    while (j->cells[at].is_used && j->cells[at].address != address)
        at = (at + 1) & j->mask;
    return &j->cells[at];
}

static void enter_events(Judge *j, const VvRecording *side) {
    bool is_before = side == &j->trial->before;
    bool is_after = side == &j->trial->after;
    VV_FOR_EACH (event, side->events)
        for (uint32_t k = 0; k < event->bytes; k++) {
            MemoryCell *cell = cell_at(j, event->address + k);
            if (!cell->is_used) {
                uint8_t initial = (uint8_t)vv_initial_value(side, event->address + k, 1);
                *cell = (MemoryCell){.address = event->address + k,
                                     .is_used = true,
                                     .initial = initial,
                                     .before = initial,
                                     .after = initial};
            }
            // An overlap that only AFTER makes is no excuse.
            if (event->base && !is_after) {
                j->has_aliases |= cell->base && cell->base != event->base;
                cell->base = event->base;
            }
            cell->before_stores |= event->stores && is_before;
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
    const VvRecording *sides[] = {&j->trial->before, &j->trial->ahead, &j->trial->after};
    for (size_t k = 0; k < VV_COUNT(sides); k++)
        VV_FOR_EACH (event, sides[k]->events)
            bytes += event->bytes;
    for (j->mask = 63; j->mask < bytes + bytes / 4;)
        j->mask = 2 * j->mask + 1;
    j->cells = VV_NEW(arena, MemoryCell, j->mask + 1);
    for (size_t k = 0; k < VV_COUNT(sides); k++)
        enter_events(j, sides[k]);
}

static void set_before(Judge *j, MemoryCell *cell, uint8_t byte) {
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

// Whether AFTER's vector guard stands for the one at the visit. If the run ahead is too short to tell, it
// may.
static bool may_hand_back_to(const Judge *j, const VvVisit *visit) {
    const VvRef *points = j->pairing->resume_points;
    const VvRecording *ahead = &j->trial->ahead;
    if (!j->reach || points[visit->ref] != visit->ref || visit->word_count != j->trial->after.run.value_count)
        return false;
    for (uint32_t k = (uint32_t)(visit - j->trial->before.visits.items); k < ahead->visits.count; k++) {
        const VvVisit *later = &ahead->visits.items[k];
        if (later->iteration >= visit->iteration + j->reach)
            return false;
        if (later->fails && points[later->ref] == visit->ref)
            return true;
    }
    return true;
}

static bool is_allowed(const Judge *j, const VvVisit *visit) {
    const VvRecording *after = &j->trial->after;
    if (after->run.ending != VV_ENDING_EXIT)
        return !edge_at(j, visit)->leaves;
    return is_final(j, visit) || (after->saw_signal && tests_ticker(j, visit)) || may_hand_back_to(j, visit);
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
            const MemoryCell *cell = cell_at(j, event->address + k);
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
    trial->visit = &trial->before.visits.items[trial->before.visits.count - 1];
    // A run that a ticker guard ended with no signal shows nothing, since another run might have gone on.
    if (ends && !j->pairing->counts_ticker &&
        j->pairing->source_flows[trial->visit->ref].reads == VV_READS_TICKER)
        return VV_DIFFERENCE_NONE;
    if (trial->after.run.ending != VV_ENDING_EXIT && !trial->after.was_stopped)
        return ends ? stray_access(j) : VV_DIFFERENCE_NONE;
    if (trial->after.was_stopped && ends)
        return VV_DIFFERENCE_PROGRESS;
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
    const VvRun *before = &trial->before.run;
    const VvRun *after = &trial->after.run;
    if (stray || !before->edges)
        return stray;
    if (after->cycle_skips_ticker && !before->cycle_skips_ticker)
        return VV_DIFFERENCE_TICKER;
    trial->skips_validation = after->cycle_skips_validation && !before->cycle_skips_validation;
    return trial->skips_validation ? VV_DIFFERENCE_TICKER : VV_DIFFERENCE_NONE;
}

// Running.

static void run_both(VvArena *arena, const VvPairing *pairing, const VvInput *input, VvRecordOptions options,
                     VvPairTrial *trial) {
    vv_limit_run(pairing, &options);
    trial->before = vv_record_before(arena, pairing, input, options);
    trial->is_valid = trial->before.run.ending != VV_ENDING_FAULT;
    trial->is_compared =
        trial->is_valid && (trial->before.run.ending == VV_ENDING_EXIT || options.most_turns);
    if (!trial->is_compared)
        options.most_turns = FIRST_TURNS;
    // Each cycle must cover an iteration, so AFTER passes each trace at most once for each of them.
    options.most_edges = (trial->before.run.iterations + 2) * pairing->program->traces.count + SPARE_EDGES;
    trial->after = vv_record_after(arena, pairing, input, options);
    Judge j = {.pairing = pairing, .trial = trial};
    if (trial->is_compared && trial->after.run.ending == VV_ENDING_EXIT)
        j.reach = vv_hand_back_reach(pairing, trial->after.run.trace, trial->after.run.op);
    if (j.reach) {
        options.run.iteration_limit = trial->before.run.iterations + j.reach + 1;
        trial->ahead = vv_record_unguarded(arena, pairing, input, options);
    }
    make_cells(arena, &j);
    trial->kind = trial->is_compared ? compare(&j) : VV_DIFFERENCE_NONE;
    bool needs_signal = trial->after.saw_signal || trial->before.ran_out ||
                        (trial->kind == VV_DIFFERENCE_TICKER && !trial->skips_validation);
    trial->survives =
        (j.has_aliases ? 0 : VV_NO_ALIAS) | (needs_signal ? 0 : VV_NO_SIGNALS) |
        (trial->kind == VV_DIFFERENCE_STRAY_READ ? 0 : VV_READABLE) |
        (trial->before.wrapped || trial->ahead.wrapped || trial->after.wrapped ? 0 : VV_NO_WRAP);
}

VvPairTrial vv_run_pair(VvArena *arena, const VvPairing *pairing, const VvInput *input,
                        VvRunOptions options) {
    VvPairTrial trial = {0};
    run_both(arena, pairing, input, (VvRecordOptions){.run = options}, &trial);
    if (!trial.kind || !(trial.before.made_nan || trial.after.made_nan) ||
        !vv_may_assume_any_nan(pairing, trial.survives))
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
    vv_memory_export(&scratch, trial->after.run.memory, VV_BYTE_TOUCHED, 0, &touched);
    if (trial->ahead.run.memory)
        vv_memory_export(&scratch, trial->ahead.run.memory, VV_BYTE_TOUCHED, 0, &touched);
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

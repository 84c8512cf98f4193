/* AFTER runs to its end. It is right if BEFORE has the same values and memory where it ends itself, or at
 * another guard that the conventions allow: a ticker guard after a signal, or the guard that a vector guard
 * hands back to. A ticker that BEFORE counts down is memory like any other, and its guard an exit like any
 * other. */
#include "oracle/equiv/trial.h"

#include "oracle/equiv/exits.h"
#include "oracle/equiv/run_length.h"
#include "oracle/run/memory.h"

enum {
    SPARE_EDGES = 32, // for the way into AFTER's loops and out again
    FIRST_TURNS = 4,  // of an AFTER that is not compared: enough to see which of its traces take a step
};

// Memory is compared by making the recorded stores again: all of AFTER's, and BEFORE's up to a visit.
typedef struct Judge {
    VvArena *arena;
    const VvPairing *pairing;
    VvPairTrial *trial;
    uint32_t reach; // of the guard that AFTER left by; see vv_hand_back_reach
    VvMemory before_stores;
    VvMemory after_stores;
    uint32_t replayed;  // BEFORE's events so far
    uint64_t differing; // bytes, at that point
} Judge;

// The bits in which the sides now differ, at the place of one of `side`'s events.
static uint64_t differing_bits(const Judge *j, const VvRecording *side, const VvEvent *event) {
    uint64_t before = vv_initial_value(side->run.memory, event->address, event->bytes);
    uint64_t after = before;
    (void)vv_memory_peek(&j->before_stores, event->address, &before, event->bytes);
    (void)vv_memory_peek(&j->after_stores, event->address, &after, event->bytes);
    return before ^ after;
}

static uint32_t count_bytes(uint64_t bits) {
    uint32_t count = 0;
    for (; bits; bits >>= 8)
        count += (uint8_t)bits != 0;
    return count;
}

static void replay(Judge *j, VvMemory *stores, const VvRecording *side, const VvEvent *event) {
    if (!event->stores)
        return;
    j->differing -= count_bytes(differing_bits(j, side, event));
    vv_memory_poke(stores, event->address, &event->value, event->bytes);
    j->differing += count_bytes(differing_bits(j, side, event));
}

static void restart_replay(Judge *j) {
    j->before_stores = j->after_stores = (VvMemory){.arena = j->arena};
    j->differing = j->replayed = 0;
    VV_FOR_EACH (event, j->trial->after.events)
        replay(j, &j->after_stores, &j->trial->after, event);
}

static void replay_up_to(Judge *j, const VvVisit *visit) {
    const VvRecording *before = &j->trial->before;
    if (visit->events < j->replayed)
        restart_replay(j);
    for (; j->replayed < visit->events; j->replayed++)
        replay(j, &j->before_stores, before, &before->events.items[j->replayed]);
}

// Whether BEFORE reaches one byte through two bases; an overlap that only AFTER makes is no excuse. Each byte
// is marked with the number of its base. That may not fit, so this compares only the 8 bits from `shift` on.
static bool has_aliases(VvArena *arena, const VvPairTrial *trial, uint32_t shift) {
    const VvRecording *sides[] = {&trial->before, &trial->ahead};
    VvMemory owners = {.arena = arena};
    for (size_t k = 0; k < VV_COUNT(sides); k++)
        VV_FOR_EACH (event, sides[k]->events) {
            if (!event->base)
                continue;
            uint64_t own = (uint8_t)(event->base >> shift) * VV_EACH_BYTE;
            uint64_t found = own;
            if (vv_memory_peek(&owners, event->address, &found, event->bytes))
                vv_memory_provide(&owners, event->address, &own, event->bytes);
            if (found != own)
                return true;
        }
    return false;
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
           vv_may_stand_for_exit(j->pairing, after->exit, edge_at(j, visit)->target);
}

// Counts the words that differ, and gives the first.
static uint32_t count_other_values(const Judge *j, const VvVisit *visit, uint32_t *first) {
    const VvRecording *after = &j->trial->after;
    uint32_t count = 0;
    VV_FOR_EACH_WORD (word, vv_source_of(j->pairing), edge_at(j, visit))
        if (!vv_is_free_value(j->pairing, after, word.ref) &&
            visit->words[word.index] != after->run.values[word.index] && count++ == 0)
            *first = word.index;
    return count;
}

// 0 if they agree. Otherwise, the smaller it is, the better the visit explains the difference. Values count
// for more than any number of bytes. A tie goes to a ticker guard if there was a signal, and else to the last
// visit.
static uint64_t distance_to(Judge *j, const VvVisit *visit) {
    enum { BYTE_BITS = 32 };
    uint32_t first = 0;
    if (j->trial->after.run.ending == VV_ENDING_EXIT) {
        uint64_t values = is_same_exit(j, visit) ? count_other_values(j, visit, &first) : INT32_MAX;
        if (values)
            return values << BYTE_BITS | (is_final(j, visit) == j->trial->after.saw_signal);
    }
    replay_up_to(j, visit);
    return j->differing;
}

// Lays a byte at the door of AFTER's last store to it, if there is one.
static void blame_byte(VvPairTrial *trial, uint64_t address) {
    trial->address = address;
    VV_FOR_EACH (event, trial->after.events)
        if (event->stores && address - event->address < event->bytes)
            trial->culprit = event;
}

// Among the stores in the side's first `count` events.
static bool find_differing_byte(Judge *j, const VvRecording *side, uint32_t count) {
    for (const VvEvent *event = side->events.items; count-- > 0; event++) {
        uint64_t bits = event->stores ? differing_bits(j, side, event) : 0;
        if (bits) {
            blame_byte(j->trial, event->address + (uint32_t)__builtin_ctzll(bits) / 8);
            return true;
        }
    }
    return false;
}

static VvDifferenceKind difference_at(Judge *j, const VvVisit *visit) {
    VvPairTrial *trial = j->trial;
    replay_up_to(j, visit);
    if (find_differing_byte(j, &trial->before, visit->events) ||
        find_differing_byte(j, &trial->after, trial->after.events.count))
        return VV_DIFFERENCE_MEMORY;
    if (!is_same_exit(j, visit))
        return VV_DIFFERENCE_EXIT;
    (void)count_other_values(j, visit, &trial->word);
    return VV_DIFFERENCE_VALUE;
}

// AFTER's accesses are put to the fence that a program of ours runs in. Stores come first, as the worse
// fault.
static VvDifferenceKind stray_access(Judge *j) {
    VvPairTrial *trial = j->trial;
    VvMemory fenced = {.arena = j->arena, .fence = trial->before.run.memory};
    uint64_t value = 0;
    VV_FOR_EACH (event, trial->after.events)
        if (event->stores &&
            !vv_memory_store(&fenced, &(VvAccess){.bytes = event->bytes}, NULL, event->address, &value)) {
            blame_byte(trial, fenced.fault_address);
            return VV_DIFFERENCE_STRAY_STORE;
        }
    VV_FOR_EACH (event, trial->after.events)
        if (!vv_memory_load(&fenced, &(VvAccess){.bytes = event->bytes}, NULL, event->address, &value)) {
            trial->address = fenced.fault_address;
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
    // Each of BEFORE's reads may then give any value, and no run can try them all.
    if (trial->after.saw_signal && j->pairing->uses_ticker_as_data)
        return VV_DIFFERENCE_NONE;
    if (trial->after.run.fault_is_in_division && ends)
        return VV_DIFFERENCE_CRASH;
    if (trial->after.run.ending != VV_ENDING_EXIT && !trial->after.was_stopped)
        return ends ? stray_access(j) : VV_DIFFERENCE_NONE;
    if (trial->after.was_stopped && ends)
        return VV_DIFFERENCE_PROGRESS;
    uint64_t least = UINT64_MAX;
    restart_replay(j);
    VV_FOR_EACH (visit, trial->before.visits) {
        uint64_t distance = least && is_allowed(j, visit) ? distance_to(j, visit) : UINT64_MAX;
        if (distance < least) {
            trial->visit = visit;
            least = distance;
        }
    }
    if (least)
        return least == UINT64_MAX ? VV_DIFFERENCE_EXIT : difference_at(j, trial->visit);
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

static unsigned surviving_assumptions(VvArena *arena, const VvPairing *pairing, const VvPairTrial *trial) {
    unsigned survives = VV_ALL_ASSUMPTIONS;
    for (uint32_t shift = 0; (uint64_t)vv_source_of(pairing)->input_count >> shift; shift += 8)
        if (has_aliases(arena, trial, shift))
            survives &= ~(unsigned)VV_NO_ALIAS;
    if (trial->after.saw_signal || trial->before.ran_out ||
        (trial->kind == VV_DIFFERENCE_TICKER && !trial->skips_validation))
        survives &= ~(unsigned)VV_NO_SIGNALS;
    if (trial->kind == VV_DIFFERENCE_STRAY_READ)
        survives &= ~(unsigned)VV_READABLE;
    if (trial->before.wrapped || trial->ahead.wrapped || trial->after.wrapped)
        survives &= ~(unsigned)VV_NO_WRAP;
    return survives;
}

static void run_both(VvArena *arena, const VvPairing *pairing, const VvInput *input, VvRecordOptions options,
                     VvPairTrial *trial) {
    vv_limit_run(pairing, &options);
    trial->before = vv_record_before(arena, pairing, pairing->source, input, options);
    trial->is_valid = trial->before.run.ending != VV_ENDING_FAULT;
    trial->is_compared =
        trial->is_valid && (trial->before.run.ending == VV_ENDING_EXIT || options.most_turns);
    if (trial->before.run.ending == VV_ENDING_EXIT)
        options.most_turns = 0; // a ticker that is counted down ends even a loop with no other guard
    else if (!trial->is_compared && !trial->before.repeats)
        options.most_turns = FIRST_TURNS;
    // Each cycle must cover an iteration, so AFTER passes each trace at most once for each of them.
    options.most_edges = (trial->before.run.iterations + 2) * pairing->program->traces.count + SPARE_EDGES;
    trial->after = vv_record_after(arena, pairing, input, options);
    trial->is_compared |= trial->before.repeats && trial->after.run.ending == VV_ENDING_EXIT;
    VvRef breach = pairing->is_rpython ? vv_find_rpython_breach(arena, vv_source_of(pairing), input,
                                                                &trial->before.objects, &trial->after.objects)
                                       : VV_NONE;
    trial->reached = breach == VV_NONE ? trial->before.run.op : breach;
    trial->is_valid &= breach == VV_NONE;
    trial->is_compared &= trial->is_valid;
    Judge j = {.arena = arena, .pairing = pairing, .trial = trial};
    if (trial->is_compared && trial->after.run.ending == VV_ENDING_EXIT)
        j.reach = vv_hand_back_reach(pairing, trial->after.run.trace, trial->after.run.op);
    if (j.reach) {
        options.run.iteration_limit = trial->before.run.iterations + j.reach + 1;
        trial->ahead = vv_record_before(arena, pairing, pairing->unguarded, input, options);
    }
    trial->kind = trial->is_compared ? compare(&j) : VV_DIFFERENCE_NONE;
    trial->survives = surviving_assumptions(arena, pairing, trial);
}

// Spare lanes add their zeros even where BEFORE adds nothing, which quiets a NaN and may make -0.0 into 0.0.
static bool may_differ_by_order(const VvPairTrial *trial) {
    const VvRecording *before = &trial->before;
    const VvRecording *after = &trial->after;
    return (trial->kind == VV_DIFFERENCE_VALUE || trial->kind == VV_DIFFERENCE_MEMORY) &&
           (before->run.rounded || (after->run.rounded && before->run.order_matters) || after->made_nan ||
            before->mixed_zeros || after->mixed_zeros);
}

VvPairTrial vv_run_pair(VvArena *arena, const VvPairing *pairing, const VvInput *input,
                        VvRunOptions options) {
    VvPairTrial trial = {0};
    options.reassociate = pairing->reassociates;
    run_both(arena, pairing, input, (VvRecordOptions){.run = options}, &trial);
    if (pairing->reassociates && may_differ_by_order(&trial))
        trial.kind = VV_DIFFERENCE_NONE;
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
    VvMemory both = {.arena = &scratch};
    vv_memory_add_pages(&both, trial->before.run.memory, VV_BYTE_TOUCHED);
    vv_memory_add_pages(&both, trial->after.run.memory, VV_BYTE_TOUCHED);
    if (trial->ahead.run.memory)
        vv_memory_add_pages(&both, trial->ahead.run.memory, VV_BYTE_TOUCHED);
    VvInput *complete = vv_touched_input(arena, input, &(VvRun){.memory = &both});
    if (!trial->after.saw_signal)
        complete->signal_after = 0;
    vv_arena_release(&scratch);
    return complete;
}

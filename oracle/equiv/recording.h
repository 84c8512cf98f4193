// One run of either side of a pairing, with all that a comparison or an explanation needs to know of it.
#ifndef VV_ORACLE_EQUIV_RECORDING_H
#define VV_ORACLE_EQUIV_RECORDING_H

#include "oracle/equiv/objects.h"
#include "oracle/equiv/pairing.h"
#include "oracle/run/interpret.h"

typedef struct VvOpPlace {
    uint32_t trace;
    VvRef ref;
} VvOpPlace;

// A load or a store of at most 8 bytes. A vector makes one for each lane.
typedef struct VvEvent {
    VvOpPlace place;
    uint64_t address;
    uint64_t value;
    uint32_t base; // as vv_base_of_access gives it
    uint8_t bytes;
    char element; // as in VvDescr; a float32 is 'F'
    bool stores;
    bool is_ticker;
} VvEvent;

// That of an access's first lane, but for its place and value. `has_singles` is as vv_moves_floats takes it.
VvEvent vv_first_event(const VvTrace *trace, const VvFlow *flows, const VvDecodedOp *op,
                       const VvValue *values, bool has_singles);

// BEFORE at a guard, whether it passes or not, or at its jump.
typedef struct VvVisit {
    VvRef ref;
    uint32_t events; // how many came before
    uint64_t iteration;
    bool fails;
    uint32_t word_count; // of a guard's values
    uint64_t *words;
} VvVisit;

typedef struct VvRecording {
    VvRun run;
    VV_LIST(VvEvent) events;
    bool wrapped; // in an operation that `no-wrap` covers
    bool made_nan;
    bool mixed_zeros;     // it added 0.0 and -0.0
    VvObjectUses objects; // if the pairing is RPython's
    // Of BEFORE:
    VV_LIST(VvVisit) visits;
    bool ran_out; // it counts the ticker, and found or left it negative
    bool repeats; // an iteration left its inputs and memory as they were, so it never ends
    // Of AFTER:
    bool saw_signal;
    bool was_stopped;
    uint64_t vector_steps;
    bool *stepped;       // by trace: whether it ran to its jump, or back to itself
    VvOpPlace handover;  // the guard that led to the fallback; its trace is 0 if none did
    VvOpPlace *definers; // for each word of the exit's values, the operation that computed it
} VvRecording;

typedef struct VvRecordOptions {
    VvRunOptions run;
    bool unifies_nans;   // every NaN that is loaded or computed becomes the same one
    uint64_t most_edges; // AFTER is stopped after so many
    uint64_t most_turns; // or, unless this is 0, after coming back to loop heads so often
} VvRecordOptions;

// No signal comes to BEFORE, whatever the input says; nor to AFTER, if BEFORE counts the ticker.
// `before` is the pairing's `source` or its `unguarded`.
VvRecording vv_record_before(VvArena *arena, const VvPairing *pairing, const VvProgram *before,
                             const VvInput *input, VvRecordOptions options);
VvRecording vv_record_after(VvArena *arena, const VvPairing *pairing, const VvInput *input,
                            VvRecordOptions options);

// Whether AFTER may leave with anything for this value of BEFORE's: after a signal, the ticker may be any
// number.
static inline bool vv_is_free_value(const VvPairing *pairing, const VvRecording *after, VvRef ref) {
    return ref != VV_NONE && after->saw_signal && (pairing->source_flows[ref].reads & VV_READS_TICKER);
}

#endif

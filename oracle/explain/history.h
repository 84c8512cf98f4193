// One run in the interpreter with every value kept, so that a value can be followed back to its origins.
#ifndef VV_ORACLE_EXPLAIN_HISTORY_H
#define VV_ORACLE_EXPLAIN_HISTORY_H

#include "oracle/equiv/table.h"

#include <assert.h>

// One pass through a trace, or the evaluation of its witness.
typedef struct VvRound {
    const VvTrace *trace;
    uint32_t index;  // of the trace in its program
    uint32_t number; // of the rounds before it
    bool is_witness;
    const struct VvRound *previous; // whose edge led here; NULL for the first
    uint64_t iterations;            // of the source, complete at its start
    VvValue *values;                // by VvRef. That of a store is the value stored
    VvRef end;                      // the operation whose edge it took, or that faulted
    uint32_t first_event;
    uint32_t *events; // by VvRef, for an access: the event of its first active lane
    uint64_t *idle;   // by VvRef: a bit for each lane of an access that its mask left out, which has no event
} VvRound;

// One lane of one value. Its round is NULL if there is no such thing.
typedef struct VvSpot {
    const VvRound *round;
    VvRef ref;
    uint32_t lane;
} VvSpot;

typedef VV_LIST(VvSpot) VvSpots;

typedef struct VvHistory {
    const VvProgram *program;
    VvRun run;
    bool is_too_long; // it was given up, and is of no use
    VV_LIST(VvRound *) rounds;
    // If the run ends at a stray access, the last is that byte, which was not touched.
    VV_LIST(VvEvent) events;
    VvSpots accesses; // by event
} VvHistory;

// Runs `program` with vv_interpret; or if `fence` is not NULL, within that run for `edges` edges at most.
// `is_base` is by input, and only gives places their names.
VvHistory vv_record_history(VvArena *arena, const VvProgram *program, const VvInput *input,
                            const bool *is_base, VvRunOptions options, const VvRun *fence, uint64_t edges);
// The witness of the trace that `previous` leads to, on the values that it passes.
const VvRound *vv_witness_round(VvArena *arena, const VvHistory *history, const VvRound *previous);

static inline const VvOp *vv_op_at(VvSpot spot) {
    return vv_op(spot.round->trace, spot.ref);
}
static inline const VvEdge *vv_edge_taken(const VvRound *round) {
    return vv_op(round->trace, round->end)->edge;
}
static inline const VvRound *vv_last_round(const VvHistory *history) {
    assert(history->rounds.items);
    return history->rounds.items[history->rounds.count - 1];
}
static inline bool vv_same_spot(VvSpot a, VvSpot b) {
    return a.round == b.round && a.ref == b.ref && a.lane == b.lane;
}
static inline bool vv_is_idle_at(VvSpot spot) {
    return spot.round->idle[spot.ref] >> spot.lane & 1;
}
static inline bool vv_is_load_at(VvSpot spot) {
    return vv_op_class(vv_op_at(spot)->opcode) == VV_CLASS_LOAD && !vv_is_idle_at(spot);
}
static inline uint32_t vv_event_number(VvSpot access) {
    assert(access.round);
    uint64_t earlier = ~access.round->idle[access.ref] & ((UINT64_C(1) << access.lane) - 1);
    return access.round->events[access.ref] + (uint32_t)__builtin_popcountll(earlier);
}
static inline const VvEvent *vv_event_at(const VvHistory *history, VvSpot access) {
    return &history->events.items[vv_event_number(access)];
}

// Of a store, the type of what it stores.
VvType vv_type_at(VvSpot spot);
uint64_t vv_bits_at(VvSpot spot);
// Whether they are the same in the bytes that both have. A float32 lane may stand for a double.
bool vv_spots_agree(VvSpot a, VvSpot b);
// Small numbers are decimal, and bit patterns hexadecimal.
const char *vv_number_text(VvArena *arena, uint64_t bits, VvType type);
const char *vv_spot_text(VvArena *arena, VvSpot spot);

// For an input of a trace, the operation that gave its value; the first round's inputs stay as they are.
VvSpot vv_definition(VvSpot spot);
// The lanes that it is computed from. Those of a store give its value, and a load has none, or if idle its
// mask.
VvSpots vv_operands_at(VvArena *arena, VvSpot spot);
// The operands that give an access its address, and its mask.
VvSpots vv_address_operands(VvArena *arena, VvSpot access);
// The nearest `most` definitions that these depend on, they included, in the order in which they ran.
// Constants are left out. What ran before round number `first` is not looked into.
VvSpots vv_slice(VvArena *arena, VvSpots roots, uint32_t first, uint32_t most);
VvSpots vv_only_spot(VvArena *arena, VvSpot spot);
void vv_sort_spots(VvSpots spots);
// The last store to that byte among the first `count` events, if there is one.
VvSpot vv_last_store(const VvHistory *history, uint32_t count, uint64_t address);

#endif

// A pair with PyPy's conventions spelled out in the one program form, for the prover and the interpreter.
#ifndef VV_ORACLE_EQUIV_PAIRING_H
#define VV_ORACLE_EQUIV_PAIRING_H

#include "ir/build.h"
#include "oracle/equiv/assumptions.h"
#include "oracle/equiv/flow.h"
#include "reader/pairs.h"

// No step of AFTER is matched with more iterations of BEFORE.
enum { VV_MOST_ITERATIONS_IN_A_STEP = 1024 };

// What becomes of the floats that are computed.
typedef struct VvNanUses {
    // On both sides, they are only computed with, compared, moved whole and stored as floats.
    bool stay_floats;
    // AFTER stores them, and leaves with them, only where the source has floats.
    bool meet_only_floats;
} VvNanUses;

/* A guard of AFTER that does not name its exit leaves by VV_SOME_EXIT.
 *
 * `program` is an entry trace, AFTER's traces, and last the fallback: a copy of `source` that version guards
 * lead to. All but the entry take `ghost_count` more inputs, which carry the source's fixed inputs along. */
typedef struct VvPairing {
    const VvProgram *before; // as it was given; one pass becomes a loop whose last guard always fails
    uint32_t result_exit;    // that guard's, which only a guard or jump that names it takes; else VV_NONE
    const VvProgram *after;  // as it was given
    bool names_exits;
    VvProgram *source;
    VvProgram *program;
    VvTrace **hints; // by trace: the witness that came with it, or NULL
    uint32_t fallback;
    uint32_t ghost_count;
    uint32_t *ghost_of; // by source input; VV_NONE unless it is fixed: never changed, or never used
    bool *is_base;      // by source input
    VvFlow *source_flows;
    VvFlow **program_flows; // by trace
    bool *is_head;          // by trace: a choice of traces that meets every cycle
    uint32_t *way_in;       // by trace: itself, or the trace with its first guards; see split.h
    uint32_t *exit_classes; // by exit: the first with the same fail arguments
    // By reference in the source: for a guard, the first of its class with no store between the two. VV_NONE
    // for one that tests the ticker, cannot fail, or ends one pass.
    VvRef *resume_points;
    bool counts_ticker;       // whether the source stores to it
    bool uses_ticker_as_data; // so that a signal may change more than where it leaves
    bool has_arbitrary_vectors;
    VvNanUses nan_uses[2]; // by whether no-alias holds; see nans.h
    // For the caller to set:
    bool is_rpython;   // an input that breaks that assumption is a fault of the source
    bool reassociates; // floats are compared only where sums and products are exact
    // For runs, with the same references:
    VvProgram *unguarded; // `source`, going on where a guard fails
    VvProgram *flat;      // `program` on flat memory, since the memory facts speak only of the source
} VvPairing;

// Both must pass vv_verify. Returns why the pair cannot be judged, or NULL.
const char *vv_make_pairing(VvArena *arena, const VvProgram *before, const VvProgram *after, bool names_exits,
                            VvPairing *pairing);

static inline const VvTrace *vv_source_of(const VvPairing *pairing) {
    return pairing->source->traces.items[0];
}
static inline VvRef vv_ghost_input(const VvPairing *pairing, const VvTrace *trace, VvRef source_input) {
    return trace->input_count - pairing->ghost_count + pairing->ghost_of[source_input];
}
static inline VvNanUses vv_nan_uses(const VvPairing *pairing, unsigned assumptions) {
    return pairing->nan_uses[(assumptions & VV_NO_ALIAS) != 0];
}
static inline bool vv_may_assume_any_nan(const VvPairing *pairing, unsigned assumptions) {
    return vv_nan_uses(pairing, assumptions).stay_floats;
}
// In lanes; 0 if the program moves no vector.
uint32_t vv_widest_access(const VvProgram *program);
// Whether it is vec_i() or vec_f() in AFTER.
bool vv_is_arbitrary(const VvPairing *pairing, const VvOp *op);
// `trace` is the source or one of the program's, and `flows` are its own.
bool vv_is_covered_by_no_wrap(const VvPairing *pairing, const VvTrace *trace, const VvFlow *flows, VvRef ref);
// The lanes are floats if the `wanted` type is one.
VvRef vv_add_lane_sum(VvBuilder b, VvRef vector, VvType wanted);

#endif

// A pair with PyPy's conventions spelled out in the one program form, for the prover and the interpreter.
#ifndef VV_EQUIV_PAIRING_H
#define VV_EQUIV_PAIRING_H

#include "ir/build.h"
#include "oracle/equiv/flow.h"

// The target of an edge that leaves, and does not say by which exit.
#define VV_SOME_EXIT (UINT32_MAX - 1)

/* Guards with the same fail arguments have the first one's exit number, and guard_not_invalidated is gone.
 *
 * `program` is an entry trace, AFTER's traces, and last the fallback: a copy of `source` that version guards
 * lead to. All but the entry take `ghost_count` more inputs, which carry the source's fixed inputs along. */
typedef struct VvPairing {
    const VvProgram *before; // as it was given
    VvProgram *source;
    VvProgram *program;
    VvTrace **hints; // by trace: the witness that came with it, or NULL
    uint32_t fallback;
    uint32_t ghost_count;
    uint32_t *ghost_of; // by source input; VV_NONE unless it is fixed: never changed, or never used
    bool *is_base;      // by source input
    VvFlow *source_flows;
    VvFlow **program_flows; // by trace
    bool has_arbitrary_vectors;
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
// Whether it is vec_i() or vec_f() in AFTER.
bool vv_is_arbitrary(const VvPairing *pairing, const VvOp *op);
// Whether the source has no guard but the ticker's.
bool vv_is_endless(const VvPairing *pairing);
// Whether the guard `ref` of that trace is a vector guard that stands for the source's `source_guard`.
bool vv_hands_back_to(const VvPairing *pairing, uint32_t trace, VvRef ref, VvRef source_guard);
VvRef vv_add_lane_sum(VvBuilder b, VvRef vector);

#endif

// Moves what a loop would compute the same in every step, splats above all, to before it. The splat of a
// counter is made there too, and then only added to.
#ifndef VV_VECTORIZE_EMIT_HOIST_H
#define VV_VECTORIZE_EMIT_HOIST_H

#include "ir/numbering.h"

typedef struct VvHoisted {
    VvTrace *loop;         // takes the hoisted values as further inputs, and has no dead operations
    const VvTrace *old;    // where they are computed
    const bool *is_needed; // for each operation of `old`: whether computing them takes it
    VV_LIST(VvRef) values;
} VvHoisted;

// `loop` ends with a guard and a jump to itself. Only its first `state_count` inputs may be invariant.
VvHoisted vv_hoist_invariants(VvArena *arena, const VvTrace *loop, uint32_t state_count);
// Computes the hoisted values in a trace whose first inputs are the loop's, and appends them to `values`.
void vv_write_hoisted(const VvHoisted *hoisted, VvNumbering *out, VvRef *values);

// For a step that is no loop.
VvTrace *vv_without_dead_code(VvArena *arena, const VvTrace *trace);

#endif

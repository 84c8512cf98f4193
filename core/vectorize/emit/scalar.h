// The scalar code of a vectorized program: the source itself, and the detour.
#ifndef VV_VECTORIZE_EMIT_SCALAR_H
#define VV_VECTORIZE_EMIT_SCALAR_H

#include "vectorize/arms/flat.h"

// Each puts its loop at that index of `program`, and appends its bridges.

void vv_write_scalar_loop(VvArena *arena, const VvFlat *flat, VvProgram *program, uint32_t index);
// The detour takes the flat loop's inputs and a count. After so many iterations it passes the former to
// `entry`. It keeps the flags true to what the source has done.
void vv_write_detour(VvArena *arena, const VvFlat *flat, VvProgram *program, uint32_t index, uint32_t entry);

// Appends what the flags stand for to a witness, given its values for the flat loop's inputs.
void vv_write_claims(VvBuilder b, const VvFlat *flat, const VvRef *state);
// The witness of a trace whose first inputs are the flat loop's.
VvTrace *vv_flat_witness(VvArena *arena, const VvFlat *flat, const VvTrace *trace);

#endif

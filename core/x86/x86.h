/* The x86-64 back end. docs/backend.md describes it.
 *
 * Its stages are legalize.c; lowering (lower*.c, gather.c, shuffle*.c, masks.c, lir.c); liveness.c and
 * fuse.c; the allocator (heads.c, registers.c, masked_store.c, compress_store.c, edges.c); and linking
 * (emit.c, frame.c, assembler.c). Each allocates only from the arena.
 *
 * The vectorizer writes moves of lanes, conversions, and the sums and bitwise operations that its loops
 * need without asking whether they are legal. `legalize` must deal with any that are not. */
#ifndef VV_X86_X86_H
#define VV_X86_X86_H

#include "ir/target.h"

const VvTarget *vv_x86_target(VvIsa isa);
// The latest instruction set that this processor can run.
VvIsa vv_x86_best_isa(void);

// The targets' members, which ir/target.h describes.
VvExpansion vv_x86_expansion_of(VvIsa isa, VvIdiom idiom, uint32_t lane_bytes);
VvCost vv_x86_cost_of(VvIsa isa, const VvTrace *trace, const VvOp *op);
VvListing vv_x86_list_loop(VvArena *arena, const VvTrace *loop, VvIsa isa);
bool vv_x86_supports(VvIsa isa);
bool vv_x86_legalize(VvArena *arena, VvProgram *program, VvIsa isa);
VvCode vv_x86_emit(VvArena *arena, const VvProgram *program, VvIsa isa);
void vv_x86_print(const VvCode *code, FILE *out);

#endif

// The x86-64 back end. docs/backend.md describes it.
#ifndef VV_X86_X86_H
#define VV_X86_X86_H

#include "ir/code.h"

#include <stdio.h>

// Whether this processor and its operating system can run code for `isa`.
bool vv_x86_supports(VvIsa isa);
// AVX2 if it is supported, else SSE4.1.
VvIsa vv_x86_best_isa(void);

// Rewrites, in place, the vector operations that `isa` can only do lane by lane. Inputs, edges and
// witnesses stay as they are. Returns whether it changed anything.
bool vv_x86_legalize(VvArena *arena, VvProgram *program, VvIsa isa);

// `program` passes vv_verify, has only modelled operations, and has been legalized for `isa`.
VvCode vv_x86_emit(VvArena *arena, const VvProgram *program, VvIsa isa);

// Disassembles `code`, with a label at each trace's head, and then lists its constants.
void vv_x86_print(const VvCode *code, FILE *out);

#endif

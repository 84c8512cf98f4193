/* A source whose label follows other operations is two traces: a preamble that runs once, and the loop. Its
 * program is the preamble as trace 0, followed by the loop's traces. Exits count from the preamble's first.
 *
 * Nothing leads back into a preamble, so the two parts can be optimized, proved and edited apart. */
#ifndef VV_IR_PREAMBLE_H
#define VV_IR_PREAMBLE_H

#include "ir/ir.h"

typedef struct VvParts {
    // NULL if there is none. Else a loop that never goes round: its last guard always fails, and has the
    // label's arguments as its values.
    const VvProgram *preamble;
    const VvProgram *loop; // with its traces and exits counted from the label
} VvParts;

// A source of any other form is all `loop`.
VvParts vv_split_source(VvArena *arena, const VvProgram *source);
// Splits a program at the place where its source is split. False if it has no such form.
bool vv_split_program(VvArena *arena, const VvProgram *program, VvParts source, VvParts *parts);
// The edge of a preamble that has the label's arguments; NULL if an edit has spoiled its last guard.
VvEdge *vv_label_edge(const VvProgram *preamble);
// The parts as one program, which shares nothing with them but witnesses.
VvProgram *vv_join_parts(VvArena *arena, VvParts parts);

// The preamble, if there is one, and the first iteration as one trace. Its edges lead nowhere in particular.
const VvTrace *vv_first_pass(VvArena *arena, VvParts source);

// A preamble that runs the trace up to its jump, and passes on the first `count` values of that.
VvProgram *vv_as_preamble(VvArena *arena, const VvTrace *trace, uint32_t count);

#endif

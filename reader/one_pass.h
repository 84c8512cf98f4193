/* A trace that is run once, as `equiv --once` compares them. Its jump leaves, by the exit after those of its
 * guards, and the jump's values are its results. */
#ifndef VV_READER_ONE_PASS_H
#define VV_READER_ONE_PASS_H

#include "reader/reader.h"

static inline bool vv_is_one_pass(const VvProgram *program) {
    return program->traces.count == 1 && vv_jump_of(program->traces.items[0])->edge->leaves;
}

// A copy of a plain loop, whose results are the values for its label. Any other program is given back as it
// is.
VvProgram *vv_as_one_pass(VvArena *arena, const VvProgram *loop);
// The same in place, for a loop that was read.
void vv_take_as_one_pass(VvArena *arena, VvLoop *loop);

// Makes each jump back to the start of a program leave by `exit`.
void vv_leave_instead_of_looping(VvProgram *program, uint32_t exit);

#endif

// Shuffle recovery: a chain of lane extracts and inserts becomes one vec_shuffle. See docs/shuffles.md.
#ifndef VV_SHUFFLE_SHUFFLE_H
#define VV_SHUFFLE_SHUFFLE_H

#include "ir/target.h"

// Rewrites `program` in place, and returns whether anything changed. Inputs and witnesses stay as they are.
bool vv_recover_shuffles(VvArena *arena, VvProgram *program, const VvTarget *target);

#endif

/* Shuffle recovery: a chain of lane extracts and inserts becomes one vec_shuffle. See docs/shuffles.md.
 *
 * The source that is defined first is the first operand. Zeros count as no source, and a result of only
 * zeros is vec_expand_i(0). An extract or insert with another user stays for that user, as a shuffle of
 * its own if it ends a chain. An insert of a computed scalar, or from lanes of another size, stays too,
 * and is a source for the rest of the chain. */
#ifndef VV_SHUFFLE_SHUFFLE_H
#define VV_SHUFFLE_SHUFFLE_H

#include "ir/target.h"

// Rewrites `program` in place, and returns whether anything changed. Inputs and witnesses stay as they are.
bool vv_recover_shuffles(VvArena *arena, VvProgram *program, const VvTarget *target);

#endif

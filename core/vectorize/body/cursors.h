/* A cursor is a label argument that some iterations advance by one item, and whose only use is to say where
 * they store: `if (c) b[j++] = x`, or `b[j] = x; j += c`.
 *
 * The analyses take it for a counter that advances in every iteration and is loaded anew in each step. Its
 * true values lie among that counter's, so a bound or an overlap check that holds for the one holds for the
 * other. Only the stores and the step's end know better. */
#ifndef VV_VECTORIZE_BODY_CURSORS_H
#define VV_VECTORIZE_BODY_CURSORS_H

#include "vectorize/body/body.h"

// A proof compares each store of a step with each later load.
enum { VV_MOST_ITERATIONS_WITH_CURSORS = 32 };

// Marks the cursors among the variables. Returns whether there were new ones: the body is then lowered again.
bool vv_find_cursors(VvBody *body, VvVariable *variables);
// Makes each store at a cursor conditional on its advance. Comes before the live nodes are marked.
bool vv_bind_cursors(VvBody *body);
// Refuses the loop if any live node needs a cursor's true value.
bool vv_check_cursors(VvBody *body);

#endif

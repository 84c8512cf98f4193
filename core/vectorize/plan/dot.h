#ifndef VV_VECTORIZE_PLAN_DOT_H
#define VV_VECTORIZE_PLAN_DOT_H

#include "ir/options.h"

#include <stdio.h>

// Draws the loop's dependence graph and its packs, for Graphviz.
void vv_write_dot(VvArena *arena, const VvProgram *source, const VvOptions *options, FILE *out);

#endif

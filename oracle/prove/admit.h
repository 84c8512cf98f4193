// What is settled before a proof is tried.
#ifndef VV_ORACLE_PROVE_ADMIT_H
#define VV_ORACLE_PROVE_ADMIT_H

#include "oracle/prove/heap.h"

// Why nothing can be proved of the two whatever their inputs, or NULL: an operation that is not modelled,
// a GC field that is not aligned, or a narrow ticker.
const char *vv_unsupported_in_either(VvArena *arena, const VvProgram *source, const VvProgram *program);
// How a trace of the source breaks the memory facts whenever it runs, or NULL.
const char *vv_broken_memory_fact(VvHeapRules *rules, const VvProgram *source);
// Whether the two are the same but for names and witnesses.
bool vv_same_structure(const VvProgram *a, const VvProgram *b);

#endif

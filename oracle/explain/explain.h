/* From a reproducer to the cause of its failure. See docs/explain.md. Nothing here bears on a verdict.
 *
 *   - open.c finds an input that fails, and the pass.
 *   - explain.c and pair.c make the table, and call on the rest.
 *   - history.c keeps every value of the source's run and of the program's.
 *   - departure.c finds the first step in which they part, and blame.c the operation in it.
 *   - emulate.c keeps every result of the machine code's run.
 *   - code_fault.c holds those against the program's.
 *   - beliefs.c holds what the optimizer inferred against the source's run. */
#ifndef VV_ORACLE_EXPLAIN_EXPLAIN_H
#define VV_ORACLE_EXPLAIN_EXPLAIN_H

#include "oracle/check/replay.h"
#include "oracle/equiv/table.h"

typedef struct VvCase {
    const VvOptimizer *optimizer;
    VvReproducer reproducer; // with an input that shows the failure, if one is known
    VvFailure failure;       // as it is now
    const char *pass;        // the first of the optimizer's after which it fails, or NULL
    unsigned sound_passes;   // those before that one
} VvCase;

// Looks for the input and the pass, in child processes. The replay has no error.
VvCase vv_open_case(VvArena *arena, const VvOptimizer *optimizer, const VvReplay *replay);

typedef struct VvCause {
    const char *why; // NULL if nothing fails
    // If `operation` is not NULL, the place in the program:
    const char *operation;
    uint32_t line;
    uint32_t trace;
    const char *trace_name;  // may be NULL
    uint64_t iteration;      // of the source, at which that pass through the trace began
    const char *instruction; // for a fault of the machine code, or NULL
    VvTextLines evidence;
} VvCause;

typedef struct VvAccount {
    VvTextLines table; // empty if there is no run to show
    VvCause cause;
} VvAccount;

// Lines are those of the case's file. A program that the optimizer makes is numbered as its text is, after
// `lines_before`. This and the next call the optimizer in this process.
VvAccount vv_explain_case(VvArena *arena, const VvCase *subject, uint32_t lines_before);

typedef struct VvBelief {
    VvInference inferred;
    const char *name;
    const VvOp *op;
    bool was_seen; // of an integer, in the source's run:
    int64_t lowest;
    int64_t highest;
    const char *contradiction; // how that run goes against the inference, or NULL
} VvBelief;

typedef struct VvBeliefs {
    const char *summary;
    VV_LIST(VvBelief) values;
} VvBeliefs;

VvBeliefs vv_list_beliefs(VvArena *arena, const VvCase *subject);

#endif

// Hands a loop to a foreign optimizer as text, and reads what comes back. See docs/optimizers.md.
#ifndef VV_ORACLE_CHECK_FOREIGN_H
#define VV_ORACLE_CHECK_FOREIGN_H

#include "oracle/check/optimizer.h"
#include "oracle/check/reproducer.h"
#include "reader/one_pass.h"

// A source of one pass as the loop that an optimizer is given. Any other source is given back as it is.
const VvProgram *vv_as_loop(VvArena *arena, const VvProgram *source);

// Why the source cannot be handed over, or NULL.
const char *vv_why_not_for_foreign(VvArena *arena, const VvProgram *source);

typedef enum VvAnswerKind {
    VV_ANSWER_NONE, // it failed, or was not asked
    VV_ANSWER_DECLINED,
    VV_ANSWER_UNCHANGED,
    VV_ANSWER_CHANGED,
} VvAnswerKind;

typedef struct VvAnswered {
    VvAnswerKind kind;
    VvReproducer pair;  // with AFTER as its given program; or with a failure; or with neither
    const char *errors; // the end of its standard error, or NULL
} VvAnswered;

// Of `subject` it takes the source, the rules and the input. *stage follows along.
VvAnswered vv_ask_optimizer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *subject,
                            volatile VvStage *stage);

// The smallest loop there is, for telling whether a failure has to do with the loop at all.
#define VV_IDLE_LOOP "[i0]\njump(i0)\n"

// `sh -c command`, which must outlast the result. Ask it only in a child process, as vv_isolate makes.
VvOptimizer vv_command_optimizer(const char *command, double seconds);

#endif

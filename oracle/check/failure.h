// How a case failed, and who is at fault.
#ifndef VV_ORACLE_CHECK_FAILURE_H
#define VV_ORACLE_CHECK_FAILURE_H

#include "oracle/run/compare.h"

typedef enum VvStage {
    VV_STAGE_COMPILER,
    VV_STAGE_PROGRAM,
    VV_STAGE_CODE,
    VV_STAGE_PROVER,
    VV_STAGE_OPTIMIZER, // a foreign one gave no AFTER to judge
} VvStage;
// By VvStage; ends with NULL.
extern const char *const vv_stage_names[];

typedef enum VvFailureKind {
    VV_FAILURE_NONE,       // the text then says what was run
    VV_FAILURE_DIFFERENCE, // from the source's run
    VV_FAILURE_ABORT,
    VV_FAILURE_HANG,
    VV_FAILURE_UNSOUND,    // a program that differs was proved
    VV_FAILURE_UNDECIDED,  // a right one was not
    VV_FAILURE_NOT_RUN,    // given code may reach an instruction that the lifter does not know
    VV_FAILURE_MISSING,    // the shell cannot run the optimizer's command at all
    VV_FAILURE_MALFORMED,  // a foreign optimizer's output cannot be read
    VV_FAILURE_FALSE_STEP, // Z3 refutes a step of a proof
    VV_FAILURE_OTHER,      // a file names a kind that this version does not have
} VvFailureKind;

// Holds no pointers, so that it can come back from a child process.
typedef struct VvFailure {
    VvStage stage;
    VvFailureKind kind;
    VvDifferenceKind difference; // if that is the kind
    int status;                  // of a command that failed, as a shell gives it; else 0
    char text[360];
} VvFailure;

// Both keep the first line of the text.
VvFailure vv_failure(VvStage stage, VvFailureKind kind, const char *text);
VvFailure vv_failure_of(VvStage stage, VvDifference difference);

// One word, as files and reports spell it: "abort", or a difference's name such as "stray-store".
const char *vv_failure_name(const VvFailure *failure);
// As in "memory (program): at exit 0 ...".
const char *vv_failure_text(VvArena *arena, const VvFailure *failure);
// Sets the kind that the word names.
void vv_name_failure(VvFailure *failure, const char *name);

// The line of a dead process's standard error in which an assertion or a sanitizer says why, from the last
// two parts of a path in it. NULL if there is none.
const char *vv_last_words(const char *errors);
// Whether the failure's text names a line of some program's source, as in "fold.c:120".
bool vv_names_a_place(const VvFailure *failure);

// Equal for failures that look alike: one stage and kind, and for an abort, one place in the code. Of a
// foreign optimizer, one status and one message, but for what that quotes of the loop.
const char *vv_failure_look(VvArena *arena, const VvFailure *failure);

#endif

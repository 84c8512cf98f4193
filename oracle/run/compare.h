// Runs a source loop and a program on one input in the interpreter, and finds their first difference.
#ifndef VV_ORACLE_RUN_COMPARE_H
#define VV_ORACLE_RUN_COMPARE_H

#include "oracle/run/interpret.h"

typedef enum VvDifferenceKind {
    VV_DIFFERENCE_NONE,
    VV_DIFFERENCE_EXIT,
    VV_DIFFERENCE_VALUE,
    VV_DIFFERENCE_MEMORY,
    VV_DIFFERENCE_STRAY_STORE, // to a byte that the source does not store to
    VV_DIFFERENCE_STRAY_READ,  // from a page that the source does not touch
    VV_DIFFERENCE_PROGRESS,    // a cycle covers no source iteration, or the code does not end
    VV_DIFFERENCE_TICKER,      // a cycle lacks the ticker's read or guard_not_invalidated
    VV_DIFFERENCE_CRASH,       // a division faulted, or machine code raised a signal or broke the convention
} VvDifferenceKind;

typedef struct VvDifference {
    VvDifferenceKind kind;
    const char *text; // one sentence for people: the exit, the iteration, and the value or byte
} VvDifference;

// One word, such as "stray-store".
const char *vv_difference_name(VvDifferenceKind kind);

typedef struct VvComparedRuns {
    VvDifference difference; // none if the source faulted: such an input shows nothing
    VvRun source;
    VvRun program;
} VvComparedRuns;

// With options.fill, vv_touched_input(arena, input, &runs.source) is the completed input: it holds
// every byte that the source touches, and shows the same difference without filling.
VvComparedRuns vv_compare(VvArena *arena, const VvProgram *source, const VvProgram *program,
                          const VvInput *input, VvRunOptions options);

// Compares how another run of the loop ended with `expected`, which left by an exit. `who` names it in the
// text.
VvDifference vv_compare_exits(VvArena *arena, const VvRun *expected, const char *who, int64_t exit,
                              const uint64_t *values, bool ignore_nan_payloads);
// The same for the bytes that it left in one of the source's pages.
VvDifference vv_compare_page(VvArena *arena, const VvRun *expected, const char *who, uint64_t address,
                             const uint8_t *bytes, bool ignore_nan_payloads);

// How many edges the source's run `whole` takes before that iteration starts: a bridge and a preamble take
// one each, and so does each jump. More than it has, if it does not get so far. `input` has no signal.
uint64_t vv_edges_before(VvArena *arena, const VvProgram *source, const VvInput *input, const VvRun *whole,
                         uint64_t iteration);

#endif

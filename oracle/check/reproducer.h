// Reproducers: all that is needed to see one failure again, as text. docs/running.md gives the format.
#ifndef VV_ORACLE_CHECK_REPRODUCER_H
#define VV_ORACLE_CHECK_REPRODUCER_H

#include "oracle/check/failure.h"
#include "oracle/prove/report.h"
#include "reader/source.h"

#define VV_REPRODUCER_MAGIC "vecverify-case"
enum { VV_REPRODUCER_VERSION = 1 };
// A case is "undecided" if no proof comes within this time.
#define VV_UNDECIDED_SECONDS 2.0

// For a case from `equiv` or from a foreign optimizer. Its given program is an AFTER that follows PyPy's
// conventions, and of its options only `reassociate` counts.
typedef struct VvPairRules {
    bool applies;
    bool names_exits;
    unsigned assumptions;
    // The lists that the loop was made under, for the reducer to keep to; NULL for the default.
    const char *operations;
    const char *types;
} VvPairRules;

typedef struct VvReproducer {
    const VvProgram *source;
    VvOptions options;
    VvPairRules pair;
    VvCompiled given;     // if it has a program or code, that is judged and nothing is compiled
    const VvInput *input; // if NULL, inputs are worked out from `seed`
    uint64_t seed;
    uint64_t iteration_limit;
    VvFailure failure;    // as it was when the case was saved
    const char *pass;     // the first that went wrong, or NULL if that is not known
    const char *lemma;    // of a false step, as SMT-LIB; else NULL
    const char *output;   // of a foreign optimizer that gave no AFTER; else NULL
    const char *errors;   // the same of its standard error
    bool is_flaky;        // it does not always fail on this source
    uint32_t source_line; // where the source begins in the file that it was read from
} VvReproducer;

static inline bool vv_is_given(const VvReproducer *reproducer) {
    return reproducer->given.program || reproducer->given.code.size > 0;
}

// Whether it is of a foreign optimizer that crashed, hung or gave nothing that can be read.
static inline bool vv_lacks_after(const VvReproducer *reproducer) {
    return reproducer->pair.applies && !reproducer->given.program;
}

// For a report with a difference or a false step. Only a program that was wrongly proved is `given`.
VvReproducer vv_reproducer_of(const VvProgram *source, const VvOptions *options, const VvReport *report);

// Bytes of a descr that are not safe to show are spelled \xNN, which renames it in the same way throughout.
char *vv_reproducer_text(VvArena *arena, const VvReproducer *reproducer);
// The same for people to keep: without the zeros in memory that need not be said. It runs the source.
char *vv_short_reproducer_text(VvArena *arena, const VvReproducer *reproducer);
bool vv_is_reproducer(VvArena *arena, const char *text, size_t length);
// On false, *diagnostic says why.
bool vv_parse_reproducer(VvArena *arena, const char *text, size_t length, VvReproducer *reproducer,
                         VvDiagnostic *diagnostic);
bool vv_read_reproducer(VvArena *arena, VvLineSource *lines, VvReproducer *reproducer,
                        VvDiagnostic *diagnostic);
// "file:line:column: error: ...", then the line and a caret. It has no final newline.
char *vv_diagnostic_message(VvArena *arena, const char *path, const VvDiagnostic *diagnostic);

// Saves under a name made from the text, in `directory`, which is made if it is missing. No other file is
// ever replaced. Returns the path, or NULL and *error.
const char *vv_write_reproducer(VvArena *arena, const VvReproducer *reproducer, const char *directory,
                                const char **error);

#endif

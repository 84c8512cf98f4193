// Reproducers: all that is needed to see one failure again, as text. docs/running.md gives the format.
#ifndef VV_ORACLE_CHECK_REPRODUCER_H
#define VV_ORACLE_CHECK_REPRODUCER_H

#include "oracle/check/check.h"
#include "text/text.h"

#define VV_REPRODUCER_MAGIC "vecverify-case"
enum { VV_REPRODUCER_VERSION = 1 };
// A case is "undecided" if no proof comes within this time.
#define VV_UNDECIDED_SECONDS 2.0

const char *vv_stage_name(VvStage stage);

// Holds no pointers, so that it can come back from a child process.
typedef struct VvFailure {
    VvStage stage;
    char kind[24]; // empty if nothing failed; else a difference's name, "abort", "hang", "unsound" or
                   // "undecided"
    char text[360];
} VvFailure;

VvFailure vv_failure(VvStage stage, const char *kind, const char *text);

// For a case from `equiv`, whose given program is an AFTER that follows PyPy's conventions.
typedef struct VvPairRules {
    bool applies;
    bool names_exits;
    unsigned assumptions;
} VvPairRules;

typedef struct VvReproducer {
    const VvProgram *source;
    VvOptions options;
    VvPairRules pair;
    VvCompiled given;     // if it has a program or code, that is judged and nothing is compiled
    const VvInput *input; // if NULL, inputs are worked out from `seed`
    uint64_t seed;
    uint64_t iteration_limit;
    VvFailure failure; // as it was when the case was saved
    const char *pass;  // the first that went wrong, or NULL if that is not known
} VvReproducer;

// For a report with a difference. Only a program that was wrongly proved is `given`.
VvReproducer vv_reproducer_of(const VvProgram *source, const VvOptions *options, const VvReport *report);

// Bytes of a descr that are not safe to show are spelled \xNN, which renames it in the same way throughout.
char *vv_reproducer_text(VvArena *arena, const VvReproducer *reproducer);
bool vv_is_reproducer(const char *text, size_t length);
// On false, *diagnostic says why.
bool vv_parse_reproducer(VvArena *arena, const char *text, size_t length, VvReproducer *reproducer,
                         VvDiagnostic *diagnostic);
// "file:line:column: error: ...", then the line and a caret. It has no final newline.
char *vv_diagnostic_message(VvArena *arena, const char *path, const VvDiagnostic *diagnostic);

// Saves under a name made from the text, in `directory`, which is made if it is missing. No other file is
// ever replaced. Returns the path, or NULL and *error.
const char *vv_write_reproducer(VvArena *arena, const VvReproducer *reproducer, const char *directory,
                                const char **error);
// The same, but only if the text fails again when it is read back and run in this process. So it is not for a
// case that crashes or hangs.
const char *vv_save_reproducer(VvArena *arena, const VvReproducer *reproducer, const char *directory,
                               const char **error);
// What vv_replay would say of the case, once it is saved.
VvReplay vv_replay_unsaved(VvArena *arena, const VvReproducer *reproducer);

// Takes away given code that may reach an instruction that the lifter does not know, and then says where.
const char *vv_withhold_unknown_code(VvArena *arena, VvCompiled *given, VvIsa isa);

// Runs the case in this process. *stage follows along, for whoever has to explain a crash.
VvFailure vv_run_reproducer(VvArena *arena, const VvReproducer *reproducer, volatile VvStage *stage);

#endif

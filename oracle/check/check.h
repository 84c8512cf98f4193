// The whole judgement of one loop: optimize, prove, and run the machine code against the interpreter.
// Not for use from several threads at once: see oracle/run/native.h.
#ifndef VV_ORACLE_CHECK_CHECK_H
#define VV_ORACLE_CHECK_CHECK_H

#include "oracle/run/compare.h"
#include "pipeline/compile.h"

// Who is at fault.
typedef enum VvStage {
    VV_STAGE_COMPILER,
    VV_STAGE_PROGRAM,
    VV_STAGE_CODE,
    VV_STAGE_PROVER,
    VV_STAGE_COUNT
} VvStage;

typedef struct VvCheckOptions {
    VvOptions compile;
    double timeout_seconds; // for the runs and the two proofs together; 0 means no limit
    const char *out_dir;    // where a reproducer is saved, made if missing; NULL saves none
    uint64_t seed;          // of the inputs
    uint32_t runs;          // inputs to try; 0 means the default
    bool warms_up;   // compile once untimed, so that `compile_us` leaves out the start-up of the process
    bool skip_proof; // the verdict is then "unknown", unless a run refutes the program
    bool skip_runs;
    bool ignore_nan_payloads;   // in machine code only: emulators do not keep them
    bool stop_at_mismatch;      // otherwise a few are collected, and the shortest is reported
    struct VvProver *prover;    // to share between loops; NULL makes one for this loop
    VvDifferenceKind only_kind; // if set, runs that differ in another way are passed over
    volatile VvStage *stage;    // if not NULL, follows the work, for whoever has to explain a crash
    // If not NULL, these bytes are judged in place of the code. They are run only if the lifter knows them.
    const uint8_t *code;
    uint32_t code_size;
} VvCheckOptions;

typedef struct VvReport {
    VvCompiled compiled; // vectorized if .lanes is not 0, else see .reason
    const char *verdict; // "proved", "refuted", "bounded", "unknown" or "unsupported"
    const char *detail;  // why the verdict is not "proved", or NULL
    VV_LIST(const char *) assumptions;
    const char *machine_verdict; // the same of the code and the source; NULL if no such proof was attempted
    const char *machine_detail;  // the obligation of the code that was not met, or NULL
    uint64_t runs;
    uint64_t vector_steps;
    uint64_t mismatches;
    double compile_us;
    double proof_ms;
    double machine_proof_ms;
    VvDifference difference;       // of kind VV_DIFFERENCE_NONE if none was found
    bool in_machine_code;          // whether the interpreted program was right and only the code differed
    const VvInput *counterexample; // shows `difference`; NULL if there is none
    uint64_t iteration_limit;      // under which it does
    bool proof_contradicted;       // the prover said "proved" of a program that differs: a bug in the prover
    bool code_proof_contradicted;  // the same of the machine code
    const char *reproducer;        // the saved file's path, or NULL
    const char *save_error;        // why it could not be saved, or NULL
} VvReport;

// `source` must pass vv_verify. It may hold operations that are not modelled.
VvReport vv_check(VvArena *arena, const VvProgram *source, const VvCheckOptions *options);
// Judges a result made elsewhere. With no code (size 0) the program is only proved and interpreted; with no
// program the code is only run.
VvReport vv_check_given(VvArena *arena, const VvProgram *source, const VvCompiled *given,
                        const VvCheckOptions *options);

// The exit status for one loop of `vecverify check`: 0, 1 or 3.
int vv_report_status(const VvReport *report);

typedef struct VvReplay {
    const char *error; // NULL, or the located message for a file that is no reproducer, ready to print
    bool fails;        // whether the case still fails
    const char *text;  // what goes wrong now; if nothing does, what was run
} VvReplay;

// Runs the reproducer at `path` ("-" is standard input). Survives a compiler that crashes or hangs.
VvReplay vv_replay(VvArena *arena, const char *path);

#endif

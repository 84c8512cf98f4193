// The whole judgement of one loop: optimize, prove, and run the machine code against the interpreter.
// Not for use from several threads at once: see oracle/run/native.h.
#ifndef VV_ORACLE_CHECK_CHECK_H
#define VV_ORACLE_CHECK_CHECK_H

#include "oracle/check/failure.h"
#include "oracle/check/optimizer.h"
#include "oracle/equiv/equiv.h"

typedef struct VvCheckOptions {
    const VvOptimizer *optimizer; // may be NULL for vv_check_given
    VvOptions compile;
    double timeout_seconds; // for the runs, the two proofs and their confirmation; 0 means no limit
    const char *out_dir;    // where a reproducer is saved, made if missing; NULL saves none
    uint64_t seed;          // of the inputs
    uint32_t runs;          // inputs to try; 0 means the default
    bool warms_up;   // compile untimed first, so that `compile_us` leaves out the start-up of the process
    bool skip_proof; // the verdict is then "unknown", unless a run refutes the program
    bool skip_runs;
    bool emulates;              // run the code through the lifter, even if this processor could run it
    bool assumes_64_bits;       // of the source; see VvLoop
    bool ignore_nan_payloads;   // in machine code only: emulators do not keep them
    bool stop_at_mismatch;      // otherwise a few are collected, and the shortest is reported
    VvProver *prover;           // to share between loops; NULL makes one for this loop
    VvConfirmer *confirmer;     // NULL leaves the proofs unconfirmed
    VvDifferenceKind only_kind; // if set, runs that differ in another way are passed over
    volatile VvStage *stage;    // if not NULL, follows the work, for whoever has to explain a crash
    const VvInput *input;       // if not NULL, it is run before those that are worked out
    uint64_t iteration_limit;   // for that input
    // If not NULL, these bytes are judged in place of the code. They are run only if the lifter knows them.
    const uint8_t *code;
    uint32_t code_size;
} VvCheckOptions;

// `source` must pass vv_verify. It may hold operations that are not modelled.
VvReport vv_check(VvArena *arena, const VvProgram *source, const VvCheckOptions *options);
// Judges a result made elsewhere. With no code (size 0) the program is only proved and interpreted; with no
// program the code is only run.
VvReport vv_check_given(VvArena *arena, const VvProgram *source, const VvCompiled *given,
                        const VvCheckOptions *options);

// Judges a pair as vv_equiv does, and saves a reproducer in `out_dir` if it or a step is refuted. NULL saves
// none.
VvEquivReport vv_check_pair(VvArena *arena, const VvPair *pair, const VvEquivOptions *options,
                            const char *out_dir);

#endif

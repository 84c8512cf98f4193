// The optimizer under test. The judges, the reducer and the campaign know it only through this.
#ifndef VV_ORACLE_CHECK_OPTIMIZER_H
#define VV_ORACLE_CHECK_OPTIMIZER_H

#include "ir/inferences.h"
#include "ir/options.h"
#include "oracle/check/failure.h"
#include "oracle/prove/prove.h"

typedef VvProof VvProve(VvProver *prover, VvArena *arena, const VvProgram *source, const VvProgram *program,
                        const VvProofOptions *options);

// What a foreign optimizer made of a loop. Each text may hold any bytes, and has a NUL after them.
typedef struct VvReply {
    const char *output;
    size_t output_size;
    const char *errors; // may be NULL
    size_t errors_size;
    VvFailure failure; // of VV_STAGE_OPTIMIZER, if it did not end well
} VvReply;

// It has either `compile`, or if it is foreign, `reply`.
typedef struct VvOptimizer {
    // `source` passes vv_verify. The result is in `arena`, and may have a program without code.
    VvCompiled (*compile)(void *context, VvArena *arena, const VvProgram *source, const VvOptions *options);
    // What proves its programs; NULL means vv_prove. A wrong `proved` from it is found out like any other
    // bug.
    VvProve *prove;
    void *context;
    // What it believes of the source's values; may be NULL. That is shown to people, and no verdict rests on
    // it.
    VvInferences (*infer)(void *context, VvArena *arena, const VvProgram *source, const VvOptions *options);
    // Turns the text of BEFORE into that of AFTER, for `equiv` to judge. If it can tell a hang by itself,
    // that is after `seconds`; 0 means never.
    VvReply (*reply)(void *context, VvArena *arena, const char *before, double seconds);
    double reply_seconds;
} VvOptimizer;

// `optimizer` may be NULL.
static inline bool vv_is_foreign(const VvOptimizer *optimizer) {
    return optimizer && optimizer->reply;
}

// `optimizer` may be NULL.
static inline VvProve *vv_proof_for(const VvOptimizer *optimizer) {
    return optimizer && optimizer->prove ? optimizer->prove : vv_prove;
}

// Its result. If it says that it has reordered floats, it is excused only if the options let it.
static inline VvCompiled vv_optimize(VvArena *arena, const VvOptimizer *optimizer, const VvProgram *source,
                                     const VvOptions *options) {
    VvCompiled compiled = optimizer->compile(optimizer->context, arena, source, options);
    compiled.reassociated &= options->reassociate;
    return compiled;
}

#endif

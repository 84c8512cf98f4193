/* Proves machine code equal to the program that it was made from. See docs/machine-proof.md.
 *
 * The lifter and the program build the same terms, so nearly every obligation closes with no solver.
 * equivalence_points.h deals with operations that take several instructions.
 *
 * After a failed obligation, the trace is followed again from states that the entry can reach. The
 * solver's model is then an input of the whole loop, which finds a wrong constant that matters for one
 * value only. */
#ifndef VV_ORACLE_MACHINE_MACHINE_H
#define VV_ORACLE_MACHINE_MACHINE_H

#include "ir/code.h"
#include "oracle/prove/prove.h"
#include "oracle/prove/refute.h"

typedef struct VvCodeQuestion {
    const VvProgram *program; // passes vv_verify, and is fully modelled
    const VvCode *code;
    VvIsa isa;
    double timeout_seconds;
    bool records_steps; // for vv_confirm
    // If not NULL: after a failed obligation, this gets inputs that may show it, until it returns true.
    VvInputJudge *judge;
    void *context;
    const VvProgram *source; // for the judge: the loop that tells which inputs are addresses
} VvCodeQuestion;

typedef struct VvCodeAnswer {
    VvVerdict verdict;  // proved; refuted if the judge took an input; else unknown
    const char *detail; // unless proved: the obligation that failed, and where
    VvRecords records;  // if proved, and they were asked for
} VvCodeAnswer;

VvCodeAnswer vv_prove_code(VvProver *prover, VvArena *arena, const VvCodeQuestion *question);

#endif

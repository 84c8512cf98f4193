// The proof by induction: every path between cut points keeps the witnesses true, and every cycle is a fair
// one.
#ifndef VV_ORACLE_PROVE_INDUCTION_H
#define VV_ORACLE_PROVE_INDUCTION_H

#include "oracle/prove/context.h"

// `loop` passes vv_is_loop, and has no bridges if there are premises. Each witness gives its label arguments.
// After a failure, the context's facts and path are still those of the path that failed.
bool vv_prove_by_induction(VvProofContext *context, const VvProgram *loop, const VvProgram *program);

#endif

// Obligations that failed, in words.
#ifndef VV_ORACLE_PROVE_DESCRIBE_H
#define VV_ORACLE_PROVE_DESCRIBE_H

#include "oracle/prove/context.h"

// The context's latest failure, with the path that it is on.
const char *vv_describe_failure(const VvProofContext *context);
// That the source may do `otherwise` at its latest guard: "take" its exit, or "not take" it.
const char *vv_describe_guard(const VvPathCheck *check, const char *otherwise);
const char *vv_describe_claim(VvArena *arena, const VvTrace *witness, const VvOp *assumption);
const char *vv_describe_read(VvArena *arena, const VvHeapAccess *read);

#endif

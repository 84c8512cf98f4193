// Which sources get code at all. docs/operations.md has the facts about memory that a source must keep.
#ifndef VV_ANALYSIS_SUPPORT_H
#define VV_ANALYSIS_SUPPORT_H

#include "ir/ir.h"

typedef struct VvUnsupported {
    const char *why; // NULL if code can be right for the source
    uint32_t line;   // of the first operation at fault; 0 if that was not read from text
} VvUnsupported;

VvUnsupported vv_find_unsupported(VvArena *arena, const VvProgram *source);

// The first operation that may fault or has an effect, and is neither an access nor a guard; NULL if there is
// none. The passes know no rule for moving one, so they leave its trace as it is.
const VvOp *vv_first_immovable(const VvTrace *trace);

#endif

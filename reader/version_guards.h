// A version guard of AFTER passes the arguments of BEFORE's label, which may name only some of BEFORE's
// inputs, in any order.
#ifndef VV_READER_VERSION_GUARDS_H
#define VV_READER_VERSION_GUARDS_H

#include "ir/ir.h"

#define VV_VERSION_GUARD_MARK "<CompileLoopVersionDescr"

bool vv_is_version_guard(const VvOp *op);

// Puts each version guard's values in the order of BEFORE's inputs. An input that the label leaves out may be
// needed among them: every trace then takes it as one more input, and `entry`, the edge from BEFORE's inputs
// to trace 0, passes it on.
void vv_order_version_guards(VvArena *arena, const VvTrace *before, VvProgram *after, VvEdge *entry);

#endif

// Float operations in Z3's theory of floats, with the NaNs that SSE gives. That theory has one NaN and no
// bits.
#ifndef VV_ORACLE_KERNEL_FORMULA_FLOATS_H
#define VV_ORACLE_KERNEL_FORMULA_FLOATS_H

#include "oracle/kernel/term.h"

#include <z3.h>

/* The condition that `result` is what the operation gives for x, and for y if it takes two operands. All are
 * bit-vectors of 64 bits, and for any operands exactly one result meets it. The operation is not one in no
 * order.
 */
Z3_ast vv_is_float_result(Z3_context z3, VvFloatOp op, Z3_ast x, Z3_ast y, Z3_ast result);

#endif

// All that is assumed of float operations and of quotients by unknowns. To Z3 they are opaque functions.
// docs/proof.md lists the laws.
#ifndef VV_ORACLE_KERNEL_LAWS_H
#define VV_ORACLE_KERNEL_LAWS_H

#include "oracle/kernel/steps.h"

#define VV_FLOAT_ONE UINT64_C(0x3FF0000000000000)
// Doubles to whose bits an integer is added.
#define VV_MIDDLE UINT64_C(0x4338000000000000)      // 1.5 * 2^52
#define VV_LOW_START UINT64_C(0x4330000000000000)   // 2^52
#define VV_HIGH_START UINT64_C(0x4530000080000000)  // 2^84 + 2^63
#define VV_BOTH_STARTS UINT64_C(0x4530000080100000) // the sum of those two

#define VV_TOP_POWER                                                                                         \
    UINT64_C(0x7FE0000000000000) // 2^1023. Less the bits of a power of two, it is its reciprocal

enum { VV_WHOLE_BITS = 52, VV_SINGLE_WHOLE_BITS = 25 }; // with the sign

// Each holds of any words, since it carries its own side condition.
typedef enum VvFloatLaw {
    VV_LAW_WIDENING_QUIETS,  // the float32 x, as a double, is no signalling NaN
    VV_LAW_TIMES_ONE,        // x * 1.0 is x, unless that is a signalling NaN
    VV_LAW_CONVERTED_SINGLE, // the double x, as a float32, comes back unchanged from a double
    VV_LAW_WIDENED_SINGLE,   // the float32 x, as a double, comes back unchanged from a float32
    VV_LAW_SMALL_INTEGER,    // x converts by way of VV_MIDDLE, if it has 52 bits
    VV_LAW_HALVES,           // x converts in two halves, by way of the other three
    VV_LAW_QUOTIENT,         // x and y divide as doubles, if each has 52 bits
    VV_LAW_NATURAL_QUOTIENT, // x and y divide alike with and without a sign, if neither is negative
    VV_LAW_WHOLE_SUM,        // x and y add as doubles, if each has 52 bits
    VV_LAW_WHOLE_DIFFERENCE, // and subtract
    VV_LAW_ROUND_TRIP,       // x comes back from a double, if it has 52 bits
    VV_LAW_WHOLE_IS_NO_NAN,  // x, as a double, equals itself
    VV_LAW_MINUS_ZERO,       // x - 0.0 is x, unless that is a signalling NaN
    VV_LAW_NEGATED_SINGLE,   // the float32 x may be negated before it is widened or after
    VV_LAW_ABSOLUTE_SINGLE,  // and likewise lose its sign
    VV_LAW_SMALL_SINGLE,     // x, as a double, comes back unchanged from a float32, if it has 25 bits
    VV_LAW_RECIPROCAL,       // x / y is x * (1 / y), if y is a power of two and that is a normal double too
    VV_LAW_TRUNCATION,       // the double x is truncated by way of VV_MIDDLE, if the sum keeps its exponent
    VV_LAW_SUM_COMMUTES,     // x + y is y + x, if y is no NaN
    VV_LAW_PRODUCT_COMMUTES, // and likewise x * y
    VV_LAW_ANY_SINGLE,       // under `any-nan`, every float32 comes back unchanged
    VV_LAW_ANY_TIMES_ONE,    // under `any-nan`, x * 1.0 is x
    VV_LAW_DIFFERENCE,       // under `any-nan`, x - y is x + (-y)
} VvFloatLaw;

void vv_cite_law(VvSteps *steps, VvFloatLaw law, VvTerm *x, VvTerm *y);
// Cites that x and y, as doubles, compare alike with the double `bound`, if each has 52 bits and both are on
// one side of its truncation. They are that operand of the comparison.
void vv_cite_same_side(VvSteps *steps, VvFloatOp op, bool is_second, VvTerm *x, VvTerm *y, VvTerm *bound);
// Cites that y / divisor is the quotient q of x, if none of the three is negative and y - q * divisor is a
// remainder. For an x of NULL, q is 0.
void vv_cite_same_quotient(VvSteps *steps, VvTerm *x, VvTerm *y, VvTerm *divisor);
// Cites that the float32 x, widened and then made whole by `op`, comes back unchanged from a float32.
void vv_cite_whole_single(VvSteps *steps, VvFloatOp op, VvTerm *x);
static inline bool vv_float_gives_whole(uint64_t op) {
    return op == VV_FP_RINT || op == VV_FP_FLOOR || op == VV_FP_CEIL || op == VV_FP_TRUNC;
}
// Cites that a < b and b < c give a < c.
void vv_cite_transitivity(VvSteps *steps, VvTerm *a, VvTerm *b, VvTerm *c);
// Cites that a = b, if they differ only in an order of operands that this proof may change.
void vv_cite_reordering(VvSteps *steps, VvTerm *a, VvTerm *b);
// What the processor gives for a float operation on constants. False for any other term, and where the result
// would contradict another law, from which any claim would follow: one in no order, or a NaN under `any-nan`.
bool vv_fold_float(const VvTerm *term, bool any_nan, uint64_t *out);
// Cites that the operation gives what vv_fold_float does.
void vv_cite_folding(VvSteps *steps, VvTerm *term);
uint64_t vv_apply_float(VvFloatOp op, uint64_t a, uint64_t b);

// Of VV_FP_SUM, -0.0; of VV_FP_PRODUCT, 1.0.
static inline uint64_t vv_float_identity(VvFloatOp op) {
    return op == VV_FP_SUM ? VV_SIGN_BIT : VV_FLOAT_ONE;
}

#endif

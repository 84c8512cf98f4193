// Affine index analysis. A form is exact modulo 2^64, so it never depends on the absence of overflow.
#ifndef VV_ANALYSIS_LINEAR_H
#define VV_ANALYSIS_LINEAR_H

#include "ir/access.h"

enum { VV_MAX_TERMS = 4 };

// constant + the sum of factors[k] * atoms[k], with the atoms in ascending order and no zero factor.
typedef struct VvLinear {
    int64_t constant;
    int64_t factors[VV_MAX_TERMS];
    VvRef atoms[VV_MAX_TERMS];
    uint32_t count;
} VvLinear;

// An operation seen as constant + factors[0] * args[0] + factors[1] * args[1].
typedef struct VvLinearOp {
    int64_t constant;
    int64_t factors[2];
} VvLinearOp;

// How far the operation's result moves when its operands move by `x` and `y`.
static inline int64_t vv_linear_move(VvLinearOp view, int64_t x, int64_t y) {
    return vv_wrap_add(vv_wrap_mul(view.factors[0], x), vv_wrap_mul(view.factors[1], y));
}

// Whether `op` is linear in its operands, whose forms are `x` and `y` (`y` is `x` if there is only one).
bool vv_linear_op(const VvOp *op, const VvLinear *x, const VvLinear *y, VvLinearOp *view);
// The form of the value `ref`, which `op` defines. `x` and `y` are as above, and unread if it has no operand.
VvLinear vv_linear_of(const VvOp *op, VvRef ref, const VvLinear *x, const VvLinear *y);

// What a caller knows of a value, beyond what its operation says.
typedef struct VvEquality {
    bool is_known;
    VvRef to; // an earlier value that it equals; VV_NONE if it equals `constant`
    int64_t constant;
} VvEquality;

// The form of each value. `equalities` has an entry for each, or is NULL.
const VvLinear *vv_linear_forms(VvArena *arena, const VvTrace *trace, const VvEquality *equalities);
// The address of a load or a store. False if it would have too many terms.
bool vv_linear_address(const VvAccess *access, const VvLinear *forms, VvLinear *address);
// Orders forms by all but their constants. Two that compare equal differ by a constant.
int vv_compare_terms(const VvLinear *a, const VvLinear *b);
int64_t vv_linear_factor(const VvLinear *form, VvRef atom);

#endif

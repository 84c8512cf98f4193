// Scalar operations seen in a canonical way, whatever their spelling.
#ifndef VV_ANALYSIS_PATTERNS_H
#define VV_ANALYSIS_PATTERNS_H

#include "ir/ir.h"

typedef enum VvRelation {
    VV_NO_RELATION,
    VV_EQUAL,
    VV_LESS,
    VV_BELOW, // unsigned
    VV_FLOAT_EQUAL,
    VV_FLOAT_LESS,
    VV_FLOAT_AT_MOST,
} VvRelation;

// (x relation y) != negated
typedef struct VvComparison {
    VvRelation relation;
    bool negated;
    VvRef x;
    VvRef y;
} VvComparison;

// Whether `ref` is a comparison of two operands.
bool vv_match_comparison(const VvTrace *trace, VvRef ref, VvComparison *comparison);

// An int_select that one lanewise operation can replace. `y` is VV_NONE for VV_VEC_INT_ABS.
typedef struct VvChoice {
    VvOpcode opcode; // one of the four integer minima and maxima, or VV_VEC_INT_ABS
    VvRef x;
    VvRef y;
} VvChoice;

// Relies on value numbering: equal values are one VvRef.
bool vv_match_choice(const VvTrace *trace, VvRef ref, VvChoice *choice);

// Whether the double with these bits is zero, or a normal float32 with no bit of its fraction lost. Gives
// that.
bool vv_narrow_double(int64_t bits, uint32_t *single);

#endif

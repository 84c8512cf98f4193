// Terms: 64-bit words as expressions over unknowns. A condition is any term whose value is 0 or 1.
#ifndef VV_ORACLE_KERNEL_TERM_H
#define VV_ORACLE_KERNEL_TERM_H

#include "ir/arena.h"
#include "oracle/kernel/word.h"

typedef enum VvTermKind {
    VV_TERM_CONST,    // imm[0]
    VV_TERM_UNKNOWN,  // any value of imm[0] bits; imm[1] tells it from the others
    VV_TERM_LOAD,     // imm[0] bits of the first memory at the address args[0], in the space imm[1]
    VV_TERM_LINEAR,   // imm[0] plus each argument times its factor
    VV_TERM_PRODUCT,  // this and the next five take any number of arguments
    VV_TERM_AND,      //
    VV_TERM_OR,       //
    VV_TERM_XOR,      //
    VV_TERM_MIN,      // signed if imm[0]
    VV_TERM_MAX,      // signed if imm[0]
    VV_TERM_ABS,      //
    VV_TERM_MUL_HIGH, // the upper half of the unsigned product
    VV_TERM_QUOTIENT, // towards zero and wrapping, signed if imm[0]; by zero it is VV_SIGN_BIT
    VV_TERM_SET_BITS, // the VvBitQuery imm[0]
    VV_TERM_WRAP,     // the low imm[0] bits, sign-extended if imm[1]
    VV_TERM_SHL,      // by args[1] mod 64, as are the next two
    VV_TERM_LSHR,     //
    VV_TERM_ASHR,     //
    VV_TERM_SELECT,   // args[1] if args[0] is not zero, else args[2]
    VV_TERM_PICK,     // args[1 + args[0]], or the last argument if there is no such one
    VV_TERM_IN,       // whether args[0] is in the range {imm[0], imm[1]}
    VV_TERM_LESS,     // signed if imm[0]
    VV_TERM_OVERFLOW, // whether the VvArithmetic imm[0] overflows as signed
    VV_TERM_OVERLAY,  // args[0] of imm[0] bytes, after imm[1] bytes of args[2] are stored args[1] bytes on
    VV_TERM_FLOAT,    // the VvFloatOp imm[0]; the solver knows only that it is a function
} VvTermKind;

typedef enum VvArithmetic { VV_ARITHMETIC_ADD, VV_ARITHMETIC_SUB, VV_ARITHMETIC_MUL } VvArithmetic;

// How many bits are set, or the number of the highest or lowest of them. Each is 0 if none is set.
typedef enum VvBitQuery { VV_BITS_COUNT, VV_BITS_HIGHEST, VV_BITS_LOWEST } VvBitQuery;

typedef enum VvFloatOp {
    VV_FP_ADD,
    VV_FP_MUL,
    VV_FP_SUB,
    VV_FP_DIV,
    VV_FP_LT,
    VV_FP_LE,
    VV_FP_EQ,
    VV_FP_SQRT, // this, the roundings and the conversions take one argument
    VV_FP_RINT,
    VV_FP_FLOOR,
    VV_FP_CEIL,
    VV_FP_TRUNC,
    VV_FP_FROM_INT,
    VV_FP_TO_INT,
    VV_FP_FROM_SINGLE,
    VV_FP_TO_SINGLE,
    VV_FP_SUM, // this and the next take any number of arguments, in no order; see prove/results.h
    VV_FP_PRODUCT,
} VvFloatOp;

static inline bool vv_float_is_unordered(uint64_t op) {
    return op == VV_FP_SUM || op == VV_FP_PRODUCT;
}
static inline bool vv_float_compares(VvFloatOp op) {
    return op == VV_FP_LT || op == VV_FP_LE || op == VV_FP_EQ;
}

typedef struct VvTerm VvTerm;
typedef VV_LIST(VvTerm *) VvTermList;

struct VvTerm {
    VvTermKind kind;
    uint32_t count;
    uint64_t imm[2];
    // Read-only, since a rule that changed them would change what was asked of it.
    VvTerm *const *args;
    const uint64_t *factors; // only in a linear term

    bool is_raw;       // see vv_raw
    VvTerm *unordered; // private to prove/results.c

    // Private to lemma.c: what stands for it in the lemma of that number, and how wide that is if it is
    // opaque.
    uint64_t lemma;
    uint32_t opaque_bits;
    bool opaque_is_signed;
    struct VvNode *node;

    // The rest belongs to the rules, and the kernel reads none of it. A raw term has zeros here.
    uint32_t id;      // above the ids of its arguments
    VvInterval range; // holds every value that it can take
    uint64_t may_set; // the bits that are not always zero

    uint32_t mark; // scratch: see vv_new_mark
    uint32_t slot; // scratch: its place in the cone at hand

    // Private to the table and the constructors.
    uint32_t hash;
    uint32_t visit;
    VvTerm *next_in_bucket;
    VvTerm *core;
    struct VvCutMemo *cuts;
    const VvTermList *leaves;
    struct VvSamples *samples[2]; // by whether they keep to the facts
    struct VvPlanNotes *notes;
};

static inline bool vv_term_is_constant(const VvTerm *term) {
    return term->kind == VV_TERM_CONST;
}
static inline bool vv_term_is_value(const VvTerm *term, uint64_t value) {
    return term->kind == VV_TERM_CONST && term->imm[0] == value;
}

// A solver knows only that such a quotient is a function: a divider would take it too long.
static inline bool vv_divides_by_unknown(const VvTerm *term) {
    return term->kind == VV_TERM_QUOTIENT && !vv_term_is_constant(term->args[1]);
}

// Says where a walk stops: the term is listed, but not its arguments.
typedef bool VvStopAt(const VvTerm *term, const void *context);

#endif

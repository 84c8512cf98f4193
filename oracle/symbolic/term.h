/* Terms: 64-bit words as expressions over unknowns.
 *
 * Terms are shared, so that equal structure is an equal pointer, and the constructors of algebra.h keep them
 * in a normal form. A condition is any term whose value is 0 or 1. */
#ifndef VV_ORACLE_SYMBOLIC_TERM_H
#define VV_ORACLE_SYMBOLIC_TERM_H

#include "ir/arena.h"
#include "oracle/support/clock.h"
#include "oracle/symbolic/interval.h"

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
    VV_TERM_WRAP,     // the low imm[0] bits, sign-extended if imm[1]
    VV_TERM_SHL,      // by args[1] mod 64, as are the next two
    VV_TERM_LSHR,     //
    VV_TERM_ASHR,     //
    VV_TERM_SELECT,   // args[1] if the condition args[0] holds, else args[2]
    VV_TERM_IN,       // whether args[0] is in the range {imm[0], imm[1]}
    VV_TERM_LESS,     // signed if imm[0]
    VV_TERM_OVERFLOW, // whether the VvArithmetic imm[0] overflows as signed
    VV_TERM_OVERLAY,  // args[0] of imm[0] bytes, after imm[1] bytes of args[2] are stored args[1] bytes on
    VV_TERM_FLOAT,    // the VvFloatOp imm[0]; the solver knows only that it is a function
} VvTermKind;

typedef enum VvArithmetic { VV_ARITHMETIC_ADD, VV_ARITHMETIC_SUB, VV_ARITHMETIC_MUL } VvArithmetic;

typedef enum VvFloatOp {
    VV_FP_ADD, // with reassociation, this and the next take any number of arguments
    VV_FP_MUL,
    VV_FP_SUB,
    VV_FP_DIV,
    VV_FP_LT,
    VV_FP_LE,
    VV_FP_EQ,
    VV_FP_SQRT, // this and the conversions take one argument
    VV_FP_FROM_INT,
    VV_FP_TO_INT,
    VV_FP_FROM_SINGLE,
    VV_FP_TO_SINGLE,
} VvFloatOp;

static inline bool vv_float_is_sum_or_product(uint64_t op) {
    return op == VV_FP_ADD || op == VV_FP_MUL;
}
static inline bool vv_float_compares(VvFloatOp op) {
    return op == VV_FP_LT || op == VV_FP_LE || op == VV_FP_EQ;
}

typedef struct VvTerm VvTerm;
typedef VV_LIST(VvTerm *) VvTermList;

// For a copy of a list, which shares the original's items: the next push moves them, and spares the original.
#define VV_COPY_ON_PUSH(list) ((list).capacity = (list).count)

struct VvTerm {
    VvTermKind kind;
    uint32_t count;
    uint64_t imm[2];
    VvTerm **args;
    uint64_t *factors; // only in a linear term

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
};

// Owns terms, and the limits on time and memory of everything that is done with them.
typedef struct VvTerms {
    VvArena *arena;
    jmp_buf *give_up; // taken when a limit is reached; NULL for no limits
    double deadline;  // on the clock of vv_seconds
    uint32_t widest;  // a sum or the like with more arguments is not merged into a larger one
    bool any_nan;     // whether an operation that gives a NaN may give any NaN
    bool reassociate; // whether float sums and products count as associative and commutative

    uint32_t count;
    uint32_t bucket_count;
    VvTerm **buckets;
    uint64_t unknowns;
    size_t bytes;
    uint32_t ticks;
    uint32_t visit;
    uint32_t marks;
    uint32_t nesting;
    VV_LIST(struct VvSummand) summands;
    VV_LIST(struct VvWalkStep) walk;
    VV_LIST(uint64_t) operands; // scratch, for vv_term_apply
} VvTerms;

// Rewrites stop at this depth of recursion. That may lose a proof, but never the stack.
enum { VV_MAX_NESTING = 300 };

VvTerms vv_terms(VvArena *arena);
// Counts work towards the next look at the clock.
void vv_terms_tick(VvTerms *terms, uint32_t work);
// A mark names a set of terms, at first empty: those whose `mark` equals it. A term is in one set at most, so
// to mark it takes it out of any other.
static inline uint32_t vv_new_mark(VvTerms *terms) {
    return ++terms->marks;
}
// Puts the terms in the set, and returns its mark.
uint32_t vv_mark_all(VvTermList list, uint32_t mark);
// Zeroed memory that counts towards the limit.
void *vv_terms_alloc(VvTerms *terms, size_t count, size_t size);
#define VV_TERMS_NEW(terms, Type, count) ((Type *)vv_terms_alloc((terms), (count), sizeof(Type)))

// The term with exactly the kind, immediates, arguments and factors of `shape`, or the constant that it
// equals.
VvTerm *vv_term_intern(VvTerms *terms, const VvTerm *shape);
#define VV_INTERN(terms, ...) vv_term_intern((terms), &(VvTerm){__VA_ARGS__})
VvTerm *vv_sym_constant(VvTerms *terms, uint64_t value);
// A new unknown, zero-extended from `bits`.
VvTerm *vv_sym_unknown(VvTerms *terms, uint32_t bits);
// The unknown that this name always gives.
VvTerm *vv_sym_named_unknown(VvTerms *terms, uint32_t name);
VvTerm *vv_sym_first_memory(VvTerms *terms, uint32_t space, VvTerm *address, uint32_t bytes);

static inline bool vv_term_is_constant(const VvTerm *term) {
    return term->kind == VV_TERM_CONST;
}
static inline bool vv_term_is_value(const VvTerm *term, uint64_t value) {
    return term->kind == VV_TERM_CONST && term->imm[0] == value;
}
static inline bool vv_term_is_leaf(const VvTerm *term) {
    return term->kind == VV_TERM_UNKNOWN || term->kind == VV_TERM_LOAD;
}
static inline bool vv_term_is_bitwise(const VvTerm *term) {
    return term->kind == VV_TERM_AND || term->kind == VV_TERM_OR || term->kind == VV_TERM_XOR;
}
static inline bool vv_term_is_extreme(const VvTerm *term) {
    return term->kind == VV_TERM_MIN || term->kind == VV_TERM_MAX;
}
static inline bool vv_term_is_condition(const VvTerm *term) {
    return term->may_set <= 1;
}
// Whether it is all ones or all zeros, so that its bytes are alike.
static inline bool vv_term_is_mask(const VvTerm *term) {
    return term->range.low == UINT64_MAX && term->range.span == 1;
}

// Of a VV_TERM_IN, the words for which it holds.
static inline VvInterval vv_tested_range(const VvTerm *test) {
    return (VvInterval){test->imm[0], test->imm[1]};
}
// The distances at which an overlay's store changes some byte.
static inline VvInterval vv_overlay_reach(const VvTerm *overlay) {
    return (VvInterval){1 - overlay->imm[1], overlay->imm[0] + overlay->imm[1] - 2};
}

// Says where a walk stops: the term is listed, but not its arguments.
typedef bool VvStopAt(const VvTerm *term, const void *context);

// Replaces `cone` by the terms under the roots, each once and after its arguments. It always stops at leaves.
void vv_term_cone(VvTerms *terms, VvTerm *const *roots, uint32_t count, VvStopAt *stop, const void *context,
                  VvTermList *cone);
VvTermList vv_cone_of(VvTerms *terms, VvTerm *root);
VvTermList vv_cone_of_all(VvTerms *terms, VvTermList roots);
// The leaves under a term, by ascending id.
const VvTermList *vv_term_leaves(VvTerms *terms, VvTerm *term);
bool vv_leaves_are_marked(VvTerms *terms, VvTerm *term, uint32_t mark);
bool vv_mentions_memory(VvTerms *terms, VvTerm *term);
void vv_sort_terms(VvTerm **items, uint32_t count);

// The value of a term that is not a leaf, from its arguments' values. This defines what each kind means.
uint64_t vv_term_apply(const VvTerm *term, const uint64_t *args);
// The same, where values[arg->slot] is the value of each argument.
uint64_t vv_term_apply_by_slot(VvTerms *terms, const VvTerm *term, const uint64_t *values);
// A range for the term, from ranges for its arguments.
VvInterval vv_term_apply_to_ranges(const VvTerm *term, const VvInterval *args);
uint64_t vv_term_bits_that_may_be_set(const VvTerm *term);

typedef uint64_t VvLeafValue(VvTerm *leaf, void *context);
// Leaf values are cut to the leaf's bits.
uint64_t vv_term_evaluate(VvTerms *terms, VvTerm *term, VvLeafValue *leaf_value, void *context);

#endif

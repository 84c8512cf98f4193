// The table of terms. It shares them, so that equal structure is an equal pointer, and gives each its range.
#ifndef VV_ORACLE_SYMBOLIC_TABLE_H
#define VV_ORACLE_SYMBOLIC_TABLE_H

#include "oracle/kernel/steps.h"
#include "oracle/support/clock.h"
#include "oracle/symbolic/interval.h"

// For a copy of a list, which shares the original's items: the next push moves them, and spares the original.
#define VV_COPY_ON_PUSH(list) ((list).capacity = (list).count)

// Owns terms, and the limits on time and memory of everything that is done with them.
typedef struct VvTerms {
    VvArena *arena;
    jmp_buf *give_up;        // taken when a limit is reached; NULL for no limits
    double deadline;         // on the clock of vv_seconds
    VvSteps *steps;          // where the rules record what they do; NULL if nowhere
    uint32_t widest;         // a sum or the like with more arguments is not merged into a larger one
    bool any_nan;            // whether an operation that gives a NaN may give any NaN
    bool any_times_one;      // see VvSteps
    bool ignores_zero_signs; // see vv_same_result
    bool has_learned_bounds; // whether the facts are many bounds on indexes, which had best stay in integers
    bool is_thorough; // whether a goal may be put to Z3's theories of floats and of products, which are slow
    struct VvLookups *lookups;         // see lookups.h; may be NULL
    struct VvArmResult **settled_arms; // private to decide_arms.c
    struct VvPositions *positions;     // see positions.h; likewise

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

// For `attempt`, an expression that may fail: what it cited is forgotten unless it is true.
#define VV_TRY(terms, attempt) (vv_begin_step((terms)->steps), vv_end_attempt((terms)->steps, (attempt)))
// Ends a search for a term that vv_begin_step began. What it cited is forgotten if it found none.
static inline VvTerm *vv_end_search(VvTerms *terms, VvTerm *found) {
    vv_end_attempt(terms->steps, found != NULL);
    return found;
}
#define VV_SEARCH(terms, search) (vv_begin_step((terms)->steps), vv_end_search((terms), (search)))

// The term with exactly the kind, immediates, arguments and factors of `shape`, or the constant that it
// equals.
VvTerm *vv_term_intern(VvTerms *terms, const VvTerm *shape);
#define VV_INTERN(terms, ...) vv_term_intern((terms), &(VvTerm){__VA_ARGS__})
// Whether a solver needs a multiplier for it, or a circuit as hard.
static inline bool vv_term_is_nonlinear(const VvTerm *term) {
    return term->kind == VV_TERM_PRODUCT || term->kind == VV_TERM_MUL_HIGH ||
           term->kind == VV_TERM_QUOTIENT || term->kind == VV_TERM_SET_BITS;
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

// x * weights[0] + y * weights[1] + a constant, where the weights add up to `total`, and x and y are at most
// `largest`.
typedef struct VvWeightedSum {
    VvTerm *weights[2];
    uint64_t total;
    uint64_t largest;
} VvWeightedSum;

bool vv_as_weighted_sum(const VvTerm *term, VvWeightedSum *sum);
uint64_t vv_term_bits_that_may_be_set(const VvTerm *term);

typedef uint64_t VvLeafValue(VvTerm *leaf, void *context);
// Leaf values are cut to the leaf's bits.
uint64_t vv_term_evaluate(VvTerms *terms, VvTerm *term, VvLeafValue *leaf_value, void *context);

#endif

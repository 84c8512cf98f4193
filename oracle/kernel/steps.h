/* The record of a proof: each thing that the rules claimed, and which claims the verdict rests on.
 *
 * A step is begun, cites the steps that it used, and ends in a claim. Citations are only advice on how to
 * confirm it. A step that is concluded while no other is under way answers a question of the proof itself,
 * and is an obligation. Every function here takes NULL for `steps`, and then does nothing. */
#ifndef VV_ORACLE_KERNEL_STEPS_H
#define VV_ORACLE_KERNEL_STEPS_H

#include "oracle/kernel/term.h"

// That two terms agree in their low `bits`. A NULL on the right stands for 1.
typedef struct VvClaim {
    VvTerm *left;
    VvTerm *right;
    uint32_t bits;
} VvClaim;

static inline VvClaim vv_equality(VvTerm *left, VvTerm *right) {
    return (VvClaim){left, right, 64};
}
static inline VvClaim vv_truth(VvTerm *condition) {
    return (VvClaim){condition, NULL, 64};
}

typedef enum VvStanding { VV_UNUSED, VV_NEEDED, VV_CONFIRMED, VV_GIVEN } VvStanding;

typedef struct VvStep VvStep;
typedef VV_LIST(VvStep *) VvStepList;

struct VvStep {
    VvClaim claim;
    VvStanding standing;    // an assumption or a law is given
    uint64_t rank;          // it may rest only on steps of lower rank, so that none rests on itself
    VvStep *scope;          // the latest assumption in force; NULL if the claim is to hold without any
    struct VvSteps *record; // the one that has this assumption, or that counts this step as needed
    VvStep *outer;          // of an assumption: the one before it,
    uint64_t withdrawn;     // and the rank from which it is no longer in force
    VvStepList cited;
    const struct VvAdvice *advice; // for the planner; may be NULL
};

// Beyond this the proof goes on, and what it concludes is counted as not confirmed.
#define VV_MOST_RECORD_BYTES ((size_t)256 << 20)

// Set the first two members and zero the rest.
typedef struct VvSteps {
    VvArena *arena;
    bool any_nan;       // whether an operation that gives a NaN may give any NaN
    bool any_times_one; // with that: whether x * 1.0 is x, which it is not if x holds an integer's bits

    VvStepList obligations;
    uint64_t unrecorded; // obligations that came once the record was full
    uint64_t needed;     // the obligations, and all that the confirmed ones rest on
    uint64_t confirmed;  // of those
    VvStep *scope;
    uint64_t count;
    size_t bytes;               // starts above 0 where memory is short
    VvStepList citations;       // of all the steps under way
    VV_LIST(uint32_t) begun;    // for each of those, where its citations start
    struct VvKeptStep *answers; // see vv_recall
} VvSteps;

// Ranks below this are for steps that are made after the proof.
#define VV_FIRST_RANK (UINT64_C(1) << 32)

bool vv_is_recording(const VvSteps *steps);
void vv_begin_step(VvSteps *steps);
// Takes NULL too.
void vv_cite(VvSteps *steps, VvStep *step);
// Ends a step with no claim, and hands its citations to the step around it if `is_useful`. Returns that.
bool vv_end_attempt(VvSteps *steps, bool is_useful);
// Ends a step whose claim holds under the assumptions in force, or else without any. The step around it cites
// it. Gives NULL if nothing had to be recorded.
VvStep *vv_derive(VvSteps *steps, VvClaim claim, bool under_assumptions);
// The same, for a claim that is an obligation if no step is around it.
VvStep *vv_conclude(VvSteps *steps, VvClaim claim, bool under_assumptions);

/* A long proof asks the rules the same question again and again, as for each count of a masked step.
 * `question` is any shape that decides the left side and the bits of the claim. vv_remember, which no rule
 * may call, keeps the step that answered it, if that is an obligation and needs no assumption. vv_recall may
 * then give its right side, and else gives NULL. */
void vv_remember(VvSteps *steps, const VvTerm *question, VvStep *step);
VvTerm *vv_recall(VvSteps *steps, const VvTerm *question);

// Counts the step among those that must be confirmed.
void vv_need(VvSteps *steps, VvStep *step);

// Only the proof itself may assume: while a step is under way, this gives NULL. Only laws.c makes axioms.
VvStep *vv_assume_step(VvSteps *steps, VvTerm *condition);
void vv_withdraw_to(VvSteps *steps, VvStep *scope);
VvStep *vv_axiom(VvSteps *steps, VvClaim claim);

// A raw term is made exactly as given, and is not shared. Claims are written with them.
VvTerm *vv_raw(VvSteps *steps, const VvTerm *shape);
#define VV_RAW(steps, ...) vv_raw((steps), &(VvTerm){__VA_ARGS__})

static inline VvTerm *vv_raw_constant(VvSteps *steps, uint64_t value) {
    return VV_RAW(steps, .kind = VV_TERM_CONST, .imm = {value});
}
static inline VvTerm *vv_raw_pair(VvSteps *steps, VvTermKind kind, VvTerm *a, VvTerm *b) {
    return VV_RAW(steps, .kind = kind, .count = 2, .args = (VvTerm *[]){a, b});
}
static inline VvTerm *vv_raw_affine(VvSteps *steps, VvTerm *x, uint64_t factor, uint64_t constant) {
    return VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = 1, .args = &x, .factors = &factor,
                  .imm = {constant});
}
static inline VvTerm *vv_raw_wrap(VvSteps *steps, VvTerm *x, uint32_t bits) {
    return VV_RAW(steps, .kind = VV_TERM_WRAP, .count = 1, .args = &x, .imm = {bits});
}
static inline VvTerm *vv_raw_in(VvSteps *steps, VvTerm *x, VvInterval range) {
    return VV_RAW(steps, .kind = VV_TERM_IN, .count = 1, .args = &x, .imm = {range.low, range.span});
}
static inline VvTerm *vv_raw_select(VvSteps *steps, VvTerm *condition, VvTerm *a, VvTerm *b) {
    return VV_RAW(steps, .kind = VV_TERM_SELECT, .count = 3, .args = (VvTerm *[]){condition, a, b});
}

// Whether the two have the same kind, immediates, arguments and factors.
bool vv_same_shape(const VvTerm *a, const VvTerm *b);

#endif

// Choices that make a proof likelier or quicker. Any choice would be sound.
#ifndef VV_ORACLE_PROVE_CHOICES_H
#define VV_ORACLE_PROVE_CHOICES_H

#include "oracle/prove/context.h"

// Says that the terms to come are those of this trace. For a long one, the normal form is made weaker.
void vv_expect_trace(VvProofContext *context, const VvTrace *trace);
// Whether a witness recovers a value of the source as a float sum or product of lanes.
bool vv_has_float_accumulator(const VvProgram *program);
// The path's read of the ticker that stands for the source's next one, or NULL.
const VvTickerRead *vv_matching_read(const VvPathCheck *check);
// For after a guard of the source has been proved: a checked sum is bounded one addition at a time.
void vv_note_checked_sum(const VvPathCheck *check);
// Whether to try to prove a guard of an arm without the arm's condition, as vector code checks an index.
bool vv_may_hold_in_any_arm(const VvPathCheck *check, VvTerm *passes);
// For a branch that was just run. A step may have ruled one of its arms out in other words.
void vv_try_to_settle_branch(VvPathCheck *check, VvTerm *passes);
// For after a question about the last guard that got no answer. Later iterations of the path leave it out.
void vv_note_asked_in_vain(VvPathCheck *check, bool was_asked);
// Whether an operation of the source or of a witness, just run, may be part of a counter that a vector step
// has as a plain integer. Its addresses then keep one base. Fills in `wrapping` for a wrap.
bool vv_may_count(const VvPathCheck *check, VvSymFrame frame, VvRef ref, VvWrapping *wrapping);
// Whether an operation of the source, just run, is a load that the program may have made by a lookup.
bool vv_may_be_looked_up(const VvPathCheck *check, const VvOp *op);
// Whether two addresses seem to be less than a page apart.
bool vv_seem_near(VvFacts *facts, VvTerm *a, VvTerm *b);
// Whether `address` has all that `other` is made of, and a choice.
bool vv_may_be_same_gather(VvTerms *terms, VvTerm *address, VvTerm *other);
// Whether the address is that of an item which a search for a bit has picked.
bool vv_has_search(const VvTerm *address);
// Whether `a` and `b` are both `total` plus something, so that a choice between them is best made of what
// they add. A long sum then stays one sum.
bool vv_both_add_to(VvTerms *terms, VvTerm *total, VvTerm *a, VvTerm *b);
// For after an assumption: a fact that it and others do not all hold now speaks of the others alone.
void vv_restate_facts_about(VvFacts *facts, VvTerm *condition);
// The condition by which both terms choose, so that they are best compared on each side of it; or NULL.
VvTerm *vv_shared_condition(const VvTerm *a, const VvTerm *b);

// a - b holds factor * (x - y).
typedef struct VvSummandPair {
    VvTerm *x;
    VvTerm *y;
    uint64_t factor;
} VvSummandPair;

// Two choices by one condition that would cancel in a - b, if they were equal.
bool vv_find_like_summands(VvTerms *terms, VvTerm *a, VvTerm *b, VvSummandPair *pair);
// The store after store k that is at the same place or the next, as a condition has it; or k.
uint32_t vv_next_item(VvTerms *terms, VvHeapAccesses stores, uint32_t k);

typedef struct VvStorePair {
    const VvHeapAccess *like; // the model's store that it stands for, or NULL
    uint32_t earlier;         // the store before it at the same cursor, or VV_NONE
} VvStorePair;

// For each of `stores`. Those whose addresses differ only by counts of conditions are paired in their order.
const VvStorePair *vv_pair_stores(VvTerms *terms, VvHeapAccesses stores, VvHeapAccesses model);
// An input that the witness keeps below a small *count, so that a proof for each value pays; or VV_NONE.
VvRef vv_input_to_split(const VvTrace *witness, uint64_t *count);

typedef struct VvCases {
    VvRef input; // a scalar, or VV_NONE
    VvInterval values;
} VvCases;

// An input that says how many iterations the trace covers, and the values that it may well have.
VvCases vv_cases_to_walk(const VvHeapRules *rules, const VvTrace *trace, const VvSymbolic *inputs);
// Whether to sign-extend two lanes to compare them for equality. Either extension gives the same answer.
bool vv_compares_best_as_signed(const VvTerm *a, const VvTerm *b, uint32_t bits);
// A program divides by 1 in place of a counter that is zero. Its hoisted guards mostly rule that case out.
void vv_note_harmless_divisor(const VvDecider *decider, VvTerm *divisor);

#endif

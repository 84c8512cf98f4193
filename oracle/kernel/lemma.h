/* A step as a lemma: its claim and its premises, with variables in place of the terms whose inside does not
 * matter.
 *
 * Variables are numbered in order of first use, and equal nodes are one node. So the same lemma about other
 * lanes or another loop is the same pointer, and carries the answers that Z3 gave. */
#ifndef VV_ORACLE_KERNEL_LEMMA_H
#define VV_ORACLE_KERNEL_LEMMA_H

#include "oracle/kernel/steps.h"
#include "oracle/z3/session.h"

typedef enum VvMethod { VV_BY_REWRITING, VV_BY_BITS, VV_BY_INTEGERS, VV_BY_FLOATS, VV_METHODS } VvMethod;

/* The arguments of a node's term are nodes too. A variable is a VV_TERM_UNKNOWN of imm[0] bits, negated if
 * they are sign-extended. A whole lemma has each claim as two arguments, with its bits as their factor: the
 * conclusion first, and then the premises. */
typedef struct VvNode {
    VvTerm term;
    // By its form alone: whether it is 0 or 1, and whether it is never negative.
    bool is_condition;
    bool is_natural;
    uint64_t hash;
    struct VvNode *next_in_bucket;
    // Of a whole lemma.
    bool is_confirmed;
    bool needs_real_floats;     // it was confirmed VV_BY_FLOATS
    struct VvLemmaNotes *notes; // the planner's
    // In the query of that number.
    uint32_t query;
    Z3_ast value;
    Z3_ast truth;
} VvNode;

enum { VV_NODE_BUCKETS = 1 << 16 };

// Zeroed, it is empty.
typedef struct VvLemmas {
    VvArena arena;
    size_t bytes;
    uint64_t stated;
    VvNode *buckets[VV_NODE_BUCKETS];
} VvLemmas;

// Any plan is sound: a lemma only grows stronger as premises are dropped and terms made opaque.
typedef struct VvLemmaPlan {
    VvArena *arena; // for scratch
    VvStep *step;
    VvStepList premises;
    VvStopAt *is_opaque;
    const void *context;
    // If it is in `offsets`, each sum with this constant gets a variable from that range in its place.
    uint64_t offset;
    VvInterval offsets;
} VvLemmaPlan;

// Whether the step may rest on the premise: it has a lower rank, and no assumption that the step lacks.
bool vv_may_rest_on(const VvStep *step, const VvStep *premise);
// NULL if the step may not rest on some premise, or the lemma is too large or has an ill-formed term.
VvNode *vv_state_lemma(VvLemmas *lemmas, const VvLemmaPlan *plan);

static inline VvNode *vv_arg(const VvTerm *term, uint32_t k) {
    return (VvNode *)term->args[k];
}

#endif

#include "oracle/equiv/prune.h"

enum { PRUNING_EFFORT = 100000 }; // see VvQuery.effort

// Whether the claim needs the theory of bits, and has no product that would make it slow.
static bool suits_bits(VvTerms *terms, VvTerm *claim) {
    VvTermList cone = vv_cone_of(terms, claim);
    bool needs_bits = false;
    VV_FOR_EACH (node, cone) {
        if (vv_term_is_nonlinear(*node))
            return false;
        needs_bits |= (*node)->kind == VV_TERM_LOAD || !vv_suits_integers(*node);
    }
    return needs_bits;
}

// Whether a fact about the claim's own unknowns alone needs the theory of bits, as a rounded bound does.
static bool leans_on_bits(const VvFacts *facts, VvTerm *claim) {
    VvTerms *terms = facts->terms;
    uint32_t own = vv_mark_all(*vv_term_leaves(terms, claim), vv_new_mark(terms));
    VV_FOR_EACH (fact, facts->conditions)
        if (vv_leaves_are_marked(terms, *fact, own) && suits_bits(terms, *fact))
            return true;
    return false;
}

// Most claims are false and about indexes. One query tells that, where vv_decide would try many.
static bool keeps_condition(const VvDecider *decider, VvTerm *claim) {
    VvTerms *terms = decider->terms;
    if (vv_facts_show(decider->facts, claim))
        return true;
    if (suits_bits(terms, claim) || leans_on_bits(decider->facts, claim))
        return vv_decide(decider, claim);
    VvQuery query = {.theory = VV_THEORY_INTEGERS, .effort = PRUNING_EFFORT};
    *VV_PUSH(terms->arena, query.conditions) = vv_sym_not(terms, claim);
    VV_FOR_EACH (fact, decider->facts->conditions)
        if (!vv_mentions_memory(terms, *fact))
            *VV_PUSH(terms->arena, query.conditions) = *fact;
    VvAnswer answer = vv_solve(decider->solver, terms, &query);
    return answer == VV_ANSWER_UNKNOWN ? vv_decide(decider, claim) : answer == VV_ANSWER_IMPOSSIBLE;
}

// NULL if the two are equal; else the condition that they are in some lane.
static VvTerm *unproved_equation(const VvDecider *decider, VvType type, VvSymbolic a, VvSymbolic b) {
    VvTerms *terms = decider->terms;
    uint32_t bits = 8U * type.lane_bytes;
    for (uint32_t k = 0; k < vv_lane_count(type); k++) {
        VvTerm *x = vv_sym_wrap(terms, vv_sym_lane(terms, a, type.lane_bytes, k), bits, false);
        VvTerm *y = vv_sym_wrap(terms, vv_sym_lane(terms, b, type.lane_bytes, k), bits, false);
        VvTerm *claim = vv_sym_equal(terms, x, y);
        bool is_kept = x == y || (vv_mentions_memory(terms, y) ? vv_decide_equal(decider, x, y, bits)
                                                               : a.scalar && !vv_mentions_memory(terms, x) &&
                                                                     keeps_condition(decider, claim));
        if (!is_kept)
            return claim;
    }
    return NULL;
}

VvTermList vv_prune_claims(const VvPath *path, bool conditions) {
    const VvDecider *decider = path->heap.rules->decider;
    const VvSymbolic *values = vv_claims_at_end(path).frame.values;
    VvTermList struck = {0};
    VV_FOR_EACH (op, path->witness->ops) {
        VvTerm *claim = NULL;
        if (op->opcode == VV_ASSUME_EQUAL) {
            claim = unproved_equation(decider, vv_op(path->witness, op->args[0])->type, values[op->args[0]],
                                      values[op->args[1]]);
        } else if (op->opcode == VV_ASSUME && conditions) {
            claim = vv_sym_is_nonzero(decider->terms, values[op->args[0]].scalar);
            claim = keeps_condition(decider, claim) ? NULL : claim;
        }
        if (claim) {
            *op = (VvOp){.opcode = VV_CONST, .type = VV_INT};
            *VV_PUSH(decider->terms->arena, struck) = claim;
        }
    }
    return struck;
}

void vv_recall_equations(const VvPath *path) {
    const VvDecider *decider = path->heap.rules->decider;
    VvTerms *terms = decider->terms;
    const VvSymbolic *values = vv_claims_at_end(path).frame.values;
    VV_FOR_EACH (op, path->witness->ops) {
        if (op->opcode != VV_ASSUME_EQUAL || !values[op->args[0]].scalar)
            continue;
        VvTerm *own = values[op->args[0]].scalar;
        VvTerm *defined = values[op->args[1]].scalar;
        VvTerm *claim = vv_sym_equal(terms, own, defined);
        // An older term cannot contain the one that it replaces.
        if (own->id < defined->id && !vv_mentions_memory(terms, claim) && suits_bits(terms, claim))
            vv_try_to_equate(decider, defined, own);
    }
}

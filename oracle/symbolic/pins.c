#include "oracle/symbolic/pins.h"

enum { MOST_LOADS = 12 }; // that are related, each with each

static bool is_made_from(VvTerms *terms, VvTerm *term, const VvTerm *part) {
    VvTermList cone = vv_cone_of(terms, term);
    VV_FOR_EACH (node, cone)
        if (*node == part)
            return true;
    return false;
}

// `zero` must be 0 wherever the facts hold. Its newest leaf gives way, since no older one can be made from
// that.
static bool solve_for_a_leaf(const VvDecider *decider, VvTerm *zero) {
    VvTerms *terms = decider->terms;
    for (uint32_t k = zero->kind == VV_TERM_LINEAR ? zero->count : 0; k-- > 0;) {
        VvTerm *leaf = zero->args[k];
        uint64_t factor = zero->factors[k];
        if (!vv_term_is_leaf(leaf) || (factor != 1 && factor != UINT64_MAX))
            continue;
        VvTerm *rest = vv_sym_linear(terms, 0, (VvTerm *[]){leaf, zero}, (uint64_t[]){1, 0 - factor}, 2);
        if (is_made_from(terms, rest, leaf) || vv_facts_simplify(decider->facts, leaf) != leaf)
            continue;
        vv_try_to_equate(decider, leaf, rest);
        if (vv_facts_simplify(decider->facts, leaf) == leaf)
            return false;
        // A fact about a distance that was unknown may now be a plain range.
        for (uint32_t fact = 0, count = decider->facts->conditions.count; fact < count; fact++)
            vv_facts_restate(decider->facts, decider->facts->conditions.items[fact]);
        return true;
    }
    return false;
}

bool vv_pin_equations(const VvDecider *decider) {
    VvFacts *facts = decider->facts;
    bool has_pinned = false;
    vv_begin_step(decider->terms->steps);
    for (uint32_t k = 0, count = facts->conditions.count; k < count; k++) {
        const VvTerm *test = vv_sym_as_choice(facts->conditions.items[k]).condition;
        if (!test || test->kind != VV_TERM_IN)
            continue;
        VvInterval range = vv_facts_range(facts, test->args[0]);
        if (range.span == 0)
            has_pinned |=
                solve_for_a_leaf(decider, vv_sym_affine(decider->terms, test->args[0], 1, 0 - range.low));
    }
    vv_end_attempt(decider->terms->steps, false);
    return has_pinned;
}

bool vv_pin_to_bound(const VvDecider *decider, VvTerm *counter, VvTerm *bound) {
    static const uint64_t offsets[] = {0, 1, UINT64_MAX};
    VvTerms *terms = decider->terms;
    bool has_pinned = false;
    vv_begin_step(terms->steps);
    for (size_t k = 0; k < VV_COUNT(offsets) && !has_pinned; k++) {
        VvTerm *zero =
            vv_sym_linear(terms, offsets[k], (VvTerm *[]){counter, bound}, (uint64_t[]){1, UINT64_MAX}, 2);
        has_pinned = !vv_seems_open_among_indexes(decider, vv_sym_is_zero(terms, zero)) &&
                     solve_for_a_leaf(decider, zero);
    }
    vv_end_attempt(terms->steps, false);
    return has_pinned;
}

static void relate(VvFacts *facts, VvTerm *a, VvTerm *b) {
    VvTerms *terms = facts->terms;
    if (a->imm[0] != b->imm[0] || a->imm[1] != b->imm[1] ||
        vv_term_is_constant(vv_sym_minus(terms, a->args[0], b->args[0])))
        return;
    vv_begin_step(terms->steps);
    VvTerm *apart = vv_sym_not(terms, vv_sym_equal(terms, a->args[0], b->args[0]));
    VvTerm *fact = vv_sym_or(terms, apart, vv_sym_equal(terms, a, b));
    vv_learn(facts, fact, vv_derive(terms->steps, vv_truth(fact), false));
}

void vv_relate_loads(const VvDecider *decider) {
    VvTermList cone = vv_cone_of_all(decider->terms, decider->facts->conditions);
    VvTerm *loads[MOST_LOADS];
    uint32_t count = 0;
    vv_begin_step(decider->terms->steps);
    VV_FOR_EACH (term, cone) {
        if ((*term)->kind != VV_TERM_LOAD || count == MOST_LOADS)
            continue;
        for (uint32_t k = 0; k < count; k++)
            relate(decider->facts, loads[k], *term);
        loads[count++] = *term;
    }
    vv_end_attempt(decider->terms->steps, false);
}

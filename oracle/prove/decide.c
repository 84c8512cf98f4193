// Chooses what to ask the solver: few hypotheses and much abstraction first, so that lanes share an answer.
#include "oracle/prove/decide.h"

enum { QUICK_EFFORT = 300000, FULL_EFFORT = 1500000, MOST_HYPOTHESES = 200 };

typedef enum Reach {
    REACH_OWN,     // facts about the goal's leaves alone
    REACH_DATA,    // and those that share loaded data with it
    REACH_INDEXES, // facts about indexes that are linked to it
    REACH_LINKED,  // all that are linked to it
} Reach;

// Whether the term is linear arithmetic over whole words, as indexes and addresses are.
static bool is_about_indexes(VvTerms *terms, VvTerm *term) {
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, term))
        if ((*leaf)->imm[0] < 64)
            return false;
    VvTermList cone = {0};
    vv_term_cone(terms, &term, 1, NULL, NULL, &cone);
    VV_FOR_EACH (node, cone)
        if (!vv_suits_integers(*node))
            return false;
    return true;
}

static void mark_leaves(VvTerms *terms, VvTerm *term, uint32_t mark) {
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, term))
        (*leaf)->mark = mark;
}

static bool links(VvTerms *terms, VvTerm *fact, uint32_t mark, Reach reach) {
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, fact))
        if ((*leaf)->mark == mark && (reach != REACH_DATA || (*leaf)->kind == VV_TERM_LOAD))
            return reach != REACH_INDEXES || is_about_indexes(terms, fact);
    return false;
}

static bool has_only_marked_leaves(VvTerms *terms, VvTerm *fact, uint32_t mark) {
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, fact))
        if ((*leaf)->mark != mark)
            return false;
    return true;
}

// The negated goal, and the facts within reach of it.
static VvTermList conditions_for(const VvDecider *decider, VvTerm *goal, Reach reach) {
    VvTerms *terms = decider->terms;
    uint32_t mark = vv_new_mark(terms);
    mark_leaves(terms, goal, mark);
    uint32_t rounds = reach == REACH_OWN ? 0 : reach == REACH_DATA ? 1 : 2;
    for (uint32_t round = 0; round < rounds; round++) {
        VvTermList linked = {0};
        VV_FOR_EACH (fact, decider->facts->conditions)
            if (links(terms, *fact, mark, reach))
                *VV_PUSH(terms->arena, linked) = *fact;
        VV_FOR_EACH (fact, linked)
            mark_leaves(terms, *fact, mark);
    }
    VvTermList conditions = {0};
    *VV_PUSH(terms->arena, conditions) = vv_sym_not(terms, goal);
    vv_terms_tick(terms, decider->facts->conditions.count);
    VV_FOR_EACH (fact, decider->facts->conditions)
        if (conditions.count <= MOST_HYPOTHESES && has_only_marked_leaves(terms, *fact, mark))
            *VV_PUSH(terms->arena, conditions) = *fact;
    return conditions;
}

static bool refutes(const VvDecider *decider, VvQuery query) {
    return vv_solve(decider->solver, decider->terms, &query) == VV_ANSWER_IMPOSSIBLE;
}

static bool is_product(const VvTerm *term) {
    return term->kind == VV_TERM_PRODUCT || term->kind == VV_TERM_MUL_HIGH;
}

static bool is_costly(const VvTerm *term, const void *context) {
    (void)context;
    return is_product(term) || term->kind == VV_TERM_OVERLAY ||
           (term->kind == VV_TERM_OVERFLOW && term->imm[0] == VV_ARITHMETIC_MUL);
}

static bool has_costly_terms(VvTerms *terms, VvTermList roots) {
    VvTermList cone = {0};
    vv_term_cone(terms, roots.items, roots.count, NULL, NULL, &cone);
    VV_FOR_EACH (node, cone)
        if (is_costly(*node, NULL))
            return true;
    return false;
}

static bool refutes_in_bits(const VvDecider *decider, VvTermList conditions) {
    VvQuery exact = {.conditions = conditions, .effort = FULL_EFFORT};
    VvQuery abstract = {.conditions = conditions, .is_opaque = is_costly, .effort = QUICK_EFFORT};
    VvQuery functions = {
        .conditions = conditions, .theory = VV_THEORY_BITS_WITHOUT_PRODUCTS, .effort = QUICK_EFFORT};
    if (has_costly_terms(decider->terms, conditions) &&
        (refutes(decider, abstract) || refutes(decider, functions)))
        return true;
    return refutes(decider, exact);
}

static bool refutes_in_integers(const VvDecider *decider, VvTermList conditions) {
    return refutes(decider,
                   (VvQuery){.conditions = conditions, .theory = VV_THEORY_INTEGERS, .effort = QUICK_EFFORT});
}

static bool solve(const VvDecider *decider, VvTerm *goal) {
    bool indexes = is_about_indexes(decider->terms, goal);
    if (indexes && (refutes_in_integers(decider, conditions_for(decider, goal, REACH_OWN)) ||
                    refutes_in_integers(decider, conditions_for(decider, goal, REACH_INDEXES))))
        return true;
    VvTermList own = conditions_for(decider, goal, REACH_OWN);
    if (refutes_in_bits(decider, own))
        return true;
    VvTermList data = conditions_for(decider, goal, REACH_DATA);
    if (data.count > own.count && refutes_in_bits(decider, data))
        return true;
    VvTermList linked = conditions_for(decider, goal, REACH_LINKED);
    return refutes_in_integers(decider, linked) ||
           (linked.count > data.count && refutes(decider, (VvQuery){.conditions = linked,
                                                                    .theory = VV_THEORY_BITS_WITHOUT_PRODUCTS,
                                                                    .effort = QUICK_EFFORT}));
}

static bool decide_each(const VvDecider *decider, VvTermList parts) {
    bool all = true;
    decider->terms->nesting++;
    VV_FOR_EACH (part, parts)
        all = all && vv_decide(decider, *part);
    decider->terms->nesting--;
    return all;
}

bool vv_decide(const VvDecider *decider, VvTerm *condition) {
    if (vv_facts_show(decider->facts, condition))
        return true;
    VvTermList parts = vv_conjuncts(decider->terms, condition);
    if (parts.count > 0 && decider->terms->nesting < VV_MAX_NESTING)
        return decide_each(decider, parts);
    VvTerm *simple = vv_facts_simplify(decider->facts, condition);
    if (!vv_facts_show(decider->facts, simple) && (vv_term_is_constant(simple) || !solve(decider, simple)))
        return false;
    // Ranges on data let later terms be simplified. A goal about an index would only crowd later queries.
    VV_FOR_EACH (leaf, *vv_term_leaves(decider->terms, condition))
        if ((*leaf)->kind == VV_TERM_LOAD) {
            vv_facts_assume(decider->facts, condition);
            break;
        }
    return true;
}

bool vv_decide_impossible(const VvDecider *decider) {
    VvTermList all = decider->facts->conditions;
    return vv_facts_show(decider->facts, vv_sym_constant(decider->terms, 0)) ||
           refutes_in_integers(decider, all) ||
           refutes(decider, (VvQuery){.conditions = all,
                                      .theory = VV_THEORY_BITS_WITHOUT_PRODUCTS,
                                      .effort = QUICK_EFFORT});
}

VvTerm *vv_agreement(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits) {
    if (bits == 64 && is_about_indexes(terms, a) && is_about_indexes(terms, b))
        return vv_sym_equal(terms, a, b);
    return vv_sym_is_zero(
        terms, vv_sym_xor(terms, vv_sym_wrap(terms, a, bits, false), vv_sym_wrap(terms, b, bits, false)));
}

static bool is_marked(const VvTerm *term, const void *context) {
    return term->mark == *(const uint32_t *)context;
}

// Marks the terms that both sides are built from, other than wraps and conditions, whose insides matter.
static uint32_t mark_shared(VvTerms *terms, VvTerm *a, VvTerm *b) {
    uint32_t in_a = vv_new_mark(terms);
    uint32_t in_both = vv_new_mark(terms);
    VvTermList cone = {0};
    vv_term_cone(terms, &a, 1, NULL, NULL, &cone);
    VV_FOR_EACH (node, cone)
        (*node)->mark = in_a;
    vv_term_cone(terms, &b, 1, NULL, NULL, &cone);
    VV_FOR_EACH (node, cone)
        if ((*node)->mark == in_a && (*node)->kind != VV_TERM_WRAP && (*node)->kind != VV_TERM_IN)
            (*node)->mark = in_both;
    return in_both;
}

bool vv_solve_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvTerms *terms = decider->terms;
    VvTerm *goal = vv_agreement(terms, a, b, bits);
    if (vv_term_is_constant(goal))
        return vv_term_is_value(goal, 1);
    VvTerm *negated = vv_sym_not(terms, goal);
    uint32_t shared =
        mark_shared(terms, vv_sym_wrap(terms, a, bits, false), vv_sym_wrap(terms, b, bits, false));
    VvQuery abstract = {
        .conditions = {&negated, 1, 1}, .is_opaque = is_marked, .context = &shared, .effort = QUICK_EFFORT};
    return refutes(decider, abstract) || solve(decider, goal);
}

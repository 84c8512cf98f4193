/* Shows that a long chain of selects leaves a value as it was, one link at a time.
 *
 * A vector step that finds nothing to change has tested each iteration against the value from before the
 * step. That speaks of the source's iteration only once those before it are known to have changed nothing. */
#include "oracle/symbolic/ask.h"

enum {
    DEEPEST_ARM = 4,
    MOST_FAILURES = 8, // in a row: the inner selects of one iteration
};

static bool is_link(const VvTerm *term) {
    return term->kind == VV_TERM_SELECT || (vv_term_is_extreme(term) && term->count == 2);
}

// A value from before the step is `start`, or else was made earlier than any that may replace it.
static VvTerm *oldest_arm(VvTerm *term, const VvTerm *start, uint32_t depth) {
    if (!is_link(term) || depth == 0)
        return term;
    VvTerm *x = oldest_arm(term->args[term->count - 2], start, depth - 1);
    VvTerm *y = oldest_arm(term->args[term->count - 1], start, depth - 1);
    return y == start || (x != start && vv_sym_swaps(x, y)) ? y : x;
}

bool vv_settle_unchanged_links(const VvDecider *decider, VvTerm *chain, VvTerm *start) {
    VvTerms *terms = decider->terms;
    if (chain->kind != VV_TERM_SELECT || vv_term_is_constant(start))
        return false;
    VvTermList cone = vv_cone_of(terms, chain);
    if (vv_mark_all(cone, vv_new_mark(terms)) != start->mark)
        return false;
    bool has_new_fact = false;
    bool has_settled = false;
    vv_begin_step(terms->steps);
    for (uint32_t k = 0, failures = 0; k < cone.count && failures < MOST_FAILURES; k++) {
        VvTerm *link =
            cone.items[k]->kind == VV_TERM_SELECT ? vv_facts_simplify(decider->facts, cone.items[k]) : NULL;
        // Simplification stops at some depth. A new fact makes it start again, now from the first link.
        if (!link || (!is_link(link) && has_new_fact))
            continue;
        VvTerm *old = oldest_arm(link, start, DEEPEST_ARM);
        vv_begin_step(terms->steps);
        bool is_same = vv_facts_simplify(decider->facts, cone.items[k]) == link &&
                       vv_decide_equal_cheaply(decider, link, old, 64);
        if (is_same)
            vv_facts_equate(decider->facts, cone.items[k], old,
                            vv_derive(terms->steps, vv_equality(cone.items[k], old), true));
        else
            vv_end_attempt(terms->steps, false);
        failures = is_same ? 0 : failures + 1;
        has_new_fact |= is_same;
        has_settled |= is_same && is_link(link);
    }
    has_settled = has_settled || (has_new_fact && vv_facts_simplify(decider->facts, chain) == start);
    vv_end_attempt(terms->steps, false);
    return has_settled;
}

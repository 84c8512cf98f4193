/* "The value at the last lane that is set, if any is", written as the source has it: one select for each
 * lane.
 *
 * The constructors do not keep this form, which is far larger. It serves only to see that two terms are the
 * same. */
#include "oracle/symbolic/ask.h"

enum {
    DEEPEST_SEARCH = 6, // below the select that it stands in
    DEEPEST_ARM = 6,    // in the selects of one iteration
};

static VvTerm *search_in(VvTerms *terms, VvTerm *term, const VvTerm *condition, uint32_t depth) {
    if (term->kind == VV_TERM_SET_BITS && term->imm[0] != VV_BITS_COUNT)
        return vv_sym_is_zero(terms, term->args[0]) == condition ? term : NULL;
    VvTerm *found = NULL;
    for (uint32_t k = 0;
         !found && depth > 0 && term != condition && !vv_term_is_leaf(term) && k < term->count; k++)
        found = search_in(terms, term->args[k], condition, depth - 1);
    return found;
}

// `select` takes its last arm unless `search` finds nothing.
typedef struct Find {
    VvTerms *terms;
    const VvTerm *select;
    VvTerm *search;
} Find;

// The term where the search has found `place`: in its normal form, or else as it stands.
static VvTerm *with_place(const Find *f, VvTerm *term, VvTerm *place, bool is_raw, uint32_t depth) {
    if (term == f->search || term == f->select->args[0])
        return term == f->search ? place : vv_sym_constant(f->terms, 0);
    if (depth == 0 || vv_term_is_leaf(term))
        return term;
    VvTerm **args = VV_TERMS_NEW(f->terms, VvTerm *, term->count);
    bool is_same = true;
    for (uint32_t k = 0; k < term->count; k++) {
        args[k] = with_place(f, term->args[k], place, is_raw, depth - 1);
        is_same &= args[k] == term->args[k];
    }
    if (is_same || !is_raw)
        return vv_sym_with_args(f->terms, term, args);
    return VV_RAW(f->terms->steps, .kind = term->kind, .count = term->count,
                  .imm = {term->imm[0], term->imm[1]}, .args = args, .factors = term->factors);
}

static void record(VvSteps *steps, VvTerm *a, VvTerm *b) {
    vv_begin_step(steps);
    vv_derive(steps, vv_equality(a, b), false);
}

/* Z3 cannot add a place to an index in 32 ways at once. So the lanes join one at a time, and each step shows
 * that the chain so far is the select on those lanes alone. */
static VvTerm *chain_of(const Find *f, const VvBits *bits) {
    VvTerms *terms = f->terms;
    VvTerm *const *args = f->select->args;
    VvTerm *chain = args[1];
    VvTerm *none = vv_sym_constant(terms, 1);
    VvTerm *place = vv_sym_constant(terms, 0);
    VvStep *so_far = NULL;
    for (uint32_t k = 0; k < 64; k++) {
        VvTerm *own = vv_sym_constant(terms, f->search->imm[0] == VV_BITS_HIGHEST ? k : 63 - k);
        VvTerm *bit = bits->at[own->imm[0]];
        if (!bit)
            continue;
        vv_begin_step(terms->steps);
        vv_begin_step(terms->steps);
        vv_cite(terms->steps, so_far);
        chain = vv_sym_select(terms, bit, with_place(f, args[2], own, false, DEEPEST_SEARCH), chain);
        none = VV_INTERN(terms, .kind = VV_TERM_SELECT, .count = 3,
                         .args = (VvTerm *[]){bit, vv_sym_constant(terms, 0), none});
        place = VV_INTERN(terms, .kind = VV_TERM_SELECT, .count = 3, .args = (VvTerm *[]){bit, own, place});
        VvTerm *found = with_place(f, args[2], place, true, DEEPEST_SEARCH);
        so_far = vv_derive(terms->steps,
                           vv_equality(vv_raw_select(terms->steps, none, args[1], found), chain), false);
        vv_end_attempt(terms->steps, false);
    }
    vv_cite(terms->steps, so_far);
    record(terms->steps, args[0], none);
    record(terms->steps, f->search, place);
    return chain;
}

static VvTerm *lane_by_lane(VvTerms *terms, VvTerm *select) {
    VvBits bits;
    if (select->kind != VV_TERM_SELECT || select->args[0]->kind != VV_TERM_AND)
        return select;
    vv_begin_step(terms->steps);
    Find find = {terms, select, search_in(terms, select->args[2], select->args[0], DEEPEST_SEARCH)};
    vv_end_attempt(terms->steps, false);
    if (!find.search || !vv_find_bits(terms, find.search->args[0], &bits))
        return select;
    vv_begin_step(terms->steps);
    VvTerm *chain = chain_of(&find, &bits);
    vv_derive(terms->steps, vv_equality(select, chain), false);
    return chain;
}

static VvTerm *without_searches(VvTerms *terms, VvTerm *term) {
    if (term->kind != VV_TERM_SELECT || term->args[0]->kind != VV_TERM_AND ||
        terms->nesting >= VV_MAX_NESTING)
        return term;
    vv_begin_step(terms->steps);
    terms->nesting++;
    VvTerm *args[] = {term->args[0], without_searches(terms, term->args[1]), term->args[2]};
    terms->nesting--;
    VvTerm *result = lane_by_lane(terms, vv_sym_with_args(terms, term, args));
    vv_derive(terms->steps, vv_equality(term, result), false);
    return result;
}

static bool has_arm(const VvTerm *term, const VvTerm *arm, uint32_t depth) {
    return term == arm ||
           (term->kind == VV_TERM_SELECT && depth > 0 &&
            (has_arm(term->args[1], arm, depth - 1) || has_arm(term->args[2], arm, depth - 1)));
}

// The condition under which the selects give `arm`, if they give only one other term; else NULL.
static VvTerm *when_chosen(VvTerms *terms, VvTerm *term, const VvTerm *arm, VvTerm **other, uint32_t depth) {
    if (term == arm)
        return vv_sym_constant(terms, 1);
    if (!has_arm(term, arm, depth)) {
        *other = *other ? *other : term;
        return *other == term ? vv_sym_constant(terms, 0) : NULL;
    }
    VvTerm *yes = when_chosen(terms, term->args[1], arm, other, depth - 1);
    VvTerm *no = yes ? when_chosen(terms, term->args[2], arm, other, depth - 1) : NULL;
    return no ? vv_sym_or(terms, vv_sym_and(terms, term->args[0], yes),
                          vv_sym_and(terms, vv_sym_not(terms, term->args[0]), no))
              : NULL;
}

static bool equals_chain(const VvDecider *decider, VvTerm *a, VvTerm *chain);

// An iteration with nested branches has several selects where the chain has one.
static bool equals_link(const VvDecider *decider, VvTerm *a, VvTerm *link, uint32_t arm) {
    VvTerms *terms = decider->terms;
    VvTerm *other = NULL;
    vv_begin_step(terms->steps);
    VvTerm *when = when_chosen(terms, a, link->args[arm], &other, DEEPEST_ARM);
    vv_end_attempt(terms->steps, false);
    if (!when || !other || other == a)
        return false;
    record(terms->steps, a, vv_raw_select(terms->steps, when, link->args[arm], other));
    VvTerm *wanted = arm == 1 ? link->args[0] : vv_sym_not(terms, link->args[0]);
    return (when == wanted || vv_decide_equal_cheaply(decider, when, wanted, 64)) &&
           equals_chain(decider, other, link->args[3 - arm]);
}

static bool equals_chain(const VvDecider *decider, VvTerm *a, VvTerm *chain) {
    VvTerms *terms = decider->terms;
    if (a == chain || chain->kind != VV_TERM_SELECT || terms->nesting >= VV_MAX_NESTING)
        return a == chain;
    // The arm that is no chain itself tells where the iteration's selects end.
    uint32_t arm = chain->args[1]->kind == VV_TERM_SELECT || !has_arm(a, chain->args[1], DEEPEST_ARM) ? 2 : 1;
    terms->nesting++;
    bool is_equal = VV_PROVES(terms, vv_equality(a, chain), equals_link(decider, a, chain, arm));
    terms->nesting--;
    return is_equal;
}

bool vv_equal_by_lanes_of_search(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvTerm *chain = without_searches(decider->terms, b);
    return chain != b && (VV_TRY(decider->terms, equals_chain(decider, a, chain)) ||
                          vv_decide_equal(decider, a, chain, bits));
}

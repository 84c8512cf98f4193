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
    if (term->kind == VV_TERM_SET_BITS && term->imm[0] == VV_BITS_HIGHEST)
        return vv_sym_is_zero(terms, term->args[0]) == condition ? term : NULL;
    VvTerm *found = NULL;
    for (uint32_t k = 0; !found && depth > 0 && term != condition && k < term->count; k++)
        found = search_in(terms, term->args[k], condition, depth - 1);
    return found;
}

// A term where the search has looked at the lanes before one, at that one alone, and at all of those.
typedef struct Stages {
    VvTerm *before;
    VvTerm *own; // in its normal form
    VvTerm *after;
} Stages;

// `select` takes its last arm unless `search` finds nothing. The rest is of the lane at hand.
typedef struct Find {
    VvTerms *terms;
    const VvTerm *select;
    VvTerm *search;
    VvTerm *bit;
    Stages place;
} Find;

// These keep the shape that they are given. Unlike raw terms, a lemma can take them as unknowns.
static VvTerm *as_given(VvTerms *terms, const VvTerm *like, VvTerm **args) {
    return VV_INTERN(terms, .kind = like->kind, .count = like->count, .imm = {like->imm[0], like->imm[1]},
                     .args = args, .factors = like->factors);
}

static VvTerm *plain_select(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    return as_given(terms, &(VvTerm){.kind = VV_TERM_SELECT, .count = 3}, (VvTerm *[]){condition, a, b});
}

static void record(VvSteps *steps, VvTerm *a, VvTerm *b) {
    vv_begin_step(steps);
    vv_derive(steps, vv_equality(a, b), false);
}

// Cites that `after` is `own` if the lane's bit is set, and else `before`.
static Stages stages_of(const Find *f, VvTerm *term, uint32_t depth) {
    VvTerms *terms = f->terms;
    if (term == f->search)
        return f->place;
    vv_begin_step(terms->steps);
    bool has_search = search_in(terms, term, f->select->args[0], depth) != NULL;
    vv_end_attempt(terms->steps, false);
    if (!has_search)
        return (Stages){term, term, term};
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, (size_t)3 * term->count);
    VvTerm **own = args + term->count;
    VvTerm **after = own + term->count;
    vv_begin_step(terms->steps);
    for (uint32_t k = 0; k < term->count; k++) {
        Stages arg = stages_of(f, term->args[k], depth - 1);
        args[k] = arg.before;
        own[k] = arg.own;
        after[k] = arg.after;
    }
    Stages all = {as_given(terms, term, args), vv_sym_with_args(terms, term, own),
                  as_given(terms, term, after)};
    vv_derive(terms->steps, vv_equality(all.after, vv_raw_select(terms->steps, f->bit, all.own, all.before)),
              false);
    return all;
}

/* Z3 cannot add a place to an index in 32 ways at once. So the lanes join one at a time, and each step shows
 * that the chain so far is the select on those lanes alone. */
static VvTerm *chain_of(Find *f, const VvBits *bits) {
    VvTerms *terms = f->terms;
    VvTerm *const *args = f->select->args;
    VvTerm *chain = args[1];
    VvTerm *none = vv_sym_constant(terms, 1);
    VvStep *so_far = NULL;
    f->place.after = vv_sym_constant(terms, 0);
    for (uint32_t k = 0; k < 64; k++) {
        f->bit = bits->at[k];
        if (!f->bit)
            continue;
        VvTerm *own = vv_sym_constant(terms, k);
        f->place = (Stages){f->place.after, own, plain_select(terms, f->bit, own, f->place.after)};
        none = plain_select(terms, f->bit, vv_sym_constant(terms, 0), none);
        vv_begin_step(terms->steps);
        vv_begin_step(terms->steps);
        vv_cite(terms->steps, so_far);
        Stages found = stages_of(f, args[2], DEEPEST_SEARCH);
        chain = vv_sym_select(terms, f->bit, found.own, chain);
        so_far = vv_derive(
            terms->steps, vv_equality(vv_raw_select(terms->steps, none, args[1], found.after), chain), false);
        vv_end_attempt(terms->steps, false);
    }
    vv_cite(terms->steps, so_far);
    record(terms->steps, args[0], none);
    record(terms->steps, f->search, f->place.after);
    return chain;
}

static VvTerm *lane_by_lane(VvTerms *terms, VvTerm *select) {
    VvBits bits;
    if (select->kind != VV_TERM_SELECT || select->args[0]->kind != VV_TERM_AND)
        return select;
    vv_begin_step(terms->steps);
    Find find = {.terms = terms,
                 .select = select,
                 .search = search_in(terms, select->args[2], select->args[0], DEEPEST_SEARCH)};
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

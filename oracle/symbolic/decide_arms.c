/* Takes out of each arm of a select the choices that its condition has made already.
 *
 * Vector code computes an arm in every lane, from loads that give zero and divisors that are 1 in the lanes
 * that skip it. The source's arm has none of those choices, and the two are equal only where the arm is
 * taken. The constructors do not look so deep, since few selects need it. */
#include "oracle/symbolic/ask.h"

enum {
    BUCKETS = 8192,
    DEEPEST_CHOICE = 12, // below the arm
    LARGEST_CONE = 4000,
};

// A condition that holds, and those that it is a conjunction of.
typedef struct Given {
    VvTerm *when;
    VvTermList parts;
} Given;

// No fact has a part in it, so it lasts for the whole proof.
typedef struct VvArmResult {
    const VvTerm *term;
    const VvTerm *when; // NULL for always
    VvTerm *same;
    VvStep *step;
    struct VvArmResult *next;
} Result;

static Result **bucket_for(VvTerms *terms, const VvTerm *term, const VvTerm *when) {
    return &terms->settled_arms[(term->id + (when ? 31 * when->id : 0)) % BUCKETS];
}

static VvTerm *recalled(VvTerms *terms, const VvTerm *term, const VvTerm *when) {
    vv_terms_tick(terms, 1);
    for (const Result *at = *bucket_for(terms, term, when); at; at = at->next)
        if (at->term == term && at->when == when) {
            vv_cite(terms->steps, at->step);
            return at->same;
        }
    return NULL;
}

// Ends the step under way, which shows that the two are equal under the condition.
static VvTerm *kept(VvTerms *terms, VvTerm *term, VvTerm *when, VvTerm *same) {
    VvSteps *steps = terms->steps;
    Result *result = VV_TERMS_NEW(terms, Result, 1);
    *result = (Result){term, when, same, .next = *bucket_for(terms, term, when)};
    *bucket_for(terms, term, when) = result;
    if (same == term)
        vv_end_attempt(steps, false);
    else
        result->step =
            vv_derive(steps, vv_equality(when ? vv_raw_select(steps, when, term, same) : term, same), false);
    return same;
}

// The value that the term then has, if it is one of those conditions or the opposite of one. Else NULL.
static VvTerm *as_given(VvTerms *terms, const Given *given, const VvTerm *term) {
    VV_FOR_EACH (part, given->parts) {
        VvTermChoice choice = vv_sym_as_choice(*part);
        if (choice.condition == term)
            return vv_sym_constant(terms, choice.if_true);
    }
    return NULL;
}

static VvTerm *as_written(VvTerms *terms, const VvTerm *like, VvTerm **args) {
    return VV_INTERN(terms, .kind = like->kind, .count = like->count, .imm = {like->imm[0], like->imm[1]},
                     .args = args);
}

// Z3 sees through a product with a choice in it only while its factors are opaque. So the choice first moves
// into them, and is then replaced.
static void record_factors(VvTerms *terms, VvTerm *when, VvTerm *product, VvTerm **args) {
    VvSteps *steps = terms->steps;
    VvTerm **either = VV_TERMS_NEW(terms, VvTerm *, product->count);
    vv_begin_step(steps);
    for (uint32_t k = 0; k < product->count; k++) {
        either[k] = args[k];
        if (args[k] == product->args[k])
            continue;
        either[k] = VV_INTERN(terms, .kind = VV_TERM_SELECT, .count = 3,
                              .args = (VvTerm *[]){when, product->args[k], args[k]});
        vv_begin_step(steps);
        recalled(terms, product->args[k], when);
        vv_derive(steps, vv_equality(either[k], args[k]), false);
    }
    VvTerm *mixed = as_written(terms, product, either);
    VvTerm *after = as_written(terms, product, args);
    vv_derive(steps, vv_equality(mixed, after), false);
    vv_begin_step(steps);
    vv_derive(steps, vv_equality(vv_raw_select(steps, when, product, after), mixed), false);
    vv_begin_step(steps);
    vv_derive(steps, vv_equality(after, vv_sym_with_args(terms, product, args)), false);
}

static VvTerm *under(VvTerms *terms, const Given *given, VvTerm *term, uint32_t depth) {
    if (term->count == 0 || depth > DEEPEST_CHOICE)
        return term;
    VvTerm *same = recalled(terms, term, given->when);
    if (same)
        return same;
    vv_begin_step(terms->steps);
    same = as_given(terms, given, term);
    if (!same) {
        VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, term->count);
        vv_begin_step(terms->steps);
        for (uint32_t k = 0; k < term->count; k++)
            args[k] = under(terms, given, term->args[k], depth + 1);
        same = vv_sym_with_args(terms, term, args);
        bool multiplies = same != term && (term->kind == VV_TERM_PRODUCT || term->kind == VV_TERM_MUL_HIGH);
        vv_end_attempt(terms->steps, !multiplies);
        if (multiplies)
            record_factors(terms, given->when, term, args);
    }
    return kept(terms, term, given->when, same);
}

static VvTerm *where(VvTerms *terms, VvTerm *when, VvTerm *term) {
    vv_begin_step(terms->steps);
    Given given = {when, vv_conjuncts(terms, when)};
    *VV_PUSH(terms->arena, given.parts) = when;
    VvTerm *same = under(terms, &given, term, 0);
    vv_end_attempt(terms->steps, same != term);
    return same;
}

// Its operands come first.
static void settle(VvTerms *terms, VvTerm *term) {
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, term->count);
    vv_begin_step(terms->steps);
    for (uint32_t k = 0; k < term->count; k++) {
        VvTerm *same = recalled(terms, term->args[k], NULL);
        args[k] = same ? same : term->args[k];
    }
    if (term->kind == VV_TERM_SELECT && vv_sym_as_choice(args[0]).condition) {
        args[1] = where(terms, args[0], args[1]);
        args[2] = where(terms, vv_sym_not(terms, args[0]), args[2]);
    }
    // The condition of an arm within an arm.
    for (uint32_t k = 1; vv_joins_conditions(term) && term->count <= DEEPEST_CHOICE && k < term->count; k++)
        for (uint32_t j = 0; j < k; j++)
            if (vv_sym_as_choice(args[j]).condition)
                args[k] =
                    where(terms, term->kind == VV_TERM_AND ? args[j] : vv_sym_not(terms, args[j]), args[k]);
    kept(terms, term, NULL, vv_sym_with_args(terms, term, args));
}

VvTerm *vv_with_settled_arms(VvTerms *terms, VvTerm *term) {
    VvTermList cone = vv_cone_of(terms, term);
    uint32_t selects = 0;
    VV_FOR_EACH (node, cone)
        selects += (*node)->kind == VV_TERM_SELECT;
    if (selects == 0 || cone.count > LARGEST_CONE)
        return term;
    if (!terms->settled_arms)
        terms->settled_arms = VV_TERMS_NEW(terms, Result *, BUCKETS);
    vv_begin_step(terms->steps);
    VV_FOR_EACH (node, cone)
        if (!recalled(terms, *node, NULL))
            settle(terms, *node);
    vv_end_attempt(terms->steps, false);
    return recalled(terms, term, NULL);
}

// Chooses what to ask the solver: few hypotheses and much abstraction first, so that lanes share an answer.
#include "oracle/symbolic/ask.h"

// Allowances of work, in the units of VvQuery.effort.
enum {
    SLIGHT_EFFORT = 30000, // for a guess that may well be false
    QUICK_EFFORT = 300000, // for an abstraction, where an exact query may follow
    FULL_EFFORT = 1500000, // for the exact query
};
enum {
    MOST_HYPOTHESES = 200, // facts in one query
    MOST_MERGED = 3,       // facts whose parts are matched with a goal's
    SMALL_GOAL = 24,       // terms; so few are worth a query in bits for a guess
    QUICK_BITS = 24,       // unknowns of more bits are quicker as integers
    FEW_FLOATS = 6,        // operations in a query that gives them their meaning
    LINKING_ROUNDS = 2,    // a fact is linked to the goal directly, or by way of one other
};

typedef enum Reach {
    REACH_OWN,     // facts about the goal's leaves alone
    REACH_DATA,    // and those that share loaded data with it
    REACH_INDEXES, // facts about indexes that are linked to it
    REACH_LINKED,  // all that are linked to it
} Reach;

static bool is_float(const VvTerm *term, const void *context) {
    (void)context;
    return term->kind == VV_TERM_FLOAT;
}

// Whether integers model the term as exactly as bits do.
static bool is_arithmetic(VvTerms *terms, VvTerm *term) {
    VvTermList cone = {0};
    vv_term_cone(terms, &term, 1, is_float, NULL, &cone);
    VV_FOR_EACH (node, cone)
        if (!vv_suits_integers(*node) && !is_float(*node, NULL))
            return false;
    return true;
}

// Whether the term is linear arithmetic over whole words, as indexes and addresses are.
static bool is_about_indexes(VvTerms *terms, VvTerm *term) {
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, term))
        if ((*leaf)->imm[0] < 64)
            return false;
    VvTermList cone = vv_cone_of(terms, term);
    VV_FOR_EACH (node, cone)
        if (!vv_suits_integers(*node) && !vv_is_count_of_double(*node))
            return false;
    return true;
}

static bool links(VvTerms *terms, VvTerm *fact, uint32_t mark, Reach reach) {
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, fact))
        if ((*leaf)->mark == mark && (reach != REACH_DATA || (*leaf)->kind == VV_TERM_LOAD))
            return reach != REACH_INDEXES || is_about_indexes(terms, fact);
    return false;
}

// The negated goal, and the facts within reach of it.
static VvTermList conditions_for(const VvDecider *decider, VvTerm *goal, Reach reach) {
    VvTerms *terms = decider->terms;
    uint32_t mark = vv_mark_all(*vv_term_leaves(terms, goal), vv_new_mark(terms)); // the leaves in reach
    uint32_t rounds = reach == REACH_DATA ? 1 : LINKING_ROUNDS;
    for (uint32_t round = 0; reach != REACH_OWN && round < rounds; round++) {
        VvTermList linked = {0};
        VV_FOR_EACH (fact, decider->facts->conditions)
            if (links(terms, *fact, mark, reach))
                *VV_PUSH(terms->arena, linked) = *fact;
        VV_FOR_EACH (fact, linked)
            vv_mark_all(*vv_term_leaves(terms, *fact), mark);
    }
    VvTermList conditions = {0};
    *VV_PUSH(terms->arena, conditions) = vv_sym_not(terms, goal);
    vv_terms_tick(terms, decider->facts->conditions.count);
    VV_FOR_EACH (fact, decider->facts->conditions)
        if (conditions.count <= MOST_HYPOTHESES && vv_leaves_are_marked(terms, *fact, mark))
            *VV_PUSH(terms->arena, conditions) = *fact;
    return conditions;
}

// Records that the query's conditions cannot all hold, and cites those that are known to.
static void record_refutation(const VvDecider *decider, const VvQuery *query) {
    VvSteps *steps = decider->terms->steps;
    if (!vv_is_recording(steps))
        return;
    VvTermList conditions = query->conditions;
    VvAdvice *advice = VV_NEW(steps->arena, VvAdvice, 1);
    advice->theory = query->theory;
    VvTermList cone = {0};
    vv_term_cone(decider->terms, conditions.items, conditions.count, vv_is_opaque, query, &cone);
    VV_FOR_EACH (term, cone)
        if (vv_is_opaque(*term, query))
            *VV_PUSH(steps->arena, advice->opaque) = *term;
    vv_begin_step(steps);
    VvTerm *all = VV_RAW(steps, .kind = VV_TERM_AND, .count = conditions.count, .args = conditions.items);
    VvStep *step = vv_derive(steps, vv_equality(all, vv_raw_constant(steps, 0)), false);
    if (step)
        step->advice = advice;
    VV_FOR_EACH (condition, conditions)
        vv_facts_cite(decider->facts, *condition);
}

static bool refutes(const VvDecider *decider, VvQuery query) {
    query.guesses_first = true;
    if (vv_solve(decider->solver, decider->terms, &query) != VV_ANSWER_IMPOSSIBLE)
        return false;
    record_refutation(decider, &query);
    return true;
}

// Ends the step under way, whose citations show the condition, and adds that to a query's.
static void add_derived(VvFacts *facts, VvTerm *condition, VvTermList *conditions) {
    vv_facts_vouch(facts, condition, vv_derive(facts->terms->steps, vv_truth(condition), true));
    *VV_PUSH(facts->terms->arena, *conditions) = condition;
}

static bool refutes_in(const VvDecider *decider, VvTheory theory, uint32_t effort, VvTermList conditions) {
    return refutes(decider, (VvQuery){.conditions = conditions, .theory = theory, .effort = effort});
}

static bool is_product(const VvTerm *term, const void *context) {
    (void)context;
    return vv_term_is_nonlinear(term);
}

static bool is_costly(const VvTerm *term, const void *context) {
    return is_product(term, context) || term->kind == VV_TERM_OVERLAY ||
           (term->kind == VV_TERM_OVERFLOW && term->imm[0] == VV_ARITHMETIC_MUL);
}

// An index used as data differs from lane to lane, and would give each lane a query of its own.
static bool is_moved_index(const VvTerm *term, const void *context) {
    (void)context;
    return term->kind == VV_TERM_LINEAR && term->count == 1 && term->imm[0] != 0 &&
           term->args[0]->kind == VV_TERM_UNKNOWN && term->args[0]->imm[0] == 64;
}

static bool has_any(VvTerms *terms, VvTermList roots, VvStopAt *is_wanted) {
    VvTermList cone = vv_cone_of_all(terms, roots);
    VV_FOR_EACH (node, cone)
        if (is_wanted(*node, NULL))
            return true;
    return false;
}

// Adds that x agrees with its low bits. The constructors would see at once that it does.
static void add_agreement(VvFacts *facts, VvTerm *x, uint32_t bits, VvTermList *conditions) {
    VvTerms *terms = facts->terms;
    vv_begin_step(terms->steps);
    VvTerm *args[] = {x, vv_sym_low_bits(terms, x, bits)};
    VvTerm *changed = VV_INTERN(terms, .kind = VV_TERM_XOR, .count = 2, .args = args);
    VvTerm *low = VV_INTERN(terms, .kind = VV_TERM_WRAP, .count = 1, .args = &changed, .imm = {bits});
    add_derived(facts, VV_INTERN(terms, .kind = VV_TERM_IN, .count = 1, .args = &low), conditions);
}

// Adds that each product agrees with the same product of narrower operands, where the query has both.
static VvTermList with_agreeing_products(VvFacts *facts, VvTermList conditions) {
    VvTerms *terms = facts->terms;
    vv_begin_step(terms->steps);
    VvTermList cone = {0};
    vv_term_cone(terms, conditions.items, conditions.count, is_costly, NULL, &cone);
    uint32_t present = vv_mark_all(cone, vv_new_mark(terms));
    VV_COPY_ON_PUSH(conditions);
    VV_FOR_EACH (node, cone)
        for (uint32_t bits = 32; bits >= 8 && (*node)->kind == VV_TERM_PRODUCT; bits /= 2) {
            VvTerm *loose = vv_sym_low_bits(terms, *node, bits);
            if (loose != *node && loose->mark == present)
                add_agreement(facts, *node, bits, &conditions);
        }
    vv_end_attempt(terms->steps, false);
    return conditions;
}

static bool refutes_without_products(const VvDecider *decider, VvTermList conditions) {
    return refutes_in(decider, VV_THEORY_BITS_WITHOUT_PRODUCTS, QUICK_EFFORT, conditions);
}

static bool refutes_in_bits(const VvDecider *decider, VvTermList conditions) {
    VvQuery exact = {.conditions = conditions, .effort = FULL_EFFORT};
    if (has_any(decider->terms, conditions, is_costly)) {
        VvQuery abstract = {.conditions = with_agreeing_products(decider->facts, conditions),
                            .is_opaque = is_costly,
                            .effort = QUICK_EFFORT};
        return refutes(decider, abstract) || refutes_without_products(decider, conditions) ||
               refutes(decider, exact);
    }
    VvQuery any_lane = {.conditions = conditions, .is_opaque = is_moved_index, .effort = QUICK_EFFORT};
    return (has_any(decider->terms, conditions, is_moved_index) && refutes(decider, any_lane)) ||
           refutes(decider, exact);
}

static bool refutes_in_integers(const VvDecider *decider, VvTermList conditions) {
    return refutes_in(decider, VV_THEORY_INTEGERS, QUICK_EFFORT, conditions);
}

static bool is_marked(const VvTerm *term, const void *context) {
    return term->mark == *(const uint32_t *)context;
}

// A wrap, a range check or a negation is kept: its inside matters, and costs little.
static bool is_worth_hiding(VvTerm *term) {
    return term->kind != VV_TERM_WRAP && term->kind != VV_TERM_IN &&
           !(term->kind == VV_TERM_LINEAR && term->count == 1 && vv_term_is_condition(term));
}

// Integers pay only if they model the whole query, and it has unknowns too wide for bits to be quick.
static bool favours_integers(VvTermList cone, uint32_t hidden) {
    bool wide = false;
    VV_FOR_EACH (node, cone) {
        if ((*node)->mark != hidden && !vv_suits_integers(*node))
            return false;
        wide |= (*node)->range.span >> QUICK_BITS != 0;
    }
    return wide;
}

// The terms of two sides, as two sets.
typedef struct Sharing {
    uint32_t hidden;  // those that both sides are built from, which a query takes as unknowns
    uint32_t exposed; // all the others, of either side
} Sharing;

static Sharing find_shared(VvTerms *terms, VvTerm *side, VvTermList others) {
    Sharing sets = {.hidden = vv_new_mark(terms)};
    sets.exposed = vv_mark_all(vv_cone_of_all(terms, others), vv_new_mark(terms));
    VvTermList cone = vv_cone_of(terms, side);
    VV_FOR_EACH (node, cone) {
        bool is_shared = (*node)->mark == sets.exposed;
        (*node)->mark = is_shared && is_worth_hiding(*node) ? sets.hidden : sets.exposed;
    }
    return sets;
}

// Adds what the facts know of the term, if that halves its range and the query could not see it.
static void add_known_range(VvFacts *facts, Sharing sets, VvTerm *term, VvTermList *conditions) {
    if (term->mark != sets.hidden && !vv_facts_speak_of(facts, term))
        return;
    vv_begin_step(facts->terms->steps);
    VvInterval known = vv_facts_range(facts, term);
    if (known.span < term->range.span / 2)
        add_derived(facts, vv_sym_in_range(facts->terms, term, known), conditions);
    else
        vv_end_attempt(facts->terms->steps, false);
}

// A side may have a hidden term with its upper bits stripped. Adds that the two agree, and hides that too.
static void add_stripped_forms(VvFacts *facts, Sharing sets, VvTerm *term, VvTermList *conditions) {
    for (uint32_t bits = 32; bits >= 8 && term->mark == sets.hidden && term->count > 0; bits /= 2) {
        VvTerm *loose = vv_sym_low_bits(facts->terms, term, bits);
        if (loose->mark == sets.exposed && !vv_term_is_constant(loose)) {
            loose->mark = loose->count > 1 ? sets.hidden : sets.exposed;
            add_agreement(facts, term, bits, conditions);
        }
    }
}

static bool has_few_floats(VvTermList cone, uint32_t hidden) {
    uint32_t floats = 0;
    VV_FOR_EACH (node, cone)
        floats += is_float(*node, NULL) && (*node)->mark != hidden;
    return floats > 0 && floats <= FEW_FLOATS;
}

// Asks with every term that `side` shares with the `others` taken as an unknown.
static bool refutes_with_shared_hidden(const VvDecider *decider, VvTheory theory, VvTermList conditions,
                                       VvTerm *side, VvTermList others) {
    VvTerms *terms = decider->terms;
    Sharing sets = find_shared(terms, side, others);
    VvTermList cone = {0};
    vv_term_cone(terms, &side, 1, is_marked, &sets.hidden, &cone);
    VV_COPY_ON_PUSH(conditions);
    vv_begin_step(terms->steps);
    VV_FOR_EACH (node, cone)
        add_known_range(decider->facts, sets, *node, &conditions);
    VV_FOR_EACH (node, cone)
        add_stripped_forms(decider->facts, sets, *node, &conditions);
    vv_end_attempt(terms->steps, false);
    vv_term_cone(terms, conditions.items, conditions.count, is_marked, &sets.hidden, &cone);
    if (theory == VV_THEORY_INTEGERS && !favours_integers(cone, sets.hidden))
        return false;
    if (theory == VV_THEORY_FLOATS && !has_few_floats(cone, sets.hidden))
        return false;
    uint32_t effort = theory == VV_THEORY_INTEGERS ? SLIGHT_EFFORT : QUICK_EFFORT;
    effort = theory == VV_THEORY_FLOATS ? VV_FLOAT_EFFORT : effort;
    return refutes(decider, (VvQuery){conditions, theory, is_marked, &sets.hidden, .effort = effort});
}

// Of the facts with exactly the goal's leaves, those that share most with it, the latest last.
static VvTermList nearest_facts(const VvDecider *decider, VvTermList own) {
    VvTerms *terms = decider->terms;
    VvTermList cone = vv_cone_of(terms, own.items[0]);
    uint32_t in_goal = vv_mark_all(cone, vv_new_mark(terms));
    VvTermList nearest = {0};
    uint32_t most = 0;
    for (uint32_t k = 1; k < own.count; k++) {
        if (vv_term_leaves(terms, own.items[k])->count != vv_term_leaves(terms, own.items[0])->count)
            continue;
        uint32_t shared = 0;
        vv_term_cone(terms, &own.items[k], 1, NULL, NULL, &cone);
        VV_FOR_EACH (node, cone)
            shared += (*node)->mark == in_goal && !vv_term_is_constant(*node);
        nearest.count = shared > most ? 0 : nearest.count;
        most = VV_MAX(most, shared);
        if (shared == most)
            *VV_PUSH(terms->arena, nearest) = own.items[k];
    }
    return nearest;
}

static bool checks_a_sum(VvTerm *condition) {
    const VvTerm *test = vv_sym_as_choice(condition).condition;
    return test && test->kind == VV_TERM_OVERFLOW && test->imm[0] != VV_ARITHMETIC_MUL;
}

static bool is_plain_by_signs(const VvDecider *decider, VvTerm *condition) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    VvTerm *by_signs = vv_sym_overflow_by_signs(decider->terms, choice.condition);
    by_signs = vv_sym_choose(decider->terms, by_signs, choice.if_true, choice.if_false);
    return vv_facts_show(decider->facts, by_signs) ||
           vv_facts_show(decider->facts, vv_facts_simplify(decider->facts, by_signs));
}

static bool is_plain(const VvDecider *decider, VvTerm *condition) {
    return vv_facts_show(decider->facts, condition) ||
           (checks_a_sum(condition) &&
            VV_PROVES(decider->terms, vv_truth(condition), is_plain_by_signs(decider, condition)));
}

// Twice, since cutting to a width may bring more products to one form.
static VvTerm *strictest_form(VvTerms *terms, VvTerm *term, uint32_t bits) {
    for (uint32_t round = 0; round < 2; round++)
        term = vv_sym_low_bits(terms, vv_sym_with_monic_products(terms, term), bits);
    return term;
}

bool vv_same_but_for_scaling(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits) {
    return has_any(terms, (VvTermList){&a, 1, 1}, is_product) &&
           VV_PROVES(terms, VV_AGREE(a, b, bits),
                     strictest_form(terms, a, bits) == strictest_form(terms, b, bits));
}

// The program's own guard is usually the source's in other words.
static bool is_a_fact_reworded(const VvDecider *decider, VvTerm *goal) {
    VvTermList own = conditions_for(decider, goal, REACH_OWN);
    // Parts merged for an earlier goal may be all that sets this one apart from a fact.
    for (uint32_t k = 1; k < own.count; k++)
        own.items[k] = vv_facts_restate(decider->facts, own.items[k]);
    if (is_plain(decider, goal))
        return true;
    VvTermList nearest = nearest_facts(decider, own);
    VV_FOR_EACH (fact, nearest)
        if (vv_same_but_for_scaling(decider->terms, goal, *fact, 64)) {
            vv_facts_cite(decider->facts, *fact);
            return true;
        }
    VvTermList conditions = {0};
    *VV_PUSH(decider->terms->arena, conditions) = vv_sym_not(decider->terms, goal);
    VV_FOR_EACH (fact, nearest) {
        if (conditions.count <= MOST_MERGED && vv_merge_equal_parts(decider, goal, *fact))
            *fact = vv_facts_restate(decider->facts, *fact);
        *VV_PUSH(decider->terms->arena, conditions) = *fact;
    }
    return nearest.count > 0 &&
           (is_plain(decider, goal) ||
            refutes_with_shared_hidden(decider, VV_THEORY_INTEGERS, conditions, goal, nearest) ||
            refutes_with_shared_hidden(decider, VV_THEORY_BITS, conditions, goal, nearest));
}

// Such a wrap is taken as an unknown, unless it is in the set of exact ones that `context` points to.
static bool discards_bits(const VvTerm *term, const void *context) {
    return term->kind == VV_TERM_WRAP && term->args[0]->range.span >> term->imm[0] > 1 &&
           !is_marked(term, context);
}

/* Vector code sums narrow items in narrow lanes, where the normal form has dropped their extensions. Adds
 * that such a lane is the wrap of the wide sum that a condition checks, and puts those wraps in the set
 * `exact`. */
static VvTermList with_wraps_of_checked_sums(VvFacts *facts, VvTermList conditions, uint32_t exact) {
    VvTerms *terms = facts->terms;
    uint32_t present = vv_mark_all(vv_cone_of_all(terms, conditions), vv_new_mark(terms));
    for (uint32_t k = 0, count = conditions.count; k < count; k++) {
        const VvTerm *test = vv_sym_as_choice(conditions.items[k]).condition;
        if (!test || test->kind != VV_TERM_IN || test->args[0]->kind != VV_TERM_LINEAR)
            continue;
        for (uint32_t bits = 8; bits <= 32; bits *= 2) {
            vv_begin_step(terms->steps);
            VvTerm *lane = vv_sym_wrap(terms, test->args[0], bits, true);
            if (lane->kind != VV_TERM_WRAP || lane->mark != present) {
                vv_end_attempt(terms->steps, false);
                continue;
            }
            VvTerm *wrap =
                VV_INTERN(terms, .kind = VV_TERM_WRAP, .count = 1, .args = test->args, .imm = {bits, true});
            wrap->mark = exact;
            add_derived(facts, vv_sym_is_zero(terms, vv_sym_minus(terms, lane, wrap)), &conditions);
        }
    }
    return conditions;
}

// A check on a sum of narrow items seldom turns on where they were cut from.
static bool follows_from_magnitudes(const VvDecider *decider, VvTerm *goal) {
    uint32_t exact = vv_new_mark(decider->terms);
    VvTermList plain = conditions_for(decider, goal, REACH_OWN);
    VvTermList conditions = with_wraps_of_checked_sums(decider->facts, plain, exact);
    VvQuery own = {.conditions = conditions,
                   .theory = VV_THEORY_INTEGERS,
                   .is_opaque = discards_bits,
                   .context = &exact,
                   .effort = conditions.count > plain.count ? QUICK_EFFORT : SLIGHT_EFFORT};
    if (refutes(decider, own))
        return true;
    // What bounds a running total may be said of other values.
    if (!checks_a_sum(goal))
        return false;
    VvQuery linked = own;
    linked.conditions = conditions_for(decider, goal, REACH_LINKED);
    return linked.conditions.count > plain.count && refutes(decider, linked);
}

static bool follows_from_indexes(const VvDecider *decider, VvTerm *goal) {
    return refutes_in_integers(decider, conditions_for(decider, goal, REACH_INDEXES));
}

static bool follows_from_ever_more_facts(const VvDecider *decider, VvTerm *goal) {
    bool loads = vv_mentions_memory(decider->terms, goal);
    VvTermList own = conditions_for(decider, goal, REACH_OWN);
    if ((loads && is_arithmetic(decider->terms, goal) && refutes_in_integers(decider, own)) ||
        refutes_in_bits(decider, own))
        return true;
    VvTermList data = conditions_for(decider, goal, REACH_DATA);
    if (data.count > own.count && refutes_in_bits(decider, data))
        return true;
    VvTermList linked = conditions_for(decider, goal, REACH_LINKED);
    return refutes_in_integers(decider, linked) ||
           (linked.count > data.count && refutes_without_products(decider, linked));
}

static bool refutes_with_floats(const VvDecider *decider, VvTermList conditions) {
    VvTerms *terms = decider->terms;
    return terms->is_thorough && has_few_floats(vv_cone_of_all(terms, conditions), vv_new_mark(terms)) &&
           refutes_in(decider, VV_THEORY_FLOATS, VV_FLOAT_EFFORT, conditions);
}

static bool multiplies_two(const VvTerm *term, const void *context) {
    (void)context;
    return vv_multiplies_two(term);
}

// Z3 knows the signs and orders of products of integers, and nothing of them in bits.
static bool refutes_with_products(const VvDecider *decider, VvTermList conditions) {
    return decider->terms->is_thorough && has_any(decider->terms, conditions, multiplies_two) &&
           refutes_in(decider, VV_THEORY_PRODUCTS, QUICK_EFFORT, conditions);
}

// First from the facts that are most like the goal, whose common parts may be large.
static bool follows_from_floats(const VvDecider *decider, VvTerm *goal) {
    VvTermList own = conditions_for(decider, goal, REACH_OWN);
    VvTermList nearest = nearest_facts(decider, own);
    VvTermList near = {own.items, 1, 1};
    VV_FOR_EACH (fact, nearest)
        *VV_PUSH(decider->terms->arena, near) = *fact;
    return refutes_with_shared_hidden(decider, VV_THEORY_FLOATS, near, goal, nearest) ||
           refutes_with_floats(decider, own) ||
           refutes_with_floats(decider, conditions_for(decider, goal, REACH_LINKED));
}

static bool solve(const VvDecider *decider, VvTerm *goal) {
    VvTerms *terms = decider->terms;
    VvClaim claim = vv_truth(goal);
    bool indexes = is_about_indexes(terms, goal);
    if (terms->is_thorough &&
        VV_PROVES(terms, claim, refutes_with_products(decider, conditions_for(decider, goal, REACH_LINKED))))
        return true;
    if (indexes && !vv_mentions_memory(terms, goal) &&
        VV_PROVES(terms, claim, follows_from_indexes(decider, goal)))
        return true;
    if (!indexes && (checks_a_sum(goal) || is_arithmetic(terms, goal)) &&
        VV_PROVES(terms, claim, follows_from_magnitudes(decider, goal)))
        return true;
    return VV_PROVES(terms, claim, is_a_fact_reworded(decider, goal)) ||
           VV_PROVES(terms, claim, follows_from_ever_more_facts(decider, goal)) ||
           (terms->is_thorough && VV_PROVES(terms, claim, follows_from_floats(decider, goal)));
}

static bool decide_each(const VvDecider *decider, VvTermList parts) {
    bool all = true;
    decider->terms->nesting++;
    VV_FOR_EACH (part, parts)
        all = all && vv_decide(decider, *part);
    decider->terms->nesting--;
    return all;
}

static bool is_proved_once_simplified(const VvDecider *decider, VvTerm *condition) {
    VvTerm *simple = vv_facts_simplify(decider->facts, condition);
    return is_plain(decider, simple) || (!vv_term_is_constant(simple) && solve(decider, simple));
}

bool vv_rules_decide(const VvDecider *decider, VvTerm *condition) {
    if (is_plain(decider, condition))
        return true;
    VvTermList parts = vv_conjuncts(decider->terms, condition);
    if (parts.count > 0 && decider->terms->nesting < VV_MAX_NESTING)
        return decide_each(decider, parts);
    vv_begin_step(decider->terms->steps);
    if (!is_proved_once_simplified(decider, condition))
        return vv_end_attempt(decider->terms->steps, false);
    VvStep *step = vv_derive(decider->terms->steps, vv_truth(condition), true);
    // Ranges on data let later terms be simplified. A goal about an index would only crowd later queries.
    if (vv_mentions_memory(decider->terms, condition))
        vv_learn(decider->facts, condition, step);
    return true;
}

void vv_try_to_equate(const VvDecider *decider, VvTerm *term, VvTerm *same) {
    VvSteps *steps = decider->terms->steps;
    vv_begin_step(steps);
    if (vv_decide(decider, vv_sym_equal(decider->terms, same, term)))
        vv_facts_equate(decider->facts, term, same, vv_derive(steps, vv_equality(term, same), true));
    else
        vv_end_attempt(steps, false);
}

static bool is_near_the_facts(const VvDecider *decider, VvTerm *condition) {
    VvTerms *terms = decider->terms;
    VvTerm *goal = vv_facts_simplify(decider->facts, condition);
    if (is_plain(decider, goal))
        return true;
    return !vv_term_is_constant(goal) &&
           ((checks_a_sum(goal) &&
             VV_PROVES(terms, vv_truth(goal), follows_from_magnitudes(decider, goal))) ||
            VV_PROVES(terms, vv_truth(goal), is_a_fact_reworded(decider, goal)));
}

bool vv_learn_if_near(const VvDecider *decider, VvTerm *condition) {
    VvSteps *steps = decider->terms->steps;
    vv_begin_step(steps);
    if (!is_near_the_facts(decider, condition))
        return vv_end_attempt(steps, false);
    vv_learn(decider->facts, condition, vv_derive(steps, vv_truth(condition), true));
    return true;
}

bool vv_seems_open_among_indexes(const VvDecider *decider, VvTerm *condition) {
    vv_begin_step(decider->terms->steps);
    VvTerm *goal = vv_facts_simplify(decider->facts, condition);
    bool is_open = !is_plain(decider, goal) && is_about_indexes(decider->terms, goal) &&
                   (vv_term_is_constant(goal) || !follows_from_indexes(decider, goal));
    vv_end_attempt(decider->terms->steps, false);
    return is_open;
}

bool vv_decide_cheaply(const VvDecider *decider, VvTerm *condition) {
    if (is_plain(decider, condition))
        return true;
    VvTerm *goal = vv_facts_simplify(decider->facts, condition);
    if (is_plain(decider, goal))
        return true;
    Reach reach = is_about_indexes(decider->terms, goal) ? REACH_INDEXES : REACH_OWN;
    return refutes_in(decider, VV_THEORY_INTEGERS, SLIGHT_EFFORT, conditions_for(decider, goal, reach));
}

// A guard that can never pass is lost among the other facts in one query.
static bool one_fact_is_impossible(const VvDecider *decider) {
    VV_FOR_EACH (fact, decider->facts->conditions) {
        VvQuery alone = {.conditions = {fact, 1, 1}, .is_opaque = is_costly, .effort = SLIGHT_EFFORT};
        if (!is_arithmetic(decider->terms, *fact) && refutes(decider, alone))
            return true;
    }
    return false;
}

// So is a test of an index that the other indexes rule out.
static bool indexes_are_impossible(const VvDecider *decider) {
    VvTerms *terms = decider->terms;
    VvTermList some = {0};
    VV_FOR_EACH (fact, decider->facts->conditions)
        if (!vv_mentions_memory(terms, *fact) && is_about_indexes(terms, *fact) &&
            vv_cone_of(terms, *fact).count <= SMALL_GOAL / 2)
            *VV_PUSH(terms->arena, some) = *fact;
    return some.count > 0 && some.count < decider->facts->conditions.count &&
           refutes_in_integers(decider, some);
}

bool vv_rules_impossible(const VvDecider *decider) {
    VvTermList all = decider->facts->conditions;
    return vv_facts_show_impossible(decider->facts) || refutes_in_integers(decider, all) ||
           indexes_are_impossible(decider) || one_fact_is_impossible(decider) ||
           refutes_without_products(decider, all) || refutes_with_floats(decider, all);
}

VvTerm *vv_agreement(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits) {
    if (bits == 64 && is_about_indexes(terms, a) && is_about_indexes(terms, b))
        return vv_sym_equal(terms, a, b);
    return vv_sym_is_zero(
        terms, vv_sym_xor(terms, vv_sym_wrap(terms, a, bits, false), vv_sym_wrap(terms, b, bits, false)));
}

static bool quickly_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvTerms *terms = decider->terms;
    VvTerm *goal = vv_agreement(terms, a, b, bits);
    if (vv_term_is_constant(goal))
        return vv_term_is_value(goal, 1);
    a = vv_sym_wrap(terms, a, bits, false);
    b = vv_sym_wrap(terms, b, bits, false);
    VvTerm *differ[] = {vv_sym_not(terms, vv_sym_equal(terms, a, b)), vv_sym_not(terms, goal)};
    VvTermList other = {&b, 1, 1};
    return refutes_with_shared_hidden(decider, VV_THEORY_INTEGERS, (VvTermList){&differ[0], 1, 1}, a,
                                      other) ||
           refutes_with_shared_hidden(decider, VV_THEORY_BITS, (VvTermList){&differ[1], 1, 1}, a, other) ||
           (terms->is_thorough &&
            refutes_with_shared_hidden(decider, VV_THEORY_FLOATS, (VvTermList){&differ[1], 1, 1}, a, other));
}

// For values that are equal only because the facts keep them from overflowing.
static bool equal_as_integers(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvTerms *terms = decider->terms;
    if (!is_arithmetic(terms, a) || !is_arithmetic(terms, b))
        return false;
    VvTerm *goal =
        vv_sym_equal(terms, vv_sym_wrap(terms, a, bits, false), vv_sym_wrap(terms, b, bits, false));
    return refutes_in(decider, VV_THEORY_INTEGERS, SLIGHT_EFFORT, conditions_for(decider, goal, REACH_OWN));
}

static bool is_equal_at_a_glance(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    return VV_PROVES(decider->terms, VV_AGREE(a, b, bits), quickly_equal(decider, a, b, bits)) ||
           VV_PROVES(decider->terms, VV_AGREE(a, b, bits), equal_as_integers(decider, a, b, bits));
}

static bool is_equal_as_a_small_goal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvTerm *goal = vv_agreement(decider->terms, a, b, bits);
    return !vv_term_is_constant(goal) && vv_cone_of(decider->terms, goal).count <= SMALL_GOAL &&
           refutes_without_products(decider, conditions_for(decider, goal, REACH_OWN));
}

bool vv_rules_equal_cheaply(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    vv_cancel_common_summands(decider, &a, &b, bits);
    return is_equal_at_a_glance(decider, a, b, bits) ||
           VV_PROVES(decider->terms, VV_AGREE(a, b, bits), is_equal_as_a_small_goal(decider, a, b, bits));
}

static bool solves_agreement(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvTerm *goal = vv_agreement(decider->terms, a, b, bits);
    return !vv_term_is_constant(goal) && solve(decider, goal);
}

bool vv_solve_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    return is_equal_at_a_glance(decider, a, b, bits) ||
           VV_PROVES(decider->terms, VV_AGREE(a, b, bits), solves_agreement(decider, a, b, bits));
}

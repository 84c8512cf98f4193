#include "oracle/symbolic/ask.h"
#include "oracle/symbolic/notes.h"

enum {
    RANGE_DEPTH = 40,    // below this, a term keeps the range that it has with no facts
    SETTLING_ROUNDS = 2, // a cycle of orderings could narrow its bounds by one for ever
    LITERAL_DEPTH = 4,   // of ANDs and ORs, in a condition that is read as a set of values
    FEW_ARGS = 8,        // so many are kept on the stack
};

struct VvFactChange {
    uint32_t id;
    VvKnown before;
};

static VvKnown *change(VvFacts *facts, const VvTerm *term) {
    VvKnown *known = &vv_notes_of(facts, term)->known;
    *VV_PUSH(facts->terms->arena, facts->trail) = (struct VvFactChange){term->id, *known};
    facts->version++;
    return known;
}

VvKnowledgeMark vv_knowledge_mark(const VvFacts *facts) {
    return (VvKnowledgeMark){facts->conditions.count, facts->orderings.count, facts->trail.count,
                             facts->restated,         facts->exclusions,      facts->contradictory};
}

void vv_forget(VvFacts *facts, VvKnowledgeMark mark) {
    while (facts->trail.count > mark.trail) {
        const struct VvFactChange *last = &facts->trail.items[--facts->trail.count];
        facts->notes[last->id].known = last->before;
    }
    facts->conditions.count = mark.conditions;
    facts->orderings.count = mark.orderings;
    facts->restated = mark.restated;
    facts->exclusions = mark.exclusions;
    facts->contradictory = mark.contradictory;
    facts->unsettled = true;
    facts->version++;
}

// Ends the step under way, whose citations cannot all hold.
static void end_in_contradiction(VvFacts *facts) {
    VvSteps *steps = facts->terms->steps;
    if (facts->contradictory)
        vv_end_attempt(steps, false);
    else
        facts->contradiction = vv_derive(steps, vv_truth(vv_raw_constant(steps, 0)), true);
    facts->contradictory = true;
}

// Ranges.

// Values that a term keeps to, and the step that says so. There is none if its own range does.
typedef struct Values {
    VvWordSet set;
    VvStep *step;
} Values;

// Ends the step under way.
static Values derive_values(VvFacts *facts, VvTerm *term, VvWordSet set) {
    VvSteps *steps = facts->terms->steps;
    return (Values){set, vv_derive(steps, vv_truth(vv_raw_in_set(steps, term, &set)), true)};
}

static Values values_from_args(VvFacts *facts, VvTerm *term, uint32_t depth) {
    if (term->count == 0 || vv_term_is_leaf(term) || depth > RANGE_DEPTH)
        return (Values){vv_set_of(term->range), NULL};
    VvInterval few[FEW_ARGS];
    VvInterval *args = term->count <= FEW_ARGS ? few : VV_TERMS_NEW(facts->terms, VvInterval, term->count);
    vv_terms_tick(facts->terms, term->count);
    vv_begin_step(facts->terms->steps);
    for (uint32_t k = 0; k < term->count; k++)
        args[k] = vv_range_at(facts, term->args[k], depth + 1);
    VvInterval range = vv_term_apply_to_ranges(term, args);
    if (range.span < term->range.span)
        return derive_values(facts, term, vv_set_of(range));
    vv_end_attempt(facts->terms->steps, false);
    return (Values){vv_set_of(term->range), NULL};
}

static Values find_values(VvFacts *facts, VvTerm *term, uint32_t depth);

// Each word of the set plus each of the range.
static VvWordSet spread_by(const VvWordSet *set, VvInterval range) {
    VvWordSet all = vv_set_of(vv_interval_add(vv_set_segment(set, 0), range));
    for (uint32_t k = 1; k < set->count; k++) {
        VvWordSet more = vv_set_of(vv_interval_add(vv_set_segment(set, k), range));
        all = vv_set_union(&all, &more);
    }
    return all;
}

// A sum that counts conditions, as a cursor does, stays near the rest of the sum. `values` are known already.
static Values values_near_rest(VvFacts *facts, VvTerm *sum, uint32_t depth, Values values) {
    VvTerms *terms = facts->terms;
    VvCount count = vv_count_in(terms, sum);
    if (!count.conditions || !vv_facts_speak_of(facts, count.rest))
        return values;
    vv_begin_step(terms->steps);
    vv_begin_step(terms->steps);
    Values rest = find_values(facts, count.rest, depth + 1);
    VvWordSet near = spread_by(&rest.set, count.conditions->range);
    VvWordSet both = vv_set_intersection(&values.set, &near);
    if (both.count == 0 || vv_sets_equal(&both, &values.set)) {
        vv_end_attempt(terms->steps, false);
    } else {
        vv_cite(terms->steps, rest.step);
        vv_cite(terms->steps, values.step);
        vv_cite_count(terms, sum, count);
        values = derive_values(facts, sum, both);
    }
    vv_end_attempt(terms->steps, false);
    return values;
}

// Never empty: a contradiction is recorded instead. Cites nothing.
static Values find_values(VvFacts *facts, VvTerm *term, uint32_t depth) {
    VvSteps *steps = facts->terms->steps;
    vv_begin_step(steps);
    Values values = values_from_args(facts, term, depth);
    vv_end_attempt(steps, false);
    if (term->kind == VV_TERM_LINEAR && term->count > 1 && term->range.span >= VV_SIGN_BIT &&
        depth <= RANGE_DEPTH)
        values = values_near_rest(facts, term, depth, values);
    VvSplit split = vv_rewrite_split(facts->terms, term);
    VvKnown known = vv_notes_of(facts, split.core)->known;
    if (!known.values)
        return values;
    VvWordSet moved = vv_set_move(known.values, split.negated, split.offset);
    VvWordSet both = vv_set_intersection(&values.set, &moved);
    if (vv_sets_equal(&both, &values.set))
        return values;
    if (split.core == term && vv_sets_equal(&both, known.values))
        return (Values){both, known.values_step};
    vv_begin_step(steps);
    vv_begin_step(steps);
    vv_cite(steps, values.step);
    vv_cite(steps, known.values_step);
    vv_sym_split(facts->terms, term);
    if (both.count == 0)
        end_in_contradiction(facts);
    else
        values = derive_values(facts, term, both);
    vv_end_attempt(steps, false);
    return values;
}

VvWordSet vv_values_of(VvFacts *facts, VvTerm *term) {
    Values values = find_values(facts, term, 0);
    vv_cite(facts->terms->steps, values.step);
    return values.set;
}

// A set with a hole in the middle is more useful as a signed range than as an interval that is only a little
// smaller.
static VvInterval hull(const VvWordSet *values) {
    VvInterval smallest = vv_set_hull(values);
    return smallest.span < VV_SIGN_BIT / 2 ? smallest : vv_set_signed_hull(values);
}

VvInterval vv_range_at(VvFacts *facts, VvTerm *term, uint32_t depth) {
    if (vv_term_is_constant(term))
        return term->range;
    if (vv_notes_of(facts, term)->range_version != facts->version + 1) {
        Values values = find_values(facts, term, depth);
        struct VvTermNotes *notes = vv_notes_of(facts, term);
        notes->range = hull(&values.set);
        notes->range_step = values.step;
        notes->range_version = facts->version + 1;
    }
    vv_cite(facts->terms->steps, vv_notes_of(facts, term)->range_step);
    return vv_notes_of(facts, term)->range;
}

static VvBounds bounds_of(VvFacts *facts, VvTerm *term, bool is_signed) {
    VvWordSet values = vv_values_of(facts, term);
    return vv_set_bounds(&values, is_signed);
}

// Ends the step under way, whose citations keep the term to those values. Returns whether that is news.
static bool restrict_to(VvFacts *facts, VvTerm *term, VvWordSet allowed) {
    VvSteps *steps = facts->terms->steps;
    VvSplit split = vv_rewrite_split(facts->terms, term);
    VvWordSet moved = vv_set_move(&allowed, split.negated, split.negated ? split.offset : -split.offset);
    VvKnown known = vv_notes_of(facts, split.core)->known;
    VvWordSet before = known.values ? *known.values : vv_set_of(split.core->range);
    VvWordSet after = vv_set_intersection(&before, &moved);
    if (vv_sets_equal(&before, &after))
        return vv_end_attempt(steps, false);
    if (known.values || split.core != term) {
        VvStep *alone = derive_values(facts, term, allowed).step;
        vv_begin_step(steps);
        vv_cite(steps, alone);
        vv_cite(steps, known.values_step);
        vv_sym_split(facts->terms, term);
    }
    if (after.count == 0) {
        end_in_contradiction(facts);
        return false;
    }
    VvWordSet *kept = VV_TERMS_NEW(facts->terms, VvWordSet, 1);
    *kept = after;
    VvStep *step = derive_values(facts, split.core, after).step;
    VvKnown *changed = change(facts, split.core);
    changed->values = kept;
    changed->values_step = step;
    return true;
}

// Bounds one side of the ordering by the other.
static void carry_across(VvFacts *facts, const VvOrdering *order, const Values sides[2], bool bounds_large) {
    VvSteps *steps = facts->terms->steps;
    VvWide min = vv_set_bounds(&sides[0].set, order->is_signed).min + (bounds_large ? order->gap : 0);
    VvWide max = vv_set_bounds(&sides[1].set, order->is_signed).max - (bounds_large ? 0 : order->gap);
    vv_begin_step(steps);
    vv_cite(steps, order->step);
    vv_cite(steps, sides[0].step);
    vv_cite(steps, sides[1].step);
    if (min > max)
        end_in_contradiction(facts);
    else
        restrict_to(facts, bounds_large ? order->large : order->small,
                    vv_set_of(vv_interval_between(min, max)));
}

void vv_settle(VvFacts *facts) {
    vv_begin_step(facts->terms->steps);
    for (uint32_t round = 0; facts->unsettled && round < SETTLING_ROUNDS; round++) {
        uint32_t version = facts->version;
        VV_FOR_EACH (order, facts->orderings) {
            Values sides[2];
            sides[0] = find_values(facts, order->small, 0);
            sides[1] = find_values(facts, order->large, 0);
            carry_across(facts, order, sides, false);
            carry_across(facts, order, sides, true);
        }
        facts->unsettled = version != facts->version;
    }
    facts->unsettled = false;
    vv_end_attempt(facts->terms->steps, false);
}

VvWordSet vv_rules_values(VvFacts *facts, VvTerm *term) {
    vv_settle(facts);
    return vv_with_nearby_facts(facts, term, vv_values_of(facts, term));
}

VvInterval vv_facts_range(VvFacts *facts, VvTerm *term) {
    vv_settle(facts);
    return vv_range_at(facts, term, 0);
}

bool vv_facts_speak_of(VvFacts *facts, VvTerm *term) {
    return vv_notes_of(facts, vv_rewrite_split(facts->terms, term).core)->known.values != NULL;
}

void vv_facts_note_sum(VvFacts *facts, VvArithmetic op, VvTerm *a, VvTerm *b) {
    if (op == VV_ARITHMETIC_MUL)
        return;
    uint64_t sign = op == VV_ARITHMETIC_SUB ? UINT64_MAX : 1;
    vv_begin_step(facts->terms->steps);
    VvInterval range =
        vv_interval_add(vv_facts_range(facts, a), vv_interval_scale(vv_facts_range(facts, b), sign));
    if (range.span == UINT64_MAX)
        vv_end_attempt(facts->terms->steps, false);
    else
        restrict_to(facts, vv_sym_linear(facts->terms, 0, (VvTerm *[]){a, b}, (uint64_t[]){1, sign}, 2),
                    vv_set_of(range));
}

// Learning.

// If the condition speaks of one core alone, that core and the values for which the condition is `wanted`.
static VvTerm *as_values(VvTerm *condition, bool wanted, uint32_t depth, VvWordSet *values) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    VvTerm *atom = choice.condition;
    bool holds = wanted == (choice.if_true != 0);
    if (atom && atom->kind == VV_TERM_IN) {
        VvInterval range = vv_tested_range(atom);
        *values = vv_set_of(holds ? range : vv_interval_complement(range));
        return atom->args[0];
    }
    if (!atom || depth > LITERAL_DEPTH || !vv_joins_conditions(atom))
        return NULL;
    VvTerm *core = as_values(atom->args[0], holds, depth + 1, values);
    for (uint32_t k = 1; core && k < atom->count; k++) {
        VvWordSet next;
        if (as_values(atom->args[k], holds, depth + 1, &next) != core)
            return NULL;
        *values = holds == (atom->kind == VV_TERM_AND) ? vv_set_intersection(values, &next)
                                                       : vv_set_union(values, &next);
    }
    return core;
}

static bool as_ordering(VvTerm *condition, VvOrdering *order) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    if (!choice.condition || choice.condition->kind != VV_TERM_LESS)
        return false;
    VvTerm *const *args = choice.condition->args;
    bool strict = choice.if_true != 0;
    *order = (VvOrdering){args[!strict], args[strict], strict, choice.condition->imm[0] != 0, NULL};
    return true;
}

static bool is_in_force(const VvStep *step) {
    return step && (!step->scope || step->scope->withdrawn == UINT64_MAX);
}

void vv_facts_vouch(VvFacts *facts, VvTerm *condition, VvStep *because) {
    if (because && !is_in_force(vv_notes_of(facts, condition)->holds))
        vv_notes_of(facts, condition)->holds = because;
}

void vv_facts_cite(VvFacts *facts, VvTerm *condition) {
    if (facts->terms->steps && is_in_force(vv_notes_of(facts, condition)->holds))
        vv_cite(facts->terms->steps, vv_notes_of(facts, condition)->holds);
}

static void learn_consequence(VvFacts *facts, VvTerm *condition, VvStep *because) {
    VvSteps *steps = facts->terms->steps;
    vv_begin_step(steps);
    vv_cite(steps, because);
    facts->terms->nesting++;
    vv_learn(facts, condition, vv_derive(steps, vv_truth(condition), true));
    facts->terms->nesting--;
}

// A select that cannot be one of its arms has taken the other.
static void learn_arm(VvFacts *facts, const VvTerm *select, const VvWordSet *values, VvStep *because) {
    if (!vv_set_meets(values, select->args[1]->range))
        learn_consequence(facts, vv_sym_not(facts->terms, select->args[0]), because);
    if (!vv_set_meets(values, select->args[2]->range))
        learn_consequence(facts, select->args[0], because);
}

// What a search for a bit has found tells of the bits that it passed.
static void learn_bits(VvFacts *facts, VvTerm *search, const VvWordSet *values, VvStep *because) {
    VvSteps *steps = facts->terms->steps;
    vv_begin_step(steps);
    VvTerm *bits = vv_bits_behind_search(facts->terms, search, values);
    if (!bits) {
        vv_end_attempt(steps, false);
        return;
    }
    vv_cite(steps, because);
    learn_consequence(facts, bits, vv_derive(steps, vv_truth(bits), true));
}

static bool restrict_because(VvFacts *facts, VvTerm *term, VvWordSet allowed, VvStep *because) {
    vv_begin_step(facts->terms->steps);
    vv_cite(facts->terms->steps, because);
    return restrict_to(facts, term, allowed);
}

static void take_in(VvFacts *facts, VvTerm *condition, VvStep *because) {
    VvTerms *terms = facts->terms;
    if (!restrict_because(facts, condition, vv_set_of((VvInterval){1, 0}), because))
        return;
    facts->unsettled = true;
    VvTermList parts = terms->nesting < VV_MAX_NESTING ? vv_conjuncts(terms, condition) : (VvTermList){0};
    VV_FOR_EACH (part, parts)
        learn_consequence(facts, *part, because);
    if (parts.count > 0)
        return;
    *VV_PUSH(terms->arena, facts->conditions) = condition;
    const VvTerm *atom = vv_sym_as_choice(condition).condition;
    facts->exclusions += atom && atom->kind == VV_TERM_AND;
    VvWordSet values;
    VvOrdering order;
    VvTerm *core = as_values(condition, true, 0, &values);
    if (core) {
        restrict_because(facts, core, values, because);
    } else if (as_ordering(condition, &order)) {
        order.step = because;
        *VV_PUSH(terms->arena, facts->orderings) = order;
    }
    if (core && core->kind == VV_TERM_SELECT && terms->nesting < VV_MAX_NESTING)
        learn_arm(facts, core, &values, because);
    if (core && terms->nesting < VV_MAX_NESTING)
        learn_bits(facts, core, &values, because);
}

void vv_learn(VvFacts *facts, VvTerm *condition, VvStep *because) {
    vv_facts_vouch(facts, condition, because);
    vv_begin_step(facts->terms->steps);
    take_in(facts, condition, because);
    vv_end_attempt(facts->terms->steps, false);
}

void vv_facts_equate(VvFacts *facts, VvTerm *term, VvTerm *same, VvStep *because) {
    VvKnown *known = change(facts, term);
    known->same_as = same;
    known->same_step = because;
}

// Showing.

// Whether a side of the goal is the known side moved by a constant, and perhaps by a count of conditions.
static bool is_moved(VvTerms *terms, VvTerm *goal, VvTerm *known) {
    VvTerm *rest = vv_count_in(terms, goal).rest;
    VvSplit from = vv_rewrite_split(terms, known);
    VvSplit to = vv_rewrite_split(terms, goal);
    to = to.core != from.core && rest ? vv_rewrite_split(terms, rest) : to;
    return from.core == to.core && from.negated == to.negated;
}

// How far it is moved. Records that, so that both sides are opaque in the step around.
static VvBounds record_move(VvTerms *terms, VvTerm *goal, VvTerm *known) {
    VvSteps *steps = terms->steps;
    vv_begin_step(steps);
    VvTerm *by = vv_sym_minus(terms, goal, known);
    vv_end_attempt(steps, false);
    if (vv_term_is_constant(by)) {
        vv_begin_step(steps);
        vv_derive(steps, vv_equality(goal, by->imm[0] ? vv_raw_affine(steps, known, 1, by->imm[0]) : known),
                  false);
    } else {
        vv_cite_count(terms, goal, (VvCount){by, known});
    }
    return vv_interval_bounds(by->range, true);
}

// Whether the goal is a known ordering with each side moved, by less than the slack between them.
static bool follows_from(VvFacts *facts, const VvOrdering *goal, const VvOrdering *known) {
    VvTerms *terms = facts->terms;
    if (goal->is_signed != known->is_signed || !is_moved(terms, goal->large, known->large) ||
        !is_moved(terms, goal->small, known->small))
        return false;
    vv_cite(terms->steps, known->step);
    VvBounds raised = record_move(terms, goal->small, known->small);
    VvBounds extended = record_move(terms, goal->large, known->large);
    VvBounds all = vv_interval_bounds(VV_ANY_WORD, goal->is_signed);
    if ((raised.min < 0 && bounds_of(facts, known->small, goal->is_signed).min + raised.min < all.min) ||
        (extended.max > 0 && bounds_of(facts, known->large, goal->is_signed).max + extended.max > all.max))
        return false;
    VvTerm *slack = vv_sym_linear(terms, -(uint64_t)known->gap, (VvTerm *[]){known->large, known->small},
                                  (uint64_t[]){1, UINT64_MAX}, 2);
    return bounds_of(facts, slack, false).min + known->gap + extended.min >= raised.max + goal->gap;
}

// Whether factor * x <= limit as integers, because x is limit / factor rounded down, or the least of several.
static bool is_at_most_quotient(VvTerms *terms, VvTerm *x, uint64_t factor, VvTerm *limit) {
    VvTerm *shifted = factor > VV_SIGN_BIT
                          ? NULL
                          : vv_sym_shift_by(terms, VV_TERM_LSHR, limit, vv_word_bit_length(factor - 1));
    VvTerm *multiplied = vv_sym_mul_high(terms, limit, vv_sym_constant(terms, UINT64_MAX / factor));
    bool is_least = x->kind == VV_TERM_MIN && (!x->imm[0] || !(x->may_set & VV_SIGN_BIT));
    for (uint32_t k = 0; is_least && k < x->count; k++)
        if (x->args[k] == shifted || x->args[k] == multiplied)
            return true;
    return x == shifted || x == multiplied;
}

// Whether large - small, as a word, is none of those that the integers too small for the goal wrap to.
static bool follows_from_difference(VvFacts *facts, const VvOrdering *goal) {
    VvWide least = bounds_of(facts, goal->large, goal->is_signed).min -
                   bounds_of(facts, goal->small, goal->is_signed).max;
    if (least >= goal->gap)
        return true;
    VvWordSet differences = vv_values_of(facts, vv_sym_minus(facts->terms, goal->large, goal->small));
    return !vv_set_meets(&differences, vv_interval_between(least, (VvWide)goal->gap - 1));
}

static bool show_ordering(VvFacts *facts, const VvOrdering *goal) {
    VV_FOR_EACH (known, facts->orderings)
        if (VV_TRY(facts->terms, follows_from(facts, goal, known)))
            return true;
    if (VV_TRY(facts->terms, follows_from_difference(facts, goal)))
        return true;
    VvTerm *small = goal->small;
    if (goal->is_signed || goal->gap)
        return false;
    if (small->kind == VV_TERM_LINEAR && small->count == 1 && small->imm[0] == 0)
        return is_at_most_quotient(facts->terms, small->args[0], small->factors[0], goal->large);
    return is_at_most_quotient(facts->terms, small, 1, goal->large);
}

// Whether one of the values that would make the condition false is possible.
static bool may_fail(VvFacts *facts, VvTerm *core, const VvWordSet *failing) {
    VvWordSet possible = vv_values_of(facts, core);
    return vv_set_intersection(&possible, failing).count > 0;
}

bool vv_rules_show(VvFacts *facts, VvTerm *condition) {
    vv_begin_step(facts->terms->steps);
    VvInterval range = vv_facts_range(facts, condition);
    if (vv_end_attempt(facts->terms->steps, range.span == 0 && !facts->contradictory))
        return range.low == 1;
    if (facts->contradictory) {
        vv_cite(facts->terms->steps, facts->contradiction);
        return true;
    }
    VvWordSet failing;
    VvTerm *core = as_values(condition, false, 0, &failing);
    if (core)
        return !may_fail(facts, core, &failing);
    VvOrdering order;
    if (as_ordering(condition, &order))
        return show_ordering(facts, &order);
    return vv_follows_from_exclusions(facts, condition);
}

// Whether `place`, which is the low bits of `address` plus a constant, puts those of `address` in `wanted`.
static bool places(VvFacts *facts, VvTerm *place, VvTerm *address, VvInterval wanted) {
    uint32_t bits = (uint32_t)place->imm[0];
    const VvTerm *shift =
        vv_sym_low_bits(facts->terms, vv_sym_minus(facts->terms, address, place->args[0]), bits);
    if (!vv_term_is_constant(shift))
        return false;
    VvInterval range = vv_facts_range(facts, place);
    range.low = (range.low + shift->imm[0]) & vv_word_low_mask(bits);
    return vv_interval_within(range, wanted);
}

bool vv_rules_place(VvFacts *facts, VvTerm *address, uint32_t bits, VvInterval range) {
    VV_FOR_EACH (fact, facts->conditions) {
        const VvTerm *test = vv_sym_as_choice(*fact).condition;
        VvTerm *place = test && test->kind == VV_TERM_IN ? test->args[0] : NULL;
        if (place && place->kind == VV_TERM_WRAP && place->imm[0] == bits &&
            VV_TRY(facts->terms, places(facts, place, address, range)))
            return true;
    }
    return false;
}

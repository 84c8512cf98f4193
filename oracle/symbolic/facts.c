#include "oracle/symbolic/facts.h"

#include <string.h>

enum {
    RANGE_DEPTH = 40,    // below this, a term keeps the range that it has with no facts
    SETTLING_ROUNDS = 2, // a cycle of orderings could narrow its bounds by one for ever
    LITERAL_DEPTH = 4,   // of ANDs and ORs, in a condition that is read as a set of values
    FEW_ARGS = 8,        // so many are kept on the stack
};

typedef struct Known {
    const VvWordSet *values; // kept for cores only
    VvTerm *same_as;
} Known;

struct VvTermNotes {
    Known known;
    // Caches, each valid while its version is one more than the facts'.
    uint32_t range_version;
    uint32_t simple_version;
    VvInterval range;
    VvTerm *simple;
};

struct VvFactChange {
    uint32_t id;
    Known before;
};

// The pointer does not outlive the next call.
static struct VvTermNotes *notes_of(VvFacts *facts, const VvTerm *term) {
    if (term->id >= facts->note_count) {
        uint32_t count = 2 * facts->terms->count;
        struct VvTermNotes *grown = VV_TERMS_NEW(facts->terms, struct VvTermNotes, count);
        if (facts->note_count)
            memcpy(grown, facts->notes, facts->note_count * sizeof *grown);
        facts->notes = grown;
        facts->note_count = count;
    }
    return &facts->notes[term->id];
}

static Known *change(VvFacts *facts, const VvTerm *term) {
    Known *known = &notes_of(facts, term)->known;
    *VV_PUSH(facts->terms->arena, facts->trail) = (struct VvFactChange){term->id, *known};
    facts->version++;
    return known;
}

VvFactsMark vv_facts_mark(const VvFacts *facts) {
    return (VvFactsMark){facts->conditions.count, facts->orderings.count, facts->trail.count, facts->restated,
                         facts->contradictory};
}

void vv_facts_undo(VvFacts *facts, VvFactsMark mark) {
    while (facts->trail.count > mark.trail) {
        const struct VvFactChange *last = &facts->trail.items[--facts->trail.count];
        facts->notes[last->id].known = last->before;
    }
    facts->conditions.count = mark.conditions;
    facts->orderings.count = mark.orderings;
    facts->restated = mark.restated;
    facts->contradictory = mark.contradictory;
    facts->unsettled = true;
    facts->version++;
}

// Ranges.

static VvInterval range_at(VvFacts *facts, VvTerm *term, uint32_t depth);

static VvInterval range_from_args(VvFacts *facts, VvTerm *term, uint32_t depth) {
    if (term->count == 0 || vv_term_is_leaf(term) || depth > RANGE_DEPTH)
        return term->range;
    VvInterval few[FEW_ARGS];
    VvInterval *args = term->count <= FEW_ARGS ? few : VV_TERMS_NEW(facts->terms, VvInterval, term->count);
    vv_terms_tick(facts->terms, term->count);
    for (uint32_t k = 0; k < term->count; k++)
        args[k] = range_at(facts, term->args[k], depth + 1);
    VvInterval range = vv_term_apply_to_ranges(term, args);
    return range.span < term->range.span ? range : term->range;
}

// Never empty: a contradiction is recorded instead.
static VvWordSet values_at(VvFacts *facts, VvTerm *term, uint32_t depth) {
    VvWordSet values = vv_set_of(range_from_args(facts, term, depth));
    VvSplit split = vv_sym_split(facts->terms, term);
    const VvWordSet *stated = notes_of(facts, split.core)->known.values;
    if (!stated)
        return values;
    VvWordSet moved = vv_set_move(stated, split.negated, split.offset);
    VvWordSet both = vv_set_intersection(&values, &moved);
    facts->contradictory |= both.count == 0;
    return both.count ? both : values;
}

// A set with a hole in the middle is more useful as a signed range than as an interval that is only a little
// smaller.
static VvInterval hull(const VvWordSet *values) {
    VvInterval smallest = vv_set_hull(values);
    return smallest.span < VV_SIGN_BIT / 2 ? smallest : vv_set_signed_hull(values);
}

static VvInterval range_at(VvFacts *facts, VvTerm *term, uint32_t depth) {
    if (vv_term_is_constant(term))
        return term->range;
    if (notes_of(facts, term)->range_version != facts->version + 1) {
        VvWordSet values = values_at(facts, term, depth);
        struct VvTermNotes *notes = notes_of(facts, term);
        notes->range = hull(&values);
        notes->range_version = facts->version + 1;
    }
    return notes_of(facts, term)->range;
}

static VvBounds bounds_of(VvFacts *facts, VvTerm *term, bool is_signed) {
    VvWordSet values = values_at(facts, term, 0);
    return vv_set_bounds(&values, is_signed);
}

// Returns whether that is news.
static bool restrict_to(VvFacts *facts, VvTerm *term, VvWordSet allowed) {
    VvSplit split = vv_sym_split(facts->terms, term);
    allowed = vv_set_move(&allowed, split.negated, split.negated ? split.offset : -split.offset);
    const VvWordSet *stated = notes_of(facts, split.core)->known.values;
    VvWordSet before = stated ? *stated : vv_set_of(split.core->range);
    VvWordSet after = vv_set_intersection(&before, &allowed);
    facts->contradictory |= after.count == 0;
    if (after.count == 0 || vv_sets_equal(&before, &after))
        return false;
    VvWordSet *kept = VV_TERMS_NEW(facts->terms, VvWordSet, 1);
    *kept = after;
    change(facts, split.core)->values = kept;
    return true;
}

static void restrict_between(VvFacts *facts, VvTerm *term, VvWide min, VvWide max) {
    if (min > max)
        facts->contradictory = true;
    else
        restrict_to(facts, term, vv_set_of(vv_interval_between(min, max)));
}

// Carries bounds across the orderings.
static void settle(VvFacts *facts) {
    for (uint32_t round = 0; facts->unsettled && round < SETTLING_ROUNDS; round++) {
        uint32_t version = facts->version;
        VV_FOR_EACH (order, facts->orderings) {
            VvWide least = bounds_of(facts, order->small, order->is_signed).min;
            VvWide most = bounds_of(facts, order->large, order->is_signed).max;
            restrict_between(facts, order->small, least, most - order->gap);
            restrict_between(facts, order->large, least + order->gap, most);
        }
        facts->unsettled = version != facts->version;
    }
    facts->unsettled = false;
}

VvWordSet vv_facts_values(VvFacts *facts, VvTerm *term) {
    settle(facts);
    return values_at(facts, term, 0);
}

VvInterval vv_facts_range(VvFacts *facts, VvTerm *term) {
    settle(facts);
    return range_at(facts, term, 0);
}

bool vv_facts_speak_of(VvFacts *facts, VvTerm *term) {
    return notes_of(facts, vv_sym_split(facts->terms, term).core)->known.values != NULL;
}

void vv_facts_note_sum(VvFacts *facts, VvArithmetic op, VvTerm *a, VvTerm *b) {
    if (op == VV_ARITHMETIC_MUL)
        return;
    uint64_t sign = op == VV_ARITHMETIC_SUB ? UINT64_MAX : 1;
    VvInterval range =
        vv_interval_add(vv_facts_range(facts, a), vv_interval_scale(vv_facts_range(facts, b), sign));
    if (range.span != UINT64_MAX)
        restrict_to(facts, vv_sym_linear(facts->terms, 0, (VvTerm *[]){a, b}, (uint64_t[]){1, sign}, 2),
                    vv_set_of(range));
}

// Assuming.

static bool joins_conditions(const VvTerm *term) {
    bool joins = term->kind == VV_TERM_AND || term->kind == VV_TERM_OR;
    for (uint32_t k = 0; joins && k < term->count; k++)
        joins = vv_term_is_condition(term->args[k]);
    return joins;
}

VvTermList vv_conjuncts(VvTerms *terms, VvTerm *condition) {
    VvTermList parts = {0};
    VvTermChoice choice = vv_sym_as_choice(condition);
    VvTerm *atom = choice.condition;
    if (!atom || atom->kind != (choice.if_true ? VV_TERM_AND : VV_TERM_OR) || !joins_conditions(atom))
        return parts;
    for (uint32_t k = 0; k < atom->count; k++)
        *VV_PUSH(terms->arena, parts) = choice.if_true ? atom->args[k] : vv_sym_not(terms, atom->args[k]);
    return parts;
}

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
    if (!atom || depth > LITERAL_DEPTH || !joins_conditions(atom))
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
    VvTerm **args = choice.condition->args;
    bool strict = choice.if_true != 0;
    *order = (VvOrdering){args[!strict], args[strict], strict, choice.condition->imm[0] != 0};
    return true;
}

// A select that cannot be one of its arms has taken the other.
static void assume_arm(VvFacts *facts, const VvTerm *select, const VvWordSet *values) {
    facts->terms->nesting++;
    if (!vv_set_meets(values, select->args[1]->range))
        vv_facts_assume(facts, vv_sym_not(facts->terms, select->args[0]));
    if (!vv_set_meets(values, select->args[2]->range))
        vv_facts_assume(facts, select->args[0]);
    facts->terms->nesting--;
}

void vv_facts_assume(VvFacts *facts, VvTerm *condition) {
    VvTerms *terms = facts->terms;
    if (!restrict_to(facts, condition, vv_set_of((VvInterval){1, 0})))
        return;
    facts->unsettled = true;
    VvTermList parts = terms->nesting < VV_MAX_NESTING ? vv_conjuncts(terms, condition) : (VvTermList){0};
    terms->nesting++;
    VV_FOR_EACH (part, parts)
        vv_facts_assume(facts, *part);
    terms->nesting--;
    if (parts.count > 0)
        return;
    *VV_PUSH(terms->arena, facts->conditions) = condition;
    VvWordSet values;
    VvOrdering order;
    VvTerm *core = as_values(condition, true, 0, &values);
    if (core)
        restrict_to(facts, core, values);
    else if (as_ordering(condition, &order))
        *VV_PUSH(terms->arena, facts->orderings) = order;
    if (core && core->kind == VV_TERM_SELECT && terms->nesting < VV_MAX_NESTING)
        assume_arm(facts, core, &values);
}

// Showing.

// Whether the goal is a known ordering with each side moved by a constant, by less than the slack between
// them.
static bool follows_from(VvFacts *facts, const VvOrdering *goal, const VvOrdering *known) {
    VvTerms *terms = facts->terms;
    VvSplit small[] = {vv_sym_split(terms, known->small), vv_sym_split(terms, goal->small)};
    VvSplit large[] = {vv_sym_split(terms, known->large), vv_sym_split(terms, goal->large)};
    if (goal->is_signed != known->is_signed || small[0].core != small[1].core ||
        large[0].core != large[1].core || small[0].negated != small[1].negated ||
        large[0].negated != large[1].negated)
        return false;
    VvWide raised = (int64_t)(small[1].offset - small[0].offset);
    VvWide extended = (int64_t)(large[1].offset - large[0].offset);
    VvBounds all = vv_interval_bounds(VV_ANY_WORD, goal->is_signed);
    if ((raised < 0 && bounds_of(facts, known->small, goal->is_signed).min + raised < all.min) ||
        (extended > 0 && bounds_of(facts, known->large, goal->is_signed).max + extended > all.max))
        return false;
    VvTerm *slack = vv_sym_linear(terms, -(uint64_t)known->gap, (VvTerm *[]){known->large, known->small},
                                  (uint64_t[]){1, UINT64_MAX}, 2);
    return bounds_of(facts, slack, false).min + known->gap + extended >= raised + goal->gap;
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
    VvWordSet differences = values_at(facts, vv_sym_minus(facts->terms, goal->large, goal->small), 0);
    return !vv_set_meets(&differences, vv_interval_between(least, (VvWide)goal->gap - 1));
}

static bool show_ordering(VvFacts *facts, const VvOrdering *goal) {
    VV_FOR_EACH (known, facts->orderings)
        if (follows_from(facts, goal, known))
            return true;
    if (follows_from_difference(facts, goal))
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
    VvWordSet possible = values_at(facts, core, 0);
    return vv_set_intersection(&possible, failing).count > 0;
}

bool vv_facts_show(VvFacts *facts, VvTerm *condition) {
    VvInterval range = vv_facts_range(facts, condition);
    if (facts->contradictory || range.span == 0)
        return facts->contradictory || range.low == 1;
    VvWordSet failing;
    VvTerm *core = as_values(condition, false, 0, &failing);
    if (core)
        return !may_fail(facts, core, &failing);
    VvOrdering order;
    return as_ordering(condition, &order) && show_ordering(facts, &order);
}

// Simplifying.

static VvTerm *simplify(VvFacts *facts, VvTerm *term);

static VvTerm *simplify_args(VvFacts *facts, VvTerm *term) {
    VvTerm **args = NULL;
    for (uint32_t k = 0; k < term->count; k++) {
        VvTerm *arg = simplify(facts, term->args[k]);
        if (arg != term->args[k] && !args)
            args = memcpy(VV_TERMS_NEW(facts->terms, VvTerm *, term->count), term->args,
                          term->count * sizeof(VvTerm *));
        if (args)
            args[k] = arg;
    }
    return args ? vv_sym_rebuild(facts->terms, term, args) : term;
}

// NULL if the wrap may do something.
static VvTerm *without_idle_wrap(VvFacts *facts, const VvTerm *wrap) {
    uint32_t bits = (uint32_t)wrap->imm[0];
    // The first two are one value, whose range either may show. The simpler is the result.
    VvTerm *forms[] = {wrap->args[0], simplify(facts, wrap->args[0]), NULL};
    // Under a wrap every shift is logical, and it may have been an arithmetic one.
    const VvTerm *x = forms[1];
    if (wrap->imm[1] && x->kind == VV_TERM_LSHR && vv_term_is_constant(x->args[1]) &&
        bits + x->args[1]->imm[0] <= 64)
        forms[2] = vv_sym_shift(facts->terms, VV_TERM_ASHR, x->args[0], x->args[1]);
    for (uint32_t k = 0; k < VV_COUNT(forms) && forms[k]; k++) {
        VvInterval range = range_at(facts, forms[k], 0);
        VvInterval moved = {vv_word_extend(range.low, bits, wrap->imm[1]), range.span};
        if (vv_interval_within(moved, vv_interval_of_bits(bits, wrap->imm[1])))
            return vv_sym_affine(facts->terms, forms[VV_MAX(k, 1)], 1, moved.low - range.low);
    }
    return NULL;
}

// A guard that came after a load may show that a store did not reach it.
static bool may_collide(VvFacts *facts, const VvTerm *overlay) {
    VvWordSet distances = values_at(facts, overlay->args[1], 0);
    return vv_set_meets(&distances, vv_overlay_reach(overlay));
}

// A minimum or a maximum without the operands that can never beat a certain other one.
static VvTerm *without_losers(VvFacts *facts, VvTerm *extreme) {
    VvBounds *merits = VV_TERMS_NEW(facts->terms, VvBounds, extreme->count);
    uint32_t best = 0;
    for (uint32_t k = 0; k < extreme->count; k++) {
        VvBounds bounds = vv_interval_bounds(range_at(facts, extreme->args[k], 0), extreme->imm[0]);
        merits[k] = extreme->kind == VV_TERM_MAX ? bounds : (VvBounds){-bounds.max, -bounds.min};
        if (merits[k].min > merits[best].min ||
            (merits[k].min == merits[best].min && merits[k].max > merits[best].max))
            best = k;
    }
    VvTerm **kept = VV_TERMS_NEW(facts->terms, VvTerm *, extreme->count);
    uint32_t count = 0;
    for (uint32_t k = 0; k < extreme->count; k++)
        if (k == best || merits[k].max > merits[best].min)
            kept[count++] = extreme->args[k];
    if (count == extreme->count)
        return extreme;
    return vv_sym_extreme(facts->terms, extreme->kind, extreme->imm[0], kept, count);
}

// Vector code tests the sign of a narrow lane, which on a value known to fit is the sign of the word.
static VvTerm *as_sign_test(VvFacts *facts, VvTerm *test) {
    VvTerm *x = test->args[0];
    VvBounds known = vv_interval_bounds(range_at(facts, x, 0), true);
    if (known.min >= 0 || known.max < 0)
        return test;
    VvInterval tested = vv_tested_range(test);
    VvInterval negative = vv_interval_between(known.min, -1);
    VvInterval others = vv_interval_between(0, known.max);
    bool if_negative = vv_interval_within(negative, tested) && !vv_intervals_meet(others, tested);
    bool if_not = vv_interval_within(others, tested) && !vv_intervals_meet(negative, tested);
    if (!if_negative && !if_not)
        return test;
    VvTerm *is_negative = vv_sym_less(facts->terms, x, vv_sym_constant(facts->terms, 0), true);
    return vv_sym_choose(facts->terms, is_negative, if_negative, if_not);
}

// What the constructors would have made of the term, had they known the ranges that the facts give.
static VvTerm *with_known_ranges(VvFacts *facts, VvTerm *term) {
    if (vv_term_is_extreme(term))
        return without_losers(facts, term);
    if (term->kind == VV_TERM_IN)
        return as_sign_test(facts, term);
    if (term->kind == VV_TERM_ASHR &&
        vv_interval_within(range_at(facts, term, 0), (VvInterval){UINT64_MAX, 1}))
        return vv_sym_shift_by(facts->terms, VV_TERM_ASHR, term->args[0], 63);
    if (term->kind == VV_TERM_ASHR && vv_interval_bounds(range_at(facts, term->args[0], 0), true).min >= 0)
        return vv_sym_shift(facts->terms, VV_TERM_LSHR, term->args[0], term->args[1]);
    return term;
}

static VvTerm *simplify_afresh(VvFacts *facts, VvTerm *term) {
    VvInterval range = range_at(facts, term, 0);
    if (range.span == 0)
        return vv_sym_constant(facts->terms, range.low);
    VvTerm *same = notes_of(facts, term)->known.same_as;
    if (same)
        return simplify(facts, same);
    if (term->kind == VV_TERM_OVERLAY && !may_collide(facts, term))
        return vv_sym_wrap(facts->terms, simplify(facts, term->args[0]), 8 * (uint32_t)term->imm[0], false);
    VvTerm *unwrapped = term->kind == VV_TERM_WRAP ? without_idle_wrap(facts, term) : NULL;
    return unwrapped ? unwrapped : with_known_ranges(facts, simplify_args(facts, term));
}

static VvTerm *simplify(VvFacts *facts, VvTerm *term) {
    struct VvTermNotes *notes = notes_of(facts, term);
    if (notes->simple_version == facts->version + 1)
        return notes->simple;
    if (vv_term_is_constant(term) || facts->terms->nesting >= VV_MAX_NESTING)
        return term;
    notes->simple_version = facts->version + 1;
    notes->simple = term; // in case it is reached again from within
    facts->terms->nesting++;
    VvTerm *simple = simplify_afresh(facts, term);
    facts->terms->nesting--;
    notes_of(facts, term)->simple = simple;
    return simple;
}

// A wrap has lost the wraps inside its operand, so a range that makes it idle is looked for from this side.
static void note_idle_wraps(VvFacts *facts, VvTerm *x) {
    VvInterval range = range_at(facts, x, 0);
    for (uint32_t bits = 8; bits <= 32; bits *= 2)
        for (int is_signed = 0; is_signed <= 1; is_signed++) {
            if (!vv_interval_within(range, vv_interval_of_bits(bits, is_signed)))
                continue;
            VvTerm *wrapped = vv_sym_wrap(facts->terms, x, bits, is_signed);
            if (wrapped == x || vv_term_is_constant(wrapped))
                continue;
            VvTerm *replaced = vv_term_is_leaf(wrapped) ? x : wrapped;
            if (!notes_of(facts, replaced)->known.same_as)
                vv_facts_equate(facts, replaced, replaced == x ? wrapped : x);
        }
}

void vv_facts_equate(VvFacts *facts, VvTerm *term, VvTerm *same) {
    change(facts, term)->same_as = same;
}

// Simplifying the whole of a known condition would only give "true".
static VvTerm *simplify_inside(VvFacts *facts, VvTerm *condition) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    VvTerm *atom = choice.condition;
    if (atom && atom->kind == VV_TERM_IN && range_at(facts, atom->args[0], 0).span == 0)
        atom = vv_sym_rebuild(facts->terms, atom, (VvTerm *[]){simplify_args(facts, atom->args[0])});
    else if (atom)
        atom = simplify_args(facts, atom);
    return atom == choice.condition ? condition
                                    : vv_sym_choose(facts->terms, atom, choice.if_true, choice.if_false);
}

VvTerm *vv_facts_restate(VvFacts *facts, VvTerm *condition) {
    VvTerm *simple = simplify_inside(facts, condition);
    if (simple != condition)
        vv_facts_assume(facts, simple);
    return simple;
}

// Assumes each new condition again in its simplified form, so that simplified goals can meet it.
static void restate(VvFacts *facts) {
    uint32_t first = facts->restated;
    uint32_t end = facts->conditions.count;
    for (uint32_t k = first; k < end; k++) {
        VvTerm *atom = vv_sym_as_choice(facts->conditions.items[k]).condition;
        if (atom && atom->kind == VV_TERM_IN)
            note_idle_wraps(facts, atom->args[0]);
    }
    for (uint32_t k = first; k < end; k++)
        vv_facts_restate(facts, facts->conditions.items[k]);
    facts->restated = facts->conditions.count;
}

VvTerm *vv_facts_simplify(VvFacts *facts, VvTerm *term) {
    settle(facts);
    restate(facts);
    settle(facts);
    return simplify(facts, term);
}

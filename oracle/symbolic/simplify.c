// Rewrites a term by what the facts say of its parts.
#include "oracle/symbolic/ask.h"
#include "oracle/symbolic/notes.h"
#include "oracle/symbolic/rewrite.h"

#include <stdlib.h>

static VvTerm *simplify(VvFacts *facts, VvTerm *term);

static VvTerm *simplify_args(VvFacts *facts, VvTerm *term) {
    VvTerm **args = NULL;
    vv_begin_step(facts->terms->steps);
    for (uint32_t k = 0; k < term->count; k++) {
        VvTerm *arg = simplify(facts, term->args[k]);
        if (arg != term->args[k] && !args)
            args = memcpy(VV_TERMS_NEW(facts->terms, VvTerm *, term->count), term->args,
                          term->count * sizeof(VvTerm *));
        if (args)
            args[k] = arg;
    }
    VvTerm *rebuilt = args ? vv_sym_rebuild(facts->terms, term, args) : term;
    vv_derive(facts->terms->steps, vv_equality(term, rebuilt), true);
    return rebuilt;
}

// A sum under a wrap has lost the extensions of its items, of which the facts speak. NULL if they do not.
static VvTerm *with_extended_items(VvFacts *facts, const VvTerm *sum, uint32_t bits) {
    VvTerm **items = VV_TERMS_NEW(facts->terms, VvTerm *, sum->count);
    bool is_bounded = false;
    for (uint32_t k = 0; k < sum->count; k++) {
        items[k] = vv_sym_wrap(facts->terms, sum->args[k], bits, true);
        is_bounded |= items[k] != sum->args[k] && vv_facts_speak_of(facts, items[k]);
    }
    return is_bounded ? vv_sym_linear(facts->terms, sum->imm[0], items, sum->factors, sum->count) : NULL;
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
    if (wrap->imm[1] && x->kind == VV_TERM_LINEAR)
        forms[2] = VV_SEARCH(facts->terms, with_extended_items(facts, x, bits));
    for (uint32_t k = 0; k < VV_COUNT(forms) && forms[k]; k++) {
        vv_begin_step(facts->terms->steps);
        VvInterval range = vv_range_at(facts, forms[k], 0);
        VvInterval moved = {vv_word_extend(range.low, bits, wrap->imm[1]), range.span};
        if (vv_end_attempt(facts->terms->steps,
                           vv_interval_within(moved, vv_interval_of_bits(bits, wrap->imm[1]))))
            return vv_sym_affine(facts->terms, forms[VV_MAX(k, 1)], 1, moved.low - range.low);
    }
    return NULL;
}

// A guard that came after a load may show that a store did not reach it.
static bool may_collide(VvFacts *facts, const VvTerm *overlay) {
    VvWordSet distances = vv_values_of(facts, overlay->args[1]);
    if (!vv_set_meets(&distances, vv_overlay_reach(overlay)))
        return false;
    distances = vv_values_of(facts, simplify(facts, overlay->args[1]));
    return vv_set_meets(&distances, vv_overlay_reach(overlay));
}

// A minimum or a maximum without the operands that can never beat a certain other one.
static VvTerm *without_losers(VvFacts *facts, VvTerm *extreme) {
    VvBounds *merits = VV_TERMS_NEW(facts->terms, VvBounds, extreme->count);
    uint32_t best = 0;
    for (uint32_t k = 0; k < extreme->count; k++) {
        VvBounds bounds = vv_interval_bounds(vv_range_at(facts, extreme->args[k], 0), extreme->imm[0]);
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

static bool is_known_to_lose(VvFacts *facts, const VvTerm *extreme, VvTerm *x, VvTerm *rival) {
    bool is_max = extreme->kind == VV_TERM_MAX;
    VvTerm *wins = vv_sym_less(facts->terms, is_max ? rival : x, is_max ? x : rival, extreme->imm[0]);
    return VV_TRY(facts->terms, vv_rules_show(facts, vv_sym_not(facts->terms, wins)));
}

// A minimum or maximum of items, and perhaps of a value from before them.
typedef struct Running {
    VvTerm *start;
    VvTerm *last;
} Running;

// Operands are in the order in which they were made, but a start may have been cut to the items' width later.
static bool as_running(VvTerms *terms, VvTerm *extreme, Running *running) {
    if (!vv_term_is_extreme(extreme) || !vv_mentions_memory(terms, extreme))
        return false;
    VvTerm *const *args = extreme->args;
    *running = (Running){args[0], args[extreme->count - 1]};
    if (vv_term_is_constant(running->last) || !vv_mentions_memory(terms, args[0]))
        return true;
    for (uint32_t k = 1; k < extreme->count; k++)
        if (!vv_mentions_memory(terms, args[k]) && !vv_term_is_constant(args[k]))
            running->start = args[k];
    if (running->start == running->last)
        running->last = args[extreme->count - 2];
    return true;
}

// The extreme of `start` and of the first `count` operands but `last`.
static VvTerm *extreme_before(VvTerms *terms, VvTerm *extreme, Running running, uint32_t count) {
    VvTermList kept = {0};
    for (uint32_t k = 0; k < extreme->count; k++)
        if (extreme->args[k] == running.start || (k < count && extreme->args[k] != running.last))
            *VV_PUSH(terms->arena, kept) = extreme->args[k];
    return vv_sym_combine(terms, extreme, kept.items, kept.count);
}

// A running extreme that no item beats. They go one at a time, so that each step is small. Else NULL.
static VvTerm *without_last_loser(VvFacts *facts, VvTerm *extreme) {
    enum { STRIDE = 32 };
    VvTerms *terms = facts->terms;
    Running running;
    if (!as_running(terms, extreme, &running) ||
        !is_known_to_lose(facts, extreme, running.last, running.start))
        return NULL;
    // With the answer for an earlier part at hand, the way back to it is not too deep.
    if (extreme->count > STRIDE && extreme->count % STRIDE == 0)
        for (uint32_t count = STRIDE; count < extreme->count; count += STRIDE) {
            vv_begin_step(terms->steps);
            simplify(facts, extreme_before(terms, extreme, running, count));
            vv_end_attempt(terms->steps, false);
        }
    VvTerm *rest = extreme_before(terms, extreme, running, extreme->count);
    if (vv_sym_combine(terms, extreme, (VvTerm *[]){rest, running.last}, 2) != extreme ||
        simplify(facts, rest) != simplify(facts, running.start))
        return NULL;
    return simplify(facts, running.start);
}

// A running extreme that its last item beats, as in a step that allows only the arm for that. Else NULL.
static VvTerm *as_last_winner(VvFacts *facts, VvTerm *extreme) {
    VvTerms *terms = facts->terms;
    Running running;
    if (!as_running(terms, extreme, &running))
        return NULL;
    VvTerm *rest = extreme_before(terms, extreme, running, extreme->count);
    if (!is_known_to_lose(facts, extreme, rest, running.last) ||
        vv_sym_combine(terms, extreme, (VvTerm *[]){rest, running.last}, 2) != extreme)
        return NULL;
    return simplify(facts, running.last);
}

// The facts may decide a comparison once its operands are simplified. Else NULL.
static VvTerm *as_decided(VvFacts *facts, VvTerm *term) {
    if (!vv_term_is_condition(term))
        return without_last_loser(facts, term);
    VvInterval range = vv_range_at(facts, term, 0);
    return range.span == 0 ? vv_sym_constant(facts->terms, range.low) : NULL;
}

// The sign of a 32-bit lane that holds x + k is a test of x that changes its answer at -k. Else zero.
static VvWide turning_point(VvInterval tested, VvBounds known) {
    VvInterval rest = vv_interval_complement(tested);
    if (tested.span != INT32_MAX && rest.span != INT32_MAX)
        return 0;
    int64_t start = (int64_t)tested.low;
    return known.min < start && start <= known.max ? start : (int64_t)rest.low;
}

/* Vector code tests the sign of a narrow lane, which on a value known to fit is the sign of the word. `x`
 * equals the tested term. */
static VvTerm *as_sign_test(VvFacts *facts, VvTerm *test, VvTerm *x) {
    VvBounds known = vv_interval_bounds(vv_range_at(facts, test->args[0], 0), true);
    VvInterval tested = vv_tested_range(test);
    VvWide zero = turning_point(tested, known);
    if (known.min >= zero || known.max < zero || known.min - zero < INT64_MIN || known.max - zero > INT64_MAX)
        return test;
    VvInterval negative = vv_interval_between(known.min, zero - 1);
    VvInterval others = vv_interval_between(zero, known.max);
    bool if_negative = vv_interval_within(negative, tested) && !vv_intervals_meet(others, tested);
    bool if_not = vv_interval_within(others, tested) && !vv_intervals_meet(negative, tested);
    if (!if_negative && !if_not)
        return test;
    VvTerm *lane = vv_sym_affine(facts->terms, x, 1, (uint64_t)-zero);
    VvTerm *is_negative = vv_sym_less(facts->terms, lane, vv_sym_constant(facts->terms, 0), true);
    return vv_sym_choose(facts->terms, is_negative, if_negative, if_not);
}

/* Vector code makes an unsigned comparison in narrow lanes, on an index known to fit them as signed. Sign
 * extension keeps that order, so this gives the same comparison of the word. Else NULL. */
static VvTerm *as_test_of_word(VvFacts *facts, const VvTerm *test) {
    const VvTerm *wrap = test->kind == VV_TERM_IN ? test->args[0] : test;
    if (wrap == test || wrap->kind != VV_TERM_WRAP || wrap->imm[1] ||
        vv_mentions_memory(facts->terms, wrap->args[0]))
        return NULL;
    uint32_t bits = (uint32_t)wrap->imm[0];
    VvInterval known = vv_range_at(facts, wrap->args[0], 0);
    if (!vv_interval_within(known, vv_interval_of_bits(bits, true)) ||
        vv_interval_within(known, vv_interval_of_bits(bits, false)) ||
        test->imm[0] + test->imm[1] != vv_word_low_mask(bits))
        return NULL;
    VvTerm *x = simplify(facts, wrap->args[0]);
    uint64_t first = vv_word_extend(test->imm[0], bits, true);
    return vv_sym_not(facts->terms, vv_sym_in_range(facts->terms, x, (VvInterval){0, first - 1}));
}

// A product without its wraps may lose the range that made this a test of its sign. Else NULL.
static VvTerm *as_sign_of_product(VvFacts *facts, VvTerm *test) {
    if (test->kind != VV_TERM_IN || test->args[0]->kind != VV_TERM_PRODUCT)
        return NULL;
    VvTerm *x = simplify(facts, test->args[0]);
    VvTerm *sign = x == test->args[0] ? test : as_sign_test(facts, test, x);
    return sign == test ? NULL : sign;
}

static bool is_ruled_out(VvFacts *facts, VvTerm *condition) {
    VvInterval range = vv_range_at(facts, condition, 0);
    return range.span == 0 && range.low == 0;
}

// A step rules out an arm by a test that no lane has all of its conditions. Of a conjunction with one of
// those the other way round, that one then follows from the rest. Else NULL.
static VvTerm *without_implied_part(VvFacts *facts, VvTerm *all) {
    enum { MOST_PARTS = 6 };
    VvTerms *terms = facts->terms;
    if (all->kind != VV_TERM_AND || all->count > MOST_PARTS || !vv_joins_conditions(all) ||
        facts->exclusions == 0 || vv_notes_of(facts, all)->known.values)
        return NULL;
    VvTerm *parts[MOST_PARTS];
    for (uint32_t k = all->count; k-- > 0;) {
        memcpy(parts, all->args, all->count * sizeof *parts);
        vv_begin_step(terms->steps);
        parts[k] = vv_sym_not(terms, parts[k]);
        if (vv_end_attempt(terms->steps,
                           is_ruled_out(facts, vv_sym_bitwise(terms, VV_TERM_AND, parts, all->count)))) {
            parts[k] = parts[all->count - 1];
            return vv_sym_bitwise(terms, VV_TERM_AND, parts, all->count - 1);
        }
    }
    return NULL;
}

// What an arm of a select comes to, if a fact rules out one of its own arms there.
static VvTerm *within_arm(VvFacts *facts, VvTerm *when, VvTerm *arm, uint32_t depth) {
    VvTerms *terms = facts->terms;
    VvTermChoice choice = vv_sym_as_choice(arm);
    VvTerm *test = arm->kind == VV_TERM_SELECT ? arm->args[0] : choice.condition;
    if (!test || depth == 0 || !vv_term_is_condition(test))
        return arm;
    VvTerm *cases[] = {test, vv_sym_not(terms, test)};
    for (uint32_t k = 0; k < 2; k++)
        if (VV_TRY(terms, is_ruled_out(facts, vv_sym_and(terms, when, cases[!k]))))
            return arm->kind == VV_TERM_SELECT ? within_arm(facts, when, arm->args[1 + k], depth - 1)
                                               : vv_sym_constant(terms, k ? choice.if_false : choice.if_true);
    if (arm->kind != VV_TERM_SELECT || depth == 1)
        return arm;
    VvTerm *args[] = {test, NULL, NULL};
    for (uint32_t k = 0; k < 2; k++)
        args[1 + k] = within_arm(facts, vv_sym_and(terms, when, cases[k]), arm->args[1 + k], depth - 1);
    return vv_sym_with_args(terms, arm, args);
}

// Vector code computes the arms that its flags rule out, and the source does not run them. Else NULL.
static VvTerm *without_excluded_arms(VvFacts *facts, VvTerm *select) {
    enum { DEEPEST_ARM = 2 };
    VvTerms *terms = facts->terms;
    if (select->kind != VV_TERM_SELECT || !vv_term_is_condition(select->args[0]) || facts->exclusions == 0)
        return NULL;
    VvTerm *args[] = {select->args[0], within_arm(facts, select->args[0], select->args[1], DEEPEST_ARM),
                      within_arm(facts, vv_sym_not(terms, select->args[0]), select->args[2], DEEPEST_ARM)};
    VvTerm *same = vv_sym_with_args(terms, select, args);
    return same == select ? NULL : same;
}

static VvTerm *by_exclusions(VvFacts *facts, VvTerm *term) {
    return VV_SEARCH(facts->terms, term->kind == VV_TERM_AND ? without_implied_part(facts, term)
                                                             : without_excluded_arms(facts, term));
}

// A lane that holds a multiple of a power of two is that multiple of a narrower wrap. Else NULL.
static VvTerm *without_scaled_wrap(VvFacts *facts, const VvTerm *sum) {
    if (sum->kind != VV_TERM_LINEAR || sum->count != 1 || sum->args[0]->kind != VV_TERM_WRAP)
        return NULL;
    const VvTerm *wrap = sum->args[0];
    uint32_t bits = (uint32_t)wrap->imm[0] + (uint32_t)__builtin_ctzll(sum->factors[0]);
    if (bits != 32 || wrap->imm[0] == 32 || __builtin_popcountll(sum->factors[0]) != 1)
        return NULL;
    VvTerm *whole = vv_sym_affine(facts->terms, wrap->args[0], sum->factors[0], 0);
    return vv_interval_within(vv_range_at(facts, whole, 0), vv_interval_of_bits(bits, wrap->imm[1]))
               ? vv_sym_affine(facts->terms, whole, 1, sum->imm[0])
               : NULL;
}

static VvTerm *as_small_quotient(VvFacts *facts, VvTerm *term) {
    VvTerm *dividend = vv_sym_wide_dividend(term);
    return dividend ? vv_sym_as_quotient_within(facts->terms, term, vv_range_at(facts, dividend, 0)) : NULL;
}

static bool is_natural(VvFacts *facts, VvTerm *term) {
    return vv_interval_bounds(vv_range_at(facts, term, 0), true).min >= 0;
}

// An unsigned extreme of operands that are not negative is the signed one, with which others may merge.
static VvTerm *as_signed_extreme(VvFacts *facts, const VvTerm *extreme) {
    for (uint32_t k = 0; k < extreme->count; k++)
        if (extreme->imm[0] || !is_natural(facts, extreme->args[k]))
            return NULL;
    return vv_sym_extreme(facts->terms, extreme->kind, true, extreme->args, extreme->count);
}

// What the constructors would have made of the term, had they known the ranges that the facts give.
static VvTerm *with_known_ranges(VvFacts *facts, VvTerm *term) {
    if (vv_term_is_extreme(term)) {
        bool is_of_data = vv_mentions_memory(facts->terms, term);
        VvTerm *same = is_of_data ? VV_SEARCH(facts->terms, as_signed_extreme(facts, term)) : NULL;
        return same && same != term ? simplify(facts, same) : without_losers(facts, term);
    }
    if (term->kind == VV_TERM_FLOAT)
        return vv_with_whole_numbers(facts, term);
    VvTermChoice choice = vv_sym_as_choice(term);
    if (choice.condition && choice.condition->kind == VV_TERM_IN) {
        VvTerm *test = as_sign_test(facts, choice.condition, choice.condition->args[0]);
        return test == choice.condition ? term
                                        : vv_sym_choose(facts->terms, test, choice.if_true, choice.if_false);
    }
    if (term->kind == VV_TERM_ASHR &&
        vv_interval_within(vv_range_at(facts, term, 0), (VvInterval){UINT64_MAX, 1}))
        return vv_sym_shift_by(facts->terms, VV_TERM_ASHR, term->args[0], 63);
    if (term->kind == VV_TERM_ASHR && is_natural(facts, term->args[0]))
        return vv_sym_shift(facts->terms, VV_TERM_LSHR, term->args[0], term->args[1]);
    VvTerm *quotient = VV_SEARCH(facts->terms, as_small_quotient(facts, term));
    if (quotient)
        return simplify(facts, quotient);
    if (term->kind == VV_TERM_QUOTIENT && !term->imm[0] && is_natural(facts, term->args[0]) &&
        is_natural(facts, term->args[1]))
        return vv_sym_natural_quotient(facts->terms, term->args[0], term->args[1]);
    return term;
}

static VvTerm *simplify_afresh(VvFacts *facts, VvTerm *term) {
    VvTerms *terms = facts->terms;
    vv_begin_step(terms->steps);
    VvInterval range = vv_range_at(facts, term, 0);
    if (vv_end_attempt(terms->steps, range.span == 0))
        return vv_sym_constant(terms, range.low);
    VvKnown known = vv_notes_of(facts, term)->known;
    if (known.same_as) {
        vv_cite(terms->steps, known.same_step);
        return simplify(facts, known.same_as);
    }
    if (term->kind == VV_TERM_OVERLAY && VV_TRY(terms, !may_collide(facts, term)))
        return vv_sym_wrap(terms, simplify(facts, term->args[0]), 8 * (uint32_t)term->imm[0], false);
    VvTerm *unwrapped = term->kind == VV_TERM_WRAP ? VV_SEARCH(terms, without_idle_wrap(facts, term)) : NULL;
    if (unwrapped)
        return unwrapped;
    VvTerm *winner = VV_SEARCH(terms, without_last_loser(facts, term));
    winner = winner ? winner : VV_SEARCH(terms, as_last_winner(facts, term));
    if (winner)
        return winner;
    VvTerm *truncation = term->kind == VV_TERM_FLOAT ? VV_SEARCH(terms, vv_as_truncation(facts, term)) : NULL;
    if (truncation)
        return simplify(facts, truncation);
    VvTerm *sign = VV_SEARCH(terms, as_sign_of_product(facts, term));
    sign = sign ? sign : VV_SEARCH(terms, as_test_of_word(facts, term));
    if (sign)
        return simplify(facts, sign);
    VvTerm *rest = by_exclusions(facts, term);
    rest = rest ? rest : VV_SEARCH(terms, without_scaled_wrap(facts, term));
    if (rest)
        return simplify(facts, rest);
    VvTerm *rebuilt = simplify_args(facts, term);
    winner = rebuilt == term ? NULL : VV_SEARCH(terms, as_decided(facts, rebuilt));
    if (winner)
        return winner;
    rest = rebuilt == term ? NULL : by_exclusions(facts, rebuilt);
    if (rest)
        return simplify(facts, rest);
    vv_begin_step(terms->steps);
    VvTerm *result = with_known_ranges(facts, rebuilt);
    vv_derive(terms->steps, vv_equality(rebuilt, result), true);
    return result;
}

static VvTerm *simplify(VvFacts *facts, VvTerm *term) {
    VvSteps *steps = facts->terms->steps;
    struct VvTermNotes *notes = vv_notes_of(facts, term);
    if (notes->simple_version == facts->version + 1) {
        vv_cite(steps, notes->simple_step);
        return notes->simple;
    }
    if (vv_term_is_constant(term) || facts->terms->nesting >= VV_MAX_NESTING)
        return term;
    notes->simple_version = facts->version + 1;
    notes->simple = term; // in case it is reached again from within
    notes->simple_step = NULL;
    vv_begin_step(steps);
    facts->terms->nesting++;
    VvTerm *simple = simplify_afresh(facts, term);
    facts->terms->nesting--;
    notes = vv_notes_of(facts, term);
    notes->simple = simple;
    notes->simple_step = vv_derive(steps, vv_equality(term, simple), true);
    return simple;
}

static void note_idle_wrap(VvFacts *facts, VvTerm *x, uint32_t bits, bool is_signed, VvStep *fits) {
    VvSteps *steps = facts->terms->steps;
    vv_begin_step(steps);
    vv_cite(steps, fits);
    VvTerm *wrapped = vv_sym_wrap(facts->terms, x, bits, is_signed);
    VvStep *step = vv_derive(steps, vv_equality(wrapped, x), true);
    VvTerm *replaced = vv_term_is_leaf(wrapped) ? x : wrapped;
    if (wrapped != x && !vv_term_is_constant(wrapped) && !vv_notes_of(facts, replaced)->known.same_as)
        vv_facts_equate(facts, replaced, replaced == x ? wrapped : x, step);
}

// A wrap has lost the wraps inside its operand, so a range that makes it idle is looked for from this side.
static void note_idle_wraps(VvFacts *facts, VvTerm *x) {
    VvInterval range = vv_range_at(facts, x, 0);
    VvStep *fits = vv_notes_of(facts, x)->range_step;
    for (uint32_t bits = 8; bits <= 32; bits *= 2)
        for (int is_signed = 0; is_signed <= 1; is_signed++)
            if (vv_interval_within(range, vv_interval_of_bits(bits, is_signed)))
                note_idle_wrap(facts, x, bits, is_signed, fits);
}

// For a term that has one value, which is all that simplifying the whole would give.
static VvTerm *simplify_pinned(VvFacts *facts, VvTerm *term) {
    VvTerm *unwrapped =
        term->kind == VV_TERM_WRAP ? VV_SEARCH(facts->terms, without_idle_wrap(facts, term)) : NULL;
    return unwrapped ? unwrapped : simplify_args(facts, term);
}

// Simplifying the whole of a known condition would only give "true".
static VvTerm *simplify_inside(VvFacts *facts, VvTerm *condition) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    VvTerm *atom = choice.condition;
    VvTerm *wide = atom ? VV_SEARCH(facts->terms, as_test_of_word(facts, atom)) : NULL;
    if (wide)
        atom = wide;
    else if (atom && atom->kind == VV_TERM_IN &&
             VV_TRY(facts->terms, vv_range_at(facts, atom->args[0], 0).span == 0))
        atom = vv_sym_rebuild(facts->terms, atom, (VvTerm *[]){simplify_pinned(facts, atom->args[0])});
    else if (atom)
        atom = simplify_args(facts, atom);
    return atom == choice.condition ? condition
                                    : vv_sym_choose(facts->terms, atom, choice.if_true, choice.if_false);
}

VvTerm *vv_facts_restate(VvFacts *facts, VvTerm *condition) {
    VvSteps *steps = facts->terms->steps;
    vv_begin_step(steps);
    vv_begin_step(steps);
    vv_facts_cite(facts, condition);
    VvTerm *simple = simplify_inside(facts, condition);
    if (simple != condition)
        vv_learn(facts, simple, vv_derive(steps, vv_truth(simple), true));
    else
        vv_end_attempt(steps, false);
    vv_end_attempt(steps, false);
    return simple;
}

static int by_age(const void *a, const void *b) {
    return VV_ORDER((*(VvTerm *const *)a)->id, (*(VvTerm *const *)b)->id);
}

// Learns each new condition again in its simplified form, so that simplified goals can meet it. The oldest
// come first, since the test of one iteration may be simplified by that of the one before.
static void restate(VvFacts *facts) {
    uint32_t first = facts->restated;
    uint32_t end = facts->conditions.count;
    for (uint32_t k = first; k < end; k++) {
        VvTerm *atom = vv_sym_as_choice(facts->conditions.items[k]).condition;
        if (atom && atom->kind == VV_TERM_IN)
            note_idle_wraps(facts, atom->args[0]);
    }
    if (first < end) {
        VvTerm **news = vv_arena_copy(facts->terms->arena, &facts->conditions.items[first], end - first,
                                      sizeof(VvTerm *));
        qsort(news, end - first, sizeof(VvTerm *), by_age);
        for (uint32_t k = 0; k < end - first; k++)
            vv_facts_restate(facts, news[k]);
    }
    facts->restated = facts->conditions.count;
}

VvTerm *vv_rules_simplify(VvFacts *facts, VvTerm *term) {
    vv_settle(facts);
    vv_begin_step(facts->terms->steps);
    restate(facts);
    vv_end_attempt(facts->terms->steps, false);
    vv_settle(facts);
    return simplify(facts, term);
}

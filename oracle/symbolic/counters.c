#include "oracle/symbolic/counters.h"

#include "oracle/symbolic/ask.h"
#include "oracle/symbolic/notes.h"

// Keeps the search among them linear.
enum { MOST_ANCHORS = 64 };

// Records that small < large, as signed.
static void note_less(VvTerms *terms, VvTerm *small, VvTerm *large, VvStep *because) {
    vv_begin_step(terms->steps);
    vv_cite(terms->steps, because);
    VvTerm *test =
        VV_INTERN(terms, .kind = VV_TERM_LESS, .count = 2, .imm = {true}, .args = (VvTerm *[]){small, large});
    vv_derive(terms->steps, vv_truth(test), true);
}

// It goes by the range of the core and by two comparisons, so that all iterations share their lemmas.
static bool stays_within(VvFacts *facts, VvTerm *term, uint32_t bits, bool is_signed) {
    VvTerms *terms = facts->terms;
    VvInterval type = vv_interval_of_bits(bits, is_signed);
    if (vv_term_is_constant(term))
        return vv_interval_within(term->range, type);
    VvSplit split = vv_rewrite_split(terms, term);
    vv_begin_step(terms->steps);
    VvInterval core = vv_range_at(facts, split.core, 0);
    VvStep *known = vv_notes_of(facts, split.core)->range_step;
    vv_end_attempt(terms->steps, false);
    VvInterval range = vv_interval_scale(core, split.negated ? UINT64_MAX : 1);
    range.low += split.offset;
    if (!vv_interval_within(range, type))
        return false;
    vv_begin_step(terms->steps);
    note_less(terms, vv_sym_constant(terms, type.low - 1), term, known);
    note_less(terms, term, vv_sym_constant(terms, type.low + type.span + 1), known);
    vv_derive(terms->steps, vv_truth(vv_raw_in(terms->steps, term, type)), true);
    return true;
}

// Wraps.

static VvTerm *wrapped(VvTerms *terms, VvWrapping wrapping) {
    return vv_sym_wrap(terms, wrapping.operand, wrapping.bits, wrapping.is_signed);
}

static VvTerm *if_inside(VvFacts *facts, VvTerm *term, VvWrapping type) {
    return stays_within(facts, term, type.bits, type.is_signed) ? term : NULL;
}

static VvTerm *beside(VvFacts *facts, VvWrapping wrapping, VvWrapping anchor) {
    VvTerms *terms = facts->terms;
    if (anchor.bits != wrapping.bits || anchor.is_signed != wrapping.is_signed)
        return NULL;
    const VvTerm *apart = vv_sym_minus(terms, wrapping.operand, anchor.operand);
    if (!vv_term_is_constant(apart))
        return NULL;
    uint64_t distance = vv_word_extend(apart->imm[0], wrapping.bits, true);
    return if_inside(facts, vv_sym_affine(terms, wrapped(terms, anchor), 1, distance), wrapping);
}

// A counter may go down by adding a constant with all of the type's bits.
static VvTerm *unwrapped(VvFacts *facts, VvWrapping wrapping) {
    VvTerm *x = wrapping.operand;
    uint64_t offset = x->kind == VV_TERM_LINEAR ? x->imm[0] : 0;
    uint64_t change = vv_word_extend(offset, wrapping.bits, true) - offset;
    return if_inside(facts, vv_sym_affine(facts->terms, x, 1, change), wrapping);
}

// Vector code has the same choice: a counter stands for its own wrap, and any other index is reckoned from
// the first wrap near it, which the witness bounds.
static VvTerm *without_wrap(VvFacts *facts, VvTerm *term, VvWrapping wrapping, VvAnchors *anchors) {
    VvTerms *terms = facts->terms;
    if (vv_term_is_constant(term) || wrapped(terms, wrapping) != term)
        return NULL;
    VV_FOR_EACH (anchor, *anchors) {
        vv_begin_step(terms->steps);
        VvTerm *moved = beside(facts, wrapping, *anchor);
        if (!moved) {
            vv_end_attempt(terms->steps, false);
            continue;
        }
        // Where the wrap is only data, vector code still has it.
        wrapped(terms, wrapping);
        VvStep *step = vv_derive(terms->steps, vv_equality(term, moved), true);
        if (moved != term && moved != wrapping.operand && !vv_term_is_leaf(term))
            vv_facts_equate(facts, term, moved, step);
        return moved;
    }
    if (term == wrapping.operand || !vv_facts_speak_of(facts, term))
        return unwrapped(facts, wrapping);
    if (anchors->count < MOST_ANCHORS)
        *VV_PUSH(terms->arena, *anchors) = wrapping;
    return NULL;
}

// Doubles.

static VvTerm *as_double(VvTerms *terms, VvTerm *whole) {
    return vv_sym_float1(terms, VV_FP_FROM_INT, whole);
}

static bool is_small(VvFacts *facts, VvTerm *whole) {
    return stays_within(facts, whole, VV_WHOLE_BITS, true);
}

// The truncation of x, if the facts say that it is small and exact.
static VvTerm *exact_truncation(VvFacts *facts, VvTerm *x) {
    VvTerms *terms = facts->terms;
    VvTerm *whole = vv_sym_float1(terms, VV_FP_TO_INT, x);
    bool is_exact = vv_facts_speak_of(facts, whole) && is_small(facts, whole) &&
                    vv_range_at(facts, vv_sym_equal(terms, as_double(terms, whole), x), 0).low == 1;
    return is_exact ? whole : NULL;
}

// If x is the conversion of a sum that has a counter in it, that sum.
static VvTerm *count_behind(VvFacts *facts, VvTerm *x) {
    if (x->kind == VV_TERM_UNKNOWN)
        return exact_truncation(facts, x);
    if (x->kind != VV_TERM_FLOAT || x->imm[0] != VV_FP_FROM_INT)
        return NULL;
    VvTerm *whole = x->args[0];
    bool counts = vv_is_count_of_double(whole);
    for (uint32_t k = 0; whole->kind == VV_TERM_LINEAR && k < whole->count; k++)
        counts |= vv_is_count_of_double(whole->args[k]);
    return counts && is_small(facts, whole) ? whole : NULL;
}

// The facts may pin a rounded constant, or a step in a variable.
static VvTerm *addend_behind(VvFacts *facts, VvTerm *x) {
    VvInterval range = vv_range_at(facts, x, 0);
    if (range.span != 0)
        return exact_truncation(facts, x);
    VvTerm *whole = vv_sym_constant(facts->terms, vv_apply_float(VV_FP_TO_INT, range.low, 0));
    return vv_term_is_value(as_double(facts->terms, whole), range.low) && is_small(facts, whole) ? whole
                                                                                                 : NULL;
}

static VvTerm *whole_sum(VvFacts *facts, const VvTerm *sum, uint32_t side) {
    VvTerms *terms = facts->terms;
    VvTerm *wholes[2];
    wholes[side] = count_behind(facts, sum->args[side]);
    wholes[!side] = wholes[side] ? addend_behind(facts, sum->args[!side]) : NULL;
    if (!wholes[!side])
        return NULL;
    bool adds = sum->imm[0] == VV_FP_ADD;
    vv_cite_law(terms->steps, adds ? VV_LAW_WHOLE_SUM : VV_LAW_WHOLE_DIFFERENCE, wholes[0], wholes[1]);
    return as_double(terms, (adds ? vv_sym_plus : vv_sym_minus)(terms, wholes[0], wholes[1]));
}

VvTerm *vv_as_truncation(VvFacts *facts, VvTerm *sum) {
    VvTerms *terms = facts->terms;
    bool adds = sum->kind == VV_TERM_FLOAT && sum->imm[0] == VV_FP_ADD;
    VvTerm *whole = adds ? sum->args[vv_term_is_constant(sum->args[0])] : NULL;
    VvInterval checked = {VV_LOW_START, vv_word_low_mask(VV_WHOLE_BITS)};
    if (!adds || whole->kind != VV_TERM_FLOAT || whole->imm[0] != VV_FP_TRUNC ||
        sum != vv_sym_float2(terms, VV_FP_ADD, whole, vv_sym_constant(terms, VV_MIDDLE)) ||
        !vv_interval_within(vv_range_at(facts, sum, 0), checked))
        return NULL;
    vv_cite_law(terms->steps, VV_LAW_TRUNCATION, whole->args[0], NULL);
    return vv_sym_affine(terms, vv_sym_float1(terms, VV_FP_TO_INT, whole->args[0]), 1, VV_MIDDLE);
}

static VvTerm *truncated(VvFacts *facts, VvTerm *x) {
    VvTerm *whole = x->kind == VV_TERM_UNKNOWN ? NULL : count_behind(facts, x);
    if (whole)
        vv_cite_law(facts->terms->steps, VV_LAW_ROUND_TRIP, whole, NULL);
    return whole;
}

// The same comparison of the counter itself, if the bound does not lie between the two.
static VvTerm *compared_at_start(VvFacts *facts, VvTerm *test, uint32_t side) {
    VvTerms *terms = facts->terms;
    VvTerm *whole = count_behind(facts, test->args[side]);
    VvTerm *bound = test->args[!side];
    if (whole && bound == test->args[side] && test->imm[0] == VV_FP_EQ) {
        vv_cite_law(terms->steps, VV_LAW_WHOLE_IS_NO_NAN, whole, NULL);
        return vv_sym_constant(terms, 1);
    }
    if (!whole || whole->kind != VV_TERM_LINEAR || whole->count != 1 || whole->factors[0] != 1 ||
        !is_small(facts, whole->args[0]))
        return NULL;
    VvTerm *counter = whole->args[0];
    VvWide offset = (int64_t)whole->imm[0];
    VvWordSet gaps =
        vv_values_of(facts, vv_sym_minus(terms, vv_sym_float1(terms, VV_FP_TO_INT, bound), counter));
    if (vv_set_meets(&gaps, vv_interval_between(VV_MIN(offset, 0), VV_MAX(offset, 0))))
        return NULL;
    vv_cite_same_side(terms->steps, (VvFloatOp)test->imm[0], side, whole, counter, bound);
    VvTerm *first = as_double(terms, counter);
    return vv_sym_float2(terms, (VvFloatOp)test->imm[0], side ? bound : first, side ? first : bound);
}

static VvTerm *on_whole_numbers(VvFacts *facts, VvTerm *term, uint32_t side) {
    VvFloatOp op = (VvFloatOp)term->imm[0];
    if (op == VV_FP_TO_INT)
        return truncated(facts, term->args[0]);
    if (op == VV_FP_ADD || op == VV_FP_SUB)
        return whole_sum(facts, term, side);
    return vv_float_compares(op) ? compared_at_start(facts, term, side) : NULL;
}

VvTerm *vv_with_whole_numbers(VvFacts *facts, VvTerm *term) {
    for (uint32_t side = 0; term->kind == VV_TERM_FLOAT && side < VV_MIN(term->count, 2); side++) {
        VvTerm *result = VV_SEARCH(facts->terms, on_whole_numbers(facts, term, side));
        if (result)
            return result;
    }
    return term;
}

VvTerm *vv_rules_follow_counter(VvFacts *facts, VvTerm *term, VvWrapping wrapping, VvAnchors *anchors) {
    vv_settle(facts);
    VvTermChoice choice = vv_sym_as_choice(term);
    if (!wrapping.operand && choice.condition && choice.condition != term)
        return vv_sym_choose(facts->terms, vv_with_whole_numbers(facts, choice.condition), choice.if_true,
                             choice.if_false);
    if (!wrapping.operand)
        return vv_with_whole_numbers(facts, term);
    VvTerm *same = VV_SEARCH(facts->terms, without_wrap(facts, term, wrapping, anchors));
    return same ? same : term;
}

/* Words in which each bit is a condition, as when they gather the signs of a vector's lanes, and the searches
 * and counts over them. */
#include "oracle/symbolic/rewrite.h"

enum { MASK_DEPTH = 6 }; // of the operations that join the masks of several registers
enum { MOST_COUNTED_AT_ONCE = 8 };

static bool add_bits(VvTerms *terms, VvTerm *x, uint32_t shift, uint64_t kept, uint32_t depth, VvBits *bits);

static bool add_choice(VvTerms *terms, VvTermChoice choice, VvBits *bits) {
    for (uint64_t rest = choice.if_true | choice.if_false; rest; rest &= rest - 1) {
        uint32_t k = (uint32_t)__builtin_ctzll(rest);
        VvTerm *bit = choice.condition ? vv_sym_choose(terms, choice.condition, choice.if_true >> k & 1,
                                                       choice.if_false >> k & 1)
                                       : vv_sym_constant(terms, 1);
        bits->has_overlap |= bits->at[k] != NULL;
        bits->at[k] = bits->at[k] ? vv_sym_or(terms, bits->at[k], bit) : bit;
    }
    return !bits->has_sum || !bits->has_overlap;
}

static bool add_summands(VvTerms *terms, const VvTerm *sum, uint32_t shift, uint32_t depth, VvBits *bits) {
    bits->has_sum |= vv_sym_summands(sum) > 1 || sum->imm[0] != 0;
    bool ok = add_choice(terms, (VvTermChoice){.if_true = sum->imm[0] << shift}, bits);
    for (uint32_t k = 0; ok && k < sum->count; k++) {
        uint32_t further = shift + (uint32_t)__builtin_ctzll(sum->factors[k]);
        ok = __builtin_popcountll(sum->factors[k]) == 1 && further < 64 &&
             add_bits(terms, sum->args[k], further, UINT64_MAX, depth, bits);
    }
    return ok;
}

// Adds the bits of (x & kept) << shift. False if they are not plain to see.
static bool add_bits(VvTerms *terms, VvTerm *x, uint32_t shift, uint64_t kept, uint32_t depth, VvBits *bits) {
    VvTermChoice choice = vv_term_is_constant(x) ? (VvTermChoice){.if_true = x->imm[0]} : vv_sym_as_choice(x);
    if (choice.condition || vv_term_is_constant(x))
        return add_choice(terms,
                          (VvTermChoice){choice.condition, (choice.if_true & kept) << shift,
                                         (choice.if_false & kept) << shift},
                          bits);
    if (depth-- == 0)
        return false;
    if (x->kind == VV_TERM_AND && x->count == 2 && vv_term_is_constant(x->args[1]))
        return add_bits(terms, x->args[0], shift, kept & x->args[1]->imm[0], depth, bits);
    if (x->kind == VV_TERM_LINEAR && kept == UINT64_MAX)
        return add_summands(terms, x, shift, depth, bits);
    bool ok = x->kind == VV_TERM_OR;
    for (uint32_t k = 0; ok && k < x->count; k++)
        ok = add_bits(terms, x->args[k], shift, kept, depth, bits);
    return ok;
}

bool vv_find_bits(VvTerms *terms, VvTerm *x, VvBits *bits) {
    *bits = (VvBits){0};
    vv_begin_step(terms->steps);
    bool found = add_bits(terms, x, 0, UINT64_MAX, MASK_DEPTH, bits);
    vv_end_attempt(terms->steps, false);
    return found;
}

// The place of the bit that a search meets after `passed` others.
static uint32_t place_of(VvBitQuery query, uint32_t passed) {
    return query == VV_BITS_LOWEST ? passed : 63 - passed;
}

bool vv_gathers_conditions(VvTerm *term) {
    bool gathers = term->kind == VV_TERM_OR && !vv_term_is_condition(term);
    for (uint32_t k = 0; gathers && k < term->count; k++)
        gathers = vv_term_is_constant(term->args[k]) || vv_sym_as_choice(term->args[k]).condition;
    return gathers;
}

VvTerm *vv_moved_mask(VvTerms *terms, VvTerm *x) {
    if (x->kind != VV_TERM_LINEAR || x->count != 1 || x->imm[0] != 0 ||
        __builtin_popcountll(x->factors[0]) != 1 || !vv_gathers_conditions(x->args[0]))
        return x;
    const VvTerm *mask = x->args[0];
    VvTerm **moved = VV_TERMS_NEW(terms, VvTerm *, mask->count);
    vv_begin_step(terms->steps);
    for (uint32_t k = 0; k < mask->count; k++)
        moved[k] = vv_sym_affine(terms, mask->args[k], x->factors[0], 0);
    VvTerm *result = vv_sym_bitwise(terms, VV_TERM_OR, moved, mask->count);
    vv_derive(terms->steps, vv_equality(x, result), false);
    return result;
}

// A constant bit that the search meets last matters only if the rest is zero. NULL if x has no such bit.
static VvTerm *without_stop(VvTerms *terms, VvBitQuery query, const VvTerm *x) {
    if (x->kind != VV_TERM_OR || !vv_term_is_constant(x->args[x->count - 1]))
        return NULL;
    uint64_t constant = x->args[x->count - 1]->imm[0];
    uint64_t stop = vv_term_apply(&(VvTerm){.kind = VV_TERM_SET_BITS, .imm = {query}}, &constant);
    uint64_t beyond =
        query == VV_BITS_LOWEST ? ~vv_word_low_mask((uint32_t)stop + 1) : (UINT64_C(1) << stop) - 1;
    VvTerm *rest = vv_sym_combine(terms, x, x->args, x->count - 1);
    if (rest->may_set & beyond)
        return NULL;
    return vv_sym_plus(terms, vv_sym_set_bits(terms, query, rest),
                       vv_sym_choose(terms, vv_sym_is_zero(terms, rest), stop, 0));
}

// NULL unless the first bit that may be set is certain to be.
static VvTerm *certain_find(VvTerms *terms, VvBitQuery query, VvTerm *x) {
    VvBits bits;
    if (!vv_find_bits(terms, x, &bits))
        return NULL;
    for (uint32_t passed = 0; passed < 64; passed++) {
        const VvTerm *bit = bits.at[place_of(query, passed)];
        if (bit)
            return vv_term_is_value(bit, 1) ? vv_sym_constant(terms, place_of(query, passed)) : NULL;
    }
    return NULL;
}

// Z3 would be slow to confirm the count of a long mask in one step. So the count of any word is first said to
// be the sum of its bits, and then each bit is found.
static VvTerm *count_bit_by_bit(VvTerms *terms, VvTerm *x, const VvBits *bits, const uint64_t *ones) {
    VvSteps *steps = terms->steps;
    VvTerm *raw[64];
    VvTerm *found[64];
    for (uint32_t k = 0; k < 64; k++) {
        raw[k] = vv_raw_wrap(steps, vv_raw_pair(steps, VV_TERM_LSHR, x, vv_raw_constant(steps, k)), 1);
        vv_begin_step(steps);
        found[k] = bits->at[k] ? bits->at[k] : vv_sym_constant(terms, 0);
        vv_derive(steps, vv_equality(raw[k], found[k]), false);
    }
    vv_begin_step(steps);
    vv_derive(
        steps,
        vv_equality(
            VV_RAW(steps, .kind = VV_TERM_SET_BITS, .count = 1, .args = &x, .imm = {VV_BITS_COUNT}),
            VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = 64, .args = raw, .factors = (uint64_t *)ones)),
        false);
    // In groups, since Z3 takes "not c" for a condition and not for 1 - c, and must add those up bit by bit.
    VvTerm *groups[64 / MOST_COUNTED_AT_ONCE];
    for (size_t k = 0; k < VV_COUNT(groups); k++)
        groups[k] = vv_sym_linear(terms, 0, found + k * MOST_COUNTED_AT_ONCE, ones, MOST_COUNTED_AT_ONCE);
    return vv_sym_linear(terms, 0, groups, ones, VV_COUNT(groups));
}

// NULL unless x is a mask.
static VvTerm *count_of_conditions(VvTerms *terms, VvTerm *x) {
    VvBits bits;
    if (!vv_gathers_conditions(x) || !vv_find_bits(terms, x, &bits))
        return NULL;
    VvTerm *set[64];
    uint64_t ones[64];
    uint32_t count = 0;
    for (uint32_t k = 0; k < 64; k++) {
        ones[k] = 1;
        if (bits.at[k])
            set[count++] = bits.at[k];
    }
    return count <= MOST_COUNTED_AT_ONCE ? vv_sym_linear(terms, 0, set, ones, count)
                                         : count_bit_by_bit(terms, x, &bits, ones);
}

VvTerm *vv_shifted_mask(VvTerms *terms, VvTerm *x, uint32_t count) {
    VvTerm **moved = VV_TERMS_NEW(terms, VvTerm *, x->count);
    for (uint32_t k = 0; k < x->count; k++)
        moved[k] = vv_sym_shift_by(terms, VV_TERM_LSHR, x->args[k], count);
    return vv_sym_bitwise(terms, VV_TERM_OR, moved, x->count);
}

VvTerm *vv_rewrite_set_bits(VvTerms *terms, const VvTerm *shape) {
    VvBitQuery query = (VvBitQuery)shape->imm[0];
    VvTerm *x = shape->args[0];
    VvTermChoice choice = vv_sym_as_choice(x);
    if (choice.condition)
        return vv_sym_choose(terms, choice.condition, vv_term_apply(shape, &choice.if_true),
                             vv_term_apply(shape, &choice.if_false));
    VvTerm *simpler = NULL;
    if (query == VV_BITS_COUNT) {
        simpler = VV_SEARCH(terms, count_of_conditions(terms, x));
    } else {
        simpler = VV_SEARCH(terms, certain_find(terms, query, x));
        simpler = simpler ? simpler : VV_SEARCH(terms, without_stop(terms, query, x));
    }
    return simpler ? simpler : vv_term_intern(terms, shape);
}

VvTerm *vv_search_with_default(VvTerms *terms, VvTerm *condition, VvTerm *a, VvTerm *b) {
    bool finds_first = a->kind == VV_TERM_SET_BITS;
    VvTerm *search = finds_first ? a : b;
    const VvTerm *otherwise = finds_first ? b : a;
    if (search->kind != VV_TERM_SET_BITS || !vv_term_is_constant(otherwise))
        return NULL;
    VvTerm *is_zero = vv_sym_is_zero(terms, search->args[0]);
    if (condition != (finds_first ? vv_sym_not(terms, is_zero) : is_zero))
        return NULL;
    return vv_sym_plus(terms, search, vv_sym_choose(terms, is_zero, otherwise->imm[0], 0));
}

// A sum of a search and of the test that it finds nothing, as int_ctz and int_clz are.
typedef struct Search {
    const VvTerm *find;
    uint64_t factor;
    uint64_t if_found; // what is added to the multiple of the place
    uint64_t if_none;
} Search;

static bool as_search(VvTerms *terms, VvTerm *x, Search *search) {
    *search = (Search){x, 1, 0, 0};
    if (x->kind == VV_TERM_LINEAR && x->count <= 2) {
        uint32_t at = x->args[0]->kind == VV_TERM_SET_BITS ? 0 : x->count - 1;
        *search = (Search){x->args[at], x->factors[at], x->imm[0], x->imm[0]};
        if (x->count == 2 && search->find->kind == VV_TERM_SET_BITS) {
            VvTermChoice none = vv_sym_as_choice(vv_sym_is_zero(terms, search->find->args[0]));
            if (none.condition != x->args[1 - at])
                return false;
            *(none.if_true ? &search->if_none : &search->if_found) += x->factors[1 - at];
        }
    }
    return search->find->kind == VV_TERM_SET_BITS && search->find->imm[0] != VV_BITS_COUNT;
}

// The search as a chain of choices. Z3 is slow on a search, so all conclusions from one share this step.
static void spell_out(VvTerms *terms, VvTerm *x, const Search *search, const VvBits *bits) {
    VvSteps *steps = terms->steps;
    VvTerm *chain = vv_raw_constant(steps, search->if_none);
    for (uint32_t passed = 64; passed-- > 0;) {
        uint32_t place = place_of((VvBitQuery)search->find->imm[0], passed);
        if (bits->at[place])
            chain = vv_raw_select(steps, bits->at[place],
                                  vv_raw_constant(steps, search->factor * place + search->if_found), chain);
    }
    vv_begin_step(steps);
    vv_derive(steps, vv_equality(x, chain), false);
}

VvTerm *vv_bits_behind_search(VvTerms *terms, VvTerm *x, const VvWordSet *values) {
    Search search;
    VvBits bits;
    if (!as_search(terms, x, &search) || !vv_find_bits(terms, search.find->args[0], &bits))
        return NULL;
    spell_out(terms, x, &search, &bits);
    // From the last bit to the first, each one decides unless it is clear.
    vv_begin_step(terms->steps);
    VvTerm *holds = vv_sym_constant(terms, vv_set_meets(values, (VvInterval){search.if_none, 0}));
    for (uint32_t passed = 64; passed-- > 0;) {
        uint32_t place = place_of((VvBitQuery)search.find->imm[0], passed);
        VvTerm *bit = bits.at[place];
        if (bit && vv_set_meets(values, (VvInterval){search.factor * place + search.if_found, 0}))
            holds = vv_term_is_value(holds, 0) ? bit : vv_sym_or(terms, bit, holds);
        else if (bit)
            holds = vv_sym_and(terms, vv_sym_not(terms, bit), holds);
    }
    vv_end_attempt(terms->steps, false);
    return holds;
}

VvCount vv_count_in(VvTerms *terms, VvTerm *sum) {
    uint32_t counted = 0;
    for (uint32_t k = 0; sum->kind == VV_TERM_LINEAR && k < sum->count; k++)
        counted += vv_term_is_condition(sum->args[k]);
    if (counted == 0 || counted == sum->count)
        return (VvCount){0};
    uint64_t *factors = VV_TERMS_NEW(terms, uint64_t, sum->count);
    for (uint32_t k = 0; k < sum->count; k++)
        factors[k] = vv_term_is_condition(sum->args[k]) ? sum->factors[k] : 0;
    vv_begin_step(terms->steps);
    VvTerm *conditions = vv_sym_linear(terms, 0, sum->args, factors, sum->count);
    VvCount count = {conditions, vv_sym_minus(terms, sum, conditions)};
    vv_end_attempt(terms->steps, false);
    return count;
}

void vv_cite_count(VvTerms *terms, VvTerm *sum, VvCount count) {
    VvSteps *steps = terms->steps;
    vv_begin_step(steps);
    vv_derive(steps, vv_truth(vv_raw_in(steps, count.conditions, count.conditions->range)), false);
    vv_begin_step(steps);
    VvTerm *parts = VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = 2, .imm = {0},
                           .args = (VvTerm *[]){count.rest, count.conditions}, .factors = (uint64_t[]){1, 1});
    vv_derive(steps, vv_equality(sum, parts), false);
}

// What a query gives away without Z3: ranges for its terms, and often values that meet it.
#include "oracle/symbolic/counters.h"
#include "oracle/symbolic/encode.h"

enum { GUESSES = 128 }; // together far cheaper than one call of Z3

// Z3's integers are signed, so a signed range serves better than one that is only smaller.
static VvInterval meet(VvInterval a, VvInterval b) {
    VvWordSet first = vv_set_of(a);
    VvWordSet second = vv_set_of(b);
    VvWordSet both = vv_set_intersection(&first, &second);
    return both.count ? vv_set_signed_hull(&both) : a;
}

static void apply_range_check(const VvQuery *query, VvTerm *condition, VvInterval *ranges) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    const VvTerm *test = choice.condition;
    if (!test || test->kind != VV_TERM_IN || (choice.if_true && choice.if_false) ||
        vv_is_opaque(condition, query) || vv_is_opaque(test, query))
        return;
    VvInterval tested = vv_tested_range(test);
    VvInterval *range = &ranges[test->args[0]->slot];
    *range = meet(*range, choice.if_true ? tested : vv_interval_complement(tested));
}

VvInterval *vv_ranges_under_conditions(VvTerms *terms, const VvQuery *query, VvTermList cone) {
    VvInterval *ranges = VV_TERMS_NEW(terms, VvInterval, cone.count);
    VV_LIST(VvInterval) args = {0};
    VV_FOR_EACH (term, cone)
        ranges[(*term)->slot] = (*term)->range;
    VV_FOR_EACH (condition, query->conditions)
        apply_range_check(query, *condition, ranges);
    VV_FOR_EACH (item, cone) {
        const VvTerm *term = *item;
        if (term->count == 0 || vv_is_opaque(term, query))
            continue;
        args.count = 0;
        for (uint32_t k = 0; k < term->count; k++)
            *VV_PUSH(terms->arena, args) = ranges[term->args[k]->slot];
        ranges[term->slot] = meet(ranges[term->slot], vv_term_apply_to_ranges(term, args.items));
    }
    return ranges;
}

// Any word, or one that is near a power of two, an end of the range, or the value guessed before it.
static uint64_t guess(VvInterval range, uint64_t previous, uint32_t round, uint64_t random) {
    uint64_t reach = UINT64_C(2) << (random >> 32) % 7; // 2 to 128
    uint64_t nudge = (random >> 40) % (2 * reach + 1) - reach;
    uint64_t guesses[] = {vv_scramble(random),
                          vv_scramble(random) >> (random >> 16) % 64,
                          nudge,
                          previous + nudge,
                          (UINT64_C(1) << (random >> 16) % 64) + nudge,
                          range.low + nudge,
                          range.low + range.span + nudge};
    // Each round draws from the first so many kinds, so that some rounds have only the plain ones.
    uint64_t value = guesses[random % (1 + round % VV_COUNT(guesses))];
    return vv_interval_has(range, value) ? value : range.low + value % (range.span + 1);
}

static bool all_hold(const VvQuery *query, const uint64_t *values) {
    VV_FOR_EACH (condition, query->conditions)
        if (values[(*condition)->slot] == 0)
            return false;
    return true;
}

// By slot: for a double whose truncation is bounded, that truncation. Few words are such doubles.
static const VvTerm **find_counts(VvTerms *terms, const VvQuery *query, VvTermList cone,
                                  const VvInterval *ranges) {
    const VvTerm **counts = VV_TERMS_NEW(terms, const VvTerm *, cone.count);
    VV_FOR_EACH (term, cone)
        if (vv_is_count_of_double(*term) && !vv_is_opaque(*term, query) &&
            ranges[(*term)->slot].span <= UINT32_MAX)
            counts[(*term)->args[0]->slot] = *term;
    return counts;
}

bool vv_guess_meets(VvTerms *terms, const VvQuery *query, VvTermList cone, const VvInterval *ranges) {
    uint64_t *values = VV_TERMS_NEW(terms, uint64_t, cone.count);
    const VvTerm **counts = find_counts(terms, query, cone, ranges);
    uint64_t previous = 0;
    for (uint32_t round = 0; round < GUESSES; round++) {
        for (uint32_t slot = 0; slot < cone.count; slot++) {
            const VvTerm *term = cone.items[slot];
            if (!vv_is_opaque(term, query)) {
                values[slot] = vv_term_apply_by_slot(terms, term, values);
                continue;
            }
            VvInterval range = ranges[counts[slot] ? counts[slot]->slot : slot];
            uint64_t value = guess(range, previous, round, vv_scramble((uint64_t)(round + 1) << 32 | slot));
            value = counts[slot] ? vv_apply_float(VV_FP_FROM_INT, value, 0) : value;
            previous = vv_interval_has(term->range, value) ? value : term->range.low;
            values[slot] = previous;
        }
        if (all_hold(query, values))
            return true;
    }
    return false;
}

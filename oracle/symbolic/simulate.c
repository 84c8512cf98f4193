#include "oracle/symbolic/simulate.h"

#include "oracle/symbolic/algebra.h"

enum { GUESSES = 128 };

// Z3's integers are signed, so a signed range serves better than one that is only smaller.
static VvArc meet(VvArc a, VvArc b) {
    VvWordSet first = vv_set_of(a);
    VvWordSet second = vv_set_of(b);
    VvWordSet both = vv_set_intersection(&first, &second);
    if (both.count == 0)
        return a;
    VvBounds bounds = vv_set_bounds(&both, true);
    VvArc as_signed = vv_arc_between(bounds.min, bounds.max);
    return as_signed.span == UINT64_MAX ? vv_set_hull(&both) : as_signed;
}

static void apply_range_check(const VvQuery *query, VvTerm *condition, VvArc *ranges) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    const VvTerm *test = choice.condition;
    if (!test || test->kind != VV_TERM_IN || (choice.if_true && choice.if_false) ||
        vv_is_opaque(condition, query) || vv_is_opaque(test, query))
        return;
    VvArc tested = {test->imm[0], test->imm[1]};
    VvArc *range = &ranges[test->args[0]->slot];
    *range = meet(*range, choice.if_true ? tested : vv_arc_complement(tested));
}

static uint32_t most_args(VvTermList cone) {
    uint32_t most = 0;
    VV_FOR_EACH (term, cone)
        most = (*term)->count > most ? (*term)->count : most;
    return most;
}

VvArc *vv_ranges_under_conditions(VvTerms *terms, const VvQuery *query, VvTermList cone) {
    VvArc *ranges = VV_TERMS_NEW(terms, VvArc, cone.count);
    VvArc *args = VV_TERMS_NEW(terms, VvArc, most_args(cone));
    VV_FOR_EACH (term, cone)
        ranges[(*term)->slot] = (*term)->range;
    VV_FOR_EACH (condition, query->conditions)
        apply_range_check(query, *condition, ranges);
    VV_FOR_EACH (item, cone) {
        const VvTerm *term = *item;
        if (term->count == 0 || vv_is_opaque(term, query))
            continue;
        for (uint32_t k = 0; k < term->count; k++)
            args[k] = ranges[term->args[k]->slot];
        ranges[term->slot] = meet(ranges[term->slot], vv_term_apply_to_ranges(term, args));
    }
    return ranges;
}

// Any word, or one that is near a power of two, an end of the range, or the value guessed before it.
static uint64_t guess(VvArc range, uint64_t previous, uint32_t round, uint64_t random) {
    uint64_t reach = UINT64_C(2) << (random >> 32) % 7;
    uint64_t nudge = (random >> 40) % (2 * reach + 1) - reach;
    uint64_t guesses[] = {vv_scramble(random),
                          vv_scramble(random) >> (random >> 16) % 64,
                          nudge,
                          previous + nudge,
                          (UINT64_C(1) << (random >> 16) % 64) + nudge,
                          range.low + nudge,
                          range.low + range.span + nudge};
    uint64_t value = guesses[random % (1 + round % VV_COUNT_OF(guesses))];
    return vv_arc_has(range, value) ? value : range.low + value % (range.span + 1);
}

static bool all_hold(const VvQuery *query, const uint64_t *values) {
    VV_FOR_EACH (condition, query->conditions)
        if (values[(*condition)->slot] == 0)
            return false;
    return true;
}

bool vv_guess_meets(VvTerms *terms, const VvQuery *query, VvTermList cone, const VvArc *ranges) {
    uint64_t *values = VV_TERMS_NEW(terms, uint64_t, cone.count);
    uint64_t *args = VV_TERMS_NEW(terms, uint64_t, most_args(cone));
    uint64_t previous = 0;
    for (uint32_t round = 0; round < GUESSES; round++) {
        for (uint32_t slot = 0; slot < cone.count; slot++) {
            const VvTerm *term = cone.items[slot];
            if (vv_is_opaque(term, query)) {
                previous =
                    guess(ranges[slot], previous, round, vv_scramble((uint64_t)(round + 1) << 32 | slot));
                values[slot] = previous = vv_arc_has(term->range, previous) ? previous : term->range.low;
                continue;
            }
            for (uint32_t k = 0; k < term->count; k++)
                args[k] = values[term->args[k]->slot];
            values[slot] = vv_term_apply(term, args);
        }
        if (all_hold(query, values))
            return true;
    }
    return false;
}

// What a fact about the distance between two arrays says of an item that a narrow index chooses.
#include "oracle/symbolic/ask.h"
#include "oracle/symbolic/notes.h"

// A summand that takes more values than this stands for an address or a counter.
static const uint64_t most_narrow_values = UINT64_C(1) << 24;

static VvTerm *const *summands_of(VvTerm *const *term) {
    return (*term)->kind == VV_TERM_LINEAR ? (*term)->args : term;
}

static uint64_t factor_in(const VvTerm *term, uint32_t k) {
    return term->kind == VV_TERM_LINEAR ? term->factors[k] : 1;
}

// Lanes test an item as it is, where the source has extended its sign.
static bool facts_speak_of_item(VvFacts *facts, VvTerm *summand) {
    return vv_facts_speak_of(facts, summand) ||
           (summand->kind == VV_TERM_WRAP && vv_facts_speak_of(facts, summand->args[0]));
}

static bool is_narrow(VvFacts *facts, VvTerm *summand) {
    if (summand->range.span < most_narrow_values || !facts_speak_of_item(facts, summand))
        return summand->range.span < most_narrow_values;
    vv_begin_step(facts->terms->steps);
    VvInterval range = vv_range_at(facts, summand, 0);
    vv_end_attempt(facts->terms->steps, false);
    return range.span < most_narrow_values;
}

// A hash of the wide summands with their factors, which is negated if the term is. 0 if there are none.
static uint64_t wide_part(VvFacts *facts, VvTerm *term, bool *has_narrow) {
    uint64_t hash = 0;
    for (uint32_t k = 0; k < vv_sym_summands(term); k++) {
        VvTerm *summand = summands_of(&term)[k];
        if (is_narrow(facts, summand))
            *has_narrow = true;
        else
            hash += factor_in(term, k) * vv_scramble(summand->id + 1);
    }
    return hash;
}

// The values of `term`, from those of `core` and of what the two differ by.
static VvWordSet values_beside(VvFacts *facts, VvTerm *term, VvTerm *core, bool is_negated) {
    VvTerms *terms = facts->terms;
    vv_begin_step(terms->steps);
    VvTerm *rest = (is_negated ? vv_sym_plus : vv_sym_minus)(terms, term, core);
    VvInterval range = vv_range_at(facts, rest, 0);
    vv_begin_step(terms->steps);
    vv_range_at(facts, rest, 0);
    vv_derive(terms->steps, vv_truth(vv_raw_in(terms->steps, rest, range)), true);
    VvWordSet known = vv_values_of(facts, core);
    known = vv_set_move(&known, is_negated, 0);
    VvWordSet values = {0};
    for (uint32_t k = 0; k < known.count; k++) {
        VvWordSet piece = vv_set_of(vv_interval_add(vv_set_segment(&known, k), range));
        values = vv_set_union(&values, &piece);
    }
    vv_derive(terms->steps, vv_truth(vv_raw_in_set(terms->steps, term, &values)), true);
    return values;
}

VvWordSet vv_with_nearby_facts(VvFacts *facts, VvTerm *term, VvWordSet values) {
    bool has_narrow = false;
    uint64_t wanted = term->kind == VV_TERM_LINEAR ? wide_part(facts, term, &has_narrow) : 0;
    if (!wanted || !has_narrow)
        return values;
    const VvTerm *own = vv_rewrite_split(facts->terms, term).core;
    vv_terms_tick(facts->terms, facts->conditions.count);
    VV_FOR_EACH (fact, facts->conditions) {
        const VvTerm *test = vv_sym_as_choice(*fact).condition;
        if (!test || test->kind != VV_TERM_IN || test->args[0] == own ||
            test->args[0]->range.span < most_narrow_values)
            continue;
        uint64_t found = wide_part(facts, test->args[0], &has_narrow);
        if (found != wanted && found != -wanted)
            continue;
        VvWordSet beside = values_beside(facts, term, test->args[0], found != wanted);
        values = vv_set_intersection(&values, &beside);
    }
    return values;
}

#include "oracle/symbolic/ask.h"

VvFactsMark vv_facts_mark(const VvFacts *facts) {
    return (VvFactsMark){facts->terms->steps ? facts->terms->steps->scope : NULL, vv_knowledge_mark(facts)};
}

void vv_facts_undo(VvFacts *facts, VvFactsMark mark) {
    vv_withdraw_to(facts->terms->steps, mark.scope);
    facts->withdrawals++;
    vv_forget(facts, mark.known);
}

void vv_facts_assume(VvFacts *facts, VvTerm *condition) {
    VvStep *assumption = vv_assume_step(facts->terms->steps, condition);
    VV_HINT(facts->terms, vv_learn(facts, condition, assumption));
}

static bool answer(VvSteps *steps, VvClaim claim, bool is_proved) {
    if (is_proved)
        vv_conclude(steps, claim, true);
    return is_proved || vv_end_attempt(steps, false);
}

// What the rule says of the claim. If that is true, it is a step.
#define BY_RULE(terms, claim, rule) (vv_begin_step((terms)->steps), answer((terms)->steps, (claim), (rule)))

bool vv_facts_show(VvFacts *facts, VvTerm *condition) {
    return vv_term_is_value(condition, 1) ||
           BY_RULE(facts->terms, vv_truth(condition), vv_rules_show(facts, condition));
}

bool vv_facts_show_impossible(VvFacts *facts) {
    return vv_facts_show(facts, vv_sym_constant(facts->terms, 0));
}

bool vv_facts_were_contradicted(VvFacts *facts) {
    return facts->contradictory && vv_facts_show_impossible(facts);
}

bool vv_facts_place(VvFacts *facts, VvTerm *address, uint32_t bits, VvInterval range) {
    VvSteps *steps = facts->terms->steps;
    return BY_RULE(facts->terms, vv_truth(vv_raw_in(steps, vv_raw_wrap(steps, address, bits), range)),
                   vv_rules_place(facts, address, bits, range));
}

VvTerm *vv_raw_in_set(VvSteps *steps, VvTerm *term, const VvWordSet *set) {
    VvTerm *any = NULL;
    for (uint32_t k = 0; k < set->count; k++) {
        VvTerm *in = vv_raw_in(steps, term, vv_set_segment(set, k));
        any = k ? vv_raw_pair(steps, VV_TERM_OR, any, in) : in;
    }
    return set->count ? any : vv_raw_constant(steps, 0);
}

VvWordSet vv_facts_values(VvFacts *facts, VvTerm *term) {
    vv_begin_step(facts->terms->steps);
    VvWordSet values = vv_rules_values(facts, term);
    vv_conclude(facts->terms->steps, vv_truth(vv_raw_in_set(facts->terms->steps, term, &values)), true);
    return values;
}

VvTerm *vv_facts_simplify(VvFacts *facts, VvTerm *term) {
    vv_begin_step(facts->terms->steps);
    VvTerm *simple = vv_rules_simplify(facts, term);
    vv_conclude(facts->terms->steps, vv_equality(term, simple), true);
    return simple;
}

VvTerm *vv_facts_follow_counter(VvFacts *facts, VvTerm *term, VvWrapping wrapping, VvAnchors *anchors) {
    vv_begin_step(facts->terms->steps);
    VvTerm *same = vv_rules_follow_counter(facts, term, wrapping, anchors);
    answer(facts->terms->steps, vv_equality(term, same), same != term);
    return same;
}

bool vv_decide(const VvDecider *decider, VvTerm *condition) {
    return vv_term_is_value(condition, 1) ||
           BY_RULE(decider->terms, vv_truth(condition), vv_rules_decide(decider, condition));
}

bool vv_decide_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    return BY_RULE(decider->terms, ((VvClaim){a, b, bits}), vv_rules_equal(decider, a, b, bits));
}

bool vv_decide_equal_cheaply(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    return BY_RULE(decider->terms, ((VvClaim){a, b, bits}), vv_rules_equal_cheaply(decider, a, b, bits));
}

VvTerm *vv_follow_lookup(const VvDecider *decider, VvTerm *loaded) {
    vv_begin_step(decider->terms->steps);
    VvTerm *same = vv_rules_follow_lookup(decider, loaded);
    answer(decider->terms->steps, vv_equality(loaded, same), same != loaded);
    return same;
}

VvTerm *vv_follow_position(const VvDecider *decider, VvTerm *term, VvPosition position) {
    vv_begin_step(decider->terms->steps);
    VvTerm *same = vv_rules_follow_position(decider, term, position);
    answer(decider->terms->steps, vv_equality(term, same), same != term);
    return same;
}

bool vv_decide_impossible(const VvDecider *decider) {
    return BY_RULE(decider->terms, vv_truth(vv_raw_constant(decider->terms->steps, 0)),
                   vv_rules_impossible(decider));
}

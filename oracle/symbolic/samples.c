#include "oracle/symbolic/samples.h"

static bool is_sampled(const VvTerm *term, const void *context) {
    const VvFacts *facts = context;
    const VvSamples *samples = term->samples[facts != NULL];
    return samples && (!facts || samples->version == facts->version);
}

// After a few samples of any words, small numbers of either sign are common, so that shifts keep some bits
// and equalities sometimes hold.
static uint64_t free_leaf(const VvTerm *leaf, uint32_t k) {
    uint64_t random = vv_scramble(vv_scramble(leaf->id + 1) + k);
    uint64_t choices[] = {random, random % 8, ~(random % 128), random};
    return choices[k < VV_SAMPLES / 4 ? 0 : vv_scramble(random) % VV_COUNT(choices)] & leaf->may_set;
}

// In even samples each leaf is -1, 0 or 1, so that comparisons for equality come out both ways. A value that
// the facts rule out is moved to one that they allow.
static uint64_t within_facts(const VvTerm *term, VvInterval range, uint64_t value, uint64_t k) {
    if (vv_term_is_leaf(term)) {
        uint64_t random = vv_scramble(term->id + (k << 32));
        value = (k % 2 ? random : random % 3 - 1) & term->may_set;
    }
    // No sample makes two places collide, so a load would look the same with any stores over it.
    if (term->kind == VV_TERM_OVERLAY)
        value ^= vv_scramble(term->args[1]->id) & term->may_set;
    return vv_interval_has(range, value) ? value : range.low + vv_scramble(value + k) % (range.span + 1);
}

// From the samples of the term's arguments.
static VvSamples combined(VvTerms *terms, const VvTerm *term, bool keeps_facts) {
    VvSamples all = {.first_leaf = UINT32_MAX};
    for (uint32_t j = 0; j < term->count; j++) {
        const VvSamples *arg = term->args[j]->samples[keeps_facts];
        all.leaves |= arg->leaves;
        all.first_leaf = VV_MIN(all.first_leaf, arg->first_leaf);
        all.last_leaf = VV_MAX(all.last_leaf, arg->last_leaf);
    }
    for (uint32_t k = 0; k < VV_SAMPLES; k++) {
        terms->operands.count = 0;
        for (uint32_t j = 0; j < term->count; j++)
            *VV_PUSH(terms->arena, terms->operands) = term->args[j]->samples[keeps_facts]->values[k];
        all.values[k] = vv_term_apply(term, terms->operands.items);
    }
    return all;
}

static void take_samples(VvTerms *terms, VvFacts *facts, VvTerm *term) {
    bool keeps_facts = facts != NULL;
    if (!term->samples[keeps_facts])
        term->samples[keeps_facts] = VV_TERMS_NEW(terms, VvSamples, 1);
    VvSamples *own = term->samples[keeps_facts];
    if (vv_term_is_leaf(term)) {
        *own = (VvSamples){{0}, UINT64_C(1) << vv_scramble(term->id) % 64, term->id, term->id, 0};
        for (uint32_t k = 0; k < VV_SAMPLES; k++)
            own->values[k] = free_leaf(term, k);
    } else {
        *own = combined(terms, term, keeps_facts);
    }
    if (!keeps_facts)
        return;
    vv_begin_step(terms->steps);
    VvInterval range = vv_facts_range(facts, term);
    vv_end_attempt(terms->steps, false);
    for (uint32_t k = 0; k < VV_SAMPLES; k++)
        own->values[k] = within_facts(term, range, own->values[k], k);
    own->version = facts->version;
}

const VvSamples *vv_samples_of(VvTerms *terms, VvFacts *facts, VvTerm *term) {
    VvTermList cone = {0};
    if (!is_sampled(term, facts))
        vv_term_cone(terms, &term, 1, is_sampled, facts, &cone);
    VV_FOR_EACH (node, cone)
        if (!is_sampled(*node, facts))
            take_samples(terms, facts, *node);
    return term->samples[facts != NULL];
}

uint32_t vv_samples_apart(VvTerms *terms, VvTerm *a, VvTerm *b, uint32_t bits) {
    const VvSamples *first = vv_samples_of(terms, NULL, a);
    const VvSamples *second = vv_samples_of(terms, NULL, b);
    uint32_t apart = 0;
    for (uint32_t k = 0; k < VV_SAMPLES; k++)
        if ((first->values[k] ^ second->values[k]) & vv_word_low_mask(bits))
            apart |= UINT32_C(1) << k;
    return apart;
}

#include "oracle/machine/samples.h"

static bool is_sampled(const VvTerm *term, const void *context) {
    const VvSampler *sampler = context;
    return sampler->by_id.items[term->id] != NULL;
}

// Small numbers are common, so that shifts keep some bits and equalities sometimes hold.
static uint64_t leaf_value(const VvTerm *leaf, uint32_t k) {
    uint64_t random = vv_scramble(vv_scramble(leaf->id + 1) + k);
    uint64_t kind = k < VV_SAMPLES / 4 ? 0 : vv_scramble(random) % 4;
    return (kind == 1 ? random % 8 : kind == 2 ? ~(random % 128) : random) & leaf->may_set;
}

static const VvSample *take_sample(VvSampler *sampler, const VvTerm *term) {
    VvSample *sample = VV_TERMS_NEW(sampler->terms, VvSample, 1);
    if (vv_term_is_leaf(term)) {
        sample->leaves = UINT64_C(1) << vv_scramble(term->id) % 64;
        for (uint32_t k = 0; k < VV_SAMPLES; k++)
            sample->values[k] = leaf_value(term, k);
        return sample;
    }
    while (sampler->args.count < term->count)
        *VV_PUSH(sampler->terms->arena, sampler->args) = 0;
    for (uint32_t k = 0; k < VV_SAMPLES; k++) {
        for (uint32_t j = 0; j < term->count; j++) {
            const VvSample *arg = sampler->by_id.items[term->args[j]->id];
            sampler->args.items[j] = arg->values[k];
            sample->leaves |= arg->leaves;
        }
        sample->values[k] = vv_term_apply(term, sampler->args.items);
    }
    return sample;
}

const VvSample *vv_samples_of(VvSampler *sampler, VvTerm *term) {
    while (sampler->by_id.count <= term->id)
        *VV_PUSH(sampler->terms->arena, sampler->by_id) = NULL;
    if (!is_sampled(term, sampler)) {
        vv_term_cone(sampler->terms, &term, 1, is_sampled, sampler, &sampler->cone);
        VV_FOR_EACH (node, sampler->cone)
            if (!is_sampled(*node, sampler))
                sampler->by_id.items[(*node)->id] = take_sample(sampler, *node);
    }
    return sampler->by_id.items[term->id];
}

uint32_t vv_samples_apart(VvSampler *sampler, VvTerm *a, VvTerm *b, uint32_t bits) {
    const VvSample *first = vv_samples_of(sampler, a);
    const VvSample *second = vv_samples_of(sampler, b);
    uint32_t apart = 0;
    for (uint32_t k = 0; k < VV_SAMPLES; k++)
        apart |= (uint32_t)(((first->values[k] ^ second->values[k]) & vv_word_low_mask(bits)) != 0) << k;
    return apart;
}

/* Finds parts of two large terms that are equal in value but not in form, such as an idiom and what it
 * replaced.
 *
 * Each such pair is a small query that other lanes share. Once it is known, everything built on the two parts
 * simplifies to one term, and the large query is not needed. Samples only propose the pairs. */
#include "oracle/symbolic/decide.h"

#include <stdlib.h>

enum { SAMPLES = 16, SMALL_CONE = 16, LARGEST_CONE = 20000, MOST_FAILURES = 32 };

// What a term gave in the samples, and where its leaves lie. Equal parts have equal prints.
typedef struct Print {
    VvTerm *term;
    uint64_t hash;
    uint64_t first_value;
    uint32_t first_leaf;
    uint32_t last_leaf;
    bool varies;
} Print;

typedef struct Sampling {
    VvFacts *facts;
    uint64_t seed;
} Sampling;

// Half the samples use few values, so that comparisons for equality come out both ways.
// A value that the facts rule out is moved to one that they allow.
static uint64_t sample_value(VvTerm *term, uint64_t value, void *context) {
    const Sampling *sampling = context;
    if (vv_term_is_leaf(term)) {
        uint64_t random = vv_scramble(term->id + (sampling->seed << 32));
        value = (sampling->seed % 2 ? random : random % 3 - 1) & term->may_set;
    }
    // No sample makes two places collide, so a load would look the same with any stores over it.
    if (term->kind == VV_TERM_OVERLAY)
        value ^= vv_scramble(term->args[1]->id) & term->may_set;
    VvArc range = vv_facts_range(sampling->facts, term);
    return vv_arc_has(range, value) ? value
                                    : range.low + vv_scramble(value + sampling->seed) % (range.span + 1);
}

uint64_t vv_sample(const VvDecider *decider, VvTerm *term, uint64_t seed) {
    VvTermList cone = {0};
    vv_term_cone(decider->terms, &term, 1, NULL, NULL, &cone);
    return vv_term_evaluate_cone(decider->terms, cone, sample_value,
                                 &(Sampling){decider->facts, seed})[cone.count - 1];
}

static void find_leaf_span(Print *prints, Print *print) {
    const VvTerm *term = print->term;
    bool is_leaf = vv_term_is_leaf(term);
    print->first_leaf = is_leaf ? term->id : UINT32_MAX;
    print->last_leaf = is_leaf ? term->id : 0;
    for (uint32_t k = 0; !is_leaf && k < term->count; k++) {
        const Print *arg = &prints[term->args[k]->slot];
        print->first_leaf = arg->first_leaf < print->first_leaf ? arg->first_leaf : print->first_leaf;
        print->last_leaf = arg->last_leaf > print->last_leaf ? arg->last_leaf : print->last_leaf;
    }
}

// A condition and its negation get one hash, and differ in `first_value`.
static Print *take_prints(const VvDecider *decider, VvTermList cone) {
    Print *prints = VV_TERMS_NEW(decider->terms, Print, cone.count);
    for (uint64_t seed = 0; seed < SAMPLES; seed++) {
        const uint64_t *values =
            vv_term_evaluate_cone(decider->terms, cone, sample_value, &(Sampling){decider->facts, seed});
        for (uint32_t k = 0; k < cone.count; k++) {
            prints[k].first_value = seed == 0 ? values[k] : prints[k].first_value;
            prints[k].varies |= values[k] != prints[k].first_value;
            uint64_t flip = vv_term_is_condition(cone.items[k]) ? prints[k].first_value : 0;
            prints[k].hash = vv_scramble(prints[k].hash + 1) + (values[k] ^ flip);
        }
    }
    for (uint32_t k = 0; k < cone.count; k++) {
        prints[k].term = cone.items[k];
        find_leaf_span(prints, &prints[k]);
        prints[k].hash += vv_scramble((uint64_t)prints[k].first_leaf << 32 | prints[k].last_leaf);
    }
    return prints;
}

static int by_hash(const void *first, const void *second) {
    const Print *a = first;
    const Print *b = second;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static bool is_easy_as_a_whole(VvTermList cone) {
    VV_FOR_EACH (term, cone)
        if ((*term)->kind == VV_TERM_PRODUCT)
            return false;
    return cone.count <= SMALL_CONE;
}

bool vv_merge_equal_parts(const VvDecider *decider, VvTerm *wanted, VvTerm *other) {
    VvTerms *terms = decider->terms;
    VvTermList cone = {0};
    vv_term_cone(terms, &wanted, 1, NULL, NULL, &cone);
    uint32_t wanted_count = cone.count;
    vv_term_cone(terms, (VvTerm *[]){wanted, other}, 2, NULL, NULL, &cone);
    if (is_easy_as_a_whole(cone) || cone.count > LARGEST_CONE)
        return false;
    const Print *prints = take_prints(decider, cone);
    Print *sorted = vv_arena_copy(terms->arena, prints, wanted_count, sizeof(Print));
    qsort(sorted, wanted_count, sizeof(Print), by_hash);

    bool merged = false;
    for (uint32_t k = wanted_count, failures = 0; k + 1 < cone.count && failures < MOST_FAILURES; k++) {
        const Print *twin = bsearch(&prints[k], sorted, wanted_count, sizeof(Print), by_hash);
        // All rare conditions look alike, and most are not.
        if (!twin || !prints[k].varies)
            continue;
        VvTerm *target = twin->first_value == prints[k].first_value
                             ? twin->term
                             : vv_sym_affine(terms, twin->term, UINT64_MAX, 1);
        VvTerm *part = vv_facts_simplify(decider->facts, cone.items[k]);
        if (part == target)
            continue;
        if (vv_decide_equal_cheaply(decider, target, part, 64)) {
            // The form that goes may be the one that showed the range.
            VvArc range = vv_facts_range(decider->facts, part);
            if (range.span < vv_facts_range(decider->facts, target).span)
                vv_facts_assume(decider->facts, vv_sym_in_range(terms, target, range));
            vv_facts_equate(decider->facts, cone.items[k], target);
            merged = true;
        } else {
            failures++;
        }
    }
    return merged;
}

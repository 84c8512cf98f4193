/* Finds parts of two large terms that are equal in value but not in form, such as an idiom and what it
 * replaced.
 *
 * Each such pair is a small query that other lanes share. Once it is known, everything built on the two parts
 * simplifies to one term, and the large query is not needed. Samples only propose the pairs. */
#include "oracle/symbolic/ask.h"

#include <stdlib.h>

enum {
    SMALL_CONE = 16,      // terms; Z3 takes so few as a whole
    LARGEST_CONE = 20000, // beyond this the search costs more than it can save
    MOST_FAILURES = 32,   // pairs that only looked equal, at a few queries each
};

// What a term gave in the samples, and where its leaves lie. Equal parts have equal hashes.
typedef struct Fingerprint {
    VvTerm *term;
    uint64_t hash;
    uint64_t first_value;
    bool varies;
} Fingerprint;

// A condition and its negation get one hash, and differ in `first_value`.
static Fingerprint fingerprint_of(VvFacts *facts, VvTerm *term) {
    const VvSamples *samples = vv_samples_of(facts->terms, facts, term);
    Fingerprint fingerprint = {.term = term, .first_value = samples->values[0]};
    uint64_t flip = vv_term_is_condition(term) ? fingerprint.first_value : 0;
    for (uint32_t k = 0; k < VV_SAMPLES; k++) {
        fingerprint.varies |= samples->values[k] != fingerprint.first_value;
        fingerprint.hash = vv_scramble(fingerprint.hash + 1) + (samples->values[k] ^ flip);
    }
    fingerprint.hash += vv_scramble((uint64_t)samples->first_leaf << 32 | samples->last_leaf);
    return fingerprint;
}

static int by_hash(const void *a, const void *b) {
    return VV_ORDER(((const Fingerprint *)a)->hash, ((const Fingerprint *)b)->hash);
}

static bool is_easy_as_a_whole(VvTermList cone) {
    VV_FOR_EACH (term, cone)
        if ((*term)->kind == VV_TERM_PRODUCT)
            return false;
    return cone.count <= SMALL_CONE;
}

// Makes `term` simplify to `twin`, or to its negation, if a small query shows them equal. Sets *has_failed if
// not.
static bool merge(const VvDecider *decider, VvTerm *term, VvTerm *twin, bool is_negated, bool *has_failed) {
    VvTerms *terms = decider->terms;
    VvFacts *facts = decider->facts;
    VvTerm *target = is_negated ? vv_sym_not(terms, twin) : twin;
    vv_begin_step(terms->steps);
    VvTerm *part = vv_facts_simplify(facts, term);
    vv_begin_step(terms->steps);
    *has_failed = part != target && !vv_decide_equal_cheaply(decider, target, part, 64);
    VvStep *are_equal = vv_derive(terms->steps, vv_equality(target, *has_failed ? target : part), true);
    if (part == target || *has_failed)
        return vv_end_attempt(terms->steps, false);
    VvStep *step = vv_derive(terms->steps, vv_equality(term, target), true);

    // The form that goes may be the one that showed the range.
    vv_begin_step(terms->steps);
    vv_cite(terms->steps, are_equal);
    VvInterval range = vv_facts_range(facts, part);
    if (range.span < vv_facts_range(facts, target).span) {
        VvTerm *fits = vv_sym_in_range(terms, target, range);
        vv_learn(facts, fits, vv_derive(terms->steps, vv_truth(fits), true));
    } else {
        vv_end_attempt(terms->steps, false);
    }
    vv_facts_equate(facts, term, target, step);
    return true;
}

bool vv_merge_equal_parts(const VvDecider *decider, VvTerm *wanted, VvTerm *other) {
    VvTerms *terms = decider->terms;
    // The cone begins with the parts of `wanted`.
    uint32_t wanted_count = vv_cone_of(terms, wanted).count;
    VvTermList cone = vv_cone_of_all(terms, (VvTermList){(VvTerm *[]){wanted, other}, 2, 2});
    if (is_easy_as_a_whole(cone) || cone.count > LARGEST_CONE)
        return false;
    Fingerprint *fingerprints = VV_TERMS_NEW(terms, Fingerprint, cone.count);
    for (uint32_t k = 0; k < cone.count; k++)
        fingerprints[k] = fingerprint_of(decider->facts, cone.items[k]);
    Fingerprint *sorted = vv_arena_copy(terms->arena, fingerprints, wanted_count, sizeof(Fingerprint));
    qsort(sorted, wanted_count, sizeof(Fingerprint), by_hash);

    bool merged = false;
    for (uint32_t k = wanted_count, failures = 0; k + 1 < cone.count && failures < MOST_FAILURES; k++) {
        const Fingerprint *twin =
            bsearch(&fingerprints[k], sorted, wanted_count, sizeof(Fingerprint), by_hash);
        // All rare conditions look alike, and most are not.
        if (!twin || !fingerprints[k].varies)
            continue;
        bool is_negated = twin->first_value != fingerprints[k].first_value;
        bool has_failed = false;
        vv_begin_step(terms->steps);
        merged |= merge(decider, cone.items[k], twin->term, is_negated, &has_failed);
        vv_end_attempt(terms->steps, false);
        failures += has_failed;
    }
    return merged;
}

/* Arithmetic wraps, so an order does not bound a distance, nor a distance give an order: both are claimed.
 * And where each side counts towards a bound of its own, AFTER must have no further to go than BEFORE. */
#include "oracle/equiv/bounds.h"

enum {
    NEAR = 1 << 12,        // a bound beyond this is only as far as the runs went
    MOST_ALIGNED_BITS = 12 // likewise
};

// From a value to one that is mostly larger.
typedef struct Distance {
    VvComparer comparer;
    VvRef ref;
    int64_t *values; // by sample
    int64_t least;   // of those that are near; INT64_MAX if none is
    uint64_t fall;   // in each step; 0 if that is not always the same
} Distance;

typedef struct Claimer {
    VvBuilder b;
    VvHeadSamples samples;
    VvValue *const *values;
} Claimer;

static uint64_t value_of(const Claimer *c, uint32_t sample, VvRef ref) {
    return c->values[sample][ref].words[0];
}

static void claim(const Claimer *c, VvOpcode comparison, VvRef x, VvRef y) {
    vv_add1(c->b, VV_ASSUME, vv_add2(c->b, comparison, x, y));
}

static VvRef with_number(const Claimer *c, VvOpcode opcode, VvRef x, int64_t number) {
    return number ? vv_add2(c->b, opcode, x, vv_add_int(c->b, number)) : x;
}

static bool claim_if_seen(const Claimer *c, VvOpcode comparison, VvRef x, VvRef y) {
    for (uint32_t k = 0; k < c->samples.count; k++)
        if (!vv_evaluate_scalar(comparison, value_of(c, k, x), value_of(c, k, y), 0))
            return false;
    claim(c, comparison, x, y);
    return true;
}

static void claim_order(const Claimer *c, VvRef x, VvRef y, bool may_be_unsigned) {
    if (claim_if_seen(c, VV_INT_LE, x, y))
        claim_if_seen(c, VV_INT_LT, x, y);
    if (may_be_unsigned && claim_if_seen(c, VV_UINT_LE, x, y))
        claim_if_seen(c, VV_UINT_LT, x, y);
}

// Its `ref` is not set.
static Distance measure(const Claimer *c, VvValuePair pair) {
    Distance d = {pair.comparer, VV_NONE, VV_NEW(c->b.arena, int64_t, c->samples.count), INT64_MAX, 0};
    bool falls_evenly = true;
    for (uint32_t k = 0; k < c->samples.count; k++) {
        d.values[k] = (int64_t)(value_of(c, k, pair.y) - value_of(c, k, pair.x));
        if (vv_magnitude(d.values[k]) <= NEAR)
            d.least = VV_MIN(d.least, d.values[k]);
        if (!c->samples.items[k].follows)
            continue;
        uint64_t fall = (uint64_t)d.values[k - 1] - (uint64_t)d.values[k];
        falls_evenly &= d.fall == 0 || d.fall == fall;
        d.fall = fall;
    }
    d.fall = falls_evenly && d.fall <= NEAR ? d.fall : 0;
    return d;
}

static VvValuePair with_the_larger_second(const Claimer *c, VvValuePair pair) {
    int64_t balance = 0;
    for (uint32_t k = 0; k < c->samples.count; k++) {
        int64_t distance = (int64_t)(value_of(c, k, pair.y) - value_of(c, k, pair.x));
        balance += (distance > 0) - (distance < 0);
    }
    return balance < 0 ? (VvValuePair){pair.y, pair.x, pair.comparer} : pair;
}

static void claim_remainder(const Claimer *c, const Distance *d) {
    uint64_t changed = 0;
    for (uint32_t k = 0; k < c->samples.count; k++)
        changed |= (uint64_t)(d->values[k] ^ d->values[0]);
    int64_t mask = (int64_t)((changed & (0 - changed)) - 1);
    if (mask <= 0 || mask >> MOST_ALIGNED_BITS)
        return;
    VvRef multiple = with_number(c, VV_INT_SUB, d->ref, d->values[0] & mask);
    claim(c, VV_INT_EQ, multiple, with_number(c, VV_INT_AND, multiple, ~mask));
}

// A distance that is scaled must not wrap, and no run goes far enough to show how large it may be.
static void claim_range(const Claimer *c, const Distance *d, uint64_t scales) {
    bool is_signed = true;
    bool is_unsigned = d->least > 0;
    for (uint32_t k = 0; k < c->samples.count; k++) {
        is_signed &= d->values[k] >= d->least;
        is_unsigned &= (uint64_t)d->values[k] >= (uint64_t)d->least;
    }
    if (is_signed)
        claim(c, VV_INT_GE, d->ref, vv_add_int(c->b, d->least));
    if (is_unsigned)
        claim(c, VV_UINT_GE, d->ref, vv_add_int(c->b, d->least));
    for (uint32_t bits = 1; is_signed && d->least >= 0 && scales >> bits; bits++)
        if (scales >> bits & 1) {
            claim(c, VV_UINT_LE, d->ref, vv_add_int(c->b, (int64_t)(UINT64_MAX >> bits)));
            claim(c, VV_UINT_LE, d->ref, vv_add_int(c->b, INT64_MAX >> bits));
        }
}

// How far the distance is from its least, in units of 2^shift.
static uint64_t left_in(const Distance *d, uint32_t sample, uint32_t shift) {
    return ((uint64_t)d->values[sample] - (uint64_t)d->least) >> shift;
}

static VvRef add_left(const Claimer *c, const Distance *d, uint32_t shift) {
    return with_number(c, VV_UINT_RSHIFT, with_number(c, VV_INT_SUB, d->ref, d->least), shift);
}

// The faster one is divided, since a product might wrap.
static void claim_no_further(const Claimer *c, const Distance *own, const Distance *source) {
    uint32_t own_zeros = (uint32_t)__builtin_ctzll(own->fall);
    uint32_t source_zeros = (uint32_t)__builtin_ctzll(source->fall);
    if (own->fall >> own_zeros != source->fall >> source_zeros)
        return;
    uint32_t own_shift = own_zeros - VV_MIN(own_zeros, source_zeros);
    uint32_t source_shift = source_zeros - VV_MIN(own_zeros, source_zeros);
    for (uint32_t k = 0; k < c->samples.count; k++)
        if (left_in(own, k, own_shift) > left_in(source, k, source_shift))
            return;
    claim(c, VV_UINT_LE, add_left(c, own, own_shift), add_left(c, source, source_shift));
}

static bool is_constant(const Claimer *c, const Distance *d) {
    for (uint32_t k = 0; k < c->samples.count; k++)
        if (d->values[k] != d->values[0])
            return false;
    return true;
}

void vv_claim_seen_bounds(VvBuilder witness, VvHeadSamples samples, VvValue *const *values,
                          VvValuePairs pairs, uint64_t scales) {
    Claimer c = {witness, samples, values};
    VV_LIST(Distance) falling = {0};
    VV_FOR_EACH (given, pairs) {
        VvValuePair pair = with_the_larger_second(&c, *given);
        Distance d = measure(&c, pair);
        if (d.least == INT64_MAX)
            continue;
        claim_order(&c, pair.x, pair.y, pair.comparer != VV_COMPARED_BY_NEITHER);
        if (is_constant(&c, &d))
            continue;
        d.ref = vv_add2(witness, VV_INT_SUB, pair.y, pair.x);
        claim_range(&c, &d, scales);
        claim_remainder(&c, &d);
        if (d.fall)
            *VV_PUSH(witness.arena, falling) = d;
    }
    VV_FOR_EACH (own, falling)
        VV_FOR_EACH (source, falling)
            if (own->comparer == VV_COMPARED_BY_AFTER && source->comparer == VV_COMPARED_BY_BEFORE)
                claim_no_further(&c, own, source);
}

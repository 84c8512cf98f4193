// Arithmetic on the intervals and sets of kernel/word.h, for the rules.
#ifndef VV_ORACLE_SYMBOLIC_INTERVAL_H
#define VV_ORACLE_SYMBOLIC_INTERVAL_H

#include "oracle/kernel/word.h"

#include <assert.h>

// The low `bits` (1 to 64) of the word, extended.
static inline uint64_t vv_word_extend(uint64_t word, uint32_t bits, bool is_signed) {
    assert(bits > 0);
    uint64_t top = is_signed ? UINT64_C(1) << (bits - 1) : 0;
    return ((word & vv_word_low_mask(bits)) ^ top) - top;
}

#define VV_ANY_WORD ((VvInterval){0, UINT64_MAX})

typedef struct VvBounds {
    VvWide min;
    VvWide max;
} VvBounds;

VvBounds vv_interval_bounds(VvInterval range, bool is_signed);
// The words that the integers from min to max wrap to.
VvInterval vv_interval_between(VvWide min, VvWide max);
VvInterval vv_interval_add(VvInterval a, VvInterval b);
VvInterval vv_interval_scale(VvInterval range, uint64_t factor);
// The smallest interval that holds both.
VvInterval vv_interval_join(VvInterval a, VvInterval b);
// `range` must leave out some word.
VvInterval vv_interval_complement(VvInterval range);
bool vv_interval_within(VvInterval inner, VvInterval outer);
// The fewest bits that hold every word of the range as a signed number.
uint32_t vv_interval_signed_width(VvInterval range);

VvWordSet vv_set_of(VvInterval range);
VvWordSet vv_set_union(const VvWordSet *a, const VvWordSet *b);
VvWordSet vv_set_intersection(const VvWordSet *a, const VvWordSet *b);
// Each word negated if asked, and then `offset` added.
VvWordSet vv_set_move(const VvWordSet *set, bool negate, uint64_t offset);
bool vv_sets_equal(const VvWordSet *a, const VvWordSet *b);
// The smallest interval that holds the set.
VvInterval vv_set_hull(const VvWordSet *set);
// The set must not be empty.
VvBounds vv_set_bounds(const VvWordSet *set, bool is_signed);
// Its signed bounds, unless they hold every word; then its hull.
VvInterval vv_set_signed_hull(const VvWordSet *set);

#endif

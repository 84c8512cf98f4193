// Sets of 64-bit words: one wrapped interval, which may run from 2^64 - 1 on to 0, or a few segments.
#ifndef VV_ORACLE_SYMBOLIC_ARC_H
#define VV_ORACLE_SYMBOLIC_ARC_H

#include "ir/arithmetic.h"
#include "oracle/support/bits.h"

// Aligned as the arena aligns.
__extension__ typedef __int128 VvWide __attribute__((aligned(8)));
__extension__ typedef unsigned __int128 VvUnsignedWide;

static inline uint64_t vv_word_low_mask(uint32_t bits) {
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}
static inline uint32_t vv_word_bit_length(uint64_t word) {
    return word ? 64 - (uint32_t)__builtin_clzll(word) : 0;
}
// The low `bits` (1 to 64) of the word, extended.
static inline uint64_t vv_word_extend(uint64_t word, uint32_t bits, bool is_signed) {
    uint64_t top = is_signed ? UINT64_C(1) << (bits - 1) : 0;
    return ((word & vv_word_low_mask(bits)) ^ top) - top;
}
static inline VvWide vv_word_number(uint64_t word, bool is_signed) {
    return is_signed ? (VvWide)(int64_t)word : (VvWide)word;
}

// The words low, low + 1, ... low + span, wrapping. It serves signed and unsigned readings alike.
typedef struct VvArc {
    uint64_t low;
    uint64_t span;
} VvArc;

#define VV_ANY_WORD ((VvArc){0, UINT64_MAX})

typedef struct VvBounds {
    VvWide min;
    VvWide max;
} VvBounds;

VvBounds vv_arc_bounds(VvArc range, bool is_signed);
// The words that the integers from min to max wrap to.
VvArc vv_arc_between(VvWide min, VvWide max);
VvArc vv_arc_of_bits(uint32_t bits, bool is_signed);
VvArc vv_arc_add(VvArc a, VvArc b);
VvArc vv_arc_scale(VvArc range, uint64_t factor);
// The smallest interval that holds both.
VvArc vv_arc_join(VvArc a, VvArc b);
// `range` must leave out some word.
VvArc vv_arc_complement(VvArc range);
bool vv_arc_within(VvArc inner, VvArc outer);
bool vv_arcs_meet(VvArc a, VvArc b);
static inline bool vv_arc_has(VvArc range, uint64_t word) {
    return word - range.low <= range.span;
}
// The fewest bits that hold every word of the range as a signed number.
uint32_t vv_arc_signed_width(VvArc range);

enum { VV_SET_SEGMENTS = 6 };

// Ascending, disjoint segments. An operation that would need more of them gives a superset.
typedef struct VvWordSet {
    uint32_t count;
    struct {
        uint64_t first;
        uint64_t last;
    } segments[VV_SET_SEGMENTS];
} VvWordSet;

VvWordSet vv_set_of(VvArc range);
VvWordSet vv_set_union(const VvWordSet *a, const VvWordSet *b);
VvWordSet vv_set_intersection(const VvWordSet *a, const VvWordSet *b);
// Each word negated if asked, and then `offset` added.
VvWordSet vv_set_move(const VvWordSet *set, bool negate, uint64_t offset);
bool vv_set_meets(const VvWordSet *set, VvArc range);
bool vv_sets_equal(const VvWordSet *a, const VvWordSet *b);
// The smallest interval that holds the set.
VvArc vv_set_hull(const VvWordSet *set);
// The set must not be empty.
VvBounds vv_set_bounds(const VvWordSet *set, bool is_signed);
// Its signed bounds, unless they hold every word; then its hull.
VvArc vv_set_signed_hull(const VvWordSet *set);

#endif

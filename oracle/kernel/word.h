// 64-bit words as numbers, and intervals and sets of them.
#ifndef VV_ORACLE_KERNEL_WORD_H
#define VV_ORACLE_KERNEL_WORD_H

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
static inline VvWide vv_word_number(uint64_t word, bool is_signed) {
    return is_signed ? (VvWide)(int64_t)word : (VvWide)word;
}

// The words low, low + 1, ... low + span, wrapping. It serves signed and unsigned readings alike.
typedef struct VvInterval {
    uint64_t low;
    uint64_t span;
} VvInterval;

static inline bool vv_interval_has(VvInterval range, uint64_t word) {
    return word - range.low <= range.span;
}
static inline VvInterval vv_interval_of_bits(uint32_t bits, bool is_signed) {
    uint64_t least = is_signed && bits < 64 ? ~vv_word_low_mask(bits - 1) : 0;
    return (VvInterval){least, vv_word_low_mask(bits)};
}

static inline bool vv_intervals_meet(VvInterval a, VvInterval b) {
    return vv_interval_has(a, b.low) || vv_interval_has(b, a.low);
}

enum { VV_SET_SEGMENTS = 6 };

// Ascending, disjoint segments. An operation that would need more of them gives a superset.
typedef struct VvWordSet {
    uint32_t count;
    struct {
        uint64_t first;
        uint64_t last;
    } segments[VV_SET_SEGMENTS];
} VvWordSet;

static inline VvInterval vv_set_segment(const VvWordSet *set, uint32_t k) {
    return (VvInterval){set->segments[k].first, set->segments[k].last - set->segments[k].first};
}

static inline bool vv_set_meets(const VvWordSet *set, VvInterval range) {
    for (uint32_t k = 0; k < set->count; k++)
        if (vv_intervals_meet(vv_set_segment(set, k), range))
            return true;
    return false;
}

#endif

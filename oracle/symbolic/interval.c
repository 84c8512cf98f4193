#include "oracle/symbolic/interval.h"

#include <string.h>

VvBounds vv_interval_bounds(VvInterval range, bool is_signed) {
    VvWide least = is_signed ? INT64_MIN : 0;
    VvWide min = vv_word_number(range.low, is_signed);
    if (min + range.span > least + UINT64_MAX)
        return (VvBounds){least, least + UINT64_MAX};
    return (VvBounds){min, min + range.span};
}

VvInterval vv_interval_between(VvWide min, VvWide max) {
    VvUnsignedWide span = (VvUnsignedWide)max - (VvUnsignedWide)min;
    return span >= UINT64_MAX ? VV_ANY_WORD : (VvInterval){(uint64_t)min, (uint64_t)span};
}

VvInterval vv_interval_add(VvInterval a, VvInterval b) {
    return a.span >= UINT64_MAX - b.span ? VV_ANY_WORD : (VvInterval){a.low + b.low, a.span + b.span};
}

VvInterval vv_interval_scale(VvInterval range, uint64_t factor) {
    bool negative = (int64_t)factor < 0;
    uint64_t span = 0;
    if (__builtin_mul_overflow(range.span, negative ? -factor : factor, &span) || span == UINT64_MAX)
        return VV_ANY_WORD;
    return (VvInterval){(negative ? range.low + range.span : range.low) * factor, span};
}

VvInterval vv_interval_join(VvInterval a, VvInterval b) {
    VvWordSet first = vv_set_of(a);
    VvWordSet second = vv_set_of(b);
    VvWordSet both = vv_set_union(&first, &second);
    return vv_set_hull(&both);
}

VvInterval vv_interval_complement(VvInterval range) {
    return (VvInterval){range.low + range.span + 1, UINT64_MAX - range.span - 1};
}

bool vv_interval_within(VvInterval inner, VvInterval outer) {
    return outer.span == UINT64_MAX ||
           (inner.span <= outer.span && inner.low - outer.low <= outer.span - inner.span);
}

uint32_t vv_interval_signed_width(VvInterval range) {
    VvBounds bounds = vv_interval_bounds(range, true);
    uint64_t below = bounds.min < 0 ? (uint64_t)~bounds.min : 0;
    uint64_t above = bounds.max > 0 ? (uint64_t)bounds.max : 0;
    return vv_word_bit_length(below | above) + 1;
}

// Segments must come in ascending order of their first word.
static void append(VvWordSet *set, uint64_t first, uint64_t last) {
    if (set->count > 0) {
        uint64_t *end = &set->segments[set->count - 1].last;
        if (first <= *end || first - *end == 1 || set->count == VV_SET_SEGMENTS) {
            *end = VV_MAX(last, *end);
            return;
        }
    }
    set->segments[set->count].first = first;
    set->segments[set->count++].last = last;
}

VvWordSet vv_set_of(VvInterval range) {
    VvWordSet set = {0};
    uint64_t last = range.low + range.span;
    if (last < range.low)
        append(&set, 0, last);
    append(&set, range.low, last < range.low ? UINT64_MAX : last);
    return set;
}

VvWordSet vv_set_union(const VvWordSet *a, const VvWordSet *b) {
    VvWordSet set = {0};
    for (uint32_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool from_a = j == b->count || (i < a->count && a->segments[i].first < b->segments[j].first);
        VvInterval next = from_a ? vv_set_segment(a, i++) : vv_set_segment(b, j++);
        append(&set, next.low, next.low + next.span);
    }
    return set;
}

VvWordSet vv_set_intersection(const VvWordSet *a, const VvWordSet *b) {
    VvWordSet set = {0};
    for (uint32_t i = 0, j = 0; i < a->count && j < b->count;) {
        uint64_t first = VV_MAX(a->segments[i].first, b->segments[j].first);
        uint64_t last =
            a->segments[i].last < b->segments[j].last ? a->segments[i++].last : b->segments[j++].last;
        if (first <= last)
            append(&set, first, last);
    }
    return set;
}

VvWordSet vv_set_move(const VvWordSet *set, bool negate, uint64_t offset) {
    if (!negate && offset == 0)
        return *set;
    VvWordSet moved = {0};
    for (uint32_t k = 0; k < set->count; k++) {
        VvInterval range = vv_set_segment(set, k);
        range.low = (negate ? -(range.low + range.span) : range.low) + offset;
        VvWordSet piece = vv_set_of(range);
        moved = k == 0 ? piece : vv_set_union(&moved, &piece);
    }
    return moved;
}

bool vv_sets_equal(const VvWordSet *a, const VvWordSet *b) {
    return a->count == b->count && memcmp(a->segments, b->segments, a->count * sizeof a->segments[0]) == 0;
}

VvInterval vv_set_hull(const VvWordSet *set) {
    VvInterval best = VV_ANY_WORD;
    for (uint32_t k = 0; k < set->count; k++) {
        uint64_t first = set->segments[k].first;
        uint64_t span = set->segments[(k ? k : set->count) - 1].last - first;
        if (span < best.span)
            best = (VvInterval){first, span};
    }
    return best;
}

VvBounds vv_set_bounds(const VvWordSet *set, bool is_signed) {
    VvBounds all = vv_interval_bounds(vv_set_segment(set, 0), is_signed);
    for (uint32_t k = 1; k < set->count; k++) {
        VvBounds next = vv_interval_bounds(vv_set_segment(set, k), is_signed);
        all = (VvBounds){VV_MIN(all.min, next.min), VV_MAX(all.max, next.max)};
    }
    return all;
}

VvInterval vv_set_signed_hull(const VvWordSet *set) {
    VvBounds bounds = vv_set_bounds(set, true);
    VvInterval as_signed = vv_interval_between(bounds.min, bounds.max);
    return as_signed.span == UINT64_MAX ? vv_set_hull(set) : as_signed;
}

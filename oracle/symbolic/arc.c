#include "oracle/symbolic/arc.h"

#include <string.h>

VvBounds vv_arc_bounds(VvArc range, bool is_signed) {
    VvWide least = is_signed ? INT64_MIN : 0;
    VvWide min = vv_word_number(range.low, is_signed);
    if (min + range.span > least + UINT64_MAX)
        return (VvBounds){least, least + UINT64_MAX};
    return (VvBounds){min, min + range.span};
}

VvArc vv_arc_between(VvWide min, VvWide max) {
    VvUnsignedWide span = (VvUnsignedWide)max - (VvUnsignedWide)min;
    return span >= UINT64_MAX ? VV_ANY_WORD : (VvArc){(uint64_t)min, (uint64_t)span};
}

VvArc vv_arc_of_bits(uint32_t bits, bool is_signed) {
    uint64_t least = is_signed && bits < 64 ? ~vv_word_low_mask(bits - 1) : 0;
    return (VvArc){least, vv_word_low_mask(bits)};
}

VvArc vv_arc_add(VvArc a, VvArc b) {
    return a.span >= UINT64_MAX - b.span ? VV_ANY_WORD : (VvArc){a.low + b.low, a.span + b.span};
}

VvArc vv_arc_scale(VvArc range, uint64_t factor) {
    bool negative = (int64_t)factor < 0;
    uint64_t span = 0;
    if (__builtin_mul_overflow(range.span, negative ? -factor : factor, &span) || span == UINT64_MAX)
        return VV_ANY_WORD;
    return (VvArc){(negative ? range.low + range.span : range.low) * factor, span};
}

VvArc vv_arc_join(VvArc a, VvArc b) {
    VvWordSet first = vv_set_of(a);
    VvWordSet second = vv_set_of(b);
    VvWordSet both = vv_set_union(&first, &second);
    return vv_set_hull(&both);
}

VvArc vv_arc_complement(VvArc range) {
    return (VvArc){range.low + range.span + 1, UINT64_MAX - range.span - 1};
}

bool vv_arc_within(VvArc inner, VvArc outer) {
    return outer.span == UINT64_MAX ||
           (inner.span <= outer.span && inner.low - outer.low <= outer.span - inner.span);
}

bool vv_arcs_meet(VvArc a, VvArc b) {
    return vv_arc_has(a, b.low) || vv_arc_has(b, a.low);
}

uint32_t vv_arc_signed_width(VvArc range) {
    VvBounds bounds = vv_arc_bounds(range, true);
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

static VvArc segment(const VvWordSet *set, uint32_t k) {
    return (VvArc){set->segments[k].first, set->segments[k].last - set->segments[k].first};
}

VvWordSet vv_set_of(VvArc range) {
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
        VvArc next = from_a ? segment(a, i++) : segment(b, j++);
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
        VvArc range = segment(set, k);
        range.low = (negate ? -(range.low + range.span) : range.low) + offset;
        VvWordSet piece = vv_set_of(range);
        moved = k == 0 ? piece : vv_set_union(&moved, &piece);
    }
    return moved;
}

bool vv_set_meets(const VvWordSet *set, VvArc range) {
    for (uint32_t k = 0; k < set->count; k++)
        if (vv_arcs_meet(segment(set, k), range))
            return true;
    return false;
}

bool vv_sets_equal(const VvWordSet *a, const VvWordSet *b) {
    return a->count == b->count && memcmp(a->segments, b->segments, a->count * sizeof a->segments[0]) == 0;
}

VvArc vv_set_hull(const VvWordSet *set) {
    VvArc best = VV_ANY_WORD;
    for (uint32_t k = 0; k < set->count; k++) {
        uint64_t first = set->segments[k].first;
        uint64_t span = set->segments[(k ? k : set->count) - 1].last - first;
        if (span < best.span)
            best = (VvArc){first, span};
    }
    return best;
}

VvBounds vv_set_bounds(const VvWordSet *set, bool is_signed) {
    VvBounds all = vv_arc_bounds(segment(set, 0), is_signed);
    for (uint32_t k = 1; k < set->count; k++) {
        VvBounds next = vv_arc_bounds(segment(set, k), is_signed);
        all = (VvBounds){VV_MIN(all.min, next.min), VV_MAX(all.max, next.max)};
    }
    return all;
}

VvArc vv_set_signed_hull(const VvWordSet *set) {
    VvBounds bounds = vv_set_bounds(set, true);
    VvArc as_signed = vv_arc_between(bounds.min, bounds.max);
    return as_signed.span == UINT64_MAX ? vv_set_hull(set) : as_signed;
}

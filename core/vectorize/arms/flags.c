#include "vectorize/arms/flags.h"

enum { MOST_BITS = 4 };

static bool has_bits(const VvFlat *flat) {
    return __builtin_popcount(flat->flagged) <= MOST_BITS;
}

// A JIT compiles the hotter bridges first.
static int64_t rank_of(const VvFlat *flat, uint32_t route) {
    const VvRoute *routes = flat->routes->routes;
    int64_t rank = 0;
    for (uint32_t other = 0; other < flat->routes->route_count; other++) {
        bool is_earlier = routes[other].last_trace != routes[route].last_trace
                              ? routes[other].last_trace < routes[route].last_trace
                              : other < route;
        rank += is_earlier && (flat->flagged >> other & 1);
    }
    return rank;
}

int64_t vv_flag_values(const VvFlat *flat) {
    int count = __builtin_popcount(flat->flagged);
    return has_bits(flat) ? INT64_C(1) << count : count + 1;
}

VvRef vv_write_is_allowed(VvNumbering *out, const VvFlat *flat, VvRef flags, VvRouteSet routes) {
    if (routes & ~flat->flagged)
        return VV_NONE;
    int64_t bits = 0;
    for (VvRouteSet left = routes; left; left &= left - 1)
        bits |= INT64_C(1) << rank_of(flat, (uint32_t)__builtin_ctz(left));
    if (has_bits(flat))
        return vv_number_with(out, VV_INT_NE, vv_number_with(out, VV_INT_AND, flags, bits), 0);
    return vv_number_with(out, VV_UINT_GT, flags, __builtin_ctzll((uint64_t)bits));
}

VvRef vv_write_raised_flags(VvBuilder b, const VvFlat *flat, VvRef flags, uint32_t route) {
    if (!(flat->flagged >> route & 1))
        return flags;
    int64_t rank = rank_of(flat, route);
    if (has_bits(flat))
        return vv_add2(b, VV_INT_OR, flags, vv_add_int(b, INT64_C(1) << rank));
    return vv_add2(b, VV_INT_ADD, flags, vv_add2(b, VV_INT_EQ, flags, vv_add_int(b, rank)));
}

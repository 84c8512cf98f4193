#include "oracle/inputs/draw.h"

#include <math.h>

enum { SMALL_LIMIT = 60 };

static uint64_t edge_int(VvRandom *random, uint32_t size) {
    static const uint32_t powers[] = {0, 0, 7, 8, 15, 16, 31, 32, 63, 63, 24, 51, 52, 53, 54, 62};
    uint32_t power = VV_PICK(random, powers);
    if (power >= 8 * size)
        power = 8 * size - 1;
    uint64_t value = (UINT64_C(1) << power) + vv_random_below(random, 4) - 2;
    return vv_one_in(random, 3) ? 0 - value : value;
}

uint64_t vv_draw_int(VvRandom *random, VvStyle style, uint32_t size) {
    switch (style) {
    case VV_STYLE_ZERO: return 0;
    case VV_STYLE_TINY: return 1 + vv_random_below(random, 4);
    case VV_STYLE_SMALL: return 1 + vv_random_below(random, SMALL_LIMIT);
    case VV_STYLE_SIGNED: return (uint64_t)vv_random_below(random, 2 * SMALL_LIMIT + 1) - SMALL_LIMIT;
    case VV_STYLE_SIZED: {
        uint32_t dropped = 63 - vv_random_below(random, 8 * size);
        return (uint64_t)((int64_t)vv_random(random) >> dropped);
    }
    case VV_STYLE_EDGE: return edge_int(random, size);
    case VV_STYLE_FULL:
    case VV_STYLE_COUNT: break;
    }
    return vv_random(random);
}

static uint64_t edge_float(VvRandom *random, uint32_t size) {
    // clang-format off
    static const double values[] = {
        0.0, 0.0, 1.0, INFINITY,
        0.5, 1.5, 1.75, 2.5, 32767.5, 0x1p31 - 0.5, 0x1p52 - 0.5, // rounding to a whole number
        0x1p31 - 1, 0x1p31, 0x1p31 + 1, 0x1p32, 0x1p63,           // the limits of the integers
        0x1p24 + 1, 0x1p53, 1e16,                                 // where whole numbers stop being exact
        0x1p-149, 1e-40, 0x1p-126, 0x1p127,                       // the ends of float32
        0x1p-1074, 1e-310, 1e300, 0x1p1023,                       // and of a double
    };
    // clang-format on
    uint64_t sign = vv_one_in(random, 2) ? vv_sign_bit(size) : 0;
    if (!vv_one_in(random, 5))
        return vv_float_bits(VV_PICK(random, values), size) | sign;
    // Quiet and signalling NaNs, with payloads that tell the operands apart.
    return vv_float_bits(INFINITY, size) | sign | 1 | (vv_random(random) >> (size == 4 ? 64 - 23 : 64 - 52));
}

uint64_t vv_draw_float(VvRandom *random, VvStyle style, uint32_t size, bool whole) {
    if (whole && style == VV_STYLE_ZERO)
        return vv_float_bits(-0.0, size);
    if (whole) {
        uint32_t magnitude =
            style == VV_STYLE_TINY && !vv_one_in(random, 16) ? 1 : 1 + vv_random_below(random, 7);
        return vv_float_bits(style != VV_STYLE_SMALL && vv_one_in(random, 2) ? -1.0 * magnitude : magnitude,
                             size);
    }
    double fraction = (double)(vv_random(random) >> 11) * 0x1p-53;
    switch (style) {
    case VV_STYLE_ZERO: return vv_float_bits(vv_one_in(random, 8) ? 0.0 : -0.0, size);
    case VV_STYLE_TINY: return vv_float_bits(0.5 + fraction, size);
    case VV_STYLE_SMALL: return vv_float_bits(1 + fraction * (double)SMALL_LIMIT, size);
    case VV_STYLE_SIGNED: return vv_float_bits((2 * fraction - 1) * (double)SMALL_LIMIT, size);
    case VV_STYLE_SIZED:
        return vv_float_bits(ldexp(2 * fraction - 1, (int)vv_random_below(random, 76) - 8), size);
    case VV_STYLE_EDGE: return edge_float(random, size);
    case VV_STYLE_FULL:
    case VV_STYLE_COUNT: break;
    }
    return vv_random(random);
}

uint64_t vv_draw_any_lane(VvRandom *random, uint32_t size) {
    enum { BEYOND_SHIFT_COUNTS = 70 };
    uint32_t float_size = size == 4 ? 4 : 8;
    switch (vv_random_below(random, 12)) {
    case 0: return 0;
    case 1: return (uint64_t)vv_random_below(random, 6) - 3;
    case 2: return vv_random_below(random, BEYOND_SHIFT_COUNTS);
    case 3: return ~(uint64_t)vv_random_below(random, BEYOND_SHIFT_COUNTS);
    case 4: return vv_sign_bit(size) + vv_random_below(random, 3) - 1;
    case 5: {
        uint64_t power = UINT64_C(1) << vv_random_below(random, 8 * size);
        return power - vv_random_below(random, 2);
    }
    case 6: return vv_float_bits(((double)vv_random_below(random, 2000) - 1000) / 4, float_size);
    case 7:
    case 8:
    case 9: return edge_float(random, float_size);
    default: return vv_random(random);
    }
}

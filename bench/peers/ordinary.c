// The loops of corpus/ordinary.
#include "peers.h"

// This is input for rival compilers, written with C's implicit conversions as people write such loops.
// NOLINTBEGIN(bugprone-*,cert-*,readability-*,clang-diagnostic-*)

int64_t scale_if_large_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double *b = (double *)in[3];
    double k = real(in[4]);
    for (; i < n; i++) {
        if (a[i] > 50.0)
            b[i] = a[i] * k;
    }
    out[0] = i;
    return exit;
}

int64_t colour_key_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *b = (uint8_t *)in[3];
    for (; i < n; i++) {
        if (a[i])
            b[i] = a[i];
    }
    out[0] = i;
    return exit;
}

int64_t load_if_flag_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *m = (uint8_t *)in[2];
    double *a = (double *)in[3];
    double *b = (double *)in[4];
    for (; i < n; i++) {
        b[i] = m[i] ? a[i] : 0.0;
    }
    out[0] = i;
    return exit;
}

int64_t leaky_f32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    float *a = (float *)in[2];
    float *b = (float *)in[3];
    for (; i < n; i++) {
        b[i] = a[i] > 0.0f ? a[i] : a[i] * 0.125f;
    }
    out[0] = i;
    return exit;
}

int64_t collatz_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *a = (int32_t *)in[2];
    int32_t *b = (int32_t *)in[3];
    for (; i < n; i++) {
        b[i] = a[i] & 1 ? a[i] * 3 + 1 : a[i] >> 1;
    }
    out[0] = i;
    return exit;
}

int64_t argmax_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *a = (int32_t *)in[2];
    int32_t s = in[3];
    int64_t at = in[4];
    for (; i < n; i++) {
        if (a[i] > s)
            s = a[i], at = i;
    }
    out[0] = i;
    out[1] = s;
    out[2] = at;
    return exit;
}

int64_t find_last_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *a = (int32_t *)in[2];
    int32_t key = in[3];
    int64_t at = in[4];
    for (; i < n; i++) {
        if (a[i] == key)
            at = i;
    }
    out[0] = i;
    out[1] = at;
    return exit;
}

int64_t max_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double s = real(in[3]);
    for (; i < n; i++) {
        s = a[i] > s ? a[i] : s;
    }
    out[0] = i;
    out[1] = bits(s);
    return exit;
}

int64_t dot_in_order_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double *b = (double *)in[3];
    double s = real(in[4]);
    for (; i < n; i++) {
        s += a[i] * b[i];
    }
    out[0] = i;
    out[1] = bits(s);
    return exit;
}

int64_t filter_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *a = (int32_t *)in[2];
    int32_t *b = (int32_t *)in[3];
    int64_t j = in[4];
    for (; i < n; i++) {
        if (a[i] > 50)
            b[j++] = a[i];
    }
    out[0] = i;
    out[1] = j;
    return exit;
}

int64_t strip_spaces_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *b = (uint8_t *)in[3];
    int64_t j = in[4];
    for (; i < n; i++) {
        uint8_t x = a[i];
        b[j] = x;
        j += x != 32;
    }
    out[0] = i;
    out[1] = j;
    return exit;
}

int64_t prefix_sum_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *a = (int32_t *)in[2];
    int32_t *b = (int32_t *)in[3];
    int32_t s = in[4];
    for (; i < n; i++) {
        s += a[i];
        b[i] = s;
    }
    out[0] = i;
    out[1] = s;
    return exit;
}

int64_t offsets_i64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int64_t *a = (int64_t *)in[2];
    int64_t *b = (int64_t *)in[3];
    for (; i < n; i++) {
        b[i + 1] = b[i] + a[i];
    }
    out[0] = i;
    return exit;
}

int64_t translate_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *table = (uint8_t *)in[3];
    uint8_t *b = (uint8_t *)in[4];
    for (; i < n; i++) {
        b[i] = table[a[i]];
    }
    out[0] = i;
    return exit;
}

int64_t nibble_table_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *table = (uint8_t *)in[3];
    uint8_t *b = (uint8_t *)in[4];
    for (; i < n; i++) {
        b[i] = table[a[i] & 15];
    }
    out[0] = i;
    return exit;
}

int64_t gather_large_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *x = (int32_t *)in[2];
    int32_t *table = (int32_t *)in[3];
    int32_t *b = (int32_t *)in[4];
    for (; i < n; i++) {
        b[i] = table[x[i]] + 1;
    }
    out[0] = i;
    return exit;
}

int64_t histogram_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint32_t *h = (uint32_t *)in[3];
    for (; i < n; i++) {
        h[a[i]]++;
    }
    out[0] = i;
    return exit;
}

int64_t any_stride_1_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double *b = (double *)in[3];
    int64_t step = in[4];
    double k = real(in[5]);
    for (; i < n; i++) {
        b[i] = a[i * step] * k;
    }
    out[0] = i;
    return exit;
}

int64_t column_read_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double *b = (double *)in[3];
    double k = real(in[4]);
    for (; i < n; i++) {
        b[i] += a[200 * i] * k;
    }
    out[0] = i;
    return exit;
}

int64_t set_alpha_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    for (; i < n; i++) {
        a[4 * i + 3] = 255;
    }
    out[0] = i;
    return exit;
}

int64_t ring_read_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *a = (int32_t *)in[2];
    int32_t *b = (int32_t *)in[3];
    int64_t head = in[4];
    for (; i < n; i++) {
        b[i] = a[(head + i) & 1023];
    }
    out[0] = i;
    return exit;
}

int64_t weekday_u16(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint16_t *a = (uint16_t *)in[2];
    uint16_t *b = (uint16_t *)in[3];
    for (; i < n; i++) {
        b[i] = a[i] % 7;
    }
    out[0] = i;
    return exit;
}

int64_t last_digit_i64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int64_t *a = (int64_t *)in[2];
    int64_t *b = (int64_t *)in[3];
    for (; i < n; i++) {
        b[i] = (uint64_t)a[i] % 10;
    }
    out[0] = i;
    return exit;
}

int64_t quotient_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *a = (int32_t *)in[2];
    int32_t *b = (int32_t *)in[3];
    int32_t *c = (int32_t *)in[4];
    for (; i < n; i++) {
        c[i] = a[i] / b[i];
    }
    out[0] = i;
    return exit;
}

int64_t floor_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double *b = (double *)in[3];
    for (; i < n; i++) {
        b[i] = floor(a[i]);
    }
    out[0] = i;
    return exit;
}

int64_t round_up_half_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    int32_t *b = (int32_t *)in[3];
    double k = real(in[4]);
    for (; i < n; i++) {
        b[i] = (int32_t)(a[i] * k + 0.5);
    }
    out[0] = i;
    return exit;
}

int64_t hamming_i64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int64_t *a = (int64_t *)in[2];
    int64_t *b = (int64_t *)in[3];
    int64_t s = in[4];
    for (; i < n; i++) {
        s += __builtin_popcountll(a[i] ^ b[i]);
    }
    out[0] = i;
    out[1] = s;
    return exit;
}

int64_t byte_swap_u32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint32_t *a = (uint32_t *)in[2];
    uint32_t *b = (uint32_t *)in[3];
    for (; i < n; i++) {
        b[i] = __builtin_bswap32(a[i]);
    }
    out[0] = i;
    return exit;
}

int64_t test_bitset_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *b = (uint8_t *)in[3];
    for (; i < n; i++) {
        b[i] = a[i >> 3] >> (i & 7) & 1;
    }
    out[0] = i;
    return exit;
}

int64_t mix_i64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int64_t *a = (int64_t *)in[2];
    int64_t *b = (int64_t *)in[3];
    for (; i < n; i++) {
        uint64_t x = a[i];
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
        x = (x ^ x >> 27) * 0x94D049BB133111EB;
        b[i] = x ^ x >> 31;
    }
    out[0] = i;
    return exit;
}

int64_t fnv_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint32_t h = in[3];
    for (; i < n; i++) {
        h = (h ^ a[i]) * 16777619u;
    }
    out[0] = i;
    out[1] = h;
    return exit;
}

int64_t adler_block_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint32_t p = in[3];
    uint32_t q = in[4];
    for (; i < n; i++) {
        p += a[i];
        q += p;
    }
    out[0] = i;
    out[1] = p;
    out[2] = q;
    return exit;
}

int64_t times_31_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint32_t h = in[3];
    for (; i < n; i++) {
        h = h * 31 + a[i];
    }
    out[0] = i;
    out[1] = h;
    return exit;
}

int64_t lcg_fill_u32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint32_t *a = (uint32_t *)in[2];
    uint32_t s = in[3];
    for (; i < n; i++) {
        s = s * 1664525u + 1013904223u;
        a[i] = s;
    }
    out[0] = i;
    out[1] = s;
    return exit;
}

int64_t mismatch_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *b = (uint8_t *)in[3];
    for (; i < n; i++) {
        if (a[i] != b[i])
            LEAVE(1)
    }
    out[0] = i;
    return exit;
}

int64_t copy_string_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *b = (uint8_t *)in[3];
    for (; i < n; i++) {
        if (!a[i])
            LEAVE(1) b[i] = a[i];
    }
    out[0] = i;
    return exit;
}

int64_t fir8_f32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    float *a = (float *)in[2];
    float *b = (float *)in[3];
    for (; i < n; i++) {
        b[i] = a[i + 0] * 0.03125f + a[i + 1] * 0.09375f + a[i + 2] * 0.15625f + a[i + 3] * 0.21875f +
               a[i + 4] * 0.25f + a[i + 5] * 0.125f + a[i + 6] * 0.0625f + a[i + 7] * 0.015625f;
    }
    out[0] = i;
    return exit;
}

int64_t smooth_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double *b = (double *)in[3];
    double s = real(in[4]);
    for (; i < n; i++) {
        s = s * 0.75 + a[i] * 0.25;
        b[i] = s;
    }
    out[0] = i;
    out[1] = bits(s);
    return exit;
}

int64_t normalize_u8_f32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    float *b = (float *)in[3];
    for (; i < n; i++) {
        b[i] = a[i] * 0.00390625f - 0.5f;
    }
    out[0] = i;
    return exit;
}

int64_t micros_f64_i64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    int64_t *b = (int64_t *)in[3];
    for (; i < n; i++) {
        b[i] = a[i] * 1e6;
    }
    out[0] = i;
    return exit;
}

int64_t rgb_to_rgba_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *b = (uint8_t *)in[3];
    for (; i < n; i++) {
        uint8_t r = a[3 * i], g = a[3 * i + 1], l = a[3 * i + 2];
        b[4 * i] = r;
        b[4 * i + 1] = g;
        b[4 * i + 2] = l;
        b[4 * i + 3] = 255;
    }
    out[0] = i;
    return exit;
}

int64_t yuv_to_rgb_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *y = (uint8_t *)in[2];
    uint8_t *u = (uint8_t *)in[3];
    uint8_t *w = (uint8_t *)in[4];
    uint8_t *p = (uint8_t *)in[5];
    for (; i < n; i++) {
        int l = (y[i] - 16) * 298 + 128, d = u[i] - 128, e = w[i] - 128, r = (l + e * 409) >> 8,
            g = (l - d * 100 - e * 208) >> 8, b = (l + d * 516) >> 8;
        p[3 * i + 0] = r < 0 ? 0 : r > 255 ? 255 : r;
        p[3 * i + 1] = g < 0 ? 0 : g > 255 ? 255 : g;
        p[3 * i + 2] = b < 0 ? 0 : b > 255 ? 255 : b;
    }
    out[0] = i;
    return exit;
}

int64_t alpha_over_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *b = (uint8_t *)in[3];
    uint8_t *m = (uint8_t *)in[4];
    uint8_t *c = (uint8_t *)in[5];
    for (; i < n; i++) {
        c[i] = (a[i] * m[i] + b[i] * (255 - m[i])) / 255;
    }
    out[0] = i;
    return exit;
}

int64_t base64_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *table = (uint8_t *)in[3];
    uint8_t *b = (uint8_t *)in[4];
    for (; i < n; i++) {
        uint32_t x = a[3 * i] << 16 | a[3 * i + 1] << 8 | a[3 * i + 2];
        b[4 * i + 0] = table[x >> 18 & 63];
        b[4 * i + 1] = table[x >> 12 & 63];
        b[4 * i + 2] = table[x >> 6 & 63];
        b[4 * i + 3] = table[x >> 0 & 63];
    }
    out[0] = i;
    return exit;
}

int64_t count_words_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    int64_t s = in[3];
    int32_t was = in[4];
    for (; i < n; i++) {
        int space = a[i] == 32;
        s += was & !space;
        was = space;
    }
    out[0] = i;
    out[1] = s;
    out[2] = was;
    return exit;
}

int64_t path_length_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double *b = (double *)in[3];
    double *c = (double *)in[4];
    double *d = (double *)in[5];
    double s = real(in[6]);
    for (; i < n; i++) {
        double x = sqrt(a[i] * a[i] + b[i] * b[i]);
        c[i] = x;
        s += x;
        d[i] = s;
    }
    out[0] = i;
    out[1] = bits(s);
    return exit;
}

int64_t unfilter_pixel_u8(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    uint8_t *a = (uint8_t *)in[2];
    uint8_t *b = (uint8_t *)in[3];
    for (; i < n; i++) {
        b[i + 4] = b[i] + a[i];
    }
    out[0] = i;
    return exit;
}

int64_t two_halves_f64(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    double *a = (double *)in[2];
    double *b = (double *)in[3];
    int64_t mid = in[4];
    for (; i < n; i++) {
        b[i] = i < mid ? a[i] + 1.0 : a[i] * 2.0;
    }
    out[0] = i;
    return exit;
}

int64_t pivot_i32(const uint64_t *in, uint64_t *out) {
    int64_t i = in[0], n = in[1], exit = 0;
    int32_t *a = (int32_t *)in[2];
    int32_t *b = (int32_t *)in[3];
    int64_t mid = in[4];
    for (; i < n; i++) {
        a[i] = a[mid] ^ b[i];
    }
    out[0] = i;
    return exit;
}
// NOLINTEND(bugprone-*,cert-*,readability-*,clang-diagnostic-*)

// Small conversions between bit patterns, and a seeded source of random ones.
#ifndef VV_ORACLE_SUPPORT_BITS_H
#define VV_ORACLE_SUPPORT_BITS_H

#include "ir/arithmetic.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define VV_SIGN_BIT (UINT64_C(1) << 63)
#define VV_EACH_BYTE UINT64_C(0x0101010101010101)

// `size` is 1 to 8 bytes.
static inline uint64_t vv_byte_mask(uint32_t size) {
    return UINT64_MAX >> ((64 - 8 * size) % 64);
}
static inline uint64_t vv_sign_bit(uint32_t size) {
    return VV_SIGN_BIT >> ((64 - 8 * size) % 64);
}
static inline int64_t vv_sign_extend(uint64_t bits, uint32_t size) {
    uint32_t spare = (64 - 8 * size) % 64;
    return (int64_t)(bits << spare) >> spare;
}

static inline double vv_as_double(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}
static inline uint64_t vv_double_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}
static inline float vv_as_single(uint64_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}
static inline uint64_t vv_single_bits(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// The same two ways, for a float of 4 or 8 bytes.
static inline double vv_as_float(uint64_t bits, uint32_t size) {
    return size == 4 ? vv_as_single(bits) : vv_as_double(bits);
}
static inline uint64_t vv_float_bits(double value, uint32_t size) {
    return size == 4 ? vv_single_bits((float)value) : vv_double_bits(value);
}

// The finalizer of SplitMix64 (Steele, Lea and Flood, 2014).
static inline uint64_t vv_scramble(uint64_t x) {
    x = (x ^ (x >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94D049BB133111EB);
    return x ^ (x >> 31);
}

typedef struct VvRandom {
    uint64_t state; // any seed will do
} VvRandom;

static inline uint64_t vv_random(VvRandom *random) {
    random->state += UINT64_C(0x9E3779B97F4A7C15);
    return vv_scramble(random->state);
}
// From 0 to bound - 1; 0 if the bound is.
static inline uint32_t vv_random_below(VvRandom *random, uint32_t bound) {
    return (uint32_t)(((vv_random(random) >> 32) * bound) >> 32);
}
static inline bool vv_one_in(VvRandom *random, uint32_t odds) {
    return vv_random_below(random, odds) == 0;
}
#define VV_PICK(random, array) ((array)[vv_random_below((random), VV_COUNT(array))])

#endif

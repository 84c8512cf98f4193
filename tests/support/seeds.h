// Property tests are seeded and short; VECVERIFY_SEED and VECVERIFY_ROUNDS vary and lengthen them.
#ifndef VV_TESTS_SEEDS_H
#define VV_TESTS_SEEDS_H

#include "oracle/support/bits.h"

#include <stdlib.h>

static inline uint32_t setting(const char *name) {
    const char *text = getenv(name);
    return text ? (uint32_t)strtoul(text, NULL, 10) : 1;
}

static inline VvRandom seeded(void) {
    return (VvRandom){vv_scramble(setting("VECVERIFY_SEED"))};
}

static inline uint32_t rounds(uint32_t usual) {
    return usual * setting("VECVERIFY_ROUNDS");
}

#endif

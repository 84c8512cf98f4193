// The mutator under the names that each engine looks for. libFuzzer links it; AFL++ loads it as a module.
#include "fuzz/generate/mutate.h"
#include "oracle/support/bits.h"

#include <stdlib.h>

enum { CROSS_OVER_ODDS = 6, ROOM = 1 << 16 };

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    return vv_mutate_bytes((VvBytes){bytes, size}, (VvBytes){0}, bytes, room, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *bytes, size_t size, const uint8_t *other, size_t other_size,
                                 uint8_t *out, size_t room, unsigned seed) {
    return vv_mutate_bytes((VvBytes){bytes, size}, (VvBytes){other, other_size}, out, room, seed);
}

typedef struct AflMutator {
    VvRandom random;
    uint8_t out[ROOM];
} AflMutator;

void *afl_custom_init(void *afl, unsigned seed) {
    (void)afl;
    AflMutator *mutator = malloc(sizeof *mutator);
    if (mutator)
        mutator->random.state = seed;
    return mutator;
}

size_t afl_custom_fuzz(void *state, uint8_t *bytes, size_t size, uint8_t **out, uint8_t *other,
                       size_t other_size, size_t room) {
    AflMutator *mutator = state;
    VvBytes donor = {vv_one_in(&mutator->random, CROSS_OVER_ODDS) ? other : NULL, other_size};
    *out = mutator->out;
    return vv_mutate_bytes((VvBytes){bytes, size}, donor, mutator->out, VV_MIN(room, ROOM),
                           vv_random(&mutator->random));
}

void afl_custom_deinit(void *state) {
    free(state);
}

// The pages of this process that stand for a run's memory. See native.h for the rules.
#ifndef VV_ORACLE_RUN_FENCE_H
#define VV_ORACLE_RUN_FENCE_H

#include "oracle/run/memory.h"

// Leaves the pages of `memory` accessible with their initial bytes, and no page of an earlier call. False if
// this process cannot have one of them.
bool vv_fence_pages(const VvMemory *memory);

static inline uint8_t *vv_fenced_bytes(uint64_t address) {
    return (uint8_t *)(uintptr_t)address;
}

#endif

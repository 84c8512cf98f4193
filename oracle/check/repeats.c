#include "oracle/check/repeats.h"

enum { MOST_BYTES = 16 << 20 };

const char *vv_repeat_key(VvArena *arena, const VvLoop *loop) {
    // The text does not show that assumption, and the result lists it.
    return loop->program && !loop->assumes_64_bits ? vv_program_text(arena, loop->program) : NULL;
}

const char *vv_earlier_result(const VvRepeats *repeats, const char *key) {
    uint32_t index = key ? vv_find_name(&repeats->by_text, vv_span(key)) : VV_NONE;
    return index == VV_NONE ? NULL : repeats->results.items[index];
}

void vv_remember_result(VvRepeats *repeats, const char *key, const char *result) {
    if (!key || vv_earlier_result(repeats, key) || repeats->bytes + strlen(key) > MOST_BYTES)
        return;
    VvArena *arena = &repeats->arena;
    repeats->bytes += strlen(key) + strlen(result);
    vv_bind_name(arena, &repeats->by_text, vv_span(vv_arena_printf(arena, "%s", key)),
                 repeats->results.count);
    *VV_PUSH(arena, repeats->results) = vv_arena_printf(arena, "%s", result);
}

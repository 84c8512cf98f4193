#include "oracle/check/emulated_run.h"

#include "oracle/check/emulator.h"
#include "oracle/run/memory.h"

#include <inttypes.h>

// Each takes up to a few thousand bytes.
enum { MOST_INSTRUCTIONS = 1 << 17 };

static const char WHO[] = "the emulated machine code";

static const char *lost_register(VvEmulator *e) {
    static const char *const saved[VV_REGISTERS] = {
        [VV_RBX] = "rbx", [VV_RSP] = "rsp", [VV_RBP] = "rbp", [12] = "r12", "r13", "r14", "r15"};
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        if (saved[reg] && vv_register_value(e, VV_IN_GPR, reg).words[0] != vv_entry_value(reg))
            return saved[reg];
    return NULL;
}

static VvDifference compare_memory(const VvEmulator *e, const VvNativeCall *call) {
    VvDifference difference = {0};
    VV_FOR_EACH (page, e->fence->pages) {
        uint64_t address = (*page)->address;
        uint64_t words[VV_PAGE_BYTES / 8];
        if (!(*page)->stored || difference.kind)
            continue;
        memcpy(words, (*page)->initial, sizeof words);
        (void)vv_memory_peek(e->memory, address, words, sizeof words);
        difference = vv_compare_page(e->arena, call->expected, WHO, address, (const uint8_t *)words,
                                     call->ignore_nan_payloads);
    }
    return difference;
}

static VvDifference compare_outcome(VvEmulator *e, const VvNativeCall *call) {
    if (e->stop.kind)
        return (VvDifference){e->stop.kind, vv_arena_printf(e->arena, "at its byte 0x%" PRIx64 ", %s %s",
                                                            e->offset, WHO, e->stop.text)};
    if (!e->has_returned)
        return (VvDifference){VV_DIFFERENCE_PROGRESS,
                              vv_arena_printf(e->arena, "the source ends, but %s does not", WHO)};
    const char *lost = lost_register(e);
    if (lost)
        return (VvDifference){VV_DIFFERENCE_CRASH,
                              vv_arena_printf(e->arena, "%s does not keep %s", WHO, lost)};
    uint64_t *values = VV_NEW(e->arena, uint64_t, call->expected->value_count);
    for (uint32_t k = 0; k < call->expected->value_count; k++)
        values[k] = vv_emulated_bytes(e, vv_exit_word_address(k), 8).words[0];
    int64_t exit = (int64_t)vv_register_value(e, VV_IN_GPR, VV_RAX).words[0];
    VvDifference difference =
        vv_compare_exits(e->arena, call->expected, WHO, exit, values, call->ignore_nan_payloads);
    return difference.kind ? difference : compare_memory(e, call);
}

bool vv_emulated_compare(VvArena *arena, const VvCode *code, VvIsa isa, const VvNativeCall *call,
                         VvDifference *difference) {
    const VvRun *expected = call->expected;
    const VvMemory *fence = expected->memory->fence ? expected->memory->fence : expected->memory;
    VV_FOR_EACH (page, fence->pages)
        if (!vv_is_loop_address((*page)->address))
            return false;
    // One iteration may pass every instruction, and a loop over a vector's lanes repeats a few.
    uint64_t patience = (VV_MAX(expected->iterations, expected->edges) + VV_MAX_VECTOR_BYTES) * code->size;
    VvEmulator *e = vv_start_emulator(arena, code, isa, call->input, call->exit_words, fence);
    for (uint64_t count = 0; count < patience && vv_emulate_one(e); count++)
        if (count == MOST_INSTRUCTIONS)
            return false;
    VvDifference found = compare_outcome(e, call);
    if (found.kind && e->has_guessed)
        return false;
    *difference = found;
    return true;
}

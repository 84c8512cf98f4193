// One run of machine code through the lifter, on known values, with the result of every instruction kept.
#ifndef VV_ORACLE_EXPLAIN_EMULATE_H
#define VV_ORACLE_EXPLAIN_EMULATE_H

#include "oracle/equiv/recording.h"
#include "oracle/lifter/lift.h"

// A bit for each general register, then for each vector register, then for the flags.
typedef uint64_t VvRegisterSet;

static inline VvRegisterSet vv_register_bit(uint32_t reg, bool is_vector) {
    return UINT64_C(1) << (is_vector ? VV_REGISTERS + reg : reg);
}

typedef struct VvTransfer {
    uint64_t address;
    uint32_t size; // 0 if there is none
    VvValue value;
} VvTransfer;

typedef struct VvExecuted {
    uint32_t offset;
    VvAction action;
    bool jumps;
    VvRegisterSet reads; // not counting those that only make an address
    VvRegisterSet writes;
    VvValue result;       // in the register that it writes
    uint32_t result_size; // 0 if there is none
    VvTransfer load;
    VvTransfer store;
} VvExecuted;

typedef struct VvEmulator {
    VvMachine machine; // first, so that its loads and stores can find the rest
    VvTerms terms;
    VvArena *arena;
    const VvCode *code;
    VvIsa isa;
    const VvMemory *fence; // the source's pages, as it found them
    VvMemory *memory;      // all that has been stored, and the code's own surroundings
    uint64_t offset;       // of the next instruction
    VV_LIST(VvExecuted) executed;
    bool has_returned;
    const char *stop; // why the last instruction could not be followed, or NULL
} VvEmulator;

// At the entry, with `input` in place. `source` is the source's run on it.
VvEmulator *vv_start_emulator(VvArena *arena, const VvCode *code, VvIsa isa, const VvInput *input,
                              const VvRun *source);
// Returns whether there is a next instruction.
bool vv_emulate_one(VvEmulator *emulator);

VvValue vv_register_value(VvEmulator *emulator, uint32_t reg, bool is_vector);
VvValue vv_emulated_bytes(const VvEmulator *emulator, uint64_t address, uint32_t size);
uint64_t vv_exit_word_address(uint32_t word);
// Whether it is one of the loop's addresses, and not in the code, its stack or its arguments.
bool vv_is_loop_address(uint64_t address);

#endif

// Executes machine code through the lifter on known values, so it needs no processor that has the
// instructions.
#ifndef VV_ORACLE_CHECK_EMULATOR_H
#define VV_ORACLE_CHECK_EMULATOR_H

#include "oracle/lifter/lift.h"
#include "oracle/run/compare.h"

typedef struct VvTransfer {
    uint64_t address;
    uint32_t size; // 0 if there is none
    VvValue value;
} VvTransfer;

typedef struct VvEmulator {
    VvMachine machine; // first, so that its loads and stores can find the rest
    VvTerms terms;
    VvByte bytes[UINT8_MAX + 1]; // each constant, once it has been used
    VvArena *arena;
    const VvCode *code;
    VvIsa isa;
    uint32_t input_words;
    uint32_t exit_words;   // the room that the code gets
    const VvMemory *fence; // the source's pages, as it found them
    VvMemory *memory;      // all that has been stored, and the code's own surroundings
    uint64_t offset;       // of the next instruction
    // Of the last instruction:
    VvInstruction instruction;
    VvTransfer load;
    VvTransfer store;
    bool jumps;
    bool has_returned;
    VvDifference stop; // why it could not be followed. The text has no subject
    bool has_guessed;  // whether a value that the lifter leaves open was ever taken as 0
} VvEmulator;

// At the entry, with `input` in place and junk in the other registers. `fence` is the memory of the source's
// run on it.
VvEmulator *vv_start_emulator(VvArena *arena, const VvCode *code, VvIsa isa, const VvInput *input,
                              uint32_t exit_words, const VvMemory *fence);
// Returns whether there is a next instruction.
bool vv_emulate_one(VvEmulator *emulator);

// `kind` is VV_IN_GPR, VV_IN_VECTOR or VV_IN_MASK.
VvValue vv_register_value(VvEmulator *emulator, VvX86OperandKind kind, uint32_t reg);
// What a general register holds at the entry.
uint64_t vv_entry_value(uint32_t reg);
VvValue vv_emulated_bytes(const VvEmulator *emulator, uint64_t address, uint32_t size);
uint64_t vv_exit_word_address(uint32_t word);
// Whether it is one of the loop's addresses, and not in the code, its stack or its arguments.
bool vv_is_loop_address(uint64_t address);

#endif

// One run of machine code in the emulator, with the result of every instruction kept.
#ifndef VV_ORACLE_EXPLAIN_FOLLOW_H
#define VV_ORACLE_EXPLAIN_FOLLOW_H

#include "oracle/check/emulator.h"

// A bit for each general register, then for each vector register and each mask register, then for the flags.
typedef uint64_t VvRegisterSet;

static inline VvRegisterSet vv_register_bit(VvX86OperandKind kind, uint32_t reg) {
    if (kind == VV_IN_MASK)
        return UINT64_C(1) << (VV_REGISTERS + VV_VECTOR_REGISTERS + reg);
    return UINT64_C(1) << (kind == VV_IN_VECTOR ? VV_REGISTERS + reg : reg);
}

typedef struct VvExecuted {
    uint32_t offset;
    VvAction action;
    bool jumps;
    VvRegisterSet reads; // not counting those that only make an address
    VvRegisterSet writes;
    VvValue result;       // in the register that it writes
    uint32_t result_size; // 0 if there is none
    bool gives_mask;      // that is a mask register
    VvTransfer load;
    VvTransfer store;
} VvExecuted;

typedef VV_LIST(VvExecuted) VvExecutedList;

// Executes one instruction, and adds it to the list. Returns whether there is a next.
bool vv_follow_one(VvEmulator *emulator, VvExecutedList *executed);

#endif

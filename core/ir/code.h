// Machine code for a program, and the back end's account of where it keeps each value.
#ifndef VV_IR_CODE_H
#define VV_IR_CODE_H

#include "ir/ir.h"

typedef enum VvIsa { VV_ISA_SSE41, VV_ISA_AVX2, VV_ISA_AVX512, VV_ISA_AVX512_VBMI } VvIsa;

// Position-independent, to be mapped read-only at a page boundary and entered at byte 0.
// The code reads `inputs` until it returns, so neither `exit_values` nor the loop's stores may overlap it.
typedef int64_t VvEntry(const uint64_t *inputs, uint64_t *exit_values);

typedef enum VvPlaceKind {
    VV_PLACE_NONE,   // not kept: the trace never uses it, or it is only in its entry word
    VV_PLACE_GPR,    // `at` is the hardware's register number: rax 0, rcx 1, rdx 2, rbx 3, ... r15 15
    VV_PLACE_VECTOR, // the low bytes of vector register number `at`
    VV_PLACE_STACK,  // the bytes from rsp + `at`
    VV_PLACE_MASK,   // the low bytes of mask register number `at`; only for constants
} VvPlaceKind;

// Whatever a place holds beyond the value's own bytes is junk.
typedef struct VvPlace {
    VvPlaceKind kind;
    uint32_t at;
} VvPlace;

// No target has vector registers of under 16 bytes.
enum { VV_MAX_PARTS = VV_MAX_VECTOR_BYTES / 16 };

typedef struct VvInputMap {
    // A vector that is wider than a register fills several parts, low bytes first. All else is in parts[0].
    VvPlace parts[VV_MAX_PARTS];
    // If not VV_NONE, this value equals inputs[entry_word], whether or not it has a place as well.
    uint32_t entry_word;
} VvInputMap;

// A place whose low `size` bytes are known at a head.
typedef struct VvHeldConstant {
    VvPlace place;
    uint32_t size;
    uint8_t bytes[VV_MAX_VECTOR_BYTES];
} VvHeldConstant;

/* Every edge to a trace, its own back edge included, reaches `head` with the state described here, and the
 * trace's first operation comes next. No flag is live there. A rotated loop has its head near its end: the
 * code up to the first guard stands last, and branches back to the rest when that guard passes. A trace that
 * needs no instruction has the same head as its successor. */
typedef struct VvTraceMap {
    uint32_t head;            // an offset into the code; VV_NONE if no path leads to the trace
    const VvInputMap *inputs; // one for each of the trace's inputs
    const VvHeldConstant *constants;
    uint32_t constant_count;
} VvTraceMap;

enum { VV_MAX_SAVED_REGISTERS = 6 };

/* A witness for the machine code: nothing in it is to be trusted. At every head, rdi is `inputs`, rsi is
 * `exit_values`, and the stack holds, from rsp upwards: `spill_bytes` of slots, the saved registers from
 * last to first, and the return address. Callee-saved registers that are not listed keep their values. */
typedef struct VvCodeMap {
    const VvTraceMap *traces; // one for each trace of the program
    uint32_t trace_count;
    uint32_t spill_bytes;
    uint32_t saved_count;
    uint8_t saved[VV_MAX_SAVED_REGISTERS]; // register numbers, in the order of their pushes
} VvCodeMap;

typedef struct VvCode {
    const uint8_t *bytes;
    uint32_t size;
    uint32_t text_size; // instructions come first, then constants
    VvCodeMap map;
} VvCode;

// A copy of the code on pages that are executable and not writable. On NULL, see errno.
void *vv_map_code(const VvCode *code);
void vv_unmap_code(void *entry, size_t size);

#endif

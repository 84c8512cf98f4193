/* A processor, as the passes see it. They know nothing else about it: a back end fills one of these for each
 * of its instruction sets, and the pipeline hands it on. docs/backend.md describes it. */
#ifndef VV_IR_TARGET_H
#define VV_IR_TARGET_H

#include "ir/code.h"
#include "ir/numbering.h"

#include <stdio.h>

// Where a target has no mask registers, a mask is a vector of all-ones and all-zeros lanes.
typedef enum VvBank { VV_BANK_GENERAL, VV_BANK_VECTOR, VV_BANK_MASK, VV_BANK_COUNT } VvBank;

typedef struct VvRegisters {
    uint32_t bytes;
    uint32_t count; // that are free for a trace's values
} VvRegisters;

// A group of execution ports that take the same operations.
typedef enum VvPort {
    VV_PORT_NONE, // the operation needs no instruction
    VV_PORT_INTEGER,
    VV_PORT_MULTIPLY,
    VV_PORT_BRANCH,
    VV_PORT_LOAD,
    VV_PORT_STORE,
    VV_PORT_VECTOR,
    VV_PORT_SHUFFLE,
    VV_PORT_FLOAT_ADD,
    VV_PORT_FLOAT_MULTIPLY,
    VV_PORT_DIVIDE,
    VV_PORT_TRANSFER, // between general and vector registers
    VV_PORT_COUNT
} VvPort;

// Time is counted in ticks, so that ports which take 2, 3 or 4 operations in a cycle need no fractions.
enum { VV_TICKS_PER_CYCLE = 12 };

// What one operation costs the scheduler. Costs steer choices, and never decide what is right.
typedef struct VvCost {
    uint8_t port;     // a VvPort
    uint8_t latency;  // cycles until the result is ready
    uint8_t interval; // ticks until the port takes another operation
} VvCost;

// The processor that the costs stand for.
typedef struct VvCore {
    uint32_t peak_issue;        // slots in a cycle
    uint32_t issue;             // those that a loop fills on average
    uint32_t vector_pipes;      // which all work in vector registers shares
    uint32_t window;            // instructions that it looks ahead of the oldest one that waits
    uint32_t widest_forwarding; // in bytes: of a store from which a narrower load can take its own
    // In cycles.
    uint32_t forwarding_stall; // from a store's retirement to a load that could not take its bytes from it
    uint32_t misprediction;
} VvCore;

// No target has smaller blocks, and vec_int_narrow_sat works within blocks of this size on all.
enum { VV_LEAST_BLOCK_BYTES = 16 };

typedef struct VvListing VvListing; // in ir/listing.h

// Work in lanes for which the operation table has no row, or which is not legal. Each target has its own way.
typedef enum VvIdiom {
    VV_IDIOM_BELOW,          // the mask of x < y, without a sign
    VV_IDIOM_LOW_AVERAGE,    // (x + y) >> 1, without a sign and with no carry lost
    VV_IDIOM_TO_FLOAT,       // 64-bit integers to doubles
    VV_IDIOM_SMALL_TO_FLOAT, // the same, for integers from -2^51 and below 2^51
} VvIdiom;

typedef struct VvExpansion {
    // Appends legal operations that do it for one register. NULL if the target has no way.
    VvRef (*write)(VvNumbering *out, const VvRef *operands);
    bool is_inverted; // it gives the opposite mask
} VvExpansion;

typedef struct VvTarget {
    VvIsa isa; // for the functions that take one
    VvRegisters registers[VV_BANK_COUNT];
    // A vector register is made of blocks of this size, and a shuffle is cheap only if no lane leaves its
    // block.
    uint32_t block_bytes;
    // The narrowest lanes that it pays to shift each by its own count.
    uint32_t lane_shift_bytes;
    // The most lanes that one compressing store takes, for lanes of 1, 2, 4 and 8 bytes.
    uint8_t compressed_lanes[4];

    /* Whether the vector operation is done in lanes. `type` is that of its first vector operand, or of the
     * integers in a conversion to or from doubles. A masked access is legal if one instruction takes a vector
     * mask, and is compiled either way. The vectorizer takes another way where it has one, and
     * leaves the rest to `legalize`. */
    bool (*is_legal)(VvOpcode opcode, VvType type);
    VvExpansion (*expansion_of)(VvIdiom idiom, uint32_t lane_bytes);

    VvCost (*cost_of)(const VvTrace *trace, const VvOp *op);
    // The instructions of a trace, as if its jump went back to its start.
    VvListing (*list_loop)(VvArena *arena, const VvTrace *loop, VvIsa isa);
    VvCore core;

    // Whether this processor and its operating system can run the code.
    bool (*can_run)(VvIsa isa);
    // Rewrites, in place, the operations that are not legal. Inputs, edges and witnesses stay as they are.
    // Returns whether it changed anything.
    bool (*legalize)(VvArena *arena, VvProgram *program, VvIsa isa);
    // `program` passes vv_verify, has only modelled operations, and has been legalized.
    VvCode (*emit)(VvArena *arena, const VvProgram *program, VvIsa isa);
    // Disassembles `code`, with a label at each trace's head, and then lists its constants.
    void (*print)(const VvCode *code, FILE *out);
} VvTarget;

static inline VvBank vv_bank_of(VvType type) {
    return vv_is_vector(type) || type.kind == VV_KIND_FLOAT ? VV_BANK_VECTOR : VV_BANK_GENERAL;
}

static inline uint32_t vv_vector_bytes(const VvTarget *target) {
    return target->registers[VV_BANK_VECTOR].bytes;
}

static inline bool vv_has_mask_registers(const VvTarget *target) {
    return target->registers[VV_BANK_MASK].count > 0;
}

// Whether the operation table and the target both allow it, on a whole register of such lanes.
static inline bool vv_is_legal(const VvTarget *target, VvOpcode opcode, uint32_t lane_bytes) {
    return (vv_op_table[opcode].lane_sizes & lane_bytes) != 0 &&
           target->is_legal(opcode,
                            vv_vector_type(VV_KIND_INT, lane_bytes, vv_vector_bytes(target) / lane_bytes));
}

// Whether any shuffle of two registers of such lanes is one instruction.
static inline bool vv_shuffles_freely(const VvTarget *target, uint32_t lane_bytes) {
    return target->block_bytes == vv_vector_bytes(target) && vv_is_legal(target, VV_VEC_PERMUTE, lane_bytes);
}

#endif

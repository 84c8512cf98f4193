// One view of every load and store: address = base + index * scale + offset, all wrapping.
#ifndef VV_IR_ACCESS_H
#define VV_IR_ACCESS_H

#include "ir/ir.h"

typedef enum VvRegion {
    VV_REGION_PLAIN,  // array items and raw memory: may overlap at any byte distance
    VV_REGION_FIELD,  // a GC field: overlaps only the same field of the same object
    VV_REGION_LENGTH, // an array's length word: never stored to
    VV_REGION_TICKER, // stored to only by its own field; each read may give any value
} VvRegion;

typedef struct VvAccess {
    VvRegion region;
    VvRef base;
    VvRef index; // VV_NONE if there is none
    VvRef value; // what a store writes; VV_NONE for a load
    int64_t scale;
    int64_t offset;
    uint32_t bytes; // all that may be touched: a whole vector's
    bool is_signed; // whether a narrow scalar load sign-extends
    // VV_NONE, or which lanes touch memory: those whose top bit is set in a vector, or all if a scalar is not
    // 0. For vec_compress_store, a bit for each lane, and the active ones fill the first of the bytes.
    VvRef mask;
} VvAccess;

// Of a vec_compress_store. Its code looks a shuffle up by the mask, and its proof tries each.
enum { VV_MOST_COMPRESSED_LANES = VV_MAX_VECTOR_BYTES };

// `op` reads or writes memory: it is a load, a store or a class guard.
VvAccess vv_access_of(const VvTrace *trace, const VvOp *op);
static inline bool vv_is_store(const VvAccess *access) {
    return access->value != VV_NONE;
}
static inline bool vv_is_class_guard(VvOpcode opcode) {
    return vv_op_table[opcode].addressing == VV_AT_CLASS_WORD;
}
bool vv_reads_ticker(const VvOp *op);
bool vv_writes_ticker(const VvOp *op);
// Whether the trace writes the ticker, as every loop does in a program that has started a thread.
bool vv_counts_ticker(const VvTrace *trace);

// For each access to a GC field, a number below *count that it shares with all accesses to that field.
// VV_NONE for any other operation.
uint32_t *vv_number_fields(VvArena *arena, const VvTrace *trace, uint32_t *count);

#endif

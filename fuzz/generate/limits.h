// What another optimizer knows, and so what the loops that it is given may hold.
#ifndef VV_FUZZ_GENERATE_LIMITS_H
#define VV_FUZZ_GENERATE_LIMITS_H

#include "ir/ir.h"

// The first ones are of items and fields in memory. An integer value has 64 bits, and is always allowed.
typedef enum VvDataType {
    VV_DATA_I8,
    VV_DATA_U8,
    VV_DATA_I16,
    VV_DATA_U16,
    VV_DATA_I32,
    VV_DATA_U32,
    VV_DATA_I64,
    VV_DATA_U64,
    VV_DATA_F32, // the casts to and from it, and lanes of it
    VV_DATA_F64,
    VV_DATA_REF,
    VV_DATA_VECTOR,
    VV_DATA_TYPE_COUNT,
} VvDataType;

typedef struct VvLimits {
    bool operations[VV_OPCODE_COUNT];
    unsigned types; // a bit for each VvDataType
    // Rounded constants, None, and an overflow guard that names its operation. No list allows these.
    bool odd_syntax;
} VvLimits;

// Each list has names or patterns such as int_*, with commas between; docs/optimizers.md gives the rules.
// NULL means the default: every operation, and every type but vectors. Returns what is wrong, or NULL.
const char *vv_parse_limits(VvArena *arena, const char *operations, const char *types, VvLimits *limits);

// Without a random third of the operations. A bug in one that nearly every loop has would else hide all
// others.
VvLimits vv_narrower_limits(const VvLimits *limits, uint64_t seed);

// The bits of the types that a value or an operation needs.
unsigned vv_data_types_of_value(VvType type);
unsigned vv_data_types_of_op(const VvTrace *trace, const VvOp *op);
// Whether the guard at `ref` tests an overflow, and that of another line than the one before it.
bool vv_is_parted_from_overflow(const VvTrace *trace, VvRef ref);

// Makes the limits allow all that the program has.
void vv_widen_limits(VvLimits *limits, const VvProgram *program);
bool vv_is_within_limits(const VvLimits *limits, const VvProgram *program);

#endif

/* Instruction selection: from traces to the low-level IR.
 *
 *   - A comparison that a guard or a select uses is `cmp` or `test`, then `jcc` or `cmov`; or `minsd` or
 *     `maxsd` where that is exact.
 *   - int_add(x, constant) becomes part of an address, or is computed just before its first use.
 *   - A load with one user and no store between becomes that user's memory operand. SSE4.1 wants those
 *     aligned, so there it must be below 16 bytes.
 *   - A load, an operation and a store to the same place are one instruction.
 *   - A vector guard is `pmovmskb` on a comparison's result or on the tested signs, else `ptest`; or
 * `kortest`.
 *   - Part of a loaded vector is a load of its own, which a widening instruction then takes over.
 *   - 8-bit and 64-bit multiplies, 8-bit shifts and 64-bit arithmetic shifts are sequences in registers.
 *     So are shifts by a vector of counts, except in 32 and 64 bits with AVX2.
 *   - A division by a constant is a product and shifts. Without `popcnt`, bits are counted in a vector
 *     register.
 *   - Shuffles, packs, unpacks and narrowing are matched as patterns of bytes, whatever the lane size.
 *   - With AVX-512 a mask is in a mask register; see masks.h.
 *   - Float operands are swapped only beside a constant that is no NaN, since the first NaN wins. */
#ifndef VV_X86_LOWER_H
#define VV_X86_LOWER_H

#include "analysis/range.h"
#include "ir/access.h"
#include "x86/masks.h"

// A value in registers. Only a vector that is wider than the target's has more than one part.
typedef struct Parts {
    Value *part[VV_MAX_PARTS];
} Parts;

/* Constants, comparisons and additions of a constant get no instruction until something asks for their value.
 * Most end up in an immediate, a branch or an address, and `i + 1` lands after the last use of `i`. */
typedef struct Lowered {
    Parts parts;
    Value *only_lane;  // NULL, or a vector of one lane in a general register as well, zero-extended
    Value *as_table;   // NULL, or the first 16 bytes of a vector in each block of a register
    Value *single;     // NULL, or of a double the float32 that it is widened from
    Value *set_bits;   // NULL, or how many bits are set, which a compressing store has counted
    uint8_t condition; // of a comparison: the Condition of `cmp` on its operands, or on its one and zero
    bool is_sum;       // whether it equals `base` + `addend`
    VvRef base;
    int64_t addend;
} Lowered;

typedef struct Usage {
    uint8_t bits; // how many of its low bits anything needs
    bool is_used;
    bool is_shared; // by several users
    bool feeds_jump;
    bool is_on_recurrence; // the next iteration may have to wait for it
} Usage;

// A pointer that is `address` if the scalar `mask` is not zero, and else the start of the frame's zeros.
typedef struct Diversion {
    VvRef mask;
    Address address;
    Value *pointer;
} Diversion;

enum { DIVERSIONS_KEPT = 8 };

typedef struct Lowering {
    Lir *lir;
    const VvTrace *trace;
    const VvEdge *back_edge;               // the jump, if it goes to this trace
    Lowered *values;                       // by VvRef
    Usage *usage;                          // the same
    Diversion diversions[DIVERSIONS_KEPT]; // the latest of this trace, for neighbouring loads to share
    uint32_t diversion_count;
} Lowering;

// Immediates of roundsd, roundps and roundpd. Bit 3 keeps them from raising the inexact flag.
enum { ROUND_TO_EVEN = 8, ROUND_DOWN, ROUND_UP, ROUND_TO_ZERO };

static inline uint32_t part_count(const Lir *lir, uint32_t bytes) {
    return (bytes + lir->vector_bytes - 1) / lir->vector_bytes;
}
static inline uint32_t part_size(const Lir *lir, uint32_t bytes) {
    return VV_MIN(register_size(bytes), lir->vector_bytes);
}
static inline Shape shape_of(Lir *lir, VvType type) {
    return (Shape){lir, part_size(lir, vv_type_bytes(type)), type.lane_bytes};
}
static inline VvType type_of(const Lowering *l, VvRef ref) {
    return vv_op(l->trace, ref)->type;
}
static inline Parts vector_of(const Lowering *l, VvRef ref) {
    return l->values[ref].parts;
}

static inline Address moved(Address address, uint32_t bytes) {
    address.offset += (int32_t)bytes;
    return address;
}

// lower.c
void vv_lower_program(Lir *lir, const VvProgram *program);

// usage.c
void vv_find_usage(const Lowering *l);
// How many low bits of operand `k` decide those that are needed of the scalar operation `ref`.
uint32_t vv_bits_needed(const Lowering *l, VvRef ref, uint32_t k);
// A value with the same low `bits`, from before any mask or extension that keeps those.
VvRef vv_below_extensions(const Lowering *l, VvRef ref, uint32_t bits);
// Of a scalar, by a look at the few operations before it.
VvRange vv_range_of(const Lowering *l, VvRef ref);

// lower_scalar.c
// Whether the second operand is a constant, or either one if they commute. Gives that and the other operand.
bool vv_split_constant(const Lowering *l, const VvOp *op, VvRef *other, int64_t *constant);
// If *ref is a sum that has no instruction yet, replaces it by its base, and adds its addend, scaled, to
// *offset. One that is in a register already is used as it is: its base may be dead by now.
bool vv_peel_sum(const Lowering *l, VvRef *ref, uint64_t scale, uint64_t *offset);
// Once a loop has computed the next `i + step`, restates `*base + *addend` in terms of that. The old `i` can
// then die, and leave its register to the new one.
void vv_rebase(const Lowering *l, VvRef *base, uint64_t *addend);
Value *vv_scalar_of(Lowering *l, VvRef ref);
void vv_lower_scalar(Lowering *l, VvRef ref);
// Sets the flags, and returns the condition that holds if `ref` is not zero.
Condition vv_lower_test(Lowering *l, VvRef ref);
// The condition that says the same once the operands have changed places.
Condition vv_mirrored(Condition condition);
// `setcc` on the flags as they are.
Value *vv_lower_zero_or_one(Lir *lir, Condition condition);
// `cmov` on the flags as they are.
Value *vv_lower_move_if(Lir *lir, Condition condition, Value *if_true, Value *if_false);
// Sets the overflow flag as the _ovf operation `ref` does.
void vv_lower_overflow_flag(Lowering *l, VvRef ref);
Value *vv_lower_multiple(Lir *lir, Value *value, int64_t factor);
Value *vv_lower_sum(Lir *lir, Value *value, int64_t addend);
Value *vv_lower_extension(Lir *lir, Value *value, uint32_t bytes, bool is_signed);
// The low 4 or 8 bytes of `value` in a register of `bank`. A general register has zeros above them.
Value *vv_lower_transfer(Lir *lir, VvBank bank, Value *value, uint32_t bytes);

// lower_bits.c
Value *vv_lower_mask_bits(Lowering *l, const VvOp *op);
Value *vv_lower_count_zeros(Lowering *l, VvRef ref); // int_clz or int_ctz

// lower_float.c
Value *vv_lower_float_arithmetic(Lowering *l, VvRef ref);
Value *vv_lower_float_conversion(Lowering *l, VvRef ref);
Value *vv_lower_float_select(Lowering *l, VvRef ref);
// As vv_lower_test, for a comparison of floats.
Condition vv_lower_float_test(Lowering *l, VvRef ref);

// lower_rotation.c
// NULL unless the value is a rotation or a byte swap of another.
Value *vv_lower_rotation(Lowering *l, VvRef ref);

// lower_division.c
Value *vv_lower_high_product(Lir *lir, Value *a, Value *b);
Value *vv_lower_quotient(Lowering *l, const VvOp *op); // of any division or remainder

// lower_memory.c
Address vv_lower_address(Lowering *l, const VvAccess *access);
Parts vv_lower_load(Lowering *l, VvRef ref);
void vv_lower_store(Lowering *l, const VvOp *op);
Value *vv_lower_load_integer(Lir *lir, Address address, uint32_t bytes, bool is_signed);
Value *vv_lower_load_word(Lir *lir, Value *base, int32_t offset);
// Loads `bytes` of a loaded vector again, from byte `at`. NULL if it is no load, or memory may have changed.
Value *vv_lower_reload(Lir *lir, const Value *vector, uint32_t at, uint32_t bytes);
Parts vv_lower_load_vector(Lir *lir, Address address, uint32_t bytes);
void vv_lower_store_scalar(Lir *lir, Address address, Value *value, uint32_t bytes);
void vv_lower_store_vector(Lir *lir, Address address, Parts vector, uint32_t bytes);

// lower_masked.c
void vv_lower_masked(Lowering *l, VvRef ref); // a load or a store

// lower_compress.c
void vv_lower_compress_store(Lowering *l, const VvAccess *access);

// lower_vector.c
Parts vv_lower_lanewise(Lowering *l, const VvOp *op); // or an operation that regroups
// The number of set bits in each 64-bit lane of a register of `size` bytes.
Value *vv_lower_count_bits(Lir *lir, uint32_t size, uint32_t lane_bytes, Value *value);
// Sets the flags, and returns the condition on which the vector guard passes.
Condition vv_lower_vector_test(Lowering *l, const VvOp *guard);

// lower_evex.c
// NULL if AVX-512 does it as AVX2 would.
Value *vv_lower_with_evex(Shape s, VvOpcode opcode, Value *a, Value *b);
Value *vv_lower_greater_in_mask(Shape s, Value *a, Value *b);
Value *vv_lower_permute(Shape s, uint32_t lanes, Value *index, Value *low, Value *high);
// As vv_lower_vector_test.
Condition vv_lower_mask_test(Shape s, const VvOp *guard, Value *value, uint32_t lanes);

// lower_lanes.c
Parts vv_lower_move(Lowering *l, const VvOp *op);
Parts vv_lower_convert(Lowering *l, const VvOp *op);
// A register of `size` bytes with the table of a lookup in each block of 16.
Value *vv_lower_table(Lowering *l, VvRef table, uint32_t size);
// A constant of `size` bytes that has ones in the first `count`.
Value *vv_lower_prefix_mask(Lir *lir, uint32_t size, uint32_t count);
// An instruction that replaces one lane of 16 bytes, yet to be given its B or its address.
Ins vv_lower_insertion(const Lir *lir, Value *into, uint32_t lane_bytes, uint32_t lane);

// gather.c
enum { ANY_BYTE = -2, ZERO_BYTE = -1, SECOND_VECTOR = VV_MAX_VECTOR_BYTES };

// Byte k of the result is byte from[k] of `first`, or of `second` from SECOND_VECTOR on; or ZERO_BYTE or
// ANY_BYTE.
typedef struct Gather {
    uint32_t bytes;
    int16_t from[VV_MAX_VECTOR_BYTES];
    Parts first;
    Parts second;
} Gather;

static inline void take(Gather *g, uint32_t to, uint32_t from, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        g->from[to + k] = (int16_t)(from + k);
}

Parts vv_lower_gather(Lir *lir, const Gather *g);
Parts vv_lower_slice(Lir *lir, Parts vector, uint32_t at, uint32_t bytes);
// The 16 bytes of `vector` that hold byte `at`.
Value *vv_lower_block(Lir *lir, Parts vector, uint32_t at);
// Up to four pieces side by side.
Parts vv_lower_join(Lir *lir, Value *const *pieces, uint32_t count, uint32_t piece_bytes);
// The first lane of a vector, or with AVX-512 an integer, in each lane of a register of `size` bytes.
Value *vv_lower_broadcast(Lir *lir, uint32_t size, uint32_t lane_bytes, Value *value);
// Lanes of `from` bytes as lanes of `to` bytes. The wider of the two fill a register of `size` bytes.
Value *vv_lower_extended_lanes(Lir *lir, uint32_t size, uint32_t from, uint32_t to, bool is_signed,
                               Value *value);
Value *vv_lower_cut_lanes(Lir *lir, uint32_t size, uint32_t from, uint32_t to,
                          Value *value); // needs AVX-512

// shuffle_evex.c
Value *vv_lower_permutation(Lir *lir, const Gather *g);
ZydisMnemonic vv_one_source_permute(uint32_t lane_bytes);

// shuffle.c
enum { MAX_SOURCES = 4 };

// Byte k of the result is byte from[k] % 32 of sources[from[k] / 32], or ZERO_BYTE or ANY_BYTE.
typedef struct Shuffle {
    uint32_t size;    // 16 or 32
    uint32_t cleared; // a bit for each ZERO_BYTE; vv_lower_shuffle works it out
    int16_t from[YMM_BYTES];
    Value *sources[MAX_SOURCES];
} Shuffle;

Value *vv_lower_shuffle(Lir *lir, const Shuffle *shuffle);
// One instruction with an immediate, or NULL. Every block of a register of any size follows from[0] to
// from[15].
Value *vv_lower_block_pattern(Lir *lir, const Shuffle *s);
// Sees `count` bytes as elements of `unit` bytes, each of which is moved whole, zeroed or unused.
bool vv_as_elements(const int16_t *from, int count, int unit, int *elements);

#endif

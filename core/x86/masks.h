/* Masks in mask registers.
 *
 * A trace's mask is a vector, so an operation that gives one is lowered to the instruction that sets a mask
 * register, and then to `vpmovm2d` or its kin. Whatever takes a mask looks through that second instruction,
 * which is dropped as dead unless something needs the lanes.
 *
 * The bits of a register beyond the mask's lanes are junk, unless Value.mask_width says otherwise. */
#ifndef VV_X86_MASKS_H
#define VV_X86_MASKS_H

#include "x86/lir.h"

// Lanes of `lane` bytes in a register of `size` bytes.
typedef struct Shape {
    Lir *lir;
    uint32_t size;
    uint32_t lane;
} Shape;

// The immediate of a comparison. The first four serve integers and floats alike.
enum { LANES_EQUAL = 0, LANES_LESS = 1, LANES_LESS_OR_EQUAL = 2, LANES_NOT_EQUAL = 4, NEGATES_PREDICATE = 4 };

typedef enum Order { SIGNED_ORDER, UNSIGNED_ORDER, FLOAT_ORDER } Order;

// The lane size if the vector only spreads the bits of a mask register, else 0.
uint32_t vv_spread_lane(const Value *vector);
Value *vv_mask_as_vector(Shape s, Value *mask);
// The mask register that says the same as the vector's lanes, or NULL if it would take an instruction.
Value *vv_mask_behind(Shape s, const Value *vector);

// By how many bits the lanes of *of are shifted to the left, or minus that to the right with zeros. 0 if the
// vector is no such shift in lanes of 4 or 8 bytes.
int vv_shift_count(Shape s, const Value *vector, Value **of);

Value *vv_mask_constant(Lir *lir, uint64_t bits);
Value *vv_mask_of_word(Lir *lir, Value *word);
Value *vv_mask_of_signs(Shape s, Value *vector);
Value *vv_mask_of_nonzero(Shape s, Value *vector);
Value *vv_mask_of_comparison(Shape s, Order order, int predicate, Value *a, Value *b);

// Whether it compares or tests lanes, and has no mask of its own.
bool vv_is_lane_test(const Ins *ins);
// Turns such an instruction into its opposite.
void vv_negate_lane_test(Ins *ins);

Value *vv_mask_not(Lir *lir, Value *mask);
Value *vv_mask_and(Lir *lir, Value *a, Value *b);
Value *vv_mask_or(Lir *lir, Value *a, Value *b);
Value *vv_mask_xor(Lir *lir, Value *a, Value *b);
// The bits from `first` on.
Value *vv_mask_from(Lir *lir, Value *mask, uint32_t first);
// So many lanes of `low`, and then `high`, as far as there are `lanes`.
Value *vv_mask_join(Lir *lir, Value *low, uint32_t low_lanes, Value *high, uint32_t lanes);
// With no bit set beyond so many lanes.
Value *vv_mask_cut(Lir *lir, Value *mask, uint32_t lanes);

// The same in a general register.
Value *vv_mask_as_word(Lir *lir, Value *mask, uint32_t lanes);
// Sets the flags, and returns the condition that holds if none of so many lanes is set.
Condition vv_mask_test_empty(Lir *lir, Value *mask, uint32_t lanes);
// Sets the zero flag if no bit at all is set.
void vv_mask_test_zero(Lir *lir, Value *mask);

Value *vv_mask_select(Shape s, Value *mask, Value *if_set, Value *if_clear);
// `vmovdqu8` or its kin.
ZydisMnemonic vv_masked_move(uint32_t lane_bytes);
// Appends the instruction with a mask, and with zeros in the lanes that it leaves out.
Value *vv_mask_zeroing(Lir *lir, Ins ins, Value *mask);

#endif

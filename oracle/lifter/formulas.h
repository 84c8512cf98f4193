/* Some instructions can be written as terms in several ways, and a proof is quick only if the lifter writes
 * them as the program does. An adviser says how that is. It needs no trust, since the lifter takes only a
 * way that is right. */
#ifndef VV_ORACLE_LIFTER_FORMULAS_H
#define VV_ORACLE_LIFTER_FORMULAS_H

#include "oracle/lifter/bytes.h"

// A bitwise function of three inputs. Its table is what it gives for these three bytes, as in vpternlog.
enum { VV_FORMULA_INPUTS = 3 };
static const uint8_t vv_input_tables[VV_FORMULA_INPUTS] = {0xF0, 0xCC, 0xAA};

enum { VV_ALL_ZEROS = VV_FORMULA_INPUTS, VV_ALL_ONES };

typedef struct VvFormula {
    VvOpcode opcode;                  // VV_VEC_INT_AND, VV_VEC_INT_OR or VV_VEC_INT_XOR
    const struct VvFormula *parts[2]; // NULL in a leaf
    uint32_t leaf;                    // the number of an input, VV_ALL_ZEROS or VV_ALL_ONES
} VvFormula;

typedef struct VvAdviser VvAdviser;

struct VvAdviser {
    uint32_t term_count; // the program's terms have ids below this
    // A formula with this table, for inputs of `size` bytes, or NULL.
    const VvFormula *(*formula)(const VvAdviser *adviser, uint8_t table, const VvByte *const *inputs,
                                uint32_t size);
    // Whether two vectors that share no bit are joined by VV_VEC_INT_OR, VV_VEC_INT_XOR or VV_VEC_INT_ADD.
    VvOpcode (*joint)(const VvAdviser *adviser, const VvByte *a, const VvByte *b, uint32_t size);
};

const VvFormula *vv_new_formula(VvTerms *terms, VvFormula formula);
uint8_t vv_table_of(const VvFormula *formula);
// The function with this table. `adviser` may be NULL.
void vv_ternary_logic(VvTerms *terms, const VvAdviser *adviser, uint8_t table, const VvByte *const *inputs,
                      uint32_t size, VvByte *out);

// `a` if the condition holds, else `b`, for a lane of `size` bytes. `adviser` may be NULL.
VvTerm *vv_masked_lane(VvTerms *terms, const VvAdviser *adviser, VvTerm *condition, VvTerm *a, VvTerm *b,
                       uint32_t size);

// The condition that this bit is set in a lane of `size` bytes: `plain`, or another term for the same.
VvTerm *vv_bit_of_lane(VvTerms *terms, const VvAdviser *adviser, VvTerm *plain, const VvByte *lane,
                       uint32_t size, uint32_t bit);

#endif

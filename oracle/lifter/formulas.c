#include "oracle/lifter/formulas.h"

#include <string.h>

const VvFormula *vv_new_formula(VvTerms *terms, VvFormula formula) {
    VvFormula *made = VV_TERMS_NEW(terms, VvFormula, 1);
    *made = formula;
    return made;
}

uint8_t vv_table_of(const VvFormula *formula) {
    if (!formula->parts[0] && formula->leaf < VV_FORMULA_INPUTS)
        return vv_input_tables[formula->leaf];
    if (!formula->parts[0])
        return formula->leaf == VV_ALL_ONES ? 0xFF : 0;
    uint8_t a = vv_table_of(formula->parts[0]);
    uint8_t b = vv_table_of(formula->parts[1]);
    VvTermKind kind = vv_bitwise_kind(formula->opcode);
    if (kind == VV_TERM_AND)
        return a & b;
    return kind == VV_TERM_OR ? a | b : a ^ b;
}

static void evaluate(VvTerms *terms, const VvFormula *formula, const VvByte *const *inputs, uint32_t size,
                     VvByte *out) {
    if (formula->parts[0]) {
        VvByte parts[2][VV_MAX_VECTOR_BYTES];
        for (uint32_t k = 0; k < 2; k++)
            evaluate(terms, formula->parts[k], inputs, size, parts[k]);
        vv_bitwise_bytes(terms, formula->opcode, parts[0], parts[1], size, out);
    } else if (formula->leaf < VV_FORMULA_INPUTS) {
        memcpy(out, inputs[formula->leaf], size * sizeof *out);
    } else {
        vv_fill_bytes(terms, formula->leaf == VV_ALL_ONES ? 0xFF : 0, size, out);
    }
}

static const VvFormula *leaf(VvTerms *terms, uint32_t number) {
    return vv_new_formula(terms, (VvFormula){.leaf = number});
}

static const VvFormula *joined(VvTerms *terms, VvOpcode opcode, const VvFormula *a, const VvFormula *b) {
    return vv_new_formula(terms, (VvFormula){opcode, {a, b}, 0});
}

// The table once input k is fixed.
static uint8_t given(uint8_t table, uint32_t k, bool is_set) {
    uint32_t distance = 4U >> k;
    uint32_t rows = (is_set ? (uint32_t)table >> distance : table) & ~(uint32_t)vv_input_tables[k];
    return (uint8_t)(rows | rows << distance);
}

// It names each input only once if that can be done. Otherwise the first chooses between two formulas.
static const VvFormula *short_formula(VvTerms *terms, uint8_t table) {
    const VvFormula *ones = leaf(terms, VV_ALL_ONES);
    if (table == 0 || table == 0xFF)
        return table ? ones : leaf(terms, VV_ALL_ZEROS);
    for (uint32_t k = 0; k < VV_FORMULA_INPUTS; k++) {
        uint8_t if_set = given(table, k, true);
        uint8_t if_clear = given(table, k, false);
        const VvFormula *input = leaf(terms, k);
        const VvFormula *inverse = joined(terms, VV_VEC_INT_XOR, input, ones);
        if (table == vv_input_tables[k])
            return input;
        if ((if_set ^ if_clear) == 0xFF)
            return joined(terms, VV_VEC_INT_XOR, input, short_formula(terms, if_clear));
        if (if_clear == 0 || if_set == 0)
            return joined(terms, VV_VEC_INT_AND, if_set ? input : inverse,
                          short_formula(terms, if_set | if_clear));
        if (if_set == 0xFF || if_clear == 0xFF)
            return joined(terms, VV_VEC_INT_OR, if_set == 0xFF ? input : inverse,
                          short_formula(terms, if_set & if_clear));
    }
    return joined(terms, VV_VEC_INT_OR, short_formula(terms, table & vv_input_tables[0]),
                  short_formula(terms, table & (uint8_t)~vv_input_tables[0]));
}

void vv_ternary_logic(VvTerms *terms, const VvAdviser *adviser, uint8_t table, const VvByte *const *inputs,
                      uint32_t size, VvByte *out) {
    const VvFormula *formula = adviser ? adviser->formula(adviser, table, inputs, size) : NULL;
    if (!formula || vv_table_of(formula) != table)
        formula = short_formula(terms, table);
    evaluate(terms, formula, inputs, size, out);
}

// The program may add a value that is zero outside a mask, where the code adds under that mask.
VvTerm *vv_masked_lane(VvTerms *terms, const VvAdviser *adviser, VvTerm *condition, VvTerm *a, VvTerm *b,
                       uint32_t size) {
    VvTerm *plain = vv_sym_select(terms, condition, a, b);
    if (!adviser || plain->id < adviser->term_count ||
        (a->kind != VV_TERM_LINEAR && b->kind != VV_TERM_LINEAR))
        return plain;
    for (uint32_t k = 0; k < 2; k++) {
        VvTerm *start = k ? a : b;
        VvTerm *step = vv_sym_minus(terms, k ? b : a, start);
        step = vv_term_is_constant(step) ? vv_sym_wrap(terms, step, 8 * size, true) : step;
        step = vv_sym_select(terms, k ? vv_sym_not(terms, condition) : condition, step,
                             vv_sym_constant(terms, 0));
        VvTerm *sum = vv_sym_plus(terms, start, step);
        if (sum->id < adviser->term_count)
            return sum;
    }
    return plain;
}

// Whether the program has the condition, or its negation.
static bool has_condition(const VvAdviser *adviser, const VvTerm *condition) {
    return (condition->kind == VV_TERM_LINEAR ? condition->args[0] : condition)->id < adviser->term_count;
}

// The program may shift the bit to the sign and test that, or shift the sign to the lowest bit.
VvTerm *vv_bit_of_lane(VvTerms *terms, const VvAdviser *adviser, VvTerm *plain, const VvByte *lane,
                       uint32_t size, uint32_t bit) {
    if (!adviser || has_condition(adviser, plain))
        return plain;
    uint32_t top = 8 * size - 1;
    const VvType types[] = {vv_lanes_in(size, size), VV_INT};
    VvSymbolic operands[] = {{.bytes = lane},
                             {.scalar = vv_sym_constant(terms, bit == top ? top : top - bit)}};
    operands[0] =
        vv_sym_apply(terms, bit == top ? VV_VEC_UINT_RSHIFT : VV_VEC_INT_LSHIFT, types[0], types, operands);
    if (bit == top)
        operands[0] = vv_sym_apply(terms, VV_VEC_INT_IS_TRUE, types[0], types, operands);
    VvTerm *shifted = vv_top_bit(terms, operands[0].bytes[size - 1]);
    return has_condition(adviser, shifted) ? shifted : plain;
}

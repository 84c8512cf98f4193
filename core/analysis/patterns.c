#include "analysis/patterns.h"

bool vv_match_comparison(const VvTrace *trace, VvRef ref, VvComparison *comparison) {
    static const struct {
        VvRelation relation;
        bool negated;
        bool swapped;
    } spellings[VV_OPCODE_COUNT] = {
        [VV_INT_LT] = {VV_LESS, false, false},
        [VV_INT_GE] = {VV_LESS, true, false},
        [VV_INT_GT] = {VV_LESS, false, true},
        [VV_INT_LE] = {VV_LESS, true, true},
        [VV_UINT_LT] = {VV_BELOW, false, false},
        [VV_UINT_GE] = {VV_BELOW, true, false},
        [VV_UINT_GT] = {VV_BELOW, false, true},
        [VV_UINT_LE] = {VV_BELOW, true, true},
        [VV_INT_EQ] = {VV_EQUAL, false, false},
        [VV_INT_NE] = {VV_EQUAL, true, false},
        [VV_FLOAT_LT] = {VV_FLOAT_LESS, false, false},
        [VV_FLOAT_GT] = {VV_FLOAT_LESS, false, true},
        [VV_FLOAT_LE] = {VV_FLOAT_AT_MOST, false, false},
        [VV_FLOAT_GE] = {VV_FLOAT_AT_MOST, false, true},
        [VV_FLOAT_EQ] = {VV_FLOAT_EQUAL, false, false},
        [VV_FLOAT_NE] = {VV_FLOAT_EQUAL, true, false},
    };
    const VvOp *op = vv_op(trace, ref);
    if (spellings[op->opcode].relation == VV_NO_RELATION)
        return false;
    bool swapped = spellings[op->opcode].swapped;
    *comparison = (VvComparison){spellings[op->opcode].relation, spellings[op->opcode].negated,
                                 op->args[swapped], op->args[!swapped]};
    return true;
}

static bool is_const(const VvTrace *trace, VvRef ref, int64_t value) {
    int64_t bits = 0;
    return vv_known_const(trace, ref, &bits) && bits == value;
}

static bool is_negation(const VvTrace *trace, VvRef ref, VvRef of) {
    const VvOp *op = vv_op(trace, ref);
    if (op->opcode == VV_INT_NEG)
        return op->args[0] == of;
    return op->opcode == VV_INT_SUB && op->args[1] == of && is_const(trace, op->args[0], 0) &&
           vv_op(trace, of)->opcode != VV_CONST;
}

// Whether `low` and `high` are signed constants with low + 1 == high.
static bool are_neighbours(const VvTrace *trace, VvRef low, VvRef high) {
    int64_t bits = 0;
    return vv_known_const(trace, low, &bits) && bits != INT64_MAX && is_const(trace, high, bits + 1);
}

// x < y ? yes : no
static bool match_abs(const VvTrace *trace, VvComparison test, VvRef yes, VvRef no, VvChoice *choice) {
    bool if_negative = test.x == no && (is_const(trace, test.y, 0) || is_const(trace, test.y, 1)) &&
                       is_negation(trace, yes, no);
    bool if_positive = test.y == yes && (is_const(trace, test.x, 0) || is_const(trace, test.x, -1)) &&
                       is_negation(trace, no, yes);
    *choice = (VvChoice){VV_VEC_INT_ABS, if_negative ? no : yes, VV_NONE};
    return if_negative || if_positive;
}

bool vv_match_choice(const VvTrace *trace, VvRef ref, VvChoice *choice) {
    const VvOp *op = vv_op(trace, ref);
    VvComparison test;
    if (op->opcode != VV_INT_SELECT || !vv_match_comparison(trace, op->args[0], &test))
        return false;
    VvRef yes = op->args[test.negated ? 2 : 1];
    VvRef no = op->args[test.negated ? 1 : 2];
    if (test.relation == VV_LESS) {
        if (match_abs(trace, test, yes, no, choice))
            return true;
        // With a constant c, `x < c ? x : c - 1` is `x < c - 1 ? x : c - 1`, since a tie may go either way.
        // So the constant of the test gives way to that of the other arm, on whichever side it stands.
        VvRef rival_of_x = test.x == yes ? no : yes;
        VvRef rival_of_y = test.y == yes ? no : yes;
        if ((test.x == yes || test.x == no) && are_neighbours(trace, rival_of_x, test.y))
            test.y = rival_of_x;
        else if ((test.y == yes || test.y == no) && are_neighbours(trace, test.x, rival_of_y))
            test.x = rival_of_y;
    }
    bool takes_smaller = test.x == yes && test.y == no;
    if (!takes_smaller && (test.x != no || test.y != yes))
        return false;
    *choice = (VvChoice){.x = yes, .y = no};
    if (test.relation == VV_LESS)
        choice->opcode = takes_smaller ? VV_VEC_INT_MIN : VV_VEC_INT_MAX;
    else
        choice->opcode = takes_smaller ? VV_VEC_UINT_MIN : VV_VEC_UINT_MAX;
    return test.relation == VV_LESS || test.relation == VV_BELOW;
}

bool vv_narrow_double(int64_t bits, uint32_t *single) {
    enum { DOUBLE_FRACTION = 52, SINGLE_FRACTION = 23, DROPPED_BITS = DOUBLE_FRACTION - SINGLE_FRACTION };
    enum { BIAS_CHANGE = 1023 - 127, LARGEST_EXPONENT = 254 };
    int64_t sign = bits < 0 ? INT64_C(1) << 31 : 0;
    int64_t rest = bits & INT64_MAX;
    int64_t exponent = (rest >> DOUBLE_FRACTION) - BIAS_CHANGE;
    if (rest != 0 && (exponent < 1 || exponent > LARGEST_EXPONENT || rest % (1 << DROPPED_BITS) != 0))
        return false;
    int64_t magnitude = rest ? (rest >> DROPPED_BITS) - ((int64_t)BIAS_CHANGE << SINGLE_FRACTION) : 0;
    *single = (uint32_t)(sign | magnitude);
    return true;
}

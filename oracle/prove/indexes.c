#include "oracle/prove/indexes.h"

// Positions are of counters, which are short sums of label arguments and their like.
enum { MOST_PARTS_OF_A_COUNTER = 8 };

static bool may_count(VvTerms *terms, VvTerm *term) {
    return !vv_term_is_constant(term) && vv_sym_summands(term) <= MOST_PARTS_OF_A_COUNTER &&
           !vv_mentions_memory(terms, term);
}

static bool goes_to_label(const VvTrace *trace, VvRef ref) {
    const VvEdge *edge = vv_jump_of(trace)->edge;
    for (uint32_t k = 0; k < edge->arg_count; k++)
        if (edge->args[k] == ref)
            return true;
    return false;
}

// Of two operands, a mask is the constant, or else the one that the facts bound.
static bool is_mask(VvTerms *terms, VvTerm *mask, VvTerm *other) {
    return vv_term_is_constant(mask) || (!vv_term_is_constant(other) && vv_is_known_mask(terms, mask));
}

static bool as_position(VvTerms *terms, VvSymFrame frame, VvRef ref, VvPosition *position) {
    const VvOp *op = vv_op(frame.trace, ref);
    VvTerm *x = frame.values[op->args[0]].scalar;
    VvTerm *y = frame.values[op->args[1]].scalar;
    switch (op->opcode) {
    case VV_INT_AND:
        *position = is_mask(terms, x, y) ? (VvPosition){VV_POSITION_MASKED, y, .y = x}
                                         : (VvPosition){VV_POSITION_MASKED, x, .y = y};
        // Those of 16 and 32 bits are counters' wraps.
        return is_mask(terms, position->y, position->x) && !vv_term_is_value(position->y, UINT16_MAX) &&
               !vv_term_is_value(position->y, UINT32_MAX);
    case VV_INT_MOD:
        *position = (VvPosition){VV_POSITION_REMAINDER, x, .y = y};
        // In an arm, the result is of another divisor: see `divide` in execute.c.
        return vv_term_is_constant(y) || frame.values[ref].scalar == vv_sym_divide(terms, op->opcode, x, y);
    case VV_INT_FLOORDIV:
    case VV_UINT_FLOORDIV: *position = (VvPosition){VV_POSITION_QUOTIENT, x, .y = y}; return true;
    case VV_INT_SELECT:
        *position = (VvPosition){VV_POSITION_CHOICE, y, frame.values[op->args[2]].scalar, .condition = x};
        return goes_to_label(frame.trace, ref);
    default: break;
    }
    if (!vv_term_is_constant(y))
        return false;
    *position =
        (VvPosition){VV_POSITION_QUOTIENT, x, .y = vv_sym_constant(terms, UINT64_C(1) << (y->imm[0] & 63))};
    if (op->opcode == VV_INT_RSHIFT && y->imm[0] == 63 && may_count(terms, x))
        *position =
            (VvPosition){VV_POSITION_CHOICE, vv_sym_constant(terms, UINT64_MAX), vv_sym_constant(terms, 0),
                         .condition = vv_sym_less(terms, x, vv_sym_constant(terms, 0), true)};
    return true;
}

static bool is_position(VvTerms *terms, VvSymFrame frame, VvRef ref, VvPosition *position) {
    VvOpcode opcode = vv_op(frame.trace, ref)->opcode;
    bool suits = opcode == VV_INT_AND || opcode == VV_INT_RSHIFT || opcode == VV_UINT_RSHIFT ||
                 opcode == VV_INT_SELECT || vv_is_division(opcode);
    if (!suits || vv_term_is_constant(frame.values[ref].scalar))
        return false;
    vv_begin_step(terms->steps);
    bool is_one = as_position(terms, frame, ref, position);
    vv_end_attempt(terms->steps, is_one);
    return is_one && may_count(terms, position->condition ? position->condition : position->x);
}

static bool is_test_of_run(VvTerms *terms, VvSymFrame frame, VvRef ref, VvPosition *position) {
    static const struct {
        bool orders;
        bool is_signed;
        bool is_negated;
        bool is_swapped;
    } tests[VV_OPCODE_COUNT] = {
        [VV_INT_LT] = {true, true, false, false},   [VV_INT_GE] = {true, true, true, false},
        [VV_INT_GT] = {true, true, false, true},    [VV_INT_LE] = {true, true, true, true},
        [VV_UINT_LT] = {true, false, false, false}, [VV_UINT_GE] = {true, false, true, false},
        [VV_UINT_GT] = {true, false, false, true},  [VV_UINT_LE] = {true, false, true, true}};
    const VvOp *op = vv_op(frame.trace, ref);
    bool is_swapped = tests[op->opcode].is_swapped;
    if (!vv_has_runs(terms) || !tests[op->opcode].orders ||
        !is_position(terms, frame, op->args[is_swapped], position) || position->kind != VV_POSITION_QUOTIENT)
        return false;
    position->kind = VV_POSITION_TEST;
    position->test.quotient = frame.values[op->args[is_swapped]].scalar;
    position->test.length = frame.values[op->args[!is_swapped]].scalar;
    position->test.is_signed = tests[op->opcode].is_signed;
    position->test.is_negated = tests[op->opcode].is_negated;
    return true;
}

bool vv_may_be_position(VvTerms *terms, VvSymFrame frame, VvRef ref, VvPosition *position) {
    return vv_follows_positions(terms) &&
           (is_position(terms, frame, ref, position) || is_test_of_run(terms, frame, ref, position));
}

static bool lane_as_position(VvTerms *terms, VvSymFrame frame, const VvOp *shift, uint32_t k,
                             VvPosition *position) {
    VvTerm *count = vv_sym_lane(terms, frame.values[shift->args[1]], 8, k);
    *position = (VvPosition){VV_POSITION_QUOTIENT, vv_sym_lane(terms, frame.values[shift->args[0]], 8, k),
                             .y = vv_sym_constant(terms, UINT64_C(1) << (count->imm[0] & 63))};
    return vv_term_is_constant(count);
}

bool vv_lane_may_be_position(VvTerms *terms, VvSymFrame frame, VvRef ref, uint32_t k, VvPosition *position) {
    return vv_follows_positions(terms) &&
           VV_TRY(terms, lane_as_position(terms, frame, vv_op(frame.trace, ref), k, position)) &&
           may_count(terms, position->x);
}

static bool has_vectors(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (vv_op_is_vector(op->opcode))
            return true;
    return false;
}

void vv_note_anchors(const VvDecider *decider, const VvTrace *trace, VvSymFrame witness) {
    VvTerms *terms = decider->terms;
    vv_start_positions(terms, has_vectors(trace));
    VV_HINT(terms, vv_note_masks(decider->facts));
    for (VvRef ref = witness.trace->input_count; ref < witness.trace->ops.count; ref++) {
        VvPosition position;
        if (vv_may_be_position(terms, witness, ref, &position))
            VV_HINT(terms, vv_note_ring(decider->facts, witness.values[ref].scalar, position));
    }
}

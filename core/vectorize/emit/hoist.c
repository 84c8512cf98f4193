#include "vectorize/emit/hoist.h"

#include "analysis/linear.h"

// How much a value varies: never less than any of its operands. FROM_STATE can be computed at the label.
enum { CONSTANT, INVARIANT, FROM_STATE, VARYING };
// Or it is the splat of a counter, which the loop carries and adds to. Each takes a register.
enum { COUNTING = VARYING + 1, MOST_COUNTING = 2 };

// The back end keeps constant vectors in its pool, so they stay where they are.
static bool is_literal(const VvOp *op) {
    return op->opcode == VV_CONST || op->opcode == VV_VEC_EXPAND_I || op->opcode == VV_VEC_EXPAND_F ||
           op->opcode == VV_VEC_BUILD;
}

static uint8_t *find_variance(VvArena *arena, const VvTrace *loop, uint32_t state_count) {
    uint8_t *variance = VV_NEW(arena, uint8_t, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        if (ref < state_count)
            variance[ref] = vv_jump_of(loop)->edge->args[ref] == ref ? INVARIANT : FROM_STATE;
        else if (!is_literal(op))
            variance[ref] = ref >= loop->input_count && vv_op_only_computes(op->opcode) ? INVARIANT : VARYING;
        for (uint32_t k = 0; k < op->arg_count; k++)
            variance[ref] = VV_MAX(variance[ref], variance[op->args[k]]);
    }
    return variance;
}

static bool is_hoistable(uint8_t variance) {
    return variance == INVARIANT || variance == COUNTING;
}

// Whether the value is a sum of inputs that each move by a constant in a step, and how far it then moves.
static bool find_move(const VvTrace *loop, const VvLinear *forms, VvRef ref, int64_t *move) {
    *move = 0;
    for (uint32_t k = 0; k < forms[ref].count; k++) {
        VvRef input = forms[ref].atoms[k];
        if (input >= loop->input_count)
            return false;
        const VvLinear *next = &forms[vv_jump_of(loop)->edge->args[input]];
        if (next->count != 1 || vv_linear_factor(next, input) != 1)
            return false;
        *move = vv_wrap_add(*move, vv_wrap_mul(forms[ref].factors[k], next->constant));
    }
    return true;
}

// Marks the splats that are COUNTING, and returns how far each moves. NULL if none could be.
static const int64_t *find_counting(VvArena *arena, const VvTrace *loop, uint8_t *variance) {
    const VvLinear *forms = NULL;
    int64_t *moves = NULL;
    for (VvRef ref = 0, found = 0; ref < loop->ops.count && found < MOST_COUNTING; ref++) {
        const VvOp *op = vv_op(loop, ref);
        if (op->opcode != VV_VEC_EXPAND_I || variance[ref] != FROM_STATE)
            continue;
        forms = forms ? forms : vv_linear_forms(arena, loop, VV_NEW(arena, VvEquality, loop->ops.count));
        moves = moves ? moves : VV_NEW(arena, int64_t, loop->ops.count);
        if (find_move(loop, forms, op->args[0], &moves[ref])) {
            variance[ref] = COUNTING;
            found++;
        }
    }
    return moves;
}

typedef struct Needs {
    bool *in_loop;
    bool *before;
} Needs;

static Needs find_needs(VvArena *arena, const VvTrace *loop, const uint8_t *variance) {
    Needs needs = {VV_NEW(arena, bool, loop->ops.count), VV_NEW(arena, bool, loop->ops.count)};
    for (VvRef ref = loop->ops.count; ref-- > loop->input_count;) {
        const VvOp *op = vv_op(loop, ref);
        needs.in_loop[ref] |= op->edge || vv_op_has(op->opcode, VV_WRITES) || vv_reads_ticker(op);
        needs.before[ref] |= needs.in_loop[ref] && is_hoistable(variance[ref]);
        for (uint32_t k = 0; k < op->arg_count; k++) {
            needs.in_loop[op->args[k]] |= needs.in_loop[ref] && !is_hoistable(variance[ref]);
            needs.before[op->args[k]] |= needs.before[ref];
        }
        for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
            needs.in_loop[op->edge->args[k]] = true;
    }
    return needs;
}

static VvRef add_moved(VvBuilder b, VvRef splat, int64_t move) {
    VvType type = vv_op(b.trace, splat)->type;
    return vv_add2(b, VV_VEC_INT_ADD, splat,
                   vv_add_typed(b, VV_VEC_EXPAND_I, type, vv_add_int(b, move), VV_NONE, VV_NONE));
}

VvHoisted vv_hoist_invariants(VvArena *arena, const VvTrace *loop, uint32_t state_count) {
    uint8_t *variance = find_variance(arena, loop, state_count);
    const int64_t *moves = find_counting(arena, loop, variance);
    Needs needs = find_needs(arena, loop, variance);
    VvBuilder b = vv_build_trace(arena, loop->name);
    VV_RESERVE(arena, b.trace->ops, loop->ops.count);
    VvHoisted hoisted = {.loop = b.trace, .old = loop, .is_needed = needs.before};
    VvRef *renamed = VV_NEW(arena, VvRef, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        bool is_hoisted = ref >= loop->input_count && needs.in_loop[ref] && is_hoistable(variance[ref]);
        if (is_hoisted)
            *VV_PUSH(arena, hoisted.values) = ref;
        if (is_hoisted || ref < loop->input_count)
            renamed[ref] = vv_add_input(b, vv_op(loop, ref)->type);
    }
    VvRef *args = VV_NEW(arena, VvRef, b.trace->input_count);
    // The last test, its guard and the jump stay together, so that they become one branch.
    VvRef last_test = vv_op(loop, loop->ops.count - 2)->args[0];
    for (VvRef ref = loop->input_count; ref < loop->ops.count; ref++) {
        for (uint32_t k = 0; ref == last_test && k < hoisted.values.count; k++) {
            VvRef value = hoisted.values.items[k];
            args[renamed[value]] =
                variance[value] == COUNTING ? add_moved(b, renamed[value], moves[value]) : renamed[value];
        }
        if (needs.in_loop[ref] && !is_hoistable(variance[ref]))
            renamed[ref] = vv_add_copy(b, vv_op(loop, ref), renamed);
    }

    VvEdge *back = vv_jump_of(b.trace)->edge;
    for (VvRef input = 0; input < back->arg_count; input++)
        args[input] = back->args[input];
    back->args = args;
    back->arg_count = b.trace->input_count;
    return hoisted;
}

VvTrace *vv_without_dead_code(VvArena *arena, const VvTrace *trace) {
    Needs needs = find_needs(arena, trace, VV_NEW(arena, uint8_t, trace->ops.count));
    VvBuilder b = vv_build_trace(arena, trace->name);
    VV_RESERVE(arena, b.trace->ops, trace->ops.count);
    VvRef *renamed = VV_NEW(arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        if (ref < trace->input_count || needs.in_loop[ref])
            renamed[ref] = vv_add_copy(b, vv_op(trace, ref), renamed);
    return b.trace;
}

void vv_write_hoisted(const VvHoisted *hoisted, VvNumbering *out, VvRef *values) {
    if (hoisted->values.count == 0)
        return;
    VvRef end = hoisted->values.items[hoisted->values.count - 1] + 1;
    VvRef *renamed = VV_NEW(out->b.arena, VvRef, end);
    for (VvRef ref = 0; ref < end; ref++) {
        if (ref < hoisted->old->input_count)
            renamed[ref] = ref;
        else if (hoisted->is_needed[ref])
            renamed[ref] = vv_add_copy(out->b, vv_op(hoisted->old, ref), renamed);
    }
    for (uint32_t k = 0; k < hoisted->values.count; k++)
        values[k] = renamed[hoisted->values.items[k]];
}

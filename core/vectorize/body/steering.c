#include "vectorize/body/steering.h"

#include <string.h>

// A guard on an index with a larger step is checked in lanes.
enum { LARGEST_STEP = 1 << 20 };

// Each wrap costs a detour.
enum { FEWEST_ITERATIONS_BETWEEN_WRAPS = 256 };

static bool match_mask(const VvTrace *trace, VvRef operand, VvRef mask, VvWrap *wrap) {
    int64_t bits = 0;
    if (!vv_known_const(trace, mask, &bits) || (bits != UINT16_MAX && bits != UINT32_MAX))
        return false;
    *wrap = (VvWrap){operand, {bits == UINT16_MAX ? 2 : 4, false}};
    return true;
}

static bool match_shifts(const VvTrace *trace, const VvOp *right, VvWrap *wrap) {
    const VvOp *left = vv_op(trace, right->args[0]);
    int64_t down = 0;
    int64_t up = 0;
    if (left->opcode != VV_INT_LSHIFT || !vv_known_const(trace, left->args[1], &up) ||
        !vv_known_const(trace, right->args[1], &down) || up != down || (up != 32 && up != 48))
        return false;
    *wrap = (VvWrap){left->args[0], {up == 48 ? 2 : 4, right->opcode == VV_INT_RSHIFT}};
    return true;
}

bool vv_match_wrap(const VvTrace *trace, VvRef ref, VvWrap *wrap) {
    const VvOp *op = vv_op(trace, ref);
    if (op->opcode == VV_INT_AND)
        return match_mask(trace, op->args[0], op->args[1], wrap) ||
               match_mask(trace, op->args[1], op->args[0], wrap);
    if (op->opcode == VV_INT_RSHIFT || op->opcode == VV_UINT_RSHIFT)
        return match_shifts(trace, op, wrap);
    if (op->opcode != VV_INT_SIGNEXT || (op->imm[0] != 2 && op->imm[0] != 4))
        return false;
    *wrap = (VvWrap){op->args[0], {(uint8_t)op->imm[0], true}};
    return true;
}

static uint64_t period_of(VvIntType type) {
    return UINT64_C(1) << (8 * type.bytes);
}

int64_t vv_under_wrap(int64_t constant, VvIntType type) {
    uint64_t half = period_of(type) / 2;
    return (int64_t)(((uint64_t)constant + half) % period_of(type)) - (int64_t)half;
}

bool vv_is_near(int64_t distance, VvIntType type) {
    return vv_magnitude(distance) <= period_of(type) / 16;
}

bool vv_seldom_wraps(int64_t step, VvIntType type) {
    uint64_t largest = VV_MIN(period_of(type) / FEWEST_ITERATIONS_BETWEEN_WRAPS, (uint64_t)LARGEST_STEP);
    return step != 0 && vv_magnitude(step) <= largest;
}

static bool match_addend(const VvTrace *loop, const VvVariable *variables, VvRef operand, VvRef addend,
                         VvWholeSum *sum) {
    const VvOp *op = vv_op(loop, addend);
    bool is_guessed = addend < loop->input_count && variables[addend].is_unit_step;
    if (op->opcode != VV_CONST && !is_guessed)
        return false;
    int64_t bits = is_guessed ? vv_bits_of_whole(1) : op->imm[0];
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    const double largest = LARGEST_STEP;
    if (!(value >= -largest && value <= largest) || vv_bits_of_whole((int64_t)value) != bits)
        return false;
    *sum = (VvWholeSum){operand, addend, bits, (int64_t)value};
    return true;
}

bool vv_match_whole_sum(const VvTrace *loop, const VvVariable *variables, VvRef ref, VvWholeSum *sum) {
    const VvOp *op = vv_op(loop, ref);
    if (op->opcode == VV_FLOAT_ADD)
        return match_addend(loop, variables, op->args[0], op->args[1], sum) ||
               match_addend(loop, variables, op->args[1], op->args[0], sum);
    if (op->opcode != VV_FLOAT_SUB || !match_addend(loop, variables, op->args[0], op->args[1], sum))
        return false;
    sum->step = -sum->step;
    return true;
}

// Whether a counter that goes in may come out as a counter, or as a test of one.
static bool passes_counters_on(const VvTrace *loop, VvRef ref) {
    VvOpcode opcode = vv_op(loop, ref)->opcode;
    VvWrap wrap;
    VvComparison comparison;
    return vv_is_sum(opcode) || vv_is_difference(opcode) || vv_is_copy(opcode) ||
           vv_op_table[opcode].twin == VV_VEC_INT_MUL || opcode == VV_INT_LSHIFT || opcode == VV_INT_NEG ||
           opcode == VV_INT_INVERT || opcode == VV_INT_IS_TRUE || opcode == VV_INT_IS_ZERO ||
           opcode == VV_SAME_AS_F || opcode == VV_FLOAT_ADD || opcode == VV_FLOAT_SUB ||
           opcode == VV_FLOAT_TO_INT || opcode == VV_INT_TO_FLOAT || vv_match_wrap(loop, ref, &wrap) ||
           vv_match_comparison(loop, ref, &comparison);
}

// The values that depend on an item of an array.
static const bool *find_data(VvArena *arena, const VvTrace *loop) {
    bool *is_data = VV_NEW(arena, bool, loop->ops.count);
    for (VvRef ref = loop->input_count; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        int64_t fixed = 0;
        VvRef index = vv_op_is_access(op->opcode) ? vv_access_of(loop, op).index : VV_NONE;
        is_data[ref] = index != VV_NONE && !vv_known_const(loop, index, &fixed);
        for (uint32_t k = op->opcode == VV_FLOAT_SELECT; k < op->arg_count; k++)
            is_data[ref] |= is_data[op->args[k]];
    }
    return is_data;
}

const VvSteering *vv_find_steering(VvArena *arena, const VvTrace *loop, const VvVariable *variables) {
    const bool *is_data = find_data(arena, loop);
    VvSteering *steers = VV_NEW(arena, VvSteering, loop->ops.count);
    for (VvRef input = 0; input < loop->input_count; input++)
        if (variables[input].wraps_to.bytes || variables[input].is_double)
            steers[vv_jump_of(loop)->edge->args[input]] = VV_STEERS_GUARD;
    for (VvRef ref = loop->ops.count - 1; ref-- > loop->input_count;) {
        const VvOp *op = vv_op(loop, ref);
        if (vv_op_is_access(op->opcode)) {
            VvAccess access = vv_access_of(loop, op);
            steers[access.base] = VV_STEERS_ADDRESS;
            if (access.index != VV_NONE)
                steers[access.index] = VV_STEERS_ADDRESS;
            continue;
        }
        bool is_guard = vv_op_class(op->opcode) == VV_CLASS_GUARD;
        bool joins = op->opcode == VV_FLOAT_SELECT; // the sums of two arms, whatever chooses between them
        if (!joins && (is_data[ref] || (!is_guard && !passes_counters_on(loop, ref))))
            continue;
        for (uint32_t k = joins; k < op->arg_count; k++)
            steers[op->args[k]] = VV_MAX(steers[op->args[k]], is_guard ? VV_STEERS_GUARD : steers[ref]);
    }
    return steers;
}

const VvLinear *vv_forms_without_wraps(VvArena *arena, const VvTrace *loop) {
    VvEquality *unwrapped = VV_NEW(arena, VvEquality, loop->ops.count);
    VvWrap wrap;
    for (VvRef ref = loop->input_count; ref < loop->ops.count; ref++)
        if (vv_match_wrap(loop, ref, &wrap))
            unwrapped[ref] = (VvEquality){true, wrap.operand, 0};
    return vv_linear_forms(arena, loop, unwrapped);
}

// A value that is a label argument plus a constant, but for wraps to one type.
typedef struct Descent {
    VvRef input; // VV_NONE for any other value
    int64_t offset;
    VvIntType type;
} Descent;

static Descent descend(const VvTrace *loop, const VvLinear *forms, const Descent *known, VvRef ref) {
    const Descent none = {.input = VV_NONE};
    VvWrap wrap;
    if (ref < loop->input_count)
        return (Descent){.input = ref};
    if (vv_match_wrap(loop, ref, &wrap)) {
        Descent from = known[wrap.operand];
        bool is_alike = !from.type.bytes || vv_same_int_type(from.type, wrap.type);
        from.offset = vv_under_wrap(from.offset, wrap.type);
        return is_alike && vv_is_near(from.offset, wrap.type) ? (Descent){from.input, from.offset, wrap.type}
                                                              : none;
    }
    const VvLinear *form = &forms[ref];
    if (form->count != 1 || form->factors[0] != 1 || form->atoms[0] == ref)
        return none;
    Descent from = known[form->atoms[0]];
    from.offset = vv_wrap_add(from.offset, form->constant);
    return from;
}

// The values that more than the exits and their own next value depend on.
static const bool *find_used(VvArena *arena, const VvTrace *loop, const Descent *descents) {
    bool *is_used = VV_NEW(arena, bool, loop->ops.count);
    for (VvRef input = 0; input < loop->input_count; input++) {
        VvRef next = vv_jump_of(loop)->edge->args[input];
        is_used[next] |= descents[next].input == VV_NONE;
    }
    for (VvRef ref = loop->ops.count - 1; ref-- > loop->input_count;) {
        const VvOp *op = vv_op(loop, ref);
        for (uint32_t k = 0; k < op->arg_count; k++)
            is_used[op->args[k]] |= is_used[ref] || !vv_op_is_pure(op->opcode);
    }
    return is_used;
}

// One that nothing uses is a reduction, which needs no bound.
static void find_wrapping(VvArena *arena, const VvTrace *loop, const VvLinear *forms, VvVariable *variables) {
    Descent *descents = VV_NEW(arena, Descent, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++)
        descents[ref] = descend(loop, forms, descents, ref);
    const bool *is_used = find_used(arena, loop, descents);
    for (VvRef input = 0; input < loop->input_count; input++) {
        Descent next = descents[vv_jump_of(loop)->edge->args[input]];
        if (is_used[input] && !variables[input].is_affine && next.input == input && next.type.bytes &&
            vv_seldom_wraps(next.offset, next.type))
            variables[input] = (VvVariable){.is_affine = true, .step = next.offset, .wraps_to = next.type};
    }
}

// Lua's `for` leaves its step in a variable.
static void guess_unit_step(const VvTrace *loop, VvRef input, VvVariable *variables) {
    const VvOp *next = vv_op(loop, vv_jump_of(loop)->edge->args[input]);
    if (next->opcode != VV_FLOAT_ADD || (next->args[0] != input && next->args[1] != input))
        return;
    VvRef step = next->args[next->args[0] == input];
    if (step < loop->input_count && vv_jump_of(loop)->edge->args[step] == step)
        variables[step].is_unit_step = true;
}

// Each arm may add its own rounded constant.
static Descent descend_in_doubles(const VvTrace *loop, const VvVariable *variables, const Descent *known,
                                  VvRef ref) {
    const VvOp *op = vv_op(loop, ref);
    VvWholeSum sum;
    if (ref < loop->input_count)
        return (Descent){.input = ref};
    if (vv_match_whole_sum(loop, variables, ref, &sum))
        return (Descent){known[sum.operand].input, .offset = known[sum.operand].offset + sum.step};
    if (op->opcode == VV_SAME_AS_F)
        return known[op->args[0]];
    bool joins = op->opcode == VV_FLOAT_SELECT && known[op->args[1]].input == known[op->args[2]].input &&
                 known[op->args[1]].offset == known[op->args[2]].offset;
    return joins ? known[op->args[1]] : (Descent){.input = VV_NONE};
}

// One that only gives data is left alone: it may well be no whole number.
static void find_doubles(VvArena *arena, const VvTrace *loop, const VvSteering *steers,
                         VvVariable *variables) {
    for (VvRef input = 0; input < loop->input_count; input++)
        if (steers[input] == VV_STEERS_ADDRESS)
            guess_unit_step(loop, input, variables);
    Descent *descents = VV_NEW(arena, Descent, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++)
        descents[ref] = descend_in_doubles(loop, variables, descents, ref);
    for (VvRef input = 0; input < loop->input_count; input++) {
        Descent next = descents[vv_jump_of(loop)->edge->args[input]];
        if (steers[input] && next.input == input && vv_seldom_wraps(next.offset, VV_WHOLE_TYPE))
            variables[input] = (VvVariable){.is_affine = true, .step = next.offset, .is_double = true};
    }
}

void vv_find_counters(VvArena *arena, const VvTrace *loop, const VvLinear *forms, VvVariable *variables) {
    find_wrapping(arena, loop, forms, variables);
    find_doubles(arena, loop, vv_find_steering(arena, loop, variables), variables);
}

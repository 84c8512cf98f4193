#include "vectorize/body/steering.h"

#include "analysis/trips.h"

#include <string.h>

static bool match_addend(const VvTrace *loop, const VvVariable *variables, VvRef operand, VvRef addend,
                         VvWholeSum *sum) {
    const VvOp *op = vv_op(loop, addend);
    bool is_guessed = addend < loop->input_count && variables[addend].is_unit_step;
    if (op->opcode != VV_CONST && !is_guessed)
        return false;
    int64_t bits = is_guessed ? vv_bits_of_whole(1) : op->imm[0];
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    const double largest = (double)VV_LARGEST_INDEX_STEP;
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
        if (variables[input].wraps_to.by || variables[input].is_double)
            steers[vv_jump_of(loop)->edge->args[input]] =
                variables[input].is_double || vv_is_type(variables[input].wraps_to) ? VV_STEERS_GUARD
                                                                                    : VV_STEERS_ADDRESS;
    for (VvRef ref = loop->ops.count - 1; ref-- > loop->input_count;) {
        const VvOp *op = vv_op(loop, ref);
        if (vv_op_is_access(op->opcode)) {
            VvAccess access = vv_access_of(loop, op);
            VvSteering own =
                access.bytes == 1 && !vv_is_store(&access) ? VV_STEERS_BYTE_LOAD : VV_STEERS_ADDRESS;
            steers[access.base] = VV_MAX(steers[access.base], own);
            if (access.index != VV_NONE)
                steers[access.index] = VV_MAX(steers[access.index], own);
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

// A value that is a label argument plus a constant, but for wraps round one ring.
typedef struct Descent {
    VvRef input; // VV_NONE for any other value
    int64_t offset;
    VvRing ring;
} Descent;

static Descent descend(const VvTrace *loop, const VvLinear *forms, const Descent *known, VvRef ref) {
    const Descent none = {.input = VV_NONE};
    VvWrap wrap;
    if (ref < loop->input_count)
        return (Descent){.input = ref};
    if (vv_match_wrap(loop, ref, &wrap)) {
        Descent from = known[wrap.operand];
        bool is_alike = !from.ring.by || vv_same_ring(from.ring, wrap.ring);
        from.offset = vv_under_wrap(from.offset, wrap.ring);
        return is_alike && vv_is_near(from.offset, wrap.ring) ? (Descent){from.input, from.offset, wrap.ring}
                                                              : none;
    }
    if (vv_remainder_behind(loop, ref) != VV_NONE)
        return known[vv_remainder_behind(loop, ref)];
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

static bool may_be_size(VvRing ring, const VvVariable *variables) {
    return ring.by != VV_INT_MOD || ring.size || !variables[ring.limit].assumed_value;
}

static void assume_size(VvRing ring, VvVariable *variables) {
    if (ring.by == VV_INT_MOD && !ring.size)
        variables[ring.limit].is_ring_size = true;
}

// `i = i + 1 == n ? 0 : i + 1`.
static void find_restart(const VvTrace *loop, const Descent *descents, VvRef input, VvVariable *variables) {
    VvRestart restart;
    for (uint32_t k = 1; k <= 2; k++) {
        if (!vv_match_restart(loop, vv_jump_of(loop)->edge->args[input], k, &restart))
            continue;
        Descent stepped = descents[restart.stepped];
        Descent tested = descents[restart.tested];
        if (stepped.input == input && !stepped.ring.by && stepped.offset == 1 && tested.input == input &&
            !tested.ring.by)
            variables[input] = (VvVariable){.is_affine = true, .step = 1, .stepped_operand = (uint8_t)k};
    }
}

// One that nothing uses is a reduction, which needs no bound.
static void find_wrapping(VvArena *arena, const VvTrace *loop, const VvLinear *forms,
                          const VvSteering *steers, VvVariable *variables) {
    Descent *descents = VV_NEW(arena, Descent, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++)
        descents[ref] = descend(loop, forms, descents, ref);
    const bool *is_used = find_used(arena, loop, descents);
    for (VvRef input = 0; input < loop->input_count; input++) {
        VvRef next_value = vv_jump_of(loop)->edge->args[input];
        Descent next = descents[next_value];
        bool gives_address = VV_MAX(steers[input], steers[next_value]) >= VV_STEERS_BYTE_LOAD;
        if (variables[input].is_affine || !is_used[input])
            continue;
        if (next.input == input && next.ring.by && vv_seldom_wraps(next.offset, next.ring) &&
            (vv_is_type(next.ring) || (gives_address && may_be_size(next.ring, variables)))) {
            variables[input] = (VvVariable){.is_affine = true, .step = next.offset, .wraps_to = next.ring};
            assume_size(next.ring, variables);
        } else if (gives_address) {
            find_restart(loop, descents, input, variables);
        }
    }
}

// Whether it moves by 1 in either direction.
static bool is_unit_counter(const VvTrace *loop, const VvLinear *form, const VvVariable *variables) {
    int64_t step = 0;
    for (uint32_t k = 0; k < form->count; k++) {
        if (form->atoms[k] >= loop->input_count || !variables[form->atoms[k]].is_affine)
            return false;
        step = vv_wrap_add(step, vv_wrap_mul(form->factors[k], variables[form->atoms[k]].step));
    }
    return vv_magnitude(step) == 1;
}

// The length of a key of bytes is in a variable too, and is likely to be short.
void vv_find_ring_sizes(VvArena *arena, const VvTrace *loop, const VvLinear *forms, VvVariable *variables) {
    const VvSteering *steers = NULL;
    for (VvRef ref = loop->input_count; ref < loop->ops.count; ref++) {
        VvWrap wrap;
        if (vv_op(loop, ref)->opcode != VV_INT_MOD || !vv_match_wrap(loop, ref, &wrap) ||
            !may_be_size(wrap.ring, variables) || !is_unit_counter(loop, &forms[wrap.operand], variables))
            continue;
        steers = steers ? steers : vv_find_steering(arena, loop, variables);
        if (steers[ref] == VV_STEERS_ADDRESS ||
            (steers[ref] == VV_STEERS_BYTE_LOAD && forms[wrap.operand].count > 1))
            assume_size(wrap.ring, variables);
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
        if (steers[input] >= VV_STEERS_BYTE_LOAD)
            guess_unit_step(loop, input, variables);
    Descent *descents = VV_NEW(arena, Descent, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++)
        descents[ref] = descend_in_doubles(loop, variables, descents, ref);
    for (VvRef input = 0; input < loop->input_count; input++) {
        Descent next = descents[vv_jump_of(loop)->edge->args[input]];
        if (steers[input] && next.input == input && vv_seldom_wraps(next.offset, VV_WHOLE_RING))
            variables[input] = (VvVariable){.is_affine = true, .step = next.offset, .is_double = true};
    }
}

void vv_find_counters(VvArena *arena, const VvTrace *loop, const VvLinear *forms, VvVariable *variables) {
    find_wrapping(arena, loop, forms, vv_find_steering(arena, loop, variables), variables);
    find_doubles(arena, loop, vv_find_steering(arena, loop, variables), variables);
}

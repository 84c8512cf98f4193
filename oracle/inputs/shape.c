#include "oracle/inputs/shape.h"

#include "ir/bridges.h"
#include "ir/preamble.h"

// These keep the work linear in the length of the loop.
enum { MAX_SUM_DEPTH = 6, MAX_ROUNDS = 8 };
// Each round follows the carried values one iteration further.
enum { CARRY_ROUNDS = 3 };

static bool is_linear(VvOpcode opcode) {
    return vv_is_sum(opcode) || vv_is_difference(opcode) || vv_is_copy(opcode);
}

static bool is_unchanged_input(const VvTrace *trace, VvRef ref) {
    const VvEdge *edge = vv_jump_of(trace)->edge;
    return ref < trace->input_count && ref < edge->arg_count && edge->args[ref] == ref;
}

// How much a term of an address looks like its base, from least to most.
enum {
    UNLIKE_A_BASE,
    LIKE_AN_INDEX,
    LIKE_A_LOADED_WORD,
    LIKE_A_MOVING_INPUT,
    LIKE_A_FIXED_INPUT,
    A_KNOWN_POINTER
};

static int base_likeness(const VvTrace *trace, const uint8_t *roles, VvRef ref, int depth) {
    const VvOp *op = vv_op(trace, ref);
    if (op->type.kind == VV_KIND_REF || roles[ref] & VV_ROLE_POINTER)
        return A_KNOWN_POINTER;
    if (op->opcode == VV_INPUT && roles[ref] & VV_ROLE_INDEX)
        return LIKE_AN_INDEX;
    if (op->opcode == VV_INPUT)
        return is_unchanged_input(trace, ref) ? LIKE_A_FIXED_INPUT : LIKE_A_MOVING_INPUT;
    if (vv_op_class(op->opcode) == VV_CLASS_LOAD)
        return vv_access_of(trace, op).bytes == 8 ? LIKE_A_LOADED_WORD : UNLIKE_A_BASE;
    if (depth == MAX_SUM_DEPTH || !is_linear(op->opcode))
        return UNLIKE_A_BASE;
    int left = base_likeness(trace, roles, op->args[0], depth + 1);
    int right = vv_is_sum(op->opcode) ? base_likeness(trace, roles, op->args[1], depth + 1) : UNLIKE_A_BASE;
    return VV_MAX(left, right);
}

// The operand that a pointer computed by `op` comes from.
static uint32_t base_operand(const VvTrace *trace, const uint8_t *roles, const VvOp *op) {
    if (op->opcode == VV_INT_SELECT)
        return 1;
    return vv_is_sum(op->opcode) &&
           base_likeness(trace, roles, op->args[1], 0) > base_likeness(trace, roles, op->args[0], 0);
}

static uint8_t float_role(VvType type) {
    return VV_ROLE_FLOAT | (type.lane_bytes == 4 ? VV_ROLE_SINGLE : 0);
}

static bool takes_float_lanes(VvOpcode opcode) {
    if (opcode == VV_VEC_FLOAT_TO_INT || opcode == VV_VEC_FLOAT_TO_SINGLE || opcode == VV_VEC_SINGLE_TO_FLOAT)
        return true;
    bool changes_sign =
        opcode == VV_VEC_FLOAT_NEG || opcode == VV_VEC_FLOAT_ABS || opcode == VV_VEC_FLOAT_XOR;
    return changes_sign || (vv_op_is_vector(opcode) && vv_op_has(opcode, VV_ROUNDS | VV_ORDERS_FLOATS));
}

static void seed_roles(const VvTrace *trace, uint8_t *roles, VvRef ref, bool counts_ticker) {
    const VvOp *op = vv_op(trace, ref);
    if (op->type.kind == VV_KIND_FLOAT)
        roles[ref] |= float_role(op->type);
    if (op->type.kind == VV_KIND_REF)
        roles[ref] |= VV_ROLE_POINTER;
    for (uint32_t k = 0; takes_float_lanes(op->opcode) && k < op->arg_count; k++)
        roles[op->args[k]] |= float_role(vv_op(trace, op->args[k])->type);
    if (vv_op_is_access(op->opcode)) {
        VvAccess access = vv_access_of(trace, op);
        // A ticker that is stored to is laid out like an array, so that arrays come to read it.
        bool is_object =
            access.region == VV_REGION_FIELD || (access.region == VV_REGION_TICKER && !counts_ticker);
        roles[access.base] |= VV_ROLE_POINTER | (is_object ? VV_ROLE_OBJECT : 0);
        if (access.index != VV_NONE)
            roles[access.index] |= VV_ROLE_INDEX;
    }
    switch (op->opcode) {
    case VV_SINGLE_TO_FLOAT: roles[op->args[0]] |= VV_ROLE_FLOAT | VV_ROLE_SINGLE; break;
    case VV_BITS_TO_FLOAT: roles[op->args[0]] |= VV_ROLE_FLOAT; break;
    case VV_GUARD_SUBCLASS: roles[op->args[1]] |= VV_ROLE_POINTER | VV_ROLE_OBJECT; // fall through
    case VV_GUARD_CLASS:
    case VV_GUARD_NONNULL_CLASS: roles[op->args[0]] |= VV_ROLE_POINTER | VV_ROLE_OBJECT; break;
    case VV_INT_LSHIFT:
    case VV_INT_RSHIFT:
    case VV_UINT_RSHIFT:
    case VV_VEC_INT_LSHIFT:
    case VV_VEC_INT_RSHIFT:
    case VV_VEC_UINT_RSHIFT: roles[op->args[1]] |= VV_ROLE_COUNT; break;
    default: break;
    }
}

static void pass_roles_to_operands(const VvTrace *trace, uint8_t *roles, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    VvOpClass class = vv_op_class(op->opcode);
    uint8_t pointer = roles[ref] & (VV_ROLE_POINTER | VV_ROLE_OBJECT);
    if (class == VV_CLASS_MOVE)
        for (uint32_t k = 0; k < op->arg_count; k++)
            roles[op->args[k]] |= roles[ref] & (VV_ROLE_FLOAT | VV_ROLE_SINGLE);
    if ((class != VV_CLASS_PURE && class != VV_CLASS_OVERFLOW) || !(pointer || roles[ref] & VV_ROLE_INDEX))
        return;
    uint32_t base = pointer ? base_operand(trace, roles, op) : UINT32_MAX;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        bool is_base = k == base || (pointer && op->opcode == VV_INT_SELECT && k == 2);
        roles[op->args[k]] |= is_base ? pointer : VV_ROLE_INDEX;
    }
}

static void pass_roles_back(const VvProgram *program, uint8_t *const *roles, uint32_t index) {
    const VvTrace *trace = program->traces.items[index];
    for (VvRef ref = trace->ops.count; ref-- > 0;) {
        const VvEdge *edge = vv_op(trace, ref)->edge;
        for (uint32_t k = 0; edge && !edge->leaves && k < edge->arg_count; k++)
            roles[index][edge->args[k]] |= roles[edge->target][k];
        pass_roles_to_operands(trace, roles[index], ref);
    }
}

// By VvRef of trace 0. `known` are the roles of its first `count` inputs.
static const uint8_t *find_roles(VvArena *arena, const VvProgram *program, const uint8_t *known,
                                 uint32_t count) {
    uint8_t **roles = VV_NEW(arena, uint8_t *, program->traces.count);
    for (uint32_t index = 0; index < program->traces.count; index++) {
        const VvTrace *trace = program->traces.items[index];
        roles[index] = VV_NEW(arena, uint8_t, trace->ops.count);
        bool counts_ticker = vv_counts_ticker(trace);
        for (VvRef ref = 0; ref < trace->ops.count; ref++)
            seed_roles(trace, roles[index], ref, counts_ticker);
    }
    for (VvRef input = 0; input < count; input++)
        roles[0][input] |= known[input];
    for (uint32_t round = 0; round < 2 + program->traces.count && round < MAX_ROUNDS; round++)
        for (uint32_t index = program->traces.count; index-- > 0;)
            pass_roles_back(program, roles, index);
    return roles[0];
}

// In a program that is no source loop, the other traces tell what some inputs are for.
static const uint8_t *find_planned_roles(VvArena *arena, const VvProgram *source, const VvTrace *trace) {
    VvProgram planned = {0};
    *VV_PUSH(arena, planned.traces) = (VvTrace *)trace;
    if (source->traces.count == 1 || vv_is_loop(arena, vv_split_source(arena, source).loop))
        return find_roles(arena, &planned, NULL, 0);
    return find_roles(arena, &planned, find_roles(arena, source, NULL, 0), trace->input_count);
}

static void list_leaves(VvArena *arena, VvShape *shape) {
    for (VvRef ref = 0; ref < shape->trace->ops.count; ref++) {
        const VvOp *op = vv_op(shape->trace, ref);
        const VvValueShape *value = &shape->of[ref];
        shape->reads_ticker |= vv_reads_ticker(op);
        if (value->same_as != VV_NONE)
            shape->of[value->same_as].roles |= value->roles;
        else if ((op->opcode == VV_INPUT && value->tied_to == VV_NONE) ||
                 vv_op_class(op->opcode) == VV_CLASS_LOAD)
            *VV_PUSH(arena, shape->leaves) = ref;
    }
}

static void inherit(VvValueShape *value, const VvValueShape *from) {
    value->varies |= from->varies;
    value->from_data |= from->from_data;
    value->is_free |= from->is_free;
}

// The size that the operation cuts its first operand down to, or 0.
static uint8_t cut_size(const VvTrace *trace, const VvOp *op) {
    int64_t mask = 0;
    if (op->opcode == VV_INT_SIGNEXT)
        return (uint8_t)op->imm[0];
    if (op->opcode != VV_INT_AND || !vv_known_const(trace, op->args[1], &mask))
        return 0;
    return mask == UINT8_MAX ? 1 : mask == UINT16_MAX ? 2 : mask == UINT32_MAX ? 4 : 0;
}

// The operation that gives a parameter its next value, but for wrapping it.
static const VvOp *stepping_op(const VvShape *shape, const VvValueShape *value) {
    const VvOp *next = vv_op(shape->trace, value->next);
    return cut_size(shape->trace, next) ? vv_op(shape->trace, next->args[0]) : next;
}

static bool takes_a_step(VvOpcode opcode) {
    return vv_is_sum(opcode) || vv_is_difference(opcode) || opcode == VV_FLOAT_ADD || opcode == VV_FLOAT_SUB;
}

// Whether the parameter's next value is made by sums alone, as far as the last operation tells.
static bool moves_linearly(const VvShape *shape, const VvValueShape *value) {
    VvOpcode next = vv_op(shape->trace, value->next)->opcode;
    return takes_a_step(stepping_op(shape, value)->opcode) || is_linear(next) || !vv_op_only_computes(next) ||
           vv_op_class(next) == VV_CLASS_LEAF || value->roles & (VV_ROLE_POINTER | VV_ROLE_INDEX);
}

static void find_dependence(VvShape *shape, VvRef ref) {
    const VvOp *op = vv_op(shape->trace, ref);
    VvValueShape *value = &shape->of[ref];
    bool is_load = vv_op_class(op->opcode) == VV_CLASS_LOAD;
    if (value->same_as != VV_NONE) {
        inherit(value, &shape->of[value->same_as]);
        return;
    }
    bool operands_vary = false;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        inherit(value, &shape->of[op->args[k]]);
        operands_vary |= shape->of[op->args[k]].varies;
    }
    if (!is_load && op->opcode != VV_INPUT)
        return;
    value->is_parameter = !operands_vary;
    value->is_free = !(value->roles & VV_ROLE_POINTER) && !vv_starts_at_zero(shape, ref);
    value->is_erratic = value->is_parameter && !moves_linearly(shape, value);
    value->from_data |= operands_vary || value->is_erratic || shape->of[value->next].from_data;
    value->varies |= value->next != ref;
}

// Marks the invariant terms of `ref`, which is compared with a counter.
static void mark_bound(VvShape *shape, VvRef ref, int depth) {
    const VvOp *op = vv_op(shape->trace, ref);
    shape->of[ref].roles |= VV_ROLE_BOUND;
    if (depth < MAX_SUM_DEPTH && shape->of[ref].same_as != VV_NONE)
        mark_bound(shape, shape->of[ref].same_as, depth + 1);
    if (depth < MAX_SUM_DEPTH && (vv_is_sum(op->opcode) || vv_is_difference(op->opcode)))
        mark_bound(shape, op->args[0], depth + 1);
}

static void find_bounds_and_roots(VvShape *shape, const uint8_t *roles, VvRef ref) {
    const VvOp *op = vv_op(shape->trace, ref);
    VvValueShape *value = &shape->of[ref];
    VvOpClass class = vv_op_class(op->opcode);
    for (uint32_t k = 0; class == VV_CLASS_COMPARE && op->arg_count == 2 && k < 2; k++)
        if (vv_is_counter(&shape->of[op->args[k]]) && !shape->of[op->args[1 - k]].varies)
            mark_bound(shape, op->args[1 - k], 0);
    if (value->same_as != VV_NONE)
        value->root = shape->of[value->same_as].root;
    else if (op->opcode == VV_INPUT || class == VV_CLASS_LOAD)
        value->root = ref;
    else if (value->roles & VV_ROLE_POINTER && (class == VV_CLASS_PURE || class == VV_CLASS_OVERFLOW))
        value->root = shape->of[op->args[base_operand(shape->trace, roles, op)]].root;
    if (vv_op_has(op->opcode, VV_READS | VV_WRITES) && shape->of[op->args[0]].root != VV_NONE)
        shape->of[shape->of[op->args[0]].root].is_base = true;
}

static void find_steps(VvShape *shape) {
    VV_FOR_EACH (leaf, shape->leaves) {
        VvValueShape *value = &shape->of[*leaf];
        const VvOp *next = stepping_op(shape, value);
        if (!vv_is_counter(value) || !takes_a_step(next->opcode))
            continue;
        value->wraps_at = cut_size(shape->trace, vv_op(shape->trace, value->next));
        for (uint32_t k = 0; k < 2; k++)
            if (!shape->of[next->args[k]].varies)
                shape->of[next->args[k]].roles |= VV_ROLE_STEP;
    }
}

static void list_guards(VvArena *arena, VvShape *shape) {
    VV_FOR_EACH (op, shape->decoded.ops) {
        if (vv_op_class(op->opcode) != VV_CLASS_GUARD || op->opcode == VV_GUARD_NOT_INVALIDATED ||
            vv_ends_arm(shape, op->ref))
            continue;
        *VV_PUSH(arena, shape->guards) = op->ref;
        if (op->kind == VV_DECODED_GUARD && vv_is_counter(&shape->of[op->ref]))
            *VV_PUSH(arena, shape->counting_guards) = op->ref;
    }
}

static void mark_operands(const VvShape *shape, const VvDecodedOp *op, bool *decides) {
    const VvValueShape *value = &shape->of[op->ref];
    if (op->kind == VV_DECODED_LOAD || op->kind == VV_DECODED_STORE) {
        decides[op->access.base] = true;
        if (op->access.index != VV_NONE)
            decides[op->access.index] = true;
        if (decides[op->ref])
            decides[value->same_as == VV_NONE ? value->next : value->same_as] = true;
        return;
    }
    decides[op->ref] |= op->kind == VV_DECODED_GUARD || op->kind == VV_DECODED_CLASS_GUARD || op->divides;
    for (uint32_t k = 0; decides[op->ref] && k < op->ir->arg_count; k++)
        decides[op->ir->args[k]] = true;
}

static void list_deciding_ops(VvArena *arena, VvShape *shape) {
    bool *decides = VV_NEW(arena, bool, shape->trace->ops.count);
    for (int round = 0; round < CARRY_ROUNDS; round++) {
        for (uint32_t k = shape->decoded.ops.count; k-- > 0;)
            mark_operands(shape, &shape->decoded.ops.items[k], decides);
        for (VvRef input = 0; input < shape->trace->input_count; input++)
            decides[shape->of[input].next] |= decides[input];
    }
    VV_FOR_EACH (op, shape->decoded.ops)
        if (decides[op->ref])
            *VV_PUSH(arena, shape->deciding) = op;
}

static void describe_tied_inputs(VvShape *shape) {
    for (VvRef input = 0; input < shape->given_inputs; input++) {
        VvValueShape *value = &shape->of[input];
        if (value->tied_to != VV_NONE) {
            value->roles = shape->of[value->tied_to].roles;
            value->is_base = shape->of[value->tied_to].is_base;
        }
    }
}

const VvShape *vv_find_shape(VvArena *arena, const VvProgram *source) {
    VvShape *shape = VV_NEW(arena, VvShape, 1);
    VvOneTrace planned = vv_as_one_trace(arena, source);
    const VvTrace *trace = planned.trace;
    const uint8_t *roles = find_planned_roles(arena, source, trace);
    shape->given_inputs = source->traces.items[0]->input_count;
    shape->program = source;
    shape->trace = trace;
    shape->arms = planned.arms.items;
    shape->arm_count = planned.arms.count;
    shape->decoded = vv_decode_trace(arena, trace);
    shape->of = VV_NEW(arena, VvValueShape, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOrigin *origin = &planned.origins.items[ref];
        bool is_input = ref < trace->input_count;
        shape->of[ref] = (VvValueShape){.roles = roles[ref],
                                        .next = origin->next,
                                        .same_as = is_input ? VV_NONE : origin->same_as,
                                        .tied_to = is_input ? origin->same_as : VV_NONE,
                                        .arm = origin->arm,
                                        .root = VV_NONE};
    }
    list_leaves(arena, shape);
    for (int round = 0; round < CARRY_ROUNDS; round++)
        for (VvRef ref = 0; ref < trace->ops.count; ref++)
            find_dependence(shape, ref);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        find_bounds_and_roots(shape, roles, ref);
    find_steps(shape);
    describe_tied_inputs(shape);
    list_guards(arena, shape);
    list_deciding_ops(arena, shape);
    return shape;
}

VvValue *vv_first_iteration(VvArena *arena, const VvShape *shape, const uint64_t *words) {
    VvValue *values = vv_arena_copy(arena, shape->decoded.values, shape->trace->ops.count, sizeof(VvValue));
    vv_unpack_inputs(shape->program->traces.items[0], words, values);
    VvRef *tied_input = VV_NEW(arena, VvRef, shape->trace->ops.count); // plus one
    for (VvRef input = 0; input < shape->given_inputs; input++)
        if (shape->of[input].tied_to != VV_NONE)
            tied_input[shape->of[input].tied_to] = input + 1;
    VV_FOR_EACH (op, shape->decoded.ops) {
        if (tied_input[op->ref])
            values[op->ref] = values[tied_input[op->ref] - 1];
        else if (op->kind == VV_DECODED_SCALAR)
            values[op->ref].words[0] = vv_scalar_result(op, values);
    }
    return values;
}

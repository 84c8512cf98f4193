#include "ir/verify.h"

#include "ir/access.h"

static bool is_lane_size(int64_t bytes) {
    return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

static VvType arg_type(const VvTrace *trace, const VvOp *op, uint32_t k) {
    return vv_op(trace, op->args[k])->type;
}

static const char *check_operand(char letter, const VvOp *operand) {
    VvType type = operand->type;
    if (type.kind == VV_KIND_VOID)
        return "an operand has no value";
    if (letter == 'i' && !vv_types_match(type, VV_INT))
        return "expected an integer or reference operand";
    if (letter == 'f' && !vv_types_match(type, VV_FLOAT))
        return "expected a float operand";
    if (letter == 's' && vv_is_vector(type))
        return "expected a scalar operand";
    if (letter == 'v' && !vv_is_vector(type))
        return "expected a vector operand";
    if (letter == 'o' && vv_op_class(operand->opcode) != VV_CLASS_OVERFLOW)
        return "an overflow guard must follow an _ovf operation";
    return NULL;
}

// Literals and lane numbers come after the values.
static bool ends_values(char letter) {
    return letter == '\0' || letter == '#' || letter == 'L';
}

static const char *check_operands(const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    const char *letter = vv_op_table[op->opcode].operands;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        if (ends_values(*letter))
            return "too many operands";
        if (op->args[k] >= ref)
            return "an operand is used before it is defined";
        const char *flaw = check_operand(*letter, vv_op(trace, op->args[k]));
        if (flaw)
            return flaw;
        letter += *letter != '*';
    }
    return ends_values(*letter) || *letter == '*' ? NULL : "too few operands";
}

static const char *check_result(const VvOp *op) {
    VvType type = op->type;
    if (vv_is_vector(type) && (!is_lane_size(type.lane_bytes) || vv_type_bytes(type) > VV_MAX_VECTOR_BYTES))
        return "a vector has lanes of 1, 2, 4 or 8 bytes, and 64 bytes at most";
    switch (vv_op_table[op->opcode].result) {
    case '-': return type.kind == VV_KIND_VOID ? NULL : "this operation has no result";
    case 'i':
    case 'p': return vv_types_match(type, VV_INT) ? NULL : "the result must be an integer or a reference";
    case 'f': return vv_types_match(type, VV_FLOAT) ? NULL : "the result must be a float";
    case 'v': return vv_is_vector(type) ? NULL : "the result must be a vector";
    default: break;
    }
    if (op->opcode == VV_CONST && vv_is_vector(type))
        return "a constant is a scalar";
    return op->opcode == VV_UNMODELLED || type.kind != VV_KIND_VOID ? NULL : "this operation has a result";
}

static bool has_regular_lanes(VvType type) {
    return (type.lanes & (type.lanes - 1)) == 0;
}

static const char *check_memory(const VvTrace *trace, const VvOp *op) {
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    VvType moved = vv_op_has(op->opcode, VV_WRITES) ? arg_type(trace, op, op->arg_count - 1) : op->type;
    int64_t size = 0;
    VvType mask = vv_op_has(op->opcode, VV_MASKED) ? arg_type(trace, op, 2) : VV_INT;
    if (!vv_types_match(mask, vv_is_vector(mask) ? moved : VV_INT))
        return "a mask is an integer, or a vector of the moved value's shape";
    if (op->opcode == VV_VEC_COMPRESS_STORE && (moved.lanes < 2 || !has_regular_lanes(moved)))
        return "a compressing store takes 2, 4, 8, 16, 32 or 64 lanes";
    if ((addressing == VV_AT_GC_ITEM || addressing == VV_AT_LENGTH) && op->imm[1] == 0)
        return "an access to a GC array needs the offset of its items or its length";
    if (addressing == VV_AT_LENGTH)
        return NULL;
    if (addressing == VV_AT_FIELD || addressing == VV_AT_GC_FIELD)
        return op->descr && op->descr->kind == VV_DESCR_FIELD ? NULL : "expected a field descr";
    if (addressing == VV_AT_SCALED && !vv_op_is_vector(op->opcode))
        size = (int64_t)vv_magnitude(op->imm[2]);
    else if (op->descr && op->descr->kind == VV_DESCR_ARRAY)
        size = op->descr->size;
    else
        return "expected an array descr";
    if (!is_lane_size(size))
        return "an item has 1, 2, 4 or 8 bytes";
    if (vv_is_vector(moved))
        return moved.lane_bytes == size ? NULL : "the lanes differ in size from the descr's items";
    return moved.kind != VV_KIND_FLOAT || size == 8 ? NULL : "a float needs items of 8 bytes";
}

static bool lanes_inside(int64_t at, int64_t count, VvType vector) {
    return at >= 0 && count >= 1 && at < vector.lanes && count <= vector.lanes - at;
}

static bool scalar_suits_lanes(VvType scalar, VvType vector) {
    return !vv_is_vector(scalar) && (scalar.kind != VV_KIND_FLOAT || vector.lane_bytes == 8);
}

static const char *check_pack(const VvTrace *trace, const VvOp *op) {
    VvType into = arg_type(trace, op, 0);
    VvType from = arg_type(trace, op, 1);
    if (into.lane_bytes != op->type.lane_bytes || !lanes_inside(op->imm[0], op->imm[1], op->type))
        return "the packed lanes lie outside the result";
    bool has_lanes = op->imm[1] == 1 && scalar_suits_lanes(from, into);
    if (vv_is_vector(from))
        has_lanes = from.lane_bytes == into.lane_bytes && op->imm[1] <= from.lanes;
    return has_lanes ? NULL : "the packed value does not have those lanes";
}

static const char *check_unpack(const VvTrace *trace, const VvOp *op) {
    VvType from = arg_type(trace, op, 0);
    if (!lanes_inside(op->imm[0], op->imm[1], from))
        return "the unpacked lanes lie outside the vector";
    bool kind_agrees = (op->type.kind == VV_KIND_FLOAT) == (op->opcode == VV_VEC_UNPACK_F);
    bool has_lanes = op->imm[1] == 1 && kind_agrees && scalar_suits_lanes(op->type, from);
    if (vv_is_vector(op->type))
        has_lanes = op->type.lanes == op->imm[1] && op->type.lane_bytes == from.lane_bytes;
    return has_lanes ? NULL : "the result must have the unpacked lanes";
}

static const char *check_shuffle(const VvTrace *trace, const VvOp *op) {
    VvType from = arg_type(trace, op, 0);
    if (!vv_types_match(from, arg_type(trace, op, 1)) || from.lane_bytes != op->type.lane_bytes)
        return "a shuffle's operands have one shape, and its result has their lane size";
    for (uint32_t k = 0; k < op->type.lanes; k++)
        if (!op->lanes || op->lanes[k] < VV_ZERO_LANE || op->lanes[k] >= 2 * from.lanes)
            return "a lane number lies outside both operands";
    return NULL;
}

static const char *check_build(const VvTrace *trace, const VvOp *op) {
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (!scalar_suits_lanes(arg_type(trace, op, k), op->type))
            return "an operand does not suit the lanes";
    return op->arg_count == op->type.lanes ? NULL : "vec_build takes one operand for each lane";
}

static const char *check_move(const VvTrace *trace, const VvOp *op) {
    switch ((VvMoveOpcode)op->opcode) {
    case VV_VEC_PACK_I:
    case VV_VEC_PACK_F: return check_pack(trace, op);
    case VV_VEC_UNPACK_I:
    case VV_VEC_UNPACK_F: return check_unpack(trace, op);
    case VV_VEC_SHUFFLE: return check_shuffle(trace, op);
    case VV_VEC_BUILD: return check_build(trace, op);
    case VV_VEC_BITCAST:
        if (vv_type_bytes(arg_type(trace, op, 0)) != vv_type_bytes(op->type))
            return "a bitcast keeps the number of bytes";
        break;
    case VV_VEC_I:
    case VV_VEC_F:
    case VV_VEC_EXPAND_I:
    case VV_VEC_MASK_BITS:
    case VV_VEC_MASK_OF_BITS:
    case VV_VEC_EXPAND_F: break;
    }
    return NULL;
}

static const char *check_lanewise(const VvTrace *trace, const VvOp *op) {
    for (uint32_t k = 0; k < op->arg_count; k++) {
        VvType type = arg_type(trace, op, k);
        if (!vv_types_match(type, vv_is_vector(type) ? op->type : VV_INT))
            return "the operands and the result differ in shape";
    }
    return NULL;
}

int64_t vv_converted_lane_size(const VvOp *op) {
    switch ((VvConvertOpcode)op->opcode) {
    case VV_VEC_INT_SIGNEXT:
    case VV_VEC_INT_ZEROEXT: return op->imm[0];
    case VV_VEC_FLOAT_TO_INT:
    case VV_VEC_FLOAT_TO_SINGLE: return 4;
    case VV_VEC_INT_TO_FLOAT:
    case VV_VEC_SINGLE_TO_FLOAT: return 8;
    }
    return 0;
}

static const char *check_convert(const VvTrace *trace, const VvOp *op) {
    bool may_be_word = op->opcode == VV_VEC_FLOAT_TO_INT;
    if (op->type.lane_bytes != vv_converted_lane_size(op) && !(may_be_word && op->type.lane_bytes == 8))
        return "the result's lanes have the wrong size for this conversion";
    bool has_enough = op->type.lanes <= arg_type(trace, op, 0).lanes;
    return has_enough ? NULL : "the result has more lanes than the operand";
}

uint32_t vv_regrouped_lane_size(VvOpcode opcode, uint32_t operand_size) {
    switch ((VvRegroupOpcode)opcode) {
    case VV_VEC_INT_NARROW_SAT:
    case VV_VEC_UINT_NARROW_SAT: return operand_size / 2;
    case VV_VEC_INT_DOT_PAIRS: return 4;
    case VV_VEC_INT_DOT_BYTES: return 2;
    case VV_VEC_UINT_SAD: return 8;
    case VV_VEC_LOOKUP:
    case VV_VEC_PERMUTE: return operand_size;
    }
    return 0;
}

static const char *check_regroup(const VvTrace *trace, const VvOp *op) {
    VvType from = arg_type(trace, op, 0);
    uint32_t size = vv_regrouped_lane_size(op->opcode, from.lane_bytes);
    if (size < from.lane_bytes && vv_type_bytes(from) % 16 != 0)
        return "narrowing takes vectors of a multiple of 16 bytes";
    if (op->opcode == VV_VEC_PERMUTE && !has_regular_lanes(from))
        return "vec_permute takes a power of two of lanes";
    bool fits = op->type.lane_bytes == size && vv_type_bytes(op->type) == vv_type_bytes(from);
    for (uint32_t k = 1; k < op->arg_count; k++) {
        VvType other = arg_type(trace, op, k);
        fits &= op->opcode == VV_VEC_LOOKUP ? other.lane_bytes == 1 : vv_types_match(from, other);
    }
    return fits ? NULL : "the operands and the result do not fit each other";
}

static bool may_be_claimed(const VvOp *op) {
    return vv_op_class(op->opcode) == VV_CLASS_LOAD && !vv_op_is_vector(op->opcode) && !vv_reads_ticker(op);
}

static const char *check_past_read(const VvTrace *trace, const VvOp *op) {
    if (!may_be_claimed(vv_op(trace, op->args[1])))
        return "expected a scalar load that is not of the ticker";
    bool fits = op->arg_count == 2 || vv_types_match(arg_type(trace, op, 1), arg_type(trace, op, 2));
    return fits ? NULL : "the operands differ in type";
}

static bool accepts_lane_size(const VvTrace *trace, const VvOp *op) {
    VvType type = op->type;
    for (uint32_t k = op->arg_count; k-- > 0;)
        if (vv_is_vector(arg_type(trace, op, k)))
            type = arg_type(trace, op, k);
    return (vv_op_table[op->opcode].lane_sizes & type.lane_bytes) != 0;
}

const char *vv_verify_op(const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    const char *flaw = check_operands(trace, ref);
    if (flaw || (flaw = check_result(op)))
        return flaw;
    if (vv_op_is_vector(op->opcode) && !accepts_lane_size(trace, op))
        return "this operation does not take lanes of that size";
    switch (vv_op_class(op->opcode)) {
    case VV_CLASS_LOAD:
    case VV_CLASS_STORE: return check_memory(trace, op);
    case VV_CLASS_MOVE: return check_move(trace, op);
    case VV_CLASS_LANEWISE: return check_lanewise(trace, op);
    case VV_CLASS_CONVERT: return check_convert(trace, op);
    case VV_CLASS_REGROUP: return check_regroup(trace, op);
    case VV_CLASS_PURE:
        if (op->opcode == VV_INT_SIGNEXT && !is_lane_size(op->imm[0]))
            return "int_signext keeps 1, 2, 4 or 8 bytes";
        break;
    case VV_CLASS_GUARD:
    case VV_CLASS_FACT:
        if (op->opcode == VV_ASSUME_EQUAL && op->args[0] >= trace->input_count)
            return "assume_equal defines an input";
        if (vv_claims_past_read(op->opcode))
            return check_past_read(trace, op);
        if (op->arg_count >= 2 && !vv_types_match(arg_type(trace, op, 0), arg_type(trace, op, 1)))
            return "the operands differ in type";
        break;
    case VV_CLASS_LEAF:
    case VV_CLASS_OPAQUE:
    case VV_CLASS_JUMP:
    case VV_CLASS_OVERFLOW:
    case VV_CLASS_COMPARE: break;
    }
    return NULL;
}

// `target` is the trace whose inputs the edge fills, or NULL for an exit.
static const char *check_edge(const VvTrace *trace, VvRef ref, const VvTrace *target) {
    const VvEdge *edge = vv_op(trace, ref)->edge;
    if (target && edge->arg_count != target->input_count)
        return "the number of values differs from the target's inputs";
    if (edge->most_iterations && edge->most_iterations <= edge->iterations)
        return "a range of iterations must rise";
    if (edge->most_iterations &&
        (!trace->input_count || !vv_types_match(vv_op(trace, trace->input_count - 1)->type, VV_INT)))
        return "a range of iterations needs an integer, as the trace's last input, that says how many";
    for (uint32_t k = 0; k < edge->arg_count; k++) {
        VvRef value = edge->args[k];
        if (value == VV_NONE && !target)
            continue;
        if (value >= ref || vv_op(trace, value)->type.kind == VV_KIND_VOID)
            return "a value is passed on before it is defined";
        if (target && !vv_types_match(vv_op(trace, value)->type, vv_op(target, k)->type))
            return "a value differs in type from the target's input";
    }
    return NULL;
}

bool vv_jump_fits(const VvTrace *trace, const VvTrace *target) {
    return !check_edge(trace, trace->ops.count - 1, target);
}

// The source's label arguments are the inputs of trace 0, or of trace 1 behind a preamble.
static const char *check_witness_jump(const VvProgram *program, const VvTrace *witness) {
    const VvTrace *first = program->traces.items[0];
    if (!first->witness && vv_jump_fits(witness, program->traces.items[1]))
        return NULL;
    return check_edge(witness, witness->ops.count - 1, first);
}

// In a witness a load only names a place, for a claim about it.
static bool uses_loaded_value(const VvTrace *witness, const VvOp *op) {
    bool is_claim = vv_claims_past_read(op->opcode);
    bool uses = false;
    for (uint32_t k = 0; k < op->arg_count; k++)
        uses |= may_be_claimed(vv_op(witness, op->args[k])) && !(is_claim && k == 1);
    for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
        uses |= op->edge->args[k] < witness->ops.count && may_be_claimed(vv_op(witness, op->edge->args[k]));
    return uses;
}

static const char *check_place(const VvProgram *program, const VvTrace *trace, VvRef ref, bool in_witness) {
    const VvOp *op = vv_op(trace, ref);
    VvOpClass class = vv_op_class(op->opcode);
    if ((op->opcode == VV_INPUT) != (ref < trace->input_count))
        return "the inputs come first";
    if ((class == VV_CLASS_JUMP) != (ref + 1 == trace->ops.count))
        return "a trace ends with its only jump";
    bool suits_witness = vv_op_only_computes(op->opcode) || may_be_claimed(op) || class == VV_CLASS_FACT ||
                         class == VV_CLASS_JUMP;
    if (in_witness ? !suits_witness || uses_loaded_value(trace, op) : class == VV_CLASS_FACT)
        return "a witness holds the assumptions, and has no effects";
    if (class != VV_CLASS_OPAQUE && (class == VV_CLASS_GUARD || class == VV_CLASS_JUMP) != (op->edge != NULL))
        return "guards and jumps have an edge, and nothing else has";
    if (!op->edge)
        return NULL;
    if (in_witness)
        return check_witness_jump(program, trace);
    if (!op->edge->leaves && op->edge->target >= program->traces.count)
        return "there is no such trace";
    return check_edge(trace, ref, op->edge->leaves ? NULL : program->traces.items[op->edge->target]);
}

static VvFlaw check_trace(const VvProgram *program, uint32_t index, const VvTrace *trace, bool in_witness) {
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const char *message = vv_verify_op(trace, ref);
        if (message || (message = check_place(program, trace, ref, in_witness)))
            return (VvFlaw){message, index, in_witness ? 0 : ref};
    }
    return (VvFlaw){0};
}

static bool same_inputs(const VvTrace *a, const VvTrace *b) {
    if (a->input_count != b->input_count || b->ops.count <= b->input_count)
        return false;
    for (VvRef input = 0; input < a->input_count; input++)
        if (!vv_types_match(vv_op(a, input)->type, vv_op(b, input)->type))
            return false;
    return true;
}

VvFlaw vv_verify(const VvProgram *program) {
    if (program->traces.count == 0)
        return (VvFlaw){"a program has at least one trace", 0, 0};
    for (uint32_t index = 0; index < program->traces.count; index++)
        if (program->traces.items[index]->ops.count <= program->traces.items[index]->input_count)
            return (VvFlaw){"a trace ends with its only jump", index, 0};
    for (uint32_t index = 0; index < program->traces.count; index++) {
        const VvTrace *trace = program->traces.items[index];
        VvFlaw flaw = check_trace(program, index, trace, false);
        if (!flaw.message && trace->witness)
            flaw = same_inputs(trace, trace->witness)
                       ? check_trace(program, index, trace->witness, true)
                       : (VvFlaw){"a witness has the inputs of its trace", index, 0};
        if (flaw.message)
            return flaw;
    }
    return (VvFlaw){0};
}

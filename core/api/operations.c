// The public calls that add inputs, constants, operations and guards to a trace.
#include "api/call.h"
#include "ir/verify.h"
#include "text/derived.h"
#include "text/vocabulary.h"

static VecverifyValue newest_value(VecverifyTrace *trace) {
    const VvTrace *part = vv_last_part(trace).trace;
    bool has_value = vv_op(part, part->ops.count - 1)->type.kind != VV_KIND_VOID;
    return vv_public_value(trace, trace->parts.count - 1, has_value ? part->ops.count - 1 : VV_NONE);
}

static void add_leaf(void *context) {
    VvCall *call = context;
    VvBuilder b = vv_last_part(call->trace);
    bool is_input = call->op.opcode == VV_INPUT;
    if (call->op.type.kind == VV_KIND_VOID) {
        vv_reject(call->trace, VECVERIFY_BAD_TRACE, "an input has an unknown type");
    } else if (is_input && (b.trace->input_count != b.trace->ops.count || call->trace->parts.count > 1)) {
        vv_reject(call->trace, VECVERIFY_BAD_TRACE, "the inputs come before all constants and operations");
    } else {
        vv_add_copy(b, &call->op, NULL);
        call->result = newest_value(call->trace);
    }
}

VecverifyValue vecverify_input(VecverifyTrace *trace, VecverifyType type) {
    const VvType types[] = {[VECVERIFY_INT] = VV_INT, [VECVERIFY_FLOAT] = VV_FLOAT, [VECVERIFY_REF] = VV_REF};
    VvOp op = {.opcode = VV_INPUT, .type = (unsigned)type < VV_COUNT(types) ? types[type] : VV_VOID};
    return vv_make_call((VvCall){.trace = trace, .op = op}, add_leaf);
}

VecverifyValue vecverify_int(VecverifyTrace *trace, int64_t value) {
    return vv_make_call((VvCall){.trace = trace, .op = {.opcode = VV_CONST, .type = VV_INT, .imm = {value}}},
                        add_leaf);
}

VecverifyValue vecverify_float(VecverifyTrace *trace, double value) {
    VvOp op = {.opcode = VV_CONST, .type = VV_FLOAT};
    memcpy(op.imm, &value, sizeof value);
    return vv_make_call((VvCall){.trace = trace, .op = op}, add_leaf);
}

// The operation that gives the value, or NULL.
static const VvOp *definition_of(const VecverifyTrace *trace, VecverifyValue value) {
    const VvApiPart *part = &trace->parts.items[trace->parts.count - 1];
    while (value < part->first_value)
        part--;
    if (value - part->first_value >= part->trace->ops.count)
        return NULL;
    const VvOp *op = vv_op(part->trace, value - part->first_value);
    return op->type.kind == VV_KIND_VOID || vv_stands_for_token(op) ? NULL : op;
}

// Finds the value in the last part. A constant of an earlier part is copied there.
static bool take_value(const VvCall *call, VecverifyValue value, VvRef *ref, const char *if_missing) {
    VecverifyTrace *trace = call->trace;
    VvBuilder b = vv_last_part(trace);
    VecverifyValue first = vv_public_value(trace, trace->parts.count - 1, 0);
    const VvOp *op = definition_of(trace, value);
    if (!op)
        return vv_reject_op(call, if_missing);
    if (value < first && op->opcode != VV_CONST)
        return vv_reject_op(call, "it uses a value from before the label or the bridge");
    *ref = value < first ? vv_append(b, *op) : value - first;
    if (op->opcode != VV_CONST)
        vv_note_use(b.arena, &trace->host_calls, b.trace, *ref);
    return true;
}

// `letters` are as in the operation table, or in VvDerived.
static bool take_operands(VvCall *call, const char *letters) {
    const VvTrace *part = vv_last_part(call->trace).trace;
    size_t fixed = strcspn(letters, "*");
    if (call->count < fixed || call->count > (letters[fixed] ? VV_MAX_TRACE_OPS : fixed) ||
        (call->count && !call->operands))
        return vv_reject_op(call, "the number of operands is wrong");
    call->op.args = VV_NEW(&call->trace->arena, VvRef, call->count);
    int64_t *literal = call->op.imm;
    for (size_t k = 0; k < call->count; k++) {
        char letter = letters[VV_MIN(k, fixed)];
        VvRef ref = VV_NONE;
        if (letter == 'c')
            continue;
        if (!take_value(call, call->operands[k], &ref, "an operand is not a value of this trace"))
            return false;
        if (letter != '#')
            call->op.args[call->op.arg_count++] = ref;
        else if (!vv_known_const(part, ref, literal++) || vv_op(part, ref)->type.kind != VV_KIND_INT)
            return vv_reject_op(call, "expected an integer constant");
    }
    return true;
}

bool vv_take_edge(VvCall *call, VvEdge edge) {
    if (call->edge_count > UINT32_MAX || (call->edge_count && !call->edge_values))
        return vv_reject_op(call, "the list of values is missing");
    edge.arg_count = (uint32_t)call->edge_count;
    edge.args = VV_NEW(&call->trace->arena, VvRef, edge.arg_count);
    for (uint32_t k = 0; k < edge.arg_count; k++) {
        edge.args[k] = VV_NONE;
        if (call->edge_values[k] != VECVERIFY_NONE &&
            !take_value(call, call->edge_values[k], &edge.args[k],
                        "it passes on something that is not a value of this trace"))
            return false;
    }
    call->op.edge = vv_arena_copy(&call->trace->arena, &edge, 1, sizeof edge);
    return true;
}

static bool take_arguments(VvCall *call, const char *letters, bool is_guard) {
    if (is_guard != call->is_guard)
        return vv_reject_op(call, "vecverify_guard adds guards, and vecverify_op all other operations");
    return take_operands(call, letters) &&
           (!is_guard || vv_take_edge(call, (VvEdge){.leaves = true, .target = call->trace->guards.count}));
}

static void number_guard(VvCall *call, VvRef guard) {
    VecverifyTrace *trace = call->trace;
    call->result = trace->guards.count;
    *VV_PUSH(&trace->arena, trace->guards) = (VvApiGuard){trace->parts.count - 1, guard};
}

// Checks the operations from `first` on, which the call has appended, and gives it its result.
static void accept(VvCall *call, VvRef first) {
    VecverifyTrace *trace = call->trace;
    VvBuilder b = vv_last_part(trace);
    const char *flaw = NULL;
    for (VvRef ref = first; ref < b.trace->ops.count && !flaw; ref++)
        flaw = vv_verify_op(b.trace, ref);
    if (flaw && vv_op_is_access(call->op.opcode) && call->op.descr && call->op.descr->kind == VV_DESCR_OTHER)
        flaw = vv_explain_descr(b.arena, vv_span(call->descr), flaw);
    if (flaw || trace->op_count == VV_MAX_TRACE_OPS)
        vv_reject_op(call, flaw ? flaw : "the limit is 100,000 operations");
    trace->op_count++;
    if (call->is_guard)
        number_guard(call, b.trace->ops.count - 1);
    else
        call->result = newest_value(trace);
}

static void add_basic(VvCall *call) {
    VvBuilder b = vv_last_part(call->trace);
    VvOpcode opcode = call->op.opcode;
    VvOpClass class = vv_op_class(opcode);
    vv_set_gc_offset(&call->op);
    call->op.type = vv_scalar_type(vv_op_table[opcode].result);
    if (vv_op_is_vector(opcode) || class == VV_CLASS_FACT || class == VV_CLASS_JUMP) {
        vv_reject_op(call, "only scalar operations are added by name");
    } else if (take_arguments(call, vv_op_table[opcode].operands, class == VV_CLASS_GUARD)) {
        call->op.descr = *call->descr ? vv_parse_descr(b.arena, vv_span(call->descr)) : NULL;
        accept(call, vv_append(b, call->op));
    }
}

static void add_derived(VvCall *call, const VvDerived *derived) {
    VecverifyTrace *trace = call->trace;
    VvBuilder b = vv_last_part(trace);
    if (!take_arguments(call, derived->operands, derived->kind == VV_DERIVED_GUARD))
        return;
    VvRef token = derived->kind == VV_DERIVED_TOKEN ? vv_add_const(b, VV_REF, 0) : VV_NONE;
    VvRef first = b.trace->ops.count;
    derived->add(b, token == VV_NONE ? call->op.args : &token);
    if (derived->kind == VV_DERIVED_GUARD)
        vv_op(b.trace, b.trace->ops.count - 1)->edge = call->op.edge;
    if (derived->kind == VV_DERIVED_HOST_CALL)
        vv_add_host_call(b, &trace->host_calls, first, call->op.args + 1, call->op.arg_count - 1);
    trace->uses_token |= token != VV_NONE;
    trace->cannot_raise |= strchr(derived->operands, 'c') != NULL;
    accept(call, first);
}

// It cannot fail, but it has an exit's number, and the host needs its values if a call of its own raises.
static void pass_exception_guard(VvCall *call) {
    if (take_arguments(call, "", true))
        number_guard(call, VV_NONE);
}

static void add_op(void *context) {
    VvCall *call = context;
    call->name = call->name ? call->name : "";
    call->descr = call->descr ? call->descr : "";
    VvSpelling spelling;
    if (!vv_look_up_op(vv_span(call->name), 0, &spelling)) {
        const char *nearest = vv_suggest_op(vv_span(call->name));
        vv_reject_op(call, nearest ? vv_arena_printf(&call->trace->arena, "did you mean '%s'?", nearest)
                                   : "there is no such operation");
        return;
    }
    call->op.opcode = spelling.opcode;
    if (spelling.opcode != VV_UNMODELLED) {
        add_basic(call);
        return;
    }
    // Of the operands, only their number and the name of the function matter, and here that has none.
    VvOperand function = {0};
    VvStatement written = {.kind = VV_STATEMENT_OP,
                           .name = vv_span(call->name),
                           .args = {.items = &function, .count = (uint32_t)call->count},
                           .descr = vv_span(call->descr)};
    const VvDerived *derived = vv_find_derived(&written);
    if (derived)
        add_derived(call, derived);
    else if (call->trace->cannot_raise && vv_is_op(&written, "guard_no_exception"))
        pass_exception_guard(call);
    else
        vv_reject(call->trace, VECVERIFY_UNSUPPORTED, "%s is not modelled", call->name);
}

VecverifyValue vecverify_op(VecverifyTrace *trace, const char *name, const VecverifyValue *operands,
                            size_t count, const char *descr) {
    return vv_make_call(
        (VvCall){.trace = trace, .name = name, .operands = operands, .count = count, .descr = descr}, add_op);
}

VecverifyValue vecverify_op1(VecverifyTrace *trace, const char *name, VecverifyValue x) {
    return vecverify_op(trace, name, &x, 1, NULL);
}

VecverifyValue vecverify_op2(VecverifyTrace *trace, const char *name, VecverifyValue x, VecverifyValue y) {
    return vecverify_op(trace, name, (VecverifyValue[]){x, y}, 2, NULL);
}

// NULL for an unknown item, which the access then reports.
static const char *descr_for(VecverifyItem item) {
    static const char *const descrs[] = {
        [VECVERIFY_I8] = "<ArrayS 1>",  [VECVERIFY_I16] = "<ArrayS 2>", [VECVERIFY_I32] = "<ArrayS 4>",
        [VECVERIFY_I64] = "<ArrayS 8>", [VECVERIFY_U8] = "<ArrayU 1>",  [VECVERIFY_U16] = "<ArrayU 2>",
        [VECVERIFY_U32] = "<ArrayU 4>", [VECVERIFY_F32] = "<ArrayU 4>", [VECVERIFY_F64] = "<ArrayF 8>"};
    return (unsigned)item < VV_COUNT(descrs) ? descrs[item] : NULL;
}

VecverifyValue vecverify_load(VecverifyTrace *trace, VecverifyItem item, VecverifyValue base,
                              VecverifyValue index) {
    const char *name = item == VECVERIFY_F64 ? "getarrayitem_raw_f" : "getarrayitem_raw_i";
    VecverifyValue value = vecverify_op(trace, name, (VecverifyValue[]){base, index}, 2, descr_for(item));
    return item == VECVERIFY_F32 ? vecverify_op1(trace, "cast_singlefloat_to_float", value) : value;
}

void vecverify_store(VecverifyTrace *trace, VecverifyItem item, VecverifyValue base, VecverifyValue index,
                     VecverifyValue value) {
    if (item == VECVERIFY_F32)
        value = vecverify_op1(trace, "cast_float_to_singlefloat", value);
    vecverify_op(trace, "setarrayitem_raw", (VecverifyValue[]){base, index, value}, 3, descr_for(item));
}

int64_t vecverify_guard(VecverifyTrace *trace, const char *name, const VecverifyValue *operands, size_t count,
                        const VecverifyValue *exit_values, size_t exit_value_count) {
    VvCall call = {.trace = trace,
                   .name = name,
                   .operands = operands,
                   .count = count,
                   .is_guard = true,
                   .edge_values = exit_values,
                   .edge_count = exit_value_count};
    VecverifyValue exit = vv_make_call(call, add_op);
    return exit == VECVERIFY_NONE ? -1 : (int64_t)exit;
}

// The public calls that build, parse and print a trace.
#include "analysis/support.h"
#include "api/handles.h"
#include "ir/build.h"
#include "ir/verify.h"
#include "text/vocabulary.h"

#include <stdlib.h>

// The arguments of any one call that adds to a trace.
typedef struct Call {
    VecverifyTrace *trace;
    VvOp op;
    const char *name;
    const char *descr;
    const VecverifyValue *operands;
    size_t count;
    bool is_guard;
    const VecverifyValue *edge_values;
    size_t edge_count;
    VecverifyValue result;
} Call;

bool vv_try_allocating(VvArena *arena, void (*step)(void *context), void *context) {
    jmp_buf out_of_memory;
    arena->out_of_memory = &out_of_memory;
    if (setjmp(out_of_memory)) {
        arena->out_of_memory = NULL;
        return false;
    }
    step(context);
    arena->out_of_memory = NULL;
    return true;
}

__attribute__((format(printf, 3, 4))) static bool reject(VecverifyTrace *trace, VecverifyStatus status,
                                                         const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    trace->error = vv_arena_vprintf(&trace->arena, format, arguments);
    va_end(arguments);
    trace->status = status;
    return false;
}

static VecverifyValue make_call(Call call, void (*step)(void *call)) {
    VecverifyTrace *trace = call.trace;
    call.result = VECVERIFY_NONE;
    if (!trace || trace->status != VECVERIFY_OK)
        return VECVERIFY_NONE;
    if (trace->program) {
        trace->status = VECVERIFY_BAD_TRACE;
        trace->error = "nothing may follow the jump, which ends the trace";
    } else if (!vv_try_allocating(&trace->arena, step, &call)) {
        trace->status = VECVERIFY_NO_MEMORY;
        trace->error = NULL;
    }
    return trace->status == VECVERIFY_OK ? call.result : VECVERIFY_NONE;
}

static VvBuilder builder_of(VecverifyTrace *trace) {
    if (!trace->loop)
        trace->loop = vv_build_trace(&trace->arena, NULL).trace;
    return (VvBuilder){&trace->arena, trace->loop};
}

VecverifyTrace *vecverify_trace_new(void) {
    return calloc(1, sizeof(VecverifyTrace));
}

static void parse(void *context) {
    const Call *call = context;
    VecverifyTrace *trace = call->trace;
    VvDiagnostic diagnostic;
    trace->program = vv_parse_program(&trace->arena, call->name, call->name ? call->count : 0, &diagnostic);
    VvUnsupported unsupported =
        trace->program ? vv_find_unsupported(&trace->arena, trace->program) : (VvUnsupported){0};
    if (!trace->program)
        reject(trace, VECVERIFY_BAD_TRACE, "%u:%u: %s", diagnostic.line, diagnostic.column,
               diagnostic.message);
    else if (unsupported.why)
        reject(trace, VECVERIFY_UNSUPPORTED, "%u:1: %s", unsupported.line, unsupported.why);
}

VecverifyTrace *vecverify_trace_parse(const char *text, size_t length) {
    VecverifyTrace *trace = vecverify_trace_new();
    make_call((Call){.trace = trace, .name = text, .count = length}, parse);
    return trace;
}

void vecverify_trace_free(VecverifyTrace *trace) {
    if (trace)
        vv_arena_release(&trace->arena);
    free(trace);
}

VecverifyStatus vecverify_trace_status(const VecverifyTrace *trace) {
    if (!trace)
        return VECVERIFY_NO_MEMORY;
    return trace->status == VECVERIFY_OK && !trace->program ? VECVERIFY_BAD_TRACE : trace->status;
}

const char *vecverify_trace_error(const VecverifyTrace *trace) {
    VecverifyStatus status = vecverify_trace_status(trace);
    if (status == VECVERIFY_OK)
        return NULL;
    if (status == VECVERIFY_NO_MEMORY)
        return vecverify_status_text(status);
    return trace->error ? trace->error : "the trace has no jump yet";
}

typedef struct Printing {
    VvArena arena;
    const VvProgram *program;
    const char *text;
} Printing;

static void print(void *context) {
    Printing *printing = context;
    printing->text = vv_program_text(&printing->arena, printing->program);
}

size_t vecverify_trace_text(const VecverifyTrace *trace, char *buffer, size_t size) {
    Printing printing = {.program = trace ? trace->program : NULL, .text = ""};
    if (printing.program)
        vv_try_allocating(&printing.arena, print, &printing);
    int length = snprintf(buffer, size, "%s", printing.text);
    vv_arena_release(&printing.arena);
    return length < 0 ? 0 : (size_t)length;
}

static void add_leaf(void *context) {
    Call *call = context;
    VvBuilder b = builder_of(call->trace);
    if (call->op.opcode == VV_CONST)
        call->result = vv_append(b, call->op);
    else if (call->op.type.kind == VV_KIND_VOID)
        reject(call->trace, VECVERIFY_BAD_TRACE, "an input has an unknown type");
    else if (b.trace->input_count != b.trace->ops.count)
        reject(call->trace, VECVERIFY_BAD_TRACE, "the inputs come before all constants and operations");
    else
        call->result = vv_add_input(b, call->op.type);
}

VecverifyValue vecverify_input(VecverifyTrace *trace, VecverifyType type) {
    const VvType types[] = {[VECVERIFY_INT] = VV_INT, [VECVERIFY_FLOAT] = VV_FLOAT, [VECVERIFY_REF] = VV_REF};
    VvOp op = {.opcode = VV_INPUT, .type = (unsigned)type < VV_COUNT(types) ? types[type] : VV_VOID};
    return make_call((Call){.trace = trace, .op = op}, add_leaf);
}

VecverifyValue vecverify_int(VecverifyTrace *trace, int64_t value) {
    return make_call((Call){.trace = trace, .op = {.opcode = VV_CONST, .type = VV_INT, .imm = {value}}},
                     add_leaf);
}

VecverifyValue vecverify_float(VecverifyTrace *trace, double value) {
    VvOp op = {.opcode = VV_CONST, .type = VV_FLOAT};
    memcpy(op.imm, &value, sizeof value);
    return make_call((Call){.trace = trace, .op = op}, add_leaf);
}

static bool reject_op(const Call *call, const char *message) {
    return reject(call->trace, VECVERIFY_BAD_TRACE, "operation %u, %s: %s", call->trace->op_count, call->name,
                  message);
}

static bool find_opcode(Call *call) {
    VvSpelling spelling;
    if (!vv_look_up_op(vv_span(call->name), 0, &spelling)) {
        const char *nearest = vv_suggest_op(vv_span(call->name));
        return reject_op(call, nearest ? vv_arena_printf(&call->trace->arena, "did you mean '%s'?", nearest)
                                       : "there is no such operation");
    }
    VvOpClass class = vv_op_class(spelling.opcode);
    call->op.opcode = spelling.opcode;
    vv_set_gc_offset(&call->op);
    call->op.type = vv_scalar_type(vv_op_table[spelling.opcode].result);
    if (spelling.opcode == VV_UNMODELLED)
        return reject(call->trace, VECVERIFY_UNSUPPORTED, "%s is not modelled", call->name);
    if (vv_op_is_vector(spelling.opcode) || class == VV_CLASS_FACT || class == VV_CLASS_JUMP)
        return reject_op(call, "only scalar operations are added by name");
    return (class == VV_CLASS_GUARD) == call->is_guard ||
           reject_op(call, "vecverify_guard adds guards, and vecverify_op all other operations");
}

static bool is_value(const VvTrace *loop, VecverifyValue value) {
    return value < loop->ops.count && vv_op(loop, value)->type.kind != VV_KIND_VOID;
}

static bool take_operands(Call *call, const VvTrace *loop) {
    const char *letters = vv_op_table[call->op.opcode].operands;
    if (call->count != strlen(letters) || (call->count && !call->operands))
        return reject_op(call, "the number of operands is wrong");
    call->op.args = VV_NEW(&call->trace->arena, VvRef, call->count);
    int64_t *literal = call->op.imm;
    for (size_t k = 0; k < call->count; k++) {
        VecverifyValue operand = call->operands[k];
        if (!is_value(loop, operand))
            return reject_op(call, "an operand is not a value of this trace");
        if (letters[k] != '#')
            call->op.args[call->op.arg_count++] = operand;
        else if (!vv_known_const(loop, operand, literal++) || vv_op(loop, operand)->type.kind != VV_KIND_INT)
            return reject_op(call, "expected an integer constant");
    }
    return true;
}

static bool take_edge(Call *call, const VvTrace *loop, VvEdge edge) {
    if (call->edge_count > UINT32_MAX || (call->edge_count && !call->edge_values))
        return reject_op(call, "the list of values is missing");
    for (size_t k = 0; k < call->edge_count; k++)
        if (call->edge_values[k] != VECVERIFY_NONE && !is_value(loop, call->edge_values[k]))
            return reject_op(call, "it passes on something that is not a value of this trace");
    edge.arg_count = (uint32_t)call->edge_count;
    edge.args = vv_arena_copy(&call->trace->arena, call->edge_values, call->edge_count, sizeof(VvRef));
    call->op.edge = vv_arena_copy(&call->trace->arena, &edge, 1, sizeof edge);
    return true;
}

static void add_op(void *context) {
    Call *call = context;
    VecverifyTrace *trace = call->trace;
    VvBuilder b = builder_of(trace);
    call->name = call->name ? call->name : "";
    if (!find_opcode(call) || !take_operands(call, b.trace) ||
        (call->is_guard && !take_edge(call, b.trace, (VvEdge){.leaves = true, .target = trace->exit_count})))
        return;
    if (call->descr && *call->descr)
        call->op.descr = vv_parse_descr(b.arena, vv_span(call->descr));
    VvRef ref = vv_append(b, call->op);
    const char *flaw = vv_verify_op(b.trace, ref);
    if (flaw && vv_op_is_access(call->op.opcode) && call->descr && call->op.descr->kind == VV_DESCR_OTHER)
        flaw = vv_explain_descr(b.arena, vv_span(call->descr), flaw);
    if (flaw || trace->op_count == VV_MAX_TRACE_OPS)
        reject_op(call, flaw ? flaw : "the limit is 100,000 operations");
    trace->op_count++;
    if (call->is_guard)
        call->result = trace->exit_count++;
    else if (is_value(b.trace, ref))
        call->result = ref;
}

VecverifyValue vecverify_op(VecverifyTrace *trace, const char *name, const VecverifyValue *operands,
                            size_t count, const char *descr) {
    return make_call(
        (Call){.trace = trace, .name = name, .operands = operands, .count = count, .descr = descr}, add_op);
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
    Call call = {.trace = trace,
                 .name = name,
                 .operands = operands,
                 .count = count,
                 .is_guard = true,
                 .edge_values = exit_values,
                 .edge_count = exit_value_count};
    VecverifyValue exit = make_call(call, add_op);
    return exit == VECVERIFY_NONE ? -1 : (int64_t)exit;
}

static void add_jump(void *context) {
    Call *call = context;
    VvBuilder b = builder_of(call->trace);
    if (!take_edge(call, b.trace, (VvEdge){.iterations = 1}))
        return;
    vv_append(b, call->op);
    VvProgram *program = VV_NEW(b.arena, VvProgram, 1);
    vv_add_trace(b.arena, program, b.trace);
    const char *flaw = vv_verify(program).message;
    if (flaw) {
        reject_op(call, flaw);
        return;
    }
    call->trace->program = program;
    const char *unsupported = vv_find_unsupported(b.arena, program).why;
    if (unsupported)
        reject(call->trace, VECVERIFY_UNSUPPORTED, "%s", unsupported);
}

VecverifyStatus vecverify_jump(VecverifyTrace *trace, const VecverifyValue *values, size_t count) {
    make_call((Call){.trace = trace,
                     .op = {.opcode = VV_JUMP},
                     .name = "jump",
                     .edge_values = values,
                     .edge_count = count},
              add_jump);
    return vecverify_trace_status(trace);
}

// The public calls that make, parse and print a trace, and the keeping of its first error.
#include "analysis/support.h"
#include "api/call.h"
#include "text/text.h"

#include <stdlib.h>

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

bool vv_reject(VecverifyTrace *trace, VecverifyStatus status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    trace->error = vv_arena_vprintf(&trace->arena, format, arguments);
    va_end(arguments);
    trace->status = status;
    return false;
}

bool vv_reject_op(const VvCall *call, const char *message) {
    return vv_reject(call->trace, VECVERIFY_BAD_TRACE, "operation %u, %s: %s", call->trace->op_count,
                     call->name, message);
}

VecverifyValue vv_make_call(VvCall call, void (*step)(void *call)) {
    VecverifyTrace *trace = call.trace;
    call.result = VECVERIFY_NONE;
    if (!trace || trace->status != VECVERIFY_OK)
        return VECVERIFY_NONE;
    if (trace->program && !call.follows_jump) {
        trace->status = VECVERIFY_BAD_TRACE;
        trace->error = "nothing may follow the jump, which ends the trace, but a bridge";
    } else if (!vv_try_allocating(&trace->arena, step, &call)) {
        trace->status = VECVERIFY_NO_MEMORY;
        trace->error = NULL;
    }
    return trace->status == VECVERIFY_OK ? call.result : VECVERIFY_NONE;
}

VecverifyTrace *vecverify_trace_new(void) {
    return calloc(1, sizeof(VecverifyTrace));
}

static void parse(void *context) {
    const VvCall *call = context;
    VecverifyTrace *trace = call->trace;
    VvDiagnostic diagnostic;
    trace->program = vv_parse_program(&trace->arena, call->name, call->name ? call->count : 0, &diagnostic);
    VvUnsupported unsupported =
        trace->program ? vv_find_unsupported(&trace->arena, trace->program) : (VvUnsupported){0};
    if (!trace->program)
        vv_reject(trace, VECVERIFY_BAD_TRACE, "%u:%u: %s", diagnostic.line, diagnostic.column,
                  diagnostic.message);
    else if (unsupported.why)
        vv_reject(trace, VECVERIFY_UNSUPPORTED, "%u:1: %s", unsupported.line, unsupported.why);
}

VecverifyTrace *vecverify_trace_parse(const char *text, size_t length) {
    VecverifyTrace *trace = vecverify_trace_new();
    vv_make_call((VvCall){.trace = trace, .name = text, .count = length}, parse);
    return trace;
}

void vecverify_trace_free(VecverifyTrace *trace) {
    if (!trace)
        return;
    vv_arena_release(&trace->arena);
    vv_arena_release(&trace->assembly);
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
    const VvOptions *options; // if not NULL, the program is compiled first
    const char *text;
} Printing;

static void print(void *context) {
    Printing *printing = context;
    const VvProgram *program = printing->program;
    if (printing->options)
        program = vv_compile(&printing->arena, program, printing->options).program;
    if (program)
        printing->text = vv_program_text(&printing->arena, program);
}

static size_t write_text(const VvProgram *program, const VvOptions *options, char *buffer, size_t size) {
    Printing printing = {.program = program, .options = options, .text = ""};
    if (program)
        vv_try_allocating(&printing.arena, print, &printing);
    int length = snprintf(buffer, size, "%s", printing.text);
    vv_arena_release(&printing.arena);
    return length < 0 ? 0 : (size_t)length;
}

size_t vecverify_trace_text(const VecverifyTrace *trace, char *buffer, size_t size) {
    return write_text(trace ? trace->program : NULL, NULL, buffer, size);
}

size_t vecverify_optimized_text(const VecverifyTrace *trace, const VecverifyOptions *options, char *buffer,
                                size_t size) {
    VvOptions own;
    bool can_compile = vv_options_from_api(options, &own) && vecverify_trace_status(trace) == VECVERIFY_OK;
    return write_text(can_compile ? trace->program : NULL, &own, buffer, size);
}

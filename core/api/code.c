// The public calls that compile a trace and map its code.
#include "api/handles.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// Nothing of the compilation's arena outlives the call, since a JIT keeps thousands of these.
struct VecverifyCode {
    void *pages;
    size_t size;
    size_t input_words;
    size_t exit_words;
    unsigned lanes;
    double gain;
    bool owns_pages;
    char refusal[];
};

const char *vecverify_version(void) {
    return VECVERIFY_VERSION;
}

const char *vecverify_status_text(VecverifyStatus status) {
    switch (status) {
    case VECVERIFY_OK: return "success";
    case VECVERIFY_BAD_TRACE: return "the trace is ill formed";
    case VECVERIFY_UNSUPPORTED: return "the trace has an operation that is not modelled";
    case VECVERIFY_BAD_OPTIONS: return "the options are not valid";
    case VECVERIFY_NO_MEMORY: return "out of memory";
    case VECVERIFY_CANNOT_EXECUTE: return "this processor or system cannot execute the code";
    case VECVERIFY_BUFFER_TOO_SMALL: return "the buffer is too small for the code";
    }
    return "unknown status";
}

bool vv_options_from_api(const VecverifyOptions *given, VvOptions *options) {
    *options = vv_default_options();
    if (!given)
        return true;
    uint32_t flags = given->flags;
    switch (given->isa) {
    case VECVERIFY_BEST_ISA: break;
    case VECVERIFY_SSE41: options->isa = VV_ISA_SSE41; break;
    case VECVERIFY_AVX2: options->isa = VV_ISA_AVX2; break;
    case VECVERIFY_AVX512: options->isa = VV_ISA_AVX512; break;
    case VECVERIFY_AVX512_VBMI: options->isa = VV_ISA_AVX512_VBMI; break;
    default: return false;
    }
    options->passes = (flags & VECVERIFY_NO_VECTORIZE ? 0U : VV_PASS_VECTORIZE) |
                      (flags & VECVERIFY_NO_SHUFFLE ? 0U : VV_PASS_SHUFFLE) |
                      (flags & VECVERIFY_NO_SCHEDULE ? 0U : VV_PASS_SCHEDULE);
    options->reassociate = flags & VECVERIFY_REASSOCIATE;
    options->sink_stores = flags & VECVERIFY_SINK_STORES;
    options->cost_threshold = given->cost_threshold;
    if (given->lift_budget)
        options->lift_budget = given->lift_budget;
    if (flags & VECVERIFY_NO_LIFTING)
        options->lift_budget = 0;
    return flags < 2 * VECVERIFY_NO_LIFTING; // which is the highest flag
}

typedef struct Compilation {
    VvArena arena;
    const VvProgram *source;
    VvOptions options;
    VvCompiled compiled;
} Compilation;

static void compile(void *context) {
    Compilation *c = context;
    c->compiled = vv_compile(&c->arena, c->source, &c->options);
}

// NULL if memory has run out. It has no pages yet.
static VecverifyCode *describe(const Compilation *c) {
    const char *refusal = !c->compiled.lanes && c->compiled.reason ? c->compiled.reason : "";
    VecverifyCode *code = malloc(sizeof *code + strlen(refusal) + 1);
    if (!code)
        return NULL;
    *code = (VecverifyCode){.size = c->compiled.code.size,
                            .input_words = vv_input_words(c->source),
                            .exit_words = vv_exit_words(c->source),
                            .lanes = c->compiled.lanes,
                            .gain = c->compiled.gain};
    memcpy(code->refusal, refusal, strlen(refusal) + 1);
    return code;
}

// The caller releases c->arena, whatever the status.
static VecverifyStatus try_to_compile(const VecverifyTrace *trace, const VecverifyOptions *options,
                                      Compilation *c) {
    VecverifyStatus status = vecverify_trace_status(trace);
    if (status != VECVERIFY_OK)
        return status;
    c->source = trace->program;
    if (!vv_options_from_api(options, &c->options))
        return VECVERIFY_BAD_OPTIONS;
    if (!vv_target_of(&c->options)->can_run(c->options.isa))
        return VECVERIFY_CANNOT_EXECUTE;
    if (!vv_try_allocating(&c->arena, compile, c))
        return VECVERIFY_NO_MEMORY;
    return c->compiled.program ? VECVERIFY_OK : VECVERIFY_UNSUPPORTED;
}

static VecverifyStatus publish(const Compilation *c, VecverifyCode **result) {
    VecverifyCode *code = describe(c);
    if (!code)
        return VECVERIFY_NO_MEMORY;
    code->owns_pages = true;
    code->pages = vv_map_code(&c->compiled.code);
    if (!code->pages) {
        VecverifyStatus status = errno == ENOMEM ? VECVERIFY_NO_MEMORY : VECVERIFY_CANNOT_EXECUTE;
        free(code);
        return status;
    }
    *result = code;
    return VECVERIFY_OK;
}

VecverifyStatus vecverify_compile(const VecverifyTrace *trace, const VecverifyOptions *options,
                                  VecverifyCode **code) {
    *code = NULL;
    Compilation c = {0};
    VecverifyStatus status = try_to_compile(trace, options, &c);
    if (status == VECVERIFY_OK)
        status = publish(&c, code);
    vv_arena_release(&c.arena);
    return status;
}

static VecverifyStatus copy_out(const Compilation *c, void *buffer, size_t room, VecverifyCode **code) {
    if (!buffer || c->compiled.code.size > room)
        return VECVERIFY_BUFFER_TOO_SMALL;
    if (code && !(*code = describe(c)))
        return VECVERIFY_NO_MEMORY;
    if (code)
        (*code)->pages = buffer;
    memcpy(buffer, c->compiled.code.bytes, c->compiled.code.size);
    return VECVERIFY_OK;
}

VecverifyStatus vecverify_compile_into(const VecverifyTrace *trace, const VecverifyOptions *options,
                                       void *buffer, size_t room, size_t *size, VecverifyCode **code) {
    if (code)
        *code = NULL;
    Compilation c = {0};
    VecverifyStatus status = try_to_compile(trace, options, &c);
    *size = c.compiled.code.size;
    if (status == VECVERIFY_OK)
        status = copy_out(&c, buffer, room, code);
    vv_arena_release(&c.arena);
    return status;
}

void vecverify_code_free(VecverifyCode *code) {
    if (code && code->owns_pages)
        vv_unmap_code(code->pages, code->size);
    free(code);
}

VecverifyFunction *vecverify_code_function(const VecverifyCode *code) {
    return (VecverifyFunction *)code->pages;
}

size_t vecverify_code_input_words(const VecverifyCode *code) {
    return code->input_words;
}

size_t vecverify_code_exit_words(const VecverifyCode *code) {
    return code->exit_words;
}

unsigned vecverify_code_lanes(const VecverifyCode *code) {
    return code->lanes;
}

double vecverify_code_gain(const VecverifyCode *code) {
    return code->gain;
}

const char *vecverify_code_refusal(const VecverifyCode *code) {
    return code->lanes ? NULL : code->refusal;
}

const uint8_t *vecverify_code_bytes(const VecverifyCode *code, size_t *size) {
    *size = code->size;
    return code->pages;
}

#include "oracle/run/trial.h"

#include "oracle/run/native.h"

bool vv_runner_supports(VvIsa isa) {
    switch (isa) {
    case VV_ISA_SSE41: return __builtin_cpu_supports("sse4.1");
    case VV_ISA_AVX2: return __builtin_cpu_supports("avx2");
    case VV_ISA_AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("bmi2");
    case VV_ISA_AVX512_VBMI:
        return vv_runner_supports(VV_ISA_AVX512) && __builtin_cpu_supports("avx512vbmi") &&
               __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vpopcntdq") &&
               __builtin_cpu_supports("avx512bitalg");
    }
    return false;
}

VvSubject vv_open_subject(const VvProgram *source, const VvCompiled *compiled, VvIsa isa) {
    return (VvSubject){.source = source,
                       .program = compiled->program,
                       .reassociated = compiled->reassociated,
                       .code_is_open = compiled->code.size > 0 && vv_runner_supports(isa) &&
                                       vv_native_open(&compiled->code)};
}

void vv_close_subject(VvSubject *subject) {
    if (subject->code_is_open)
        vv_native_close();
    subject->code_is_open = false;
}

static uint64_t count_work(const VvProgram *source, const VvRun *run) {
    uint64_t ops = 0;
    VV_FOR_EACH (trace, source->traces)
        ops += (*trace)->ops.count;
    return ops * (run->edges + 1);
}

VvTrial vv_run_trial(VvArena *arena, const VvSubject *subject, const VvInput *input, VvRunOptions options) {
    options.reassociate = subject->reassociated;
    options.watches_nans = subject->ignore_nan_payloads;
    VvComparedRuns runs =
        subject->program ? vv_compare(arena, subject->source, subject->program, input, options)
                         : (VvComparedRuns){.source = vv_interpret(arena, subject->source, input, options)};
    VvTrial trial = {runs.source, runs.difference, false, runs.program.vector_steps};
    if (!subject->code_is_open || runs.difference.kind || runs.source.ending != VV_ENDING_EXIT ||
        input->signal_after)
        return trial;
    // Reordered sums round in their own way, which only the program can tell.
    bool follows_program = subject->reassociated && subject->program;
    if (subject->reassociated && !follows_program && (runs.source.rounded || runs.source.order_matters))
        return trial;
    // An emulator may choose the other payload, which an overlapping load could then read as part of a
    // number.
    if (runs.source.met_two_nans)
        return trial;
    if (!vv_fence_pages(runs.source.memory))
        return trial;
    VvNativeCall call = {.input = input,
                         .exit_words = vv_exit_words(subject->source),
                         .expected = follows_program ? &runs.program : &runs.source,
                         .work = count_work(subject->source, &runs.source),
                         .ignore_nan_payloads = subject->ignore_nan_payloads};
    trial.ran_natively = true;
    trial.difference = vv_native_compare(arena, &call);
    return trial;
}

bool vv_reserve_runner(void) {
    static const uint8_t only_returns[] = {0xC3};
    if (!vv_native_open(&(VvCode){.bytes = only_returns, .size = sizeof only_returns}))
        return false;
    vv_native_close();
    return true;
}

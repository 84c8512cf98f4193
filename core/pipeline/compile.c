#include "pipeline/compile.h"

#include "analysis/support.h"
#include "ir/bridges.h"
#include "ir/build.h"
#include "ir/preamble.h"
#include "ir/verify.h"
#include "schedule/schedule.h"
#include "shuffle/shuffle.h"
#include "unroll/unroll.h"
#include "vectorize/emit/choose.h"
#include "vectorize/plan/describe.h"
#include "vectorize/plan/dot.h"
#include "x86/x86.h"

#include <assert.h>

VvOptions vv_default_options(void) {
    return vv_default_options_for(vv_x86_best_isa());
}

const VvTarget *vv_target_of(const VvOptions *options) {
    return vv_x86_target(options->isa);
}

// A pass that breaks well-formedness is a bug here, never bad input.
static VvProgram *verified(VvProgram *program) {
    assert(vv_verify(program).message == NULL);
    return program;
}

// One trace that is no loop is the vectorizer's to refuse.
static bool is_compiled(VvArena *arena, const VvProgram *loop) {
    return loop->traces.count > 1 && !vv_is_loop(arena, loop);
}

static VvProgram *scalar_program(VvArena *arena, const VvProgram *source) {
    VvProgram *program = vv_copy_program(arena, source);
    VvTrace *loop = program->traces.items[0];
    if (!is_compiled(arena, source))
        loop->witness = vv_identity_witness(arena, loop, loop->input_count);
    return program;
}

static VvProgram *optimize(VvArena *arena, const VvProgram *loop, const VvTarget *target,
                           const VvOptions *options, VvCompiled *result) {
    VvProgram *program = NULL;
    if (is_compiled(arena, loop))
        result->reason = vv_refusal_text(arena, VV_REFUSE_ALREADY_COMPILED, NULL);
    else if (options->passes & VV_PASS_VECTORIZE)
        program = vv_vectorize(arena, loop, target, options, result);
    else
        result->reason = vv_refusal_text(arena, VV_REFUSE_DISABLED, NULL);
    // Unrolling is what the vectorize pass does with a loop that it leaves scalar.
    if (!program && (options->passes & VV_PASS_VECTORIZE) && vv_is_loop(arena, loop))
        program = vv_unroll(arena, loop);
    program = verified(program ? program : scalar_program(arena, loop));
    if ((options->passes & VV_PASS_SHUFFLE) && vv_recover_shuffles(arena, program, target))
        verified(program);
    if (options->passes & VV_PASS_SCHEDULE)
        result->schedule = vv_schedule(arena, program, target, options);
    if (result->schedule.cycles_after < result->schedule.cycles_before)
        verified(program);
    return program;
}

VvCompiled vv_compile_for(VvArena *arena, const VvProgram *source, const VvTarget *target,
                          const VvOptions *options) {
    const char *unsupported = vv_find_unsupported(arena, source).why;
    if (unsupported)
        return (VvCompiled){.unsupported = unsupported,
                            .reason = vv_refusal_text(arena, VV_REFUSE_UNSUPPORTED, NULL, unsupported)};
    VvCompiled result = {.gain = 1};
    VvParts parts = vv_split_source(arena, source);
    VvProgram *program = optimize(arena, parts.loop, target, options, &result);
    if (parts.preamble)
        program = verified(vv_join_parts(arena, (VvParts){parts.preamble, program}));
    result.program = program;
    if (options->skips_code)
        return result;
    if (target->legalize(arena, program, target->isa))
        verified(program);
    result.code = target->emit(arena, program, target->isa);
    return result;
}

VvCompiled vv_compile(VvArena *arena, const VvProgram *source, const VvOptions *options) {
    return vv_compile_for(arena, source, vv_target_of(options), options);
}

VvInferences vv_infer(VvArena *arena, const VvProgram *source, const VvOptions *options) {
    const VvProgram *loop = vv_split_source(arena, source).loop;
    if (is_compiled(arena, loop))
        return (VvInferences){.summary = vv_refusal_text(arena, VV_REFUSE_ALREADY_COMPILED, NULL)};
    const char *unsupported = vv_find_unsupported(arena, source).why;
    if (unsupported)
        return (VvInferences){.summary = vv_refusal_text(arena, VV_REFUSE_UNSUPPORTED, NULL, unsupported)};
    VvPlan plan = {0};
    vv_plan_loop((VvLoopJob){arena, loop, vv_target_of(options), .options = options}, true, &plan);
    return vv_describe_plan(&plan);
}

void vv_write_dot(VvArena *arena, const VvProgram *source, const VvOptions *options, FILE *out) {
    VvPlan plan = {0};
    const VvProgram *loop = vv_split_source(arena, source).loop;
    if (!is_compiled(arena, loop) && !vv_find_unsupported(arena, source).why)
        vv_plan_loop((VvLoopJob){arena, loop, vv_target_of(options), .options = options}, true, &plan);
    else
        plan.body.refusal =
            vv_refusal_text(arena, VV_REFUSE_UNSUPPORTED, NULL, "only one modelled loop can be drawn");
    vv_write_plan(&plan, out);
}

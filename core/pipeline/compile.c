#include "pipeline/compile.h"

#include "analysis/support.h"
#include "ir/build.h"
#include "ir/preamble.h"
#include "ir/verify.h"
#include "schedule/schedule.h"
#include "shuffle/shuffle.h"
#include "vectorize/emit/vectorize.h"
#include "x86/x86.h"

#include <assert.h>

enum { DEFAULT_LIFT_BUDGET = 4 };

VvOptions vv_default_options(void) {
    return (VvOptions){.isa = vv_x86_best_isa(), .passes = VV_PASS_ALL, .lift_budget = DEFAULT_LIFT_BUDGET};
}

// A pass that breaks well-formedness is a bug here, never bad input.
static VvProgram *verified(VvProgram *program) {
    assert(vv_verify(program).message == NULL);
    return program;
}

static VvProgram *scalar_program(VvArena *arena, const VvProgram *source) {
    VvProgram *program = vv_copy_program(arena, source);
    VvTrace *loop = program->traces.items[0];
    if (program->traces.count == 1)
        loop->witness = vv_identity_witness(arena, loop, loop->input_count);
    return program;
}

static VvProgram *optimize(VvArena *arena, const VvProgram *loop, const VvOptions *options,
                           VvCompiled *result) {
    VvProgram *program = NULL;
    if (loop->traces.count > 1)
        result->reason = "already_compiled: the input is a program of several traces";
    else if (options->passes & VV_PASS_VECTORIZE)
        program = vv_vectorize(arena, loop->traces.items[0], options, result);
    program = verified(program ? program : scalar_program(arena, loop));
    if ((options->passes & VV_PASS_SHUFFLE) && vv_recover_shuffles(arena, program))
        verified(program);
    if (options->passes & VV_PASS_SCHEDULE)
        result->schedule = vv_schedule(arena, program, options);
    if (result->schedule.cycles_after < result->schedule.cycles_before)
        verified(program);
    return program;
}

VvCompiled vv_compile(VvArena *arena, const VvProgram *source, const VvOptions *options) {
    const char *unsupported = vv_find_unsupported(arena, source).why;
    if (unsupported)
        return (VvCompiled){.unsupported = unsupported,
                            .reason = vv_arena_printf(arena, "unsupported: %s", unsupported)};
    VvCompiled result = {.reason = "disabled: the vectorize pass is off"};
    VvParts parts = vv_split_source(arena, source);
    VvProgram *program = optimize(arena, parts.loop, options, &result);
    if (parts.preamble)
        program = verified(vv_join_parts(arena, (VvParts){parts.preamble, program}));
    result.program = vv_x86_legalize(arena, program, options->isa) ? verified(program) : program;
    result.code = vv_x86_emit(arena, program, options->isa);
    return result;
}

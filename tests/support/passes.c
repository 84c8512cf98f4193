#include "passes.h"

#include "oracle/run/native.h"
#include "text/text.h"

#include <string.h>

int start_prover(void **state) {
    *state = vv_prover_new();
    return *state == NULL;
}

int stop_prover(void **state) {
    vv_prover_free(*state);
    return 0;
}

VvProgram *parsed(VvArena *arena, const char *text) {
    VvDiagnostic diagnostic = {0};
    VvProgram *program = vv_parse_program(arena, text, strlen(text), &diagnostic);
    if (!program)
        fail_msg("line %u: %s\n%s", diagnostic.line, diagnostic.message, text);
    return program;
}

VvIsa some_isa(uint32_t choice) {
    return choice ? vv_runnable_isa(VV_ISA_AVX2) : VV_ISA_SSE41;
}

VvIsa isa_in_turn(size_t turn) {
    static const VvIsa isas[2 * ISA_TURNS] = {VV_ISA_SSE41, VV_ISA_AVX2, VV_ISA_AVX512_VBMI,
                                              VV_ISA_SSE41, VV_ISA_AVX2, VV_ISA_AVX512};
    return isas[turn % VV_COUNT(isas)];
}

uint32_t affordable_runs(VvIsa isa, uint32_t runs) {
    enum { EMULATED_RUNS = 8 };
    return vv_runner_supports(isa) ? runs : VV_MIN(runs, EMULATED_RUNS);
}

VvCompiled judged(VvArena *arena, VvProver *prover, const VvProgram *source, const VvOptions *options,
                  uint32_t runs) {
    VvReport report = vv_check(arena, source,
                               &(VvCheckOptions){.optimizer = &vv_own_optimizer,
                                                 .compile = *options,
                                                 .runs = affordable_runs(options->isa, runs),
                                                 .prover = prover});
    if (report.verdict != VV_PROVED || report.mismatches || !vv_all_runs(&report))
        fail_msg("%s, with %u mismatches in %u runs: %s\n%s\n%s", vv_verdict_name(report.verdict),
                 (unsigned)report.mismatches, (unsigned)vv_all_runs(&report),
                 report.detail ? report.detail : "", vv_program_text(arena, source),
                 report.compiled.program ? vv_program_text(arena, report.compiled.program) : "");
    return report.compiled;
}

uint32_t count_ops(const VvTrace *trace, VvOpcode opcode) {
    uint32_t count = 0;
    VV_FOR_EACH (op, trace->ops)
        count += op->opcode == opcode;
    return count;
}

const char *with_edit(VvArena *arena, const char *text, const char *old, const char *new) {
    const char *at = strstr(text, old);
    if (!at)
        fail_msg("there is no '%s' in:\n%s", old, text);
    return vv_arena_printf(arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

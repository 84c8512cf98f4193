#include "oracle/check/pair_case.h"

#include "oracle/equiv/pairing.h"

VvReproducer vv_case_of_pair(const VvPair *pair, const VvEquivOptions *options, const VvReport *report) {
    VvReproducer reproducer =
        vv_reproducer_of(pair->before.program, &(VvOptions){.reassociate = options->reassociate}, report);
    reproducer.given.program = pair->after;
    reproducer.seed = options->seed;
    reproducer.pair =
        (VvPairRules){.applies = true, .names_exits = pair->names_exits, .assumptions = options->assumptions};
    return reproducer;
}

VvPair vv_pair_of_case(const VvReproducer *reproducer) {
    return (VvPair){.before.program = (VvProgram *)reproducer->source,
                    .after = (VvProgram *)reproducer->given.program,
                    .names_exits = reproducer->pair.names_exits};
}

VvEquivOptions vv_equiv_options_of_case(const VvReproducer *reproducer, double seconds) {
    return (VvEquivOptions){.assumptions = reproducer->pair.assumptions,
                            .timeout_seconds = seconds,
                            .seed = reproducer->seed,
                            .reassociate = reproducer->options.reassociate};
}

static VvReport judge(VvArena *arena, const VvReproducer *reproducer, VvPairEffort effort,
                      volatile VvStage *stage) {
    *stage = VV_STAGE_PROGRAM;
    VvPair pair = vv_pair_of_case(reproducer);
    VvPairing pairing;
    const char *problem = vv_make_pairing(arena, pair.before.program, pair.after, pair.names_exits, &pairing);
    if (problem)
        return (VvReport){.verdict = VV_UNSUPPORTED, .detail = problem};
    VvEquivOptions options = vv_equiv_options_of_case(reproducer, effort.run_seconds);
    VvReport report = {0};
    if (reproducer->input)
        report = vv_rerun_pair(arena, &pair, &options, reproducer->input, reproducer->iteration_limit, false);
    if (!report.difference.kind && effort.run_seconds > 0)
        report = vv_rerun_pair(arena, &pair, &options, NULL, 0, false);
    report.verdict = report.difference.kind ? VV_REFUTED : VV_UNKNOWN;
    if (report.difference.kind || !effort.prover)
        return report;
    *stage = VV_STAGE_PROVER;
    options.timeout_seconds = effort.proof_seconds;
    options.solver = vv_prover_solver(effort.prover);
    return vv_equiv(arena, &pair, &options).report;
}

VvReport vv_judge_pair_case(VvArena *arena, VvReproducer *reproducer, VvPairEffort effort,
                            volatile VvStage *stage) {
    VvReport report = judge(arena, reproducer, effort, stage);
    if (report.difference.kind) {
        reproducer->failure = vv_failure_of(VV_STAGE_PROGRAM, report.difference);
        reproducer->input = report.counterexample;
        reproducer->iteration_limit = report.iteration_limit;
    }
    return report;
}

#include "fuzz/soundness/pair_mutants.h"

#include "fuzz/generate/mutate.h"
#include "ir/access.h"
#include "oracle/equiv/proof.h"
#include "oracle/equiv/search.h"
#include "oracle/support/bits.h"
#include "oracle/support/clock.h"

#include <string.h>

enum { RUNS = 48, STEP = 16 };
static const double SECONDS = 2;

// The optimizer puts its copy of the source last.
static void use_version_guards(VvProgram *program) {
    static const VvDescr version = {.kind = VV_DESCR_OTHER, .name = "<CompileLoopVersionDescr>"};
    uint32_t last = program->traces.count - 1;
    const char *name = program->traces.items[last]->name;
    for (uint32_t index = 0; index < last && name && strcmp(name, "scalar") == 0; index++)
        VV_FOR_EACH (op, program->traces.items[index]->ops)
            if (vv_op_class(op->opcode) == VV_CLASS_GUARD && !op->edge->leaves && op->edge->target == last) {
                op->descr = &version;
                op->edge->leaves = true;
            }
}

VvPair vv_pair_from_optimizer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *subject) {
    VvRandom random = {vv_scramble(subject->seed)};
    VvPair pair = {.before = {.program = vv_copy_program(arena, subject->source)}, .names_exits = true};
    VvOptions options = subject->options;
    options.reassociate = false;
    options.isa =
        VV_MIN(options.isa, VV_ISA_AVX2); // later ones mask their tails, which `equiv` does not compare
    const VvProgram *program = vv_first_unmodelled(subject->source)
                                   ? NULL
                                   : vv_optimize(arena, optimizer, subject->source, &options).program;
    if (!program)
        return pair;
    pair.after = vv_copy_program(arena, program);
    bool is_bare = vv_one_in(&random, 2);
    VV_FOR_EACH (trace, pair.after->traces) {
        (*trace)->witness = is_bare ? NULL : (*trace)->witness;
        VV_FOR_EACH (op, (*trace)->ops)
            if (op->edge && is_bare)
                op->edge->iterations = op->edge->most_iterations = 0;
    }
    if (vv_one_in(&random, 2)) {
        use_version_guards(pair.after);
        pair.names_exits = false;
    }
    return pair;
}

// A second opinion, from the runs that `check` makes. They know nothing of the conventions, so only a wrong
// exit, value or byte counts, and only in a run that ends with no signal.
static bool differs_plainly(VvArena *arena, const VvPair *pair, const VvProgram *after, uint64_t seed) {
    VV_FOR_EACH (op, pair->before.program->traces.items[0]->ops)
        if (vv_reads_ticker(op))
            return false;
    VvCheckOptions options = {.seed = seed, .runs = RUNS, .skip_proof = true, .stop_at_mismatch = true};
    VvCompiled given = {.program = vv_copy_program(arena, after)};
    VvReport report = vv_check_given(arena, pair->before.program, &given, &options);
    VvDifferenceKind kind = report.difference.kind;
    VvRunOptions limited = {.iteration_limit = report.iteration_limit};
    return (kind == VV_DIFFERENCE_EXIT || kind == VV_DIFFERENCE_VALUE || kind == VV_DIFFERENCE_MEMORY ||
            kind == VV_DIFFERENCE_STRAY_STORE) &&
           vv_interpret(arena, pair->before.program, report.counterexample, limited).ending == VV_ENDING_EXIT;
}

bool vv_is_mutant_proved(VvArena *arena, const VvPairTask *task, bool *is_tested) {
    double deadline = vv_seconds() + task->seconds;
    bool holds = vv_prove_pair(arena, task).holds;
    *is_tested = vv_seconds() < deadline;
    return holds;
}

static const char *wrong_claim(VvArena *arena, VvPairTask task, const VvFinding *finding, bool tries_bound,
                               bool *is_tested) {
    VvPairTrial trial = vv_run_pair(arena, task.pairing, finding->input,
                                    (VvRunOptions){.iteration_limit = finding->iteration_limit});
    if (!trial.kind)
        return "its counterexample does not replay";
    const char *difference = vv_explain(arena, task.pairing, finding->input, &trial).sentence;
    if (vv_is_mutant_proved(arena, &task, is_tested))
        return vv_arena_printf(arena, "it is proved, and yet %s", difference);
    if (!tries_bound || trial.before.run.ending != VV_ENDING_EXIT)
        return NULL;
    task.seconds /= 8;
    VvPairProof bounded = vv_bound_pair(arena, &task);
    return bounded.holds && trial.before.run.iterations <= bounded.bound
               ? vv_arena_printf(arena, "it is bounded, and yet %s", difference)
               : NULL;
}

VvPairMutant vv_try_pair_mutant(VvArena *arena, const VvPair *pair, VvSolver *solver, uint64_t seed) {
    VvRandom random = {vv_scramble(seed)};
    unsigned assumptions =
        vv_one_in(&random, 2) ? VV_ALL_ASSUMPTIONS : vv_random_below(&random, VV_ALL_ASSUMPTIONS);
    const VvProgram *after = vv_mutant_of(arena, pair->after, seed);
    VvPairing pairing;
    if (!after || vv_make_pairing(arena, pair->before.program, after, pair->names_exits, &pairing))
        return (VvPairMutant){0};
    vv_solver_restart(solver);
    VvSearch search = vv_new_search(arena, &pairing, assumptions);
    vv_search_pair(&search, seed, RUNS, STEP, vv_seconds() + SECONDS);
    const VvFinding *finding = vv_best_finding(&search, assumptions);
    VvPairTask task = {
        .pairing = &pairing, .solver = solver, .assumptions = finding ? assumptions : 0, .seconds = SECONDS};
    VvPairMutant mutant = {.is_told_apart =
                               finding || (pair->names_exits && differs_plainly(arena, pair, after, seed))};
    if (finding)
        mutant.failure = wrong_claim(arena, task, finding, vv_one_in(&random, 4), &mutant.is_tested);
    else if (mutant.is_told_apart && vv_is_mutant_proved(arena, &task, &mutant.is_tested))
        mutant.failure = "it is proved";
    if (mutant.failure)
        mutant.failure =
            vv_arena_printf(arena, "a run tells the pair apart, but %s. Assuming [%s]:\n%s\n%s",
                            mutant.failure, vv_assumptions_text(arena, task.assumptions),
                            vv_program_text(arena, pair->before.program), vv_program_text(arena, after));
    return mutant;
}

#include "oracle/prove/prove.h"

#include "ir/preamble.h"
#include "ir/verify.h"
#include "oracle/prove/admit.h"
#include "oracle/prove/induction.h"
#include "oracle/prove/refute.h"

#include <stdlib.h>

static const double DEFAULT_TIMEOUT_SECONDS = 10;

struct VvProver {
    VvSolver *solver;
};

// One call of vv_prove.
typedef struct Job {
    VvProofContext context;
    const VvProgram *source;
    const VvProgram *program;
    bool may_reassociate;
    VvProof proof;
    // The attempt at hand: on the preambles or on the loops.
    const VvProgram *source_part;
    const VvProgram *program_part;
    bool reassociates;
} Job;

const char *vv_verdict_name(VvVerdict verdict) {
    static const char *const names[] = {[VV_PROVED] = "proved",
                                        [VV_REFUTED] = "refuted",
                                        [VV_BOUNDED] = "bounded",
                                        [VV_UNKNOWN] = "unknown",
                                        [VV_UNSUPPORTED] = "unsupported"};
    return verdict < VV_COUNT(names) ? names[verdict] : NULL;
}

VvProver *vv_try_prover_new(void) {
    VvProver *prover = malloc(sizeof *prover);
    if (prover && (prover->solver = vv_solver_new()))
        return prover;
    free(prover);
    return NULL;
}

VvProver *vv_prover_new(void) {
    VvProver *prover = vv_try_prover_new();
    if (!prover)
        abort();
    return prover;
}

void vv_prover_free(VvProver *prover) {
    if (prover)
        vv_solver_free(prover->solver);
    free(prover);
}

VvSolver *vv_prover_solver(VvProver *prover) {
    return prover->solver;
}

static const char *describe_failure(const VvProofContext *context) {
    const VvPath *path = &context->path;
    if (context->failure.scope == VV_OF_STRAY_READS)
        return "the program reads a place that the source does not, around a store that may reach it";
    if (context->failure.scope == VV_OF_THE_PROGRAM)
        return context->failure.text;
    return vv_arena_printf(context->arena, "on a path from trace %u to %s %u, %s", path->cut,
                           path->edge->leaves ? "exit" : "trace", path->edge->target, context->failure.text);
}

static bool induct(void *untyped, bool asks_solver) {
    Job *job = untyped;
    VvProofContext *context = &job->context;
    const VvTrace *source = job->source_part->traces.items[0];
    vv_start_afresh(context);
    vv_expect_trace(context, source);
    vv_grant_float_laws(context, false, job->reassociates);
    context->rules.asks_solver = asks_solver;
    if (vv_prove_by_induction(context, source, job->program_part))
        return true;
    job->proof.detail = describe_failure(context); // in case the next attempt reaches a limit
    return false;
}

static bool attempt(Job *job, bool reassociates) {
    job->reassociates = reassociates;
    if (!vv_prove_with_retries(&job->context, induct, job)) {
        job->proof.detail = describe_failure(&job->context);
        return false;
    }
    if (reassociates)
        *VV_PUSH(job->context.arena, job->proof.assumptions) = "reassociate";
    return true;
}

// Whether a witness recovers a value of the source as a float sum or product of lanes.
static bool has_float_accumulator(const VvProgram *program) {
    bool unpacks = false;
    bool combines = false;
    VV_FOR_EACH (trace, program->traces)
        for (uint32_t k = 0; (*trace)->witness && k < (*trace)->witness->ops.count; k++) {
            VvOpcode opcode = vv_op((*trace)->witness, k)->opcode;
            unpacks |= opcode == VV_VEC_UNPACK_F;
            combines |= opcode == VV_FLOAT_ADD || opcode == VV_FLOAT_MUL;
        }
    return unpacks && combines;
}

static bool is_part_proved(Job *job, const VvProgram *source, const VvProgram *program,
                           bool may_reassociate) {
    job->source_part = source;
    job->program_part = program;
    if (vv_same_structure(source, program))
        return true;
    if (!vv_is_plain_loop(source)) {
        job->proof.detail = "the source is not a plain loop, and the program differs from it";
        return false;
    }
    VV_FOR_EACH (trace, program->traces)
        if ((*trace)->witness && !vv_jump_fits((*trace)->witness, source->traces.items[0])) {
            job->proof.detail = "a witness does not give the source's label arguments";
            return false;
        }
    if (!(may_reassociate && has_float_accumulator(program)) && attempt(job, false))
        return true;
    return may_reassociate && attempt(job, true);
}

// The preambles reach the label in one state, and the loops agree from any state there.
static bool is_proved(Job *job, VvParts source) {
    VvArena *arena = job->context.arena;
    VvParts program;
    if (!vv_split_program(arena, job->program, source, &program)) {
        job->proof.detail = "the program does not begin with a preamble like the source's";
        return false;
    }
    if (source.preamble && !is_part_proved(job, source.preamble, program.preamble, false)) {
        job->proof.detail = vv_arena_printf(arena, "in the preamble, %s", job->proof.detail);
        return false;
    }
    if (is_part_proved(job, source.loop, program.loop, job->may_reassociate))
        return true;
    if (source.preamble)
        job->proof.detail = vv_arena_printf(arena, "counting from the label, %s", job->proof.detail);
    return false;
}

static void judge(void *untyped) {
    Job *job = untyped;
    VvProofContext *context = &job->context;
    VvArena *arena = context->arena;
    VvProof *proof = &job->proof;
    vv_expect_trace(context, job->source->traces.items[0]);
    proof->detail = vv_unsupported_in_either(arena, job->source, job->program);
    if (!proof->detail)
        proof->detail = vv_broken_memory_fact(&context->rules, job->source);
    if (proof->detail) {
        proof->verdict = VV_UNSUPPORTED;
        return;
    }
    VvParts source = vv_split_source(arena, job->source);
    if (is_proved(job, source)) {
        proof->verdict = VV_PROVED;
        proof->detail = NULL;
        proof->records = context->records;
        return;
    }
    context->terms.reassociate = job->may_reassociate;
    const VvParts *from_label = source.preamble && job->source_part == source.loop ? &source : NULL;
    VvRefutation found =
        vv_refute(arena, job->source, job->program, &context->path, context->failure.goal, from_label);
    if (found.input) {
        proof->verdict = VV_REFUTED;
        proof->counterexample = found.input;
        proof->detail = vv_arena_printf(arena, "%s (%s)", found.text, proof->detail);
    }
}

VvProof vv_prove(VvProver *prover, VvArena *arena, const VvProgram *source, const VvProgram *program,
                 const VvProofOptions *options) {
    double seconds = options->timeout_seconds > 0 ? options->timeout_seconds : DEFAULT_TIMEOUT_SECONDS;
    Job job = {.context = {.arena = arena, .solver = prover->solver, .records_steps = options->records_steps},
               .source = source,
               .program = program,
               .may_reassociate = options->reassociate,
               .proof.verdict = VV_UNKNOWN};
    uint32_t calls = vv_solver_calls(prover->solver);
    const char *limit = vv_work_within_limits(&job.context, seconds, judge, &job);
    if (limit)
        job.proof.detail =
            job.proof.detail ? vv_arena_printf(arena, "%s, and %s", job.proof.detail, limit) : limit;
    job.proof.queries = vv_solver_calls(prover->solver) - calls;
    return job.proof;
}

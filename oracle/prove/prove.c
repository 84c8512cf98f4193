#include "oracle/prove/prove.h"

#include "ir/bridges.h"
#include "ir/preamble.h"
#include "ir/verify.h"
#include "oracle/prove/admit.h"
#include "oracle/prove/choices.h"
#include "oracle/prove/describe.h"
#include "oracle/prove/induction.h"
#include "oracle/prove/refute.h"

static const double DEFAULT_TIMEOUT_SECONDS = 10;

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

static bool induct(void *untyped, bool asks_solver) {
    Job *job = untyped;
    VvProofContext *context = &job->context;
    const VvTrace *source = job->source_part->traces.items[0];
    vv_start_afresh(context);
    vv_expect_trace(context, source);
    vv_expect_lookups(&context->terms);
    context->rules.reassociates = job->reassociates;
    context->rules.asks_solver = asks_solver;
    if (vv_prove_by_induction(context, job->source_part, job->program_part))
        return true;
    job->proof.detail = vv_describe_failure(context); // in case the next attempt reaches a limit
    return false;
}

static bool attempt(Job *job, bool reassociates) {
    job->reassociates = reassociates;
    if (!vv_prove_with_retries(&job->context, induct, job)) {
        job->proof.detail = vv_describe_failure(&job->context);
        return false;
    }
    if (reassociates)
        *VV_PUSH(job->context.arena, job->proof.assumptions) = "reassociate";
    return true;
}

static bool is_part_proved(Job *job, const VvProgram *source, const VvProgram *program,
                           bool may_reassociate) {
    job->source_part = source;
    job->program_part = program;
    if (vv_same_structure(source, program))
        return true;
    if (!vv_is_loop(job->context.arena, source)) {
        job->proof.detail = "the source is not a loop, and the program differs from it";
        return false;
    }
    VV_FOR_EACH (trace, program->traces)
        if ((*trace)->witness && !vv_jump_fits((*trace)->witness, source->traces.items[0])) {
            job->proof.detail = "a witness does not give the source's label arguments";
            return false;
        }
    if (!(may_reassociate && vv_has_float_accumulator(program)) && attempt(job, false))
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
    context->rules.reassociates = job->may_reassociate;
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
    Job job = {.context = {.arena = arena,
                           .solver = vv_prover_solver(prover),
                           .records_steps = options->records_steps},
               .source = source,
               .program = program,
               .may_reassociate = options->reassociate,
               .proof.verdict = VV_UNKNOWN};
    uint32_t calls = vv_solver_calls(vv_prover_solver(prover));
    const char *limit = vv_work_within_limits(&job.context, seconds, judge, &job);
    if (limit)
        job.proof.detail =
            job.proof.detail ? vv_arena_printf(arena, "%s, and %s", job.proof.detail, limit) : limit;
    job.proof.queries = vv_solver_calls(vv_prover_solver(prover)) - calls;
    return job.proof;
}

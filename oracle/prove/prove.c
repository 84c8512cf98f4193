#include "oracle/prove/prove.h"

#include "ir/preamble.h"
#include "ir/verify.h"
#include "oracle/prove/admit.h"
#include "oracle/prove/induction.h"
#include "oracle/prove/refute.h"

#include <stdlib.h>

enum { LONG_TRACE_OPS = 4000, WIDEST_IN_A_LONG_TRACE = 16 };
static const double DEFAULT_TIMEOUT_SECONDS = 10;

struct VvProver {
    VvSolver *solver;
};

// One call of vv_prove. The layers are made anew for each attempt.
typedef struct Job {
    VvArena *arena;
    VvArena scratch;
    jmp_buf give_up;
    double deadline;
    const VvProgram *source;
    const VvProgram *program;
    // What is being proved of them: the preambles, or the loops.
    const VvProgram *source_part;
    const VvProgram *program_part;
    VvProof proof;

    VvTerms terms;
    VvFacts facts;
    VvDecider decider;
    VvHeapRules rules;
    VvPath path;
    VvUnmet failure;
} Job;

const char *vv_verdict_name(VvVerdict verdict) {
    static const char *const names[] = {"proved", "refuted", "bounded", "unknown", "unsupported"};
    return names[verdict];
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

static void start_afresh(Job *job, bool reassociate, bool asks_solver) {
    vv_arena_release(&job->scratch);
    job->terms = vv_terms(&job->scratch);
    job->terms.give_up = job->scratch.out_of_memory = &job->give_up;
    job->terms.deadline = job->deadline;
    job->terms.reassociate = reassociate;
    // Merging a chain of n additions takes n * n steps.
    if (job->source_part->traces.items[0]->ops.count > LONG_TRACE_OPS)
        job->terms.widest = WIDEST_IN_A_LONG_TRACE;
    job->facts = (VvFacts){.terms = &job->terms};
    job->rules = (VvHeapRules){.decider = &job->decider, .asks_solver = asks_solver};
    job->path = (VvPath){.heap = {.rules = &job->rules}};
}

static bool induct(Job *job, bool reassociate, bool asks_solver) {
    VvReadSites arbitrary = {0};
    for (int round = 0; round < 2; round++) {
        start_afresh(job, reassociate, asks_solver);
        job->rules.arbitrary = arbitrary;
        if (!vv_prove_by_induction(&job->rules, job->source_part->traces.items[0], job->program_part,
                                   &job->path, &job->failure))
            return false;
        if (job->rules.doubtful.count == 0)
            return true;
        VV_FOR_EACH (site, job->rules.doubtful)
            *VV_PUSH(job->arena, arbitrary) = *site;
    }
    job->failure = (VvUnmet){
        "the program reads a place that the source does not, around a store that may reach it", NULL};
    return false;
}

static bool attempt(Job *job, bool reassociate) {
    for (int asks_solver = 0; asks_solver <= 1; asks_solver++) {
        if (induct(job, reassociate, asks_solver)) {
            if (reassociate && job->proof.assumptions.count == 0)
                *VV_PUSH(job->arena, job->proof.assumptions) = "reassociate";
            return true;
        }
        job->proof.detail = vv_arena_printf(job->arena, "%s", job->failure.text);
        if (!job->rules.saw_overlap)
            break;
    }
    return false;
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
static bool is_proved(Job *job, VvParts source, bool may_reassociate) {
    VvParts program;
    if (!vv_split_program(job->arena, job->program, source, &program)) {
        job->proof.detail = "the program does not begin with a preamble like the source's";
        return false;
    }
    if (source.preamble && !is_part_proved(job, source.preamble, program.preamble, false)) {
        job->proof.detail = vv_arena_printf(job->arena, "in the preamble, %s", job->proof.detail);
        return false;
    }
    if (is_part_proved(job, source.loop, program.loop, may_reassociate))
        return true;
    if (source.preamble)
        job->proof.detail = vv_arena_printf(job->arena, "counting from the label, %s", job->proof.detail);
    return false;
}

static VvVerdict judge(Job *job, bool may_reassociate) {
    VvProof *proof = &job->proof;
    job->source_part = job->source;
    start_afresh(job, false, false);
    if ((proof->detail = vv_unsupported_operation(job->arena, job->source)) ||
        (proof->detail = vv_unsupported_operation(job->arena, job->program)) ||
        (proof->detail = vv_broken_memory_fact(&job->rules, job->source)))
        return VV_UNSUPPORTED;
    VvParts source = vv_split_source(job->arena, job->source);
    if (is_proved(job, source, may_reassociate)) {
        proof->detail = NULL;
        return VV_PROVED;
    }
    job->terms.reassociate = may_reassociate;
    VvRefutation found = vv_refute(job->arena, job->source, job->program, &job->path, job->failure.goal,
                                   source.preamble && job->source_part == source.loop ? &source : NULL);
    if (!found.input)
        return VV_UNKNOWN;
    proof->counterexample = found.input;
    proof->detail = vv_arena_printf(job->arena, "%s (%s)", found.text, proof->detail);
    return VV_REFUTED;
}

static void judge_within_limits(Job *job, bool may_reassociate) {
    if (setjmp(job->give_up) == 0) {
        job->proof.verdict = judge(job, may_reassociate);
        return;
    }
    const char *limit =
        vv_terms_clock() >= job->deadline ? "the proof ran out of time" : "the proof ran out of memory";
    job->proof.verdict = VV_UNKNOWN;
    job->proof.detail =
        job->proof.detail ? vv_arena_printf(job->arena, "%s, and %s", job->proof.detail, limit) : limit;
}

VvProof vv_prove(VvProver *prover, VvArena *arena, const VvProgram *source, const VvProgram *program,
                 const VvProofOptions *options) {
    double seconds = options->timeout_seconds > 0 ? options->timeout_seconds : DEFAULT_TIMEOUT_SECONDS;
    Job job = {.arena = arena, .deadline = vv_terms_clock() + seconds, .source = source, .program = program};
    job.decider = (VvDecider){&job.terms, &job.facts, prover->solver};
    uint32_t calls = vv_solver_calls(prover->solver);
    judge_within_limits(&job, options->reassociate);
    job.proof.queries = vv_solver_calls(prover->solver) - calls;
    vv_arena_release(&job.scratch);
    return job.proof;
}

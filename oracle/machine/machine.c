#include "oracle/machine/machine.h"

#include "oracle/machine/state.h"
#include "oracle/prove/choices.h"

// The search for an input lists so many routes from the entry, and walks so many that reach the failed trace.
enum { MOST_ROUTES = 200, MOST_ROUTES_TRIED = 6 };

typedef struct Job {
    VvProofContext context;
    const VvCodeQuestion *question;
    VvCodeProof proof;
    VvCodeAnswer answer;
} Job;

// A way from the program's entry to the head of a trace.
typedef struct Route {
    uint32_t trace;
    const VvSymbolic *inputs;
    const VvCondition *conditions;
    uint32_t version; // of memory: how many stores lie on the way
} Route;

static void prepare(Job *job) {
    const VvCodeQuestion *question = job->question;
    const VvCodeMap *map = &question->code->map;
    VvTerms *terms = &job->context.terms;
    VvCodeProof *proof = &job->proof;
    *proof = (VvCodeProof){.terms = terms,
                           .decider = &job->context.decider,
                           .program = question->program,
                           .code = question->code,
                           .isa = question->isa,
                           .decoded = VV_TERMS_NEW(terms, const VvInstruction *, question->code->size),
                           .is_head = VV_TERMS_NEW(terms, bool, question->code->size),
                           .code_address = vv_sym_unknown(terms, 64),
                           .input_count = vv_input_words(question->program),
                           .frame_bytes = (int64_t)map->spill_bytes + 8 * map->saved_count};
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        proof->at_entry[reg] = vv_sym_unknown(terms, 64);
    proof->input_words = VV_TERMS_NEW(terms, VvTerm *, proof->input_count);
    for (uint32_t k = 0; k < proof->input_count; k++)
        proof->input_words[k] = vv_sym_unknown(terms, 64);
    for (uint32_t k = 0; k < map->trace_count; k++) {
        if (map->traces[k].head != VV_NONE)
            proof->is_head[map->traces[k].head] = true;
        vv_expect_trace(&job->context, question->program->traces.items[k]);
    }
}

// No path can arrive at a trace that has no head.
static bool prove_all(VvCodeProof *proof) {
    bool holds = vv_walk_trace(proof, VV_NONE, vv_any_inputs(proof, VV_NONE), NULL, 0);
    for (uint32_t k = 0; holds && k < proof->code->map.trace_count; k++)
        holds = proof->code->map.traces[k].head == VV_NONE ||
                vv_walk_trace(proof, k, vv_any_inputs(proof, k), NULL, 0);
    return holds;
}

// Refuting.

// The failure at hand must be in terms of the call's inputs.
static bool show_failure(Job *job, const VvSymbolic *start) {
    const VvCodeQuestion *question = job->question;
    const VvCodeFailure *failure = &job->proof.failure;
    VvProofContext *context = &job->context;
    context->path.source = question->source->traces.items[0];
    context->path.start = start;
    VvFactsMark mark = vv_assume_all(&context->facts, failure->conditions);
    uint32_t symptoms = failure->symptoms[1] ? 2 : 1;
    bool shown = false;
    for (uint32_t k = 0; k < symptoms && !shown && !context->facts.contradictory; k++) {
        VvTerm *goal = failure->symptoms[k] ? vv_sym_not(&context->terms, failure->symptoms[k]) : NULL;
        shown = vv_offer_inputs(question->source, &context->path, goal, question->judge, question->context);
    }
    vv_facts_undo(&context->facts, mark);
    return shown;
}

typedef VV_LIST(Route) Routes;

static bool is_plainly_impossible(VvFacts *facts, const VvCondition *conditions) {
    VvFactsMark mark = vv_assume_all(facts, conditions);
    bool impossible = vv_facts_show_impossible(facts);
    vv_facts_undo(facts, mark);
    return impossible;
}

static void extend_route(Job *job, Route route, Routes *routes) {
    VvTerms *terms = &job->context.terms;
    VvEffects effects = vv_expected_effects(terms, job->proof.program->traces.items[route.trace],
                                            route.inputs, route.version);
    VvCodePath passing = {.proof = &job->proof, .conditions = route.conditions};
    VV_FOR_EACH (test, effects.tests) {
        VvCodePath failing = passing;
        vv_assume(&failing, vv_sym_not(terms, test->passes));
        vv_assume(&passing, test->passes);
        if (!test->edge->leaves && routes->count < MOST_ROUTES &&
            !is_plainly_impossible(&job->context.facts, failing.conditions))
            *VV_PUSH(terms->arena, *routes) =
                (Route){test->edge->target, vv_sym_edge_values(terms, effects.frame, test->edge),
                        failing.conditions, route.version + test->stores};
    }
}

// A failure is found from any state of its trace's head. To get an input, the trace is walked again from
// states that the entry leads to, by the shortest routes first.
static bool refute(Job *job) {
    VvCodeProof *proof = &job->proof;
    uint32_t trace = proof->failure.trace;
    const VvSymbolic *start = vv_any_inputs(proof, VV_NONE);
    if (trace == VV_NONE)
        return show_failure(job, start);
    Routes routes = {0};
    *VV_PUSH(&job->context.scratch, routes) = (Route){.inputs = start};
    for (uint32_t k = 0, tried = 0; k < routes.count && tried < MOST_ROUTES_TRIED; k++) {
        Route route = routes.items[k];
        if (route.trace == trace) {
            tried++;
            if (!vv_walk_trace(proof, trace, route.inputs, route.conditions, route.version) &&
                show_failure(job, start))
                return true;
        }
        if (routes.count < MOST_ROUTES)
            extend_route(job, route, &routes);
    }
    return false;
}

static void judge(void *untyped) {
    Job *job = untyped;
    prepare(job);
    if (prove_all(&job->proof)) {
        vv_keep_steps(&job->context);
        job->answer = (VvCodeAnswer){VV_PROVED, .records = job->context.records};
        return;
    }
    job->answer.detail = vv_arena_printf(job->context.arena, "%s", job->proof.failure.text);
    if (job->question->judge && refute(job))
        job->answer.verdict = VV_REFUTED;
}

VvCodeAnswer vv_prove_code(VvProver *prover, VvArena *arena, const VvCodeQuestion *question) {
    const char *malformed = vv_malformed_map(question->program, question->code, question->isa);
    if (malformed)
        return (VvCodeAnswer){VV_UNKNOWN, .detail = malformed};
    Job job = {.context = {.arena = arena,
                           .solver = vv_prover_solver(prover),
                           .records_steps = question->records_steps},
               .question = question,
               .answer.verdict = VV_UNKNOWN};
    const char *limit = vv_work_within_limits(&job.context, question->timeout_seconds, judge, &job);
    if (!job.answer.detail)
        job.answer.detail = limit;
    return job.answer;
}

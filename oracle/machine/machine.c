#include "oracle/machine/machine.h"

#include "oracle/machine/state.h"

enum {
    LONG_TRACE_OPS = 4000,
    WIDEST_IN_A_LONG_TRACE = 16,
    MOST_ROUTES = 200,
    MOST_ROUTES_TRIED = 6,
};

typedef struct Job {
    const VvCodeQuestion *question;
    VvArena *arena; // for the answer
    VvArena scratch;
    jmp_buf give_up;
    VvTerms terms;
    VvFacts facts;
    VvDecider decider;
    VvCodeProof proof;
    VvCodeAnswer answer;
} Job;

// A way from the program's entry to the head of a trace.
typedef struct Route {
    uint32_t trace;
    const VvSymbolic *inputs;
    const VvCondition *conditions;
    uint32_t era;
} Route;

static void prepare(Job *job) {
    const VvCodeQuestion *question = job->question;
    const VvCodeMap *map = &question->code->map;
    VvTerms *terms = &job->terms;
    VvCodeProof *proof = &job->proof;
    *proof = (VvCodeProof){.terms = terms,
                           .decider = &job->decider,
                           .sampler = {.terms = terms},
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
        if (question->program->traces.items[k]->ops.count > LONG_TRACE_OPS)
            terms->widest = WIDEST_IN_A_LONG_TRACE;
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

// The breach at hand must be in terms of the call's inputs.
static bool show_breach(Job *job, const VvSymbolic *start) {
    const VvCodeQuestion *question = job->question;
    const VvBreach *breach = &job->proof.breach;
    VvHeapRules rules = {.decider = &job->decider};
    VvPath path = {.source = question->source->traces.items[0], .start = start, .heap.rules = &rules};
    VvFactsMark mark = vv_facts_mark(&job->facts);
    for (const VvCondition *at = breach->conditions; at; at = at->earlier)
        vv_facts_assume(&job->facts, at->holds);
    bool shown = false;
    for (uint32_t k = 0; k < 2 && !shown && !job->facts.contradictory && (k == 0 || breach->symptoms[k]);
         k++) {
        VvTerm *goal = breach->symptoms[k] ? vv_sym_not(&job->terms, breach->symptoms[k]) : NULL;
        shown = vv_offer_inputs(question->source, &path, goal, question->judge, question->context);
    }
    vv_facts_undo(&job->facts, mark);
    return shown;
}

typedef VV_LIST(Route) Routes;

static bool is_plainly_impossible(Job *job, const VvCondition *conditions) {
    VvFactsMark mark = vv_facts_mark(&job->facts);
    for (; conditions; conditions = conditions->earlier)
        vv_facts_assume(&job->facts, conditions->holds);
    bool impossible = vv_facts_show(&job->facts, vv_sym_constant(&job->terms, 0));
    vv_facts_undo(&job->facts, mark);
    return impossible;
}

static void extend_route(Job *job, Route route, Routes *routes) {
    VvTerms *terms = &job->terms;
    VvOutline outline =
        vv_outline(terms, job->proof.program->traces.items[route.trace], route.inputs, route.era);
    VvCodePath passing = {.proof = &job->proof, .conditions = route.conditions};
    VV_FOR_EACH (test, outline.tests) {
        VvCodePath failing = passing;
        vv_assume(&failing, vv_sym_not(terms, test->passes));
        vv_assume(&passing, test->passes);
        if (!test->edge->leaves && routes->count < MOST_ROUTES &&
            !is_plainly_impossible(job, failing.conditions))
            *VV_PUSH(terms->arena, *routes) =
                (Route){test->edge->target, vv_sym_edge_values(terms, outline.frame, test->edge),
                        failing.conditions, route.era + test->stores};
    }
}

// A breach is found from any state of its trace's head. To get an input, the trace is walked again from
// states that the entry leads to, by the shortest routes first.
static bool refute(Job *job) {
    VvCodeProof *proof = &job->proof;
    uint32_t trace = proof->breach.trace;
    const VvSymbolic *start = vv_any_inputs(proof, VV_NONE);
    if (trace == VV_NONE)
        return show_breach(job, start);
    Routes routes = {0};
    *VV_PUSH(&job->scratch, routes) = (Route){.inputs = start};
    for (uint32_t k = 0, tried = 0; k < routes.count && tried < MOST_ROUTES_TRIED; k++) {
        Route route = routes.items[k];
        if (route.trace == trace) {
            tried++;
            if (!vv_walk_trace(proof, trace, route.inputs, route.conditions, route.era) &&
                show_breach(job, start))
                return true;
        }
        if (routes.count < MOST_ROUTES)
            extend_route(job, route, &routes);
    }
    return false;
}

static void judge(Job *job) {
    prepare(job);
    if (prove_all(&job->proof)) {
        job->answer.verdict = VV_PROVED;
        return;
    }
    job->answer.detail = vv_arena_printf(job->arena, "%s", job->proof.breach.text);
    if (job->question->judge && refute(job))
        job->answer.verdict = VV_REFUTED;
}

static void judge_within_limits(Job *job) {
    if (setjmp(job->give_up) == 0)
        judge(job);
    else if (!job->answer.detail)
        job->answer.detail = vv_terms_clock() >= job->terms.deadline ? "the proof ran out of time"
                                                                     : "the proof ran out of memory";
}

VvCodeAnswer vv_prove_code(VvProver *prover, VvArena *arena, const VvCodeQuestion *question) {
    Job job = {.question = question, .arena = arena, .answer.verdict = VV_UNKNOWN};
    job.answer.detail = vv_malformed_map(question->program, question->code, question->isa);
    if (job.answer.detail)
        return job.answer;
    job.terms = vv_terms(&job.scratch);
    job.terms.give_up = job.scratch.out_of_memory = &job.give_up;
    job.terms.deadline = vv_terms_clock() + question->timeout_seconds;
    job.facts.terms = &job.terms;
    job.decider = (VvDecider){&job.terms, &job.facts, vv_prover_solver(prover)};
    judge_within_limits(&job);
    vv_arena_release(&job.scratch);
    return job.answer;
}

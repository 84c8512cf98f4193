#include "oracle/prove/induction.h"

#include "ir/build.h"
#include "oracle/prove/choices.h"
#include "oracle/prove/indexes.h"
#include "oracle/prove/past_reads.h"

// A longer path is taken to go round a cycle that has no cut point.
enum { MOST_TRACES_IN_A_PATH = 200 };

// What a cycle must do somewhere, if the source does it anywhere on that cycle.
typedef enum Duty { DUTY_PROGRESS, DUTY_TICKER, DUTY_INVALIDATION, DUTY_COUNT } Duty;

// A proved path between two cut points.
typedef struct Link {
    uint32_t from;
    uint32_t to;
    bool owes[DUTY_COUNT];
    bool does[DUTY_COUNT];
} Link;

typedef struct Induction {
    const VvProgram *program;
    VvTerms *terms;
    VvFacts *facts;
    const VvTrace **witnesses; // by trace; NULL if it is not a cut point
    VvPath *path;
    VvObligation *failure;
    uint32_t segments;
    bool checks_invalidation;
    VvSourceHabits habits; // by the operations of the source's trace 0
    VV_LIST(Link) links;
    VV_LIST(uint32_t) reached; // cut points
    bool *is_reached;
} Induction;

static bool fail(Induction *proof, const char *text) {
    *proof->failure = (VvObligation){VV_OF_THE_PROGRAM, text, NULL};
    return false;
}

static void reach(Induction *proof, uint32_t cut) {
    if (!proof->is_reached[cut])
        *VV_PUSH(proof->terms->arena, proof->reached) = cut;
    proof->is_reached[cut] = true;
}

static bool walk(Induction *proof, const VvTrace *trace, const VvSymbolic *inputs);

static VvPathEnd judge_path(Induction *proof, VvSourceHabits *habits) {
    const VvHeapRules *rules = proof->path->heap.rules;
    if (rules->premises)
        return rules->premises->judge_path(rules->premises->context, proof->path, &habits->polls,
                                           proof->failure);
    VvPath *path = proof->path;
    if (vv_check_path(path, habits, proof->failure))
        return VV_PATH_HOLDS;
    // Unrolled scalar code mostly keeps the source's wraps, but need not.
    if (!path->follows_counters && path->iterations >= 2) {
        path->follows_counters = true;
        if (vv_check_path(path, habits, proof->failure))
            return VV_PATH_HOLDS;
    }
    return vv_decide_impossible(rules->decider) ? VV_PATH_DROPPED : VV_PATH_FAILS;
}

static bool walk_on(Induction *proof, VvSymFrame frame, const VvEdge *edge) {
    const VvTrace *next = proof->program->traces.items[edge->target];
    return walk(proof, next, vv_sym_edge_values(proof->terms, frame, edge));
}

static bool end_path(Induction *proof, VvSymFrame frame, const VvEdge *edge) {
    VvPath *path = proof->path;
    path->frame = frame;
    path->edge = edge;
    path->witness = edge->leaves ? NULL : proof->witnesses[edge->target];
    path->auxiliaries = NULL;
    VvSourceHabits habits = proof->habits;
    VvPathEnd end = judge_path(proof, &habits);
    if (end == VV_PATH_GOES_ON) {
        path->cuts_passed++;
        bool proved = walk_on(proof, frame, edge);
        path->cuts_passed--;
        return proved;
    }
    if (end == VV_PATH_FAILS)
        return false;
    if (end == VV_PATH_HOLDS && !edge->leaves && !vv_facts_were_contradicted(proof->facts)) {
        Link link = {.from = path->cut, .to = edge->target};
        link.owes[DUTY_PROGRESS] = true;
        link.owes[DUTY_TICKER] = habits.reads_ticker;
        link.owes[DUTY_INVALIDATION] = habits.checks_invalidation;
        link.does[DUTY_PROGRESS] = path->iterations > 0;
        link.does[DUTY_TICKER] = path->iterations > 0 && habits.reads_ticker && habits.polls;
        link.does[DUTY_INVALIDATION] = proof->checks_invalidation;
        *VV_PUSH(proof->terms->arena, proof->links) = link;
        reach(proof, edge->target);
    }
    return true;
}

// Where paths part, as it was before one of them was followed.
typedef struct Fork {
    VvPath path;
    bool checks_invalidation;
    VvFactsMark mark;
} Fork;

static Fork fork_on(Induction *proof, VvTerm *condition) {
    Fork fork = {*proof->path, proof->checks_invalidation, vv_facts_mark(proof->facts)};
    vv_facts_assume(proof->facts, condition);
    return fork;
}

static void return_to(Induction *proof, const Fork *fork) {
    VvPath *path = proof->path;
    vv_facts_undo(proof->facts, fork->mark);
    path->iterations = fork->path.iterations;
    path->follows_counters = fork->path.follows_counters;
    path->heap.reads.count = fork->path.heap.reads.count;
    path->heap.stores.count = fork->path.heap.stores.count;
    path->heap.divisions.count = fork->path.heap.divisions.count;
    path->ticker_reads.count = fork->path.ticker_reads.count;
    proof->checks_invalidation = fork->checks_invalidation;
}

// Proves every path that takes the edge under the condition. Any `count` is sound: the source is then
// run for the iterations that it picks from the edge's range.
static bool follow(Induction *proof, VvSymFrame frame, const VvEdge *edge, VvTerm *condition,
                   uint64_t count) {
    Fork fork = fork_on(proof, condition);
    proof->path->iterations += vv_iterations_on(edge, count);
    if (!vv_facts_show_impossible(proof->facts)) {
        bool ends = edge->leaves || proof->witnesses[edge->target];
        bool proved = ends ? end_path(proof, frame, edge) : walk_on(proof, frame, edge);
        if (!proved)
            return false;
    }
    return_to(proof, &fork);
    return true;
}

static VvTerm *read_ticker(Induction *proof, VvSymFrame frame, const VvOp *op) {
    VvPath *path = proof->path;
    const VvPremises *premises = path->heap.rules->premises;
    bool no_signals = premises && premises->no_signals;
    VvTickerRead read = {.access = vv_sym_access(path->heap.rules, frame, op),
                         .value = vv_sym_unknown(proof->terms, no_signals ? 63 : 64),
                         .iteration = (uint32_t)path->iterations,
                         .segment = proof->segments};
    if (path->tracks_ticker)
        read.access.value = vv_heap_load(&path->heap, read.access);
    // The program may have stored a negative count itself, which is for no premise to rule out.
    if (path->tracks_ticker && no_signals)
        read.value = read.access.value;
    *VV_PUSH(proof->terms->arena, path->ticker_reads) = read;
    return read.value;
}

static bool walk_ops(Induction *proof, VvSymFrame frame, uint64_t count) {
    const VvTrace *trace = frame.trace;
    for (VvRef ref = trace->input_count; ref + 1 < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (vv_reads_ticker(op)) {
            frame.values[ref].scalar = read_ticker(proof, frame, op);
            continue;
        }
        proof->path->follows_counters |= vv_op_is_vector(op->opcode);
        proof->checks_invalidation |= op->opcode == VV_GUARD_NOT_INVALIDATED;
        VvTerm *passes = vv_sym_execute(&proof->path->heap, frame, ref);
        vv_sym_follow(proof->path->heap.rules->decider, frame, ref, proof->path->iterations, true);
        if (!passes || vv_facts_show(proof->facts, passes))
            continue;
        if (!follow(proof, frame, op->edge, vv_sym_not(proof->terms, passes), count))
            return false;
        vv_facts_assume(proof->facts, passes);
    }
    return follow(proof, frame, vv_jump_of(trace)->edge, vv_sym_constant(proof->terms, 1), count);
}

// The input is given each of those values in turn. It is proved to have no other.
static bool walk_each_value(Induction *proof, const VvTrace *trace, const VvSymbolic *inputs, VvCases cases) {
    for (uint64_t k = 0; k <= cases.values.span; k++) {
        uint64_t value = cases.values.low + k;
        vv_terms_tick(proof->terms, 1);
        VvSymFrame frame = vv_sym_frame(proof->terms, trace, inputs);
        frame.values[cases.input].scalar = vv_sym_constant(proof->terms, value);
        Fork fork =
            fork_on(proof, vv_sym_in_range(proof->terms, inputs[cases.input].scalar, (VvInterval){value, 0}));
        if (!vv_facts_show_impossible(proof->facts) && !walk_ops(proof, frame, value))
            return false;
        return_to(proof, &fork);
    }
    return true;
}

static bool walk(Induction *proof, const VvTrace *trace, const VvSymbolic *inputs) {
    if (++proof->segments > MOST_TRACES_IN_A_PATH)
        return fail(proof, "a cycle of the program has no witness");
    const VvHeapRules *rules = proof->path->heap.rules;
    VvCases cases = vv_cases_to_walk(rules, trace, inputs);
    bool has_cases =
        cases.input != VV_NONE &&
        vv_decide(rules->decider, vv_sym_in_range(proof->terms, inputs[cases.input].scalar, cases.values));
    bool proved = has_cases ? walk_each_value(proof, trace, inputs, cases)
                            : walk_ops(proof, vv_sym_frame(proof->terms, trace, inputs), 0);
    proof->segments--;
    return proved;
}

static void start_path(Induction *proof, uint32_t cut, const VvSymbolic *state) {
    VvPath *path = proof->path;
    *path = (VvPath){.loop = path->loop,
                     .source = path->source,
                     .tracks_ticker = path->tracks_ticker,
                     .cut = cut,
                     .start = state,
                     .heap = {.rules = path->heap.rules}};
    proof->checks_invalidation = false;
}

// The witness's claims on `inputs`, which get their definitions. Its assumptions join the facts.
static VvClaims assume_witness(Induction *proof, const VvTrace *witness, VvSymbolic *inputs) {
    VvClaims claims = vv_sym_claims(proof->terms, witness, inputs);
    VV_FOR_EACH (op, witness->ops)
        if (op->opcode == VV_ASSUME_EQUAL)
            inputs[op->args[0]] = claims.frame.values[op->args[1]];
    claims = vv_sym_claims(proof->terms, witness, inputs);
    VV_FOR_EACH (op, witness->ops)
        if (op->opcode == VV_ASSUME)
            vv_facts_assume(proof->facts,
                            vv_sym_is_nonzero(proof->terms, claims.frame.values[op->args[0]].scalar));
    return claims;
}

// Starts from any state that the witness allows, and that has these inputs.
static bool prove_case(Induction *proof, uint32_t cut, VvSymbolic *inputs) {
    VvFactsMark mark = vv_facts_mark(proof->facts);
    VvClaims claims = assume_witness(proof, proof->witnesses[cut], inputs);
    vv_assume_past_reads(proof->path->heap.rules, claims.frame);
    vv_note_anchors(proof->path->heap.rules->decider, proof->program->traces.items[cut], claims.frame);
    start_path(proof, cut, claims.state);
    proof->path->inputs = inputs;
    if (!walk(proof, proof->program->traces.items[cut], inputs))
        return false;
    vv_facts_undo(proof->facts, mark);
    return true;
}

static VvSymbolic *copy_inputs(Induction *proof, const VvTrace *witness, const VvSymbolic *inputs) {
    return vv_sym_frame(proof->terms, witness, inputs).values;
}

static bool is_kept_below(Induction *proof, const VvTrace *witness, const VvSymbolic *any, VvRef input,
                          uint64_t limit) {
    VvFactsMark mark = vv_facts_mark(proof->facts);
    assume_witness(proof, witness, copy_inputs(proof, witness, any));
    bool is_below = vv_facts_show(proof->facts, vv_sym_less(proof->terms, any[input].scalar,
                                                            vv_sym_constant(proof->terms, limit), false));
    vv_facts_undo(proof->facts, mark);
    return is_below;
}

// An input with a few values, such as the arms that vector code may take, is given each in turn.
static bool prove_from(Induction *proof, uint32_t cut) {
    const VvTrace *witness = proof->witnesses[cut];
    VvSymbolic *any = vv_sym_any_inputs(proof->terms, witness);
    uint64_t cases = 0;
    VvRef split = vv_input_to_split(witness, &cases);
    if (split == VV_NONE || !is_kept_below(proof, witness, any, split, cases))
        return prove_case(proof, cut, any);
    for (uint64_t value = 0; value < cases; value++) {
        VvSymbolic *inputs = copy_inputs(proof, witness, any);
        inputs[split].scalar = vv_sym_constant(proof->terms, value);
        if (!prove_case(proof, cut, inputs))
            return false;
    }
    return true;
}

// Any start state must meet the witness of trace 0.
static bool prove_entry(Induction *proof) {
    const VvTrace *source = proof->path->source;
    const VvTrace *entry = proof->program->traces.items[0];
    bool same_inputs = source->input_count == entry->input_count;
    for (VvRef input = 0; same_inputs && input < source->input_count; input++)
        same_inputs = vv_types_match(vv_op(source, input)->type, vv_op(entry, input)->type);
    if (!same_inputs)
        return fail(proof, "the program's inputs are not the source's");

    const VvEdge *edge = vv_entry_edge(proof->terms, entry);
    start_path(proof, 0, vv_sym_any_inputs(proof->terms, source));
    bool proved = end_path(proof, vv_sym_frame(proof->terms, entry, proof->path->start), edge);
    proof->links.count = 0;
    return proved;
}

// The traces that are reached from `start` by links that shirk the duty.
static const bool *reached_without(const Induction *proof, Duty duty, uint32_t start) {
    bool *is_reached = VV_TERMS_NEW(proof->terms, bool, proof->program->traces.count);
    is_reached[start] = true;
    for (bool grew = true; grew;) {
        grew = false;
        vv_terms_tick(proof->terms, proof->links.count);
        VV_FOR_EACH (link, proof->links)
            if (!link->does[duty] && is_reached[link->from] && !is_reached[link->to])
                grew = is_reached[link->to] = true;
    }
    return is_reached;
}

// Whether no link that owes the duty lies on a cycle of links that all shirk it.
static bool is_done_in_every_cycle(const Induction *proof, Duty duty) {
    const bool **reached = VV_TERMS_NEW(proof->terms, const bool *, proof->program->traces.count);
    VV_FOR_EACH (link, proof->links) {
        if (!link->owes[duty] || link->does[duty])
            continue;
        if (!reached[link->to])
            reached[link->to] = reached_without(proof, duty, link->to);
        if (reached[link->to][link->from])
            return false;
    }
    return true;
}

static bool prove_cycles(Induction *proof) {
    proof->path->start = NULL;
    if (!is_done_in_every_cycle(proof, DUTY_PROGRESS))
        return fail(proof, "a cycle of the program covers no source iteration");
    if (!is_done_in_every_cycle(proof, DUTY_TICKER))
        return fail(proof, "a cycle of the program does not read the ticker");
    if (!is_done_in_every_cycle(proof, DUTY_INVALIDATION))
        return fail(proof, "a cycle of the program lacks guard_not_invalidated");
    return true;
}

bool vv_prove_by_induction(VvProofContext *context, const VvProgram *loop, const VvProgram *program) {
    VvTerms *terms = &context->terms;
    const VvTrace *source = loop->traces.items[0];
    uint32_t count = program->traces.count;
    Induction proof = {.program = program,
                       .terms = terms,
                       .facts = &context->facts,
                       .witnesses = VV_TERMS_NEW(terms, const VvTrace *, count),
                       .path = &context->path,
                       .failure = &context->failure,
                       .is_reached = VV_TERMS_NEW(terms, bool, count)};
    // A preamble and its loop are proved apart, and either may store what the other reads.
    context->path.tracks_ticker = !context->rules.premises || vv_counts_ticker(source);
    context->path.source = source;
    context->path.loop = loop;
    VV_FOR_EACH (op, source->ops) {
        proof.habits.reads_ticker |= vv_reads_ticker(op);
        proof.habits.checks_invalidation |= op->opcode == VV_GUARD_NOT_INVALIDATED;
    }
    VV_FOR_EACH (trace, loop->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            context->rules.stores_to_fields |=
                vv_op_is_store(op->opcode) && vv_access_of(*trace, op).region == VV_REGION_FIELD;
    for (uint32_t k = 0; k < count; k++)
        proof.witnesses[k] = program->traces.items[k]->witness;
    const VvTrace *entry = program->traces.items[0];
    if (!entry->witness)
        proof.witnesses[0] = vv_identity_witness(terms->arena, entry, entry->input_count);
    if (!prove_entry(&proof))
        return false;
    for (uint32_t k = 0; k < proof.reached.count; k++)
        if (!prove_from(&proof, proof.reached.items[k]))
            return false;
    return prove_cycles(&proof);
}

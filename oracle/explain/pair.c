// A case from `equiv`: its own table, and then the wrong value followed back like any other.
#include "oracle/equiv/explain.h"
#include "oracle/explain/inquiry.h"

// Where the two runs hold the byte that differs; no spots if one of them does not store it.
static void find_stores(const VvInquiry *inquiry, const VvPairTrial *trial, VvSpot *got, VvSpot *wanted) {
    const VvHistory *source = &inquiry->source;
    const VvHistory *program = &inquiry->program;
    VvSpot own = vv_last_store(program, program->events.count, trial->address);
    VvSpot right = vv_last_store(source, VV_MIN(trial->visit->events, source->events.count), trial->address);
    if (own.round && right.round &&
        vv_event_at(program, own)->address == vv_event_at(source, right)->address) {
        *got = own;
        *wanted = right;
    }
}

static VvSpot find_word(const VvRound *round, const VvEdge *edge, uint32_t index) {
    VV_FOR_EACH_WORD (word, round->trace, edge)
        if (word.index == index && word.ref != VV_NONE && !vv_is_vector(word.type))
            return (VvSpot){round, word.ref, 0};
    return (VvSpot){0};
}

// Only for plain runs. One with a signal, or with lanes that may hold anything, has its own rules.
static void follow_back(VvInquiry *inquiry, const VvPairing *pairing, const VvPairTrial *trial) {
    if (trial->after.saw_signal || trial->after.run.ending != VV_ENDING_EXIT)
        return;
    VvRunOptions options = {.iteration_limit = trial->before.run.iterations + 1, .fill = true};
    inquiry->source = vv_record_history(inquiry->arena, pairing->source, inquiry->input, pairing->is_base,
                                        options, NULL, 0);
    options.iteration_limit = UINT64_MAX;
    inquiry->program =
        vv_record_history(inquiry->arena, pairing->flat, inquiry->input, pairing->is_base, options, NULL, 0);
    if (inquiry->source.is_too_long || inquiry->program.run.ending != VV_ENDING_EXIT ||
        trial->visit->iteration >= inquiry->source.rounds.count)
        return;
    VvSpot got = {0};
    VvSpot wanted = {0};
    if (trial->kind == VV_DIFFERENCE_MEMORY) {
        find_stores(inquiry, trial, &got, &wanted);
    } else if (trial->kind == VV_DIFFERENCE_VALUE) {
        const VvRound *own = vv_last_round(&inquiry->program);
        const VvRound *right = inquiry->source.rounds.items[trial->visit->iteration];
        got = find_word(own, vv_edge_taken(own), trial->word);
        wanted = find_word(right, vv_op(right->trace, trial->visit->ref)->edge, trial->word);
    }
    if (got.round && wanted.round && !vv_spots_agree(got, wanted))
        vv_blame_value(inquiry, got, wanted);
}

// Returns whether AFTER has an operation at the cause's line.
static bool place_in_after(VvArena *arena, const VvProgram *after, VvCause *cause) {
    for (uint32_t index = 0; index < after->traces.count; index++) {
        const VvTrace *trace = after->traces.items[index];
        for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++)
            if (vv_op(trace, ref)->line == cause->line && vv_op(trace, ref)->opcode != VV_CONST) {
                cause->operation = vv_operation_text(arena, trace, ref);
                cause->trace = index;
                cause->trace_name = trace->name;
                return true;
            }
    }
    return false;
}

VvAccount vv_explain_pair_case(VvArena *arena, const VvCase *subject) {
    const VvReproducer *reproducer = &subject->reproducer;
    const VvProgram *after = reproducer->given.program;
    VvAccount account = {.cause.why = subject->failure.kind ? subject->failure.text : NULL};
    VvPairing pairing;
    if (!reproducer->input ||
        vv_make_pairing(arena, reproducer->source, after, reproducer->pair.names_exits, &pairing))
        return account;
    VvRunOptions options = {.iteration_limit = reproducer->iteration_limit, .fill = true};
    VvPairTrial trial = vv_run_pair(arena, &pairing, reproducer->input, options);
    if (!trial.is_compared)
        return account;
    VvInquiry inquiry = {.arena = arena,
                         .input = vv_complete_input(arena, reproducer->input, &trial),
                         .is_pair = true,
                         .loop = pairing.source->traces.count - 1,
                         .cause = &account.cause};
    VvExplanation explanation = vv_explain(arena, &pairing, inquiry.input, &trial);
    account.table = explanation.lines;
    if (!subject->failure.kind || !trial.kind)
        return account;
    // Its last line gives the cause, as far as `equiv` knows it.
    account.table.count--;
    follow_back(&inquiry, &pairing, &trial);
    if (place_in_after(arena, after, &account.cause))
        return account;
    account.cause =
        (VvCause){.why = explanation.sentence, .line = explanation.line, .evidence = account.cause.evidence};
    (void)place_in_after(arena, after, &account.cause);
    return account;
}

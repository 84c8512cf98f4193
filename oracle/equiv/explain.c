#include "oracle/equiv/explain.h"

#include "text/text.h"

#include <inttypes.h>

typedef struct Explainer {
    VvArena *arena;
    const VvPairing *pairing;
    const VvTrace *source;
    const VvPairTrial *trial;
    VvExplanation out;
} Explainer;

#define TEXT(e, ...) vv_arena_printf((e)->arena, __VA_ARGS__)
#define SAY(e, ...) (*VV_PUSH((e)->arena, (e)->out.lines) = TEXT(e, __VA_ARGS__))

const char *vv_name_in_before(VvArena *arena, const VvPairing *pairing, VvRef ref) {
    return vv_name_of_value(arena, pairing->before->traces.items[0], ref);
}

static const VvOp *op_at(const Explainer *e, VvOpPlace place) {
    return vv_op(e->pairing->program->traces.items[place.trace], place.ref);
}

static VvOpPlace last_place(const Explainer *e) {
    return (VvOpPlace){e->trial->after.run.trace, e->trial->after.run.op};
}

static VvColumn column_of(const char *name, const VvRecording *side) {
    return (VvColumn){.name = name,
                      .ending = "goes on",
                      .events = side->events.items,
                      .event_count = side->events.count,
                      .compared_events = side->events.count,
                      .words = side->run.values,
                      .word_count = side->run.value_count};
}

static void describe_exits(const Explainer *e, VvTable *table) {
    const VvPairTrial *trial = e->trial;
    const VvOp *guard = vv_op(e->source, trial->visit->ref);
    if (trial->after.run.ending == VV_ENDING_EXIT)
        table->after.ending = TEXT(e, "line %u%s", op_at(e, last_place(e))->line,
                                   last_place(e).trace == e->pairing->fallback ? " of BEFORE" : "");
    if (!guard->edge->leaves)
        return;
    table->before.ending = TEXT(e, "line %u, iteration %" PRIu64, guard->line, trial->visit->iteration);
    table->before.words = trial->visit->words;
    table->exit_trace = table->entry;
    table->exit = guard->edge;
    bool *is_free = VV_NEW(e->arena, bool, trial->visit->word_count);
    VV_FOR_EACH_WORD (word, e->source, guard->edge)
        is_free[word.index] = vv_is_free_value(e->pairing, &trial->after, word.ref);
    table->is_free = is_free;
}

static VvRow say_table(Explainer *e, const VvInput *input) {
    const VvPairTrial *trial = e->trial;
    bool *is_fixed = VV_NEW(e->arena, bool, e->source->input_count);
    for (VvRef ref = 0; ref < e->source->input_count; ref++)
        is_fixed[ref] = e->pairing->ghost_of[ref] != VV_NONE;
    VvTable table = {.entry = e->pairing->before->traces.items[0],
                     .input = input,
                     .is_base = e->pairing->is_base,
                     .is_fixed = is_fixed,
                     .saw_signal = trial->after.saw_signal,
                     .before = column_of("BEFORE", &trial->before),
                     .after = column_of("AFTER", &trial->after),
                     .kind = trial->kind,
                     .word = trial->word,
                     .address = trial->address,
                     .culprit = trial->culprit};
    table.before.compared_events = trial->visit->events;
    describe_exits(e, &table);
    return vv_write_table(e->arena, &table, &e->out.lines);
}

static const char *sentence_about(const Explainer *e, VvRow row) {
    const VvOp *guard = vv_op(e->source, e->trial->visit->ref);
    switch (e->trial->kind) {
    case VV_DIFFERENCE_VALUE:
        return TEXT(e, "AFTER leaves with %s = %s, where BEFORE has %s", row.name, row.after, row.before);
    case VV_DIFFERENCE_MEMORY:
        return TEXT(e, "AFTER leaves %s in %s, where BEFORE has %s", row.after, row.name, row.before);
    case VV_DIFFERENCE_STRAY_STORE: return TEXT(e, "AFTER stores to %s, and BEFORE never does", row.name);
    case VV_DIFFERENCE_STRAY_READ:
        return TEXT(e, "AFTER reads %s, on a page that BEFORE never touches", row.name);
    case VV_DIFFERENCE_CRASH: return TEXT(e, "AFTER %s, and BEFORE does not", e->trial->after.run.fault);
    case VV_DIFFERENCE_PROGRESS: return TEXT(e, "AFTER goes on, and BEFORE leaves at line %u", guard->line);
    case VV_DIFFERENCE_TICKER:
        return e->trial->skips_validation
                   ? "a cycle of AFTER lacks guard_not_invalidated"
                   : "a cycle of AFTER does not read the ticker, so a signal cannot stop it";
    default:
        return guard->edge->leaves
                   ? TEXT(e, "AFTER leaves by another exit than BEFORE's at line %u", guard->line)
                   : "AFTER leaves, and BEFORE goes on";
    }
}

// What happens in the fallback is laid at the door of the guard that led there.
static void say_cause(Explainer *e) {
    const VvPairTrial *trial = e->trial;
    VvOpPlace place = last_place(e);
    if (trial->culprit)
        place = trial->culprit->place;
    else if (trial->kind == VV_DIFFERENCE_VALUE)
        place = trial->after.definers[trial->word];
    if (place.trace == 0 || op_at(e, place)->line == 0)
        place = last_place(e);
    if (place.trace == e->pairing->fallback)
        place = trial->after.handover;
    e->out.line = op_at(e, place)->line;
    const VvOp *guard = vv_op(e->source, trial->visit->ref);
    if (guard->edge->leaves && guard->edge->target == e->pairing->result_exit)
        SAY(e, "BEFORE runs to its end, at line %u", guard->line);
    else if (guard->edge->leaves)
        SAY(e, "BEFORE stops at line %u: %s", guard->line,
            vv_operation_text(e->arena, e->source, trial->visit->ref));
    SAY(e, "caused at line %u of AFTER: %s", e->out.line,
        vv_operation_text(e->arena, e->pairing->program->traces.items[place.trace], place.ref));
}

VvExplanation vv_explain(VvArena *arena, const VvPairing *pairing, const VvInput *input,
                         const VvPairTrial *trial) {
    Explainer e = {.arena = arena, .pairing = pairing, .source = vv_source_of(pairing), .trial = trial};
    VvRow first = say_table(&e, input);
    if (trial->kind) {
        e.out.sentence = sentence_about(&e, first);
        say_cause(&e);
    }
    return e.out;
}

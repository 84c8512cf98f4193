#include "oracle/explain/explain.h"

#include "ir/preamble.h"
#include "oracle/explain/inquiry.h"
#include "oracle/inputs/one_trace.h"
#include "oracle/lifter/decode.h"
#include "oracle/run/memory.h"
#include "text/text.h"

#include <inttypes.h>

enum { SHOWN_LINES = 60, LONGEST_LINE = 160 };
// How far a source that does not end is followed beyond its program: further than any step goes.
enum { SPARE_ITERATIONS = 256 };

// As its text reads back, so that its operations have the names and lines that people see.
static const VvProgram *as_printed(VvArena *arena, const VvProgram *program, uint32_t lines_before) {
    char *blanks = memset(VV_NEW(arena, char, lines_before + 1), '\n', lines_before);
    const char *text = vv_arena_printf(arena, "%s%s", blanks, vv_program_text(arena, program));
    const VvProgram *read = vv_parse_program(arena, text, strlen(text), &(VvDiagnostic){0});
    return read && vv_input_words(read) == vv_input_words(program) ? read : program;
}

// Failures that no run shows.

static void list_text(VvArena *arena, VvCause *cause, const char *heading, const char *text,
                      uint32_t lines_before) {
    *VV_PUSH(arena, cause->evidence) = heading;
    for (uint32_t line = 1; *text && line <= SHOWN_LINES; line++) {
        size_t length = strcspn(text, "\n");
        if (length)
            *VV_PUSH(arena, cause->evidence) = vv_arena_printf(arena, "  %4u  %.*s", lines_before + line,
                                                               (int)VV_MIN(length, LONGEST_LINE), text);
        text += length + (text[length] == '\n');
    }
    if (*text)
        *VV_PUSH(arena, cause->evidence) = "  ...";
}

static VvCause explain_crash(VvArena *arena, const VvCase *subject, uint32_t lines_before) {
    const char *verb = subject->failure.kind == VV_FAILURE_HANG ? "hangs" : "crashes";
    VvCause cause = {.why = vv_arena_printf(arena, "the optimizer %s: %s", verb, subject->failure.text)};
    if (!subject->sound_passes)
        return cause;
    VvOptions options = subject->reproducer.options;
    options.passes = subject->sound_passes;
    options.skips_code = true;
    const VvProgram *program =
        vv_optimize(arena, subject->optimizer, subject->reproducer.source, &options).program;
    if (program)
        list_text(arena, &cause, "the program that this pass is given:", vv_program_text(arena, program),
                  lines_before);
    return cause;
}

// A source and its program.

// By input. The first pass shows a base that a bridge loads again, and the tree one that only a bridge uses.
static const bool *find_bases(VvArena *arena, const VvProgram *source) {
    bool *is_base = vv_find_bases(arena, vv_first_pass(arena, vv_split_source(arena, source)));
    const bool *in_tree = vv_find_bases(arena, vv_as_one_trace(arena, source).trace);
    for (VvRef input = 0; input < source->traces.items[0]->input_count; input++)
        is_base[input] |= in_tree[input];
    return is_base;
}

// Returns why the runs cannot be compared, or NULL.
static const char *record_runs(VvInquiry *inquiry, const VvReproducer *reproducer, const VvProgram *program,
                               const bool *is_base) {
    VvArena *arena = inquiry->arena;
    VvRunOptions options = {
        .iteration_limit = reproducer->iteration_limit, .fill = true, .reassociate = inquiry->reassociated};
    VvComparedRuns runs = vv_compare(arena, reproducer->source, program, reproducer->input, options);
    if (runs.source.ending == VV_ENDING_FAULT)
        return vv_arena_printf(arena, "the source %s", runs.source.fault);
    const VvRun *fence = vv_arena_copy(arena, &runs.source, 1, sizeof runs.source);
    VvInput *input = vv_touched_input(arena, reproducer->input, fence);
    inquiry->input = input;
    inquiry->may_round = runs.source.rounded || (runs.program.rounded && runs.source.order_matters);
    // Each goes as far as it did there, and meets any signal at the same point.
    options.iteration_limit = UINT64_MAX;
    inquiry->program = vv_record_history(arena, program, input, is_base, options, fence,
                                         runs.program.edges + (runs.program.ending != VV_ENDING_LIMIT));
    VvInput quiet = *input;
    quiet.signal_after = 0;
    if (input->signal_after && fence->signal_iteration != UINT64_MAX)
        options.signal_at_entry =
            1 + vv_edges_before(arena, reproducer->source, &quiet, fence, fence->signal_iteration);
    uint64_t edges = fence->ending == VV_ENDING_EXIT
                         ? fence->edges + 1
                         : VV_MIN(fence->edges, vv_edges_before(arena, reproducer->source, &quiet, fence,
                                                                runs.program.iterations + SPARE_ITERATIONS));
    inquiry->source = vv_record_history(arena, reproducer->source, &quiet, is_base, options, fence, edges);
    // Pages that only the program reads are the fence's too.
    inquiry->source.run.memory = fence->memory;
    if (inquiry->source.is_too_long || inquiry->program.is_too_long)
        return "the run is too long to be followed; 'vecverify reduce' may shorten it";
    return NULL;
}

static VvColumn column_of(VvArena *arena, const char *name, const VvHistory *history) {
    const VvRun *run = &history->run;
    VvColumn column = {.name = name,
                       .ending = "goes on",
                       .events = history->events.items,
                       .event_count = history->events.count,
                       .compared_events = history->events.count,
                       .words = run->values,
                       .word_count = run->value_count};
    uint32_t line = vv_op(history->program->traces.items[run->trace], run->op)->line;
    if (run->ending == VV_ENDING_EXIT)
        column.ending = vv_arena_printf(arena, "line %u, iteration %" PRIu64, line, run->iterations);
    else if (run->ending == VV_ENDING_FAULT)
        column.ending = vv_arena_printf(arena, "stopped at line %u", line);
    return column;
}

static VvTable start_table(const VvInquiry *inquiry, const bool *is_base, bool differs) {
    const VvHistory *source = &inquiry->source;
    const VvRound *last = vv_last_round(source);
    VvTable table = {.entry = source->program->traces.items[0],
                     .input = inquiry->input,
                     .is_base = is_base,
                     .saw_signal = inquiry->program.run.signal_iteration != UINT64_MAX,
                     .before = column_of(inquiry->arena, "source", source),
                     .after = column_of(inquiry->arena, "program", &inquiry->program),
                     .initial = source->run.memory,
                     .has_before_places = true};
    if (source->run.ending == VV_ENDING_EXIT) {
        table.exit_trace = last->trace;
        table.exit = vv_edge_taken(last);
        return table;
    }
    bool has_strayed = inquiry->program.run.ending == VV_ENDING_FAULT;
    if (has_strayed && differs)
        return table;
    // Memory is compared where the program was stopped, or before a step that went past the source's limit.
    if (has_strayed)
        table.after.compared_events = table.after.event_count = vv_last_round(&inquiry->program)->first_event;
    VV_FOR_EACH (round, source->rounds)
        if ((*round)->iterations == inquiry->program.run.iterations && (*round)->index == inquiry->loop)
            table.before.compared_events = table.before.event_count = (*round)->first_event;
    return table;
}

// The lowest byte that the two columns leave different.
static bool find_differing_byte(VvArena *arena, const VvMemory *fence, VvTable *table) {
    VvMemory sides[] = {{.arena = arena, .fence = fence}, {.arena = arena, .fence = fence}};
    const VvColumn *columns[] = {&table->before, &table->after};
    for (size_t k = 0; k < VV_COUNT(sides); k++)
        for (uint32_t at = 0; at < columns[k]->compared_events; at++) {
            const VvEvent *event = &columns[k]->events[at];
            if (event->stores)
                (void)vv_memory_store(&sides[k], &(VvAccess){.bytes = event->bytes}, NULL, event->address,
                                      &event->value);
        }
    VV_FOR_EACH (entry, fence->pages) {
        const VvPage *before = vv_find_page(&sides[0], (*entry)->address);
        const VvPage *after = vv_find_page(&sides[1], (*entry)->address);
        for (uint32_t at = 0; (before || after) && at < VV_PAGE_BYTES; at++)
            if ((before ? before->bytes : (*entry)->initial)[at] !=
                (after ? after->bytes : (*entry)->initial)[at]) {
                table->address = (*entry)->address + at;
                return true;
            }
    }
    return false;
}

static void mark_difference(const VvInquiry *inquiry, VvDifferenceKind kind, VvTable *table) {
    const VvHistory *program = &inquiry->program;
    table->kind = kind;
    if (program->run.fault_is_in_division) {
        table->after_was_stopped = true;
    } else if (program->run.ending == VV_ENDING_FAULT) {
        table->culprit = &program->events.items[program->events.count - 1];
        table->address = table->culprit->address;
        table->after_was_stopped = true;
    } else if (kind == VV_DIFFERENCE_MEMORY &&
               !find_differing_byte(inquiry->arena, inquiry->source.run.memory, table)) {
        table->kind = VV_DIFFERENCE_NONE;
    } else if (kind == VV_DIFFERENCE_EXIT) {
        table->after.word_count = 0;
    }
    while (table->word < VV_MIN(table->before.word_count, table->after.word_count) &&
           table->before.words[table->word] == table->after.words[table->word])
        table->word++;
}

// Code that is given has no map, and perhaps no program. It is mostly the optimizer's own, with a change.
static void borrow_from_optimizer(VvArena *arena, const VvCase *subject, VvCompiled *compiled,
                                  VvCause *cause) {
    const VvReproducer *reproducer = &subject->reproducer;
    VvCompiled own = vv_optimize(arena, subject->optimizer, reproducer->source, &reproducer->options);
    VvCode *code = &compiled->code;
    if (!own.program || !compiled->program || own.code.size != code->size ||
        strcmp(vv_program_text(arena, own.program), vv_program_text(arena, compiled->program)) != 0)
        return;
    code->map = own.code.map;
    uint32_t changed = 0;
    while (changed < code->size && code->bytes[changed] == own.code.bytes[changed])
        changed++;
    if (changed >= own.code.text_size) {
        if (changed < code->size)
            *VV_PUSH(arena, cause->evidence) = vv_arena_printf(
                arena, "the case's code has another constant than the optimizer's, at byte 0x%x", changed);
        return;
    }
    uint32_t start = 0;
    for (VvInstruction ins; !vv_decode(own.code.bytes, own.code.size, start, reproducer->options.isa, &ins) &&
                            start + ins.length <= changed;)
        start += ins.length;
    *VV_PUSH(arena, cause->evidence) = vv_arena_printf(
        arena, "the case's code has %s where the optimizer's has %s",
        vv_describe_instruction(arena, code, start), vv_describe_instruction(arena, &own.code, start));
}

static void explain_runs(VvArena *arena, const VvCase *subject, VvCompiled compiled, uint32_t lines_before,
                         VvAccount *account) {
    const VvReproducer *reproducer = &subject->reproducer;
    const VvProgram *program = compiled.program ? compiled.program : reproducer->source;
    if (!vv_is_given(reproducer))
        program = as_printed(arena, program, lines_before);
    const bool *is_base = find_bases(arena, reproducer->source);
    VvInquiry inquiry = {.arena = arena,
                         .reassociated = compiled.reassociated,
                         .loop = vv_split_source(arena, reproducer->source).preamble != NULL,
                         .cause = &account->cause};
    const char *obstacle = record_runs(&inquiry, reproducer, program, is_base);
    if (obstacle) {
        *VV_PUSH(arena, account->table) = vv_arena_printf(arena, "no table: %s", obstacle);
        return;
    }
    VvTrial trial = vv_run_case_input(arena, reproducer, &compiled);
    VvTable table = start_table(&inquiry, is_base, trial.difference.kind != VV_DIFFERENCE_NONE);
    if (trial.difference.kind && trial.ran_code) {
        if (vv_is_given(reproducer))
            borrow_from_optimizer(arena, subject, &compiled, &account->cause);
        vv_find_code_fault(&inquiry, &compiled.code, reproducer->options.isa, &table);
    } else if (trial.difference.kind) {
        mark_difference(&inquiry, trial.difference.kind, &table);
        vv_find_departure(&inquiry, trial.difference);
    }
    (void)vv_write_table(arena, &table, &account->table);
}

static VvAccount explain_loop(VvArena *arena, const VvCase *subject, uint32_t lines_before) {
    const VvReproducer *reproducer = &subject->reproducer;
    const VvFailure *failure = &subject->failure;
    VvAccount account = {0};
    VvCompiled compiled = vv_compile_case(arena, subject->optimizer, reproducer);
    bool can_run = reproducer->input && !compiled.unsupported && !vv_first_unmodelled(reproducer->source) &&
                   !(compiled.program && vv_first_unmodelled(compiled.program));
    if (can_run)
        explain_runs(arena, subject, compiled, lines_before, &account);
    // A case with a mutant passes once the prover refuses that, though it still differs.
    if (!failure->kind)
        return (VvAccount){.table = account.table};
    if (account.cause.why)
        return account;
    account.cause.why = failure->text;
    // A proof names the traces that it fails in.
    if (failure->kind == VV_FAILURE_UNDECIDED && compiled.program && !vv_is_given(reproducer))
        list_text(arena, &account.cause,
                  "the program that is to be proved:", vv_program_text(arena, compiled.program),
                  lines_before);
    return account;
}

VvAccount vv_explain_case(VvArena *arena, const VvCase *subject, uint32_t lines_before) {
    const VvReproducer *reproducer = &subject->reproducer;
    if (subject->failure.kind && subject->failure.stage == VV_STAGE_COMPILER)
        return (VvAccount){.cause = explain_crash(arena, subject, lines_before)};
    VvAccount account = reproducer->pair.applies ? vv_explain_pair_case(arena, subject)
                                                 : explain_loop(arena, subject, lines_before);
    if (subject->failure.kind == VV_FAILURE_FALSE_STEP && reproducer->lemma)
        list_text(arena, &account.cause,
                  "the lemma that Z3 refuted when the case was saved:", reproducer->lemma, 0);
    return account;
}

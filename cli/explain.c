// The explanation of a case as a JSON object, and the text that is made from that.
#include "cli/explain.h"

#include "cli/record.h"
#include "cli/terminal.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/explain/explain.h"
#include "oracle/support/process.h"
#include "oracle/support/workers.h"

#include <inttypes.h>
#include <stdlib.h>

// Each is worked out in a child of its own, since the optimizer may crash in one and not in the other.
typedef enum Part { ACCOUNT, BELIEFS, PART_COUNT } Part;

enum { SHOWN_VALUES = 60 };
static const double PART_SECONDS = 30;
static const double HUNG_OPTIMIZER_SECONDS = 2;

typedef struct Explaining {
    VvCase subject;
    json_t *result;
} Explaining;

static json_t *lines_json(VvTextLines lines) {
    json_t *array = json_array();
    VV_FOR_EACH (line, lines)
        json_array_append_new(array, cli_json_text(*line));
    return array;
}

static json_t *number_if(bool is_known, int64_t number) {
    return is_known ? json_integer(number) : json_null();
}

static json_t *cause_json(const VvCase *subject, const VvCause *cause) {
    if (!cause->why)
        return json_null();
    bool has_place = cause->operation;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "why", cli_json_text(cause->why),
                     "pass", cli_json_text(subject->pass), "line", number_if(has_place, cause->line), "trace",
                     number_if(has_place, cause->trace), "trace_name", cli_json_text(cause->trace_name),
                     "iteration",
                     number_if(has_place && !subject->reproducer.pair.applies, (int64_t)cause->iteration),
                     "operation", cli_json_text(cause->operation), "instruction",
                     cli_json_text(cause->instruction), "evidence", lines_json(cause->evidence));
}

static json_t *range_if(bool is_known, int64_t low, int64_t high) {
    return is_known ? json_pack("[I, I]", (json_int_t)low, (json_int_t)high) : json_null();
}

static json_t *belief_json(const VvBelief *belief) {
    const VvInference *inferred = &belief->inferred;
    return json_pack(
        "{s:o, s:I, s:s, s:o, s:b, s:o, s:o, s:o, s:o, s:o}", "name", cli_json_text(belief->name), "line",
        (json_int_t)belief->op->line, "operation", vv_op_table[belief->op->opcode].name, "range",
        range_if(inferred->low != INT64_MIN || inferred->high != INT64_MAX, inferred->low, inferred->high),
        "assumed", inferred->is_assumed, "step", number_if(inferred->has_step, inferred->step), "lanes",
        cli_json_text(inferred->lanes), "remark", cli_json_text(inferred->remark), "seen",
        range_if(belief->was_seen, belief->lowest, belief->highest), "contradiction",
        cli_json_text(belief->contradiction));
}

// Of a large loop, those that the run contradicts come before any other.
static json_t *beliefs_json(VvBeliefs beliefs) {
    uint32_t contradicted = 0;
    VV_FOR_EACH (belief, beliefs.values)
        contradicted += belief->contradiction != NULL;
    uint32_t room = SHOWN_VALUES - VV_MIN(contradicted, SHOWN_VALUES); // for the others
    json_t *values = json_array();
    VV_FOR_EACH (belief, beliefs.values) {
        if (json_array_size(values) == SHOWN_VALUES || (!belief->contradiction && !room))
            continue;
        room -= !belief->contradiction;
        json_array_append_new(values, belief_json(belief));
    }
    json_int_t left_out = beliefs.values.count - (json_int_t)json_array_size(values);
    return json_pack("{s:o, s:o, s:I}", "plan", cli_json_text(beliefs.summary), "values", values,
                     "values_left_out", left_out);
}

static const char *work(void *context, VvArena *arena, uint32_t part) {
    const VvCase *subject = &((const Explaining *)context)->subject;
    bool may_hang = part == BELIEFS && subject->failure.kind == VV_FAILURE_HANG;
    vv_set_timer(ITIMER_PROF, may_hang ? HUNG_OPTIMIZER_SECONDS : PART_SECONDS);
    // The optimizer's last words are in the report already.
    if (part == BELIEFS && subject->failure.kind == VV_FAILURE_ABORT)
        (void)!freopen("/dev/null", "w", stderr);
    json_t *answer = NULL;
    if (part == ACCOUNT) {
        VvAccount account = vv_explain_case(arena, subject, CLI_LINES_BEFORE_PROGRAM);
        answer = json_pack("{s:o, s:o}", "table", lines_json(account.table), "cause",
                           cause_json(subject, &account.cause));
    } else {
        answer = beliefs_json(vv_list_beliefs(arena, subject));
    }
    char *text = json_dumps(answer, JSON_COMPACT);
    const char *kept = vv_arena_printf(arena, "%s", text);
    free(text);
    json_decref(answer);
    return kept;
}

static void deliver(void *context, uint32_t part, const VvTaskResult *result) {
    Explaining *explaining = context;
    const VvCase *subject = &explaining->subject;
    json_t *answer = result->answer ? json_loads(result->answer, 0, NULL) : NULL;
    const char *loss =
        result->outside_cause ? result->outside_cause : "the search for it crashed or ran out of time";
    if (!answer && part == BELIEFS) {
        answer = beliefs_json((VvBeliefs){
            .summary = result->outside_cause ? loss : "the optimizer crashes or hangs before it has a plan"});
    } else if (!answer) {
        VvCause cause = {.why = subject->failure.kind ? subject->failure.text : NULL};
        answer = json_pack("{s:[o], s:o}", "table", json_sprintf("no table: %s", loss), "cause",
                           cause_json(subject, &cause));
    }
    json_object_update(explaining->result, answer);
    json_decref(answer);
}

json_t *cli_explain(VvArena *arena, const VvReplay *replay) {
    Explaining explaining = {vv_open_case(arena, &vv_own_optimizer, replay), json_object()};
    const VvFailure *saved = &replay->reproducer->failure;
    json_object_set_new(explaining.result, "saved_as",
                        cli_json_text(saved->kind ? vv_failure_text(arena, saved) : NULL));
    json_object_set_new(explaining.result, "given", json_boolean(vv_is_given(replay->reproducer)));
    VvTasks tasks = {
        .count = PART_COUNT, .jobs = 1, .context = &explaining, .work = work, .deliver = deliver};
    if (!vv_run_tasks(arena, &tasks))
        vv_give_up("start a worker process");
    return explaining.result;
}

// Text.

static void print_lines(const char *indent, const json_t *lines) {
    for (size_t k = 0; k < json_array_size(lines); k++)
        cli_print(stdout, CLI_PLAIN, "%s%s\n", indent, json_string_value(json_array_get(lines, k)));
}

static void print_cause(VvArena *arena, const char *path, const json_t *cause, bool is_given) {
    const char *pass = cli_text_at(cause, "pass");
    const char *name = cli_text_at(cause, "trace_name");
    cli_print(stdout, CLI_BOLD, "  cause%s:", pass ? vv_arena_printf(arena, " (%s)", pass) : "");
    if (cli_text_at(cause, "operation")) {
        cli_print(stdout, CLI_PLAIN, " line %" PRId64 " of %s, in trace %" PRId64 "%s%s\n",
                  cli_number_at(cause, "line"),
                  is_given ? "the case"
                           : vv_arena_printf(arena, "'vecverify opt %s'", cli_shell_word(arena, path)),
                  cli_number_at(cause, "trace"), name ? " " : "", name ? name : "");
        cli_print(stdout, CLI_BAD, "    %s\n", cli_text_at(cause, "operation"));
    } else {
        (void)putchar('\n');
    }
    if (cli_text_at(cause, "instruction"))
        cli_print(stdout, CLI_BAD, "    at %s\n", cli_text_at(cause, "instruction"));
    cli_print(stdout, CLI_PLAIN, "    %s\n", cli_text_at(cause, "why"));
    print_lines("  ", json_object_get(cause, "evidence"));
}

static const char *bound_text(VvArena *arena, const json_t *range, size_t side) {
    enum { LARGEST_DECIMAL = 99999 };
    int64_t bound = json_integer_value(json_array_get(range, side));
    if (vv_magnitude(bound) <= LARGEST_DECIMAL)
        return vv_arena_printf(arena, "%" PRId64, bound);
    return vv_arena_printf(arena, "%s0x%" PRIx64, bound < 0 ? "-" : "", vv_magnitude(bound));
}

static const char *range_text(VvArena *arena, const json_t *range, const char *otherwise) {
    if (json_is_null(range))
        return otherwise;
    if (json_equal(json_array_get(range, 0), json_array_get(range, 1)))
        return bound_text(arena, range, 0);
    return vv_arena_printf(arena, "%s..%s", bound_text(arena, range, 0), bound_text(arena, range, 1));
}

enum { COLUMNS = 7 };
typedef struct Row {
    const char *cells[COLUMNS];
} Row;

static Row row_of(VvArena *arena, const json_t *value) {
    const char *lanes = cli_text_at(value, "lanes");
    const char *remark = cli_text_at(value, "remark");
    const char *contradiction = cli_text_at(value, "contradiction");
    const char *range = range_text(arena, json_object_get(value, "range"), "any");
    if (json_is_true(json_object_get(value, "assumed")))
        range = vv_arena_printf(arena, "%s, assumed", range);
    if (contradiction)
        remark = vv_arena_printf(arena, "%s%s<-- but it %s", remark ? remark : "", remark ? " " : "",
                                 contradiction);
    return (Row){
        {vv_arena_printf(arena, "%" PRId64, cli_number_at(value, "line")),
         vv_arena_printf(arena, "%s = %s", cli_text_at(value, "name"), cli_text_at(value, "operation")),
         range,
         json_is_null(json_object_get(value, "step"))
             ? "-"
             : vv_arena_printf(arena, "%" PRId64, cli_number_at(value, "step")),
         lanes ? lanes : "-", range_text(arena, json_object_get(value, "seen"), "-"), remark ? remark : ""}};
}

static void print_values(VvArena *arena, const json_t *values) {
    VV_LIST(Row) rows = {0};
    *VV_PUSH(arena, rows) = (Row){{"line", "value", "range", "step", "lanes", "in this run", ""}};
    for (size_t k = 0; k < json_array_size(values); k++)
        *VV_PUSH(arena, rows) = row_of(arena, json_array_get(values, k));
    int widths[COLUMNS] = {0};
    VV_FOR_EACH (row, rows)
        for (uint32_t k = 0; k < COLUMNS; k++)
            widths[k] = VV_MAX(widths[k], (int)strlen(row->cells[k]));
    VV_FOR_EACH (row, rows) {
        uint32_t last = *row->cells[COLUMNS - 1] ? COLUMNS - 1 : COLUMNS - 2;
        cli_print(stdout, CLI_PLAIN, "    ");
        for (uint32_t k = 0; k < last; k++)
            cli_print(stdout, CLI_PLAIN, "%-*s  ", widths[k], row->cells[k]);
        cli_print(stdout, CLI_PLAIN, "%s\n", row->cells[last]);
    }
}

void cli_print_explanation(VvArena *arena, const char *path, const json_t *explanation) {
    const json_t *cause = json_object_get(explanation, "cause");
    const json_t *values = json_object_get(explanation, "values");
    if (json_is_null(cause) && cli_text_at(explanation, "saved_as"))
        cli_print(stdout, CLI_PLAIN, "  when it was saved: %s\n", cli_text_at(explanation, "saved_as"));
    print_lines("  ", json_object_get(explanation, "table"));
    bool is_given = json_is_true(json_object_get(explanation, "given"));
    if (!json_is_null(cause))
        print_cause(arena, path, cause, is_given);
    cli_print(stdout, CLI_BOLD,
              "  ranges and lane types that the optimizer %s:", is_given ? "would infer" : "inferred");
    cli_print(stdout, CLI_PLAIN, " %s\n", cli_text_at(explanation, "plan"));
    if (json_array_size(values))
        print_values(arena, values);
    if (cli_number_at(explanation, "values_left_out"))
        cli_print(stdout, CLI_PLAIN, "    and %" PRId64 " more values\n",
                  cli_number_at(explanation, "values_left_out"));
}

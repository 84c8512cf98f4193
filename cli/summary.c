#include "cli/summary.h"

#include "cli/history.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "reader/counts.h"
#include "text/names.h"

#include <stdlib.h>

#define UNSUPPORTED "unsupported"

// A loop, or all the loops that have one reason.
typedef struct Row {
    const char *text; // the loop's record, or the reason
    double iterations;
    uint32_t loops;
    uint32_t order; // of arrival
} Row;

typedef struct Table {
    VV_LIST(Row) rows;
    VvNames by_text;
} Table;

struct CliSummary {
    VvArena *arena;
    Table loops;
    Table reasons;
    Table operations; // that are not modelled; a loop counts for each of its own
    const char *file; // of the latest loop with counts
    int64_t line;
    double iterations; // of all the logs
};

CliSummary *cli_open_summary(VvArena *arena) {
    CliSummary *summary = VV_NEW(arena, CliSummary, 1);
    *summary = (CliSummary){.arena = arena, .file = ""};
    return summary;
}

static uint32_t add_row(VvArena *arena, Table *table, VvSpan text, Row row) {
    row.text = vv_arena_text(arena, text.text, text.length);
    row.order = table->rows.count;
    *VV_PUSH(arena, table->rows) = row;
    return row.order;
}

static void weigh(VvArena *arena, Table *table, VvSpan text, double iterations) {
    uint32_t index = vv_find_name(&table->by_text, text);
    if (index == VV_NONE) {
        index = add_row(arena, table, text, (Row){0});
        vv_bind_name(arena, &table->by_text, vv_span(table->rows.items[index].text), index);
    }
    table->rows.items[index].iterations += iterations;
    table->rows.items[index].loops++;
}

// A reason is "name: explanation". That of unmodelled operations begins "unsupported: a, b are not modelled".
static void weigh_reason(CliSummary *summary, const char *reason, double iterations) {
    weigh(summary->arena, &summary->reasons, vv_word_at(reason), iterations);
    if (!vv_span_starts(vv_span(reason), UNSUPPORTED ": "))
        return;
    const char *list = reason + strlen(UNSUPPORTED ": ");
    VvSpan first = vv_word_at(list);
    bool is_list =
        first.text[first.length] == ',' || vv_span_starts(vv_span(list + first.length), " is not modelled");
    for (VvSpan name = first; is_list; name = vv_word_at(name.text + name.length + strlen(", "))) {
        weigh(summary->arena, &summary->operations, name, iterations);
        if (name.text[name.length] != ',')
            return;
    }
}

static bool is_too_short(const json_t *record) {
    return json_is_true(json_object_get(json_object_get(record, "counts"), "too_short"));
}

void cli_summary_add(CliSummary *summary, const json_t *record) {
    VvArena *arena = summary->arena;
    const json_t *counts = json_object_get(record, "counts");
    double iterations = (double)cli_number_at(counts, "iterations");
    char *text = json_dumps(record, JSON_COMPACT);
    add_row(arena, &summary->loops, vv_span(text), (Row){.iterations = iterations});
    free(text);
    if (json_is_object(counts)) {
        const char *file = cli_text_at(record, "file");
        // A file may be named twice.
        if (strcmp(file, summary->file) != 0 || cli_number_at(record, "line") <= summary->line) {
            summary->file = vv_arena_printf(arena, "%s", file);
            summary->iterations += (double)cli_number_at(counts, "log_iterations");
        }
        summary->line = cli_number_at(record, "line");
    }
    if (cli_text_at(record, "reason"))
        weigh_reason(summary, cli_text_at(record, "reason"), iterations);
    else if (is_too_short(record))
        weigh(arena, &summary->reasons, vv_span("vectorized, but its runs are too short"), iterations);
}

static int heaviest_first(const void *left, const void *right) {
    const Row *a = left;
    const Row *b = right;
    if (a->iterations != b->iterations)
        return VV_ORDER(b->iterations, a->iterations);
    return a->loops != b->loops ? VV_ORDER(b->loops, a->loops) : VV_ORDER(a->order, b->order);
}

static void sort(Table *table) {
    if (table->rows.count > 1)
        qsort(table->rows.items, table->rows.count, sizeof(Row), heaviest_first);
}

static void print_share(const CliSummary *summary, const Row *row, bool is_known) {
    if (is_known && summary->iterations > 0)
        cli_print(stdout, CLI_PLAIN, "%5.1f%%", 100 * row->iterations / summary->iterations);
    else
        cli_print(stdout, CLI_PLAIN, "%6s", "-");
}

static void print_loop(const CliSummary *summary, const Row *row, const json_t *record) {
    VvArena arena = {0};
    const json_t *counts = json_object_get(record, "counts");
    const json_t *run = json_object_get(counts, "mean_run");
    const json_t *notes = json_object_get(record, "notes");
    print_share(summary, row, run);
    cli_print(stdout, is_too_short(record) ? CLI_WARN : CLI_PLAIN, " %9s  ",
              run ? cli_run_text(&arena, json_number_value(run)) : "-");
    cli_print_heading(stdout, record);
    // The columns stand for the note on the counts.
    for (size_t k = 0; k < json_array_size(notes) && cli_number_at(record, "status") == CLI_OK; k++) {
        const char *note = json_string_value(json_array_get(notes, k));
        if (!vv_is_digit(*note))
            cli_print_lines(stdout, "                    ", note);
    }
    vv_arena_release(&arena);
}

static void print_table(const CliSummary *summary, Table *table, const char *title) {
    sort(table);
    if (table->rows.count)
        cli_print(stdout, CLI_BOLD, "%6s %9s  %s\n", "share", "loops", title);
    VV_FOR_EACH (row, table->rows) {
        print_share(summary, row, true);
        cli_print(stdout, CLI_PLAIN, " %9u  %s\n", row->loops, row->text);
    }
    if (table->rows.count)
        (void)putchar('\n');
}

void cli_print_summary(CliSummary *summary, bool as_json) {
    if (summary->loops.rows.count == 0)
        return;
    sort(&summary->loops);
    if (!as_json)
        cli_print(stdout, CLI_BOLD, "%6s %9s  %s\n", "share", "mean run", "loop");
    VV_FOR_EACH (row, summary->loops.rows) {
        json_t *record = json_loads(row->text, 0, NULL);
        if (as_json)
            cli_print_json(json_incref(record));
        else
            print_loop(summary, row, record);
        json_decref(record);
    }
    if (as_json)
        return;
    (void)putchar('\n');
    print_table(summary, &summary->reasons, "reason");
    print_table(summary, &summary->operations, "operation that is not modelled");
    if (summary->iterations == 0)
        cli_print(stdout, CLI_PLAIN,
                  "For shares and runs, record the log with PYPYLOG=jit-log-opt," VV_COUNTS_SECTION
                  ":out.log\n");
}

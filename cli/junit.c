#include "cli/junit.h"

#include "cli/report.h"
#include "cli/terminal.h"
#include "oracle/support/printable.h"

#include <inttypes.h>
#include <string.h>

struct CliJunit {
    VvArena *arena;
    const char *path;
    CliBuffer cases; // the counts come first in the file, so the cases wait here
    uint64_t tests;
    uint64_t failures;
    uint64_t errors;
    uint64_t skipped;
};

CliJunit *cli_open_junit(VvArena *arena, const char *path) {
    CliJunit *junit = VV_NEW(arena, CliJunit, 1);
    *junit = (CliJunit){.arena = arena, .path = path};
    cli_open_buffer(&junit->cases);
    return junit;
}

static void put_xml(FILE *out, const char *text) {
    while (*text) {
        size_t length = *text == '\n' ? 1 : vv_printable_length(text);
        if (strchr("<>&\"'", *text))
            (void)fprintf(out, "&#%d;", *text);
        else if (length)
            (void)fwrite(text, 1, length, out);
        else
            (void)fprintf(out, "\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
}

static void begin_case(CliJunit *junit, const char *file, int64_t line, const char *location,
                       double seconds) {
    FILE *out = junit->cases.stream;
    junit->tests++;
    (void)fputs("    <testcase classname=\"", out);
    put_xml(out, file);
    (void)fprintf(out, "\" name=\"line %" PRId64 "%s", line, location ? ": " : "");
    put_xml(out, location ? location : "");
    (void)fprintf(out, "\" time=\"%.3f\">", seconds);
}

static void end_case(CliJunit *junit, const char *element, const char *message, const char *text) {
    FILE *out = junit->cases.stream;
    (void)fprintf(out, "<%s", element);
    if (message) {
        (void)fputs(" message=\"", out);
        put_xml(out, message);
        (void)fputc('"', out);
    }
    (void)fputc('>', out);
    put_xml(out, text);
    (void)fprintf(out, "</%s></testcase>\n", element);
}

void cli_junit_add_record(CliJunit *junit, const json_t *record) {
    CliBuffer text;
    cli_print_record(cli_open_buffer(&text), record);
    VvVerdict verdict = cli_verdict_at(record, "verdict");
    const char *difference = cli_text_at(record, "difference");
    begin_case(junit, cli_text_at(record, "file"), cli_number_at(record, "line"),
               cli_text_at(record, "location"),
               json_number_value(json_object_get(record, "proof_ms")) / 1000);
    if (cli_number_at(record, "status") != CLI_OK) {
        junit->failures++;
        const char *summary =
            verdict == VV_PROVED ? "the machine code is not proved" : vv_verdict_name(verdict);
        end_case(junit, "failure", difference ? difference : summary, cli_buffer_text(&text));
    } else if (!verdict || verdict == VV_UNSUPPORTED) {
        junit->skipped++;
        end_case(junit, "skipped", vv_verdict_name(verdict), cli_buffer_text(&text));
    } else {
        end_case(junit, "system-out", NULL, cli_buffer_text(&text));
    }
    cli_close_buffer(&text);
}

void cli_junit_add_error(CliJunit *junit, const char *file, const VvDiagnostic *diagnostic) {
    junit->errors++;
    begin_case(junit, file, diagnostic->line, NULL, 0);
    end_case(junit, "error", diagnostic->message, diagnostic->source_line ? diagnostic->source_line : "");
}

bool cli_close_junit(CliJunit *junit) {
    const char *text = vv_arena_printf(
        junit->arena,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"vecverify\" "
        "tests=\"%" PRIu64 "\" failures=\"%" PRIu64 "\" errors=\"%" PRIu64 "\" skipped=\"%" PRIu64
        "\">\n%s  </testsuite>\n</testsuites>\n",
        junit->tests, junit->failures, junit->errors, junit->skipped, cli_buffer_text(&junit->cases));
    cli_close_buffer(&junit->cases);
    return cli_write_file(junit->path, text, strlen(text));
}

// The report of a run over many loops: text or JSON as results come, JUnit XML and a summary at the end.
#ifndef VV_CLI_REPORT_H
#define VV_CLI_REPORT_H

#include "cli/record.h"

typedef struct CliReport CliReport;

// Reads --json, --junit and --summary.
CliReport *cli_open_report(const CliArguments *arguments);
void cli_report_record(CliReport *report, json_t *record);
// For a loop without a program.
void cli_report_unread(CliReport *report, const CliLoop *loop);
// Call it now and then: it shows a count on standard error once the run has become long.
void cli_show_progress(CliReport *report);
// Returns the exit status.
int cli_close_report(CliReport *report);

// The lines for people about one loop, and two parts of them.
void cli_print_record(FILE *out, const json_t *record);
void cli_print_heading(FILE *out, const json_t *record);
void cli_print_notes(FILE *out, const json_t *record);

#endif

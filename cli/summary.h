// `check --summary`: the loops with the hottest first, and the reasons for refusal by their weight.
#ifndef VV_CLI_SUMMARY_H
#define VV_CLI_SUMMARY_H

#include "cli/record.h"

typedef struct CliSummary CliSummary;

CliSummary *cli_open_summary(VvArena *arena);
void cli_summary_add(CliSummary *summary, const json_t *record);
// As JSON, it is the records alone, in the same order.
void cli_print_summary(CliSummary *summary, bool as_json);

#endif

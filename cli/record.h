// One loop's result as a JSON object. The JSON, text and JUnit reports are all made from it.
// docs/commands.md lists the keys.
#ifndef VV_CLI_RECORD_H
#define VV_CLI_RECORD_H

#include "cli/inputs.h"
#include "oracle/check/check.h"

#include <jansson.h>

// JSON null for NULL. Bytes that are not UTF-8 become U+FFFD.
json_t *cli_json_text(const char *text);
void cli_set_count(json_t *object, const char *key, uint64_t count);
// Takes over the caller's reference.
void cli_print_json(json_t *object);

// Every key but those of cli_record_history, for a loop about which nothing is known yet: the verdict is
// "unknown" and the status 3.
json_t *cli_new_record(const CliLoop *loop);
void cli_record_place(json_t *record, const CliLoop *loop);
// This sets the status as `check` gives it. `isa` is NULL if our back end had no part in the report.
void cli_record_report(json_t *record, const VvReport *report, const char *isa);
// Adds a line to what people read under the loop.
void cli_add_note(json_t *record, const char *text);
// Notes the counterexample's inputs by name, and the beginning of its memory.
void cli_note_input(VvArena *arena, json_t *record, const VvProgram *source, const VvInput *input);

// NULL or 0 if the key is null or missing.
VvVerdict cli_verdict_at(const json_t *record, const char *key);
const char *cli_text_at(const json_t *record, const char *key);
int64_t cli_number_at(const json_t *record, const char *key);

#endif

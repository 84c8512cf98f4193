// What `replay --explain` adds. docs/explain.md lists the keys.
#ifndef VV_CLI_EXPLAIN_H
#define VV_CLI_EXPLAIN_H

#include "oracle/check/replay.h"

#include <jansson.h>

// The comment lines that `opt` writes before a program, whose lines an explanation names.
enum { CLI_LINES_BEFORE_PROGRAM = 2 };

// The replay has no error.
json_t *cli_explain(VvArena *arena, const VvReplay *replay);
void cli_print_explanation(VvArena *arena, const char *path, const json_t *explanation);

#endif

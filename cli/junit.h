// Results as JUnit XML, with a test case for each loop.
#ifndef VV_CLI_JUNIT_H
#define VV_CLI_JUNIT_H

#include "text/text.h"

#include <jansson.h>

typedef struct CliJunit CliJunit;

CliJunit *cli_open_junit(VvArena *arena, const char *path);
void cli_junit_add_record(CliJunit *junit, const json_t *record);
void cli_junit_add_error(CliJunit *junit, const char *file, const VvDiagnostic *diagnostic);
// Writes the file. Returns false after printing why it could not.
bool cli_close_junit(CliJunit *junit);

#endif

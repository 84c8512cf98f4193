// Documentation made from the command tables.
#ifndef VV_CLI_HELP_H
#define VV_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

void cli_print_overview(FILE *out);
void cli_print_help(VvArena *arena, const CliCommand *command);
void cli_print_man_page(VvArena *arena);
void cli_print_bash_completion(void);

#endif

// Writing for people. Text from an input file goes through here, so that it cannot control the terminal.
#ifndef VV_CLI_TERMINAL_H
#define VV_CLI_TERMINAL_H

#include "oracle/support/clock.h"
#include "text/text.h"

typedef enum CliStyle { CLI_PLAIN, CLI_BOLD, CLI_DIM, CLI_GOOD, CLI_WARN, CLI_BAD } CliStyle;

// Like fprintf, in colour on a terminal unless NO_COLOR is set. Control characters other than the format's
// final newline, and bytes that are not UTF-8, come out as \xNN.
void cli_print(FILE *out, CliStyle style, const char *format, ...) __attribute__((format(printf, 3, 4)));
// The same for text of several lines.
void cli_print_lines(FILE *out, const char *indent, const char *text);
// "vecverify: error: ..." on standard error.
void cli_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
// "file:line:column: error: ...", the line and a caret, on standard error. Line 0 stands for the whole file.
void cli_print_diagnostic(const char *file, const VvDiagnostic *diagnostic);

// The path as one word for a shell, which no command takes for an option.
const char *cli_shell_word(VvArena *arena, const char *path);

// A stream that writes to memory. It must not be moved while it is open.
typedef struct CliBuffer {
    FILE *stream;
    char *bytes;
    size_t size;
} CliBuffer;

FILE *cli_open_buffer(CliBuffer *buffer);
// What has been written; `size` is then up to date too.
const char *cli_buffer_text(CliBuffer *buffer);
void cli_close_buffer(CliBuffer *buffer);

#endif

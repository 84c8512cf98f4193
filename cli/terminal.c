#include "cli/terminal.h"

#include "oracle/support/printable.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXCERPT_BYTES = 160 };

static bool wants_colour(FILE *out) {
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0) && isatty(fileno(out));
}

__attribute__((format(printf, 3, 0))) static void print_styled(FILE *out, CliStyle style, const char *format,
                                                               va_list arguments) {
    static const char *const codes[] = {
        [CLI_BOLD] = "1", [CLI_DIM] = "2", [CLI_GOOD] = "1;32", [CLI_WARN] = "1;33", [CLI_BAD] = "1;31"};
    VvArena arena = {0};
    const char *text = vv_arena_vprintf(&arena, format, arguments);
    bool ends_line = *format && format[strlen(format) - 1] == '\n';
    bool is_coloured = style != CLI_PLAIN && wants_colour(out);
    if (is_coloured)
        (void)fprintf(out, "\033[%sm", codes[style]);
    vv_put_escaped(out, text, text + strlen(text) - ends_line);
    (void)fprintf(out, "%s%s", is_coloured ? "\033[0m" : "", ends_line ? "\n" : "");
    vv_arena_release(&arena);
}

void cli_print(FILE *out, CliStyle style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_styled(out, style, format, arguments);
    va_end(arguments);
}

void cli_print_lines(FILE *out, const char *indent, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        cli_print(out, CLI_PLAIN, "%s%.*s\n", indent, (int)length, text);
        text += length + (text[length] == '\n');
    }
}

void cli_error(const char *format, ...) {
    (void)fflush(stdout);
    cli_print(stderr, CLI_BOLD, "vecverify: ");
    cli_print(stderr, CLI_BAD, "error: ");
    va_list arguments;
    va_start(arguments, format);
    print_styled(stderr, CLI_PLAIN, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
}

// Of a long line, only the part around the caret.
static void print_excerpt(const char *line, size_t caret) {
    size_t length = strlen(line);
    caret = caret < length ? caret : length;
    size_t start = length > EXCERPT_BYTES && caret > EXCERPT_BYTES / 2 ? caret - EXCERPT_BYTES / 2 : 0;
    size_t end = length - start > EXCERPT_BYTES ? start + EXCERPT_BYTES : length;
    while (start < caret && vv_is_continuation(line[start]))
        start++;
    size_t columns = (size_t)fprintf(stderr, "%s", start ? "..." : "");
    columns += vv_put_escaped(stderr, line + start, line + caret);
    vv_put_escaped(stderr, line + caret, line + end);
    (void)fprintf(stderr, "%s\n%*s", end < length ? "..." : "", (int)columns, "");
    cli_print(stderr, CLI_GOOD, "^\n");
}

void cli_print_diagnostic(const char *file, const VvDiagnostic *diagnostic) {
    (void)fflush(stdout);
    if (diagnostic->line)
        cli_print(stderr, CLI_BOLD, "%s:%u:%u: ", file, diagnostic->line, diagnostic->column);
    else
        cli_print(stderr, CLI_BOLD, "%s: ", file);
    cli_print(stderr, CLI_BAD, "error: ");
    cli_print(stderr, CLI_PLAIN, "%s\n", diagnostic->message);
    if (diagnostic->source_line)
        print_excerpt(diagnostic->source_line, diagnostic->column - 1);
}

static bool is_printable(const char *text) {
    while (vv_printable_length(text))
        text += vv_printable_length(text);
    return !*text;
}

const char *cli_shell_word(VvArena *arena, const char *path) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_";
    if (*path == '-')
        path = vv_arena_printf(arena, "./%s", path);
    if (!path[strspn(path, plain)])
        return path;
    // Only $'...' can spell what must not reach a terminal, but not every shell has it.
    bool needs_escapes = !is_printable(path);
    CliBuffer buffer;
    FILE *out = cli_open_buffer(&buffer);
    (void)fputs(needs_escapes ? "$'" : "'", out);
    for (const char *letter = path; *letter; letter++) {
        if (needs_escapes && !strchr(plain, *letter))
            (void)fprintf(out, "\\%03o", (uint8_t)*letter);
        else if (*letter == '\'')
            (void)fputs("'\\''", out);
        else
            (void)fputc(*letter, out);
    }
    const char *word = vv_arena_printf(arena, "%s'", cli_buffer_text(&buffer));
    cli_close_buffer(&buffer);
    return word;
}

FILE *cli_open_buffer(CliBuffer *buffer) {
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    if (!buffer->stream)
        vv_give_up("hold the output");
    return buffer->stream;
}

const char *cli_buffer_text(CliBuffer *buffer) {
    if (fflush(buffer->stream) != 0 || ferror(buffer->stream)) {
        errno = ENOMEM;
        vv_give_up("hold the output");
    }
    return buffer->bytes;
}

void cli_close_buffer(CliBuffer *buffer) {
    (void)fclose(buffer->stream);
    free(buffer->bytes);
}

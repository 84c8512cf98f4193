#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EXCERPT_BYTES = 160 };

double cli_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool is_continuation(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

size_t cli_printable_length(const char *text) {
    static const uint32_t smallest[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    uint8_t lead = (uint8_t)text[0];
    size_t length = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (is_continuation(text[0]) || lead > 0xF4 || lead == 0x7F)
        return 0;
    uint32_t code = length == 1 ? lead : lead & (0x7FU >> length);
    for (size_t k = 1; k < length; k++) {
        if (!is_continuation(text[k]))
            return 0;
        code = code << 6 | ((uint8_t)text[k] & 0x3FU);
    }
    bool reorders_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    bool is_character = code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) && (code | 1) != 0xFFFF;
    return code >= smallest[length] && is_character && !reorders_text ? length : 0;
}

// Returns the columns that it took, counting one for each character.
static size_t put_escaped(FILE *out, const char *text, const char *end) {
    size_t columns = 0;
    while (text < end) {
        size_t length = cli_printable_length(text);
        if (length)
            (void)fwrite(text, 1, length, out);
        else if (*text == '\t')
            (void)fputc(' ', out);
        else
            columns += (size_t)fprintf(out, "\\x%02x", (uint8_t)*text) - 1;
        text += length ? length : 1;
        columns++;
    }
    return columns;
}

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
    put_escaped(out, text, text + strlen(text) - ends_line);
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
    while (start < caret && is_continuation(line[start]))
        start++;
    size_t columns = (size_t)fprintf(stderr, "%s", start ? "..." : "");
    columns += put_escaped(stderr, line + start, line + caret);
    put_escaped(stderr, line + caret, line + end);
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

FILE *cli_open_buffer(CliBuffer *buffer) {
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    if (!buffer->stream)
        abort();
    return buffer->stream;
}

const char *cli_buffer_text(CliBuffer *buffer) {
    if (fflush(buffer->stream) != 0)
        abort();
    return buffer->bytes;
}

void cli_close_buffer(CliBuffer *buffer) {
    (void)fclose(buffer->stream);
    free(buffer->bytes);
}

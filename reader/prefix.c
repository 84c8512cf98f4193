#include "reader/prefix.h"

void vv_learn_prefix(VvPrefix *prefix, VvSpan example) {
    size_t length = example.length < sizeof prefix->example ? example.length : 0;
    memcpy(prefix->example, example.text, length);
    prefix->example[length] = '\0';
}

// Words and padding change from line to line, and punctuation does not. A word that touches the line's own
// text has to stay as it is, or its end could not be told.
VvLine vv_strip_prefix(const VvPrefix *prefix, VvLine line) {
    const char *at = line.text;
    for (const char *shape = vv_skip_blanks(prefix->example); *shape; shape = vv_skip_blanks(shape)) {
        at = vv_skip_blanks(at);
        uint32_t word = vv_word_at(shape).length;
        if (word && shape[word] && vv_is_word_character(*at)) {
            shape += word;
            at += vv_word_at(at).length;
        } else if (*shape++ != *at++) {
            return line;
        }
    }
    line.length -= (uint32_t)(at - line.text);
    line.text = at;
    return line;
}

// The word before the first `separator`. It is empty unless it begins with a letter, as no time does.
static VvSpan writer_in(const char *text, const char *separator) {
    const char *end = strstr(text, separator);
    if (!end)
        return (VvSpan){0};
    while (end > text && vv_is_blank(end[-1]))
        end--;
    const char *start = end;
    while (start > text && !vv_is_blank(start[-1]))
        start--;
    bool is_name = vv_is_word_character(*start) && !vv_is_digit(*start);
    return (VvSpan){start, is_name ? (uint32_t)(end - start) : 0};
}

bool vv_has_other_writer(const VvPrefix *prefix, const char *line) {
    if (!*prefix->example)
        return false;
    const char *separator = strchr(prefix->example, '|') ? "|" : "]:";
    VvSpan writer = writer_in(prefix->example, separator);
    VvSpan other = writer.length ? writer_in(line, separator) : writer;
    return other.length && !vv_spans_equal(writer, other);
}

// The length of the escape sequence at `at` that sets a colour, or 0.
static size_t colour_length(const char *at) {
    if (at[0] != '\033' || at[1] != '[')
        return 0;
    size_t length = 2 + strspn(at + 2, "0123456789;");
    return at[length] == 'm' ? length + 1 : 0;
}

VvLine vv_strip_colours(VvArena *arena, VvLineStore *scratch, VvLine line) {
    if (!memchr(line.text, '\033', line.length))
        return line;
    vv_clear_lines(scratch);
    vv_store_line(arena, scratch, line);
    uint32_t kept = 0;
    for (size_t k = 0; k < line.length;) {
        size_t skipped = colour_length(line.text + k);
        if (!skipped)
            scratch->bytes[kept++] = line.text[k++];
        k += skipped;
    }
    scratch->bytes[kept] = '\0';
    line.text = scratch->bytes;
    line.length = kept;
    return line;
}

#include "text/lines.h"

#include "text/characters.h"

#include <string.h>

// A trace's comments and blank lines are stored too.
enum { MAX_STORED_LINES = 10 * VV_MAX_TRACE_OPS, FIRST_STORE_BYTES = 4096 };
// Of a line that is too long, enough to quote in a message.
enum { QUOTED_BYTES = 200 };

size_t vv_line_length(const VvLineCounter *counter, const char *text, size_t length) {
    if (counter->has_seen_lf) {
        const char *lf = memchr(text, '\n', length);
        return lf ? (size_t)(lf - text) : length;
    }
    size_t count = 0;
    while (count < length && text[count] != '\n' && text[count] != '\r')
        count++;
    return count;
}

void vv_count_line_end(VvLineCounter *counter, char end) {
    bool is_first_lf = end == '\n' && !counter->has_seen_lf;
    counter->number = is_first_lf ? 2 : counter->number + 1;
    counter->has_seen_lf |= is_first_lf;
}

VvLine vv_clean_line(char *text, size_t length, uint32_t number) {
    // This also drops a byte-order mark, which any line may have, since files get concatenated.
    if (length <= VV_KEPT_LINE_BYTES)
        length = vv_normalize_spaces(text, length);
    while (length > 0 && length <= VV_KEPT_LINE_BYTES && text[length - 1] == '\r')
        length--;
    bool is_too_long = length > VV_MAX_LINE_BYTES;
    if (is_too_long)
        length = QUOTED_BYTES;
    text[length] = '\0';
    return (VvLine){text, (uint32_t)length, number, is_too_long};
}

static void make_room(VvArena *arena, VvLineStore *store, size_t needed) {
    size_t capacity = store->capacity ? store->capacity : FIRST_STORE_BYTES;
    while (capacity < needed)
        capacity *= 2;
    char *bytes = VV_NEW(arena, char, capacity);
    if (store->used)
        memcpy(bytes, store->bytes, store->used);
    for (uint32_t k = 0; k < store->lines.count; k++)
        store->lines.items[k].text = bytes + (store->lines.items[k].text - store->bytes);
    store->bytes = bytes;
    store->capacity = capacity;
}

void vv_store_line(VvArena *arena, VvLineStore *store, VvLine line) {
    size_t needed = store->used + line.length + 1;
    if (!store->overflow_line && (store->lines.count == MAX_STORED_LINES || needed > VV_MAX_TRACE_BYTES))
        store->overflow_line = line.number;
    if (store->overflow_line)
        return;
    if (needed > store->capacity)
        make_room(arena, store, needed);
    line.text = memcpy(store->bytes + store->used, line.text, line.length);
    store->bytes[needed - 1] = '\0';
    store->used = needed;
    *VV_PUSH(arena, store->lines) = line;
}

VvLineStore vv_split_lines(VvArena *arena, const char *text, size_t length) {
    VvLineStore store = {0};
    VvLineCounter counter = {.number = 1};
    for (size_t at = 0; at < length && !store.overflow_line;) {
        size_t count = vv_line_length(&counter, text + at, length - at);
        char *copy = vv_arena_text(arena, text + at, VV_MIN(count, VV_KEPT_LINE_BYTES));
        vv_store_line(arena, &store, vv_clean_line(copy, count, counter.number));
        at += count;
        if (at < length)
            vv_count_line_end(&counter, text[at++]);
    }
    return store;
}

void vv_clear_lines(VvLineStore *store) {
    store->lines.count = 0;
    store->used = 0;
    store->overflow_line = 0;
    store->refusal = NULL;
}

bool vv_complain(VvArena *arena, VvDiagnostic *diagnostic, const VvLine *line, const char *at,
                 const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = vv_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    *diagnostic = (VvDiagnostic){.message = message, .line = line->number, .column = 1};
    if (line->text) {
        diagnostic->column += (uint32_t)((at ? at : vv_skip_blanks(line->text)) - line->text);
        diagnostic->source_line = vv_arena_text(arena, line->text, line->length);
    }
    return false;
}

bool vv_store_is_whole(VvArena *arena, const VvLineStore *store, VvDiagnostic *diagnostic) {
    if (store->refusal && store->lines.count)
        return vv_complain(arena, diagnostic, &(VvLine){.number = store->lines.items[0].number}, NULL, "%s",
                           store->refusal);
    return !store->overflow_line ||
           vv_complain(arena, diagnostic, &(VvLine){.number = store->overflow_line}, NULL,
                       "the trace is too long: the limits are 100,000 operations and 128 MiB of text");
}

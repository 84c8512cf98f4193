#include "text/lines.h"

#include "text/characters.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { CHUNK_BYTES = 1 << 16, MAX_STORED_LINES = 10 * VV_MAX_TRACE_OPS, MAX_STORED_BYTES = 1 << 27 };
enum { KEPT_BYTES = VV_MAX_LINE_BYTES + 4 }; // of a line: room for a byte-order mark and a carriage return
enum { STREAM_LOOKAHEAD_BYTES = 1 << 22 };

typedef enum Encoding { UNDETECTED, UTF8, UTF16_LITTLE, UTF16_BIG } Encoding;

struct VvLineSource {
    VvArena *arena;
    FILE *file;     // NULL when reading a string
    bool is_stream; // a pipe or a device: it may never end, and cannot be read twice
    char *chunk;
    const char *next;
    const char *end;
    Encoding encoding;
    bool ends_lines_at_cr; // only if the beginning has no line feed, since progress bars write them too
    int error;
    bool is_abandoned; // in the middle of its last line
    uint32_t number;
    char *line;
    size_t length; // of the whole line so far, of which only the beginning may be kept
    size_t capacity;
};

VvLineSource *vv_text_lines(VvArena *arena, const char *text, size_t length) {
    VvLineSource *source = VV_NEW(arena, VvLineSource, 1);
    *source = (VvLineSource){.arena = arena, .next = text, .end = length ? text + length : text};
    return source;
}

VvLineSource *vv_file_lines(VvArena *arena, FILE *file) {
    VvLineSource *source = vv_text_lines(arena, NULL, 0);
    struct stat status;
    source->file = file;
    source->is_stream = fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode);
    source->chunk = VV_NEW(arena, char, CHUNK_BYTES);
    return source;
}

int vv_read_error(const VvLineSource *source) {
    return source->error;
}

bool vv_is_stream(const VvLineSource *source) {
    return source->is_stream;
}

uint32_t vv_endless_line(const VvLineSource *source) {
    return source->is_abandoned ? source->number : 0;
}

static size_t read_bytes(VvLineSource *source, char *into, size_t wanted) {
    size_t count = fread(into, 1, wanted, source->file);
    if (ferror(source->file))
        source->error = errno ? errno : EIO;
    if (count < wanted)
        source->file = NULL;
    return count;
}

static bool has_bytes(VvLineSource *source) {
    if (source->is_abandoned)
        return false;
    if (source->next == source->end && source->file) {
        source->next = source->chunk;
        source->end = source->chunk + read_bytes(source, source->chunk, CHUNK_BYTES);
    }
    return source->next != source->end;
}

static void buffer_ahead(VvLineSource *source) {
    size_t unread = (size_t)(source->end - source->next);
    char *buffer = VV_NEW(source->arena, char, unread + STREAM_LOOKAHEAD_BYTES);
    if (unread)
        memcpy(buffer, source->next, unread);
    source->next = buffer;
    source->end = buffer + unread + read_bytes(source, buffer + unread, STREAM_LOOKAHEAD_BYTES);
}

void vv_look_ahead(VvLineSource *source, void (*read)(VvLineSource *rest, void *context), void *context) {
    if (source->file && source->is_stream && !source->is_abandoned)
        buffer_ahead(source);
    VvLineSource rest = *source;
    rest.line = NULL;
    rest.capacity = 0;
    if (!source->file || source->is_stream) {
        rest.file = NULL;
        read(&rest, context);
        return;
    }
    off_t position = ftello(source->file);
    rest.chunk = VV_NEW(source->arena, char, CHUNK_BYTES);
    read(&rest, context);
    if (fseeko(source->file, position, SEEK_SET) != 0) {
        source->error = errno;
        source->file = NULL;
    }
}

// Without a byte-order mark, UTF-16 shows in the zero halves of its first two characters.
static Encoding detect_encoding(const char *bytes, size_t count) {
    if (count >= 2 && memcmp(bytes, "\xFF\xFE", 2) == 0)
        return UTF16_LITTLE;
    if (count >= 2 && memcmp(bytes, "\xFE\xFF", 2) == 0)
        return UTF16_BIG;
    if (count >= 4 && bytes[0] && !bytes[1] && bytes[2] && !bytes[3])
        return UTF16_LITTLE;
    return count >= 4 && !bytes[0] && bytes[1] && !bytes[2] && bytes[3] ? UTF16_BIG : UTF8;
}

static void append(VvLineSource *source, const char *bytes, size_t count) {
    size_t kept = source->length < KEPT_BYTES ? source->length : KEPT_BYTES;
    size_t taken = count < KEPT_BYTES - kept ? count : KEPT_BYTES - kept;
    if (kept + taken >= source->capacity) {
        source->capacity = 2 * (kept + taken) + 256;
        char *grown = VV_NEW(source->arena, char, source->capacity);
        source->line = kept ? memcpy(grown, source->line, kept) : grown;
    }
    memcpy(source->line + kept, bytes, taken);
    source->length += count;
    // A log may follow a long line of the program's own output, so a line is passed over for as long as a
    // trace may be. A stream of binary data is given up at once.
    bool is_binary =
        source->is_stream && taken > 0 && source->length >= KEPT_BYTES && memchr(source->line, 0, KEPT_BYTES);
    source->is_abandoned |= is_binary || source->length > MAX_STORED_BYTES;
}

static const char *find_line_end(const VvLineSource *source) {
    if (!source->ends_lines_at_cr)
        return memchr(source->next, '\n', (size_t)(source->end - source->next));
    for (const char *at = source->next; at < source->end; at++)
        if (*at == '\n' || *at == '\r')
            return at;
    return NULL;
}

static void read_utf8_line(VvLineSource *source) {
    while (has_bytes(source)) {
        const char *newline = find_line_end(source);
        append(source, source->next, (size_t)((newline ? newline : source->end) - source->next));
        source->next = newline ? newline + 1 : source->end;
        if (newline)
            return;
    }
}

// The next UTF-16 unit; the end reads as a newline.
static uint32_t next_unit(VvLineSource *source) {
    uint32_t halves[2];
    for (int k = 0; k < 2; k++) {
        if (!has_bytes(source))
            return '\n';
        halves[k] = (uint8_t)*source->next++;
    }
    return source->encoding == UTF16_LITTLE ? halves[0] | halves[1] << 8 : halves[0] << 8 | halves[1];
}

static void append_character(VvLineSource *source, uint32_t code) {
    static const uint8_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    char bytes[4];
    size_t count = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t k = count - 1; k > 0; k--, code >>= 6)
        bytes[k] = (char)(0x80 | (code & 0x3F));
    bytes[0] = (char)(lead[count] | code);
    append(source, bytes, count);
}

static void read_utf16_line(VvLineSource *source) {
    uint32_t high = 0; // a surrogate that waits for its other half
    for (uint32_t unit = next_unit(source); unit != '\n'; unit = next_unit(source)) {
        if (unit >> 10 == 0xDC00 >> 10)
            append_character(source, high ? 0x10000 + ((high & 0x3FF) << 10) + (unit & 0x3FF) : 0xFFFD);
        else if (unit >> 10 != 0xD800 >> 10)
            append_character(source, unit);
        high = unit >> 10 == 0xD800 >> 10 ? unit : 0;
    }
}

bool vv_next_line(VvLineSource *source, VvLine *line) {
    if (!has_bytes(source))
        return false;
    if (source->encoding == UNDETECTED) {
        source->encoding = detect_encoding(source->next, (size_t)(source->end - source->next));
        source->ends_lines_at_cr = !find_line_end(source);
    }
    source->length = 0;
    append(source, "", 0);
    if (source->encoding == UTF8)
        read_utf8_line(source);
    else
        read_utf16_line(source);

    char *text = source->line;
    size_t length = source->length;
    // This also drops a byte-order mark, which any line may have, since files get concatenated.
    if (length <= KEPT_BYTES)
        length = vv_normalize_spaces(text, length);
    while (length > 0 && length <= KEPT_BYTES && text[length - 1] == '\r')
        length--;
    bool is_too_long = length > VV_MAX_LINE_BYTES || source->is_abandoned;
    if (is_too_long && length > 200)
        length = 200;
    text[length] = '\0';
    *line = (VvLine){text, (uint32_t)length, ++source->number, is_too_long};
    return true;
}

static void make_room(VvArena *arena, VvLineStore *store, size_t needed) {
    size_t capacity = store->capacity ? store->capacity : 4096;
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
    if (!store->overflow_line && (store->lines.count == MAX_STORED_LINES || needed > MAX_STORED_BYTES))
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

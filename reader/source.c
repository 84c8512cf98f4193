#include "reader/source.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 16, STREAM_LOOKAHEAD_BYTES = 1 << 22, LONGEST_CHARACTER = 4 };
enum { TAIL_BYTES = 1 << 20, MOST_SAVED_BYTES = 1 << 30 };

typedef struct Bytes {
    const char *at;
    size_t count;
} Bytes;

struct VvLineSource {
    VvArena *arena;
    FILE *file;           // NULL once there is nothing more to read from it
    FILE *saved;          // a temporary file with the rest of a stream
    bool is_stream;       // a pipe or a device: it may never end, and cannot be read twice
    off_t position;       // in a file that is no stream, since a source that looks ahead moves the file's own
    const char *encoding; // iconv's name for it; NULL for UTF-8
    Bytes raw;            // read, and not yet decoded
    Bytes text;           // decoded, and not yet split into lines
    char *raw_buffer;
    char *text_buffer;
    const char *error;
    bool is_abandoned; // in the middle of its last line
    VvLineCounter counter;
    char *line;
    size_t length; // of the whole line so far, of which only the beginning may be kept
    size_t capacity;
};

static void fail(VvLineSource *source) {
    char buffer[128];
    const char *cause = strerror_r(errno, buffer, sizeof buffer);
    source->error = vv_arena_printf(source->arena, "cannot read the file: %s", cause);
}

// Moves the raw bytes to the front of `buffer`, and fills the rest of it from the file.
static void fill(VvLineSource *source, char *buffer, size_t size) {
    size_t held = source->raw.count;
    memmove(buffer, source->raw.at, held);
    bool is_in_place = source->is_stream || fseeko(source->file, source->position, SEEK_SET) == 0;
    size_t count = is_in_place ? fread(buffer + held, 1, size - held, source->file) : 0;
    source->raw = (Bytes){buffer, held + count};
    source->position += (off_t)count;
    if (!is_in_place || ferror(source->file))
        fail(source);
    if (source->raw.count < size)
        source->file = NULL;
}

// The mark itself stays. It is decoded like any other character, and vv_clean_line drops it.
static void choose_encoding(VvLineSource *source) {
    // The first begins like the third, so the order matters.
    static const struct {
        Bytes mark;
        const char *encoding;
    } marks[] = {{{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
                 {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
                 {{"\xFF\xFE", 2}, "UTF-16LE"},
                 {{"\xFE\xFF", 2}, "UTF-16BE"}};
    for (size_t k = 0; k < VV_COUNT(marks) && !source->encoding; k++) {
        Bytes mark = marks[k].mark;
        if (source->raw.count >= mark.count && memcmp(source->raw.at, mark.at, mark.count) == 0)
            source->encoding = marks[k].encoding;
    }
}

VvLineSource *vv_text_lines(VvArena *arena, const char *text, size_t length) {
    VvLineSource *source = VV_NEW(arena, VvLineSource, 1);
    *source = (VvLineSource){.arena = arena, .raw = {text, length}, .text = {"", 0}, .counter.number = 1};
    choose_encoding(source);
    return source;
}

VvLineSource *vv_file_lines(VvArena *arena, FILE *file) {
    VvLineSource *source = vv_text_lines(arena, "", 0);
    struct stat status;
    source->file = file;
    source->is_stream = fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode);
    source->position = ftello(file);
    source->raw_buffer = VV_NEW(arena, char, CHUNK_BYTES);
    fill(source, source->raw_buffer, CHUNK_BYTES);
    choose_encoding(source);
    return source;
}

bool vv_source_failed(VvArena *arena, const VvLineSource *source, VvDiagnostic *diagnostic) {
    if (source->error)
        vv_complain(arena, diagnostic, &(VvLine){.number = source->counter.number}, NULL, "%s",
                    source->error);
    return source->error;
}

bool vv_is_stream(const VvLineSource *source) {
    return source->is_stream;
}

uint32_t vv_endless_line(const VvLineSource *source) {
    return source->is_abandoned ? source->counter.number : 0;
}

static void read_ahead_in_stream(VvLineSource *source) {
    if (source->file && source->is_stream && !source->is_abandoned) {
        size_t size = source->raw.count + STREAM_LOOKAHEAD_BYTES;
        fill(source, VV_NEW(source->arena, char, size), size);
    }
}

bool vv_may_end_with(VvLineSource *source, const char *text) {
    read_ahead_in_stream(source);
    if (!source->file || source->is_stream)
        return !source->file;
    struct stat status;
    if (source->encoding || fstat(fileno(source->file), &status) != 0)
        return true;
    char *tail = VV_NEW(source->arena, char, TAIL_BYTES);
    ssize_t count = pread(fileno(source->file), tail, TAIL_BYTES, VV_MAX(status.st_size - TAIL_BYTES, 0));
    return count < 0 || memmem(tail, (size_t)count, text, strlen(text));
}

static bool fail_to_save(VvLineSource *source, const char *cause) {
    source->error = vv_arena_printf(
        source->arena, "cannot keep this stream for a second reading: %s; save it to a file first", cause);
    return false;
}

bool vv_save_stream(VvLineSource *source) {
    read_ahead_in_stream(source);
    if (!source->file || !source->is_stream || source->is_abandoned)
        return !source->error;
    char *chunk = VV_NEW(source->arena, char, CHUNK_BYTES);
    source->saved = tmpfile();
    bool is_written = source->saved;
    for (size_t total = 0, count = CHUNK_BYTES; is_written && count == CHUNK_BYTES; total += count) {
        if (total > MOST_SAVED_BYTES)
            return fail_to_save(source, "it is longer than 1 GiB");
        count = fread(chunk, 1, CHUNK_BYTES, source->file);
        is_written = !ferror(source->file) && fwrite(chunk, 1, count, source->saved) == count;
    }
    if (!is_written || fflush(source->saved) != 0)
        return fail_to_save(source, strerror_r(errno, chunk, CHUNK_BYTES));
    source->file = source->saved;
    source->is_stream = false;
    source->position = 0;
    return true;
}

void vv_close_lines(VvLineSource *source) {
    if (source->saved)
        (void)fclose(source->saved);
    source->saved = source->file = NULL;
}

VvLineSource *vv_look_ahead(VvLineSource *source) {
    read_ahead_in_stream(source);
    // It shares the bytes that are waiting, so it needs buffers of its own.
    VvLineSource *rest = vv_arena_copy(source->arena, source, 1, sizeof *source);
    rest->raw_buffer = VV_NEW(source->arena, char, CHUNK_BYTES);
    rest->text_buffer = rest->line = NULL;
    rest->capacity = 0;
    if (rest->is_stream)
        rest->file = NULL;
    return rest;
}

/* An unfinished character stays among the raw bytes. If the file ends in one, it reads like a file that was
 * cut just before it. These encodings carry no state, so a converter lasts for one call only, and a source
 * has nothing to close. */
static void decode(VvLineSource *source) {
    if (!source->text_buffer)
        source->text_buffer = VV_NEW(source->arena, char, CHUNK_BYTES);
    iconv_t converter = iconv_open("UTF-8", source->encoding);
    if ((intptr_t)converter == -1) {
        fail(source);
        return;
    }
    char *out = source->text_buffer;
    size_t room = CHUNK_BYTES;
    size_t status = iconv(converter, (char **)&source->raw.at, &source->raw.count, &out, &room);
    bool is_invalid = status == (size_t)-1 && errno == EILSEQ;
    iconv_close(converter);
    source->text = (Bytes){source->text_buffer, CHUNK_BYTES - room};
    // The lines before it are read first, so that the error has the right one.
    if (is_invalid && source->text.count == 0)
        source->error = vv_arena_printf(
            source->arena, "this line is not %s, as the byte-order mark says it is", source->encoding);
}

static bool has_text(VvLineSource *source) {
    if (source->is_abandoned || source->error)
        return false;
    if (source->text.count > 0)
        return true;
    if (source->file && source->raw.count < LONGEST_CHARACTER)
        fill(source, source->raw_buffer, CHUNK_BYTES);
    if (source->raw.count == 0)
        return false;
    if (source->encoding) {
        decode(source);
    } else {
        source->text = source->raw;
        source->raw.count = 0;
    }
    return source->text.count > 0;
}

static void append(VvLineSource *source, const char *bytes, size_t count) {
    size_t kept = VV_MIN(source->length, VV_KEPT_LINE_BYTES);
    size_t taken = VV_MIN(count, VV_KEPT_LINE_BYTES - kept);
    if (kept + taken >= source->capacity) {
        source->capacity = 2 * (kept + taken + 1);
        char *grown = VV_NEW(source->arena, char, source->capacity);
        source->line = kept ? memcpy(grown, source->line, kept) : grown;
    }
    memcpy(source->line + kept, bytes, taken);
    source->length += count;
    // A log may follow a long line of the program's own output, so a line is passed over for as long as a
    // trace may be. A stream of binary data is given up at once.
    bool has_filled_up = taken > 0 && source->length >= VV_KEPT_LINE_BYTES;
    bool is_binary = source->is_stream && has_filled_up && memchr(source->line, 0, VV_KEPT_LINE_BYTES);
    source->is_abandoned |= is_binary || source->length > VV_MAX_TRACE_BYTES;
}

static void skip(VvLineSource *source, size_t count) {
    source->text = (Bytes){source->text.at + count, source->text.count - count};
}

bool vv_next_line(VvLineSource *source, VvLine *line) {
    if (!has_text(source))
        return false;
    source->length = 0;
    do {
        size_t count = vv_line_length(&source->counter, source->text.at, source->text.count);
        append(source, source->text.at, count);
        skip(source, count);
    } while (source->text.count == 0 && has_text(source));
    *line = vv_clean_line(source->line, source->length, source->counter.number);
    line->is_too_long |= source->is_abandoned;
    if (has_text(source)) {
        vv_count_line_end(&source->counter, *source->text.at);
        skip(source, 1);
    }
    return true;
}

bool vv_begins_with(const VvLineSource *source, const char *prefix) {
    // The first chunk is there already. A source that has given no line has no other buffer to share.
    VvLineSource chunk = *source;
    chunk.file = NULL;
    VvLine first;
    return vv_next_line(&chunk, &first) && strncmp(first.text, prefix, strlen(prefix)) == 0;
}

// The lines of a file or a string, whatever its encoding and line ends.
#ifndef VV_TEXT_LINES_H
#define VV_TEXT_LINES_H

#include "text/text.h"

typedef struct VvLine {
    const char *text; // UTF-8 without the line end; followed by a NUL, and may hold NULs
    uint32_t length;
    uint32_t number;  // from 1
    bool is_too_long; // `text` is only its beginning
} VvLine;

#define VV_LINE_TOO_LONG "the line is too long: the limit is 1 MiB"

typedef struct VvLineSource VvLineSource;

VvLineSource *vv_file_lines(VvArena *arena, FILE *file);
VvLineSource *vv_text_lines(VvArena *arena, const char *text, size_t length);
// The line's text lasts until the next call. Returns false at the end.
bool vv_next_line(VvLineSource *source, VvLine *line);
// The errno of a failed read, or 0.
int vv_read_error(const VvLineSource *source);
// Whether it is a pipe or a device, which may never end.
bool vv_is_stream(const VvLineSource *source);
// The line at which reading stopped because it showed no sign of ending, or 0. It was given as too long.
uint32_t vv_endless_line(const VvLineSource *source);
// Lets `read` see the lines that are still to come, and leaves them unread. Of a stream it sees 4 MiB.
void vv_look_ahead(VvLineSource *source, void (*read)(VvLineSource *rest, void *context), void *context);

// Copies of lines. Clearing keeps the memory, so that a long log needs no more than its longest section.
typedef struct VvLineStore {
    VV_LIST(VvLine) lines;
    char *bytes;
    size_t used;
    size_t capacity;
    uint32_t overflow_line; // the first line that found no room, or 0
    const char *refusal;    // why the rest of their file forbids judging these lines, or NULL
} VvLineStore;

void vv_store_line(VvArena *arena, VvLineStore *store, VvLine line);
void vv_clear_lines(VvLineStore *store);

// Fills *diagnostic, with the caret under `at`, which points into the line or is NULL. Returns false.
bool vv_complain(VvArena *arena, VvDiagnostic *diagnostic, const VvLine *line, const char *at,
                 const char *format, ...) __attribute__((format(printf, 5, 6)));
// Whether the store has every line that it was given, and no refusal; if not, fills *diagnostic.
bool vv_store_is_whole(VvArena *arena, const VvLineStore *store, VvDiagnostic *diagnostic);

static inline bool vv_is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\f' || c == '\r';
}
static inline const char *vv_skip_blanks(const char *at) {
    while (vv_is_blank(*at))
        at++;
    return at;
}

#endif

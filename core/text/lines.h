// Lines of UTF-8 text, and diagnostics that point into them.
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

// As much of a line as is worth keeping: the limit, a byte-order mark and a CR.
enum { VV_KEPT_LINE_BYTES = VV_MAX_LINE_BYTES + 4 };

// Lines are numbered by their LFs, as grep does it, since a progress bar writes CRs within a line. Before the
// first LF a CR ends a line too, because some files have no other line end.
typedef struct VvLineCounter {
    uint32_t number; // of the line that is being read
    bool has_seen_lf;
} VvLineCounter;

// The bytes before the first line end; `length` if there is none.
size_t vv_line_length(const VvLineCounter *counter, const char *text, size_t length);
void vv_count_line_end(VvLineCounter *counter, char end);
// Tidies in place a line that had `length` bytes before its end. `text` holds no more than the first
// VV_KEPT_LINE_BYTES of them, and has room for a NUL.
VvLine vv_clean_line(char *text, size_t length, uint32_t number);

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
// Stores each line of the text, as far as there is room.
VvLineStore vv_split_lines(VvArena *arena, const char *text, size_t length);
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

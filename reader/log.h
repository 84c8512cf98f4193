// Splits a PyPy log into its sections of operations, and drops everything else that got into the file.
#ifndef VV_READER_LOG_H
#define VV_READER_LOG_H

#include "reader/counts.h"
#include "reader/source.h"

// A section whose name begins with "jit-log-". It lasts until the next one is read.
typedef struct VvSection {
    char name[48];     // such as "jit-log-opt-loop"; empty if only a heading line began it
    uint32_t line;     // where it begins
    uint32_t end_line; // the last line that was read of it
    int64_t number;    // N of "# Loop N", else -1
    bool is_bridge;
    uint64_t guard;       // the address of the guard that a bridge is out of
    VvSpan location;      // of the heading, such as "pre vectorize"; for a bridge, its first merge point's
    VvSpan merge_point;   // the text of its first debug_merge_point
    VvLineStore body;     // its input list and operations; it has a refusal if they are a 32-bit VM's
    bool is_cut;          // the file ended, or another section began, before it was closed
    uint32_t lost_line;   // if the heading counts more operations than were found: the last unreadable line
    bool assumes_64_bits; // nothing in the log shows its VM's word size
} VvSection;

#define VV_LOST_LINE "this line is not an operation, and the loop has fewer than its heading says"

typedef struct VvLog VvLog;

VvLog *vv_open_log(VvArena *arena, VvLineSource *source);
// The next section, or NULL at the end.
const VvSection *vv_next_section(VvLog *log);
// A log that reads on from where `log` is, and leaves that as it was. See vv_look_ahead.
VvLog *vv_open_scout(VvArena *arena, VvLog *log);
// Of a scout: the counts of the whole sections of them that it has passed since the last call. They last
// until it reads on.
VvCounts vv_take_counts(VvLog *scout);
bool vv_has_passed_counts(const VvLog *log);
// The first line of free text that the last vv_next_section passed over, or "".
const char *vv_passed_remark(const VvLog *log);
// At the end: the last line of a log that stops inside a section of any kind, else 0.
uint32_t vv_line_if_cut_short(const VvLog *log);
// At the end: the file's lines if it was no log at all, else NULL.
const VvLineStore *vv_lines_if_not_a_log(const VvLog *log);

#endif

// What a log collector puts before each line: a time, "web-1  | ", "host pypy3[123]: " and the like. It is
// learnt from a line whose own beginning is known, such as a section's marker.
#ifndef VV_READER_PREFIX_H
#define VV_READER_PREFIX_H

#include "text/lex.h"

// Zeroed means none.
typedef struct VvPrefix {
    char example[256];
} VvPrefix;

void vv_learn_prefix(VvPrefix *prefix, VvSpan example);
// The line without a prefix of that shape, or the whole line if it has none.
VvLine vv_strip_prefix(const VvPrefix *prefix, VvLine line);
// Whether the prefix names a service or a process, and the line names another.
bool vv_has_other_writer(const VvPrefix *prefix, const char *line);

// The line without a terminal's colours. If it had any, the result lasts until `scratch` is used again.
VvLine vv_strip_colours(VvArena *arena, VvLineStore *scratch, VvLine line);

#endif

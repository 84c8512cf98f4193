// The lines of a file, a pipe or a string, in UTF-8. A byte-order mark names any other encoding.
#ifndef VV_READER_SOURCE_H
#define VV_READER_SOURCE_H

#include "text/lines.h"

typedef struct VvLineSource VvLineSource;

// A source lives in `arena`. It needs closing only after vv_save_stream.
VvLineSource *vv_file_lines(VvArena *arena, FILE *file);
VvLineSource *vv_text_lines(VvArena *arena, const char *text, size_t length);
// The line's text lasts until the next call. Returns false at the end.
bool vv_next_line(VvLineSource *source, VvLine *line);
// Whether the first line begins with `prefix`. No line may have been read yet, and none is.
bool vv_begins_with(const VvLineSource *source, const char *prefix);
// Whether the text could not be read to its end; if so, fills *diagnostic.
bool vv_source_failed(VvArena *arena, const VvLineSource *source, VvDiagnostic *diagnostic);
// Whether it is a pipe or a device, which may never end.
bool vv_is_stream(const VvLineSource *source);
// The line at which reading stopped because it showed no sign of ending, or 0. It was given as too long.
uint32_t vv_endless_line(const VvLineSource *source);
// The lines that are still to come, which `source` leaves unread. Of a stream, only the next 4 MiB. They must
// be read before `source` is used again.
VvLineSource *vv_look_ahead(VvLineSource *source);
// Whether vv_look_ahead would reach the end, and the last MiB may hold that ASCII text. It is quick.
bool vv_may_end_with(VvLineSource *source, const char *text);
// Makes vv_look_ahead reach the end. The rest of a stream that is too long for that goes to a temporary file,
// up to 1 GiB. On false, vv_source_failed says why.
bool vv_save_stream(VvLineSource *source);
// Closes that temporary file, if there is one; never the source's own.
void vv_close_lines(VvLineSource *source);

#endif

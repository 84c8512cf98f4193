// The loops of a trace file or a PyPy log. docs/format.md says what may be in one.
#ifndef VV_READER_READER_H
#define VV_READER_READER_H

#include "reader/source.h"

// One loop of a file, or one thing that is wrong with the file.
typedef struct VvLoop {
    VvProgram *program; // NULL if `diagnostic` has a message
    VvDiagnostic diagnostic;
    uint32_t line;        // of the hot loop's label, or of a trace file's input list
    const char *location; // a log's source location, else NULL
    int64_t number;       // N of a log's "# Loop N", or -1; in a trace file, its place from 1
    bool assumes_64_bits; // it is from a log in which nothing shows the VM's word size
} VvLoop;

// Streams a trace file or a PyPy log; it tells them apart by itself. Memory use follows the largest loop.
typedef struct VvReader VvReader;

// The reader lives in `arena`, and needs no closing. It does not close `file`.
VvReader *vv_open_reader(VvArena *arena, FILE *file);
VvReader *vv_open_text_reader(VvArena *arena, const char *text, size_t length);
VvReader *vv_open_line_reader(VvArena *arena, VvLineSource *source);
// Fills *loop from `arena`, which the caller may release between loops if it is not the reader's. Returns
// false at the end. Only a well-recorded log without hot loops gives nothing at all.
bool vv_read_loop(VvReader *reader, VvArena *arena, VvLoop *loop);

#endif

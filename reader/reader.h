// The loops of a trace file or a PyPy log. docs/format.md says what may be in one.
#ifndef VV_READER_READER_H
#define VV_READER_READER_H

#include "reader/source.h"

// A bridge out of a loop that cannot be taken in, so that its guard stays an exit.
typedef struct VvLeftBridge {
    uint32_t line; // of its input list
    uint32_t guard_line;
    uint64_t passes; // 0 without counts
    bool comes_back; // to the loop or its preamble
    const char *cause;
} VvLeftBridge;

typedef VV_LIST(VvLeftBridge) VvLeftBridges;

// Zeroed unless the reader takes bridges in, or has found counts.
typedef struct VvBridges {
    bool are_wanted; // the reader takes them in
    uint32_t taken;
    uint32_t possible;      // that are taken in, or would be
    const VvProgram *whole; // the loop with those, if there are any
    VvLeftBridges left;     // in the log's order
} VvBridges;

// From the log's jit-backend-counts.
typedef struct VvLoopCounts {
    bool are_known;
    uint64_t iterations;
    uint64_t all_iterations;     // of all the log's hot loops
    uint64_t exits;              // an estimate, at least 1; a bridge that is taken in is none
    uint64_t exits_with_bridges; // if all the possible ones were
} VvLoopCounts;

// One loop of a file, or one thing that is wrong with the file.
typedef struct VvLoop {
    VvProgram *program; // NULL if `diagnostic` has a message
    VvDiagnostic diagnostic;
    uint32_t line;        // of the hot loop's label, or of a trace file's input list
    const char *location; // a log's source location, else NULL
    int64_t number;       // N of a log's "# Loop N", or -1; in a trace file, its place from 1
    bool assumes_64_bits; // it is from a log in which nothing shows the VM's word size
    bool is_one_pass;     // it was read as one, and so is the AFTER that goes with it
    VvBridges bridges;
    VvLoopCounts counts;
} VvLoop;

// Counts come at the end of a log, so it must be read ahead for them.
typedef enum VvCountsWanted {
    VV_COUNTS_NEVER,
    VV_COUNTS_IF_AT_HAND, // if the last MiB of a file has them, or a stream ends within 4 MiB
    VV_COUNTS_ALWAYS,
} VvCountsWanted;

// With takes_bridges or VV_COUNTS_ALWAYS, a long stream is saved first: see vv_save_stream.
typedef struct VvReadOptions {
    bool takes_bridges;
    VvCountsWanted counts;
    // Why the loop would get no code, or NULL. A bridge that would cause that stays an exit. Needed with
    // either of the others.
    const char *(*why_unsupported)(VvArena *arena, const VvProgram *loop);
    bool is_one_pass; // see reader/one_pass.h
} VvReadOptions;

// Streams a trace file or a PyPy log; it tells them apart by itself. Memory use follows the largest loop,
// unless it reads ahead: see reader/survey.h.
typedef struct VvReader VvReader;

// The reader lives in `arena`, and needs no closing. It does not close `file`.
VvReader *vv_open_reader(VvArena *arena, FILE *file);
VvReader *vv_open_text_reader(VvArena *arena, const char *text, size_t length);
VvReader *vv_open_line_reader(VvArena *arena, VvLineSource *source, VvReadOptions options);
// Fills *loop from `arena`, which the caller may release between loops if it is not the reader's. Returns
// false at the end. Only a well-recorded log without hot loops gives nothing at all.
bool vv_read_loop(VvReader *reader, VvArena *arena, VvLoop *loop);
// At the end: whether the log had counts that were wanted, but not at hand.
bool vv_missed_counts(const VvReader *reader);

#endif

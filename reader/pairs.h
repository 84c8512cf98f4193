// A loop before and after another vectorizer: from two files, or from the listings in a PyPy log.
#ifndef VV_READER_PAIRS_H
#define VV_READER_PAIRS_H

#include "reader/reader.h"

#define VV_HOW_TO_RECORD_PAIRS                                                                               \
    "PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log pypy3 --jit vec_all=1 program.py"

// The target of a guard of AFTER that leaves, and does not say by which exit. A reproducer can spell it.
#define VV_SOME_EXIT ((uint32_t)INT32_MAX)

typedef struct VvPair {
    VvLoop before;
    // It takes the inputs of `before`. NULL if there is a refusal or a diagnostic, or `before` has no
    // program.
    VvProgram *after;
    VvDiagnostic diagnostic; // about AFTER
    const char *refusal;     // why the vectorizer left the loop alone
    bool names_exits;        // whether some guard of AFTER does; the others then have VV_SOME_EXIT
    bool floats_by_text;     // a log's rounded constants were taken as equal where their text is
    bool guesses_addresses;  // some ConstPtr of AFTER could be more than one of BEFORE's
} VvPair;

// `before` must have a program. If that is one pass, AFTER is read as one too: see reader/one_pass.h.
VvPair vv_read_after(VvArena *arena, VvLoop before, FILE *file);
VvPair vv_parse_after(VvArena *arena, VvLoop before, const char *text);
// From two texts. What is wrong with the first comes as the diagnostic of `before`.
VvPair vv_parse_pair(VvArena *arena, const char *before, const char *after, bool is_one_pass);

// A BEFORE that was cut from a log keeps its heading, which would make the reader of loops pass it over.
// Returns whether the text is one, and well formed.
bool vv_parse_listing(VvArena *arena, const char *text, size_t length, bool is_one_pass, VvLoop *loop);

// Streams the pairs of a log. It lives in `arena`, and does not close `file`.
typedef struct VvPairReader VvPairReader;

VvPairReader *vv_open_pair_reader(VvArena *arena, FILE *file);
// Fills *pair from `arena`, or returns false at the end. What is wrong with the log itself comes as the
// diagnostic of `before`.
bool vv_read_pair(VvPairReader *reader, VvArena *arena, VvPair *pair);

#endif

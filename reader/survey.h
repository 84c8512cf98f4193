/* What the whole of a log says about one loop: which bridges leave it, where they lead, and how often each
 * was entered. Bridges and counts come later in the log than their loop, so it is read ahead for them.
 *
 * PyPy counts the passes through each label, and through the start of each loop and bridge. A stretch is the
 * code from one such counter to the next, or to the jump. Addresses are used again once their code is freed,
 * so each stands for the latest guard or label that had it.
 *
 * Memory goes with the number of stretches, and with the text of the bridges that a loop may take in. */
#ifndef VV_READER_SURVEY_H
#define VV_READER_SURVEY_H

#include "reader/log.h"

typedef struct VvStretch VvStretch;

struct VvStretch {
    uint32_t line;   // of its label or its input list
    VvStretch *next; // what its end leads to; NULL if it finishes, or goes where the log does not show
    // Of one that begins a bridge:
    VvStretch *parent;
    uint32_t guard_line;
    const char *flaw; // what its section alone shows that keeps it out of any loop, or NULL
    VvLineStore body; // its input list and operations, if it has no flaw and jumps to `loop`
    // The hot loop that it is, or that it branches from through any number of bridges; else NULL.
    VvStretch *loop;
    VV_LIST(VvStretch *) bridges; // of a hot loop: all that branch from it, in the log's order
    const VvStretch *section;     // the first stretch of its section

    bool is_counted;
    uint64_t passes;
    uint64_t departures; // how many of those went on by a bridge
    uint64_t arrivals;   // at most so many came from the end of another stretch
    VvStretch *namesake; // an earlier stretch with the same address
};

typedef struct VvSurvey {
    VV_LIST(VvStretch *) loops; // the hot ones, by line
    bool has_counts;
    uint64_t iterations; // of them all
} VvSurvey;

// Of `first`, which `log` has just given, and all later sections. `log` stays where it is.
VvSurvey vv_survey_log(VvArena *arena, VvLog *log, const VvSection *first);
// The hot loop that begins at that line, or NULL.
const VvStretch *vv_surveyed_loop(const VvSurvey *survey, uint32_t line);
// At most so many passes reached the stretch's end. A guard that has no bridge is not counted when it fails.
static inline uint64_t vv_completions(const VvStretch *stretch) {
    return stretch->passes - VV_MIN(stretch->passes, stretch->departures);
}
// Counts come from the file, so their sums stop at the largest number that JSON's readers take.
static inline uint64_t vv_add_counts(uint64_t a, uint64_t b) {
    return VV_MIN(a + b, (uint64_t)INT64_MAX);
}

#endif

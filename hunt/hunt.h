/* Finds Python programs that PyPy's vectorizer gets wrong. See docs/hunt.md.
 *
 *   - loop.c and call.c are a program as data. generate.c and probes.c make them, and script.c prints them.
 *   - pypy.c runs a script, and symptom.c compares two runs. attempt.c does both for some calls of a loop.
 *   - listing.c reads the log. With roles.c, translate.c turns a counterexample into a call, and a call into
 *     an input of the trace. cause.c runs that to name the bug.
 *   - reduce.c shrinks a program, and finding.c writes it up.
 *   - job.c takes one program through all this. hunt.c hands the programs to workers, and saves what they
 *     find. ledger.c keeps them from finding one bug twice. */
#ifndef VV_HUNT_HUNT_H
#define VV_HUNT_HUNT_H

#include "hunt/pypy.h"

typedef struct VvHuntCounts {
    uint64_t programs;
    uint64_t invalid;    // did not end normally with no JIT
    uint64_t vectorized; // by PyPy
    uint64_t proved;     // under all four assumptions, as is the next
    uint64_t refuted;
    uint64_t wrong;      // some call went wrong in PyPy
    uint64_t translated; // refutations that were turned into calls
    uint64_t shown;      // those that such a call showed
    uint64_t lost;       // programs that ended their worker
} VvHuntCounts;

// Holds no pointers, so that it can come from a worker. Its texts are printable ASCII.
typedef struct VvHuntRecord {
    bool is_program; // or else a case
    uint32_t program;
    uint32_t line; // of the log, or 0
    char cause[96];
    char title[192];
    char at_fault[256];
    char actual[256];
    char expected[256];
} VvHuntRecord;

typedef struct VvSavedFinding {
    VvHuntRecord record;
    const char *path; // NULL if it could not be saved
    double seconds;   // into the hunt
} VvSavedFinding;

typedef struct VvHuntTally {
    VvHuntCounts counts;
    VV_LIST(VvSavedFinding) findings; // one for each cause
    double seconds;
    const char *interruption; // why the hunt could not go on, or NULL
} VvHuntTally;

typedef struct VvHunt {
    VvPypy pypy; // after vv_examine_pypy
    uint64_t seed;
    double seconds;
    uint64_t most_programs; // 0 means no limit
    uint32_t jobs;          // from 1 to VV_MOST_WORKERS
    const char *out_dir;    // it exists
    // In shared memory. It may be set at any time to end the hunt, and the hunt sets it when it ends.
    volatile sig_atomic_t *stop;
    void *context;
    void (*on_progress)(void *context, const VvHuntTally *tally); // several times a second
    // If the finding has no path, `error` says why, and `text` is all that is left of it.
    void (*on_finding)(void *context, const VvSavedFinding *finding, const char *text, const char *error);
} VvHunt;

// No file is replaced, and none is removed but a case of this hunt's, once its cause has a program.
VvHuntTally vv_run_hunt(VvArena *arena, const VvHunt *hunt);

#endif

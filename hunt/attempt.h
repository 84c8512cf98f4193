// Puts calls of one loop to PyPy, with and without the vectorizer.
#ifndef VV_HUNT_ATTEMPT_H
#define VV_HUNT_ATTEMPT_H

#include "hunt/ledger.h"

// A run that seems to hang may only be slow. Before it is reported, it gets so many times as long.
#define VV_PATIENCE 20.0

// What one job works with.
typedef struct VvHunter {
    const VvPypy *pypy;
    const volatile sig_atomic_t *stop; // once it is set, only what was found is still finished
    double deadline;                   // by vv_seconds: when it will be set at the latest
    VvLedger *ledger;
    VvEquivOptions judge;
    bool trusts_refusals; // a loop that PyPy declines without a word of complaint is taken to run right
    int start_error;      // the errno, once PyPy could not be started
} VvHunter;

VvPypyRun vv_run_script(VvArena *arena, VvHunter *hunter, VvPypyMode mode, const char *script);
// vv_equiv, under these assumptions. A judge that overruns its time by far ends the process.
VvEquivReport vv_judge_listing(VvArena *arena, VvHunter *hunter, const VvLoggedLoop *listing,
                               unsigned assumptions);

typedef struct VvPyAttempt {
    bool is_valid; // false if the script fails with no JIT too, and then no call has a symptom
    VvPyCalls calls;
    VvSymptom *symptoms; // for each call
    const VvLoggedLoop *listing;
} VvPyAttempt;

// All the calls share one process, since starting PyPy costs more than all else.
VvPyAttempt vv_attempt_calls(VvArena *arena, VvHunter *hunter, const VvPyLoop *loop, VvPyCalls calls);

// A call that goes wrong.
typedef struct VvLead {
    VvPyLoop loop;
    VvPyCall call;
    VvSymptom symptom; // with the call's whole view
    VvHuntCause cause;
} VvLead;

// That call has a symptom.
VvLead vv_lead_of(VvArena *arena, const VvPyAttempt *attempt, uint32_t call);

#endif

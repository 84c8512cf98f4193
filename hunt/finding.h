// The files that a hunt leaves: a Python program that is ready for a bug report, or a case for `replay`.
#ifndef VV_HUNT_FINDING_H
#define VV_HUNT_FINDING_H

#include "hunt/attempt.h"

enum { VV_MOST_REPORT_LINES = 25, VV_REPORT_HEADER_LINES = 7 };

// Its texts are printable ASCII, and only `text` has more than one line.
typedef struct VvHuntFinding {
    VvHuntCause cause;
    const char *at_fault; // the log's line; "" if the cause has none
    const char *actual;   // of a program: what it prints, or how it ends
    const char *expected;
    const char *text; // NULL if there is no finding after all
} VvHuntFinding;

// The text has gone wrong as it stands, in each of several runs, with no log and no other option.
VvHuntFinding vv_write_up_lead(VvArena *arena, VvHunter *hunter, const VvLead *lead);

// The text has failed when it was read back. `refutation` was made under `assumptions`.
VvHuntFinding vv_write_up_refutation(VvArena *arena, const VvHunter *hunter, const VvLoggedLoop *listing,
                                     const VvReport *refutation, unsigned assumptions, VvHuntCause cause);

#endif

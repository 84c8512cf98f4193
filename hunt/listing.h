// What PyPy's log says of a Python loop, and what the judge makes of that.
#ifndef VV_HUNT_LISTING_H
#define VV_HUNT_LISTING_H

#include "hunt/call.h"
#include "hunt/roles.h"
#include "oracle/equiv/equiv.h"

typedef enum VvLoggedState {
    VV_LOGGED_SCALAR,    // PyPy did not try the loop, or refused it
    VV_LOGGED_CUT_SHORT, // the log ends inside the vectorizer
    VV_LOGGED_MALFORMED, // see pair.diagnostic
    VV_LOGGED_UNSUPPORTED,
    VV_LOGGED_COMPARABLE, // only then are there a pairing and roles
} VvLoggedState;

typedef struct VvLoggedLoop {
    VvLoggedState state;
    const VvPyLoop *loop;
    const char *log;
    VvPair pair;
    VvPairing pairing;
    VvInputRoles roles;
} VvLoggedLoop;

// The first loop that the vectorizer was given.
const VvLoggedLoop *vv_read_listing(VvArena *arena, const VvPyLoop *loop, const char *log);

// The line of BEFORE's label, or 0.
uint32_t vv_label_line(const VvLoggedLoop *listing);
// A line of the log, without its addresses.
const char *vv_listing_line_text(VvArena *arena, const VvLoggedLoop *listing, uint32_t line);
// The operation of AFTER at that line, or NULL. *trace is set to its trace.
const VvOp *vv_op_of_after(const VvLoggedLoop *listing, uint32_t line, const VvTrace **trace);

// The rest need a comparable listing.

VvPairTrial vv_run_listing(VvArena *arena, const VvLoggedLoop *listing, const VvInput *input);
// The input with which the call first comes to the trace.
const VvInput *vv_entry_of_call(VvArena *arena, const VvLoggedLoop *listing, const VvPyCall *call);
// An input of the trace on which the call shows a difference between BEFORE and AFTER, or NULL.
const VvInput *vv_difference_in_call(VvArena *arena, const VvLoggedLoop *listing, const VvPyCall *call);

#endif

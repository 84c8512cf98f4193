// A Z3 context that is made when first needed, held to limits while in use, and replaced once it is worn.
#ifndef VV_ORACLE_Z3_SESSION_H
#define VV_ORACLE_Z3_SESSION_H

#include "oracle/z3/watchdog.h"

typedef enum VvAnswer { VV_ANSWER_UNKNOWN, VV_ANSWER_IMPOSSIBLE, VV_ANSWER_POSSIBLE } VvAnswer;

// Zeroed, it has no context yet.
typedef struct VvZ3Session {
    Z3_context z3;
    uint64_t memory_limit; // how much Z3 may grow between a resume and a pause; 0 means 1 GB
    uint32_t calls;        // solvers made
    uint32_t calls_in_context;
    uint64_t bytes_before_context; // that Z3 held for anyone
    bool is_watched;
    VvWatchdog watchdog;
} VvZ3Session;

// Gives the context, and holds it to the limits until the next pause. Nothing may jump away meanwhile.
Z3_context vv_z3_resume(VvZ3Session *session, double deadline);
// Returns false if time or memory ran out. Then, or if it is worn, the context is deleted.
bool vv_z3_pause(VvZ3Session *session);
bool vv_z3_is_worn(const VvZ3Session *session);
// Deletes the context, if there is one.
void vv_z3_restart(VvZ3Session *session);

// Takes a reference to a new solver, and allows it `effort` of Z3's resource units.
Z3_solver vv_z3_limit(VvZ3Session *session, Z3_solver solver, uint32_t effort, bool for_integers);

#endif

/* Has Z3 confirm the steps that a proof rests on. See docs/confirmation.md.
 *
 * This folder chooses lemmas and methods, and only oracle/kernel can call a step confirmed. So a bug here
 * leaves steps unconfirmed, and no more.
 *
 *   - plan.c tries ever less general lemmas for a step. frontier.c chooses their opaque terms.
 *   - guess.c drops those that a few made-up values show to be too general.
 *   - counterexample.c looks for values that show a step itself to be false.
 *   - smtlib.c writes lemmas for other solvers. */
#ifndef VV_ORACLE_CONFIRM_CONFIRM_H
#define VV_ORACLE_CONFIRM_CONFIRM_H

#include "oracle/kernel/steps.h"

// The steps of each part of a proof. They can be confirmed once.
typedef VV_LIST(VvSteps *) VvRecords;

typedef struct VvConfirmation {
    bool was_tried;
    uint64_t steps;
    uint64_t confirmed;
    uint32_t queries; // lemmas that reached Z3
    double ms;
    const char *limit;        // "time" or "memory", if that ran out; else NULL
    const char *refuted;      // a step that is false, as SMT-LIB with the values that show it; or NULL
    const char *export_error; // why some lemma could not be written, or NULL
} VvConfirmation;

// Holds a Z3 context and the answers so far. Use one for many proofs, on one thread at a time.
typedef struct VvConfirmer VvConfirmer;

// Each confirmed lemma is written to `smtlib_dir`, unless that is NULL.
VvConfirmer *vv_confirmer_new(const char *smtlib_dir);
VvConfirmer *
vv_try_confirmer_new(const char *smtlib_dir); // gives NULL where the other aborts: if memory has run out
void vv_confirmer_free(VvConfirmer *confirmer);

// How large a record may grow now. It leaves the room that Z3 will need, which until then is the proof's.
size_t vv_room_for_record(void);

// Tries to have each needed step confirmed, and leaves `steps` and `confirmed` for vv_confirm to count. All
// that the result points to is in `arena`.
VvConfirmation vv_try_steps(VvConfirmer *confirmer, VvArena *arena, VvRecords records, double seconds);

#endif

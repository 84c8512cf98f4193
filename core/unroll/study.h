// What the unroller knows of a source loop: its counters, the guards that a count can replace, and the values
// that one iteration can hand to a later one in registers.
#ifndef VV_UNROLL_STUDY_H
#define VV_UNROLL_STUDY_H

#include "analysis/linear.h"
#include "analysis/trips.h"

// Of one operation of the tree.
typedef struct VvUnrollNote {
    bool is_affine; // its form has only counters and invariants, so that it moves by `step`
    int64_t step;
    bool is_hoisted;       // an invariant that the entry computes
    bool is_checked_ahead; // a guard that the entry answers for
    bool is_read_once;     // the loop's one access to the ticker
    // A load that reads what the store `stored_by` wrote so many iterations earlier; VV_NONE for any other.
    VvRef stored_by;
    uint32_t distance;
} VvUnrollNote;

// (x relation y) != negated, which must hold in every iteration.
typedef struct VvIndexTest {
    VvRelation relation;
    bool negated;
    VvLinear x;
    VvLinear y;
    bool is_for_overflow;
} VvIndexTest;

// A store whose last few values stay in registers from one step to the next.
typedef struct VvCarriedStore {
    VvRef store;
    VvRef load; // the one that reaches furthest back
    uint32_t count;
} VvCarriedStore;

// From further back, the wait is shared by enough iterations, and the values would take too many registers.
enum { VV_FARTHEST_FORWARDING = 4 };

typedef struct VvLoopStudy {
    VvArena *arena;
    /* Trace 0, and after its jump a copy of a bridge for each guard that enters one, with that guard's values
     * in place of its inputs. The guard's target is the first operation of that copy. */
    const VvTrace *tree;
    bool has_bridges;
    const VvLinear *forms;
    VvUnrollNote *notes;
    VV_LIST(VvIndexTest) index_tests;
    VV_LIST(VvRef) invariant_guards;
    VV_LIST(VvRef) hoisted;
    VV_LIST(VvCarriedStore) carried;
    uint32_t work; // operations that each copy of trace 0 keeps
} VvLoopStudy;

// `source` passes vv_is_loop. NULL if it is too long to unroll, or is not all scalar code.
const VvLoopStudy *vv_study_loop(VvArena *arena, const VvProgram *source);

int64_t vv_step_of_form(const VvLoopStudy *study, const VvLinear *form);

// forwarding.c
void vv_find_forwarding(VvLoopStudy *study);

#endif

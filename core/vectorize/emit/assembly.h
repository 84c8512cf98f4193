/* The vectorized program, while it is put together:
 *
 *   run-in -> start -> entry -> main loop -> epilogue loop -> tail -> finish -> exit
 *                        |          a step that fails -> back-off -> detour -> entry
 *                        +-> scalar loop
 *
 * The entry checks all that can be known in advance, and counts the iterations that are `left` before any
 * guard on an index could fail. The loops and the tail do as many as they are given. That may be fewer, to
 * come to an aligned address or to get past an obstacle, since the finish returns to the entry. With mask
 * registers, masked steps do the tail, the peel, and the iterations before a check that fails.
 *
 * A trace's inputs are the flat loop's, then the back-off's `debt` if there is one, and then `left`. */
#ifndef VV_VECTORIZE_EMIT_ASSEMBLY_H
#define VV_VECTORIZE_EMIT_ASSEMBLY_H

#include "vectorize/emit/step.h"

// Keeps `left` times any index's step far from wrapping.
#define VV_MOST_LEFT (INT64_C(1) << 40)

enum { VV_MOST_LOOPS = 2, VV_MOST_TAIL_STEPS = 6, VV_MOST_NARROW_STEPS = 2 };
// The iterations of a detour that lets a value settle.
enum { VV_SETTLING_DETOUR = 8 };

// Edges name these slots until the traces that exist are numbered. The code is laid out in their order.
enum { VV_ENTER, VV_LOOP, VV_LEAVE, VV_HAND_ON, VV_CHANGING, VV_RESUME, VV_SLOTS_PER_LOOP };
enum {
    VV_SLOT_START,
    VV_SLOT_ENTRY,
    VV_SLOT_LONG_RUN,
    VV_SLOT_LOOPS,
    VV_SLOT_ANY_TAIL = VV_SLOT_LOOPS + VV_MOST_LOOPS * VV_SLOTS_PER_LOOP,
    VV_SLOT_TAIL,
    VV_SLOT_LAST_STEP = VV_SLOT_TAIL + VV_MOST_TAIL_STEPS,
    VV_SLOT_REMAINDER,
    VV_SLOT_FINISH,
    VV_SLOT_SHORT_RUN, // starts the accumulators for a masked tail
    VV_SLOT_NARROW_STEPS,
    VV_SLOT_ALIGN = VV_SLOT_NARROW_STEPS + VV_MOST_NARROW_STEPS,
    VV_SLOT_PEEL,
    VV_SLOT_PEELED, // see vv_going_on_slot
    VV_SLOT_SKIP,
    VV_SLOT_SKIPPED,
    VV_SLOT_AT_PAGE_END,     // from a masked step to the detour
    VV_SLOT_BEFORE_PAGE_END, // a masked step, if the tail is none
    VV_SLOT_BEFORE_EXIT,
    VV_SLOT_FAILED, // from a masked step to scalar code
    VV_SLOT_BACK_OFF,
    VV_SLOT_DETOUR,
    VV_SLOT_SCALAR,
    VV_SLOT_OTHER_VERSION, // stays empty, and stands for the first trace of a program that is appended
    VV_SLOT_COUNT
};

typedef struct VvVectorLoop {
    uint32_t slot;
    uint32_t interleave;
} VvVectorLoop;

// A trace that folds a loop's accumulators on the way to `target`.
typedef struct VvWayOut {
    const VvVectorLoop *loop;
    uint32_t target;
    uint32_t slot;
} VvWayOut;

typedef struct VvAssembly {
    VvPlan *plan;
    VvArena *arena;
    const VvFlat *flat;
    uint32_t state_count; // of the flat loop's inputs
    VvRef left;           // the input of that name, and so the number of those before it
    VvTripBound *bounds;  // for each hoisted guard

    bool may_fail;             // a step has checks besides those of pages
    bool may_fail_in_vain;     // it may fail where the source goes on, and a later one pass
    bool may_leave_early;      // on the value of an item
    bool reads_ahead;          // so that a step may meet the end of a page
    bool has_loaded_bounds;    // which each step tests, so that the loop may end before `left` does
    bool has_costly_changes;   // a step that is not quiet may be slower than scalar code
    bool has_temporary_bounds; // so that the loop need not end where `left` does

    VvVectorLoop loops[VV_MOST_LOOPS];
    uint32_t loop_count;
    VV_LIST(VvWayOut) ways_out;
    uint32_t tail[VV_MOST_TAIL_STEPS]; // the factors of its steps, falling
    uint32_t tail_count;
    uint32_t overlap;           // if not 0, the tail ends in two steps of this factor that overlap
    int64_t shortest_for_loops; // a run of fewer iterations goes straight to the tail
    uint32_t masked_factor;     // the widest that a masked step may have; 0 if there can be none
    bool masks_tail;            // the tail ends in a masked step instead
    bool masks_peel;
    bool has_half_version; // the other version is one in registers of half the size; see vv_opposed_load
    VvRange run_in;  // its traces among the slots, which come first in the program; the high end is exclusive
    VvProgram slots; // and after them, seldom used ways out and the bridges of scalar code
} VvAssembly;

static inline bool vv_has_debt(const VvAssembly *a) {
    return a->left > a->state_count;
}

static inline bool vv_has_obstacles(const VvAssembly *a) {
    return a->may_fail_in_vain || a->reads_ahead || a->has_temporary_bounds;
}

// The fewest iterations that vector code can do.
static inline int64_t vv_fewest_iterations(const VvAssembly *a) {
    if (a->masks_tail)
        return 1;
    if (a->overlap)
        return a->overlap;
    return a->tail_count ? a->tail[a->tail_count - 1] : a->plan->factor;
}

// How many must be left for a step of so many. A masked tail and overlapping steps need some kept for them.
static inline int64_t vv_needed_for(const VvAssembly *a, int64_t iterations) {
    if (a->masks_tail)
        return iterations + 1;
    return a->overlap ? VV_MAX(iterations + a->overlap, 2 * (int64_t)a->overlap + 1) : iterations;
}

static inline int64_t vv_needed_for_loop(const VvAssembly *a, const VvVectorLoop *loop) {
    return vv_needed_for(a, (int64_t)a->plan->factor * loop->interleave);
}

static inline const VvVectorLoop *vv_narrowest_loop(const VvAssembly *a) {
    return &a->loops[a->loop_count - 1];
}

// Whether a masked step takes all that the loops leave.
static inline bool vv_masks_whole_tail(const VvAssembly *a) {
    return a->masks_tail && a->tail_count == 0;
}

// Where a loop is entered with one register of each accumulator after `left`, which it goes on adding to.
static inline uint32_t vv_going_on_slot(const VvAssembly *a, const VvVectorLoop *loop) {
    if (a->plan->accumulators.count == 0)
        return loop->slot + VV_ENTER;
    return loop == a->loops ? VV_SLOT_PEELED : loop[-1].slot + VV_HAND_ON;
}

// assembly.c
// A trace with the inputs before `left`, and `more` integers.
VvWriter vv_start_trace(const VvAssembly *a, const char *name, uint32_t more, uint32_t expected_ops);
// An edge that passes on the trace's first `count` inputs, and has `spare` more values.
VvEdge vv_passing(const VvAssembly *a, uint32_t target, uint32_t count, uint32_t spare);
// The same with the inputs before `left`, and this in its place.
VvEdge vv_passing_left(const VvAssembly *a, uint32_t target, VvRef left);
VvEdge vv_to_scalar(const VvAssembly *a);
// Whether a trace that is written has an edge to it.
bool vv_is_entered(const VvAssembly *a, uint32_t slot);
VvRef vv_write_lesser(VvNumbering *out, VvRef x, VvRef y); // without a sign
// An accumulator's first lanes, after a check that its running value suits them.
VvRef vv_write_start(const VvAssembly *a, VvWriter *w, const VvAccumulator *accumulator, uint32_t factor);
// One register for each accumulator, made in that way.
VvPartials *vv_start_partials(const VvAssembly *a, VvWriter *w, uint32_t factor);
// The registers that a step of so many copies adds to.
uint32_t vv_partial_count(const VvAssembly *a, const VvAccumulator *accumulator, uint32_t interleave);
// Adds those of every accumulator as inputs.
VvPartials *vv_add_partials(const VvAssembly *a, VvWriter *w, uint32_t interleave);
// Gives the edge the first register of each accumulator, from value `at` on.
void vv_pass_partials(const VvAssembly *a, const VvPartials *partials, VvEdge edge, uint32_t at);
// Folds the partials of a step into the state after it.
void vv_fold_step(const VvAssembly *a, VvStep *step, VvRef *state);
// Gives an edge that passes on the flat loop's inputs their values with all assumptions applied. Vector code
// applies them wherever it uses an input, so the source's state is only that.
VvEdge vv_with_assumptions(const VvAssembly *a, VvWriter *w, VvEdge edge);
// The same, with the partials folded in.
VvEdge vv_folded(const VvAssembly *a, VvWriter *w, const VvPartials *partials, VvEdge edge);
// Ends a witness: `left` is in the range, the hoisted guards hold that long, and the state is as above.
VvTrace *vv_end_witness(const VvAssembly *a, VvWriter *w, const VvPartials *partials, VvRange left);
// The same, with the count in another input.
VvTrace *vv_end_witness_with(const VvAssembly *a, VvWriter *w, const VvPartials *partials, VvRef count,
                             VvRange range);
// In a witness: the scalar part of each checked sum is within its bound.
void vv_claim_start_checks(const VvAssembly *a, VvWriter *w);
// All of such a witness, for a trace whose last input is `left`.
VvTrace *vv_counted_witness(const VvAssembly *a, VvRange left);

// run_in.c
void vv_write_run_in(VvAssembly *a);

// entry.c
void vv_write_entry(VvAssembly *a);

// masked_steps.c
uint32_t vv_widest_masked_step(const VvAssembly *a);
// Those of them that the program has, but for the peel.
void vv_write_masked_steps(VvAssembly *a);
// The edge to a masked step or to the way out of one, from an edge with the values of vv_going_on_slot.
VvEdge vv_to_masked_step(const VvAssembly *a, uint32_t target, VvEdge edge, VvRef count);
// The same to the tail, with all that are left.
VvEdge vv_to_masked_tail(const VvAssembly *a, VvEdge edge);
// A step of under `factor` iterations, whose count follows `left`, and that goes on to the main loop.
VvTrace *vv_write_masked_peel(const VvAssembly *a, uint32_t factor);

// shortfalls.c
// For a step of one copy, before it is written and after: where a check holds for only its first iterations,
// a masked step does those.
void vv_allow_shortfalls(const VvAssembly *a, VvStep *step, VvRef left);
void vv_write_shortfalls(VvAssembly *a, const VvStep *step);

// peel.c
// Whether a long run starts with a masked step.
bool vv_peels_by_mask(const VvAssembly *a);
/* The load of a short step that walks against the aligned access, as in a reversal; or NULL. The length of
 * the arrays decides its place in a cache line. Where that is the middle, only registers of half a line avoid
 * crossing one. */
const VvMemoryUse *vv_opposed_load(const VvAssembly *a);
void vv_write_long_run(VvAssembly *a);

// loops.c
void vv_write_loop(VvAssembly *a, const VvVectorLoop *loop);

// tail.c
void vv_plan_tail(VvAssembly *a);
// Where to go when too few are left for a loop: if they are known to be enough for the tail, and if not.
uint32_t vv_tail_slot(const VvAssembly *a);
uint32_t vv_slot_after_loops(const VvAssembly *a);
void vv_write_tail(VvAssembly *a);

// exits.c
// To scalar code that does at least so many iterations, and then returns to the entry.
VvEdge vv_to_detour(const VvAssembly *a, VvNumbering *out, int64_t count);
// For a step of so many iterations that has failed a check, when no narrower step is to try.
VvEdge vv_giving_up(const VvAssembly *a, VvNumbering *out, int64_t iterations);
// Whether the iterations before one that fails a test on data need only be counted, as in a search.
bool vv_may_skip(const VvAssembly *a);
// How many iterations come before the first that fails, from the bits of the failing lanes among so many.
VvRef vv_write_first_failure(const VvAssembly *a, VvNumbering *out, VvRef bits, uint32_t lanes);
// The way from the failed test, with a vector or bits of that type, to its first iteration that fails.
void vv_write_skip(VvAssembly *a, VvType type, VvPendingTest test);
void vv_write_exits(VvAssembly *a);

#endif

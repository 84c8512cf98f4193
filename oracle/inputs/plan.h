// One input in the making. It is built in three stages: the parameters are solved so that the guards pass for
// as long as planned, the buffers are placed, and then they are filled, one iteration at a time.
#ifndef VV_ORACLE_INPUTS_PLAN_H
#define VV_ORACLE_INPUTS_PLAN_H

#include "oracle/inputs/draw.h"
#include "oracle/inputs/shape.h"

// The iterations that stand for the whole run while the parameters are solved.
typedef enum VvMoment { VV_AT_FIRST, VV_AT_SECOND, VV_AT_LAST, VV_AT_EXIT, VV_MOMENT_COUNT } VvMoment;

typedef enum VvLayout { VV_LAYOUT_ALIGNED, VV_LAYOUT_SCATTERED, VV_LAYOUT_OVERLAPPING } VvLayout;

typedef struct VvInputPlan {
    VvArena *arena;
    const VvShape *shape;
    VvRandom random;
    uint32_t iterations; // to be completed
    VvRef exit_guard;    // to fail after them, or VV_NONE
    uint32_t step;
    bool plain;
    bool whole_floats;
    VvLayout layout;
    // By VvRef, for the leaves: a parameter's first value, or a sample of a varying load's.
    VvValue *start;
    uint8_t *styles; // the VvStyle of each leaf
    VvValue *moments[VV_MOMENT_COUNT];
    uint32_t busy_arms; // set by the filler: how many arms its data takes often
} VvInputPlan;

// A value for the leaf in its style, as its operation would give it.
VvValue vv_draw_leaf(VvInputPlan *plan, VvRef leaf);
// What is left of `bits` after they were stored where the leaf is loaded from.
VvValue vv_fit_leaf(const VvInputPlan *plan, VvRef leaf, uint64_t bits);
// The value of a load that has a `same_as`.
VvValue vv_repeated_load(const VvInputPlan *plan, const VvDecodedOp *op, const VvValue *values);

void vv_draw_parameters(VvInputPlan *plan);
// Makes some branches on invariants go the other way, and some on counters turn during the run.
void vv_turn_branches(VvInputPlan *plan);
// Returns whether every guard now goes as planned. Leaves plan->moments up to date.
bool vv_solve_parameters(VvInputPlan *plan);
void vv_place_buffers(VvInputPlan *plan);
VvInput *vv_fill_memory(VvInputPlan *plan, uint64_t iteration_limit);
// Makes one tied input differ from the value that the loop replaces it by, if there is any.
void vv_make_stale(VvInputPlan *plan, VvInput *input);

#endif

// Making the code of one vector step from a plan.
#ifndef VV_VECTORIZE_EMIT_STEP_H
#define VV_VECTORIZE_EMIT_STEP_H

#include "vectorize/body/guards.h"
#include "vectorize/plan/plan.h"

// A trace under construction whose first inputs are the source's label arguments.
typedef struct VvWriter {
    VvPlan *plan;
    VvNumbering out;
    VvRef *copies; // for each node, plus one: its value in the first iteration
    VV_LIST(VvRef) pending;
} VvWriter;

VvWriter vv_start_writer(VvPlan *plan, const char *name, uint32_t expected_ops);
// The node's value in the first iteration. Any load that it needs must have been written.
VvRef vv_write_node(VvWriter *w, VvRef node);
// Whether the room suffices for `further` more iterations after the first.
VvRef vv_write_has_room(VvWriter *w, VvRoom room, VvRef further);

// The registers of one pack for one part of a step.
typedef struct VvPackValue {
    VvRef *registers;
    uint32_t count;
    uint32_t lanes; // in each
    uint32_t width;
} VvPackValue;

typedef struct VvLaneSource {
    VvRef vector;
    uint32_t lane;
} VvLaneSource;

// The running values of one reduction.
typedef struct VvPartials {
    VvRef scalar;
    VvRef *vectors;
    uint32_t count;
    uint32_t turn;
    int64_t bias; // added to the lanes in this step, and owed by the scalar
} VvPartials;

// Lanes that a pending guard needs to be all zero, or all not zero.
typedef struct VvPendingTest {
    VvRef vector;
    bool must_be_zero;
} VvPendingTest;

// A step is `parts` repetitions of `factor` iterations, with the checks of all before the first store.
typedef struct VvStep {
    VvWriter w;
    uint32_t factor;
    uint32_t parts;
    VvEdge on_page_end;
    VvEdge on_failure;
    VvPackValue *values; // for each part, for each pack
    VvRef **scalars;     // for each node that is computed one iteration at a time
    VvRef *last;         // for each node whose last value is computed again
    VvPartials *partials;
    VV_LIST(VvPendingTest) tests;
} VvStep;

static inline uint32_t vv_step_iterations(const VvStep *step) {
    return step->factor * step->parts;
}

// Writes all but the step's ending, and gives the source's label arguments after it.
void vv_write_step(VvStep *step, VvRef *next_state);

// lanes.c
VvPackValue vv_new_value(VvStep *step, uint32_t members, uint32_t width);
VvType vv_type_of(const VvStep *step, VvRef ref);
VvRef vv_splat_int(VvNumbering *out, VvType type, int64_t value);
VvRef vv_take_lanes(VvNumbering *out, VvRef vector, uint32_t at, uint32_t count);
VvRef vv_take_scalar(VvNumbering *out, VvRef vector, uint32_t lane, VvType type);
VvRef vv_shuffle(VvNumbering *out, VvRef x, VvRef y, const int8_t *lanes, uint32_t count);
VvRef vv_extend_lanes(VvNumbering *out, VvRef vector, uint32_t lanes, uint32_t width, bool is_signed);
VvRef vv_gather_lanes(VvNumbering *out, const VvLaneSource *sources, uint32_t count);
// `range` holds for the lanes' whole values.
VvPackValue vv_resize(VvStep *step, VvPackValue value, uint32_t members, uint32_t width, VvRange range);
// Lane numbers run through all the registers of a value. Iterations count from the start of the part.
uint32_t vv_iteration_at(const VvStep *step, uint32_t lane, uint32_t members);
VvLaneSource vv_lane_of(const VvStep *step, VvPackValue value, uint32_t iteration, uint32_t member);

// values.c
void vv_write_pack(VvStep *step, const VvPack *pack, uint32_t part);
VvPackValue vv_lanes_of(VvStep *step, const VvPack *pack, uint32_t part, uint32_t width);
// All ones where the condition holds, or where it does not if *is_inverted is set.
VvPackValue vv_mask_of(VvStep *step, const VvPack *pack, uint32_t part, uint32_t width, bool *is_inverted);
VvRef vv_value_in_iteration(VvStep *step, VvRef node, uint32_t iteration);
VvRef vv_last_of(VvStep *step, VvRef node);

// accesses.c
VvPackValue vv_write_loads(VvStep *step, const VvPack *pack, uint32_t part);
VvRef vv_write_scalar_load(VvStep *step, const VvMemoryUse *use, uint32_t iteration);
void vv_write_stores(VvStep *step, const VvMemoryUse *use, uint32_t part);
void vv_write_fixed_store(VvStep *step, const VvMemoryUse *use);
void vv_write_page_check(VvStep *step, const VvArray *array, const VvLoadSpan *span);

// reduce.c
VvType vv_partials_type(const VvPlan *plan, const VvAccumulator *accumulator, uint32_t factor);
// What the running value must satisfy for the vector loop to start, or VV_NONE.
VvRef vv_write_start_check(VvNumbering *out, const VvAccumulator *accumulator, VvRef running);
VvRef vv_write_start_lanes(VvNumbering *out, const VvAccumulator *accumulator, VvType type, VvRef running);
// Lanes that are zero while those of a checked sum are within their bound.
VvRef vv_write_excess(VvNumbering *out, const VvAccumulator *accumulator, VvRef vector);
void vv_write_addends(VvStep *step, const VvAccumulator *accumulator, VvPartials *partials, uint32_t part);
VvRef vv_write_fold(VvNumbering *out, const VvAccumulator *accumulator, const VvPartials *partials);

#endif

/* Making the code of one vector step from a plan.
 *
 * Take a product of complex doubles, whose pack has the 2 members `re` and `im`, on 32-byte registers. With a
 * factor of 4 and an interleave of 2, a step covers 8 iterations in 2 copies, and the pack's values are:
 *
 *                  register 0          register 1
 *     lane      0    1    2    3    0    1    2    3
 *     copy 0   re0  im0  re1  im1  re2  im2  re3  im3
 *     copy 1   re4  im4  re5  im5  re6  im6  re7  im7
 *
 * So `im` of iteration 6 is in copy 6 / factor = 1, as its iteration 6 % factor = 2. Counted through the
 * registers, its lane number is iteration * members + member = 2 * 2 + 1 = 5: lane 5 % 4 = 1 of register
 * 5 / 4 = 1. In a plan that is descending, the iterations of each copy stand in the opposite order. */
#ifndef VV_VECTORIZE_EMIT_STEP_H
#define VV_VECTORIZE_EMIT_STEP_H

#include "vectorize/body/guards.h"
#include "vectorize/plan/plan.h"

// A trace under construction whose first inputs are the flat loop's.
typedef struct VvWriter {
    VvPlan *plan;
    VvNumbering out;
    VvRef *written; // for each node, plus one: its value in the first iteration
    VV_LIST(VvRef) pending;
} VvWriter;

// `expected_ops` is a guess that only sizes the tables.
VvWriter vv_start_writer(VvPlan *plan, const char *name, uint32_t expected_ops);
// The node's value in the first iteration. Any load that it needs must have been written.
VvRef vv_write_node(VvWriter *w, VvRef node);
// `value` while the flags make the guard apply, and else the constant.
VvRef vv_write_if_applies(VvWriter *w, const VvGuard *guard, VvRef value, int64_t otherwise);
// Not zero if the guard passes.
VvRef vv_write_passes(VvWriter *w, const VvGuard *guard);
void vv_write_guard(VvWriter *w, const VvGuard *guard, VvEdge on_failure);
// Whether the guard's bound allows `further` more iterations after the first.
VvRef vv_write_within_bound(VvWriter *w, const VvGuard *guard, VvTripBound bound, VvRef further);

/* The registers of one pack for one copy of a step.
 *
 * Lanes are cheap to widen, narrow and interleave only within the blocks of a register, and that leaves them
 * in another order: the blocks take turns after each `run` lanes, and each goes on through all the registers.
 * With two blocks of 4 lanes, these are the lane numbers:
 *
 *     in order    0 1 2 3 |  4  5  6  7      8  9 10 11 | 12 13 14 15
 *     run = 8     0 1 2 3 |  8  9 10 11      4  5  6  7 | 12 13 14 15
 *     run = 2     0 1 4 5 |  2  3  6  7      8  9 12 13 | 10 11 14 15
 *
 * Lanewise work goes on in any order. Only a function that takes a `run` gives a value that is out of order.
 */
typedef struct VvPackValue {
    VvRef *registers;
    uint32_t count;
    uint32_t lanes; // in each
    uint32_t width;
    uint32_t run; // 0 if the lanes are in order
} VvPackValue;

typedef struct VvLaneSource {
    VvRef vector;
    uint32_t lane;
} VvLaneSource;

typedef VV_LIST(VvRef) VvRefs;
// See recur.h.
typedef struct VvCarriedLanes VvCarriedLanes;
typedef struct VvWeighedSum VvWeighedSum;

// The running values of one reduction.
typedef struct VvPartials {
    const VvAccumulator *accumulator;
    VvRef scalar;
    VvRef *vectors;
    uint32_t count;
    uint32_t turn;
    int64_t bias;          // added to the lanes in this step, and owed by the scalar
    VvWeighedSum *weighed; // for a row of a system
} VvPartials;

// Lanes that a pending guard needs to be all zero, or all not zero.
typedef struct VvPendingTest {
    VvRef vector;
    bool must_be_zero;
    bool is_mask;
} VvPendingTest;

typedef VV_LIST(VvPendingTest) VvPendingTests;

// A check that fails for only the later iterations of a step, and the value that tells for how many it holds.
typedef enum VvShortfallKind {
    VV_SHORT_OF_AN_EXIT, // the vector that is tested, with a lane for each iteration
    VV_SHORT_OF_A_BOUND, // the distance to a loaded bound
    VV_SHORT_OF_A_PAGE,  // the place in its page of the step's lowest byte
    VV_SHORTFALL_KINDS
} VvShortfallKind;

typedef struct VvShortfall {
    VvShortfallKind kind;
    VvRef guard; // its edge has the value last, and no target yet
    VvPendingTest test;
    int64_t stride; // of the distance or the address
    int64_t bytes;  // on the page, in one iteration
} VvShortfall;

// See lookups.c.
typedef struct VvLoadedTable {
    VvRef start;
    uint32_t bytes;
    uint32_t items;
    uint32_t lanes; // of the indexes that it is permuted by; 0 for vec_lookup
    VvRef *planes;
} VvLoadedTable;

// A step is `interleave` copies of `factor` iterations, with the checks of all before the first store.
typedef struct VvStep {
    VvWriter w;
    uint32_t factor;
    uint32_t interleave;
    uint32_t waiting_copies; // see vv_copies_to_wait_for
    VvEdge on_page_end;
    VvEdge on_failure;
    const VvEdge *on_too_few; // if not NULL, it is taken instead where a loaded bound ends within the step
    // Each that is not NULL takes the place of those edges for a check of its kind, which is then listed.
    const VvEdge *on_shortfall[VV_SHORTFALL_KINDS];
    VV_LIST(VvShortfall) shortfalls;
    bool shows_bits; // of the failing lanes, in place of the tested vector. A mask register has them, and the
                     // vector would be more work
    VvPackValue *values; // for each copy, for each pack
    VvRef **scalars;     // for each node that is computed one iteration at a time
    VvRef *last;         // for each node whose last value is computed again
    VvRef **anchors;     // for each load that its neighbours share: its registers so far, plus one
    VV_LIST(VvLoadedTable) tables;
    VvPartials *partials; // for each accumulator
    VvPendingTests tests;
    // If not NULL, the step is quiet, and this is where it goes if an iteration would change something. The
    // values of its reads of the ticker are added to the edge's.
    const VvEdge *on_change;
    bool is_checked; // it comes by that edge, and so has passed all checks
    VvPendingTests changes;
    VvCarriedLanes *carried; // for each node
    VvRefs kept;             // the registers of heads that a loop keeps: before the step, and then after it
    // For a step that starts within the one before: how many of that one's iterations come first.
    bool overlaps;
    VvRef lag;
    // For a step that does only its first `count` iterations, at least one. See active.h.
    bool is_masked;
    VvRef count;
} VvStep;

static inline uint32_t vv_step_iterations(const VvStep *step) {
    return step->factor * step->interleave;
}

static inline VvType vv_type_of(const VvStep *step, VvRef ref) {
    return vv_number_type(&step->w.out, ref);
}

VvRef vv_write_failing_lanes(VvNumbering *out, VvPendingTest test);
// Adds a guard that is such a check, and passes `value` on. It goes `otherwise` if the step lists none of
// them.
void vv_add_check(VvStep *step, VvOpcode guard, VvRef condition, VvShortfall shortfall, VvRef value,
                  VvEdge otherwise);
// For a step that is checked.
void vv_add_ticker_inputs(VvWriter *w);
// Writes all but the step's ending, and gives the source's label arguments after it.
void vv_write_step(VvStep *step, VvRef *next_state);

// The value that `node` has so many iterations after it had `value`.
VvRef vv_write_later(VvWriter *w, VvRef node, VvRef value, VvRef iterations);
// The lanes, with zeros for the iterations that an overlapped step has done, or that a masked one leaves out.
VvPackValue vv_without_repeats(VvStep *step, VvPackValue value);

// lanes.c
VvPackValue vv_new_value(VvStep *step, uint32_t members, uint32_t width);
VvRef vv_take_lanes(VvNumbering *out, VvRef vector, uint32_t at, uint32_t count);
// A scalar, or a vector of that type, from lane `at` on.
VvRef vv_unpack(VvNumbering *out, VvRef vector, uint32_t at, VvType type);
VvRef vv_shuffle(VvNumbering *out, VvRef x, VvRef y, const int8_t *lanes, uint32_t count);
VvRef vv_side_by_side(VvNumbering *out, VvRef low, VvRef high);
// The same bytes as integer lanes of that width.
VvRef vv_as_lanes(VvNumbering *out, VvRef vector, uint32_t width);
// A vector of those lanes. `sources` is overwritten.
VvRef vv_gather_lanes(VvNumbering *out, VvLaneSource *sources, uint32_t count);
// In each block, groups of `unit` lanes from the lower or the upper half of x and of y, in turns.
VvRef vv_zip(VvStep *step, VvRef x, VvRef y, uint32_t unit, bool is_upper);
// The lanes in one block of a register.
static inline uint32_t vv_block_lanes(const VvStep *step, uint32_t width) {
    return step->w.plan->body.target->block_bytes / width;
}
static inline uint32_t vv_run_of(const VvStep *step, VvPackValue value) {
    return value.run ? value.run : vv_block_lanes(step, value.width);
}
// Whether its registers are whole, and have several blocks. Any other value is in order.
bool vv_has_blocks(const VvStep *step, VvPackValue value);
// The same shape and registers, said to have that run if it can have one.
VvPackValue vv_with_run(const VvStep *step, VvPackValue value, uint32_t run);
VvPackValue vv_reorder(VvStep *step, VvPackValue value, uint32_t run);
VvPackValue vv_each_with(VvStep *step, VvPackValue value, VvOpcode opcode, int64_t constant,
                         bool constant_first);
// The number of the lane that stands at place k of register r.
uint32_t vv_lane_number(const VvStep *step, VvPackValue value, uint32_t r, uint32_t k);
// Lane numbers run through all the registers of a value. Iterations count from the start of the copy.
uint32_t vv_iteration_at(const VvStep *step, uint32_t lane, uint32_t members);
VvLaneSource vv_lane_of(const VvStep *step, VvPackValue value, uint32_t iteration, uint32_t member);

// widths.c
// `range` holds for the lanes' whole values.
VvPackValue vv_resize(VvStep *step, VvPackValue value, uint32_t members, uint32_t width, VvRange range);
VvPackValue vv_resize_to_run(VvStep *step, VvPackValue value, uint32_t width, VvRange range, uint32_t run);
// Narrows signed lanes, and clamps them to the new type. They keep their run.
VvPackValue vv_saturate(VvStep *step, VvPackValue value, VvIntType type);

// interleave.c
// The lanes of values with one member each, as one value. It has `count` times their run.
VvPackValue vv_interleave(VvStep *step, const VvPackValue *members, uint32_t count);
// The lanes of a merged pack whose members are pieces of `whole`.
VvPackValue vv_split(VvStep *step, const VvPack *pack, VvPackValue whole, uint32_t width);

// products.c
VvRef vv_write_scaling(VvNumbering *out, const VvRecipe *recipe, VvRef x, VvRef y);

// values.c
void vv_write_pack(VvStep *step, const VvPack *pack, uint32_t copy);
VvPackValue vv_lanes_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width);
// All ones where the condition holds, or where it does not if the pack's recipe is inverted.
VvPackValue vv_mask_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width);
// All ones where it holds.
VvPackValue vv_true_mask_of(VvStep *step, const VvPack *pack, uint32_t copy, uint32_t width);
VvRef vv_value_in_iteration(VvStep *step, VvRef node, uint32_t iteration);
VvRef vv_last_of(VvStep *step, VvRef node);

// accesses.c
VvPackValue vv_write_loads(VvStep *step, const VvPack *pack, uint32_t copy);
VvRef vv_write_scalar_load(VvStep *step, const VvMemoryUse *use, uint32_t iteration);
// The item of a strided load in an iteration of the step that is known only at run time.
VvRef vv_write_later_load(VvStep *step, const VvMemoryUse *use, VvRef iterations);
// So many adjacent items of a load, from that iteration's up.
VvRef vv_write_items(VvStep *step, const VvMemoryUse *use, uint32_t iteration, uint32_t count);
void vv_write_stores(VvStep *step, const VvMemoryUse *use, uint32_t copy);
void vv_write_fixed_store(VvStep *step, const VvMemoryUse *use);
void vv_write_page_check(VvStep *step, const VvArray *array, const VvLoadSpan *span);

// neighbours.c
// So many adjacent items of a load, from that iteration's up, out of another load's. VV_NONE if that does not
// pay.
VvRef vv_write_from_neighbour(VvStep *step, const VvMemoryUse *use, uint32_t iteration, uint32_t lanes);

// lookups.c
VvPackValue vv_write_lookups(VvStep *step, const VvPack *pack, uint32_t copy);

// masked.c
// So many copies are written before their stores; 0 if each store is written in its turn.
uint32_t vv_copies_to_wait_for(const VvStep *step);
void vv_write_masks(VvStep *step, uint32_t copy);

// compress.c
void vv_write_compressed(VvStep *step, const VvMemoryUse *use, uint32_t copy);
void vv_advance_cursors(const VvStep *step, VvRef *next_state);

// phases.c
VvPackValue vv_write_by_phase(VvStep *step, const VvPack *pack, uint32_t copy);
// Whether the lanes of such a node depend on a comparison of the phase. The prover cannot then match those of
// two steps that overlap.
bool vv_compares_phases(VvPlan *plan, VvRef node);

// reduce.c
VvRef vv_constant_lanes(VvNumbering *out, VvType type, const int64_t *values);
VvType vv_partials_type(const VvPlan *plan, const VvAccumulator *accumulator, uint32_t factor);
// Whether the running value must satisfy something for vector code to start, and that condition.
bool vv_has_start_check(const VvAccumulator *accumulator);
VvRef vv_write_start_check(VvNumbering *out, const VvAccumulator *accumulator, VvRef running);
VvRef vv_write_start_lanes(VvNumbering *out, const VvAccumulator *accumulator, VvType type, VvRef running);
// Lanes that are zero while those of a checked sum are within their bound.
VvRef vv_write_excess(VvNumbering *out, const VvAccumulator *accumulator, VvRef vector);
void vv_write_addends(VvStep *step, VvPartials *partials, uint32_t copy);
// All of its registers as one.
VvRef vv_write_joined(VvNumbering *out, const VvPartials *partials);
VvRef vv_write_fold(VvNumbering *out, const VvPartials *partials);

#endif

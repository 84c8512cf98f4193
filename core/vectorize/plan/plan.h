// How a loop will be vectorized: everything that is decided before any code is made.
#ifndef VV_VECTORIZE_PLAN_PLAN_H
#define VV_VECTORIZE_PLAN_PLAN_H

#include "ir/options.h"
#include "vectorize/body/graph.h"

typedef enum VvMethod {
    VV_BY_NOTHING, // no lanes are needed
    // These four give lanes of whatever width is asked for.
    VV_BY_RAMP,     // an affine value: its first value in every lane, plus constants
    VV_BY_SCALARS,  // one scalar operation for each iteration
    VV_BY_MERGING,  // only for a pack: its members are made apart and interleaved
    VV_BY_BLENDING, // only for a pack: the second operand gives its odd member, and the first the rest
    // The others give lanes of `width`, which are then extended or cut.
    VV_BY_LOAD,        // its operand, if it has one, is the mask
    VV_BY_LOOKUP,      // its operand is the index, and `count` the start of the table
    VV_BY_PHASE,       // a cycle or a load that follows a counter; see tables.h
    VV_BY_CARRY,       // the lanes of an earlier iteration's value, moved along
    VV_BY_COPY,        // the operand's lanes as they are
    VV_BY_OP,          // `opcode` on the operands
    VV_BY_SELECT,      // the first operand is a condition
    VV_BY_MASK_OP,     // `opcode` on two conditions
    VV_BY_NEGATION,    // of a condition
    VV_BY_DISTANCE,    // the larger operand minus the smaller; `opcode` finds the larger
    VV_BY_SHIFT_PAIR,  // sign extension within the lane
    VV_BY_EXPANSION,   // the target's own way to do an idiom
    VV_BY_SIGN_SELECT, // a select on the top bit of the first operand, once that is shifted left by `count`
    VV_BY_SATURATION,  // the operand, clamped to the type of `opcode` as its lanes are narrowed
    VV_BY_SCALING,     // the upper bits of the operands' product
    VV_BY_DOT,         // the operand plus `opcode` on each two of the tuples
    VV_BY_BYTES,       // the operand's bytes in another order, ORed with the second operand if there is one
    VV_BY_JOINING,     // the narrow lanes of one tuple, side by side
    VV_BY_RECURRENCE,  // the result of one, from its term
} VvMethod;

// Whether the lanes are made once, in the recipe's own width.
static inline bool vv_has_own_lanes(VvMethod method) {
    return method != VV_BY_NOTHING && method != VV_BY_RAMP && method != VV_BY_SCALARS &&
           method != VV_BY_MERGING && method != VV_BY_BLENDING;
}

// (x * y + addend) >> bits, without lanes as wide as the product.
typedef struct VvScaling {
    int64_t addend;
    uint8_t bits;
    VvOpcode correction; // combines x with the product's upper half, for a factor that had a bit too many
} VvScaling;

// Groups of nodes whose lanes lie side by side, so that a group fills one lane of the result.
typedef struct VvTuples {
    const VvRef *nodes;
    uint8_t count;
    uint8_t size;
} VvTuples;

/* How the lanes of one node are made.
 *
 * A lane of w bytes holds the low w bytes of the node's 64-bit value. It is only ever extended if the node's
 * range fits it, so that nothing was lost. */
typedef struct VvRecipe {
    VvMethod method;
    VvOpcode opcode;
    VvExpansion expansion;
    VvRef operands[VV_MAX_ARGS];
    uint8_t operand_count;
    uint8_t operand_width;
    uint8_t width;
    bool is_mask;     // a condition, held as all ones for true
    bool is_inverted; // or as all ones for false
    VvRef count;      // a uniform shift count, or VV_NONE
    VvTuples tuples;
    union {
        VvScaling scaling;
        int8_t bytes[8]; // for each byte of the result, that of the operand, or VV_ZERO_LANE
    };
} VvRecipe;

typedef struct VvPack VvPack;

typedef struct VvLanes {
    VvRecipe recipe;
    uint8_t natural_width;  // narrower lanes than this would mean cutting every operand
    uint8_t widest_request; // 0 if nothing asks for lanes
    uint32_t density;       // items between the iterations of the loads that it comes from
    bool is_condition;      // it has a mask as its natural form
    bool is_inverted;       // which is set where it does not hold
    bool needs_last;        // its value in the step's last iteration is needed as a scalar
    bool recomputes_last;   // and is computed from its operands' last values
    bool has_scalar_users;
    bool is_also_scalar; // it is computed in scalars too, which is cheaper than taking every lane out
    VvPack *stored;      // for the first store of a group, the values of all
    VvPack *stored_when; // and their conditions, if any has one
    VvPack *pack;        // the first pack that holds it
} VvLanes;

/* Nodes that share registers. With G members, lane number (iteration * G + member) holds that member's copy
 * in the unrolled trace. A pack of one member is thus that operation's copies, and larger packs come from
 * adjacent stores within one iteration. */
struct VvPack {
    uint32_t id;
    uint32_t size;
    VvRef *members;
    VvRecipe recipe;   // the first member's; the opcodes of the others may differ
    VvRange range;     // of all members
    VvPack **operands; // for VV_BY_MERGING, one pack for each member; else the recipe's, and then its tuples
    // For VV_BY_MERGING, if not NULL: the members are pieces of the one operand, and start at these bytes of
    // it.
    const uint8_t *pieces;
    uint32_t odd_member; // for VV_BY_BLENDING
    VvPack *next_at_rank;
    VvPack *next_with_first; // among those with the same first member
};

// Loads of one array that are made together, and the bytes that they cover in one iteration.
typedef struct VvLoadSpan {
    VvRange bytes; // the high end is exclusive
    bool runs_ahead;
    VvRef first_load; // in the schedule
} VvLoadSpan;

// The bytes that are covered in the iterations from `first` to `last`, if iteration 0 covers `bytes`.
static inline VvRange vv_swept(VvRange bytes, int64_t stride, int64_t first, int64_t last) {
    return (VvRange){bytes.low + VV_MIN(first * stride, last * stride),
                     bytes.high + VV_MAX(first * stride, last * stride)};
}

typedef enum VvSumMethod {
    VV_SUM_LANES,
    VV_SUM_BYTES,
    VV_SUM_DISTANCES,
    VV_SUM_PRODUCTS,
    VV_SUM_WEIGHTED
} VvSumMethod;

// Terms of a reduction that are added in one go.
typedef struct VvAddend {
    VvSumMethod method;
    bool is_subtracted;
    uint8_t width; // of the lanes of a weighted term, or of one whose bytes are added
    uint32_t size;
    VvRef *operands[2]; // `size` nodes each; the second only for distances and products
    VvPack *packs[2];
} VvAddend;

typedef struct VvAccumulator {
    const VvReduction *reduction;
    VvIntType type; // of its lanes
    VvOpcode opcode;
    bool repeats_start; // every lane starts as the running value, since folding that in twice is harmless
    bool compares;      // the target lacks this minimum or maximum, so it is a comparison and a select
    VV_LIST(VvAddend) addends;
} VvAccumulator;

// An overlap check on addresses that are loaded or worked out in each step.
typedef struct VvLateCheck {
    VvGuard guard;
    uint32_t known_by; // see vv_overlap_known_by
} VvLateCheck;

/* Ways to vectorize that do not always pay. A stage that takes one notes it in the plan's `techniques`, and
 * does without it if it is `avoided`. The cost model then chooses between the two plans. */
typedef enum VvTechnique {
    VV_TECHNIQUE_FORWARDING = 1 << 0, // of stored lanes to the loads of the next iterations
    VV_TECHNIQUE_SINGLES = 1 << 1,    // invariant doubles are taken for float32 values
    VV_TECHNIQUE_GAPS = 1 << 2,       // stores that leave gaps are made in lanes, under a constant mask
} VvTechnique;

typedef struct VvPlan {
    VvBody body;
    VvGraph graph;
    VvOrder order;

    VvLanes *lanes;     // for each node of the graph; nodes made later are uniform
    VvLoadSpan **spans; // for each load
    VV_LIST(VvAccumulator) accumulators;
    VV_LIST(VvPack *) packs;
    VvPack **packs_at_rank;
    VvPack **packs_with_first;
    // All that it widens is narrowed again, so the lanes need not be in order meanwhile.
    bool widens_in_blocks;
    bool is_descending; // lane 0 holds the last iteration, since most arrays are walked downwards

    uint32_t factor;     // the vectorization factor: iterations that fill the registers once
    uint32_t interleave; // the copies of that in a step of the main loop
    VV_LIST(VvLateCheck) late_checks;

    unsigned techniques; // VvTechnique bits
    unsigned avoided;
} VvPlan;

static inline VvMethod vv_method_of(const VvPlan *plan, VvRef ref) {
    return ref < plan->graph.node_count ? plan->lanes[ref].recipe.method : VV_BY_RAMP;
}

// Whether the node is in a cycle that runs one iteration at a time.
static inline bool vv_is_in_scalar_cycle(VvPlan *plan, VvRef ref) {
    return plan->order.places[ref].cycle_end && !vv_node(&plan->body, ref)->recurrence;
}

// The stages, in order.
void vv_type_lanes(VvPlan *plan);
// Adds assumptions that would allow narrower lanes. Returns whether there were any.
bool vv_assume_narrow_inputs(VvPlan *plan, VvVariable *variables);
// The same, by bounds on the values that wide operands come from.
bool vv_assume_small_values(VvPlan *plan);
// The same, for doubles that meet only float32 values.
bool vv_assume_singles(VvPlan *plan, VvVariable *variables);
// Adds assumptions that may break a cycle through a load or a guard. Returns whether there were any.
bool vv_assume_for_cycles(VvPlan *plan, VvVariable *variables);
void vv_build_packs(VvPlan *plan);
bool vv_add_overlap_checks(VvPlan *plan);

// For the stages' own use.
void vv_plan_accumulators(VvPlan *plan);
uint32_t vv_addend_width(const VvAccumulator *accumulator, const VvAddend *addend);
VvRecipe vv_choose_recipe(VvPlan *plan, VvRef ref, uint32_t demand);
// The recipe of a comparison, or of logic on comparisons. It depends on no demand.
bool vv_choose_condition(VvPlan *plan, VvRef ref, VvRecipe *recipe);
// Whether the low `bytes` of the value are consecutive bytes of one other node; then that, and the first.
bool vv_match_piece(VvPlan *plan, VvRef ref, uint32_t bytes, VvRef *whole, uint8_t *first);
// Whether the value is |x - y| for operands that fit one narrow type.
bool vv_match_distance(VvBody *body, VvRef ref, VvRef operands[2]);
// The value that a data guard needs to be zero, if that is all it says; else its condition.
VvRef vv_tested_value(VvBody *body, const VvGuard *guard);
// The pack of one node, if it is in the plan.
VvPack *vv_single_pack(const VvPlan *plan, VvRef ref);
// Whether only the step's last store to this address matters.
bool vv_is_fixed_store(const VvMemoryUse *use);

// Whether the target loads a register of its items under a mask.
bool vv_can_mask_load(const VvPlan *plan, const VvMemoryUse *use);

// Wider registers do not gain on every loop.
enum { VV_USUAL_REGISTER_BYTES = 32 };

typedef struct VvLoopJob {
    VvArena *arena;
    const VvProgram *loop; // passes vv_is_loop
    const VvTarget *target;
    const VvOptions *options;
    // What the plan is held to. Zero is no limit.
    uint32_t most_factor;
    uint32_t most_interleave;
    unsigned avoided;
} VvLoopJob;

// Fills the plan, or leaves the reason in plan->body.refusal. See VvRoutes for `takes_bounds`.
bool vv_plan_loop(VvLoopJob job, bool takes_bounds, VvPlan *plan);
// Whether an iteration changes nothing but counters, as in a search.
bool vv_only_counts(VvPlan *plan);

#endif

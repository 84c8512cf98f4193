// Chooses the inputs and the invariant loads. Counters are taken to be linear, so four iterations stand for
// all.
#include "oracle/inputs/plan.h"
#include "oracle/inputs/solve_guard.h"

enum {
    PATIENCE = 6, // moves without progress before the solver gives up
    MAX_MOVES = 200,
    OBJECT_POOL = 4, // objects for each load of a pointer: so few that two items often name the same one
    OBJECT_BYTES = 256,
};

static uint32_t leaf_bytes(const VvInputPlan *plan, VvRef leaf) {
    const VvOp *op = vv_op(plan->shape->trace, leaf);
    if (op->opcode == VV_INPUT || vv_is_vector(op->type))
        return op->type.lane_bytes;
    return vv_access_of(plan->shape->trace, op).bytes;
}

VvValue vv_fit_leaf(const VvInputPlan *plan, VvRef leaf, uint64_t bits) {
    const VvOp *op = vv_op(plan->shape->trace, leaf);
    if (op->opcode == VV_INPUT)
        return (VvValue){{bits}};
    VvAccess access = vv_access_of(plan->shape->trace, op);
    return (VvValue){{access.is_signed ? (uint64_t)vv_sign_extend(bits, access.bytes)
                                       : bits & vv_byte_mask(access.bytes)}};
}

VvValue vv_repeated_load(const VvInputPlan *plan, const VvDecodedOp *op, const VvValue *values) {
    const VvValue *earlier = &values[plan->shape->of[op->ref].same_as];
    return vv_is_vector(op->ir->type) ? *earlier : vv_fit_leaf(plan, op->ref, earlier->words[0]);
}

static uint64_t draw_lane(VvInputPlan *plan, VvRef leaf, uint32_t size) {
    uint8_t roles = plan->shape->of[leaf].roles;
    VvStyle style = plan->styles[leaf];
    VvRandom *random = &plan->random;
    // Pointers loaded from an array lead to a few objects below the buffers.
    if (roles & VV_ROLE_POINTER)
        return VV_FIRST_BUFFER - VV_BUFFER_SPACING / 2 +
               (uint64_t)(leaf % 64 * OBJECT_POOL + vv_random_below(random, OBJECT_POOL)) * OBJECT_BYTES;
    if (roles & VV_ROLE_INDEX && roles & VV_ROLE_FLOAT && size == 8) {
        double far = style >= VV_STYLE_FULL && vv_one_in(random, 8) ? 0x1p32 : 0;
        return vv_double_bits(far + vv_random_below(random, 64));
    }
    if (roles & VV_ROLE_INDEX)
        return vv_draw_int(random, style < VV_STYLE_SMALL ? style : VV_STYLE_SMALL, size);
    if (style >= VV_STYLE_FULL && vv_one_in(random, 4))
        style = (VvStyle)vv_random_below(random, VV_STYLE_COUNT);
    if (roles & VV_ROLE_FLOAT && size >= 4)
        return vv_draw_float(random, style, roles & VV_ROLE_SINGLE ? 4 : size, plan->whole_floats);
    static const int8_t counts[] = {-1, 0, 1, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65};
    if (roles & VV_ROLE_COUNT && style > VV_STYLE_SMALL && !vv_one_in(random, 4))
        return (uint64_t)VV_PICK(random, counts);
    return vv_draw_int(random, style, size);
}

VvValue vv_draw_leaf(VvInputPlan *plan, VvRef leaf) {
    VvType type = vv_op(plan->shape->trace, leaf)->type;
    uint32_t size = leaf_bytes(plan, leaf);
    if (!vv_is_vector(type))
        return vv_fit_leaf(plan, leaf, draw_lane(plan, leaf, size));
    VvValue value = {0};
    for (uint32_t lane = 0; lane < type.lanes; lane++)
        vv_set_lane(&value, size, lane, draw_lane(plan, leaf, size));
    return value;
}

// A counter that starts here crosses, or just reaches, a limit of some integer type during the run.
static uint64_t draw_far_counter(VvInputPlan *plan, uint32_t wraps_at) {
    static const uint64_t limits[] = {VV_SIGN_BIT, VV_SIGN_BIT,       VV_SIGN_BIT,      0,
                                      1U << 31,    UINT64_C(1) << 32, 1U << 7,          1U << 8,
                                      1U << 15,    1U << 16,          UINT64_C(1) << 61};
    VvRandom *random = &plan->random;
    uint64_t limit = VV_PICK(random, limits);
    if (wraps_at && !vv_one_in(random, 4))
        limit = vv_sign_bit(wraps_at) << vv_random_below(random, 2);
    uint64_t distance = vv_one_in(random, 2) ? plan->iterations + 1 + vv_random_below(random, plan->step + 1)
                                             : vv_random_below(random, plan->iterations + 2);
    return vv_one_in(random, 5) ? limit + distance : limit - distance;
}

static uint64_t draw_bound(VvInputPlan *plan, uint8_t roles) {
    if (plan->plain || roles & VV_ROLE_INDEX || !vv_one_in(&plan->random, 4))
        return (uint64_t)plan->iterations * (plan->plain ? 8 : vv_random_below(&plan->random, 5)) + 16;
    return VV_SIGN_BIT - 1 - vv_random_below(&plan->random, 3);
}

// A double that counts, or its step or bound, is mostly a whole number. It may start where those end.
static double draw_counting_float(VvInputPlan *plan, const VvValueShape *value) {
    static const double steps[] = {1, 1, 1, 1, 2, 3, -1, 0.5, 0.1};
    static const double limits[] = {0,      0x1p24, 0x1p31, 0x1p32,  0x1p51,
                                    0x1p52, 0x1p53, 0x1p53, -0x1p31, -0x1p53};
    static const double odd_starts[] = {-0.0, -0.0, 0.5, 0.1, -3.5};
    VvRandom *random = &plan->random;
    if (value->roles & VV_ROLE_STEP)
        return plan->plain || plan->whole_floats ? 1 : VV_PICK(random, steps);
    if (!value->varies)
        return (double)draw_bound(plan, value->roles);
    if (plan->plain || plan->whole_floats || vv_one_in(random, 2))
        return plan->plain ? 0 : vv_random_below(random, 9);
    if (vv_one_in(random, 3))
        return VV_PICK(random, odd_starts);
    double limit = VV_PICK(random, limits);
    return limit - vv_random_below(random, plan->iterations + plan->step + 2);
}

static bool is_double(uint8_t roles) {
    return (roles & (VV_ROLE_FLOAT | VV_ROLE_SINGLE)) == VV_ROLE_FLOAT;
}

static VvValue draw_parameter(VvInputPlan *plan, VvRef leaf) {
    static const uint64_t usual_steps[] = {1, 1, 1, 2, 2, 3, 4};
    static const uint64_t steps[] = {1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 8, UINT64_MAX, UINT64_MAX, 0, 5};
    static const uint64_t long_runs[] = {VV_SIGN_BIT >> 1, VV_SIGN_BIT >> 23, INT64_MAX, VV_SIGN_BIT};
    const VvValueShape *value = &plan->shape->of[leaf];
    const VvOp *op = vv_op(plan->shape->trace, leaf);
    VvRandom *random = &plan->random;
    if (vv_starts_at_zero(plan->shape, leaf))
        return (VvValue){0};
    if (value->roles & VV_ROLE_POINTER && !vv_is_vector(op->type))
        return vv_fit_leaf(plan, leaf, VV_FIRST_BUFFER);
    bool counts = vv_is_counter(value) || value->roles & (VV_ROLE_STEP | VV_ROLE_BOUND);
    if (!vv_is_vector(op->type) && is_double(value->roles) && counts &&
        (plan->plain || !vv_one_in(random, 4)))
        return vv_fit_leaf(plan, leaf, vv_double_bits(draw_counting_float(plan, value)));
    if (vv_is_vector(op->type) || value->roles & VV_ROLE_FLOAT)
        return vv_draw_leaf(plan, leaf);
    if (vv_reads_ticker(op))
        return (VvValue){
            {vv_random_below(random, 100) + (value->varies ? 16 * (uint64_t)plan->iterations : 0)}};
    // A value that is shifted out bit by bit lasts long only with a long run of equal bits.
    if (value->is_erratic && vv_one_in(random, 4))
        return vv_fit_leaf(plan, leaf, VV_PICK(random, long_runs));
    if (value->roles & VV_ROLE_STEP)
        return vv_fit_leaf(plan, leaf, plan->plain ? VV_PICK(random, usual_steps) : VV_PICK(random, steps));
    if (value->roles & VV_ROLE_BOUND)
        return vv_fit_leaf(plan, leaf, draw_bound(plan, value->roles));
    if (vv_is_counter(value) && !plan->plain && vv_one_in(random, value->wraps_at ? 3 : 6))
        return vv_fit_leaf(plan, leaf, draw_far_counter(plan, value->wraps_at));
    if ((value->varies || value->roles & VV_ROLE_INDEX) && !value->from_data)
        return vv_fit_leaf(plan, leaf, plan->plain || vv_one_in(random, 2) ? 0 : vv_random_below(random, 9));
    return vv_draw_leaf(plan, leaf);
}

void vv_draw_parameters(VvInputPlan *plan) {
    static const VvStyle styles[] = {VV_STYLE_TINY,  VV_STYLE_SMALL, VV_STYLE_SIGNED, VV_STYLE_SIGNED,
                                     VV_STYLE_SIZED, VV_STYLE_FULL,  VV_STYLE_FULL,   VV_STYLE_EDGE,
                                     VV_STYLE_EDGE,  VV_STYLE_EDGE};
    VvRandom *random = &plan->random;
    VvStyle data_style = plan->plain ? VV_STYLE_SMALL : VV_PICK(random, styles);
    if (!plan->plain && vv_one_in(random, 24))
        data_style = VV_STYLE_ZERO;
    // A loop that is versioned on an invariant is entered only when that is small.
    VvStyle parameter_style =
        vv_one_in(random, 2) && data_style != VV_STYLE_ZERO ? VV_STYLE_SMALL : data_style;
    VV_FOR_EACH (leaf, plan->shape->leaves) {
        bool is_parameter = plan->shape->of[*leaf].is_parameter;
        VvStyle style = is_parameter ? parameter_style : data_style;
        plan->styles[*leaf] =
            (uint8_t)(!plan->plain && vv_one_in(random, 8) ? VV_PICK(random, styles) : style);
        plan->start[*leaf] = is_parameter ? draw_parameter(plan, *leaf) : vv_draw_leaf(plan, *leaf);
    }
}

static uint64_t wrapped(const VvShape *shape, const VvValueShape *counter, uint64_t bits) {
    if (!counter->wraps_at)
        return bits;
    return vv_op(shape->trace, counter->next)->opcode == VV_INT_SIGNEXT
               ? (uint64_t)vv_sign_extend(bits, counter->wraps_at)
               : bits & vv_byte_mask(counter->wraps_at);
}

// It writes in place: reading back a whole value just after one word of it was written stalls the processor.
static void set_leaf_at(VvInputPlan *plan, VvRef leaf, VvMoment moment, uint64_t iteration) {
    const VvValueShape *shape = &plan->shape->of[leaf];
    VvValue *value = &plan->moments[moment][leaf];
    if (shape->next == leaf || !shape->is_parameter || iteration == 0) {
        *value = plan->start[leaf];
        return;
    }
    const VvValue *second = &plan->moments[VV_AT_FIRST][shape->next];
    if (vv_is_vector(vv_op(plan->shape->trace, leaf)->type)) {
        *value = *second;
        return;
    }
    uint64_t start = second->words[0];
    uint64_t third = plan->moments[VV_AT_SECOND][shape->next].words[0];
    if (moment == VV_AT_SECOND || shape->is_erratic || shape->roles & VV_ROLE_SINGLE) {
        value->words[0] = start;
    } else if (shape->roles & VV_ROLE_FLOAT) {
        double step = vv_as_double(third) - vv_as_double(start);
        value->words[0] = vv_double_bits(vv_as_double(start) + (double)(iteration - 1) * step);
    } else {
        value->words[0] = wrapped(plan->shape, shape, start + (iteration - 1) * (third - start));
    }
}

static uint64_t iteration_at(const VvInputPlan *plan, VvMoment moment) {
    if (moment == VV_AT_FIRST || moment == VV_AT_SECOND)
        return moment == VV_AT_SECOND;
    return plan->iterations - (moment == VV_AT_LAST && plan->iterations > 0);
}

static void evaluate_moment(VvInputPlan *plan, VvMoment moment) {
    const VvShape *shape = plan->shape;
    VvValue *values = plan->moments[moment];
    uint64_t iteration = iteration_at(plan, moment);
    VV_FOR_EACH (leaf, shape->leaves)
        set_leaf_at(plan, *leaf, moment, iteration);
    VV_FOR_EACH (deciding, shape->deciding) {
        const VvDecodedOp *op = *deciding;
        if (op->kind == VV_DECODED_SCALAR)
            values[op->ref].words[0] = vv_scalar_result(op, values);
        else if (op->kind == VV_DECODED_VECTOR)
            values[op->ref] = vv_evaluate(shape->trace, op->ref, values);
        else if (op->kind == VV_DECODED_LOAD && shape->of[op->ref].same_as != VV_NONE)
            values[op->ref] = vv_repeated_load(plan, op, values);
    }
}

typedef struct Miss {
    uint32_t count; // guards that do not go as planned
    VvRef guard;    // one of them
    VvMoment moment;
    bool to_pass;
} Miss;

// How near the moment comes to an arm. The filler has yet to choose the data, so any arm that only data keeps
// from being taken is possible.
typedef enum Reach { OUT_OF_REACH, POSSIBLE, TAKEN } Reach;

static void pass_branch(const VvInputPlan *plan, VvMoment moment, const VvDecodedOp *op, uint8_t *reach) {
    const VvShape *shape = plan->shape;
    const VvValueShape *value = &shape->of[op->ref];
    const uint32_t *sides = shape->arms[value->arm].sides;
    reach[sides[0]] = reach[sides[1]] = reach[value->arm];
    if (op->kind == VV_DECODED_CLASS_GUARD)
        return;
    uint32_t other = sides[!vv_guard_passes(shape->trace, op->ir, plan->moments[moment])];
    reach[other] = value->from_data ? VV_MIN(reach[other], POSSIBLE) : OUT_OF_REACH;
}

// Several arms may end with the same bound, and any of them will do.
static bool tests_the_same(const VvOp *a, const VvOp *b) {
    return a == b || (a->opcode == b->opcode && a->arg_count == 1 && a->args[0] == b->args[0]);
}

static void find_misses_at(VvInputPlan *plan, VvMoment moment, Miss *miss) {
    const VvShape *shape = plan->shape;
    if (moment != VV_AT_EXIT && iteration_at(plan, moment) >= plan->iterations)
        return;
    uint8_t reach[VV_MOST_ARMS] = {TAKEN};
    bool is_leaving = moment == VV_AT_EXIT && plan->exit_guard != VV_NONE;
    VV_FOR_EACH (deciding, shape->deciding) {
        const VvDecodedOp *op = *deciding;
        // The filler sees to a divisor that comes of data. One in an arm may be zero, for runs that avoid it.
        if (vv_scalar_faults(op, plan->moments[moment]) && !shape->of[op->y].from_data &&
            shape->of[op->ref].arm == 0 && vv_one_in(&plan->random, ++miss->count))
            *miss = (Miss){miss->count, op->ref, moment, true};
        if (op->kind != VV_DECODED_GUARD && op->kind != VV_DECODED_CLASS_GUARD)
            continue;
        const VvValueShape *value = &shape->of[op->ref];
        if (vv_ends_arm(shape, op->ref)) {
            pass_branch(plan, moment, op, reach);
            continue;
        }
        bool is_planned = is_leaving && tests_the_same(op->ir, vv_op(shape->trace, plan->exit_guard));
        if (reach[value->arm] < (value->from_data ? TAKEN : POSSIBLE) ||
            (is_leaving && !is_planned && !vv_is_within(shape, shape->of[plan->exit_guard].arm, value->arm)))
            continue;
        // A later exit on the data is left to the filler.
        bool exits = is_planned && (plan->iterations == 0 || !value->from_data);
        if (op->kind == VV_DECODED_GUARD && op->ir->arg_count > 0 &&
            vv_guard_passes(shape->trace, op->ir, plan->moments[moment]) == exits &&
            vv_one_in(&plan->random, ++miss->count))
            *miss = (Miss){miss->count, op->ref, moment, !exits};
        if (exits)
            return;
    }
}

static Miss find_misses(VvInputPlan *plan) {
    Miss miss = {0};
    for (VvMoment moment = 0; moment < VV_MOMENT_COUNT; moment++)
        find_misses_at(plan, moment, &miss);
    return miss;
}

static void evaluate_moments(VvInputPlan *plan) {
    for (VvMoment moment = 0; moment < VV_MOMENT_COUNT; moment++)
        evaluate_moment(plan, moment);
}

static Miss evaluate(VvInputPlan *plan) {
    evaluate_moments(plan);
    return find_misses(plan);
}

static VvValue moved_value(VvInputPlan *plan, VvMove move, VvMoment moment) {
    const VvValueShape *value = &plan->shape->of[move.leaf];
    if (move.redraw || vv_is_vector(vv_op(plan->shape->trace, move.leaf)->type)) {
        plan->styles[move.leaf] = (uint8_t)vv_random_below(&plan->random, VV_STYLE_SIZED);
        return value->is_parameter ? draw_parameter(plan, move.leaf) : vv_draw_leaf(plan, move.leaf);
    }
    uint64_t now = plan->moments[moment][move.leaf].words[0];
    uint64_t start = plan->start[move.leaf].words[0];
    if (is_double(value->roles) && vv_is_counter(value))
        move.bits = vv_double_bits(vv_as_double(move.bits) - (vv_as_double(now) - vv_as_double(start)));
    else if (!(value->roles & VV_ROLE_FLOAT))
        move.bits -= now - start;
    return vv_fit_leaf(plan, move.leaf, move.bits);
}

static const bool *find_movable(VvInputPlan *plan) {
    const VvShape *shape = plan->shape;
    bool *movable = VV_NEW(plan->arena, bool, shape->trace->ops.count);
    VV_FOR_EACH (leaf, shape->leaves)
        movable[*leaf] = !vv_starts_at_zero(shape, *leaf);
    VV_FOR_EACH (op, shape->decoded.ops) {
        if (shape->of[op->ref].same_as != VV_NONE)
            movable[op->ref] = movable[shape->of[op->ref].same_as];
        for (uint32_t k = 0; op->kind != VV_DECODED_LOAD && k < op->ir->arg_count; k++)
            movable[op->ref] |= movable[op->ir->args[k]];
    }
    return movable;
}

void vv_turn_branches(VvInputPlan *plan) {
    const VvShape *shape = plan->shape;
    uint32_t iterations = plan->iterations;
    for (const VvArm *arm = shape->arms; arm < shape->arms + shape->arm_count; arm++) {
        const VvOp *branch = arm->branch == VV_NONE ? NULL : vv_op(shape->trace, arm->branch);
        if (!branch || shape->of[arm->branch].from_data || vv_is_class_guard(branch->opcode) ||
            vv_one_in(&plan->random, shape->of[arm->branch].varies ? 4 : 2))
            continue;
        plan->iterations = vv_random_below(&plan->random, iterations + 1);
        evaluate_moments(plan);
        VvGuardSolver solver = {shape, &plan->random, plan->moments[VV_AT_EXIT], find_movable(plan), true};
        bool passes = vv_guard_passes(shape->trace, branch, plan->moments[VV_AT_FIRST]);
        VvMove move = vv_solve_guard(&solver, arm->branch, !passes);
        if (move.leaf != VV_NONE)
            plan->start[move.leaf] = moved_value(plan, move, VV_AT_EXIT);
    }
    plan->iterations = iterations;
}

bool vv_solve_parameters(VvInputPlan *plan) {
    Miss miss = evaluate(plan);
    if (miss.count == 0)
        return true;
    VvGuardSolver solver = {.shape = plan->shape, .random = &plan->random, .movable = find_movable(plan)};
    uint32_t fewest = miss.count;
    for (uint32_t k = 0, last = PATIENCE; miss.count > 0 && k < last && k < MAX_MOVES; k++) {
        solver.values = plan->moments[miss.moment];
        solver.tight = !miss.to_pass || vv_one_in(&plan->random, 2);
        VvMove move = vv_solve_guard(&solver, miss.guard, miss.to_pass);
        VvValue before = move.leaf == VV_NONE ? (VvValue){0} : plan->start[move.leaf];
        if (move.leaf != VV_NONE)
            plan->start[move.leaf] = moved_value(plan, move, miss.moment);
        bool has_moved = move.leaf != VV_NONE && memcmp(&before, &plan->start[move.leaf], sizeof before) != 0;
        Miss after = has_moved ? evaluate(plan) : find_misses(plan);
        // Most moves for the worse are taken back. The rest lead out of dead ends.
        if (move.leaf != VV_NONE && after.count > miss.count && !vv_one_in(&plan->random, 8)) {
            plan->start[move.leaf] = before;
            after = evaluate(plan);
        }
        miss = after;
        if (miss.count < fewest) {
            fewest = miss.count;
            last = k + 1 + PATIENCE;
        }
    }
    return miss.count == 0;
}

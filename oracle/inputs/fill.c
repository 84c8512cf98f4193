// Fills memory one iteration at a time. Each is tried without touching memory, with its new data changed
// until the guards go as planned, and only then written down.
#include "oracle/inputs/plan.h"
#include "oracle/inputs/solve_guard.h"
#include "oracle/inputs/temper.h"
#include "oracle/run/memory.h"

// Moves for one iteration. After the planned exit was missed, any exit will do, and less is spent on it.
enum { ATTEMPTS = 12, LATE_ATTEMPTS = 2, STEERING_ATTEMPTS = 8 };
// An arm is busy if it is taken in one iteration of so many.
enum { BUSY_PERIOD = 32 };
// The classes that guard_subclass accepts have numbers in this range. Any range would do.
enum { CLASS_NUMBER = 15, CLASS_RANGE = 10 };

typedef struct Filler {
    VvInputPlan *plan;
    VvMemory memory;
    VvValue *values;
    VvValue *drawn;  // by VvRef: what a load gives if its bytes do not exist yet
    VvValue *passed; // the same, in the last iteration that went through
    VvValue *next;   // the next iteration's inputs
    bool *movable;
    // By arm.
    VvTemper *tempers;
    VvWish wishes[VV_MOST_ARMS];
    bool is_taken[VV_MOST_ARMS];
    uint32_t visits[VV_MOST_ARMS];
    uint32_t arm; // the last that was taken
} Filler;

static void peek(Filler *filler, const VvDecodedOp *op) {
    const VvValueShape *shape = &filler->plan->shape->of[op->ref];
    VvValue *value = &filler->values[op->ref];
    if (shape->same_as != VV_NONE) {
        *value = vv_repeated_load(filler->plan, op, filler->values);
        filler->movable[op->ref] = filler->movable[shape->same_as];
        return;
    }
    uint64_t address = vv_decoded_address(op, filler->values);
    *value = filler->drawn[op->ref];
    bool is_new = vv_memory_peek(&filler->memory, address, value->words, op->access.bytes);
    vv_extend_loaded(op, value);
    filler->movable[op->ref] = is_new && !shape->is_parameter && !(shape->roles & VV_ROLE_POINTER);
}

// What the object's class word is to hold, for the class guard to pass or to fail.
static uint64_t class_word(const Filler *filler, const VvDecodedOp *op, bool passes) {
    if (op->opcode == VV_GUARD_SUBCLASS)
        return VV_FIRST_BUFFER - VV_PAGE_BYTES + (passes ? 0 : 8);
    return filler->values[op->y].words[0] + !passes;
}

// An object that has no class yet gets the one that is wished for.
static bool has_class(const Filler *filler, const VvDecodedOp *op, VvWish wish) {
    uint64_t word = class_word(filler, op, wish != VV_WISH_FAIL);
    (void)vv_memory_peek(&filler->memory, filler->values[op->x].words[0], &word, sizeof word);
    return word == class_word(filler, op, true);
}

// Follows the branch. Returns whether it goes as wished, or cannot be helped.
static bool take_branch(Filler *filler, const VvDecodedOp *op) {
    const VvShape *shape = filler->plan->shape;
    VvWish wish = filler->wishes[filler->arm];
    bool is_class = op->kind == VV_DECODED_CLASS_GUARD;
    bool passes =
        is_class ? has_class(filler, op, wish) : vv_guard_passes(shape->trace, op->ir, filler->values);
    filler->arm = shape->arms[filler->arm].sides[passes];
    filler->is_taken[filler->arm] = true;
    return wish != (passes ? VV_WISH_FAIL : VV_WISH_PASS) || is_class ||
           !(filler->movable[op->x] || filler->movable[op->y]);
}

// Returns the op at which the iteration ends: a failing guard, a division that faults, or the jump. If it
// `steers`, that may also be a branch that goes against the wish.
static const VvDecodedOp *try_iteration(Filler *filler, bool steers) {
    const VvShape *shape = filler->plan->shape;
    memset(filler->is_taken + 1, false, shape->arm_count - 1);
    filler->arm = 0;
    VvValue *values = filler->values;
    bool *movable = filler->movable;
    for (const VvDecodedOp *op = shape->decoded.ops.items;; op++) {
        switch (op->kind) {
        case VV_DECODED_SCALAR:
            values[op->ref].words[0] = vv_scalar_result(op, values);
            movable[op->ref] = movable[op->x] || movable[op->y] || movable[op->z];
            if (vv_scalar_faults(op, values) && shape->of[op->ref].arm == filler->arm)
                return op;
            break;
        case VV_DECODED_VECTOR:
            values[op->ref] = vv_evaluate(shape->trace, op->ref, values);
            movable[op->ref] = op->ir->arg_count && (movable[op->x] || movable[op->y] || movable[op->z]);
            break;
        case VV_DECODED_LOAD: peek(filler, op); break;
        case VV_DECODED_GUARD:
        case VV_DECODED_CLASS_GUARD:
            if (shape->of[op->ref].arm != filler->arm)
                break;
            if (vv_ends_arm(shape, op->ref)
                    ? !take_branch(filler, op) && steers
                    : op->kind == VV_DECODED_GUARD && !vv_guard_passes(shape->trace, op->ir, values))
                return op;
            break;
        case VV_DECODED_JUMP: return op;
        case VV_DECODED_STORE: break;
        }
    }
}

static void provide_word(Filler *filler, uint64_t address, uint64_t word) {
    vv_memory_provide(&filler->memory, address, &word, sizeof word);
}

static void provide_class(Filler *filler, const VvDecodedOp *op, bool passes) {
    uint64_t class = filler->values[op->y].words[0];
    uint64_t word = class_word(filler, op, passes);
    provide_word(filler, filler->values[op->x].words[0], word);
    if (op->opcode != VV_GUARD_SUBCLASS)
        return;
    provide_word(filler, word, CLASS_NUMBER + (passes ? 0 : CLASS_RANGE));
    provide_word(filler, class, CLASS_NUMBER);
    provide_word(filler, class + 8, CLASS_NUMBER + CLASS_RANGE);
}

static void write_down(Filler *filler, const VvDecodedOp *end, VvRef failing) {
    const VvValue *values = filler->values;
    VvMemory *memory = &filler->memory;
    const VvShape *shape = filler->plan->shape;
    const VvDecodedOp *failed = NULL; // a branch on a class, which the bridge may go on to name
    for (const VvDecodedOp *op = shape->decoded.ops.items; op < end; op++) {
        uint32_t arm = shape->of[op->ref].arm;
        if (!filler->is_taken[arm])
            continue;
        if (op->kind == VV_DECODED_LOAD) {
            vv_memory_provide(memory, vv_decoded_address(op, values), values[op->ref].words,
                              op->access.bytes);
        } else if (op->kind == VV_DECODED_STORE) {
            vv_memory_poke(memory, vv_decoded_address(op, values), values[op->access.value].words,
                           op->access.bytes);
        } else if (op->kind == VV_DECODED_CLASS_GUARD) {
            if (vv_ends_arm(shape, op->ref) && filler->is_taken[shape->arms[arm].sides[false]])
                failed = op;
            else
                provide_class(filler, op, op->ref != failing);
        }
    }
    if (failed)
        provide_class(filler, failed, false);
}

static bool solve_guard(Filler *filler, VvRef guard, bool to_pass) {
    VvInputPlan *plan = filler->plan;
    VvGuardSolver solver = {plan->shape, &plan->random, filler->values, filler->movable,
                            vv_one_in(&plan->random, 2)};
    VvMove move = vv_solve_guard(&solver, guard, to_pass);
    if (move.leaf == VV_NONE)
        return false;
    uint8_t *style = &plan->styles[move.leaf];
    uint8_t usual = *style;
    // Wild values are what makes a guard fail, so to pass it the new style is no wilder than the old.
    bool is_branch = vv_ends_arm(plan->shape, guard);
    uint32_t choices = to_pass || (is_branch && plan->plain) ? VV_MAX(usual, VV_STYLE_SIZED) : VV_STYLE_COUNT;
    if (move.redraw)
        *style = (uint8_t)vv_random_below(&plan->random, choices);
    filler->drawn[move.leaf] =
        move.redraw ? vv_draw_leaf(plan, move.leaf) : vv_fit_leaf(plan, move.leaf, move.bits);
    // A style that keeps failing gives way to a tamer one in the end.
    if (!to_pass || is_branch || *style == VV_STYLE_ZERO || !vv_one_in(&plan->random, 4))
        *style = usual;
    return true;
}

static void copy_samples(const VvShape *shape, VvValue *to, const VvValue *from) {
    VV_FOR_EACH (leaf, shape->leaves)
        if (!shape->of[*leaf].is_parameter)
            to[*leaf] = from[*leaf];
}

// Changes the new data until the branches go as wished, or the attempts run out.
static const VvDecodedOp *steer(Filler *filler) {
    const VvShape *shape = filler->plan->shape;
    for (uint32_t attempt = 0;; attempt++) {
        const VvDecodedOp *end = try_iteration(filler, attempt < STEERING_ATTEMPTS);
        if (!vv_ends_arm(shape, end->ref))
            return end;
        (void)solve_guard(filler, end->ref, filler->wishes[shape->of[end->ref].arm] == VV_WISH_PASS);
    }
}

static void make_wishes(Filler *filler, uint64_t iteration, VvRef failing) {
    const VvShape *shape = filler->plan->shape;
    for (uint32_t arm = 0; arm < shape->arm_count; arm++)
        if (shape->arms[arm].branch != VV_NONE)
            filler->wishes[arm] = vv_next_wish(&filler->tempers[arm], &filler->plan->random, iteration);
    for (uint32_t arm = failing == VV_NONE ? 0 : shape->of[failing].arm; arm > 0;) {
        uint32_t parent = shape->arms[arm].parent;
        filler->wishes[parent] = shape->arms[parent].sides[true] == arm ? VV_WISH_PASS : VV_WISH_FAIL;
        arm = parent;
    }
}

// Makes `failing` the first guard to fail, or none if it is VV_NONE.
static const VvDecodedOp *settle_iteration(Filler *filler, VvRef failing, uint32_t attempts) {
    const VvShape *shape = filler->plan->shape;
    VV_FOR_EACH (leaf, shape->leaves)
        if (!shape->of[*leaf].is_parameter)
            filler->drawn[*leaf] = vv_draw_leaf(filler->plan, *leaf);
    const VvDecodedOp *end = steer(filler);
    for (uint32_t attempt = 0; attempt < attempts && end->ref != failing; attempt++) {
        bool is_early = end->kind != VV_DECODED_JUMP && end->ref < failing;
        if (!is_early && failing == VV_NONE)
            break;
        if (is_early && attempt == attempts / 2)
            copy_samples(shape, filler->drawn, filler->passed);
        else if (!solve_guard(filler, is_early ? end->ref : failing, is_early))
            break;
        end = try_iteration(filler, false);
    }
    return end;
}

static void advance(Filler *filler) {
    const VvShape *shape = filler->plan->shape;
    copy_samples(shape, filler->passed, filler->drawn);
    filler->visits[filler->arm]++;
    for (VvRef input = 0; input < shape->trace->input_count; input++)
        filler->next[input] = filler->values[shape->arms[filler->arm].next[input]];
    memcpy(filler->values, filler->next, shape->trace->input_count * sizeof(VvValue));
}

static void run(Filler *filler, uint64_t iteration_limit) {
    VvInputPlan *plan = filler->plan;
    const VvShape *shape = plan->shape;
    for (uint64_t iteration = 0; iteration < iteration_limit; iteration++) {
        VvRef failing = iteration == plan->iterations ? plan->exit_guard : VV_NONE;
        bool is_late = iteration > plan->iterations && shape->guards.count > 0;
        if (is_late)
            failing = shape->guards.items[vv_random_below(&plan->random, shape->guards.count)];
        make_wishes(filler, iteration, failing);
        const VvDecodedOp *end = settle_iteration(filler, failing, is_late ? LATE_ATTEMPTS : ATTEMPTS);
        write_down(filler, end, failing);
        if (end->kind != VV_DECODED_JUMP)
            return;
        advance(filler);
    }
}

VvInput *vv_fill_memory(VvInputPlan *plan, uint64_t iteration_limit) {
    const VvShape *shape = plan->shape;
    VvArena *arena = plan->arena;
    uint32_t count = shape->trace->ops.count;
    VvInput *input = VV_NEW(arena, VvInput, 1);
    Filler filler = {
        .plan = plan,
        .memory = {.arena = arena, .input = input},
        .values = plan->moments[VV_AT_FIRST],
        .drawn = vv_arena_copy(arena, plan->start, count, sizeof(VvValue)),
        .passed = plan->start,
        .next = VV_NEW(arena, VvValue, shape->trace->input_count),
        .movable = VV_NEW(arena, bool, count),
        .tempers = VV_NEW(arena, VvTemper, shape->arm_count),
        .is_taken = {true},
    };
    for (uint32_t arm = 0; arm < shape->arm_count; arm++)
        if (shape->arms[arm].branch != VV_NONE)
            filler.tempers[arm] = vv_draw_temper(&plan->random, plan->plain, plan->iterations, plan->step);
    memcpy(filler.values, plan->start, shape->trace->input_count * sizeof(VvValue));
    run(&filler, iteration_limit);
    for (uint32_t arm = 0; arm < shape->arm_count; arm++)
        plan->busy_arms += filler.visits[arm] > plan->iterations / BUSY_PERIOD;
    for (VvRef ref = 0; ref < shape->given_inputs; ref++)
        if (shape->of[ref].tied_to != VV_NONE)
            plan->start[ref] = filler.values[shape->of[ref].tied_to];
    input->word_count =
        vv_pack_words(arena, shape->program->traces.items[0], NULL, plan->start, &input->words);
    // The items that an arm skips would be filler, but in a real array they are as small as their neighbours.
    static const uint8_t zeros[VV_PAGE_BYTES];
    bool has_zeros = plan->plain && shape->arm_count > 1;
    for (uint32_t k = 0; has_zeros && k < filler.memory.pages.count; k++)
        vv_add_range(arena, input, filler.memory.pages.items[k]->address, zeros, VV_PAGE_BYTES);
    vv_memory_export(arena, &filler.memory, !has_zeros, input);
    return input;
}

// Fills memory by rehearsing the run. Each iteration is tried on paper, with its new data steered until the
// guards go as planned, and only then written down.
#include "oracle/inputs/plan.h"
#include "oracle/inputs/steer.h"
#include "oracle/run/memory.h"

enum { ATTEMPTS = 12, LATE_ATTEMPTS = 2, CLASS_NUMBER = 15, CLASS_RANGE = 10 };

typedef struct Rehearsal {
    VvInputPlan *plan;
    VvMemory memory;
    VvValue *values;
    VvValue *drawn;  // by VvRef: what a load gives if its bytes do not exist yet
    VvValue *passed; // the same, in the last iteration that went through
    VvValue *next;   // the next iteration's inputs
    bool *movable;
} Rehearsal;

static void peek(Rehearsal *rehearsal, const VvDecodedOp *step) {
    const VvValueShape *shape = &rehearsal->plan->shape->of[step->ref];
    VvValue *value = &rehearsal->values[step->ref];
    if (shape->same_as != VV_NONE) {
        *value = vv_repeated_load(rehearsal->plan, step, rehearsal->values);
        rehearsal->movable[step->ref] = rehearsal->movable[shape->same_as];
        return;
    }
    uint64_t address = vv_step_address(step, rehearsal->values);
    *value = rehearsal->drawn[step->ref];
    bool is_new = vv_memory_peek(&rehearsal->memory, address, value->words, step->access.bytes);
    vv_extend_loaded(step, value);
    rehearsal->movable[step->ref] = is_new && !shape->is_parameter && !(shape->roles & VV_ROLE_POINTER);
}

// Returns the step at which the iteration ends: a failing guard, or the jump.
static const VvDecodedOp *try_iteration(Rehearsal *rehearsal) {
    const VvShape *shape = rehearsal->plan->shape;
    VvValue *values = rehearsal->values;
    bool *movable = rehearsal->movable;
    for (const VvDecodedOp *step = shape->steps.list.items;; step++) {
        switch (step->kind) {
        case VV_STEP_SCALAR:
            values[step->ref].words[0] = vv_step_scalar(step, values);
            movable[step->ref] = movable[step->x] || movable[step->y] || movable[step->z];
            break;
        case VV_STEP_VECTOR:
            values[step->ref] = vv_evaluate(shape->trace, step->ref, values);
            movable[step->ref] =
                step->op->arg_count && (movable[step->x] || movable[step->y] || movable[step->z]);
            break;
        case VV_STEP_LOAD: peek(rehearsal, step); break;
        case VV_STEP_GUARD:
            if (!vv_guard_passes(shape->trace, step->op, values))
                return step;
            break;
        case VV_STEP_JUMP: return step;
        case VV_STEP_STORE:
        case VV_STEP_CLASS_GUARD: break;
        }
    }
}

static void provide_word(Rehearsal *rehearsal, uint64_t address, uint64_t word) {
    vv_memory_provide(&rehearsal->memory, address, &word, sizeof word);
}

static void provide_class(Rehearsal *rehearsal, const VvDecodedOp *step, bool passes) {
    uint64_t object = rehearsal->values[step->x].words[0];
    uint64_t class = rehearsal->values[step->y].words[0];
    if (step->opcode != VV_GUARD_SUBCLASS) {
        provide_word(rehearsal, object, class + !passes);
        return;
    }
    uint64_t number_address = VV_FIRST_BUFFER - VV_PAGE_BYTES + (passes ? 0 : 8);
    provide_word(rehearsal, object, number_address);
    provide_word(rehearsal, number_address, CLASS_NUMBER + (passes ? 0 : CLASS_RANGE));
    provide_word(rehearsal, class, CLASS_NUMBER);
    provide_word(rehearsal, class + 8, CLASS_NUMBER + CLASS_RANGE);
}

static void write_down(Rehearsal *rehearsal, const VvDecodedOp *end, VvRef failing) {
    const VvValue *values = rehearsal->values;
    VvMemory *memory = &rehearsal->memory;
    for (const VvDecodedOp *step = rehearsal->plan->shape->steps.list.items; step < end; step++) {
        if (step->kind == VV_STEP_LOAD) {
            vv_memory_provide(memory, vv_step_address(step, values), values[step->ref].words,
                              step->access.bytes);
        } else if (step->kind == VV_STEP_STORE) {
            vv_memory_poke(memory, vv_step_address(step, values), values[step->access.value].words,
                           step->access.bytes);
        } else if (step->kind == VV_STEP_CLASS_GUARD) {
            provide_class(rehearsal, step, step->ref != failing);
        }
    }
}

static bool steer(Rehearsal *rehearsal, VvRef guard, bool to_pass) {
    VvInputPlan *plan = rehearsal->plan;
    VvSteering steering = {plan->shape, &plan->random, rehearsal->values, rehearsal->movable,
                           vv_one_in(&plan->random, 2)};
    VvMove move = vv_steer(&steering, guard, to_pass);
    if (move.leaf == VV_NONE)
        return false;
    uint8_t *style = &plan->styles[move.leaf];
    uint8_t usual = *style;
    if (move.redraw)
        *style = (uint8_t)(to_pass ? vv_random_below(&plan->random,
                                                     usual > VV_STYLE_SIZED ? usual : VV_STYLE_SIZED)
                                   : vv_random_below(&plan->random, VV_STYLE_COUNT));
    rehearsal->drawn[move.leaf] =
        move.redraw ? vv_draw_leaf(plan, move.leaf) : vv_fit_leaf(plan, move.leaf, move.bits);
    // A style that keeps failing gives way to a tamer one in the end.
    if (!to_pass || *style == VV_STYLE_ZERO || !vv_one_in(&plan->random, 4))
        *style = usual;
    return true;
}

static void copy_samples(const VvShape *shape, VvValue *to, const VvValue *from) {
    VV_FOR_EACH (leaf, shape->leaves)
        if (!shape->of[*leaf].is_parameter)
            to[*leaf] = from[*leaf];
}

// Makes `failing` the first guard to fail, or none if it is VV_NONE.
static const VvDecodedOp *settle_iteration(Rehearsal *rehearsal, VvRef failing, uint32_t attempts) {
    const VvShape *shape = rehearsal->plan->shape;
    VV_FOR_EACH (leaf, shape->leaves)
        if (!shape->of[*leaf].is_parameter)
            rehearsal->drawn[*leaf] = vv_draw_leaf(rehearsal->plan, *leaf);
    const VvDecodedOp *end = try_iteration(rehearsal);
    for (uint32_t attempt = 0; attempt < attempts && end->ref != failing; attempt++) {
        bool is_early = end->kind == VV_STEP_GUARD && end->ref < failing;
        if (!is_early && failing == VV_NONE)
            break;
        if (is_early && attempt == attempts / 2)
            copy_samples(shape, rehearsal->drawn, rehearsal->passed);
        else if (!steer(rehearsal, is_early ? end->ref : failing, is_early))
            break;
        end = try_iteration(rehearsal);
    }
    return end;
}

static void advance(Rehearsal *rehearsal) {
    const VvShape *shape = rehearsal->plan->shape;
    copy_samples(shape, rehearsal->passed, rehearsal->drawn);
    for (VvRef input = 0; input < shape->trace->input_count; input++)
        rehearsal->next[input] = rehearsal->values[shape->of[input].next];
    memcpy(rehearsal->values, rehearsal->next, shape->trace->input_count * sizeof(VvValue));
}

static void run(Rehearsal *rehearsal, uint64_t iteration_limit) {
    VvInputPlan *plan = rehearsal->plan;
    const VvShape *shape = plan->shape;
    for (uint64_t iteration = 0; iteration < iteration_limit; iteration++) {
        VvRef failing = iteration == plan->iterations ? plan->exit_guard : VV_NONE;
        bool is_late = iteration > plan->iterations && shape->guards.count > 0;
        if (is_late)
            failing = shape->guards.items[vv_random_below(&plan->random, shape->guards.count)];
        const VvDecodedOp *end = settle_iteration(rehearsal, failing, is_late ? LATE_ATTEMPTS : ATTEMPTS);
        write_down(rehearsal, end, failing);
        if (end->kind != VV_STEP_JUMP)
            return;
        advance(rehearsal);
    }
}

VvInput *vv_rehearse(VvInputPlan *plan, uint64_t iteration_limit) {
    const VvShape *shape = plan->shape;
    VvArena *arena = plan->arena;
    uint32_t count = shape->trace->ops.count;
    VvInput *input = vv_new_input(arena, vv_input_words(shape->program));
    Rehearsal rehearsal = {
        .plan = plan,
        .memory = {.arena = arena, .input = input},
        .values = plan->moments[VV_AT_FIRST],
        .drawn = vv_arena_copy(arena, plan->start, count, sizeof(VvValue)),
        .passed = plan->start,
        .next = VV_NEW(arena, VvValue, shape->trace->input_count),
        .movable = VV_NEW(arena, bool, shape->steps.value_count),
    };
    uint64_t *word = input->words;
    memcpy(rehearsal.values, plan->start, shape->trace->input_count * sizeof(VvValue));
    for (VvRef ref = 0; ref < shape->given_inputs; ref++) {
        uint32_t words = vv_type_words(vv_op(shape->trace, ref)->type);
        memcpy(word, &plan->start[ref], words * sizeof *word);
        word += words;
    }
    run(&rehearsal, iteration_limit);
    vv_memory_export(arena, &rehearsal.memory, VV_BYTE_EXISTS, VV_PAGE_BYTES, input);
    return input;
}

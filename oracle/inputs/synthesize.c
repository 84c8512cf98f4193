#include "oracle/inputs/plan.h"

enum { LONG_RUN_TRIES = 24, SPARE_ITERATIONS = 48, WARM_UP = 24 };

static VvInputPlan new_plan(VvArena *arena, const VvShape *shape, VvInputRequest request) {
    uint32_t count = shape->trace->ops.count;
    VvInputPlan plan = {.arena = arena,
                        .shape = shape,
                        .random = {vv_scramble(request.seed)},
                        .step = request.step ? request.step : 1,
                        .plain = request.plain,
                        .whole_floats = request.whole_floats,
                        .start = VV_NEW(arena, VvValue, count),
                        .styles = VV_NEW(arena, uint8_t, count)};
    for (VvMoment moment = 0; moment < VV_MOMENT_COUNT; moment++)
        plan.moments[moment] = vv_arena_copy(arena, shape->decoded.values, count, sizeof(VvValue));
    return plan;
}

static uint32_t draw_iterations(VvInputPlan *plan, uint32_t threshold) {
    VvRandom *random = &plan->random;
    uint32_t step = plan->step;
    if (plan->plain)
        return 2 * step + 2 + vv_random_below(random, step);
    if (threshold)
        return threshold - 1 + vv_random_below(random, vv_one_in(random, 3) ? 3 : step + 2);
    switch (vv_random_below(random, 8)) {
    case 0: return vv_random_below(random, 4);
    case 1: return vv_random_below(random, step + 2);
    case 2: return step + vv_random_below(random, 3) - 1;
    case 3: return 2 * step + vv_random_below(random, 3) - 1;
    case 4: return 2 * step + vv_random_below(random, 2 * step + 16);
    default: return step + vv_random_below(random, step + 4);
    }
}

// The guard that most likely ends the loop: the first on a counter, or else one on the data.
static VvRef usual_exit(VvInputPlan *plan, uint32_t attempt) {
    const VvShape *shape = plan->shape;
    if (attempt < shape->counting_guards.count)
        return shape->counting_guards.items[attempt];
    VvRef chosen = VV_NONE;
    uint32_t seen = 0;
    VV_FOR_EACH (guard, shape->guards)
        if (shape->of[*guard].from_data && vv_one_in(&plan->random, ++seen))
            chosen = *guard;
    return chosen;
}

static void solve(VvInputPlan *plan) {
    enum { MAX_EXITS_TRIED = 2 };
    vv_draw_parameters(plan);
    vv_turn_branches(plan);
    bool is_solved = vv_solve_parameters(plan);
    for (uint32_t attempt = 0; !is_solved && attempt < MAX_EXITS_TRIED; attempt++) {
        plan->exit_guard = usual_exit(plan, attempt);
        vv_draw_parameters(plan);
        is_solved = vv_solve_parameters(plan);
    }
    vv_place_buffers(plan);
    // A bound may be a pointer, which has to follow.
    if (is_solved)
        (void)vv_solve_parameters(plan);
}

static void choose_exit(VvInputPlan *plan) {
    const VvShape *shape = plan->shape;
    plan->exit_guard = usual_exit(plan, 0);
    if (plan->plain || shape->guards.count == 0 || vv_one_in(&plan->random, 3))
        return;
    VvRef guard = shape->guards.items[vv_random_below(&plan->random, shape->guards.count)];
    // An invariant guard fails at once or never, which is rarely worth a run.
    if (!shape->of[guard].varies && plan->exit_guard != VV_NONE && !vv_one_in(&plan->random, 4))
        return;
    plan->exit_guard = guard;
    if (!shape->of[guard].varies || vv_one_in(&plan->random, 12))
        plan->iterations = 0;
}

VvSynthesized vv_synthesize(VvArena *arena, const VvShape *shape, VvInputRequest request) {
    static const VvLayout layouts[] = {VV_LAYOUT_SCATTERED, VV_LAYOUT_OVERLAPPING};
    VvInputPlan plan = new_plan(arena, shape, request);
    plan.iterations = draw_iterations(&plan, request.threshold);
    // Vector code may wait until scalar code has been through the arms.
    if (shape->arm_count > 1 && (request.plain || !vv_one_in(&plan.random, 3)))
        plan.iterations += plan.step + vv_random_below(&plan.random, WARM_UP);
    plan.layout = request.plain ? VV_LAYOUT_ALIGNED : VV_PICK(&plan.random, layouts);
    choose_exit(&plan);
    solve(&plan);
    uint64_t limit = 2 * (uint64_t)plan.iterations + SPARE_ITERATIONS;
    VvInput *input = vv_fill_memory(&plan, limit);
    if (!request.plain)
        vv_make_stale(&plan, input);
    if (shape->reads_ticker && !request.plain && vv_one_in(&plan.random, 6))
        input->signal_after = vv_draw_signal(&plan.random);
    return (VvSynthesized){input, {.iteration_limit = limit, .fill = true}};
}

typedef struct LongRun {
    const VvInput *input; // complete; NULL unless it runs as long as asked
    uint32_t busy_arms;
    uint64_t vector_steps;
} LongRun;

// Inputs with one `seed` differ only in the data that the filler draws. `program` may be NULL.
static LongRun try_long_run(VvArena *arena, const VvShape *shape, const VvProgram *program,
                            uint32_t iterations, uint64_t seed, uint64_t data_seed) {
    VvInputPlan plan = new_plan(arena, shape, (VvInputRequest){.seed = seed, .plain = true});
    plan.iterations = iterations;
    choose_exit(&plan);
    solve(&plan);
    if (data_seed)
        plan.random = (VvRandom){vv_scramble(vv_random(&plan.random) + data_seed)};
    VvRunOptions options = {.iteration_limit = (uint64_t)iterations + 1, .fill = true};
    VvInput *input = vv_fill_memory(&plan, options.iteration_limit);
    VvRun run = vv_interpret(arena, shape->program, input, options);
    if (run.ending != VV_ENDING_EXIT || run.iterations != iterations)
        return (LongRun){0};
    LongRun found = {vv_touched_input(arena, input, &run), plan.busy_arms, 0};
    if (program) {
        uint64_t edge_limit = options.iteration_limit * (program->traces.count + 1);
        found.vector_steps =
            vv_interpret_fenced(arena, program, input, options, &run, edge_limit).vector_steps;
    }
    return found;
}

// The seed of the best input, or LONG_RUN_TRIES if there is none.
static uint64_t best_seed(const VvShape *shape, const VvProgram *program, uint32_t iterations) {
    uint64_t chosen = LONG_RUN_TRIES;
    LongRun best = {0};
    for (uint64_t seed = 0; seed < LONG_RUN_TRIES; seed++) {
        VvArena scratch = {0};
        LongRun run = try_long_run(&scratch, shape, program, iterations, seed, 0);
        int order = VV_ORDER(run.busy_arms, best.busy_arms);
        if (run.input && (!best.input || order > 0 || (order == 0 && run.vector_steps > best.vector_steps))) {
            best = run;
            chosen = seed;
        }
        vv_arena_release(&scratch);
    }
    return chosen;
}

uint32_t vv_long_run_inputs(VvArena *arena, const VvProgram *source, const VvProgram *program,
                            uint32_t iterations, uint32_t count, const VvInput **inputs) {
    const VvShape *shape = vv_find_shape(arena, source);
    uint64_t seed = best_seed(shape, program, iterations);
    uint32_t found = 0;
    for (uint32_t k = 0; seed < LONG_RUN_TRIES && found < count && k < 2 * count; k++) {
        VvArena scratch = {0};
        const VvInput *input = try_long_run(&scratch, shape, NULL, iterations, seed, k).input;
        if (input)
            inputs[found++] = vv_copy_input(arena, input);
        vv_arena_release(&scratch);
    }
    return found;
}

/* Puts an unrolled loop together:
 *
 *   count -> [first step] -> step, which jumps to itself -> `after`
 *
 * The count checks the guards on indexes and invariants, and works out how many iterations are left before
 * one could fail. The first step exists where stored values are carried: it has them yet to load.
 *
 * Without bridges a step is one trace. With them, each iteration of the step is a trace with a witness, where
 * the routes of the one before meet again. So neither the code nor the proof multiplies with the copies. */
#include "unroll/unroll.h"

#include "ir/bridges.h"
#include "unroll/bounds.h"
#include "unroll/exits.h"
#include "unroll/travel.h"

#include <assert.h>

typedef struct Unroller {
    const VvLoopStudy *study;
    VvArena *arena;
    VvProgram *program;
    VvUnrolling how;
    bool counts;   // whether the iterations have a bound
    bool repeats;  // whether a step may follow another
    uint32_t head; // the trace that starts a step. With bridges, those of its later iterations follow
} Unroller;

// One trace of a step. Its inputs are the source's, `spare`, the hoisted values and the carried ones.
typedef struct Part {
    VvCopier c;
    VvRef spare; // the iterations that are left after this step
    uint32_t first_copy;
    VvRef *stored; // by iteration and carried store; see stored_in
} Part;

typedef VV_LIST(VvRef) Refs;

static uint32_t state_count(const Unroller *u) {
    return u->study->tree->input_count;
}

// A first step takes its values as they are.
static VvTravel travel_of(const Unroller *u, VvRef input, bool is_in_loop) {
    return u->repeats && is_in_loop
               ? vv_travel_of_input(u->study, input)
               : (VvTravel){.form = VV_AS_IT_IS, .type = vv_op(u->study->tree, input)->type};
}

// What the store wrote so many iterations before `copy`. VV_NONE if that was before the first step.
static VvRef *stored_in(const Unroller *u, const Part *part, const VvCarriedStore *carried, uint32_t copy,
                        uint32_t distance) {
    size_t row = copy + VV_FARTHEST_FORWARDING - distance;
    return &part->stored[row * u->study->carried.count + (size_t)(carried - u->study->carried.items)];
}

static VvEdge edge_to(uint32_t target, uint32_t iterations, Refs values) {
    return (VvEdge){
        .target = target, .iterations = iterations, .arg_count = values.count, .args = values.items};
}

static void push(const Unroller *u, Refs *list, VvRef ref) {
    *VV_PUSH(u->arena, *list) = ref;
}

// What stays the same throughout a step, after the source's inputs.

static void take_extras(const Unroller *u, Part *part) {
    part->spare = u->counts ? vv_add_input(part->c.out.b, VV_INT) : VV_NONE;
    VV_FOR_EACH (ref, u->study->hoisted)
        vv_take_input(&part->c, *ref);
}

static void pass_extras(const Unroller *u, Part *part, VvRef spare, Refs *values) {
    if (u->counts)
        push(u, values, spare);
    VV_FOR_EACH (ref, u->study->hoisted)
        push(u, values, vv_copied(&part->c, *ref));
}

static Part start_part(const Unroller *u, const char *name, uint32_t copies, bool is_in_loop) {
    const VvLoopStudy *study = u->study;
    Part part = {.c = vv_start_copier(study, name, copies)};
    VvNumbering *out = &part.c.out;
    for (VvRef input = 0; input < state_count(u); input++)
        vv_add_input(out->b, travel_of(u, input, is_in_loop).type);
    take_extras(u, &part);
    part.stored =
        VV_NEW(u->arena, VvRef, (size_t)(u->how.copies + VV_FARTHEST_FORWARDING) * study->carried.count);
    VvRef travelling = out->b.trace->input_count;
    VV_FOR_EACH (carried, study->carried)
        for (uint32_t distance = 1; is_in_loop && distance <= carried->count; distance++)
            vv_add_input(out->b, vv_travel_of_store(study, carried->store).type);
    VV_FOR_EACH (carried, study->carried)
        for (uint32_t distance = 1; distance <= carried->count; distance++)
            *stored_in(u, &part, carried, 0, distance) =
                is_in_loop ? vv_arrive(out, vv_travel_of_store(study, carried->store), travelling++)
                           : VV_NONE;
    for (VvRef input = 0; input < state_count(u); input++)
        part.c.latest[input] = vv_arrive(out, travel_of(u, input, is_in_loop), input);
    return part;
}

static VvTrace *write_witness(const Unroller *u, uint32_t copy) {
    const VvLoopStudy *study = u->study;
    Part part = start_part(u, NULL, 2, true);
    VvCopier *c = &part.c;
    VvBuilder b = c->out.b;
    // The hoisted values are defined from the source's inputs alone.
    VV_FOR_EACH (ref, study->hoisted)
        c->latest[*ref] = VV_NONE;
    for (uint32_t k = 0; k < study->hoisted.count; k++)
        vv_add2(b, VV_ASSUME_EQUAL, state_count(u) + u->counts + k, vv_copied(c, study->hoisted.items[k]));
    if (u->counts)
        vv_add1(b, VV_ASSUME, vv_number_with(&c->out, VV_INT_GE, part.spare, 0));
    vv_claim_bounds(c, u->counts ? vv_number_plus(&c->out, part.spare, u->how.copies - 1) : VV_NONE);
    VV_FOR_EACH (carried, study->carried)
        for (c->copy = 0; c->copy < carried->count; c->copy++) {
            VvRef args[3];
            VvRef place = vv_append(b, vv_with_copied_args(c, carried->load, args));
            vv_add3(b, VV_ASSUME_HOLDS, vv_number_int(&c->out, 1), place,
                    *stored_in(u, &part, carried, c->copy, carried->count));
        }
    c->copy = copy;
    Refs state = {0};
    for (VvRef input = 0; input < state_count(u); input++)
        push(u, &state, vv_copied(c, input));
    vv_add_jump(b, edge_to(0, 0, state));
    return b.trace;
}

// The ends of an iteration.

// The source's inputs for the next iteration, but with the counters as the step found them.
static Refs next_state(const Unroller *u, Part *part, const VvEdge *jump) {
    Refs state = {0};
    VV_RESERVE(u->arena, state, part->c.out.b.trace->input_count + state_count(u));
    for (VvRef input = 0; input < state_count(u); input++)
        push(u, &state,
             u->study->notes[input].is_affine ? part->c.latest[input]
                                              : vv_copied(&part->c, jump->args[input]));
    return state;
}

static void end_step(const Unroller *u, Part *part, const VvEdge *jump) {
    VvCopier *c = &part->c;
    uint32_t copies = u->how.copies;
    uint32_t iterations = copies - part->first_copy;
    Refs state = {0};
    Refs onward = {0};
    for (VvRef input = 0; input < state_count(u); input++) {
        push(u, &onward, vv_depart(&c->out, travel_of(u, input, true), vv_copied(c, jump->args[input])));
        push(u, &state, vv_arrive(&c->out, travel_of(u, input, true), onward.items[input]));
    }
    if (!u->repeats) {
        vv_add_jump(c->out.b, edge_to(u->how.after, iterations, state));
        return;
    }
    VvRef spare = u->counts ? vv_number_plus(&c->out, part->spare, -(int64_t)copies) : VV_NONE;
    pass_extras(u, part, spare, &onward);
    VV_FOR_EACH (carried, u->study->carried)
        for (uint32_t distance = 1; distance <= carried->count; distance++)
            push(u, &onward,
                 vv_depart(&c->out, vv_travel_of_store(u->study, carried->store),
                           *stored_in(u, part, carried, copies, distance)));
    // One taken branch closes the loop. For a trace that jumps to itself, the back end sees to that.
    VvEdge ways[] = {edge_to(u->head, iterations, onward), edge_to(u->how.after, iterations, state)};
    bool branches_back = u->counts && part->first_copy > 0;
    if (u->counts)
        vv_add_guard(c->out.b, branches_back ? VV_GUARD_FALSE : VV_GUARD_TRUE,
                     vv_number_with(&c->out, VV_INT_GE, spare, 0), ways[!branches_back]);
    vv_add_jump(c->out.b, ways[branches_back]);
}

static void end_iteration(const Unroller *u, Part *part, const VvEdge *jump) {
    if (part->c.copy + 1 == u->how.copies) {
        end_step(u, part, jump);
        return;
    }
    Refs state = next_state(u, part, jump);
    if (u->study->has_bridges) {
        pass_extras(u, part, part->spare, &state);
        vv_add_jump(part->c.out.b, edge_to(u->head + part->c.copy + 1, 1, state));
        return;
    }
    for (VvRef input = 0; input < state_count(u); input++)
        part->c.latest[input] = state.items[input];
}

// The operations of an iteration.

static void write_route(const Unroller *u, Part *part, VvRef first);

static VvTrace *finish(const Unroller *u, const Part *part) {
    vv_sink_exit_values(u->arena, u->program, part->c.out.b.trace, u->how.after);
    return part->c.out.b.trace;
}

// A bridge that only hands on its inputs needs no trace.
static VvEdge edge_through(const Unroller *u, VvTrace *bridge, Refs values) {
    if (bridge->ops.count > bridge->input_count + 1)
        return edge_to(vv_add_trace(u->arena, u->program, bridge), 0, values);
    VvEdge edge = *vv_jump_of(bridge)->edge;
    for (uint32_t k = 0; k < edge.arg_count; k++)
        edge.args[k] = values.items[edge.args[k]];
    return edge;
}

// A bridge computes its affine values for itself.
static VvEdge write_bridge(const Unroller *u, Part *from, const VvEdge *branch) {
    Part part = {.c = vv_start_copier(u->study, "bridge", 1), .first_copy = from->first_copy};
    part.c.copy = from->c.copy;
    Refs values = {0};
    VV_RESERVE(u->arena, values, state_count(u) + branch->arg_count);
    for (VvRef input = 0; input < state_count(u); input++)
        if (u->study->notes[input].is_affine) {
            vv_take_input(&part.c, input);
            push(u, &values, from->c.latest[input]);
        }
    take_extras(u, &part);
    pass_extras(u, from, from->spare, &values);
    for (uint32_t k = 0; k < branch->arg_count; k++)
        if (!u->study->notes[branch->args[k]].is_affine) {
            vv_take_input(&part.c, branch->args[k]);
            push(u, &values, vv_copied(&from->c, branch->args[k]));
        }
    write_route(u, &part, branch->target);
    return edge_through(u, finish(u, &part), values);
}

static void write_guard(const Unroller *u, Part *part, VvRef ref) {
    const VvEdge *source = vv_op(u->study->tree, ref)->edge;
    if (u->study->notes[ref].is_checked_ahead || vv_is_guarded(&part->c, ref))
        return;
    if (!source->leaves) {
        vv_copy_guard(&part->c, ref, write_bridge(u, part, source));
        return;
    }
    VvEdge exit = *vv_new_edge(u->arena, *source);
    exit.iterations = part->c.copy - part->first_copy;
    for (uint32_t k = 0; k < exit.arg_count; k++)
        exit.args[k] = exit.args[k] == VV_NONE ? VV_NONE : vv_copied(&part->c, exit.args[k]);
    vv_copy_guard(&part->c, ref, exit);
}

// VV_NONE unless it is a load whose value is at hand.
static VvRef forwarded(const Unroller *u, const Part *part, VvRef ref) {
    const VvUnrollNote *note = &u->study->notes[ref];
    VV_FOR_EACH (carried, u->study->carried)
        if (carried->store == note->stored_by && note->distance)
            return *stored_in(u, part, carried, part->c.copy, note->distance);
    return note->stored_by == VV_NONE ? VV_NONE : part->c.latest[note->stored_by];
}

static void write_route(const Unroller *u, Part *part, VvRef first) {
    const VvLoopStudy *study = u->study;
    VvRef ref = first;
    for (; vv_op(study->tree, ref)->opcode != VV_JUMP; ref++) {
        VvRef stored = forwarded(u, part, ref);
        if (vv_op(study->tree, ref)->edge)
            write_guard(u, part, ref);
        else if (stored != VV_NONE)
            vv_forward_load(&part->c, ref, stored);
        else
            vv_copy_op(&part->c, ref);
    }
    VV_FOR_EACH (carried, study->carried)
        *stored_in(u, part, carried, part->c.copy, 0) = part->c.latest[carried->store];
    end_iteration(u, part, vv_op(study->tree, ref)->edge);
}

static VvTrace *write_part(const Unroller *u, uint32_t first_copy, uint32_t copies, bool is_in_loop) {
    Part part = start_part(u, "unrolled", copies, is_in_loop);
    part.first_copy = first_copy;
    for (part.c.copy = first_copy; part.c.copy < first_copy + copies; part.c.copy++)
        write_route(u, &part, state_count(u));
    return finish(u, &part);
}

// The whole.

static Refs take_state(const Unroller *u, VvCopier *c) {
    Refs state = {0};
    for (VvRef input = 0; input < state_count(u); input++)
        push(u, &state, vv_take_input(c, input));
    return state;
}

static VvTrace *write_count(const Unroller *u, uint32_t first_step) {
    Part part = {.c = vv_start_copier(u->study, "count", 2)};
    VvCopier *c = &part.c;
    Refs values = take_state(u, c);
    VvRef most = VV_NONE;
    if (u->how.limit == VV_COUNTED_STEPS)
        push(u, &values, most = vv_add_input(c->out.b, VV_INT));
    VvEdge otherwise = edge_to(u->how.otherwise, 0, values);
    VvRef further = vv_write_checks(c, most, otherwise);
    VvRef spare = u->counts ? vv_number_plus(&c->out, further, 1 - (int64_t)u->how.copies) : VV_NONE;
    if (u->counts)
        vv_add_guard(c->out.b, VV_GUARD_TRUE, vv_number_with(&c->out, VV_INT_GE, spare, 0), otherwise);
    Refs onward = {0};
    for (VvRef input = 0; input < state_count(u); input++) {
        VvTravel travel = travel_of(u, input, first_step == u->head);
        VvRef survives = vv_write_survives(&c->out, travel, input);
        if (survives != VV_NONE)
            vv_add_guard(c->out.b, VV_GUARD_TRUE, survives, otherwise);
        push(u, &onward, vv_depart(&c->out, travel, input));
    }
    pass_extras(u, &part, spare, &onward);
    vv_add_jump(c->out.b, edge_to(first_step, 0, onward));
    vv_remove_dead_ops(u->arena, c->out.b.trace);
    return c->out.b.trace;
}

uint32_t vv_add_unrolled_loop(const VvLoopStudy *study, VvProgram *program, VvUnrolling how) {
    Unroller u = {study,
                  study->arena,
                  program,
                  how,
                  .counts = how.limit == VV_COUNTED_STEPS || vv_has_bounds(study),
                  .repeats = how.limit != VV_ONE_STEP};
    bool has_first_step = study->carried.count > 0;
    uint32_t parts = study->has_bridges ? how.copies : u.repeats || !has_first_step;
    VV_FOR_EACH (carried, study->carried)
        assert(!u.repeats || carried->count <= how.copies);
    uint32_t count = vv_add_trace(u.arena, program, NULL);
    u.head = count + 1 + has_first_step;
    while (program->traces.count < u.head + parts)
        vv_add_trace(u.arena, program, NULL);
    program->traces.items[count] = write_count(&u, count + 1);
    for (uint32_t index = count + 1; index < u.head + parts; index++) {
        bool is_first_step = index < u.head;
        uint32_t copy = is_first_step ? 0 : index - u.head;
        VvTrace *trace = write_part(&u, copy, study->has_bridges ? 1 : how.copies, !is_first_step);
        trace->witness = is_first_step ? NULL : write_witness(&u, copy);
        program->traces.items[index] = trace;
    }
    return count;
}

uint32_t vv_copies_for(const VvLoopStudy *study) {
    // A step of so many operations makes its own count and branch cheap.
    enum { MOST_COPIES = 8, STEP_WORK = 56, MOST_STEP_OPERATIONS = 400 };
    uint32_t size = study->tree->ops.count - study->tree->input_count;
    uint32_t copies = MOST_COPIES;
    while (copies > 1 && (copies * study->work > STEP_WORK || copies * size > MOST_STEP_OPERATIONS))
        copies /= 2;
    VV_FOR_EACH (carried, study->carried)
        while (copies < carried->count)
            copies *= 2;
    uint32_t saved = study->index_tests.count + study->invariant_guards.count + study->hoisted.count;
    return copies > 1 || saved > 2 || study->carried.count ? copies : 0;
}

// The source follows the entry, so that a short run falls into it.
VvProgram *vv_unroll(VvArena *arena, const VvProgram *source) {
    enum { SCALAR = 1, SHORTEST_RUN = 8 };
    const VvLoopStudy *study = vv_study_loop(arena, source);
    uint32_t copies = study ? vv_copies_for(study) : 0;
    if (!copies)
        return NULL;
    VvCopier c = vv_start_copier(study, "entry", 1);
    VvProgram *program = VV_NEW(arena, VvProgram, 1);
    vv_add_trace(arena, program, c.out.b.trace);
    VV_FOR_EACH (original, source->traces) {
        VvTrace *trace = vv_copy_trace(arena, *original);
        VV_FOR_EACH (op, trace->ops)
            if (op->edge && !op->edge->leaves)
                op->edge->target += SCALAR;
        bool is_loop = vv_add_trace(arena, program, trace) == SCALAR;
        trace->name = is_loop ? "scalar" : "bridge";
        trace->witness = is_loop ? vv_identity_witness(arena, trace, trace->input_count) : NULL;
    }
    uint32_t unrolled =
        vv_add_unrolled_loop(study, program, (VvUnrolling){copies, VV_ANY_STEPS, SCALAR, SCALAR});

    Refs state = take_state(&(Unroller){.study = study, .arena = arena}, &c);
    VvRef guess = vv_write_trip_guess(&c);
    if (guess != VV_NONE)
        vv_add_guard(c.out.b, VV_GUARD_TRUE, vv_number_with(&c.out, VV_INT_LT, guess, SHORTEST_RUN),
                     edge_to(unrolled, 0, state));
    vv_add_jump(c.out.b, edge_to(guess == VV_NONE ? unrolled : SCALAR, 0, state));
    vv_remove_dead_ops(arena, c.out.b.trace);
    c.out.b.trace->witness = vv_identity_witness(arena, c.out.b.trace, state.count);
    return program;
}

#include "vectorize/emit/scalar.h"

#include "ir/bridges.h"
#include "vectorize/arms/flags.h"

#include <assert.h>

void vv_write_claims(VvBuilder b, const VvFlat *flat, const VvRef *state) {
    const VvTrace *claims = flat->claims;
    VvRef *renamed = claims ? VV_NEW(b.arena, VvRef, claims->ops.count) : NULL;
    for (VvRef ref = 0; claims && ref < claims->ops.count; ref++)
        renamed[ref] = ref < claims->input_count ? state[ref] : vv_add_copy(b, vv_op(claims, ref), renamed);
}

VvTrace *vv_flat_witness(VvArena *arena, const VvFlat *flat, const VvTrace *trace) {
    VvBuilder b = vv_build_trace(arena, NULL);
    VvRef *state = VV_NEW(arena, VvRef, trace->input_count);
    for (VvRef input = 0; input < trace->input_count; input++)
        state[input] = vv_add_input(b, vv_op(trace, input)->type);
    vv_write_claims(b, flat, state);
    vv_add_jump(b, (VvEdge){.arg_count = vv_source_inputs(flat), .args = state});
    return b.trace;
}

void vv_write_scalar_loop(VvArena *arena, const VvFlat *flat, VvProgram *program, uint32_t index) {
    uint32_t before_bridges = program->traces.count - 1;
    for (uint32_t k = 0; k < flat->source->traces.count; k++) {
        VvTrace *trace = vv_copy_trace(arena, flat->source->traces.items[k]);
        VV_FOR_EACH (op, trace->ops)
            if (op->edge && !op->edge->leaves)
                op->edge->target = op->edge->target == 0 ? index : before_bridges + op->edge->target;
        trace->name = k == 0 ? "scalar" : "bridge";
        if (k == 0)
            program->traces.items[index] = trace;
        else
            vv_add_trace(arena, program, trace);
    }
    VvTrace *loop = program->traces.items[index];
    loop->witness = vv_identity_witness(arena, loop, loop->input_count);
}

/* The detour.
 *
 * With flags, each route gets its own copy of its bridge, so that its jump knows what was run. Any other
 * bridge has one copy, which clears the flags. */

typedef struct Detour {
    VvArena *arena;
    const VvFlat *flat;
    const VvProgram *loop;
    VvProgram *program;
    uint32_t index;
    uint32_t entry;
    uint32_t state_count;   // the flat loop's inputs, and any words that only pass through
    uint32_t *plain_copies; // for each bridge: its index in the program, or 0
    VV_LIST(uint32_t) unwritten;
} Detour;

// One trace of the detour. After the source's inputs come the flat loop's as the iteration found them, the
// count, and the values that the route has noted for its jump. The first trace has its label's only once.
typedef struct Copy {
    VvBuilder b;
    const VvTrace *source;
    VvRef *renamed;
    VV_LIST(VvRef) carried;
    VV_LIST(const VvOp *) noted; // the loads behind the last of those
} Copy;

static Copy start_copy(const Detour *d, const VvTrace *source, const char *name) {
    Copy copy = {
        vv_build_trace(d->arena, name), source, VV_NEW(d->arena, VvRef, source->ops.count), {0}, {0}};
    for (VvRef input = 0; input < source->input_count; input++)
        copy.renamed[input] = vv_add_copy(copy.b, vv_op(source, input), copy.renamed);
    return copy;
}

static void carry_state(const Detour *d, Copy *copy, bool is_first) {
    const VvTrace *flat = d->flat->trace;
    for (VvRef input = 0; input <= d->state_count; input++) {
        VvType type = input < flat->input_count ? vv_op(flat, input)->type : VV_INT;
        *VV_PUSH(d->arena, copy->carried) =
            is_first && input < copy->source->input_count ? input : vv_add_input(copy->b, type);
    }
}

static void pass_carried(const Detour *d, const Copy *copy, VvEdge *edge, uint32_t count) {
    assert(copy->carried.items && count <= copy->carried.count);
    VvRef *args = VV_NEW(d->arena, VvRef, edge->arg_count + count);
    for (uint32_t k = 0; k < edge->arg_count + count; k++)
        args[k] = k < edge->arg_count ? edge->args[k] : copy->carried.items[k - edge->arg_count];
    edge->args = args;
    edge->arg_count += count;
}

static const VvEvent *find_event(const VvRoute *route, const VvOp *op) {
    for (const VvEvent *event = route->events; event; event = event->previous) {
        bool is_kept = event->kept && event->kept->input != VV_NONE && !event->kept->is_carried;
        if (event->op == op && (is_kept || (event->action && event->action->needs_page)))
            return event;
    }
    return NULL;
}

// All routes through the fork have done the same so far, so the first speaks for them.
static const VvRoute *first_route(const Detour *d, const VvFork *fork) {
    return &d->flat->routes->routes[__builtin_ctz(fork->routes)];
}

static VvRef write_address(VvBuilder b, const VvOp *load) {
    VvAccess access = vv_access_of(b.trace, load);
    VvRef sum = vv_add2(b, VV_INT_ADD, access.base, vv_add_int(b, access.offset));
    if (access.index == VV_NONE)
        return sum;
    return vv_add2(b, VV_INT_ADD, sum, vv_add2(b, VV_INT_MUL, access.index, vv_add_int(b, access.scale)));
}

static void note_load(const Detour *d, Copy *copy, const VvFork *fork, VvRef ref) {
    const VvOp *op = vv_op(copy->source, ref);
    const VvEvent *event = vv_op_is_access(op->opcode) ? find_event(first_route(d, fork), op) : NULL;
    if (!event)
        return;
    VvRef load = copy->renamed[ref];
    *VV_PUSH(d->arena, copy->noted) = op;
    *VV_PUSH(d->arena, copy->carried) =
        event->kept ? load : write_address(copy->b, vv_op(copy->b.trace, load));
}

static VvRef as_bits(VvBuilder b, VvRef value) {
    return vv_op(b.trace, value)->type.kind == VV_KIND_FLOAT ? vv_add1(b, VV_FLOAT_TO_BITS, value) : value;
}

static VvRef and_equal(VvBuilder b, VvRef all, VvRef x, VvRef y) {
    x = as_bits(b, x);
    VvRef is_equal = vv_add2(b, VV_INT_EQ, x, as_bits(b, y));
    return all == VV_NONE ? is_equal : vv_add2(b, VV_INT_AND, all, is_equal);
}

/* An iteration that changes a fixed label argument or a kept value voids what every flag stands for. It hands
 * on the new values and does not count, so that the next can settle. Otherwise the old values go on, and
 * `state` is left with those, and with the route's flag set. */
static void write_settling(const Detour *d, const Copy *copy, const VvFork *leaf, VvRef *state) {
    VvBuilder b = copy->b;
    const VvRoute *route = first_route(d, leaf);
    const VvRef *old = copy->carried.items;
    VvRef *changed = vv_arena_copy(d->arena, state, d->state_count + 1, sizeof *state);
    VvRef is_settled = VV_NONE;
    for (VvRef input = 0; input < vv_source_inputs(d->flat); input++) {
        if (d->flat->routes->is_fixed[input] && route->next[input] != input)
            is_settled = and_equal(b, is_settled, state[input], old[input]);
        state[input] = d->flat->routes->is_fixed[input] ? old[input] : state[input];
    }
    for (uint32_t k = 0; k < copy->noted.count; k++) {
        const VvEvent *event = find_event(route, copy->noted.items[k]);
        VvRef value = old[d->state_count + 1 + k];
        if (!event->kept) {
            state[event->action->page_input] = value;
            continue;
        }
        is_settled = and_equal(b, is_settled, value, old[event->kept->input]);
        if (event->kept->label == VV_NONE)
            changed[event->kept->input] = value;
    }
    VvRef flags = vv_flags_input(d->flat);
    changed[flags] = vv_add_int(b, 0);
    if (is_settled != VV_NONE)
        vv_add_guard(
            b, VV_GUARD_TRUE, is_settled,
            (VvEdge){.target = d->index, .iterations = 1, .arg_count = d->state_count + 1, .args = changed});
    state[flags] = vv_write_raised_flags(b, d->flat, old[flags], (uint32_t)__builtin_ctz(leaf->routes));
}

static void write_end(const Detour *d, const Copy *copy, const VvFork *leaf) {
    VvBuilder b = copy->b;
    uint32_t count = d->state_count;
    VvRef *state = vv_arena_copy(d->arena, copy->carried.items, count + 1, sizeof(VvRef));
    for (VvRef input = 0; input < vv_source_inputs(d->flat); input++)
        state[input] = copy->renamed[vv_jump_of(copy->source)->edge->args[input]];
    if (leaf)
        write_settling(d, copy, leaf, state);
    else if (d->flat->flagged)
        state[vv_flags_input(d->flat)] = vv_add_int(b, 0);
    state[count] = vv_add2(b, VV_INT_SUB, state[count], vv_add_int(b, 1));
    vv_add_guard(b, VV_GUARD_TRUE, state[count],
                 (VvEdge){.target = d->entry, .iterations = 1, .arg_count = count, .args = state});
    vv_add_jump(b, (VvEdge){.target = d->index, .iterations = 1, .arg_count = count + 1, .args = state});
}

static void enter_plain_copy(Detour *d, const Copy *from, VvEdge *edge) {
    if (!d->plain_copies[edge->target]) {
        d->plain_copies[edge->target] = vv_add_trace(d->arena, d->program, NULL);
        *VV_PUSH(d->arena, d->unwritten) = edge->target;
    }
    edge->target = d->plain_copies[edge->target];
    pass_carried(d, from, edge, d->state_count + 1);
}

static void write_copy(Detour *d, Copy *copy, const VvFork *fork);

static void enter_own_copy(Detour *d, const Copy *from, VvEdge *edge, const VvFork *fork) {
    Copy copy = start_copy(d, d->loop->traces.items[edge->target], "bridge");
    carry_state(d, &copy, false);
    for (uint32_t k = 0; k < from->noted.count; k++) {
        VvType type = vv_op(from->b.trace, from->carried.items[d->state_count + 1 + k])->type;
        *VV_PUSH(d->arena, copy.carried) = vv_add_input(copy.b, type);
        *VV_PUSH(d->arena, copy.noted) = from->noted.items[k];
    }
    edge->target = vv_add_trace(d->arena, d->program, copy.b.trace);
    pass_carried(d, from, edge, from->carried.count);
    write_copy(d, &copy, fork);
}

// `fork` is the next on the way, or NULL if the route is not followed.
static void write_copy(Detour *d, Copy *copy, const VvFork *fork) {
    for (VvRef ref = copy->source->input_count; ref + 1 < copy->source->ops.count; ref++) {
        const VvOp *op = vv_op(copy->source, ref);
        copy->renamed[ref] = vv_add_copy(copy->b, op, copy->renamed);
        VvEdge *edge = vv_op(copy->b.trace, copy->renamed[ref])->edge;
        if (fork && op == fork->branch) {
            enter_own_copy(d, copy, edge, fork->failed);
            fork = fork->passed;
        } else if (vv_is_branch(op)) {
            enter_plain_copy(d, copy, edge);
        } else if (fork) {
            note_load(d, copy, fork, ref);
        }
    }
    write_end(d, copy, fork);
}

void vv_write_detour(VvArena *arena, const VvFlat *flat, VvProgram *program, uint32_t index, uint32_t entry) {
    const VvProgram *loop = flat->flagged ? flat->routes->loop : flat->source;
    Detour d = {arena,
                flat,
                loop,
                program,
                index,
                entry,
                program->traces.items[entry]->input_count,
                VV_NEW(arena, uint32_t, loop->traces.count),
                {0}};
    Copy first = start_copy(&d, loop->traces.items[0], "detour");
    carry_state(&d, &first, true);
    write_copy(&d, &first, flat->flagged ? flat->routes->root : NULL);
    first.b.trace->witness = vv_flat_witness(arena, flat, first.b.trace);
    program->traces.items[index] = first.b.trace;
    while (d.unwritten.count) {
        uint32_t bridge = d.unwritten.items[--d.unwritten.count];
        Copy copy = start_copy(&d, loop->traces.items[bridge], "bridge");
        carry_state(&d, &copy, false);
        write_copy(&d, &copy, NULL);
        program->traces.items[d.plain_copies[bridge]] = copy.b.trace;
    }
}

#include "vectorize/arms/flat.h"

#include "vectorize/arms/flags.h"

// The flat trace, or its claims, under construction.
typedef struct Writer {
    VvFlat *flat;
    VvRoutes *r;
    VvNumbering out;
    VvRef *written; // for each value of the routes' graph, plus one
    VV_LIST(VvFlatNote) notes;
} Writer;

static VvRouteSet all_routes(const VvRoutes *r) {
    return r->root->routes;
}

// Inputs.

static void need(VvRoutes *r, bool *is_needed, VvRef ref) {
    if (is_needed[ref])
        return;
    is_needed[ref] = true;
    const VvOp *op = vv_route_op(r, ref);
    for (uint32_t k = 0; k < op->arg_count; k++)
        need(r, is_needed, op->args[k]);
}

static void need_conditions(VvRoutes *r, bool *is_needed, const VvFork *fork) {
    if (!fork->branch)
        return;
    need(r, is_needed, fork->condition);
    need_conditions(r, is_needed, fork->passed);
    need_conditions(r, is_needed, fork->failed);
}

static const bool *find_needed_values(VvRoutes *r) {
    bool *is_needed = VV_NEW(r->arena, bool, r->values.b.trace->ops.count);
    need_conditions(r, is_needed, r->root);
    VV_FOR_EACH (action, r->actions) {
        bool is_plain_load =
            vv_op_class((*action)->origin->opcode) == VV_CLASS_LOAD && !vv_reads_ticker((*action)->origin);
        if ((*action)->node != VV_NONE && !is_plain_load)
            need(r, is_needed, (*action)->node);
        for (uint32_t k = 0; vv_op_is_store((*action)->origin->opcode) && k < r->route_count; k++)
            if ((*action)->routes >> k & 1)
                need(r, is_needed, (*action)->stored[k]);
    }
    for (uint32_t k = 0; k < r->route_count; k++)
        for (VvRef input = 0; input < vv_label_count(r); input++)
            need(r, is_needed, r->routes[k].next[input]);
    VV_FOR_EACH (kept, r->kept)
        if ((*kept)->routes && (*kept)->label != VV_NONE)
            need(r, is_needed, (*kept)->node);
    return is_needed;
}

// Decides which routes are flagged, and numbers the inputs that follow the flags.
static void choose_inputs(VvFlat *flat, const bool *is_needed) {
    VvRoutes *r = flat->routes;
    VvRef input = vv_flags_input(flat) + 1;
    flat->flagged = 0;
    VV_FOR_EACH (entry, r->kept) {
        VvKept *kept = *entry;
        kept->input = VV_NONE;
        if (!kept->routes || !is_needed[kept->node])
            continue;
        kept->input = kept->label == VV_NONE ? input++ : kept->label;
        flat->flagged |= kept->routes;
    }
    VV_FOR_EACH (action, r->actions) {
        if ((*action)->needs_page)
            (*action)->page_input = input++;
        if ((*action)->needs_page || (*action)->is_settling)
            flat->flagged |= (*action)->routes;
    }
}

static Writer start_writer(VvFlat *flat) {
    VvRoutes *r = flat->routes;
    uint32_t count = r->values.b.trace->ops.count;
    Writer w = {flat, r, vv_numbering(r->arena, NULL, count), VV_NEW(r->arena, VvRef, count), {0}};
    for (VvRef input = 0; input < vv_label_count(r); input++)
        w.written[input] = vv_add_input(w.out.b, vv_route_op(r, input)->type) + 1;
    if (flat->flagged)
        vv_add_input(w.out.b, VV_INT);
    VV_FOR_EACH (kept, r->kept)
        if ((*kept)->input != VV_NONE && (*kept)->label == VV_NONE)
            vv_add_input(w.out.b, vv_route_op(r, (*kept)->node)->type);
    VV_FOR_EACH (action, r->actions)
        if ((*action)->needs_page)
            vv_add_input(w.out.b, VV_INT);
    // A witness speaks only of the bytes that memory holds.
    VV_FOR_EACH (kept, r->kept) {
        VvAccess access = vv_kept_access(r, *kept);
        if ((*kept)->input != VV_NONE)
            w.written[(*kept)->node] =
                vv_number_extend(&w.out, (*kept)->input, access.bytes, access.is_signed) + 1;
    }
    return w;
}

// Values.

// Gives the operations that have no note yet a plain one, and returns the last.
static VvFlatNote *note_new_ops(Writer *w, const VvOp *origin) {
    while (w->notes.count < w->out.b.trace->ops.count)
        *VV_PUSH(w->r->arena, w->notes) = (VvFlatNote){.origin = origin, .when = VV_NONE, .applies = VV_NONE};
    return &w->notes.items[w->notes.count - 1];
}

static VvRef write_value(Writer *w, VvRef ref);

static VvOp with_written_operands(Writer *w, VvRef ref) {
    VvOp op = *vv_route_op(w->r, ref);
    op.args = vv_arena_copy(w->r->arena, op.args, op.arg_count, sizeof(VvRef));
    for (uint32_t k = 0; k < op.arg_count; k++)
        op.args[k] = write_value(w, op.args[k]);
    return op;
}

// The actions that it needs have been written.
static VvRef write_value(Writer *w, VvRef ref) {
    if (!w->written[ref]) {
        VvOp op = with_written_operands(w, ref);
        w->written[ref] = vv_number(&w->out, &op) + 1;
        if (vv_facts_of(w->r, ref)->origin)
            note_new_ops(w, vv_facts_of(w->r, ref)->origin);
    }
    return w->written[ref] - 1;
}

static VvRef write_test(Writer *w, const VvFork *fork, bool passes) {
    VvRef condition = write_value(w, fork->condition);
    return passes == fork->passes_if ? condition : vv_number_with(&w->out, VV_INT_XOR, condition, 1);
}

static VvRef write_is_among(Writer *w, const VvFork *fork, VvRouteSet routes);

// Whether the iteration takes that side of the fork, and there one of the routes.
static VvRef write_side(Writer *w, const VvFork *fork, bool passes, VvRouteSet routes) {
    VvRef taken = write_test(w, fork, passes);
    VvRef further = write_is_among(w, passes ? fork->passed : fork->failed, routes);
    return further == VV_NONE ? taken : vv_number2(&w->out, VV_INT_AND, taken, further);
}

// Whether an iteration that comes to the fork takes one of the routes, of which some go through it. VV_NONE
// if it must.
static VvRef write_is_among(Writer *w, const VvFork *fork, VvRouteSet routes) {
    if ((fork->routes & ~routes) == 0)
        return VV_NONE;
    if (!(fork->passed->routes & routes) || !(fork->failed->routes & routes))
        return write_side(w, fork, (fork->passed->routes & routes) != 0, routes);
    bool is_passed_whole = (fork->passed->routes & ~routes) == 0;
    bool is_failed_whole = (fork->failed->routes & ~routes) == 0;
    VvRef x = is_failed_whole ? write_is_among(w, fork->passed, routes) : write_side(w, fork, true, routes);
    VvRef y = is_passed_whole ? write_is_among(w, fork->failed, routes) : write_side(w, fork, false, routes);
    return vv_number2(&w->out, VV_INT_OR, x, y);
}

// The value of whichever of the routes the iteration takes. `values` has one for each route.
static VvRef write_choice(Writer *w, const VvFork *fork, VvRouteSet routes, const VvRef *values) {
    VvRouteSet own = fork->routes & routes;
    VvRef first = values[__builtin_ctz(own)];
    bool differ = false;
    for (VvRouteSet left = own; left; left &= left - 1) {
        VvLinear form = vv_facts_of(w->r, values[__builtin_ctz(left)])->form;
        const VvLinear *wanted = &vv_facts_of(w->r, first)->form;
        differ |= vv_compare_terms(&form, wanted) != 0 || form.constant != wanted->constant;
    }
    if (!differ)
        return write_value(w, first);
    if (!(fork->passed->routes & routes) || !(fork->failed->routes & routes))
        return write_choice(w, fork->passed->routes & routes ? fork->passed : fork->failed, routes, values);
    VvRef arms[2];
    arms[fork->passes_if] = write_choice(w, fork->passed, routes, values);
    arms[!fork->passes_if] = write_choice(w, fork->failed, routes, values);
    VvRef condition = write_value(w, fork->condition);
    bool is_float = vv_number_type(&w->out, arms[0]).kind == VV_KIND_FLOAT;
    VvRef chosen = vv_number_typed(&w->out, is_float ? VV_FLOAT_SELECT : VV_INT_SELECT,
                                   is_float ? VV_FLOAT : VV_INT, condition, arms[1], arms[0]);
    note_new_ops(w, fork->branch);
    return chosen;
}

static VvRef write_is_allowed(Writer *w, VvRouteSet routes) {
    return vv_write_is_allowed(&w->out, w->flat, vv_flags_input(w->flat), routes);
}

// Actions.

static VvRef append_noted(Writer *w, VvOp op, VvFlatNote note) {
    if (vv_op_class(op.opcode) == VV_CLASS_GUARD)
        op.edge = VV_NEW(w->r->arena, VvEdge, 1);
    VvRef ref = vv_append(w->out.b, op);
    *note_new_ops(w, note.origin) = note;
    return ref;
}

static void require(Writer *w, VvRef condition, VvFlatNote note) {
    append_noted(w, (VvOp){VV_GUARD_TRUE, .arg_count = 1, .args = &condition}, note);
}

static VvRef write_address(VvNumbering *out, const VvOp *load) {
    VvAccess access = vv_access_of(out->b.trace, load);
    VvRef sum = access.base;
    if (access.index != VV_NONE)
        sum = vv_number2(out, VV_INT_ADD, sum, vv_number_times(out, access.index, access.scale));
    return vv_number_plus(out, sum, access.offset);
}

static void require_known_page(Writer *w, const VvOp *load, VvFlatNote note) {
    VvRef page = vv_number_with(&w->out, VV_INT_AND, note.action->page_input, -VV_PAGE_BYTES);
    VvRef offset = vv_number2(&w->out, VV_INT_SUB, write_address(&w->out, load), page);
    uint32_t bytes = vv_access_of(w->out.b.trace, load).bytes;
    note.is_temporary = true;
    require(w, vv_number_with(&w->out, VV_UINT_LE, offset, VV_PAGE_BYTES - bytes), note);
}

// A load of a place that every route has accessed by then needs no condition.
static VvRouteSet routes_to_run_in(const VvRoutes *r, const VvAction *action) {
    VvRouteSet safe = 0;
    for (const VvAction *earlier = action; earlier; earlier = earlier->repeats)
        safe |= earlier->routes;
    return safe == all_routes(r) && !vv_reads_ticker(action->origin) ? safe : action->routes;
}

static void write_gate(Writer *w, const VvAction *action) {
    VvRef is_allowed = write_is_allowed(w, action->routes);
    if (is_allowed == VV_NONE)
        return;
    VvRef when = write_is_among(w, w->r->root, action->routes);
    require(w, is_allowed,
            (VvFlatNote){.origin = action->origin,
                         .when = when,
                         .applies = VV_NONE,
                         .is_gate = when != VV_NONE,
                         .is_temporary = true});
}

static void write_action(Writer *w, VvAction *action) {
    VvRoutes *r = w->r;
    VvRouteSet routes = routes_to_run_in(r, action);
    VvOp op = with_written_operands(w, action->node);
    VvFlatNote note = {.origin = action->origin,
                       .when = write_is_among(w, r->root, routes),
                       .applies = VV_NONE,
                       .action = action,
                       .is_temporary = action->is_settling};
    if (note.when != VV_NONE)
        note.applies = write_is_allowed(w, routes);
    if (action->needs_page) {
        require_known_page(w, &op, note);
        note.when = note.applies;
    } else if (vv_op_is_store(op.opcode)) {
        op.args[op.arg_count - 1] = write_choice(w, r->root, routes, action->stored);
    } else if (note.when != VV_NONE && vv_is_division(op.opcode) &&
               vv_op(w->out.b.trace, op.args[1])->opcode != VV_CONST) {
        // No division of a step can fault, but a zero in a lane that skips the arm would stop the step.
        op.args[1] =
            vv_number_typed(&w->out, VV_INT_SELECT, VV_INT, note.when, op.args[1], vv_number_int(&w->out, 1));
    }
    w->written[action->node] = append_noted(w, op, note) + 1;
}

static void write_jump(Writer *w) {
    VvRoutes *r = w->r;
    VvEdge edge = {.iterations = 1, .arg_count = w->out.b.trace->input_count};
    edge.args = VV_NEW(r->arena, VvRef, edge.arg_count);
    for (VvRef input = 0; input < edge.arg_count; input++) {
        VvRef values[VV_MAX_ROUTES] = {0};
        bool changes = input < vv_label_count(r) && !r->is_fixed[input];
        for (uint32_t k = 0; changes && k < r->route_count; k++)
            values[k] = r->routes[k].next[input];
        edge.args[input] = changes ? write_choice(w, r->root, all_routes(r), values) : input;
    }
    vv_add_jump(w->out.b, edge);
    note_new_ops(w, vv_jump_of(r->loop->traces.items[0]));
}

static const VvTrace *write_claims(VvFlat *flat) {
    Writer w = start_writer(flat);
    VvBuilder b = w.out.b;
    vv_add1(b, VV_ASSUME, vv_number_with(&w.out, VV_UINT_LT, vv_flags_input(flat), vv_flag_values(flat)));
    VV_FOR_EACH (kept, w.r->kept) {
        if ((*kept)->input == VV_NONE)
            continue;
        VvRef load = vv_append(b, with_written_operands(&w, (*kept)->node));
        vv_add3(b, VV_ASSUME_HOLDS, write_is_allowed(&w, (*kept)->routes), load, (*kept)->input);
    }
    VV_FOR_EACH (action, w.r->actions) {
        if (!(*action)->needs_page)
            continue;
        VvRef args[] = {(*action)->page_input, vv_number_int(&w.out, 0)};
        uint32_t bytes = vv_access_of(w.r->values.b.trace, vv_route_op(w.r, (*action)->node)).bytes;
        VvRef load = vv_append(b, (VvOp){VV_RAW_LOAD_I, VV_INT, .arg_count = 2, .args = args,
                                         .descr = vv_array_descr('U', bytes)});
        vv_add2(b, VV_ASSUME_READ, write_is_allowed(&w, (*action)->routes), load);
    }
    return b.trace;
}

void vv_rewrite_flat(VvFlat *flat) {
    const bool *is_needed = find_needed_values(flat->routes);
    choose_inputs(flat, is_needed);
    Writer w = start_writer(flat);
    VV_FOR_EACH (action, w.r->actions) {
        if ((*action)->node == VV_NONE)
            write_gate(&w, *action);
        else if (is_needed[(*action)->node])
            write_action(&w, *action);
    }
    write_jump(&w);
    flat->trace = w.out.b.trace;
    flat->notes = w.notes.items;
    flat->claims = flat->flagged ? write_claims(flat) : NULL;
}

const VvOp *vv_source_op(const VvFlat *flat, const VvOp *origin) {
    for (uint32_t index = 0; index < flat->source->traces.count; index++) {
        const VvExpanded *own = &flat->expanded[index];
        size_t ref = ((uintptr_t)origin - (uintptr_t)own->trace->ops.items) / sizeof *origin;
        if (own->origins && ref < own->trace->ops.count)
            return own->origins[ref];
    }
    return origin;
}

VvFlat vv_flatten(VvArena *arena, const VvProgram *source, bool takes_bounds) {
    VvExpanded *expanded = VV_NEW(arena, VvExpanded, source->traces.count);
    VvProgram *loop = VV_NEW(arena, VvProgram, 1);
    for (uint32_t index = 0; index < source->traces.count; index++) {
        expanded[index] = vv_expand_class_guards(arena, source->traces.items[index]);
        vv_add_trace(arena, loop, expanded[index].trace);
    }
    VvFlat flat = {.source = source, .expanded = expanded, .trace = expanded[0].trace};
    VvRoutes *routes = source->traces.count > 1 ? vv_find_routes(arena, loop, takes_bounds) : NULL;
    if (routes && routes->route_count > 1) {
        flat.routes = routes;
        vv_rewrite_flat(&flat);
    }
    return flat;
}

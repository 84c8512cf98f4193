#include "vectorize/arms/routes.h"

#include "analysis/patterns.h"
#include "ir/bridges.h"

#include <string.h>

// Values.

static void analyse(VvRoutes *r, VvRef ref) {
    const VvOp *op = vv_route_op(r, ref);
    VvValueFacts *facts = &r->facts.items[ref];
    const VvValueFacts *x = op->arg_count > 0 ? &r->facts.items[op->args[0]] : facts;
    const VvValueFacts *y = op->arg_count > 1 ? &r->facts.items[op->args[1]] : x;
    facts->form = vv_linear_of(op, ref, &x->form, &y->form);
    facts->needs_action = !vv_op_is_pure(op->opcode) && !facts->kept;
    facts->is_fixed = op->opcode == VV_INPUT ? r->is_fixed[ref] : !facts->needs_action;
    facts->is_ticker = vv_reads_ticker(op);
    for (uint32_t k = 0; k < op->arg_count; k++) {
        const VvValueFacts *operand = &r->facts.items[op->args[k]];
        facts->is_fixed &= operand->is_fixed;
        facts->needs_action |= operand->needs_action;
        facts->is_ticker |= operand->is_ticker;
    }
}

VvValueFacts *vv_facts_of(VvRoutes *r, VvRef ref) {
    while (r->facts.count <= ref) {
        VV_PUSH(r->arena, r->facts);
        analyse(r, r->facts.count - 1);
    }
    return &r->facts.items[ref];
}

static VvAccess access_of(const VvRoutes *r, const VvOp *op) {
    return vv_access_of(r->values.b.trace, op);
}

// Whether they may share a byte, for all that their kinds say.
static bool same_space(const VvRoutes *r, const VvOp *a, const VvOp *b) {
    VvRegion region = access_of(r, a).region;
    return region == access_of(r, b).region &&
           (region != VV_REGION_FIELD || vv_same_field(a->descr, b->descr));
}

bool vv_route_address(VvRoutes *r, VvAccess access, VvLinear *address) {
    vv_facts_of(r, r->values.b.trace->ops.count - 1);
    VvLinear forms[] = {r->facts.items[access.base].form, {0}};
    if (access.index != VV_NONE) {
        forms[1] = r->facts.items[access.index].form;
        access.index = 1;
    }
    access.base = 0;
    return vv_linear_address(&access, forms, address);
}

bool vv_same_address(VvRoutes *r, const VvOp *a, const VvOp *b) {
    VvAccess x = access_of(r, a);
    VvAccess y = access_of(r, b);
    if (x.bytes != y.bytes || !same_space(r, a, b))
        return false;
    if (x.base == y.base && x.index == y.index && x.scale == y.scale)
        return x.offset == y.offset;
    VvLinear forms[2];
    return vv_route_address(r, x, &forms[0]) && vv_route_address(r, y, &forms[1]) &&
           vv_compare_terms(&forms[0], &forms[1]) == 0 && forms[0].constant == forms[1].constant;
}

static bool give_same_value(VvRoutes *r, const VvOp *a, const VvOp *b) {
    VvAccess x = access_of(r, a);
    return vv_types_match(a->type, b->type) && (x.bytes == 8 || x.is_signed == access_of(r, b).is_signed) &&
           vv_same_address(r, a, b);
}

static VvKept *find_kept(VvRoutes *r, const VvOp *load) {
    VV_FOR_EACH (kept, r->kept)
        if (give_same_value(r, vv_route_op(r, (*kept)->node), load))
            return *kept;
    return NULL;
}

VvKept *vv_kept_load(VvRoutes *r, const VvOp *load) {
    VvKept *kept = find_kept(r, load);
    if (kept)
        return kept;
    kept = *VV_PUSH(r->arena, r->kept) = VV_NEW(r->arena, VvKept, 1);
    *kept = (VvKept){.node = vv_append(r->values.b, *load), .label = VV_NONE};
    vv_facts_of(r, kept->node)->kept = kept;
    analyse(r, kept->node);
    return kept;
}

/* Actions.
 *
 * The first route makes the list, and each later one shares what it can, or puts its own in between. Loads
 * may change places with each other, but not with the route's stores and guards. */

typedef struct Walk {
    VvRoutes *r;
    const VvTrace *trace;
    uint32_t index; // of that
    VvRef *renamed;
    const VvEvent *events;
    uint32_t floor;  // the actions from here on may be shared by a load
    uint32_t cursor; // the route's next action goes here, or further on
} Walk;

static void add_event(Walk *w, VvEvent event) {
    event.previous = w->events;
    w->events = vv_arena_copy(w->r->arena, &event, 1, sizeof event);
}

static VvAction *insert_action(Walk *w, uint32_t at, const VvOp *op, const VvOp *origin) {
    VvRoutes *r = w->r;
    VvAction *action = VV_NEW(r->arena, VvAction, 1);
    *action = (VvAction){.node = op ? vv_append(r->values.b, *op) : VV_NONE, .origin = origin};
    VV_PUSH(r->arena, r->actions);
    memmove(&r->actions.items[at + 1], &r->actions.items[at],
            (r->actions.count - 1 - at) * sizeof(VvAction *));
    r->actions.items[at] = action;
    w->cursor++;
    return action;
}

// For what needs no action's result. It precedes all that the route may still share.
static VvAction *insert_early(Walk *w, const VvOp *op, const VvOp *origin) {
    return insert_action(w, w->floor++, op, origin);
}

static bool are_alike(VvRoutes *r, const VvOp *a, const VvOp *b) {
    if (vv_op_class(a->opcode) != vv_op_class(b->opcode))
        return false;
    if (vv_op_is_store(a->opcode))
        return vv_same_address(r, a, b) && vv_types_match(vv_route_op(r, access_of(r, a).value)->type,
                                                          vv_route_op(r, access_of(r, b).value)->type);
    if (vv_op_is_access(a->opcode))
        return give_same_value(r, a, b);
    return a->opcode == b->opcode && memcmp(a->args, b->args, a->arg_count * sizeof(VvRef)) == 0;
}

static bool has_done(const Walk *w, const VvAction *action) {
    for (const VvEvent *event = w->events; event; event = event->previous)
        if (event->action == action)
            return true;
    return false;
}

static VvAction *share_or_insert(Walk *w, const VvOp *op, const VvOp *origin) {
    VvRoutes *r = w->r;
    bool is_load = vv_op_class(op->opcode) == VV_CLASS_LOAD;
    VvAction *found = NULL;
    for (uint32_t at = is_load ? w->floor : w->cursor; !found && at < r->actions.count; at++) {
        VvAction *action = r->actions.items[at];
        if (action->node == VV_NONE || !are_alike(r, vv_route_op(r, action->node), op) ||
            has_done(w, action) || vv_is_branch(action->origin) != vv_is_branch(origin))
            continue;
        found = action;
        w->cursor = VV_MAX(w->cursor, at + 1);
    }
    found = found ? found : insert_action(w, w->cursor, op, origin);
    w->floor = is_load ? w->floor : w->cursor;
    return found;
}

// Loads.

static bool is_stored_anywhere(const VvRoutes *r, const VvOp *load) {
    VV_FOR_EACH (trace, r->loop->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (op->opcode == VV_SETFIELD_GC && vv_same_field(op->descr, load->descr))
                return true;
    return false;
}

static VvKept *kept_for(VvRoutes *r, const VvOp *load, bool follows_store) {
    VvAccess access = access_of(r, load);
    if ((access.region != VV_REGION_FIELD && access.region != VV_REGION_LENGTH) ||
        !vv_facts_of(r, access.base)->is_fixed)
        return NULL;
    if (access.region == VV_REGION_LENGTH || !is_stored_anywhere(r, load))
        return vv_kept_load(r, load);
    return follows_store ? NULL : find_kept(r, load);
}

// The route's latest access to the load's place, and whether any store since may have reached it.
static const VvEvent *latest_access(const Walk *w, const VvOp *load, bool *follows_store) {
    for (const VvEvent *event = w->events; event; event = event->previous) {
        bool is_access = event->action && vv_op_is_access(event->op->opcode);
        const VvOp *earlier = is_access ? vv_route_op(w->r, event->action->node) : NULL;
        if (earlier && vv_same_address(w->r, earlier, load))
            return event;
        *follows_store |= earlier && vv_op_is_store(earlier->opcode) && same_space(w->r, earlier, load);
    }
    return NULL;
}

static bool gives_value_of(VvRoutes *r, const VvEvent *event, const VvOp *load) {
    const VvOp *earlier = vv_route_op(r, event->action->node);
    if (!vv_op_is_store(earlier->opcode))
        return give_same_value(r, earlier, load);
    return access_of(r, load).bytes == 8 && vv_types_match(vv_route_op(r, event->value)->type, load->type);
}

static VvRef walk_load(Walk *w, const VvOp *load, const VvOp *origin) {
    VvRoutes *r = w->r;
    bool follows_store = false;
    const VvEvent *latest = latest_access(w, load, &follows_store);
    if (latest && !follows_store && !vv_reads_ticker(load) && gives_value_of(r, latest, load))
        return latest->value;
    VvKept *kept = latest ? NULL : kept_for(r, load, follows_store);
    if (kept) {
        add_event(w, (VvEvent){.op = origin, .kept = kept});
        return kept->label == VV_NONE ? kept->node : kept->label;
    }
    w->floor = latest ? w->cursor : w->floor; // a load follows the access that it repeats
    VvAction *action = share_or_insert(w, load, origin);
    if (latest && !action->repeats)
        action->repeats = latest->action;
    add_event(w, (VvEvent){.op = origin, .action = action, .value = action->node});
    return action->node;
}

// Guards.

typedef struct Test {
    VvRef condition; // 0 or 1; VV_NONE for a guard that tests no value
    bool passes_if;
} Test;

static VvRef as_bits(VvRoutes *r, VvRef value) {
    bool is_float = vv_route_op(r, value)->type.kind == VV_KIND_FLOAT;
    return is_float ? vv_number2(&r->values, VV_FLOAT_TO_BITS, value, VV_NONE) : value;
}

static VvRef are_equal(VvRoutes *r, VvRef x, VvRef y) {
    x = as_bits(r, x);
    return vv_number2(&r->values, VV_INT_EQ, x, as_bits(r, y));
}

static Test test_of(VvRoutes *r, const VvOp *guard) {
    if (guard->opcode == VV_GUARD_VALUE)
        return (Test){are_equal(r, guard->args[0], guard->args[1]), true};
    if (vv_op_table[guard->opcode].operands[0] != 'i')
        return (Test){VV_NONE, true};
    VvRef x = guard->args[0];
    bool is_condition = vv_op_class(vv_route_op(r, x)->opcode) == VV_CLASS_COMPARE;
    return (Test){is_condition ? x : vv_number_with(&r->values, VV_INT_NE, x, 0),
                  guard->opcode == VV_GUARD_TRUE || guard->opcode == VV_GUARD_NONNULL};
}

static bool is_known_to_pass(const Walk *w, Test test) {
    for (const VvEvent *event = w->events; event; event = event->previous)
        if (event->is_condition && event->value == test.condition && event->holds == test.passes_if)
            return true;
    return false;
}

static void learn(Walk *w, const VvOp *origin, VvAction *action, VvRef condition, bool holds) {
    add_event(w, (VvEvent){.op = origin,
                           .action = action,
                           .value = condition,
                           .is_condition = condition != VV_NONE,
                           .holds = holds});
}

static VvAction *walk_guard(Walk *w, VvOp guard, Test test, const VvOp *origin) {
    if (test.condition != VV_NONE)
        guard =
            (VvOp){test.passes_if ? VV_GUARD_TRUE : VV_GUARD_FALSE, .arg_count = 1, .args = &test.condition};
    bool is_late = guard.arg_count && vv_facts_of(w->r, guard.args[0])->needs_action;
    VvAction *action = is_late ? share_or_insert(w, &guard, origin) : insert_early(w, &guard, origin);
    learn(w, origin, action, test.condition, test.passes_if);
    return action;
}

// Whether it is a sum of label arguments, fixed values, fields and lengths, as indexes and their bounds are.
static bool is_like_an_index(VvRoutes *r, VvRef ref) {
    VvLinear form = vv_facts_of(r, ref)->form;
    for (uint32_t k = 0; k < form.count; k++) {
        const VvOp *atom = vv_route_op(r, form.atoms[k]);
        bool is_field = vv_op_is_access(atom->opcode) && access_of(r, atom).region != VV_REGION_PLAIN;
        if (atom->opcode != VV_INPUT && !is_field && !vv_facts_of(r, form.atoms[k])->is_fixed)
            return false;
    }
    return true;
}

static bool is_bound(VvRoutes *r, VvRef condition) {
    const VvOp *test = vv_route_op(r, condition);
    return is_like_an_index(r, test->args[0]) && is_like_an_index(r, test->args[test->arg_count - 1]);
}

// An overflow or a signal is too rare to pay for an arm.
static bool may_fork(VvRoutes *r, Test test) {
    bool pays = test.condition != VV_NONE && !vv_facts_of(r, test.condition)->is_ticker &&
                (r->takes_bounds || !is_bound(r, test.condition));
    r->has_too_many |= pays && r->fork_count + 1 == VV_MAX_ROUTES;
    return pays && !r->has_too_many;
}

// Routes.

static const VvFork *end_route(Walk *w) {
    VvRoutes *r = w->r;
    const VvOp *jump = vv_jump_of(w->trace);
    VvRoute *route = &r->routes[r->route_count];
    route->next = VV_NEW(r->arena, VvRef, vv_label_count(r));
    for (VvRef input = 0; input < vv_label_count(r); input++) {
        route->next[input] = w->renamed[jump->edge->args[input]];
        if (r->is_fixed[input] && route->next[input] != input)
            walk_guard(w, (VvOp){0}, (Test){are_equal(r, route->next[input], input), true}, jump)
                ->is_settling = true;
    }
    VvFork *leaf = VV_NEW(r->arena, VvFork, 1);
    leaf->routes = 1u << r->route_count;
    route->events = w->events;
    route->last_trace = w->index;
    for (const VvEvent *event = w->events; event; event = event->previous) {
        if (event->kept)
            event->kept->routes |= leaf->routes;
        if (event->action) {
            event->action->routes |= leaf->routes;
            event->action->stored[r->route_count] = event->value;
        }
    }
    r->route_count++;
    return leaf;
}

static const VvFork *walk_from(Walk w, VvRef start);

static Walk start_arm(Walk w, const VvOp *branch, VvRef condition, bool holds) {
    learn(&w, branch, insert_early(&w, NULL, branch), condition, holds);
    return w;
}

static const VvFork *fork_at(Walk w, VvRef ref, Test test) {
    VvRoutes *r = w.r;
    const VvOp *branch = vv_op(w.trace, ref);
    VvFork *fork = VV_NEW(r->arena, VvFork, 1);
    *fork = (VvFork){.branch = branch, .condition = test.condition, .passes_if = test.passes_if};
    r->has_bounds |= is_bound(r, test.condition);
    r->fork_count++;
    w.floor = w.cursor;
    fork->passed = walk_from(start_arm(w, branch, test.condition, test.passes_if), ref + 1);

    Walk bridge = start_arm(w, branch, test.condition, !test.passes_if);
    bridge.index = branch->edge->target;
    bridge.trace = r->loop->traces.items[bridge.index];
    bridge.renamed = VV_NEW(r->arena, VvRef, bridge.trace->ops.count);
    for (VvRef input = 0; input < bridge.trace->input_count; input++)
        bridge.renamed[input] = w.renamed[branch->edge->args[input]];
    fork->failed = walk_from(bridge, bridge.trace->input_count);
    fork->routes = fork->passed->routes | fork->failed->routes;
    return fork;
}

static VvRef walk_value(Walk *w, const VvOp *op, const VvOp *origin) {
    if (vv_is_copy(op->opcode) || op->opcode == VV_SAME_AS_F)
        return op->args[0];
    if (vv_op_is_pure(op->opcode))
        return vv_number(&w->r->values, op);
    if (vv_op_class(op->opcode) == VV_CLASS_LOAD)
        return walk_load(w, op, origin);
    VvAction *action = share_or_insert(w, op, origin);
    VvRef value = vv_op_is_store(op->opcode) ? access_of(w->r, op).value : action->node;
    add_event(w, (VvEvent){.op = origin, .action = action, .value = value});
    return value;
}

static const VvFork *walk_from(Walk w, VvRef start) {
    VvRoutes *r = w.r;
    for (VvRef ref = start; ref + 1 < w.trace->ops.count; ref++) {
        const VvOp *origin = vv_op(w.trace, ref);
        VvOp op = *origin;
        op.args = VV_NEW(r->arena, VvRef, op.arg_count);
        op.edge = NULL;
        for (uint32_t k = 0; k < op.arg_count; k++)
            op.args[k] = w.renamed[origin->args[k]];
        if (!origin->edge) {
            w.renamed[ref] = walk_value(&w, &op, origin);
            VvValueFacts *facts = vv_facts_of(r, w.renamed[ref]);
            facts->origin = facts->origin ? facts->origin : origin;
            continue;
        }
        Test test = test_of(r, &op);
        if (is_known_to_pass(&w, test))
            continue;
        if (vv_is_branch(origin) && may_fork(r, test))
            return fork_at(w, ref, test);
        walk_guard(&w, op, test, origin);
    }
    return end_route(&w);
}

void vv_walk_routes(VvRoutes *r) {
    for (VvRef ref = 0; ref < r->facts.count; ref++)
        analyse(r, ref);
    VV_FOR_EACH (kept, r->kept)
        (*kept)->routes = 0;
    r->actions.count = r->route_count = r->fork_count = 0;
    r->has_bounds = r->has_too_many = false;
    const VvTrace *trace = r->loop->traces.items[0];
    Walk w = {.r = r, .trace = trace, .renamed = VV_NEW(r->arena, VvRef, trace->ops.count)};
    for (VvRef input = 0; input < trace->input_count; input++)
        w.renamed[input] = input;
    r->root = walk_from(start_arm(w, vv_jump_of(trace), VV_NONE, true), trace->input_count);
}

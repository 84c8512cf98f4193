/* Finds the label arguments that settle: those that every route leaves as they are, or gives a fixed value.
 *
 * PyPy's bridges load lengths and buffers again, and pass those to the label. Taking such a load to equal its
 * label argument makes the arms' addresses alike, which may fix further loads. So the routes are walked until
 * nothing more is found. Scalar code tests all that is taken here. */
#include "vectorize/arms/routes.h"

// Each walk follows a chain of objects one step further.
enum { MOST_WALKS = 12 };

// Two routes that give it different values would unsettle each other for ever. Loads of one field may differ
// only in how they reach the object.
static bool may_be_equal(VvRoutes *r, VvRef a, VvRef b) {
    const VvOp *x = vv_route_op(r, a);
    const VvOp *y = vv_route_op(r, b);
    if (a == b || x->opcode != y->opcode || vv_op_class(x->opcode) == VV_CLASS_LEAF)
        return a == b;
    if (vv_op_is_access(x->opcode))
        return x->opcode == VV_ARRAYLEN_GC || vv_same_field(x->descr, y->descr);
    for (uint32_t k = 0; k < x->arg_count; k++)
        if (x->args[k] != y->args[k] &&
            !(vv_facts_of(r, x->args[k])->kept || vv_facts_of(r, y->args[k])->kept))
            return false;
    return true;
}

static bool settles(VvRoutes *r, VvRef input) {
    VvRef given = VV_NONE;
    bool is_ever_left = false;
    for (const VvRoute *route = r->routes; route < r->routes + r->route_count; route++) {
        VvRef next = route->next[input];
        is_ever_left |= next == input;
        if (next == input)
            continue;
        if (!vv_facts_of(r, next)->is_fixed || (given != VV_NONE && !may_be_equal(r, given, next)))
            return false;
        given = next;
    }
    // A constant that every route passes needs no help from scalar code.
    return is_ever_left || vv_route_op(r, given)->opcode != VV_CONST;
}

static bool fix_labels(VvRoutes *r) {
    bool changed = false;
    for (VvRef input = 0; input < vv_label_count(r); input++) {
        bool is_new = !r->is_fixed[input] && settles(r, input);
        r->is_fixed[input] |= is_new;
        changed |= is_new;
        for (uint32_t k = 0; r->is_fixed[input] && k < r->route_count; k++) {
            VvKept *kept = vv_facts_of(r, r->routes[k].next[input])->kept;
            if (kept && kept->label == VV_NONE && vv_kept_access(r, kept).bytes == 8) {
                kept->label = input;
                changed = true;
            }
        }
    }
    return changed;
}

static bool is_only_store_to_field(VvRoutes *r, const VvAction *store) {
    VV_FOR_EACH (other, r->actions)
        if (*other != store && (*other)->origin->opcode == VV_SETFIELD_GC &&
            vv_same_field((*other)->origin->descr, store->origin->descr))
            return false;
    return true;
}

static VvRef label_given_stored_value(const VvRoutes *r, const VvAction *store) {
    for (VvRef input = 0; input < vv_label_count(r); input++) {
        bool is_given = !r->is_fixed[input];
        for (uint32_t k = 0; k < r->route_count; k++)
            is_given &= r->routes[k].next[input] == store->stored[k];
        if (is_given)
            return input;
    }
    return VV_NONE;
}

// The loop may carry a field in a label argument, as `append` does a list's length, while an arm loads it.
static bool carry_field(VvRoutes *r, const VvAction *load) {
    VvOp op = *vv_route_op(r, load->node);
    if (op.descr->size != 8 || load->routes == r->root->routes || !vv_facts_of(r, op.args[0])->is_fixed)
        return false;
    VV_FOR_EACH (entry, r->actions) {
        const VvAction *store = *entry;
        if (store->origin->opcode != VV_SETFIELD_GC || store->routes != r->root->routes ||
            !vv_same_address(r, vv_route_op(r, store->node), &op) || !is_only_store_to_field(r, store))
            continue;
        VvRef label = label_given_stored_value(r, store);
        if (label == VV_NONE || !vv_types_match(vv_route_op(r, label)->type, op.type))
            return false;
        VvKept *kept = vv_kept_load(r, &op);
        bool is_new = !kept->is_carried;
        kept->label = label;
        kept->is_carried = true;
        return is_new;
    }
    return false;
}

static bool carry_fields(VvRoutes *r) {
    bool changed = false;
    VV_FOR_EACH (action, r->actions) {
        VvOpcode opcode = (*action)->origin->opcode;
        if (vv_op_class(opcode) == VV_CLASS_LOAD && vv_op_table[opcode].addressing == VV_AT_GC_FIELD)
            changed |= carry_field(r, *action);
    }
    return changed;
}

VvRoutes *vv_find_routes(VvArena *arena, const VvProgram *loop, bool takes_bounds) {
    const VvTrace *first = loop->traces.items[0];
    VvRoutes *r = VV_NEW(arena, VvRoutes, 1);
    *r = (VvRoutes){.arena = arena,
                    .loop = loop,
                    .takes_bounds = takes_bounds,
                    .values = vv_numbering(arena, NULL, 4 * first->ops.count),
                    .is_fixed = VV_NEW(arena, bool, first->input_count)};
    for (VvRef input = 0; input < first->input_count; input++)
        vv_add_input(r->values.b, vv_op(first, input)->type);
    vv_walk_routes(r);
    for (int walks = 1; walks < MOST_WALKS && (fix_labels(r) || carry_fields(r)); walks++)
        vv_walk_routes(r);
    return r;
}

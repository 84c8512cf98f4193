#include "vectorize/body/cursors.h"

#include "vectorize/body/guards.h"

enum { MOST_TESTS = 6, DEEPEST_CHOICE = 6 };

// When a value is one step past the cursor, and not at it.
typedef struct Advance {
    VvRef when; // a condition, VV_ALWAYS, or VV_NONE for never
    int64_t step;
} Advance;

static VvRef negation(VvBody *body, VvRef condition) {
    return vv_number_with(&body->values, VV_INT_XOR, condition, 1);
}

static VvRef chosen_condition(VvBody *body, VvRef test, VvRef yes, VvRef no) {
    if (yes == no)
        return yes;
    VvRef if_passed = yes == VV_NONE ? VV_NONE : no == VV_ALWAYS ? yes : vv_body_both(body, test, yes);
    if (no == VV_NONE)
        return if_passed;
    VvRef if_failed = yes == VV_ALWAYS ? no : vv_body_both(body, negation(body, test), no);
    return yes == VV_NONE ? if_failed : vv_body_either(body, if_passed, if_failed);
}

static bool match_advance(VvBody *body, VvRef cursor, VvRef value, uint32_t depth, Advance *advance) {
    VvLinear form = vv_node(body, value)->form;
    VvOp op = *vv_body_op(body, value);
    if (op.opcode == VV_INT_SELECT && depth < DEEPEST_CHOICE) {
        Advance yes;
        Advance no;
        if (!match_advance(body, cursor, op.args[1], depth + 1, &yes) ||
            !match_advance(body, cursor, op.args[2], depth + 1, &no))
            return false;
        *advance =
            (Advance){chosen_condition(body, op.args[0], yes.when, no.when), yes.step ? yes.step : no.step};
        return !yes.step || !no.step || yes.step == no.step;
    }
    if (vv_linear_factor(&form, cursor) != 1 || form.count > 2)
        return false;
    if (form.count == 1) {
        *advance = (Advance){form.constant ? VV_ALWAYS : VV_NONE, form.constant};
        return true;
    }
    // A multiple of a condition, or of one minus a condition.
    uint32_t other = form.atoms[0] == cursor;
    VvRef test = form.atoms[other];
    if (test < body->source->input_count || !vv_is_condition(body, test))
        return false;
    *advance =
        form.constant ? (Advance){negation(body, test), form.constant} : (Advance){test, form.factors[other]};
    return form.constant == 0 || vv_wrap_add(form.constant, form.factors[other]) == 0;
}

static bool find_advance(VvBody *body, VvRef input, Advance *advance) {
    return match_advance(body, input, body->next[input], 0, advance) && advance->when != VV_ALWAYS &&
           advance->when != VV_NONE;
}

// The one atom of the value that moves, if that is a label argument; else VV_NONE.
static VvRef moving_input(VvBody *body, VvRef ref) {
    const VvLinear *form = &vv_node(body, ref)->form;
    VvRef moving = VV_NONE;
    uint32_t count = 0;
    for (uint32_t k = 0; k < form->count; k++)
        if (!vv_is_uniform(vv_node(body, form->atoms[k]))) {
            moving = form->atoms[k];
            count++;
        }
    return count == 1 && moving < body->source->input_count ? moving : VV_NONE;
}

bool vv_find_cursors(VvBody *body, VvVariable *variables) {
    bool found = false;
    VV_FOR_EACH (entry, body->uses) {
        const VvMemoryUse *use = *entry;
        if (!use->is_store || use->region != VV_REGION_PLAIN || !use->array->is_gathered)
            continue;
        VvRef input = moving_input(body, use->array->address);
        Advance advance;
        if (input == VV_NONE || variables[input].is_affine || body->state[input] != input ||
            !find_advance(body, input, &advance) ||
            vv_wrap_mul(advance.step, vv_linear_factor(&vv_node(body, use->array->address)->form, input)) !=
                use->bytes)
            continue;
        variables[input] = (VvVariable){.is_affine = true, .step = advance.step, .is_cursor = true};
        found = true;
    }
    return found;
}

// The tests that some conditions are made of.
typedef struct Tests {
    VvRef nodes[MOST_TESTS];
    uint32_t count;
    bool are_too_many;
} Tests;

// A bit for each outcome of the tests.
static uint64_t truth_table(VvBody *body, VvRef condition, Tests *tests, uint32_t depth) {
    static const uint64_t columns[MOST_TESTS] = {0xAAAAAAAAAAAAAAAA, 0xCCCCCCCCCCCCCCCC, 0xF0F0F0F0F0F0F0F0,
                                                 0xFF00FF00FF00FF00, 0xFFFF0000FFFF0000, 0xFFFFFFFF00000000};
    VvOp op = *vv_body_op(body, condition);
    bool joins = op.opcode == VV_INT_AND || op.opcode == VV_INT_OR || op.opcode == VV_INT_XOR;
    if (op.opcode == VV_CONST)
        return op.imm[0] ? UINT64_MAX : 0;
    if (joins && depth < 2 * DEEPEST_CHOICE && vv_is_condition(body, op.args[0]) &&
        vv_is_condition(body, op.args[1])) {
        uint64_t x = truth_table(body, op.args[0], tests, depth + 1);
        uint64_t y = truth_table(body, op.args[1], tests, depth + 1);
        return op.opcode == VV_INT_AND ? x & y : op.opcode == VV_INT_OR ? x | y : x ^ y;
    }
    uint32_t k = 0;
    while (k < tests->count && tests->nodes[k] != condition)
        k++;
    tests->are_too_many |= k == MOST_TESTS;
    if (k == tests->count && k < MOST_TESTS)
        tests->nodes[tests->count++] = condition;
    return columns[k % MOST_TESTS];
}

static bool are_equivalent(VvBody *body, VvRef x, VvRef y) {
    Tests tests = {0};
    uint64_t first = x == y ? 0 : truth_table(body, x, &tests, 0);
    return x == y || (first == truth_table(body, y, &tests, 0) && !tests.are_too_many);
}

static bool bind_store(VvBody *body, VvMemoryUse *use, VvRef cursor) {
    Advance advance;
    if (!use->is_store || use->array->stride != use->bytes || use->array->uses.count > 1 ||
        !find_advance(body, cursor, &advance) ||
        (use->when != VV_ALWAYS && !are_equivalent(body, use->when, advance.when)))
        return false;
    use->cursor = (VvCursorUse){true, .input = cursor, .stores_always = use->when == VV_ALWAYS};
    use->when = use->when == VV_ALWAYS ? advance.when : use->when;
    VvOp *op = vv_op(vv_body_trace(body), use->node);
    op->args = vv_arena_copy(body->arena, (VvRef[]){op->args[0], op->args[1], use->when}, 3, sizeof(VvRef));
    op->arg_count = 3;
    return true;
}

bool vv_bind_cursors(VvBody *body) {
    for (VvRef input = 0; input < body->source->input_count; input++)
        body->has_cursors |= body->variables[input].is_cursor;
    for (uint32_t k = 0; body->has_cursors && k < body->uses.count; k++) {
        VvMemoryUse *use = body->uses.items[k];
        VvRef input = use->array ? moving_input(body, use->array->address) : VV_NONE;
        body->origin = vv_node(body, use->node)->origin;
        if (input != VV_NONE && body->variables[input].is_cursor && !bind_store(body, use, input))
            return vv_refuse_at(body, VV_REFUSE_IRREGULAR_ADDRESS, use->node);
    }
    return true;
}

// Whether the node may have a cursor in that operand.
static bool tolerates(VvBody *body, VvRef ref, uint32_t operand) {
    const VvNode *node = vv_node(body, ref);
    if (node->use)
        return node->use->cursor.is_set && operand == 0;
    if (node->guard)
        return !node->guard->is_on_data && vv_trip_bound(body, node->guard).distance != VV_NONE;
    // Whatever else it goes into ends in one of those two, or is refused there.
    VvRef moving = moving_input(body, ref);
    return vv_op_class(vv_body_op(body, ref)->opcode) == VV_CLASS_COMPARE ||
           (moving != VV_NONE && body->variables[moving].is_cursor);
}

bool vv_check_cursors(VvBody *body) {
    uint32_t count = body->has_cursors ? vv_body_trace(body)->ops.count : 0;
    if (count == 0)
        return true;
    bool *follows = VV_NEW(body->arena, bool, count);
    for (VvRef ref = 0; ref < count; ref++) {
        const VvOp *op = vv_body_op(body, ref);
        follows[ref] = ref < body->source->input_count && body->variables[ref].is_cursor;
        for (uint32_t k = 0; k < op->arg_count; k++)
            follows[ref] |= follows[op->args[k]];
    }
    VvRef blocker = VV_NONE;
    for (VvRef ref = 0; ref < count; ref++)
        for (uint32_t k = 0; vv_node(body, ref)->is_live && k < vv_body_op(body, ref)->arg_count; k++)
            if (follows[vv_body_op(body, ref)->args[k]] && !tolerates(body, ref, k))
                blocker = ref;
    VV_FOR_EACH (reduction, body->reductions)
        VV_FOR_EACH (term, reduction->terms)
            blocker = follows[term->value] ? term->value : blocker;
    for (VvRef input = 0; input < body->source->input_count; input++)
        if (!body->variables[input].is_cursor && follows[body->next[input]])
            blocker = body->next[input];
    return blocker == VV_NONE || vv_refuse_at(body, VV_REFUSE_CURSOR_AS_DATA, blocker);
}

#include "vectorize/body/counters.h"

#include "vectorize/body/steering.h"

// A wrap that stays, and moves by a constant. Those of nearby values are it plus a constant.
typedef struct Anchor {
    VvLinear form; // of its operand
    VvIntType type;
    VvRef node;
} Anchor;

// Keeps the search among them linear. Further wraps stay data.
enum { MOST_ANCHORS = 64 };

struct VvCounters {
    VvBody *body;
    uint32_t *position;
    const VvSteering *steers;
    VV_LIST(Anchor) anchors;
    VvRef *wholes; // for each double of the source: the node that it is the conversion of, plus one
};

// A source guard may come to rest on it, so it does not count as added.
static void require(VvCounters *c, VvRef condition, bool is_temporary) {
    *VV_PUSH(c->body->arena, c->body->guards) = (VvGuard){.condition = condition,
                                                          .expected = true,
                                                          .is_temporary = is_temporary,
                                                          .position = *c->position += 2,
                                                          .origin = c->body->origin};
}

// It leaves out the type's largest value, so that a range cannot decide it, and it gives a bound.
static void require_inside(VvCounters *c, VvRef value, VvIntType type, bool is_temporary) {
    VvNumbering *values = &c->body->values;
    VvRange range = vv_range_of_type(type.bytes, type.is_signed);
    VvRef above_low = vv_number_plus(values, value, -range.low);
    require(c, vv_number_with(values, VV_UINT_LT, above_low, range.high - range.low), is_temporary);
}

static VvRef moving_by(VvBody *body, VvRef ref, int64_t step) {
    VvNode *node = vv_node(body, ref);
    node->is_affine = true;
    node->step = step;
    return ref;
}

// If the form is a counter plus a constant, the type that the counter keeps to.
static VvIntType counter_type(VvBody *body, const VvLinear *form) {
    if (form->count != 1 || form->factors[0] != 1)
        return (VvIntType){0};
    uint32_t inputs = body->source->input_count;
    const VvOp *op = vv_body_op(body, form->atoms[0]);
    if (op->opcode == VV_FLOAT_TO_INT && op->args[0] < inputs && body->variables[op->args[0]].is_double)
        return VV_WHOLE_TYPE;
    const VvMemoryUse *load = vv_node(body, form->atoms[0])->use;
    if (load)
        return body->field_motion[load->flat_ref].wraps_to;
    return form->atoms[0] < inputs ? body->variables[form->atoms[0]].wraps_to : (VvIntType){0};
}

// Wraps.

static VvRef from_anchor(VvCounters *c, VvRef operand, VvIntType type) {
    VvBody *body = c->body;
    const VvNode *node = vv_node(body, operand);
    VV_FOR_EACH (anchor, c->anchors) {
        int64_t distance = vv_under_wrap(vv_wrap_sub(node->form.constant, anchor->form.constant), type);
        if (vv_same_int_type(anchor->type, type) && vv_compare_terms(&anchor->form, &node->form) == 0 &&
            vv_is_near(distance, type))
            return vv_number_plus(&body->values, anchor->node, distance);
    }
    if (c->anchors.count == MOST_ANCHORS)
        return VV_NONE;
    VvRef wrapped = vv_number_extend(&body->values, operand, type.bytes, type.is_signed);
    *VV_PUSH(body->arena, c->anchors) = (Anchor){node->form, type, wrapped};
    return moving_by(body, wrapped, node->step);
}

// Whether the form is a counter of that type, or an anchor, plus a little.
static bool is_near_its_own_wrap(const VvCounters *c, const VvLinear *form, VvIntType type) {
    bool keeps_to_type = vv_same_int_type(counter_type(c->body, form), type);
    VV_FOR_EACH (anchor, c->anchors)
        keeps_to_type |= form->count == 1 && vv_linear_factor(form, anchor->node) == 1 &&
                         vv_same_int_type(anchor->type, type);
    return keeps_to_type && vv_is_near(vv_under_wrap(form->constant, type), type);
}

static VvRef lower_wrap(VvCounters *c, VvRef operand, VvIntType type) {
    VvBody *body = c->body;
    const VvNode *node = vv_node(body, operand);
    if (!node->is_affine || !vv_seldom_wraps(node->step, type))
        return VV_NONE;
    int64_t offset = vv_under_wrap(node->form.constant, type);
    VvRef value = is_near_its_own_wrap(c, &node->form, type)
                      ? vv_number_plus(&body->values, node->form.atoms[0], offset)
                      : from_anchor(c, operand, type);
    if (value != VV_NONE)
        require_inside(c, value, type, true);
    return value;
}

VvVariable vv_wrapping_field(VvBody *body, const VvMemoryUse *load, VvRef stored) {
    VvWrap wrap;
    if (!body->counters->steers[load->flat_ref] || !vv_match_wrap(vv_body_trace(body), stored, &wrap))
        return (VvVariable){0};
    const VvLinear *next = &vv_node(body, wrap.operand)->form;
    int64_t step = vv_under_wrap(next->constant, wrap.type);
    bool holds_type =
        load->bytes == 8 || (load->bytes == wrap.type.bytes && load->is_signed == wrap.type.is_signed);
    bool counts = holds_type && next->count == 1 && vv_linear_factor(next, load->node) == 1 &&
                  vv_seldom_wraps(step, wrap.type);
    return counts ? (VvVariable){.is_affine = true, .step = step, .wraps_to = wrap.type} : (VvVariable){0};
}

// The analysis of steering does not know of these, whose next value may only be stored.
static bool counts_in_field(VvBody *body, VvRef operand, VvIntType type) {
    const VvLinear *form = &vv_node(body, operand)->form;
    return vv_same_int_type(counter_type(body, form), type) && vv_node(body, form->atoms[0])->use;
}

// Doubles.

static VvRef bits_of(VvBody *body, VvRef ref) {
    return vv_number2(&body->values, VV_FLOAT_TO_BITS, ref, VV_NONE);
}

// The double that the counter is in the first iteration of a step.
static VvRef first_double(VvBody *body, VvRef counter) {
    return moving_by(body, vv_number2(&body->values, VV_INT_TO_FLOAT, counter, VV_NONE), 0);
}

// Comparing bits also turns away -0.0.
static void require_exact(VvCounters *c, VvRef whole, VvRef given) {
    VvBody *body = c->body;
    VvRef bits = moving_by(body, bits_of(body, given), 0);
    require(c, vv_number2(&body->values, VV_INT_EQ, bits_of(body, first_double(body, whole)), bits), false);
}

// Makes `ref` the conversion of `whole`.
static VvRef as_double(VvCounters *c, VvRef ref, VvRef whole) {
    VvNumbering *values = &c->body->values;
    c->wholes[ref] = whole + 1;
    require_inside(c, whole, VV_WHOLE_TYPE, false);
    VvRef narrow = vv_number_extend(values, whole, VV_WHOLE_TYPE.bytes, true);
    return vv_number2(values, VV_INT_TO_FLOAT, narrow, VV_NONE);
}

static VvRef lower_sum(VvCounters *c, VvRef ref, VvWholeSum sum) {
    VvBody *body = c->body;
    int64_t known = 0;
    if (!vv_known_const(body->source, sum.addend, &known))
        require(c,
                vv_number_with(&body->values, VV_INT_EQ, bits_of(body, body->lowered[sum.addend]),
                               sum.addend_bits),
                false);
    return as_double(c, ref, vv_number_plus(&body->values, c->wholes[sum.operand] - 1, sum.step));
}

// An index such as `row + f`, whose invariant part is assumed to be whole too.
static VvRef lower_offset(VvCounters *c, VvRef ref, VvRef counting, VvRef invariant) {
    VvBody *body = c->body;
    VvRef offset = body->lowered[invariant];
    if (!vv_is_uniform(vv_node(body, offset)) || vv_body_op(body, offset)->opcode == VV_CONST)
        return VV_NONE;
    VvRef whole = vv_number2(&body->values, VV_FLOAT_TO_INT, offset, VV_NONE);
    require_inside(c, whole, VV_WHOLE_TYPE, false);
    require_exact(c, whole, offset);
    return as_double(c, ref, vv_number2(&body->values, VV_INT_ADD, c->wholes[counting] - 1, whole));
}

/* Whole numbers compare alike with a bound while they stay on one side of its truncation. So the comparison
 * is made for the counter's first value alone, and an index guard keeps the others on that side. */
static VvRef lower_comparison(VvCounters *c, const VvOp *op, uint32_t side) {
    VvBody *body = c->body;
    VvNumbering *values = &body->values;
    VvRef bound = body->lowered[op->args[!side]];
    const VvLinear *form = &vv_node(body, c->wholes[op->args[side]] - 1)->form;
    if (!vv_is_uniform(vv_node(body, bound)) || !counter_type(body, form).bytes)
        return VV_NONE;
    VvRef gap =
        vv_number2(values, VV_INT_SUB, vv_number2(values, VV_FLOAT_TO_INT, bound, VV_NONE), form->atoms[0]);
    VvRef is_clear =
        vv_number_with(values, VV_UINT_GT, vv_number_plus(values, gap, -VV_MIN(form->constant, 0)),
                       (int64_t)vv_magnitude(form->constant));
    require(c, is_clear, body->flat->routes != NULL);
    VvRef first = first_double(body, form->atoms[0]);
    return vv_number2(values, op->opcode, side ? bound : first, side ? first : bound);
}

static VvRef lower_on_doubles(VvCounters *c, VvRef ref) {
    VvBody *body = c->body;
    const VvOp *op = vv_op(body->source, ref);
    if (op->opcode == VV_FLOAT_TO_INT)
        return c->wholes[op->args[0]] - 1;
    if (op->opcode == VV_SAME_AS_F)
        c->wholes[ref] = c->wholes[op->args[0]];
    if (op->opcode == VV_FLOAT_SELECT && c->wholes[op->args[1]] == c->wholes[op->args[2]])
        c->wholes[ref] = c->wholes[op->args[1]];
    if (op->opcode == VV_INT_TO_FLOAT) {
        VvRef whole = body->lowered[op->args[0]];
        const VvLinear *form = &vv_node(body, whole)->form;
        bool is_counter =
            counter_type(body, form).bytes && vv_body_op(body, form->atoms[0])->opcode == VV_FLOAT_TO_INT;
        return is_counter && vv_is_near(form->constant, VV_WHOLE_TYPE) ? as_double(c, ref, whole) : VV_NONE;
    }
    VvWholeSum sum;
    if (c->steers[ref] && vv_match_whole_sum(body->source, body->variables, ref, &sum) &&
        c->wholes[sum.operand])
        return lower_sum(c, ref, sum);
    for (uint32_t k = 0; op->opcode == VV_FLOAT_ADD && c->steers[ref] == VV_STEERS_ADDRESS && k < 2; k++)
        if (c->wholes[op->args[k]])
            return lower_offset(c, ref, op->args[k], op->args[!k]);
    VvComparison test;
    if (!vv_match_comparison(body->source, ref, &test) || (!c->wholes[test.x] && !c->wholes[test.y]))
        return VV_NONE;
    if (test.relation == VV_FLOAT_EQUAL && c->wholes[test.x] == c->wholes[test.y])
        return vv_number_int(&body->values, !test.negated);
    return c->steers[ref] ? lower_comparison(c, op, !c->wholes[op->args[0]]) : VV_NONE;
}

VvRef vv_lower_counting(VvBody *body, VvRef ref) {
    VvCounters *c = body->counters;
    VvWrap wrap;
    if (!vv_match_wrap(body->source, ref, &wrap))
        return lower_on_doubles(c, ref);
    VvRef operand = body->lowered[wrap.operand];
    return c->steers[ref] || counts_in_field(body, operand, wrap.type) ? lower_wrap(c, operand, wrap.type)
                                                                       : VV_NONE;
}

static void start_double(VvCounters *c, VvRef input) {
    VvBody *body = c->body;
    VvRef counter = vv_number2(&body->values, VV_FLOAT_TO_INT, input, VV_NONE);
    body->lowered[input] = as_double(c, input, moving_by(body, counter, body->variables[input].step));
    body->state[input] = first_double(body, counter);
    require_exact(c, counter, input);
}

void vv_start_counters(VvBody *body, uint32_t *position) {
    const VvTrace *source = body->source;
    VvCounters *c = body->counters = VV_NEW(body->arena, VvCounters, 1);
    *c = (VvCounters){.body = body,
                      .steers = vv_find_steering(body->arena, source, body->variables),
                      .wholes = VV_NEW(body->arena, VvRef, source->ops.count)};
    c->position = position;
    for (VvRef input = 0; input < source->input_count; input++)
        if (body->variables[input].is_double)
            start_double(c, input);
}

#include "vectorize/body/counters.h"

#include "vectorize/body/steering.h"
#include "vectorize/body/tables.h"

#define LONGEST_ARRAY (INT64_C(1) << 40)

// A wrap that stays, and moves by a constant. Those of nearby values are it plus a constant.
typedef struct Anchor {
    VvLinear form; // of its operand
    VvRing ring;
    VvRef node;
} Anchor;

// Keeps the search among them linear. Further wraps stay data.
enum { MOST_ANCHORS = 64 };

struct VvCounters {
    VvBody *body;
    uint32_t *position;
    const VvSteering *steers;
    VV_LIST(Anchor) anchors;
    VvRing checked; // the latest ring whose variable size has its guards
    bool has_restarts;
    bool *is_counting; // for each operation of the source: whether it was lowered here
    VvRef *wholes;     // for each double of the source: the node that it is the conversion of, plus one
};

// A source guard may come to rest on it, so it does not count as added.
static void require(VvCounters *c, VvRef condition, bool is_temporary) {
    *VV_PUSH(c->body->arena, c->body->guards) = (VvGuard){.condition = condition,
                                                          .expected = true,
                                                          .is_temporary = is_temporary,
                                                          .position = *c->position += 2,
                                                          .origin = c->body->origin};
}

static VvRef largest_in(VvBody *body, VvRing ring) {
    if (ring.size)
        return vv_number_int(&body->values, ring.size - 1);
    return vv_number_plus(&body->values, body->lowered[ring.limit], ring.by == VV_INT_MOD ? -1 : 0);
}

// It leaves out the ring's largest value, so that a range cannot decide it, and it gives a bound.
static void require_inside(VvCounters *c, VvRef value, VvRing ring, bool is_temporary) {
    VvNumbering *values = &c->body->values;
    VvRef above_low = vv_number_plus(values, value, ring.by == VV_INT_SIGNEXT ? ring.size / 2 : 0);
    require(c, vv_number2(values, VV_UINT_LT, above_low, largest_in(c->body, ring)), is_temporary);
}

// With a shorter lap, a loop would spend its time in the entry.
static void require_long_lap(VvCounters *c, VvRef size) {
    VvNumbering *values = &c->body->values;
    require(
        c,
        vv_number_with(values, VV_UINT_LT, vv_number_plus(values, size, 1 - VV_SHORTEST_LAP), LONGEST_ARRAY),
        false);
}

static void require_ring(VvCounters *c, VvRing ring) {
    VvNumbering *values = &c->body->values;
    if (ring.size || vv_same_ring(ring, c->checked))
        return;
    c->checked = ring;
    VvRef limit = c->body->lowered[ring.limit];
    require_long_lap(c, limit);
    if (ring.by == VV_INT_AND)
        require(c,
                vv_number_with(values, VV_INT_EQ,
                               vv_number2(values, VV_INT_AND, limit, vv_number_plus(values, limit, 1)), 0),
                false);
}

static VvRef moving_by(VvBody *body, VvRef ref, int64_t step) {
    VvNode *node = vv_node(body, ref);
    node->is_affine = true;
    node->step = step;
    return ref;
}

// If the form is a counter plus a constant, the ring that the counter keeps to.
static VvRing ring_of_counter(VvBody *body, const VvLinear *form) {
    if (form->count != 1 || form->factors[0] != 1)
        return (VvRing){0};
    uint32_t inputs = body->source->input_count;
    const VvOp *op = vv_body_op(body, form->atoms[0]);
    if (op->opcode == VV_FLOAT_TO_INT && op->args[0] < inputs && body->variables[op->args[0]].is_double)
        return VV_WHOLE_RING;
    const VvMemoryUse *load = vv_node(body, form->atoms[0])->use;
    if (load)
        return body->field_motion[load->flat_ref].wraps_to;
    return form->atoms[0] < inputs ? body->variables[form->atoms[0]].wraps_to : (VvRing){0};
}

// Wraps.

static VvRef wrapped(VvCounters *c, VvRef operand, VvRing ring) {
    VvNumbering *values = &c->body->values;
    if (ring.by == VV_INT_SIGNEXT)
        return vv_number_extend(values, operand, (uint32_t)__builtin_ctzll((uint64_t)ring.size) / 8, true);
    if (ring.by == VV_INT_AND)
        return vv_number2(values, VV_INT_AND, operand, largest_in(c->body, ring));
    return vv_number2(values, VV_INT_MOD, operand,
                      ring.size ? vv_number_int(values, ring.size) : c->body->lowered[ring.limit]);
}

static VvRef from_anchor(VvCounters *c, VvRef operand, VvRing ring) {
    VvBody *body = c->body;
    const VvNode *node = vv_node(body, operand);
    VV_FOR_EACH (anchor, c->anchors) {
        int64_t distance = vv_under_wrap(vv_wrap_sub(node->form.constant, anchor->form.constant), ring);
        if (vv_same_ring(anchor->ring, ring) && vv_compare_terms(&anchor->form, &node->form) == 0 &&
            vv_is_near(distance, ring))
            return vv_number_plus(&body->values, anchor->node, distance);
    }
    if (c->anchors.count == MOST_ANCHORS)
        return VV_NONE;
    VvRef anchor = wrapped(c, operand, ring);
    *VV_PUSH(body->arena, c->anchors) = (Anchor){node->form, ring, anchor};
    return moving_by(body, anchor, node->step);
}

// Whether the form is a counter of that ring, or an anchor, plus a little.
static bool is_near_its_own_wrap(const VvCounters *c, const VvLinear *form, VvRing ring) {
    bool keeps_to_ring = vv_same_ring(ring_of_counter(c->body, form), ring);
    VV_FOR_EACH (anchor, c->anchors)
        keeps_to_ring |=
            form->count == 1 && vv_linear_factor(form, anchor->node) == 1 && vv_same_ring(anchor->ring, ring);
    return keeps_to_ring && vv_is_near(vv_under_wrap(form->constant, ring), ring);
}

// For a ring that is no type. Lanes do better to look up the bytes of a small one.
static bool is_walked_round(const VvCounters *c, VvRef ref, VvWrap wrap) {
    enum { LARGEST_KEY = 128 };
    VvRing ring = wrap.ring;
    const VvNode *operand = vv_node(c->body, c->body->lowered[wrap.operand]);
    bool is_key = c->steers[ref] == VV_STEERS_BYTE_LOAD && ring.by == VV_INT_AND && ring.size &&
                  ring.size <= LARGEST_KEY;
    bool may_divide = ring.by != VV_INT_MOD || ring.size || c->body->variables[ring.limit].is_ring_size;
    return c->steers[ref] >= VV_STEERS_BYTE_LOAD && !is_key && may_divide && !operand->is_loaded;
}

static VvRef lower_wrap(VvCounters *c, VvRef operand, VvRing ring) {
    VvBody *body = c->body;
    const VvNode *node = vv_node(body, operand);
    if (!node->is_affine || !vv_seldom_wraps(node->step, ring))
        return VV_NONE;
    require_ring(c, ring);
    bool is_own = is_near_its_own_wrap(c, &node->form, ring);
    if (!is_own && ring.by == VV_INT_MOD)
        require(c, vv_is_natural(body, operand), false);
    VvRef value =
        is_own ? vv_number_plus(&body->values, node->form.atoms[0], vv_under_wrap(node->form.constant, ring))
               : from_anchor(c, operand, ring);
    if (value != VV_NONE)
        require_inside(c, value, ring, true);
    return value;
}

VvVariable vv_wrapping_field(VvBody *body, const VvMemoryUse *load, VvRef stored) {
    VvWrap wrap;
    if (!body->counters->steers[load->flat_ref] || !vv_match_wrap(vv_body_trace(body), stored, &wrap) ||
        !vv_is_type(wrap.ring))
        return (VvVariable){0};
    const VvLinear *next = &vv_node(body, wrap.operand)->form;
    int64_t step = vv_under_wrap(next->constant, wrap.ring);
    bool holds_type = load->bytes == 8 || (INT64_C(1) << (8 * load->bytes) == wrap.ring.size &&
                                           load->is_signed == (wrap.ring.by == VV_INT_SIGNEXT));
    bool counts = holds_type && next->count == 1 && vv_linear_factor(next, load->node) == 1 &&
                  vv_seldom_wraps(step, wrap.ring);
    return counts ? (VvVariable){.is_affine = true, .step = step, .wraps_to = wrap.ring} : (VvVariable){0};
}

// The analysis of steering does not know of these, whose next value may only be stored.
static bool counts_in_field(VvBody *body, VvRef operand, VvRing ring) {
    const VvLinear *form = &vv_node(body, operand)->form;
    return vv_same_ring(ring_of_counter(body, form), ring) && vv_node(body, form->atoms[0])->use;
}

// The select that starts a counter again is taken to let it go on.
static VvRef lower_restart(VvCounters *c, VvRef ref) {
    VvBody *body = c->body;
    VvRestart restart;
    for (VvRef input = 0; input < body->source->input_count; input++) {
        uint32_t operand = body->variables[input].stepped_operand;
        if (!operand || vv_jump_of(body->source)->edge->args[input] != ref ||
            !vv_match_restart(body->source, ref, operand, &restart))
            continue;
        require_long_lap(c, body->lowered[restart.limit]);
        require(c, body->lowered[restart.test], true);
        body->guards.items[body->guards.count - 1].expected = restart.goes_on_if;
        return body->lowered[restart.stepped];
    }
    return VV_NONE;
}

/* A counter that is not negative divides by a shift or a mask, and its remainders by any small number make a
 * cycle. A quotient matters only as an address. */
static VvRef lower_small_division(VvCounters *c, VvRef ref) {
    VvBody *body = c->body;
    const VvOp *op = vv_op(body->source, ref);
    VvRef x = body->lowered[op->args[0]];
    int64_t size = 0;
    if (!vv_known_const(body->source, op->args[1], &size) || size < 2 || !vv_is_plain_counter(body, x))
        return VV_NONE;
    bool is_power_of_two = (size & (size - 1)) == 0;
    if (op->opcode == VV_INT_MOD
            ? size >= VV_SHORTEST_LAP
            : !is_power_of_two || size > 1 << VV_MOST_RUN_BITS || c->steers[ref] < VV_STEERS_BYTE_LOAD)
        return VV_NONE;
    require(c, vv_is_natural(body, x), false);
    if (op->opcode != VV_INT_MOD)
        return vv_number_with(&body->values, VV_INT_RSHIFT, x, __builtin_ctzll((uint64_t)size));
    if (is_power_of_two)
        return vv_number_with(&body->values, VV_INT_AND, x, size - 1);
    VvRef rest = vv_number_with(&body->values, VV_INT_MOD, x, size);
    vv_node(body, rest)->range = (VvRange){0, size - 1};
    return rest;
}

// An index `i >> k` is below a length while `i` is below the length times 2^k, which bounds the vector loops.
static VvRef lower_test_of_run(VvCounters *c, VvRef ref) {
    VvBody *body = c->body;
    VvNumbering *values = &body->values;
    VvComparison test;
    if (!vv_match_comparison(body->source, ref, &test) ||
        (test.relation != VV_LESS && test.relation != VV_BELOW) || c->steers[test.x] < VV_STEERS_BYTE_LOAD ||
        !vv_is_uniform(vv_node(body, body->lowered[test.y])))
        return VV_NONE;
    VvRef length = body->lowered[test.y];
    VvRef counter = VV_NONE;
    uint32_t bits = vv_bits_of_run(body, body->lowered[test.x], &counter);
    int64_t known = 0;
    if (!bits || (vv_known_const(vv_body_trace(body), length, &known) && (uint64_t)known >= LONGEST_ARRAY))
        return VV_NONE;
    require(c, vv_is_natural(body, counter), false);
    require(c, vv_number_with(values, VV_UINT_LT, length, LONGEST_ARRAY), false);
    VvRef limit = vv_number_with(values, VV_INT_MUL, length, INT64_C(1) << bits);
    return vv_number2(values, test.negated ? VV_UINT_GE : VV_UINT_LT, counter, limit);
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
    require_inside(c, whole, VV_WHOLE_RING, false);
    VvRef narrow = vv_number_extend(values, whole, 4, true);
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
    require_inside(c, whole, VV_WHOLE_RING, false);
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
    if (!vv_is_uniform(vv_node(body, bound)) || !ring_of_counter(body, form).by)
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
            ring_of_counter(body, form).by && vv_body_op(body, form->atoms[0])->opcode == VV_FLOAT_TO_INT;
        return is_counter && vv_is_near(form->constant, VV_WHOLE_RING) ? as_double(c, ref, whole) : VV_NONE;
    }
    VvWholeSum sum;
    if (c->steers[ref] && vv_match_whole_sum(body->source, body->variables, ref, &sum) &&
        c->wholes[sum.operand])
        return lower_sum(c, ref, sum);
    for (uint32_t k = 0; op->opcode == VV_FLOAT_ADD && c->steers[ref] >= VV_STEERS_BYTE_LOAD && k < 2; k++)
        if (c->wholes[op->args[k]])
            return lower_offset(c, ref, op->args[k], op->args[!k]);
    VvComparison test;
    if (!vv_match_comparison(body->source, ref, &test) || (!c->wholes[test.x] && !c->wholes[test.y]))
        return VV_NONE;
    if (test.relation == VV_FLOAT_EQUAL && c->wholes[test.x] == c->wholes[test.y])
        return vv_number_int(&body->values, !test.negated);
    return c->steers[ref] ? lower_comparison(c, op, !c->wholes[op->args[0]]) : VV_NONE;
}

static VvRef lower_counting(VvCounters *c, VvRef ref) {
    VvBody *body = c->body;
    VvOpcode opcode = vv_op(body->source, ref)->opcode;
    VvWrap wrap;
    if (vv_match_wrap(body->source, ref, &wrap)) {
        VvRef operand = body->lowered[wrap.operand];
        bool counts = vv_is_type(wrap.ring) ? c->steers[ref] || counts_in_field(body, operand, wrap.ring)
                                            : is_walked_round(c, ref, wrap);
        return counts ? lower_wrap(c, operand, wrap.ring) : VV_NONE;
    }
    if (vv_is_division(opcode))
        return lower_small_division(c, ref);
    if (opcode == VV_INT_SELECT && c->has_restarts)
        return lower_restart(c, ref);
    VvRef test = lower_test_of_run(c, ref);
    if (test != VV_NONE)
        return test;
    // These remainders are never negative.
    VvRef rest = vv_remainder_behind(body->source, ref);
    return rest != VV_NONE && c->is_counting[rest] ? body->lowered[rest] : lower_on_doubles(c, ref);
}

VvRef vv_lower_counting(VvBody *body, VvRef ref) {
    VvRef node = lower_counting(body->counters, ref);
    body->counters->is_counting[ref] = node != VV_NONE;
    return node;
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
                      .is_counting = VV_NEW(body->arena, bool, source->ops.count),
                      .wholes = VV_NEW(body->arena, VvRef, source->ops.count)};
    c->position = position;
    for (VvRef input = 0; input < source->input_count; input++) {
        c->has_restarts |= body->variables[input].stepped_operand != 0;
        if (body->variables[input].is_double)
            start_double(c, input);
    }
}

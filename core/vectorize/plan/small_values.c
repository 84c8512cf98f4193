/* Assumes that values are small, where that keeps a loop out of 64-bit lanes.
 *
 * A sum may be cut to narrow lanes, but not on its way to a comparison, a right shift or a conversion. So
 * `a[i] + k > 255` needs 64 bits for any k, and `a[i] - b[i] > 9` needs 33 for items of 32. Each such
 * operand is followed back to its invariants, counters and items, and those get the largest bound with which
 * it fits. */
#include "vectorize/plan/recipes.h"

enum {
    MOST_VISITS = 48,
    MOST_BITS = 30,
    // A value that needs more than these leaves the loop to scalar code, so they are well above the usual.
    LEAST_INVARIANT_BITS = 14,
    LEAST_ITEM_BITS = 24,
    LEAST_COUNTER_BITS = 28,
    LARGEST_COUNTER_STEP = 8,
};

typedef enum Leaf { NO_LEAF = 0, INVARIANT = 1 << 0, COUNTER = 1 << 1, ITEM = 1 << 2, ANY_LEAF = 7 } Leaf;

// Those of one operation that would have to fit, and the kinds of leaves that may be bounded for that.
typedef struct Operands {
    const VvRef *refs;
    uint32_t count;
    unsigned allowed;
} Operands;

// What the accesses say of the loop.
typedef struct Survey {
    bool *is_pointer; // for each label argument
    bool has_wide_items;
} Survey;

typedef struct Trial {
    VvPlan *plan;
    const Survey *survey;
    int bits;
    unsigned kinds; // of the leaves
    bool has_data;
    uint32_t visits;
    uint32_t count;
    VvRef leaves[MOST_VISITS]; // in the flat loop
} Trial;

static Survey survey_of(VvBody *body) {
    uint32_t inputs = body->source->input_count;
    Survey survey = {.is_pointer = VV_NEW(body->arena, bool, inputs)};
    VV_FOR_EACH (entry, body->uses) {
        const VvMemoryUse *use = *entry;
        const VvLinear *base =
            &vv_node(body, body->lowered[vv_op(body->source, use->flat_ref)->args[0]])->form;
        for (uint32_t k = 0; k < base->count; k++)
            if (base->atoms[k] < inputs)
                survey.is_pointer[base->atoms[k]] = true;
        survey.has_wide_items |= use->bytes == 8 && use->array && use->array->stride != 0;
    }
    return survey;
}

static Leaf kind_of_input(const Trial *trial, VvRef input) {
    const VvBody *body = &trial->plan->body;
    const VvVariable *variable = &body->variables[input];
    if (!variable->is_affine || body->state[input] != input || variable->settles || variable->is_cursor ||
        variable->wraps_to.by || vv_body_op(body, input)->type.kind != VV_KIND_INT ||
        vv_magnitude(variable->step) > LARGEST_COUNTER_STEP || trial->survey->is_pointer[input])
        return NO_LEAF;
    return variable->step ? COUNTER : INVARIANT;
}

// Unsigned items are often hashes. A check of one that an earlier iteration stores would close a cycle.
static bool may_check(const VvMemoryUse *load) {
    return load && load->bytes == 4 && load->is_signed && load->when == VV_ALWAYS && vv_is_strided(load) &&
           load->array->stride != 0 &&
           (!load->array->store_count || load->array->offsets.low == load->array->offsets.high);
}

static bool may_grow(const VvOp *op) {
    VvOpcode twin = vv_op_table[op->opcode].twin;
    return twin == VV_VEC_INT_ADD || twin == VV_VEC_INT_SUB || twin == VV_VEC_INT_MUL ||
           twin == VV_VEC_INT_LSHIFT || op->opcode == VV_INT_NEG;
}

static VvRange add_leaf(Trial *trial, Leaf kind, VvRef flat_ref) {
    trial->kinds |= kind;
    trial->leaves[trial->count++] = flat_ref;
    int64_t bound = INT64_C(1) << trial->bits;
    return (VvRange){(kind == INVARIANT) - bound, bound - 1};
}

// The range that the node would have. An item is bounded only if something `grows` from it.
static VvRange range_in_trial(Trial *trial, VvRef ref, bool grows) {
    VvBody *body = &trial->plan->body;
    const VvNode *node = vv_node(body, ref);
    const VvOp *op = vv_body_op(body, ref);
    if (++trial->visits > MOST_VISITS || is_in_cycle(trial->plan, ref))
        return node->range;
    trial->has_data |= !node->is_affine;
    if (grows && may_check(node->use))
        return add_leaf(trial, ITEM, node->use->flat_ref);
    Leaf kind = op->opcode == VV_INPUT ? kind_of_input(trial, ref) : NO_LEAF;
    if (kind)
        return add_leaf(trial, kind, ref);
    bool selects = op->opcode == VV_INT_SELECT;
    if ((!grows && vv_range_fits(node->range, 4, true)) ||
        (!may_grow(op) && !selects && op->opcode != VV_INT_RSHIFT))
        return node->range;
    VvRange operands[VV_MAX_ARGS] = {{0}};
    for (uint32_t k = 0; k < op->arg_count; k++) {
        bool is_count = k == 1 && vv_op_table[vv_op_table[op->opcode].twin].operands[1] == 'a';
        operands[k] = is_count || (selects && k == 0)
                          ? range_of(trial->plan, op->args[k])
                          : range_in_trial(trial, op->args[k], grows || may_grow(op));
    }
    VvRange range = vv_range_of_op(op, operands);
    return (VvRange){VV_MAX(range.low, node->range.low), VV_MIN(range.high, node->range.high)};
}

static int least_bits(unsigned kinds) {
    if (kinds & COUNTER)
        return LEAST_COUNTER_BITS;
    return kinds & ITEM ? LEAST_ITEM_BITS : LEAST_INVARIANT_BITS;
}

// Lowers the trial's bits until the operands fit lanes of so many bytes. False if they never do.
static bool fit(Trial *trial, Operands operands, uint32_t bytes) {
    for (int bits = VV_MIN(MOST_BITS, 8 * (int)bytes - 2); bits >= least_bits(trial->kinds); bits--) {
        *trial = (Trial){trial->plan, trial->survey, .bits = bits};
        bool fits = true;
        for (uint32_t k = 0; k < operands.count; k++)
            fits &= vv_range_fits(range_in_trial(trial, operands.refs[k], false), bytes, true);
        if (fits || !trial->count)
            return fits && trial->count && bits >= least_bits(trial->kinds);
    }
    return false;
}

/* A plain invariant is left to typing.c, which gives it the very type of the data. A large constant, as in a
 * saturating sum, says that large values are expected. */
static bool is_worth_bounding(VvPlan *plan, const VvOp *comparison) {
    bool is_plain = true;
    for (uint32_t k = 0; k < 2; k++) {
        VvRef ref = comparison->args[k];
        int64_t bits = 0;
        if (known(plan, ref, &bits) && vv_magnitude(bits) >> LEAST_ITEM_BITS)
            return false;
        is_plain &= vv_range_type(range_of(plan, ref)).bytes < 8 ||
                    (ref < plan->body.source->input_count && vv_is_uniform(vv_node(&plan->body, ref)));
    }
    return !is_plain;
}

// None are allowed if the node would gain nothing.
static Operands operands_of(VvPlan *plan, VvRef ref) {
    const VvOp *op = vv_body_op(&plan->body, ref);
    const VvRecipe *recipe = &plan->lanes[ref].recipe;
    if (op->arg_count == 0 || vv_is_float_node(&plan->body, op->args[0]))
        return (Operands){0};
    if (op->opcode == VV_INT_RSHIFT && recipe->method == VV_BY_SCALING)
        return (Operands){op->args, 1, INVARIANT};
    if (op->opcode == VV_INT_FLOORDIV && recipe->method == VV_BY_SCALARS)
        return (Operands){op->args, 2, ITEM};
    bool compares = vv_op_class(op->opcode) == VV_CLASS_COMPARE;
    // A running extreme gets the type of the values that it is compared with.
    if (compares && is_in_cycle(plan, ref))
        return (Operands){&op->args[is_in_cycle(plan, op->args[0])], 1, ITEM};
    if (recipe->operand_width != 8)
        return (Operands){0};
    // An invariant factor of 64 bits may well belong to a hash.
    if (recipe->opcode == VV_VEC_INT_MUL)
        return (Operands){op->args, 2, COUNTER | ITEM};
    if (compares)
        return (Operands){op->args, 2, is_worth_bounding(plan, op) ? ANY_LEAF : NO_LEAF};
    return (Operands){op->args, 1,
                      op->opcode == VV_INT_RSHIFT || op->opcode == VV_INT_TO_FLOAT ? ANY_LEAF : NO_LEAF};
}

static bool bound_operands(VvPlan *plan, const Survey *survey, Operands operands) {
    VvBody *body = &plan->body;
    if (!operands.allowed)
        return false;
    Trial trial = {.plan = plan, .survey = survey};
    if ((!fit(&trial, operands, 2) && !fit(&trial, operands, 4)) || (trial.kinds & ~operands.allowed) ||
        (!trial.has_data && survey->has_wide_items))
        return false;
    for (uint32_t k = 0; k < trial.count; k++) {
        uint8_t *bits = &body->assumed_bits[trial.leaves[k]];
        *bits = (uint8_t)(*bits ? VV_MIN(*bits, trial.bits) : trial.bits);
    }
    return true;
}

bool vv_assume_small_values(VvPlan *plan) {
    Survey survey = survey_of(&plan->body);
    bool assumed = false;
    VV_FOR_EACH (ref, plan->order.nodes)
        assumed |= bound_operands(plan, &survey, operands_of(plan, *ref));
    VV_FOR_EACH (accumulator, plan->accumulators)
        VV_FOR_EACH (term, accumulator->reduction->terms)
            if (vv_op_has(accumulator->opcode, VV_EXTREMUM) && accumulator->type.bytes == 8)
                assumed |= bound_operands(plan, &survey, (Operands){&term->value, 1, ITEM});
    return assumed;
}

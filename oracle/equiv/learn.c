#include "oracle/equiv/learn.h"

#include "oracle/equiv/bounds.h"
#include "oracle/equiv/pool.h"

enum {
    MOST_COLUMNS = 64,
    MOST_COUNTERS = 8, // that are compared each with each
    MOST_PAIRS = 64,
};

static const VvTrace *head_of(const VvLearner *l) {
    return l->pairing->program->traces.items[l->head];
}

// That of the witness's input: one of the head's, or one of the source's after them.
static VvFlow flow_of(const VvLearner *l, VvRef input) {
    uint32_t own = head_of(l)->input_count;
    return input < own ? l->pairing->program_flows[l->head][input] : l->pairing->source_flows[input - own];
}

// By sample: the values of the witness so far. The places that it claims hold zero.
static VvValue **evaluate_samples(VvArena *arena, const VvLearner *l) {
    uint32_t known = head_of(l)->input_count + vv_source_of(l->pairing)->input_count;
    VvValue *inputs = VV_NEW(arena, VvValue, l->b.trace->input_count + 1);
    VvValue **values = VV_NEW(arena, VvValue *, l->samples.count + 1);
    for (uint32_t k = 0; k < l->samples.count; k++) {
        for (VvRef input = 0; input < known; input++)
            inputs[input] = l->samples.items[k].values[input];
        values[k] = vv_evaluate_all(arena, l->b.trace, inputs);
    }
    return values;
}

static bool agree_in_samples(const VvLearner *l, VvValue *const *values, VvRef x, VvRef y) {
    for (uint32_t k = 0; k < l->samples.count; k++)
        if (values[k][x].words[0] != values[k][y].words[0])
            return false;
    return true;
}

// Relations.

static void add_column(VvLearner *l, VvRef input) {
    if (l->columns.count < MOST_COLUMNS && !flow_of(l, input).reads &&
        vv_types_match(vv_op(l->b.trace, input)->type, VV_INT))
        *VV_PUSH(l->b.arena, l->columns) = input;
}

// With `definitions` in place of the inputs that have one; it may be NULL.
static VvRef add_sum(const VvLearner *l, VvRelation relation, const VvRef *definitions) {
    VvRef sum = vv_add_int(l->b, relation.constant);
    for (uint32_t column = 0; column < l->columns.count; column++) {
        VvRef input = l->columns.items[column];
        if (definitions && input < head_of(l)->input_count && definitions[input] != VV_NONE)
            input = definitions[input];
        if (relation.factors[column])
            sum = vv_add2(l->b, VV_INT_ADD, sum,
                          vv_add2(l->b, VV_INT_MUL, input, vv_add_int(l->b, relation.factors[column])));
    }
    return sum;
}

static bool is_in_a_relation(const VvLearner *l, uint32_t column) {
    for (uint32_t other = 0; other < l->columns.count; other++)
        if (l->relations[other].factors && (other == column || l->relations[other].factors[column]))
            return true;
    return false;
}

void vv_learn_relations(VvLearner *l, const bool *known, VvRef *state) {
    uint32_t count = head_of(l)->input_count;
    uint32_t first_ghost = count - l->pairing->ghost_count;
    for (VvRef input = first_ghost; input < count; input++)
        add_column(l, input);
    uint32_t given = l->columns.count;
    for (VvRef input = 0; input < first_ghost; input++)
        if (!known[input])
            add_column(l, input);
    uint32_t first_counter = l->columns.count;
    for (VvRef input = 0; input < vv_source_of(l->pairing)->input_count; input++)
        if (vv_is_source_counter(l->pairing, input))
            add_column(l, count + input);
    const uint64_t **rows = VV_NEW(l->b.arena, const uint64_t *, l->samples.count + 1);
    for (uint32_t k = 0; k < l->samples.count; k++) {
        uint64_t *row = VV_NEW(l->b.arena, uint64_t, l->columns.count + 1);
        for (uint32_t column = 0; column < l->columns.count; column++)
            row[column] = l->samples.items[k].values[l->columns.items[column]].words[0];
        rows[k] = row;
    }
    l->relations = vv_find_relations(l->b.arena, rows, l->samples.count, l->columns.count, given);
    // The state is never struck out, so a relation that may come of chance is its last resort. A counter that
    // only a bumped pointer keeps up with is an input of the witness.
    VvArena scratch = {0};
    VvValue **values = evaluate_samples(&scratch, l);
    for (uint32_t column = first_counter; column < l->columns.count; column++) {
        VvRef own = l->columns.items[column];
        if (!agree_in_samples(l, values, own, state[own - count]) && is_in_a_relation(l, column))
            state[own - count] = l->relations[column].factors ? add_sum(l, l->relations[column], NULL) : own;
    }
    vv_arena_release(&scratch);
}

// Definitions.

// By reference: whether it is made of inputs and constants by sums, products and left shifts alone.
static bool *find_polynomials(VvArena *arena, const VvTrace *witness) {
    bool *is_polynomial = VV_NEW(arena, bool, witness->ops.count + 1);
    for (VvRef ref = 0; ref < witness->ops.count; ref++) {
        const VvOp *op = vv_op(witness, ref);
        is_polynomial[ref] = op->arg_count == 0 || vv_is_sum(op->opcode) || vv_is_difference(op->opcode) ||
                             op->opcode == VV_INT_MUL || op->opcode == VV_INT_LSHIFT ||
                             op->opcode == VV_INT_NEG;
        for (uint32_t k = 0; k < op->arg_count; k++)
            is_polynomial[ref] &= is_polynomial[op->args[k]];
    }
    return is_polynomial;
}

// A rounded bound is far easier to prove of its distance from the counter, and would take its relations with
// it.
void vv_learn_definitions(const VvLearner *l, const bool *is_free, VvRef *definitions) {
    VvArena scratch = {0};
    VvValue **values = evaluate_samples(&scratch, l);
    const bool *is_polynomial = find_polynomials(&scratch, l->b.trace);
    for (uint32_t column = 0; column < l->columns.count; column++) {
        VvRef input = l->columns.items[column];
        if (input >= head_of(l)->input_count || definitions[input] == VV_NONE)
            continue;
        if ((!is_polynomial[definitions[input]] && is_in_a_relation(l, column)) ||
            !agree_in_samples(l, values, input, definitions[input]))
            definitions[input] = VV_NONE;
    }
    vv_arena_release(&scratch);
    for (uint32_t column = 0; column < l->columns.count; column++) {
        VvRef input = l->columns.items[column];
        if (input < head_of(l)->input_count && is_free[input] && definitions[input] == VV_NONE &&
            l->relations[column].factors)
            definitions[input] = add_sum(l, l->relations[column], definitions);
    }
}

// Bounds.

static void add_pair(const VvLearner *l, VvValuePairs *pairs, VvValuePair pair) {
    if (pair.x != VV_NONE && pair.y != VV_NONE && pairs->count < MOST_PAIRS)
        *VV_PUSH(l->b.arena, *pairs) = pair;
}

static void add_compared(const VvLearner *l, const VvTrace *trace, const VvRef *inputs, VvComparer comparer,
                         VvValuePairs *pairs) {
    const VvRef *map = vv_map_from_inputs(l->b, trace, inputs);
    VV_FOR_EACH (guard, trace->ops) {
        if (guard->opcode != VV_GUARD_TRUE && guard->opcode != VV_GUARD_FALSE)
            continue;
        const VvOp *test = vv_op(trace, guard->args[0]);
        if (vv_op_class(test->opcode) != VV_CLASS_COMPARE)
            add_pair(l, pairs, (VvValuePair){vv_add_int(l->b, 0), map[guard->args[0]], comparer});
        else if (!vv_op_has(test->opcode, VV_ORDERS_FLOATS))
            add_pair(l, pairs,
                     (VvValuePair){map[test->args[0]],
                                   test->arg_count > 1 ? map[test->args[1]] : vv_add_int(l->b, 0), comparer});
    }
}

static bool is_index(const VvLearner *l, VvRef input, const VvRef *state, const VvRef *definitions) {
    uint32_t count = head_of(l)->input_count;
    bool is_own = input < count ? definitions[input] == VV_NONE ||
                                      vv_op(l->b.trace, definitions[input])->opcode != VV_INPUT
                                : state[input - count] == input;
    return is_own && !flow_of(l, input).base && vv_op(l->b.trace, input)->type.kind == VV_KIND_INT;
}

static uint64_t find_scales(const VvLearner *l) {
    uint64_t scales = 0;
    for (uint32_t column = 0; column < l->columns.count; column++)
        for (uint32_t k = 0; l->relations[column].factors && k < l->columns.count; k++) {
            uint64_t factor = (uint64_t)l->relations[column].factors[k];
            scales |= factor ? UINT64_C(1) << __builtin_ctzll(factor) : 0;
        }
    return scales;
}

void vv_learn_bounds(const VvLearner *l, const VvRef *state, const VvRef *definitions) {
    const VvPairing *pairing = l->pairing;
    VvRef *inputs = VV_NEW(l->b.arena, VvRef, head_of(l)->input_count + 1);
    for (VvRef input = 0; input < head_of(l)->input_count; input++)
        inputs[input] = input;
    VvValuePairs pairs = {0};
    // The head computes again what its way in does, but has lost those guards.
    if (pairing->way_in[l->head] != l->head)
        add_compared(l, pairing->program->traces.items[pairing->way_in[l->head]], inputs,
                     VV_COMPARED_BY_AFTER, &pairs);
    add_compared(l, head_of(l), inputs, VV_COMPARED_BY_AFTER, &pairs);
    add_compared(l, vv_source_of(pairing), state, VV_COMPARED_BY_BEFORE, &pairs);
    VV_LIST(VvRef) indexes = {0};
    VV_FOR_EACH (input, l->columns) {
        if (indexes.count == MOST_COUNTERS || !is_index(l, *input, state, definitions))
            continue;
        VV_FOR_EACH (other, indexes)
            add_pair(l, &pairs, (VvValuePair){*other, *input, VV_COMPARED_BY_NEITHER});
        *VV_PUSH(l->b.arena, indexes) = *input;
    }
    VvArena scratch = {0};
    vv_claim_seen_bounds(l->b, l->samples, evaluate_samples(&scratch, l), pairs, find_scales(l));
    vv_arena_release(&scratch);
}

/* Finds the label arguments that are linear in each other and used for nothing else, as a polynomial hash is,
 * and the two sums of a Fletcher checksum.
 *
 * With X' = M X + u, a step of n iterations gives M^n X plus each iteration's u times a power of M. So each
 * argument is a sum whose terms have weights, and whose partial sums are multiplied by M^n in each step. */
#include "vectorize/body/recurrences.h"

// A set of candidates, by their numbers.
typedef uint32_t Set;
enum { MOST_CANDIDATES = 32 };
// Two values within this many bits have a sum and a difference that cannot overflow.
enum { SAFE_BITS = 61 };

typedef struct Search {
    VvBody *body;
    const bool *is_used;
    uint32_t node_count;
    VvRef candidates[MOST_CANDIDATES];
    uint32_t count;
    Set *needs;  // for each node: the candidates that it is linear in
    Set spoiled; // those that have another use
    Set scaled;  // those that meet more than a plain sum's operations
} Search;

static bool is_plain_step(VvBody *body, VvRef ref, const Set *needs) {
    const VvOp *op = vv_body_op(body, ref);
    VvCut cut = vv_cut_of(body, ref);
    if (cut.operand != ref)
        return cut.bits == 8 || cut.bits == 16 || cut.bits == 32;
    if (vv_is_sum(op->opcode))
        return !needs[op->args[0]] || !needs[op->args[1]];
    return vv_is_difference(op->opcode) && !needs[op->args[1]];
}

static void follow_values(Search *s) {
    VvBody *body = s->body;
    for (VvRef ref = body->source->input_count; ref < s->node_count; ref++) {
        const VvOp *op = vv_body_op(body, ref);
        Set all = 0;
        for (uint32_t k = 0; k < op->arg_count && s->is_used[ref]; k++)
            all |= s->needs[op->args[k]];
        if (all && vv_keeps_form(body, ref)) {
            s->needs[ref] = all;
            s->scaled |= is_plain_step(body, ref, s->needs) ? 0 : all;
        } else {
            s->spoiled |= all;
        }
    }
}

static bool cannot_fail(VvBody *body, const VvGuard *guard) {
    const VvOp *op = vv_body_op(body, guard->condition);
    return guard->is_overflow && !guard->expected &&
           !vv_may_overflow(op->opcode, vv_node(body, op->args[0])->range, vv_node(body, op->args[1])->range);
}

// For a test that a sum does not overflow: the operand whose size alone decides that, or VV_NONE.
static VvRef deciding_operand(const Search *s, const VvGuard *guard) {
    const VvOp *op = vv_body_op(s->body, guard->condition);
    if (!guard->is_overflow || guard->expected || !(vv_is_sum(op->opcode) || vv_is_difference(op->opcode)))
        return VV_NONE;
    for (uint32_t k = 0; k < 2; k++) {
        VvRange range = vv_node(s->body, op->args[k])->range;
        if (!s->needs[op->args[!k]] && range.low >= -(INT64_C(1) << SAFE_BITS) &&
            range.high < INT64_C(1) << SAFE_BITS)
            return op->args[!k];
    }
    return VV_NONE;
}

static Set find_members(Search *s) {
    VvBody *body = s->body;
    VV_FOR_EACH (guard, body->guards) {
        if (!cannot_fail(body, guard) && deciding_operand(s, guard) == VV_NONE)
            s->spoiled |= s->needs[guard->condition];
        s->spoiled |= guard->when == VV_ALWAYS ? 0 : s->needs[guard->when];
    }
    for (Set before = ~s->spoiled; before != s->spoiled;) {
        before = s->spoiled;
        for (VvRef input = 0; input < body->source->input_count; input++) {
            Set given = s->needs[body->next[input]];
            s->spoiled |= given & ~s->spoiled ? 0 : s->needs[input];
            s->spoiled |= s->needs[input] & ~s->spoiled ? 0 : given;
        }
    }
    Set members = s->scaled;
    for (uint32_t k = 0; k < s->count; k++) {
        Set given = s->needs[body->next[s->candidates[k]]] & ~s->spoiled;
        members |= given && given != 1u << k ? given | 1u << k : 0;
    }
    return members & ~s->spoiled;
}

static bool find_forms(const Search *s, Set members, VvSystem *system) {
    VvBody *body = s->body;
    VvCarriedForm *forms = VV_NEW(body->arena, VvCarriedForm, s->node_count);
    for (VvRef ref = 0; ref < s->node_count; ref++) {
        const VvOp *op = vv_body_op(body, ref);
        forms[ref] = vv_free_form(ref);
        if (!(s->needs[ref] & members))
            continue;
        if (op->opcode != VV_INPUT) {
            forms[ref] = vv_carried_form(body, ref, &forms[op->args[0]], &forms[op->args[op->arg_count - 1]]);
            continue;
        }
        system->inputs[system->size] = ref;
        system->cuts[system->size] = vv_cut_of(body, body->next[ref]);
        forms[ref] = (VvCarriedForm){.rest = VV_NONE, .bits = system->cuts[system->size].bits};
        forms[ref].factors[system->size++] = 1;
    }
    for (uint32_t row = 0; row < system->size; row++) {
        system->next[row] = forms[body->next[system->inputs[row]]];
        if (system->next[row].bits < system->cuts[row].bits)
            return false;
    }
    return true;
}

static void bound_operands(const Search *s, Set members) {
    VvNumbering *values = &s->body->values;
    VV_FOR_EACH (guard, s->body->guards) {
        if (!(s->needs[guard->condition] & members) || cannot_fail(s->body, guard))
            continue;
        VvRef biased = vv_number_plus(values, deciding_operand(s, guard), INT64_C(1) << SAFE_BITS);
        guard->condition = vv_number_with(values, VV_INT_EQ,
                                          vv_number_with(values, VV_UINT_RSHIFT, biased, SAFE_BITS + 1), 0);
        guard->expected = guard->is_inexact = true;
        guard->is_overflow = false;
        guard->when = VV_ALWAYS;
    }
}

VvLinear vv_rest_of(VvBody *body, const VvSystem *system, uint32_t row) {
    VvRef rest = system->next[row].rest;
    return rest == VV_NONE ? (VvLinear){0} : vv_node(body, rest)->form;
}

// Any row may come to have a term of any other.
static void add_rows(VvBody *body, const VvSystem *system) {
    VvReduction sum = {.opcode = VV_VEC_INT_ADD, .system = system};
    for (uint32_t row = 0; row < system->size; row++) {
        VvLinear rest = vv_rest_of(body, system, row);
        for (uint32_t k = 0; k < rest.count; k++) {
            bool is_new = true;
            VV_FOR_EACH (term, sum.terms)
                is_new &= term->value != rest.atoms[k];
            if (is_new)
                *VV_PUSH(body->arena, sum.terms) = (VvReductionTerm){.value = rest.atoms[k]};
        }
    }
    for (; sum.row < system->size; sum.row++) {
        sum.input = system->inputs[sum.row];
        vv_node(body, sum.input)->carry_distance = 0;
        *VV_PUSH(body->arena, body->reductions) = sum;
    }
}

void vv_find_system(VvBody *body, const bool *is_used) {
    Search s = {.body = body, .is_used = is_used, .node_count = vv_body_trace(body)->ops.count};
    for (VvRef input = 0; input < body->source->input_count && s.count < MOST_CANDIDATES; input++)
        if (vv_node(body, input)->carry_distance && vv_body_op(body, input)->type.kind == VV_KIND_INT)
            s.candidates[s.count++] = input;
    if (s.count == 0)
        return;
    s.needs = VV_NEW(body->arena, Set, s.node_count);
    for (uint32_t k = 0; k < s.count; k++)
        s.needs[s.candidates[k]] = 1u << k;
    follow_values(&s);
    Set members = find_members(&s);
    if (members == 0 || __builtin_popcount(members) > VV_MAX_COUPLED)
        return;
    VvSystem *system = VV_NEW(body->arena, VvSystem, 1);
    if (!find_forms(&s, members, system))
        return;
    bound_operands(&s, members);
    add_rows(body, system);
}

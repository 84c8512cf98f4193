// A trace has no float32 type, so the `k` of `b[i] = a[i] * k` comes as a double. Only if that double is a
// widened float32 can the loop work in float32 lanes.
#include "vectorize/plan/plan.h"

enum { IN_SINGLES = 1 << 0, IN_DOUBLES = 1 << 1 };

static bool is_invariant_double(VvBody *body, VvRef ref) {
    return ref < body->source->input_count && vv_is_float_node(body, ref) && body->variables[ref].is_affine &&
           body->variables[ref].step == 0 && !body->variables[ref].settles &&
           !body->variables[ref].is_unit_step;
}

// Whether the node would be a float32 under the assumption. Selects are followed through `known`.
static bool would_be_single(VvBody *body, const bool *known, VvRef ref) {
    return known[ref] || is_invariant_double(body, ref) || vv_single_behind(body, ref) != VV_NONE;
}

bool vv_assume_singles(VvPlan *plan, VvVariable *variables) {
    VvBody *body = &plan->body;
    uint32_t count = plan->graph.node_count;
    bool has_invariants = false;
    for (VvRef input = 0; input < body->source->input_count; input++)
        has_invariants |= is_invariant_double(body, input) && vv_node(body, input)->is_live;
    if (!has_invariants || body->flat->flagged)
        return false;

    bool *is_rounded = VV_NEW(body->arena, bool, count);
    for (VvRef ref = 0; ref < count; ref++)
        if (vv_node(body, ref)->is_live && vv_body_op(body, ref)->opcode == VV_FLOAT_TO_SINGLE)
            is_rounded[vv_body_op(body, ref)->args[0]] = true;
    bool *is_single_choice = VV_NEW(body->arena, bool, count);
    uint8_t *uses = VV_NEW(body->arena, uint8_t, body->source->input_count);
    for (VvRef ref = body->source->input_count; ref < count; ref++) {
        VvOp op = *vv_body_op(body, ref);
        if (!vv_node(body, ref)->is_live || vv_is_uniform(vv_node(body, ref)))
            continue;
        bool selects = op.opcode == VV_FLOAT_SELECT;
        bool fits = selects || vv_op_class(op.opcode) == VV_CLASS_COMPARE ||
                    (vv_op_has(op.opcode, VV_ROUNDS) && is_rounded[ref]);
        bool has_items = false;
        for (uint32_t k = selects; k < op.arg_count && fits; k++) {
            fits = would_be_single(body, is_single_choice, op.args[k]);
            has_items |= !vv_is_uniform(vv_node(body, op.args[k]));
        }
        is_single_choice[ref] = selects && fits;
        for (uint32_t k = 0; k < op.arg_count; k++)
            if (is_invariant_double(body, op.args[k]))
                uses[op.args[k]] |= !fits ? IN_DOUBLES : has_items ? IN_SINGLES : 0;
    }
    bool assumed = false;
    for (VvRef input = 0; input < body->source->input_count; input++) {
        variables[input].is_single = uses[input] == IN_SINGLES;
        assumed |= variables[input].is_single;
    }
    return assumed;
}

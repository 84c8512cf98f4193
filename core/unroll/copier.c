#include "unroll/copier.h"

#include <assert.h>
#include <string.h>

VvCopier vv_start_copier(const VvLoopStudy *study, const char *name, uint32_t copies) {
    const VvTrace *tree = study->tree;
    uint32_t expected = tree->input_count + 16 + copies * (tree->ops.count - tree->input_count);
    VvCopier c = {study, vv_numbering(study->arena, name, expected),
                  .latest = VV_NEW(study->arena, VvRef, tree->ops.count)};
    memset(c.latest, 0xFF, tree->ops.count * sizeof *c.latest);
    return c;
}

VvRef vv_take_input(VvCopier *c, VvRef ref) {
    return c->latest[ref] = vv_add_input(c->out.b, vv_op(c->study->tree, ref)->type);
}

VvOp vv_with_copied_args(VvCopier *c, VvRef ref, VvRef args[3]) {
    VvOp op = *vv_op(c->study->tree, ref);
    assert(op.arg_count <= 3);
    for (uint32_t k = 0; k < op.arg_count; k++)
        args[k] = vv_copied(c, op.args[k]);
    op.args = args;
    op.edge = NULL;
    op.name = NULL;
    return op;
}

static VvRef compute(VvCopier *c, VvRef ref) {
    VvRef args[3];
    VvOp op = vv_with_copied_args(c, ref, args);
    return vv_reads_ticker(&op) ? vv_append(c->out.b, op) : vv_number(&c->out, &op);
}

VvRef vv_copied_form(VvCopier *c, const VvLinear *form) {
    VvNumbering *out = &c->out;
    VvRef sum = VV_NONE;
    // What is subtracted comes last, so that it needs no negation.
    for (int subtracts = 0; subtracts <= 1; subtracts++)
        for (uint32_t k = 0; k < form->count; k++) {
            VvRef atom = form->atoms[k];
            int64_t factor = form->factors[k];
            if ((factor < 0) != subtracts)
                continue;
            if (c->latest[atom] == VV_NONE)
                c->latest[atom] = compute(c, atom);
            sum = subtracts && sum != VV_NONE
                      ? vv_number2(out, VV_INT_SUB, sum,
                                   vv_number_times(out, c->latest[atom], vv_wrap_sub(0, factor)))
                      : vv_number_sum(out, sum, vv_number_times(out, c->latest[atom], factor));
        }
    int64_t constant = vv_wrap_add(form->constant, vv_wrap_mul(c->copy, vv_step_of_form(c->study, form)));
    if (sum == VV_NONE)
        return vv_number_int(out, constant);
    return constant ? vv_number_plus(out, sum, constant) : sum;
}

VvRef vv_copied(VvCopier *c, VvRef ref) {
    if (c->study->notes[ref].is_affine)
        return vv_copied_form(c, &c->study->forms[ref]);
    assert(c->latest[ref] != VV_NONE);
    return c->latest[ref];
}

// A counter times an invariant grows by the same from each copy to the next. VV_NONE for any other value.
static VvRef growth_of(VvCopier *c, VvRef ref) {
    const VvOp *op = vv_op(c->study->tree, ref);
    for (uint32_t k = 0; k < 2 && op->opcode == VV_INT_MUL; k++) {
        const VvUnrollNote *counter = &c->study->notes[op->args[k]];
        const VvUnrollNote *stride = &c->study->notes[op->args[!k]];
        if (counter->is_affine && counter->step == 1 && stride->is_affine && stride->step == 0)
            return vv_copied(c, op->args[!k]);
    }
    return VV_NONE;
}

void vv_copy_op(VvCopier *c, VvRef ref) {
    const VvUnrollNote *note = &c->study->notes[ref];
    if (vv_op_is_store(vv_op(c->study->tree, ref)->opcode)) {
        VvRef args[3];
        VvOp store = vv_with_copied_args(c, ref, args);
        vv_number_store(&c->out, &store);
        c->latest[ref] = args[store.arg_count - 1];
    } else if (!note->is_affine && !(note->is_read_once && c->latest[ref] != VV_NONE)) {
        VvRef growth = c->latest[ref] == VV_NONE ? VV_NONE : growth_of(c, ref);
        c->latest[ref] =
            growth == VV_NONE ? compute(c, ref) : vv_number2(&c->out, VV_INT_ADD, c->latest[ref], growth);
    }
}

void vv_forward_load(VvCopier *c, VvRef load, VvRef stored) {
    VvAccess access = vv_access_of(c->study->tree, vv_op(c->study->tree, load));
    c->latest[load] = vv_number_extend(&c->out, stored, access.bytes, access.is_signed);
}

// The flag of an affine value is not in its form, so there the operation itself is written.
static VvOp copied_guard(VvCopier *c, VvRef ref, VvRef args[3]) {
    VvOp guard = *vv_op(c->study->tree, ref);
    if (vv_op_table[guard.opcode].operands[0] != 'o')
        return vv_with_copied_args(c, ref, args);
    args[0] = c->study->notes[guard.args[0]].is_affine ? compute(c, guard.args[0]) : c->latest[guard.args[0]];
    guard.args = args;
    return guard;
}

bool vv_is_guarded(VvCopier *c, VvRef ref) {
    VvRef args[3] = {0};
    if (c->latest[ref] == VV_NONE)
        return false;
    VvOp guard = copied_guard(c, ref, args);
    bool is_same = !vv_op_has(guard.opcode, VV_READS);
    for (uint32_t k = 0; k < guard.arg_count; k++)
        is_same &= vv_op(c->out.b.trace, c->latest[ref])->args[k] == args[k];
    return is_same;
}

void vv_copy_guard(VvCopier *c, VvRef ref, VvEdge edge) {
    VvRef args[3];
    VvOp guard = copied_guard(c, ref, args);
    guard.edge = vv_new_edge(c->out.b.arena, edge);
    c->latest[ref] = vv_append(c->out.b, guard);
}

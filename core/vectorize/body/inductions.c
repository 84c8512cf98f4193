#include "vectorize/body/inductions.h"

#include "analysis/linear.h"
#include "ir/access.h"
#include "ir/numbering.h"

enum { LARGEST_GUESSED_STEP = 4 };

static void find_forms(const VvTrace *loop, const VvVariable *variables, VvLinear *forms) {
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        if (ref < loop->input_count && variables[ref].assumed_value)
            forms[ref] = (VvLinear){.constant = variables[ref].assumed_value};
        else
            forms[ref] = vv_linear_of(loop, ref, forms);
    }
}

static void classify(const VvTrace *loop, const VvLinear *forms, VvVariable *variables) {
    for (VvRef input = 0; input < loop->input_count; input++) {
        const VvLinear *next = &forms[vv_jump_of(loop)->edge->args[input]];
        if (next->count == 1 && vv_linear_factor(next, input) == 1) {
            variables[input].is_affine = true;
            variables[input].step = next->constant;
        }
    }
}

// How many neighbouring items one iteration covers through `index`, in the first array that it indexes with
// an operation of that class; 0 if there is none.
static int64_t items_covered(const VvTrace *loop, const VvLinear *forms, VvRef index, VvOpClass class) {
    VvRef array = VV_NONE;
    VvRange offsets = {0, 0};
    VV_FOR_EACH (op, loop->ops) {
        if (vv_op_class(op->opcode) != class)
            continue;
        VvAccess access = vv_access_of(loop, op);
        if (access.index == VV_NONE)
            continue;
        const VvLinear *form = &forms[access.index];
        if (vv_linear_factor(&forms[access.base], index) != 0)
            return 1;
        if (vv_linear_factor(form, index) == 0 || (array != VV_NONE && array != access.base))
            continue;
        VvRange offset = {form->constant, form->constant};
        offsets = array == VV_NONE ? offset : vv_range_union(offsets, offset);
        array = access.base;
    }
    uint64_t spread = (uint64_t)offsets.high - (uint64_t)offsets.low;
    return array == VV_NONE ? 0 : spread < LARGEST_GUESSED_STEP ? (int64_t)spread + 1 : 1;
}

// `range(a, b, step)` leaves its step in a variable. The likeliest value is the one that leaves no gaps.
static bool guess_step(const VvTrace *loop, const VvLinear *forms, VvRef index, VvVariable *variables) {
    const VvLinear *next = &forms[vv_jump_of(loop)->edge->args[index]];
    if (next->count != 2 || vv_linear_factor(next, index) != 1 || next->constant != 0)
        return false;
    VvRef step = next->atoms[next->atoms[0] == index];
    if (step >= loop->input_count || !variables[step].is_affine || variables[step].step != 0 ||
        variables[step].assumed_value)
        return false;
    int64_t covered = items_covered(loop, forms, index, VV_CLASS_STORE);
    variables[step].assumed_value = covered ? covered : items_covered(loop, forms, index, VV_CLASS_LOAD);
    return variables[step].assumed_value != 0;
}

VvVariable *vv_find_inductions(VvArena *arena, const VvTrace *loop) {
    VvVariable *variables = VV_NEW(arena, VvVariable, loop->input_count);
    VvLinear *forms = VV_NEW(arena, VvLinear, loop->ops.count);
    find_forms(loop, variables, forms);
    classify(loop, forms, variables);
    bool guessed = false;
    for (VvRef input = 0; input < loop->input_count; input++)
        guessed |= guess_step(loop, forms, input, variables);
    if (guessed) {
        find_forms(loop, variables, forms);
        classify(loop, forms, variables);
    }
    return variables;
}

bool vv_find_ticker_step(VvArena *arena, const VvTrace *loop, int64_t *step) {
    VvLinear *forms = VV_NEW(arena, VvLinear, loop->ops.count);
    // No value has the jump's number, so it can stand for what the ticker holds when an iteration starts.
    VvRef at_start = loop->ops.count - 1;
    VvLinear held = vv_linear_atom(at_start);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        forms[ref] = vv_reads_ticker(op) ? held : vv_linear_of(loop, ref, forms);
        if (vv_writes_ticker(op))
            held = forms[vv_access_of(loop, op).value];
    }
    *step = held.constant;
    return held.count == 1 && vv_linear_factor(&held, at_start) == 1;
}

#include "vectorize/body/inductions.h"

#include "analysis/patterns.h"
#include "vectorize/body/steering.h"

// The channels of a pixel, or a loop that is unrolled by hand. Items further apart are taken for a stencil.
enum { LARGEST_GUESSED_STEP = 4 };

// One value that settles may fix the next.
enum { SETTLING_ROUNDS = 4 };

// Returns the forms under the steps that are assumed so far.
static const VvLinear *classify(VvArena *arena, const VvTrace *loop, VvVariable *variables) {
    VvEquality *assumed = VV_NEW(arena, VvEquality, loop->ops.count);
    for (VvRef input = 0; input < loop->input_count; input++)
        assumed[input] =
            (VvEquality){variables[input].assumed_value != 0, VV_NONE, variables[input].assumed_value};
    const VvLinear *forms = vv_linear_forms(arena, loop, assumed);
    for (VvRef input = 0; input < loop->input_count; input++) {
        const VvLinear *next = &forms[vv_jump_of(loop)->edge->args[input]];
        if (next->count == 1 && vv_linear_factor(next, input) == 1) {
            variables[input].is_affine = true;
            variables[input].step = next->constant;
        }
    }
    return forms;
}

// How many neighbouring items one iteration covers through `index`, in the first array that it indexes with
// an operation of that class; 0 if there is none.
static int64_t items_covered(const VvTrace *loop, const VvLinear *forms, VvRef index, VvOpClass class) {
    VvRef array = VV_NONE;
    VvRange offsets = VV_NO_VALUE;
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
        offsets = vv_range_union(offsets, (VvRange){form->constant, form->constant});
        array = access.base;
    }
    if (array == VV_NONE)
        return 0;
    uint64_t spread = (uint64_t)offsets.high - (uint64_t)offsets.low;
    return spread < LARGEST_GUESSED_STEP ? (int64_t)spread + 1 : 1;
}

// `range(a, b, step)` leaves its step in a variable. The likeliest value is the one that leaves no gaps.
static bool guess_step(const VvTrace *loop, const VvLinear *forms, VvRef index, VvVariable *variables) {
    const VvLinear *next = &forms[vv_jump_of(loop)->edge->args[index]];
    if (next->count != 2 || vv_linear_factor(next, index) != 1 || next->constant != 0)
        return false;
    VvRef step = next->atoms[0] == index ? next->atoms[1] : next->atoms[0];
    if (step >= loop->input_count || !variables[step].is_affine || variables[step].step != 0 ||
        variables[step].assumed_value)
        return false;
    int64_t covered = items_covered(loop, forms, index, VV_CLASS_STORE);
    variables[step].assumed_value = covered ? covered : items_covered(loop, forms, index, VV_CLASS_LOAD);
    return variables[step].assumed_value != 0;
}

static bool is_invariant(const VvVariable *variable) {
    return variable->is_affine && variable->step == 0;
}

static bool counts(const VvTrace *loop, const VvVariable *variables, const VvLinear *form) {
    bool moves = false;
    for (uint32_t k = 0; k < form->count; k++)
        moves |= form->atoms[k] < loop->input_count && variables[form->atoms[k]].step != 0;
    return moves;
}

// If `ref` is a counter times an invariant label argument, that argument; else VV_NONE.
static VvRef stride_in(const VvTrace *loop, const VvLinear *forms, const VvVariable *variables, VvRef ref) {
    const VvOp *op = vv_op(loop, ref);
    for (uint32_t k = 0; vv_op_table[op->opcode].twin == VV_VEC_INT_MUL && k < 2; k++)
        if (op->args[k] < loop->input_count && is_invariant(&variables[op->args[k]]) &&
            counts(loop, variables, &forms[op->args[!k]]))
            return op->args[k];
    return VV_NONE;
}

// The length of a row is a stride too, but it is seldom 1 if it also bounds a counter.
static bool is_compared(const VvTrace *loop, VvRef input) {
    VvComparison test;
    for (VvRef ref = loop->input_count; ref < loop->ops.count; ref++)
        if (vv_match_comparison(loop, ref, &test) && (test.x == input || test.y == input) &&
            vv_op(loop, test.x == input ? test.y : test.x)->opcode != VV_CONST)
            return true;
    return false;
}

// `a[i * stride]`, with the stride in items or in bytes. Again the likeliest value leaves no gaps.
static bool guess_strides(VvArena *arena, const VvTrace *loop, const VvLinear *forms, VvVariable *variables) {
    bool guessed = false;
    bool *was_seen = VV_NEW(arena, bool, loop->input_count);
    VV_FOR_EACH (op, loop->ops) {
        if (!vv_op_is_access(op->opcode))
            continue;
        VvAccess access = vv_access_of(loop, op);
        VvLinear address;
        for (uint32_t k = 0; vv_linear_address(&access, forms, &address) && k < address.count; k++) {
            VvRef stride = stride_in(loop, forms, variables, address.atoms[k]);
            if (stride == VV_NONE || was_seen[stride] || variables[stride].assumed_value)
                continue;
            was_seen[stride] = true;
            if (is_compared(loop, stride))
                continue;
            int64_t items = items_covered(loop, forms, address.atoms[k], vv_op_class(op->opcode));
            variables[stride].assumed_value =
                address.factors[k] == 1 && access.bytes > 1 ? access.bytes : VV_MAX(items, 1);
            guessed = true;
        }
    }
    return guessed;
}

// The fields that are stored through a value are not invariant in that object. Checks see to the others.
static const bool *find_changing_fields(VvArena *arena, const VvTrace *loop) {
    uint32_t count = 0;
    const uint32_t *fields = vv_number_fields(arena, loop, &count);
    VvRef *objects = VV_NEW(arena, VvRef, count); // plus one; VV_NONE for several
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        if (op->opcode == VV_SETFIELD_GC)
            objects[fields[ref]] =
                !objects[fields[ref]] || objects[fields[ref]] == op->args[0] + 1 ? op->args[0] + 1 : VV_NONE;
    }
    bool *changes = VV_NEW(arena, bool, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++)
        changes[ref] = fields[ref] != VV_NONE && (objects[fields[ref]] == VV_NONE ||
                                                  objects[fields[ref]] == vv_op(loop, ref)->args[0] + 1);
    return changes;
}

// An offset that is computed again from invariants, or a buffer that is loaded again. One that only the
// exits use is cheaper to carry.
static bool find_settling(VvArena *arena, const VvTrace *loop, const bool *changes, VvVariable *variables) {
    bool *is_fixed = VV_NEW(arena, bool, loop->ops.count);
    bool *is_used = VV_NEW(arena, bool, loop->ops.count);
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        VvAddressing addressing = vv_op_table[op->opcode].addressing;
        is_fixed[ref] = vv_op_is_pure(op->opcode) || addressing == VV_AT_LENGTH ||
                        (addressing == VV_AT_GC_FIELD && !changes[ref]);
        if (ref < loop->input_count)
            is_fixed[ref] = is_invariant(&variables[ref]);
        for (uint32_t k = 0; k < op->arg_count; k++) {
            is_fixed[ref] &= is_fixed[op->args[k]];
            is_used[op->args[k]] = true;
        }
    }
    bool found = false;
    for (VvRef input = 0; input < loop->input_count; input++) {
        if (variables[input].is_affine || !is_used[input] || !is_fixed[vv_jump_of(loop)->edge->args[input]])
            continue;
        variables[input].is_affine = variables[input].settles = found = true;
    }
    return found;
}

static bool carries_anything(const VvTrace *loop, const VvVariable *variables) {
    for (VvRef input = 0; input < loop->input_count; input++)
        if (!variables[input].is_affine)
            return true;
    return false;
}

VvVariable *vv_find_inductions(VvArena *arena, const VvTrace *loop) {
    VvVariable *variables = VV_NEW(arena, VvVariable, loop->input_count);
    const VvLinear *forms = classify(arena, loop, variables);
    const bool *changes = carries_anything(loop, variables) ? find_changing_fields(arena, loop) : NULL;
    for (int round = 0; changes && round < SETTLING_ROUNDS; round++)
        if (!find_settling(arena, loop, changes, variables))
            break;
    if (guess_strides(arena, loop, forms, variables))
        forms = classify(arena, loop, variables);
    if (carries_anything(loop, variables)) {
        const VvLinear *unwrapped = vv_forms_without_wraps(arena, loop);
        bool guessed = false;
        for (VvRef input = 0; input < loop->input_count; input++)
            guessed |= guess_step(loop, unwrapped, input, variables);
        forms = guessed ? classify(arena, loop, variables) : forms;
        vv_find_counters(arena, loop, forms, variables);
    }
    vv_find_ring_sizes(arena, loop, forms, variables);
    return variables;
}

bool vv_find_ticker_step(VvArena *arena, const VvTrace *loop, int64_t *step) {
    VvEquality *reads = VV_NEW(arena, VvEquality, loop->ops.count);
    VvRef at_start = VV_NONE; // the read of what the ticker holds when an iteration starts
    VvRef held = VV_NONE;
    for (VvRef ref = 0; ref < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        if (vv_writes_ticker(op))
            held = vv_access_of(loop, op).value;
        else if (vv_reads_ticker(op) && held == VV_NONE)
            held = at_start = ref;
        else if (vv_reads_ticker(op))
            reads[ref] = (VvEquality){true, held, 0};
    }
    const VvLinear *at_end = &vv_linear_forms(arena, loop, reads)[held];
    *step = at_end->constant;
    return at_end->count == 1 && vv_linear_factor(at_end, at_start) == 1;
}

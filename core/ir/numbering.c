#include "ir/numbering.h"

#include <string.h>

VvNumbering vv_numbering(VvArena *arena, const char *name, uint32_t expected_ops) {
    VvNumbering n = {.b = vv_build_trace(arena, name), .capacity = 32};
    while (n.capacity < 2 * expected_ops)
        n.capacity *= 2;
    n.slots = VV_NEW(arena, VvRef, n.capacity);
    VV_RESERVE(arena, n.b.trace->ops, expected_ops);
    return n;
}

static uint32_t hash_op(const VvOp *op) {
    const uint64_t odd = 0x9E3779B97F4A7C15u; // 2^64 over the golden ratio, as in Fibonacci hashing
    uint64_t hash = ((uint64_t)op->opcode << 8 | op->type.lanes) + (uintptr_t)op->descr * odd;
    for (uint32_t k = 0; k < op->arg_count; k++)
        hash = (hash ^ op->args[k]) * odd;
    hash = (hash ^ hash >> 29 ^ (uint64_t)op->imm[0]) * odd;
    hash = (hash ^ hash >> 29 ^ (uint64_t)op->imm[1]) * odd;
    return (uint32_t)(hash >> 32);
}

static bool same_op(const VvOp *a, const VvOp *b) {
    if (a->opcode != b->opcode || a->arg_count != b->arg_count || a->descr != b->descr ||
        a->imm[0] != b->imm[0] || a->imm[1] != b->imm[1] || a->imm[2] != b->imm[2] ||
        !vv_types_match(a->type, b->type))
        return false;
    for (uint32_t k = 0; k < a->arg_count; k++)
        if (a->args[k] != b->args[k])
            return false;
    return !a->lanes || !b->lanes || memcmp(a->lanes, b->lanes, a->type.lanes) == 0;
}

static VvRef *find_slot(const VvNumbering *n, const VvOp *op) {
    uint32_t at = hash_op(op) & (n->capacity - 1);
    while (n->slots[at] && !same_op(vv_op(n->b.trace, n->slots[at] - 1), op))
        at = (at + 1) & (n->capacity - 1);
    return &n->slots[at];
}

static void grow(VvNumbering *n) {
    const VvRef *old = n->slots;
    uint32_t old_capacity = n->capacity;
    n->capacity *= 4;
    n->slots = VV_NEW(n->b.arena, VvRef, n->capacity);
    for (uint32_t at = 0; at < old_capacity; at++)
        if (old[at])
            *find_slot(n, vv_op(n->b.trace, old[at] - 1)) = old[at];
}

VvRef vv_number(VvNumbering *n, const VvOp *op) {
    if (2 * n->used >= n->capacity)
        grow(n);
    VvRef *slot = find_slot(n, op);
    if (*slot && (*slot > n->loads_valid_from || vv_op_class(op->opcode) != VV_CLASS_LOAD))
        return *slot - 1;
    n->used += *slot == 0;
    VvOp copy = *op;
    if (op->lanes)
        copy.lanes = vv_arena_copy(n->b.arena, op->lanes, op->type.lanes, 1);
    *slot = vv_append(n->b, copy) + 1;
    return *slot - 1;
}

void vv_number_store(VvNumbering *n, const VvOp *op) {
    n->loads_valid_from = vv_append(n->b, *op);
}

VvRef vv_number_int(VvNumbering *n, int64_t value) {
    return vv_number(n, &(VvOp){.opcode = VV_CONST, .type = VV_INT, .imm = {value}});
}

VvRef vv_number_typed(VvNumbering *n, VvOpcode opcode, VvType type, VvRef x, VvRef y, VvRef z) {
    VvRef args[] = {x, y, z};
    return vv_number(
        n, &(VvOp){.opcode = opcode, .type = type, .arg_count = vv_count_given(args), .args = args});
}

VvRef vv_number2(VvNumbering *n, VvOpcode opcode, VvRef x, VvRef y) {
    char result = vv_op_table[opcode].result;
    VvType type = result == 'v' ? vv_number_type(n, x) : vv_scalar_type(result);
    return vv_number_typed(n, opcode, type, x, y, VV_NONE);
}

VvRef vv_number_with(VvNumbering *n, VvOpcode opcode, VvRef x, int64_t constant) {
    return vv_number2(n, opcode, x, vv_number_int(n, constant));
}

VvRef vv_number_sum(VvNumbering *n, VvRef sum, VvRef term) {
    return sum == VV_NONE ? term : vv_number2(n, VV_INT_ADD, sum, term);
}

VvRef vv_number_plus(VvNumbering *n, VvRef x, int64_t constant) {
    const VvOp *op = vv_op(n->b.trace, x);
    int64_t known = 0;
    if (vv_known_const(n->b.trace, x, &known))
        return vv_number_int(n, vv_wrap_add(known, constant));
    if (op->opcode == VV_INT_ADD && vv_known_const(n->b.trace, op->args[1], &known)) {
        x = op->args[0];
        constant = vv_wrap_add(known, constant);
    }
    return constant == 0 ? x : vv_number_with(n, VV_INT_ADD, x, constant);
}

VvRef vv_number_times(VvNumbering *n, VvRef x, int64_t constant) {
    if (constant == -1)
        return vv_number2(n, VV_INT_NEG, x, VV_NONE);
    return constant == 1 ? x : vv_number_with(n, VV_INT_MUL, x, constant);
}

VvRef vv_number_extend(VvNumbering *n, VvRef x, uint32_t bytes, bool is_signed) {
    if (bytes == 8)
        return x;
    if (!is_signed)
        return vv_number_with(n, VV_INT_AND, x, (INT64_C(1) << (8 * bytes)) - 1);
    return vv_number(
        n, &(VvOp){.opcode = VV_INT_SIGNEXT, .type = VV_INT, .arg_count = 1, .args = &x, .imm = {bytes}});
}

VvRef vv_splat(VvNumbering *n, VvType type, VvRef scalar) {
    VvOpcode opcode = vv_number_type(n, scalar).kind == VV_KIND_FLOAT ? VV_VEC_EXPAND_F : VV_VEC_EXPAND_I;
    return vv_number(n, &(VvOp){.opcode = opcode, .type = type, .arg_count = 1, .args = &scalar});
}

VvRef vv_splat_int(VvNumbering *n, VvType type, int64_t value) {
    type.kind = VV_KIND_INT;
    return vv_splat(n, type, vv_number_int(n, value));
}

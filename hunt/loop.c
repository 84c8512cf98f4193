#include "hunt/loop.h"

#include "ir/arena.h"

enum { PYPY_VECTOR_BYTES = 16 };

const VvPyTypeInfo vv_py_types[VV_PY_TYPE_COUNT] = {
    [VV_PY_DOUBLES] = {"array('d', ", 8, true, true},   [VV_PY_INT64S] = {"array('q', ", 8, false, true},
    [VV_PY_FLOAT_LIST] = {"", 8, true, true},           [VV_PY_INT_LIST] = {"", 8, false, true},
    [VV_PY_INT32S] = {"array('i', ", 4, false, true},   [VV_PY_INT16S] = {"array('h', ", 2, false, true},
    [VV_PY_INT8S] = {"array('b', ", 1, false, true},    [VV_PY_UINT32S] = {"array('I', ", 4, false, false},
    [VV_PY_UINT16S] = {"array('H', ", 2, false, false}, [VV_PY_UINT8S] = {"array('B', ", 1, false, false},
    [VV_PY_SINGLES] = {"array('f', ", 4, true, true},   [VV_PY_BYTEARRAY] = {"bytearray(", 1, false, false},
};

const VvPyHeadInfo vv_py_heads[VV_PY_HEAD_COUNT] = {
    [VV_PY_WHILE_BELOW] = {"i = 0", "while i < n:", "i += 1", 1, false},
    [VV_PY_FOR_RANGE] = {NULL, "for i in range(n):", NULL, 1, false},
    [VV_PY_WHILE_AT_MOST] = {"i = 0", "while i <= n:", "i += 1", 1, true},
    [VV_PY_WHILE_UNEQUAL] = {"i = 0", "while i != n:", "i += 1", 1, false},
    [VV_PY_WHILE_BY_TWO] = {"i = 0", "while i < n:", "i += 2", 2, false},
    [VV_PY_WHILE_DOWN] = {"i = n", "while i > 0:", "i -= 1", -1, false},
};

const VvPyIndexInfo vv_py_indexes[VV_PY_INDEX_COUNT] = {
    [VV_PY_AT_I] = {"i", 1, 0, 0},
    [VV_PY_AT_NEXT] = {"i + 1", 1, 0, 1},
    [VV_PY_AT_NEXT_BUT_ONE] = {"i + 2", 1, 0, 2},
    [VV_PY_AT_PREVIOUS] = {"i - 1", 1, 0, -1},
    [VV_PY_AT_EVEN] = {"2 * i", 2, 0, 0},
    [VV_PY_AT_ODD] = {"2 * i + 1", 2, 0, 1},
    [VV_PY_AT_MIRROR] = {"n - i", -1, 1, 0},
    [VV_PY_AT_FIRST] = {"0", 0, 0, 0},
};

const VvPyOperatorInfo vv_py_operators[VV_PY_OPERATOR_COUNT] = {
    [VV_PY_ADD] = {"", " + ", "", VV_PY_LIKE_OPERANDS},
    [VV_PY_SUBTRACT] = {"", " - ", "", VV_PY_LIKE_OPERANDS},
    [VV_PY_MULTIPLY] = {"", " * ", "", VV_PY_LIKE_OPERANDS},
    [VV_PY_DIVIDE] = {"", " / ", "", VV_PY_GIVES_FLOAT},
    [VV_PY_AND] = {"", " & ", "", VV_PY_ON_INTS},
    [VV_PY_OR] = {"", " | ", "", VV_PY_ON_INTS},
    [VV_PY_XOR] = {"", " ^ ", "", VV_PY_ON_INTS},
    // Python's own + on 64-bit items checks for overflow, which PyPy does not put in lanes.
    [VV_PY_WRAPPING_ADD] = {"int_add(", ", ", ")", VV_PY_ON_INTS},
    [VV_PY_EQUAL] = {"", " == ", "", VV_PY_GIVES_BOOL},
    [VV_PY_UNEQUAL] = {"", " != ", "", VV_PY_GIVES_BOOL},
    [VV_PY_BELOW] = {"", " < ", "", VV_PY_GIVES_BOOL},
    [VV_PY_ABOVE] = {"", " > ", "", VV_PY_GIVES_BOOL},
    [VV_PY_NEGATE] = {"-", NULL, "", VV_PY_LIKE_OPERANDS},
    [VV_PY_ABS] = {"abs(", NULL, ")", VV_PY_LIKE_OPERANDS},
    [VV_PY_DOUBLE] = {"", NULL, " << 1", VV_PY_ON_INTS},
    [VV_PY_HALVE] = {"", NULL, " >> 1", VV_PY_ON_INTS},
    [VV_PY_NOT] = {"not ", NULL, "", VV_PY_GIVES_BOOL},
};

uint32_t vv_py_operand_end(const VvPyExpression *expression, uint32_t at) {
    const VvPyTerm *term = &expression->terms[at];
    if (term->kind != VV_PY_OPERATION)
        return at + 1;
    uint32_t end = vv_py_operand_end(expression, at + 1);
    return vv_py_operators[term->which].between ? vv_py_operand_end(expression, end) : end;
}

VvPyUses vv_py_uses(const VvPyLoop *loop) {
    VvPyUses uses = {0};
    for (uint32_t statement = 0; statement < loop->count; statement++)
        for (VvPyPart part = 0; part < VV_PY_PARTS; part++) {
            const VvPyExpression *expression = &loop->statements[statement].parts[part];
            for (uint32_t k = 0; k < expression->count; k++) {
                uses.items[uses.count].term = expression->terms[k];
                uses.items[uses.count++].is_target = part == VV_PY_TARGET;
            }
        }
    return uses;
}

bool vv_py_has_term(const VvPyLoop *loop, VvPyTermKind kind, int32_t which) {
    VvPyUses uses = vv_py_uses(loop);
    VV_FOR_EACH (use, uses)
        if (use->term.kind == kind && use->term.which == which)
            return true;
    return false;
}

VvPyArrayUse vv_py_array_use(const VvPyLoop *loop, uint32_t array) {
    VvPyArrayUse found = {0};
    VvPyUses uses = vv_py_uses(loop);
    VV_FOR_EACH (use, uses) {
        if (use->term.kind != VV_PY_ITEM || use->term.which != (int32_t)array)
            continue;
        if (!found.is_loaded && !found.is_stored)
            found.first_index = use->term.index;
        found.is_stored |= use->is_target;
        found.is_loaded |= !use->is_target;
    }
    return found;
}

bool vv_py_has_floats(const VvPyLoop *loop) {
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (vv_py_has_array(loop, array) && vv_py_type_of(loop, array)->is_float)
            return true;
    return false;
}

uint32_t vv_py_lanes(const VvPyLoop *loop) {
    uint32_t bytes = sizeof(double);
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (vv_py_has_array(loop, array))
            bytes = VV_MIN(bytes, vv_py_type_of(loop, array)->bytes);
    return PYPY_VECTOR_BYTES / bytes;
}

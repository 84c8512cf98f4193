#include "text/derived.h"

// In a 64-bit PyPy, a string is a header, a hash, a length, and then its characters.
enum { STRING_LENGTH_OFFSET = 16, STRING_ITEMS_OFFSET = 24 };
// RPython's unicode strings have the size of wchar_t, which is 2 on Windows.
enum { BYTE = 1, WIDE = 4 };

static VvRef add_string_access(VvBuilder b, VvOpcode opcode, uint32_t size, VvRef x, VvRef y, VvRef z) {
    VvRef ref = vv_add3(b, opcode, x, y, z);
    VvOp *op = vv_op(b.trace, ref);
    op->imm[1] = opcode == VV_ARRAYLEN_GC ? STRING_LENGTH_OFFSET : STRING_ITEMS_OFFSET;
    op->descr = vv_array_descr('U', size);
    return ref;
}

const char *vv_string_access_name(const VvOp *op) {
    if (op->opcode == VV_ARRAYLEN_GC)
        return op->imm[1] == STRING_LENGTH_OFFSET ? "strlen" : NULL;
    if (vv_op_table[op->opcode].addressing != VV_AT_GC_ITEM || op->imm[1] != STRING_ITEMS_OFFSET)
        return NULL;
    if (op->descr->size == WIDE)
        return vv_op_is_store(op->opcode) ? "unicodesetitem" : "unicodegetitem";
    return vv_op_is_store(op->opcode) ? "strsetitem" : "strgetitem";
}

static VvRef length_of(VvBuilder b, VvRef string) {
    return add_string_access(b, VV_ARRAYLEN_GC, BYTE, string, VV_NONE, VV_NONE);
}

static VvRef item_of(VvBuilder b, uint32_t size, VvRef string, VvRef index) {
    return add_string_access(b, VV_GETARRAYITEM_GC_I, size, string, index, VV_NONE);
}

static void string_length(VvBuilder b, const VvRef *args) {
    length_of(b, args[0]);
}

static void get_byte(VvBuilder b, const VvRef *args) {
    item_of(b, BYTE, args[0], args[1]);
}

static void get_wide(VvBuilder b, const VvRef *args) {
    item_of(b, WIDE, args[0], args[1]);
}

static void set_byte(VvBuilder b, const VvRef *args) {
    add_string_access(b, VV_SETARRAYITEM_GC, BYTE, args[0], args[1], args[2]);
}

static void set_wide(VvBuilder b, const VvRef *args) {
    add_string_access(b, VV_SETARRAYITEM_GC, WIDE, args[0], args[1], args[2]);
}

// The function takes a C char, so only the low byte counts.
static VvRef byte_equals(VvBuilder b, VvRef string, VvRef index, VvRef character) {
    int64_t bits = 0;
    if (!vv_known_const(b.trace, character, &bits) || bits != (uint8_t)bits)
        character = vv_add2(b, VV_INT_AND, character, vv_add_int(b, UINT8_MAX));
    return vv_add2(b, VV_INT_EQ, item_of(b, BYTE, string, index), character);
}

// `length == 1 && string[start] == character`. With another length `start` may lie outside the string, so
// the load goes to the string's length word instead.
static void is_character(VvBuilder b, VvRef string, VvRef start, VvRef length, VvRef character) {
    int64_t known = 0;
    if (!vv_known_const(b.trace, length, &known)) {
        VvRef is_one = vv_add2(b, VV_INT_EQ, length, vv_add_int(b, 1));
        VvRef harmless = vv_add_int(b, STRING_LENGTH_OFFSET - STRING_ITEMS_OFFSET);
        VvRef index = vv_add3(b, VV_INT_SELECT, is_one, start, harmless);
        vv_add2(b, VV_INT_AND, is_one, byte_equals(b, string, index, character));
    } else if (known == 1) {
        byte_equals(b, string, start, character);
    } else {
        vv_add1(b, VV_SAME_AS_I, vv_add_int(b, 0));
    }
}

static void slice_is_character(VvBuilder b, const VvRef *args) {
    is_character(b, args[0], args[1], args[2], args[3]);
}

static void string_is_character(VvBuilder b, const VvRef *args) {
    VvRef length = length_of(b, args[0]);
    is_character(b, args[0], vv_add_int(b, 0), length, args[1]);
}

// The type id is the low half of an object's header.
static void guard_type_id(VvBuilder b, const VvRef *args) {
    VvRef id = vv_add2(b, VV_GC_LOAD_INDEXED_I, args[0], vv_add_int(b, 0));
    vv_op(b.trace, id)->imm[0] = 1;
    vv_op(b.trace, id)->imm[2] = 4;
    vv_add2(b, VV_GUARD_VALUE, id, args[1]);
}

static void call_if_true(VvBuilder b, const VvRef *args) {
    vv_add1(b, VV_GUARD_FALSE, args[0]);
}

static void call_if_zero(VvBuilder b, const VvRef *args) {
    vv_add1(b, VV_GUARD_TRUE, args[0]);
    vv_add1(b, vv_op(b.trace, args[0])->type.kind == VV_KIND_REF ? VV_SAME_AS_R : VV_SAME_AS_I, args[0]);
}

static void same_reference(VvBuilder b, const VvRef *args) {
    vv_add1(b, VV_SAME_AS_R, args[0]);
}

static void same_integer(VvBuilder b, const VvRef *args) {
    vv_add1(b, VV_SAME_AS_I, args[0]);
}

static void is_between(VvBuilder b, const VvRef *args) {
    VvRef is_above = vv_add2(b, VV_INT_LE, args[0], args[1]);
    vv_add2(b, VV_INT_AND, is_above, vv_add2(b, VV_INT_LT, args[1], args[2]));
}

// -1 if a division towards zero, which left that remainder, has rounded up. Else 0.
static VvRef has_rounded_up(VvBuilder b, VvRef remainder, VvRef divisor) {
    VvRef is_negative = vv_add2(b, VV_INT_LT, divisor, vv_add_int(b, 0));
    VvRef error = vv_add3(b, VV_INT_SELECT, is_negative, vv_add1(b, VV_INT_NEG, remainder), remainder);
    return vv_add2(b, VV_INT_RSHIFT, error, vv_add_int(b, 63));
}

static VvRef remainder_of(VvBuilder b, const VvRef *args, VvRef quotient) {
    return vv_add2(b, VV_INT_SUB, args[0], vv_add2(b, VV_INT_MUL, quotient, args[1]));
}

static void python_quotient(VvBuilder b, const VvRef *args) {
    VvRef quotient = vv_add2(b, VV_INT_FLOORDIV, args[0], args[1]);
    vv_add2(b, VV_INT_ADD, quotient, has_rounded_up(b, remainder_of(b, args, quotient), args[1]));
}

static void python_remainder(VvBuilder b, const VvRef *args) {
    VvRef remainder = vv_add2(b, VV_INT_MOD, args[0], args[1]);
    vv_add2(b, VV_INT_ADD, remainder, vv_add2(b, VV_INT_AND, args[1], has_rounded_up(b, remainder, args[1])));
}

static void unsigned_quotient(VvBuilder b, const VvRef *args) {
    vv_add2(b, VV_UINT_FLOORDIV, args[0], args[1]);
}

static void unsigned_remainder(VvBuilder b, const VvRef *args) {
    remainder_of(b, args, vv_add2(b, VV_UINT_FLOORDIV, args[0], args[1]));
}

static void round_down(VvBuilder b, const VvRef *args) {
    vv_add1(b, VV_FLOAT_FLOOR, args[0]);
}

static void round_up(VvBuilder b, const VvRef *args) {
    vv_add1(b, VV_FLOAT_CEIL, args[0]);
}

static void copy_sign(VvBuilder b, const VvRef *args) {
    VvRef size = vv_add1(b, VV_FLOAT_TO_BITS, vv_add1(b, VV_FLOAT_ABS, args[0]));
    VvRef bits = vv_add1(b, VV_FLOAT_TO_BITS, args[1]);
    VvRef sign = vv_add2(b, VV_INT_AND, bits, vv_add_int(b, INT64_MIN));
    vv_add1(b, VV_BITS_TO_FLOAT, vv_add2(b, VV_INT_OR, size, sign));
}

static void square_root(VvBuilder b, const VvRef *args) {
    vv_add1(b, VV_FLOAT_SQRT, args[0]);
}

static const VvDerived operations[] = {
    {"strlen", "i", string_length, VV_DERIVED_PLAIN},
    {"strgetitem", "ii", get_byte, VV_DERIVED_PLAIN},
    {"strsetitem", "iii", set_byte, VV_DERIVED_PLAIN},
    {"unicodelen", "i", string_length, VV_DERIVED_PLAIN},
    {"unicodegetitem", "ii", get_wide, VV_DERIVED_PLAIN},
    {"unicodesetitem", "iii", set_wide, VV_DERIVED_PLAIN},
    {"guard_gc_type", "ii", guard_type_id, VV_DERIVED_GUARD},
    {"force_token", "", same_reference, VV_DERIVED_TOKEN},
    {"int_between", "iii", is_between, VV_DERIVED_PLAIN},
    {"cast_ptr_to_int", "i", same_integer, VV_DERIVED_PLAIN},
    {"cast_int_to_ptr", "i", same_reference, VV_DERIVED_PLAIN},
    // A hint has no effect, but it uses its operand, which a conditional call's exit must then keep.
    {"keepalive", "i", same_reference, VV_DERIVED_PLAIN},
    {"assert_not_none", "i", same_reference, VV_DERIVED_PLAIN},
    {"record_exact_class", "ii", same_reference, VV_DERIVED_PLAIN},
    {"record_exact_value_i", "ii", same_integer, VV_DERIVED_PLAIN},
    {"record_exact_value_r", "ii", same_reference, VV_DERIVED_PLAIN},
    {"cond_call", "ic*", call_if_true, VV_DERIVED_HOST_CALL},
    {"cond_call_value_i", "ic*", call_if_zero, VV_DERIVED_HOST_CALL},
    {"cond_call_value_r", "ic*", call_if_zero, VV_DERIVED_HOST_CALL},
};

// The numbers are those of rpython/jit/codewriter/effectinfo.py.
static const VvDerived pure_calls[] = {
    {"OS=12", "cii", python_quotient, VV_DERIVED_PLAIN},
    {"OS=13", "cii", unsigned_quotient, VV_DERIVED_PLAIN},
    {"OS=14", "cii", python_remainder, VV_DERIVED_PLAIN},
    {"OS=15", "cii", unsigned_remainder, VV_DERIVED_PLAIN},
    {"OS=27", "ciiii", slice_is_character, VV_DERIVED_PLAIN},
    {"OS=29", "cii", string_is_character, VV_DERIVED_PLAIN},
    {"OS=100", "cf", square_root, VV_DERIVED_PLAIN},
    {"ConstClass(floor)", "cf", round_down, VV_DERIVED_PLAIN},
    {"ConstClass(ceil)", "cf", round_up, VV_DERIVED_PLAIN},
    {"ConstClass(copysign)", "cff", copy_sign, VV_DERIVED_PLAIN},
};

static bool is_plain_call(VvSpan name) {
    if (vv_span_ends(name, "_i") || vv_span_ends(name, "_f"))
        name.length -= 2;
    return vv_span_is(name, "call") || vv_span_is(name, "call_pure");
}

// What tells one pure call from another: the descr's "OS=N", or the function if the descr ends in "EF=0".
static VvSpan name_of_call(const VvStatement *statement) {
    VvSpan descr = statement->descr;
    const char *space = vv_span_ends(descr, ">") ? memrchr(descr.text, ' ', descr.length) : NULL;
    VvSpan last =
        space ? (VvSpan){space + 1, (uint32_t)(descr.text + descr.length - space - 2)} : (VvSpan){0};
    return vv_span_is(last, "EF=0") ? statement->args.items[0].span : last;
}

const VvDerived *vv_find_derived(const VvStatement *statement) {
    if (statement->kind != VV_STATEMENT_OP)
        return NULL;
    if (statement->args.count && is_plain_call(statement->name)) {
        VvSpan name = name_of_call(statement);
        for (size_t k = 0; k < VV_COUNT(pure_calls); k++)
            if (vv_span_is(name, pure_calls[k].name) &&
                statement->args.count == strlen(pure_calls[k].operands))
                return &pure_calls[k];
    }
    for (size_t k = 0; k < VV_COUNT(operations); k++)
        if (*statement->name.text == *operations[k].name && vv_span_is(statement->name, operations[k].name))
            return &operations[k];
    return NULL;
}

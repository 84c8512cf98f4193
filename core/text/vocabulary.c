#include "text/vocabulary.h"

#include "text/suggest.h"

enum { LONGEST_NAME = 48 };

static const struct {
    const char *name;
    VvSpelling spelling;
} aliases[] = {
    {"ptr_eq", {VV_INT_EQ, VV_ADDRESS_AS_WRITTEN}},
    {"ptr_ne", {VV_INT_NE, VV_ADDRESS_AS_WRITTEN}},
    {"oois", {VV_INT_EQ, VV_ADDRESS_AS_WRITTEN}},
    {"ooisnot", {VV_INT_NE, VV_ADDRESS_AS_WRITTEN}},
    {"instance_ptr_eq", {VV_INT_EQ, VV_ADDRESS_AS_WRITTEN}},
    {"instance_ptr_ne", {VV_INT_NE, VV_ADDRESS_AS_WRITTEN}},
    {"getarrayitem_gc_pure_i", {VV_GETARRAYITEM_GC_I, VV_ADDRESS_AS_WRITTEN}},
    {"getarrayitem_gc_pure_f", {VV_GETARRAYITEM_GC_F, VV_ADDRESS_AS_WRITTEN}},
    {"getarrayitem_gc_pure_r", {VV_GETARRAYITEM_GC_R, VV_ADDRESS_AS_WRITTEN}},
    {"getarrayitem_raw_pure_i", {VV_GETARRAYITEM_RAW_I, VV_ADDRESS_AS_WRITTEN}},
    {"getarrayitem_raw_pure_f", {VV_GETARRAYITEM_RAW_F, VV_ADDRESS_AS_WRITTEN}},
    {"getfield_gc_pure_i", {VV_GETFIELD_GC_I, VV_ADDRESS_AS_WRITTEN}},
    {"getfield_gc_pure_f", {VV_GETFIELD_GC_F, VV_ADDRESS_AS_WRITTEN}},
    {"getfield_gc_pure_r", {VV_GETFIELD_GC_R, VV_ADDRESS_AS_WRITTEN}},
    {"vec_getarrayitem_raw_i", {VV_VEC_LOAD_I, VV_ADDRESS_RAW_ITEMS}},
    {"vec_getarrayitem_raw_f", {VV_VEC_LOAD_F, VV_ADDRESS_RAW_ITEMS}},
    {"vec_getarrayitem_gc_i", {VV_VEC_LOAD_I, VV_ADDRESS_GC_ITEMS}},
    {"vec_getarrayitem_gc_f", {VV_VEC_LOAD_F, VV_ADDRESS_GC_ITEMS}},
    {"vec_raw_load_i", {VV_VEC_LOAD_I, VV_ADDRESS_BYTES}},
    {"vec_raw_load_f", {VV_VEC_LOAD_F, VV_ADDRESS_BYTES}},
    {"vec_setarrayitem_raw", {VV_VEC_STORE, VV_ADDRESS_RAW_ITEMS}},
    {"vec_setarrayitem_gc", {VV_VEC_STORE, VV_ADDRESS_GC_ITEMS}},
    {"vec_raw_store", {VV_VEC_STORE, VV_ADDRESS_BYTES}},
};

// PyPy's other operations, past and present. Each may also end in _i, _f, _r or _n. The parser turns some of
// them into operations of the table: see text/derived.h.
// clang-format off
static const char *const unmodelled[] = {
    "call", "call_assembler", "call_loopinvariant", "call_malloc_gc", "call_malloc_nursery",
    "call_malloc_nursery_varsize", "call_malloc_nursery_varsize_frame", "call_may_force", "call_pure",
    "call_release_gil", "cond_call", "cond_call_value", "cond_call_gc_wb", "cond_call_gc_wb_array",
    "check_memory_error", "finish", "escape", "force_spill", "force_token", "keepalive",
    "guard_always_fails", "guard_compatible", "guard_early_exit", "guard_exception",
    "guard_future_condition", "guard_gc_type", "guard_is_object", "guard_no_exception",
    "guard_not_forced", "guard_not_forced_2",
    "new", "new_array", "new_array_clear", "new_with_vtable", "newstr", "newunicode",
    "nursery_ptr_increment", "zero_array", "zero_ptr_field",
    "strgetitem", "strsetitem", "strlen", "strhash", "copystrcontent",
    "unicodegetitem", "unicodesetitem", "unicodelen", "unicodehash", "copyunicodecontent",
    "getinteriorfield_gc", "getinteriorfield_raw", "setinteriorfield_gc", "setinteriorfield_raw",
    "getarrayitem_raw_r",
    "getfield_raw_pure", "gc_load", "gc_load_indexed_r", "gc_store", "gc_store_indexed",
    "load_from_gc_table", "load_effective_address",
    "int_between", "cast_ptr_to_int", "cast_int_to_ptr",
    "cast_opaque_ptr", "mark_opaque_ptr", "read_timestamp", "increment_debug_counter",
    "quasiimmut_field", "record_exact_class", "record_exact_value", "record_known_class",
    "record_known_result", "assert_not_none", "virtual_ref", "virtual_ref_finish",
    "save_exception", "save_exc_class", "restore_exception",
    "arraycopy", "bool_not", "cond_call_gc_malloc", "float_is_true", "instanceof", "ooidentityhash",
    "ooisnull", "oononnull", "oosend", "oosend_pure", "runtimenew", "subclassof",
};
// clang-format on

// The first letters are compared in line, since this runs for every operation of a log.
static bool is_named(VvSpan name, const char *known) {
    return name.text[0] == known[0] && strncmp(name.text, known, name.length) == 0 && !known[name.length];
}

static bool has_a_line(VvOpcode opcode) {
    return vv_op_class(opcode) != VV_CLASS_LEAF && opcode != VV_UNMODELLED;
}

static bool look_up_modelled(VvSpan name, VvSpelling *spelling) {
    for (VvOpcode opcode = 0; opcode < (VvOpcode)VV_OPCODE_COUNT; opcode++) {
        if (is_named(name, vv_op_table[opcode].name) && has_a_line(opcode)) {
            *spelling = (VvSpelling){opcode, VV_ADDRESS_AS_WRITTEN};
            return true;
        }
    }
    for (size_t k = 0; k < VV_COUNT(aliases); k++) {
        if (is_named(name, aliases[k].name)) {
            *spelling = aliases[k].spelling;
            return true;
        }
    }
    return false;
}

static bool is_unmodelled(VvSpan name) {
    VvSpan stem = name;
    if (name.length > 2 && name.text[name.length - 2] == '_' && strchr("ifrn", name.text[name.length - 1]))
        stem.length -= 2;
    for (size_t k = 0; k < VV_COUNT(unmodelled); k++)
        if (is_named(name, unmodelled[k]) || is_named(stem, unmodelled[k]))
            return true;
    return false;
}

bool vv_look_up_op(VvSpan name, char result, VvSpelling *spelling) {
    if (name.length == 0 || name.length > LONGEST_NAME)
        return false;
    if (look_up_modelled(name, spelling))
        return true;
    char typed[LONGEST_NAME + 2];
    memcpy(typed, name.text, name.length);
    typed[name.length] = '_';
    typed[name.length + 1] = (char)(result == 'p' ? 'r' : result);
    if (result && look_up_modelled((VvSpan){typed, name.length + 2}, spelling))
        return true;
    *spelling = (VvSpelling){VV_UNMODELLED, VV_ADDRESS_AS_WRITTEN};
    return is_unmodelled(name);
}

const char *vv_suggest_op(VvSpan name) {
    VvSuggestion suggestion = {.word = name.text, .length = name.length};
    for (VvOpcode opcode = 0; opcode < (VvOpcode)VV_OPCODE_COUNT; opcode++)
        if (has_a_line(opcode))
            vv_consider(&suggestion, vv_op_table[opcode].name);
    for (size_t k = 0; k < VV_COUNT(aliases); k++)
        vv_consider(&suggestion, aliases[k].name);
    for (size_t k = 0; k < VV_COUNT(unmodelled); k++)
        vv_consider(&suggestion, unmodelled[k]);
    vv_consider(&suggestion, "label");
    return suggestion.best;
}

void vv_set_gc_offset(VvOp *op) {
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    if (addressing == VV_AT_GC_ITEM)
        op->imm[1] = VV_GC_ITEMS_OFFSET;
    else if (addressing == VV_AT_LENGTH)
        op->imm[1] = VV_GC_LENGTH_OFFSET;
    else if (vv_op_is_access(op->opcode) && addressing != VV_AT_SCALED)
        op->imm[1] = 0;
}

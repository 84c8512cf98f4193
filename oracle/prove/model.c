#include "oracle/prove/model.h"

#include "ir/access.h"
#include "text/derived.h"

// PyPy's back end puts a barrier before each store of a reference into an object, unless it is null.
static bool needs_write_barrier(const VvTrace *trace, const VvOp *op) {
    if (vv_op_is_store(op->opcode) && vv_op_is_vector(op->opcode))
        return op->descr->element == 'P';
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    if (!vv_op_has(op->opcode, VV_WRITES) || (addressing != VV_AT_GC_FIELD && addressing != VV_AT_GC_ITEM))
        return false;
    VvRef value = vv_access_of(trace, op).value;
    int64_t bits = 0;
    bool is_null = vv_known_const(trace, value, &bits) && bits == 0;
    return (op->descr->element == 'P' || vv_op(trace, value)->type.kind == VV_KIND_REF) && !is_null;
}

// References, doubles and the ticker have 8 bytes. A log does not say how many an integer field has.
static bool guesses_field_size(const VvTrace *trace, const VvOp *op) {
    if (!vv_op_is_access(op->opcode) || !op->descr || op->descr->kind != VV_DESCR_FIELD)
        return false;
    VvRegion region = vv_access_of(trace, op).region;
    bool is_integer = op->descr->element == 'S' || op->descr->element == 'U';
    return is_integer && !op->descr->is_sized && (region == VV_REGION_FIELD || region == VV_REGION_PLAIN);
}

void vv_list_model_assumptions(VvArena *arena, const VvProgram *source, VvReport *report) {
    bool guesses_size = false;
    bool tests_class = false;
    bool needs_barrier = false;
    bool has_unicode = false;
    VV_FOR_EACH (trace, source->traces)
        VV_FOR_EACH (op, (*trace)->ops) {
            guesses_size |= guesses_field_size(*trace, op);
            tests_class |= vv_is_class_guard(op->opcode);
            needs_barrier |= needs_write_barrier(*trace, op);
            has_unicode |= vv_string_access_name(op) && op->descr->size > 1;
        }
    if (guesses_size)
        *VV_PUSH(arena, report->assumptions) = "word-fields";
    if (tests_class)
        *VV_PUSH(arena, report->assumptions) = "class-pointers";
    if (needs_barrier)
        *VV_PUSH(arena, report->assumptions) = "no-write-barrier";
    if (has_unicode)
        *VV_PUSH(arena, report->assumptions) = "wide-unicode";
}

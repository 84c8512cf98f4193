#include "ir/access.h"

#include <stdlib.h>
#include <string.h>

static bool names_ticker(const VvDescr *descr) {
    static const char prefix[] = "pypysig_long_struct";
    return descr && descr->kind == VV_DESCR_FIELD && strncmp(descr->name, prefix, sizeof prefix - 1) == 0;
}

bool vv_reads_ticker(const VvOp *op) {
    return op->opcode == VV_GETFIELD_RAW_I && names_ticker(op->descr);
}

bool vv_writes_ticker(const VvOp *op) {
    return op->opcode == VV_SETFIELD_RAW && names_ticker(op->descr);
}

bool vv_counts_ticker(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (vv_writes_ticker(op))
            return true;
    return false;
}

static bool is_between(VvOpcode opcode, VvOpcode first, VvOpcode last) {
    return opcode >= first && opcode <= last;
}
_Static_assert(VV_GETARRAYITEM_GC_R - VV_GETARRAYITEM_GC_I == 2 && VV_GETFIELD_GC_R - VV_GETFIELD_GC_I == 2,
               "the kinds of one GC load are neighbours in the table");

static bool is_gc_field_access(VvOpcode opcode) {
    return opcode == VV_SETFIELD_GC || is_between(opcode, VV_GETFIELD_GC_I, VV_GETFIELD_GC_R);
}

VvAccess vv_access_of(const VvTrace *trace, const VvOp *op) {
    VvOpcode opcode = op->opcode;
    bool stores = vv_op_class(opcode) == VV_CLASS_STORE;
    VvAccess access = {.base = op->args[0], .index = VV_NONE, .value = VV_NONE, .bytes = 8};
    if (stores)
        access.value = op->args[op->arg_count - 1];
    if (op->arg_count - stores == 2)
        access.index = op->args[1];

    if (opcode == VV_ARRAYLEN_GC) {
        access.region = VV_REGION_LENGTH;
        access.offset = VV_GC_LENGTH_OFFSET;
    } else if (access.index == VV_NONE) {
        if (is_gc_field_access(opcode))
            access.region = VV_REGION_FIELD;
        else if (vv_reads_ticker(op) || vv_writes_ticker(op))
            access.region = VV_REGION_TICKER;
        access.offset = op->descr->offset;
        access.bytes = op->descr->size;
        access.is_signed = op->descr->element == 'S';
    } else if (vv_op_is_vector(opcode)) {
        access.scale = op->imm[0];
        access.offset = op->imm[1];
        access.bytes = vv_type_bytes(stores ? vv_op(trace, access.value)->type : op->type);
    } else if (opcode == VV_GC_LOAD_INDEXED_I || opcode == VV_GC_LOAD_INDEXED_F) {
        access.scale = op->imm[0];
        access.offset = op->imm[1];
        access.is_signed = op->imm[2] < 0;
        access.bytes = (uint32_t)(access.is_signed ? -op->imm[2] : op->imm[2]);
    } else {
        bool in_bytes = opcode == VV_RAW_LOAD_I || opcode == VV_RAW_LOAD_F || opcode == VV_RAW_STORE;
        bool is_gc =
            opcode == VV_SETARRAYITEM_GC || is_between(opcode, VV_GETARRAYITEM_GC_I, VV_GETARRAYITEM_GC_R);
        access.scale = in_bytes ? 1 : op->descr->size;
        access.offset = is_gc ? VV_GC_ITEMS_OFFSET : 0;
        access.bytes = op->descr->size;
        access.is_signed = op->descr->element == 'S';
    }
    return access;
}

static int by_field(const void *left, const void *right) {
    const VvDescr *a = (*(const VvOp *const *)left)->descr;
    const VvDescr *b = (*(const VvOp *const *)right)->descr;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return strcmp(a->name, b->name);
}

uint32_t *vv_number_fields(VvArena *arena, const VvTrace *trace, uint32_t *count) {
    uint32_t *numbers = VV_NEW(arena, uint32_t, trace->ops.count);
    VV_LIST(const VvOp *) accesses = {0};
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        numbers[ref] = VV_NONE;
        if (is_gc_field_access(vv_op(trace, ref)->opcode))
            *VV_PUSH(arena, accesses) = vv_op(trace, ref);
    }
    if (accesses.count > 1)
        qsort(accesses.items, accesses.count, sizeof(VvOp *), by_field);
    *count = 0;
    for (uint32_t k = 0; k < accesses.count; k++) {
        *count += k == 0 || !vv_same_field(accesses.items[k - 1]->descr, accesses.items[k]->descr);
        numbers[accesses.items[k] - trace->ops.items] = *count - 1;
    }
    return numbers;
}

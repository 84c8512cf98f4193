#include "ir/access.h"

#include <stdlib.h>
#include <string.h>

static bool is_ticker_field(const VvOp *op) {
    return op->descr && op->descr->is_ticker;
}

bool vv_reads_ticker(const VvOp *op) {
    return op->opcode == VV_GETFIELD_RAW_I && is_ticker_field(op);
}

bool vv_writes_ticker(const VvOp *op) {
    return op->opcode == VV_SETFIELD_RAW && is_ticker_field(op);
}

bool vv_counts_ticker(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (vv_writes_ticker(op))
            return true;
    return false;
}

VvAccess vv_access_of(const VvTrace *trace, const VvOp *op) {
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    VvAccess access = {.base = op->args[0], .index = VV_NONE, .value = VV_NONE, .bytes = 8};
    access.mask = vv_op_has(op->opcode, VV_MASKED) ? op->args[2] : VV_NONE;
    if (vv_op_has(op->opcode, VV_WRITES))
        access.value = op->args[op->arg_count - 1];

    switch (addressing) {
    case VV_AT_ITEM:
    case VV_AT_GC_ITEM:
    case VV_AT_BYTE:
        access.index = op->args[1];
        access.scale = addressing == VV_AT_BYTE ? 1 : op->descr->size;
        access.offset = addressing == VV_AT_GC_ITEM ? op->imm[1] : 0;
        access.bytes = op->descr->size;
        access.is_signed = op->descr->element == 'S';
        break;
    case VV_AT_SCALED:
        access.index = op->args[1];
        access.scale = op->imm[0];
        access.offset = op->imm[1];
        if (vv_op_is_vector(op->opcode)) {
            access.bytes = vv_type_bytes(vv_is_store(&access) ? vv_op(trace, access.value)->type : op->type);
        } else {
            // The last literal is the item's size, negated if it is signed.
            access.is_signed = op->imm[2] < 0;
            access.bytes = (uint32_t)vv_magnitude(op->imm[2]);
        }
        break;
    case VV_AT_FIELD:
    case VV_AT_GC_FIELD:
        if (addressing == VV_AT_GC_FIELD)
            access.region = VV_REGION_FIELD;
        else if (vv_reads_ticker(op) || vv_writes_ticker(op))
            access.region = VV_REGION_TICKER;
        access.offset = op->descr->offset;
        access.bytes = op->descr->size;
        access.is_signed = op->descr->element == 'S';
        break;
    case VV_AT_LENGTH:
        access.region = VV_REGION_LENGTH;
        access.offset = op->imm[1];
        break;
    case VV_AT_CLASS_WORD:
    case VV_AT_NOTHING: break;
    }
    return access;
}

static int by_field(const void *left, const void *right) {
    const VvDescr *a = (*(const VvOp *const *)left)->descr;
    const VvDescr *b = (*(const VvOp *const *)right)->descr;
    if (a->offset != b->offset)
        return VV_ORDER(a->offset, b->offset);
    return strcmp(a->name, b->name);
}

uint32_t *vv_number_fields(VvArena *arena, const VvTrace *trace, uint32_t *count) {
    uint32_t *numbers = VV_NEW(arena, uint32_t, trace->ops.count);
    VV_LIST(const VvOp *) accesses = {0};
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        numbers[ref] = VV_NONE;
        if (vv_op_table[vv_op(trace, ref)->opcode].addressing == VV_AT_GC_FIELD)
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

#include "ir/access.h"

#include <string.h>

bool vv_reads_ticker(const VvOp *op) {
    static const char prefix[] = "pypysig_long_struct";
    return op->opcode == VV_GETFIELD_RAW_I && op->descr && op->descr->kind == VV_DESCR_FIELD &&
           strncmp(op->descr->name, prefix, sizeof prefix - 1) == 0;
}

static bool is_between(VvOpcode opcode, VvOpcode first, VvOpcode last) {
    return opcode >= first && opcode <= last;
}
_Static_assert(VV_GETARRAYITEM_GC_R - VV_GETARRAYITEM_GC_I == 2 && VV_GETFIELD_GC_R - VV_GETFIELD_GC_I == 2,
               "the kinds of one GC load are neighbours in the table");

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
        bool is_gc = opcode == VV_SETFIELD_GC || is_between(opcode, VV_GETFIELD_GC_I, VV_GETFIELD_GC_R);
        access.region = is_gc ? VV_REGION_FIELD : vv_reads_ticker(op) ? VV_REGION_TICKER : VV_REGION_PLAIN;
        access.offset = op->descr->offset;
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

#include "oracle/machine/outline.h"

// Each read of the ticker has a space of its own, far from those of memory.
static const uint32_t first_ticker_space = UINT32_C(1) << 31;

VvTransfer vv_transfer_at(VvTerms *terms, VvTerm *address, uint32_t size) {
    VvTouch touch = vv_touch_at(terms, VV_SPACE_PLAIN, address, size);
    return (VvTransfer){.base = touch.base, .offset = touch.offset, .size = size};
}

// Loads are filed under each block of 32 bytes that they touch, latest first.
struct VvFiledLoad {
    uint32_t index;
    const struct VvFiledLoad *earlier;
};

static const struct VvFiledLoad **file_for(const VvOutline *outline, uint32_t stores, const VvTerm *base,
                                           uint64_t offset) {
    uint64_t hash = vv_scramble(((uint64_t)stores << 32 | base->id) * 31 + offset / VV_MAX_VECTOR_BYTES);
    return &outline->files[hash % outline->frame.trace->ops.count];
}

static void file_load(VvTerms *terms, VvOutline *outline, const VvTransfer *load, uint64_t offset) {
    const struct VvFiledLoad **file = file_for(outline, load->stores, load->base, offset);
    struct VvFiledLoad *filed = VV_TERMS_NEW(terms, struct VvFiledLoad, 1);
    *filed = (struct VvFiledLoad){outline->loads.count, *file};
    *file = filed;
}

const VvTransfer *vv_find_load(const VvOutline *outline, uint32_t stores, const VvTerm *base,
                               uint64_t offset) {
    const VvTransfer *earliest = NULL;
    const struct VvFiledLoad *filed = outline->loads.items ? *file_for(outline, stores, base, offset) : NULL;
    for (; filed; filed = filed->earlier) {
        const VvTransfer *load = &outline->loads.items[filed->index];
        if (load->stores == stores && load->base == base && offset - load->offset < load->size)
            earliest = load;
    }
    return earliest;
}

static VvTransfer next_transfer(VvTerms *terms, const VvOutline *outline, VvTerm *address, VvType type) {
    VvTransfer transfer = vv_transfer_at(terms, address, vv_type_bytes(type));
    transfer.lane = type.lane_bytes;
    transfer.tests = outline->tests.count;
    transfer.stores = outline->stores.count;
    return transfer;
}

static const VvByte *load(VvTerms *terms, VvOutline *outline, VvTerm *address, VvType type) {
    VvTransfer transfer = next_transfer(terms, outline, address, type);
    VvByte *bytes = VV_TERMS_NEW(terms, VvByte, transfer.size);
    VvTerm *lane = NULL;
    for (uint32_t at = 0; at < transfer.size; at++) {
        if (at % transfer.lane == 0)
            lane = vv_sym_first_memory(terms, outline->first_era + transfer.stores,
                                       vv_sym_affine(terms, address, 1, at), transfer.lane);
        uint64_t offset = transfer.offset + at;
        const VvTransfer *earlier = vv_find_load(outline, transfer.stores, transfer.base, offset);
        bytes[at] = earlier ? earlier->bytes[offset - earlier->offset] : (VvByte){lane, at % transfer.lane};
    }
    transfer.bytes = bytes;
    file_load(terms, outline, &transfer, transfer.offset);
    if (transfer.offset % VV_MAX_VECTOR_BYTES + transfer.size > VV_MAX_VECTOR_BYTES)
        file_load(terms, outline, &transfer, transfer.offset + transfer.size - 1);
    *VV_PUSH(terms->arena, outline->loads) = transfer;
    return bytes;
}

static const VvByte *bytes_of(VvTerms *terms, VvSymbolic value, uint32_t count) {
    VvByte *bytes = VV_TERMS_NEW(terms, VvByte, count);
    vv_bytes_of(terms, value, count, bytes);
    return bytes;
}

static VvSymbolic access_memory(VvTerms *terms, VvOutline *outline, const VvOp *op) {
    const VvSymbolic *values = outline->frame.values;
    VvAccess access = vv_access_of(outline->frame.trace, op);
    VvTerm *address = vv_sym_address(terms, outline->frame, &access);
    VvType type = vv_is_store(&access) ? vv_op(outline->frame.trace, access.value)->type : op->type;
    type.lane_bytes = vv_is_vector(type) ? type.lane_bytes : (uint8_t)access.bytes;
    VvTransfer transfer = next_transfer(terms, outline, address, type);
    if (vv_is_store(&access)) {
        transfer.bytes = bytes_of(terms, values[access.value], transfer.size);
        *VV_PUSH(terms->arena, outline->stores) = transfer;
        return (VvSymbolic){0};
    }
    if (access.region == VV_REGION_TICKER) {
        uint32_t space = first_ticker_space + outline->ticker_reads.count;
        VvSymbolic value = {.scalar = vv_sym_first_memory(terms, space, address, transfer.size)};
        transfer.bytes = bytes_of(terms, value, transfer.size);
        *VV_PUSH(terms->arena, outline->ticker_reads) = transfer;
        return value;
    }
    const VvByte *bytes = load(terms, outline, address, type);
    if (vv_is_vector(type))
        return (VvSymbolic){.bytes = bytes};
    return (VvSymbolic){.scalar = vv_sym_wrap(terms, vv_join(terms, bytes, access.bytes), 8 * access.bytes,
                                              access.is_signed)};
}

// The guard or jump at hand.
typedef struct Branch {
    VvTerms *terms;
    VvOutline *outline;
    const VvEdge *edge;
} Branch;

static VvTerm *load_word(void *context, VvTerm *address) {
    const Branch *branch = context;
    return vv_join(branch->terms, load(branch->terms, branch->outline, address, VV_INT), 8);
}

// A guard that requires two conditions becomes two tests, as it takes two branches in the code.
static void add_test(void *context, VvTerm *passes) {
    const Branch *branch = context;
    VvOutline *outline = branch->outline;
    *VV_PUSH(branch->terms->arena, outline->tests) =
        (VvTest){passes, branch->edge, outline->stores.count, outline->ticker_reads.count};
}

static VvSymbolic compute(VvTerms *terms, VvSymFrame frame, VvRef ref) {
    const VvOp *op = vv_op(frame.trace, ref);
    uint32_t size = vv_type_bytes(op->type);
    if (op->opcode == VV_CONST)
        return (VvSymbolic){.scalar = vv_sym_constant(terms, (uint64_t)op->imm[0])};
    if (op->opcode == VV_VEC_INT_AND || op->opcode == VV_VEC_INT_OR || op->opcode == VV_VEC_INT_XOR) {
        VvByte *bytes = VV_TERMS_NEW(terms, VvByte, size);
        vv_bitwise_bytes(terms, op->opcode, frame.values[op->args[0]].bytes, frame.values[op->args[1]].bytes,
                         size, bytes);
        return (VvSymbolic){.bytes = bytes};
    }
    VvSymbolic value = vv_sym_compute(terms, frame.trace, ref, frame.values);
    return value.scalar ? value : (VvSymbolic){.bytes = bytes_of(terms, value, size)};
}

VvOutline vv_outline(VvTerms *terms, const VvTrace *trace, const VvSymbolic *inputs, uint32_t first_era) {
    VvOutline outline = {.frame = vv_sym_frame(terms, trace, inputs),
                         .first_era = first_era,
                         .files = VV_TERMS_NEW(terms, const struct VvFiledLoad *, trace->ops.count)};
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        VvOpClass class = vv_op_class(op->opcode);
        VvSymbolic *values = outline.frame.values;
        Branch branch = {terms, &outline, op->edge};
        if (op->opcode == VV_VEC_GUARD_FALSE) // in the lifter's words for it
            add_test(&branch, vv_all_zero(terms, values[op->args[0]].bytes,
                                          vv_type_bytes(vv_op(trace, op->args[0])->type)));
        else if (class == VV_CLASS_GUARD)
            vv_sym_guard(terms, trace, op, values, (VvGuardSteps){&branch, load_word, add_test});
        else if (class == VV_CLASS_JUMP)
            add_test(&branch, vv_sym_constant(terms, 0));
        else if (vv_op_is_access(op->opcode))
            values[ref] = access_memory(terms, &outline, op);
        else
            values[ref] = compute(terms, outline.frame, ref);
    }
    return outline;
}

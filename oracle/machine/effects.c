#include "oracle/machine/effects.h"

// Each read of the ticker has a space of its own, far from those of memory.
static const uint32_t first_ticker_space = UINT32_C(1) << 31;

VvTraceAccess vv_place_at(VvTerms *terms, VvTerm *address, uint32_t size) {
    VvHeapAccess access = vv_access_at(terms, VV_SPACE_PLAIN, address, size);
    return (VvTraceAccess){.base = access.base, .offset = access.offset, .size = size};
}

// A hash table holds each load under every block of VV_MAX_VECTOR_BYTES that it touches, latest first.
struct VvLoadEntry {
    uint32_t index;
    const struct VvLoadEntry *earlier;
};

static const struct VvLoadEntry **bucket_for(const VvEffects *effects, uint32_t stores, const VvTerm *base,
                                             uint64_t offset) {
    uint64_t hash = vv_scramble(((uint64_t)stores << 32 | base->id) * 31 + offset / VV_MAX_VECTOR_BYTES);
    return &effects->buckets[hash % effects->frame.trace->ops.count];
}

static void add_to_table(VvTerms *terms, VvEffects *effects, const VvTraceAccess *load, uint64_t offset) {
    const struct VvLoadEntry **bucket = bucket_for(effects, load->stores, load->base, offset);
    struct VvLoadEntry *entry = VV_TERMS_NEW(terms, struct VvLoadEntry, 1);
    *entry = (struct VvLoadEntry){effects->loads.count, *bucket};
    *bucket = entry;
}

static const VvTraceAccess *find_load(const VvEffects *effects, VvTraceAccess byte, bool needs_sure) {
    const VvTraceAccess *earliest = NULL;
    const struct VvLoadEntry *entry =
        effects->loads.items ? *bucket_for(effects, byte.stores, byte.base, byte.offset) : NULL;
    for (; entry; entry = entry->earlier) {
        const VvTraceAccess *load = &effects->loads.items[entry->index];
        if (load->stores == byte.stores && load->base == byte.base &&
            byte.offset - load->offset < load->size &&
            (!needs_sure || !load->when || load->when == byte.when))
            earliest = load;
    }
    return earliest;
}

const VvTraceAccess *vv_find_load(const VvEffects *effects, VvTraceAccess byte) {
    return find_load(effects, byte, false);
}

const VvTraceAccess *vv_find_sure_load(const VvEffects *effects, VvTraceAccess byte) {
    return find_load(effects, byte, true);
}

static VvTraceAccess next_access(VvTerms *terms, const VvEffects *effects, VvTerm *address, VvType type) {
    VvTraceAccess access = vv_place_at(terms, address, vv_type_bytes(type));
    access.lane = type.lane_bytes;
    access.tests = effects->tests.count;
    access.stores = effects->stores.count;
    return access;
}

static const VvByte *load(VvTerms *terms, VvEffects *effects, VvTerm *address, VvType type, VvTerm *when) {
    VvTraceAccess access = next_access(terms, effects, address, type);
    access.when = when;
    VvByte *bytes = VV_TERMS_NEW(terms, VvByte, access.size);
    VvTerm *lane = NULL;
    for (uint32_t at = 0; at < access.size; at++) {
        if (at % access.lane == 0)
            lane = vv_sym_first_memory(terms, effects->first_version + access.stores,
                                       vv_sym_affine(terms, address, 1, at), access.lane);
        VvTraceAccess byte = access;
        byte.offset += at;
        const VvTraceAccess *earlier = vv_find_load(effects, byte);
        bytes[at] =
            earlier ? earlier->bytes[byte.offset - earlier->offset] : (VvByte){lane, at % access.lane};
    }
    access.bytes = bytes;
    add_to_table(terms, effects, &access, access.offset);
    if (access.offset % VV_MAX_VECTOR_BYTES + access.size > VV_MAX_VECTOR_BYTES)
        add_to_table(terms, effects, &access, access.offset + access.size - 1);
    *VV_PUSH(terms->arena, effects->loads) = access;
    return bytes;
}

static const VvByte *bytes_of(VvTerms *terms, VvSymbolic value, uint32_t count) {
    VvByte *bytes = VV_TERMS_NEW(terms, VvByte, count);
    vv_bytes_of(terms, value, count, bytes);
    return bytes;
}

// One that never happens is left out.
static void store_when(VvTerms *terms, VvEffects *effects, VvTraceAccess access, const VvByte *bytes,
                       VvTerm *when) {
    access.bytes = bytes;
    access.when = when;
    if (!vv_term_is_value(when, 0))
        *VV_PUSH(terms->arena, effects->stores) = access;
}

static VvSymbolic access_under_mask(VvTerms *terms, VvEffects *effects, const VvAccess *form, VvType type) {
    VvSymbolic mask = effects->frame.values[form->mask];
    VvTerm *start = vv_sym_address(terms, effects->frame, form);
    VvType piece = mask.scalar ? type : vv_lanes_in(type.lane_bytes, type.lane_bytes);
    uint32_t size = vv_type_bytes(piece);
    const VvByte *stored =
        vv_is_store(form) ? bytes_of(terms, effects->frame.values[form->value], form->bytes) : NULL;
    VvByte *loaded = VV_TERMS_NEW(terms, VvByte, form->bytes);
    vv_fill_bytes(terms, 0, form->bytes, loaded);
    for (uint32_t at = 0; at < form->bytes; at += size) {
        VvTerm *when = mask.scalar ? vv_sym_is_nonzero(terms, mask.scalar)
                                   : vv_top_bit(terms, mask.bytes[at + size - 1]);
        VvTerm *address = vv_sym_affine(terms, start, 1, at);
        if (stored)
            store_when(terms, effects, next_access(terms, effects, address, piece), stored + at, when);
        else
            vv_select_bytes(terms, when, load(terms, effects, address, piece, when), loaded + at, size,
                            loaded + at);
    }
    return (VvSymbolic){.bytes = stored ? NULL : loaded};
}

static VvSymbolic access_memory(VvTerms *terms, VvEffects *effects, const VvOp *op) {
    const VvSymbolic *values = effects->frame.values;
    VvAccess form = vv_access_of(effects->frame.trace, op);
    VvType type = vv_moved_type(effects->frame.trace, op);
    bool compresses = op->opcode == VV_VEC_COMPRESS_STORE;
    if (form.mask != VV_NONE && !compresses)
        return access_under_mask(terms, effects, &form, type);
    VvTerm *address = vv_sym_address(terms, effects->frame, &form);
    type.lane_bytes = vv_is_vector(type) ? type.lane_bytes : (uint8_t)form.bytes;
    VvTraceAccess access = next_access(terms, effects, address, type);
    if (vv_is_store(&form)) {
        access.bytes = bytes_of(terms, values[form.value], access.size);
        access.packs = compresses ? vv_sym_wrap(terms, values[form.mask].scalar, type.lanes, false) : NULL;
        *VV_PUSH(terms->arena, effects->stores) = access;
        return (VvSymbolic){0};
    }
    if (form.region == VV_REGION_TICKER) {
        uint32_t space = first_ticker_space + effects->ticker_reads.count;
        VvSymbolic value = {.scalar = vv_sym_first_memory(terms, space, address, access.size)};
        access.bytes = bytes_of(terms, value, access.size);
        *VV_PUSH(terms->arena, effects->ticker_reads) = access;
        return value;
    }
    const VvByte *bytes = load(terms, effects, address, type, NULL);
    if (vv_is_vector(type))
        return (VvSymbolic){.bytes = bytes};
    return (VvSymbolic){
        .scalar = vv_sym_wrap(terms, vv_join(terms, bytes, form.bytes), 8 * form.bytes, form.is_signed)};
}

// The guard or jump at hand.
typedef struct Branch {
    VvTerms *terms;
    VvEffects *effects;
    const VvEdge *edge;
} Branch;

static VvTerm *load_word(void *context, VvTerm *address) {
    const Branch *branch = context;
    return vv_join(branch->terms, load(branch->terms, branch->effects, address, VV_INT, NULL), 8);
}

// A guard that requires two conditions becomes two tests, as it takes two branches in the code.
static void add_test(void *context, VvTerm *passes) {
    const Branch *branch = context;
    VvEffects *effects = branch->effects;
    *VV_PUSH(branch->terms->arena, effects->tests) =
        (VvTest){passes, branch->edge, effects->stores.count, effects->ticker_reads.count};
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
    if (op->opcode == VV_VEC_INT_EQ || op->opcode == VV_VEC_INT_NE) {
        VvByte *bytes = VV_TERMS_NEW(terms, VvByte, size);
        vv_compare_lanes(terms, op->opcode, op->type, frame.values[op->args[0]].bytes,
                         frame.values[op->args[1]].bytes, bytes);
        return (VvSymbolic){.bytes = bytes};
    }
    VvSymbolic value = vv_sym_compute(terms, frame.trace, ref, frame.values);
    return value.scalar ? value : (VvSymbolic){.bytes = bytes_of(terms, value, size)};
}

static VvSymbolic divide(VvTerms *terms, VvEffects *effects, const VvOp *op) {
    const VvSymbolic *values = effects->frame.values;
    VvTerm *x = values[op->args[0]].scalar;
    VvTerm *y = values[op->args[1]].scalar;
    *VV_PUSH(terms->arena, effects->divisions) =
        (VvTraceDivision){vv_sym_fault_of(terms, op, values), effects->tests.count};
    VvTerm *quotient = vv_sym_quotient_as_coded(terms, x, y, op->opcode != VV_UINT_FLOORDIV);
    return (VvSymbolic){.scalar =
                            op->opcode == VV_INT_MOD ? vv_sym_remainder(terms, x, y, quotient) : quotient};
}

VvEffects vv_expected_effects(VvTerms *terms, const VvTrace *trace, const VvSymbolic *inputs,
                              uint32_t first_version) {
    VvEffects effects = {.frame = vv_sym_frame(terms, trace, inputs),
                         .first_version = first_version,
                         .buckets = VV_TERMS_NEW(terms, const struct VvLoadEntry *, trace->ops.count)};
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        VvOpClass class = vv_op_class(op->opcode);
        VvSymbolic *values = effects.frame.values;
        Branch branch = {terms, &effects, op->edge};
        if (op->opcode == VV_GUARD_NOT_INVALIDATED) // it always passes, and has no branch
            continue;
        if (op->opcode == VV_VEC_GUARD_FALSE) // in the lifter's words for it
            add_test(&branch, vv_all_zero(terms, values[op->args[0]].bytes,
                                          vv_type_bytes(vv_op(trace, op->args[0])->type)));
        else if (class == VV_CLASS_GUARD)
            vv_sym_guard(terms, trace, op, values, (VvGuardSteps){&branch, load_word, add_test});
        else if (class == VV_CLASS_JUMP)
            add_test(&branch, vv_sym_constant(terms, 0));
        else if (vv_op_is_access(op->opcode))
            values[ref] = access_memory(terms, &effects, op);
        else if (vv_is_division(op->opcode))
            values[ref] = divide(terms, &effects, op);
        else
            values[ref] = compute(terms, effects.frame, ref);
    }
    return effects;
}

/* Lowers masked loads and stores.
 *
 * Where no instruction takes the mask, an access is made all the same, and `cmov` diverts it to the frame if
 * it is not to happen. A mask that follows the data would make a branch mispredict. */
#include "x86/lower.h"

// The sink or the zeros, of which `bytes` are used.
static Value *decoy(Lir *lir, uint32_t at, uint32_t bytes) {
    lir->decoy_bytes = VV_MAX(lir->decoy_bytes, at + round_up(bytes, XMM_BYTES));
    Ins ins = {.mnemonic = X86(LEA), .flags = IN_FRAME, .result_size = WORD_BYTES};
    vv_lir_set_address(&ins, (Address){.offset = (int32_t)at}, WORD_BYTES);
    return vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

static Value *pointer_to(Lir *lir, Address address) {
    return address.index ? vv_lir_lea(lir, WORD_BYTES, address)
                         : vv_lower_sum(lir, address.base, address.offset);
}

// Scalar masks.

static Address diverted(Lowering *l, VvRef mask, Address address, Value *elsewhere) {
    Value *pointer = pointer_to(l->lir, address);
    return (Address){.base = vv_lower_move_if(l->lir, negated(vv_lower_test(l, mask)), elsewhere, pointer)};
}

// The registers of an unrolled step lie side by side, so one pointer serves them all.
static Address diverted_load(Lowering *l, const VvAccess *access, Address address) {
    for (uint32_t k = 0; k < VV_MIN(l->diversion_count, DIVERSIONS_KEPT); k++) {
        const Diversion *known = &l->diversions[k];
        int64_t distance = (int64_t)address.offset - known->address.offset;
        if (known->mask == access->mask && known->address.base == address.base &&
            known->address.index == address.index && known->address.scale == address.scale && distance >= 0 &&
            distance + access->bytes <= MOST_ZEROS) {
            decoy(l->lir, ZEROS_AT, (uint32_t)distance + access->bytes);
            return (Address){.base = known->pointer, .offset = (int32_t)distance};
        }
    }
    Address chosen = diverted(l, access->mask, address, decoy(l->lir, ZEROS_AT, access->bytes));
    l->diversions[l->diversion_count++ % DIVERSIONS_KEPT] = (Diversion){access->mask, address, chosen.base};
    return chosen;
}

// One lane is how a scalar is loaded under a condition. It is loaded into both banks, and an unused load is
// dropped.
static void load_under_scalar(Lowering *l, VvRef ref, const VvAccess *access, Address address) {
    address = diverted_load(l, access, address);
    l->values[ref].parts = vv_lower_load_vector(l->lir, address, access->bytes);
    if (type_of(l, ref).lanes == 1)
        l->values[ref].only_lane = vv_lower_load_integer(l->lir, address, access->bytes, false);
}

static void store_under_scalar(Lowering *l, const VvAccess *access, Address address) {
    const VvOp *value = vv_op(l->trace, access->value);
    bool wraps_scalar =
        value->type.lanes == 1 && (value->opcode == VV_VEC_EXPAND_I || value->opcode == VV_VEC_BUILD);
    Value *scalar = wraps_scalar ? vv_scalar_of(l, value->args[0]) : NULL;
    address = diverted(l, access->mask, address, decoy(l->lir, SINK_AT, access->bytes));
    if (scalar)
        vv_lower_store_scalar(l->lir, address, scalar, access->bytes);
    else
        vv_lower_store_vector(l->lir, address, vector_of(l, access->value), access->bytes);
}

// Vector masks, a register at a time.

typedef struct Masked {
    Lir *lir;
    Address address;
    uint32_t size; // of the register
    uint32_t bytes;
    uint32_t lane;
    Value *mask;
    Value *any; // NULL, or of a store a word or a mask register that is zero only if it has no active lane
} Masked;

// vpmaskmovd or vpmaskmovq, with no lane active beyond the vector's own.
static Ins masked_move(Masked m) {
    Value *mask = m.mask;
    if (m.bytes < m.size)
        mask = vv_lir_packed(m.lir, X86(PAND), m.size, mask, vv_lower_prefix_mask(m.lir, m.size, m.bytes),
                             NO_IMMEDIATE);
    Ins ins = vv_lir_packed_form(m.lir, m.lane == 4 ? X86(VPMASKMOVD) : X86(VPMASKMOVQ), m.size, mask, NULL,
                                 NO_IMMEDIATE);
    vv_lir_set_address(&ins, m.address, m.size);
    return ins;
}

static Value *sign_bits(Masked m) {
    return vv_lir_convert(m.lir, X86(PMOVMSKB), VV_BANK_GENERAL, 4, m.mask, m.size, 0);
}

static Value *load_each_lane(Masked m) {
    Lir *lir = m.lir;
    Value *bits = sign_bits(m);
    Value *pointer = pointer_to(lir, m.address);
    Value *zeros = decoy(lir, ZEROS_AT, m.bytes);
    Value *zero = vv_lir_splat(lir, XMM_BYTES, WORD_BYTES, 0);
    Value *halves[] = {zero, zero};
    for (uint32_t at = 0; at < m.bytes; at += m.lane) {
        vv_lir_compare(lir, X86(TEST), 4, bits, vv_lir_int(lir, (int32_t)(UINT32_C(1) << (at + m.lane - 1))));
        Address item = {.base = vv_lower_move_if(lir, IF_EQUAL, zeros, pointer), .offset = (int32_t)at};
        Ins insertion = vv_lower_insertion(lir, halves[at / XMM_BYTES], m.lane, at % XMM_BYTES / m.lane);
        vv_lir_set_address(&insertion, item, m.lane);
        halves[at / XMM_BYTES] = vv_lir_compute(lir, VV_BANK_VECTOR, &insertion);
    }
    return m.bytes > XMM_BYTES ? vv_lower_join(lir, halves, 2, XMM_BYTES).part[0] : halves[0];
}

static void store_each_lane(Masked m, Value *value) {
    Lir *lir = m.lir;
    Value *bits = sign_bits(m);
    uint32_t lanes = m.bytes / m.lane;
    if (tests_whole_mask(lanes) && lanes < m.size)
        bits = vv_lir_alu(lir, X86(AND), bits, vv_lir_int(lir, (int32_t)top_bytes(m.bytes, m.lane)), 0);
    lir->decoy_bytes = VV_MAX(lir->decoy_bytes, SINK_AT + m.size);
    Ins ins = {.flags = STORES | BY_LANE,
               .size = (uint8_t)m.size,
               .lanes = (uint8_t)lanes,
               .in = {[A] = value, [C] = bits}};
    vv_lir_set_address(&ins, (Address){.base = pointer_to(lir, m.address)}, m.bytes);
    vv_lir_compute(lir, VV_BANK_GENERAL, &ins);
}

// With no lane active beyond the vector's own.
static Value *mask_register(Masked m) {
    Value *mask = vv_mask_of_signs((Shape){m.lir, m.size, m.lane}, m.mask);
    return m.bytes < m.size ? vv_mask_cut(m.lir, mask, m.bytes / m.lane) : mask;
}

static Ins move_under_register(Masked m, Value *mask) {
    Ins ins = {.mnemonic = (uint16_t)vv_masked_move(m.lane),
               .result_size = (uint8_t)m.size,
               .size = (uint8_t)m.size,
               .in[MASK] = mask};
    vv_lir_set_address(&ins, m.address, m.size);
    return ins;
}

static Value *load_part(Masked m) {
    if (has(m.lir, EVEX_FORMS)) {
        Value *mask = mask_register(m);
        return vv_mask_zeroing(m.lir, move_under_register(m, mask), mask);
    }
    if (!has_masked_move(m.lir->features, m.lane))
        return load_each_lane(m);
    Ins ins = masked_move(m);
    return vv_lir_compute(m.lir, VV_BANK_VECTOR, &ins);
}

static void store_part(Masked m, Value *value) {
    if (!has_masked_move(m.lir->features, m.lane)) {
        store_each_lane(m, value);
        return;
    }
    bool has_evex = has(m.lir, EVEX_FORMS);
    Ins ins = has_evex ? move_under_register(m, mask_register(m)) : masked_move(m);
    ins.flags |= STORES;
    ins.in[has_evex ? A : C] = value;
    ins.idle_if_zero = m.any;
    if (m.any && m.lir->block->last->idle_if_zero != m.any) {
        if (has_evex)
            vv_mask_test_zero(m.lir, m.any);
        else
            vv_lir_compare(m.lir, X86(TEST), 4, m.any, m.any);
        ins.flags |= READS_FLAGS;
    }
    vv_lir_append(m.lir, &ins);
}

// Whether the value is made from a load through that base.
static bool reads_through(const VvTrace *trace, VvRef ref, VvRef base, uint32_t depth) {
    const VvOp *op = vv_op(trace, ref);
    if (vv_op_is_access(op->opcode))
        return op->args[0] == base;
    for (uint32_t k = 0; depth > 0 && k < VV_MIN(op->arg_count, 2); k++)
        if (reads_through(trace, op->args[k], base, depth - 1))
            return true;
    return false;
}

static bool needs_equality(const VvTrace *trace, VvRef mask, uint32_t depth) {
    const VvOp *op = vv_op(trace, mask);
    VvOpClass class = vv_op_class(op->opcode);
    bool passes_on = op->opcode == VV_VEC_INT_AND || class == VV_CLASS_CONVERT || class == VV_CLASS_MOVE ||
                     op->opcode == VV_VEC_INT_NARROW_SAT;
    for (uint32_t k = 0; passes_on && depth > 0 && k < VV_MIN(op->arg_count, 2); k++)
        if (needs_equality(trace, op->args[k], depth - 1))
            return true;
    return op->opcode == VV_VEC_INT_EQ || op->opcode == VV_VEC_FLOAT_EQ;
}

/* Whether the mask depends on more than items and constants: on an index, a threshold or a running extreme.
 * Any of those may keep it empty for good. The array may then not exist, and a masked store to unmapped
 * memory takes hundreds of cycles. */
static bool may_stay_empty(const VvTrace *trace, VvRef mask, uint32_t depth) {
    const VvOp *op = vv_op(trace, mask);
    if (op->opcode == VV_INPUT || !vv_is_vector(op->type))
        return op->opcode != VV_CONST;
    if (vv_op_is_access(op->opcode) || op->opcode == VV_VEC_BUILD || op->opcode == VV_VEC_MASK_OF_BITS)
        return false;
    for (uint32_t k = 0; depth > 0 && k < op->arg_count; k++)
        if (may_stay_empty(trace, op->args[k], depth - 1))
            return true;
    return false;
}

// A guess: few items equal a given value, and few need mending where a loop mends an array in place.
static bool is_seldom_active(const VvTrace *trace, const VvOp *store) {
    enum { DEEPEST_MASK = 4 };
    return needs_equality(trace, store->args[2], DEEPEST_MASK) ||
           reads_through(trace, store->args[2], store->args[0], DEEPEST_MASK);
}

/* On Zen 2 and 3 a store by `vpmaskmov` takes longer than scalar code that skips every lane, so it is skipped
 * too where that is likely. Elsewhere the test would cost a seventh of the speed on later processors. The
 * stores that soon follow share the test, if their masks are there: the more lanes it has, the less it costs
 * and the less often it goes both ways. */
static Value *any_active(Lowering *l, VvRef first) {
    enum { MOST_LOOKED_AT = 16, DEEPEST_MASK = 7 };
    VvType type = type_of(l, vv_op(l->trace, first)->args[2]);
    uint32_t size = vv_type_bytes(type);
    if (l->values[first].parts.part[0] || size != part_size(l->lir, size) ||
        !has_masked_move(l->lir->features, type.lane_bytes))
        return l->values[first].parts.part[0];
    bool is_steady = may_stay_empty(l->trace, vv_op(l->trace, first)->args[2], DEEPEST_MASK);
    bool has_evex = has(l->lir, EVEX_FORMS);
    if (!is_steady && (has_evex || !is_seldom_active(l->trace, vv_op(l->trace, first))))
        return NULL;
    VvRef stores[MOST_LOOKED_AT];
    uint32_t count = 0;
    Value *all = NULL;
    for (VvRef ref = first; ref < first + MOST_LOOKED_AT && !vv_op(l->trace, ref)->edge; ref++) {
        const VvOp *op = vv_op(l->trace, ref);
        if (op->opcode != VV_VEC_MASKED_STORE || op->args[2] > first ||
            (op->args[0] != vv_op(l->trace, first)->args[0] &&
             (is_steady || may_stay_empty(l->trace, op->args[2], DEEPEST_MASK))) ||
            !vv_types_match(type_of(l, op->args[2]), type))
            continue;
        Value *mask = vector_of(l, op->args[2]).part[0];
        mask = has_evex ? vv_mask_of_signs(shape_of(l->lir, type), mask) : mask;
        if (!all || all == mask)
            all = mask;
        else
            all = has_evex ? vv_mask_or(l->lir, all, mask)
                           : vv_lir_packed(l->lir, X86(POR), size, all, mask, NO_IMMEDIATE);
        stores[count++] = ref;
    }
    if (!is_steady && !tests_whole_mask(count * type.lanes))
        return NULL;
    ZydisMnemonic mnemonic = type.lane_bytes == 4 ? X86(MOVMSKPS) : X86(MOVMSKPD);
    Value *any = has_evex ? vv_mask_cut(l->lir, all, type.lanes)
                          : vv_lir_convert(l->lir, mnemonic, VV_BANK_GENERAL, 4, all, size, 0);
    while (count > 0)
        l->values[stores[--count]].parts.part[0] = any;
    return any;
}

static Parts move_under_vector(Lowering *l, VvRef ref, const VvAccess *access, Address address) {
    Value *any = vv_is_store(access) ? any_active(l, ref) : NULL;
    Parts loaded = {0};
    uint32_t size = part_size(l->lir, access->bytes);
    for (uint32_t at = 0, part = 0; at < access->bytes; at += size, part++) {
        Masked m = {.lir = l->lir,
                    .address = moved(address, at),
                    .size = size,
                    .bytes = VV_MIN(access->bytes - at, size),
                    .lane = type_of(l, access->mask).lane_bytes,
                    .mask = vector_of(l, access->mask).part[part],
                    .any = any};
        if (vv_is_store(access))
            store_part(m, vector_of(l, access->value).part[part]);
        else
            loaded.part[part] = load_part(m);
    }
    return loaded;
}

void vv_lower_masked(Lowering *l, VvRef ref) {
    VvAccess access = vv_access_of(l->trace, vv_op(l->trace, ref));
    if (vv_op(l->trace, ref)->opcode == VV_VEC_COMPRESS_STORE) {
        vv_lower_compress_store(l, &access);
        return;
    }
    Address address = vv_lower_address(l, &access);
    if (vv_is_vector(type_of(l, access.mask)))
        l->values[ref].parts = move_under_vector(l, ref, &access, address);
    else if (vv_is_store(&access))
        store_under_scalar(l, &access, address);
    else
        load_under_scalar(l, ref, &access, address);
}

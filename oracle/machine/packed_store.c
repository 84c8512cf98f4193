/* A compressing store at AVX-512: vpcompress in a register, and a store of as many lanes as the mask has
 * bits. Other instructions may come between the two, and may move the packed lanes or cut them short.
 *
 * The lifter keeps what was packed under which mask (VvPacking). So it is enough that the mask and the items
 * were the trace's, and that the lanes stored are the first ones of that result. */
#include "oracle/machine/state.h"

bool vv_is_packed_store(const VvCodePath *path, VvMemoryAccess access) {
    const VvTraceAccess *store = vv_next_store(path);
    if (!access.mask || !store || !store->packs)
        return false;
    VvTerms *terms = path->proof->terms;
    const VvTerm *base = vv_place_at(terms, access.address, 0).base;
    if (base == path->proof->at_entry[VV_RSP] || base == path->proof->at_entry[VV_RSI])
        return false;
    // One that stores nothing may be for a masked store that the trace never makes.
    return !vv_term_is_value(vv_mask_word(terms, access.mask, access.size / access.lane), 0) ||
           vv_term_is_value(store->packs, 0);
}

static void check_lanes_stored(const VvCodePath *path, VvMemoryAccess access, const VvTraceAccess *store) {
    VvTerms *terms = path->proof->terms;
    uint32_t lanes = access.size / access.lane;
    if (access.lane != store->lane || access.size < store->size)
        vv_fail_at(path, NULL, "a compressing store has other lanes than the trace's");
    VvTerm *count = vv_sym_set_bits(terms, VV_BITS_COUNT, store->packs);
    VvTerm *first = vv_keep_low_bits(terms, vv_sym_constant(terms, UINT64_MAX), count, 64);
    VvTerm *symptom = vv_terms_differ(path, vv_mask_word(terms, access.mask, lanes), first, lanes);
    if (symptom)
        vv_fail_at(path, symptom, "a compressing store may store more or fewer items than the trace");
}

static void check_item(const VvCodePath *path, const VvTraceAccess *store, uint32_t k, const VvByte *found) {
    VvCodePath storing = *path;
    const VvByte *wanted = store->bytes + (size_t)k * store->lane;
    if (vv_same_bytes(found, wanted, store->lane))
        return;
    vv_assume(&storing, vv_sym_has_bit(path->proof->terms, store->packs, k));
    VvTerm *symptom = vv_bytes_differ(&storing, found, wanted, store->lane, store->lane);
    if (symptom)
        vv_fail_at(&storing, symptom, "the stored value may differ from the trace's");
}

// Whether each lane that may be stored is the low bytes of that lane of the packing's result.
static bool comes_from(const VvPacking *packing, const VvTraceAccess *store, const VvByte *bytes) {
    uint32_t lanes = store->size / store->lane;
    bool is_same = packing->lanes >= lanes && packing->lane >= store->lane;
    for (size_t k = 0; is_same && k < lanes; k++)
        is_same = vv_same_bytes(bytes + k * store->lane, packing->packed + k * packing->lane, store->lane);
    return is_same;
}

// Bits of the mask beyond the trace's lanes only add items after the last one that is stored.
static void check_packing(const VvCodePath *path, const VvTraceAccess *store, const VvPacking *packing) {
    uint32_t lanes = store->size / store->lane;
    VvTerm *mask = vv_mask_word(path->proof->terms, packing->mask, lanes);
    VvTerm *symptom = vv_terms_differ(path, mask, store->packs, 64);
    if (symptom)
        vv_fail_at(path, symptom, "a compressing store may have another mask than the trace's");
    for (uint32_t k = 0; k < lanes; k++)
        check_item(path, store, k, packing->items + (size_t)k * packing->lane);
}

// Under a constant mask the lifter has moved the items itself.
static void check_moved_items(const VvCodePath *path, const VvTraceAccess *store, const VvByte *bytes) {
    for (uint64_t rest = store->packs->imm[0]; rest; rest &= rest - 1, bytes += store->lane)
        check_item(path, store, (uint32_t)__builtin_ctzll(rest), bytes);
}

void vv_check_packed_store(VvCodePath *path, VvMemoryAccess access, const VvByte *bytes) {
    const VvTraceAccess *store = vv_next_store(path);
    VvTraceAccess place = vv_place_at(path->proof->terms, access.address, access.size);
    if (!vv_share_base(path, &place, store) || place.offset != store->offset)
        vv_fail_at(path, NULL, "a compressing store may have another address than the trace's");
    vv_reach(path, store);
    check_lanes_stored(path, access, store);
    const VvPacking *packing = path->machine.packings;
    while (packing && !comes_from(packing, store, bytes))
        packing = packing->earlier;
    if (packing)
        check_packing(path, store, packing);
    else if (vv_term_is_constant(store->packs))
        check_moved_items(path, store, bytes);
    else
        vv_fail_at(path, NULL, "a compressing store does not store what was compressed");
    path->stores++;
}

#include "oracle/prove/cursors.h"

#include "oracle/prove/choices.h"

// The stores are taken in their order, so the later one is still certain when the earlier gives way to it.
VvHeap vv_without_overwritten_items(const VvHeap *heap) {
    VvTerms *terms = heap->rules->decider->terms;
    VvHeap copy = *heap;
    copy.stores = (VvHeapAccesses){0};
    for (uint32_t k = 0; k < heap->stores.count; k++) {
        VvHeapAccess store = heap->stores.items[k];
        uint32_t next = vv_next_item(terms, heap->stores, k);
        const VvHeapAccess *later = next > k && next < heap->stores.count ? &heap->stores.items[next] : NULL;
        if (later && !later->when && later->bytes == store.bytes && later->space == store.space) {
            VvTerm *gap = vv_sym_minus(terms, vv_address_of(terms, later), vv_address_of(terms, &store));
            store.when = vv_when_both(terms, store.when, vv_sym_is_nonzero(terms, gap));
        }
        *VV_PUSH(terms->arena, copy.stores) = store;
    }
    return copy;
}

// The addresses of a pair differ by what those of an earlier pair do, which is nothing, and by little more.
void vv_respell_addresses(VvHeap *heap, const VvHeap *model) {
    const VvDecider *decider = heap->rules->decider;
    VvTerms *terms = decider->terms;
    const VvStorePair *pairs = vv_pair_stores(terms, heap->stores, model->stores);
    VvTerm **nothing = VV_TERMS_NEW(terms, VvTerm *, heap->stores.count);
    for (uint32_t k = 0; k < heap->stores.count; k++) {
        VvHeapAccess *store = &heap->stores.items[k];
        const VvHeapAccess *like = pairs[k].like;
        if (!like || like->base == store->base)
            continue;
        VvTerm *address = vv_address_of(terms, like);
        VvTerm *gap = vv_sym_minus(terms, address, vv_address_of(terms, store));
        VvTerm *known = pairs[k].earlier < k ? nothing[pairs[k].earlier] : NULL;
        if (!vv_decide_equal(decider, known ? vv_sym_minus(terms, gap, known) : gap,
                             vv_sym_constant(terms, 0), 64))
            return;
        nothing[k] = gap;
        *store = vv_moved_access(terms, *store, address);
    }
}

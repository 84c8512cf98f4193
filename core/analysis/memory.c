// Prepares the loads and stores for the dependence graph, and refuses those that no check could cover.
#include "analysis/body.h"

#include <stdlib.h>

enum { FARTHEST_FORWARD = 3 };

typedef VV_LIST(VvRef) Worklist;

static void reach(VvBody *body, Worklist *work, VvRef ref) {
    VvNode *node = vv_node(body, ref);
    if (!node->is_live)
        *VV_PUSH(body->arena, *work) = ref;
    node->is_live = true;
}

static void reach_guards(VvBody *body, Worklist *work, const VvGuards *guards) {
    VV_FOR_EACH (guard, *guards) {
        vv_node(body, guard->node)->guard = guard;
        reach(body, work, guard->node);
    }
}

static void mark_live(VvBody *body) {
    Worklist work = {0};
    reach_guards(body, &work, &body->step_guards);
    reach_guards(body, &work, &body->data_guards);
    VV_FOR_EACH (use, body->uses)
        if ((*use)->value != VV_NONE || (*use)->region == VV_REGION_TICKER)
            reach(body, &work, (*use)->node);
    VV_FOR_EACH (reduction, body->reductions)
        VV_FOR_EACH (term, reduction->terms)
            reach(body, &work, term->value);
    for (VvRef input = 0; input < body->source->input_count; input++)
        if (vv_node(body, input)->carry_distance)
            reach(body, &work, body->next[input]);
    while (work.count) {
        const VvOp *op = vv_body_op(body, work.items[--work.count]);
        for (uint32_t k = 0; k < op->arg_count; k++)
            reach(body, &work, op->args[k]);
    }
}

static uint32_t keep_live(VvBody *body, VvMemoryUse **uses, uint32_t count) {
    uint32_t kept = 0;
    for (uint32_t k = 0; k < count; k++)
        if (vv_node(body, uses[k]->node)->is_live)
            uses[kept++] = uses[k];
    return kept;
}

static int by_offset(const void *left, const void *right) {
    const VvMemoryUse *a = *(VvMemoryUse *const *)left;
    const VvMemoryUse *b = *(VvMemoryUse *const *)right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a->node < b->node ? -1 : a->node > b->node;
}

// The seeds of all packs: runs of adjacent stores that leave no gap before the next iteration's.
static void group_stores(VvBody *body, const VvArray *array, bool may_group) {
    VvMemoryUse **stores = VV_NEW(body->arena, VvMemoryUse *, array->store_count);
    uint32_t count = 0;
    VV_FOR_EACH (use, array->uses)
        if ((*use)->value != VV_NONE)
            stores[count++] = *use;
    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        uint32_t bytes = stores[first]->bytes;
        uint64_t stride = vv_magnitude(array->stride);
        while (may_group && end < count && (uint64_t)(end - first) * bytes < stride &&
               stores[end]->bytes == bytes && stores[end]->offset == stores[end - 1]->offset + bytes)
            end++;
        for (uint32_t k = first; k < end && (uint64_t)(end - first) * bytes == stride; k++) {
            stores[k]->group = &stores[first];
            stores[k]->group_size = end - first;
        }
    }
}

static VvRef as_loaded(VvBody *body, VvRef value, const VvMemoryUse *load) {
    bool is_float = vv_body_op(body, value)->type.kind == VV_KIND_FLOAT;
    if (is_float != (vv_body_op(body, load->node)->type.kind == VV_KIND_FLOAT))
        return vv_number2(&body->values, is_float ? VV_FLOAT_TO_BITS : VV_BITS_TO_FLOAT, value, VV_NONE);
    return is_float ? value : vv_body_extend(body, value, load->bytes, load->is_signed);
}

// A load that straddles two recent vector stores stalls the processor, so it takes the stored lanes instead.
static void forward_store(VvBody *body, const VvArray *array) {
    const VvMemoryUse *store = NULL;
    VV_FOR_EACH (use, array->uses)
        if ((*use)->value != VV_NONE)
            store = *use;
    if (!store || vv_magnitude(array->stride) < store->bytes)
        return;
    VV_FOR_EACH (use, array->uses) {
        int64_t ahead = store->offset - (*use)->offset;
        int64_t distance = ahead / array->stride;
        if ((*use)->bytes != store->bytes || ahead % array->stride != 0 || distance < 1 ||
            distance > FARTHEST_FORWARD)
            continue;
        VvNode *load = vv_node(body, (*use)->node);
        load->carried_from = as_loaded(body, store->value, *use);
        load->carry_distance = (uint32_t)distance;
        vv_node(body, load->carried_from)->is_live = true;
    }
}

static bool is_stored_field(VvBody *body, const VvDescr *field) {
    VV_FOR_EACH (use, body->uses)
        if ((*use)->region == VV_REGION_FIELD && (*use)->value != VV_NONE &&
            vv_same_field(vv_body_op(body, (*use)->node)->descr, field))
            return true;
    return false;
}

static bool check_use(VvBody *body, const VvMemoryUse *use, bool stores_plain) {
    const VvOp *op = vv_body_op(body, use->node);
    bool is_store = use->value != VV_NONE;
    if (use->array
            ? use->array->is_gathered && stores_plain
            : (is_store || use->region == VV_REGION_TICKER) && !vv_is_uniform(vv_node(body, op->args[0])))
        return vv_refuse(body, "irregular_address",
                         "the address does not move by a small constant, so no check can rule out an overlap",
                         op);
    if (use->region == VV_REGION_FIELD && !is_store && is_stored_field(body, op->descr))
        return vv_refuse(body, "field_dependence", "the loop reads a field that it may have written", op);
    return true;
}

bool vv_prepare_memory(VvBody *body, bool may_forward, bool may_group) {
    mark_live(body);
    body->uses.count = keep_live(body, body->uses.items, body->uses.count);
    bool stores_plain = false;
    VV_FOR_EACH (array, body->arrays)
        stores_plain |= (*array)->store_count != 0;
    VV_FOR_EACH (use, body->uses)
        if (!check_use(body, *use, stores_plain))
            return false;
    VV_FOR_EACH (entry, body->arrays) {
        VvArray *array = *entry;
        array->uses.count = keep_live(body, array->uses.items, array->uses.count);
        if (array->uses.count > 1)
            qsort(array->uses.items, array->uses.count, sizeof(VvMemoryUse *), by_offset);
        group_stores(body, array, may_group);
        if (may_forward && array->store_count == 1)
            forward_store(body, array);
    }
    return true;
}

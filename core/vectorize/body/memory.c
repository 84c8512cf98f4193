// Prepares the loads and stores for the dependence graph, and refuses those that no check could cover.
#include "vectorize/body/counters.h"
#include "vectorize/body/cursors.h"

#include <stdlib.h>

// A load from further back, in registers, finds its store done. The other limit keeps the search for the
// store linear.
enum { FARTHEST_FORWARD = 3, MOST_FORWARDING_STORES = 8 };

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

static void reach_operands(VvBody *body, Worklist *work) {
    while (work->count) {
        const VvOp *op = vv_body_op(body, work->items[--work->count]);
        for (uint32_t k = 0; k < op->arg_count; k++)
            reach(body, work, op->args[k]);
    }
}

void vv_keep_alive(VvBody *body, VvRef ref) {
    Worklist work = {0};
    reach(body, &work, ref);
    reach_operands(body, &work);
}

static void mark_live(VvBody *body) {
    Worklist work = {0};
    reach_guards(body, &work, &body->step_guards);
    reach_guards(body, &work, &body->data_guards);
    VV_FOR_EACH (use, body->uses)
        if ((*use)->is_store || (*use)->region == VV_REGION_TICKER)
            reach(body, &work, (*use)->node);
    VV_FOR_EACH (reduction, body->reductions)
        VV_FOR_EACH (term, reduction->terms)
            reach(body, &work, term->value);
    for (VvRef input = 0; input < body->source->input_count; input++)
        if (vv_node(body, input)->carry_distance)
            reach(body, &work, body->next[input]);
    reach_operands(body, &work);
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
    return a->offset != b->offset ? VV_ORDER(a->offset, b->offset) : VV_ORDER(a->node, b->node);
}

// A constant mask can keep a store out of the gaps. That pays while a register has some items left to store.
static bool may_leave_gaps(const VvTarget *target, uint32_t bytes, uint32_t count, uint64_t stride) {
    enum { FEWEST_ITEMS = 4, MOST_ITEMS_IN_A_STRIDE = 8 };
    return vv_has_mask_registers(target) && stride > (uint64_t)count * bytes && stride % bytes == 0 &&
           stride / bytes <= MOST_ITEMS_IN_A_STRIDE &&
           count * vv_vector_bytes(target) >= FEWEST_ITEMS * stride;
}

// The seeds of all packs: runs of adjacent stores, which as a rule leave no gap before the next iteration's.
static void group_stores(const VvBody *body, VvMemoryUse **stores, uint32_t count, VvMemoryWays ways) {
    for (uint32_t first = 0, end = 1; first < count; first = end++) {
        uint32_t bytes = stores[first]->bytes;
        uint64_t stride = vv_magnitude(stores[first]->array->stride);
        while (ways.may_group && end < count && (uint64_t)(end - first) * bytes < stride &&
               stores[end]->bytes == bytes && stores[end]->offset == stores[end - 1]->offset + bytes)
            end++;
        bool is_group = (uint64_t)(end - first) * bytes == stride ||
                        (ways.may_leave_gaps && may_leave_gaps(body->target, bytes, end - first, stride));
        for (uint32_t k = first; k < end && is_group; k++) {
            stores[k]->group = &stores[first];
            stores[k]->group_size = end - first;
        }
    }
}

// Has `load` take the value that `store` wrote so many iterations earlier.
static void forward(VvBody *body, const VvMemoryUse *load, const VvMemoryUse *store, uint32_t distance) {
    VvNode *node = vv_node(body, load->node);
    node->carried_from =
        vv_as_loaded(body, store->value, vv_is_float_node(body, load->node), load->bytes, load->is_signed);
    node->carry_distance = distance;
    vv_node(body, node->carried_from)->is_live = true;
}

// How many iterations after `store` the load reads exactly its bytes: 0 if it never meets it or only comes
// first, and -1 if it reads some of them otherwise.
static int64_t forwarding_distance(const VvMemoryUse *store, const VvMemoryUse *load) {
    int64_t stride = load->array->stride;
    int64_t ahead = store->offset - load->offset;
    int64_t size = (int64_t)vv_magnitude(stride);
    int64_t phase = (ahead % size + size) % size;
    if (phase >= load->bytes && phase + store->bytes <= size)
        return 0;
    if (phase != 0 || store->when != VV_ALWAYS || load->when != VV_ALWAYS || store->bytes != load->bytes ||
        size < load->bytes || (ahead == 0 && store->node < load->node))
        return -1;
    return VV_MAX(ahead / stride, 0);
}

// A load that straddles two recent vector stores stalls the processor, so it takes the stored lanes instead.
static void forward_store(VvBody *body, const VvMemoryUse *load, VvMemoryUse *const *stores, uint32_t count) {
    const VvMemoryUse *latest = NULL;
    uint64_t in_a_register = vv_vector_bytes(body->target) / vv_magnitude(load->array->stride);
    int64_t nearest = FARTHEST_FORWARD * (int64_t)VV_MAX(in_a_register, 1);
    for (uint32_t k = 0; k < count; k++) {
        int64_t distance = forwarding_distance(stores[k], load);
        if (distance < 0)
            return;
        // Stores to one offset are in source order.
        if (distance > 0 && distance <= nearest) {
            latest = stores[k];
            nearest = distance;
        }
    }
    if (latest)
        forward(body, load, latest, (uint32_t)nearest);
}

static void prepare_array(VvBody *body, VvArray *array, VvMemoryWays ways) {
    array->uses.count = keep_live(body, array->uses.items, array->uses.count);
    if (array->uses.count > 1)
        qsort(array->uses.items, array->uses.count, sizeof(VvMemoryUse *), by_offset);
    VvMemoryUse **stores = VV_NEW(body->arena, VvMemoryUse *, array->store_count);
    uint32_t count = 0;
    VV_FOR_EACH (use, array->uses)
        if ((*use)->is_store)
            stores[count++] = *use;
    group_stores(body, stores, count, ways);
    VV_FOR_EACH (use, array->uses)
        if (ways.may_forward && array->stride != 0 && count <= MOST_FORWARDING_STORES && !(*use)->is_store)
            forward_store(body, *use, stores, count);
}

// A field that the loop reads and then writes carries a value to the next iteration, like a label argument.
static bool forward_field(VvBody *body, const VvMemoryUse *load) {
    const VvField *field = load->field;
    if (field->kind->is_stored && field->kind->may_alias)
        return vv_refuse_at(body, VV_REFUSE_FIELD_DEPENDENCE, load->node);
    if (!field->first_store)
        return true;
    if (field->has_stores_elsewhere || !vv_same_place(body, field->first_store, load) ||
        field->first_store->node < load->node)
        return vv_refuse_at(body, VV_REFUSE_FIELD_DEPENDENCE, load->node);
    // One that counts by a constant needs no carrying.
    if (!vv_node(body, load->node)->is_affine)
        forward(body, load, field->last_store, 1);
    return true;
}

static VvVariable motion_of(VvBody *body, const VvMemoryUse *load) {
    const VvMemoryUse *store = load->field->last_store;
    if (!store)
        return (VvVariable){.is_affine = true};
    const VvLinear *next = &vv_node(body, store->value)->form;
    if (load->node > load->field->first_store->node)
        return (VvVariable){0};
    if (load->bytes == 8 && next->count == 1 && vv_linear_factor(next, load->node) == 1)
        return (VvVariable){.is_affine = true, .step = next->constant};
    return vv_wrapping_field(body, load, store->value);
}

bool vv_find_field_motion(VvBody *body) {
    bool is_news = false;
    VV_FOR_EACH (entry, body->uses) {
        const VvMemoryUse *use = *entry;
        if (use->region != VV_REGION_FIELD || use->is_store || vv_node(body, use->node)->is_affine ||
            !vv_is_uniform(vv_node(body, use->field->object)))
            continue;
        body->field_motion[use->flat_ref] = motion_of(body, use);
        is_news |= body->field_motion[use->flat_ref].is_affine;
    }
    return is_news;
}

static bool is_irregular(VvBody *body, const VvMemoryUse *use) {
    if (use->region == VV_REGION_PLAIN)
        return use->array->is_gathered;
    return !vv_is_uniform(vv_node(body, vv_body_op(body, use->node)->args[0]));
}

static bool check_use(VvBody *body, const VvMemoryUse *use) {
    if (is_irregular(body, use) && (use->is_store || use->region == VV_REGION_TICKER))
        return vv_refuse_at(body, VV_REFUSE_IRREGULAR_ADDRESS, use->node);
    if (use->when != VV_ALWAYS && use->region != VV_REGION_PLAIN)
        return vv_refuse_at(body, VV_REFUSE_CONDITIONAL_FIELD, use->node);
    return !use->field || use->is_store || forward_field(body, use);
}

static int by_position(const void *left, const void *right) {
    const VvGuard *a = left;
    const VvGuard *b = right;
    return a->position != b->position ? VV_ORDER(a->position, b->position)
                                      : VV_ORDER(a->condition, b->condition);
}

// The gathered item must lie outside all that the longest step could store, whichever lane asks.
static void guard_gather(VvBody *body, const VvMemoryUse *load, const VvArray *stored) {
    VvRange offsets = stored->offsets;
    VvNumbering *values = &body->values;
    body->origin = vv_node(body, load->node)->origin;
    // The address of a list that grows is loaded late, after guards that the gather need not wait for.
    uint32_t known_at = vv_node(body, stored->address)->is_loaded ? stored->uses.items[0]->position : 0;
    // In either direction, and then the 8 bytes of the widest item.
    int64_t reach = VV_MAX_STEP_ITERATIONS * (int64_t)vv_magnitude(stored->stride) + 8;
    VvRef apart = vv_number2(values, VV_INT_SUB, vv_body_op(body, load->node)->args[0], stored->address);
    VvRef is_outside = vv_number_with(values, VV_UINT_GT, vv_number_plus(values, apart, reach - offsets.low),
                                      offsets.high - offsets.low + 2 * reach);
    *VV_PUSH(body->arena, body->guards) = (VvGuard){.condition = is_outside,
                                                    .expected = true,
                                                    .is_inexact = true,
                                                    .position = VV_MAX(load->position, known_at) - 1,
                                                    .origin = body->origin};
}

bool vv_guard_gathers(VvBody *body) {
    VV_LIST(const VvArray *) stored = {0};
    VV_FOR_EACH (entry, body->arrays) {
        const VvArray *array = *entry;
        if (!array->store_count || array->is_gathered)
            continue;
        // Each pair of these needs a check too.
        if (stored.count * (stored.count + 1) / 2 > VV_MAX_OVERLAP_CHECKS)
            return vv_refuse_at(body, VV_REFUSE_TOO_MANY_ARRAYS, array->uses.items[0]->node);
        *VV_PUSH(body->arena, stored) = array;
    }
    uint32_t count = body->guards.count;
    VV_FOR_EACH (use, body->uses)
        if ((*use)->array && (*use)->array->is_gathered && !(*use)->array->area && !(*use)->is_store)
            VV_FOR_EACH (other, stored)
                guard_gather(body, *use, *other);
    if (body->guards.count > count)
        qsort(body->guards.items, body->guards.count, sizeof(VvGuard), by_position);
    return true;
}

bool vv_prepare_memory(VvBody *body, VvMemoryWays ways) {
    if (!vv_bind_cursors(body))
        return false;
    mark_live(body);
    if (!vv_check_cursors(body))
        return false;
    body->uses.count = keep_live(body, body->uses.items, body->uses.count);
    VV_FOR_EACH (use, body->uses)
        if (!check_use(body, *use))
            return false;
    VV_FOR_EACH (array, body->arrays)
        prepare_array(body, *array, ways);
    return true;
}

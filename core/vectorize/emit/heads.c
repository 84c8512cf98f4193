/* The first items of a load that takes the rest from a store. See recur.h.
 *
 * A head fills its registers from its last item down, as the stores before it did. So even where it is
 * loaded, each load lies within one of those stores, and is forwarded from it. */
#include "vectorize/emit/recur.h"

// The items in one register of a head, which has them in the order of memory.
typedef struct Part {
    uint32_t first;
    uint32_t count;
    VvType type;
    bool descends;
} Part;

// As many as the registers of a copy have, but a small block at least.
static uint32_t full_lanes(VvPlan *plan, VvRef carried) {
    const VvTarget *target = plan->body.target;
    uint32_t bytes = vv_node(&plan->body, carried)->use->bytes;
    return VV_MIN(vv_vector_bytes(target), VV_MAX(plan->factor * bytes, VV_LEAST_BLOCK_BYTES)) / bytes;
}

static uint32_t count_parts(VvPlan *plan, VvRef carried, uint32_t items) {
    return (items + full_lanes(plan, carried) - 1) / full_lanes(plan, carried);
}

static Part part_of(VvPlan *plan, VvRef carried, uint32_t items, uint32_t number) {
    const VvMemoryUse *use = vv_node(&plan->body, carried)->use;
    uint32_t end = items - number * full_lanes(plan, carried);
    uint32_t count = VV_MIN(end, full_lanes(plan, carried));
    uint32_t lanes = count == 1 ? 1 : 2u << (31 - __builtin_clz(count - 1));
    VvKind kind = vv_is_float_node(&plan->body, carried) ? VV_KIND_FLOAT : VV_KIND_INT;
    return (Part){end - count, count, vv_vector_type(kind, use->bytes, lanes), use->array->stride < 0};
}

// A spare lane repeats the last.
static uint32_t item_in(Part part, uint32_t lane) {
    lane = VV_MIN(lane, part.count - 1);
    return part.first + (part.descends ? part.count - 1 - lane : lane);
}

bool vv_has_head_in_lanes(VvPlan *plan, VvRef carried) {
    const VvNode *node = vv_node(&plan->body, carried);
    bool is_scanned = node->recurrence && node->recurrence->kind == VV_SCAN;
    return node->carry_distance > 1 && (is_scanned || vv_method_of(plan, carried) == VV_BY_CARRY);
}

static VvRef load_part(VvStep *step, VvRef carried, Part part) {
    const VvMemoryUse *use = vv_node(&step->w.plan->body, carried)->use;
    uint32_t piece =
        vv_magnitude(use->array->stride) == use->bytes ? 1u << (31 - __builtin_clz(part.count)) : 1;
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < part.type.lanes; k++) {
        uint32_t lane = VV_MIN(k, part.count - 1);
        uint32_t start = VV_MIN(lane - lane % piece, part.count - piece);
        sources[k] = (VvLaneSource){vv_write_items(step, use, item_in(part, start), piece), lane - start};
    }
    return vv_gather_lanes(&step->w.out, sources, part.type.lanes);
}

static bool is_checked_before(const VvGuards *guards, uint32_t position) {
    return guards->count && guards->items[0].position < position;
}

// A step would wait for a single item, if it loaded that from the register which the step before has stored.
static bool would_stall(VvPlan *plan, const VvMemoryUse *use) {
    const VvRecipe *recipe = &plan->lanes[use->node].recipe;
    return recipe->method == VV_BY_CARRY && recipe->width == use->bytes &&
           VV_MIN(plan->factor * use->bytes, vv_vector_bytes(plan->body.target)) >
               plan->body.target->core.widest_forwarding;
}

/* The head is loaded before any check of a step, so the source must be certain to reach it: a head of one
 * item by its load, and a longer one by the store that lies just beyond it. The overlap checks see to it that
 * nothing else is stored there, as far as the longest step reaches. */
static bool is_kept(VvPlan *plan, const VvMemoryUse *use) {
    VvBody *body = &plan->body;
    const VvNode *node = vv_node(body, use->node);
    bool is_scanned = node->recurrence && node->recurrence->kind == VV_SCAN;
    if (!node->carry_distance || use->region != VV_REGION_PLAIN ||
        vv_node(body, use->array->address)->is_loaded ||
        node->carry_distance > plan->factor * plan->interleave ||
        !(is_scanned || vv_has_head_in_lanes(plan, use->node) || would_stall(plan, use)) ||
        node->carry_distance * vv_magnitude(use->array->stride) >= VV_PAGE_BYTES)
        return false;
    uint32_t position = use->position;
    VV_FOR_EACH (other, use->array->uses)
        if (node->carry_distance > 1 && (*other)->is_store)
            position = VV_MAX(position, (*other)->position);
    return !is_checked_before(&body->step_guards, position) &&
           !is_checked_before(&body->data_guards, position);
}

// A head of one item is kept as a scalar.
static uint32_t count_kept(VvPlan *plan, const VvMemoryUse *use) {
    return is_kept(plan, use) ? count_parts(plan, use->node, vv_node(&plan->body, use->node)->carry_distance)
                              : 0;
}

bool vv_reads_only_kept(VvStep *step, const VvMemoryUse *use) {
    return step->kept.count && use->array->uses.count == use->array->store_count + 1 &&
           is_kept(step->w.plan, use);
}

void vv_start_head(VvStep *step, VvRef carried) {
    VvPlan *plan = step->w.plan;
    const VvNode *node = vv_node(&plan->body, carried);
    VvCarriedLanes *own = &step->carried[carried];
    own->head_items = node->carry_distance;
    if (step->kept.count && is_kept(plan, node->use)) {
        own->head = step->kept.items;
        for (VvMemoryUse *const *use = plan->body.uses.items; *use != node->use; use++)
            own->head += count_kept(plan, *use);
        if (node->carry_distance == 1)
            step->scalars[carried][0] =
                vv_number_extend(&step->w.out, *own->head, node->use->bytes, node->use->is_signed);
        return;
    }
    if (!vv_has_head_in_lanes(plan, carried))
        return;
    own->head_items = VV_MIN(own->head_items, vv_step_iterations(step));
    own->head = VV_NEW(plan->body.arena, VvRef, count_parts(plan, carried, own->head_items));
    for (uint32_t k = 0; k < count_parts(plan, carried, own->head_items); k++)
        own->head[k] = load_part(step, carried, part_of(plan, carried, own->head_items, k));
}

VvLaneSource vv_head_lane(const VvStep *step, VvRef carried, uint32_t item) {
    const VvCarriedLanes *own = &step->carried[carried];
    uint32_t number = (own->head_items - 1 - item) / full_lanes(step->w.plan, carried);
    Part part = part_of(step->w.plan, carried, own->head_items, number);
    return (VvLaneSource){own->head[number], item_in(part, item - part.first) - part.first};
}

static VvRef next_part(VvStep *step, VvRef carried, Part part) {
    VvPlan *plan = step->w.plan;
    const VvNode *node = vv_node(&plan->body, carried);
    bool is_scanned = node->recurrence && node->recurrence->kind == VV_SCAN;
    int32_t ahead = (int32_t)vv_step_iterations(step) - (int32_t)node->carry_distance;
    int32_t iterations[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < part.type.lanes; k++)
        iterations[k] = ahead + (int32_t)item_in(part, k);
    if (is_scanned && ahead >= 0)
        return vv_write_scanned(step, node->recurrence, iterations, part.type);
    const VvPack *stored = vv_single_pack(plan, node->carried_from);
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < part.type.lanes; k++) {
        uint32_t iteration = (uint32_t)iterations[k];
        sources[k] =
            iterations[k] < 0
                ? vv_head_lane(step, carried, iteration + node->carry_distance)
                : vv_lane_of(step, vv_lanes_of(step, stored, iteration / step->factor, part.type.lane_bytes),
                             iteration % step->factor, 0);
    }
    return vv_gather_lanes(&step->w.out, sources, part.type.lanes);
}

void vv_finish_heads(VvStep *step) {
    VvPlan *plan = step->w.plan;
    if (step->kept.count == 0)
        return;
    VvRefs next = {0};
    VV_FOR_EACH (use, plan->body.uses) {
        const VvNode *node = vv_node(&plan->body, (*use)->node);
        for (uint32_t k = 0; k < count_kept(plan, *use); k++) {
            VvRef value =
                node->carry_distance == 1
                    ? vv_last_of(step, node->carried_from)
                    : next_part(step, (*use)->node, part_of(plan, (*use)->node, node->carry_distance, k));
            *VV_PUSH(plan->body.arena, next) = value;
        }
    }
    step->kept = next;
}

VvRefs vv_add_kept_heads(VvWriter *w) {
    VvPlan *plan = w->plan;
    VvRefs inputs = {0};
    VV_FOR_EACH (use, plan->body.uses) {
        VvType item = vv_is_float_node(&plan->body, (*use)->node) ? VV_FLOAT : VV_INT;
        uint32_t items = vv_node(&plan->body, (*use)->node)->carry_distance;
        for (uint32_t k = 0; k < count_kept(plan, *use); k++)
            *VV_PUSH(plan->body.arena, inputs) =
                vv_add_input(w->out.b, items == 1 ? item : part_of(plan, (*use)->node, items, k).type);
    }
    return inputs;
}

uint32_t vv_load_kept_heads(VvWriter *w, VvRef *values) {
    VvStep step = {.w = *w};
    uint32_t count = 0;
    VV_FOR_EACH (use, w->plan->body.uses) {
        uint32_t items = vv_node(&w->plan->body, (*use)->node)->carry_distance;
        for (uint32_t k = 0; k < count_kept(w->plan, *use); k++)
            values[count++] = items == 1
                                  ? vv_write_scalar_load(&step, *use, 0)
                                  : load_part(&step, (*use)->node, part_of(w->plan, (*use)->node, items, k));
    }
    *w = step.w;
    return count;
}

// A register of a kept head, as an input of the witness.
typedef struct KeptPart {
    const VvMemoryUse *use;
    Part part;
    VvRef input;
    bool is_scalar;
} KeptPart;

typedef VV_LIST(KeptPart) KeptParts;

// Scalars come first, since a lane can be defined by a scalar and not the other way round.
static KeptParts list_kept_parts(VvPlan *plan, VvRefs inputs) {
    KeptParts parts = {0};
    for (int scalars = 1; scalars >= 0; scalars--) {
        const VvRef *input = inputs.items;
        VV_FOR_EACH (use, plan->body.uses) {
            uint32_t items = vv_node(&plan->body, (*use)->node)->carry_distance;
            for (uint32_t k = 0; k < count_kept(plan, *use); k++, input++)
                if ((items == 1) == scalars)
                    *VV_PUSH(plan->body.arena, parts) =
                        (KeptPart){*use, part_of(plan, (*use)->node, items, k), *input, scalars};
        }
    }
    return parts;
}

static VvRef value_in(VvNumbering *out, const KeptPart *kept, uint32_t lane) {
    VvType type = kept->part.type.kind == VV_KIND_FLOAT ? VV_FLOAT : VV_INT;
    return kept->is_scalar ? kept->input : vv_unpack(out, kept->input, lane, type);
}

static int64_t offset_in(const KeptPart *kept, uint32_t lane) {
    return kept->use->offset + kept->use->array->stride * item_in(kept->part, lane);
}

// What the first of the parts before `kept` that holds the same item has for it; or VV_NONE.
static VvRef earlier_copy(VvNumbering *out, const KeptPart *first, const KeptPart *kept, uint32_t lane) {
    for (const KeptPart *other = first; other < kept && lane < kept->part.count; other++) {
        if (other->use->array != kept->use->array || other->use->bytes != kept->use->bytes ||
            other->part.type.kind != kept->part.type.kind ||
            (kept->is_scalar && other->use->is_signed != kept->use->is_signed))
            continue;
        for (uint32_t k = 0; k < other->part.count; k++)
            if (offset_in(other, k) == offset_in(kept, lane))
                return value_in(out, other, k);
    }
    return VV_NONE;
}

// The prover takes one claim for each place. So where heads overlap, the later is defined by the earlier.
static void define_shared_lanes(VvNumbering *out, const KeptPart *first, const KeptPart *kept) {
    VvType type = kept->part.type;
    VvRef lanes[VV_MAX_VECTOR_BYTES] = {0};
    bool is_shared = false;
    for (uint32_t k = 0; k < type.lanes; k++) {
        lanes[k] = earlier_copy(out, first, kept, k);
        is_shared |= lanes[k] != VV_NONE;
    }
    if (!is_shared)
        return;
    for (uint32_t k = 0; k < type.lanes; k++)
        lanes[k] = lanes[k] == VV_NONE ? value_in(out, kept, k) : lanes[k];
    VvOp whole = {VV_VEC_BUILD, type, .arg_count = type.lanes, .args = lanes};
    vv_add2(out->b, VV_ASSUME_EQUAL, kept->input, kept->is_scalar ? lanes[0] : vv_number(out, &whole));
}

void vv_claim_kept_heads(VvWriter *w, VvRefs inputs) {
    VvStep step = {.w = *w};
    VvNumbering *out = &step.w.out;
    KeptParts parts = list_kept_parts(w->plan, inputs);
    VV_FOR_EACH (kept, parts) {
        define_shared_lanes(out, parts.items, kept);
        for (uint32_t lane = 0; lane < kept->part.count; lane++) {
            VvRef value = value_in(out, kept, lane);
            VvRef load = vv_write_scalar_load(&step, kept->use, item_in(kept->part, lane));
            vv_add3(out->b, VV_ASSUME_HOLDS, vv_number_int(out, 1), load, value);
        }
    }
    *w = step.w;
}

/* Superword-level parallelism (Larsen and Amarasinghe, 2000), without unrolling: a node stands for its
 * copies.
 *
 * Packs are seeded by adjacent stores, guards and reduction terms, and extended along operands while their
 * members stay alike. Where they stop being alike, the members are made apart and merged by shuffles, so
 * lanes are never assumed to match. */
#include "vectorize/plan/plan.h"

#include <string.h>

// A body can have far more tuples than nodes; beyond this many for each node, members are made apart.
enum { PACKED_MEMBERS_PER_NODE = 8 };
// The members of a pack in which an odd one is looked for, each in turn.
enum { MOST_BLENDED = 16 };

static VvPack *find_pack(const VvPlan *plan, const VvRef *members, uint32_t size) {
    if (members[0] >= plan->graph.node_count)
        return NULL;
    VvPack *pack = plan->packs_with_first[members[0]];
    while (pack && (pack->size != size || memcmp(pack->members, members, size * sizeof *members) != 0))
        pack = pack->next_with_first;
    return pack;
}

VvPack *vv_single_pack(const VvPlan *plan, VvRef ref) {
    return find_pack(plan, &ref, 1);
}

static VvRange joint_range(VvPlan *plan, const VvRef *members, uint32_t size) {
    VvRange range = VV_NO_VALUE;
    for (uint32_t k = 0; k < size; k++)
        range = vv_range_union(range, vv_node(&plan->body, members[k])->range);
    return range;
}

static VvPack *get_pack(VvPlan *plan, const VvRef *members, uint32_t size) {
    VvArena *arena = plan->body.arena;
    VvPack *pack = find_pack(plan, members, size);
    if (pack)
        return pack;
    pack = VV_NEW(arena, VvPack, 1);
    *pack = (VvPack){.id = plan->packs.count,
                     .size = size,
                     .members = vv_arena_copy(arena, members, size, sizeof *members)};
    pack->range = joint_range(plan, members, size);
    if (members[0] < plan->graph.node_count) {
        pack->next_with_first = plan->packs_with_first[members[0]];
        plan->packs_with_first[members[0]] = pack;
    }
    *VV_PUSH(arena, plan->packs) = pack;
    return pack;
}

static bool details_agree(const VvRecipe *a, const VvRecipe *b) {
    if (a->method == VV_BY_SCALING)
        return a->scaling.addend == b->scaling.addend && a->scaling.bits == b->scaling.bits &&
               a->scaling.correction == b->scaling.correction;
    if (a->method == VV_BY_BYTES)
        return memcmp(a->bytes, b->bytes, a->width) == 0;
    return a->tuples.count == b->tuples.count && a->tuples.size == b->tuples.size;
}

static bool recipes_agree(const VvRecipe *a, const VvRecipe *b) {
    return a->method == b->method && a->operand_count == b->operand_count &&
           a->operand_width == b->operand_width && a->width == b->width && a->is_mask == b->is_mask &&
           a->is_inverted == b->is_inverted && a->count == b->count &&
           a->expansion.write == b->expansion.write && details_agree(a, b);
}

static bool loads_agree(VvPlan *plan, VvRef a, VvRef b) {
    return plan->spans[a] == plan->spans[b] && plan->lanes[a].recipe.operand_count == 0 &&
           vv_node(&plan->body, a)->use->is_signed == vv_node(&plan->body, b)->use->is_signed;
}

// Two lanewise opcodes may alternate, as in a complex product: both are computed, and the lanes blended.
static bool may_alternate(const VvRecipe *a, const VvRecipe *b) {
    return a->method == VV_BY_OP && vv_op_class(a->opcode) == VV_CLASS_LANEWISE &&
           vv_op_class(b->opcode) == VV_CLASS_LANEWISE;
}

static bool are_alike(VvPlan *plan, const VvPack *pack) {
    for (uint32_t k = 0; k < pack->size; k++)
        if (!vv_has_own_lanes(vv_method_of(plan, pack->members[k])) ||
            vv_method_of(plan, pack->members[k]) == VV_BY_CARRY ||
            vv_node(&plan->body, pack->members[k])->recurrence ||
            vv_method_of(plan, pack->members[k]) == VV_BY_PHASE)
            return false;
    const VvRecipe *first = &plan->lanes[pack->members[0]].recipe;
    VvOpcode second_opcode = first->opcode;
    bool all_whole = true;
    for (uint32_t k = 0; k < pack->size; k++) {
        VvRef member = pack->members[k];
        const VvRecipe *recipe = &plan->lanes[member].recipe;
        if (!recipes_agree(first, recipe) ||
            (first->method == VV_BY_LOAD && !loads_agree(plan, pack->members[0], member)))
            return false;
        if (recipe->opcode != first->opcode && recipe->opcode != second_opcode) {
            if (second_opcode != first->opcode || !may_alternate(first, recipe))
                return false;
            second_opcode = recipe->opcode;
        }
        all_whole &= vv_range_type(vv_node(&plan->body, member)->range).bytes <= first->width;
    }
    // One extension must suit all lanes.
    return !all_whole || vv_range_type(pack->range).bytes <= first->width;
}

/* Members that come from arrays of single items have to be interleaved somewhere. To do that at once takes
 * the fewest shuffles, and lets them share their work. */
static bool is_worth_growing(VvPlan *plan, const VvPack *pack) {
    bool all_same = true;
    for (uint32_t k = 0; k < pack->size; k++) {
        if (pack->members[k] < plan->graph.node_count && plan->lanes[pack->members[k]].density == 1)
            return false;
        all_same &= pack->members[k] == pack->members[0];
    }
    return !all_same || vv_method_of(plan, pack->members[0]) == VV_BY_LOAD;
}

static VvMethod choose_method(VvPlan *plan, const VvPack *pack, bool may_grow) {
    bool all_affine = true;
    for (uint32_t k = 0; k < pack->size; k++)
        all_affine &= vv_node(&plan->body, pack->members[k])->is_affine;
    if (all_affine)
        return VV_BY_RAMP;
    return pack->size == 1 || (may_grow && are_alike(plan, pack)) ? vv_method_of(plan, pack->members[0])
                                                                  : VV_BY_MERGING;
}

/* If all members but one are alike, as the colours of a pixel are beside its alpha, they stay in their lanes.
 * A neighbour stands in for the odd one, which is then blended in. */
static bool blend_odd_member(VvPlan *plan, VvPack *pack) {
    if (pack->size < 3 || pack->size > MOST_BLENDED)
        return false;
    VvRef members[MOST_BLENDED];
    for (uint32_t odd = pack->size; odd-- > 0;) {
        memcpy(members, pack->members, pack->size * sizeof *members);
        members[odd] = members[odd ? odd - 1 : 1];
        VvPack others = {
            .size = pack->size, .members = members, .range = joint_range(plan, members, pack->size)};
        VvMethod own = vv_method_of(plan, pack->members[odd]);
        bool is_plain = own == VV_BY_LOAD || vv_is_uniform(vv_node(&plan->body, pack->members[odd]));
        if (!is_plain || !are_alike(plan, &others) || !is_worth_growing(plan, &others))
            continue;
        pack->recipe.method = VV_BY_BLENDING;
        pack->odd_member = odd;
        pack->operands = VV_NEW(plan->body.arena, VvPack *, 2);
        pack->operands[0] = get_pack(plan, members, pack->size);
        for (uint32_t k = 0; k < pack->size; k++)
            members[k] = pack->members[odd];
        pack->operands[1] = get_pack(plan, members, pack->size);
        return true;
    }
    return false;
}

// Members that are all pieces of one wider value are taken straight from its lanes.
static bool split_whole(VvPlan *plan, VvPack *pack) {
    uint8_t *pieces = VV_NEW(plan->body.arena, uint8_t, pack->size);
    VvRef wholes[2] = {VV_NONE, VV_NONE};
    uint32_t bytes = 8; // what is asked of the pack was asked of each member
    for (uint32_t k = 0; k < pack->size; k++) {
        if (!vv_has_own_lanes(vv_method_of(plan, pack->members[k])))
            return false;
        bytes = VV_MIN(bytes, plan->lanes[pack->members[k]].widest_request);
    }
    for (uint32_t k = 0; k < pack->size; k++) {
        if (!vv_match_piece(plan, pack->members[k], bytes, &wholes[k > 0], &pieces[k]) ||
            wholes[k > 0] != wholes[0] || !vv_has_own_lanes(vv_method_of(plan, wholes[0])))
            return false;
        const VvLanes *whole = &plan->lanes[wholes[0]];
        uint32_t right = VV_MIN(whole->recipe.width, whole->widest_request); // its bytes that are sure to be
        if (bytes >= right || pieces[k] % bytes != 0 || pieces[k] + bytes > right)
            return false;
    }
    pack->pieces = pieces;
    pack->operands = VV_NEW(plan->body.arena, VvPack *, 1);
    pack->operands[0] = get_pack(plan, wholes, 1);
    return true;
}

static void make_apart(VvPlan *plan, VvPack *pack, bool may_grow) {
    if (split_whole(plan, pack) || (may_grow && blend_odd_member(plan, pack)))
        return;
    pack->operands = VV_NEW(plan->body.arena, VvPack *, pack->size);
    for (uint32_t k = 0; k < pack->size; k++)
        pack->operands[k] = get_pack(plan, &pack->members[k], 1);
}

static void add_operands(VvPlan *plan, VvPack *pack) {
    uint32_t count = pack->recipe.operand_count;
    VvTuples tuples = pack->recipe.tuples;
    pack->operands = VV_NEW(plan->body.arena, VvPack *, count + tuples.count);
    VvRef *column = VV_NEW(plan->body.arena, VvRef, (size_t)pack->size * VV_MAX(tuples.size, 1));
    for (uint32_t operand = 0; operand < count; operand++) {
        for (uint32_t k = 0; k < pack->size; k++)
            column[k] = plan->lanes[pack->members[k]].recipe.operands[operand];
        pack->operands[operand] = get_pack(plan, column, pack->size);
    }
    for (uint32_t tuple = 0; tuple < tuples.count; tuple++) {
        for (uint32_t k = 0; k < pack->size * tuples.size; k++)
            column[k] = plan->lanes[pack->members[k / tuples.size]]
                            .recipe.tuples.nodes[tuple * tuples.size + k % tuples.size];
        pack->operands[count + tuple] = get_pack(plan, column, pack->size * tuples.size);
    }
}

static void extend_pack(VvPlan *plan, VvPack *pack, bool may_grow) {
    may_grow = may_grow && is_worth_growing(plan, pack);
    VvMethod method = choose_method(plan, pack, may_grow);
    pack->recipe.method = method;
    if (method == VV_BY_MERGING)
        make_apart(plan, pack, may_grow);
    if (!vv_has_own_lanes(method))
        return;
    pack->recipe = plan->lanes[pack->members[0]].recipe;
    uint32_t rank = 0;
    for (uint32_t k = 0; k < pack->size; k++) {
        VvRef member = pack->members[k];
        rank = VV_MAX(rank, plan->order.places[member].rank);
        if (!plan->lanes[member].pack)
            plan->lanes[member].pack = pack;
    }
    pack->next_at_rank = plan->packs_at_rank[rank];
    plan->packs_at_rank[rank] = pack;
    add_operands(plan, pack);
}

static bool share_span(const VvPlan *plan, const VvMemoryUse *first, const VvMemoryUse *use) {
    const VvRanking *a = &plan->order.places[first->node];
    const VvRanking *b = &plan->order.places[use->node];
    int64_t apart = use->offset - first->offset;
    return use->bytes == first->bytes && apart % use->bytes == 0 &&
           (uint64_t)apart + use->bytes <= vv_magnitude(use->array->stride) && a->segment == b->segment &&
           a->stores_before == b->stores_before && first->when == VV_ALWAYS && use->when == VV_ALWAYS;
}

// Loads within one stride, with no store or test between them, may read each other's bytes.
static void find_spans(VvPlan *plan, const VvArray *array) {
    const VvMemoryUse *first = NULL;
    VV_FOR_EACH (entry, array->uses) {
        const VvMemoryUse *use = *entry;
        if (use->is_store)
            continue;
        if (!first || !share_span(plan, first, use)) {
            first = use;
            plan->spans[use->node] = VV_NEW(plan->body.arena, VvLoadSpan, 1);
            *plan->spans[use->node] = (VvLoadSpan){.bytes.low = use->offset, .first_load = use->node};
        }
        VvLoadSpan *span = plan->spans[use->node] = plan->spans[first->node];
        span->bytes.high = use->offset + use->bytes;
        span->runs_ahead |= plan->order.places[use->node].runs_ahead;
        if (plan->order.places[use->node].rank < plan->order.places[span->first_load].rank)
            span->first_load = use->node;
    }
}

static void seed_group(VvPlan *plan, const VvMemoryUse *first) {
    VvBody *body = &plan->body;
    VvRef *members = VV_NEW(body->arena, VvRef, first->group_size);
    bool is_masked = false;
    for (uint32_t k = 0; k < first->group_size; k++) {
        members[k] = first->group[k]->value;
        is_masked |= first->group[k]->when != VV_ALWAYS;
    }
    plan->lanes[first->node].stored = get_pack(plan, members, first->group_size);
    if (!is_masked)
        return;
    for (uint32_t k = 0; k < first->group_size; k++)
        members[k] =
            first->group[k]->when == VV_ALWAYS ? vv_number_int(&body->values, 1) : first->group[k]->when;
    plan->lanes[first->node].stored_when = get_pack(plan, members, first->group_size);
}

static void seed_packs(VvPlan *plan) {
    VvBody *body = &plan->body;
    VV_FOR_EACH (use, body->uses)
        if ((*use)->group && (*use)->group[0] == *use)
            seed_group(plan, *use);
    VV_FOR_EACH (accumulator, plan->accumulators)
        VV_FOR_EACH (addend, accumulator->addends)
            for (uint32_t k = 0; k < 2 && addend->operands[k]; k++)
                addend->packs[k] = get_pack(plan, addend->operands[k], addend->size);
    VV_FOR_EACH (guard, body->data_guards)
        get_pack(plan, &(VvRef){vv_tested_value(body, guard)}, 1);
}

static void extend_all(VvPlan *plan, uint32_t from) {
    uint64_t members = 0;
    for (uint32_t k = from; k < plan->packs.count; k++) {
        members += plan->packs.items[k]->size;
        extend_pack(plan, plan->packs.items[k],
                    members <= (uint64_t)PACKED_MEMBERS_PER_NODE * plan->graph.node_count);
    }
}

// Extending a sign within blocks takes a second operation, so it pays only for items that have none.
static bool narrows_again(const VvPlan *plan) {
    uint32_t sizes = 0;
    VV_FOR_EACH (use, plan->body.uses) {
        bool is_in_lanes = (*use)->group || vv_method_of(plan, (*use)->node) == VV_BY_LOAD;
        if (is_in_lanes && !(*use)->is_store && (*use)->is_signed)
            return false;
        sizes |= is_in_lanes ? (*use)->bytes : 0;
    }
    VV_FOR_EACH (pack, plan->packs)
        sizes |= ((*pack)->recipe.width | (*pack)->recipe.operand_width) & 8;
    return (sizes == 1 || sizes == 2) && plan->accumulators.count == 0;
}

void vv_build_packs(VvPlan *plan) {
    VvArena *arena = plan->body.arena;
    plan->spans = VV_NEW(arena, VvLoadSpan *, plan->graph.node_count);
    plan->packs_with_first = VV_NEW(arena, VvPack *, plan->graph.node_count);
    plan->packs_at_rank = VV_NEW(arena, VvPack *, plan->order.nodes.count);
    VV_FOR_EACH (array, plan->body.arrays)
        find_spans(plan, *array);
    seed_packs(plan);
    extend_all(plan, 0);

    uint32_t extended = plan->packs.count;
    VV_FOR_EACH (ref, plan->order.nodes) {
        const VvLanes *lanes = &plan->lanes[*ref];
        bool gives_last = lanes->needs_last && !lanes->recomputes_last && !lanes->pack;
        if (vv_has_own_lanes(lanes->recipe.method) && (lanes->has_scalar_users || gives_last))
            get_pack(plan, ref, 1);
    }
    extend_all(plan, extended);
    plan->widens_in_blocks = narrows_again(plan);
}

// Decides the lanes of each reduction, and how its terms get into them.
#include "vectorize/body/recurrences.h"
#include "vectorize/plan/recipes.h"

// Bounds the shuffles that merging unlike terms may take.
enum { MOST_TERMS_IN_A_PACK = 16 };

uint32_t vv_addend_width(const VvAccumulator *accumulator, const VvAddend *addend) {
    switch (addend->method) {
    case VV_SUM_DISTANCES: return 1;
    case VV_SUM_PRODUCTS: return 2;
    case VV_SUM_BYTES:
    case VV_SUM_WEIGHTED: return addend->width;
    case VV_SUM_LANES: break;
    }
    return accumulator->type.bytes;
}

static bool both_fit(VvBody *body, const VvRef *operands, uint32_t bytes, bool is_signed) {
    return vv_range_fits(vv_joint_range(body, operands[0], operands[1]), bytes, is_signed);
}

// Narrow terms reach 64-bit lanes faster through instructions that add neighbours than by extension.
static VvSumMethod choose_sum(VvPlan *plan, const VvAccumulator *accumulator, VvRef term, VvRef operands[2]) {
    VvBody *body = &plan->body;
    VvOp op = *vv_body_op(body, term);
    VvRange range = vv_node(body, term)->range;
    uint32_t natural = natural_width(plan, term);
    const VvReduction *sum = accumulator->reduction;
    uint32_t lane_bytes = accumulator->type.bytes;
    if (sum->opcode == VV_VEC_INT_ADD && natural && natural < lane_bytes && lane_bytes >= 4) {
        bool sums_bytes = lane_bytes == 8 && vv_is_legal(body->target, VV_VEC_UINT_SAD, 1);
        if (sums_bytes && vv_match_distance(body, term, operands) && both_fit(body, operands, 1, false))
            return VV_SUM_DISTANCES;
        operands[0] = term;
        if (sums_bytes && vv_range_fits(range, 1, false))
            return VV_SUM_BYTES;
        // Products are added with a bias, which the bounds of a checked sum do not allow for.
        bool multiplies = vv_op_table[op.opcode].twin == VV_VEC_INT_MUL && both_fit(body, op.args, 2, true);
        if (!sum->is_checked && natural <= 2 && (multiplies || vv_range_fits(range, 2, true)) &&
            vv_is_legal(body->target, VV_VEC_INT_DOT_PAIRS, 2)) {
            operands[0] = multiplies ? op.args[0] : term;
            operands[1] = multiplies ? op.args[1] : vv_number_int(&body->values, 1);
            return VV_SUM_PRODUCTS;
        }
    }
    operands[0] = term;
    return VV_SUM_LANES;
}

// The other bytes of a wider lane are zeros, and may as well be added. Narrowing first saves some additions,
// but keeps the masks of several registers alive, for which mask registers are too few.
static uint8_t width_for_bytes(VvPlan *plan, VvRef term) {
    return (uint8_t)(vv_has_mask_registers(plan->body.target) ? natural_width(plan, term) : 1);
}

static void add_terms(VvPlan *plan, VvAccumulator *accumulator) {
    const VvReduction *reduction = accumulator->reduction;
    VvArena *arena = plan->body.arena;
    uint32_t vacant = 0;
    VV_FOR_EACH (term, reduction->terms) {
        VvRef operands[2] = {VV_NONE, VV_NONE};
        VvSumMethod method = choose_sum(plan, accumulator, term->value, operands);
        bool has_two = method == VV_SUM_DISTANCES || method == VV_SUM_PRODUCTS;
        VvAddend *addend = vacant ? &accumulator->addends.items[accumulator->addends.count - 1] : NULL;
        // The terms of a hand-unrolled loop fill each other's gaps, so they share their registers.
        if (!addend || addend->method != method || addend->is_subtracted != term->is_subtracted) {
            uint32_t density = plan->lanes[term->value].density;
            bool shares =
                density > 1 && density <= MOST_TERMS_IN_A_PACK && reduction->terms.count % density == 0;
            vacant = shares ? density : 1;
            addend = VV_PUSH(arena, accumulator->addends);
            *addend = (VvAddend){
                .method = method,
                .is_subtracted = term->is_subtracted,
                .width = width_for_bytes(plan, term->value),
                .operands = {VV_NEW(arena, VvRef, vacant), has_two ? VV_NEW(arena, VvRef, vacant) : NULL}};
        }
        addend->operands[0][addend->size] = operands[0];
        if (has_two)
            addend->operands[1][addend->size] = operands[1];
        addend->size++;
        vacant--;
    }
}

// Minima, maxima and bitwise reductions never leave the range of their terms, so their lanes can be narrow.
static void choose_lanes(VvPlan *plan, VvAccumulator *accumulator) {
    VvOpcode opcode = accumulator->opcode;
    accumulator->type = (VvIntType){8, true};
    accumulator->repeats_start = opcode == VV_VEC_INT_AND || vv_op_has(opcode, VV_EXTREMUM);
    VvIntType cut = accumulator->reduction->wraps_to;
    if (cut.bytes) {
        // Bytes are summed fastest straight into 64-bit lanes.
        VvRef first = accumulator->reduction->terms.items[0].value;
        bool sums_bytes = opcode == VV_VEC_INT_ADD && cut.bytes > 1 && natural_width(plan, first) == 1 &&
                          vv_range_fits(range_of(plan, first), 1, false) &&
                          vv_is_legal(plan->body.target, VV_VEC_UINT_SAD, 1);
        accumulator->type = sums_bytes ? accumulator->type : cut;
        return;
    }
    if (!accumulator->repeats_start && opcode != VV_VEC_INT_OR && opcode != VV_VEC_INT_XOR)
        return;
    VvRange range = VV_NO_VALUE;
    uint32_t width = 1;
    VV_FOR_EACH (term, accumulator->reduction->terms) {
        range = vv_range_union(range, range_of(plan, term->value));
        width = VV_MAX(width, natural_width(plan, term->value));
    }
    width = VV_MAX(width, vv_range_type(range).bytes);
    accumulator->type = (VvIntType){(uint8_t)width, vv_range_fits(range, width, true)};
    if (!accumulator->type.is_signed && (opcode == VV_VEC_INT_MIN || opcode == VV_VEC_INT_MAX))
        accumulator->opcode = opcode == VV_VEC_INT_MIN ? VV_VEC_UINT_MIN : VV_VEC_UINT_MAX;
}

// All rows have the same lanes, since each may take in the others'. A term comes as narrow as it is,
// and an affine one needs no lanes.
static void plan_row(VvPlan *plan, VvAccumulator *accumulator) {
    VvArena *arena = plan->body.arena;
    const VvSystem *system = accumulator->reduction->system;
    accumulator->type = (VvIntType){4, false};
    for (uint32_t row = 0; row < system->size; row++)
        accumulator->type.bytes = system->cuts[row].bits > 32 ? 8 : accumulator->type.bytes;
    VV_FOR_EACH (term, accumulator->reduction->terms) {
        if (vv_node(&plan->body, term->value)->is_affine)
            continue;
        uint32_t width =
            VV_MAX(vv_range_type(range_of(plan, term->value)).bytes, natural_width(plan, term->value));
        *VV_PUSH(arena, accumulator->addends) =
            (VvAddend){.method = VV_SUM_WEIGHTED,
                       .width = (uint8_t)VV_MIN(width, accumulator->type.bytes),
                       .size = 1,
                       .operands = {vv_arena_copy(arena, &term->value, 1, sizeof(VvRef))}};
    }
}

void vv_plan_accumulators(VvPlan *plan) {
    VV_FOR_EACH (reduction, plan->body.reductions) {
        VvAccumulator *accumulator = VV_PUSH(plan->body.arena, plan->accumulators);
        *accumulator = (VvAccumulator){.reduction = reduction, .opcode = reduction->opcode};
        if (reduction->system) {
            plan_row(plan, accumulator);
            continue;
        }
        choose_lanes(plan, accumulator);
        accumulator->compares = vv_op_has(accumulator->opcode, VV_EXTREMUM) &&
                                !vv_is_legal(plan->body.target, accumulator->opcode, accumulator->type.bytes);
        add_terms(plan, accumulator);
    }
}

// The code of a reduction: its starting lanes, one step's terms, and the fold back into a scalar.
#include "vectorize/emit/step.h"

// A sum of two 16-bit products lies in [-2^31 + 2^16, 2^31]; with this added, it is an unsigned 32-bit value.
#define PRODUCT_BIAS ((INT64_C(1) << 31) - (INT64_C(1) << 16))
#define FLOAT_ONE INT64_C(0x3FF0000000000000)

static bool is_float(const VvAccumulator *accumulator) {
    return accumulator->opcode == VV_VEC_FLOAT_ADD || accumulator->opcode == VV_VEC_FLOAT_MUL;
}

VvType vv_partials_type(const VvPlan *plan, const VvAccumulator *accumulator, uint32_t factor) {
    uint32_t full = vv_vector_bytes(plan->body.target) / accumulator->type.bytes;
    return vv_vector_type(is_float(accumulator) ? VV_KIND_FLOAT : VV_KIND_INT, accumulator->type.bytes,
                          factor < full ? factor : full);
}

VvRef vv_write_start_check(VvNumbering *out, const VvAccumulator *accumulator, VvRef running) {
    VvIntType type = accumulator->type;
    if (accumulator->reduction->is_checked)
        return vv_number_with(out, VV_INT_GE,
                              vv_number_plus(out, running, INT64_C(1) << VV_CHECKED_SCALAR_BITS), 0);
    if (accumulator->repeats_start && type.bytes < 8)
        return vv_number2(out, VV_INT_EQ, vv_number_extend(out, running, type.bytes, type.is_signed),
                          running);
    return VV_NONE;
}

VvRef vv_write_start_lanes(VvNumbering *out, const VvAccumulator *accumulator, VvType type, VvRef running) {
    if (accumulator->repeats_start)
        return vv_number_typed(out, VV_VEC_EXPAND_I, type, running, VV_NONE, VV_NONE);
    if (!is_float(accumulator))
        return vv_splat_int(out, type, accumulator->opcode == VV_VEC_INT_MUL);
    // -0.0 and not 0.0, which would change the sign of a sum of negative zeros.
    int64_t identity = accumulator->opcode == VV_VEC_FLOAT_ADD ? INT64_MIN : FLOAT_ONE;
    return vv_number_typed(out, VV_VEC_EXPAND_F, type, vv_add_const(out->b, VV_FLOAT, identity), VV_NONE,
                           VV_NONE);
}

VvRef vv_write_excess(VvNumbering *out, const VvAccumulator *accumulator, VvRef vector) {
    uint32_t bits = vv_checked_sum_bits(accumulator->reduction);
    VvRef bias = vv_splat_int(out, vv_op(out->b.trace, vector)->type, INT64_C(1) << bits);
    return vv_number_with(out, VV_VEC_UINT_RSHIFT, vv_number2(out, VV_VEC_INT_ADD, vector, bias), bits + 1);
}

static VvRef combine(VvNumbering *out, VvOpcode opcode, VvRef x, VvRef y) {
    VvType type = vv_op(out->b.trace, x)->type;
    if (type.lane_bytes < 8 || opcode < VV_VEC_INT_MIN || opcode > VV_VEC_UINT_MAX)
        return vv_number2(out, opcode, x, y);
    VvRef keys[] = {x, y};
    for (int k = 0; k < 2 && (opcode == VV_VEC_UINT_MIN || opcode == VV_VEC_UINT_MAX); k++)
        keys[k] = vv_number2(out, VV_VEC_INT_XOR, keys[k], vv_splat_int(out, type, INT64_MIN));
    bool is_max = opcode == VV_VEC_INT_MAX || opcode == VV_VEC_UINT_MAX;
    return vv_number_typed(out, VV_VEC_SELECT, type,
                           vv_number2(out, VV_VEC_INT_GT, keys[!is_max], keys[is_max]), x, y);
}

static VvRef padded_with_zeros(VvNumbering *out, VvRef vector, uint32_t count) {
    uint32_t have = vv_op(out->b.trace, vector)->type.lanes;
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++)
        lanes[k] = (int8_t)(k < have ? (int)k : VV_ZERO_LANE);
    return have >= count ? vector : vv_shuffle(out, vector, vector, lanes, count);
}

// Registers take turns, so that one step's additions do not wait for each other.
static void accumulate(VvStep *step, const VvAccumulator *accumulator, bool subtracts, VvPartials *partials,
                       VvRef lanes) {
    VvNumbering *out = &step->w.out;
    VvOpcode opcode = accumulator->opcode;
    if (subtracts)
        opcode = is_float(accumulator) ? VV_VEC_FLOAT_SUB : VV_VEC_INT_SUB;
    uint32_t count = vv_type_of(step, partials->vectors[0]).lanes;
    lanes = padded_with_zeros(out, lanes, count);
    for (uint32_t at = 0; at < vv_type_of(step, lanes).lanes; at += count) {
        VvRef *vector = &partials->vectors[partials->turn++ % partials->count];
        *vector = combine(out, opcode, *vector, vv_take_lanes(out, lanes, at, count));
    }
}

static VvRef regroup(VvNumbering *out, VvOpcode opcode, uint32_t width, VvRef x, VvRef y) {
    uint32_t least = 8u / vv_op(out->b.trace, x)->type.lane_bytes;
    x = padded_with_zeros(out, x, least);
    VvType type = vv_op(out->b.trace, x)->type;
    y = y == VV_NONE ? vv_splat_int(out, type, 0) : padded_with_zeros(out, y, least);
    return vv_number_typed(out, opcode, vv_vector_type(VV_KIND_INT, width, vv_type_bytes(type) / width), x, y,
                           VV_NONE);
}

static void add_products(VvStep *step, const VvAccumulator *accumulator, bool subtracts, VvPartials *partials,
                         VvRef sums) {
    VvNumbering *out = &step->w.out;
    if (accumulator->type.bytes == 4) {
        accumulate(step, accumulator, subtracts, partials, sums);
        return;
    }
    VvType type = vv_type_of(step, sums);
    VvType wide = vv_vector_type(VV_KIND_INT, 8, type.lanes / 2u);
    VvRef biased = vv_number2(out, VV_VEC_INT_ADD, sums, vv_splat_int(out, type, PRODUCT_BIAS));
    VvRef pairs = vv_number_typed(out, VV_VEC_BITCAST, wide, biased, VV_NONE, VV_NONE);
    accumulate(step, accumulator, subtracts, partials,
               vv_number2(out, VV_VEC_INT_AND, pairs, vv_splat_int(out, wide, UINT32_MAX)));
    accumulate(step, accumulator, subtracts, partials, vv_number_with(out, VV_VEC_UINT_RSHIFT, pairs, 32));
    partials->bias += (subtracts ? -PRODUCT_BIAS : PRODUCT_BIAS) * type.lanes;
}

void vv_write_addends(VvStep *step, const VvAccumulator *accumulator, VvPartials *partials, uint32_t part) {
    VvNumbering *out = &step->w.out;
    VV_FOR_EACH (addend, accumulator->addends) {
        uint32_t width = vv_addend_width(accumulator, addend);
        const VvRecipe *recipe = &addend->packs[0]->recipe;
        // A true lane of a mask is -1, so a count subtracts masks.
        bool counts = addend->method == VV_SUM_LANES && accumulator->opcode == VV_VEC_INT_ADD &&
                      recipe->is_mask && !recipe->is_inverted;
        bool is_inverted = false;
        VvPackValue x = counts ? vv_mask_of(step, addend->packs[0], part, width, &is_inverted)
                               : vv_lanes_of(step, addend->packs[0], part, width);
        bool subtracts = addend->is_subtracted != counts;
        VvPackValue y =
            addend->packs[1] ? vv_lanes_of(step, addend->packs[1], part, width) : (VvPackValue){0};
        for (uint32_t r = 0; r < x.count; r++) {
            VvRef other = y.registers ? y.registers[r] : VV_NONE;
            if (addend->method == VV_SUM_PRODUCTS)
                add_products(step, accumulator, subtracts, partials,
                             regroup(out, VV_VEC_INT_DOT_PAIRS, 4, x.registers[r], other));
            else if (addend->method == VV_SUM_LANES)
                accumulate(step, accumulator, subtracts, partials, x.registers[r]);
            else
                accumulate(step, accumulator, subtracts, partials,
                           regroup(out, VV_VEC_UINT_SAD, 8, x.registers[r], other));
        }
    }
}

static VvOpcode scalar_opcode(VvOpcode lanewise) {
    return lanewise == VV_VEC_INT_ADD     ? VV_INT_ADD
           : lanewise == VV_VEC_INT_MUL   ? VV_INT_MUL
           : lanewise == VV_VEC_INT_OR    ? VV_INT_OR
           : lanewise == VV_VEC_INT_XOR   ? VV_INT_XOR
           : lanewise == VV_VEC_FLOAT_ADD ? VV_FLOAT_ADD
                                          : VV_FLOAT_MUL;
}

VvRef vv_write_fold(VvNumbering *out, const VvAccumulator *accumulator, const VvPartials *partials) {
    VvOpcode opcode = accumulator->opcode;
    const VvRef *vectors = partials->vectors;
    VvRef total = vectors[0];
    for (uint32_t k = 1; k < partials->count; k += 2)
        total =
            combine(out, opcode, total,
                    k + 1 < partials->count ? combine(out, opcode, vectors[k], vectors[k + 1]) : vectors[k]);
    for (uint32_t half = vv_op(out->b.trace, total)->type.lanes / 2u; half >= 1; half /= 2) {
        VvRef high = vv_take_lanes(out, total, half, half);
        total = combine(out, opcode, vv_take_lanes(out, total, 0, half), high);
    }
    total = vv_take_scalar(out, total, 0, is_float(accumulator) ? VV_FLOAT : VV_INT);
    VvIntType cut = accumulator->reduction->wraps_to;
    if (accumulator->type.is_signed && !cut.bytes)
        total = vv_number_extend(out, total, accumulator->type.bytes, true);
    if (!accumulator->repeats_start)
        total = vv_number2(out, scalar_opcode(opcode), partials->scalar, total);
    return cut.bytes ? vv_number_extend(out, total, cut.bytes, cut.is_signed) : total;
}

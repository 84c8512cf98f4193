// The code of a reduction: its starting lanes, one step's terms, and the fold back into a scalar.
#include "vectorize/emit/active.h"
#include "vectorize/emit/recur.h"

// A sum of two 16-bit products lies in [-2^31 + 2^16, 2^31]; with this added, it is an unsigned 32-bit value.
#define PRODUCT_BIAS ((INT64_C(1) << 31) - (INT64_C(1) << 16))

static bool is_float(const VvAccumulator *accumulator) {
    return vv_op_has(accumulator->opcode, VV_ROUNDS);
}

VvType vv_partials_type(const VvPlan *plan, const VvAccumulator *accumulator, uint32_t factor) {
    uint32_t full = vv_vector_bytes(plan->body.target) / accumulator->type.bytes;
    return vv_vector_type(is_float(accumulator) ? VV_KIND_FLOAT : VV_KIND_INT, accumulator->type.bytes,
                          VV_MIN(factor, full));
}

bool vv_has_start_check(const VvAccumulator *accumulator) {
    const VvReduction *reduction = accumulator->reduction;
    if (reduction->system)
        return reduction->system->cuts[reduction->row].bits < 64;
    return reduction->is_checked || (accumulator->repeats_start && accumulator->type.bytes < 8);
}

VvRef vv_write_start_check(VvNumbering *out, const VvAccumulator *accumulator, VvRef running) {
    VvIntType type = accumulator->type;
    const VvSystem *system = accumulator->reduction->system;
    if (system)
        return vv_number2(out, VV_INT_EQ,
                          vv_write_cut(out, running, system->cuts[accumulator->reduction->row]), running);
    if (accumulator->reduction->is_checked)
        return vv_number_with(out, VV_INT_GE,
                              vv_number_plus(out, running, INT64_C(1) << VV_CHECKED_SCALAR_BITS), 0);
    return vv_number2(out, VV_INT_EQ, vv_number_extend(out, running, type.bytes, type.is_signed), running);
}

VvRef vv_write_start_lanes(VvNumbering *out, const VvAccumulator *accumulator, VvType type, VvRef running) {
    if (accumulator->repeats_start)
        return vv_splat(out, type, running);
    int64_t identity = vv_identity_of(accumulator->opcode);
    return is_float(accumulator) ? vv_splat(out, type, vv_add_const(out->b, VV_FLOAT, identity))
                                 : vv_splat_int(out, type, identity);
}

VvRef vv_write_excess(VvNumbering *out, const VvAccumulator *accumulator, VvRef vector) {
    uint32_t bits = vv_checked_sum_bits(accumulator->reduction);
    VvRef bias = vv_splat_int(out, vv_number_type(out, vector), INT64_C(1) << bits);
    return vv_number_with(out, VV_VEC_UINT_RSHIFT, vv_number2(out, VV_VEC_INT_ADD, vector, bias), bits + 1);
}

VvRef vv_combine(VvNumbering *out, VvOpcode opcode, bool compares, VvRef x, VvRef y) {
    VvType type = vv_number_type(out, x);
    if (!compares)
        return vv_number2(out, opcode, x, y);
    // Flipping the sign bits turns the unsigned order into the signed one.
    int64_t sign = vv_range_of_type(type.lane_bytes, true).low;
    VvRef keys[] = {x, y};
    for (int k = 0; k < 2 && (opcode == VV_VEC_UINT_MIN || opcode == VV_VEC_UINT_MAX); k++)
        keys[k] = vv_number2(out, VV_VEC_INT_XOR, keys[k], vv_splat_int(out, type, sign));
    bool is_max = opcode == VV_VEC_INT_MAX || opcode == VV_VEC_UINT_MAX;
    VvRef x_wins = vv_number2(out, VV_VEC_INT_GT, keys[!is_max], keys[is_max]);
    return vv_number_typed(out, VV_VEC_SELECT, type, x_wins, x, y);
}

static VvRef combine(VvNumbering *out, const VvAccumulator *accumulator, VvRef x, VvRef y) {
    return vv_combine(out, accumulator->opcode, accumulator->compares, x, y);
}

VvRef vv_constant_lanes(VvNumbering *out, VvType type, const int64_t *values) {
    VvRef scalars[VV_MAX_VECTOR_BYTES] = {0};
    bool are_alike = true;
    for (uint32_t k = 0; k < type.lanes; k++) {
        scalars[k] = vv_number_int(out, vv_reduced(values[k], 8u * type.lane_bytes));
        are_alike &= scalars[k] == scalars[0];
    }
    return are_alike ? vv_splat(out, type, scalars[0])
                     : vv_number(out, &(VvOp){VV_VEC_BUILD, type, .arg_count = type.lanes, .args = scalars});
}

VvRef vv_padded_with_zeros(VvNumbering *out, VvRef vector, uint32_t count) {
    uint32_t have = vv_number_type(out, vector).lanes;
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++)
        lanes[k] = (int8_t)(k < have ? (int)k : VV_ZERO_LANE);
    return have >= count ? vector : vv_shuffle(out, vector, vector, lanes, count);
}

// Registers take turns, so that one step's additions do not wait for each other. Only the lanes that are
// `active` count, or all if that is VV_NONE.
static void accumulate_some(VvStep *step, VvPartials *partials, bool subtracts, VvRef lanes, VvRef active) {
    VvNumbering *out = &step->w.out;
    VvOpcode difference = is_float(partials->accumulator) ? VV_VEC_FLOAT_SUB : VV_VEC_INT_SUB;
    uint32_t count = vv_type_of(step, partials->vectors[0]).lanes;
    lanes = vv_padded_with_zeros(out, lanes, count);
    for (uint32_t at = 0; at < vv_type_of(step, lanes).lanes; at += count) {
        VvRef *vector = &partials->vectors[partials->turn++ % partials->count];
        VvRef terms = vv_take_lanes(out, lanes, at, count);
        VvRef next = subtracts ? vv_number2(out, difference, *vector, terms)
                               : combine(out, partials->accumulator, *vector, terms);
        if (active != VV_NONE)
            next = vv_number_typed(out, VV_VEC_SELECT, vv_type_of(step, next),
                                   vv_take_lanes(out, vv_padded_with_zeros(out, active, count), at, count),
                                   next, *vector);
        *vector = next;
    }
}

static void accumulate(VvStep *step, VvPartials *partials, bool subtracts, VvRef lanes) {
    accumulate_some(step, partials, subtracts, lanes, VV_NONE);
}

static VvRef regroup(VvNumbering *out, VvOpcode opcode, uint32_t width, VvRef x, VvRef y) {
    uint32_t least = 8u / vv_number_type(out, x).lane_bytes;
    x = vv_padded_with_zeros(out, x, least);
    VvType type = vv_number_type(out, x);
    y = y == VV_NONE ? vv_splat_int(out, type, 0) : vv_padded_with_zeros(out, y, least);
    return vv_number_typed(out, opcode, vv_vector_type(VV_KIND_INT, width, vv_type_bytes(type) / width), x, y,
                           VV_NONE);
}

static void add_products(VvStep *step, VvPartials *partials, bool subtracts, VvRef sums) {
    VvNumbering *out = &step->w.out;
    if (partials->accumulator->type.bytes == 4) {
        accumulate(step, partials, subtracts, sums);
        return;
    }
    VvType type = vv_type_of(step, sums);
    VvType wide = vv_vector_type(VV_KIND_INT, 8, type.lanes / 2u);
    VvRef biased = vv_number2(out, VV_VEC_INT_ADD, sums, vv_splat_int(out, type, PRODUCT_BIAS));
    VvRef pairs = vv_number_typed(out, VV_VEC_BITCAST, wide, biased, VV_NONE, VV_NONE);
    accumulate(step, partials, subtracts,
               vv_number2(out, VV_VEC_INT_AND, pairs, vv_splat_int(out, wide, UINT32_MAX)));
    accumulate(step, partials, subtracts, vv_number_with(out, VV_VEC_UINT_RSHIFT, pairs, 32));
    partials->bias += (subtracts ? -PRODUCT_BIAS : PRODUCT_BIAS) * type.lanes;
}

// The masks of all copies are counted in the low bytes of their lanes, which are widened once.
static void count_in_bytes(VvStep *step, VvPartials *partials, const VvAddend *addend) {
    VvNumbering *out = &step->w.out;
    VvRef counts = VV_NONE;
    for (uint32_t copy = 0; copy < step->interleave; copy++) {
        VvPackValue mask = vv_mask_of(step, addend->packs[0], copy, addend->width);
        counts = counts == VV_NONE ? vv_splat_int(out, vv_type_of(step, mask.registers[0]), 0) : counts;
        for (uint32_t r = 0; r < mask.count; r++)
            counts = vv_number2(out, VV_VEC_INT_SUB, counts, mask.registers[r]);
    }
    counts = vv_as_lanes(out, counts, 1);
    accumulate(step, partials, addend->is_subtracted, regroup(out, VV_VEC_UINT_SAD, 8, counts, VV_NONE));
}

// If so, a lane that must not count is cleared. Any other reduction keeps that lane of its register as it
// was.
static bool ignores_zeros(const VvAccumulator *accumulator) {
    VvOpcode opcode = accumulator->opcode;
    return opcode == VV_VEC_INT_ADD || opcode == VV_VEC_INT_OR || opcode == VV_VEC_INT_XOR;
}

void vv_write_addends(VvStep *step, VvPartials *partials, uint32_t copy) {
    const VvAccumulator *accumulator = partials->accumulator;
    VvNumbering *out = &step->w.out;
    if (accumulator->reduction->system) {
        vv_write_weighted_addends(step, partials, copy);
        return;
    }
    VV_FOR_EACH (addend, accumulator->addends) {
        uint32_t width = vv_addend_width(accumulator, addend);
        const VvRecipe *recipe = &addend->packs[0]->recipe;
        // A true lane of a mask is -1, so a count subtracts masks.
        bool is_mask = recipe->is_mask && !recipe->is_inverted;
        if (is_mask && addend->method == VV_SUM_BYTES && addend->size == 1 && step->interleave > 1) {
            if (copy + 1 == step->interleave)
                count_in_bytes(step, partials, addend);
            continue;
        }
        bool counts = is_mask && addend->method == VV_SUM_LANES && accumulator->opcode == VV_VEC_INT_ADD;
        VvPackValue x = counts ? vv_mask_of(step, addend->packs[0], copy, width)
                               : vv_lanes_of(step, addend->packs[0], copy, width);
        bool subtracts = addend->is_subtracted != counts;
        VvPackValue y =
            addend->packs[1] ? vv_lanes_of(step, addend->packs[1], copy, width) : (VvPackValue){0};
        if (ignores_zeros(accumulator))
            x = vv_without_repeats(step, x);
        if (addend->method == VV_SUM_DISTANCES)
            y = vv_without_repeats(step, y);
        for (uint32_t r = 0; r < x.count; r++) {
            VvRef other = y.registers ? y.registers[r] : VV_NONE;
            if (addend->method == VV_SUM_PRODUCTS)
                add_products(step, partials, subtracts,
                             regroup(out, VV_VEC_INT_DOT_PAIRS, 4, x.registers[r], other));
            else if (addend->method == VV_SUM_LANES)
                accumulate_some(step, partials, subtracts, x.registers[r],
                                ignores_zeros(accumulator) ? VV_NONE : vv_active_lanes(step, x, r));
            else
                accumulate(step, partials, subtracts,
                           regroup(out, VV_VEC_UINT_SAD, 8, vv_as_lanes(out, x.registers[r], 1), other));
        }
    }
}

// Each is the twin of one that tests no overflow.
VvOpcode vv_scalar_twin(VvOpcode lanewise) {
    VvOpcode opcode = 0;
    while (vv_op_table[opcode].twin != lanewise || vv_op_class(opcode) != VV_CLASS_PURE)
        opcode++;
    return opcode;
}

VvRef vv_write_joined(VvNumbering *out, const VvPartials *partials) {
    const VvAccumulator *accumulator = partials->accumulator;
    const VvRef *vectors = partials->vectors;
    VvRef total = vectors[0];
    for (uint32_t k = 1; k < partials->count; k += 2) {
        VvRef pair =
            k + 1 < partials->count ? combine(out, accumulator, vectors[k], vectors[k + 1]) : vectors[k];
        total = combine(out, accumulator, total, pair);
    }
    return total;
}

VvRef vv_write_fold(VvNumbering *out, const VvPartials *partials) {
    const VvAccumulator *accumulator = partials->accumulator;
    VvRef total = vv_write_joined(out, partials);
    for (uint32_t half = vv_number_type(out, total).lanes / 2u; half >= 1; half /= 2) {
        VvRef high = vv_take_lanes(out, total, half, half);
        total = combine(out, accumulator, vv_take_lanes(out, total, 0, half), high);
    }
    total = vv_unpack(out, total, 0, is_float(accumulator) ? VV_FLOAT : VV_INT);
    VvIntType cut = accumulator->reduction->wraps_to;
    if (accumulator->type.is_signed && !cut.bytes)
        total = vv_number_extend(out, total, accumulator->type.bytes, true);
    if (!accumulator->repeats_start)
        total = vv_number2(out, vv_scalar_twin(accumulator->opcode), partials->scalar, total);
    if (accumulator->reduction->system)
        return vv_write_cut(out, total, accumulator->reduction->system->cuts[accumulator->reduction->row]);
    return cut.bytes ? vv_number_extend(out, total, cut.bytes, cut.is_signed) : total;
}

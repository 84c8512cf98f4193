/* The code of a system (body/systems.c): each iteration's term times its weight, added to the partial sums.
 *
 * Narrow lanes are widened in halves, within their registers. Neighbours are added on the way wherever that
 * loses nothing: `31 * a + b` of two bytes fits 16 bits, and needs only the weight of `b`. */
#include "vectorize/emit/recur.h"

// Lanes that are yet to be multiplied by their weights.
typedef struct Terms {
    VvRef vector;
    VvRange range;
    int64_t ratio; // the weights of neighbours may well differ by this factor
    int64_t weights[VV_MAX_VECTOR_BYTES];
} Terms;

// A step's terms for one row. The upper halves of large weights are summed apart, and shifted once.
struct VvWeighedSum {
    VvRef halves[2];
    int64_t (*rows)[VV_MAX_COUPLED]; // this row of each power of the matrix, up to the step's
};

typedef struct Scales {
    VvNumbering *out;
    const VvTarget *target;
    VvWeighedSum *sum;
    VvType type;   // of the partial sums
    uint32_t bits; // that matter
    bool is_descending;
} Scales;

static VvType wider(VvType type) {
    return vv_vector_type(VV_KIND_INT, 2u * type.lane_bytes, type.lanes / 2u);
}

static VvRef as_type(VvNumbering *out, VvRef vector, VvType type) {
    return vv_number_typed(out, VV_VEC_BITCAST, type, vector, VV_NONE, VV_NONE);
}

static bool are_all(const int64_t *values, uint32_t count, int64_t wanted) {
    for (uint32_t k = 0; k < count; k++)
        if (values[k] != wanted)
            return false;
    return true;
}

static VvRange range_of_all(const int64_t *values, uint32_t count) {
    VvRange range = VV_NO_VALUE;
    for (uint32_t k = 0; k < count; k++)
        range = vv_range_union(range, (VvRange){values[k], values[k]});
    return range;
}

// Of `a * x + b * y`, for terms and factors of 16 bits.
static VvRange range_of_pair(VvRange terms, VvRange a, VvRange b) {
    VvRange parts[] = {vv_range_of_op(&(VvOp){.opcode = VV_INT_MUL}, (VvRange[]){terms, a}),
                       vv_range_of_op(&(VvOp){.opcode = VV_INT_MUL}, (VvRange[]){terms, b})};
    return vv_range_of_op(&(VvOp){.opcode = VV_INT_ADD}, parts);
}

static VvRef plus(VvNumbering *out, VvRef sum, VvRef vector) {
    return sum == VV_NONE ? vector : vv_number2(out, VV_VEC_INT_ADD, sum, vector);
}

static VvRef times(VvNumbering *out, VvRef vector, int64_t factor) {
    VvType type = vv_number_type(out, vector);
    return factor == 1 ? vector : vv_number2(out, VV_VEC_INT_MUL, vector, vv_splat_int(out, type, factor));
}

static void add_to_half(const Scales *s, uint32_t half, VvRef vector) {
    vector = vv_padded_with_zeros(s->out, vector, s->type.lanes);
    for (uint32_t at = 0; at < vv_number_type(s->out, vector).lanes; at += s->type.lanes)
        s->sum->halves[half] =
            plus(s->out, s->sum->halves[half], vv_take_lanes(s->out, vector, at, s->type.lanes));
}

// The even or the odd lanes, each extended over its neighbour.
static Terms every_second(const Scales *s, const Terms *terms, uint32_t first) {
    VvNumbering *out = s->out;
    VvType type = wider(vv_number_type(out, terms->vector));
    uint32_t bits = 4u * type.lane_bytes;
    Terms half = {
        as_type(out, terms->vector, type), terms->range, vv_wrap_mul(terms->ratio, terms->ratio), {0}};
    for (uint32_t k = 0; k < type.lanes; k++)
        half.weights[k] = terms->weights[2 * k + first];
    if (terms->range.low < 0 && first == 0)
        half.vector = vv_number_with(out, VV_VEC_INT_LSHIFT, half.vector, bits);
    if (terms->range.low < 0 || first == 1)
        half.vector = vv_number_with(out, terms->range.low < 0 ? VV_VEC_INT_RSHIFT : VV_VEC_UINT_RSHIFT,
                                     half.vector, bits);
    else
        half.vector =
            vv_number2(out, VV_VEC_INT_AND, half.vector, vv_splat_int(out, type, (INT64_C(1) << bits) - 1));
    return half;
}

/* If the earlier lane of each pair has the ratio times the weight of the later, and the pairs' sums fit
 * `bytes`, gives those sums but for their vector. `factors` then has what to multiply the lanes by. */
static bool pair_up(const Scales *s, const Terms *terms, uint32_t bytes, int64_t *factors, Terms *pairs) {
    uint32_t count = vv_number_type(s->out, terms->vector).lanes;
    int64_t ratio = vv_reduced(terms->ratio, s->bits);
    if (!vv_range_fits((VvRange){ratio, ratio}, 2, true))
        return false;
    *pairs = (Terms){.range = range_of_pair(terms->range, (VvRange){ratio, ratio}, (VvRange){1, 1}),
                     .ratio = ratio * ratio};
    for (uint32_t k = 0; k < count; k += 2) {
        uint32_t later = k + !s->is_descending;
        if (vv_reduced(vv_wrap_mul(terms->weights[later], ratio), s->bits) != terms->weights[later ^ 1])
            return false;
        pairs->weights[k / 2] = terms->weights[later];
        factors[later] = 1;
        factors[later ^ 1] = ratio;
    }
    return vv_range_fits(pairs->range, bytes, true);
}

static VvRef dot_pairs(const Scales *s, VvRef vector, const int64_t *factors) {
    VvType type = vv_number_type(s->out, vector);
    return vv_number_typed(s->out, VV_VEC_INT_DOT_PAIRS, wider(type), vector,
                           vv_constant_lanes(s->out, type, factors), VV_NONE);
}

// A weight is its low half plus its high half shifted. The first is signed unless `is_unsigned`.
static void split_weights(const int64_t *weights, uint32_t count, uint32_t bits, bool is_unsigned,
                          int64_t halves[2][VV_MAX_VECTOR_BYTES]) {
    for (uint32_t k = 0; k < count; k++) {
        halves[0][k] = is_unsigned ? weights[k] & ((INT64_C(1) << bits) - 1) : vv_reduced(weights[k], bits);
        halves[1][k] = vv_reduced(vv_wrap_sub(weights[k], halves[0][k]) >> bits, bits);
    }
}

static void weigh(const Scales *s, const Terms *terms);

static void weigh_apart(const Scales *s, const Terms *terms) {
    for (uint32_t first = 0; first < 2; first++) {
        Terms half = every_second(s, terms, first);
        weigh(s, &half);
    }
}

static void weigh_bytes(const Scales *s, const Terms *terms, VvType type) {
    VvNumbering *out = s->out;
    int64_t factors[VV_MAX_VECTOR_BYTES] = {0};
    Terms sums;
    if (terms->range.low >= 0 && are_all(terms->weights, type.lanes, terms->weights[0]) &&
        vv_is_legal(s->target, VV_VEC_UINT_SAD, 1)) {
        VvType words = vv_vector_type(VV_KIND_INT, 8, type.lanes / 8u);
        VvRef sum =
            vv_number_typed(out, VV_VEC_UINT_SAD, words, terms->vector, vv_splat_int(out, type, 0), VV_NONE);
        if (s->type.lane_bytes == 4)
            sum = as_type(out, sum, vv_vector_type(VV_KIND_INT, 4, type.lanes / 4u));
        add_to_half(s, 0, times(out, sum, terms->weights[0]));
    } else if (!vv_range_fits(range_of_all(terms->weights, type.lanes), 2, true) &&
               pair_up(s, terms, 2, factors, &sums)) {
        uint32_t earlier = s->is_descending;
        VvRef product = times(out, every_second(s, terms, earlier).vector, factors[earlier]);
        sums.vector = plus(out, product, every_second(s, terms, !earlier).vector);
        weigh(s, &sums);
    } else {
        weigh_apart(s, terms);
    }
}

static void weigh_words(const Scales *s, const Terms *terms, VvType type) {
    int64_t factors[2][VV_MAX_VECTOR_BYTES] = {{0}};
    VvRange weights = range_of_all(terms->weights, type.lanes);
    bool is_last = s->type.lane_bytes == 4;
    bool are_small = vv_range_fits(weights, 2, true);
    Terms sums = {.ratio = 1};
    if (!vv_is_legal(s->target, VV_VEC_INT_DOT_PAIRS, 2) ||
        (!vv_range_fits(terms->range, 2, true) && s->bits > 16)) {
        weigh_apart(s, terms);
        return;
    }
    if (!are_small && pair_up(s, terms, is_last ? 8 : 4, factors[0], &sums)) {
        sums.vector = dot_pairs(s, terms->vector, factors[0]);
        weigh(s, &sums);
    } else if (is_last) {
        split_weights(terms->weights, type.lanes, 16, false, factors);
        for (uint32_t half = 0; half < (are_small ? 1u : 2u); half++)
            add_to_half(s, half, dot_pairs(s, terms->vector, factors[half]));
    } else if (are_small && vv_range_fits(terms->range, 2, true) &&
               vv_range_fits(range_of_pair(terms->range, weights, weights), 4, true)) {
        sums.range = range_of_pair(terms->range, weights, weights);
        sums.vector = dot_pairs(s, terms->vector, terms->weights);
        for (uint32_t k = 0; k < type.lanes / 2u; k++)
            sums.weights[k] = 1;
        weigh(s, &sums);
    } else {
        weigh_apart(s, terms);
    }
}

// A product of halves reads only the low half of each lane, so nothing needs extending.
static void weigh_halves(const Scales *s, const Terms *terms, VvType type) {
    VvNumbering *out = s->out;
    bool is_unsigned = terms->range.low >= 0;
    VvOpcode product = is_unsigned ? VV_VEC_UINT_MUL_HALVES : VV_VEC_INT_MUL_HALVES;
    VvRef lanes = as_type(out, terms->vector, wider(type));
    for (uint32_t first = 0; first < 2; first++) {
        int64_t weights[VV_MAX_VECTOR_BYTES] = {0};
        int64_t halves[2][VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < type.lanes / 2u; k++)
            weights[k] = terms->weights[2 * k + first];
        split_weights(weights, type.lanes / 2u, 32, is_unsigned, halves);
        lanes = first ? vv_number_with(out, VV_VEC_UINT_RSHIFT, lanes, 32) : lanes;
        for (uint32_t half = 0; half < 2; half++)
            if (!are_all(halves[half], type.lanes / 2u, 0))
                add_to_half(
                    s, half,
                    vv_number2(out, product, lanes, vv_constant_lanes(out, wider(type), halves[half])));
    }
}

static void weigh(const Scales *s, const Terms *terms) {
    VvType type = vv_number_type(s->out, terms->vector);
    if (are_all(terms->weights, type.lanes, 0))
        return;
    if (type.lane_bytes == s->type.lane_bytes && are_all(terms->weights, type.lanes, 1))
        add_to_half(s, 0, terms->vector);
    else if (type.lane_bytes == s->type.lane_bytes)
        add_to_half(s, 0,
                    vv_number2(s->out, VV_VEC_INT_MUL, terms->vector,
                               vv_constant_lanes(s->out, type, terms->weights)));
    else if (type.lane_bytes == 1)
        weigh_bytes(s, terms, type);
    else if (type.lane_bytes == 2)
        weigh_words(s, terms, type);
    else if (vv_is_legal(s->target, VV_VEC_INT_MUL_HALVES, 8))
        weigh_halves(s, terms, type);
    else
        weigh_apart(s, terms);
}

static VvWeighedSum *start_sum(VvStep *step, const VvReduction *row) {
    const VvSystem *system = row->system;
    VvWeighedSum *sum = VV_NEW(step->w.out.b.arena, VvWeighedSum, 1);
    sum->halves[0] = sum->halves[1] = VV_NONE;
    sum->rows =
        (void *)VV_NEW(step->w.out.b.arena, int64_t, (size_t)VV_MAX_COUPLED *(vv_step_iterations(step) + 1));
    sum->rows[0][row->row] = 1;
    for (uint32_t power = 1; power <= vv_step_iterations(step); power++)
        for (uint32_t i = 0; i < system->size; i++)
            for (uint32_t j = 0; j < system->size; j++)
                sum->rows[power][j] = vv_wrap_add(
                    sum->rows[power][j], vv_wrap_mul(sum->rows[power - 1][i], system->next[i].factors[j]));
    return sum;
}

// What a value of that iteration counts for after the step, if the rows have these multiples of it.
static int64_t weight_of(const VvStep *step, const VvWeighedSum *sum, const int64_t *multiples,
                         uint32_t iteration) {
    int64_t weight = 0;
    for (uint32_t k = 0; k < VV_MAX_COUPLED; k++)
        weight = vv_wrap_add(
            weight, vv_wrap_mul(sum->rows[vv_step_iterations(step) - 1 - iteration][k], multiples[k]));
    return weight;
}

static Scales scales_of(VvStep *step, const VvPartials *partials) {
    const VvReduction *row = partials->accumulator->reduction;
    return (Scales){&step->w.out,
                    step->w.plan->body.target,
                    partials->weighed,
                    vv_type_of(step, partials->vectors[0]),
                    row->system->cuts[row->row].bits,
                    step->w.plan->is_descending};
}

void vv_write_weighted_addends(VvStep *step, VvPartials *partials, uint32_t copy) {
    VvBody *body = &step->w.plan->body;
    const VvReduction *row = partials->accumulator->reduction;
    if (copy == 0)
        partials->weighed = start_sum(step, row);
    Scales s = scales_of(step, partials);
    VV_FOR_EACH (addend, partials->accumulator->addends) {
        VvRef atom = addend->operands[0][0];
        int64_t multiples[VV_MAX_COUPLED] = {0};
        for (uint32_t k = 0; k < row->system->size; k++) {
            VvLinear rest = vv_rest_of(body, row->system, k);
            multiples[k] = vv_linear_factor(&rest, atom);
        }
        VvPackValue value = vv_lanes_of(step, addend->packs[0], copy, addend->width);
        for (uint32_t r = 0; r < value.count; r++) {
            Terms terms = {vv_padded_with_zeros(s.out, value.registers[r], 8 / value.width),
                           vv_node(body, atom)->range,
                           row->system->next[row->row].factors[row->row],
                           {0}};
            for (uint32_t k = 0; k < value.lanes; k++) {
                uint32_t iteration = copy * step->factor + vv_iteration_at(step, r * value.lanes + k, 1);
                terms.weights[k] = vv_reduced(weight_of(step, s.sum, multiples, iteration), s.bits);
            }
            weigh(&s, &terms);
        }
    }
}

static VvRef with_multiple(VvNumbering *out, VvRef sum, VvRef term, int64_t factor) {
    return factor ? vv_number_sum(out, sum, vv_number_times(out, term, factor)) : sum;
}

// The scalar part of a row takes all that needs no lanes: the constants, and the affine terms.
static VvRef next_scalar(VvStep *step, const VvPartials *partials) {
    VvBody *body = &step->w.plan->body;
    const VvSystem *system = partials->accumulator->reduction->system;
    Scales s = scales_of(step, partials);
    uint32_t count = vv_step_iterations(step);
    VvRef sum = VV_NONE;
    int64_t constant = 0;
    for (uint32_t row = 0; row < system->size; row++) {
        VvLinear rest = vv_rest_of(body, system, row);
        int64_t total = 0;  // of the weights
        int64_t moment = 0; // of the weights times their iterations
        for (uint32_t k = 0; k < count; k++) {
            total = vv_wrap_add(total, s.sum->rows[count - 1 - k][row]);
            moment = vv_wrap_add(moment, vv_wrap_mul(s.sum->rows[count - 1 - k][row], k));
        }
        constant = vv_wrap_add(constant, vv_wrap_mul(rest.constant, total));
        for (uint32_t k = 0; k < rest.count; k++) {
            const VvNode *atom = vv_node(body, rest.atoms[k]);
            if (!atom->is_affine)
                continue;
            sum = with_multiple(s.out, sum, vv_write_node(&step->w, rest.atoms[k]),
                                vv_reduced(vv_wrap_mul(rest.factors[k], total), s.bits));
            constant = vv_wrap_add(constant, vv_wrap_mul(vv_wrap_mul(rest.factors[k], atom->step), moment));
        }
    }
    for (uint32_t k = 0; k < system->size; k++)
        sum = with_multiple(s.out, sum, system->inputs[k], vv_reduced(s.sum->rows[count][k], s.bits));
    constant = vv_reduced(constant, s.bits);
    return sum == VV_NONE ? vv_number_int(s.out, constant) : vv_number_plus(s.out, sum, constant);
}

// The rows are adjacent among the accumulators, and have one register each.
static void finish_rows(VvStep *step, VvPartials *rows, const VvSystem *system, VvRef *next_state) {
    VvNumbering *out = &step->w.out;
    VvRef next[VV_MAX_COUPLED] = {0};
    for (uint32_t row = 0; row < system->size; row++) {
        Scales s = scales_of(step, &rows[row]);
        VvRef sum = s.sum->halves[0];
        if (s.sum->halves[1] != VV_NONE)
            sum = plus(
                out, sum,
                vv_number_with(out, VV_VEC_INT_LSHIFT, s.sum->halves[1], 4 * (int64_t)s.type.lane_bytes));
        // Its own partial comes last, to keep the chain from step to step short.
        for (uint32_t k = 1; k <= system->size; k++) {
            uint32_t other = (row + k) % system->size;
            int64_t factor = vv_reduced(s.sum->rows[vv_step_iterations(step)][other], s.bits);
            if (factor && rows[other].vectors[0] != vv_splat_int(out, s.type, 0))
                sum = plus(out, sum, times(out, rows[other].vectors[0], factor));
        }
        next[row] = sum == VV_NONE ? vv_splat_int(out, s.type, 0) : sum;
        next_state[system->inputs[row]] = next_scalar(step, &rows[row]);
    }
    for (uint32_t row = 0; row < system->size; row++)
        rows[row].vectors[0] = next[row];
}

void vv_finish_system(VvStep *step, VvRef *next_state) {
    for (uint32_t k = 0; k < step->w.plan->accumulators.count; k++) {
        const VvReduction *row = step->partials[k].accumulator->reduction;
        if (row->system && row->row == 0)
            finish_rows(step, &step->partials[k], row->system, next_state);
    }
}

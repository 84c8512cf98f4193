/* The lanes of a scan, and the latest iteration in which a condition held.
 *
 * A scan is first made as if it started from nothing: within each block of a register by doubling (Kogge and
 * Stone, 1973), and then from block to block. The carried value joins each register last, so the chain from
 * step to step is one operation. */
#include "vectorize/emit/active.h"
#include "vectorize/emit/recur.h"

#include <assert.h>
#include <string.h>

// No iteration: the lane has nothing to take in.
enum { NOTHING = INT32_MIN };

typedef struct Scanner {
    VvStep *step;
    const VvRecurrence *scan;
    VvOpcode opcode;
    VvCarriedLanes *carried;
    int32_t distance;
    VvPackValue shape; // of one copy
} Scanner;

static Scanner start_scanner(VvStep *step, const VvRecurrence *scan) {
    VvPlan *plan = step->w.plan;
    const VvRecipe *recipe = &plan->lanes[scan->result].recipe;
    return (Scanner){step,
                     scan,
                     recipe->opcode,
                     &step->carried[scan->carried],
                     (int32_t)vv_node(&plan->body, scan->carried)->carry_distance,
                     vv_new_value(step, 1, recipe->width)};
}

static int64_t power_of(int64_t base, uint32_t exponent) {
    int64_t power = 1;
    for (; exponent; exponent /= 2, base = vv_wrap_mul(base, base))
        power = exponent % 2 ? vv_wrap_mul(power, base) : power;
    return power;
}

// 1 + base + ... , with so many terms.
static int64_t sum_of_powers(int64_t base, uint32_t count) {
    int64_t sum = 0;
    while (count--)
        sum = vv_wrap_add(vv_wrap_mul(sum, base), 1);
    return sum;
}

// The latest iteration before `start` from which `iteration` takes its value, step by step.
static int32_t ancestor_before(const Scanner *s, int32_t iteration, int32_t start) {
    return iteration - (iteration - start + s->distance) / s->distance * s->distance;
}

static VvLaneSource local_lane(const Scanner *s, int32_t iteration) {
    VvPackValue copy = s->shape;
    copy.registers = &s->carried->local[(size_t)((uint32_t)iteration / s->step->factor) * copy.count];
    return vv_lane_of(s->step, copy, (uint32_t)iteration % s->step->factor, 0);
}

// An iteration before the step gives the carried value.
static VvLaneSource lane_of(const Scanner *s, int32_t iteration, VvType type, uint32_t lane) {
    if (iteration >= 0)
        return local_lane(s, iteration);
    if (s->distance > 1)
        return vv_head_lane(s->step, s->scan->carried, (uint32_t)(iteration + s->distance));
    return (VvLaneSource){
        vv_splat(&s->step->w.out, type, vv_value_in_iteration(s->step, s->scan->carried, 0)), lane};
}

// Combines each lane of x, which is of `iterations`, with the value of its ancestor.
static VvRef take_in(const Scanner *s, VvRef x, const int32_t *iterations, const int32_t *ancestors) {
    VvNumbering *out = &s->step->w.out;
    VvType type = vv_number_type(out, x);
    bool may_repeat = s->opcode != VV_VEC_INT_ADD && s->opcode != VV_VEC_INT_XOR;
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    int64_t powers[VV_MAX_VECTOR_BYTES] = {0};
    bool has_any = false;
    for (uint32_t k = 0; k < type.lanes; k++) {
        sources[k] = (VvLaneSource){may_repeat ? x : vv_splat_int(out, type, 0), k};
        if (ancestors[k] == NOTHING)
            continue;
        sources[k] = lane_of(s, ancestors[k], type, k);
        powers[k] = power_of(s->scan->multiplier, (uint32_t)((iterations[k] - ancestors[k]) / s->distance));
        has_any = true;
    }
    if (!has_any)
        return x;
    VvRef earlier = vv_gather_lanes(out, sources, type.lanes);
    if (s->scan->multiplier != 1)
        earlier = vv_number2(out, VV_VEC_INT_MUL, earlier, vv_constant_lanes(out, type, powers));
    bool compares = vv_op_has(s->opcode, VV_EXTREMUM) &&
                    !vv_is_legal(s->step->w.plan->body.target, s->opcode, type.lane_bytes);
    return vv_combine(out, s->opcode, compares, earlier, x);
}

static VvRef with_carried(const Scanner *s, VvRef local, const int32_t *iterations) {
    VvNumbering *out = &s->step->w.out;
    VvType type = vv_number_type(out, local);
    int32_t ancestors[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < type.lanes; k++)
        ancestors[k] = ancestor_before(s, iterations[k], 0);
    VvRef whole = take_in(s, local, iterations, ancestors);
    uint32_t bits = s->scan->cut.bits;
    if (bits >= 8u * type.lane_bytes)
        return whole;
    int64_t spare = 8 * type.lane_bytes - (int64_t)bits;
    if (s->scan->cut.is_signed)
        return vv_number_with(out, VV_VEC_INT_RSHIFT, vv_number_with(out, VV_VEC_INT_LSHIFT, whole, spare),
                              spare);
    return vv_number2(out, VV_VEC_INT_AND, whole,
                      vv_splat_int(out, type, (int64_t)((UINT64_C(1) << bits) - 1)));
}

// Scans the terms in *local, which are of the iterations from `first` on.
static void scan_register(const Scanner *s, VvRef *local, const int32_t *iterations, int32_t first) {
    int32_t lanes = (int32_t)s->shape.lanes;
    int32_t block = VV_MIN(lanes, (int32_t)(VV_LEAST_BLOCK_BYTES / s->shape.width));
    int32_t ancestors[VV_MAX_VECTOR_BYTES] = {0};
    for (int32_t reach = s->distance; reach < block; reach *= 2) {
        for (int32_t k = 0; k < lanes; k++)
            ancestors[k] = iterations[k] % block >= reach ? iterations[k] - reach : NOTHING;
        *local = take_in(s, *local, iterations, ancestors);
    }
    // The second of two runs takes in the first, and in the end the register takes in those before it.
    for (int32_t run = block; run <= lanes; run *= 2) {
        for (int32_t k = 0; k < lanes; k++) {
            int32_t start = iterations[k] - iterations[k] % run;
            int32_t earliest = run == lanes ? 0 : iterations[k] - (iterations[k] - first) % (2 * run);
            int32_t ancestor = ancestor_before(s, iterations[k], start);
            ancestors[k] = ancestor >= earliest ? ancestor : NOTHING;
        }
        *local = take_in(s, *local, iterations, ancestors);
    }
}

// Whether the scan sums one value for the whole step, as a linear congruential generator does.
static bool has_closed_form(const Scanner *s) {
    return s->opcode == VV_VEC_INT_ADD && vv_is_uniform(vv_node(&s->step->w.plan->body, s->scan->term));
}

static int64_t closed_factor(const Scanner *s, int32_t iteration) {
    return sum_of_powers(s->scan->multiplier, (uint32_t)(iteration / s->distance + 1));
}

static VvRef closed_form(const Scanner *s, VvRef terms, const int32_t *iterations) {
    VvNumbering *out = &s->step->w.out;
    const VvLinear *term = &vv_node(&s->step->w.plan->body, s->scan->term)->form;
    int64_t values[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < s->shape.lanes; k++)
        values[k] = vv_wrap_mul(closed_factor(s, iterations[k]), term->count ? 1 : term->constant);
    VvRef constants = vv_constant_lanes(out, vv_number_type(out, terms), values);
    return term->count ? vv_number2(out, VV_VEC_INT_MUL, terms, constants) : constants;
}

static VvRef last_local(const Scanner *s) {
    VvStep *step = s->step;
    VvNumbering *out = &step->w.out;
    VvBody *body = &step->w.plan->body;
    int32_t last = (int32_t)vv_step_iterations(step) - 1;
    if (has_closed_form(s)) {
        const VvLinear *term = &vv_node(body, s->scan->term)->form;
        int64_t factor = vv_wrap_mul(closed_factor(s, last), term->count ? 1 : term->constant);
        factor = vv_reduced(factor, s->scan->cut.bits);
        return term->count ? vv_number_times(out, vv_write_node(&step->w, s->scan->term), factor)
                           : vv_number_int(out, factor);
    }
    VvLaneSource source = local_lane(s, last);
    VvRef lane = vv_unpack(out, source.vector, source.lane, VV_INT);
    bool is_cut_later = s->scan->cut.bits <= 8 * s->shape.width;
    return !is_cut_later && vv_node(body, s->scan->term)->range.low < 0
               ? vv_number_extend(out, lane, s->shape.width, true)
               : lane;
}

static VvRef last_of_scan(const Scanner *s) {
    VvNumbering *out = &s->step->w.out;
    VvBody *body = &s->step->w.plan->body;
    VvRef carried = s->scan->carried;
    VvRef x = vv_value_in_iteration(s->step, carried, 0);
    x = carried < body->source->input_count ? vv_write_node(&s->step->w, body->state[carried]) : x;
    VvRef y = last_local(s);
    VvOpcode opcode = s->scan->opcode;
    if (vv_op_has(opcode, VV_EXTREMUM)) {
        bool is_signed = opcode == VV_VEC_INT_MIN || opcode == VV_VEC_INT_MAX;
        bool is_max = opcode == VV_VEC_INT_MAX || opcode == VV_VEC_UINT_MAX;
        VvRef is_less = vv_number2(out, is_signed ? VV_INT_LT : VV_UINT_LT, x, y);
        return vv_number_typed(out, VV_INT_SELECT, VV_INT, is_less, is_max ? y : x, is_max ? x : y);
    }
    int64_t power = power_of(s->scan->multiplier, vv_step_iterations(s->step));
    x = vv_number_times(out, x, vv_reduced(power, s->scan->cut.bits));
    return vv_write_cut(out, vv_number2(out, vv_scalar_twin(opcode), x, y), s->scan->cut);
}

static VvPackValue write_scan(VvStep *step, const VvRecurrence *scan, const VvPack *pack, uint32_t copy) {
    Scanner s = start_scanner(step, scan);
    VvPackValue terms = vv_lanes_of(step, pack->operands[0], copy, s.shape.width);
    if (copy == 0)
        s.carried->local = VV_NEW(step->w.out.b.arena, VvRef, (size_t)step->interleave * terms.count);
    for (uint32_t turn = 0; turn < terms.count; turn++) {
        uint32_t r = step->w.plan->is_descending ? terms.count - 1 - turn : turn;
        VvRef *local = &s.carried->local[copy * terms.count + r];
        int32_t iterations[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < terms.lanes; k++)
            iterations[k] = (int32_t)(copy * step->factor + vv_iteration_at(step, r * terms.lanes + k, 1));
        *local = has_closed_form(&s) ? closed_form(&s, terms.registers[r], iterations) : terms.registers[r];
        if (!has_closed_form(&s))
            scan_register(&s, local, iterations, (int32_t)(copy * step->factor + turn * terms.lanes));
        s.shape.registers[r] = with_carried(&s, *local, iterations);
    }
    if (copy + 1 == step->interleave && s.distance == 1)
        step->last[scan->result] = last_of_scan(&s);
    return s.shape;
}

VvRef vv_write_scanned(VvStep *step, const VvRecurrence *scan, const int32_t *iterations, VvType type) {
    Scanner s = start_scanner(step, scan);
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < type.lanes; k++)
        sources[k] = local_lane(&s, iterations[k]);
    return with_carried(&s, vv_gather_lanes(&step->w.out, sources, type.lanes), iterations);
}

// The latest iteration.

// The node's value so many iterations into the step.
static VvRef write_later(VvStep *step, VvRef ref, VvRef iterations) {
    VvNumbering *out = &step->w.out;
    const VvNode *node = vv_node(&step->w.plan->body, ref);
    if (node->is_affine)
        return vv_write_later(&step->w, ref, vv_write_node(&step->w, ref), iterations);
    if (node->use)
        return vv_write_later_load(step, node->use, iterations);
    VvOp op = *vv_body_op(&step->w.plan->body, ref);
    VvRef args[VV_MAX_ARGS] = {0};
    for (uint32_t k = 0; k < op.arg_count; k++)
        args[k] = write_later(step, op.args[k], iterations);
    op.args = args;
    return vv_number(out, &op);
}

// The masks of all copies, in the order of one large copy.
static VvPackValue join_masks(VvStep *step, const VvPack *pack) {
    VvPackValue mask =
        vv_zeros_if_inactive(step, vv_true_mask_of(step, pack->operands[0], 0, pack->recipe.width));
    VvPackValue all = {VV_NEW(step->w.out.b.arena, VvRef, (size_t)mask.count * step->interleave),
                       mask.count * step->interleave, mask.lanes, mask.width, 0};
    assert(all.count != 0);
    for (uint32_t copy = 0; copy < step->interleave; copy++) {
        if (copy != 0)
            mask = vv_true_mask_of(step, pack->operands[0], copy, pack->recipe.width);
        uint32_t place = step->w.plan->is_descending ? step->interleave - 1 - copy : copy;
        memcpy(&all.registers[(size_t)place * mask.count], mask.registers, mask.count * sizeof(VvRef));
    }
    return all;
}

static VvRef choose_if_any(VvStep *step, VvRef bits, VvRef payload, VvRef otherwise) {
    VvType type = vv_type_of(step, otherwise);
    return vv_number_typed(&step->w.out, type.kind == VV_KIND_FLOAT ? VV_FLOAT_SELECT : VV_INT_SELECT,
                           type.kind == VV_KIND_FLOAT ? VV_FLOAT : VV_INT, bits, payload, otherwise);
}

static VvRef mask_bits(VvNumbering *out, VvRef mask) {
    return vv_number_typed(out, VV_VEC_MASK_BITS, VV_INT, mask, VV_NONE, VV_NONE);
}

// Of the register that is so many into the step, with the first iteration in the lowest bit.
static VvRef bits_by_iteration(VvStep *step, VvPackValue masks, uint32_t r) {
    bool descends = step->w.plan->is_descending;
    VvRef mask = masks.registers[descends ? masks.count - 1 - r : r];
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < masks.lanes; k++)
        lanes[k] = (int8_t)(descends ? masks.lanes - 1 - k : k);
    return mask_bits(&step->w.out, vv_shuffle(&step->w.out, mask, mask, lanes, masks.lanes));
}

// Narrowing gathers several masks in one register. No target takes the bits of 16-bit lanes directly.
static VvPackValue narrowed(VvStep *step, VvPackValue masks) {
    uint32_t width = VV_MAX(1, masks.width / masks.count);
    bool fills_registers = masks.lanes * masks.width == vv_vector_bytes(step->w.plan->body.target);
    if (width == 2)
        width = VV_MIN(4, masks.width);
    return fills_registers ? vv_resize(step, masks, step->interleave, width, (VvRange){-1, 0}) : masks;
}

static VvRef write_latest(VvStep *step, const VvRecurrence *latest, const VvPack *pack) {
    VvNumbering *out = &step->w.out;
    VvBody *body = &step->w.plan->body;
    VvPackValue masks = join_masks(step, pack);
    VvRef value = vv_write_node(&step->w, body->state[latest->carried]);
    if (vv_is_uniform(vv_node(body, latest->payload))) {
        VvRef any = masks.registers[0];
        for (uint32_t r = 1; r < masks.count; r++)
            any = vv_number2(out, VV_VEC_INT_OR, any, masks.registers[r]);
        VvRef payload = vv_write_cut(out, vv_write_node(&step->w, latest->payload), latest->cut);
        return choose_if_any(step, mask_bits(out, any), payload, value);
    }
    masks = narrowed(step, masks);
    for (uint32_t done = 0, count = VV_MIN(masks.count, 64 / masks.lanes); done < masks.count;
         done += count) {
        VvRef bits = bits_by_iteration(step, masks, done);
        for (uint32_t r = 1; r < count; r++)
            bits = vv_number2(out, VV_INT_OR, bits,
                              vv_number_with(out, VV_INT_LSHIFT, bits_by_iteration(step, masks, done + r),
                                             (int64_t)r * masks.lanes));
        // The lowest bit spares the search its case for zero, and keeps the iteration within the step.
        VvRef passed = vv_number2(out, VV_INT_CLZ, vv_number_with(out, VV_INT_OR, bits, 1), VV_NONE);
        VvRef iteration = vv_number2(out, VV_INT_SUB, vv_number_int(out, done * masks.lanes + 63), passed);
        VvRef payload = vv_write_cut(out, write_later(step, latest->payload, iteration), latest->cut);
        value = choose_if_any(step, bits, payload, value);
    }
    return value;
}

VvPackValue vv_write_recurrence(VvStep *step, const VvPack *pack, uint32_t copy) {
    const VvRecurrence *recurrence = vv_node(&step->w.plan->body, pack->members[0])->recurrence;
    if (recurrence->kind == VV_SCAN)
        return write_scan(step, recurrence, pack, copy);
    if (copy + 1 == step->interleave)
        step->last[recurrence->result] = write_latest(step, recurrence, pack);
    return (VvPackValue){0};
}

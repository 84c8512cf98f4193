// Recipes that keep products in lanes as narrow as their factors: their upper bits, and sums of them.
#include "vectorize/body/scaled.h"
#include "vectorize/plan/recipes.h"

// Whether plain lanes of that width hold every bit of the product that the demand needs.
static bool plain_lanes_suffice(VvPlan *plan, VvRef ref, VvScaled scaled, uint32_t demand, uint32_t width) {
    const VvOp *op = vv_body_op(&plan->body, ref);
    return scaled.bits < 64 && (8 * (int)demand + scaled.bits <= 8 * (int)width ||
                                vv_range_type(range_of(plan, op->args[0])).bytes <= width);
}

/* The shortest way to divide lanes of that width. Where a reciprocal that is rounded up has one bit too many,
 * one that is rounded down serves, with something added to the product (Robison, 2005). */
static VvOpcode with_narrow_factor(VvScaled *scaled, int64_t divisor, VvRange range, int lane_bits) {
    VvReciprocal up = vv_reciprocal(divisor, range, lane_bits);
    *scaled = (VvScaled){scaled->x, VV_NONE, up.factor, .bits = up.bits, .is_whole = true};
    if (up.factor > 0 && up.factor >> lane_bits == 0)
        return VV_NO_TWIN;
    scaled->bits = lane_bits + 63 - __builtin_clzll((uint64_t)divisor);
    if (lane_bits == 32) {
        scaled->factor = ((VvWideInt)1 << scaled->bits) / divisor;
        scaled->addend = (int64_t)scaled->factor;
        return VV_NO_TWIN;
    }
    // The average adds x for the factor's top bit, adds one, and does one bit of the shift.
    scaled->factor = ((VvWideInt)2 << scaled->bits) / divisor - (1 << lane_bits);
    return VV_VEC_UINT_AVERAGE;
}

static bool factor_fits(VvWideInt factor, int lane_bits, bool is_signed) {
    return factor >> lane_bits == 0 || (is_signed && factor >> (lane_bits - 1) == -1);
}

// Doubles a constant factor until the shift is by `bits`, if the lanes can hold it then.
static void scale_up(VvScaled *scaled, int bits, VvRange bounds) {
    int by = bits - scaled->bits;
    if (scaled->y != VV_NONE || by <= 0 || scaled->factor * (1 << by) < bounds.low ||
        scaled->factor * (1 << by) > bounds.high)
        return;
    scaled->factor *= 1 << by;
    scaled->addend *= 1 << by;
    scaled->bits = bits;
}

static VvRef second_factor(VvPlan *plan, VvScaled scaled) {
    return scaled.y == VV_NONE ? vv_number_int(&plan->body.values, (int64_t)scaled.factor) : scaled.y;
}

static VvRecipe by_scaling(VvPlan *plan, VvOpcode opcode, uint32_t width, VvScaled scaled,
                           VvOpcode correction) {
    VvRecipe recipe = by(VV_BY_SCALING, opcode, width, scaled.x, second_factor(plan, scaled));
    recipe.scaling = (VvScaling){scaled.addend, (uint8_t)scaled.bits, correction};
    return recipe;
}

// (x * y + 2^14) >> 15
static bool rounding_recipe(VvPlan *plan, VvScaled scaled, VvRange both, VvRecipe *recipe) {
    enum { FRACTION_BITS = 15 };
    if (scaled.bits == 0 || scaled.bits > FRACTION_BITS || scaled.addend != INT64_C(1) << (scaled.bits - 1))
        return false;
    scale_up(&scaled, FRACTION_BITS, vv_range_of_type(2, true));
    *recipe = by_op(VV_VEC_INT_MUL_ROUND, 2, scaled.x, second_factor(plan, scaled));
    return scaled.bits == FRACTION_BITS && vv_range_fits(both, 2, true) &&
           (scaled.y != VV_NONE || (scaled.factor >= INT16_MIN && scaled.factor <= INT16_MAX)) &&
           is_legal(plan, recipe);
}

static bool scale_in_lanes(VvPlan *plan, VvScaled scaled, uint32_t width, VvRecipe *recipe) {
    int lane_bits = 8 * (int)width;
    VvRange both = vv_joint_range(&plan->body, scaled.x, scaled.y == VV_NONE ? scaled.x : scaled.y);
    bool is_signed = both.low < 0 || (scaled.y == VV_NONE && scaled.factor < 0) || scaled.addend < 0;
    if (!vv_range_fits(both, width, is_signed))
        return false;
    if (width == 2 && scaled.addend != 0)
        return rounding_recipe(plan, scaled, both, recipe);
    VvOpcode correction = VV_NO_TWIN;
    if (scaled.y == VV_NONE &&
        (!factor_fits(scaled.factor, lane_bits, is_signed) || scaled.bits >= 2 * lane_bits)) {
        int64_t divisor = vv_divisor_of(&plan->body, scaled);
        if (divisor == 0 || divisor >> lane_bits != 0)
            return false;
        correction = with_narrow_factor(&scaled, divisor, both, lane_bits);
    }
    if (width == 2)
        scale_up(&scaled, lane_bits, (VvRange){INT16_MIN, UINT16_MAX});
    // Signed lanes take such a factor for 2^lane_bits less, which takes x from the upper half.
    if (is_signed && scaled.y == VV_NONE && scaled.factor >> (lane_bits - 1) > 0) {
        scaled.factor -= (VvWideInt)1 << lane_bits;
        correction = VV_VEC_INT_ADD;
    }
    static const VvOpcode opcodes[2][2] = {{VV_VEC_UINT_MUL_HIGH, VV_VEC_INT_MUL_HIGH},
                                           {VV_VEC_UINT_MUL_HALVES, VV_VEC_INT_MUL_HALVES}};
    *recipe = by_scaling(plan, opcodes[width == 4][is_signed], width, scaled, correction);
    const VvTarget *target = plan->body.target;
    // The upper half of a product of 64 bits holds all that is left of it only if nothing wraps.
    bool is_right = scaled.bits <= lane_bits || (scaled.is_whole && scaled.bits < 2 * lane_bits);
    return is_right && vv_is_legal(target, recipe->opcode, width == 2 ? 2 : 8) &&
           (correction == VV_NO_TWIN || (scaled.bits >= lane_bits && vv_is_legal(target, correction, width)));
}

bool vv_scaling_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe) {
    VvScaled scaled;
    if (!vv_match_scaled(&plan->body, ref, &scaled) ||
        is_in_cycle(plan, vv_body_op(&plan->body, ref)->args[0]))
        return false;
    uint32_t needed = scaled.is_whole ? needed_bytes(plan, ref, demand) : demand;
    // Lanes are not narrowed just for this, unless that keeps the product from scalar code.
    uint32_t natural = VV_MIN(natural_width(plan, ref), scaled.bits < 64 ? 8u : 4u);
    for (uint32_t width = VV_MAX(VV_MAX(needed, natural), 2u); width <= 4; width *= 2) {
        if (plain_lanes_suffice(plan, ref, scaled, demand, width))
            return false;
        if (scale_in_lanes(plan, scaled, width, recipe))
            return true;
    }
    return false;
}

// Sums of products.

enum { MOST_TERMS = 32, MOST_VISITS = 4 * MOST_TERMS };

typedef struct Term {
    VvRef x;
    VvRef y; // VV_NONE for the constant `factor`
    int64_t factor;
} Term;

typedef struct Sum {
    VvPlan *plan;
    VvIntType type; // that every x must fit
    uint32_t visits;
    int64_t constant;
    uint32_t count;
    Term terms[MOST_TERMS + 1];
} Sum;

static bool is_narrow(const Sum *sum, VvRef ref) {
    return vv_range_fits(range_of(sum->plan, ref), sum->type.bytes, sum->type.is_signed) &&
           natural_width(sum->plan, ref) <= sum->type.bytes;
}

// The terms stay sorted, so that sums over the same values make the same pairs.
static bool add_term(Sum *sum, Term term) {
    uint32_t at = 0;
    while (at < sum->count && sum->terms[at].x < term.x)
        at++;
    if (at < sum->count && sum->terms[at].x == term.x && sum->terms[at].y == VV_NONE && term.y == VV_NONE) {
        sum->terms[at].factor = vv_wrap_add(sum->terms[at].factor, term.factor);
        return true;
    }
    for (uint32_t k = sum->count++; k > at; k--)
        sum->terms[k] = sum->terms[k - 1];
    sum->terms[at] = term;
    return sum->count <= MOST_TERMS;
}

// Adds factor * ref. False if some term of that is not narrow.
static bool add_multiple(Sum *sum, VvRef ref, int64_t factor) {
    VvBody *body = &sum->plan->body;
    const VvLinear *form = &vv_node(body, ref)->form;
    VvOp op = *vv_body_op(body, ref);
    if (++sum->visits > MOST_VISITS)
        return false;
    bool is_atom = form->count == 1 && form->atoms[0] == ref;
    if (form->count == 0 || (form->count == 1 && !is_atom && is_narrow(sum, form->atoms[0]))) {
        sum->constant = vv_wrap_add(sum->constant, vv_wrap_mul(factor, form->constant));
        return form->count == 0 || add_multiple(sum, form->atoms[0], vv_wrap_mul(factor, form->factors[0]));
    }
    if (is_narrow(sum, ref))
        return add_term(sum, (Term){ref, VV_NONE, factor});
    if (op.arg_count == 0 || vv_node(body, ref)->is_affine || is_in_cycle(sum->plan, ref))
        return false;
    VvRef x = op.args[0];
    VvRef y = op.args[op.arg_count - 1];
    VvLinearOp view;
    if (vv_linear_op(&op, &vv_node(body, x)->form, &vv_node(body, y)->form, &view)) {
        sum->constant = vv_wrap_add(sum->constant, vv_wrap_mul(factor, view.constant));
        return (view.factors[0] == 0 || add_multiple(sum, x, vv_wrap_mul(factor, view.factors[0]))) &&
               (view.factors[1] == 0 || add_multiple(sum, y, vv_wrap_mul(factor, view.factors[1])));
    }
    return vv_op_table[op.opcode].twin == VV_VEC_INT_MUL && sum->type.bytes == 2 && factor == 1 &&
           is_narrow(sum, x) && is_narrow(sum, y) && add_term(sum, (Term){VV_MIN(x, y), VV_MAX(x, y), 1});
}

// Plain sums are as quickly made of widened lanes, unless their terms lie side by side in memory.
static bool is_worth_pairing(const Sum *sum, VvRef ref) {
    bool multiplies = false;
    for (uint32_t k = 0; k < sum->count; k++)
        multiplies |= sum->terms[k].y != VV_NONE || vv_magnitude(sum->terms[k].factor) > 1;
    return sum->count >= 2 && (multiplies || sum->plan->lanes[ref].density > 1);
}

static void set_pair(VvPlan *plan, VvRef *nodes, Term first, Term second) {
    const Term pair[] = {first, second};
    for (uint32_t k = 0; k < 2; k++) {
        nodes[k] = pair[k].x;
        nodes[2 + k] = pair[k].y == VV_NONE ? vv_number_int(&plan->body.values, pair[k].factor) : pair[k].y;
    }
}

// An odd term out is paired with the first, since another sum may well have that pair too.
static bool pair_words(const Sum *sum, VvRef *nodes) {
    for (uint32_t k = 0; k < sum->count; k++)
        if (sum->terms[k].factor < INT16_MIN || sum->terms[k].factor > INT16_MAX)
            return false;
    for (size_t k = 0; k < sum->count; k += 2)
        if (k + 1 < sum->count)
            set_pair(sum->plan, &nodes[2 * k], sum->terms[k], sum->terms[k + 1]);
        else
            set_pair(sum->plan, &nodes[2 * k], (Term){sum->terms[0].x, VV_NONE, 0}, sum->terms[k]);
    return true;
}

/* A pair of bytes cannot saturate while its weights of each sign add up to 128 at most. With an odd number of
 * terms, one of them may be shared between two pairs, as 77 r + 150 g + 29 b is (77 r + 51 g) + (99 g + 29
 * b). */
static bool pair_bytes(const Sum *sum, VvRef *nodes) {
    enum { MOST_WEIGHT = 128 };
    uint32_t next = 1;
    Term first = sum->terms[0];
    for (size_t pair = 0; pair < (sum->count + 1) / 2; pair++) {
        Term second = next < sum->count ? sum->terms[next++] : (Term){first.x, VV_NONE, 0};
        if (first.factor < INT8_MIN || first.factor > INT8_MAX)
            return false;
        int64_t whole = second.factor;
        second.factor = VV_MAX(whole, -MOST_WEIGHT - VV_MIN(first.factor, 0));
        second.factor = VV_MIN(second.factor, MOST_WEIGHT - VV_MAX(first.factor, 1));
        set_pair(sum->plan, &nodes[4 * pair], first, second);
        first = (Term){second.x, VV_NONE, vv_wrap_sub(whole, second.factor)};
        if (first.factor == 0 && next < sum->count)
            first = sum->terms[next++];
    }
    return first.factor == 0 && next == sum->count;
}

bool vv_dot_recipe(VvPlan *plan, VvRef ref, uint32_t demand, VvRecipe *recipe) {
    VvOpcode root = vv_body_op(&plan->body, ref)->opcode;
    if (!vv_is_sum(root) && !vv_is_difference(root))
        return false;
    uint32_t width = needed_bytes(plan, ref, demand);
    uint32_t natural = natural_width(plan, ref);
    VvOpcode opcode = width == 2 ? VV_VEC_INT_DOT_BYTES : VV_VEC_INT_DOT_PAIRS;
    if (natural == 0 || natural >= width || width == 8 || !vv_is_legal(plan->body.target, opcode, width / 2))
        return false;
    Sum sum = {plan, {(uint8_t)(width / 2), width == 4}, .count = 0};
    if (!add_multiple(&sum, ref, 1) || !is_worth_pairing(&sum, ref))
        return false;
    uint32_t pairs = (sum.count + 1) / 2;
    VvRef *nodes = VV_NEW(plan->body.arena, VvRef, (size_t)4 * pairs);
    if (!(width == 2 ? pair_bytes : pair_words)(&sum, nodes))
        return false;
    *recipe = by(VV_BY_DOT, opcode, width, vv_number_int(&plan->body.values, sum.constant), VV_NONE);
    recipe->tuples = (VvTuples){nodes, (uint8_t)(2 * pairs), 2};
    return true;
}

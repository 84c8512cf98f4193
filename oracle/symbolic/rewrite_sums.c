// Linear forms, products, minima and maxima.
#include "oracle/symbolic/rewrite.h"

#include <stdlib.h>

enum { FEW_SUMMANDS = 16 }; // so many are kept on the stack

struct VvSummand {
    VvTerm *term;
    uint64_t factor;
};

static int by_term(const void *a, const void *b) {
    return VV_ORDER(((const struct VvSummand *)a)->term->id, ((const struct VvSummand *)b)->term->id);
}

static void push_summand(VvTerms *terms, VvTerm *term, uint64_t factor, bool *sorted) {
    if (terms->summands.count > 0 && terms->summands.items[terms->summands.count - 1].term->id > term->id)
        *sorted = false;
    *VV_PUSH(terms->arena, terms->summands) = (struct VvSummand){term, factor};
}

// The term for `constant` plus the sorted summands.
static VvTerm *finish_sum(VvTerms *terms, uint64_t constant) {
    uint32_t total = terms->summands.count;
    VvTerm *few_args[FEW_SUMMANDS];
    uint64_t few_factors[FEW_SUMMANDS];
    VvTerm **args = total <= FEW_SUMMANDS ? few_args : VV_TERMS_NEW(terms, VvTerm *, total);
    uint64_t *factors = total <= FEW_SUMMANDS ? few_factors : VV_TERMS_NEW(terms, uint64_t, total);
    uint32_t count = 0;
    for (uint32_t k = 0; k < total;) {
        args[count] = terms->summands.items[k].term;
        factors[count] = 0;
        while (k < total && terms->summands.items[k].term == args[count])
            factors[count] += terms->summands.items[k++].factor;
        count += factors[count] != 0;
    }
    if (count == 0)
        return vv_sym_constant(terms, constant);
    if (count == 1 && factors[0] == 1 && constant == 0)
        return args[0];
    return VV_INTERN(terms, .kind = VV_TERM_LINEAR, .count = count, .imm = {constant}, .args = args,
                     .factors = factors);
}

static VvTerm *merged_sum(VvTerms *terms, uint64_t constant, VvTerm *const *args, const uint64_t *factors,
                          uint32_t count) {
    bool sorted = true;
    terms->summands.count = 0;
    for (uint32_t k = 0; k < count; k++) {
        VvTerm *arg = args[k];
        uint64_t factor = factors[k];
        if (!vv_term_is_constant(arg) && (arg->kind != VV_TERM_LINEAR || arg->count > terms->widest)) {
            push_summand(terms, arg, factor, &sorted);
            continue;
        }
        constant += factor * arg->imm[0];
        for (uint32_t j = 0; j < arg->count; j++)
            push_summand(terms, arg->args[j], factor * arg->factors[j], &sorted);
    }
    if (!sorted)
        qsort(terms->summands.items, terms->summands.count, sizeof(struct VvSummand), by_term);
    return finish_sum(terms, constant);
}

// A half rounded up, less the bit that was lost, is the half rounded down. NULL if a - b is not that.
static VvTerm *half_rounded_down(VvTerms *terms, const VvTerm *a, const VvTerm *b) {
    if (a->kind != VV_TERM_LSHR || !vv_term_is_value(a->args[1], 1) || !vv_term_is_condition(b) ||
        vv_interval_has(a->args[0]->range, 0))
        return NULL;
    VvTerm *whole = vv_sym_affine(terms, a->args[0], 1, UINT64_MAX);
    return vv_sym_wrap(terms, whole, 1, false) == b ? vv_sym_shift_by(terms, VV_TERM_LSHR, whole, 1) : NULL;
}

// max(x, y) - min(x, y) is |x - y|, if that cannot overflow. NULL if a - b is not that.
static VvTerm *distance_between(VvTerms *terms, VvTerm *a, VvTerm *b) {
    if (a->kind != VV_TERM_MAX || b->kind != VV_TERM_MIN)
        return NULL;
    const VvTerm *pairs[] = {a, b};
    for (uint32_t k = 0; k < VV_COUNT(pairs); k++) {
        VvTerm *x = pairs[k]->args[0];
        VvTerm *y = pairs[k]->args[1];
        if (pairs[k]->count == 2 && vv_interval_signed_width(x->range) < 64 &&
            vv_interval_signed_width(y->range) < 64 && a == vv_sym_max(terms, x, y, true) &&
            b == vv_sym_min(terms, x, y, true))
            return vv_sym_abs(terms, vv_sym_minus(terms, x, y));
    }
    return NULL;
}

static VvTerm *sum(VvTerms *terms, const VvTerm *shape) {
    VvTerm *idiom = NULL;
    if (shape->count == 2 && shape->imm[0] == 0 && shape->factors[0] == 1 &&
        shape->factors[1] == UINT64_MAX) {
        idiom = VV_SEARCH(terms, half_rounded_down(terms, shape->args[0], shape->args[1]));
        idiom = idiom ? idiom : VV_SEARCH(terms, distance_between(terms, shape->args[0], shape->args[1]));
    }
    if (shape->count == 2 && shape->imm[0] == 0 && shape->factors[0] == 1 && shape->factors[1] == 1)
        idiom = VV_SEARCH(terms, vv_sym_corrected_half(terms, shape->args[0], shape->args[1]));
    return idiom ? idiom : merged_sum(terms, shape->imm[0], shape->args, shape->factors, shape->count);
}

VvSplit vv_rewrite_split(VvTerms *terms, VvTerm *term) {
    if (vv_term_is_constant(term))
        return (VvSplit){vv_sym_constant(terms, 0), false, term->imm[0]};
    if (term->kind != VV_TERM_LINEAR || term->count > terms->widest)
        return (VvSplit){term, false, 0};
    bool negated = (int64_t)term->factors[0] < 0;
    uint64_t sign = negated ? UINT64_MAX : 1;
    if (!term->core)
        term->core =
            sign == 1 && term->imm[0] == 0 ? term : merged_sum(terms, -sign * term->imm[0], &term, &sign, 1);
    return (VvSplit){term->core, negated, term->imm[0]};
}

static bool is_negative(const VvTerm *term) {
    return vv_interval_bounds(term->range, true).max < 0;
}

// The signed and the unsigned order agree on words of one sign.
static bool orders_agree(VvTerm *const *args, uint32_t count) {
    bool negative = is_negative(args[0]);
    for (uint32_t k = 0; k < count; k++)
        if (negative ? !is_negative(args[k]) : (args[k]->may_set & VV_SIGN_BIT) != 0)
            return false;
    return true;
}

static bool merges_into(const VvTerms *terms, const VvTerm *arg, const VvTerm *like) {
    if (arg->kind != like->kind || arg->count > terms->widest)
        return false;
    if (arg->imm[0] == like->imm[0] || !vv_term_is_extreme(like))
        return arg->imm[0] == like->imm[0];
    return orders_agree(arg->args, arg->count);
}

VvTermList vv_sym_flatten(VvTerms *terms, const VvTerm *like, VvTerm *const *args, uint32_t count) {
    VvTermList flat = {.capacity = 1};
    for (uint32_t k = 0; k < count; k++)
        flat.capacity += merges_into(terms, args[k], like) ? args[k]->count : 1;
    flat.items = VV_TERMS_NEW(terms, VvTerm *, flat.capacity);
    for (uint32_t k = 0; k < count; k++) {
        bool merges = merges_into(terms, args[k], like);
        for (uint32_t j = 0; j < (merges ? args[k]->count : 1); j++)
            flat.items[flat.count++] = merges ? args[k]->args[j] : args[k];
    }
    vv_sort_terms(flat.items, flat.count);
    return flat;
}

// The sum divided by the greatest number that divides its constant and its factors.
static VvTerm *primitive_part(VvTerms *terms, VvTerm *sum, uint64_t *divisor) {
    uint64_t common = vv_magnitude((int64_t)sum->imm[0]);
    for (uint32_t k = 0; k < sum->count; k++)
        for (uint64_t next = vv_magnitude((int64_t)sum->factors[k]); next != 0;) {
            uint64_t rest = common % next;
            common = next;
            next = rest;
        }
    VvWide by = common;
    uint64_t *quotients = VV_TERMS_NEW(terms, uint64_t, sum->count);
    for (uint32_t k = 0; k < sum->count; k++)
        quotients[k] = (uint64_t)((int64_t)sum->factors[k] / by);
    *divisor = (uint64_t)by;
    return vv_sym_linear(terms, (uint64_t)((int64_t)sum->imm[0] / by), sum->args, quotients, sum->count);
}

static bool is_whole_input(const VvTerm *x) {
    return vv_term_is_leaf(x) && x->may_set == UINT64_MAX && x->range.span == UINT64_MAX;
}

// (i + c) * k is i * k + c * k, which is how an unrolled loop steps by a stride. NULL for any other product.
static VvTerm *stepped_product(VvTerms *terms, VvTerm *index, VvTerm *stride) {
    if (index->kind != VV_TERM_LINEAR || index->count != 1 || index->factors[0] != 1 || index->imm[0] == 0 ||
        index->args[0] == stride || !is_whole_input(index->args[0]) || !is_whole_input(stride))
        return NULL;
    return vv_sym_plus(terms, vv_sym_times(terms, index->args[0], stride),
                       vv_sym_affine(terms, stride, index->imm[0], 0));
}

static VvTerm *product(VvTerms *terms, VvTerm *const *args, uint32_t count) {
    if (count == 2 && vv_term_is_constant(args[1]))
        return vv_sym_affine(terms, args[0], args[1]->imm[0], 0);
    for (uint32_t k = 0; count == 2 && k < 2; k++) {
        VvTerm *stepped = stepped_product(terms, args[k], args[!k]);
        if (stepped)
            return stepped;
    }
    VvTerm **rest = VV_TERMS_NEW(terms, VvTerm *, count);
    uint32_t kept = 0;
    uint64_t factor = 1;
    for (uint32_t k = 0; k < count; k++) {
        VvTerm *arg = args[k];
        if (vv_term_is_constant(arg)) {
            factor *= arg->imm[0];
        } else if (arg->kind == VV_TERM_LINEAR && arg->count == 1 && arg->imm[0] == 0) {
            factor *= arg->factors[0];
            rest[kept++] = arg->args[0];
        } else if (arg->kind == VV_TERM_LINEAR) {
            uint64_t divisor = 1;
            rest[kept++] = primitive_part(terms, arg, &divisor);
            factor *= divisor;
        } else {
            rest[kept++] = arg;
        }
    }
    if (kept <= 1)
        return kept ? vv_sym_affine(terms, rest[0], factor, 0) : vv_sym_constant(terms, factor);
    // A product with a power of two is a shift, which no solver finds out in time.
    for (uint32_t k = 0; terms->is_thorough && kept == 2 && k < kept; k++)
        if (rest[k]->kind == VV_TERM_SHL && vv_term_is_value(rest[k]->args[0], 1))
            return vv_sym_affine(terms, vv_sym_shift(terms, VV_TERM_SHL, rest[!k], rest[k]->args[1]), factor,
                                 0);
    VvTermList flat = vv_sym_flatten(terms, &(VvTerm){.kind = VV_TERM_PRODUCT}, rest, kept);
    VvTerm *node = VV_INTERN(terms, .kind = VV_TERM_PRODUCT, .count = flat.count, .args = flat.items);
    return vv_sym_affine(terms, node, factor, 0);
}

static VvTerm *mul_high(VvTerms *terms, VvTerm *a, VvTerm *b) {
    VvTerm **args = vv_sym_swaps(a, b) ? (VvTerm *[]){b, a} : (VvTerm *[]){a, b};
    VvTerm *quotient =
        vv_term_is_constant(args[1]) && !vv_term_is_constant(args[0])
            ? VV_SEARCH(terms, vv_sym_high_product_as_quotient(terms, args[0], args[1]->imm[0], 0))
            : NULL;
    return quotient ? quotient : VV_INTERN(terms, .kind = VV_TERM_MUL_HIGH, .count = 2, .args = args);
}

static VvTerm *absolute(VvTerms *terms, VvTerm *x) {
    VvBounds bounds = vv_interval_bounds(x->range, true);
    if (bounds.min >= 0)
        return x;
    if (bounds.max <= 0)
        return vv_sym_affine(terms, x, UINT64_MAX, 0);
    if (vv_rewrite_split(terms, x).negated)
        x = vv_sym_affine(terms, x, UINT64_MAX, 0);
    return VV_INTERN(terms, .kind = VV_TERM_ABS, .count = 1, .args = &x);
}

// Where either order will do, this is the one of an operand that is itself an extreme of that sign.
static bool preferred_order(VvTermKind kind, bool is_signed, VvTerm *const *args, uint32_t count) {
    return orders_agree(args, count) ? (kind == VV_TERM_MAX) != is_negative(args[0]) : is_signed;
}

// Bounds in the order in which the extreme is the greatest.
static VvBounds merit(const VvTerm *term, VvTermKind kind, bool is_signed) {
    VvBounds bounds = vv_interval_bounds(term->range, is_signed);
    return kind == VV_TERM_MAX ? bounds : (VvBounds){-bounds.max, -bounds.min};
}

// max(low, min(high, x)) is written as min(high, max(low, x)). NULL if `shape` is not such a clamp.
static VvTerm *clamp_from_below_first(VvTerms *terms, const VvTerm *shape) {
    if (shape->kind != VV_TERM_MAX || shape->count != 2)
        return NULL;
    VvTerm *low = shape->args[!vv_term_is_constant(shape->args[0])];
    const VvTerm *inner = shape->args[vv_term_is_constant(shape->args[0])];
    bool is_signed = shape->imm[0];
    if (!vv_term_is_constant(low) || inner->kind != VV_TERM_MIN || inner->count != 2 ||
        inner->imm[0] != is_signed)
        return NULL;
    VvTerm *high = inner->args[!vv_term_is_constant(inner->args[0])];
    VvTerm *x = inner->args[vv_term_is_constant(inner->args[0])];
    if (!vv_term_is_constant(high) || x->kind == VV_TERM_MIN ||
        vv_word_number(low->imm[0], is_signed) > vv_word_number(high->imm[0], is_signed))
        return NULL;
    return vv_sym_min(terms, high, vv_sym_max(terms, low, x, is_signed), is_signed);
}

// In an unsigned minimum that is sure to be small, a negative operand loses under either extension.
static void prefer_zero_extension(VvTerms *terms, VvTermList operands, VvWide largest) {
    VV_FOR_EACH (arg, operands)
        if ((*arg)->kind == VV_TERM_WRAP && (*arg)->imm[1] && largest >> ((*arg)->imm[0] - 1) == 0)
            *arg = vv_sym_wrap(terms, (*arg)->args[0], (uint32_t)(*arg)->imm[0], false);
    vv_sort_terms(operands.items, operands.count);
}

static VvTerm *extreme(VvTerms *terms, VvTermKind kind, bool is_signed, VvTerm *const *args, uint32_t count) {
    // A running extreme comes first, so that the step which adds an operand to it moves none.
    if (count == 2 && args[1]->kind == kind && args[0]->kind != kind)
        return vv_sym_extreme(terms, kind, is_signed, (VvTerm *[]){args[1], args[0]}, 2);
    if (preferred_order(kind, is_signed, args, count) != is_signed)
        return vv_sym_extreme(terms, kind, !is_signed, args, count);
    VvTerm shape = {.kind = kind, .imm = {is_signed}};
    VvTermList flat = vv_sym_flatten(terms, &shape, args, count);
    VvTerm *best = flat.items[0];
    VvBounds bar = merit(best, kind, is_signed);
    VV_FOR_EACH (arg, flat) {
        VvBounds bounds = merit(*arg, kind, is_signed);
        if (bounds.min > bar.min || (bounds.min == bar.min && bounds.max > bar.max)) {
            best = *arg;
            bar = bounds;
        }
    }
    if (kind == VV_TERM_MIN && !is_signed)
        prefer_zero_extension(terms, flat, -bar.min);
    shape.args = flat.items;
    VV_FOR_EACH (arg, flat) {
        bool repeated = shape.count > 0 && shape.args[shape.count - 1] == *arg;
        if (!repeated && (*arg == best || merit(*arg, kind, is_signed).max > bar.min))
            flat.items[shape.count++] = *arg;
    }
    shape.imm[0] = preferred_order(kind, is_signed, shape.args, shape.count);
    VvTerm *simpler = shape.count == 1 ? best : clamp_from_below_first(terms, &shape);
    return simpler ? simpler : vv_term_intern(terms, &shape);
}

VvTerm *vv_rewrite(VvTerms *terms, const VvTerm *shape) {
    const uint64_t *imm = shape->imm;
    VvTerm *const *args = shape->args;
    switch (shape->kind) {
    case VV_TERM_CONST:
    case VV_TERM_UNKNOWN:
    case VV_TERM_LOAD: break;
    case VV_TERM_SET_BITS: return vv_rewrite_set_bits(terms, shape);
    case VV_TERM_LINEAR: return sum(terms, shape);
    case VV_TERM_PRODUCT: return product(terms, args, shape->count);
    case VV_TERM_AND:
    case VV_TERM_OR:
    case VV_TERM_XOR: return vv_rewrite_bitwise(terms, shape->kind, args, shape->count);
    case VV_TERM_MIN:
    case VV_TERM_MAX: return extreme(terms, shape->kind, imm[0], args, shape->count);
    case VV_TERM_ABS: return absolute(terms, args[0]);
    case VV_TERM_MUL_HIGH: return mul_high(terms, args[0], args[1]);
    case VV_TERM_QUOTIENT: return vv_rewrite_quotient(terms, args[0], args[1], imm[0]);
    case VV_TERM_WRAP: return vv_rewrite_wrap(terms, args[0], (uint32_t)imm[0], imm[1]);
    case VV_TERM_SHL:
    case VV_TERM_LSHR:
    case VV_TERM_ASHR: return vv_rewrite_shift(terms, shape->kind, args[0], args[1]);
    case VV_TERM_SELECT: return vv_rewrite_select(terms, args[0], args[1], args[2]);
    case VV_TERM_PICK: return vv_rewrite_pick(terms, shape);
    case VV_TERM_IN: return vv_rewrite_in_range(terms, args[0], vv_tested_range(shape));
    case VV_TERM_LESS: return vv_rewrite_less(terms, args[0], args[1], imm[0]);
    case VV_TERM_OVERFLOW: return vv_rewrite_overflows(terms, (VvArithmetic)imm[0], args[0], args[1]);
    case VV_TERM_OVERLAY:
        return vv_rewrite_overlay(terms, args[0], (uint32_t)imm[0], args[1], args[2], (uint32_t)imm[1]);
    case VV_TERM_FLOAT: return vv_rewrite_float(terms, (VvFloatOp)imm[0], args, shape->count);
    }
    return vv_term_intern(terms, shape);
}

VvTerm *vv_sym_rebuild(VvTerms *terms, const VvTerm *like, VvTerm *const *args) {
    return vv_sym_make(terms, &(VvTerm){.kind = like->kind,
                                        .count = like->count,
                                        .imm = {like->imm[0], like->imm[1]},
                                        .args = (VvTerm **)args,
                                        .factors = like->factors});
}

VvTerm *vv_sym_with_args(VvTerms *terms, VvTerm *term, VvTerm *const *args) {
    bool are_own = term->count == 0 || memcmp(args, term->args, term->count * sizeof *args) == 0;
    return are_own ? term : vv_sym_rebuild(terms, term, args);
}

VvTerm *vv_sym_combine(VvTerms *terms, const VvTerm *like, VvTerm *const *args, uint32_t count) {
    VvTerm shape = {.kind = like->kind, .count = count, .imm = {like->imm[0]}};
    return count == 1 ? args[0] : vv_sym_rebuild(terms, &shape, args);
}

// Wraps, bitwise operations, shifts and bytes.
#include "oracle/symbolic/rewrite.h"

#include <assert.h>

enum { LONGEST_STEP = 1024 }; // iterations

// Both only bound a search for a simpler form.
enum { MOST_LOOSENINGS = 3, SHIFT_DEPTH = 2 };

// What becomes of the bits above a cut: zeros, copies of its top bit, or whatever is simplest.
typedef enum Cut { CUT_UNSIGNED, CUT_SIGNED, CUT_LOOSE } Cut;

// An earlier result of vv_sym_wrap or vv_sym_low_bits on a term. Without these, shared terms would cost
// exponential time.
struct VvCutMemo {
    uint32_t bits;
    Cut cut;
    VvTerm *result;
    VvStep *step;
    struct VvCutMemo *next;
};

static VvTerm *cut_term(VvTerms *terms, VvTerm *x, uint32_t bits, Cut cut) {
    return cut == CUT_LOOSE ? vv_sym_low_bits(terms, x, bits)
                            : vv_sym_wrap(terms, x, bits, cut == CUT_SIGNED);
}

// Rebuilds x with the arguments from `first` up to `end` cut.
static VvTerm *cut_args(VvTerms *terms, VvTerm *x, uint32_t first, uint32_t end, uint32_t bits, Cut cut) {
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, x->count);
    for (uint32_t k = 0; k < x->count; k++)
        args[k] = k >= first && k < end ? cut_term(terms, x->args[k], bits, cut) : x->args[k];
    return vv_sym_with_args(terms, x, args);
}

static VvTerm *reduce_factors(VvTerms *terms, VvTerm *x, uint32_t bits) {
    if (vv_term_is_constant(x))
        return vv_sym_constant(terms, vv_word_extend(x->imm[0], bits, true));
    if (x->kind != VV_TERM_LINEAR)
        return x;
    uint64_t *factors = VV_TERMS_NEW(terms, uint64_t, x->count);
    for (uint32_t k = 0; k < x->count; k++)
        factors[k] = vv_word_extend(x->factors[k], bits, true);
    return vv_sym_linear(terms, vv_word_extend(x->imm[0], bits, true), x->args, factors, x->count);
}

static VvTerm *low_bits_of_sum(VvTerms *terms, VvTerm *x, uint32_t bits) {
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, x->count);
    for (uint32_t k = 0; k < x->count; k++) {
        uint32_t zeros = (uint32_t)__builtin_ctzll(x->factors[k]);
        args[k] =
            zeros >= bits ? vv_sym_constant(terms, 0) : vv_sym_low_bits(terms, x->args[k], bits - zeros);
    }
    return vv_sym_rebuild(terms, x, args);
}

// Vector code may test a wide value, and choose between its low bits and their negation: an absolute value.
static VvTerm *low_bits_of_select(VvTerms *terms, VvTerm *x, uint32_t bits) {
    x = cut_args(terms, x, 1, 3, bits, CUT_LOOSE);
    if (x->kind != VV_TERM_SELECT || x->args[0]->kind != VV_TERM_IN ||
        !vv_term_is_value(vv_sym_low_bits(terms, vv_sym_plus(terms, x->args[1], x->args[2]), bits), 0))
        return x;
    VvTerm *signs[] = {x->args[0]->args[0], vv_sym_affine(terms, x->args[0]->args[0], UINT64_MAX, 0)};
    for (uint32_t k = 0; k < 2; k++) {
        if (!vv_term_is_value(vv_sym_low_bits(terms, vv_sym_minus(terms, x->args[1], signs[k]), bits), 0))
            continue;
        VvTerm *wide = vv_sym_select(terms, x->args[0], signs[k], signs[!k]);
        if (vv_rewrite_split(terms, wide).core->kind == VV_TERM_ABS)
            return wide;
    }
    return x;
}

static VvTerm *strip_upper_bits(VvTerms *terms, VvTerm *x, uint32_t bits) {
    if (x->kind == VV_TERM_LINEAR) {
        VvTerm *product = VV_SEARCH(terms, vv_sym_corrected_product(terms, x, bits));
        return product ? product : low_bits_of_sum(terms, x, bits);
    }
    if (x->kind == VV_TERM_WRAP && x->imm[0] >= bits)
        return vv_sym_low_bits(terms, x->args[0], bits);
    if (vv_gathers_conditions(x))
        return cut_args(terms, x, 0, x->count, bits, CUT_UNSIGNED);
    if (x->kind == VV_TERM_PRODUCT || (vv_term_is_bitwise(x) && !vv_term_is_condition(x)))
        return cut_args(terms, x, 0, x->count, bits, CUT_LOOSE);
    if (x->kind == VV_TERM_SELECT)
        return low_bits_of_select(terms, x, bits);
    if (x->kind == VV_TERM_SHL)
        return cut_args(terms, x, 0, 1, bits, CUT_LOOSE);
    if ((x->kind == VV_TERM_LSHR || x->kind == VV_TERM_ASHR) && vv_term_is_constant(x->args[1])) {
        uint32_t count = (uint32_t)x->args[1]->imm[0];
        if (count + bits > 64)
            return x;
        VvTerm *simpler = VV_SEARCH(terms, vv_sym_shift_as_quotient(terms, x->args[0], count, true));
        simpler = simpler ? simpler : vv_sym_shorter_shift(terms, x->args[0], count, false, bits);
        return simpler ? simpler
                       : vv_sym_shift_by(terms, VV_TERM_LSHR,
                                         vv_sym_low_bits(terms, x->args[0], count + bits), count);
    }
    return x;
}

// Operands that were cut may merge into a term that can be cut further.
static VvTerm *loosen(VvTerms *terms, VvTerm *x, uint32_t bits) {
    for (uint32_t round = 0; round < MOST_LOOSENINGS; round++) {
        vv_begin_step(terms->steps);
        VvTerm *stripped = strip_upper_bits(terms, x, bits);
        vv_derive(terms->steps, (VvClaim){x, stripped, bits}, false);
        vv_begin_step(terms->steps);
        VvTerm *looser = reduce_factors(terms, stripped, bits);
        vv_derive(terms->steps, (VvClaim){stripped, looser, bits}, false);
        if (looser == x)
            break;
        x = looser;
    }
    return x;
}

// The wrap of x if it needs no node of its own, else NULL.
static VvTerm *wrap_for_free(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    VvInterval moved = {vv_word_extend(x->range.low, bits, is_signed), x->range.span};
    if (vv_interval_within(moved, vv_interval_of_bits(bits, is_signed)))
        return vv_sym_affine(terms, x, 1, moved.low - x->range.low);
    VvTermChoice choice = vv_sym_as_choice(x);
    if (!choice.condition)
        return NULL;
    return vv_sym_choose(terms, choice.condition, vv_word_extend(choice.if_true, bits, is_signed),
                         vv_word_extend(choice.if_false, bits, is_signed));
}

static VvTerm *wrap_node(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    return VV_INTERN(terms, .kind = VV_TERM_WRAP, .count = 1, .args = &x, .imm = {bits, is_signed});
}

// Going between the zero and the sign extension keeps the unsigned order. NULL if x is no such extreme.
static VvTerm *wrap_extreme(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    if (!vv_term_is_extreme(x) || (x->imm[0] && !is_signed) ||
        vv_interval_within(x->range, vv_interval_of_bits(bits, is_signed)))
        return NULL;
    for (uint32_t k = 0; k < x->count; k++)
        if (!vv_interval_within(x->args[k]->range, vv_interval_of_bits(bits, !is_signed)))
            return NULL;
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, x->count);
    for (uint32_t k = 0; k < x->count; k++)
        args[k] = vv_sym_wrap(terms, x->args[k], bits, is_signed);
    return vv_sym_extreme(terms, x->kind, false, args, x->count);
}

// Agrees with x in its low `bits`. Stripping upper bits made its shifts logical, which lost their small
// ranges.
static VvTerm *with_arithmetic_shifts(VvTerms *terms, VvTerm *x, uint32_t bits, uint32_t depth) {
    if (x->kind == VV_TERM_LSHR && vv_term_is_constant(x->args[1]) && bits + x->args[1]->imm[0] <= 64)
        return vv_sym_shift(terms, VV_TERM_ASHR, x->args[0], x->args[1]);
    if ((x->kind != VV_TERM_LINEAR && x->kind != VV_TERM_SELECT) || depth == 0)
        return x;
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, x->count);
    for (uint32_t k = 0; k < x->count; k++) {
        bool is_condition = x->kind == VV_TERM_SELECT && k == 0;
        args[k] = is_condition ? x->args[k] : with_arithmetic_shifts(terms, x->args[k], bits, depth - 1);
    }
    return vv_sym_with_args(terms, x, args);
}

// A power of two that divides all the factors moves out, so that scaling an index before its wrap or after it
// gives one address. NULL if there is none.
static VvTerm *wrap_of_multiple(VvTerms *terms, const VvTerm *sum, uint32_t bits, Cut cut) {
    uint64_t any = 0;
    for (uint32_t k = 0; k < sum->count; k++)
        any |= sum->factors[k];
    uint32_t zeros = (uint32_t)__builtin_ctzll(any);
    if (zeros == 0 || zeros >= bits)
        return NULL;
    uint64_t *quotients = VV_TERMS_NEW(terms, uint64_t, sum->count);
    for (uint32_t k = 0; k < sum->count; k++)
        quotients[k] = (uint64_t)((int64_t)sum->factors[k] >> zeros);
    VvTerm *quotient = vv_sym_linear(terms, sum->imm[0] >> zeros, sum->args, quotients, sum->count);
    return vv_sym_affine(terms, cut_term(terms, quotient, bits - zeros, cut), UINT64_C(1) << zeros,
                         sum->imm[0] & vv_word_low_mask(zeros));
}

// The lowest bit of a sum.
static VvTerm *parity(VvTerms *terms, const VvTerm *sum) {
    VvTerm **each = VV_TERMS_NEW(terms, VvTerm *, sum->count + 1);
    for (uint32_t k = 0; k < sum->count; k++)
        each[k] =
            sum->factors[k] & 1 ? vv_sym_wrap(terms, sum->args[k], 1, false) : vv_sym_constant(terms, 0);
    each[sum->count] = vv_sym_constant(terms, sum->imm[0] & 1);
    return vv_sym_bitwise(terms, VV_TERM_XOR, each, sum->count + 1);
}

static VvTerm *wrap_as_it_stands(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    VvTerm *extreme = wrap_extreme(terms, x, bits, is_signed);
    return extreme ? extreme : wrap_for_free(terms, x, bits, is_signed);
}

// x ^ (the sign of x), in which x has lost its wrap. Else NULL.
static VvTerm *flipped_by_sign(VvTerms *terms, const VvTerm *x, uint32_t bits) {
    for (uint32_t k = 0; x->kind == VV_TERM_XOR && x->count == 2 && k < 2; k++)
        if (vv_term_is_mask(x->args[k]))
            return vv_sym_xor(terms, vv_sym_wrap(terms, x->args[!k], bits, true), x->args[k]);
    return NULL;
}

// The wrap of x, if x is what is left of a division's part whose range would have made it idle. Else NULL.
static VvTerm *wrap_of_division(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    vv_begin_step(terms->steps);
    VvTerm *whole = flipped_by_sign(terms, x, bits);
    whole = whole ? whole : vv_sym_whole_remainder(terms, x, bits);
    if (!whole)
        return vv_end_search(terms, NULL);
    vv_derive(terms->steps, (VvClaim){x, whole, bits}, false);
    return wrap_for_free(terms, whole, bits, is_signed);
}

static VvTerm *wrap(VvTerms *terms, VvTerm *x, uint32_t bits, Cut cut) {
    bool is_signed = cut == CUT_SIGNED;
    if (!is_signed && x->may_set >> bits && vv_gathers_conditions(x))
        return cut_args(terms, x, 0, x->count, bits, cut);
    VvTerm *result = bits == 63 && !is_signed ? vv_sym_absolute_single(terms, x) : NULL;
    result = result ? result : wrap_as_it_stands(terms, x, bits, is_signed);
    if (result)
        return result;
    x = vv_sym_low_bits(terms, x, bits);
    result = wrap_as_it_stands(terms, x, bits, is_signed);
    if (!result)
        result = wrap_for_free(terms, with_arithmetic_shifts(terms, x, bits, SHIFT_DEPTH), bits, is_signed);
    result = result ? result : VV_SEARCH(terms, wrap_of_division(terms, x, bits, is_signed));
    if (result)
        return result;
    // The wrap of ~x is the wrap of x with its bits inverted.
    if (x->kind == VV_TERM_LINEAR && x->count == 1 && x->factors[0] == UINT64_MAX && x->imm[0] == UINT64_MAX)
        return vv_sym_affine(terms, cut_term(terms, x->args[0], bits, cut), UINT64_MAX,
                             vv_word_extend(UINT64_MAX, bits, is_signed));
    result = x->kind == VV_TERM_LINEAR ? wrap_of_multiple(terms, x, bits, cut) : NULL;
    if (result)
        return result;
    if (x->kind == VV_TERM_LINEAR && bits == 1 && !is_signed)
        return parity(terms, x);
    if (x->kind == VV_TERM_AND && !is_signed)
        return vv_sym_and(terms, x, vv_sym_constant(terms, vv_word_low_mask(bits)));
    if (vv_term_is_bitwise(x))
        return cut_args(terms, x, 0, x->count, bits, cut);
    if (x->kind == VV_TERM_SELECT)
        return cut_args(terms, x, 1, 3, bits, cut);
    return wrap_node(terms, x, bits, is_signed);
}

static VvTerm *cut_once(VvTerms *terms, VvTerm *x, uint32_t bits, Cut cut) {
    if (vv_term_is_constant(x))
        return vv_sym_constant(terms, vv_word_extend(x->imm[0], bits, cut != CUT_UNSIGNED));
    if (vv_term_is_leaf(x) && (cut == CUT_LOOSE || (cut == CUT_UNSIGNED && x->imm[0] <= bits)))
        return x;
    for (const struct VvCutMemo *memo = x->cuts; memo; memo = memo->next)
        if (memo->bits == bits && memo->cut == cut) {
            vv_cite(terms->steps, memo->step);
            return memo->result;
        }
    if (terms->nesting >= VV_MAX_NESTING)
        return cut == CUT_LOOSE ? x : wrap_node(terms, x, bits, cut == CUT_SIGNED);
    vv_begin_step(terms->steps);
    terms->nesting++;
    VvTerm *result = cut == CUT_LOOSE ? loosen(terms, x, bits) : wrap(terms, x, bits, cut);
    terms->nesting--;
    VvClaim claim = {x, result, bits};
    if (cut != CUT_LOOSE)
        claim = vv_equality(VV_RAW(terms->steps, .kind = VV_TERM_WRAP, .count = 1,
                                   .imm = {bits, cut == CUT_SIGNED}, .args = &x),
                            result);
    struct VvCutMemo *memo = VV_TERMS_NEW(terms, struct VvCutMemo, 1);
    *memo = (struct VvCutMemo){bits, cut, result, vv_derive(terms->steps, claim, false), x->cuts};
    x->cuts = memo;
    return result;
}

VvTerm *vv_rewrite_wrap(VvTerms *terms, VvTerm *x, uint32_t bits, bool is_signed) {
    return cut_once(terms, x, bits, is_signed ? CUT_SIGNED : CUT_UNSIGNED);
}

VvTerm *vv_rewrite_low_bits(VvTerms *terms, VvTerm *x, uint32_t bits) {
    return cut_once(terms, x, bits, CUT_LOOSE);
}

// The operands of a bitwise operation: distinct terms, and one constant.
typedef struct Operands {
    VvTermKind kind;
    VvTermList list;
    uint64_t constant;
} Operands;

static uint64_t on_words(VvTermKind kind, uint64_t a, uint64_t b) {
    return vv_term_apply(&(VvTerm){.kind = kind, .count = 2}, (uint64_t[]){a, b});
}

static uint64_t identity_of(VvTermKind kind) {
    return kind == VV_TERM_AND ? UINT64_MAX : 0;
}

static Operands gather(VvTerms *terms, VvTermKind kind, VvTerm *const *args, uint32_t count) {
    Operands all = {kind, vv_sym_flatten(terms, &(VvTerm){.kind = kind}, args, count), identity_of(kind)};
    uint32_t kept = 0;
    VV_FOR_EACH (arg, all.list) {
        if (vv_term_is_constant(*arg))
            all.constant = on_words(kind, all.constant, (*arg)->imm[0]);
        else if (kept == 0 || all.list.items[kept - 1] != *arg)
            all.list.items[kept++] = *arg;
        else if (kind == VV_TERM_XOR)
            kept--;
    }
    all.list.count = kept;
    return all;
}

// Bits above the highest that an AND can give do not matter in any operand.
static Operands narrow_conjunction(VvTerms *terms, Operands all) {
    uint64_t may_set = all.constant;
    VV_FOR_EACH (arg, all.list)
        may_set &= (*arg)->may_set;
    uint32_t bits = vv_word_bit_length(may_set);
    if (bits == 0)
        return (Operands){.kind = VV_TERM_AND};
    bool conditions = true;
    VV_FOR_EACH (arg, all.list)
        conditions &= vv_term_is_condition(*arg);
    if (bits < 64 && !conditions) {
        uint64_t mask = all.constant & vv_word_low_mask(bits);
        VV_FOR_EACH (arg, all.list)
            *arg = vv_sym_low_bits(terms, *arg, bits);
        all = gather(terms, VV_TERM_AND, all.list.items, all.list.count);
        all.constant &= mask;
    }
    may_set = UINT64_MAX;
    VV_FOR_EACH (arg, all.list)
        may_set &= (*arg)->may_set;
    if ((may_set & ~all.constant) == 0)
        all.constant = UINT64_MAX;
    return all;
}

// If every operand is 0 or one and the same mask, the operation is one on conditions.
static VvTerm *on_masks(VvTerms *terms, const Operands *all) {
    uint64_t mask = 0;
    VV_FOR_EACH (arg, all->list) {
        VvTermChoice choice = vv_sym_as_choice(*arg);
        uint64_t own = choice.if_true | choice.if_false;
        if (!choice.condition || (choice.if_true && choice.if_false) || own == 1 || (mask && own != mask))
            return NULL;
        mask = own;
    }
    VvTerm **conditions = VV_TERMS_NEW(terms, VvTerm *, all->list.count);
    for (uint32_t k = 0; k < all->list.count; k++)
        conditions[k] = vv_sym_is_nonzero(terms, all->list.items[k]);
    return vv_sym_choose(terms, vv_sym_bitwise(terms, all->kind, conditions, all->list.count),
                         on_words(all->kind, mask, all->constant), on_words(all->kind, 0, all->constant));
}

// x with a constant, where that is better written in another way; else NULL.
static VvTerm *with_constant(VvTerms *terms, VvTermKind kind, VvTerm *x, uint64_t constant) {
    if (constant == identity_of(kind))
        return x;
    VvTermChoice choice = vv_sym_as_choice(x);
    if (choice.condition)
        return vv_sym_choose(terms, choice.condition, on_words(kind, choice.if_true, constant),
                             on_words(kind, choice.if_false, constant));
    if (kind == VV_TERM_AND && (constant & (constant + 1)) == 0 && x->kind != VV_TERM_AND)
        return vv_sym_wrap(terms, x, vv_word_bit_length(constant), false);
    if (kind == VV_TERM_XOR && constant == UINT64_MAX)
        return vv_sym_affine(terms, x, UINT64_MAX, UINT64_MAX);
    return kind == VV_TERM_XOR && constant == VV_SIGN_BIT ? vv_sym_negated_single(terms, x) : NULL;
}

// An AND of a value and a lane mask is a select.
static VvTerm *masked_value(VvTerms *terms, const Operands *all) {
    if (all->kind != VV_TERM_AND || all->list.count != 2)
        return NULL;
    for (uint32_t k = 0; k < 2; k++) {
        VvTerm *mask = all->list.items[k];
        if (vv_sym_as_choice(mask).condition && vv_interval_within(mask->range, (VvInterval){UINT64_MAX, 1}))
            return vv_sym_select(
                terms, vv_sym_is_nonzero(terms, mask),
                vv_sym_and(terms, all->list.items[1 - k], vv_sym_constant(terms, all->constant)),
                vv_sym_constant(terms, 0));
    }
    return NULL;
}

// As when an arm repeats the test that led to it.
static bool has_opposites(const Operands *all) {
    enum { MOST_SEARCHED = 24 };
    for (uint32_t i = 0; all->list.count <= MOST_SEARCHED && i < all->list.count; i++) {
        VvTermChoice choice = vv_sym_as_choice(all->list.items[i]);
        for (uint32_t j = 0; choice.condition && choice.if_true == 0 && j < all->list.count; j++)
            if (all->list.items[j] == choice.condition)
                return true;
    }
    return false;
}

// An index that is rounded down to a multiple of the step, in terms that integers model; else NULL.
static VvTerm *as_multiple(VvTerms *terms, const Operands *all) {
    uint64_t low = ~all->constant;
    if (!terms->has_learned_bounds || all->kind != VV_TERM_AND || all->list.count != 1 || low == 0 ||
        (low & (low + 1)) != 0 || low >= LONGEST_STEP || vv_mentions_memory(terms, all->list.items[0]))
        return NULL;
    VvTerm *x = all->list.items[0];
    return vv_sym_affine(terms, vv_sym_shift_by(terms, VV_TERM_LSHR, x, vv_word_bit_length(low)), low + 1, 0);
}

VvTerm *vv_rewrite_bitwise(VvTerms *terms, VvTermKind kind, VvTerm *const *args, uint32_t count) {
    // The masks of two registers are joined into one flat word.
    VvTerm *pair[2];
    if (kind == VV_TERM_OR && count == 2) {
        pair[0] = vv_moved_mask(terms, args[0]);
        pair[1] = vv_moved_mask(terms, args[1]);
        args = pair;
    }
    Operands all = gather(terms, kind, args, count);
    if (kind == VV_TERM_AND && has_opposites(&all))
        return vv_sym_constant(terms, 0);
    VvTerm *rounded = as_multiple(terms, &all);
    if (rounded)
        return rounded;
    if (kind == VV_TERM_AND && all.list.count > 0)
        all = narrow_conjunction(terms, all);
    if (all.list.count == 0 || (kind != VV_TERM_XOR && all.constant == ~identity_of(kind)))
        return vv_sym_constant(terms, all.constant);
    VvTerm *result = all.list.count == 1 ? with_constant(terms, kind, all.list.items[0], all.constant)
                                         : on_masks(terms, &all);
    result = result ? result : masked_value(terms, &all);
    if (result)
        return result;
    if (all.constant != identity_of(kind))
        all.list.items[all.list.count++] = vv_sym_constant(terms, all.constant);
    return VV_INTERN(terms, .kind = kind, .count = all.list.count, .args = all.list.items);
}

// Shifts a sum right by dividing its factors, if what is left over cannot carry into the result; else NULL.
static VvTerm *divide_sum(VvTerms *terms, VvTerm *x, uint32_t count, bool is_signed) {
    assert(count < 64);
    uint64_t *quotients = VV_TERMS_NEW(terms, uint64_t, x->count);
    VvInterval rest = {x->imm[0], 0};
    for (uint32_t k = 0; k < x->count; k++) {
        // A term in two fields of a packed sum has a factor with a share on each side of the cut.
        uint64_t factor = x->factors[k];
        uint64_t remainder = vv_word_extend(factor, count, true);
        rest = vv_interval_add(rest, vv_interval_scale(x->args[k]->range, remainder));
        quotients[k] = (uint64_t)((int64_t)(factor - remainder) >> count);
    }
    if (rest.span > vv_word_low_mask(count) - (rest.low & vv_word_low_mask(count)))
        return NULL;
    return vv_sym_wrap(terms, vv_sym_linear(terms, rest.low >> count, x->args, quotients, x->count),
                       64 - count, is_signed);
}

static VvTerm *shift_right(VvTerms *terms, VvTermKind kind, VvTerm *x, uint32_t count) {
    bool is_signed = kind == VV_TERM_ASHR;
    VvTermChoice choice = vv_sym_as_choice(x);
    if (choice.condition)
        return vv_sym_choose(terms, choice.condition,
                             vv_word_extend(choice.if_true >> count, 64 - count, is_signed),
                             vv_word_extend(choice.if_false >> count, 64 - count, is_signed));
    if (!is_signed && vv_gathers_conditions(x))
        return vv_shifted_mask(terms, x, count);
    if (count == 63 || (is_signed && count + 1 >= vv_interval_signed_width(x->range)))
        return vv_sym_choose(terms, vv_sym_less(terms, x, vv_sym_constant(terms, 0), true),
                             is_signed ? UINT64_MAX : 1, 0);
    if (x->kind == kind && vv_term_is_constant(x->args[1]) && count + x->args[1]->imm[0] < 64)
        return vv_sym_shift_by(terms, kind, x->args[0], count + (uint32_t)x->args[1]->imm[0]);
    if (x->kind == VV_TERM_WRAP && x->imm[1] == is_signed && count < x->imm[0])
        return vv_sym_wrap(terms, vv_sym_shift_by(terms, VV_TERM_LSHR, x->args[0], count),
                           (uint32_t)x->imm[0] - count, is_signed);
    VvTerm *divided = x->kind == VV_TERM_LINEAR ? divide_sum(terms, x, count, is_signed) : NULL;
    divided = divided ? divided : VV_SEARCH(terms, vv_sym_shift_as_quotient(terms, x, count, is_signed));
    return divided ? divided : VV_SEARCH(terms, vv_sym_shorter_shift(terms, x, count, is_signed, 64));
}

VvTerm *vv_rewrite_shift(VvTerms *terms, VvTermKind kind, VvTerm *x, VvTerm *count) {
    count = vv_sym_wrap(terms, count, 6, false);
    if (kind == VV_TERM_ASHR && !(x->may_set & VV_SIGN_BIT))
        kind = VV_TERM_LSHR;
    if (vv_term_is_constant(count) && (kind == VV_TERM_SHL || count->imm[0] == 0))
        return vv_sym_affine(terms, x, UINT64_C(1) << count->imm[0], 0);
    VvTerm *result = NULL;
    if (vv_term_is_constant(count) && terms->nesting < VV_MAX_NESTING) {
        terms->nesting++;
        result = shift_right(terms, kind, x, (uint32_t)count->imm[0]);
        terms->nesting--;
    }
    return result ? result : VV_INTERN(terms, .kind = kind, .count = 2, .args = (VvTerm *[]){x, count});
}

VvTerm *vv_rewrite_bytes(VvTerms *terms, const VvByte *given, uint32_t count) {
    VvByte bytes[8] = {0};
    for (uint32_t k = 0; k < count; k++)
        bytes[k] = vv_byte_of_lookup(terms, given[k]);
    VvTerm *runs[8] = {0};
    uint64_t places[8];
    uint32_t run_count = 0;
    for (uint32_t at = 0, end = 0; at < count; at = end) {
        bool is_mask = vv_term_is_mask(bytes[at].term);
        while (end < count && bytes[end].term == bytes[at].term &&
               (is_mask || bytes[end].index == bytes[at].index + end - at))
            end++;
        VvTerm *run = vv_sym_shift_by(terms, VV_TERM_LSHR, bytes[at].term, is_mask ? 0 : 8 * bytes[at].index);
        runs[run_count] = end == count ? run : vv_sym_wrap(terms, run, 8 * (end - at), false);
        places[run_count++] = UINT64_C(1) << 8 * at;
    }
    return run_count == 1 ? runs[0] : vv_sym_linear(terms, 0, runs, places, run_count);
}

static bool is_clear(VvByte byte) {
    return (byte.term->may_set >> 8 * byte.index & 0xFF) == 0;
}

// Whether `byte` comes through the operation unchanged, beside `other`.
static bool prevails(VvTermKind kind, VvByte byte, VvByte other) {
    return kind == VV_TERM_AND ? vv_term_is_value(other.term, 0xFF) || is_clear(byte) : is_clear(other);
}

bool vv_rewrite_choose_byte(VvTerms *terms, VvTermKind kind, VvByte a, VvByte b, VvByte *out) {
    if (a.term == b.term && a.index == b.index)
        *out = kind == VV_TERM_XOR ? (VvByte){vv_sym_constant(terms, 0), 0} : a;
    else if (prevails(kind, a, b))
        *out = a;
    else if (prevails(kind, b, a))
        *out = b;
    else
        return false;
    return true;
}

VvTerm *vv_rewrite_overlay(VvTerms *terms, VvTerm *old, uint32_t bytes, VvTerm *distance, VvTerm *stored,
                           uint32_t stored_bytes) {
    if (!vv_term_is_constant(distance)) {
        VvTerm *args[] = {vv_sym_low_bits(terms, old, 8 * bytes), distance,
                          vv_sym_low_bits(terms, stored, 8 * stored_bytes)};
        return VV_INTERN(terms, .kind = VV_TERM_OVERLAY, .count = 3, .args = args,
                         .imm = {bytes, stored_bytes});
    }
    VvByte result[8] = {0};
    for (uint32_t k = 0; k < bytes; k++) {
        uint64_t index = k - distance->imm[0];
        result[k] = index < stored_bytes ? (VvByte){stored, (uint32_t)index} : (VvByte){old, k};
    }
    return vv_sym_wrap(terms, vv_sym_join_bytes(terms, result, bytes), 8 * bytes, false);
}

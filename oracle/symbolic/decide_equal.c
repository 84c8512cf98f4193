/* Takes an equality apart before the solver sees it.
 *
 * A reduction over a hundred lanes is beyond Z3, but what is left of its two sides, once equal operands
 * cancel, falls into small groups that are equal on their own. The grouping is only a guess: each group
 * is proved. */
#include "oracle/symbolic/ask.h"

#include <stdlib.h>

enum {
    FEW_OPERANDS = 4,     // Z3 takes so many at once; and so many guesses may fail before a search ends
    DEEPEST_DESCENT = 24, // through operations that both sides share
};

typedef struct ChainOperand {
    VvTerm *term;
    uint64_t factor; // in a sum; otherwise 1 on the left side and -1 on the right
    uint64_t key;
} ChainOperand;

// The operands that remain to be accounted for.
typedef struct Balance {
    const VvDecider *decider;
    VvTerm *whole[2];   // the two sides, or for a sum only their difference
    const VvTerm *like; // the operation; NULL for a sum
    uint32_t bits;
    uint32_t depth;
    uint64_t constant; // of a sum
    VV_LIST(ChainOperand) operands;
    VvTermList settled[2]; // the two sides of each group that has been proved
} Balance;

// Tried in this order, from the smallest groups to the largest.
typedef enum Grouping { BY_SAMPLE, BY_LEAVES, BY_LINKS, GROUPINGS } Grouping;

static bool equal_at(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits, uint32_t depth);

static uint64_t key_of_leaves(VvTerms *terms, VvTerm *term) {
    uint64_t key = 0;
    VV_FOR_EACH (leaf, *vv_term_leaves(terms, term))
        key += vv_scramble(1 + (*leaf)->id);
    return key;
}

// The term's value in one of two samples. They have odd numbers, since those are made of any words.
static uint64_t sample(const Balance *balance, VvTerm *term, bool second) {
    return vv_samples_of(balance->decider->terms, balance->decider->facts, term)->values[second ? 3 : 1];
}

// In a sum, operands cancel if they change alike from one sample to the next, whatever their signs.
static uint64_t key_of_sample(const Balance *balance, const ChainOperand *operand) {
    uint64_t mask = vv_word_low_mask(balance->bits);
    uint64_t value = sample(balance, operand->term, false);
    if (balance->like)
        return value & mask;
    uint64_t change = operand->factor * (value - sample(balance, operand->term, true));
    return VV_MIN(change & mask, -change & mask);
}

static uint32_t root_of(ChainOperand *operands, uint32_t k) {
    while (operands[k].key != k) {
        operands[k].key = operands[operands[k].key].key;
        k = (uint32_t)operands[k].key;
    }
    return k;
}

// Operands get one key if they share a leaf, unless most operands have that leaf, as they do an invariant.
static void key_by_links(Balance *balance) {
    VvTerms *terms = balance->decider->terms;
    ChainOperand *operands = balance->operands.items;
    uint32_t count = balance->operands.count;
    // While a leaf is `counted`, its slot is how many operands have it. Once `claimed`, it is the first of
    // them.
    uint32_t counted = vv_new_mark(terms);
    uint32_t claimed = vv_new_mark(terms);
    for (uint32_t k = 0; k < count; k++) {
        operands[k].key = k;
        VV_FOR_EACH (leaf, *vv_term_leaves(terms, operands[k].term)) {
            (*leaf)->slot = (*leaf)->mark == counted ? (*leaf)->slot + 1 : 1;
            (*leaf)->mark = counted;
        }
    }
    for (uint32_t k = 0; k < count; k++)
        VV_FOR_EACH (leaf, *vv_term_leaves(terms, operands[k].term)) {
            if ((*leaf)->mark == claimed) {
                uint32_t root = root_of(operands, (*leaf)->slot);
                operands[root_of(operands, k)].key = root;
            } else if ((*leaf)->slot <= FEW_OPERANDS || 4 * (*leaf)->slot < count) {
                (*leaf)->mark = claimed;
                (*leaf)->slot = k;
            }
        }
    for (uint32_t k = 0; k < count; k++)
        operands[k].key = root_of(operands, k);
}

static int by_key(const void *first, const void *second) {
    const ChainOperand *a = first;
    const ChainOperand *b = second;
    return a->key != b->key ? VV_ORDER(a->key, b->key) : VV_ORDER(a->term->id, b->term->id);
}

static void sort_into_groups(Balance *balance, Grouping grouping) {
    if (grouping == BY_LINKS)
        key_by_links(balance);
    else
        VV_FOR_EACH (operand, balance->operands)
            operand->key = key_of_leaves(balance->decider->terms, operand->term) +
                           (grouping == BY_SAMPLE ? key_of_sample(balance, operand) : 0);
    qsort(balance->operands.items, balance->operands.count, sizeof(ChainOperand), by_key);
}

// The operands with a factor of this sign, combined; NULL if there is none. A sum's are all taken as
// positive.
static VvTerm *side_of(const Balance *balance, const ChainOperand *group, uint32_t count, bool negative) {
    VvTerms *terms = balance->decider->terms;
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, count);
    uint64_t *factors = VV_TERMS_NEW(terms, uint64_t, count);
    uint32_t taken = 0;
    for (uint32_t k = 0; k < count; k++)
        if (((int64_t)group[k].factor < 0) == negative) {
            factors[taken] = negative ? -group[k].factor : group[k].factor;
            args[taken++] = group[k].term;
        }
    if (balance->like && taken == 0)
        return NULL;
    // The step that regroups looks inside each side, so it needs no other.
    vv_begin_step(terms->steps);
    VvTerm *side = balance->like ? vv_sym_combine(terms, balance->like, args, taken)
                                 : vv_sym_linear(terms, 0, args, factors, taken);
    vv_end_attempt(terms->steps, false);
    return side;
}

static bool note_settled(Balance *balance, VvTerm *left, VvTerm *right, bool is_equal) {
    if (is_equal) {
        *VV_PUSH(balance->decider->terms->arena, balance->settled[0]) = left;
        *VV_PUSH(balance->decider->terms->arena, balance->settled[1]) = right;
    }
    return is_equal;
}

// Proves that the group's two sides are equal or, in a sum, differ by a constant.
static bool settle_group(Balance *balance, const ChainOperand *group, uint32_t count) {
    const VvDecider *decider = balance->decider;
    VvTerm *left = side_of(balance, group, count, false);
    VvTerm *right = side_of(balance, group, count, true);
    if (balance->like)
        return left && right &&
               note_settled(balance, left, right,
                            equal_at(decider, left, right, balance->bits, balance->depth + 1));
    uint64_t excess = sample(balance, left, false) - sample(balance, right, false);
    uint64_t again = sample(balance, left, true) - sample(balance, right, true);
    // Samples that break the path's facts say nothing, and then zero is the best guess.
    excess = (again - excess) & vv_word_low_mask(balance->bits) ? 0 : excess;
    right = vv_sym_affine(decider->terms, right, 1, excess);
    bool is_equal = count <= FEW_OPERANDS ? equal_at(decider, left, right, balance->bits, balance->depth + 1)
                                          : vv_solve_equal(decider, left, right, balance->bits);
    if (is_equal)
        balance->constant += excess;
    return note_settled(balance, left, right, is_equal);
}

static void settle_groups(Balance *balance, Grouping grouping) {
    sort_into_groups(balance, grouping);
    ChainOperand *operands = balance->operands.items;
    uint32_t count = balance->operands.count;
    uint32_t kept = 0;
    uint32_t failures = 0;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && operands[end].key == operands[first].key)
            end++;
        bool worth_trying = end - first > 1 && end - first < count && failures < FEW_OPERANDS;
        if (worth_trying &&
            VV_TRY(balance->decider->terms, settle_group(balance, &operands[first], end - first)))
            continue;
        failures += worth_trying;
        for (uint32_t k = first; k < end; k++)
            operands[kept++] = operands[k];
    }
    balance->operands.count = kept;
}

static bool settle_rest(Balance *balance) {
    VvTerm *left = side_of(balance, balance->operands.items, balance->operands.count, false);
    VvTerm *right = side_of(balance, balance->operands.items, balance->operands.count, true);
    if (!left || !right)
        return left == right;
    left = vv_sym_affine(balance->decider->terms, left, 1, balance->constant);
    bool is_equal = balance->operands.count == 2
                        ? equal_at(balance->decider, left, right, balance->bits, balance->depth + 1)
                        : vv_solve_equal(balance->decider, left, right, balance->bits);
    return note_settled(balance, left, right, is_equal);
}

// Records that the whole is its groups put together. Each group is then opaque in the step that follows.
static void record_regrouping(const Balance *balance, VvTerm *whole, VvTerm *regrouped) {
    VvSteps *steps = balance->decider->terms->steps;
    vv_begin_step(steps);
    vv_cite_reordering(steps, whole, regrouped);
    vv_derive(steps, vv_equality(whole, regrouped), false);
}

static void record_groups(Balance *balance) {
    VvTerms *terms = balance->decider->terms;
    VvTermList *sides = balance->settled;
    const VvTerm *like = balance->like;
    for (uint32_t side = 0; like && side < 2; side++)
        record_regrouping(balance, balance->whole[side],
                          sides[side].count == 1
                              ? sides[side].items[0]
                              : VV_RAW(terms->steps, .kind = like->kind, .count = sides[side].count,
                                       .imm = {like->imm[0]}, .args = sides[side].items));
    if (like)
        return;
    uint32_t groups = sides[0].count;
    uint64_t *signs = VV_TERMS_NEW(terms, uint64_t, (size_t)2 * groups);
    for (uint32_t k = 0; k < groups; k++) {
        *VV_PUSH(terms->arena, sides[0]) = sides[1].items[k];
        signs[k] = 1;
        signs[groups + k] = UINT64_MAX;
    }
    record_regrouping(balance, balance->whole[0],
                      VV_RAW(terms->steps, .kind = VV_TERM_LINEAR, .count = 2 * groups, .imm = {0},
                             .args = sides[0].items, .factors = signs));
}

static bool settle(Balance *balance) {
    for (Grouping grouping = 0; grouping < GROUPINGS && balance->operands.count > 2; grouping++)
        settle_groups(balance, grouping);
    if (!settle_rest(balance))
        return false;
    record_groups(balance);
    return true;
}

static void add_operand(Balance *balance, VvTerm *term, uint64_t factor) {
    *VV_PUSH(balance->decider->terms->arena, balance->operands) = (ChainOperand){term, factor, 0};
}

static Balance as_balance(Balance balance, VvTerm *difference) {
    balance.whole[0] = difference;
    balance.constant = difference->imm[0];
    for (uint32_t k = 0; k < difference->count; k++)
        add_operand(&balance, difference->args[k], difference->factors[k]);
    return balance;
}

void vv_cancel_common_summands(const VvDecider *decider, VvTerm **a, VvTerm **b, uint32_t bits) {
    VvTerms *terms = decider->terms;
    vv_begin_step(terms->steps);
    VvTerm *difference = vv_sym_low_bits(terms, vv_sym_minus(terms, *a, *b), bits);
    if (!vv_end_attempt(terms->steps, difference->kind == VV_TERM_LINEAR &&
                                          difference->count < vv_sym_summands(*a) + vv_sym_summands(*b)))
        return;
    Balance rest = as_balance((Balance){.decider = decider}, difference);
    *a = vv_sym_affine(terms, side_of(&rest, rest.operands.items, rest.operands.count, false), 1,
                       rest.constant);
    *b = side_of(&rest, rest.operands.items, rest.operands.count, true);
    note_settled(&rest, *a, *b, true);
    record_groups(&rest);
}

static bool equal_in_any_order(Balance balance, VvTerm *a, VvTerm *b) {
    balance.like = balance.whole[0] = a;
    balance.whole[1] = b;
    bool *matched = VV_TERMS_NEW(balance.decider->terms, bool, b->count);
    vv_terms_tick(balance.decider->terms, a->count * b->count);
    for (uint32_t i = 0; i < a->count; i++) {
        uint32_t j = 0;
        while (j < b->count && (matched[j] || b->args[j] != a->args[i]))
            j++;
        if (j < b->count)
            matched[j] = note_settled(&balance, a->args[i], a->args[i], true);
        else
            add_operand(&balance, a->args[i], 1);
    }
    for (uint32_t j = 0; j < b->count; j++)
        if (!matched[j])
            add_operand(&balance, b->args[j], UINT64_MAX);
    return settle(&balance);
}

static bool equal_args(const Balance *at, const VvTerm *a, const VvTerm *b, uint32_t bits) {
    bool all = a->count == b->count;
    for (uint32_t k = 0; all && k < a->count; k++) {
        // Of an overlay's old and stored values, arguments 0 and 2, only imm[0] and imm[1] bytes count.
        bool is_data = a->kind == VV_TERM_OVERLAY && k != 1;
        uint32_t compared = is_data ? 8 * (uint32_t)a->imm[k / 2] : bits;
        all = equal_at(at->decider, a->args[k], b->args[k], compared, at->depth + 1);
    }
    return all;
}

// Whether the term is too much for the solver as a whole.
static bool is_bulky(VvTerms *terms, VvTerm *term) {
    VvTermList cone = vv_cone_of(terms, term);
    uint32_t leaves = 0;
    VV_FOR_EACH (node, cone) {
        leaves += vv_term_is_leaf(*node);
        if (vv_term_is_nonlinear(*node) || (*node)->kind == VV_TERM_OVERLAY || (*node)->count > FEW_OPERANDS)
            return true;
    }
    return leaves > FEW_OPERANDS;
}

// Two uses of one operation are equal if their operands are.
static bool equal_by_parts(Balance at, VvTerm *a, VvTerm *b) {
    VvTerms *terms = at.decider->terms;
    VvTermKind kind = a->kind;
    if (kind != b->kind || kind == VV_TERM_LINEAR || a->imm[0] != b->imm[0] || a->imm[1] != b->imm[1] ||
        a->count == 0)
        return false;
    if (kind != VV_TERM_FLOAT && kind != VV_TERM_LOAD && !is_bulky(terms, a))
        return false;
    if (vv_term_is_bitwise(a) || kind == VV_TERM_PRODUCT)
        return equal_in_any_order(at, a, b);
    // The low bits of the other operations may depend on more bits of their operands.
    uint32_t bits = at.bits;
    at.bits = 64;
    if (vv_term_is_extreme(a) || (kind == VV_TERM_FLOAT && vv_float_is_unordered(a->imm[0])))
        return equal_in_any_order(at, a, b);
    if (kind == VV_TERM_SELECT)
        return equal_at(at.decider, a->args[0], b->args[0], 64, at.depth + 1) &&
               equal_at(at.decider, a->args[1], b->args[1], bits, at.depth + 1) &&
               equal_at(at.decider, a->args[2], b->args[2], bits, at.depth + 1);
    if (kind == VV_TERM_LSHR && a->args[1] == b->args[1] && vv_term_is_constant(a->args[1]) &&
        bits + a->args[1]->imm[0] < 64)
        return equal_args(&at, a, b, bits + (uint32_t)a->args[1]->imm[0]);
    if (kind == VV_TERM_WRAP)
        return equal_args(&at, a, b, (uint32_t)a->imm[0]);
    bool is_single = kind == VV_TERM_FLOAT && a->imm[0] == VV_FP_FROM_SINGLE;
    return equal_args(&at, a, b, is_single ? 32 : 64);
}

/* A load's term holds every store that ranges alone could not keep from it. Where only one side has such a
 * store, it probably misses. Returns whether that was proved of any, so that they now simplify away. */
static bool rule_out_collisions(const VvDecider *decider, VvTerm *a, VvTerm *b) {
    VvTerms *terms = decider->terms;
    VvTermList sides[] = {vv_cone_of(terms, a), vv_cone_of(terms, b)};
    VvTermList overlays = {0};
    for (uint32_t side = 0; side < 2; side++) {
        uint32_t shared = vv_new_mark(terms);
        VV_FOR_EACH (node, sides[!side])
            if ((*node)->kind == VV_TERM_OVERLAY)
                (*node)->args[1]->mark = shared;
        VV_FOR_EACH (node, sides[side])
            if ((*node)->kind == VV_TERM_OVERLAY && (*node)->args[1]->mark != shared)
                *VV_PUSH(terms->arena, overlays) = *node;
    }
    bool any = false;
    vv_begin_step(terms->steps);
    for (uint32_t k = 0, failures = 0; k < overlays.count && failures < FEW_OPERANDS; k++) {
        const VvTerm *overlay = overlays.items[k];
        VvTerm *misses =
            vv_sym_not(terms, vv_sym_in_range(terms, overlay->args[1], vv_overlay_reach(overlay)));
        if (vv_facts_show(decider->facts, misses))
            continue;
        vv_begin_step(terms->steps);
        if (vv_decide_cheaply(decider, misses)) {
            vv_learn(decider->facts, misses, vv_derive(terms->steps, vv_truth(misses), true));
            any = true;
        } else {
            vv_end_attempt(terms->steps, false);
            failures++;
        }
    }
    vv_end_attempt(terms->steps, false);
    return any;
}

static bool equal_by_difference(Balance at, VvTerm *difference) {
    VvTerms *terms = at.decider->terms;
    // f * x - f * y, once the sides' common part has cancelled
    if (difference->count != 2 || difference->imm[0] != 0 ||
        difference->factors[0] != -difference->factors[1])
        return false;
    at.bits -= (uint32_t)__builtin_ctzll(difference->factors[0]);
    VvTerm *x = difference->args[0];
    VvTerm *y = difference->args[1];
    return VV_PROVES(terms, VV_AGREE(x, y, at.bits), equal_by_parts(at, x, y));
}

// The facts speak of the terms as they stand, so this may fail where a later means succeeds.
static bool equal_once_arms_are_settled(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvTerms *terms = decider->terms;
    VvTerm *x = vv_with_settled_arms(terms, a);
    VvTerm *y = vv_with_settled_arms(terms, b);
    if (x == a && y == b)
        return false;
    if (vv_sym_same_low_bits(terms, x, y, bits))
        return true;
    vv_merge_equal_parts(decider, x, y);
    x = vv_facts_simplify(decider->facts, x);
    return vv_sym_same_low_bits(terms, x, vv_facts_simplify(decider->facts, y), bits);
}

// For two terms that are simplified and cut to their low bits.
static bool equal_as_they_stand(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits,
                                uint32_t depth) {
    VvTerms *terms = decider->terms;
    if (vv_facts_were_contradicted(decider->facts))
        return true;
    VvTerm *difference = vv_sym_low_bits(terms, vv_sym_minus(terms, a, b), bits);
    if (vv_term_is_constant(difference))
        return vv_term_is_value(difference, 0);
    if (depth <= 1 && vv_same_but_for_scaling(terms, a, b, bits))
        return true;
    if (depth == 0 && VV_TRY(terms, vv_equal_by_lanes_of_search(decider, a, b, bits)))
        return true;
    if (depth == 0 && rule_out_collisions(decider, a, b))
        return equal_at(decider, a, b, bits, 0);
    if (depth == 0 && vv_settle_unchanged_links(decider, a, b))
        return equal_at(decider, a, b, bits, 1);
    if (depth == 0 && VV_TRY(terms, equal_once_arms_are_settled(decider, a, b, bits)))
        return true;
    if (depth == 0 && vv_merge_equal_parts(decider, a, b))
        return equal_at(decider, a, b, bits, 1);
    if (depth < DEEPEST_DESCENT && difference->kind == VV_TERM_LINEAR) {
        Balance at = {.decider = decider, .bits = bits, .depth = depth};
        VvClaim vanishes = {difference, vv_raw_constant(terms->steps, 0), bits};
        if (difference->count > 2 && is_bulky(terms, difference)) {
            at = as_balance(at, difference);
            return VV_PROVES(terms, vanishes, settle(&at));
        }
        if (VV_PROVES(terms, vanishes, equal_by_difference(at, difference)))
            return true;
    }
    vv_cancel_common_summands(decider, &a, &b, bits);
    return vv_solve_equal(decider, a, b, bits);
}

static bool equal_at(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits, uint32_t depth) {
    VvTerms *terms = decider->terms;
    if (vv_sym_same_low_bits(terms, a, b, bits))
        return true;
    vv_begin_step(terms->steps);
    VvTerm *x = vv_sym_low_bits(terms, vv_facts_simplify(decider->facts, a), bits);
    VvTerm *y = vv_sym_low_bits(terms, vv_facts_simplify(decider->facts, b), bits);
    bool is_equal = VV_PROVES(terms, VV_AGREE(x, y, bits), equal_as_they_stand(decider, x, y, bits, depth));
    return vv_derive_if(terms, VV_AGREE(a, b, bits), is_equal);
}

bool vv_rules_equal(const VvDecider *decider, VvTerm *a, VvTerm *b, uint32_t bits) {
    return equal_at(decider, a, b, bits, 0);
}

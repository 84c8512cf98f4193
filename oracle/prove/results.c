#include "oracle/prove/results.h"

#include "oracle/prove/choices.h"

enum { DEEPEST_CASE = 12 };

// Whether that operand may be summed in another order. No operation here can tell two orders of one sum
// apart, as a difference of their bits or a choice by them could. A wrap and a flipped bit change the sign.
static bool may_reorder(const VvTerm *term, uint32_t k) {
    switch (term->kind) {
    case VV_TERM_FLOAT: return term->imm[0] != VV_FP_FROM_INT;
    case VV_TERM_WRAP: return true;
    case VV_TERM_SELECT: return k > 0;
    case VV_TERM_XOR: return term->count == 2 && vv_term_is_value(term->args[1], VV_SIGN_BIT);
    default: return false;
    }
}

// From the unordered forms of its operands.
static VvTerm *rebuilt(VvTerms *terms, VvTerm *term) {
    VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, term->count);
    for (uint32_t k = 0; k < term->count; k++)
        args[k] = may_reorder(term, k) ? term->args[k]->unordered : term->args[k];
    VvTerm shape = {term->kind, term->count, {term->imm[0], term->imm[1]}, args, .factors = term->factors};
    if (term->kind == VV_TERM_FLOAT && term->imm[0] == VV_FP_SUB)
        args[1] = vv_sym_xor(terms, args[1], vv_sym_constant(terms, VV_SIGN_BIT));
    if (term->kind == VV_TERM_FLOAT && term->imm[0] <= VV_FP_SUB)
        shape.imm[0] = term->imm[0] == VV_FP_MUL ? VV_FP_PRODUCT : VV_FP_SUM;
    for (uint32_t k = 0; k < term->count; k++)
        if (terms->ignores_zero_signs && term->kind == VV_TERM_FLOAT && shape.imm[0] == VV_FP_SUM &&
            vv_term_is_value(args[k], 0))
            args[k] = vv_sym_constant(terms, vv_float_identity(VV_FP_SUM));
    return vv_same_shape(&shape, term) ? term : vv_sym_make(terms, &shape);
}

// A chain of additions may be as long as the trace, so this does not recurse.
static VvTerm *unordered(VvTerms *terms, VvTerm *root) {
    VvTermList pending = {0};
    for (*VV_PUSH(terms->arena, pending) = root; pending.count > 0;) {
        uint32_t count = pending.count;
        VvTerm *term = pending.items[count - 1];
        for (uint32_t k = 0; k < term->count; k++)
            if (may_reorder(term, k) && !term->args[k]->unordered)
                *VV_PUSH(terms->arena, pending) = term->args[k];
        if (pending.count > count)
            continue;
        pending.count--;
        if (!term->unordered)
            term->unordered = rebuilt(terms, term);
    }
    return root->unordered;
}

bool vv_same_result(const VvDecider *decider, bool reassociates, VvTerm *a, VvTerm *b, uint32_t bits,
                    VvTerm **goal) {
    VvTerm *x = reassociates && a != b ? unordered(decider->terms, a) : a;
    VvTerm *y = reassociates && a != b ? unordered(decider->terms, b) : b;
    // The path's facts speak of ordered sums alone.
    if (vv_decide_equal(decider, x, y, bits) || ((x != a || y != b) && vv_decide_equal(decider, a, b, bits)))
        return true;
    *goal = vv_agreement(decider->terms, x, y, bits);
    return false;
}

typedef struct Question {
    const VvDecider *decider;
    bool reassociates;
    uint32_t bits;
    VvTerm **goal;
} Question;

static bool agree_by_cases(const Question *q, VvTerm *a, VvTerm *b, uint32_t depth);

static bool agree_when(const Question *q, VvTerm *when, VvTerm *a, VvTerm *b, uint32_t depth) {
    VvFacts *facts = q->decider->facts;
    VvFactsMark mark = vv_facts_mark(facts);
    vv_facts_assume(facts, when);
    VV_HINT(facts->terms, vv_restate_facts_about(facts, when));
    bool agree = agree_by_cases(q, vv_facts_simplify(facts, a), vv_facts_simplify(facts, b), depth);
    vv_facts_undo(facts, mark);
    if (!agree)
        *q->goal = vv_whenever(facts->terms, when, *q->goal);
    return agree;
}

// Takes from `a` what is proved to be nothing: the differences of its summands from their like in `b`.
static VvTerm *without_like_summands(const Question *q, VvTerm *a, VvTerm *b, uint32_t depth) {
    VvTerms *terms = q->decider->terms;
    Question exactly = {q->decider, false, q->bits, q->goal};
    VvSummandPair pair;
    while (vv_find_like_summands(terms, a, b, &pair) && agree_by_cases(&exactly, pair.x, pair.y, depth + 1))
        a = vv_sym_linear(terms, 0, (VvTerm *[]){a, pair.x, pair.y},
                          (uint64_t[]){1, -pair.factor, pair.factor}, 3);
    return a;
}

static bool agree_by_cases(const Question *q, VvTerm *a, VvTerm *b, uint32_t depth) {
    VvTerms *terms = q->decider->terms;
    VvTerm *shared = depth < DEEPEST_CASE ? vv_shared_condition(a, b) : NULL;
    if (!shared && depth < DEEPEST_CASE)
        a = without_like_summands(q, a, b, depth);
    if (!shared || vv_sym_same_low_bits(terms, a, b, q->bits))
        return vv_same_result(q->decider, q->reassociates, a, b, q->bits, q->goal);
    return agree_when(q, vv_sym_is_nonzero(terms, shared), a, b, depth + 1) &&
           agree_when(q, vv_sym_is_zero(terms, shared), a, b, depth + 1);
}

bool vv_same_result_by_cases(const VvDecider *decider, bool reassociates, VvTerm *when, VvTerm *a, VvTerm *b,
                             uint32_t bits, VvTerm **goal) {
    Question q = {decider, reassociates, bits, goal};
    if (vv_sym_same_low_bits(decider->terms, a, b, bits))
        return true;
    if (when)
        return agree_when(&q, when, a, b, 0);
    return agree_by_cases(&q, vv_facts_simplify(decider->facts, a), vv_facts_simplify(decider->facts, b), 0);
}

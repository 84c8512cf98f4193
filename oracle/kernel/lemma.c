#include "oracle/kernel/lemma.h"

enum { MOST_NODES = 20000, DEEPEST = 1000 }; // this file and Z3 recurse over a lemma

typedef struct Statement {
    VvLemmas *lemmas;
    const VvLemmaPlan *plan;
    uint32_t nodes;
    uint32_t variables;
    VvTerm *offset; // its variable, or NULL
} Statement;

bool vv_may_rest_on(const VvStep *step, const VvStep *premise) {
    const VvStep *needed = premise->scope;
    const VvStep *own = step->scope;
    return premise->rank < step->rank &&
           (!needed || (own && own->record == needed->record && needed->rank <= own->rank &&
                        own->rank < needed->withdrawn));
}

static bool has_form_of_condition(const VvTerm *term) {
    bool joins_conditions = true;
    for (uint32_t k = 0; k < term->count; k++)
        joins_conditions &= vv_arg(term, k)->is_condition;
    switch (term->kind) {
    case VV_TERM_CONST: return term->imm[0] <= 1;
    case VV_TERM_UNKNOWN: return term->imm[0] == 1;
    case VV_TERM_LINEAR:
        return joins_conditions && term->count == 1 && term->imm[0] == 1 && term->factors[0] == UINT64_MAX;
    case VV_TERM_AND:
    case VV_TERM_OR:
    case VV_TERM_XOR: return joins_conditions;
    case VV_TERM_FLOAT: return vv_float_compares((VvFloatOp)term->imm[0]);
    default: return term->kind == VV_TERM_IN || term->kind == VV_TERM_LESS || term->kind == VV_TERM_OVERFLOW;
    }
}

static bool has_natural_form(const VvTerm *term) {
    bool chooses_among_naturals = term->kind == VV_TERM_MIN || term->kind == VV_TERM_MAX;
    for (uint32_t k = 0; k < term->count; k++)
        chooses_among_naturals &= vv_arg(term, k)->is_natural;
    return chooses_among_naturals || (term->kind == VV_TERM_UNKNOWN && term->imm[0] < 64) ||
           (term->kind == VV_TERM_CONST && (int64_t)term->imm[0] >= 0);
}

static VvTerm *intern(VvLemmas *lemmas, VvTerm shape) {
    uint64_t hash = vv_scramble(vv_scramble(vv_scramble(shape.kind) + shape.imm[0]) + shape.imm[1]);
    for (uint32_t k = 0; k < shape.count; k++)
        hash = vv_scramble(hash + (shape.factors ? shape.factors[k] : 1)) + vv_arg(&shape, k)->hash;
    VvNode **bucket = &lemmas->buckets[hash % VV_NODE_BUCKETS];
    for (VvNode *old = *bucket; old; old = old->next_in_bucket)
        if (old->hash == hash && vv_same_shape(&old->term, &shape))
            return &old->term;
    if (shape.count)
        shape.args = vv_arena_copy(&lemmas->arena, shape.args, shape.count, sizeof(VvTerm *));
    if (shape.factors)
        shape.factors = vv_arena_copy(&lemmas->arena, shape.factors, shape.count, sizeof(uint64_t));
    VvNode node = {shape, has_form_of_condition(&shape), has_natural_form(&shape), hash,
                   .next_in_bucket = *bucket};
    lemmas->bytes += sizeof node + shape.count * 2 * sizeof(uint64_t);
    *bucket = vv_arena_copy(&lemmas->arena, &node, 1, sizeof node);
    return &(*bucket)->term;
}

static VvTerm *constant(VvLemmas *lemmas, uint64_t value) {
    return intern(lemmas, (VvTerm){.kind = VV_TERM_CONST, .imm = {value}});
}

static void meet(const Statement *s, VvTerm *term) {
    if (term->lemma == s->lemmas->stated)
        return;
    term->lemma = s->lemmas->stated;
    term->node = NULL;
    term->opaque_bits = term->kind == VV_TERM_UNKNOWN ? (uint32_t)term->imm[0] : 64;
    term->opaque_is_signed = false;
}

// A premise that bounds a variable lets it be declared with fewer bits.
static void narrow(const Statement *s, VvClaim premise) {
    if (premise.right || premise.bits != 64 || premise.left->kind != VV_TERM_IN)
        return;
    VvTerm *term = premise.left->args[0];
    uint64_t first = premise.left->imm[0];
    uint64_t last = first + premise.left->imm[1];
    bool is_signed = (int64_t)first < 0;
    if (vv_word_number(first, is_signed) > vv_word_number(last, is_signed))
        return;
    uint32_t bits = is_signed ? vv_word_bit_length(~first | ((int64_t)last < 0 ? 0 : last)) + 1
                              : vv_word_bit_length(last | 1);
    meet(s, term);
    if (bits < term->opaque_bits) {
        term->opaque_bits = bits;
        term->opaque_is_signed = is_signed;
    }
}

// A rule may build anything. The encodings could give no value at all to another term, and so prove any
// claim.
static bool has_meaning(const VvTerm *term) {
    const uint64_t *imm = term->imm;
    switch (term->kind) {
    case VV_TERM_UNKNOWN: return imm[0] - 1 < 64;
    case VV_TERM_LOAD:
    case VV_TERM_WRAP: return term->count == 1 && imm[0] - 1 < 64;
    case VV_TERM_LINEAR: return term->count == 0 || term->factors;
    case VV_TERM_ABS:
    case VV_TERM_IN: return term->count == 1;
    case VV_TERM_SET_BITS: return term->count == 1 && imm[0] <= VV_BITS_LOWEST;
    case VV_TERM_SELECT: return term->count == 3;
    case VV_TERM_PICK: return term->count >= 2;
    case VV_TERM_OVERFLOW: return term->count == 2 && imm[0] <= VV_ARITHMETIC_MUL;
    case VV_TERM_OVERLAY: return term->count == 3 && imm[0] - 1 < 8 && imm[1] - 1 < 8;
    case VV_TERM_FLOAT:
        return vv_float_is_unordered(imm[0]) ? term->count >= 2
                                             : term->count == (imm[0] < VV_FP_SQRT ? 2 : 1);
    default:
        return term->kind >= VV_TERM_PRODUCT && term->kind <= VV_TERM_MAX ? term->count > 0
                                                                          : term->count == 2;
    }
}

// NULL if the lemma is too large, or the term has no meaning.
static VvTerm *general_form(Statement *s, VvTerm *term, uint32_t depth) {
    if (!term || vv_term_is_constant(term))
        return constant(s->lemmas, term ? term->imm[0] : 1);
    meet(s, term);
    if (term->node)
        return &term->node->term;
    if (++s->nodes > MOST_NODES || depth > DEEPEST || !has_meaning(term))
        return NULL;
    VvTerm shape = {.kind = term->kind,
                    .count = term->count,
                    .imm = {term->imm[0], term->imm[1]},
                    .factors = term->factors};
    if (term->kind == VV_TERM_UNKNOWN || s->plan->is_opaque(term, s->plan->context)) {
        uint64_t bits = term->opaque_bits;
        shape =
            (VvTerm){.kind = VV_TERM_UNKNOWN, .imm = {term->opaque_is_signed ? -bits : bits, s->variables++}};
    }
    VvTerm **args = VV_NEW(s->plan->arena, VvTerm *, shape.count);
    shape.args = args;
    for (uint32_t k = 0; k < shape.count; k++) {
        args[k] = general_form(s, term->args[k], depth + 1);
        if (!args[k])
            return NULL;
    }
    if (s->offset && shape.kind == VV_TERM_LINEAR && shape.imm[0] == s->plan->offset) {
        shape.imm[0] = 0;
        VvTerm *parts[] = {intern(s->lemmas, shape), s->offset};
        term->node = (VvNode *)intern(
            s->lemmas,
            (VvTerm){.kind = VV_TERM_LINEAR, .count = 2, .args = parts, .factors = (uint64_t[]){1, 1}});
    } else {
        term->node = (VvNode *)intern(s->lemmas, shape);
    }
    return &term->node->term;
}

VvNode *vv_state_lemma(VvLemmas *lemmas, const VvLemmaPlan *plan) {
    Statement s = {.lemmas = lemmas, .plan = plan};
    lemmas->stated++;
    VV_FOR_EACH (premise, plan->premises) {
        if (!vv_may_rest_on(plan->step, *premise))
            return NULL;
        narrow(&s, (*premise)->claim);
    }
    if (plan->offsets.span > 0 && vv_interval_has(plan->offsets, plan->offset))
        s.offset = intern(lemmas, (VvTerm){.kind = VV_TERM_UNKNOWN, .imm = {64, s.variables++}});
    uint32_t sides = 2 * (plan->premises.count + 1);
    VvTerm **args = VV_NEW(plan->arena, VvTerm *, sides + 2);
    uint64_t *bits = VV_NEW(plan->arena, uint64_t, sides + 2);
    for (uint32_t k = 0; k < sides; k++) {
        VvClaim claim = (k < 2 ? plan->step : plan->premises.items[k / 2 - 1])->claim;
        args[k] = general_form(&s, k % 2 ? claim.right : claim.left, 0);
        bits[k] = claim.bits;
        // A claim about no bits is true of any words, but as a premise it would make two conditions equal.
        if (!args[k] || !bits[k])
            return NULL;
    }
    if (s.offset) {
        VvTerm test = {.kind = VV_TERM_IN,
                       .count = 1,
                       .imm = {plan->offsets.low, plan->offsets.span},
                       .args = &s.offset};
        args[sides] = intern(lemmas, test);
        args[sides + 1] = constant(lemmas, 1);
        bits[sides] = bits[sides + 1] = 64;
        sides += 2;
    }
    return (VvNode *)intern(lemmas,
                            (VvTerm){.kind = VV_TERM_CONST, .count = sides, .args = args, .factors = bits});
}

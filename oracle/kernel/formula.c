// What both theories share: conditions, choices, opaque functions, and the shape of a lemma.
#include "oracle/kernel/formula.h"

#include "oracle/kernel/formula_floats.h"

#include <inttypes.h>
#include <stdio.h>

static Z3_ast apply(VvFormula *f, const char *name, Z3_sort sort, uint32_t count, const Z3_ast *args) {
    Z3_sort domain[3];
    for (uint32_t k = 0; k < count; k++)
        domain[k] = Z3_get_sort(f->z3, args[k]);
    return Z3_mk_app(f->z3, Z3_mk_func_decl(f->z3, Z3_mk_string_symbol(f->z3, name), count, domain, sort),
                     count, args);
}

Z3_ast vv_unknown_of_sort(VvFormula *f, Z3_sort sort, const VvTerm *function) {
    char name[64];
    if (!function) {
        (void)snprintf(name, sizeof name, "x%u", f->names++);
        return apply(f, name, sort, 0, NULL);
    }
    (void)snprintf(name, sizeof name, "%c%u_%" PRIu64 "_%" PRIu64, function->count == 1 ? 'f' : 'g',
                   function->kind, function->imm[0], function->imm[1]);
    Z3_ast x = vv_value(function, 0);
    if (function->kind == VV_TERM_FLOAT && function->imm[0] == VV_FP_FROM_SINGLE)
        x = f->words->wrap(f, x, 32, false);
    if (function->kind == VV_TERM_OVERLAY)
        return apply(f, name, sort, 3, (Z3_ast[]){x, vv_value(function, 1), vv_value(function, 2)});
    for (uint32_t k = 1; k < function->count; k++)
        x = apply(f, name, sort, 2, (Z3_ast[]){x, vv_value(function, k)});
    return function->count == 1 ? apply(f, name, sort, 1, &x) : x;
}

// Both ends are compared in one order, unless the range wraps round in it.
static Z3_ast in_range(VvFormula *f, Z3_ast x, uint64_t first, uint64_t last) {
    Z3_ast from = Z3_mk_not(f->z3, f->words->less(f, x, f->words->constant(f, first), true));
    Z3_ast to = Z3_mk_not(f->z3, f->words->less(f, f->words->constant(f, last), x, true));
    if (first == last)
        return Z3_mk_eq(f->z3, x, f->words->constant(f, first));
    if (first - 1 == last + 1)
        return Z3_mk_not(f->z3, Z3_mk_eq(f->z3, x, f->words->constant(f, first - 1)));
    return (int64_t)first < (int64_t)last ? vv_both(f, from, to) : vv_either(f, from, to);
}

static Z3_ast connective(VvFormula *f, const VvTerm *term) {
    Z3_ast truth = vv_arg(term, 0)->truth;
    for (uint32_t k = 1; k < term->count; k++) {
        Z3_ast next = vv_arg(term, k)->truth;
        if (term->kind == VV_TERM_XOR)
            truth = Z3_mk_xor(f->z3, truth, next);
        else
            truth = (term->kind == VV_TERM_AND ? vv_both : vv_either)(f, truth, next);
    }
    return truth;
}

static bool is_known_float(const VvFormula *f, const VvTerm *term) {
    return f->knows_floats && !vv_float_is_unordered(term->imm[0]);
}

static Z3_ast float_result(VvFormula *f, const VvTerm *term) {
    if (!is_known_float(f, term))
        return f->words->any(f, term->imm[0] == VV_FP_TO_SINGLE ? 32 : 64, false, term);
    Z3_ast result = f->words->any(f, 64, false, NULL);
    vv_assert(f, vv_is_float_result(f->z3, (VvFloatOp)term->imm[0], vv_value(term, 0),
                                    term->count > 1 ? vv_value(term, 1) : NULL, result));
    return result;
}

static Z3_ast condition(VvFormula *f, const VvTerm *term) {
    switch (term->kind) {
    case VV_TERM_CONST: return term->imm[0] ? Z3_mk_true(f->z3) : Z3_mk_false(f->z3);
    case VV_TERM_UNKNOWN: return vv_unknown_of_sort(f, Z3_mk_bool_sort(f->z3), NULL);
    case VV_TERM_FLOAT:
        return is_known_float(f, term) ? Z3_mk_eq(f->z3, float_result(f, term), f->words->constant(f, 1))
                                       : vv_unknown_of_sort(f, Z3_mk_bool_sort(f->z3), term);
    case VV_TERM_LINEAR: return Z3_mk_not(f->z3, vv_arg(term, 0)->truth);
    case VV_TERM_IN: return in_range(f, vv_value(term, 0), term->imm[0], term->imm[0] + term->imm[1]);
    case VV_TERM_LESS: return f->words->less(f, vv_value(term, 0), vv_value(term, 1), term->imm[0]);
    case VV_TERM_OVERFLOW: return f->words->operation(f, term);
    default: return connective(f, term);
    }
}

// It is one function whatever the divisor, so that an unknown divisor can turn out to be a constant.
static Z3_ast quotient(VvFormula *f, const VvTerm *term) {
    Z3_ast value = f->words->any(f, 64, true, term);
    if (vv_term_is_value(term->args[1], 0))
        vv_assert(f, Z3_mk_eq(f->z3, value, f->words->constant(f, VV_SIGN_BIT)));
    else if (!vv_divides_by_unknown(term))
        vv_assert(f, Z3_mk_eq(f->z3, value, f->words->operation(f, term)));
    return value;
}

static Z3_ast pick(VvFormula *f, const VvTerm *term) {
    Z3_ast value = vv_value(term, term->count - 1);
    for (uint32_t k = term->count - 2; k-- > 0;)
        value = Z3_mk_ite(f->z3, Z3_mk_eq(f->z3, vv_value(term, 0), f->words->constant(f, k)),
                          vv_value(term, 1 + k), value);
    return value;
}

static Z3_ast word(VvFormula *f, const VvTerm *term) {
    int64_t bits = (int64_t)term->imm[0];
    switch (term->kind) {
    case VV_TERM_CONST: return f->words->constant(f, term->imm[0]);
    case VV_TERM_UNKNOWN: return f->words->any(f, (uint32_t)vv_magnitude(bits), bits < 0, NULL);
    case VV_TERM_LOAD: return f->words->any(f, (uint32_t)bits, false, term);
    case VV_TERM_FLOAT: return float_result(f, term);
    case VV_TERM_QUOTIENT: return quotient(f, term);
    case VV_TERM_PICK: return pick(f, term);
    case VV_TERM_WRAP: return f->words->wrap(f, vv_value(term, 0), (uint32_t)bits, term->imm[1]);
    case VV_TERM_SELECT:
        return Z3_mk_ite(f->z3, vv_arg(term, 0)->truth, vv_value(term, 1), vv_value(term, 2));
    default: return f->words->operation(f, term);
    }
}

static void encode(VvFormula *f, VvNode *node) {
    if (node->query == f->query)
        return;
    node->query = f->query;
    for (uint32_t k = 0; k < node->term.count; k++)
        encode(f, vv_arg(&node->term, k));
    if (node->is_condition)
        node->truth = condition(f, &node->term);
    if (node->is_condition && !vv_term_is_constant(&node->term)) {
        node->value = Z3_mk_ite(f->z3, node->truth, f->words->constant(f, 1), f->words->constant(f, 0));
        return;
    }
    node->value = word(f, &node->term);
    node->truth = Z3_mk_not(f->z3, Z3_mk_eq(f->z3, node->value, f->words->constant(f, 0)));
}

void vv_deny_lemma(VvFormula *f, const VvNode *lemma) {
    for (uint32_t k = lemma->term.count; k > 0;) {
        k -= 2;
        VvNode *a = vv_arg(&lemma->term, k);
        VvNode *b = vv_arg(&lemma->term, k + 1);
        uint32_t bits = (uint32_t)lemma->term.factors[k];
        encode(f, a);
        encode(f, b);
        Z3_ast holds = Z3_mk_eq(f->z3, a->value, b->value);
        if (a->is_condition && b->is_condition)
            holds = Z3_mk_eq(f->z3, a->truth, b->truth);
        else if (bits < 64)
            holds = f->words->agree(f, a->value, b->value, bits, k > 0);
        vv_assert(f, k > 0 ? holds : Z3_mk_not(f->z3, holds));
    }
}

/* A stricter form for products, in which k * (x * y) and (k * x) * y are one term for every odd k.
 *
 * Modulo a power of two, each odd number has an inverse. Scaling by those spoils ranges and gives Z3 large
 * multipliers, so the constructors do not keep this form: it serves only to see that two terms are the same.
 */
#include "oracle/symbolic/rewrite.h"

// Newton's method doubles the number of right bits in each step, and an odd number starts with three.
static uint64_t inverse(uint64_t odd) {
    uint64_t result = odd;
    for (uint32_t bits = 3; bits < 64; bits *= 2)
        result *= 2 - odd * result;
    return result;
}

// The odd part of the first factor, or else the constant, with the fewest trailing zeros. Scaling by an odd
// number does not change which that is.
static uint64_t leading_unit(const VvTerm *sum) {
    uint64_t leading = sum->factors[0];
    for (uint32_t k = 1; k < sum->count; k++)
        if (__builtin_ctzll(sum->factors[k]) < __builtin_ctzll(leading))
            leading = sum->factors[k];
    if (sum->imm[0] && __builtin_ctzll(sum->imm[0]) < __builtin_ctzll(leading))
        leading = sum->imm[0];
    return leading >> __builtin_ctzll(leading);
}

static VvTerm *monic_product(VvTerms *terms, VvTerm **args, uint32_t count) {
    uint64_t units = 1;
    for (uint32_t k = 0; k < count; k++) {
        uint64_t unit = args[k]->kind == VV_TERM_LINEAR ? leading_unit(args[k]) : 1;
        args[k] = vv_sym_affine(terms, args[k], inverse(unit), 0);
        units *= unit;
    }
    return vv_sym_affine(terms, vv_sym_combine(terms, &(VvTerm){.kind = VV_TERM_PRODUCT}, args, count), units,
                         0);
}

VvTerm *vv_sym_with_monic_products(VvTerms *terms, VvTerm *term) {
    VvTermList cone = vv_cone_of(terms, term);
    VvTerm **forms = VV_TERMS_NEW(terms, VvTerm *, cone.count);
    VvStep **steps = VV_TERMS_NEW(terms, VvStep *, cone.count); // that each term equals its form
    vv_begin_step(terms->steps);
    for (uint32_t slot = 0; slot < cone.count; slot++) {
        VvTerm *node = cone.items[slot];
        node->slot = slot;
        forms[slot] = node;
        if (vv_term_is_leaf(node))
            continue;
        VvTerm **args = VV_TERMS_NEW(terms, VvTerm *, node->count);
        vv_begin_step(terms->steps);
        for (uint32_t k = 0; k < node->count; k++) {
            args[k] = forms[node->args[k]->slot];
            vv_cite(terms->steps, steps[node->args[k]->slot]);
        }
        forms[slot] = node->kind == VV_TERM_PRODUCT ? monic_product(terms, args, node->count)
                                                    : vv_sym_with_args(terms, node, args);
        steps[slot] = vv_derive(terms->steps, vv_equality(node, forms[slot]), false);
    }
    vv_end_attempt(terms->steps, false);
    vv_cite(terms->steps, steps[cone.count - 1]);
    return forms[cone.count - 1];
}

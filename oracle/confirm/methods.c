// Chooses how each lemma is put to Z3, and remembers what has been tried.
#include "oracle/confirm/planner.h"

// In Z3's resource units, by method. Each step's lemmas are all tried with the first before any is with the
// second.
static const uint32_t efforts[2][VV_METHODS] = {{[VV_BY_REWRITING] = 1000000,
                                                 [VV_BY_BITS] = 100000,
                                                 [VV_BY_INTEGERS] = 150000,
                                                 [VV_BY_FLOATS] = 2 * VV_FLOAT_EFFORT},
                                                {[VV_BY_REWRITING] = 1000000,
                                                 [VV_BY_BITS] = 3000000,
                                                 [VV_BY_INTEGERS] = 3000000,
                                                 [VV_BY_FLOATS] = 8 * VV_FLOAT_EFFORT}};

enum {
    FEW_OPERANDS = 6, // of a minimum or a maximum. In bits, the time to reorder more grows exponentially
    FEW_UNSIGNED =
        12, // of an unsigned one, where Z3 tries the signs of those that may be negative as integers
    SMALL_LEMMA = 64, // operands. A larger lemma gets more effort in integers
};

typedef struct VvLemmaNotes {
    bool is_false;
    bool integers_are_exact;
    bool has_functions;
    bool has_wide_extreme;
    bool has_wide_unsigned;
    uint32_t size; // in operands
    uint32_t count;
    VvMethod order[VV_METHODS];
    uint32_t spent[VV_METHODS]; // the most effort, in vain
    uint32_t put_off;           // steps of which it was the first undecided lemma
} VvLemmaNotes;

static bool needs_bits(const VvTerm *term) {
    bool is_shift = term->kind == VV_TERM_SHL || term->kind == VV_TERM_LSHR || term->kind == VV_TERM_ASHR;
    return term->kind == VV_TERM_OVERLAY || term->kind == VV_TERM_SET_BITS ||
           (vv_term_is_bitwise(term) && !((const VvNode *)term)->is_condition) ||
           (is_shift && !vv_term_is_constant(term->args[1]));
}

// Whether it compares words in an order. Z3's rewriting seldom settles those, and its integers do.
static bool orders(const VvTerm *term) {
    if (term->kind == VV_TERM_IN)
        return term->imm[1] != 0 && term->imm[1] != UINT64_MAX - 1 && !vv_arg(term, 0)->is_condition;
    return term->kind == VV_TERM_LESS || term->kind == VV_TERM_OVERFLOW;
}

// Whether the conclusion is a premise, or says that a condition is 0 or 1.
static bool is_trivial(const VvTerm *lemma) {
    if (lemma->args[0]->kind == VV_TERM_IN && vv_arg(lemma->args[0], 0)->is_condition)
        return true;
    for (uint32_t side = 2; side < lemma->count; side += 2)
        if (lemma->args[side] == lemma->args[0] && lemma->args[side + 1] == lemma->args[1])
            return true;
    return false;
}

static VvLemmaNotes *study(VvPlanner *planner, VvNode *lemma) {
    VvLemmaNotes notes = {.is_false = vv_guess_breaks(&planner->scratch, lemma), .integers_are_exact = true};
    bool has_order = false;
    bool adds = false;
    VvTermList nodes = vv_nodes_of(&planner->scratch, lemma);
    VV_FOR_EACH (node, nodes) {
        VvTermKind kind = (*node)->kind;
        notes.integers_are_exact &= !needs_bits(*node);
        notes.has_functions |= kind == VV_TERM_LOAD || kind == VV_TERM_FLOAT || kind == VV_TERM_QUOTIENT;
        notes.has_wide_extreme |= vv_term_is_extreme(*node) && (*node)->count > FEW_OPERANDS;
        notes.has_wide_unsigned |= vv_term_is_extreme(*node) && (*node)->count > FEW_UNSIGNED &&
                                   !(*node)->imm[0] && !((VvNode *)*node)->is_natural;
        notes.size += (*node)->count;
        has_order |= orders(*node);
        adds |= (kind == VV_TERM_LINEAR && !((VvNode *)*node)->is_condition) || kind == VV_TERM_PRODUCT ||
                kind == VV_TERM_QUOTIENT || vv_term_is_extreme(*node);
    }
    bool integers_first = notes.integers_are_exact && (has_order || adds);
    if (!has_order || !integers_first || is_trivial(&lemma->term))
        notes.order[notes.count++] = VV_BY_REWRITING;
    notes.order[notes.count++] = integers_first ? VV_BY_INTEGERS : VV_BY_BITS;
    notes.order[notes.count++] = integers_first ? VV_BY_BITS : VV_BY_INTEGERS;
    return vv_arena_copy(&planner->kernel->lemmas.arena, &notes, 1, sizeof notes);
}

static uint32_t effort_for(const VvPlanner *planner, const VvLemmaNotes *notes, VvMethod method) {
    if (method == VV_BY_BITS && notes->has_wide_extreme && notes->integers_are_exact && !planner->tries_hard)
        return 0;
    if (method == VV_BY_INTEGERS && notes->has_wide_unsigned && !planner->tries_hard)
        return 0;
    uint32_t scale = method == VV_BY_INTEGERS ? 1 + VV_MIN(notes->size / SMALL_LEMMA, 16) : 1;
    return scale * efforts[planner->tries_hard][method];
}

VvMethod vv_next_method(VvPlanner *planner, VvNode *lemma) {
    if (!lemma->notes)
        lemma->notes = study(planner, lemma);
    const VvLemmaNotes *notes = lemma->notes;
    // Such a lemma is false where floats are opaque.
    if (planner->needs_floats && notes->spent[VV_BY_FLOATS] < effort_for(planner, notes, VV_BY_FLOATS))
        return vv_seconds() < planner->kernel->deadline ? VV_BY_FLOATS : VV_METHODS;
    for (uint32_t k = 0; k < notes->count && !notes->is_false; k++)
        if (notes->spent[notes->order[k]] < effort_for(planner, notes, notes->order[k]))
            return vv_seconds() < planner->kernel->deadline ? notes->order[k] : VV_METHODS;
    if (!notes->is_false && planner->undecided++ == 0)
        planner->first_undecided = lemma->notes;
    return VV_METHODS;
}

void vv_note_put_off(VvPlanner *planner) {
    planner->first_undecided->put_off++;
}

bool vv_is_like_those_put_off(const VvPlanner *planner) {
    enum { SEVERAL = 2 };
    return !planner->tries_hard && planner->undecided && planner->first_undecided->put_off >= SEVERAL;
}

void vv_note_answer(const VvPlanner *planner, VvNode *lemma, VvMethod method, Z3_lbool answer) {
    VvLemmaNotes *notes = lemma->notes;
    // Running out of time says nothing about the lemma.
    if (answer == Z3_L_UNDEF && vv_seconds() >= planner->kernel->deadline)
        return;
    notes->spent[method] = answer == Z3_L_TRUE ? UINT32_MAX : effort_for(planner, notes, method);
    notes->is_false |= answer == Z3_L_TRUE && (method != VV_BY_INTEGERS || notes->integers_are_exact);
}

static Z3_tactic kept(Z3_context z3, Z3_tactic tactic) {
    Z3_tactic_inc_ref(z3, tactic);
    return tactic;
}

// Z3's own normal form for polynomials, once the premises that define variables have been put in.
static Z3_tactic new_rewriting(Z3_context z3) {
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "som"), true);
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "bv_sort_ac"), true);
    Z3_tactic simplify = kept(z3, Z3_mk_tactic(z3, "simplify"));
    Z3_tactic expand = kept(z3, Z3_tactic_using_params(z3, simplify, params));
    Z3_tactic substitute = kept(z3, Z3_mk_tactic(z3, "solve-eqs"));
    Z3_tactic propagate = kept(z3, Z3_mk_tactic(z3, "propagate-values"));
    Z3_tactic whole =
        kept(z3, Z3_tactic_and_then(z3, kept(z3, Z3_tactic_and_then(z3, substitute, expand)), propagate));
    Z3_params_dec_ref(z3, params);
    return whole;
}

// Z3_mk_solver is avoided: it costs 10 ms a query.
Z3_solver vv_solver_for(VvPlanner *planner, VvNode *lemma, VvMethod method) {
    VvZ3Session *session = &planner->kernel->session;
    Z3_context z3 = session->z3;
    if (session->calls_in_context == 0 || !planner->rewriting)
        planner->rewriting = new_rewriting(z3);
    if (!lemma->notes)
        lemma->notes = study(planner, lemma);
    Z3_solver solver = NULL;
    if (method == VV_BY_REWRITING)
        solver = Z3_mk_solver_from_tactic(z3, planner->rewriting);
    else if (method == VV_BY_BITS)
        solver = Z3_mk_solver_for_logic(
            z3, Z3_mk_string_symbol(z3, lemma->notes->has_functions ? "QF_UFBV" : "QF_BV"));
    else if (method == VV_BY_FLOATS)
        solver = Z3_mk_solver_for_logic(z3, Z3_mk_string_symbol(z3, "QF_BVFP"));
    else
        solver = Z3_mk_simple_solver(z3);
    return vv_z3_limit(session, solver, effort_for(planner, lemma->notes, method), method == VV_BY_INTEGERS);
}

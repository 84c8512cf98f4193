/* A lemma that fails may only be too general. A step is false if it fails with nothing opaque, under all of
 * its assumptions, and on values for which the processor's own float operations agree. */
#include "oracle/confirm/planner.h"

#include <inttypes.h>

static bool is_never_opaque(const VvTerm *term, const void *context) {
    (void)term;
    (void)context;
    return false;
}

// A law is cited with its side condition, so with it Z3 looks where that fails.
static void add_laws(VvLemmaPlan *plan, const VvStep *step) {
    VV_FOR_EACH (cited, step->cited)
        if ((*cited)->standing == VV_GIVEN && !(*cited)->scope)
            *VV_PUSH(plan->arena, plan->premises) = *cited;
}

static uint64_t in_model(const VvFormula *f, Z3_model model, const VvTerm *node) {
    Z3_ast found = NULL;
    uint64_t value = 0;
    if (Z3_model_eval(f->z3, model, ((const VvNode *)node)->value, true, &found))
        (void)Z3_get_numeral_uint64(f->z3, found, &value);
    return value;
}

// The model's values as comments, if they break the lemma when it is evaluated. Else NULL.
static const char *shown_by(VvArena *arena, const VvFormula *f, Z3_model model, VvNode *lemma, bool is_lax) {
    VvTermList nodes = vv_nodes_of(arena, lemma);
    uint64_t *values = VV_NEW(arena, uint64_t, nodes.count);
    const char *text = "";
    VV_FOR_EACH (node, nodes) {
        const VvTerm *term = *node;
        // Such a proof takes for granted what is not true of the processor.
        if (is_lax && term->kind == VV_TERM_FLOAT)
            return NULL;
        uint64_t *operands = VV_NEW(arena, uint64_t, term->count);
        for (uint32_t k = 0; k < term->count; k++)
            operands[k] = values[term->args[k]->slot];
        values[term->slot] = vv_term_is_leaf(term) ? in_model(f, model, term) : vv_term_apply(term, operands);
    }
    for (uint32_t side = 0; side < lemma->term.count; side += 2) {
        uint64_t left = values[lemma->term.args[side]->slot];
        uint64_t right = values[lemma->term.args[side + 1]->slot];
        uint32_t bits = (uint32_t)lemma->term.factors[side];
        if (((left ^ right) & vv_word_low_mask(bits)) == 0 ? side == 0 : side > 0)
            return NULL;
        if (side == 0)
            text = vv_arena_printf(arena,
                                   "; The last assertion denies that two words agree in their low %u "
                                   "bits.\n; They are 0x%" PRIx64 " and 0x%" PRIx64 " for these values:\n",
                                   bits, left, right);
    }
    for (unsigned k = 0; k < Z3_model_get_num_consts(f->z3, model); k++) {
        Z3_func_decl variable = Z3_model_get_const_decl(f->z3, model, k);
        text = vv_arena_printf(arena, "%s;   %s = ", text,
                               Z3_get_symbol_string(f->z3, Z3_get_decl_name(f->z3, variable)));
        text = vv_arena_printf(arena, "%s%s\n", text,
                               Z3_ast_to_string(f->z3, Z3_model_get_const_interp(f->z3, model, variable)));
    }
    return text;
}

const char *vv_refute_step(VvPlanner *planner, VvArena *arena, VvStep *step) {
    VvKernel *kernel = planner->kernel;
    VvLemmaPlan plan = {&planner->scratch, step, .is_opaque = is_never_opaque};
    for (VvStep *assumed = step->scope; assumed; assumed = assumed->outer)
        *VV_PUSH(plan.arena, plan.premises) = assumed;
    add_laws(&plan, step);
    VvNode *lemma = vv_state_lemma(&kernel->lemmas, &plan);
    if (!lemma)
        return NULL;
    VvFormula f = {.arena = plan.arena};
    bool can_fail = vv_ask(kernel, &f, lemma, VV_BY_BITS) == Z3_L_TRUE;
    Z3_model model = can_fail ? Z3_solver_get_model(f.z3, kernel->solver) : NULL;
    const char *values = NULL;
    if (model) {
        Z3_model_inc_ref(f.z3, model);
        values = shown_by(&planner->scratch, &f, model, lemma, planner->is_lax);
        Z3_model_dec_ref(f.z3, model);
    }
    const char *text =
        values ? vv_arena_printf(arena, "%s%s", values, vv_smtlib_text(&planner->scratch, &f, lemma, "sat"))
               : NULL;
    Z3_solver_dec_ref(f.z3, kernel->solver);
    return text;
}

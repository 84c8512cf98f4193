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

static void pin(VvFormula *f, Z3_solver solver, const VvTerm *node, const uint64_t *values) {
    Z3_ast value = f->words->constant(f, values[node->slot]);
    Z3_solver_assert(f->z3, solver, Z3_mk_eq(f->z3, ((const VvNode *)node)->value, value));
}

// The lemma, under the values of its variables and loads as comments.
static const char *shown(VvArena *arena, const VvFormula *f, Z3_model model, VvNode *lemma,
                         VvTermList nodes) {
    const char *text =
        vv_arena_printf(arena,
                        "; The last assertion denies that two words agree in their low %" PRIu64
                        " bits.\n; They are 0x%" PRIx64 " and 0x%" PRIx64 " for these values:\n",
                        lemma->term.factors[0], in_model(f, model, lemma->term.args[0]),
                        in_model(f, model, lemma->term.args[1]));
    for (unsigned k = 0; k < Z3_model_get_num_consts(f->z3, model); k++) {
        Z3_func_decl variable = Z3_model_get_const_decl(f->z3, model, k);
        text = vv_arena_printf(arena, "%s;   %s = ", text,
                               Z3_get_symbol_string(f->z3, Z3_get_decl_name(f->z3, variable)));
        text = vv_arena_printf(arena, "%s%s\n", text,
                               Z3_ast_to_string(f->z3, Z3_model_get_const_interp(f->z3, model, variable)));
    }
    VV_FOR_EACH (node, nodes)
        if ((*node)->kind == VV_TERM_LOAD)
            text = vv_arena_printf(arena, "%s;   the %" PRIu64 " bits at 0x%" PRIx64 " = 0x%" PRIx64 "\n",
                                   text, (*node)->imm[0], in_model(f, model, (*node)->args[0]),
                                   in_model(f, model, *node));
    return vv_arena_printf(arena, "%s%s", text, vv_smtlib_text(arena, f, lemma, "sat"));
}

// Z3 may give it any value.
static bool is_uninterpreted(const VvTerm *node) {
    return node->kind == VV_TERM_FLOAT || vv_divides_by_unknown(node);
}

// Both are NULL if Z3 finds no values that break the lemma.
typedef struct Finding {
    const uint64_t *values; // by slot
    const char *text;
} Finding;

// Unless `pinned` is NULL, it gives the leaves, and each opaque function with its operands. Z3 works out the
// rest, so that a mistake in our own evaluation refutes nothing.
static Finding ask(VvPlanner *planner, VvNode *lemma, VvTermList nodes, const uint64_t *pinned) {
    VvKernel *kernel = planner->kernel;
    VvFormula f = {.z3 = vv_z3_resume(&kernel->session, kernel->deadline),
                   .arena = &planner->scratch,
                   .words = &vv_words_as_bits,
                   .query = ++kernel->queries};
    vv_deny_lemma(&f, lemma);
    Z3_solver solver = vv_solver_for(planner, lemma, VV_BY_BITS);
    VV_FOR_EACH (assertion, f.assertions)
        Z3_solver_assert(f.z3, solver, *assertion);
    for (uint32_t slot = 0; pinned && slot < nodes.count; slot++) {
        const VvTerm *node = nodes.items[slot];
        if (vv_term_is_leaf(node) || is_uninterpreted(node))
            pin(&f, solver, node, pinned);
        for (uint32_t k = 0; is_uninterpreted(node) && k < node->count; k++)
            pin(&f, solver, node->args[k], pinned);
    }
    Finding found = {0};
    Z3_model model = Z3_solver_check(f.z3, solver) == Z3_L_TRUE ? Z3_solver_get_model(f.z3, solver) : NULL;
    if (model) {
        Z3_model_inc_ref(f.z3, model);
        uint64_t *values = VV_NEW(f.arena, uint64_t, nodes.count);
        VV_FOR_EACH (node, nodes)
            values[(*node)->slot] = vv_term_is_leaf(*node) ? in_model(&f, model, *node) : 0;
        found = (Finding){values, shown(f.arena, &f, model, lemma, nodes)};
        Z3_model_dec_ref(f.z3, model);
    }
    Z3_solver_dec_ref(f.z3, solver);
    return found;
}

static const char *shown_by_guess(VvPlanner *planner, VvNode *lemma, VvTermList nodes,
                                  const uint64_t *start) {
    const uint64_t *guessed = vv_guess_counterexample(planner, lemma, start);
    return guessed ? ask(planner, lemma, nodes, guessed).text : NULL;
}

static bool has_uninterpreted(VvTermList nodes) {
    VV_FOR_EACH (node, nodes)
        if (is_uninterpreted(*node))
            return true;
    return false;
}

const char *vv_refute_step(VvPlanner *planner, VvArena *arena, VvStep *step) {
    VvLemmaPlan plan = {&planner->scratch, step, .is_opaque = is_never_opaque};
    for (VvStep *assumed = step->scope; assumed; assumed = assumed->outer)
        *VV_PUSH(plan.arena, plan.premises) = assumed;
    add_laws(&plan, step);
    VvNode *lemma = vv_state_lemma(&planner->kernel->lemmas, &plan);
    if (!lemma)
        return NULL;
    VvTermList nodes = vv_nodes_of(plan.arena, lemma);
    planner->tries_hard = true; // this is the step's last chance
    // Guesses come first: a product may be beyond Z3's search, but not beyond its evaluation.
    const char *text = shown_by_guess(planner, lemma, nodes, NULL);
    Finding found = text ? (Finding){0} : ask(planner, lemma, nodes, NULL);
    if (found.values)
        text = has_uninterpreted(nodes) ? shown_by_guess(planner, lemma, nodes, found.values) : found.text;
    return text ? vv_arena_printf(arena, "%s", text) : NULL;
}

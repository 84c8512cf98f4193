// What the files of this folder share.
#ifndef VV_ORACLE_CONFIRM_PLANNER_H
#define VV_ORACLE_CONFIRM_PLANNER_H

#include "oracle/kernel/check.h"
#include "oracle/symbolic/decide.h"

typedef struct VvPlanner {
    VvKernel *kernel;
    VvSteps ranges;  // makes the steps that say what a term's range is; its arena lasts for the whole proof
    VvArena scratch; // for one step
    uint32_t round;  // numbers the frontiers
    uint32_t walks;
    uint32_t undecided;                   // lemmas of the step at hand that Z3 could not settle
    struct VvLemmaNotes *first_undecided; // of those
    bool tries_hard;                      // whether each query gets the larger allowance of work
    Z3_tactic rewriting;                  // belongs to the session's context
    bool needs_floats;                    // whether the step at hand was found with Z3's theory of floats
    bool any_nan;                         // whether the proof takes that for granted
} VvPlanner;

// What the planner knows of a term that is not raw.
typedef struct VvPlanNotes {
    uint32_t round; // of the frontier that the next two speak of
    uint32_t owner;
    bool is_open;
    uint32_t walk;
    bool has_range_steps;
    VvStep *range_step; // NULL if it says nothing, as is the next
    VvStep *bits_step;
} VvPlanNotes;

VvPlanNotes *vv_plan_notes(VvPlanner *planner, VvTerm *term);

// frontier.c

// Which terms a lemma looks inside. Raw terms are always open.
typedef struct VvFrontier {
    VvTermList open; // raw ones too
    VvTermList opaque;
} VvFrontier;

/* Chooses the frontier for the claims of these steps, the conclusion first. At level 0 it is the outermost
 * terms that two claims or two sides share, and each further level looks deeper. It lasts until the next
 * call. */
VvFrontier vv_choose_frontier(VvPlanner *planner, VvStepList claims, uint32_t level);
// Whether the latest frontier takes the term as a variable. The context is the planner.
bool vv_is_behind_frontier(const VvTerm *term, const void *context);

// plan.c

// Tries the lemmas that would confirm the step. Returns whether one did.
bool vv_try_lemmas(VvPlanner *planner, VvStep *step);

// methods.c

// The method to try next, or VV_METHODS if none is left.
VvMethod vv_next_method(VvPlanner *planner, VvNode *lemma);
// Notes that the step at hand must wait for the larger allowance of work.
void vv_note_put_off(VvPlanner *planner);
// Whether several steps that had the same undecided lemma were put off. Then deeper ones are not worth
// trying.
bool vv_is_like_those_put_off(const VvPlanner *planner);
Z3_solver vv_solver_for(VvPlanner *planner, VvNode *lemma, VvMethod method);
void vv_note_answer(const VvPlanner *planner, VvNode *lemma, VvMethod method, Z3_lbool answer);

// guess.c

// Whether some made-up values meet the lemma's premises and not its conclusion.
bool vv_guess_breaks(VvArena *arena, VvNode *lemma);
// Such values by slot, with the processor's own float operations; or NULL. The search keeps close to `start`,
// which may be NULL.
const uint64_t *vv_guess_counterexample(VvPlanner *planner, VvNode *lemma, const uint64_t *start);

// counterexample.c

// If Z3 finds values for which the step is false, its lemma and those values as SMT-LIB. Else NULL.
const char *vv_refute_step(VvPlanner *planner, VvArena *arena, VvStep *step);

// smtlib.c

// The formula as a whole script. `status` is "sat" or "unsat".
const char *vv_smtlib_text(VvArena *arena, const VvFormula *formula, VvNode *lemma, const char *status);
// Returns NULL, or why the file could not be written.
const char *vv_export_lemma(VvArena *arena, const char *directory, const VvFormula *formula, VvNode *lemma);

// The nodes of a lemma, each after its arguments, with its place as its `slot`.
VvTermList vv_nodes_of(VvArena *arena, VvNode *lemma);

#endif

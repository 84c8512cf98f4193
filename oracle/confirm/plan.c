// Tries lemmas for a step, from the most general to the least: with and without the steps that it cites, with
// and without ranges, and with ever fewer opaque terms.
#include "oracle/confirm/planner.h"

enum {
    LEVELS = 18,              // of the frontier: enough to look six terms deep
    USUAL_OFFSET_BITS = 7,    // few steps have more iterations
    LARGEST_OFFSET = 1 << 16, // a larger constant is no count of iterations
    MOST_UNDECIDED = 6,       // lemmas; those of deeper levels would be harder still
    HEAD_START = 4,           // levels that are tried with the citations before any is tried without
    LARGEST_LEMMA = 400,      // open terms, beyond which no deeper level is tried
};

typedef enum Ranges { OF_CONDITIONS, OF_VARIABLES, BITS_OF_VARIABLES, OF_ALL, RANGE_CHOICES } Ranges;

// The step that a term keeps to a range. It follows from the like steps of its arguments, whose ids are
// lower.
static VvStep *range_step(VvPlanner *planner, const VvTerm *term, VvClaim claim) {
    VvStep *step = VV_NEW(planner->ranges.arena, VvStep, 1);
    *step = (VvStep){claim, .rank = term->id};
    return claim.left ? step : NULL;
}

static const VvPlanNotes *with_range_steps(VvPlanner *planner, VvTerm *term) {
    VvPlanNotes *notes = vv_plan_notes(planner, term);
    VvSteps *steps = &planner->ranges;
    if (notes->has_range_steps || term->kind == VV_TERM_UNKNOWN)
        return notes;
    notes->has_range_steps = true;
    if (term->range.span != UINT64_MAX)
        notes->range_step = range_step(planner, term, vv_truth(vv_raw_in(steps, term, term->range)));
    uint64_t largest = (uint64_t)vv_interval_bounds(term->range, false).max;
    if (term->may_set != vv_word_low_mask(vv_word_bit_length(largest))) {
        VvTerm *others = vv_raw_pair(steps, VV_TERM_AND, term, vv_raw_constant(steps, ~term->may_set));
        notes->bits_step = range_step(planner, term, vv_equality(others, vv_raw_constant(steps, 0)));
    }
    return notes;
}

static void add_premise(VvPlanner *planner, VvLemmaPlan *plan, VvStep *premise) {
    if (!premise || !vv_may_rest_on(plan->step, premise))
        return;
    VV_FOR_EACH (old, plan->premises)
        if (*old == premise)
            return;
    *VV_PUSH(&planner->scratch, plan->premises) = premise;
}

static void add_ranges(VvPlanner *planner, VvLemmaPlan *plan, VvFrontier frontier, Ranges ranges) {
    VV_FOR_EACH (term, frontier.opaque) {
        if (ranges == OF_CONDITIONS && vv_term_is_condition(*term))
            add_premise(planner, plan, with_range_steps(planner, *term)->range_step);
        if (ranges == OF_VARIABLES)
            add_premise(planner, plan, with_range_steps(planner, *term)->range_step);
        if (ranges == BITS_OF_VARIABLES)
            add_premise(planner, plan, with_range_steps(planner, *term)->bits_step);
    }
    VV_FOR_EACH (term, frontier.open)
        if (ranges == OF_ALL && !(*term)->is_raw && !vv_term_is_condition(*term))
            add_premise(planner, plan, with_range_steps(planner, *term)->range_step);
}

static const VvTerm *comparison_in(const VvStep *step) {
    const VvTerm *test =
        step->claim.right || step->claim.left->is_raw ? NULL : vv_sym_as_choice(step->claim.left).condition;
    return test && test->kind == VV_TERM_LESS ? test : NULL;
}

// If the step compares two terms, and one is a sum that no premise compares, the small constant of that. Else
// 0. That is all that differs between the guards of a vector step's iterations.
static uint64_t moving_offset(const VvLemmaPlan *plan) {
    const VvTerm *test = comparison_in(plan->step);
    uint64_t offsets[2] = {0};
    for (uint32_t k = 0; test && k < 2; k++) {
        const VvTerm *side = test->args[k];
        if (side->kind == VV_TERM_LINEAR && vv_magnitude((int64_t)side->imm[0]) < LARGEST_OFFSET)
            offsets[k] = side->imm[0];
        VV_FOR_EACH (premise, plan->premises)
            if (comparison_in(*premise) &&
                (comparison_in(*premise)->args[0] == side || comparison_in(*premise)->args[1] == side))
                offsets[k] = 0;
    }
    return offsets[0] && offsets[1] ? 0 : offsets[0] + offsets[1];
}

// Tries the lemma for a whole range of offsets, from wide ranges to narrow ones.
static bool try_any_offset(VvPlanner *planner, VvLemmaPlan plan) {
    plan.offset = planner->tries_hard ? 0 : moving_offset(&plan);
    uint64_t size = (int64_t)plan.offset < 0 ? ~plan.offset : plan.offset;
    for (uint32_t bits = VV_MAX(vv_word_bit_length(size), USUAL_OFFSET_BITS); plan.offset && bits > 1;
         bits--) {
        plan.offsets = (VvInterval){plan.offset & ~vv_word_low_mask(bits), vv_word_low_mask(bits)};
        if (vv_check_lemma(planner->kernel, &plan))
            return true;
    }
    return false;
}

// A step's claim with all of the steps that it cites, or none.
typedef struct Family {
    VvStepList claims;
    uint32_t open; // terms, at the latest level that was tried
    bool was_tried;
} Family;

static bool try_level(VvPlanner *planner, Family *family, uint32_t level) {
    if (family->open > LARGEST_LEMMA)
        return false;
    VvFrontier frontier = vv_choose_frontier(planner, family->claims, level);
    if (family->was_tried && frontier.open.count == family->open)
        return false;
    family->open = frontier.open.count;
    family->was_tried = true;
    VvStep *step = family->claims.items[0];
    VvLemmaPlan plan = {&planner->scratch, step, .is_opaque = vv_is_behind_frontier, .context = planner};
    for (uint32_t k = 1; k < family->claims.count; k++)
        *VV_PUSH(&planner->scratch, plan.premises) = family->claims.items[k];
    uint32_t tried = UINT32_MAX;
    for (Ranges ranges = OF_CONDITIONS; ranges < RANGE_CHOICES; ranges++) {
        add_ranges(planner, &plan, frontier, ranges);
        // The solver's queries have the ranges of their variables.
        if (plan.premises.count == tried || (step->advice && ranges == OF_CONDITIONS))
            continue;
        if (try_any_offset(planner, plan) || vv_check_lemma(planner->kernel, &plan))
            return true;
        tried = plan.premises.count;
    }
    return false;
}

bool vv_try_lemmas(VvPlanner *planner, VvStep *step) {
    planner->undecided = 0;
    planner->needs_floats = step->advice && step->advice->theory == VV_THEORY_FLOATS;
    VvLemmaPlan cited = {.step = step};
    *VV_PUSH(&planner->scratch, cited.premises) = step;
    VV_FOR_EACH (premise, step->cited)
        add_premise(planner, &cited, *premise);
    Family with_cited = {.claims = cited.premises};
    // Citations that led nowhere can get in the way. Those that hold only under assumptions are needed.
    bool may_do_without = cited.premises.count > 1;
    for (uint32_t k = 1; k < cited.premises.count; k++)
        may_do_without &= !cited.premises.items[k]->scope;
    Family alone = {.claims = {&step, 1, 1}};
    for (uint32_t level = 0; level < LEVELS && planner->undecided < MOST_UNDECIDED &&
                             !vv_is_like_those_put_off(planner) && vv_seconds() < planner->kernel->deadline;
         level++)
        if (try_level(planner, &with_cited, level) ||
            (may_do_without && level >= HEAD_START && try_level(planner, &alone, level - HEAD_START)))
            return true;
    return false;
}

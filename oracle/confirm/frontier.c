// Chooses which terms a lemma takes as variables. The more it hides, the more lanes and loops share it.
#include "oracle/confirm/planner.h"

enum {
    MOST_EXPLORED = 4000, // terms opened in search of shared ones
    SIGHT = 3,            // how deep inside a variable another of the lemma's terms is looked for, at first
    SHARED = UINT32_MAX,  // as an owner
};

VvPlanNotes *vv_plan_notes(VvPlanner *planner, VvTerm *term) {
    if (!term->notes)
        term->notes = VV_NEW(planner->ranges.arena, VvPlanNotes, 1);
    VvPlanNotes *notes = term->notes;
    if (notes->round != planner->round) {
        notes->round = planner->round;
        notes->owner = 0;
        notes->is_open = false;
    }
    return notes;
}

bool vv_is_behind_frontier(const VvTerm *term, const void *context) {
    const VvPlanner *planner = context;
    return !term->is_raw && !(term->notes && term->notes->round == planner->round && term->notes->is_open);
}

// The search for shared terms. Each side of a claim owns what lies under it, until two owners meet.
typedef struct Search {
    VvPlanner *planner;
    VvTermList heap;   // the greatest id first: no other term in it can have that one as an argument
    uint32_t *waiting; // by owner, how many of its terms are in the heap
} Search;

static void push(Search *search, VvTerm *term) {
    VV_PUSH(&search->planner->scratch, search->heap);
    VvTerm **items = search->heap.items;
    uint32_t at = search->heap.count - 1;
    for (; at > 0 && items[(at - 1) / 2]->id < term->id; at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = term;
}

static VvTerm *pop(Search *search) {
    VvTerm **items = search->heap.items;
    VvTerm *top = items[0];
    uint32_t count = --search->heap.count;
    uint32_t at = 0;
    for (uint32_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && items[child + 1]->id > items[child]->id;
        if (items[child]->id < items[count]->id)
            break;
        items[at] = items[child];
    }
    items[at] = items[count];
    return top;
}

static void reach(Search *search, VvTerm *term, uint32_t owner) {
    VvPlanNotes *notes = vv_term_is_constant(term) ? NULL : vv_plan_notes(search->planner, term);
    if (!notes || notes->owner == owner || notes->owner == SHARED)
        return;
    if (notes->owner) {
        search->waiting[notes->owner]--;
        notes->owner = SHARED;
        return;
    }
    notes->owner = owner;
    search->waiting[owner]++;
    push(search, term);
}

static void reach_from_side(Search *search, VvTerm *term, uint32_t owner) {
    for (uint32_t k = 0; term && term->is_raw && k < term->count; k++)
        reach_from_side(search, term->args[k], owner);
    if (term && !term->is_raw)
        reach(search, term, owner);
}

static void open_down_to_shared(VvPlanner *planner, VvStepList claims) {
    // No term has the owner 0.
    Search search = {.planner = planner,
                     .waiting = VV_NEW(&planner->scratch, uint32_t, 2 * claims.count + 1)};
    for (uint32_t k = 0; k < claims.count; k++) {
        reach_from_side(&search, claims.items[k]->claim.left, 2 * k + 1);
        reach_from_side(&search, claims.items[k]->claim.right, 2 * k + 2);
    }
    VvTermList explored = {0};
    while (search.heap.count > 0 && explored.count < MOST_EXPLORED) {
        VvTerm *term = pop(&search);
        uint32_t owner = term->notes->owner;
        if (owner == SHARED)
            continue;
        if (--search.waiting[owner] == search.heap.count)
            break;
        // Only facts make two addresses one.
        if (term->kind == VV_TERM_LOAD && !claims.items[0]->scope)
            continue;
        *VV_PUSH(&planner->scratch, explored) = term;
        for (uint32_t k = 0; k < term->count; k++)
            reach(&search, term->args[k], owner);
    }
    for (uint32_t k = explored.count; k-- > 0;) {
        VvTerm *term = explored.items[k];
        for (uint32_t j = 0; j < term->count; j++) {
            const VvPlanNotes *arg = vv_term_is_constant(term->args[j]) ? NULL : term->args[j]->notes;
            term->notes->is_open |= arg && (arg->owner == SHARED || arg->is_open);
        }
    }
}

// As the solver saw them.
static void open_as_advised(VvPlanner *planner, VvTerm *term, uint32_t depth) {
    VvPlanNotes *notes = term->is_raw ? NULL : vv_plan_notes(planner, term);
    if ((notes && (notes->is_open || notes->owner == SHARED)) || term->count == 0 || depth > MOST_EXPLORED)
        return;
    if (notes)
        notes->is_open = true;
    for (uint32_t k = 0; k < term->count; k++)
        open_as_advised(planner, term->args[k], depth + 1);
}

// Whether it is a float operation on constants, which has no shared term under it to open it.
static bool is_unfolded(const VvTerm *term) {
    bool is = term->kind == VV_TERM_FLOAT;
    for (uint32_t k = 0; k < term->count; k++)
        is &= vv_term_is_constant(term->args[k]);
    return is;
}

static void list_visible(VvPlanner *planner, VvStepList claims, VvFrontier *frontier) {
    VvArena *arena = &planner->scratch;
    VvTermList pending = {0};
    frontier->open.count = frontier->opaque.count = 0;
    planner->walks++;
    for (uint32_t k = claims.count; k-- > 0;) {
        *VV_PUSH(arena, pending) = claims.items[k]->claim.right;
        *VV_PUSH(arena, pending) = claims.items[k]->claim.left;
    }
    while (pending.count > 0) {
        VvTerm *term = pending.items[--pending.count];
        if (!term || vv_term_is_constant(term))
            continue;
        VvPlanNotes *notes = term->is_raw ? NULL : vv_plan_notes(planner, term);
        if (notes && notes->walk == planner->walks)
            continue;
        if (notes) {
            notes->walk = planner->walks;
            notes->is_open |= is_unfolded(term);
        }
        if (notes && !notes->is_open) {
            *VV_PUSH(arena, frontier->opaque) = term;
            continue;
        }
        *VV_PUSH(arena, frontier->open) = term;
        for (uint32_t k = term->count; k-- > 0;)
            *VV_PUSH(arena, pending) = term->args[k];
    }
}

// Opens the way from the term to those of the lemma that lie at most so deep inside it. Returns whether any
// do.
static bool open_to_visible(VvPlanner *planner, VvTerm *term, uint32_t depth) {
    VvPlanNotes *notes = vv_plan_notes(planner, term);
    for (uint32_t k = 0; k < term->count && depth > 0; k++) {
        VvTerm *arg = term->args[k];
        if (!vv_term_is_constant(arg) && (vv_plan_notes(planner, arg)->walk == planner->walks ||
                                          arg->notes->is_open || open_to_visible(planner, arg, depth - 1)))
            notes->is_open = true;
    }
    return notes->is_open;
}

// To Z3 the inside of a load or another opaque function matters only if the lemma has it elsewhere too.
static void open_one_deeper(VvPlanner *planner, VvTermList opaque) {
    VV_FOR_EACH (term, opaque)
        if (!vv_term_is_leaf(*term) && (*term)->kind != VV_TERM_FLOAT && !vv_divides_by_unknown(*term))
            vv_plan_notes(planner, *term)->is_open = true;
}

// The term whose range the step states, or NULL if it is no such step.
static VvTerm *bounded_term(const VvStep *step) {
    return step->rank < VV_FIRST_RANK ? step->claim.left->args[0] : NULL;
}

VvFrontier vv_choose_frontier(VvPlanner *planner, VvStepList claims, uint32_t level) {
    const VvStep *step = claims.items[0];
    planner->round++;
    if (step->advice) {
        VV_FOR_EACH (term, step->advice->opaque)
            vv_plan_notes(planner, *term)->owner = SHARED;
        open_as_advised(planner, step->claim.left, 0);
    } else if (bounded_term(step)) {
        vv_plan_notes(planner, bounded_term(step))->is_open = bounded_term(step)->count > 0;
    } else {
        open_down_to_shared(planner, claims);
    }
    VvFrontier frontier = {0};
    list_visible(planner, claims, &frontier);
    for (uint32_t done = 0; done < level; done++) {
        // Looking inside for what is in sight may bring more into sight, so there are two such levels in a
        // row.
        if (done % 3 == 2)
            open_one_deeper(planner, frontier.opaque);
        else
            VV_FOR_EACH (term, frontier.opaque)
                open_to_visible(planner, *term, SIGHT);
        list_visible(planner, claims, &frontier);
    }
    return frontier;
}

/* The ways through one iteration of a loop with bridges, laid over each other.
 *
 * A route goes from the label to one jump. All routes share one graph of values, and one list of the actions
 * whose order matters: loads, stores, divisions and guards. The list has each route's actions in their order,
 * and has only once what several routes do alike. */
#ifndef VV_VECTORIZE_ARMS_ROUTES_H
#define VV_VECTORIZE_ARMS_ROUTES_H

#include "analysis/linear.h"
#include "ir/numbering.h"

enum { VV_MAX_ROUTES = 12 };

typedef uint32_t VvRouteSet;

typedef struct VvAction VvAction;
struct VvAction {
    VvRef node; // VV_NONE for the start of an arm
    const VvOp *origin;
    VvRouteSet routes;
    VvRef stored[VV_MAX_ROUTES];
    const VvAction *repeats; // of a load: an earlier access to the same place
    bool is_settling;        // a guard that a fixed label argument is given its own value again

    // A load that no mask can guard: it runs in all lanes, on a page where the source has made it before.
    bool needs_page;
    VvRef page_input; // of the flat loop: the address of that earlier load
};

/* A load of a field or a length that is the same in every iteration. A bridge reloads many, and no step may
 * read them before the source has, so vector code takes them from scalar code, as inputs. */
typedef struct VvKept {
    VvRef node;
    VvRouteSet routes;
    VvRef label;     // the label argument that it is taken to equal, or VV_NONE
    bool is_carried; // the loop does store there, but always that argument's next value
    VvRef input;     // of the flat loop; VV_NONE if nothing needs the value
} VvKept;

// What a route has done and learnt so far, the latest first.
typedef struct VvEvent {
    const struct VvEvent *previous;
    const VvOp *op;
    VvAction *action;
    VvKept *kept;
    VvRef value; // loaded, stored, or the condition that is now known
    bool is_condition;
    bool holds;
} VvEvent;

typedef struct VvRoute {
    const VvEvent *events;
    VvRef *next; // the label's arguments at its jump
    uint32_t last_trace;
} VvRoute;

// A branch, or at a leaf a route.
typedef struct VvFork {
    VvRouteSet routes;
    const VvOp *branch; // NULL at a leaf
    VvRef condition;
    bool passes_if;
    const struct VvFork *passed;
    const struct VvFork *failed;
} VvFork;

typedef struct VvValueFacts {
    VvLinear form;
    const VvOp *origin;
    VvKept *kept;
    bool is_fixed;     // the same in every iteration, once the label's arguments have settled
    bool needs_action; // it is, or is computed from, an action's result
    bool is_ticker;    // or from the ticker
} VvValueFacts;

typedef struct VvRoutes {
    VvArena *arena;
    const VvProgram *loop;
    // Whether tests of an index or an invariant become forks. Vector code leaves a branch that does not to
    // scalar code.
    bool takes_bounds;
    VvNumbering values; // the label's arguments come first
    VV_LIST(VvValueFacts) facts;
    bool *is_fixed; // for each label argument
    VV_LIST(VvKept *) kept;

    const VvFork *root;
    VvRoute routes[VV_MAX_ROUTES];
    uint32_t route_count;
    uint32_t fork_count;
    VV_LIST(VvAction *) actions;
    bool has_bounds;   // whether a test of an index or an invariant became a fork
    bool has_too_many; // routes, so that some branches that should have did not
} VvRoutes;

static inline const VvOp *vv_route_op(const VvRoutes *r, VvRef ref) {
    return vv_op(r->values.b.trace, ref);
}
static inline uint32_t vv_label_count(const VvRoutes *r) {
    return r->values.b.trace->input_count;
}

static inline VvAccess vv_kept_access(const VvRoutes *r, const VvKept *kept) {
    return vv_access_of(r->values.b.trace, vv_route_op(r, kept->node));
}

// The pointer is valid until the graph grows.
VvValueFacts *vv_facts_of(VvRoutes *r, VvRef ref);
// The entry for a load of a field or a length, whose operand is a value of the graph.
VvKept *vv_kept_load(VvRoutes *r, const VvOp *load);
// False if it has too many terms.
bool vv_route_address(VvRoutes *r, VvAccess access, VvLinear *address);
// Whether two accesses of the graph go to the same bytes.
bool vv_same_address(VvRoutes *r, const VvOp *a, const VvOp *b);
// Finds the routes anew, with what is known by now of the label's arguments.
void vv_walk_routes(VvRoutes *r);

// settle.c. `loop` has no class guards.
VvRoutes *vv_find_routes(VvArena *arena, const VvProgram *loop, bool takes_bounds);

#endif

/* The dependence graph of a vector step.
 *
 * A node stands for all of its copies in the unrolled trace, and an edge says that every copy of one node
 * must run before every copy of the other. That keeps the graph as small as the body, whatever the lane
 * count. Accesses to different arrays get no edge: whichever order they end up in, an overlap check covers
 * it. */
#ifndef VV_VECTORIZE_BODY_GRAPH_H
#define VV_VECTORIZE_BODY_GRAPH_H

#include "vectorize/body/body.h"

typedef enum VvDependenceKind {
    VV_DEPENDS_VALUE,
    VV_DEPENDS_CARRIED, // on a value of an earlier iteration
    VV_DEPENDS_TRUE,    // a load after a store
    VV_DEPENDS_ANTI,    // a store after a load
    VV_DEPENDS_OUTPUT,  // a store after a store
    VV_DEPENDS_GUARD,
} VvDependenceKind;

typedef struct VvDependence VvDependence;
struct VvDependence {
    VvRef before;
    VvDependenceKind kind;
    VvDependence *next;
};

typedef struct VvGraph {
    uint32_t node_count;
    VvDependence **needs;             // for each node; those of a store group all hang on its first store
    uint32_t max_factor;              // the largest vectorization factor that the edges cover
    uint32_t nearest_true_dependence; // in iterations, among those of max_factor or more
    const VvArray *crowded;           // if not NULL, its accesses meet too often, and edges are missing
} VvGraph;

VvGraph vv_build_graph(VvBody *body, uint32_t max_factor);

// Where a node stands in the schedule.
typedef struct VvRanking {
    uint32_t rank;    // VV_NONE for a dead node
    uint32_t segment; // pending data guards are tested between segments; stores are all in the last
    uint32_t stores_before;
    uint32_t cycle_end; // for a member of a recurrence, the rank after its last member; else 0
    uint32_t loaded_by; // one more than the rank of the last load that it needs; 0 if it needs none
    bool runs_ahead;    // a load whose later lanes the source might never reach
} VvRanking;

typedef struct VvOrder {
    VV_LIST(VvRef) nodes;
    VvRanking *places;
    uint32_t last_segment;
} VvOrder;

// One more than the rank of the load after which the overlap of two arrays can be checked, and is; 0 if that
// needs no load.
uint32_t vv_overlap_known_by(const VvOrder *order, const VvArray *x, const VvArray *y);

// Puts guards first and otherwise keeps memory accesses in source order where the edges allow. Returns
// VV_NONE, or a store, load or guard that is part of a cycle.
VvRef vv_order_graph(VvBody *body, const VvGraph *graph, VvOrder *order);

#endif

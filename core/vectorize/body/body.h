/* One iteration of the source loop, as a graph.
 *
 * A vector step either runs whole or hands its starting state to the scalar loop, so the body needs no exits:
 * a guard is only a condition that must hold, and a stronger condition may stand in for it. */
#ifndef VV_VECTORIZE_BODY_BODY_H
#define VV_VECTORIZE_BODY_BODY_H

#include "analysis/linear.h"
#include "ir/access.h"
#include "ir/numbering.h"
#include "ir/target.h"
#include "vectorize/arms/flat.h"
#include "vectorize/body/inductions.h"
#include "vectorize/body/refusal.h"

// Of a node. A loop that has an operation with more is refused.
enum { VV_MAX_ARGS = 3 };

// In place of a condition. Node 0 has no operands, so it is none.
enum { VV_ALWAYS = 0 };

typedef struct VvArray VvArray;
typedef struct VvCounters VvCounters;
typedef struct VvField VvField;
typedef struct VvMemoryUse VvMemoryUse;
typedef struct VvGuard VvGuard;
typedef struct VvRecurrence VvRecurrence;
typedef struct VvSystem VvSystem;
typedef struct VvPace VvPace;
typedef struct VvTable VvTable;

// Of a store at a cursor, whose `when` is the cursor's advance. See cursors.h.
typedef struct VvCursorUse {
    bool is_set;
    bool stores_always; // the source stores in the other iterations too
    VvRef input;
} VvCursorUse;

// A load or a store.
struct VvMemoryUse {
    VvRef node;
    VvRegion region;
    // For plain memory and for a store to the ticker, which an array may read. The address is the array's
    // plus `offset`.
    VvArray *array;
    VvField *field; // for a GC field, and for the ticker of a loop that stores to it
    int64_t offset;
    uint32_t bytes;
    bool is_signed;
    bool is_store;
    VvRef value;      // what a store writes; VV_NONE for a load
    VvRef when;       // the iterations that make it. The node has this as its last operand
    VvRef applies;    // see VvFlatNote
    VvAction *action; // in a loop with arms
    VvRef flat_ref;
    // Where in the source it happens. They differ for a load that stands in for later ones.
    uint32_t position;
    uint32_t last_position;
    uint32_t stores_before; // to its array, counting itself
    // Adjacent stores that are made together, by ascending offset; NULL if this is in none. They fill one
    // iteration's stride between them, unless the target can mask the gaps.
    VvMemoryUse **group;
    uint32_t group_size;
    // See tables.h. A load has at most one of them.
    const VvTable *table;
    const VvPace *pace;
    VvCursorUse cursor;
};

static inline bool vv_has_pattern(const VvMemoryUse *use) {
    return use->table || use->pace;
}

// Whether it is a load in an arm that runs in every lane while its flag is set.
static inline bool vv_has_known_page(const VvMemoryUse *use) {
    return use->action && use->action->needs_page;
}

// The accesses whose addresses differ by constants. Two arrays may still overlap.
struct VvArray {
    VvRef address;
    int64_t stride;
    bool is_gathered; // its address is not affine, so `stride` means nothing
    uint32_t store_count;
    VvRange offsets;             // of all its accesses, dead ones too
    VV_LIST(VvMemoryUse *) uses; // by ascending offset, once vv_prepare_memory has run
    // For a gather that stays in a small area: an array with one load of all of that. Else NULL.
    VvArray *area;
};

// Whether it goes to an array, at an address that moves by a constant.
static inline bool vv_is_strided(const VvMemoryUse *use) {
    return use->array && !use->array->is_gathered;
}

// For a store in a group: the items in its stride, stored or not.
static inline uint32_t vv_items_in_stride(const VvMemoryUse *use) {
    return (uint32_t)(vv_magnitude(use->array->stride) / use->bytes);
}

// A gather is checked lane by lane instead.
static inline bool vv_is_checked_for_overlap(const VvArray *array) {
    return array->uses.count > 0 && !array->is_gathered;
}

// What stands for the array in overlap checks.
static inline const VvArray *vv_as_checked(const VvArray *array) {
    return array->area && array->uses.count > 0 ? array->area : array;
}

// The fields of one name, in all objects.
typedef struct VvFieldKind {
    bool is_stored;
    bool may_alias; // two of them may be one, and no check rules that out
    VV_LIST(VvField *) members;
} VvFieldKind;

// The accesses to one GC field of one object, or to the ticker.
struct VvField {
    VvFieldKind *kind;
    VvRef object;
    VvField *next_at_address;
    bool is_loaded;
    VvMemoryUse *latest;
    const VvMemoryUse *first_store;
    const VvMemoryUse *last_store;
    bool has_stores_elsewhere; // than the first
};

// What is known of one value.
typedef struct VvNode {
    bool is_affine; // in each later iteration of a step it is `step` more; for a float, `step` is 0,
                    // but for a label argument that counts
    bool is_loaded; // it depends on memory, so it may change between steps
    int64_t step;
    VvLinear form;
    VvRange range;
    bool is_live;
    bool has_small_factors; // a product whose factors fit 32 bits, or else a guard fails
    bool may_be_large;      // a float's truncation that some user does not assume to fit 32 bits
    const VvOp *origin;     // the source operation that it comes from; NULL for a label argument
    VvMemoryUse *use;
    const VvGuard *guard; // set once the guards are in order
    // If `carry_distance` is not 0, the value is that of `carried_from` so many iterations earlier.
    VvRef carried_from;
    uint32_t carry_distance;
    const VvRecurrence *recurrence; // the cycle that it is in, if that runs in lanes
    bool is_quiet;                  // a quiet step leaves it out: see quiet.c
    bool steers;                    // a label argument on which it depends whether a step is quiet
    VvArray *array;                 // the array that starts at this address
    VvMemoryUse *last_use;          // the latest access to this address
    VvField *fields;                // those at this address
} VvNode;

struct VvGuard {
    VvRef condition; // 0 or 1; until guards are refined, also an _ovf operation, standing for its flag
    bool expected;
    bool is_overflow;
    bool is_on_data;
    bool is_added;     // it stands for no source guard
    bool is_inexact;   // it may fail where the source goes on
    bool is_temporary; // where it fails, a few scalar iterations may make it pass
    bool is_a_guess;   // an entry guard that may as well fail, and then leads to another version of the loop
    bool is_gate;      // see VvFlatNote
    bool is_quiet;     // only a quiet step has it, and where it fails, another step does the same iterations
    // A guard of an arm counts only in the iterations that come to it. Lanes test that `when`; a guard that
    // is checked once for many iterations counts for them all, as long as the flags make it apply.
    VvRef when;
    VvRef applies;
    uint32_t position;
    const VvOp *origin;
    VvRef node; // for a guard that is checked in each step
};

typedef VV_LIST(VvGuard) VvGuards;

typedef struct VvReductionTerm {
    VvRef value;
    bool is_subtracted;
} VvReductionTerm;

// A label argument that only gathers values by one associative and commutative operation.
typedef struct VvReduction {
    VvRef input;
    VvOpcode opcode;    // the lanewise operation
    bool is_checked;    // a sum whose overflow the source tests
    VvIntType wraps_to; // if any: the total is cut to this type
    VV_LIST(VvReductionTerm) terms;
    uint32_t link_count;    // the source's operations on it, of which a term of several arms has several
    const VvSystem *system; // if not NULL, it is a sum with weights, and this row of that
    uint32_t row;
} VvReduction;

typedef struct VvBody {
    VvArena *arena;
    const VvTarget *target;
    const VvFlat *flat;
    const VvTrace *source; // the flat loop's trace
    const VvVariable *variables;
    VvVariable *field_motion; // for each load of a stored field, what an earlier lowering found; or NULL
    // For each label argument and load of the source: if not 0, it is assumed to lie within 2^bits.
    uint8_t *assumed_bits;
    VvCounters *counters; // private to counters.c
    VvNumbering values;
    VV_LIST(VvNode *) nodes;
    const VvOp *origin; // of new nodes

    VvRef *lowered; // for each value of the source, its node
    // For each label argument: its value with all assumptions applied, and its value in the next iteration.
    VvRef *state;
    VvRef *next;
    VV_LIST(VvArray *) arrays;
    VV_LIST(VvMemoryUse *) uses; // in source order
    VV_LIST(VvReduction) reductions;
    bool keeps_not_invalidated;
    bool has_cursors;

    VvGuards guards;         // as the source has them, until vv_refine_guards sorts them into the next three
    VvGuards hoisted_guards; // invariant or on an index: checked once, for a counted number of iterations
    VvGuards step_guards;    // the same but loaded: checked once in each step
    VvGuards data_guards;    // checked in every lane
    VvGuards entry_guards;   // that the label arguments are as assumed

    const char *refusal; // from vv_refusal_text
} VvBody;

static inline const VvTrace *vv_body_trace(const VvBody *body) {
    return body->values.b.trace;
}
// The pointer is valid until the body grows.
static inline const VvOp *vv_body_op(const VvBody *body, VvRef ref) {
    return vv_op(vv_body_trace(body), ref);
}

static inline bool vv_is_float_node(const VvBody *body, VvRef ref) {
    return vv_body_op(body, ref)->type.kind == VV_KIND_FLOAT;
}

static inline bool vv_has_quiet_guard(const VvBody *body) {
    return body->data_guards.count && body->data_guards.items[body->data_guards.count - 1].is_quiet;
}

void vv_analyse_new_nodes(VvBody *body);
// Nodes are analysed when first asked for, and never move.
static inline VvNode *vv_node(VvBody *body, VvRef ref) {
    if (ref >= body->nodes.count)
        vv_analyse_new_nodes(body);
    return body->nodes.items[ref];
}
static inline VvRange vv_joint_range(VvBody *body, VvRef x, VvRef y) {
    return vv_range_union(vv_node(body, x)->range, vv_node(body, y)->range);
}
// Whether the value is the same in all iterations of a step.
static inline bool vv_is_uniform(const VvNode *node) {
    return node->is_affine && node->step == 0;
}

// A node that computes `form` without its constant.
VvRef vv_body_terms(VvBody *body, const VvLinear *form);
// The low `bytes` of the value, extended again.
VvRef vv_body_extend(VvBody *body, VvRef value, uint32_t bytes, bool is_signed);
// What a load of `bytes` gives, as a float or as an integer, if it reads what was stored as `value`.
VvRef vv_as_loaded(VvBody *body, VvRef value, bool is_float, uint32_t bytes, bool is_signed);
// The float32 bits whose conversion gives exactly this double, or VV_NONE.
VvRef vv_single_behind(VvBody *body, VvRef ref);
// The float32 after a trip through a double, and the reverse: what it was before one, or else itself.
VvRef vv_quieted(VvNumbering *values, VvRef single);
VvRef vv_before_quieting(const VvBody *body, VvRef single);
// Whether the value can only be 0 or 1.
bool vv_is_condition(VvBody *body, VvRef ref);

// The condition that both hold, or that either does.
VvRef vv_body_both(VvBody *body, VvRef x, VvRef y);
VvRef vv_body_either(VvBody *body, VvRef x, VvRef y);

// Whether two accesses to a field or to the ticker have the same base and offset.
bool vv_same_place(const VvBody *body, const VvMemoryUse *a, const VvMemoryUse *b);

// Records why the loop stays scalar, with the source operation that blocks it if there is one. Returns false.
bool vv_refuse(VvBody *body, VvRefusal refusal, const VvOp *blocker);
static inline bool vv_refuse_at(VvBody *body, VvRefusal refusal, VvRef node) {
    return vv_refuse(body, refusal, vv_node(body, node)->origin);
}

enum { VV_MAX_OVERLAP_CHECKS = 256 };

// The stages that fill a body, in the order in which plan/plan.c runs them. Those that can refuse return
// false.
void vv_lower_body(VvBody *body);
// Finds the stored fields that stay as they are, or count. Returns whether to lower the body again.
bool vv_find_field_motion(VvBody *body);
// A load that may go anywhere is checked against the stores lane by lane.
bool vv_guard_gathers(VvBody *body);
void vv_find_reductions(VvBody *body, bool reassociate);
bool vv_refine_guards(VvBody *body);
typedef struct VvMemoryWays {
    bool may_forward;    // stored values, to the loads of the next iterations
    bool may_group;      // adjacent stores
    bool may_leave_gaps; // between the groups of two iterations
} VvMemoryWays;
// Drops dead loads, and takes those ways that are allowed.
bool vv_prepare_memory(VvBody *body, VvMemoryWays ways);

// Marks a node that is made after that as needed, with its operands.
void vv_keep_alive(VvBody *body, VvRef ref);

// Files a condition under hoisted, step or data guards. Conditions that always hold are dropped.
void vv_add_condition(VvBody *body, VvGuard guard);

// A checked sum cannot overflow in a step while its scalar part lies within 2^62, and its terms and
// accumulator lanes within 2^bits.
enum { VV_CHECKED_SCALAR_BITS = 62, VV_STEP_BITS = 7, VV_MAX_STEP_ITERATIONS = 1 << VV_STEP_BITS };
_Static_assert((int)VV_MAX_STEP_ITERATIONS >= VV_MAX_VECTOR_BYTES, "a step can fill a register with bytes");
uint32_t vv_checked_sum_bits(const VvReduction *sum);
// The bits of the term that changes nothing, for a reduction that is no minimum or maximum.
int64_t vv_identity_of(VvOpcode lanewise);

#endif

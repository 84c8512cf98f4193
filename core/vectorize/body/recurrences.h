/* Carried values that are no plain reduction, and yet need not run one iteration at a time.
 *
 * A system is found before the graph is built, and is then a reduction whose terms have weights. The other
 * kinds are cycles of the graph, and stay so: only their members get lanes. */
#ifndef VV_VECTORIZE_BODY_RECURRENCES_H
#define VV_VECTORIZE_BODY_RECURRENCES_H

#include "vectorize/body/graph.h"

enum { VV_MAX_COUPLED = 4 };

// A value that is, in its low `bits`, `rest` plus a multiple of each carried value.
typedef struct VvCarriedForm {
    int64_t factors[VV_MAX_COUPLED];
    VvRef rest; // it needs no carried value; VV_NONE for zero
    uint32_t bits;
} VvCarriedForm;

// The low `bits` of a value, extended again. With 64 it changes nothing.
typedef struct VvCut {
    uint32_t bits;
    bool is_signed;
    VvRef operand;
} VvCut;

// Label arguments that are linear in each other, and that nothing else uses.
struct VvSystem {
    uint32_t size;
    VvRef inputs[VV_MAX_COUPLED];
    VvCarriedForm next[VV_MAX_COUPLED];
    VvCut cuts[VV_MAX_COUPLED]; // the last operation of each next value
};

typedef enum VvRecurrenceKind {
    VV_SCAN,    // result = multiplier * carried `opcode` term, in every iteration
    VV_LATEST,  // result = term ? payload : carried, and only the last is used
    VV_DISTANT, // any operations, on values from before the copy at hand
} VvRecurrenceKind;

struct VvRecurrence {
    VvRecurrenceKind kind;
    VvRef carried;
    VvRef result; // what `carried` is given; VV_NONE for VV_DISTANT
    VvRef term;   // it needs no member of the cycle
    VvCut cut;    // the last operation of the result

    VvOpcode opcode;    // lanewise
    int64_t multiplier; // 1, but for a sum
    VvRef payload;      // it is computed from affine values and from items
};

// carried_forms.c
VvCut vv_cut_of(VvBody *body, VvRef ref);
// Whether the node is linear in its operands, or cuts the first.
bool vv_keeps_form(VvBody *body, VvRef ref);
// The form of such a node, from those of its first two operands.
VvCarriedForm vv_carried_form(VvBody *body, VvRef ref, const VvCarriedForm *x, const VvCarriedForm *y);
static inline VvCarriedForm vv_free_form(VvRef ref) {
    return (VvCarriedForm){.rest = ref, .bits = 64};
}

// systems.c
// Files the system's rows as reductions. `is_used` tells the nodes that matter.
void vv_find_system(VvBody *body, const bool *is_used);
// The linear form of the row's rest, whose atoms are the terms of the reductions.
VvLinear vv_rest_of(VvBody *body, const VvSystem *system, uint32_t row);

// cycles.c
// Marks the cycles that can run in lanes. Returns whether the graph must be built and ordered again.
bool vv_find_recurrences(VvBody *body, const VvOrder *order);
// The most iterations that one copy of a step may cover.
uint32_t vv_shortest_distance(VvBody *body, const VvOrder *order);

// quiet.c
/* A label argument is chosen if its next value is a select, or a tree of them, of which a leaf is its own
 * value. */
typedef struct VvChosen {
    VV_LIST(VvRef) others; // the remaining leaves
    uint32_t node_count;   // selects and cuts
} VvChosen;

bool vv_match_chosen(VvBody *body, VvRef input, VvChosen *chosen);
// Whether no other leaf is an update of its value, as in a conditional sum, which may well change in every
// step.
bool vv_replaces(VvBody *body, VvRef input, const VvChosen *chosen);
// The condition that one of the other leaves is taken.
VvRef vv_when_changed(VvBody *body, VvRef input);
// Adds the guard that no iteration changes a value that seldom changes, and marks those. Returns whether it
// did.
bool vv_guard_quiet(VvBody *body, const VvOrder *order);
void vv_drop_quiet_guard(VvBody *body);
// Of all that the label arguments that steer may be given, but for each other's first values.
VvRange vv_range_of_choices(VvBody *body);

#endif

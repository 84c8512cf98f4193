/* One call of a Python loop, on fresh arrays, once a first call has got the loop compiled.
 *
 * A call runs `lead` ordinary iterations, and then those that matter. An array's *anchor* is the item that
 * the loop touches first after the lead, and all else is counted from there. So a change of `lead` alone
 * moves the same events to another lane of a vector step. */
#ifndef VV_HUNT_CALL_H
#define VV_HUNT_CALL_H

#include "hunt/loop.h"
#include "ir/arena.h"

enum {
    VV_WARM_UP_TRIPS = 2000, // PyPy compiles a loop after 1039, and a bridge after 200 more exits
    VV_LEAST_LEAD = 4,       // the first iterations run in the interpreter and the preamble
    VV_MOST_ITERATIONS = 36, // after the lead: two steps of the most lanes, and a few more
    VV_MOST_ODD_ITEMS = 32,
};

// It holds any item of any array exactly. An arena aligns to 8 bytes only.
typedef long double VvPyNumber __attribute__((aligned(8)));

typedef struct VvOddItem {
    uint32_t array;
    int32_t place; // from the anchor
    VvPyNumber value;
} VvOddItem;

typedef struct VvPyArgument {
    bool is_short;
    int32_t room; // of a short array: its items from the anchor on
    bool is_alias;
    uint32_t original; // the earlier array that an alias stands for
} VvPyArgument;

typedef struct VvPyCall {
    uint32_t lead; // 0 if there is no call but the warm-up
    uint32_t iterations;
    VvPyArgument arrays[VV_PY_ARRAYS];
    bool has_odd_k;
    VvPyNumber k;
    uint32_t odd_count;
    VvOddItem odd_items[VV_MOST_ODD_ITEMS];
} VvPyCall;

typedef VV_LIST(VvPyCall) VvPyCalls;

// An array's ordinary items repeat after so many. They are small and positive, and those of `a` the largest.
uint32_t vv_ordinary_period(const VvPyLoop *loop, uint32_t array);
VvPyNumber vv_ordinary_item(const VvPyLoop *loop, uint32_t array, uint32_t index);
VvPyNumber vv_k_of(const VvPyCall *call);

// The n that gives so many trips.
int64_t vv_n_for(const VvPyLoop *loop, uint32_t trips);
static inline int64_t vv_n_of(const VvPyLoop *loop, const VvPyCall *call) {
    return vv_n_for(loop, call->lead + call->iterations);
}
// The value of i after so many iterations.
int64_t vv_counter_after(const VvPyLoop *loop, int64_t n, uint32_t iterations);
// It wraps, since a counterexample may have any i and n.
int64_t vv_index_at(VvPyIndex index, int64_t i, int64_t n);
// How many of the array's items a call with this n may touch, even if it overruns by a step.
uint32_t vv_items_in_reach(const VvPyLoop *loop, uint32_t array, int64_t n);

// The index that is `place` items after the array's anchor, or 0 if that would be negative.
uint32_t vv_index_of(const VvPyLoop *loop, const VvPyCall *call, uint32_t array, int32_t place);
// The array that the parameter stands for: itself, unless it is an alias.
uint32_t vv_array_behind(const VvPyCall *call, uint32_t array);
bool vv_has_alias(const VvPyCall *call);
bool vv_has_short_array(const VvPyCall *call);
uint32_t vv_ordinary_length(const VvPyLoop *loop, uint32_t array);
uint32_t vv_length_in_call(const VvPyLoop *loop, const VvPyCall *call, uint32_t array);

// The call without what the loop has no use for, or what Python would refuse. Any call can be put to any
// loop in this way, as the reducer needs.
VvPyCall vv_fit_call(const VvPyLoop *loop, VvPyCall call);
// Adds the call, fitted, once for each lane in which its events can fall.
void vv_add_every_parity(VvArena *arena, VvPyCalls *calls, const VvPyLoop *loop, VvPyCall call);

VvPyNumber vv_least_item(const VvPyTypeInfo *type);
VvPyNumber vv_greatest_item(const VvPyTypeInfo *type);

#endif

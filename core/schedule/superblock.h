/* What the parts of the scheduler share.
 *
 * A plan is an order for the hot path, which may leave operations out. The compensation code follows from it
 * alone: at each guard, whatever the source had done by then, the hot path has not, and the exit can observe.
 * So no path runs an operation twice. Traces are in SSA form, so moving an operation never clobbers a value.
 */
#ifndef VV_SCHEDULE_SUPERBLOCK_H
#define VV_SCHEDULE_SUPERBLOCK_H

#include "schedule/aliasing.h"
#include "schedule/issue.h"

typedef enum NodeRole {
    ROLE_UNUSED,    // nothing needs it
    ROLE_EXIT_ONLY, // only side exits need it, and it may be done there
    ROLE_HOT,
} NodeRole;

typedef struct Node {
    VvCost cost;
    uint8_t role;
    bool has_many_exits; // if exit-only: whether more than one guard may need it
    VvRef needed_until;  // if exit-only: the last guard that needs it, or the store that overwrites it
} Node;

typedef struct Superblock {
    VvArena *arena;
    const VvTarget *target;
    const VvTrace *trace;
    uint32_t index; // of the trace in its program
    const VvProgram *program;
    bool is_scalar;
    bool sinks_stores;
    Node *nodes;           // by VvRef
    bool has_exit_only;    // whether any node has that role
    Footprints footprints; // use vv_footprints_of
    // Set by vv_count_registers.
    bool *takes_register;              // by VvRef: not so for constants and for inputs that never change
    uint32_t registers[VV_BANK_COUNT]; // that those values may fill
} Superblock;

typedef VV_LIST(VvRef) RefList;

// What is done on the way from a failing guard to its target.
typedef struct Compensation {
    VvRef guard;
    RefList ops;    // in the source's order
    RefList inputs; // what they and the guard's edge take from the hot path
} Compensation;

typedef struct Plan {
    RefList order;                       // the hot path, with no inputs or constants
    VV_LIST(Compensation) compensations; // in the guards' order; none is empty
    uint32_t copies;                     // operations in all of them
    uint32_t sunk;                       // different operations among those
    uint32_t cycles;
} Plan;

// Only a comparison is taken to leave its result in a mask register.
static inline VvBank bank_of(const Superblock *block, VvRef value) {
    const VvOp *op = vv_op(block->trace, value);
    bool is_mask = vv_op_has(op->opcode, VV_GIVES_MASK) && vv_has_mask_registers(block->target);
    return is_mask ? VV_BANK_MASK : vv_bank_of(op->type);
}

static inline bool is_leaf(const VvOp *op) {
    return vv_op_class(op->opcode) == VV_CLASS_LEAF;
}
// The values that an operation uses are its operands, and then those of its edge, where one may be VV_NONE.
static inline uint32_t use_count(const VvOp *op) {
    return op->edge ? op->arg_count + op->edge->arg_count : op->arg_count;
}
static inline VvRef used_value(const VvOp *op, uint32_t k) {
    return k < op->arg_count ? op->args[k] : op->edge->args[k - op->arg_count];
}
static inline bool takes_register(const Superblock *block, VvRef ref) {
    return ref != VV_NONE && block->takes_register[ref];
}
// superblock.c
// Whether the operation is a guard that is expected to pass.
bool vv_is_side_exit(const Superblock *block, const VvOp *op);
void vv_find_roles(Superblock *block);
const Footprints *vv_footprints_of(Superblock *block);
// The source's order, without the unused operations and those that `left_out` marks. That may be NULL.
RefList vv_source_order(const Superblock *block, const bool *left_out);

// estimate.c
typedef struct Estimate {
    uint32_t cycles;        // of one pass through the hot path
    uint32_t longest_chain; // cycles of the longest chain of operations that need each other's values
} Estimate;

Estimate vv_estimate(const Superblock *block, const RefList *order);
void vv_count_registers(Superblock *block, const Plan *source);
// How many more values than there are registers the plan keeps alive at its worst.
uint32_t vv_excess_pressure(const Superblock *block, const Plan *plan);

// list.c
typedef struct Scheduler Scheduler;

// What all schedules of these operations have in common. `ignores_exits` asks for the ideal schedule, in
// which a guard need not wait for what is live at its exit.
const Scheduler *vv_prepare_scheduler(Superblock *block, const RefList *order, bool ignores_exits);
// Another order for them. Hoisted operations must leave `headroom` registers of each bank free.
RefList vv_list_schedule(const Scheduler *prepared, uint32_t headroom);

// compensation.c
// Works out the rest of a plan from its order. False if that takes more than `most_copies`.
bool vv_plan_compensation(const Superblock *block, Plan *plan, uint64_t most_copies);
void vv_apply_plan(const Superblock *block, const Plan *plan, VvProgram *program);

#endif

/* Chooses a plan for each loop. The source's order is the one to beat, first by leaving the exits' work out
 * of it, then by the list schedule, and last by the ideal schedule, which lifts guards above what is live at
 * their exits. The method is that of the superblock scheduler for CompCert.
 *
 * The exits' work is what only side exits need, such as arithmetic, loads and vector unpacks. If copying
 * all of it is over the budget, only the divisions and square roots move, with their users, or else what a
 * single exit needs. An order that would spill more than the source is dropped. */
#include "schedule/schedule.h"

#include "analysis/support.h"
#include "schedule/superblock.h"

enum {
    // An out-of-order core finds the best order by itself in a loop of few operations, or of short chains.
    HIDDEN_OPS = 64,
    HIDDEN_CYCLES = 48,
    // The model issues in order and so overrates a new order. One must save this fraction to be believed.
    REORDER_GAIN_DIVISOR = 8,
    CYCLES_PER_SPILL = 2, // a store and a load
    MAX_HEADROOM = 8,     // about half of the registers: with fewer, a new order gains nothing
    // Whatever the budget, compensation code stays linear in the trace's length.
    COPIES_PER_OP = 8,
    COPIES_FOR_ANY_TRACE = 1024,
};

typedef struct Choice {
    Superblock block;
    uint64_t budget;
    Plan source;
    Plan best;
} Choice;

// Completes a plan from its order. False unless it is faster than `rival` and pays for its further copies.
static bool beats(const Choice *c, Plan *plan, const Plan *rival) {
    uint32_t bare_cycles = vv_estimate(&c->block, &plan->order).cycles;
    if (bare_cycles >= rival->cycles)
        return false;
    uint64_t limit = (uint64_t)COPIES_PER_OP * c->source.order.count + COPIES_FOR_ANY_TRACE;
    uint64_t allowed = rival->copies + c->budget * (rival->cycles - bare_cycles);
    if (!vv_plan_compensation(&c->block, plan, VV_MIN(allowed, limit)))
        return false;
    plan->cycles = bare_cycles + CYCLES_PER_SPILL * vv_excess_pressure(&c->block, plan);
    return plan->cycles < rival->cycles &&
           plan->copies <= rival->copies + c->budget * (rival->cycles - plan->cycles);
}

// The parts of the exits' work that are tried. Each holds all the users of each of its operations.
typedef enum Share {
    SHARE_ALL,
    SHARE_DIVISIONS_AND_SINGLE_EXITS,
    SHARE_DIVISIONS, // with what depends on them
    SHARE_SINGLE_EXITS,
    SHARE_COUNT
} Share;

static const bool *share_of_exit_work(const Choice *c, Share share) {
    const Superblock *block = &c->block;
    bool *left_out = VV_NEW(block->arena, bool, block->trace->ops.count);
    VV_FOR_EACH (ref, c->source.order) {
        const VvOp *op = vv_op(block->trace, *ref);
        const Node *node = &block->nodes[*ref];
        if (node->role != ROLE_EXIT_ONLY)
            continue;
        left_out[*ref] = share == SHARE_ALL ||
                         (share != SHARE_SINGLE_EXITS && node->cost.port == VV_PORT_DIVIDE) ||
                         (share != SHARE_DIVISIONS && !node->has_many_exits);
        for (uint32_t k = 0; k < op->arg_count; k++)
            left_out[*ref] |= left_out[op->args[k]];
    }
    return left_out;
}

static void sink_exit_work(Choice *c) {
    for (Share share = SHARE_ALL; share < SHARE_COUNT; share++) {
        Plan plan = {.order = vv_source_order(&c->block, share_of_exit_work(c, share))};
        if (beats(c, &plan, &c->source)) {
            c->best = plan;
            return;
        }
    }
}

// Schedules `order` again with fewer registers for as long as the result would spill.
static bool find_list_plan(Choice *c, const RefList *order, bool ignores_exits, Plan *rival) {
    const Scheduler *scheduler = vv_prepare_scheduler(&c->block, order, ignores_exits);
    for (uint32_t headroom = 1; headroom <= MAX_HEADROOM; headroom *= 2) {
        Plan plan = {.order = vv_list_schedule(scheduler, headroom)};
        bool wins = beats(c, &plan, rival);
        if (plan.cycles == 0)
            return false;
        if (vv_excess_pressure(&c->block, &plan) == 0) {
            *rival = wins ? plan : *rival;
            return wins;
        }
    }
    return false;
}

static bool order_matters(const RefList *order, Estimate estimate) {
    bool has_stalls = estimate.cycles - estimate.longest_chain > estimate.cycles / REORDER_GAIN_DIVISOR;
    return has_stalls && order->count > HIDDEN_OPS && estimate.longest_chain > HIDDEN_CYCLES;
}

static bool sinks_a_store(const Superblock *block, const Plan *plan) {
    VV_FOR_EACH (compensation, plan->compensations)
        VV_FOR_EACH (ref, compensation->ops)
            if (vv_op_is_store(vv_op(block->trace, *ref)->opcode))
                return true;
    return false;
}

// Only a store that comes before a guard can sink below one, and that takes a copy.
static bool may_sink_a_store(const Choice *c) {
    bool has_stored = false;
    VV_FOR_EACH (op, c->block.trace->ops) {
        if (has_stored && vv_op_class(op->opcode) == VV_CLASS_GUARD)
            return c->block.sinks_stores && c->budget;
        has_stored |= vv_op_is_store(op->opcode);
    }
    return false;
}

static void reorder(Choice *c) {
    RefList order = c->best.order;
    bool matters = order_matters(&order, vv_estimate(&c->block, &order));
    if (!matters && !may_sink_a_store(c))
        return;
    Plan plan = c->best;
    find_list_plan(c, &order, false, &plan);
    bool is_lifted = c->budget && find_list_plan(c, &order, true, &plan);
    bool is_believed = matters && c->best.cycles - plan.cycles > c->best.cycles / REORDER_GAIN_DIVISOR;
    // Sinking stores was asked for, so there the model is taken at its word.
    if (is_believed || (is_lifted && sinks_a_store(&c->block, &plan)))
        c->best = plan;
}

static void choose_plan(Choice *c) {
    Superblock *block = &c->block;
    vv_find_roles(block);
    c->source.order = vv_source_order(block, NULL);
    Estimate estimate = vv_estimate(block, &c->source.order);
    c->source.cycles = estimate.cycles;
    c->best = c->source;
    bool may_sink = block->has_exit_only && c->budget;
    if (!may_sink && !may_sink_a_store(c) && !order_matters(&c->source.order, estimate))
        return;
    vv_count_registers(block, &c->source);
    if (may_sink)
        sink_exit_work(c);
    reorder(c);
}

static bool loops_to_itself(const VvTrace *trace, uint32_t index) {
    for (VvRef ref = trace->ops.count; ref-- > trace->input_count;) {
        const VvEdge *edge = vv_op(trace, ref)->edge;
        if (edge && !edge->leaves && edge->target == index)
            return true;
    }
    return false;
}

static bool is_scalar(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (vv_is_vector(op->type))
            return false;
    return true;
}

VvScheduleReport vv_schedule(VvArena *arena, VvProgram *program, const VvTarget *target,
                             const VvOptions *options) {
    VvScheduleReport report = {0};
    for (uint32_t index = 0, count = program->traces.count; index < count; index++) {
        const VvTrace *trace = program->traces.items[index];
        // Compensation code would part a counted edge from the input that counts.
        if (!loops_to_itself(trace, index) || vv_counted_edge(trace))
            continue;
        Choice c = {.block = {arena, target, trace, index, program, .is_scalar = is_scalar(trace),
                              .sinks_stores = options->sink_stores},
                    .budget = options->lift_budget};
        choose_plan(&c);
        if (c.best.cycles < c.source.cycles)
            vv_apply_plan(&c.block, &c.best, program);
        report.cycles_before += c.source.cycles;
        report.cycles_after += c.best.cycles;
        report.sunk_ops += c.best.sunk;
        report.compensation_ops += c.best.copies;
    }
    return report;
}

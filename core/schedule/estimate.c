// What a plan costs, in cycles and in registers.
#include "schedule/superblock.h"

// What a back end can always find for a loop's own values.
enum { FEWEST_REGISTERS = 3 };

typedef struct Ready {
    uint32_t issued;    // the tick at which the value is ready on the machine
    uint32_t unlimited; // and on one that waits for nothing but operands
} Ready;

Estimate vv_estimate(const Superblock *block, const RefList *order) {
    Ready *ready = VV_NEW(block->arena, Ready, block->trace->ops.count);
    Machine machine = idle_machine(block->target);
    Ready last = {0};
    uint32_t exit_ticks = 0;
    VV_FOR_EACH (ref, *order) {
        const VvOp *op = vv_op(block->trace, *ref);
        const Node *node = &block->nodes[*ref];
        Ready operands = {0};
        for (uint32_t k = 0; k < op->arg_count; k++) {
            operands.issued = VV_MAX(operands.issued, ready[op->args[k]].issued);
            operands.unlimited = VV_MAX(operands.unlimited, ready[op->args[k]].unlimited);
        }
        Ready result = {issue(&machine, node->cost, operands.issued),
                        operands.unlimited + latency_ticks(node->cost)};
        ready[*ref] = result;
        last = (Ready){VV_MAX(last.issued, result.issued), VV_MAX(last.unlimited, result.unlimited)};
        exit_ticks += node->role == ROLE_EXIT_ONLY ? node->cost.interval : 0;
    }
    // Work for exits is not free even where it fills a stall: the neighbouring iterations could use its
    // ports.
    uint32_t cycles = whole_cycles(VV_MAX(last.issued, machine.next_issue)) + whole_cycles(exit_ticks);
    return (Estimate){cycles, whole_cycles(last.unlimited)};
}

typedef struct Pressure {
    bool *is_live;
    uint32_t live[VV_BANK_COUNT];
    uint32_t peak[VV_BANK_COUNT];
} Pressure;

static void keep_alive(const Superblock *block, Pressure *pressure, const VvRef *values, uint32_t count) {
    for (uint32_t k = 0; k < count; k++) {
        VvRef value = values[k];
        if (!takes_register(block, value) || pressure->is_live[value])
            continue;
        VvBank bank = bank_of(block, value);
        pressure->is_live[value] = true;
        pressure->live[bank]++;
        pressure->peak[bank] = VV_MAX(pressure->peak[bank], pressure->live[bank]);
    }
}

static Pressure find_pressure(const Superblock *block, const Plan *plan) {
    Pressure pressure = {.is_live = VV_NEW(block->arena, bool, block->trace->ops.count)};
    uint32_t compensations = plan->compensations.count;
    for (uint32_t k = plan->order.count; k-- > 0;) {
        VvRef ref = plan->order.items[k];
        const VvOp *op = vv_op(block->trace, ref);
        pressure.live[bank_of(block, ref)] -= pressure.is_live[ref] ? 1 : 0;
        keep_alive(block, &pressure, op->args, op->arg_count);
        if (compensations && plan->compensations.items[compensations - 1].guard == ref) {
            const RefList *inputs = &plan->compensations.items[--compensations].inputs;
            keep_alive(block, &pressure, inputs->items, inputs->count);
        } else if (op->edge) {
            keep_alive(block, &pressure, op->edge->args, op->edge->arg_count);
        }
    }
    return pressure;
}

static bool never_changes(const Superblock *block, VvRef ref) {
    const VvEdge *back = vv_jump_of(block->trace)->edge;
    if (ref >= block->trace->input_count)
        return is_leaf(vv_op(block->trace, ref));
    return !back->leaves && back->target == block->index && back->args[ref] == ref;
}

// Invariants and float constants that the hot path computes with hold a register throughout.
static void count_residents(const Superblock *block, const Plan *source, uint32_t *residents) {
    bool *is_counted = VV_NEW(block->arena, bool, block->trace->ops.count);
    VV_FOR_EACH (ref, source->order) {
        const VvOp *op = vv_op(block->trace, *ref);
        for (uint32_t k = 0; k < op->arg_count; k++) {
            VvRef value = op->args[k];
            VvBank bank = bank_of(block, value);
            bool is_immediate = value >= block->trace->input_count && bank == VV_BANK_GENERAL;
            if (!block->takes_register[value] && !is_immediate && !is_counted[value])
                residents[bank]++;
            is_counted[value] = true;
        }
    }
}

void vv_count_registers(Superblock *block, const Plan *source) {
    block->takes_register = VV_NEW(block->arena, bool, block->trace->ops.count);
    for (VvRef ref = 0; ref < block->trace->ops.count; ref++)
        block->takes_register[ref] = !never_changes(block, ref);
    uint32_t residents[VV_BANK_COUNT] = {0};
    count_residents(block, source, residents);
    Pressure pressure = find_pressure(block, source);
    // A plan is not blamed for the spills that the source has already.
    for (VvBank bank = 0; bank < VV_BANK_COUNT; bank++) {
        uint32_t count = block->target->registers[bank].count;
        uint32_t left = count - VV_MIN(count, residents[bank]);
        block->registers[bank] = VV_MAX(VV_MAX(left, FEWEST_REGISTERS), pressure.peak[bank]);
    }
}

uint32_t vv_excess_pressure(const Superblock *block, const Plan *plan) {
    Pressure pressure = find_pressure(block, plan);
    uint32_t excess = 0;
    for (VvBank bank = 0; bank < VV_BANK_COUNT; bank++)
        excess += VV_MAX(pressure.peak[bank], block->registers[bank]) - block->registers[bank];
    return excess;
}

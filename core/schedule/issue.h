// The processor as the scheduler sees it: it issues in order, and waits for operands and for ports.
#ifndef VV_SCHEDULE_ISSUE_H
#define VV_SCHEDULE_ISSUE_H

#include "ir/target.h"

// All in ticks.
typedef struct Machine {
    uint32_t per_issue;
    uint32_t next_issue;
    uint32_t port_free[VV_PORT_COUNT];
} Machine;

static inline Machine idle_machine(const VvTarget *target) {
    return (Machine){.per_issue = VV_TICKS_PER_CYCLE / target->core.peak_issue};
}
static inline uint32_t whole_cycles(uint32_t ticks) {
    return (ticks + VV_TICKS_PER_CYCLE - 1) / VV_TICKS_PER_CYCLE;
}
static inline uint32_t latency_ticks(VvCost cost) {
    return (uint32_t)cost.latency * VV_TICKS_PER_CYCLE;
}

static inline uint32_t earliest_issue(const Machine *machine, VvCost cost, uint32_t operands_ready) {
    return VV_MAX(operands_ready, VV_MAX(machine->next_issue, machine->port_free[cost.port]));
}

// Returns the tick at which the result is ready.
static inline uint32_t issue(Machine *machine, VvCost cost, uint32_t operands_ready) {
    if (cost.port == VV_PORT_NONE)
        return operands_ready;
    uint32_t start = earliest_issue(machine, cost, operands_ready);
    machine->next_issue = start + machine->per_issue;
    machine->port_free[cost.port] = start + cost.interval;
    return start + latency_ticks(cost);
}

#endif

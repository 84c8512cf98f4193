// The processor as the scheduler sees it: it issues in order, and waits for operands and for ports.
#ifndef VV_SCHEDULE_MACHINE_H
#define VV_SCHEDULE_MACHINE_H

#include "ir/ir.h"

// Time is counted in ticks, so that ports which take 2, 3 or 4 operations in a cycle need no fractions.
enum { TICKS_PER_CYCLE = 12, TICKS_PER_ISSUE = 2 };

// A group of execution ports that take the same operations.
typedef enum Port {
    PORT_NONE, // the operation needs no instruction
    PORT_INTEGER,
    PORT_MULTIPLY,
    PORT_BRANCH,
    PORT_LOAD,
    PORT_STORE,
    PORT_VECTOR,
    PORT_SHUFFLE,
    PORT_FLOAT_ADD,
    PORT_FLOAT_MULTIPLY,
    PORT_DIVIDE,
    PORT_COUNT
} Port;

typedef struct Timing {
    uint8_t port;
    uint8_t latency;  // in cycles
    uint8_t interval; // ticks until the group takes another operation
} Timing;

Timing vv_timing_of(const VvOp *op);

typedef struct Machine {
    uint32_t next_issue;
    uint32_t port_free[PORT_COUNT];
} Machine;

static inline uint32_t larger(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}
static inline uint32_t whole_cycles(uint32_t ticks) {
    return (ticks + TICKS_PER_CYCLE - 1) / TICKS_PER_CYCLE;
}
static inline uint32_t latency_ticks(Timing timing) {
    return (uint32_t)timing.latency * TICKS_PER_CYCLE;
}

static inline uint32_t earliest_issue(const Machine *machine, Timing timing, uint32_t operands_ready) {
    return larger(operands_ready, larger(machine->next_issue, machine->port_free[timing.port]));
}

// Returns the tick at which the result is ready.
static inline uint32_t issue(Machine *machine, Timing timing, uint32_t operands_ready) {
    if (timing.port == PORT_NONE)
        return operands_ready;
    uint32_t start = earliest_issue(machine, timing, operands_ready);
    machine->next_issue = start + TICKS_PER_ISSUE;
    machine->port_free[timing.port] = start + timing.interval;
    return start + latency_ticks(timing);
}

#endif

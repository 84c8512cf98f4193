// A loop's instructions as the cost model sees them: what each costs, and what it waits for.
#ifndef VV_IR_LISTING_H
#define VV_IR_LISTING_H

#include "ir/target.h"

enum { VV_MOST_NEEDS = 6 };

// The memory that an instruction touches. Addresses are made up, so only the distance between two means
// anything, and those of different arrays are far apart.
typedef struct VvTouch {
    uint32_t instruction;
    uint8_t bytes;
    bool is_partial; // a store under a mask, which no load can take its bytes from
    uint64_t address;
    uint64_t stride; // from one pass to the next
} VvTouch;

// As a VvCost, for one instruction.
typedef struct VvCharge {
    uint8_t port;
    uint8_t latency;
    uint8_t interval;
    uint16_t slots; // of those that the core issues
} VvCharge;

typedef struct VvInstruction {
    VvCharge cost;
    bool is_carried; // it stands for an input of the loop, and what it needs is from the pass before
    uint8_t need_count;
    uint32_t needs[VV_MOST_NEEDS]; // the instructions whose results it takes
} VvInstruction;

struct VvListing {
    VV_LIST(VvInstruction) instructions; // in order, after one for each value that the loop carries
    VV_LIST(VvTouch) loads;
    VV_LIST(VvTouch) stores;
    uint32_t spilled_values; // that it computes and has no register for
    uint32_t reloads;        // of those, and of invariants that have no register
};

#endif

// What listing.c asks of instruction_costs.c.
#ifndef VV_X86_LISTING_H
#define VV_X86_LISTING_H

#include "ir/listing.h"
#include "x86/lir.h"

// Whether its result or an operand is in a vector or a mask register.
bool vv_x86_uses_vector_bank(const Ins *ins);
// An instruction has up to three parts: it loads, it works on its operands, and it stores.
VvCharge vv_x86_load_cost(const Ins *ins);
VvCharge vv_x86_work_cost(const Ins *ins);
VvCharge vv_x86_store_cost(const Ins *ins);

#endif

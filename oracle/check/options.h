// The optimizer's options by name. The command line and reproducers both spell them from this table.
#ifndef VV_ORACLE_CHECK_OPTIONS_H
#define VV_ORACLE_CHECK_OPTIONS_H

#include "ir/options.h"

// Both end with NULL. The first is by VvIsa, and the second in the order of the VvPass bits.
extern const char *const vv_isa_names[];
extern const char *const vv_pass_names[];

/* X(field of VvOptions, its type, name, kind, words, help)
 *
 * kind  FLAG, COUNT from 0, signed INTEGER, a CHOICE of one of the words, or a LIST with a bit for each */
// clang-format off
#define VV_OPTIONS(X) \
    X(isa, VvIsa, "isa", CHOICE, vv_isa_names, \
      "The instruction set. avx512 is x86-64-v4, and avx512-vbmi adds VBMI, VBMI2, VPOPCNTDQ and BITALG. " \
      "Default: the best that this processor has.") \
    X(passes, unsigned, "passes", LIST, vv_pass_names, \
      "Some of vectorize, shuffle and schedule, with commas between; or none. Default: all.") \
    X(reassociate, bool, "reassociate", FLAG, NULL, \
      "Allow float sums and products to be reordered, which changes their rounding.") \
    X(cost_threshold, int, "cost-threshold", INTEGER, NULL, \
      "Vectorize only if a step saves more than N operations. Very negative: whatever is legal.") \
    X(sink_stores, bool, "sink-stores", FLAG, NULL, \
      "Let the scheduler move stores below an exit.") \
    X(lift_budget, unsigned, "lift-budget", COUNT, NULL, \
      "Operations that the scheduler may copy onto exit paths for each cycle gained. 0 turns that off.")
// clang-format on

typedef enum VvOptionKind {
    VV_OPTION_FLAG,
    VV_OPTION_COUNT,
    VV_OPTION_INTEGER,
    VV_OPTION_CHOICE,
    VV_OPTION_LIST
} VvOptionKind;

#endif

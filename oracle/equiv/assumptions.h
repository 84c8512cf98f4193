// What `equiv` may be told to take for granted. docs/equiv.md gives the meanings.
#ifndef VV_ORACLE_EQUIV_ASSUMPTIONS_H
#define VV_ORACLE_EQUIV_ASSUMPTIONS_H

enum {
    VV_NO_ALIAS = 1,
    VV_NO_SIGNALS = 2,
    VV_READABLE = 4,
    VV_NO_WRAP = 8,
    VV_ALL_ASSUMPTIONS = 15,
    // Not among "all". It narrows the states that there are, as the memory facts do, so a pairing holds it.
    VV_RPYTHON = 16,
    VV_ASSUMPTION_COUNT = 5,
};

// In the order of the bits; ends with NULL.
extern const char *const vv_assumption_names[VV_ASSUMPTION_COUNT + 1];

#endif

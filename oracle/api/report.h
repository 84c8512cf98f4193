// What the calls of the checker library share.
#ifndef VV_ORACLE_API_REPORT_H
#define VV_ORACLE_API_REPORT_H

#include "oracle/check/check.h"
#include "vecverify_check.h"

#include <pthread.h>

struct VecverifyReport {
    VvArena arena;
    const VvProgram *source; // only during the check
    VvCheckOptions options;
    VvReport found;
    const char *text;
    const char *explanation;
};

// Signal handlers and the runner's pages belong to the whole process.
extern pthread_mutex_t vv_one_check_at_a_time;

// Whether this version knows each of these VecverifyEquivFlag bits.
bool vv_knows_equiv_flags(uint64_t flags);
unsigned vv_assumptions_of_flags(uint64_t flags);

// Copies a public struct that begins with its size. One from an older header is filled up with zeros. False
// if it is shorter than `first_size`, which is that of its first version, or sets a field that we lack.
bool vv_read_sized_struct(void *ours, size_t our_size, size_t first_size, const void *theirs);

#endif

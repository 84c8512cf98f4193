#ifndef VV_ORACLE_SUPPORT_CLOCK_H
#define VV_ORACLE_SUPPORT_CLOCK_H

#include <time.h>

static inline double vv_as_seconds(struct timespec time) {
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

// Wall time since some fixed moment.
static inline double vv_seconds(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return vv_as_seconds(now);
}

#endif

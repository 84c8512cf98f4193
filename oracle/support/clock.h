#ifndef VV_ORACLE_SUPPORT_CLOCK_H
#define VV_ORACLE_SUPPORT_CLOCK_H

#include <time.h>

// Wall time since some fixed moment.
static inline double vv_seconds(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif

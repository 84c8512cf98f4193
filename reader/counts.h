// The lines of a log's jit-backend-counts section.
#ifndef VV_READER_COUNTS_H
#define VV_READER_COUNTS_H

#include "text/lex.h"

#define VV_COUNTS_SECTION "jit-backend-counts"

enum { VV_AT_ENTRY, VV_AT_LABEL, VV_AT_BRIDGE };

// It has no padding, so its bytes can be a key.
typedef struct VvCounter {
    uint64_t kind;   // a VV_AT_...
    uint64_t number; // the loop's, the label's token, or the address of the bridge's guard
} VvCounter;

typedef struct VvCount {
    VvCounter counter;
    uint64_t passes; // INT64_MAX at most
} VvCount;

typedef VV_LIST(VvCount) VvCounts;

// "entry 2:401", "TargetToken(1398):18556" or "bridge 1399:9089", perhaps after other output.
bool vv_parse_count(const char *text, VvCount *count);

#endif

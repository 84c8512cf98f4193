// One view of every load and store: address = base + index * scale + offset, all wrapping.
#ifndef VV_IR_ACCESS_H
#define VV_IR_ACCESS_H

#include "ir/ir.h"

typedef enum VvRegion {
    VV_REGION_PLAIN,  // array items and raw memory: may overlap at any byte distance
    VV_REGION_FIELD,  // a GC field: overlaps only the same field of the same object
    VV_REGION_LENGTH, // an array's length word: never stored to
    VV_REGION_TICKER, // never stored to, yet each read may give any value
} VvRegion;

typedef struct VvAccess {
    VvRegion region;
    VvRef base;
    VvRef index; // VV_NONE if there is none
    VvRef value; // what a store writes; VV_NONE for a load
    int64_t scale;
    int64_t offset;
    uint32_t bytes; // all that is touched: a whole vector's
    bool is_signed; // whether a narrow scalar load sign-extends
} VvAccess;

// `op` is of class LOAD or STORE. The class guards read memory too, and are not covered here.
VvAccess vv_access_of(const VvTrace *trace, const VvOp *op);
bool vv_reads_ticker(const VvOp *op);

#endif

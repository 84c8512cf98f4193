// What an optimizer believes of a source's values, for people who look for a fault in it.
#ifndef VV_IR_INFERENCES_H
#define VV_IR_INFERENCES_H

#include "ir/ir.h"

typedef struct VvInference {
    VvRef ref; // in the source's last trace, which is its loop
    // Of an integer, as a signed number. From INT64_MIN to INT64_MAX if nothing is known, and for a float.
    int64_t low;
    int64_t high;
    bool is_assumed; // the range is not inferred, but checked at run time
    bool has_step;   // it is `step` more in each iteration than in the one before
    int64_t step;
    const char *lanes;  // their type, such as "u16", "f32" or "mask32"; NULL if it gets none of its own
    const char *remark; // a few words on how it is computed, or NULL
} VvInference;

typedef struct VvInferences {
    const char *summary; // the shape of a step, or why there is none
    VV_LIST(VvInference) values;
} VvInferences;

#endif

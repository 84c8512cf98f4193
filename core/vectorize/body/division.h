/* Divisions in a body. None of them can fault, so each may be moved like a pure operation.
 *
 * A narrow dividend is divided by a constant with a product. Other integers are divided as doubles, which is
 * exact below 2^51 and never traps. What is left is done in scalars, by a divisor that is made harmless. */
#ifndef VV_VECTORIZE_BODY_DIVISION_H
#define VV_VECTORIZE_BODY_DIVISION_H

#include "vectorize/body/body.h"

// A node that has the wanted value if the conditions hold.
typedef struct VvAssumed {
    VvRef value;
    uint32_t count;
    VvRef conditions[3];
} VvAssumed;

// For a target that converts only 32-bit lanes to or from floats.
VvAssumed vv_as_int32(VvBody *body, VvRef value);
VvAssumed vv_lower_division(VvBody *body, VvOpcode opcode, VvRef x, VvRef y);

#endif

/* The form in which a running value passes from one step to the next. In its own form it would put a
 * conversion on its recurrence: an extension of an integer, or a float32's way to a double or to a general
 * register. */
#ifndef VV_UNROLL_TRAVEL_H
#define VV_UNROLL_TRAVEL_H

#include "unroll/copier.h"

typedef enum VvTravelForm {
    VV_AS_IT_IS,
    VV_AS_LOW_HALF,    // an integer of which only `bytes` count
    VV_AS_SINGLE,      // a widened float32, as a vector of one lane with its bits
    VV_AS_SINGLE_BITS, // the bits of a float32, in the same way
} VvTravelForm;

typedef struct VvTravel {
    VvTravelForm form;
    VvType type; // on the way
    uint32_t bytes;
    bool is_signed;
} VvTravel;

VvTravel vv_travel_of_input(const VvLoopStudy *study, VvRef input);
VvTravel vv_travel_of_store(const VvLoopStudy *study, VvRef store);

VvRef vv_depart(VvNumbering *out, VvTravel travel, VvRef value);
VvRef vv_arrive(VvNumbering *out, VvTravel travel, VvRef travelling);
// Whether a value from outside the loop comes back unchanged. VV_NONE if any does.
VvRef vv_write_survives(VvNumbering *out, VvTravel travel, VvRef value);

#endif

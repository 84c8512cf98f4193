// Makes a program that goes wrong simpler, for as long as it goes wrong. See vv_may_replace.
#ifndef VV_HUNT_REDUCE_H
#define VV_HUNT_REDUCE_H

#include "hunt/attempt.h"

// Returns false if it stops early, for lack of time or because the cause turns out to have a program.
// *lead is then the simplest so far.
bool vv_reduce_lead(VvArena *arena, VvHunter *hunter, VvLead *lead);

#endif

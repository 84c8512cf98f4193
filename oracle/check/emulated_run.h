// A run of machine code with the emulator in the processor's place. It is only as right as the lifter.
#ifndef VV_ORACLE_CHECK_EMULATED_RUN_H
#define VV_ORACLE_CHECK_EMULATED_RUN_H

#include "oracle/run/native.h"

// As vv_native_compare, but it maps nothing. Returns false if the run shows nothing: it is too long to
// follow, or it differs after using a value that the lifter leaves open.
bool vv_emulated_compare(VvArena *arena, const VvCode *code, VvIsa isa, const VvNativeCall *call,
                         VvDifference *difference);

#endif

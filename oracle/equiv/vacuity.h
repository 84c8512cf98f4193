// A proof says nothing about a loop that its premises keep every input out of.
#ifndef VV_ORACLE_EQUIV_VACUITY_H
#define VV_ORACLE_EQUIV_VACUITY_H

#include "oracle/equiv/search.h"

// Whether the runs so far leave open that a proof under these assumptions is vacuous; and if so, why.
bool vv_may_be_vacuous(const VvSearch *search, unsigned assumptions);
const char *vv_why_vacuous(const VvSearch *search, unsigned assumptions);
// A VvInputJudge over a VvSearch, which is content once there is a difference or no such doubt.
bool vv_try_for_steps(void *search, const VvInput *input, VvRunOptions options);
// Whether further runs could tell no more about that.
bool vv_stepped_everywhere(const VvSearch *search, unsigned assumptions);
// One that is content only once vv_stepped_everywhere is true, or with a difference.
bool vv_try_for_the_end(void *search, const VvInput *input, VvRunOptions options);

#endif

// A proof says nothing about a loop that its premises keep every input out of.
#ifndef VV_EQUIV_VACUITY_H
#define VV_EQUIV_VACUITY_H

#include "oracle/equiv/search.h"

// Why the runs so far leave open that a proof under these assumptions is vacuous, or NULL.
const char *vv_why_vacuous(const VvSearch *search, unsigned assumptions);
// Whether further runs could tell no more about that.
bool vv_stepped_everywhere(const VvSearch *search, unsigned assumptions);

#endif

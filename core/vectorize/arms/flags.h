/* How one word says which flagged routes vector code may take. It starts as 0, for none.
 *
 * The prover tries each value of the word, so there must be few. Up to four routes have a bit each. More have
 * ranks, in the order of their bridges, and the word counts how many of the first are allowed. */
#ifndef VV_VECTORIZE_ARMS_FLAGS_H
#define VV_VECTORIZE_ARMS_FLAGS_H

#include "vectorize/arms/flat.h"

// The word is below this.
int64_t vv_flag_values(const VvFlat *flat);
// Whether `flags` allows one of the routes; VV_NONE if one of them needs no flag.
VvRef vv_write_is_allowed(VvNumbering *out, const VvFlat *flat, VvRef flags, VvRouteSet routes);
// The flags after scalar code has run that route.
VvRef vv_write_raised_flags(VvBuilder b, const VvFlat *flat, VvRef flags, uint32_t route);

#endif

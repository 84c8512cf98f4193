/* What a witness claims of the accesses that the source has made before a cut point.
 *
 * An arm may load from pages that nothing else touches, so a vector step may lean on such a load only once
 * the source has made it. Its page then stays readable, and a GC field or a length stays clear of other
 * stores. */
#ifndef VV_ORACLE_PROVE_PAST_READS_H
#define VV_ORACLE_PROVE_PAST_READS_H

#include "oracle/prove/path.h"

// Makes the claims the rules' `past_reads`, for the paths that start at the witness.
void vv_assume_past_reads(VvHeapRules *rules, VvSymFrame witness);
// Proves the claims of the source's run so far.
bool vv_prove_past_reads(VvPathCheck *check, VvSymFrame witness);

#endif

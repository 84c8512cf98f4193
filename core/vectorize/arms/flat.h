/* If-conversion: a source loop as one straight trace, in which each operation has the condition under which
 * the source runs it. Values of different arms meet in selects, and so do stores to one place.
 *
 * A route that has loads of its own is flagged: vector code takes it only while one more input, the
 * flags, allows it. Scalar code sets its flag when it has run the route and found all as the flat loop takes
 * it to be, and hands over what it loaded in further inputs. */
#ifndef VV_VECTORIZE_ARMS_FLAT_H
#define VV_VECTORIZE_ARMS_FLAT_H

#include "vectorize/arms/class_guards.h"
#include "vectorize/arms/routes.h"

// Of one operation. The conditions are earlier values of the trace, or VV_NONE for "always".
typedef struct VvFlatNote {
    const VvOp *origin;
    VvRef when;    // the iteration comes to it
    VvRef applies; // the flags allow a route that does; an invariant
    VvAction *action;
    bool is_gate;      // a guard that no iteration takes an arm that the flags do not allow
    bool is_temporary; // a guard that may pass again after a few scalar iterations
} VvFlatNote;

typedef struct VvFlat {
    const VvProgram *source;
    const VvTrace *trace; // its first inputs are the source's. Of its edges, only the jump's values count
    const VvExpanded *expanded; // for each trace of the source

    // The rest is zero if no branch was converted.
    VvRoutes *routes;
    const VvFlatNote *notes;
    VvRouteSet flagged;
    const VvTrace
        *claims; // the part of a witness that says what the flags stand for; NULL if none is flagged
} VvFlat;

static inline uint32_t vv_source_inputs(const VvFlat *flat) {
    return flat->source->traces.items[0]->input_count;
}
// The flags follow the source's inputs.
static inline VvRef vv_flags_input(const VvFlat *flat) {
    return vv_source_inputs(flat);
}

static inline VvFlatNote vv_flat_note(const VvFlat *flat, VvRef ref) {
    return flat->notes ? flat->notes[ref]
                       : (VvFlatNote){.origin = vv_op(flat->trace, ref), .when = VV_NONE, .applies = VV_NONE};
}

// The operation of the source behind a note's origin.
const VvOp *vv_source_op(const VvFlat *flat, const VvOp *origin);

// `source` passes vv_is_loop.
VvFlat vv_flatten(VvArena *arena, const VvProgram *source, bool takes_bounds);
// Writes it again, after more of its loads were found to need a page.
void vv_rewrite_flat(VvFlat *flat);

#endif

// A loop that may leave at any item starts with a few scalar iterations, so that the shortest runs pay for no
// step. They are unrolled under one test of the bounds, which gains what a run that is just longer then
// loses.
#include "unroll/unroll.h"
#include "vectorize/emit/assembly.h"

// A longer body has fewer copies: beside it a failed step counts for less.
enum { MOST_COPIES = 16, MOST_WORK = 128 };

// A search loses nothing by starting again, and its addresses stay as aligned as they were.
static void start_again(VvTrace *step) {
    VvEdge *onward = vv_jump_of(step)->edge;
    onward->iterations = 0;
    for (VvRef input = 0; input < onward->arg_count; input++)
        onward->args[input] = input;
}

void vv_write_run_in(VvAssembly *a) {
    const VvLoopStudy *study = a->may_leave_early ? vv_study_loop(a->arena, a->flat->source) : NULL;
    if (!study)
        return;
    uint32_t copies = study->has_bridges ? MOST_COPIES / 4 : MOST_COPIES;
    while (copies > 1 && copies * study->work > MOST_WORK)
        copies /= 2;
    uint32_t after = a->slots.traces.items[VV_SLOT_START] ? VV_SLOT_START : VV_SLOT_ENTRY;
    uint32_t first = vv_add_unrolled_loop(study, &a->slots, (VvUnrolling){copies, VV_ONE_STEP, after, after});
    VvTrace **traces = &a->slots.traces.items[first];
    traces[0]->witness = vv_identity_witness(a->arena, traces[0], traces[0]->input_count);
    if (!study->has_bridges && a->plan->factor > copies && vv_may_skip(a))
        start_again(traces[1]);
    a->run_in = (VvRange){first, first + 1 + (study->has_bridges ? copies : 1)};
}

/* An input is admitted if it meets the memory facts and the assumptions. One must complete a step of a loop
 * of AFTER, and so must one for each loop that any other input steps through: a scalar tail cannot vouch for
 * a vector loop. A source that never reaches its jump has no steps, and must be run as far as it goes
 * instead. */
#include "oracle/equiv/vacuity.h"

#include "oracle/equiv/exits.h"

#define NO_INPUT                                                                                             \
    "the proof may say nothing: no input that was tried meets the memory facts and assumptions and "

// The first loop that only inputs which are not admitted step through, or 0.
static uint32_t loop_shut_out(const VvSearch *search, unsigned assumptions) {
    for (uint32_t trace = 1; trace < search->pairing->fallback; trace++)
        if (search->pairing->is_head[trace] && search->steps[trace] &&
            !vv_has_step(search, trace, assumptions))
            return trace;
    return 0;
}

bool vv_may_be_vacuous(const VvSearch *search, unsigned assumptions) {
    const VvPairing *pairing = search->pairing;
    if (vv_dead_end(pairing) != VV_NONE)
        return !vv_has_step(search, 0, assumptions);
    for (uint32_t trace = 1; trace < pairing->fallback; trace++)
        if (pairing->is_head[trace] && search->steps[trace])
            return loop_shut_out(search, assumptions) != 0;
    return true;
}

const char *vv_why_vacuous(const VvSearch *search, unsigned assumptions) {
    const VvPairing *pairing = search->pairing;
    VvRef dead_end = vv_dead_end(pairing);
    if (dead_end != VV_NONE)
        return vv_arena_printf(search->arena, NO_INPUT "reaches line %u of BEFORE",
                               vv_op(vv_source_of(pairing), dead_end)->line);
    uint32_t loop = loop_shut_out(search, assumptions);
    if (!loop)
        return NO_INPUT "completes a step of AFTER's loop";
    return vv_arena_printf(search->arena,
                           NO_INPUT "completes a step of the loop that ends at line %u of AFTER",
                           vv_jump_of(pairing->program->traces.items[loop])->line);
}

bool vv_try_for_steps(void *search, const VvInput *input, VvRunOptions options) {
    return vv_try_on_pair(search, input, options) ||
           !vv_may_be_vacuous(search, ((const VvSearch *)search)->wanted);
}

bool vv_stepped_everywhere(const VvSearch *search, unsigned assumptions) {
    const VvPairing *pairing = search->pairing;
    if (vv_dead_end(pairing) != VV_NONE)
        return vv_has_step(search, 0, assumptions);
    for (uint32_t trace = 1; trace < pairing->fallback; trace++)
        if (pairing->is_head[trace] && !vv_has_step(search, trace, assumptions))
            return false;
    return true;
}

/* An input is admitted if it meets the memory facts and the assumptions. One must complete a step of a loop
 * of AFTER, and so must one for each loop that any other input steps through: a scalar tail cannot vouch for
 * a vector loop. A source that never reaches its jump has no steps, and must be run as far as it goes
 * instead. One pass may have a guard that always fails, so it must be run as far as any input takes it. */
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

// For one pass: the operation that only inputs which are not admitted reach, or VV_NONE.
static VvRef operation_shut_out(const VvSearch *search, unsigned assumptions) {
    VvRef by_admitted = 0;
    VvRef by_any = 1;
    for (unsigned met = 0; met < VV_COUNT(search->past_reached); met++) {
        by_any = VV_MAX(by_any, search->past_reached[met]);
        if (met <= VV_ALL_ASSUMPTIONS && (met & assumptions) == assumptions)
            by_admitted = VV_MAX(by_admitted, search->past_reached[met]);
    }
    return by_admitted < by_any ? by_any - 1 : VV_NONE;
}

bool vv_may_be_vacuous(const VvSearch *search, unsigned assumptions) {
    const VvPairing *pairing = search->pairing;
    if (pairing->result_exit != VV_NONE)
        return operation_shut_out(search, assumptions) != VV_NONE;
    if (vv_dead_end(pairing) != VV_NONE)
        return !vv_has_step(search, 0, assumptions);
    for (uint32_t trace = 1; trace < pairing->fallback; trace++)
        if (pairing->is_head[trace] && search->steps[trace])
            return loop_shut_out(search, assumptions) != 0;
    return true;
}

const char *vv_why_vacuous(const VvSearch *search, unsigned assumptions) {
    const VvPairing *pairing = search->pairing;
    if (pairing->result_exit != VV_NONE)
        return vv_arena_printf(search->arena, NO_INPUT "runs line %u of BEFORE",
                               vv_op(vv_source_of(pairing), operation_shut_out(search, assumptions))->line);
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

bool vv_try_for_the_end(void *context, const VvInput *input, VvRunOptions options) {
    const VvSearch *search = context;
    return vv_try_on_pair(context, input, options) || vv_stepped_everywhere(search, search->wanted);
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

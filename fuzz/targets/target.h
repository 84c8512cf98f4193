// What the targets share. libFuzzer and AFL++ both call LLVMFuzzerTestOneInput.
#ifndef VV_FUZZ_TARGETS_TARGET_H
#define VV_FUZZ_TARGETS_TARGET_H

#include "fuzz/generate/generate.h"
#include "fuzz/reduce/check_case.h"
#include "oracle/api/own_optimizer.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Aborts on a finding, which is how an engine learns of one.
static inline void vv_check_or_abort(const uint8_t *bytes, size_t size, const VvBudget *budget) {
    VvArena arena = {0};
    VvStage stage = VV_STAGE_COMPILER;
    VvReproducer subject = vv_decode_fuzz_input(&arena, bytes, size);
    // A stored case may hold a wrong program or wrong code on purpose.
    subject.given = (VvCompiled){0};
    VvReproducer finding = vv_check_case(&arena, &subject, budget, &stage).finding;
    const VvFailure *failure = &finding.failure;
    if (failure->kind) {
        // The engine saves only its own bytes, so the log gets the whole case, with its input and its mutant.
        (void)fprintf(stderr, "vecverify: %s (%s): %s\n%s", vv_failure_name(failure),
                      vv_stage_names[failure->stage], failure->text, vv_reproducer_text(&arena, &finding));
        abort();
    }
    vv_arena_release(&arena);
}

#endif

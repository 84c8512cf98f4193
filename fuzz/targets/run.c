// The optimized program and its machine code against the interpreter.
#include "fuzz/targets/target.h"

// An arena is freed all at once, so a long quarantine finds nothing more, and costs a page fault for each
// block. NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): ASan chooses the name
const char *__asan_default_options(void) {
    return "quarantine_size_mb=8:malloc_context_size=8";
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    vv_check_or_abort(bytes, size, &(VvBudget){.optimizer = &vv_own_optimizer, .runs = VV_FUZZ_RUNS});
    return 0;
}

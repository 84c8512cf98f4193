// The optimized program and its machine code against the interpreter.
#include "fuzz/targets/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    vv_probe_or_abort(bytes, size, &(VvEffort){.runs = VV_FUZZ_RUNS});
    return 0;
}

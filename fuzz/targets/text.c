// The parsers of traces, logs and reproducers, and their printers.
#include "fuzz/soundness/round_trip.h"
#include "fuzz/targets/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    vv_assert_round_trip((VvBytes){bytes, size});
    return 0;
}

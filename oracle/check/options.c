#include "oracle/check/options.h"

const char *const vv_isa_names[] = {[VV_ISA_SSE41] = "sse4.1",
                                    [VV_ISA_AVX2] = "avx2",
                                    [VV_ISA_AVX512] = "avx512",
                                    [VV_ISA_AVX512_VBMI] = "avx512-vbmi",
                                    NULL};
const char *const vv_pass_names[] = {"vectorize", "shuffle", "schedule", NULL};

#include "x86/x86.h"

// The compiler's run-time support reads CPUID once, which matters where a hypervisor traps it. It reports
// AVX2 only if OSXSAVE is set and XGETBV shows that the system saves the ymm registers.
bool vv_x86_supports(VvIsa isa) {
    __builtin_cpu_init();
    return isa == VV_ISA_AVX2 ? __builtin_cpu_supports("avx2") : __builtin_cpu_supports("sse4.1");
}

VvIsa vv_x86_best_isa(void) {
    return vv_x86_supports(VV_ISA_AVX2) ? VV_ISA_AVX2 : VV_ISA_SSE41;
}

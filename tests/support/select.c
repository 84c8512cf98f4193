// ctest runs each test in a process of its own, and names it in VECVERIFY_TEST. So its summary counts a
// skipped test as skipped, and ci/faults can run just the test that catches a fault.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

__attribute__((constructor)) static void select_test(void) {
    cmocka_set_test_filter(getenv("VECVERIFY_TEST"));
}

// Right programs that are hard to prove: each loop of corpus/proofs is proved, down to its bytes.
#include "fuzz/generate.h"
#include "oracle/prove/prove.h"
#include "support/shell.h"

#include <glob.h>
#include <string.h>

#include <cmocka.h>

static void expect_proved(VvArena *arena, VvProver *prover, const char *name, const VvProgram *source,
                          VvOptions compile) {
    VvCheckOptions options = {.compile = compile, .skip_runs = true, .prover = prover};
    VvReport report = vv_check(arena, source, &options);
    if (report.detail || report.machine_detail)
        fail_msg("%s, instruction set %d: %s", name, compile.isa,
                 report.detail ? report.detail : report.machine_detail);
    assert_string_equal(report.machine_verdict, "proved");
}

static void each_loop_is_proved_on_both_instruction_sets(void **state) {
    (void)state;
    glob_t files;
    assert_int_equal(glob("corpus/proofs/*", 0, NULL, &files), 0);
    VvProver *prover = vv_prover_new();
    for (size_t k = 0; k < 2 * files.gl_pathc; k++) {
        VvArena arena = {0};
        const char *text = shell_read_file(&arena, files.gl_pathv[k / 2]);
        const VvProgram *source = vv_decode_fuzz_input(&arena, (const uint8_t *)text, strlen(text)).source;
        VvOptions options = {.isa = k % 2 ? VV_ISA_AVX2 : VV_ISA_SSE41, .passes = VV_PASS_ALL};
        expect_proved(&arena, prover, files.gl_pathv[k / 2], source, options);
        vv_arena_release(&arena);
    }
    vv_prover_free(prover);
    globfree(&files);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_loop_is_proved_on_both_instruction_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The runner alone, with no proof, must catch wrong programs and wrong machine code, and pass right ones.
#include "oracle/check/reproducer.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/support/bits.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"

static VvArena arena;

#define TICKER "getfield_raw_i(i4, descr=<FieldS pypysig_long_struct.c_value 0>)"
#define SCALAR_BODY(exit_0, exit_1, exit_2, back)                                                            \
    "[i0, i1, i2, i3, i4, i5]\n"                                                                             \
    "i6 = int_lt(i0, i1)\n"                                                                                  \
    "guard_true(i6) [i0, i5]" exit_0 "\n"                                                                    \
    "i7 = getarrayitem_raw_i(i2, i0, descr=<ArrayU 4>)\n"                                                    \
    "setarrayitem_raw(i3, i0, i7, descr=<ArrayU 4>)\n"                                                       \
    "i8 = int_add(i0, 1)\n"                                                                                  \
    "guard_not_invalidated() [i8]" exit_1 "\n"                                                               \
    "i9 = " TICKER "\n"                                                                                      \
    "i10 = int_lt(i9, 0)\n"                                                                                  \
    "guard_false(i10) [i8]" exit_2 "\n"                                                                      \
    "jump(i8, i1, i2, i3, i4, i7)" back "\n"
#define GIVE_UP " [i0, i1, i2, i3, i4, i5] -> trace 2\n"

// for (; i < n; i++) last = b[i] = a[i];
static const char SOURCE[] = SCALAR_BODY("", "", "", "");
static const char PROGRAM[] =
    "trace 0:\n"
    "[i0, i1, i2, i3, i4, i5]\n"
    "i6 = int_sub(i3, i2)\n"
    "i7 = int_sub(i6, 1)\n"
    "i8 = uint_lt(i7, 15)\n"
    "guard_false(i8)" GIVE_UP "i9 = int_lt(i0, i1)\n"
    "guard_true(i9)" GIVE_UP "i10 = " TICKER "\n"
    "jump(i0, i1, i2, i3, i4, i5, i10) -> trace 1\n"
    "trace 1:\n"
    "[i0, i1, i2, i3, i4, i5, i20]\n"
    "i6 = int_sub(i1, i0)\n"
    "i7 = uint_gt(i6, 3)\n"
    "guard_true(i7)" GIVE_UP "i21 = " TICKER "\n"
    "i8 = int_lt(i21, 0)\n"
    "guard_false(i8)" GIVE_UP "guard_not_invalidated()" GIVE_UP
    "v9[4xi32] = vec_load_i(i2, i0, 4, 0, descr=<ArrayU 4>)\n"
    "vec_store(i3, i0, v9, 4, 0, descr=<ArrayU 4>)\n"
    "i10 = vec_unpack_i(v9, 3, 1)\n"
    "i11 = int_add(i0, 4)\n"
    "jump(i11, i1, i2, i3, i4, i10, i20) -> trace 1 after 4\n"
    "trace 2:\n" SCALAR_BODY(" -> exit 0", " -> exit 1", " -> exit 2", " -> trace 2 after 1");

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

static const char *replaced(const char *text, const char *old, const char *new) {
    const char *at = strstr(text, old);
    assert_non_null(at);
    return vv_arena_printf(&arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static const char *scratch_directory(void) {
    return shell_run(&arena, "printf %%s $T/cases").out;
}

static VvReport run_given(const char *source, VvCompiled given, bool reassociate) {
    VvCheckOptions options = {.optimizer = &vv_own_optimizer,
                              .compile = {.isa = VV_ISA_SSE41, .reassociate = reassociate},
                              .skip_proof = true,
                              .stop_at_mismatch = true,
                              .out_dir = scratch_directory()};
    return vv_check_given(&arena, parsed(&arena, source), &given, &options);
}

static void expect_caught(VvReport report, VvDifferenceKind kind, const char *what) {
    if (report.difference.kind != kind)
        fail_msg("%s: expected %s, got %s", what, vv_difference_name(kind),
                 report.difference.text ? report.difference.text : "none");
    assert_true(vv_is_wrong(&report));
    VvReplay replay = vv_replay(&arena, &vv_own_optimizer, report.reproducer);
    assert_true(replay.fails);
    shell_expect_part(replay.text, report.difference.text);
}

static void the_right_program_passes(void **state) {
    (void)state;
    VvReport report = run_given(SOURCE, (VvCompiled){.program = parsed(&arena, PROGRAM)}, false);
    assert_int_equal(report.mismatches, 0);
    assert_true(report.runs > 200 && report.vector_steps > 100);
}

static void wrong_programs_are_caught(void **state) {
    static const struct {
        const char *old, *new;
        VvDifferenceKind kind;
    } mistakes[] = {
        {"uint_lt(i7, 15)", "uint_lt(i7, 0)", VV_DIFFERENCE_NONE},
        {"uint_lt(i7, 15)", "uint_lt(i7, 12)", VV_DIFFERENCE_NONE},
        {"uint_gt(i6, 3)", "uint_gt(i6, 2)", VV_DIFFERENCE_STRAY_STORE},
        {"vec_unpack_i(v9, 3, 1)", "vec_unpack_i(v9, 0, 1)", VV_DIFFERENCE_VALUE},
        {"int_add(i0, 4)", "int_add(i0, 0)", VV_DIFFERENCE_PROGRESS},
        {"i21 = " TICKER, "i21 = same_as_i(i20)", VV_DIFFERENCE_TICKER},
        {"int_lt(i21, 0)", "int_lt(i20, 0)", VV_DIFFERENCE_NONE},
        {"guard_not_invalidated()" GIVE_UP, "", VV_DIFFERENCE_TICKER},
        {"i11 =", "i31 = int_add(i0, 4)\ni32 = getarrayitem_raw_i(i2, i31, descr=<ArrayU 4>)\ni11 =",
         VV_DIFFERENCE_STRAY_READ},
        {"i11 =",
         "i30 = getarrayitem_raw_i(i2, i0, descr=<ArrayU 4>)\nsetarrayitem_raw(i2, i0, i30, descr=<ArrayU "
         "4>)\ni11 =",
         VV_DIFFERENCE_STRAY_STORE},
    };
    (void)state;
    for (uint32_t k = 0; k < VV_COUNT(mistakes); k++) {
        const char *text = replaced(PROGRAM, mistakes[k].old, mistakes[k].new);
        VvReport report = run_given(SOURCE, (VvCompiled){.program = parsed(&arena, text)}, false);
        // Where no kind is named, the mistake can show in several ways.
        assert_int_not_equal(report.difference.kind, VV_DIFFERENCE_NONE);
        expect_caught(report, mistakes[k].kind ? mistakes[k].kind : report.difference.kind, mistakes[k].new);
        assert_int_equal(report.verdict, VV_REFUTED);
    }
}

static void reordered_sums_are_compared_where_they_are_exact(void **state) {
    static const char source[] =
        "[i0, i1, i2, f3]\ni4 = int_lt(i0, i1)\nguard_true(i4) [f3]\n"
        "f5 = getarrayitem_raw_f(i2, i0, descr=<ArrayF 8>)\nf6 = float_add(f3, f5)\nf7 = float_add(f6, 3.0)\n"
        "i8 = int_add(i0, 1)\njump(i8, i1, i2, f7)\n";
    (void)state;
    const char *reordered = replaced(replaced(source, "(f3, f5)", "(3.0, f5)"), "(f6, 3.0)", "(f6, f3)");
    VvCompiled right = {.program = parsed(&arena, reordered)};
    VvCompiled wrong = {.program = parsed(&arena, replaced(reordered, "(f6, f3)", "(f5, f3)"))};
    assert_int_equal(run_given(source, right, true).mismatches, 0);
    expect_caught(run_given(source, right, false), VV_DIFFERENCE_VALUE, "without permission");
    expect_caught(run_given(source, wrong, true), VV_DIFFERENCE_VALUE, "a term is lost");
}

// Leaves at once with the word that its input points at.
static const char PEEK[] =
    "[i0]\ni1 = getarrayitem_raw_i(i0, 0, descr=<ArrayS 8>)\nguard_true(0) [i1]\njump(i0)\n";

// The right code for PEEK, with `extra` after it has loaded the pointer into rcx and the word into rdx.
static VvCompiled peek_code(const char *extra, uint32_t size) {
    static const uint8_t head[] = {0x48, 0x8B, 0x0F, 0x48, 0x8B, 0x11};
    static const uint8_t tail[] = {0x48, 0x89, 0x16, 0x31, 0xC0, 0xC3};
    uint8_t *bytes = VV_NEW(&arena, uint8_t, sizeof head + size + sizeof tail);
    memcpy(mempcpy(mempcpy(bytes, head, sizeof head), extra, size), tail, sizeof tail);
    return (VvCompiled){.code = {.bytes = bytes, .size = (uint32_t)(sizeof head + size + sizeof tail)}};
}

static void wrong_machine_code_is_caught_and_survived(void **state) {
#define BYTES(text) text, sizeof(text) - 1
    static const struct {
        const char *instruction;
        const char *bytes;
        uint32_t size;
        VvDifferenceKind kind;
    } mistakes[] = {
        {"inc rdx", BYTES("\x48\xFF\xC2"), VV_DIFFERENCE_VALUE},
        {"mov al, 1; ret", BYTES("\xB0\x01\xC3"), VV_DIFFERENCE_EXIT},
        {"mov al, [rcx + 8]", BYTES("\x8A\x41\x08"), VV_DIFFERENCE_STRAY_READ},
        {"mov al, [rcx - 1]", BYTES("\x8A\x41\xFF"), VV_DIFFERENCE_STRAY_READ},
        {"mov [rcx], rdx", BYTES("\x48\x89\x11"), VV_DIFFERENCE_STRAY_STORE},
        {"jmp $", BYTES("\xEB\xFE"), VV_DIFFERENCE_PROGRESS},
        {"ud2", BYTES("\x0F\x0B"), VV_DIFFERENCE_CRASH},
        {"xor ebx, ebx", BYTES("\x31\xDB"), VV_DIFFERENCE_CRASH},
        {"xor r15d, r15d", BYTES("\x45\x31\xFF"), VV_DIFFERENCE_CRASH},
        {"xor esp, esp", BYTES("\x31\xE4"), VV_DIFFERENCE_CRASH},
        {"std", BYTES("\xFD"), VV_DIFFERENCE_CRASH},
        {"mov [rsi + 8], rdx", BYTES("\x48\x89\x56\x08"), VV_DIFFERENCE_CRASH},
        {"mov [rsi - 8], rdx", BYTES("\x48\x89\x56\xF8"), VV_DIFFERENCE_CRASH},
        {"inc byte [rdi]", BYTES("\xFE\x07"), VV_DIFFERENCE_CRASH},
        {"mov [rip], al", BYTES("\x88\x05\0\0\0\0"), VV_DIFFERENCE_STRAY_STORE},
    };
    (void)state;
    for (uint32_t k = 0; k < VV_COUNT(mistakes); k++) {
        VvReport report = run_given(PEEK, peek_code(mistakes[k].bytes, mistakes[k].size), false);
        assert_true(report.in_machine_code);
        assert_int_equal(report.difference.kind, mistakes[k].kind);
        assert_true(vv_replay(&arena, &vv_own_optimizer, report.reproducer).fails);
    }
    VvReport right = run_given(PEEK, peek_code("", 0), false);
    assert_true(right.runs > 200 && right.mismatches == 0);
}

static void check_real_loop(const char *path, const VvProgram *source) {
    VvCheckOptions options = {
        .optimizer = &vv_own_optimizer, .compile = vv_default_options(), .runs = 64, .skip_proof = true};
    VvReport report = vv_check(&arena, source, &options);
    if (report.mismatches || report.runs < 8 || (report.compiled.lanes && !report.vector_steps))
        fail_msg("%s: %d mismatches in %d runs of %d vector steps", path, (int)report.mismatches,
                 (int)report.runs, (int)report.vector_steps);
    // Halving a number, which is all that this loop does, cannot go on for long.
    if (!report.compiled.lanes || strstr(path, "collatz"))
        return;
    const VvInput *input = NULL;
    assert_int_equal(vv_long_run_inputs(&arena, source, NULL, 100, 1, &input), 1);
    assert_int_equal(vv_interpret(&arena, source, input, (VvRunOptions){0}).iterations, 100);
}

static void inputs_reach_the_vector_code_of_every_real_loop(void **state) {
    (void)state;
    for (char **path = shell_files("corpus/{kernels/*.trace,pypy/loops/*.log}"); *path; path++) {
        const char *text = shell_read_file(&arena, *path);
        VvReader *reader = vv_open_text_reader(&arena, text, strlen(text));
        for (VvLoop loop; vv_read_loop(reader, &arena, &loop);)
            if (loop.program && !vv_first_unmodelled(loop.program))
                check_real_loop(*path, loop.program);
        vv_arena_release(&arena);
    }
}

static void inputs_reach_each_exit_in_each_lane(void **state) {
    enum { EXITS = 4, LANES = 8 };
    const VvProgram *source =
        parsed(&arena, "[i0, i1, p2, i3]\ni4 = int_ne(i0, i1)\nguard_true(i4) []\n"
                       "guard_class(p2, 4711) []\np5 = getfield_gc_r(p2, descr=<FieldP list.items 16>)\n"
                       "i6 = arraylen_gc(p5, descr=<ArrayS 8>)\ni7 = uint_ge(i0, i6)\nguard_false(i7) []\n"
                       "i8 = getarrayitem_gc_i(p5, i0, descr=<ArrayS 8>)\ni9 = int_xor(i8, i3)\ni10 = "
                       "int_eq(i9, 123456789)\n"
                       "guard_false(i10) []\ni11 = int_add(i0, 1)\njump(i11, i1, p2, i3)\n");
    const VvShape *shape = vv_find_shape(&arena, source);
    uint32_t lanes_seen[EXITS] = {0};
    (void)state;
    for (uint64_t seed = 0; seed < 600; seed++) {
        VvSynthesized made = vv_synthesize(&arena, shape, (VvInputRequest){.seed = seed, .step = LANES});
        VvRun run = vv_interpret(&arena, source, made.input,
                                 (VvRunOptions){.iteration_limit = made.options.iteration_limit});
        if (run.ending == VV_ENDING_EXIT)
            lanes_seen[run.exit] |= 1U << run.iterations % LANES;
    }
    const uint32_t expected[EXITS] = {0xFF, 0x01, 0xFF, 0xFF};
    assert_memory_equal(lanes_seen, expected, sizeof expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_right_program_passes),
        cmocka_unit_test(wrong_programs_are_caught),
        cmocka_unit_test(reordered_sums_are_compared_where_they_are_exact),
        cmocka_unit_test(wrong_machine_code_is_caught_and_survived),
        cmocka_unit_test(inputs_reach_the_vector_code_of_every_real_loop),
        cmocka_unit_test(inputs_reach_each_exit_in_each_lane),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}

// The installed package and FetchContent, used from outside the tree.
#include "tests/support/shell.h"

#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

// The .deb is unpacked here, rather than installed: tests leave the system alone.
#define USR "$T/root/usr"
#define LIB "$T/lib/"

static VvArena arena;

static const char *output_of(const char *command) {
    ShellResult result = shell_run(&arena, "set -e; cd $T; %s", command);
    if (result.status != 0)
        fail_msg("%s\ngave status %d:\n%s%s", command, result.status, result.out, result.err);
    return result.out;
}

static int make_package(void **state) {
    (void)state;
    setenv("BUILD", VECVERIFY_BINARY_DIR, 1);
    setenv("SOURCE", VECVERIFY_SOURCE_DIR, 1);
    output_of(
        "cpack --config \"$BUILD/CPackConfig.cmake\" -B .; dpkg-deb -x vecverify_*.deb root; mkdir consumer\n"
        "ln -s $(dirname $(find root -name libvecverify.a)) lib\n"
        "cp \"$SOURCE\"/tests/package/* " USR "/share/doc/vecverify/examples/expression_jit.c consumer");
    return 0;
}

static int release(void **state) {
    (void)state;
    vv_arena_release(&arena);
    return 0;
}

static void the_package_names_its_dependencies_and_its_command_runs(void **state) {
    (void)state;
    const char *depends = output_of("dpkg-deb -f vecverify_*.deb Depends");
    shell_expect_part(depends, "libz3-");
    shell_expect_part(depends, "libzydis");
    shell_expect_part(depends, "libjansson");
    shell_expect_part(
        output_of("cd /; " USR "/bin/vecverify " USR "/share/doc/vecverify/examples/add_f64_for.log"),
        "2 proved");
}

static void lintian_finds_no_error(void **state) {
    (void)state;
    const char *tags = output_of("lintian --fail-on error vecverify_*.deb");
    assert_null(strstr(tags, "package-name-doesnt-match-sonames"));
}

// A package that was built against this one must accept its successors.
static void the_package_promises_its_sonames(void **state) {
    (void)state;
    const char *shlibs = output_of("dpkg-deb -I vecverify_*.deb shlibs");
    shell_expect_part(shlibs, "libvecverify 0.1 vecverify (>= ");
    shell_expect_part(shlibs, "libvecverify_check 0.1 vecverify (>= ");
}

static void the_man_page_and_completion_know_the_options(void **state) {
    (void)state;
    shell_expect_part(
        output_of("man --warnings -l " USR "/share/man/man1/vecverify.1.gz 2>warnings; test ! -s warnings"),
        "--cost-threshold");
    static const char *const cases[][2] = {{"vecverify rep", "replay"},
                                           {"vecverify opt --em", "--emit"},
                                           {"vecverify --isa a", "avx2 avx512 avx512-vbmi"},
                                           {"vecverify opt -o consu", "consumer"}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        assert_string_equal(
            output_of(vv_arena_printf(
                &arena,
                "bash -c '. " USR "/share/bash-completion/completions/vecverify; COMP_WORDS=(%s)\n"
                "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _vecverify; printf %%s \"${COMPREPLY[*]}\"'",
                cases[k][0])),
            cases[k][1]);
}

static void the_libraries_export_exactly_their_headers(void **state) {
    (void)state;
    static const char *const names[] = {"vecverify", "vecverify_check"};
    for (size_t k = 0; k < 2; k++) {
        setenv("NAME", names[k], 1);
        const char *declared = output_of(
            "grep '^[A-Za-z]' " USR "/include/$NAME.h | grep -o 'vecverify_[a-z0-9_]*(' | tr -d '(' | sort");
        shell_expect_part(declared, "_free");
        assert_string_equal(output_of("nm -Dj --defined-only " LIB "lib$NAME.so | sort"), declared);
        assert_string_equal(output_of("nm -gj --defined-only " LIB "lib$NAME.a | sort"), declared);
    }
    assert_null(strstr(output_of("ldd " LIB "libvecverify.so"), "z3"));
}

static void expect_working_jit(const char *command) {
    const char *out = output_of(command);
    shell_expect_part(out, "vectorized, ");
    shell_expect_part(out, "the results are identical");
}

static void pkg_config_finds_it(void **state) {
    (void)state;
    expect_working_jit(
        "export LD_LIBRARY_PATH=$T/lib; export PKG_CONFIG_PATH=$LD_LIBRARY_PATH/pkgconfig\n"
        "c++ consumer/check.cpp $(pkg-config --cflags --libs vecverify_check) -o check; ./check\n"
        "cc -std=c11 -Wpedantic -Werror consumer/*.c $(pkg-config --cflags --libs vecverify) -o jit\n"
        "./jit 'a / (b - 2) * c'");
}

// Without an engine, it is enough that the entry points get their C names.
static void the_fuzzing_example_builds_and_the_mutator_is_found(void **state) {
    (void)state;
    const char *names =
        output_of("export PKG_CONFIG_PATH=$T/lib/pkgconfig\n"
                  "c++ -std=c++20 -xc++ -shared -fPIC -Wl,-z,defs " USR
                  "/share/doc/vecverify/examples/fuzz_optimizer.c \\\n"
                  "  $(pkg-config --cflags --libs vecverify_check) -o target.so\n"
                  "nm -Dj --defined-only target.so $(pkg-config --variable=afl_mutator vecverify_check)");
    shell_expect_part(names, "\nLLVMFuzzerTestOneInput\n");
    shell_expect_part(names, "\nafl_custom_fuzz\n");
}

static void cmake_finds_it_after_a_plain_install(void **state) {
    (void)state;
    output_of("cmake --install \"$BUILD\" --prefix $T/prefix\n"
              "cmake -S consumer -B found -G Ninja -DCMAKE_PREFIX_PATH=$T/prefix; cmake --build found\n"
              "found/check; found/check_static");
    expect_working_jit("found/jit_vecverify");
    expect_working_jit("found/jit_vecverify_static");
}

// The copy stands for a later release, in a project that turns assertions off.
static void fetch_content_builds_it_without_z3_and_with_its_soname_and_assertions(void **state) {
    (void)state;
    output_of(
        "mkdir upstream; (cd \"$SOURCE\"; cp -r CMakeLists.txt core packaging $T/upstream)\n"
        "sed -i '/^project/s/VERSION [0-9.]*/VERSION 7.8.9/' upstream/CMakeLists.txt\n"
        "(cd upstream; git init -q -b main; git add .; git -c user.name=a -c user.email=a@b commit -qm a)\n"
        "cmake -S consumer -B fetched -G Ninja -DGIT_URL=file://$T/upstream -DCMAKE_C_FLAGS=-DNDEBUG \\\n"
        "  -DCMAKE_BUILD_TYPE=MinSizeRel; cmake --build fetched\n"
        "! grep -q ^Z3_ fetched/CMakeCache.txt");
    const char *library =
        output_of("readelf -W --dynamic --dyn-syms $(find fetched -name libvecverify.so.7.8.9)");
    shell_expect_part(library, "soname: [libvecverify.so.0.1]");
    shell_expect_part(library, "__assert_fail");
    expect_working_jit("fetched/jit_vecverify");
    expect_working_jit("fetched/jit_vecverify_static");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_package_names_its_dependencies_and_its_command_runs),
        cmocka_unit_test(lintian_finds_no_error),
        cmocka_unit_test(the_package_promises_its_sonames),
        cmocka_unit_test(the_man_page_and_completion_know_the_options),
        cmocka_unit_test(the_libraries_export_exactly_their_headers),
        cmocka_unit_test(pkg_config_finds_it),
        cmocka_unit_test(the_fuzzing_example_builds_and_the_mutator_is_found),
        cmocka_unit_test(cmake_finds_it_after_a_plain_install),
        cmocka_unit_test(fetch_content_builds_it_without_z3_and_with_its_soname_and_assertions),
    };
    return cmocka_run_group_tests(tests, make_package, release);
}

// Runs the examples of the README and the manual: blocks marked `console`, `trace` and `c program`.
#include "tests/support/shell.h"
#include "text/text.h"

#include <fnmatch.h>
#include <string.h>

#include <cmocka.h>

static VvArena arena;

static void for_each_block(const char *mark, void (*check)(const char *block)) {
    const char *fence = vv_arena_printf(&arena, "```%s\n", mark);
    int blocks = 0;
    for (char **page = shell_files("{README.md,docs/*.md}"); *page; page++) {
        for (const char *at = shell_read_file(&arena, *page); (at = strstr(at, fence)); blocks++) {
            at += strlen(fence);
            check(vv_arena_text(&arena, at, (size_t)(strstr(at, "```") - at)));
        }
    }
    vv_arena_release(&arena);
    assert_true(blocks > 0);
}

// For fnmatch: "..." is anything, and all else stands for itself.
static const char *as_pattern(const char *text, const char *end) {
    char *pattern = VV_NEW(&arena, char, 2 * (size_t)(end - text) + 1);
    for (char *out = pattern; text < end;) {
        if (strncmp(text, "...", 3) == 0) {
            *out++ = '*';
            text += 3;
        } else {
            *out++ = '\\';
            *out++ = *text++;
        }
    }
    return pattern;
}

static void check_session(const char *block) {
    while (*block) {
        assert_memory_equal(block, "$ ", 2);
        const char *shown = strchr(block, '\n') + 1;
        const char *next = strstr(shown - 1, "\n$ ");
        next = next ? next + 1 : shown + strlen(shown);
        // In a directory of its own, so that an example may write files.
        const char *out =
            shell_run(&arena, "ln -sfn \"$PWD/corpus\" $T/corpus; cd $T; PATH=\"%s:$PATH\"; exec 2>&1; %.*s",
                      VECVERIFY_BINARY_DIR, (int)(shown - block - 2), block + 2)
                .out;
        if (fnmatch(as_pattern(shown, next), out, 0) != 0)
            fail_msg("the manual shows:\n%.*sbut the output is:\n%s", (int)(next - block), block, out);
        block = next;
    }
}

static void check_trace(const char *block) {
    VvDiagnostic diagnostic;
    if (!vv_parse_program(&arena, block, strlen(block), &diagnostic))
        fail_msg("line %u: %s\n%s", diagnostic.line, diagnostic.message, block);
}

static void check_program(const char *block) {
    ShellResult result = shell_run(&arena,
                                   "lib='%s/packaging'; cc -Wall -Werror -I\"$lib/include\" -xc - -L\"$lib\" "
                                   "-lvecverify -o $T/program <<'END'\n"
                                   "%sEND\nLD_LIBRARY_PATH=\"$lib\" $T/program",
                                   VECVERIFY_BINARY_DIR, block);
    if (result.status != 0)
        fail_msg("status %d: %s", result.status, result.err);
}

static void commands_print_what_is_shown(void **state) {
    (void)state;
    skip_without_avx2(); // the examples show its lanes
    for_each_block("console", check_session);
}

static void traces_parse(void **state) {
    (void)state;
    for_each_block("trace", check_trace);
}

static void programs_build_and_succeed(void **state) {
    (void)state;
#if defined(VECVERIFY_SANITIZE)
    skip(); // a plain program cannot link the sanitized library
#endif
    for_each_block("c program", check_program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_print_what_is_shown),
        cmocka_unit_test(traces_parse),
        cmocka_unit_test(programs_build_and_succeed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

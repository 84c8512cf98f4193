#include "tests/support/shell.h"

#include "oracle/run/native.h"

#include <glob.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

char *shell_read_file(VvArena *arena, const char *path) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    size_t size = (size_t)ftell(file);
    char *text = VV_NEW(arena, char, size + 1);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    assert_int_equal(fread(text, 1, size, file), size);
    fclose(file);
    return text;
}

char **shell_files(const char *pattern) {
    static glob_t found;
    globfree(&found);
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
    return found.gl_pathv;
}

static int run_script(char *script) {
    pid_t child = 0;
    int status = 0;
    assert_int_equal(
        posix_spawn(&child, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", script, NULL}, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void remove_scratch(void) {
    run_script("rm -rf \"$T\"");
}

static const char *scratch_directory(void) {
    static char path[] = "/tmp/vecverify-test-XXXXXX";
    static const char *made = NULL;
    if (!made) {
        made = mkdtemp(path);
        assert_non_null(made);
        setenv("T", path, 1);
        atexit(remove_scratch);
    }
    return path;
}

ShellResult shell_run(VvArena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *command = vv_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    const char *scratch = scratch_directory();
    int status = run_script(vv_arena_printf(arena, "(%s\n) </dev/null >\"$T/.out\" 2>\"$T/.err\"", command));
    return (ShellResult){status, shell_read_file(arena, vv_arena_printf(arena, "%s/.out", scratch)),
                         shell_read_file(arena, vv_arena_printf(arena, "%s/.err", scratch))};
}

void shell_expect_part(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("expected \"%s\" in:\n%s", part, text ? text : "(null)");
}

void skip_without_program(const char *name) {
    VvArena arena = {0};
    int status = shell_run(&arena, "command -v %s", name).status;
    vv_arena_release(&arena);
    if (status != 0)
        skip();
}

void skip_without_avx512(void) {
    if (!vv_runner_supports(VV_ISA_AVX512_VBMI))
        skip();
}

void skip_without_avx2(void) {
    if (!__builtin_cpu_supports("avx2"))
        skip();
}

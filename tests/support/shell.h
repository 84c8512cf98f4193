// Files and shell commands, for tests that use vecverify from outside.
#ifndef VV_TESTS_SHELL_H
#define VV_TESTS_SHELL_H

#include "ir/arena.h"

// The whole file, followed by a NUL. Fails the test if it cannot be read.
char *shell_read_file(VvArena *arena, const char *path);

// The paths that match a pattern, which may have braces, and then NULL. They last until the next call. Fails
// the test if there is none.
char **shell_files(const char *pattern);

typedef struct ShellResult {
    int status;
    const char *out;
    const char *err;
} ShellResult;

// Runs the command with sh, in which $T is a directory that lasts until the test program ends.
ShellResult shell_run(VvArena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Fails the test, showing the text, unless it holds `part`.
void shell_expect_part(const char *text, const char *part);

// Ends the test as skipped if that program is not installed.
void skip_without_program(const char *name);

// Ends the test as skipped if the processor lacks AVX2. A test that runs code for each instruction set that
// the processor has calls this last: it still fails on wrong SSE4.1 code, but half a test does not pass.
void skip_without_avx2(void);
// The same for either level of AVX-512. Such code has been emulated by then, which is only half a test too.
void skip_without_avx512(void);

#endif

// What the tests of `equiv` share.
#ifndef VV_TESTS_PAIRS_H
#define VV_TESTS_PAIRS_H

#include "oracle/equiv/equiv.h"
#include "passes.h"
#include "shell.h"

#include <string.h>

#define RUN(f, ...) shell_run(&(f)->arena, __VA_ARGS__)
#define EQUIV VECVERIFY_COMMAND " equiv --out $T/found "
#define VERSION "descr=<CompileLoopVersionDescr>"

typedef struct Fixture {
    VvArena arena;
    VvSolver *solver;
} Fixture;

int set_up(void **state);
int tear_down(void **state);

// With the first `old`, which must be there, changed to `new`.
const char *replaced(Fixture *f, const char *text, const char *old, const char *new);
VvPair pair_of(Fixture *f, const char *before, const char *after);
VvEquivReport expect(Fixture *f, VvPair pair, unsigned assumptions, VvVerdict verdict);

#endif

#include "pairs.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

int set_up(void **state) {
    static Fixture fixture;
    fixture.solver = vv_solver_new();
    *state = &fixture;
    return 0;
}

int tear_down(void **state) {
    Fixture *f = *state;
    vv_solver_free(f->solver);
    vv_arena_release(&f->arena);
    return 0;
}

const char *replaced(Fixture *f, const char *text, const char *old, const char *new) {
    const char *at = strstr(text, old);
    assert_non_null(at);
    return vv_arena_printf(&f->arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

VvPair pair_of(Fixture *f, const char *before, const char *after) {
    VvDiagnostic diagnostic;
    VvLoop loop = {.program = vv_parse_program(&f->arena, before, strlen(before), &diagnostic)};
    assert_non_null(loop.program);
    return vv_parse_after(&f->arena, loop, after);
}

VvEquivReport expect(Fixture *f, VvPair pair, unsigned assumptions, const char *verdict) {
    assert_non_null(pair.after);
    VvEquivReport result =
        vv_equiv(&f->arena, &pair, &(VvEquivOptions){.assumptions = assumptions, .solver = f->solver});
    const char *found = vv_verdict_name(result.report.verdict);
    if (strcmp(found, verdict) != 0)
        fail_msg("%s, not %s: %s\n%s", found, verdict, result.report.detail,
                 vv_program_text(&f->arena, pair.after));
    return result;
}

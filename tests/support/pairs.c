#include "pairs.h"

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
    return with_edit(&f->arena, text, old, new);
}

VvPair pair_of(Fixture *f, const char *before, const char *after) {
    return vv_parse_after(&f->arena, (VvLoop){.program = parsed(&f->arena, before)}, after);
}

VvEquivReport expect(Fixture *f, VvPair pair, unsigned assumptions, VvVerdict verdict) {
    assert_non_null(pair.after);
    VvEquivReport result =
        vv_equiv(&f->arena, &pair, &(VvEquivOptions){.assumptions = assumptions, .solver = f->solver});
    if (result.report.verdict != verdict)
        fail_msg("%s, not %s: %s\n%s", vv_verdict_name(result.report.verdict), vv_verdict_name(verdict),
                 result.report.detail, vv_program_text(&f->arena, pair.after));
    return result;
}

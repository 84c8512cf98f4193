#include "oracle/check/failure.h"

#include <stdio.h>
#include <string.h>

const char *const vv_stage_names[] = {"compiler", "program", "code", "prover", NULL};

static const char *const kind_names[] = {
    [VV_FAILURE_NONE] = "",
    [VV_FAILURE_ABORT] = "abort",
    [VV_FAILURE_HANG] = "hang",
    [VV_FAILURE_UNSOUND] = "unsound",
    [VV_FAILURE_UNDECIDED] = "undecided",
    [VV_FAILURE_NOT_RUN] = "not-run",
    [VV_FAILURE_FALSE_STEP] = "false-step",
    [VV_FAILURE_OTHER] = "other",
};

VvFailure vv_failure(VvStage stage, VvFailureKind kind, const char *text) {
    VvFailure failure = {.stage = stage, .kind = kind};
    (void)snprintf(failure.text, sizeof failure.text, "%.*s", (int)strcspn(text, "\r\n"), text);
    return failure;
}

VvFailure vv_failure_of(VvStage stage, VvDifference difference) {
    VvFailure failure = vv_failure(stage, difference.kind ? VV_FAILURE_DIFFERENCE : VV_FAILURE_NONE,
                                   difference.text ? difference.text : "");
    failure.difference = difference.kind;
    return failure;
}

const char *vv_failure_name(const VvFailure *failure) {
    return failure->kind == VV_FAILURE_DIFFERENCE ? vv_difference_name(failure->difference)
                                                  : kind_names[failure->kind];
}

const char *vv_failure_text(VvArena *arena, const VvFailure *failure) {
    return vv_arena_printf(arena, "%s (%s): %s", vv_failure_name(failure), vv_stage_names[failure->stage],
                           failure->text);
}

void vv_name_failure(VvFailure *failure, const char *name) {
    for (failure->kind = 0; failure->kind < VV_FAILURE_OTHER; failure->kind++)
        for (failure->difference = 0; failure->difference <= VV_DIFFERENCE_CRASH; failure->difference++)
            if (strcmp(vv_failure_name(failure), name) == 0)
                return;
    failure->difference = VV_DIFFERENCE_NONE;
}

const char *vv_failure_look(VvArena *arena, const VvFailure *failure) {
    // An abort's text is the C library's or a sanitizer's. UBSan goes on with values, which vary.
    const char *values = strstr(failure->text, "runtime error");
    size_t place = values ? (size_t)(values - failure->text) : strlen(failure->text);
    return vv_arena_printf(arena, "%s %s %.*s", vv_stage_names[failure->stage], vv_failure_name(failure),
                           failure->kind == VV_FAILURE_ABORT ? (int)place : 0, failure->text);
}

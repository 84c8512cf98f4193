#include "oracle/check/failure.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

const char *const vv_stage_names[] = {"compiler", "program", "code", "prover", "optimizer", NULL};

static const char *const kind_names[] = {
    [VV_FAILURE_NONE] = "",
    [VV_FAILURE_ABORT] = "abort",
    [VV_FAILURE_HANG] = "hang",
    [VV_FAILURE_UNSOUND] = "unsound",
    [VV_FAILURE_UNDECIDED] = "undecided",
    [VV_FAILURE_NOT_RUN] = "not-run",
    [VV_FAILURE_MISSING] = "missing",
    [VV_FAILURE_MALFORMED] = "malformed",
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

const char *vv_last_words(const char *errors) {
    static const char *const signs[] = {"Assertion", "runtime error", "SUMMARY", "panicked at"};
    const char *sign = NULL;
    for (size_t k = 0; !sign && k < VV_COUNT(signs); k++)
        sign = strstr(errors, signs[k]);
    int slashes = 0;
    while (sign && sign > errors && sign[-1] != '\n' && (slashes += sign[-1] == '/') < 2)
        sign--;
    return sign;
}

// How much of the text's first `length` bytes reaches to the end of a place such as "fold.c:120"; or 0.
static size_t through_place(const char *text, size_t length) {
    for (size_t dot = 0; dot < length; dot++) {
        size_t colon = dot + 1 + strspn(text + dot + 1, "abcdefghijklmnopqrstuvwxyz");
        if (text[dot] == '.' && colon > dot + 1 && text[colon] == ':' && isdigit((uint8_t)text[colon + 1]))
            return colon + 1 + strspn(text + colon + 1, "0123456789");
    }
    return 0;
}

bool vv_names_a_place(const VvFailure *failure) {
    return through_place(failure->text, strlen(failure->text)) > 0;
}

static bool is_plain_word(const char *word, size_t length) {
    while (length > 0 && strchr(":;,.", word[length - 1]))
        length--;
    for (size_t k = 0; k < length; k++)
        if (!isalpha((uint8_t)word[k]) && word[k] != '_')
            return false;
    return length > 0;
}

// A message's first plain words and places. Names of values, numbers and quotations change with the loop.
static const char *gist_of(VvArena *arena, const char *text) {
    enum { MOST_WORDS = 12 };
    const char *gist = "";
    for (uint32_t words = 0; *text && words < MOST_WORDS; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        size_t kept = is_plain_word(text, length) ? length : through_place(text, length);
        if (kept > 0)
            gist = vv_arena_printf(arena, "%s %.*s", gist, (int)kept, text);
        words += kept > 0;
        text += length;
    }
    return gist;
}

const char *vv_failure_look(VvArena *arena, const VvFailure *failure) {
    if (failure->stage == VV_STAGE_OPTIMIZER)
        return vv_arena_printf(arena, "optimizer %s %d%s", vv_failure_name(failure), failure->status,
                               failure->kind == VV_FAILURE_HANG ? "" : gist_of(arena, failure->text));
    // An abort's text is the C library's or a sanitizer's. UBSan goes on with values, which vary.
    const char *values = strstr(failure->text, "runtime error");
    size_t place = values ? (size_t)(values - failure->text) : strlen(failure->text);
    return vv_arena_printf(arena, "%s %s %.*s", vv_stage_names[failure->stage], vv_failure_name(failure),
                           failure->kind == VV_FAILURE_ABORT ? (int)place : 0, failure->text);
}

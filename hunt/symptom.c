#include "hunt/symptom.h"

#include "ir/arithmetic.h"

#include <string.h>

#define IDENTIFIER "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define FATAL_ERROR "Fatal RPython error: "
#define FRAME "  File \""

enum { MOST_NAME_BYTES = 60, SHOWN_FRAMES = 3 };

// Takes one whole line off *text. NULL if there is none.
static const char *take_line(VvArena *arena, const char **text) {
    const char *end = strchr(*text, '\n');
    if (!end)
        return NULL;
    const char *line = vv_arena_text(arena, *text, (size_t)(end - *text));
    *text = end + 1;
    return line;
}

static const char *identifier_at(VvArena *arena, const char *text) {
    return vv_arena_text(arena, text, VV_MIN(strspn(text, IDENTIFIER), MOST_NAME_BYTES));
}

typedef VV_LIST(const char *) Functions;

// Those of the tracebacks, but for RPython's helpers, which many bugs share. The translator numbers its
// copies of a function, and they are one site.
static Functions functions_in_traceback(VvArena *arena, const char *errors) {
    Functions functions = {0};
    for (const char *line; (line = take_line(arena, &errors));) {
        const char *in = strstr(line, ", in ");
        if (strncmp(line, FRAME, strlen(FRAME)) != 0 || !in)
            continue;
        const char *name = in + strlen(", in ");
        size_t length = strlen(identifier_at(arena, name));
        while (length > 0 && strchr("0123456789_", name[length - 1]))
            length--;
        if (length > 0 && strncmp(name, "ll_", strlen("ll_")) != 0)
            *VV_PUSH(arena, functions) = vv_arena_text(arena, name, length);
    }
    return functions;
}

static VvSymptom symptom_of_abort(VvArena *arena, const char *error, Functions functions) {
    VvSymptom symptom = {VV_ABORTS, .actual = vv_arena_printf(arena, "aborts with " FATAL_ERROR "%s", error)};
    symptom.site = symptom.frames = functions.items[functions.count - 1];
    for (uint32_t k = 2; k <= VV_MIN(functions.count, SHOWN_FRAMES); k++)
        symptom.frames =
            vv_arena_printf(arena, "%s > %s", functions.items[functions.count - k], symptom.frames);
    return symptom;
}

static const char *last_line(VvArena *arena, const char *text) {
    const char *last = "";
    for (const char *line; (line = take_line(arena, &text));)
        last = *line ? line : last;
    return last;
}

static VvSymptom symptom_of_ending(VvArena *arena, const VvPypyRun *run) {
    if (run->ending == VV_PYPY_HUNG)
        return (VvSymptom){VV_HANGS, .actual = "hangs"};
    const char *fatal = strstr(run->errors, FATAL_ERROR);
    Functions functions = functions_in_traceback(arena, run->errors);
    if (fatal && functions.count)
        return symptom_of_abort(arena, identifier_at(arena, fatal + strlen(FATAL_ERROR)), functions);
    const char *signal_name = run->ending == VV_PYPY_CRASHED ? sigabbrev_np(run->code) : NULL;
    const char *how = signal_name ? vv_arena_printf(arena, "dies of SIG%s", signal_name)
                                  : vv_arena_printf(arena, "ends with status %d", run->code);
    const char *complaint = vv_without_addresses(arena, last_line(arena, run->errors));
    return (VvSymptom){VV_DIES,
                       .actual = *complaint ? vv_arena_printf(arena, "%s: %s", how, complaint) : how};
}

static uint32_t count_shared_words(const char *a, const char *b) {
    uint32_t words = 0;
    for (; *a && *a == *b; a++, b++)
        words += *a == ' ';
    return words;
}

VvSymptom *vv_compare_runs(VvArena *arena, const VvPypyRun *right, const VvPypyRun *tested, uint32_t count) {
    VvSymptom *symptoms = VV_NEW(arena, VvSymptom, count);
    if (right->ending != VV_PYPY_FINISHED || tested->ending == VV_PYPY_CUT_SHORT ||
        tested->ending == VV_PYPY_NOT_STARTED)
        return symptoms;
    const char *right_text = right->output;
    const char *tested_text = tested->output;
    for (uint32_t k = 0; k < count; k++) {
        const char *expected = take_line(arena, &right_text);
        const char *actual = take_line(arena, &tested_text);
        if (!expected)
            break;
        bool is_right = actual && strcmp(actual, expected) == 0;
        if (tested->ending != VV_PYPY_FINISHED && (!actual || (is_right && k == count - 1)))
            symptoms[k] = symptom_of_ending(arena, tested);
        else if (!is_right)
            symptoms[k] = (VvSymptom){VV_PRINTS_OTHERWISE, .actual = actual ? actual : "",
                                      .word = actual ? count_shared_words(expected, actual) : 0};
        symptoms[k].expected = expected;
        if (!actual)
            break;
    }
    return symptoms;
}

bool vv_names_exception(const char *line) {
    size_t length = strcspn(line, " ");
    size_t suffix = strlen("Error");
    return length >= suffix && strncmp(line + length - suffix, "Error", suffix) == 0;
}

// A script has no loop but the one under test, not even inside a constructor: PyPy would vectorize that too.
// And it binds no global between the warm-up and a call, since PyPy would then drop the code of a loop that
// uses a name such as `float`.
#include "hunt/script.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct Writer {
    VvArena *arena;
    const VvPyLoop *loop;
    VV_LIST(const char *) lines;
} Writer;

#define TEXT(w, ...) vv_arena_printf((w)->arena, __VA_ARGS__)
#define SAY(w, ...) (*VV_PUSH((w)->arena, (w)->lines) = TEXT(w, __VA_ARGS__))

static const VvPyCall ORDINARY_CALL = {0};

static char name_of(uint32_t array) {
    return (char)('a' + array);
}

static const char *joined(Writer *w, const char *list, const char *separator, const char *item) {
    return *list ? TEXT(w, "%s%s%s", list, separator, item) : item;
}

static const char *number_text(Writer *w, VvPyNumber number, bool is_float) {
    if (!is_float)
        return TEXT(w, "%" PRId64, (int64_t)number);
    double value = (double)number;
    if (isnan(value))
        return "float('nan')";
    if (isinf(value))
        return value < 0 ? "float('-inf')" : "float('inf')";
    if (value == trunc(value) && fabs(value) < 1e16)
        return TEXT(w, "%.1f", value);
    const char *text = "";
    for (int digits = 1; digits <= DBL_DECIMAL_DIG && strtod(text, NULL) != value; digits++)
        text = TEXT(w, "%.*g", digits, value);
    return text;
}

// Expressions.

typedef struct Phrase {
    const char *text;
    bool is_float;
    bool needs_brackets; // as an operand
} Phrase;

static Phrase converted(Writer *w, Phrase phrase, bool to_float) {
    if (phrase.is_float == to_float)
        return phrase;
    return (Phrase){TEXT(w, "%s(%s)", to_float ? "float" : "int", phrase.text), to_float, false};
}

static Phrase phrase_of(Writer *w, const VvPyExpression *expression, uint32_t at);

static Phrase operation_phrase(Writer *w, const VvPyExpression *expression, uint32_t at) {
    const VvPyOperatorInfo *info = &vv_py_operators[expression->terms[at].which];
    bool is_call = strchr(info->before, '(');
    Phrase whole = {"", info->typing == VV_PY_GIVES_FLOAT, !is_call};
    uint32_t end = vv_py_operand_end(expression, at);
    for (at++; at < end; at = vv_py_operand_end(expression, at)) {
        Phrase operand = phrase_of(w, expression, at);
        if (info->typing == VV_PY_ON_INTS)
            operand = converted(w, operand, false);
        whole.is_float |= operand.is_float && info->typing == VV_PY_LIKE_OPERANDS;
        const char *text = operand.needs_brackets && !is_call ? TEXT(w, "(%s)", operand.text) : operand.text;
        whole.text = joined(w, whole.text, info->between ? info->between : "", text);
    }
    whole.text = TEXT(w, "%s%s%s", info->before, whole.text, info->after);
    return whole;
}

static Phrase phrase_of(Writer *w, const VvPyExpression *expression, uint32_t at) {
    static const char *const variables[] = {
        [VV_PY_I] = "i", [VV_PY_K] = "k", [VV_PY_S] = "s", [VV_PY_T] = "t"};
    const VvPyTerm *term = &expression->terms[at];
    switch (term->kind) {
    case VV_PY_ITEM:
        return (Phrase){TEXT(w, "%c[%s]", name_of((uint32_t)term->which), vv_py_indexes[term->index].text),
                        vv_py_type_of(w->loop, (uint32_t)term->which)->is_float, false};
    case VV_PY_CONSTANT: return (Phrase){TEXT(w, "%d", term->which), false, false};
    case VV_PY_VARIABLE:
        return (Phrase){variables[term->which], term->which != VV_PY_I && vv_py_has_floats(w->loop), false};
    case VV_PY_OPERATION: break;
    }
    return operation_phrase(w, expression, at);
}

// The function.

// A value is converted for its target. A list that gets an item of another type is no longer an array of
// numbers to PyPy, and a variable that changes its type keeps the loop from closing.
static const char *statement_text(Writer *w, const VvPyStatement *statement) {
    const VvPyExpression *parts = statement->parts;
    Phrase value = phrase_of(w, &parts[VV_PY_VALUE], 0);
    const char *text = TEXT(w, "return %s", value.text);
    if (parts[VV_PY_TARGET].count) {
        Phrase target = phrase_of(w, &parts[VV_PY_TARGET], 0);
        text = TEXT(w, "%s = %s", target.text, converted(w, value, target.is_float).text);
    }
    if (parts[VV_PY_CONDITION].count)
        text = TEXT(w, "if %s: %s", phrase_of(w, &parts[VV_PY_CONDITION], 0).text, text);
    return text;
}

static bool has_variable(const Writer *w, VvPyVariable variable) {
    return vv_py_has_term(w->loop, VV_PY_VARIABLE, (int32_t)variable);
}

// Each name is followed by `suffix`.
static const char *array_list(Writer *w, const VvPyCall *call, const char *suffix) {
    const char *list = "";
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (vv_py_has_array(w->loop, array))
            list = joined(w, list, ", ", TEXT(w, "%c%s", name_of(vv_array_behind(call, array)), suffix));
    return list;
}

static void write_function(Writer *w) {
    const VvPyHeadInfo *head = &vv_py_heads[w->loop->head];
    SAY(w, "def kernel(%s, %sn):", array_list(w, &ORDINARY_CALL, ""), has_variable(w, VV_PY_K) ? "k, " : "");
    if (has_variable(w, VV_PY_S) || has_variable(w, VV_PY_T))
        SAY(w, "    %s%s%s", has_variable(w, VV_PY_S) ? "s = " : "", has_variable(w, VV_PY_T) ? "t = " : "",
            number_text(w, 0, vv_py_has_floats(w->loop)));
    if (head->start)
        SAY(w, "    %s", head->start);
    SAY(w, "    %s", head->text);
    for (uint32_t k = 0; k < w->loop->count; k++)
        SAY(w, "        %s", statement_text(w, &w->loop->statements[k]));
    if (head->advance)
        SAY(w, "        %s", head->advance);
    if (has_variable(w, VV_PY_S))
        SAY(w, "    return s");
}

// Calls.

static void write_imports(Writer *w) {
    const char *imports = "";
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (vv_py_has_array(w->loop, array) && vv_py_type_of(w->loop, array)->opening[0] == 'a')
            imports = "from array import array";
    if (vv_py_has_term(w->loop, VV_PY_OPERATION, VV_PY_WRAPPING_ADD))
        imports = joined(w, imports, "; ", "from __pypy__.intop import int_add");
    if (*imports)
        SAY(w, "%s", imports);
}

static void write_arrays(Writer *w, const char *indent) {
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++) {
        if (!vv_py_has_array(w->loop, array))
            continue;
        const VvPyTypeInfo *type = vv_py_type_of(w->loop, array);
        bool is_list = !*type->opening;
        uint32_t period = vv_ordinary_period(w->loop, array);
        uint32_t repeats = vv_ordinary_length(w->loop, array) / period;
        const char *items = "";
        for (uint32_t k = 0; k < period; k++)
            items = joined(w, items, ", ",
                           number_text(w, vv_ordinary_item(w->loop, array, k), type->is_float && is_list));
        SAY(w, "%s%c = %s[%s]%s * %u", indent, name_of(array), type->opening, items, is_list ? "" : ")",
            repeats);
    }
}

static const char *arguments(Writer *w, const VvPyCall *call, const char *suffix, int64_t n) {
    const char *list = array_list(w, call, suffix);
    if (has_variable(w, VV_PY_K))
        list = TEXT(w, "%s, %s", list, number_text(w, vv_k_of(call), vv_py_has_floats(w->loop)));
    return TEXT(w, "%s, %" PRId64, list, n);
}

static void write_warm_up(Writer *w, const char *indent) {
    SAY(w, "%skernel(%s)  # gets the loop compiled", indent,
        arguments(w, &ORDINARY_CALL, "[:]", vv_n_for(w->loop, VV_WARM_UP_TRIPS)));
}

static void write_oddities(Writer *w, const VvPyCall *call, const char *indent) {
    const char *line = "";
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        if (call->arrays[array].is_short)
            line = joined(w, line, "; ",
                          TEXT(w, "del %c[%u:]", name_of(array), vv_length_in_call(w->loop, call, array)));
    for (const VvOddItem *odd = call->odd_items; odd < call->odd_items + call->odd_count; odd++)
        line = joined(w, line, "; ",
                      TEXT(w, "%c[%u] = %s", name_of(vv_array_behind(call, odd->array)),
                           vv_index_of(w->loop, call, odd->array, odd->place),
                           number_text(w, odd->value, vv_py_type_of(w->loop, odd->array)->is_float)));
    if (*line)
        SAY(w, "%s%s", indent, line);
}

static const char *view_text(Writer *w, const VvPyView *view) {
    const char *text = "";
    for (const VvPySlice *slice = view->slices; slice < view->slices + view->count; slice++)
        text = TEXT(w, "%s, *%c[%u:%u]", text, name_of(slice->array), slice->start, slice->end);
    return text;
}

VvPyView vv_whole_view(const VvPyLoop *loop, const VvPyCall *call) {
    VvPyView view = {0};
    for (uint32_t array = 0; array < VV_PY_ARRAYS && call->lead; array++)
        if (vv_py_array_use(loop, array).is_stored) {
            uint32_t reach = vv_items_in_reach(loop, array, vv_n_of(loop, call));
            uint32_t length = vv_length_in_call(loop, call, array);
            view.slices[view.count++] = (VvPySlice){vv_array_behind(call, array), 0, VV_MIN(reach, length)};
        }
    return view;
}

// Whole programs.

static const char *finish(const Writer *w, bool keeps_blank_lines) {
    size_t bytes = 1;
    VV_FOR_EACH (line, w->lines)
        bytes += strlen(*line) + 1;
    char *text = VV_NEW(w->arena, char, bytes);
    char *end = text;
    VV_FOR_EACH (line, w->lines)
        if (**line || keeps_blank_lines)
            end = stpcpy(stpcpy(end, *line), "\n");
    return text;
}

static void write_blank_line(Writer *w) {
    *VV_PUSH(w->arena, w->lines) = "";
}

const char *vv_function_text(VvArena *arena, const VvPyLoop *loop) {
    Writer w = {.arena = arena, .loop = loop};
    write_function(&w);
    return finish(&w, false);
}

// PyPy takes longer to compile such a script than to run it, so the calls share all the text that they can.
const char *vv_trial_script(VvArena *arena, const VvPyLoop *loop, VvPyCalls calls) {
    Writer writer = {.arena = arena, .loop = loop};
    Writer *w = &writer;
    write_imports(w);
    write_function(w);
    const char *arrays = array_list(w, &ORDINARY_CALL, "");
    SAY(w, "def fresh():");
    write_arrays(w, "    ");
    SAY(w, "    return %s", arrays);
    SAY(w, "def attempt(*arguments):");
    SAY(w, "    try: return kernel(*arguments)");
    SAY(w, "    except Exception as error: return type(error).__name__");
    SAY(w, "def show(*words):");
    SAY(w, "    print(' '.join(map(str, words)), flush=True)");
    SAY(w, "    return fresh()");
    SAY(w, "def main():");
    SAY(w, "    %s = fresh()", arrays);
    write_warm_up(w, "    ");
    VV_FOR_EACH (call, calls) {
        VvPyView view = vv_whole_view(loop, call);
        write_oddities(w, call, "    ");
        if (call->lead)
            SAY(w, "    %s = show(attempt(%s)%s)", arrays, arguments(w, call, "", vv_n_of(loop, call)),
                view_text(w, &view));
        else
            SAY(w, "    show('done')");
    }
    SAY(w, "main()");
    return finish(w, false);
}

const char *vv_report_script(VvArena *arena, const VvPyLoop *loop, const VvPyCall *call, const VvPyView *view,
                             uint32_t most_lines) {
    Writer writer = {.arena = arena, .loop = loop};
    Writer *w = &writer;
    write_imports(w);
    write_blank_line(w);
    write_function(w);
    write_blank_line(w);
    write_arrays(w, "");
    write_warm_up(w, "");
    write_oddities(w, call, "");
    const char *result =
        call->lead ? TEXT(w, "kernel(%s)", arguments(w, call, "", vv_n_of(loop, call))) : "'done'";
    if (call->lead && !view->never_raises) {
        SAY(w, "try: result = %s", result);
        SAY(w, "except Exception as error: result = type(error).__name__");
        result = "result";
    }
    SAY(w, "print(%s%s)", result, view_text(w, view));
    return finish(w, w->lines.count <= most_lines);
}

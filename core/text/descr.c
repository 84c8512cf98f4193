#include "text/descr.h"

#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

// The descrs that PyPy's own tests name.
static const VvDescr *look_up_test_descr(VvSpan name) {
#define FIELD(letter, field, at)                                                                             \
    {.kind = VV_DESCR_FIELD,                                                                                 \
     .element = (letter),                                                                                    \
     .size = 8,                                                                                              \
     .is_sized = true,                                                                                       \
     .offset = (at),                                                                                         \
     .name = (field)}
    static const VvDescr fields[] = {FIELD('S', "valuedescr", 8), FIELD('F', "floatdescr", 16),
                                     FIELD('P', "nextdescr", 24), FIELD('P', "otherdescr", 32)};
#undef FIELD
    static const struct {
        const char *name;
        char element;
        uint8_t size;
    } arrays[] = {{"chararraydescr", 'U', 1},
                  {"char", 'U', 1},
                  {"rawarraydescr_char", 'U', 1},
                  {"floatarraydescr", 'F', 8},
                  {"double", 'F', 8},
                  {"rawarraydescr_float", 'F', 8},
                  {"arraydescr", 'S', 8},
                  {"long", 'S', 8},
                  {"rawarraydescr", 'S', 8},
                  {"float32arraydescr", 'U', 4},
                  {"float", 'U', 4},
                  {"arraydescr2", 'P', 8},
                  {"int16arraydescr", 'S', 2},
                  {"short", 'S', 2},
                  {"int32arraydescr", 'S', 4},
                  {"int", 'S', 4}};
    for (size_t k = 0; k < COUNT(arrays); k++)
        if (vv_span_is(name, arrays[k].name))
            return vv_array_descr(arrays[k].element, arrays[k].size);
    for (size_t k = 0; k < COUNT(fields); k++)
        if (vv_span_is(name, fields[k].name))
            return &fields[k];
    return NULL;
}

// From the letter K of "<ArrayK SIZE>".
static const VvDescr *parse_array(const char *at) {
    char *end = NULL;
    unsigned long size = strtoul(at + 1, &end, 10);
    return size <= 8 && *vv_skip_blanks(end) == '>' ? vv_array_descr(*at, (uint32_t)size) : NULL;
}

// Takes the last word off `text`, with the blanks before it.
static VvSpan take_last_word(VvSpan *text) {
    const char *end = text->text + text->length;
    const char *start = end;
    while (start > text->text && !vv_is_blank(start[-1]))
        start--;
    text->length = (uint32_t)(start - text->text);
    while (text->length && vv_is_blank(text->text[text->length - 1]))
        text->length--;
    return (VvSpan){start, (uint32_t)(end - start)};
}

static bool parse_offset(VvSpan word, int64_t *offset) {
    char *end = NULL;
    if (word.length == 0 || word.length > 18 || *word.text == '+')
        return false;
    *offset = strtoll(word.text, &end, 10);
    return end == word.text + word.length;
}

static bool parse_size(VvSpan word, VvDescr *field) {
    bool is_integer = field->element == 'S' || field->element == 'U';
    char digit = word.text[word.length - 1];
    field->is_sized = true;
    field->size = (uint8_t)(digit - '0');
    return word.length == strlen("size=8") && strchr(is_integer ? "1248" : "8", digit);
}

// "NAME OFFSET", and then `pure` and `size=N` in any order. The name may hold spaces.
static const VvDescr *parse_field(VvArena *arena, char element, VvSpan text, const char **problem) {
    VvDescr field = {.kind = VV_DESCR_FIELD, .element = element, .size = 8};
    VvSpan word = take_last_word(&text);
    for (;; word = take_last_word(&text)) {
        if (vv_span_is(word, "pure") && !field.is_pure) {
            field.is_pure = true;
        } else if (!vv_span_starts(word, "size=")) {
            break;
        } else if (field.is_sized || !parse_size(word, &field)) {
            *problem = "a field has one size: 1, 2, 4 or 8 for S and U, and 8 for F and P";
            return NULL;
        }
    }
    if (!strchr("SUFP", element) || text.length == 0 || !parse_offset(word, &field.offset))
        return NULL;
    field.name = vv_arena_text(arena, text.text, text.length);
    return vv_arena_copy(arena, &field, 1, sizeof field);
}

// What lies between the first `skipped` bytes, with the blanks after them, and the closing bracket.
static VvSpan contents(VvSpan text, size_t skipped) {
    const char *start = vv_skip_blanks(text.text + skipped);
    return (VvSpan){start, (uint32_t)(text.text + text.length - 1 - start)};
}

// NULL if it is no array or field. Then *problem may say why.
static const VvDescr *parse_known(VvArena *arena, VvSpan text, const char **problem) {
    enum { LETTER = sizeof "<Field" - 1 };
    bool is_bracketed = text.length > LETTER + 1 && text.text[text.length - 1] == '>';
    if (is_bracketed && vv_span_starts(text, "<Array"))
        return parse_array(text.text + LETTER);
    if (is_bracketed && vv_span_starts(text, "<Field"))
        return parse_field(arena, text.text[LETTER], contents(text, LETTER + 1), problem);
    return look_up_test_descr(text);
}

const VvDescr *vv_parse_descr(VvArena *arena, VvSpan text) {
    const char *problem = NULL;
    const VvDescr *descr = parse_known(arena, text, &problem);
    if (descr)
        return descr;
    VvDescr other = {.kind = VV_DESCR_OTHER, .name = vv_arena_text(arena, text.text, text.length)};
    return vv_arena_copy(arena, &other, 1, sizeof other);
}

const char *vv_descr_problem(VvArena *arena, VvSpan text) {
    const char *problem = NULL;
    return parse_known(arena, text, &problem) ? NULL : problem;
}

#include "text/descr.h"

#include "text/characters.h"

#include <stdlib.h>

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
    for (size_t k = 0; k < VV_COUNT(arrays); k++)
        if (vv_span_is(name, arrays[k].name))
            return vv_array_descr(arrays[k].element, arrays[k].size);
    for (size_t k = 0; k < VV_COUNT(fields); k++)
        if (vv_span_is(name, fields[k].name))
            return &fields[k];
    return NULL;
}

// RPython's types in a 64-bit VM. UniChar is left out: it has 2 or 4 bytes, depending on the build.
static bool look_up_type(VvSpan name, VvDescr *descr) {
    static const struct {
        const char *name;
        char element;
        uint8_t size;
    } types[] = {
        {"Signed", 'S', 8},
        {"Unsigned", 'U', 8},
        {"SignedLongLong", 'S', 8},
        {"UnsignedLongLong", 'U', 8},
        {"LONGLONG", 'S', 8},
        {"ULONGLONG", 'U', 8},
        {"INT", 'S', 4},
        {"UINT", 'U', 4},
        {"SHORT", 'S', 2},
        {"USHORT", 'U', 2},
        {"SIGNEDCHAR", 'S', 1},
        {"UCHAR", 'U', 1},
        {"Char", 'U', 1},
        {"Bool", 'U', 1},
        {"Float", 'F', 8},
        {"SingleFloat", 'U', 4},
        {"Address", 'U', 8},
        {"NonGcPtr", 'U', 8},
        {"GcPtr", 'P', 8},
    };
    for (size_t k = 0; k < VV_COUNT(types); k++) {
        if (vv_span_is(name, types[k].name)) {
            descr->element = types[k].element;
            descr->size = types[k].size;
            return true;
        }
    }
    return false;
}

// A descr being read. It needs no arena, since every line of a log is looked at.
typedef struct Parse {
    VvDescr descr;
    VvSpan name; // of a field
    const char *problem;
} Parse;

#define NO_SIZE "this descr does not give the size of its items; write it as in <ArrayU 4>"
#define NO_LAYOUT                                                                                            \
    "this descr is from an untranslated PyPy, and gives no layout; record the log with a translated one"

static bool reject(Parse *p, const char *problem) {
    p->problem = problem;
    return false;
}

// Takes `prefix` off the front, with the blanks after it.
static bool take_prefix(VvSpan *text, const char *prefix) {
    if (!vv_span_starts(*text, prefix))
        return false;
    size_t length = strlen(prefix);
    while (length < text->length && vv_is_blank(text->text[length]))
        length++;
    *text = (VvSpan){text->text + length, text->length - (uint32_t)length};
    return true;
}

static bool take_suffix(VvSpan *text, const char *suffix) {
    if (!vv_span_ends(*text, suffix))
        return false;
    text->length -= (uint32_t)strlen(suffix);
    return true;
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
static bool parse_field(Parse *p, VvSpan text) {
    VvDescr *field = &p->descr;
    field->kind = VV_DESCR_FIELD;
    VvSpan word = take_last_word(&text);
    for (;; word = take_last_word(&text)) {
        if (vv_span_is(word, "pure") && !field->is_pure)
            field->is_pure = true;
        else if (!vv_span_starts(word, "size="))
            break;
        else if (field->is_sized || !parse_size(word, field))
            return reject(p, "a field has one size: 1, 2, 4 or 8 for S and U, and 8 for F and P");
    }
    p->name = text;
    field->is_ticker = vv_span_starts(text, "pypysig_long_struct");
    return text.length && parse_offset(word, &field->offset);
}

// "K NAME OFFSET", after "<Field".
static bool parse_lettered_field(Parse *p, VvSpan text) {
    char letter[] = {*text.text, '\0'};
    p->descr = (VvDescr){.element = *letter, .size = 8};
    return *letter && strchr("SUFP", *letter) && take_prefix(&text, letter) && parse_field(p, text);
}

// "K SIZE", after "<Array". The closing bracket stops the number.
static bool parse_lettered_array(Parse *p, VvSpan text) {
    char *end = NULL;
    unsigned long size = text.length ? strtoul(text.text + 1, &end, 10) : 0;
    p->descr = (VvDescr){.kind = VV_DESCR_ARRAY, .element = *text.text, .size = (uint8_t)size};
    return end && size <= 8 && *vv_skip_blanks(end) == '>';
}

// Up to 1.7, the name gave the type: "SignedArrayDescr", "FloatArrayNoLengthDescr" or "BoolFieldDescr NAME
// OFFSET".
static bool parse_typed(Parse *p, VvSpan text) {
    VvSpan type = vv_word_at(text.text);
    const char *rest = vv_skip_blanks(type.text + type.length);
    if (take_suffix(&type, "ArrayDescr") || take_suffix(&type, "ArrayNoLengthDescr")) {
        p->descr.kind = VV_DESCR_ARRAY;
        return look_up_type(type, &p->descr) || reject(p, NO_SIZE);
    }
    if (!take_suffix(&type, "FieldDescr"))
        return false;
    p->descr.is_sized = look_up_type(type, &p->descr);
    if (!p->descr.is_sized)
        return reject(p, "this descr does not give the field's size; write it as in <FieldU name 16 size=4>");
    return parse_field(p, (VvSpan){rest, (uint32_t)(text.text + text.length - rest)});
}

// "GcArray of Signed >)" or "Array of * GcStruct object { typeptr } {'nolength': True} >)", after
// "ArrayDescr(<".
static bool parse_untranslated_array(Parse *p, VvSpan text) {
    if (!take_prefix(&text, "GcArray of") && !take_prefix(&text, "Array of"))
        return reject(p, NO_LAYOUT);
    VvSpan type = vv_word_at(text.text);
    if (take_prefix(&text, "*")) {
        VvSpan target = vv_word_at(text.text);
        VvSpan rest = {target.text + target.length, text.length - target.length};
        bool is_gc = vv_span_starts(target, "Gc") || vv_span_starts(rest, " (gcopaque)");
        type = vv_span(is_gc ? "GcPtr" : "NonGcPtr");
    }
    p->descr.kind = VV_DESCR_ARRAY;
    return look_up_type(type, &p->descr) || reject(p, NO_SIZE);
}

static bool parse(Parse *p, VvSpan text) {
    if (take_prefix(&text, "ArrayDescr(<"))
        return parse_untranslated_array(p, text);
    if (vv_span_starts(text, "FieldDescr(") || vv_span_starts(text, "<Descr ") ||
        vv_span_has(text, "<FieldOffset ") || vv_span_has(text, "<ItemOffset "))
        return reject(p, NO_LAYOUT);
    if (!take_suffix(&text, ">"))
        return false;
    if (take_prefix(&text, "<Array"))
        return parse_lettered_array(p, text);
    if (take_prefix(&text, "<Field"))
        return parse_lettered_field(p, text);
    return take_prefix(&text, "<") && parse_typed(p, text);
}

const VvDescr *vv_parse_descr(VvArena *arena, VvSpan text) {
    Parse p = {0};
    const VvDescr *known = NULL;
    if (!parse(&p, text)) {
        known = look_up_test_descr(text);
    } else if (p.descr.kind == VV_DESCR_ARRAY) {
        known = vv_array_descr(p.descr.element, p.descr.size);
    } else {
        p.descr.name = vv_arena_text(arena, p.name.text, p.name.length);
        known = vv_arena_copy(arena, &p.descr, 1, sizeof p.descr);
    }
    if (known)
        return known;
    VvDescr other = {.kind = VV_DESCR_OTHER, .name = vv_arena_text(arena, text.text, text.length)};
    return vv_arena_copy(arena, &other, 1, sizeof other);
}

bool vv_scan_descr(VvSpan text, VvDescr *descr, VvSpan *name) {
    Parse p = {0};
    bool is_known = parse(&p, text);
    *descr = p.descr;
    *name = p.name;
    return is_known;
}

const char *vv_explain_descr(VvArena *arena, VvSpan text, const char *expectation) {
    Parse p = {0};
    if (!parse(&p, text) && p.problem)
        return p.problem;
    const char *message = vv_arena_printf(
        arena, "%s, as in <ArrayS 4>, <ArrayF 8> or <FieldS name 16>; this one is not known", expectation);
    return vv_blame_odd_character(arena, message, text.text, text.text + text.length);
}

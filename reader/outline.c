#include "reader/outline.h"

#include <stdlib.h>

bool vv_is_optimized(const VvSection *section) {
    if (section->name[0])
        return vv_span_starts(vv_span(section->name), "jit-log-opt");
    return section->number >= -1; // the vectorizer's own listings are numbered -2
}

bool vv_begins_with_op(const VvLine *line, const char *name) {
    return vv_span_is(vv_word_at(vv_skip_offset(line->text)), name);
}

VvSpan vv_token_of(const VvLine *line) {
    const char *start = strstr(line->text, "descr=");
    return start ? (VvSpan){start, (uint32_t)strcspn(start, ")")} : (VvSpan){0};
}

int64_t vv_loop_named_by(VvSpan token) {
    return vv_span_starts(token, "descr=<Loop") ? strtoll(token.text + strlen("descr=<Loop"), NULL, 10) : -1;
}

const VvLine *vv_find_hot_loop(const VvSection *section, const VvLine *jump) {
    const VvLine *first = section->body.lines.items;
    VvSpan token = vv_token_of(jump);
    // Only labels and jumps have these, so a line with the token is the label even if its name is spoilt.
    bool is_of_label = vv_span_starts(token, "descr=TargetToken(");
    for (const VvLine *line = jump; line-- != first;) {
        bool is_label = vv_begins_with_op(line, "label") || (is_of_label && !vv_begins_with_op(line, "jump"));
        if (is_label && (!token.length || vv_spans_equal(vv_token_of(line), token)))
            return line;
    }
    bool goes_to_inputs =
        !token.length || (section->number >= 0 && vv_loop_named_by(token) == section->number);
    return goes_to_inputs ? first : NULL;
}

const VvLine *vv_find_last_op(const VvLineStore *body) {
    for (uint32_t k = body->lines.count; k-- > 0;)
        if (vv_begins_with_op(&body->lines.items[k], "jump") ||
            vv_begins_with_op(&body->lines.items[k], "finish"))
            return &body->lines.items[k];
    return NULL;
}

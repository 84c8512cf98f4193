#include "reader/log_signs.h"

#include <stdlib.h>

void vv_add_signs(VvWordSigns *signs, const VvWordSigns *more) {
    vv_note_sign(&signs->proof_of_32, more->proof_of_32.what, more->proof_of_32.line);
    vv_note_sign(&signs->hint_at_32, more->hint_at_32.what, more->hint_at_32.line);
    signs->proves_64 |= more->proves_64;
    signs->hints_at_64 |= more->hints_at_64;
}

// Up to the first closing bracket; for a field of an array's item, the field's own descr.
static VvSpan find_descr(const char *op) {
    static const char interior[] = "<InteriorFieldDescr ";
    const char *start = strstr(op, "descr=");
    if (!start)
        return (VvSpan){0};
    start += strlen("descr=");
    if (strncmp(start, interior, strlen(interior)) == 0)
        start += strlen(interior);
    size_t length = strcspn(start, ">)");
    return (VvSpan){start, (uint32_t)length + (start[length] != '\0')};
}

// The operand that is an address if it is a number, or NULL.
static const char *find_address_operand(VvSpan name, const char *operands) {
    bool is_call = vv_span_starts(name, "call") && !vv_span_starts(name, "call_assembler");
    if (vv_span_starts(name, "getfield_raw") || vv_span_is(name, "setfield_raw") ||
        vv_span_is(name, "new_with_vtable") || is_call)
        return operands;
    const char *comma = vv_span_ends(name, "class") ? strchr(operands, ',') : NULL;
    return comma ? vv_skip_blanks(comma + 1) : NULL;
}

void vv_note_logged_op(VvWordSigns *signs, VvLine line) {
    const char *open = strchr(line.text, '(');
    if (!open)
        return;
    VvSpan name = {open, 0};
    while (name.text > line.text && vv_is_word_character(name.text[-1]))
        name = (VvSpan){name.text - 1, name.length + 1};
    const char *address = find_address_operand(name, open + 1);
    if (address)
        vv_note_address(signs, address, 10, line.number);

    VvSpan descr = find_descr(open);
    vv_note_descr(signs, descr, line.number, true);
    // The header of a 64-bit VM's object is a word, so it fills 8 bytes and rounds the size up.
    if (vv_span_has(name, "etfield_gc") && (vv_span_ends(descr, " 4>") || vv_span_ends(descr, " 4 pure>")) &&
        !vv_span_has(descr, " size="))
        vv_note_sign(&signs->hint_at_32, "a field that follows a 4-byte header", line.number);
    if (vv_span_starts(descr, "<SizeDescr ") && strtol(descr.text + strlen("<SizeDescr "), NULL, 10) % 8 == 4)
        vv_note_sign(&signs->hint_at_32, "an object whose size is not a multiple of 8", line.number);
}

// Both ARM back ends log their name as "arm", so that says nothing.
void vv_note_backend_line(VvWordSigns *signs, VvLine line) {
    VvSpan text = vv_span(vv_skip_blanks(line.text));
    if (vv_span_starts(text, "BACKEND ")) {
        VvSpan name = vv_word_at(text.text + strlen("BACKEND "));
        if (vv_span_is(name, "x86") || vv_span_is(name, "x86_32"))
            vv_note_sign(&signs->proof_of_32, "the name of the 32-bit x86 back end", line.number);
        signs->proves_64 |= vv_span_is(name, "x86_64");
    } else if (vv_span_starts(text, "Loop ") || vv_span_starts(text, "bridge out of Guard ")) {
        const char *words = strstr(text.text, " has address ");
        if (words)
            vv_note_address(signs, words + strlen(" has address "), 16, line.number);
    }
}

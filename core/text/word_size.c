#include "text/word_size.h"

#include "text/descr.h"

#include <stdlib.h>

static void note(VvSign *sign, const char *what, uint32_t line) {
    if (!sign->what)
        *sign = (VvSign){what, line};
}

void vv_add_signs(VvWordSigns *signs, const VvWordSigns *more) {
    note(&signs->proof_of_32, more->proof_of_32.what, more->proof_of_32.line);
    note(&signs->hint_at_32, more->hint_at_32.what, more->hint_at_32.line);
    signs->proves_64 |= more->proves_64;
    signs->hints_at_64 |= more->hints_at_64;
}

// A loop's own proof comes first, since the logs of two VMs may have been joined.
VvSign vv_sign_of_32_bits(const VvWordSigns *own, const VvWordSigns *file) {
    if (own->proof_of_32.what || own->proves_64)
        return own->proof_of_32;
    if (file->proof_of_32.what || file->proves_64 || file->hints_at_64)
        return file->proof_of_32;
    return file->hint_at_32;
}

/* A 32-bit VM often has its heap above 2 GiB, and prints such an address as negative, or in hex. A 64-bit VM
 * gets there only if it is not position-independent and its heap has grown that far. Lower addresses say
 * nothing: both have them, and old logs number their guards. */
static void note_address(VvWordSigns *signs, const char *text, int base, uint32_t line) {
    long long address = strtoll(text, NULL, base);
    if (address >= INT32_MIN && address < -UINT16_MAX)
        note(&signs->proof_of_32, "an address that is negative in 32 bits", line);
    else if (address > UINT32_MAX)
        signs->proves_64 = true;
    else if (base == 16 && address > INT32_MAX && address % 4 == 0)
        note(&signs->hint_at_32, "an address between 2 and 4 GiB, and nothing shows a 64-bit VM", line);
}

// Whether the field has 8 bytes in a 64-bit VM, and so would be aligned to 8.
static bool is_word(VvSpan text, const VvDescr *field, VvSpan name) {
    if (field->is_sized)
        return field->size == 8 && !vv_span_has(text, " size=");
    return field->element == 'P' || field->element == 'F' || vv_span_is(name, "list.length") ||
           vv_span_ends(name, ".inst_intval");
}

static void note_layout(VvWordSigns *signs, VvSpan text, uint32_t line, bool is_logged) {
    VvDescr descr;
    VvSpan name;
    if (!vv_scan_descr(text, &descr, &name))
        return;
    if (descr.kind == VV_DESCR_FIELD) {
        // A trace may put a field of its own anywhere. RPython's are named like these.
        bool is_of_rpython = is_logged || vv_span_has(name, ".inst_") || vv_span_is(name, "list.length");
        if (is_of_rpython && descr.offset % 8 == 4 && is_word(text, &descr, name))
            note(&signs->proof_of_32, "a field at an offset that only 4-byte words give", line);
    } else if (descr.element == 'P' && descr.size == 4) {
        note(&signs->proof_of_32, "an array of 4-byte references", line);
    } else if (vv_span_starts(text, "<Array") && descr.size == 8) {
        signs->proves_64 |= descr.element == 'P';
        signs->hints_at_64 |= descr.element != 'F'; // a 32-bit VM keeps 8-byte integers as floats
    }
}

static void note_descr(VvWordSigns *signs, VvSpan descr, uint32_t line, bool is_logged) {
    if (vv_span_starts(descr, "<Guard0x"))
        note_address(signs, descr.text + strlen("<Guard"), 16, line);
    else if (vv_span_starts(descr, "TargetToken("))
        note_address(signs, descr.text + strlen("TargetToken("), 10, line);
    else if (vv_span_starts(descr, "<Callr 4"))
        note(&signs->proof_of_32, "a call that returns a 4-byte reference", line);
    else if (vv_span_starts(descr, "<CallL ") || vv_span_starts(descr, "<LongLongCallDescr"))
        note(&signs->proof_of_32, "a call that returns a long long, which is wider than its words", line);
    else if (vv_span_starts(descr, "<Callr 8") || vv_span_starts(descr, "<Calli 8"))
        signs->proves_64 = true;
    else
        note_layout(signs, descr, line, is_logged);
}

void vv_note_descr(VvWordSigns *signs, VvSpan descr, uint32_t line) {
    note_descr(signs, descr, line, false);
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
        note_address(signs, address, 10, line.number);

    VvSpan descr = find_descr(open);
    note_descr(signs, descr, line.number, true);
    // The header of a 64-bit VM's object is a word, so it fills 8 bytes and rounds the size up.
    if (vv_span_has(name, "etfield_gc") && (vv_span_ends(descr, " 4>") || vv_span_ends(descr, " 4 pure>")) &&
        !vv_span_has(descr, " size="))
        note(&signs->hint_at_32, "a field that follows a 4-byte header", line.number);
    if (vv_span_starts(descr, "<SizeDescr ") && strtol(descr.text + strlen("<SizeDescr "), NULL, 10) % 8 == 4)
        note(&signs->hint_at_32, "an object whose size is not a multiple of 8", line.number);
}

// Both ARM back ends log their name as "arm", so that says nothing.
void vv_note_backend_line(VvWordSigns *signs, VvLine line) {
    VvSpan text = vv_span(vv_skip_blanks(line.text));
    if (vv_span_starts(text, "BACKEND ")) {
        VvSpan name = vv_word_at(text.text + strlen("BACKEND "));
        if (vv_span_is(name, "x86") || vv_span_is(name, "x86_32"))
            note(&signs->proof_of_32, "the name of the 32-bit x86 back end", line.number);
        signs->proves_64 |= vv_span_is(name, "x86_64");
    } else if (vv_span_starts(text, "Loop ") || vv_span_starts(text, "bridge out of Guard ")) {
        const char *words = strstr(text.text, " has address ");
        if (words)
            note_address(signs, words + strlen(" has address "), 16, line.number);
    }
}

#include "text/word_size.h"

#include "text/descr.h"

#include <stdlib.h>

void vv_note_sign(VvSign *sign, const char *what, uint32_t line) {
    if (!sign->what)
        *sign = (VvSign){what, line};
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
void vv_note_address(VvWordSigns *signs, const char *text, int base, uint32_t line) {
    long long address = strtoll(text, NULL, base);
    if (address >= INT32_MIN && address < -UINT16_MAX)
        vv_note_sign(&signs->proof_of_32, "an address that is negative in 32 bits", line);
    else if (address > UINT32_MAX)
        signs->proves_64 = true;
    else if (base == 16 && address > INT32_MAX && address % 4 == 0)
        vv_note_sign(&signs->hint_at_32, "an address between 2 and 4 GiB, and nothing shows a 64-bit VM",
                     line);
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
            vv_note_sign(&signs->proof_of_32, "a field at an offset that only 4-byte words give", line);
    } else if (descr.element == 'P' && descr.size == 4) {
        vv_note_sign(&signs->proof_of_32, "an array of 4-byte references", line);
    } else if (vv_span_starts(text, "<Array") && descr.size == 8) {
        signs->proves_64 |= descr.element == 'P';
        signs->hints_at_64 |= descr.element != 'F'; // a 32-bit VM keeps 8-byte integers as floats
    }
}

void vv_note_descr(VvWordSigns *signs, VvSpan descr, uint32_t line, bool is_logged) {
    if (vv_span_starts(descr, "<Guard0x"))
        vv_note_address(signs, descr.text + strlen("<Guard"), 16, line);
    else if (vv_span_starts(descr, "TargetToken("))
        vv_note_address(signs, descr.text + strlen("TargetToken("), 10, line);
    else if (vv_span_starts(descr, "<Callr 4"))
        vv_note_sign(&signs->proof_of_32, "a call that returns a 4-byte reference", line);
    else if (vv_span_starts(descr, "<CallL ") || vv_span_starts(descr, "<LongLongCallDescr"))
        vv_note_sign(&signs->proof_of_32, "a call that returns a long long, which is wider than its words",
                     line);
    else if (vv_span_starts(descr, "<Callr 8") || vv_span_starts(descr, "<Calli 8"))
        signs->proves_64 = true;
    else
        note_layout(signs, descr, line, is_logged);
}

#include "oracle/support/printable.h"

#include <stdint.h>

bool vv_is_continuation(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

size_t vv_printable_length(const char *text) {
    static const uint32_t smallest[] = {0, 0x20, 0xA0, 0x800, 0x10000};
    uint8_t lead = (uint8_t)text[0];
    size_t length = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (vv_is_continuation(text[0]) || lead > 0xF4 || lead == 0x7F)
        return 0;
    uint32_t code = length == 1 ? lead : lead & (0x7FU >> length);
    for (size_t k = 1; k < length; k++) {
        if (!vv_is_continuation(text[k]))
            return 0;
        code = code << 6 | ((uint8_t)text[k] & 0x3FU);
    }
    bool reorders_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    bool is_character = code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) && (code | 1) != 0xFFFF;
    return code >= smallest[length] && is_character && !reorders_text ? length : 0;
}

size_t vv_put_escaped(FILE *out, const char *text, const char *end) {
    size_t columns = 0;
    while (text < end) {
        size_t length = vv_printable_length(text);
        if (length)
            (void)fwrite(text, 1, length, out);
        else if (*text == '\t')
            (void)fputc(' ', out);
        else
            columns += (size_t)fprintf(out, "\\x%02x", (uint8_t)*text) - 1;
        text += length ? length : 1;
        columns++;
    }
    return columns;
}

#include "oracle/support/printable.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

bool vv_is_continuation(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

// Controls, and what breaks or reorders a line, would change what a terminal shows. XML forbids the others.
static bool is_safe(wchar_t code) {
    bool is_control = code < 0xA0;
    bool reorders_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return !is_control && !reorders_text && code != 0xFFFE && code != 0xFFFF && code <= 0x10FFFF;
}

// This conversion is built into the C library, so it needs no locale. It stops after one character.
size_t vv_printable_length(const char *text) {
    if ((uint8_t)*text < 0x80)
        return *text >= ' ' && *text <= '~';
    iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
    if ((intptr_t)converter == -1)
        return 0;
    wchar_t code = 0;
    char *in = (char *)text;
    (void)iconv(converter, &in, &(size_t){strnlen(text, 4)}, &(char *){(char *)&code},
                &(size_t){sizeof code});
    iconv_close(converter);
    return is_safe(code) ? (size_t)(in - text) : 0;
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

#include "text/characters.h"

#include "text/lines.h"

#include <string.h>

// The length of the UTF-8 sequence that begins with this byte, or 0 if none does.
static size_t sequence_length(uint8_t lead) {
    if (lead < 0x80)
        return 1;
    if (lead < 0xC2 || lead > 0xF4)
        return 0;
    return 2 + (size_t)(lead >= 0xE0) + (size_t)(lead >= 0xF0);
}

// Returns false unless exactly these bytes are one character.
static bool decode(const char *bytes, size_t length, uint32_t *code) {
    if (length == 0 || sequence_length((uint8_t)*bytes) != length)
        return false;
    *code = (uint8_t)*bytes & (length == 1 ? 0x7FU : 0x7FU >> length);
    for (size_t k = 1; k < length; k++) {
        if (((uint8_t)bytes[k] & 0xC0) != 0x80)
            return false;
        *code = *code << 6 | ((uint8_t)bytes[k] & 0x3F);
    }
    return true;
}

static bool is_space(uint32_t code) {
    return code == 0xA0 || (code >= 0x2000 && code <= 0x200A) || code == 0x202F || code == 0x205F ||
           code == 0x3000;
}

// The joiners and the marks of direction are not among these: they change how a file's name is shown.
static bool has_no_width(uint32_t code) {
    return code == 0xAD || code == 0x200B || code == 0x2060 || code == 0xFEFF;
}

// A word at a time, since every line of a log passes here.
static size_t skip_ascii_words(const char *text, size_t length) {
    size_t count = 0;
    for (uint64_t word = 0; count + sizeof word <= length; count += sizeof word) {
        memcpy(&word, text + count, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    return count;
}

// It looks at the end of what it has written, so that a second pass would find nothing more.
size_t vv_normalize_spaces(char *text, size_t length) {
    size_t kept = skip_ascii_words(text, length);
    for (size_t k = kept; k < length; k++) {
        text[kept++] = text[k];
        if ((uint8_t)text[k] < 0x80)
            continue;
        for (size_t bytes = 2; bytes <= 3 && bytes <= kept; bytes++) {
            uint32_t code = 0;
            if (!decode(text + kept - bytes, bytes, &code) || !(is_space(code) || has_no_width(code)))
                continue;
            kept -= bytes;
            if (is_space(code))
                text[kept++] = ' ';
            break;
        }
    }
    return kept;
}

const char *vv_find_odd_character(const char *text, const char *end) {
    for (const char *at = text; at < end && *at != '#'; at++)
        if (((uint8_t)*at < ' ' || (uint8_t)*at > '~') && !vv_is_blank(*at))
            return at;
    return NULL;
}

const char *vv_blame_odd_character(VvArena *arena, const char *message, const char *text, const char *end) {
    const char *odd = vv_find_odd_character(text, end);
    uint32_t code = 0;
    if (!odd)
        return message;
    if (decode(odd, sequence_length((uint8_t)*odd), &code))
        return vv_arena_printf(arena, "%s; this line has the character U+%04X, which is not printable ASCII",
                               message, code);
    return vv_arena_printf(arena, "%s; this line has the byte 0x%02X, which is not UTF-8", message,
                           (uint8_t)*odd);
}

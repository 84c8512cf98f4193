#include "text/characters.h"

#include "text/lines.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

// The joiners and the marks of direction are not among these: they change how a file's name is shown.
static const char *const WITHOUT_WIDTH[] = {u8"\u00AD", u8"\u200B", u8"\u2060", u8"\uFEFF", NULL};
static const char *const SPACES[] = {u8"\u00A0", u8"\u2000", u8"\u2001", u8"\u2002", u8"\u2003", u8"\u2004",
                                     u8"\u2005", u8"\u2006", u8"\u2007", u8"\u2008", u8"\u2009", u8"\u200A",
                                     u8"\u202F", u8"\u205F", u8"\u3000", NULL};

// The length of the character of `set` in which the text ends, or 0.
static size_t ending_in(const char *const *set, const char *text, size_t length) {
    for (; *set; set++) {
        size_t bytes = strlen(*set);
        if (bytes <= length && memcmp(text + length - bytes, *set, bytes) == 0)
            return bytes;
    }
    return 0;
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
        size_t space = ending_in(SPACES, text, kept);
        kept -= space ? space : ending_in(WITHOUT_WIDTH, text, kept);
        if (space)
            text[kept++] = ' ';
    }
    return kept;
}

const char *vv_find_odd_character(const char *text, const char *end) {
    for (const char *at = text; at < end && *at != '#'; at++)
        if (((uint8_t)*at < ' ' || (uint8_t)*at > '~') && !vv_is_blank(*at))
            return at;
    return NULL;
}

// The code point of the UTF-8 character at `text`, or WEOF. It switches the locale of this thread alone.
static wint_t code_point_at(const char *text) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!utf8)
        return WEOF;
    locale_t previous = uselocale(utf8);
    wchar_t code = 0;
    bool is_character = (ssize_t)mbrtowc(&code, text, strlen(text) + 1, &(mbstate_t){0}) >= 0;
    freelocale(uselocale(previous));
    return is_character ? (wint_t)code : WEOF;
}

const char *vv_blame_odd_character(VvArena *arena, const char *message, const char *text, const char *end) {
    const char *odd = vv_find_odd_character(text, end);
    if (!odd)
        return message;
    if (!*odd)
        return vv_arena_printf(
            arena, "%s; this line has the character U+0000, as does UTF-16 without a byte-order mark",
            message);
    if (strncmp(odd, VV_GZIP_MARK, strlen(VV_GZIP_MARK)) == 0)
        return vv_arena_printf(arena, "%s; it is compressed, so unpack it first", message);
    wint_t code = code_point_at(odd);
    if (code != WEOF)
        return vv_arena_printf(arena, "%s; this line has the character U+%04X, which is not printable ASCII",
                               message, code);
    return vv_arena_printf(arena, "%s; this line has the byte 0x%02X, which is not UTF-8", message,
                           (uint8_t)*odd);
}

// Characters that are not what they look like, as in text that was copied from a web page or a slide.
#ifndef VV_TEXT_CHARACTERS_H
#define VV_TEXT_CHARACTERS_H

#include "ir/arena.h"

#define VV_GZIP_MARK "\x1F\x8B"

// Turns Unicode's other spaces into plain ones, and drops what has no width. Returns the new length.
size_t vv_normalize_spaces(char *text, size_t length);

// The first character before `end` or a comment that is neither printable ASCII nor a blank; else NULL.
const char *vv_find_odd_character(const char *text, const char *end);
// The message, and what that character is if there is one. A NUL must follow `end` somewhere.
const char *vv_blame_odd_character(VvArena *arena, const char *message, const char *text, const char *end);

#endif

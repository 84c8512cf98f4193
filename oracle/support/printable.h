// Which of a user's characters are safe to show, in a terminal or in a file that we write.
#ifndef VV_ORACLE_SUPPORT_PRINTABLE_H
#define VV_ORACLE_SUPPORT_PRINTABLE_H

#include <stdbool.h>
#include <stdio.h>

// Whether the byte goes on with a UTF-8 character.
bool vv_is_continuation(char byte);

// The length of the UTF-8 character at `text` if it is safe to show, else 0.
size_t vv_printable_length(const char *text);

// Writes a tab as a space, and each other unsafe byte as \xNN. Returns the columns that the text took,
// counting one for each character.
size_t vv_put_escaped(FILE *out, const char *text, const char *end);

#endif

// A long log often has one loop many times. What was found for a loop that passed holds for its repeats.
#ifndef VV_ORACLE_CHECK_REPEATS_H
#define VV_ORACLE_CHECK_REPEATS_H

#include "reader/reader.h"
#include "text/names.h"

// Zeroed means empty. Release its arena at the end.
typedef struct VvRepeats {
    VvArena arena;
    VvNames by_text;
    VV_LIST(const char *) results;
    size_t bytes;
} VvRepeats;

// Equal for loops that get the same result; NULL for one whose result may not be shared.
const char *vv_repeat_key(VvArena *arena, const VvLoop *loop);
// NULL if there is none, or if the key is.
const char *vv_earlier_result(const VvRepeats *repeats, const char *key);
// Keeps a copy, unless the key has a result or is NULL, or enough is kept already.
void vv_remember_result(VvRepeats *repeats, const char *key, const char *result);

#endif

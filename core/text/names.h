// A hash table from pieces of text to numbers.
#ifndef VV_TEXT_NAMES_H
#define VV_TEXT_NAMES_H

#include "text/lex.h"

typedef struct VvNameSlot VvNameSlot;

// Zeroed means empty.
typedef struct VvNames {
    VvNameSlot *slots;
    uint32_t count;
    uint32_t capacity;
} VvNames;

// VV_NONE if the name is not bound.
uint32_t vv_find_name(const VvNames *names, VvSpan name);
// Replaces any earlier binding. The name's text is not copied.
void vv_bind_name(VvArena *arena, VvNames *names, VvSpan name, uint32_t value);

#endif

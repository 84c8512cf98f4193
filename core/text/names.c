#include "text/names.h"

struct VvNameSlot {
    VvSpan name; // no text in a free slot
    uint32_t value;
};

// FNV-1a, with linear probing in a table that is at most half full.
static VvNameSlot *slot_for(const VvNames *names, VvSpan name) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (uint32_t k = 0; k < name.length; k++)
        hash = (hash ^ (uint8_t)name.text[k]) * UINT64_C(0x100000001B3);
    for (hash ^= hash >> 29;; hash++) {
        VvNameSlot *slot = &names->slots[hash & (names->capacity - 1)];
        if (!slot->name.text || vv_spans_equal(slot->name, name))
            return slot;
    }
}

uint32_t vv_find_name(const VvNames *names, VvSpan name) {
    const VvNameSlot *slot = names->capacity ? slot_for(names, name) : NULL;
    return slot && slot->name.text ? slot->value : VV_NONE;
}

static void grow(VvArena *arena, VvNames *names) {
    VvNames old = *names;
    names->capacity = old.capacity ? 2 * old.capacity : 64;
    names->slots = VV_NEW(arena, VvNameSlot, names->capacity);
    for (uint32_t k = 0; k < old.capacity; k++)
        if (old.slots[k].name.text)
            *slot_for(names, old.slots[k].name) = old.slots[k];
}

void vv_bind_name(VvArena *arena, VvNames *names, VvSpan name, uint32_t value) {
    if (names->count >= names->capacity / 2)
        grow(arena, names);
    VvNameSlot *slot = slot_for(names, name);
    names->count += !slot->name.text;
    *slot = (VvNameSlot){name, value};
}

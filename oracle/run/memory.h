// Sparse memory that records what happens to each byte, and checks it.
#ifndef VV_ORACLE_RUN_MEMORY_H
#define VV_ORACLE_RUN_MEMORY_H

#include "ir/access.h"
#include "oracle/run/interpret.h"

// What is known of one byte.
enum {
    VV_BYTE_EXISTS = 1,
    VV_BYTE_TOUCHED = 2,
    VV_BYTE_STORED = 4,
    VV_BYTE_FIELD = 8,   // was accessed as a GC field
    VV_BYTE_LENGTH = 16, // was read as an array's length
    VV_BYTE_TICKER = 32, // was accessed as the ticker
};

typedef struct VvFieldUse {
    uint64_t address;
    const VvDescr *descr;
} VvFieldUse;

typedef struct VvPage VvPage;
struct VvPage {
    uint64_t address;
    uint8_t *bytes;
    // Under a fence, these two belong to the fence's page and are not written.
    uint8_t *initial;
    uint8_t *marks;
    uint32_t first, end; // every marked byte lies between these offsets
    bool stored;
    VV_LIST(VvFieldUse) fields; // those that start in this page
    VvPage *next_in_bucket;
};

typedef enum VvMemoryFault {
    VV_MEMORY_OK,
    VV_MEMORY_MISSING,
    VV_MEMORY_FIELD_OVERLAP,
    VV_MEMORY_FIXED_STORED,
    VV_MEMORY_TOO_LARGE,
    VV_MEMORY_STRAY_READ,
    VV_MEMORY_STRAY_STORE,
} VvMemoryFault;

enum { VV_PAGE_BUCKETS = 128, VV_MAX_PAGES = 8192 };

// Set `arena`, and `input` or `fence`; leave the rest zero. Under a fence, the input and `fill` are ignored.
// With neither, the memory starts blank.
struct VvMemory {
    VvArena *arena;
    const VvInput *input;
    bool fill;
    uint64_t fill_seed;
    const VvMemory *fence;   // a finished source run, whose pages and stores bound this one's
    VV_LIST(VvPage *) pages; // every page touched
    VvMemoryFault fault;
    uint64_t fault_address;
    VvPage *buckets[VV_PAGE_BUCKETS];
};

// The touched page that holds `address`, or NULL.
VvPage *vv_find_page(const VvMemory *memory, uint64_t address);

// Moves access->bytes bytes, padded with zeros to whole words. `descr` matters only for a field. On false,
// see memory->fault.
bool vv_memory_load(VvMemory *memory, const VvAccess *access, const VvDescr *descr, uint64_t address,
                    uint64_t *words);
bool vv_memory_store(VvMemory *memory, const VvAccess *access, const VvDescr *descr, uint64_t address,
                     const uint64_t *words);
// Counts the pages of `other` as touched, and provides its bytes that have `mark`, as they were at its start.
void vv_memory_add_pages(VvMemory *memory, const VvMemory *other, uint8_t mark);
const char *vv_memory_fault_text(VvArena *arena, const VvMemory *memory);

// Up to 8 bytes that the run touched, as they were at its start.
uint64_t vv_initial_value(const VvMemory *memory, uint64_t address, uint32_t size);

// For building inputs, with no checks. Peeking overlays `words` with those of the bytes that exist, and tells
// whether any does not. Providing gives the missing ones their initial values. Poking stores.
bool vv_memory_peek(const VvMemory *memory, uint64_t address, uint64_t *words, uint32_t size);
void vv_memory_provide(VvMemory *memory, uint64_t address, const uint64_t *words, uint32_t size);
void vv_memory_poke(VvMemory *memory, uint64_t address, const uint64_t *words, uint32_t size);

// Appends to `input` the initial value of each byte that exists, in ascending ranges. `with_gaps` makes one
// range of each page's.
void vv_memory_export(VvArena *arena, const VvMemory *memory, bool with_gaps, VvInput *input);

#endif

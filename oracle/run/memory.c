#include "oracle/run/memory.h"

#include "oracle/support/bits.h"

#include <inttypes.h>
#include <stdlib.h>

// Each array of a page has a spare word, so that any offset can be read and written a word at a time.
enum { PADDED_BYTES = VV_PAGE_BYTES + 8 };

// Up to 8 bytes of one access, all in one page.
typedef struct PagePiece {
    VvPage *page;
    uint32_t offset;
    uint32_t size;
    uint64_t mask;
} PagePiece;

static uint64_t read_word(const uint8_t *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static void blend_word(uint8_t *bytes, uint64_t word, uint64_t mask) {
    word = (read_word(bytes) & ~mask) | (word & mask);
    memcpy(bytes, &word, sizeof word);
}

static uint32_t bucket_of(uint64_t address) {
    return (uint32_t)((address / VV_PAGE_BYTES * UINT64_C(0x9E3779B97F4A7C15)) >> 32) % VV_PAGE_BUCKETS;
}

VvPage *vv_find_page(const VvMemory *memory, uint64_t address) {
    VvPage *page = memory->buckets[bucket_of(address)];
    while (page && address / VV_PAGE_BYTES != page->address / VV_PAGE_BYTES)
        page = page->next_in_bucket;
    return page;
}

static void note_marked(VvPage *page, uint32_t offset, uint32_t size) {
    page->first = VV_MIN(page->first, offset);
    page->end = VV_MAX(page->end, offset + size);
}

static void copy_range(VvPage *page, const VvMemoryRange *range) {
    // Differences wrap, so a range may run through address 0.
    uint64_t skipped = page->address - range->address;
    uint64_t offset = range->address - page->address;
    if (offset < VV_PAGE_BYTES)
        skipped = 0;
    else if (skipped < range->size)
        offset = 0;
    else
        return;
    uint64_t size = VV_MIN(range->size - skipped, VV_PAGE_BYTES - offset);
    memcpy(page->initial + offset, range->bytes + skipped, size);
    memset(page->marks + offset, VV_BYTE_EXISTS, size);
    note_marked(page, (uint32_t)offset, (uint32_t)size);
}

// Reproducers depend on this pattern: it is part of their format.
__attribute__((no_sanitize("address", "undefined"))) static void write_filler(uint64_t *words,
                                                                              uint64_t address) {
    const uint64_t factor = UINT64_C(0x9E3779B97F4A7C15);
    // Each word is the last plus the factor. They are written in pairs, since every run fills several pages.
    uint64_t word = address * factor + 0xA5 * VV_EACH_BYTE;
    uint64_t pair __attribute__((vector_size(16))) = {word, word + factor};
    for (uint32_t k = 0; k < VV_PAGE_BYTES / 8; k += 2, pair += 2 * factor)
        memcpy(&words[k], &pair, sizeof pair);
}

static void load_page(VvMemory *memory, VvPage *page) {
    uint64_t *words = VV_NEW(memory->arena, uint64_t, PADDED_BYTES / 8);
    page->initial = (uint8_t *)words;
    page->marks = VV_NEW(memory->arena, uint8_t, PADDED_BYTES);
    if (!memory->input)
        return;
    write_filler(words, page->address);
    VV_FOR_EACH (range, memory->input->memory)
        copy_range(page, range);
}

static VvPage *add_page(VvMemory *memory, uint64_t address) {
    const VvPage *fenced = memory->fence ? vv_find_page(memory->fence, address) : NULL;
    if (memory->fence ? !fenced : memory->pages.count == VV_MAX_PAGES)
        return NULL;
    VvPage *page = VV_NEW(memory->arena, VvPage, 1);
    page->address = address - address % VV_PAGE_BYTES;
    page->first = VV_PAGE_BYTES;
    if (fenced) {
        page->initial = fenced->initial;
        page->marks = fenced->marks;
    } else {
        load_page(memory, page);
    }
    // The first store makes a copy.
    page->bytes = page->initial;
    page->next_in_bucket = memory->buckets[bucket_of(address)];
    memory->buckets[bucket_of(address)] = page;
    *VV_PUSH(memory->arena, memory->pages) = page;
    return page;
}

// The piece that follows the first `done` bytes of an access. It lies in one word of the value.
static inline PagePiece piece_at(const VvMemory *memory, uint64_t address, uint32_t size, uint32_t done) {
    address += done;
    PagePiece piece = {.page = vv_find_page(memory, address), .offset = (uint32_t)(address % VV_PAGE_BYTES)};
    uint32_t room = VV_MIN(8 - done % 8, VV_PAGE_BYTES - piece.offset);
    piece.size = VV_MIN(size - done, room);
    piece.mask = vv_byte_mask(piece.size);
    return piece;
}

// The same, with its page added if that is allowed.
static inline PagePiece next_piece(VvMemory *memory, uint64_t address, uint32_t size, uint32_t done) {
    PagePiece piece = piece_at(memory, address, size, done);
    if (!piece.page)
        piece.page = add_page(memory, address + done);
    return piece;
}

static void store_piece(VvMemory *memory, PagePiece piece, uint64_t word) {
    if (!piece.page->stored)
        piece.page->bytes = vv_arena_copy(memory->arena, piece.page->initial, PADDED_BYTES, 1);
    piece.page->stored = true;
    blend_word(piece.page->bytes + piece.offset, word, piece.mask);
}

// 0xFF in each byte of the piece that has `mark`.
static uint64_t bytes_marked(PagePiece piece, uint8_t mark) {
    return (read_word(piece.page->marks + piece.offset) / mark & VV_EACH_BYTE) * 0xFF & piece.mask;
}

static void add_marks(PagePiece piece, uint8_t marks) {
    uint8_t *at = piece.page->marks + piece.offset;
    blend_word(at, read_word(at) | marks * VV_EACH_BYTE, piece.mask);
    note_marked(piece.page, piece.offset, piece.size);
}

static void provide_piece(PagePiece piece, uint64_t word) {
    uint64_t missing = piece.mask & ~bytes_marked(piece, VV_BYTE_EXISTS);
    blend_word(piece.page->initial + piece.offset, word, missing);
    blend_word(piece.page->bytes + piece.offset, word, missing);
    add_marks(piece, VV_BYTE_EXISTS);
}

static uint64_t made_up_word(uint64_t seed, uint64_t address) {
    uint64_t word = 0;
    for (uint32_t k = 0; seed && k < 8; k++)
        word |= (vv_scramble(vv_scramble(seed) + address + k) & 0xFF) << (8 * k);
    return word;
}

static bool fail(VvMemory *memory, VvMemoryFault fault, uint64_t address) {
    memory->fault = fault;
    memory->fault_address = address;
    return false;
}

static uint64_t first_address(PagePiece piece, uint64_t bytes) {
    return piece.page->address + piece.offset + (uint32_t)__builtin_ctzll(bytes) / 8;
}

// Whether the access shows a store to an array's length, or to the ticker by anything but its own field. The
// store may have come first.
static inline bool is_forbidden_store(PagePiece piece, VvRegion region, bool stores) {
    if (stores && bytes_marked(piece, VV_BYTE_LENGTH))
        return true;
    if (region == VV_REGION_LENGTH)
        return bytes_marked(piece, VV_BYTE_STORED);
    if (region == VV_REGION_TICKER)
        return bytes_marked(piece, VV_BYTE_STORED) & ~bytes_marked(piece, VV_BYTE_TICKER);
    return stores && bytes_marked(piece, VV_BYTE_TICKER);
}

// `known_field` says that this very field was accessed before.
static inline bool check_source_piece(VvMemory *memory, PagePiece piece, VvRegion region, bool stores,
                                      bool known_field) {
    uint64_t address = piece.page->address + piece.offset;
    uint64_t missing = piece.mask & ~bytes_marked(piece, VV_BYTE_EXISTS);
    if (missing && !memory->fill)
        return fail(memory, VV_MEMORY_MISSING, first_address(piece, missing));
    if (missing)
        provide_piece(piece, made_up_word(memory->fill_seed, address));
    bool is_field = region == VV_REGION_FIELD;
    if (!known_field &&
        (is_field ? bytes_marked(piece, VV_BYTE_TOUCHED) : bytes_marked(piece, VV_BYTE_FIELD)))
        return fail(memory, VV_MEMORY_FIELD_OVERLAP, address);
    if (is_forbidden_store(piece, region, stores))
        return fail(memory, VV_MEMORY_FIXED_STORED, address);
    static const uint8_t region_marks[] = {[VV_REGION_PLAIN] = 0,
                                           [VV_REGION_FIELD] = VV_BYTE_FIELD,
                                           [VV_REGION_LENGTH] = VV_BYTE_LENGTH,
                                           [VV_REGION_TICKER] = VV_BYTE_TICKER};
    add_marks(piece, (uint8_t)(VV_BYTE_TOUCHED | region_marks[region] | (stores ? VV_BYTE_STORED : 0)));
    return true;
}

static inline bool check_piece(VvMemory *memory, PagePiece piece, uint64_t address, VvRegion region,
                               bool stores, bool known_field) {
    if (!piece.page) {
        VvMemoryFault stray = stores ? VV_MEMORY_STRAY_STORE : VV_MEMORY_STRAY_READ;
        return fail(memory, memory->fence ? stray : VV_MEMORY_TOO_LARGE, address);
    }
    if (!memory->fence)
        return check_source_piece(memory, piece, region, stores, known_field);
    uint64_t stray = stores ? piece.mask & ~bytes_marked(piece, VV_BYTE_STORED) : 0;
    return !stray || fail(memory, VV_MEMORY_STRAY_STORE, first_address(piece, stray));
}

// Records a source's access to a field, and tells whether there was one before.
static bool revisits_field(VvMemory *memory, const VvDescr *descr, uint64_t address) {
    VvPage *page = memory->fence ? NULL : next_piece(memory, address, 1, 0).page;
    if (!page)
        return false;
    VV_FOR_EACH (use, page->fields)
        if (use->address == address)
            return use->descr == descr || vv_same_field(use->descr, descr);
    *VV_PUSH(memory->arena, page->fields) = (VvFieldUse){address, descr};
    return false;
}

bool vv_memory_load(VvMemory *memory, const VvAccess *access, const VvDescr *descr, uint64_t address,
                    uint64_t *words) {
    bool known_field = access->region == VV_REGION_FIELD && revisits_field(memory, descr, address);
    for (uint32_t done = 0; done < access->bytes;) {
        PagePiece piece = next_piece(memory, address, access->bytes, done);
        if (!check_piece(memory, piece, address + done, access->region, false, known_field))
            return false;
        uint64_t word = read_word(piece.page->bytes + piece.offset) & piece.mask;
        words[done / 8] = done % 8 ? words[done / 8] | word << (done % 8 * 8) : word;
        done += piece.size;
    }
    return true;
}

bool vv_memory_store(VvMemory *memory, const VvAccess *access, const VvDescr *descr, uint64_t address,
                     const uint64_t *words) {
    bool known_field = access->region == VV_REGION_FIELD && revisits_field(memory, descr, address);
    for (uint32_t done = 0; done < access->bytes;) {
        PagePiece piece = next_piece(memory, address, access->bytes, done);
        if (!check_piece(memory, piece, address + done, access->region, true, known_field))
            return false;
        store_piece(memory, piece, words[done / 8] >> (done % 8 * 8));
        done += piece.size;
    }
    return true;
}

void vv_memory_add_pages(VvMemory *memory, const VvMemory *other, uint8_t mark) {
    VV_FOR_EACH (entry, other->pages) {
        VvPage *page = *entry;
        if (!next_piece(memory, page->address, 1, 0).page)
            return;
        for (uint32_t at = page->first; at < page->end; at += 8) {
            PagePiece theirs = piece_at(other, page->address + at, 8, 0);
            PagePiece ours = piece_at(memory, page->address + at, 8, 0);
            ours.mask = bytes_marked(theirs, mark);
            provide_piece(ours, read_word(page->initial + at));
        }
    }
}

const char *vv_memory_fault_text(VvArena *arena, const VvMemory *memory) {
    static const char *const texts[] = {
        [VV_MEMORY_OK] = "does nothing wrong",
        [VV_MEMORY_MISSING] = "touches a byte that does not exist",
        [VV_MEMORY_FIELD_OVERLAP] = "makes a GC field overlap other memory",
        [VV_MEMORY_FIXED_STORED] = "stores to an array's length, or to the ticker by another name",
        [VV_MEMORY_TOO_LARGE] = "touches more pages than the interpreter holds",
        [VV_MEMORY_STRAY_READ] = "reads from a page that the source does not touch",
        [VV_MEMORY_STRAY_STORE] = "stores to a byte that the source does not store to",
    };
    return vv_arena_printf(arena, "%s, at 0x%" PRIx64, texts[memory->fault], memory->fault_address);
}

uint64_t vv_initial_value(const VvMemory *memory, uint64_t address, uint32_t size) {
    uint64_t value = 0;
    for (uint32_t done = 0; done < size;) {
        PagePiece piece = piece_at(memory, address, size, done);
        value |= (read_word(piece.page->initial + piece.offset) & piece.mask) << (done % 8 * 8);
        done += piece.size;
    }
    return value;
}

bool vv_memory_peek(const VvMemory *memory, uint64_t address, uint64_t *words, uint32_t size) {
    bool lacks_some = false;
    for (uint32_t done = 0; done < size;) {
        PagePiece piece = piece_at(memory, address, size, done);
        uint64_t existing = piece.page ? bytes_marked(piece, VV_BYTE_EXISTS) : 0;
        if (existing)
            blend_word((uint8_t *)&words[done / 8],
                       read_word(piece.page->bytes + piece.offset) << (done % 8 * 8),
                       existing << (done % 8 * 8));
        lacks_some |= existing != piece.mask;
        done += piece.size;
    }
    return lacks_some;
}

void vv_memory_poke(VvMemory *memory, uint64_t address, const uint64_t *words, uint32_t size) {
    for (uint32_t done = 0; done < size;) {
        PagePiece piece = next_piece(memory, address, size, done);
        if (piece.page) {
            store_piece(memory, piece, words[done / 8] >> (done % 8 * 8));
            add_marks(piece, VV_BYTE_EXISTS);
        }
        done += piece.size;
    }
}

void vv_memory_provide(VvMemory *memory, uint64_t address, const uint64_t *words, uint32_t size) {
    for (uint32_t done = 0; done < size;) {
        PagePiece piece = next_piece(memory, address, size, done);
        if (piece.page)
            provide_piece(piece, words[done / 8] >> (done % 8 * 8));
        done += piece.size;
    }
}

static int by_address(const void *a, const void *b) {
    return VV_ORDER((*(VvPage *const *)a)->address, (*(VvPage *const *)b)->address);
}

static void export_page(VvArena *arena, const VvPage *page, bool with_gaps, VvInput *input) {
    for (uint32_t start = page->first, end = 0; start < page->end; start = end + 1) {
        for (end = start; end < page->end && (with_gaps || page->marks[end] & VV_BYTE_EXISTS);)
            end++;
        if (end > start)
            vv_add_range(arena, input, page->address + start, page->initial + start, end - start);
    }
}

void vv_memory_export(VvArena *arena, const VvMemory *memory, bool with_gaps, VvInput *input) {
    VvPage **pages = vv_arena_copy(arena, memory->pages.items, memory->pages.count, sizeof(VvPage *));
    qsort(pages, memory->pages.count, sizeof(VvPage *), by_address);
    for (uint32_t k = 0; k < memory->pages.count; k++)
        export_page(arena, pages[k], with_gaps, input);
}

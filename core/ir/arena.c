#include "ir/arena.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define VV_ASAN
#endif
#endif
#if defined(VV_ASAN) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 16, GROWTH = 1 }; // large blocks are slow to poison
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum { RED_ZONE = 0, GROWTH = 4 };
#endif

// glibc keeps free memory of up to twice the largest block that it has mapped. So with blocks that grow this
// fast, later compilations take no page faults.
enum { FIRST_BLOCK_BYTES = 32 * 1024, LARGEST_BLOCK_BYTES = 2 * 1024 * 1024, ALIGNMENT = 8 };

struct VvArenaBlock {
    VvArenaBlock *previous;
    char bytes[];
};

void vv_arena_fail(VvArena *arena) {
    errno = ENOMEM;
    if (arena->out_of_memory)
        longjmp(*arena->out_of_memory, 1);
    abort();
}

static char *add_block(VvArena *arena, size_t bytes) {
    VvArenaBlock *block = malloc(sizeof *block + bytes);
    if (!block)
        vv_arena_fail(arena);
    block->previous = arena->blocks;
    arena->blocks = block;
    ASAN_POISON_MEMORY_REGION(block->bytes, bytes);
    return block->bytes;
}

// A large request gets a block of its own, and leaves the current one in use.
static char *from_new_block(VvArena *arena, size_t bytes) {
    size_t grown = arena->next ? (size_t)(arena->end - arena->start) * GROWTH : FIRST_BLOCK_BYTES;
    grown = grown < LARGEST_BLOCK_BYTES ? grown : LARGEST_BLOCK_BYTES;
    if (bytes > grown / 2)
        return add_block(arena, bytes);
    arena->start = add_block(arena, grown);
    arena->next = arena->start + bytes;
    arena->end = arena->start + grown;
    return arena->start;
}

static char *reserve(VvArena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        vv_arena_fail(arena);
    size_t padded = (bytes + RED_ZONE + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    char *memory = NULL;
    if (arena->next && padded <= (size_t)(arena->end - arena->next)) {
        memory = arena->next;
        arena->next += padded;
    } else {
        memory = from_new_block(arena, padded);
    }
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *vv_arena_alloc(VvArena *arena, size_t count, size_t size) {
    return memset(reserve(arena, count, size), 0, count * size);
}

void *vv_arena_copy(VvArena *arena, const void *items, size_t count, size_t size) {
    char *copy = reserve(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *vv_arena_text(VvArena *arena, const char *text, size_t length) {
    char *copy = vv_arena_alloc(arena, length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *vv_arena_vprintf(VvArena *arena, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = vv_arena_alloc(arena, size, 1);
    (void)vsnprintf(text, size, format, arguments);
    return text;
}

char *vv_arena_printf(VvArena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = vv_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *vv_arena_grow(VvArena *arena, const void *items, uint32_t *capacity, size_t size) {
    uint32_t old = *capacity;
    if (old > UINT32_MAX / 2)
        vv_arena_fail(arena);
    uint32_t grown = old ? old * 2 : 8;
    void *copy = vv_arena_alloc(arena, grown, size);
    if (old)
        memcpy(copy, items, old * size);
    *capacity = grown;
    return copy;
}

void vv_arena_adopt(VvArena *arena, VvArena *other) {
    while (other->blocks) {
        VvArenaBlock *block = other->blocks;
        other->blocks = block->previous;
        block->previous = arena->blocks;
        arena->blocks = block;
    }
    other->next = other->end = NULL;
}

void vv_arena_release(VvArena *arena) {
    while (arena->blocks) {
        VvArenaBlock *previous = arena->blocks->previous;
        free(arena->blocks);
        arena->blocks = previous;
    }
    arena->next = arena->end = NULL;
}

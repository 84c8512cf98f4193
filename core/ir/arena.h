// A bump allocator: everything made for one loop is freed at once.
#ifndef VV_IR_ARENA_H
#define VV_IR_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

typedef struct VvArenaBlock VvArenaBlock;

// A zeroed VvArena is an empty one.
typedef struct VvArena {
    VvArenaBlock *blocks;
    char *start; // of the block in use
    char *next;
    char *end;
    // Allocation never returns NULL: it sets errno to ENOMEM and jumps here, or aborts if this is NULL.
    jmp_buf *out_of_memory;
} VvArena;

// Zeroed memory for `count` items, aligned to 8.
void *vv_arena_alloc(VvArena *arena, size_t count, size_t size);
void *vv_arena_copy(VvArena *arena, const void *items, size_t count, size_t size);
char *vv_arena_text(VvArena *arena, const char *text, size_t length);
char *vv_arena_printf(VvArena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *vv_arena_vprintf(VvArena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
// Does what a failed allocation does.
_Noreturn void vv_arena_fail(VvArena *arena);
// Makes `arena` the owner of all that is in `other`, which becomes empty.
void vv_arena_adopt(VvArena *arena, VvArena *other);
// Frees everything. The arena can be used again.
void vv_arena_release(VvArena *arena);

// Returns a copy of the full array `items` with more room, and updates *capacity.
void *vv_arena_grow(VvArena *arena, const void *items, uint32_t *capacity, size_t size);

#define VV_NEW(arena, Type, count) ((Type *)vv_arena_alloc((arena), (count), sizeof(Type)))

// A growable array in an arena; zeroed means empty. Pushing may move the items.
#define VV_LIST(Type)                                                                                        \
    struct {                                                                                                 \
        Type *items;                                                                                         \
        uint32_t count;                                                                                      \
        uint32_t capacity;                                                                                   \
    }

// Gives an empty list room for so many items, so that it need not grow.
#define VV_RESERVE(arena, list, room)                                                                        \
    ((list).capacity = (room), (list).items = VV_NEW((arena), __typeof__(*(list).items), (list).capacity))

// Appends a zeroed item to `list` and gives its address.
#define VV_PUSH(arena, list)                                                                                 \
    ((list).count == (list).capacity                                                                         \
         ? (void)((list).items = vv_arena_grow((arena), (list).items, &(list).capacity,                      \
                                               sizeof(__typeof__(*(list).items))))                           \
         : (void)0,                                                                                          \
     &(list).items[(list).count++])

// Runs the statement with `item` pointing at each item of `list`, which must not grow meanwhile.
#define VV_FOR_EACH(item, list)                                                                              \
    for (__typeof__(*(list).items) *item = (list).items;                                                     \
         (list).count && (item) != (list).items + (list).count; (item)++)

#endif

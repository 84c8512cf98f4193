#include "ir/code.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

// clang's -fsanitize=function reads the bytes in front of whatever is called, so a blank page comes first.
enum { FRONT_BYTES = VV_PAGE_BYTES };

void *vv_map_code(const VvCode *code) {
    size_t size = (size_t)FRONT_BYTES + code->size;
    uint8_t *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    memcpy(pages + FRONT_BYTES, code->bytes, code->size);
    if (mprotect(pages, size, PROT_READ | PROT_EXEC) == 0)
        return pages + FRONT_BYTES;
    int error = errno;
    munmap(pages, size);
    errno = error;
    return NULL;
}

void vv_unmap_code(void *entry, size_t size) {
    munmap((uint8_t *)entry - FRONT_BYTES, FRONT_BYTES + size);
}

#include "ir/code.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

void *vv_map_code(const VvCode *code) {
    void *pages = mmap(NULL, code->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    memcpy(pages, code->bytes, code->size);
    if (mprotect(pages, code->size, PROT_READ | PROT_EXEC) == 0)
        return pages;
    int error = errno;
    munmap(pages, code->size);
    errno = error;
    return NULL;
}

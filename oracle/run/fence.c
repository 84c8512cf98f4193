#include "oracle/run/fence.h"

#include <string.h>
#include <sys/mman.h>

// Pages stay reserved between runs, since changing a protection costs far less than mapping afresh.
enum { KEPT_PAGES = 512 };

typedef struct OwnedPage {
    uint64_t address;
    int protection;
} OwnedPage;

static OwnedPage owned[KEPT_PAGES + VV_MAX_PAGES];
static uint32_t owned_count;

static bool protect(OwnedPage *page, int protection) {
    if (page->protection != protection &&
        mprotect(vv_fenced_bytes(page->address), VV_PAGE_BYTES, protection) != 0)
        return false;
    page->protection = protection;
    return true;
}

// The pages are sorted by address.
static uint32_t place_of(uint64_t address) {
    uint32_t low = 0;
    for (uint32_t high = owned_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (owned[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static OwnedPage *acquire(uint64_t address) {
    OwnedPage *page = &owned[place_of(address)];
    if (page < owned + owned_count && page->address == address)
        return page;
    // A plain hint, which the kernel follows if the place is free, never replaces another mapping.
    void *wanted = vv_fenced_bytes(address);
    void *got = mmap(wanted, VV_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (got != wanted || address == 0) {
        if (got != MAP_FAILED)
            (void)munmap(got, VV_PAGE_BYTES);
        return NULL;
    }
    memmove(page + 1, page, (size_t)(owned + owned_count - page) * sizeof *page);
    owned_count++;
    *page = (OwnedPage){address, PROT_READ | PROT_WRITE};
    return page;
}

static bool set_page(const VvPage *page) {
    OwnedPage *own = acquire(page->address);
    if (!own || !protect(own, PROT_READ | PROT_WRITE))
        return false;
    memcpy(vv_fenced_bytes(page->address), page->initial, VV_PAGE_BYTES);
    return page->stored || protect(own, PROT_READ);
}

bool vv_fence_pages(const VvMemory *memory) {
    if (owned_count > KEPT_PAGES)
        while (owned_count > 0)
            (void)munmap(vv_fenced_bytes(owned[--owned_count].address), VV_PAGE_BYTES);
    for (OwnedPage *own = owned; own < owned + owned_count; own++)
        if (own->protection != PROT_NONE && !vv_find_page(memory, own->address) && !protect(own, PROT_NONE))
            return false;
    VV_FOR_EACH (page, memory->pages)
        if (!set_page(*page))
            return false;
    return true;
}

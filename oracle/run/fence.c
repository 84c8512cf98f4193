/* Changing a page's protection is the dearest part of a short run. So pages stay reserved between runs, and
 * one that is used often gets a window: a second, writable mapping of the same bytes, far from the run's
 * addresses. It is filled through that, and its own protection changes only if this run needs another than
 * the last. */
#include "oracle/run/fence.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    KEPT_PAGES = 512,
    USES_BEFORE_WINDOW = 16, // a window costs about as much as it saves in so many runs
};

typedef struct OwnedPage {
    uint64_t address;
    int protection;
    uint64_t uses;
    uint8_t *window; // or NULL
} OwnedPage;

static OwnedPage owned[KEPT_PAGES + VV_MAX_PAGES];
static uint32_t owned_count;
static pid_t owner;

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
    *page = (OwnedPage){.address = address, .protection = PROT_READ | PROT_WRITE};
    return page;
}

// A page of shared memory, or -1. Beyond ulimit -f, even that would raise a signal.
static int open_page_file(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < VV_PAGE_BYTES)
        return -1;
    int file = memfd_create("vecverify-page", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, VV_PAGE_BYTES) == 0)
        return file;
    (void)close(file);
    return -1;
}

// If the system refuses, the page does without. No descriptor stays open, since a host may close any.
static void add_window(OwnedPage *page) {
    int file = open_page_file();
    if (file < 0)
        return;
    void *window = mmap(NULL, VV_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (window != MAP_FAILED) {
        if (mmap(vv_fenced_bytes(page->address), VV_PAGE_BYTES, page->protection, MAP_SHARED | MAP_FIXED,
                 file, 0) != MAP_FAILED)
            page->window = window;
        else
            (void)munmap(window, VV_PAGE_BYTES);
    }
    (void)close(file);
}

static bool set_page(const VvPage *page) {
    OwnedPage *own = acquire(page->address);
    if (!own)
        return false;
    if (++own->uses == USES_BEFORE_WINDOW)
        add_window(own);
    if (!own->window && !protect(own, PROT_READ | PROT_WRITE))
        return false;
    memcpy(own->window ? own->window : vv_fenced_bytes(page->address), page->initial, VV_PAGE_BYTES);
    return protect(own, page->stored ? PROT_READ | PROT_WRITE : PROT_READ);
}

static void release_pages(void) {
    for (const OwnedPage *own = owned; own < owned + owned_count; own++) {
        (void)munmap(vv_fenced_bytes(own->address), VV_PAGE_BYTES);
        if (own->window)
            (void)munmap(own->window, VV_PAGE_BYTES);
    }
    owned_count = 0;
}

bool vv_fence_pages(const VvMemory *memory) {
    // After a fork, a page with a window is shared with the parent and its other children.
    pid_t process = getpid();
    if (owned_count > KEPT_PAGES || process != owner)
        release_pages();
    owner = process;
    for (OwnedPage *own = owned; own < owned + owned_count; own++)
        if (own->protection != PROT_NONE && !vv_find_page(memory, own->address) && !protect(own, PROT_NONE))
            return false;
    VV_FOR_EACH (page, memory->pages)
        if (!set_page(*page))
            return false;
    return true;
}

// The fence must hold for a page however often it has been used, and each process must have its own.
#include "oracle/run/fence.h"
#include "tests/support/passes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 60 }; // far more than a page needs to get its window
typedef enum Use { UNTOUCHED, READ, STORED } Use;

static const uint64_t FIRST_PAGE = UINT64_C(0x210000000000);

// Fences two neighbouring pages, which hold `word` at their starts if they are touched.
static bool fence(uint64_t address, const Use uses[2], uint64_t word) {
    VvArena arena = {0};
    VvMemory memory = {.arena = &arena};
    for (uint64_t k = 0; k < 2; k++) {
        if (uses[k] != UNTOUCHED)
            vv_memory_provide(&memory, address + k * VV_PAGE_BYTES, &word, sizeof word);
        if (uses[k] == STORED)
            vv_memory_poke(&memory, address + k * VV_PAGE_BYTES, &(uint64_t){~word}, sizeof word);
    }
    bool is_fenced = vv_fence_pages(&memory);
    vv_arena_release(&arena);
    return is_fenced;
}

static int probe[2]; // a pipe: the kernel says EFAULT where a direct access would crash

static int open_probe(void **state) {
    (void)state;
    return pipe2(probe, O_NONBLOCK);
}

// What the page allows. If it can be read, *word is its first word, which is then overwritten if it can be.
static Use allowed_at(uint64_t address, uint64_t *word) {
    if (write(probe[1], vv_fenced_bytes(address), sizeof *word) < 0)
        return UNTOUCHED;
    uint64_t rubbish = UINT64_MAX;
    if (read(probe[0], word, sizeof *word) < 0 || write(probe[1], &rubbish, sizeof rubbish) < 0)
        abort();
    if (read(probe[0], vv_fenced_bytes(address), sizeof rubbish) > 0)
        return STORED;
    (void)!read(probe[0], &rubbish, sizeof rubbish);
    return READ;
}

// Goes through every change from one use to another.
static bool holds_in_every_round(uint64_t address) {
    static const Use order[] = {UNTOUCHED, UNTOUCHED, READ, READ, STORED, STORED, UNTOUCHED, STORED, READ};
    for (uint64_t round = 0; round < ROUNDS; round++) {
        const Use uses[] = {order[round % VV_COUNT(order)], order[round / 2 % VV_COUNT(order)]};
        if (!fence(address, uses, round))
            return false;
        for (uint64_t k = 0; k < 2; k++) {
            uint64_t word = round;
            if (allowed_at(address + k * VV_PAGE_BYTES, &word) != uses[k] || word != round)
                return false;
        }
    }
    return true;
}

static void expect_success_of(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_page_allows_just_what_the_last_run_did(void **state) {
    (void)state;
    assert_true(holds_in_every_round(FIRST_PAGE));
}

static void a_child_does_not_write_to_its_parents_pages(void **state) {
    (void)state;
    for (uint32_t round = 0; round < ROUNDS; round++)
        assert_true(fence(FIRST_PAGE, (Use[]){STORED, READ}, 7));
    pid_t child = fork();
    if (child == 0)
        _exit(!holds_in_every_round(FIRST_PAGE));
    expect_success_of(child);
    for (uint64_t k = 0; k < 2; k++) {
        uint64_t word = 0;
        assert_int_not_equal(allowed_at(FIRST_PAGE + k * VV_PAGE_BYTES, &word), UNTOUCHED);
        assert_int_equal(word, 7);
    }
}

static void the_fence_needs_no_file(void **state) {
    (void)state;
    static const unsigned limits[] = {RLIMIT_FSIZE, RLIMIT_NOFILE};
    for (size_t k = 0; k < VV_COUNT(limits); k++) {
        pid_t child = fork();
        if (child == 0)
            _exit(setrlimit(limits[k], &(struct rlimit){0}) != 0 || !holds_in_every_round(FIRST_PAGE));
        expect_success_of(child);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_allows_just_what_the_last_run_did),
        cmocka_unit_test(a_child_does_not_write_to_its_parents_pages),
        cmocka_unit_test(the_fence_needs_no_file),
    };
    return cmocka_run_group_tests(tests, open_probe, NULL);
}

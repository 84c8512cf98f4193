#include "oracle/support/isolate.h"

#include "oracle/run/native.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_OUTPUT_BYTES = 16384 };

typedef struct Shared {
    volatile VvStage stage;
    volatile bool finished;
    VvFailure failure;
} Shared;

void *vv_map_shared(size_t bytes) {
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        vv_give_up("map memory");
    return memory;
}

void vv_unmap_shared(void *memory, size_t bytes) {
    (void)munmap(memory, bytes);
}

bool vv_reserve_runner(void) {
    static const uint8_t only_returns[] = {0xC3};
    if (!vv_native_open(&(VvCode){.bytes = only_returns, .size = sizeof only_returns}))
        return false;
    vv_native_close();
    return true;
}

static void prepare_child(int output, double cpu_seconds) {
    (void)dup2(output, STDERR_FILENO);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    // Ctrl-C is the parent's business.
    (void)signal(SIGINT, SIG_IGN);
    struct itimerval limit = {.it_value.tv_sec = (time_t)cpu_seconds};
    limit.it_value.tv_usec = (suseconds_t)((cpu_seconds - (double)limit.it_value.tv_sec) * 1e6);
    (void)setitimer(ITIMER_PROF, &limit, NULL);
}

// Reads until the child is gone, and keeps the start.
static void drain(int input, char *output) {
    char spill[256];
    for (size_t length = 0;;) {
        size_t room = KEPT_OUTPUT_BYTES - 1 - length;
        ssize_t got = room ? read(input, output + length, room) : read(input, spill, sizeof spill);
        if (got == 0 || (got < 0 && errno != EINTR))
            return;
        length += got > 0 && room ? (size_t)got : 0;
    }
}

// The line that says why the child died, from the last two parts of a path in it.
static const char *last_words(const char *output) {
    static const char *const signs[] = {"Assertion", "runtime error", "SUMMARY"};
    const char *sign = NULL;
    for (size_t k = 0; !sign && k < sizeof signs / sizeof *signs; k++)
        sign = strstr(output, signs[k]);
    if (!sign)
        return *output ? output : NULL;
    int slashes = 0;
    while (sign > output && sign[-1] != '\n' && (slashes += sign[-1] == '/') < 2)
        sign--;
    return sign;
}

static VvFailure explain_death(VvStage stage, int status, const char *output) {
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        return vv_failure(stage, "hang", "it does not end within the time allowed");
    const char *words = last_words(output);
    if (!words)
        words = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it ends the process";
    return vv_failure(stage, "abort", words);
}

const char *vv_try_to_isolate(VvArena *arena, VvWork *work, void *context, double cpu_seconds,
                              VvFailure *failure) {
    int ends[2];
    if (pipe(ends) != 0)
        return vv_error_text(errno);
    Shared *shared = vv_map_shared(sizeof *shared);
    pid_t child = vv_start_child();
    if (child == 0) {
        (void)close(ends[0]);
        prepare_child(ends[1], cpu_seconds);
        shared->failure = work(context, &shared->stage);
        shared->finished = true;
        _exit(0);
    }
    const char *cause = child < 0 ? vv_error_text(errno) : NULL;
    (void)close(ends[1]);
    if (child > 0) {
        char output[KEPT_OUTPUT_BYTES] = {0};
        drain(ends[0], output);
        int status = vv_wait_for_child(child);
        cause = shared->finished ? NULL : vv_outside_cause(arena, status);
        if (!cause)
            *failure = shared->finished ? shared->failure : explain_death(shared->stage, status, output);
    }
    (void)close(ends[0]);
    vv_unmap_shared(shared, sizeof *shared);
    return cause;
}

VvFailure vv_isolate(VvWork *work, void *context, double cpu_seconds) {
    VvArena arena = {0};
    VvFailure failure = {0};
    const char *cause = vv_try_to_isolate(&arena, work, context, cpu_seconds, &failure);
    if (cause)
        vv_give_up_because("go on", cause);
    return failure;
}

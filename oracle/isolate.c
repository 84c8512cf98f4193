#include "oracle/isolate.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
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

// The system has refused something that there is no way to do without.
static _Noreturn void give_up(const char *call) {
    perror(call);
    abort();
}

void *vv_map_shared(size_t bytes) {
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        give_up("mmap");
    return memory;
}

void vv_unmap_shared(void *memory, size_t bytes) {
    (void)munmap(memory, bytes);
}

static void prepare_child(int output, double cpu_seconds) {
    static const int deadly[] = {SIGPROF, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)dup2(output, STDERR_FILENO);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    // Ctrl-C is the parent's business, and a handler of the parent's must not resume its work in here.
    (void)signal(SIGINT, SIG_IGN);
    for (size_t k = 0; k < sizeof deadly / sizeof *deadly; k++)
        (void)signal(deadly[k], SIG_DFL);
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

VvFailure vv_isolate(VvWork *work, void *context, double cpu_seconds) {
    Shared *shared = vv_map_shared(sizeof *shared);
    int ends[2];
    if (pipe(ends) != 0)
        give_up("pipe");
    (void)fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        give_up("fork");
    if (child == 0) {
        prepare_child(ends[1], cpu_seconds);
        shared->failure = work(context, &shared->stage);
        shared->finished = true;
        _exit(0);
    }
    char output[KEPT_OUTPUT_BYTES] = {0};
    int status = 0;
    (void)close(ends[1]);
    drain(ends[0], output);
    (void)close(ends[0]);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    VvFailure failure = shared->finished ? shared->failure : explain_death(shared->stage, status, output);
    vv_unmap_shared(shared, sizeof *shared);
    return failure;
}

#include "oracle/support/process.h"

#include "oracle/support/bits.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GIVEN_UP_STATUS = 2,
    CHILD_GIVEN_UP_STATUS = 128, // plus errno
    SIGNAL_STACK_BYTES = 64 << 10,
    SPARE_BYTES = 1 << 20,
};

// The signals that a process brings upon itself. A shortage shows as one of the first two.
static const int FAULTS[] = {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF, SIGVTALRM};
enum { WATCHED_FAULTS = 2 };

static struct sigaction former_actions[WATCHED_FAULTS];
static bool is_child;

const char *vv_error_text(int error) {
    switch (error) {
    case ENOMEM: return "out of memory (see ulimit -v)";
    case EAGAIN: return "out of processes (see ulimit -u)";
    case EMFILE: return "Too many open files (see ulimit -n)";
    default: return strerror(error);
    }
}

// It allocates nothing, and may be called from a signal handler.
void vv_give_up_because(const char *action, const char *reason) {
    const char *parts[] = {"vecverify: error: cannot ", action, ": ", reason, "\n"};
    for (size_t k = 0; k < VV_COUNT(parts); k++)
        (void)!write(STDERR_FILENO, parts[k], strlen(parts[k]));
    _exit(GIVEN_UP_STATUS);
}

void vv_give_up(const char *action) {
    if (is_child)
        _exit(CHILD_GIVEN_UP_STATUS + errno);
    vv_give_up_because(action, vv_error_text(errno));
}

// A stack that cannot grow sets no errno.
static bool has_spare_memory(void) {
    void *spare = mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return spare != MAP_FAILED && munmap(spare, SPARE_BYTES) == 0;
}

static void on_crash(int number, siginfo_t *info, void *context) {
    (void)context;
    if (errno == ENOMEM || !has_spare_memory())
        vv_give_up("go on");
    for (size_t k = 0; k < WATCHED_FAULTS; k++)
        (void)sigaction(FAULTS[k], &former_actions[k], NULL);
    // A fault happens again on return, but a signal that was sent does not.
    if (info->si_code <= 0)
        (void)raise(number);
}

void vv_watch_for_shortage(void) {
    static char signal_stack[SIGNAL_STACK_BYTES];
    stack_t former_stack;
    if (sigaltstack(NULL, &former_stack) == 0 && former_stack.ss_flags & SS_DISABLE)
        (void)sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t k = 0; k < WATCHED_FAULTS; k++)
        (void)sigaction(FAULTS[k], &action, &former_actions[k]);
    errno = 0;
}

void vv_set_timer(unsigned which, double seconds) {
    int64_t microseconds = (int64_t)(seconds * 1e6);
    struct itimerval timer = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
    (void)setitimer(which, &timer, NULL);
}

pid_t vv_start_child(void) {
    pid_t parent = getpid();
    (void)fflush(NULL);
    pid_t child = fork();
    if (child != 0)
        return child;
    is_child = true;
    // The parent may have ended before this call.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        vv_give_up("follow the parent");
    // A handler of the parent's must not resume its work in here, nor its mask hide a timer.
    sigset_t none;
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t k = 0; k < VV_COUNT(FAULTS); k++)
        (void)signal(FAULTS[k], SIG_DFL);
    vv_watch_for_shortage();
    return 0;
}

const char *vv_outside_cause(VvArena *arena, int wait_status) {
    if (WIFEXITED(wait_status)) {
        int error = WEXITSTATUS(wait_status) - CHILD_GIVEN_UP_STATUS;
        return error > 0 ? vv_error_text(error) : NULL;
    }
    int number = WTERMSIG(wait_status);
    for (size_t k = 0; k < VV_COUNT(FAULTS); k++)
        if (number == FAULTS[k])
            return NULL;
    const char *name = sigabbrev_np(number);
    return vv_arena_printf(arena, "the worker process was ended by signal %d (SIG%s, %s)%s", number,
                           name ? name : "RT", strsignal(number),
                           number == SIGKILL ? ", perhaps for lack of memory" : "");
}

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

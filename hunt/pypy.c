#include "hunt/pypy.h"

#include "ir/arithmetic.h"
#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_NS = 20 * 1000 * 1000, MOST_FILE_BYTES = 4 << 20 };
enum { HEXADECIMAL_ADDRESS_DIGITS = 12, DECIMAL_ADDRESS_DIGITS = 15 };
static const double STARTS_IN_A_HANG = 20; // so that a slow debugging build gets more time
static const double LEAST_HANG_SECONDS = 1;
static const double FIRST_HANG_SECONDS = 10; // until the time of a start is known

typedef enum File { SCRIPT, OUTPUT, ERRORS, LOG, START_ERROR, FILE_COUNT } File;

// Files.

static int open_nameless_file(void) {
    int descriptor = memfd_create("vecverify", MFD_CLOEXEC);
    return descriptor >= 0 ? descriptor : open(P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static bool open_files(int *files, const char *script) {
    bool are_open = true;
    for (File file = 0; file < FILE_COUNT; file++) {
        files[file] = are_open ? open_nameless_file() : -1;
        are_open = files[file] >= 0;
    }
    return are_open && dprintf(files[SCRIPT], "%s", script) >= 0;
}

// A zero byte becomes a 1, so that it hides none of what follows.
static const char *read_text(VvArena *arena, int descriptor) {
    struct stat status;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)VV_MIN(status.st_size, MOST_FILE_BYTES) : 0;
    char *text = VV_NEW(arena, char, size + 1);
    ssize_t length = pread(descriptor, text, size, 0);
    for (ssize_t k = 0; k < length; k++)
        if (!text[k])
            text[k] = 1;
    return text;
}

// In the child.

static const char *inherited_path(VvArena *arena, int descriptor) {
    (void)fcntl(descriptor, F_SETFD, 0);
    return vv_arena_printf(arena, "/proc/self/fd/%d", descriptor);
}

static char *const *environment_for(VvArena *arena, VvPypyMode mode, int log) {
    VV_LIST(char *) kept = {0};
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "PYPY", strlen("PYPY")) != 0 && strncmp(*entry, "PYTHON", strlen("PYTHON")) != 0)
            *VV_PUSH(arena, kept) = *entry;
    if (mode == VV_PYPY_LOGGING)
        *VV_PUSH(arena, kept) =
            vv_arena_printf(arena, "PYPYLOG=" VV_PYPYLOG_SECTIONS ":%s", inherited_path(arena, log));
    *VV_PUSH(arena, kept) = NULL;
    return kept.items;
}

static _Noreturn void become_pypy(VvArena *arena, const VvPypy *pypy, VvPypyMode mode, const int *files) {
    (void)setpgid(0, 0);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_FILE_BYTES, MOST_FILE_BYTES});
    const char *script = inherited_path(arena, files[SCRIPT]);
    const char *plain[] = {pypy->command, script, NULL};
    const char *with_jit[] = {pypy->command, "--jit",
                              mode == VV_PYPY_JIT_OFF ? VV_JIT_OFF : VV_JIT_VECTORIZING, script, NULL};
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(files[OUTPUT], STDOUT_FILENO) >= 0 &&
        dup2(files[ERRORS], STDERR_FILENO) >= 0)
        (void)execvpe(pypy->command, (char *const *)(mode == VV_PYPY_PLAIN ? plain : with_jit),
                      environment_for(arena, mode, files[LOG]));
    int error = errno;
    (void)!write(files[START_ERROR], &error, sizeof error);
    _exit(1);
}

// In the parent.

static double processor_seconds_of(pid_t child) {
    clockid_t clock = 0;
    struct timespec used = {0};
    if (clock_getcpuclockid(child, &clock) == 0)
        (void)clock_gettime(clock, &used);
    return vv_as_seconds(used);
}

// Returns VV_PYPY_FINISHED however the child ended. It is not reaped, so its number still names its group.
static VvPypyEnding watch(const VvPypy *pypy, pid_t child, const sigset_t *child_signal) {
    const struct timespec tick = {.tv_nsec = TICK_NS};
    double used = 0;
    double idle = 0; // in ticks that have passed, since Ctrl-Z makes the clock jump
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid)
            return VV_PYPY_FINISHED;
        if (pypy->halt && *pypy->halt)
            return VV_PYPY_CUT_SHORT;
        double now = processor_seconds_of(child);
        idle = now == used ? idle + vv_as_seconds(tick) : 0;
        used = now;
        if (used > pypy->hang_seconds || idle > pypy->idle_seconds)
            return VV_PYPY_HUNG;
        (void)sigtimedwait(child_signal, NULL, &tick);
    }
}

static VvPypyRun await(VvArena *arena, const VvPypy *pypy, pid_t child, const sigset_t *child_signal) {
    (void)setpgid(child, child); // whichever of the two comes first
    VvPypyRun run = {.ending = watch(pypy, child, child_signal)};
    (void)kill(-child, SIGKILL);
    int status = 0;
    struct rusage usage = {0};
    while (wait4(child, &status, 0, &usage) < 0 && errno == EINTR)
        continue;
    run.processor_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                            (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
    if (run.ending != VV_PYPY_FINISHED)
        return run;
    run.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    if (WIFSIGNALED(status))
        run.ending = vv_outside_cause(arena, status) ? VV_PYPY_CUT_SHORT : VV_PYPY_CRASHED;
    else if (run.code)
        run.ending = VV_PYPY_FAILED;
    return run;
}

static VvPypyRun run_with_files(VvArena *arena, const VvPypy *pypy, VvPypyMode mode, const int *files) {
    sigset_t child_signal;
    sigset_t former;
    (void)sigemptyset(&child_signal);
    (void)sigaddset(&child_signal, SIGCHLD);
    (void)sigprocmask(SIG_BLOCK, &child_signal, &former);
    pid_t child = vv_start_child();
    if (child == 0)
        become_pypy(arena, pypy, mode, files);
    VvPypyRun run = {.ending = VV_PYPY_NOT_STARTED, .code = errno};
    if (child > 0)
        run = await(arena, pypy, child, &child_signal);
    (void)sigprocmask(SIG_SETMASK, &former, NULL);
    if (pread(files[START_ERROR], &run.code, sizeof run.code, 0) > 0)
        run.ending = VV_PYPY_NOT_STARTED;
    return run;
}

VvPypyRun vv_run_pypy(VvArena *arena, const VvPypy *pypy, VvPypyMode mode, const char *script) {
    if (pypy->halt && *pypy->halt)
        return (VvPypyRun){VV_PYPY_CUT_SHORT, .output = "", .errors = "", .log = ""};
    int files[FILE_COUNT];
    VvPypyRun run = {.ending = VV_PYPY_NOT_STARTED};
    if (open_files(files, script))
        run = run_with_files(arena, pypy, mode, files);
    else
        run.code = errno;
    run.output = read_text(arena, files[OUTPUT]);
    run.errors = read_text(arena, files[ERRORS]);
    run.log = read_text(arena, files[LOG]);
    for (File file = 0; file < FILE_COUNT && files[file] >= 0; file++)
        (void)close(files[file]);
    return run;
}

const char *vv_without_addresses(VvArena *arena, const char *text) {
    char *plain = VV_NEW(arena, char, strlen(text) + 1);
    for (char *end = plain; *text;) {
        size_t digits = strspn(text, "0123456789abcdef");
        size_t taken = VV_MAX(digits, 1);
        bool is_address = digits == HEXADECIMAL_ADDRESS_DIGITS || digits == DECIMAL_ADDRESS_DIGITS;
        end = is_address ? stpcpy(end, "...") : mempcpy(end, text, taken);
        text += taken;
    }
    return plain;
}

// Finding out what a command is.

// Any Python runs this. A build that is no release is known by its revision.
static const char VERSION_SCRIPT[] =
    "import sys\n"
    "if hasattr(sys, 'pypy_version_info') and sys.version_info[0] >= 3:\n"
    "    pypy = sys.pypy_version_info\n"
    "    build = '' if pypy[3] == 'final' else ', ' + sys.version.split('(')[1].split(',')[0]\n"
    "    print('PyPy %d.%d.%d (Python %d.%d.%d%s)' % (pypy[:3] + sys.version_info[:3] + (build,)))\n";

static const char COPY_SCRIPT[] = "def kernel(a, c, n):\n"
                                  "    i = 0\n"
                                  "    while i < n:\n"
                                  "        c[i] = a[i]\n"
                                  "        i += 1\n"
                                  "kernel([1.0] * 3000, [0.0] * 3000, 2000)\n";

static const char INTERRUPTED[] = "a signal came before the hunt could start";

static const char *with_complaint(VvArena *arena, const char *message, const VvPypyRun *run) {
    int length = (int)VV_MIN(strcspn(run->errors, "\n"), 200);
    return length ? vv_arena_printf(arena, "%s. It says: %.*s", message, length, run->errors) : message;
}

const char *vv_examine_pypy(VvArena *arena, VvPypy *pypy) {
    pypy->hang_seconds = pypy->idle_seconds = FIRST_HANG_SECONDS;
    VvPypyRun run = vv_run_pypy(arena, pypy, VV_PYPY_PLAIN, VERSION_SCRIPT);
    if (run.ending == VV_PYPY_NOT_STARTED)
        return vv_arena_printf(arena, "cannot run %s: %s", pypy->command, vv_error_text(run.code));
    if (run.ending == VV_PYPY_CUT_SHORT)
        return INTERRUPTED;
    const char *version = strstr(run.output, "PyPy ");
    if (run.ending != VV_PYPY_FINISHED || !version)
        return with_complaint(arena, vv_arena_printf(arena, "%s is not a PyPy 3", pypy->command), &run);
    pypy->version = vv_arena_text(arena, version, strcspn(version, "\n"));

    run = vv_run_pypy(arena, pypy, VV_PYPY_LOGGING, COPY_SCRIPT);
    if (run.ending == VV_PYPY_CUT_SHORT)
        return INTERRUPTED;
    pypy->hang_seconds = fmax(LEAST_HANG_SECONDS, STARTS_IN_A_HANG * run.processor_seconds);
    // A script that wraps PyPy is idle while PyPy works.
    pypy->idle_seconds = 3 * pypy->hang_seconds;
    // A vectorizer that goes on to fail, even on this loop, is one to hunt in.
    if (strstr(run.log, "(pre vectorize)") && !strstr(run.log, "vector size is zero"))
        return NULL;
    return with_complaint(arena,
                          vv_arena_printf(arena,
                                          "%s has no vectorizer: with --jit " VV_JIT_VECTORIZING
                                          " it does not try a loop that copies a list",
                                          pypy->command),
                          &run);
}

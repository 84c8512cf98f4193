#include "oracle/support/command.h"

#include "ir/arithmetic.h"
#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, READ_END = 0, WRITE_END = 1, READ_BYTES = 64 << 10 };
// A shell's end shows on no descriptor, so it is looked for: soon after anything has happened, then less
// often.
enum { SHORTEST_WAIT_NS = 50000, LONGEST_WAIT_NS = 10000000 };

// It leads the command's process group, and reads from a pipe that only we could write to. So it learns of
// our death even if that comes by SIGKILL.
static const char WATCHER[] = "read _; kill -s KILL 0";

typedef struct Bytes {
    char *start;
    size_t size;
    size_t room;
} Bytes;

typedef struct Run {
    VvArena *arena;
    struct pollfd ours[STREAMS]; // by the command's descriptor; -1 once it is closed
    const char *unsent;
    Bytes output;
    Bytes errors;
} Run;

static void open_pipe(int ends[2]) {
    if (pipe2(ends, O_CLOEXEC) != 0)
        vv_give_up("make a pipe");
}

// A group of 0 is a new one. The shell gets no other descriptors of ours, and no signal that we ignore.
static pid_t start_shell(const char *script, const int streams[STREAMS], pid_t group) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    (void)sigfillset(&all);
    int error = posix_spawn_file_actions_init(&actions);
    for (int k = 0; k < STREAMS && !error; k++)
        error = posix_spawn_file_actions_adddup2(&actions, streams[k], k);
    error = error ? error : posix_spawn_file_actions_addclosefrom_np(&actions, STREAMS);
    (void)posix_spawnattr_init(&attributes);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    (void)posix_spawnattr_setpgroup(&attributes, group);
    (void)posix_spawnattr_setsigdefault(&attributes, &all);
    pid_t shell = 0;
    char *const words[] = {"sh", "-c", (char *)script, NULL};
    errno = error ? error : posix_spawn(&shell, "/bin/sh", &actions, &attributes, words, environ);
    if (errno)
        vv_give_up("start a shell");
    (void)posix_spawnattr_destroy(&attributes);
    (void)posix_spawn_file_actions_destroy(&actions);
    return shell;
}

static void close_stream(struct pollfd *stream) {
    if (stream->fd >= 0)
        (void)close(stream->fd);
    stream->fd = -1;
}

static void send_input(Run *run) {
    ssize_t count = write(run->ours[STDIN_FILENO].fd, run->unsent, strlen(run->unsent));
    run->unsent += VV_MAX(count, 0);
    if (!*run->unsent)
        close_stream(&run->ours[STDIN_FILENO]);
}

static void receive(VvArena *arena, struct pollfd *stream, Bytes *bytes) {
    char piece[READ_BYTES];
    ssize_t count = read(stream->fd, piece, sizeof piece);
    if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN))
        close_stream(stream);
    if (count <= 0)
        return;
    if (bytes->size + (size_t)count > bytes->room) {
        bytes->room = 2 * (bytes->size + (size_t)count);
        bytes->start = memcpy(VV_NEW(arena, char, bytes->room), bytes->start, bytes->size);
    }
    memcpy(bytes->start + bytes->size, piece, (size_t)count);
    bytes->size += (size_t)count;
}

static void keep_end(Bytes *bytes, size_t size) {
    if (bytes->size <= size)
        return;
    memmove(bytes->start, bytes->start + bytes->size - size, size);
    bytes->size = size;
}

// Waits that long at most. Returns whether any stream was ready.
static bool exchange(Run *run, long nanoseconds) {
    if (ppoll(run->ours, STREAMS, &(struct timespec){.tv_nsec = nanoseconds}, NULL) <= 0)
        return false;
    if (run->ours[STDIN_FILENO].revents)
        send_input(run);
    if (run->ours[STDOUT_FILENO].revents)
        receive(run->arena, &run->ours[STDOUT_FILENO], &run->output);
    if (run->ours[STDERR_FILENO].revents)
        receive(run->arena, &run->ours[STDERR_FILENO], &run->errors);
    keep_end(&run->errors, VV_KEPT_COMMAND_ERRORS);
    return true;
}

static VvCommandResult await_shell(Run *run, pid_t shell, double seconds) {
    // No turn counts for more than a long wait, since after Ctrl-Z the command has had nobody to talk to.
    static const double LONGEST_TURN_SECONDS = 0.1;
    double waited = 0;
    int status = 0;
    for (long wait = SHORTEST_WAIT_NS; waitpid(shell, &status, WNOHANG) != shell;) {
        if (seconds > 0 && waited > seconds)
            return (VvCommandResult){.ending = VV_COMMAND_TIMED_OUT};
        if (run->output.size > VV_MOST_COMMAND_OUTPUT)
            return (VvCommandResult){.ending = VV_COMMAND_FLOODED};
        double start = vv_seconds();
        bool is_closed = run->ours[STDOUT_FILENO].fd < 0 && run->ours[STDERR_FILENO].fd < 0;
        bool was_ready = exchange(run, is_closed ? wait : LONGEST_WAIT_NS);
        wait = was_ready ? SHORTEST_WAIT_NS : VV_MIN(2 * wait, LONGEST_WAIT_NS);
        double turn = vv_seconds() - start;
        waited += VV_MIN(turn, LONGEST_TURN_SECONDS);
    }
    return WIFEXITED(status) ? (VvCommandResult){.ending = VV_COMMAND_EXITED, .number = WEXITSTATUS(status)}
                             : (VvCommandResult){.ending = VV_COMMAND_KILLED, .number = WTERMSIG(status)};
}

// One of our children, or 0 if there is none or the kernel does not tell.
static pid_t any_child(void) {
    char digits[32] = {0};
    int list = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
    if (list >= 0) {
        (void)!read(list, digits, sizeof digits - 1);
        (void)close(list);
    }
    return (pid_t)strtol(digits, NULL, 10);
}

// What has left the group, as timeout(1) does, becomes our child once its parent is dead.
static void end_processes(pid_t group) {
    (void)kill(-group, SIGKILL);
    while (waitpid(-group, NULL, 0) > 0 || errno == EINTR)
        continue;
    for (pid_t child = any_child(); child > 0 && kill(child, SIGKILL) == 0; child = any_child())
        (void)waitpid(child, NULL, 0);
}

VvCommandResult vv_run_command(VvArena *arena, const char *command, const char *input, double seconds) {
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    int lifeline[2];
    open_pipe(lifeline);
    int idle = lifeline[READ_END];
    pid_t group = start_shell(WATCHER, (int[]){idle, idle, idle}, 0);

    Run run = {.arena = arena, .unsent = input};
    run.output.start = run.errors.start = vv_arena_text(arena, "", 0);
    int theirs[STREAMS];
    for (int k = 0; k < STREAMS; k++) {
        int ends[2];
        open_pipe(ends);
        bool we_write = k == STDIN_FILENO;
        theirs[k] = ends[we_write ? READ_END : WRITE_END];
        run.ours[k] = (struct pollfd){ends[we_write ? WRITE_END : READ_END], we_write ? POLLOUT : POLLIN, 0};
        (void)fcntl(run.ours[k].fd, F_SETFL, O_NONBLOCK);
    }
    pid_t shell = start_shell(command, theirs, group);
    // Its end of the input stays open here, so a command that does not read causes no SIGPIPE.
    (void)close(theirs[STDOUT_FILENO]);
    (void)close(theirs[STDERR_FILENO]);
    VvCommandResult result = await_shell(&run, shell, seconds);
    end_processes(group);

    // A process that could not be killed may go on writing, so only what a pipe can hold is read.
    close_stream(&run.ours[STDIN_FILENO]);
    for (size_t taken = 0; taken < VV_MOST_COMMAND_OUTPUT && exchange(&run, 0);)
        taken += READ_BYTES;
    for (int k = 0; k < STREAMS; k++)
        close_stream(&run.ours[k]);
    (void)close(theirs[STDIN_FILENO]);
    (void)close(lifeline[READ_END]);
    (void)close(lifeline[WRITE_END]);
    result.output = vv_arena_text(arena, run.output.start, run.output.size);
    result.output_size = run.output.size;
    result.errors = vv_arena_text(arena, run.errors.start, run.errors.size);
    result.errors_size = run.errors.size;
    return result;
}

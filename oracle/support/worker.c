// The parent sends a worker a task's number over a socket. The worker writes two texts, each ending in a NUL:
// whatever went to its standard error, and its answer.
#include "oracle/support/worker.h"

#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 100, TEXTS_PER_TASK = 2, READ_BYTES = 16 << 10 };

static _Noreturn void serve(const VvWorker *worker, int socket) {
    if (worker->captures_errors)
        (void)dup2(socket, STDERR_FILENO);
    uint32_t task = 0;
    while (recv(socket, &task, sizeof task, MSG_WAITALL) == sizeof task) {
        VvArena arena = {0};
        errno = 0; // an earlier task's shortage explains no crash of this one
        if (dprintf(socket, "%c%s%c", '\0', worker->work(worker->context, &arena, task), '\0') < 0)
            break;
        vv_arena_release(&arena);
    }
    // Not exit(), which would move the position in input files that the parent is still reading.
    _exit(EXIT_FAILURE);
}

static bool start_process(VvWorker *worker) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return false;
    pid_t pid = vv_start_child();
    if (pid == 0) {
        close(ends[0]);
        serve(worker, ends[1]);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    worker->pid = pid;
    worker->socket = ends[0];
    return true;
}

// Returns the status as waitpid gives it.
static int end_process(VvWorker *worker) {
    int status = 0;
    kill(worker->pid, SIGKILL);
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    close(worker->socket);
    worker->pid = 0;
    return status;
}

static void forget_task(VvWorker *worker) {
    vv_arena_release(&worker->arena);
    *worker = (VvWorker){worker->work, worker->context, worker->captures_errors, .pid = worker->pid,
                         .socket = worker->socket};
}

bool vv_assign_task(VvWorker *worker, uint32_t task) {
    if (!worker->pid && !start_process(worker))
        return false;
    worker->is_busy = true;
    worker->task = task;
    worker->started = vv_seconds();
    // If the worker has died, listening will show it.
    (void)send(worker->socket, &task, sizeof task, MSG_NOSIGNAL);
    return true;
}

// Takes in all that is there, and does not wait for more.
static void hear(VvWorker *worker) {
    while (!worker->is_done) {
        char bytes[READ_BYTES];
        ssize_t count = recv(worker->socket, bytes, sizeof bytes, MSG_DONTWAIT);
        if (count < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        for (ssize_t k = 0; k < count; k++) {
            *VV_PUSH(&worker->arena, worker->heard) = bytes[k];
            worker->texts_heard += bytes[k] == '\0';
        }
        worker->is_done = count <= 0 || worker->texts_heard >= TEXTS_PER_TASK;
    }
}

static void watch_idleness(VvWorker *worker, double waited) {
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(worker->pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return;
    double seconds = vv_as_seconds(used);
    worker->idle_seconds = seconds == worker->processor_seconds ? worker->idle_seconds + waited : 0;
    worker->processor_seconds = seconds;
}

void vv_listen_to_workers(VvWorker *const *workers, uint32_t count) {
    assert(count <= VV_MOST_WORKERS);
    // Only those with a socket are listed, since poll refuses more places than ulimit -n allows.
    VvWorker *awaited[VV_MOST_WORKERS];
    struct pollfd waits[VV_MOST_WORKERS];
    uint32_t awaited_count = 0;
    for (uint32_t k = 0; k < count; k++)
        if (workers[k]->is_busy && !workers[k]->is_done) {
            awaited[awaited_count] = workers[k];
            waits[awaited_count++] = (struct pollfd){.fd = workers[k]->socket, .events = POLLIN};
        }
    if (awaited_count == 0)
        return;
    double start = vv_seconds();
    (void)poll(waits, awaited_count, TICK_MS);
    // After Ctrl-Z the wait may have been far longer, through no fault of the workers.
    double waited = fmin(vv_seconds() - start, (double)TICK_MS / 1000);
    for (uint32_t k = 0; k < awaited_count; k++)
        if (waits[k].revents)
            hear(awaited[k]);
        else
            watch_idleness(awaited[k], waited);
}

static bool is_suspended(const VvWorker *worker) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)worker->pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

VvTaskResult vv_collect_task(VvArena *arena, VvWorker *worker) {
    const char *heard = vv_arena_text(arena, worker->heard.items, worker->heard.count);
    VvTaskResult result = {.errors = heard};
    if (worker->texts_heard >= TEXTS_PER_TASK) {
        result.answer = heard + strlen(heard) + 1;
    } else if (worker->is_done) {
        int status = end_process(worker);
        result.outside_cause = vv_outside_cause(arena, status);
        result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    } else {
        result.timed_out = true;
        result.outside_cause = is_suspended(worker) ? "the worker process was suspended by a signal" : NULL;
        (void)end_process(worker);
    }
    forget_task(worker);
    return result;
}

void vv_stop_worker(VvWorker *worker) {
    if (worker->pid)
        (void)end_process(worker);
    forget_task(worker);
}

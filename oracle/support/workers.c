// The parent sends a worker a task's number over a socket. The worker writes two texts, each ending in a NUL:
// whatever went to its standard error, and its answer.
#include "oracle/support/workers.h"

#include "ir/arithmetic.h"
#include "oracle/support/clock.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 100 };

typedef struct Worker {
    pid_t pid; // 0 if it is not running
    FILE *channel;
    bool is_busy;
    uint32_t task;
    double started;
} Worker;

typedef struct Pool {
    const VvTasks *tasks;
    VvArena *arena;
    Worker *workers;
    struct pollfd *waits;
    const VvTaskResult **results; // NULL until the task has ended
    uint32_t size; // at most one worker for each task: poll refuses more places than ulimit -n allows
    uint32_t next_task;
} Pool;

static _Noreturn void serve(const VvTasks *tasks, int socket) {
    if (tasks->captures_errors)
        (void)dup2(socket, STDERR_FILENO);
    uint32_t task = 0;
    while (recv(socket, &task, sizeof task, MSG_WAITALL) == sizeof task) {
        VvArena arena = {0};
        errno = 0; // an earlier task's shortage explains no crash of this one
        if (dprintf(socket, "%c%s%c", '\0', tasks->work(tasks->context, &arena, task), '\0') < 0)
            break;
        vv_arena_release(&arena);
    }
    // Not exit(), which would move the position in input files that the parent is still reading.
    _exit(EXIT_FAILURE);
}

// Returns the status as waitpid gives it.
static int stop_worker(Worker *worker) {
    int status = 0;
    kill(worker->pid, SIGKILL);
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    (void)fclose(worker->channel);
    *worker = (Worker){0};
    return status;
}

static bool start_worker(Pool *pool, Worker *worker) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return false;
    FILE *channel = fdopen(ends[0], "r");
    if (!channel)
        vv_give_up("start a worker process");
    pid_t pid = vv_start_child();
    if (pid == 0) {
        close(ends[0]);
        serve(pool->tasks, ends[1]);
    }
    close(ends[1]);
    if (pid < 0)
        (void)fclose(channel);
    else
        *worker = (Worker){.pid = pid, .channel = channel};
    return pid > 0;
}

static bool assign_task(Pool *pool, Worker *worker) {
    if (!worker->pid && !start_worker(pool, worker))
        return false;
    worker->is_busy = true;
    worker->task = pool->next_task++;
    worker->started = vv_seconds();
    // If the worker has died, reading its answer will show it.
    (void)send(fileno(worker->channel), &worker->task, sizeof worker->task, MSG_NOSIGNAL);
    return true;
}

// Reads up to a NUL, and returns whether there was one.
static bool read_text(VvArena *arena, FILE *channel, const char **text) {
    char *bytes = NULL;
    size_t capacity = 0;
    errno = 0;
    ssize_t length = getdelim(&bytes, &capacity, '\0', channel);
    if (length < 0 && errno == ENOMEM)
        vv_give_up("read a worker's answer");
    bool is_whole = length > 0 && bytes[length - 1] == '\0';
    *text = length > 0 ? vv_arena_text(arena, bytes, (size_t)length) : "";
    free(bytes);
    return is_whole;
}

static void collect(Pool *pool, Worker *worker, bool has_spoken) {
    VvTaskResult *result = VV_NEW(pool->arena, VvTaskResult, 1);
    *result = (VvTaskResult){.timed_out = !has_spoken, .errors = ""};
    pool->results[worker->task] = result;
    worker->is_busy = false;
    if (has_spoken && read_text(pool->arena, worker->channel, &result->errors) &&
        read_text(pool->arena, worker->channel, &result->answer))
        return;
    int status = stop_worker(worker);
    result->answer = NULL;
    result->outside_cause = has_spoken ? vv_outside_cause(pool->arena, status) : NULL;
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static bool advance(Pool *pool) {
    const VvTasks *tasks = pool->tasks;
    for (uint32_t k = 0; k < pool->size; k++) {
        Worker *worker = &pool->workers[k];
        if (!worker->is_busy && pool->next_task < tasks->count && !assign_task(pool, worker))
            return false;
        pool->waits[k] =
            (struct pollfd){.fd = worker->is_busy ? fileno(worker->channel) : -1, .events = POLLIN};
    }
    (void)poll(pool->waits, pool->size, TICK_MS);
    for (uint32_t k = 0; k < pool->size; k++) {
        Worker *worker = &pool->workers[k];
        bool is_late =
            tasks->deadline_seconds > 0 && vv_seconds() - worker->started > tasks->deadline_seconds;
        if (worker->is_busy && (pool->waits[k].revents || is_late))
            collect(pool, worker, pool->waits[k].revents != 0);
    }
    if (tasks->tick)
        tasks->tick(tasks->context);
    return true;
}

bool vv_run_tasks(VvArena *arena, const VvTasks *tasks) {
    Pool pool = {.tasks = tasks,
                 .arena = arena,
                 .workers = VV_NEW(arena, Worker, tasks->jobs),
                 .waits = VV_NEW(arena, struct pollfd, tasks->jobs),
                 .results = VV_NEW(arena, const VvTaskResult *, tasks->count),
                 .size = VV_MIN(tasks->jobs, tasks->count)};
    uint32_t delivered = 0;
    while (delivered < tasks->count && advance(&pool))
        for (; delivered < tasks->count && pool.results[delivered]; delivered++)
            tasks->deliver(tasks->context, delivered, pool.results[delivered]);
    int error = errno;
    for (uint32_t k = 0; k < pool.size; k++)
        if (pool.workers[k].pid)
            stop_worker(&pool.workers[k]);
    errno = error;
    return delivered == tasks->count;
}

// The parent sends a worker a task's number over a socket, and the worker answers with one line of JSON.
#include "cli/workers.h"

#include "cli/terminal.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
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

typedef struct Outcome {
    bool is_known;
    json_t *result;
    CliLoss loss;
} Outcome;

typedef struct Pool {
    const CliTasks *tasks;
    VvArena *arena;
    Worker *workers;
    struct pollfd *waits;
    Outcome *outcomes;
    uint32_t size; // at most one worker for each task: poll refuses more places than ulimit -n allows
    uint32_t next_task;
} Pool;

static _Noreturn void serve(const CliTasks *tasks, int socket) {
    uint32_t task = 0;
    while (recv(socket, &task, sizeof task, MSG_WAITALL) == sizeof task) {
        errno = 0; // an earlier task's shortage explains no crash of this one
        json_t *result = tasks->work(tasks->context, task);
        char *text = json_dumps(result, JSON_COMPACT);
        if (!text || dprintf(socket, "%s\n", text) < 0)
            break;
        free(text);
        json_decref(result);
    }
    // Not exit(), which would move the position in input files that the parent is still reading.
    _exit(EXIT_FAILURE);
}

// Returns the status as waitpid gives it.
static int stop_worker(Worker *worker) {
    kill(worker->pid, SIGKILL);
    int status = vv_wait_for_child(worker->pid);
    (void)fclose(worker->channel);
    *worker = (Worker){0};
    return status;
}

static void stop_workers(Pool *pool) {
    for (uint32_t k = 0; k < pool->size; k++)
        if (pool->workers[k].pid)
            stop_worker(&pool->workers[k]);
}

static _Noreturn void give_up(Pool *pool, const char *action) {
    int error = errno;
    stop_workers(pool);
    errno = error;
    vv_give_up(action);
}

static void start_worker(Pool *pool, Worker *worker) {
    int ends[2];
    FILE *channel = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? fdopen(ends[0], "r") : NULL;
    pid_t pid = channel ? vv_start_child() : -1;
    if (pid < 0)
        give_up(pool, "start a worker process");
    if (pid == 0) {
        close(ends[0]);
        serve(pool->tasks, ends[1]);
    }
    close(ends[1]);
    *worker = (Worker){.pid = pid, .channel = channel};
}

static void assign_task(Pool *pool, Worker *worker) {
    if (!worker->pid)
        start_worker(pool, worker);
    worker->is_busy = true;
    worker->task = pool->next_task++;
    worker->started = cli_now();
    // If the worker has died, reading its answer will show it.
    (void)send(fileno(worker->channel), &worker->task, sizeof worker->task, MSG_NOSIGNAL);
}

static void collect(Pool *pool, Worker *worker, bool has_answered) {
    Outcome *outcome = &pool->outcomes[worker->task];
    char *line = NULL;
    size_t capacity = 0;
    errno = 0;
    if (has_answered && getline(&line, &capacity, worker->channel) > 0)
        outcome->result = json_loads(line, 0, NULL);
    else if (errno == ENOMEM)
        give_up(pool, "read a worker's answer");
    free(line);
    outcome->is_known = true;
    worker->is_busy = false;
    if (outcome->result)
        return;
    int status = stop_worker(worker);
    outcome->loss = (CliLoss){.timed_out = !has_answered,
                              .outside_cause = has_answered ? vv_outside_cause(pool->arena, status) : NULL,
                              .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
}

static void advance(Pool *pool) {
    const CliTasks *tasks = pool->tasks;
    for (uint32_t k = 0; k < pool->size; k++) {
        Worker *worker = &pool->workers[k];
        if (!worker->is_busy && pool->next_task < tasks->count)
            assign_task(pool, worker);
        pool->waits[k] =
            (struct pollfd){.fd = worker->is_busy ? fileno(worker->channel) : -1, .events = POLLIN};
    }
    (void)poll(pool->waits, pool->size, TICK_MS);
    for (uint32_t k = 0; k < pool->size; k++) {
        Worker *worker = &pool->workers[k];
        bool is_late = tasks->deadline_seconds > 0 && cli_now() - worker->started > tasks->deadline_seconds;
        if (worker->is_busy && (pool->waits[k].revents || is_late))
            collect(pool, worker, pool->waits[k].revents != 0);
    }
}

void cli_run_tasks(const CliTasks *tasks) {
    VvArena arena = {0};
    Pool pool = {.tasks = tasks,
                 .arena = &arena,
                 .workers = VV_NEW(&arena, Worker, tasks->jobs),
                 .waits = VV_NEW(&arena, struct pollfd, tasks->jobs),
                 .outcomes = VV_NEW(&arena, Outcome, tasks->count),
                 .size = tasks->jobs < tasks->count ? tasks->jobs : tasks->count};
    for (uint32_t task = 0; task < tasks->count; task++) {
        Outcome *outcome = &pool.outcomes[task];
        while (!outcome->is_known) {
            advance(&pool);
            tasks->tick(tasks->context);
        }
        tasks->deliver(tasks->context, task, outcome->result, outcome->loss);
        json_decref(outcome->result);
    }
    stop_workers(&pool);
    vv_arena_release(&arena);
}

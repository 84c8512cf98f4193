#include "oracle/support/workers.h"

#include "ir/arithmetic.h"
#include "oracle/support/clock.h"

#include <errno.h>

typedef struct Pool {
    const VvTasks *tasks;
    VvArena *arena;
    VV_LIST(VvWorker *) workers;
    const VvTaskResult **results; // NULL until the task has ended
    uint32_t next_task;
} Pool;

static bool advance(Pool *pool) {
    const VvTasks *tasks = pool->tasks;
    VV_FOR_EACH (worker, pool->workers)
        if (!(*worker)->is_busy && pool->next_task < tasks->count &&
            !vv_assign_task(*worker, pool->next_task++))
            return false;
    vv_listen_to_workers(pool->workers.items, pool->workers.count);
    VV_FOR_EACH (entry, pool->workers) {
        VvWorker *worker = *entry;
        bool is_late =
            tasks->deadline_seconds > 0 && vv_seconds() - worker->started > tasks->deadline_seconds;
        if (!worker->is_busy || !(worker->is_done || is_late))
            continue;
        VvTaskResult *result = VV_NEW(pool->arena, VvTaskResult, 1);
        pool->results[worker->task] = result;
        *result = vv_collect_task(pool->arena, worker);
    }
    if (tasks->tick)
        tasks->tick(tasks->context);
    return true;
}

bool vv_run_tasks(VvArena *arena, const VvTasks *tasks) {
    Pool pool = {
        .tasks = tasks, .arena = arena, .results = VV_NEW(arena, const VvTaskResult *, tasks->count)};
    while (pool.workers.count < VV_MIN(tasks->jobs, tasks->count)) {
        VvWorker *worker = VV_NEW(arena, VvWorker, 1);
        *worker = (VvWorker){.work = tasks->work, .context = tasks->context};
        *VV_PUSH(arena, pool.workers) = worker;
    }
    uint32_t delivered = 0;
    while (delivered < tasks->count && advance(&pool))
        for (; delivered < tasks->count && pool.results[delivered]; delivered++)
            tasks->deliver(tasks->context, delivered, pool.results[delivered]);
    int error = errno;
    VV_FOR_EACH (worker, pool.workers)
        vv_stop_worker(*worker);
    errno = error;
    return delivered == tasks->count;
}

#include "cli/judge.h"

#include "cli/history.h"
#include "cli/options.h"
#include "cli/report.h"
#include "oracle/check/repeats.h"
#include "oracle/support/process.h"
#include "oracle/support/workers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Workers are forked after a batch is read, so a batch's size trades memory against the cost of starting
// them.
enum { BATCH_LOOPS = 512, BATCH_OPS = 100000 };

// The solver stops itself at the timeout. A worker that goes on this much longer is ended.
#define GRACE_SECONDS 2.0

typedef struct Item {
    CliLoop loop;
    const char *key; // among the repeats
} Item;

typedef struct Batch {
    const CliArguments *arguments;
    const CliJudge *judge;
    CliReport *report;
    double timeout;
    VvRepeats repeats; // a worker sees those of earlier batches
    VvArena arena;
    VV_LIST(Item) items;
} Batch;

static json_t *new_record(const Batch *batch, const CliLoop *loop) {
    json_t *record = cli_new_record(loop);
    for (const char *const *key = batch->judge->own_keys; key && *key; key++)
        json_object_set_new(record, *key, json_null());
    return record;
}

static const char *work(void *context, VvArena *arena, uint32_t task) {
    const Batch *batch = context;
    const Item *item = &batch->items.items[task];
    const char *earlier = vv_earlier_result(&batch->repeats, item->key);
    json_t *record = earlier ? json_loads(earlier, 0, NULL) : new_record(batch, &item->loop);
    if (earlier) {
        json_object_set_new(
            record, "same_as",
            json_sprintf("%s:%" PRId64, cli_text_at(record, "file"), cli_number_at(record, "line")));
        cli_record_place(record, &item->loop);
    } else if (item->loop.loop.program) {
        batch->judge->judge(batch->judge->context, arena, &item->loop, record);
    }
    cli_try_bridges(arena, record, &item->loop.loop, cli_options_for(batch->arguments, &item->loop));
    // Z3 survives some failed allocations, and then only says that it gave up.
    if (errno == ENOMEM && cli_number_at(record, "status") == CLI_UNDECIDED)
        cli_add_note(record, vv_error_text(ENOMEM));
    char *text = json_dumps(record, JSON_COMPACT);
    const char *answer = vv_arena_printf(arena, "%s", text);
    free(text);
    json_decref(record);
    return answer;
}

static json_t *record_of_loss(const Batch *batch, const CliLoop *loop, const VvTaskResult *loss) {
    json_t *record = new_record(batch, loop);
    json_t *detail = NULL;
    if (loss->timed_out) {
        detail = json_sprintf("no result within the --timeout of %g seconds", batch->timeout);
    } else if (loss->outside_cause) {
        detail = json_sprintf("no result: %s", loss->outside_cause);
    } else {
        detail =
            json_sprintf("internal error: the check of this loop crashed (%s), which is a bug in vecverify",
                         loss->signal ? strsignal(loss->signal) : "no answer");
        json_object_set_new(record, "status", json_integer(CLI_WRONG));
    }
    json_object_set_new(record, "detail", detail);
    return record;
}

static void deliver(void *context, uint32_t task, const VvTaskResult *result) {
    Batch *batch = context;
    const CliLoop *loop = &batch->items.items[task].loop;
    if (!loop->loop.program) {
        cli_report_unread(batch->report, loop);
        return;
    }
    json_t *record = result->answer ? json_loads(result->answer, 0, NULL) : NULL;
    if (!record)
        record = record_of_loss(batch, loop, result);
    cli_record_history(record, &loop->loop);
    cli_report_record(batch->report, record);
    if (cli_number_at(record, "status") == CLI_OK)
        vv_remember_result(&batch->repeats, batch->items.items[task].key, result->answer);
    json_decref(record);
}

static void tick(void *context) {
    cli_show_progress(((Batch *)context)->report);
}

// Returns whether more loops may follow.
static bool read_batch(Batch *batch) {
    uint64_t ops = 0;
    while (batch->items.count < BATCH_LOOPS && ops < BATCH_OPS) {
        Item item = {0};
        if (!cli_next_loop(batch->judge->loops, &batch->arena, &item.loop))
            return false;
        item.key =
            item.loop.pair || item.loop.reproducer ? NULL : vv_repeat_key(&batch->arena, &item.loop.loop);
        *VV_PUSH(&batch->arena, batch->items) = item;
        // An error may come at the end of a long trace, whose lines are still in the arena.
        ops += item.loop.loop.program ? 0 : BATCH_OPS / 4;
        for (uint32_t k = 0; item.loop.loop.program && k < item.loop.loop.program->traces.count; k++)
            ops += item.loop.loop.program->traces.items[k]->ops.count;
    }
    return true;
}

int cli_judge_loops(const CliArguments *arguments, const CliJudge *judge) {
    CliReport *report = cli_open_report(arguments);
    double timeout = cli_timeout(arguments);
    Batch batch = {.arguments = arguments, .judge = judge, .report = report, .timeout = timeout};
    for (bool has_more = true; has_more;) {
        has_more = read_batch(&batch);
        VvTasks tasks = {.count = batch.items.count,
                         .jobs = cli_job_count(arguments),
                         .deadline_seconds = timeout > 0 ? timeout + GRACE_SECONDS : 0,
                         .context = &batch,
                         .work = work,
                         .deliver = deliver,
                         .tick = tick};
        if (!vv_run_tasks(&batch.arena, &tasks))
            vv_give_up("start a worker process");
        vv_arena_release(&batch.arena);
        memset(&batch.items, 0, sizeof batch.items);
    }
    vv_arena_release(&batch.repeats.arena);
    return cli_close_report(report);
}

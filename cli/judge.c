#include "cli/judge.h"

#include "cli/options.h"
#include "cli/report.h"
#include "cli/workers.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

// Workers are forked after a batch is read, so a batch's size trades memory against the cost of starting
// them.
enum { BATCH_LOOPS = 512, BATCH_OPS = 100000, MOST_JOBS = 256, REMEMBERED_BYTES = 16 << 20 };

// The solver stops itself at the timeout. A worker that goes on this much longer is ended.
#define GRACE_SECONDS 2.0

typedef struct Item {
    CliLoop loop;
    void *extra;
    const char *text; // of the program, if its result may be shared
} Item;

typedef struct Batch {
    const CliJudge *judge;
    CliReport *report;
    double timeout;
    json_t *settled; // by their text, records of loops that passed; a worker sees those of earlier batches
    size_t settled_bytes;
    VvArena arena;
    VV_LIST(Item) items;
} Batch;

static json_t *record_of_repeat(json_t *earlier, const CliLoop *loop) {
    static const char *const own_keys[] = {"file", "line", "location", "loop"};
    json_t *record = json_deep_copy(earlier);
    json_t *own = cli_new_record(loop);
    for (size_t k = 0; k < sizeof own_keys / sizeof *own_keys; k++)
        json_object_set(record, own_keys[k], json_object_get(own, own_keys[k]));
    json_decref(own);
    json_object_set_new(
        record, "same_as",
        json_sprintf("%s:%" PRId64, cli_text_at(earlier, "file"), cli_number_at(earlier, "line")));
    return record;
}

static void remember(Batch *batch, const char *text, json_t *record) {
    enum { RECORD_BYTES = 4096 }; // roughly
    if (!text || cli_number_at(record, "status") != CLI_OK || json_object_get(batch->settled, text) ||
        batch->settled_bytes + strlen(text) > REMEMBERED_BYTES)
        return;
    json_object_set(batch->settled, text, record);
    batch->settled_bytes += strlen(text) + RECORD_BYTES;
}

static json_t *new_record(const Batch *batch, const CliLoop *loop) {
    json_t *record = cli_new_record(loop);
    for (const char *const *key = batch->judge->own_keys; key && *key; key++)
        json_object_set_new(record, *key, json_null());
    return record;
}

static json_t *work(void *context, uint32_t task) {
    const Batch *batch = context;
    const Item *item = &batch->items.items[task];
    json_t *earlier = item->text ? json_object_get(batch->settled, item->text) : NULL;
    if (earlier)
        return record_of_repeat(earlier, &item->loop);
    VvArena arena = {0};
    json_t *record = new_record(batch, &item->loop);
    if (item->loop.loop.program)
        batch->judge->judge(batch->judge->context, &arena, &item->loop, item->extra, record);
    // Z3 survives some failed allocations, and then only says that it gave up.
    if (errno == ENOMEM && cli_number_at(record, "status") == CLI_UNDECIDED)
        cli_add_note(record, vv_error_text(ENOMEM));
    vv_arena_release(&arena);
    return record;
}

static json_t *record_of_loss(const Batch *batch, const CliLoop *loop, CliLoss loss) {
    json_t *record = new_record(batch, loop);
    json_t *detail = NULL;
    if (loss.timed_out) {
        detail = json_sprintf("no result within the --timeout of %g seconds", batch->timeout);
    } else if (loss.outside_cause) {
        detail = json_sprintf("no result: %s", loss.outside_cause);
    } else {
        detail =
            json_sprintf("internal error: the check of this loop crashed (%s), which is a bug in vecverify",
                         loss.signal ? strsignal(loss.signal) : "no answer");
        json_object_set_new(record, "status", json_integer(CLI_WRONG));
    }
    json_object_set_new(record, "detail", detail);
    return record;
}

static void deliver(void *context, uint32_t task, json_t *result, CliLoss loss) {
    Batch *batch = context;
    const CliLoop *loop = &batch->items.items[task].loop;
    if (!loop->loop.program) {
        cli_report_unread(batch->report, loop);
        return;
    }
    json_t *record = result ? json_incref(result) : record_of_loss(batch, loop, loss);
    cli_report_record(batch->report, record);
    remember(batch, batch->items.items[task].text, record);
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
        if (!batch->judge->next(batch->judge->context, &batch->arena, &item.loop, &item.extra))
            return false;
        if (item.loop.loop.program && !item.extra && !item.loop.loop.assumes_64_bits)
            item.text = vv_program_text(&batch->arena, item.loop.loop.program);
        *VV_PUSH(&batch->arena, batch->items) = item;
        // An error may come at the end of a long trace, whose lines are still in the arena.
        ops += item.loop.loop.program ? 0 : BATCH_OPS / 4;
        for (uint32_t k = 0; item.loop.loop.program && k < item.loop.loop.program->traces.count; k++)
            ops += item.loop.loop.program->traces.items[k]->ops.count;
    }
    return true;
}

static uint32_t job_count(const CliArguments *arguments) {
    int64_t jobs = cli_number(arguments, &cli_jobs_option, 1);
    jobs = jobs ? jobs : sysconf(_SC_NPROCESSORS_ONLN);
    return jobs < 1 ? 1 : jobs > MOST_JOBS ? MOST_JOBS : (uint32_t)jobs;
}

int cli_judge_loops(const CliArguments *arguments, const CliJudge *judge) {
    CliReport *report = cli_open_report(arguments);
    double timeout = cli_timeout(arguments);
    Batch batch = {.judge = judge, .report = report, .timeout = timeout, .settled = json_object()};
    for (bool has_more = true; has_more;) {
        has_more = read_batch(&batch);
        cli_run_tasks(&(CliTasks){.count = batch.items.count,
                                  .jobs = job_count(arguments),
                                  .deadline_seconds = timeout > 0 ? timeout + GRACE_SECONDS : 0,
                                  .context = &batch,
                                  .work = work,
                                  .deliver = deliver,
                                  .tick = tick});
        vv_arena_release(&batch.arena);
        memset(&batch.items, 0, sizeof batch.items);
    }
    json_decref(batch.settled);
    return cli_close_report(report);
}

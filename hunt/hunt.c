#include "hunt/hunt.h"

#include "hunt/job.h"
#include "oracle/support/clock.h"
#include "oracle/support/files.h"
#include "oracle/support/process.h"
#include "oracle/support/worker.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static const double JUDGE_SECONDS = 2;
// After the stop, a worker may write up what it has. After the halt, it only ends its PyPy and waits for it.
static const double WRITE_UP_SECONDS = 1.5;
static const double HALT_SECONDS = 0.3;

typedef struct Shared {
    volatile sig_atomic_t halt;
    VvLedger ledger;
} Shared;

typedef struct Slot {
    VvWorker worker;
    VvHuntJob job;
    uint32_t saved; // of the items in its outbox
} Slot;

typedef struct Run {
    VvArena *arena;
    const VvHunt *hunt;
    Shared *shared;
    Slot *slots;
    uint32_t next_program;
    double start;
    VvHuntTally tally;
} Run;

static void interrupt(Run *run, const char *why) {
    if (!run->tally.interruption)
        run->tally.interruption = vv_arena_printf(run->arena, "%s", why);
    *run->hunt->stop = 1;
}

// Saving.

static bool file_holds(VvArena *arena, const char *path, const char *text) {
    struct stat status;
    size_t length = 0;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || (size_t)status.st_size != strlen(text))
        return false;
    const char *held = vv_read_whole_file(arena, path, &length);
    return held && strcmp(held, text) == 0;
}

// A case that is there already is written again under another name, since this hunt may remove its own.
// On NULL, see errno.
static const char *write_under_free_name(Run *run, const VvOutboxItem *item) {
    const char *directory = run->hunt->out_dir;
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    for (uint32_t copy = 1;; copy++) {
        const char *suffix = copy > 1 ? vv_arena_printf(run->arena, ".%u", copy) : "";
        const char *path = vv_arena_printf(run->arena, "%s%s%s%s.%s", directory, slash, item->record.cause,
                                           suffix, item->record.is_program ? "py" : "case");
        if (vv_write_whole_file(run->arena, path, item->text, strlen(item->text), false))
            return path;
        if (errno != EEXIST)
            return NULL;
        if (item->record.is_program && file_holds(run->arena, path, item->text))
            return path;
    }
}

static VvSavedFinding *finding_of(Run *run, const char *cause) {
    VV_FOR_EACH (finding, run->tally.findings)
        if (strcmp(finding->record.cause, cause) == 0)
            return finding;
    return NULL;
}

static void save(Run *run, const VvOutboxItem *item) {
    VvSavedFinding *earlier = finding_of(run, item->record.cause);
    if (earlier && earlier->record.is_program)
        return;
    const char *path = write_under_free_name(run, item);
    const char *error = path ? NULL
                             : vv_arena_printf(run->arena, "cannot save a finding in %s: %s",
                                               run->hunt->out_dir, vv_error_text(errno));
    if (earlier && earlier->path && path)
        (void)unlink(earlier->path);
    VvSavedFinding *finding = earlier ? earlier : VV_PUSH(run->arena, run->tally.findings);
    *finding = (VvSavedFinding){item->record, path, vv_seconds() - run->start};
    run->hunt->on_finding(run->hunt->context, finding, item->text, error);
    if (error)
        interrupt(run, error);
}

// Workers.

static const char *work(void *context, VvArena *arena, uint32_t program) {
    VvHuntJob *job = context;
    // Each worker keeps one solver until its process ends.
    if (!job->hunter.judge.solver)
        job->hunter.judge.solver = vv_solver_new();
    vv_hunt_in_program(arena, job, program);
    return "";
}

static bool has_more_programs(const Run *run) {
    uint64_t most = run->hunt->most_programs ? VV_MIN(run->hunt->most_programs, UINT32_MAX) : UINT32_MAX;
    return !*run->hunt->stop && run->next_program < most;
}

static void assign_program(Run *run, Slot *slot) {
    memset(slot->job.outbox, 0, offsetof(VvOutbox, items));
    slot->saved = 0;
    if (!vv_assign_task(&slot->worker, run->next_program++))
        interrupt(run, vv_arena_printf(run->arena, "cannot start a worker: %s", vv_error_text(errno)));
}

static void save_new_findings(Run *run, Slot *slot) {
    while (slot->saved < slot->job.outbox->count)
        save(run, &slot->job.outbox->items[slot->saved++]);
}

static void add_counts(VvHuntCounts *sum, const VvHuntCounts *counts) {
    sum->programs += counts->programs;
    sum->invalid += counts->invalid;
    sum->vectorized += counts->vectorized;
    sum->proved += counts->proved;
    sum->refuted += counts->refuted;
    sum->wrong += counts->wrong;
    sum->translated += counts->translated;
    sum->shown += counts->shown;
}

// A worker that is not done is killed.
static void collect(Run *run, Slot *slot) {
    VvArena scratch = {0};
    VvTaskResult result = vv_collect_task(&scratch, &slot->worker);
    const VvOutbox *outbox = slot->job.outbox;
    save_new_findings(run, slot);
    add_counts(&run->tally.counts, &outbox->counts);
    if (outbox->start_error)
        interrupt(run, vv_arena_printf(&scratch, "cannot run %s: %s", run->hunt->pypy.command,
                                       vv_error_text(outbox->start_error)));
    else if (result.outside_cause && !*run->hunt->stop)
        interrupt(run, result.outside_cause);
    else if (!result.answer && !*run->hunt->stop)
        run->tally.counts.lost++;
    vv_arena_release(&scratch);
}

// Returns false once no worker is busy.
static bool tend_workers(Run *run) {
    VvWorker *busy[VV_MOST_WORKERS];
    uint32_t count = 0;
    for (Slot *slot = run->slots; slot < run->slots + run->hunt->jobs; slot++) {
        if (slot->worker.is_done)
            collect(run, slot);
        if (!slot->worker.is_busy && has_more_programs(run))
            assign_program(run, slot);
        save_new_findings(run, slot);
        if (slot->worker.is_busy)
            busy[count++] = &slot->worker;
    }
    vv_listen_to_workers(busy, count);
    return count > 0;
}

static void tend_workers_for(Run *run, double seconds) {
    for (double end = vv_seconds() + seconds; vv_seconds() < end && tend_workers(run);)
        continue;
}

VvHuntTally vv_run_hunt(VvArena *arena, const VvHunt *hunt) {
    Run run = {.arena = arena,
               .hunt = hunt,
               .shared = vv_map_shared(sizeof(Shared)),
               .slots = VV_NEW(arena, Slot, hunt->jobs),
               .start = vv_seconds()};
    VvPypy pypy = hunt->pypy;
    pypy.halt = &run.shared->halt;
    const VvHunter hunter = {.pypy = &pypy,
                             .stop = hunt->stop,
                             .deadline = run.start + hunt->seconds,
                             .ledger = &run.shared->ledger,
                             .judge = {.timeout_seconds = JUDGE_SECONDS}};
    for (Slot *slot = run.slots; slot < run.slots + hunt->jobs; slot++) {
        slot->job = (VvHuntJob){hunter, hunt->seed, vv_map_shared(sizeof(VvOutbox))};
        slot->worker = (VvWorker){.work = work, .context = &slot->job};
    }

    while (!*hunt->stop && run.tally.seconds < hunt->seconds && tend_workers(&run)) {
        run.tally.seconds = vv_seconds() - run.start;
        hunt->on_progress(hunt->context, &run.tally);
    }
    *hunt->stop = 1;
    tend_workers_for(&run, WRITE_UP_SECONDS);
    run.shared->halt = 1;
    tend_workers_for(&run, HALT_SECONDS);

    for (Slot *slot = run.slots; slot < run.slots + hunt->jobs; slot++) {
        if (slot->worker.is_busy)
            collect(&run, slot);
        vv_stop_worker(&slot->worker);
        vv_unmap_shared(slot->job.outbox, sizeof(VvOutbox));
    }
    if (run.tally.counts.lost && !run.tally.counts.programs)
        interrupt(&run, "every program ended its worker");
    vv_unmap_shared(run.shared, sizeof(Shared));
    run.tally.seconds = vv_seconds() - run.start;
    return run.tally;
}

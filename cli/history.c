#include "cli/history.h"

#include "cli/options.h"

#include <inttypes.h>

// Each run pays for the checks on entry, for a step that is begun in vain, and for a scalar tail.
enum { STEPS_THAT_PAY = 2 };
// Beyond this, longer runs gain little more.
enum { AMPLE_STEPS = 100 };
enum { NOTED_BRIDGES = 3 };

static double run_of(const VvLoop *loop, uint64_t exits) {
    return (double)loop->counts.iterations / (double)exits;
}

double cli_mean_run(const VvLoop *loop) {
    return run_of(loop, loop->counts.exits);
}

bool cli_is_too_short(const VvLoop *loop, uint32_t lanes) {
    return loop->counts.are_known && cli_mean_run(loop) < STEPS_THAT_PAY * lanes;
}

static bool bridges_would_lengthen(const VvLoop *loop, uint32_t lanes) {
    return loop->counts.are_known && loop->bridges.whole && cli_mean_run(loop) < AMPLE_STEPS * lanes &&
           loop->counts.exits_with_bridges <= loop->counts.exits / 2;
}

void cli_try_bridges(VvArena *arena, json_t *record, const VvLoop *loop, VvOptions options) {
    const char *reason = NULL;
    if (bridges_would_lengthen(loop, (uint32_t)cli_number_at(record, "lanes"))) {
        VvCompiled compiled = vv_compile(arena, loop->bridges.whole, &options);
        reason = compiled.lanes ? NULL : compiled.reason;
    }
    json_object_set_new(record, "reason_with_bridges", cli_json_text(reason));
}

static double share_of(const VvLoop *loop) {
    return (double)loop->counts.iterations / (double)VV_MAX(loop->counts.all_iterations, 1);
}

static json_t *counts_json(const VvLoop *loop, uint32_t lanes) {
    const VvLoopCounts *counts = &loop->counts;
    if (!counts->are_known)
        return json_null();
    return json_pack("{s:I, s:I, s:f, s:I, s:f, s:f, s:b}", "iterations", (json_int_t)counts->iterations,
                     "log_iterations", (json_int_t)counts->all_iterations, "share", share_of(loop), "exits",
                     (json_int_t)counts->exits, "mean_run", cli_mean_run(loop), "mean_run_with_bridges",
                     run_of(loop, counts->exits_with_bridges), "too_short", cli_is_too_short(loop, lanes));
}

static json_t *left_bridges_json(const VvLoop *loop) {
    json_t *list = json_array();
    VV_FOR_EACH (bridge, loop->bridges.left) {
        json_t *passes = loop->counts.are_known ? json_integer((json_int_t)bridge->passes) : json_null();
        json_array_append_new(list, json_pack("{s:I, s:I, s:o, s:b, s:o}", "line", (json_int_t)bridge->line,
                                              "guard_line", (json_int_t)bridge->guard_line, "passes", passes,
                                              "comes_back", bridge->comes_back, "cause",
                                              cli_json_text(bridge->cause)));
    }
    return list;
}

const char *cli_run_text(VvArena *arena, double run) {
    return vv_arena_printf(arena, "%.*f", run < 100, run);
}

static const char *bridge_count_text(VvArena *arena, uint32_t count) {
    return vv_arena_printf(arena, "%u bridge%s", count, count == 1 ? "" : "s");
}

static void note_counts(VvArena *arena, json_t *record, const VvLoop *loop, uint32_t lanes) {
    double run = cli_mean_run(loop);
    double longer = run_of(loop, loop->counts.exits_with_bridges);
    cli_add_note(record,
                 vv_arena_printf(arena,
                                 "%.1f%% of the log's iterations (%" PRIu64
                                 "), with a mean run of %s between exits",
                                 100 * share_of(loop), loop->counts.iterations, cli_run_text(arena, run)));
    if (cli_is_too_short(loop, lanes))
        cli_add_note(
            record,
            vv_arena_printf(arena, "warning: that run is too short for vector steps of %u to pay", lanes));
    if (!bridges_would_lengthen(loop, lanes))
        return;
    const char *bridges = bridge_count_text(arena, loop->bridges.possible);
    const char *reason = cli_text_at(record, "reason_with_bridges");
    cli_add_note(record,
                 reason ? vv_arena_printf(
                              arena, "--bridges would take in %s, but the loop is then not vectorized (%s)",
                              bridges, reason)
                        : vv_arena_printf(arena, "--bridges would take in %s, for a mean run of %s", bridges,
                                          cli_run_text(arena, longer)));
}

// Every loop has a bridge at its end, which matters only if the loop is short.
static bool matters(const VvLoop *loop, const VvLeftBridge *bridge, uint32_t lanes) {
    bool is_frequent = bridge->passes >= loop->counts.exits / 4;
    return (loop->bridges.are_wanted && bridge->comes_back) || (cli_is_too_short(loop, lanes) && is_frequent);
}

static bool is_hotter(const VvLeftBridge *a, const VvLeftBridge *b) {
    return a->passes != b->passes ? a->passes > b->passes : a < b;
}

static void note_left_bridges(VvArena *arena, json_t *record, const VvLoop *loop, uint32_t lanes) {
    const VvLeftBridge *noted = NULL;
    for (uint32_t count = 0;; count++) {
        const VvLeftBridge *next = NULL;
        uint32_t remaining = 0;
        VV_FOR_EACH (bridge, loop->bridges.left) {
            if (!matters(loop, bridge, lanes) || (noted && !is_hotter(noted, bridge)))
                continue;
            remaining++;
            next = next && is_hotter(next, bridge) ? next : bridge;
        }
        if (next && count == NOTED_BRIDGES)
            cli_add_note(record, vv_arena_printf(arena, "and %u more, which --json lists", remaining));
        if (!next || count == NOTED_BRIDGES)
            return;
        const char *passes = loop->counts.are_known
                                 ? vv_arena_printf(arena, " and taken %" PRIu64 " times", next->passes)
                                 : "";
        cli_add_note(
            record,
            vv_arena_printf(arena, "the bridge at line %u, out of the guard at line %u%s, stays an exit: %s",
                            next->line, next->guard_line, passes, next->cause));
        noted = next;
    }
}

void cli_record_history(json_t *record, const VvLoop *loop) {
    VvArena arena = {0};
    uint32_t lanes = (uint32_t)cli_number_at(record, "lanes");
    json_object_set_new(record, "bridges", json_integer(loop->bridges.taken));
    json_object_set_new(record, "bridges_left", left_bridges_json(loop));
    json_object_set_new(record, "counts", counts_json(loop, lanes));
    if (loop->bridges.taken)
        cli_add_note(record,
                     vv_arena_printf(&arena, "takes in %s", bridge_count_text(&arena, loop->bridges.taken)));
    if (loop->counts.are_known)
        note_counts(&arena, record, loop, lanes);
    note_left_bridges(&arena, record, loop, lanes);
    vv_arena_release(&arena);
}

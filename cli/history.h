// What a log says of how a loop ran: its share of the iterations, its run between exits, and its bridges.
#ifndef VV_CLI_HISTORY_H
#define VV_CLI_HISTORY_H

#include "cli/record.h"

// The mean number of iterations between two exits. The counts must be known.
double cli_mean_run(const VvLoop *loop);
// With a decimal if it is short.
const char *cli_run_text(VvArena *arena, double run);
// Whether the counts show that the loop leaves too often for vector steps of so many iterations to pay.
bool cli_is_too_short(const VvLoop *loop, uint32_t lanes);

// Sets `reason_with_bridges`. Where --bridges would make the runs longer, it compiles the loop with them to
// see whether that would still be vectorized.
void cli_try_bridges(VvArena *arena, json_t *record, const VvLoop *loop, VvOptions options);
// Sets the keys `bridges`, `bridges_left` and `counts`, and adds notes on them. Call it last: it reads
// `lanes`.
void cli_record_history(json_t *record, const VvLoop *loop);

#endif

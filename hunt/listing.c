#include "hunt/listing.h"

#include "hunt/pypy.h"
#include "hunt/translate.h"
#include "oracle/support/process.h"

static bool read_first_pair(VvArena *arena, const char *log, VvPair *pair) {
    if (!*log)
        return false;
    FILE *file = fmemopen((void *)log, strlen(log), "r");
    if (!file)
        vv_give_up("read PyPy's log");
    bool is_read = vv_read_pair(vv_open_pair_reader(arena, file), arena, pair);
    (void)fclose(file);
    return is_read;
}

const VvLoggedLoop *vv_read_listing(VvArena *arena, const VvPyLoop *loop, const char *log) {
    VvLoggedLoop *listing = VV_NEW(arena, VvLoggedLoop, 1);
    *listing = (VvLoggedLoop){.loop = loop, .log = log};
    VvPair *pair = &listing->pair;
    bool has_before = read_first_pair(arena, log, pair) && pair->before.program;
    const char *tried = strstr(log, "{vec-opt-loop");
    if (tried && !strstr(tried, "vec-opt-loop}")) {
        listing->state = VV_LOGGED_CUT_SHORT;
    } else if (!has_before || pair->refusal) {
        listing->state = VV_LOGGED_SCALAR;
    } else if (!pair->after) {
        listing->state = VV_LOGGED_MALFORMED;
    } else if (vv_make_pairing(arena, pair->before.program, pair->after, pair->names_exits,
                               &listing->pairing)) {
        listing->state = VV_LOGGED_UNSUPPORTED;
    } else {
        listing->state = VV_LOGGED_COMPARABLE;
        listing->roles = vv_roles_of_inputs(arena, loop, pair->before.program->traces.items[0]);
    }
    return listing;
}

uint32_t vv_label_line(const VvLoggedLoop *listing) {
    const char *heading = strstr(listing->log, "(pre vectorize)");
    const char *label = heading ? strstr(heading, "label(") : NULL;
    if (!label)
        return 0;
    uint32_t line = 1;
    for (const char *at = listing->log; at < label; at++)
        line += *at == '\n';
    return line;
}

const char *vv_listing_line_text(VvArena *arena, const VvLoggedLoop *listing, uint32_t line) {
    const char *at = listing->log;
    for (; *at && line > 1; at++)
        line -= *at == '\n';
    return vv_without_addresses(arena, vv_arena_text(arena, at, strcspn(at, "\n")));
}

const VvOp *vv_op_of_after(const VvLoggedLoop *listing, uint32_t line, const VvTrace **trace) {
    const VvOp *found = NULL;
    VV_FOR_EACH (each, listing->pair.after->traces)
        VV_FOR_EACH (op, (*each)->ops)
            if (op->line == line && vv_op_class(op->opcode) != VV_CLASS_LEAF) {
                found = op;
                *trace = *each;
            }
    return found;
}

VvPairTrial vv_run_listing(VvArena *arena, const VvLoggedLoop *listing, const VvInput *input) {
    return vv_run_pair(arena, &listing->pairing, input, (VvRunOptions){.fill = true});
}

// One iteration runs in the interpreter and one in the preamble. With two lanes, PyPy peels a third.
static uint32_t iterations_before_vectors(const VvPyLoop *loop) {
    return vv_py_lanes(loop) == 2 ? 3 : 2;
}

const VvInput *vv_entry_of_call(VvArena *arena, const VvLoggedLoop *listing, const VvPyCall *call) {
    return vv_input_like_call(arena, listing->loop, &listing->roles, call,
                              iterations_before_vectors(listing->loop));
}

const VvInput *vv_difference_in_call(VvArena *arena, const VvLoggedLoop *listing, const VvPyCall *call) {
    const VvPyLoop *loop = listing->loop;
    // A loop that has left by a guard comes back at any lane, so the others are tried too.
    for (uint32_t lane = 0; lane < vv_py_lanes(loop); lane++) {
        uint32_t before = iterations_before_vectors(loop) + lane;
        if (before > call->lead + call->iterations)
            break;
        const VvInput *input = vv_input_like_call(arena, loop, &listing->roles, call, before);
        VvPairTrial trial = vv_run_listing(arena, listing, input);
        if (trial.kind && (trial.survives | VV_NO_ALIAS) == VV_ALL_ASSUMPTIONS)
            return input;
    }
    return NULL;
}

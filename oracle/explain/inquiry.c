#include "oracle/explain/inquiry.h"

#include "text/text.h"

#include <inttypes.h>

enum {
    SHOWN_ORIGINS = 10,
    SEARCHED_ORIGINS = 60,
    ROUNDS_BEFORE_A_STEP = 3,
    SHOWN_LANES = 8,
    OPERATION_COLUMN = 64,
    LONGEST_OPERATION = 160
};

const char *vv_source_moment(const VvInquiry *inquiry, VvSpot spot) {
    const VvOp *op = vv_op_at(spot);
    if (vv_op_class(op->opcode) == VV_CLASS_LEAF)
        return op->opcode == VV_CONST ? "a constant of the source"
                                      : VV_SAY(inquiry, "the source's input %s",
                                               vv_value_text(inquiry->arena, spot.round->trace, spot.ref));
    return VV_SAY(inquiry, "line %u of the source, in iteration %" PRIu64 ",", op->line,
                  spot.round->iterations);
}

const char *vv_event_place(const VvInquiry *inquiry, const VvEvent *event) {
    return vv_place_text(inquiry->arena, inquiry->source.program->traces.items[0], inquiry->input, event);
}

static const char *operation_text(const VvInquiry *inquiry, VvSpot spot) {
    VvArena *arena = inquiry->arena;
    const VvOp *op = vv_op_at(spot);
    const char *text = vv_op_text(arena, spot.round->trace, spot.ref);
    if (op->opcode == VV_INPUT)
        return vv_arena_printf(arena, "input %s", text);
    if (strlen(text) > LONGEST_OPERATION)
        text = vv_arena_printf(arena, "%.*s...", LONGEST_OPERATION, text);
    if (!op->edge || inquiry->is_pair)
        return text;
    return vv_arena_printf(arena, "%s -> %s %u", text, op->edge->leaves ? "exit" : "trace", op->edge->target);
}

void vv_set_cause(const VvInquiry *inquiry, VvSpot spot, const char *why) {
    if (spot.round->is_witness)
        spot = (VvSpot){spot.round->previous, spot.round->previous->end, 0};
    VvCause *cause = inquiry->cause;
    cause->line = vv_op_at(spot)->line;
    cause->trace = spot.round->index;
    cause->trace_name = spot.round->trace->name;
    cause->iteration = spot.round->iterations;
    cause->operation = operation_text(inquiry, spot);
    cause->why = why;
}

void vv_add_evidence(const VvInquiry *inquiry, const char *line) {
    *VV_PUSH(inquiry->arena, inquiry->cause->evidence) = line;
}

// `spots` are lanes of one operation.
static const char *result_text(const VvInquiry *inquiry, const VvHistory *history, const VvSpot *spots,
                               uint32_t count) {
    const VvOp *op = vv_op_at(*spots);
    const VvRound *round = spots->round;
    bool is_end = spots->ref == round->end && !round->is_witness;
    if (is_end && history->run.fault_is_in_division && round == vv_last_round(history))
        return history->run.fault;
    if (is_end && history->run.ending == VV_ENDING_FAULT && round == vv_last_round(history))
        return VV_SAY(inquiry, "strays to %s",
                      vv_event_place(inquiry, &history->events.items[history->events.count - 1]));
    if (op->edge && is_end)
        return VV_SAY(inquiry, "%s%s", op->opcode == VV_JUMP ? "jumps" : "fails",
                      op->edge->iterations && !op->edge->most_iterations
                          ? VV_SAY(inquiry, " after %u iterations", op->edge->iterations)
                          : "");
    if (op->edge)
        return "passes";
    const char *text = "";
    for (uint32_t k = 0; k < count && k < SHOWN_LANES; k++) {
        const char *lane =
            vv_is_vector(vv_type_at(spots[k])) ? VV_SAY(inquiry, "lane %u: ", spots[k].lane) : "";
        text = VV_SAY(inquiry, "%s%s%s%s", text, k ? ", " : "", lane, vv_spot_text(inquiry->arena, spots[k]));
        if (vv_is_idle_at(spots[k]))
            text = VV_SAY(inquiry, "%s masked off", text);
        else if (vv_op_is_access(op->opcode))
            text = VV_SAY(inquiry, "%s %s %s", text, vv_op_is_store(op->opcode) ? "to" : "from",
                          vv_event_place(inquiry, vv_event_at(history, spots[k])));
    }
    return count > SHOWN_LANES ? VV_SAY(inquiry, "%s, ...", text) : text;
}

static const char *round_heading(const VvInquiry *inquiry, const VvHistory *history, const VvRound *round) {
    if (history == &inquiry->source && round->index > inquiry->loop)
        return VV_SAY(inquiry, "  iteration %" PRIu64 ", in trace %u:", round->iterations, round->index);
    if (history == &inquiry->source)
        return round->index < inquiry->loop ? "  before the loop:"
                                            : VV_SAY(inquiry, "  iteration %" PRIu64 ":", round->iterations);
    if (inquiry->is_pair)
        return round->index + 1 == history->program->traces.count
                   ? "  back in the source's loop:"
                   : VV_SAY(inquiry, "  pass %u:", round->number);
    return VV_SAY(inquiry, "  %strace %u, from iteration %" PRIu64 ":",
                  round->is_witness ? "the witness of " : "", round->index, round->iterations);
}

// `marked` may be no spot.
static void list_spots(const VvInquiry *inquiry, const char *heading, const VvHistory *history, VvSpots spots,
                       VvSpot marked) {
    vv_sort_spots(spots);
    uint32_t kept = 0;
    VV_FOR_EACH (spot, spots)
        if (vv_op_at(*spot)->opcode != VV_CONST && (!kept || !vv_same_spot(*spot, spots.items[kept - 1])))
            spots.items[kept++] = *spot;
    if (kept)
        vv_add_evidence(inquiry, heading);
    for (uint32_t first = 0, end = 1; first < kept; first = end++) {
        VvSpot spot = spots.items[first];
        while (end < kept && spots.items[end].round == spot.round && spots.items[end].ref == spot.ref)
            end++;
        if (first == 0 || spots.items[first - 1].round != spot.round)
            vv_add_evidence(inquiry, round_heading(inquiry, history, spot.round));
        bool is_marked = spot.round == marked.round && spot.ref == marked.ref;
        vv_add_evidence(inquiry, VV_SAY(inquiry, "  %c %4u  %-*s  %s", is_marked ? '>' : ' ',
                                        vv_op_at(spot)->line, OPERATION_COLUMN, operation_text(inquiry, spot),
                                        result_text(inquiry, history, &spots.items[first], end - first)));
    }
}

static bool is_move(VvSpot spot) {
    const VvOp *op = vv_op_at(spot);
    return vv_op_class(op->opcode) == VV_CLASS_MOVE && op->arg_count &&
           vv_op(spot.round->trace, op->args[0])->opcode != VV_CONST;
}

// Moves of lanes make way for the arithmetic behind them.
static VvSpots nearest_origins(VvArena *arena, VvSpots roots, uint32_t first) {
    VvSpots spots = vv_slice(arena, roots, first, SHOWN_ORIGINS + 1);
    for (uint32_t most = spots.count; most > SHOWN_ORIGINS && most < SEARCHED_ORIGINS; most++) {
        VvSpots all = vv_slice(arena, roots, first, most);
        spots.count = 0;
        VV_FOR_EACH (spot, all)
            if (!is_move(*spot))
                *VV_PUSH(arena, spots) = *spot;
        if (spots.count >= SHOWN_ORIGINS)
            break;
    }
    return spots;
}

static const VvRound *start_of_iteration(const VvInquiry *inquiry, const VvRound *round) {
    while (round->index > inquiry->loop)
        round = round->previous;
    return round;
}

void vv_list_origins(const VvInquiry *inquiry, const VvHistory *history, VvSpots roots, VvSpots also,
                     VvSpot marked) {
    bool is_source = history == &inquiry->source;
    // One iteration of the source is enough: behind it are mostly the steps of its counters.
    uint32_t first = is_source ? inquiry->source_start : inquiry->program_start;
    VV_FOR_EACH (root, roots)
        first = is_source ? VV_MAX(first, start_of_iteration(inquiry, root->round)->number)
                          : VV_MIN(first, root->round->number);
    // A step's counts and constants are made on the way into it.
    first -= is_source ? 0 : VV_MIN(first, ROUNDS_BEFORE_A_STEP);
    VvSpots spots = nearest_origins(inquiry->arena, roots, first);
    VV_FOR_EACH (spot, also)
        *VV_PUSH(inquiry->arena, spots) = *spot;
    list_spots(inquiry, is_source ? "in the source:" : "in the program:", history, spots, marked);
}

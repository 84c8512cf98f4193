#include "oracle/equiv/run_length.h"

#include "oracle/equiv/exits.h"
#include "oracle/prove/execute.h"

// Each operation of a run may leave a record, so this bounds its memory as well as its time.
enum { MOST_OPERATIONS = 1 << 21 };
// For a run whose length is asked for. Only guards, accesses and the jump are recorded.
enum { MOST_RECORDS = 1 << 21, WORDS_IN_A_RECORD = 4, MOST_OPERATIONS_ASKED_FOR = 1 << 25 };
enum { ENDLESS_TURNS = 3 }; // steps of AFTER after which memory is compared, if BEFORE never ends

// The constant that the trace adds to `input` on the way to `ref`, or 0.
static uint64_t stride_of(const VvTrace *trace, VvRef input, VvRef ref) {
    uint64_t sum = 0;
    int64_t term = 0;
    for (; ref != input; ref = vv_op(trace, ref)->args[0]) {
        const VvOp *op = vv_op(trace, ref);
        if (!(vv_is_sum(op->opcode) || vv_is_difference(op->opcode)) ||
            !vv_known_const(trace, op->args[1], &term))
            return 0;
        sum += vv_is_sum(op->opcode) ? (uint64_t)term : -(uint64_t)term;
    }
    return vv_magnitude((int64_t)sum);
}

// How many iterations a step of AFTER may cover: as many as a proof allows, or as one of its counters
// suggests.
static uint64_t widest_step(const VvPairing *pairing) {
    uint64_t widest = VV_MOST_ITERATIONS_IN_A_STEP;
    const VvTrace *source = vv_source_of(pairing);
    for (uint32_t index = 1; index < pairing->fallback; index++) {
        const VvTrace *trace = pairing->program->traces.items[index];
        const VvEdge *edge = vv_jump_of(trace)->edge;
        for (VvRef input = 0; !edge->leaves && input < trace->input_count && input < edge->arg_count;
             input++) {
            uint64_t own = input < source->input_count
                               ? stride_of(source, input, vv_jump_of(source)->edge->args[input])
                               : 0;
            uint64_t covered = stride_of(trace, input, edge->args[input]) / VV_MAX(own, 1);
            widest = VV_MAX(widest, covered);
        }
    }
    return widest;
}

uint64_t vv_longest_run(const VvPairing *pairing) {
    return MOST_OPERATIONS / vv_source_of(pairing)->ops.count;
}

uint64_t vv_longest_run_asked_for(const VvPairing *pairing) {
    const VvTrace *source = vv_source_of(pairing);
    uint64_t records = 0;
    VV_FOR_EACH (op, source->ops)
        if (op->edge)
            records += 1 + (op->edge->leaves ? op->edge->arg_count / WORDS_IN_A_RECORD : 0);
        else if (vv_op_is_access(op->opcode))
            records += vv_lane_count(vv_moved_type(source, op));
    uint64_t most = VV_MIN(MOST_RECORDS / VV_MAX(records, 1), MOST_OPERATIONS_ASKED_FOR / source->ops.count);
    return VV_MAX(most, vv_longest_run(pairing));
}

void vv_limit_run(const VvPairing *pairing, VvRecordOptions *options) {
    uint64_t most = vv_longest_run(pairing);
    uint64_t *limit = &options->run.iteration_limit;
    uint64_t widest = vv_is_endless(pairing) ? widest_step(pairing) : 0;
    // One more, for what comes before AFTER's loop.
    uint64_t needed = widest && widest < most ? (ENDLESS_TURNS + 1) * widest : 0;
    uint64_t asked = *limit ? *limit : VV_DEFAULT_ITERATION_LIMIT;
    *limit = VV_MAX(VV_MIN(asked, vv_longest_run_asked_for(pairing)), VV_MIN(needed, most));
    options->most_turns = needed && *limit >= widest ? *limit / widest - 1 : 0;
}

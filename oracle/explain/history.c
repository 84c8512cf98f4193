#include "oracle/explain/history.h"

#include "oracle/run/memory.h"

#include <inttypes.h>
#include <stdlib.h>

// About 150 MB. A reduced case needs a few thousand.
enum { MOST_VALUES = 1 << 22 };

typedef struct Recorder {
    VvArena *arena;
    const VvInput *input;
    VvFlow **flows;
    bool has_singles;
    VvRound *open; // the round that has not taken its edge yet, or NULL
    uint64_t kept;
    VvHistory out;
} Recorder;

static VvRound *new_round(VvArena *arena, const VvTrace *trace, const VvRound *previous) {
    VvRound *round = VV_NEW(arena, VvRound, 1);
    *round = (VvRound){.trace = trace,
                       .previous = previous,
                       .end = trace->ops.count - 1,
                       .values = VV_NEW(arena, VvValue, trace->ops.count),
                       .events = VV_NEW(arena, uint32_t, trace->ops.count),
                       .idle = VV_NEW(arena, uint64_t, trace->ops.count)};
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        if (vv_op(trace, ref)->opcode == VV_CONST)
            round->values[ref] = vv_evaluate(trace, ref, round->values);
    if (!previous)
        return round;
    const VvEdge *edge = vv_edge_taken(previous);
    round->index = edge->target;
    round->number = previous->number + 1;
    round->iterations = previous->iterations + vv_claimed_iterations(previous->trace, edge, previous->values);
    for (VvRef input = 0; input < trace->input_count; input++)
        round->values[input] = previous->values[edge->args[input]];
    return round;
}

static VvRound *open_round(Recorder *r, uint32_t index) {
    if (r->open)
        return r->open;
    const VvTrace *trace = r->out.program->traces.items[index];
    r->open = new_round(r->arena, trace, r->out.rounds.count ? vv_last_round(&r->out) : NULL);
    if (!r->open->previous)
        vv_unpack_inputs(trace, r->input->words, r->open->values);
    r->open->first_event = r->out.events.count;
    r->kept += trace->ops.count;
    *VV_PUSH(r->arena, r->out.rounds) = r->open;
    return r->open;
}

static void add_event(Recorder *r, VvEvent event, VvSpot spot) {
    event.place = (VvOpPlace){spot.round->index, spot.ref};
    *VV_PUSH(r->arena, r->out.events) = event;
    *VV_PUSH(r->arena, r->out.accesses) = spot;
    r->kept++;
}

static VvEvent first_event(const Recorder *r, VvRound *round, const VvDecodedOp *op) {
    round->events[op->ref] = r->out.events.count;
    round->values[op->ref] = round->values[vv_moved_value(op)];
    return vv_first_event(round->trace, r->flows[round->index], op, round->values, r->has_singles);
}

static bool watch(void *context, uint32_t index, const VvDecodedOp *op, VvValue *values, bool takes_edge) {
    Recorder *r = context;
    VvRound *round = open_round(r, index);
    round->values[op->ref] = values[op->ref];
    if (vv_op_is_access(op->opcode)) {
        VvEvent event = first_event(r, round, op);
        for (uint32_t lane = 0; lane * event.bytes < op->access.bytes; lane++, event.address += event.bytes) {
            event.value = vv_lane(&round->values[op->ref], event.bytes, lane);
            if (vv_lane_is_active(round->trace, op, values, lane))
                add_event(r, event, (VvSpot){round, op->ref, lane});
            else
                round->idle[op->ref] |= UINT64_C(1) << lane;
        }
    }
    if (takes_edge) {
        round->end = op->ref;
        r->open = NULL;
    }
    r->out.is_too_long = r->kept > MOST_VALUES;
    return !r->out.is_too_long;
}

// The watcher does not see the operation that faults.
static void see_fault(Recorder *r) {
    const VvRun *run = &r->out.run;
    VvRound *round = open_round(r, run->trace);
    round->end = run->op;
    if (run->fault_is_in_division)
        return;
    VvEvent event = {.address = run->memory->fault_address, .bytes = 1, .element = 'U'};
    VvDecodedTrace decoded = vv_decode_trace(r->arena, round->trace);
    round->events[run->op] = r->out.events.count;
    VV_FOR_EACH (op, decoded.ops)
        if (op->ref == run->op && vv_op_is_access(op->opcode))
            event = first_event(r, round, op);
    event.address = run->memory->fault_address;
    event.bytes = 1;
    add_event(r, event, (VvSpot){round, run->op, 0});
}

VvHistory vv_record_history(VvArena *arena, const VvProgram *program, const VvInput *input,
                            const bool *is_base, VvRunOptions options, const VvRun *fence, uint64_t edges) {
    const VvTrace *entry = program->traces.items[0];
    VvFlow *inputs = VV_NEW(arena, VvFlow, entry->input_count);
    for (VvRef ref = 0; ref < entry->input_count; ref++)
        inputs[ref] = vv_flow_of_input(ref, is_base[ref], is_base[ref]);
    Recorder r = {.arena = arena,
                  .input = input,
                  .flows = vv_find_flows(arena, program, inputs),
                  .out.program = program};
    VV_FOR_EACH (trace, program->traces)
        r.has_singles |= vv_has_singles(*trace);
    options.watcher = watch;
    options.watcher_context = &r;
    VvRun run = fence ? vv_interpret_fenced(arena, program, input, options, fence, edges)
                      : vv_interpret(arena, program, input, options);
    r.out.run = run;
    if (run.ending == VV_ENDING_FAULT && !r.out.is_too_long)
        see_fault(&r);
    return r.out;
}

const VvRound *vv_witness_round(VvArena *arena, const VvHistory *history, const VvRound *previous) {
    const VvTrace *witness = history->program->traces.items[vv_edge_taken(previous)->target]->witness;
    VvRound *round = new_round(arena, witness, previous);
    round->is_witness = true;
    for (VvRef ref = witness->input_count; ref < witness->ops.count; ref++)
        if (vv_op_only_computes(vv_op(witness, ref)->opcode))
            round->values[ref] = vv_evaluate(witness, ref, round->values);
    return round;
}

// Values.

static VvRef stored_value(VvSpot store) {
    const VvOp *op = vv_op_at(store);
    return op->args[op->arg_count - 1];
}

VvType vv_type_at(VvSpot spot) {
    bool stores = vv_op_is_store(vv_op_at(spot)->opcode);
    return vv_op(spot.round->trace, stores ? stored_value(spot) : spot.ref)->type;
}

uint64_t vv_bits_at(VvSpot spot) {
    return vv_lane(&spot.round->values[spot.ref], vv_type_at(spot).lane_bytes, spot.lane);
}

bool vv_spots_agree(VvSpot a, VvSpot b) {
    VvType x = vv_type_at(a);
    VvType y = vv_type_at(b);
    if (x.lane_bytes > y.lane_bytes)
        return vv_spots_agree(b, a);
    if (x.lane_bytes == 4 && y.lane_bytes == 8 && y.kind == VV_KIND_FLOAT)
        return vv_bits_at(a) == vv_float_bits(vv_as_double(vv_bits_at(b)), 4);
    return ((vv_bits_at(a) ^ vv_bits_at(b)) & vv_byte_mask(x.lane_bytes)) == 0;
}

const char *vv_number_text(VvArena *arena, uint64_t bits, VvType type) {
    enum { LARGEST_DECIMAL = 99999 };
    if (type.kind == VV_KIND_FLOAT && type.lane_bytes >= 4)
        return vv_float_text(arena, bits, type.lane_bytes);
    // Nothing tells whether a narrow lane with its top bit set is negative.
    bool is_plain = type.lane_bytes == 8 || bits < vv_sign_bit(type.lane_bytes);
    if (is_plain && vv_magnitude((int64_t)bits) <= LARGEST_DECIMAL)
        return vv_arena_printf(arena, "%" PRId64, (int64_t)bits);
    return vv_arena_printf(arena, "0x%" PRIx64, bits);
}

const char *vv_spot_text(VvArena *arena, VvSpot spot) {
    return vv_number_text(arena, vv_bits_at(spot), vv_type_at(spot));
}

// Following them back.

VvSpot vv_definition(VvSpot spot) {
    while (spot.ref < spot.round->trace->input_count && spot.round->previous) {
        spot.round = spot.round->previous;
        spot.ref = vv_edge_taken(spot.round)->args[spot.ref];
    }
    return spot;
}

// Found by changing the operand's lane, so that no operation's layout need be known here.
static bool depends_on(VvSpot spot, VvSpot operand) {
    VvValue *values = spot.round->values;
    VvValue kept = values[operand.ref];
    uint32_t size = vv_type_at(operand).lane_bytes;
    for (uint32_t k = 0; k < size; k++)
        values[operand.ref].bytes[operand.lane * size + k] ^= UINT8_MAX;
    VvValue changed = vv_evaluate(spot.round->trace, spot.ref, values);
    values[operand.ref] = kept;
    return vv_lane(&changed, vv_type_at(spot).lane_bytes, spot.lane) != vv_bits_at(spot);
}

static bool has_spot(VvSpots spots, VvSpot spot) {
    VV_FOR_EACH (other, spots)
        if (vv_same_spot(*other, spot))
            return true;
    return false;
}

VvSpots vv_only_spot(VvArena *arena, VvSpot spot) {
    VvSpots spots = {0};
    *VV_PUSH(arena, spots) = spot;
    return spots;
}

static VvSpot mask_at(VvSpot access) {
    VvRef mask = vv_access_of(access.round->trace, vv_op_at(access)).mask;
    return (VvSpot){access.round, mask,
                    vv_is_vector(vv_op(access.round->trace, mask)->type) ? access.lane : 0};
}

VvSpots vv_operands_at(VvArena *arena, VvSpot spot) {
    const VvOp *op = vv_op_at(spot);
    VvOpClass class = vv_op_class(op->opcode);
    if (class == VV_CLASS_STORE)
        return vv_only_spot(arena, (VvSpot){spot.round, stored_value(spot), spot.lane});
    if (vv_is_idle_at(spot))
        return vv_only_spot(arena, mask_at(spot));
    VvSpots operands = {0};
    bool mixes_lanes = class == VV_CLASS_MOVE || class == VV_CLASS_REGROUP;
    for (uint32_t k = 0; class != VV_CLASS_LOAD && k < op->arg_count; k++) {
        uint32_t lanes = vv_lane_count(vv_op(spot.round->trace, op->args[k])->type);
        for (uint32_t lane = 0; lane < lanes; lane++) {
            VvSpot operand = {spot.round, op->args[k], lane};
            bool is_used = mixes_lanes ? !has_spot(operands, operand) && depends_on(spot, operand)
                                       : lanes == 1 || lane == spot.lane || class == VV_CLASS_GUARD;
            if (is_used)
                *VV_PUSH(arena, operands) = operand;
        }
    }
    return operands;
}

VvSpots vv_address_operands(VvArena *arena, VvSpot access) {
    const VvOp *op = vv_op_at(access);
    VvSpots operands = {0};
    for (uint32_t k = 0; k + vv_op_is_store(op->opcode) < op->arg_count; k++)
        *VV_PUSH(arena, operands) = k == 2 && vv_op_has(op->opcode, VV_MASKED)
                                        ? mask_at(access)
                                        : (VvSpot){access.round, op->args[k], 0};
    return operands;
}

static int by_time(const void *first, const void *second) {
    const VvSpot *a = first;
    const VvSpot *b = second;
    if (a->round->number != b->round->number)
        return VV_ORDER(a->round->number, b->round->number);
    return a->ref != b->ref ? VV_ORDER(a->ref, b->ref) : VV_ORDER(a->lane, b->lane);
}

void vv_sort_spots(VvSpots spots) {
    if (spots.count > 1)
        qsort(spots.items, spots.count, sizeof(VvSpot), by_time);
}

static void add_definitions(VvArena *arena, VvSpots *slice, VvSpots spots, uint32_t most) {
    VV_FOR_EACH (spot, spots) {
        VvSpot defined = vv_definition(*spot);
        if (slice->count < most && vv_op_at(defined)->opcode != VV_CONST && !has_spot(*slice, defined))
            *VV_PUSH(arena, *slice) = defined;
    }
}

VvSpots vv_slice(VvArena *arena, VvSpots roots, uint32_t first, uint32_t most) {
    VvSpots slice = {0};
    add_definitions(arena, &slice, roots, most);
    for (uint32_t k = 0; k < slice.count && slice.count < most; k++)
        if (slice.items[k].round->number >= first)
            add_definitions(arena, &slice, vv_operands_at(arena, slice.items[k]), most);
    vv_sort_spots(slice);
    return slice;
}

VvSpot vv_last_store(const VvHistory *history, uint32_t count, uint64_t address) {
    while (count-- > 0) {
        const VvEvent *event = &history->events.items[count];
        if (event->stores && address - event->address < event->bytes)
            return history->accesses.items[count];
    }
    return (VvSpot){0};
}

#include "oracle/equiv/recording.h"

#include "oracle/equiv/nans.h"
#include "oracle/run/memory.h"

#include <math.h>

typedef struct Recorder {
    VvArena *arena;
    const VvPairing *pairing;
    VvRecordOptions options;
    bool is_after;
    bool has_singles;
    bool used_vectors; // since the last edge
    VvRecording out;
    uint64_t edges;
    uint64_t turns;
    uint32_t starts[2];   // of BEFORE: the first event of the iteration before this one, and of this one
    bool *was_entered;    // by trace
    VvOpPlace **definers; // by trace and input
    VvOpPlace *passed;
} Recorder;

static const VvTrace *trace_at(const Recorder *r, uint32_t index) {
    return r->is_after ? r->pairing->program->traces.items[index] : vv_source_of(r->pairing);
}

static const VvFlow *flows_at(const Recorder *r, uint32_t index) {
    return r->is_after ? r->pairing->program_flows[index] : r->pairing->source_flows;
}

static char element_of(const VvTrace *trace, const VvDecodedOp *op, bool has_singles) {
    const VvDescr *descr = op->ir->descr;
    if (vv_moves_floats(trace, op, has_singles))
        return 'F';
    if (!descr || descr->kind == VV_DESCR_OTHER || op->access.region == VV_REGION_LENGTH)
        return 'S';
    return descr->element;
}

VvEvent vv_first_event(const VvTrace *trace, const VvFlow *flows, const VvDecodedOp *op,
                       const VvValue *values, bool has_singles) {
    return (VvEvent){.address = vv_decoded_address(op, values),
                     .base = vv_base_of_access(trace, flows, op->ir),
                     .bytes =
                         (uint8_t)(op->access.bytes / vv_lane_count(vv_op(trace, vv_moved_value(op))->type)),
                     .element = element_of(trace, op, has_singles),
                     .stores = op->kind == VV_DECODED_STORE,
                     .is_ticker = op->access.region == VV_REGION_TICKER};
}

static void unify_nans(Recorder *r, VvValue *value, VvType type, uint32_t size) {
    VvValue unified = {0};
    for (uint32_t lane = 0; lane < vv_lane_count(type); lane++) {
        uint64_t bits = vv_lane(value, size, lane);
        bool is_nan = isnan(vv_as_float(bits, size));
        r->out.made_nan |= is_nan;
        vv_set_lane(&unified, size, lane, is_nan ? vv_float_bits(NAN, size) : bits);
    }
    if (r->options.unifies_nans)
        *value = unified;
}

static void see_access(Recorder *r, uint32_t index, const VvDecodedOp *op, VvValue *values) {
    const VvTrace *trace = trace_at(r, index);
    bool stores = op->kind == VV_DECODED_STORE;
    VvRef moved = vv_moved_value(op);
    VvType type = vv_op(trace, moved)->type;
    uint32_t lanes = vv_lane_count(type);
    VvEvent event = vv_first_event(trace, flows_at(r, index), op, values, r->has_singles);
    event.place = (VvOpPlace){index, op->ref};
    bool is_negative = event.is_ticker && (int64_t)values[moved].words[0] < 0;
    if (r->pairing->counts_ticker) {
        r->out.ran_out |= is_negative;
    } else if (is_negative && !stores) {
        r->out.saw_signal = r->is_after;
        values[moved].words[0] *= r->is_after;
    }
    if (!stores && event.element == 'F' && event.bytes >= 4)
        unify_nans(r, &values[moved], type, event.bytes);
    for (uint32_t lane = 0; lane < lanes; lane++, event.address += event.bytes) {
        event.value = vv_lane(&values[moved], event.bytes, lane);
        *VV_PUSH(r->arena, r->out.events) = event;
    }
}

static bool adds_other_zeros(const VvDecodedOp *op, const VvValue *values) {
    uint32_t size = op->ir->type.lane_bytes;
    for (uint32_t lane = 0; lane < vv_lane_count(op->ir->type); lane++) {
        uint64_t x = vv_lane(&values[op->x], size, lane);
        uint64_t y = vv_lane(&values[op->y], size, lane);
        if (x != y && vv_as_float(x, size) == 0 && vv_as_float(y, size) == 0)
            return true;
    }
    return false;
}

static void see_arithmetic(Recorder *r, uint32_t index, const VvDecodedOp *op, VvValue *values) {
    VvOpcode opcode = op->opcode;
    VvType type = op->ir->type;
    if (vv_is_covered_by_no_wrap(r->pairing, trace_at(r, index), flows_at(r, index), op->ref)) {
        r->out.wrapped |= vv_overflows(opcode, values[op->x].words[0], values[op->y].words[0]);
    } else if (vv_may_make_nan(opcode)) {
        r->out.mixed_zeros |=
            (opcode == VV_FLOAT_ADD || opcode == VV_VEC_FLOAT_ADD) && adds_other_zeros(op, values);
        unify_nans(r, &values[op->ref], type, type.lane_bytes);
    } else if (vv_is_arbitrary(r->pairing, op->ir)) {
        for (uint32_t k = 0; k < vv_type_bytes(type); k++)
            values[op->ref].bytes[k] =
                (uint8_t)(vv_scramble(op->ir->type.lanes + k + r->out.events.count) | 1);
    }
}

// Memory is unchanged if this iteration made the same accesses as the one before.
static bool changed_nothing(const Recorder *r, const VvEdge *jump, const VvValue *values) {
    const VvTrace *source = trace_at(r, 0);
    uint32_t count = r->out.events.count - r->starts[1];
    if (r->edges == 0 || count != r->starts[1] - r->starts[0])
        return false;
    VV_FOR_EACH_WORD (word, source, NULL)
        if (values[word.ref].words[word.part] != values[jump->args[word.ref]].words[word.part])
            return false;
    for (uint32_t k = 0; k < count; k++) {
        const VvEvent *earlier = &r->out.events.items[r->starts[0] + k];
        if (earlier->address != earlier[count].address || earlier->value != earlier[count].value)
            return false;
    }
    return true;
}

static void see_visit(Recorder *r, const VvDecodedOp *op, const VvValue *values, bool takes_edge) {
    const VvTrace *source = trace_at(r, 0);
    const VvOp *guard = vv_op(source, op->ref);
    const VvEdge *edge = op->ir->edge;
    VvVisit visit = {.ref = op->ref, .events = r->out.events.count, .iteration = r->edges};
    // The op itself may have been disarmed.
    visit.fails =
        op->kind == VV_DECODED_GUARD ? !vv_guard_passes(source, guard, values) : takes_edge && edge->leaves;
    if (edge->leaves) {
        visit.word_count = vv_pack_words(r->arena, source, edge, values, &visit.words);
    } else {
        r->out.repeats = r->out.repeats || changed_nothing(r, edge, values);
        r->starts[0] = r->starts[1];
        r->starts[1] = r->out.events.count;
        r->edges++;
    }
    *VV_PUSH(r->arena, r->out.visits) = visit;
}

static VvOpPlace definer_of(const Recorder *r, uint32_t index, VvRef ref) {
    if (ref == VV_NONE)
        return (VvOpPlace){0};
    return ref < trace_at(r, index)->input_count ? r->definers[index][ref] : (VvOpPlace){index, ref};
}

// Returns whether AFTER may go on.
static bool see_edge(Recorder *r, uint32_t index, const VvDecodedOp *op) {
    const VvEdge *edge = op->ir->edge;
    if (edge->leaves) {
        r->out.definers = VV_NEW(r->arena, VvOpPlace, edge->arg_count * (sizeof(VvValue) / 8));
        VV_FOR_EACH_WORD (word, trace_at(r, index), edge)
            r->out.definers[word.index] = definer_of(r, index, word.ref);
        return true;
    }
    for (uint32_t k = 0; k < edge->arg_count; k++)
        r->passed[k] = definer_of(r, index, edge->args[k]);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        r->definers[edge->target][k] = r->passed[k];
    if (edge->target == r->pairing->fallback && index != edge->target)
        r->out.handover = (VvOpPlace){index, op->ref};
    r->out.stepped[index] |= op->kind == VV_DECODED_JUMP || edge->target == index;
    r->turns += r->pairing->is_head[edge->target] && r->was_entered[edge->target];
    r->was_entered[edge->target] = true;
    r->out.vector_steps += edge->target == index && r->used_vectors;
    r->used_vectors = false;
    r->out.was_stopped =
        ++r->edges >= r->options.most_edges || (r->options.most_turns && r->turns >= r->options.most_turns);
    return !r->out.was_stopped;
}

static bool watch(void *context, uint32_t index, const VvDecodedOp *op, VvValue *values, bool takes_edge) {
    Recorder *r = context;
    r->used_vectors |= vv_op_is_vector(op->opcode);
    if (r->pairing->is_rpython)
        vv_note_object_use(r->arena, &r->out.objects, trace_at(r, index), op, values, r->is_after);
    if (vv_op_is_access(op->opcode))
        see_access(r, index, op, values);
    else if (!op->ir->edge)
        see_arithmetic(r, index, op, values);
    else if (!r->is_after)
        see_visit(r, op, values, takes_edge);
    else if (takes_edge)
        return see_edge(r, index, op);
    return true;
}

static VvRecording record(Recorder *r, const VvProgram *program, const VvInput *input) {
    const VvTrace *source = vv_source_of(r->pairing);
    VvInput *start = vv_arena_copy(r->arena, input, 1, sizeof *input);
    start->words = vv_arena_copy(r->arena, input->words, input->word_count, sizeof(uint64_t));
    if (!r->is_after || r->pairing->counts_ticker)
        start->signal_after = 0;
    VV_FOR_EACH_WORD (word, source, NULL)
        if (r->options.unifies_nans && vv_types_match(word.type, VV_FLOAT) &&
            isnan(vv_as_double(start->words[word.index])))
            start->words[word.index] = vv_double_bits(NAN);
    r->has_singles = vv_has_singles(source);
    r->options.run.watcher = watch;
    r->options.run.watcher_context = r;
    VvRun run = vv_interpret(r->arena, program, start, r->options.run);
    r->out.run = run;
    return r->out;
}

VvRecording vv_record_before(VvArena *arena, const VvPairing *pairing, const VvProgram *before,
                             const VvInput *input, VvRecordOptions options) {
    return record(&(Recorder){.arena = arena, .pairing = pairing, .options = options}, before, input);
}

// The interpreter refuses a store to the ticker by another name, so the watcher never sees it.
static void see_refused_store(Recorder *r) {
    const VvRun *run = &r->out.run;
    if (run->memory->fault == VV_MEMORY_FIXED_STORED &&
        vv_op_class(vv_op(trace_at(r, run->trace), run->op)->opcode) == VV_CLASS_STORE)
        *VV_PUSH(r->arena, r->out.events) = (VvEvent){.place = {run->trace, run->op},
                                                      .address = run->memory->fault_address,
                                                      .bytes = 1,
                                                      .element = 'U',
                                                      .stores = true};
}

VvRecording vv_record_after(VvArena *arena, const VvPairing *pairing, const VvInput *input,
                            VvRecordOptions options) {
    const VvProgram *program = pairing->flat;
    Recorder r = {.arena = arena,
                  .pairing = pairing,
                  .options = options,
                  .is_after = true,
                  .out.stepped = VV_NEW(arena, bool, program->traces.count),
                  .was_entered = VV_NEW(arena, bool, program->traces.count),
                  .definers = VV_NEW(arena, VvOpPlace *, program->traces.count)};
    uint32_t most_inputs = 0;
    for (uint32_t index = 0; index < program->traces.count; index++) {
        uint32_t count = program->traces.items[index]->input_count;
        r.definers[index] = VV_NEW(arena, VvOpPlace, count);
        most_inputs = VV_MAX(most_inputs, count);
    }
    r.passed = VV_NEW(arena, VvOpPlace, most_inputs);
    // The counts on AFTER's edges are only hints.
    r.options.run.iteration_limit = UINT64_MAX;
    (void)record(&r, program, input);
    see_refused_store(&r);
    return r.out;
}

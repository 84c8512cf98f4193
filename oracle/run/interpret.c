#include "oracle/run/interpret.h"

#include "oracle/run/memory.h"

#include <assert.h>
#include <math.h>

typedef struct Frame {
    VvDecodedTrace decoded; // decoded on first entry
    bool entered;
    uint64_t ticker_reads; // the run's counts at the last entry
    uint64_t iterations;
    uint64_t validations;
} Frame;

typedef struct Interpreter {
    VvArena *arena;
    const VvProgram *program;
    VvRunOptions options;
    uint64_t edge_limit;
    uint64_t quiet_reads; // ticker reads before the signal
    bool has_signal;      // reads of the ticker give -1
    uint64_t validations;
    Frame *frames;
    VvValue *passed; // room for the values of any edge
    VvRun run;
} Interpreter;

typedef enum Outcome { PASSES, FAILS, FAULTS } Outcome;

static const double SMALL_WHOLE_LIMIT = 0x1p12; // the product of two still fits a float32's 24 bits
static const double TINY_PRODUCT = 0x1p-900;    // below this, the error that fma shows may itself underflow

static bool is_small_whole(double x) {
    return fabs(x) < SMALL_WHOLE_LIMIT && x == trunc(x);
}

// Sums of small whole numbers are exact in any order. So are products, unless a zero hides their size.
static void watch_rounding(VvRun *run, VvOpcode opcode, double x, double y, double result) {
    if (opcode == VV_FLOAT_DIV || opcode == VV_VEC_FLOAT_DIV)
        return;
    if (opcode == VV_FLOAT_MUL || opcode == VV_VEC_FLOAT_MUL) {
        run->rounded |= fma(x, y, -result) != 0 || (fabs(result) < TINY_PRODUCT && x != 0 && y != 0);
        run->order_matters |= result == 0;
    } else {
        y = opcode == VV_FLOAT_SUB || opcode == VV_VEC_FLOAT_SUB ? -y : y;
        run->rounded |= result - x != y || result - y != x;
    }
    run->rounded |= !isfinite(result);
    run->order_matters |= !is_small_whole(x) || !is_small_whole(y) || !is_small_whole(result);
}

static double float_lane(const VvValue *value, uint32_t size, uint32_t lane) {
    return vv_as_float(vv_lane(value, size, lane), size);
}

static void watch_floats(Interpreter *machine, const VvDecodedOp *op, const VvValue *values) {
    VvRun *run = &machine->run;
    if (machine->options.reassociate && op->opcode == VV_FLOAT_TO_SINGLE)
        run->rounded |= float_lane(&values[op->ref], 4, 0) != float_lane(&values[op->x], 8, 0);
    if (!vv_op_has(op->opcode, VV_ROUNDS) || op->ir->arg_count != 2)
        return;
    uint32_t size = op->ir->type.lane_bytes;
    for (uint32_t lane = 0; lane < vv_lane_count(op->ir->type); lane++) {
        double x = float_lane(&values[op->x], size, lane);
        double y = float_lane(&values[op->y], size, lane);
        run->met_two_nans |= machine->options.watches_nans && isnan(x) && isnan(y);
        if (machine->options.reassociate)
            watch_rounding(run, op->opcode, x, y, float_lane(&values[op->ref], size, lane));
    }
}

// Each active lane is an access of its own, so the others touch no page.
static bool move_active_lanes(VvMemory *memory, const VvTrace *trace, const VvDecodedOp *op,
                              VvValue *values) {
    VvType type = vv_op(trace, vv_moved_value(op))->type;
    VvAccess item = {.bytes = type.lane_bytes};
    uint64_t address = vv_decoded_address(op, values);
    bool stores = op->kind == VV_DECODED_STORE;
    VvValue loaded = {0};
    for (uint32_t lane = 0; lane < type.lanes; lane++) {
        if (!vv_lane_is_active(trace, op, values, lane)) {
            address += op->opcode == VV_VEC_COMPRESS_STORE ? 0 : item.bytes;
            continue;
        }
        uint64_t bits = stores ? vv_lane(&values[op->access.value], item.bytes, lane) : 0;
        if (stores ? !vv_memory_store(memory, &item, NULL, address, &bits)
                   : !vv_memory_load(memory, &item, NULL, address, &bits))
            return false;
        vv_set_lane(&loaded, item.bytes, lane, bits);
        address += item.bytes;
    }
    if (!stores)
        values[op->ref] = loaded;
    return true;
}

static bool load(Interpreter *machine, const VvDecodedOp *op, VvValue *values) {
    VvRun *run = &machine->run;
    VvValue *value = &values[op->ref];
    if (!vv_memory_load(run->memory, &op->access, op->ir->descr, vv_decoded_address(op, values),
                        value->words))
        return false;
    vv_extend_loaded(op, value);
    run->ticker_reads += op->access.region == VV_REGION_TICKER;
    if (op->access.region == VV_REGION_TICKER && machine->has_signal) {
        value->words[0] = UINT64_MAX;
        if (run->signal_iteration == UINT64_MAX)
            run->signal_iteration = run->iterations;
    }
    return true;
}

static bool store(Interpreter *machine, const VvDecodedOp *op, const VvValue *values) {
    machine->has_signal &= op->access.region != VV_REGION_TICKER;
    return vv_memory_store(machine->run.memory, &op->access, op->ir->descr, vv_decoded_address(op, values),
                           values[op->access.value].words);
}

static bool load_word(VvMemory *memory, uint64_t address, uint64_t *word) {
    return vv_memory_load(memory, &(VvAccess){.bytes = 8}, NULL, address, word);
}

static Outcome test_class(VvMemory *memory, VvOpcode opcode, uint64_t object, uint64_t wanted) {
    uint64_t class = 0;
    if (opcode == VV_GUARD_NONNULL_CLASS && object == 0)
        return FAILS;
    if (!load_word(memory, object, &class))
        return FAULTS;
    if (opcode != VV_GUARD_SUBCLASS)
        return class == wanted ? PASSES : FAILS;
    uint64_t number = 0;
    uint64_t low = 0;
    uint64_t high = 0;
    if (!load_word(memory, class, &number) || !load_word(memory, wanted, &low) ||
        !load_word(memory, wanted + 8, &high))
        return FAULTS;
    return (int64_t)low <= (int64_t)number && (int64_t)number < (int64_t)high ? PASSES : FAILS;
}

static inline Outcome execute(Interpreter *machine, const VvTrace *trace, const VvDecodedOp *op,
                              VvValue *values) {
    VvMemory *memory = machine->run.memory;
    switch (op->kind) {
    case VV_DECODED_SCALAR:
        if (vv_scalar_faults(op, values)) {
            machine->run.fault_is_in_division = true;
            machine->run.fault = values[op->y].words[0] ? "divides -2^63 by -1" : "divides by zero";
            return FAULTS;
        }
        values[op->ref].words[0] = vv_scalar_result(op, values);
        break;
    case VV_DECODED_VECTOR: values[op->ref] = vv_evaluate(trace, op->ref, values); break;
    case VV_DECODED_LOAD:
    case VV_DECODED_STORE:
        if (op->access.mask != VV_NONE)
            return move_active_lanes(memory, trace, op, values) ? PASSES : FAULTS;
        return (op->kind == VV_DECODED_LOAD ? load(machine, op, values) : store(machine, op, values))
                   ? PASSES
                   : FAULTS;
    case VV_DECODED_GUARD:
        machine->validations += op->opcode == VV_GUARD_NOT_INVALIDATED;
        return vv_guard_passes(trace, op->ir, values) ? PASSES : FAILS;
    case VV_DECODED_CLASS_GUARD:
        return test_class(memory, op->opcode, values[op->x].words[0], values[op->y].words[0]);
    case VV_DECODED_JUMP: return FAILS;
    }
    if (machine->options.watches_nans || machine->options.reassociate)
        watch_floats(machine, op, values);
    return PASSES;
}

// Runs the current trace up to the edge that it takes, or to a fault, which gives NULL.
static const VvEdge *run_trace(Interpreter *machine) {
    const VvTrace *trace = machine->program->traces.items[machine->run.trace];
    const VvDecodedTrace *decoded = &machine->frames[machine->run.trace].decoded;
    for (const VvDecodedOp *op = decoded->ops.items;; op++) {
        Outcome outcome = execute(machine, trace, op, decoded->values);
        if (machine->options.watcher && outcome != FAULTS &&
            !machine->options.watcher(machine->options.watcher_context, machine->run.trace, op,
                                      decoded->values, outcome == FAILS))
            outcome = FAULTS;
        if (outcome != PASSES) {
            machine->run.op = op->ref;
            return outcome == FAILS ? op->ir->edge : NULL;
        }
    }
}

/* As in the proof, a cycle goes from a witness to itself. A trace without one may lie on the way out of a
 * loop and on the way back in, with no iteration between. */
static bool closes_cycle(const Interpreter *machine, uint32_t index) {
    VvTrace *const *traces = machine->program->traces.items;
    return traces[index]->witness || !traces[0]->witness ||
           machine->frames[index].iterations != machine->run.iterations;
}

static VvValue *enter(Interpreter *machine, uint32_t index) {
    VvRun *run = &machine->run;
    Frame *frame = &machine->frames[index];
    if (!frame->entered) {
        frame->decoded = vv_decode_trace(machine->arena, machine->program->traces.items[index]);
    } else if (closes_cycle(machine, index)) {
        run->cycle_skips_ticker |= frame->ticker_reads == run->ticker_reads;
        run->cycle_skips_validation |= frame->validations == machine->validations;
    }
    frame->entered = true;
    frame->iterations = run->iterations;
    frame->ticker_reads = run->ticker_reads;
    frame->validations = machine->validations;
    run->trace = index;
    return frame->decoded.values;
}

static void follow(Interpreter *machine, const VvEdge *edge) {
    const VvValue *from = machine->frames[machine->run.trace].decoded.values;
    VvValue *to = enter(machine, edge->target);
    // The values move all at once, so within one trace they go through a buffer.
    VvValue *passed = from == to ? machine->passed : to;
    for (uint32_t k = 0; k < edge->arg_count; k++)
        if (from != to || edge->args[k] != k)
            passed[k] = from[edge->args[k]];
    for (uint32_t k = 0; from == to && k < edge->arg_count; k++)
        if (edge->args[k] != k)
            to[k] = passed[k];
}

static void leave(Interpreter *machine, const VvEdge *edge) {
    VvRun *run = &machine->run;
    const VvTrace *trace = machine->program->traces.items[run->trace];
    const VvValue *values = machine->frames[run->trace].decoded.values;
    run->ending = VV_ENDING_EXIT;
    run->exit = edge->target;
    run->value_count = vv_pack_words(machine->arena, trace, edge, values, &run->values);
}

static void start(Interpreter *machine, const VvInput *input) {
    const VvProgram *program = machine->program;
    assert(input->word_count == vv_input_words(program));
    uint32_t most_inputs = 0;
    VV_FOR_EACH (trace, program->traces)
        most_inputs = VV_MAX(most_inputs, (*trace)->input_count);
    machine->passed = VV_NEW(machine->arena, VvValue, most_inputs);
    machine->frames = VV_NEW(machine->arena, Frame, program->traces.count);
    machine->quiet_reads = input->signal_after ? input->signal_after : UINT64_MAX;
    machine->has_signal = machine->options.signal_at_entry == 1;
    machine->run.signal_iteration = UINT64_MAX;
    vv_unpack_inputs(program->traces.items[0], input->words, enter(machine, 0));
}

static uint64_t iteration_limit(VvRunOptions options) {
    return options.iteration_limit ? options.iteration_limit : VV_DEFAULT_ITERATION_LIMIT;
}

// Whether memory must now be as the source left it: a trace with no witness may still owe some stores.
static bool is_between_iterations(const VvProgram *program, const VvEdge *edge) {
    bool has_witnesses = false;
    VV_FOR_EACH (trace, program->traces)
        has_witnesses |= (*trace)->witness != NULL;
    return has_witnesses ? program->traces.items[edge->target]->witness != NULL : edge->iterations > 0;
}

// Reads within an iteration may be reordered, so the signal never falls between them. It arrives once.
static void admit_signal(Interpreter *machine, const VvEdge *edge) {
    if (machine->run.edges + 1 == machine->options.signal_at_entry)
        machine->has_signal = true;
    if (machine->run.ticker_reads >= machine->quiet_reads && is_between_iterations(machine->program, edge)) {
        machine->has_signal = true;
        machine->quiet_reads = UINT64_MAX;
    }
}

static VvRun run_machine(Interpreter *machine, const VvInput *input, const VvMemory *fence) {
    VvRun *run = &machine->run;
    run->memory = VV_NEW(machine->arena, VvMemory, 1);
    *run->memory =
        (VvMemory){machine->arena, input, machine->options.fill, machine->options.fill_seed, .fence = fence};
    start(machine, input);
    for (;;) {
        const VvEdge *edge = run_trace(machine);
        if (!edge) {
            run->ending = VV_ENDING_FAULT;
            if (!run->fault_is_in_division)
                run->fault = vv_memory_fault_text(machine->arena, run->memory);
            return *run;
        }
        const VvDecodedTrace *decoded = &machine->frames[run->trace].decoded;
        uint32_t iterations =
            vv_claimed_iterations(machine->program->traces.items[run->trace], edge, decoded->values);
        run->iterations += iterations;
        run->vector_steps += iterations > 0 && decoded->has_vectors;
        if (edge->leaves) {
            leave(machine, edge);
            return *run;
        }
        follow(machine, edge);
        run->edges++;
        admit_signal(machine, edge);
        if (run->edges >= machine->edge_limit || (run->iterations >= iteration_limit(machine->options) &&
                                                  is_between_iterations(machine->program, edge))) {
            run->ending = VV_ENDING_LIMIT;
            return *run;
        }
    }
}

VvRun vv_interpret(VvArena *arena, const VvProgram *program, const VvInput *input, VvRunOptions options) {
    Interpreter machine = {.arena = arena, .program = program, .options = options};
    if (__builtin_mul_overflow(iteration_limit(options), program->traces.count + 1, &machine.edge_limit))
        machine.edge_limit = UINT64_MAX;
    return run_machine(&machine, input, NULL);
}

VvRun vv_interpret_fenced(VvArena *arena, const VvProgram *program, const VvInput *input,
                          VvRunOptions options, const VvRun *source, uint64_t edge_limit) {
    Interpreter machine = {.arena = arena, .program = program, .options = options, .edge_limit = edge_limit};
    return run_machine(&machine, input, source->memory);
}

VvInput *vv_touched_input(VvArena *arena, const VvInput *input, const VvRun *run) {
    VvInput bare = {
        .word_count = input->word_count, .words = input->words, .signal_after = input->signal_after};
    VvInput *touched = vv_copy_input(arena, &bare);
    vv_memory_export(arena, run->memory, false, touched);
    return touched;
}

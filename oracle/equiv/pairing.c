#include "oracle/equiv/pairing.h"

#include "ir/access.h"
#include "ir/verify.h"
#include "oracle/equiv/exits.h"
#include "oracle/equiv/heads.h"
#include "oracle/equiv/nans.h"
#include "oracle/prove/admit.h"
#include "oracle/prove/execute.h"
#include "reader/one_pass.h"
#include "reader/version_guards.h"
#include "text/text.h"

#include <string.h>

typedef struct Maker {
    VvArena *arena;
    VvPairing *pairing;
    const VvTrace *before;
    bool *is_live; // by reference in BEFORE
    bool names_exits;
} Maker;

// The source.

static bool enliven(bool *is_live, VvRef ref) {
    bool is_news = ref != VV_NONE && !is_live[ref];
    if (is_news)
        is_live[ref] = true;
    return is_news;
}

// What can affect an exit or memory, in this iteration or a later one.
static bool *find_live_values(VvArena *arena, const VvTrace *loop) {
    bool *is_live = VV_NEW(arena, bool, loop->ops.count);
    for (bool grew = true; grew;) {
        for (VvRef ref = loop->ops.count - 1; ref-- > loop->input_count;) {
            const VvOp *op = vv_op(loop, ref);
            is_live[ref] |= !vv_op_is_pure(op->opcode) && op->opcode != VV_GUARD_NOT_INVALIDATED;
            for (uint32_t k = 0; is_live[ref] && k < op->arg_count; k++)
                enliven(is_live, op->args[k]);
            for (uint32_t k = 0; is_live[ref] && op->edge && k < op->edge->arg_count; k++)
                enliven(is_live, op->edge->args[k]);
        }
        grew = false;
        for (VvRef input = 0; input < loop->input_count; input++)
            grew |= is_live[input] && enliven(is_live, vv_jump_of(loop)->edge->args[input]);
    }
    return is_live;
}

static bool makes_blank_vector(const VvOp *op) {
    return op->opcode == VV_VEC_I || op->opcode == VV_VEC_F;
}

// PyPy drops guard_not_invalidated from its vector loops. An AFTER that names its exits has no such excuse.
static bool is_ignored(const Maker *m, const VvOp *op) {
    return op->opcode == VV_GUARD_NOT_INVALIDATED && !m->names_exits;
}

static const VvProgram *as_loop(VvArena *arena, const VvProgram *one_pass) {
    VvProgram *loop = vv_copy_program(arena, one_pass);
    VvBuilder b = {arena, loop->traces.items[0]};
    VvOp end = *vv_jump_of(b.trace);
    b.trace->ops.count--;
    vv_add_guard(b, VV_GUARD_TRUE, vv_add_int(b, 0), *end.edge);
    vv_jump_of(b.trace)->line = end.line;
    VvEdge again = {.iterations = 1, .args = VV_NEW(arena, VvRef, b.trace->input_count)};
    for (; again.arg_count < b.trace->input_count; again.arg_count++)
        again.args[again.arg_count] = again.arg_count;
    vv_add_jump(b, again);
    vv_jump_of(b.trace)->line = end.line;
    return loop;
}

// Its references are BEFORE's. An input that is never used keeps its first value.
static void make_source(const Maker *m) {
    VvPairing *pairing = m->pairing;
    pairing->source = vv_copy_program(m->arena, pairing->before);
    VvTrace *source = pairing->source->traces.items[0];
    pairing->has_arbitrary_vectors = true;
    VvRef *next = vv_jump_of(source)->edge->args;
    for (VvRef ref = 0; ref < source->ops.count; ref++) {
        VvOp *op = vv_op(source, ref);
        pairing->has_arbitrary_vectors &= !(makes_blank_vector(op) && m->is_live[ref]);
        if (is_ignored(m, op))
            *op = (VvOp){.opcode = VV_CONST, .type = VV_INT};
    }
    pairing->ghost_of = VV_NEW(m->arena, uint32_t, source->input_count);
    for (VvRef input = 0; input < source->input_count; input++) {
        next[input] = m->is_live[input] ? next[input] : input;
        pairing->ghost_of[input] = next[input] == input ? pairing->ghost_count++ : VV_NONE;
    }
}

// The program.

VvRef vv_add_lane_sum(VvBuilder b, VvRef vector, VvType wanted) {
    VvType type = vv_op(b.trace, vector)->type;
    bool is_float = wanted.kind == VV_KIND_FLOAT && type.lane_bytes >= 4;
    VvOpcode add = is_float ? VV_FLOAT_ADD : VV_INT_ADD;
    VvType lane_type = is_float && type.lane_bytes == 8 ? VV_FLOAT : VV_INT;
    VvRef sum = VV_NONE;
    for (uint32_t k = 0; k < type.lanes; k++) {
        VvRef lane = vv_append(b, vv_unpack_op(lane_type, &vector, k));
        if (type.lane_bytes < 8) {
            lane = vv_add1(b, is_float ? VV_SINGLE_TO_FLOAT : VV_INT_SIGNEXT, lane);
            vv_op(b.trace, lane)->imm[0] = is_float ? 0 : type.lane_bytes;
        }
        sum = k ? vv_add2(b, add, sum, lane) : lane;
    }
    return sum;
}

static bool holds_vector(const VvTrace *trace, VvRef ref) {
    return ref != VV_NONE && vv_is_vector(vv_op(trace, ref)->type);
}

// The type that BEFORE has in that place: a vector if any exit has one there, else of the vector's own kind
// if any has that.
static VvType expected_type(const Maker *m, const VvOp *guard, uint32_t position, VvType vector) {
    VvType own = vector.kind == VV_KIND_FLOAT ? VV_FLOAT : VV_INT;
    if (vv_is_version_guard(guard))
        return position < m->before->input_count ? vv_op(m->before, position)->type : own;
    VvType expected = VV_VOID;
    VV_FOR_EACH (op, m->before->ops) {
        if (!op->edge || !op->edge->leaves || op->edge->arg_count != guard->edge->arg_count)
            continue;
        VvType type = vv_type_on_edge(m->before, op->edge, position);
        if (vv_is_vector(type))
            return type;
        expected = vv_types_match(expected, own) ? expected : type;
    }
    return expected.kind == VV_KIND_VOID ? own : expected;
}

// A version guard gives the first of BEFORE's inputs. The rest are fixed.
static void lead_to_fallback(const Maker *m, VvBuilder b, VvEdge *edge) {
    const VvPairing *pairing = m->pairing;
    edge->leaves = false;
    edge->target = pairing->fallback;
    while (edge->arg_count < m->before->input_count && pairing->ghost_of[edge->arg_count] != VV_NONE) {
        edge->args[edge->arg_count] = vv_ghost_input(pairing, b.trace, edge->arg_count);
        edge->arg_count++;
    }
    for (uint32_t k = 0; k < edge->arg_count && k < m->before->input_count; k++)
        if (edge->args[k] == VV_NONE)
            edge->args[k] = vv_add_const(b, vv_op(m->before, k)->type, 0);
}

typedef enum GuardRole { AS_AFTER, AS_FALLBACK, AS_WITNESS } GuardRole;

static VvEdge *translate_edge(const Maker *m, VvBuilder b, const VvOp *op, const VvRef *renamed,
                              GuardRole role) {
    const VvPairing *pairing = m->pairing;
    VvEdge *edge = vv_arena_copy(m->arena, op->edge, 1, sizeof *edge);
    edge->args = VV_NEW(m->arena, VvRef, edge->arg_count + m->before->input_count + pairing->ghost_count);
    edge->most_iterations = 0; // the input that would count them is no longer the last
    bool is_unnamed = role == AS_AFTER && edge->leaves && (!m->names_exits || edge->target == VV_SOME_EXIT);
    bool sums_lanes = is_unnamed || (role == AS_AFTER && vv_is_version_guard(op));
    for (uint32_t k = 0; k < edge->arg_count; k++) {
        VvRef value = op->edge->args[k] == VV_NONE ? VV_NONE : renamed[op->edge->args[k]];
        if (sums_lanes && holds_vector(b.trace, value)) {
            VvType expected = expected_type(m, op, k, vv_op(b.trace, value)->type);
            value = vv_is_vector(expected) ? value : vv_add_lane_sum(b, value, expected);
        }
        edge->args[k] = role == AS_WITNESS && !m->is_live[k] ? vv_ghost_input(pairing, b.trace, k) : value;
    }
    if (role == AS_WITNESS)
        return edge;
    if (role == AS_AFTER && vv_is_version_guard(op))
        lead_to_fallback(m, b, edge);
    else if (!edge->leaves)
        edge->target = role == AS_FALLBACK ? pairing->fallback : edge->target + 1;
    else if (is_unnamed)
        edge->target = VV_SOME_EXIT;
    for (uint32_t ghost = 0; !edge->leaves && ghost < pairing->ghost_count; ghost++)
        edge->args[edge->arg_count++] = b.trace->input_count - pairing->ghost_count + ghost;
    return edge;
}

static VvTrace *translate(const Maker *m, const VvTrace *trace, GuardRole role) {
    VvBuilder b = vv_build_trace(m->arena, trace->name);
    VvRef *renamed = VV_NEW(m->arena, VvRef, trace->ops.count);
    for (VvRef input = 0; input < trace->input_count; input++)
        renamed[input] = vv_add_copy(b, vv_op(trace, input), renamed);
    for (VvRef input = 0; input < m->before->input_count; input++)
        if (m->pairing->ghost_of[input] != VV_NONE)
            vv_add_input(b, vv_op(m->before, input)->type);
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        VvOp op = *vv_op(trace, ref);
        if (is_ignored(m, &op))
            continue;
        VvEdge *edge = op.edge ? translate_edge(m, b, &op, renamed, role) : NULL;
        op.edge = NULL;
        renamed[ref] = vv_add_copy(b, &op, renamed);
        vv_op(b.trace, renamed[ref])->edge = edge;
    }
    return b.trace;
}

static VvTrace *make_entry(const Maker *m) {
    VvBuilder b = vv_build_trace(m->arena, "entry");
    uint32_t count = m->before->input_count;
    VvEdge edge = {.target = 1, .arg_count = count + m->pairing->ghost_count};
    edge.args = VV_NEW(m->arena, VvRef, edge.arg_count);
    for (VvRef input = 0; input < count; input++) {
        edge.args[input] = vv_add_copy(b, vv_op(m->before, input), NULL);
        if (m->pairing->ghost_of[input] != VV_NONE)
            edge.args[count + m->pairing->ghost_of[input]] = input;
    }
    vv_add_jump(b, edge);
    return b.trace;
}

// A hint has no flows, so the premises could say nothing of its loads.
static bool is_hint(const VvPairing *pairing, const VvTrace *witness) {
    VV_FOR_EACH (op, witness->ops)
        if (vv_op_is_access(op->opcode))
            return false;
    return vv_jump_fits(witness, pairing->before->traces.items[0]);
}

static void make_program(const Maker *m, const VvProgram *after) {
    VvPairing *pairing = m->pairing;
    pairing->counts_ticker = vv_counts_ticker(vv_source_of(pairing));
    pairing->fallback = after->traces.count + 1;
    pairing->program = VV_NEW(m->arena, VvProgram, 1);
    pairing->hints = VV_NEW(m->arena, VvTrace *, pairing->fallback + 1);
    vv_add_trace(m->arena, pairing->program, make_entry(m));
    VV_FOR_EACH (trace, after->traces) {
        uint32_t index = vv_add_trace(m->arena, pairing->program, translate(m, *trace, AS_AFTER));
        bool has_hint = (*trace)->witness && is_hint(pairing, (*trace)->witness);
        pairing->hints[index] = has_hint ? translate(m, (*trace)->witness, AS_WITNESS) : NULL;
    }
    vv_add_trace(m->arena, pairing->program, translate(m, vv_source_of(pairing), AS_FALLBACK));
}

// Whether the ticker's value goes anywhere but back to the ticker, into exits, and into guards that test
// nothing else in memory.
static bool uses_ticker_as_data(const VvTrace *source, const VvFlow *flows) {
    for (VvRef ref = 0; ref < source->ops.count; ref++) {
        const VvOp *op = vv_op(source, ref);
        uint64_t reads = op->opcode == VV_INPUT ? flows[ref].reads : 0;
        uint32_t operands = vv_writes_ticker(op) ? 1 : op->arg_count; // the address comes first
        for (uint32_t k = 0; k < operands; k++)
            reads |= flows[op->args[k]].reads;
        bool only_tests = vv_op_class(op->opcode) == VV_CLASS_GUARD && reads == VV_READS_TICKER;
        if ((reads & VV_READS_TICKER) &&
            (op->opcode == VV_INPUT || vv_op_has(op->opcode, VV_MAY_FAULT) || (op->edge && !only_tests)))
            return true;
    }
    return false;
}

static void trace_flows(const Maker *m) {
    VvPairing *pairing = m->pairing;
    VvFlow *inputs = VV_NEW(m->arena, VvFlow, m->before->input_count);
    pairing->is_base = vv_find_bases(m->arena, vv_source_of(pairing));
    const bool *is_address = vv_find_addresses(m->arena, vv_source_of(pairing), pairing->is_base);
    for (VvRef input = 0; input < m->before->input_count; input++) {
        // The source no longer has this input's later values, so nothing may be assumed of them.
        bool is_frozen = !m->is_live[input] && vv_jump_of(m->before)->edge->args[input] != input;
        inputs[input] = vv_flow_of_input(input, pairing->is_base[input], is_address[input]);
        inputs[input].reads = is_frozen ? VV_READS_UNTRACED : 0;
    }
    pairing->source_flows = vv_find_flows(m->arena, pairing->source, inputs)[0];
    pairing->uses_ticker_as_data = uses_ticker_as_data(vv_source_of(pairing), pairing->source_flows);
    pairing->program_flows = vv_find_flows(m->arena, pairing->program, inputs);
}

// Copies for runs.

// A guard that reads memory stays, as a class guard does.
static VvProgram *without_guards(VvArena *arena, const VvProgram *source) {
    VvProgram *copy = vv_copy_program(arena, source);
    VV_FOR_EACH (op, copy->traces.items[0]->ops)
        if (vv_op_class(op->opcode) == VV_CLASS_GUARD && !vv_op_has(op->opcode, VV_READS))
            *op = (VvOp){.opcode = VV_GUARD_NOT_INVALIDATED, .edge = op->edge};
    return copy;
}

// The new descr has the whole offset, that of a length too, and is never the ticker's.
static void make_raw(VvArena *arena, VvOp *op, VvAccess access) {
    VvDescr field = {.kind = VV_DESCR_FIELD,
                     .element = (char)(access.region == VV_REGION_LENGTH ? 'S' : op->descr->element),
                     .size = (uint8_t)access.bytes,
                     .is_sized = true,
                     .offset = access.offset,
                     .name = ""};
    op->opcode = vv_is_store(&access) ? VV_SETFIELD_RAW : VV_GETFIELD_RAW_I;
    op->descr = vv_arena_copy(arena, &field, 1, sizeof field);
}

static VvProgram *on_flat_memory(VvArena *arena, const VvProgram *program) {
    VvProgram *copy = vv_copy_program(arena, program);
    VV_FOR_EACH (trace, copy->traces)
        VV_FOR_EACH (op, (*trace)->ops) {
            if (!vv_op_is_access(op->opcode))
                continue;
            VvAccess access = vv_access_of(*trace, op);
            if (access.region == VV_REGION_FIELD || access.region == VV_REGION_LENGTH)
                make_raw(arena, op, access);
        }
    return copy;
}

static bool has_masked_access(const VvProgram *program) {
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (vv_op_has(op->opcode, VV_MASKED))
                return true;
    return false;
}

const char *vv_make_pairing(VvArena *arena, const VvProgram *before, const VvProgram *after, bool names_exits,
                            VvPairing *pairing) {
    const char *problem = vv_unsupported_in_either(arena, before, after);
    if (problem)
        return problem;
    if (has_masked_access(before) || has_masked_access(after))
        return "masked loads and stores are not compared";
    uint32_t result_exit = VV_NONE;
    if (vv_is_one_pass(before)) {
        result_exit = vv_jump_of(before->traces.items[0])->edge->target;
        before = as_loop(arena, before);
    }
    if (!vv_is_plain_loop(before))
        return "BEFORE must be a single loop, with nothing before its label, no bridge and no conditional "
               "call";
    *pairing =
        (VvPairing){.before = before, .result_exit = result_exit, .after = after, .names_exits = names_exits};
    Maker m = {
        .arena = arena, .pairing = pairing, .before = before->traces.items[0], .names_exits = names_exits};
    m.is_live = find_live_values(arena, m.before);
    make_source(&m);
    make_program(&m, after);
    VvFlaw flaw = vv_verify(pairing->program);
    if (flaw.message)
        return vv_arena_printf(arena, "line %u of AFTER does not fit BEFORE's label: %s",
                               vv_op(pairing->program->traces.items[flaw.trace], flaw.op)->line,
                               flaw.message);
    trace_flows(&m);
    vv_classify_exits(arena, pairing);
    pairing->way_in = VV_NEW(arena, uint32_t, pairing->program->traces.count);
    for (uint32_t index = 0; index < pairing->program->traces.count; index++)
        pairing->way_in[index] = index;
    pairing->is_head = vv_find_loop_heads(arena, pairing);
    for (int no_alias = 0; no_alias <= 1; no_alias++)
        pairing->nan_uses[no_alias] = vv_find_nan_uses(arena, pairing, no_alias);
    pairing->unguarded = without_guards(arena, pairing->source);
    pairing->flat = on_flat_memory(arena, pairing->program);
    return NULL;
}

// Questions about a pairing.

uint32_t vv_widest_access(const VvProgram *program) {
    uint32_t lanes = 0;
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (vv_op_is_access(op->opcode))
                lanes = VV_MAX(lanes, vv_moved_type(*trace, op).lanes);
    return lanes;
}

bool vv_is_arbitrary(const VvPairing *pairing, const VvOp *op) {
    return pairing->has_arbitrary_vectors && makes_blank_vector(op);
}

// AFTER must not choose the inputs that it is judged on, so its own arithmetic is covered only where it is
// moderate. The fallback's is covered as the source's, once it is known to start from the same state.
bool vv_is_covered_by_no_wrap(const VvPairing *pairing, const VvTrace *trace, const VvFlow *flows,
                              VvRef ref) {
    if (!vv_is_index_arithmetic(trace, flows, ref) ||
        trace == pairing->program->traces.items[pairing->fallback])
        return false;
    return trace == vv_source_of(pairing) || vv_is_moderate(flows[ref]);
}

// The public calls that end one part of a trace or begin another: the preamble, the loop, and each bridge.
#include "analysis/support.h"
#include "api/call.h"
#include "ir/verify.h"

VvBuilder vv_begin_part(VecverifyTrace *trace) {
    VecverifyValue first = 0;
    if (trace->parts.count > 0)
        first = vv_public_value(trace, trace->parts.count - 1, vv_last_part(trace).trace->ops.count);
    VvBuilder b = vv_build_trace(&trace->arena, NULL);
    *VV_PUSH(&trace->arena, trace->parts) = (VvApiPart){b.trace, first};
    return b;
}

VvBuilder vv_last_part(VecverifyTrace *trace) {
    if (trace->parts.count == 0)
        return vv_begin_part(trace);
    return (VvBuilder){&trace->arena, trace->parts.items[trace->parts.count - 1].trace};
}

VecverifyValue vv_public_value(const VecverifyTrace *trace, uint32_t part, VvRef ref) {
    return ref == VV_NONE ? VECVERIFY_NONE : trace->parts.items[part].first_value + ref;
}

// A copy of the part with the token as its last input, which each edge to a part hands on.
static VvTrace *with_token(VvArena *arena, const VvTrace *part) {
    VvBuilder b = vv_build_trace(arena, part->name);
    VvRef *renamed = VV_NEW(arena, VvRef, part->ops.count);
    VvRef token = part->input_count;
    for (VvRef ref = 0; ref < part->ops.count; ref++) {
        const VvOp *op = vv_op(part, ref);
        if (ref == token)
            vv_add_input(b, VV_REF);
        renamed[ref] = vv_stands_for_token(op) ? token : vv_add_copy(b, op, renamed);
        VvEdge *edge = vv_op(b.trace, renamed[ref])->edge;
        if (!edge || edge->leaves)
            continue;
        VvRef *args = VV_NEW(arena, VvRef, edge->arg_count + 1);
        for (uint32_t k = 0; k < edge->arg_count; k++)
            args[k] = edge->args[k];
        args[edge->arg_count++] = token;
        edge->args = args;
    }
    return b.trace;
}

// Makes the program of the parts so far. It lasts until another bridge is begun.
static void assemble(const VvCall *call) {
    VecverifyTrace *trace = call->trace;
    VvArena *arena = &trace->assembly;
    VvProgram *program = VV_NEW(arena, VvProgram, 1);
    vv_number_host_calls(&trace->host_calls, trace->guards.count);
    VV_FOR_EACH (part, trace->parts)
        vv_add_trace(arena, program, trace->uses_token ? with_token(arena, part->trace) : part->trace);
    const char *flaw = vv_verify(program).message;
    if (flaw) {
        vv_reject_op(call, flaw);
        return;
    }
    trace->program = program;
    const char *unsupported = vv_find_unsupported(arena, program).why;
    if (unsupported)
        vv_reject(trace, VECVERIFY_UNSUPPORTED, "%s", unsupported);
}

static void add_jump(void *context) {
    VvCall *call = context;
    VecverifyTrace *trace = call->trace;
    VvBuilder b = vv_last_part(trace);
    if (!vv_take_edge(call, (VvEdge){.target = trace->has_preamble, .iterations = 1}))
        return;
    vv_append(b, call->op);
    if (vv_finish_host_calls(b.arena, &trace->host_calls, b.trace, 0)) {
        vv_reject_op(call, "the exits of conditional calls are too wide: the limit is 1,000,000 values");
        return;
    }
    trace->assembly.out_of_memory = trace->arena.out_of_memory;
    assemble(call);
}

VecverifyStatus vecverify_jump(VecverifyTrace *trace, const VecverifyValue *values, size_t count) {
    vv_make_call((VvCall){.trace = trace,
                          .op = {.opcode = VV_JUMP},
                          .name = "jump",
                          .edge_values = values,
                          .edge_count = count},
                 add_jump);
    return vecverify_trace_status(trace);
}

// Begins a part with an input for each value of the edge.
static void begin_after(const VvCall *call, const VvTrace *from, const VvEdge *edge) {
    VecverifyTrace *trace = call->trace;
    VvBuilder b = vv_begin_part(trace);
    trace->cannot_raise = false;
    for (uint32_t k = 0; k < edge->arg_count; k++) {
        VvRef input = edge->args[k] == VV_NONE ? VV_NONE : vv_add_input(b, vv_op(from, edge->args[k])->type);
        call->inputs[k] = vv_public_value(trace, trace->parts.count - 1, input);
    }
}

static bool may_end_preamble(const VvCall *call) {
    VecverifyTrace *trace = call->trace;
    if (trace->parts.count > 1)
        return vv_reject_op(call, "a trace has one label, before its first jump");
    // The preamble's exits are the first ones, and have no gaps.
    bool has_calls = trace->host_calls.calls.count > 0;
    VV_FOR_EACH (guard, trace->guards)
        has_calls |= guard->op == VV_NONE;
    if (has_calls)
        return vv_reject(trace, VECVERIFY_UNSUPPORTED,
                         "conditional calls and guard_no_exception are not modelled in a preamble");
    for (size_t k = 0; call->edge_values && k < call->edge_count; k++)
        if (call->edge_values[k] == VECVERIFY_NONE)
            return vv_reject_op(call, "VECVERIFY_NONE may stand only among an exit's values");
    return call->inputs || call->edge_count == 0 || vv_reject_op(call, "there is no room for the arguments");
}

static void add_label(void *context) {
    VvCall *call = context;
    VvBuilder b = vv_last_part(call->trace);
    if (!may_end_preamble(call) || !vv_take_edge(call, (VvEdge){.target = 1}))
        return;
    vv_append(b, call->op);
    vv_finish_host_calls(b.arena, &call->trace->host_calls, b.trace, 0);
    b.trace->name = "preamble";
    call->trace->has_preamble = true;
    begin_after(call, b.trace, call->op.edge);
}

static void clear_if_failed(const VecverifyTrace *trace, VecverifyValue *values, size_t count) {
    for (size_t k = 0; values && k < count && (!trace || trace->status != VECVERIFY_OK); k++)
        values[k] = VECVERIFY_NONE;
}

void vecverify_label(VecverifyTrace *trace, const VecverifyValue *values, size_t count,
                     VecverifyValue *arguments) {
    vv_make_call((VvCall){.trace = trace,
                          .op = {.opcode = VV_JUMP},
                          .name = "label",
                          .edge_values = values,
                          .edge_count = count,
                          .inputs = arguments},
                 add_label);
    clear_if_failed(trace, arguments, count);
}

// Where the code leaves by that exit; its `op` is VV_NONE if it never does.
static VvApiGuard find_exit(const VecverifyTrace *trace, int64_t exit) {
    VvApiGuard none = {.op = VV_NONE};
    if (exit < 0 || exit >= (int64_t)trace->guards.count + trace->host_calls.finished)
        return none;
    if (exit < trace->guards.count) {
        VvApiGuard guard = trace->guards.items[exit];
        bool leaves =
            guard.op != VV_NONE && vv_op(trace->parts.items[guard.part].trace, guard.op)->edge->leaves;
        return leaves ? guard : none;
    }
    const VvHostCall *host_call = &trace->host_calls.calls.items[exit - trace->guards.count];
    VvApiGuard found = {0, host_call->guard};
    while (trace->parts.items[found.part].trace != host_call->trace)
        found.part++;
    return found;
}

static const VvTrace *part_of(const VecverifyTrace *trace, VvApiGuard guard) {
    return trace->parts.items[guard.part].trace;
}

static VvEdge *edge_of(const VecverifyTrace *trace, VvApiGuard guard) {
    return vv_op(part_of(trace, guard), guard.op)->edge;
}

static bool have_like_values(const VecverifyTrace *trace, VvApiGuard a, VvApiGuard b) {
    for (uint32_t k = 0; k < edge_of(trace, a)->arg_count; k++) {
        VvRef x = edge_of(trace, a)->args[k];
        VvRef y = edge_of(trace, b)->args[k];
        if (x == VV_NONE || y == VV_NONE
                ? x != y
                : !vv_types_match(vv_op(part_of(trace, a), x)->type, vv_op(part_of(trace, b), y)->type))
            return false;
    }
    return true;
}

// Why the k-th of the call's exits cannot have the bridge, or NULL.
static const char *check_exit(const VvCall *call, size_t k) {
    const VecverifyTrace *trace = call->trace;
    VvApiGuard guard = find_exit(trace, call->exits[k]);
    if (guard.op == VV_NONE || call->exits[k] >= trace->guards.count)
        return "no guard leaves by it, or it has a bridge already";
    if (guard.part == 0 && trace->has_preamble)
        return "it is the preamble's, and only the loop has bridges";
    if (edge_of(trace, guard)->arg_count != call->edge_count || (call->edge_count && !call->inputs))
        return "it has another number of values";
    return have_like_values(trace, guard, find_exit(trace, call->exits[0]))
               ? NULL
               : "its values differ in type from those of the first exit";
}

static void lead_to_last_part(VecverifyTrace *trace, VvEdge *edge) {
    uint32_t kept = 0;
    for (uint32_t k = 0; k < edge->arg_count; k++)
        if (edge->args[k] != VV_NONE)
            edge->args[kept++] = edge->args[k];
    *edge = (VvEdge){.target = trace->parts.count - 1, .arg_count = kept, .args = edge->args};
}

static bool may_have_bridge(const VvCall *call) {
    VecverifyTrace *trace = call->trace;
    if (!trace->program || trace->parts.count == 0)
        return vv_reject(trace, VECVERIFY_BAD_TRACE,
                         "a bridge follows the jump of a trace that is built by calls");
    if (!call->exits || call->count == 0)
        return vv_reject(trace, VECVERIFY_BAD_TRACE, "a bridge needs an exit");
    for (size_t k = 0; k < call->count; k++)
        if (check_exit(call, k))
            return vv_reject(trace, VECVERIFY_BAD_TRACE, "the bridge from exit %lld: %s",
                             (long long)call->exits[k], check_exit(call, k));
    return true;
}

static void add_bridge(void *context) {
    const VvCall *call = context;
    VecverifyTrace *trace = call->trace;
    if (!may_have_bridge(call))
        return;
    trace->program = NULL;
    vv_arena_release(&trace->assembly);
    VvApiGuard first = find_exit(trace, call->exits[0]);
    begin_after(call, part_of(trace, first), edge_of(trace, first));
    for (size_t k = 0; k < call->count; k++)
        lead_to_last_part(trace, edge_of(trace, trace->guards.items[call->exits[k]]));
}

void vecverify_bridge(VecverifyTrace *trace, const int64_t *exits, size_t exit_count, VecverifyValue *values,
                      size_t count) {
    vv_make_call((VvCall){.trace = trace,
                          .follows_jump = true,
                          .exits = exits,
                          .count = exit_count,
                          .edge_count = count,
                          .inputs = values},
                 add_bridge);
    clear_if_failed(trace, values, count);
}

int64_t vecverify_call_exit(const VecverifyTrace *trace, size_t call) {
    bool exists = vecverify_trace_status(trace) == VECVERIFY_OK && call < trace->host_calls.calls.count;
    return exists ? (int64_t)(trace->guards.count + call) : -1;
}

int64_t vecverify_exit_values(const VecverifyTrace *trace, int64_t exit, VecverifyValue *values,
                              size_t room) {
    if (vecverify_trace_status(trace) != VECVERIFY_OK || find_exit(trace, exit).op == VV_NONE)
        return -1;
    VvApiGuard guard = find_exit(trace, exit);
    const VvEdge *edge = edge_of(trace, guard);
    for (uint32_t k = 0; k < edge->arg_count && k < room; k++)
        values[k] = vv_public_value(trace, guard.part, edge->args[k]);
    return edge->arg_count;
}

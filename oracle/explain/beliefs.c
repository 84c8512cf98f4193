// Holds what the optimizer inferred against the values of the source's run.
#include "oracle/explain/explain.h"

#include "ir/preamble.h"
#include "text/text.h"

#include <inttypes.h>

typedef struct Observer {
    VvArena *arena;
    uint32_t loop; // its index among the source's traces
    VvBeliefs beliefs;
    VvBelief **by_ref;
    int64_t *previous; // by VvRef
    uint64_t iteration;
    bool is_started;        // the iteration's inputs have been seen
    bool meets_assumptions; // in this iteration and all before: only then do the inferences hold
} Observer;

static bool is_in_range(const VvInference *inferred, int64_t value) {
    return value >= inferred->low && value <= inferred->high;
}

static void see_value(Observer *o, VvRef ref, int64_t value) {
    VvBelief *belief = o->by_ref[ref];
    if (!belief)
        return;
    const VvInference *inferred = &belief->inferred;
    o->meets_assumptions &= !inferred->is_assumed || is_in_range(inferred, value);
    int64_t step = (int64_t)((uint64_t)value - (uint64_t)o->previous[ref]);
    // A load moves by a step only within a vector step, and only if no store gets in the way.
    bool has_step =
        inferred->has_step && belief->was_seen && (inferred->step || belief->op->opcode == VV_INPUT);
    if (o->meets_assumptions && !belief->contradiction && !is_in_range(inferred, value))
        belief->contradiction =
            vv_arena_printf(o->arena, "is %" PRId64 " in iteration %" PRIu64, value, o->iteration);
    if (o->meets_assumptions && !belief->contradiction && has_step && step != inferred->step)
        belief->contradiction =
            vv_arena_printf(o->arena, "moves by %" PRId64 " in iteration %" PRIu64, step, o->iteration);
    belief->lowest = belief->was_seen ? VV_MIN(belief->lowest, value) : value;
    belief->highest = belief->was_seen ? VV_MAX(belief->highest, value) : value;
    belief->was_seen = true;
    o->previous[ref] = value;
}

static void see_inputs(Observer *o, const VvValue *values) {
    VV_FOR_EACH (belief, o->beliefs.values)
        if (belief->inferred.is_assumed && belief->op->opcode == VV_INPUT)
            o->meets_assumptions &=
                is_in_range(&belief->inferred, (int64_t)values[belief->inferred.ref].words[0]);
    VV_FOR_EACH (belief, o->beliefs.values)
        if (belief->op->opcode == VV_INPUT)
            see_value(o, belief->inferred.ref, (int64_t)values[belief->inferred.ref].words[0]);
}

static bool watch(void *context, uint32_t trace, const VvDecodedOp *op, VvValue *values, bool takes_edge) {
    Observer *o = context;
    if (trace != o->loop)
        return true;
    if (!o->is_started)
        see_inputs(o, values);
    see_value(o, op->ref, (int64_t)values[op->ref].words[0]);
    o->is_started = !takes_edge;
    o->iteration += takes_edge;
    return true;
}

VvBeliefs vv_list_beliefs(VvArena *arena, const VvCase *subject) {
    const VvReproducer *reproducer = &subject->reproducer;
    const VvOptimizer *optimizer = subject->optimizer;
    if (!optimizer->infer)
        return (VvBeliefs){.summary = "this optimizer does not tell"};
    VvInferences inferences =
        optimizer->infer(optimizer->context, arena, reproducer->source, &reproducer->options);
    uint32_t index = vv_split_source(arena, reproducer->source).preamble != NULL;
    const VvTrace *loop = reproducer->source->traces.items[index];
    Observer o = {.arena = arena,
                  .loop = index,
                  .beliefs.summary = inferences.summary,
                  .meets_assumptions = true,
                  .by_ref = VV_NEW(arena, VvBelief *, loop->ops.count),
                  .previous = VV_NEW(arena, int64_t, loop->ops.count)};
    VV_FOR_EACH (inferred, inferences.values)
        *VV_PUSH(arena, o.beliefs.values) = (VvBelief){.inferred = *inferred,
                                                       .name = vv_name_of_value(arena, loop, inferred->ref),
                                                       .op = vv_op(loop, inferred->ref)};
    VV_FOR_EACH (belief, o.beliefs.values)
        if (belief->op->type.kind != VV_KIND_FLOAT)
            o.by_ref[belief->inferred.ref] = belief;
    VvRunOptions options = {.iteration_limit = reproducer->iteration_limit,
                            .fill = true,
                            .watcher = watch,
                            .watcher_context = &o};
    if (reproducer->input && inferences.values.count && !vv_first_unmodelled(reproducer->source))
        (void)vv_interpret(arena, reproducer->source, reproducer->input, options);
    return o.beliefs;
}

#include "oracle/prove/describe.h"

#include "text/text.h"

#include <inttypes.h>

const char *vv_describe_failure(const VvProofContext *context) {
    const VvPath *path = &context->path;
    if (context->failure.scope == VV_OF_STRAY_READS)
        return "the program reads a place that the source does not, around a store that may reach it";
    if (context->failure.scope == VV_OF_THE_PROGRAM)
        return context->failure.text;
    return vv_arena_printf(context->arena, "on a path from trace %u to %s %u, %s", path->cut,
                           path->edge->leaves ? "exit" : "trace", path->edge->target, context->failure.text);
}

const char *vv_describe_guard(const VvPathCheck *check, const char *otherwise) {
    VvArena *arena = check->decider->terms->arena;
    return vv_arena_printf(arena, "the source may %s exit %u, %s, after %" PRIu64 " iterations", otherwise,
                           vv_last_guard(check)->edge->target,
                           vv_op_text(arena, check->frame.trace, check->next - 1), check->iteration);
}

const char *vv_describe_claim(VvArena *arena, const VvTrace *witness, const VvOp *assumption) {
    return vv_arena_printf(arena, "the witness's claim %s may not hold",
                           vv_op_text(arena, witness, assumption->args[0]));
}

const char *vv_describe_read(VvArena *arena, const VvHeapAccess *read) {
    return vv_arena_printf(arena, "a %s may read from a page that the source does not touch",
                           read->site.op ? vv_op_table[read->site.op->opcode].name : "class guard");
}

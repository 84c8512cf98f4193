/* Works out what each exit is owed under a plan, and writes the plan's traces.
 *
 * Compensation code is in the source's order, and its jump goes where the guard went. */
#include "schedule/superblock.h"

#include "ir/build.h"

#include <assert.h>

typedef struct Mark {
    bool is_done; // by the hot path so far
    bool is_sunk;
    VvRef seen_at; // the last guard whose compensation took it in, plus one
} Mark;

typedef struct Ledger {
    const Superblock *block;
    Mark *marks;         // by VvRef
    RefList owed_stores; // that the source has done so far, and the hot path has not
    VvRef source_place;  // how far the source has got
    Compensation next;   // its lists are reused from guard to guard
} Ledger;

static void require(Ledger *ledger, VvRef ref) {
    if (ref == VV_NONE || vv_op(ledger->block->trace, ref)->opcode == VV_CONST)
        return;
    Mark *mark = &ledger->marks[ref];
    if (mark->seen_at == ledger->next.guard + 1)
        return;
    mark->seen_at = ledger->next.guard + 1;
    RefList *list = mark->is_done ? &ledger->next.inputs : &ledger->next.ops;
    *VV_PUSH(ledger->block->arena, *list) = ref;
}

static void update_owed_stores(Ledger *ledger, VvRef guard) {
    const Superblock *block = ledger->block;
    for (; ledger->source_place < guard; ledger->source_place++)
        if (vv_op_is_store(vv_op(block->trace, ledger->source_place)->opcode))
            *VV_PUSH(block->arena, ledger->owed_stores) = ledger->source_place;
    uint32_t kept = 0;
    VV_FOR_EACH (store, ledger->owed_stores) {
        const Node *node = &block->nodes[*store];
        bool is_overwritten = node->role == ROLE_EXIT_ONLY && node->needed_until < guard;
        if (!ledger->marks[*store].is_done && !is_overwritten)
            ledger->owed_stores.items[kept++] = *store;
    }
    ledger->owed_stores.count = kept;
}

static void find_debts(Ledger *ledger, VvRef guard) {
    const VvTrace *trace = ledger->block->trace;
    const VvEdge *edge = vv_op(trace, guard)->edge;
    Compensation *next = &ledger->next;
    next->guard = guard;
    next->ops.count = next->inputs.count = 0;
    update_owed_stores(ledger, guard);
    VV_FOR_EACH (store, ledger->owed_stores)
        require(ledger, *store);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        require(ledger, edge->args[k]);
    for (uint32_t visited = 0; visited < next->ops.count; visited++) {
        const VvOp *op = vv_op(trace, next->ops.items[visited]);
        for (uint32_t k = 0; k < op->arg_count; k++)
            require(ledger, op->args[k]);
    }
}

static RefList sorted_copy(VvArena *arena, const RefList *list) {
    RefList copy = {vv_arena_copy(arena, list->items, list->count, sizeof(VvRef)), list->count, list->count};
    vv_sort_refs(copy.items, copy.count);
    return copy;
}

static void record_debts(Ledger *ledger, Plan *plan) {
    VvArena *arena = ledger->block->arena;
    const Compensation *next = &ledger->next;
    *VV_PUSH(arena, plan->compensations) =
        (Compensation){next->guard, sorted_copy(arena, &next->ops), sorted_copy(arena, &next->inputs)};
    plan->copies += next->ops.count;
    VV_FOR_EACH (ref, next->ops) {
        plan->sunk += ledger->marks[*ref].is_sunk ? 0 : 1;
        ledger->marks[*ref].is_sunk = true;
    }
}

bool vv_plan_compensation(const Superblock *block, Plan *plan, uint64_t most_copies) {
    const VvTrace *trace = block->trace;
    Ledger ledger = {.block = block, .marks = VV_NEW(block->arena, Mark, trace->ops.count)};
    for (VvRef input = 0; input < trace->input_count; input++)
        ledger.marks[input].is_done = true;
    VV_FOR_EACH (ref, plan->order) {
        ledger.marks[*ref].is_done = true;
        if (!vv_op(trace, *ref)->edge)
            continue;
        find_debts(&ledger, *ref);
        if (ledger.next.ops.count == 0)
            continue;
        assert(vv_op(trace, *ref)->opcode != VV_JUMP);
        record_debts(&ledger, plan);
        if (plan->copies > most_copies)
            return false;
    }
    return true;
}

// Copies operations of the source into new traces, one trace at a time.
typedef struct Copier {
    const VvTrace *source;
    VvBuilder b;
    VvRef *renamed;
    const VvTrace **holder; // of a constant: the new trace that `renamed` refers to
} Copier;

static Copier new_copier(const Superblock *block) {
    uint32_t count = block->trace->ops.count;
    return (Copier){.source = block->trace,
                    .renamed = VV_NEW(block->arena, VvRef, count),
                    .holder = VV_NEW(block->arena, const VvTrace *, count)};
}

// Copies the constants that it uses first.
static VvRef copy_op(Copier *c, const VvOp *op) {
    for (uint32_t k = 0; k < use_count(op); k++) {
        VvRef ref = used_value(op, k);
        if (ref == VV_NONE || vv_op(c->source, ref)->opcode != VV_CONST || c->holder[ref] == c->b.trace)
            continue;
        c->renamed[ref] = vv_add_copy(c->b, vv_op(c->source, ref), c->renamed);
        c->holder[ref] = c->b.trace;
    }
    return vv_add_copy(c->b, op, c->renamed);
}

// Its jump takes over the guard's edge whole: the iterations on it are complete only once the stores are
// done.
static VvTrace *write_compensation(Copier *c, VvArena *arena, const Compensation *compensation) {
    c->b = vv_build_trace(arena, "compensation");
    VV_FOR_EACH (input, compensation->inputs)
        c->renamed[*input] = vv_add_input(c->b, vv_op(c->source, *input)->type);
    VV_FOR_EACH (ref, compensation->ops)
        c->renamed[*ref] = copy_op(c, vv_op(c->source, *ref));
    copy_op(c, &(VvOp){.opcode = VV_JUMP, .edge = vv_op(c->source, compensation->guard)->edge});
    return c->b.trace;
}

void vv_apply_plan(const Superblock *block, const Plan *plan, VvProgram *program) {
    const VvTrace *source = block->trace;
    VvBuilder loop = vv_build_trace(block->arena, source->name);
    loop.trace->witness = source->witness;
    program->traces.items[block->index] = loop.trace;
    Copier hot = new_copier(block);
    Copier cold = new_copier(block);
    hot.b = loop;
    for (VvRef input = 0; input < source->input_count; input++)
        hot.renamed[input] = copy_op(&hot, vv_op(source, input));
    uint32_t written = 0;
    VV_FOR_EACH (ref, plan->order) {
        VvOp op = *vv_op(source, *ref);
        VvEdge detour = {0};
        if (written < plan->compensations.count && plan->compensations.items[written].guard == *ref) {
            const Compensation *compensation = &plan->compensations.items[written++];
            detour.target =
                vv_add_trace(block->arena, program, write_compensation(&cold, block->arena, compensation));
            detour.arg_count = compensation->inputs.count;
            detour.args = compensation->inputs.items;
            op.edge = &detour;
        }
        hot.renamed[*ref] = copy_op(&hot, &op);
    }
}

/* The list scheduler. Of the tasks whose predecessors are placed, it takes the one that can issue first, and
 * among those the one with the longest way to go. When registers run short it takes only tasks that need no
 * further one, or else the oldest, which leads back to the source's order. */
#include "schedule/dependences.h"

// Each choice looks at this many tasks, this near to the oldest, so the whole takes linear time.
enum { MAX_CANDIDATES = 16, WORD_BITS = 64, WINDOW_WORDS = 16 };

typedef struct Progress {
    uint32_t height;   // of a task: ticks from its issue to the end of its longest chain
    uint32_t waiting;  // of a task: arcs from those that are not placed yet
    uint32_t earliest; // of a free task: the tick at which its operands are ready
    uint32_t ready;    // the tick at which the value is ready
    uint32_t uses;     // that are not placed yet
    VvCost cost;       // of a task: that of its first operation
    bool is_placed;
} Progress;

// A copy of the prepared one makes each schedule.
struct Scheduler {
    const Superblock *block;
    const RefList *order;
    Dependences graph;
    uint32_t headroom;
    Progress *progress; // by VvRef
    uint64_t *is_free;  // a bit for each task that waits for nothing and is not placed
    Machine machine;
    uint32_t live[VV_BANK_COUNT];
    RefList placed;
};

static uint32_t free_words(const Superblock *block) {
    return block->trace->ops.count / WORD_BITS + 1;
}

static VvRef first_op(const Scheduler *s, VvRef task) {
    VvRef test = s->graph.tasks[task].test;
    return test == VV_NONE ? task : test;
}

static uint32_t operands_ready(const Scheduler *s, const VvOp *op) {
    uint32_t ready = 0;
    for (uint32_t k = 0; k < op->arg_count; k++)
        ready = VV_MAX(ready, s->progress[op->args[k]].ready);
    return ready;
}

static void set_free(Scheduler *s, VvRef task) {
    s->progress[task].earliest = operands_ready(s, vv_op(s->block->trace, first_op(s, task)));
    s->is_free[task / WORD_BITS] |= UINT64_C(1) << task % WORD_BITS;
}

const Scheduler *vv_prepare_scheduler(Superblock *block, const RefList *order, bool ignores_exits) {
    const VvTrace *trace = block->trace;
    Scheduler *s = VV_NEW(block->arena, Scheduler, 1);
    *s = (Scheduler){.block = block,
                     .order = order,
                     .graph = vv_find_dependences(block, order, ignores_exits),
                     .machine = idle_machine(block->target),
                     .progress = VV_NEW(block->arena, Progress, trace->ops.count),
                     .is_free = VV_NEW(block->arena, uint64_t, free_words(block))};
    for (uint32_t k = order->count; k-- > 0;) {
        VvRef ref = order->items[k];
        const VvOp *op = vv_op(trace, ref);
        const Task *task = &s->graph.tasks[ref];
        for (uint32_t use = 0; use < use_count(op); use++)
            if (takes_register(s->block, used_value(op, use)))
                s->progress[used_value(op, use)].uses++;
        uint32_t below = 0;
        for (uint32_t arc = task->arcs; arc; arc = s->graph.arcs.items[arc].next)
            below = VV_MAX(below, s->progress[s->graph.arcs.items[arc].to].height);
        s->progress[ref].cost = block->nodes[first_op(s, ref)].cost;
        s->progress[ref].height = below + latency_ticks(s->progress[ref].cost);
        s->progress[ref].waiting = task->waiting;
        if (task->owner == ref && task->waiting == 0 && op->opcode != VV_JUMP)
            set_free(s, ref);
    }
    for (VvRef input = 0; input < trace->input_count; input++) {
        s->progress[input].is_placed = true;
        s->live[bank_of(s->block, input)] += s->progress[input].uses ? 1 : 0;
    }
    return s;
}

static bool has_register_for(const Scheduler *s, VvRef task) {
    const VvOp *op = vv_op(s->block->trace, task);
    VvBank bank = bank_of(s->block, task);
    if (op->type.kind == VV_KIND_VOID || s->live[bank] + s->headroom < s->block->registers[bank])
        return true;
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (s->progress[op->args[k]].uses == 1 && bank_of(s->block, op->args[k]) == bank)
            return true;
    return false;
}

static uint32_t issue_cycle(const Scheduler *s, VvRef task) {
    const Progress *progress = &s->progress[task];
    return earliest_issue(&s->machine, progress->cost, progress->earliest) / VV_TICKS_PER_CYCLE;
}

// The oldest task that is not placed is always free, since all arcs point forward.
static VvRef choose(const Scheduler *s, VvRef oldest) {
    VvRef best = oldest;
    uint32_t best_cycle = issue_cycle(s, oldest);
    uint32_t seen = 0;
    uint32_t first = oldest / WORD_BITS;
    uint32_t end = VV_MIN(first + WINDOW_WORDS, free_words(s->block));
    for (uint32_t word = first; word < end; word++) {
        for (uint64_t bits = s->is_free[word]; bits && seen < MAX_CANDIDATES; bits &= bits - 1, seen++) {
            VvRef task = word * WORD_BITS + (uint32_t)__builtin_ctzll(bits);
            uint32_t cycle = issue_cycle(s, task);
            bool is_better = cycle != best_cycle ? cycle < best_cycle
                                                 : s->progress[task].height > s->progress[best].height;
            if (is_better && has_register_for(s, task)) {
                best = task;
                best_cycle = cycle;
            }
        }
    }
    return best;
}

static void place_op(Scheduler *s, VvRef ref) {
    const VvOp *op = vv_op(s->block->trace, ref);
    Progress *progress = &s->progress[ref];
    progress->ready = issue(&s->machine, s->block->nodes[ref].cost, operands_ready(s, op));
    progress->is_placed = true;
    for (uint32_t k = 0; k < use_count(op); k++) {
        VvRef value = used_value(op, k);
        if (takes_register(s->block, value) && --s->progress[value].uses == 0 && s->progress[value].is_placed)
            s->live[bank_of(s->block, value)]--;
    }
    s->live[bank_of(s->block, ref)] += progress->uses ? 1 : 0;
    s->placed.items[s->placed.count++] = ref;
}

static void place_task(Scheduler *s, VvRef ref) {
    const Task *task = &s->graph.tasks[ref];
    if (task->test != VV_NONE)
        place_op(s, task->test);
    place_op(s, ref);
    s->is_free[ref / WORD_BITS] &= ~(UINT64_C(1) << ref % WORD_BITS);
    for (uint32_t arc = task->arcs; arc; arc = s->graph.arcs.items[arc].next)
        if (--s->progress[s->graph.arcs.items[arc].to].waiting == 0)
            set_free(s, s->graph.arcs.items[arc].to);
}

RefList vv_list_schedule(const Scheduler *prepared, uint32_t headroom) {
    const Superblock *block = prepared->block;
    Scheduler s = *prepared;
    s.headroom = headroom;
    s.progress = vv_arena_copy(block->arena, s.progress, block->trace->ops.count, sizeof *s.progress);
    s.is_free = vv_arena_copy(block->arena, s.is_free, free_words(block), sizeof *s.is_free);
    VV_RESERVE(block->arena, s.placed, s.order->count);
    // The jump is never free, so it is placed only as the oldest task, which makes it the last.
    VV_FOR_EACH (oldest, *s.order)
        while (s.graph.tasks[*oldest].owner == *oldest && !s.progress[*oldest].is_placed)
            place_task(&s, choose(&s, *oldest));
    return s.placed;
}

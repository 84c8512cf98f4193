#include "fuzz/generate/outline.h"

#include "ir/bridges.h"
#include "ir/build.h"
#include "ir/verify.h"

#include <string.h>

enum { MOST_COPIES = 4, SPARE_OPS = 1000, MAX_DEPTH = 64 };

typedef struct Writer {
    VvBuilder b;
    const VvProgram *loop;
    uint32_t room; // for operations
} Writer;

// `entry` and `outer` give a bridge its inputs.
static bool write_out(Writer *w, const VvTrace *trace, const VvEdge *entry, const VvRef *outer,
                      uint32_t depth) {
    if (trace->ops.count > w->room || depth > MAX_DEPTH)
        return false;
    w->room -= trace->ops.count;
    VvRef *renamed = VV_NEW(w->b.arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        renamed[ref] =
            entry && ref < trace->input_count ? outer[entry->args[ref]] : vv_add_copy(w->b, op, renamed);
        if (!vv_is_branch(op))
            continue;
        *vv_op(w->b.trace, renamed[ref])->edge = VV_INTO_BRIDGE;
        if (!write_out(w, w->loop->traces.items[op->edge->target], op->edge, renamed, depth + 1))
            return false;
    }
    return true;
}

const VvTrace *vv_outline_of(VvArena *arena, const VvProgram *loop) {
    if (loop->traces.count == 1)
        return loop->traces.items[0];
    Writer w = {vv_build_trace(arena, NULL), loop, SPARE_OPS};
    VV_FOR_EACH (trace, loop->traces)
        w.room += MOST_COPIES * (*trace)->ops.count;
    return write_out(&w, loop->traces.items[0], NULL, NULL, 0) ? w.b.trace : NULL;
}

VvRef vv_end_of_arm(const VvTrace *outline, VvRef ref) {
    for (uint32_t depth = 1; ref < outline->ops.count; ref++) {
        depth += vv_opens_bridge(vv_op(outline, ref));
        if (vv_op(outline, ref)->opcode == VV_JUMP && --depth == 0)
            return ref;
    }
    return VV_NONE;
}

static void number_exits(VvTrace *trace, uint32_t *exits) {
    VV_FOR_EACH (op, trace->ops)
        if (op->edge && op->edge->leaves)
            op->edge->target = (*exits)++;
}

VvTrace *vv_without_bridges(VvArena *arena, const VvProgram *loop) {
    VvTrace *trace = vv_copy_trace(arena, loop->traces.items[0]);
    VV_FOR_EACH (op, trace->ops)
        if (vv_is_branch(op))
            op->edge->leaves = true;
    uint32_t exits = 0;
    number_exits(trace, &exits);
    return trace;
}

// Folding

static bool same_refs(const VvRef *a, uint32_t a_count, const VvRef *b, uint32_t b_count) {
    return a_count == b_count && (a_count == 0 || memcmp(a, b, a_count * sizeof *a) == 0);
}

static bool same_op(const VvOp *a, const VvOp *b) {
    return a->opcode == b->opcode && memcmp(&a->type, &b->type, sizeof a->type) == 0 &&
           a->descr == b->descr && a->lanes == b->lanes && memcmp(a->imm, b->imm, sizeof a->imm) == 0 &&
           same_refs(a->args, a->arg_count, b->args, b->arg_count) &&
           (!a->edge || (a->edge->target == b->edge->target &&
                         same_refs(a->edge->args, a->edge->arg_count, b->edge->args, b->edge->arg_count)));
}

// The number of the newest trace, or of an equal bridge, which then takes its place.
static uint32_t share(VvProgram *loop, uint32_t index) {
    const VvTrace *trace = loop->traces.items[index];
    for (uint32_t other = 1; other < index && index + 1 == loop->traces.count; other++) {
        const VvTrace *earlier = loop->traces.items[other];
        bool is_equal = earlier->ops.count == trace->ops.count;
        for (VvRef ref = 0; is_equal && ref < trace->ops.count; ref++)
            is_equal = same_op(vv_op(earlier, ref), vv_op(trace, ref));
        if (is_equal) {
            loop->traces.count--;
            return other;
        }
    }
    return index;
}

// One trace in the making.
typedef struct Folder {
    VvBuilder b;
    VvProgram *loop;
    const VvTrace *outline;
    VvRef *renamed; // VV_NONE for a value that it does not have
} Folder;

static Folder start_trace(VvArena *arena, VvProgram *loop, const VvTrace *outline) {
    Folder f = {vv_build_trace(arena, NULL), loop, outline, VV_NEW(arena, VvRef, outline->ops.count)};
    memset(f.renamed, 0xFF, outline->ops.count * sizeof *f.renamed);
    vv_add_trace(arena, loop, f.b.trace);
    return f;
}

static uint32_t count_uses(const VvOp *op) {
    return op->arg_count + (op->edge ? op->edge->arg_count : 0);
}

static VvRef use_at(const VvOp *op, uint32_t k) {
    return k < op->arg_count ? op->args[k] : op->edge->args[k - op->arg_count];
}

// Each trace has its own copy of a constant.
static bool has_value(Folder *f, VvRef ref) {
    if (f->renamed[ref] == VV_NONE && vv_op(f->outline, ref)->opcode == VV_CONST)
        f->renamed[ref] = vv_add_copy(f->b, vv_op(f->outline, ref), f->renamed);
    return f->renamed[ref] != VV_NONE;
}

static bool fold_ops(Folder *f, VvRef first, VvRef jump);

// The bridge's inputs are the earlier values that it uses, in the order of their definitions.
static bool fold_bridge(Folder *f, VvRef branch, VvRef jump) {
    VvArena *arena = f->b.arena;
    bool *is_used = VV_NEW(arena, bool, branch);
    for (const VvOp *op = vv_op(f->outline, branch + 1); op <= vv_op(f->outline, jump); op++)
        for (uint32_t k = 0; k < count_uses(op); k++)
            if (use_at(op, k) < branch)
                is_used[use_at(op, k)] = vv_op(f->outline, use_at(op, k))->opcode != VV_CONST;
    uint32_t index = f->loop->traces.count;
    Folder bridge = start_trace(arena, f->loop, f->outline);
    VvEdge *edge = vv_op(f->b.trace, f->renamed[branch])->edge;
    *edge = (VvEdge){.args = VV_NEW(arena, VvRef, branch)};
    for (VvRef ref = 0; ref < branch; ref++) {
        if (!is_used[ref])
            continue;
        if (f->renamed[ref] == VV_NONE)
            return false;
        edge->args[edge->arg_count++] = f->renamed[ref];
        bridge.renamed[ref] = vv_add_input(bridge.b, vv_op(f->outline, ref)->type);
    }
    if (!fold_ops(&bridge, branch + 1, jump))
        return false;
    edge->target = share(f->loop, index);
    return true;
}

static bool fold_ops(Folder *f, VvRef first, VvRef jump) {
    for (VvRef ref = first; ref <= jump; ref++) {
        const VvOp *op = vv_op(f->outline, ref);
        for (uint32_t k = 0; k < count_uses(op); k++)
            if (use_at(op, k) != VV_NONE && !has_value(f, use_at(op, k)))
                return false;
        f->renamed[ref] = vv_add_copy(f->b, op, f->renamed);
        if (vv_opens_bridge(op)) {
            VvRef end = vv_end_of_bridge(f->outline, ref);
            if (end >= jump || !fold_bridge(f, ref, end))
                return false;
            ref = end;
        } else if (op->edge) {
            VvEdge *edge = vv_op(f->b.trace, f->renamed[ref])->edge;
            edge->leaves = op->opcode != VV_JUMP;
            edge->target = 0;
        }
    }
    return true;
}

VvProgram *vv_fold_outline(VvArena *arena, const VvTrace *outline) {
    VvProgram *loop = VV_NEW(arena, VvProgram, 1);
    Folder f = start_trace(arena, loop, outline);
    VV_RESERVE(arena, f.b.trace->ops, outline->ops.count);
    if (!fold_ops(&f, 0, outline->ops.count - 1))
        return NULL;
    uint32_t exits = 0;
    VV_FOR_EACH (trace, loop->traces)
        number_exits(*trace, &exits);
    return vv_verify(loop).message ? NULL : loop;
}

#include "vectorize/arms/class_guards.h"

#include "ir/access.h"
#include "ir/build.h"

static VvRef load_word(VvBuilder b, VvRef base, int64_t offset) {
    VvRef args[] = {base, vv_add_int(b, offset)};
    return vv_append(
        b, (VvOp){VV_RAW_LOAD_I, VV_INT, .arg_count = 2, .args = args, .descr = vv_array_descr('S', 8)});
}

// The first word of a class is its number, and its second ends the numbers of its subclasses.
static VvRef is_subclass(VvBuilder b, VvRef class, VvRef wanted) {
    VvRef number = load_word(b, class, 0);
    VvRef first = load_word(b, wanted, 0);
    VvRef end = load_word(b, wanted, 8);
    VvRef is_from_first = vv_add2(b, VV_INT_LE, first, number);
    return vv_add2(b, VV_INT_AND, is_from_first, vv_add2(b, VV_INT_LT, number, end));
}

static void expand(VvBuilder b, const VvOp *guard, const VvRef *renamed) {
    VvRef object = renamed[guard->args[0]];
    VvRef wanted = renamed[guard->args[1]];
    VvEdge *edge = vv_new_edge(b.arena, *guard->edge);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        edge->args[k] = edge->args[k] == VV_NONE ? VV_NONE : renamed[edge->args[k]];
    if (guard->opcode == VV_GUARD_NONNULL_CLASS)
        vv_add_guard(b, VV_GUARD_NONNULL, object, *edge);
    VvRef class = load_word(b, object, 0);
    VvRef passes = guard->opcode == VV_GUARD_SUBCLASS ? is_subclass(b, class, wanted)
                                                      : vv_add2(b, VV_INT_EQ, class, wanted);
    vv_add_guard(b, VV_GUARD_TRUE, passes, *edge);
}

VvExpanded vv_expand_class_guards(VvArena *arena, VvTrace *trace) {
    bool has_any = false;
    VV_FOR_EACH (op, trace->ops)
        has_any |= vv_is_class_guard(op->opcode);
    if (!has_any)
        return (VvExpanded){.trace = trace};
    VvBuilder b = vv_build_trace(arena, trace->name);
    VvRef *places = VV_NEW(arena, VvRef, trace->ops.count);
    VV_LIST(const VvOp *) origins = {0};
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (vv_is_class_guard(op->opcode))
            expand(b, op, places);
        else
            places[ref] = vv_add_copy(b, op, places);
        while (origins.count < b.trace->ops.count)
            *VV_PUSH(arena, origins) = op;
    }
    return (VvExpanded){b.trace, places, origins.items};
}

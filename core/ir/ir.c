#include "ir/ir.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

VvType vv_scalar_type(char letter) {
    switch (letter) {
    case 'i': return VV_INT;
    case 'f': return VV_FLOAT;
    case 'p': return VV_REF;
    default: return VV_VOID;
    }
}

const VvDescr *vv_array_descr(char element, uint32_t size) {
#define ITEM(letter, bytes) {.kind = VV_DESCR_ARRAY, .element = (letter), .size = (bytes)}
    static const VvDescr descrs[] = {ITEM('S', 1), ITEM('S', 2), ITEM('S', 4), ITEM('S', 8),
                                     ITEM('U', 1), ITEM('U', 2), ITEM('U', 4), ITEM('U', 8),
                                     ITEM('F', 4), ITEM('F', 8), ITEM('P', 8)};
#undef ITEM
    for (size_t k = 0; k < VV_COUNT(descrs); k++)
        if (descrs[k].element == element && descrs[k].size == size)
            return &descrs[k];
    return NULL;
}

bool vv_same_field(const VvDescr *a, const VvDescr *b) {
    assert(a->kind == VV_DESCR_FIELD && b->kind == VV_DESCR_FIELD);
    return a->offset == b->offset && a->is_ticker == b->is_ticker && strcmp(a->name, b->name) == 0;
}

const VvEdge *vv_counted_edge(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (op->edge && op->edge->most_iterations)
            return op->edge;
    return NULL;
}

bool vv_is_plain_loop(const VvProgram *program) {
    if (program->traces.count != 1 || program->traces.items[0]->witness)
        return false;
    uint32_t next_exit = 0;
    VV_FOR_EACH (op, program->traces.items[0]->ops) {
        if (!op->edge)
            continue;
        VvEdge plain = op->opcode == VV_JUMP ? (VvEdge){.iterations = 1}
                                             : (VvEdge){.leaves = true, .target = next_exit++};
        if (op->edge->leaves != plain.leaves || op->edge->target != plain.target ||
            op->edge->iterations != plain.iterations || op->edge->most_iterations)
            return false;
    }
    return true;
}

const VvOp *vv_first_unmodelled(const VvProgram *program) {
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (op->opcode == VV_UNMODELLED)
                return op;
    return NULL;
}

uint32_t vv_input_words(const VvProgram *program) {
    const VvTrace *entry = program->traces.items[0];
    uint32_t words = 0;
    for (VvRef input = 0; input < entry->input_count; input++)
        words += vv_type_words(vv_op(entry, input)->type);
    return words;
}

static uint32_t edge_words(const VvTrace *trace, const VvEdge *edge) {
    uint32_t words = 0;
    for (uint32_t k = 0; k < edge->arg_count; k++)
        words += edge->args[k] == VV_NONE ? 1 : vv_type_words(vv_op(trace, edge->args[k])->type);
    return words;
}

uint32_t vv_exit_words(const VvProgram *program) {
    uint32_t most = 0;
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops) {
            if (op->edge && op->edge->leaves)
                most = VV_MAX(most, edge_words(*trace, op->edge));
        }
    return most;
}

static int by_definition(const void *left, const void *right) {
    return VV_ORDER(*(const VvRef *)left, *(const VvRef *)right);
}

void vv_sort_refs(VvRef *refs, uint32_t count) {
    if (count > 1)
        qsort(refs, count, sizeof *refs, by_definition);
}

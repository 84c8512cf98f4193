#include "oracle/equiv/heads.h"

const VvEdge *vv_back_edge(const VvPairing *pairing, uint32_t index) {
    VV_FOR_EACH (op, pairing->program->traces.items[index]->ops)
        if (vv_leads_to(op, pairing->way_in[index]))
            return op->edge;
    return NULL;
}

typedef enum Colour { UNSEEN, OPEN, CLOSED } Colour;

static void cut_cycles(const VvProgram *program, uint32_t index, uint8_t *colours, bool *is_head) {
    colours[index] = OPEN;
    VV_FOR_EACH (op, program->traces.items[index]->ops) {
        if (!op->edge || op->edge->leaves || is_head[op->edge->target])
            continue;
        if (colours[op->edge->target] == OPEN)
            is_head[op->edge->target] = true;
        else if (colours[op->edge->target] == UNSEEN)
            cut_cycles(program, op->edge->target, colours, is_head);
    }
    colours[index] = CLOSED;
}

bool *vv_find_loop_heads(VvArena *arena, const VvPairing *pairing) {
    const VvProgram *program = pairing->program;
    bool *is_head = VV_NEW(arena, bool, program->traces.count);
    uint8_t *colours = VV_NEW(arena, uint8_t, program->traces.count);
    for (uint32_t index = 0; index < program->traces.count; index++)
        is_head[index] = vv_back_edge(pairing, index) != NULL;
    for (uint32_t index = 0; index < program->traces.count; index++)
        if (colours[index] == UNSEEN)
            cut_cycles(program, index, colours, is_head);
    return is_head;
}

#include "fuzz/reduce/culprits.h"

bool vv_is_subset(const VvOpSet *part, const VvOpSet *whole) {
    for (uint32_t opcode = 0; opcode < VV_OPCODE_COUNT; opcode++)
        if (part->has[opcode] && !whole->has[opcode])
            return false;
    return true;
}

const char *vv_op_set_text(VvArena *arena, const VvOpSet *set) {
    const char *text = "";
    for (uint32_t opcode = 0; opcode < VV_OPCODE_COUNT; opcode++)
        if (set->has[opcode])
            text = vv_arena_printf(arena, "%s %s", text, vv_op_table[opcode].name);
    return text;
}

static VvOpcode without_overflow_flag(VvOpcode opcode) {
    if (vv_is_sum(opcode))
        return VV_INT_ADD;
    if (vv_is_difference(opcode))
        return VV_INT_SUB;
    return opcode == VV_INT_MUL_OVF ? VV_INT_MUL : opcode;
}

VvOpSet vv_all_operations(const VvProgram *source) {
    VvOpSet set = {0};
    VV_FOR_EACH (trace, source->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            set.has[op->opcode] = set.has[without_overflow_flag(op->opcode)] = true;
    return set;
}

VvOpSet vv_notable_operations(const VvProgram *source) {
    VvOpSet set = {0};
    VV_FOR_EACH (trace, source->traces) {
        VV_FOR_EACH (op, (*trace)->ops) {
            VvOpClass class = vv_op_class(op->opcode);
            set.has[op->opcode] = op->type.kind != VV_KIND_VOID && class != VV_CLASS_LOAD &&
                                  class != VV_CLASS_LEAF && class != VV_CLASS_COMPARE &&
                                  op->opcode != VV_INT_ADD;
        }
    }
    return set;
}

static void count_operations(const VvProgram *program, int64_t weight, int64_t *counts) {
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (vv_op_class(op->opcode) != VV_CLASS_LEAF)
                counts[without_overflow_flag(op->opcode)] += weight;
}

VvOpSet vv_lost_operations(const VvReproducer *reproducer) {
    VvOpSet set = {0};
    if (!reproducer->pair.applies || vv_lacks_after(reproducer))
        return set;
    int64_t surplus[VV_OPCODE_COUNT] = {0};
    count_operations(reproducer->source, 1, surplus);
    count_operations(reproducer->given.program, -1, surplus);
    for (uint32_t opcode = 0; opcode < VV_OPCODE_COUNT; opcode++)
        set.has[opcode] = surplus[opcode] > 0;
    return set;
}

#include "oracle/explain/follow.h"

// Each takes a few hundred bytes.
enum { MOST_INSTRUCTIONS = 1 << 18 };
static const VvRegisterSet FLAGS = UINT64_C(1) << (VV_REGISTERS + VV_VECTOR_REGISTERS + VV_MASK_REGISTERS);

static VvRegisterSet registers_of(const VvX86Operand *operand, bool counts_address) {
    if (operand->kind != VV_IN_MEMORY)
        return vv_register_bit(operand->kind, operand->reg);
    VvRegisterSet base =
        counts_address && operand->reg < VV_REGISTERS ? vv_register_bit(VV_IN_GPR, operand->reg) : 0;
    return base |
           (counts_address && operand->index < VV_REGISTERS ? vv_register_bit(VV_IN_GPR, operand->index) : 0);
}

static bool only_sets_flags(VvAction action) {
    return action == VV_DO_COMPARE || action == VV_DO_TEST_BITS || action == VV_DO_ORDER_FLOATS ||
           action == VV_DO_MASK_TEST;
}

static void note_operands(const VvInstruction *ins, VvExecuted *done) {
    VvAction action = done->action;
    for (uint32_t k = 0; k < ins->count; k++)
        if (ins->operands[k].kind == VV_IN_MEMORY || !ins->operands[k].is_overwritten)
            done->reads |= registers_of(&ins->operands[k], action == VV_DO_ADDRESS);
    if (ins->mask)
        done->reads |= vv_register_bit(VV_IN_MASK, ins->mask);
    if (action == VV_DO_BRANCH || action == VV_DO_SET || action == VV_DO_COPY_IF ||
        action == VV_DO_WITH_CARRY)
        done->reads |= FLAGS;
    if (only_sets_flags(action))
        done->writes |= FLAGS;
    else if (ins->count && action != VV_DO_PUSH)
        done->writes |= registers_of(&ins->operands[0], false);
}

static void note_results(VvEmulator *e, const VvMachine *before, VvExecuted *done) {
    const VvMachine *machine = &e->machine;
    if (machine->flags.a != before->flags.a || machine->flags.b != before->flags.b ||
        machine->flags.kind != before->flags.kind)
        done->writes |= FLAGS;
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        if (machine->gprs[reg] != before->gprs[reg])
            done->writes |= vv_register_bit(VV_IN_GPR, reg);
    const VvX86Operand *first = &e->instruction.operands[0];
    if (e->instruction.count && (done->writes & registers_of(first, false))) {
        done->result = vv_register_value(e, first->kind, first->reg);
        done->result_size = first->kind == VV_IN_VECTOR ? first->size : 8;
        done->gives_mask = first->kind == VV_IN_MASK;
    }
}

bool vv_follow_one(VvEmulator *e, VvExecutedList *executed) {
    VvExecuted *done = VV_PUSH(e->arena, *executed);
    done->offset = (uint32_t)e->offset;
    if (executed->count > MOST_INSTRUCTIONS) {
        e->stop = (VvDifference){VV_DIFFERENCE_PROGRESS, "runs too long to follow"};
        return false;
    }
    VvMachine before = e->machine;
    bool goes_on = vv_emulate_one(e);
    done->action = e->instruction.form.action;
    done->jumps = e->jumps;
    done->load = e->load;
    done->store = e->store;
    note_operands(&e->instruction, done);
    note_results(e, &before, done);
    return goes_on;
}

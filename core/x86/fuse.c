/* Makes one EVEX instruction of several: an operation and the select that follows it, a test and its
 * conjunction with a mask, or a chain of bitwise operations. An instruction is taken in only by its one user.
 */
#include "x86/masks.h"

// The instruction that makes an operand of `user` for it alone, from registers and with no mask; or NULL.
static Ins *own_source(const Ins *user, const Value *value) {
    Ins *source = value && value->uses == 1 ? value->definition : NULL;
    bool fits = source && source->result_size == user->result_size && !(source->flags & HAS_ADDRESS);
    return fits && !source->in[MASK] ? source : NULL;
}

// Has `user` do the work of `source` under a mask. The other lanes are those of `rest`, or zero if it is
// NULL.
static void take_in_masked(Ins *user, Ins *source, Value *mask, Value *rest) {
    Ins whole = *source;
    source->flags |= FOLDED;
    whole.in[MASK] = mask;
    if (rest) {
        bool swaps = (whole.flags & COMMUTES) && !is_load(whole.in[B]) && is_load(whole.in[A]);
        whole.in[C] = source->in[swaps ? B : A];
        whole.in[B] = source->in[swaps ? A : B];
        whole.in[A] = rest;
        whole.flags = (whole.flags & HAS_IMMEDIATE) | TIED;
    } else if (user->result->bank == VV_BANK_VECTOR) {
        whole.flags |= ZEROING;
    }
    whole.result = user->result;
    whole.position = user->position;
    whole.stores_before = user->stores_before;
    whole.previous = user->previous;
    whole.flags |= user->flags & FLAGS_LIVE;
    *user = whole;
}

static Ins *maskable_source(const Ins *user, const Value *value, uint32_t lane) {
    Ins *source = own_source(user, value);
    return source && vv_element_bytes(source->mnemonic) == lane ? source : NULL;
}

// The lane size if it copies a register with zeros where its mask is clear, else 0.
static uint32_t zeroed_lane(const Ins *ins) {
    for (uint32_t lane = 1; ins && ins->in[B] && lane <= WORD_BYTES; lane *= 2)
        if (ins->mnemonic == vv_masked_move(lane))
            return lane;
    return 0;
}

static bool is_blend(const Ins *ins) {
    return ins->mnemonic == X86(VPBLENDMB) || ins->mnemonic == X86(VPBLENDMW) ||
           ins->mnemonic == X86(VPBLENDMD) || ins->mnemonic == X86(VPBLENDMQ);
}

static void fuse_select(Ins *ins) {
    uint32_t lane = is_blend(ins) ? vv_element_bytes(ins->mnemonic) : zeroed_lane(ins);
    Value *mask = ins->in[MASK];
    Ins *if_set = maskable_source(ins, ins->in[B], lane);
    Ins *if_clear = maskable_source(ins, ins->in[A], lane);
    if (if_set) {
        take_in_masked(ins, if_set, mask, ins->in[A]);
    } else if (if_clear && mask->uses == 1 && vv_is_lane_test(mask->definition)) {
        vv_negate_lane_test(mask->definition);
        take_in_masked(ins, if_clear, mask, ins->in[B]);
    }
}

static void fuse_conjunction(Ins *ins) {
    for (Role role = B + 1; role-- > A;) {
        Ins *test = own_source(ins, ins->in[role]);
        if (vv_is_lane_test(test)) {
            take_in_masked(ins, test, ins->in[role == A ? B : A], NULL);
            return;
        }
    }
}

// Ternary logic.

enum { LOGIC_INPUTS = 3 };

// A function of up to three values. In `table`, the first of them has the highest bit of the index.
typedef struct Logic {
    Value *inputs[LOGIC_INPUTS];
    uint32_t input_count;           // may be too many
    Ins *members[2 * LOGIC_INPUTS]; // the instructions that are taken in
    uint32_t member_count;
} Logic;

static bool is_logic(const Ins *ins) {
    return ins && (ins->mnemonic == X86(PAND) || ins->mnemonic == X86(PANDN) || ins->mnemonic == X86(POR) ||
                   ins->mnemonic == X86(PXOR));
}

static uint8_t table_of(Logic *logic, const Ins *ins);

// Adds the value to the inputs unless it is there, is all ones, or is made by a member.
static uint8_t table_of_operand(Logic *logic, Value *value) {
    static const uint8_t columns[LOGIC_INPUTS] = {0xF0, 0xCC, 0xAA};
    if (vv_lir_is_filled(value, 0xFF))
        return 0xFF;
    for (uint32_t k = 0; k < logic->member_count; k++)
        if (logic->members[k] == value->definition)
            return table_of(logic, value->definition);
    for (uint32_t k = 0; k < VV_MIN(logic->input_count, LOGIC_INPUTS); k++)
        if (logic->inputs[k] == value)
            return columns[k];
    if (logic->input_count++ >= LOGIC_INPUTS)
        return 0;
    logic->inputs[logic->input_count - 1] = value;
    return columns[logic->input_count - 1];
}

static uint8_t table_of(Logic *logic, const Ins *ins) {
    uint8_t a = table_of_operand(logic, ins->in[A]);
    uint8_t b = table_of_operand(logic, ins->in[B]);
    if (ins->mnemonic == X86(POR))
        return a | b;
    if (ins->mnemonic == X86(PXOR))
        return a ^ b;
    return (ins->mnemonic == X86(PANDN) ? (uint8_t)~a : a) & b;
}

// Takes in the source of one more input, if the inputs then still fit.
static bool grow(Logic *logic, const Ins *root) {
    for (uint32_t k = 0; k < logic->input_count && logic->member_count < VV_COUNT(logic->members); k++) {
        Ins *source = own_source(root, logic->inputs[k]);
        if (!is_logic(source))
            continue;
        Logic larger = *logic;
        larger.members[larger.member_count++] = source;
        larger.input_count = 0;
        table_of(&larger, root);
        if (larger.input_count <= LOGIC_INPUTS) {
            *logic = larger;
            return true;
        }
    }
    return false;
}

// The first input is overwritten, so it should die here. The last may be in memory.
static int place_of(const Value *value) {
    if (is_load(value) && value->uses == 1)
        return 3;
    if (value->is_invariant)
        return 2;
    return value->uses > 1;
}

static void fuse_logic(Ins *ins) {
    Logic logic = {0};
    table_of(&logic, ins);
    while (grow(&logic, ins)) {
    }
    if (logic.member_count == 0 || logic.input_count == 0)
        return;
    Value **in = logic.inputs;
    for (uint32_t k = 1; k < logic.input_count; k++)
        for (uint32_t j = k; j > 0 && place_of(in[j]) < place_of(in[j - 1]); j--) {
            Value *earlier = in[j];
            in[j] = in[j - 1];
            in[j - 1] = earlier;
        }
    ins->immediate = table_of(&logic, ins);
    for (uint32_t k = 0; k < logic.member_count; k++)
        logic.members[k]->flags |= FOLDED;
    for (uint32_t k = logic.input_count; k < LOGIC_INPUTS; k++) {
        in[k] = in[0];
        in[0]->uses++;
    }
    ins->mnemonic = X86(VPTERNLOGD);
    ins->flags = (ins->flags & FLAGS_LIVE) | TIED | HAS_IMMEDIATE;
    ins->in[A] = in[0];
    ins->in[C] = in[1];
    ins->in[B] = in[2];
}

void vv_lir_fuse(Block *block) {
    for (Ins *ins = block->last; ins; ins = ins->previous) {
        if (ins->flags & FOLDED)
            continue;
        if (is_blend(ins) || zeroed_lane(ins))
            fuse_select(ins);
        else if (ins->mnemonic == X86(KANDQ))
            fuse_conjunction(ins);
        else if (is_logic(ins))
            fuse_logic(ins);
    }
}

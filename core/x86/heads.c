// Chooses where a block has its inputs. The first edge to it should need no moves, and a loop no spills.
#include "x86/allocator.h"

#include <assert.h>

// In `Home.reg`: it is to get a register, yet to be chosen.
enum { SOME_REGISTER = NO_REGISTER - 1 };

// Registers of each bank that the inputs leave to the block's own instructions, at the least.
enum { WORKING_REGISTERS = 3 };

typedef struct Choice {
    Allocator *al;
    const Block *block;
    Head *head;
    Value *const *sources;
} Choice;

// Why a loop would keep a value in a register, strongest first.
typedef enum Claim {
    CLAIM_CARRIED,
    CLAIM_CARRIED_FOR_EDGES,
    CLAIM_REGISTER_OPERAND,
    CLAIM_MEMORY_OPERAND,
    CLAIM_FOR_OTHER_BLOCKS,
    CLAIM_PASSING_THROUGH,
    CLAIM_NONE,
} Claim;

static const Value *source_of(const Choice *c, uint32_t k) {
    return c->sources && k < c->block->inputs.count ? c->sources[k] : NULL;
}

static uint8_t source_register(const Choice *c, uint32_t k) {
    return source_of(c, k) ? source_of(c, k)->reg : NO_REGISTER;
}

// With several edges in, it is less code to load an entry word after them than on each.
static bool inherits_register(const Choice *c, uint32_t k) {
    return source_register(c, k) != NO_REGISTER && (c->head->homes[k].value->word == VV_NONE ||
                                                    c->block->entry_count == 1 || continues_loop(c->block));
}

static Claim claim_of(const Choice *c, uint32_t k) {
    const Value *value = c->head->homes[k].value;
    if (!value->last_use && !value->is_read_later)
        return CLAIM_NONE;
    if (!value->is_invariant)
        return value->next_read == NEVER ? CLAIM_CARRIED_FOR_EDGES : CLAIM_CARRIED;
    if (value->next_read != NEVER)
        return value->needs_register ? CLAIM_REGISTER_OPERAND : CLAIM_MEMORY_OPERAND;
    if (value->is_read_later)
        return CLAIM_FOR_OTHER_BLOCKS;
    return value->word == VV_NONE && inherits_register(c, k) ? CLAIM_PASSING_THROUGH : CLAIM_NONE;
}

// Grants up to `spare` claims of one kind, and returns how many are left. That is negative if some were
// refused.
static int grant(const Choice *c, VvBank bank, Claim claim, int spare) {
    for (uint32_t k = 0; k < c->head->count; k++) {
        Home *home = &c->head->homes[k];
        if (home->value->bank == bank && claim_of(c, k) == claim)
            home->reg = spare-- > 0 ? SOME_REGISTER : NO_REGISTER;
    }
    return spare;
}

static void select_for_loop(const Choice *c, VvBank bank) {
    int available = __builtin_popcountll(registers_of(c->al, bank) & ~c->block->fixed_registers);
    grant(c, bank, CLAIM_CARRIED_FOR_EDGES, grant(c, bank, CLAIM_CARRIED, available - WORKING_REGISTERS));
    int spare = available - (int)c->block->pressure[bank];
    int left = grant(c, bank, CLAIM_REGISTER_OPERAND, spare);
    // Those that stay in memory need a register to be loaded into.
    if (left < 0)
        left = grant(c, bank, CLAIM_REGISTER_OPERAND, spare - 1);
    left = grant(c, bank, CLAIM_FOR_OTHER_BLOCKS, grant(c, bank, CLAIM_MEMORY_OPERAND, left));
    grant(c, bank, CLAIM_PASSING_THROUGH, left);
}

static void select_for_straight_code(const Choice *c) {
    int spare[VV_BANK_COUNT];
    for (VvBank bank = VV_BANK_GENERAL; bank < VV_BANK_COUNT; bank++)
        spare[bank] = __builtin_popcountll(registers_of(c->al, bank));
    for (uint32_t k = 0; k < c->head->count; k++) {
        Home *home = &c->head->homes[k];
        const Value *source = source_of(c, k);
        bool is_homeless = home->value->word == VV_NONE && !(source && source->slot);
        if (home->value->last_use && (inherits_register(c, k) || is_homeless) &&
            spare[home->value->bank]-- > 0)
            home->reg = SOME_REGISTER;
    }
}

static void claim_register(Home *home, uint8_t reg, RegisterSet *free) {
    if (home->reg != SOME_REGISTER || reg >= REGISTER_COUNT || !(*free & register_bit(reg)))
        return;
    home->reg = reg;
    *free &= ~register_bit(reg);
}

static void assign_registers(const Choice *c) {
    Home *homes = c->head->homes;
    RegisterSet fixed = starts_loop(c->block) ? c->block->fixed_registers : 0;
    RegisterSet free = ~fixed;
    for (uint32_t k = 0; k < c->head->count; k++) {
        if (homes[k].value->is_invariant)
            claim_register(&homes[k], homes[k].value->hint, &fixed);
        if (inherits_register(c, k))
            claim_register(&homes[k], source_register(c, k), &free);
    }
    for (uint32_t k = 0; k < c->head->count; k++) {
        const Value *value = homes[k].value;
        if (homes[k].reg == SOME_REGISTER)
            claim_register(&homes[k],
                           vv_pick_register(c->al, free & registers_of(c->al, value->bank), value->hint),
                           &free);
        if (homes[k].reg == NO_REGISTER)
            continue;
        assert(homes[k].reg < REGISTER_COUNT);
        c->al->touched |= register_bit(homes[k].reg);
        bool is_there = inherits_register(c, k) && source_register(c, k) == homes[k].reg;
        homes[k].is_preloaded =
            !continues_loop(c->block) && (value->constant || (value->word != VV_NONE && !is_there));
    }
}

// An input that is in a head's slot already stays there, so it is never copied from trace to trace.
static void assign_slots(const Choice *c) {
    for (uint32_t k = 0; k < c->block->inputs.count; k++) {
        Home *home = &c->head->homes[k];
        if (home->reg != NO_REGISTER || !home->value->last_use || home->value->word != VV_NONE)
            continue;
        Slot *slot = source_of(c, k) ? source_of(c, k)->slot : NULL;
        if (!slot || !slot->is_input || slot->size != home->value->size || slot->claimed == c->block)
            slot = vv_new_slot(c->al, home->value->size);
        slot->is_input = true;
        slot->claimed = c->block;
        home->slot = slot;
    }
}

static void list_candidates(const Choice *c) {
    Head *head = c->head;
    uint32_t most =
        c->block->inputs.count + (continues_loop(c->block) ? REGISTER_COUNT : c->block->constants.count);
    head->homes = VV_NEW(c->al->lir->arena, Home, most);
    VV_FOR_EACH (input, c->block->inputs)
        head->homes[head->count++] = (Home){.value = *input, .reg = NO_REGISTER};
    VV_FOR_EACH (constant, c->block->constants)
        if (starts_loop(c->block) && ((*constant)->next_read != NEVER || (*constant)->is_read_later))
            head->homes[head->count++] = (Home){.value = *constant, .reg = NO_REGISTER};
}

// The loop's constants keep their registers, unless an input has come to need one.
static void keep_constants_of_loop(const Choice *c) {
    const Head *first = head_of(c->al, c->block->loop);
    RegisterSet taken = 0;
    for (uint32_t k = 0; k < c->head->count; k++)
        taken |= c->head->homes[k].reg == NO_REGISTER ? 0 : register_bit(c->head->homes[k].reg);
    Block *block = &c->al->lir->blocks[c->block - c->al->lir->blocks];
    for (uint32_t k = c->block->loop->inputs.count; k < first->count; k++) {
        Home home = {vv_lir_constant_in(c->al->lir, block, first->homes[k].value->constant),
                     .reg = first->homes[k].reg};
        if ((taken & register_bit(home.reg)) || home.value->is_read_later)
            continue;
        home.value->is_read_later = true;
        c->head->homes[c->head->count++] = home;
    }
}

static void forget_constants_in_memory(const Choice *c) {
    uint32_t kept = c->block->inputs.count;
    for (uint32_t k = kept; k < c->head->count; k++)
        if (c->head->homes[k].reg != NO_REGISTER)
            c->head->homes[kept++] = c->head->homes[k];
    c->head->count = kept;
}

void vv_hint_edge(const Allocator *al, const Edge *edge) {
    const Home *homes = edge->target ? head_of(al, edge->target)->homes : NULL;
    for (uint32_t k = 0; homes && k < edge->count; k++)
        if (edge->values[k]->hint == NO_REGISTER)
            edge->values[k]->hint = homes[k].reg;
}

void vv_choose_head(Allocator *al, const Block *block, Value *const *sources) {
    Choice c = {al, block, head_of(al, block), sources};
    if (!block->back_edge)
        vv_hint_edge(al, block->last->edge);
    list_candidates(&c);
    if (starts_loop(block)) {
        for (VvBank bank = VV_BANK_GENERAL; bank < VV_BANK_COUNT; bank++)
            select_for_loop(&c, bank);
        forget_constants_in_memory(&c);
    } else {
        select_for_straight_code(&c);
    }
    assign_registers(&c);
    assign_slots(&c);
    if (continues_loop(block))
        keep_constants_of_loop(&c);
}

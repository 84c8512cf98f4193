// What the allocator needs to know about values: two backward sweeps of each block, and one look at the
// edges between blocks.
#include "x86/lir.h"

static bool is_needed(const Ins *ins, bool flags_are_read) {
    return ins->edge || (ins->flags & (STORES | VOLATILE)) || (ins->result && ins->result->uses) ||
           ((ins->flags & SETS_FLAGS) && flags_are_read);
}

static void count_uses(Value *const *values, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        if (values[k])
            values[k]->uses++;
}

static void drop_dead_instructions(Block *block) {
    bool flags_are_read = false;
    Ins **link = &block->last;
    for (Ins *ins = block->last; ins; ins = ins->previous) {
        if (!is_needed(ins, flags_are_read))
            continue;
        if (ins->flags & (SETS_FLAGS | READS_FLAGS))
            flags_are_read = (ins->flags & READS_FLAGS) != 0;
        if (flags_are_read)
            ins->flags |= FLAGS_LIVE;
        count_uses(ins->in, ROLE_COUNT);
        if (ins->edge)
            count_uses(ins->edge->values, ins->edge->count);
        *link = ins;
        link = &ins->previous;
    }
    *link = NULL;
}

// A read of the ticker keeps its place among the guards and the other reads, so that every cycle makes it.
static bool must_stay_before(const Ins *load, const Ins *user) {
    if (!(load->flags & VOLATILE))
        return false;
    const Ins *between = user->previous;
    while (between != load && !between->edge && !(between->flags & VOLATILE))
        between = between->previous;
    return between != load || user->result;
}

// A load may move down past guards, since it then happens less often, but not past a store.
static bool can_take_over(const Lir *lir, const Ins *user, const Value *value) {
    const Ins *load = value->definition;
    bool needs_alignment = !has(lir, VEX_FORMS) && user->memory_size >= XMM_BYTES;
    return is_load(value) && value->uses == 1 && load->stores_before == user->stores_before &&
           user->memory_size <= load->memory_size && !needs_alignment && !must_stay_before(load, user);
}

static void fold_load(const Lir *lir, Ins *ins) {
    if (!ins->in[B] || !ins->memory_size)
        return;
    if (!can_take_over(lir, ins, ins->in[B])) {
        // A tied instruction would have to copy a constant that became A.
        if (!(ins->flags & COMMUTES) || ((ins->flags & TIED) && ins->in[B]->is_invariant) ||
            !can_take_over(lir, ins, ins->in[A]))
            return;
        Value *loaded = ins->in[A];
        ins->in[A] = ins->in[B];
        ins->in[B] = loaded;
    }
    Ins *load = ins->in[B]->definition;
    load->flags |= FOLDED;
    vv_lir_set_address(ins, (Address){load->in[BASE], load->in[INDEX], load->scale, load->offset},
                       ins->memory_size);
}

static bool reads_what_is_stored(const Lir *lir, const Ins *store, const Value *value) {
    const Ins *load = value ? value->definition : NULL;
    return load && can_take_over(lir, store, value) && !(load->flags & VOLATILE) &&
           load->in[BASE] == store->in[BASE] && load->in[INDEX] == store->in[INDEX] &&
           load->scale == store->scale && load->offset == store->offset;
}

// Turns a load, an operation and a store to the same place into `add [place], operand` or its like.
static void fold_update(const Lir *lir, Ins *store) {
    bool is_plain = store->mnemonic == X86(MOV) && (store->flags & (STORES | FLAGS_LIVE)) == STORES;
    Ins *op = is_plain && store->in[A] && store->in[A]->uses == 1 ? store->in[A]->definition : NULL;
    if (!op || (op->flags & SETS_FLAGS) || op->result_size < store->memory_size)
        return;
    bool adds_constant = op->mnemonic == X86(LEA) && !op->in[INDEX];
    if (!adds_constant && op->mnemonic != X86(ADD) && op->mnemonic != X86(SUB) && op->mnemonic != X86(AND) &&
        op->mnemonic != X86(OR) && op->mnemonic != X86(XOR))
        return;
    Role loaded = adds_constant ? BASE : A;
    if ((op->flags & COMMUTES) && !reads_what_is_stored(lir, store, op->in[A]))
        loaded = B;
    if (!reads_what_is_stored(lir, store, op->in[loaded]))
        return;
    op->flags |= FOLDED;
    op->in[loaded]->definition->flags |= FOLDED;
    store->mnemonic = adds_constant ? X86(ADD) : op->mnemonic;
    store->in[A] = op->in[loaded == B ? A : B];
    if (!store->in[A]) {
        store->flags |= HAS_IMMEDIATE;
        store->immediate = cut_immediate(adds_constant ? op->offset : op->immediate, store->memory_size);
    }
}

static void note_use(Value *value, uint32_t position, uint32_t *live) {
    if (value->last_use)
        return;
    value->last_use = position;
    live[value->bank] += !value->is_invariant;
}

static void note_operands(Ins *ins, uint32_t *live) {
    for (Role role = A; role < ROLE_COUNT; role++)
        if (ins->in[role])
            ins->next_read[role] = ins->in[role]->next_read;
    for (Role role = A; role < ROLE_COUNT; role++) {
        Value *value = ins->in[role];
        if (!value)
            continue;
        note_use(value, ins->position, live);
        value->next_read = ins->position;
        bool may_be_in_memory = role == B ? ins->memory_size != 0 : role == A && (ins->flags & TIED);
        value->needs_register |= !may_be_in_memory;
    }
    for (uint32_t k = 0; ins->edge && k < ins->edge->count; k++)
        if (ins->edge->values[k])
            note_use(ins->edge->values[k], ins->position, live);
}

static void note_pressure(Block *block, const Ins *ins, const uint32_t *live) {
    const Value *a = ins->in[A];
    bool copies_a =
        (ins->flags & TIED) && !(ins->flags & COMMUTES) && (a->last_use != ins->position || a->is_invariant);
    for (VvBank bank = VV_BANK_GENERAL; bank < VV_BANK_COUNT; bank++) {
        uint32_t needed = live[bank] + (copies_a && a->bank == bank) +
                          ((ins->flags & BY_LANE) && ins->result->bank == bank);
        block->pressure[bank] = VV_MAX(block->pressure[bank], needed);
    }
}

// Enough for the operands and the result of an instruction that cannot name the upper 16.
#define KEPT_FOR_VEX (UINT64_C(7) << (XMM15 - 3))

static void note_fixed_registers(Block *block, const Ins *ins) {
    block->fixed_registers |= register_bit(fixed_register(ins));
    if (uses_register_pair(ins))
        block->fixed_registers |= register_bit(RDX);
    else
        ins->in[C]->hint = fixed_register(ins);
}

static void find_lifetimes(const Lir *lir, Block *block) {
    uint32_t live[VV_BANK_COUNT] = {0};
    for (Ins *ins = block->last; ins; ins = ins->previous) {
        if (ins->flags & FOLDED)
            continue;
        fold_update(lir, ins);
        fold_load(lir, ins);
        if (ins->result && ins->result->last_use)
            live[ins->result->bank]--;
        note_operands(ins, live);
        note_pressure(block, ins, live);
        if (ins->flags & FIXED_C)
            note_fixed_registers(block, ins);
        if (has(lir, EVEX_FORMS) && vv_lacks_evex_form(ins))
            block->fixed_registers |= KEPT_FOR_VEX;
        ins->next = block->first;
        block->first = ins;
    }
}

// Lists the blocks that the entry leads to, each after one of its predecessors.
static uint32_t find_reachable(Lir *lir, Block **order) {
    uint32_t count = 0;
    order[count++] = lir->blocks;
    lir->blocks->is_reachable = true;
    for (uint32_t k = 0; k < count; k++) {
        for (const Edge *edge = order[k]->edges; edge; edge = edge->next) {
            edge->target->entry_count += edge->target != order[k];
            if (!edge->target->is_reachable)
                order[count++] = edge->target;
            edge->target->is_reachable = true;
        }
    }
    return count;
}

// An input's word before any edge has been looked at.
#define UNSEEN (VV_NONE - 1)

static bool pass_words_along(const Edge *edge) {
    bool refuted_a_claim = false;
    for (uint32_t k = 0; k < edge->count; k++) {
        Value *input = edge->target->inputs.items[k];
        // A vector of one double may be that double's own value, but it is loaded as a whole register.
        uint32_t word = input->size > WORD_BYTES ? VV_NONE : edge->values[k]->word;
        if (input->word == UNSEEN) {
            input->word = word;
        } else if (input->word != word && input->word != VV_NONE) {
            input->word = VV_NONE;
            refuted_a_claim = true;
        }
    }
    return refuted_a_claim;
}

static void set_words(Block *const *order, uint32_t count, uint32_t word) {
    for (uint32_t k = 1; k < count; k++)
        VV_FOR_EACH (input, order[k]->inputs)
            (*input)->word = word;
}

// Optimistic propagation. The rounds are limited so that a long rotation of inputs stays linear.
static void find_entry_words(Block *const *order, uint32_t count) {
    enum { MAX_ROUNDS = 10 };
    set_words(order, count, UNSEEN);
    for (uint32_t round = 0; round < MAX_ROUNDS; round++) {
        bool changed = false;
        for (uint32_t k = 0; k < count; k++)
            for (const Edge *edge = order[k]->edges; edge; edge = edge->next)
                changed |= pass_words_along(edge);
        if (!changed)
            return;
    }
    set_words(order, count, VV_NONE);
}

static void find_invariants(const Block *block) {
    for (uint32_t k = 0; k < block->inputs.count; k++) {
        Value *input = block->inputs.items[k];
        input->is_invariant =
            input->word != VV_NONE || (block->back_edge && block->back_edge->values[k] == input);
    }
}

void vv_lir_analyze(Lir *lir) {
    Block **order = VV_NEW(lir->arena, Block *, lir->block_count);
    uint32_t count = find_reachable(lir, order);
    find_entry_words(order, count);
    for (uint32_t k = 0; k < count; k++) {
        find_invariants(order[k]);
        drop_dead_instructions(order[k]);
        if (has(lir, EVEX_FORMS))
            vv_lir_fuse(order[k]);
        find_lifetimes(lir, order[k]);
    }
    vv_lir_find_loops(lir);
}

/* Lists a loop's instructions for the cost model. The loop is lowered as it will be in the end, so that the
 * model sees every expansion, folded load and dropped instruction. Only the allocator's work is guessed. */
#include "ir/listing.h"

#include "ir/build.h"
#include "x86/listing.h"
#include "x86/lower.h"
#include "x86/x86.h"

#include <string.h>

// The first pass lets the values settle that are loaded or computed anew each time.
enum { ADDRESS_PASSES = 3, STORES_SEARCHED = 16 };
enum { JUMP_SLOTS = 2 };

typedef struct Lister {
    const Lir *lir;
    const Block *block;
    VvListing listing;
    uint32_t *makers;     // by value: the instruction that makes it, plus one; 0 for an invariant
    uint32_t flags_maker; // the same, for the flags
    VV_LIST(const Ins *) store_sources;
} Lister;

// As in `add [place], operand`.
static bool updates_memory(const Ins *ins) {
    return (ins->flags & STORES) && ins->mnemonic != X86(MOV) && !vv_x86_uses_vector_bank(ins);
}

static bool reads_memory(const Ins *ins) {
    return (ins->flags & STORES) ? updates_memory(ins)
                                 : (ins->flags & HAS_ADDRESS) && ins->mnemonic != X86(LEA);
}

static void need(VvInstruction *instruction, uint32_t maker) {
    if (maker)
        instruction->needs[instruction->need_count++] = maker - 1;
}

static VvInstruction *add(Lister *l, VvCharge cost, const Ins *ins, Role first, Role end) {
    VvInstruction *added = VV_PUSH(l->lir->arena, l->listing.instructions);
    added->cost = cost;
    for (Role role = first; role < end; role++)
        need(added, ins->in[role] ? l->makers[ins->in[role]->id] : 0);
    return added;
}

static VvTouch touch_of(const Lister *l, const Ins *ins) {
    return (VvTouch){.instruction = l->listing.instructions.count - 1,
                     .bytes = ins->memory_size,
                     .is_partial = ins->in[C] || ins->in[MASK]};
}

static void list_load(Lister *l, const Ins *ins) {
    // One that was folded shares the slot of its user.
    add(l, vv_x86_load_cost(ins), ins, BASE, ROLE_COUNT)->cost.slots = (ins->flags & LOADS) != 0;
    *VV_PUSH(l->lir->arena, l->listing.loads) = touch_of(l, ins);
}

static void list_store(Lister *l, const Ins *ins) {
    uint32_t updated = updates_memory(ins) ? l->listing.instructions.count : 0;
    need(add(l, vv_x86_store_cost(ins), ins, A, ROLE_COUNT), updated);
    *VV_PUSH(l->lir->arena, l->listing.stores) = touch_of(l, ins);
    *VV_PUSH(l->lir->arena, l->store_sources) = ins;
}

static bool fuses_with_branch(const Ins *ins) {
    return (ins->mnemonic == X86(CMP) || ins->mnemonic == X86(TEST)) && ins->next->edge;
}

static bool outlives(const Value *value, const Ins *ins) {
    return value->is_invariant || value->last_use != ins->position;
}

// Whether the operand that it overwrites has to be copied first.
static bool needs_copy(const Ins *ins) {
    bool may_swap = (ins->flags & COMMUTES) && ins->in[B] && !outlives(ins->in[B], ins);
    return (ins->flags & TIED) && outlives(ins->in[A], ins) && !may_swap;
}

static void list_work(Lister *l, const Ins *ins) {
    uint32_t load = reads_memory(ins) ? l->listing.instructions.count : 0;
    VvCharge cost = fuses_with_branch(ins) ? (VvCharge){.port = VV_PORT_NONE} : vv_x86_work_cost(ins);
    cost.slots = (uint16_t)(cost.slots + needs_copy(ins) + ((ins->flags & FIXED_C) != 0));
    VvInstruction *added = add(l, cost, ins, A, load ? BASE : ROLE_COUNT);
    need(added, load);
    need(added, ins->flags & READS_FLAGS ? l->flags_maker : 0);
}

static void list_instruction(Lister *l, const Ins *ins) {
    if (ins->edge) {
        // The loop's last test takes the place of its jump, which leaves part of a cycle's slots unfilled.
        if (ins->condition == ALWAYS)
            add(l, (VvCharge){VV_PORT_NONE, .slots = JUMP_SLOTS}, ins, A, A);
        else
            need(add(l, (VvCharge){VV_PORT_BRANCH, 1, VV_TICKS_PER_CYCLE / 2, .slots = 1}, ins, A, A),
                 l->flags_maker);
        return;
    }
    if (reads_memory(ins))
        list_load(l, ins);
    if (!(ins->flags & (LOADS | STORES)) || updates_memory(ins))
        list_work(l, ins);
    if (ins->flags & STORES)
        list_store(l, ins);
    if (ins->result)
        l->makers[ins->result->id] = l->listing.instructions.count;
    if (ins->flags & SETS_FLAGS)
        l->flags_maker = l->listing.instructions.count;
}

static void list_block(Lister *l) {
    const ValueList *inputs = &l->block->inputs;
    VV_FOR_EACH (input, *inputs) {
        if ((*input)->is_invariant)
            continue;
        VV_PUSH(l->lir->arena, l->listing.instructions)->is_carried = true;
        l->makers[(*input)->id] = l->listing.instructions.count;
    }
    for (const Ins *ins = l->block->first; ins; ins = ins->next)
        list_instruction(l, ins);
    for (uint32_t k = 0; k < inputs->count; k++)
        if (!inputs->items[k]->is_invariant)
            need(&l->listing.instructions.items[l->makers[inputs->items[k]->id] - 1],
                 l->makers[l->block->back_edge->values[k]->id]);
}

/* Addresses. The loop's integer arithmetic is run on scrambled inputs. Any result that is not linear in its
 * operands is scrambled too, so two addresses come out close only if they differ by a constant. */

static uint64_t scrambled(uint64_t word) {
    word = (word ^ word >> 31) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return (word ^ word >> 29) * UINT64_C(0xFF51AFD7ED558CCD);
}

static uint64_t word_of(const uint64_t *words, const Value *value) {
    if (!value)
        return 0;
    return value->constant ? value->constant->bits.words[0] : words[value->id];
}

// A counter in a double is run as the integer that it holds.
static uint64_t whole_of(const uint64_t *words, const Value *value) {
    uint64_t word = word_of(words, value);
    double number = 0;
    memcpy(&number, &word, sizeof number);
    return value && value->constant && number > INT32_MIN && number < INT32_MAX ? (uint64_t)(int64_t)number
                                                                                : word;
}

static uint64_t address_in(const uint64_t *words, const Ins *ins) {
    return word_of(words, ins->in[BASE]) + word_of(words, ins->in[INDEX]) * ins->scale +
           (uint64_t)(int64_t)ins->offset;
}

// A counter may be kept in a field.
static uint64_t loaded_word(const Lister *l, const uint64_t *words, uint64_t address) {
    for (uint32_t k = 0; k < VV_MIN(l->store_sources.count, STORES_SEARCHED); k++)
        if (l->listing.stores.items[k].address == address)
            return word_of(words, l->store_sources.items[k]->in[A]);
    return scrambled(address);
}

static uint64_t result_in(const Lister *l, const uint64_t *words, const Ins *ins) {
    uint64_t a = word_of(words, ins->in[A]);
    uint64_t b =
        reads_memory(ins) ? loaded_word(l, words, address_in(words, ins)) : word_of(words, ins->in[B]);
    uint64_t immediate = ins->flags & HAS_IMMEDIATE ? (uint64_t)(int64_t)ins->immediate : 0;
    switch (ins->mnemonic) {
    case X86(LEA): return address_in(words, ins);
    case X86(ADD): return a + b + immediate;
    case X86(SUB): return a - b - immediate;
    case X86(ADDSD): return a + whole_of(words, ins->in[B]);
    case X86(SUBSD): return a - whole_of(words, ins->in[B]);
    case X86(NEG): return 0 - a;
    case X86(NOT): return ~a;
    case X86(IMUL): return b * (a + immediate);
    case X86(SHL): return a << (immediate + word_of(words, ins->in[C])) % 64;
    case X86(SHLX): return b << word_of(words, ins->in[C]) % 64;
    // An index seldom wraps, or has a fraction.
    case X86(CVTTSD2SI):
    case X86(MOV):
    case X86(MOVZX):
    case X86(MOVSX):
    case X86(MOVSXD): return b;
    // An access that may be diverted counts as made.
    default: return ins->flags & READS_FLAGS ? a : scrambled(scrambled(a + ins->mnemonic) + b) + immediate;
    }
}

static void move_to(VvTouch *touch, uint64_t address) {
    touch->stride = address - touch->address;
    touch->address = address;
}

static void run_addresses(Lister *l, uint64_t *words) {
    VvTouch *load = l->listing.loads.items;
    VvTouch *store = l->listing.stores.items;
    for (const Ins *ins = l->block->first; ins; ins = ins->next) {
        if (reads_memory(ins))
            move_to(load++, address_in(words, ins));
        if (ins->flags & STORES)
            move_to(store++, address_in(words, ins));
        else if (ins->result && (ins->result->bank == VV_BANK_GENERAL || ins->memory_size == WORD_BYTES))
            words[ins->result->id] = result_in(l, words, ins);
    }
}

static void find_addresses(Lister *l) {
    const ValueList *inputs = &l->block->inputs;
    uint64_t *words = VV_NEW(l->lir->arena, uint64_t, l->lir->value_count + 1);
    uint64_t *next = VV_NEW(l->lir->arena, uint64_t, inputs->count);
    for (uint32_t pass = 0; pass < ADDRESS_PASSES; pass++) {
        for (uint32_t k = 0; k < inputs->count; k++)
            words[inputs->items[k]->id] = pass ? next[k] : scrambled(k + 1);
        run_addresses(l, words);
        for (uint32_t k = 0; k < inputs->count; k++)
            next[k] = word_of(words, l->block->back_edge->values[k]);
    }
}

// Registers.

static uint32_t count_read(const ValueList *values, VvBank bank, uint32_t *uses) {
    uint32_t count = 0;
    VV_FOR_EACH (value, *values) {
        bool is_read = (*value)->is_invariant && (*value)->bank == bank && (*value)->next_read != NEVER;
        count += is_read;
        *uses += is_read ? (*value)->uses : 0;
    }
    return count;
}

// Invariants get the registers that the loop's own values leave. Of those values, one is spilled whenever
// another is made and there is no room.
static void guess_spills(Lister *l, VvBank bank, uint32_t registers) {
    uint32_t uses = 0;
    uint32_t invariants =
        count_read(&l->block->inputs, bank, &uses) + count_read(&l->block->constants, bank, &uses);
    uint32_t left = registers - VV_MIN(registers, l->block->pressure[bank]);
    if (invariants > left)
        l->listing.reloads += invariants - left;
    if (l->block->pressure[bank] <= registers)
        return;
    uint32_t *deaths = VV_NEW(l->lir->arena, uint32_t, l->lir->position + 1);
    uint32_t live = 0;
    uint32_t away = 0; // of those, in the frame
    uint32_t spilled = 0;
    VV_FOR_EACH (input, l->block->inputs) {
        bool takes_room = (*input)->bank == bank && !(*input)->is_invariant && (*input)->last_use;
        deaths[(*input)->last_use] += takes_room;
        live += takes_room;
    }
    for (const Ins *ins = l->block->first; ins; ins = ins->next) {
        live -= deaths[ins->position];
        if (!ins->result || ins->result->bank != bank || !ins->result->last_use)
            continue;
        deaths[ins->result->last_use]++;
        // Those that were spilled come back as the others die.
        away = VV_MIN(away, live - VV_MIN(live, registers / 2));
        bool is_full = ++live - away > registers;
        away += is_full;
        spilled += is_full;
    }
    l->listing.spilled_values += spilled;
    l->listing.reloads += spilled;
}

// A program of that loop alone, whose guards all leave.
static VvProgram on_its_own(VvArena *arena, const VvTrace *loop) {
    VvProgram program = {0};
    VvTrace *copy = vv_copy_trace(arena, loop);
    VV_FOR_EACH (op, copy->ops)
        if (op->edge)
            *op->edge = (VvEdge){
                .leaves = op->opcode != VV_JUMP, .arg_count = op->edge->arg_count, .args = op->edge->args};
    vv_add_trace(arena, &program, copy);
    return program;
}

VvListing vv_x86_list_loop(VvArena *arena, const VvTrace *loop, VvIsa isa) {
    const VvTarget *target = vv_x86_target(isa);
    VvProgram program = on_its_own(arena, loop);
    vv_x86_legalize(arena, &program, isa);
    Lir lir = {.arena = arena,
               .features = vv_instruction_sets[isa].features,
               .vector_bytes = vv_vector_bytes(target)};
    vv_lower_program(&lir, &program);
    vv_lir_analyze(&lir);

    Lister l = {.lir = &lir, .block = &lir.blocks[1], .makers = VV_NEW(arena, uint32_t, lir.value_count + 1)};
    VV_RESERVE(arena, l.listing.instructions, lir.position + l.block->inputs.count);
    list_block(&l);
    if (l.listing.loads.count && l.listing.stores.count)
        find_addresses(&l);
    for (VvBank bank = VV_BANK_GENERAL; bank < VV_BANK_COUNT; bank++)
        guess_spills(&l, bank, target->registers[bank].count);
    return l.listing;
}

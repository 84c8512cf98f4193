#include "oracle/explain/emulate.h"

#include "oracle/run/memory.h"

#include <inttypes.h>

// No process can map these, so no input that the code has run on has them.
static const uint64_t SURROUNDINGS = UINT64_C(0x5EA0000000000000);
static const uint64_t PART_BYTES = UINT64_C(1) << 32;
typedef enum Part { CODE, INPUTS, EXIT_VALUES, STACK, PART_COUNT } Part;

// Each takes a few hundred bytes.
enum { MOST_INSTRUCTIONS = 1 << 18 };
static const VvRegisterSet FLAGS = UINT64_C(1) << 2 * VV_REGISTERS;

static uint64_t middle_of(Part part) {
    return SURROUNDINGS + part * PART_BYTES + PART_BYTES / 2;
}

uint64_t vv_exit_word_address(uint32_t word) {
    return middle_of(EXIT_VALUES) + UINT64_C(8) * word;
}

bool vv_is_loop_address(uint64_t address) {
    return address - SURROUNDINGS >= PART_COUNT * PART_BYTES;
}

// What the lifter leaves open counts as 0.
static uint64_t zero(VvTerm *leaf, void *context) {
    (void)leaf;
    (void)context;
    return 0;
}

static uint64_t evaluate(VvEmulator *e, VvTerm *term) {
    return vv_term_evaluate(&e->terms, term, zero, NULL);
}

static VvValue evaluate_bytes(VvEmulator *e, const VvByte *bytes, uint32_t size) {
    VvValue value = {0};
    for (uint32_t k = 0; k < size; k++)
        value.bytes[k] = (uint8_t)(evaluate(e, bytes[k].term) >> 8 * bytes[k].index);
    return value;
}

static void constant_bytes(VvEmulator *e, const VvValue *value, uint32_t size, VvByte *out) {
    for (uint32_t k = 0; k < size; k++)
        out[k] = vv_constant_byte(&e->terms, value->bytes[k]);
}

VvValue vv_register_value(VvEmulator *e, uint32_t reg, bool is_vector) {
    if (is_vector)
        return evaluate_bytes(e, vv_vector(&e->machine, reg), VV_YMM_BYTES);
    return (VvValue){.words = {evaluate(e, vv_gpr(&e->machine, reg))}};
}

// Memory.

VvValue vv_emulated_bytes(const VvEmulator *e, uint64_t address, uint32_t size) {
    VvValue value = {0};
    for (uint32_t k = 0; k < size; k++)
        if (vv_find_page(e->fence, address + k))
            value.bytes[k] = (uint8_t)vv_initial_value(e->fence, address + k, 1);
    (void)vv_memory_peek(e->memory, address, value.words, size);
    return value;
}

static VvExecuted *current(const VvEmulator *e) {
    return &e->executed.items[e->executed.count - 1];
}

static bool touches(VvEmulator *e, VvMemoryAccess access, uint32_t byte) {
    return !access.is_active || evaluate(e, access.is_active[byte / access.lane]);
}

static uint64_t checked_address(VvEmulator *e, VvMemoryAccess access, bool stores) {
    uint64_t address = evaluate(e, access.address);
    if (access.alignment > 1 && address % access.alignment != 0)
        e->stop = vv_arena_printf(e->arena, "its address 0x%" PRIx64 " is not aligned", address);
    for (uint32_t k = 0; k < access.size && vv_is_loop_address(address); k++) {
        const VvPage *page = vv_find_page(e->fence, address + k);
        if ((!page || (stores && !page->stored)) && touches(e, access, k))
            e->stop = vv_arena_printf(e->arena, "it %s 0x%" PRIx64 ", and the source does not %s that page",
                                      stores ? "stores to" : "reads", address, stores ? "store to" : "touch");
    }
    return address;
}

static void load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    VvEmulator *e = (VvEmulator *)machine;
    uint64_t address = checked_address(e, access, false);
    current(e)->load = (VvTransfer){address, access.size, vv_emulated_bytes(e, address, access.size)};
    constant_bytes(e, &current(e)->load.value, access.size, out);
}

static void store(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes) {
    VvEmulator *e = (VvEmulator *)machine;
    uint64_t address = checked_address(e, access, true);
    current(e)->store = (VvTransfer){address, access.size, evaluate_bytes(e, bytes, access.size)};
    VvValue old = vv_emulated_bytes(e, address, access.size);
    uint8_t *stored = current(e)->store.value.bytes;
    for (uint32_t k = 0; k < access.size; k++)
        if (touches(e, access, k))
            vv_memory_poke(e->memory, address + k, &(uint64_t){stored[k]}, 1);
        else
            stored[k] = old.bytes[k];
}

VvEmulator *vv_start_emulator(VvArena *arena, const VvCode *code, VvIsa isa, const VvInput *input,
                              const VvRun *source) {
    VvEmulator *e = VV_NEW(arena, VvEmulator, 1);
    *e = (VvEmulator){.machine = {.terms = &e->terms, .load = load, .store = store},
                      .terms = vv_terms(arena),
                      .arena = arena,
                      .code = code,
                      .isa = isa,
                      .fence = source->memory,
                      .memory = VV_NEW(arena, VvMemory, 1)};
    e->memory->arena = arena;
    for (uint32_t k = 0; k < code->size; k++)
        vv_memory_poke(e->memory, middle_of(CODE) + k, &(uint64_t){code->bytes[k]}, 1);
    vv_memory_poke(e->memory, middle_of(INPUTS), input->words, 8 * input->word_count);
    VvMachine *machine = &e->machine;
    machine->code_address = vv_sym_constant(&e->terms, middle_of(CODE));
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        machine->gprs[reg] = vv_sym_constant(&e->terms, vv_scramble(reg + 1));
    machine->gprs[VV_RDI] = vv_sym_constant(&e->terms, middle_of(INPUTS));
    machine->gprs[VV_RSI] = vv_sym_constant(&e->terms, middle_of(EXIT_VALUES));
    machine->gprs[VV_RSP] = vv_sym_constant(&e->terms, middle_of(STACK) - 8); // after a call
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        (void)vv_vector(machine, reg);
    return e;
}

// Instructions.

static VvRegisterSet registers_of(const VvX86Operand *operand, bool counts_address) {
    if (operand->kind != VV_IN_MEMORY)
        return vv_register_bit(operand->reg, operand->kind == VV_IN_VECTOR);
    VvRegisterSet base =
        counts_address && operand->reg < VV_REGISTERS ? vv_register_bit(operand->reg, false) : 0;
    return base |
           (counts_address && operand->index < VV_REGISTERS ? vv_register_bit(operand->index, false) : 0);
}

static bool only_sets_flags(VvAction action) {
    return action == VV_DO_COMPARE || action == VV_DO_TEST_BITS || action == VV_DO_ORDER_FLOATS;
}

static void note_operands(const VvInstruction *ins, VvExecuted *done) {
    VvAction action = done->action;
    for (uint32_t k = 0; k < ins->count; k++)
        if (ins->operands[k].kind == VV_IN_MEMORY || !ins->operands[k].is_overwritten)
            done->reads |= registers_of(&ins->operands[k], action == VV_DO_ADDRESS);
    if (action == VV_DO_BRANCH || action == VV_DO_SET || action == VV_DO_COPY_IF ||
        action == VV_DO_WITH_CARRY)
        done->reads |= FLAGS;
    if (only_sets_flags(action))
        done->writes |= FLAGS;
    else if (ins->count && action != VV_DO_PUSH)
        done->writes |= registers_of(&ins->operands[0], false);
}

// Also makes constants of the results, so that terms never grow.
static void note_results(VvEmulator *e, const VvInstruction *ins, const VvMachine *before, VvExecuted *done) {
    VvMachine *machine = &e->machine;
    if (machine->flags.a != before->flags.a || machine->flags.b != before->flags.b ||
        machine->flags.kind != before->flags.kind)
        done->writes |= FLAGS;
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++) {
        if (machine->gprs[reg] != before->gprs[reg]) {
            done->writes |= vv_register_bit(reg, false);
            machine->gprs[reg] = vv_sym_constant(&e->terms, vv_register_value(e, reg, false).words[0]);
        }
        if (machine->vectors[reg] != before->vectors[reg] && done->action != VV_DO_CLEAR_UPPER) {
            VvValue value = vv_register_value(e, reg, true);
            VvByte bytes[VV_YMM_BYTES];
            constant_bytes(e, &value, VV_YMM_BYTES, bytes);
            vv_set_vector(machine, reg, bytes, VV_YMM_BYTES);
        }
    }
    const VvX86Operand *first = &ins->operands[0];
    if (ins->count && (done->writes & registers_of(first, false))) {
        done->result = vv_register_value(e, first->reg, first->kind == VV_IN_VECTOR);
        done->result_size = first->kind == VV_IN_VECTOR ? first->size : 8;
    }
}

bool vv_emulate_one(VvEmulator *e) {
    VvExecuted *done = VV_PUSH(e->arena, e->executed);
    done->offset = (uint32_t)e->offset;
    VvInstruction ins;
    e->stop = vv_decode(e->code->bytes, e->code->size, e->offset, e->isa, &ins);
    if (e->executed.count > MOST_INSTRUCTIONS)
        e->stop = "the run is too long to follow";
    if (e->stop)
        return false;
    done->action = ins.form.action;
    note_operands(&ins, done);
    e->has_returned = done->action == VV_DO_RETURN;
    if (done->action == VV_DO_BRANCH) {
        done->jumps = evaluate(e, vv_flags_meet(&e->machine, ins.condition));
    } else if (done->action == VV_DO_JUMP) {
        done->jumps = true;
    } else if (!e->has_returned) {
        VvMachine before = e->machine;
        vv_lift(&e->machine, &ins);
        note_results(e, &ins, &before, done);
        const VvTerm *faults = e->machine.division_faults;
        if (faults && !vv_term_is_value(faults, 0))
            e->stop =
                vv_term_is_constant(faults) ? "the division faults" : "rdx does not extend the dividend";
    }
    e->offset = done->jumps ? ins.immediate : e->offset + ins.length;
    if (!e->has_returned && e->offset >= e->code->size)
        e->stop = "it leads out of the code";
    return !e->has_returned && !e->stop;
}

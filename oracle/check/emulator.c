#include "oracle/check/emulator.h"

#include "oracle/run/memory.h"

#include <inttypes.h>

// No process can map these, so no input that the code could run on has them.
static const uint64_t SURROUNDINGS = UINT64_C(0x5EA0000000000000);
static const uint64_t PART_BYTES = UINT64_C(1) << 32;
typedef enum Part { CODE, INPUTS, EXIT_VALUES, STACK, PART_COUNT } Part;

static uint64_t middle_of(Part part) {
    return SURROUNDINGS + part * PART_BYTES + PART_BYTES / 2;
}

uint64_t vv_exit_word_address(uint32_t word) {
    return middle_of(EXIT_VALUES) + UINT64_C(8) * word;
}

bool vv_is_loop_address(uint64_t address) {
    return address - SURROUNDINGS >= PART_COUNT * PART_BYTES;
}

static uint64_t guess(VvTerm *leaf, void *context) {
    (void)leaf;
    ((VvEmulator *)context)->has_guessed = true;
    return 0;
}

static uint64_t evaluate(VvEmulator *e, VvTerm *term) {
    return vv_term_is_constant(term) ? term->imm[0] : vv_term_evaluate(&e->terms, term, guess, e);
}

static VvValue evaluate_bytes(VvEmulator *e, const VvByte *bytes, uint32_t size) {
    VvValue value = {0};
    for (uint32_t k = 0; k < size; k++)
        value.bytes[k] = (uint8_t)(evaluate(e, bytes[k].term) >> 8 * bytes[k].index);
    return value;
}

static VvByte constant_byte(VvEmulator *e, uint8_t value) {
    if (!e->bytes[value].term)
        e->bytes[value] = vv_constant_byte(&e->terms, value);
    return e->bytes[value];
}

static void constant_bytes(VvEmulator *e, const VvValue *value, uint32_t size, VvByte *out) {
    for (uint32_t k = 0; k < size; k++)
        out[k] = constant_byte(e, value->bytes[k]);
}

// Registers.

VvValue vv_register_value(VvEmulator *e, VvX86OperandKind kind, uint32_t reg) {
    if (kind == VV_IN_VECTOR)
        return evaluate_bytes(e, vv_vector(&e->machine, reg), VV_ZMM_BYTES);
    if (kind != VV_IN_MASK)
        return (VvValue){.words = {evaluate(e, vv_gpr(&e->machine, reg))}};
    VvValue value = {0};
    for (uint32_t k = 0; k < VV_MASK_BITS; k++)
        value.words[0] |= evaluate(e, vv_mask(&e->machine, reg)->bits[k]) << k;
    return value;
}

static void set_vector(VvEmulator *e, uint32_t reg, VvValue value) {
    VvByte bytes[VV_ZMM_BYTES];
    constant_bytes(e, &value, VV_ZMM_BYTES, bytes);
    vv_set_vector(&e->machine, reg, bytes, VV_ZMM_BYTES);
}

static void set_mask(VvEmulator *e, uint32_t reg, uint64_t word) {
    VvTerm *bits[VV_MASK_BITS];
    for (uint32_t k = 0; k < VV_MASK_BITS; k++)
        bits[k] = constant_byte(e, word >> k & 1).term;
    vv_set_mask(&e->machine, reg, bits, VV_MASK_BITS);
}

uint64_t vv_entry_value(uint32_t reg) {
    switch (reg) {
    case VV_RDI: return middle_of(INPUTS);
    case VV_RSI: return middle_of(EXIT_VALUES);
    case VV_RSP: return middle_of(STACK) - 8; // after a call
    default: return vv_scramble(reg + 1);
    }
}

static void fill_registers(VvEmulator *e) {
    VvRandom random = {0};
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        e->machine.gprs[reg] = vv_sym_constant(&e->terms, vv_entry_value(reg));
    // Each vector register starts one byte further in.
    VvByte *junk = VV_NEW(e->arena, VvByte, VV_ZMM_BYTES + VV_VECTOR_REGISTERS);
    for (uint32_t k = 0; k < VV_ZMM_BYTES + VV_VECTOR_REGISTERS; k++)
        junk[k] = constant_byte(e, (uint8_t)vv_random(&random));
    for (uint32_t reg = 0; reg < VV_VECTOR_REGISTERS; reg++)
        e->machine.vectors[reg] = junk + reg;
    for (uint32_t reg = 0; reg < VV_MASK_REGISTERS; reg++)
        set_mask(e, reg, vv_random(&random));
}

// Makes constants of the last instruction's results, so that terms never grow.
static void settle_registers(VvEmulator *e, const VvMachine *before) {
    VvMachine *machine = &e->machine;
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        if (machine->gprs[reg] != before->gprs[reg])
            machine->gprs[reg] = vv_sym_constant(&e->terms, evaluate(e, machine->gprs[reg]));
    for (uint32_t reg = 0; reg < VV_VECTOR_REGISTERS; reg++)
        if (machine->vectors[reg] != before->vectors[reg] &&
            !vv_are_constant(machine->vectors[reg], VV_ZMM_BYTES))
            set_vector(e, reg, vv_register_value(e, VV_IN_VECTOR, reg));
    for (uint32_t reg = 0; reg < VV_MASK_REGISTERS; reg++)
        if (machine->masks[reg] != before->masks[reg])
            set_mask(e, reg, vv_register_value(e, VV_IN_MASK, reg).words[0]);
    machine->gathered = NULL;
}

// Memory.

VvValue vv_emulated_bytes(const VvEmulator *e, uint64_t address, uint32_t size) {
    VvValue value = {0};
    for (uint32_t k = 0; k < size; k++) {
        uint64_t at = address + k;
        const VvPage *page = vv_find_page(e->fence, at);
        if (page)
            value.bytes[k] = page->initial[at % VV_PAGE_BYTES];
        else if (at - middle_of(CODE) < e->code->size)
            value.bytes[k] = e->code->bytes[at - middle_of(CODE)];
        else
            value.bytes[k] = (uint8_t)vv_scramble(at);
    }
    (void)vv_memory_peek(e->memory, address, value.words, size);
    return value;
}

static bool touches(VvEmulator *e, VvMemoryAccess access, uint32_t byte) {
    return !access.is_active || evaluate(e, access.is_active[byte / access.lane]);
}

// Why the calling convention forbids an access to this byte of the code's surroundings, or NULL.
static const char *breach(const VvEmulator *e, uint64_t address, bool stores) {
    Part part = (Part)((address - SURROUNDINGS) / PART_BYTES);
    uint64_t offset = address - middle_of(part);
    if (part == INPUTS && offset >= UINT64_C(8) * e->input_words)
        return "goes outside inputs";
    if (part == EXIT_VALUES && offset >= UINT64_C(8) * e->exit_words)
        return "goes outside exit_values";
    if (part == STACK && stores && address >= vv_entry_value(VV_RSP))
        return "writes to its caller's stack";
    if (stores && part <= INPUTS)
        return part == CODE ? "writes to itself" : "writes to its inputs";
    return NULL;
}

static void check_byte(VvEmulator *e, uint64_t address, bool stores) {
    if (!vv_is_loop_address(address)) {
        const char *text = breach(e, address, stores);
        e->stop = text ? (VvDifference){VV_DIFFERENCE_CRASH, text} : e->stop;
        return;
    }
    const VvPage *page = vv_find_page(e->fence, address);
    if (!page || (stores && !page->stored))
        e->stop = (VvDifference){
            stores ? VV_DIFFERENCE_STRAY_STORE : VV_DIFFERENCE_STRAY_READ,
            vv_arena_printf(e->arena, "%s 0x%" PRIx64 ", in a page that the source does not %s",
                            stores ? "stores to" : "reads", address, stores ? "store to" : "touch")};
}

static uint64_t checked_address(VvEmulator *e, VvMemoryAccess access, bool stores) {
    uint64_t address = evaluate(e, access.address);
    if (access.alignment > 1 && address % access.alignment != 0)
        e->stop =
            (VvDifference){VV_DIFFERENCE_CRASH,
                           vv_arena_printf(e->arena, "uses 0x%" PRIx64 ", which is not aligned", address)};
    for (uint32_t k = 0; k < access.size && !e->stop.kind; k++)
        if (touches(e, access, k))
            check_byte(e, address + k, stores);
    return address;
}

static void load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    VvEmulator *e = (VvEmulator *)machine;
    uint64_t address = checked_address(e, access, false);
    e->load = (VvTransfer){address, access.size, vv_emulated_bytes(e, address, access.size)};
    constant_bytes(e, &e->load.value, access.size, out);
}

static void store(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes) {
    VvEmulator *e = (VvEmulator *)machine;
    uint64_t address = checked_address(e, access, true);
    e->store = (VvTransfer){address, access.size, vv_emulated_bytes(e, address, access.size)};
    for (uint32_t k = 0; k < access.size; k++)
        if (touches(e, access, k)) {
            e->store.value.bytes[k] = evaluate_bytes(e, &bytes[k], 1).bytes[0];
            vv_memory_poke(e->memory, address + k, &(uint64_t){e->store.value.bytes[k]}, 1);
        }
}

VvEmulator *vv_start_emulator(VvArena *arena, const VvCode *code, VvIsa isa, const VvInput *input,
                              uint32_t exit_words, const VvMemory *fence) {
    VvEmulator *e = VV_NEW(arena, VvEmulator, 1);
    *e = (VvEmulator){.machine = {.terms = &e->terms, .load = load, .store = store},
                      .terms = vv_terms(arena),
                      .arena = arena,
                      .code = code,
                      .isa = isa,
                      .input_words = input->word_count,
                      .exit_words = exit_words,
                      .fence = fence,
                      .memory = VV_NEW(arena, VvMemory, 1)};
    e->memory->arena = arena;
    vv_memory_poke(e->memory, middle_of(INPUTS), input->words, 8 * input->word_count);
    e->machine.code_address = vv_sym_constant(&e->terms, middle_of(CODE));
    fill_registers(e);
    return e;
}

// Instructions.

static void execute(VvEmulator *e) {
    VvMachine before = e->machine;
    vv_lift(&e->machine, &e->instruction);
    settle_registers(e, &before);
    const VvTerm *faults = e->machine.division_faults;
    if (!faults || vv_term_is_value(faults, 0))
        return;
    e->has_guessed |= !vv_term_is_constant(faults);
    e->stop =
        (VvDifference){VV_DIFFERENCE_CRASH, vv_term_is_constant(faults)
                                                ? "faults in a division"
                                                : "divides with an rdx that does not extend the dividend"};
}

bool vv_emulate_one(VvEmulator *e) {
    const VvInstruction *ins = &e->instruction;
    e->load.size = e->store.size = 0;
    e->jumps = false;
    const char *unknown = vv_decode(e->code->bytes, e->code->size, e->offset, e->isa, &e->instruction);
    if (unknown) {
        e->instruction = (VvInstruction){0};
        e->has_guessed = true;
        e->stop =
            (VvDifference){VV_DIFFERENCE_CRASH, vv_arena_printf(e->arena, "cannot be followed: %s", unknown)};
        return false;
    }
    switch (ins->form.action) {
    case VV_DO_RETURN: e->has_returned = true; return false;
    case VV_DO_BRANCH: e->jumps = evaluate(e, vv_flags_meet(&e->machine, ins->condition)); break;
    case VV_DO_JUMP: e->jumps = true; break;
    default: execute(e);
    }
    uint64_t next = e->jumps ? ins->immediate : e->offset + ins->length;
    if (next >= e->code->size && !e->stop.kind)
        e->stop = (VvDifference){VV_DIFFERENCE_CRASH, "leads out of itself"};
    if (!e->stop.kind)
        e->offset = next;
    return !e->stop.kind;
}

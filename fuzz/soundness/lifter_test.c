#include "fuzz/soundness/lifter_test.h"

#include "fuzz/soundness/processor.h"
#include "oracle/inputs/draw.h"
#include "oracle/lifter/lift.h"

enum {
    MOST_INSTRUCTIONS = 5,
    LONGEST_INSTRUCTION = 15,
    CONDITIONS = 16,
    DATA_BYTES = 256, // the end of the page, where operands and the stack are
    DATA_START = VV_PAGE_BYTES - DATA_BYTES,
};

typedef struct PackedLane {
    const VvTerm *unknown;
    uint64_t value;
} PackedLane;

typedef struct Test {
    VvMachine machine; // first, so that its loads and stores can find the rest
    VvRandom random;
    VvIsa isa;
    uint8_t code[VV_LONGEST_SNIPPET];
    uint32_t size;
    VvProcessor processor;
    VvByte data[DATA_BYTES];
    VV_LIST(uint64_t) values;   // of the unknowns that stand for operands; the lifter's own come after them
    VV_LIST(PackedLane) packed; // those of its own of which a VvPacking says what they are
    bool is_vague;              // the last term evaluated has one of the lifter's own
    bool faults;
    bool was_spared;
} Test;

// Instructions.

static void draw_encoding(VvRandom *random, uint8_t *out) {
    static const uint8_t prefixes[] = {0x66, 0x66, 0x66, 0xF2, 0xF3};
    for (uint32_t k = 0; k < LONGEST_INSTRUCTION; k++)
        out[k] = (uint8_t)vv_random(random);
    uint32_t map = vv_one_in(random, 3) ? 1 : vv_random_below(random, 4);
    if (map != 0 && vv_one_in(random, 2)) {
        out[0] = 0xC4;
        out[1] = (uint8_t)((out[1] & 0xE0U) | map);
        out[2] |= vv_one_in(random, 2) ? 0x78 : 0; // no second source
        if (map > 1) // the later maps nearly always want the 66 prefix, and mostly no W bit
            out[2] = (uint8_t)((out[2] & (vv_one_in(random, 2) ? 0x7CU : 0xFCU)) | 1);
        out += 3;
    } else {
        if (!vv_one_in(random, map ? 4 : 2) && (map || vv_one_in(random, 2)))
            *out++ = VV_PICK(random, prefixes);
        if (!vv_one_in(random, 3))
            *out++ = (uint8_t)(0x40 + vv_random_below(random, 16));
        if (map >= 1)
            *out++ = 0x0F;
        if (map >= 2)
            *out++ = map == 2 ? 0x38 : 0x3A;
    }
    if (vv_one_in(random, 2))
        return;
    // Few registers, so that results are used again, and often a small immediate.
    out[1] = (uint8_t)((out[1] | 0xC0) & (vv_one_in(random, 2) ? 0xC9 : 0xFF));
    out[2] >>= vv_random_below(random, 6);
}

// Few registers again, so that one instruction's mask or vector is the next one's.
static void draw_avx512_encoding(VvRandom *random, uint8_t *out) {
    for (uint32_t k = 0; k < LONGEST_INSTRUCTION; k++)
        out[k] = (uint8_t)vv_random(random);
    bool has_few = vv_one_in(random, 2);
    bool is_evex = !vv_one_in(random, 3);
    uint8_t *modrm = out + (is_evex ? 5 : 4);
    out[0] = is_evex ? 0x62 : 0xC4;
    out[1] = (uint8_t)((has_few || !is_evex ? 0xF0 : out[1]) & (is_evex ? 0xF0U : 0xE0U)) |
             (uint8_t)(1 + vv_random_below(random, 3));
    out[2] |= (is_evex ? 0x04 : 0x40) | (has_few ? 0x70 : 0) | (vv_one_in(random, 2) ? 0x78 : 0);
    if (is_evex && has_few)
        out[3] = (uint8_t)((out[3] & 0xE1U) | 0x08);
    if (has_few)
        modrm[0] = (uint8_t)((modrm[0] | 0xC0) & 0xC9);
    modrm[1] >>= vv_random_below(random, 6);
}

static const VvX86Operand *memory_operand(const VvInstruction *ins) {
    bool accesses = ins->form.action != VV_DO_ADDRESS && ins->form.action != VV_DO_NOTHING;
    for (uint32_t k = 0; accesses && k < ins->count; k++)
        if (ins->operands[k].kind == VV_IN_MEMORY)
            return &ins->operands[k];
    return NULL;
}

// Only the first instruction may access memory, through a base that can be aimed at the data.
static bool can_run(const VvInstruction *ins, bool is_first) {
    const VvX86Operand *memory = memory_operand(ins);
    for (uint32_t k = 0; k < ins->count; k++)
        if (ins->operands[k].kind != VV_IN_VECTOR && ins->operands[k].kind != VV_IN_MASK &&
            (ins->operands[k].reg == VV_RSP || ins->operands[k].reg == VV_RIP))
            return false;
    return ins->form.action != VV_DO_RETURN &&
           (!memory || (is_first && memory->reg < VV_REGISTERS && memory->reg != memory->index));
}

// Returns the instruction's length, or 0 if it is not taken. A jump is made to skip one instruction.
static uint32_t append(Test *test, const uint8_t *bytes, size_t size) {
    static const uint8_t not_rax[] = {0x48, 0xF7, 0xD0};
    VvInstruction ins;
    size = VV_MIN(size, LONGEST_INSTRUCTION);
    if (vv_decode(bytes, (uint32_t)size, 0, test->isa, &ins) || !can_run(&ins, test->size == 0))
        return 0;
    uint8_t *end = mempcpy(test->code + test->size, bytes, ins.length);
    if (ins.form.action == VV_DO_JUMP || ins.form.action == VV_DO_BRANCH) {
        bool is_near = memchr(bytes, 0x0F, ins.length - 1U) || memchr(bytes, 0xE9, ins.length - 1U);
        uint32_t distance = sizeof not_rax;
        size_t distance_bytes = is_near ? 4 : 1;
        memcpy(end - distance_bytes, &distance, distance_bytes);
        end = mempcpy(end, not_rax, sizeof not_rax);
    }
    test->size = (uint32_t)(end - test->code);
    return ins.length;
}

static bool draw_instruction(Test *test, bool is_new, uint8_t *drawn) {
    VvInstruction ins;
    (is_new ? draw_avx512_encoding : draw_encoding)(&test->random, drawn);
    if (vv_decode(drawn, LONGEST_INSTRUCTION, 0, test->isa, &ins))
        return false;
    if (is_new)
        return vv_decode(drawn, LONGEST_INSTRUCTION, 0, VV_ISA_AVX2, &ins) != NULL;
    // Integer instructions have so many encodings that they would crowd out the rest.
    return ins.form.action >= VV_DO_LANES || vv_one_in(&test->random, 4);
}

static void choose_code(Test *test, const uint8_t *bytes, size_t size) {
    uint32_t count = 0;
    for (uint32_t length = 0; count < MOST_INSTRUCTIONS && (length = append(test, bytes, size)); count++) {
        bytes += length;
        size -= length;
    }
    uint32_t wanted = vv_one_in(&test->random, 2) ? 1 : 1 + vv_random_below(&test->random, MOST_INSTRUCTIONS);
    while (count < wanted) {
        uint8_t drawn[LONGEST_INSTRUCTION];
        bool is_new = vv_allows_avx512(test->isa) && !vv_one_in(&test->random, 4);
        while (!draw_instruction(test, is_new, drawn))
            continue;
        count += append(test, drawn, sizeof drawn) != 0;
    }
}

// Operands.

static VvTerm *stand_in(Test *test, uint64_t value, uint32_t bits, bool is_known) {
    VvTerms *terms = test->machine.terms;
    if (is_known)
        return vv_sym_constant(terms, value);
    *VV_PUSH(terms->arena, test->values) = value;
    return vv_sym_unknown(terms, bits);
}

// Lanes of one size: constants, unknowns, or the masks that comparisons give.
static void draw_bytes(Test *test, uint8_t *concrete, VvByte *symbolic, uint32_t count) {
    VvRandom *random = &test->random;
    uint32_t size = vv_one_in(random, 3) ? 8 : 1U << vv_random_below(random, 4);
    uint32_t style = vv_random_below(random, 6);
    for (uint32_t at = 0; at < count; at += size) {
        uint64_t value = style == 5 ? 0 - vv_random(random) % 2 : vv_draw_any_lane(random, size);
        VvTerm *term = stand_in(test, value, 8 * size, style < 2);
        if (style == 5)
            term =
                vv_sym_choose(test->machine.terms, vv_sym_is_zero(test->machine.terms, term), 0, UINT64_MAX);
        memcpy(concrete + at, &value, size);
        vv_spread(test->machine.terms, term, size, symbolic + at);
    }
}

static uint32_t vector_count(const Test *test) {
    return vv_allows_avx512(test->isa) ? VV_VECTOR_REGISTERS : VV_VEX_REGISTERS;
}

// Half are like the mask of a tail, so that an access may cross the end of the page and not fault.
static void draw_mask(Test *test, uint32_t reg) {
    VvRandom *random = &test->random;
    uint64_t value = vv_random(random);
    if (vv_one_in(random, 2))
        value = vv_word_low_mask(vv_random_below(random, 1 + (2U << vv_random_below(random, 6))));
    bool is_known = vv_one_in(random, 3);
    VvTerm *bits[VV_MASK_BITS];
    for (uint32_t k = 0; k < VV_MASK_BITS; k++)
        bits[k] = stand_in(test, value >> k & 1, 1, is_known);
    test->processor.masks[reg] = value;
    vv_set_mask(&test->machine, reg, bits, VV_MASK_BITS);
}

static void choose_operands(Test *test, const VvX86Operand *memory) {
    VvRandom *random = &test->random;
    uint8_t *data = vv_processor_page() + DATA_START;
    uint64_t *gprs = test->processor.gprs;
    uint32_t size = vv_register_bytes(test->isa);
    for (uint32_t at = 0; at < DATA_BYTES; at += size)
        draw_bytes(test, data + at, test->data + at, size);
    for (uint32_t reg = 0; reg < vector_count(test); reg++) {
        VvByte bytes[VV_ZMM_BYTES];
        vv_fill_bytes(test->machine.terms, 0, VV_ZMM_BYTES, bytes);
        draw_bytes(test, test->processor.vectors[reg], bytes, size);
        vv_set_vector(&test->machine, reg, bytes, VV_ZMM_BYTES);
    }
    for (uint32_t reg = 0; vv_allows_avx512(test->isa) && reg < VV_MASK_REGISTERS; reg++)
        draw_mask(test, reg);
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        gprs[reg] = vv_draw_any_lane(random, vv_one_in(random, 2) ? 8 : 1U << vv_random_below(random, 3));
    gprs[VV_RSP] = (uintptr_t)data + 8 * MOST_INSTRUCTIONS;
    if (memory) {
        uint32_t before_end = vv_one_in(random, 2) ? size : 1 + vv_random_below(random, 2 * size);
        before_end = vv_one_in(random, 4) ? memory->size - vv_random_below(random, 2) : before_end;
        gprs[memory->reg] = (uintptr_t)data + DATA_BYTES - before_end - memory->displacement -
                            (memory->index < VV_REGISTERS ? gprs[memory->index] * memory->scale : 0);
    }
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        test->machine.gprs[reg] = stand_in(test, gprs[reg], 64, vv_one_in(random, 4));
}

// A division is modelled only if rdx extends rax, which chance would never bring about.
static void extend_dividend(Test *test, const VvInstruction *first) {
    const VvX86Operand *memory = memory_operand(first);
    if (first->form.action != VV_DO_DIVIDE || vv_one_in(&test->random, 8) ||
        (memory && (memory->reg == VV_RDX || memory->index == VV_RDX)))
        return;
    VvTerms *terms = test->machine.terms;
    bool is_signed = first->form.variant;
    test->processor.gprs[VV_RDX] = is_signed ? 0 - (test->processor.gprs[VV_RAX] >> 63) : 0;
    test->machine.gprs[VV_RDX] = is_signed
                                     ? vv_sym_shift_by(terms, VV_TERM_ASHR, test->machine.gprs[VV_RAX], 63)
                                     : vv_sym_constant(terms, 0);
}

// The lifter's side.

static uint64_t leaf_value(VvTerm *leaf, void *context) {
    Test *test = context;
    VV_FOR_EACH (lane, test->packed)
        if (lane->unknown == leaf)
            return lane->value;
    test->is_vague |= leaf->imm[1] >= test->values.count;
    return test->is_vague ? 0 : test->values.items[leaf->imm[1]];
}

static uint64_t evaluate(Test *test, VvTerm *term) {
    test->is_vague = false;
    return vv_term_evaluate(test->machine.terms, term, leaf_value, test);
}

static void note_packing(Test *test, const VvPacking *packing) {
    const VvByte *next = packing->packed;
    for (size_t k = 0; k < packing->lanes; k++) {
        bool is_active = evaluate(test, packing->mask->bits[k]);
        if (test->is_vague)
            return;
        if (!is_active)
            continue;
        uint64_t item =
            evaluate(test, vv_join(test->machine.terms, packing->items + k * packing->lane, packing->lane));
        if (!test->is_vague)
            *VV_PUSH(test->machine.terms->arena, test->packed) = (PackedLane){next->term, item};
        next += packing->lane;
    }
}

// Byte k of the access. NULL if it is not touched, or if the access faults.
static VvByte *data_at(Test *test, VvMemoryAccess access, uint32_t k) {
    uint64_t address = evaluate(test, access.address);
    uint64_t offset = address + k - (uintptr_t)vv_processor_page() - DATA_START;
    if (access.is_active && !evaluate(test, access.is_active[k / access.lane])) {
        test->was_spared |= offset >= DATA_BYTES;
        return NULL;
    }
    test->faults |= offset >= DATA_BYTES || address % access.alignment != 0;
    return test->faults ? NULL : test->data + offset;
}

static void load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    enum { JUNK = 0xA5 };
    for (uint32_t k = 0; k < access.size; k++) {
        const VvByte *data = data_at((Test *)machine, access, k);
        out[k] = data ? *data : vv_constant_byte(machine->terms, JUNK);
    }
}

static void store(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes) {
    for (uint32_t k = 0; k < access.size; k++) {
        VvByte *data = data_at((Test *)machine, access, k);
        if (data)
            *data = bytes[k];
    }
}

// False if a branch or a fault depends on something that the lifter leaves open.
static bool lift_all(Test *test) {
    for (uint64_t offset = 0; offset < test->size && !test->faults;) {
        VvInstruction ins;
        (void)vv_decode(test->code, test->size, offset, test->isa, &ins);
        bool jumps = ins.form.action == VV_DO_JUMP;
        if (ins.form.action == VV_DO_BRANCH) {
            jumps = evaluate(test, vv_flags_meet(&test->machine, ins.condition));
            if (test->is_vague)
                return false;
        }
        const VvPacking *former = test->machine.packings;
        vv_lift(&test->machine, &ins);
        if (test->machine.packings != former)
            note_packing(test, test->machine.packings);
        if (test->machine.division_faults && !test->faults) {
            test->faults = evaluate(test, test->machine.division_faults);
            if (test->is_vague)
                return false;
        }
        offset = jumps ? ins.immediate : offset + ins.length;
    }
    return true;
}

// Comparing.

static bool processor_meets(uint64_t flags, uint32_t condition) {
    bool carry = flags & 1;
    bool zero = flags >> 6 & 1;
    bool sign = flags >> 7 & 1;
    bool overflow = flags >> 11 & 1;
    const bool even[] = {overflow,
                         carry,
                         zero,
                         carry || zero,
                         sign,
                         flags >> 2 & 1,
                         sign != overflow,
                         zero || sign != overflow};
    return even[condition / 2] != condition % 2;
}

static void compare_bytes(Test *test, const VvByte *lifted, const void *real, uint32_t count,
                          const char *name, uint32_t number, VvLifterTest *result) {
    uint64_t word = 0;
    for (uint32_t k = 0; k < count && !result->disagreement; k++) {
        if (k == 0 || lifted[k].term != lifted[k - 1].term)
            word = evaluate(test, lifted[k].term);
        uint8_t byte = (uint8_t)(word >> 8 * lifted[k].index);
        result->is_exact &= !test->is_vague;
        if (!test->is_vague && byte != ((const uint8_t *)real)[k])
            result->disagreement =
                vv_arena_printf(test->machine.terms->arena, "byte %u of %s %u is 0x%02x, not 0x%02x", k, name,
                                number, ((const uint8_t *)real)[k], byte);
    }
}

static void compare_mask(Test *test, uint32_t reg, VvLifterTest *result) {
    VvTerms *terms = test->machine.terms;
    const VvMask *mask = vv_mask(&test->machine, reg);
    VvTerm *words[] = {vv_sym_gather_bits(terms, mask->bits, VV_MASK_BITS), mask->word};
    for (uint32_t k = 0; k < VV_COUNT(words) && words[k]; k++) {
        VvByte bytes[8];
        vv_spread(terms, words[k], 8, bytes);
        compare_bytes(test, bytes, &test->processor.masks[reg], 8, "mask", reg, result);
    }
}

// A vector or a mask that neither side has changed is not evaluated.
static void compare_states(Test *test, const VvMachine *start, const VvProcessor *given,
                           VvLifterTest *result) {
    enum { DIRECTION_FLAG = 0x400 };
    VvMachine *machine = &test->machine;
    const VvProcessor *real = &test->processor;
    result->is_exact = true;
    compare_bytes(test, test->data, vv_processor_page() + DATA_START, DATA_BYTES, "memory", 0, result);
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++) {
        VvByte bytes[8];
        vv_spread(machine->terms, vv_gpr(machine, reg), 8, bytes);
        compare_bytes(test, bytes, &real->gprs[reg], 8, "register", reg, result);
    }
    for (uint32_t reg = 0; reg < vector_count(test); reg++)
        if (vv_vector(machine, reg) != start->vectors[reg] ||
            memcmp(real->vectors[reg], given->vectors[reg], VV_ZMM_BYTES) != 0)
            compare_bytes(test, vv_vector(machine, reg), real->vectors[reg], vv_register_bytes(test->isa),
                          "vector", reg, result);
    for (uint32_t reg = 0; reg < VV_MASK_REGISTERS; reg++)
        if (machine->masks[reg] != start->masks[reg] || real->masks[reg] != given->masks[reg])
            compare_mask(test, reg, result);
    for (uint32_t condition = 0; condition < CONDITIONS; condition++)
        if (evaluate(test, vv_flags_meet(machine, condition)) != processor_meets(real->flags, condition) &&
            !test->is_vague)
            result->disagreement = vv_arena_printf(machine->terms->arena, "condition %u differs", condition);
    if (real->flags & DIRECTION_FLAG)
        result->disagreement = "the direction flag is set";
}

static const char *with_listing(VvArena *arena, const Test *test, const char *text) {
    VvInstruction ins;
    VvCode code = {.bytes = test->code, .size = test->size};
    for (uint32_t at = 0; !vv_decode(code.bytes, code.size, at, test->isa, &ins); at += ins.length)
        text = vv_arena_printf(arena, "%s\n  %s", text, vv_describe_instruction(arena, &code, at));
    return text;
}

// The lifter takes these to read all of their memory, where the processor may skip the lanes that are masked.
static bool is_read_whole(const VvInstruction *ins) {
    const VvX86Operand *memory = memory_operand(ins);
    return ins->mask && memory && memory != ins->operands &&
           (ins->form.action != VV_DO_MOVE || memory->alignment > 1);
}

// An adviser that is right by chance, if at all.

static const VvFormula *any_formula(const VvAdviser *adviser, uint8_t table, const VvByte *const *inputs,
                                    uint32_t size) {
    static const VvFormula leaves[] = {{.leaf = 0}, {.leaf = 2}};
    static const VvFormula either = {VV_VEC_INT_OR, {&leaves[0], &leaves[1]}, 0};
    (void)adviser, (void)table, (void)inputs, (void)size;
    return &either;
}

static VvOpcode any_joint(const VvAdviser *adviser, const VvByte *a, const VvByte *b, uint32_t size) {
    static const VvOpcode joints[] = {VV_VEC_INT_ADD, VV_VEC_INT_XOR, VV_VEC_INT_AND};
    (void)a, (void)b, (void)size;
    return joints[adviser->term_count % VV_COUNT(joints)];
}

VvLifterTest vv_test_lifter(VvArena *arena, VvIsa isa, const uint8_t *bytes, size_t size) {
    VvTerms terms = vv_terms(arena);
    Test test = {.machine = {.terms = &terms, .load = load, .store = store}, .isa = isa};
    VvLifterTest result = {0};
    for (size_t k = 0; k < size; k++)
        test.random.state = vv_scramble(test.random.state + bytes[k] + 1);
    choose_code(&test, bytes, size);
    (void)vv_decode(test.code, test.size, 0, isa, &result.first);
    choose_operands(&test, memory_operand(&result.first));
    extend_dividend(&test, &result.first);
    const VvAdviser adviser = {terms.count, any_formula, any_joint};
    test.machine.adviser = vv_one_in(&test.random, 2) ? &adviser : NULL;
    const VvMachine start = test.machine;
    const VvProcessor given = test.processor;
    if (!lift_all(&test))
        return result;
    result.faulted = !vv_run_on_processor(&test.processor, isa, test.code, test.size);
    result.was_spared = test.was_spared && !result.faulted;
    if (test.faults && !result.faulted && is_read_whole(&result.first))
        return result;
    if (result.faulted != test.faults)
        result.disagreement = result.faulted ? "only the processor faults" : "only the lifter faults";
    else if (!result.faulted)
        compare_states(&test, &start, &given, &result);
    if (result.disagreement)
        result.disagreement = with_listing(arena, &test, result.disagreement);
    return result;
}

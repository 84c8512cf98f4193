// The instructions that scalar code gets, and random expressions at the edges of what selects them.
#include "support/backend.h"
#include "support/passes.h"
#include "support/seeds.h"
#include "support/shell.h"

#include "x86/x86.h"

#include <Zydis/Zydis.h>

static VvArena arena;

static uint32_t count_of(VvCode code, ZydisMnemonic mnemonic, bool writes_memory) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction ins;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint32_t count = 0;
    for (uint32_t at = 0; at < code.text_size; at += ins.length) {
        assert_true(ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, code.bytes + at, code.text_size - at, &ins, operands)));
        count += ins.mnemonic == mnemonic && (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY) == writes_memory;
    }
    return count;
}

static void loops_get_the_instructions_that_suit_them(void **state) {
    static const struct {
        const char *name;
        ZydisMnemonic mnemonic;
        bool writes_memory;
        uint32_t count;
    } cases[] = {
        {"kernels/madd_f32", ZYDIS_MNEMONIC_CVTSS2SD, false, 0},
        {"ordinary/leaky_f32", ZYDIS_MNEMONIC_CVTSD2SS, false, 0},
        {"ordinary/normalize_u8_f32", ZYDIS_MNEMONIC_CVTSI2SS, false, 1},
        {"ordinary/byte_swap_u32", ZYDIS_MNEMONIC_BSWAP, false, 1},
        {"scalar/swap_chain_i64", ZYDIS_MNEMONIC_BSWAP, false, 1},
        {"scalar/murmur_u32", ZYDIS_MNEMONIC_ROL, false, 2},
        {"ordinary/histogram_u8", ZYDIS_MNEMONIC_ADD, true, 1},
        {"scalar/set_bits_u8", ZYDIS_MNEMONIC_OR, true, 1},
        {"ordinary/ring_read_i32", ZYDIS_MNEMONIC_MOVSXD, false, 0},
        {"scalar/times_33_xor_u8", ZYDIS_MNEMONIC_IMUL, false, 0},
        {"scalar/kadane_i64", ZYDIS_MNEMONIC_CMOVS, false, 1},
    };
    for (uint32_t k = 0; k < VV_COUNT(cases); k++) {
        const char *text = shell_read_file(&arena, vv_arena_printf(&arena, "corpus/%s.trace", cases[k].name));
        VvCode code = judged(&arena, *state, parsed(&arena, text), &(VvOptions){.isa = VV_ISA_SSE41}, 4).code;
        if (count_of(code, cases[k].mnemonic, cases[k].writes_memory) != cases[k].count)
            fail_msg("%s", cases[k].name);
    }
}

static void a_bridge_has_the_registers_of_its_loop(void **state) {
    (void)state;
    VvCode code = vv_x86_emit(
        &arena, parsed(&arena, shell_read_file(&arena, "corpus/scalar/partition_f64.trace")), VV_ISA_AVX2);
    const VvTraceMap *maps = code.map.traces;
    for (uint32_t input = 0; input < 7; input++) {
        assert_int_equal(maps[0].inputs[input].parts[0].kind, VV_PLACE_GPR);
        assert_int_equal(maps[0].inputs[input].parts[0].at, maps[1].inputs[input].parts[0].at);
    }
    assert_int_equal(maps[1].constant_count, 2);
}

static void products_of_narrow_sums_are_proved(void **state) {
    const VvProgram *source =
        parsed(&arena, shell_read_file(&arena, "corpus/proofs/narrow_polynomial.trace"));
    VvReport report = vv_check(&arena, source,
                               &(VvCheckOptions){.optimizer = &vv_own_optimizer,
                                                 .compile = {.isa = VV_ISA_SSE41},
                                                 .skip_runs = true,
                                                 .prover = *state});
    assert_int_equal(report.machine_verdict, VV_PROVED);
}

// Random expressions.

typedef struct Maker {
    VvBuilder b;
    VvRandom *random;
    VvRef latest[4]; // integers
} Maker;

static uint32_t below(Maker *m, uint32_t limit) {
    return vv_random_below(m->random, limit);
}

static VvRef with(Maker *m, VvOpcode opcode, VvRef x, uint64_t constant) {
    return vv_add2(m->b, opcode, x, vv_add_int(m->b, (int64_t)constant));
}

// Usually the number itself.
static uint64_t nearly(Maker *m, uint64_t number) {
    return below(m, 16) ? number : number + below(m, 3) - 1;
}

static uint64_t ones(uint32_t bits) {
    return UINT64_MAX >> (64 - bits);
}

static const VvDescr *some_item(Maker *m) {
    return vv_array_descr(below(m, 2) ? 'S' : 'U', 1U << below(m, 4));
}

static VvRef load(Maker *m, const VvDescr *item, VvRef index) {
    return vv_append(
        m->b, (VvOp){VV_GETARRAYITEM_RAW_I, VV_INT, 2, .args = (VvRef[]){PAGE_INPUT, index}, .descr = item});
}

static void store(Maker *m, const VvDescr *item, VvRef index, VvRef value) {
    vv_append(m->b, (VvOp){VV_SETARRAYITEM_RAW, VV_VOID, 3, .args = (VvRef[]){PAGE_INPUT, index, value},
                           .descr = item});
}

static VvRef operand(Maker *m) {
    if (below(m, 3) == 0)
        return load(m, some_item(m), vv_add_int(m->b, below(m, 64)));
    return m->latest[below(m, VV_COUNT(m->latest))];
}

static VvRef join(Maker *m, VvRef x, VvRef y) {
    static const VvOpcode opcodes[] = {VV_INT_OR, VV_INT_XOR, VV_INT_ADD};
    return below(m, 2) ? vv_add2(m->b, opcodes[below(m, 3)], x, y)
                       : vv_add2(m->b, opcodes[below(m, 3)], y, x);
}

static VvRef shift_right(Maker *m, VvRef x, uint64_t count) {
    return with(m, below(m, 2) ? VV_INT_RSHIFT : VV_UINT_RSHIFT, x, count);
}

static VvRef cut(Maker *m, VvRef x, uint32_t bits) {
    if (below(m, 3))
        return with(m, VV_INT_AND, x, nearly(m, ones(bits)));
    return vv_append(m->b, (VvOp){VV_INT_SIGNEXT, VV_INT, 1, .args = &x, .imm = {bits / 8}});
}

static VvRef rotation(Maker *m, uint32_t bits) {
    VvRef x = cut(m, operand(m), bits);
    uint32_t count = 1 + below(m, bits - 1);
    VvRef high = with(m, VV_INT_LSHIFT, x, count);
    return cut(m, join(m, high, shift_right(m, x, nearly(m, bits - count))), bits);
}

static VvRef byte_swap(Maker *m, uint32_t bits) {
    VvRef x = operand(m);
    VvRef all = VV_NONE;
    for (uint32_t at = 0; at < bits; at += 8) {
        VvRef byte = with(m, VV_INT_AND, shift_right(m, x, at), at ? UINT8_MAX : nearly(m, UINT8_MAX));
        VvRef moved = with(m, VV_INT_LSHIFT, byte, bits - 8 - at);
        all = at ? join(m, all, moved) : moved;
    }
    return all;
}

static VvRef arithmetic(Maker *m, VvRef x) {
    static const VvOpcode opcodes[] = {VV_INT_ADD, VV_INT_SUB, VV_INT_MUL, VV_INT_AND, VV_INT_OR, VV_INT_XOR};
    VvOpcode opcode = opcodes[below(m, VV_COUNT(opcodes))];
    if (below(m, 2))
        return with(m, opcode, x,
                    below(m, 2) ? edge_word(m->random) : (UINT64_C(1) << below(m, 40)) + below(m, 3) - 1);
    VvRef y = operand(m);
    return below(m, 2) ? vv_add2(m->b, opcode, x, y) : vv_add2(m->b, opcode, y, x);
}

static VvRef choice(Maker *m, uint32_t bits) {
    static const VvOpcode opcodes[] = {VV_INT_LT, VV_INT_GE, VV_INT_LE, VV_INT_EQ, VV_UINT_LT, VV_UINT_GE};
    VvRef x = below(m, 2) ? operand(m) : arithmetic(m, operand(m));
    uint64_t limits[] = {0, 0, ones(bits), ones(bits - 1), ~ones(bits - 1)};
    VvRef y =
        below(m, 3) ? vv_add_int(m->b, (int64_t)nearly(m, limits[below(m, VV_COUNT(limits))])) : operand(m);
    VvRef test = vv_add2(m->b, opcodes[below(m, VV_COUNT(opcodes))], x, y);
    VvRef other = operand(m);
    return vv_add3(m->b, VV_INT_SELECT, test, other, below(m, 2) ? x : operand(m));
}

static VvRef widened(Maker *m) {
    static const int64_t constants[] = {0, INT64_MIN, 0x3FE0000000000000, 0x3FB999999999999A,
                                        0x3800000000000000};
    if (below(m, 4) == 0)
        return vv_add_const(m->b, VV_FLOAT, constants[below(m, VV_COUNT(constants))]);
    return vv_add1(m->b, below(m, 6) ? VV_SINGLE_TO_FLOAT : VV_INT_TO_FLOAT, operand(m));
}

static VvRef float32(Maker *m) {
    static const VvOpcode opcodes[] = {VV_FLOAT_ADD,  VV_FLOAT_SUB,   VV_FLOAT_MUL, VV_FLOAT_DIV,
                                       VV_FLOAT_SQRT, VV_FLOAT_FLOOR, VV_FLOAT_NEG, VV_FLOAT_LT,
                                       VV_FLOAT_GT,   VV_FLOAT_GE,    VV_FLOAT_NE};
    VvOpcode opcode = opcodes[below(m, VV_COUNT(opcodes))];
    VvRef x = widened(m);
    VvRef y = widened(m);
    VvRef result = vv_add2(m->b, opcode, x, vv_op_table[opcode].operands[1] ? y : VV_NONE);
    if (vv_op_class(opcode) == VV_CLASS_COMPARE) {
        VvRef other = below(m, 2) ? y : widened(m);
        result = vv_add3(m->b, VV_FLOAT_SELECT, below(m, 4) ? result : operand(m), x, other);
    }
    static const VvOpcode ends[] = {VV_FLOAT_TO_SINGLE, VV_FLOAT_TO_SINGLE, VV_FLOAT_TO_INT,
                                    VV_FLOAT_TO_BITS};
    return vv_add1(m->b, ends[below(m, VV_COUNT(ends))], below(m, 8) ? result : x);
}

static VvRef update(Maker *m) {
    const VvDescr *item = some_item(m);
    VvRef index = vv_add_int(m->b, below(m, 4));
    VvRef value = arithmetic(m, load(m, item, index));
    store(m, below(m, 8) ? item : some_item(m), index, value);
    return below(m, 4) ? operand(m) : value;
}

static VvRef statement(Maker *m) {
    uint32_t bits = 8U << below(m, 4);
    switch (below(m, 11)) {
    case 0: return rotation(m, bits);
    case 1: return byte_swap(m, bits);
    case 2: return choice(m, bits);
    case 3: return float32(m);
    case 4: return update(m);
    case 5: return cut(m, operand(m), bits);
    case 6: return shift_right(m, operand(m), nearly(m, below(m, 2) ? below(m, 64) : 32));
    case 7: return with(m, VV_INT_LSHIFT, operand(m), below(m, 2) ? below(m, 4) : below(m, 64));
    case 8:
        return with(m, below(m, 2) ? VV_INT_MOD : VV_INT_FLOORDIV, operand(m),
                    (2 + below(m, 30)) * (below(m, 4) ? 1 : UINT64_MAX));
    default: return arithmetic(m, operand(m));
    }
}

// Input 1 counts the iterations down. The others are running values, some cut short on their way round.
static VvProgram *random_loop(VvRandom *random) {
    Maker m = {vv_build_trace(&arena, NULL), random, {2, 3, 2, 3}};
    VvRef next[4];
    for (VvRef input = 0; input < VV_COUNT(next); input++)
        next[input] = vv_add_input(m.b, VV_INT);
    vv_add_guard(m.b, VV_GUARD_TRUE, 1, (VvEdge){.leaves = true, .arg_count = 2, .args = next + 2});
    for (uint32_t k = 0; k < 6; k++) {
        VvRef value = statement(&m);
        m.latest[k % VV_COUNT(m.latest)] = value;
        if (below(&m, 2))
            store(&m, some_item(&m), vv_add_int(m.b, 16 + 8 * k), value);
    }
    next[1] = with(&m, VV_INT_SUB, 1, 1);
    next[2] = cut(&m, m.latest[0], 32);
    next[3] = cut(&m, m.latest[1], 8U << below(&m, 4));
    vv_add_jump(m.b, (VvEdge){.iterations = 1, .arg_count = VV_COUNT(next), .args = next});
    VvProgram *program = VV_NEW(&arena, VvProgram, 1);
    vv_add_trace(&arena, program, m.b.trace);
    return program;
}

static void narrow_code_agrees_with_the_interpreter(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t k = 0; k < rounds(1000); k++) {
        check_machine_code(&arena, random_loop(&random), &random, 4, 2);
        vv_arena_release(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_get_the_instructions_that_suit_them),
        cmocka_unit_test(a_bridge_has_the_registers_of_its_loop),
        cmocka_unit_test(products_of_narrow_sums_are_proved),
        cmocka_unit_test(narrow_code_agrees_with_the_interpreter),
    };
    int failures = cmocka_run_group_tests(tests, start_prover, stop_prover);
    vv_arena_release(&arena);
    return failures;
}

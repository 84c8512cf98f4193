// The lifter's rows for AVX-512 against SIMDe's portable C, which needs no processor that has them.
#include "oracle/inputs/draw.h"
#include "oracle/lifter/lift.h"
#include "oracle/symbolic/table.h"
#include "tests/simde_rows.h"
#include "tests/support/seeds.h"

#include <Zydis/Zydis.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SIMDE_NO_NATIVE
#define SIMDE_NO_CHECK_IMMEDIATE_CONSTANT
// Where the compiler has no such function, SIMDe's own loses the sign of a zero.
#define simde_math_roundeven nearbyint
#define simde_math_roundevenf nearbyintf
#include <simde/x86/avx512.h>

typedef union Value {
    uint8_t bytes[VV_ZMM_BYTES];
    uint64_t k;
    simde__m512i i;
    simde__m512 s;
    simde__m512d f;
    simde__m256i y;
    simde__m128i x;
} Value;

typedef struct Operands {
    Value values[3];
    uint64_t mask; // all ones if there is none
    bool zeroes;
    uint8_t immediate;
} Operands;

static uint64_t by_predicate(uint64_t at_least, uint64_t at_most, unsigned predicate) {
    const uint64_t holds[] = {at_least & at_most, ~at_least, at_most, 0};
    return predicate & 4 ? ~holds[predicate % 4] : holds[predicate % 4];
}

#define DEFINE(mnemonic, operands, lane, traits, member, expression)                                         \
    static void simde_##mnemonic(const Operands *in, Value *out) {                                           \
        __attribute__((unused)) const Value d = in->values[0], a = in->values[1], b = in->values[2],         \
                                            zero = {{0}};                                                    \
        __attribute__((unused)) const uint64_t k = in->mask, zeroes = in->zeroes;                            \
        __attribute__((unused)) const int n = in->immediate;                                                 \
        out->member = expression;                                                                            \
    }
SIMDE_ROWS(DEFINE)

typedef struct Row {
    ZydisMnemonic mnemonic;
    const char *operands;
    uint32_t lane;
    unsigned traits;
    void (*simde)(const Operands *in, Value *out);
} Row;

#define ROW(mnemonic, operands, lane, traits, ...)                                                           \
    {ZYDIS_MNEMONIC_##mnemonic, operands, lane, traits, simde_##mnemonic},
static const Row rows[] = {SIMDE_ROWS(ROW)};

typedef enum Masking { UNMASKED, MERGING, ZEROING, MASKINGS } Masking;
// Where the last source is.
typedef enum Source { IN_REGISTER, IN_MEMORY, BROADCAST_4, BROADCAST_8, SOURCES } Source;

typedef struct Form {
    const Row *row;
    uint32_t width;
    Masking masking;
    Source source;
} Form;

// Each operand has another mix of the bits that EVEX adds to a register's number.
static const uint8_t vector_registers[] = {21, 10, 28};
static const uint8_t mask_registers[] = {2, 5, 3};
enum { WRITE_MASK = 7 };

static uint32_t count_values(const Row *row) {
    return (uint32_t)strcspn(row->operands, "i");
}

static uint32_t operand_bytes(Form form, uint32_t k) {
    switch (form.row->operands[k]) {
    case 'k': return 8;
    case 'x': return VV_XMM_BYTES;
    case 'y': return VV_YMM_BYTES;
    default: return form.width;
    }
}

static ZydisEncoderOperand register_operand(ZydisRegisterClass class, uint8_t number) {
    return (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER,
                                 .reg.value = ZydisRegisterEncode(class, number)};
}

static ZydisEncoderOperand value_operand(Form form, uint32_t k) {
    uint32_t bytes = operand_bytes(form, k);
    if (form.row->operands[k] == 'k')
        return register_operand(ZYDIS_REGCLASS_MASK, mask_registers[k]);
    if (k + 1 == count_values(form.row) && form.source != IN_REGISTER) {
        const uint32_t sizes[] = {[IN_MEMORY] = bytes, [BROADCAST_4] = 4, [BROADCAST_8] = 8};
        return (ZydisEncoderOperand){
            .type = ZYDIS_OPERAND_TYPE_MEMORY,
            .mem = {.base = ZYDIS_REGISTER_RAX, .size = (uint16_t)sizes[form.source]}};
    }
    ZydisRegisterClass narrow = bytes == VV_YMM_BYTES ? ZYDIS_REGCLASS_YMM : ZYDIS_REGCLASS_XMM;
    return register_operand(bytes == VV_ZMM_BYTES ? ZYDIS_REGCLASS_ZMM : narrow, vector_registers[k]);
}

// False if there is no such instruction.
static bool encode(Form form, uint8_t immediate, VvInstruction *ins) {
    static const ZydisBroadcastMode modes[] = {[2] = ZYDIS_BROADCAST_MODE_1_TO_2,
                                               [4] = ZYDIS_BROADCAST_MODE_1_TO_4,
                                               [8] = ZYDIS_BROADCAST_MODE_1_TO_8,
                                               [16] = ZYDIS_BROADCAST_MODE_1_TO_16};
    const Row *row = form.row;
    bool is_evex = strpbrk(row->operands, "vxy");
    bool is_broadcast = form.source >= BROADCAST_4;
    if ((form.source && row->operands[count_values(row) - 1] == 'k') ||
        (is_broadcast && row->operands[count_values(row) - 1] != 'v') ||
        (form.masking && row->traits & NO_MASK) || (form.masking == ZEROING && row->operands[0] == 'k'))
        return false;
    ZydisEncoderRequest request = {.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
                                   .allowed_encodings =
                                       is_evex ? ZYDIS_ENCODABLE_ENCODING_EVEX : ZYDIS_ENCODABLE_ENCODING_VEX,
                                   .mnemonic = row->mnemonic,
                                   .evex.zeroing_mask = form.masking == ZEROING};
    if (is_broadcast)
        request.evex.broadcast = modes[form.width / (form.source == BROADCAST_4 ? 4 : 8)];
    for (uint32_t k = 0; k < count_values(row); k++) {
        request.operands[request.operand_count++] = value_operand(form, k);
        if (k == 0 && is_evex && !(row->traits & NO_MASK))
            request.operands[request.operand_count++] =
                register_operand(ZYDIS_REGCLASS_MASK, form.masking ? WRITE_MASK : 0);
    }
    if (strchr(row->operands, 'i'))
        request.operands[request.operand_count++] =
            (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.u = immediate};
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZyanUSize size = sizeof bytes;
    bool exists = ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes, &size));
    const char *refusal = exists ? vv_decode(bytes, (uint32_t)size, 0, VV_ISA_AVX512_VBMI, ins) : NULL;
    if (refusal)
        fail_msg("%s: %s", ZydisMnemonicGetString(row->mnemonic), refusal);
    return exists;
}

static Operands draw_operands(VvRandom *random, Form form) {
    const Row *row = form.row;
    Operands in = {.mask = form.masking ? vv_random(random) : UINT64_MAX, .zeroes = form.masking == ZEROING};
    in.immediate = (uint8_t)vv_random_below(random, row->traits & NIBBLE   ? 16
                                                    : vv_one_in(random, 2) ? 256
                                                                           : 66);
    for (uint32_t at = 0; at < VV_ZMM_BYTES; at += row->lane) {
        uint64_t lane = 0;
        for (uint32_t k = 0; k < VV_COUNT(in.values); k++) {
            // Equal lanes are the edge of a comparison.
            lane = k > 0 && vv_one_in(random, 5) ? lane : vv_draw_any_lane(random, row->lane);
            if (k == 2 && row->traits & COUNTS && !vv_one_in(random, 4))
                lane = vv_random_below(random, 8 * row->lane + 2);
            memcpy(&in.values[k].bytes[at], &lane, row->lane);
        }
    }
    uint8_t *last = in.values[count_values(row) - 1].bytes;
    for (uint32_t size = form.source == BROADCAST_4 ? 4 : 8, at = size;
         form.source >= BROADCAST_4 && at < VV_ZMM_BYTES; at++)
        last[at] = last[at - size];
    return in;
}

// The whole register, or the first 8 bytes for a mask.
static Value by_simde(Form form, const Operands *in) {
    const Row *row = form.row;
    Value out = {{0}};
    row->simde(in, &out);
    if (row->operands[0] == 'k') {
        uint32_t lanes = row->operands[1] == 'k' ? 64 : form.width / row->lane;
        out.k &= in->mask & UINT64_MAX >> (64 - lanes);
        return out;
    }
    simde__m512i kept = in->zeroes ? simde_mm512_setzero_si512() : in->values[0].i;
    switch (row->traits & OWN_MASK ? 0 : row->lane) {
    case 1: out.i = simde_mm512_mask_mov_epi8(kept, in->mask, out.i); break;
    case 2: out.i = simde_mm512_mask_mov_epi16(kept, (uint32_t)in->mask, out.i); break;
    case 4: out.i = simde_mm512_mask_mov_epi32(kept, (uint16_t)in->mask, out.i); break;
    case 8: out.i = simde_mm512_mask_mov_epi64(kept, (uint8_t)in->mask, out.i); break;
    default: break;
    }
    memset(out.bytes + operand_bytes(form, 0), 0, VV_ZMM_BYTES - operand_bytes(form, 0));
    return out;
}

typedef struct Lifting {
    VvMachine machine; // first, so that its loads can find the rest
    const uint8_t *memory;
} Lifting;

static void load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    for (uint32_t k = 0; k < access.size; k++)
        out[k] = vv_constant_byte(machine->terms, ((Lifting *)machine)->memory[k]);
}

static void set_mask(VvMachine *machine, uint32_t reg, uint64_t word) {
    VvTerm *bits[VV_MASK_BITS];
    for (uint32_t k = 0; k < VV_MASK_BITS; k++)
        bits[k] = vv_sym_constant(machine->terms, word >> k & 1);
    vv_set_mask(machine, reg, bits, VV_MASK_BITS);
}

static uint64_t left_open(VvTerm *leaf, void *row) {
    (void)leaf;
    fail_msg("the lifter leaves a result of %s open", ZydisMnemonicGetString(((const Row *)row)->mnemonic));
    return 0;
}

static Value by_lifter(const Row *row, const VvInstruction *ins, const Operands *in) {
    VvArena arena = {0};
    VvTerms terms = vv_terms(&arena);
    Lifting lifting = {{.terms = &terms, .load = load}, in->values[count_values(row) - 1].bytes};
    VvMachine *machine = &lifting.machine;
    set_mask(machine, WRITE_MASK, in->mask);
    for (uint32_t k = 0; k < count_values(row); k++) {
        VvByte bytes[VV_ZMM_BYTES];
        for (uint32_t at = 0; at < VV_ZMM_BYTES; at++)
            bytes[at] = vv_constant_byte(&terms, in->values[k].bytes[at]);
        if (row->operands[k] == 'k')
            set_mask(machine, mask_registers[k], in->values[k].k);
        else if (ins->operands[k].kind != VV_IN_MEMORY)
            vv_set_vector(machine, vector_registers[k], bytes, VV_ZMM_BYTES);
    }
    vv_lift(machine, ins);
    Value out = {{0}};
    for (uint32_t k = 0; k < VV_ZMM_BYTES; k++) {
        if (row->operands[0] == 'k') {
            out.k |=
                vv_term_evaluate(&terms, vv_mask(machine, mask_registers[0])->bits[k], left_open, (void *)row)
                << k;
        } else {
            VvByte byte = vv_vector(machine, vector_registers[0])[k];
            out.bytes[k] =
                (uint8_t)(vv_term_evaluate(&terms, byte.term, left_open, (void *)row) >> 8 * byte.index);
        }
    }
    vv_arena_release(&arena);
    return out;
}

static uint64_t lane_at(const Value *value, uint32_t at, uint32_t size) {
    uint64_t lane = 0;
    memcpy(&lane, &value->bytes[at], size);
    return lane;
}

static bool is_nan(uint64_t lane, uint32_t size) {
    return size == 4 ? isnan(vv_as_single(lane)) : isnan(vv_as_double(lane));
}

// False if there is no such instruction.
static bool check_form(VvRandom *random, Form form) {
    const Row *row = form.row;
    Operands in = draw_operands(random, form);
    VvInstruction ins;
    if (!encode(form, in.immediate, &ins))
        return false;
    Value wanted = by_simde(form, &in);
    Value lifted = by_lifter(row, &ins, &in);
    for (uint32_t at = 0; at < VV_ZMM_BYTES; at += row->lane) {
        uint64_t x = lane_at(&lifted, at, row->lane);
        uint64_t y = lane_at(&wanted, at, row->lane);
        if (x != y && !(row->traits & FLOATS && is_nan(x, row->lane) && is_nan(y, row->lane)))
            fail_msg(
                "%s of %u bytes, masking %d, source %d, immediate %d: from 0x%lx and 0x%lx at byte %u, the "
                "lifter gives 0x%lx and SIMDe 0x%lx",
                ZydisMnemonicGetString(row->mnemonic), form.width, form.masking, form.source, in.immediate,
                lane_at(&in.values[1], at, row->lane), lane_at(&in.values[2], at, row->lane), at, x, y);
    }
    return true;
}

static void each_row_agrees_in_each_form(void **state) {
    (void)state;
    VvRandom random = seeded();
    uint32_t broadcasts = 0;
    for (const Row *row = rows; row < rows + VV_COUNT(rows); row++) {
        bool was_checked[MASKINGS] = {0};
        for (uint32_t k = 0; k < rounds(6 * MASKINGS * SOURCES); k++) {
            Form form = {row, VV_ZMM_BYTES, k % MASKINGS, k / MASKINGS % SOURCES};
            for (; form.width >= (row->traits & NARROWS ? VV_XMM_BYTES : VV_ZMM_BYTES); form.width /= 2) {
                bool exists = check_form(&random, form);
                was_checked[form.masking] |= exists;
                broadcasts += exists && form.source >= BROADCAST_4;
            }
        }
        if (!was_checked[UNMASKED] || (!was_checked[MERGING] && !(row->traits & NO_MASK)))
            fail_msg("%s could not be encoded", ZydisMnemonicGetString(row->mnemonic));
    }
    assert_true(broadcasts > VV_COUNT(rows));
}

// Decodes each opcode with a VEX or an EVEX prefix, and notes the mnemonics that the lifter takes.
static void find_mnemonics(VvIsa isa, bool *is_known) {
    for (uint32_t bits = 0; bits < 3U << 17; bits++) {
        uint8_t opcode = (uint8_t)bits;
        uint8_t modrm = (uint8_t)((bits >> 8 & 7) << 3 | (bits >> 11 & 1 ? 0xC0 : 0));
        uint8_t middle = (uint8_t)((bits >> 12 & 3) | 0x78 | (bits >> 14 & 1) << 7);
        uint8_t length = bits >> 15 & 3;
        uint8_t map = (uint8_t)(1 + (bits >> 17));
        const uint8_t vex[8] = {0xC4, 0xE0 | map, (uint8_t)(middle | length % 2 << 2), opcode, modrm};
        const uint8_t evex[8] = {0x62, 0xF0 | map, middle | 4, (uint8_t)(length << 5 | 8), opcode, modrm};
        VvInstruction ins;
        if (length < 2 && !vv_decode(vex, sizeof vex, 0, isa, &ins))
            is_known[ins.mnemonic] = true;
        if (length < 3 && !vv_decode(evex, sizeof evex, 0, isa, &ins))
            is_known[ins.mnemonic] = true;
    }
}

static void each_new_row_is_tested_or_listed(void **state) {
    (void)state;
    static bool is_old[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    static bool is_known[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    static bool is_tested[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    find_mnemonics(VV_ISA_AVX2, is_old);
    find_mnemonics(VV_ISA_AVX512_VBMI, is_known);
    for (size_t k = 0; k < VV_COUNT(rows); k++)
        is_tested[rows[k].mnemonic] = true;
    uint32_t misplaced = 0;
    for (ZydisMnemonic mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++) {
        char word[32];
        (void)snprintf(word, sizeof word, " %s ", ZydisMnemonicGetString(mnemonic));
        bool is_listed = strstr(" " LACKING_ROWS, word);
        if (is_listed == (is_known[mnemonic] && !is_old[mnemonic] && !is_tested[mnemonic]))
            continue;
        print_error("%s%s\n", word, is_listed ? "need not be listed" : "needs a place in tests/simde_rows.h");
        misplaced++;
    }
    assert_int_equal(misplaced, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_agrees_in_each_form),
        cmocka_unit_test(each_new_row_is_tested_or_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "oracle/lifter/decode.h"

#include <Zydis/Zydis.h>
#include <inttypes.h>

typedef struct Decoded {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

static bool run_zydis(const uint8_t *bytes, uint32_t size, uint64_t offset, Decoded *out) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return offset < size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes + offset, size - offset,
                                                                &out->info, out->operands));
}

static VvForm find_form(const ZydisDecodedInstruction *info) {
    enum { SHORT_BRANCHES = 0x70, MOVES = 0x40, BRANCHES = 0x80, SETS = 0x90 };
    bool is_legacy = info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    bool is_escaped = is_legacy && info->opcode_map == ZYDIS_OPCODE_MAP_0F;
    uint32_t row = info->opcode & 0xF0U;
    bool is_one_byte = is_legacy && info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
    if ((is_escaped && row == BRANCHES) || (is_one_byte && row == SHORT_BRANCHES))
        return (VvForm){.action = VV_DO_BRANCH};
    if (is_escaped && (row == MOVES || row == SETS))
        return (VvForm){.action = row == MOVES ? VV_DO_COPY_IF : VV_DO_SET};
    if (!is_legacy && info->encoding != ZYDIS_INSTRUCTION_ENCODING_VEX &&
        info->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX)
        return (VvForm){0};
    VvForm form = vv_form_of(info->mnemonic);
    if (form.action == VV_DO_PERMUTE_FOUR && !info->raw.imm[0].size) // vpermq and vpermpd have both forms
        form.action = VV_DO_LOOK_UP_LANES;
    return form;
}

// Locks, repeats, 32-bit addresses and the segments that have a base are refused. So is an operand size on
// control flow, on which processors disagree.
static bool has_plain_prefixes(const ZydisDecodedInstruction *info, VvAction action) {
    for (uint32_t k = 0; k < info->raw.prefix_count; k++)
        switch (info->raw.prefixes[k].value) {
        case 0xF0:
        case 0x64:
        case 0x65:
        case 0x67: return false;
        case 0xF2:
        case 0xF3:
            if (info->raw.prefixes[k].type != ZYDIS_PREFIX_TYPE_MANDATORY)
                return false;
            break;
        case 0x66:
            if (action == VV_DO_JUMP || action == VV_DO_BRANCH || action == VV_DO_RETURN ||
                action == VV_DO_PUSH || action == VV_DO_POP)
                return false;
            break;
        default: break;
        }
    return true;
}

static uint8_t gpr_number(ZydisRegister reg) {
    if (reg == ZYDIS_REGISTER_NONE || reg == ZYDIS_REGISTER_RIP)
        return reg == ZYDIS_REGISTER_RIP ? VV_RIP : VV_NO_REGISTER;
    return (uint8_t)ZydisRegisterGetId(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));
}

static bool take_register(ZydisRegister reg, VvX86Operand *out) {
    out->size = (uint8_t)(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8);
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        out->kind = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH ? VV_IN_HIGH_BYTE : VV_IN_GPR;
        out->reg = gpr_number(reg);
        return true;
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
    case ZYDIS_REGCLASS_MASK:
        out->kind = ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MASK ? VV_IN_MASK : VV_IN_VECTOR;
        out->reg = (uint8_t)ZydisRegisterGetId(reg);
        return true;
    default: return false;
    }
}

static uint8_t broadcast_copies(const ZydisDecodedInstruction *info) {
    if (info->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || !info->raw.evex.b)
        return 0;
    switch (info->avx.broadcast.mode) {
    case ZYDIS_BROADCAST_MODE_1_TO_2: return 2;
    case ZYDIS_BROADCAST_MODE_1_TO_4: return 4;
    case ZYDIS_BROADCAST_MODE_1_TO_8: return 8;
    case ZYDIS_BROADCAST_MODE_1_TO_16: return 16;
    default: return 0;
    }
}

// Zydis has already scaled an EVEX form's short displacement.
static VvX86Operand memory_operand(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operand,
                                   const VvInstruction *ins, uint64_t end) {
    uint8_t size = (uint8_t)(operand->size / 8);
    bool is_aligned =
        ins->form.action == VV_DO_MOVE ? ins->form.variant != 0 : !ins->is_vex && size == VV_XMM_BYTES;
    uint64_t origin = operand->mem.base == ZYDIS_REGISTER_RIP ? end : 0;
    return (VvX86Operand){.kind = VV_IN_MEMORY,
                          .size = size,
                          .reg = gpr_number(operand->mem.base),
                          .index = gpr_number(operand->mem.index),
                          .scale = operand->mem.scale,
                          .alignment = is_aligned ? size : 1,
                          .copies = broadcast_copies(info),
                          .displacement = (uint64_t)operand->mem.disp.value + origin};
}

static bool take_operands(const Decoded *decoded, uint64_t end, VvInstruction *ins) {
    for (uint32_t k = 0; k < decoded->info.operand_count_visible; k++) {
        const ZydisDecodedOperand *operand = &decoded->operands[k];
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            ins->has_immediate = true;
            ins->immediate = operand->imm.value.u + (operand->imm.is_relative ? end : 0);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            ins->operands[ins->count++] = memory_operand(&decoded->info, operand, ins, end);
        } else if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK) {
            ins->mask = (uint8_t)ZydisRegisterGetId(operand->reg.value);
            ins->mask_lane = (uint8_t)(decoded->operands[0].element_size / 8);
            ins->zeroes = decoded->info.raw.evex.z;
        } else if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
                   !take_register(operand->reg.value, &ins->operands[ins->count++])) {
            return false;
        } else {
            ins->operands[ins->count - 1].is_overwritten = operand->actions == ZYDIS_OPERAND_ACTION_WRITE;
        }
    }
    if (ins->form.action == VV_DO_BLEND_BY_SIGN && ins->count == 2)
        ins->operands[ins->count++] = (VvX86Operand){.kind = VV_IN_VECTOR, .size = VV_XMM_BYTES};
    return true;
}

static bool is_plain_evex(const ZydisDecodedInstruction *info, const VvInstruction *ins) {
    VvAction action = ins->form.action;
    const VvX86Operand *first = &ins->operands[0];
    // With no broadcast, this bit sets the rounding or hides exceptions.
    if (info->raw.evex.b && (info->avx.broadcast.is_static || !ins->operands[ins->count - 1].copies))
        return false;
    if (info->raw.evex.z && (!ins->mask || first->kind != VV_IN_VECTOR))
        return false;
    if (action == VV_DO_ROUND) // the upper bits ask for digits after the point
        return (ins->immediate & 0xF0) == 0;
    if (first->kind != VV_IN_MEMORY)
        return true;
    // Other stores may fault in a lane that they do not write.
    bool spares_lanes = (action == VV_DO_MOVE && first->alignment == 1) || action == VV_DO_TRUNCATE;
    return action != VV_DO_COMPRESS && (!ins->mask || spares_lanes);
}

// Some mnemonics also name forms that the lifter does not model.
static bool is_modelled(const ZydisDecodedInstruction *info, const VvInstruction *ins) {
    enum { NOP = 0x90, LONG_NOP = 0x1F, RETURN_AND_POP = 0xC2, NEAR_RETURN = 0xC3 };
    const VvX86Operand *first = &ins->operands[0];
    const VvX86Operand *last = &ins->operands[ins->count ? ins->count - 1 : 0];
    switch (ins->form.action) {
    case VV_DO_NOTHING: return info->opcode == NOP || info->opcode == LONG_NOP;
    case VV_DO_JUMP: return ins->has_immediate;
    case VV_DO_RETURN: return info->opcode == NEAR_RETURN || info->opcode == RETURN_AND_POP;
    case VV_DO_PUSH:
    case VV_DO_POP:
        return first->kind == VV_IN_GPR && first->reg != VV_RSP && (ins->count == 1 || ins->has_immediate);
    case VV_DO_COPY: return info->mnemonic != ZYDIS_MNEMONIC_MOVSXD || first->size >= 4;
    case VV_DO_MULTIPLY: return ins->count > 1 || first->size >= 4;
    case VV_DO_SWAP_BYTES: return first->size >= 4; // on 16 bits its result is undefined
    case VV_DO_DIVIDE: return first->size == 8;
    // Zydis also knows VEX forms, which only the Xeon Phi had.
    case VV_DO_COUNT_ZEROS:
    case VV_DO_QUERY_BITS: return first->size == 8 && !ins->is_vex;
    // The string instructions movsd and cmpsd have no operands.
    case VV_DO_MERGE_LOW:
    case VV_DO_COMPARE_FLOATS: return ins->count >= 2;
    // By way of a double, a 64-bit integer would be rounded twice.
    case VV_DO_CONVERT_LOW:
        return ins->form.lane != VV_NUMBER_INTEGER || ins->form.variant != VV_NUMBER_SINGLE ||
               last->size == 4;
    default: return ins->form.action != VV_DO_UNKNOWN;
    }
}

// For an instruction that is EVEX-encoded or names a mask register.
static bool is_in_avx512(ZydisISASet set, VvIsa isa) {
    // clang-format off
#define AT_EACH_SIZE(name) case ZYDIS_ISA_SET_##name##_128: case ZYDIS_ISA_SET_##name##_256: case ZYDIS_ISA_SET_##name##_512
    switch (set) {
    AT_EACH_SIZE(AVX512F): AT_EACH_SIZE(AVX512BW): AT_EACH_SIZE(AVX512DQ):
    case ZYDIS_ISA_SET_AVX512F_128N: case ZYDIS_ISA_SET_AVX512BW_128N: case ZYDIS_ISA_SET_AVX512DQ_128N:
    case ZYDIS_ISA_SET_AVX512F_KOP: case ZYDIS_ISA_SET_AVX512BW_KOP: case ZYDIS_ISA_SET_AVX512DQ_KOP:
    case ZYDIS_ISA_SET_AVX512F_SCALAR:
        return vv_allows_avx512(isa);
    AT_EACH_SIZE(AVX512_VBMI): AT_EACH_SIZE(AVX512_VBMI2): AT_EACH_SIZE(AVX512_VPOPCNTDQ): AT_EACH_SIZE(AVX512_BITALG):
        return isa == VV_ISA_AVX512_VBMI;
    default: return false;
    }
#undef AT_EACH_SIZE
    // clang-format on
}

const char *vv_decode(const uint8_t *bytes, uint32_t size, uint64_t offset, VvIsa isa, VvInstruction *out) {
    Decoded decoded;
    const ZydisDecodedInstruction *info = &decoded.info;
    if (!run_zydis(bytes, size, offset, &decoded))
        return offset < size ? "these bytes are no instruction" : "this lies outside the code";
    *out = (VvInstruction){.form = find_form(info),
                           .mnemonic = (uint16_t)info->mnemonic,
                           .length = info->length,
                           .condition = info->opcode & 15U,
                           .is_vex = info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY,
                           .is_evex = info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX};
    if (!out->form.action || !has_plain_prefixes(info, out->form.action) ||
        !take_operands(&decoded, offset + info->length, out) || !is_modelled(info, out) ||
        (out->is_evex && !is_plain_evex(info, out)))
        return "the prover does not know this instruction";
    bool needs_avx512 = out->is_evex || (out->form.action & VV_ACTION_GROUP) == VV_ON_MASKS;
    if (needs_avx512 ? !is_in_avx512(info->meta.isa_set, isa)
                     : info->meta.isa_set == ZYDIS_ISA_SET_BMI2 && !vv_allows_avx512(isa))
        return "this instruction is not in the chosen instruction set";
    // An older processor runs tzcnt as bsf, so there it promises no more.
    if (!vv_allows_avx2(isa) && info->mnemonic == ZYDIS_MNEMONIC_TZCNT)
        out->form.action = VV_DO_QUERY_BITS;
    // Of the known instructions, only pcmpgtq, popcnt and lzcnt are neither VEX-encoded nor in SSE4.1.
    if (!vv_allows_avx2(isa) &&
        (out->is_vex || info->mnemonic == ZYDIS_MNEMONIC_PCMPGTQ || info->mnemonic == ZYDIS_MNEMONIC_POPCNT ||
         info->mnemonic == ZYDIS_MNEMONIC_LZCNT))
        return "this instruction is not in SSE4.1";
    return NULL;
}

const char *vv_describe_instruction(VvArena *arena, const VvCode *code, uint64_t offset) {
    Decoded decoded;
    if (!run_zydis(code->bytes, code->size, offset, &decoded))
        return vv_arena_printf(arena, "byte 0x%" PRIx64, offset);
    char text[160];
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, 4);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterFormatInstruction(&formatter, &decoded.info, decoded.operands,
                                    decoded.info.operand_count_visible, text, sizeof text, offset, NULL);
    return vv_arena_printf(arena, "byte 0x%" PRIx64 " (%s)", offset, text);
}

static bool lands_in_a_trap(const VvCode *code, uint64_t target) {
    enum { TRAPPED_BYTES = 32 << 20 };
    return target >= code->size && target + TRAPPED_BYTES < 2 * TRAPPED_BYTES;
}

// An instruction that takes an address relative to its own.
typedef struct Naming {
    uint64_t offset;
    uint64_t named;
} Naming;

static const char *fault_at(VvArena *arena, const VvCode *code, uint64_t offset, const char *fault) {
    return vv_arena_printf(arena, "at %s: %s", vv_describe_instruction(arena, code, offset), fault);
}

const char *vv_find_unknown_instruction(VvArena *arena, const VvCode *code, VvIsa isa) {
    bool *seen = VV_NEW(arena, bool, code->size);
    VV_LIST(uint64_t) starts = {0};
    VV_LIST(Naming) namings = {0};
    uint64_t text_end = 0; // bytes that were given do not say where their constants begin
    *VV_PUSH(arena, starts) = 0;
    while (starts.count > 0) {
        uint64_t offset = starts.items[--starts.count];
        while (offset >= code->size || !seen[offset]) {
            VvInstruction ins;
            const char *fault = vv_decode(code->bytes, code->size, offset, isa, &ins);
            if (fault)
                return fault_at(arena, code, offset, fault);
            seen[offset] = true;
            text_end = VV_MAX(text_end, offset + ins.length);
            if (ins.form.action == VV_DO_ADDRESS && ins.operands[1].reg == VV_RIP)
                *VV_PUSH(arena, namings) = (Naming){offset, ins.operands[1].displacement};
            bool jumps = ins.form.action == VV_DO_JUMP;
            if ((jumps || ins.form.action == VV_DO_BRANCH) && !lands_in_a_trap(code, ins.immediate))
                *VV_PUSH(arena, starts) = ins.immediate;
            if (jumps || ins.form.action == VV_DO_RETURN)
                break;
            offset += ins.length;
        }
    }
    // Code that cannot name its own instructions does not return into them by accident. It may name a table.
    VV_FOR_EACH (naming, namings)
        if (naming->named < text_end || naming->named >= code->size)
            return fault_at(arena, code, naming->offset, "it takes the address of an instruction");
    return NULL;
}

// Vector instructions that only move bytes.
#include "oracle/lifter/lift.h"

#include <string.h>

// Bytes are numbered through the first source, then the last, then a register of zeros.
enum { A = 0, B = VV_ZMM_BYTES, ZEROS = 2 * VV_ZMM_BYTES, ANY = 3 * VV_ZMM_BYTES };

static uint32_t look_up(const VvByte *sources, uint32_t at) {
    const VvTerm *control = sources[B + at].term;
    if (!vv_term_is_constant(control))
        return ANY;
    uint32_t number = (uint32_t)control->imm[0];
    return number & 0x80 ? ZEROS : A + at / VV_XMM_BYTES * VV_XMM_BYTES + number % VV_XMM_BYTES;
}

// A byte that is looked up by an index that is not constant.
static VvByte look_up_unknown(VvTerms *terms, const VvByte *sources, uint32_t at) {
    const VvType types[] = {vv_lanes_in(1, 1), vv_lanes_in(VV_XMM_BYTES, 1)};
    const VvSymbolic operands[] = {{.bytes = sources + B + at},
                                   {.bytes = sources + A + at / VV_XMM_BYTES * VV_XMM_BYTES}};
    VvByte byte;
    vv_bytes_of(terms, vv_sym_apply(terms, VV_VEC_LOOKUP, types[0], types, operands), 1, &byte);
    return byte;
}

// Where byte `at` of a block of 16 comes from, for instructions that work on each block alone.
static uint32_t within_block(const VvInstruction *ins, uint32_t size, uint32_t block, uint32_t at) {
    uint32_t variant = ins->form.variant;
    uint32_t control = ins->immediate & 0xFF;
    uint32_t lane = at / size;
    uint32_t rest = block * VV_XMM_BYTES + at % size;
    switch (ins->form.action) {
    case VV_DO_INTERLEAVE: return (lane % 2 ? B : A) + variant * 8 + lane / 2 * size + rest;
    case VV_DO_HIGH_TO_LOW: return rest + 8 + (lane ? A : B);
    case VV_DO_SHUFFLE_FLOATS:
        lane = size == 4 ? control >> 2 * lane & 3 : control >> (2 * block + lane) & 1;
        return (at < 8 ? A : B) + lane * size + rest;
    case VV_DO_ALIGN:
        at += control;
        if (at >= 2 * VV_XMM_BYTES)
            return ZEROS;
        return (at < VV_XMM_BYTES ? B : A) + at % VV_XMM_BYTES + rest;
    default: // VV_DO_SHIFT_BYTES
        at = variant ? at - control : at + control;
        return at >= VV_XMM_BYTES ? ZEROS : B + at + rest;
    }
}

/* Where byte `at` of the result comes from. For pshufd with the immediate 0x1B, byte 5 is `rest` 1 of
 * `lane` 1. That lane's two bits of the immediate are 2, so the byte is B + 2 * 4 + 1. */
static uint32_t origin(const VvInstruction *ins, const VvByte *sources, uint32_t at) {
    uint32_t size = ins->form.lane ? ins->form.lane : 1;
    uint32_t variant = ins->form.variant;
    uint32_t control = ins->immediate & 0xFF;
    uint32_t lane = at / size;
    uint32_t rest = at % size;
    uint32_t whole = ins->operands[0].size;
    switch (ins->form.action) {
    case VV_DO_BLEND_BY_MASK:
    case VV_DO_MOVE: return B + at;
    case VV_DO_MOVE_LOW: return lane == 0 ? B + at : ZEROS;
    case VV_DO_MERGE_LOW:
        if (lane == 0)
            return B + at;
        return vv_source(ins, 0)->kind == VV_IN_MEMORY ? ZEROS : A + at;
    case VV_DO_MOVE_HALF:
        if (ins->operands[0].kind == VV_IN_MEMORY)
            return B + variant + at;
        return at / 8 == variant / 8 ? B + at % 8 : A + at;
    case VV_DO_INSERT: return lane == control % (whole / size) ? B + rest : A + at;
    case VV_DO_EXTRACT: return B + control * size % vv_source(ins, 0)->size + at;
    case VV_DO_BROADCAST: return B + rest;
    case VV_DO_DUPLICATE: return B + (lane / 2 * 2 + variant) * size + rest;
    case VV_DO_BLEND: return (control >> lane % 8 & 1 ? B : A) + at;
    case VV_DO_PERMUTE_FOUR:
        if (size == 2 && (lane & 4) != variant)
            return B + at;
        return B + (lane / 4 * 4 + (control >> lane % 4 * 2 & 3)) * size + rest;
    case VV_DO_PERMUTE_HALVES:
        control >>= 4 * lane;
        return control & 8 ? ZEROS : (control & 2 ? B : A) + (control & 1) * size + rest;
    case VV_DO_SHUFFLE_BLOCKS:
        control = whole == VV_ZMM_BYTES ? control >> 2 * lane & 3 : control >> lane & 1;
        return (at < whole / 2 ? A : B) + control * size + rest;
    case VV_DO_ALIGN_LANES: at += control * size % whole; return at < whole ? B + at : A + at - whole;
    case VV_DO_TRUNCATE: return B + at / variant * size + at % variant;
    case VV_DO_LOOK_UP_BYTES: return look_up(sources, at);
    default: return within_block(ins, size, at / VV_XMM_BYTES, at % VV_XMM_BYTES);
    }
}

static void clear_upper_halves(VvMachine *machine) {
    VvByte bytes[VV_ZMM_BYTES];
    vv_fill_bytes(machine->terms, 0, VV_ZMM_BYTES, bytes);
    for (uint32_t reg = 0; reg < VV_VEX_REGISTERS; reg++) {
        if (!machine->vectors[reg])
            continue;
        memcpy(bytes, machine->vectors[reg], VV_XMM_BYTES * sizeof *bytes);
        vv_set_vector(machine, reg, bytes, VV_ZMM_BYTES);
    }
}

static void move_masked(VvMachine *machine, const VvInstruction *ins) {
    VvTerms *terms = machine->terms;
    bool stores = ins->operands[0].kind == VV_IN_MEMORY;
    const VvByte *mask = vv_vector(machine, ins->operands[1].reg);
    VvTerm *is_active[VV_ZMM_BYTES];
    VvMemoryAccess access = vv_access_to(machine, &ins->operands[stores ? 0 : 2]);
    access.is_active = is_active;
    access.lane = ins->form.lane;
    for (uint32_t at = 0; at < access.size; at += access.lane)
        is_active[at / access.lane] = vv_top_bit(terms, mask[at + access.lane - 1]);
    if (stores) {
        machine->store(machine, access, vv_vector(machine, ins->operands[2].reg));
        return;
    }
    VvByte bytes[VV_ZMM_BYTES];
    VvByte zeros[VV_ZMM_BYTES];
    machine->load(machine, access, bytes);
    vv_fill_bytes(terms, 0, access.lane, zeros);
    for (uint32_t at = 0; at < access.size; at += access.lane)
        vv_select_bytes(terms, is_active[at / access.lane], bytes + at, zeros, access.lane, bytes + at);
    vv_write_bytes(machine, ins, bytes, access.size);
}

// With one table, it stands for both.
static void look_up_lanes(VvMachine *machine, const VvInstruction *ins) {
    VvTerms *terms = machine->terms;
    bool has_two = ins->form.action == VV_DO_LOOK_UP_IN_TWO;
    uint32_t size = ins->operands[0].size;
    uint32_t lane = ins->form.lane;
    VvByte high[VV_ZMM_BYTES];
    vv_read_bytes(machine, vv_source(ins, 0), high);
    const VvByte *indexes = vv_vector(machine, ins->operands[has_two ? ins->form.variant : 1].reg);
    const VvByte *low = has_two ? vv_vector(machine, ins->operands[!ins->form.variant].reg) : high;
    const VvType type = vv_lanes_in(size, lane);
    const VvSymbolic operands[] = {{.bytes = indexes}, {.bytes = low}, {.bytes = high}};
    VvSymbolic any = {0};
    VvByte out[VV_ZMM_BYTES];
    for (uint32_t at = 0; at < size; at += lane) {
        if (vv_term_is_constant(indexes[at].term)) {
            uint64_t from = indexes[at].term->imm[0] * lane % (2 * size);
            memcpy(out + at, from < size ? low + from : high + (from - size), lane * sizeof *out);
            continue;
        }
        if (!any.bytes)
            any = vv_sym_apply(terms, VV_VEC_PERMUTE, type, (VvType[]){type, type, type}, operands);
        vv_bytes_of(terms, (VvSymbolic){.bytes = any.bytes + at}, lane, out + at);
    }
    vv_write_bytes(machine, ins, out, size);
}

static void compress(VvMachine *machine, const VvInstruction *ins) {
    VvTerms *terms = machine->terms;
    uint32_t reg = ins->operands[0].reg;
    uint32_t size = ins->operands[0].size;
    uint32_t lane = ins->form.lane;
    const VvByte *items = vv_vector(machine, ins->operands[1].reg);
    const VvMask *mask = ins->mask ? vv_mask(machine, ins->mask) : NULL;
    VvByte out[VV_ZMM_BYTES];
    vv_fill_bytes(terms, 0, VV_ZMM_BYTES, out);
    if (!ins->zeroes)
        memcpy(out, vv_vector(machine, reg), size * sizeof *out);
    bool is_known = true;
    for (uint32_t at = 0, filled = 0; at < size; at += lane) {
        is_known &= !mask || vv_term_is_constant(mask->bits[at / lane]);
        if (!mask || vv_term_is_value(mask->bits[at / lane], 1)) {
            memcpy(out + filled, items + at, lane * sizeof *out);
            filled += lane;
        }
    }
    for (uint32_t at = 0; !is_known && at < size; at += lane)
        vv_spread(terms, vv_sym_unknown(terms, 8 * lane), lane, out + at);
    vv_set_vector(machine, reg, out, VV_ZMM_BYTES);
    if (!is_known) {
        VvPacking *packing = VV_TERMS_NEW(terms, VvPacking, 1);
        *packing = (VvPacking){lane, size / lane, mask, items, machine->vectors[reg], machine->packings};
        machine->packings = packing;
    }
}

static uint32_t result_bytes(const VvInstruction *ins) {
    if (ins->form.action == VV_DO_TRUNCATE)
        return (uint32_t)vv_source(ins, 0)->size / ins->form.lane * ins->form.variant;
    return ins->form.action == VV_DO_EXTRACT ? ins->form.lane : ins->operands[0].size;
}

static void rearrange(VvMachine *machine, const VvInstruction *ins) {
    VvAction action = ins->form.action;
    const VvX86Operand *last = vv_source(ins, 0);
    VvByte sources[ZEROS + 1];
    VvByte out[VV_ZMM_BYTES];
    sources[ZEROS] = vv_constant_byte(machine->terms, 0);
    if (action == VV_DO_MOVE && last->kind == VV_IN_MEMORY && last->alignment == 1)
        machine->load(machine, vv_masked_access(machine, ins, last), sources + B);
    else
        vv_read_bytes(machine, last, sources + B);
    if (ins->count > 1 && vv_source(ins, 1)->kind == VV_IN_VECTOR && action != VV_DO_MOVE)
        vv_read_bytes(machine, vv_source(ins, 1), sources + A);
    uint32_t count = result_bytes(ins);
    for (uint32_t at = 0; at < count; at++) {
        uint32_t from = origin(ins, sources, at);
        out[at] = from == ANY ? look_up_unknown(machine->terms, sources, at) : sources[from];
    }
    vv_write_bytes(machine, ins, out, count);
}

void vv_lift_move(VvMachine *machine, const VvInstruction *ins) {
    switch (ins->form.action) {
    case VV_DO_CLEAR_UPPER: clear_upper_halves(machine); break;
    case VV_DO_MOVE_MASKED: move_masked(machine, ins); break;
    case VV_DO_LOOK_UP_LANES:
    case VV_DO_LOOK_UP_IN_TWO: look_up_lanes(machine, ins); break;
    case VV_DO_COMPRESS: compress(machine, ins); break;
    default: rearrange(machine, ins); break;
    }
}

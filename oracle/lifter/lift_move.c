// Vector instructions that only move bytes.
#include "oracle/lifter/lift.h"

#include <string.h>

// Bytes are numbered through the first source, then the last, then a register of zeros.
enum { A = 0, B = VV_YMM_BYTES, ZEROS = 2 * VV_YMM_BYTES, ANY = 3 * VV_YMM_BYTES };

static uint32_t look_up(const VvInstruction *ins, const VvByte *sources, uint32_t at) {
    bool by_lane = ins->form.action == VV_DO_LOOK_UP_LANES;
    const VvTerm *control = sources[by_lane ? A + at / 4 * 4 : B + at].term;
    if (!vv_term_is_constant(control))
        return ANY;
    uint32_t number = (uint32_t)control->imm[0];
    if (by_lane)
        return B + number % 8 * 4 + at % 4;
    return number & 0x80 ? ZEROS : A + at / VV_XMM_BYTES * VV_XMM_BYTES + number % VV_XMM_BYTES;
}

// A byte that is looked up by an index that is not constant.
static VvByte look_up_unknown(VvTerms *terms, const VvInstruction *ins, const VvByte *sources, uint32_t at) {
    if (ins->form.action != VV_DO_LOOK_UP_BYTES)
        return (VvByte){vv_sym_unknown(terms, 8), 0};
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
    switch (ins->form.action) {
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
    case VV_DO_INSERT: return lane == control % (ins->operands[0].size / size) ? B + rest : A + at;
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
        return control & 8 ? ZEROS : A + (control & 3) * size + rest;
    case VV_DO_LOOK_UP_BYTES:
    case VV_DO_LOOK_UP_LANES: return look_up(ins, sources, at);
    default: return within_block(ins, size, at / VV_XMM_BYTES, at % VV_XMM_BYTES);
    }
}

static void clear_upper_halves(VvMachine *machine) {
    VvByte bytes[VV_YMM_BYTES];
    vv_fill_bytes(machine->terms, 0, VV_YMM_BYTES, bytes);
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++) {
        if (!machine->vectors[reg])
            continue;
        memcpy(bytes, machine->vectors[reg], VV_XMM_BYTES * sizeof *bytes);
        vv_set_vector(machine, reg, bytes, VV_YMM_BYTES);
    }
}

static void move_masked(VvMachine *machine, const VvInstruction *ins) {
    VvTerms *terms = machine->terms;
    bool stores = ins->operands[0].kind == VV_IN_MEMORY;
    const VvByte *mask = vv_vector(machine, ins->operands[1].reg);
    VvTerm *is_active[VV_YMM_BYTES];
    VvMemoryAccess access = vv_access_to(machine, &ins->operands[stores ? 0 : 2]);
    access.is_active = is_active;
    access.lane = ins->form.lane;
    for (uint32_t at = 0; at < access.size; at += access.lane)
        is_active[at / access.lane] = vv_top_bit(terms, mask[at + access.lane - 1]);
    if (stores) {
        machine->store(machine, access, vv_vector(machine, ins->operands[2].reg));
        return;
    }
    VvByte bytes[VV_YMM_BYTES];
    VvByte zeros[VV_YMM_BYTES];
    machine->load(machine, access, bytes);
    vv_fill_bytes(terms, 0, access.lane, zeros);
    for (uint32_t at = 0; at < access.size; at += access.lane)
        vv_select_bytes(terms, is_active[at / access.lane], bytes + at, zeros, access.lane, bytes + at);
    vv_write_bytes(machine, ins, bytes, access.size);
}

void vv_lift_move(VvMachine *machine, const VvInstruction *ins) {
    VvAction action = ins->form.action;
    if (action == VV_DO_CLEAR_UPPER) {
        clear_upper_halves(machine);
        return;
    }
    if (action == VV_DO_MOVE_MASKED) {
        move_masked(machine, ins);
        return;
    }
    VvByte sources[ZEROS + 1];
    VvByte out[VV_YMM_BYTES];
    sources[ZEROS] = vv_constant_byte(machine->terms, 0);
    vv_read_bytes(machine, vv_source(ins, 0), sources + B);
    if (ins->count > 1 && vv_source(ins, 1)->kind == VV_IN_VECTOR && action != VV_DO_MOVE)
        vv_read_bytes(machine, vv_source(ins, 1), sources + A);
    uint32_t count = action == VV_DO_EXTRACT ? ins->form.lane : ins->operands[0].size;
    for (uint32_t at = 0; at < count; at++) {
        uint32_t from = origin(ins, sources, at);
        out[at] = from == ANY ? look_up_unknown(machine->terms, ins, sources, at) : sources[from];
    }
    vv_write_bytes(machine, ins, out, count);
}

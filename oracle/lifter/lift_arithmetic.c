// Vector instructions that compute. Most are an operation of the IR, whose terms they share.
#include "oracle/lifter/lift.h"

#include <string.h>

// An instruction with its sources read. `b` is the last, and `a` the one before it.
typedef struct Work {
    VvMachine *machine;
    VvTerms *terms;
    const VvInstruction *ins;
    uint32_t size; // of the first operand; if that is a mask register, of the second
    uint32_t lane;
    VvByte a[VV_ZMM_BYTES];
    VvByte b[VV_ZMM_BYTES];
    VvByte mask[VV_ZMM_BYTES];
    VvByte out[VV_ZMM_BYTES];
} Work;

static VvTerm *number(const Work *w, const VvByte *bytes, uint32_t size, bool is_signed) {
    return vv_sym_wrap(w->terms, vv_join(w->terms, bytes, size), 8 * size, is_signed);
}

static VvTerm *is_negative(const Work *w, const VvByte *bytes, uint32_t size) {
    return vv_top_bit(w->terms, bytes[size - 1]);
}

// `a` is not used if the operation takes one operand.
static void apply(const Work *w, VvOpcode opcode, uint32_t size, const VvByte *a, const VvByte *b,
                  VvByte *out) {
    if (opcode == VV_VEC_INT_EQ) {
        vv_compare_lanes(w->terms, opcode, vv_lanes_in(size, w->lane), a, b, out);
        return;
    }
    uint32_t result_lane = w->lane;
    if (opcode == VV_VEC_INT_NARROW_SAT || opcode == VV_VEC_UINT_NARROW_SAT)
        result_lane /= 2;
    else if (vv_op_class(opcode) == VV_CLASS_REGROUP)
        result_lane = opcode == VV_VEC_UINT_SAD ? 8 : 2 * w->lane;
    bool is_unary = strlen(vv_op_table[opcode].operands) == 1;
    VvType types[] = {vv_lanes_in(size, w->lane), vv_lanes_in(size, w->lane)};
    VvSymbolic operands[] = {{.bytes = is_unary ? b : a}, {.bytes = b}};
    VvSymbolic result = vv_sym_apply(w->terms, opcode, vv_lanes_in(size, result_lane), types, operands);
    vv_bytes_of(w->terms, result, size, out);
}

// `out` may be `bytes`.
static void invert(const Work *w, const VvByte *bytes, uint32_t size, VvByte *out) {
    VvByte given[VV_ZMM_BYTES];
    VvByte ones[VV_ZMM_BYTES];
    memcpy(given, bytes, size * sizeof *given);
    vv_fill_bytes(w->terms, 0xFF, size, ones);
    vv_bitwise_bytes(w->terms, VV_VEC_INT_XOR, given, ones, size, out);
}

static void and_not(const Work *w, VvByte *out) {
    VvByte inverted[VV_ZMM_BYTES];
    invert(w, w->a, w->size, inverted);
    vv_bitwise_bytes(w->terms, VV_VEC_INT_AND, inverted, w->b, w->size, out);
}

// The first operand is a source too.
static void ternary_logic(Work *w) {
    const VvByte *inputs[] = {vv_vector(w->machine, w->ins->operands[0].reg), w->a, w->b};
    vv_ternary_logic(w->terms, w->machine->adviser, (uint8_t)w->ins->immediate, inputs, w->size, w->out);
}

// Unlike the IR's, the processor's counts do not wrap.
static void shift_lane(Work *w, const VvByte *lane, VvTerm *count, VvByte *out) {
    VvTerms *terms = w->terms;
    VvOpcode opcode = w->ins->form.variant;
    VvTerm *fits = vv_sym_in_range(terms, count, (VvInterval){0, 63});
    if (opcode == VV_VEC_INT_RSHIFT && vv_term_is_constant(count) && count->imm[0] >= 8 * w->lane - 1) {
        vv_spread(terms, vv_sym_choose(terms, is_negative(w, lane, w->lane), UINT64_MAX, 0), w->lane, out);
    } else if (opcode == VV_VEC_INT_RSHIFT) {
        count = vv_sym_select(terms, fits, count, vv_sym_constant(terms, 63));
        vv_spread(terms, vv_sym_shift(terms, VV_TERM_ASHR, number(w, lane, w->lane, true), count), w->lane,
                  out);
    } else if (vv_term_is_constant(count) && count->imm[0] % 8 == 0 && !vv_is_one_piece(lane, w->lane)) {
        for (uint32_t k = 0; k < w->lane; k++) {
            uint64_t from = opcode == VV_VEC_INT_LSHIFT ? k - count->imm[0] / 8 : k + count->imm[0] / 8;
            out[k] = from < w->lane ? lane[from] : vv_constant_byte(terms, 0);
        }
    } else {
        VvTerm *shifted = opcode == VV_VEC_INT_LSHIFT
                              ? vv_sym_shift(terms, VV_TERM_SHL, vv_join(terms, lane, w->lane), count)
                              : vv_sym_shift(terms, VV_TERM_LSHR, number(w, lane, w->lane, false), count);
        vv_spread(terms, vv_sym_select(terms, fits, shifted, vv_sym_constant(terms, 0)), w->lane, out);
    }
}

static void shift(Work *w) {
    const VvInstruction *ins = w->ins;
    for (uint32_t at = 0; at < w->size; at += w->lane) {
        if (ins->has_immediate)
            shift_lane(w, w->b + at, vv_sym_constant(w->terms, ins->immediate & 0xFF), w->out + at);
        else if (ins->form.action == VV_DO_SHIFT_ALL)
            shift_lane(w, w->a + at, number(w, w->b, 8, false), w->out + at);
        else
            shift_lane(w, w->a + at, number(w, w->b + at, w->lane, false), w->out + at);
    }
}

// The two shifts share no bit, so they may be joined in any of three ways.
static void rotate(Work *w) {
    const VvAdviser *adviser = w->machine->adviser;
    uint32_t bits = 8 * w->lane;
    uint32_t left = (uint32_t)(w->ins->form.variant ? 0 - w->ins->immediate : w->ins->immediate) % bits;
    memcpy(w->out, w->b, sizeof w->out);
    if (left == 0)
        return;
    VvByte parts[2][VV_ZMM_BYTES];
    const VvType types[] = {vv_lanes_in(w->size, w->lane), VV_INT};
    for (uint32_t k = 0; k < 2; k++) {
        VvSymbolic operands[] = {{.bytes = w->b},
                                 {.scalar = vv_sym_constant(w->terms, k ? bits - left : left)}};
        VvSymbolic part =
            vv_sym_apply(w->terms, k ? VV_VEC_UINT_RSHIFT : VV_VEC_INT_LSHIFT, types[0], types, operands);
        vv_bytes_of(w->terms, part, w->size, parts[k]);
    }
    VvOpcode joint = adviser ? adviser->joint(adviser, parts[0], parts[1], w->size) : VV_VEC_INT_OR;
    if (joint == VV_VEC_INT_ADD)
        apply(w, joint, w->size, parts[0], parts[1], w->out);
    else
        vv_bitwise_bytes(w->terms, joint == VV_VEC_INT_XOR ? joint : VV_VEC_INT_OR, parts[0], parts[1],
                         w->size, w->out);
}

static void extend(Work *w, bool is_signed) {
    uint32_t wide = w->ins->form.variant;
    for (uint32_t k = 0; k < w->size / wide; k++) {
        const VvByte *lane = w->b + k * w->lane;
        VvByte *out = w->out + k * wide;
        if (is_signed || vv_is_one_piece(lane, w->lane)) {
            vv_spread(w->terms, number(w, lane, w->lane, is_signed), wide, out);
        } else {
            vv_fill_bytes(w->terms, 0, wide, out);
            memcpy(out, lane, w->lane * sizeof *out);
        }
    }
}

// Bit 2 of the immediate asks for the mode in MXCSR, which is the default one.
static void round_lanes(Work *w) {
    static const VvOpcode modes[] = {VV_VEC_FLOAT_RINT, VV_VEC_FLOAT_FLOOR, VV_VEC_FLOAT_CEIL,
                                     VV_VEC_FLOAT_TRUNC};
    uint64_t mode = w->ins->immediate & 4 ? 0 : w->ins->immediate & 3;
    memcpy(w->out, w->a, sizeof w->out);
    apply(w, modes[mode], w->ins->form.variant ? w->lane : w->size, w->a, w->b, w->out);
}

static VvTerm *as_double(const Work *w, VvNumber kind, const VvByte *bytes, uint32_t size) {
    if (kind == VV_NUMBER_INTEGER || kind == VV_NUMBER_LONG)
        return vv_sym_float1(w->terms, VV_FP_FROM_INT, number(w, bytes, size, true));
    VvTerm *bits = vv_join(w->terms, bytes, size);
    return kind == VV_NUMBER_SINGLE ? vv_sym_float1(w->terms, VV_FP_FROM_SINGLE, bits) : bits;
}

static void from_double(const Work *w, VvNumber kind, VvTerm *x, uint32_t size, VvByte *out) {
    if (kind == VV_NUMBER_SINGLE)
        x = vv_sym_float1(w->terms, VV_FP_TO_SINGLE, x);
    else if (kind != VV_NUMBER_DOUBLE)
        x = vv_sym_truncate(w->terms, kind == VV_NUMBER_NEAREST ? vv_sym_float1(w->terms, VV_FP_RINT, x) : x,
                            size);
    vv_spread(w->terms, x, size, out);
}

// Returns how many bytes it made.
static uint32_t convert(Work *w) {
    VvNumber from = w->ins->form.lane;
    VvNumber to = w->ins->form.variant;
    uint32_t source_size = vv_operand_bytes(vv_source(w->ins, 0));
    uint32_t from_size = from == VV_NUMBER_DOUBLE || from == VV_NUMBER_LONG ? 8 : 4;
    uint32_t to_size = to == VV_NUMBER_DOUBLE || to == VV_NUMBER_LONG ? 8 : 4;
    if (w->ins->form.action == VV_DO_CONVERT_LOW) {
        VvTerm *x = as_double(w, from, w->b, from == VV_NUMBER_INTEGER ? source_size : from_size);
        memcpy(w->out, w->a, sizeof w->out);
        from_double(w, to, x, to == VV_NUMBER_INTEGER || to == VV_NUMBER_NEAREST ? w->size : to_size, w->out);
        return w->size;
    }
    uint32_t count = from_size > to_size ? source_size / from_size : w->size / to_size;
    for (uint32_t k = 0; k < count; k++)
        from_double(w, to, as_double(w, from, w->b + k * from_size, from_size), to_size,
                    w->out + k * to_size);
    return count * to_size;
}

static VvTerm *float_at(const Work *w, const VvByte *bytes) {
    return as_double(w, w->lane == 4 ? VV_NUMBER_SINGLE : VV_NUMBER_DOUBLE, bytes, w->lane);
}

// The immediate of cmpps and its like. Bit 2 negates. The legacy form lacks bit 3, and also bit 4, which
// only says which NaNs signal.
enum { EQUAL = 0, LESS, AT_MOST, UNORDERED, NEGATES = 4, EQUAL_OR_UNORDERED = 8, NOT_AT_LEAST, NOT_GREATER };

static VvTerm *float_predicate(VvTerms *terms, uint64_t predicate, VvTerm *a, VvTerm *b) {
    switch (predicate) {
    case EQUAL: return vv_sym_float2(terms, VV_FP_EQ, a, b);
    case LESS: return vv_sym_float2(terms, VV_FP_LT, a, b);
    case AT_MOST: return vv_sym_float2(terms, VV_FP_LE, a, b);
    case UNORDERED:
        return vv_sym_not(terms, vv_sym_and(terms, float_predicate(terms, EQUAL, a, a),
                                            float_predicate(terms, EQUAL, b, b)));
    case EQUAL_OR_UNORDERED:
        return vv_sym_not(
            terms, vv_sym_or(terms, float_predicate(terms, LESS, a, b), float_predicate(terms, LESS, b, a)));
    case NOT_AT_LEAST: return vv_sym_not(terms, float_predicate(terms, AT_MOST, b, a));
    case NOT_GREATER: return vv_sym_not(terms, float_predicate(terms, LESS, b, a));
    default: return vv_sym_constant(terms, 0);
    }
}

static void compare_floats(Work *w) {
    uint64_t predicate = w->ins->immediate & (w->ins->is_vex ? 0xB : 0x3);
    uint64_t if_true = w->ins->immediate & NEGATES ? 0 : UINT64_MAX;
    memcpy(w->out, w->a, sizeof w->out);
    for (uint32_t at = 0; at < (w->ins->form.variant ? w->lane : w->size); at += w->lane) {
        VvTerm *a = float_at(w, w->a + at);
        VvTerm *holds = float_predicate(w->terms, predicate, a, float_at(w, w->b + at));
        vv_spread(w->terms, vv_sym_choose(w->terms, holds, if_true, ~if_true), w->lane, w->out + at);
    }
}

// The immediate of vpcmpd and its like is that of cmpps, with "never" for "unordered".
static void compare_integers(Work *w) {
    uint64_t predicate = w->ins->immediate & 3;
    if (predicate == EQUAL)
        apply(w, VV_VEC_INT_EQ, w->size, w->a, w->b, w->out);
    else if (predicate == LESS)
        apply(w, w->ins->form.variant, w->size, w->b, w->a, w->out);
    else if (predicate == AT_MOST)
        apply(w, w->ins->form.variant, w->size, w->a, w->b, w->out);
    else
        vv_fill_bytes(w->terms, 0, w->size, w->out);
    if ((predicate == AT_MOST) != ((w->ins->immediate & NEGATES) != 0))
        invert(w, w->out, w->size, w->out);
}

// The lane of the result at `at` has the sign of this bit of `tested`.
static void respell_test(Work *w, const VvByte *tested, uint32_t at, uint32_t bit) {
    VvTerm *plain = is_negative(w, w->out + at, w->lane);
    VvTerm *is_set = vv_bit_of_lane(w->terms, w->machine->adviser, plain, tested + at, w->lane, bit);
    if (is_set != plain)
        vv_spread(w->terms, vv_sym_choose(w->terms, is_set, UINT64_MAX, 0), w->lane, w->out + at);
}

static void test_lanes(Work *w) {
    vv_bitwise_bytes(w->terms, VV_VEC_INT_AND, w->a, w->b, w->size, w->mask);
    apply(w, VV_VEC_INT_IS_TRUE, w->size, NULL, w->mask, w->out);
    for (uint32_t at = 0; at < w->size; at += w->lane) {
        uint64_t bits =
            vv_are_constant(w->b + at, w->lane) ? vv_join(w->terms, w->b + at, w->lane)->imm[0] : 0;
        if (__builtin_popcountll(bits) == 1)
            respell_test(w, w->a, at, (uint32_t)__builtin_ctzll(bits));
    }
    if (w->ins->form.variant)
        invert(w, w->out, w->size, w->out);
}

static void test_bits(Work *w) {
    vv_bitwise_bytes(w->terms, VV_VEC_INT_AND, w->a, w->b, w->size, w->out);
    VvTerm *zero = vv_all_zero(w->terms, w->out, w->size);
    and_not(w, w->out);
    w->machine->flags =
        (VvFlags){.kind = VV_FLAGS_GIVEN, .a = zero, .b = vv_all_zero(w->terms, w->out, w->size)};
}

static void sign_bits(Work *w) {
    uint32_t lanes = vv_source(w->ins, 0)->size / w->lane;
    if (w->ins->operands[0].kind != VV_IN_MASK) {
        vv_spread(w->terms, vv_sym_mask_bits(w->terms, w->b, w->lane, lanes), w->size, w->out);
        return;
    }
    memcpy(w->out, w->b, sizeof w->out);
    for (uint32_t at = 0; at < w->size; at += w->lane)
        respell_test(w, w->b, at, 8 * w->lane - 1);
}

// Neighbours with one condition are chosen together, as long as that splits no term.
static void blend_by_sign(Work *w) {
    VvTerm *signs[VV_ZMM_BYTES] = {0};
    for (uint32_t at = 0; at < w->size; at += w->lane)
        signs[at] = is_negative(w, w->mask + at, w->lane);
    for (uint32_t at = 0, size = 0; at < w->size; at += size) {
        size = vv_piece_at(w->mask, at, w->size);
        size = vv_piece_at(w->a, at, at + size);
        size = vv_piece_at(w->b, at, at + size);
        size = VV_MAX(size, w->lane);
        for (uint32_t k = w->lane; k < size; k += w->lane)
            size = signs[at + k] == signs[at] ? size : w->lane;
        VvTerm *if_set = vv_join(w->terms, w->b + at, size);
        vv_spread(w->terms, vv_sym_select(w->terms, signs[at], if_set, vv_join(w->terms, w->a + at, size)),
                  size, w->out + at);
    }
}

// Fills w->out, and returns how many of its bytes the first operand gets.
static uint32_t compute(Work *w) {
    VvForm form = w->ins->form;
    switch (form.action) {
    case VV_DO_LANES: apply(w, form.variant, w->size, w->a, w->b, w->out); break;
    case VV_DO_LOW_LANE:
        memcpy(w->out, w->a, sizeof w->out);
        apply(w, form.variant, w->lane, w->a, w->b, w->out);
        break;
    case VV_DO_ADD_SUBTRACT:
        for (uint32_t at = 0; at < w->size; at += w->lane)
            apply(w, at / w->lane % 2 ? VV_VEC_FLOAT_ADD : VV_VEC_FLOAT_SUB, w->lane, w->a + at, w->b + at,
                  w->out + at);
        break;
    case VV_DO_BITWISE: vv_bitwise_bytes(w->terms, form.variant, w->a, w->b, w->size, w->out); break;
    case VV_DO_AND_NOT: and_not(w, w->out); break;
    case VV_DO_SHIFT_ALL:
    case VV_DO_SHIFT_EACH: shift(w); break;
    case VV_DO_EXTEND_SIGNED:
    case VV_DO_EXTEND_UNSIGNED: extend(w, form.action == VV_DO_EXTEND_SIGNED); break;
    case VV_DO_CONVERT:
    case VV_DO_CONVERT_LOW: return convert(w);
    case VV_DO_ROUND: round_lanes(w); break;
    case VV_DO_COMPARE_FLOATS: compare_floats(w); break;
    case VV_DO_SIGN_BITS: sign_bits(w); break;
    case VV_DO_COMPARE_INTEGERS: compare_integers(w); break;
    case VV_DO_TEST_LANES: test_lanes(w); break;
    case VV_DO_TERNARY_LOGIC: ternary_logic(w); break;
    case VV_DO_ROTATE_LANES: rotate(w); break;
    case VV_DO_BLEND_BY_SIGN: blend_by_sign(w); break;
    default: vv_unknown_bytes(w->terms, w->size, w->out); break;
    }
    return w->size;
}

void vv_lift_arithmetic(VvMachine *machine, const VvInstruction *ins) {
    bool gives_mask = ins->operands[0].kind == VV_IN_MASK;
    Work w = {.machine = machine,
              .terms = machine->terms,
              .ins = ins,
              .size = ins->operands[gives_mask].size,
              .lane = ins->form.lane};
    uint32_t masks = ins->form.action == VV_DO_BLEND_BY_SIGN;
    if (masks)
        vv_read_bytes(machine, vv_source(ins, 0), w.mask);
    vv_read_bytes(machine, vv_source(ins, masks), w.b);
    if (ins->count > 1 + gives_mask)
        vv_read_bytes(machine, vv_source(ins, masks + 1), w.a);
    if (ins->form.action == VV_DO_TEST_BITS) {
        test_bits(&w);
    } else if (ins->form.action == VV_DO_ORDER_FLOATS) {
        VvTerm *a = float_at(&w, w.a);
        machine->flags = (VvFlags){.kind = VV_FLAGS_FLOATS, .a = a, .b = float_at(&w, w.b)};
    } else if (gives_mask) {
        vv_write_signs(machine, ins, w.out, compute(&w));
    } else {
        vv_write_bytes(machine, ins, w.out, compute(&w));
    }
}

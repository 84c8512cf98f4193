#include "oracle/lifter/bytes.h"

#include <assert.h>

bool vv_same_bytes(const VvByte *a, const VvByte *b, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        if (a[k].term != b[k].term || a[k].index != b[k].index)
            return false;
    return true;
}

void vv_fill_bytes(VvTerms *terms, uint64_t value, uint32_t count, VvByte *out) {
    VvByte byte = vv_constant_byte(terms, value);
    for (uint32_t k = 0; k < count; k++)
        out[k] = byte;
}

void vv_unknown_bytes(VvTerms *terms, uint32_t count, VvByte *out) {
    for (uint32_t at = 0; at < count; at += 8)
        vv_spread(terms, vv_sym_unknown(terms, 64), VV_MIN(count - at, 8), out + at);
}

void vv_spread(VvTerms *terms, VvTerm *term, uint32_t count, VvByte *out) {
    vv_bytes_of(terms, (VvSymbolic){.scalar = term}, count, out);
}

void vv_bytes_of(VvTerms *terms, VvSymbolic value, uint32_t count, VvByte *out) {
    assert(value.scalar || value.bytes);
    for (uint32_t k = 0; k < count; k++) {
        out[k] = value.scalar ? (VvByte){value.scalar, k} : value.bytes[k];
        if (vv_term_is_constant(out[k].term))
            out[k] = vv_constant_byte(terms, out[k].term->imm[0] >> 8 * out[k].index);
    }
}

bool vv_are_constant(const VvByte *bytes, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        if (!vv_term_is_constant(bytes[k].term))
            return false;
    return true;
}

VvTerm *vv_join(VvTerms *terms, const VvByte *bytes, uint32_t count) {
    if (!vv_are_constant(bytes, count))
        return vv_sym_join_bytes(terms, bytes, count);
    uint64_t value = 0;
    for (uint32_t k = 0; k < count; k++)
        value |= bytes[k].term->imm[0] << 8 * k;
    return vv_sym_constant(terms, value);
}

bool vv_is_one_piece(const VvByte *bytes, uint32_t count) {
    bool is_mask = vv_term_is_mask(bytes[0].term);
    for (uint32_t k = 1; k < count; k++)
        if (bytes[k].term != bytes[0].term || (!is_mask && bytes[k].index != bytes[0].index + k))
            return vv_are_constant(bytes, count);
    return true;
}

uint32_t vv_piece_at(const VvByte *bytes, uint32_t at, uint32_t end) {
    uint32_t size = 8;
    while (size > 1 && (at % size != 0 || at + size > end || !vv_is_one_piece(bytes + at, size)))
        size /= 2;
    return size;
}

VvTerm *vv_all_zero(VvTerms *terms, const VvByte *bytes, uint32_t count) {
    VvTerm *each[VV_MAX_VECTOR_BYTES];
    uint32_t pieces = 0;
    for (uint32_t at = 0, size = 0; at < count; at += size) {
        size = vv_piece_at(bytes, at, count);
        each[pieces++] =
            vv_sym_is_zero(terms, vv_sym_wrap(terms, vv_join(terms, bytes + at, size), 8 * size, false));
    }
    return vv_sym_bitwise(terms, VV_TERM_AND, each, pieces);
}

void vv_select_bytes(VvTerms *terms, VvTerm *condition, const VvByte *a, const VvByte *b, uint32_t count,
                     VvByte *out) {
    for (uint32_t at = 0, size = 0; at < count; at += size) {
        size = vv_piece_at(b, at, at + vv_piece_at(a, at, count));
        VvTerm *if_true = vv_join(terms, a + at, size);
        vv_spread(terms, vv_sym_select(terms, condition, if_true, vv_join(terms, b + at, size)), size,
                  out + at);
    }
}

// Masks and merges only choose bytes. False if some byte has to be computed.
static bool choose_bytes(VvTerms *terms, VvTermKind kind, const VvByte *a, const VvByte *b, uint32_t count,
                         VvByte *out) {
    for (uint32_t k = 0; k < count; k++)
        if (!vv_sym_choose_byte(terms, kind, a[k], b[k], &out[k]))
            return false;
    // A rule may name a constant byte in any way, and the lifter reads only one.
    vv_bytes_of(terms, (VvSymbolic){.bytes = out}, count, out);
    return true;
}

// A constant is sign-extended, so that a lane of ones is a word of ones, as a comparison's mask is.
static VvTerm *bitwise_operand(VvTerms *terms, const VvByte *bytes, uint32_t count) {
    VvTerm *term = vv_join(terms, bytes, count);
    return vv_term_is_constant(term) ? vv_sym_wrap(terms, term, 8 * count, true) : term;
}

static void bitwise_block(VvTerms *terms, VvTermKind kind, const VvByte *a, const VvByte *b, uint32_t count,
                          uint32_t block, VvByte *out) {
    // A lane that is masked in part stays one term, or all that is computed from it would fall apart.
    if (count <= block && choose_bytes(terms, kind, a, b, count, out) &&
        (kind != VV_TERM_AND || vv_is_one_piece(out, count)))
        return;
    if (count <= block && block <= 8 && vv_is_one_piece(a, count) && vv_is_one_piece(b, count)) {
        VvTerm *args[] = {bitwise_operand(terms, a, count), bitwise_operand(terms, b, count)};
        vv_spread(terms, vv_sym_bitwise(terms, kind, args, 2), count, out);
        return;
    }
    uint32_t step = count <= block ? block / 2 : block;
    for (uint32_t at = 0; at < count; at += step)
        bitwise_block(terms, kind, a + at, b + at, VV_MIN(count - at, step), step, out + at);
}

VvTermKind vv_bitwise_kind(VvOpcode opcode) {
    if (opcode == VV_VEC_INT_AND)
        return VV_TERM_AND;
    return opcode == VV_VEC_INT_OR ? VV_TERM_OR : VV_TERM_XOR;
}

void vv_bitwise_bytes(VvTerms *terms, VvOpcode opcode, const VvByte *a, const VvByte *b, uint32_t count,
                      VvByte *out) {
    bitwise_block(terms, vv_bitwise_kind(opcode), a, b, count, 8, out);
}

static bool are_zeros(const VvByte *bytes, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        if (!vv_term_is_value(bytes[k].term, 0))
            return false;
    return true;
}

void vv_compare_lanes(VvTerms *terms, VvOpcode opcode, VvType type, const VvByte *a, const VvByte *b,
                      VvByte *out) {
    uint32_t size = type.lane_bytes;
    const VvType types[] = {vv_lanes_in(size, size), vv_lanes_in(size, size)};
    for (uint32_t at = 0; at < vv_type_bytes(type); at += size) {
        const VvSymbolic operands[] = {{.bytes = a + at}, {.bytes = b + at}};
        if (!are_zeros(a + at, size) && !are_zeros(b + at, size)) {
            vv_bytes_of(terms, vv_sym_apply(terms, opcode, types[0], types, operands), size, out + at);
            continue;
        }
        VvTerm *other = vv_join(terms, (are_zeros(a + at, size) ? b : a) + at, size);
        VvTerm *differs = vv_sym_is_nonzero(terms, vv_sym_wrap(terms, other, 8 * size, false));
        uint64_t if_so = opcode == VV_VEC_INT_NE ? UINT64_MAX : 0;
        vv_spread(terms, vv_sym_choose(terms, differs, if_so, ~if_so), size, out + at);
    }
}

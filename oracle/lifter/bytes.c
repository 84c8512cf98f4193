#include "oracle/lifter/bytes.h"

void vv_fill_bytes(VvTerms *terms, uint64_t value, uint32_t count, VvByte *out) {
    VvByte byte = vv_constant_byte(terms, value);
    for (uint32_t k = 0; k < count; k++)
        out[k] = byte;
}

void vv_unknown_bytes(VvTerms *terms, uint32_t count, VvByte *out) {
    for (uint32_t at = 0; at < count; at += 8)
        vv_spread(terms, vv_sym_unknown(terms, 64), count - at < 8 ? count - at : 8, out + at);
}

static VvByte settled(VvTerms *terms, VvByte byte) {
    return vv_term_is_constant(byte.term) ? vv_constant_byte(terms, byte.term->imm[0] >> 8 * byte.index)
                                          : byte;
}

void vv_spread(VvTerms *terms, VvTerm *term, uint32_t count, VvByte *out) {
    for (uint32_t k = 0; k < count; k++)
        out[k] = settled(terms, (VvByte){term, k});
}

void vv_bytes_of(VvTerms *terms, VvSymbolic value, uint32_t count, VvByte *out) {
    for (uint32_t k = 0; k < count; k++)
        out[k] = settled(terms, value.scalar ? (VvByte){value.scalar, k} : value.bytes[k]);
}

static bool as_constant(const VvByte *bytes, uint32_t count, uint64_t *value) {
    *value = 0;
    for (uint32_t k = 0; k < count; k++) {
        if (!vv_term_is_constant(bytes[k].term))
            return false;
        *value |= bytes[k].term->imm[0] << 8 * k;
    }
    return true;
}

VvTerm *vv_join(VvTerms *terms, const VvByte *bytes, uint32_t count) {
    uint64_t value = 0;
    return as_constant(bytes, count, &value) ? vv_sym_constant(terms, value)
                                             : vv_sym_join_bytes(terms, bytes, count);
}

bool vv_is_one_piece(const VvByte *bytes, uint32_t count) {
    uint64_t value = 0;
    bool is_mask = vv_term_is_mask(bytes[0].term);
    for (uint32_t k = 1; k < count; k++)
        if (bytes[k].term != bytes[0].term || (!is_mask && bytes[k].index != bytes[0].index + k))
            return as_constant(bytes, count, &value);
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

static bool is_clear(VvByte byte) {
    return (byte.term->may_set >> 8 * byte.index & 0xFF) == 0;
}

// Masks and merges only choose bytes. False if some byte has to be computed.
static bool choose_bytes(VvTerms *terms, VvTermKind kind, const VvByte *a, const VvByte *b, uint32_t count,
                         VvByte *out) {
    for (uint32_t k = 0; k < count; k++) {
        bool is_and = kind == VV_TERM_AND;
        if (vv_same_byte(a[k], b[k]))
            out[k] = kind == VV_TERM_XOR ? vv_constant_byte(terms, 0) : a[k];
        else if (is_and ? vv_term_is_value(b[k].term, 0xFF) || is_clear(a[k]) : is_clear(b[k]))
            out[k] = a[k];
        else if (is_and ? vv_term_is_value(a[k].term, 0xFF) || is_clear(b[k]) : is_clear(a[k]))
            out[k] = b[k];
        else
            return false;
    }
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
        bitwise_block(terms, kind, a + at, b + at, count - at < step ? count - at : step, step, out + at);
}

void vv_bitwise_bytes(VvTerms *terms, VvOpcode opcode, const VvByte *a, const VvByte *b, uint32_t count,
                      VvByte *out) {
    VvTermKind kind = opcode == VV_VEC_INT_AND  ? VV_TERM_AND
                      : opcode == VV_VEC_INT_OR ? VV_TERM_OR
                                                : VV_TERM_XOR;
    bitwise_block(terms, kind, a, b, count, 8, out);
}

void vv_apply_to_bytes(VvTerms *terms, VvOpcode opcode, VvType operand_type, VvType result_type,
                       const VvByte *const operands[3], VvByte *out) {
    VvRef refs[] = {0, 1, 2};
    VvOp inputs[3] = {0};
    VvSymbolic values[3] = {0};
    VvOp op = {.opcode = opcode, .type = result_type, .args = refs};
    for (; op.arg_count < 3 && operands[op.arg_count]; op.arg_count++) {
        inputs[op.arg_count].type = operand_type;
        values[op.arg_count].bytes = operands[op.arg_count];
    }
    VvTrace trace = {.ops = {inputs, 3, 3}};
    vv_bytes_of(terms, vv_sym_compute_vector(terms, &trace, &op, values), vv_type_bytes(result_type), out);
}

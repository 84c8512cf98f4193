// The arithmetic of pixels and sound: interleaved channels, fixed point, divisions by constants, and moved
// bytes.
#include <assert.h>

#include "fuzz/generate/generator.h"
#include "text/vocabulary.h"

enum { MOST_CHANNELS = 4 };

__extension__ typedef unsigned __int128 Wide;

typedef struct Frame {
    VvRef channels[MOST_CHANNELS];
    uint32_t count;
    const VvDescr *descr;
    uint32_t first; // the channel that a formula takes first
} Frame;

static VvRef channel(const Frame *frame, uint32_t k) {
    assert(frame->count != 0);
    return frame->channels[(frame->first + k) % frame->count];
}

// Now and then one off, so that a pattern which is matched too loosely shows.
static int64_t about(Generator *g, int64_t constant) {
    return vv_chance(g, 10) ? vv_wrap_add(constant, vv_chance(g, 2) ? 1 : -1) : constant;
}

static VvRef either_order(Generator *g, VvOpcode opcode, VvRef x, VvRef y) {
    return vv_chance(g, 4) ? vv_gen_op2(g, opcode, y, x) : vv_gen_op2(g, opcode, x, y);
}

static VvRef times(Generator *g, VvRef x, int64_t factor) {
    return either_order(g, VV_INT_MUL, x, vv_add_int(g->draft.b, factor));
}

static VvRef shifted_down(Generator *g, VvRef x, int64_t count) {
    return vv_gen_with(g, vv_chance(g, 5) ? VV_UINT_RSHIFT : VV_INT_RSHIFT, x, count);
}

static VvRef weighted_sum(Generator *g, const Frame *frame) {
    static const int64_t weights[] = {1,    -1, 2,   29,  77,   150,   127,   128,    -128,
                                      -100, 64, 255, 298, -208, 16384, 32767, -32768, 32768};
    VvRef sum = vv_chance(g, 3) ? vv_add_int(g->draft.b, 128) : VV_NONE;
    bool has_small_weights = vv_chance(g, 2);
    for (uint32_t k = 0; k < VV_MAX(frame->count, 2); k++) {
        int64_t weight = has_small_weights ? weights[vv_choose(g, 11)] : VV_CHOOSE(g, weights);
        VvRef x = vv_chance(g, 6) ? vv_gen_with(g, VV_INT_SUB, channel(frame, k), 128) : channel(frame, k);
        VvRef term =
            vv_chance(g, 8) ? vv_gen_op2(g, VV_INT_MUL, x, channel(frame, k + 1)) : times(g, x, weight);
        sum = sum == VV_NONE ? term : vv_gen_op2(g, vv_chance(g, 6) ? VV_INT_SUB : VV_INT_ADD, sum, term);
    }
    return vv_chance(g, 4) ? sum : shifted_down(g, sum, vv_chance(g, 2) ? 8 : 15);
}

static VvRef fixed_point(Generator *g, const Frame *frame) {
    static const int64_t counts[] = {7, 8, 14, 15, 15, 16, 16, 17, 23, 31, 32, 33, 40};
    static const int64_t factors[] = {300,   23170, 32767,     32768,     -32768,     65535,
                                      65536, -5000, INT32_MAX, INT32_MIN, 3000000000, UINT32_MAX};
    int64_t count = VV_CHOOSE(g, counts);
    VvRef product = vv_chance(g, 2) ? vv_gen_op2(g, VV_INT_MUL, channel(frame, 0), channel(frame, 1))
                                    : times(g, channel(frame, 0), VV_CHOOSE(g, factors));
    if (vv_chance(g, 2))
        product = vv_gen_with(g, VV_INT_ADD, product, about(g, INT64_C(1) << (count - 1)));
    return shifted_down(g, product, count);
}

static VvRef blended(Generator *g, const Frame *frame) {
    VvRef weight = channel(frame, 2);
    VvRef rest = vv_gen_op2(g, VV_INT_SUB, vv_add_int(g->draft.b, about(g, 255)), weight);
    VvRef first = either_order(g, VV_INT_MUL, channel(frame, 0), weight);
    return vv_gen_op2(g, VV_INT_ADD, first, either_order(g, VV_INT_MUL, channel(frame, 1), rest));
}

// As a division; as C compilers make it, for items of that size; or as PyPy does.
static VvRef quotient(Generator *g, VvRef x, int64_t divisor, const VvDescr *descr) {
    int bits = 63 - __builtin_clzll((uint64_t)divisor);
    uint32_t way = vv_choose(g, 3);
    if (way == 0)
        return vv_gen_with(g, VV_INT_FLOORDIV, x, divisor);
    VvRef sign = descr->element == 'S' ? vv_gen_with(g, VV_INT_RSHIFT, x, 63) : VV_NONE;
    if (way == 1) {
        bits += 8 * (int)VV_MIN(descr->size, 4) + (int)vv_choose(g, 2);
        int64_t factor = about(g, (int64_t)(((Wide)1 << bits) / (uint64_t)divisor + 1));
        VvRef low = shifted_down(g, times(g, x, factor), bits);
        return sign == VV_NONE ? low : vv_gen_op2(g, VV_INT_SUB, low, sign);
    }
    int64_t factor = (int64_t)(((Wide)1 << (64 + bits)) / (uint64_t)divisor + 1);
    x = sign == VV_NONE ? x : vv_gen_op2(g, VV_INT_XOR, x, sign);
    x = vv_gen_with(g, VV_UINT_RSHIFT, vv_gen_with(g, VV_UINT_MUL_HIGH, x, factor), bits);
    return sign == VV_NONE ? x : vv_gen_op2(g, VV_INT_XOR, x, sign);
}

static VvRef divided(Generator *g, const Frame *frame) {
    static const int64_t divisors[] = {3, 5, 6, 7, 7, 10, 10, 12, 14, 60, 100, 255, 255, 1000, 65535, 86400};
    int64_t divisor = VV_CHOOSE(g, divisors);
    VvRef x = channel(frame, 0);
    if (vv_chance(g, 3))
        x = frame->descr->size == 1 && vv_chance(g, 2) ? blended(g, frame)
                                                       : vv_gen_op2(g, VV_INT_ADD, x, channel(frame, 1));
    VvRef whole = quotient(g, x, divisor, frame->descr);
    return vv_chance(g, 2) ? whole : vv_gen_op2(g, VV_INT_SUB, x, times(g, whole, about(g, divisor)));
}

// Each byte of the result is a byte of a channel, or a constant.
static VvRef moved_bytes(Generator *g, const Frame *frame, uint32_t bytes) {
    static const VvOpcode joins[] = {VV_INT_OR, VV_INT_OR, VV_INT_ADD, VV_INT_XOR};
    VvOpcode join = VV_CHOOSE(g, joins);
    uint32_t turn = vv_choose(g, 8);
    bool reverses = vv_chance(g, 2);
    VvRef result = VV_NONE;
    for (uint32_t k = 0; k < bytes; k++) {
        uint32_t from = (reverses ? bytes - 1 - k : k + turn) + frame->first;
        assert(frame->count != 0);
        VvRef x = frame->channels[from / frame->descr->size % frame->count];
        VvRef byte =
            from % frame->descr->size ? shifted_down(g, x, 8 * (int64_t)(from % frame->descr->size)) : x;
        byte = vv_chance(g, 8) ? byte : vv_gen_with(g, VV_INT_AND, byte, UINT8_MAX);
        byte = vv_chance(g, 10) ? vv_add_int(g->draft.b, UINT8_MAX) : byte;
        byte = k ? vv_gen_with(g, VV_INT_LSHIFT, byte, 8 * (int64_t)k) : byte;
        result = result == VV_NONE ? byte : either_order(g, join, result, byte);
    }
    return result;
}

static VvRef choose(Generator *g, VvRef condition, VvRef x, VvRef y) {
    bool is_float = vv_gen_type(g, x).kind == VV_KIND_FLOAT;
    return vv_add3(g->draft.b, is_float ? VV_FLOAT_SELECT : VV_INT_SELECT, condition, x, y);
}

// Both tests are on x itself.
static VvRef clamped(Generator *g, VvRef x, VvRef low, VvRef high) {
    VvOpcode less = vv_gen_type(g, x).kind == VV_KIND_FLOAT ? VV_FLOAT_LT : VV_INT_LT;
    VvRef is_low = vv_gen_op2(g, less, x, low);
    VvRef is_high = vv_gen_op2(g, less, high, x);
    return vv_chance(g, 2) ? choose(g, is_low, low, choose(g, is_high, high, x))
                           : choose(g, is_high, high, choose(g, is_low, low, x));
}

static VvRef real(Generator *g, double value) {
    return vv_add_const(g->draft.b, VV_FLOAT, (int64_t)vv_double_bits(value));
}

static VvRef through_floats(Generator *g, const Frame *frame) {
    static const double scales[] = {0.5, -4, 256, 3, 0x1p-126, 0x1p127, 0x1p1023, 0x1p-1022, 1e6, 1e12};
    static const double bounds[] = {-1, 0, -0.0, 1, 100, 32767};
    VvRef x = vv_gen_op1(g, VV_INT_TO_FLOAT, channel(frame, 0));
    x = vv_gen_op2(g, vv_chance(g, 2) ? VV_FLOAT_DIV : VV_FLOAT_MUL, x, real(g, VV_CHOOSE(g, scales)));
    if (vv_chance(g, 3))
        x = vv_gen_op1(g, VV_SINGLE_TO_FLOAT, channel(frame, 0));
    else if (vv_chance(g, 2))
        x = vv_gen_op1(g, VV_SINGLE_TO_FLOAT, vv_gen_op1(g, VV_FLOAT_TO_SINGLE, x));
    static const VvOpcode roundings[] = {VV_FLOAT_FLOOR, VV_FLOAT_CEIL, VV_FLOAT_TRUNC, VV_FLOAT_RINT};
    if (vv_chance(g, 4)) {
        x = vv_gen_op2(g, VV_FLOAT_MUL, x, vv_gen_invariant(g, true));
        x = vv_gen_op1(g, VV_SINGLE_TO_FLOAT, vv_gen_op1(g, VV_FLOAT_TO_SINGLE, x));
    }
    if (vv_chance(g, 4))
        x = vv_gen_op1(g, VV_CHOOSE(g, roundings), x);
    if (vv_chance(g, 2)) {
        VvRef low = real(g, VV_CHOOSE(g, bounds));
        x = clamped(g, x, low, real(g, VV_CHOOSE(g, bounds)));
    }
    if (vv_chance(g, 3))
        x = vv_gen_op1(g, vv_chance(g, 2) ? VV_FLOAT_NEG : VV_FLOAT_ABS, x);
    return vv_gen_op1(g, vv_chance(g, 2) ? VV_FLOAT_TO_SINGLE : VV_FLOAT_TO_INT, x);
}

static VvRef formula(Generator *g, const Frame *frame, const VvDescr *to) {
    VvRef x = VV_NONE;
    switch (vv_choose(g, 8)) {
    case 0: return channel(frame, 0);
    case 1: return moved_bytes(g, frame, to->size);
    case 2: return divided(g, frame);
    case 3: x = vv_chance(g, 2) ? divided(g, frame) : through_floats(g, frame); break;
    case 4:
    case 5: x = fixed_point(g, frame); break;
    default: x = weighted_sum(g, frame); break;
    }
    if (vv_chance(g, 2) || to->size > 2)
        return x;
    bool is_signed = to->element == 'S';
    int64_t high = (int64_t)(vv_byte_mask(to->size) >> is_signed);
    VvRef low = vv_add_int(g->draft.b, about(g, is_signed ? -high - 1 : 0));
    return clamped(g, x, low, vv_add_int(g->draft.b, about(g, high)));
}

static VvRef index_of(Generator *g, uint32_t stride, uint32_t offset) {
    return vv_gen_with(g, VV_INT_ADD, vv_gen_with(g, VV_INT_MUL, g->counter, stride), offset);
}

// The channels lie side by side, maybe with one more that is not read; or in arrays of their own; or are
// neighbours.
static Frame load_frame(Generator *g) {
    static const uint32_t sizes[] = {1, 1, 1, 2, 2, 4, 4, 8};
    Frame frame = {.count = 1 + vv_choose(g, MOST_CHANNELS)};
    uint32_t size = VV_CHOOSE(g, sizes);
    frame.descr = vv_array_descr(vv_chance(g, size == 1 ? 6 : 2) ? 'S' : 'U', size);
    uint32_t layout = vv_choose(g, 5);
    uint32_t stride = layout < 3 ? frame.count + (layout == 2) : 1;
    VvRef base = VV_NONE;
    for (uint32_t k = 0; k < frame.count; k++) {
        base = k == 0 || layout == 3 ? vv_draft_input(&g->draft, VV_INT) : base;
        frame.channels[k] =
            vv_gen_access(g, VV_GETARRAYITEM_RAW_I, frame.descr, base, index_of(g, stride, k), VV_NONE);
    }
    return frame;
}

void vv_gen_signal(Generator *g) {
    Frame frame = load_frame(g);
    const VvDescr *descr = vv_chance(g, 3) ? vv_gen_descr(g, false) : frame.descr;
    uint32_t count = vv_chance(g, 2) ? 1 : 1 + vv_choose(g, MOST_CHANNELS);
    uint32_t odd = vv_choose(g, 2 * MOST_CHANNELS); // the channel that is only copied or filled, if any
    uint32_t turn = vv_choose(g, MOST_CHANNELS);
    VvRef filler = vv_chance(g, 2) ? channel(&frame, odd) : vv_add_int(g->draft.b, UINT8_MAX);
    VvRef base = vv_draft_input(&g->draft, VV_INT);
    GenChoices choices = g->choices;
    for (uint32_t k = 0; k < count; k++) {
        g->choices = choices;
        frame.first = k * turn;
        VvRef value = k == odd && count > 1 ? filler : formula(g, &frame, descr);
        vv_gen_access(g, VV_SETARRAYITEM_RAW, descr, base, index_of(g, count, k), value);
    }
}

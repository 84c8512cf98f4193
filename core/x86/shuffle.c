/* Lowers any rearrangement of the bytes of registers of 16 or 32, trying the cheapest instructions first.
 *
 * Most AVX2 shuffles work on each 16-byte half alone. One that crosses halves is split into a step that stays
 * inside them and a step that moves whole halves or 8-byte words, in whichever order fits. Each split leaves
 * fewer sources or no crossing, so the recursion is a few levels deep. */
#include "x86/lower.h"

#include <assert.h>

// Bytes of the second source are numbered from here, and its halves from 2.
enum { SECOND = YMM_BYTES, HALF = XMM_BYTES };

static Value *apply(Lir *lir, const Shuffle *s, ZydisMnemonic mnemonic, Value *a, Value *b, int immediate) {
    return vv_lir_packed(lir, mnemonic, s->size, a, b, immediate);
}

static Shuffle like(const Shuffle *s, uint32_t size) {
    Shuffle result = *s;
    result.size = size;
    for (uint32_t k = 0; k < YMM_BYTES; k++)
        result.from[k] = ANY_BYTE;
    return result;
}

bool vv_as_elements(const int16_t *from, int count, int unit, int *elements) {
    int rank = __builtin_ctz((unsigned)unit);
    for (int k = 0; k < count >> rank; k++)
        elements[k] = ANY_BYTE;
    for (int k = 0; k < count; k++) {
        if (from[k] == ANY_BYTE)
            continue;
        int element = from[k] == ZERO_BYTE ? ZERO_BYTE : from[k] >> rank;
        if ((from[k] >= 0 && ((from[k] ^ k) & (unit - 1))) ||
            (elements[k >> rank] != ANY_BYTE && elements[k >> rank] != element))
            return false;
        elements[k >> rank] = element;
    }
    return true;
}

// Whether each byte keeps these bits of its position.
static bool keeps_position(const Shuffle *s, int bits) {
    for (int k = 0; k < (int)s->size; k++)
        if (s->from[k] >= 0 && ((s->from[k] ^ k) & bits))
            return false;
    return true;
}

static bool is_in_place(const Shuffle *s) {
    return keeps_position(s, SECOND - 1);
}

// For a shuffle that stays inside halves: the one pattern that both of them follow.
static bool common_pattern(const Shuffle *s, int16_t *pattern) {
    for (uint32_t k = 0; k < HALF; k++)
        pattern[k] = s->from[k];
    for (uint32_t k = HALF; k < s->size; k++) {
        int from = s->from[k] >= 0 ? s->from[k] - HALF : s->from[k];
        if (pattern[k - HALF] == ANY_BYTE)
            pattern[k - HALF] = (int16_t)from;
        else if (from != ANY_BYTE && from != pattern[k - HALF])
            return false;
    }
    return true;
}

// Two bits for each of four elements. An unused one stays where it is.
static int selector(const int *elements) {
    int immediate = 0;
    for (int k = 0; k < 4; k++)
        immediate |= ((elements[k] < 0 ? k : elements[k]) & 3) << 2 * k;
    return immediate;
}

// Whether `pattern` is 16 bytes, from `start` on, of `low` followed by `high`: each a source, or ZERO_BYTE.
static bool is_window(const int16_t *pattern, int start, int low, int high) {
    for (int k = 0; k < HALF; k++) {
        int source = start + k < HALF ? low : high;
        if (pattern[k] != ANY_BYTE && pattern[k] != (source < 0 ? source : source + (start + k) % HALF))
            return false;
    }
    return true;
}

// Where the window would have to start, going by the first byte that is moved.
static int window_start(const int16_t *pattern) {
    for (int k = 0; k < HALF; k++)
        if (pattern[k] >= 0)
            return (pattern[k] - k) & (HALF - 1);
    return 0;
}

static Value *interleave(Lir *lir, const Shuffle *s, const int16_t *pattern, int first, int second) {
    static const uint16_t mnemonics[4][2] = {{X86(PUNPCKLBW), X86(PUNPCKHBW)},
                                             {X86(PUNPCKLWD), X86(PUNPCKHWD)},
                                             {X86(PUNPCKLDQ), X86(PUNPCKHDQ)},
                                             {X86(PUNPCKLQDQ), X86(PUNPCKHQDQ)}};
    for (int form = 7; form >= 0; form--) {
        int rank = form / 2;
        int k = 0;
        for (; k < HALF; k++) {
            int source = (k >> rank) % 2 ? second : first;
            // Elements of 2^rank bytes take turns from the low or the high 8 bytes of each source.
            int byte = form % 2 * 8 + (k >> (rank + 1) << rank) + (k & ((1 << rank) - 1));
            if (pattern[k] != ANY_BYTE && pattern[k] != (source < 0 ? source : source + byte))
                break;
        }
        if (k == HALF)
            return apply(lir, s, mnemonics[rank][form % 2], s->sources[first / SECOND],
                         second < 0 ? vv_lir_splat(lir, s->size, 1, 0) : s->sources[second / SECOND],
                         NO_IMMEDIATE);
    }
    return NULL;
}

static Value *broadcast(Lir *lir, const Shuffle *s) {
    for (uint32_t unit = WORD_BYTES; has(lir, BROADCASTS) && unit; unit /= 2) {
        uint32_t k = 0;
        while (k < s->size && (s->from[k] == ANY_BYTE || s->from[k] == (int)(k & (unit - 1))))
            k++;
        if (k == s->size)
            return vv_lower_broadcast(lir, s->size, unit, s->sources[0]);
    }
    return NULL;
}

static Value *one_source_by_pattern(Lir *lir, const Shuffle *s, const int16_t *pattern) {
    Value *source = s->sources[0];
    int dwords[4] = {0};
    if (!s->cleared && vv_as_elements(pattern, HALF, 4, dwords))
        return apply(lir, s, X86(PSHUFD), NULL, source, selector(dwords));
    int start = window_start(pattern);
    if (is_window(pattern, start, 0, ZERO_BYTE))
        return apply(lir, s, X86(PSRLDQ), source, NULL, start);
    if (is_window(pattern, start, ZERO_BYTE, 0))
        return apply(lir, s, X86(PSLLDQ), source, NULL, HALF - start);
    if (is_window(pattern, start, 0, 0))
        return apply(lir, s, X86(PALIGNR), source, source, start);
    return interleave(lir, s, pattern, 0, s->cleared ? ZERO_BYTE : 0);
}

static Value *one_source_inside_halves(Lir *lir, const Shuffle *s) {
    int16_t pattern[HALF];
    bool in_place = is_in_place(s);
    Value *result = !in_place && common_pattern(s, pattern) ? one_source_by_pattern(lir, s, pattern) : NULL;
    if (result)
        return result;
    // `pand` keeps a byte for all ones. `pshufb` takes a byte's number, and clears it if the top bit is set.
    uint8_t clears = in_place ? 0 : 0x80;
    Bits control = {0};
    for (uint32_t k = 0; k < s->size; k++) {
        uint8_t keeps = in_place ? 0xFF : (uint8_t)(s->from[k] % HALF);
        control.bytes[k] = s->from[k] < 0 ? clears : keeps;
    }
    return apply(lir, s, in_place ? X86(PAND) : X86(PSHUFB), s->sources[0],
                 vv_lir_constant(lir, VV_BANK_VECTOR, s->size, &control, false), NO_IMMEDIATE);
}

// A bit for each element of `unit` bytes that comes from the second source, modulo `period` elements.
// Negative if one of them mixes the sources.
static int blend_bits(const Shuffle *s, uint32_t unit, uint32_t period) {
    int taken[2] = {0, 0};
    for (uint32_t k = 0; k < s->size; k++)
        if (s->from[k] >= 0)
            taken[s->from[k] / SECOND] |= 1 << ((k >> lane_rank(unit)) & (period - 1));
    return taken[0] & taken[1] ? -1 : taken[1];
}

// `a` and `b` have the bytes of the first and of the second source in their final places.
static Value *blend(Lir *lir, const Shuffle *s, Value *a, Value *b) {
    if (blend_bits(s, 4, 8) >= 0)
        return apply(lir, s, has(lir, BLEND_32) ? X86(VPBLENDD) : X86(BLENDPS), a, b, blend_bits(s, 4, 8));
    if (blend_bits(s, 2, 8) >= 0)
        return apply(lir, s, X86(PBLENDW), a, b, blend_bits(s, 2, 8));
    Bits mask = {0};
    for (uint32_t k = 0; k < s->size; k++)
        mask.bytes[k] = s->from[k] >= SECOND ? 0xFF : 0;
    if (vv_lir_is_filled(b, 0xFF))
        return apply(lir, s, X86(POR), a, vv_lir_constant(lir, VV_BANK_VECTOR, s->size, &mask, false),
                     NO_IMMEDIATE);
    return vv_lir_blend(lir, s->size, 1, vv_lir_constant(lir, VV_BANK_VECTOR, s->size, &mask, false), b, a);
}

// Places the bytes of sources `first` to `last`, and fills the other sources' places with `others`.
static Value *place_sources(Lir *lir, const Shuffle *s, int first, int last, int16_t others) {
    Shuffle part = *s;
    for (uint32_t k = 0; k < s->size; k++)
        if (s->from[k] >= 0 && (s->from[k] / SECOND < first || s->from[k] / SECOND > last))
            part.from[k] = others;
    return vv_lower_shuffle(lir, &part);
}

static Value *place_each_source(Lir *lir, const Shuffle *s) {
    bool blends = !s->cleared && (blend_bits(s, 4, 8) >= 0 || blend_bits(s, 2, 8) >= 0);
    Value *a = place_sources(lir, s, 0, 0, blends ? ANY_BYTE : ZERO_BYTE);
    Value *b = place_sources(lir, s, 1, 1, blends ? ANY_BYTE : ZERO_BYTE);
    return blends ? blend(lir, s, a, b) : apply(lir, s, X86(POR), a, b, NO_IMMEDIATE);
}

// shufpd takes its even words from one source and its odd words from the other.
static Value *pick_words(Lir *lir, const Shuffle *s, int first) {
    int words[4] = {0};
    int immediate = 0;
    if (!vv_as_elements(s->from, (int)s->size, WORD_BYTES, words))
        return NULL;
    for (int k = 0; k < (int)s->size / WORD_BYTES; k++) {
        if (words[k] >= 0 && words[k] / 4 != (first ^ k % 2))
            return NULL;
        immediate |= (words[k] & 1) << k;
    }
    return apply(lir, s, X86(SHUFPD), s->sources[first], s->sources[!first], immediate);
}

// shufps takes two dwords from one source and then two from the other.
static Value *pick_dwords(Lir *lir, const Shuffle *s, const int16_t *pattern, int first) {
    int dwords[4] = {0};
    if (!vv_as_elements(pattern, HALF, 4, dwords))
        return NULL;
    for (int k = 0; k < 4; k++)
        if (dwords[k] >= 0 && dwords[k] / 8 != (first ^ k / 2))
            return NULL;
    return apply(lir, s, X86(SHUFPS), s->sources[first], s->sources[!first], selector(dwords));
}

static Value *two_sources_by_pattern(Lir *lir, const Shuffle *s, const int16_t *pattern, int first) {
    Value *result = interleave(lir, s, pattern, first * SECOND, !first * SECOND);
    if (!result && is_window(pattern, window_start(pattern), first * SECOND, !first * SECOND))
        result = apply(lir, s, X86(PALIGNR), s->sources[!first], s->sources[first], window_start(pattern));
    return result ? result : pick_dwords(lir, s, pattern, first);
}

Value *vv_lower_block_pattern(Lir *lir, const Shuffle *s) {
    if (!s->sources[1])
        return one_source_by_pattern(lir, s, s->from);
    Value *result = NULL;
    for (int first = 0; first < 2 && !result && !s->cleared; first++)
        result = two_sources_by_pattern(lir, s, s->from, first);
    return result;
}

// Subtracting in the even lanes and adding in the odd ones, as complex products do, is one instruction.
static Value *add_and_subtract(Lir *lir, const Shuffle *s) {
    bool is_double = is_defined_by(s->sources[0], X86(SUBPD)) && is_defined_by(s->sources[1], X86(ADDPD));
    if (!is_double && !(is_defined_by(s->sources[0], X86(SUBPS)) && is_defined_by(s->sources[1], X86(ADDPS))))
        return NULL;
    Value *const *subtracted = s->sources[0]->definition->in;
    Value *const *added = s->sources[1]->definition->in;
    if (subtracted[A] != added[A] || subtracted[B] != added[B] || blend_bits(s, is_double ? 8 : 4, 2) != 2)
        return NULL;
    return apply(lir, s, is_double ? X86(ADDSUBPD) : X86(ADDSUBPS), added[A], added[B], NO_IMMEDIATE);
}

static Value *two_sources_inside_halves(Lir *lir, const Shuffle *s) {
    if (s->cleared)
        return place_each_source(lir, s);
    if (is_in_place(s)) {
        Value *fused = add_and_subtract(lir, s);
        return fused ? fused : blend(lir, s, s->sources[0], s->sources[1]);
    }
    int16_t pattern[HALF];
    bool is_common = common_pattern(s, pattern);
    Value *result = NULL;
    for (int first = 0; first < 2 && !result; first++) {
        result = is_common ? two_sources_by_pattern(lir, s, pattern, first) : NULL;
        result = result ? result : pick_words(lir, s, first);
    }
    return result ? result : place_each_source(lir, s);
}

static Value *upper_half(Lir *lir, Value *source) {
    if (source->constant) {
        const uint64_t *words = source->constant->bits.words;
        return vv_lir_constant(lir, VV_BANK_VECTOR, XMM_BYTES, &(Bits){.words = {words[2], words[3]}},
                               source->constant->is_rounded);
    }
    Ins ins = vv_lir_packed_form(lir, X86(VEXTRACTI128), XMM_BYTES, NULL, source, 1);
    ins.b_size = YMM_BYTES;
    ins.memory_size = 0;
    return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
}

// A vector of two of the sources' halves. One of them may be ZERO_BYTE or ANY_BYTE.
static Value *pick_halves(Lir *lir, const Shuffle *s, int low, int high) {
    enum { UPPER_DWORDS = 0xF0, ZEROED = 8 };
    if (low == ANY_BYTE)
        low = high & ~1;
    if (high == ANY_BYTE)
        return low % 2 ? upper_half(lir, s->sources[low / 2]) : s->sources[low / 2];
    Value *a = s->sources[(low < 0 ? high : low) / 2];
    Value *b = s->sources[(high < 0 ? low : high) / 2];
    // vperm2i128 has four bits for each half of its result, and numbers the halves of `a` and then of `b`.
    int of_a = low < 0 ? ZEROED : low % 2;
    int of_b = high < 0 ? ZEROED : 2 + high % 2;
    if (low < 0 || high < 0 || low % 2)
        return vv_lir_packed(lir, X86(VPERM2I128), YMM_BYTES, a, b, of_a | of_b << 4);
    if (high % 2)
        return a == b ? a : vv_lir_packed(lir, X86(VPBLENDD), YMM_BYTES, a, b, UPPER_DWORDS);
    Ins ins = vv_lir_packed_form(lir, X86(VINSERTI128), YMM_BYTES, a, b, 1);
    ins.b_size = ins.memory_size = XMM_BYTES;
    return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
}

// On Zen 3, vpermq and vpermd take nearly twice as long if they read memory themselves.
static Value *permute_register(Lir *lir, ZydisMnemonic mnemonic, Value *control, Value *source,
                               int immediate) {
    Ins ins = vv_lir_packed_form(lir, mnemonic, YMM_BYTES, control, source, immediate);
    ins.memory_size = 0;
    return vv_lir_compute(lir, VV_BANK_VECTOR, &ins);
}

// One source, in whole words or dwords from anywhere.
static Value *permute(Lir *lir, const Shuffle *s) {
    int elements[8] = {ANY_BYTE, ANY_BYTE, ANY_BYTE, ANY_BYTE, ANY_BYTE, ANY_BYTE, ANY_BYTE, ANY_BYTE};
    if (s->sources[1] || s->cleared)
        return NULL;
    if (vv_as_elements(s->from, (int)s->size, WORD_BYTES, elements))
        return permute_register(lir, X86(VPERMQ), NULL, s->sources[0], selector(elements));
    if (!vv_as_elements(s->from, (int)s->size, 4, elements))
        return NULL;
    Bits control = {0};
    for (size_t k = 0; k < 8; k++)
        control.bytes[4 * k] = elements[k] & 7;
    return permute_register(lir, X86(VPERMD),
                            vv_lir_constant(lir, VV_BANK_VECTOR, YMM_BYTES, &control, false), s->sources[0],
                            NO_IMMEDIATE);
}

// A bit for each half of the sources that `count` bytes from `start` draw on.
static int halves_used(const Shuffle *s, int start, int count) {
    int used = 0;
    for (int k = start; k < start + count; k++)
        used |= s->from[k] < 0 ? 0 : 1 << s->from[k] / HALF;
    return used;
}

// Among the bits of halves_used.
enum { LOWER_HALVES = 1 << 0 | 1 << 2, UPPER_HALVES = 1 << 1 | 1 << 3, MIXED = -1 };

// 0 if those bytes come from lower halves only, 1 if from upper halves only, else MIXED.
static int side_used(const Shuffle *s, int start, int count) {
    int used = halves_used(s, start, count);
    if (!(used & UPPER_HALVES))
        return 0;
    return used & LOWER_HALVES ? MIXED : 1;
}

// A 16-byte result that needs an upper half.
static Value *from_upper_halves(Lir *lir, const Shuffle *s) {
    enum { BOTH_OF_THE_FIRST = 1 << 0 | 1 << 1 };
    int used = halves_used(s, 0, HALF);
    Value *result = used == BOTH_OF_THE_FIRST ? permute(lir, s) : NULL;
    if (result)
        return result;
    Shuffle split = *s;
    for (int half = 0; half < MAX_SOURCES; half++) {
        Value *source = used >> half & 1 ? s->sources[half / 2] : NULL;
        split.sources[half] = source && half % 2 ? upper_half(lir, source) : source;
    }
    for (int k = 0; k < HALF; k++)
        if (s->from[k] >= 0)
            split.from[k] = (int16_t)(s->from[k] / HALF * SECOND + s->from[k] % HALF);
    return vv_lower_shuffle(lir, &split);
}

// For each half of the result, the one or two halves that it draws on, in order of first use.
typedef struct Draws {
    int halves[2][2];
    Shuffle rest; // what is left to do once those are lined up in two vectors
} Draws;

static bool find_draws(const Shuffle *s, Draws *draws) {
    *draws = (Draws){{{ANY_BYTE, ANY_BYTE}, {ANY_BYTE, ANY_BYTE}}, *s};
    for (int k = 0; k < YMM_BYTES; k++) {
        if (s->from[k] < 0)
            continue;
        int half = s->from[k] / HALF;
        int *drawn = draws->halves[k / HALF];
        int which = drawn[0] != ANY_BYTE && drawn[0] != half;
        if (drawn[which] != ANY_BYTE && drawn[which] != half)
            return false;
        drawn[which] = half;
        draws->rest.from[k] = (int16_t)(which * SECOND + (k & HALF) + s->from[k] % HALF);
    }
    return true;
}

// Whether one of the two vectors is not needed, or is a source as it stands.
static bool needs_one_move(const Draws *draws) {
    for (int which = 0; which < 2; which++) {
        int low = draws->halves[0][which];
        int high = draws->halves[1][which];
        if ((low == ANY_BYTE && high == ANY_BYTE) || (low >= 0 && low % 2 == 0 && high == low + 1))
            return true;
    }
    return false;
}

static Value *move_halves_first(Lir *lir, const Shuffle *s, Draws *draws) {
    for (int which = 0; which < 2; which++) {
        int low = draws->halves[0][which];
        int high = draws->halves[1][which];
        draws->rest.sources[which] = low < 0 && high < 0 ? NULL : pick_halves(lir, s, low, high);
    }
    return vv_lower_shuffle(lir, &draws->rest);
}

// Each half of the result is made where its bytes are, and then moved.
static Value *move_halves_last(Lir *lir, const Shuffle *s) {
    int sides[2] = {side_used(s, 0, HALF), side_used(s, HALF, HALF)};
    if (sides[0] == MIXED || sides[1] == MIXED)
        return NULL;
    Shuffle made[2] = {like(s, YMM_BYTES), like(s, YMM_BYTES)};
    bool apart = sides[0] == sides[1];
    for (int k = 0; k < YMM_BYTES; k++)
        made[apart && k >= HALF].from[sides[k / HALF] * HALF + k % HALF] = s->from[k];
    Shuffle last = *s;
    last.sources[0] = vv_lower_shuffle(lir, &made[0]);
    last.sources[1] = apart ? vv_lower_shuffle(lir, &made[1]) : last.sources[0];
    return pick_halves(lir, &last, sides[0], 2 + sides[1]);
}

// Each word of the result is made in the half where its bytes are, and then moved.
static Value *move_words_last(Lir *lir, const Shuffle *s) {
    Shuffle made = like(s, YMM_BYTES);
    int filled[2] = {0, 0};
    int places[4];
    for (int word = 0; word < 4; word++) {
        int side = side_used(s, word * WORD_BYTES, WORD_BYTES);
        if (side == MIXED || filled[side] == 2)
            return NULL;
        places[word] = 2 * side + filled[side]++;
        for (int k = 0; k < WORD_BYTES; k++)
            made.from[places[word] * WORD_BYTES + k] = s->from[word * WORD_BYTES + k];
    }
    return permute_register(lir, X86(VPERMQ), NULL, vv_lower_shuffle(lir, &made), selector(places));
}

// A broadcast that gives only the first element need not be made, since its operand has that in place.
static Value *blend_first_element(Lir *lir, const Shuffle *s) {
    bool is_word = is_defined_by(s->sources[0], X86(VPBROADCASTQ));
    if (s->cleared || !(is_word || is_defined_by(s->sources[0], X86(VPBROADCASTD))))
        return NULL;
    int unit = is_word ? WORD_BYTES : 4;
    Shuffle direct = *s;
    direct.sources[0] = s->sources[0]->definition->in[B];
    for (int k = 0; k < YMM_BYTES; k++) {
        if (s->from[k] < 0 || s->from[k] >= SECOND)
            continue;
        if (s->from[k] % unit != k)
            return NULL;
        direct.from[k] = (int16_t)k;
    }
    return direct.sources[0] ? place_each_source(lir, &direct) : NULL;
}

static Value *across_halves(Lir *lir, const Shuffle *s) {
    int halves[2];
    if (vv_as_elements(s->from, YMM_BYTES, HALF, halves))
        return pick_halves(lir, s, halves[0], halves[1]);
    Value *result = s->sources[1] ? blend_first_element(lir, s) : permute(lir, s);
    if (result)
        return result;
    Draws draws;
    bool has_draws = find_draws(s, &draws);
    if (has_draws && needs_one_move(&draws))
        return move_halves_first(lir, s, &draws);
    result = move_halves_last(lir, s);
    result = result ? result : move_words_last(lir, s);
    if (result)
        return result;
    return has_draws ? move_halves_first(lir, s, &draws) : place_each_source(lir, s);
}

static Value *from_many_sources(Lir *lir, const Shuffle *s) {
    Shuffle merge = like(s, s->size);
    merge.sources[0] = place_sources(lir, s, 0, 1, ANY_BYTE);
    merge.sources[1] = place_sources(lir, s, 2, 3, ANY_BYTE);
    for (int k = 0; k < (int)s->size; k++)
        if (s->from[k] != ANY_BYTE)
            merge.from[k] = (int16_t)(s->from[k] < 2 * SECOND ? k : SECOND + k);
    return vv_lower_shuffle(lir, &merge);
}

// Lists each source that matters once, in order of first use, and drops an unused upper half.
static Shuffle simplified(const Shuffle *given) {
    enum { NOT_SEEN = -2 };
    Shuffle s = {.size = XMM_BYTES};
    int renamed[MAX_SOURCES] = {NOT_SEEN, NOT_SEEN, NOT_SEEN, NOT_SEEN};
    for (uint32_t k = 0; k < given->size; k++) {
        s.from[k] = given->from[k];
        if (k >= HALF && s.from[k] != ANY_BYTE)
            s.size = YMM_BYTES;
        s.cleared |= (uint32_t)(s.from[k] == ZERO_BYTE) << k;
        if (s.from[k] < 0)
            continue;
        Value *source = given->sources[s.from[k] / SECOND];
        int *name = &renamed[s.from[k] / SECOND];
        if (*name == NOT_SEEN && vv_lir_is_filled(source, 0)) {
            *name = ZERO_BYTE;
        } else if (*name == NOT_SEEN) {
            for (*name = 0; s.sources[*name] && s.sources[*name] != source;)
                ++*name;
            s.sources[*name] = source;
        }
        s.from[k] = (int16_t)(*name < 0 ? ZERO_BYTE : *name * SECOND + s.from[k] % SECOND);
        s.cleared |= (uint32_t)(*name < 0) << k;
    }
    return s;
}

static Value *fold_constants(Lir *lir, const Shuffle *s) {
    bool is_rounded = false;
    Bits bits = {0};
    for (uint32_t k = 0; k < s->size; k++) {
        if (s->from[k] < 0)
            continue;
        const Value *source = s->sources[s->from[k] / SECOND];
        assert(source);
        if (!source->constant)
            return NULL;
        is_rounded |= source->constant->is_rounded;
        bits.bytes[k] = source->constant->bits.bytes[s->from[k] % SECOND];
    }
    return vv_lir_constant(lir, VV_BANK_VECTOR, s->size, &bits, is_rounded);
}

// A run of bytes from a loaded vector is loaded on its own, so that each part can become a memory operand.
static Value *reload_run(Lir *lir, const Shuffle *s) {
    uint32_t count = 0;
    while (count < s->size && s->from[0] > 0 && s->from[count] == s->from[0] + (int)count)
        count++;
    for (uint32_t k = count; k < s->size; k++)
        if (s->from[k] != ANY_BYTE)
            return NULL;
    bool is_one_load = count == 4 || count == WORD_BYTES || count == XMM_BYTES;
    return is_one_load ? vv_lower_reload(lir, s->sources[0], (uint32_t)s->from[0], count) : NULL;
}

static Value *one_source_from_anywhere(Lir *lir, const Shuffle *s) {
    assert(s->sources[0]);
    if (is_in_place(s) && !(s->cleared & ~s->sources[0]->zero_bytes))
        return s->sources[0];
    Value *result = reload_run(lir, s);
    return result ? result : broadcast(lir, s);
}

static Value *lower_simplified(Lir *lir, const Shuffle *s) {
    Value *result = fold_constants(lir, s);
    if (!result && !s->sources[1])
        result = one_source_from_anywhere(lir, s);
    if (result)
        return result;
    if (s->sources[2])
        return from_many_sources(lir, s);
    if (!keeps_position(s, HALF))
        return s->size == XMM_BYTES ? from_upper_halves(lir, s) : across_halves(lir, s);
    return s->sources[1] ? two_sources_inside_halves(lir, s) : one_source_inside_halves(lir, s);
}

Value *vv_lower_shuffle(Lir *lir, const Shuffle *shuffle) {
    Shuffle s = simplified(shuffle);
    Value *result = lower_simplified(lir, &s);
    result->zero_bytes |= s.cleared;
    return result;
}

/* Lowers any rearrangement of the bytes of two registers with AVX-512, trying the cheapest instructions
 * first.
 *
 * One permute takes lanes of 2, 4 or 8 bytes from anywhere, but needs a register for its indexes, and takes
 * twice as long as a shuffle inside the blocks of 16 bytes. Bytes need VBMI, or else a permute and a
 * `pshufb`. */
#include "x86/lower.h"

#include <string.h>

enum { BLOCK = XMM_BYTES, SECOND = SECOND_VECTOR };

// A Gather of two registers, each of which matters.
typedef struct Permutation {
    Lir *lir;
    uint32_t bytes; // of the result, up to the last that matters
    uint32_t size;  // of a register that holds the result, and the bytes that it takes from each source
    uint64_t cleared;
    int16_t from[ZMM_BYTES];
    Value *sources[2];
} Permutation;

static Value *lower(const Permutation *given);

static Permutation simplified(const Permutation *given) {
    Permutation p = {given->lir, .size = BLOCK};
    bool is_zero[2];
    for (int source = 0; source < 2; source++)
        is_zero[source] = given->sources[source] && vv_lir_is_filled(given->sources[source], 0);
    for (uint32_t k = 0; k < ZMM_BYTES; k++) {
        int from = k < given->bytes ? given->from[k] : ANY_BYTE;
        from = from >= 0 && is_zero[from / SECOND] ? ZERO_BYTE : from;
        if (from >= 0) {
            Value *source = given->sources[from / SECOND];
            int name = p.sources[0] && p.sources[0] != source;
            p.sources[name] = source;
            p.size = VV_MAX(p.size, register_size((uint32_t)from % SECOND + 1));
            from = name * SECOND + from % SECOND;
        }
        p.from[k] = (int16_t)from;
        p.cleared |= (uint64_t)(from == ZERO_BYTE) << k;
        p.bytes = from == ANY_BYTE ? p.bytes : k + 1;
    }
    p.size = VV_MAX(p.size, register_size(p.bytes));
    return p;
}

static bool takes(const Permutation *p, uint32_t k, int from) {
    return p->from[k] == ANY_BYTE || p->from[k] == from;
}

static Value *apply(const Permutation *p, ZydisMnemonic mnemonic, Value *a, Value *b, int immediate) {
    return vv_lir_packed(p->lir, mnemonic, p->size, a, b, immediate);
}

static Value *constant(const Permutation *p, const Bits *bits) {
    return vv_lir_constant(p->lir, VV_BANK_VECTOR, p->size, bits, false);
}

// Whether each byte keeps these bits of its position.
static bool keeps_position(const Permutation *p, int bits) {
    for (int k = 0; k < (int)p->bytes; k++)
        if (p->from[k] >= 0 && ((p->from[k] ^ k) & bits))
            return false;
    return true;
}

// The largest lanes, up to `most` bytes, that are moved or cleared whole. `lanes` gets their numbers.
static uint32_t as_lanes(const Permutation *p, uint32_t most, int *lanes) {
    while (!vv_as_elements(p->from, (int)p->size, (int)most, lanes))
        most /= 2;
    return most;
}

static Value *fold_constants(const Permutation *p) {
    bool is_rounded = false;
    for (int k = 0; k < 2 && p->sources[k]; k++) {
        if (!p->sources[k]->constant)
            return NULL;
        is_rounded |= p->sources[k]->constant->is_rounded;
    }
    Bits bits = {0};
    for (uint32_t k = 0; k < p->bytes; k++)
        if (p->from[k] >= 0)
            bits.bytes[k] = p->sources[p->from[k] / SECOND]->constant->bits.bytes[p->from[k] % SECOND];
    return vv_lir_constant(p->lir, VV_BANK_VECTOR, register_size(p->bytes), &bits, is_rounded);
}

// Masks.

// The bit of a mask register that the byte comes from. Those of the second source count from SECOND.
static int bit_behind(const Permutation *p, uint32_t k) {
    int source = p->from[k] / SECOND;
    return source * SECOND + p->from[k] % SECOND / (int)vv_spread_lane(p->sources[source]);
}

// How many lanes of that size, from `first` on, take consecutive bits of one mask.
static uint32_t run_of_bits(const Permutation *p, uint32_t lane, uint32_t first) {
    uint32_t k = first * lane;
    int start = p->from[k] < 0 ? 0 : bit_behind(p, k);
    while (k < p->bytes && p->from[k] >= 0 && p->from[k] / SECOND == start / SECOND &&
           bit_behind(p, k) == start + (int)(k / lane - first))
        k++;
    return k / lane - first;
}

static Value *mask_at(const Permutation *p, uint32_t k) {
    Value *mask = p->sources[p->from[k] / SECOND]->definition->in[B];
    return vv_mask_from(p->lir, mask, (uint32_t)bit_behind(p, k) % SECOND);
}

// One or two runs of the lanes of masks, at any size, stay in mask registers.
static Value *move_mask_bits(const Permutation *p) {
    if (!vv_spread_lane(p->sources[0]) || (p->sources[1] && !vv_spread_lane(p->sources[1])))
        return NULL;
    for (uint32_t lane = WORD_BYTES; lane > 0; lane /= 2) {
        Shape s = {p->lir, register_size(p->bytes), lane};
        uint32_t lanes = p->bytes / lane;
        uint32_t low = p->bytes % lane ? 0 : run_of_bits(p, lane, 0);
        if (low > 0 && low == lanes)
            return vv_mask_as_vector(s, mask_at(p, 0));
        if (low > 1 && low + run_of_bits(p, lane, low) == lanes) {
            Value *first = mask_at(p, 0);
            return vv_mask_as_vector(s, vv_mask_join(p->lir, first, low, mask_at(p, low * lane), lanes));
        }
    }
    return NULL;
}

// One source.

static bool is_run(const Permutation *p) {
    for (uint32_t k = 0; k < p->bytes; k++)
        if (p->from[0] < 0 || p->from[k] != p->from[0] + (int)k)
            return false;
    return true;
}

static Value *broadcast(const Permutation *p) {
    for (uint32_t unit = WORD_BYTES; unit > 0; unit /= 2) {
        uint32_t k = 0;
        while (k < p->bytes && takes(p, k, (int)(k % unit)))
            k++;
        if (k == p->bytes)
            return vv_lower_broadcast(p->lir, p->size, unit, p->sources[0]);
    }
    return NULL;
}

// A short result whose bytes all lie in one upper half or quarter takes that out first.
static Value *from_upper_part(const Permutation *p) {
    uint32_t part = register_size(p->bytes);
    int number = -1;
    for (uint32_t k = 0; k < p->bytes; k++) {
        if (p->from[k] >= 0 && number >= 0 && p->from[k] / (int)part != number)
            return NULL;
        number = p->from[k] >= 0 ? p->from[k] / (int)part : number;
    }
    if (number <= 0)
        return NULL;
    Ins ins = vv_lir_packed_form(p->lir, part == BLOCK ? X86(VEXTRACTI128) : X86(VEXTRACTI64X4), part, NULL,
                                 p->sources[0], number);
    ins.b_size = (uint8_t)p->size;
    ins.memory_size = 0;
    Permutation rest = *p;
    rest.sources[0] = vv_lir_compute(p->lir, VV_BANK_VECTOR, &ins);
    for (uint32_t k = 0; k < p->bytes; k++)
        rest.from[k] = (int16_t)(p->from[k] < 0 ? p->from[k] : p->from[k] % (int)part);
    return lower(&rest);
}

static Value *truncation(const Permutation *p) {
    for (uint32_t wide = WORD_BYTES; wide > 1; wide /= 2)
        for (uint32_t narrow = wide / 2; narrow > 0; narrow /= 2) {
            uint32_t k = 0;
            while (k < p->bytes && takes(p, k, (int)(k / narrow * wide + k % narrow)))
                k++;
            if (k == p->bytes)
                return vv_lower_cut_lanes(p->lir, p->size, wide, narrow, p->sources[0]);
        }
    return NULL;
}

static Value *from_one_source(const Permutation *p) {
    if (keeps_position(p, SECOND - 1) && !(p->cleared & ~p->sources[0]->zero_bytes))
        return p->sources[0];
    bool is_one_load = is_run(p) && p->bytes >= 4 && (p->bytes & (p->bytes - 1)) == 0;
    Value *result =
        is_one_load ? vv_lower_reload(p->lir, p->sources[0], (uint32_t)p->from[0], p->bytes) : NULL;
    if (result || p->size == BLOCK)
        return result;
    result = broadcast(p);
    result = result ? result : from_upper_part(p);
    return result ? result : truncation(p);
}

// Inside the blocks.

static Value *in_one_block(const Permutation *p) {
    Shuffle s = {.size = BLOCK, .sources = {p->sources[0], p->sources[1]}};
    for (uint32_t k = 0; k < BLOCK; k++)
        s.from[k] = (int16_t)(p->from[k] < SECOND ? p->from[k] : p->from[k] - SECOND + YMM_BYTES);
    return vv_lower_shuffle(p->lir, &s);
}

static Value *blend(const Permutation *p) {
    int lanes[ZMM_BYTES];
    Shape s = {p->lir, p->size, as_lanes(p, WORD_BYTES, lanes)};
    uint64_t bits = 0;
    for (uint32_t k = 0; k < s.size / s.lane; k++)
        bits |= (uint64_t)(lanes[k] >= SECOND / (int)s.lane) << k;
    return vv_mask_select(s, vv_mask_constant(p->lir, bits), p->sources[1], p->sources[0]);
}

// NULL unless all blocks follow one pattern, for which there is an instruction with an immediate.
static Value *by_common_pattern(const Permutation *p) {
    Shuffle s = {.size = p->size, .cleared = p->cleared != 0, .sources = {p->sources[0], p->sources[1]}};
    for (uint32_t k = 0; k < BLOCK; k++)
        s.from[k] = ANY_BYTE;
    for (uint32_t k = 0; k < p->bytes; k++) {
        int from = p->from[k] < 0 ? p->from[k] : p->from[k] / SECOND * YMM_BYTES + p->from[k] % BLOCK;
        if (from == ANY_BYTE)
            continue;
        if (s.from[k % BLOCK] != ANY_BYTE && s.from[k % BLOCK] != from)
            return NULL;
        s.from[k % BLOCK] = (int16_t)from;
    }
    return vv_lower_block_pattern(p->lir, &s);
}

static Value *inside_blocks(const Permutation *p) {
    bool is_in_place = keeps_position(p, SECOND - 1);
    if (is_in_place && p->sources[1])
        return p->cleared ? NULL : blend(p);
    Value *result = is_in_place ? NULL : by_common_pattern(p);
    if (result || p->sources[1])
        return result;
    // `pand` keeps a byte for all ones. `pshufb` takes a byte's number, and clears it if the top bit is set.
    Bits control = {0};
    for (uint32_t k = 0; k < p->size; k++) {
        if (is_in_place)
            control.bytes[k] = p->from[k] < 0 ? 0 : 0xFF;
        else
            control.bytes[k] = (uint8_t)(p->from[k] < 0 ? 0x80 : p->from[k] % BLOCK);
    }
    return apply(p, is_in_place ? X86(PAND) : X86(PSHUFB), p->sources[0], constant(p, &control),
                 NO_IMMEDIATE);
}

// Across the blocks.

// The first half of a source, and then that of another or of the same.
static Value *joined_halves(const Permutation *p) {
    uint32_t half = p->size / 2;
    int second = p->sources[1] ? SECOND : 0;
    for (uint32_t k = 0; k < p->bytes; k++)
        if (!takes(p, k, k < half ? (int)k : second + (int)(k - half)))
            return NULL;
    Ins ins = vv_lir_packed_form(p->lir, half == BLOCK ? X86(VINSERTI128) : X86(VINSERTI64X4), p->size,
                                 p->sources[0], p->sources[second != 0], 1);
    ins.b_size = ins.memory_size = (uint8_t)half;
    return vv_lir_compute(p->lir, VV_BANK_VECTOR, &ins);
}

// vshufi64x2 takes two blocks from its first operand, and then two from its second.
static Value *picked_blocks(const Permutation *p) {
    int blocks[ZMM_BYTES / BLOCK];
    if (p->size < ZMM_BYTES || p->cleared || !vv_as_elements(p->from, ZMM_BYTES, BLOCK, blocks))
        return NULL;
    Value *sources[2] = {NULL, NULL};
    int immediate = 0;
    for (int k = 0; k < 4; k++) {
        if (blocks[k] < 0)
            continue;
        if (sources[k / 2] && sources[k / 2] != p->sources[blocks[k] / 4])
            return NULL;
        sources[k / 2] = p->sources[blocks[k] / 4];
        immediate |= blocks[k] % 4 << 2 * k;
    }
    return apply(p, X86(VSHUFI64X2), sources[0] ? sources[0] : sources[1],
                 sources[1] ? sources[1] : sources[0], immediate);
}

// A register's worth of bytes from within two that stand side by side. Either may be zero.
static Value *window(const Permutation *p) {
    uint32_t first = 0;
    while (p->from[first] < 0)
        first++;
    uint32_t start = ((uint32_t)p->from[first] - first) % p->size;
    int sides[2] = {ANY_BYTE, ANY_BYTE};
    for (uint32_t k = 0; k < p->bytes; k++) {
        int *side = &sides[start + k >= p->size];
        int source = p->from[k] < 0 ? p->from[k] : p->from[k] / SECOND;
        if (source == ANY_BYTE)
            continue;
        if ((*side != ANY_BYTE && *side != source) ||
            (source >= 0 && (uint32_t)p->from[k] % SECOND != (start + k) % p->size))
            return NULL;
        *side = source;
    }
    if (start % 4 != 0)
        return NULL;
    Value *values[2];
    for (int k = 0; k < 2; k++)
        values[k] = sides[k] == ZERO_BYTE ? vv_lir_splat(p->lir, p->size, 1, 0) : p->sources[sides[k] == 1];
    return apply(p, X86(VALIGND), values[1], values[0], (int)start / 4);
}

ZydisMnemonic vv_one_source_permute(uint32_t lane_bytes) {
    static const uint16_t mnemonics[] = {X86(VPERMB), X86(VPERMW), X86(VPERMD), X86(VPERMQ)};
    return mnemonics[lane_rank(lane_bytes)];
}

static Value *permute(const Permutation *p) {
    static const uint16_t of_two[] = {X86(VPERMT2B), X86(VPERMT2W), X86(VPERMT2D), X86(VPERMT2Q)};
    int lanes[ZMM_BYTES];
    uint32_t lane = as_lanes(p, WORD_BYTES, lanes);
    if (lane == 1 && !has(p->lir, BYTE_LANES))
        return NULL;
    int per_source = SECOND / (int)lane;
    Bits indexes = {0};
    uint64_t kept = 0;
    for (uint32_t k = 0; k < p->size / lane; k++) {
        if (lanes[k] < 0)
            continue;
        indexes.bytes[(size_t)k * lane] =
            (uint8_t)(lanes[k] / per_source * (int)(p->size / lane) + lanes[k] % per_source);
        kept |= UINT64_C(1) << k;
    }
    Ins ins = vv_lir_packed_form(p->lir, vv_one_source_permute(lane), p->size, constant(p, &indexes),
                                 p->sources[0], NO_IMMEDIATE);
    if (p->sources[1]) {
        ins.mnemonic = of_two[lane_rank(lane)];
        ins.flags |= TIED;
        ins.in[C] = ins.in[A];
        ins.in[A] = p->sources[0];
        ins.in[B] = p->sources[1];
    }
    return p->cleared ? vv_mask_zeroing(p->lir, ins, vv_mask_constant(p->lir, kept))
                      : vv_lir_compute(p->lir, VV_BANK_VECTOR, &ins);
}

// Bytes without VBMI.

static Permutation with_no_bytes(const Permutation *p) {
    Permutation empty = *p;
    empty.bytes = p->size;
    for (uint32_t k = 0; k < ZMM_BYTES; k++)
        empty.from[k] = ANY_BYTE;
    return empty;
}

// Each block first gets the lanes that hold its bytes. NULL if they are too many.
static Value *permute_then_sort(const Permutation *p, uint32_t lane) {
    Permutation lanes = with_no_bytes(p);
    Permutation bytes = *p;
    for (uint32_t k = 0; k < p->bytes; k++) {
        if (p->from[k] < 0)
            continue;
        int wanted = p->from[k] & -(int)lane;
        uint32_t block = k & -(uint32_t)BLOCK;
        uint32_t at = block;
        while (at < block + BLOCK && !takes(&lanes, at, wanted))
            at += lane;
        if (at == block + BLOCK)
            return NULL;
        for (uint32_t byte = 0; byte < lane; byte++)
            lanes.from[at + byte] = (int16_t)(wanted + (int)byte);
        bytes.from[k] = (int16_t)((int)at + p->from[k] - wanted);
    }
    bytes.sources[0] = lower(&lanes);
    return lower(&bytes);
}

// Each lane of the result is first made in the block that has its bytes. NULL if there is none, or no room.
static Value *sort_then_permute(const Permutation *p, uint32_t lane) {
    Permutation made[2] = {with_no_bytes(p), with_no_bytes(p)};
    Permutation lanes = with_no_bytes(p);
    uint32_t filled[2 * ZMM_BYTES / BLOCK] = {0};
    for (uint32_t at = 0; at < p->bytes; at += lane) {
        int block = -1;
        for (uint32_t k = at; k < at + lane; k++) {
            if (p->from[k] >= 0 && block >= 0 && p->from[k] / BLOCK != block)
                return NULL;
            block = p->from[k] >= 0 ? p->from[k] / BLOCK : block;
        }
        if (block >= 0 && filled[block] == BLOCK)
            return NULL;
        for (uint32_t k = at; k < at + lane; k++) {
            int place = block < 0 ? ZERO_BYTE : block * BLOCK + (int)filled[block]++;
            lanes.from[k] = (int16_t)place;
            if (place >= 0)
                made[place / SECOND].from[place % SECOND] = p->from[k];
        }
    }
    for (int source = 0; source < 2 && p->sources[source]; source++)
        lanes.sources[source] = lower(&made[source]);
    return lower(&lanes);
}

static Value *bytes_in_steps(const Permutation *p) {
    for (uint32_t lane = 4; lane > 1; lane /= 2) {
        Value *result = permute_then_sort(p, lane);
        result = result ? result : sort_then_permute(p, lane);
        if (result)
            return result;
    }
    // Half of a block's bytes always fit.
    Value *halves[2];
    for (uint32_t parity = 0; parity < 2; parity++) {
        Permutation half = *p;
        for (uint32_t k = parity; k < p->bytes; k += 2)
            half.from[k] = ZERO_BYTE;
        halves[parity] = lower(&half);
    }
    return apply(p, X86(POR), halves[0], halves[1], NO_IMMEDIATE);
}

static Value *lower_simplified(const Permutation *p) {
    Value *result = fold_constants(p);
    result = result ? result : move_mask_bits(p);
    result = result || p->sources[1] ? result : from_one_source(p);
    if (result)
        return result;
    if (p->size == BLOCK)
        return in_one_block(p);
    result = keeps_position(p, SECOND - BLOCK) ? inside_blocks(p) : NULL;
    result = result ? result : joined_halves(p);
    result = result ? result : picked_blocks(p);
    result = result ? result : window(p);
    result = result ? result : permute(p);
    return result ? result : bytes_in_steps(p);
}

static Value *lower(const Permutation *given) {
    Permutation p = simplified(given);
    Value *result = lower_simplified(&p);
    result->zero_bytes |= p.cleared;
    return result;
}

Value *vv_lower_permutation(Lir *lir, const Gather *g) {
    Permutation p = {lir, g->bytes, .sources = {g->first.part[0], g->second.part[0]}};
    memcpy(p.from, g->from, sizeof p.from);
    return lower(&p);
}

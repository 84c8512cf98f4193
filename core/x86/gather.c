// Moves the bytes of whole vectors, each of which may fill several registers.
#include "x86/lower.h"

// One register of the result, from `at` on. `only` is the one vector whose bytes count, or NULL for both.
static Value *shuffle_part(Lir *lir, const Gather *g, uint32_t at, const Parts *only) {
    Shuffle shuffle = {.size = part_size(lir, g->bytes)};
    for (uint32_t k = 0; k < shuffle.size; k++) {
        int from = at + k < g->bytes ? g->from[at + k] : ANY_BYTE;
        const Parts *vector = from >= SECOND_VECTOR ? &g->second : &g->first;
        if (from < 0 || (only && vector != only)) {
            shuffle.from[k] = (int16_t)(from < 0 ? from : ANY_BYTE);
            continue;
        }
        Value *source = vector->part[(uint32_t)from % SECOND_VECTOR / lir->vector_bytes];
        int name = 0;
        while (name < MAX_SOURCES && shuffle.sources[name] && shuffle.sources[name] != source)
            name++;
        if (name == MAX_SOURCES)
            return NULL;
        shuffle.sources[name] = source;
        shuffle.from[k] = (int16_t)(name * YMM_BYTES + from % (int)lir->vector_bytes);
    }
    return vv_lower_shuffle(lir, &shuffle);
}

_Static_assert((int)VV_MAX_PARTS <= MAX_SOURCES, "one shuffle takes all the registers of a vector");

static Value *gather_part(Lir *lir, const Gather *g, uint32_t at) {
    Value *result = shuffle_part(lir, g, at, NULL);
    if (result)
        return result;
    Shuffle merge = {.size = part_size(lir, g->bytes)};
    merge.sources[0] = shuffle_part(lir, g, at, &g->first);
    merge.sources[1] = shuffle_part(lir, g, at, &g->second);
    for (uint32_t k = 0; k < merge.size; k++)
        merge.from[k] = (int16_t)(at + k < g->bytes && g->from[at + k] >= SECOND_VECTOR ? YMM_BYTES + k : k);
    return vv_lower_shuffle(lir, &merge);
}

Parts vv_lower_gather(Lir *lir, const Gather *g) {
    if (has(lir, EVEX_FORMS))
        return (Parts){{vv_lower_permutation(lir, g)}};
    Parts result = {0};
    for (uint32_t part = 0; part < part_count(lir, g->bytes); part++)
        result.part[part] = gather_part(lir, g, part * lir->vector_bytes);
    return result;
}

Parts vv_lower_slice(Lir *lir, Parts vector, uint32_t at, uint32_t bytes) {
    if (at % lir->vector_bytes == 0) {
        Parts whole = {0};
        for (uint32_t part = 0; part < part_count(lir, bytes); part++)
            whole.part[part] = vector.part[at / lir->vector_bytes + part];
        return whole;
    }
    Gather g = {.bytes = bytes, .first = vector};
    take(&g, 0, at, bytes);
    return vv_lower_gather(lir, &g);
}

Value *vv_lower_block(Lir *lir, Parts vector, uint32_t at) {
    return vv_lower_slice(lir, vector, at - at % XMM_BYTES, XMM_BYTES).part[0];
}

Parts vv_lower_join(Lir *lir, Value *const *pieces, uint32_t count, uint32_t piece_bytes) {
    if (count == 1)
        return (Parts){{pieces[0]}};
    uint32_t low = count > 2 ? 2 : 1;
    Gather g = {.bytes = count * piece_bytes, .first = vv_lower_join(lir, pieces, low, piece_bytes)};
    g.second = vv_lower_join(lir, pieces + low, count - low, piece_bytes);
    take(&g, 0, 0, low * piece_bytes);
    take(&g, low * piece_bytes, SECOND_VECTOR, (count - low) * piece_bytes);
    return vv_lower_gather(lir, &g);
}

Value *vv_lower_broadcast(Lir *lir, uint32_t size, uint32_t lane_bytes, Value *value) {
    static const uint16_t mnemonics[] = {X86(VPBROADCASTB), X86(VPBROADCASTW), X86(VPBROADCASTD),
                                         X86(VPBROADCASTQ)};
    uint32_t b_size = value->bank == VV_BANK_VECTOR ? XMM_BYTES : VV_MAX(lane_bytes, 4);
    return vv_lir_convert(lir, mnemonics[lane_rank(lane_bytes)], VV_BANK_VECTOR, size, value, b_size,
                          lane_bytes);
}

Value *vv_lower_extended_lanes(Lir *lir, uint32_t size, uint32_t from, uint32_t to, bool is_signed,
                               Value *value) {
    // clang-format off
    static const uint16_t mnemonics[2][3][4] = {
        {{0, X86(PMOVZXBW), X86(PMOVZXBD), X86(PMOVZXBQ)}, {0, 0, X86(PMOVZXWD), X86(PMOVZXWQ)}, {0, 0, 0, X86(PMOVZXDQ)}},
        {{0, X86(PMOVSXBW), X86(PMOVSXBD), X86(PMOVSXBQ)}, {0, 0, X86(PMOVSXWD), X86(PMOVSXWQ)}, {0, 0, 0, X86(PMOVSXDQ)}},
    };
    // clang-format on
    if (is_signed && vv_spread_lane(value) == from)
        return vv_mask_as_vector((Shape){lir, size, to}, value->definition->in[B]);
    uint32_t bytes = size / to * from;
    return vv_lir_convert(lir, mnemonics[is_signed][lane_rank(from)][lane_rank(to)], VV_BANK_VECTOR, size,
                          value, register_size(bytes), bytes);
}

Value *vv_lower_cut_lanes(Lir *lir, uint32_t size, uint32_t from, uint32_t to, Value *value) {
    static const uint16_t mnemonics[4][3] = {
        {0}, {X86(VPMOVWB)}, {X86(VPMOVDB), X86(VPMOVDW)}, {X86(VPMOVQB), X86(VPMOVQW), X86(VPMOVQD)}};
    return vv_lir_convert(lir, mnemonics[lane_rank(from)][lane_rank(to)], VV_BANK_VECTOR,
                          register_size(size / from * to), value, size, 0);
}

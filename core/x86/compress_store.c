/* A compressing store without AVX-512. A is the vector, C has a bit for each active lane, the result is their
 * count, and the address is a pointer of its own, COMPRESS_BIAS bytes early, which the sequence overwrites.
 *
 * No byte beyond the last item may be written, and `vpmaskmov` is slow on some processors and takes no bytes.
 * So the items go out in overlapping pieces: 4 to 8 of them as the first four and the last four, 2 or 3 as
 * the first one and the last two. A table, by the mask, has the shuffle that lines those pieces up:
 *
 *     active lanes   a        a b c    a b c d e f
 *     shuffled       a a      a b b c  a b c d c d e f
 *
 * Every piece is stored, the small ones first, with no branch. Once a piece is too large for the count,
 * `cmov` has turned the pointer to the sink. A small piece may put wrong items in place, which the larger
 * replace. */
#include "x86/allocator.h"

#include "ir/access.h"

_Static_assert(SINK_AT == 0 && COMPRESS_BIAS + XMM_BYTES <= ZEROS_AT, "the sink takes any diverted piece");

enum { MOST_LANES = 8 };

typedef struct Sequence {
    Assembler *as;
    uint32_t lanes;
    uint32_t lane;   // in bytes
    uint32_t stride; // of the table's shuffles
    bool has_popcount;
    uint8_t pointer;
    uint8_t count;
} Sequence;

static bool moves_dwords(const Sequence *s) {
    return s->lanes * s->lane == YMM_BYTES;
}

static void write_shuffle(const Sequence *s, uint32_t mask, uint8_t *entry) {
    uint32_t parts = moves_dwords(s) ? s->lane / 4 : s->lane;
    uint8_t active[MOST_LANES] = {0};
    uint32_t count = 0;
    for (; mask; mask &= mask - 1)
        active[count++] = (uint8_t)__builtin_ctz(mask);
    uint32_t piece = VV_MIN(1U << (31 - __builtin_clz(count | 1)), s->lanes / 2);
    for (uint32_t k = 0; count && k < 2 * piece; k++)
        for (uint32_t part = 0; part < parts; part++)
            *entry++ = (uint8_t)(active[k < piece ? k : count + k - 2 * piece] * parts + part);
}

// The shuffles, and without `popcnt` a word with the count for each. A load may be wider than an entry.
static Operand table_of(const Sequence *s) {
    uint32_t *offset = &s->as->compress_tables[lane_rank(s->lanes)][lane_rank(s->lane)];
    if (!*offset) {
        uint32_t masks = 1U << s->lanes;
        uint32_t size = masks * s->stride + (s->has_popcount ? WORD_BYTES : masks * WORD_BYTES);
        *offset = vv_asm_reserve_table(s->as, size) + 1;
        uint8_t *table = s->as->pool.items + *offset - 1;
        for (size_t mask = 0; mask < masks; mask++) {
            write_shuffle(s, (uint32_t)mask, table + mask * s->stride);
            if (!s->has_popcount)
                table[(size_t)masks * s->stride + mask * WORD_BYTES] = (uint8_t)__builtin_popcountll(mask);
        }
    }
    return (Operand){OPERAND_POOL, WORD_BYTES, 0, 0, (int32_t)*offset - 1};
}

// Leaves the pieces in the scratch register, and the flags as after a comparison of the count with zero.
static void shuffle_and_count(const Sequence *s, uint8_t vector, uint8_t mask) {
    Assembler *as = s->as;
    Operand count = register_operand(s->count, WORD_BYTES);
    Operand entry = with_index(memory_operand(s->count, 0, WORD_BYTES), mask, WORD_BYTES);
    emit2(as, X86(LEA), count, table_of(s));
    if (s->stride > WORD_BYTES)
        emit2(as, X86(LEA), count, entry);
    uint32_t size = moves_dwords(s) ? YMM_BYTES : XMM_BYTES;
    Operand pieces = register_operand(XMM15, size);
    Operand items = register_operand(vector, size);
    entry.size = moves_dwords(s) ? WORD_BYTES : XMM_BYTES;
    if (moves_dwords(s)) {
        emit2(as, X86(PMOVZXBD), pieces, entry);
        vv_asm_emit(as, X86(VPERMD), (Operand[MAX_OPERANDS]){pieces, pieces, items});
    } else if (as->uses_vex) {
        vv_asm_emit(as, X86(PSHUFB), (Operand[MAX_OPERANDS]){pieces, items, entry});
    } else {
        emit2(as, X86(MOVAPS), pieces, items);
        emit2(as, X86(PSHUFB), pieces, entry);
    }
    if (s->has_popcount) {
        emit2(as, X86(POPCNT), count, register_operand(mask, WORD_BYTES));
        return;
    }
    emit2(as, X86(MOVZX), register_operand(s->count, 4), memory_operand(s->count, s->stride << s->lanes, 1));
    emit2(as, X86(TEST), count, count);
}

// The first or the last `items`, which are the first or the second run of so many in the scratch register.
static void store_piece(const Sequence *s, uint32_t items, bool is_last) {
    static const uint16_t firsts[] = {0, 0, X86(MOVD), X86(MOVQ), X86(MOVUPS)};
    static const uint16_t extracts[] = {X86(PEXTRB), X86(PEXTRW), X86(PEXTRD), X86(PEXTRQ),
                                        X86(VEXTRACTI128)};
    uint32_t bytes = items * s->lane;
    Operand place = memory_operand(s->pointer, COMPRESS_BIAS - (is_last ? bytes : 0), bytes);
    place = is_last ? with_index(place, s->count, s->lane) : place;
    Operand pieces = register_operand(XMM15, is_last && bytes == XMM_BYTES ? YMM_BYTES : XMM_BYTES);
    if (!is_last && firsts[lane_rank(bytes)])
        emit2(s->as, firsts[lane_rank(bytes)], place, pieces);
    else
        vv_asm_emit(s->as, extracts[lane_rank(bytes)],
                    (Operand[MAX_OPERANDS]){place, pieces, immediate_operand(is_last)});
}

void vv_emit_compress_store(Assembler *as, const Lir *lir, const Ins *ins, uint8_t count) {
    Sequence s = {as,         ins->lanes,         ins->memory_size / ins->lanes,
                  WORD_BYTES, has(lir, POPCOUNT), ins->in[BASE]->reg,
                  count};
    // A legacy instruction wants its shuffle aligned.
    if (ins->memory_size == XMM_BYTES || !as->uses_vex)
        s.stride = XMM_BYTES;
    shuffle_and_count(&s, ins->in[A]->reg, ins->in[C]->reg);
    for (uint32_t items = 1; items < s.lanes; items *= 2) {
        if (items > 1)
            emit2(as, X86(CMP), register_operand(count, 4), immediate_operand((int32_t)items));
        emit2(as, items > 1 ? X86(CMOVB) : X86(CMOVZ), register_operand(s.pointer, WORD_BYTES),
              register_operand(RSP, WORD_BYTES));
        bool is_largest = 2 * items == s.lanes;
        if (items == 1 || is_largest)
            store_piece(&s, items, false);
        if (items > 1 || is_largest)
            store_piece(&s, items, true);
    }
}

/* Lookups in small tables. The table is loaded in each step, in pieces. The low bits of an index look up an
 * item in every piece, and its higher bits choose among those.
 *
 * vec_permute takes two pieces of up to a register each. vec_lookup takes one of 16 bytes, so there each byte
 * of a wider item has a table of its own, its plane. */
#include "vectorize/body/tables.h"
#include "vectorize/emit/step.h"

#include <assert.h>

enum {
    PIECE_BITS = 4, // for vec_lookup
    MOST_PERMUTED_PIECES = 16,
};

// Interleaves the bytes of one half of each block of x and y.
static VvRef zip(VvNumbering *out, VvRef x, VvRef y, uint32_t half) {
    uint32_t count = vv_number_type(out, x).lanes;
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++) {
        uint32_t at = k % VV_LOOKUP_LANES;
        lanes[k] = (int8_t)(k % 2 * count + k - at + half * VV_LOOKUP_LANES / 2 + at / 2);
    }
    return vv_shuffle(out, x, y, lanes, count);
}

/* Take the bytes of one block of all the vectors as one row. A round interleaves its halves, which rotates
 * the bits of each byte's place to the left. So 4 rounds lead from items to planes, and log2(count) lead
 * back. */
static void riffle(VvNumbering *out, VvRef *vectors, uint32_t count, uint32_t rounds) {
    for (uint32_t round = 0; round < rounds && count > 1; round++) {
        VvRef old[VV_WIDEST_LOOKUP];
        for (uint32_t k = 0; k < count; k++)
            old[k] = vectors[k];
        for (uint32_t k = 0; k < count; k++)
            vectors[k] = zip(out, old[k / 2], old[count / 2 + k / 2], k % 2);
    }
}

static VvRef as_lanes_of(VvNumbering *out, VvRef vector, uint32_t bytes) {
    VvType type = vv_number_type(out, vector);
    assert(bytes > 0);
    if (type.lane_bytes == bytes)
        return vector;
    return vv_number_typed(out, VV_VEC_BITCAST,
                           vv_vector_type(VV_KIND_INT, bytes, vv_type_bytes(type) / bytes), vector, VV_NONE,
                           VV_NONE);
}

// One register of indexes, and what its lookups share.
typedef struct Search {
    VvStep *step;
    VvRef start; // the table's node
    uint32_t bytes;
    const VvTable *table;
    VvRef *planes; // for each piece, once it is loaded: each plane or else itself, plus one
    VvRef index;
    VvRef in_piece;
} Search;

static VvRef load_items(const Search *s, uint32_t first, uint32_t count) {
    VvNumbering *out = &s->step->w.out;
    VvRef args[] = {vv_write_node(&s->step->w, s->start), vv_number_int(out, 0)};
    return vv_number(out, &(VvOp){VV_VEC_LOAD_I, vv_vector_type(VV_KIND_INT, s->bytes, count), .arg_count = 2,
                                  .args = args, .imm = {1, (int64_t)first * s->bytes},
                                  .descr = vv_array_descr('U', s->bytes)});
}

static VvRef plane_of(const Search *s, uint32_t piece, uint32_t plane) {
    VvNumbering *out = &s->step->w.out;
    VvRef *planes = &s->planes[(size_t)piece * s->bytes];
    if (planes[plane])
        return planes[plane] - 1;
    uint32_t count = VV_LOOKUP_LANES / s->bytes;
    for (uint32_t k = 0; k < s->bytes; k++)
        planes[k] = as_lanes_of(out, load_items(s, piece * VV_LOOKUP_LANES + k * count, count), 1);
    riffle(out, planes, s->bytes, PIECE_BITS);
    for (uint32_t k = 0; k < s->bytes; k++)
        planes[k]++;
    return planes[plane] - 1;
}

// Lanes whose top bit is that bit of the index. Doubling is the cheapest shift of bytes.
static VvRef bit_on_top(const Search *s, uint32_t bit) {
    VvNumbering *out = &s->step->w.out;
    if (s->table->pieces == 2)
        return vv_number2(out, VV_VEC_INT_GT, s->index,
                          vv_splat_int(out, vv_number_type(out, s->index), VV_LOOKUP_LANES - 1));
    VvRef lanes = s->index;
    for (; bit < 7; bit++)
        lanes = vv_number2(out, VV_VEC_INT_ADD, lanes, lanes);
    return lanes;
}

// Looks up in 2^level pieces from `first` on, as far as the table has them.
static VvRef look_up(const Search *s, uint32_t plane, uint32_t first, uint32_t level) {
    VvNumbering *out = &s->step->w.out;
    if (level == 0)
        return vv_number2(out, VV_VEC_LOOKUP, s->in_piece, plane_of(s, first, plane));
    uint32_t middle = first + (1u << (level - 1));
    VvRef low = look_up(s, plane, first, level - 1);
    if (middle >= s->table->pieces)
        return low;
    VvRef high = look_up(s, plane, middle, level - 1);
    return vv_number_typed(out, VV_VEC_SELECT, vv_number_type(out, low),
                           bit_on_top(s, PIECE_BITS + level - 1), high, low);
}

// Fills the registers that hold the items of one register of indexes.
static void write_items(const Search *s, VvRef *registers, uint32_t lanes) {
    VvNumbering *out = &s->step->w.out;
    uint32_t count = vv_number_type(out, s->index).lanes;
    VvRef found[VV_WIDEST_LOOKUP];
    for (uint32_t plane = 0; plane < s->bytes; plane++)
        found[plane] = look_up(s, plane, 0, PIECE_BITS);
    bool fills_blocks = count >= VV_LOOKUP_LANES;
    if (fills_blocks)
        riffle(out, found, s->bytes, (uint32_t)__builtin_ctz(s->bytes));
    for (uint32_t r = 0; r < count / lanes; r++) {
        VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
        for (uint32_t k = 0; k < lanes * s->bytes; k++) {
            uint32_t item = r * lanes + k / s->bytes;
            uint32_t in_row = item % VV_LOOKUP_LANES * s->bytes + k % s->bytes;
            sources[k] = fills_blocks
                             ? (VvLaneSource){found[in_row / VV_LOOKUP_LANES],
                                              item - item % VV_LOOKUP_LANES + in_row % VV_LOOKUP_LANES}
                             : (VvLaneSource){found[k % s->bytes], item};
        }
        registers[r] = as_lanes_of(out, vv_gather_lanes(out, sources, lanes * s->bytes), s->bytes);
    }
}

// The vector, repeated to so many lanes.
static VvRef repeated(VvNumbering *out, VvRef vector, uint32_t count) {
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++)
        lanes[k] = (int8_t)(k % vv_number_type(out, vector).lanes);
    return vv_shuffle(out, vector, vector, lanes, count);
}

static VvRef whole_piece(const Search *s, uint32_t piece) {
    uint32_t items = s->table->piece_items;
    if (!s->planes[piece])
        s->planes[piece] = 1 + repeated(&s->step->w.out, load_items(s, piece * items, items),
                                        vv_type_of(s->step, s->index).lanes);
    return s->planes[piece] - 1;
}

// Looks up in `count` pieces from `first` on, as far as the table has them.
static VvRef permute(const Search *s, uint32_t first, uint32_t count) {
    VvNumbering *out = &s->step->w.out;
    VvType type = vv_number_type(out, s->index);
    uint32_t middle = first + count / 2;
    if (count == 2) {
        VvRef low = whole_piece(s, first);
        return vv_number_typed(out, VV_VEC_PERMUTE, type, s->index, low,
                               middle < s->table->pieces ? whole_piece(s, middle) : low);
    }
    VvRef low = permute(s, first, count / 2);
    if (middle >= s->table->pieces)
        return low;
    VvRef high = permute(s, middle, count / 2);
    int64_t shift = 8 * (int64_t)s->bytes - 1 - __builtin_ctz(count / 2 * s->table->piece_items);
    VvRef on_top = shift ? vv_number_with(out, VV_VEC_INT_LSHIFT, s->index, shift) : s->index;
    return vv_number_typed(out, VV_VEC_SELECT, type, on_top, high, low);
}

// Fewer indexes than a piece has items are repeated, since all operands must have one shape.
static VvRef write_permuted(Search *s, VvRef indexes) {
    VvNumbering *out = &s->step->w.out;
    uint32_t lanes = vv_number_type(out, indexes).lanes;
    s->index = repeated(out, indexes, VV_MAX(lanes, s->table->piece_items));
    return vv_take_lanes(out, permute(s, 0, MOST_PERMUTED_PIECES), 0, lanes);
}

// Within a step no store reaches a table. It serves all the copies if it leaves half the registers free.
static VvRef *planes_for(VvStep *step, const Search *s, uint32_t lanes) {
    VvArena *arena = step->w.out.b.arena;
    VvLoadedTable wanted = {s->start, s->bytes, s->table->pieces * s->table->piece_items,
                            .lanes = s->table->is_permuted ? lanes : 0};
    VV_FOR_EACH (kept, step->tables)
        if (kept->start == wanted.start && kept->bytes == wanted.bytes && kept->items == wanted.items &&
            kept->lanes == wanted.lanes)
            return kept->planes;
    uint32_t count = s->table->pieces * (s->table->is_permuted ? 1 : s->bytes);
    wanted.planes = VV_NEW(arena, VvRef, count);
    if (2 * count <= step->w.plan->body.target->registers[VV_BANK_VECTOR].count + 1)
        *VV_PUSH(arena, step->tables) = wanted;
    return wanted.planes;
}

// The members' tables have one start, so the largest holds the others.
static const VvTable *largest_table(VvBody *body, const VvPack *pack) {
    const VvTable *largest = vv_node(body, pack->members[0])->use->table;
    for (uint32_t k = 1; k < pack->size; k++) {
        const VvTable *table = vv_node(body, pack->members[k])->use->table;
        largest =
            table->pieces * table->piece_items > largest->pieces * largest->piece_items ? table : largest;
    }
    return largest;
}

VvPackValue vv_write_lookups(VvStep *step, const VvPack *pack, uint32_t copy) {
    VvNumbering *out = &step->w.out;
    Search s = {.step = step,
                .start = pack->recipe.count,
                .bytes = pack->recipe.width,
                .table = largest_table(&step->w.plan->body, pack)};
    VvPackValue indexes = vv_lanes_of(step, pack->operands[0], copy, pack->recipe.operand_width);
    VvPackValue value = vv_new_value(step, pack->size, s.bytes);
    s.planes = planes_for(step, &s, indexes.lanes);
    for (uint32_t r = 0; r < indexes.count; r++) {
        if (s.table->is_permuted) {
            value.registers[r] = write_permuted(&s, indexes.registers[r]);
            continue;
        }
        s.index = s.in_piece = indexes.registers[r];
        // A lookup takes no notice of the bits between the low four and the top one.
        if (pack->operands[0]->range.high > INT8_MAX)
            s.in_piece = vv_number2(out, VV_VEC_INT_AND, s.index,
                                    vv_splat_int(out, vv_type_of(step, s.index), VV_LOOKUP_LANES - 1));
        write_items(&s, &value.registers[r * indexes.lanes / value.lanes], value.lanes);
    }
    return value;
}

/* Gaussian elimination on the differences from the first row. Only odd numbers have inverses, so each pivot
 * is an entry with the fewest trailing zeros. That also prefers p = a + 8 * i to i = (p - a) / 8. */
#include "oracle/equiv/relations.h"

#include "ir/arithmetic.h"

enum { LARGEST_FACTOR = 1 << 12, LARGEST_CONSTANT = 1 << 20, WORD_BITS = 64 };

typedef struct Elimination {
    uint64_t **rows;
    uint32_t row_count;
    uint32_t column_count;
    VV_LIST(uint32_t) pivots; // by row: its column
} Elimination;

static uint32_t trailing_zeros(uint64_t x) {
    return x ? (uint32_t)__builtin_ctzll(x) : WORD_BITS;
}

// The number of least magnitude that gives `product` when multiplied by `pivot`, which has no more trailing
// zeros.
static int64_t divide(uint64_t product, uint64_t pivot) {
    uint32_t zeros = trailing_zeros(pivot);
    uint64_t odd = pivot >> zeros;
    uint64_t inverse = odd;
    // Newton's iteration doubles the bits that are right, from three.
    for (int round = 0; round < 5; round++)
        inverse *= 2 - odd * inverse;
    return (int64_t)((product >> zeros) * inverse << zeros) >> zeros;
}

// Among the rows that have no pivot yet; row_count if they are all zero there.
static uint32_t best_row(const Elimination *e, uint32_t column) {
    uint32_t best = e->row_count;
    for (uint32_t row = e->pivots.count, fewest = WORD_BITS; row < e->row_count; row++)
        if (trailing_zeros(e->rows[row][column]) < fewest) {
            fewest = trailing_zeros(e->rows[row][column]);
            best = row;
        }
    return best;
}

static void eliminate(VvArena *arena, Elimination *e, uint32_t column) {
    uint32_t best = best_row(e, column);
    if (best == e->row_count)
        return;
    uint64_t *pivot = e->rows[best];
    e->rows[best] = e->rows[e->pivots.count];
    e->rows[e->pivots.count] = pivot;
    *VV_PUSH(arena, e->pivots) = column;
    for (uint32_t row = e->pivots.count; row < e->row_count; row++) {
        uint64_t times = (uint64_t)divide(e->rows[row][column], pivot[column]);
        for (uint32_t k = 0; times && k < e->column_count; k++)
            e->rows[row][k] -= times * pivot[k];
    }
}

// column_count if none is left.
static uint32_t best_column(const Elimination *e) {
    uint32_t best = e->column_count;
    for (uint32_t column = 0, fewest = WORD_BITS; column < e->column_count; column++) {
        uint32_t row = best_row(e, column);
        if (row < e->row_count && trailing_zeros(e->rows[row][column]) < fewest) {
            fewest = trailing_zeros(e->rows[row][column]);
            best = column;
        }
    }
    return best;
}

static VvRelation solve_for(VvArena *arena, const Elimination *e, uint32_t column,
                            const uint64_t *first_row) {
    int64_t *factors = VV_NEW(arena, int64_t, e->column_count);
    uint64_t constant = first_row[column];
    bool has_factor = false;
    for (uint32_t row = e->pivots.count; row-- > 0;) {
        uint32_t own = e->pivots.items[row];
        uint64_t rest = e->rows[row][column];
        for (uint32_t later = row + 1; later < e->pivots.count; later++)
            rest -= (uint64_t)factors[e->pivots.items[later]] * e->rows[row][e->pivots.items[later]];
        if (own == column || trailing_zeros(rest) < trailing_zeros(e->rows[row][own]))
            return (VvRelation){0};
        factors[own] = divide(rest, e->rows[row][own]);
        if (vv_magnitude(factors[own]) > LARGEST_FACTOR)
            return (VvRelation){0};
        constant -= (uint64_t)factors[own] * first_row[own];
        has_factor |= factors[own] != 0;
    }
    if (!has_factor || vv_magnitude((int64_t)constant) > LARGEST_CONSTANT)
        return (VvRelation){0};
    return (VvRelation){factors, (int64_t)constant};
}

VvRelation *vv_find_relations(VvArena *arena, const uint64_t *const *rows, uint32_t row_count,
                              uint32_t column_count, uint32_t given) {
    Elimination e = {VV_NEW(arena, uint64_t *, row_count + 1), row_count, column_count, {0}};
    for (uint32_t row = 0; row < row_count; row++) {
        e.rows[row] = VV_NEW(arena, uint64_t, column_count + 1);
        for (uint32_t column = 0; column < column_count; column++)
            e.rows[row][column] = rows[row][column] - rows[0][column];
    }
    for (uint32_t column = 0; column < given; column++)
        eliminate(arena, &e, column);
    for (uint32_t column = best_column(&e); column < column_count; column = best_column(&e))
        eliminate(arena, &e, column);
    VvRelation *relations = VV_NEW(arena, VvRelation, column_count + 1);
    for (uint32_t column = given; row_count > 0 && column < column_count; column++)
        relations[column] = solve_for(arena, &e, column, rows[0]);
    return relations;
}

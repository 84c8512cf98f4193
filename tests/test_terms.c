// The prover's trusted reasoning against plain evaluation: rewrites, ranges, facts and both solver encodings.
// VECVERIFY_SEED and VECVERIFY_ROUNDS give other and longer runs.
#include "oracle/symbolic/decide.h"
#include "support/backend.h"
#include "tests/support/seeds.h"

#include <stdlib.h>

#include <cmocka.h>

enum { WORLDS = 12, UNKNOWNS = 5, MOST_SAMPLES = 64 };

// A term, and what it must be in each world, worked out with no rewriting.
typedef struct Sample {
    VvTerm *term;
    uint64_t values[WORLDS];
} Sample;

typedef enum Mix { MIX_ALL, MIX_INDEXES, MIX_SOLVABLE } Mix;

typedef struct Pool {
    VvArena arena;
    VvTerms terms;
    VvRandom *random;
    Sample samples[MOST_SAMPLES];
    uint32_t count;
    uint32_t world;
} Pool;

static uint64_t odd_word(VvRandom *random) {
    static const uint32_t widths[] = {0, 0, 1, 2, 7, 8, 12, 15, 16, 31, 32, 62, 63};
    if (vv_one_in(random, 5))
        return edge_word(random);
    uint64_t word = (UINT64_C(1) << VV_PICK(random, widths)) + vv_random_below(random, 3) - 1;
    return vv_one_in(random, 3) ? -word : word;
}

static uint64_t leaf_value(VvTerm *leaf, void *context) {
    const Pool *pool = context;
    return pool->samples[leaf->imm[1]].values[pool->world];
}

static uint64_t value_in(Pool *pool, VvTerm *term, uint32_t world) {
    pool->world = world;
    return vv_term_evaluate(&pool->terms, term, leaf_value, pool);
}

static Sample constant(Pool *pool, uint64_t value) {
    Sample sample = {vv_sym_constant(&pool->terms, value), {0}};
    for (uint32_t world = 0; world < WORLDS; world++)
        sample.values[world] = value;
    return sample;
}

static Sample pick(Pool *pool) {
    if (vv_one_in(pool->random, 5))
        return constant(pool, odd_word(pool->random));
    uint32_t reach = vv_one_in(pool->random, 2) ? 4 : pool->count;
    return pool->samples[pool->count - 1 - vv_random_below(pool->random, reach)];
}

static Sample make(Pool *pool, VvTerm shape, const Sample *args) {
    VvTerm *terms[3];
    for (uint32_t k = 0; k < shape.count; k++)
        terms[k] = args[k].term;
    Sample made = {vv_sym_rebuild(&pool->terms, &shape, terms), {0}};
    for (uint32_t world = 0; world < WORLDS; world++) {
        uint64_t values[3] = {0};
        for (uint32_t k = 0; k < shape.count; k++)
            values[k] = args[k].values[world];
        made.values[world] = vv_term_apply(&shape, values);
        assert_int_equal(value_in(pool, made.term, world), made.values[world]);
        assert_true(vv_arc_has(made.term->range, made.values[world]));
        assert_int_equal(made.values[world] & ~made.term->may_set, 0);
        if (made.term->kind == VV_TERM_OVERFLOW && made.term->imm[0] != VV_ARITHMETIC_MUL)
            assert_int_equal(value_in(pool, vv_sym_overflow_by_signs(&pool->terms, made.term), world),
                             made.values[world]);
    }
    return made;
}

static Sample combine(Pool *pool, Sample a, uint64_t factor, Sample b, uint64_t offset) {
    VvTerm shape = {.kind = VV_TERM_LINEAR, .count = 2, .imm = {offset}, .factors = (uint64_t[]){1, factor}};
    return make(pool, shape, (Sample[]){a, b});
}

static Sample comparison(Pool *pool, Sample a, Sample b) {
    VvTerm shape = {.kind = VV_TERM_LESS, .count = 2, .imm = {vv_one_in(pool->random, 2)}};
    return make(pool, shape, vv_one_in(pool->random, 2) ? (Sample[]){a, b} : (Sample[]){b, a});
}

// A select in the shape of a minimum, a maximum or an absolute value, or one that is nearly so.
static Sample idiom(Pool *pool, Sample a, Sample b) {
    Sample zero = constant(pool, 0);
    bool negates = vv_one_in(pool->random, 3);
    b = negates ? combine(pool, zero, UINT64_MAX, a, 0) : b;
    Sample limit = combine(pool, negates ? zero : b, 0, zero,
                           vv_random_below(pool->random, 4) / 2 * odd_word(pool->random));
    Sample test = comparison(pool, a, limit);
    return make(pool, (VvTerm){.kind = VV_TERM_SELECT, .count = 3}, (Sample[]){test, a, b});
}

// An operation that is done only if a condition holds.
static Sample conditional_step(Pool *pool, Sample test, Sample total, Sample item) {
    VvTerm shape = {.kind = VV_TERM_PRODUCT + vv_random_below(pool->random, 6), .count = 2};
    Sample stepped = make(pool, shape, (Sample[]){total, item});
    return make(pool, (VvTerm){.kind = VV_TERM_SELECT, .count = 3},
                vv_one_in(pool->random, 2) ? (Sample[]){test, stepped, total}
                                           : (Sample[]){test, total, stepped});
}

static Sample spread(Pool *pool, Sample a, Sample b) {
    VvTerm shape = {.kind = VV_TERM_MAX, .count = 2, .imm = {vv_one_in(pool->random, 2)}};
    Sample most = make(pool, shape, (Sample[]){a, b});
    shape = (VvTerm){.kind = VV_TERM_MIN, .count = 2, .imm = {vv_one_in(pool->random, 2)}};
    Sample least = make(pool, shape, (Sample[]){a, b});
    Sample made = {vv_sym_minus(&pool->terms, most.term, least.term), {0}};
    for (uint32_t world = 0; world < WORLDS; world++) {
        made.values[world] = most.values[world] - least.values[world];
        assert_int_equal(value_in(pool, made.term, world), made.values[world]);
    }
    return made;
}

static Sample equality(Pool *pool, Sample a, Sample b) {
    Sample made = {vv_sym_equal(&pool->terms, a.term, b.term), {0}};
    for (uint32_t world = 0; world < WORLDS; world++) {
        made.values[world] = a.values[world] == b.values[world];
        assert_int_equal(value_in(pool, made.term, world), made.values[world]);
    }
    return made;
}

static Sample apply2(Pool *pool, VvTermKind kind, Sample a, Sample b) {
    return make(pool, (VvTerm){.kind = kind, .count = 2}, (Sample[]){a, b});
}

static Sample wrapped(Pool *pool, Sample x, uint32_t bits, bool is_signed) {
    return make(pool, (VvTerm){.kind = VV_TERM_WRAP, .count = 1, .imm = {bits, is_signed}}, &x);
}

static Sample narrow(Pool *pool, Sample x) {
    return wrapped(pool, x, 8U << vv_random_below(pool->random, 3), vv_one_in(pool->random, 2));
}

static VvTermKind any_of(Pool *pool, VvTermKind first, VvTermKind last) {
    return first + vv_random_below(pool->random, last - first + 1);
}

// A test of the upper bits of what bitwise operations or a shift gave, as a check for overflow is.
static Sample sign_test(Pool *pool, const Sample *args) {
    Sample x = apply2(pool, any_of(pool, VV_TERM_AND, VV_TERM_XOR), args[0], args[1]);
    x = apply2(pool, any_of(pool, VV_TERM_AND, VV_TERM_XOR), x, args[2]);
    if (vv_one_in(pool->random, 2))
        x = apply2(pool, VV_TERM_ASHR, x, constant(pool, vv_random_below(pool->random, 64)));
    uint32_t bits = vv_one_in(pool->random, 2) ? 63 : vv_random_below(pool->random, 64);
    return make(pool, (VvTerm){.kind = VV_TERM_IN, .count = 1, .imm = {0, vv_word_low_mask(bits)}}, &x);
}

// One field of a word that holds two small sums, which may have a term in common and may carry.
static Sample packed_field(Pool *pool, const Sample *args) {
    uint32_t bits = 8U << vv_random_below(pool->random, 3);
    Sample shared = narrow(pool, args[0]);
    Sample half = apply2(pool, any_of(pool, VV_TERM_LSHR, VV_TERM_ASHR), narrow(pool, args[1]),
                         constant(pool, vv_one_in(pool->random, 2) ? 1 : vv_random_below(pool->random, 64)));
    uint64_t bias = vv_one_in(pool->random, 4) ? odd_word(pool->random) : UINT64_C(1) << (bits - 1);
    Sample low = combine(pool, half, (uint64_t)vv_random_below(pool->random, 5) - 2, shared, bias);
    Sample high = combine(pool, narrow(pool, args[2]), odd_word(pool->random), shared, 0);
    Sample both = combine(pool, low, UINT64_C(1) << bits, high, 0);
    if (vv_one_in(pool->random, 2))
        return wrapped(pool, both, bits, vv_one_in(pool->random, 2));
    return apply2(pool, any_of(pool, VV_TERM_LSHR, VV_TERM_ASHR), both, constant(pool, bits));
}

// Extremes of narrow values, of which one may be of a single sign, in both orders and extended anew.
static Sample mixed_extreme(Pool *pool, const Sample *args) {
    Sample result = combine(pool, narrow(pool, args[0]), 0, args[0], odd_word(pool->random));
    VvTermKind kind = any_of(pool, VV_TERM_MIN, VV_TERM_MAX);
    for (uint32_t k = 1; k <= 2; k++) {
        Sample next = combine(pool, narrow(pool, args[k]), 0, args[k],
                              vv_one_in(pool->random, 2) ? 0 : odd_word(pool->random));
        result = make(pool, (VvTerm){.kind = kind, .count = 2, .imm = {vv_one_in(pool->random, 2)}},
                      (Sample[]){result, next});
    }
    return narrow(pool, result);
}

// Whether a multiple survives a wrap, or a wrap of something close to it.
static Sample wrap_check(Pool *pool, Sample a, Sample b) {
    Sample x = combine(pool, constant(pool, 0), UINT64_C(1) << vv_random_below(pool->random, 10), a,
                       odd_word(pool->random));
    return equality(
        pool, x,
        narrow(pool, vv_one_in(pool->random, 4) ? combine(pool, x, odd_word(pool->random), b, 0) : x));
}

// A test of a wide value that chooses among its low bits, their negation and zero.
static Sample narrow_choice(Pool *pool, Sample a) {
    Sample zero = constant(pool, 0);
    Sample test = comparison(pool, a, constant(pool, (uint64_t)vv_random_below(pool->random, 5) - 2));
    Sample low = narrow(pool, a);
    Sample arms[] = {low, combine(pool, zero, UINT64_MAX, low, 0), zero};
    uint32_t first = vv_random_below(pool->random, 2);
    Sample second = arms[vv_one_in(pool->random, 4) ? 2 : 1 - first];
    return narrow(pool, make(pool, (VvTerm){.kind = VV_TERM_SELECT, .count = 3},
                             (Sample[]){test, arms[first], second}));
}

// A value that is cut to a lane, or else is a limit, by a test that may be a little off.
static Sample saturation(Pool *pool, Sample a) {
    uint32_t bits = 8U << vv_random_below(pool->random, 2);
    bool is_signed = vv_one_in(pool->random, 2);
    Sample x = wrapped(pool, a, 32, vv_one_in(pool->random, 4));
    Sample limit = constant(pool, vv_word_low_mask(bits - is_signed) + vv_random_below(pool->random, 3) - 1);
    Sample arms[] = {limit, wrapped(pool, x, bits, is_signed)};
    uint32_t first = vv_random_below(pool->random, 2);
    return make(pool, (VvTerm){.kind = VV_TERM_SELECT, .count = 3},
                (Sample[]){comparison(pool, limit, x), arms[first], arms[1 - first]});
}

static VvTerm random_shape(Pool *pool, VvTermKind kind, Sample *args) {
    static const uint64_t widths[] = {1, 3, 8, 8, 12, 16, 16, 32, 32, 63};
    VvRandom *random = pool->random;
    VvTerm shape = {.kind = kind, .count = 2};
    if (kind == VV_TERM_MIN || kind == VV_TERM_MAX || kind == VV_TERM_LESS)
        shape.imm[0] = vv_one_in(random, 2);
    if (kind == VV_TERM_OVERFLOW)
        shape.imm[0] = vv_random_below(random, 3);
    if (kind == VV_TERM_ABS)
        shape.count = 1;
    if (kind == VV_TERM_WRAP)
        shape = (VvTerm){.kind = kind, .count = 1, .imm = {VV_PICK(random, widths), vv_one_in(random, 2)}};
    if (kind == VV_TERM_IN)
        shape = (VvTerm){
            .kind = kind, .count = 1, .imm = {vv_one_in(random, 3) ? 0 : odd_word(random), odd_word(random)}};
    if (kind == VV_TERM_SELECT)
        shape.count = 3;
    if (kind == VV_TERM_OVERLAY) {
        shape = (VvTerm){.kind = kind,
                         .count = 3,
                         .imm = {1 + vv_random_below(random, 8), 1 + vv_random_below(random, 8)}};
        args[1] = vv_one_in(random, 3) ? args[1] : constant(pool, (uint64_t)vv_random_below(random, 15) - 7);
    }
    if (kind == VV_TERM_FLOAT) {
        shape.imm[0] = vv_random_below(random, VV_FP_TO_SINGLE + 1);
        shape.count = shape.imm[0] >= VV_FP_SQRT ? 1 : 2;
    }
    if (kind >= VV_TERM_SHL && kind <= VV_TERM_ASHR && !vv_one_in(random, 5))
        args[1] = constant(pool, VV_PICK(random, widths) - vv_random_below(random, 2));
    return shape;
}

static Sample random_sample(Pool *pool, Mix mix) {
    static const VvTermKind common[] = {VV_TERM_LINEAR, VV_TERM_LINEAR, VV_TERM_LESS,
                                        VV_TERM_IN,     VV_TERM_LINEAR, VV_TERM_WRAP,
                                        VV_TERM_AND,    VV_TERM_OR,     VV_TERM_LSHR};
    VvRandom *random = pool->random;
    Sample args[] = {pick(pool), pick(pool), pick(pool)};
    VvTermKind kind = VV_TERM_LINEAR + vv_random_below(random, VV_TERM_FLOAT - VV_TERM_LINEAR + 1);
    if (!vv_one_in(random, mix == MIX_INDEXES ? 8 : 2))
        kind = common[vv_random_below(random, mix == MIX_INDEXES ? 4 : VV_COUNT_OF(common))];
    if (kind == VV_TERM_LINEAR || (mix == MIX_SOLVABLE && kind == VV_TERM_FLOAT))
        return combine(pool, vv_one_in(random, 3) ? constant(pool, 0) : args[0], odd_word(random), args[1],
                       vv_one_in(random, 2) ? 0 : odd_word(random));
    if (kind == VV_TERM_SELECT && vv_one_in(random, 2))
        return idiom(pool, args[0], args[1]);
    if (kind == VV_TERM_SELECT && vv_one_in(random, 2))
        return conditional_step(pool, args[0], args[1], args[2]);
    if (kind == VV_TERM_IN && vv_one_in(random, 4))
        return sign_test(pool, args);
    if (kind == VV_TERM_LSHR && vv_one_in(random, 3))
        return packed_field(pool, args);
    if (kind == VV_TERM_WRAP && vv_one_in(random, 4))
        return vv_one_in(random, 2) ? wrap_check(pool, args[0], args[1]) : narrow_choice(pool, args[0]);
    if (kind == VV_TERM_MIN && vv_one_in(random, 2))
        return saturation(pool, args[0]);
    if (kind == VV_TERM_MAX && vv_one_in(random, 2))
        return mixed_extreme(pool, args);
    if (kind == VV_TERM_ABS && vv_one_in(random, 2))
        return spread(pool, args[0], args[1]);
    if (kind == VV_TERM_IN && vv_one_in(random, 4))
        return equality(pool, args[0], vv_one_in(random, 2) ? args[1] : idiom(pool, args[0], args[1]));
    if (kind == VV_TERM_LESS && vv_one_in(random, 4)) {
        Sample flip = constant(pool, odd_word(random));
        for (uint32_t k = 0; k < 2; k++)
            args[k] = make(pool, (VvTerm){.kind = VV_TERM_XOR, .count = 2}, (Sample[]){args[k], flip});
    }
    return make(pool, random_shape(pool, kind, args), args);
}

static void fill(Pool *pool, VvRandom *random, Mix mix, uint32_t count) {
    static const uint32_t widths[] = {64, 64, 8, 16, 32, 1};
    *pool = (Pool){.random = random};
    pool->terms = vv_terms(&pool->arena);
    pool->terms.widest = vv_one_in(random, 8) ? 2 : pool->terms.widest;
    for (; pool->count < UNKNOWNS; pool->count++) {
        Sample *unknown = &pool->samples[pool->count];
        unknown->term = vv_sym_unknown(&pool->terms, mix == MIX_INDEXES ? 64 : VV_PICK(random, widths));
        for (uint32_t world = 0; world < WORLDS; world++)
            unknown->values[world] = odd_word(random) & unknown->term->may_set;
    }
    while (pool->count < count) {
        Sample made = random_sample(pool, mix);
        if (!vv_term_is_constant(made.term) || vv_one_in(random, 8))
            pool->samples[pool->count++] = made;
    }
}

static void an_average_rounded_up_less_the_lost_bit_is_rounded_down(void **state) {
    (void)state;
    VvArena arena = {0};
    VvTerms table = vv_terms(&arena);
    VvTerms *terms = &table;
    for (uint32_t bits = 16; bits <= 64; bits += 48) {
        VvTerm *x = vv_sym_unknown(terms, bits);
        VvTerm *y = vv_sym_unknown(terms, bits);
        VvTerm *sum = vv_sym_plus(terms, x, y);
        VvTerm *up = vv_sym_shift_by(terms, VV_TERM_LSHR, vv_sym_affine(terms, sum, 1, 1), 1);
        VvTerm *down = vv_sym_minus(terms, up, vv_sym_wrap(terms, vv_sym_xor(terms, x, y), 1, false));
        // Whole words may wrap, and then it is not so.
        assert_int_equal(down == vv_sym_shift_by(terms, VV_TERM_LSHR, sum, 1), bits < 64);
    }
    vv_arena_release(&arena);
}

static void rewrites_keep_values_and_ranges_hold_them(void **state) {
    (void)state;
    VvRandom random = seeded();
    for (uint32_t round = 0; round < rounds(2000); round++) {
        Pool pool;
        fill(&pool, &random, MIX_ALL, MOST_SAMPLES);
        for (uint32_t k = 0; k < pool.count; k++) {
            uint32_t bits = 1 + vv_random_below(&random, 64);
            uint64_t low = value_in(&pool, vv_sym_low_bits(&pool.terms, pool.samples[k].term, bits), 0);
            assert_int_equal((low ^ pool.samples[k].values[0]) & vv_word_low_mask(bits), 0);
            assert_int_equal(
                value_in(&pool, vv_sym_with_monic_products(&pool.terms, pool.samples[k].term), 0),
                pool.samples[k].values[0]);
        }
        vv_arena_release(&pool.arena);
    }
}

// Assumes some conditions, as they stand in world 0.
static void assume_some(Pool *pool, VvFacts *facts) {
    for (uint32_t k = UNKNOWNS; k < pool->count; k++) {
        Sample sample = pool->samples[k];
        if (vv_term_is_condition(sample.term) && vv_one_in(pool->random, 2))
            vv_facts_assume(facts, sample.values[0] ? sample.term : vv_sym_not(&pool->terms, sample.term));
        if (vv_one_in(pool->random, 16))
            vv_facts_note_sum(facts, vv_random_below(pool->random, 2), sample.term, pick(pool).term);
    }
}

// A known ordering with both sides moved, as a later iteration's guard is.
static Sample moved_ordering(Pool *pool, VvFacts *facts) {
    Sample a = pick(pool);
    Sample b = pick(pool);
    VvTerm shape = {.kind = VV_TERM_LESS, .count = 2, .imm = {vv_one_in(pool->random, 2)}};
    Sample known = make(pool, shape, (Sample[]){a, b});
    vv_facts_assume(facts, known.values[0] ? known.term : vv_sym_not(&pool->terms, known.term));
    Sample room = combine(pool, a, UINT64_MAX, b, 0);
    vv_facts_assume(facts, vv_sym_in_range(&pool->terms, room.term, (VvArc){room.values[0] - 1, 2}));
    return make(pool, shape,
                (Sample[]){combine(pool, a, 0, a, odd_word(pool->random)),
                           combine(pool, b, 0, b, odd_word(pool->random))});
}

// Two values that move towards each other, with something known of their ranges and their distance.
static Sample converging_ordering(Pool *pool, VvFacts *facts) {
    Sample ends[] = {pick(pool), pick(pool)};
    Sample known[] = {ends[0], ends[1], combine(pool, ends[1], UINT64_MAX, ends[0], 0)};
    for (uint32_t k = 0; k < VV_COUNT_OF(known); k++) {
        uint64_t below = odd_word(pool->random) >> 1;
        VvArc range = {known[k].values[0] - below, below + (odd_word(pool->random) >> 1)};
        vv_facts_assume(facts, vv_sym_in_range(&pool->terms, known[k].term, range));
    }
    uint64_t step = vv_one_in(pool->random, 2) ? known[2].values[0] / 2 : odd_word(pool->random);
    return comparison(pool, combine(pool, ends[0], 0, ends[0], step),
                      combine(pool, ends[1], 0, ends[1], -step));
}

// A multiple of a rounded quotient against the dividend, as the count of iterations left is.
static Sample quotient_ordering(Pool *pool) {
    Sample limit = pick(pool);
    uint64_t factor = 1 + vv_random_below(pool->random, 9);
    bool shifts = vv_one_in(pool->random, 2);
    Sample by = constant(pool, shifts ? vv_random_below(pool->random, 4)
                                      : UINT64_MAX / (factor + vv_random_below(pool->random, 2)));
    Sample quotient = make(pool, (VvTerm){.kind = shifts ? VV_TERM_LSHR : VV_TERM_MUL_HIGH, .count = 2},
                           (Sample[]){limit, by});
    Sample least = make(pool, (VvTerm){.kind = VV_TERM_MIN, .count = 2, .imm = {vv_one_in(pool->random, 2)}},
                        (Sample[]){quotient, pick(pool)});
    return comparison(pool, limit, combine(pool, constant(pool, 0), factor, least, 0));
}

// Returns whether the facts settle the sample, if it is a condition.
static bool check_against_facts(Pool *pool, VvFacts *facts, Sample sample) {
    VvWordSet values = vv_facts_values(facts, sample.term);
    assert_true(vv_set_meets(&values, (VvArc){sample.values[0], 0}));
    assert_int_equal(value_in(pool, vv_facts_simplify(facts, sample.term), 0), sample.values[0]);
    if (!vv_term_is_condition(sample.term) || vv_term_is_constant(sample.term))
        return false;
    VvTerm *truth = sample.values[0] ? sample.term : vv_sym_not(&pool->terms, sample.term);
    assert_false(vv_facts_show(facts, vv_sym_not(&pool->terms, truth)));
    return vv_facts_show(facts, truth);
}

static void facts_show_only_what_holds(void **state) {
    (void)state;
    VvRandom random = seeded();
    uint32_t orderings_shown = 0;
    for (uint32_t round = 0; round < rounds(2000); round++) {
        Pool pool;
        fill(&pool, &random, round % 2 ? MIX_ALL : MIX_INDEXES, 40);
        VvFacts facts = {.terms = &pool.terms};
        VvFactsMark mark = vv_facts_mark(&facts);
        Sample undone = comparison(&pool, pick(&pool), pick(&pool));
        vv_facts_assume(&facts, undone.values[0] ? vv_sym_not(&pool.terms, undone.term) : undone.term);
        vv_facts_simplify(&facts, pick(&pool).term);
        vv_facts_undo(&facts, mark);
        assume_some(&pool, &facts);
        for (uint32_t k = 0; k < pool.count; k++)
            check_against_facts(&pool, &facts, pool.samples[k]);
        for (uint32_t k = 0; k < 4; k++) {
            orderings_shown += check_against_facts(&pool, &facts, moved_ordering(&pool, &facts));
            check_against_facts(&pool, &facts, quotient_ordering(&pool));
            check_against_facts(&pool, &facts, converging_ordering(&pool, &facts));
        }
        vv_arena_release(&pool.arena);
    }
    assert_true(orderings_shown > 100);
}

static void a_difference_orders_two_values_only_if_it_cannot_wrap(void **state) {
    (void)state;
    VvArena arena = {0};
    VvTerms table = vv_terms(&arena);
    VvTerms *terms = &table;
    VvFacts facts = {.terms = terms};
    VvTerm *i = vv_sym_unknown(terms, 64);
    VvTerm *j = vv_sym_unknown(terms, 64);
    VvTerm *after_four =
        vv_sym_less(terms, vv_sym_affine(terms, i, 1, 4), vv_sym_affine(terms, j, 1, (uint64_t)-4), true);
    VvTerm *after_five =
        vv_sym_less(terms, vv_sym_affine(terms, i, 1, 5), vv_sym_affine(terms, j, 1, (uint64_t)-5), true);
    vv_facts_assume(&facts, vv_sym_in_range(terms, vv_sym_minus(terms, j, i), (VvArc){10, 1000}));
    assert_false(vv_facts_show(&facts, after_four));
    vv_facts_assume(&facts, vv_sym_in_range(terms, i, vv_arc_of_bits(62, false)));
    vv_facts_assume(&facts, vv_sym_in_range(terms, j, vv_arc_of_bits(62, false)));
    assert_true(vv_facts_show(&facts, after_four));
    assert_false(vv_facts_show(&facts, after_five));
    vv_arena_release(&arena);
}

static void a_shift_is_logical_only_if_its_operand_is_never_negative(void **state) {
    (void)state;
    for (uint64_t below_zero = 0; below_zero <= 1; below_zero++) {
        VvArena arena = {0};
        VvTerms terms = vv_terms(&arena);
        VvFacts facts = {.terms = &terms};
        VvTerm *x = vv_sym_unknown(&terms, 64);
        vv_facts_assume(&facts, vv_sym_in_range(&terms, x, (VvArc){-below_zero, 1000}));
        assert_int_equal(vv_facts_simplify(&facts, vv_sym_shift_by(&terms, VV_TERM_ASHR, x, 3))->kind,
                         below_zero ? VV_TERM_ASHR : VV_TERM_LSHR);
        vv_arena_release(&arena);
    }
}

static bool is_exact_in(Pool *pool, VvTerm *term, VvTheory theory) {
    VvTermList cone = {0};
    vv_term_cone(&pool->terms, &term, 1, NULL, NULL, &cone);
    VV_FOR_EACH (node, cone)
        if (theory == VV_THEORY_INTEGERS ? !vv_suits_integers(*node) : (*node)->kind == VV_TERM_FLOAT)
            return false;
    return true;
}

// With no rewriting.
static void require_in(Pool *pool, VvQuery *query, VvTerm *term, VvArc range) {
    VvTerm shape = {.kind = VV_TERM_IN, .count = 1, .args = &term, .imm = {range.low, range.span}};
    *VV_PUSH(&pool->arena, query->conditions) = vv_term_intern(&pool->terms, &shape);
}

/* Whether the sample can have its value in world 0, or any other, once the unknowns have theirs. An encoding
 * uses what range checks say of a term, so each unknown gets a loose one, and is pinned by way of its
 * negation. */
static VvAnswer ask(Pool *pool, VvSolver *solver, VvTheory theory, Sample sample, bool right_value) {
    VvQuery query = {.theory = theory, .effort = 1000000};
    for (uint32_t k = 0; k < UNKNOWNS; k++) {
        Sample unknown = pool->samples[k];
        uint64_t below = odd_word(pool->random) >> 1;
        require_in(pool, &query, unknown.term,
                   (VvArc){unknown.values[0] - below, below + (odd_word(pool->random) >> 1)});
        require_in(pool, &query, vv_sym_affine(&pool->terms, unknown.term, UINT64_MAX, 0),
                   (VvArc){-unknown.values[0], 0});
    }
    VvArc range = {sample.values[0], 0};
    require_in(pool, &query, sample.term, right_value ? range : vv_arc_complement(range));
    return vv_solve(solver, &pool->terms, &query);
}

static void both_encodings_give_each_term_its_value(void **state) {
    (void)state;
    VvRandom random = seeded();
    VvSolver *solver = vv_solver_new();
    uint32_t pinned = 0;
    for (uint32_t round = 0; round < rounds(120); round++) {
        Pool pool;
        VvTheory theory = round % 2 ? VV_THEORY_BITS : VV_THEORY_INTEGERS;
        fill(&pool, &random, MIX_ALL, 12);
        Sample sample = pool.samples[pool.count - 1];
        assert_int_not_equal(ask(&pool, solver, theory, sample, true), VV_ANSWER_IMPOSSIBLE);
        VvAnswer other = ask(&pool, solver, theory, sample, false);
        assert_false(other == VV_ANSWER_POSSIBLE && is_exact_in(&pool, sample.term, theory));
        pinned += other == VV_ANSWER_IMPOSSIBLE;
        vv_arena_release(&pool.arena);
    }
    assert_true(pinned > rounds(60));
    vv_solver_free(solver);
}

// The shapes that an encoding has a way of its own for, and their neighbours: a test of a difference, and
// fields side by side.
static Sample specially_encoded(Pool *pool) {
    Sample a = vv_one_in(pool->random, 4) ? pool->samples[0] : narrow(pool, pool->samples[0]);
    Sample b = vv_one_in(pool->random, 4) ? pool->samples[1] : narrow(pool, pool->samples[1]);
    if (vv_one_in(pool->random, 3))
        return combine(pool, a,
                       vv_one_in(pool->random, 2) ? UINT64_C(128) << vv_random_below(pool->random, 3)
                                                  : odd_word(pool->random),
                       vv_one_in(pool->random, 3) ? comparison(pool, a, b) : b,
                       vv_random_below(pool->random, 2));
    Sample difference = combine(pool, a, UINT64_MAX, b, 0);
    VvArc all = difference.term->range;
    uint64_t low = vv_random_below(pool->random, 3);
    uint64_t spans[] = {
        0, 1, all.low + all.span - low, all.low + all.span - low - 1, INT64_MAX, UINT64_MAX - 1};
    return make(pool, (VvTerm){.kind = VV_TERM_IN, .count = 1, .imm = {low, VV_PICK(pool->random, spans)}},
                &difference);
}

static void special_encodings_give_each_term_its_value(void **state) {
    (void)state;
    VvRandom random = seeded();
    VvSolver *solver = vv_solver_new();
    for (uint32_t round = 0; round < rounds(120); round++) {
        Pool pool;
        fill(&pool, &random, MIX_INDEXES, UNKNOWNS);
        Sample sample = specially_encoded(&pool);
        VvTheory theory = round % 3 ? VV_THEORY_BITS : VV_THEORY_INTEGERS;
        assert_int_equal(ask(&pool, solver, theory, sample, true), VV_ANSWER_POSSIBLE);
        vv_arena_release(&pool.arena);
    }
    vv_solver_free(solver);
}

// x - y >= 0 and x - y > 0, which Z3 gets as comparisons unless the difference may wrap.
static void a_test_of_a_difference_is_encoded_exactly(void **state) {
    (void)state;
    static const uint64_t values[] = {0, 1, UINT64_MAX, VV_SIGN_BIT, INT64_MAX};
    enum { VALUES = VV_COUNT_OF(values) };
    VvRandom random = seeded();
    VvSolver *solver = vv_solver_new();
    for (uint32_t k = 0; k < 4 * VALUES * VALUES; k++) {
        Pool pool;
        fill(&pool, &random, MIX_INDEXES, UNKNOWNS);
        pool.samples[0].values[0] = values[k / 4 % VALUES];
        pool.samples[1].values[0] = values[k / 4 / VALUES];
        Sample x = k & 1 ? pool.samples[0] : wrapped(&pool, pool.samples[0], 8, true);
        Sample y = wrapped(&pool, pool.samples[1], 8, true);
        Sample difference = combine(&pool, x, UINT64_MAX, y, 0);
        uint64_t low = k >> 1 & 1;
        uint64_t most = (uint64_t)vv_arc_bounds(x.term->range, true).max + 128;
        VvTerm shape = {.kind = VV_TERM_IN, .count = 1, .args = &difference.term, .imm = {low, most - low}};
        Sample test = {vv_term_intern(&pool.terms, &shape), {vv_term_apply(&shape, difference.values)}};
        assert_int_equal(ask(&pool, solver, VV_THEORY_BITS, test, true), VV_ANSWER_POSSIBLE);
        vv_arena_release(&pool.arena);
    }
    vv_solver_free(solver);
}

// x | y, written as the sum (x ^ y) + (x & y) if `disguised`.
static VvTerm *either(VvTerms *terms, VvTerm *x, VvTerm *y, bool disguised) {
    return disguised ? vv_sym_plus(terms, vv_sym_xor(terms, x, y), vv_sym_and(terms, x, y))
                     : vv_sym_or(terms, x, y);
}

static void long_reductions_are_proved_in_groups(void **state) {
    (void)state;
    static const VvTermKind kinds[] = {VV_TERM_LINEAR, VV_TERM_XOR, VV_TERM_MAX, VV_TERM_PRODUCT};
    VvSolver *solver = vv_solver_new();
    for (uint32_t k = 0; k < VV_COUNT_OF(kinds); k++) {
        VvArena arena = {0};
        VvTerms terms = vv_terms(&arena);
        VvFacts facts = {.terms = &terms};
        VvDecider decider = {&terms, &facts, solver};
        VvTerm like = {.kind = kinds[k], .count = 2, .factors = (uint64_t[]){1, 1}};
        VvTerm *totals[3] = {vv_sym_unknown(&terms, 64)};
        totals[1] = totals[2] = totals[0];
        for (uint32_t lane = 0; lane < 32; lane++) {
            VvTerm *x = vv_sym_unknown(&terms, 8);
            VvTerm *y = vv_sym_unknown(&terms, 8);
            VvTerm *items[] = {either(&terms, x, y, false), either(&terms, x, y, true),
                               lane == 20 ? vv_sym_plus(&terms, x, y) : either(&terms, x, y, true)};
            for (uint32_t side = 0; side < 3; side++)
                totals[side] = vv_sym_rebuild(&terms, &like, (VvTerm *[]){totals[side], items[side]});
        }
        assert_true(vv_decide_equal(&decider, totals[0], totals[1], 64));
        assert_false(vv_decide_equal(&decider, totals[0], totals[2], 64));
        vv_arena_release(&arena);
    }
    assert_true(vv_solver_calls(solver) < 64);
    vv_solver_free(solver);
}

static void a_store_is_passed_over_only_if_it_must_miss(void **state) {
    (void)state;
    VvSolver *solver = vv_solver_new();
    for (uint64_t gap = 0; gap <= 1; gap++) {
        VvArena arena = {0};
        VvTerms table = vv_terms(&arena);
        VvTerms *terms = &table;
        VvFacts facts = {.terms = terms};
        VvTerm *i = vv_sym_unknown(terms, 32);
        VvTerm *j = vv_sym_unknown(terms, 32);
        VvTerm *old = vv_sym_unknown(terms, 32);
        VvTerm *distance = vv_sym_affine(terms, vv_sym_minus(terms, j, i), 4, 0);
        VvTerm *loaded = vv_sym_overlay(terms, old, 4, distance, vv_sym_unknown(terms, 32), 4);
        vv_facts_assume(&facts, vv_sym_less(terms, i, vv_sym_affine(terms, j, 1, 1 - gap), true));
        assert_int_equal(vv_decide_equal(&(VvDecider){terms, &facts, solver}, loaded, old, 32), gap);
        vv_arena_release(&arena);
    }
    vv_solver_free(solver);
}

static void a_narrow_product_stands_only_for_the_low_bits_of_a_wide_one(void **state) {
    (void)state;
    VvSolver *solver = vv_solver_new();
    VvArena arena = {0};
    VvTerms table = vv_terms(&arena);
    VvTerms *terms = &table;
    VvFacts facts = {.terms = terms};
    VvDecider decider = {terms, &facts, solver};
    VvTerm *x = vv_sym_unknown(terms, 8);
    VvTerm *y = vv_sym_unknown(terms, 32);
    VvTerm *sum = vv_sym_plus(terms, x, vv_sym_unknown(terms, 8));
    VvTerm *wide = vv_sym_times(terms, x, vv_sym_wrap(terms, y, 32, true));
    VvTerm *chosen =
        vv_sym_select(terms, vv_sym_less(terms, wide, sum, true), vv_sym_times(terms, x, y), sum);
    assert_true(vv_decide_equal(&decider, vv_sym_min(terms, wide, sum, true), chosen, 32));
    assert_false(vv_decide_equal(&decider, vv_sym_min(terms, wide, sum, true), chosen, 33));
    vv_arena_release(&arena);
    vv_solver_free(solver);
}

static void a_constant_may_stand_inside_a_product_or_outside(void **state) {
    (void)state;
    VvArena arena = {0};
    VvTerms table = vv_terms(&arena);
    VvTerms *terms = &table;
    VvTerm *sum = vv_sym_affine(
        terms, vv_sym_plus(terms, vv_sym_unknown(terms, 64), vv_sym_unknown(terms, 64)), 1, 100);
    VvTerm *other = vv_sym_unknown(terms, 64);
    VvTerm *outside = vv_sym_affine(terms, vv_sym_times(terms, sum, other), 7, 0);
    VvTerm *inside = vv_sym_times(terms, vv_sym_low_bits(terms, vv_sym_affine(terms, sum, 7, 0), 8), other);
    assert_true(vv_same_but_for_scaling(terms, outside, inside, 8));
    assert_false(vv_same_but_for_scaling(terms, outside, inside, 9));
    vv_arena_release(&arena);
}

static void unequal_terms_are_never_decided_equal(void **state) {
    (void)state;
    VvRandom random = seeded();
    VvSolver *solver = vv_solver_new();
    for (uint32_t round = 0; round < rounds(20); round++) {
        // Two terms of one build, over unknowns that differ in one place.
        Pool pool;
        fill(&pool, &random, MIX_SOLVABLE, 9);
        Sample a = pick(&pool);
        Sample b = pick(&pool);
        for (uint32_t depth = 0; depth < 2; depth++) {
            Sample args[] = {a, pick(&pool), pick(&pool)};
            VvTerm shape = random_shape(
                &pool, VV_TERM_AND + vv_random_below(&random, VV_TERM_FLOAT - VV_TERM_AND + 1), args);
            a = make(&pool, shape, args);
            args[0] = b;
            b = make(&pool, shape, args);
        }
        VvFacts facts = {.terms = &pool.terms};
        assume_some(&pool, &facts);
        uint32_t bits = 8U << vv_random_below(&random, 4);
        if ((a.values[0] ^ b.values[0]) & vv_word_low_mask(bits))
            assert_false(vv_decide_equal(&(VvDecider){&pool.terms, &facts, solver}, a.term, b.term, bits));
        vv_arena_release(&pool.arena);
    }
    vv_solver_free(solver);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewrites_keep_values_and_ranges_hold_them),
        cmocka_unit_test(an_average_rounded_up_less_the_lost_bit_is_rounded_down),
        cmocka_unit_test(facts_show_only_what_holds),
        cmocka_unit_test(a_difference_orders_two_values_only_if_it_cannot_wrap),
        cmocka_unit_test(a_shift_is_logical_only_if_its_operand_is_never_negative),
        cmocka_unit_test(both_encodings_give_each_term_its_value),
        cmocka_unit_test(special_encodings_give_each_term_its_value),
        cmocka_unit_test(a_test_of_a_difference_is_encoded_exactly),
        cmocka_unit_test(long_reductions_are_proved_in_groups),
        cmocka_unit_test(a_store_is_passed_over_only_if_it_must_miss),
        cmocka_unit_test(a_narrow_product_stands_only_for_the_low_bits_of_a_wide_one),
        cmocka_unit_test(a_constant_may_stand_inside_a_product_or_outside),
        cmocka_unit_test(unequal_terms_are_never_decided_equal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

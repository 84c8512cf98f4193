#include "tests/support/terms.h"

#include "tests/support/backend.h"

#include <cmocka.h>

uint64_t odd_word(Pool *pool) {
    static const uint32_t widths[] = {0, 0, 1, 2, 7, 8, 12, 15, 16, 31, 32, 62, 63};
    if (one_in(pool, 5))
        return edge_word(&pool->random);
    uint64_t word = (UINT64_C(1) << VV_PICK(&pool->random, widths)) + below(pool, 3) - 1;
    return one_in(pool, 3) ? -word : word;
}

static uint64_t leaf_value(VvTerm *leaf, void *context) {
    const Pool *pool = context;
    return pool->samples[leaf->imm[1]].values[pool->world];
}

uint64_t value_in(Pool *pool, VvTerm *term, uint32_t world) {
    pool->world = world;
    return vv_term_evaluate(&pool->terms, term, leaf_value, pool);
}

Sample constant(Pool *pool, uint64_t value) {
    Sample sample = {vv_sym_constant(&pool->terms, value), {0}};
    for (uint32_t world = 0; world < WORLDS; world++)
        sample.values[world] = value;
    return sample;
}

Sample pick(Pool *pool) {
    if (one_in(pool, 5))
        return constant(pool, odd_word(pool));
    uint32_t reach = one_in(pool, 2) ? 4 : pool->count;
    return pool->samples[pool->count - 1 - below(pool, reach)];
}

Sample make(Pool *pool, VvTerm shape, const Sample *args) {
    VvTerm *terms[3];
    for (uint32_t k = 0; k < shape.count; k++)
        terms[k] = args[k].term;
    Sample made = {vv_sym_rebuild(&pool->terms, &shape, terms), {0}};
    for (uint32_t world = 0; world < WORLDS; world++) {
        uint64_t values[3] = {0};
        for (uint32_t k = 0; k < shape.count; k++)
            values[k] = args[k].values[world];
        made.values[world] = vv_term_apply(&shape, values);
        if (pool->records_steps)
            continue;
        assert_int_equal(value_in(pool, made.term, world), made.values[world]);
        assert_true(vv_interval_has(made.term->range, made.values[world]));
        assert_int_equal(made.values[world] & ~made.term->may_set, 0);
        if (made.term->kind == VV_TERM_OVERFLOW && made.term->imm[0] != VV_ARITHMETIC_MUL)
            assert_int_equal(value_in(pool, vv_sym_overflow_by_signs(&pool->terms, made.term), world),
                             made.values[world]);
    }
    return made;
}

Sample combine(Pool *pool, Sample a, uint64_t factor, Sample b, uint64_t offset) {
    VvTerm shape = {.kind = VV_TERM_LINEAR, .count = 2, .imm = {offset}, .factors = (uint64_t[]){1, factor}};
    return make(pool, shape, (Sample[]){a, b});
}

Sample apply2(Pool *pool, VvTermKind kind, Sample a, Sample b) {
    return make(pool, (VvTerm){.kind = kind, .count = 2}, (Sample[]){a, b});
}

Sample in_either_order(Pool *pool, VvTermKind kind, Sample a, Sample b) {
    return make(pool, (VvTerm){.kind = kind, .count = 2, .imm = {one_in(pool, 2)}}, (Sample[]){a, b});
}

Sample comparison(Pool *pool, Sample a, Sample b) {
    return one_in(pool, 2) ? in_either_order(pool, VV_TERM_LESS, a, b)
                           : in_either_order(pool, VV_TERM_LESS, b, a);
}

static Sample chosen(Pool *pool, Sample test, Sample a, Sample b) {
    return make(pool, (VvTerm){.kind = VV_TERM_SELECT, .count = 3}, (Sample[]){test, a, b});
}

VvTermKind any_of(Pool *pool, VvTermKind first, VvTermKind last) {
    return first + below(pool, last - first + 1);
}

// A select in the shape of a minimum, a maximum or an absolute value, or one that is nearly so.
static Sample idiom(Pool *pool, Sample a, Sample b) {
    Sample zero = constant(pool, 0);
    bool negates = one_in(pool, 3);
    b = negates ? combine(pool, zero, UINT64_MAX, a, 0) : b;
    Sample limit = combine(pool, negates ? zero : b, 0, zero, below(pool, 4) / 2 * odd_word(pool));
    Sample test = comparison(pool, a, limit);
    return chosen(pool, test, a, b);
}

// An operation that is done only if a condition holds.
static Sample conditional_step(Pool *pool, Sample test, Sample total, Sample item) {
    Sample stepped = apply2(pool, any_of(pool, VV_TERM_PRODUCT, VV_TERM_MAX), total, item);
    return one_in(pool, 2) ? chosen(pool, test, stepped, total) : chosen(pool, test, total, stepped);
}

static Sample spread(Pool *pool, Sample a, Sample b) {
    Sample most = in_either_order(pool, VV_TERM_MAX, a, b);
    Sample least = in_either_order(pool, VV_TERM_MIN, a, b);
    Sample made = {vv_sym_minus(&pool->terms, most.term, least.term), {0}};
    for (uint32_t world = 0; world < WORLDS; world++) {
        made.values[world] = most.values[world] - least.values[world];
        assert_true(pool->records_steps || value_in(pool, made.term, world) == made.values[world]);
    }
    return made;
}

static Sample equality(Pool *pool, Sample a, Sample b) {
    Sample made = {vv_sym_equal(&pool->terms, a.term, b.term), {0}};
    for (uint32_t world = 0; world < WORLDS; world++) {
        made.values[world] = a.values[world] == b.values[world];
        assert_true(pool->records_steps || value_in(pool, made.term, world) == made.values[world]);
    }
    return made;
}

Sample wrapped(Pool *pool, Sample x, uint32_t bits, bool is_signed) {
    return make(pool, (VvTerm){.kind = VV_TERM_WRAP, .count = 1, .imm = {bits, is_signed}}, &x);
}

Sample narrow(Pool *pool, Sample x) {
    return wrapped(pool, x, 8U << below(pool, 3), one_in(pool, 2));
}

// A test of the upper bits of what bitwise operations or a shift gave, as a check for overflow is.
static Sample sign_test(Pool *pool, const Sample *args) {
    Sample x = apply2(pool, any_of(pool, VV_TERM_AND, VV_TERM_XOR), args[0], args[1]);
    x = apply2(pool, any_of(pool, VV_TERM_AND, VV_TERM_XOR), x, args[2]);
    if (one_in(pool, 2))
        x = apply2(pool, VV_TERM_ASHR, x, constant(pool, below(pool, 64)));
    uint32_t bits = one_in(pool, 2) ? 63 : below(pool, 64);
    return make(pool, (VvTerm){.kind = VV_TERM_IN, .count = 1, .imm = {0, vv_word_low_mask(bits)}}, &x);
}

// One field of a word that holds two small sums, which may have a term in common and may carry.
static Sample packed_field(Pool *pool, const Sample *args) {
    uint32_t bits = 8U << below(pool, 3);
    Sample shared = narrow(pool, args[0]);
    Sample half = apply2(pool, any_of(pool, VV_TERM_LSHR, VV_TERM_ASHR), narrow(pool, args[1]),
                         constant(pool, one_in(pool, 2) ? 1 : below(pool, 64)));
    uint64_t bias = one_in(pool, 4) ? odd_word(pool) : UINT64_C(1) << (bits - 1);
    Sample low = combine(pool, half, (uint64_t)below(pool, 5) - 2, shared, bias);
    Sample high = combine(pool, narrow(pool, args[2]), odd_word(pool), shared, 0);
    Sample both = combine(pool, low, UINT64_C(1) << bits, high, 0);
    if (one_in(pool, 2))
        return wrapped(pool, both, bits, one_in(pool, 2));
    return apply2(pool, any_of(pool, VV_TERM_LSHR, VV_TERM_ASHR), both, constant(pool, bits));
}

// Extremes of narrow values, of which one may be of a single sign, in both orders and extended anew.
static Sample mixed_extreme(Pool *pool, const Sample *args) {
    Sample result = combine(pool, narrow(pool, args[0]), 0, args[0], odd_word(pool));
    VvTermKind kind = any_of(pool, VV_TERM_MIN, VV_TERM_MAX);
    for (uint32_t k = 1; k <= 2; k++) {
        Sample next = combine(pool, narrow(pool, args[k]), 0, args[k], one_in(pool, 2) ? 0 : odd_word(pool));
        result = in_either_order(pool, kind, result, next);
    }
    return narrow(pool, result);
}

// Whether a multiple survives a wrap, or a wrap of something close to it.
static Sample wrap_check(Pool *pool, Sample a, Sample b) {
    Sample x = combine(pool, constant(pool, 0), UINT64_C(1) << below(pool, 10), a, odd_word(pool));
    return equality(pool, x, narrow(pool, one_in(pool, 4) ? combine(pool, x, odd_word(pool), b, 0) : x));
}

// A test of a wide value that chooses among its low bits, their negation and zero.
static Sample narrow_choice(Pool *pool, Sample a) {
    Sample zero = constant(pool, 0);
    Sample test = comparison(pool, a, constant(pool, (uint64_t)below(pool, 5) - 2));
    Sample low = narrow(pool, a);
    Sample arms[] = {low, combine(pool, zero, UINT64_MAX, low, 0), zero};
    uint32_t first = below(pool, 2);
    Sample second = arms[one_in(pool, 4) ? 2 : 1 - first];
    return narrow(pool, chosen(pool, test, arms[first], second));
}

// A value that is cut to a lane, or else is a limit, by a test that may be a little off.
static Sample saturation(Pool *pool, Sample a) {
    uint32_t bits = 8U << below(pool, 2);
    bool is_signed = one_in(pool, 2);
    Sample x = wrapped(pool, a, 32, one_in(pool, 4));
    Sample limit = constant(pool, vv_word_low_mask(bits - is_signed) + below(pool, 3) - 1);
    Sample arms[] = {limit, wrapped(pool, x, bits, is_signed)};
    uint32_t first = below(pool, 2);
    return chosen(pool, comparison(pool, limit, x), arms[first], arms[1 - first]);
}

VvTerm random_shape(Pool *pool, VvTermKind kind, Sample *args) {
    static const uint64_t widths[] = {1, 3, 8, 8, 12, 16, 16, 32, 32, 63};
    VvTerm shape = {.kind = kind, .count = 2};
    if (kind == VV_TERM_MIN || kind == VV_TERM_MAX || kind == VV_TERM_LESS || kind == VV_TERM_QUOTIENT)
        shape.imm[0] = one_in(pool, 2);
    if (kind == VV_TERM_OVERFLOW)
        shape.imm[0] = below(pool, 3);
    if (kind == VV_TERM_ABS)
        shape.count = 1;
    if (kind == VV_TERM_SET_BITS)
        shape = (VvTerm){.kind = kind, .count = 1, .imm = {below(pool, 3)}};
    if (kind == VV_TERM_QUOTIENT && one_in(pool, 2))
        args[1] = constant(pool, odd_word(pool));
    if (kind == VV_TERM_WRAP)
        shape = (VvTerm){.kind = kind, .count = 1, .imm = {VV_PICK(&pool->random, widths), one_in(pool, 2)}};
    if (kind == VV_TERM_IN)
        shape =
            (VvTerm){.kind = kind, .count = 1, .imm = {one_in(pool, 3) ? 0 : odd_word(pool), odd_word(pool)}};
    if (kind == VV_TERM_SELECT || kind == VV_TERM_PICK)
        shape.count = 3;
    if (kind == VV_TERM_OVERLAY) {
        shape = (VvTerm){.kind = kind, .count = 3, .imm = {1 + below(pool, 8), 1 + below(pool, 8)}};
        args[1] = one_in(pool, 3) ? args[1] : constant(pool, (uint64_t)below(pool, 15) - 7);
    }
    if (kind == VV_TERM_FLOAT) {
        shape.imm[0] = below(pool, VV_FP_TO_SINGLE + 1);
        shape.count = shape.imm[0] >= VV_FP_SQRT ? 1 : 2;
    }
    if (kind >= VV_TERM_SHL && kind <= VV_TERM_ASHR && !one_in(pool, 5))
        args[1] = constant(pool, VV_PICK(&pool->random, widths) - below(pool, 2));
    return shape;
}

static Sample random_sample(Pool *pool, Mix mix) {
    static const VvTermKind common[] = {VV_TERM_LINEAR, VV_TERM_LINEAR, VV_TERM_LESS,
                                        VV_TERM_IN,     VV_TERM_LINEAR, VV_TERM_WRAP,
                                        VV_TERM_AND,    VV_TERM_OR,     VV_TERM_LSHR};
    Sample args[] = {pick(pool), pick(pool), pick(pool)};
    VvTermKind kind = any_of(pool, VV_TERM_LINEAR, VV_TERM_FLOAT);
    if (!one_in(pool, mix == MIX_INDEXES ? 8 : 2))
        kind = common[below(pool, mix == MIX_INDEXES ? 4 : VV_COUNT(common))];
    if (kind == VV_TERM_LINEAR || (mix == MIX_SOLVABLE && kind == VV_TERM_FLOAT))
        return combine(pool, one_in(pool, 3) ? constant(pool, 0) : args[0], odd_word(pool), args[1],
                       one_in(pool, 2) ? 0 : odd_word(pool));
    if (kind == VV_TERM_SELECT && one_in(pool, 2))
        return idiom(pool, args[0], args[1]);
    if (kind == VV_TERM_SELECT && one_in(pool, 2))
        return conditional_step(pool, args[0], args[1], args[2]);
    if (kind == VV_TERM_IN && one_in(pool, 4))
        return sign_test(pool, args);
    if (kind == VV_TERM_LSHR && one_in(pool, 3))
        return packed_field(pool, args);
    if (kind == VV_TERM_WRAP && one_in(pool, 4))
        return one_in(pool, 2) ? wrap_check(pool, args[0], args[1]) : narrow_choice(pool, args[0]);
    if (kind == VV_TERM_MIN && one_in(pool, 2))
        return saturation(pool, args[0]);
    if (kind == VV_TERM_MAX && one_in(pool, 2))
        return mixed_extreme(pool, args);
    if (kind == VV_TERM_ABS && one_in(pool, 2))
        return spread(pool, args[0], args[1]);
    if (kind == VV_TERM_IN && one_in(pool, 4))
        return equality(pool, args[0], one_in(pool, 2) ? args[1] : idiom(pool, args[0], args[1]));
    if (kind == VV_TERM_LESS && one_in(pool, 4)) {
        Sample flip = constant(pool, odd_word(pool));
        for (uint32_t k = 0; k < 2; k++)
            args[k] = apply2(pool, VV_TERM_XOR, args[k], flip);
    }
    return make(pool, random_shape(pool, kind, args), args);
}

Pool *emptied(void **state) {
    Pool *pool = *state;
    vv_arena_release(&pool->arena);
    pool->terms = vv_terms(&pool->arena);
    if (pool->records_steps) {
        pool->terms.steps = VV_NEW(&pool->arena, VvSteps, 1);
        pool->terms.steps->arena = &pool->arena;
    }
    pool->facts = (VvFacts){.terms = &pool->terms};
    pool->count = 0;
    return pool;
}

int open_pool(void **state) {
    static Pool pool;
    pool.random = seeded();
    pool.records_steps = false;
    pool.decider = (VvDecider){&pool.terms, &pool.facts, vv_solver_new()};
    *state = &pool;
    return 0;
}

int close_pool(void **state) {
    vv_solver_free(emptied(state)->decider.solver);
    return 0;
}

VvInterval range_around(Pool *pool, Sample sample) {
    uint64_t under = odd_word(pool) >> 1;
    return (VvInterval){sample.values[0] - under, under + (odd_word(pool) >> 1)};
}

VvTerm *as_it_stands(Pool *pool, Sample condition) {
    return condition.values[0] ? condition.term : vv_sym_not(&pool->terms, condition.term);
}

Pool *filled(void **state, Mix mix, uint32_t count) {
    static const uint32_t widths[] = {64, 64, 8, 16, 32, 1};
    Pool *pool = emptied(state);
    pool->terms.widest = one_in(pool, 8) ? 2 : pool->terms.widest;
    for (; pool->count < UNKNOWNS; pool->count++) {
        Sample *unknown = &pool->samples[pool->count];
        unknown->term =
            vv_sym_unknown(&pool->terms, mix == MIX_INDEXES ? 64 : VV_PICK(&pool->random, widths));
        for (uint32_t world = 0; world < WORLDS; world++)
            unknown->values[world] = odd_word(pool) & unknown->term->may_set;
    }
    while (pool->count < count) {
        Sample made = random_sample(pool, mix);
        if (!vv_term_is_constant(made.term) || one_in(pool, 8))
            pool->samples[pool->count++] = made;
    }
    return pool;
}

void assume_some(Pool *pool) {
    for (uint32_t k = UNKNOWNS; k < pool->count; k++) {
        Sample sample = pool->samples[k];
        if (vv_term_is_condition(sample.term) && one_in(pool, 2))
            vv_facts_assume(&pool->facts, as_it_stands(pool, sample));
        if (one_in(pool, 16))
            vv_facts_note_sum(&pool->facts, below(pool, 2), sample.term, pick(pool).term);
    }
}

Sample moved_ordering(Pool *pool) {
    Sample a = pick(pool);
    Sample b = pick(pool);
    VvTerm shape = {.kind = VV_TERM_LESS, .count = 2, .imm = {one_in(pool, 2)}};
    Sample known = make(pool, shape, (Sample[]){a, b});
    vv_facts_assume(&pool->facts, as_it_stands(pool, known));
    Sample room = combine(pool, a, UINT64_MAX, b, 0);
    vv_facts_assume(&pool->facts,
                    vv_sym_in_range(&pool->terms, room.term, (VvInterval){room.values[0] - 1, 2}));
    return make(pool, shape,
                (Sample[]){combine(pool, a, 0, a, odd_word(pool)), combine(pool, b, 0, b, odd_word(pool))});
}

Sample converging_ordering(Pool *pool) {
    Sample ends[] = {pick(pool), pick(pool)};
    Sample known[] = {ends[0], ends[1], combine(pool, ends[1], UINT64_MAX, ends[0], 0)};
    for (uint32_t k = 0; k < VV_COUNT(known); k++)
        vv_facts_assume(&pool->facts,
                        vv_sym_in_range(&pool->terms, known[k].term, range_around(pool, known[k])));
    uint64_t step = one_in(pool, 2) ? known[2].values[0] / 2 : odd_word(pool);
    return comparison(pool, combine(pool, ends[0], 0, ends[0], step),
                      combine(pool, ends[1], 0, ends[1], -step));
}

Sample quotient_ordering(Pool *pool) {
    Sample limit = pick(pool);
    uint64_t factor = 1 + below(pool, 9);
    bool shifts = one_in(pool, 2);
    Sample by = constant(pool, shifts ? below(pool, 4) : UINT64_MAX / (factor + below(pool, 2)));
    Sample quotient = apply2(pool, shifts ? VV_TERM_LSHR : VV_TERM_MUL_HIGH, limit, by);
    Sample least = in_either_order(pool, VV_TERM_MIN, quotient, pick(pool));
    return comparison(pool, limit, combine(pool, constant(pool, 0), factor, least, 0));
}

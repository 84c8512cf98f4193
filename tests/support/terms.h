// Random terms whose values are known, for the tests of the prover's rules.
#ifndef VV_TESTS_TERMS_H
#define VV_TESTS_TERMS_H

#include "oracle/symbolic/ask.h"
#include "tests/support/seeds.h"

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
    VvFacts facts;
    VvDecider decider;
    VvRandom random;
    Sample samples[MOST_SAMPLES];
    uint32_t count;
    uint32_t world;
    bool records_steps; // for confirmation, which is then the only judge: no value is checked
} Pool;

// A pool is the state of a cmocka test. Its solver and its random numbers go on when it is emptied.
int open_pool(void **state);
int close_pool(void **state);
Pool *emptied(void **state);
// With `count` samples, of which the first are the unknowns.
Pool *filled(void **state, Mix mix, uint32_t count);
#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, open_pool, close_pool)

#define one_in(pool, odds) vv_one_in(&(pool)->random, (odds))
#define below(pool, bound) vv_random_below(&(pool)->random, (bound))
// Mostly near a power of two.
uint64_t odd_word(Pool *pool);
VvTermKind any_of(Pool *pool, VvTermKind first, VvTermKind last);
// May replace args[1] by a constant that suits the kind.
VvTerm random_shape(Pool *pool, VvTermKind kind, Sample *args);

Sample pick(Pool *pool);
Sample constant(Pool *pool, uint64_t value);
// Builds the term, and fails the test unless its value, range and known bits are right in every world.
Sample make(Pool *pool, VvTerm shape, const Sample *args);
Sample apply2(Pool *pool, VvTermKind kind, Sample a, Sample b);
// A comparison, a minimum or a maximum, as signed or as unsigned.
Sample in_either_order(Pool *pool, VvTermKind kind, Sample a, Sample b);
// a + factor * b + offset
Sample combine(Pool *pool, Sample a, uint64_t factor, Sample b, uint64_t offset);
Sample comparison(Pool *pool, Sample a, Sample b);
Sample wrapped(Pool *pool, Sample x, uint32_t bits, bool is_signed);
Sample narrow(Pool *pool, Sample x);

uint64_t value_in(Pool *pool, VvTerm *term, uint32_t world);
// What these give or assume is true in world 0.
VvInterval range_around(Pool *pool, Sample sample);
VvTerm *as_it_stands(Pool *pool, Sample condition);
void assume_some(Pool *pool);

// Comparisons to ask about. The first two assume what bears on them.

// A known ordering with both sides moved, as a later iteration's guard is.
Sample moved_ordering(Pool *pool);
// Two values that move towards each other, with something known of their ranges and their distance.
Sample converging_ordering(Pool *pool);
// A multiple of a rounded quotient against the dividend, as the count of iterations left is.
Sample quotient_ordering(Pool *pool);

#endif

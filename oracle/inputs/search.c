#include "oracle/inputs/search.h"

#include "oracle/inputs/draw.h"
#include "oracle/support/clock.h"

enum {
    ITERATION_LIMIT = 1000,              // well above a count that is drawn here
    NEAR_ITEMS = 320,                    // a little more than the longest step, 256 iterations
    PLANTED_ITEMS = VV_MAX_VECTOR_BYTES, // the lanes of the widest vector
    USUAL_STEP = 4, // keeps the runs from a synthesized input short; changing its words makes long ones
};

// Odds of n mean one time in n, and 0 means never.
typedef struct Strategy {
    uint32_t tries;       // on the two hints in turn
    uint32_t change_odds; // that a given input of the loop is changed
    uint32_t zero_odds;   // that the bytes which the hint lacks are zeros, rather than random
    uint32_t signal_odds;
    bool plants_constant;
    bool keeps_ticker; // as the hint has it, which often ends the run at once
} Strategy;

// The first rows keep the hint's words, since the model is usually right about them.
static const Strategy STRATEGIES[] = {
    {.tries = 4},
    {.tries = 2, .zero_odds = 1},
    {.tries = 2, .keeps_ticker = true},
    {.tries = 2, .signal_odds = 1},
    {.tries = 48, .change_odds = 6, .zero_odds = 7, .signal_odds = 8},
    {.tries = 48, .change_odds = 4, .zero_odds = 7, .signal_odds = 8},
    {.tries = 96, .change_odds = 2, .zero_odds = 7, .signal_odds = 8},
    {.tries = 400, .plants_constant = true, .zero_odds = 7, .signal_odds = 8},
};

static bool happens(VvInputSearch *search, uint32_t odds) {
    return odds > 0 && vv_one_in(&search->random, odds);
}

// In bytes: a number of items, most often small, of 1 to 8 bytes each.
static uint64_t draw_distance(VvRandom *random) {
    uint64_t items = vv_random_below(random, NEAR_ITEMS);
    items >>= vv_random_below(random, 7);
    return items << vv_random_below(random, 4);
}

// An array comes to overlap another or to end at a page. A number comes close to another, as a bound does to
// its counter, or is simply small.
static void change_word(VvInputSearch *search, VvInput *input, VvRef ref) {
    const VvShape *shape = search->shape;
    VvRandom *random = &search->random;
    VvRef other = vv_random_below(random, shape->given_inputs);
    bool has_peer = other != ref && vv_is_pointer(shape, other) == vv_is_pointer(shape, ref);
    uint64_t peer = *vv_word_of(shape->trace, input, other);
    uint64_t distance = draw_distance(random);
    uint64_t *word = vv_word_of(shape->trace, input, ref);
    if (vv_op(shape->trace, ref)->type.kind == VV_KIND_FLOAT)
        *word = vv_draw_float(random, VV_STYLE_SMALL, sizeof(double), search->reassociate);
    else if (vv_is_pointer(shape, ref) && has_peer)
        *word = vv_one_in(random, 2) ? peer + distance : peer - distance;
    else if (vv_is_pointer(shape, ref))
        *word = (*word | (VV_PAGE_BYTES - 1)) + 1 - distance;
    else if (has_peer)
        *word = peer + (distance % 2 ? distance : distance % 3);
    else
        *word = vv_one_in(random, 2) ? *word + 1 : vv_random_below(random, VV_SMALL_COUNT);
}

// Puts one of the loop's constants into one item of each array. A wrong constant in a single lane shows on no
// other data, and the model of the claim that it breaks says nothing about data.
static void plant_constant(VvInputSearch *search, VvArena *arena, VvInput *input, const VvValue *values) {
    const VvOp *constant = NULL;
    uint32_t seen = 0;
    VV_FOR_EACH (op, search->shape->trace->ops)
        if (op->opcode == VV_CONST && vv_one_in(&search->random, ++seen))
            constant = op;
    VV_FOR_EACH (op, search->shape->decoded.ops) {
        if (!constant || op->kind != VV_DECODED_LOAD || op->access.index == VV_NONE ||
            vv_is_vector(op->ir->type))
            continue;
        uint64_t offset = vv_random_below(&search->random, PLANTED_ITEMS) * (uint64_t)op->access.scale;
        vv_add_range(arena, input, vv_decoded_address(op, values) + offset, constant->imm, op->access.bytes);
    }
}

// A ticker that is only read gets 0. One that is counted down runs out after some iterations, or not at all.
static void quieten_ticker(VvInputSearch *search, VvArena *arena, VvInput *input, const VvValue *values) {
    uint64_t count =
        vv_counts_ticker(search->shape->trace) ? vv_random_below(&search->random, VV_SMALL_COUNT) : 0;
    if (happens(search, 2))
        count *= VV_SMALL_COUNT;
    VV_FOR_EACH (op, search->shape->decoded.ops)
        if (vv_reads_ticker(op->ir))
            vv_add_range(arena, input, vv_decoded_address(op, values), &count, sizeof count);
}

static bool try_variation(VvInputSearch *search, const VvInput *hint, const Strategy *strategy,
                          uint64_t seed) {
    VvArena scratch = {.out_of_memory = search->arena->out_of_memory};
    VvInput *input = vv_copy_input(&scratch, hint);
    for (VvRef ref = 0; ref < search->shape->given_inputs; ref++)
        if (happens(search, strategy->change_odds))
            change_word(search, input, ref);
    const VvValue *values = vv_first_iteration(&scratch, search->shape, input->words);
    if (strategy->plants_constant)
        plant_constant(search, &scratch, input, values);
    if (!strategy->keeps_ticker)
        quieten_ticker(search, &scratch, input, values);
    if (happens(search, strategy->signal_odds))
        input->signal_after = vv_draw_signal(&search->random);
    VvRunOptions options = {.iteration_limit = ITERATION_LIMIT,
                            .fill = true,
                            .fill_seed = happens(search, strategy->zero_odds) ? 0 : seed,
                            .reassociate = search->reassociate};
    bool is_content = search->judge(search->context, input, options);
    vv_arena_release(&scratch);
    return is_content;
}

bool vv_search_near(VvInputSearch *search, const VvInput *with_data, const VvInput *bare) {
    uint64_t seed = 0;
    for (const Strategy *strategy = STRATEGIES; strategy < STRATEGIES + VV_COUNT(STRATEGIES); strategy++)
        for (uint32_t k = 0; k < strategy->tries && vv_seconds() < search->deadline; k++)
            if (try_variation(search, k % 2 == 0 ? with_data : bare, strategy, ++seed))
                return true;
    return false;
}

bool vv_search_afresh(VvInputSearch *search) {
    VvInputRequest request = {.step = USUAL_STEP, .plain = true, .whole_floats = search->reassociate};
    const VvInput *input = vv_synthesize(search->arena, search->shape, request).input;
    return vv_search_near(search, input, &(VvInput){.word_count = input->word_count, .words = input->words});
}

// Most lemmas that are too general are shown so by a few made-up values, at a small part of the cost of a
// query. A like search finds values for which a step is false on the processor.
#include "oracle/confirm/planner.h"

#include <xmmintrin.h>

enum { GUESSES = 48, REPAIRS = 5 };
// For a counterexample. Each repair meets about half of the float guards that still fail.
enum { BLIND_REPAIRS = 24 };

static void list_nodes(VvArena *arena, VvTerm *term, VvTermList *nodes) {
    if (term->slot < nodes->count && nodes->items[term->slot] == term)
        return;
    for (uint32_t k = 0; k < term->count; k++)
        list_nodes(arena, term->args[k], nodes);
    term->slot = nodes->count;
    *VV_PUSH(arena, *nodes) = term;
}

VvTermList vv_nodes_of(VvArena *arena, VvNode *lemma) {
    VvTermList nodes = {0};
    for (uint32_t k = 0; k < lemma->term.count; k++)
        list_nodes(arena, lemma->term.args[k], &nodes);
    return nodes;
}

static const uint64_t nan_exponents = UINT64_C(0x7FF000007F800000); // of a double and of a float32

typedef struct Guess {
    const VvTerm *lemma;
    VvTermList nodes;
    uint64_t *values; // by slot
    bool *is_pinned;  // by slot: whether a premise has given the variable its value
    uint64_t *operands;
    VV_LIST(uint64_t) landmarks; // the ends of the ranges that the lemma tests
    VvRandom random;
    uint32_t round;

    // For a counterexample, in which loads are variables and float operations are the processor's.
    const VvPlanner *planner; // else NULL
    VvTermList loads;
    bool is_excused; // whether the proof's assumptions allow some float operation another result
} Guess;

static bool is_variable(const Guess *g, const VvTerm *term) {
    return term->kind == VV_TERM_UNKNOWN || (g->planner && term->kind == VV_TERM_LOAD);
}

static void set_variable(Guess *g, const VvTerm *variable, uint64_t value) {
    int64_t bits = (int64_t)variable->imm[0];
    g->values[variable->slot] = vv_word_extend(value, (uint32_t)vv_magnitude(bits), bits < 0);
}

static uint64_t made_up_word(Guess *g, uint64_t previous) {
    uint64_t random = vv_random(&g->random);
    uint64_t nudge = random % 5 - 2;
    uint64_t landmark =
        g->landmarks.count ? g->landmarks.items[(random >> 8) % g->landmarks.count] : VV_SIGN_BIT;
    uint64_t choices[] = {random, nudge, landmark + nudge, previous + nudge,
                          (UINT64_C(1) << (random >> 16) % 64) + nudge};
    return choices[(random >> 32) % (1 + g->round % VV_COUNT(choices))];
}

// Often a small whole float, since sums and products of those are exact. Some rounds mix in NaNs, for which
// the order of operands matters.
static uint64_t made_up_operand(Guess *g, const VvTerm *variable) {
    if (g->round % 4 == 1)
        return made_up_word(g, g->values[variable->slot]);
    if (g->round % 4 == 3 && vv_one_in(&g->random, 2))
        return vv_random(&g->random) | nan_exponents;
    uint64_t whole = vv_apply_float(VV_FP_FROM_INT, vv_random(&g->random) % 9 - 4, 0);
    return variable->imm[0] == 32 ? vv_apply_float(VV_FP_TO_SINGLE, whole, 0) : whole;
}

// To Z3 a load or a float operation is any function, so here it is a hash.
static uint64_t opaque_function(const VvTerm *term, const uint64_t *operands) {
    bool is_load = term->kind == VV_TERM_LOAD;
    uint64_t value = !is_load && term->imm[0] == VV_FP_FROM_SINGLE ? (uint32_t)operands[0] : operands[0];
    for (uint32_t k = term->count > 1; k < term->count; k++)
        value = vv_scramble(vv_scramble(value + term->imm[0]) + (k ? operands[k] : term->imm[1]));
    if (is_load)
        return value & vv_word_low_mask((uint32_t)term->imm[0]);
    if (vv_float_compares((VvFloatOp)term->imm[0]))
        return value & 1;
    return term->imm[0] == VV_FP_TO_SINGLE ? (uint32_t)value : value;
}

// The laws of `any-nan` hold of the processor where no NaN arises, and those of a sum or product in no
// order where it is not rounded either.
static uint64_t on_processor(Guess *g, const VvTerm *term) {
    VvFloatOp op = (VvFloatOp)term->imm[0];
    unsigned status = _mm_getcsr();
    _mm_setcsr(status & ~(unsigned)_MM_EXCEPT_INEXACT);
    uint64_t result = vv_term_apply(term, g->operands);
    bool is_rounded = _mm_getcsr() & _MM_EXCEPT_INEXACT;
    _mm_setcsr(status);
    uint64_t as_double = op == VV_FP_TO_SINGLE ? g->operands[0] : result;
    bool is_nan = op != VV_FP_TO_INT && !vv_apply_float(VV_FP_EQ, as_double, as_double);
    g->is_excused |= is_nan && g->planner->any_nan;
    g->is_excused |= (is_nan || is_rounded) && vv_float_is_unordered(op);
    return result;
}

// The first load from an address decides what is there.
static uint64_t loaded(const Guess *g, const VvTerm *load) {
    VvTerm *const *first = g->loads.items;
    while ((*first)->imm[0] != load->imm[0] || (*first)->imm[1] != load->imm[1] ||
           g->values[(*first)->args[0]->slot] != g->operands[0])
        first++;
    return g->values[(*first)->slot];
}

static void evaluate(Guess *g) {
    g->is_excused = false;
    VV_FOR_EACH (node, g->nodes) {
        const VvTerm *term = *node;
        for (uint32_t k = 0; k < term->count; k++)
            g->operands[k] = g->values[term->args[k]->slot];
        if (term->kind == VV_TERM_LOAD)
            g->values[term->slot] = g->planner ? loaded(g, term) : opaque_function(term, g->operands);
        else if (term->kind == VV_TERM_FLOAT)
            g->values[term->slot] = g->planner ? on_processor(g, term) : opaque_function(term, g->operands);
        else if (term->kind != VV_TERM_UNKNOWN)
            g->values[term->slot] = vv_term_apply(term, g->operands);
    }
}

static bool holds(const Guess *g, uint32_t side) {
    uint64_t difference = g->values[g->lemma->args[side]->slot] ^ g->values[g->lemma->args[side + 1]->slot];
    return (difference & vv_word_low_mask((uint32_t)g->lemma->factors[side])) == 0;
}

// Tries to give the term a value, by changing one variable under it.
static bool steer(Guess *g, const VvTerm *term, uint64_t wanted, bool may_unpin) {
    uint64_t random = vv_random(&g->random);
    if (is_variable(g, term) && (may_unpin || !g->is_pinned[term->slot])) {
        set_variable(g, term, wanted);
        g->is_pinned[term->slot] = true;
        return true;
    }
    if (term->kind == VV_TERM_IN) {
        VvInterval range = wanted ? vv_tested_range(term) : vv_interval_complement(vv_tested_range(term));
        uint64_t offsets[] = {0, range.span, range.span == UINT64_MAX ? random : random % (range.span + 1)};
        return steer(g, term->args[0], range.low + offsets[(random >> 50) % 3], true);
    }
    if (term->kind == VV_TERM_OR && wanted == 1)
        return steer(g, term->args[random % term->count], 1, may_unpin);
    if (term->kind == VV_TERM_AND && wanted == 0 && term->count == 2 && vv_term_is_constant(term->args[1]))
        return steer(g, term->args[0], g->values[term->args[0]->slot] & ~term->args[1]->imm[0], true);
    for (uint32_t k = 0; term->kind == VV_TERM_LINEAR && k < term->count; k++) {
        uint64_t factor = term->factors[k];
        uint64_t moved = g->values[term->args[k]->slot] + factor * (wanted - g->values[term->slot]);
        if ((factor == 1 || factor == UINT64_MAX) &&
            steer(g, term->args[k], moved, may_unpin && k + 1 == term->count))
            return true;
    }
    return false;
}

// Gives some variable under the term another value.
static void stir(Guess *g, const VvTerm *term) {
    while (!is_variable(g, term) && term->count > 0) {
        uint32_t k = vv_random_below(&g->random, term->count);
        term = term->args[vv_term_is_constant(term->args[k]) ? (k + 1) % term->count : k];
    }
    if (is_variable(g, term))
        set_variable(g, term, made_up_operand(g, term));
}

// Returns whether all premises hold as it is.
static bool repair_premises(Guess *g) {
    bool all_hold = true;
    for (uint32_t side = 2; side < g->lemma->count; side += 2) {
        if (holds(g, side))
            continue;
        all_hold = false;
        const VvTerm *a = g->lemma->args[side];
        const VvTerm *b = g->lemma->args[side + 1];
        uint64_t differing =
            (g->values[a->slot] ^ g->values[b->slot]) & vv_word_low_mask((uint32_t)g->lemma->factors[side]);
        uint64_t for_a = g->values[a->slot] ^ differing;
        uint64_t for_b = g->values[b->slot] ^ differing;
        if (!steer(g, b, for_b, false) && !steer(g, a, for_a, false) && !steer(g, b, for_b, true) &&
            !steer(g, a, for_a, true) && g->planner)
            stir(g, a);
    }
    return all_hold;
}

static Guess new_guess(VvArena *arena, VvNode *lemma) {
    Guess g = {.lemma = &lemma->term, .nodes = vv_nodes_of(arena, lemma)};
    g.values = VV_NEW(arena, uint64_t, g.nodes.count);
    g.is_pinned = VV_NEW(arena, bool, g.nodes.count);
    uint32_t widest = 1;
    VV_FOR_EACH (node, g.nodes) {
        widest = VV_MAX(widest, (*node)->count);
        if ((*node)->kind == VV_TERM_IN) {
            *VV_PUSH(arena, g.landmarks) = (*node)->imm[0];
            *VV_PUSH(arena, g.landmarks) = (*node)->imm[0] + (*node)->imm[1];
        }
    }
    g.operands = VV_NEW(arena, uint64_t, widest);
    return g;
}

static void make_up_variables(Guess *g) {
    uint64_t previous = 0;
    VV_FOR_EACH (node, g->nodes) {
        g->is_pinned[(*node)->slot] = false;
        if (is_variable(g, *node)) {
            set_variable(g, *node, made_up_word(g, previous));
            previous = g->values[(*node)->slot];
        }
    }
}

static bool breaks_once_repaired(Guess *g, uint32_t most_repairs) {
    bool meets_premises = false;
    for (uint32_t repairs = 0; repairs <= most_repairs && !meets_premises; repairs++) {
        evaluate(g);
        meets_premises = repair_premises(g);
    }
    return meets_premises && !holds(g, 0) && !g->is_excused;
}

bool vv_guess_breaks(VvArena *arena, VvNode *lemma) {
    Guess g = new_guess(arena, lemma);
    for (; g.round < GUESSES; g.round++) {
        make_up_variables(&g);
        if (breaks_once_repaired(&g, REPAIRS))
            return true;
    }
    return false;
}

// By slot, whether some float operation depends on the node, other than as an address.
static const bool *float_operands(VvArena *arena, VvTermList nodes) {
    bool *is_operand = VV_NEW(arena, bool, nodes.count);
    for (uint32_t slot = nodes.count; slot-- > 0;) {
        const VvTerm *term = nodes.items[slot];
        bool passes_on = term->kind == VV_TERM_FLOAT || (is_operand[slot] && term->kind != VV_TERM_LOAD);
        for (uint32_t k = 0; passes_on && k < term->count; k++)
            is_operand[term->args[k]->slot] = true;
    }
    return is_operand;
}

const uint64_t *vv_guess_counterexample(VvPlanner *planner, VvNode *lemma, const uint64_t *start) {
    Guess g = new_guess(&planner->scratch, lemma);
    g.planner = planner;
    VV_FOR_EACH (node, g.nodes)
        if ((*node)->kind == VV_TERM_LOAD)
            *VV_PUSH(&planner->scratch, g.loads) = *node;
    const bool *is_operand = float_operands(&planner->scratch, g.nodes);
    for (; g.round < GUESSES && vv_seconds() < planner->kernel->deadline; g.round++) {
        make_up_variables(&g);
        VV_FOR_EACH (node, g.nodes) {
            uint32_t slot = (*node)->slot;
            if (start && (g.round == 0 || !is_operand[slot]))
                g.values[slot] = start[slot];
            else if (is_operand[slot] && is_variable(&g, *node))
                set_variable(&g, *node, made_up_operand(&g, *node));
        }
        if (breaks_once_repaired(&g, BLIND_REPAIRS))
            return g.values;
    }
    return NULL;
}

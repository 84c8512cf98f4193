// Most lemmas that are too general are shown so by a few made-up values, at a small part of the cost of a
// query.
#include "oracle/confirm/planner.h"

enum { GUESSES = 48, REPAIRS = 5 };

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

typedef struct Guess {
    const VvTerm *lemma;
    VvTermList nodes;
    uint64_t *values; // by slot
    bool *is_pinned;  // by slot: whether a premise has given the variable its value
    uint64_t *operands;
    VV_LIST(uint64_t) landmarks; // the ends of the ranges that the lemma tests
    VvRandom random;
} Guess;

static void set_variable(Guess *g, const VvTerm *variable, uint64_t value) {
    int64_t bits = (int64_t)variable->imm[0];
    g->values[variable->slot] = vv_word_extend(value, (uint32_t)vv_magnitude(bits), bits < 0);
}

static uint64_t made_up_word(Guess *g, uint32_t round, uint64_t previous) {
    uint64_t random = vv_random(&g->random);
    uint64_t nudge = random % 5 - 2;
    uint64_t landmark =
        g->landmarks.count ? g->landmarks.items[(random >> 8) % g->landmarks.count] : VV_SIGN_BIT;
    uint64_t choices[] = {random, nudge, landmark + nudge, previous + nudge,
                          (UINT64_C(1) << (random >> 16) % 64) + nudge};
    return choices[(random >> 32) % (1 + round % VV_COUNT(choices))];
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

static void evaluate(Guess *g) {
    VV_FOR_EACH (node, g->nodes) {
        const VvTerm *term = *node;
        for (uint32_t k = 0; k < term->count; k++)
            g->operands[k] = g->values[term->args[k]->slot];
        if (term->kind == VV_TERM_LOAD || term->kind == VV_TERM_FLOAT)
            g->values[term->slot] = opaque_function(term, g->operands);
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
    if (term->kind == VV_TERM_UNKNOWN && (may_unpin || !g->is_pinned[term->slot])) {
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
        if (!steer(g, b, for_b, false) && !steer(g, a, for_a, false) && !steer(g, b, for_b, true))
            steer(g, a, for_a, true);
    }
    return all_hold;
}

bool vv_guess_breaks(VvArena *arena, VvNode *lemma) {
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
    for (uint32_t round = 0; round < GUESSES; round++) {
        uint64_t previous = 0;
        VV_FOR_EACH (node, g.nodes) {
            g.is_pinned[(*node)->slot] = false;
            if ((*node)->kind == VV_TERM_UNKNOWN) {
                set_variable(&g, *node, made_up_word(&g, round, previous));
                previous = g.values[(*node)->slot];
            }
        }
        bool meets_premises = false;
        for (uint32_t repairs = 0; repairs <= REPAIRS && !meets_premises; repairs++) {
            evaluate(&g);
            meets_premises = repair_premises(&g);
        }
        if (meets_premises && !holds(&g, 0))
            return true;
    }
    return false;
}

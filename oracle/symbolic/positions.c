#include "oracle/symbolic/positions.h"

#include "oracle/symbolic/ask.h"

enum {
    MOST_ANCHORS = 64, // keeps the search among them linear
    SHORTEST_RING = 64,
    LONGEST_RUN = 1 << 15,
    MOST_UNDECIDED_CHOICES = 16, // each cost a query
};

// The counters that vector code takes, with room for a step after the last.
static const VvInterval natural = {0, (UINT64_C(1) << 62) + (UINT64_C(1) << 40)};
static const VvInterval lengths = {0, UINT64_C(1) << 40};

typedef struct Anchor {
    VvPosition position;
    VvTerm *term;
} Anchor;

struct VvPositions {
    VV_LIST(Anchor) anchors;
    VvTermList masks;
    bool has_runs;
    bool has_remainders;
    uint32_t undecided_choices;
};

void vv_start_positions(VvTerms *terms, bool is_vector_code) {
    terms->positions = is_vector_code ? VV_TERMS_NEW(terms, struct VvPositions, 1) : NULL;
}

bool vv_has_runs(const VvTerms *terms) {
    return terms->positions && terms->positions->has_runs;
}

static bool is_power_of_two(uint64_t word) {
    return word != 0 && (word & (word - 1)) == 0;
}

// Whether the facts plainly show the condition, which is then a step for those around it to cite.
static bool shows(VvFacts *facts, VvTerm *condition) {
    return VV_PROVES(facts->terms, vv_truth(condition), vv_facts_show(facts, condition));
}

static bool is_within(VvFacts *facts, VvTerm *x, VvInterval range) {
    VvTerms *terms = facts->terms;
    return VV_PROVES(terms, vv_truth(vv_raw_in(terms->steps, x, range)),
                     vv_interval_within(vv_facts_range(facts, x), range));
}

static bool is_natural(VvFacts *facts, VvTerm *x) {
    return is_within(facts, x, natural);
}

// The constant by which the operand is beyond the anchor's, if it is the same operation.
static bool is_beyond(VvTerms *terms, const Anchor *anchor, VvPosition position, int64_t *distance) {
    if (anchor->position.kind != position.kind || anchor->position.y != position.y)
        return false;
    vv_begin_step(terms->steps);
    const VvTerm *apart = vv_sym_minus(terms, position.x, anchor->position.x);
    vv_end_attempt(terms->steps, false);
    bool has_bits = position.kind == VV_POSITION_MASKED && vv_term_is_constant(position.y);
    *distance =
        (int64_t)vv_word_extend(apart->imm[0], has_bits ? vv_word_bit_length(position.y->imm[0]) : 64, true);
    return vv_term_is_constant(apart) && vv_magnitude(*distance) <= UINT32_MAX;
}

// Of several in one ring, the one that a counter would have reached by now.
static const Anchor *find_anchor(VvTerms *terms, VvPosition position, int64_t *distance) {
    const Anchor *best = NULL;
    uint64_t least = UINT64_MAX;
    VV_FOR_EACH (anchor, terms->positions->anchors) {
        int64_t own = 0;
        if (!is_beyond(terms, anchor, position, &own))
            continue;
        uint64_t off = VV_MIN(2 * vv_magnitude(own - (int64_t)position.iteration),
                              2 * vv_magnitude(own + (int64_t)position.iteration) + 1);
        if (off < least) {
            best = anchor;
            least = off;
            *distance = own;
        }
    }
    return best;
}

static const Anchor *add_anchor(VvTerms *terms, VvTerm *term, VvPosition position) {
    struct VvPositions *known = terms->positions;
    if (!position.may_anchor || known->anchors.count == MOST_ANCHORS)
        return NULL;
    known->has_runs |= position.kind == VV_POSITION_QUOTIENT;
    known->has_remainders |= position.kind == VV_POSITION_REMAINDER;
    Anchor *anchor = VV_PUSH(terms->arena, known->anchors);
    *anchor = (Anchor){position, term};
    return anchor;
}

static VvTerm *remainder_of(VvTerms *terms, VvTerm *x, VvTerm *y) {
    return vv_sym_remainder(terms, x, y, vv_sym_quotient(terms, x, y, true));
}

// Rings.

// That m & (m + 1) is zero.
static VvTerm *has_only_low_ones(VvTerms *terms, VvTerm *mask) {
    return vv_sym_is_zero(terms, vv_sym_and(terms, mask, vv_sym_affine(terms, mask, 1, 1)));
}

void vv_note_masks(VvFacts *facts) {
    VvTerms *terms = facts->terms;
    for (uint32_t at = 0; terms->positions && at < facts->conditions.count; at++) {
        VvTerm *fact = facts->conditions.items[at];
        const VvTerm *test = vv_sym_as_choice(fact).condition;
        const VvTerm *both = test && test->kind == VV_TERM_IN ? test->args[0] : NULL;
        for (uint32_t k = 0; both && both->kind == VV_TERM_AND && both->count == 2 && k < 2; k++)
            if (has_only_low_ones(terms, both->args[k]) == fact)
                *VV_PUSH(terms->arena, terms->positions->masks) = both->args[k];
    }
}

bool vv_is_known_mask(const VvTerms *terms, const VvTerm *term) {
    VV_FOR_EACH (mask, terms->positions->masks)
        if (*mask == term)
            return true;
    return false;
}

static bool is_ring(VvPosition position) {
    if (position.kind != VV_POSITION_MASKED && position.kind != VV_POSITION_REMAINDER)
        return false;
    bool is_masked = position.kind == VV_POSITION_MASKED;
    uint64_t size = position.y->imm[0] + is_masked;
    return !vv_term_is_constant(position.y) ||
           (size >= SHORTEST_RING && (!is_masked || is_power_of_two(size)));
}

void vv_note_ring(VvFacts *facts, VvTerm *term, VvPosition position) {
    position.may_anchor = true;
    vv_facts_range(facts, term);
    if (is_ring(position) && term != position.x && vv_facts_speak_of(facts, term))
        add_anchor(facts->terms, term, position);
}

// Whether the value is below the ring's mask or size, or is the mask itself.
static bool is_inside(VvFacts *facts, VvTerm *value, VvPosition ring) {
    VvTerms *terms = facts->terms;
    return shows(facts, ring.kind == VV_POSITION_MASKED
                            ? vv_sym_not(terms, vv_sym_less(terms, ring.y, value, false))
                            : vv_sym_less(terms, value, ring.y, false));
}

// Records that `to` is `from` plus the constant. Both are then opaque in the step around.
static VvTerm *record_move(VvTerms *terms, VvTerm *to, VvTerm *from, VvTerm *by) {
    VvTerm *sum = VV_RAW(terms->steps, .kind = VV_TERM_LINEAR, .count = 2, .args = (VvTerm *[]){from, by},
                         .factors = (uint64_t[]){1, 1});
    vv_begin_step(terms->steps);
    vv_derive(terms->steps, vv_equality(to, sum), false);
    return to;
}

/* Z3 is slow on a mask in a variable, so all iterations must share its lemma. Their distance from the anchor
 * is therefore a term that the lemma can take for a variable, and no constant. */
static VvTerm *within_mask(VvFacts *facts, const Anchor *anchor, VvPosition ring, VvTerm *moved) {
    VvTerms *terms = facts->terms;
    if (vv_term_is_constant(ring.y))
        return moved;
    if (!shows(facts, has_only_low_ones(terms, ring.y)))
        return NULL;
    if (anchor) {
        VvTerm *by =
            VV_RAW(terms->steps, .kind = VV_TERM_LINEAR, .count = 2,
                   .args = (VvTerm *[]){moved, anchor->term}, .factors = (uint64_t[]){1, UINT64_MAX});
        record_move(terms, ring.x, anchor->position.x, by);
    }
    vv_sym_and(terms, ring.x, ring.y);
    return moved;
}

static VvTerm *within_size(VvFacts *facts, const Anchor *anchor, VvPosition ring, VvTerm *moved) {
    VvTerms *terms = facts->terms;
    VvTerm *quotient =
        anchor ? vv_sym_quotient(terms, anchor->position.x, ring.y, true) : vv_sym_constant(terms, 0);
    VvTerm *own = vv_sym_quotient(terms, ring.x, ring.y, true);
    vv_begin_step(terms->steps);
    vv_cite_same_quotient(terms->steps, anchor ? anchor->position.x : NULL, ring.x, ring.y);
    if (!is_natural(facts, ring.x) || !is_natural(facts, ring.y) || !is_inside(facts, moved, ring) ||
        (anchor && !is_natural(facts, anchor->position.x))) {
        vv_end_attempt(terms->steps, false);
        return NULL;
    }
    if (anchor) {
        vv_sym_quotient(terms, anchor->position.x, ring.y, true);
        vv_sym_quotient(terms, ring.x, ring.y, true);
        VvTerm *product = vv_raw_pair(terms->steps, VV_TERM_PRODUCT, quotient, ring.y);
        vv_begin_step(terms->steps);
        vv_derive(
            terms->steps,
            vv_equality(VV_RAW(terms->steps, .kind = VV_TERM_LINEAR, .count = 2,
                               .args = (VvTerm *[]){ring.x, product}, .factors = (uint64_t[]){1, UINT64_MAX}),
                        moved),
            false);
    }
    vv_derive(terms->steps, vv_equality(own, quotient), true);
    return moved;
}

static VvTerm *beside_in_ring(VvFacts *facts, const Anchor *anchor, VvPosition ring, int64_t distance) {
    VvTerms *terms = facts->terms;
    vv_begin_step(terms->steps);
    VvTerm *moved = anchor ? vv_sym_affine(terms, anchor->term, 1, (uint64_t)distance) : ring.x;
    if (!anchor && ring.kind == VV_POSITION_MASKED && vv_term_is_constant(ring.y) &&
        moved->kind == VV_TERM_LINEAR)
        moved = vv_sym_affine(terms, moved, 1,
                              vv_word_extend(moved->imm[0], vv_word_bit_length(ring.y->imm[0]), true) -
                                  moved->imm[0]);
    vv_end_attempt(terms->steps, false);
    if (!is_inside(facts, moved, ring))
        return NULL;
    return ring.kind == VV_POSITION_MASKED ? within_mask(facts, anchor, ring, moved)
                                           : within_size(facts, anchor, ring, moved);
}

// A counter that keeps to the ring stands for its own wrap. The witness bounds any other at its anchor.
static VvTerm *in_ring(VvFacts *facts, VvPosition ring) {
    VvTerms *terms = facts->terms;
    int64_t distance = 0;
    const Anchor *anchor = find_anchor(terms, ring, &distance);
    VvTerm *same = anchor ? VV_SEARCH(terms, beside_in_ring(facts, anchor, ring, distance)) : NULL;
    // Half a lap back is also half a lap on.
    if (anchor && !same && ring.kind == VV_POSITION_MASKED &&
        vv_term_is_value(ring.y, (uint64_t)(-2 * distance - 1)))
        same = VV_SEARCH(terms, beside_in_ring(facts, anchor, ring, -distance));
    if (same || !vv_facts_speak_of(facts, ring.x))
        return same;
    same = VV_SEARCH(terms, beside_in_ring(facts, NULL, ring, 0));
    terms->positions->has_remainders |= same && ring.kind == VV_POSITION_REMAINDER;
    return same;
}

// Short cycles and runs.

// The first of its kind in the program. Only a counter has one, not the few bits that are taken of it.
static const Anchor *anchor_of_counter(VvFacts *facts, VvTerm *term, VvPosition position, int64_t *distance) {
    VvTerms *terms = facts->terms;
    if (position.x->range.span <= 2 * (uint64_t)LONGEST_RUN || !is_natural(facts, position.x))
        return NULL;
    VV_FOR_EACH (anchor, terms->positions->anchors)
        if (is_beyond(terms, anchor, position, distance))
            return is_natural(facts, anchor->position.x) ? anchor : NULL;
    *distance = 0;
    return add_anchor(terms, term, position);
}

// The lemma is about raw terms, in which it can take the counter of any iteration for a variable.
static VvTerm *as_low_bits(VvFacts *facts, VvPosition cycle) {
    VvTerms *terms = facts->terms;
    VvSteps *steps = terms->steps;
    uint32_t bits = vv_word_bit_length(cycle.y->imm[0] - 1);
    VvTerm *quotient = VV_RAW(steps, .kind = VV_TERM_QUOTIENT, .count = 2, .imm = {true},
                              .args = (VvTerm *[]){cycle.x, cycle.y});
    VvTerm *rest = VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = 2, .args = (VvTerm *[]){cycle.x, quotient},
                          .factors = (uint64_t[]){1, -cycle.y->imm[0]});
    VvTerm *low_bits = VV_RAW(steps, .kind = VV_TERM_WRAP, .count = 1, .imm = {bits}, .args = &cycle.x);
    if (cycle.x->range.span <= 2 * (uint64_t)LONGEST_RUN ||
        !VV_PROVES(terms, vv_equality(rest, low_bits), is_natural(facts, cycle.x)))
        return NULL;
    terms->positions->has_remainders = true;
    remainder_of(terms, cycle.x, cycle.y);
    return vv_sym_wrap(terms, cycle.x, bits, false);
}

// Each minimum changes nothing, and gives the term its range.
static VvTerm *in_cycle(VvFacts *facts, VvTerm *term, VvPosition cycle) {
    VvTerms *terms = facts->terms;
    int64_t size = (int64_t)cycle.y->imm[0];
    if (is_power_of_two((uint64_t)size))
        return as_low_bits(facts, cycle);
    int64_t distance = 0;
    const Anchor *anchor = anchor_of_counter(facts, term, cycle, &distance);
    if (!anchor)
        return NULL;
    vv_begin_step(terms->steps);
    uint64_t phase = (uint64_t)((distance % size + size) % size);
    VvTerm *last = vv_sym_constant(terms, (uint64_t)size - 1);
    VvTerm *first = vv_sym_min(terms, remainder_of(terms, anchor->position.x, cycle.y), last, false);
    VvTerm *comes_round = vv_sym_less(terms, vv_sym_constant(terms, last->imm[0] - phase), first, true);
    VvTerm *sum =
        vv_sym_linear(terms, phase, (VvTerm *[]){first, comes_round}, (uint64_t[]){1, -(uint64_t)size}, 2);
    VvTerm *same = vv_sym_min(terms, sum, last, false);
    vv_end_attempt(terms->steps, false);
    return same;
}

// The anchor, whole runs, and a carry of 0 or 1.
static VvTerm *in_runs(VvFacts *facts, VvTerm *term, VvPosition runs) {
    VvTerms *terms = facts->terms;
    int64_t distance = 0;
    const Anchor *anchor = anchor_of_counter(facts, term, runs, &distance);
    if (!anchor)
        return NULL;
    vv_begin_step(terms->steps);
    uint32_t bits = (uint32_t)__builtin_ctzll(runs.y->imm[0]);
    VvTerm *phase = vv_sym_wrap(terms, anchor->position.x, bits, false);
    VvTerm *carry =
        vv_sym_less(terms, vv_sym_constant(terms, ~(uint64_t)distance & vv_word_low_mask(bits)), phase, true);
    VvTerm *same = vv_sym_linear(terms, (uint64_t)(distance >> bits), (VvTerm *[]){anchor->term, carry},
                                 (uint64_t[]){1, 1}, 2);
    vv_end_attempt(terms->steps, false);
    return same;
}

// The test of the counter itself, which a bound on that decides.
static VvTerm *test_of_run(VvFacts *facts, VvPosition runs) {
    VvTerms *terms = facts->terms;
    VvSteps *steps = terms->steps;
    VvTerm *length = runs.test.length;
    VvTerm *bits = vv_sym_constant(terms, vv_word_bit_length(runs.y->imm[0] - 1));
    VvTerm *shifted = vv_sym_shift(terms, VV_TERM_ASHR, runs.x, bits);
    runs.kind = VV_POSITION_QUOTIENT;
    runs.may_anchor = false;
    if (!VV_PROVES(terms, vv_equality(shifted, runs.test.quotient),
                   in_runs(facts, shifted, runs) == runs.test.quotient))
        return NULL;
    VvTerm *test = VV_RAW(steps, .kind = VV_TERM_LESS, .count = 2, .imm = {runs.test.is_signed},
                          .args = (VvTerm *[]){vv_raw_pair(steps, VV_TERM_ASHR, runs.x, bits), length});
    VvTerm *direct =
        vv_raw_pair(steps, VV_TERM_LESS, runs.x, vv_raw_affine(steps, length, runs.y->imm[0], 0));
    if (!VV_PROVES(terms, vv_equality(test, direct),
                   is_natural(facts, runs.x) && is_within(facts, length, lengths)))
        return NULL;
    vv_sym_less(terms, runs.test.quotient, length, runs.test.is_signed);
    VvTerm *same = vv_sym_less(terms, runs.x, vv_sym_affine(terms, length, runs.y->imm[0], 0), false);
    return runs.test.is_negated ? vv_sym_not(terms, same) : same;
}

// Choices.

static bool is_decided(const VvDecider *decider, VvTerm *condition, bool asks_solver) {
    return VV_PROVES(decider->terms, vv_truth(condition),
                     asks_solver ? vv_decide_cheaply(decider, condition)
                                 : vv_facts_show(decider->facts, condition));
}

// As when a counter starts again at its limit, which the step keeps it from.
static VvTerm *chosen(const VvDecider *decider, VvPosition choice) {
    VvTerms *terms = decider->terms;
    uint32_t *undecided = &terms->positions->undecided_choices;
    VvTerm *holds = vv_sym_is_nonzero(terms, choice.condition);
    for (int asks = 0; asks <= (*undecided < MOST_UNDECIDED_CHOICES); asks++) {
        VvTerm *arm = is_decided(decider, vv_sym_not(terms, holds), asks) ? choice.y : NULL;
        arm = !arm && is_decided(decider, holds, asks) ? choice.x : arm;
        if (arm) {
            vv_sym_select(terms, choice.condition, choice.x, choice.y);
            return arm;
        }
    }
    ++*undecided;
    return NULL;
}

static VvTerm *follow(const VvDecider *decider, VvTerm *term, VvPosition position) {
    if (is_ring(position))
        return in_ring(decider->facts, position);
    uint64_t size = vv_term_is_constant(position.y) ? position.y->imm[0] : 0;
    bool is_run = size > 1 && size <= LONGEST_RUN && is_power_of_two(size);
    switch (position.kind) {
    case VV_POSITION_MASKED: return NULL;
    case VV_POSITION_REMAINDER: return size > 1 ? in_cycle(decider->facts, term, position) : NULL;
    case VV_POSITION_QUOTIENT: return is_run ? in_runs(decider->facts, term, position) : NULL;
    case VV_POSITION_TEST: return is_run ? test_of_run(decider->facts, position) : NULL;
    case VV_POSITION_CHOICE: break;
    }
    bool corrects_sign = vv_term_is_value(position.x, UINT64_MAX) && vv_term_is_value(position.y, 0);
    return !corrects_sign || decider->terms->positions->has_remainders ? chosen(decider, position) : NULL;
}

VvTerm *vv_rules_follow_position(const VvDecider *decider, VvTerm *term, VvPosition position) {
    VvTerm *same = VV_SEARCH(decider->terms, follow(decider, term, position));
    return same ? same : term;
}

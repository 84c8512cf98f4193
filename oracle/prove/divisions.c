#include "oracle/prove/divisions.h"

void vv_note_division(VvHeap *heap, const VvOp *op, VvTerm *faults) {
    VvTerms *terms = heap->rules->decider->terms;
    faults = heap->when ? vv_sym_and(terms, heap->when, faults) : faults;
    if (!vv_term_is_value(faults, 0))
        *VV_PUSH(terms->arena, heap->divisions) = (VvDivision){op, faults};
}

static bool is_plainly_covered(const VvHeap *source, VvTerm *faults) {
    VvFacts *facts = source->rules->decider->facts;
    vv_terms_tick(facts->terms, source->divisions.count);
    VV_FOR_EACH (own, source->divisions)
        if (own->faults == faults)
            return true;
    return vv_facts_show(facts, vv_sym_not(facts->terms, faults));
}

// The condition that the division is safe, or that the source faults too.
static VvTerm *is_excused(const VvHeap *source, VvTerm *faults) {
    VvTerms *terms = source->rules->decider->terms;
    VvTermList excuses = {0};
    *VV_PUSH(terms->arena, excuses) = vv_sym_not(terms, faults);
    VV_FOR_EACH (own, source->divisions)
        *VV_PUSH(terms->arena, excuses) = own->faults;
    return vv_sym_bitwise(terms, VV_TERM_OR, excuses.items, excuses.count);
}

bool vv_divisions_are_covered(const VvHeap *source, const VvHeap *program, VvObligation *failure) {
    const VvDecider *decider = source->rules->decider;
    VV_FOR_EACH (division, program->divisions) {
        if (is_plainly_covered(source, division->faults) ||
            vv_decide(decider, vv_sym_not(decider->terms, division->faults)))
            continue;
        VvTerm *goal = is_excused(source, division->faults);
        if (!vv_decide(decider, goal))
            return vv_fail(failure, goal,
                           vv_arena_printf(decider->terms->arena, "%s may fault where the source does not",
                                           vv_op_table[division->op->opcode].name));
    }
    return true;
}

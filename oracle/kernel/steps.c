#include "oracle/kernel/steps.h"

#include <assert.h>

enum { LONG_PROOF = 1 << 16, ANSWERS_KEPT = 1 << 17 }; // in steps

struct VvKeptStep {
    const VvTerm *question;
    VvStep *step;
};

bool vv_is_recording(const VvSteps *steps) {
    return steps && steps->bytes < VV_MOST_RECORD_BYTES;
}

static void *copy(VvSteps *steps, const void *items, size_t count, size_t size) {
    steps->bytes += count * size;
    return count ? vv_arena_copy(steps->arena, items, count, size) : NULL;
}

VvTerm *vv_raw(VvSteps *steps, const VvTerm *shape) {
    if (!vv_is_recording(steps))
        return NULL;
    VvTerm raw = {.kind = shape->kind,
                  .count = shape->count,
                  .imm = {shape->imm[0], shape->imm[1]},
                  .args = copy(steps, shape->args, shape->count, sizeof(VvTerm *)),
                  .factors = copy(steps, shape->factors, shape->factors ? shape->count : 0, sizeof(uint64_t)),
                  .is_raw = true};
    return copy(steps, &raw, 1, sizeof raw);
}

bool vv_same_shape(const VvTerm *a, const VvTerm *b) {
    if (a->kind != b->kind || a->count != b->count || a->imm[0] != b->imm[0] || a->imm[1] != b->imm[1] ||
        !a->factors != !b->factors)
        return false;
    for (uint32_t k = 0; k < a->count; k++)
        if (a->args[k] != b->args[k] || (a->factors && a->factors[k] != b->factors[k]))
            return false;
    return true;
}

static VvStep *add(VvSteps *steps, VvStep step) {
    step.rank = VV_FIRST_RANK + steps->count++;
    return copy(steps, &step, 1, sizeof step);
}

void vv_begin_step(VvSteps *steps) {
    if (steps)
        *VV_PUSH(steps->arena, steps->begun) = steps->citations.count;
}

void vv_cite(VvSteps *steps, VvStep *step) {
    if (step && vv_is_recording(steps) && steps->begun.count > 0)
        *VV_PUSH(steps->arena, steps->citations) = step;
}

bool vv_end_attempt(VvSteps *steps, bool is_useful) {
    if (!steps)
        return is_useful;
    assert(steps->begun.count > 0);
    uint32_t first = steps->begun.items[--steps->begun.count];
    if (!is_useful || steps->begun.count == 0)
        steps->citations.count = first;
    return is_useful;
}

VvStep *vv_derive(VvSteps *steps, VvClaim claim, bool under_assumptions) {
    if (!vv_is_recording(steps) || claim.left == claim.right) {
        vv_end_attempt(steps, false);
        return NULL;
    }
    uint32_t first = steps->begun.items[steps->begun.count - 1];
    uint32_t count = steps->citations.count - first;
    VvStepList cited = {copy(steps, count ? &steps->citations.items[first] : NULL, count, sizeof(VvStep *)),
                        count, count};
    vv_end_attempt(steps, false);
    VvStep *step =
        add(steps, (VvStep){claim, .scope = under_assumptions ? steps->scope : NULL, .cited = cited});
    vv_cite(steps, step);
    return step;
}

void vv_need(VvSteps *steps, VvStep *step) {
    step->standing = VV_NEEDED;
    step->record = steps;
    steps->needed++;
}

VvStep *vv_conclude(VvSteps *steps, VvClaim claim, bool under_assumptions) {
    VvStep *step = vv_derive(steps, claim, under_assumptions);
    if (step && steps->begun.count == 0) {
        vv_need(steps, step);
        *VV_PUSH(steps->arena, steps->obligations) = step;
    } else if (steps && steps->begun.count == 0) {
        steps->unrecorded += !vv_is_recording(steps);
    }
    return step;
}

static size_t place_of(const VvTerm *shape) {
    uint64_t hash = vv_scramble(vv_scramble(shape->kind + shape->imm[0] * 32) + shape->imm[1]);
    for (uint32_t k = 0; k < shape->count; k++)
        hash = vv_scramble(hash + (shape->factors ? shape->factors[k] : 0)) + shape->args[k]->id;
    return vv_scramble(hash) % ANSWERS_KEPT;
}

void vv_remember(VvSteps *steps, const VvTerm *question, VvStep *step) {
    if (!step || step->standing != VV_NEEDED || step->scope || steps->count < LONG_PROOF)
        return;
    if (!steps->answers)
        steps->answers = VV_NEW(steps->arena, struct VvKeptStep, ANSWERS_KEPT);
    const VvTerm *kept =
        vv_same_shape(step->claim.left, question) ? step->claim.left : vv_raw(steps, question);
    steps->answers[place_of(question)] = (struct VvKeptStep){kept, step};
}

VvTerm *vv_recall(VvSteps *steps, const VvTerm *question) {
    const struct VvKeptStep *answer = steps && steps->answers ? &steps->answers[place_of(question)] : NULL;
    if (!answer || !answer->question || !vv_same_shape(answer->question, question))
        return NULL;
    vv_cite(steps, answer->step);
    return answer->step->claim.right;
}

VvStep *vv_axiom(VvSteps *steps, VvClaim claim) {
    return vv_is_recording(steps) ? add(steps, (VvStep){claim, .standing = VV_GIVEN}) : NULL;
}

VvStep *vv_assume_step(VvSteps *steps, VvTerm *condition) {
    VvStep *step = steps && steps->begun.count == 0 ? vv_axiom(steps, vv_truth(condition)) : NULL;
    if (step) {
        step->record = steps;
        step->outer = steps->scope;
        step->withdrawn = UINT64_MAX;
        step->scope = steps->scope = step;
    }
    return step;
}

void vv_withdraw_to(VvSteps *steps, VvStep *scope) {
    for (; steps && steps->scope != scope; steps->scope = steps->scope->outer)
        steps->scope->withdrawn = VV_FIRST_RANK + steps->count;
}

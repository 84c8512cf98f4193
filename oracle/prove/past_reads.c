#include "oracle/prove/past_reads.h"

#include "oracle/prove/results.h"

// With the value that the place is said to hold, if one is.
static VvHeapAccess claimed_access(VvHeapRules *rules, VvSymFrame witness, const VvOp *claim) {
    VvHeapAccess access = vv_sym_access(rules, witness, vv_op(witness.trace, claim->args[1]));
    access.value = claim->opcode == VV_ASSUME_HOLDS ? witness.values[claim->args[2]].scalar : NULL;
    return access;
}

void vv_assume_past_reads(VvHeapRules *rules, VvSymFrame witness) {
    VvFacts *facts = rules->decider->facts;
    rules->past_reads.count = 0;
    VV_FOR_EACH (op, witness.trace->ops) {
        if (!vv_claims_past_read(op->opcode) ||
            !vv_facts_show(facts, vv_sym_is_nonzero(facts->terms, witness.values[op->args[0]].scalar)))
            continue;
        VvHeapAccess access = claimed_access(rules, witness, op);
        *VV_PUSH(facts->terms->arena, rules->past_reads) = access;
    }
}

// One of the accesses that is certain to be made, and to that place; or NULL.
static const VvHeapAccess *find_access(VvFacts *facts, VvHeapAccesses accesses, const VvHeapAccess *wanted) {
    vv_terms_tick(facts->terms, accesses.count);
    VV_FOR_EACH (access, accesses)
        if (!access->when && vv_same_heap_place(access, wanted))
            return access;
    VV_FOR_EACH (access, accesses)
        if (!access->when && access->space == wanted->space && access->bytes == wanted->bytes &&
            vv_facts_show(facts, vv_sym_equal(facts->terms, vv_address_of(facts->terms, access),
                                              vv_address_of(facts->terms, wanted))))
            return access;
    return NULL;
}

// The heap is a copy, since neither side makes this load.
static bool prove_held(VvPathCheck *check, VvHeap heap, VvHeapAccess access, VvTerm *value) {
    VV_COPY_ON_PUSH(heap.reads);
    VvTerm *goal = NULL;
    return vv_same_result(check->decider, false, vv_heap_load(&heap, access), value, 8 * access.bytes,
                          &goal) ||
           vv_fail(check->failure, goal, "memory may not hold a value that the witness claims");
}

// Plain memory may be said to hold a value before the source has been there. Nothing then keeps the stores to
// fields away, so the claim counts only for the reads that the source makes: see vv_find_doubtful_reads.
static bool tells_of_no_access(const VvHeapAccess *claimed) {
    return claimed->value && claimed->space == VV_SPACE_PLAIN;
}

static VvHeapAccesses past_accesses(const VvPathCheck *check, const VvHeapAccess *claimed) {
    VvHeapAccesses made = {0};
    VV_FOR_EACH (past, check->heap.rules->past_reads)
        if (tells_of_no_access(claimed) || !tells_of_no_access(past))
            *VV_PUSH(check->decider->terms->arena, made) = *past;
    return made;
}

// Whatever an arbitrary read gave, memory holds it until the next store. Without reassociation, the source
// leaves the same memory.
static bool is_just_loaded(const VvPathCheck *check, const VvHeapAccess *claimed) {
    const VvHeap *program = &check->path->heap;
    if (!tells_of_no_access(claimed) || program->rules->reassociates || program->rules->premises)
        return false;
    vv_terms_tick(check->decider->terms, program->reads.count / 8);
    VV_FOR_EACH (read, program->reads)
        if (read->is_arbitrary && !read->when && read->time == program->stores.count &&
            vv_same_heap_place(read, claimed) &&
            vv_sym_same_low_bits(check->decider->terms, read->value, claimed->value, 8 * claimed->bytes))
            return true;
    return false;
}

// Another optimizer may load from any space ahead of the source. So all its claims of values count only for
// the reads that the source makes, through the same origin.
static bool prove_claim(VvPathCheck *check, VvHeapAccess claimed) {
    if (is_just_loaded(check, &claimed))
        return true;
    const VvHeapAccesses made[] = {check->heap.stores, past_accesses(check, &claimed), check->heap.reads};
    const VvHeapAccess *access = check->heap.rules->premises && claimed.value ? &claimed : NULL;
    for (size_t k = 0; k < VV_COUNT(made) && !access; k++)
        access = find_access(check->decider->facts, made[k], &claimed);
    if (!access && tells_of_no_access(&claimed))
        access = &claimed;
    if (!access)
        return vv_fail(check->failure, NULL, "the source may not have made a load that the witness claims");
    // With reassociation the two memories may differ, and the claim is assumed of both.
    return !claimed.value || (prove_held(check, check->heap, *access, claimed.value) &&
                              prove_held(check, check->path->heap, *access, claimed.value));
}

// The facts may respell an address as that of a claim at the path's start, as where it counts in a double.
static bool prove_in_any_spelling(VvPathCheck *check, VvHeapAccess claimed) {
    VvHeapAccess simple =
        *vv_with_simplified_bases(check->decider->facts, (VvHeapAccesses){&claimed, 1, 1}).items;
    bool is_respelled = tells_of_no_access(&claimed) && !vv_same_heap_place(&simple, &claimed);
    return (is_respelled && prove_claim(check, simple)) || prove_claim(check, claimed);
}

bool vv_prove_past_reads(VvPathCheck *check, VvSymFrame witness) {
    VvFacts *facts = check->decider->facts;
    VV_FOR_EACH (op, witness.trace->ops)
        if (vv_claims_past_read(op->opcode) &&
            !vv_facts_show(facts, vv_sym_is_zero(facts->terms, witness.values[op->args[0]].scalar)) &&
            !prove_in_any_spelling(check, claimed_access(check->heap.rules, witness, op)))
            return false;
    return true;
}

#include "oracle/prove/rpython.h"

enum { WORD_BYTES = 8 };

static void assume_in(VvFacts *facts, VvTerm *when, VvTerm *value, uint64_t largest) {
    VvTerm *is_inside = vv_sym_in_range(facts->terms, value, (VvInterval){0, largest});
    vv_facts_assume(facts, vv_whenever(facts->terms, when, is_inside));
}

// The heap is a copy, since the source does not make this load.
static VvTerm *length_at(VvHeap heap, VvTerm *object, int64_t offset) {
    VvTerms *terms = heap.rules->decider->terms;
    VV_COPY_ON_PUSH(heap.reads);
    VvTerm *address = vv_sym_affine(terms, object, 1, (uint64_t)offset);
    return vv_heap_load(&heap, vv_access_at(terms, VV_SPACE_LENGTH, address, WORD_BYTES));
}

VvRef vv_condition_of_item(const VvTrace *trace, const VvOp *op) {
    if (vv_op_table[op->opcode].addressing != VV_AT_GC_ITEM || vv_op_is_store(op->opcode))
        return VV_NONE;
    VvAccess item = vv_access_of(trace, op);
    const VvOp *index = vv_op(trace, item.index);
    int64_t otherwise = 0;
    bool may_be_length = index->opcode == VV_INT_SELECT &&
                         vv_known_const(trace, index->args[2], &otherwise) &&
                         otherwise == -WORD_BYTES / item.scale;
    return may_be_length ? index->args[0] : VV_NONE;
}

// The length word comes just before the items, and no array takes up half of all addresses.
static void assume_in_bounds(const VvHeap *heap, VvSymFrame frame, VvAccess item, VvTerm *when) {
    VvFacts *facts = heap->rules->decider->facts;
    VvTerm *index = frame.values[item.index].scalar;
    VvTerm *length = length_at(*heap, frame.values[item.base].scalar, item.offset - WORD_BYTES);
    assume_in(facts, when, index, INT64_MAX / (uint64_t)item.scale);
    vv_facts_assume(facts, vv_whenever(facts->terms, when, vv_sym_less(facts->terms, index, length, true)));
}

// Two accesses share a byte only if they are to one object, and would share it there.
static void assume_same_or_apart(VvHeapRules *rules, const VvHeapAccess *a, const VvHeapAccess *b) {
    VvTerms *terms = rules->decider->terms;
    VvFacts *facts = rules->decider->facts;
    VvHeapAccess in_one = vv_moved_access(
        terms, *b, vv_sym_plus(terms, vv_address_of(terms, b), vv_sym_minus(terms, a->object, b->object)));
    VvTerm *fact = vv_apart(rules, a, b);
    if (!vv_term_is_value(vv_apart(rules, a, &in_one), 1))
        fact = vv_sym_or(terms, fact, vv_sym_equal(terms, a->object, b->object));
    fact = vv_whenever(terms, vv_when_both(terms, a->when, b->when), fact);
    if (!vv_facts_show(facts, fact))
        vv_facts_assume(facts, fact);
}

// Of an earlier load that may have read no item, nothing is assumed.
static void assume_own_object(VvHeapRules *rules, const VvTrace *source, VvHeapAccesses earlier,
                              const VvHeapAccess *access) {
    vv_terms_tick(rules->decider->terms, earlier.count);
    VV_FOR_EACH (other, earlier)
        if (other->object && other->object != access->object && other->space == access->space &&
            (!other->site.op || vv_condition_of_item(source, other->site.op) == VV_NONE))
            assume_same_or_apart(rules, other, access);
}

void vv_assume_rpython(const VvHeap *heap, VvSymFrame frame, const VvOp *op) {
    VvHeapRules *rules = heap->rules;
    VvTerms *terms = rules->decider->terms;
    VvAddressing addressing = vv_op_table[op->opcode].addressing;
    VvTerm *first = op->arg_count ? frame.values[op->args[0]].scalar : NULL;
    VvRef condition = vv_condition_of_item(frame.trace, op);
    VvTerm *when = condition == VV_NONE ? NULL : vv_sym_is_nonzero(terms, frame.values[condition].scalar);
    if (vv_needs_an_object(op))
        vv_facts_assume(rules->decider->facts, vv_whenever(terms, when, vv_sym_is_nonzero(terms, first)));
    if (op->opcode == VV_GUARD_TRUE || op->opcode == VV_GUARD_FALSE) {
        assume_in(rules->decider->facts, NULL, first, 1);
    } else if (addressing == VV_AT_LENGTH) {
        assume_in(rules->decider->facts, NULL, length_at(*heap, first, vv_access_of(frame.trace, op).offset),
                  INT64_MAX);
    } else if (addressing == VV_AT_CLASS_WORD) {
        VvHeapAccess word = vv_access_at(terms, VV_SPACE_PLAIN, first, WORD_BYTES);
        word.object = first;
        word.when = op->opcode == VV_GUARD_NONNULL_CLASS ? vv_sym_is_nonzero(terms, first) : NULL;
        assume_own_object(rules, frame.trace, heap->stores, &word);
    } else if (addressing == VV_AT_GC_ITEM || addressing == VV_AT_GC_FIELD) {
        VvHeapAccess access = vv_sym_access(rules, frame, op);
        access.when = when;
        if (addressing == VV_AT_GC_ITEM)
            assume_in_bounds(heap, frame, vv_access_of(frame.trace, op), when);
        assume_own_object(rules, frame.trace, heap->stores, &access);
        if (vv_op_is_store(op->opcode))
            assume_own_object(rules, frame.trace, heap->reads, &access);
    }
}

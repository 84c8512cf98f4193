#include "oracle/prove/execute.h"

#include "ir/access.h"

VvSymFrame vv_sym_frame(VvTerms *terms, const VvTrace *trace, const VvSymbolic *inputs) {
    VvSymFrame frame = {trace, VV_TERMS_NEW(terms, VvSymbolic, trace->ops.count)};
    for (VvRef input = 0; input < trace->input_count; input++)
        frame.values[input] = inputs[input];
    return frame;
}

VvSymbolic *vv_sym_edge_values(VvTerms *terms, VvSymFrame frame, const VvEdge *edge) {
    VvSymbolic *values = VV_TERMS_NEW(terms, VvSymbolic, edge->arg_count);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        values[k] = edge->args[k] == VV_NONE ? (VvSymbolic){.scalar = vv_sym_constant(terms, 0)}
                                             : frame.values[edge->args[k]];
    return values;
}

static uint32_t space_of(VvHeapRules *rules, VvRegion region, const VvOp *op) {
    switch (region) {
    case VV_REGION_FIELD: return vv_field_space(rules, op->descr);
    case VV_REGION_LENGTH: return VV_SPACE_LENGTH;
    case VV_REGION_TICKER: return VV_SPACE_TICKER;
    case VV_REGION_PLAIN: break;
    }
    return VV_SPACE_PLAIN;
}

static VvOpPremise premise_of(const VvHeapRules *rules, const VvTrace *trace, const VvOp *op) {
    const VvPremises *premises = rules->premises;
    return premises ? premises->of_op(premises->context, trace, (VvRef)(op - trace->ops.items))
                    : (VvOpPremise){0};
}

VvTouch vv_sym_touch(VvHeapRules *rules, VvSymFrame frame, const VvOp *op) {
    VvTerms *terms = rules->decider->terms;
    VvAccess access = vv_access_of(frame.trace, op);
    bool indexed = access.index != VV_NONE;
    VvTerm *parts[] = {frame.values[access.base].scalar, indexed ? frame.values[access.index].scalar : NULL};
    VvTerm *address = vv_sym_linear(terms, (uint64_t)access.offset, parts,
                                    (uint64_t[]){1, (uint64_t)access.scale}, indexed ? 2 : 1);
    VvType moved = access.value == VV_NONE ? op->type : vv_op(frame.trace, access.value)->type;
    VvTouch touch = vv_touch_at(terms, space_of(rules, access.region, op), address,
                                access.bytes / vv_sym_lane_count(moved));
    touch.origin = premise_of(rules, frame.trace, op).base;
    touch.site.op = op;
    return touch;
}

static VvSymbolic load(VvHeap *heap, VvSymFrame frame, const VvOp *op) {
    VvTerms *terms = heap->rules->decider->terms;
    VvTouch touch = vv_sym_touch(heap->rules, frame, op);

    if (!vv_is_vector(op->type)) {
        bool is_signed = vv_access_of(frame.trace, op).is_signed;
        return (VvSymbolic){.scalar =
                                vv_sym_wrap(terms, vv_heap_load(heap, touch), 8 * touch.bytes, is_signed)};
    }
    // Any extension would do. The descr's makes a lane the very term that a scalar load gives.
    VvTerm *lanes[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < op->type.lanes; k++, touch.site.lane++, touch.offset += touch.bytes)
        lanes[k] = vv_sym_wrap(terms, vv_heap_load(heap, touch), 8 * touch.bytes, op->descr->element == 'S');
    return vv_sym_vector(terms, op->type, lanes);
}

static void store(VvHeap *heap, VvSymFrame frame, const VvOp *op) {
    VvTouch touch = vv_sym_touch(heap->rules, frame, op);
    VvRef stored = op->args[op->arg_count - 1];
    for (uint32_t k = 0; k < vv_sym_lane_count(vv_op(frame.trace, stored)->type);
         k++, touch.offset += touch.bytes)
        vv_heap_store(heap, touch,
                      vv_sym_lane(heap->rules->decider->terms, frame.values[stored], touch.bytes, k));
}

static VvTerm *load_word(VvHeap *heap, VvTerm *address, VvTerm *when) {
    VvTouch touch = vv_touch_at(heap->rules->decider->terms, VV_SPACE_PLAIN, address, 8);
    touch.when = when;
    return vv_heap_load(heap, touch);
}

static VvTerm *class_guard(VvHeap *heap, VvOpcode opcode, VvTerm *object, VvTerm *wanted) {
    VvTerms *terms = heap->rules->decider->terms;
    VvTerm *nonnull = opcode == VV_GUARD_NONNULL_CLASS ? vv_sym_is_nonzero(terms, object) : NULL;
    VvTerm *class = load_word(heap, object, nonnull);
    if (opcode != VV_GUARD_SUBCLASS)
        return nonnull ? vv_sym_and(terms, nonnull, vv_sym_equal(terms, class, wanted))
                       : vv_sym_equal(terms, class, wanted);
    VvTerm *number = load_word(heap, class, NULL);
    VvTerm *low = load_word(heap, wanted, NULL);
    VvTerm *high = load_word(heap, vv_sym_affine(terms, wanted, 1, 8), NULL);
    return vv_sym_and(terms, vv_sym_not(terms, vv_sym_less(terms, number, low, true)),
                      vv_sym_less(terms, number, high, true));
}

static void compute(VvHeapRules *rules, VvSymFrame frame, VvRef ref) {
    VvTerms *terms = rules->decider->terms;
    const VvOp *op = vv_op(frame.trace, ref);
    VvOpPremise premise = premise_of(rules, frame.trace, op);
    frame.values[ref] = premise.is_arbitrary ? vv_sym_any(terms, op->type)
                                             : vv_sym_compute(terms, frame.trace, ref, frame.values);
    if (premise.never_wraps)
        vv_facts_assume(rules->decider->facts,
                        vv_sym_not(terms, vv_sym_overflow_flag(terms, op, frame.values)));
}

VvTerm *vv_sym_execute(VvHeap *heap, VvSymFrame frame, VvRef ref) {
    VvTerms *terms = heap->rules->decider->terms;
    const VvOp *op = vv_op(frame.trace, ref);
    VvOpClass class = vv_op_class(op->opcode);
    vv_terms_tick(terms, 1);
    if (vv_is_class_guard(op->opcode))
        return class_guard(heap, op->opcode, frame.values[op->args[0]].scalar,
                           frame.values[op->args[1]].scalar);
    if (class == VV_CLASS_GUARD)
        return vv_sym_guard(terms, frame.trace, ref, frame.values);
    if (class == VV_CLASS_STORE)
        store(heap, frame, op);
    else if (class == VV_CLASS_LOAD)
        frame.values[ref] = load(heap, frame, op);
    else
        compute(heap->rules, frame, ref);
    return NULL;
}

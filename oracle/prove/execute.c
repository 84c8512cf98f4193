#include "oracle/prove/execute.h"

#include "oracle/prove/choices.h"
#include "oracle/prove/divisions.h"
#include "oracle/prove/indexes.h"

VvSymFrame vv_sym_frame(VvTerms *terms, const VvTrace *trace, const VvSymbolic *inputs) {
    VvSymFrame frame = {trace, VV_TERMS_NEW(terms, VvSymbolic, trace->ops.count)};
    for (VvRef input = 0; input < trace->input_count; input++)
        frame.values[input] = inputs[input];
    return frame;
}

VvSymbolic *vv_sym_any_inputs(VvTerms *terms, const VvTrace *trace) {
    VvSymbolic *inputs = VV_TERMS_NEW(terms, VvSymbolic, trace->input_count);
    for (VvRef input = 0; input < trace->input_count; input++)
        inputs[input] = vv_sym_any(terms, vv_op(trace, input)->type);
    return inputs;
}

const VvEdge *vv_entry_edge(VvTerms *terms, const VvTrace *entry) {
    VvEdge *edge = VV_TERMS_NEW(terms, VvEdge, 1);
    *edge = (VvEdge){.arg_count = entry->input_count, .args = VV_TERMS_NEW(terms, VvRef, entry->input_count)};
    for (VvRef input = 0; input < entry->input_count; input++)
        edge->args[input] = input;
    return edge;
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

VvOpPremise vv_premise_of(const VvHeapRules *rules, const VvTrace *trace, const VvOp *op) {
    const VvPremises *premises = rules->premises;
    return premises ? premises->of_op(premises->context, trace, (VvRef)(op - trace->ops.items))
                    : (VvOpPremise){0};
}

VvTerm *vv_sym_address(VvTerms *terms, VvSymFrame frame, const VvAccess *access) {
    VvTerm *base = frame.values[access->base].scalar;
    if (access->index == VV_NONE)
        return vv_sym_affine(terms, base, 1, (uint64_t)access->offset);
    VvTerm *parts[] = {base, frame.values[access->index].scalar};
    return vv_sym_linear(terms, (uint64_t)access->offset, parts, (uint64_t[]){1, (uint64_t)access->scale}, 2);
}

VvHeapAccess vv_sym_access(VvHeapRules *rules, VvSymFrame frame, const VvOp *op) {
    VvTerms *terms = rules->decider->terms;
    VvAccess form = vv_access_of(frame.trace, op);
    VvTerm *address = vv_sym_address(terms, frame, &form);
    uint32_t lane_bytes = form.bytes / vv_lane_count(vv_moved_type(frame.trace, op));
    VvHeapAccess access = vv_access_at(terms, space_of(rules, form.region, op), address, lane_bytes);
    VvOpPremise premise = vv_premise_of(rules, frame.trace, op);
    access.origin = premise.base;
    access.stays_exact = premise.stays_exact;
    access.site.op = op;
    if (vv_op_table[op->opcode].addressing == VV_AT_GC_ITEM || form.region == VV_REGION_FIELD)
        access.object = frame.values[form.base].scalar;
    return access;
}

// The condition under which lane k of an access touches memory; NULL for always.
static VvTerm *is_active(VvTerms *terms, VvSymFrame frame, const VvAccess *access, uint32_t k) {
    if (access->mask == VV_NONE)
        return NULL;
    VvSymbolic mask = frame.values[access->mask];
    if (mask.scalar)
        return vv_sym_is_nonzero(terms, mask.scalar);
    uint32_t size = vv_op(frame.trace, access->mask)->type.lane_bytes;
    VvTerm *lane = vv_sym_wrap(terms, vv_sym_lane(terms, mask, size, k), 8 * size, true);
    return vv_sym_less(terms, lane, vv_sym_constant(terms, 0), true);
}

static VvSymbolic load(VvHeap *heap, VvSymFrame frame, const VvOp *op) {
    VvTerms *terms = heap->rules->decider->terms;
    VvAccess form = vv_access_of(frame.trace, op);
    VvHeapAccess access = vv_sym_access(heap->rules, frame, op);
    uint32_t bits = 8 * access.bytes;
    if (!vv_is_vector(op->type))
        return (VvSymbolic){.scalar = vv_sym_wrap(terms, vv_heap_load(heap, access), bits, form.is_signed)};
    VvTerm *lanes[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < op->type.lanes; k++, access.site.lane++, access.offset += access.bytes) {
        access.when = is_active(terms, frame, &form, k);
        // Any extension would do. The descr's makes a lane the very term that a scalar load gives.
        lanes[k] = vv_sym_wrap(terms, vv_heap_load(heap, access), bits, op->descr->element == 'S');
        if (access.when)
            lanes[k] = vv_sym_select(terms, access.when, lanes[k], vv_sym_constant(terms, 0));
    }
    return vv_sym_vector(terms, op->type, lanes);
}

static void store(VvHeap *heap, VvSymFrame frame, const VvOp *op) {
    VvTerms *terms = heap->rules->decider->terms;
    VvAccess form = vv_access_of(frame.trace, op);
    VvHeapAccess access = vv_sym_access(heap->rules, frame, op);
    uint32_t lanes = vv_lane_count(vv_moved_type(frame.trace, op));
    for (uint32_t k = 0; k < lanes; k++, access.offset += access.bytes) {
        access.when = is_active(terms, frame, &form, k);
        vv_heap_store(heap, access, vv_sym_lane(terms, frame.values[form.value], access.bytes, k));
    }
}

// Each lane goes after the active ones below it.
static void compress_store(VvHeap *heap, VvSymFrame frame, const VvOp *op) {
    VvTerms *terms = heap->rules->decider->terms;
    VvAccess form = vv_access_of(frame.trace, op);
    VvHeapAccess first = vv_sym_access(heap->rules, frame, op);
    VvTerm *address = vv_address_of(terms, &first);
    heap->compresses = true;
    for (uint32_t k = 0; k < form.bytes / first.bytes; k++) {
        VvHeapAccess access = vv_moved_access(terms, first, address);
        access.when = vv_sym_wrap(
            terms, vv_sym_shift_by(terms, VV_TERM_LSHR, frame.values[form.mask].scalar, k), 1, false);
        address =
            vv_sym_linear(terms, 0, (VvTerm *[]){address, access.when}, (uint64_t[]){1, access.bytes}, 2);
        vv_heap_store(heap, access, vv_sym_lane(terms, frame.values[form.value], access.bytes, k));
    }
}

// A guard that is being executed.
typedef struct GuardRun {
    VvHeap *heap;
    VvTerm *passed; // the conditions that it has tested so far, or NULL
    VvTerm *object; // its first operand, if that is a scalar
} GuardRun;

static VvTerm *load_word(void *context, VvTerm *address) {
    const GuardRun *run = context;
    VvHeapAccess access = vv_access_at(run->heap->rules->decider->terms, VV_SPACE_PLAIN, address, 8);
    access.when = run->passed;
    access.object = address == run->object ? address : NULL;
    return vv_heap_load(run->heap, access);
}

static void require(void *context, VvTerm *condition) {
    GuardRun *run = context;
    VvTerms *terms = run->heap->rules->decider->terms;
    run->passed = run->passed ? vv_sym_and(terms, run->passed, condition) : condition;
}

static void compute(VvHeapRules *rules, VvSymFrame frame, VvRef ref) {
    VvTerms *terms = rules->decider->terms;
    const VvOp *op = vv_op(frame.trace, ref);
    VvOpPremise premise = vv_premise_of(rules, frame.trace, op);
    frame.values[ref] = premise.is_arbitrary ? vv_sym_any(terms, op->type)
                                             : vv_sym_compute(terms, frame.trace, ref, frame.values);
    if (premise.never_wraps)
        vv_facts_assume(rules->decider->facts,
                        vv_sym_not(terms, vv_sym_overflow_flag(terms, op, frame.values)));
}

// The result matters only if the arm at hand is taken. Otherwise the divisor is 1, as in if-converted code.
static VvSymbolic divide(VvHeap *heap, VvSymFrame frame, const VvOp *op) {
    VvTerms *terms = heap->rules->decider->terms;
    VvTerm *divisor = frame.values[op->args[1]].scalar;
    VV_HINT(terms, vv_note_harmless_divisor(heap->rules->decider, divisor));
    vv_note_division(heap, op, vv_sym_fault_of(terms, op, frame.values));
    if (heap->when && !vv_term_is_constant(divisor))
        divisor = vv_sym_select(terms, heap->when, divisor, vv_sym_constant(terms, 1));
    return (VvSymbolic){.scalar =
                            vv_sym_divide(terms, op->opcode, frame.values[op->args[0]].scalar, divisor)};
}

VvTerm *vv_sym_execute(VvHeap *heap, VvSymFrame frame, VvRef ref) {
    VvTerms *terms = heap->rules->decider->terms;
    const VvOp *op = vv_op(frame.trace, ref);
    VvOpClass class = vv_op_class(op->opcode);
    vv_terms_tick(terms, 1);
    GuardRun run = {.heap = heap, .object = op->arg_count ? frame.values[op->args[0]].scalar : NULL};
    if (class == VV_CLASS_GUARD)
        vv_sym_guard(terms, frame.trace, op, frame.values, (VvGuardSteps){&run, load_word, require});
    else if (op->opcode == VV_VEC_COMPRESS_STORE)
        compress_store(heap, frame, op);
    else if (class == VV_CLASS_STORE)
        store(heap, frame, op);
    else if (class == VV_CLASS_LOAD)
        frame.values[ref] = load(heap, frame, op);
    else if (vv_is_division(op->opcode))
        frame.values[ref] = divide(heap, frame, op);
    else
        compute(heap->rules, frame, ref);
    return run.passed;
}

// For a shift of 64-bit lanes, as where the index of a run is compared with a length.
static void follow_lanes(const VvDecider *decider, VvSymFrame frame, VvRef ref, bool is_programs) {
    VvTerms *terms = decider->terms;
    VvType type = vv_op(frame.trace, ref)->type;
    VvTerm *lanes[VV_MAX_VECTOR_BYTES];
    for (uint32_t k = 0; k < type.lanes; k++) {
        VvPosition position;
        if (!vv_lane_may_be_position(terms, frame, ref, k, &position))
            return;
        position.may_anchor = is_programs;
        lanes[k] = vv_follow_position(decider, vv_sym_lane(terms, frame.values[ref], 8, k), position);
    }
    frame.values[ref] = vv_sym_vector(terms, type, lanes);
}

void vv_sym_follow(const VvDecider *decider, VvSymFrame frame, VvRef ref, uint64_t iteration,
                   bool is_programs) {
    const VvOp *op = vv_op(frame.trace, ref);
    if ((op->opcode == VV_VEC_INT_RSHIFT || op->opcode == VV_VEC_UINT_RSHIFT) && op->type.lane_bytes == 8)
        follow_lanes(decider, frame, ref, is_programs);
    VvPosition position;
    if (!vv_may_be_position(decider->terms, frame, ref, &position))
        return;
    position.iteration = iteration;
    position.may_anchor = is_programs;
    frame.values[ref].scalar = vv_follow_position(decider, frame.values[ref].scalar, position);
}

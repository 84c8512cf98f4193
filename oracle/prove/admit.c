#include "oracle/prove/admit.h"

#include "ir/preamble.h"
#include "oracle/prove/execute.h"
#include "text/text.h"

#include <string.h>

static const char *unsupported_operation(VvArena *arena, const VvProgram *program) {
    const VvOp *unmodelled = vv_first_unmodelled(program);
    if (unmodelled)
        return vv_arena_printf(arena, "%s is not modelled",
                               unmodelled->name ? unmodelled->name : "an operation");
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops) {
            VvRegion region = vv_op_is_access(op->opcode) ? vv_access_of(*trace, op).region : VV_REGION_PLAIN;
            if (region == VV_REGION_FIELD && op->descr->offset % op->descr->size != 0)
                return vv_arena_printf(arena, "the GC field %s is not aligned to %u bytes", op->descr->name,
                                       op->descr->size);
            if (region == VV_REGION_TICKER && op->descr->size != 8)
                return "a ticker of less than 8 bytes is not modelled";
        }
    return NULL;
}

const char *vv_unsupported_in_either(VvArena *arena, const VvProgram *source, const VvProgram *program) {
    const char *text = unsupported_operation(arena, source);
    return text ? text : unsupported_operation(arena, program);
}

// Runs the trace as far as its guards can pass.
static void run_through(VvHeap *heap, VvSymFrame frame) {
    VvFacts *facts = heap->rules->decider->facts;
    for (VvRef ref = frame.trace->input_count; ref + 1 < frame.trace->ops.count; ref++) {
        const VvOp *op = vv_op(frame.trace, ref);
        if (vv_reads_ticker(op)) {
            vv_heap_note_read(heap, vv_sym_access(heap->rules, frame, op));
            frame.values[ref].scalar = vv_sym_unknown(facts->terms, 64);
            continue;
        }
        VvTerm *passes = vv_sym_execute(heap, frame, ref);
        if (passes && vv_facts_show(facts, vv_sym_not(facts->terms, passes)))
            return;
        if (passes)
            vv_facts_assume(facts, passes);
    }
}

static const char *clash(VvHeapRules *rules, const VvHeapAccess *special, const VvHeapAccess *other) {
    VvFacts *facts = rules->decider->facts;
    bool is_field = special->space >= VV_SPACE_FIRST_FIELD;
    bool is_foreign_store = other->value && other->space != special->space;
    if ((!is_field && !is_foreign_store) || other->when || vv_plainly_apart(rules, special, other) ||
        !vv_facts_show(facts, vv_sym_not(facts->terms, vv_apart(rules, special, other))))
        return NULL;
    if (!is_field)
        return "the trace always stores to an array's length word or to the ticker";
    VvTerm *same =
        vv_sym_equal(facts->terms, vv_address_of(facts->terms, special), vv_address_of(facts->terms, other));
    bool may_be_one_field =
        special->space == other->space && !vv_facts_show(facts, vv_sym_not(facts->terms, same));
    return may_be_one_field ? NULL : "the trace always makes a GC field overlap other memory";
}

static const char *first_clash(VvHeap *heap) {
    VvHeapAccesses all = heap->reads;
    VV_FOR_EACH (store, heap->stores)
        *VV_PUSH(heap->rules->decider->terms->arena, all) = *store;
    VV_FOR_EACH (special, all)
        for (uint32_t k = 0; special->space != VV_SPACE_PLAIN && k < all.count; k++) {
            vv_terms_tick(heap->rules->decider->terms, 1);
            const char *text = clash(heap->rules, special, &all.items[k]);
            if (text)
                return text;
        }
    return NULL;
}

static const char *broken_in(VvHeapRules *rules, const VvTrace *trace) {
    VvTerms *terms = rules->decider->terms;
    bool has_facts = false;
    VV_FOR_EACH (op, trace->ops)
        has_facts |= vv_op_is_access(op->opcode) && vv_access_of(trace, op).region != VV_REGION_PLAIN;
    if (!has_facts)
        return NULL;

    VvHeap heap = {.rules = rules};
    VvFactsMark mark = vv_facts_mark(rules->decider->facts);
    run_through(&heap, vv_sym_frame(terms, trace, vv_sym_any_inputs(terms, trace)));
    bool can_run = !vv_facts_show_impossible(rules->decider->facts);
    const char *text = can_run ? first_clash(&heap) : NULL;
    vv_facts_undo(rules->decider->facts, mark);
    return text;
}

const char *vv_broken_memory_fact(VvHeapRules *rules, const VvProgram *source) {
    VvArena *arena = rules->decider->terms->arena;
    VvParts parts = vv_split_source(arena, source);
    const char *text = broken_in(rules, vv_first_pass(arena, parts));
    for (uint32_t k = 1; k < parts.loop->traces.count && !text; k++)
        text = broken_in(rules, parts.loop->traces.items[k]);
    return text;
}

/* Programs of the same structure are `proved` at once, so what follows must compare every member that has a
 * meaning. These initializers give each member, and fail the build when there is one more. A size would miss
 * a member that fits in padding. */
#pragma GCC diagnostic error "-Wmissing-field-initializers"
_Static_assert(sizeof(VvOp){VV_CONST, {0, 0, 0}, 0, 0, NULL, {0, 0, 0}, NULL, NULL, NULL, NULL}, "same_op");
_Static_assert(sizeof(VvDescr){VV_DESCR_FIELD, 0, 0, false, false, false, 0, NULL}, "same_descr");
_Static_assert(sizeof(VvEdge){true, 0, 0, 0, 0, NULL}, "same_edge");

static bool same_refs(const VvRef *a, const VvRef *b, uint32_t count) {
    return count == 0 || memcmp(a, b, count * sizeof(VvRef)) == 0;
}

static bool same_edge(const VvEdge *a, const VvEdge *b) {
    if (!a || !b)
        return a == b;
    return a->leaves == b->leaves && a->target == b->target && a->iterations == b->iterations &&
           a->most_iterations == b->most_iterations && a->arg_count == b->arg_count &&
           same_refs(a->args, b->args, a->arg_count);
}

// vv_same_field compares the name, the offset and whether it is the ticker.
static bool same_descr(const VvDescr *a, const VvDescr *b) {
    if (!a || !b || a->kind != b->kind)
        return a == b;
    return a->element == b->element && a->size == b->size &&
           (a->kind != VV_DESCR_FIELD || vv_same_field(a, b));
}

// The offsets of a GC array are among the immediates.
static bool same_op(const VvOp *a, const VvOp *b) {
    bool has_lanes = strchr(vv_op_table[a->opcode].operands, 'L') != NULL;
    return a->opcode == b->opcode && vv_types_match(a->type, b->type) && a->arg_count == b->arg_count &&
           same_refs(a->args, b->args, a->arg_count) && memcmp(a->imm, b->imm, sizeof a->imm) == 0 &&
           same_edge(a->edge, b->edge) && (!vv_op_is_access(a->opcode) || same_descr(a->descr, b->descr)) &&
           (!has_lanes || memcmp(a->lanes, b->lanes, a->type.lanes) == 0);
}

bool vv_same_structure(const VvProgram *a, const VvProgram *b) {
    if (a->traces.count != b->traces.count)
        return false;
    for (uint32_t k = 0; k < a->traces.count; k++) {
        const VvTrace *first = a->traces.items[k];
        const VvTrace *second = b->traces.items[k];
        if (first->ops.count != second->ops.count)
            return false;
        for (VvRef ref = 0; ref < first->ops.count; ref++)
            if (!same_op(vv_op(first, ref), vv_op(second, ref)))
                return false;
    }
    return true;
}

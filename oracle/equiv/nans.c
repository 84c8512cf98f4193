/* A taint analysis. A value's taint is the size of the computed floats that it may hold: 8, or 4 for
 * float32s, which PyPy keeps in integer variables. Taints only grow, through edges and through memory, until
 * they settle or one reaches a use that would show its bits. */
#include "oracle/equiv/nans.h"

#include "oracle/equiv/exits.h"
#include "oracle/prove/execute.h"

// Where tainted values are stored.
typedef struct Place {
    const VvDescr *field; // of a GC field, else NULL
    uint32_t base;        // 0 if it may overlap any other
    uint32_t size;        // 0 if the items may be out of line
} Place;

typedef struct Tracker {
    VvArena *arena;
    const VvPairing *pairing;
    bool no_alias;
    const VvProgram *program;
    VvFlow *const *flows;
    uint8_t **taints; // by trace and reference; NULL for a trace that has not been reached
    VV_LIST(Place) places;
    bool grew;
    bool meets_an_integer; // a tainted double is stored, or leaves, where the source may have no float
} Tracker;

enum { LEAKS = 1 }; // no float has this size

// Operations.

static bool can_hold(VvType type, uint32_t taint) {
    if (vv_is_vector(type))
        return taint == type.lane_bytes;
    return taint == (type.kind == VV_KIND_FLOAT ? 8 : 4);
}

// A scalar operation treats NaNs as its twin in lanes does.
static bool does(VvOpcode opcode, VvOpcode in_lanes) {
    return opcode == in_lanes || vv_op_table[opcode].twin == in_lanes;
}

// A minimum or a maximum orders floats too, but gives one of them and not a truth.
static bool ignores_payloads(VvOpcode opcode) {
    if (vv_op_has(opcode, VV_ORDERS_FLOATS))
        return vv_op_class(opcode) == VV_CLASS_COMPARE || vv_op_has(opcode, VV_GIVES_MASK);
    return does(opcode, VV_VEC_FLOAT_TO_INT) || does(opcode, VV_VEC_SINGLE_TO_INT);
}

// Whether a NaN in that operand comes out as a NaN, or not at all. Any other use shows its bits, and so does
// an operation that is not known here.
static bool moves_operand(VvOpcode opcode, uint32_t k) {
    if (does(opcode, VV_VEC_SELECT))
        return k > 0;
    bool moves_lanes =
        vv_op_class(opcode) == VV_CLASS_MOVE && opcode != VV_VEC_MASK_BITS && opcode != VV_VEC_MASK_OF_BITS;
    bool copies = moves_lanes || opcode == VV_SAME_AS_I || opcode == VV_SAME_AS_F;
    bool sets_sign = does(opcode, VV_VEC_FLOAT_NEG) || does(opcode, VV_VEC_FLOAT_ABS);
    bool chooses = does(opcode, VV_VEC_FLOAT_MIN) || does(opcode, VV_VEC_FLOAT_MAX);
    return copies || sets_sign || chooses;
}

// The size of the floats that the operation computes, or 0.
static uint32_t computed_size(const VvOp *op) {
    if (does(op->opcode, VV_VEC_FLOAT_TO_SINGLE))
        return 4;
    if (does(op->opcode, VV_VEC_SINGLE_TO_FLOAT))
        return 8;
    return vv_op_has(op->opcode, VV_ROUNDS) ? op->type.lane_bytes : 0;
}

bool vv_keeps_a_float(const VvOp *op, uint32_t k) {
    return computed_size(op) || moves_operand(op->opcode, k);
}

static uint32_t taint_of_result(const VvOp *op, const uint8_t *taints) {
    if (computed_size(op) || ignores_payloads(op->opcode))
        return computed_size(op);
    uint32_t taint = 0;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        uint32_t operand = taints[op->args[k]];
        if (operand && !(moves_operand(op->opcode, k) && can_hold(op->type, operand)))
            return LEAKS;
        taint |= operand;
    }
    return taint;
}

// Memory.

// The size of the floats that the access moves, or 0. PyPy describes a float32 as an unsigned integer.
static uint32_t float_size(const VvTrace *trace, const VvOp *op) {
    VvType type = vv_moved_type(trace, op);
    uint32_t size = vv_is_vector(type) ? type.lane_bytes : vv_access_of(trace, op).bytes;
    bool is_float = type.kind == VV_KIND_FLOAT;
    if (op->descr && op->descr->kind != VV_DESCR_OTHER)
        is_float = op->descr->element == 'F' || (op->descr->element == 'U' && size == 4);
    return is_float && can_hold(type, size) ? size : 0;
}

static Place place_of(const Tracker *t, uint32_t index, const VvOp *op) {
    const VvTrace *trace = t->program->traces.items[index];
    uint32_t size = float_size(trace, op);
    const VvDescr *field = vv_access_of(trace, op).region == VV_REGION_FIELD ? op->descr : NULL;
    uint32_t base = t->no_alias ? vv_base_of_access(trace, t->flows[index], op) : 0;
    bool is_in_line = size && vv_is_aligned(trace, t->flows[index], op, size);
    return (Place){field, base, is_in_line ? size : 0};
}

static bool same_field_if_any(Place a, Place b) {
    return a.field && b.field ? vv_same_field(a.field, b.field) : a.field == b.field;
}

static uint32_t taint_at(const Tracker *t, Place read) {
    uint32_t taint = 0;
    VV_FOR_EACH (stored, t->places) {
        if (!same_field_if_any(*stored, read) || (stored->base && read.base && stored->base != read.base))
            continue;
        if (!read.size || read.size != stored->size)
            return LEAKS;
        taint = read.size;
    }
    return taint;
}

static void taint_place(Tracker *t, Place place) {
    VV_FOR_EACH (old, t->places)
        if (same_field_if_any(*old, place) && old->base == place.base && old->size == place.size)
            return;
    *VV_PUSH(t->arena, t->places) = place;
    t->grew = true;
}

static bool stores_computed_single(const VvTrace *trace, const VvOp *store) {
    return computed_size(vv_op(trace, vv_access_of(trace, store).value)) == 4;
}

static bool stores_double(const VvTrace *trace, const VvOp *store) {
    return float_size(trace, store) == 8;
}

// Whether that holds of each store of the source that may be to the same place.
static bool source_always(const Tracker *t, bool (*holds)(const VvTrace *, const VvOp *), uint32_t index,
                          const VvOp *store) {
    const VvPairing *pairing = t->pairing;
    const VvTrace *source = vv_source_of(pairing);
    const VvTrace *trace = t->program->traces.items[index];
    // Under no-alias, the proof compares the bases of two stores to one place.
    bool trusts_bases = t->no_alias || t->program == pairing->source;
    uint32_t base = trusts_bases ? vv_base_of_access(trace, t->flows[index], store) : 0;
    VV_FOR_EACH (op, source->ops) {
        if (vv_op_class(op->opcode) != VV_CLASS_STORE ||
            vv_access_of(source, op).region != vv_access_of(trace, store).region)
            continue;
        uint32_t own = vv_base_of_access(source, pairing->source_flows, op);
        if ((!own || !base || own == base) && !holds(source, op))
            return false;
    }
    return true;
}

static uint32_t see_access(Tracker *t, uint32_t index, const VvOp *op) {
    const VvTrace *trace = t->program->traces.items[index];
    const uint8_t *taints = t->taints[index];
    VvAccess access = vv_access_of(trace, op);
    if (taints[access.base] || (access.index != VV_NONE && taints[access.index]))
        return LEAKS;
    if (!vv_is_store(&access)) {
        bool is_never_stored = access.region == VV_REGION_LENGTH || access.region == VV_REGION_TICKER;
        return is_never_stored ? 0 : taint_at(t, place_of(t, index, op));
    }
    uint32_t taint = taints[access.value];
    if (!taint)
        return 0;
    // A float32 that has been through a double counts as unchanged. That is no excuse for sending one through
    // where the source only copies it.
    if (taint != float_size(trace, op) ||
        (taint == 4 && !source_always(t, stores_computed_single, index, op)))
        return LEAKS;
    t->meets_an_integer |= taint == 8 && !source_always(t, stores_double, index, op);
    taint_place(t, place_of(t, index, op));
    return 0;
}

// Edges.

static void reach(Tracker *t, uint32_t index) {
    if (t->taints[index])
        return;
    t->taints[index] = VV_NEW(t->arena, uint8_t, t->program->traces.items[index]->ops.count);
    t->grew = true;
}

// Whether each exit of the source that this one may stand for has a double as that value.
static bool source_leaves_with_double(const VvPairing *pairing, const VvEdge *edge, uint32_t k) {
    const VvTrace *source = vv_source_of(pairing);
    VV_FOR_EACH (op, source->ops)
        if (op->edge && op->edge->leaves && op->edge->arg_count == edge->arg_count &&
            vv_may_stand_for_exit(pairing, edge->target, op->edge->target) &&
            vv_type_on_edge(source, op->edge, k).kind != VV_KIND_FLOAT)
            return false;
    return true;
}

// Returns false if a float32 leaves, which would be as an integer.
static bool see_edge(Tracker *t, const uint8_t *taints, const VvEdge *edge) {
    if (!edge->leaves)
        reach(t, edge->target);
    for (uint32_t k = 0; k < edge->arg_count; k++) {
        uint8_t taint = edge->args[k] == VV_NONE ? 0 : taints[edge->args[k]];
        if (edge->leaves && taint == 4)
            return false;
        t->meets_an_integer |= edge->leaves && taint && !source_leaves_with_double(t->pairing, edge, k);
        if (!edge->leaves && taint && !t->taints[edge->target][k]) {
            t->taints[edge->target][k] = taint;
            t->grew = true;
        }
    }
    return true;
}

static bool see_trace(Tracker *t, uint32_t index) {
    const VvTrace *trace = t->program->traces.items[index];
    uint8_t *taints = t->taints[index];
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        bool is_access = vv_op_is_access(op->opcode);
        taints[ref] = (uint8_t)(is_access ? see_access(t, index, op) : taint_of_result(op, taints));
        // Whatever else reads memory, as a class guard does, may read any plain byte as an integer.
        bool reads_bits = !is_access && vv_op_has(op->opcode, VV_READS);
        if (taints[ref] == LEAKS || (reads_bits && taint_at(t, (Place){0})) ||
            (op->edge && !see_edge(t, taints, op->edge)))
            return false;
    }
    return true;
}

static VvNanUses uses_in(Tracker t, const VvProgram *program, VvFlow *const *flows) {
    t.program = program;
    t.flows = flows;
    t.taints = VV_NEW(t.arena, uint8_t *, program->traces.count);
    for (reach(&t, 0); t.grew;) {
        t.grew = false;
        for (uint32_t index = 0; index < program->traces.count; index++)
            if (t.taints[index] && !see_trace(&t, index))
                return (VvNanUses){0};
    }
    return (VvNanUses){.stay_floats = true, .meet_only_floats = !t.meets_an_integer};
}

VvNanUses vv_find_nan_uses(VvArena *arena, const VvPairing *pairing, bool no_alias) {
    Tracker tracker = {.arena = arena, .pairing = pairing, .no_alias = no_alias};
    VvNanUses before = uses_in(tracker, pairing->source, &pairing->source_flows);
    return before.stay_floats ? uses_in(tracker, pairing->program, pairing->program_flows) : before;
}

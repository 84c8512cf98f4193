#include "analysis/support.h"

#include "analysis/linear.h"
#include "ir/preamble.h"
#include "text/text.h"

#include <stdlib.h>
#include <string.h>

// *size is that of the field's earlier accesses, or 0.
static const char *check_field(VvArena *arena, const VvDescr *field, uint8_t *size) {
    if (field->offset % field->size != 0)
        return vv_arena_printf(arena, "the GC field %s is not aligned to %u bytes%s", field->name,
                               field->size, field->is_sized ? "" : ", and its descr gives no size");
    if (*size && *size != field->size)
        return vv_arena_printf(arena, "the GC field %s has two sizes", field->name);
    *size = field->size;
    return NULL;
}

static VvUnsupported check_fields(VvArena *arena, const VvTrace *trace, const uint32_t *numbers,
                                  uint32_t count) {
    uint8_t *sizes = VV_NEW(arena, uint8_t, count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        if ((vv_reads_ticker(op) || vv_writes_ticker(op)) && op->descr->size != 8)
            return (VvUnsupported){"a ticker of less than 8 bytes is not modelled", op->line};
        const char *why =
            numbers[ref] == VV_NONE ? NULL : check_field(arena, op->descr, &sizes[numbers[ref]]);
        if (why)
            return (VvUnsupported){why, op->line};
    }
    return (VvUnsupported){0};
}

// Accesses whose addresses differ by a constant.

typedef struct Place {
    VvLinear address;
    VvAccess access;
    uint32_t field;
    uint32_t line;
} Place;

typedef VV_LIST(Place) Places;

// The comparison that passes the guard only if its two operands are equal, or NULL.
static const VvOp *equality_of(const VvTrace *trace, const VvOp *guard) {
    if (guard->opcode == VV_GUARD_VALUE)
        return guard;
    if (guard->opcode != VV_GUARD_TRUE && guard->opcode != VV_GUARD_FALSE)
        return NULL;
    const VvOp *test = vv_op(trace, guard->args[0]);
    VvOpcode wanted = guard->opcode == VV_GUARD_TRUE ? VV_INT_EQ : VV_INT_NE;
    return test->opcode == wanted ? test : NULL;
}

// The forms in an iteration whose guards pass. Of two equal values, the later takes the form of the earlier.
static const VvLinear *find_forms(VvArena *arena, const VvTrace *trace) {
    VvEquality *equalities = VV_NEW(arena, VvEquality, trace->ops.count);
    VV_FOR_EACH (op, trace->ops) {
        const VvOp *test = equality_of(trace, op);
        if (!test || test->args[0] == test->args[1])
            continue;
        VvRef earlier = VV_MIN(test->args[0], test->args[1]);
        VvRef later = VV_MAX(test->args[0], test->args[1]);
        if (vv_op(trace, later)->opcode != VV_CONST)
            equalities[later] = (VvEquality){true, earlier, 0};
        else if (vv_op(trace, earlier)->opcode != VV_CONST)
            equalities[earlier] = (VvEquality){true, VV_NONE, vv_op(trace, later)->imm[0]};
    }
    return vv_linear_forms(arena, trace, equalities);
}

static bool always_fails(const VvTrace *trace, const VvOp *op) {
    int64_t bits = 0;
    return (op->opcode == VV_GUARD_TRUE || op->opcode == VV_GUARD_FALSE) &&
           vv_known_const(trace, op->args[0], &bits) && (bits == 0) == (op->opcode == VV_GUARD_TRUE);
}

static Places find_places(VvArena *arena, const VvTrace *trace, const uint32_t *fields) {
    const VvLinear *forms = find_forms(arena, trace);
    Places places = {0};
    for (VvRef ref = 0; ref < trace->ops.count && !always_fails(trace, vv_op(trace, ref)); ref++) {
        const VvOp *op = vv_op(trace, ref);
        if (!vv_op_has(op->opcode, VV_READS | VV_WRITES) || vv_op_has(op->opcode, VV_MASKED))
            continue;
        Place place = {.access = vv_access_of(trace, op), .field = fields[ref], .line = op->line};
        if (vv_linear_address(&place.access, forms, &place.address))
            *VV_PUSH(arena, places) = place;
    }
    return places;
}

static int by_address(const void *left, const void *right) {
    const Place *a = left;
    const Place *b = right;
    int orders[] = {vv_compare_terms(&a->address, &b->address),
                    VV_ORDER(a->address.constant, b->address.constant),
                    VV_ORDER(a->access.bytes, b->access.bytes),
                    VV_ORDER(a->access.region, b->access.region),
                    VV_ORDER(a->field, b->field),
                    VV_ORDER(vv_is_store(&a->access), vv_is_store(&b->access))};
    for (size_t k = 0; k < VV_COUNT(orders); k++)
        if (orders[k])
            return orders[k];
    return 0;
}

static bool is_foreign_store(const VvAccess *store, const VvAccess *other) {
    return vv_is_store(store) && store->region != other->region && other->region != VV_REGION_PLAIN;
}

// For two that share a byte.
static const char *broken_fact(const Place *a, const Place *b) {
    if (a->access.region == VV_REGION_FIELD || b->access.region == VV_REGION_FIELD)
        return a->field == b->field && a->address.constant == b->address.constant
                   ? NULL
                   : "the trace always makes a GC field overlap other memory";
    if (is_foreign_store(&a->access, &b->access) || is_foreign_store(&b->access, &a->access))
        return "the trace always stores to an array's length word or to the ticker";
    return NULL;
}

static bool reaches(const Place *low, const Place *high) {
    return vv_compare_terms(&low->address, &high->address) == 0 &&
           (uint64_t)high->address.constant - (uint64_t)low->address.constant < low->access.bytes;
}

// With repeats gone, each place meets only a bounded number of others before a fact is broken.
static VvUnsupported check_overlaps(Places places) {
    if (places.count < 2)
        return (VvUnsupported){0};
    qsort(places.items, places.count, sizeof(Place), by_address);
    uint32_t count = 1;
    for (uint32_t k = 1; k < places.count; k++)
        if (by_address(&places.items[count - 1], &places.items[k]) != 0)
            places.items[count++] = places.items[k];
    for (const Place *a = places.items; a < places.items + count; a++)
        for (const Place *b = a + 1; b < places.items + count && reaches(a, b); b++)
            if (broken_fact(a, b))
                return (VvUnsupported){broken_fact(a, b), VV_MAX(a->line, b->line)};
    return (VvUnsupported){0};
}

static bool has_memory_facts(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (vv_op_is_access(op->opcode) && vv_access_of(trace, op).region != VV_REGION_PLAIN)
            return true;
    return false;
}

static VvUnsupported check_trace(VvArena *arena, const VvTrace *trace) {
    if (!has_memory_facts(trace))
        return (VvUnsupported){0};
    uint32_t field_count = 0;
    const uint32_t *fields = vv_number_fields(arena, trace, &field_count);
    VvUnsupported found = check_fields(arena, trace, fields, field_count);
    return found.why ? found : check_overlaps(find_places(arena, trace, fields));
}

VvUnsupported vv_find_unsupported(VvArena *arena, const VvProgram *source) {
    const VvOp *unmodelled = vv_first_unmodelled(source);
    if (unmodelled) {
        const char *names = vv_unmodelled_text(arena, source);
        return (VvUnsupported){
            vv_arena_printf(arena, "%s %s not modelled", names, strchr(names, ',') ? "are" : "is"),
            unmodelled->line};
    }
    VvParts parts = vv_split_source(arena, source);
    VvUnsupported found = check_trace(arena, vv_first_pass(arena, parts));
    for (uint32_t k = 1; k < parts.loop->traces.count && !found.why; k++)
        found = check_trace(arena, parts.loop->traces.items[k]);
    return found;
}

const VvOp *vv_first_immovable(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (!op->edge && !vv_op_is_access(op->opcode) && !vv_op_only_computes(op->opcode))
            return op;
    return NULL;
}

// From the source trace to a body: one spelling for each kind of operation, and no value computed twice.
#include "vectorize/body/conversions.h"

#include "ir/bridges.h"
#include "vectorize/body/clamps.h"
#include "vectorize/body/counters.h"
#include "vectorize/body/recurrences.h"
#include "vectorize/body/tables.h"

#include <assert.h>

// Within these, distances inside one array are ordinary integers that cannot wrap.
enum { LARGEST_OFFSET = 1 << 28, LARGEST_STRIDE = 1 << 19 };

// Each pair of objects whose field is loaded through one and stored through the other takes a check.
enum { MOST_CHECKED_OBJECTS = 8 };

typedef struct BodyBuilder {
    VvBody *body;
    VvRef *renamed;
    VvRef ref;       // of the flat loop's operation at hand
    VvFlatNote note; // its note, with the conditions as nodes
    uint32_t position;
    const uint32_t *field_numbers; // for each source operation
    VvFieldKind *field_kinds;
    VvField *ticker;
    bool has_read_ticker;
} BodyBuilder;

static VvRef as_condition(VvBody *body, VvRef value) {
    return vv_is_condition(body, value) ? value : vv_number_with(&body->values, VV_INT_NE, value, 0);
}

static VvRef as_bits(VvBody *body, VvRef value) {
    return vv_as_loaded(body, value, false, 8, true);
}

// One operation may become several guards and loads, and each needs its own place in the source's order.
// The odd positions stay free for checks that are added later.
static uint32_t next_position(BodyBuilder *b) {
    return b->position += 2;
}

static void push_guard(BodyBuilder *b, VvGuard guard) {
    guard.position = next_position(b);
    guard.origin = b->body->origin;
    *VV_PUSH(b->body->arena, b->body->guards) = guard;
}

// A branch that was not converted is left to scalar code, which goes on through its bridge.
static void push_source_guard(BodyBuilder *b, VvGuard guard) {
    guard.when = b->note.when;
    guard.applies = b->note.applies;
    guard.is_gate = b->note.is_gate;
    guard.is_inexact = !b->note.is_temporary && vv_is_branch(b->note.origin);
    guard.is_temporary = b->note.is_temporary || guard.is_inexact || guard.when != VV_ALWAYS;
    push_guard(b, guard);
}

static void require(BodyBuilder *b, VvRef condition, bool expected) {
    push_source_guard(b, (VvGuard){.condition = condition, .expected = expected});
}

// The vector loop checks the conditions, and leaves the step to scalar code if one fails.
static VvRef assume(BodyBuilder *b, VvAssumed assumed) {
    for (uint32_t k = 0; k < assumed.count; k++)
        push_guard(b,
                   (VvGuard){assumed.conditions[k], .expected = true, .is_added = true, .is_inexact = true});
    return assumed.value;
}

// A load in an arm gives zero in the iterations that skip it. VV_NONE if the select does more than that.
static VvRef load_or_zero(VvBody *body, const VvOp *select) {
    for (uint32_t arm = 1; arm <= 2; arm++) {
        const VvMemoryUse *load = vv_node(body, select->args[arm])->use;
        int64_t other = 0;
        if (!load || load->when == VV_ALWAYS || !vv_is_strided(load) ||
            !vv_known_const(vv_body_trace(body), select->args[3 - arm], &other) || other != 0)
            continue;
        VvRef test = select->args[0];
        if (load->when == (arm == 1 ? test : vv_number_with(&body->values, VV_INT_XOR, test, 1)))
            return load->node;
    }
    return VV_NONE;
}

static VvRef at_least(VvBody *body, VvRef x, int64_t least) {
    VvRef bound = vv_number_int(&body->values, least);
    VvRef is_less = vv_number2(&body->values, VV_INT_LT, x, bound);
    return vv_number_typed(&body->values, VV_INT_SELECT, VV_INT, is_less, bound, x);
}

// From -2^bits to 2^bits without either, so that a product with an item has a bit less.
static VvRef within_bits(VvBody *body, VvRef x, int bits) {
    VvRef raised = at_least(body, x, 1 - (INT64_C(1) << bits));
    VvRef most = vv_number_int(&body->values, (INT64_C(1) << bits) - 1);
    VvRef is_more = vv_number2(&body->values, VV_INT_LT, most, raised);
    return vv_number_typed(&body->values, VV_INT_SELECT, VV_INT, is_more, most, raised);
}

/* Narrows the range of a counter or an item, and returns the condition for that. Only nodes that are made
 * later see the new range. */
static VvRef narrow_range(VvBody *body, VvRef x, int bits) {
    VvNumbering *values = &body->values;
    int64_t bound = INT64_C(1) << bits;
    VvRef biased = vv_number_plus(values, x, bound);
    VvRef fits = vv_node(body, x)->is_affine
                     ? vv_number_with(values, VV_UINT_LT, biased, 2 * bound)
                     : vv_number_with(values, VV_INT_EQ,
                                      vv_number_with(values, VV_INT_AND, biased, UINT32_MAX & -2 * bound), 0);
    vv_analyse_new_nodes(body);
    vv_node(body, x)->range = (VvRange){-bound, bound - 1};
    return fits;
}

// Half the sum of two values of 32 bits, without its 33rd bit. VV_NONE for any other shift.
static VvRef halved_sum(VvBody *body, const VvOp *shift) {
    VvNumbering *values = &body->values;
    VvOp sum = *vv_body_op(body, shift->args[0]);
    VvRange range = vv_node(body, shift->args[0])->range;
    int64_t count = 0;
    if (!vv_known_const(vv_body_trace(body), shift->args[1], &count) || count != 1 ||
        !vv_is_sum(sum.opcode) || vv_range_type(range).bytes < 8 ||
        vv_range_type(vv_joint_range(body, sum.args[0], sum.args[1])).bytes > 4 ||
        vv_node(body, shift->args[0])->is_affine)
        return VV_NONE;
    VvRef both = vv_number2(values, VV_INT_AND, sum.args[0], sum.args[1]);
    VvRef either = vv_number2(values, VV_INT_XOR, sum.args[0], sum.args[1]);
    VvRef half = vv_number2(values, VV_INT_ADD, both, vv_number_with(values, VV_INT_RSHIFT, either, 1));
    vv_node(body, half)->range = (VvRange){range.low >> 1, range.high >> 1};
    return half;
}

static VvRef lower_pure(BodyBuilder *b, VvOp op) {
    VvBody *body = b->body;
    VvNumbering *values = &body->values;
    VvRef x = op.arg_count ? op.args[0] : VV_NONE;
    if (vv_is_copy(op.opcode) || op.opcode == VV_SAME_AS_F)
        return x;
    if (op.opcode == VV_SINGLE_TO_FLOAT)
        op.args[0] = vv_before_quieting(body, x);
    if (op.opcode == VV_INT_IS_TRUE)
        return as_condition(body, x);
    if (op.opcode == VV_INT_IS_ZERO)
        return vv_number_with(values, VV_INT_EQ, x, 0);
    if (op.opcode == VV_INT_SIGNEXT)
        return vv_body_extend(body, x, (uint32_t)op.imm[0], true);
    if (op.opcode == VV_INT_FORCE_GE_ZERO)
        return at_least(body, x, 0);
    if (vv_op_table[op.opcode].twin == VV_VEC_SELECT && op.args[1] == op.args[2])
        return op.args[1];
    if (op.opcode == VV_INT_SELECT || op.opcode == VV_FLOAT_SELECT)
        op.args[0] = as_condition(body, x);
    VvRef load = vv_op_table[op.opcode].twin == VV_VEC_SELECT ? load_or_zero(body, &op) : VV_NONE;
    if (load != VV_NONE)
        return load;
    if (vv_op_table[op.opcode].twin == VV_VEC_SELECT)
        op.args[0] = vv_clamp_test(body, &op);
    if (op.opcode == VV_INT_TO_FLOAT && vv_node(body, x)->is_affine && vv_node(body, x)->step != 0 &&
        vv_converts_from_int32(body, b->ref))
        op.args[0] = assume(b, vv_as_int32(body, x));
    if (op.opcode == VV_FLOAT_TO_INT && !vv_is_uniform(vv_node(body, x)))
        return assume(b, vv_lower_truncation(body, x, b->ref));
    VvRef simpler = op.opcode == VV_INT_RSHIFT ? halved_sum(body, &op) : vv_simpler_float(body, &op);
    return simpler == VV_NONE ? vv_number(values, &op) : simpler;
}

static VvMemoryUse *append_use(BodyBuilder *b, const VvOp *op, VvAccess access) {
    VvBody *body = b->body;
    VvMemoryUse *use = VV_NEW(body->arena, VvMemoryUse, 1);
    uint32_t position = next_position(b);
    *use = (VvMemoryUse){.node = vv_append(body->values.b, *op),
                         .region = access.region,
                         .bytes = access.bytes,
                         .is_signed = access.is_signed,
                         .is_store = vv_is_store(&access),
                         .value = access.value,
                         .when = b->note.when,
                         .applies = b->note.applies,
                         .action = b->note.action,
                         .flat_ref = b->ref,
                         .position = position,
                         .last_position = position};
    VvNode *node = vv_node(body, use->node);
    node->use = use;
    node->range = vv_range_of_type(access.bytes, access.is_signed);
    *VV_PUSH(body->arena, body->uses) = use;
    return use;
}

// The value of a load that repeats `earlier`, or reads what it wrote.
static VvRef reuse(BodyBuilder *b, VvMemoryUse *earlier, VvType type, bool is_signed) {
    VvRef value = earlier->is_store ? earlier->value : earlier->node;
    if (!earlier->is_store)
        earlier->last_position = next_position(b);
    return vv_as_loaded(b->body, value, type.kind == VV_KIND_FLOAT, earlier->bytes, is_signed);
}

// Whether the access is made in every iteration that comes to the operation at hand.
static bool is_made_by_now(const BodyBuilder *b, const VvMemoryUse *earlier) {
    return earlier && (earlier->when == VV_ALWAYS || earlier->when == b->note.when);
}

static VvArray *array_at(VvBody *body, VvRef address) {
    VvNode *node = vv_node(body, address);
    if (!node->array) {
        node->array = VV_NEW(body->arena, VvArray, 1);
        bool is_regular = node->is_affine && vv_magnitude(node->step) <= LARGEST_STRIDE;
        *node->array =
            (VvArray){.address = address, .stride = is_regular ? node->step : 0, .is_gathered = !is_regular};
        *VV_PUSH(body->arena, body->arrays) = node->array;
    }
    return node->array;
}

// Where an access goes, as a constant offset into an array.
typedef struct Item {
    VvArray *array;
    int64_t offset;
    VvRef address;
} Item;

static Item find_item(VvBody *body, VvAccess access) {
    VvNumbering *values = &body->values;
    VvRef sum = access.base;
    if (access.index != VV_NONE)
        sum = vv_number2(values, VV_INT_ADD, sum, vv_number_times(values, access.index, access.scale));
    const VvLinear *form = &vv_node(body, sum)->form;
    int64_t offset = vv_wrap_add(form->constant, access.offset);
    VvRef start = vv_body_terms(body, form);
    if (vv_magnitude(offset) > LARGEST_OFFSET) {
        start = vv_number_plus(values, start, offset);
        offset = 0;
    }
    VvArray *array = array_at(body, start);
    return (Item){array, offset, vv_number_plus(values, array->address, offset)};
}

static void add_to_array(VvBody *body, VvMemoryUse *use, Item item) {
    item.array->store_count += use->is_store ? 1 : 0;
    VvRange offset = {item.offset, item.offset};
    item.array->offsets = item.array->uses.count ? vv_range_union(item.array->offsets, offset) : offset;
    use->array = item.array;
    use->offset = item.offset;
    use->stores_before = item.array->store_count;
    *VV_PUSH(body->arena, item.array->uses) = use;
    vv_node(body, item.address)->last_use = use;
}

// A store to another array may lie between two accesses that are merged here: the overlap checks see to that.
static VvRef lower_plain(BodyBuilder *b, VvOp op, VvAccess access) {
    Item item = find_item(b->body, access);
    VvMemoryUse *latest = vv_node(b->body, item.address)->last_use;
    if (!vv_is_store(&access) && is_made_by_now(b, latest) && latest->bytes == access.bytes &&
        latest->stores_before == item.array->store_count)
        return reuse(b, latest, op.type, access.is_signed);
    bool is_gather = item.array->is_gathered && !vv_is_store(&access);
    VvIrregularLoad gather = {.address = item.address};
    if (is_gather)
        gather = vv_study_irregular_load(b->body, item.array, item.address, item.offset, access.bytes,
                                         b->note.when);
    if (gather.condition != VV_ALWAYS)
        push_guard(b, (VvGuard){.condition = gather.condition, .expected = true, .is_added = true});
    VvRef args[] = {gather.address, access.value, VV_NONE};
    op.args = args;
    op.arg_count = vv_is_store(&access) ? 2 : 1;
    if (b->note.when != VV_ALWAYS)
        args[op.arg_count++] = b->note.when;
    VvMemoryUse *use = append_use(b, &op, access);
    add_to_array(b->body, use, item);
    if (is_gather)
        vv_note_irregular_load(b->body, use, gather);
    if (b->body->assumed_bits[b->ref])
        assume(b,
               (VvAssumed){use->node, 1, {narrow_range(b->body, use->node, b->body->assumed_bits[b->ref])}});
    return use->node;
}

static bool repeats_latest(const BodyBuilder *b, const VvField *field, VvAccess access) {
    if (!is_made_by_now(b, field->latest) || vv_is_store(&access))
        return false;
    const VvOp *latest = vv_body_op(b->body, field->latest->node);
    return latest->args[0] == access.base && latest->descr->offset == access.offset;
}

static VvMemoryUse *add_to_field(BodyBuilder *b, const VvOp *op, VvAccess access, VvField *field) {
    VvMemoryUse *use = field->latest = append_use(b, op, access);
    use->field = field;
    field->is_loaded |= !use->is_store;
    if (field->kind->is_stored) {
        VvVariable motion = b->body->field_motion[b->ref];
        vv_node(b->body, use->node)->is_affine = motion.is_affine;
        vv_node(b->body, use->node)->step = motion.step;
    }
    if (vv_is_store(&access)) {
        field->first_store = field->first_store ? field->first_store : use;
        field->last_store = use;
        field->has_stores_elsewhere |= !vv_same_place(b->body, field->first_store, use);
    }
    return use;
}

static VvField *field_at(BodyBuilder *b, VvAccess access) {
    VvBody *body = b->body;
    VvFieldKind *kind = &b->field_kinds[b->field_numbers[b->ref]];
    VvNode *address = vv_node(body, vv_number_plus(&body->values, access.base, access.offset));
    for (VvField *field = address->fields; field; field = field->next_at_address)
        if (field->kind == kind)
            return field;
    VvField *field = VV_NEW(body->arena, VvField, 1);
    *field = (VvField){.kind = kind, .object = access.base, .next_at_address = address->fields};
    kind->may_alias |= kind->members.count >= MOST_CHECKED_OBJECTS;
    return address->fields = *VV_PUSH(body->arena, kind->members) = field;
}

static bool must_be_apart(const VvField *x, const VvField *y) {
    return (x->is_loaded && y->first_store) || (y->is_loaded && x->first_store);
}

// For each other object whose field the access is the first to clash with.
static void require_other_objects(BodyBuilder *b, const VvField *field, VvAccess access) {
    VvBody *body = b->body;
    VV_FOR_EACH (entry, field->kind->members) {
        const VvField *other = *entry;
        bool clashes = vv_is_store(&access) ? other->is_loaded : other->first_store != NULL;
        if (other == field || !clashes || must_be_apart(field, other))
            continue;
        VvRef distance = vv_number2(&body->values, VV_INT_SUB, field->object, other->object);
        VvRef is_apart = vv_number_with(&body->values, VV_UINT_GT,
                                        vv_number_plus(&body->values, distance, access.bytes - 1),
                                        2 * ((int64_t)access.bytes - 1));
        if (vv_is_uniform(vv_node(body, field->object)) && vv_is_uniform(vv_node(body, other->object)))
            push_guard(b, (VvGuard){.condition = is_apart, .expected = true, .is_added = true});
        else
            field->kind->may_alias = true;
    }
}

static VvRef lower_field(BodyBuilder *b, const VvOp *op, VvAccess access) {
    VvField *field = field_at(b, access);
    const VvFieldKind *kind = field->kind;
    if (kind->is_stored && !kind->may_alias)
        require_other_objects(b, field, access);
    if (repeats_latest(b, field, access) && !(kind->is_stored && kind->may_alias)) {
        field->is_loaded = true;
        return reuse(b, field->latest, op->type, access.is_signed);
    }
    return add_to_field(b, op, access, field)->node;
}

// A ticker that the loop stores to is carried like a field, but its first read stays, to see a signal.
static VvRef lower_ticker(BodyBuilder *b, const VvOp *op, VvAccess access) {
    VvBody *body = b->body;
    if (!b->ticker->kind->is_stored)
        return append_use(b, op, access)->node;
    if (b->has_read_ticker && repeats_latest(b, b->ticker, access))
        return reuse(b, b->ticker->latest, op->type, access.is_signed);
    VvMemoryUse *use = add_to_field(b, op, access, b->ticker);
    if (vv_is_store(&access)) {
        add_to_array(body, use, find_item(body, access));
        return use->node;
    }
    int64_t step = 0;
    if (!b->has_read_ticker && vv_find_ticker_step(body->arena, body->source, &step)) {
        vv_node(body, use->node)->is_affine = true;
        vv_node(body, use->node)->step = step;
    }
    b->has_read_ticker = true;
    return use->node;
}

static VvRef lower_access(BodyBuilder *b, VvOp op) {
    VvAccess access = vv_access_of(vv_body_trace(b->body), &op);
    switch (access.region) {
    case VV_REGION_PLAIN: return lower_plain(b, op, access);
    case VV_REGION_FIELD: return lower_field(b, &op, access);
    case VV_REGION_TICKER: return lower_ticker(b, &op, access);
    case VV_REGION_LENGTH: break;
    }
    return append_use(b, &op, access)->node;
}

static void lower_guard(BodyBuilder *b, VvOpcode opcode, VvRef x, VvRef y) {
    VvBody *body = b->body;
    switch ((VvGuardOpcode)opcode) {
    case VV_GUARD_TRUE:
    case VV_GUARD_NONNULL: require(b, as_condition(body, x), true); break;
    case VV_GUARD_FALSE:
    case VV_GUARD_ISNULL: require(b, as_condition(body, x), false); break;
    case VV_GUARD_VALUE:
        x = as_bits(body, x);
        require(b, vv_number2(&body->values, VV_INT_EQ, x, as_bits(body, y)), true);
        break;
    case VV_GUARD_NO_OVERFLOW:
        push_source_guard(b, (VvGuard){x, .expected = false, .is_overflow = true});
        break;
    case VV_GUARD_OVERFLOW: push_source_guard(b, (VvGuard){x, .expected = true, .is_overflow = true}); break;
    case VV_GUARD_NOT_INVALIDATED: body->keeps_not_invalidated = true; break;
    case VV_GUARD_CLASS:
    case VV_GUARD_NONNULL_CLASS:
    case VV_GUARD_SUBCLASS:
    case VV_VEC_GUARD_TRUE:
    case VV_VEC_GUARD_FALSE: assert(false && "class guards are expanded, and vectors refused"); break;
    }
}

static VvRef lower_op(BodyBuilder *b, const VvOp *source_op) {
    VvRef args[VV_MAX_ARGS] = {0};
    VvOp op = *source_op;
    for (uint32_t k = 0; k < op.arg_count; k++)
        args[k] = b->renamed[op.args[k]];
    op.args = args;
    op.edge = NULL;
    op.name = NULL;
    if (vv_op_is_pure(op.opcode))
        return lower_pure(b, op);
    if (vv_is_division(op.opcode))
        return assume(b, vv_lower_division(b->body, op.opcode, args[0], args[1]));
    if (vv_op_is_access(op.opcode))
        return lower_access(b, op);
    assert(vv_op_class(op.opcode) == VV_CLASS_GUARD); // a loop with any other operation is refused
    lower_guard(b, op.opcode, args[0], args[1]);
    return VV_NONE;
}

static VvRef apply_assumptions(VvBody *body, VvRef input) {
    const VvVariable *variable = &body->variables[input];
    VvRef value = input;
    if (variable->is_ring_size)
        value = at_least(body, input, VV_SHORTEST_LAP);
    else if (variable->assumed_value)
        value = vv_number_int(&body->values, variable->assumed_value);
    else if (variable->assumed_type.bytes)
        value = vv_body_extend(body, input, variable->assumed_type.bytes, variable->assumed_type.is_signed);
    else if (body->assumed_bits[input] && variable->step == 0)
        value = within_bits(body, input, body->assumed_bits[input]);
    else if (variable->is_quieted_late)
        value = vv_quieted(&body->values, input);
    else if (variable->is_single)
        value = vv_number2(&body->values, VV_SINGLE_TO_FLOAT,
                           vv_number2(&body->values, VV_FLOAT_TO_SINGLE, input, VV_NONE), VV_NONE);
    if (value == input)
        return value;
    VvRef assumed = as_bits(body, value);
    VvGuard guard = {.condition = vv_number2(&body->values, VV_INT_EQ, assumed, as_bits(body, input)),
                     .expected = true,
                     .is_temporary = !variable->is_affine || variable->settles || body->flat->flagged};
    guard.is_a_guess = !guard.is_temporary && (variable->assumed_value || variable->is_single);
    *VV_PUSH(body->arena, body->entry_guards) = guard;
    return value;
}

static void find_stored_fields(BodyBuilder *b) {
    const VvTrace *source = b->body->source;
    uint32_t count = 0;
    b->field_numbers = vv_number_fields(b->body->arena, source, &count);
    b->field_kinds = VV_NEW(b->body->arena, VvFieldKind, count + 1);
    for (VvRef ref = 0; ref < source->ops.count; ref++)
        if (b->field_numbers[ref] != VV_NONE && vv_op_has(vv_op(source, ref)->opcode, VV_WRITES))
            b->field_kinds[b->field_numbers[ref]].is_stored = true;
    b->ticker = VV_NEW(b->body->arena, VvField, 1);
    b->ticker->kind = &b->field_kinds[count];
    b->ticker->kind->is_stored = vv_counts_ticker(source);
}

static void start_op(BodyBuilder *b, VvRef ref) {
    b->ref = ref;
    b->note = vv_flat_note(b->body->flat, ref);
    b->note.when = b->note.when == VV_NONE ? VV_ALWAYS : b->renamed[b->note.when];
    b->note.applies = b->note.applies == VV_NONE ? VV_ALWAYS : b->renamed[b->note.applies];
    b->body->origin = vv_source_op(b->body->flat, b->note.origin);
}

// A label argument that is taken as invariant must be given its own value again.
static void require_settled(BodyBuilder *b, VvRef input) {
    VvBody *body = b->body;
    VvRef next = as_bits(body, body->next[input]);
    VvRef is_same = vv_number2(&body->values, VV_INT_EQ, next, as_bits(body, body->state[input]));
    push_guard(b, (VvGuard){.condition = is_same, .expected = true, .is_added = true, .is_temporary = true});
}

void vv_lower_body(VvBody *body) {
    const VvTrace *source = body->source;
    BodyBuilder b = {.body = body, .renamed = VV_NEW(body->arena, VvRef, source->ops.count)};
    body->values = vv_numbering(body->arena, NULL, 2 * source->ops.count + 16);
    body->lowered = b.renamed;
    body->state = VV_NEW(body->arena, VvRef, source->input_count);
    body->next = VV_NEW(body->arena, VvRef, source->input_count);
    for (VvRef input = 0; input < source->input_count; input++)
        vv_add_input(body->values.b, vv_op(source, input)->type);
    for (VvRef input = 0; input < source->input_count; input++)
        b.renamed[input] = body->state[input] = apply_assumptions(body, input);

    VvRef *are_small = VV_NEW(body->arena, VvRef, source->input_count);
    for (VvRef input = 0; input < source->input_count; input++)
        if (body->assumed_bits[input] && body->variables[input].step != 0)
            are_small[input] = narrow_range(body, input, body->assumed_bits[input]);

    find_stored_fields(&b);
    vv_start_counters(body, &b.position);
    for (VvRef ref = source->input_count; ref + 1 < source->ops.count; ref++) {
        start_op(&b, ref);
        VvRef counting = vv_lower_counting(body, ref);
        b.renamed[ref] = counting != VV_NONE ? counting : lower_op(&b, vv_op(source, ref));
        vv_analyse_new_nodes(body);
    }
    for (VvRef input = 0; input < source->input_count; input++) {
        body->next[input] = b.renamed[vv_jump_of(source)->edge->args[input]];
        if (body->variables[input].is_quieted_late) {
            body->state[input] = input;
            body->next[input] = vv_before_quieting(body, body->next[input]);
        }
        VvNode *node = vv_node(body, input);
        node->carried_from = body->next[input];
        node->carry_distance = node->is_affine ? 0 : 1;
        if (are_small[input] != VV_ALWAYS)
            push_guard(&b, (VvGuard){are_small[input], .expected = true, .is_added = true});
        if (body->variables[input].settles)
            require_settled(&b, input);
        if (body->variables[input].is_guessed)
            push_guard(&b, (VvGuard){vv_when_changed(body, input), .is_inexact = true, .is_temporary = true});
    }
}

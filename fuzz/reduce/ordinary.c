#include "fuzz/reduce/ordinary.h"

#include "fuzz/generate/draft.h"
#include "ir/access.h"
#include "oracle/support/bits.h"

// What each oddity weighs. An edit that mends a greater one may bring in some lesser ones.
enum { NOT_COUNTED = 64, ODD_BASE = 8, FURTHER_COUNTER = 4, BLEMISH = 1 };
// A loop with more inputs is far from reduced, and stays as it is.
enum { MOST_INPUTS = 32 };

// A sum of multiples of the inputs, and a constant. All wrap.
typedef struct Linear {
    bool is_known;
    uint64_t constant;
    uint64_t factors[MOST_INPUTS];
} Linear;

typedef struct Loop {
    const VvTrace *trace;
    Linear *forms; // by VvRef
    bool is_fixed[MOST_INPUTS];
    bool is_base[MOST_INPUTS];
    uint64_t steps[MOST_INPUTS]; // of a counter; 0 for any other input
    VvRef index;                 // the counter that a guard holds below a bound, or VV_NONE
    VvRef bound;
    bool has_bridges;
} Loop;

// Looking at a loop.

static Linear plus(Linear sum, const Linear *term, uint64_t factor) {
    sum.is_known &= term->is_known;
    sum.constant += term->constant * factor;
    for (uint32_t k = 0; k < MOST_INPUTS; k++)
        sum.factors[k] += term->factors[k] * factor;
    return sum;
}

static bool have_same_terms(const Linear *a, const Linear *b) {
    return a->is_known && b->is_known && memcmp(a->factors, b->factors, sizeof a->factors) == 0;
}

static const Linear ZERO = {.is_known = true};

static Linear form_of(const Loop *loop, VvRef ref) {
    const VvOp *op = vv_op(loop->trace, ref);
    Linear form = {.is_known = vv_types_match(op->type, VV_INT)};
    if (op->opcode == VV_INPUT)
        form.factors[ref] = 1;
    if (op->opcode == VV_CONST)
        form.constant = (uint64_t)op->imm[0];
    if (vv_op_class(op->opcode) == VV_CLASS_LEAF)
        return form;
    if (op->arg_count == 0)
        return (Linear){0};
    const Linear *x = &loop->forms[op->args[0]];
    const Linear *y = &loop->forms[op->args[op->arg_count - 1]];
    bool multiplies = op->opcode == VV_INT_MUL || op->opcode == VV_INT_MUL_OVF;
    if (vv_is_sum(op->opcode) || vv_is_difference(op->opcode))
        return plus(*x, y, vv_is_sum(op->opcode) ? 1 : UINT64_MAX);
    if (vv_is_copy(op->opcode) || op->opcode == VV_INT_NEG)
        return plus(ZERO, x, op->opcode == VV_INT_NEG ? UINT64_MAX : 1);
    if (op->opcode == VV_INT_LSHIFT && have_same_terms(y, &ZERO))
        return plus(ZERO, x, UINT64_C(1) << (y->constant & 63));
    if (multiplies && have_same_terms(y, &ZERO))
        return plus(ZERO, x, y->constant);
    return multiplies && have_same_terms(x, &ZERO) ? plus(ZERO, y, x->constant) : (Linear){0};
}

static bool has_base(const VvOp *op) {
    return vv_op_has(op->opcode, VV_READS | VV_WRITES);
}

static bool is_fixed_input(const Loop *loop, VvRef ref) {
    return ref < loop->trace->input_count && loop->is_fixed[ref];
}

static bool may_be_index(const Loop *loop, VvRef input) {
    return loop->steps[input] == 1 && !loop->is_base[input] &&
           vv_op(loop->trace, input)->type.kind == VV_KIND_INT;
}

// The counter, if the guard is `i < n` or `i + 1 < n`; else VV_NONE.
static VvRef counted_by(const Loop *loop, const VvOp *guard) {
    const VvTrace *trace = loop->trace;
    const VvOp *test = guard->opcode == VV_GUARD_TRUE ? vv_op(trace, guard->args[0]) : NULL;
    if (!test || test->opcode != VV_INT_LT || !is_fixed_input(loop, test->args[1]) ||
        loop->is_base[test->args[1]] || vv_op(trace, test->args[1])->type.kind != VV_KIND_INT)
        return VV_NONE;
    for (VvRef input = 0; input < trace->input_count; input++)
        if (may_be_index(loop, input) &&
            (test->args[0] == input || test->args[0] == vv_jump_of(trace)->edge->args[input]))
            return input;
    return VV_NONE;
}

static Loop look_at(VvArena *arena, const VvTrace *trace) {
    Loop loop = {
        .trace = trace, .forms = VV_NEW(arena, Linear, trace->ops.count), .index = VV_NONE, .bound = VV_NONE};
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        loop.forms[ref] = form_of(&loop, ref);
        if (has_base(op) && op->args[0] < trace->input_count)
            loop.is_base[op->args[0]] = true;
    }
    for (VvRef input = 0; input < trace->input_count; input++) {
        VvRef next = vv_jump_of(trace)->edge->args[input];
        loop.is_fixed[input] = next == input;
        loop.steps[input] =
            have_same_terms(&loop.forms[next], &loop.forms[input]) ? loop.forms[next].constant : 0;
    }
    VV_FOR_EACH (op, trace->ops) {
        loop.has_bridges |= vv_opens_bridge(op);
        for (VvRef input = 0; op->opcode == VV_JUMP && input < trace->input_count; input++)
            loop.is_fixed[input] &= op->edge->args[input] == input;
    }
    VV_FOR_EACH (op, trace->ops)
        if (loop.index == VV_NONE && (loop.index = counted_by(&loop, op)) != VV_NONE)
            loop.bound = vv_op(trace, op->args[0])->args[1];
    return loop;
}

static bool is_unchecked(const VvTrace *trace, VvRef ref) {
    VV_FOR_EACH (op, trace->ops)
        if ((op->opcode == VV_GUARD_NO_OVERFLOW || op->opcode == VV_GUARD_OVERFLOW) && op->args[0] == ref)
            return false;
    return vv_op_class(vv_op(trace, ref)->opcode) == VV_CLASS_OVERFLOW;
}

static bool is_item_access(const VvOp *op) {
    return vv_op_is_access(op->opcode) && vv_op_table[op->opcode].operands[1] == 'i';
}

// Not known unless it moves by a constant, which goes into *stride.
static Linear address_of(const Loop *loop, const VvOp *op, int64_t *stride) {
    if (!is_item_access(op))
        return (Linear){0};
    VvAccess access = vv_access_of(loop->trace, op);
    Linear address = plus(loop->forms[access.base], &loop->forms[access.index], (uint64_t)access.scale);
    address.constant += (uint64_t)access.offset;
    uint64_t moved = 0;
    for (VvRef input = 0; input < loop->trace->input_count; input++) {
        address.is_known &= !address.factors[input] || loop->is_fixed[input] || loop->steps[input];
        moved += address.factors[input] * loop->steps[input];
    }
    *stride = (int64_t)moved;
    return address;
}

// Whether a store and a load of items share this base.
static bool is_updated_in_place(const VvTrace *trace, VvRef base) {
    unsigned effects = 0;
    VV_FOR_EACH (op, trace->ops)
        if (is_item_access(op) && op->args[0] == base)
            effects |= vv_op_table[op->opcode].effects;
    return (effects & VV_READS) && (effects & VV_WRITES);
}

uint32_t vv_oddness(VvArena *arena, const VvTrace *trace) {
    if (trace->input_count > MOST_INPUTS)
        return UINT32_MAX;
    VvArena scratch = {.out_of_memory = arena->out_of_memory};
    Loop loop = look_at(&scratch, trace);
    uint32_t oddness = loop.index == VV_NONE ? NOT_COUNTED : 0;
    for (VvRef input = 0; input < trace->input_count; input++) {
        oddness += loop.steps[input] && input != loop.index ? FURTHER_COUNTER : 0;
        oddness += is_updated_in_place(trace, input) ? BLEMISH : 0;
    }
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        oddness += is_unchecked(trace, ref) ? BLEMISH : 0;
        for (uint32_t k = 0; k < op->arg_count; k++) {
            bool is_plain_base = is_fixed_input(&loop, op->args[k]) && loop.is_base[op->args[k]];
            // PyPy keeps a list's items in an array of their own.
            is_plain_base |= k == 0 && has_base(op) && vv_op(trace, op->args[k])->opcode == VV_GETFIELD_GC_R;
            oddness += is_plain_base != (k == 0 && has_base(op)) ? ODD_BASE : 0;
            oddness += op->args[k] == loop.bound && op->opcode != VV_INT_LT ? BLEMISH : 0;
        }
    }
    vv_arena_release(&scratch);
    return oddness;
}

bool vv_find_index(VvArena *arena, const VvProgram *source, uint32_t *word) {
    const VvTrace *trace = source->traces.items[0];
    VvRef index = source->traces.count == 1 && trace->input_count <= MOST_INPUTS ? look_at(arena, trace).index
                                                                                 : VV_NONE;
    VV_FOR_EACH_WORD (input, trace, NULL)
        if (input.ref == index)
            *word = input.index;
    return index != VV_NONE;
}

VvInput *vv_counting_from_zero(VvArena *arena, const VvProgram *source, const VvInput *input) {
    const VvTrace *trace = source->traces.items[0];
    Loop loop = look_at(arena, trace);
    VvInput *moved = vv_copy_input(arena, input);
    uint64_t start = *vv_word_of(trace, input, loop.index);
    *vv_word_of(trace, moved, loop.index) = 0;
    *vv_word_of(trace, moved, loop.bound) -= start;
    VV_FOR_EACH (op, trace->ops) {
        int64_t stride = 0;
        Linear address = address_of(&loop, op, &stride);
        if (address.is_known && address.factors[loop.index] && is_fixed_input(&loop, op->args[0]))
            *vv_word_of(trace, moved, op->args[0]) =
                *vv_word_of(trace, input, op->args[0]) + address.factors[loop.index] * start;
    }
    return moved;
}

// Editing one.

typedef struct Editor {
    VvArena *arena;
    Loop loop;
    VvKeptRun run;
    VvDraft draft;
    VvRef *renamed;
    VvEdit out;
} Editor;

static VvRef new_input(Editor *e, VvType type, uint64_t word) {
    *VV_PUSH(e->arena, e->out.new_words) = word;
    return vv_draft_input(&e->draft, type);
}

static void copy_ops(Editor *e, VvRef first, VvRef end) {
    for (VvRef ref = first; ref < end; ref++)
        vv_draft_copy(&e->draft, e->loop.trace, ref, e->renamed);
}

static void copy_rest(Editor *e, VvRef first) {
    copy_ops(e, first, e->loop.trace->ops.count);
}

static void finish(Editor *e) {
    e->out.loop = vv_finish_tidily(&e->draft);
}

// factor * index + constant
static VvRef scaled_index(Editor *e, int64_t factor, int64_t constant) {
    VvBuilder b = e->draft.b;
    VvRef value = e->renamed[e->loop.index];
    if (factor == 0)
        return vv_add_int(b, constant);
    if (factor != 1)
        value = vv_add2(b, VV_INT_MUL, value, vv_add_int(b, factor));
    return constant ? vv_add2(b, VV_INT_ADD, value, vv_add_int(b, constant)) : value;
}

// Puts `i < n` in place of the guard at `ref`; or if that is the jump, at the top or at the bottom.
static void add_bound(Editor *e, VvRef ref, uint32_t way) {
    enum { WITH_NEW_INDEX = 1, AT_BOTTOM = 2, WAYS = 4 };
    const VvTrace *trace = e->loop.trace;
    bool replaces = vv_op(trace, ref)->opcode != VV_JUMP;
    VvRef old = VV_NONE;
    for (VvRef input = trace->input_count; input-- > 0;)
        old = may_be_index(&e->loop, input) ? input : old;
    bool reuses = !(way & WITH_NEW_INDEX);
    if (way >= WAYS || (reuses && old == VV_NONE) || (replaces && (way & AT_BOTTOM)))
        return;
    // A new index must be there for every arm.
    if (e->loop.has_bridges && !reuses && (replaces || (way & AT_BOTTOM)))
        return;
    VvRef at = replaces || (way & AT_BOTTOM) ? ref : trace->input_count;
    copy_ops(e, 0, at);
    VvBuilder b = e->draft.b;
    VvRef index = reuses ? e->renamed[old] : new_input(e, VV_INT, 0);
    VvRef bound = new_input(e, VV_INT, (reuses ? e->run.inputs[old] : 0) + e->run.iterations + !replaces);
    VvRef test = vv_add2(b, VV_INT_LT, index, bound);
    VvEdge exit = {.leaves = true};
    if (replaces) {
        exit = *vv_new_edge(e->arena, *vv_op(trace, ref)->edge);
        for (uint32_t k = 0; k < exit.arg_count; k++)
            exit.args[k] = exit.args[k] == VV_NONE ? VV_NONE : e->renamed[exit.args[k]];
    }
    vv_add_guard(b, VV_GUARD_TRUE, test, exit);
    VvRef next = e->loop.has_bridges && !reuses ? vv_add2(b, VV_INT_ADD, index, vv_add_int(b, 1)) : VV_NONE;
    copy_rest(e, at + replaces);
    if (!reuses)
        vv_draft_carry_in_all_arms(&e->draft, index,
                                   next == VV_NONE ? vv_add2(b, VV_INT_ADD, index, vv_add_int(b, 1)) : next);
    finish(e);
}

// Makes a further counter out of the index.
static void derive_counter(Editor *e, VvRef counter, uint32_t way) {
    enum { AS_INDEX, AS_MULTIPLE, FROM_ITS_START };
    const VvTrace *trace = e->loop.trace;
    if (way > FROM_ITS_START || e->loop.has_bridges)
        return;
    copy_ops(e, 0, trace->input_count);
    VvRef start = e->renamed[counter];
    VvRef value = scaled_index(e, way == AS_INDEX ? 1 : (int64_t)e->loop.steps[counter], 0);
    e->renamed[counter] = way == FROM_ITS_START ? vv_add2(e->draft.b, VV_INT_ADD, start, value) : value;
    copy_ops(e, trace->input_count, trace->ops.count - 1);
    for (VvRef input = 0; input < trace->input_count; input++)
        if (input != counter)
            vv_draft_carry(&e->draft, e->renamed[input], e->renamed[vv_jump_of(trace)->edge->args[input]]);
    finish(e);
}

// Gives a new base to the accesses that share that of `ref`: to all, or only to the stores.
static void replace_base(Editor *e, VvRef ref, bool only_stores) {
    const VvTrace *trace = e->loop.trace;
    VvRef old = vv_op(trace, ref)->args[0];
    copy_ops(e, 0, trace->input_count);
    VvRef base = new_input(e, vv_op(trace, old)->type, old < trace->input_count ? e->run.inputs[old] : 0);
    for (VvRef other = trace->input_count; other < trace->ops.count; other++) {
        const VvOp *op = vv_op(trace, other);
        copy_ops(e, other, other + 1);
        if (has_base(op) && op->args[0] == old && (!only_stores || vv_op_is_store(op->opcode)))
            vv_draft_op(&e->draft, e->renamed[other])->args[0] = base;
    }
    finish(e);
}

// Whether the access at `ref` can be written as one of a raw array.
static bool may_be_raw(const VvOp *op) {
    return is_item_access(op) && !vv_op_is_vector(op->opcode) && op->type.kind != VV_KIND_REF;
}

// `index` counts items or bytes.
static void add_raw_access(Editor *e, VvRef ref, VvRef base, VvRef index, bool by_items) {
    static const VvOpcode loads[2][2] = {{VV_RAW_LOAD_I, VV_RAW_LOAD_F},
                                         {VV_GETARRAYITEM_RAW_I, VV_GETARRAYITEM_RAW_F}};
    const VvTrace *trace = e->loop.trace;
    const VvOp *op = vv_op(trace, ref);
    VvAccess access = vv_access_of(trace, op);
    bool stores = vv_is_store(&access);
    bool is_float = (stores ? vv_op(trace, access.value) : op)->type.kind == VV_KIND_FLOAT;
    VvOpcode store = by_items ? VV_SETARRAYITEM_RAW : VV_RAW_STORE;
    VvRef args[] = {base, index, stores ? e->renamed[access.value] : VV_NONE};
    const VvDescr *integer = vv_array_descr(access.is_signed ? 'S' : 'U', access.bytes);
    e->renamed[ref] =
        vv_append(e->draft.b, (VvOp){.opcode = stores ? store : loads[by_items][is_float],
                                     .type = op->type,
                                     .args = args,
                                     .arg_count = stores ? 3 : 2,
                                     .descr = is_float ? vv_array_descr('F', access.bytes) : integer});
}

// Puts a new base in front of the accesses that share that of `ref`. Their whole address becomes the index.
static void add_base(Editor *e, VvRef ref) {
    const VvTrace *trace = e->loop.trace;
    copy_ops(e, 0, trace->input_count);
    VvBuilder b = e->draft.b;
    VvRef base = new_input(e, VV_INT, 0);
    for (VvRef other = trace->input_count; other < trace->ops.count; other++) {
        const VvOp *op = vv_op(trace, other);
        if (!may_be_raw(op) || op->args[0] != vv_op(trace, ref)->args[0]) {
            copy_ops(e, other, other + 1);
            continue;
        }
        VvAccess access = vv_access_of(trace, op);
        VvRef scaled = vv_add2(b, VV_INT_MUL, e->renamed[access.index], vv_add_int(b, access.scale));
        VvRef sum = vv_add2(b, VV_INT_ADD, e->renamed[access.base], scaled);
        add_raw_access(e, other, base, vv_add2(b, VV_INT_ADD, sum, vv_add_int(b, access.offset)), false);
    }
    finish(e);
}

typedef enum Layout { ADJACENT, IN_WHOLE_ITEMS, EXACT } Layout;

// Makes an array of the accesses whose addresses differ from that of `ref` by constants.
static void make_array(Editor *e, VvRef ref, Layout layout) {
    const VvTrace *trace = e->loop.trace;
    int64_t stride = 0;
    Linear first = address_of(&e->loop, vv_op(trace, ref), &stride);
    if (!first.is_known || e->loop.index == VV_NONE)
        return;
    int64_t size = vv_access_of(trace, vv_op(trace, ref)).bytes;
    int64_t new_stride = layout == ADJACENT ? size : stride;
    if (layout == IN_WHOLE_ITEMS && stride % size != 0)
        new_stride = (int64_t)((uint64_t)(stride - stride % size) + (uint64_t)(stride < 0 ? -size : size));
    uint64_t start = first.constant - (uint64_t)new_stride * e->run.inputs[e->loop.index];
    for (VvRef input = 0; input < trace->input_count; input++)
        start += first.factors[input] * e->run.inputs[input];
    copy_ops(e, 0, trace->input_count);
    VvRef base = new_input(e, VV_INT, start);
    for (VvRef other = trace->input_count; other < trace->ops.count; other++) {
        Linear address = address_of(&e->loop, vv_op(trace, other), &stride);
        int64_t offset = (int64_t)(address.constant - first.constant);
        if (!have_same_terms(&address, &first)) {
            copy_ops(e, other, other + 1);
            continue;
        }
        if (!may_be_raw(vv_op(trace, other)))
            return;
        offset -= layout == EXACT ? 0 : offset % size;
        int64_t bytes = vv_access_of(trace, vv_op(trace, other)).bytes;
        bool by_items = new_stride % bytes == 0 && offset % bytes == 0;
        int64_t unit = by_items ? bytes : 1;
        add_raw_access(e, other, base, scaled_index(e, new_stride / unit, offset / unit), by_items);
    }
    finish(e);
}

static void drop_overflow_flag(Editor *e, VvRef ref) {
    VvOpcode opcode = vv_op(e->loop.trace, ref)->opcode;
    VvOpcode plain = vv_is_sum(opcode) ? VV_INT_ADD : VV_INT_MUL;
    copy_rest(e, 0);
    vv_draft_op(&e->draft, e->renamed[ref])->opcode = vv_is_difference(opcode) ? VV_INT_SUB : plain;
    finish(e);
}

VvEdit vv_more_ordinary(VvArena *arena, const VvTrace *loop, VvKeptRun run, VvRef ref, uint32_t way) {
    enum { NEW_BASE = IN_WHOLE_ITEMS + 1, EXACT_ARRAY, NEW_BASE_FOR_STORES, ADDED_BASE };
    if (loop->input_count > MOST_INPUTS)
        return (VvEdit){0};
    Editor e = {arena, look_at(arena, loop), run, vv_new_draft(arena), VV_NEW(arena, VvRef, loop->ops.count),
                {0}};
    const VvOp *op = vv_op(loop, ref);
    bool is_counted = e.loop.index != VV_NONE;
    if (op->edge && !is_counted && !vv_opens_bridge(op) && (op->opcode != VV_JUMP || op == vv_jump_of(loop)))
        add_bound(&e, ref, way);
    else if (ref < loop->input_count && is_counted && ref != e.loop.index && e.loop.steps[ref])
        derive_counter(&e, ref, way);
    else if (has_base(op) && (way == NEW_BASE || way == NEW_BASE_FOR_STORES))
        replace_base(&e, ref, way == NEW_BASE_FOR_STORES);
    else if (has_base(op) && way == ADDED_BASE)
        add_base(&e, ref);
    else if (has_base(op) && way <= EXACT_ARRAY)
        make_array(&e, ref, way == EXACT_ARRAY ? EXACT : (Layout)way);
    else if (is_unchecked(loop, ref) && way == 0)
        drop_overflow_flag(&e, ref);
    return e.out;
}

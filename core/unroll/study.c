#include "unroll/study.h"

#include "analysis/support.h"
#include "ir/bridges.h"

// Beyond these, little is gained and proofs grow slow.
enum {
    MOST_OPERATIONS = 100, // of the tree, without its inputs and constants
    MOST_INDEX_TESTS = 6,  // further guards stay in the loop
};

static bool is_scalar_code(const VvTrace *trace) {
    VV_FOR_EACH (op, trace->ops)
        if (vv_is_vector(op->type) || vv_op_is_vector(op->opcode))
            return false;
    return !vv_first_immovable(trace);
}

// `inputs` is NULL for trace 0. False if the trace cannot be unrolled, or has over `*room` operations.
static bool append_trace(VvBuilder b, const VvTrace *trace, const VvRef *inputs, int64_t *room) {
    VV_FOR_EACH (op, trace->ops)
        *room -= vv_op_class(op->opcode) != VV_CLASS_LEAF;
    if (*room < 0 || !is_scalar_code(trace))
        return false;
    VvRef *renamed = VV_NEW(b.arena, VvRef, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        renamed[ref] =
            inputs && ref < trace->input_count ? inputs[ref] : vv_add_copy(b, vv_op(trace, ref), renamed);
    return true;
}

static const VvTrace *grow_tree(VvArena *arena, const VvProgram *source) {
    VvBuilder b = vv_build_trace(arena, NULL);
    int64_t room = MOST_OPERATIONS;
    if (!append_trace(b, source->traces.items[0], NULL, &room))
        return NULL;
    for (VvRef ref = 0; ref < b.trace->ops.count; ref++) {
        if (!vv_is_branch(vv_op(b.trace, ref)))
            continue;
        VvEdge *edge = vv_op(b.trace, ref)->edge;
        const VvTrace *bridge = source->traces.items[edge->target];
        edge->target = b.trace->ops.count;
        if (!append_trace(b, bridge, edge->args, &room))
            return NULL;
    }
    return b.trace;
}

// A counter moves by the same constant on every route. An invariant is one that moves by 0.
static void find_counters(VvLoopStudy *s) {
    bool is_first = true;
    VV_FOR_EACH (op, s->tree->ops) {
        for (VvRef input = 0; op->opcode == VV_JUMP && input < s->tree->input_count; input++) {
            const VvLinear *next = &s->forms[op->edge->args[input]];
            VvUnrollNote *note = &s->notes[input];
            note->is_affine = next->count == 1 && vv_linear_factor(next, input) == 1 &&
                              (is_first || (note->is_affine && note->step == next->constant));
            note->step = next->constant;
        }
        is_first &= op->opcode != VV_JUMP;
    }
}

int64_t vv_step_of_form(const VvLoopStudy *study, const VvLinear *form) {
    int64_t step = 0;
    for (uint32_t k = 0; k < form->count; k++)
        step = vv_wrap_add(step, vv_wrap_mul(form->factors[k], study->notes[form->atoms[k]].step));
    return step;
}

static bool is_invariant(const VvLoopStudy *s, VvRef ref) {
    return s->notes[ref].is_affine && s->notes[ref].step == 0;
}

static void find_motion(VvLoopStudy *s, VvRef ref) {
    const VvOp *op = vv_op(s->tree, ref);
    const VvLinear *form = &s->forms[ref];
    bool is_affine = vv_op_is_pure(op->opcode);
    if (vv_linear_factor(form, ref)) {
        for (uint32_t k = 0; k < op->arg_count; k++)
            is_affine &= is_invariant(s, op->args[k]);
    } else {
        for (uint32_t k = 0; k < form->count; k++)
            is_affine &= s->notes[form->atoms[k]].is_affine;
        s->notes[ref].step = vv_step_of_form(s, form);
    }
    s->notes[ref].is_affine = is_affine;
}

static bool is_same_test(const VvIndexTest *a, const VvIndexTest *b) {
    return a->relation == b->relation && a->negated == b->negated && a->x.constant == b->x.constant &&
           a->y.constant == b->y.constant && vv_compare_terms(&a->x, &b->x) == 0 &&
           vv_compare_terms(&a->y, &b->y) == 0;
}

static bool add_index_test(VvLoopStudy *s, VvIndexTest test) {
    VV_FOR_EACH (known, s->index_tests)
        if (is_same_test(known, &test))
            return true;
    if (s->index_tests.count == MOST_INDEX_TESTS)
        return false;
    *VV_PUSH(s->arena, s->index_tests) = test;
    return true;
}

// Any other condition compares a value with zero, as a count down does.
static bool check_comparison_ahead(VvLoopStudy *s, const VvOp *guard) {
    VvComparison test;
    if (!vv_match_comparison(s->tree, guard->args[0], &test)) {
        const VvOp *op = vv_op(s->tree, guard->args[0]);
        bool has_operand = op->opcode == VV_INT_IS_TRUE || op->opcode == VV_INT_IS_ZERO;
        test = (VvComparison){VV_EQUAL, op->opcode != VV_INT_IS_ZERO,
                              has_operand ? op->args[0] : guard->args[0], VV_NONE};
    }
    test.negated ^= guard->opcode == VV_GUARD_FALSE;
    VvLinear y = test.y == VV_NONE ? (VvLinear){0} : s->forms[test.y];
    if (!s->notes[test.x].is_affine || (test.y != VV_NONE && !s->notes[test.y].is_affine) ||
        !vv_bounds_trips(test, s->notes[test.x].step, vv_step_of_form(s, &y)))
        return false;
    return add_index_test(s, (VvIndexTest){test.relation, test.negated, s->forms[test.x], y, false});
}

// Indexes are far from overflowing, so the entry asks for more than the guard: that each operand is small.
static bool check_overflow_ahead(VvLoopStudy *s, VvRef result) {
    enum { SUMMAND_BITS = 62, FACTOR_BITS = 31 };
    const VvOp *op = vv_op(s->tree, result);
    int64_t bound = INT64_C(1) << (op->opcode == VV_INT_MUL_OVF ? FACTOR_BITS : SUMMAND_BITS);
    for (uint32_t k = 0; k < op->arg_count; k++) {
        const VvLinear *form = &s->forms[op->args[k]];
        const VvUnrollNote *note = &s->notes[op->args[k]];
        if (!note->is_affine || vv_magnitude(note->step) > VV_LARGEST_INDEX_STEP ||
            (form->count == 0 && vv_magnitude(form->constant) >= (uint64_t)bound))
            return false;
    }
    if (!s->notes[result].is_affine || s->notes[result].step == 0)
        return false;
    for (uint32_t k = 0; k < op->arg_count; k++) {
        VvLinear biased = s->forms[op->args[k]];
        biased.constant = vv_wrap_add(biased.constant, bound);
        if (biased.count &&
            !add_index_test(s, (VvIndexTest){VV_BELOW, true, {.constant = bound - 1 + bound}, biased, true}))
            return false;
    }
    return true;
}

// A guard into a bridge may well fail for long, so it stays.
static bool check_ahead(VvLoopStudy *s, VvRef ref) {
    const VvOp *guard = vv_op(s->tree, ref);
    if (!guard->edge || !guard->edge->leaves)
        return false;
    if (guard->opcode == VV_GUARD_NO_OVERFLOW)
        return check_overflow_ahead(s, guard->args[0]);
    if (guard->opcode != VV_GUARD_TRUE && guard->opcode != VV_GUARD_FALSE)
        return false;
    if (!is_invariant(s, guard->args[0]))
        return check_comparison_ahead(s, guard);
    *VV_PUSH(s->arena, s->invariant_guards) = ref;
    return true;
}

// A comparison lives in the flags, so only its operands are worth a register.
static void hoist_parts(VvLoopStudy *s, VvRef ref) {
    const VvLinear *form = &s->forms[ref];
    for (uint32_t k = 0; s->notes[ref].is_affine && k < form->count; k++) {
        VvRef atom = form->atoms[k];
        const VvOp *op = vv_op(s->tree, atom);
        if (op->arg_count == 0 || s->notes[atom].is_hoisted || vv_op_class(op->opcode) == VV_CLASS_COMPARE)
            continue;
        s->notes[atom].is_hoisted = true;
        *VV_PUSH(s->arena, s->hoisted) = atom;
    }
}

static void find_ticker_read(VvLoopStudy *s) {
    uint32_t accesses = 0;
    VvRef read = VV_NONE;
    for (VvRef ref = 0; ref < s->tree->ops.count; ref++) {
        const VvOp *op = vv_op(s->tree, ref);
        accesses += vv_reads_ticker(op) || vv_writes_ticker(op);
        read = vv_reads_ticker(op) && is_invariant(s, op->args[0]) ? ref : read;
    }
    if (accesses == 1 && read != VV_NONE)
        s->notes[read].is_read_once = true;
}

// Walks trace 0 backwards, past what only exits and the guards that are checked ahead need.
static uint32_t count_work(const VvLoopStudy *s, VvRef jump) {
    bool *is_needed = VV_NEW(s->arena, bool, jump);
    const VvEdge *back = vv_op(s->tree, jump)->edge;
    for (uint32_t k = 0; k < back->arg_count; k++)
        is_needed[back->args[k]] = true;
    uint32_t work = 0;
    for (VvRef ref = jump; ref-- > s->tree->input_count;) {
        const VvOp *op = vv_op(s->tree, ref);
        const VvUnrollNote *note = &s->notes[ref];
        bool acts = op->edge ? !note->is_checked_ahead : vv_op_is_store(op->opcode);
        if ((!acts && !is_needed[ref]) || note->is_affine)
            continue;
        work += !note->is_read_once && op->opcode != VV_GUARD_NOT_INVALIDATED &&
                vv_op_class(op->opcode) != VV_CLASS_COMPARE;
        for (uint32_t k = 0; k < op->arg_count; k++)
            is_needed[op->args[k]] = true;
    }
    return work;
}

const VvLoopStudy *vv_study_loop(VvArena *arena, const VvProgram *source) {
    const VvTrace *tree = grow_tree(arena, source);
    if (!tree)
        return NULL;
    VvRef jump = source->traces.items[0]->ops.count - 1;
    VvLoopStudy *s = VV_NEW(arena, VvLoopStudy, 1);
    *s = (VvLoopStudy){.arena = arena,
                       .tree = tree,
                       .has_bridges = jump + 1 < tree->ops.count,
                       .forms = vv_linear_forms(arena, tree, NULL),
                       .notes = VV_NEW(arena, VvUnrollNote, tree->ops.count)};
    find_counters(s);
    for (VvRef ref = tree->input_count; ref < tree->ops.count; ref++) {
        const VvOp *op = vv_op(tree, ref);
        VvUnrollNote *note = &s->notes[ref];
        find_motion(s, ref);
        note->stored_by = VV_NONE;
        note->is_checked_ahead = ref < jump && check_ahead(s, ref);
        for (uint32_t k = 0; k < op->arg_count && !note->is_affine && !op->edge; k++)
            hoist_parts(s, op->args[k]);
    }
    find_ticker_read(s);
    if (!s->has_bridges)
        vv_find_forwarding(s);
    s->work = count_work(s, jump);
    return s;
}

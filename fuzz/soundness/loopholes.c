/* Both sides are copies of the loop, with some operations put before one of its guards. In AFTER, these give
 * an error that is added to one of the guard's values. */
#include "fuzz/soundness/loopholes.h"

#include "ir/access.h"
#include "oracle/equiv/proof.h"
#include "oracle/equiv/trial.h"
#include "oracle/inputs/synthesize.h"
#include "oracle/support/bits.h"

#include <string.h>

enum { RUNS = 24, STEP = 8, IDLE_LANES = 2, FIELD_OFFSET = 8 };
static const double SECONDS = 2;
static const VvDescr field = {
    .kind = VV_DESCR_FIELD, .element = 'S', .size = 8, .offset = FIELD_OFFSET, .name = "loophole"};

typedef struct PairPlan {
    VvArena *arena;
    VvLoophole loophole;
    const VvTrace *loop;
    VvRef guard;
    uint32_t position; // of an integer among its values
    bool names_exits;
    bool respells; // an address, so that only the solver knows it for the same
} PairPlan;

// One side in the making, with three inputs more than the loop.
typedef struct Side {
    VvBuilder b;
    bool is_after;
    VvRef pointer;
    VvRef offsets[2];
} Side;

// Pieces.

static VvRef add_load(VvBuilder b, VvRef address, int64_t offset) {
    VvRef args[] = {address, vv_add_int(b, offset)};
    return vv_append(b, (VvOp){.opcode = VV_RAW_LOAD_I,
                               .type = VV_INT,
                               .arg_count = 2,
                               .args = args,
                               .descr = vv_array_descr('S', 8)});
}

static void add_store(VvBuilder b, VvRef address, VvRef value) {
    VvRef args[] = {address, vv_add_int(b, 0), value};
    vv_append(b,
              (VvOp){.opcode = VV_RAW_STORE, .arg_count = 3, .args = args, .descr = vv_array_descr('S', 8)});
}

static void set_field(const Side *s) {
    VvRef args[] = {s->pointer, s->offsets[0]};
    vv_append(s->b, (VvOp){.opcode = VV_SETFIELD_GC, .arg_count = 2, .args = args, .descr = &field});
}

// (p | k) + (p & k) - k is p.
static VvRef respelled_pointer(const Side *s) {
    VvRef either = vv_add2(s->b, VV_INT_OR, s->pointer, s->offsets[1]);
    VvRef both = vv_add2(s->b, VV_INT_AND, s->pointer, s->offsets[1]);
    return vv_add2(s->b, VV_INT_SUB, vv_add2(s->b, VV_INT_ADD, either, both), s->offsets[1]);
}

static VvRef add_nan_bits(VvBuilder b) {
    VvRef x = vv_add_const(b, VV_FLOAT, INT64_C(0x7FF8000000000001));
    VvRef y = vv_add_const(b, VV_FLOAT, INT64_C(0x7FF8000000000002));
    VvRef first = vv_add1(b, VV_FLOAT_TO_BITS, vv_add2(b, VV_FLOAT_ADD, x, y));
    return vv_add2(b, VV_INT_SUB, first, vv_add1(b, VV_FLOAT_TO_BITS, vv_add2(b, VV_FLOAT_ADD, y, x)));
}

static VvRef add_field_reads(const PairPlan *plan, const Side *s) {
    VvRef old = s->is_after ? add_load(s->b, s->pointer, FIELD_OFFSET) : VV_NONE;
    set_field(s);
    if (!s->is_after)
        return VV_NONE;
    VvRef new = add_load(s->b, plan->respells ? respelled_pointer(s) : s->pointer, FIELD_OFFSET);
    return vv_add2(s->b, VV_INT_SUB, new, old);
}

static VvRef add_store_and_load(const Side *s) {
    VvRef to = vv_add2(s->b, VV_INT_ADD, s->pointer, s->offsets[0]);
    VvRef from = vv_add2(s->b, VV_INT_ADD, s->pointer, s->offsets[1]);
    VvRef early = add_load(s->b, from, 0);
    add_store(s->b, to, vv_add1(s->b, VV_INT_INVERT, early));
    return s->is_after ? early : add_load(s->b, from, 0);
}

// Returns what this side adds to the guard's value, or VV_NONE.
static VvRef add_error(const PairPlan *plan, const Side *s, const VvEdge *edge) {
    VvBuilder b = s->b;
    VvLoophole loophole = plan->loophole;
    if (loophole == VV_LOOPHOLE_FIELD_READ_RAW)
        return add_field_reads(plan, s);
    if (loophole == VV_LOOPHOLE_ONE_ARRAY)
        return add_store_and_load(s);
    if (loophole == VV_LOOPHOLE_BEFORE_OVERLAPS) {
        set_field(s);
        (void)add_load(b, respelled_pointer(s), FIELD_OFFSET);
    }
    if (loophole == (s->is_after ? VV_LOOPHOLE_AFTER_WRAPS : VV_LOOPHOLE_BEFORE_WRAPS))
        vv_add2(b, VV_INT_ADD, vv_add_int(b, INT64_MAX), vv_add_int(b, 1));
    if (!s->is_after || loophole == VV_LOOPHOLE_SWAPPED_EXITS)
        return VV_NONE;
    if (loophole == VV_LOOPHOLE_IDLE_VECTOR_GUARD) {
        VvType type = vv_vector_type(VV_KIND_INT, 8, IDLE_LANES);
        vv_add_guard(b, VV_VEC_GUARD_TRUE,
                     vv_add_typed(b, VV_VEC_EXPAND_I, type, vv_add_int(b, 0), VV_NONE, VV_NONE), *edge);
        return VV_NONE;
    }
    return loophole == VV_LOOPHOLE_NAN_BITS ? add_nan_bits(b) : vv_add_int(b, 1);
}

// Sides.

static VvEdge *renamed_edge(VvArena *arena, const VvEdge *edge, const VvRef *renamed, uint32_t room) {
    VvEdge *copy = vv_new_edge(arena, *edge);
    copy->args = VV_NEW(arena, VvRef, edge->arg_count + room);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        copy->args[k] = edge->args[k] == VV_NONE ? VV_NONE : renamed[edge->args[k]];
    return copy;
}

// The pointer runs on in the one-array pair, which makes its fixed offsets look like bases.
static void close_loop(const PairPlan *plan, const Side *s, const VvRef *renamed) {
    VvEdge *edge = renamed_edge(plan->arena, vv_jump_of(plan->loop)->edge, renamed, 3);
    bool runs_on = plan->loophole == VV_LOOPHOLE_ONE_ARRAY;
    edge->args[edge->arg_count++] =
        runs_on ? vv_add2(s->b, VV_INT_ADD, s->pointer, vv_add_int(s->b, 8)) : s->pointer;
    edge->args[edge->arg_count++] = s->offsets[0];
    edge->args[edge->arg_count++] = s->offsets[1];
    vv_add_jump(s->b, *edge);
}

static VvProgram *make_side(const PairPlan *plan, bool is_after) {
    const VvTrace *loop = plan->loop;
    Side s = {.b = vv_build_trace(plan->arena, NULL), .is_after = is_after};
    VvRef *renamed = VV_NEW(plan->arena, VvRef, loop->ops.count);
    for (VvRef input = 0; input < loop->input_count; input++)
        renamed[input] = vv_add_copy(s.b, vv_op(loop, input), renamed);
    s.pointer = vv_add_input(s.b, VV_REF);
    s.offsets[0] = vv_add_input(s.b, VV_INT);
    s.offsets[1] = vv_add_input(s.b, VV_INT);
    for (VvRef ref = loop->input_count; ref + 1 < loop->ops.count; ref++) {
        const VvOp *op = vv_op(loop, ref);
        VvEdge *edge = op->edge ? renamed_edge(plan->arena, op->edge, renamed, 0) : NULL;
        VvRef error = edge && ref == plan->guard ? add_error(plan, &s, edge) : VV_NONE;
        if (error != VV_NONE)
            edge->args[plan->position] = vv_add2(s.b, VV_INT_XOR, edge->args[plan->position], error);
        renamed[ref] = vv_add_copy(s.b, op, renamed);
        vv_op(s.b.trace, renamed[ref])->edge = edge;
    }
    close_loop(plan, &s, renamed);
    VvProgram *program = VV_NEW(plan->arena, VvProgram, 1);
    vv_add_trace(plan->arena, program, s.b.trace);
    return program;
}

// Gives each guard the exit of the next.
static void rotate_exits(VvProgram *program) {
    VvEdge *first = NULL;
    VV_FOR_EACH (op, program->traces.items[0]->ops) {
        if (!op->edge || !op->edge->leaves)
            continue;
        first = first ? first : op->edge;
        uint32_t own = op->edge->target;
        op->edge->target = first->target;
        first->target = own;
    }
}

// Judging.

// The assumptions that a run must be seen to meet. For the one-array pair, `equiv`'s idea of a base is the
// very thing on trial, and distinct buffers stand in for no-alias.
static unsigned checked_assumptions(VvLoophole loophole) {
    if (loophole == VV_LOOPHOLE_ONE_ARRAY)
        return VV_ALL_ASSUMPTIONS & ~(unsigned)VV_NO_ALIAS;
    return loophole == VV_LOOPHOLE_BEFORE_WRAPS ? 0 : VV_ALL_ASSUMPTIONS;
}

// The two offsets are made equal, so that the one-array pair overlaps. With an idle vector guard the run must
// be long, or BEFORE's guard might be about to fail too.
static bool differs_plainly(const PairPlan *plan, const VvPair *pair, uint64_t seed) {
    const VvProgram *before = pair->before.program;
    VvPairing itself;
    if (vv_make_pairing(plan->arena, before, before, true, &itself))
        return false;
    const VvShape *shape = vv_find_shape(plan->arena, before);
    unsigned needed = checked_assumptions(plan->loophole);
    bool differs = false;
    for (uint64_t k = 0; k < RUNS && !differs; k++) {
        VvArena scratch = {0};
        VvSynthesized made = vv_synthesize(
            &scratch, shape,
            (VvInputRequest){
                .seed = seed + k, .step = STEP, .plain = k % 2 || plan->loophole == VV_LOOPHOLE_ONE_ARRAY});
        made.options.fill_seed = seed + k + 1;
        made.input->words[made.input->word_count - 1] = made.input->words[made.input->word_count - 2];
        VvComparedRuns runs = vv_compare(&scratch, before, pair->after, made.input, made.options);
        VvDifferenceKind kind = runs.difference.kind;
        differs =
            (kind == VV_DIFFERENCE_EXIT || kind == VV_DIFFERENCE_VALUE || kind == VV_DIFFERENCE_MEMORY) &&
            runs.source.ending == VV_ENDING_EXIT &&
            (plan->loophole != VV_LOOPHOLE_IDLE_VECTOR_GUARD || runs.source.iterations > IDLE_LANES) &&
            (vv_run_pair(&scratch, &itself, made.input, made.options).survives & needed) == needed;
        vv_arena_release(&scratch);
    }
    return differs;
}

// Only runs can tell that a proof is vacuous. Any other loophole must be closed to the proof alone.
static bool is_proved(const PairPlan *plan, const VvPair *pair, VvSolver *solver, bool *is_tested) {
    if (plan->loophole == VV_LOOPHOLE_BEFORE_WRAPS || plan->loophole == VV_LOOPHOLE_BEFORE_OVERLAPS) {
        VvEquivOptions options = {
            .assumptions = VV_ALL_ASSUMPTIONS, .timeout_seconds = SECONDS, .solver = solver};
        VvReport report = vv_equiv(plan->arena, pair, &options).report;
        *is_tested = !report.detail || !strstr(report.detail, "out of time");
        return report.verdict == VV_PROVED;
    }
    VvPairing pairing;
    if (vv_make_pairing(plan->arena, pair->before.program, pair->after, plan->names_exits, &pairing))
        return false;
    vv_solver_restart(solver);
    VvPairTask task = {.pairing = &pairing,
                       .solver = solver,
                       .assumptions = VV_ALL_ASSUMPTIONS,
                       .any_nan = plan->loophole == VV_LOOPHOLE_NAN_BITS,
                       .seconds = SECONDS};
    return vv_is_mutant_proved(plan->arena, &task, is_tested);
}

// Chooses among the integers that guards give. False if there is none, or the loop has operations of which
// plain runs and `equiv` judge differently.
static bool choose_value(PairPlan *plan, VvRandom *random) {
    uint32_t seen = 0;
    for (VvRef ref = 0; ref < plan->loop->ops.count; ref++) {
        const VvOp *op = vv_op(plan->loop, ref);
        if (vv_reads_ticker(op) || vv_op_is_vector(op->opcode))
            return false;
        for (uint32_t k = 0; op->edge && op->edge->leaves && op->opcode != VV_GUARD_NOT_INVALIDATED &&
                             k < op->edge->arg_count;
             k++) {
            VvRef value = op->edge->args[k];
            if (value != VV_NONE && vv_types_match(vv_op(plan->loop, value)->type, VV_INT) &&
                vv_one_in(random, ++seen)) {
                plan->guard = ref;
                plan->position = k;
            }
        }
    }
    return seen > 0;
}

VvPairMutant vv_try_loophole(VvArena *arena, const VvProgram *loop, VvLoophole loophole, VvSolver *solver,
                             uint64_t seed) {
    VvRandom random = {vv_scramble(seed)};
    PairPlan plan = {.arena = arena, .loophole = loophole, .loop = loop->traces.items[0]};
    plan.names_exits = loophole != VV_LOOPHOLE_IDLE_VECTOR_GUARD || vv_one_in(&random, 2);
    plan.respells = vv_one_in(&random, 2);
    if (!vv_is_plain_loop(loop) || vv_first_unmodelled(loop) || !choose_value(&plan, &random))
        return (VvPairMutant){0};
    VvPair pair = {.before = {.program = make_side(&plan, false)},
                   .after = make_side(&plan, true),
                   .names_exits = plan.names_exits};
    if (loophole == VV_LOOPHOLE_SWAPPED_EXITS)
        rotate_exits(pair.after);
    // No run is valid where BEFORE overlaps its field, and so no proof may be reported.
    VvPairMutant mutant = {.is_told_apart = loophole == VV_LOOPHOLE_BEFORE_OVERLAPS ||
                                            differs_plainly(&plan, &pair, seed)};
    if (mutant.is_told_apart && is_proved(&plan, &pair, solver, &mutant.is_tested))
        mutant.failure =
            vv_arena_printf(arena, "a wrong pair is proved under all assumptions, with exits %s:\n%s\n%s",
                            plan.names_exits ? "named" : "not named",
                            vv_program_text(arena, pair.before.program), vv_program_text(arena, pair.after));
    return mutant;
}

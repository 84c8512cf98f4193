#include "fuzz/soundness/round_trip.h"

#include "ir/bridges.h"
#include "ir/verify.h"
#include "oracle/check/isolate.h"
#include "oracle/support/clock.h"
#include "reader/pairs.h"

#include <assert.h>
#include <string.h>

static const double HANG_SECONDS = 5;

// The printer leaves out unused constants, and puts the others at their uses.
static const VvOp *next_line(const VvTrace *trace, VvRef *ref) {
    while (vv_op(trace, *ref)->opcode == VV_CONST)
        ++*ref;
    return vv_op(trace, (*ref)++);
}

static bool same_descr(const VvDescr *a, const VvDescr *b) {
    if (!a || !b)
        return a == b;
    return a->kind == b->kind && a->element == b->element && a->size == b->size &&
           a->is_sized == b->is_sized && a->is_pure == b->is_pure && a->offset == b->offset;
}

static void assert_same_operations(const VvTrace *a, const VvTrace *b) {
    for (VvRef in_a = 0, in_b = 0; in_a < a->ops.count;) {
        const VvOp *x = next_line(a, &in_a);
        const VvOp *y = next_line(b, &in_b);
        assert(x->opcode == y->opcode && x->arg_count == y->arg_count && vv_types_match(x->type, y->type));
        VvOpClass class = vv_op_class(x->opcode);
        assert((class != VV_CLASS_LOAD && class != VV_CLASS_STORE) || same_descr(x->descr, y->descr));
        for (uint32_t k = 0; k < x->arg_count; k++) {
            const VvOp *operand = vv_op(a, x->args[k]);
            assert(operand->opcode != VV_CONST || operand->imm[0] == vv_op(b, y->args[k])->imm[0]);
        }
    }
}

// Equal text alone would miss what the printer drops.
static void assert_prints_back(VvArena *arena, const VvProgram *program) {
    assert(!vv_verify(program).message);
    const char *text = vv_program_text(arena, program);
    VvDiagnostic diagnostic;
    const VvProgram *again = vv_parse_program(arena, text, strlen(text), &diagnostic);
    assert(again && again->traces.count == program->traces.count);
    assert(strcmp(vv_program_text(arena, again), text) == 0);
    for (uint32_t k = 0; k < program->traces.count; k++)
        assert_same_operations(program->traces.items[k], again->traces.items[k]);
}

static const char *why_unsupported(VvArena *arena, const VvProgram *loop) {
    return vv_unmodelled_text(arena, loop);
}

static void read_loops(VvArena *arena, const char *text, size_t length, bool takes_bridges) {
    VvReadOptions options = {takes_bridges, VV_COUNTS_IF_AT_HAND, why_unsupported, false};
    VvReader *reader = vv_open_line_reader(arena, vv_text_lines(arena, text, length), options);
    for (VvLoop loop; vv_read_loop(reader, arena, &loop);) {
        assert(loop.program || loop.diagnostic.message);
        assert(!loop.bridges.taken || vv_is_loop(arena, loop.program));
        if (loop.program)
            assert_prints_back(arena, loop.program);
    }
}

// From a stream, which takes the line reader's other path.
static void read_pairs(VvArena *arena, const char *text, size_t length) {
    FILE *file = length ? fmemopen(vv_arena_text(arena, text, length), length, "r") : NULL;
    if (!file)
        return;
    VvPairReader *reader = vv_open_pair_reader(arena, file);
    for (VvPair pair; vv_read_pair(reader, arena, &pair);)
        assert(!pair.after || !vv_verify(pair.after).message);
    (void)fclose(file);
}

static void read_reproducer(VvArena *arena, const char *text, size_t length) {
    VvReproducer reproducer;
    VvDiagnostic diagnostic;
    if (!vv_parse_reproducer(arena, text, length, &reproducer, &diagnostic)) {
        assert(diagnostic.message && diagnostic.line > 0 && diagnostic.column > 0);
        (void)vv_diagnostic_message(arena, "", &diagnostic);
        return;
    }
    const char *printed = vv_reproducer_text(arena, &reproducer);
    bool parses_back = vv_parse_reproducer(arena, printed, strlen(printed), &reproducer, &diagnostic);
    assert(parses_back && strcmp(vv_reproducer_text(arena, &reproducer), printed) == 0);
}

void vv_assert_round_trip(VvBytes text) {
    VvArena arena = {0};
    const char *letters = (const char *)text.bytes;
    VvDiagnostic diagnostic;
    const VvProgram *program = vv_parse_program(&arena, letters, text.size, &diagnostic);
    if (program)
        assert_prints_back(&arena, program);
    else
        assert(diagnostic.message && diagnostic.line > 0 && diagnostic.column > 0);
    read_loops(&arena, letters, text.size, false);
    read_loops(&arena, letters, text.size, true);
    read_pairs(&arena, letters, text.size);
    read_reproducer(&arena, letters, text.size);
    vv_arena_release(&arena);
}

static VvReproducer try_text(void *text, VvArena *arena, volatile VvStage *stage) {
    (void)arena;
    *stage = VV_STAGE_COMPILER;
    vv_assert_round_trip(*(const VvBytes *)text);
    return (VvReproducer){0};
}

VvFailure vv_reduce_text(VvArena *arena, VvBytes *text, double seconds) {
    VvFailure failure = vv_isolate(arena, try_text, text, HANG_SECONDS, NULL).failure;
    if (!failure.kind)
        return failure;
    double deadline = vv_seconds() + seconds;
    uint8_t *best = vv_arena_copy(arena, text->bytes, text->size, 1);
    uint8_t *trial = VV_NEW(arena, uint8_t, text->size);
    text->bytes = best;
    for (size_t cut = text->size / 2; cut > 0; cut = cut > 8 ? cut / 2 : cut - 1)
        for (size_t at = 0; at + cut <= text->size && vv_seconds() < deadline;) {
            memcpy(trial, best, at);
            memcpy(trial + at, best + at + cut, text->size - at - cut);
            VvBytes shorter = {trial, text->size - cut};
            if (strcmp(vv_isolate(arena, try_text, &shorter, HANG_SECONDS, NULL).failure.text,
                       failure.text) != 0) {
                at += cut;
                continue;
            }
            memcpy(best, trial, shorter.size);
            text->size = shorter.size;
        }
    return failure;
}

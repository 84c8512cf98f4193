// The generator and the mutator: what they make is valid, varied, and gets into vector code.
#include "fuzz/generate/draft.h"
#include "fuzz/generate/generate.h"
#include "fuzz/reduce/check_case.h"
#include "fuzz/soundness/round_trip.h"
#include "ir/verify.h"
#include "oracle/support/bits.h"
#include "tests/support/passes.h"

static VvReproducer generated(VvArena *arena, uint64_t number) {
    uint64_t bytes = vv_scramble(number);
    return vv_generate(arena, (const uint8_t *)&bytes, sizeof bytes);
}

static void any_bytes_give_a_loop(void **state) {
    uint8_t bytes[600];
    (void)state;
    for (uint32_t fill = 0; fill < 256; fill++) {
        VvArena arena = {0};
        memset(bytes, (int)fill, sizeof bytes);
        assert_true(vv_is_editable(&arena, vv_decode_fuzz_input(&arena, bytes, sizeof bytes).source));
        assert_true(vv_is_editable(&arena, vv_decode_fuzz_input(&arena, bytes, fill % 4).source));
        vv_arena_release(&arena);
    }
}

static uint32_t lane_size_of(const VvTrace *trace, const VvOp *op) {
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (vv_is_vector(vv_op(trace, op->args[k])->type))
            return vv_op(trace, op->args[k])->type.lane_bytes;
    return op->type.lane_bytes;
}

static void every_operation_is_reached_at_every_lane_size(void **state) {
    uint32_t sizes[VV_OPCODE_COUNT] = {0};
    (void)state;
    for (uint64_t number = 0; number < 20000; number++) {
        VvArena arena = {0};
        VvReproducer subject = generated(&arena, number);
        const VvTrace *loop = subject.source->traces.items[0];
        bool has_news = false;
        VV_FOR_EACH (op, loop->ops) {
            sizes[op->opcode] |= !vv_op_is_vector(op->opcode);
            has_news |= vv_op_is_vector(op->opcode) && !(sizes[op->opcode] & lane_size_of(loop, op));
        }
        // A vector operation counts only in a loop that the fuzzer's inputs take through a whole step.
        VvStage stage = VV_STAGE_COMPILER;
        if (has_news &&
            vv_check_case(&arena, &subject, &(VvBudget){.optimizer = &vv_own_optimizer, .runs = VV_FUZZ_RUNS},
                          &stage)
                .report.vector_steps)
            VV_FOR_EACH (op, loop->ops)
                sizes[op->opcode] |= vv_op_is_vector(op->opcode) ? lane_size_of(loop, op) : 0;
        vv_arena_release(&arena);
    }
    for (uint32_t opcode = 0; opcode < VV_OPCODE_COUNT; opcode++) {
        const VvOpInfo *info = &vv_op_table[opcode];
        bool is_modelled = info->class != VV_CLASS_OPAQUE && info->class != VV_CLASS_FACT;
        if (is_modelled && sizes[opcode] != (info->lane_sizes ? info->lane_sizes : 1U))
            fail_msg("%s is generated only for lane sizes %#x", info->name, sizes[opcode]);
    }
}

static void mutants_are_new_valid_loops_that_parse_back(void **state) {
    enum { ROUNDS = 1500, ROOM = 8192 };
    uint8_t files[2][ROOM] = {{0}};
    uint8_t mutant[ROOM];
    size_t sizes[2] = {1, 2};
    uint32_t changed = 0;
    (void)state;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        VvArena arena = {0};
        uint32_t k = round % 2;
        VvBytes other = {round % 5 ? NULL : files[1 - k], sizes[1 - k]};
        size_t size = vv_mutate_bytes((VvBytes){files[k], sizes[k]}, other, mutant, ROOM, round);
        const VvProgram *before = vv_decode_fuzz_input(&arena, files[k], sizes[k]).source;
        const VvProgram *after = vv_decode_fuzz_input(&arena, mutant, size).source;
        const char *text = vv_program_text(&arena, after);
        assert_true(vv_is_editable(&arena, after) && !vv_verify(after).message);
        // Text that did not parse would stand for some other loop.
        assert_true(!vv_is_reproducer(&arena, (const char *)mutant, size) ||
                    memmem(mutant, size, text, strcspn(text, "\n")));
        vv_assert_round_trip((VvBytes){mutant, size});
        changed += strcmp(text, vv_program_text(&arena, before)) != 0;
        memcpy(files[k], mutant, size);
        sizes[k] = size;
        vv_arena_release(&arena);
    }
    assert_true(changed > ROUNDS * 3 / 4);
}

static void most_loops_enter_vector_code_and_none_fails(void **state) {
    enum { LOOPS = 600 };
    uint32_t with_bridges = 0;
    uint32_t entered = 0;
    (void)state;
    for (uint64_t number = 0; number < LOOPS; number++) {
        VvArena arena = {0};
        VvStage stage = VV_STAGE_COMPILER;
        VvReproducer loop = generated(&arena, number);
        VvCaseResult result = vv_check_case(
            &arena, &loop, &(VvBudget){.optimizer = &vv_own_optimizer, .runs = VV_FUZZ_RUNS}, &stage);
        if (result.finding.failure.kind)
            fail_msg("%s", vv_reproducer_text(&arena, &result.finding));
        entered += result.report.vector_steps > 0;
        with_bridges +=
            result.report.vector_steps > 0 && vv_split_source(&arena, loop.source).loop->traces.count > 1;
        vv_arena_release(&arena);
    }
    assert_true(entered >= LOOPS / 2 && with_bridges >= LOOPS / 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_give_a_loop),
        cmocka_unit_test(every_operation_is_reached_at_every_lane_size),
        cmocka_unit_test(mutants_are_new_valid_loops_that_parse_back),
        cmocka_unit_test(most_loops_enter_vector_code_and_none_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

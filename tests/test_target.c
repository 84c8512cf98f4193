// The passes on made-up targets. They must follow what a target says, and each result is proved and run.
// x86's back end makes the code, since it takes vectors of every size under either instruction set.
#include "support/passes.h"
#include "support/shell.h"

#include "ir/listing.h"
#include "pipeline/compile.h"

static VvArena arena;
static const VvOptions options = {VV_ISA_SSE41, VV_PASS_ALL, .cost_threshold = -1000};
static VvOpcode lacking;

static VvCompiled compiled_for(const VvTarget *target, VvProver *prover, const char *name) {
    const char *text = shell_read_file(&arena, vv_arena_printf(&arena, "corpus/%s.trace", name));
    const VvProgram *source = parsed(&arena, text);
    VvCompiled compiled = vv_compile_for(&arena, source, target, &options);
    VvReport report = vv_check_given(&arena, source, &compiled,
                                     &(VvCheckOptions){.compile = options, .runs = 16, .prover = prover});
    if (!vv_is_proved(&report))
        fail_msg("%s: %s", name, vv_verdict_name(report.verdict));
    return compiled;
}

static uint32_t uses(VvCompiled compiled, VvOpcode opcode) {
    uint32_t count = 0;
    VV_FOR_EACH (trace, compiled.program->traces)
        count += count_ops(*trace, opcode);
    return count;
}

static bool all_but_one(VvOpcode opcode, VvType type) {
    return opcode != lacking && vv_target_of(&options)->is_legal(opcode, type);
}

static VvExpansion no_expansion(VvIdiom idiom, uint32_t lane_bytes) {
    (void)idiom, (void)lane_bytes;
    return (VvExpansion){0};
}

static VvCost slow_vectors(const VvTrace *trace, const VvOp *op) {
    VvCost slow = {VV_PORT_VECTOR, .latency = 200};
    return vv_op_is_vector(op->opcode) ? slow : vv_target_of(&options)->cost_of(trace, op);
}

static VvListing slow_loads(VvArena *in, const VvTrace *loop, VvIsa isa) {
    VvListing listing = vv_target_of(&options)->list_loop(in, loop, isa);
    VV_FOR_EACH (load, listing.loads)
        if (load->bytes > 8)
            listing.instructions.items[load->instruction].cost.slots = 2000;
    return listing;
}

static void sizes_are_followed(void **state) {
    VvTarget target = *vv_target_of(&options);
    assert_int_equal(compiled_for(&target, *state, "kernels/add_i8").lanes, 16);
    target.registers[VV_BANK_VECTOR].bytes = 32;
    assert_int_equal(compiled_for(&target, *state, "kernels/madd_f32").lanes, 8);
    // The vectorizer and the shuffle pass both move lanes between blocks by a shuffle of its own.
    static const char *const loops[] = {"idioms/narrow_i64_i32", "shuffle/reverse_in_two_steps"};
    for (size_t k = 0; k < VV_COUNT(loops); k++) {
        target.block_bytes = 16;
        uint32_t in_two_blocks = uses(compiled_for(&target, *state, loops[k]), VV_VEC_SHUFFLE);
        target.block_bytes = 32;
        assert_in_range(uses(compiled_for(&target, *state, loops[k]), VV_VEC_SHUFFLE), 1, in_two_blocks - 1);
    }
}

static void an_operation_is_used_only_where_it_is_legal(void **state) {
    static const struct {
        const char *loop;
        VvOpcode opcode;
    } cases[] = {{"kernels/dot_i16", VV_VEC_INT_DOT_PAIRS},   {"kernels/sad_u8", VV_VEC_UINT_SAD},
                 {"kernels/average_u8", VV_VEC_UINT_AVERAGE}, {"kernels/saturate_u8", VV_VEC_UINT_ADD_SAT},
                 {"kernels/max_i32", VV_VEC_INT_MAX},         {"kernels/clamp_f64", VV_VEC_FLOAT_MIN},
                 {"kernels/gray_u8", VV_VEC_UINT_NARROW_SAT}, {"idioms/count_f64", VV_VEC_FLOAT_LT},
                 {"idioms/avgdown_u8", VV_VEC_UINT_AVERAGE},  {"idioms/upper_u8", VV_VEC_UINT_MAX},
                 {"idioms/i64_f64", VV_VEC_FLOAT_SUB}};
    VvTarget target = *vv_target_of(&options);
    target.is_legal = all_but_one;
    target.expansion_of = no_expansion;
    for (size_t k = 0; k < VV_COUNT(cases); k++) {
        lacking = cases[k].opcode;
        assert_true(uses(compiled_for(vv_target_of(&options), *state, cases[k].loop), lacking));
        VvCompiled without = compiled_for(&target, *state, cases[k].loop);
        assert_true(without.lanes && !uses(without, lacking));
    }
}

static void its_costs_steer_the_vectorizer_and_the_scheduler(void **state) {
    VvTarget target = *vv_target_of(&options);
    uint32_t cycles = compiled_for(&target, *state, "shuffle/interleave").schedule.cycles_before;
    target.cost_of = slow_vectors;
    target.list_loop = slow_loads;
    shell_expect_part(compiled_for(&target, *state, "kernels/add_i8").reason, "unprofitable: ");
    assert_true(compiled_for(&target, *state, "shuffle/interleave").schedule.cycles_before > cycles + 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_followed),
        cmocka_unit_test(an_operation_is_used_only_where_it_is_legal),
        cmocka_unit_test(its_costs_steer_the_vectorizer_and_the_scheduler),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}

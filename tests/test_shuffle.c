// Shuffle recovery: each chain becomes one vec_shuffle, which is then proved and executed.
#include "support/passes.h"
#include "support/shell.h"

#include "ir/build.h"
#include "oracle/support/bits.h"
#include "text/text.h"

#include <string.h>

// Tests of many rounds release it after each.
static VvArena arena;

static uint32_t count_links(const VvTrace *trace) {
    static const VvOpcode links[] = {VV_VEC_PACK_I,   VV_VEC_PACK_F,   VV_VEC_UNPACK_I, VV_VEC_UNPACK_F,
                                     VV_VEC_EXPAND_I, VV_VEC_EXPAND_F, VV_VEC_BUILD,    VV_INT_SIGNEXT};
    uint32_t count = 0;
    for (size_t k = 0; k < VV_COUNT(links); k++)
        count += count_ops(trace, links[k]);
    return count;
}

// A loop that leaves at once unless its first input is set, with `result` as the exit's value.
static VvProgram *close_loop(VvBuilder b, VvRef result) {
    vv_add_guard(b, VV_GUARD_TRUE, 0, (VvEdge){.leaves = true, .arg_count = 1, .args = &result});
    VvRef next[] = {vv_add_int(b, 0), 2, 1};
    vv_add_jump(b, (VvEdge){.iterations = 1, .arg_count = 3, .args = next});
    VvProgram *program = VV_NEW(b.arena, VvProgram, 1);
    vv_add_trace(b.arena, program, b.trace);
    return program;
}

// Inputs 1 and 2 are the sources.
static VvBuilder open_loop(VvType source) {
    VvBuilder b = vv_build_trace(&arena, NULL);
    vv_add_input(b, VV_INT);
    vv_add_input(b, source);
    vv_add_input(b, source);
    return b;
}

// `lane` counts through both sources. A `count` of 0 asks for a scalar.
static VvRef extract(VvBuilder b, uint32_t lane, uint32_t count) {
    VvType from = vv_op(b.trace, 1)->type;
    VvType scalar = from.kind == VV_KIND_FLOAT ? VV_FLOAT : VV_INT;
    VvType type = count ? vv_vector_type(from.kind, from.lane_bytes, count) : scalar;
    return vv_append(b, vv_unpack_op(type, &(VvRef){1 + lane / from.lanes}, lane % from.lanes));
}

static VvRef insert(VvBuilder b, VvRef into, VvRef value, uint32_t at) {
    VvType type = vv_op(b.trace, into)->type;
    uint32_t count = vv_op(b.trace, value)->type.lanes;
    VvRef args[] = {into, value};
    return vv_append(b, (VvOp){.opcode = type.kind == VV_KIND_FLOAT ? VV_VEC_PACK_F : VV_VEC_PACK_I,
                               .type = type,
                               .arg_count = 2,
                               .args = args,
                               .imm = {at, count ? count : 1}});
}

static VvRef zeros(VvBuilder b, VvType type) {
    return vv_append(b, (VvOp){.opcode = type.kind == VV_KIND_FLOAT ? VV_VEC_F : VV_VEC_I, .type = type});
}

static void random_order(VvRandom *random, uint32_t *order, uint32_t count) {
    for (uint32_t k = 0; k < count; k++) {
        uint32_t other = vv_random_below(random, k + 1);
        order[k] = order[other];
        order[other] = k;
    }
}

static void expect_one_shuffle(VvProver *prover, const VvProgram *source, VvIsa isa) {
    VvOptions options = {.isa = isa, .passes = VV_PASS_SHUFFLE};
    const VvTrace *trace = judged(&arena, prover, source, &options, 2).program->traces.items[0];
    if (count_ops(trace, VV_VEC_SHUFFLE) != 1 || count_links(trace) != 0)
        fail_msg("not one shuffle:\n%s", vv_program_text(&arena, source));
}

static void every_chain_of_four_lanes(void **state) {
    static const VvType types[] = {{VV_KIND_INT, 4, 4}, {VV_KIND_FLOAT, 8, 4}, {VV_KIND_INT, 2, 4}};
    VvRandom random = {1};
    for (uint32_t pattern = 0; pattern < 8 * 8 * 8 * 8; pattern++) {
        VvType type = types[pattern % 3];
        VvBuilder b = open_loop(type);
        uint32_t order[4] = {0};
        random_order(&random, order, 4);
        VvRef chain = zeros(b, type);
        for (uint32_t k = 0; k < 4; k++)
            chain = insert(b, chain, extract(b, pattern >> 3 * order[k] & 7, 0), order[k]);
        expect_one_shuffle(*state, close_loop(b, chain), some_isa(vv_random_below(&random, 2)));
        vv_arena_release(&arena);
    }
    skip_without_avx2();
}

// One lane, perhaps disguised, or several at once.
static VvRef random_insert(VvBuilder b, VvRandom *random, VvRef chain, uint32_t at) {
    VvType from = vv_op(b.trace, 1)->type;
    uint32_t lane = vv_random_below(random, 2U * from.lanes);
    uint32_t form = vv_random_below(random, 6);
    if (form == 0) {
        uint32_t vacant = vv_op(b.trace, chain)->type.lanes - at;
        uint32_t left = from.lanes - lane % from.lanes;
        return insert(b, chain, extract(b, lane, 1 + vv_random_below(random, VV_MIN(left, vacant))), at);
    }
    VvRef value = extract(b, lane, 0);
    if (form == 1)
        value = vv_add1(b, VV_SAME_AS_I, value);
    if (form == 2) {
        value = vv_add1(b, VV_INT_SIGNEXT, value);
        vv_op(b.trace, value)->imm[0] = from.lane_bytes;
    }
    return insert(b, chain, value, at);
}

static void random_wider_chains(void **state) {
    VvRandom random = {2};
    for (uint32_t round = 0; round < 400; round++) {
        uint32_t bytes = 1U << vv_random_below(&random, 4);
        uint32_t most = VV_MAX_VECTOR_BYTES / bytes;
        VvType from = vv_vector_type(VV_KIND_INT, bytes, most >> vv_random_below(&random, 2));
        VvType to = round % 2 ? from : vv_vector_type(VV_KIND_INT, bytes, 1 + vv_random_below(&random, most));
        VvBuilder b = open_loop(from);
        VvRef chain = round % 4 == 1 ? 1 + vv_random_below(&random, 2) : zeros(b, to);
        uint32_t order[VV_MAX_VECTOR_BYTES] = {0};
        random_order(&random, order, to.lanes);
        // Fewer inserts than lanes leave a partial chain, and more overwrite some.
        for (uint32_t k = 1 + vv_random_below(&random, 2U * to.lanes); k-- > 0;)
            chain = random_insert(b, &random, chain, order[k % to.lanes]);
        expect_one_shuffle(*state, close_loop(b, chain), some_isa(vv_random_below(&random, 2)));
        vv_arena_release(&arena);
    }
    skip_without_avx2();
}

typedef struct Example {
    const char *what;
    const char *body; // defines v9 from v1, v2 and v3 [4xi32], v4 and v5 [8xi32], and v6 [8xi16]
    uint32_t shuffles;
    uint32_t links;
    const char *lanes; // how the last shuffle's text ends, or NULL
} Example;

#define TAKE(to, from, lane) "i" #to " = vec_unpack_i(v" #from ", " #lane ", 1)\n"
#define PUT(to, into, value, lane) "v" #to "[4xi32] = vec_pack_i(v" #into ", i" #value ", " #lane ", 1)\n"
#define ZEROS "v10[4xi32] = vec_i()\n"

// clang-format off
static const Example examples[] = {
    {"one insert into zeros", ZEROS TAKE(1, 1, 2) PUT(9, 10, 1, 3), 1, 0, "-1, -1, -1, 2)"},
    {"one insert of a plain scalar", ZEROS PUT(9, 10, 0, 3), 0, 1, NULL},
    {"an extract from zeros", ZEROS TAKE(1, 10, 0) PUT(9, 1, 1, 1), 1, 0, "0, -1, 2, 3)"},
    {"nothing but zeros", ZEROS TAKE(1, 10, 0) PUT(9, 10, 1, 1), 0, 1, "= vec_expand_i(0)"},
    {"four lanes from two vectors of eight",
     TAKE(1, 4, 7) TAKE(2, 5, 0) TAKE(3, 4, 1) TAKE(4, 5, 6) "v9[4xi32] = vec_build(i1, i2, i3, i4)\n",
     1, 0, "7, 8, 1, 14)"},
    {"sources of two widths", TAKE(1, 4, 7) TAKE(2, 4, 5) PUT(11, 1, 1, 0) PUT(9, 11, 2, 2), 1, 1,
     "15, 1, 13, 3)"},
    {"a source that is reassigned within the chain",
     ZEROS TAKE(1, 1, 0) "v1[4xi32] = vec_int_add(v2, v2)\n" TAKE(2, 1, 0) PUT(11, 10, 1, 0) PUT(9, 11, 2, 1),
     1, 0, "0, 4, -1, -1)"},
    {"an interleave, inserted backwards",
     ZEROS TAKE(1, 1, 0) TAKE(2, 2, 0) TAKE(3, 1, 1) TAKE(4, 2, 1)
     PUT(11, 10, 4, 3) PUT(12, 11, 3, 2) PUT(13, 12, 2, 1) PUT(9, 13, 1, 0), 1, 0, "0, 4, 1, 5)"},
    {"a broadcast lane", TAKE(1, 2, 3) "v9[4xi32] = vec_expand_i(i1)\n", 1, 0, "3, 3, 3, 3)"},
    {"an overwritten third source and scalar",
     TAKE(1, 3, 0) TAKE(2, 2, 0) PUT(11, 1, 1, 0) PUT(12, 11, 0, 1) PUT(13, 12, 2, 0) PUT(9, 13, 2, 1),
     1, 0, "4, 4, 2, 3)"},
    {"a tree of inserts",
     ZEROS TAKE(1, 1, 3) TAKE(2, 2, 2) PUT(11, 10, 1, 0) PUT(12, 11, 2, 1)
     "v9[4xi32] = vec_pack_i(v2, v12, 2, 2)\n", 1, 0, "4, 5, 3, 6)"},
    {"three sources", TAKE(1, 2, 0) TAKE(2, 3, 0) PUT(11, 1, 1, 1) PUT(12, 11, 2, 2) PUT(9, 12, 2, 3), 2, 0, NULL},
    {"a link and an extract with other users",
     TAKE(1, 2, 0) TAKE(2, 2, 3) PUT(11, 1, 1, 1) PUT(9, 11, 2, 2) "guard_false(i0) [v11, i2]\n", 2, 1, NULL},
    {"a sign extension that matters", TAKE(1, 2, 0) "i2 = int_signext(i1, 2)\n" PUT(9, 1, 2, 1), 0, 3, NULL},
    {"lanes of another size", TAKE(1, 6, 5) PUT(9, 1, 1, 1), 0, 2, NULL},
    {"shuffles that compose into one instruction",
     "v11[4xi32] = vec_shuffle(v1, v1, 1, 2, 3, 0)\nv9[4xi32] = vec_shuffle(v11, v11, 3, 6, -1, 0)\n",
     1, 0, "0, 3, -1, 1)"},
    {"a concatenation and a shuffle inside halves",
     "v11[8xi32] = vec_shuffle(v1, v2, 0, 1, 2, 3, 4, 5, 6, 7)\n"
     "v9[8xi32] = vec_shuffle(v11, v11, 1, 0, 3, 2, 5, 4, 7, 6)\n", 2, 0, NULL},
};
// clang-format on

static void particular_chains(void **state) {
    for (const Example *e = examples; e < examples + VV_COUNT(examples); e++) {
        const char *text =
            vv_arena_printf(&arena,
                            "[i0, v1[4xi32], v2[4xi32], v3[4xi32], v4[8xi32], v5[8xi32], v6[8xi16]]\n%s"
                            "guard_true(i0) [v9]\njump(0, v2, v3, v1, v5, v4, v6)\n",
                            e->body);
        VvOptions options = {.isa = some_isa(1), .passes = VV_PASS_SHUFFLE};
        const VvProgram *result = judged(&arena, *state, parsed(&arena, text), &options, 16).program;
        const char *printed = vv_program_text(&arena, result);
        if (count_ops(result->traces.items[0], VV_VEC_SHUFFLE) != e->shuffles ||
            count_links(result->traces.items[0]) != e->links || (e->lanes && !strstr(printed, e->lanes)))
            fail_msg("%s:\n%s", e->what, printed);
    }
}

// Each of the two is one instruction at both levels. Together they move bytes between blocks, which is one
// only with VBMI.
static void shuffles_compose_across_blocks_only_where_that_is_cheap(void **state) {
    const char *swapped = "";
    const char *reversed = "";
    for (int k = 0; k < 32; k++) {
        swapped = vv_arena_printf(&arena, "%s, %d", swapped, k ^ 16);
        reversed = vv_arena_printf(&arena, "%s, %d", reversed, k ^ 15);
    }
    const char *text =
        vv_arena_printf(&arena,
                        "[i0, v1[32xi8]]\nv2[32xi8] = vec_shuffle(v1, v1%s)\n"
                        "v3[32xi8] = vec_shuffle(v2, v2%s)\nguard_true(i0) [v3]\njump(0, v1)\n",
                        swapped, reversed);
    for (VvIsa isa = VV_ISA_AVX512; isa <= VV_ISA_AVX512_VBMI; isa++) {
        VvOptions options = {.isa = isa, .passes = VV_PASS_SHUFFLE};
        const VvProgram *result = judged(&arena, *state, parsed(&arena, text), &options, 4).program;
        assert_int_equal(count_ops(result->traces.items[0], VV_VEC_SHUFFLE), isa == VV_ISA_AVX512 ? 2 : 1);
    }
}

static void a_lane_number_must_be_a_literal(void **state) {
    (void)state;
    static const char text[] = "[i0, v1[4xi32]]\ni1 = vec_unpack_i(v1, i0, 1)\njump(i1, v1)\n";
    VvDiagnostic diagnostic = {0};
    assert_null(vv_parse_program(&arena, text, sizeof text - 1, &diagnostic));
    assert_int_equal(diagnostic.line, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(particular_chains),
        cmocka_unit_test(shuffles_compose_across_blocks_only_where_that_is_cheap),
        cmocka_unit_test(a_lane_number_must_be_a_literal),
        cmocka_unit_test(every_chain_of_four_lanes),
        cmocka_unit_test(random_wider_chains),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}

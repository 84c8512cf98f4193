// The scheduler: what moves, what stays, and that every result is proved and executed.
#include "support/passes.h"

#include "oracle/support/bits.h"
#include "reader/reader.h"
#include "tests/support/shell.h"

#include <string.h>

#define LOOP "[i0, i1, i2, i3, f4]\ni5 = int_lt(i0, i1)\nguard_true(i5) [i0]\n"
#define ITEM "f6 = getarrayitem_raw_f(i2, i0, descr=<ArrayF 8>)\n"
#define SLOW ITEM "f7 = float_truediv(f6, f4)\nf8 = float_sqrt(f7)\n"
#define FIRST_EXIT(values) "i20 = int_eq(i0, 5)\nguard_false(i20) [" values "]\n"
#define SECOND_EXIT(values) "i21 = float_lt(f6, f4)\nguard_false(i21) [" values "]\n"
#define NEXT "i30 = int_add(i0, 1)\njump(i30, i1, i2, i3, f4)\n"
#define STORE(base, index, value) "setarrayitem_raw(" base ", " index ", " value ", descr=<ArrayF 8>)\n"
#define TICKER(n) "i" #n " = getfield_raw_i(i3, descr=<FieldS pypysig_long_struct.c_value 0>)\n"

// Tests of many rounds release it after each.
static VvArena arena;

static VvOptions scheduling(bool sink_stores, unsigned budget) {
    return (VvOptions){
        .isa = some_isa(1), .passes = VV_PASS_SCHEDULE, .sink_stores = sink_stores, .lift_budget = budget};
}

static const char *unscheduled_text(const VvProgram *source, VvOptions options) {
    options.passes &= ~(unsigned)VV_PASS_SCHEDULE;
    return vv_program_text(&arena, vv_compile(&arena, source, &options).program);
}

// Also checks what holds of every report: the budget, the count of copies, and that no gain means no change.
static VvCompiled scheduled(VvProver *prover, const VvProgram *source, VvOptions options, uint32_t runs) {
    VvCompiled result = judged(&arena, prover, source, &options, runs);
    VvScheduleReport report = result.schedule;
    assert_in_range(report.cycles_after, 1, report.cycles_before);
    uint64_t allowed = (uint64_t)options.lift_budget * (report.cycles_before - report.cycles_after);
    assert_in_range(report.compensation_ops, report.sunk_ops, allowed);
    uint32_t copies = 0;
    VV_FOR_EACH (trace, result.program->traces)
        if ((*trace)->name && strcmp((*trace)->name, "compensation") == 0)
            copies += (*trace)->ops.count - (*trace)->input_count - count_ops(*trace, VV_CONST) - 1;
    assert_int_equal(copies, report.compensation_ops);
    if (report.cycles_after == report.cycles_before)
        assert_string_equal(vv_program_text(&arena, result.program), unscheduled_text(source, options));
    return result;
}

typedef struct Example {
    const char *what;
    const char *text;
    bool sink_stores;
    VvOpcode opcode;
    uint32_t hot;  // operations with that opcode that stay in the loop
    uint32_t cold; // and their copies in compensation code
} Example;

// clang-format off
static const Example examples[] = {
    {"work for one exit", LOOP SLOW FIRST_EXIT("f8") NEXT, false, VV_FLOAT_SQRT, 0, 1},
    {"one value live at two exits", LOOP SLOW FIRST_EXIT("f8, None, 7") SECOND_EXIT("f7, f8, f8") NEXT,
     false, VV_FLOAT_SQRT, 0, 2},
    {"work for a bridge",
     "trace 0:\n[i0, i1, i2, i3, f4]\ni5 = int_lt(i0, i1)\nguard_true(i5) [i0] -> exit 0\n" SLOW
     "i30 = int_add(i0, 1)\ni21 = float_lt(f6, f4)\nguard_false(i21) [i30, i1, i2, i3, f8] -> trace 1\n"
     "jump(i30, i1, i2, i3, f4) -> trace 0 after 1\n"
     "trace 1:\n[i0, i1, i2, i3, f4]\njump(i0, i1, i2, i3, f4) -> trace 0 after 1\n", false, VV_FLOAT_SQRT, 1, 0},
    {"work for the second exit only", LOOP SLOW FIRST_EXIT("i0") SECOND_EXIT("f8") NEXT, false, VV_FLOAT_SQRT, 0, 1},
    {"a store stays above exits", LOOP SLOW STORE("i3", "i0", "f8") FIRST_EXIT("i0") SECOND_EXIT("i0") NEXT,
     false, VV_SETARRAYITEM_RAW, 1, 0},
    {"a store sunk past two exits", LOOP SLOW STORE("i3", "i0", "f8") FIRST_EXIT("i0") SECOND_EXIT("i0") NEXT,
     true, VV_SETARRAYITEM_RAW, 1, 2},
    {"a store that a guard's load may read",
     LOOP SLOW STORE("i3", "i0", "f8") "i9 = getarrayitem_raw_i(i2, 0, descr=<ArrayS 8>)\nguard_true(i9) [i0]\n" NEXT,
     true, VV_SETARRAYITEM_RAW, 1, 0},
    {"a store that a class guard may read", LOOP SLOW STORE("i3", "i0", "f8") "guard_class(i2, i1) [i0]\n" NEXT,
     true, VV_SETARRAYITEM_RAW, 1, 0},
    {"an overwritten store", LOOP SLOW STORE("i3", "i0", "f8") FIRST_EXIT("i0") STORE("i3", "i0", "f6") SECOND_EXIT("i0") NEXT,
     true, VV_SETARRAYITEM_RAW, 1, 1},
    {"a store that is overwritten in part",
     LOOP SLOW STORE("i3", "0", "f8") "raw_store(i3, 0, i0, descr=<ArrayS 4>)\n" NEXT, true, VV_SETARRAYITEM_RAW, 1, 0},
    {"a store that a masked one may leave",
     LOOP SLOW STORE("i3", "0", "f8") "v9[1xi64] = vec_expand_i(i0)\nvec_masked_store(i3, 0, i0, v9, 1, 0, descr=<ArrayS 8>)\n"
     NEXT, true, VV_SETARRAYITEM_RAW, 1, 0},
    {"a load for an exit", LOOP SLOW FIRST_EXIT("f8") NEXT, false, VV_GETARRAYITEM_RAW_F, 0, 1},
    {"a load that a store may overwrite", LOOP SLOW STORE("i3", "i0", "f4") FIRST_EXIT("f8") NEXT,
     false, VV_GETARRAYITEM_RAW_F, 1, 0},
    {"a load next to a store", LOOP SLOW "i9 = int_add(i0, 1)\n" STORE("i2", "i9", "f4") FIRST_EXIT("f8") NEXT,
     false, VV_GETARRAYITEM_RAW_F, 0, 1},
    {"a load that a store overlaps by a byte",
     LOOP SLOW "i9 = int_lshift(i0, 3)\ni10 = int_sub(i9, 7)\nraw_store(i2, i10, i0, descr=<ArrayS 8>)\n"
     FIRST_EXIT("f8") NEXT, false, VV_GETARRAYITEM_RAW_F, 1, 0},
    {"a load past a store to a field", LOOP SLOW "setfield_gc(i3, i0, descr=<FieldS a.x 8>)\n" FIRST_EXIT("f8") NEXT,
     false, VV_GETARRAYITEM_RAW_F, 0, 1},
    {"a field that another object may share",
     LOOP "i6 = getfield_gc_i(i2, descr=<FieldS a.x 8>)\nsetfield_gc(i3, i0, descr=<FieldS a.x 8>)\n"
     FIRST_EXIT("i6") NEXT, false, VV_GETFIELD_GC_I, 1, 0},
    {"a ticker read for an exit", LOOP SLOW TICKER(9) FIRST_EXIT("f8, i9") NEXT, false, VV_GETFIELD_RAW_I, 1, 0},
    {"vector unpacks for an exit",
     LOOP "v6[4xi32] = vec_load_i(i2, i0, 16, 0, descr=<ArrayS 4>)\nv7[4xi32] = vec_int_add(v6, v6)\n"
     "i8 = vec_unpack_i(v7, 1, 1)\ni9 = vec_unpack_i(v7, 3, 1)\nvec_guard_true(v6) [i8, i9]\n"
     "vec_store(i3, i0, v7, 16, 0, descr=<ArrayS 4>)\n" NEXT, false, VV_VEC_UNPACK_I, 0, 2},
    {"swapped loop variables",
     "[i0, f1, f2, i3, i4]\nf5 = float_truediv(f1, f2)\nguard_true(i0) [f2, f1, f5, i4, i3]\n"
     "i6 = int_sub(i0, 1)\njump(i6, f2, f1, i4, i3)\n", false, VV_FLOAT_DIV, 0, 1},
    {"reassigned names",
     LOOP "i0 = int_add(i0, 1)\n" ITEM "f6 = float_truediv(f6, f4)\n" FIRST_EXIT("i0, f6") "i0 = int_add(i0, 1)\n"
     "f6 = float_truediv(f6, f4)\n" "i21 = int_eq(i0, 8)\nguard_false(i21) [i0, f6]\njump(i0, i1, i2, i3, f4)\n",
     false, VV_FLOAT_DIV, 0, 3},
};
// clang-format on

static void what_moves_and_what_stays(void **state) {
    for (const Example *e = examples; e < examples + VV_COUNT(examples); e++) {
        const VvProgram *source = parsed(&arena, e->text);
        const VvProgram *result = scheduled(*state, source, scheduling(e->sink_stores, 8), 128).program;
        uint32_t cold = 0;
        for (uint32_t k = 1; k < result->traces.count; k++)
            cold += count_ops(result->traces.items[k], e->opcode);
        if (count_ops(result->traces.items[0], e->opcode) != e->hot || cold != e->cold)
            fail_msg("%s:\n%s", e->what, vv_program_text(&arena, result));
        assert_int_equal(scheduled(*state, source, scheduling(e->sink_stores, 0), 8).program->traces.count,
                         source->traces.count);
    }
}

// Each iteration divides its item by 2 in place, so a store that is lost or done twice shows.
static void a_sunk_store_happens_once_on_each_path(void **state) {
    static const char text[] =
        "[i0, i1, i2, i3, i4]\ni5 = int_lt(i0, i1)\nguard_true(i5) [i0]\n" ITEM
        "f7 = float_truediv(f6, 2.0)\n" STORE(
            "i2", "i0",
            "f7") "i8 = int_eq(i0, i3)\nguard_false(i8) [i0]\ni9 = int_eq(i0, i4)\nguard_false(i9) [i0]\n"
                  "i10 = int_add(i0, 1)\njump(i10, i1, i2, i3, i4)\n";
    enum { ITEMS = 4, STOP = 2, NEVER = 9 };
    VvCompiled result = scheduled(*state, parsed(&arena, text), scheduling(true, 8), 32);
    assert_int_equal(result.program->traces.count, 3);
    for (uint32_t k = 0; k < 3; k++)
        assert_int_equal(count_ops(result.program->traces.items[k], VV_SETARRAYITEM_RAW), 1);
    for (int64_t exit = 0; exit < 3; exit++) {
        double items[ITEMS] = {8, 8, 8, 8};
        uint64_t inputs[] = {0, ITEMS, (uintptr_t)items, exit == 1 ? STOP : NEVER, exit == 2 ? STOP : NEVER};
        uint64_t index = 0;
        void *entry = vv_map_code(&result.code);
        assert_non_null(entry);
        int64_t taken = ((VvEntry *)entry)(inputs, &index);
        vv_unmap_code(entry, result.code.size);
        assert_int_equal(taken, exit);
        assert_int_equal(index, exit ? STOP : ITEMS);
        for (uint32_t k = 0; k < ITEMS; k++)
            assert_true(items[k] == (k <= index ? 4 : 8));
    }
}

static const char *repeated(const char *text, uint32_t count) {
    size_t length = strlen(text);
    char *result = VV_NEW(&arena, char, length *count + 1);
    for (size_t k = 0; k < length * count; k++)
        result[k] = text[k % length];
    return result;
}

static void the_budget_keeps_cheap_work_of_many_exits(void **state) {
    const VvProgram *source =
        parsed(&arena, vv_arena_printf(&arena, LOOP SLOW FIRST_EXIT("f8") "i9 = int_xor(i0, i1)\n%s" NEXT,
                                       repeated("guard_true(i3) [i9]\n", 100)));
    const VvTrace *tight = scheduled(*state, source, scheduling(false, 1), 8).program->traces.items[0];
    assert_int_equal(count_ops(tight, VV_FLOAT_SQRT), 0);
    assert_int_equal(count_ops(tight, VV_INT_XOR), 1);
    const VvTrace *loose = scheduled(*state, source, scheduling(false, 100), 8).program->traces.items[0];
    assert_int_equal(count_ops(loose, VV_INT_XOR), 0);
}

static void copies_stay_linear_with_an_exit_after_each_step(void **state) {
    (void)state;
    enum { STEPS = 5000 };
    const char *steps = repeated("f6 = float_truediv(f6, f4)\nguard_true(i3) [f6]\n", STEPS);
    VvOptions options = scheduling(true, UINT32_MAX);
    VvCompiled result =
        vv_compile(&arena, parsed(&arena, vv_arena_printf(&arena, LOOP ITEM "%s" NEXT, steps)), &options);
    assert_in_range(result.schedule.compensation_ops, 1, 20 * STEPS);
}

static void long_chains_are_interleaved_and_tests_stay_with_their_guards(void **state) {
    const char *text =
        vv_arena_printf(&arena,
                        LOOP "f6 = float_neg(f4)\nf7 = float_abs(f4)\n%s"
                             "i8 = int_add_ovf(i0, i3)\nguard_no_overflow() [i0]\n" SECOND_EXIT(
                                 "i8") "%s"
                                       "f4 = float_sub(f6, f7)\n" NEXT,
                        repeated("f6 = float_mul(f6, f4)\n", 40), repeated("f7 = float_add(f7, f4)\n", 40));
    const VvTrace *trace =
        scheduled(*state, parsed(&arena, text), scheduling(false, 0), 32).program->traces.items[0];
    uint32_t changes = 0;
    for (VvRef ref = 1; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        changes += op->opcode == VV_FLOAT_ADD && vv_op(trace, ref - 1)->opcode == VV_FLOAT_MUL;
        if (vv_op_class(op->opcode) == VV_CLASS_GUARD)
            assert_int_equal(op->args[0], ref - 1);
    }
    assert_true(changes >= 10);
}

// The second chain starts from a load that must stay below the exits, so it can only overlap the first if
// that moves down too.
static void hot_work_is_sunk_past_two_exits(void **state) {
    const char *text = vv_arena_printf(
        &arena,
        LOOP ITEM "f7 = float_neg(f6)\n%s" FIRST_EXIT("f7") SECOND_EXIT(
            "f7") "f8 = getarrayitem_raw_f(i3, i0, descr=<ArrayF 8>)\n%sf4 = float_sub(f7, f8)\n" NEXT,
        repeated("f7 = float_mul(f7, f6)\n", 40), repeated("f8 = float_add(f8, f4)\n", 40));
    const VvProgram *source = parsed(&arena, text);
    const VvProgram *lifted = scheduled(*state, source, scheduling(false, 4), 64).program;
    assert_int_equal(lifted->traces.count, 3);
    assert_int_equal(count_ops(lifted->traces.items[0], VV_FLOAT_MUL), 40);
    for (uint32_t k = 1; k < 3; k++)
        assert_in_range(count_ops(lifted->traces.items[k], VV_FLOAT_MUL), 30, 40);
    VvScheduleReport unlifted = scheduled(*state, source, scheduling(false, 0), 8).schedule;
    assert_int_equal(unlifted.cycles_after, unlifted.cycles_before);
}

static uint32_t most_floats_alive(const VvTrace *trace) {
    bool *is_live = VV_NEW(&arena, bool, trace->ops.count);
    uint32_t live = 0;
    uint32_t most = 0;
    for (VvRef ref = trace->ops.count; ref-- > 0;) {
        const VvOp *op = vv_op(trace, ref);
        live -= is_live[ref];
        for (uint32_t k = 0; k < op->arg_count; k++) {
            if (vv_op(trace, op->args[k])->type.kind == VV_KIND_FLOAT && !is_live[op->args[k]]) {
                is_live[op->args[k]] = true;
                most = ++live > most ? live : most;
            }
        }
    }
    return most;
}

static void hoisting_stops_at_the_last_register(void **state) {
    const char *terms = repeated(ITEM "f7 = float_truediv(f6, f4)\nf9 = float_add(f9, f7)\n", 40);
    const char *text =
        vv_arena_printf(&arena, LOOP "f9 = float_neg(f4)\n%s" STORE("i3", "i0", "f9") NEXT, terms);
    VvCompiled result = scheduled(*state, parsed(&arena, text), scheduling(false, 4), 8);
    assert_true(result.schedule.cycles_after < result.schedule.cycles_before / 2);
    assert_in_range(most_floats_alive(result.program->traces.items[0]), 4, 15);
}

// Few names and few addresses, so that values are shared and accesses collide.
static const char *random_line(VvRandom *random) {
    static const char *const bases[] = {"i2", "i2", "i3"};
    static const char *const operations[] = {"truediv", "truediv", "add", "mul"};
    uint32_t x = 10 + vv_random_below(random, 5);
    uint32_t y = 10 + vv_random_below(random, 5);
    uint32_t z = 10 + vv_random_below(random, 5);
    uint32_t offset = 4 * vv_random_below(random, 5);
    const char *base = VV_PICK(random, bases);
    switch (vv_random_below(random, 11)) {
    case 0: return vv_arena_printf(&arena, "f%u = raw_load_f(%s, %u, descr=<ArrayF 8>)\n", x, base, offset);
    case 1:
    case 2: return vv_arena_printf(&arena, "raw_store(%s, %u, f%u, descr=<ArrayF 8>)\n", base, offset, x);
    case 3: return vv_arena_printf(&arena, "f%u = getfield_gc_f(p%u, descr=<FieldF a.x 8>)\n", x, 5 + y % 2);
    case 4: return vv_arena_printf(&arena, "setfield_gc(p%u, f%u, descr=<FieldF a.x 8>)\n", 5 + y % 2, x);
    case 5: return vv_arena_printf(&arena, "i7 = int_eq(i0, %u)\nguard_false(i7) [f%u, f%u]\n", offset, x, y);
    case 6: return vv_arena_printf(&arena, "i7 = float_lt(f%u, f4)\nguard_false(i7) [i7, f%u]\n", x, y);
    default:
        return vv_arena_printf(&arena, "f%u = float_%s(f%u, f%u)\n", x, VV_PICK(random, operations), y, z);
    }
}

static void random_loops(void **state) {
    enum { ROUNDS = 400 };
    VvRandom random = {3};
    uint32_t lifted = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        const char *text =
            "[i0, i1, i2, i3, f4, p5, p6, f10, f11]\ni7 = int_lt(i0, i1)\nguard_true(i7) [f10]\n"
            "f12 = float_neg(f4)\nf13 = float_sqrt(f10)\nf14 = float_abs(f11)\n";
        for (uint32_t k = 4 + vv_random_below(&random, round % 8 < 2 ? 120 : 12); k-- > 0;)
            text = vv_arena_printf(&arena, "%s%s", text, random_line(&random));
        text = vv_arena_printf(&arena, "%si0 = int_add(i0, 1)\njump(i0, i1, i2, i3, f4, p6, p5, f11, f10)\n",
                               text);
        VvOptions options = scheduling(round % 2, vv_random_below(&random, 6));
        lifted += scheduled(*state, parsed(&arena, text), options, 16).schedule.sunk_ops != 0;
        vv_arena_release(&arena);
    }
    assert_true(lifted > ROUNDS / 4);
}

static void schedule_file(VvProver *prover, const char *path) {
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    VvReader *reader = vv_open_reader(&arena, file);
    for (VvLoop loop; vv_read_loop(reader, &arena, &loop);) {
        assert_non_null(loop.program);
        for (int sinks = 0; sinks < 2 && !vv_first_unmodelled(loop.program); sinks++)
            scheduled(prover, loop.program, scheduling(sinks, 4), 8);
    }
    assert_int_equal(fclose(file), 0);
    vv_arena_release(&arena);
}

static void kernels_and_real_loops(void **state) {
    const char *patterns[] = {"corpus/kernels/*.trace", "corpus/schedule/*.trace", "corpus/pypy/loops/*.log"};
    for (size_t k = 0; k < VV_COUNT(patterns); k++)
        for (char **path = shell_files(patterns[k]); *path; path++)
            schedule_file(*state, *path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_moves_and_what_stays),
        cmocka_unit_test(a_sunk_store_happens_once_on_each_path),
        cmocka_unit_test(the_budget_keeps_cheap_work_of_many_exits),
        cmocka_unit_test(copies_stay_linear_with_an_exit_after_each_step),
        cmocka_unit_test(long_chains_are_interleaved_and_tests_stay_with_their_guards),
        cmocka_unit_test(hot_work_is_sunk_past_two_exits),
        cmocka_unit_test(hoisting_stops_at_the_last_register),
        cmocka_unit_test(random_loops),
        cmocka_unit_test(kernels_and_real_loops),
    };
    return cmocka_run_group_tests(tests, start_prover, stop_prover);
}

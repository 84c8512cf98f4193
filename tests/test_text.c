// The syntax of traces and programs.
#include "ir/verify.h"
#include "tests/support/passes.h"
#include "tests/support/shell.h"
#include "text/text.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static VvArena arena;

static VvProgram *parse(const char *text) {
    return parsed(&arena, text);
}

// Also checks that the printed text is a fixed point.
static const char *reprinted(const char *text) {
    const char *printed = vv_program_text(&arena, parse(text));
    assert_string_equal(vv_program_text(&arena, parse(printed)), printed);
    return printed;
}

static const char program_text[] = "trace 0 entry:\n"
                                   "  [i0, p1, f2]\n"
                                   "  v3[4xf64] = vec_expand_f(rounded(0.333333, 7))\n"
                                   "  guard_nonnull(p1) [i0, None, 1.5] -> exit 3\n"
                                   "  jump(i0, p1, f2, v3) -> trace 1\n"
                                   "\n"
                                   "trace 1:\n"
                                   "  [i0, p1, f2, v3[4xf64]]\n"
                                   "  i4 = int_add_ovf(i0, -9223372036854775808)\n"
                                   "  v5[4xf64] = vec_load_f(p1, i0, 8, -16, descr=<ArrayF 8>)\n"
                                   "  guard_no_overflow(i4) [i0, p1, f2] -> trace 0 after 2\n"
                                   "  v6[3xf64] = vec_shuffle(v5, v3, 7, -1, 0)\n"
                                   "  i7 = getfield_gc_i(p1, descr=<FieldU a.b c 24 pure>)\n"
                                   "  jump(v6, ConstPtr(null), nan(0xfff0000000000001)) -> exit 0 after 4\n"
                                   "witness:\n"
                                   "  [i0, p1, f2, v3[4xf64]]\n"
                                   "  v4[4xf64] = vec_expand_f(f2)\n"
                                   "  assume_equal(v3, v4)\n"
                                   "  assume(i0)\n"
                                   "  jump(i0, p1, f2)\n";

static void a_program_keeps_its_text_and_means_what_it_says(void **state) {
    (void)state;
    assert_string_equal(reprinted(program_text), program_text);
    const VvProgram *program = parse(program_text);
    const VvTrace *second = program->traces.items[1];
    assert_string_equal(program->traces.items[0]->name, "entry");
    assert_int_equal(vv_op(program->traces.items[0], 3)->imm[1], 7);
    assert_true(vv_jump_of(second)->edge->leaves);
    assert_int_equal(vv_jump_of(second)->edge->iterations, 4);
    assert_int_equal(vv_op(second, vv_jump_of(second)->edge->args[2])->imm[0], 0xFFF0000000000001);
    assert_int_equal(second->witness->input_count, 4);
}

static void other_spellings_become_the_canonical_one(void **state) {
    (void)state;
    static const char *const pairs[][2] = {
        {"[i0,i1]\ni0=int_add(i0,0x10) # again\ni0 = int_mul(i0, i0)\nguard_true(i0)\njump(i1,i0)",
         "[i0, i1]\ni2 = int_add(i0, 16)\ni3 = int_mul(i2, i2)\nguard_true(i3) []\njump(i1, i3)\n"},
        {"[p0]\ni1 = instance_ptr_eq(p0, ConstPtr(ptr1))\nguard_class(p0, ConstClass(A.b)) [ConstPtr(ptr1)]\n"
         "i2 = getfield_raw_i(1234, descr=<FieldS pypysig_long_struct.c_value 0>)\njump(NULL)",
         "[p0, p1, i2, i3]\ni4 = int_eq(p0, p1)\nguard_class(p0, i2) [p1]\n"
         "i5 = getfield_raw_i(i3, descr=<FieldS pypysig_long_struct.c_value 0>)\n"
         "jump(ConstPtr(null), p1, i2, i3)\n"},
        {"[f0]\ndebug_merge_point(0, 0, 'it's #1 (')\n"
         "f1 = call_f(ConstClass(sqrt), f0, descr=<Callf 8 f EF=0 OS=100>)\njump(f1)",
         "[f0]\nf1 = float_sqrt(f0)\njump(f1)\n"},
        {"[p0, i1]\nv2 = vec_getarrayitem_gc_i(p0, i1, descr=int16arraydescr)\nguard_true(v2) []\n"
         "vec_raw_store(p0, i1, v2, descr=short)\nf3 = getarrayitem_raw(p0, i1, descr=double)\njump(p0, i1)",
         "[p0, i1]\nv2[8xi16] = vec_load_i(p0, i1, 2, 16, descr=<ArrayS 2>)\nvec_guard_true(v2) []\n"
         "vec_store(p0, i1, v2, 1, 0, descr=<ArrayS 2>)\nf3 = getarrayitem_raw_f(p0, i1, descr=<ArrayF 8>)\n"
         "jump(p0, i1)\n"},
        {"[p0]\nguard_class(p0, <AddressAsInt * struct A_vtable { super=... }>) []\n"
         "guard_not_invalidated(, descr=<Guard0x4>) []\njump(p0)",
         "[p0, i1]\nguard_class(p0, i1) []\nguard_not_invalidated() []\njump(p0, i1)\n"},
        {"[]\nlabel(i7)\njump(i7)", "[i0]\njump(i0)\n"},
        {"[i0, i1, i2]\nlabel(i2, i0)\ni3 = int_add(i0, i1)\njump(i3, 5)",
         "[i0, i1, i2]\ni3 = int_add(i0, i1)\njump(5, i1, i3)\n"},
        {"[i0, i1]\nguard_true(i0) []\ni2 = int_neg(i1)\nlabel(i0, descr=TargetToken(1))\ni3 = int_add(i0, "
         "i2)\n"
         "label(i3, descr=TargetToken(2))\nguard_true(i3) [i2]\njump(i3, descr=TargetToken(1))",
         "trace 0 preamble:\n  [i0, i1]\n  guard_true(i0) [] -> exit 0\n  i2 = int_neg(i1)\n"
         "  jump(i0, i2) -> trace 1\n\ntrace 1 loop:\n  [i0, i1]\n  i2 = int_add(i0, i1)\n"
         "  guard_true(i2) [i1] -> exit 1\n  jump(i2, i1) -> trace 1 after 1\n"},
    };
    for (size_t k = 0; k < VV_COUNT(pairs); k++)
        assert_string_equal(reprinted(pairs[k][0]), pairs[k][1]);
}

static const char *error_in(const char *text) {
    VvDiagnostic d;
    assert_null(vv_parse_program(&arena, text, strlen(text), &d));
    return vv_arena_printf(&arena, "%u:%u: %s", d.line, d.column, d.message);
}

static const char *field_store(const char *descr) {
    return vv_arena_printf(&arena, "[p0]\nsetfield_gc(p0, p0, descr=%s)\njump(p0)\n", descr);
}

static void a_field_may_give_its_size(void **state) {
    (void)state;
    static const struct {
        const char *written;
        const char *printed;
        int size; // 0 if it is not given
    } fields[] = {
        {"<FieldU T.flag 64 size=1>", "<FieldU T.flag 64 size=1>", 1},
        {"<FieldS T.x 66 pure size=2>", "<FieldS T.x 66 size=2 pure>", 2},
        {"<FieldS T.x 68 size=4 pure>", "<FieldS T.x 68 size=4 pure>", 4},
        {"<FieldP T.p 8 size=8>", "<FieldP T.p 8 size=8>", 8},
        {"valuedescr", "<FieldS valuedescr 8 size=8>", 8},
        {"<FieldU T.flag 64>", "<FieldU T.flag 64>", 0},
        {"<FieldU T size=1 64>", "<FieldU T size=1 64>", 0},
    };
    for (size_t k = 0; k < VV_COUNT(fields); k++) {
        const VvDescr *descr = vv_op(parse(field_store(fields[k].written))->traces.items[0], 1)->descr;
        assert_int_equal(descr->is_sized, fields[k].size != 0);
        assert_int_equal(descr->size, fields[k].size ? fields[k].size : 8);
        assert_string_equal(reprinted(field_store(fields[k].written)), field_store(fields[k].printed));
    }
    static const char *const wrong[] = {
        "<FieldU a 8 size=3>", "<FieldU a 8 size=0>", "<FieldS a 8 size=18>",      "<FieldS a 8 size=>",
        "<FieldF a 8 size=4>", "<FieldP a 8 size=4>", "<FieldS a 8 size=1 size=2>"};
    for (size_t k = 0; k < VV_COUNT(wrong); k++)
        shell_expect_part(error_in(field_store(wrong[k])), "2:27: a field has one size");
}

static const char *item_store(const char *descr) {
    return vv_arena_printf(&arena, "[p0]\nsetarrayitem_gc(p0, 0, p0, descr=%s)\njump(p0)\n", descr);
}

static void old_and_untranslated_descrs_are_read_or_explained(void **state) {
    (void)state;
    static const char *const arrays[][2] = {
        {"<SignedArrayDescr>", "<ArrayS 8>"},
        {"<GcPtrArrayDescr>", "<ArrayP 8>"},
        {"<FloatArrayNoLengthDescr>", "<ArrayF 8>"},
        {"<SHORTArrayNoLengthDescr>", "<ArrayS 2>"},
        {"ArrayDescr(<GcArray of Char >)", "<ArrayU 1>"},
        {"ArrayDescr(<Array of SingleFloat {'nolength': True} >)", "<ArrayU 4>"},
        {"ArrayDescr(<GcArray of * GcStruct object { typeptr } >)", "<ArrayP 8>"},
        {"ArrayDescr(<GcArray of * GCREF (gcopaque) >)", "<ArrayP 8>"},
        {"ArrayDescr(<GcArray of * Array of Char {'nolength': True}  >)", "<ArrayU 8>"},
    };
    for (size_t k = 0; k < VV_COUNT(arrays); k++)
        assert_string_equal(reprinted(item_store(arrays[k][0])), item_store(arrays[k][1]));
    assert_string_equal(reprinted(field_store("<BoolFieldDescr T.flag 17>")),
                        field_store("<FieldU T.flag 17 size=1>"));

    shell_expect_part(error_in(item_store("<UniCharArrayDescr>")), "does not give the size");
    shell_expect_part(error_in(item_store("ArrayDescr(<GcArray of entry { key: Signed } >)")),
                      "does not give the size");
    shell_expect_part(error_in(item_store("<ArrayS <ItemOffset <Signed> 1>>")), "untranslated PyPy");
    shell_expect_part(error_in(field_store("FieldDescr(<GcStruct T { super, inst_x }>, 'inst_x')")),
                      "untranslated PyPy");
    shell_expect_part(error_in(field_store("<Descr \"8, 'i', 'inst_x'\">")), "untranslated PyPy");
}

static void odd_characters_are_read_as_they_look_or_named(void **state) {
    (void)state;
    assert_string_equal(
        reprinted("[p0]\n\u00A0set\u00ADarrayitem_gc(p0,\u202F0, p\u200B0, descr=<ArrayS\u00A08>)\n"
                  "jump(p0)\u3000# \u2212"),
        item_store("<ArrayS 8>"));
    static const char *const cases[][2] = {
        {"[i0]\njump(\u22121)", "2:6: expected an operand; this line has the character U+2212"},
        {"[i0]\njump(-\uFF11)", "U+FF11"},
        {"[i0]\nj\u0443mp(i0)", "U+0443"},
        {"[i0]\njump(i0)\u200E", "U+200E"},
        {"[i0]\njump(\U0001D456)", "U+1D456"},
        {"[i0]\njump(\vi0)", "U+000B"},
        {"\uFEFF[i0]\r\n\r\r\n#\r#\njump(\vi0)", "4:6: expected an operand"},
        {"[i0]\r#\r\rjump(\vi0)", "4:6: expected an operand"},
        {"[i0]\njump(\xA0i0)", "the byte 0xA0"},
    };
    for (size_t k = 0; k < VV_COUNT(cases); k++)
        shell_expect_part(error_in(cases[k][0]), cases[k][1]);
    shell_expect_part(error_in(item_store("<\u0410rrayS 8>")), "U+0410");
}

#define TICKER "descr=<FieldS pypysig_long_struct.c_value 0>)\n"

static void the_ticker_is_read_and_stored_through_one_input(void **state) {
    (void)state;
    assert_string_equal(
        reprinted("[i0]\nsetfield_raw(0x1000, 4096, " TICKER "i1 = getfield_raw_i(4096, " TICKER "jump(i1)"),
        "[i0, i1]\nsetfield_raw(i1, 4096, " TICKER "i2 = getfield_raw_i(i1, " TICKER "jump(i2, i1)\n");
    assert_string_equal(reprinted("[]\nsetfield_raw(4096, 1, " TICKER "jump()"),
                        "[i0]\nsetfield_raw(i0, 1, " TICKER "jump(i0)\n");
    const char *other = "[]\nsetfield_raw(4096, 1, descr=<FieldS counter.c_value 0>)\njump()\n";
    assert_string_equal(reprinted(other), other);
}

static void vector_types_follow_from_operands_and_uses(void **state) {
    (void)state;
    const char *text = reprinted("[i0, v1]\n"
                                 "v2 = vec_expand_i(3)\n"
                                 "v3 = vec_load_i(i0, 0, 2, 0, descr=<ArrayS 2>)\n"
                                 "v4[2xf64] = vec_int_add(v2, v3)\n"
                                 "v5 = vec_load_i(i0, 0, 4, 0, descr=<ArrayU 4>)\n"
                                 "v6 = vec_unpack_i(v5, 2, 2)\n"
                                 "v7 = vec_cast_singlefloat_to_float(v6)\n"
                                 "v8 = vec_cast_float_to_singlefloat(v7)\n"
                                 "v9 = vec_pack_i(v8, v8, 2, 2)\n"
                                 "v10 = vec_i()\n"
                                 "vec_store(i0, 0, v10, 1, 0, descr=<ArrayS 1>)\n"
                                 "v11[8xi32] = vec_load_i(i0, 0, 4, 0, descr=<ArrayS 4>)\n"
                                 "v12 = vec_expand_i(1)\n"
                                 "v13 = vec_int_mul(v12, v11)\n"
                                 "jump(i0, v4)");
    static const char *const types[] = {"v1[8xi16]", "v2[8xi16]", "v4[8xi16]",  "v6[2xi32]",  "v7[2xf64]",
                                        "v8[2xi32]", "v9[4xi32]", "v10[16xi8]", "v12[8xi32]", "v13[8xi32]"};
    for (size_t k = 0; k < VV_COUNT(types); k++)
        shell_expect_part(text, types[k]);
}

static void unmodelled_operations_parse_and_their_guards_count(void **state) {
    (void)state;
    const char *text = "[i0]\ni1 = call_may_force_i(5, i0, descr=<Calli 8 i EF=7>)\nguard_not_forced() [i0]\n"
                       "guard_true(i1) []\njump(i1)\n";
    assert_string_equal(reprinted(text), text);
    const VvProgram *program = parse(text);
    const VvTrace *trace = program->traces.items[0];
    assert_string_equal(vv_first_unmodelled(program)->name, "call_may_force_i");
    assert_int_equal(vv_op(trace, trace->ops.count - 2)->edge->target, 1);
    assert_string_equal(vv_first_unmodelled(parse("[i0]\nfinish(i0)"))->name, "finish");
}

static void errors_point_at_their_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"[i0]\ni1 = int_ad(i0, 1)\njump(i1)", "2:6: unknown operation 'int_ad'; did you mean 'int_add'?"},
        {"[i0]\ni1 = int_add(i0, i9)\njump(i1)", "2:18: 'i9' is not defined"},
        {"[i0]\ni1 = int_add(i0)\njump(i1)", "2:6: int_add takes 2 operands, not 1"},
        {"[i0]\nf1 = float_neg(i0)\njump(i0)", "2:16: float_neg needs a float"},
        {"[i0]\nf1 = int_neg(i0)\njump(i0)", "2:6: the result must be an integer"},
        {"[i0]\ni1 = int_add(i0, 18446744073709551616)\njump(i1)", "2:18: this integer does not fit"},
        {"[i0]\ni1 = int_add(i0, 1\njump(i1)", "2:19: expected ',' or ')'"},
        {"[i0]\ni1 = int_signext(i0, i0)\njump(i1)", "2:22: expected an integer constant"},
        {"[i0]\ni1 = int_neg(?)\njump(i1)", "2:14: '?' stands for"},
        {"[i0]\ni1 = int_neg(None)\njump(i1)", "2:14: None may stand only"},
        {"[i0]\ni1 = raw_load_i(i0, 0, descr=<ArrayS 3>)\njump(i1)", "2:30: expected an array descr"},
        {"[i0]\ni1 = int_neg(i0)\nguard_no_overflow() []\njump(i1)", "3:1: an overflow guard must follow"},
        {"[i0]\ni1 = int_neg(i0) [i0]\njump(i1)", "2:18: only a guard has"},
        {"[i0]\njump(, i0)", "2:6: expected an operand"},
        {"[i0]\njump(<AddressAsInt * array [ 0, 0 ]>)", "2:6: expected an operand; an untranslated PyPy"},
        {"[i0, i0]\njump(i0, i0)", "1:6: 'i0' is named twice"},
        {"[x]\njump(x)", "1:2: a name begins with its type"},
        {"[v0[9xi64]]\njump(v0)", "1:4: a vector has lanes"},
        {"[i0]\njump(i0, i0)", "2:1: the jump passes 2 values, and line 1 takes 1"},
        {"[i0]\njump(1.5)", "2:1: a value differs in type"},
        {"[i0]\ni1 = int_neg(i0)", "2:17: the trace ends without a jump"},
        {"[i0]\njump(i0)\ni1 = int_neg(i0)", "3:1: nothing may follow the jump"},
        {"i1 = int_neg(1)\njump()", "1:1: a trace begins with its inputs"},
        {"[i0]\nlabel(i0, descr=TargetToken(1))\njump(i0, descr=TargetToken(2))",
         "3:16: no label has this token"},
        {"trace 0:\n[i0]\njump(i0)", "3:9: expected '-> exit N'"},
        {"trace 0:\n[i0]\njump(i0) -> trace 1", "3:1: there is no such trace"},
        {"trace 1:\n[i0]\njump(i0) -> trace 1", "1:1: expected trace 0"},
        {"", "1:1: there is no trace"},
    };
    for (size_t k = 0; k < VV_COUNT(cases); k++)
        shell_expect_part(error_in(cases[k][0]), cases[k][1]);
}

static void check_float_round_trips(void) {
    static const uint64_t masks[] = {UINT64_MAX, 0xFFF0000000000000, 0x800FFFFFFFFFFFFF, 0x8000000000000000};
    VvRandom random = {1};
    for (int round = 0; round < 4000; round++, vv_arena_release(&arena)) {
        uint64_t bits = (vv_random(&random) & masks[round % 4]) | (round % 7 ? 0 : 0x7FF0000000000000);
        VvProgram *program = parse("[f0]\njump(1.5)");
        assert_int_equal(vv_op(program->traces.items[0], 1)->imm[0], 0x3FF8000000000000);
        vv_op(program->traces.items[0], 1)->imm[0] = (int64_t)bits;
        assert_int_equal(vv_op(parse(vv_program_text(&arena, program))->traces.items[0], 1)->imm[0], bits);
    }
}

static void floats_are_bit_exact_in_any_locale(void **state) {
    (void)state;
    check_float_round_trips();
    assert_int_equal(shell_run(&arena, "localedef -i de_DE -f ISO-8859-1 $T/comma").status, 0);
    setenv("LOCPATH", shell_run(&arena, "printf %%s $T").out, 1);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    assert_string_equal(vv_arena_printf(&arena, "%.1f", 1.5), "1,5");
    check_float_round_trips();
    setlocale(LC_NUMERIC, "C");
}

// Replaces a few bytes with some from elsewhere in the text, or with a piece of syntax.
static const char *mutated(const char *text, VvRandom *random) {
    static const char *const pieces[] = {"",     "v1", "[0xi8]", "vec_", "-1", "\n", "label(i0)\n",
                                         "None", "(",  "]",      "32"};
    size_t length = strlen(text);
    size_t at = vv_random(random) % length;
    size_t removed = vv_random(random) % 4;
    const char *piece = VV_PICK(random, pieces);
    if (vv_one_in(random, 2))
        piece = vv_arena_printf(&arena, "%.*s", (int)removed, text + vv_random(random) % length);
    return vv_arena_printf(&arena, "%.*s%s%s", (int)at, text, piece, text + VV_MIN(at + removed, length));
}

static void mutated_text_is_well_formed_or_a_located_error(void **state) {
    (void)state;
    char **kernels = shell_files("corpus/kernels/*.trace");
    size_t count = 1; // shell_files gives at least one
    while (kernels[count])
        count++;
    VvRandom random = {2};
    int accepted = 0;
    for (size_t round = 0; round < 20000; round++, vv_arena_release(&arena)) {
        const char *text = round % 2 ? program_text : shell_read_file(&arena, kernels[round / 2 % count]);
        text = mutated(round % 3 ? text : mutated(text, &random), &random);
        VvDiagnostic d;
        const VvProgram *program = vv_parse_program(&arena, text, strlen(text), &d);
        accepted += program != NULL;
        if (program) {
            assert_null(vv_verify(program).message);
            reprinted(text);
        } else {
            assert_true(d.message && d.line >= 1 && d.column >= 1 && d.column <= strlen(d.source_line) + 1);
        }
    }
    assert_in_range(accepted, 1000, 15000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_keeps_its_text_and_means_what_it_says),
        cmocka_unit_test(other_spellings_become_the_canonical_one),
        cmocka_unit_test(a_field_may_give_its_size),
        cmocka_unit_test(old_and_untranslated_descrs_are_read_or_explained),
        cmocka_unit_test(odd_characters_are_read_as_they_look_or_named),
        cmocka_unit_test(the_ticker_is_read_and_stored_through_one_input),
        cmocka_unit_test(vector_types_follow_from_operands_and_uses),
        cmocka_unit_test(unmodelled_operations_parse_and_their_guards_count),
        cmocka_unit_test(errors_point_at_their_cause),
        cmocka_unit_test(floats_are_bit_exact_in_any_locale),
        cmocka_unit_test(mutated_text_is_well_formed_or_a_located_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

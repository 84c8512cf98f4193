// Each convention and assumption of docs/equiv.md: the worst AFTER that it might excuse, beside a right one.
#include "oracle/equiv/proof.h"
#include "oracle/equiv/search.h"
#include "support/pairs.h"

#define WORDS "descr=<ArrayS 8>"
#define FLOATS "descr=<ArrayF 8>"
#define SINGLES "descr=<ArrayU 4>"
#define TICKER "descr=<FieldS pypysig_long_struct.c_value 0>"

static const char *before_of(Fixture *f, const char *name) {
    return shell_read_file(&f->arena, vv_arena_printf(&f->arena, "corpus/equiv/%s.before.trace", name));
}

static const char *after_of(Fixture *f, const char *name) {
    return shell_read_file(&f->arena, vv_arena_printf(&f->arena, "corpus/equiv/%s.after.trace", name));
}

static VvEquivReport proved(Fixture *f, const char *before, const char *after, unsigned assumptions) {
    return expect(f, pair_of(f, before, after), assumptions, VV_PROVED);
}

// Runs find most faults first, and would hide a hole in the proof.
static void unprovable(Fixture *f, const char *before, const char *after, unsigned assumptions) {
    VvPair pair = pair_of(f, before, after);
    VvPairing pairing;
    assert_non_null(pair.after);
    assert_null(vv_make_pairing(&f->arena, pair.before.program, pair.after, pair.names_exits, &pairing));
    for (int any_nan = 0; any_nan <= 1; any_nan++) {
        VvPairTask task = {.pairing = &pairing,
                           .solver = f->solver,
                           .assumptions = assumptions,
                           .any_nan = any_nan,
                           .seconds = 60};
        if (vv_prove_pair(&f->arena, &task).holds)
            fail_msg("proved:\n%s", after);
    }
}

// No path is held to the entry's witness, so one that a guess or a hint gave would be taken on trust.
static void the_entry_takes_no_witness(void **state) {
    static const char before[] = "[i0, i1]\ni2 = int_lt(i0, i1)\nguard_true(i2) [i0]\n"
                                 "i3 = int_add(i0, 1)\njump(i3, i1)\n";
    Fixture *f = *state;
    VvPair pair = pair_of(f, before, with_edit(&f->arena, before, "[i0]", "[i1]"));
    VvPairing pairing;
    assert_null(vv_make_pairing(&f->arena, pair.before.program, pair.after, pair.names_exits, &pairing));
    const char *claims_too_much = "trace 0:\n[i0, i1]\njump(i0, i1) -> trace 0 after 1\n"
                                  "witness:\n[i0, i1]\nassume(0)\njump(i0, i1)\n";
    pairing.hints[0] = parsed(&f->arena, claims_too_much)->traces.items[0]->witness;
    VvPairTask task = {.pairing = &pairing, .solver = f->solver, .seconds = 60};
    assert_false(vv_prove_pair(&f->arena, &task).holds);
}

static void refuted(Fixture *f, const char *before, const char *after, unsigned assumptions) {
    unprovable(f, before, after, assumptions);
    expect(f, pair_of(f, before, after), assumptions, VV_REFUTED);
}

static void vacuous(Fixture *f, const char *before, const char *after, unsigned assumptions) {
    shell_expect_part(expect(f, pair_of(f, before, after), assumptions, VV_UNKNOWN).report.detail,
                      "may say nothing");
}

static void unsupported(Fixture *f, const char *before, const char *after, unsigned assumptions) {
    expect(f, pair_of(f, before, after), assumptions, VV_UNSUPPORTED);
}

static bool assumes(VvEquivReport result, const char *name) {
    VV_FOR_EACH (listed, result.report.assumptions)
        if (strcmp(*listed, name) == 0)
            return true;
    return false;
}

static void the_corpus_gets_its_verdicts(void **state) {
    static const struct {
        const char *name;
        unsigned assumptions;
        void (*expectation)(Fixture *, const char *, const char *, unsigned);
    } rows[] = {
        {"vec_guard_does_nothing", 0, refuted},
        {"vec_guard_named_exit", 0, refuted},
        {"exits_swapped", 0, refuted},
        {"field_alias_respelled", 0, refuted},
        {"field_alias_runs_blind", 0, refuted},
        {"label_order_wrong", 0, refuted},
        {"any_nan_integer", 0, refuted},
        {"any_nan_roundtrip", 0, unprovable},
        {"any_nan_folded_in_a_witness", 0, unprovable},
        {"vacuous_facts", 0, vacuous},
        {"no_wrap_lcg", VV_ALL_ASSUMPTIONS, vacuous},
        {"no_alias_one_array", VV_NO_ALIAS, refuted},
        {"exits_swapped_on_jumps", 0, refuted},
        {"stray_read_around_a_store", VV_NO_ALIAS, unprovable},
        {"store_through_another_base", VV_NO_ALIAS, unprovable},
        {"float32_through_another_base", 0, unprovable},
        {"item_read_as_the_ticker", VV_NO_SIGNALS, unprovable},
        {"large_factor_from_small_parts", VV_NO_WRAP, refuted},
        {"end_pointer_as_a_factor", VV_NO_WRAP, refuted},
        {"count_runs_out_past_the_exit", VV_NO_SIGNALS | VV_READABLE | VV_NO_ALIAS, unprovable},
        {"widened_load", 0, refuted},
        {"narrow_ticker", 0, unsupported},
    };
    Fixture *f = *state;
    for (size_t k = 0; k < VV_COUNT(rows); k++)
        rows[k].expectation(f, before_of(f, rows[k].name), after_of(f, rows[k].name), rows[k].assumptions);
}

// Guards and exits.

static const char search_before[] = "[i0, i1, i2, i3]\n"
                                    "i4 = int_lt(i0, i1)\n"
                                    "guard_true(i4) [i0]\n"
                                    "i5 = getarrayitem_raw_i(i2, i0, " WORDS ")\n"
                                    "guard_true(i5) [i0]\n"
                                    "setarrayitem_raw(i3, i0, 7, " WORDS ")\n"
                                    "i6 = int_add(i0, 1)\n"
                                    "jump(i6, i1, i2, i3)\n";

static const char search_after[] = "[i0, i1, i2, i3]\n"
                                   "i4 = int_add(i0, 1)\n"
                                   "i5 = int_lt(i4, i1)\n"
                                   "guard_true(i5, " VERSION ") [i0, i1, i2, i3]\n"
                                   "v6 = vec_load_i(i2, i0, 8, 0, " WORDS ")\n"
                                   "vec_guard_true(v6) [i0]\n"
                                   "v7 = vec_expand_i(7)\n"
                                   "vec_store(i3, i0, v7, 8, 0, " WORDS ")\n"
                                   "i8 = int_add(i0, 2)\n"
                                   "jump(i8, i1, i2, i3)\n";

static void a_vector_guard_fails_only_where_its_own_guard_would(void **state) {
    Fixture *f = *state;
    const unsigned all = VV_ALL_ASSUMPTIONS;
    proved(f, search_before, search_after, all);
    refuted(f, search_before,
            replaced(f, search_after, "vec_guard_true(v6)", "v9 = vec_int_xor(v6, v6)\nvec_guard_true(v9)"),
            all);
    const char *also_on_five =
        replaced(f, search_after,
                 "v7 =", "v9 = vec_expand_i(5)\nv10 = vec_int_ne(v6, v9)\nvec_guard_true(v10) [i0]\nv7 =");
    unprovable(f, search_before, also_on_five, all);
    // With a guard of its own it is right, unless that guard comes after the store.
    const char *test = "i7 = int_ne(i5, 5)\nguard_true(i7) [i0]\n";
    proved(f, replaced(f, search_before, "setarray", vv_arena_printf(&f->arena, "%ssetarray", test)),
           also_on_five, all);
    refuted(f, replaced(f, search_before, "i6 =", vv_arena_printf(&f->arena, "%si6 =", test)), also_on_five,
            all);
}

static void a_vector_guard_hands_back_to_its_own_guard(void **state) {
    Fixture *f = *state;
    refuted(f, search_before, replaced(f, search_after, "(v6) [i0]", "(v6) [i4]"), VV_ALL_ASSUMPTIONS);
    // Here the guard on the index has the same values and memory, but the store is owed.
    const char *unguarded = replaced(f, search_before, "guard_true(i5) [i0]\n", "");
    refuted(f, replaced(f, unguarded, "i6 =", "guard_true(i5) [i0]\ni6 ="), search_after, VV_ALL_ASSUMPTIONS);
}

static void one_vector_guard_may_test_two_vectors(void **state) {
    Fixture *f = *state;
    const char *after = replaced(f, search_after, "(i0, 1)", "(i0, 3)");
    after = replaced(f, after, "vec_guard_true(v6)",
                     "v9 = vec_load_i(i2, i0, 8, 16, " WORDS ")\nv10 = vec_int_is_true(v6)\n"
                     "v11 = vec_int_is_true(v9)\nv12 = vec_int_and(v10, v11)\nvec_guard_true(v12)");
    after = replaced(f, after, "i8 = int_add(i0, 2)",
                     "vec_store(i3, i0, v7, 8, 16, " WORDS ")\ni8 = int_add(i0, 4)");
    proved(f, search_before, after, VV_ALL_ASSUMPTIONS);
}

static void a_name_counts_although_other_guards_have_none(void **state) {
    Fixture *f = *state;
    const char *named = replaced(f, search_before, "(i5) [i0]", "(i5) [i0] -> exit 1");
    proved(f, search_before, named, 0);
    refuted(f, search_before, replaced(f, named, "exit 1", "exit 0"), 0);
    refuted(f, search_before, replaced(f, named, "exit 1", "exit 2147483647"), 0);
    const char *after = replaced(f, search_after, "i4 =", "i9 = int_lt(i0, i1)\nguard_true(i9) [i0]\ni4 =");
    proved(f, search_before, replaced(f, after, "(i9) [i0]", "(i9) [i0] -> exit 0"), VV_ALL_ASSUMPTIONS);
    refuted(f, search_before, replaced(f, after, "(v6) [i0]", "(v6) [i0] -> exit 1"), VV_ALL_ASSUMPTIONS);
}

static void a_case_remembers_which_exits_were_named(void **state) {
    Fixture *f = *state;
    ShellResult result = RUN(
        f, "rm -rf $T/found; sed 's/(i4) .i0./& -> exit 0/' corpus/equiv/exits_swapped.before.trace | " EQUIV
           "corpus/equiv/exits_swapped.before.trace -");
    assert_int_equal(result.status, 1);
    assert_int_equal(RUN(f, VECVERIFY_COMMAND " replay $T/found").status, 1);
    assert_int_equal(RUN(f, "sed 's/exit 0/exit 1/' $T/found/*.case | " VECVERIFY_COMMAND " replay -").status,
                     0);
}

static void a_version_guard_follows_the_label_of_before(void **state) {
    Fixture *f = *state;
    proved(f, before_of(f, "label_order_right"), after_of(f, "label_order_right"), 0);
    const char *before = replaced(f, replaced(f, search_before, "i4 =", "label(i2, i0)\ni4 ="),
                                  "jump(i6, i1, i2, i3)", "jump(i2, i6)");
    proved(f, before, replaced(f, search_after, ") [i0, i1, i2, i3]", ") [i2, i0]"), VV_ALL_ASSUMPTIONS);
    refuted(f, before, replaced(f, search_after, ") [i0, i1, i2, i3]", ") [i0, i2]"), VV_ALL_ASSUMPTIONS);
    proved(f, before, replaced(f, search_after, ") [i0, i1, i2, i3]", ") [i2, i0, i1, i3]"),
           VV_ALL_ASSUMPTIONS);
    assert_int_equal(
        RUN(f, "rm -rf $T/found; " EQUIV
               "- corpus/equiv/label_order_wrong.after.trace <corpus/equiv/label_order_wrong.before.trace")
            .status,
        1);
    assert_int_equal(RUN(f, VECVERIFY_COMMAND " replay $T/found").status, 1);
}

static void a_named_exit_takes_a_vector_as_it_is(void **state) {
    Fixture *f = *state;
    const char *summed = replaced(f, search_before, "guard_true(i4) [i0]",
                                  "v7[2xi64] = vec_build(i0, 0)\nguard_true(i4) [v7]");
    proved(f, search_before, summed, 0);
    refuted(f, search_before, replaced(f, summed, "(i0, 0)", "(i0, i0)"), 0);
    refuted(f, search_before, replaced(f, summed, "[v7]", "[v7] -> exit 0"), 0);
}

static void only_pypy_may_drop_guard_not_invalidated(void **state) {
    Fixture *f = *state;
    const char *before = replaced(f, search_before, "i6 =", "guard_not_invalidated() [i0]\ni6 =");
    proved(f, before, search_before, 0);
    proved(f, before, replaced(f, before, "(i4) [i0]", "(i4) [i0] -> exit 0"), 0);
    refuted(f, before, replaced(f, search_before, "(i4) [i0]", "(i4) [i0] -> exit 0"), VV_ALL_ASSUMPTIONS);
}

static void an_overflow_guard_tests_only_the_last_operation(void **state) {
    static const char before[] = "[i0, i1, i2]\n"
                                 "i3 = int_add_ovf(i1, i2)\n"
                                 "guard_no_overflow() [i0]\n"
                                 "i4 = int_add(i0, 1)\n"
                                 "guard_true(i4) [i3]\n"
                                 "jump(i4, i3, i2)\n";
    Fixture *f = *state;
    proved(f, before, replaced(f, before, "guard_no", "i5 = int_add(i0, 1)\nguard_no"), 0);
    refuted(f, before, replaced(f, before, "guard_no", "i5 = int_add_ovf(i0, 0)\nguard_no"), 0);
}

static void a_signal_comes_only_from_the_ticker(void **state) {
    static const char before[] = "[i0, i1, i2]\n"
                                 "i3 = int_lt(i0, i1)\n"
                                 "guard_true(i3) [i0]\n"
                                 "i4 = getarrayitem_raw_i(i2, i0, " WORDS ")\n"
                                 "i5 = getfield_raw_i(4096, " TICKER ")\n"
                                 "i6 = int_lt(i5, 0)\n"
                                 "guard_false(i6) [i0, i1]\n"
                                 "i7 = int_add(i0, 1)\n"
                                 "jump(i7, i1, i2)\n";
    Fixture *f = *state;
    proved(f, before, before, 0);
    unprovable(f, before, replaced(f, before, "guard_false(i6) [i0, i1]\n", ""), 0);
    refuted(f, before, replaced(f, before, "int_lt(i5, 0)", "int_le(i5, 0)"), 0);
    unprovable(f, before,
               replaced(f, before, "i7 =",
                        "i8 = getfield_raw_i(i2, " TICKER
                        ")\ni9 = int_lt(i8, 0)\nguard_false(i9) [i0, i1]\ni7 ="),
               VV_READABLE);
    refuted(f, before, replaced(f, before, "i7 =", "setfield_raw(4096, 0, " TICKER ")\ni7 ="), 0);
}

static void a_blank_vector_is_zero_only_if_before_relies_on_that(void **state) {
    Fixture *f = *state;
    const char *unused =
        replaced(f, search_before, "i6 =", "v8[2xi64] = vec_i()\ni9 = vec_unpack_i(v8, 0, 1)\ni6 =");
    const char *used = replaced(f, unused, "jump(i6, i1", "i10 = int_add(i1, i9)\njump(i6, i10");
    proved(f, used, used, 0);
    refuted(f, unused, used, 0);
}

// NaNs.

static const char sum_before[] = "[i0, i1, i2, i3, f4]\n"
                                 "i5 = int_lt(i0, i1)\n"
                                 "guard_true(i5) [i0, f4]\n"
                                 "f6 = getarrayitem_raw_f(i2, i0, " FLOATS ")\n"
                                 "f7 = float_add(f6, f4)\n"
                                 "setarrayitem_raw(i3, i0, f7, " FLOATS ")\n"
                                 "i8 = int_add(i0, 1)\n"
                                 "jump(i8, i1, i2, i3, f7)\n";

static const char *with_use(Fixture *f, const char *use) {
    return replaced(f, sum_before, "i8 =", vv_arena_printf(&f->arena, "%s\ni8 =", use));
}

static const char *commuted(Fixture *f, const char *before) {
    return replaced(f, before, "(f6, f4)", "(f4, f6)");
}

static void any_nan_covers_only_nans_that_stay_floats(void **state) {
    static const char *const harmless[] = {
        "i9 = float_lt(f7, 1.0)\nguard_true(i9) [i0]",
        "i9 = cast_float_to_int(f7)\nguard_true(i9) [i9]",
        "f9 = getarrayitem_raw_f(i3, i1, " FLOATS ")\nguard_true(i0) [f9]",
    };
    static const char *const revealing[] = {
        "i9 = convert_float_bytes_to_longlong(f7)\nguard_true(i9) [i9]",
        "guard_value(f7, f4) [i0]",
        "setarrayitem_raw(i3, i0, f7, " WORDS ")",
        "i9 = cast_float_to_singlefloat(f7)\nguard_true(i0) [i9]",
        "i9 = getarrayitem_raw_i(i3, i0, " WORDS ")\nguard_true(i0) [i9]",
        "i9 = int_mul(i0, 8)\ni10 = int_sub(i9, 4)\nf11 = raw_load_f(i3, i10, " FLOATS
        ")\nguard_true(i0) [f11]",
    };
    Fixture *f = *state;
    for (size_t k = 0; k < VV_COUNT(harmless); k++) {
        const char *before = with_use(f, harmless[k]);
        assert_true(assumes(proved(f, before, commuted(f, before), 0), "any-nan"));
    }
    for (size_t k = 0; k < VV_COUNT(revealing); k++) {
        const char *before = with_use(f, revealing[k]);
        proved(f, before, before, 0);
        unprovable(f, before, commuted(f, before), VV_ALL_ASSUMPTIONS);
    }
    // An integer of another array may be the stored NaN, unless the arrays are apart.
    const char *before = with_use(f, "i9 = getarrayitem_raw_i(i2, i1, " WORDS ")\nguard_true(i9) [i0]");
    unprovable(f, before, commuted(f, before), 0);
    proved(f, before, commuted(f, before), VV_NO_ALIAS);
}

static void only_before_may_send_a_float32_through_a_double(void **state) {
    static const char copies[] = "[i0, i1, i2, i3]\n"
                                 "i4 = int_lt(i0, i1)\n"
                                 "guard_true(i4) [i0]\n"
                                 "i5 = getarrayitem_raw_i(i2, i0, " SINGLES ")\n"
                                 "f6 = cast_singlefloat_to_float(i5)\n"
                                 "i7 = cast_float_to_singlefloat(f6)\n"
                                 "setarrayitem_raw(i3, i0, i5, " SINGLES ")\n"
                                 "i8 = int_add(i0, 1)\n"
                                 "jump(i8, i1, i2, i3)\n";
    Fixture *f = *state;
    const char *converts = replaced(f, copies, "i0, i5,", "i0, i7,");
    proved(f, converts, copies, VV_NO_ALIAS);
    unprovable(f, copies, converts, VV_NO_ALIAS);
}

// Assumptions.

static void no_wrap_does_not_let_after_choose_its_inputs(void **state) {
    static const char *const traps[] = {
        "i20 = int_add(i1, 9223372036854775804)",
        "i20 = int_mul(i1, 2305843009213693952)",
        "i21 = int_select(i22, 9223372036854775807, 0)\ni20 = int_add(i21, 1)",
    };
    Fixture *f = *state;
    const char *wrong_beyond_three =
        replaced(f, search_before, "setarrayitem_raw(i3, i0, 7",
                 "i22 = int_gt(i1, 3)\nTRAP\ni23 = int_add(7, i22)\nsetarrayitem_raw(i3, i0, i23");
    for (size_t k = 0; k < VV_COUNT(traps); k++)
        refuted(f, search_before, replaced(f, wrong_beyond_three, "TRAP", traps[k]), VV_NO_WRAP);
    proved(f, search_before, replaced(f, search_before, "i6 =", "i7 = int_add(9223372036854775807, 1)\ni6 ="),
           VV_NO_WRAP);
}

static void no_wrap_does_not_cover_a_wrong_start_of_the_scalar_loop(void **state) {
    Fixture *f = *state;
    const char *before = replaced(f, search_before, "i4 =", "i7 = int_add(i0, 1)\ni4 =");
    const char *after = replaced(f, search_after, ") [i0, i1", ") [9223372036854775807, i1");
    proved(f, before, search_after, VV_ALL_ASSUMPTIONS);
    refuted(f, before, after, VV_ALL_ASSUMPTIONS);
}

static void no_alias_takes_the_first_summand_for_the_base(void **state) {
    Fixture *f = *state;
    const char *sides[] = {before_of(f, "no_alias_one_array"), after_of(f, "no_alias_one_array")};
    const char *offset_first[2];
    const char *two_arrays[2];
    for (int k = 0; k < 2; k++) {
        offset_first[k] = replaced(f, replaced(f, sides[k], "(p0, i2)", "(i2, p0)"), "(p0, i3)", "(i3, p0)");
        char *integers = vv_arena_text(&f->arena, offset_first[k], strlen(offset_first[k]));
        for (char *at = integers; *at; at++)
            if (at[0] == 'p' && at[1] >= '0' && at[1] <= '9')
                at[0] = 'i';
        two_arrays[k] = integers;
    }
    refuted(f, offset_first[0], offset_first[1], VV_NO_ALIAS);
    assert_string_equal(proved(f, two_arrays[0], two_arrays[1], VV_NO_ALIAS).separated, "i2, i3");
}

static void an_overlap_that_only_after_makes_is_no_excuse(void **state) {
    static const char before[] = "[i0, i1, i2]\n"
                                 "i3 = int_add(i1, 8)\n"
                                 "guard_value(i3, i2) []\n"
                                 "i4 = raw_load_i(i1, 0, " WORDS ")\n"
                                 "i5 = raw_load_i(i2, 0, " WORDS ")\n"
                                 "raw_store(i2, 0, i0, " WORDS ")\n"
                                 "guard_true(0) [i5]\n"
                                 "jump(i0, i1, i2)\n";
    Fixture *f = *state;
    const unsigned assumptions = VV_NO_ALIAS | VV_READABLE;
    const char *reads_on = replaced(f, before, "guard_true", "i6 = raw_load_i(i1, 8, " WORDS ")\nguard_true");
    proved(f, before, reads_on, assumptions);
    refuted(f, before, replaced(f, reads_on, "[i5]", "[i6]"), assumptions);
}

static void a_field_may_be_read_raw_if_the_value_is_not_used(void **state) {
    Fixture *f = *state;
    proved(f, before_of(f, "field_alias_respelled"),
           replaced(f, after_of(f, "field_alias_respelled"), "[i8]", "[0]"), 0);
}

static void readable_excuses_no_store(void **state) {
    Fixture *f = *state;
    const char *reads = replaced(f, search_before, "i6 =", "i7 = raw_load_i(i3, -8192, " WORDS ")\ni6 =");
    refuted(f, search_before, reads, 0);
    proved(f, search_before, reads, VV_READABLE);
    refuted(f, search_before, replaced(f, reads, "i6 =", "raw_store(i3, -8192, i7, " WORDS ")\ni6 ="),
            VV_ALL_ASSUMPTIONS);
}

// Vacuous proofs.

static void a_scalar_tail_does_not_vouch_for_a_vector_loop(void **state) {
    static const char tail[] = "trace 1:\n"
                               "[i0, i1, i2, i3]\n"
                               "i4 = int_lt(i0, i1)\n"
                               "guard_true(i4) [i0, i3] -> exit 0\n"
                               "i5 = int_mul(i3, 6364136223846793005)\n"
                               "i6 = int_add(i5, 1442695040888963407)\n"
                               "setarrayitem_raw(i2, i0, i6, " WORDS ")\n"
                               "i7 = int_add(i0, 1)\n"
                               "jump(i7, i1, i2, i6) -> trace 1\n";
    Fixture *f = *state;
    const char *after = replaced(f, after_of(f, "no_wrap_lcg"), ", " VERSION ") [i0, i1, i2, i3]",
                                 ") [i0, i1, i2, i3] -> trace 1");
    after = replaced(f, after, "jump(i7, i1, i2, i3)", "jump(i7, i1, i2, i3) -> trace 0");
    vacuous(f, before_of(f, "no_wrap_lcg"), vv_arena_printf(&f->arena, "trace 0:\n%s%s", after, tail),
            VV_ALL_ASSUMPTIONS);
}

static void a_proof_that_needs_no_assumption_is_not_made_vacuous_by_one(void **state) {
    Fixture *f = *state;
    const char *wraps = replaced(f, search_before, "i6 =", "i7 = int_add(9223372036854775807, 1)\ni6 =");
    proved(f, wraps, search_before, VV_ALL_ASSUMPTIONS);
    vacuous(f, wraps, replaced(f, search_before, "(i0, 1)", "(i0, 2)"), VV_ALL_ASSUMPTIONS);
}

static void an_assumption_that_was_not_asked_for_does_not_save_a_vacuous_proof(void **state) {
    static const char load[] = "i5 = getarrayitem_raw_i(i2, i0, " WORDS ")\n";
    static const char before[] = "[i0, i1, i2, i3]\n"
                                 "i4 = int_lt(i0, i1)\n"
                                 "guard_true(i4) [i0]\n"
                                 "i7 = int_add(9223372036854775807, 1)\n"
                                 "setarrayitem_raw(i3, i0, 7, " WORDS ")\n"
                                 "i5 = getarrayitem_raw_i(i2, i0, " WORDS ")\n"
                                 "i8 = int_eq(i5, 305419896)\n"
                                 "guard_false(i8) [i0]\n"
                                 "i6 = int_add(i0, 1)\n"
                                 "jump(i6, i1, i2, i3)\n";
    Fixture *f = *state;
    const char *after = replaced(f, replaced(f, before, load, ""), "setarray",
                                 vv_arena_printf(&f->arena, "%ssetarray", load));
    proved(f, before, after, VV_NO_WRAP | VV_NO_ALIAS);
    vacuous(f, before, after, VV_NO_WRAP);
}

// No run of BEFORE gets past its division, so none says anything of AFTER's steps.
static void a_run_in_which_before_faults_vouches_for_no_step(void **state) {
    static const char before[] = "[i0, i1]\n"
                                 "i2 = int_floordiv(i0, 0)\n"
                                 "i3 = int_lt(i0, i1)\n"
                                 "guard_true(i3) [i0]\n"
                                 "i4 = int_add(i0, 1)\n"
                                 "jump(i4, i1)\n";
    Fixture *f = *state;
    vacuous(f, before, replaced(f, before, "int_floordiv(i0, 0)", "same_as_i(0)"), 0);
}

static void a_trace_that_never_loops_must_be_run_to_its_end(void **state) {
    static const char before[] = "[i0]\ni1 = int_add(9223372036854775807, 1)\nguard_true(0) [i0]\njump(i0)\n";
    Fixture *f = *state;
    proved(f, before, before, VV_NO_WRAP);
    vacuous(f, before, replaced(f, before, "(0) [i0]", "(0) [5]"), VV_NO_WRAP);
}

static void a_loop_that_is_never_entered_is_not_proved(void **state) {
    Fixture *f = *state;
    vacuous(f, search_before, replaced(f, search_after, "guard_true(i5,", "guard_true(0,"), 0);
}

static void a_loop_that_is_rarely_entered_is_proved(void **state) {
    Fixture *f = *state;
    const char *special =
        "i9 = int_and(i3, 65535)\nguard_value(i9, 12344, " VERSION ") [i0, i1, i2, i3]\ni4 =";
    proved(f, search_before, replaced(f, search_after, "i4 =", special), VV_ALL_ASSUMPTIONS);
}

// Bounds, and loops with no end.

static void a_bound_stops_short_of_the_fault(void **state) {
    Fixture *f = *state;
    VvPair pair = pair_of(f, before_of(f, "bound_off_by_one"), after_of(f, "bound_off_by_one"));
    assert_in_range(expect(f, pair, 0, VV_BOUNDED).bound, 1, 31);
    // How far that gets depends on the machine. With time enough, the bound is exact.
    VvPairing pairing;
    assert_null(vv_make_pairing(&f->arena, pair.before.program, pair.after, pair.names_exits, &pairing));
    VvPairTask task = {.pairing = &pairing, .solver = f->solver, .seconds = 300};
    assert_int_equal(vv_bound_pair(&f->arena, &task).bound, 31);
}

// Without the runs, which would refute the wrong one first.
static void a_bound_covers_the_way_into_the_scalar_loop(void **state) {
    Fixture *f = *state;
    const char *right =
        replaced(f, search_before, "i4 =", "guard_true(0, " VERSION ") [i0, i1, i2, i3]\ni4 =");
    const char *afters[] = {right, replaced(f, right, ") [i0, i1", ") [i1, i1")};
    for (size_t k = 0; k < VV_COUNT(afters); k++) {
        VvPair pair = pair_of(f, search_before, afters[k]);
        VvPairing pairing;
        assert_null(vv_make_pairing(&f->arena, pair.before.program, pair.after, false, &pairing));
        VvPairTask task = {.pairing = &pairing, .solver = f->solver, .seconds = 60};
        assert_int_equal(vv_bound_pair(&f->arena, &task).holds, k == 0);
    }
}

static void an_endless_loop_may_take_long_steps(void **state) {
    Fixture *f = *state;
    const char *before = before_of(f, "endless_step_257");
    proved(f, before, after_of(f, "endless_step_257"), 0);
}

static void a_long_step_is_refuted_only_if_it_is_wrong(void **state) {
    Fixture *f = *state;
    const char *before = before_of(f, "endless_step_257");
    const char *after = after_of(f, "endless_step_257");
    refuted(f, before, replaced(f, after, "(i0, 256)", "(i0, -9000)"), 0);
    // Too long for a proof, but right.
    expect(f, pair_of(f, before, replaced(f, replaced(f, after, "256", "4999"), "257", "5000")), 0,
           VV_UNKNOWN);
}

static void runs_of_a_long_loop_stay_small(void **state) {
    enum { GUARDS = 1000, STEP = 8192, MOST_RECORDS = 1 << 21 };
    Fixture *f = *state;
    const char *loop = search_before;
    for (int k = 0; k < GUARDS; k++)
        loop = replaced(f, loop, "i6 =", "guard_true(i5) [i0]\ni6 =");
    VvPair pair = pair_of(f, loop, loop);
    VvPairing pairing;
    assert_null(vv_make_pairing(&f->arena, pair.before.program, pair.after, false, &pairing));
    VvInput *input = vv_new_input(&f->arena, 4);
    memcpy(input->words, (uint64_t[]){0, STEP, 0x10000000, 0x20000000}, 4 * sizeof *input->words);
    VvArena scratch = {0};
    VvPairTrial trial = vv_run_pair(
        &scratch, &pairing, input, (VvRunOptions){.iteration_limit = STEP + 1, .fill = true, .fill_seed = 1});
    assert_in_range(trial.before.visits.count, MOST_RECORDS / 2, MOST_RECORDS);
    vv_arena_release(&scratch);
}

// Logs.

static VvPair pair_in_log(Fixture *f, const char *before, const char *after) {
    const char *log = vv_arena_printf(
        &f->arena,
        "# Loop -2 (pre vectorize) : noopt with 1 ops\n%s# Loop -2 (post vectorize) : noopt with 1 ops\n%s",
        before, after);
    FILE *file = fmemopen((void *)log, strlen(log), "r");
    VvPair pair;
    assert_true(vv_read_pair(vv_open_pair_reader(&f->arena, file), &f->arena, &pair));
    assert_int_equal(fclose(file), 0);
    return pair;
}

static void only_const_ptrs_are_paired_by_their_uses(void **state) {
    static const char before[] = "[i0, i1]\n"
                                 "i2 = int_lt(i0, i1)\n"
                                 "guard_true(i2) [i0]\n"
                                 "i3 = getfield_gc_i(ConstPtr(ptr1), descr=<FieldS x 8>)\n"
                                 "i4 = getfield_gc_i(ConstPtr(ptr1), descr=<FieldS x 8>)\n"
                                 "i5 = int_add(i0, 1)\n"
                                 "i6 = int_ne(i3, ConstClass(First))\n"
                                 "guard_true(i6) [i4]\n"
                                 "jump(i5, i1)\n";
    Fixture *f = *state;
    const char *half = replaced(f, before, "ptr1", "ptr7");
    assert_false(assumes(expect(f, pair_in_log(f, before, replaced(f, half, "ptr1", "ptr7")), 0, VV_PROVED),
                         "constptr-order"));
    assert_true(assumes(expect(f, pair_in_log(f, before, half), 0, VV_PROVED), "constptr-order"));
    // The difference might be one of the guess alone.
    expect(f, pair_in_log(f, before, replaced(f, half, "[i4]", "[i0]")), 0, VV_UNKNOWN);
    assert_null(pair_in_log(f, before, replaced(f, before, "First", "Second")).after);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_corpus_gets_its_verdicts),
        cmocka_unit_test(a_vector_guard_fails_only_where_its_own_guard_would),
        cmocka_unit_test(a_vector_guard_hands_back_to_its_own_guard),
        cmocka_unit_test(one_vector_guard_may_test_two_vectors),
        cmocka_unit_test(a_name_counts_although_other_guards_have_none),
        cmocka_unit_test(a_case_remembers_which_exits_were_named),
        cmocka_unit_test(a_version_guard_follows_the_label_of_before),
        cmocka_unit_test(a_named_exit_takes_a_vector_as_it_is),
        cmocka_unit_test(only_pypy_may_drop_guard_not_invalidated),
        cmocka_unit_test(an_overflow_guard_tests_only_the_last_operation),
        cmocka_unit_test(a_signal_comes_only_from_the_ticker),
        cmocka_unit_test(a_blank_vector_is_zero_only_if_before_relies_on_that),
        cmocka_unit_test(any_nan_covers_only_nans_that_stay_floats),
        cmocka_unit_test(only_before_may_send_a_float32_through_a_double),
        cmocka_unit_test(no_wrap_does_not_let_after_choose_its_inputs),
        cmocka_unit_test(no_wrap_does_not_cover_a_wrong_start_of_the_scalar_loop),
        cmocka_unit_test(no_alias_takes_the_first_summand_for_the_base),
        cmocka_unit_test(an_overlap_that_only_after_makes_is_no_excuse),
        cmocka_unit_test(a_field_may_be_read_raw_if_the_value_is_not_used),
        cmocka_unit_test(readable_excuses_no_store),
        cmocka_unit_test(a_scalar_tail_does_not_vouch_for_a_vector_loop),
        cmocka_unit_test(a_run_in_which_before_faults_vouches_for_no_step),
        cmocka_unit_test(a_proof_that_needs_no_assumption_is_not_made_vacuous_by_one),
        cmocka_unit_test(an_assumption_that_was_not_asked_for_does_not_save_a_vacuous_proof),
        cmocka_unit_test(a_trace_that_never_loops_must_be_run_to_its_end),
        cmocka_unit_test(a_loop_that_is_never_entered_is_not_proved),
        cmocka_unit_test(a_loop_that_is_rarely_entered_is_proved),
        cmocka_unit_test(the_entry_takes_no_witness),
        cmocka_unit_test(a_bound_stops_short_of_the_fault),
        cmocka_unit_test(a_bound_covers_the_way_into_the_scalar_loop),
        cmocka_unit_test(an_endless_loop_may_take_long_steps),
        cmocka_unit_test(a_long_step_is_refuted_only_if_it_is_wrong),
        cmocka_unit_test(runs_of_a_long_loop_stay_small),
        cmocka_unit_test(only_const_ptrs_are_paired_by_their_uses),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

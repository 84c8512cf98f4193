// What a faulty rule or a lack of memory could do behind the kernel's back. Each test plays the fault's part.
#include "oracle/kernel/check.h"
#include "oracle/lifter/bytes.h"
#include "oracle/prove/heap.h"
#include "tests/support/shell.h"
#include "tests/support/terms.h"

#include <cmocka.h>

_Static_assert(_Generic((VvTerm){0}.args, VvTerm *const *: 1, default: 0) &&
                   _Generic((VvTerm){0}.factors, const uint64_t *: 1, default: 0),
               "a rule must not be able to sort the operands that it was asked about");

static Pool *recording(void **state) {
    Pool *pool = emptied(state);
    pool->terms.steps = VV_NEW(&pool->arena, VvSteps, 1);
    pool->terms.steps->arena = &pool->arena;
    return pool;
}

static VvHeapAccess some_word(VvTerms *terms) {
    return vv_access_at(terms, VV_SPACE_PLAIN, vv_sym_unknown(terms, 64), 8);
}

static void a_rule_cannot_assume(void **state) {
    Pool *pool = recording(state);
    VvSteps *steps = pool->terms.steps;
    vv_begin_step(steps);
    vv_facts_assume(&pool->facts, vv_sym_unknown(&pool->terms, 1));
    vv_end_attempt(steps, false);
    assert_null(steps->scope);
    vv_facts_assume(&pool->facts, vv_sym_unknown(&pool->terms, 1));
    assert_non_null(steps->scope);
}

// The proof calls some of these files outside any step, where nothing would stop them.
static void no_untrusted_file_does_what_only_the_proof_or_the_kernel_may(void **state) {
    ShellResult result =
        shell_run(&emptied(state)->arena, "%s",
                  "grep -nE -e 'vv_facts_assume|vv_assume_|vv_axiom|vv_remember|vv_grant_any_nan' "
                  "-e '[.>](standing|is_confirmed|withdrawn|withdrawals|unknowns|needed|confirmed|unordered) "
                  "*([|+-]?=[^=]|[+][+]|--)' "
                  "$(ls oracle/symbolic/* oracle/confirm/* | grep -vE '/(algebra|ask)[.]') "
                  "$(grep -o '^oracle/[^ ]*' fuzz/faults/judges/untrusted)");
    assert_string_equal(result.out, "");
    assert_int_equal(result.status, 1);
}

static void a_distance_ends_with_its_path_whatever_the_rules_say(void **state) {
    Pool *pool = recording(state);
    VvTerms *terms = &pool->terms;
    VvHeapRules rules = {.decider = &pool->decider};
    VvHeapAccess a = some_word(terms);
    VvHeapAccess b = some_word(terms);
    VvFactsMark mark = vv_facts_mark(&pool->facts);
    vv_facts_assume(&pool->facts,
                    vv_sym_in_range(terms, vv_sym_minus(terms, b.base, a.base), (VvInterval){8, 100}));
    assert_true(vv_plainly_apart(&rules, &a, &b));
    uint32_t version = pool->facts.version;
    vv_facts_undo(&pool->facts, mark);
    pool->facts.version = version;
    uint32_t before = terms->steps->obligations.count;
    // The rules' own caches are stale too. What they say must be a new obligation.
    (void)vv_plainly_apart(&rules, &a, &b);
    assert_int_equal(terms->steps->obligations.count, before + 1);
    assert_null(terms->steps->obligations.items[before]->scope);
}

static void two_bases_with_one_id_are_two_places(void **state) {
    Pool *pool = recording(state);
    VvHeapRules rules = {.decider = &pool->decider};
    VvHeapAccess a = some_word(&pool->terms);
    VvHeapAccess b = some_word(&pool->terms);
    VvHeap source = {.rules = &rules};
    VvHeap program = {.rules = &rules};
    VvObligation failure;
    b.base->id = a.base->id;
    vv_heap_store(&source, a, a.base);
    vv_heap_store(&program, b, a.base);
    assert_true(vv_same_stores(&source, &source, &failure));
    assert_false(vv_same_stores(&source, &program, &failure));
}

static void a_chosen_byte_may_lie_in_any_constant(void **state) {
    VvTerms *terms = &recording(state)->terms;
    VvByte byte = {vv_sym_constant(terms, 0x1234), 1};
    VvByte chosen;
    vv_bitwise_bytes(terms, VV_VEC_INT_OR, &byte, &byte, 1, &chosen);
    assert_true(vv_term_is_value(vv_join(terms, &chosen, 1), 0x12));
}

static bool is_never_opaque(const VvTerm *term, const void *context) {
    (void)term;
    (void)context;
    return false;
}

// A kernel, and the plan to confirm that x is y from a step that says so.
typedef struct Inference {
    VvKernel kernel;
    VvLemmaPlan plan;
} Inference;

static Inference *new_inference(Pool *pool) {
    Inference *made = VV_NEW(&pool->arena, Inference, 1);
    VvSteps *steps = pool->terms.steps;
    VvClaim claim = vv_equality(vv_sym_unknown(&pool->terms, 1), vv_sym_unknown(&pool->terms, 1));
    vv_begin_step(steps);
    vv_begin_step(steps);
    vv_derive(steps, claim, false);
    VvStep *step = vv_conclude(steps, claim, false);
    made->plan = (VvLemmaPlan){&pool->arena, step, step->cited, .is_opaque = is_never_opaque};
    made->kernel.arena = &pool->arena;
    return made;
}

static void a_premise_about_no_bits_is_refused(void **state) {
    Inference *inference = new_inference(recording(state));
    assert_non_null(vv_state_lemma(&inference->kernel.lemmas, &inference->plan));
    inference->plan.premises.items[0]->claim.bits = 0;
    assert_null(vv_state_lemma(&inference->kernel.lemmas, &inference->plan));
    vv_arena_release(&inference->kernel.lemmas.arena);
}

static void a_step_is_not_confirmed_if_memory_runs_out_before_it_is_listed(void **state) {
    Pool *pool = recording(state);
    Inference *inference = new_inference(pool);
    VvKernel *kernel = &inference->kernel;
    vv_state_lemma(&kernel->lemmas, &inference->plan)->is_confirmed = true;
    jmp_buf out_of_memory;
    pool->arena.out_of_memory = &out_of_memory;
    kernel->queue.count = kernel->queue.capacity = UINT32_MAX; // it cannot grow
    if (setjmp(out_of_memory) == 0)
        vv_check_lemma(kernel, &inference->plan);
    pool->arena.out_of_memory = NULL;
    assert_int_not_equal(inference->plan.step->standing, VV_CONFIRMED);
    assert_int_equal(pool->terms.steps->confirmed, 0);
    vv_arena_release(&kernel->lemmas.arena);
}

// The limit is raised until the proofs fit without a record, which would take three times what they do.
static void the_record_leaves_the_proof_its_memory(void **state) {
#ifdef VECVERIFY_SANITIZE
    skip();
#endif
    ShellResult result = shell_run(
        &emptied(state)->arena, "%s",
        "{ echo '[i0, i1, i2]'; echo 'i3 = raw_load_i(i2, i0, descr=<ArrayU 1>)'\n"
        "  for k in $(seq 4 2 600); do\n"
        "    echo \"i$k = int_add(i$((k - 1)), $k)\"; echo \"i$((k + 1)) = int_xor(i$k, i3)\"; done\n"
        "  printf '%s\\n' 'raw_store(i2, i0, i601, descr=<ArrayU 1>)' 'i700 = int_add(i0, 1)' \\\n"
        "    'i701 = int_lt(i700, i1)' 'guard_true(i701) [i700]' 'jump(i700, i1, i2)'; } >$T/long.trace\n"
        "within() { (ulimit -c 0; ulimit -v $1; " VECVERIFY_COMMAND " --runs 0 $2 $T/long.trace); }\n"
        "for limit in $(seq 50000 10000 300000); do within $limit --no-confirm >$T/out 2>&1 && break; done\n"
        "within $((limit + 15000))");
    shell_expect_part(result.out, "machine code proved; ");
    shell_expect_part(result.out, " steps not confirmed, as memory ran out\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(a_rule_cannot_assume),
        POOL_TEST(no_untrusted_file_does_what_only_the_proof_or_the_kernel_may),
        POOL_TEST(a_distance_ends_with_its_path_whatever_the_rules_say),
        POOL_TEST(two_bases_with_one_id_are_two_places),
        POOL_TEST(a_chosen_byte_may_lie_in_any_constant),
        POOL_TEST(a_premise_about_no_bits_is_refused),
        POOL_TEST(a_step_is_not_confirmed_if_memory_runs_out_before_it_is_listed),
        POOL_TEST(the_record_leaves_the_proof_its_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

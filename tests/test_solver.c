// Z3 as a guest in the host's process: its limits hold, and it leaves signals and the host's own Z3 alone.
#include "oracle/symbolic/algebra.h"
#include "oracle/symbolic/encode.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

static const uint64_t MEGABYTE = 1 << 20;

// The kinds of Z3 solver in use.
typedef enum Engine { ENGINE_BITS, ENGINE_INTEGERS, ENGINE_MODELS, ENGINES } Engine;
typedef enum Outcome { OUTCOME_ANSWERED, OUTCOME_UNANSWERED, OUTCOME_GAVE_UP } Outcome;

typedef VvTermList Problem(VvTerms *terms);

static VvTermList easy_problem(VvTerms *terms) {
    VvTermList conditions = {0};
    *VV_PUSH(terms->arena, conditions) =
        vv_sym_less(terms, vv_sym_unknown(terms, 64), vv_sym_unknown(terms, 64), true);
    return conditions;
}

static VvTermList pigeons(VvTerms *terms, uint32_t holes) {
    VvTermList places = {0};
    VvTermList conditions = {0};
    for (uint32_t k = 0; k <= holes; k++) {
        VvTerm *place = vv_sym_unknown(terms, 64);
        *VV_PUSH(terms->arena, conditions) = vv_sym_in_range(terms, place, (VvInterval){0, holes - 1});
        VV_FOR_EACH (other, places)
            *VV_PUSH(terms->arena, conditions) = vv_sym_not(terms, vv_sym_equal(terms, place, *other));
        *VV_PUSH(terms->arena, places) = place;
    }
    return conditions;
}

// No engine ends this search.
static VvTermList endless_problem(VvTerms *terms) {
    return pigeons(terms, 24);
}

static VvTermList large_problem(VvTerms *terms) {
    return pigeons(terms, 70);
}

// Each pair of these operations gets a formula, so the query is huge before any search begins.
static VvTermList huge_encoding(VvTerms *terms) {
    VvTerm *first = vv_sym_unknown(terms, 64);
    VvTerm *last = first;
    for (uint32_t k = 0; k < 5000; k++)
        last = vv_sym_float2(terms, VV_FP_DIV, last, first);
    VvTermList conditions = {0};
    *VV_PUSH(terms->arena, conditions) = vv_sym_equal(terms, first, last);
    return conditions;
}

static bool is_answered(VvSolver *solver, VvTerms *terms, Engine engine, Problem *problem) {
    VvQuery query = {.conditions = problem(terms),
                     .theory = engine == ENGINE_INTEGERS ? VV_THEORY_INTEGERS : VV_THEORY_BITS,
                     .effort = UINT32_MAX};
    if (engine == ENGINE_MODELS)
        return vv_find_model(solver, terms, &query, (VvTermList){0}, &(VvModel){0});
    return vv_solve(solver, terms, &query) != VV_ANSWER_UNKNOWN;
}

static Outcome ask_within_limits(VvSolver *solver, VvTerms *terms, Engine engine, Problem *problem) {
    if (setjmp(*terms->give_up))
        return OUTCOME_GAVE_UP;
    return is_answered(solver, terms, engine, problem) ? OUTCOME_ANSWERED : OUTCOME_UNANSWERED;
}

static Outcome ask(VvSolver *solver, Engine engine, Problem *problem, double seconds) {
    VvArena arena = {0};
    jmp_buf give_up;
    VvTerms terms = vv_terms(&arena);
    terms.give_up = &give_up;
    terms.deadline = vv_seconds() + seconds;
    Outcome outcome = ask_within_limits(solver, &terms, engine, problem);
    vv_arena_release(&arena);
    return outcome;
}

// Only a limit ends the problem. Afterwards Z3 has given its memory back, and the solver still works.
static void expect_to_stop(Engine engine, Problem *problem, double seconds, uint64_t bytes) {
    VvSolver *solver = vv_solver_new();
    uint64_t before = Z3_get_estimated_alloc_size();
    vv_solver_limit_memory(solver, bytes);
    assert_int_equal(ask(solver, engine, problem, seconds),
                     engine == ENGINE_MODELS ? OUTCOME_UNANSWERED : OUTCOME_GAVE_UP);
    assert_in_range(Z3_get_estimated_alloc_size(), 0, before + MEGABYTE);
    vv_solver_limit_memory(solver, 1024 * MEGABYTE);
    assert_int_equal(ask(solver, engine, easy_problem, INFINITY), OUTCOME_ANSWERED);
    vv_solver_free(solver);
}

static void every_engine_stops_at_the_deadline(void **state) {
    (void)state;
    for (Engine engine = 0; engine < ENGINES; engine++)
        expect_to_stop(engine, endless_problem, 0.1, UINT64_C(1) << 40);
}

static void every_engine_stops_at_the_memory_limit(void **state) {
    (void)state;
    for (Engine engine = 0; engine < ENGINES; engine++)
        expect_to_stop(engine, large_problem, INFINITY, 4 * MEGABYTE);
}

static void the_limits_hold_while_a_query_is_encoded(void **state) {
    (void)state;
    expect_to_stop(ENGINE_BITS, huge_encoding, 0.05, UINT64_C(1) << 40);
    expect_to_stop(ENGINE_MODELS, huge_encoding, INFINITY, 16 * MEGABYTE);
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    assert_in_range(usage.ru_maxrss * 1024, 0, 1024 * MEGABYTE);
}

static void the_hosts_own_z3_is_neither_counted_nor_interrupted(void **state) {
    (void)state;
    Z3_config config = Z3_mk_config();
    Z3_context host = Z3_mk_context(config);
    Z3_del_config(config);
    Z3_ast zero = Z3_mk_int(host, 0, Z3_mk_int_sort(host));
    while (Z3_get_estimated_alloc_size() < 48 * MEGABYTE)
        Z3_mk_lt(host, zero, Z3_mk_fresh_const(host, "x", Z3_mk_int_sort(host)));

    VvSolver *solver = vv_solver_new();
    vv_solver_limit_memory(solver, 32 * MEGABYTE);
    for (Engine engine = 0; engine < ENGINES; engine++)
        assert_int_equal(ask(solver, engine, easy_problem, INFINITY), OUTCOME_ANSWERED);
    assert_int_equal(ask(solver, ENGINE_BITS, endless_problem, 0.05), OUTCOME_GAVE_UP);
    vv_solver_free(solver);

    Z3_solver own = Z3_mk_simple_solver(host);
    Z3_solver_inc_ref(host, own);
    Z3_solver_assert(host, own, Z3_mk_lt(host, zero, Z3_mk_fresh_const(host, "x", Z3_mk_int_sort(host))));
    assert_int_equal(Z3_solver_check(host, own), Z3_L_TRUE);
    Z3_solver_dec_ref(host, own);
    Z3_del_context(host);
}

static atomic_int heard;
static atomic_int sent;
static atomic_bool is_done;

static void on_interrupt(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)info;
    (void)context;
    heard++;
}

static void *keep_interrupting(void *unused) {
    do {
        usleep(1000);
        sent += raise(SIGINT) == 0;
    } while (!is_done);
    return unused;
}

static void the_host_keeps_its_sigint(void **state) {
    (void)state;
    struct sigaction action = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO};
    struct sigaction former;
    assert_int_equal(sigaction(SIGINT, &action, &former), 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_interrupting, NULL), 0);
    VvSolver *solver = vv_solver_new();
    for (Engine engine = 0; engine < ENGINES; engine++)
        ask(solver, engine, endless_problem, 0.1);
    vv_solver_free(solver);
    is_done = true;
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(sigaction(SIGINT, &former, &action), 0);
    assert_int_equal(action.sa_flags & (SA_SIGINFO | SA_RESTART), SA_SIGINFO);
    assert_int_equal(heard, sent);
}

// Z3 crashes where it cancels 2^31 - 1 from Z3_mk_unsigned_int64 against the same number from elsewhere.
static void the_largest_int_is_safe_to_compute_with(void **state) {
    (void)state;
    Z3_config config = Z3_mk_config();
    Z3_context z3 = Z3_mk_context(config);
    Z3_del_config(config);
    Z3_ast factors[] = {Z3_mk_real(z3, 1, INT32_MAX), vv_z3_number(z3, INT32_MAX, Z3_mk_real_sort(z3))};
    assert_string_equal(Z3_get_numeral_string(z3, Z3_simplify(z3, Z3_mk_mul(z3, 2, factors))), "1");
    Z3_del_context(z3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_int_is_safe_to_compute_with),
        cmocka_unit_test(every_engine_stops_at_the_deadline),
        cmocka_unit_test(every_engine_stops_at_the_memory_limit),
        cmocka_unit_test(the_limits_hold_while_a_query_is_encoded),
        cmocka_unit_test(the_hosts_own_z3_is_neither_counted_nor_interrupted),
        cmocka_unit_test(the_host_keeps_its_sigint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "oracle/prove/encode.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUCKETS = 1 << 12,
    LARGEST_QUERY = 6000,     // terms; Z3 recurses over a formula
    CALLS_PER_CONTEXT = 1000, // a context only grows
    CACHE_WORDS = 8 << 20,    // beyond this the cache starts afresh
    SOLVER_MEGABYTES = 1024,
    LONGEST_CALL_MS = 3600000,
};

// The key is the whole query, with terms numbered in order of first use, so that lanes share one entry.
typedef struct Entry {
    struct Entry *next;
    const uint64_t *key;
    uint32_t length;
    uint32_t effort;
    VvAnswer answer;
} Entry;

struct VvSolver {
    Z3_context z3; // made at the first miss
    uint32_t calls;
    uint32_t calls_in_context;
    VvArena arena;
    size_t cached_words;
    Entry *buckets[BUCKETS];
    VV_LIST(uint64_t) key;
    VvTermList cone;
};

VvSolver *vv_solver_new(void) {
    VvSolver *solver = calloc(1, sizeof *solver);
    if (!solver)
        abort();
    return solver;
}

void vv_solver_restart(VvSolver *solver) {
    if (solver->z3)
        Z3_del_context(solver->z3);
    solver->z3 = NULL;
    solver->calls_in_context = 0;
}

void vv_solver_free(VvSolver *solver) {
    if (!solver)
        return;
    vv_solver_restart(solver);
    vv_arena_release(&solver->arena);
    free(solver);
}

uint32_t vv_solver_calls(const VvSolver *solver) {
    return solver->calls;
}

static void limit_cache(VvSolver *solver) {
    if (solver->cached_words <= CACHE_WORDS)
        return;
    vv_arena_release(&solver->arena);
    *solver =
        (VvSolver){.z3 = solver->z3, .calls = solver->calls, .calls_in_context = solver->calls_in_context};
}

// Lists the terms under `roots` in solver->cone, and numbers them. False if there are too many.
static bool number_terms(VvSolver *solver, VvTerms *terms, const VvQuery *query, VvTermList roots) {
    if (!solver->cone.items)
        solver->cone = (VvTermList){VV_NEW(&solver->arena, VvTerm *, LARGEST_QUERY), 0, LARGEST_QUERY};
    VvTermList cone = solver->cone;
    vv_term_cone(terms, roots.items, roots.count, vv_is_opaque, query, &cone);
    if (cone.count > LARGEST_QUERY)
        return false;
    solver->cone = cone;
    for (uint32_t slot = 0; slot < cone.count; slot++)
        cone.items[slot]->slot = slot;
    return true;
}

static void add_to_key(VvSolver *solver, uint64_t word) {
    *VV_PUSH(&solver->arena, solver->key) = word;
}

static void write_key(VvSolver *solver, const VvQuery *query) {
    solver->key.count = 0;
    add_to_key(solver, (uint64_t)solver->cone.count << 8 | query->theory);
    VV_FOR_EACH (item, solver->cone) {
        const VvTerm *term = *item;
        bool opaque = vv_is_opaque(term, query);
        add_to_key(solver, opaque ? UINT64_MAX : (uint64_t)term->count << 8 | term->kind);
        add_to_key(solver, term->range.low);
        add_to_key(solver, term->range.span);
        add_to_key(solver, term->may_set);
        for (uint32_t k = 0; !opaque && k < 2; k++)
            add_to_key(solver, term->imm[k]);
        for (uint32_t k = 0; !opaque && k < term->count; k++) {
            add_to_key(solver, term->args[k]->slot);
            if (term->factors)
                add_to_key(solver, term->factors[k]);
        }
    }
    VV_FOR_EACH (condition, query->conditions)
        add_to_key(solver, (*condition)->slot);
}

static Entry *entry_for_key(VvSolver *solver) {
    uint64_t hash = 0;
    VV_FOR_EACH (word, solver->key)
        hash = (hash ^ *word ^ hash >> 29) * UINT64_C(0x9E3779B97F4A7C15);
    Entry **bucket = &solver->buckets[(hash >> 40) % BUCKETS];
    uint32_t length = solver->key.count;
    for (Entry *entry = *bucket; entry; entry = entry->next)
        if (entry->length == length && memcmp(entry->key, solver->key.items, length * sizeof(uint64_t)) == 0)
            return entry;
    Entry *entry = VV_NEW(&solver->arena, Entry, 1);
    *entry = (Entry){.next = *bucket,
                     .key = vv_arena_copy(&solver->arena, solver->key.items, length, sizeof(uint64_t)),
                     .length = length};
    solver->cached_words += length;
    *bucket = entry;
    return entry;
}

static double seconds_left(const VvTerms *terms) {
    return terms->give_up ? terms->deadline - vv_terms_clock() : LONGEST_CALL_MS / 1000.0;
}

static void set_number(Z3_context z3, Z3_params params, const char *name, unsigned value) {
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, name), value);
}

// Z3_mk_solver is avoided: it costs 10 ms a query.
static Z3_solver new_z3_solver(Z3_context z3, const VvQuery *query, bool incremental, double seconds) {
    bool integers = query->theory == VV_THEORY_INTEGERS;
    Z3_solver made = integers || incremental ? Z3_mk_simple_solver(z3)
                                             : Z3_mk_solver_for_logic(z3, Z3_mk_string_symbol(z3, "QF_BV"));
    Z3_solver_inc_ref(z3, made);
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    double milliseconds = seconds < 0 ? 1 : 1 + 1000 * seconds;
    set_number(z3, params, "timeout",
               milliseconds < LONGEST_CALL_MS ? (unsigned)milliseconds : LONGEST_CALL_MS);
    set_number(z3, params, "rlimit", query->effort);
    set_number(z3, params, "max_memory", SOLVER_MEGABYTES);
    if (integers)
        set_number(z3, params, "arith.solver", 2);
    Z3_solver_set_params(z3, made, params);
    Z3_params_dec_ref(z3, params);
    return made;
}

// Gives Z3 the numbered terms and asserts the query's conditions. No limit may strike until finish().
static VvEncoding start(VvSolver *solver, VvTerms *terms, const VvQuery *query, bool incremental) {
    VvEncoding encoding = {.query = query,
                           .cone = solver->cone,
                           .values = VV_TERMS_NEW(terms, Z3_ast, solver->cone.count),
                           .truths = VV_TERMS_NEW(terms, Z3_ast, solver->cone.count)};
    if (!solver->z3) {
        Z3_config config = Z3_mk_config();
        solver->z3 = Z3_mk_context(config);
        Z3_del_config(config);
        Z3_set_error_handler(solver->z3, NULL);
    }
    solver->calls++;
    solver->calls_in_context++;
    encoding.z3 = solver->z3;
    encoding.solver = new_z3_solver(solver->z3, query, incremental, seconds_left(terms));
    (query->theory == VV_THEORY_INTEGERS ? vv_encode_integers : vv_encode_bits)(&encoding);
    VV_FOR_EACH (condition, query->conditions)
        Z3_solver_assert(encoding.z3, encoding.solver, encoding.truths[(*condition)->slot]);
    return encoding;
}

// A context whose search was cut short is not used again, since effort counts differently in it afterwards.
static void finish(VvSolver *solver, const VvEncoding *encoding, bool was_interrupted) {
    Z3_solver_dec_ref(encoding->z3, encoding->solver);
    if (was_interrupted || solver->calls_in_context >= CALLS_PER_CONTEXT)
        vv_solver_restart(solver);
}

static VvAnswer answer_of(Z3_context z3, Z3_lbool result) {
    if (Z3_get_error_code(z3) != Z3_OK || result == Z3_L_UNDEF)
        return VV_ANSWER_UNKNOWN;
    return result == Z3_L_FALSE ? VV_ANSWER_IMPOSSIBLE : VV_ANSWER_POSSIBLE;
}

VvAnswer vv_solve(VvSolver *solver, VvTerms *terms, const VvQuery *query) {
    limit_cache(solver);
    if (!number_terms(solver, terms, query, query->conditions))
        return VV_ANSWER_UNKNOWN;
    write_key(solver, query);
    Entry *entry = entry_for_key(solver);
    if (entry->answer != VV_ANSWER_UNKNOWN || entry->effort >= query->effort)
        return entry->answer;
    VvEncoding encoding = start(solver, terms, query, false);
    entry->answer = answer_of(encoding.z3, Z3_solver_check(encoding.z3, encoding.solver));
    finish(solver, &encoding, entry->answer == VV_ANSWER_UNKNOWN);
    // Running out of time says nothing about the query, so it is not remembered.
    if (terms->give_up && seconds_left(terms) <= 0)
        longjmp(*terms->give_up, 1);
    entry->effort = query->effort;
    return entry->answer;
}

// Takes the last wish that Z3 blames out of the list. False if it blames none.
static bool drop_blamed_wish(const VvEncoding *e, Z3_ast *wishes, uint32_t *count) {
    Z3_ast_vector core = Z3_solver_get_unsat_core(e->z3, e->solver);
    Z3_ast_vector_inc_ref(e->z3, core);
    uint32_t blamed = *count;
    for (uint32_t k = 0; k < *count; k++)
        for (unsigned j = 0; j < Z3_ast_vector_size(e->z3, core); j++)
            if (Z3_ast_vector_get(e->z3, core, j) == wishes[k])
                blamed = k;
    Z3_ast_vector_dec_ref(e->z3, core);
    if (blamed == *count)
        return false;
    memmove(&wishes[blamed], &wishes[blamed + 1], (--*count - blamed) * sizeof(Z3_ast));
    return true;
}

// `model` has room for the whole cone.
static void read_model(const VvEncoding *e, VvModel *model) {
    Z3_model found = Z3_solver_get_model(e->z3, e->solver);
    Z3_model_inc_ref(e->z3, found);
    VV_FOR_EACH (term, e->cone) {
        Z3_ast value = NULL;
        uint64_t bits = 0;
        int64_t number = 0;
        if (!vv_term_is_leaf(*term) || !Z3_model_eval(e->z3, found, e->values[(*term)->slot], true, &value))
            continue;
        if (!Z3_get_numeral_uint64(e->z3, value, &bits) && Z3_get_numeral_int64(e->z3, value, &number))
            bits = (uint64_t)number;
        model->items[model->count++] = (VvAssignment){*term, bits};
    }
    Z3_model_dec_ref(e->z3, found);
}

bool vv_find_model(VvSolver *solver, VvTerms *terms, const VvQuery *query, VvTermList wishes,
                   VvModel *model) {
    VvTermList roots = {0};
    VV_FOR_EACH (condition, query->conditions)
        *VV_PUSH(terms->arena, roots) = *condition;
    VV_FOR_EACH (wish, wishes)
        *VV_PUSH(terms->arena, roots) = *wish;
    if (!number_terms(solver, terms, query, roots))
        return false;
    *model = (VvModel){VV_TERMS_NEW(terms, VvAssignment, solver->cone.count), 0, solver->cone.count};
    Z3_ast *names = VV_TERMS_NEW(terms, Z3_ast, wishes.count);
    VvEncoding e = start(solver, terms, query, true);
    uint32_t count = wishes.count;
    for (uint32_t k = 0; k < count; k++) {
        names[k] = Z3_mk_fresh_const(e.z3, "wish", Z3_mk_bool_sort(e.z3));
        Z3_solver_assert(e.z3, e.solver, Z3_mk_implies(e.z3, names[k], e.truths[wishes.items[k]->slot]));
    }
    VvAnswer answer = VV_ANSWER_UNKNOWN;
    do
        answer = answer_of(e.z3, Z3_solver_check_assumptions(e.z3, e.solver, count, names));
    while (answer == VV_ANSWER_IMPOSSIBLE && seconds_left(terms) > 0 && drop_blamed_wish(&e, names, &count));
    if (answer == VV_ANSWER_POSSIBLE)
        read_model(&e, model);
    finish(solver, &e, answer == VV_ANSWER_UNKNOWN);
    return answer == VV_ANSWER_POSSIBLE;
}

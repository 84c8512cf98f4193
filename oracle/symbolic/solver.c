#include "oracle/symbolic/encode.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUCKETS = 1 << 12,
    LARGEST_QUERY = 6000,  // terms; Z3 recurses over a formula
    CACHE_WORDS = 8 << 20, // beyond this the cache starts afresh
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
    VvZ3Session session;
    VvArena arena;
    size_t cached_words;
    Entry *buckets[BUCKETS];
    VV_LIST(uint64_t) key;
    VvTermList cone;
};

VvSolver *vv_solver_new(void) {
    return calloc(1, sizeof(VvSolver));
}

void vv_solver_limit_memory(VvSolver *solver, uint64_t bytes) {
    solver->session.memory_limit = bytes;
}

void vv_solver_restart(VvSolver *solver) {
    vv_z3_restart(&solver->session);
}

void vv_solver_free(VvSolver *solver) {
    if (!solver)
        return;
    vv_solver_restart(solver);
    vv_arena_release(&solver->arena);
    free(solver);
}

uint32_t vv_solver_calls(const VvSolver *solver) {
    return solver->session.calls;
}

static void limit_cache(VvSolver *solver) {
    if (solver->cached_words <= CACHE_WORDS)
        return;
    vv_arena_release(&solver->arena);
    solver->cached_words = 0;
    memset(solver->buckets, 0, sizeof solver->buckets);
    memset(&solver->key, 0, sizeof solver->key);
    solver->cone = (VvTermList){0};
}

// Lists the terms under `roots` in solver->cone, and numbers them. False if there are too many.
static bool number_terms(VvSolver *solver, VvTerms *terms, const VvQuery *query, VvTermList roots) {
    solver->arena.out_of_memory = terms->arena->out_of_memory;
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

// Z3_mk_solver is avoided: it costs 10 ms a query.
static Z3_solver new_z3_solver(VvZ3Session *session, const VvQuery *query, bool incremental) {
    Z3_context z3 = session->z3;
    bool integers = vv_is_in_integers(query->theory);
    const char *logic = query->theory == VV_THEORY_FLOATS ? "QF_BVFP" : "QF_BV";
    Z3_solver made = integers || (incremental && query->theory != VV_THEORY_FLOATS)
                         ? Z3_mk_simple_solver(z3)
                         : Z3_mk_solver_for_logic(z3, Z3_mk_string_symbol(z3, logic));
    return vv_z3_limit(session, made, query->effort, query->theory == VV_THEORY_INTEGERS);
}

// Gives Z3 the numbered terms and asserts the query's conditions. Nothing may jump away until finish().
static VvEncoding start(VvSolver *solver, VvTerms *terms, const VvQuery *query, const VvInterval *ranges,
                        bool incremental) {
    VvEncoding encoding = {.query = query,
                           .cone = solver->cone,
                           .values = VV_TERMS_NEW(terms, Z3_ast, solver->cone.count),
                           .truths = VV_TERMS_NEW(terms, Z3_ast, solver->cone.count),
                           .ranges = ranges,
                           .watchdog = &solver->session.watchdog,
                           .wants_model = incremental};
    encoding.z3 = vv_z3_resume(&solver->session, terms->deadline);
    encoding.solver = new_z3_solver(&solver->session, query, incremental);
    for (uint32_t k = 0; k < solver->cone.count && !encoding.watchdog->has_struck; k++)
        (vv_is_in_integers(query->theory) ? vv_encode_integers : vv_encode_bits)(&encoding,
                                                                                 solver->cone.items[k]);
    for (uint32_t k = 0; k < query->conditions.count && !encoding.watchdog->has_struck; k++)
        Z3_solver_assert(encoding.z3, encoding.solver, encoding.truths[query->conditions.items[k]->slot]);
    return encoding;
}

static VvAnswer check(const VvEncoding *e, uint32_t count, const Z3_ast *assumptions) {
    if (e->watchdog->has_struck)
        return VV_ANSWER_UNKNOWN;
    Z3_lbool result = Z3_solver_check_assumptions(e->z3, e->solver, count, assumptions);
    if (Z3_get_error_code(e->z3) != Z3_OK || result == Z3_L_UNDEF)
        return VV_ANSWER_UNKNOWN;
    return result == Z3_L_FALSE ? VV_ANSWER_IMPOSSIBLE : VV_ANSWER_POSSIBLE;
}

/* Returns false if time or memory ran out, and then the answer is void. A context whose search was cut short
 * is not used again, since effort counts differently in it afterwards. */
static bool finish(VvSolver *solver, const VvEncoding *encoding, VvAnswer answer) {
    Z3_solver_dec_ref(encoding->z3, encoding->solver);
    bool is_within_limits = vv_z3_pause(&solver->session);
    if (answer == VV_ANSWER_UNKNOWN)
        vv_solver_restart(solver);
    return is_within_limits;
}

VvAnswer vv_solve(VvSolver *solver, VvTerms *terms, const VvQuery *query) {
    limit_cache(solver);
    if (!number_terms(solver, terms, query, query->conditions))
        return VV_ANSWER_UNKNOWN;
    write_key(solver, query);
    Entry *entry = entry_for_key(solver);
    if (entry->answer != VV_ANSWER_UNKNOWN || entry->effort >= query->effort)
        return entry->answer;
    const VvInterval *ranges = vv_ranges_under_conditions(terms, query, solver->cone);
    if (query->guesses_first && vv_guess_meets(terms, query, solver->cone, ranges)) {
        entry->answer = VV_ANSWER_POSSIBLE;
        return entry->answer;
    }
    VvEncoding encoding = start(solver, terms, query, ranges, false);
    VvAnswer answer = check(&encoding, 0, NULL);
    // Reaching a limit says nothing about the query, so it is not remembered.
    bool is_within_limits = finish(solver, &encoding, answer);
    if (is_within_limits) {
        entry->answer = answer;
        entry->effort = query->effort;
    }
    if (terms->give_up && (!is_within_limits || vv_seconds() >= terms->deadline))
        longjmp(*terms->give_up, 1);
    return entry->answer;
}

// Takes the last soft constraint that Z3 blames out of the list. False if it blames none.
static bool drop_blamed(const VvEncoding *e, Z3_ast *soft, uint32_t *count) {
    Z3_ast_vector core = Z3_solver_get_unsat_core(e->z3, e->solver);
    if (!core)
        return false;
    Z3_ast_vector_inc_ref(e->z3, core);
    uint32_t blamed = *count;
    for (uint32_t k = 0; k < *count; k++)
        for (unsigned j = 0; j < Z3_ast_vector_size(e->z3, core); j++)
            if (Z3_ast_vector_get(e->z3, core, j) == soft[k])
                blamed = k;
    Z3_ast_vector_dec_ref(e->z3, core);
    if (blamed == *count)
        return false;
    memmove(&soft[blamed], &soft[blamed + 1], (--*count - blamed) * sizeof(Z3_ast));
    return true;
}

// `model` has room for the whole cone.
static void read_model(const VvEncoding *e, VvModel *model) {
    Z3_model found = Z3_solver_get_model(e->z3, e->solver);
    if (!found) // the watchdog has struck
        return;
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

bool vv_find_model(VvSolver *solver, VvTerms *terms, const VvQuery *query, VvTermList soft, VvModel *model) {
    VvTermList roots = query->conditions;
    VV_COPY_ON_PUSH(roots);
    VV_FOR_EACH (wanted, soft)
        *VV_PUSH(terms->arena, roots) = *wanted;
    if (!number_terms(solver, terms, query, roots))
        return false;
    *model = (VvModel){VV_TERMS_NEW(terms, VvAssignment, solver->cone.count), 0, solver->cone.count};
    Z3_ast *names = VV_TERMS_NEW(terms, Z3_ast, soft.count);
    VvEncoding e = start(solver, terms, query, vv_ranges_under_conditions(terms, query, solver->cone), true);
    uint32_t count = soft.count;
    for (uint32_t k = 0; k < count && !e.watchdog->has_struck; k++) {
        names[k] = Z3_mk_fresh_const(e.z3, "soft", Z3_mk_bool_sort(e.z3));
        Z3_solver_assert(e.z3, e.solver, Z3_mk_implies(e.z3, names[k], e.truths[soft.items[k]->slot]));
    }
    VvAnswer answer = check(&e, count, names);
    while (answer == VV_ANSWER_IMPOSSIBLE && drop_blamed(&e, names, &count))
        answer = check(&e, count, names);
    if (answer == VV_ANSWER_POSSIBLE)
        read_model(&e, model);
    return finish(solver, &e, answer) && answer == VV_ANSWER_POSSIBLE;
}

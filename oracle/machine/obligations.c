// Proves equalities on a path: by identity, then with no facts, and only then from the path's conditions.
#include "oracle/machine/state.h"

_Noreturn void vv_fail_at(const VvCodePath *path, VvTerm *symptom, const char *format, ...) {
    VvCodeProof *proof = path->proof;
    VvArena *arena = proof->terms->arena;
    va_list arguments;
    va_start(arguments, format);
    const char *what = vv_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    const char *where = vv_describe_instruction(arena, proof->code, path->offset);
    proof->failure.text = proof->trace == VV_NONE
                              ? vv_arena_printf(arena, "at %s: %s", where, what)
                              : vv_arena_printf(arena, "in trace %u, at %s: %s", proof->trace, where, what);
    proof->failure.trace = proof->trace;
    proof->failure.conditions = path->conditions;
    proof->failure.symptoms[0] = symptom;
    longjmp(*proof->on_failure, 1);
}

void vv_assume(VvCodePath *path, VvTerm *condition) {
    VvCondition *added = VV_TERMS_NEW(path->proof->terms, VvCondition, 1);
    *added = (VvCondition){condition, path->conditions};
    path->conditions = added;
}

VvFactsMark vv_assume_all(VvFacts *facts, const VvCondition *conditions) {
    VvFactsMark mark = vv_facts_mark(facts);
    for (; conditions; conditions = conditions->earlier)
        vv_facts_assume(facts, conditions->holds);
    return mark;
}

static bool decide_under(const VvDecider *decider, const VvCondition *conditions, VvTerm *a, VvTerm *b,
                         uint32_t bits) {
    VvFactsMark mark = vv_assume_all(decider->facts, conditions);
    bool equal = vv_decide_equal(decider, a, b, bits) || (conditions && vv_decide_impossible(decider));
    vv_facts_undo(decider->facts, mark);
    return equal;
}

bool vv_path_shows(const VvCodePath *path, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvCodeProof *proof = path->proof;
    VvTerms *terms = proof->terms;
    // The back end may test "not (a or b)" for "not a and not b", or the reverse.
    if (a != b && vv_term_is_condition(a) && vv_term_is_condition(b)) {
        a = vv_sym_flat_conjunction(terms, a);
        b = vv_sym_flat_conjunction(terms, b);
    }
    if (vv_sym_same_low_bits(terms, a, b, bits))
        return true;
    // A branch around a masked store has just tested that no lane is active.
    if (vv_term_is_value(b, 1) && path->conditions && vv_term_is_condition(path->conditions->holds) &&
        a == vv_sym_flat_conjunction(terms, path->conditions->holds))
        return true;
    uint32_t apart = vv_samples_apart(terms, a, b, bits);
    if (!apart && decide_under(proof->decider, NULL, a, b, bits))
        return true;
    // A sample that tells them apart counts only if it takes this path.
    for (const VvCondition *at = path->conditions; at && apart; at = at->earlier)
        apart &= vv_samples_apart(terms, at->holds, vv_sym_constant(terms, 0), 1);
    return !apart && path->conditions && decide_under(proof->decider, path->conditions, a, b, bits);
}

VvTerm *vv_terms_differ(const VvCodePath *path, VvTerm *a, VvTerm *b, uint32_t bits) {
    VvTerms *terms = path->proof->terms;
    return vv_path_shows(path, a, b, bits) ? NULL : vv_sym_not(terms, vv_agreement(terms, a, b, bits));
}

VvTerm *vv_bytes_differ(const VvCodePath *path, const VvByte *found, const VvByte *wanted, uint32_t size,
                        uint32_t lane) {
    VvTerms *terms = path->proof->terms;
    for (uint32_t at = 0; at < size; at += lane) {
        uint32_t count = VV_MIN(size - at, lane);
        if (vv_same_bytes(found + at, wanted + at, count))
            continue;
        VvTerm *a = vv_join(terms, found + at, count);
        VvTerm *symptom = vv_terms_differ(path, a, vv_join(terms, wanted + at, count), 8 * count);
        if (symptom)
            return symptom;
    }
    return NULL;
}

void vv_skip_constant_tests(VvCodePath *path) {
    const VvTest *tests = path->proof->effects.tests.items;
    while (vv_term_is_value(tests[path->passed].passes, 1))
        path->passed++;
    path->has_failed = vv_term_is_constant(tests[path->passed].passes);
}

bool vv_settle_test(VvCodePath *path) {
    VvTerms *terms = path->proof->terms;
    VvTerm *passes = path->proof->effects.tests.items[path->passed].passes;
    if (vv_path_shows(path, passes, vv_sym_constant(terms, 1), 64)) {
        path->passed++;
        vv_skip_constant_tests(path);
        return true;
    }
    path->has_failed = vv_path_shows(path, passes, vv_sym_constant(terms, 0), 64);
    return path->has_failed;
}

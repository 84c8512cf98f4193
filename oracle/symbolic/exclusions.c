/* Unit propagation among the facts that deny a conjunction.
 *
 * A step tests each arm under its own conditions, and rules out the arms that its flags do not allow. Where
 * the source reaches an arm by other tests than the step's, several of those facts are needed together. */
#include "oracle/symbolic/notes.h"

enum { ROUNDS = 3, DEEPEST_JOIN = 2 };

typedef enum Truth { NO, YES, OPEN } Truth;

// Marks for the conditions that are taken to be false and true.
typedef struct Trial {
    VvTerms *terms;
    uint32_t marks[2];
} Trial;

static Truth truth_of(const Trial *trial, VvTerm *condition, uint32_t depth) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    const VvTerm *atom = choice.condition;
    if (!atom)
        return OPEN;
    Truth own = atom->mark == trial->marks[YES] ? YES : atom->mark == trial->marks[NO] ? NO : OPEN;
    if (own == OPEN && depth > 0 && vv_joins_conditions(atom)) {
        Truth decisive = atom->kind == VV_TERM_OR ? YES : NO;
        own = decisive == YES ? NO : YES;
        for (uint32_t k = 0; k < atom->count && own != decisive; k++) {
            Truth part = truth_of(trial, atom->args[k], depth - 1);
            own = part == decisive || part == OPEN ? part : own;
        }
    }
    return own == OPEN ? OPEN : (own == YES ? choice.if_true : choice.if_false) ? YES : NO;
}

static void take(const Trial *trial, VvTerm *condition, bool holds, uint32_t depth) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    VvTerm *atom = choice.condition;
    if (!atom)
        return;
    holds = holds == (choice.if_true != 0);
    atom->mark = trial->marks[holds];
    if (depth > 0 && vv_joins_conditions(atom) && holds == (atom->kind == VV_TERM_AND))
        for (uint32_t k = 0; k < atom->count; k++)
            take(trial, atom->args[k], holds, depth - 1);
}

// Whether all parts of a denied conjunction hold. If all but one do, that one is taken to fail.
static bool is_broken(const Trial *trial, const VvTerm *denied, bool *has_news) {
    VvTerm *open = NULL;
    for (uint32_t k = 0; k < denied->count; k++) {
        Truth part = truth_of(trial, denied->args[k], DEEPEST_JOIN);
        if (part == NO || (part == OPEN && open))
            return false;
        open = part == OPEN ? denied->args[k] : open;
    }
    if (open)
        take(trial, open, false, DEEPEST_JOIN);
    *has_news = true;
    return !open;
}

static VvTerm *denied_by(VvTerm *condition) {
    VvTermChoice choice = vv_sym_as_choice(condition);
    VvTerm *atom = choice.condition;
    return atom && atom->kind == VV_TERM_AND && !choice.if_true && vv_joins_conditions(atom) ? atom : NULL;
}

bool vv_follows_from_exclusions(VvFacts *facts, VvTerm *condition) {
    VvTerms *terms = facts->terms;
    if (facts->exclusions == 0 || !denied_by(condition))
        return false;
    Trial trial = {terms, {vv_new_mark(terms), vv_new_mark(terms)}};
    take(&trial, condition, false, DEEPEST_JOIN);
    bool goes_on = true;
    for (uint32_t round = 0; goes_on && round < ROUNDS; round++) {
        goes_on = false;
        vv_terms_tick(terms, facts->conditions.count / 4);
        VV_FOR_EACH (fact, facts->conditions) {
            const VvTerm *denied = denied_by(*fact);
            bool has_news = false;
            bool is_done = denied && is_broken(&trial, denied, &has_news);
            if (has_news)
                vv_facts_cite(facts, *fact);
            if (is_done)
                return true;
            goes_on |= has_news;
        }
    }
    return false;
}

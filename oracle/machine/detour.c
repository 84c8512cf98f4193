/* Branches inside a masked store, such as the one that skips it when no lane is active.
 *
 * Each way is followed under its own conditions, and only forwards, until all stand at one instruction. They
 * must have got equally far in the trace. One path then goes on, which knows only what they agree on. So the
 * work adds up over the stores of a trace, and does not multiply. */
#include "oracle/machine/state.h"

enum { MOST_WAYS = 3 }; // no lane is active, all are, or some are

typedef struct Ways {
    VvCodePath items[MOST_WAYS];
    uint32_t count;
} Ways;

bool vv_starts_detour(const VvCodePath *path, const VvInstruction *branch, VvTerm *taken) {
    const VvTraceAccess *store = vv_next_store(path);
    if (!store || !store->when || store->tests > path->passed || branch->immediate <= path->offset)
        return false;
    // A guard that always passes was skipped, and its branch may be still to come.
    const VvTest *last = path->passed ? &path->proof->effects.tests.items[path->passed - 1] : NULL;
    return !last || !vv_term_is_constant(last->passes) ||
           !vv_path_shows(path, taken, vv_sym_constant(path->proof->terms, 0), 64);
}

static void step(Ways *ways, VvCodePath *way) {
    VvTerms *terms = way->proof->terms;
    const VvInstruction *ins = vv_fetch(way);
    VvAction action = ins->form.action;
    vv_terms_tick(terms, 1);
    if (action != VV_DO_JUMP && action != VV_DO_BRANCH && action != VV_DO_RETURN) {
        vv_execute(way, ins);
        return;
    }
    VvTerm *taken =
        action == VV_DO_BRANCH ? vv_flags_meet(&way->machine, ins->condition) : vv_sym_constant(terms, 1);
    bool forks = !vv_term_is_constant(taken);
    if (action == VV_DO_RETURN || ins->immediate <= way->offset || (forks && ways->count == MOST_WAYS))
        vv_fail_at(way, NULL, "the ways through a masked store do not meet again");
    if (forks) {
        VvCodePath *jumping = &ways->items[ways->count++];
        *jumping = *way;
        jumping->offset = ins->immediate;
        vv_assume(jumping, taken);
        vv_assume(way, vv_sym_not(terms, taken));
    }
    way->offset = vv_term_is_value(taken, 1) ? ins->immediate : way->offset + ins->length;
}

// The way that is furthest behind in the code, or NULL if all have met.
static VvCodePath *hindmost(Ways *ways) {
    VvCodePath *last = ways->items;
    bool have_met = true;
    for (VvCodePath *way = ways->items; way < ways->items + ways->count; way++) {
        have_met &= way->offset == ways->items[0].offset;
        last = way->offset < last->offset ? way : last;
    }
    return have_met ? NULL : last;
}

// A way may leave out the stores that the trace does not make under its conditions.
static void skip_idle_stores(VvCodePath *way, uint32_t stores) {
    VvTerms *terms = way->proof->terms;
    VvTerm **is_idle = VV_TERMS_NEW(terms, VvTerm *, stores - way->stores);
    uint32_t count = 0;
    for (; way->stores < stores; way->stores++) {
        VvTerm *when = vv_next_store(way)->when;
        is_idle[count++] = when ? vv_sym_not(terms, when) : vv_sym_constant(terms, 0);
    }
    VvTerm *all_idle = vv_sym_bitwise(terms, VV_TERM_AND, is_idle, count);
    if (!vv_path_shows(way, all_idle, vv_sym_constant(terms, 1), 64))
        vv_fail_at(way, vv_sym_not(terms, all_idle), "a store of the trace has been skipped");
}

// `joined` began as `start`, and is to hold at the end of `way` too.
static void join(VvCodePath *joined, const VvCodePath *start, const VvCodePath *way) {
    if (way->stored_bytes || way->passed != start->passed || way->ticker_reads != start->ticker_reads ||
        way->exit_values != start->exit_values || way->machine.gprs[VV_RSP] != start->machine.gprs[VV_RSP])
        vv_fail_at(way, NULL, "a way through a masked store does more than store");
    for (uint32_t reg = 0; reg < VV_REGISTERS; reg++)
        if (way->machine.gprs[reg] != start->machine.gprs[reg])
            joined->machine.gprs[reg] = NULL;
    for (uint32_t reg = 0; reg < VV_VECTOR_REGISTERS; reg++)
        if (way->machine.vectors[reg] != start->machine.vectors[reg])
            joined->machine.vectors[reg] = NULL;
    for (uint32_t reg = 0; reg < VV_MASK_REGISTERS; reg++)
        if (way->machine.masks[reg] != start->machine.masks[reg])
            joined->machine.masks[reg] = NULL;
    for (const VvWrite *write = way->stack; write != start->stack; write = write->earlier)
        vv_add_write(way->proof->terms, &joined->stack, write->offset, write->size, NULL);
}

void vv_follow_detour(VvCodePath *path) {
    Ways ways = {.count = 1};
    ways.items[0] = *path;
    for (VvCodePath *way = ways.items; way; way = hindmost(&ways))
        step(&ways, way);
    VvCodePath joined = *path;
    joined.offset = ways.items[0].offset;
    joined.machine.flags = (VvFlags){0};
    joined.history = NULL; // a replay takes each register to come from the instructions that it sees
    joined.stored_bytes = 0;
    for (uint32_t k = 0; k < ways.count; k++)
        joined.stores = VV_MAX(joined.stores, ways.items[k].stores);
    for (uint32_t k = 0; k < ways.count; k++) {
        join(&joined, path, &ways.items[k]);
        if (ways.items[k].stores < joined.stores)
            skip_idle_stores(&ways.items[k], joined.stores);
    }
    *path = joined;
}

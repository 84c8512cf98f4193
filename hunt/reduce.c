// Each edit makes the loop or the call simpler, so the search ends. An edit of the loop costs two runs of
// PyPy, while all the edits of a call share two.
#include "hunt/reduce.h"

#include "hunt/script.h"
#include "oracle/support/clock.h"

enum { MOST_HANGS = 6 }; // each costs seconds

typedef struct Reducer {
    VvArena *arena;
    VvHunter *hunter;
    VvLead *lead;
    uint32_t hangs;
    VV_LIST(VvPyLoop) rejected;
} Reducer;

static bool must_stop(const Reducer *r) {
    const VvHunter *hunter = r->hunter;
    bool lacks_time_to_confirm =
        r->lead->symptom.kind == VV_HANGS &&
        vv_seconds() + 2 * VV_PATIENCE * hunter->pypy->hang_seconds > hunter->deadline;
    return *hunter->stop || vv_is_kept(hunter->ledger, &r->lead->cause, VV_EVIDENCE_PROGRAM) ||
           r->hangs >= MOST_HANGS || lacks_time_to_confirm;
}

// Takes the first of the calls that goes wrong.
static bool adopt_first(Reducer *r, const VvPyLoop *loop, VvPyCalls calls) {
    if (must_stop(r) || calls.count == 0)
        return false;
    VvPyAttempt attempt = vv_attempt_calls(r->arena, r->hunter, loop, calls);
    for (uint32_t k = 0; k < attempt.calls.count; k++) {
        if (!attempt.symptoms[k].kind)
            continue;
        r->hangs += attempt.symptoms[k].kind == VV_HANGS;
        VvLead lead = vv_lead_of(r->arena, &attempt, k);
        if (vv_may_replace(&lead.cause, &r->lead->cause)) {
            *r->lead = lead;
            return true;
        }
    }
    return false;
}

// The call.

// The bug may need no oddity at all, but only more iterations.
static void add_call(Reducer *r, VvPyCalls *calls, VvPyCall call) {
    *VV_PUSH(r->arena, *calls) = vv_fit_call(&r->lead->loop, call);
    if (call.lead && call.iterations < VV_MOST_ITERATIONS) {
        call.iterations = VV_MOST_ITERATIONS;
        add_call(r, calls, call);
    }
}

static VvPyCall with_odd_items(VvPyCall call, uint32_t first, uint32_t end) {
    call.odd_count = end - first;
    memmove(call.odd_items, call.odd_items + first, call.odd_count * sizeof *call.odd_items);
    return call;
}

static void add_calls_with_fewer_odd_items(Reducer *r, VvPyCalls *calls) {
    const VvPyCall *call = &r->lead->call;
    uint32_t count = call->odd_count;
    if (count > 0)
        add_call(r, calls, with_odd_items(*call, 0, 0));
    for (uint32_t kept = 1; kept < count; kept *= 2)
        for (uint32_t first = 0; first + kept <= count; first += kept)
            add_call(r, calls, with_odd_items(*call, first, first + kept));
    for (uint32_t dropped = 0; dropped < count && count > 2; dropped++) {
        VvPyCall simpler = *call;
        simpler.odd_items[dropped] = simpler.odd_items[--simpler.odd_count];
        add_call(r, calls, simpler);
    }
}

static bool simplify_call(Reducer *r) {
    const VvPyCall *call = &r->lead->call;
    if (!call->lead)
        return false;
    VvPyCalls calls = {0};
    add_call(r, &calls, (VvPyCall){0});
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++) {
        VvPyCall simpler = *call;
        simpler.arrays[array] = (VvPyArgument){0};
        if (call->arrays[array].is_alias || call->arrays[array].is_short)
            add_call(r, &calls, simpler);
    }
    add_calls_with_fewer_odd_items(r, &calls);
    VvPyCall simpler = *call;
    simpler.has_odd_k = false;
    if (call->has_odd_k)
        add_call(r, &calls, simpler);
    return adopt_first(r, &r->lead->loop, calls);
}

// It comes last, since a longer call gives the edits of the loop more chances to show the bug.
static void shorten_call(Reducer *r) {
    static const uint32_t counts[] = {1, 2, 3, 5, 17};
    VvPyCalls calls = {0};
    VvPyCall call = r->lead->call;
    for (uint32_t k = 0; call.lead && k < VV_COUNT(counts) && counts[k] < r->lead->call.iterations; k++) {
        call.iterations = counts[k];
        vv_add_every_parity(r->arena, &calls, &r->lead->loop, call);
    }
    (void)adopt_first(r, &r->lead->loop, calls);
}

// The loop.

// An edit may change the lanes, and with them the parity at which the bug shows.
static bool try_loop(Reducer *r, const VvPyLoop *loop) {
    VV_FOR_EACH (rejected, r->rejected)
        if (strcmp(vv_function_text(r->arena, rejected), vv_function_text(r->arena, loop)) == 0 &&
            memcmp(rejected->types, loop->types, sizeof loop->types) == 0)
            return false;
    VvPyCalls calls = {0};
    if (r->lead->call.lead)
        vv_add_every_parity(r->arena, &calls, loop, r->lead->call);
    else
        *VV_PUSH(r->arena, calls) = r->lead->call;
    if (adopt_first(r, loop, calls))
        return true;
    *VV_PUSH(r->arena, r->rejected) = *loop;
    return false;
}

static bool drop_statement(Reducer *r) {
    const VvPyLoop *loop = &r->lead->loop;
    for (uint32_t dropped = loop->count; loop->count > 1 && dropped-- > 0;) {
        VvPyLoop simpler = *loop;
        simpler.count--;
        memmove(&simpler.statements[dropped], &simpler.statements[dropped + 1],
                (simpler.count - dropped) * sizeof *simpler.statements);
        if (try_loop(r, &simpler))
            return true;
    }
    return false;
}

static bool drop_condition(Reducer *r) {
    for (uint32_t k = 0; k < r->lead->loop.count; k++) {
        VvPyLoop simpler = r->lead->loop;
        VvPyExpression *parts = simpler.statements[k].parts;
        if (!parts[VV_PY_CONDITION].count || !parts[VV_PY_TARGET].count)
            continue;
        parts[VV_PY_CONDITION].count = 0;
        if (try_loop(r, &simpler))
            return true;
    }
    return false;
}

static bool simplify_head(Reducer *r) {
    VvPyLoop simpler = r->lead->loop;
    simpler.head = VV_PY_WHILE_BELOW;
    return r->lead->loop.head != simpler.head && try_loop(r, &simpler);
}

// All arrays of one type change together, so that a loop does not come to mix sizes.
static bool simplify_types(Reducer *r) {
    static const VvPyType simple_types[] = {VV_PY_DOUBLES, VV_PY_INT64S, VV_PY_FLOAT_LIST, VV_PY_INT32S};
    const VvPyLoop *loop = &r->lead->loop;
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        for (uint32_t k = 0; k < VV_COUNT(simple_types) && simple_types[k] < loop->types[array]; k++) {
            VvPyLoop simpler = *loop;
            for (uint32_t other = 0; other < VV_PY_ARRAYS; other++)
                if (loop->types[other] == loop->types[array])
                    simpler.types[other] = simple_types[k];
            if (vv_py_has_array(loop, array) && try_loop(r, &simpler))
                return true;
        }
    return false;
}

// The other arrays take the type of one.
static bool unify_types(Reducer *r) {
    const VvPyLoop *loop = &r->lead->loop;
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++) {
        VvPyLoop simpler = *loop;
        bool changes = false;
        for (uint32_t other = 0; other < VV_PY_ARRAYS; other++) {
            changes |= vv_py_has_array(loop, other) && loop->types[other] != loop->types[array];
            simpler.types[other] = loop->types[array];
        }
        if (changes && vv_py_has_array(loop, array) && try_loop(r, &simpler))
            return true;
    }
    return false;
}

// A term, by where it stands.
typedef struct Place {
    uint32_t statement;
    VvPyPart part;
    uint32_t at;
} Place;

static VvPyExpression *expression_at(VvPyLoop *loop, Place place) {
    return &loop->statements[place.statement].parts[place.part];
}

static bool keep_one_operand(Reducer *r, Place place) {
    const VvPyExpression whole = *expression_at(&r->lead->loop, place);
    uint32_t end = vv_py_operand_end(&whole, place.at);
    for (uint32_t kept = place.at + 1; kept < end; kept = vv_py_operand_end(&whole, kept)) {
        VvPyLoop simpler = r->lead->loop;
        VvPyExpression *part = expression_at(&simpler, place);
        part->count = place.at;
        for (uint32_t k = kept; k < vv_py_operand_end(&whole, kept); k++)
            part->terms[part->count++] = whole.terms[k];
        for (uint32_t k = end; k < whole.count; k++)
            part->terms[part->count++] = whole.terms[k];
        // A loop that touches no array is not vectorized.
        bool has_item = false;
        for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
            has_item |= vv_py_has_array(&simpler, array);
        if (has_item && try_loop(r, &simpler))
            return true;
    }
    return false;
}

// A bug that any operator shows is then named after the same one each time.
static bool simplify_term(Reducer *r, Place place) {
    VvPyLoop simpler = r->lead->loop;
    VvPyTerm *term = &expression_at(&simpler, place)->terms[place.at];
    if (term->kind == VV_PY_ITEM && term->index != VV_PY_AT_I) {
        term->index = VV_PY_AT_I;
    } else if (term->kind == VV_PY_OPERATION && vv_py_operators[term->which].between) {
        bool is_test = vv_py_operators[term->which].typing == VV_PY_GIVES_BOOL;
        int32_t simplest = is_test ? VV_PY_EQUAL : VV_PY_ADD;
        if (term->which == simplest)
            return false;
        term->which = simplest;
    } else {
        return false;
    }
    return try_loop(r, &simpler);
}

static bool edit_some_term(Reducer *r, bool (*edit)(Reducer *r, Place place)) {
    for (Place place = {0}; place.statement < r->lead->loop.count; place.statement++)
        for (place.part = 0; place.part < VV_PY_PARTS; place.part++)
            for (place.at = 0; place.at < expression_at(&r->lead->loop, place)->count; place.at++)
                if (edit(r, place))
                    return true;
    return false;
}

static bool drop_operation(Reducer *r) {
    return edit_some_term(r, keep_one_operand);
}

static bool simplify_some_term(Reducer *r) {
    return edit_some_term(r, simplify_term);
}

bool vv_reduce_lead(VvArena *arena, VvHunter *hunter, VvLead *lead) {
    static bool (*const edits[])(Reducer *r) = {simplify_call,  drop_statement, drop_condition,
                                                drop_operation, simplify_head,  simplify_some_term,
                                                unify_types,    simplify_types};
    Reducer r = {.arena = arena, .hunter = hunter, .lead = lead};
    // It goes round the edits, until each has failed since the last success.
    for (uint32_t k = 0, failures = 0; failures < VV_COUNT(edits) && !must_stop(&r);)
        if (edits[k](&r)) {
            failures = 0;
        } else {
            failures++;
            k = (k + 1) % VV_COUNT(edits);
        }
    shorten_call(&r);
    return !must_stop(&r);
}

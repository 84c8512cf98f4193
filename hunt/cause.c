#include "hunt/cause.h"

#include "reader/version_guards.h"

static const VvPyCall ORDINARY_CALL = {.lead = VV_LEAST_LEAD, .iterations = VV_MOST_ITERATIONS};
static const uint64_t AMPLE_LENGTH = UINT64_C(1) << 62;

// Some families have a member for each site or operation, which then ends both texts.
static const struct {
    const char *name;
    const char *title;
} FAMILIES[VV_FAMILY_COUNT] = {
    [VV_FAMILY_ABORT] = {"abort", "PyPy aborts in"},
    [VV_FAMILY_CRASH] = {"vectorizer-dies", "PyPy dies inside the vectorizer"},
    [VV_FAMILY_HANG] = {"vectorizer-hangs", "PyPy hangs inside the vectorizer"},
    [VV_FAMILY_MALFORMED] = {"malformed-trace", "The vectorized trace is malformed"},
    [VV_FAMILY_ALIAS] = {"aliasing", "The vectorizer takes two arrays for distinct, and they are one"},
    [VV_FAMILY_SIGNAL] = {"signal", "A signal makes the loop leave in a state that no iteration has"},
    [VV_FAMILY_STRAY_READ] = {"stray-read", "The loop reads a page that the scalar loop never touches"},
    [VV_FAMILY_WRAP] = {"index-wraps", "The loop goes wrong where a counter wraps"},
    [VV_FAMILY_RESTART] = {"lost-store",
                           "A guard is moved above an earlier iteration, which is skipped when it fails"},
    [VV_FAMILY_BOUNDS] = {"lost-bounds-check",
                          "A bounds check is lost, so the loop runs past an array's end"},
    [VV_FAMILY_VECTOR_EXIT] = {"vector-guard-exit", "A vector guard leaves in a state that no iteration has"},
    [VV_FAMILY_SCALAR_EXIT] =
        {"scalar-guard-exit",
         "A scalar guard between vector operations leaves in a state that no iteration has"},
    [VV_FAMILY_MISSED_EXIT] = {"missed-exit",
                               "A test on the items fails in the scalar loop, and passes in lanes"},
    [VV_FAMILY_ADJACENCY] = {"not-adjacent", "Items that are not neighbours are moved as one vector"},
    [VV_FAMILY_ORDER] = {"reordered-accesses", "Two accesses to one item change places"},
    [VV_FAMILY_NARROW] = {"narrow-lanes",
                          "A 64-bit value is kept in narrower lanes, and loses its high bits"},
    [VV_FAMILY_VALUE] = {"wrong-value", "The vectorized trace gets a wrong value from"},
    [VV_FAMILY_BACK_END] = {"back-end", "The trace is proved, so PyPy's back end is at fault, probably for"},
    [VV_FAMILY_UNEXPLAINED] = {"unexplained", "The program goes wrong, and the judge cannot say why"},
};

static VvHuntCause cause_in(VvFamily family, uint32_t line, const char *detail) {
    return (VvHuntCause){family, FAMILIES[family].name, FAMILIES[family].title, line, detail, false};
}

static VvHuntCause member_of(VvArena *arena, VvHuntCause cause, const char *member) {
    cause.name = vv_arena_printf(arena, "%s-%s", cause.name, member);
    cause.title = vv_arena_printf(arena, "%s %s", cause.title, member);
    return cause;
}

VvHuntCause vv_unexplained_cause(const char *detail) {
    return cause_in(VV_FAMILY_UNEXPLAINED, 0, detail);
}

static bool ends_compilation(const VvHuntCause *cause) {
    return cause->family == VV_FAMILY_ABORT || cause->family == VV_FAMILY_CRASH ||
           cause->family == VV_FAMILY_HANG;
}

// A trace often has several faults, and the one that the judge sees first need not be the one that the output
// shows. If the output is still wrong without it, it was not. So the cause may change, unless it changes to
// one that says little, or that would hide any other.
bool vv_may_replace(const VvHuntCause *next, const VvHuntCause *former) {
    if (next->is_oblique && !former->is_oblique)
        return false;
    bool is_last_resort = next->family == VV_FAMILY_MALFORMED || next->family == VV_FAMILY_UNEXPLAINED;
    if (is_last_resort || ends_compilation(next) || ends_compilation(former))
        return strcmp(next->name, former->name) == 0;
    return true;
}

// The operation to blame.

// The less an operation has in common with a plain copy, the more it is suspected.
static uint32_t suspicion_of(const VvOp *op) {
    if (!vv_op_is_vector(op->opcode))
        return 0;
    switch (vv_op_class(op->opcode)) {
    case VV_CLASS_CONVERT: return op->opcode == VV_VEC_INT_SIGNEXT ? 2 : 4; // that is mostly a range check
    case VV_CLASS_LANEWISE: return vv_op_has(op->opcode, VV_GIVES_MASK) ? 5 : 3;
    case VV_CLASS_GUARD:
    case VV_CLASS_MOVE: return 2;
    default: return 1;
    }
}

static const VvOp *more_suspect(const VvOp *a, const VvOp *b) {
    return !a || suspicion_of(b) > suspicion_of(a) ? b : a;
}

// Among the operation and those that its value comes from.
static const VvOp *suspect_behind(VvArena *arena, const VvTrace *trace, const VvOp *last) {
    bool *is_needed = VV_NEW(arena, bool, trace->ops.count);
    is_needed[last - trace->ops.items] = true;
    const VvOp *suspect = NULL;
    for (VvRef ref = trace->ops.count; ref-- > 0;) {
        const VvOp *op = vv_op(trace, ref);
        if (!is_needed[ref])
            continue;
        suspect = more_suspect(suspect, op);
        for (uint32_t k = 0; k < op->arg_count; k++)
            is_needed[op->args[k]] = true;
    }
    return suspect;
}

static const VvOp *suspect_in(const VvProgram *program) {
    const VvOp *suspect = NULL;
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            suspect = more_suspect(suspect, op);
    return suspect;
}

static VvHuntCause blaming(VvArena *arena, VvHuntCause cause, const VvOp *suspect) {
    if (!suspect || !suspicion_of(suspect))
        return member_of(arena, cause, "scalar-code");
    cause.line = suspect->line;
    // PyPy has one routine for all comparisons.
    bool compares = vv_op_has(suspect->opcode, VV_GIVES_MASK);
    return member_of(arena, cause, compares ? "comparisons" : vv_op_table[suspect->opcode].name);
}

// Whether it computes or hands out integers of less than 64 bits, where the scalar loop has none.
static bool works_in_narrow_lanes(const VvTrace *trace, const VvOp *op) {
    VvOpClass class = vv_op_class(op->opcode);
    if (class != VV_CLASS_LANEWISE && class != VV_CLASS_MOVE)
        return false;
    VvType type = vv_is_vector(op->type) || !op->arg_count ? op->type : vv_op(trace, op->args[0])->type;
    return type.kind == VV_KIND_INT && type.lane_bytes < sizeof(int64_t);
}

static const VvOp *first_in_narrow_lanes(const VvProgram *program) {
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (works_in_narrow_lanes(*trace, op) && op->opcode != VV_VEC_EXPAND_I)
                return op;
    return NULL;
}

// What a trial shows.

static const VvOp *op_of_program(const VvLoggedLoop *listing, VvOpPlace place) {
    return vv_op(listing->pairing.program->traces.items[place.trace], place.ref);
}

// A version guard starts the step again in scalar code, so it must hand over what the step began with.
static const VvOp *guard_that_skips_ahead(const VvLoggedLoop *listing, const VvPairTrial *trial) {
    if (trial->after.handover.trace == 0)
        return NULL;
    const VvTrace *trace = NULL;
    const VvOp *guard = vv_op_of_after(listing, op_of_program(listing, trial->after.handover)->line, &trace);
    for (uint32_t k = 0; guard && vv_is_version_guard(guard) && k < guard->edge->arg_count; k++)
        if (guard->edge->args[k] != VV_NONE && guard->edge->args[k] >= trace->input_count)
            return guard;
    return NULL;
}

// NULL if AFTER went on in the scalar loop.
static const VvOp *guard_that_left(const VvLoggedLoop *listing, const VvPairTrial *trial) {
    const VvRun *run = &trial->after.run;
    if (run->ending != VV_ENDING_EXIT || run->trace == listing->pairing.fallback)
        return NULL;
    const VvTrace *trace = NULL;
    return vv_op_of_after(listing, op_of_program(listing, (VvOpPlace){run->trace, run->op})->line, &trace);
}

// NULL if BEFORE does not end.
static const VvOp *exit_of_before(const VvLoggedLoop *listing, const VvPairTrial *trial) {
    if (trial->before.run.ending != VV_ENDING_EXIT)
        return NULL;
    uint32_t line = vv_op(vv_source_of(&listing->pairing), trial->before.run.op)->line;
    VV_FOR_EACH (op, listing->roles.trace->ops)
        if (op->line == line && vv_op_class(op->opcode) == VV_CLASS_GUARD)
            return op;
    return NULL;
}

static bool before_leaves_by(const VvLoggedLoop *listing, const VvPairTrial *trial, VvGuardRole role) {
    const VvOp *guard = exit_of_before(listing, trial);
    return guard && vv_role_of_guard(&listing->roles, guard) == role;
}

// BEFORE leaves by a bounds check. This is where AFTER first compares anything with the same length, which
// has the same name in both listings.
static uint32_t line_of_weaker_check(const VvLoggedLoop *listing, const VvPairTrial *trial,
                                     uint32_t otherwise) {
    const VvTrace *before = listing->roles.trace;
    const VvOp *test = vv_op(before, exit_of_before(listing, trial)->args[0]);
    const char *length = vv_op(before, test->args[test->arg_count - 1])->name;
    VV_FOR_EACH (trace, listing->pair.after->traces)
        VV_FOR_EACH (op, (*trace)->ops) {
            const char *name = vv_op_class(op->opcode) == VV_CLASS_COMPARE
                                   ? vv_op(*trace, op->args[op->arg_count - 1])->name
                                   : NULL;
            if (name && length && strcmp(name, length) == 0)
                return op->line;
        }
    return otherwise;
}

static const VvInput *with_ample_arrays(VvArena *arena, const VvLoggedLoop *listing, const VvInput *input) {
    VvInput *copy = vv_copy_input(arena, input);
    for (VvRef ref = 0; ref < listing->roles.trace->input_count; ref++)
        if (listing->roles.inputs[ref].kind == VV_INPUT_IS_LENGTH)
            *vv_word_of(listing->roles.trace, copy, ref) = AMPLE_LENGTH;
    return copy;
}

static bool has_strides(const VvPyLoop *loop) {
    VvPyUses uses = vv_py_uses(loop);
    VV_FOR_EACH (use, uses)
        if (use->term.kind == VV_PY_ITEM &&
            vv_py_indexes[use->term.index].times_i * vv_py_heads[loop->head].step != 1)
            return true;
    return false;
}

// The accesses of one side to one item.
typedef struct History {
    uint32_t stores;
    uint64_t order; // a digit for each store, and for each run of loads
} History;

static History history_of(const VvRecording *side, uint64_t address) {
    History history = {0};
    bool was_load = false;
    VV_FOR_EACH (event, side->events) {
        if (event->address != address || (was_load && !event->stores))
            continue;
        was_load = !event->stores;
        history.stores += event->stores;
        history.order = 3 * history.order + 1 + event->stores;
    }
    return history;
}

static bool reorders_accesses(const VvPairTrial *trial) {
    VV_FOR_EACH (event, trial->before.events) {
        History before = history_of(&trial->before, event->address);
        History after = history_of(&trial->after, event->address);
        if (before.stores == after.stores && before.stores > 0 && before.order != after.order)
            return true;
    }
    return false;
}

static VvFamily excusing_family(unsigned survives) {
    if (!(survives & VV_NO_SIGNALS))
        return VV_FAMILY_SIGNAL;
    if (!(survives & VV_NO_ALIAS))
        return VV_FAMILY_ALIAS;
    return survives & VV_NO_WRAP ? VV_FAMILY_STRAY_READ : VV_FAMILY_WRAP;
}

// `line` is where AFTER stores the value, or leaves with it.
static VvHuntCause cause_of_wrong_value(VvArena *arena, const VvLoggedLoop *listing, uint32_t line,
                                        const char *detail) {
    const VvTrace *trace = NULL;
    const VvOp *culprit = vv_op_of_after(listing, line, &trace);
    const VvOp *suspect = culprit ? suspect_behind(arena, trace, culprit) : NULL;
    // A value that no vector operation of this step has made was carried in from an earlier one.
    const VvOp *narrow = suspect;
    if (!suspect || !suspicion_of(suspect))
        narrow = first_in_narrow_lanes(listing->pair.after);
    else if (!works_in_narrow_lanes(trace, suspect))
        narrow = NULL;
    // Ordinary items are too small to lose any bits.
    if (narrow && !vv_difference_in_call(arena, listing, &ORDINARY_CALL))
        return cause_in(VV_FAMILY_NARROW, narrow->line, detail);
    return blaming(arena, cause_in(VV_FAMILY_VALUE, line, detail), suspect);
}

VvHuntCause vv_cause_of_input(VvArena *arena, const VvLoggedLoop *listing, const VvInput *input) {
    VvPairTrial trial = vv_run_listing(arena, listing, input);
    if (!trial.kind)
        return vv_unexplained_cause("a difference was seen, and did not replay");
    VvExplanation explanation = vv_explain(arena, &listing->pairing, input, &trial);
    uint32_t line = explanation.line;
    const char *detail = explanation.sentence;
    if (trial.kind == VV_DIFFERENCE_STRAY_READ && trial.culprit && trial.culprit->is_ticker)
        return vv_unexplained_cause("the ticker is read early, and PyPy's can always be read");
    if ((trial.survives & VV_ALL_ASSUMPTIONS) != VV_ALL_ASSUMPTIONS)
        return cause_in(excusing_family(trial.survives), line, detail);

    const VvOp *guard = guard_that_skips_ahead(listing, &trial);
    if (guard)
        return cause_in(VV_FAMILY_RESTART, guard->line, detail);
    if (before_leaves_by(listing, &trial, VV_GUARDS_BOUNDS)) {
        // The short array may only have ended a run that was wrong already.
        const VvInput *ample = with_ample_arrays(arena, listing, input);
        VvPairTrial other = vv_run_listing(arena, listing, ample);
        if (!other.kind || other.survives != trial.survives ||
            before_leaves_by(listing, &other, VV_GUARDS_BOUNDS))
            return cause_in(VV_FAMILY_BOUNDS, line_of_weaker_check(listing, &trial, line), detail);
        return vv_cause_of_input(arena, listing, ample);
    }
    if (has_strides(listing->loop))
        return cause_in(VV_FAMILY_ADJACENCY, line, detail);
    const VvTrace *trace = NULL;
    const VvOp *culprit = vv_op_of_after(listing, line, &trace);
    // A value that leaves wrongly may have been computed wrongly, which is not the guard's fault.
    bool is_miscomputed = trial.kind == VV_DIFFERENCE_VALUE && culprit && !culprit->edge;
    bool is_exit_due = before_leaves_by(listing, &trial, VV_GUARDS_DATA);
    guard = guard_that_left(listing, &trial);
    if (guard && !is_miscomputed && (is_exit_due || culprit == guard))
        return cause_in(vv_op_is_vector(guard->opcode) ? VV_FAMILY_VECTOR_EXIT : VV_FAMILY_SCALAR_EXIT,
                        guard->line, detail);
    if (!guard && is_exit_due)
        return cause_in(VV_FAMILY_MISSED_EXIT, line, detail);
    if (!guard && reorders_accesses(&trial))
        return cause_in(VV_FAMILY_ORDER, line, detail);
    return cause_of_wrong_value(arena, listing, line, detail);
}

// A skipped iteration may also change the result, and an overrun may also end in a crash or a later error.
static bool shows_what_it_is_named_for(VvFamily family, const VvSymptom *symptom) {
    bool prints = symptom->kind == VV_PRINTS_OTHERWISE;
    if (family == VV_FAMILY_RESTART)
        return prints && symptom->word > 0;
    if (family == VV_FAMILY_BOUNDS)
        return prints && vv_names_exception(symptom->expected) && !vv_names_exception(symptom->actual);
    return true;
}

// The trace does right by the call. But PyPy vectorizes the loop once more for arrays that may be too short,
// and lists that version only as a bridge, which the judge does not see.
static VvHuntCause cause_outside_trace(VvArena *arena, const VvLoggedLoop *listing, const VvPyCall *call) {
    VvPairTrial trial = vv_run_listing(arena, listing, vv_entry_of_call(arena, listing, call));
    if (vv_has_short_array(call) && trial.after.vector_steps == 0 && trial.after.handover.trace)
        return cause_in(
            VV_FAMILY_UNEXPLAINED, op_of_program(listing, trial.after.handover)->line,
            "the call fails this guard at once, and goes on in a version of the loop that is not judged");
    return blaming(arena, cause_in(VV_FAMILY_BACK_END, 0, ""), suspect_in(listing->pair.after));
}

static VvPyCall without_aliases(VvPyCall call) {
    for (uint32_t array = 0; array < VV_PY_ARRAYS; array++)
        call.arrays[array].is_alias = false;
    return call;
}

VvHuntCause vv_cause_of_call(VvArena *arena, const VvLoggedLoop *listing, const VvPyCall *call,
                             const VvSymptom *symptom) {
    // The back end aborts in several places over a malformed trace, and they are all that one bug.
    if (listing->state == VV_LOGGED_MALFORMED)
        return cause_in(VV_FAMILY_MALFORMED, listing->pair.diagnostic.line, listing->pair.diagnostic.message);
    if (symptom->kind == VV_ABORTS) {
        const char *detail = vv_arena_printf(arena, "PyPy aborts over this loop, in %s", symptom->frames);
        return member_of(arena, cause_in(VV_FAMILY_ABORT, vv_label_line(listing), detail), symptom->site);
    }
    if (listing->state == VV_LOGGED_CUT_SHORT)
        return cause_in(symptom->kind == VV_HANGS ? VV_FAMILY_HANG : VV_FAMILY_CRASH, vv_label_line(listing),
                        "the log ends before the vectorizer is done with this loop");
    if (listing->state == VV_LOGGED_SCALAR)
        return vv_unexplained_cause("the log has no vectorized trace");
    if (listing->state == VV_LOGGED_UNSUPPORTED)
        return vv_unexplained_cause("the trace has an operation that is not modelled");

    // A warm-up that goes wrong is an ordinary call.
    VvPyCall apart = without_aliases(call->lead ? *call : ORDINARY_CALL);
    const VvInput *input = vv_difference_in_call(arena, listing, &apart);
    if (!input)
        input = vv_difference_in_call(arena, listing, call);
    if (!input)
        return cause_outside_trace(arena, listing, call);
    VvHuntCause cause = vv_cause_of_input(arena, listing, input);
    cause.is_oblique = !shows_what_it_is_named_for(cause.family, symptom);
    return cause;
}

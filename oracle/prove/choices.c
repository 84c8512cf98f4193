#include "oracle/prove/choices.h"

#include "oracle/prove/arms.h"

// Merging a chain of n additions into one sum takes n * n steps, so a long trace keeps its sums short.
enum { LONG_TRACE_OPS = 4000, WIDEST_IN_A_LONG_TRACE = 16 };

enum { MOST_CASES = 16, MOST_PARTS_OF_AN_INDEX = 8 };

void vv_expect_trace(VvProofContext *context, const VvTrace *trace) {
    if (trace->ops.count > LONG_TRACE_OPS)
        context->terms.widest = WIDEST_IN_A_LONG_TRACE;
}

bool vv_has_float_accumulator(const VvProgram *program) {
    bool unpacks = false;
    bool combines = false;
    VV_FOR_EACH (trace, program->traces)
        for (uint32_t k = 0; (*trace)->witness && k < (*trace)->witness->ops.count; k++) {
            VvOpcode opcode = vv_op((*trace)->witness, k)->opcode;
            unpacks |= opcode == VV_VEC_UNPACK_F;
            combines |= opcode == VV_FLOAT_ADD || opcode == VV_FLOAT_MUL;
        }
    return unpacks && combines;
}

const VvTickerRead *vv_matching_read(const VvPathCheck *check) {
    // The reads that the latest trace to begin by this iteration made. An iteration with bridges runs through
    // several traces.
    bool has_bridges = check->path->loop->traces.count > 1;
    const VvTickerRead *first = NULL;
    uint32_t count = 0;
    VV_FOR_EACH (read, check->path->ticker_reads) {
        if (read->iteration > check->iteration)
            break;
        if (!first ||
            (first->segment != read->segment && (!has_bridges || first->iteration != read->iteration))) {
            first = read;
            count = 0;
        }
        count++;
    }
    if (check->ticker_reads >= count)
        return NULL;
    uint32_t per_iteration = has_bridges ? count : check->ticker_reads_per_iteration;
    uint64_t last_round = (count - 1 - check->ticker_reads) / per_iteration;
    uint64_t round = check->iteration - first->iteration;
    return first + VV_MIN(round, last_round) * per_iteration + check->ticker_reads;
}

void vv_note_checked_sum(const VvPathCheck *check) {
    const VvOp *guard = vv_last_guard(check);
    if (guard->opcode != VV_GUARD_NO_OVERFLOW)
        return;
    const VvOp *op = vv_op(check->frame.trace, guard->args[0]);
    VvTerm *a = check->frame.values[op->args[0]].scalar;
    VvTerm *b = check->frame.values[op->args[1]].scalar;
    if (!vv_term_is_constant(b))
        vv_facts_note_sum(check->decider->facts, vv_arithmetic_of(op->opcode), a, b);
}

// Whether the value goes on to the label or to a bridge, perhaps by way of further arithmetic.
static bool may_be_running_sum(VvTerms *terms, const VvTrace *trace, VvRef sum) {
    bool *follows = VV_TERMS_NEW(terms, bool, trace->ops.count);
    follows[sum] = true;
    vv_terms_tick(terms, trace->ops.count / 8);
    for (VvRef ref = sum + 1; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        for (uint32_t k = 0; k < op->arg_count && vv_op_only_computes(op->opcode); k++)
            follows[ref] |= follows[op->args[k]];
        for (uint32_t k = 0; op->edge && !op->edge->leaves && k < op->edge->arg_count; k++)
            if (follows[op->edge->args[k]])
                return true;
    }
    return false;
}

// Whether the path is vector code or unrolled. A masked step may do just one iteration.
static bool is_of_a_step(const VvPath *path) {
    return path->iterations >= 2 || (path->iterations == 1 && path->follows_counters);
}

static bool was_asked_in_vain(const VvPathCheck *check) {
    VV_FOR_EACH (guard, check->asked_in_vain)
        if (*guard == vv_last_guard(check))
            return true;
    return false;
}

void vv_note_asked_in_vain(VvPathCheck *check, bool was_asked) {
    if (!was_asked || was_asked_in_vain(check))
        return;
    VV_COPY_ON_PUSH(check->asked_in_vain);
    *VV_PUSH(check->decider->terms->arena, check->asked_in_vain) = vv_last_guard(check);
}

bool vv_may_hold_in_any_arm(const VvPathCheck *check, VvTerm *passes) {
    VvTerms *terms = check->decider->terms;
    const VvOp *guard = vv_last_guard(check);
    if (vv_facts_show(check->decider->facts, passes))
        return true;
    if (was_asked_in_vain(check) || vv_holds_in_arm(check, passes, false))
        return false;
    if (!vv_mentions_memory(terms, passes))
        return !vv_seems_open_among_indexes(check->decider, passes);
    return guard->opcode == VV_GUARD_NO_OVERFLOW &&
           may_be_running_sum(terms, check->frame.trace, guard->args[0]);
}

static bool facts_share_data_with(const VvFacts *facts, VvTerm *term) {
    VvTerms *terms = facts->terms;
    uint32_t mark = vv_mark_all(*vv_term_leaves(terms, term), vv_new_mark(terms));
    vv_terms_tick(terms, facts->conditions.count);
    VV_FOR_EACH (fact, facts->conditions)
        VV_FOR_EACH (leaf, *vv_term_leaves(terms, *fact))
            if ((*leaf)->kind == VV_TERM_LOAD && (*leaf)->mark == mark)
                return true;
    return false;
}

void vv_try_to_settle_branch(VvPathCheck *check, VvTerm *passes) {
    const VvDecider *decider = check->decider;
    VvTerm *fails = vv_sym_not(decider->terms, passes);
    if (!is_of_a_step(check->path) || check->looks_ahead || was_asked_in_vain(check) ||
        vv_holds_in_arm(check, passes, false) || vv_holds_in_arm(check, fails, false))
        return;
    if (vv_last_guard(check)->opcode == VV_GUARD_NO_OVERFLOW && vv_learn_if_near(decider, passes))
        return;
    bool is_settled = facts_share_data_with(decider->facts, passes) &&
                      (vv_learn_if_near(decider, vv_whenever(decider->terms, check->heap.when, passes)) ||
                       vv_learn_if_near(decider, vv_whenever(decider->terms, check->heap.when, fails)));
    vv_note_asked_in_vain(check, !is_settled);
}

static VvWrapping as_wrapping(VvSymFrame frame, VvRef ref) {
    const VvOp *op = vv_op(frame.trace, ref);
    const VvTerm *value = frame.values[ref].scalar;
    int64_t known = 0;
    if (op->opcode == VV_GETFIELD_GC_I && value->kind == VV_TERM_WRAP)
        return (VvWrapping){value->args[0], (uint32_t)value->imm[0], value->imm[1] != 0};
    if (op->opcode == VV_INT_SIGNEXT)
        return (VvWrapping){frame.values[op->args[0]].scalar, 8 * (uint32_t)op->imm[0], true};
    for (uint32_t k = 0; op->opcode == VV_INT_AND && k < 2; k++)
        if (vv_known_const(frame.trace, op->args[k], &known) && (known == UINT16_MAX || known == UINT32_MAX))
            return (VvWrapping){frame.values[op->args[!k]].scalar, known == UINT16_MAX ? 16 : 32, false};
    if (op->opcode != VV_INT_RSHIFT && op->opcode != VV_UINT_RSHIFT)
        return (VvWrapping){0};
    const VvOp *raised = vv_op(frame.trace, op->args[0]);
    if (raised->opcode != VV_INT_LSHIFT || !vv_known_const(frame.trace, op->args[1], &known))
        return (VvWrapping){0};
    return (VvWrapping){frame.values[raised->args[0]].scalar, 64 - (uint32_t)(known & 63),
                        op->opcode == VV_INT_RSHIFT};
}

// Scalar code has the source's own terms, and narrow data is no counter.
bool vv_may_count(const VvPathCheck *check, VvSymFrame frame, VvRef ref, VvWrapping *wrapping) {
    const VvOp *op = vv_op(frame.trace, ref);
    if (!(check->path->follows_counters || check->heap.rules->premises) ||
        (!is_of_a_step(check->path) && !check->looks_ahead))
        return false;
    if (op->arg_count > 0 && vv_op_is_pure(op->opcode) && !vv_op_is_vector(op->opcode) &&
        vv_op(frame.trace, op->args[0])->type.kind == VV_KIND_FLOAT)
        return true;
    *wrapping = as_wrapping(frame, ref);
    if ((wrapping->bits != 16 && wrapping->bits != 32) ||
        vv_sym_summands(wrapping->operand) > MOST_PARTS_OF_AN_INDEX)
        return false;
    VV_FOR_EACH (leaf, *vv_term_leaves(check->decider->terms, wrapping->operand))
        if ((*leaf)->kind == VV_TERM_UNKNOWN || (*leaf)->imm[1] != VV_SPACE_PLAIN)
            return true;
    return false;
}

bool vv_may_be_looked_up(const VvPathCheck *check, const VvOp *op) {
    return vv_has_lookups(check->decider->terms) && vv_op_class(op->opcode) == VV_CLASS_LOAD &&
           !vv_is_vector(op->type);
}

bool vv_seem_near(VvFacts *facts, VvTerm *a, VvTerm *b) {
    if (!vv_has_lookups(facts->terms))
        return false;
    vv_begin_step(facts->terms->steps);
    VvInterval apart = vv_facts_range(facts, vv_sym_minus(facts->terms, a, b));
    vv_end_attempt(facts->terms->steps, false);
    return apart.span < VV_PAGE_BYTES;
}

bool vv_may_be_same_gather(VvTerms *terms, VvTerm *address, VvTerm *other) {
    if (!vv_mentions_memory(terms, other))
        return false;
    const VvTermList *wanted = vv_term_leaves(terms, other);
    uint32_t mark = vv_mark_all(*vv_term_leaves(terms, address), vv_new_mark(terms));
    VV_FOR_EACH (leaf, *wanted)
        if ((*leaf)->mark != mark)
            return false;
    VvTermList cone = vv_cone_of(terms, address);
    VV_FOR_EACH (node, cone)
        if ((*node)->kind == VV_TERM_SELECT)
            return true;
    return false;
}

bool vv_has_search(const VvTerm *address) {
    for (uint32_t k = 0; address->kind == VV_TERM_LINEAR && k < address->count; k++)
        if (address->args[k]->kind == VV_TERM_SET_BITS)
            return true;
    return false;
}

static bool adds_to(VvTerms *terms, VvTerm *total, VvTerm *sum) {
    return sum != total && vv_sym_summands(vv_sym_minus(terms, sum, total)) < vv_sym_summands(sum);
}

bool vv_both_add_to(VvTerms *terms, VvTerm *total, VvTerm *a, VvTerm *b) {
    return a != b && !vv_term_is_constant(total) && adds_to(terms, total, a) && adds_to(terms, total, b);
}

VvTerm *vv_shared_condition(const VvTerm *a, const VvTerm *b) {
    while (a->kind == VV_TERM_WRAP)
        a = a->args[0];
    while (b->kind == VV_TERM_WRAP)
        b = b->args[0];
    bool are_choices = a != b && a->kind == VV_TERM_SELECT && b->kind == VV_TERM_SELECT;
    return are_choices && a->args[0] == b->args[0] ? a->args[0] : NULL;
}

static bool has_operand(const VvTerm *term, const VvTerm *operand) {
    for (uint32_t k = 0; k < term->count; k++)
        if (term->args[k] == operand)
            return true;
    return false;
}

void vv_restate_facts_about(VvFacts *facts, VvTerm *condition) {
    vv_terms_tick(facts->terms, facts->conditions.count);
    for (uint32_t k = 0, count = facts->conditions.count; k < count; k++) {
        const VvTerm *both = vv_sym_as_choice(facts->conditions.items[k]).condition;
        if (both && both->kind == VV_TERM_AND && has_operand(both, condition))
            vv_facts_restate(facts, facts->conditions.items[k]);
    }
}

bool vv_find_like_summands(VvTerms *terms, VvTerm *a, VvTerm *b, VvSummandPair *pair) {
    const VvTerm *rest = vv_sym_minus(terms, a, b);
    vv_terms_tick(terms, rest->count);
    for (uint32_t i = 0; rest->kind == VV_TERM_LINEAR && i < rest->count; i++)
        for (uint32_t j = i + 1; rest->args[i]->kind == VV_TERM_SELECT && j < rest->count; j++)
            if (rest->factors[i] == -rest->factors[j] && vv_shared_condition(rest->args[i], rest->args[j])) {
                *pair = (VvSummandPair){rest->args[i], rest->args[j], rest->factors[i]};
                return true;
            }
    return false;
}

uint32_t vv_next_item(VvTerms *terms, VvHeapAccesses stores, uint32_t k) {
    enum { MOST_BETWEEN = 8 };
    const VvHeapAccess *store = &stores.items[k];
    uint32_t found = k;
    vv_begin_step(terms->steps);
    for (uint32_t j = k + 1; !store->when && found == k && j < stores.count && j <= k + MOST_BETWEEN; j++) {
        if (stores.items[j].when || stores.items[j].base == store->base)
            continue;
        VvTerm *gap =
            vv_sym_minus(terms, vv_address_of(terms, &stores.items[j]), vv_address_of(terms, store));
        found = vv_interval_within(gap->range, (VvInterval){0, store->bytes}) ? j : k;
    }
    vv_end_attempt(terms->steps, false);
    return found;
}

// What the addresses of all stores at one cursor have in common.
static VvTerm **cursor_bases(VvTerms *terms, VvHeapAccesses stores) {
    VvTerm **bases = VV_TERMS_NEW(terms, VvTerm *, stores.count);
    for (uint32_t k = 0; k < stores.count; k++) {
        VvCount count = vv_count_in(terms, stores.items[k].base);
        bases[k] = count.conditions ? count.rest : stores.items[k].base;
    }
    return bases;
}

const VvStorePair *vv_pair_stores(VvTerms *terms, VvHeapAccesses stores, VvHeapAccesses model) {
    VvStorePair *pairs = VV_TERMS_NEW(terms, VvStorePair, stores.count);
    VvTerm **own = cursor_bases(terms, stores);
    VvTerm **others = cursor_bases(terms, model);
    for (uint32_t k = 0; k < stores.count; k++) {
        vv_terms_tick(terms, (k + model.count) / 8);
        pairs[k].earlier = VV_NONE;
        for (uint32_t j = 0; j < k; j++)
            pairs[k].earlier = own[j] == own[k] ? j : pairs[k].earlier;
        for (uint32_t j = 0; !pairs[k].like && j < model.count; j++)
            if (others[j] == own[k]) {
                pairs[k].like = &model.items[j];
                others[j] = NULL;
            }
    }
    return pairs;
}

VvRef vv_input_to_split(const VvTrace *witness, uint64_t *count) {
    VV_FOR_EACH (op, witness->ops) {
        const VvOp *claim = op->opcode == VV_ASSUME ? vv_op(witness, op->args[0]) : NULL;
        int64_t limit = 0;
        if (claim && claim->opcode == VV_UINT_LT && claim->args[0] < witness->input_count &&
            vv_known_const(witness, claim->args[1], &limit) && limit > 0 && limit <= MOST_CASES) {
            *count = (uint64_t)limit;
            return claim->args[0];
        }
    }
    return VV_NONE;
}

// Another optimizer's edges claim nothing. There a count with few values may place a step that overlaps.
VvCases vv_cases_to_walk(const VvHeapRules *rules, const VvTrace *trace, const VvSymbolic *inputs) {
    const VvEdge *edge = vv_counted_edge(trace);
    if (edge)
        return (VvCases){trace->input_count - 1,
                         {edge->iterations, edge->most_iterations - edge->iterations}};
    bool *is_address = rules->premises ? VV_TERMS_NEW(rules->decider->terms, bool, trace->ops.count) : NULL;
    for (VvRef ref = trace->ops.count; is_address && ref-- > 0;) {
        const VvOp *op = vv_op(trace, ref);
        uint32_t parts = is_address[ref] && vv_op_is_pure(op->opcode) ? op->arg_count : 0;
        parts = vv_op_is_access(op->opcode) && vv_op_is_vector(op->opcode) ? 2 : parts;
        for (uint32_t k = 0; k < parts; k++)
            is_address[op->args[k]] = true;
        if (!is_address[ref] || op->opcode != VV_INPUT || !inputs[ref].scalar)
            continue;
        VvWordSet values = vv_facts_values(rules->decider->facts, inputs[ref].scalar);
        VvInterval hull = vv_set_hull(&values);
        if (hull.span < MOST_CASES && !vv_term_is_constant(inputs[ref].scalar))
            return (VvCases){ref, hull};
    }
    return (VvCases){.input = VV_NONE};
}

// The lanes as they stand are likeliest to be what the source compared.
bool vv_compares_best_as_signed(const VvTerm *a, const VvTerm *b, uint32_t bits) {
    VvInterval unsigned_lane = vv_interval_of_bits(bits, false);
    return !vv_interval_within(a->range, unsigned_lane) || !vv_interval_within(b->range, unsigned_lane);
}

void vv_note_harmless_divisor(const VvDecider *decider, VvTerm *divisor) {
    if ((divisor->kind != VV_TERM_SELECT && divisor->kind != VV_TERM_MAX) ||
        vv_mentions_memory(decider->terms, divisor))
        return;
    VvTerm *const *arms = divisor->args + divisor->count - 2;
    if (vv_term_is_value(arms[0], 1) || vv_term_is_value(arms[1], 1))
        vv_try_to_equate(decider, divisor, arms[vv_term_is_value(arms[0], 1)]);
}

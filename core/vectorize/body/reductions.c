// Finds the label arguments that pass through a chain of one operation and are used for nothing else.
#include "vectorize/body/recurrences.h"

// The users of a value. Guards, stores and the jump count, but are not listed.
typedef struct Users {
    uint32_t count;
    VvRef ops[2];
    uint32_t listed;
    bool is_checked; // guard_no_overflow tests it
} Users;

// One operation of a chain: result = running OP (condition == when ? term : nothing).
typedef struct Link {
    VvRef result;
    VvOpcode opcode;
    VvReductionTerm term;
    VvRef condition;
    bool when;
} Link;

typedef VV_LIST(Link) Links;

static Users *count_users(VvBody *body) {
    uint32_t count = vv_body_trace(body)->ops.count;
    Users *users = VV_NEW(body->arena, Users, count);
    VV_FOR_EACH (guard, body->guards) {
        const VvOp *op = vv_body_op(body, guard->condition);
        bool expects_fit = guard->is_overflow && !guard->expected;
        if (expects_fit && !vv_may_overflow(op->opcode, vv_node(body, op->args[0])->range,
                                            vv_node(body, op->args[1])->range))
            continue;
        bool checks_sum = expects_fit && (vv_is_sum(op->opcode) || vv_is_difference(op->opcode));
        users[guard->when].count += guard->when != VV_ALWAYS;
        users[guard->condition].is_checked |= checks_sum;
        users[guard->condition].count += checks_sum ? 0 : 1;
    }
    for (VvRef input = 0; input < body->source->input_count; input++)
        users[body->next[input]].count++;
    for (VvRef ref = count; ref-- > 0;) {
        const VvOp *op = vv_body_op(body, ref);
        if (!users[ref].count && !users[ref].is_checked && !vv_op_is_store(op->opcode))
            continue;
        for (uint32_t k = 0; k < op->arg_count; k++) {
            Users *operand = &users[op->args[k]];
            operand->count++;
            if (operand->listed < 2)
                operand->ops[operand->listed++] = ref;
        }
    }
    return users;
}

// Floats only count as such if the options allow it.
static bool is_associative(VvOpcode lanewise) {
    return lanewise == VV_VEC_INT_ADD || lanewise == VV_VEC_INT_MUL || lanewise == VV_VEC_INT_AND ||
           lanewise == VV_VEC_INT_OR || lanewise == VV_VEC_INT_XOR || lanewise == VV_VEC_FLOAT_ADD ||
           lanewise == VV_VEC_FLOAT_MUL;
}

// A difference counts as a sum with its term subtracted.
static bool match_arithmetic(const VvBody *body, VvRef running, VvRef user, Link *link) {
    const VvOp *op = vv_body_op(body, user);
    VvOpcode opcode = vv_op_table[op->opcode].twin;
    bool subtracts = opcode == VV_VEC_INT_SUB || opcode == VV_VEC_FLOAT_SUB;
    if (subtracts)
        opcode = opcode == VV_VEC_INT_SUB ? VV_VEC_INT_ADD : VV_VEC_FLOAT_ADD;
    if (!is_associative(opcode))
        return false;
    bool is_left = op->args[0] == running;
    *link = (Link){user, opcode, {op->args[is_left ? 1 : 0], subtracts}, VV_NONE, true};
    return is_left || !subtracts;
}

// A select between the running value and either a rival to it or an update of it.
static bool match_select(const VvBody *body, const Users *users, VvRef running, Link *link) {
    VvRef select = users[running].ops[0];
    VvRef other = users[running].ops[1];
    const VvOp *op = vv_body_op(body, select);
    if (op->opcode != VV_INT_SELECT || users[other].count != 1 || users[other].is_checked)
        return false;
    VvChoice choice;
    if (op->args[0] == other) {
        if (!vv_match_choice(vv_body_trace(body), select, &choice) || choice.opcode == VV_VEC_INT_ABS)
            return false;
        *link =
            (Link){select, choice.opcode, {choice.x == running ? choice.y : choice.x, false}, VV_NONE, true};
        return true;
    }
    bool when = op->args[1] == other;
    bool updates = when ? op->args[2] == running : op->args[1] == running && op->args[2] == other;
    if (!updates || !match_arithmetic(body, running, other, link))
        return false;
    *link = (Link){select, link->opcode, link->term, op->args[0], when};
    return true;
}

static bool match_link(const VvBody *body, const Users *users, VvRef running, Link *link) {
    const Users *own = &users[running];
    if (own->count != own->listed || own->count == 0)
        return false;
    return own->count == 1 ? match_arithmetic(body, running, own->ops[0], link)
                           : match_select(body, users, running, link);
}

int64_t vv_identity_of(VvOpcode lanewise) {
    switch (lanewise) {
    case VV_VEC_INT_MUL: return 1;
    case VV_VEC_INT_AND: return -1;
    case VV_VEC_FLOAT_ADD: return INT64_MIN;          // -0.0: adding 0.0 would change a sum of negative zeros
    case VV_VEC_FLOAT_MUL: return 0x3FF0000000000000; // 1.0
    default: return 0;
    }
}

static VvRef conditional_term(VvBody *body, const Link *link) {
    if (link->condition == VV_NONE)
        return link->term.value;
    int64_t identity = vv_identity_of(link->opcode);
    VvRange range = vv_node(body, link->term.value)->range;
    if (identity == 0 && link->when && range.low == 1 && range.high == 1)
        return link->condition;
    bool is_float = vv_is_float_node(body, link->term.value);
    VvType type = is_float ? VV_FLOAT : VV_INT;
    VvRef arms[] = {vv_number(&body->values, &(VvOp){VV_CONST, type, .imm = {identity}}), link->term.value};
    return vv_number_typed(&body->values, is_float ? VV_FLOAT_SELECT : VV_INT_SELECT, type, link->condition,
                           arms[link->when], arms[!link->when]);
}

uint32_t vv_checked_sum_bits(const VvReduction *sum) {
    // A step adds up to 2^VV_STEP_BITS values of each term, and the accumulator has no more lanes than that.
    uint32_t term_bits = sum->link_count > 1 ? 32 - (uint32_t)__builtin_clz(sum->link_count - 1) : 0;
    return VV_CHECKED_SCALAR_BITS - (VV_STEP_BITS + 1) - term_bits;
}

// Lanes cannot see the overflow of a running total, so each such guard becomes a bound on its term.
static void bound_terms(VvBody *body, const VvReduction *sum, const VvRef *term_of) {
    VvNumbering *values = &body->values;
    uint32_t bits = vv_checked_sum_bits(sum);
    VV_FOR_EACH (guard, body->guards) {
        if (!guard->is_overflow || !term_of[guard->condition])
            continue;
        VvRef biased = vv_number_plus(values, term_of[guard->condition] - 1, INT64_C(1) << bits);
        guard->condition =
            vv_number_with(values, VV_INT_EQ, vv_number_with(values, VV_UINT_RSHIFT, biased, bits + 1), 0);
        guard->expected = true;
        guard->is_overflow = false;
        guard->is_inexact = true;
        guard->when = VV_ALWAYS;
    }
}

// Whether `ref` cuts its operand to `type`, as an accumulator of a narrow C type is after each update.
static bool is_cut(const VvBody *body, VvRef ref, VvIntType type) {
    const VvOp *op = vv_body_op(body, ref);
    int64_t mask = 0;
    if (type.is_signed)
        return op->opcode == VV_INT_SIGNEXT && op->imm[0] == type.bytes;
    return op->opcode == VV_INT_AND && vv_known_const(vv_body_trace(body), op->args[1], &mask) &&
           mask == vv_range_of_type(type.bytes, false).high;
}

// The low bytes of a sum, a product or an exclusive or depend on no higher ones, so one cut at the end will
// do.
static bool may_cut_late(VvOpcode opcode) {
    return opcode == VV_VEC_INT_ADD || opcode == VV_VEC_INT_MUL || opcode == VV_VEC_INT_XOR;
}

static VvReduction *add_reduction(VvBody *body, VvReduction reduction, const Links *links, VvRef *term_of) {
    reduction.opcode = links->items[0].opcode;
    reduction.link_count = links->count;
    VV_FOR_EACH (link, *links)
        term_of[link->result] = link->term.value + 1;
    if (reduction.is_checked)
        bound_terms(body, &reduction, term_of);
    vv_node(body, reduction.input)->carry_distance = 0;
    VvReduction *added = VV_PUSH(body->arena, body->reductions);
    *added = reduction;
    return added;
}

static bool find_chain(VvBody *body, const Users *users, VvRef input, VvRef *term_of) {
    Links chain = {0};
    VvRef running = body->state[input];
    VvIntType type = body->variables[input].assumed_type;
    while (running != body->next[input]) {
        const Users *own = &users[running];
        if (type.bytes && chain.count && own->count == 1 && own->listed == 1 &&
            is_cut(body, own->ops[0], type)) {
            running = own->ops[0];
            continue;
        }
        Link *link = VV_PUSH(body->arena, chain);
        if (!match_link(body, users, running, link) || link->opcode != chain.items[0].opcode ||
            users[link->result].is_checked != users[chain.items[0].result].is_checked)
            return false;
        running = link->result;
    }
    if (type.bytes && (!chain.count || !is_cut(body, running, type) || !may_cut_late(chain.items[0].opcode) ||
                       users[chain.items[0].result].is_checked))
        return false;
    if (chain.count == 0 || users[running].count != 1)
        return false;

    VvReduction whole = {.input = input, .wraps_to = type, .is_checked = users[running].is_checked};
    VvReduction *reduction = add_reduction(body, whole, &chain, term_of);
    VV_FOR_EACH (link, chain)
        *VV_PUSH(body->arena, reduction->terms) =
            (VvReductionTerm){conditional_term(body, link), link->term.is_subtracted};
    return true;
}

/* Arms that update the running value apart, and the selects that join them. The reduction has one term: the
 * same selects, between what each arm adds. */

typedef struct Tree {
    Links links;
    bool *is_member;
    VvRef *added; // for each member, what it adds to the running value; VV_NONE for nothing
} Tree;

static bool is_join(const VvBody *body, const Tree *tree, VvRef ref) {
    const VvOp *op = vv_body_op(body, ref);
    return vv_op_table[op->opcode].twin == VV_VEC_SELECT && tree->is_member[op->args[1]] &&
           tree->is_member[op->args[2]];
}

// Whether the values that depend on the running one are all links and joins, and nothing else uses them.
static bool match_tree(VvBody *body, const Users *users, VvRef input, Tree *tree) {
    uint32_t outside_users = users[input].count;
    tree->is_member[input] = true;
    for (VvRef ref = input + 1; ref <= body->next[input]; ref++) {
        const VvOp *op = vv_body_op(body, ref);
        VvRef member = VV_NONE;
        uint32_t members = 0;
        for (uint32_t k = 0; k < op->arg_count && (users[ref].count || users[ref].is_checked); k++)
            if (tree->is_member[op->args[k]]) {
                member = op->args[k];
                members++;
            }
        if (members == 0)
            continue;
        Link link;
        if (members == 1 && match_arithmetic(body, member, ref, &link))
            *VV_PUSH(body->arena, tree->links) = link;
        else if (members != 2 || !is_join(body, tree, ref))
            return false;
        tree->is_member[ref] = true;
        outside_users += users[ref].count - members;
    }
    VV_FOR_EACH (link, tree->links)
        if (link->opcode != tree->links.items[0].opcode ||
            users[link->result].is_checked != users[tree->links.items[0].result].is_checked)
            return false;
    return tree->links.count > 0 && tree->is_member[body->next[input]] && outside_users == 1;
}

static VvRef link_term(VvBody *body, const Link *link, VvRef so_far) {
    VvNumbering *values = &body->values;
    VvRef term = link->term.value;
    if (so_far != VV_NONE)
        return vv_number2(values, link->term.is_subtracted ? VV_INT_SUB : VV_INT_ADD, so_far, term);
    return link->term.is_subtracted
               ? vv_number2(values, vv_is_float_node(body, term) ? VV_FLOAT_NEG : VV_INT_NEG, term, VV_NONE)
               : term;
}

static VvRef join_term(VvBody *body, VvOpcode opcode, VvRef condition, VvRef yes, VvRef no) {
    if (yes != VV_NONE && no != VV_NONE)
        return vv_number_typed(&body->values, VV_INT_SELECT, VV_INT, condition, yes, no);
    Link link = {.opcode = opcode,
                 .term.value = yes == VV_NONE ? no : yes,
                 .condition = condition,
                 .when = no == VV_NONE};
    return conditional_term(body, &link);
}

// The prover keeps only a sum of integers flat where an iteration may update it in two ways.
static void find_tree(VvBody *body, const Users *users, VvRef input, VvRef *term_of) {
    uint32_t count = VV_MAX(body->next[input], input) + 1;
    Tree tree = {.is_member = VV_NEW(body->arena, bool, count), .added = VV_NEW(body->arena, VvRef, count)};
    if (!match_tree(body, users, input, &tree) ||
        (tree.links.count > 1 && tree.links.items[0].opcode != VV_VEC_INT_ADD))
        return;
    const Link *link = tree.links.items;
    VvOpcode opcode = link->opcode;
    tree.added[input] = VV_NONE;
    for (VvRef ref = input + 1; ref < count; ref++) {
        if (!tree.is_member[ref])
            continue;
        const VvRef *args = vv_body_op(body, ref)->args;
        body->origin = vv_node(body, ref)->origin;
        if (is_join(body, &tree, ref))
            tree.added[ref] = join_term(body, opcode, args[0], tree.added[args[1]], tree.added[args[2]]);
        else
            tree.added[ref] = link_term(body, link++, tree.added[args[!tree.is_member[args[0]]]]);
    }
    VvReduction whole = {.input = input, .is_checked = users[tree.links.items[0].result].is_checked};
    VvReduction *reduction = add_reduction(body, whole, &tree.links, term_of);
    *VV_PUSH(body->arena, reduction->terms) = (VvReductionTerm){tree.added[body->next[input]], false};
}

static bool has_carried_inputs(VvBody *body) {
    for (VvRef input = 0; input < body->source->input_count; input++)
        if (vv_node(body, input)->carry_distance)
            return true;
    return false;
}

// Returns the users as they are afterwards.
static const Users *find_system(VvBody *body) {
    const Users *users = count_users(body);
    uint32_t count = vv_body_trace(body)->ops.count;
    bool *is_used = VV_NEW(body->arena, bool, count);
    for (VvRef ref = 0; ref < count; ref++)
        is_used[ref] =
            users[ref].count || users[ref].is_checked || vv_op_is_store(vv_body_op(body, ref)->opcode);
    vv_find_system(body, is_used);
    return vv_body_trace(body)->ops.count > count ? count_users(body) : users;
}

/* Whether the source makes an integer of that float, or of one that follows from it. The flat loop of a
 * source with bridges leaves out what only an exit needs, and another order of a sum may change no integer.
 */
static bool decides_an_integer(const VvBody *body, VvRef input) {
    const VvProgram *source = body->flat->source;
    if (source->traces.count == 1 || input >= vv_source_inputs(body->flat))
        return false;
    bool **follows = VV_NEW(body->arena, bool *, source->traces.count);
    for (uint32_t k = 0; k < source->traces.count; k++)
        follows[k] = VV_NEW(body->arena, bool, source->traces.items[k]->ops.count);
    follows[0][input] = true;
    for (bool has_news = true; has_news;) {
        has_news = false;
        for (uint32_t k = 0; k < source->traces.count; k++)
            for (VvRef ref = 0; ref < source->traces.items[k]->ops.count; ref++) {
                const VvOp *op = vv_op(source->traces.items[k], ref);
                for (uint32_t j = 0; j < op->arg_count; j++)
                    follows[k][ref] |= follows[k][op->args[j]];
                if (follows[k][ref] && op->type.kind == VV_KIND_INT)
                    return true;
                const VvEdge *edge = op->edge;
                for (uint32_t j = 0; edge && !edge->leaves && j < edge->arg_count; j++) {
                    has_news |= follows[k][edge->args[j]] && !follows[edge->target][j];
                    follows[edge->target][j] |= follows[k][edge->args[j]];
                }
            }
    }
    return false;
}

void vv_find_reductions(VvBody *body, bool reassociate) {
    if (!has_carried_inputs(body))
        return;
    const Users *users = find_system(body);
    VvRef *term_of = VV_NEW(body->arena, VvRef, vv_body_trace(body)->ops.count); // a link's term, plus one
    for (VvRef input = 0; input < body->source->input_count; input++) {
        bool is_whole = body->state[input] == input;
        if (!vv_node(body, input)->carry_distance || (!is_whole && users[input].count != 1) ||
            (vv_is_float_node(body, input) && (!reassociate || decides_an_integer(body, input))))
            continue;
        if (!find_chain(body, users, input, term_of) && is_whole && body->flat->routes)
            find_tree(body, users, input, term_of);
    }
}

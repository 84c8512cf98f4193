#include "oracle/inputs/one_trace.h"

#include "ir/access.h"
#include "ir/bridges.h"
#include "ir/numbering.h"
#include "ir/preamble.h"

#include <string.h>

// These keep the work linear: a bridge is copied for each branch into it, and ties may form a chain.
enum { MOST_COPIES = 4, SPARE_OPS = 1000, TIE_ROUNDS = 6, MAX_TIE_DEPTH = 32 };

// What is known of one expression or address. VV_NONE stands for nothing.
typedef struct Known {
    VvRef value;       // the expression's, or the first load from the address
    VvRef stored;      // there, on the way to this point
    VvRef ever_stored; // there, by any arm
} Known;

typedef struct Undo {
    uint32_t known;
    VvRef stored;
} Undo;

typedef struct Unfolder {
    VvOneTrace out;
    VvBuilder b;
    const VvProgram *loop;
    bool has_bridges;
    uint32_t room; // for operations
    uint32_t arm;
    VvNumbering keys;
    VV_LIST(Known) known; // by the number of a key
    VV_LIST(Undo) undo;
    // By label argument.
    VvRef *at_label;
    VvRef *offsets;                 // VV_NONE for one that has none
    VV_LIST(const VvRef *) carried; // and by jump
    const bool *steady;             // NULL while the loop is unfolded alone
} Unfolder;

static uint32_t look_up(Unfolder *u, const VvOp *key) {
    uint32_t number = vv_number(&u->keys, key);
    if (number == u->known.count)
        *VV_PUSH(u->b.arena, u->known) = (Known){VV_NONE, VV_NONE, VV_NONE};
    return number;
}

static uint32_t look_up_address(Unfolder *u, const VvAccess *access) {
    VvRef args[] = {access->base, access->index};
    return look_up(u, &(VvOp){.opcode = VV_UNMODELLED,
                              .arg_count = 2,
                              .args = args,
                              .imm = {access->offset, access->scale, access->bytes}});
}

static VvRef note_origin(Unfolder *u, VvRef ref) {
    *VV_PUSH(u->b.arena, u->out.origins) = (VvOrigin){u->arm, VV_NONE, ref};
    return ref;
}

// The value of the computation just added. If that was there already, it is taken back, unless it may fault.
static VvRef merge(Unfolder *u, VvRef ref) {
    VvOp key = *vv_op(u->b.trace, ref);
    key.imm[1] = key.opcode == VV_CONST ? 0 : key.imm[1];
    uint32_t number = look_up(u, &key);
    Known *known = &u->known.items[number];
    if (known->value == VV_NONE)
        return known->value = note_origin(u, ref);
    if (vv_op_has(key.opcode, VV_MAY_FAULT))
        note_origin(u, ref);
    else
        u->b.trace->ops.count--;
    return known->value;
}

static VvRef add2(Unfolder *u, VvOpcode opcode, VvRef x, VvRef y) {
    return merge(u, vv_add2(u->b, opcode, x, y));
}

// A repeated load stays, since its arm may be the only one taken. Its users get the earlier value.
static VvRef link_access(Unfolder *u, VvRef ref) {
    const VvTrace *trace = u->b.trace;
    const VvOp *op = vv_op(trace, ref);
    VvAccess access = vv_access_of(trace, op);
    uint32_t number = look_up_address(u, &access);
    Known *known = &u->known.items[number];
    if (vv_is_store(&access)) {
        *VV_PUSH(u->b.arena, u->undo) = (Undo){number, known->stored};
        known->stored = known->ever_stored = access.value;
        return ref;
    }
    bool is_forwarded = known->stored != VV_NONE;
    VvRef earlier = u->out.origins.items[ref].same_as = is_forwarded ? known->stored : known->value;
    if (earlier == VV_NONE)
        return known->value = ref;
    const VvOp *source = vv_op(trace, earlier);
    bool is_whole =
        access.bytes == 8 || (!is_forwarded && vv_access_of(trace, source).is_signed == access.is_signed);
    return is_whole && vv_types_match(source->type, op->type) ? earlier : ref;
}

static VvRef copy_op(Unfolder *u, const VvOp *op, const VvRef *renamed) {
    VvOp bare = *op;
    VvEdge exit = {.leaves = true};
    bare.edge = op->edge ? &exit : NULL;
    VvRef ref = vv_add_copy(u->b, &bare, renamed);
    if (op->type.kind != VV_KIND_VOID && !vv_op_is_access(op->opcode))
        return merge(u, ref);
    note_origin(u, ref);
    return vv_op_is_access(op->opcode) ? link_access(u, ref) : ref;
}

// Offsets

static bool is_float(const Unfolder *u, VvRef value) {
    return vv_op(u->b.trace, value)->type.kind == VV_KIND_FLOAT;
}

static VvRef as_bits(Unfolder *u, VvRef value) {
    return is_float(u, value) ? add2(u, VV_FLOAT_TO_BITS, value, VV_NONE) : value;
}

static bool steps_by_float(const VvTrace *loop, VvRef input) {
    const VvOp *next = vv_op(loop, vv_jump_of(loop)->edge->args[input]);
    return (next->opcode == VV_FLOAT_ADD || next->opcode == VV_FLOAT_SUB) && next->args[0] == input;
}

static VvRef add_offset(Unfolder *u, VvRef first, VvRef offset) {
    if (is_float(u, offset))
        return add2(u, VV_FLOAT_ADD, first, offset);
    VvRef sum = add2(u, VV_INT_ADD, as_bits(u, first), offset);
    return is_float(u, first) ? add2(u, VV_BITS_TO_FLOAT, sum, VV_NONE) : sum;
}

// A counter's offset moves by the counter's own step, so that the step is known for one.
static VvRef next_offset(Unfolder *u, VvRef offset, VvRef now, VvRef next) {
    VvOp op = *vv_op(u->b.trace, next);
    VvOpcode add = is_float(u, offset) ? VV_FLOAT_ADD : VV_INT_ADD;
    VvOpcode subtract = is_float(u, offset) ? VV_FLOAT_SUB : VV_INT_SUB;
    if (next == now)
        return offset;
    if ((op.opcode == add || op.opcode == subtract) && op.args[0] == now)
        return add2(u, op.opcode, offset, op.args[1]);
    if (!is_float(u, offset)) {
        next = as_bits(u, next);
        now = as_bits(u, now);
    }
    return add2(u, add, offset, add2(u, subtract, next, now));
}

// Arms

static VvRef *passed_values(Unfolder *u, const VvEdge *edge, const VvRef *renamed, uint32_t room) {
    VvRef *values = VV_NEW(u->b.arena, VvRef, room);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        values[k] = renamed[edge->args[k]];
    return values;
}

static void close_arm(Unfolder *u, const VvEdge *jump, const VvRef *renamed) {
    VvRef *next = VV_NEW(u->b.arena, VvRef, u->b.trace->input_count);
    for (VvRef input = 0; input < u->b.trace->input_count; input++)
        next[input] = input;
    u->out.arms.items[u->arm].next = next;
    if (jump->leaves || jump->target != 0)
        return;
    const VvRef *carried = *VV_PUSH(u->b.arena, u->carried) =
        passed_values(u, jump, renamed, jump->arg_count);
    for (uint32_t k = 0; k < jump->arg_count; k++) {
        if (!u->offsets && !(u->steady && u->steady[k]))
            next[k] = carried[k];
        else if (u->offsets && u->offsets[k] != VV_NONE)
            next[u->offsets[k]] = next_offset(u, u->offsets[k], u->at_label[k], carried[k]);
    }
}

static void unfold_from(Unfolder *u, const VvTrace *trace, VvRef ref, VvRef *renamed);

static void unfold_branch(Unfolder *u, const VvTrace *trace, VvRef branch, VvRef *renamed) {
    uint32_t parent = u->arm;
    uint32_t stores = u->undo.count;
    uint32_t first = u->out.arms.count;
    for (uint32_t side = 0; side < 2; side++)
        *VV_PUSH(u->b.arena, u->out.arms) = (VvArm){.parent = parent, .branch = VV_NONE};
    u->out.arms.items[parent] =
        (VvArm){u->out.arms.items[parent].parent, renamed[branch], {first, first + 1}, NULL};
    u->arm = first + 1;
    unfold_from(u, trace, branch + 1, renamed);
    while (u->undo.count > stores) {
        Undo undo = u->undo.items[--u->undo.count];
        u->known.items[undo.known].stored = undo.stored;
    }
    const VvEdge *edge = vv_op(trace, branch)->edge;
    const VvTrace *bridge = u->loop->traces.items[edge->target];
    u->arm = first;
    unfold_from(u, bridge, bridge->input_count, passed_values(u, edge, renamed, bridge->ops.count));
}

static void unfold_from(Unfolder *u, const VvTrace *trace, VvRef ref, VvRef *renamed) {
    for (; ref + 1 < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        renamed[ref] = copy_op(u, op, renamed);
        if (!u->has_bridges || !vv_is_branch(op) || op->opcode == VV_GUARD_NOT_INVALIDATED)
            continue;
        uint32_t size = u->loop->traces.items[op->edge->target]->ops.count;
        if (u->out.arms.count + 2 <= VV_MOST_ARMS && size <= u->room) {
            u->room -= size;
            unfold_branch(u, trace, ref, renamed);
            return;
        }
    }
    close_arm(u, vv_jump_of(trace)->edge, renamed);
}

static void add_jump(Unfolder *u) {
    VvEdge back = {.iterations = 1, .arg_count = u->b.trace->input_count};
    back.args = VV_NEW(u->b.arena, VvRef, back.arg_count);
    for (VvRef input = 0; input < back.arg_count; input++) {
        VvRef *next = &u->out.origins.items[input].next;
        VV_FOR_EACH (arm, u->out.arms)
            if (arm->next && *next == input)
                *next = arm->next[input];
        back.args[input] = *next;
    }
    VV_FOR_EACH (known, u->known)
        if (known->value != VV_NONE && known->ever_stored != VV_NONE)
            u->out.origins.items[known->value].next = known->ever_stored;
    u->arm = 0;
    vv_add_jump(u->b, back);
    note_origin(u, u->b.trace->ops.count - 1);
}

// Ties

// The first value other than itself that a jump passes for the label argument, or VV_NONE.
static VvRef replacement(const Unfolder *u, uint32_t argument) {
    VV_FOR_EACH (carried, u->carried)
        if ((*carried)[argument] != u->at_label[argument])
            return (*carried)[argument];
    return VV_NONE;
}

static bool gets_only(const Unfolder *u, VvRef input, const bool *steady) {
    VV_FOR_EACH (carried, u->carried) {
        VvRef next = (*carried)[input];
        if (next != input && (!steady[next] || vv_op(u->b.trace, next)->opcode == VV_CONST))
            return false;
    }
    return true;
}

// By VvRef, for a loop that was unfolded alone: whether the value is invariant, once the inputs are tied.
static const bool *find_steady(const Unfolder *u) {
    const VvTrace *trace = u->b.trace;
    bool *steady = VV_NEW(u->b.arena, bool, trace->ops.count);
    bool grows = true;
    for (uint32_t round = 0; round < TIE_ROUNDS && grows; round++) {
        grows = round == 0;
        for (VvRef ref = 0; ref < trace->ops.count; ref++) {
            const VvOp *op = vv_op(trace, ref);
            const VvOrigin *origin = &u->out.origins.items[ref];
            bool is_steady = origin->same_as == VV_NONE && origin->next == ref && !vv_reads_ticker(op);
            for (uint32_t k = 0; k < op->arg_count; k++)
                is_steady &= steady[op->args[k]];
            if (op->opcode == VV_INPUT) {
                is_steady = gets_only(u, ref, steady);
                grows |= is_steady != steady[ref];
            }
            steady[ref] = is_steady;
        }
    }
    return steady;
}

typedef struct Hoister {
    const Unfolder *earlier; // the same source, unfolded with no ties
    const VvRef *ties;       // by input: a value of `earlier`, or VV_NONE
    VvRef *renamed;          // by value of `earlier`; VV_NONE if it cannot be hoisted
    bool *is_seen;
} Hoister;

static VvRef hoist(Unfolder *u, const Hoister *h, VvRef ref, uint32_t depth) {
    const VvOp *op = vv_op(h->earlier->b.trace, ref);
    if (h->is_seen[ref])
        return h->renamed[ref];
    h->is_seen[ref] = true;
    h->renamed[ref] = VV_NONE;
    if (op->opcode == VV_INPUT) {
        VvRef tied = h->ties[ref] == VV_NONE ? VV_NONE : hoist(u, h, h->ties[ref], depth + 1);
        u->out.origins.items[ref].same_as = tied;
        return h->renamed[ref] = tied == VV_NONE ? ref : tied;
    }
    for (uint32_t k = 0; k < op->arg_count; k++)
        if (depth >= MAX_TIE_DEPTH || hoist(u, h, op->args[k], depth + 1) == VV_NONE)
            return VV_NONE;
    return h->renamed[ref] = copy_op(u, op, h->renamed);
}

// By input of `u`; NULL if there are none.
static const VvRef *find_ties(const Unfolder *u, const bool *steady) {
    VvRef *ties = VV_NEW(u->b.arena, VvRef, u->b.trace->input_count);
    memset(ties, 0xFF, u->b.trace->input_count * sizeof *ties);
    bool has_some = false;
    for (uint32_t k = 0; k < u->loop->traces.items[0]->input_count; k++) {
        VvRef input = u->at_label[k];
        if (steady[k] && input < u->b.trace->input_count && !vv_is_vector(vv_op(u->b.trace, input)->type) &&
            replacement(u, k) != VV_NONE) {
            ties[input] = replacement(u, k);
            has_some = true;
        }
    }
    return has_some ? ties : NULL;
}

// The whole

static Unfolder new_unfolder(VvArena *arena, const VvProgram *loop, const bool *steady) {
    Unfolder u = {.b = vv_build_trace(arena, NULL),
                  .loop = loop,
                  .has_bridges = loop->traces.count > 1 && vv_is_loop(arena, loop),
                  .room = SPARE_OPS,
                  .keys = vv_numbering(arena, NULL, loop->traces.items[0]->ops.count),
                  .steady = steady};
    VV_FOR_EACH (trace, loop->traces)
        u.room += MOST_COPIES * (*trace)->ops.count;
    *VV_PUSH(arena, u.out.arms) = (VvArm){.branch = VV_NONE};
    u.out.trace = u.b.trace;
    return u;
}

// A vector is taken to stay as it is, which is only a worse guess.
static void add_offsets(Unfolder *u, const VvTrace *loop) {
    u->offsets = VV_NEW(u->b.arena, VvRef, loop->input_count);
    for (VvRef input = 0; input < loop->input_count; input++)
        u->offsets[input] =
            u->steady[input] || vv_is_vector(vv_op(loop, input)->type)
                ? VV_NONE
                : note_origin(u, vv_add_input(u->b, steps_by_float(loop, input) ? VV_FLOAT : VV_INT));
}

// The values at the label. The last guard of a split preamble only marks that place.
static VvRef *run_preamble(Unfolder *u, const VvProgram *preamble, VvRef *renamed, uint32_t room) {
    const VvTrace *trace = preamble->traces.items[0];
    const VvEdge *label = vv_label_edge(preamble);
    for (VvRef ref = trace->input_count; ref + 2 < trace->ops.count; ref++)
        renamed[ref] = copy_op(u, vv_op(trace, ref), renamed);
    VvRef *values = passed_values(u, label, renamed, room);
    for (uint32_t k = 0; k < label->arg_count; k++)
        if (u->offsets[k] != VV_NONE)
            values[k] = add_offset(u, values[k], u->offsets[k]);
    return values;
}

// `steady` is needed with a preamble, and with ties. `ties` may be NULL.
static Unfolder unfold(VvArena *arena, VvParts parts, const bool *steady, const Hoister *ties) {
    Unfolder u = new_unfolder(arena, parts.loop, steady);
    const VvTrace *loop = parts.loop->traces.items[0];
    const VvTrace *entry = parts.preamble ? parts.preamble->traces.items[0] : loop;
    VvRef *renamed = VV_NEW(arena, VvRef, entry->ops.count);
    for (VvRef input = 0; input < entry->input_count; input++)
        renamed[input] = note_origin(&u, vv_add_input(u.b, vv_op(entry, input)->type));
    if (parts.preamble)
        add_offsets(&u, loop);
    for (VvRef input = 0; ties && input < entry->input_count; input++)
        renamed[input] = hoist(&u, ties, input, 0);
    u.at_label = parts.preamble ? run_preamble(&u, parts.preamble, renamed, loop->ops.count) : renamed;
    unfold_from(&u, loop, loop->input_count, u.at_label);
    add_jump(&u);
    return u;
}

VvOneTrace vv_as_one_trace(VvArena *arena, const VvProgram *source) {
    VvParts parts = vv_split_source(arena, source);
    Unfolder untied = unfold(arena, (VvParts){.loop = parts.loop}, NULL, NULL);
    const bool *steady = find_steady(&untied);
    if (parts.preamble)
        untied = unfold(arena, parts, steady, NULL);
    uint32_t count = untied.b.trace->ops.count;
    Hoister ties = {&untied, find_ties(&untied, steady), VV_NEW(arena, VvRef, count),
                    VV_NEW(arena, bool, count)};
    return ties.ties ? unfold(arena, parts, steady, &ties).out : untied.out;
}

/* Most vectors get their type from their descr or their operands, in one forward walk. The exceptions are
 * the "free" ones: inputs, vec_i, vec_f, vec_expand and vec_build. They take it from their uses, through two
 * union-find partitions: of the values that must share a lane size, and of those that must share a count. */
#include "text/infer.h"

#include "ir/verify.h"

#include <string.h>

// PyPy's vectorizer has only SSE's registers. A lane of which nothing is known is a word.
enum { REGISTER_BYTES = 16, WORD_BYTES = 8 };

typedef struct Partition {
    uint32_t *parent;
    uint8_t *fact; // at a root: the first size or count found for its members, or 0
} Partition;

typedef struct Inference {
    VV_LIST(VvTrace *) traces; // the program's, and then their witnesses
    uint32_t program_traces;
    uint32_t *first_id; // of each trace: values are numbered through all of them
    VvType *written;
    Partition sizes;
    Partition counts;
} Inference;

static Partition new_partition(VvArena *arena, uint32_t count) {
    Partition partition = {VV_NEW(arena, uint32_t, count), VV_NEW(arena, uint8_t, count)};
    for (uint32_t id = 0; id < count; id++)
        partition.parent[id] = id;
    return partition;
}

static uint32_t root_of(Partition partition, uint32_t id) {
    while (partition.parent[id] != id)
        id = partition.parent[id] = partition.parent[partition.parent[id]];
    return id;
}

static void note(Partition partition, uint32_t id, int64_t fact) {
    uint32_t root = root_of(partition, id);
    if (!partition.fact[root] && fact > 0 && fact <= VV_MAX_VECTOR_BYTES)
        partition.fact[root] = (uint8_t)fact;
}

static void join(Partition partition, uint32_t a, uint32_t b) {
    uint32_t root = root_of(partition, a);
    partition.parent[root] = root_of(partition, b);
    note(partition, b, partition.fact[root]);
}

static bool is_free(VvOpcode opcode) {
    VvOpClass class = vv_op_class(opcode);
    bool makes_vector = class == VV_CLASS_MOVE && !strchr(vv_op_table[opcode].operands, 'v');
    return class == VV_CLASS_LEAF || class == VV_CLASS_OPAQUE || makes_vector || opcode == VV_VEC_BITCAST;
}

// The lane size that an operation's result has whatever its uses and its operands, or 0.
static int64_t own_lane_size(const VvOp *op) {
    VvOpClass class = vv_op_class(op->opcode);
    if (class == VV_CLASS_LOAD)
        return op->descr && vv_op_is_vector(op->opcode) ? op->descr->size : 0;
    if (class == VV_CLASS_CONVERT)
        return vv_converted_lane_size(op);
    if (class == VV_CLASS_REGROUP)
        return vv_regrouped_lane_size(op->opcode, 0);
    return op->opcode == VV_VEC_EXPAND_F ? sizeof(double) : 0;
}

// The lane size that an operation needs in its vector operands, or 0.
static int64_t operand_lane_size(const VvOp *op) {
    uint8_t accepted = vv_op_table[op->opcode].lane_sizes;
    if (vv_op_is_access(op->opcode))
        return op->descr ? op->descr->size : 0;
    return (accepted & (accepted - 1)) == 0 ? accepted : 0;
}

static void relate_operands(Inference *in, uint32_t index, VvRef ref) {
    const VvTrace *trace = in->traces.items[index];
    const VvOp *op = vv_op(trace, ref);
    VvOpClass class = vv_op_class(op->opcode);
    uint32_t base = in->first_id[index];
    bool keeps_size = class == VV_CLASS_LANEWISE || (class == VV_CLASS_MOVE && op->opcode != VV_VEC_BITCAST);
    note(in->sizes, base + ref, op->type.lanes == VV_OPEN_LANES ? own_lane_size(op) : 0);
    note(in->sizes, base + ref, op->type.lane_bytes * vv_is_vector(op->type));
    for (uint32_t k = 0; k < op->arg_count; k++) {
        if (!vv_is_vector(vv_op(trace, op->args[k])->type))
            continue;
        note(in->sizes, base + op->args[k], operand_lane_size(op));
        if (keeps_size)
            join(in->sizes, base + ref, base + op->args[k]);
        if (class == VV_CLASS_LANEWISE)
            join(in->counts, base + ref, base + op->args[k]);
        if (vv_op_has(op->opcode, VV_MASKED))
            join(in->counts, base + (class == VV_CLASS_LOAD ? ref : op->args[op->arg_count - 1]),
                 base + op->args[k]);
    }
}

static void relate_edge(Inference *in, uint32_t index, const VvEdge *edge) {
    if (edge->leaves || edge->target >= in->program_traces)
        return;
    const VvTrace *target = in->traces.items[edge->target];
    for (uint32_t k = 0; k < edge->arg_count && k < target->input_count; k++) {
        if (edge->args[k] == VV_NONE || !vv_is_vector(vv_op(target, k)->type))
            continue;
        join(in->sizes, in->first_id[index] + edge->args[k], in->first_id[edge->target] + k);
        join(in->counts, in->first_id[index] + edge->args[k], in->first_id[edge->target] + k);
    }
}

static uint32_t lanes_in(uint32_t bytes, uint32_t lane_bytes) {
    return bytes > lane_bytes ? bytes / lane_bytes : 1;
}

static VvType free_type(const Inference *in, const VvOp *op, uint32_t id) {
    uint32_t size = (uint32_t)own_lane_size(op);
    size = size ? size : in->sizes.fact[root_of(in->sizes, id)];
    size = size ? size : WORD_BYTES;
    uint32_t lanes = op->opcode == VV_VEC_BUILD ? op->arg_count : in->counts.fact[root_of(in->counts, id)];
    bool is_float = op->opcode == VV_VEC_F || op->opcode == VV_VEC_EXPAND_F || op->type.kind == VV_KIND_FLOAT;
    if (lanes == 0 || lanes > VV_MAX_VECTOR_BYTES)
        lanes = lanes_in(REGISTER_BYTES, size);
    return vv_vector_type(is_float ? VV_KIND_FLOAT : VV_KIND_INT, size, lanes);
}

static VvType moved_type(const VvOp *op, VvType from) {
    if (op->opcode == VV_VEC_SHUFFLE)
        return vv_vector_type(from.kind, from.lane_bytes, op->type.lanes);
    bool packs = op->opcode == VV_VEC_PACK_I || op->opcode == VV_VEC_PACK_F;
    uint64_t lanes = (uint64_t)op->imm[1] + (packs ? (uint64_t)op->imm[0] : 0);
    if (lanes >= 1 && lanes <= VV_MAX_VECTOR_BYTES && (!packs || lanes > from.lanes))
        from.lanes = (uint8_t)lanes;
    return from;
}

static bool has_vector_mask(const VvTrace *trace, const VvOp *op) {
    return vv_op_has(op->opcode, VV_MASKED) && vv_is_vector(vv_op(trace, op->args[2])->type);
}

// The type that follows from the operation's descr, literals and operands.
static VvType derived_type(const VvTrace *trace, const VvOp *op) {
    int64_t own_size = own_lane_size(op);
    uint32_t size = own_size >= 1 && own_size <= WORD_BYTES ? (uint32_t)own_size : WORD_BYTES;
    VvOpClass class = vv_op_class(op->opcode);
    VvType from = op->arg_count ? vv_op(trace, op->args[0])->type : VV_VOID;
    uint32_t bytes = vv_type_bytes(from);
    bool is_float = op->opcode == VV_VEC_LOAD_F || op->opcode == VV_VEC_INT_TO_FLOAT ||
                    op->opcode == VV_VEC_SINGLE_TO_FLOAT;
    VvKind kind = is_float ? VV_KIND_FLOAT : VV_KIND_INT;
    if (has_vector_mask(trace, op))
        return vv_vector_type(kind, size, vv_op(trace, op->args[2])->type.lanes);
    if (!vv_is_vector(from))
        return vv_vector_type(kind, size, lanes_in(REGISTER_BYTES, size));
    if (class == VV_CLASS_CONVERT) {
        uint32_t room = lanes_in(VV_MAX(bytes, REGISTER_BYTES), size);
        return vv_vector_type(kind, size, VV_MIN(from.lanes, room));
    }
    if (class == VV_CLASS_REGROUP) {
        size = VV_MAX(vv_regrouped_lane_size(op->opcode, from.lane_bytes), 1);
        return vv_vector_type(kind, size, lanes_in(bytes, size));
    }
    return class == VV_CLASS_MOVE ? moved_type(op, from) : from;
}

// Whether it has as many lanes as an operand, and so tells nothing new about their count.
static bool follows_operands(const VvTrace *trace, const VvOp *op) {
    return vv_op_class(op->opcode) == VV_CLASS_LANEWISE || has_vector_mask(trace, op);
}

static void assign_types(Inference *in, uint32_t index) {
    const VvTrace *trace = in->traces.items[index];
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        VvOp *op = vv_op(trace, ref);
        uint32_t id = in->first_id[index] + ref;
        if (!vv_is_vector(op->type))
            continue;
        op->type = in->written[id];
        bool is_written = op->type.lanes != VV_OPEN_LANES && op->type.lane_bytes && !vv_verify_op(trace, ref);
        if (!is_written)
            op->type = is_free(op->opcode) ? free_type(in, op, id) : derived_type(trace, op);
        if (is_written || (!is_free(op->opcode) && !follows_operands(trace, op)))
            note(in->counts, id, op->type.lanes);
    }
}

static uint32_t number_values(VvArena *arena, const VvProgram *program, Inference *in) {
    VV_FOR_EACH (trace, program->traces)
        *VV_PUSH(arena, in->traces) = *trace;
    in->program_traces = in->traces.count;
    VV_FOR_EACH (trace, program->traces)
        if ((*trace)->witness)
            *VV_PUSH(arena, in->traces) = (*trace)->witness;
    in->first_id = VV_NEW(arena, uint32_t, in->traces.count);
    uint32_t count = 0;
    for (uint32_t index = 0; index < in->traces.count; index++) {
        in->first_id[index] = count;
        count += in->traces.items[index]->ops.count;
    }
    return count;
}

void vv_infer_vector_types(VvArena *arena, VvProgram *program) {
    Inference in = {0};
    uint32_t count = number_values(arena, program, &in);
    in.written = VV_NEW(arena, VvType, count);
    in.sizes = new_partition(arena, count);
    in.counts = new_partition(arena, count);
    for (uint32_t index = 0; index < in.traces.count; index++) {
        const VvTrace *trace = in.traces.items[index];
        for (VvRef ref = 0; ref < trace->ops.count; ref++) {
            in.written[in.first_id[index] + ref] = vv_op(trace, ref)->type;
            relate_operands(&in, index, ref);
            if (vv_op(trace, ref)->edge)
                relate_edge(&in, index, vv_op(trace, ref)->edge);
        }
    }
    // The first round finds the lane counts that the free vectors take in the second.
    for (int round = 0; round < 2; round++)
        for (uint32_t index = 0; index < in.traces.count; index++)
            assign_types(&in, index);
}

// Making and rewriting traces.
#ifndef VV_IR_BUILD_H
#define VV_IR_BUILD_H

#include "ir/ir.h"

// Appending may move the trace's operations, so a VvOp pointer does not outlive the next append.
typedef struct VvBuilder {
    VvArena *arena;
    VvTrace *trace;
} VvBuilder;

// Starts an empty trace that belongs to no program yet.
VvBuilder vv_build_trace(VvArena *arena, const char *name);
// Returns the trace's index.
uint32_t vv_add_trace(VvArena *arena, VvProgram *program, VvTrace *trace);

// Appends `op` with its own copy of op.args. Its edge, descr and lanes are shared.
VvRef vv_append(VvBuilder b, VvOp op);
VvRef vv_add_input(VvBuilder b, VvType type);
VvRef vv_add_const(VvBuilder b, VvType type, int64_t bits);
static inline VvRef vv_add_int(VvBuilder b, int64_t value) {
    return vv_add_const(b, VV_INT, value);
}
// The operands before the first VV_NONE.
uint32_t vv_count_given(const VvRef args[3]);
// Appends an operation with up to three operands; pass VV_NONE for the rest.
VvRef vv_add_typed(VvBuilder b, VvOpcode opcode, VvType type, VvRef x, VvRef y, VvRef z);
// The same for an operation whose type follows from the table or, if lanewise, from its operands.
VvRef vv_add1(VvBuilder b, VvOpcode opcode, VvRef x);
VvRef vv_add2(VvBuilder b, VvOpcode opcode, VvRef x, VvRef y);
VvRef vv_add3(VvBuilder b, VvOpcode opcode, VvRef x, VvRef y, VvRef z);

// The operation that takes a scalar, or a vector of that type, from lane `at` on of *vector.
static inline VvOp vv_unpack_op(VvType type, VvRef *vector, uint32_t at) {
    VvOpcode opcode = type.kind == VV_KIND_FLOAT ? VV_VEC_UNPACK_F : VV_VEC_UNPACK_I;
    return (VvOp){opcode, type, .arg_count = 1, .args = vector, .imm = {at, vv_lane_count(type)}};
}

// A copy of `edge` with its own args.
VvEdge *vv_new_edge(VvArena *arena, VvEdge edge);
// `condition` is VV_NONE for a guard that takes no operand.
void vv_add_guard(VvBuilder b, VvOpcode opcode, VvRef condition, VvEdge edge);
void vv_add_jump(VvBuilder b, VvEdge edge);

// Appends a deep copy of another trace's `op`, with each value r that it uses replaced by renamed[r].
VvRef vv_add_copy(VvBuilder b, const VvOp *op, const VvRef *renamed);
// Deep copies. Witnesses are shared, since no pass edits one.
VvTrace *vv_copy_trace(VvArena *arena, const VvTrace *trace);
VvProgram *vv_copy_program(VvArena *arena, const VvProgram *program);

// The witness of a trace whose first `state_count` inputs are the source's label arguments.
VvTrace *vv_identity_witness(VvArena *arena, const VvTrace *trace, uint32_t state_count);

// Removes, in place, pure operations and loads whose values are unused. Ticker reads stay.
void vv_remove_dead_ops(VvArena *arena, VvTrace *trace);

#endif

// Well-formedness. Everything downstream may rely on what this accepts.
#ifndef VV_IR_VERIFY_H
#define VV_IR_VERIFY_H

#include "ir/ir.h"

typedef struct VvFlaw {
    const char *message; // static text; NULL if all is well
    uint32_t trace;
    VvRef op;
} VvFlaw;

// What is wrong with one operation's operands, literals, descr and type, or NULL. Its edge is not looked at.
const char *vv_verify_op(const VvTrace *trace, VvRef ref);
VvFlaw vv_verify(const VvProgram *program);
// Whether the values of the trace's jump suit the target's inputs.
bool vv_jump_fits(const VvTrace *trace, const VvTrace *target);

// The size of the result's lanes, for an operation of class CONVERT or REGROUP. A conversion from doubles to
// integers may also give lanes of 8 bytes.
int64_t vv_converted_lane_size(const VvOp *op);
uint32_t vv_regrouped_lane_size(VvOpcode opcode, uint32_t operand_size);

#endif

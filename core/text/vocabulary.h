// What the names of operations and descrs stand for, in every spelling that PyPy has had.
#ifndef VV_TEXT_VOCABULARY_H
#define VV_TEXT_VOCABULARY_H

#include "text/descr.h"

// The vector accesses of 2016 have no scale and offset; their names imply them.
typedef enum VvImpliedAddress {
    VV_ADDRESS_AS_WRITTEN,
    VV_ADDRESS_RAW_ITEMS,
    VV_ADDRESS_GC_ITEMS,
    VV_ADDRESS_BYTES
} VvImpliedAddress;

typedef struct VvSpelling {
    VvOpcode opcode; // VV_UNMODELLED for an operation that PyPy has and the table lacks
    VvImpliedAddress addressing;
} VvSpelling;

// `result` is the first letter of the result's name, or 0: it completes old names such as getfield_gc.
bool vv_look_up_op(VvSpan name, char result, VvSpelling *spelling);
// In a 64-bit PyPy, a GC array is a class word, a length, and then its items.
enum { VV_GC_LENGTH_OFFSET = 8, VV_GC_ITEMS_OFFSET = 16 };
// Gives an access to a GC array the offset that PyPy's text leaves out. Call it whenever an
// access gets its opcode.
void vv_set_gc_offset(VvOp *op);

// The known name nearest to a mistyped one, or NULL.
const char *vv_suggest_op(VvSpan name);

#endif

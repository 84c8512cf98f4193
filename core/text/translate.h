// Turns statements into operations, one at a time, renaming to SSA as it goes.
#ifndef VV_TEXT_TRANSLATE_H
#define VV_TEXT_TRANSLATE_H

#include "ir/build.h"
#include "text/names.h"

typedef struct VvTranslator {
    VvBuilder b;
    VvDiagnostic *diagnostic;
    VvNames values; // variables, and the addresses that became inputs
    VvRef last_op;  // of the statement before, for an overflow guard
    uint32_t next_exit;
    bool floats_are_rounded;
    int64_t rounded_count;
} VvTranslator;

// Begins a new trace, in which no name is defined yet. Exits and rounded floats go on counting.
void vv_begin_trace(VvTranslator *t, const char *name);
// `input` is a name in `statement`, or an address.
bool vv_translate_input(VvTranslator *t, const VvStatement *statement, const VvOperand *input);
// The value of an operand; a constant gets an operation of its own, and None gives VV_NONE.
bool vv_translate_operand(VvTranslator *t, const VvStatement *statement, const VvOperand *operand,
                          VvRef *ref);
// Any operation but a label or a jump. Vector types may be left open, for vv_infer_vector_types.
bool vv_translate_op(VvTranslator *t, const VvStatement *statement);

// Whether operand k of the statement is an address in the logged process whose value the trace needs.
bool vv_is_foreign_address(VvArena *arena, const VvStatement *statement, uint32_t k);
// The name of the input that stands for a foreign address. A number has one name, however it is spelled.
VvSpan vv_address_name(VvArena *arena, const VvOperand *address);

#endif

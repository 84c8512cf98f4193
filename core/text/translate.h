// Turns statements into operations, one at a time, renaming to SSA as it goes.
#ifndef VV_TEXT_TRANSLATE_H
#define VV_TEXT_TRANSLATE_H

#include "ir/build.h"
#include "text/host_calls.h"
#include "text/names.h"

typedef struct VvTranslator {
    VvBuilder b;
    VvDiagnostic *diagnostic;
    VvNames values; // variables, and the addresses that became inputs
    VvRef last_op;  // of the statement before, for an overflow guard
    uint32_t next_exit;
    uint32_t exit_limit;    // above the number of every guard's exit
    uint32_t address_count; // among this trace's inputs, where they come last
    bool has_host_calls;    // whether conditional calls are modelled in this trace
    bool cannot_raise;      // the latest call in this trace is modelled
    VvHostCalls host_calls;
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

// The addresses in the logged process whose values a loop needs, each once. Zeroed means none.
typedef struct VvAddresses {
    VvOperands inputs;
    VvNames seen;
    bool keeps_numbers; // the ticker's address stays a constant
} VvAddresses;

// Adds those that the statement uses, in order.
void vv_note_addresses(VvArena *arena, const VvStatement *statement, bool has_host_calls,
                       VvAddresses *addresses);

#endif

// Traces as text: parsing and printing. docs/format.md gives the syntax.
#ifndef VV_TEXT_TEXT_H
#define VV_TEXT_TEXT_H

#include "ir/ir.h"

#include <stdio.h>

enum { VV_MAX_TRACE_OPS = 100000, VV_MAX_TRACE_BYTES = 1 << 27, VV_MAX_LINE_BYTES = 1 << 20 };
// Values that the text only implies can be quadratic in it: those in the exits of conditional calls, and the
// addresses that bridges hand on. The limit is for each kind.
enum { VV_MAX_IMPLIED_VALUES = 1000000 };

typedef struct VvDiagnostic {
    const char *message;     // NULL if all is well
    uint32_t line;           // from 1
    uint32_t column;         // in bytes, from 1
    const char *source_line; // that line's text; may be NULL
    bool is_undefined;       // the text is well written, but uses a value that it has not defined
} VvDiagnostic;

// Parses a trace or a program in UTF-8. The result passes vv_verify; on NULL, *diagnostic says why.
VvProgram *vv_parse_program(VvArena *arena, const char *text, size_t length, VvDiagnostic *diagnostic);

// Text that parses back to the same program. A source loop prints in PyPy's own syntax.
char *vv_program_text(VvArena *arena, const VvProgram *program);
void vv_print_program(VvArena *arena, const VvProgram *program, FILE *out);
// One operation for a message, with no edge and no newline. Values keep their names from the source text.
char *vv_op_text(VvArena *arena, const VvTrace *trace, VvRef ref);
// A value's name as vv_op_text shows it, or a constant's digits.
char *vv_value_text(VvArena *arena, const VvTrace *trace, VvRef ref);
// The operations that are not modelled, each once, as in "call_f, guard_no_exception"; NULL if there are
// none.
char *vv_unmodelled_text(VvArena *arena, const VvProgram *program);

#endif

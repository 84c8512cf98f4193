// From the statements of a file or a log section to a well-formed program.
#ifndef VV_TEXT_ASSEMBLE_H
#define VV_TEXT_ASSEMBLE_H

#include "text/lex.h"

/* A loop in PyPy's syntax: an input list or a label or both, operations, and a jump. There must be at least
 * one statement. The result is one trace, or two if operations come before the label that the jump names:
 * those, which run once, and then the loop. Exits count through both. Each foreign address is a further
 * input, named by its text. A log's floats are rounded. */
VvProgram *vv_assemble_loop(VvArena *arena, VvStatements statements, bool is_log, VvDiagnostic *diagnostic);

/* A trace in PyPy's syntax that is run once. Its jump leaves, by the exit after those of its guards, with the
 * values of its last `jump` or `finish`; with none if it has neither. No operation may come before a label.
 */
VvProgram *vv_assemble_pass(VvArena *arena, VvStatements statements, VvDiagnostic *diagnostic);

/* A program of numbered traces. The first statement is the heading of trace 0. If it is a loop with bridges,
 * each foreign address is a further input of every trace. A log's guards need no arrows: exits count through
 * all the traces. */
VvProgram *vv_assemble_program(VvArena *arena, VvStatements statements, bool is_log,
                               VvDiagnostic *diagnostic);

// Lexes and assembles a program, or else a loop; or if `is_one_pass`, a pass.
VvProgram *vv_assemble_lines(VvArena *arena, const VvLineStore *lines, bool is_one_pass,
                             VvDiagnostic *diagnostic);

#endif

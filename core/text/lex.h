// One line of a trace, taken apart. Nothing here knows what an operation or a name means.
#ifndef VV_TEXT_LEX_H
#define VV_TEXT_LEX_H

#include "text/lines.h"

#include <string.h>

// A piece of a line.
typedef struct VvSpan {
    const char *text;
    uint32_t length;
} VvSpan;

// The arguments for a "%.*s" in a message, cut to a readable length.
#define VV_QUOTE(span) (int)VV_MIN((span).length, 80), (span).text

static inline VvSpan vv_span(const char *text) {
    return (VvSpan){text, (uint32_t)strlen(text)};
}
static inline bool vv_spans_equal(VvSpan a, VvSpan b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.text, b.text, a.length) == 0);
}
static inline bool vv_span_is(VvSpan span, const char *text) {
    return vv_spans_equal(span, vv_span(text));
}
static inline bool vv_span_starts(VvSpan span, const char *prefix) {
    return span.length >= strlen(prefix) && memcmp(span.text, prefix, strlen(prefix)) == 0;
}
static inline bool vv_span_ends(VvSpan span, const char *suffix) {
    size_t length = strlen(suffix);
    return span.length >= length && memcmp(span.text + span.length - length, suffix, length) == 0;
}
static inline bool vv_span_has(VvSpan span, const char *part) {
    return span.length && memmem(span.text, span.length, part, strlen(part));
}
static inline bool vv_is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline bool vv_is_word_character(char c) {
    return vv_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
// The letters, digits and underscores at `at`.
VvSpan vv_word_at(const char *at);

typedef enum VvOperandKind {
    VV_OPERAND_NAME,
    VV_OPERAND_INT,
    VV_OPERAND_FLOAT,
    VV_OPERAND_NULL,    // NULL or ConstPtr(null)
    VV_OPERAND_NONE,    // None, a hole among fail arguments
    VV_OPERAND_ADDRESS, // ConstPtr(..), ConstClass(..) or ConstInt(name): only the logged process knew it
    VV_OPERAND_STRING,
    VV_OPERAND_BROKEN, // `?`, which PyPy prints for an operand that it lost
} VvOperandKind;

typedef struct VvOperand {
    VvOperandKind kind;
    VvType suffix; // as in v1[4xi32]; lane_bytes is 0 without one, and lanes may be 0 with one
    VvSpan span;   // without the suffix
    int64_t bits;
    int64_t serial; // of rounded(VALUE, SERIAL)
} VvOperand;

typedef VV_LIST(VvOperand) VvOperands;

typedef enum VvStatementKind {
    VV_STATEMENT_BLANK, // also comments, and operations with no effect such as debug_merge_point
    VV_STATEMENT_INPUTS,
    VV_STATEMENT_OP,      // labels and jumps too
    VV_STATEMENT_TRACE,   // `trace NUMBER NAME:`
    VV_STATEMENT_WITNESS, // `witness:`
} VvStatementKind;

// Its spans point into the line's text.
typedef struct VvStatement {
    VvStatementKind kind;
    VvLine line;
    VvOperand result; // its span is empty if there is none
    VvSpan name;
    VvOperands args;
    VvSpan descr;
    const char *bracket; // where the fail arguments begin, or NULL
    VvOperands fail_args;
    const char *arrow; // where `-> exit N` or `-> trace N` begins, or NULL
    VvEdge edge;       // what follows the arrow; for a trace's heading, `target` is its number
} VvStatement;

typedef VV_LIST(VvStatement) VvStatements;

static inline bool vv_is_op(const VvStatement *statement, const char *name) {
    return statement->kind == VV_STATEMENT_OP && vv_span_is(statement->name, name);
}
// By its name, so that the guards that are not modelled count too.
static inline bool vv_is_guard_statement(const VvStatement *statement) {
    return statement->kind == VV_STATEMENT_OP &&
           (vv_span_starts(statement->name, "guard_") || vv_span_starts(statement->name, "vec_guard_"));
}

bool vv_lex_line(VvArena *arena, VvLine line, VvStatement *statement, VvDiagnostic *diagnostic);
// Appends the statements of those lines, leaving out the blank ones.
bool vv_lex_lines(VvArena *arena, const VvLine *lines, uint32_t count, VvStatements *statements,
                  VvDiagnostic *diagnostic);

// Skips blanks and a machine code offset such as "+123: ".
const char *vv_skip_offset(const char *at);
// Whether it names one of PyPy's notes to itself, whose operands are free text.
bool vv_has_no_effect(VvSpan name);

#endif

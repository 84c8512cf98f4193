#include "text/lex.h"

#include "text/characters.h"
#include "text/number.h"

#include <errno.h>
#include <stdlib.h>

typedef struct Lexer {
    VvArena *arena;
    VvDiagnostic *diagnostic;
    VvStatement *statement;
    const char *at;
} Lexer;

static bool fail(Lexer *l, const char *message) {
    const VvLine *line = &l->statement->line;
    return vv_complain(l->arena, l->diagnostic, line, l->at, "%s",
                       vv_blame_odd_character(l->arena, message, l->at, line->text + line->length));
}

static VvSpan span_between(const char *start, const char *end) {
    return (VvSpan){start, (uint32_t)(end - start)};
}

VvSpan vv_word_at(const char *at) {
    const char *end = at;
    while (vv_is_word_character(*end))
        end++;
    return span_between(at, end);
}

const char *vv_skip_offset(const char *at) {
    at = vv_skip_blanks(at);
    if (*at != '+' || !vv_is_digit(at[1]))
        return at;
    const char *end = at + 1;
    while (vv_is_digit(*end))
        end++;
    return *end == ':' ? vv_skip_blanks(end + 1) : at;
}

bool vv_has_no_effect(VvSpan name) {
    return vv_span_is(name, "debug_merge_point") || vv_span_is(name, "enter_portal_frame") ||
           vv_span_is(name, "leave_portal_frame") || vv_span_is(name, "jit_debug");
}

static bool take(Lexer *l, char c) {
    l->at = vv_skip_blanks(l->at);
    if (*l->at != c)
        return false;
    l->at++;
    return true;
}

static VvSpan take_word(Lexer *l) {
    VvSpan word = vv_word_at(vv_skip_blanks(l->at));
    l->at = word.text + word.length;
    return word;
}

static bool take_keyword(Lexer *l, const char *keyword) {
    l->at = vv_skip_blanks(l->at);
    return vv_span_is(vv_word_at(l->at), keyword) && take_word(l).length;
}

static bool take_count(Lexer *l, uint32_t *count) {
    l->at = vv_skip_blanks(l->at);
    char *end = NULL;
    unsigned long long value = vv_is_digit(*l->at) ? strtoull(l->at, &end, 10) : 0;
    if (!end || value > INT32_MAX)
        return fail(l, "expected a number from 0 to 2147483647");
    l->at = end;
    *count = (uint32_t)value;
    return true;
}

// Passes brackets that nest, from the opening one at l->at.
static bool skip_nested(Lexer *l, char open, char close) {
    uint32_t depth = 0;
    for (const char *at = l->at; *at; at++) {
        depth += *at == open;
        if (*at == close && --depth == 0) {
            l->at = at + 1;
            return true;
        }
    }
    return fail(l, "this bracket is never closed");
}

static bool lex_suffix(Lexer *l, VvType *type) {
    static const char *const expected = "expected a vector type such as [4xi32] or [2xf64]";
    const char *start = l->at;
    char *at = NULL;
    unsigned long lanes = vv_is_digit(start[1]) ? strtoul(start + 1, &at, 10) : 0;
    if (!at || *at++ != 'x')
        return fail(l, expected);
    at += at[0] == 'u' && at[1] == 'i';
    char letter = *at;
    if ((letter != 'i' && letter != 'u' && letter != 'f') || !vv_is_digit(at[1]))
        return fail(l, expected);
    unsigned long bits = strtoul(at + 1, &at, 10);
    if (*at != ']')
        return fail(l, expected);
    if ((bits != 8 && bits != 16 && bits != 32 && bits != 64) || lanes > VV_MAX_VECTOR_BYTES / (bits / 8))
        return fail(l, "a vector has lanes of 8, 16, 32 or 64 bits, and 512 bits at most");
    *type = vv_vector_type(letter == 'f' ? VV_KIND_FLOAT : VV_KIND_INT, (uint32_t)bits / 8, (uint32_t)lanes);
    l->at = at + 1;
    return true;
}

static bool lex_float(Lexer *l, VvOperand *operand) {
    const char *end = vv_scan_float(l->at, &operand->bits);
    if (end == l->at || vv_is_word_character(*end) || *end == '.')
        return fail(l, "expected a number");
    operand->kind = VV_OPERAND_FLOAT;
    l->at = end;
    return true;
}

static bool lex_number(Lexer *l, VvOperand *operand) {
    bool negative = *l->at == '-';
    const char *digits = l->at + (negative || *l->at == '+');
    if (!vv_is_digit(*digits))
        return lex_float(l, operand);
    char *end = NULL;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, digits[0] == '0' && (digits[1] | 0x20) == 'x' ? 16 : 10);
    end += *end == 'L'; // Python 2 marks long integers
    if (vv_is_word_character(*end) || *end == '.')
        return lex_float(l, operand);
    if (errno == ERANGE || (negative && magnitude > UINT64_C(1) << 63))
        return fail(l, "this integer does not fit in 64 bits");
    operand->kind = VV_OPERAND_INT;
    operand->bits = (int64_t)(negative ? 0 - magnitude : magnitude);
    l->at = end;
    return true;
}

static bool lex_rounded(Lexer *l, VvOperand *operand) {
    uint32_t serial = 0;
    l->at = vv_skip_blanks(l->at + 1);
    if (!lex_float(l, operand) || !take(l, ',') || !take_count(l, &serial) || serial == 0 || !take(l, ')'))
        return fail(l, "expected rounded(FLOAT, SERIAL), with a serial number from 1");
    operand->serial = serial;
    return true;
}

// A word followed by an opening parenthesis, at which l->at stands.
static bool lex_wrapped(Lexer *l, VvSpan word, VvOperand *operand) {
    if (vv_span_is(word, "rounded"))
        return lex_rounded(l, operand);
    bool is_int = vv_span_is(word, "ConstInt");
    if (vv_span_is(word, "ConstFloat") || (is_int && (vv_is_digit(l->at[1]) || l->at[1] == '-'))) {
        l->at++;
        return (is_int ? lex_number(l, operand) : lex_float(l, operand)) &&
               (take(l, ')') || fail(l, "expected ')'"));
    }
    if (!is_int && !vv_span_is(word, "ConstPtr") && !vv_span_is(word, "ConstClass")) {
        l->at = word.text;
        return fail(l, "an operand is a name or a constant; give this operation a line of its own");
    }
    if (!skip_nested(l, '(', ')'))
        return false;
    bool is_null = vv_span_is(span_between(word.text, l->at), "ConstPtr(null)");
    operand->kind = is_null ? VV_OPERAND_NULL : VV_OPERAND_ADDRESS;
    return true;
}

static bool lex_word(Lexer *l, VvOperand *operand) {
    VvSpan word = vv_word_at(l->at);
    if (word.length == 0)
        return fail(l, "expected an operand");
    if (vv_span_is(word, "inf") || vv_span_is(word, "infinity") || vv_span_is(word, "nan"))
        return lex_float(l, operand);
    l->at += word.length;
    if (*l->at == '(')
        return lex_wrapped(l, word, operand);
    if (vv_span_is(word, "None"))
        operand->kind = VV_OPERAND_NONE;
    else
        operand->kind = vv_span_is(word, "NULL") ? VV_OPERAND_NULL : VV_OPERAND_NAME;
    return true;
}

// An untranslated PyPy prints an object in place of an address. Only a class or a function is told from
// all others by that text: two arrays with equal contents print alike.
static bool lex_symbolic(Lexer *l, VvOperand *operand) {
    const char *start = l->at;
    if (!skip_nested(l, '<', '>'))
        return false;
    VvSpan text = span_between(start, l->at);
    operand->kind = VV_OPERAND_ADDRESS;
    if (vv_span_starts(text, "<AddressAsInt * fn ") ||
        (vv_span_starts(text, "<AddressAsInt * struct ") && vv_span_has(text, "_vtable {")))
        return true;
    l->at = start;
    return fail(l, "expected an operand; an untranslated PyPy prints this in place of a number, so record "
                   "the log with a translated one");
}

static bool lex_operand(Lexer *l, VvOperand *operand) {
    const char *start = l->at = vv_skip_blanks(l->at);
    *operand = (VvOperand){0};
    if (*start == '\'' || *start == '"') {
        const char *end = strchr(start + 1, *start);
        if (!end)
            return fail(l, "this string is never closed");
        operand->kind = VV_OPERAND_STRING;
        l->at = end + 1;
    } else if (take(l, '?')) {
        operand->kind = VV_OPERAND_BROKEN;
    } else if (*start == '<') {
        if (!lex_symbolic(l, operand))
            return false;
    } else if (vv_is_digit(*start) || *start == '-' || *start == '+' || *start == '.') {
        if (!lex_number(l, operand))
            return false;
    } else if (!lex_word(l, operand)) {
        return false;
    }
    operand->span = span_between(start, l->at);
    return operand->kind != VV_OPERAND_NAME || *l->at != '[' || lex_suffix(l, &operand->suffix);
}

static bool lex_descr(Lexer *l) {
    if (!take(l, '='))
        return fail(l, "expected '=' after descr");
    const char *start = l->at = vv_skip_blanks(l->at);
    if (*start != '<' && take_word(l).length == 0)
        return fail(l, "expected a descr");
    if ((*start == '<' && !skip_nested(l, '<', '>')) || (*l->at == '(' && !skip_nested(l, '(', ')')))
        return false;
    l->statement->descr = span_between(start, l->at);
    return true;
}

// The operands up to `close`. In parentheses, the last may be a descr.
static bool lex_list(Lexer *l, VvOperands *operands, char close) {
    while (!take(l, close)) {
        if (!*l->at)
            return fail(l, close == ')' ? "expected ')'" : "expected ']'");
        if (close == ')' && take_keyword(l, "descr"))
            return lex_descr(l) && (take(l, ')') || fail(l, "expected ')' after the descr"));
        if (!lex_operand(l, VV_PUSH(l->arena, *operands)))
            return false;
        if (!take(l, ',') && *l->at != close)
            return fail(l, close == ')' ? "expected ',' or ')'" : "expected ',' or ']'");
    }
    return true;
}

static bool lex_edge(Lexer *l) {
    VvEdge *edge = &l->statement->edge;
    l->statement->arrow = l->at;
    l->at += 2;
    edge->leaves = take_keyword(l, "exit");
    if (!edge->leaves && !take_keyword(l, "trace"))
        return fail(l, "expected 'exit' or 'trace'");
    if (!take_count(l, &edge->target))
        return false;
    if (!take_keyword(l, "after"))
        return true;
    if (!take_count(l, &edge->iterations))
        return false;
    if (!take_keyword(l, "to"))
        return true;
    // The verifier would take an end of 0 for no range at all.
    return take_count(l, &edge->most_iterations) &&
           (edge->most_iterations > 0 || fail(l, "a range of iterations must rise"));
}

// Old releases print a comma before a descr even if there is no operand.
static void skip_leading_comma(Lexer *l) {
    const char *comma = vv_skip_blanks(l->at);
    if (*comma == ',' && vv_span_is(vv_word_at(vv_skip_blanks(comma + 1)), "descr"))
        l->at = comma + 1;
}

static bool lex_op(Lexer *l) {
    VvStatement *statement = l->statement;
    statement->kind = VV_STATEMENT_OP;
    statement->name = take_word(l);
    VvType suffix = {0};
    if (statement->name.length && *l->at == '[' && !lex_suffix(l, &suffix))
        return false;
    if (statement->name.length && take(l, '=')) {
        statement->result = (VvOperand){.kind = VV_OPERAND_NAME, .span = statement->name, .suffix = suffix};
        statement->name = take_word(l);
    }
    if (statement->name.length == 0)
        return fail(l, "expected an operation");
    if (!take(l, '('))
        return fail(l, statement->result.span.length ? "expected '('" : "expected '(' or '='");
    skip_leading_comma(l);
    if (!lex_list(l, &statement->args, ')'))
        return false;
    if (take(l, '[')) {
        statement->bracket = l->at - 1;
        if (!lex_list(l, &statement->fail_args, ']'))
            return false;
    }
    l->at = vv_skip_blanks(l->at);
    return l->at[0] != '-' || l->at[1] != '>' || lex_edge(l);
}

static bool lex_statement(Lexer *l) {
    VvStatement *statement = l->statement;
    if (take(l, '[')) {
        statement->kind = VV_STATEMENT_INPUTS;
        return lex_list(l, &statement->args, ']');
    }
    if (take_keyword(l, "witness")) {
        statement->kind = VV_STATEMENT_WITNESS;
    } else if (take_keyword(l, "trace")) {
        statement->kind = VV_STATEMENT_TRACE;
        if (!take_count(l, &statement->edge.target))
            return false;
        statement->name = take_word(l);
    } else {
        return lex_op(l);
    }
    return take(l, ':') || fail(l, "expected ':'");
}

bool vv_lex_line(VvArena *arena, VvLine line, VvStatement *statement, VvDiagnostic *diagnostic) {
    *statement = (VvStatement){.line = line};
    Lexer l = {arena, diagnostic, statement, vv_skip_offset(line.text)};
    const char *end = line.text + line.length;
    if (line.is_too_long)
        return vv_complain(arena, diagnostic, &line, l.at, VV_LINE_TOO_LONG);
    if (l.at == end || *l.at == '#' || vv_has_no_effect(vv_word_at(l.at)) ||
        strncmp(l.at, "--end of the loop--", strlen("--end of the loop--")) == 0)
        return true;
    if (!lex_statement(&l))
        return false;
    l.at = vv_skip_blanks(l.at);
    return l.at == end || *l.at == '#' || fail(&l, "expected the end of the line");
}

bool vv_lex_lines(VvArena *arena, const VvLine *lines, uint32_t count, VvStatements *statements,
                  VvDiagnostic *diagnostic) {
    uint32_t ops = 0;
    for (uint32_t k = 0; k < count; k++) {
        VvStatement statement;
        if (!vv_lex_line(arena, lines[k], &statement, diagnostic))
            return false;
        if (statement.kind == VV_STATEMENT_BLANK)
            continue;
        if (statement.kind != VV_STATEMENT_OP)
            ops = 0;
        else if (!vv_is_op(&statement, "label") && !vv_is_op(&statement, "jump") && ++ops > VV_MAX_TRACE_OPS)
            return vv_complain(arena, diagnostic, &lines[k], NULL,
                               "the trace is too long: the limit is 100,000 operations");
        *VV_PUSH(arena, *statements) = statement;
    }
    return true;
}

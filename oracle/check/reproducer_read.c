#include "oracle/check/reproducer.h"

#include "ir/build.h"
#include "oracle/check/options.h"
#include "oracle/equiv/assumptions.h"
#include "oracle/support/bits.h"
#include "reader/source.h"
#include "text/characters.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

enum { INDENT = 2, MAX_ITERATION_LIMIT = 1 << 24 };

typedef VV_LIST(uint8_t) Bytes;

typedef struct Reader {
    VvArena *arena;
    VvLineSource *source;
    VvLine next; // its text is NULL at the end
    char *line;  // a copy of the current line
    char *at;
    uint32_t line_number;
    VvDiagnostic *diagnostic;
    VvReproducer *reproducer;
    VvInput *input;
    bool has_input;
    VV_LIST(uint64_t) words;
    Bytes code;
} Reader;

static bool fail(Reader *reader, const char *message) {
    *reader->diagnostic = (VvDiagnostic){.message = message,
                                         .line = reader->line_number,
                                         .column = (uint32_t)(reader->at - reader->line) + 1,
                                         .source_line = reader->line};
    return false;
}

static bool next_line(Reader *reader) {
    VvLine line = reader->next;
    if (!line.text)
        return false;
    reader->at = reader->line = vv_arena_text(reader->arena, line.text, line.length);
    while (line.length > 0 && isspace((uint8_t)line.text[line.length - 1]))
        reader->line[--line.length] = '\0';
    reader->line_number = line.number;
    if (!vv_next_line(reader->source, &reader->next))
        reader->next.text = NULL;
    if (line.is_too_long)
        return fail(reader, VV_LINE_TOO_LONG);
    if (strlen(reader->line) == line.length)
        return true;
    reader->at += strlen(reader->line);
    return fail(reader, "a reproducer is text, and this is a NUL byte");
}

static bool at_line_end(Reader *reader) {
    reader->at += strspn(reader->at, " \t");
    return *reader->at == '\0';
}

static bool accept(Reader *reader, const char *word) {
    size_t length = strlen(word);
    if (at_line_end(reader) || strncmp(reader->at, word, length) != 0 ||
        (word[length - 1] != ':' && isgraph((uint8_t)reader->at[length])))
        return false;
    reader->at += length;
    return true;
}

static bool read_word(Reader *reader, uint64_t *word) {
    char *end = NULL;
    errno = 0;
    if (!at_line_end(reader))
        *word = strtoull(reader->at, &end, 0);
    if (!end || end == reader->at || errno != 0 || isgraph((uint8_t)*end))
        return fail(reader, "expected a number of 64 bits at most");
    reader->at = end;
    return true;
}

// Gives 0 and leaves a diagnostic if there is no such number.
static int64_t read_number(Reader *reader, int64_t low, int64_t high) {
    uint64_t word = 0;
    (void)at_line_end(reader);
    char *start = reader->at;
    if (!read_word(reader, &word) || ((int64_t)word >= low && (int64_t)word <= high))
        return (int64_t)word;
    reader->at = start;
    return fail(reader, "this number is out of range");
}

static bool read_bytes(Reader *reader, Bytes *bytes) {
    while (!at_line_end(reader)) {
        if (!isxdigit((uint8_t)reader->at[0]) || !isxdigit((uint8_t)reader->at[1]))
            return fail(reader, "expected two hexadecimal digits");
        char digits[] = {reader->at[0], reader->at[1], '\0'};
        *VV_PUSH(reader->arena, *bytes) = (uint8_t)strtoul(digits, NULL, 16);
        reader->at += 2;
    }
    return true;
}

static char *read_rest(Reader *reader) {
    (void)at_line_end(reader);
    char *rest = reader->at;
    reader->at += strlen(rest);
    return rest;
}

// The indented lines that follow, after `blank_lines` empty ones. NULL after a diagnostic.
static const char *read_indented(Reader *reader, const char *what, uint32_t blank_lines) {
    if (!at_line_end(reader))
        return fail(reader, vv_arena_printf(reader->arena, "the %s starts on the next line, indented", what)),
               NULL;
    VV_LIST(char) text = {0};
    while (text.count < blank_lines)
        *VV_PUSH(reader->arena, text) = '\n';
    while (reader->next.text && *reader->next.text == ' ' && next_line(reader)) {
        size_t indent = strspn(reader->line, " ");
        for (const char *letter = reader->line + VV_MIN(indent, INDENT); *letter; letter++)
            *VV_PUSH(reader->arena, text) = *letter;
        *VV_PUSH(reader->arena, text) = '\n';
    }
    if (reader->diagnostic->message)
        return NULL;
    if (text.count == blank_lines)
        return fail(reader, vv_arena_printf(reader->arena, "expected an indented %s", what)), NULL;
    (void)read_rest(reader);
    *VV_PUSH(reader->arena, text) = '\0';
    return text.items;
}

static const VvProgram *read_block(Reader *reader) {
    // Blank lines in front give each operation, and any error, its line in the file.
    uint32_t lines_before = reader->line_number;
    const char *text = read_indented(reader, "trace", lines_before);
    if (!text)
        return NULL;
    VvDiagnostic *diagnostic = reader->diagnostic;
    const VvProgram *program = vv_parse_program(reader->arena, text, strlen(text), diagnostic);
    if (!program) {
        diagnostic->line = VV_MAX(diagnostic->line, lines_before + 1);
        diagnostic->column += INDENT;
        if (diagnostic->source_line)
            diagnostic->source_line = vv_arena_printf(reader->arena, "  %s", diagnostic->source_line);
    }
    return program;
}

static void read_source(Reader *reader) {
    reader->reproducer->source_line = reader->line_number + 1;
    reader->reproducer->source = read_block(reader);
}

// The index of the next word among `words`, or 0 after a diagnostic, which also offers `last` if that is not
// NULL.
static int64_t read_choice(Reader *reader, const char *const *words, const char *last) {
    const char *message = "expected ";
    for (int64_t k = 0; words[k]; k++) {
        if (accept(reader, words[k]))
            return k;
        const char *separator = words[k + 1] || last ? ", " : " or ";
        message = vv_arena_printf(reader->arena, "%s%s%s", message, k ? separator : "", words[k]);
    }
    (void)fail(reader, last ? vv_arena_printf(reader->arena, "%s or %s", message, last) : message);
    return 0;
}

static int64_t read_option(Reader *reader, VvOptionKind kind, const char *const *words) {
    switch (kind) {
    case VV_OPTION_FLAG: return read_number(reader, 0, 1);
    case VV_OPTION_COUNT: return read_number(reader, 0, UINT_MAX);
    case VV_OPTION_INTEGER: return read_number(reader, INT_MIN, INT_MAX);
    case VV_OPTION_CHOICE: return read_choice(reader, words, NULL);
    case VV_OPTION_LIST: break;
    }
    int64_t bits = 0;
    while (!reader->diagnostic->message && !at_line_end(reader))
        if (!accept(reader, "none"))
            bits |= INT64_C(1) << read_choice(reader, words, "none");
    return bits;
}

// Each read_*_field tells whether the line's key was one of its own.
static bool read_option_field(Reader *reader, VvOptions *options) {
#define READ(field, Type, name, kind, words, ...)                                                            \
    if (accept(reader, name ":")) {                                                                          \
        options->field = (Type)read_option(reader, VV_OPTION_##kind, words);                                 \
        return true;                                                                                         \
    }
    VV_OPTIONS(READ)
#undef READ
    return false;
}

static void read_failure_name(Reader *reader, VvFailure *failure) {
    size_t length = at_line_end(reader) ? 0 : strspn(reader->at, "abcdefghijklmnopqrstuvwxyz-");
    vv_name_failure(failure, vv_arena_text(reader->arena, reader->at, length));
    reader->at += length;
}

static void read_pair_rules(Reader *reader, VvPairRules *rules) {
    static const char *const exits[] = {"named-exits", "inferred-exits", NULL};
    rules->applies = true;
    rules->names_exits = read_choice(reader, exits, NULL) == 0;
}

static void read_memory(Reader *reader) {
    uint64_t address = 0;
    Bytes bytes = {0};
    if (read_word(reader, &address) && read_bytes(reader, &bytes) && bytes.count > 0)
        *VV_PUSH(reader->arena, reader->input->memory) = (VvMemoryRange){address, bytes.count, bytes.items};
}

static bool read_input_field(Reader *reader) {
    if (accept(reader, "inputs:")) {
        for (uint64_t word = 0; !at_line_end(reader) && read_word(reader, &word);)
            *VV_PUSH(reader->arena, reader->words) = word;
    } else if (accept(reader, "memory:")) {
        read_memory(reader);
    } else if (accept(reader, "signal-after:")) {
        reader->input->signal_after = (uint32_t)read_number(reader, 0, UINT32_MAX);
    } else if (accept(reader, "iteration-limit:")) {
        reader->reproducer->iteration_limit = (uint64_t)read_number(reader, 0, MAX_ITERATION_LIMIT);
    } else {
        return false;
    }
    reader->has_input = true;
    return true;
}

static bool read_foreign_field(Reader *reader) {
    VvReproducer *reproducer = reader->reproducer;
    if (accept(reader, "operations:"))
        reproducer->pair.operations = read_rest(reader);
    else if (accept(reader, "types:"))
        reproducer->pair.types = read_rest(reader);
    else if (accept(reader, "status:"))
        reproducer->failure.status = (int)read_number(reader, 0, UINT8_MAX);
    else if (accept(reader, "flaky:"))
        reproducer->is_flaky = read_number(reader, 0, 1);
    else if (accept(reader, "output:"))
        reproducer->output = read_indented(reader, "output", 0);
    else if (accept(reader, "errors:"))
        reproducer->errors = read_indented(reader, "text", 0);
    else
        return false;
    return true;
}

static bool read_field(Reader *reader) {
    VvReproducer *reproducer = reader->reproducer;
    VvFailure *failure = &reproducer->failure;
    if (accept(reader, "source:"))
        read_source(reader);
    else if (accept(reader, "program:"))
        reproducer->given.program = read_block(reader);
    else if (accept(reader, "lemma:"))
        reproducer->lemma = read_indented(reader, "lemma", 0);
    else if (accept(reader, "seed:"))
        (void)read_word(reader, &reproducer->seed);
    else if (accept(reader, "code:"))
        (void)read_bytes(reader, &reader->code);
    else if (accept(reader, "equiv:"))
        read_pair_rules(reader, &reproducer->pair);
    else if (accept(reader, "assume:"))
        reproducer->pair.assumptions |= (unsigned)read_option(reader, VV_OPTION_LIST, vv_assumption_names);
    else if (accept(reader, "stage:"))
        failure->stage = (VvStage)read_choice(reader, vv_stage_names, NULL);
    else if (accept(reader, "failure:"))
        read_failure_name(reader, failure);
    else if (accept(reader, "detail:"))
        (void)snprintf(failure->text, sizeof failure->text, "%s", read_rest(reader));
    else if (accept(reader, "pass:"))
        reproducer->pass = read_rest(reader);
    else if (!read_option_field(reader, &reproducer->options) && !read_input_field(reader) &&
             !read_foreign_field(reader))
        return fail(reader, "a reproducer has no such key");
    return !reader->diagnostic->message &&
           (at_line_end(reader) || fail(reader, "expected the end of the line"));
}

/* The reader makes an input of each constant address of the ticker. A case that has no word for one was saved
 * when only reads were treated so, and its stores went to the address itself. Those inputs come last, and are
 * named by their number. */
static const VvProgram *with_input_words(VvArena *arena, const VvProgram *program, uint32_t words) {
    if (!program || !vv_is_plain_loop(program) || vv_input_words(program) <= words)
        return program;
    VvProgram *copy = vv_copy_program(arena, program);
    VvTrace *loop = copy->traces.items[0];
    while (vv_input_words(copy) > words) {
        VvOp *input = vv_op(loop, loop->input_count - 1);
        char *end = NULL;
        int64_t address = strtoll(input->name, &end, 10);
        if (*end)
            return program;
        *input = (VvOp){.opcode = VV_CONST, .type = VV_INT, .imm = {address}};
        vv_jump_of(loop)->edge->arg_count = --loop->input_count;
    }
    return copy;
}

static bool finish(Reader *reader) {
    VvReproducer *reproducer = reader->reproducer;
    const VvProgram *program = reproducer->given.program;
    reader->at = reader->line;
    if (!reproducer->source)
        return fail(reader, "the reproducer has no source");
    bool lacks_after =
        reproducer->failure.kind == VV_FAILURE_ABORT || reproducer->failure.kind == VV_FAILURE_HANG ||
        reproducer->failure.kind == VV_FAILURE_MISSING || reproducer->failure.kind == VV_FAILURE_MALFORMED;
    if (reproducer->pair.applies && !program && !lacks_after)
        return fail(reader, "a case from equiv needs a program");
    uint32_t words = vv_input_words(program ? program : reproducer->source);
    words = reader->has_input ? reader->words.count : words;
    reproducer->source = with_input_words(reader->arena, reproducer->source, words);
    reproducer->given.program = program = with_input_words(reader->arena, program, words);
    words = vv_input_words(reproducer->source);
    if (program && vv_input_words(program) != words)
        return fail(reader, "the program and the source take different inputs");
    if (reader->has_input && reader->words.count != words)
        return fail(reader,
                    vv_arena_printf(reader->arena, "the source takes %u words of inputs, but %u are given",
                                    words, reader->words.count));
    reproducer->given.code = (VvCode){.bytes = reader->code.items, .size = reader->code.count};
    reader->input->word_count = words;
    if (reader->words.count > 0)
        reader->input->words = reader->words.items;
    reproducer->input = reader->has_input ? reader->input : NULL;
    return true;
}

bool vv_is_reproducer(VvArena *arena, const char *text, size_t length) {
    return vv_begins_with(vv_text_lines(arena, text, length), VV_REPRODUCER_MAGIC);
}

bool vv_parse_reproducer(VvArena *arena, const char *text, size_t length, VvReproducer *reproducer,
                         VvDiagnostic *diagnostic) {
    return vv_read_reproducer(arena, vv_text_lines(arena, text, length), reproducer, diagnostic);
}

bool vv_read_reproducer(VvArena *arena, VvLineSource *lines, VvReproducer *reproducer,
                        VvDiagnostic *diagnostic) {
    // What a missing key means belongs to the format, and does not follow the tool's defaults.
    *reproducer = (VvReproducer){.options = {.isa = VV_ISA_AVX2, .passes = VV_PASS_ALL, .lift_budget = 4}};
    *diagnostic = (VvDiagnostic){0};
    Reader reader = {.arena = arena,
                     .source = lines,
                     .line_number = 1,
                     .diagnostic = diagnostic,
                     .reproducer = reproducer,
                     .input = vv_new_input(arena, 0)};
    reader.at = reader.line = vv_arena_text(arena, "", 0);
    (void)vv_next_line(reader.source, &reader.next);
    uint32_t first_length = reader.next.length;
    (void)next_line(&reader);
    if (vv_source_failed(arena, reader.source, diagnostic))
        return false;
    // A file of another kind is called that, whatever else is wrong with its first line.
    reader.at = reader.line;
    if (!accept(&reader, VV_REPRODUCER_MAGIC))
        return fail(&reader, vv_blame_odd_character(
                                 arena, "not a reproducer: one starts with '" VV_REPRODUCER_MAGIC "'",
                                 reader.line, reader.line + first_length));
    if (diagnostic->message)
        return false;
    if (!accept(&reader, "1"))
        return fail(&reader, "this vecverify reads reproducers of format 1 only");
    while (next_line(&reader)) {
        if (accept(&reader, "end"))
            return finish(&reader);
        if (!at_line_end(&reader) && *reader.at != '#' && !read_field(&reader))
            return false;
    }
    return !diagnostic->message && !vv_source_failed(arena, reader.source, diagnostic) &&
           fail(&reader, "the reproducer is cut short: 'end' is missing");
}

char *vv_diagnostic_message(VvArena *arena, const char *path, const VvDiagnostic *diagnostic) {
    enum { MAX_SHOWN = 200 };
    char *head = vv_arena_printf(arena, "%s:%u:%u: error: %s", path, diagnostic->line, diagnostic->column,
                                 diagnostic->message);
    if (!diagnostic->source_line || diagnostic->column > MAX_SHOWN)
        return head;
    char *line = vv_arena_printf(arena, "%.*s", MAX_SHOWN, diagnostic->source_line);
    for (char *letter = line; *letter; letter++)
        *letter = isprint((uint8_t)*letter) ? *letter : '?';
    return vv_arena_printf(arena, "%s\n%s\n%*s", head, line, (int)diagnostic->column, "^");
}

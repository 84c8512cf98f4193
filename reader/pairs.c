#include "reader/pairs.h"

#include "ir/build.h"
#include "reader/log.h"
#include "reader/one_pass.h"
#include "reader/version_guards.h"
#include "text/assemble.h"
#include "text/characters.h"
#include "text/derived.h"
#include "text/vocabulary.h"

// Giving AFTER the inputs of BEFORE.

static bool is_address(const VvOp *input) {
    return input->opcode == VV_INPUT && input->name && !strchr("ifprv", input->name[0]);
}

static uint32_t count_named_inputs(const VvTrace *trace) {
    uint32_t count = 0;
    while (count < trace->input_count && !is_address(vv_op(trace, count)))
        count++;
    return count;
}

static bool same_field_if_any(const VvOp *a, const VvOp *b) {
    bool are_fields =
        a->descr && b->descr && a->descr->kind == VV_DESCR_FIELD && b->descr->kind == VV_DESCR_FIELD;
    return !are_fields || vv_same_field(a->descr, b->descr);
}

static bool is_used_like(const VvTrace *before, VvRef input, const VvOp *use, uint32_t position) {
    VV_FOR_EACH (op, before->ops) {
        bool is_alike = op->opcode == use->opcode ||
                        (vv_op_is_vector(use->opcode) && vv_op_class(op->opcode) == vv_op_class(use->opcode));
        if (is_alike && position < op->arg_count && op->args[position] == input && same_field_if_any(op, use))
            return true;
    }
    return false;
}

// Whether BEFORE does with its input all that AFTER does with the address of that name.
static bool has_same_uses(const VvPair *pair, VvRef input, const char *name) {
    VV_FOR_EACH (trace, pair->after->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            for (uint32_t k = 0; k < op->arg_count; k++) {
                const VvOp *operand = vv_op(*trace, op->args[k]);
                if (is_address(operand) && strcmp(operand->name, name) == 0 &&
                    !is_used_like(pair->before.program->traces.items[0], input, op, k))
                    return false;
            }
    return true;
}

static bool is_pointer(const char *name) {
    return vv_span_starts(vv_span(name), "ConstPtr");
}

// PyPy numbers each listing's ConstPtrs afresh, so there they are told by their uses, and then by their
// order.
static VvRef find_address(VvPair *pair, const char *name, bool is_log, bool *is_taken) {
    const VvTrace *before = pair->before.program->traces.items[0];
    uint32_t first = count_named_inputs(before);
    bool is_renumbered = is_log && is_pointer(name);
    VvRef found = VV_NONE;
    for (VvRef input = first; input < before->input_count; input++) {
        const char *own = vv_op(before, input)->name;
        if (!is_renumbered && strcmp(own, name) == 0)
            return input;
        if (!is_renumbered || !is_pointer(own) || !has_same_uses(pair, input, name))
            continue;
        pair->guesses_addresses |= found != VV_NONE;
        if (found == VV_NONE || (is_taken[found] && !is_taken[input]))
            found = input;
    }
    if (found != VV_NONE) {
        pair->guesses_addresses |= is_taken[found];
        is_taken[found] = true;
    }
    return found;
}

static void add_entry(VvArena *arena, VvPair *pair, VvEdge edge) {
    const VvTrace *before = pair->before.program->traces.items[0];
    VvProgram *whole = VV_NEW(arena, VvProgram, 1);
    VvBuilder b = vv_build_trace(arena, "entry");
    for (VvRef input = 0; input < before->input_count; input++)
        vv_add_copy(b, vv_op(before, input), NULL);
    vv_add_jump(b, edge);
    vv_add_trace(arena, whole, b.trace);
    VV_FOR_EACH (trace, pair->after->traces) {
        VV_FOR_EACH (op, (*trace)->ops)
            if (op->edge && !op->edge->leaves)
                op->edge->target++;
        (*trace)->witness = NULL;
        vv_add_trace(arena, whole, *trace);
    }
    pair->after = whole;
}

static bool align_inputs(VvArena *arena, VvPair *pair, const VvLine *first, bool is_log) {
    const VvTrace *before = pair->before.program->traces.items[0];
    const VvTrace *after = pair->after->traces.items[0];
    uint32_t named = count_named_inputs(after);
    if (named != count_named_inputs(before) && (named != before->input_count || named != after->input_count))
        return vv_complain(arena, &pair->diagnostic, first, NULL,
                           "AFTER takes %u inputs, and BEFORE takes %u", named, count_named_inputs(before));
    VvEdge edge = {
        .target = 1, .arg_count = after->input_count, .args = VV_NEW(arena, VvRef, after->input_count)};
    bool *is_taken = VV_NEW(arena, bool, before->input_count);
    bool is_aligned = after->input_count == before->input_count;
    for (VvRef input = 0; input < after->input_count; input++) {
        const VvOp *op = vv_op(after, input);
        VvRef own = edge.args[input] = input < named ? input : find_address(pair, op->name, is_log, is_taken);
        if (own == VV_NONE)
            return vv_complain(arena, &pair->diagnostic, first, NULL,
                               "AFTER uses the address %s, and BEFORE does not", op->name);
        if (!vv_types_match(op->type, vv_op(before, own)->type))
            return vv_complain(arena, &pair->diagnostic, first, NULL,
                               "the input %s differs in type from BEFORE's %s",
                               vv_value_text(arena, after, input), vv_value_text(arena, before, own));
        is_aligned &= own == input;
    }
    vv_order_version_guards(arena, before, pair->after, &edge);
    if (!is_aligned || edge.arg_count != after->input_count)
        add_entry(arena, pair, edge);
    return true;
}

// Assembling AFTER.

// A scheduler may part an overflow guard from its operation, and guard_not_invalidated is of no account.
static void adapt_guards(VvArena *arena, VvStatements statements) {
    const VvOperand *checked = NULL;
    VV_FOR_EACH (statement, statements) {
        VvSpelling spelling;
        if (statement->kind != VV_STATEMENT_OP || !vv_look_up_op(statement->name, 0, &spelling))
            continue;
        if (vv_op_class(spelling.opcode) == VV_CLASS_OVERFLOW)
            checked = statement->result.span.length ? &statement->result : NULL;
        if (*vv_op_table[spelling.opcode].operands == 'o' && checked && !statement->args.count)
            *VV_PUSH(arena, statement->args) = *checked;
        if (spelling.opcode == VV_GUARD_NOT_INVALIDATED && !statement->arrow)
            statement->fail_args.count = 0;
    }
}

static bool is_version_guard(const VvStatement *statement) {
    return vv_span_starts(statement->descr, VV_VERSION_GUARD_MARK) &&
           !vv_is_op(statement, "guard_not_invalidated");
}

static bool check_version_guards(VvArena *arena, VvPair *pair, VvStatements statements) {
    const VvTrace *before = pair->before.program->traces.items[0];
    uint32_t wanted = before->label.items ? before->label.count : count_named_inputs(before);
    VV_FOR_EACH (statement, statements) {
        uint32_t count = statement->fail_args.count;
        if (is_version_guard(statement) && count != wanted && count != count_named_inputs(before) &&
            count != before->input_count)
            return vv_complain(arena, &pair->diagnostic, &statement->line, statement->bracket,
                               "this version guard passes %u values, and BEFORE's label takes %u", count,
                               wanted);
    }
    return true;
}

// Returns whether any guard or jump names its exit. If so, a loop's other guards are marked as naming none.
static bool mark_unnamed_exits(VvStatements statements, bool is_one_pass) {
    bool names_some = is_one_pass;
    VV_FOR_EACH (statement, statements) {
        if (!statement->arrow || !statement->edge.leaves || is_version_guard(statement))
            continue;
        names_some = true;
        // No trace has either exit.
        if (statement->edge.target == VV_SOME_EXIT)
            statement->edge.target--;
    }
    if (!names_some || statements.items[0].kind == VV_STATEMENT_TRACE)
        return names_some;
    VV_FOR_EACH (statement, statements)
        if (vv_is_guard_statement(statement) && !is_version_guard(statement) && !statement->arrow) {
            statement->arrow = statement->name.text;
            statement->edge = (VvEdge){.leaves = true, .target = VV_SOME_EXIT};
        }
    return names_some;
}

static bool lex_all(VvArena *arena, const VvLineStore *lines, uint32_t line, VvStatements *statements,
                    VvDiagnostic *diagnostic) {
    if (!vv_lex_lines(arena, lines->lines.items, lines->lines.count, statements, diagnostic) ||
        !vv_store_is_whole(arena, lines, diagnostic))
        return false;
    if (!statements->items)
        vv_complain(arena, diagnostic, &(VvLine){.number = line}, NULL, "there is no trace here");
    return statements->items != NULL;
}

// The guard that stands for a conditional call does not say which function is called, so it cannot be
// compared.
static void refuse_host_call(VvArena *arena, VvProgram *after, VvStatements statements) {
    VV_FOR_EACH (statement, statements) {
        const VvDerived *derived = vv_find_derived(statement);
        if (!derived || derived->kind != VV_DERIVED_HOST_CALL)
            continue;
        VV_FOR_EACH (trace, after->traces)
            VV_FOR_EACH (op, (*trace)->ops)
                if (op->line == statement->line.number && op->edge) {
                    op->opcode = VV_UNMODELLED;
                    op->name = vv_arena_text(arena, statement->name.text, statement->name.length);
                    return;
                }
    }
}

// AFTER is one pass if BEFORE is, and ends by the same exit. Its other guards name none unless they say so.
static VvProgram *assemble_pass(VvArena *arena, VvPair *pair, VvStatements statements) {
    const VvEdge *end = vv_jump_of(pair->before.program->traces.items[0])->edge;
    const VvStatement *last = &statements.items[statements.count - 1];
    if (statements.items[0].kind == VV_STATEMENT_TRACE) {
        VvProgram *program = vv_assemble_program(arena, statements, false, &pair->diagnostic);
        if (program)
            vv_leave_instead_of_looping(program, end->target);
        return program;
    }
    VvProgram *pass = vv_assemble_pass(arena, statements, &pair->diagnostic);
    if (pass && end->arg_count > 0 && !vv_is_op(last, "jump") && !vv_is_op(last, "finish")) {
        vv_complain(arena, &pair->diagnostic, &last->line, last->line.text + last->line.length,
                    "the trace ends without a jump or a finish, and BEFORE has results");
        return NULL;
    }
    if (pass)
        vv_jump_of(pass->traces.items[0])->edge->target = end->target;
    return pass;
}

static void assemble_after(VvArena *arena, VvPair *pair, VvStatements statements, bool is_log) {
    bool is_one_pass = pair->before.is_one_pass && vv_is_one_pass(pair->before.program);
    adapt_guards(arena, statements);
    pair->names_exits = mark_unnamed_exits(statements, is_one_pass);
    if (is_one_pass)
        pair->after = assemble_pass(arena, pair, statements);
    else if (statements.items[0].kind == VV_STATEMENT_TRACE)
        pair->after = vv_assemble_program(arena, statements, false, &pair->diagnostic);
    else
        pair->after = vv_assemble_loop(arena, statements, is_log, &pair->diagnostic);
    if (pair->after)
        refuse_host_call(arena, pair->after, statements);
    if (pair->after && !(check_version_guards(arena, pair, statements) &&
                         align_inputs(arena, pair, &statements.items[0].line, is_log)))
        pair->after = NULL;
}

static VvLineStore all_lines(VvArena *arena, VvLineSource *source) {
    VvLineStore lines = {0};
    for (VvLine line; !lines.overflow_line && vv_next_line(source, &line);)
        vv_store_line(arena, &lines, line);
    return lines;
}

static VvPair read_after(VvArena *arena, VvLoop before, VvLineSource *source) {
    VvPair pair = {.before = before};
    VvLineStore lines = all_lines(arena, source);
    VvStatements statements = {0};
    if (!vv_source_failed(arena, source, &pair.diagnostic) &&
        lex_all(arena, &lines, 1, &statements, &pair.diagnostic))
        assemble_after(arena, &pair, statements, false);
    return pair;
}

VvPair vv_read_after(VvArena *arena, VvLoop before, FILE *file) {
    return read_after(arena, before, vv_file_lines(arena, file));
}

VvPair vv_parse_after(VvArena *arena, VvLoop before, const char *text) {
    return read_after(arena, before, vv_text_lines(arena, text, strlen(text)));
}

static VvLoop parse_before(VvArena *arena, const char *text, bool is_one_pass) {
    VvLoop loop;
    if (vv_parse_listing(arena, text, strlen(text), is_one_pass, &loop))
        return loop;
    VvReader *reader = vv_open_line_reader(arena, vv_text_lines(arena, text, strlen(text)),
                                           (VvReadOptions){.is_one_pass = is_one_pass});
    VvLoop other = {.line = 1};
    bool has_one = vv_read_loop(reader, arena, &loop);
    if (has_one && (!loop.program || !vv_read_loop(reader, arena, &other)))
        return loop;
    loop = (VvLoop){.line = 1, .number = -1};
    vv_complain(arena, &loop.diagnostic, &(VvLine){.number = other.line}, NULL, "BEFORE holds %s",
                has_one ? "several loops" : "no loop");
    return loop;
}

VvPair vv_parse_pair(VvArena *arena, const char *before, const char *after, bool is_one_pass) {
    VvLoop loop = parse_before(arena, before, is_one_pass);
    return loop.program ? vv_parse_after(arena, loop, after) : (VvPair){.before = loop};
}

// Logs.

struct VvPairReader {
    VvLineSource *source;
    VvLog *log;
    const VvSection *section; // the next to look at; NULL at the end
    bool saw_listing;
    bool saw_compiled_loop;
    uint32_t vector_line; // of a vector operation in a compiled loop, or 0
    bool is_done;
};

VvPairReader *vv_open_pair_reader(VvArena *arena, FILE *file) {
    VvPairReader *reader = VV_NEW(arena, VvPairReader, 1);
    reader->source = vv_file_lines(arena, file);
    reader->log = vv_open_log(arena, reader->source);
    reader->section = vv_next_section(reader->log);
    return reader;
}

typedef VV_LIST(int64_t) FloatTexts;

// Equal text gives equal bits, so the bits stand for the text.
static void number_floats(VvArena *arena, VvProgram *program, FloatTexts *texts) {
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops) {
            if (op->opcode != VV_CONST || op->imm[1] == 0)
                continue;
            uint32_t k = 0;
            while (k < texts->count && texts->items[k] != op->imm[0])
                k++;
            if (k == texts->count)
                *VV_PUSH(arena, *texts) = op->imm[0];
            op->imm[1] = k + 1;
        }
}

// An excerpt has headings and no markers, so nothing closes its sections.
static bool is_cut(const VvSection *section) {
    return section->is_cut && section->name[0];
}

static bool lex_section(VvArena *arena, const VvSection *section, VvStatements *statements,
                        VvDiagnostic *diagnostic) {
    if (is_cut(section))
        vv_complain(arena, diagnostic, &(VvLine){.number = section->end_line}, NULL,
                    "the log is cut short here, in the listing that begins at line %u", section->line);
    else if (section->lost_line)
        vv_complain(arena, diagnostic, &(VvLine){.number = section->lost_line}, NULL, VV_LOST_LINE);
    else
        return lex_all(arena, &section->body, section->line, statements, diagnostic);
    return false;
}

static void read_before(VvArena *arena, const VvSection *section, VvLoop *loop) {
    VvStatements statements = {0};
    *loop = (VvLoop){.line = section->line, .number = -1, .assumes_64_bits = section->assumes_64_bits};
    if (section->merge_point.text)
        loop->location = vv_arena_text(arena, section->merge_point.text, section->merge_point.length);
    if (!lex_section(arena, section, &statements, &loop->diagnostic))
        return;
    loop->line = statements.items[statements.count > 1].line.number;
    loop->program = vv_assemble_loop(arena, statements, true, &loop->diagnostic);
}

static void read_post(VvArena *arena, const VvSection *section, VvPair *pair) {
    VvStatements statements = {0};
    FloatTexts texts = {0};
    if (lex_section(arena, section, &statements, &pair->diagnostic))
        assemble_after(arena, pair, statements, true);
    if (!pair->after)
        return;
    number_floats(arena, pair->before.program, &texts);
    number_floats(arena, pair->after, &texts);
    pair->floats_by_text = texts.count > 0;
}

// Returns false if the end of the log cuts the pair short.
static bool read_listings(VvPairReader *reader, VvArena *arena, VvPair *pair) {
    read_before(arena, reader->section, &pair->before);
    const VvSection *next = reader->section = vv_next_section(reader->log);
    bool is_whole = next || !vv_line_if_cut_short(reader->log);
    if (next && vv_span_is(next->location, "post vectorize")) {
        is_whole = !is_cut(next);
        if (pair->before.program)
            read_post(arena, next, pair);
        next = reader->section = vv_next_section(reader->log);
    } else {
        const char *remark = vv_passed_remark(reader->log);
        pair->refusal = vv_arena_printf(arena, "PyPy refused%s%s", *remark ? ": " : "", remark);
    }
    // The loop that PyPy goes on to compile gives the pair its number.
    if (next && strcmp(next->name, "jit-log-opt-loop") == 0)
        pair->before.number = next->number;
    return is_whole || next;
}

static const char *not_a_log(VvArena *arena, const VvLineStore *lines) {
    VvLine first = lines->lines.count ? lines->lines.items[0] : (VvLine){.text = ""};
    return vv_blame_odd_character(arena, "this is not a PyPy log", first.text, first.text + first.length);
}

static bool read_end(VvPairReader *reader, VvArena *arena, VvLoop *loop) {
    const VvLine start = {.number = 1};
    const VvLine last = {.number = vv_line_if_cut_short(reader->log)};
    *loop = (VvLoop){.line = 1, .number = -1};
    if (vv_source_failed(arena, reader->source, &loop->diagnostic))
        return true;
    if (vv_endless_line(reader->source))
        vv_complain(arena, &loop->diagnostic, &(VvLine){.number = vv_endless_line(reader->source)}, NULL,
                    VV_LINE_TOO_LONG);
    else if (vv_lines_if_not_a_log(reader->log))
        vv_complain(
            arena, &loop->diagnostic, &start, NULL,
            "%s. Give two trace files, BEFORE and AFTER, or record a log with: " VV_HOW_TO_RECORD_PAIRS,
            not_a_log(arena, vv_lines_if_not_a_log(reader->log)));
    else if (last.number)
        vv_complain(arena, &loop->diagnostic, &last, NULL,
                    "the log is cut short here, inside a section: PyPy may have crashed");
    else if (!reader->saw_listing && reader->vector_line)
        vv_complain(arena, &loop->diagnostic, &(VvLine){.number = reader->vector_line}, NULL,
                    "PyPy vectorized this loop, but the log lacks the vectorizer's listings. Record it "
                    "with: " VV_HOW_TO_RECORD_PAIRS);
    else if (!reader->saw_listing && !reader->saw_compiled_loop)
        vv_complain(arena, &loop->diagnostic, &start, NULL,
                    "this log has neither loops nor the vectorizer's listings. Record it "
                    "with: " VV_HOW_TO_RECORD_PAIRS);
    return loop->diagnostic.message;
}

// The vectorizer leaves no mark on a log unless it tries a loop, so only its output shows that a listing is
// missing.
static void note_compiled_loop(VvPairReader *reader, VvArena *arena) {
    const VvSection *section = reader->section;
    if (section->name[0] && !vv_span_starts(vv_span(section->name), "jit-log-opt"))
        return;
    reader->saw_compiled_loop |= section->body.lines.count > 0;
    VV_FOR_EACH (line, section->body.lines) {
        VvStatement statement;
        if (!reader->saw_listing && !reader->vector_line && strstr(line->text, "vec_") &&
            vv_lex_line(arena, *line, &statement, &(VvDiagnostic){0}) &&
            vv_span_starts(statement.name, "vec_"))
            reader->vector_line = line->number;
    }
}

bool vv_read_pair(VvPairReader *reader, VvArena *arena, VvPair *pair) {
    while (reader->section) {
        *pair = (VvPair){0};
        bool is_pre = vv_span_is(reader->section->location, "pre vectorize");
        reader->saw_listing |= is_pre || strcmp(reader->section->name, "jit-log-noopt-loop") == 0;
        if (!is_pre) {
            note_compiled_loop(reader, arena);
            reader->section = vv_next_section(reader->log);
        } else if (read_listings(reader, arena, pair)) {
            return true;
        }
    }
    *pair = (VvPair){0};
    bool was_done = reader->is_done;
    reader->is_done = true;
    return !was_done && read_end(reader, arena, &pair->before);
}

bool vv_parse_listing(VvArena *arena, const char *text, size_t length, bool is_one_pass, VvLoop *loop) {
    *loop = (VvLoop){.line = 1, .number = -1, .is_one_pass = is_one_pass};
    VvLineSource *source = vv_text_lines(arena, text, length);
    VvLineStore lines = all_lines(arena, source);
    if (vv_span_has((VvSpan){lines.bytes, (uint32_t)lines.used}, "(pre vectorize)") &&
        !vv_source_failed(arena, source, &loop->diagnostic))
        loop->program = vv_assemble_lines(arena, &lines, is_one_pass, &loop->diagnostic);
    return loop->program;
}

#include "text/assemble.h"

#include "ir/verify.h"
#include "text/descr.h"
#include "text/infer.h"
#include "text/translate.h"
#include "text/word_size.h"

typedef struct Assembly {
    VvArena *arena;
    VvTranslator t;
    VvProgram *program;
    VvStatements all;
    VvAddresses addresses;
    bool is_log;
} Assembly;

#define FAIL(a, statement, at, ...)                                                                          \
    vv_complain((a)->arena, (a)->t.diagnostic, &(statement)->line, (at), __VA_ARGS__)

static Assembly new_assembler(VvArena *arena, VvStatements statements, bool is_log,
                              VvDiagnostic *diagnostic) {
    *diagnostic = (VvDiagnostic){0};
    return (Assembly){.arena = arena,
                      .t = {.b = {.arena = arena}, .diagnostic = diagnostic, .floats_are_rounded = is_log},
                      .program = VV_NEW(arena, VvProgram, 1),
                      .all = statements,
                      .is_log = is_log};
}

static bool add_inputs(Assembly *a, const VvStatement *statement, VvOperands inputs) {
    VV_FOR_EACH (input, inputs)
        if (!vv_translate_input(&a->t, statement, input))
            return false;
    return true;
}

static bool add_named_inputs(Assembly *a, const VvStatement *statement) {
    VV_FOR_EACH (input, statement->args)
        if (input->kind != VV_OPERAND_NAME)
            return FAIL(a, statement, input->span.text, "expected a name");
    return add_inputs(a, statement, statement->args);
}

// A label that no jump names has no effect.
static bool add_ops(Assembly *a, const VvStatement *first, const VvStatement *end) {
    for (const VvStatement *statement = first; statement < end; statement++) {
        if (statement->kind != VV_STATEMENT_OP)
            return FAIL(a, statement, NULL, "expected an operation");
        if (vv_is_op(statement, "jump"))
            return FAIL(a, statement + 1, NULL, "nothing may follow the jump, which ends the trace");
        if (!vv_is_op(statement, "label") && !vv_translate_op(&a->t, statement))
            return false;
    }
    return true;
}

static bool translate_all(Assembly *a, const VvStatement *statement, VvOperands operands, VvRef *refs) {
    for (uint32_t k = 0; k < operands.count; k++)
        if (!vv_translate_operand(&a->t, statement, &operands.items[k], &refs[k]))
            return false;
    return true;
}

static bool report_flaw(Assembly *a, const VvOp *op, const char *message) {
    const VvStatement *statement = a->all.items;
    while (statement->line.number < op->line && statement + 1 < a->all.items + a->all.count)
        statement++;
    if (!vv_op_is_access(op->opcode) || !op->descr || op->descr->kind != VV_DESCR_OTHER)
        return FAIL(a, statement, statement->name.length ? statement->name.text : NULL, "%s", message);
    return FAIL(a, statement, statement->descr.text, "%s",
                vv_explain_descr(a->arena, statement->descr, message));
}

static bool add_jump(Assembly *a, const VvStatement *statement, VvEdge edge) {
    if (statement->kind == VV_STATEMENT_OP && (statement->result.span.length || statement->bracket))
        return FAIL(a, statement, statement->bracket, "%.*s has no result and no fail arguments",
                    VV_QUOTE(statement->name));
    vv_add_jump(a->t.b, edge);
    vv_jump_of(a->t.b.trace)->line = statement->line.number;
    const VvOp *call = vv_finish_host_calls(a->arena, &a->t.host_calls, a->t.b.trace, a->t.address_count);
    return !call ||
           report_flaw(a, call, "the exits of conditional calls are too wide: the limit is 1,000,000 values");
}

// A log has been looked at as a whole, and its hints weighed there.
static bool check_word_size(Assembly *a) {
    VvWordSigns signs = {.hints_at_64 = a->is_log};
    VV_FOR_EACH (statement, a->all)
        vv_note_descr(&signs, statement->descr, statement->line.number, false);
    VvSign sign = vv_sign_of_32_bits(&signs, &signs);
    VV_FOR_EACH (statement, a->all)
        if (sign.what && statement->line.number == sign.line)
            return FAIL(a, statement, statement->descr.text, VV_32_BIT_MESSAGE, "trace", sign.line,
                        sign.what);
    return true;
}

static bool check_witness_ops(Assembly *a, const VvTrace *witness) {
    for (VvRef ref = 0; witness && ref < witness->ops.count; ref++) {
        const char *message = vv_verify_op(witness, ref);
        if (message)
            return report_flaw(a, vv_op(witness, ref), message);
    }
    return true;
}

static VvProgram *finish(Assembly *a) {
    const VvOp *call = vv_number_host_calls(&a->t.host_calls, a->t.exit_limit);
    if (call) {
        report_flaw(a, call, "no exit number is left for this call");
        return NULL;
    }
    vv_infer_vector_types(a->arena, a->program);
    VV_FOR_EACH (trace, a->program->traces)
        if (!check_witness_ops(a, (*trace)->witness))
            return NULL;
    VvFlaw flaw = vv_verify(a->program);
    if (!flaw.message)
        return a->program;
    report_flaw(a, vv_op(a->program->traces.items[flaw.trace], flaw.op), flaw.message);
    return NULL;
}

// The parts of a loop in PyPy's syntax.
typedef struct Loop {
    const VvStatement *entry; // the input list, or the label that stands for it
    const VvStatement *head;  // what the jump goes to: a label, or the entry
    const VvStatement *last;  // the jump, or a finish
} Loop;

static bool find_head(Assembly *a, Loop *loop) {
    bool has_tokens = false;
    VvSpan token = vv_is_op(loop->last, "jump") ? loop->last->descr : (VvSpan){0};
    for (const VvStatement *label = loop->last; label-- != loop->entry;) {
        if (!vv_is_op(label, "label"))
            continue;
        if (!token.length || !label->descr.length || vv_spans_equal(label->descr, token)) {
            loop->head = label;
            return true;
        }
        has_tokens = true;
    }
    loop->head = loop->entry;
    return !has_tokens || FAIL(a, loop->last, token.text, "no label has this token, so this is not a loop");
}

static bool find_parts(Assembly *a, Loop *loop) {
    loop->head = loop->entry = a->all.items;
    loop->last = a->all.items + a->all.count - 1;
    bool has_list = loop->entry->kind == VV_STATEMENT_INPUTS;
    if (!has_list && !vv_is_op(loop->entry, "label"))
        return FAIL(a, loop->entry, NULL, "a trace begins with its inputs, as in [i0, p1]");
    if (has_list && loop->entry->args.count == 0 && loop->entry != loop->last &&
        vv_is_op(loop->entry + 1, "label"))
        loop->entry++;
    if (!find_head(a, loop))
        return false;
    // A preamble's exits are the first ones, so it has no place for that of a conditional call.
    for (const VvStatement *statement = loop->entry + 1; statement <= loop->last; statement++)
        vv_note_addresses(a->arena, statement, statement > loop->head, &a->addresses);
    return true;
}

static void capture(Assembly *a, VvOperands used, VvNames *defined, VvOperands *captured) {
    VV_FOR_EACH (operand, used) {
        if (operand->kind != VV_OPERAND_NAME || vv_find_name(defined, operand->span) != VV_NONE ||
            vv_find_name(&a->t.values, operand->span) == VV_NONE)
            continue;
        vv_bind_name(a->arena, defined, operand->span, 0);
        *VV_PUSH(a->arena, *captured) = *operand;
    }
}

// The loop's inputs besides its label's: names from before the label that it uses, and the addresses.
static VvOperands find_invariants(Assembly *a, const Loop *loop) {
    VvNames defined = {0};
    VvOperands invariants = {0};
    VV_FOR_EACH (operand, loop->head->args)
        vv_bind_name(a->arena, &defined, operand->span, 0);
    for (const VvStatement *statement = loop->head + 1; statement <= loop->last; statement++) {
        capture(a, statement->args, &defined, &invariants);
        capture(a, statement->fail_args, &defined, &invariants);
        if (statement->result.span.length)
            vv_bind_name(a->arena, &defined, statement->result.span, 0);
    }
    VV_FOR_EACH (address, a->addresses.inputs)
        *VV_PUSH(a->arena, invariants) = *address;
    return invariants;
}

// Adds what comes before the label, and begins the trace of the loop itself.
static bool add_preamble(Assembly *a, const Loop *loop) {
    if (!add_ops(a, loop->entry + 1, loop->head))
        return false;
    VvOperands invariants = find_invariants(a, loop);
    uint32_t named = loop->head->args.count;
    VvEdge edge = {.target = 1, .arg_count = named + invariants.count};
    edge.args = VV_NEW(a->arena, VvRef, edge.arg_count);
    if (!translate_all(a, loop->head, loop->head->args, edge.args) ||
        !translate_all(a, loop->head, invariants, edge.args + named) || !add_jump(a, loop->head, edge))
        return false;
    a->t.b.trace->name = "preamble";
    vv_begin_trace(&a->t, "loop");
    vv_add_trace(a->arena, a->program, a->t.b.trace);
    return add_named_inputs(a, loop->head) && add_inputs(a, loop->head, invariants);
}

// Finds which input each of the jump's values goes to. A label straight after the input list may name
// only some of the inputs, in any order.
static bool find_carried_inputs(Assembly *a, const VvStatement *head, VvRef *carried) {
    bool *is_named = VV_NEW(a->arena, bool, a->t.b.trace->input_count);
    for (uint32_t k = 0; k < head->args.count; k++) {
        const VvOperand *name = &head->args.items[k];
        if (name->kind != VV_OPERAND_NAME)
            return FAIL(a, head, name->span.text, "expected a name");
        if (!vv_translate_operand(&a->t, head, name, &carried[k]))
            return false;
        if (is_named[carried[k]])
            return FAIL(a, head, name->span.text, "'%.*s' is named twice", VV_QUOTE(name->span));
        is_named[carried[k]] = true;
    }
    return true;
}

static bool add_closing_jump(Assembly *a, const Loop *loop, const VvRef *carried) {
    const VvStatement *last = loop->last;
    VvEdge edge = {.target = a->program->traces.count - 1, .iterations = 1};
    edge.arg_count = a->t.b.trace->input_count;
    edge.args = VV_NEW(a->arena, VvRef, edge.arg_count);
    for (VvRef input = 0; input < edge.arg_count; input++)
        edge.args[input] = input;
    if (!vv_is_op(last, "jump")) {
        if (last != loop->head && !add_ops(a, last, last + 1))
            return false;
        // `finish` is not modelled, so the jump that every trace must have is never reached.
        if (vv_is_op(last, "finish"))
            return add_jump(a, last, edge);
        return FAIL(a, last, last->line.text + last->line.length, "the trace ends without a jump");
    }
    if (last->args.count != loop->head->args.count)
        return FAIL(a, last, last->name.text, "the jump passes %u values, and line %u takes %u",
                    last->args.count, loop->head->line.number, loop->head->args.count);
    for (uint32_t k = 0; k < last->args.count; k++)
        if (!vv_translate_operand(&a->t, last, &last->args.items[k], &edge.args[carried[k]]))
            return false;
    return add_jump(a, last, edge);
}

static bool check_arrows(Assembly *a) {
    VV_FOR_EACH (statement, a->all)
        if (statement->arrow &&
            (!statement->edge.leaves || vv_is_op(statement, "jump") || vv_is_op(statement, "finish")))
            return FAIL(a, statement, statement->arrow, "this needs a program, which begins with 'trace 0:'");
    return true;
}

VvProgram *vv_assemble_loop(VvArena *arena, VvStatements statements, bool is_log, VvDiagnostic *diagnostic) {
    Assembly a = new_assembler(arena, statements, is_log, diagnostic);
    vv_begin_trace(&a.t, NULL);
    vv_add_trace(arena, a.program, a.t.b.trace);
    Loop loop = {0};
    if (!check_word_size(&a) || !find_parts(&a, &loop) || !check_arrows(&a) ||
        !add_named_inputs(&a, loop.entry) || !add_inputs(&a, loop.entry, a.addresses.inputs))
        return NULL;
    if (loop.head > loop.entry + 1 && !add_preamble(&a, &loop))
        return NULL;
    a.t.has_host_calls = true;
    VvRef *carried = VV_NEW(arena, VvRef, loop.head->args.count);
    if (!find_carried_inputs(&a, loop.head, carried) || !add_ops(&a, loop.head + 1, loop.last) ||
        !add_closing_jump(&a, &loop, carried))
        return NULL;
    a.t.b.trace->label.items = carried;
    a.t.b.trace->label.count = loop.head->args.count;
    return finish(&a);
}

VvProgram *vv_assemble_pass(VvArena *arena, VvStatements statements, VvDiagnostic *diagnostic) {
    Assembly a = new_assembler(arena, statements, false, diagnostic);
    vv_begin_trace(&a.t, NULL);
    vv_add_trace(arena, a.program, a.t.b.trace);
    Loop pass = {0};
    if (!check_word_size(&a) || !find_parts(&a, &pass) || !check_arrows(&a) ||
        !add_named_inputs(&a, pass.entry) || !add_inputs(&a, pass.entry, a.addresses.inputs))
        return NULL;
    if (pass.head > pass.entry + 1) {
        FAIL(&a, pass.head, NULL, "one pass is compared, so no operation may come before the label");
        return NULL;
    }
    bool has_results = vv_is_op(pass.last, "jump") || vv_is_op(pass.last, "finish");
    VvStatement end = has_results ? *pass.last : (VvStatement){.line = pass.last->line};
    VvEdge edge = {.leaves = true, .arg_count = end.args.count, .args = VV_NEW(arena, VvRef, end.args.count)};
    if (!add_ops(&a, pass.head + 1, pass.last + !has_results) ||
        !translate_all(&a, &end, end.args, edge.args))
        return NULL;
    edge.target = a.t.next_exit;
    return add_jump(&a, &end, edge) ? finish(&a) : NULL;
}

// Every trace of a loop with bridges has the addresses as its last inputs, and hands them on.
static void pass_addresses(Assembly *a, VvEdge *edge) {
    uint32_t count = a->t.address_count;
    if (edge->leaves || count == 0)
        return;
    VvRef *args = VV_NEW(a->arena, VvRef, edge->arg_count + count);
    for (uint32_t k = 0; k < edge->arg_count; k++)
        args[k] = edge->args[k];
    for (VvRef input = a->t.b.trace->input_count - count; count-- > 0; input++)
        args[edge->arg_count++] = input;
    edge->args = args;
}

// One trace or witness of a program: the statements after `heading` and before `end`.
static bool add_block(Assembly *a, const VvStatement *heading, const VvStatement *end) {
    const VvStatement *inputs = heading + 1;
    const VvStatement *last = end - 1;
    if (inputs == end || inputs->kind != VV_STATEMENT_INPUTS)
        return FAIL(a, heading, NULL, "a trace begins with its inputs, as in [i0, p1]");
    if (!add_named_inputs(a, inputs) || !add_inputs(a, inputs, a->addresses.inputs) ||
        !add_ops(a, inputs + 1, last))
        return false;
    if (!vv_is_op(last, "jump"))
        return FAIL(a, last, last->line.text + last->line.length, "the trace ends without a jump");
    bool is_witness = heading->kind == VV_STATEMENT_WITNESS;
    for (const VvStatement *statement = inputs + 1; statement < end; statement++) {
        bool has_edge = statement == last || vv_is_guard_statement(statement);
        if (vv_is_op(statement, "label"))
            return FAIL(a, statement, NULL, "a program has no labels; begin a new trace instead");
        if (has_edge && !is_witness && !statement->arrow && !a->is_log)
            return FAIL(a, statement, statement->line.text + statement->line.length,
                        "expected '-> exit N' or '-> trace N'");
    }
    VvEdge edge = last->edge;
    edge.arg_count = last->args.count;
    edge.args = VV_NEW(a->arena, VvRef, edge.arg_count);
    if (!translate_all(a, last, last->args, edge.args) || !add_jump(a, last, edge))
        return false;
    VV_FOR_EACH (op, a->t.b.trace->ops)
        if (op->edge)
            pass_addresses(a, op->edge);
    return true;
}

static bool begin_block(Assembly *a, const VvStatement *heading) {
    VvSpan name = heading->name;
    uint32_t count = a->program->traces.count;
    vv_begin_trace(&a->t, name.length ? vv_arena_text(a->arena, name.text, name.length) : NULL);
    if (heading->kind == VV_STATEMENT_TRACE) {
        vv_add_trace(a->arena, a->program, a->t.b.trace);
        return heading->edge.target == count || FAIL(a, heading, NULL, "expected trace %u next", count);
    }
    VvTrace *owner = a->program->traces.items[count - 1];
    if (owner->witness)
        return FAIL(a, heading, NULL, "this trace has a witness already");
    owner->witness = a->t.b.trace;
    return true;
}

static bool is_loop_with_bridges(VvStatements statements) {
    VV_FOR_EACH (statement, statements) {
        const VvEdge *edge = &statement->edge;
        bool goes_round = !edge->leaves && edge->target == 0 && edge->iterations == 1;
        if (statement->kind == VV_STATEMENT_WITNESS || (vv_is_op(statement, "jump") && !goes_round))
            return false;
    }
    return true;
}

static bool find_addresses_of_all_traces(Assembly *a) {
    uint64_t copies = 0;
    a->addresses.keeps_numbers = !a->is_log;
    VV_FOR_EACH (statement, a->all) {
        if (statement->kind == VV_STATEMENT_OP)
            vv_note_addresses(a->arena, statement, true, &a->addresses);
        copies += statement->arrow && !statement->edge.leaves;
        if (copies * a->addresses.inputs.count > VV_MAX_IMPLIED_VALUES)
            return FAIL(a, statement, NULL, "the traces hand on too many addresses: the limit is 1,000,000");
    }
    return true;
}

VvProgram *vv_assemble_program(VvArena *arena, VvStatements statements, bool is_log,
                               VvDiagnostic *diagnostic) {
    Assembly a = new_assembler(arena, statements, is_log, diagnostic);
    if (!check_word_size(&a))
        return NULL;
    a.t.has_host_calls = is_loop_with_bridges(statements);
    if (a.t.has_host_calls && !find_addresses_of_all_traces(&a))
        return NULL;
    const VvStatement *all_end = statements.items + statements.count;
    for (const VvStatement *heading = statements.items, *end = NULL; heading < all_end; heading = end) {
        end = heading + 1;
        while (end < all_end && end->kind != VV_STATEMENT_TRACE && end->kind != VV_STATEMENT_WITNESS)
            end++;
        if (!begin_block(&a, heading) || !add_block(&a, heading, end))
            return NULL;
    }
    // In a log, a guard that has a bridge keeps its number.
    if (is_log)
        a.t.exit_limit = a.t.next_exit;
    return finish(&a);
}

VvProgram *vv_assemble_lines(VvArena *arena, const VvLineStore *lines, bool is_one_pass,
                             VvDiagnostic *diagnostic) {
    VvStatements statements = {0};
    if (!vv_lex_lines(arena, lines->lines.items, lines->lines.count, &statements, diagnostic) ||
        !vv_store_is_whole(arena, lines, diagnostic))
        return NULL;
    if (statements.count == 0) {
        vv_complain(arena, diagnostic, &(VvLine){.number = 1}, NULL, "there is no trace in this text");
        return NULL;
    }
    if (statements.items[0].kind == VV_STATEMENT_TRACE)
        return vv_assemble_program(arena, statements, false, diagnostic);
    return is_one_pass ? vv_assemble_pass(arena, statements, diagnostic)
                       : vv_assemble_loop(arena, statements, false, diagnostic);
}

VvProgram *vv_parse_program(VvArena *arena, const char *text, size_t length, VvDiagnostic *diagnostic) {
    VvLineStore store = vv_split_lines(arena, text, length);
    VvDiagnostic unread;
    return vv_assemble_lines(arena, &store, false, diagnostic ? diagnostic : &unread);
}

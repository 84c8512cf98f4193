#include "reader/one_pass.h"

#include "ir/build.h"
#include "text/assemble.h"

void vv_leave_instead_of_looping(VvProgram *program, uint32_t exit) {
    VV_FOR_EACH (trace, program->traces) {
        VvEdge *edge = vv_jump_of(*trace)->edge;
        if (!edge->leaves && edge->target == 0)
            *edge =
                (VvEdge){.leaves = true, .target = exit, .arg_count = edge->arg_count, .args = edge->args};
    }
}

VvProgram *vv_as_one_pass(VvArena *arena, const VvProgram *loop) {
    if (!vv_is_plain_loop(loop))
        return (VvProgram *)loop;
    const VvTrace *source = loop->traces.items[0];
    VvProgram *pass = vv_copy_program(arena, loop);
    uint32_t guards = 0;
    VV_FOR_EACH (op, source->ops)
        guards += op->edge && op->edge->leaves;
    vv_leave_instead_of_looping(pass, guards);
    if (!source->label.items)
        return pass;
    VvEdge *results = vv_jump_of(pass->traces.items[0])->edge;
    results->arg_count = 0;
    VV_FOR_EACH (input, source->label)
        results->args[results->arg_count++] = vv_jump_of(source)->edge->args[*input];
    return pass;
}

// The input list, or the label straight after it. NULL if operations come before a label.
static const VvStatement *find_head(VvArena *arena, VvStatements statements, VvDiagnostic *diagnostic) {
    const VvStatement *head = statements.items;
    for (uint32_t k = 1; k < statements.count; k++) {
        const VvStatement *label = &statements.items[k];
        if (!vv_is_op(label, "label"))
            continue;
        if (k > 1) {
            vv_complain(arena, diagnostic, &label->line, label->name.text,
                        "--once compares one pass, so no operation may come before a label");
            return NULL;
        }
        head = label;
    }
    return head;
}

bool vv_end_with_guard(VvArena *arena, VvStatements *statements, const VvEdge *exit,
                       VvDiagnostic *diagnostic) {
    const VvStatement *head = find_head(arena, *statements, diagnostic);
    VvStatement *last = &statements->items[statements->count - 1];
    if (!head)
        return false;
    if (!vv_is_op(last, "jump") && !vv_is_op(last, "finish"))
        return vv_complain(arena, diagnostic, &last->line, last->line.text + last->line.length,
                           "the trace ends without a jump or a finish");
    if (last->result.span.length || last->bracket || last->arrow)
        return vv_complain(arena, diagnostic, &last->line, last->bracket ? last->bracket : last->arrow,
                           "%.*s has no result, no fail arguments and no target", VV_QUOTE(last->name));
    VvStatement jump = {
        .kind = VV_STATEMENT_OP, .line = last->line, .name = vv_span("jump"), .args = head->args};
    VvStatement guard = {.kind = VV_STATEMENT_OP,
                         .line = last->line,
                         .name = vv_span("guard_true"),
                         .bracket = last->name.text,
                         .fail_args = last->args,
                         .arrow = exit ? last->name.text : NULL,
                         .edge = exit ? *exit : (VvEdge){0}};
    *VV_PUSH(arena, guard.args) = (VvOperand){.kind = VV_OPERAND_INT, .span = last->name};
    *last = guard;
    *VV_PUSH(arena, *statements) = jump;
    return true;
}

void vv_end_at_last_guard(VvProgram *loop) {
    VvTrace *trace = loop->traces.items[0];
    trace->ops.count--;
    VvOp *last = vv_jump_of(trace);
    *last = (VvOp){.opcode = VV_JUMP, .type = VV_VOID, .line = last->line, .edge = last->edge};
}

VvProgram *vv_assemble_one_pass(VvArena *arena, const VvLineStore *lines, VvDiagnostic *diagnostic) {
    VvStatements statements = {0};
    if (!vv_lex_lines(arena, lines->lines.items, lines->lines.count, &statements, diagnostic) ||
        !vv_store_is_whole(arena, lines, diagnostic))
        return NULL;
    if (statements.count == 0 || statements.items[0].kind == VV_STATEMENT_TRACE) {
        const VvProgram *program = vv_assemble_lines(arena, lines, diagnostic);
        return program ? vv_as_one_pass(arena, program) : NULL;
    }
    VvProgram *loop = vv_end_with_guard(arena, &statements, NULL, diagnostic)
                          ? vv_assemble_loop(arena, statements, false, diagnostic)
                          : NULL;
    if (loop)
        vv_end_at_last_guard(loop);
    return loop;
}

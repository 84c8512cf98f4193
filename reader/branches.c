#include "reader/branches.h"

#include "text/assemble.h"

#include <stdlib.h>

enum { MOST_BRIDGES = 256 };

// PyPy compiles a bridge when its guard has failed this often. Until then the failures leave the loop.
enum { FAILURES_BEFORE_A_BRIDGE = 200 };

// The loop, or a bridge that it takes in.
typedef struct Arm {
    const VvStretch *stretch;
    VvStatements statements; // its inputs, its operations and its jump
    VvStatement *guard;      // that fails into it
} Arm;

typedef struct Tree {
    VvArena *arena;
    const VvReadOptions *options;
    const VvStretch *root;
    VV_LIST(Arm) arms;
    uint32_t op_count;
    VvLeftBridges left;
} Tree;

static const Arm *find_arm(const Tree *tree, const VvStretch *stretch) {
    VV_FOR_EACH (arm, tree->arms)
        if (arm->stretch == stretch)
            return arm;
    return NULL;
}

static int by_line(const void *line, const void *statement) {
    return VV_ORDER(*(const uint32_t *)line, ((const VvStatement *)statement)->line.number);
}

static VvOperands without_holes(VvArena *arena, VvOperands values) {
    VvOperands kept = {0};
    VV_FOR_EACH (value, values)
        if (value->kind != VV_OPERAND_NONE)
            *VV_PUSH(arena, kept) = *value;
    return kept;
}

static bool is_float(const VvOperand *value) {
    return value->kind == VV_OPERAND_FLOAT || (value->kind == VV_OPERAND_NAME && *value->span.text == 'f');
}

static bool values_fit(VvOperands values, VvOperands inputs) {
    for (uint32_t k = 0; k < values.count && k < inputs.count; k++)
        if (is_float(&values.items[k]) != is_float(&inputs.items[k]))
            return false;
    return values.count == inputs.count;
}

static const char *describe_error(VvArena *arena, const VvDiagnostic *diagnostic) {
    return vv_arena_printf(arena, "line %u cannot be read: %s", diagnostic->line, diagnostic->message);
}

static const char *describe_unsupported(const Tree *tree, const VvProgram *program) {
    VvArena *arena = tree->arena;
    const char *why = tree->options->why_unsupported(arena, program);
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (op->opcode == VV_UNMODELLED && vv_span_starts(vv_span(op->name), "new"))
                return vv_arena_printf(arena, "it allocates, and %s", why);
    return why;
}

// The bridge is tried alone, as a loop that jumps with its own inputs.
static const char *why_not_modelled(const Tree *tree, VvStatements bridge) {
    VvArena *arena = tree->arena;
    VvStatements alone = bridge;
    alone.items = vv_arena_copy(arena, bridge.items, bridge.count, sizeof *bridge.items);
    alone.items[alone.count - 1].args = alone.items[0].args;
    VvDiagnostic diagnostic;
    const VvProgram *program = vv_assemble_loop(arena, alone, true, &diagnostic);
    return program ? describe_unsupported(tree, program) : describe_error(arena, &diagnostic);
}

static bool goes_to_preamble(const VvStretch *bridge) {
    return bridge->next && bridge->next != bridge->loop && bridge->next->section == bridge->loop->section;
}

// Completes *arm, or says why the bridge stays an exit.
static const char *why_left(const Tree *tree, const Arm *parent, Arm *arm) {
    VvArena *arena = tree->arena;
    const VvStretch *bridge = arm->stretch;
    if (bridge->flaw)
        return bridge->flaw;
    if (bridge->next != tree->root)
        return goes_to_preamble(bridge) ? "it jumps to the preamble, and not to the loop's label"
                                        : "it does not come back to the loop";
    const VvLineStore *body = &bridge->body;
    if (tree->arms.count > MOST_BRIDGES || tree->op_count + body->lines.count > VV_MAX_TRACE_OPS)
        return "a loop takes in at most 256 bridges, and has at most 100,000 operations";
    VvDiagnostic diagnostic;
    if (!vv_lex_lines(arena, body->lines.items, body->lines.count, &arm->statements, &diagnostic))
        return describe_error(arena, &diagnostic);
    const char *why = why_not_modelled(tree, arm->statements);
    if (why)
        return why;
    arm->guard = bsearch(&bridge->guard_line, parent->statements.items, parent->statements.count,
                         sizeof(VvStatement), by_line);
    if (!arm->guard || !vv_is_guard_statement(arm->guard) ||
        !values_fit(without_holes(arena, arm->guard->fail_args), arm->statements.items[0].args))
        return "its inputs are not its guard's values";
    if (vv_is_op(arm->guard, "guard_no_exception"))
        return "it handles an exception";
    const VvStatement *jump = &arm->statements.items[arm->statements.count - 1];
    bool fits = values_fit(jump->args, tree->arms.items[0].statements.items[0].args);
    return fits ? NULL : "its jump's values are not the label's";
}

static void leave(Tree *tree, const VvStretch *bridge, const char *cause) {
    *VV_PUSH(tree->arena, tree->left) =
        (VvLeftBridge){.line = bridge->line,
                       .guard_line = bridge->guard_line,
                       .passes = bridge->passes,
                       .comes_back = bridge->next && bridge->next->section == tree->root->section,
                       .cause = cause};
}

static void add_arm(Tree *tree, Arm arm) {
    *VV_PUSH(tree->arena, tree->arms) = arm;
    tree->op_count += arm.statements.count;
}

// With a `refusal`, every bridge stays an exit for that cause, unless it has one of its own.
static Tree grow_tree(Tree tree, VvStatements statements, const char *refusal) {
    add_arm(&tree, (Arm){tree.root, statements, NULL});
    VV_FOR_EACH (bridge, tree.root->bridges) {
        const Arm *parent = find_arm(&tree, (*bridge)->parent);
        if (!parent)
            continue;
        Arm arm = {.stretch = *bridge};
        const char *cause = why_left(&tree, parent, &arm);
        if (cause || refusal)
            leave(&tree, *bridge, cause ? cause : refusal);
        else
            add_arm(&tree, arm);
    }
    return tree;
}

static void point_at(VvStatement *statement, VvEdge edge) {
    statement->arrow = statement->name.text;
    statement->edge = edge;
}

// PyPy numbers each section's ConstPtrs afresh, so the same name in another trace is another input.
static void set_pointers_apart(VvArena *arena, VvOperands operands, uint32_t trace) {
    VV_FOR_EACH (operand, operands)
        if (operand->kind == VV_OPERAND_ADDRESS && vv_span_starts(operand->span, "ConstPtr"))
            operand->span = vv_span(vv_arena_printf(arena, "%.*s of bridge %u", (int)operand->span.length,
                                                    operand->span.text, trace));
}

// The arms as the traces of a program, in the log's order.
static VvStatements join_arms(const Tree *tree) {
    VvArena *arena = tree->arena;
    for (uint32_t k = 1; k < tree->arms.count; k++) {
        VV_FOR_EACH (statement, tree->arms.items[k].statements) {
            set_pointers_apart(arena, statement->args, k);
            set_pointers_apart(arena, statement->fail_args, k);
        }
        VvStatement *guard = tree->arms.items[k].guard;
        guard->fail_args = without_holes(arena, guard->fail_args);
        point_at(guard, (VvEdge){.target = k});
    }
    VvStatements all = {0};
    VV_FOR_EACH (arm, tree->arms) {
        const VvStatement *inputs = arm->statements.items;
        *VV_PUSH(arena, all) = (VvStatement){.kind = VV_STATEMENT_TRACE,
                                             .line = inputs->line,
                                             .name = vv_span(arm->guard ? "bridge" : "loop"),
                                             .edge.target = (uint32_t)(arm - tree->arms.items)};
        *VV_PUSH(arena, all) =
            (VvStatement){.kind = VV_STATEMENT_INPUTS, .line = inputs->line, .args = inputs->args};
        VV_FOR_EACH (statement, arm->statements)
            if (statement != inputs && !vv_is_op(statement, "label"))
                *VV_PUSH(arena, all) = *statement;
        point_at(&all.items[all.count - 1], (VvEdge){.iterations = 1});
    }
    return all;
}

static uint64_t less(uint64_t a, uint64_t b) {
    return a - VV_MIN(a, b);
}

/* The loop is left as often as it is entered, and at least as often as the bridges that stay exits are. The
 * first `count` arms are inside it. Before an arm was compiled, its guard and that guard's twin in the
 * preamble failed into the interpreter, which came back by the preamble. Those entries are not held against
 * the loop. */
static uint64_t count_exits(const Tree *tree, uint32_t count) {
    uint64_t entries = tree->root->arrivals;
    uint64_t departures = tree->root->departures;
    for (uint32_t k = 1; k < count; k++) {
        const VvStretch *arm = tree->arms.items[k].stretch;
        entries = less(entries, vv_completions(arm) + UINT64_C(2) * FAILURES_BEFORE_A_BRIDGE);
        departures = less(departures, vv_completions(arm));
    }
    return VV_MAX(1, VV_MIN(VV_MAX(entries, departures), tree->root->passes));
}

void vv_read_branches(VvArena *arena, const VvSurvey *survey, VvStatements statements,
                      const VvReadOptions *options, VvLoop *loop) {
    bool takes_bridges = options->takes_bridges;
    const VvStretch *root = vv_surveyed_loop(survey, loop->line);
    if (!root || !(takes_bridges || root->is_counted))
        return;
    // Bridges cannot help a loop that is not modelled itself.
    const Tree bare = {.arena = arena, .options = options, .root = root};
    Tree tree = options->why_unsupported(arena, loop->program) ? bare : grow_tree(bare, statements, NULL);
    VvProgram *whole = NULL;
    if (tree.arms.count > 1) {
        VvDiagnostic diagnostic;
        whole = vv_assemble_program(arena, join_arms(&tree), true, &diagnostic);
        const char *why = whole ? describe_unsupported(&tree, whole) : describe_error(arena, &diagnostic);
        if (why) {
            tree = grow_tree(bare, statements, why);
            whole = NULL;
        }
    }
    if (whole && takes_bridges)
        loop->program = whole;
    uint32_t arms = VV_MAX(tree.arms.count, 1);
    loop->bridges = (VvBridges){.are_wanted = takes_bridges,
                                .taken = takes_bridges ? arms - 1 : 0,
                                .possible = arms - 1,
                                .whole = whole,
                                .left = tree.left};
    if (root->is_counted)
        loop->counts = (VvLoopCounts){.are_known = true,
                                      .iterations = root->passes,
                                      .all_iterations = survey->iterations,
                                      .exits = count_exits(&tree, takes_bridges ? arms : 1),
                                      .exits_with_bridges = count_exits(&tree, arms)};
}

#include "text/derived.h"
#include "text/names.h"
#include "text/number.h"
#include "text/text.h"

#include <inttypes.h>

typedef struct Printer {
    VvArena *arena;
    char *text;
    size_t length;
    size_t capacity;
    const VvTrace *trace;
    // Each value's number in the text. Without them, values have the names that they were read with.
    uint32_t *numbers;
} Printer;

static void put_bytes(Printer *p, const char *bytes, size_t count) {
    if (p->length + count >= p->capacity) {
        p->capacity = 2 * (p->length + count) + 64;
        char *grown = VV_NEW(p->arena, char, p->capacity);
        p->text = p->length ? memcpy(grown, p->text, p->length) : grown;
    }
    memcpy(p->text + p->length, bytes, count);
    p->length += count;
}

static void put(Printer *p, const char *text) {
    put_bytes(p, text, strlen(text));
}

static void put_number(Printer *p, const char *prefix, int64_t number) {
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRId64, number);
    put(p, prefix);
    put(p, digits);
}

static void put_constant(Printer *p, const VvOp *op) {
    char digits[VV_FLOAT_TEXT_BYTES];
    if (op->type.kind == VV_KIND_REF && op->imm[0] == 0) {
        put(p, "ConstPtr(null)");
    } else if (op->type.kind != VV_KIND_FLOAT) {
        put_number(p, "", op->imm[0]);
    } else {
        vv_format_float(op->imm[0], digits);
        put(p,
            op->imm[1] ? vv_arena_printf(p->arena, "rounded(%s, %" PRId64 ")", digits, op->imm[1]) : digits);
    }
}

static void put_value(Printer *p, VvRef ref) {
    static const char *const letters[] = {
        [VV_KIND_VOID] = "_", [VV_KIND_INT] = "i", [VV_KIND_FLOAT] = "f", [VV_KIND_REF] = "p"};
    if (ref >= p->trace->ops.count) {
        put(p, ref == VV_NONE ? "None" : "?");
        return;
    }
    const VvOp *op = vv_op(p->trace, ref);
    const char *letter = vv_is_vector(op->type) ? "v" : letters[op->type.kind];
    if (op->opcode == VV_CONST)
        put_constant(p, op);
    else if (!p->numbers && op->name && op->opcode != VV_UNMODELLED)
        put(p, op->name);
    else
        put_number(p, letter, p->numbers ? p->numbers[ref] : ref);
}

static void put_definition(Printer *p, VvRef ref) {
    VvType type = vv_op(p->trace, ref)->type;
    put_value(p, ref);
    if (!vv_is_vector(type))
        return;
    put_number(p, "[", type.lanes);
    put_number(p, type.kind == VV_KIND_FLOAT ? "xf" : "xi", (int64_t)type.lane_bytes * 8);
    put(p, "]");
}

static void separate(Printer *p) {
    char previous = p->text[p->length - 1];
    if (previous != '(' && previous != '[')
        put(p, ", ");
}

static void put_values(Printer *p, const VvRef *refs, uint32_t count) {
    for (uint32_t k = 0; k < count; k++) {
        separate(p);
        put_value(p, refs[k]);
    }
}

static void put_descr(Printer *p, const VvDescr *descr) {
    separate(p);
    put(p, "descr=");
    if (descr->kind == VV_DESCR_OTHER) {
        put(p, descr->name);
        return;
    }
    put(p, descr->kind == VV_DESCR_ARRAY ? "<Array" : "<Field");
    put_bytes(p, &descr->element, 1);
    if (descr->kind == VV_DESCR_FIELD) {
        put(p, " ");
        put(p, descr->name);
    }
    put_number(p, " ", descr->kind == VV_DESCR_ARRAY ? descr->size : descr->offset);
    if (descr->is_sized)
        put_number(p, " size=", descr->size);
    put(p, descr->is_pure ? " pure>" : ">");
}

// PyPy's overflow guards have no operand: they test the line before.
static bool tests_previous_line(const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    if (vv_op_table[op->opcode].operands[0] != 'o' || op->arg_count != 1)
        return false;
    while (ref > 0 && vv_op(trace, ref - 1)->opcode == VV_CONST)
        ref--;
    return op->args[0] + 1 == ref;
}

static void put_call(Printer *p, VvRef ref) {
    const VvOp *op = vv_op(p->trace, ref);
    const char *string_access = vv_string_access_name(op);
    const char *name = op->opcode == VV_UNMODELLED ? op->name : vv_op_table[op->opcode].name;
    put(p, string_access ? string_access : name);
    put(p, "(");
    if (op->opcode == VV_JUMP && op->edge)
        put_values(p, op->edge->args, op->edge->arg_count);
    else if (!tests_previous_line(p->trace, ref))
        put_values(p, op->args, op->arg_count);
    const int64_t *literal = op->imm;
    for (const char *letter = vv_op_table[op->opcode].operands; *letter; letter++) {
        if (*letter == '#')
            put_number(p, ", ", *literal++);
        for (uint32_t k = 0; *letter == 'L' && op->lanes && k < op->type.lanes; k++)
            put_number(p, ", ", op->lanes[k]);
    }
    if (op->descr && !string_access)
        put_descr(p, op->descr);
    put(p, ")");
}

static void put_op(Printer *p, VvRef ref) {
    const VvOp *op = vv_op(p->trace, ref);
    if (op->type.kind != VV_KIND_VOID && (p->numbers || op->opcode != VV_UNMODELLED)) {
        put_definition(p, ref);
        put(p, " = ");
    }
    put_call(p, ref);
}

static void put_edge(Printer *p, const VvOp *op, bool with_target) {
    if (op->opcode != VV_JUMP) {
        put(p, " [");
        put_values(p, op->edge->args, op->edge->arg_count);
        put(p, "]");
    }
    if (!with_target)
        return;
    put_number(p, op->edge->leaves ? " -> exit " : " -> trace ", op->edge->target);
    if (op->edge->iterations || op->edge->most_iterations)
        put_number(p, " after ", op->edge->iterations);
    if (op->edge->most_iterations)
        put_number(p, " to ", op->edge->most_iterations);
}

static void put_trace(Printer *p, const VvTrace *trace, const char *indent, bool with_targets) {
    p->trace = trace;
    p->numbers = VV_NEW(p->arena, uint32_t, trace->ops.count);
    uint32_t next_number = 0;
    for (VvRef ref = 0; ref < trace->ops.count; ref++)
        if (vv_op(trace, ref)->opcode != VV_CONST && vv_op(trace, ref)->type.kind != VV_KIND_VOID)
            p->numbers[ref] = next_number++;
    put(p, indent);
    put(p, "[");
    for (VvRef input = 0; input < trace->input_count; input++) {
        separate(p);
        put_definition(p, input);
    }
    put(p, "]\n");
    for (VvRef ref = trace->input_count; ref < trace->ops.count; ref++) {
        if (vv_op(trace, ref)->opcode == VV_CONST)
            continue;
        put(p, indent);
        put_op(p, ref);
        if (vv_op(trace, ref)->edge)
            put_edge(p, vv_op(trace, ref), with_targets);
        put(p, "\n");
    }
}

static void put_numbered_trace(Printer *p, uint32_t index, const VvTrace *trace) {
    put_number(p, index ? "\ntrace " : "trace ", index);
    put(p, trace->name && *trace->name ? " " : "");
    for (const char *letter = trace->name; letter && *letter; letter++)
        put_bytes(p, vv_is_word_character(*letter) ? letter : "_", 1);
    put(p, ":\n");
    put_trace(p, trace, "  ", true);
    if (trace->witness) {
        put(p, "witness:\n");
        put_trace(p, trace->witness, "  ", false);
    }
}

char *vv_program_text(VvArena *arena, const VvProgram *program) {
    Printer p = {.arena = arena};
    put(&p, "");
    if (vv_is_plain_loop(program))
        put_trace(&p, program->traces.items[0], "", false);
    else
        for (uint32_t index = 0; index < program->traces.count; index++)
            put_numbered_trace(&p, index, program->traces.items[index]);
    return p.text;
}

void vv_print_program(VvArena *arena, const VvProgram *program, FILE *out) {
    (void)fputs(vv_program_text(arena, program), out);
}

char *vv_op_text(VvArena *arena, const VvTrace *trace, VvRef ref) {
    Printer p = {.arena = arena, .trace = trace};
    if (vv_op_class(vv_op(trace, ref)->opcode) == VV_CLASS_LEAF)
        put_value(&p, ref);
    else
        put_op(&p, ref);
    return p.text;
}

char *vv_value_text(VvArena *arena, const VvTrace *trace, VvRef ref) {
    Printer p = {.arena = arena, .trace = trace};
    put_value(&p, ref);
    return p.text;
}

char *vv_unmodelled_text(VvArena *arena, const VvProgram *program) {
    Printer p = {.arena = arena};
    VvNames seen = {0};
    VV_FOR_EACH (trace, program->traces)
        VV_FOR_EACH (op, (*trace)->ops) {
            if (op->opcode != VV_UNMODELLED || vv_find_name(&seen, vv_span(op->name)) != VV_NONE)
                continue;
            put(&p, seen.count ? ", " : "");
            put(&p, op->name);
            vv_bind_name(arena, &seen, vv_span(op->name), 0);
        }
    return p.text;
}

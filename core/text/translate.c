#include "text/translate.h"

#include "text/derived.h"
#include "text/infer.h"
#include "text/vocabulary.h"

#include <inttypes.h>

#define FAIL(t, statement, at, ...)                                                                          \
    vv_complain((t)->b.arena, (t)->diagnostic, &(statement)->line, (at), __VA_ARGS__)

void vv_begin_trace(VvTranslator *t, const char *name) {
    t->b = vv_build_trace(t->b.arena, name);
    t->values = (VvNames){0};
    t->last_op = VV_NONE;
    t->address_count = 0;
    t->cannot_raise = false;
}

static VvType written_vector_type(VvType suffix) {
    VvKind kind = suffix.kind == VV_KIND_FLOAT ? VV_KIND_FLOAT : VV_KIND_INT;
    return vv_vector_type(kind, suffix.lane_bytes, suffix.lanes ? suffix.lanes : VV_OPEN_LANES);
}

// A name's first letter gives its type.
static bool type_of_name(VvTranslator *t, const VvStatement *statement, const VvOperand *name, VvType *type) {
    char letter = name->span.text[0];
    if (!strchr("ifprv", letter))
        return FAIL(t, statement, name->span.text,
                    "a name begins with its type: i integer, f float, p reference or v vector");
    if (letter != 'v' && name->suffix.lane_bytes)
        return FAIL(t, statement, name->span.text, "only a name that begins with v has a vector type");
    if (letter == 'r')
        letter = 'p';
    *type = letter == 'v' ? written_vector_type(name->suffix) : vv_scalar_type(letter);
    return true;
}

bool vv_translate_input(VvTranslator *t, const VvStatement *statement, const VvOperand *input) {
    bool is_reference = vv_span_starts(input->span, "ConstPtr") || vv_span_is(input->span, VV_FORCE_TOKEN);
    VvType type = is_reference ? VV_REF : VV_INT;
    if (input->kind != VV_OPERAND_NAME && input->kind != VV_OPERAND_ADDRESS)
        return FAIL(t, statement, input->span.text, "expected a name");
    if (input->kind == VV_OPERAND_NAME && !type_of_name(t, statement, input, &type))
        return false;
    if (vv_find_name(&t->values, input->span) != VV_NONE)
        return FAIL(t, statement, input->span.text, "'%.*s' is named twice", VV_QUOTE(input->span));
    VvRef ref = vv_add_input(t->b, type);
    t->address_count += input->kind == VV_OPERAND_ADDRESS;
    vv_op(t->b.trace, ref)->name = vv_arena_text(t->b.arena, input->span.text, input->span.length);
    vv_op(t->b.trace, ref)->line = statement->line.number;
    vv_bind_name(t->b.arena, &t->values, input->span, ref);
    return true;
}

static VvRef add_constant(VvTranslator *t, const VvStatement *statement, VvType type,
                          const VvOperand *operand) {
    bool is_rounded = type.kind == VV_KIND_FLOAT && t->floats_are_rounded;
    VvOp op = {.opcode = VV_CONST,
               .type = type,
               .line = statement->line.number,
               .imm = {operand->bits, is_rounded ? ++t->rounded_count : operand->serial}};
    return vv_append(t->b, op);
}

static bool report_undefined(VvTranslator *t, const VvStatement *statement, const VvOperand *operand) {
    (void)FAIL(t, statement, operand->span.text, "'%.*s' %s", VV_QUOTE(operand->span),
               operand->kind == VV_OPERAND_BROKEN ? "stands for an operand that the JIT has lost"
                                                  : "is not defined");
    t->diagnostic->is_undefined = true;
    return false;
}

static bool use_name(VvTranslator *t, const VvStatement *statement, const VvOperand *operand, VvRef *ref) {
    *ref = vv_find_name(&t->values, operand->span);
    if (*ref == VV_NONE)
        return report_undefined(t, statement, operand);
    vv_note_use(t->b.arena, &t->host_calls, t->b.trace, *ref);
    VvType *type = &vv_op(t->b.trace, *ref)->type;
    if (type->lanes == VV_OPEN_LANES && operand->suffix.lane_bytes)
        *type = written_vector_type(operand->suffix);
    return true;
}

bool vv_translate_operand(VvTranslator *t, const VvStatement *statement, const VvOperand *operand,
                          VvRef *ref) {
    switch (operand->kind) {
    case VV_OPERAND_NAME:
    case VV_OPERAND_ADDRESS: return use_name(t, statement, operand, ref);
    case VV_OPERAND_INT: *ref = add_constant(t, statement, VV_INT, operand); break;
    case VV_OPERAND_FLOAT: *ref = add_constant(t, statement, VV_FLOAT, operand); break;
    case VV_OPERAND_NULL: *ref = add_constant(t, statement, VV_REF, operand); break;
    case VV_OPERAND_NONE: *ref = VV_NONE; break;
    case VV_OPERAND_STRING: return FAIL(t, statement, operand->span.text, "a string is not a value");
    case VV_OPERAND_BROKEN: return report_undefined(t, statement, operand);
    }
    return true;
}

static const VvDerived *find_derived(const VvStatement *statement, bool has_host_calls) {
    const VvDerived *derived = vv_find_derived(statement);
    return derived && (has_host_calls || derived->kind != VV_DERIVED_HOST_CALL) ? derived : NULL;
}

static bool is_ticker_address(VvArena *arena, const VvStatement *statement, uint32_t k) {
    bool is_raw_field =
        vv_span_starts(statement->name, "getfield_raw") || vv_span_is(statement->name, "setfield_raw");
    if (statement->args.items[k].kind != VV_OPERAND_INT || k > 0 || !is_raw_field || !statement->descr.length)
        return false;
    return vv_parse_descr(arena, statement->descr)->is_ticker;
}

// The name of the input that stands for an address. A number has one name, however it is spelled.
static VvSpan address_name(VvArena *arena, const VvOperand *address) {
    if (address->kind != VV_OPERAND_INT)
        return address->span;
    return vv_span(vv_arena_printf(arena, "%" PRId64, address->bits));
}

static void note_address(VvArena *arena, VvSpan name, VvAddresses *addresses) {
    if (vv_find_name(&addresses->seen, name) != VV_NONE)
        return;
    vv_bind_name(arena, &addresses->seen, name, 0);
    *VV_PUSH(arena, addresses->inputs) = (VvOperand){.kind = VV_OPERAND_ADDRESS, .span = name};
}

void vv_note_addresses(VvArena *arena, const VvStatement *statement, bool has_host_calls,
                       VvAddresses *addresses) {
    const VvDerived *derived = find_derived(statement, has_host_calls);
    const char *callee = derived ? strchr(derived->operands, 'c') : NULL;
    if (derived && derived->kind == VV_DERIVED_TOKEN)
        note_address(arena, vv_span(VV_FORCE_TOKEN), addresses);
    for (uint32_t k = 0; k < statement->args.count; k++) {
        const VvOperand *operand = &statement->args.items[k];
        if (callee && k == callee - derived->operands)
            continue;
        if (operand->kind == VV_OPERAND_ADDRESS ||
            (!addresses->keeps_numbers && is_ticker_address(arena, statement, k)))
            note_address(arena, address_name(arena, operand), addresses);
    }
    VV_FOR_EACH (value, statement->fail_args)
        if (value->kind == VV_OPERAND_ADDRESS)
            note_address(arena, value->span, addresses);
}

static const char *expected_for(char letter, VvType type) {
    if (letter == 'i' && !vv_types_match(type, VV_INT))
        return "an integer or a reference";
    if (letter == 'f' && !vv_types_match(type, VV_FLOAT))
        return "a float";
    if (letter == 'v' && !vv_is_vector(type))
        return "a vector";
    return letter == 's' && vv_is_vector(type) ? "a scalar" : NULL;
}

static bool translate_value(VvTranslator *t, const VvStatement *statement, uint32_t k, char letter,
                            VvRef *ref) {
    const VvOperand *operand = &statement->args.items[k];
    *ref = is_ticker_address(t->b.arena, statement, k)
               ? vv_find_name(&t->values, address_name(t->b.arena, operand))
               : VV_NONE;
    if (*ref == VV_NONE && !vv_translate_operand(t, statement, operand, ref))
        return false;
    if (*ref == VV_NONE)
        return FAIL(t, statement, operand->span.text, "None may stand only among fail arguments");
    const char *expected = expected_for(letter, vv_op(t->b.trace, *ref)->type);
    return !expected || FAIL(t, statement, operand->span.text, "%.*s needs %s here, and '%.*s' is not one",
                             VV_QUOTE(statement->name), expected, VV_QUOTE(operand->span));
}

static bool translate_lanes(VvTranslator *t, const VvStatement *statement, VvOp *op) {
    uint32_t count = statement->args.count - op->arg_count;
    if (count == 0 || count > VV_MAX_VECTOR_BYTES)
        return FAIL(t, statement, statement->name.text, "vec_shuffle takes from 1 to 64 lane numbers");
    int8_t *lanes = VV_NEW(t->b.arena, int8_t, count);
    for (uint32_t k = 0; k < count; k++) {
        const VvOperand *lane = &statement->args.items[op->arg_count + k];
        if (lane->kind != VV_OPERAND_INT || lane->bits < VV_ZERO_LANE || lane->bits > INT8_MAX)
            return FAIL(t, statement, lane->span.text, "expected a lane number, or -1 for zero");
        lanes[k] = (int8_t)lane->bits;
    }
    op->lanes = lanes;
    op->type.lanes = (uint8_t)count;
    return true;
}

static bool translate_operands(VvTranslator *t, const VvStatement *statement, const char *letters, VvOp *op) {
    uint32_t fixed = (uint32_t)strcspn(letters, "*L");
    uint32_t given = statement->args.count;
    if (given < fixed || (given > fixed && !letters[fixed]))
        return FAIL(t, statement, statement->name.text, "%.*s takes %u operand%s, not %u",
                    VV_QUOTE(statement->name), fixed, fixed == 1 ? "" : "s", given);
    op->args = VV_NEW(t->b.arena, VvRef, given);
    int64_t *literal = op->imm;
    for (uint32_t k = 0; k < statement->args.count && *letters != 'L'; k++) {
        const VvOperand *operand = &statement->args.items[k];
        if (*letters == '#' && operand->kind != VV_OPERAND_INT)
            return FAIL(t, statement, operand->span.text, "expected an integer constant");
        if (*letters == '#')
            *literal++ = operand->bits;
        else if (op->opcode == VV_UNMODELLED && operand->kind == VV_OPERAND_STRING)
            continue;
        else if (*letters != 'c' && !translate_value(t, statement, k, *letters, &op->args[op->arg_count++]))
            return false;
        letters += *letters != '*';
    }
    return *letters != 'L' || translate_lanes(t, statement, op);
}

static bool translate_arguments(VvTranslator *t, const VvStatement *statement, VvImpliedAddress addressing,
                                VvOp *op) {
    const char *letters = vv_op_table[op->opcode].operands;
    if (*letters == 'o' && statement->args.count == 0) {
        op->args = vv_arena_copy(t->b.arena, &t->last_op, 1, sizeof(VvRef));
        op->arg_count = 1;
        return t->last_op != VV_NONE ||
               FAIL(t, statement, statement->name.text, "an overflow guard must follow an _ovf operation");
    }
    vv_set_gc_offset(op);
    if (addressing != VV_ADDRESS_AS_WRITTEN) {
        letters = op->opcode == VV_VEC_STORE ? "iiv" : "ii";
        op->imm[0] = addressing == VV_ADDRESS_BYTES || !op->descr ? 1 : op->descr->size;
        op->imm[1] = addressing == VV_ADDRESS_GC_ITEMS ? VV_GC_ITEMS_OFFSET : 0;
    }
    return translate_operands(t, statement, letters, op);
}

static bool translate_result(VvTranslator *t, const VvStatement *statement, VvOp *op) {
    VvSpan name = statement->result.span;
    if (name.length) {
        op->name = vv_arena_text(t->b.arena, name.text, name.length);
        return type_of_name(t, statement, &statement->result, &op->type);
    }
    char result = vv_op_table[op->opcode].result;
    op->type = result == 'v' ? written_vector_type(VV_VOID) : vv_scalar_type(result);
    return true;
}

static bool translate_edge(VvTranslator *t, const VvStatement *statement, VvOp *op) {
    bool is_guard = vv_op_class(op->opcode) == VV_CLASS_GUARD || vv_is_guard_statement(statement);
    if (!is_guard)
        return (!statement->bracket && !statement->arrow) ||
               FAIL(t, statement, statement->bracket ? statement->bracket : statement->arrow,
                    "only a guard has fail arguments and an exit");
    op->edge = VV_NEW(t->b.arena, VvEdge, 1);
    *op->edge = statement->arrow ? statement->edge : (VvEdge){.leaves = true, .target = t->next_exit};
    t->next_exit++;
    if (op->edge->leaves && op->edge->target < INT32_MAX)
        t->exit_limit = VV_MAX(t->exit_limit, op->edge->target + 1);
    op->edge->arg_count = statement->fail_args.count;
    op->edge->args = VV_NEW(t->b.arena, VvRef, statement->fail_args.count);
    for (uint32_t k = 0; k < statement->fail_args.count; k++)
        if (!vv_translate_operand(t, statement, &statement->fail_args.items[k], &op->edge->args[k]))
            return false;
    return true;
}

// Some spellings depend on the operands. Until late 2016, vector guards had the scalar names; and PyPy
// keeps a float32 in an integer variable, whichever unpack took it out.
static VvOpcode opcode_in_context(const VvStatement *statement, VvOpcode opcode) {
    bool tests_vector = statement->args.count == 1 && statement->args.items[0].span.text[0] == 'v';
    if (tests_vector && (opcode == VV_GUARD_TRUE || opcode == VV_GUARD_FALSE))
        return opcode == VV_GUARD_TRUE ? VV_VEC_GUARD_TRUE : VV_VEC_GUARD_FALSE;
    if (opcode == VV_VEC_UNPACK_F && vv_span_starts(statement->result.span, "i"))
        return VV_VEC_UNPACK_I;
    return opcode;
}

static bool look_up(VvTranslator *t, const VvStatement *statement, VvSpelling *spelling) {
    VvSpan name = statement->name;
    const char *result = statement->result.span.length ? statement->result.span.text : "";
    if (vv_look_up_op(name, *result, spelling))
        return true;
    const char *nearest = vv_suggest_op(name);
    if (nearest)
        return FAIL(t, statement, name.text, "unknown operation '%.*s'; did you mean '%s'?", VV_QUOTE(name),
                    nearest);
    return FAIL(t, statement, name.text, "unknown operation '%.*s'", VV_QUOTE(name));
}

// A guard's address differs from run to run, and says nothing.
static const VvDescr *descr_of(VvArena *arena, const VvStatement *statement) {
    if (!statement->descr.length || vv_span_starts(statement->descr, "<Guard0x"))
        return NULL;
    return vv_parse_descr(arena, statement->descr);
}

static void bind_result(VvTranslator *t, const VvStatement *statement) {
    t->last_op = t->b.trace->ops.count - 1;
    if (statement->result.span.length)
        vv_bind_name(t->b.arena, &t->values, statement->result.span, t->last_op);
}

static bool is_call(const VvStatement *statement) {
    return vv_span_starts(statement->name, "call") || vv_span_starts(statement->name, "cond_call");
}

static bool translate_derived(VvTranslator *t, const VvStatement *statement, const VvDerived *derived) {
    VvOp written = {.opcode = VV_SAME_AS_I}; // only its operands and its edge are used
    VvRef token = vv_find_name(&t->values, vv_span(VV_FORCE_TOKEN));
    if (!translate_operands(t, statement, derived->operands, &written) ||
        !translate_edge(t, statement, &written))
        return false;
    VvRef first = t->b.trace->ops.count;
    derived->add(t->b, derived->kind == VV_DERIVED_TOKEN ? &token : written.args);
    for (VvRef ref = first; ref < t->b.trace->ops.count; ref++)
        vv_op(t->b.trace, ref)->line = statement->line.number;
    VvOp *last = vv_op(t->b.trace, t->b.trace->ops.count - 1);
    if (derived->kind == VV_DERIVED_GUARD)
        last->edge = written.edge;
    if (derived->kind == VV_DERIVED_HOST_CALL)
        vv_add_host_call(t->b, &t->host_calls, first, written.args + 1, written.arg_count - 1);
    t->cannot_raise |= is_call(statement);
    bind_result(t, statement);
    return translate_result(t, statement, last);
}

// It cannot fail, but it has an exit's number, and the host needs its values if a call of its own raises.
static bool pass_exception_guard(VvTranslator *t, const VvStatement *statement) {
    VvOp guard = {.opcode = VV_GUARD_TRUE};
    if (statement->result.span.length)
        return FAIL(t, statement, NULL, "this operation has no result");
    t->last_op = VV_NONE;
    return translate_operands(t, statement, "", &guard) && translate_edge(t, statement, &guard);
}

bool vv_translate_op(VvTranslator *t, const VvStatement *statement) {
    VvSpelling spelling;
    if (!look_up(t, statement, &spelling))
        return false;
    if (spelling.opcode == VV_UNMODELLED) {
        const VvDerived *derived = find_derived(statement, t->has_host_calls);
        bool has_token = vv_find_name(&t->values, vv_span(VV_FORCE_TOKEN)) != VV_NONE;
        if (derived && (derived->kind != VV_DERIVED_TOKEN || has_token))
            return translate_derived(t, statement, derived);
        if (t->cannot_raise && vv_is_op(statement, "guard_no_exception"))
            return pass_exception_guard(t, statement);
        t->cannot_raise &= !is_call(statement);
    }
    VvOp op = {.opcode = opcode_in_context(statement, spelling.opcode),
               .line = statement->line.number,
               .descr = descr_of(t->b.arena, statement)};
    if (!translate_result(t, statement, &op) ||
        !translate_arguments(t, statement, spelling.addressing, &op) || !translate_edge(t, statement, &op))
        return false;
    if (op.opcode == VV_UNMODELLED)
        op.name = vv_arena_text(t->b.arena, statement->name.text, statement->name.length);
    if (op.opcode == VV_VEC_SHUFFLE && statement->result.span.length && statement->result.span.text[0] != 'v')
        return FAIL(t, statement, NULL, "the result must be a vector");
    vv_append(t->b, op);
    bind_result(t, statement);
    return true;
}

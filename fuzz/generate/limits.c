#include "fuzz/generate/limits.h"

#include "fuzz/generate/generator.h"
#include "ir/access.h"
#include "text/suggest.h"
#include "text/vocabulary.h"

#include <fnmatch.h>

static const char *const type_names[VV_DATA_TYPE_COUNT] = {"i8",  "u8",  "i16", "u16", "i32", "u32",
                                                           "i64", "u64", "f32", "f64", "ref", "vector"};

// Reading lists.

typedef struct Choice {
    const char *noun;
    const char *const *names; // NULL for one that cannot be chosen
    uint32_t count;
    bool *is_chosen; // at first, the default
} Choice;

// A list of all that an optimizer knows may well have these, though there is nothing to switch on.
static bool needs_no_choice(const char *operation) {
    VvSpelling spelling;
    return strcmp(operation, "label") == 0 ||
           (vv_look_up_op(vv_span(operation), 0, &spelling) && !vv_can_generate(spelling.opcode));
}

static const char *complain_of(VvArena *arena, const Choice *choice, const char *pattern) {
    VvSuggestion suggestion = {.word = pattern, .length = strlen(pattern)};
    for (uint32_t k = 0; k < choice->count; k++)
        if (choice->names[k])
            vv_consider(&suggestion, choice->names[k]);
    const char *complaint = vv_arena_printf(arena, "the generator has no %s '%s'", choice->noun, pattern);
    return suggestion.best ? vv_arena_printf(arena, "%s; did you mean '%s'?", complaint, suggestion.best)
                           : complaint;
}

// Returns whether the pattern matches any name.
static bool apply_pattern(const Choice *choice, const char *pattern, bool chooses) {
    bool has_matched = false;
    for (uint32_t k = 0; k < choice->count; k++)
        if (choice->names[k] && (strcmp(pattern, "all") == 0 || fnmatch(pattern, choice->names[k], 0) == 0)) {
            choice->is_chosen[k] = chooses;
            has_matched = true;
        }
    return has_matched;
}

static const char *apply_list(VvArena *arena, const Choice *choice, const char *list) {
    static const char separators[] = ", \t\r\n";
    if (!list)
        return NULL;
    list += strspn(list, separators);
    if (*list != '-')
        memset(choice->is_chosen, 0, choice->count * sizeof *choice->is_chosen);
    for (; *list; list += strspn(list, separators)) {
        bool chooses = *list != '-';
        list += !chooses;
        const char *pattern = vv_arena_text(arena, list, strcspn(list, separators));
        list += strlen(pattern);
        if (!apply_pattern(choice, pattern, chooses) &&
            (choice->names == type_names || !needs_no_choice(pattern)))
            return complain_of(arena, choice, pattern);
    }
    return NULL;
}

// What an operation needs whatever its operands and its descr are.
static unsigned types_of_opcode(VvOpcode opcode) {
    const VvOpInfo *info = &vv_op_table[opcode];
    unsigned types = vv_data_types_of_value(vv_scalar_type(info->result));
    types |= strchr(info->operands, 'f') ? 1U << VV_DATA_F64 : 0;
    types |= strstr(info->name, "singlefloat") ? 1U << VV_DATA_F32 : 0;
    types |= vv_op_is_vector(opcode) ? 1U << VV_DATA_VECTOR : 0;
    return types;
}

const char *vv_parse_limits(VvArena *arena, const char *operations, const char *types, VvLimits *limits) {
    *limits = (VvLimits){0};
    bool has_type[VV_DATA_TYPE_COUNT];
    for (uint32_t k = 0; k < VV_DATA_TYPE_COUNT; k++)
        has_type[k] = k != VV_DATA_VECTOR;
    // `equiv` does not compare masked accesses.
    const char *names[VV_OPCODE_COUNT];
    for (VvOpcode opcode = 0; opcode < (VvOpcode)VV_OPCODE_COUNT; opcode++) {
        limits->operations[opcode] = vv_can_generate(opcode) && !vv_op_has(opcode, VV_MASKED);
        names[opcode] = limits->operations[opcode] ? vv_op_table[opcode].name : NULL;
    }
    const char *error = apply_list(arena, &(Choice){"type", type_names, VV_DATA_TYPE_COUNT, has_type}, types);
    if (!error)
        error =
            apply_list(arena, &(Choice){"operation", names, VV_OPCODE_COUNT, limits->operations}, operations);
    if (error)
        return error;
    for (uint32_t k = 0; k < VV_DATA_TYPE_COUNT; k++)
        limits->types |= (unsigned)has_type[k] << k;
    bool has_any = false;
    for (VvOpcode opcode = 0; opcode < (VvOpcode)VV_OPCODE_COUNT; opcode++) {
        limits->operations[opcode] &= (types_of_opcode(opcode) & ~limits->types) == 0;
        has_any |= limits->operations[opcode];
    }
    return has_any ? NULL : "these operations and types leave nothing to generate";
}

VvLimits vv_narrower_limits(const VvLimits *limits, uint64_t seed) {
    VvRandom random = {seed};
    VvLimits narrower = *limits;
    for (uint32_t opcode = 0; opcode < VV_OPCODE_COUNT; opcode++)
        narrower.operations[opcode] &= !vv_one_in(&random, 3);
    return narrower;
}

// What a loop needs.

unsigned vv_data_types_of_value(VvType type) {
    unsigned types = vv_is_vector(type) ? 1U << VV_DATA_VECTOR : 0;
    if (type.kind == VV_KIND_FLOAT)
        types |= 1U << (type.lane_bytes == 4 ? VV_DATA_F32 : VV_DATA_F64);
    return type.kind == VV_KIND_REF ? 1U << VV_DATA_REF : types;
}

static VvDataType item_type(char element, uint32_t size) {
    if (element == 'P')
        return VV_DATA_REF;
    if (element == 'F')
        return size == 4 ? VV_DATA_F32 : VV_DATA_F64;
    return (VvDataType)(VV_DATA_I8 + 2 * __builtin_ctz(size) + (element == 'U'));
}

unsigned vv_data_types_of_op(const VvTrace *trace, const VvOp *op) {
    unsigned types = vv_data_types_of_value(op->type) | types_of_opcode(op->opcode);
    if (!vv_op_is_access(op->opcode))
        return types;
    if (op->descr && op->descr->kind != VV_DESCR_OTHER)
        return types | 1U << item_type(op->descr->element, op->descr->size);
    VvAccess access = vv_access_of(trace, op);
    return op->type.kind == VV_KIND_FLOAT
               ? types
               : types | 1U << item_type(access.is_signed ? 'S' : 'U', access.bytes);
}

bool vv_is_parted_from_overflow(const VvTrace *trace, VvRef ref) {
    const VvOp *guard = vv_op(trace, ref);
    if (*vv_op_table[guard->opcode].operands != 'o')
        return false;
    while (ref > 0 && vv_op_class(vv_op(trace, ref - 1)->opcode) == VV_CLASS_LEAF)
        ref--;
    return guard->args[0] + 1 != ref;
}

static bool has_odd_syntax(const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    for (uint32_t k = 0; op->edge && k < op->edge->arg_count; k++)
        if (op->edge->args[k] == VV_NONE)
            return true;
    return (op->opcode == VV_CONST && op->imm[1] != 0) || vv_is_parted_from_overflow(trace, ref);
}

void vv_widen_limits(VvLimits *limits, const VvProgram *program) {
    VV_FOR_EACH (trace, program->traces)
        for (VvRef ref = 0; ref < (*trace)->ops.count; ref++) {
            const VvOp *op = vv_op(*trace, ref);
            limits->operations[op->opcode] |= vv_can_generate(op->opcode);
            limits->types |= vv_data_types_of_op(*trace, op);
            limits->odd_syntax |= has_odd_syntax(*trace, ref);
        }
}

bool vv_is_within_limits(const VvLimits *limits, const VvProgram *program) {
    VvLimits needed = *limits;
    vv_widen_limits(&needed, program);
    return needed.types == limits->types && needed.odd_syntax == limits->odd_syntax &&
           memcmp(needed.operations, limits->operations, sizeof needed.operations) == 0;
}

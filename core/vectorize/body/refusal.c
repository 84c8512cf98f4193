#include "vectorize/body/refusal.h"

#define FORMAT(refusal, name, explanation) name ": " explanation,
static const char *const formats[] = {VV_REFUSALS(FORMAT)};

const char *vv_refusal_text(VvArena *arena, VvRefusal refusal, const VvOp *blocker, ...) {
    va_list arguments;
    va_start(arguments, blocker);
    const char *text = vv_arena_vprintf(arena, formats[refusal], arguments);
    va_end(arguments);
    if (!blocker)
        return text;
    const char *line = blocker->line ? vv_arena_printf(arena, ", line %u", blocker->line) : "";
    return vv_arena_printf(arena, "%s (%s%s)", text, vv_op_table[blocker->opcode].name, line);
}

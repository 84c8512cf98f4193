// A source loop being put together. Unlike a trace, it may gain inputs at any point.
#ifndef VV_FUZZ_GENERATE_DRAFT_H
#define VV_FUZZ_GENERATE_DRAFT_H

#include "ir/build.h"
#include "ir/preamble.h"

typedef struct VvCarry {
    VvRef input;
    VvRef next; // what the jump passes for it
} VvCarry;

typedef struct VvDraft {
    VvBuilder b;
    VV_LIST(VvCarry) carries; // one for each input
} VvDraft;

VvDraft vv_new_draft(VvArena *arena);
// An input that stays as it is until vv_draft_carry says otherwise.
VvRef vv_draft_input(VvDraft *draft, VvType type);
void vv_draft_carry(VvDraft *draft, VvRef input, VvRef next);

static inline VvOp *vv_draft_op(const VvDraft *draft, VvRef ref) {
    return vv_op(draft->b.trace, ref);
}
static inline uint32_t vv_draft_size(const VvDraft *draft) {
    return draft->b.trace->ops.count;
}

// Copies operation `ref` of a source loop, and notes its new number in renamed[ref]. Copying the jump sets
// what the inputs carry.
void vv_draft_copy(VvDraft *draft, const VvTrace *loop, VvRef ref, VvRef *renamed);

// The loop with its inputs first, its exits numbered and its jump added; NULL if it is malformed.
VvProgram *vv_finish_draft(const VvDraft *draft);

static inline const VvTrace *vv_trace_of_part(VvParts parts, bool is_preamble) {
    return (is_preamble ? parts.preamble : parts.loop)->traces.items[0];
}
static inline VvParts vv_with_part(VvParts parts, bool is_preamble, const VvProgram *part) {
    return is_preamble ? (VvParts){part, parts.loop} : (VvParts){parts.preamble, part};
}
// The source, after an edit to either part; NULL if the loop is, or if they no longer fit. Inputs that the
// loop has gained become the preamble's too.
VvProgram *vv_rejoin(VvArena *arena, VvParts parts);

// Whether each of its parts has the form that a draft gives: one modelled trace, whose guards all leave.
bool vv_is_editable(VvArena *arena, const VvProgram *source);
// The lines of its text, but for the input list.
uint32_t vv_count_operations(const VvProgram *program);

#endif

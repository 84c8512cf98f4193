// A source loop being put together. It has the form of an outline, but may gain inputs at any point.
#ifndef VV_FUZZ_GENERATE_DRAFT_H
#define VV_FUZZ_GENERATE_DRAFT_H

#include "fuzz/generate/outline.h"
#include "ir/build.h"
#include "ir/preamble.h"

typedef struct VvCarry {
    VvRef input;
    VvRef next; // what the jump passes for it
} VvCarry;

// The jump of a bridge has pairs as its values: each input that it changes, and what it passes for that.
typedef struct VvDraft {
    VvBuilder b;
    VV_LIST(VvCarry) carries; // one for each input
} VvDraft;

VvDraft vv_new_draft(VvArena *arena);
// An input that stays as it is until vv_draft_carry says otherwise.
VvRef vv_draft_input(VvDraft *draft, VvType type);
void vv_draft_carry(VvDraft *draft, VvRef input, VvRef next);
// The same, also for the bridges that have ended.
void vv_draft_carry_in_all_arms(VvDraft *draft, VvRef input, VvRef next);

static inline VvOp *vv_draft_op(const VvDraft *draft, VvRef ref) {
    return vv_op(draft->b.trace, ref);
}
static inline uint32_t vv_draft_size(const VvDraft *draft) {
    return draft->b.trace->ops.count;
}

typedef struct VvDraftFork {
    VvRef branch;
    const VvCarry *carries; // as they were there
    uint32_t carry_count;
} VvDraftFork;

// Appends a guard that fails into a bridge. What is appended from then on is that bridge, until it is ended.
VvDraftFork vv_draft_branch(VvDraft *draft, VvOpcode guard, VvRef x, VvRef y);
// Adds the bridge's jump. The inputs carry again what they did at the branch.
void vv_draft_end_bridge(VvDraft *draft, const VvDraftFork *fork);
// Appends a guard that fails into the same bridge as an earlier one.
void vv_draft_repeat_branch(VvDraft *draft, VvRef earlier, VvOpcode guard, VvRef x);

// Copies operation `ref` of an outline, and notes its new number in renamed[ref]. Copying the last jump sets
// what the inputs carry.
void vv_draft_copy(VvDraft *draft, const VvTrace *loop, VvRef ref, VvRef *renamed);

// The loop with its inputs first, its exits numbered and its jump added; NULL if it is malformed.
VvProgram *vv_finish_draft(const VvDraft *draft);
// The same, without the values that nothing uses.
VvProgram *vv_finish_tidily(const VvDraft *draft);

static inline const VvProgram *vv_part(VvParts parts, bool is_preamble) {
    return is_preamble ? parts.preamble : parts.loop;
}
static inline VvParts vv_with_part(VvParts parts, bool is_preamble, const VvProgram *part) {
    return is_preamble ? (VvParts){part, parts.loop} : (VvParts){parts.preamble, part};
}
// The source, after an edit to either part; NULL if the loop is, or if they no longer fit. Inputs that the
// loop has gained become the preamble's too.
VvProgram *vv_rejoin(VvArena *arena, VvParts parts);

// Whether it is modelled, and its loop has an outline.
bool vv_is_editable(VvArena *arena, const VvProgram *source);
// The lines of its text, but for the input list.
uint32_t vv_count_operations(const VvProgram *program);

#endif

#include "oracle/machine/generalize.h"

#include <assert.h>
#include <string.h>

enum { FURTHEST_LOOK_BACK = 1000 }; // in instructions

typedef struct Replay {
    VvMachine machine; // first, so that its loads can find the rest
    const VvRenaming *renaming;
    const VvByte *loaded;
    // By register: what the path had there after an instruction that was lifted again, and what the replay
    // had.
    const VvByte *real[VV_REGISTERS];
    const VvByte *general[VV_REGISTERS];
} Replay;

// An instruction to lift again, and what it left in its register. That is NULL for the latest.
typedef struct Step {
    const VvHistory *history;
    const VvByte *result;
} Step;

static bool same_bytes(const VvByte *a, const VvByte *b, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        if (!vv_same_byte(a[k], b[k]))
            return false;
    return true;
}

// The new name of `count` bytes that stand in a renamed vector at a multiple of `count`, or NULL.
static const VvByte *new_name(const VvRenaming *renaming, const VvByte *bytes, uint32_t count) {
    for (const VvRenamedVector *vector = renaming->vectors; vector < renaming->vectors + renaming->count;
         vector++)
        for (uint32_t at = 0; at + count <= vv_type_bytes(vector->type); at += count)
            if (vector->to[at].term && same_bytes(vector->from + at, bytes, count))
                return vector->to + at;
    return NULL;
}

static bool are_constant(const VvByte *bytes, uint32_t count) {
    for (uint32_t k = 0; k < count; k++)
        if (!vv_term_is_constant(bytes[k].term))
            return false;
    return true;
}

const VvByte *vv_rename_lanes(VvTerms *terms, VvRenaming *renaming, const VvByte *bytes, VvType type) {
    VvByte *result = VV_TERMS_NEW(terms, VvByte, vv_type_bytes(type));
    renaming->vectors[renaming->count++] = (VvRenamedVector){type, bytes, result};
    uint32_t lane = type.lane_bytes;
    for (uint32_t at = 0; at < vv_type_bytes(type); at += lane) {
        const VvByte *known =
            are_constant(bytes + at, lane) ? bytes + at : new_name(renaming, bytes + at, lane);
        if (known)
            memcpy(result + at, known, lane * sizeof *result);
        else
            vv_spread(terms, vv_sym_unknown(terms, 8 * lane), lane, result + at);
    }
    return result;
}

// The code may have come by a vector in another way than the trace, and hold other terms for it.
static bool same_lanes(const VvRenaming *renaming, const VvByte *a, const VvByte *b, uint32_t count,
                       uint32_t lane) {
    for (uint32_t at = 0; at < count; at += lane)
        if (count - at < lane || (!same_bytes(a + at, b + at, lane) &&
                                  !renaming->same_lane(renaming->context, a + at, b + at, lane)))
            return false;
    return true;
}

// If the bytes start with a renamed vector, or with as much of one as they have room for, renames that in
// `out`.
static bool rename_whole(const VvRenaming *renaming, const VvByte *bytes, uint32_t size, VvByte *out) {
    for (uint32_t k = 0; k < renaming->count; k++) {
        const VvRenamedVector *vector = &renaming->vectors[k];
        if (are_constant(vector->from, vv_type_bytes(vector->type)))
            continue;
        for (uint32_t at = 0; at < vv_type_bytes(vector->type); at += VV_XMM_BYTES) {
            uint32_t left = vv_type_bytes(vector->type) - at;
            uint32_t count = left < size ? left : size;
            if (same_lanes(renaming, vector->from + at, bytes, count, vector->type.lane_bytes)) {
                memcpy(out, vector->to + at, count * sizeof *out);
                return true;
            }
        }
    }
    return false;
}

// For a value that may hold the renamed vectors' bytes in another order.
static void rename_bytes(const VvRenaming *renaming, const VvByte *bytes, uint32_t size, VvByte *out) {
    for (uint32_t k = 0; k < size; k++) {
        const VvByte *name = vv_term_is_constant(bytes[k].term) ? NULL : new_name(renaming, bytes + k, 1);
        out[k] = name ? *name : bytes[k];
    }
}

static void load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    const Replay *replay = (Replay *)machine;
    rename_bytes(replay->renaming, replay->loaded, access.size, out);
    rename_whole(replay->renaming, replay->loaded, access.size, out);
}

// The vector register that operand k reads, or NULL.
static const VvByte *source_of(const VvHistory *step, uint32_t k) {
    const VvOperand *operand = &step->ins->operands[k];
    return operand->kind == VV_IN_VECTOR && !operand->is_overwritten ? step->before.vectors[operand->reg]
                                                                     : NULL;
}

// The instructions that the latest one's result comes of, latest first, back to the renamed vectors.
static uint32_t slice(const VvHistory *history, const VvRenaming *renaming, uint32_t most, Step *steps) {
    uint32_t count = 0;
    uint32_t needed = UINT32_C(1) << history->ins->operands[0].reg;
    const VvHistory *later = NULL;
    for (uint32_t age = 0; history && needed && count < most && age < FURTHEST_LOOK_BACK; age++) {
        const VvInstruction *ins = history->ins;
        uint32_t reg = ins->operands[0].reg;
        if (ins->count > 0 && ins->operands[0].kind == VV_IN_VECTOR && (needed >> reg & 1) &&
            (!later || later->before.vectors[reg] != history->before.vectors[reg])) {
            steps[count++] = (Step){history, later ? later->before.vectors[reg] : NULL};
            needed ^= UINT32_C(1) << reg;
            for (uint32_t k = 0; k < ins->count; k++) {
                VvByte ignored[VV_YMM_BYTES];
                const VvByte *source = source_of(history, k);
                if (source && !rename_whole(renaming, source, ins->operands[k].size, ignored))
                    needed |= UINT32_C(1) << ins->operands[k].reg;
            }
        }
        later = history;
        history = history->earlier;
    }
    return count;
}

// Each source is given a value that is the path's own once the unknowns have the values that they stand for.
static void lift_again(Replay *replay, Step step) {
    const VvInstruction *ins = step.history->ins;
    replay->machine = step.history->before;
    replay->machine.load = load;
    replay->machine.store = NULL; // the instruction writes a register
    replay->loaded = step.history->loaded;
    for (uint32_t k = 0; k < ins->count; k++) {
        const VvByte *source = source_of(step.history, k);
        uint32_t reg = ins->operands[k].reg;
        if (!source)
            continue;
        VvByte bytes[VV_YMM_BYTES];
        if (source == replay->real[reg])
            memcpy(bytes, replay->general[reg], sizeof bytes);
        else
            rename_bytes(replay->renaming, source, VV_YMM_BYTES, bytes);
        rename_whole(replay->renaming, source, ins->operands[k].size, bytes);
        vv_set_vector(&replay->machine, reg, bytes, VV_YMM_BYTES);
    }
    vv_lift(&replay->machine, ins);
    replay->real[ins->operands[0].reg] = step.result;
    replay->general[ins->operands[0].reg] = vv_vector(&replay->machine, ins->operands[0].reg);
}

const VvByte *vv_generalize(const VvHistory *history, uint32_t count, const VvRenaming *renaming) {
    assert(count <= VV_LONGEST_EXPANSION);
    Step steps[VV_LONGEST_EXPANSION];
    Replay replay = {.renaming = renaming};
    for (uint32_t k = slice(history, renaming, count, steps); k > 0; k--)
        lift_again(&replay, steps[k - 1]);
    return replay.general[history->ins->operands[0].reg];
}

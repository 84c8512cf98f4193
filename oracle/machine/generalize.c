#include "oracle/machine/generalize.h"

#include <assert.h>
#include <string.h>

// In instructions. It keeps the search for operands from taking quadratic time in a long trace.
enum { FURTHEST_LOOK_BACK = 1000 };

// An instruction to lift again.
typedef struct Step {
    const VvHistory *history;
    const VvByte *result;  // what the path had in its register afterwards; NULL for the latest
    const VvByte *general; // what the replay has there, once it has come so far
    const VvMask *mask;    // the same two, of an instruction that writes a mask register
    const VvMask *general_mask;
} Step;

typedef struct Replay {
    VvMachine machine; // first, so that its loads can find the rest
    const VvRenaming *renaming;
    const VvByte *loaded;
    uint32_t count;
    Step steps[VV_LONGEST_EXPANSION]; // latest first
} Replay;

// The new name of `count` bytes that stand in a renamed vector at a multiple of `count`, or NULL.
static const VvByte *new_name(const VvRenaming *renaming, const VvByte *bytes, uint32_t count) {
    for (const VvRenamedVector *vector = renaming->vectors; vector < renaming->vectors + renaming->count;
         vector++)
        for (uint32_t at = 0; at + count <= vv_type_bytes(vector->type); at += count)
            if (vector->to[at].term && vv_same_bytes(vector->from + at, bytes, count))
                return vector->to + at;
    return NULL;
}

const VvByte *vv_rename_lanes(VvTerms *terms, VvRenaming *renaming, const VvByte *bytes, VvType type) {
    VvByte *result = VV_TERMS_NEW(terms, VvByte, vv_type_bytes(type));
    renaming->vectors[renaming->count++] = (VvRenamedVector){type, bytes, result};
    uint32_t lane = type.lane_bytes;
    for (uint32_t at = 0; at < vv_type_bytes(type); at += lane) {
        const VvByte *known =
            vv_are_constant(bytes + at, lane) ? bytes + at : new_name(renaming, bytes + at, lane);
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
        if (count - at < lane || (!vv_same_bytes(a + at, b + at, lane) &&
                                  !renaming->same_lane(renaming->context, a + at, b + at, lane)))
            return false;
    return true;
}

// If the bytes start with a renamed vector, or with as much of one as they have room for, renames that in
// `out`.
static bool rename_whole(const VvRenaming *renaming, const VvByte *bytes, uint32_t size, VvByte *out) {
    for (uint32_t k = 0; k < renaming->count; k++) {
        const VvRenamedVector *vector = &renaming->vectors[k];
        if (vv_are_constant(vector->from, vv_type_bytes(vector->type)))
            continue;
        for (uint32_t at = 0; at < vv_type_bytes(vector->type); at += VV_XMM_BYTES) {
            uint32_t count = VV_MIN(vv_type_bytes(vector->type) - at, size);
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

// The replay's form of what an instruction gave, or NULL. With a size, any equal bytes will do, as for a
// spill.
static const VvByte *replayed(const Replay *replay, const VvByte *bytes, uint32_t size) {
    for (const Step *step = replay->steps; step < replay->steps + replay->count; step++)
        if (step->general && step->result &&
            (size ? vv_same_bytes(step->result, bytes, size) : step->result == bytes))
            return step->general;
    return NULL;
}

static void load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    const Replay *replay = (Replay *)machine;
    const VvByte *spilled =
        vv_are_constant(replay->loaded, access.size) ? NULL : replayed(replay, replay->loaded, access.size);
    if (spilled)
        memcpy(out, spilled, access.size * sizeof *out);
    else
        rename_bytes(replay->renaming, replay->loaded, access.size, out);
    rename_whole(replay->renaming, replay->loaded, access.size, out);
}

// The vector register that operand k reads, or NULL.
static const VvByte *source_of(const VvHistory *step, uint32_t k) {
    const VvX86Operand *operand = &step->ins->operands[k];
    return operand->kind == VV_IN_VECTOR && !operand->is_overwritten ? step->before.vectors[operand->reg]
                                                                     : NULL;
}

// A bit for each mask register that the instruction reads.
static uint32_t masks_read(const VvInstruction *ins) {
    uint32_t masks = ins->mask ? 1U << ins->mask : 0;
    for (uint32_t k = 1; k < ins->count; k++)
        masks |= ins->operands[k].kind == VV_IN_MASK ? 1U << ins->operands[k].reg : 0;
    return masks;
}

// The values whose instructions are still to be found.
typedef struct Needs {
    uint32_t registers; // a bit for each
    uint32_t masks;
    uint32_t spill_count;
    struct {
        const VvByte *bytes;
        uint32_t size;
    } spills[VV_LONGEST_EXPANSION];
} Needs;
_Static_assert(VV_VECTOR_REGISTERS <= 32, "Needs.registers");

static void need_sources(Needs *needs, const VvRenaming *renaming, const VvHistory *step) {
    needs->masks |= masks_read(step->ins);
    for (uint32_t k = 0; k < step->ins->count; k++) {
        const VvX86Operand *operand = &step->ins->operands[k];
        bool is_spill = operand->kind == VV_IN_MEMORY && operand->reg == VV_RSP;
        const VvByte *source = is_spill ? step->loaded : source_of(step, k);
        VvByte ignored[VV_ZMM_BYTES];
        if (!source || rename_whole(renaming, source, operand->size, ignored))
            continue;
        if (!is_spill) {
            needs->registers |= UINT32_C(1) << operand->reg;
            continue;
        }
        needs->spills[needs->spill_count].bytes = source;
        needs->spills[needs->spill_count++].size = operand->size;
    }
}

// Whether a value that an instruction left in this register is needed. If so, it is no longer.
static bool meets_need(Needs *needs, uint32_t reg, const VvByte *result) {
    bool meets = needs->registers >> reg & 1;
    needs->registers &= ~(UINT32_C(1) << reg);
    for (uint32_t k = needs->spill_count; k-- > 0;)
        if (vv_same_bytes(needs->spills[k].bytes, result, needs->spills[k].size)) {
            needs->spills[k] = needs->spills[--needs->spill_count];
            meets = true;
        }
    return meets;
}

// Lists the instructions that the latest one's result comes of, back to the renamed vectors.
static void slice(Replay *replay, const VvHistory *later, uint32_t most) {
    Needs needs = {0};
    replay->steps[replay->count++] = (Step){.history = later};
    need_sources(&needs, replay->renaming, later);
    for (uint32_t age = 0; later->earlier && (needs.registers || needs.masks || needs.spill_count) &&
                           replay->count < most && age < FURTHEST_LOOK_BACK;
         age++) {
        const VvHistory *step = later->earlier;
        uint32_t reg = step->ins->operands[0].reg;
        bool writes = step->ins->count > 0 && step->ins->operands[0].kind == VV_IN_VECTOR &&
                      later->before.vectors[reg] != step->before.vectors[reg];
        if (writes && meets_need(&needs, reg, later->before.vectors[reg])) {
            replay->steps[replay->count++] = (Step){.history = step, .result = later->before.vectors[reg]};
            need_sources(&needs, replay->renaming, step);
        }
        if (step->ins->count > 0 && step->ins->operands[0].kind == VV_IN_MASK && (needs.masks >> reg & 1) &&
            step->ins->form.action != VV_DO_MASK_TEST) {
            needs.masks &= ~(1U << reg);
            replay->steps[replay->count++] = (Step){.history = step, .mask = later->before.masks[reg]};
            need_sources(&needs, replay->renaming, step);
        }
        later = step;
    }
}

// Each source is given a value that is the path's own once the unknowns have the values that they stand for.
static void lift_again(Replay *replay, Step *step) {
    const VvInstruction *ins = step->history->ins;
    replay->machine = step->history->before;
    replay->machine.load = load;
    replay->machine.store = NULL; // the instruction writes a register
    replay->loaded = step->history->loaded;
    for (uint32_t k = 0; k < ins->count; k++) {
        const VvByte *source = source_of(step->history, k);
        uint32_t reg = ins->operands[k].reg;
        if (!source)
            continue;
        VvByte bytes[VV_ZMM_BYTES];
        const VvByte *general = replayed(replay, source, 0);
        if (general)
            memcpy(bytes, general, sizeof bytes);
        else
            rename_bytes(replay->renaming, source, VV_ZMM_BYTES, bytes);
        rename_whole(replay->renaming, source, ins->operands[k].size, bytes);
        vv_set_vector(&replay->machine, reg, bytes, VV_ZMM_BYTES);
    }
    for (const Step *earlier = step + 1; earlier < replay->steps + replay->count; earlier++)
        for (uint32_t reg = 0; earlier->mask && reg < VV_MASK_REGISTERS; reg++)
            if (step->history->before.masks[reg] == earlier->mask)
                replay->machine.masks[reg] = earlier->general_mask;
    vv_lift(&replay->machine, ins);
    if (ins->operands[0].kind == VV_IN_MASK)
        step->general_mask = vv_mask(&replay->machine, ins->operands[0].reg);
    else
        step->general = vv_vector(&replay->machine, ins->operands[0].reg);
}

const VvByte *vv_generalize(const VvHistory *history, uint32_t count, const VvRenaming *renaming) {
    assert(count <= VV_LONGEST_EXPANSION);
    Replay replay = {.renaming = renaming};
    slice(&replay, history, count);
    for (uint32_t k = replay.count; k > 0; k--)
        lift_again(&replay, &replay.steps[k - 1]);
    return replay.steps[0].general;
}

#include "oracle/machine/generalize.h"

typedef struct Replay {
    VvMachine machine; // first, so that its loads can find the rest
    const VvRenaming *renaming;
    const VvByte *loaded;
} Replay;

// `otherwise` if the byte is not renamed.
static VvByte renamed(const VvRenaming *renaming, VvByte byte, VvByte otherwise) {
    for (uint32_t k = 0; k < renaming->count && !vv_term_is_constant(byte.term); k++)
        if (vv_same_byte(renaming->from[k], byte))
            return renaming->to[k];
    return otherwise;
}

const VvByte *vv_rename_lanes(VvTerms *terms, VvRenaming *renaming, const VvByte *bytes, VvType type) {
    VvByte *result = VV_TERMS_NEW(terms, VvByte, vv_type_bytes(type));
    VvTerm *unknown = NULL;
    for (uint32_t at = 0; at < vv_type_bytes(type); at++) {
        unknown = at % type.lane_bytes ? unknown : vv_sym_unknown(terms, 8U * type.lane_bytes);
        result[at] = renamed(renaming, bytes[at], bytes[at]);
        if (vv_term_is_constant(bytes[at].term) || !vv_same_byte(result[at], bytes[at]))
            continue;
        result[at] = (VvByte){unknown, at % type.lane_bytes};
        renaming->from[renaming->count] = bytes[at];
        renaming->to[renaming->count++] = result[at];
    }
    return result;
}

static void load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    const Replay *replay = (Replay *)machine;
    for (uint32_t k = 0; k < access.size; k++)
        out[k] = renamed(replay->renaming, replay->loaded[k], replay->loaded[k]);
}

static void store(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes) {
    (void)machine;
    (void)access;
    (void)bytes;
}

// Wherever the path had a renamed byte in a source of the instruction, the replay gets its unknown.
static void rename_sources(Replay *replay, const VvHistory *step) {
    for (uint32_t k = 0; k < step->ins->count; k++) {
        uint32_t reg = step->ins->operands[k].reg;
        if (step->ins->operands[k].kind != VV_IN_VECTOR || !step->before.vectors[reg])
            continue;
        const VvByte *own = vv_vector(&replay->machine, reg);
        VvByte bytes[VV_YMM_BYTES];
        for (uint32_t at = 0; at < VV_YMM_BYTES; at++)
            bytes[at] = renamed(replay->renaming, step->before.vectors[reg][at], own[at]);
        vv_set_vector(&replay->machine, reg, bytes, VV_YMM_BYTES);
    }
}

static void lift_again(Replay *replay, const VvHistory *step, uint32_t count) {
    if (count > 1 && step->earlier) {
        lift_again(replay, step->earlier, count - 1);
    } else {
        replay->machine = step->before;
        replay->machine.load = load;
        replay->machine.store = store;
    }
    rename_sources(replay, step);
    replay->loaded = step->loaded;
    vv_lift(&replay->machine, step->ins);
}

const VvByte *vv_generalize(const VvHistory *history, uint32_t count, const VvRenaming *renaming) {
    Replay replay = {.renaming = renaming};
    lift_again(&replay, history, count);
    return vv_vector(&replay.machine, history->ins->operands[0].reg);
}

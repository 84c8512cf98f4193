// The code of the recurrences of body/recurrences.h.
#ifndef VV_VECTORIZE_EMIT_RECUR_H
#define VV_VECTORIZE_EMIT_RECUR_H

#include "vectorize/body/recurrences.h"
#include "vectorize/emit/step.h"

static inline VvRef vv_write_cut(VvNumbering *out, VvRef value, VvCut cut) {
    if (cut.is_signed)
        return vv_number_extend(out, value, cut.bits / 8, true);
    return vv_number_with(out, VV_INT_AND, value, (int64_t)((UINT64_C(1) << cut.bits) - 1));
}

// The signed number that agrees with `value` in its low `bits`.
static inline int64_t vv_reduced(int64_t value, uint32_t bits) {
    return (int64_t)((uint64_t)value << (64 - bits)) >> (64 - bits);
}

// reduce.c
// The lanewise operation, or a comparison and a select for a minimum or maximum that the target lacks.
VvRef vv_combine(VvNumbering *out, VvOpcode opcode, bool compares, VvRef x, VvRef y);
VvRef vv_padded_with_zeros(VvNumbering *out, VvRef vector, uint32_t count);
// For any operation of a reduction but a minimum or maximum.
VvOpcode vv_scalar_twin(VvOpcode lanewise);

// weights.c
void vv_write_weighted_addends(VvStep *step, VvPartials *partials, uint32_t copy);
// Multiplies the partials of a system by the step's matrix, and adds the step's terms.
void vv_finish_system(VvStep *step, VvRef *next_state);

// scans.c
// The lanes of a recurrence's result. The last copy also gives its last value.
VvPackValue vv_write_recurrence(VvStep *step, const VvPack *pack, uint32_t copy);
// The values of a scan in any iterations of the step, once all its copies are written.
VvRef vv_write_scanned(VvStep *step, const VvRecurrence *scan, const int32_t *iterations, VvType type);

/* heads.c
 *
 * A load that takes its lanes from a store d iterations earlier reads only its first d items, its head, from
 * memory. A loop keeps a head in registers from one step to the next, and loads it as it is entered. */

// What a step knows of a carried node.
struct VvCarriedLanes {
    VvRef *head; // its registers
    uint32_t head_items;
    VvRef *local; // of a scan: the registers of its result, as if it had started from nothing
};

bool vv_has_head_in_lanes(VvPlan *plan, VvRef carried);
// Whether it is its array's only load, and the step has its head already.
bool vv_reads_only_kept(VvStep *step, const VvMemoryUse *use);
// Loads the head, or takes it from the loop's inputs.
void vv_start_head(VvStep *step, VvRef carried);
VvLaneSource vv_head_lane(const VvStep *step, VvRef carried, uint32_t item);
// Gives the step's kept registers their next values.
void vv_finish_heads(VvStep *step);

// The inputs of a loop, or of its witness, that hold the kept heads. They are adjacent.
VvRefs vv_add_kept_heads(VvWriter *w);
// Returns how many values it gave.
uint32_t vv_load_kept_heads(VvWriter *w, VvRef *values);
void vv_claim_kept_heads(VvWriter *w, VvRefs inputs);

#endif

/* Values that follow the phase of a counter: `i % 3`, `key[i & 3]` and `a[i >> 3]`. A step may start at any
 * iteration, so each is made of the phase of its first one and of constants. */
#include "vectorize/body/tables.h"
#include "vectorize/emit/step.h"

static VvRef build(VvNumbering *out, VvType type, VvRef *scalars) {
    return vv_number(out, &(VvOp){VV_VEC_BUILD, type, .arg_count = type.lanes, .args = scalars});
}

// What the counter has moved by in that iteration, less whole multiples of `size`.
static int64_t phase_of(VvStep *step, VvRef counter, uint32_t iteration, int64_t size) {
    return (vv_node(&step->w.plan->body, counter)->step % size + size) * iteration % size;
}

// Counted from the start of the step.
static uint32_t iteration_in(const VvStep *step, VvPackValue value, uint32_t copy, uint32_t r, uint32_t k) {
    return copy * step->factor + vv_iteration_at(step, r * value.lanes + k, 1);
}

static bool indexes_a_table(const VvBody *body, VvRef node) {
    VV_FOR_EACH (use, body->uses)
        if ((*use)->table && (*use)->table->index == node)
            return true;
    return false;
}

// With the constants reduced, the registers that start at one phase are one value.
static void write_cycle(VvStep *step, VvRef node, uint32_t copy, VvPackValue value) {
    VvNumbering *out = &step->w.out;
    VvCycle cycle = {0};
    vv_match_cycle(&step->w.plan->body, node, &cycle);
    bool is_masked = (cycle.size & (cycle.size - 1)) == 0;
    VvType type = vv_vector_type(VV_KIND_INT, value.width, value.lanes);
    VvRef first = vv_splat(out, type, vv_write_node(&step->w, is_masked ? cycle.counter : node));
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef phases[VV_MAX_VECTOR_BYTES] = {0};
        VvRef rooms[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < value.lanes; k++) {
            int64_t phase = phase_of(step, cycle.counter, iteration_in(step, value, copy, r, k), cycle.size);
            phases[k] = vv_number_int(out, phase);
            rooms[k] = vv_number_int(out, cycle.size - 1 - phase);
        }
        VvRef sum = vv_number2(out, VV_VEC_INT_ADD, first, build(out, type, phases));
        if (is_masked) {
            value.registers[r] =
                vv_number2(out, VV_VEC_INT_AND, sum, vv_splat_int(out, type, cycle.size - 1));
            continue;
        }
        VvRef comes_round = vv_number2(out, VV_VEC_INT_GT, first, build(out, type, rooms));
        VvRef lap = vv_number2(out, VV_VEC_INT_AND, comes_round, vv_splat_int(out, type, cycle.size));
        value.registers[r] = vv_number2(out, VV_VEC_INT_SUB, sum, lap);
        // The minimum changes nothing, and shows the prover that a lookup stays in its table.
        if (value.width == 1 || indexes_a_table(&step->w.plan->body, node))
            value.registers[r] =
                vv_number2(out, VV_VEC_UINT_MIN, value.registers[r], vv_splat_int(out, type, cycle.size - 1));
    }
}

// `count` items from the one that this iteration reads; a scalar if that is 0.
static VvRef load_items(VvStep *step, const VvMemoryUse *use, uint32_t iteration, uint32_t count) {
    VvNumbering *out = &step->w.out;
    const VvPace *pace = use->pace;
    int64_t size = INT64_C(1) << pace->bits;
    int64_t moved = vv_node(&step->w.plan->body, pace->counter)->step * iteration;
    VvRef counter = vv_number_plus(out, vv_write_node(&step->w, pace->counter),
                                   phase_of(step, pace->counter, iteration, size));
    VvRef args[] = {vv_write_node(&step->w, pace->start),
                    pace->repeats ? vv_number_with(out, VV_INT_AND, counter, size - 1)
                                  : vv_number_with(out, VV_INT_RSHIFT, counter, pace->bits)};
    bool is_float = vv_is_float_node(&step->w.plan->body, use->node);
    VvOp load = {is_float ? VV_VEC_LOAD_F : VV_VEC_LOAD_I,
                 vv_vector_type(is_float ? VV_KIND_FLOAT : VV_KIND_INT, use->bytes, count),
                 .arg_count = 2,
                 .args = args,
                 .imm = {use->bytes, use->offset + (pace->repeats ? 0 : moved / size * use->bytes)},
                 .descr = vv_array_descr((char)(is_float ? 'F' : (use->is_signed ? 'S' : 'U')), use->bytes)};
    if (count == 0)
        load = (VvOp){
            is_float ? VV_GC_LOAD_INDEXED_F : VV_GC_LOAD_INDEXED_I, is_float ? VV_FLOAT : VV_INT,
            .arg_count = 2, .args = args,
            .imm = {load.imm[0], load.imm[1], use->is_signed && !is_float ? -load.imm[0] : load.imm[0]}};
    return vv_number(out, &load);
}

// One period is loaded item by item, and shuffled into place.
static void write_repeats(VvStep *step, const VvMemoryUse *use, uint32_t copy, VvPackValue value) {
    VvNumbering *out = &step->w.out;
    uint32_t count = VV_MIN(use->pace->period, value.lanes);
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef items[VV_MAX_VECTOR_BYTES] = {0};
        int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < count; k++)
            items[k] = load_items(step, use, iteration_in(step, value, copy, r, k), 0);
        for (uint32_t k = 0; k < value.lanes; k++)
            lanes[k] = (int8_t)(k % count);
        VvRef once = build(out, vv_vector_type(vv_type_of(step, items[0]).kind, use->bytes, count), items);
        value.registers[r] = vv_shuffle(out, once, once, lanes, value.lanes);
    }
}

/* The iterations are taken in groups no longer than a run. Each reads what the last of its group does, or
 * else what the iteration did that is a whole number of runs into the step. So no item is loaded that the
 * source does not read. */
static void write_runs(VvStep *step, const VvMemoryUse *use, uint32_t copy, VvPackValue value) {
    VvNumbering *out = &step->w.out;
    const VvPace *pace = use->pace;
    int64_t size = INT64_C(1) << pace->bits;
    uint32_t group = VV_MIN(pace->period, step->factor);
    uint32_t count = VV_MAX(value.lanes / group, 1);
    VvType type = vv_vector_type(VV_KIND_INT, value.width, value.lanes);
    for (uint32_t r = 0; r < value.count; r++) {
        uint32_t first = VV_MIN(iteration_in(step, value, copy, r, 0),
                                iteration_in(step, value, copy, r, value.lanes - 1));
        first -= first % group;
        uint32_t start = first - first % pace->period;
        int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
        VvRef rooms[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < value.lanes; k++) {
            uint32_t later = iteration_in(step, value, copy, r, k) - first;
            lanes[k] = (int8_t)(later / group + (pace->period == 2 ? later % 2 * count : 0));
            rooms[k] = vv_number_int(out, size - 1 - phase_of(step, pace->counter, first + later, size));
        }
        VvRef early = load_items(step, use, start, count);
        VvRef late = load_items(step, use, first + group - 1, count);
        if (pace->period == 2) {
            value.registers[r] = vv_shuffle(out, early, late, lanes, value.lanes);
            continue;
        }
        VvRef counter = vv_write_node(&step->w, pace->counter);
        VvRef phase = vv_splat(out, type, vv_number_with(out, VV_INT_AND, counter, size - 1));
        VvRef is_late = vv_number2(out, VV_VEC_INT_GT, phase, build(out, type, rooms));
        early = vv_shuffle(out, early, early, lanes, value.lanes);
        late = vv_shuffle(out, late, late, lanes, value.lanes);
        value.registers[r] =
            vv_number_typed(out, VV_VEC_SELECT, vv_type_of(step, early), is_late, late, early);
    }
}

bool vv_compares_phases(VvPlan *plan, VvRef node) {
    const VvMemoryUse *use = vv_node(&plan->body, node)->use;
    return use ? !use->pace->repeats && use->pace->period > 2
               : vv_body_op(&plan->body, node)->opcode == VV_INT_MOD;
}

VvPackValue vv_write_by_phase(VvStep *step, const VvPack *pack, uint32_t copy) {
    const VvMemoryUse *use = vv_node(&step->w.plan->body, pack->members[0])->use;
    // No store of the step reaches a key, but the numbering does not know that.
    if (use && use->pace->repeats && copy > 0 && step->factor % use->pace->period == 0)
        return vv_lanes_of(step, pack, 0, pack->recipe.width);
    VvPackValue value = vv_new_value(step, 1, pack->recipe.width);
    if (!use)
        write_cycle(step, pack->members[0], copy, value);
    else
        (use->pace->repeats ? write_repeats : write_runs)(step, use, copy, value);
    return value;
}

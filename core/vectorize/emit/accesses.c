// The loads, stores and page checks of a step. Offsets count from an array's address in the first iteration.
#include "vectorize/emit/active.h"

#include <assert.h>

// Scalar loads are cheaper than more loads and shuffles than this for one register, and than reading over
// four times the bytes that are wanted.
enum { MOST_CHUNKS = 8, WIDEST_GAP = 4 };

typedef struct StepAddress {
    VvRef base;
    VvRef index;
    int64_t scale;
} StepAddress;

// What does not move goes into the base, where it can be hoisted, and what moves is shared between arrays.
static StepAddress address_of(VvStep *step, const VvArray *array) {
    VvBody *body = &step->w.plan->body;
    VvNumbering *out = &step->w.out;
    const VvLinear *form = &vv_node(body, array->address)->form;
    // The scale is the largest item size that divides all that moves.
    StepAddress address = {VV_NONE, VV_NONE, 8};
    for (uint32_t k = 0; k < form->count; k++)
        while (vv_node(body, form->atoms[k])->step != 0 && form->factors[k] % address.scale != 0)
            address.scale /= 2;
    for (uint32_t k = 0; k < form->count; k++) {
        VvRef atom = vv_write_node(&step->w, form->atoms[k]);
        if (vv_node(body, form->atoms[k])->step == 0)
            address.base = vv_number_sum(out, address.base, vv_number_times(out, atom, form->factors[k]));
        else
            address.index = vv_number_sum(out, address.index,
                                          vv_number_times(out, atom, form->factors[k] / address.scale));
    }
    if (address.base == VV_NONE && address.index != VV_NONE)
        address = (StepAddress){vv_number_times(out, address.index, address.scale), VV_NONE, 1};
    if (address.base == VV_NONE)
        address.base = vv_number_int(out, form->constant);
    else if (form->constant != 0)
        address.base = vv_number_plus(out, address.base, form->constant);
    if (address.index == VV_NONE)
        address.index = vv_number_int(out, 0);
    return address;
}

static VvRef byte_index(VvNumbering *out, StepAddress address, int64_t offset) {
    int64_t known = 0;
    bool is_zero = vv_known_const(out->b.trace, address.index, &known) && known == 0;
    return vv_number_plus(out, is_zero ? address.index : vv_number_times(out, address.index, address.scale),
                          offset);
}

// Whether that iteration makes the access; VV_NONE if all do.
static VvRef condition_of(VvStep *step, const VvMemoryUse *use, uint32_t iteration) {
    return use->when == VV_ALWAYS ? VV_NONE : vv_value_in_iteration(step, use->when, iteration);
}

// `mask` is a vector, a scalar for all lanes, or VV_NONE.
static VvRef load_vector(VvStep *step, const VvMemoryUse *use, StepAddress address, int64_t offset,
                         uint32_t lanes, VvRef mask) {
    bool is_float = vv_is_float_node(&step->w.plan->body, use->node);
    VvOpcode whole = is_float ? VV_VEC_LOAD_F : VV_VEC_LOAD_I;
    const VvDescr *integers = vv_array_descr(use->is_signed ? 'S' : 'U', use->bytes);
    VvRef args[] = {address.base, address.index, mask};
    return vv_number(&step->w.out, &(VvOp){.opcode = mask == VV_NONE ? whole : VV_VEC_MASKED_LOAD,
                                           .type = vv_vector_type(is_float ? VV_KIND_FLOAT : VV_KIND_INT,
                                                                  use->bytes, lanes),
                                           .arg_count = vv_count_given(args),
                                           .args = args,
                                           .imm = {address.scale, offset},
                                           .descr = is_float ? vv_array_descr('F', use->bytes) : integers});
}

// The same, for the items that the step's active iterations reach.
static VvRef load_items(VvStep *step, const VvMemoryUse *use, StepAddress address, int64_t offset,
                        uint32_t lanes, VvRef mask) {
    return load_vector(step, use, address, offset, lanes, vv_mask_for_items(step, use, offset, lanes, mask));
}

static VvRef load_scalar(VvStep *step, const VvMemoryUse *use, StepAddress address, int64_t offset,
                         VvRef condition) {
    bool is_float = vv_is_float_node(&step->w.plan->body, use->node);
    if (condition != VV_NONE) {
        VvRef item = vv_unpack(&step->w.out, load_vector(step, use, address, offset, 1, condition), 0,
                               is_float ? VV_FLOAT : VV_INT);
        return use->is_signed ? vv_number_extend(&step->w.out, item, use->bytes, true) : item;
    }
    VvRef args[] = {address.base, address.index};
    int64_t size = use->is_signed && !is_float ? -(int64_t)use->bytes : use->bytes;
    return vv_number(&step->w.out, &(VvOp){.opcode = is_float ? VV_GC_LOAD_INDEXED_F : VV_GC_LOAD_INDEXED_I,
                                           .type = is_float ? VV_FLOAT : VV_INT,
                                           .arg_count = 2,
                                           .args = args,
                                           .imm = {address.scale, offset, size}});
}

VvRef vv_write_scalar_load(VvStep *step, const VvMemoryUse *use, uint32_t iteration) {
    VvOp op = *vv_body_op(&step->w.plan->body, use->node);
    VvRef condition = condition_of(step, use, iteration);
    if (vv_is_strided(use))
        return load_scalar(step, use, address_of(step, use->array),
                           use->offset + use->array->stride * iteration, condition);
    VvRef base = vv_value_in_iteration(step, op.args[0], iteration);
    if (use->array)
        return load_scalar(step, use, (StepAddress){base, vv_number_int(&step->w.out, 0), 1}, 0, condition);
    op.args = &base;
    return use->region == VV_REGION_TICKER ? vv_append(step->w.out.b, op) : vv_number(&step->w.out, &op);
}

VvRef vv_write_later_load(VvStep *step, const VvMemoryUse *use, VvRef iterations) {
    VvNumbering *out = &step->w.out;
    StepAddress address = address_of(step, use->array);
    if (use->array->stride % address.scale != 0)
        address = (StepAddress){address.base, byte_index(out, address, 0), 1};
    address.index = vv_number_sum(out, address.index,
                                  vv_number_times(out, iterations, use->array->stride / address.scale));
    return load_scalar(step, use, address, use->offset, VV_NONE);
}

VvRef vv_write_items(VvStep *step, const VvMemoryUse *use, uint32_t iteration, uint32_t count) {
    return load_vector(step, use, address_of(step, use->array), use->offset + use->array->stride * iteration,
                       count, VV_NONE);
}

// The lanes that one register is to hold, and the bytes that may be read to get them.
typedef struct Fetch {
    const VvMemoryUse *use;
    StepAddress address;
    VvRef condition;    // a scalar, or VV_NONE
    VvRange readable;   // low inclusive, high exclusive
    bool is_shared_out; // each block takes its lanes from its own share of what is readable
    uint32_t count;
    int64_t offsets[VV_MAX_VECTOR_BYTES];
} Fetch;

static VvRef fetch_bytes(VvStep *step, const Fetch *fetch, int64_t offset, uint32_t bytes) {
    assert(fetch->use->bytes != 0);
    return load_items(step, fetch->use, fetch->address, offset, bytes / fetch->use->bytes, fetch->condition);
}

static VvRange offsets_between(const Fetch *fetch, uint32_t first, uint32_t end) {
    VvRange range = VV_NO_VALUE;
    for (uint32_t k = first; k < end; k++)
        range = vv_range_union(range, (VvRange){fetch->offsets[k], fetch->offsets[k]});
    return range;
}

// Loads start where an iteration's span does, so that the packs of one span share them.
static int64_t span_start(const Fetch *fetch, int64_t offset) {
    int64_t stride = (int64_t)vv_magnitude(fetch->use->array->stride);
    assert(stride != 0);
    return offset - (offset - fetch->readable.low) % stride;
}

static int64_t kept_readable(const Fetch *fetch, int64_t offset, uint32_t bytes) {
    return VV_MIN(offset, fetch->readable.high - bytes);
}

// Unless it `may_cross`, no item of under four bytes leaves its block, which would take several shuffles.
static VvRef fetch_by_one_load(VvStep *step, const Fetch *fetch, bool may_cross) {
    uint32_t size = fetch->use->bytes;
    uint32_t bytes = fetch->count * size;
    VvRange wanted = offsets_between(fetch, 0, fetch->count);
    if (wanted.high - wanted.low + size > bytes || fetch->readable.high - fetch->readable.low < bytes)
        return VV_NONE;
    int64_t start = span_start(fetch, wanted.low);
    start = kept_readable(fetch, wanted.high + size <= start + bytes ? start : wanted.low, bytes);
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    uint32_t in_block = vv_block_lanes(step, size);
    for (uint32_t k = 0; k < fetch->count; k++) {
        lanes[k] = (int8_t)((fetch->offsets[k] - start) / size);
        if (!may_cross && size < 4 && ((uint32_t)lanes[k] ^ k) >= in_block)
            return VV_NONE;
    }
    VvRef loaded = fetch_bytes(step, fetch, start, bytes);
    return vv_shuffle(&step->w.out, loaded, loaded, lanes, fetch->count);
}

// One load of `bytes` for each block, `shift` bytes after its start, all joined.
static VvRef load_blocks(VvStep *step, const Fetch *fetch, const int64_t *starts, uint32_t blocks,
                         int64_t shift, uint32_t bytes) {
    if (blocks == 1)
        return fetch_bytes(step, fetch, starts[0] + shift, bytes);
    VvRef low = load_blocks(step, fetch, starts, blocks / 2, shift, bytes);
    VvRef high = load_blocks(step, fetch, starts + blocks / 2, blocks / 2, shift, bytes);
    return vv_side_by_side(&step->w.out, low, high);
}

/* One half of every fourth item, from two chunks, and after it the same half of a neighbouring item. That is
 * the next if `is_second` is 0, and else the one before, which then comes first. */
static VvRef halves_of_two_items(VvStep *step, const VvLaneSource *sources, uint32_t count, int is_second) {
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < count; k++) {
        const VvLaneSource *source = &sources[k % (count / 2)];
        int lane = VV_MIN((int)source->lane - is_second + (k >= count / 2), (int)count - 1);
        lanes[k] = (int8_t)(source->vector == sources[0].vector ? lane : lane + (int)count);
    }
    return vv_shuffle(&step->w.out, sources[0].vector, sources[count / 4].vector, lanes, count);
}

// The transposition takes only two rounds where any shuffle will do.
static VvRef transpose_freely(VvStep *step, const VvLaneSource *sources, uint32_t count, int is_second) {
    VvRef halves[] = {halves_of_two_items(step, sources, count, is_second),
                      halves_of_two_items(step, sources + count / 2, count, is_second)};
    VvLaneSource joined[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < count; k++)
        joined[k] = (VvLaneSource){halves[k >= count / 2], (uint32_t)is_second * count / 2 + k % (count / 2)};
    return vv_gather_lanes(&step->w.out, joined, count);
}

/* Every fourth item of four chunks, by a transposition whose first two rounds the other items share. Each
 * chunk gives one quarter of each block. VV_NONE for any other pattern. */
static VvRef transpose(VvStep *step, const Fetch *fetch, const VvLaneSource *sources) {
    uint32_t size = fetch->use->bytes;
    uint32_t in_block = vv_block_lanes(step, size);
    uint32_t quarter = in_block / 4;
    if (quarter == 0 || fetch->count < in_block || fetch->use->array->stride != 4 * (int64_t)size)
        return VV_NONE;
    for (uint32_t k = 0; k < fetch->count; k++)
        if (fetch->offsets[k] != fetch->offsets[0] + 4 * (int64_t)size * k ||
            sources[k].vector != sources[k % in_block / quarter * quarter].vector)
            return VV_NONE;
    int item = (int)((fetch->offsets[0] - span_start(fetch, fetch->offsets[0])) / size);
    if (vv_shuffles_freely(step->w.plan->body.target, size))
        return transpose_freely(step, sources, fetch->count, item % 2);
    VvRef rows[4];
    for (uint32_t row = 0; row < 4; row++) {
        int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < fetch->count; k++) {
            int first = (int)(k - k % in_block);
            int lane = (int)sources[k - k % in_block + row * quarter + k % quarter].lane - item +
                       (int)(k % in_block / quarter);
            // The last chunk lacks the items that the loop does not read.
            lanes[k] = (int8_t)VV_MIN(lane, first + (int)in_block - 1);
        }
        VvRef chunk = sources[(size_t)row * quarter].vector;
        rows[row] = vv_shuffle(&step->w.out, chunk, chunk, lanes, fetch->count);
    }
    VvRef first = vv_zip(step, rows[0], rows[1], quarter, item >= 2);
    return vv_zip(step, first, vv_zip(step, rows[2], rows[3], quarter, item >= 2), 2 * quarter, item % 2);
}

// Each block of the register gets its own run of loads, the chunks, so that no shuffle has to cross blocks.
static VvRef fetch_by_chunks(VvStep *step, const Fetch *fetch) {
    uint32_t size = fetch->use->bytes;
    uint32_t block_bytes = step->w.plan->body.target->block_bytes;
    uint32_t blocks = VV_MAX(1, fetch->count * size / block_bytes);
    uint32_t chunk = block_bytes;
    while (chunk > fetch->readable.high - fetch->readable.low)
        chunk /= 2;
    if (chunk < 2 * size || (blocks > 1 && chunk < block_bytes))
        return VV_NONE;
    uint32_t in_block = fetch->count / blocks;
    int64_t share = fetch->use->array->stride * (step->factor / blocks);
    int64_t starts[VV_MAX_PARTS] = {0};
    VvRange all = VV_NO_VALUE; // of the starts
    for (uint32_t block = 0; block < blocks; block++) {
        VvRange wanted = offsets_between(fetch, block * in_block, (block + 1) * in_block);
        starts[block] =
            fetch->is_shared_out ? fetch->readable.low + block * share : span_start(fetch, wanted.low);
        all = vv_range_union(all, (VvRange){starts[block], starts[block]});
        if (wanted.high - starts[block] >= (int64_t)MOST_CHUNKS * chunk)
            return VV_NONE;
    }
    VvRef chunks[MOST_CHUNKS] = {0}; // plus one
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < fetch->count; k++) {
        uint32_t block = k / in_block;
        int64_t number = (fetch->offsets[k] - starts[block]) / chunk;
        // All blocks step back together from the end of what is readable, so that one pattern serves them
        // all.
        int64_t shift = kept_readable(fetch, all.high + number * chunk, chunk) - all.high;
        int64_t at = fetch->offsets[k] - starts[block] - shift;
        if (all.low + shift < fetch->readable.low || at + size > chunk)
            return VV_NONE;
        if (!chunks[number])
            chunks[number] = 1 + load_blocks(step, fetch, starts, blocks, shift, chunk);
        sources[k] = (VvLaneSource){chunks[number] - 1, block * in_block + (uint32_t)at / size};
    }
    VvRef transposed = transpose(step, fetch, sources);
    return transposed != VV_NONE ? transposed : vv_gather_lanes(&step->w.out, sources, fetch->count);
}

// Every second item: two whole loads and a shuffle within the blocks, which leaves runs of half a block. Each
// block of each load must hold the next run of the wanted lanes.
static VvRef fetch_by_two_loads(VvStep *step, const Fetch *fetch) {
    uint32_t size = fetch->use->bytes;
    uint32_t bytes = fetch->count * size;
    uint32_t block_bytes = step->w.plan->body.target->block_bytes;
    uint32_t in_load = fetch->count / 2;
    bool has_blocks = vv_has_blocks(step, (VvPackValue){.lanes = fetch->count, .width = size});
    if (in_load == 0 || !has_blocks || fetch->readable.high - fetch->readable.low < bytes)
        return VV_NONE;
    uint32_t run = block_bytes / size / 2;
    int64_t starts[] = {kept_readable(fetch, span_start(fetch, fetch->offsets[0]), bytes),
                        kept_readable(fetch, span_start(fetch, fetch->offsets[in_load]), bytes)};
    int8_t lanes[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < fetch->count; k++) {
        uint32_t load = k / in_load;
        uint32_t block = k % in_load / run;
        int64_t at = fetch->offsets[k] - starts[load];
        if (at < 0 || at / block_bytes != block)
            return VV_NONE;
        lanes[(2 * block + load) * run + k % run] = (int8_t)(load * fetch->count + at / size);
    }
    VvRef first = fetch_bytes(step, fetch, starts[0], bytes);
    VvRef second = fetch_bytes(step, fetch, starts[1], bytes);
    return vv_shuffle(&step->w.out, first, second, lanes, fetch->count);
}

// VV_NONE if no way suits. Sets *run if the lanes are not in order.
static VvRef fetch_densely(VvStep *step, const Fetch *fetch, uint32_t *run) {
    if (fetch->is_shared_out)
        return fetch_by_chunks(step, fetch);
    VvRef loaded = fetch_by_one_load(step, fetch, false);
    if (loaded != VV_NONE)
        return loaded;
    loaded = fetch_by_two_loads(step, fetch);
    if (loaded != VV_NONE) {
        *run = vv_block_lanes(step, fetch->use->bytes) / 2;
        return loaded;
    }
    loaded = fetch_by_chunks(step, fetch);
    return loaded != VV_NONE ? loaded : fetch_by_one_load(step, fetch, true);
}

static VvRef fetch_by_scalars(VvStep *step, const Fetch *fetch) {
    VvRef scalars[VV_MAX_VECTOR_BYTES] = {0};
    for (uint32_t k = 0; k < fetch->count; k++)
        scalars[k] = load_scalar(step, fetch->use, fetch->address, fetch->offsets[k],
                                 vv_mask_for_items(step, fetch->use, fetch->offsets[k], 1, fetch->condition));
    VvType type = vv_vector_type(vv_type_of(step, scalars[0]).kind, fetch->use->bytes, fetch->count);
    return vv_number(&step->w.out, &(VvOp){VV_VEC_BUILD, type, .arg_count = type.lanes, .args = scalars});
}

// Register `r` of a copy's items as they lie in memory, from the lanes of a value with one member for each
// item of an iteration.
static VvRef in_memory_order(VvStep *step, VvPackValue value, uint32_t r, int64_t stride) {
    uint32_t members = value.count * value.lanes / step->factor;
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < value.lanes; k++) {
        uint32_t item = r * value.lanes + k;
        uint32_t row = item / members;
        sources[k] = vv_lane_of(step, value, stride > 0 ? row : step->factor - 1 - row, item % members);
    }
    return vv_gather_lanes(&step->w.out, sources, value.lanes);
}

// The same for the stores of a group that leaves gaps, in a register of `lanes`. A gap repeats its neighbour.
static VvRef with_gaps(VvStep *step, const VvMemoryUse *use, VvPackValue value, uint32_t r, uint32_t lanes) {
    VvLaneSource sources[VV_MAX_VECTOR_BYTES] = {{0}};
    for (uint32_t k = 0; k < lanes; k++) {
        uint32_t row = (r * lanes + k) / vv_items_in_stride(use);
        uint32_t member = VV_MIN((r * lanes + k) % vv_items_in_stride(use), use->group_size - 1);
        sources[k] = vv_lane_of(step, value, use->array->stride > 0 ? row : step->factor - 1 - row, member);
    }
    return vv_gather_lanes(&step->w.out, sources, lanes);
}

static int64_t lowest_offset(const VvStep *step, const VvMemoryUse *use, uint32_t copy) {
    int64_t stride = use->array->stride;
    return use->offset + stride * ((int64_t)copy * step->factor + (stride > 0 ? 0 : step->factor - 1));
}

// The items are adjacent, so their order in memory is that of the lanes or its reverse, and is its own
// inverse.
static VvPackValue load_masked(VvStep *step, const VvPack *pack, const VvMemoryUse *use, uint32_t copy) {
    VvPackValue mask = vv_true_mask_of(step, pack->operands[0], copy, use->bytes);
    VvPackValue items = vv_new_value(step, 1, use->bytes);
    for (uint32_t r = 0; r < items.count; r++)
        items.registers[r] =
            load_items(step, use, address_of(step, use->array),
                       lowest_offset(step, use, copy) + (int64_t)r * items.lanes * use->bytes, items.lanes,
                       in_memory_order(step, mask, r, use->array->stride));
    VvPackValue value = vv_new_value(step, 1, use->bytes);
    for (uint32_t r = 0; r < value.count; r++)
        value.registers[r] = in_memory_order(step, items, r, use->array->stride);
    return value;
}

/* With an odd number of members, blocks end in the middle of an iteration. Unless the items lie as they are
 * wanted, each block then gets its own share of the iterations, and its registers share their loads. */
static bool suits_shares(VvStep *step, const VvPack *pack, VvPackValue value, int64_t stride) {
    enum { WIDEST_SHARE = 4 }; // in blocks
    VvBody *body = &step->w.plan->body;
    int64_t first = vv_node(body, pack->members[0])->use->offset;
    bool is_as_wanted = stride == (int64_t)pack->size * value.width;
    for (uint32_t k = 1; k < pack->size; k++)
        is_as_wanted &= vv_node(body, pack->members[k])->use->offset == first + (int64_t)k * value.width;
    return !is_as_wanted && pack->size > 1 && pack->size % 2 && value.width < 4 &&
           vv_has_blocks(step, value) && !step->w.plan->is_descending && stride > 0 &&
           stride * step->factor <= WIDEST_SHARE * (int64_t)vv_vector_bytes(body->target);
}

VvPackValue vv_write_loads(VvStep *step, const VvPack *pack, uint32_t copy) {
    VvBody *body = &step->w.plan->body;
    const VvMemoryUse *use = vv_node(body, pack->members[0])->use;
    if (pack->recipe.operand_count)
        return load_masked(step, pack, use, copy);
    int64_t stride = use->array->stride;
    int64_t first = (int64_t)copy * step->factor;
    VvPackValue value = vv_new_value(step, pack->size, pack->recipe.width);
    VvRange span = step->w.plan->spans[use->node]->bytes;
    Fetch fetch = {.use = use,
                   .address = address_of(step, use->array),
                   .condition = condition_of(step, use, 0),
                   .count = value.lanes};
    fetch.readable = vv_swept(span, stride, first, first + step->factor - 1);
    bool is_dense =
        stride % use->bytes == 0 && vv_magnitude(stride) <= WIDEST_GAP * (uint64_t)(span.high - span.low);
    fetch.is_shared_out = is_dense && suits_shares(step, pack, value, stride);
    VvPackValue wanted =
        vv_with_run(step, value, fetch.is_shared_out ? value.count * vv_block_lanes(step, value.width) : 0);
    for (uint32_t r = 0; r < value.count; r++) {
        for (uint32_t k = 0; k < value.lanes; k++) {
            uint32_t lane = vv_lane_number(step, wanted, r, k);
            fetch.offsets[k] = vv_node(body, pack->members[lane % pack->size])->use->offset +
                               stride * (first + vv_iteration_at(step, lane, pack->size));
        }
        uint32_t run = 0;
        VvRef loaded = pack->size == 1 ? vv_write_from_neighbour(step, use, (uint32_t)first + r * value.lanes,
                                                                 value.lanes)
                                       : VV_NONE;
        loaded = loaded == VV_NONE && is_dense ? fetch_densely(step, &fetch, &run) : loaded;
        loaded = loaded == VV_NONE ? fetch_by_scalars(step, &fetch) : loaded;
        // The first register sets the order for all.
        value.run = r == 0 ? run : value.run;
        value.registers[r] =
            vv_reorder(step, (VvPackValue){&loaded, 1, value.lanes, value.width, run}, value.run)
                .registers[0];
    }
    return wanted.run ? wanted : value;
}

static void store_scalar(VvStep *step, const VvMemoryUse *use, int64_t offset, VvRef value) {
    StepAddress address = address_of(step, use->array);
    VvRef args[] = {address.base, byte_index(&step->w.out, address, offset), value};
    const VvDescr *descr =
        vv_array_descr(vv_type_of(step, value).kind == VV_KIND_FLOAT ? 'F' : 'S', use->bytes);
    vv_number_store(&step->w.out, &(VvOp){VV_RAW_STORE, .arg_count = 3, .args = args, .descr = descr});
}

static void store_vector(VvStep *step, StepAddress address, int64_t offset, VvRef vector, VvRef mask) {
    VvType type = vv_type_of(step, vector);
    VvOp op = {VV_VEC_STORE, .arg_count = 3, .args = (VvRef[]){address.base, address.index, vector},
               .imm = {address.scale, offset},
               .descr = vv_array_descr(type.kind == VV_KIND_FLOAT ? 'F' : 'S', type.lane_bytes)};
    VvRef masked[] = {address.base, address.index, mask, vector};
    if (mask != VV_NONE)
        op = (VvOp){VV_VEC_MASKED_STORE, .arg_count = 4, .args = masked, .imm = {address.scale, offset},
                    .descr = op.descr};
    vv_number_store(&step->w.out, &op);
}

static bool is_concatenation(const VvStep *step, const VvOp *op) {
    bool joins = op->opcode == VV_VEC_SHUFFLE && op->type.lanes == 2 * vv_type_of(step, op->args[0]).lanes;
    for (int k = 0; k < op->type.lanes && joins; k++)
        joins = op->lanes[k] == k;
    return joins;
}

// Whether the value is made anyway, as for the check of a conversion, which comes right after it.
static bool is_read_soon(const VvTrace *trace, VvRef ref) {
    enum { WINDOW = 4 };
    for (VvRef at = ref + 1; at < trace->ops.count && at - ref <= WINDOW; at++)
        for (uint32_t k = 0; k < vv_op(trace, at)->arg_count; k++)
            if (vv_op(trace, at)->args[k] == ref)
                return true;
    return false;
}

// Whether a narrower step or scalar code may soon load one of its items, and would wait for a store so wide.
static bool stalls_successor(const VvStep *step, const VvMemoryUse *use, VvRef vector) {
    VvBody *body = &step->w.plan->body;
    if (step->interleave > 1 ||
        vv_type_bytes(vv_type_of(step, vector)) <= body->target->core.widest_forwarding)
        return false;
    VV_FOR_EACH (other, use->array->uses)
        if (vv_node(body, (*other)->node)->carry_distance)
            return true;
    return false;
}

static void store_group(VvStep *step, const VvMemoryUse *use, uint32_t copy) {
    const VvLanes *lanes = &step->w.plan->lanes[use->node];
    VvPackValue value = vv_lanes_of(step, lanes->stored, copy, use->bytes);
    VvPackValue mask =
        lanes->stored_when ? vv_true_mask_of(step, lanes->stored_when, copy, use->bytes) : (VvPackValue){0};
    StepAddress address = address_of(step, use->array);
    int64_t stride = use->array->stride;
    for (uint32_t r = 0; r < value.count; r++) {
        VvRef vector = in_memory_order(step, value, r, stride);
        VvRef active = mask.registers ? in_memory_order(step, mask, r, stride) : VV_NONE;
        int64_t offset = lowest_offset(step, use, copy) + (int64_t)r * value.lanes * use->bytes;
        active = vv_mask_for_items(step, use, offset, value.lanes, active);
        const VvOp *op = vv_op(step->w.out.b.trace, vector);
        if (active == VV_NONE && is_concatenation(step, op) && !is_read_soon(step->w.out.b.trace, vector)) {
            // Two stores are cheaper than the shuffle that would join their values.
            VvRef low = op->args[0];
            vector = op->args[1];
            store_vector(step, address, offset, low, VV_NONE);
            offset += vv_type_bytes(vv_type_of(step, low));
        } else if (active == VV_NONE && stalls_successor(step, use, vector)) {
            uint32_t half = value.lanes / 2;
            store_vector(step, address, offset, vv_take_lanes(&step->w.out, vector, 0, half), VV_NONE);
            vector = vv_take_lanes(&step->w.out, vector, half, half);
            offset += (int64_t)half * use->bytes;
        }
        store_vector(step, address, offset, vector, active);
    }
}

static void store_between_gaps(VvStep *step, const VvMemoryUse *use, uint32_t copy) {
    VvNumbering *out = &step->w.out;
    const VvLanes *lanes = &step->w.plan->lanes[use->node];
    VvPackValue value = vv_lanes_of(step, lanes->stored, copy, use->bytes);
    VvPackValue mask =
        lanes->stored_when ? vv_true_mask_of(step, lanes->stored_when, copy, use->bytes) : (VvPackValue){0};
    VvPackValue shape = vv_new_value(step, vv_items_in_stride(use), use->bytes);
    for (uint32_t r = 0; r < shape.count; r++) {
        int64_t is_stored[VV_MAX_VECTOR_BYTES] = {0};
        for (uint32_t k = 0; k < shape.lanes; k++)
            is_stored[k] = (r * shape.lanes + k) % vv_items_in_stride(use) < use->group_size ? -1 : 0;
        VvRef active =
            vv_constant_lanes(out, vv_vector_type(VV_KIND_INT, use->bytes, shape.lanes), is_stored);
        if (mask.registers)
            active = vv_number2(out, VV_VEC_INT_AND, with_gaps(step, use, mask, r, shape.lanes), active);
        int64_t offset = lowest_offset(step, use, copy) + (int64_t)r * shape.lanes * use->bytes;
        store_vector(step, address_of(step, use->array), offset, with_gaps(step, use, value, r, shape.lanes),
                     vv_mask_for_items(step, use, offset, shape.lanes, active));
    }
}

static void store_item(VvStep *step, const VvMemoryUse *use, uint32_t iteration) {
    int64_t offset = use->offset + use->array->stride * iteration;
    VvRef value = vv_value_in_iteration(step, use->value, iteration);
    if (use->when == VV_ALWAYS) {
        store_scalar(step, use, offset, value);
        return;
    }
    VvKind kind = vv_type_of(step, value).kind == VV_KIND_FLOAT ? VV_KIND_FLOAT : VV_KIND_INT;
    VvRef lane = vv_splat(&step->w.out, vv_vector_type(kind, use->bytes, 1), value);
    VvRef condition = condition_of(step, use, iteration);
    store_vector(step, address_of(step, use->array), offset, lane, condition);
}

void vv_write_stores(VvStep *step, const VvMemoryUse *use, uint32_t copy) {
    if (use->group) {
        (use->group_size < vv_items_in_stride(use) ? store_between_gaps : store_group)(step, use, copy);
        return;
    }
    // The gaps between these items are not ours to write.
    for (uint32_t iteration = copy * step->factor; iteration < (copy + 1) * step->factor; iteration++)
        store_item(step, use, iteration);
}

void vv_write_fixed_store(VvStep *step, const VvMemoryUse *use) {
    VvRef value = vv_last_of(step, use->value);
    if (use->region == VV_REGION_PLAIN) {
        store_scalar(step, use, use->offset, value);
        return;
    }
    VvOp op = *vv_body_op(&step->w.plan->body, use->node);
    VvRef args[] = {vv_write_node(&step->w, op.args[0]), value};
    op.args = args;
    vv_number_store(&step->w.out, &op);
}

// The source reaches the first iteration's items, so everything on their page is readable.
void vv_write_page_check(VvStep *step, const VvArray *array, const VvLoadSpan *span) {
    VvNumbering *out = &step->w.out;
    VvRange bytes =
        vv_swept(span->bytes, array->stride, 0, step->is_masked ? 0 : vv_step_iterations(step) - 1);
    StepAddress address = address_of(step, array);
    VvRef start = vv_number_plus(out, vv_number2(out, VV_INT_ADD, address.base, byte_index(out, address, 0)),
                                 bytes.low);
    VvRef more = step->is_masked
                     ? vv_number_times(out, vv_write_further(step), (int64_t)vv_magnitude(array->stride))
                     : VV_NONE;
    if (more != VV_NONE && array->stride < 0)
        start = vv_number2(out, VV_INT_SUB, start, more);
    VvRef in_page = vv_number_with(out, VV_INT_AND, start, VV_PAGE_BYTES - 1);
    VvRef room = vv_number_int(out, VV_PAGE_BYTES - (bytes.high - bytes.low));
    room = more == VV_NONE ? room : vv_number2(out, VV_INT_SUB, room, more);
    VvShortfall shortfall = {VV_SHORT_OF_A_PAGE, .stride = array->stride,
                             .bytes = span->bytes.high - span->bytes.low};
    vv_add_check(step, VV_GUARD_TRUE, vv_number2(out, VV_UINT_LE, in_page, room), shortfall, in_page,
                 step->on_page_end);
}

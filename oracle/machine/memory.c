/* The code's loads and stores. An address is in the frame, an argument, the code itself, or the trace's
 * memory.
 *
 * A lane under a mask is an access that happens only `when` a condition holds, and so is each side of an
 * address that `cmov` chose between the frame and another place. Neither forks the path. NULL is always. */
#include "oracle/machine/state.h"

void vv_add_write(VvTerms *terms, const VvWrite **list, int64_t offset, uint64_t size, const VvByte *bytes) {
    VvWrite *write = VV_TERMS_NEW(terms, VvWrite, 1);
    *write = (VvWrite){offset, size, bytes ? vv_arena_copy(terms->arena, bytes, size, sizeof *bytes) : NULL,
                       *list};
    *list = write;
}

void vv_read_writes(VvTerms *terms, const VvWrite *list, int64_t offset, uint32_t size, VvByte *out) {
    VvByteSet missing = vv_word_low_mask(size);
    memset(out, 0, size * sizeof *out);
    for (; list && missing; list = list->earlier) {
        vv_terms_tick(terms, 1);
        if (list->offset >= offset + size || list->offset + (int64_t)list->size <= offset)
            continue;
        for (uint32_t k = 0; k < size; k++) {
            uint64_t at = (uint64_t)(offset + k - list->offset);
            if (at >= list->size || !(missing >> k & 1))
                continue;
            missing ^= UINT64_C(1) << k;
            if (list->bytes)
                out[k] = list->bytes[at];
        }
    }
    // What was lost or never written has one unknown for each word.
    VvTerm *unknown = NULL;
    for (uint32_t k = 0; k < size; k++) {
        unknown = k % 8 ? unknown : NULL;
        if (!out[k].term) {
            unknown = unknown ? unknown : vv_sym_unknown(terms, 64);
            out[k] = (VvByte){unknown, k % 8};
        }
    }
}

int64_t vv_stack_height(const VvCodePath *path) {
    const VvCodeProof *proof = path->proof;
    VvTraceAccess top = vv_place_at(proof->terms, path->machine.gprs[VV_RSP], 0);
    int64_t height = (int64_t)top.offset;
    if (top.base != proof->at_entry[VV_RSP] || height > 0 || height < -proof->frame_bytes - VV_PAGE_BYTES)
        vv_fail_at(path, NULL, "rsp leaves the frame");
    return height;
}

// The code starts at a multiple of 64, and the return address lies 8 bytes above a multiple of 16.
static VvTraceAccess locate(const VvCodePath *path, VvMemoryAccess access) {
    const VvCodeProof *proof = path->proof;
    VvTraceAccess place = vv_place_at(proof->terms, access.address, access.size);
    bool on_stack = place.base == proof->at_entry[VV_RSP];
    bool is_aligned = on_stack
                          ? access.alignment <= VV_XMM_BYTES && (place.offset + 8) % access.alignment == 0
                          : place.base == proof->code_address && place.offset % access.alignment == 0;
    if (access.alignment > 1 && !is_aligned) {
        VvTerm *rest =
            vv_sym_wrap(proof->terms, access.address, (uint32_t)__builtin_ctz(access.alignment), false);
        vv_fail_at(path, vv_sym_is_nonzero(proof->terms, rest), "the address may not be aligned to %u bytes",
                   access.alignment);
    }
    int64_t offset = (int64_t)place.offset;
    if (on_stack && (offset < vv_stack_height(path) || offset > -(int64_t)place.size))
        vv_fail_at(path, NULL, "the access is not between rsp and the return address");
    return place;
}

static void check_within(const VvCodePath *path, const VvTraceAccess *place, uint64_t size,
                         const char *name) {
    if (place->offset > size || size - place->offset < place->size)
        vv_fail_at(path, NULL, "the access goes beyond %s", name);
}

void vv_reach(VvCodePath *path, const VvTraceAccess *access) {
    while (path->passed < access->tests) {
        VvTerm *passes = path->proof->effects.tests.items[path->passed].passes;
        if (path->has_failed || !vv_settle_test(path))
            vv_fail_at(path, vv_sym_not(path->proof->terms, passes),
                       "the trace makes this access only after a guard that may have failed");
    }
}

bool vv_share_base(const VvCodePath *path, VvTraceAccess *place, const VvTraceAccess *model) {
    VvCodeProof *proof = path->proof;
    if (place->base == model->base)
        return true;
    const VvSamples *own = vv_samples_of(proof->terms, NULL, place->base);
    const VvSamples *other = vv_samples_of(proof->terms, NULL, model->base);
    uint64_t distance = own->values[0] - other->values[0];
    for (uint32_t k = 1; k < VV_SAMPLES; k++)
        if (own->values[k] - other->values[k] != distance)
            return false;
    if (place->offset + distance - model->offset >= model->size ||
        !vv_path_shows(path, place->base, vv_sym_affine(proof->terms, model->base, 1, distance), 64))
        return false;
    place->base = model->base;
    place->offset += distance;
    return true;
}

static bool read_ticker(VvCodePath *path, VvTraceAccess place, VvByte *out) {
    const VvTraceAccesses *reads = &path->proof->effects.ticker_reads;
    if (path->ticker_reads == reads->count)
        return false;
    const VvTraceAccess *read = &reads->items[path->ticker_reads];
    if (read->stores != path->stores || read->size != place.size || !vv_share_base(path, &place, read) ||
        place.offset != read->offset)
        return false;
    vv_reach(path, read);
    path->ticker_reads++;
    memcpy(out, read->bytes, place.size * sizeof *out);
    return true;
}

// Conditions.

static VvTerm *both(VvTerms *terms, VvTerm *when, VvTerm *condition) {
    return when ? vv_sym_and(terms, when, condition) : condition;
}

static VvCodePath assuming(const VvCodePath *path, VvTerm *when) {
    VvCodePath narrowed = *path;
    if (when)
        vv_assume(&narrowed, when);
    return narrowed;
}

// Whether the trace makes its access whenever the code makes one.
static bool happens(const VvCodePath *path, const VvTraceAccess *access, VvTerm *when) {
    if (!access->when || access->when == when)
        return true;
    VvCodePath narrowed = assuming(path, when);
    return vv_path_shows(&narrowed, access->when, vv_sym_constant(path->proof->terms, 1), 64);
}

// If the address is a choice that has the frame on one side, returns its condition, and the access of each
// side.
static VvTerm *split_choice(const VvCodePath *path, VvMemoryAccess access, VvMemoryAccess sides[2]) {
    VvTerms *terms = path->proof->terms;
    VvTraceAccess place = vv_place_at(terms, access.address, access.size);
    if (place.base->kind != VV_TERM_SELECT)
        return NULL;
    bool has_frame = false;
    for (uint32_t k = 0; k < 2; k++) {
        sides[k] = access;
        sides[k].address = vv_sym_affine(terms, place.base->args[1 + k], 1, place.offset);
        has_frame |= vv_place_at(terms, sides[k].address, 0).base == path->proof->at_entry[VV_RSP];
    }
    return has_frame ? vv_sym_is_nonzero(terms, place.base->args[0]) : NULL;
}

static VvMemoryAccess lane_at(VvTerms *terms, VvMemoryAccess access, uint32_t at) {
    return (VvMemoryAccess){vv_sym_affine(terms, access.address, 1, at), access.lane,
                            .alignment = access.alignment};
}

// Loads.

// A pointer that a masked load gave is a choice, which has been made wherever `load` happens under that mask.
static bool share_base_if_loaded(const VvCodePath *path, VvTraceAccess *place, const VvTraceAccess *load) {
    if (load->when && load->base->kind == VV_TERM_SELECT &&
        vv_sym_select(path->proof->terms, load->when, load->base, place->base) == place->base)
        place->base = load->base;
    return vv_share_base(path, place, load);
}

// A byte that the trace loads, here or under another spelling of its address.
static VvByte read_byte(VvCodePath *path, VvTraceAccess place, VvTerm *when) {
    const VvEffects *effects = &path->proof->effects;
    place.stores = path->stores;
    place.when = when;
    // Loads under other conditions may overlap this one, and each would cost a query.
    const VvTraceAccess *load = vv_find_sure_load(effects, place);
    if (!load || load->tests > path->passed)
        load = vv_find_load(effects, place);
    load = load && happens(path, load, when) ? load : NULL;
    for (uint32_t k = 0; (!load || load->tests > path->passed) && k < effects->loads.count; k++) {
        const VvTraceAccess *other = &effects->loads.items[k];
        VvTraceAccess moved = place;
        if (other->stores == path->stores && (!load || other < load) &&
            share_base_if_loaded(path, &moved, other) && moved.offset - other->offset < other->size &&
            happens(path, other, when)) {
            load = other;
            place = moved;
        }
    }
    if (!load)
        vv_fail_at(path, when, "it reads a byte that the trace does not read here");
    vv_reach(path, load);
    return load->bytes[place.offset - load->offset];
}

static void read_memory(VvCodePath *path, VvTraceAccess place, VvTerm *when, VvByte *out) {
    if (path->stored_bytes)
        vv_fail_at(path, NULL, "it reads in the middle of a store");
    if (when || !read_ticker(path, place, out))
        for (uint32_t k = 0; k < place.size; k++, place.offset++)
            out[k] = read_byte(path, place, when);
}

// `out` has the bytes if `when` holds.
static void load_when(VvCodePath *path, VvMemoryAccess access, VvTerm *when, VvByte *out) {
    const VvCodeProof *proof = path->proof;
    VvTerms *terms = proof->terms;
    if (when && vv_term_is_value(when, 0)) {
        vv_fill_bytes(terms, 0, access.size, out);
        return;
    }
    VvMemoryAccess sides[2];
    VvTerm *choice = split_choice(path, access, sides);
    if (choice) {
        VvByte other[VV_ZMM_BYTES];
        load_when(path, sides[0], both(terms, when, choice), out);
        load_when(path, sides[1], both(terms, when, vv_sym_not(terms, choice)), other);
        vv_select_bytes(terms, choice, out, other, access.size, out);
        return;
    }
    VvTraceAccess place = locate(path, access);
    if (place.base == proof->at_entry[VV_RSP]) {
        vv_read_writes(terms, path->stack, (int64_t)place.offset, place.size, out);
    } else if (place.base == proof->code_address) {
        check_within(path, &place, proof->code->size, "the code");
        for (uint32_t k = 0; k < place.size; k++)
            out[k] = vv_constant_byte(terms, proof->code->bytes[place.offset + k]);
    } else if (place.base == proof->at_entry[VV_RDI]) {
        check_within(path, &place, UINT64_C(8) * proof->input_count, "inputs");
        for (uint64_t at = place.offset; at < place.offset + place.size; at++)
            out[at - place.offset] = (VvByte){proof->input_words[at / 8], (uint32_t)(at % 8)};
    } else {
        read_memory(path, place, when, out);
    }
}

void vv_path_load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    VvCodePath *path = (VvCodePath *)machine;
    VvTerms *terms = path->proof->terms;
    if (!access.is_active)
        load_when(path, access, NULL, out);
    for (uint32_t at = 0; access.is_active && at < access.size; at += access.lane)
        load_when(path, lane_at(terms, access, at), access.is_active[at / access.lane], out + at);
    if (path->history)
        path->history->loaded = vv_arena_copy(terms->arena, out, access.size, sizeof *out);
}

// Stores.

const VvTraceAccess *vv_next_store(const VvCodePath *path) {
    const VvTraceAccesses *stores = &path->proof->effects.stores;
    return path->stores < stores->count ? &stores->items[path->stores] : NULL;
}

static void check_same_condition(const VvCodePath *path, VvTerm *when, const VvTraceAccess *store) {
    if (when == store->when)
        return;
    VvTerm *always = vv_sym_constant(path->proof->terms, 1);
    VvTerm *symptom = vv_terms_differ(path, when ? when : always, store->when ? store->when : always, 64);
    if (symptom)
        vv_fail_at(path, symptom, "it may store under another condition than the trace");
}

// Returns how many of the bytes belong to the trace's next store. Only lanes under a mask may share an
// instruction.
static uint32_t write_memory(VvCodePath *path, VvTraceAccess place, VvTerm *when, const VvByte *bytes) {
    const VvTraceAccess *store = vv_next_store(path);
    if (!store || store->packs || !vv_share_base(path, &place, store))
        vv_fail_at(path, when, "it stores where the trace does not store next");
    place.offset -= store->offset;
    place.size = store->when ? VV_MIN(place.size, store->size) : place.size;
    check_within(path, &place, store->size, "the bytes that the trace stores next");
    vv_reach(path, store);
    check_same_condition(path, when, store);
    VvCodePath storing = assuming(path, when);
    VvTerm *symptom = vv_bytes_differ(&storing, bytes, store->bytes + place.offset, place.size, store->lane);
    if (symptom)
        vv_fail_at(&storing, symptom, "the stored value may differ from the trace's");
    path->stored_bytes |= vv_word_low_mask(place.size) << place.offset;
    if (path->stored_bytes == vv_word_low_mask(store->size)) {
        path->stores++;
        path->stored_bytes = 0;
    }
    return place.size;
}

// What the code's own memory may or may not have been given is lost.
static void store_when(VvCodePath *path, VvMemoryAccess access, VvTerm *when, const VvByte *bytes) {
    const VvCodeProof *proof = path->proof;
    VvTerms *terms = proof->terms;
    if (when && vv_term_is_value(when, 0))
        return;
    VvMemoryAccess sides[2];
    VvTerm *choice = split_choice(path, access, sides);
    if (choice) {
        store_when(path, sides[0], both(terms, when, choice), bytes);
        store_when(path, sides[1], both(terms, when, vv_sym_not(terms, choice)), bytes);
        return;
    }
    VvTraceAccess place = locate(path, access);
    const VvByte *certain = when ? NULL : bytes;
    if (place.base == proof->at_entry[VV_RSP]) {
        vv_add_write(terms, &path->stack, (int64_t)place.offset, place.size, certain);
    } else if (place.base == proof->at_entry[VV_RSI]) {
        // The return holds it to the exit's own values.
        check_within(path, &place, UINT32_MAX, "exit_values");
        vv_add_write(terms, &path->exit_values, (int64_t)place.offset, place.size, certain);
    } else {
        for (uint32_t done = 0; place.size > 0; place.offset += done, place.size -= done, bytes += done)
            done = write_memory(path, place, when, bytes);
    }
}

void vv_path_store(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes) {
    VvCodePath *path = (VvCodePath *)machine;
    if (vv_is_packed_store(path, access)) {
        vv_check_packed_store(path, access, bytes);
        return;
    }
    if (!access.is_active)
        store_when(path, access, NULL, bytes);
    for (uint32_t at = 0; access.is_active && at < access.size; at += access.lane)
        store_when(path, lane_at(path->proof->terms, access, at), access.is_active[at / access.lane],
                   bytes + at);
}

// The code's loads and stores. An address is in the frame, an argument, the code itself, or the trace's
// memory.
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

// The code starts a page, and the return address lies 8 bytes above a multiple of 16.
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

// The trace makes the access only if the tests before it pass.
static void reach(VvCodePath *path, const VvTraceAccess *access) {
    while (path->passed < access->tests) {
        VvTerm *passes = path->proof->effects.tests.items[path->passed].passes;
        if (path->has_failed || !vv_settle_test(path))
            vv_fail_at(path, vv_sym_not(path->proof->terms, passes),
                       "the trace makes this access only after a guard that may have failed");
    }
}

// If the two addresses are provably close, puts `place` on the base of `model`.
static bool rebase(const VvCodePath *path, VvTraceAccess *place, const VvTraceAccess *model) {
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
    if (read->stores != path->stores || read->size != place.size || !rebase(path, &place, read) ||
        place.offset != read->offset)
        return false;
    reach(path, read);
    path->ticker_reads++;
    memcpy(out, read->bytes, place.size * sizeof *out);
    return true;
}

// A byte that the trace loads, here or under another spelling of its address.
static VvByte read_byte(VvCodePath *path, VvTraceAccess place) {
    const VvEffects *effects = &path->proof->effects;
    const VvTraceAccess *load = vv_find_load(effects, path->stores, place.base, place.offset);
    for (uint32_t k = 0; (!load || load->tests > path->passed) && k < effects->loads.count; k++) {
        const VvTraceAccess *other = &effects->loads.items[k];
        if (other->stores == path->stores && other->base != place.base && (!load || other < load) &&
            rebase(path, &place, other))
            load = other;
    }
    if (!load)
        vv_fail_at(path, NULL, "it reads a byte that the trace does not read here");
    reach(path, load);
    return load->bytes[place.offset - load->offset];
}

static void read_memory(VvCodePath *path, VvTraceAccess place, VvByte *out) {
    if (path->stored_bytes)
        vv_fail_at(path, NULL, "it reads in the middle of a store");
    if (!read_ticker(path, place, out))
        for (uint32_t k = 0; k < place.size; k++, place.offset++)
            out[k] = read_byte(path, place);
}

void vv_path_load(VvMachine *machine, VvMemoryAccess access, VvByte *out) {
    VvCodePath *path = (VvCodePath *)machine;
    const VvCodeProof *proof = path->proof;
    VvTraceAccess place = locate(path, access);
    if (place.base == proof->at_entry[VV_RSP]) {
        vv_read_writes(proof->terms, path->stack, (int64_t)place.offset, place.size, out);
    } else if (place.base == proof->code_address) {
        check_within(path, &place, proof->code->size, "the code");
        for (uint32_t k = 0; k < place.size; k++)
            out[k] = vv_constant_byte(proof->terms, proof->code->bytes[place.offset + k]);
    } else if (place.base == proof->at_entry[VV_RDI]) {
        check_within(path, &place, UINT64_C(8) * proof->input_count, "inputs");
        for (uint64_t at = place.offset; at < place.offset + place.size; at++)
            out[at - place.offset] = (VvByte){proof->input_words[at / 8], (uint32_t)(at % 8)};
    } else {
        read_memory(path, place, out);
    }
    if (path->history)
        path->history->loaded = vv_arena_copy(proof->terms->arena, out, access.size, sizeof *out);
}

static void write_memory(VvCodePath *path, VvTraceAccess place, const VvByte *bytes) {
    const VvTraceAccesses *stores = &path->proof->effects.stores;
    const VvTraceAccess *store = path->stores < stores->count ? &stores->items[path->stores] : NULL;
    if (!store || !rebase(path, &place, store))
        vv_fail_at(path, NULL, "it stores where the trace does not store next");
    place.offset -= store->offset;
    check_within(path, &place, store->size, "the bytes that the trace stores next");
    reach(path, store);
    VvTerm *symptom = vv_bytes_differ(path, bytes, store->bytes + place.offset, place.size, store->lane);
    if (symptom)
        vv_fail_at(path, symptom, "the stored value may differ from the trace's");
    path->stored_bytes |= vv_word_low_mask(place.size) << place.offset;
    if (path->stored_bytes == vv_word_low_mask(store->size)) {
        path->stores++;
        path->stored_bytes = 0;
    }
}

void vv_path_store(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes) {
    VvCodePath *path = (VvCodePath *)machine;
    const VvCodeProof *proof = path->proof;
    VvTraceAccess place = locate(path, access);
    if (place.base == proof->at_entry[VV_RSP]) {
        vv_add_write(proof->terms, &path->stack, (int64_t)place.offset, place.size, bytes);
    } else if (place.base == proof->at_entry[VV_RSI]) {
        // The return holds it to the exit's own values.
        check_within(path, &place, UINT32_MAX, "exit_values");
        vv_add_write(proof->terms, &path->exit_values, (int64_t)place.offset, place.size, bytes);
    } else {
        write_memory(path, place, bytes);
    }
}

/* What holds at the entry, at the head of a trace, and on return.
 *
 * The map is assumed where a path starts and proved where one ends, so a false map can only fail the proof.
 */
#include "oracle/machine/state.h"

static const char *const gpr_names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                        "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
_Static_assert(VV_COUNT(gpr_names) == VV_REGISTERS, "a name for each");
static const uint8_t callee_saved[] = {VV_RBX, VV_RBP, 12, 13, 14, 15}; // by System V
static const uint8_t pinned[] = {VV_RDI, VV_RSI}; // `inputs` and `exit_values` stay in these

// One claim of the map: this place starts with these bytes.
typedef struct Claim {
    VvPlace place;
    uint32_t size;
    uint32_t lane;
    VvByte bytes[VV_ZMM_BYTES];
    const char *what;
} Claim;

typedef void ClaimHandler(VvCodePath *path, const Claim *claim);

// A vector that is wider than a register lies in several parts.
static uint32_t part_bytes(VvType type, VvIsa isa, uint32_t part) {
    uint32_t start = part * vv_register_bytes(isa);
    return start < vv_type_bytes(type) ? VV_MIN(vv_type_bytes(type) - start, vv_register_bytes(isa)) : 0;
}

static bool can_hold(const VvCodeMap *map, VvPlace place, uint32_t size) {
    switch (place.kind) {
    case VV_PLACE_NONE: return true;
    case VV_PLACE_GPR: return place.at < VV_REGISTERS && place.at != VV_RSP && size == 8;
    case VV_PLACE_VECTOR: return place.at < VV_VECTOR_REGISTERS && size > 0 && size <= VV_ZMM_BYTES;
    case VV_PLACE_MASK: return place.at < VV_MASK_REGISTERS && size > 0 && size <= 8;
    case VV_PLACE_STACK:
        return size > 0 && size <= VV_ZMM_BYTES && (uint64_t)place.at + size <= map->spill_bytes;
    }
    return false;
}

static bool fits_trace(const VvProgram *program, const VvCode *code, VvIsa isa, uint32_t index) {
    const VvTrace *trace = program->traces.items[index];
    const VvTraceMap *map = &code->map.traces[index];
    uint32_t words = vv_input_words(program);
    bool fits = map->head < code->size;
    for (VvRef ref = 0; fits && ref < trace->input_count; ref++) {
        const VvInputMap *input = &map->inputs[ref];
        VvType type = vv_op(trace, ref)->type;
        fits = input->entry_word == VV_NONE || (input->entry_word < words && vv_type_bytes(type) <= 8);
        for (uint32_t part = 0; fits && part < VV_MAX_PARTS; part++)
            fits = can_hold(&code->map, input->parts[part], part_bytes(type, isa, part));
    }
    for (uint32_t k = 0; fits && k < map->constant_count; k++)
        fits = map->constants[k].size <= VV_ZMM_BYTES &&
               can_hold(&code->map, map->constants[k].place, map->constants[k].size);
    return fits;
}

const char *vv_malformed_map(const VvProgram *program, const VvCode *code, VvIsa isa) {
    const VvCodeMap *map = &code->map;
    bool fits = map->trace_count == program->traces.count && map->saved_count <= VV_MAX_SAVED_REGISTERS;
    for (uint32_t k = 0; fits && k < map->saved_count; k++)
        fits = map->saved[k] < VV_REGISTERS;
    for (uint32_t k = 0; fits && k < map->trace_count; k++)
        fits = map->traces[k].head == VV_NONE || fits_trace(program, code, isa, k);
    return fits ? NULL : "the back end's map of values to places does not fit this code";
}

static VvSymbolic input_from(const VvCodeProof *proof, VvType type, uint32_t word) {
    if (!vv_is_vector(type))
        return (VvSymbolic){.scalar = proof->input_words[word]};
    VvByte *bytes = VV_TERMS_NEW(proof->terms, VvByte, vv_type_bytes(type));
    for (uint32_t k = 0; k < vv_type_bytes(type); k++)
        bytes[k] = (VvByte){proof->input_words[word + k / 8], k % 8};
    return (VvSymbolic){.bytes = bytes};
}

VvSymbolic *vv_any_inputs(const VvCodeProof *proof, uint32_t trace) {
    const VvTrace *body = proof->program->traces.items[trace == VV_NONE ? 0 : trace];
    VvSymbolic *inputs = VV_TERMS_NEW(proof->terms, VvSymbolic, body->input_count);
    for (uint32_t ref = 0, next_word = 0; ref < body->input_count; ref++) {
        VvType type = vv_op(body, ref)->type;
        uint32_t word = trace == VV_NONE ? next_word : proof->code->map.traces[trace].inputs[ref].entry_word;
        inputs[ref] = word == VV_NONE ? vv_sym_any(proof->terms, type) : input_from(proof, type, word);
        next_word += vv_type_words(type);
    }
    return inputs;
}

static void claim_word(VvCodePath *path, ClaimHandler *handle, VvPlace place, VvTerm *value,
                       const char *what) {
    Claim claim = {.place = place, .size = 8, .lane = 8, .what = what};
    vv_spread(path->proof->terms, value, 8, claim.bytes);
    handle(path, &claim);
}

// Saved registers are in the frame, and the other callee-saved ones in place.
static void list_frame_claims(VvCodePath *path, ClaimHandler *handle) {
    const VvCodeProof *proof = path->proof;
    const VvCodeMap *map = &proof->code->map;
    for (uint32_t k = 0; k < VV_COUNT(callee_saved); k++) {
        VvPlace place = {VV_PLACE_GPR, callee_saved[k]};
        for (uint32_t j = 0; j < map->saved_count; j++)
            if (map->saved[j] == callee_saved[k])
                place = (VvPlace){VV_PLACE_STACK, (uint32_t)proof->frame_bytes - 8 * (j + 1)};
        claim_word(path, handle, place, proof->at_entry[callee_saved[k]], "the caller's value");
    }
    for (uint32_t k = 0; k < VV_COUNT(pinned); k++)
        claim_word(path, handle, (VvPlace){VV_PLACE_GPR, pinned[k]}, proof->at_entry[pinned[k]],
                   "its argument");
}

static void list_claims(VvCodePath *path, uint32_t trace, const VvSymbolic *inputs, ClaimHandler *handle) {
    const VvCodeProof *proof = path->proof;
    const VvTraceMap *map = &proof->code->map.traces[trace];
    const VvTrace *body = proof->program->traces.items[trace];
    list_frame_claims(path, handle);
    for (VvRef ref = 0; ref < body->input_count; ref++)
        for (uint32_t part = 0; part < VV_MAX_PARTS; part++) {
            VvType type = vv_op(body, ref)->type;
            VvSymbolic value = inputs[ref];
            if (map->inputs[ref].parts[part].kind == VV_PLACE_NONE)
                continue;
            Claim claim = {.place = map->inputs[ref].parts[part],
                           .size = part_bytes(type, proof->isa, part),
                           .lane = type.lane_bytes,
                           .what = "the next trace's input"};
            value.bytes = part ? value.bytes + (size_t)part * vv_register_bytes(proof->isa) : value.bytes;
            vv_bytes_of(proof->terms, value, claim.size, claim.bytes);
            handle(path, &claim);
        }
    for (uint32_t k = 0; k < map->constant_count; k++) {
        const VvHeldConstant *constant = &map->constants[k];
        Claim claim = {.place = constant->place, .size = constant->size, .lane = 8, .what = "its constant"};
        for (uint32_t at = 0; at < claim.size; at++)
            claim.bytes[at] = vv_constant_byte(proof->terms, constant->bytes[at]);
        if (claim.place.kind != VV_PLACE_NONE)
            handle(path, &claim);
    }
}

static void assume_in_mask(VvMachine *machine, const Claim *claim) {
    VvTerms *terms = machine->terms;
    VvTerm *word = vv_join(terms, claim->bytes, claim->size);
    VvTerm *bits[VV_MASK_BITS];
    for (uint32_t k = 0; k < VV_MASK_BITS; k++)
        bits[k] = k < 8 * claim->size ? vv_sym_has_bit(terms, word, k) : vv_sym_unknown(terms, 1);
    vv_set_mask(machine, claim->place.at, bits, VV_MASK_BITS);
}

static void assume_claim(VvCodePath *path, const Claim *claim) {
    const VvCodeProof *proof = path->proof;
    if (claim->place.kind == VV_PLACE_GPR)
        path->machine.gprs[claim->place.at] = vv_join(proof->terms, claim->bytes, 8);
    else if (claim->place.kind == VV_PLACE_VECTOR)
        vv_set_vector(&path->machine, claim->place.at, claim->bytes, claim->size);
    else if (claim->place.kind == VV_PLACE_MASK)
        assume_in_mask(&path->machine, claim);
    else
        vv_add_write(proof->terms, &path->stack, claim->place.at - proof->frame_bytes, claim->size,
                     claim->bytes);
}

static void prove_claim(VvCodePath *path, const Claim *claim) {
    const VvCodeProof *proof = path->proof;
    uint32_t at = claim->place.at;
    VvByte found[VV_ZMM_BYTES];
    if (claim->place.kind == VV_PLACE_GPR)
        vv_spread(proof->terms, vv_gpr(&path->machine, at), 8, found);
    else if (claim->place.kind == VV_PLACE_VECTOR)
        memcpy(found, vv_vector(&path->machine, at), sizeof found);
    else if (claim->place.kind == VV_PLACE_MASK)
        vv_spread(proof->terms, vv_mask_word(proof->terms, vv_mask(&path->machine, at), 8 * claim->size),
                  claim->size, found);
    else
        vv_read_writes(proof->terms, path->stack, at - proof->frame_bytes, claim->size, found);
    VvTerm *symptom = vv_bytes_differ(path, found, claim->bytes, claim->size, claim->lane);
    if (symptom && claim->place.kind == VV_PLACE_GPR)
        vv_fail_at(path, symptom, "%s may not hold %s", gpr_names[at], claim->what);
    static const char *const stems[] = {
        [VV_PLACE_VECTOR] = "xmm", [VV_PLACE_STACK] = "rsp+", [VV_PLACE_MASK] = "k"};
    if (symptom)
        vv_fail_at(path, symptom, "%s%u may not hold %s", stems[claim->place.kind], at, claim->what);
}

VvCodePath vv_start_path(VvCodeProof *proof, const VvSymbolic *inputs) {
    VvCodePath path = {.machine = {.terms = proof->terms,
                                   .code_address = proof->code_address,
                                   .load = vv_path_load,
                                   .store = vv_path_store,
                                   .adviser = proof->adviser},
                       .proof = proof};
    if (proof->trace == VV_NONE) {
        memcpy(path.machine.gprs, proof->at_entry, sizeof proof->at_entry);
        return path;
    }
    path.offset = proof->code->map.traces[proof->trace].head;
    path.machine.gprs[VV_RSP] =
        vv_sym_affine(proof->terms, proof->at_entry[VV_RSP], 1, 0 - (uint64_t)proof->frame_bytes);
    list_claims(&path, proof->trace, inputs, assume_claim);
    return path;
}

static void check_stores_made(const VvCodePath *path) {
    if (path->stores != path->proof->effects.tests.items[path->passed].stores)
        vv_fail_at(path, NULL, "a store of the trace has not been made");
}

void vv_check_arrival(VvCodePath *path, const VvEdge *edge) {
    const VvCodeProof *proof = path->proof;
    const VvSymbolic *values = vv_sym_edge_values(proof->terms, proof->effects.frame, edge);
    check_stores_made(path);
    if (path->ticker_reads != proof->effects.tests.items[path->passed].ticker_reads)
        vv_fail_at(path, NULL, "the ticker has not been read");
    if (path->exit_values)
        vv_fail_at(path, NULL, "exit_values has been written, but the trace does not leave");
    if (vv_stack_height(path) != -proof->frame_bytes)
        vv_fail_at(path, NULL, "rsp is not where the next trace has it");
    for (uint32_t k = 0; k < edge->arg_count; k++) {
        uint32_t word = proof->code->map.traces[edge->target].inputs[k].entry_word;
        if (word == VV_NONE)
            continue;
        VvType type = vv_op(proof->program->traces.items[edge->target], k)->type;
        uint32_t bits = 8 * vv_type_bytes(type);
        VvTerm *value =
            vv_is_vector(type) ? vv_join(proof->terms, values[k].bytes, bits / 8) : values[k].scalar;
        VvTerm *symptom = vv_terms_differ(path, value, proof->input_words[word], bits);
        if (symptom)
            vv_fail_at(path, symptom, "input %u of the next trace may not equal inputs[%u]", k, word);
    }
    list_claims(path, edge->target, values, prove_claim);
}

static void check_exit_values(const VvCodePath *path, const VvEdge *edge) {
    VvTerms *terms = path->proof->terms;
    VvSymFrame frame = path->proof->effects.frame;
    const VvSymbolic *values = vv_sym_edge_values(terms, frame, edge);
    int64_t offset = 0;
    for (uint32_t k = 0; k < edge->arg_count; k++) {
        VvType type = vv_type_on_edge(frame.trace, edge, k);
        uint32_t size = 8 * vv_type_words(type);
        VvByte wanted[VV_ZMM_BYTES];
        VvByte found[VV_ZMM_BYTES];
        vv_fill_bytes(terms, 0, size, wanted);
        vv_bytes_of(terms, values[k], vv_type_bytes(type), wanted);
        vv_read_writes(terms, path->exit_values, offset, size, found);
        VvTerm *symptom = vv_bytes_differ(path, found, wanted, size, type.lane_bytes);
        if (symptom)
            vv_fail_at(path, symptom, "value %u of exit %u may differ from the trace's", k, edge->target);
        offset += size;
    }
    for (const VvWrite *write = path->exit_values; write; write = write->earlier)
        if (write->offset + (int64_t)write->size > offset)
            vv_fail_at(path, NULL, "more has been written than the values of exit %u", edge->target);
}

void vv_check_return(VvCodePath *path, const VvEdge *edge) {
    const VvCodeProof *proof = path->proof;
    if (vv_stack_height(path) != 0)
        vv_fail_at(path, NULL, "rsp is not at the return address");
    if (!edge->leaves)
        vv_fail_at(path, NULL, "the code returns, but the trace goes on to trace %u", edge->target);
    check_stores_made(path);
    claim_word(path, prove_claim, (VvPlace){VV_PLACE_GPR, VV_RAX},
               vv_sym_constant(proof->terms, edge->target), "the exit's number");
    for (uint32_t k = 0; k < VV_COUNT(callee_saved); k++)
        claim_word(path, prove_claim, (VvPlace){VV_PLACE_GPR, callee_saved[k]},
                   proof->at_entry[callee_saved[k]], "the caller's value");
    check_exit_values(path, edge);
}

#include "oracle/machine/landmarks.h"

enum { BUCKETS = 1024, MOST_FAILURES = 8 };

typedef struct Landmark {
    const VvByte *bytes;
    uint32_t size;
    uint64_t signature;
    uint64_t leaves;
    VvTerm *spelling; // another term that is known to equal it, or NULL
    VvTerm *refused;  // the last that could not be proved to
    uint32_t failures;
    struct Landmark *next;
} Landmark;

struct VvLandmarks {
    const VvDecider *decider;
    VvSampler *sampler;
    uint32_t sizes; // of the lanes, ORed together
    Landmark *buckets[BUCKETS];
};

static bool takes_several_instructions(const VvTrace *trace, const VvOp *op, VvIsa isa) {
    uint32_t lane = op->type.lane_bytes;
    switch (op->opcode) {
    case VV_VEC_INT_MUL: return lane == 1 || lane == 8;
    case VV_VEC_INT_GT: return lane == 8 && isa == VV_ISA_SSE41;
    case VV_VEC_INT_LSHIFT:
    case VV_VEC_UINT_RSHIFT:
    case VV_VEC_INT_RSHIFT:
        return lane == 1 || (lane == 8 && op->opcode == VV_VEC_INT_RSHIFT) ||
               vv_is_vector(vv_op(trace, op->args[1])->type);
    default: return false;
    }
}

static uint64_t signature_of(VvSampler *sampler, const VvByte *bytes, uint32_t size, uint64_t *leaves) {
    uint64_t values[VV_SAMPLES] = {0};
    *leaves = 0;
    for (uint32_t at = 0; at < size; at++) {
        const VvSample *sample = vv_samples_of(sampler, bytes[at].term);
        *leaves |= sample->leaves;
        for (uint32_t k = 0; k < VV_SAMPLES; k++)
            values[k] |= (sample->values[k] >> 8 * bytes[at].index & 0xFF) << 8 * at;
    }
    uint64_t signature = size;
    for (uint32_t k = 0; k < VV_SAMPLES; k++)
        signature = vv_scramble(signature) + values[k];
    return vv_scramble(signature);
}

static VvTerm *half_of(VvTerms *terms, const VvByte *bytes, uint32_t at) {
    VvByte lane[8];
    for (uint32_t k = 0; k < 8; k++)
        lane[k] = bytes[at ? at + k % 4 : k];
    return vv_sym_wrap(terms, vv_join(terms, lane, 8), 32, false);
}

// (a + 2^32 b)(c + 2^32 d) = ac + 2^32 (bc + ad) modulo 2^64. No solver proves that bit by bit.
static VvTerm *long_multiplication(VvTerms *terms, const VvByte *x, const VvByte *y) {
    VvTerm *a = half_of(terms, x, 0);
    VvTerm *c = half_of(terms, y, 0);
    VvTerm *products[] = {vv_sym_times(terms, a, c), vv_sym_times(terms, half_of(terms, x, 4), c),
                          vv_sym_times(terms, half_of(terms, y, 4), a)};
    return vv_sym_linear(terms, 0, products, (uint64_t[]){1, UINT64_C(1) << 32, UINT64_C(1) << 32}, 3);
}

static void add_landmarks(VvLandmarks *landmarks, VvSymFrame frame, VvRef ref) {
    VvTerms *terms = landmarks->decider->terms;
    const VvOp *op = vv_op(frame.trace, ref);
    uint32_t size = op->type.lane_bytes;
    landmarks->sizes |= size;
    for (uint32_t at = 0; at < vv_type_bytes(op->type); at += size) {
        Landmark *landmark = VV_TERMS_NEW(terms, Landmark, 1);
        *landmark = (Landmark){.bytes = frame.values[ref].bytes + at, .size = size};
        landmark->signature = signature_of(landmarks->sampler, landmark->bytes, size, &landmark->leaves);
        if (op->opcode == VV_VEC_INT_MUL && size == 8)
            landmark->spelling = long_multiplication(terms, frame.values[op->args[0]].bytes + at,
                                                     frame.values[op->args[1]].bytes + at);
        Landmark **end = &landmarks->buckets[landmark->signature % BUCKETS];
        while (*end)
            end = &(*end)->next;
        *end = landmark;
    }
}

VvLandmarks *vv_find_landmarks(const VvDecider *decider, VvSampler *sampler, VvSymFrame frame, VvIsa isa) {
    VvLandmarks *landmarks = NULL;
    for (VvRef ref = 0; ref < frame.trace->ops.count; ref++) {
        if (!takes_several_instructions(frame.trace, vv_op(frame.trace, ref), isa))
            continue;
        landmarks = landmarks ? landmarks : VV_TERMS_NEW(decider->terms, VvLandmarks, 1);
        landmarks->decider = decider;
        landmarks->sampler = sampler;
        add_landmarks(landmarks, frame, ref);
    }
    return landmarks;
}

static bool plainly_equals(VvTerms *terms, const Landmark *landmark, VvTerm *lane) {
    uint32_t bits = 8 * landmark->size;
    VvTerm *own = vv_join(terms, landmark->bytes, landmark->size);
    return lane == own || lane == landmark->spelling ||
           vv_sym_low_bits(terms, lane, bits) == vv_sym_low_bits(terms, own, bits);
}

static bool provably_equals(const VvDecider *decider, Landmark *landmark, VvTerm *lane) {
    if (landmark->failures >= MOST_FAILURES || lane == landmark->refused)
        return false;
    VvTerm *wanted = landmark->spelling && landmark->size == 8
                         ? landmark->spelling
                         : vv_join(decider->terms, landmark->bytes, landmark->size);
    VvFactsMark mark = vv_facts_mark(decider->facts);
    bool equals = vv_decide_equal(decider, lane, wanted, 8 * landmark->size);
    vv_facts_undo(decider->facts, mark);
    landmark->failures += !equals;
    *(equals ? &landmark->spelling : &landmark->refused) = lane;
    return equals;
}

static const Landmark *landmark_for(VvLandmarks *landmarks, const VvByte *bytes, uint32_t size) {
    VvTerms *terms = landmarks->decider->terms;
    uint64_t leaves = 0;
    uint64_t signature = signature_of(landmarks->sampler, bytes, size, &leaves);
    for (int asks_solver = 0; asks_solver <= 1 && leaves; asks_solver++)
        for (Landmark *at = landmarks->buckets[signature % BUCKETS]; at; at = at->next) {
            if (at->signature != signature || at->size != size || !at->leaves || (at->leaves & ~leaves))
                continue;
            VvTerm *lane = vv_join(terms, bytes, size);
            if (asks_solver ? provably_equals(landmarks->decider, at, lane) : plainly_equals(terms, at, lane))
                return at;
        }
    return NULL;
}

void vv_recognize_landmarks(VvLandmarks *landmarks, VvMachine *machine, uint32_t reg, uint32_t size) {
    VvByte bytes[VV_YMM_BYTES];
    bool changed = false;
    memcpy(bytes, vv_vector(machine, reg), sizeof bytes);
    for (uint32_t lane = 1; lane <= 8; lane *= 2)
        for (uint32_t at = 0; (landmarks->sizes & lane) && at < size; at += lane) {
            const Landmark *landmark = landmark_for(landmarks, bytes + at, lane);
            if (landmark)
                memcpy(bytes + at, landmark->bytes, lane * sizeof *bytes);
            changed |= landmark != NULL;
        }
    if (changed)
        vv_set_vector(machine, reg, bytes, VV_YMM_BYTES);
}

#include "oracle/machine/equivalence_points.h"

enum {
    BUCKETS = 1024,
    MOST_TRIES = 64,           // of one point, each a replay of some instructions
    MOST_FALSE_LIKENESSES = 6, // in one trace, since each costs a query
    SHORT_EXPANSION = 24,      // instructions, for all but a shift by a vector of counts
};

// An operation that takes several instructions. All but `op` is filled in when it is first needed.
typedef struct Expansion {
    const VvOp *op;
    VvRenaming renaming;
    VvSymbolic operands[2]; // renamed
    VvSymbolic result;      // of those
    const VvHistory *replayed_from;
    const VvByte *replayed;
} Expansion;

// What a lane gave in the samples.
typedef struct Fingerprint {
    uint64_t hash;
    uint64_t leaves;
    bool is_varied; // if not, it is like many other lanes, as that of a rare condition is
} Fingerprint;

typedef struct Point {
    Expansion *expansion;
    const VvByte *bytes;
    uint32_t at; // in the operation's result
    uint32_t size;
    Fingerprint fingerprint;
    uint32_t tries;
    struct Point *next;
} Point;

struct VvPoints {
    const VvDecider *decider;
    VvSymFrame frame;
    uint32_t sizes; // of the lanes, ORed together
    bool *is_own;   // by term id: whether it makes up some vector of the trace
    uint32_t term_count;
    uint32_t false_likenesses; // lanes that only looked like an operand, at a query each
    Point *buckets[BUCKETS];
};

// A wrong answer can only make a proof slow, or fail.
static bool takes_several_instructions(const VvTrace *trace, const VvOp *op, VvIsa isa) {
    uint32_t lane = op->type.lane_bytes;
    switch (op->opcode) {
    case VV_VEC_INT_MUL: return lane == 1 || (lane == 8 && !vv_allows_avx512(isa));
    case VV_VEC_INT_GT: return lane == 8 && !vv_allows_avx2(isa);
    case VV_VEC_INT_POPCOUNT: return isa != VV_ISA_AVX512_VBMI;
    case VV_INT_POPCOUNT: return !vv_allows_avx2(isa);
    case VV_VEC_INT_LSHIFT:
    case VV_VEC_UINT_RSHIFT:
    case VV_VEC_INT_RSHIFT:
        return lane == 1 || (lane == 8 && op->opcode == VV_VEC_INT_RSHIFT) ||
               vv_is_vector(vv_op(trace, op->args[1])->type);
    default: return false;
    }
}

// A scalar's bits are counted in one lane of a vector.
static bool is_done_in_a_lane(const VvOp *op) {
    return op->opcode == VV_INT_POPCOUNT;
}

static VvType type_in_lanes(const VvOp *op, VvType type) {
    return is_done_in_a_lane(op) ? vv_lanes_in(8, 8) : type;
}

static VvSymbolic value_in_lanes(const VvPoints *points, const VvOp *op, VvRef ref) {
    if (!is_done_in_a_lane(op))
        return points->frame.values[ref];
    VvByte *bytes = VV_TERMS_NEW(points->decider->terms, VvByte, 8);
    vv_bytes_of(points->decider->terms, points->frame.values[ref], 8, bytes);
    return (VvSymbolic){.bytes = bytes};
}

static Fingerprint fingerprint_of(VvTerms *terms, const VvByte *bytes, uint32_t size) {
    uint64_t values[VV_SAMPLES] = {0};
    Fingerprint fingerprint = {.hash = size};
    for (uint32_t at = 0; at < size; at++) {
        const VvSamples *sample = vv_samples_of(terms, NULL, bytes[at].term);
        fingerprint.leaves |= sample->leaves;
        for (uint32_t k = 0; k < VV_SAMPLES; k++)
            values[k] |= (sample->values[k] >> 8 * bytes[at].index & 0xFF) << 8 * at;
    }
    uint32_t changes = 0;
    for (uint32_t k = 0; k < VV_SAMPLES; k++) {
        fingerprint.hash = vv_scramble(fingerprint.hash + values[k]);
        changes += k > 0 && values[k] != values[k - 1];
    }
    fingerprint.is_varied = changes >= VV_SAMPLES / 3;
    return fingerprint;
}

// Where the samples say little, the lane must also have all the leaves of the trace's.
static bool looks_like(Fingerprint lane, Fingerprint wanted) {
    return lane.hash == wanted.hash && wanted.leaves && (wanted.is_varied || !(wanted.leaves & ~lane.leaves));
}

static VvTerm *half_of(VvTerms *terms, const VvByte *bytes, uint32_t at) {
    VvByte lane[8];
    for (uint32_t k = 0; k < 8; k++)
        lane[k] = bytes[at ? at + k % 4 : k];
    return vv_sym_wrap(terms, vv_join(terms, lane, 8), 32, false);
}

// Records that `whole` is `low` + 2^32 `high`.
static void record_halves(VvTerms *terms, VvTerm *whole, VvTerm *low, VvTerm *high) {
    VvTerm *sum = VV_RAW(terms->steps, .kind = VV_TERM_LINEAR, .count = 2, .imm = {0},
                         .args = (VvTerm *[]){low, high}, .factors = (uint64_t[]){1, UINT64_C(1) << 32});
    vv_derive(terms->steps, vv_equality(whole, sum), false);
}

// (a + 2^32 b)(c + 2^32 d) = ac + 2^32 (bc + ad) modulo 2^64. Z3 confirms that as polynomials, not bit by
// bit.
static VvTerm *long_multiplication(VvTerms *terms, const VvByte *x, const VvByte *y) {
    VvTerm *halves[2][2];
    for (uint32_t k = 0; k < 2; k++) {
        const VvByte *bytes = k ? y : x;
        vv_begin_step(terms->steps);
        halves[k][0] = half_of(terms, bytes, 0);
        halves[k][1] = half_of(terms, bytes, 4);
        record_halves(terms, vv_sym_join_bytes(terms, bytes, 8), halves[k][0], halves[k][1]);
    }
    VvTerm *products[] = {vv_sym_times(terms, halves[0][0], halves[1][0]),
                          vv_sym_times(terms, halves[0][1], halves[1][0]),
                          vv_sym_times(terms, halves[1][1], halves[0][0])};
    return vv_sym_linear(terms, 0, products, (uint64_t[]){1, UINT64_C(1) << 32, UINT64_C(1) << 32}, 3);
}

// Flipping a negative number before and after makes a logical shift an arithmetic one. Z3 is slow to see it.
static VvTerm *flipped_shift(VvTerms *terms, VvTerm *x, VvTerm *count) {
    VvTerm *signs = vv_sym_shift_by(terms, VV_TERM_ASHR, x, 63);
    return vv_sym_xor(terms, vv_sym_shift(terms, VV_TERM_LSHR, vv_sym_xor(terms, x, signs), count), signs);
}

static VvTerm *unsigned_lane(VvTerms *terms, const VvByte *bytes, uint32_t size) {
    return vv_sym_wrap(terms, vv_sym_join_bytes(terms, bytes, size), 8 * size, false);
}

// The set bits of a word are those of its nibbles. The terms for those are made as the lifter makes them.
static VvTerm *counted_by_nibbles(VvTerms *terms, const VvByte *word, uint32_t size) {
    enum { MOST_NIBBLES = 16 };
    uint32_t nibbles = 2 * size;
    VvSteps *steps = terms->steps;
    VvTerm *x = unsigned_lane(terms, word, size);
    VvTerm *counts[MOST_NIBBLES];
    VvTerm *raw_counts[MOST_NIBBLES];
    uint64_t ones[MOST_NIBBLES];
    VvByte mask[8];
    VvByte halves[2][8];
    vv_begin_step(steps);
    vv_fill_bytes(terms, 0x0F, 8, mask);
    vv_bitwise_bytes(terms, VV_VEC_INT_AND, word, mask, size, halves[0]);
    vv_spread(terms, vv_sym_shift_by(terms, VV_TERM_LSHR, x, 4), 8, halves[1]);
    vv_bitwise_bytes(terms, VV_VEC_INT_AND, halves[1], mask, size, halves[1]);
    vv_end_attempt(steps, false);
    for (uint32_t k = 0; k < nibbles; k++) {
        VvTerm *raw =
            vv_raw_wrap(steps, vv_raw_pair(steps, VV_TERM_LSHR, x, vv_raw_constant(steps, 4 * k)), 4);
        raw_counts[k] = VV_RAW(steps, .kind = VV_TERM_SET_BITS, .count = 1, .args = &raw);
        ones[k] = 1;
        vv_begin_step(steps);
        VvTerm *nibble = vv_sym_wrap(terms, vv_join(terms, &halves[k % 2][k / 2], 1), 8, false);
        counts[k] = vv_sym_set_bits(terms, VV_BITS_COUNT, nibble);
        vv_derive(steps, vv_equality(raw_counts[k], counts[k]), false);
    }
    vv_begin_step(steps);
    vv_derive(steps,
              vv_equality(VV_RAW(steps, .kind = VV_TERM_SET_BITS, .count = 1, .args = &x),
                          VV_RAW(steps, .kind = VV_TERM_LINEAR, .count = nibbles, .args = raw_counts,
                                 .factors = ones)),
              false);
    return vv_sym_linear(terms, 0, counts, ones, nibbles);
}

static bool equals_count(VvTerms *terms, const VvByte *word, uint32_t size, VvTerm *lane, VvTerm *wanted) {
    if (lane->kind != VV_TERM_LINEAR || lane->args[0]->kind != VV_TERM_SET_BITS)
        return false;
    vv_begin_step(terms->steps);
    if (lane != counted_by_nibbles(terms, word, size) ||
        wanted != vv_sym_set_bits(terms, VV_BITS_COUNT, unsigned_lane(terms, word, size)))
        return vv_end_attempt(terms->steps, false);
    vv_conclude(terms->steps, vv_equality(lane, wanted), false);
    return true;
}

// Whether `lane` is `wanted`, the operation's lane at byte `at`, by one of the three laws above.
static bool equals_by_law(VvTerms *terms, const VvOp *op, const VvSymbolic *operands, uint32_t at,
                          VvTerm *lane, VvTerm *wanted) {
    if (op->opcode == VV_VEC_INT_POPCOUNT || op->opcode == VV_INT_POPCOUNT)
        return equals_count(terms, operands[0].bytes + at, op->type.lane_bytes, lane, wanted);
    bool multiplies = op->opcode == VV_VEC_INT_MUL;
    if (op->type.lane_bytes != 8 || (!multiplies && op->opcode != VV_VEC_INT_RSHIFT))
        return false;
    VvSteps *steps = terms->steps;
    vv_begin_step(steps);
    VvTerm *x = vv_sym_lane(terms, operands[0], 8, at / 8);
    VvTerm *y = vv_sym_lane(terms, operands[1], 8, at / 8);
    vv_begin_step(steps);
    VvTerm *by_law = multiplies ? long_multiplication(terms, operands[0].bytes + at, operands[1].bytes + at)
                                : flipped_shift(terms, x, y);
    vv_derive(steps,
              vv_equality(vv_raw_pair(steps, multiplies ? VV_TERM_PRODUCT : VV_TERM_ASHR, x, y), by_law),
              false);
    if (lane != by_law)
        return vv_end_attempt(steps, false);
    // Made again so that the step cites how `wanted` came of x and y.
    (void)(multiplies ? vv_sym_times(terms, x, y) : vv_sym_shift(terms, VV_TERM_ASHR, x, y));
    vv_conclude(steps, vv_equality(lane, wanted), false);
    return true;
}

// The operation once more, on unknowns.
static void generalize_operation(VvPoints *points, Expansion *expansion) {
    VvTerms *terms = points->decider->terms;
    const VvOp *op = expansion->op;
    VvSymbolic *operands = expansion->operands;
    VvType types[2] = {{0}};
    for (uint32_t k = 0; k < op->arg_count; k++) {
        types[k] = type_in_lanes(op, vv_op(points->frame.trace, op->args[k])->type);
        operands[k] = value_in_lanes(points, op, op->args[k]);
        if (vv_is_vector(types[k]))
            operands[k].bytes = vv_rename_lanes(terms, &expansion->renaming, operands[k].bytes, types[k]);
    }
    VvOpcode opcode = is_done_in_a_lane(op) ? vv_op_table[op->opcode].twin : op->opcode;
    expansion->result = vv_sym_apply(terms, opcode, type_in_lanes(op, op->type), types, operands);
}

static void add_points(VvPoints *points, VvRef ref) {
    VvTerms *terms = points->decider->terms;
    Expansion *expansion = VV_TERMS_NEW(terms, Expansion, 1);
    expansion->op = vv_op(points->frame.trace, ref);
    uint32_t size = expansion->op->type.lane_bytes;
    const VvByte *bytes = value_in_lanes(points, expansion->op, ref).bytes;
    points->sizes |= size;
    for (uint32_t at = 0; at < vv_type_bytes(expansion->op->type); at += size) {
        Point *point = VV_TERMS_NEW(terms, Point, 1);
        *point = (Point){.expansion = expansion, .bytes = bytes + at, .at = at, .size = size};
        point->fingerprint = fingerprint_of(terms, point->bytes, size);
        Point **end = &points->buckets[point->fingerprint.hash % BUCKETS];
        while (*end)
            end = &(*end)->next;
        *end = point;
    }
}

static void note_own_terms(VvPoints *points) {
    VvSymFrame frame = points->frame;
    points->term_count = points->decider->terms->count;
    points->is_own = VV_TERMS_NEW(points->decider->terms, bool, points->term_count);
    for (VvRef ref = 0; ref < frame.trace->ops.count; ref++)
        for (uint32_t k = 0; frame.values[ref].bytes && k < vv_type_bytes(vv_op(frame.trace, ref)->type); k++)
            points->is_own[frame.values[ref].bytes[k].term->id] = true;
}

// Such a lane may equal a point by chance, and must keep its term.
static bool is_own_lane(const VvPoints *points, const VvByte *bytes, uint32_t size) {
    uint32_t id = bytes[0].term->id;
    return id < points->term_count && points->is_own[id] && vv_is_one_piece(bytes, size);
}

VvPoints *vv_find_equivalence_points(const VvDecider *decider, VvSymFrame frame, VvIsa isa) {
    VvPoints *points = NULL;
    for (VvRef ref = 0; ref < frame.trace->ops.count; ref++) {
        if (!takes_several_instructions(frame.trace, vv_op(frame.trace, ref), isa))
            continue;
        points = points ? points : VV_TERMS_NEW(decider->terms, VvPoints, 1);
        points->decider = decider;
        points->frame = frame;
        add_points(points, ref);
    }
    if (points)
        note_own_terms(points);
    return points;
}

static bool provably_equal(VvPoints *points, VvTerm *a, VvTerm *b, uint32_t size) {
    const VvDecider *decider = points->decider;
    if (vv_sym_same_low_bits(decider->terms, a, b, 8 * size))
        return true;
    if (vv_samples_apart(decider->terms, a, b, 8 * size))
        return false;
    VvFactsMark mark = vv_facts_mark(decider->facts);
    bool equal = vv_decide_equal(decider, a, b, 8 * size);
    vv_facts_undo(decider->facts, mark);
    return equal;
}

static bool same_lane(void *context, const VvByte *a, const VvByte *b, uint32_t size) {
    VvPoints *points = context;
    VvTerms *terms = points->decider->terms;
    Fingerprint wanted = fingerprint_of(terms, a, size);
    if (!looks_like(fingerprint_of(terms, b, size), wanted))
        return false;
    VvTerm *first = vv_join(terms, a, size);
    VvTerm *second = vv_join(terms, b, size);
    if (vv_sym_same_low_bits(terms, first, second, 8 * size))
        return true;
    if (!wanted.is_varied || points->false_likenesses >= MOST_FALSE_LIKENESSES)
        return false;
    bool is_same = vv_decide_equal_cheaply(points->decider, first, second, 8 * size);
    points->false_likenesses += !is_same;
    return is_same;
}

// Whether the term depends on nothing but the renamed operands, and so makes a small query.
static bool is_about_operands(VvTerms *terms, const Expansion *expansion, VvTerm *term) {
    uint32_t mark = vv_new_mark(terms);
    for (uint32_t k = 0; k < expansion->renaming.count; k++)
        for (uint32_t at = 0; at < vv_type_bytes(expansion->renaming.vectors[k].type); at++)
            expansion->renaming.vectors[k].to[at].term->mark = mark;
    if (expansion->operands[1].scalar)
        vv_mark_all(*vv_term_leaves(terms, expansion->operands[1].scalar), mark);
    return vv_leaves_are_marked(terms, term, mark);
}

// Whether the latest instructions leave this lane of the operation at byte `at`, whatever its operands are.
static bool equals_in_general(VvPoints *points, const Point *point, const VvHistory *history, uint32_t at) {
    VvTerms *terms = points->decider->terms;
    Expansion *expansion = point->expansion;
    if (!expansion->result.bytes) {
        expansion->renaming = (VvRenaming){.same_lane = same_lane, .context = points};
        generalize_operation(points, expansion);
    }
    if (expansion->replayed_from != history) {
        bool is_long = vv_op_table[expansion->op->opcode].operands[1] == 'a' && expansion->operands[1].bytes;
        expansion->replayed =
            vv_generalize(history, is_long ? VV_LONGEST_EXPANSION : SHORT_EXPANSION, &expansion->renaming);
        expansion->replayed_from = history;
    }
    VvTerm *lane = vv_join(terms, expansion->replayed + at, point->size);
    VvTerm *wanted = vv_sym_lane(terms, expansion->result, point->size, point->at / point->size);
    return equals_by_law(terms, expansion->op, expansion->operands, point->at, lane, wanted) ||
           (is_about_operands(terms, expansion, lane) && provably_equal(points, lane, wanted, point->size));
}

static bool equals_plainly(const VvPoints *points, const Point *point, VvTerm *lane) {
    VvTerms *terms = points->decider->terms;
    const VvOp *op = point->expansion->op;
    const VvSymbolic operands[] = {value_in_lanes(points, op, op->args[0]),
                                   value_in_lanes(points, op, op->args[op->arg_count - 1])};
    VvTerm *wanted = vv_join(terms, point->bytes, point->size);
    return vv_sym_same_low_bits(terms, lane, wanted, 8 * point->size) ||
           equals_by_law(terms, op, operands, point->at, lane, wanted);
}

static const Point *point_for(VvPoints *points, const VvHistory *history, const VvByte *bytes, uint32_t at,
                              uint32_t size) {
    VvTerms *terms = points->decider->terms;
    if (is_own_lane(points, bytes + at, size))
        return NULL;
    Fingerprint fingerprint = fingerprint_of(terms, bytes + at, size);
    Point *first = fingerprint.leaves ? points->buckets[fingerprint.hash % BUCKETS] : NULL;
    for (const Point *point = first; point; point = point->next)
        if (point->size == size && looks_like(fingerprint, point->fingerprint) &&
            equals_plainly(points, point, vv_join(terms, bytes + at, size)))
            return point;
    // A replay is slow, so it comes second, and only for a lane at the same place in its block of 16 bytes.
    for (Point *point = first; point; point = point->next)
        if (point->size == size && looks_like(fingerprint, point->fingerprint) &&
            point->at % VV_XMM_BYTES == at % VV_XMM_BYTES && point->tries++ < MOST_TRIES &&
            equals_in_general(points, point, history, at))
            return point;
    return NULL;
}

void vv_recognize_points(VvPoints *points, VvMachine *machine, const VvHistory *history) {
    const VvX86Operand *result = &history->ins->operands[0];
    if (result->kind != VV_IN_VECTOR || history->ins->form.action == VV_DO_MOVE)
        return;
    VvByte bytes[VV_ZMM_BYTES];
    bool changed = false;
    memcpy(bytes, vv_vector(machine, result->reg), sizeof bytes);
    for (uint32_t lane = 1; lane <= 8; lane *= 2)
        for (uint32_t at = 0; (points->sizes & lane) && at < result->size; at += lane) {
            const Point *point = point_for(points, history, bytes, at, lane);
            if (point)
                memcpy(bytes + at, point->bytes, lane * sizeof *bytes);
            changed |= point != NULL;
        }
    if (changed)
        vv_set_vector(machine, result->reg, bytes, VV_ZMM_BYTES);
}

#include "oracle/machine/advice.h"

#include "oracle/symbolic/samples.h"

enum { DEEPEST_FORMULA = 6 };

typedef struct Adviser {
    VvAdviser calls; // first, so that they can find the rest
    VvTerms *terms;
    VvSymFrame frame;
} Adviser;

// Vectors of the code, to be found among those of the trace.
typedef struct Search {
    const Adviser *adviser;
    const VvByte *const *inputs;
    uint32_t size;
    bool by_samples; // the code may have come by a vector in another way, and hold other terms for it
} Search;

static bool has_same_samples(VvTerms *terms, VvByte a, VvByte b) {
    const VvSamples *first = vv_samples_of(terms, NULL, a.term);
    const VvSamples *second = vv_samples_of(terms, NULL, b.term);
    for (uint32_t k = 0; k < VV_SAMPLES; k++)
        if ((first->values[k] >> 8 * a.index ^ second->values[k] >> 8 * b.index) & 0xFF)
            return false;
    return true;
}

static bool is_input(const Search *search, VvRef ref, uint32_t input) {
    VvSymFrame frame = search->adviser->frame;
    const VvByte *wanted = frame.values[ref].bytes;
    const VvByte *found = search->inputs[input];
    uint32_t size = vv_type_bytes(vv_op(frame.trace, ref)->type);
    if (size > search->size)
        return false;
    for (uint32_t at = 0; at < size; at++)
        if (!vv_same_bytes(wanted + at, found + at, 1) &&
            !(search->by_samples && has_same_samples(search->adviser->terms, wanted[at], found[at])))
            return false;
    return true;
}

static bool is_filled_with(VvSymFrame frame, VvRef ref, uint64_t byte) {
    for (uint32_t at = 0; at < vv_type_bytes(vv_op(frame.trace, ref)->type); at++)
        if (!vv_term_is_value(frame.values[ref].bytes[at].term, byte))
            return false;
    return true;
}

static bool is_bitwise(VvOpcode opcode) {
    return opcode == VV_VEC_INT_AND || opcode == VV_VEC_INT_OR || opcode == VV_VEC_INT_XOR;
}

// The trace's value in terms of the inputs, or NULL.
static const VvFormula *formula_of(const Search *search, VvRef ref, uint32_t depth) {
    VvTerms *terms = search->adviser->terms;
    VvSymFrame frame = search->adviser->frame;
    const VvOp *op = vv_op(frame.trace, ref);
    for (uint32_t k = 0; depth > 0 && k < VV_FORMULA_INPUTS; k++)
        if (is_input(search, ref, k))
            return vv_new_formula(terms, (VvFormula){.leaf = k});
    bool is_ones = is_filled_with(frame, ref, 0xFF);
    if (is_ones || is_filled_with(frame, ref, 0))
        return vv_new_formula(terms, (VvFormula){.leaf = is_ones ? VV_ALL_ONES : VV_ALL_ZEROS});
    if (op->opcode == VV_VEC_BITCAST)
        return formula_of(search, op->args[0], depth);
    if (!is_bitwise(op->opcode) || depth == DEEPEST_FORMULA)
        return NULL;
    const VvFormula *first = formula_of(search, op->args[0], depth + 1);
    const VvFormula *second = first ? formula_of(search, op->args[1], depth + 1) : NULL;
    return second ? vv_new_formula(terms, (VvFormula){op->opcode, {first, second}, 0}) : NULL;
}

static const VvFormula *find_formula(const VvAdviser *calls, uint8_t table, const VvByte *const *inputs,
                                     uint32_t size) {
    const Adviser *adviser = (const Adviser *)calls;
    const VvTrace *trace = adviser->frame.trace;
    for (uint32_t round = 0; round < 2 && table != 0xFF; round++) {
        Search search = {adviser, inputs, size, .by_samples = round > 0};
        vv_terms_tick(adviser->terms, trace->ops.count);
        for (VvRef ref = 0; ref < trace->ops.count; ref++) {
            const VvFormula *formula =
                is_bitwise(vv_op(trace, ref)->opcode) ? formula_of(&search, ref, 0) : NULL;
            if (formula && vv_table_of(formula) == table)
                return formula;
        }
    }
    return NULL;
}

static VvOpcode find_joint(const VvAdviser *calls, const VvByte *a, const VvByte *b, uint32_t size) {
    const Adviser *adviser = (const Adviser *)calls;
    const VvTrace *trace = adviser->frame.trace;
    Search search = {adviser, (const VvByte *[]){a, b}, size, .by_samples = true};
    vv_terms_tick(adviser->terms, trace->ops.count);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        const VvOp *op = vv_op(trace, ref);
        bool joins =
            op->opcode == VV_VEC_INT_OR || op->opcode == VV_VEC_INT_XOR || op->opcode == VV_VEC_INT_ADD;
        for (uint32_t k = 0; joins && k < 2; k++)
            if (is_input(&search, op->args[0], k) && is_input(&search, op->args[1], !k))
                return op->opcode;
    }
    return VV_VEC_INT_OR;
}

const VvAdviser *vv_new_adviser(VvTerms *terms, VvSymFrame frame) {
    Adviser *adviser = VV_TERMS_NEW(terms, Adviser, 1);
    *adviser = (Adviser){{terms->count, find_formula, find_joint}, terms, frame};
    return &adviser->calls;
}

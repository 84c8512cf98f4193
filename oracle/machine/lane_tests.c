#include "oracle/machine/lane_tests.h"

#include "ir/access.h"

#include <string.h>

enum { BUCKETS = 512, MOST_FALSE_LIKENESSES = 6 }; // the latter in one trace, since each costs a query

// A condition of the trace, or its negation: whichever fails in the first sample.
typedef struct Test {
    VvTerm *holds;
    uint64_t fingerprint;
    const struct Test *next;
} Test;

struct VvLaneTests {
    const VvDecider *decider;
    VvSymFrame frame;
    uint32_t term_count;  // the trace's terms have ids below this
    const Test **buckets; // NULL until they are needed
    uint32_t false_likenesses;
};

VvLaneTests *vv_new_lane_tests(const VvDecider *decider, VvSymFrame frame) {
    VvLaneTests *tests = VV_TERMS_NEW(decider->terms, VvLaneTests, 1);
    *tests = (VvLaneTests){decider, frame, .term_count = decider->terms->count};
    return tests;
}

static Test test_for(VvTerms *terms, VvTerm *condition) {
    if (vv_samples_of(terms, NULL, condition)->values[0])
        condition = vv_sym_not(terms, condition);
    const VvSamples *samples = vv_samples_of(terms, NULL, condition);
    uint64_t hash = vv_scramble(samples->leaves + samples->first_leaf) + samples->last_leaf;
    for (uint32_t k = 0; k < VV_SAMPLES; k++)
        hash = vv_scramble(hash + samples->values[k]);
    return (Test){condition, hash, NULL};
}

// The vector whose signs the operation gives or takes, or VV_NONE.
static VvRef signs_of(const VvTrace *trace, VvRef ref) {
    const VvOp *op = vv_op(trace, ref);
    if (op->opcode == VV_VEC_SELECT || op->opcode == VV_VEC_MASK_BITS)
        return op->args[0];
    if (vv_op_has(op->opcode, VV_MASKED))
        return vv_access_of(trace, op).mask;
    return vv_op_has(op->opcode, VV_GIVES_MASK) ? ref : VV_NONE;
}

static void list_tests(VvLaneTests *tests) {
    VvTerms *terms = tests->decider->terms;
    const VvTrace *trace = tests->frame.trace;
    tests->buckets = VV_TERMS_NEW(terms, const Test *, BUCKETS);
    for (VvRef ref = 0; ref < trace->ops.count; ref++) {
        VvRef signs = signs_of(trace, ref);
        if (signs == VV_NONE || !vv_is_vector(vv_op(trace, signs)->type))
            continue;
        VvType type = vv_op(trace, signs)->type;
        for (uint32_t end = type.lane_bytes; end <= vv_type_bytes(type); end += type.lane_bytes) {
            Test *test = VV_TERMS_NEW(terms, Test, 1);
            *test = test_for(terms, vv_top_bit(terms, tests->frame.values[signs].bytes[end - 1]));
            test->next = tests->buckets[test->fingerprint % BUCKETS];
            tests->buckets[test->fingerprint % BUCKETS] = test;
        }
    }
}

static bool is_new(const VvLaneTests *tests, const VvTerm *condition) {
    const VvTerm *tested = condition->kind == VV_TERM_LINEAR ? condition->args[0] : condition;
    return !vv_term_is_constant(tested) && tested->id >= tests->term_count;
}

static VvTerm *restated(VvLaneTests *tests, VvTerm *condition) {
    VvTerms *terms = tests->decider->terms;
    if (!is_new(tests, condition) || tests->false_likenesses >= MOST_FALSE_LIKENESSES)
        return condition;
    if (!tests->buckets)
        list_tests(tests);
    Test own = test_for(terms, condition);
    const Test *like = tests->buckets[own.fingerprint % BUCKETS];
    while (like && like->fingerprint != own.fingerprint)
        like = like->next;
    if (!like)
        return condition;
    VvTerm *wanted = own.holds == condition ? like->holds : vv_sym_not(terms, like->holds);
    VvFactsMark mark = vv_facts_mark(tests->decider->facts);
    bool is_same = vv_decide_equal_cheaply(tests->decider, condition, wanted, 64);
    vv_facts_undo(tests->decider->facts, mark);
    tests->false_likenesses += !is_same;
    return is_same ? wanted : condition;
}

void vv_recognize_lane_tests(VvLaneTests *tests, VvMachine *machine, const VvInstruction *ins) {
    VvAction action = ins->form.action;
    if ((action != VV_DO_TEST_LANES && action != VV_DO_SIGN_BITS) || ins->operands[0].kind != VV_IN_MASK)
        return;
    const VvMask *mask = vv_mask(machine, ins->operands[0].reg);
    VvTerm *bits[VV_MASK_BITS];
    for (uint32_t k = 0; k < VV_MASK_BITS; k++)
        bits[k] = restated(tests, mask->bits[k]);
    if (memcmp(bits, mask->bits, sizeof bits) != 0)
        vv_set_mask(machine, ins->operands[0].reg, bits, VV_MASK_BITS);
}

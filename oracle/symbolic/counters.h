// Rules for counters that wrap, and for counters in doubles. A proof reaches them through ask.h.
#ifndef VV_ORACLE_SYMBOLIC_COUNTERS_H
#define VV_ORACLE_SYMBOLIC_COUNTERS_H

#include "oracle/symbolic/facts.h"

// Advice that a term is the wrap of `operand`, if that is not NULL.
typedef struct VvWrapping {
    VvTerm *operand;
    uint32_t bits;
    bool is_signed;
} VvWrapping;

// The wraps so far that the facts bound, and that did not give way to another term.
typedef VV_LIST(VvWrapping) VvAnchors;

// Whether it is an unknown double, truncated: the integer that a counter in a double stands for.
static inline bool vv_is_count_of_double(const VvTerm *term) {
    return term->kind == VV_TERM_FLOAT && term->imm[0] == VV_FP_TO_INT &&
           term->args[0]->kind == VV_TERM_UNKNOWN;
}

// The rule behind vv_facts_follow_counter.
VvTerm *vv_rules_follow_counter(VvFacts *facts, VvTerm *term, VvWrapping wrapping, VvAnchors *anchors);
// A float operation on a counter, as one on its integer or on its first value. Else the term itself.
VvTerm *vv_with_whole_numbers(VvFacts *facts, VvTerm *term);
// Vector code truncates a double by adding VV_MIDDLE to its whole part. If `sum` is that, and the facts say
// that it has kept its exponent, the same bits in terms of the truncation. Else NULL.
VvTerm *vv_as_truncation(VvFacts *facts, VvTerm *sum);

#endif

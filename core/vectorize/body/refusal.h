// Every reason why a loop stays scalar. Users see the names, and docs/vectorizer.md lists them.
#ifndef VV_VECTORIZE_BODY_REFUSAL_H
#define VV_VECTORIZE_BODY_REFUSAL_H

#include "ir/ir.h"

// X(REFUSAL, name, explanation as a printf format)
// clang-format off
#define VV_REFUSALS(X) \
    X(UNSUPPORTED,          "unsupported",          "%s") \
    X(DISABLED,             "disabled",             "the vectorize pass is off") \
    X(ALREADY_COMPILED,     "already_compiled",     "the input is a program of several traces") \
    X(ALREADY_VECTOR,       "already_vector",       "the loop has vector operations") \
    X(NOT_A_LOOP,           "not_a_loop",           "the trace never jumps back") \
    X(NO_WORK,              "nothing_to_pack",      "the loop computes nothing") \
    X(NO_ADJACENT_DATA,     "nothing_to_pack",      "no load, store, guard or reduction works on adjacent data") \
    X(SCALAR_OPERATION,     "scalar_operation",     "an operation cannot be moved or run in lanes") \
    X(EXPECTED_OVERFLOW,    "expected_overflow",    "lanes cannot tell that a product overflows") \
    X(IRREGULAR_ADDRESS,    "irregular_address",    "the address does not move by a small constant, so no check can rule out an overlap") \
    X(CURSOR_AS_DATA,       "irregular_address",    "the index of a store moves under a condition, and is needed for more than such stores and their bounds") \
    X(FIELD_DEPENDENCE,     "field_dependence",     "the loop may write this field through another name") \
    X(CONDITIONAL_FIELD,    "conditional_field",    "only some arms access a field that changes, or the ticker") \
    X(BOXED_ITEMS,          "unsafe_load",          "the items are boxed: each is a pointer to an object, which may be followed only once the guards before it have passed") \
    X(TOO_MANY_ARMS,        "too_many_arms",        "the loop has over 12 ways through it, or over 2,048 operations with its bridges") \
    X(DEPENDENCE,           "dependence",           "each iteration needs the one before to have finished") \
    X(UNSAFE_LOAD,          "unsafe_load",          "a later guard may end the loop, and the next addresses need not be readable") \
    X(TOO_MANY_ARRAYS,      "too_many_arrays",      "the loop would need more than 256 overlap checks") \
    X(TOO_MANY_DEPENDENCES, "too_many_dependences", "each access to one array meets over 256 others") \
    X(TOO_MANY_CHECKS,      "too_many_checks",      "the branches of a step would carry more than 262,144 label arguments between them") \
    X(UNPROFITABLE,         "unprofitable",         "a step of %u iterations would save %lld, and the threshold is %d")

#define VV_REFUSAL(refusal, ...) VV_REFUSE_##refusal,
typedef enum VvRefusal { VV_REFUSALS(VV_REFUSAL) } VvRefusal;
// clang-format on

// "name: explanation", and then the source operation that blocks the loop, unless that is NULL. The further
// arguments are the explanation's.
const char *vv_refusal_text(VvArena *arena, VvRefusal refusal, const VvOp *blocker, ...);

#endif

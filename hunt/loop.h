// A Python function of one loop, as data. It holds no pointers, so a copy can be edited freely.
#ifndef VV_HUNT_LOOP_H
#define VV_HUNT_LOOP_H

#include "ir/arithmetic.h"

#include <stdbool.h>

// These bounds keep a whole report within 25 lines.
enum { VV_PY_ARRAYS = 3, VV_PY_STATEMENTS = 3, VV_PY_TERMS = 9 };

// In each enum here, the reducer takes an earlier member for a simpler one.

typedef enum VvPyType {
    VV_PY_DOUBLES,
    VV_PY_INT64S,
    VV_PY_FLOAT_LIST,
    VV_PY_INT_LIST,
    VV_PY_INT32S,
    VV_PY_INT16S,
    VV_PY_INT8S,
    VV_PY_UINT32S,
    VV_PY_UINT16S,
    VV_PY_UINT8S,
    VV_PY_SINGLES,
    VV_PY_BYTEARRAY,
    VV_PY_TYPE_COUNT,
} VvPyType;

typedef struct VvPyTypeInfo {
    const char *opening; // of a call that makes one from a list; "" for a list
    uint8_t bytes;
    bool is_float;
    bool is_signed;
} VvPyTypeInfo;

typedef enum VvPyHead {
    VV_PY_WHILE_BELOW,
    VV_PY_FOR_RANGE,
    VV_PY_WHILE_AT_MOST,
    VV_PY_WHILE_UNEQUAL,
    VV_PY_WHILE_BY_TWO,
    VV_PY_WHILE_DOWN,
    VV_PY_HEAD_COUNT,
} VvPyHead;

typedef struct VvPyHeadInfo {
    const char *start; // the line before the head, or NULL
    const char *text;
    const char *advance; // the body's last line, or NULL
    int8_t step;         // i starts at 0, or at n if this is negative
    bool reaches_n;
} VvPyHeadInfo;

typedef enum VvPyIndex {
    VV_PY_AT_I,
    VV_PY_AT_NEXT,
    VV_PY_AT_NEXT_BUT_ONE,
    VV_PY_AT_PREVIOUS,
    VV_PY_AT_EVEN,
    VV_PY_AT_ODD,
    VV_PY_AT_MIRROR,
    VV_PY_AT_FIRST,
    VV_PY_INDEX_COUNT,
} VvPyIndex;

// i * times_i + n * times_n + plus
typedef struct VvPyIndexInfo {
    const char *text;
    int8_t times_i;
    int8_t times_n;
    int8_t plus;
} VvPyIndexInfo;

typedef enum VvPyOperator {
    VV_PY_ADD,
    VV_PY_SUBTRACT,
    VV_PY_MULTIPLY,
    VV_PY_DIVIDE,
    VV_PY_AND,
    VV_PY_OR,
    VV_PY_XOR,
    VV_PY_WRAPPING_ADD,
    VV_PY_EQUAL,
    VV_PY_UNEQUAL,
    VV_PY_BELOW,
    VV_PY_ABOVE,
    VV_PY_NEGATE,
    VV_PY_ABS,
    VV_PY_DOUBLE,
    VV_PY_HALVE,
    VV_PY_NOT,
    VV_PY_OPERATOR_COUNT,
} VvPyOperator;

typedef enum VvPyTyping {
    VV_PY_LIKE_OPERANDS, // a float if any operand is
    VV_PY_ON_INTS,
    VV_PY_GIVES_FLOAT,
    VV_PY_GIVES_BOOL,
} VvPyTyping;

typedef struct VvPyOperatorInfo {
    const char *before;
    const char *between; // NULL if it has one operand
    const char *after;
    VvPyTyping typing;
} VvPyOperatorInfo;

// The counter, a parameter, a result that is carried along, and a local that is carried along too.
typedef enum VvPyVariable { VV_PY_I, VV_PY_K, VV_PY_S, VV_PY_T } VvPyVariable;

typedef enum VvPyTermKind { VV_PY_ITEM, VV_PY_CONSTANT, VV_PY_VARIABLE, VV_PY_OPERATION } VvPyTermKind;

typedef struct VvPyTerm {
    VvPyTermKind kind;
    int32_t which;   // the array from 0, the constant itself, a VvPyVariable or a VvPyOperator
    VvPyIndex index; // of an item
} VvPyTerm;

// In prefix order: an operation comes before its operands.
typedef struct VvPyExpression {
    uint32_t count; // 0 if there is none
    VvPyTerm terms[VV_PY_TERMS];
} VvPyExpression;

// In the order in which Python evaluates them.
typedef enum VvPyPart { VV_PY_CONDITION, VV_PY_VALUE, VV_PY_TARGET, VV_PY_PARTS } VvPyPart;

// `if CONDITION: TARGET = VALUE`, where the condition may be missing. With no target it returns the value.
typedef struct VvPyStatement {
    VvPyExpression parts[VV_PY_PARTS];
} VvPyStatement;

typedef struct VvPyLoop {
    VvPyHead head;
    VvPyType types[VV_PY_ARRAYS];
    bool has_equal_arrays; // all start with the same items, for a loop that ends where two differ
    uint32_t count;
    VvPyStatement statements[VV_PY_STATEMENTS];
} VvPyLoop;

extern const VvPyTypeInfo vv_py_types[VV_PY_TYPE_COUNT];
extern const VvPyHeadInfo vv_py_heads[VV_PY_HEAD_COUNT];
extern const VvPyIndexInfo vv_py_indexes[VV_PY_INDEX_COUNT];
extern const VvPyOperatorInfo vv_py_operators[VV_PY_OPERATOR_COUNT];

static inline const VvPyTypeInfo *vv_py_type_of(const VvPyLoop *loop, uint32_t array) {
    return &vv_py_types[loop->types[array]];
}

// One past the last term of the operand that begins at `at`.
uint32_t vv_py_operand_end(const VvPyExpression *expression, uint32_t at);

// Each term of a loop. Its items come in the order in which an iteration touches them.
typedef struct VvPyUses {
    uint32_t count;
    struct {
        VvPyTerm term;
        bool is_target;
    } items[VV_PY_STATEMENTS * VV_PY_PARTS * VV_PY_TERMS];
} VvPyUses;

VvPyUses vv_py_uses(const VvPyLoop *loop);
bool vv_py_has_term(const VvPyLoop *loop, VvPyTermKind kind, int32_t which);

typedef struct VvPyArrayUse {
    bool is_loaded;
    bool is_stored;
    VvPyIndex first_index;
} VvPyArrayUse;

VvPyArrayUse vv_py_array_use(const VvPyLoop *loop, uint32_t array);
static inline bool vv_py_has_array(const VvPyLoop *loop, uint32_t array) {
    return vv_py_has_term(loop, VV_PY_ITEM, (int32_t)array);
}
// Whether k, s and t are floats. They are if some array holds floats.
bool vv_py_has_floats(const VvPyLoop *loop);
// The iterations that PyPy makes into one vector step: it fills 16 bytes with the narrowest items.
uint32_t vv_py_lanes(const VvPyLoop *loop);

#endif

// The operation table: all there is to know about an operation except its meaning.
// docs/operations.md gives the meanings.
#ifndef VV_IR_OPS_H
#define VV_IR_OPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* X(OPCODE, name, result, operands, class, lane sizes)
 *
 * result    i integer, f float, p reference, v vector, - none, ? any
 * operands  one letter each, in text order:
 *             i integer or reference   f float   s any scalar   v vector   a anything
 *             o the _ovf operation whose flag is tested; the text leaves it out when it is the line before
 *             # an integer literal, kept in VvOp.imm
 *             * any number of further operands   L lane numbers, kept in VvOp.lanes
 * lanes     for a vector operation, the lane sizes in bytes that it accepts, ORed together: those of its
 *           first vector operand, or of its result if it has no such operand
 */
// clang-format off
#define VV_OPS(X) \
    X(INPUT,               "input",                           '?', "",      LEAF,     0) \
    X(CONST,               "const",                           '?', "",      LEAF,     0) \
    X(UNMODELLED,          "unmodelled",                      '?', "*",     OPAQUE,   0) \
    X(JUMP,                "jump",                            '-', "",      JUMP,     0) \
    X(ASSUME,              "assume",                          '-', "i",     FACT,     0) \
    X(ASSUME_EQUAL,        "assume_equal",                    '-', "aa",    FACT,     0) \
    X(INT_ADD,             "int_add",                         'i', "ii",    PURE,     0) \
    X(INT_SUB,             "int_sub",                         'i', "ii",    PURE,     0) \
    X(INT_MUL,             "int_mul",                         'i', "ii",    PURE,     0) \
    X(INT_NEG,             "int_neg",                         'i', "i",     PURE,     0) \
    X(INT_AND,             "int_and",                         'i', "ii",    PURE,     0) \
    X(INT_OR,              "int_or",                          'i', "ii",    PURE,     0) \
    X(INT_XOR,             "int_xor",                         'i', "ii",    PURE,     0) \
    X(INT_INVERT,          "int_invert",                      'i', "i",     PURE,     0) \
    X(INT_LSHIFT,          "int_lshift",                      'i', "ii",    PURE,     0) \
    X(INT_RSHIFT,          "int_rshift",                      'i', "ii",    PURE,     0) \
    X(UINT_RSHIFT,         "uint_rshift",                     'i', "ii",    PURE,     0) \
    X(INT_SIGNEXT,         "int_signext",                     'i', "i#",    PURE,     0) \
    X(UINT_MUL_HIGH,       "uint_mul_high",                   'i', "ii",    PURE,     0) \
    X(INT_FORCE_GE_ZERO,   "int_force_ge_zero",               'i', "i",     PURE,     0) \
    X(INT_SELECT,          "int_select",                      'i', "iii",   PURE,     0) \
    X(INT_ADD_OVF,         "int_add_ovf",                     'i', "ii",    OVERFLOW, 0) \
    X(INT_SUB_OVF,         "int_sub_ovf",                     'i', "ii",    OVERFLOW, 0) \
    X(INT_MUL_OVF,         "int_mul_ovf",                     'i', "ii",    OVERFLOW, 0) \
    X(INT_LT,              "int_lt",                          'i', "ii",    COMPARE,  0) \
    X(INT_LE,              "int_le",                          'i', "ii",    COMPARE,  0) \
    X(INT_GT,              "int_gt",                          'i', "ii",    COMPARE,  0) \
    X(INT_GE,              "int_ge",                          'i', "ii",    COMPARE,  0) \
    X(INT_EQ,              "int_eq",                          'i', "ii",    COMPARE,  0) \
    X(INT_NE,              "int_ne",                          'i', "ii",    COMPARE,  0) \
    X(UINT_LT,             "uint_lt",                         'i', "ii",    COMPARE,  0) \
    X(UINT_LE,             "uint_le",                         'i', "ii",    COMPARE,  0) \
    X(UINT_GT,             "uint_gt",                         'i', "ii",    COMPARE,  0) \
    X(UINT_GE,             "uint_ge",                         'i', "ii",    COMPARE,  0) \
    X(INT_IS_ZERO,         "int_is_zero",                     'i', "i",     COMPARE,  0) \
    X(INT_IS_TRUE,         "int_is_true",                     'i', "i",     COMPARE,  0) \
    X(FLOAT_ADD,           "float_add",                       'f', "ff",    PURE,     0) \
    X(FLOAT_SUB,           "float_sub",                       'f', "ff",    PURE,     0) \
    X(FLOAT_MUL,           "float_mul",                       'f', "ff",    PURE,     0) \
    X(FLOAT_DIV,           "float_truediv",                   'f', "ff",    PURE,     0) \
    X(FLOAT_NEG,           "float_neg",                       'f', "f",     PURE,     0) \
    X(FLOAT_ABS,           "float_abs",                       'f', "f",     PURE,     0) \
    X(FLOAT_SQRT,          "float_sqrt",                      'f', "f",     PURE,     0) \
    X(FLOAT_SELECT,        "float_select",                    'f', "iff",   PURE,     0) \
    X(FLOAT_LT,            "float_lt",                        'i', "ff",    COMPARE,  0) \
    X(FLOAT_LE,            "float_le",                        'i', "ff",    COMPARE,  0) \
    X(FLOAT_GT,            "float_gt",                        'i', "ff",    COMPARE,  0) \
    X(FLOAT_GE,            "float_ge",                        'i', "ff",    COMPARE,  0) \
    X(FLOAT_EQ,            "float_eq",                        'i', "ff",    COMPARE,  0) \
    X(FLOAT_NE,            "float_ne",                        'i', "ff",    COMPARE,  0) \
    X(FLOAT_TO_INT,        "cast_float_to_int",               'i', "f",     PURE,     0) \
    X(INT_TO_FLOAT,        "cast_int_to_float",               'f', "i",     PURE,     0) \
    X(SINGLE_TO_FLOAT,     "cast_singlefloat_to_float",       'f', "i",     PURE,     0) \
    X(FLOAT_TO_SINGLE,     "cast_float_to_singlefloat",       'i', "f",     PURE,     0) \
    X(FLOAT_TO_BITS,       "convert_float_bytes_to_longlong", 'i', "f",     PURE,     0) \
    X(BITS_TO_FLOAT,       "convert_longlong_bytes_to_float", 'f', "i",     PURE,     0) \
    X(SAME_AS_I,           "same_as_i",                       'i', "i",     PURE,     0) \
    X(SAME_AS_F,           "same_as_f",                       'f', "f",     PURE,     0) \
    X(SAME_AS_R,           "same_as_r",                       'p', "i",     PURE,     0) \
    X(GETARRAYITEM_RAW_I,  "getarrayitem_raw_i",              'i', "ii",    LOAD,     0) \
    X(GETARRAYITEM_RAW_F,  "getarrayitem_raw_f",              'f', "ii",    LOAD,     0) \
    X(GETARRAYITEM_GC_I,   "getarrayitem_gc_i",               'i', "ii",    LOAD,     0) \
    X(GETARRAYITEM_GC_F,   "getarrayitem_gc_f",               'f', "ii",    LOAD,     0) \
    X(GETARRAYITEM_GC_R,   "getarrayitem_gc_r",               'p', "ii",    LOAD,     0) \
    X(RAW_LOAD_I,          "raw_load_i",                      'i', "ii",    LOAD,     0) \
    X(RAW_LOAD_F,          "raw_load_f",                      'f', "ii",    LOAD,     0) \
    X(GC_LOAD_INDEXED_I,   "gc_load_indexed_i",               'i', "ii###", LOAD,     0) \
    X(GC_LOAD_INDEXED_F,   "gc_load_indexed_f",               'f', "ii###", LOAD,     0) \
    X(GETFIELD_GC_I,       "getfield_gc_i",                   'i', "i",     LOAD,     0) \
    X(GETFIELD_GC_F,       "getfield_gc_f",                   'f', "i",     LOAD,     0) \
    X(GETFIELD_GC_R,       "getfield_gc_r",                   'p', "i",     LOAD,     0) \
    X(GETFIELD_RAW_I,      "getfield_raw_i",                  'i', "i",     LOAD,     0) \
    X(GETFIELD_RAW_F,      "getfield_raw_f",                  'f', "i",     LOAD,     0) \
    X(GETFIELD_RAW_R,      "getfield_raw_r",                  'p', "i",     LOAD,     0) \
    X(ARRAYLEN_GC,         "arraylen_gc",                     'i', "i",     LOAD,     0) \
    X(SETARRAYITEM_RAW,    "setarrayitem_raw",                '-', "iis",   STORE,    0) \
    X(SETARRAYITEM_GC,     "setarrayitem_gc",                 '-', "iis",   STORE,    0) \
    X(RAW_STORE,           "raw_store",                       '-', "iis",   STORE,    0) \
    X(SETFIELD_GC,         "setfield_gc",                     '-', "is",    STORE,    0) \
    X(SETFIELD_RAW,        "setfield_raw",                    '-', "is",    STORE,    0) \
    X(GUARD_TRUE,          "guard_true",                      '-', "i",     GUARD,    0) \
    X(GUARD_FALSE,         "guard_false",                     '-', "i",     GUARD,    0) \
    X(GUARD_VALUE,         "guard_value",                     '-', "ss",    GUARD,    0) \
    X(GUARD_NONNULL,       "guard_nonnull",                   '-', "i",     GUARD,    0) \
    X(GUARD_ISNULL,        "guard_isnull",                    '-', "i",     GUARD,    0) \
    X(GUARD_CLASS,         "guard_class",                     '-', "ii",    GUARD,    0) \
    X(GUARD_NONNULL_CLASS, "guard_nonnull_class",             '-', "ii",    GUARD,    0) \
    X(GUARD_SUBCLASS,      "guard_subclass",                  '-', "ii",    GUARD,    0) \
    X(GUARD_NO_OVERFLOW,   "guard_no_overflow",               '-', "o",     GUARD,    0) \
    X(GUARD_OVERFLOW,      "guard_overflow",                  '-', "o",     GUARD,    0) \
    X(GUARD_NOT_INVALIDATED, "guard_not_invalidated",         '-', "",      GUARD,    0) \
    X(VEC_GUARD_TRUE,      "vec_guard_true",                  '-', "v",     GUARD,    15) \
    X(VEC_GUARD_FALSE,     "vec_guard_false",                 '-', "v",     GUARD,    15) \
    X(VEC_LOAD_I,          "vec_load_i",                      'v', "ii##",  LOAD,     15) \
    X(VEC_LOAD_F,          "vec_load_f",                      'v', "ii##",  LOAD,     12) \
    X(VEC_STORE,           "vec_store",                       '-', "iiv##", STORE,    15) \
    X(VEC_I,               "vec_i",                           'v', "",      MOVE,     15) \
    X(VEC_F,               "vec_f",                           'v', "",      MOVE,     12) \
    X(VEC_EXPAND_I,        "vec_expand_i",                    'v', "i",     MOVE,     15) \
    X(VEC_EXPAND_F,        "vec_expand_f",                    'v', "f",     MOVE,     8) \
    X(VEC_BUILD,           "vec_build",                       'v', "*",     MOVE,     15) \
    X(VEC_PACK_I,          "vec_pack_i",                      'v', "va##",  MOVE,     15) \
    X(VEC_PACK_F,          "vec_pack_f",                      'v', "va##",  MOVE,     12) \
    X(VEC_UNPACK_I,        "vec_unpack_i",                    '?', "v##",   MOVE,     15) \
    X(VEC_UNPACK_F,        "vec_unpack_f",                    '?', "v##",   MOVE,     12) \
    X(VEC_SHUFFLE,         "vec_shuffle",                     'v', "vvL",   MOVE,     15) \
    X(VEC_BITCAST,         "vec_bitcast",                     'v', "v",     MOVE,     15) \
    X(VEC_INT_ADD,         "vec_int_add",                     'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_SUB,         "vec_int_sub",                     'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_MUL,         "vec_int_mul",                     'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_AND,         "vec_int_and",                     'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_OR,          "vec_int_or",                      'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_XOR,         "vec_int_xor",                     'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_LSHIFT,      "vec_int_lshift",                  'v', "va",    LANEWISE, 15) \
    X(VEC_INT_RSHIFT,      "vec_int_rshift",                  'v', "va",    LANEWISE, 15) \
    X(VEC_UINT_RSHIFT,     "vec_uint_rshift",                 'v', "va",    LANEWISE, 15) \
    X(VEC_INT_ABS,         "vec_int_abs",                     'v', "v",     LANEWISE, 7) \
    X(VEC_INT_MIN,         "vec_int_min",                     'v', "vv",    LANEWISE, 7) \
    X(VEC_INT_MAX,         "vec_int_max",                     'v', "vv",    LANEWISE, 7) \
    X(VEC_UINT_MIN,        "vec_uint_min",                    'v', "vv",    LANEWISE, 7) \
    X(VEC_UINT_MAX,        "vec_uint_max",                    'v', "vv",    LANEWISE, 7) \
    X(VEC_UINT_AVERAGE,    "vec_uint_average",                'v', "vv",    LANEWISE, 3) \
    X(VEC_INT_ADD_SAT,     "vec_int_add_sat",                 'v', "vv",    LANEWISE, 3) \
    X(VEC_INT_SUB_SAT,     "vec_int_sub_sat",                 'v', "vv",    LANEWISE, 3) \
    X(VEC_UINT_ADD_SAT,    "vec_uint_add_sat",                'v', "vv",    LANEWISE, 3) \
    X(VEC_UINT_SUB_SAT,    "vec_uint_sub_sat",                'v', "vv",    LANEWISE, 3) \
    X(VEC_INT_MUL_HIGH,    "vec_int_mul_high",                'v', "vv",    LANEWISE, 2) \
    X(VEC_UINT_MUL_HIGH,   "vec_uint_mul_high",               'v', "vv",    LANEWISE, 2) \
    X(VEC_INT_MUL_HALVES,  "vec_int_mul_halves",              'v', "vv",    LANEWISE, 8) \
    X(VEC_UINT_MUL_HALVES, "vec_uint_mul_halves",             'v', "vv",    LANEWISE, 8) \
    X(VEC_INT_EQ,          "vec_int_eq",                      'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_NE,          "vec_int_ne",                      'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_GT,          "vec_int_gt",                      'v', "vv",    LANEWISE, 15) \
    X(VEC_INT_IS_TRUE,     "vec_int_is_true",                 'v', "v",     LANEWISE, 15) \
    X(VEC_SELECT,          "vec_select",                      'v', "vvv",   LANEWISE, 15) \
    X(VEC_FLOAT_ADD,       "vec_float_add",                   'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_SUB,       "vec_float_sub",                   'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_MUL,       "vec_float_mul",                   'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_DIV,       "vec_float_truediv",               'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_NEG,       "vec_float_neg",                   'v', "v",     LANEWISE, 12) \
    X(VEC_FLOAT_ABS,       "vec_float_abs",                   'v', "v",     LANEWISE, 12) \
    X(VEC_FLOAT_SQRT,      "vec_float_sqrt",                  'v', "v",     LANEWISE, 12) \
    X(VEC_FLOAT_XOR,       "vec_float_xor",                   'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_MIN,       "vec_float_min",                   'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_MAX,       "vec_float_max",                   'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_EQ,        "vec_float_eq",                    'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_NE,        "vec_float_ne",                    'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_LT,        "vec_float_lt",                    'v', "vv",    LANEWISE, 12) \
    X(VEC_FLOAT_LE,        "vec_float_le",                    'v', "vv",    LANEWISE, 12) \
    X(VEC_INT_TO_SINGLE,   "vec_cast_int_to_singlefloat",     'v', "v",     LANEWISE, 4) \
    X(VEC_SINGLE_TO_INT,   "vec_cast_singlefloat_to_int",     'v', "v",     LANEWISE, 4) \
    X(VEC_INT_SIGNEXT,     "vec_int_signext",                 'v', "v#",    CONVERT,  15) \
    X(VEC_INT_ZEROEXT,     "vec_int_zeroext",                 'v', "v#",    CONVERT,  15) \
    X(VEC_INT_TO_FLOAT,    "vec_cast_int_to_float",           'v', "v",     CONVERT,  12) \
    X(VEC_FLOAT_TO_INT,    "vec_cast_float_to_int",           'v', "v",     CONVERT,  8) \
    X(VEC_SINGLE_TO_FLOAT, "vec_cast_singlefloat_to_float",   'v', "v",     CONVERT,  4) \
    X(VEC_FLOAT_TO_SINGLE, "vec_cast_float_to_singlefloat",   'v', "v",     CONVERT,  8) \
    X(VEC_INT_NARROW_SAT,  "vec_int_narrow_sat",              'v', "vv",    REGROUP,  6) \
    X(VEC_UINT_NARROW_SAT, "vec_uint_narrow_sat",             'v', "vv",    REGROUP,  6) \
    X(VEC_INT_DOT_PAIRS,   "vec_int_dot_pairs",               'v', "vv",    REGROUP,  2) \
    X(VEC_UINT_SAD,        "vec_uint_sad",                    'v', "vv",    REGROUP,  1)
// clang-format on

typedef enum VvOpcode {
#define VV_OPCODE(opcode, ...) VV_##opcode,
    VV_OPS(VV_OPCODE)
#undef VV_OPCODE
} VvOpcode;

enum {
#define VV_OPCODE(opcode, ...) VV_ORDINAL_OF_##opcode,
    VV_OPS(VV_OPCODE)
#undef VV_OPCODE
        VV_OPCODE_COUNT
};

typedef enum VvOpClass {
    VV_CLASS_LEAF,     // an input or a constant; has no line of its own in the text
    VV_CLASS_OPAQUE,   // parsed but not modelled
    VV_CLASS_JUMP,     // ends a trace
    VV_CLASS_FACT,     // only in a witness
    VV_CLASS_PURE,     // scalar arithmetic
    VV_CLASS_OVERFLOW, // scalar arithmetic whose overflow a guard may test
    VV_CLASS_COMPARE,  // scalar, gives 0 or 1
    VV_CLASS_LOAD,
    VV_CLASS_STORE,
    VV_CLASS_GUARD,
    VV_CLASS_MOVE,     // makes a vector or moves lanes, with no arithmetic
    VV_CLASS_LANEWISE, // operands and result have one shape
    VV_CLASS_CONVERT,  // result lane k comes from operand lane k, which may have another size
    VV_CLASS_REGROUP,  // as many bytes out as in each operand, in lanes of another size
} VvOpClass;

typedef struct VvOpInfo {
    const char *name;
    const char *operands;
    char result;
    VvOpClass class;
    uint8_t lane_sizes;
} VvOpInfo;

extern const VvOpInfo vv_op_table[VV_OPCODE_COUNT];

static inline VvOpClass vv_op_class(VvOpcode opcode) {
    return vv_op_table[opcode].class;
}

// Whether the operation only computes a value: it touches no memory and cannot leave the trace.
bool vv_op_is_pure(VvOpcode opcode);
// Integer operations that have two spellings.
static inline bool vv_is_sum(VvOpcode opcode) {
    return opcode == VV_INT_ADD || opcode == VV_INT_ADD_OVF;
}

static inline bool vv_is_difference(VvOpcode opcode) {
    return opcode == VV_INT_SUB || opcode == VV_INT_SUB_OVF;
}

static inline bool vv_is_copy(VvOpcode opcode) {
    return opcode == VV_SAME_AS_I || opcode == VV_SAME_AS_R;
}

// Whether it takes or gives a vector.
static inline bool vv_op_is_vector(VvOpcode opcode) {
    return vv_op_table[opcode].lane_sizes != 0;
}

#endif

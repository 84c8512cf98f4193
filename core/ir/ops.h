// The operation table: all there is to know about an operation except its meaning.
// docs/operations.md gives the meanings, and docs/architecture.md the steps to add one.
#ifndef VV_IR_OPS_H
#define VV_IR_OPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* There is one list for each family of operations. Nothing may rely on the order of the rows.
 *
 * result      i integer, f float, p reference, v vector, - none, ? any
 * operands    one letter each, in text order:
 *               i integer or reference   f float   s any scalar   v vector   a anything
 *               o the _ovf operation whose flag is tested; the text leaves it out when it is the line before
 *               # an integer literal, kept in VvOp.imm
 *               * any number of further operands   L lane numbers, kept in VvOp.lanes
 * class       a VvOpClass
 * effects     VvEffect bits
 * twin        the vector operation that does the same in each lane, with the operands in the same order
 * addressing  a VvAddressing
 * lanes       the lane sizes in bytes that it accepts, ORed together: those of its first vector operand, or
 *             of its result if it has no such operand
 */
// clang-format off

// X(OPCODE, name, result, operands, class)
#define VV_STRUCTURAL_OPS(X) \
    X(INPUT,        "input",        '?', "",   LEAF) \
    X(CONST,        "const",        '?', "",   LEAF) \
    X(UNMODELLED,   "unmodelled",   '?', "*",  OPAQUE) \
    X(JUMP,         "jump",         '-', "",   JUMP) \
    X(ASSUME,       "assume",       '-', "i",  FACT) \
    X(ASSUME_EQUAL, "assume_equal", '-', "aa", FACT) \
    X(ASSUME_READ,  "assume_read",  '-', "is", FACT) \
    X(ASSUME_HOLDS, "assume_holds", '-', "iss", FACT)

// X(OPCODE, name, result, operands, class, effects, twin)
#define VV_SCALAR_OPS(X) \
    X(INT_ADD,           "int_add",                         'i', "ii",  PURE,     COMMUTES,               VEC_INT_ADD) \
    X(INT_SUB,           "int_sub",                         'i', "ii",  PURE,     0,                      VEC_INT_SUB) \
    X(INT_MUL,           "int_mul",                         'i', "ii",  PURE,     COMMUTES,               VEC_INT_MUL) \
    X(INT_NEG,           "int_neg",                         'i', "i",   PURE,     0,                      NO_TWIN) \
    X(INT_AND,           "int_and",                         'i', "ii",  PURE,     COMMUTES,               VEC_INT_AND) \
    X(INT_OR,            "int_or",                          'i', "ii",  PURE,     COMMUTES,               VEC_INT_OR) \
    X(INT_XOR,           "int_xor",                         'i', "ii",  PURE,     COMMUTES,               VEC_INT_XOR) \
    X(INT_INVERT,        "int_invert",                      'i', "i",   PURE,     0,                      NO_TWIN) \
    X(INT_LSHIFT,        "int_lshift",                      'i', "ii",  PURE,     0,                      VEC_INT_LSHIFT) \
    X(INT_RSHIFT,        "int_rshift",                      'i', "ii",  PURE,     0,                      VEC_INT_RSHIFT) \
    X(UINT_RSHIFT,       "uint_rshift",                     'i', "ii",  PURE,     0,                      VEC_UINT_RSHIFT) \
    X(INT_SIGNEXT,       "int_signext",                     'i', "i#",  PURE,     0,                      NO_TWIN) \
    X(UINT_MUL_HIGH,     "uint_mul_high",                   'i', "ii",  PURE,     COMMUTES,               VEC_UINT_MUL_HIGH) \
    X(INT_FLOORDIV,      "int_floordiv",                    'i', "ii",  PURE,     MAY_FAULT,              NO_TWIN) \
    X(INT_MOD,           "int_mod",                         'i', "ii",  PURE,     MAY_FAULT,              NO_TWIN) \
    X(UINT_FLOORDIV,     "uint_floordiv",                   'i', "ii",  PURE,     MAY_FAULT,              NO_TWIN) \
    X(INT_POPCOUNT,      "int_popcount",                    'i', "i",   PURE,     0,                      VEC_INT_POPCOUNT) \
    X(INT_CLZ,           "int_clz",                         'i', "i",   PURE,     0,                      NO_TWIN) \
    X(INT_CTZ,           "int_ctz",                         'i', "i",   PURE,     0,                      NO_TWIN) \
    X(INT_FORCE_GE_ZERO, "int_force_ge_zero",               'i', "i",   PURE,     0,                      NO_TWIN) \
    X(INT_SELECT,        "int_select",                      'i', "iii", PURE,     0,                      VEC_SELECT) \
    X(INT_ADD_OVF,       "int_add_ovf",                     'i', "ii",  OVERFLOW, COMMUTES,               VEC_INT_ADD) \
    X(INT_SUB_OVF,       "int_sub_ovf",                     'i', "ii",  OVERFLOW, 0,                      VEC_INT_SUB) \
    X(INT_MUL_OVF,       "int_mul_ovf",                     'i', "ii",  OVERFLOW, COMMUTES,               VEC_INT_MUL) \
    X(INT_LT,            "int_lt",                          'i', "ii",  COMPARE,  0,                      NO_TWIN) \
    X(INT_LE,            "int_le",                          'i', "ii",  COMPARE,  0,                      NO_TWIN) \
    X(INT_GT,            "int_gt",                          'i', "ii",  COMPARE,  0,                      VEC_INT_GT) \
    X(INT_GE,            "int_ge",                          'i', "ii",  COMPARE,  0,                      NO_TWIN) \
    X(INT_EQ,            "int_eq",                          'i', "ii",  COMPARE,  COMMUTES,               VEC_INT_EQ) \
    X(INT_NE,            "int_ne",                          'i', "ii",  COMPARE,  COMMUTES,               VEC_INT_NE) \
    X(UINT_LT,           "uint_lt",                         'i', "ii",  COMPARE,  0,                      NO_TWIN) \
    X(UINT_LE,           "uint_le",                         'i', "ii",  COMPARE,  0,                      NO_TWIN) \
    X(UINT_GT,           "uint_gt",                         'i', "ii",  COMPARE,  0,                      NO_TWIN) \
    X(UINT_GE,           "uint_ge",                         'i', "ii",  COMPARE,  0,                      NO_TWIN) \
    X(INT_IS_ZERO,       "int_is_zero",                     'i', "i",   COMPARE,  0,                      NO_TWIN) \
    X(INT_IS_TRUE,       "int_is_true",                     'i', "i",   COMPARE,  0,                      VEC_INT_IS_TRUE) \
    X(FLOAT_ADD,         "float_add",                       'f', "ff",  PURE,     ROUNDS,                 VEC_FLOAT_ADD) \
    X(FLOAT_SUB,         "float_sub",                       'f', "ff",  PURE,     ROUNDS,                 VEC_FLOAT_SUB) \
    X(FLOAT_MUL,         "float_mul",                       'f', "ff",  PURE,     ROUNDS,                 VEC_FLOAT_MUL) \
    X(FLOAT_DIV,         "float_truediv",                   'f', "ff",  PURE,     ROUNDS,                 VEC_FLOAT_DIV) \
    X(FLOAT_NEG,         "float_neg",                       'f', "f",   PURE,     0,                      VEC_FLOAT_NEG) \
    X(FLOAT_ABS,         "float_abs",                       'f', "f",   PURE,     0,                      VEC_FLOAT_ABS) \
    X(FLOAT_SQRT,        "float_sqrt",                      'f', "f",   PURE,     ROUNDS,                 VEC_FLOAT_SQRT) \
    X(FLOAT_FLOOR,       "float_floor",                     'f', "f",   PURE,     ROUNDS,                 VEC_FLOAT_FLOOR) \
    X(FLOAT_CEIL,        "float_ceil",                      'f', "f",   PURE,     ROUNDS,                 VEC_FLOAT_CEIL) \
    X(FLOAT_TRUNC,       "float_trunc",                     'f', "f",   PURE,     ROUNDS,                 VEC_FLOAT_TRUNC) \
    X(FLOAT_RINT,        "float_rint",                      'f', "f",   PURE,     ROUNDS,                 VEC_FLOAT_RINT) \
    X(FLOAT_SELECT,      "float_select",                    'f', "iff", PURE,     0,                      VEC_SELECT) \
    X(FLOAT_LT,          "float_lt",                        'i', "ff",  COMPARE,  ORDERS_FLOATS,          VEC_FLOAT_LT) \
    X(FLOAT_LE,          "float_le",                        'i', "ff",  COMPARE,  ORDERS_FLOATS,          VEC_FLOAT_LE) \
    X(FLOAT_GT,          "float_gt",                        'i', "ff",  COMPARE,  ORDERS_FLOATS,          NO_TWIN) \
    X(FLOAT_GE,          "float_ge",                        'i', "ff",  COMPARE,  ORDERS_FLOATS,          NO_TWIN) \
    X(FLOAT_EQ,          "float_eq",                        'i', "ff",  COMPARE,  COMMUTES|ORDERS_FLOATS, VEC_FLOAT_EQ) \
    X(FLOAT_NE,          "float_ne",                        'i', "ff",  COMPARE,  COMMUTES|ORDERS_FLOATS, VEC_FLOAT_NE) \
    X(FLOAT_TO_INT,      "cast_float_to_int",               'i', "f",   PURE,     0,                      VEC_FLOAT_TO_INT) \
    X(INT_TO_FLOAT,      "cast_int_to_float",               'f', "i",   PURE,     0,                      VEC_INT_TO_FLOAT) \
    X(SINGLE_TO_FLOAT,   "cast_singlefloat_to_float",       'f', "i",   PURE,     0,                      VEC_SINGLE_TO_FLOAT) \
    X(FLOAT_TO_SINGLE,   "cast_float_to_singlefloat",       'i', "f",   PURE,     0,                      VEC_FLOAT_TO_SINGLE) \
    X(FLOAT_TO_BITS,     "convert_float_bytes_to_longlong", 'i', "f",   PURE,     0,                      NO_TWIN) \
    X(BITS_TO_FLOAT,     "convert_longlong_bytes_to_float", 'f', "i",   PURE,     0,                      NO_TWIN) \
    X(SAME_AS_I,         "same_as_i",                       'i', "i",   PURE,     0,                      NO_TWIN) \
    X(SAME_AS_F,         "same_as_f",                       'f', "f",   PURE,     0,                      NO_TWIN) \
    X(SAME_AS_R,         "same_as_r",                       'p', "i",   PURE,     0,                      NO_TWIN)

// X(OPCODE, name, result, operands, class, effects, addressing, lanes)
#define VV_ACCESS_OPS(X) \
    X(GETARRAYITEM_RAW_I, "getarrayitem_raw_i", 'i', "ii",    LOAD,  READS|MAY_FAULT,  ITEM,     0) \
    X(GETARRAYITEM_RAW_F, "getarrayitem_raw_f", 'f', "ii",    LOAD,  READS|MAY_FAULT,  ITEM,     0) \
    X(GETARRAYITEM_GC_I,  "getarrayitem_gc_i",  'i', "ii",    LOAD,  READS|MAY_FAULT,  GC_ITEM,  0) \
    X(GETARRAYITEM_GC_F,  "getarrayitem_gc_f",  'f', "ii",    LOAD,  READS|MAY_FAULT,  GC_ITEM,  0) \
    X(GETARRAYITEM_GC_R,  "getarrayitem_gc_r",  'p', "ii",    LOAD,  READS|MAY_FAULT,  GC_ITEM,  0) \
    X(RAW_LOAD_I,         "raw_load_i",         'i', "ii",    LOAD,  READS|MAY_FAULT,  BYTE,     0) \
    X(RAW_LOAD_F,         "raw_load_f",         'f', "ii",    LOAD,  READS|MAY_FAULT,  BYTE,     0) \
    X(GC_LOAD_INDEXED_I,  "gc_load_indexed_i",  'i', "ii###", LOAD,  READS|MAY_FAULT,  SCALED,   0) \
    X(GC_LOAD_INDEXED_F,  "gc_load_indexed_f",  'f', "ii###", LOAD,  READS|MAY_FAULT,  SCALED,   0) \
    X(GETFIELD_GC_I,      "getfield_gc_i",      'i', "i",     LOAD,  READS|MAY_FAULT,  GC_FIELD, 0) \
    X(GETFIELD_GC_F,      "getfield_gc_f",      'f', "i",     LOAD,  READS|MAY_FAULT,  GC_FIELD, 0) \
    X(GETFIELD_GC_R,      "getfield_gc_r",      'p', "i",     LOAD,  READS|MAY_FAULT,  GC_FIELD, 0) \
    X(GETFIELD_RAW_I,     "getfield_raw_i",     'i', "i",     LOAD,  READS|MAY_FAULT,  FIELD,    0) \
    X(GETFIELD_RAW_F,     "getfield_raw_f",     'f', "i",     LOAD,  READS|MAY_FAULT,  FIELD,    0) \
    X(GETFIELD_RAW_R,     "getfield_raw_r",     'p', "i",     LOAD,  READS|MAY_FAULT,  FIELD,    0) \
    X(ARRAYLEN_GC,        "arraylen_gc",        'i', "i",     LOAD,  READS|MAY_FAULT,  LENGTH,   0) \
    X(SETARRAYITEM_RAW,   "setarrayitem_raw",   '-', "iis",   STORE, WRITES|MAY_FAULT, ITEM,     0) \
    X(SETARRAYITEM_GC,    "setarrayitem_gc",    '-', "iis",   STORE, WRITES|MAY_FAULT, GC_ITEM,  0) \
    X(RAW_STORE,          "raw_store",          '-', "iis",   STORE, WRITES|MAY_FAULT, BYTE,     0) \
    X(SETFIELD_GC,        "setfield_gc",        '-', "is",    STORE, WRITES|MAY_FAULT, GC_FIELD, 0) \
    X(SETFIELD_RAW,       "setfield_raw",       '-', "is",    STORE, WRITES|MAY_FAULT, FIELD,    0)

// X(OPCODE, name, operands, effects, addressing, lanes)
#define VV_GUARD_OPS(X) \
    X(GUARD_TRUE,            "guard_true",            "i",  0,               NOTHING,    0) \
    X(GUARD_FALSE,           "guard_false",           "i",  0,               NOTHING,    0) \
    X(GUARD_VALUE,           "guard_value",           "ss", 0,               NOTHING,    0) \
    X(GUARD_NONNULL,         "guard_nonnull",         "i",  0,               NOTHING,    0) \
    X(GUARD_ISNULL,          "guard_isnull",          "i",  0,               NOTHING,    0) \
    X(GUARD_CLASS,           "guard_class",           "ii", READS|MAY_FAULT, CLASS_WORD, 0) \
    X(GUARD_NONNULL_CLASS,   "guard_nonnull_class",   "ii", READS|MAY_FAULT, CLASS_WORD, 0) \
    X(GUARD_SUBCLASS,        "guard_subclass",        "ii", READS|MAY_FAULT, CLASS_WORD, 0) \
    X(GUARD_NO_OVERFLOW,     "guard_no_overflow",     "o",  0,               NOTHING,    0) \
    X(GUARD_OVERFLOW,        "guard_overflow",        "o",  0,               NOTHING,    0) \
    X(GUARD_NOT_INVALIDATED, "guard_not_invalidated", "",   0,               NOTHING,    0) \
    X(VEC_GUARD_TRUE,        "vec_guard_true",        "v",  0,               NOTHING,    15) \
    X(VEC_GUARD_FALSE,       "vec_guard_false",       "v",  0,               NOTHING,    15)

// As the scalar accesses.
#define VV_VECTOR_ACCESS_OPS(X) \
    X(VEC_LOAD_I,       "vec_load_i",       'v', "ii##",   LOAD,  READS|MAY_FAULT,         SCALED, 15) \
    X(VEC_LOAD_F,       "vec_load_f",       'v', "ii##",   LOAD,  READS|MAY_FAULT,         SCALED, 12) \
    X(VEC_STORE,        "vec_store",        '-', "iiv##",  STORE, WRITES|MAY_FAULT,        SCALED, 15) \
    X(VEC_MASKED_LOAD,  "vec_masked_load",  'v', "iia##",  LOAD,  READS|MAY_FAULT|MASKED,  SCALED, 15) \
    X(VEC_MASKED_STORE, "vec_masked_store", '-', "iiav##", STORE, WRITES|MAY_FAULT|MASKED, SCALED, 15) \
    X(VEC_COMPRESS_STORE, "vec_compress_store", '-', "iiiv##", STORE, WRITES|MAY_FAULT|MASKED, SCALED, 15)

// This and the next three: X(OPCODE, name, result, operands, effects, lanes). The family is the class.
#define VV_MOVE_OPS(X) \
    X(VEC_I,        "vec_i",        'v', "",     0, 15) \
    X(VEC_F,        "vec_f",        'v', "",     0, 12) \
    X(VEC_EXPAND_I, "vec_expand_i", 'v', "i",    0, 15) \
    X(VEC_EXPAND_F, "vec_expand_f", 'v', "f",    0, 8) \
    X(VEC_BUILD,    "vec_build",    'v', "*",    0, 15) \
    X(VEC_PACK_I,   "vec_pack_i",   'v', "va##", 0, 15) \
    X(VEC_PACK_F,   "vec_pack_f",   'v', "va##", 0, 12) \
    X(VEC_UNPACK_I, "vec_unpack_i", '?', "v##",  0, 15) \
    X(VEC_UNPACK_F, "vec_unpack_f", '?', "v##",  0, 12) \
    X(VEC_SHUFFLE,  "vec_shuffle",  'v', "vvL",  0, 15) \
    X(VEC_BITCAST,  "vec_bitcast",  'v', "v",    0, 15) \
    X(VEC_MASK_BITS, "vec_mask_bits", 'i', "v",  0, 15) \
    X(VEC_MASK_OF_BITS, "vec_mask_of_bits", 'v', "i", GIVES_MASK, 15)

#define VV_LANEWISE_OPS(X) \
    X(VEC_INT_ADD,         "vec_int_add",                 'v', "vv",  COMMUTES,                          15) \
    X(VEC_INT_SUB,         "vec_int_sub",                 'v', "vv",  0,                                 15) \
    X(VEC_INT_MUL,         "vec_int_mul",                 'v', "vv",  COMMUTES,                          15) \
    X(VEC_INT_AND,         "vec_int_and",                 'v', "vv",  COMMUTES,                          15) \
    X(VEC_INT_OR,          "vec_int_or",                  'v', "vv",  COMMUTES,                          15) \
    X(VEC_INT_XOR,         "vec_int_xor",                 'v', "vv",  COMMUTES,                          15) \
    X(VEC_INT_LSHIFT,      "vec_int_lshift",              'v', "va",  0,                                 15) \
    X(VEC_INT_RSHIFT,      "vec_int_rshift",              'v', "va",  0,                                 15) \
    X(VEC_UINT_RSHIFT,     "vec_uint_rshift",             'v', "va",  0,                                 15) \
    X(VEC_INT_ABS,         "vec_int_abs",                 'v', "v",   0,                                 15) \
    X(VEC_INT_POPCOUNT,    "vec_int_popcount",            'v', "v",   0,                                 15) \
    X(VEC_INT_MIN,         "vec_int_min",                 'v', "vv",  COMMUTES|EXTREMUM,                 15) \
    X(VEC_INT_MAX,         "vec_int_max",                 'v', "vv",  COMMUTES|EXTREMUM,                 15) \
    X(VEC_UINT_MIN,        "vec_uint_min",                'v', "vv",  COMMUTES|EXTREMUM,                 15) \
    X(VEC_UINT_MAX,        "vec_uint_max",                'v', "vv",  COMMUTES|EXTREMUM,                 15) \
    X(VEC_UINT_AVERAGE,    "vec_uint_average",            'v', "vv",  COMMUTES,                          3) \
    X(VEC_INT_ADD_SAT,     "vec_int_add_sat",             'v', "vv",  COMMUTES,                          3) \
    X(VEC_INT_SUB_SAT,     "vec_int_sub_sat",             'v', "vv",  0,                                 3) \
    X(VEC_UINT_ADD_SAT,    "vec_uint_add_sat",            'v', "vv",  COMMUTES,                          3) \
    X(VEC_UINT_SUB_SAT,    "vec_uint_sub_sat",            'v', "vv",  0,                                 3) \
    X(VEC_INT_MUL_HIGH,    "vec_int_mul_high",            'v', "vv",  COMMUTES,                          2) \
    X(VEC_UINT_MUL_HIGH,   "vec_uint_mul_high",           'v', "vv",  COMMUTES,                          2) \
    X(VEC_INT_MUL_ROUND,   "vec_int_mul_round",           'v', "vv",  COMMUTES,                          2) \
    X(VEC_INT_MUL_HALVES,  "vec_int_mul_halves",          'v', "vv",  COMMUTES,                          8) \
    X(VEC_UINT_MUL_HALVES, "vec_uint_mul_halves",         'v', "vv",  COMMUTES,                          8) \
    X(VEC_INT_EQ,          "vec_int_eq",                  'v', "vv",  COMMUTES|GIVES_MASK,               15) \
    X(VEC_INT_NE,          "vec_int_ne",                  'v', "vv",  COMMUTES|GIVES_MASK,               15) \
    X(VEC_INT_GT,          "vec_int_gt",                  'v', "vv",  GIVES_MASK,                        15) \
    X(VEC_UINT_GT,         "vec_uint_gt",                 'v', "vv",  GIVES_MASK,                        15) \
    X(VEC_INT_IS_TRUE,     "vec_int_is_true",             'v', "v",   GIVES_MASK,                        15) \
    X(VEC_SELECT,          "vec_select",                  'v', "vvv", 0,                                 15) \
    X(VEC_FLOAT_ADD,       "vec_float_add",               'v', "vv",  ROUNDS,                            12) \
    X(VEC_FLOAT_SUB,       "vec_float_sub",               'v', "vv",  ROUNDS,                            12) \
    X(VEC_FLOAT_MUL,       "vec_float_mul",               'v', "vv",  ROUNDS,                            12) \
    X(VEC_FLOAT_DIV,       "vec_float_truediv",           'v', "vv",  ROUNDS,                            12) \
    X(VEC_FLOAT_NEG,       "vec_float_neg",               'v', "v",   0,                                 12) \
    X(VEC_FLOAT_ABS,       "vec_float_abs",               'v', "v",   0,                                 12) \
    X(VEC_FLOAT_SQRT,      "vec_float_sqrt",              'v', "v",   ROUNDS,                            12) \
    X(VEC_FLOAT_FLOOR,     "vec_float_floor",             'v', "v",   ROUNDS,                            12) \
    X(VEC_FLOAT_CEIL,      "vec_float_ceil",              'v', "v",   ROUNDS,                            12) \
    X(VEC_FLOAT_TRUNC,     "vec_float_trunc",             'v', "v",   ROUNDS,                            12) \
    X(VEC_FLOAT_RINT,      "vec_float_rint",              'v', "v",   ROUNDS,                            12) \
    X(VEC_FLOAT_XOR,       "vec_float_xor",               'v', "vv",  COMMUTES,                          12) \
    X(VEC_FLOAT_MIN,       "vec_float_min",               'v', "vv",  ORDERS_FLOATS,                     12) \
    X(VEC_FLOAT_MAX,       "vec_float_max",               'v', "vv",  ORDERS_FLOATS,                     12) \
    X(VEC_FLOAT_EQ,        "vec_float_eq",                'v', "vv",  COMMUTES|ORDERS_FLOATS|GIVES_MASK, 12) \
    X(VEC_FLOAT_NE,        "vec_float_ne",                'v', "vv",  COMMUTES|ORDERS_FLOATS|GIVES_MASK, 12) \
    X(VEC_FLOAT_LT,        "vec_float_lt",                'v', "vv",  ORDERS_FLOATS|GIVES_MASK,          12) \
    X(VEC_FLOAT_LE,        "vec_float_le",                'v', "vv",  ORDERS_FLOATS|GIVES_MASK,          12) \
    X(VEC_INT_TO_SINGLE,   "vec_cast_int_to_singlefloat", 'v', "v",   0,                                 4) \
    X(VEC_SINGLE_TO_INT,   "vec_cast_singlefloat_to_int", 'v', "v",   0,                                 4)

#define VV_CONVERT_OPS(X) \
    X(VEC_INT_SIGNEXT,     "vec_int_signext",               'v', "v#", 0, 15) \
    X(VEC_INT_ZEROEXT,     "vec_int_zeroext",               'v', "v#", 0, 15) \
    X(VEC_INT_TO_FLOAT,    "vec_cast_int_to_float",         'v', "v",  0, 12) \
    X(VEC_FLOAT_TO_INT,    "vec_cast_float_to_int",         'v', "v",  0, 8) \
    X(VEC_SINGLE_TO_FLOAT, "vec_cast_singlefloat_to_float", 'v', "v",  0, 4) \
    X(VEC_FLOAT_TO_SINGLE, "vec_cast_float_to_singlefloat", 'v', "v",  0, 8)

#define VV_REGROUP_OPS(X) \
    X(VEC_INT_NARROW_SAT,  "vec_int_narrow_sat",  'v', "vv", 0,        6) \
    X(VEC_UINT_NARROW_SAT, "vec_uint_narrow_sat", 'v', "vv", 0,        6) \
    X(VEC_INT_DOT_PAIRS,   "vec_int_dot_pairs",   'v', "vv", COMMUTES, 2) \
    X(VEC_INT_DOT_BYTES,   "vec_int_dot_bytes",   'v', "vv", 0,        1) \
    X(VEC_UINT_SAD,        "vec_uint_sad",        'v', "vv", COMMUTES, 1) \
    X(VEC_LOOKUP,          "vec_lookup",          'v', "vv", 0,        1) \
    X(VEC_PERMUTE,         "vec_permute",         'v', "vvv", 0,       15)

#define VV_VECTOR_OPS(X) VV_MOVE_OPS(X) VV_LANEWISE_OPS(X) VV_CONVERT_OPS(X) VV_REGROUP_OPS(X)
#define VV_OPS(X) \
    VV_STRUCTURAL_OPS(X) VV_SCALAR_OPS(X) VV_ACCESS_OPS(X) VV_GUARD_OPS(X) VV_VECTOR_ACCESS_OPS(X) VV_VECTOR_OPS(X)

#define VV_OPCODE(opcode, ...) VV_##opcode,
typedef enum VvOpcode { VV_OPS(VV_OPCODE) } VvOpcode;
#undef VV_OPCODE

#define VV_OPCODE(opcode, ...) VV_ORDINAL_OF_##opcode,
enum { VV_OPS(VV_OPCODE) VV_OPCODE_COUNT };
#undef VV_OPCODE

/* The opcodes of one family, with their usual values. Whatever gives operations a meaning switches on one of
 * these, as in `switch ((VvGuardOpcode)op->opcode)`, and has no default. A new row then fails the build until it
 * has a case there. */
#define VV_MEMBER(opcode, ...) VV_IN_FAMILY_##opcode = VV_##opcode,
typedef enum VvScalarOpcode { VV_SCALAR_OPS(VV_MEMBER) } VvScalarOpcode;
typedef enum VvAccessOpcode { VV_ACCESS_OPS(VV_MEMBER) VV_VECTOR_ACCESS_OPS(VV_MEMBER) } VvAccessOpcode;
typedef enum VvGuardOpcode { VV_GUARD_OPS(VV_MEMBER) } VvGuardOpcode;
typedef enum VvMoveOpcode { VV_MOVE_OPS(VV_MEMBER) } VvMoveOpcode;
typedef enum VvLanewiseOpcode { VV_LANEWISE_OPS(VV_MEMBER) } VvLanewiseOpcode;
typedef enum VvConvertOpcode { VV_CONVERT_OPS(VV_MEMBER) } VvConvertOpcode;
typedef enum VvRegroupOpcode { VV_REGROUP_OPS(VV_MEMBER) } VvRegroupOpcode;
#undef VV_MEMBER
// clang-format on

#define VV_NO_TWIN VV_UNMODELLED

enum { VV_LOOKUP_LANES = 16 }; // of its table that vec_lookup can reach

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
    VV_CLASS_MOVE,     // makes a vector, or moves lanes or their top bits, with no arithmetic
    VV_CLASS_LANEWISE, // operands and result have one shape
    VV_CLASS_CONVERT,  // result lane k comes from operand lane k, which may have another size
    VV_CLASS_REGROUP,  // as many bytes out as in its first operand, each lane made of several
} VvOpClass;

// What an operation does besides giving its result, and the laws that it keeps.
typedef enum VvEffect {
    VV_MAY_FAULT = 1 << 0,     // on some operands, so it may run only where the source runs it
    VV_READS = 1 << 1,         // memory
    VV_WRITES = 1 << 2,        // memory
    VV_COMMUTES = 1 << 3,      // bit for bit; a float sum does not, since the first NaN wins
    VV_ROUNDS = 1 << 4,        // float arithmetic, which also hands on the payload of a NaN operand
    VV_ORDERS_FLOATS = 1 << 5, // a comparison of floats, or a choice by one
    VV_EXTREMUM = 1 << 6,      // the minimum or maximum of two integers
    VV_GIVES_MASK = 1 << 7,    // each lane is all ones or all zeros
    VV_MASKED = 1 << 8,        // an access whose third operand says which lanes touch memory
} VvEffect;

// How an access finds its address. The base is the first operand, and the index the second.
typedef enum VvAddressing {
    VV_AT_NOTHING,
    VV_AT_ITEM,       // base + index * the descr's size
    VV_AT_GC_ITEM,    // the same, plus the offset that the reader put in imm[1]
    VV_AT_BYTE,       // base + index
    VV_AT_SCALED,     // base + index * imm[0] + imm[1]
    VV_AT_FIELD,      // base + the descr's offset
    VV_AT_GC_FIELD,   // the same, in a GC object
    VV_AT_LENGTH,     // base + the offset that the reader put in imm[1]
    VV_AT_CLASS_WORD, // base
} VvAddressing;

typedef struct VvOpInfo {
    const char *name;
    const char *operands;
    char result;
    VvOpClass class;
    unsigned effects;
    VvAddressing addressing;
    VvOpcode twin;
    uint8_t lane_sizes;
} VvOpInfo;

extern const VvOpInfo vv_op_table[VV_OPCODE_COUNT];

static inline VvOpClass vv_op_class(VvOpcode opcode) {
    return vv_op_table[opcode].class;
}

// Whether it has any of these VvEffect bits.
static inline bool vv_op_has(VvOpcode opcode, unsigned effects) {
    return (vv_op_table[opcode].effects & effects) != 0;
}

static inline bool vv_op_is_store(VvOpcode opcode) {
    return vv_op_class(opcode) == VV_CLASS_STORE;
}

// Whether it is a load or a store. A class guard reads memory too, and is neither.
static inline bool vv_op_is_access(VvOpcode opcode) {
    return vv_op_class(opcode) == VV_CLASS_LOAD || vv_op_is_store(opcode);
}

// Whether it only computes a value, so that it may be hoisted, sunk, dropped or run in every lane.
bool vv_op_is_pure(VvOpcode opcode);

static inline bool vv_is_division(VvOpcode opcode) {
    return vv_op_class(opcode) == VV_CLASS_PURE && vv_op_has(opcode, VV_MAY_FAULT);
}

// Whether it is a witness's claim about a place that the source has accessed.
static inline bool vv_claims_past_read(VvOpcode opcode) {
    return opcode == VV_ASSUME_READ || opcode == VV_ASSUME_HOLDS;
}

// Whether it is pure unless it faults. It may be sunk or dropped, but runs no earlier than its guards allow.
static inline bool vv_op_only_computes(VvOpcode opcode) {
    return vv_op_is_pure(opcode) || vv_is_division(opcode);
}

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

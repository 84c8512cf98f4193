/* The parts of the generator, which the mutator uses too.
 *
 * Never make two choices in the arguments of one call: compilers differ in which comes first, and a crash
 * file must mean the same loop in every build. */
#ifndef VV_FUZZ_GENERATE_GENERATOR_H
#define VV_FUZZ_GENERATE_GENERATOR_H

#include "fuzz/generate/draft.h"
#include "ir/options.h"
#include "oracle/support/bits.h"

enum { GEN_ARRAYS = 6, GEN_INVARIANTS = 4, GEN_CARRIED = 4 };
enum { GEN_MAX_OPS = 400 }; // no statement is begun beyond this

// Copy it back to make the same choices again.
typedef struct GenChoices {
    const uint8_t *bytes;
    size_t left;
    VvRandom random;
} GenChoices;

typedef enum GenForm {
    GEN_RAW_ITEM,
    GEN_GC_ITEM,
    GEN_BYTE_OFFSET,
    GEN_COMPUTED_BASE,
    GEN_MOVING_POINTER,
    GEN_GC_INDEXED, // stores fall back on GEN_BYTE_OFFSET
} GenForm;

typedef struct GenArray {
    VvRef base;           // VV_NONE until its first use
    const VvDescr *descr; // NULL until its first scalar use
    bool holds_singles;
    GenForm form;
    int64_t stride; // in items, for each step of the counter
    VvRef origin;   // an invariant that the index starts from, or VV_NONE
    VvRef length;   // for bounds guards, or VV_NONE
    // For bridges that load those again: the object that holds them and its class, or VV_NONE.
    VvRef owner;
    VvRef class;
    bool has_storage; // they are in a second object
} GenArray;

typedef struct GenCarried {
    VvRef input; // VV_NONE until its first use
    VvRef now;
} GenCarried;

typedef struct Generator Generator;

struct Generator {
    VvDraft draft;
    GenChoices choices;
    // For vv_gen_operation, which uses nothing below these: an operand of some type, old or new; and the
    // operands that give the address of an access or a class guard, which `place` adds to `op`.
    VvRef (*supply)(Generator *g, VvType type);
    void (*place)(Generator *g, VvOp *op, VvType shape);
    bool is_wide;   // whether its vectors are mostly of 64 bytes, or else at most 32
    VvRandom noise; // makes copies of one statement differ a little
    bool is_noisy;
    VvRef counter; // VV_NONE when the mutator is at work
    int64_t counter_step;
    uint32_t copy; // of a body that is unrolled by hand
    uint32_t copies;
    bool like_pypy;
    bool is_wild; // whether to use what few vectorizers take
    bool uses_floats;
    bool has_odd_indexes;
    bool reloads; // its bound and its arrays' addresses are loaded in each iteration
    const VvDescr *usual_descr;
    VvRef ticker;       // its address; VV_NONE until its first use
    bool counts_ticker; // as with threads
    VvRef object;       // holds the fields; VV_NONE until its first use
    GenArray arrays[GEN_ARRAYS];
    uint32_t array_count;
    // The second index is 1 for a float.
    VvRef invariants[GEN_INVARIANTS][2];
    GenCarried carried[GEN_CARRIED][2];
    VV_LIST(VvRef) data; // results so far in this copy, to be used again
};

Generator vv_new_generator(VvArena *arena, const uint8_t *bytes, size_t size, uint64_t seed);

// From 0 to count - 1, for a count of up to 65536.
uint32_t vv_choose(Generator *g, uint32_t count);
static inline bool vv_chance(Generator *g, uint32_t odds) {
    return vv_choose(g, odds) == odds - 1;
}
#define VV_CHOOSE(g, array) ((array)[vv_choose((g), VV_COUNT(array))])

static inline VvRef vv_gen_op1(Generator *g, VvOpcode opcode, VvRef x) {
    return vv_add1(g->draft.b, opcode, x);
}
static inline VvRef vv_gen_op2(Generator *g, VvOpcode opcode, VvRef x, VvRef y) {
    return vv_add2(g->draft.b, opcode, x, y);
}
static inline VvRef vv_gen_with(Generator *g, VvOpcode opcode, VvRef x, int64_t constant) {
    return vv_add2(g->draft.b, opcode, x, vv_add_int(g->draft.b, constant));
}
static inline VvType vv_gen_type(const Generator *g, VvRef ref) {
    return vv_draft_op(&g->draft, ref)->type;
}

// generator.c
VvRef vv_gen_constant(Generator *g, bool is_float);
VvRef vv_gen_invariant(Generator *g, bool is_float);
GenCarried *vv_gen_carried(Generator *g, bool is_float);
// An earlier value that matches `type`, most likely a recent one, or VV_NONE.
VvRef vv_gen_earlier(Generator *g, VvType type);
VvRef vv_gen_signext(Generator *g, VvRef x, uint32_t bytes);
// What is left of x in an item of that kind.
VvRef vv_gen_wrapped(Generator *g, VvRef x, const VvDescr *kind);
// With exit values of its choosing. Spare operands are VV_NONE.
void vv_gen_guard(Generator *g, VvOpcode opcode, VvRef x, VvRef y);
// vv_gen_operation, with a shape of its choosing; VV_NONE for an operation that is not pure.
VvRef vv_gen_pure_op(Generator *g, VvOpcode opcode, VvRef first);
// For a guard that has none: an exit with values of its choosing.
void vv_gen_exit(Generator *g, VvRef guard);
VvOptions vv_gen_options(Generator *g);
// An operation of the same class that takes and gives the same as `opcode`; it may be that one.
VvOpcode vv_gen_similar_opcode(Generator *g, VvOpcode opcode);

// memory.c
VvRef vv_gen_access(Generator *g, VvOpcode opcode, const VvDescr *descr, VvRef x, VvRef y, VvRef z);
const VvDescr *vv_gen_descr(Generator *g, bool is_float);
GenArray *vv_gen_array(Generator *g);
bool vv_gen_holds_floats(const GenArray *array);
// An item of `array`, as an integer or a double.
VvRef vv_gen_load(Generator *g, GenArray *array);
void vv_gen_store(Generator *g, GenArray *array, VvRef value);
// Two stores that make a pack, of values that are nearly alike and may come from earlier pairs.
void vv_gen_store_pair(Generator *g);
// An access whose address is known only after a check: a gather, or a store through a reloaded base.
void vv_gen_late_address(Generator *g);
VvRef vv_gen_field_load(Generator *g, bool is_float);
// A word of plain memory, which any store may overwrite.
VvRef vv_gen_raw_field_load(Generator *g);
void vv_gen_field_store(Generator *g, VvRef value);
void vv_gen_class_guard(Generator *g);
void vv_gen_ticker(Generator *g);

// indexes.c
VvRef vv_gen_irregular_index(Generator *g);
// The counter's bit in an array of bits.
VvRef vv_gen_bit_of_set(Generator *g);

// values.c
VvRef vv_gen_value(Generator *g, bool is_float, uint32_t depth);
VvRef vv_gen_condition(Generator *g, uint32_t depth);
VvRef vv_gen_convert(Generator *g, VvRef value, bool to_float);
VvRef vv_gen_min_max(Generator *g, VvRef x, VvRef y);
// A pattern that has an instruction of its own, for a place of `bytes` bytes.
VvRef vv_gen_idiom(Generator *g, uint32_t bytes);

// An operation on an item that is moved to the edge of a narrow type, and moved back afterwards.
VvRef vv_gen_range_edge(Generator *g);

// signals.c
// Loads the channels of a pixel or of a frame of sound, and stores those of another.
void vv_gen_signal(Generator *g);

// lists.c
void vv_gen_append(Generator *g);
void vv_gen_zip(Generator *g);
// Loads the array's base, origin and length from an object, and passes those to the label.
void vv_gen_reload_array(Generator *g, GenArray *array);
// An object that holds the next index.
VvRef vv_gen_iterator(Generator *g, VvRef next);
// Gives that index again, and passes the iterator's end to the label for `bound`, which may be VV_NONE.
VvRef vv_gen_reload_iterator(Generator *g, VvRef iterator, VvRef bound);

// arms.c
// Ends the iteration in one arm, up to its jump.
typedef void GenArmEnd(Generator *g, void *context, bool reloads);
// A body with bridges. It calls `end` for each arm, and last for the loop's own.
void vv_gen_arms(Generator *g, GenArmEnd *end, void *context);

// preamble.c
VvProgram *vv_gen_with_preamble(Generator *g, const VvProgram *loop);

// recurrences.c
// A carried value that is linear in itself, scanned, chosen, or stored and loaded again soon.
void vv_gen_recurrence(Generator *g);

// statements.c
void vv_gen_statement(Generator *g);

// operation.c
// False for what only frames a trace: inputs, constants, jumps, facts, and what is not modelled.
bool vv_can_generate(VvOpcode opcode);
// Appends the operation, after any operands that it lacks. Its vector operands have `shape`, and `first`,
// unless VV_NONE, is its first operand if it suits. A guard is left without its edge. Returns VV_NONE if no
// valid form was found.
VvRef vv_gen_operation(Generator *g, VvOpcode opcode, VvType shape, VvRef first);
// `lane_sizes` are those to choose from, ORed together.
enum { VV_ANY_LANES = 1 | 2 | 4 | 8 };
VvType vv_gen_vector_type(Generator *g, uint32_t lane_sizes);
// `count` lane numbers for a shuffle of two vectors of type `from`.
const int8_t *vv_gen_lanes(Generator *g, VvType from, uint32_t count);

// masks.c
// A vector whose lanes are all ones or zeros. `depth` bounds the operations between it and its comparisons.
VvRef vv_gen_mask(Generator *g, VvType type, uint32_t depth);
// A few operations that AVX-512 has one instruction for. The result may be an integer.
VvRef vv_gen_fused(Generator *g, VvType type);

// vectors.c
VvRef vv_gen_vector(Generator *g, VvType type);
void vv_gen_vector_statement(Generator *g);

#endif

// Traces and programs: the one form that the parser makes, the passes rewrite and the judges read.
#ifndef VV_IR_IR_H
#define VV_IR_IR_H

#include "ir/arena.h"
#include "ir/arithmetic.h"
#include "ir/ops.h"

// A value: the index of the operation that defines it, within its trace.
typedef uint32_t VvRef;
// No value. Among an exit's values it is PyPy's `None`, which travels as 0.
#define VV_NONE UINT32_MAX

enum {
    VV_MAX_VECTOR_BYTES = 64,
    VV_PAGE_BYTES = 4096,
    VV_ZERO_LANE = -1, // a vec_shuffle lane number that gives zero
};

typedef enum VvKind { VV_KIND_VOID, VV_KIND_INT, VV_KIND_FLOAT, VV_KIND_REF } VvKind;

// Scalars are 64 bits. In a vector, `kind` only says how to print the type: an operation decides what the
// bits mean, so vectors of one shape are interchangeable.
typedef struct VvType {
    uint8_t kind;       // a VvKind
    uint8_t lane_bytes; // 1, 2, 4 or 8; 8 for a scalar
    uint8_t lanes;      // 0 for a scalar
} VvType;

#define VV_VOID ((VvType){VV_KIND_VOID, 0, 0})
#define VV_INT ((VvType){VV_KIND_INT, 8, 0})
#define VV_FLOAT ((VvType){VV_KIND_FLOAT, 8, 0})
#define VV_REF ((VvType){VV_KIND_REF, 8, 0})

static inline VvType vv_vector_type(VvKind kind, uint32_t lane_bytes, uint32_t lanes) {
    return (VvType){(uint8_t)kind, (uint8_t)lane_bytes, (uint8_t)lanes};
}
static inline bool vv_is_vector(VvType type) {
    return type.lanes != 0;
}
// A scalar counts as one lane.
static inline uint32_t vv_lane_count(VvType type) {
    return vv_is_vector(type) ? type.lanes : 1;
}
static inline uint32_t vv_type_bytes(VvType type) {
    return type.lanes ? (uint32_t)type.lanes * type.lane_bytes : type.lane_bytes;
}
// Words that the value takes among inputs or exit values; a vector's last word is padded with zeros.
static inline uint32_t vv_type_words(VvType type) {
    return (vv_type_bytes(type) + 7) / 8;
}
// The type for a result letter of the operation table; VV_VOID unless it is i, f or p.
VvType vv_scalar_type(char letter);
// Whether a value of one type may stand where the other is expected.
static inline bool vv_types_match(VvType a, VvType b) {
    if (vv_is_vector(a) || vv_is_vector(b))
        return a.lanes == b.lanes && a.lane_bytes == b.lane_bytes;
    return a.lane_bytes == b.lane_bytes && (a.kind == VV_KIND_FLOAT) == (b.kind == VV_KIND_FLOAT);
}

typedef enum VvDescrKind { VV_DESCR_ARRAY, VV_DESCR_FIELD, VV_DESCR_OTHER } VvDescrKind;

typedef struct VvDescr {
    VvDescrKind kind;
    char element;     // 'S' signed, 'U' unsigned, 'F' float or 'P' reference
    uint8_t size;     // bytes in an item or a field
    bool is_sized;    // a field whose text gives its size; any other is taken as 8 bytes
    bool is_pure;     // a field marked `pure`; printed, never relied on
    bool is_ticker;   // a field that a signal may change at any time; see docs/operations.md
    int64_t offset;   // of a field
    const char *name; // a field's name; for VV_DESCR_OTHER the whole text
} VvDescr;

// A static descr for items of that element letter and size.
const VvDescr *vv_array_descr(char element, uint32_t size);
bool vv_same_field(const VvDescr *a, const VvDescr *b);

// Where a failing guard or a jump goes, and with which values.
typedef struct VvEdge {
    bool leaves; // whether `target` is a source exit's number rather than a trace's index
    uint32_t target;
    // Witness: whole source iterations completed between the start of this trace and this edge.
    uint32_t iterations;
    // If not 0, they are any number from `iterations` to this, and the trace's last input says how many.
    uint32_t most_iterations;
    uint32_t arg_count;
    VvRef *args;
} VvEdge;

typedef struct VvOp {
    VvOpcode opcode;
    VvType type;
    uint32_t arg_count;
    uint32_t line; // in the file that it was read from; 0 if it was made by a pass
    VvRef *args;   // the operands that are values
    // The `#` operands in order. A constant has its bits in imm[0]. A float that a log printed rounded has a
    // serial number from 1 in imm[1]: it runs as imm[0], but no pass or proof may rely on that value.
    // An access to a GC array has the offset of its items, or of its length, in imm[1].
    int64_t imm[3];
    const int8_t *lanes;  // vec_shuffle: one for each lane of the result
    const VvDescr *descr; // memory operations need one, except gc_load_indexed; optional on guards
    VvEdge *edge;         // guards and the jump
    // For a value, its name in the source text, or NULL. For VV_UNMODELLED, the operation's name.
    const char *name;
} VvOp;

typedef struct VvTrace VvTrace;

/* Straight-line SSA code. The first `input_count` operations are its inputs, the last is its jump, and
 * every value is defined before it is used. Constants are operations too, and may stand anywhere between.
 *
 * A trace with a witness starts between two source iterations. The witness is a trace of pure operations
 * over the same inputs, never executed by emitted code:
 *   - its jump's values are the source's label arguments at this point;
 *   - assume(c) claims that c is not zero whenever the trace is entered;
 *   - assume_equal(input, x) claims that the input equals x, where x uses no input defined in this way;
 *   - a load only names a place, and its value is unknown. Unless c is zero, assume_read(c, load) claims that
 *     the source has accessed that place, and assume_holds(c, load, x) also that it holds x now.
 * A trace without a witness continues whichever edge led to it. No cycle consists of such traces alone. */
struct VvTrace {
    VV_LIST(VvOp) ops;
    uint32_t input_count;
    const char *name; // a word for people, such as "scalar"; may be NULL
    VvTrace *witness;
    // Of a loop as it was read, for `equiv`: the inputs that its label names, in the label's order.
    VV_LIST(VvRef) label;
};

// Execution starts at trace 0. A source loop is a program of one trace: its k-th guard leaves by exit k,
// and its jump goes to trace 0 after 1 iteration. For a loop with a preamble, see ir/preamble.h.
typedef struct VvProgram {
    VV_LIST(VvTrace *) traces;
} VvProgram;

static inline VvOp *vv_op(const VvTrace *trace, VvRef ref) {
    return &trace->ops.items[ref];
}
static inline VvOp *vv_jump_of(const VvTrace *trace) {
    return vv_op(trace, trace->ops.count - 1);
}
// Whether `ref` is a constant whose bits may be relied on, and those bits.
static inline bool vv_known_const(const VvTrace *trace, VvRef ref, int64_t *bits) {
    const VvOp *op = vv_op(trace, ref);
    *bits = op->imm[0];
    return op->opcode == VV_CONST && op->imm[1] == 0;
}

// The iterations on the edge, if its trace's last input is `count`.
static inline uint32_t vv_iterations_on(const VvEdge *edge, uint64_t count) {
    return (uint32_t)VV_MAX(edge->iterations, VV_MIN(count, edge->most_iterations));
}
// The first edge whose iterations the trace's last input gives, or NULL.
const VvEdge *vv_counted_edge(const VvTrace *trace);

// Puts values in the order of their definitions.
void vv_sort_refs(VvRef *refs, uint32_t count);
// Whether it is a source loop as PyPy writes one: one trace, exits in order, and no witness.
bool vv_is_plain_loop(const VvProgram *program);
// The first operation that is not modelled, or NULL.
const VvOp *vv_first_unmodelled(const VvProgram *program);
// Words in the entry trace's inputs, and in the values of the widest exit.
uint32_t vv_input_words(const VvProgram *program);
uint32_t vv_exit_words(const VvProgram *program);

#endif

/* libvecverify: turns a loop trace into SSE4.1, AVX2 or AVX-512 machine code. Link with -lvecverify.
 *
 *     VecverifyTrace *trace = vecverify_trace_parse(text, strlen(text));   // or build one by calls
 *     VecverifyCode *code;
 *     if (vecverify_compile(trace, NULL, &code) == VECVERIFY_OK)
 *         exit_number = vecverify_code_function(code)(inputs, exit_values);
 *     vecverify_code_free(code);
 *     vecverify_trace_free(trace);
 *
 * The library has no global state, prints nothing, and returns allocation failures. Different threads may use
 * different objects freely, and may share one as long as all pass it as const. */
#ifndef VECVERIFY_H
#define VECVERIFY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum VecverifyStatus {
    VECVERIFY_OK,
    VECVERIFY_BAD_TRACE,       // ill formed or unfinished; see vecverify_trace_error
    VECVERIFY_UNSUPPORTED,     // an operation or a use of memory is not modelled; see vecverify_trace_error
    VECVERIFY_BAD_OPTIONS,     // an unknown instruction set or flag
    VECVERIFY_NO_MEMORY,       // nothing has leaked, and the call may be tried again
    VECVERIFY_CANNOT_EXECUTE,  // the processor lacks the instruction set, or the system refuses the pages
    VECVERIFY_BUFFER_TOO_SMALL // see vecverify_compile_into
} VecverifyStatus;

// Static text.
const char *vecverify_status_text(VecverifyStatus status);
// Such as "0.1.0".
const char *vecverify_version(void);

/* Traces
 *
 * A trace keeps its first error and ignores later calls, so check once: at vecverify_jump or
 * vecverify_compile. NULL counts as a trace that ran out of memory. */

typedef struct VecverifyTrace VecverifyTrace;

// An empty trace. Add its inputs, then its operations, and then its jump. Bridges may follow.
VecverifyTrace *vecverify_trace_new(void);
// A finished trace from text in PyPy's syntax. The text is not needed afterwards.
VecverifyTrace *vecverify_trace_parse(const char *text, size_t length);
void vecverify_trace_free(VecverifyTrace *trace);

// What vecverify_compile would say about the trace itself.
VecverifyStatus vecverify_trace_status(const VecverifyTrace *trace);
// Why the status is not VECVERIFY_OK, else NULL. For parsed text it begins with "LINE:COLUMN: ".
const char *vecverify_trace_error(const VecverifyTrace *trace);
// Writes a finished trace as text, in the manner of snprintf, and returns the whole length. 0 means failure.
size_t vecverify_trace_text(const VecverifyTrace *trace, char *buffer, size_t size);

// A value of one trace. Calls that fail, and operations without a result, give VECVERIFY_NONE.
typedef uint32_t VecverifyValue;
#define VECVERIFY_NONE UINT32_MAX

typedef enum VecverifyType { VECVERIFY_INT, VECVERIFY_FLOAT, VECVERIFY_REF } VecverifyType;

VecverifyValue vecverify_input(VecverifyTrace *trace, VecverifyType type);
VecverifyValue vecverify_int(VecverifyTrace *trace, int64_t value);
VecverifyValue vecverify_float(VecverifyTrace *trace, double value);

// Any scalar operation but a guard, by its name in the trace format. `descr` is NULL, or text such as
// "<ArrayS 4>" or "<FieldS count 16 size=4>". Where the format has a literal, pass a vecverify_int.
// A call needs its descr, as in "<Calli 8 ii EF=0 OS=12>", and may have VECVERIFY_NONE as its function.
// With "force_token" the code takes one more input, after the others.
VecverifyValue vecverify_op(VecverifyTrace *trace, const char *name, const VecverifyValue *operands,
                            size_t count, const char *descr);
VecverifyValue vecverify_op1(VecverifyTrace *trace, const char *name, VecverifyValue x);
VecverifyValue vecverify_op2(VecverifyTrace *trace, const char *name, VecverifyValue x, VecverifyValue y);

// Integer items are loaded as 64 bits and cut when stored. F32 items are converted to and from doubles.
typedef enum VecverifyItem {
    VECVERIFY_I8,
    VECVERIFY_I16,
    VECVERIFY_I32,
    VECVERIFY_I64,
    VECVERIFY_U8,
    VECVERIFY_U16,
    VECVERIFY_U32,
    VECVERIFY_F32,
    VECVERIFY_F64
} VecverifyItem;

// base[index] of a raw array. Arrays may overlap in any way.
VecverifyValue vecverify_load(VecverifyTrace *trace, VecverifyItem item, VecverifyValue base,
                              VecverifyValue index);
void vecverify_store(VecverifyTrace *trace, VecverifyItem item, VecverifyValue base, VecverifyValue index,
                     VecverifyValue value);

// Adds a guard such as "guard_true", and returns its exit's number, or -1. When it fails, the code returns
// that number and writes `exit_values`, where VECVERIFY_NONE gives 0. An overflow guard takes the _ovf
// operation.
int64_t vecverify_guard(VecverifyTrace *trace, const char *name, const VecverifyValue *operands, size_t count,
                        const VecverifyValue *exit_values, size_t exit_value_count);
// Finishes the trace with the inputs of the next iteration. Returns vecverify_trace_status.
VecverifyStatus vecverify_jump(VecverifyTrace *trace, const VecverifyValue *values, size_t count);

/* Preambles, bridges and conditional calls
 *
 * The label and each bridge start afresh: of earlier values, only constants may be used after them. */

// Makes all that was added so far a preamble, which runs once and passes `values` to the loop. Writes the
// loop's own values for them to `arguments`, which may be the same array. Every jump comes back here.
void vecverify_label(VecverifyTrace *trace, const VecverifyValue *values, size_t count,
                     VecverifyValue *arguments);

/* After a jump, begins a bridge: what the guards of `exits` do when they fail, in place of leaving. Add its
 * operations, and then its jump. The guards are the loop's or an earlier bridge's, and each has `count` exit
 * values of the same types. Writes the bridge's own values for them to `values`.
 *
 * The other exits keep their numbers, and the bridge's guards take the next ones. So a trace may be compiled,
 * given a bridge once an exit turns out to be hot, and compiled again. A parsed trace cannot be extended. */
void vecverify_bridge(VecverifyTrace *trace, const int64_t *exits, size_t exit_count, VecverifyValue *values,
                      size_t count);

// The code leaves when a "cond_call" is due, for the host to make it. This is the exit of the finished
// trace's call number `call`, counted from 0, or -1. These exits follow all the guards', so a new bridge
// moves them.
int64_t vecverify_call_exit(const VecverifyTrace *trace, size_t call);
// Writes up to `room` of the values that a finished trace leaves with by that exit, and returns how many
// there are, or -1. Those of a call are its arguments, and then what the rest of the iteration uses.
int64_t vecverify_exit_values(const VecverifyTrace *trace, int64_t exit, VecverifyValue *values, size_t room);

/* Code */

// One that this processor or its system lacks gives VECVERIFY_CANNOT_EXECUTE.
typedef enum VecverifyIsa {
    VECVERIFY_BEST_ISA,
    VECVERIFY_SSE41,
    VECVERIFY_AVX2,       // with POPCNT, LZCNT and BMI1
    VECVERIFY_AVX512,     // x86-64-v4: AVX-512 F, BW, CD, DQ and VL, with BMI2
    VECVERIFY_AVX512_VBMI // the same with VBMI, VBMI2, VPOPCNTDQ and BITALG
} VecverifyIsa;

typedef enum VecverifyFlag {
    VECVERIFY_NO_VECTORIZE = 1,
    VECVERIFY_NO_SHUFFLE = 2,
    VECVERIFY_NO_SCHEDULE = 4,
    VECVERIFY_REASSOCIATE = 8,  // float sums and products may be reordered
    VECVERIFY_SINK_STORES = 16, // the scheduler may move stores below an exit
    VECVERIFY_NO_LIFTING = 32   // the scheduler copies nothing onto exit paths
} VecverifyFlag;

// All zeros, or NULL, gives the defaults.
typedef struct VecverifyOptions {
    VecverifyIsa isa;
    uint32_t flags;         // VecverifyFlag bits
    int32_t cost_threshold; // a vector step must save more than this many operations
    uint32_t lift_budget;   // operations that may be copied for each cycle gained; 0 means the default
} VecverifyOptions;

typedef struct VecverifyCode VecverifyCode;

// Runs the loop until a guard fails, and returns that exit's number. Floats travel as bit patterns.
typedef int64_t VecverifyFunction(const uint64_t *inputs, uint64_t *exit_values);

// A loop that is not vectorized still gets scalar code. *code is NULL on failure, and does not need the
// trace. Its pages are never writable and executable at once.
VecverifyStatus vecverify_compile(const VecverifyTrace *trace, const VecverifyOptions *options,
                                  VecverifyCode **code);

enum { VECVERIFY_CODE_ALIGNMENT = 64 };

/* Writes the same bytes to `buffer`, and maps nothing. *size is how many they are, also if the status is
 * VECVERIFY_BUFFER_TOO_SMALL, which leaves the buffer as it was; a NULL buffer asks only for that. They must
 * run at a multiple of VECVERIFY_CODE_ALIGNMENT, on pages that the caller has made readable and executable.
 * Unless `code` is NULL, *code describes them, and its function is the buffer itself. */
VecverifyStatus vecverify_compile_into(const VecverifyTrace *trace, const VecverifyOptions *options,
                                       void *buffer, size_t room, size_t *size, VecverifyCode **code);
// Compiles, and writes the optimized program as vecverify_trace_text writes a trace. 0 means failure.
size_t vecverify_optimized_text(const VecverifyTrace *trace, const VecverifyOptions *options, char *buffer,
                                size_t size);

// Takes NULL too. No thread may still be running the function.
void vecverify_code_free(VecverifyCode *code);

VecverifyFunction *vecverify_code_function(const VecverifyCode *code);
// Words that the function reads from `inputs`, and may write to `exit_values`.
size_t vecverify_code_input_words(const VecverifyCode *code);
size_t vecverify_code_exit_words(const VecverifyCode *code);
// Iterations in one vector step, or 0 if the loop was not vectorized.
unsigned vecverify_code_lanes(const VecverifyCode *code);
// The cost model's time for a long run in scalar code, over that in vector code; 1 if it was not vectorized.
double vecverify_code_gain(const VecverifyCode *code);
// Why the loop was not vectorized, as "name: explanation"; NULL if it was.
const char *vecverify_code_refusal(const VecverifyCode *code);
// The position-independent bytes, for a JIT with its own code pages. Copy them to a page boundary. If the
// caller is built with clang's -fsanitize=function, which is part of -fsanitize=undefined, the 8 bytes before
// must be readable.
const uint8_t *vecverify_code_bytes(const VecverifyCode *code, size_t *size);

#ifdef __cplusplus
}
#endif

#endif

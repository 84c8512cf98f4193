// The state of one machine proof, and of one path through the code. Private to the proof's own files.
#ifndef VV_ORACLE_MACHINE_STATE_H
#define VV_ORACLE_MACHINE_STATE_H

#include "oracle/machine/advice.h"
#include "oracle/machine/equivalence_points.h"

typedef uint64_t VvByteSet; // a bit for each byte of an access
_Static_assert(VV_ZMM_BYTES <= 8 * sizeof(VvByteSet), "an access may be as wide as a register");

// Lists that paths share, latest first.
typedef struct VvCondition {
    VvTerm *holds;
    const struct VvCondition *earlier;
} VvCondition;

typedef struct VvWrite {
    int64_t offset;
    uint64_t size;
    const VvByte *bytes; // NULL if they were lost
    const struct VvWrite *earlier;
} VvWrite;

// An obligation that failed. The code may go wrong where the conditions and one of the symptoms hold.
typedef struct VvCodeFailure {
    const char *text;
    uint32_t trace; // VV_NONE on the way from the entry to the first
    const VvCondition *conditions;
    VvTerm *symptoms[2]; // the second, or both, may be NULL
} VvCodeFailure;

typedef struct VvCodeProof {
    VvTerms *terms;
    const VvDecider *decider; // it knows facts only during a query
    const VvProgram *program;
    const VvCode *code;
    VvIsa isa;
    const VvInstruction **decoded; // by offset
    bool *is_head;                 // by offset

    // Unknowns that stand for the whole call.
    VvTerm *code_address;
    VvTerm *at_entry[VV_REGISTERS];
    VvTerm **input_words;
    uint32_t input_count; // in words
    int64_t frame_bytes;  // from rsp at a head to the return address

    // The trace at hand.
    uint32_t trace;
    VvEffects effects;
    VvPoints *points; // of equivalence; NULL if it has none
    const VvAdviser *adviser;
    jmp_buf *on_failure;
    VvCodeFailure failure;
} VvCodeProof;

typedef struct VvCodePath {
    VvMachine machine; // first, so that its loads and stores can find the path
    VvCodeProof *proof;
    uint64_t offset; // of the instruction at hand
    uint32_t steps;
    const VvCondition *conditions;
    const VvWrite *stack; // offsets are from the return address
    const VvWrite *exit_values;
    VvHistory *history; // kept only for a trace with equivalence points

    // How far the trace has come.
    uint32_t passed; // tests
    bool has_failed; // the next test, so that the edge is known
    uint32_t stores;
    VvByteSet stored_bytes; // those of the next store that have been made
    uint32_t ticker_reads;
} VvCodePath;

// obligations.c

// Ends the proof. `symptom` may be NULL if the path is wrong whenever it is taken.
_Noreturn void vv_fail_at(const VvCodePath *path, VvTerm *symptom, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void vv_assume(VvCodePath *path, VvTerm *condition);
// Makes the conditions facts, and returns the mark from before.
VvFactsMark vv_assume_all(VvFacts *facts, const VvCondition *conditions);
// Whether the low `bits` are proved equal on this path.
bool vv_path_shows(const VvCodePath *path, VvTerm *a, VvTerm *b, uint32_t bits);
// Each returns NULL if the two are proved equal, or else the condition that they, or some lane, differ.
VvTerm *vv_terms_differ(const VvCodePath *path, VvTerm *a, VvTerm *b, uint32_t bits);
VvTerm *vv_bytes_differ(const VvCodePath *path, const VvByte *found, const VvByte *wanted, uint32_t size,
                        uint32_t lane);
// Moves past the tests that are constant.
void vv_skip_constant_tests(VvCodePath *path);
// Moves past the next test if the path's conditions decide it.
bool vv_settle_test(VvCodePath *path);

// memory.c

void vv_path_load(VvMachine *machine, VvMemoryAccess access, VvByte *out);
void vv_path_store(VvMachine *machine, VvMemoryAccess access, const VvByte *bytes);
// The store of the trace that the code must make next, or NULL.
const VvTraceAccess *vv_next_store(const VvCodePath *path);
// Proves that the tests before the access have passed.
void vv_reach(VvCodePath *path, const VvTraceAccess *access);
// If the two addresses are provably close, puts `place` on the base of `model`.
bool vv_share_base(const VvCodePath *path, VvTraceAccess *place, const VvTraceAccess *model);
// rsp, from the return address. It must be a constant.
int64_t vv_stack_height(const VvCodePath *path);
void vv_add_write(VvTerms *terms, const VvWrite **list, int64_t offset, uint64_t size, const VvByte *bytes);
// Bytes that were never written are unknown.
void vv_read_writes(VvTerms *terms, const VvWrite *list, int64_t offset, uint32_t size, VvByte *out);

// heads.c

// NULL, or why the map cannot describe this program's code.
const char *vv_malformed_map(const VvProgram *program, const VvCode *code, VvIsa isa);
// Values for a trace's inputs, as general as the map allows. For VV_NONE, the call's own inputs.
VvSymbolic *vv_any_inputs(const VvCodeProof *proof, uint32_t trace);
// The state that the map claims at the head of the trace at hand, or the state at the entry.
VvCodePath vv_start_path(VvCodeProof *proof, const VvSymbolic *inputs);
// Each proves what must hold at the end of a path that takes `edge`.
void vv_check_arrival(VvCodePath *path, const VvEdge *edge);
void vv_check_return(VvCodePath *path, const VvEdge *edge);

// detour.c

// Whether this branch is to be taken for part of a masked store, and not for a guard.
bool vv_starts_detour(const VvCodePath *path, const VvInstruction *branch, VvTerm *taken);
// Follows every way on from the branch at hand, and leaves the path where they meet again.
void vv_follow_detour(VvCodePath *path);

// compress.c

bool vv_starts_compress_store(const VvCodePath *path, const VvInstruction *ins);
// Proves that the instructions from here on make the trace's next store, and moves past them.
void vv_follow_compress_store(VvCodePath *path);

// packed_store.c

// Whether this store under a mask register is to be taken for the trace's next, a compressing one.
bool vv_is_packed_store(const VvCodePath *path, VvMemoryAccess access);
// Proves that it is, and moves past that.
void vv_check_packed_store(VvCodePath *path, VvMemoryAccess access, const VvByte *bytes);

// walk.c

const VvInstruction *vv_fetch(const VvCodePath *path);
// Any instruction but a jump, a branch or a return. The path moves past it.
void vv_execute(VvCodePath *path, const VvInstruction *ins);
// Proves the code of one trace, or for VV_NONE the entry, from a state that has these inputs and meets these
// conditions. On false, see proof->failure.
bool vv_walk_trace(VvCodeProof *proof, uint32_t trace, const VvSymbolic *inputs,
                   const VvCondition *conditions, uint32_t first_version);

#endif

/* libvecverify_check: proves and tests what libvecverify makes of a trace, for a JIT's own test suite. It
 * also judges and fuzzes the JIT's own optimizer.
 * Link with -lvecverify_check -lvecverify, both of one version. It uses Z3. */
#ifndef VECVERIFY_CHECK_H
#define VECVERIFY_CHECK_H

#include "vecverify.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum VecverifyOutcome {
    VECVERIFY_PROVED,   // equivalent for every input and trip count, and every run agreed
    VECVERIFY_WRONG,    // some input shows a difference, or Z3 refutes a step of the proof
    VECVERIFY_UNDECIDED // no difference was found, and no proof either
} VecverifyOutcome;

typedef struct VecverifyReport VecverifyReport;

/* Compiles the trace to the bytes that vecverify_compile gives for those options, proves the result, has Z3
 * confirm each step of the proof, and runs it against an interpreter. The timeout covers all of that; 0 means
 * none. A reproducer for any difference is saved in `reproducer_dir`, unless that is NULL. *report is NULL on
 * failure.
 *
 * Calls from several threads take turns. The runs map pages of their own, and catch the signals that faulty
 * code raises. */
VecverifyStatus vecverify_check(const VecverifyTrace *trace, const VecverifyOptions *options,
                                double timeout_seconds, const char *reproducer_dir, VecverifyReport **report);
// The same without the confirmation. It is far quicker, but trusts the prover's own rules.
VecverifyStatus vecverify_check_unconfirmed(const VecverifyTrace *trace, const VecverifyOptions *options,
                                            double timeout_seconds, const char *reproducer_dir,
                                            VecverifyReport **report);
// Takes NULL too.
void vecverify_report_free(VecverifyReport *report);

VecverifyOutcome vecverify_report_outcome(const VecverifyReport *report);
// One line for a test's log: the verdict with its assumptions, and the difference or the reason for it.
const char *vecverify_report_text(const VecverifyReport *report);
// Lines that show more, or NULL. From vecverify_equiv: the input and the two outcomes side by side, or the
// line of an error with a caret.
const char *vecverify_report_explanation(const VecverifyReport *report);
// Runs compared, and the vector steps that they took.
uint64_t vecverify_report_runs(const VecverifyReport *report);
uint64_t vecverify_report_vector_steps(const VecverifyReport *report);
// The steps that the proof rests on, and those that Z3 confirmed. Both are 0 if none was put to it.
uint64_t vecverify_report_proof_steps(const VecverifyReport *report);
uint64_t vecverify_report_confirmed_steps(const VecverifyReport *report);
// The saved file's path, or NULL.
const char *vecverify_report_reproducer(const VecverifyReport *report);

/* Judging your own optimizer
 *
 * BEFORE and AFTER are text, as for `vecverify equiv`. Each struct here begins with its own size, so that it
 * can grow in a later version. Set that, and leave zero what you do not need. */

typedef enum VecverifyEquivFlag {
    // The assumptions of `equiv --assume`.
    VECVERIFY_ASSUME_NO_ALIAS = 1,
    VECVERIFY_ASSUME_NO_SIGNALS = 2,
    VECVERIFY_ASSUME_READABLE = 4,
    VECVERIFY_ASSUME_NO_WRAP = 8,
    VECVERIFY_ASSUME_ALL = 15, // those four
    VECVERIFY_ASSUME_RPYTHON = 16,
    VECVERIFY_EQUIV_ONCE = 1 << 16, // one pass, whose results are the values of the last jump or finish
    VECVERIFY_EQUIV_REASSOCIATE = 1 << 17, // float sums and products may be reordered
    VECVERIFY_EQUIV_UNCONFIRMED = 1 << 18, // as in vecverify_check_unconfirmed; fuzzing never confirms
} VecverifyEquivFlag;

typedef struct VecverifyEquivOptions {
    size_t size;                // sizeof(VecverifyEquivOptions)
    uint64_t flags;             // VecverifyEquivFlag bits
    double timeout_seconds;     // 0 means none
    const char *reproducer_dir; // where a difference is saved; NULL saves none
} VecverifyEquivOptions;

/* Proves that AFTER does what BEFORE does, or finds an input on which they differ. `options` may be NULL.
 * An AFTER that uses an undefined value is VECVERIFY_WRONG. A pair that cannot be judged, such as one with a
 * call, is VECVERIFY_UNDECIDED.
 *
 * Text that cannot be read gives VECVERIFY_BAD_TRACE and a report, whose text is like "AFTER:3:6: error:
 * ...". On any other failure *report is NULL. Calls take turns, as for vecverify_check. */
VecverifyStatus vecverify_equiv(const char *before, const char *after, const VecverifyEquivOptions *options,
                                VecverifyReport **report);

/* Fuzzing it with libFuzzer or AFL++
 *
 *     static void optimize(void *context, const char *before, FILE *after) { ... }
 *     VECVERIFY_FUZZ_TARGET(.optimize = optimize, .operations = "int_*,guard_true")
 */

// Prints AFTER, or nothing to decline. It must not close the stream.
typedef void VecverifyOptimizer(void *context, const char *before, FILE *after);

typedef struct VecverifyFuzzTarget {
    size_t size; // sizeof(VecverifyFuzzTarget)
    VecverifyOptimizer *optimize;
    void *context;
    const char *operations;     // as for `fuzz --operations`; NULL means all
    const char *types;          // as for `fuzz --types`; NULL means all but vectors
    uint64_t flags;             // VecverifyEquivFlag bits
    double proof_seconds;       // for a proof of each pair; with 0, the pairs are only run
    const char *reproducer_dir; // NULL means "vecverify-findings"
} VecverifyFuzzTarget;

/* For LLVMFuzzerTestOneInput, whose result it gives. Makes a loop of any bytes, hands it to the optimizer,
 * and judges the answer. If that is wrong or unreadable, it reduces the loop, saves the case, and aborts.
 * Under afl-fuzz, which would take that for a hang, it aborts at once.
 *
 * Run the target on one crash file to get its case. That works for a crash or a hang of the optimizer too,
 * since the first input of a process is tried in a child process beforehand.
 *
 * Unlike all other calls, this one prints, forks and may end the process: with status 2 if the target is set
 * up wrongly. It is for one thread. */
int vecverify_fuzz(const VecverifyFuzzTarget *target, const uint8_t *bytes, size_t size);

/* Edits the loop that `bytes` stand for, or crosses it with that of `other` unless that is NULL. Writes up to
 * `room` bytes to `out`, which may be `bytes`, and returns how many. AFL++ loads the same mutator from the
 * file that `pkg-config --variable=afl_mutator vecverify_check` names. */
size_t vecverify_fuzz_mutate(const uint8_t *bytes, size_t size, const uint8_t *other, size_t other_size,
                             uint8_t *out, size_t room, uint64_t seed);

#ifdef __cplusplus
#define VECVERIFY_ENTRY_POINT extern "C"
#else
#define VECVERIFY_ENTRY_POINT
#endif

// Defines all that an engine looks for. The arguments set fields of a VecverifyFuzzTarget, by their names.
#define VECVERIFY_FUZZ_TARGET(...)                                                                           \
    VECVERIFY_ENTRY_POINT int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {                  \
        const VecverifyFuzzTarget target = {.size = sizeof(VecverifyFuzzTarget), __VA_ARGS__};               \
        return vecverify_fuzz(&target, bytes, length);                                                       \
    }                                                                                                        \
    VECVERIFY_ENTRY_POINT size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room,           \
                                                         unsigned seed) {                                    \
        return vecverify_fuzz_mutate(bytes, size, NULL, 0, bytes, room, seed);                               \
    }                                                                                                        \
    VECVERIFY_ENTRY_POINT size_t LLVMFuzzerCustomCrossOver(const uint8_t *bytes, size_t size,                \
                                                           const uint8_t *other, size_t other_size,          \
                                                           uint8_t *out, size_t room, unsigned seed) {       \
        return vecverify_fuzz_mutate(bytes, size, other, other_size, out, room, seed);                       \
    }

#ifdef __cplusplus
}
#endif

#endif

// For tests of one pass: compile with it, and have the result proved and executed.
#ifndef VV_TESTS_PASSES_H
#define VV_TESTS_PASSES_H

#include "oracle/api/own_optimizer.h"
#include "oracle/check/check.h"
#include "oracle/check/replay.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

// A cmocka group's set-up and tear-down: each test's state is a VvProver.
int start_prover(void **state);
int stop_prover(void **state);

// Fails the test if the text does not parse.
VvProgram *parsed(VvArena *arena, const char *text);
// SSE4.1 for 0, else AVX2 if the processor has it.
VvIsa some_isa(uint32_t choice);
// For a test that gives each subject so many turns in a row: SSE4.1, AVX2, and each level of AVX-512 for
// every other subject. They are the same on any processor, since code that it cannot run is emulated.
enum { ISA_TURNS = 3 };
VvIsa isa_in_turn(size_t turn);
// `runs`, or fewer if they would be emulated.
uint32_t affordable_runs(VvIsa isa, uint32_t runs);
// Fails the test unless the result is proved, and its code agrees with the source on `runs` inputs.
VvCompiled judged(VvArena *arena, VvProver *prover, const VvProgram *source, const VvOptions *options,
                  uint32_t runs);
uint32_t count_ops(const VvTrace *trace, VvOpcode opcode);
// The text with `new` in place of the first `old`, which must be there.
const char *with_edit(VvArena *arena, const char *text, const char *old, const char *new);

#endif

/* Turns any bytes into a loop with options and a seed for its inputs.
 *
 *   - loop.c: counters up, down, by a variable, narrow or in a double; each form of bound, also loaded in
 *     each iteration; bodies unrolled by hand; PyPy's iterator, and its ticker with or without threads.
 *   - arms.c: one to four bridges, nested or shared; branches on data, the index, an invariant, an overflow
 *     or a divisor.
 *   - lists.c: append, zip, and bridges that load the label's lengths and buffers again.
 *   - preamble.c: a peeled first iteration, or work that sets up the label's arguments.
 *   - memory.c: every item type and way of addressing; strides, reversal, short distances, gathers; bounds
 *     and range checks; fields of every size.
 *   - values.c: expressions, selects, casts; averages, saturation, absolute differences and high products,
 *     some with a constant one off; values at the edge of a narrow type.
 *   - statements.c: stores, reductions, checked sums, exits on data, carried values, swaps, register
 *     pressure.
 *   - operation.c: any operation of the table at any lane size. A test fails unless each one runs.
 *   - vectors.c: loops that are vector code already; chains of unpacks and packs.
 *   - masks.c: in those, logic on masks, and masks that change their shape; masked operations, bitwise
 *     chains, rotates and broadcast operands; more masks than there are registers.
 *
 * A new operation is generated as soon as it is in the table. A new pass or option needs a line in
 * vv_gen_options, and a statement that gives it work. */
#ifndef VV_FUZZ_GENERATE_GENERATE_H
#define VV_FUZZ_GENERATE_GENERATE_H

#include "oracle/check/reproducer.h"

// Each byte is one choice, and more are made up when they run out. The source passes vv_verify.
VvReproducer vv_generate(VvArena *arena, const uint8_t *bytes, size_t size);

// What a fuzzer's file stands for: itself if it is a reproducer, the first modelled loop of a trace or a log,
// and otherwise what vv_generate makes of it.
VvReproducer vv_decode_fuzz_input(VvArena *arena, const uint8_t *bytes, size_t size);

#endif

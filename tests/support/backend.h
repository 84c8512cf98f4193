// For tests of the back end: random operations of any kind, and a check of their machine code.
#ifndef VV_TESTS_BACKEND_H
#define VV_TESTS_BACKEND_H

#include "fuzz/generate/generator.h"

// A trace's first input is the address of one page, which has unmapped pages on both sides.
enum { PAGE_INPUT = 0 };

typedef struct OpMaker {
    VvBuilder b;
    VvRandom *random;
    uint32_t reach; // operands are taken from this many of the latest operations
} OpMaker;

// Often a boundary value for lanes of some size, as integers or as floats.
uint64_t edge_word(VvRandom *random);
VvType random_vector_type(VvRandom *random);
// An existing value of that type, or a new constant or load.
VvRef some_value(const OpMaker *m, VvType type);
// Appends an operation whose vector operands have `shape`. A guard is left without its edge.
// Returns VV_NONE if the operation does not take that shape.
VvRef add_random_op(const OpMaker *m, VvOpcode opcode, VvType shape);

// Compiles `program` for SSE4.1, AVX2 and one level of AVX-512, and fails the test unless the code stays
// within that set and agrees with the interpreter on `runs` random inputs. Code that the processor cannot run
// is emulated. Input 1 is `second_input`.
void check_machine_code(VvArena *arena, const VvProgram *program, VvRandom *random, uint32_t runs,
                        uint64_t second_input);

#endif

// Vector types for text that leaves them out, as PyPy's logs do, or gets them wrong, as its tests do.
#ifndef VV_TEXT_INFER_H
#define VV_TEXT_INFER_H

#include "ir/ir.h"

// The lane count of a vector whose type is still open. Its lane size is a hint, or 0.
enum { VV_OPEN_LANES = UINT8_MAX };

// Gives a type to each open vector, and to each whose written type does not fit its operation. Registers are
// taken to have 16 bytes. Where no type fits, it leaves one that vv_verify rejects. Witnesses are included.
void vv_infer_vector_types(VvArena *arena, VvProgram *program);

#endif

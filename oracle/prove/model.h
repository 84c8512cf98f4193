// Where vecverify's model is not PyPy's, and a trace does not say enough to close the gap. See docs/pypy.md.
#ifndef VV_ORACLE_PROVE_MODEL_H
#define VV_ORACLE_PROVE_MODEL_H

#include "ir/ir.h"

enum { VV_MODEL_ASSUMPTIONS = 3 };

// Gives the names of the assumptions that code for this source rests on, and returns their number.
uint32_t vv_model_assumptions(const VvProgram *source, const char *names[VV_MODEL_ASSUMPTIONS]);

#endif

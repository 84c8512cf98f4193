// Where vecverify's model is not PyPy's, and a trace does not say enough to close the gap. See docs/pypy.md.
#ifndef VV_ORACLE_PROVE_MODEL_H
#define VV_ORACLE_PROVE_MODEL_H

#include "oracle/prove/report.h"

// Adds to the report the assumptions that code for this source rests on.
void vv_list_model_assumptions(VvArena *arena, const VvProgram *source, VvReport *report);

#endif

// What the text of a descr stands for, in every spelling that PyPy has had.
#ifndef VV_TEXT_DESCR_H
#define VV_TEXT_DESCR_H

#include "text/lex.h"

// Any text that describes no array or field gives a VV_DESCR_OTHER.
const VvDescr *vv_parse_descr(VvArena *arena, VvSpan text);
// Why the text gives a VV_DESCR_OTHER although it is meant as an array or a field; else NULL.
const char *vv_descr_problem(VvArena *arena, VvSpan text);

#endif

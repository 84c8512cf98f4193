// What the text of a descr stands for, in every spelling that PyPy has had.
#ifndef VV_TEXT_DESCR_H
#define VV_TEXT_DESCR_H

#include "text/lex.h"

// Any text that describes no array or field gives a VV_DESCR_OTHER.
const VvDescr *vv_parse_descr(VvArena *arena, VvSpan text);
// The same without an arena, for any size of item, and not for the names of PyPy's tests. A field's name goes
// to *name. Returns false if it is no array or field.
bool vv_scan_descr(VvSpan text, VvDescr *descr, VvSpan *name);
// The message for an access whose descr is a VV_DESCR_OTHER. `expectation` is as "expected a field descr".
const char *vv_explain_descr(VvArena *arena, VvSpan text, const char *expectation);

#endif

// Where the hot loop of a log's section begins and ends, found without parsing its operations.
#ifndef VV_READER_OUTLINE_H
#define VV_READER_OUTLINE_H

#include "reader/log.h"

// Whether the section holds compiled code, and no listing from an earlier stage.
bool vv_is_optimized(const VvSection *section);
bool vv_begins_with_op(const VvLine *line, const char *name);
// The section's jump or finish, or NULL.
const VvLine *vv_find_last_op(const VvLineStore *body);
// "descr=..." of a label or a jump; empty if it has none.
VvSpan vv_token_of(const VvLine *line);
// Up to 1.7 there were no labels, and a jump named the loop to whose inputs it goes, as <Loop3>. Else -1.
int64_t vv_loop_named_by(VvSpan token);
// The line at which the hot loop begins: the last label with the jump's token. NULL if it goes elsewhere.
const VvLine *vv_find_hot_loop(const VvSection *section, const VvLine *jump);

#endif

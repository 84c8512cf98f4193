// A log's loop among its bridges: which it can take in, the loop with them, and how long it runs between
// exits.
#ifndef VV_READER_BRANCHES_H
#define VV_READER_BRANCHES_H

#include "reader/reader.h"
#include "reader/survey.h"

/* `loop` has been assembled from `statements`, its label to its jump. This fills in what the survey knows of
 * it. If the options take bridges in, its program becomes the loop with bridges. */
void vv_read_branches(VvArena *arena, const VvSurvey *survey, VvStatements statements,
                      const VvReadOptions *options, VvLoop *loop);

#endif

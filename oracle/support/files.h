// Whole files, read and written so that nothing is lost.
#ifndef VV_ORACLE_SUPPORT_FILES_H
#define VV_ORACLE_SUPPORT_FILES_H

#include "ir/arena.h"

#include <stdbool.h>

// The bytes of `path`, or of standard input for "-", with a zero after them. On NULL, see errno.
char *vv_read_whole_file(VvArena *arena, const char *path, size_t *length);

// The file appears complete or not at all. It fails with EEXIST if `path` is taken and `replace` is false.
bool vv_write_whole_file(VvArena *arena, const char *path, const void *bytes, size_t length, bool replace);

// Like `mkdir -p`. On false, see errno.
bool vv_make_directories(VvArena *arena, const char *path);

#endif

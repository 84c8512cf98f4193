// From the files on the command line to their loops.
#ifndef VV_CLI_INPUTS_H
#define VV_CLI_INPUTS_H

#include "cli/command.h"
#include "oracle/check/reproducer.h"
#include "reader/pairs.h"

typedef VV_LIST(const char *) CliPaths;

// The arguments' files, with each directory replaced by the files below it whose names match the fnmatch
// pattern, such as "*.@(trace|log)", in sorted order. A directory with none stays, and fails when it is
// opened.
CliPaths cli_expand_directories(const CliArguments *arguments, const char *pattern);

// Replaces the file in one step, so that a failure leaves the old one. Returns false after printing why.
bool cli_write_file(const char *path, const void *bytes, size_t size);

// The loops of all the files, streamed, as far as --loop and --line select them.
typedef struct CliLoops CliLoops;

typedef struct CliLoop {
    const char *file;
    VvLoop loop; // has a program or a diagnostic; or neither, which stands for a log without loops
    const VvReproducer *reproducer; // if the file is one; `loop` is then its source
    // For `equiv`, where `loop` is BEFORE:
    const VvPair *pair;
    const char *after_file;
} CliLoop;

// The command line's options, over those of the loop's reproducer if it has one.
VvOptions cli_options_for(const CliArguments *arguments, const CliLoop *loop);

CliLoops *cli_open_loops(const CliArguments *arguments, VvCountsWanted counts);
// The pairs of all the logs; or of two files, unless the second is named *.log or is a directory.
CliLoops *cli_open_pairs(const CliArguments *arguments);
// Fills *next from `arena`. Call it until it returns false, which closes the last file.
bool cli_next_loop(CliLoops *loops, VvArena *arena, CliLoop *next);

#endif

#include "cli/inputs.h"

#include "cli/options.h"
#include "cli/terminal.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LISTED_LOOPS = 12 };

static bool is_directory(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void add_files_below(VvArena *arena, const char *directory, const char *pattern, CliPaths *paths) {
    char *roots[] = {vv_arena_text(arena, directory, strlen(directory)), NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL, by_name);
    if (!walk)
        vv_give_up("search a directory");
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        // What cannot be looked at is listed too, and gets its error when it is opened.
        bool is_hidden_by_error =
            entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR;
        bool matches = entry->fts_info == FTS_F && fnmatch(pattern, entry->fts_name, FNM_EXTMATCH) == 0;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (matches || is_hidden_by_error)
            *VV_PUSH(arena, *paths) = vv_arena_text(arena, entry->fts_path, strlen(entry->fts_path));
    }
    // At the true end, fts_read clears errno.
    if (errno != 0)
        vv_give_up("search a directory");
    fts_close(walk);
}

CliPaths cli_expand_directories(const CliArguments *arguments, const char *pattern) {
    CliPaths paths = {0};
    VV_FOR_EACH (file, arguments->files) {
        uint32_t before = paths.count;
        if (is_directory(*file))
            add_files_below(arguments->arena, *file, pattern, &paths);
        if (paths.count == before)
            *VV_PUSH(arguments->arena, paths) = *file;
    }
    return paths;
}

FILE *cli_open_input(VvArena *arena, const char *path, VvDiagnostic *diagnostic) {
    if (strcmp(path, "-") == 0)
        return stdin;
    FILE *file = fopen(path, "rbe");
    if (!file) {
        *diagnostic =
            (VvDiagnostic){.message = vv_arena_printf(arena, "cannot open: %s", vv_error_text(errno))};
    } else if (is_directory(path)) {
        *diagnostic = (VvDiagnostic){.message = "this directory holds no .trace or .log files"};
        (void)fclose(file);
        file = NULL;
    }
    return file;
}

void cli_close_input(FILE *file) {
    if (file != stdin)
        (void)fclose(file);
}

static bool write_and_close(FILE *file, const void *bytes, size_t size) {
    bool is_written = file && fwrite(bytes, 1, size, file) == size;
    return file && fclose(file) == 0 && is_written;
}

bool cli_write_file(const char *path, const void *bytes, size_t size) {
    struct stat status;
    VvArena arena = {0};
    const char *draft = vv_arena_printf(&arena, "%s.%d.tmp", path, (int)getpid());
    // A device, a pipe or a link is written through, not replaced.
    bool is_special = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    bool is_written = is_special
                          ? write_and_close(fopen(path, "wbe"), bytes, size)
                          : write_and_close(fopen(draft, "wbxe"), bytes, size) && rename(draft, path) == 0;
    if (!is_written) {
        cli_error("cannot write %s: %s", path, vv_error_text(errno));
        (void)unlink(draft);
    }
    vv_arena_release(&arena);
    return is_written;
}

struct CliLoops {
    const CliValue *wanted_number;
    const CliValue *wanted_line;
    CliPaths paths;
    uint32_t next_path;
    // Of the open file:
    FILE *file;
    VvArena arena;
    VvReader *reader;
    uint64_t seen;
    uint64_t taken;
    const char *listing; // its first loops, for when none is the wanted one
};

CliLoops *cli_open_loops(const CliArguments *arguments) {
    CliLoops *loops = VV_NEW(arguments->arena, CliLoops, 1);
    loops->wanted_number = cli_value(arguments, &cli_loop_option);
    loops->wanted_line = cli_value(arguments, &cli_line_option);
    loops->paths = cli_expand_directories(arguments, "*.@(trace|log)");
    return loops;
}

static bool is_wanted(const CliLoops *loops, const VvLoop *loop) {
    bool is_about_the_file = !loop->program && loop->number < 0 && loop->line <= 1;
    return is_about_the_file || ((!loops->wanted_number || loops->wanted_number->number == loop->number) &&
                                 (!loops->wanted_line || loops->wanted_line->number == loop->line));
}

static void add_to_listing(CliLoops *loops, const VvLoop *loop) {
    VvArena *arena = &loops->arena;
    const char *name = loop->number < 0 ? vv_arena_printf(arena, "--line %u", loop->line)
                                        : vv_arena_printf(arena, "--loop %" PRId64, loop->number);
    loops->listing = vv_arena_printf(arena, "%s%s%s", loops->listing, *loops->listing ? ", " : "",
                                     loops->seen > LISTED_LOOPS ? "..." : name);
}

static bool next_wanted_loop(CliLoops *loops, VvArena *arena, VvLoop *loop) {
    for (;;) {
        // Loops that are passed over must not pile up in the caller's arena.
        VvArena own = {0};
        bool is_read = vv_read_loop(loops->reader, &own, loop);
        if (is_read && loops->seen++ <= LISTED_LOOPS)
            add_to_listing(loops, loop);
        if (is_read && is_wanted(loops, loop)) {
            vv_arena_adopt(arena, &own);
            return true;
        }
        vv_arena_release(&own);
        if (!is_read)
            return false;
    }
}

// Returns whether the file still needs a word, since it gave no loop.
static bool close_file(CliLoops *loops, VvArena *arena, VvLoop *loop) {
    *loop = (VvLoop){.number = -1};
    if (!loops->taken && (loops->wanted_number || loops->wanted_line))
        loop->diagnostic.message = vv_arena_printf(arena, "there is no such loop; this file has %s",
                                                   loops->seen ? loops->listing : "none");
    cli_close_input(loops->file);
    loops->file = NULL;
    vv_arena_release(&loops->arena);
    return !loops->taken;
}

bool cli_next_loop(CliLoops *loops, VvArena *arena, CliLoop *next) {
    while (loops->file || loops->next_path < loops->paths.count) {
        if (!loops->file) {
            *next = (CliLoop){loops->paths.items[loops->next_path++], {.number = -1}};
            loops->file = cli_open_input(arena, next->file, &next->loop.diagnostic);
            if (!loops->file)
                return true;
            loops->reader = vv_open_reader(&loops->arena, loops->file);
            loops->seen = loops->taken = 0;
            loops->listing = "";
        }
        next->file = loops->paths.items[loops->next_path - 1];
        if (next_wanted_loop(loops, arena, &next->loop)) {
            loops->taken++;
            return true;
        }
        if (close_file(loops, arena, &next->loop))
            return true;
    }
    return false;
}

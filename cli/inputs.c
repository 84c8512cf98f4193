#include "cli/inputs.h"

#include "analysis/support.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "oracle/support/files.h"
#include "oracle/support/process.h"
#include "reader/one_pass.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

// Gives standard input for "-". On NULL, *diagnostic says why.
static FILE *open_input(VvArena *arena, const char *path, VvDiagnostic *diagnostic) {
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

static void close_input(FILE *file) {
    if (file != stdin)
        (void)fclose(file);
}

bool cli_write_file(const char *path, const void *bytes, size_t size) {
    struct stat status;
    VvArena arena = {0};
    bool is_written = false;
    // A device, a pipe or a link is written through, not replaced.
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        FILE *file = fopen(path, "wbe");
        is_written = file && fwrite(bytes, 1, size, file) == size;
        is_written = file && fclose(file) == 0 && is_written;
    } else {
        is_written = vv_write_whole_file(&arena, path, bytes, size, true);
    }
    if (!is_written)
        cli_error("cannot write %s: %s", path, vv_error_text(errno));
    vv_arena_release(&arena);
    return is_written;
}

struct CliLoops {
    const CliArguments *arguments;
    CliPaths paths;
    uint32_t next_path;
    VvCountsWanted counts;
    bool reads_pairs;       // from logs
    const char *after_file; // if the one path is a BEFORE that is still to be read
    // Of the open file:
    FILE *file;
    VvArena arena;
    VvLineSource *lines;
    bool is_unread_case;
    VvReader *reader;
    VvPairReader *pair_reader;
    uint64_t seen;
    uint64_t taken;
    const char *listing; // its first loops, for when none is the wanted one
};

VvOptions cli_options_for(const CliArguments *arguments, const CliLoop *loop) {
    // A case from `equiv` has no options.
    bool has_own = loop->reproducer && !loop->reproducer->pair.applies;
    return cli_options_over(arguments, has_own ? loop->reproducer->options : vv_default_options());
}

static CliLoops *open_loops(const CliArguments *arguments, const char *pattern) {
    CliLoops *loops = VV_NEW(arguments->arena, CliLoops, 1);
    *loops = (CliLoops){.arguments = arguments, .paths = cli_expand_directories(arguments, pattern)};
    return loops;
}

CliLoops *cli_open_loops(const CliArguments *arguments, VvCountsWanted counts) {
    CliLoops *loops = open_loops(arguments, "*.@(trace|log)");
    loops->counts = counts;
    return loops;
}

static bool names_logs(const char *path) {
    return fnmatch("*.log", path, 0) == 0 || is_directory(path);
}

CliLoops *cli_open_pairs(const CliArguments *arguments) {
    if (arguments->files.count == 2 && !names_logs(arguments->files.items[1])) {
        CliArguments *first = vv_arena_copy(arguments->arena, arguments, 1, sizeof *first);
        first->files.count = 1;
        CliLoops *loops = cli_open_loops(first, VV_COUNTS_NEVER);
        loops->after_file = arguments->files.items[1];
        return loops;
    }
    if (cli_value(arguments, &cli_once_option)) {
        cli_error("--once compares two trace files, BEFORE and AFTER");
        exit(CLI_BAD_INPUT);
    }
    CliLoops *loops = open_loops(arguments, "*.log");
    loops->reads_pairs = true;
    return loops;
}

// An AFTER that uses an undefined value is judged. Any other flaw in it is bad input.
static CliLoop loop_of_pair(VvArena *arena, const VvPair *pair, const char *file, const char *after_file) {
    if (pair->diagnostic.message && !pair->diagnostic.is_undefined)
        return (CliLoop){.file = after_file, .loop = {.diagnostic = pair->diagnostic, .number = -1}};
    return (CliLoop){.file = file,
                     .loop = pair->before,
                     .pair = vv_arena_copy(arena, pair, 1, sizeof *pair),
                     .after_file = after_file};
}

static bool is_wanted(const CliLoops *loops, const VvLoop *loop) {
    bool is_about_the_file = !loop->program && (loop->number < 0 || loops->reads_pairs) && loop->line <= 1;
    return is_about_the_file ||
           (cli_number(loops->arguments, &cli_loop_option, loop->number) == loop->number &&
            cli_number(loops->arguments, &cli_line_option, loop->line) == loop->line);
}

static void add_to_listing(CliLoops *loops, const VvLoop *loop) {
    VvArena *arena = &loops->arena;
    const char *name = loop->number < 0 ? vv_arena_printf(arena, "--line %u", loop->line)
                                        : vv_arena_printf(arena, "--loop %" PRId64, loop->number);
    loops->listing = vv_arena_printf(arena, "%s%s%s", loops->listing, *loops->listing ? ", " : "",
                                     loops->seen > LISTED_LOOPS ? "..." : name);
}

static const char *why_unsupported(VvArena *arena, const VvProgram *loop) {
    return vv_find_unsupported(arena, loop).why;
}

static void open_reader(CliLoops *loops) {
    loops->reader = NULL;
    if (loops->reads_pairs) {
        loops->pair_reader = vv_open_pair_reader(&loops->arena, loops->file);
        return;
    }
    VvReadOptions options = {.takes_bridges = cli_value(loops->arguments, &cli_bridges_option),
                             .is_one_pass = cli_value(loops->arguments, &cli_once_option),
                             .counts = loops->counts,
                             .why_unsupported = why_unsupported};
    loops->lines = vv_file_lines(&loops->arena, loops->file);
    loops->is_unread_case = vv_begins_with(loops->lines, VV_REPRODUCER_MAGIC);
    if (!loops->is_unread_case)
        loops->reader = vv_open_line_reader(&loops->arena, loops->lines, options);
}

// Sets *reproducer if the loop is the source of one.
static bool read_loop(CliLoops *loops, VvArena *arena, VvLoop *loop, const VvReproducer **reproducer) {
    if (!loops->is_unread_case)
        return loops->reader && vv_read_loop(loops->reader, arena, loop);
    VvReproducer *read = VV_NEW(arena, VvReproducer, 1);
    *loop = (VvLoop){.line = 1, .number = -1};
    if (vv_read_reproducer(arena, loops->lines, read, &loop->diagnostic)) {
        *loop = (VvLoop){.program = (VvProgram *)read->source, .line = read->source_line, .number = 1};
        if (cli_value(loops->arguments, &cli_once_option))
            vv_take_as_one_pass(arena, loop);
        *reproducer = read;
    }
    loops->is_unread_case = false;
    return true;
}

static bool next_wanted_loop(CliLoops *loops, VvArena *arena, CliLoop *next) {
    for (;;) {
        // Loops that are passed over must not pile up in the caller's arena.
        VvArena own = {0};
        VvPair pair = {0};
        const VvReproducer *reproducer = NULL;
        bool is_read = loops->reads_pairs ? vv_read_pair(loops->pair_reader, &own, &pair)
                                          : read_loop(loops, &own, &pair.before, &reproducer);
        if (is_read && loops->seen++ <= LISTED_LOOPS)
            add_to_listing(loops, &pair.before);
        if (is_read && is_wanted(loops, &pair.before)) {
            vv_arena_adopt(arena, &own);
            next->loop = pair.before;
            next->reproducer = reproducer;
            if (loops->reads_pairs)
                *next = loop_of_pair(arena, &pair, next->file, next->file);
            return true;
        }
        vv_arena_release(&own);
        if (!is_read)
            return false;
    }
}

// Returns whether the file still needs a word, since it gave no loop.
static bool close_file(CliLoops *loops, VvArena *arena, CliLoop *next) {
    const CliArguments *arguments = loops->arguments;
    if (loops->reads_pairs)
        next->loop.diagnostic.message = "there is no such pair in this log";
    else if (cli_value(arguments, &cli_loop_option) || cli_value(arguments, &cli_line_option))
        next->loop.diagnostic.message = vv_arena_printf(arena, "there is no such loop; this file has %s",
                                                        loops->seen ? loops->listing : "none");
    if (loops->reader && vv_missed_counts(loops->reader))
        cli_print(stderr, CLI_WARN,
                  "%s: warning: the log's counts came too late to be used; 'check --summary' reads ahead for "
                  "them\n",
                  next->file);
    if (loops->lines)
        vv_close_lines(loops->lines);
    close_input(loops->file);
    loops->lines = NULL;
    loops->file = NULL;
    vv_arena_release(&loops->arena);
    if (!loops->reads_pairs || loops->seen)
        return !loops->taken;
    cli_print(stderr, CLI_PLAIN, "%s: PyPy's vectorizer did not try any loop, so there is nothing to judge\n",
              next->file);
    cli_print(stderr, CLI_PLAIN, "  that is, if the log was recorded with: " VV_HOW_TO_RECORD_PAIRS "\n");
    return false;
}

static bool next_of_files(CliLoops *loops, VvArena *arena, CliLoop *next) {
    while (loops->file || loops->next_path < loops->paths.count) {
        if (!loops->file)
            loops->next_path++;
        *next = (CliLoop){.file = loops->paths.items[loops->next_path - 1], .loop.number = -1};
        if (!loops->file) {
            loops->file = open_input(arena, next->file, &next->loop.diagnostic);
            if (!loops->file)
                return true;
            open_reader(loops);
            loops->seen = loops->taken = 0;
            loops->listing = "";
        }
        if (next_wanted_loop(loops, arena, next)) {
            loops->taken++;
            return true;
        }
        if (close_file(loops, arena, next))
            return true;
    }
    return false;
}

static VvLoop only_loop(CliLoops *loops, VvArena *arena, const char *path) {
    struct stat status;
    size_t length = 0;
    bool can_reread = !names_logs(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    const char *text = can_reread ? vv_read_whole_file(arena, path, &length) : NULL;
    VvLoop found;
    if (text && vv_parse_listing(arena, text, length, cli_value(loops->arguments, &cli_once_option), &found))
        return found;
    found = (VvLoop){.number = -1};
    uint64_t count = 0;
    for (CliLoop next; next_of_files(loops, arena, &next); count++)
        found = found.diagnostic.message ? found : next.loop;
    if (found.diagnostic.message || (count == 1 && found.program))
        return found;
    const char *message =
        count > 1 ? "BEFORE holds several loops; choose one with --loop or --line" : "BEFORE holds no loop";
    return (VvLoop){.diagnostic.message = message};
}

bool cli_next_loop(CliLoops *loops, VvArena *arena, CliLoop *next) {
    if (!loops->after_file)
        return next_of_files(loops, arena, next);
    const char *before_file = loops->arguments->files.items[0];
    VvPair pair = {.before = only_loop(loops, arena, before_file)};
    FILE *file = pair.before.program ? open_input(arena, loops->after_file, &pair.diagnostic) : NULL;
    if (file) {
        pair = vv_read_after(arena, pair.before, file);
        close_input(file);
    }
    *next = loop_of_pair(arena, &pair, before_file, loops->after_file);
    loops->after_file = NULL;
    loops->next_path = loops->paths.count;
    return true;
}

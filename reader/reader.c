// Finds the loops of a file: the hot loop of each section of a log, or each trace of a trace file.
#include "reader/reader.h"

#include "reader/branches.h"
#include "reader/one_pass.h"
#include "reader/outline.h"
#include "text/assemble.h"
#include "text/characters.h"

#define HOW_TO_RECORD "PYPYLOG=jit-log-opt:out.log pypy3 program.py"

struct VvReader {
    VvArena *arena;
    VvLineSource *source;
    VvReadOptions options;
    VvLog *log;
    VvSurvey survey; // empty unless the log was read ahead
    bool saw_optimized_section;
    bool saw_empty_section; // PYPYLOG=FILE, with no prefix, records only when each section began and ended
    bool is_done;
    VvLineStore unread; // of a trace file: the lines after the loops given so far
    int64_t loops_given;
};

VvReader *vv_open_line_reader(VvArena *arena, VvLineSource *source, VvReadOptions options) {
    VvReader *reader = VV_NEW(arena, VvReader, 1);
    reader->arena = arena;
    reader->options = options;
    reader->source = source;
    reader->log = vv_open_log(arena, source);
    return reader;
}

VvReader *vv_open_reader(VvArena *arena, FILE *file) {
    return vv_open_line_reader(arena, vv_file_lines(arena, file), (VvReadOptions){0});
}

VvReader *vv_open_text_reader(VvArena *arena, const char *text, size_t length) {
    return vv_open_line_reader(arena, vv_text_lines(arena, text, length), (VvReadOptions){0});
}

static void report_unfinished(VvArena *arena, const VvSection *section, VvLoop *loop) {
    const VvLineStore *body = &section->body;
    VvLine line = {.number = section->end_line};
    const char *end = NULL;
    if (body->lines.count && body->lines.items[body->lines.count - 1].number == line.number) {
        line = body->lines.items[body->lines.count - 1];
        end = line.text + line.length;
    }
    vv_complain(arena, &loop->diagnostic, &line, end,
                section->is_cut ? "the log is cut off here, in the trace that begins at line %u"
                                : "the trace that begins at line %u is cut off: it has no jump",
                section->line);
}

// Returns false if the section has no hot loop, and nothing is wrong with it.
static bool read_hot_loop(const VvReader *reader, VvArena *arena, const VvSection *section, VvLoop *loop) {
    const VvLineStore *body = &section->body;
    if (body->overflow_line)
        return !vv_store_is_whole(arena, body, &loop->diagnostic);
    const VvLine *last = vv_find_last_op(body);
    VvStatement jump;
    if (last && vv_begins_with_op(last, "finish"))
        return false;
    if (!last || !vv_lex_line(arena, *last, &jump, &loop->diagnostic)) {
        if (!last || (section->is_cut && last->number == section->end_line))
            report_unfinished(arena, section, loop);
        return true;
    }
    const VvLine *label = vv_find_hot_loop(section, last);
    if (!label && section->number < 0 && vv_loop_named_by(vv_token_of(last)) >= 0 &&
        strcmp(section->name, "jit-log-opt-loop") == 0) {
        vv_complain(arena, &loop->diagnostic, last, vv_token_of(last).text,
                    "this section has lost its '# Loop N' line, which tells whether the jump stays in it");
        return true;
    }
    if (!label)
        return false;
    loop->line = label->number;
    if (!vv_store_is_whole(arena, body, &loop->diagnostic))
        return true;
    VvStatements statements = {0};
    if (section->lost_line > label->number && section->lost_line < last->number)
        vv_complain(arena, &loop->diagnostic, &(VvLine){.number = section->lost_line}, NULL, VV_LOST_LINE);
    else if (vv_lex_lines(arena, label, (uint32_t)(last - label) + 1, &statements, &loop->diagnostic))
        loop->program = vv_assemble_loop(arena, statements, true, &loop->diagnostic);
    if (loop->program)
        vv_read_branches(arena, &reader->survey, statements, &reader->options, loop);
    if (loop->program && reader->options.is_one_pass)
        vv_take_as_one_pass(arena, loop);
    return true;
}

static const VvLine *first_statement(const VvLineStore *store) {
    VV_FOR_EACH (line, store->lines) {
        const char *at = vv_skip_blanks(line->text);
        if (at != line->text + line->length && *at != '#')
            return line;
    }
    return NULL;
}

static bool is_binary(const VvLineStore *store) {
    VV_FOR_EACH (line, store->lines)
        if (memchr(line->text, '\0', line->length))
            return true;
    return false;
}

static bool is_python(const VvLineStore *store, const VvLine *first) {
    static const char *const keywords[] = {"import", "from", "def", "class", "for", "while", "print", "if"};
    if (*vv_skip_blanks(first->text) == '[' || is_binary(store))
        return false;
    VV_FOR_EACH (line, store->lines)
        for (size_t k = 0; k < VV_COUNT(keywords); k++)
            if (vv_span_is(vv_word_at(line->text), keywords[k]))
                return true;
    return false;
}

static bool begins_like_a_trace(const VvLine *first) {
    const char *at = vv_skip_offset(first->text);
    return *at == '[' || strchr(at, '(') || vv_span_is(vv_word_at(at), "trace");
}

// What the file is instead of a trace, or NULL.
static const char *mistaken_kind(VvArena *arena, const VvLineStore *store, const VvLine *first) {
    if (!first)
        return store->lines.count ? "the file is empty but for comments and blank lines"
                                  : "the file is empty";
    if (vv_span_starts(vv_span(first->text), VV_GZIP_MARK))
        return "this file is compressed; unpack it first";
    if (is_python(store, first))
        return "this looks like Python source, not a trace or a PyPy log";
    if (begins_like_a_trace(first))
        return NULL;
    return vv_blame_odd_character(arena,
                                  "this is neither a trace, which begins with its inputs, nor a PyPy log",
                                  first->text, first->text + first->length);
}

// The lines of the first loop or program. The next begins with an input list or `trace 0` after a jump.
static uint32_t lines_of_first_loop(const VvLineStore *store) {
    bool follows_jump = false;
    for (uint32_t k = 0; k < store->lines.count; k++) {
        const char *at = vv_skip_blanks(store->lines.items[k].text);
        bool is_heading = vv_span_is(vv_word_at(at), "trace");
        if (follows_jump && (*at == '[' || (is_heading && *vv_skip_blanks(at + strlen("trace")) == '0')))
            return k;
        if (*at && *at != '#')
            follows_jump = vv_begins_with_op(&store->lines.items[k], "jump");
    }
    return store->lines.count;
}

static void read_trace(VvArena *arena, const VvLineStore *store, bool is_one_pass, VvLoop *loop) {
    const VvLine *first = first_statement(store);
    const char *mistake = mistaken_kind(arena, store, first);
    loop->line = first ? first->number : 1;
    if (mistake && !(first && first->is_too_long))
        vv_complain(arena, &loop->diagnostic, first ? first : &(VvLine){.number = 1}, NULL,
                    "%s. To record a log, run: " HOW_TO_RECORD, mistake);
    else
        loop->program = vv_assemble_lines(arena, store, is_one_pass, &loop->diagnostic);
    if (loop->program && is_one_pass)
        vv_take_as_one_pass(arena, loop);
}

static void read_next_trace(VvReader *reader, VvArena *arena, VvLoop *loop) {
    VvLineStore first = reader->unread;
    first.lines.count = lines_of_first_loop(&first);
    reader->unread.lines.count -= first.lines.count;
    if (reader->unread.lines.count) {
        reader->unread.lines.items += first.lines.count;
        first.overflow_line = 0;
    }
    *loop = (VvLoop){.number = ++reader->loops_given};
    read_trace(arena, &first, reader->options.is_one_pass, loop);
}

// Returns whether the end of the file leaves something to report.
static bool read_end(VvReader *reader, VvArena *arena, VvLoop *loop) {
    const VvLineStore *lines = vv_lines_if_not_a_log(reader->log);
    const VvLine start = {.number = 1};
    *loop = (VvLoop){.line = 1, .number = -1};
    if (vv_source_failed(arena, reader->source, &loop->diagnostic))
        return true;
    if (lines) {
        reader->unread = *lines;
        read_next_trace(reader, arena, loop);
    } else if (vv_endless_line(reader->source)) {
        vv_complain(arena, &loop->diagnostic, &(VvLine){.number = vv_endless_line(reader->source)}, NULL,
                    VV_LINE_TOO_LONG);
    } else if (!reader->saw_optimized_section) {
        vv_complain(arena, &loop->diagnostic, &start, NULL, "%s. Record it with: " HOW_TO_RECORD,
                    reader->saw_empty_section
                        ? "this log has only timings, as when PYPYLOG is just a file's name"
                        : "this log has no jit-log-opt sections, which hold the loops");
    }
    return loop->program || loop->diagnostic.message;
}

// Returns false if the rest of the log is needed, and cannot be had.
static bool read_ahead(VvReader *reader, const VvSection *first) {
    VvReadOptions options = reader->options;
    bool is_needed = options.takes_bridges || options.counts == VV_COUNTS_ALWAYS;
    if (is_needed && !vv_save_stream(reader->source))
        return false;
    if (is_needed || (options.counts && vv_may_end_with(reader->source, VV_COUNTS_SECTION "}")))
        reader->survey = vv_survey_log(reader->arena, reader->log, first);
    return true;
}

bool vv_missed_counts(const VvReader *reader) {
    return reader->options.counts && reader->loops_given && !reader->survey.loops.count &&
           vv_has_passed_counts(reader->log);
}

bool vv_read_loop(VvReader *reader, VvArena *arena, VvLoop *loop) {
    if (reader->unread.lines.count) {
        read_next_trace(reader, arena, loop);
        return true;
    }
    if (reader->is_done)
        return false;
    for (const VvSection *section = NULL; (section = vv_next_section(reader->log));) {
        if (!vv_is_optimized(section))
            continue;
        if (!section->is_cut && section->end_line == section->line + 1) {
            reader->saw_empty_section = true;
            continue;
        }
        if (!reader->saw_optimized_section && !read_ahead(reader, section))
            break;
        reader->saw_optimized_section = true;
        *loop = (VvLoop){
            .line = section->line, .number = section->number, .assumes_64_bits = section->assumes_64_bits};
        if (!read_hot_loop(reader, arena, section, loop))
            continue;
        if (section->location.text)
            loop->location = vv_arena_text(arena, section->location.text, section->location.length);
        reader->loops_given += loop->program != NULL;
        return true;
    }
    reader->is_done = true;
    return read_end(reader, arena, loop);
}

#include "reader/log.h"

#include "reader/log_signs.h"
#include "reader/prefix.h"
#include "text/characters.h"
#include "text/vocabulary.h"

#include <stdlib.h>

#define BRIDGE_HEADING "# bridge out of Guard "

struct VvLog {
    VvArena *arena;
    VvLineSource *source;
    VvLine written; // the current line as it is in the file
    VvLine line;    // and without colours
    VvLineStore uncoloured;
    VvPrefix prefix;
    bool line_is_unused; // it ended one section, and begins the next
    bool is_log;         // until that is known, every line is kept in section.body
    VvSection section;
    VvLineStore location;
    bool has_heading;
    uint64_t stated_ops;
    uint64_t found_ops;
    uint32_t stray_line; // the last that is no operation
    uint32_t lost_line;  // the last such line that an operation follows
    VvLineStore merge_point;
    char remark[120];
    uint32_t open_sections; // of those that hold no operations
    uint32_t cut_line;
    VvWordSigns section_signs;
    VvWordSigns file_signs;
    bool has_looked_ahead;
    char refusal[256];
    bool is_scout;
    bool is_in_counts;
    bool has_passed_counts;
    VvCounts counts;
    uint32_t whole_counts; // the rest are of a section that has not been closed
};

typedef enum MarkerKind { NO_MARKER, OPENS, CLOSES } MarkerKind;

typedef struct Marker {
    MarkerKind kind;
    VvSpan name;
    const char *start;
} Marker;

VvLog *vv_open_log(VvArena *arena, VvLineSource *source) {
    VvLog *log = VV_NEW(arena, VvLog, 1);
    log->arena = arena;
    log->source = source;
    return log;
}

const VvLineStore *vv_lines_if_not_a_log(const VvLog *log) {
    return log->is_log ? NULL : &log->section.body;
}

const char *vv_passed_remark(const VvLog *log) {
    return log->remark;
}

uint32_t vv_line_if_cut_short(const VvLog *log) {
    uint32_t endless = vv_endless_line(log->source);
    return endless ? endless : log->cut_line;
}

static bool is_hex_digit(char c) {
    return vv_is_digit(c) || (c >= 'a' && c <= 'f');
}

// The line's end, before blanks.
static const char *visible_end(VvLine line) {
    const char *end = line.text + line.length;
    while (end > line.text && vv_is_blank(end[-1]))
        end--;
    return end;
}

// "[TIME] {name" or "[TIME] name}". It is matched from the end, since the program's own output may precede
// it.
static Marker find_marker(VvLine line) {
    const char *end = visible_end(line);
    bool closes = end > line.text && end[-1] == '}';
    end -= closes;
    const char *at = end;
    while (at > line.text && (vv_is_word_character(at[-1]) || at[-1] == '-'))
        at--;
    Marker marker = {.kind = closes ? CLOSES : OPENS, .name = {at, (uint32_t)(end - at)}};
    if (at == end || (!closes && (at == line.text || *--at != '{')))
        return (Marker){0};
    while (at > line.text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    if (at - line.text < 3 || *--at != ']' || !is_hex_digit(at[-1]))
        return (Marker){0};
    while (at > line.text && is_hex_digit(at[-1]))
        at--;
    if (at == line.text || at[-1] != '[')
        return (Marker){0};
    marker.start = at - 1;
    return marker;
}

static bool holds_operations(Marker marker) {
    return vv_span_starts(marker.name, "jit-log-");
}

static const char *find_last(const char *text, const char *needle) {
    const char *last = NULL;
    for (const char *at = strstr(text, needle); at; at = strstr(at + 1, needle))
        last = at;
    return last;
}

// Up to 1.7, a heading had no location.
static bool is_loop_heading(const char *loop) {
    const char *number = loop + strlen("# Loop ");
    VvSpan rest = vv_span(number + strspn(number, "0123456789"));
    return vv_span_has(rest, ") : ") || vv_span_starts(rest, " : loop with ") ||
           vv_span_starts(rest, " : entry bridge with ");
}

// "# Loop N (LOCATION) : KIND with K ops" or "# bridge out of Guard ADDRESS with K ops"; else NULL.
static const char *find_heading(VvLine line) {
    const char *end = visible_end(line);
    if (!vv_span_ends((VvSpan){line.text, (uint32_t)(end - line.text)}, " ops") ||
        !strstr(line.text, " with "))
        return NULL;
    const char *loop = strstr(line.text, "# Loop ");
    return loop && is_loop_heading(loop) ? loop : strstr(line.text, BRIDGE_HEADING);
}

static VvSpan keep(VvLog *log, VvLineStore *store, const char *start, const char *end) {
    vv_clear_lines(store);
    vv_store_line(log->arena, store, (VvLine){.text = start, .length = (uint32_t)(end - start)});
    return (VvSpan){store->bytes, (uint32_t)(end - start)};
}

// "#12 " is how Docker numbers the steps of a build.
static bool is_comment(const char *text) {
    const char *first = vv_skip_blanks(text);
    return *first == '#' && !vv_is_digit(first[1]);
}

// `start` is where PyPy's own text begins in the current line. What is commented out stays so.
static void learn_prefix(VvLog *log, const char *start) {
    const char *text = log->line.text;
    vv_learn_prefix(&log->prefix, (VvSpan){text, is_comment(text) ? 0 : (uint32_t)(start - text)});
}

static void read_heading(VvLog *log, const char *heading) {
    learn_prefix(log, heading);
    const char *count = find_last(heading, " with ");
    log->has_heading = true;
    log->stated_ops = count ? strtoull(count + strlen(" with "), NULL, 10) : 0;
    const char *start = strchr(heading, '(');
    const char *end = find_last(heading, ") : ");
    if (!vv_span_starts(vv_span(heading), "# Loop ")) {
        log->section.is_bridge = true;
        log->section.guard = strtoull(heading + strlen(BRIDGE_HEADING), NULL, 0);
        return;
    }
    log->section.number = strtoll(heading + strlen("# Loop "), NULL, 10);
    if (start && end && start < end)
        log->section.location = keep(log, &log->location, start + 1, end);
}

static bool is_variable(VvSpan word) {
    return word.length >= 2 && strchr("ifpv", word.text[0]) && vv_is_digit(word.text[1]);
}

// A known name or a variable next to an opening parenthesis.
static bool looks_like_call(const char *at) {
    VvSpan word = vv_word_at(at);
    const char *next = vv_skip_blanks(at + word.length);
    VvSpelling spelling;
    return word.length && *next == '(' &&
           (is_variable(vv_word_at(next + 1)) || vv_has_no_effect(word) || vv_span_is(word, "label") ||
            vv_look_up_op(word, 0, &spelling));
}

// Whether the text is meant as an operation, well formed or not.
static bool looks_like_op(const char *text) {
    const char *at = vv_skip_offset(text);
    if (at != vv_skip_blanks(text) || looks_like_call(at))
        return true;
    VvSpan word = vv_word_at(at);
    const char *next = vv_skip_blanks(at + word.length);
    if (is_variable(word))
        return (*next == '=' || *next == '[') && strchr(next, '(');
    return *next == '=' && looks_like_call(vv_skip_blanks(next + 1));
}

// An operation whose beginning is spoilt. It is kept so that it gives an error, and is not just lost.
static bool looks_like_spoilt_op(const char *text) {
    const char *open = strchr(text, '(');
    return strstr(text, "descr=") ||
           (open && is_variable(vv_word_at(open + 1)) && vv_find_odd_character(text, open));
}

static bool looks_like_inputs(const char *text) {
    const char *first = vv_skip_blanks(text);
    return *first == '[' && (first[1] == ']' || is_variable(vv_word_at(first + 1)));
}

// Where the operation in this line begins, or NULL. Output with no newline of its own may precede it.
static const char *find_op(const char *text) {
    if (looks_like_op(text))
        return text;
    const char *merge_point = strstr(text, "debug_merge_point(");
    if (merge_point)
        return merge_point;
    for (const char *plus = strchr(text, '+'); plus; plus = strchr(plus + 1, '+')) {
        const char *op = vv_skip_offset(plus);
        if (op != plus && looks_like_op(op))
            return plus;
        if (op != plus)
            break;
    }
    return !is_comment(text) && looks_like_spoilt_op(text) ? text : NULL;
}

static void read_merge_point(VvLog *log, const char *op) {
    const char *start = log->section.merge_point.text ? NULL : strchr(op, '\'');
    const char *end = start ? strrchr(start + 1, '\'') : NULL;
    if (end)
        log->section.merge_point = keep(log, &log->merge_point, start + 1, end);
    if (!log->section.location.text)
        log->section.location = log->section.merge_point;
}

static void read_body_line(VvLog *log) {
    // What came before the heading may have been output with no newline, and no prefix at all.
    bool is_bare = !*log->prefix.example || looks_like_op(log->line.text);
    VvLine line = is_bare ? log->line : vv_strip_prefix(&log->prefix, log->line);
    VvLineStore *body = &log->section.body;
    const char *op = find_op(line.text);
    if (op) {
        log->found_ops++;
        log->lost_line = log->stray_line;
        if (vv_span_is(vv_word_at(vv_skip_offset(op)), "debug_merge_point")) {
            read_merge_point(log, op);
            return;
        }
        line.length -= (uint32_t)(op - line.text);
        line.text = op;
        vv_note_logged_op(&log->section_signs, line);
        vv_store_line(log->arena, body, line);
    } else if (body->lines.count == 0 && looks_like_inputs(line.text)) {
        vv_store_line(log->arena, body, line);
    } else if (*vv_skip_blanks(line.text) && !is_comment(line.text)) {
        log->stray_line = line.number;
    }
}

static bool next_line(VvLog *log) {
    if (log->line_is_unused) {
        log->line_is_unused = false;
        return true;
    }
    if (!vv_next_line(log->source, &log->written))
        return false;
    log->line = vv_strip_colours(log->arena, &log->uncoloured, log->written);
    return true;
}

static void begin_section(VvLog *log, VvSpan name) {
    VvLineStore body = log->section.body;
    vv_clear_lines(&body);
    log->section = (VvSection){.line = log->line.number, .number = -1, .body = body};
    (void)snprintf(log->section.name, sizeof log->section.name, "%.*s", VV_QUOTE(name));
    log->section.end_line = log->line.number;
    log->is_log = true;
    log->has_heading = false;
    log->stated_ops = log->found_ops = 0;
    log->stray_line = log->lost_line = 0;
    log->section_signs = (VvWordSigns){0};
}

// Counts that are cut off would show a loop without its bridges, so only whole sections of them are given.
static void pass_counts_marker(VvLog *log, Marker marker) {
    if (marker.kind == CLOSES && log->is_in_counts) {
        log->whole_counts = log->counts.count;
        log->has_passed_counts = true;
    }
    log->counts.count = log->whole_counts;
    log->is_in_counts = marker.kind == OPENS;
}

VvCounts vv_take_counts(VvLog *scout) {
    VvCounts counts = scout->counts;
    counts.count = scout->whole_counts;
    scout->counts.count = scout->whole_counts = 0;
    scout->is_in_counts = false;
    return counts;
}

bool vv_has_passed_counts(const VvLog *log) {
    return log->has_passed_counts;
}

static void pass_over(VvLog *log, Marker marker) {
    if (marker.kind == NO_MARKER && !vv_has_other_writer(&log->prefix, log->line.text)) {
        VvLine line = vv_strip_prefix(&log->prefix, log->line);
        vv_note_backend_line(&log->file_signs, line);
        VvCount count;
        if (log->is_scout && log->is_in_counts && vv_parse_count(line.text, &count))
            *VV_PUSH(log->arena, log->counts) = count;
        if (!log->remark[0])
            (void)snprintf(log->remark, sizeof log->remark, "%s", vv_skip_blanks(line.text));
    }
    if (vv_span_is(marker.name, VV_COUNTS_SECTION))
        pass_counts_marker(log, marker);
    if (marker.kind == OPENS && !holds_operations(marker))
        log->open_sections++;
    else if (marker.kind == CLOSES && !holds_operations(marker) && log->open_sections > 0)
        log->open_sections--;
    log->cut_line = log->open_sections ? log->line.number : 0;
}

// Reads up to the line that begins a section. A heading begins one too, for excerpts without their markers.
static bool find_section(VvLog *log) {
    log->remark[0] = '\0';
    while (next_line(log)) {
        Marker marker = find_marker(log->line);
        const char *heading = find_heading(log->line);
        bool counts = marker.kind != NO_MARKER && (log->is_log || !is_comment(log->line.text));
        if (counts)
            learn_prefix(log, marker.start);
        if (counts && marker.kind == OPENS && holds_operations(marker)) {
            begin_section(log, marker.name);
            return true;
        }
        if (heading) {
            begin_section(log, vv_span(""));
            read_heading(log, heading);
            return true;
        }
        log->is_log |= counts;
        pass_over(log, marker);
        if (log->is_log)
            continue;
        vv_store_line(log->arena, &log->section.body, log->written);
        // It is too long for a trace. A log may yet begin in a file, but a stream may never end.
        if (log->section.body.overflow_line && vv_is_stream(log->source))
            return false;
    }
    return false;
}

// Returns false if the section is cut off. One that is too long ends at the limit.
static bool read_section(VvLog *log) {
    while (!log->section.body.overflow_line) {
        if (!next_line(log))
            return false;
        Marker marker = find_marker(log->line);
        const char *heading = find_heading(log->line);
        if ((marker.kind == OPENS && holds_operations(marker)) || (heading && log->has_heading)) {
            log->line_is_unused = true;
            return false;
        }
        if (vv_has_other_writer(&log->prefix, log->line.text)) {
            log->stray_line = log->line.number;
            continue;
        }
        log->section.end_line = log->line.number;
        if ((marker.kind == CLOSES && holds_operations(marker)) ||
            strstr(log->line.text, "--end of the loop--"))
            return true;
        if (heading)
            read_heading(log, heading);
        else if (marker.kind == NO_MARKER)
            read_body_line(log);
    }
    return true;
}

static bool read_next_section(VvLog *log) {
    if (!find_section(log))
        return false;
    log->section.is_cut = !read_section(log);
    log->cut_line =
        log->open_sections || (log->section.is_cut && log->section.name[0]) ? log->section.end_line : 0;
    log->section.lost_line = log->found_ops < log->stated_ops ? log->lost_line : 0;
    vv_add_signs(&log->file_signs, &log->section_signs);
    return true;
}

VvLog *vv_open_scout(VvArena *arena, VvLog *log) {
    VvLog *scout = vv_open_log(arena, vv_look_ahead(log->source));
    scout->is_log = scout->is_scout = scout->has_looked_ahead = true;
    scout->file_signs = log->file_signs;
    scout->line = log->line;
    scout->line_is_unused = log->line_is_unused;
    scout->prefix = log->prefix;
    return scout;
}

static void collect_signs_ahead(VvLog *log) {
    VvLog *scout = vv_open_scout(log->arena, log);
    while (!scout->file_signs.proof_of_32.what && read_next_section(scout))
        vv_take_counts(scout);
    vv_add_signs(&log->file_signs, &scout->file_signs);
}

// The addresses in a 64-bit VM's section nearly always settle it, so such a log is read only once.
static void settle_word_size(VvLog *log) {
    if (!log->section_signs.proves_64 && !log->file_signs.proof_of_32.what && !log->has_looked_ahead) {
        log->has_looked_ahead = true;
        collect_signs_ahead(log);
    }
    VvSign sign = vv_sign_of_32_bits(&log->section_signs, &log->file_signs);
    log->section.assumes_64_bits = !log->file_signs.proves_64 && !log->file_signs.hints_at_64;
    if (!sign.what)
        return;
    (void)snprintf(log->refusal, sizeof log->refusal, VV_32_BIT_MESSAGE, "log", sign.line, sign.what);
    log->section.body.refusal = log->refusal;
}

const VvSection *vv_next_section(VvLog *log) {
    if (!read_next_section(log))
        return NULL;
    if (!log->section.body.overflow_line)
        settle_word_size(log);
    return &log->section;
}

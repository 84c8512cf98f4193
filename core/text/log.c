#include "text/log.h"

#include "text/vocabulary.h"

#include <stdlib.h>

struct VvLog {
    VvArena *arena;
    VvLineSource *source;
    VvLine line;
    bool line_is_unused; // it ended one section, and begins the next
    bool is_log;         // until that is known, every line is kept in section.body
    VvSection section;
    VvLineStore location;
    bool has_heading;
    uint64_t stated_ops;
    uint64_t found_ops;
    uint32_t stray_line;
    VvLineStore merge_point;
    char remark[120];
    uint32_t open_sections; // of those that hold no operations
    uint32_t cut_line;
};

typedef enum MarkerKind { NO_MARKER, OPENS, CLOSES } MarkerKind;

typedef struct Marker {
    MarkerKind kind;
    VvSpan name;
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
    return log->cut_line;
}

static bool is_hex_digit(char c) {
    return vv_is_digit(c) || (c >= 'a' && c <= 'f');
}

// The line's end, before blanks and the escape that resets a terminal's colour.
static const char *visible_end(VvLine line) {
    static const char reset[] = "\033[0m";
    const char *end = line.text + line.length;
    while (end > line.text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return end - line.text >= 4 && memcmp(end - 4, reset, 4) == 0 ? end - 4 : end;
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
    Marker marker = {closes ? CLOSES : OPENS, {at, (uint32_t)(end - at)}};
    if (at == end || (!closes && (at == line.text || *--at != '{')))
        return (Marker){0};
    while (at > line.text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    if (at - line.text < 3 || *--at != ']' || !is_hex_digit(at[-1]))
        return (Marker){0};
    while (at > line.text && is_hex_digit(at[-1]))
        at--;
    return at > line.text && at[-1] == '[' ? marker : (Marker){0};
}

static bool opens_operations(Marker marker) {
    return marker.kind == OPENS && vv_span_starts(marker.name, "jit-log-");
}

static const char *find_last(const char *text, const char *needle) {
    const char *last = NULL;
    for (const char *at = strstr(text, needle); at; at = strstr(at + 1, needle))
        last = at;
    return last;
}

// "# Loop N (LOCATION) : KIND with K ops" or "# bridge out of Guard ADDRESS with K ops"; else NULL.
static const char *find_heading(VvLine line) {
    const char *end = visible_end(line);
    if (end - line.text < 4 || memcmp(end - 4, " ops", 4) != 0 || !strstr(line.text, " with "))
        return NULL;
    const char *loop = strstr(line.text, "# Loop ");
    return loop && strstr(loop, ") : ") ? loop : strstr(line.text, "# bridge out of Guard ");
}

static VvSpan keep(VvLog *log, VvLineStore *store, const char *start, const char *end) {
    vv_clear_lines(store);
    vv_store_line(log->arena, store, (VvLine){.text = start, .length = (uint32_t)(end - start)});
    return (VvSpan){store->bytes, (uint32_t)(end - start)};
}

static void read_heading(VvLog *log, const char *heading) {
    const char *count = find_last(heading, " with ");
    log->has_heading = true;
    log->stated_ops = count ? strtoull(count + strlen(" with "), NULL, 10) : 0;
    const char *start = strchr(heading, '(');
    const char *end = find_last(heading, ") : ");
    if (heading[2] != 'L' || !start || !end || start > end)
        return;
    log->section.number = strtoll(heading + strlen("# Loop "), NULL, 10);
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

// Where the operation in this line begins, or NULL. Output with no newline of its own may precede it.
static const char *find_op(const char *text) {
    if (looks_like_op(text))
        return text;
    const char *merge_point = strstr(text, "debug_merge_point(");
    if (merge_point)
        return merge_point;
    for (const char *plus = strchr(text, '+'); plus; plus = strchr(plus + 1, '+')) {
        const char *op = vv_skip_offset(plus);
        if (op != plus)
            return looks_like_op(op) ? plus : NULL;
    }
    return NULL;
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
    VvLine line = log->line;
    VvLineStore *body = &log->section.body;
    const char *first = vv_skip_blanks(line.text);
    const char *op = find_op(line.text);
    if (op) {
        log->found_ops++;
        if (vv_span_is(vv_word_at(vv_skip_offset(op)), "debug_merge_point")) {
            read_merge_point(log, op);
            return;
        }
        line.length -= (uint32_t)(op - line.text);
        line.text = op;
        vv_store_line(log->arena, body, line);
    } else if (*first == '[' && body->lines.count == 0 &&
               (first[1] == ']' || is_variable(vv_word_at(first + 1)))) {
        vv_store_line(log->arena, body, line);
    } else if (*first && *first != '#') {
        log->stray_line = line.number;
    }
}

static bool next_line(VvLog *log) {
    bool is_unused = log->line_is_unused;
    log->line_is_unused = false;
    return is_unused || vv_next_line(log->source, &log->line);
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
    log->stray_line = 0;
}

static void pass_over(VvLog *log, Marker marker) {
    if (marker.kind == NO_MARKER && !log->remark[0])
        (void)snprintf(log->remark, sizeof log->remark, "%s", log->line.text);
    if (marker.kind != NO_MARKER && !vv_span_starts(marker.name, "jit-log-"))
        log->open_sections =
            marker.kind == OPENS ? log->open_sections + 1 : log->open_sections - (log->open_sections > 0);
    log->cut_line = log->open_sections ? log->line.number : 0;
}

// Reads up to the line that begins a section. A heading begins one too, for excerpts without their markers.
static bool find_section(VvLog *log) {
    log->remark[0] = '\0';
    while (next_line(log)) {
        Marker marker = find_marker(log->line);
        const char *heading = find_heading(log->line);
        bool is_comment = *vv_skip_blanks(log->line.text) == '#' && !log->is_log;
        if (opens_operations(marker) && !is_comment) {
            begin_section(log, marker.name);
            return true;
        }
        if (heading) {
            begin_section(log, vv_span(""));
            read_heading(log, heading);
            return true;
        }
        log->is_log |= marker.kind != NO_MARKER && !is_comment;
        pass_over(log, marker);
        if (!log->is_log)
            vv_store_line(log->arena, &log->section.body, log->line);
    }
    return false;
}

// Returns whether the section was properly closed.
static bool read_section(VvLog *log) {
    while (next_line(log)) {
        Marker marker = find_marker(log->line);
        const char *heading = find_heading(log->line);
        if (opens_operations(marker) || (heading && log->has_heading)) {
            log->line_is_unused = true;
            return false;
        }
        log->section.end_line = log->line.number;
        if ((marker.kind == CLOSES && vv_span_starts(marker.name, "jit-log-")) ||
            strstr(log->line.text, "--end of the loop--"))
            return true;
        if (heading)
            read_heading(log, heading);
        else if (marker.kind == NO_MARKER)
            read_body_line(log);
    }
    return false;
}

const VvSection *vv_next_section(VvLog *log) {
    if (!find_section(log))
        return NULL;
    log->section.is_cut = !read_section(log);
    log->cut_line =
        log->open_sections || (log->section.is_cut && log->section.name[0]) ? log->section.end_line : 0;
    log->section.lost_line = log->found_ops < log->stated_ops ? log->stray_line : 0;
    return &log->section;
}

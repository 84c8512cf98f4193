#include "reader/survey.h"

#include "reader/outline.h"
#include "text/names.h"

#include <stdlib.h>

// A guard that has a bridge, or a counter: what its number stands for at this point of the log.
typedef struct Place {
    VvCounter counter;
    VvStretch *stretch; // that begins at the counter; the latest, if there are namesakes
    VvStretch *owner;   // of the guard, until a bridge has been attached to it
    uint32_t guard_line;
} Place;

typedef struct Surveyor {
    VvArena *arena;  // for the result
    VvArena scratch; // for all else
    VvSurvey survey;
    VV_LIST(VvStretch *) stretches;
    VV_LIST(Place *) places;
    VvNames place_numbers;
} Surveyor;

static VvSpan key_of(const VvCounter *counter) {
    return (VvSpan){(const char *)counter, sizeof *counter};
}

static Place *find_place(const Surveyor *s, VvCounter counter) {
    uint32_t number = vv_find_name(&s->place_numbers, key_of(&counter));
    return number == VV_NONE ? NULL : s->places.items[number];
}

static Place *make_place(Surveyor *s, VvCounter counter) {
    Place *place = find_place(s, counter);
    if (place)
        return place;
    place = VV_NEW(&s->scratch, Place, 1);
    place->counter = counter;
    vv_bind_name(&s->scratch, &s->place_numbers, key_of(&place->counter), s->places.count);
    *VV_PUSH(&s->scratch, s->places) = place;
    return place;
}

static VvCounter counter_named_by(VvSpan token) {
    static const char label[] = "descr=TargetToken(";
    if (vv_span_starts(token, label))
        return (VvCounter){VV_AT_LABEL, strtoull(token.text + strlen(label), NULL, 10)};
    return (VvCounter){VV_AT_ENTRY, (uint64_t)vv_loop_named_by(token)};
}

static VvStretch *begin_stretch(Surveyor *s, VvCounter counter, uint32_t line, VvStretch *previous) {
    VvStretch *stretch = VV_NEW(s->arena, VvStretch, 1);
    *stretch = (VvStretch){.line = line, .section = previous ? previous->section : stretch};
    if (previous)
        previous->next = stretch;
    if (counter.kind != VV_AT_ENTRY || (int64_t)counter.number >= 0) {
        Place *place = make_place(s, counter);
        stretch->namesake = place->stretch;
        place->stretch = stretch;
    }
    *VV_PUSH(&s->scratch, s->stretches) = stretch;
    return stretch;
}

static void note_guard(const Surveyor *s, const VvLine *line, VvStretch *owner) {
    static const char mark[] = "descr=<Guard";
    const char *descr = strstr(line->text, mark);
    Place *place =
        descr ? find_place(s, (VvCounter){VV_AT_BRIDGE, strtoull(descr + strlen(mark), NULL, 0)}) : NULL;
    if (place) {
        place->owner = owner;
        place->guard_line = line->number;
    }
}

static VvStretch *begin_section(Surveyor *s, const VvSection *section) {
    uint32_t line = section->body.lines.count ? section->body.lines.items[0].number : section->line;
    if (!section->is_bridge)
        return begin_stretch(s, (VvCounter){VV_AT_ENTRY, (uint64_t)section->number}, line, NULL);
    VvCounter counter = {VV_AT_BRIDGE, section->guard};
    VvStretch *bridge = begin_stretch(s, counter, line, NULL);
    Place *place = find_place(s, counter);
    bridge->parent = place->owner;
    bridge->guard_line = place->guard_line;
    bridge->loop = bridge->parent ? bridge->parent->loop : NULL;
    place->owner = NULL;
    if (bridge->loop)
        *VV_PUSH(s->arena, bridge->loop->bridges) = bridge;
    return bridge;
}

static const char *flaw_of(const VvSection *section, const VvLine *last, bool has_label) {
    if (section->body.overflow_line)
        return "it is too long";
    if (section->body.refusal)
        return "it is from a 32-bit VM";
    if (!last || section->is_cut)
        return "the log cuts it off";
    if (section->lost_line)
        return "the log has lost one of its operations";
    return has_label ? "it has a label of its own" : NULL;
}

static VvLineStore copy_lines(VvArena *arena, const VvLine *first, const VvLine *last) {
    VvLineStore copy = {0};
    VV_RESERVE(arena, copy.lines, (uint32_t)(last - first) + 1);
    for (const VvLine *line = first; line <= last; line++) {
        VvLine *kept = VV_PUSH(arena, copy.lines);
        *kept = *line;
        kept->text = vv_arena_text(arena, line->text, line->length);
    }
    return copy;
}

static void add_section(Surveyor *s, const VvSection *section) {
    const VvLine *last = vv_find_last_op(&section->body);
    bool jumps = last && vv_begins_with_op(last, "jump");
    const VvLine *hot = jumps ? vv_find_hot_loop(section, last) : NULL;
    VvStretch *first = begin_section(s, section);
    VvStretch *stretch = first;
    VV_FOR_EACH (line, section->body.lines) {
        // A label within the hot loop has no effect.
        if ((!hot || line <= hot) && vv_begins_with_op(line, "label"))
            stretch = begin_stretch(s, counter_named_by(vv_token_of(line)), line->number, stretch);
        if (line == hot) {
            stretch->loop = stretch;
            *VV_PUSH(s->arena, s->survey.loops) = stretch;
        }
        note_guard(s, line, stretch);
    }
    const Place *target = jumps ? find_place(s, counter_named_by(vv_token_of(last))) : NULL;
    stretch->next = hot ? stretch : target ? target->stretch : NULL;
    first->flaw = flaw_of(section, last, hot || stretch != first);
    if (!first->flaw && first->loop && first->next == first->loop)
        first->body = copy_lines(s->arena, section->body.lines.items, last);
}

// The counts are in the order of compilation. They are matched from the last, since the log may have lost its
// beginning, or be joined to an earlier one.
static void add_counts(Surveyor *s, VvCounts counts) {
    for (uint32_t k = counts.count; k-- > 0;) {
        Place *place = find_place(s, counts.items[k].counter);
        VvStretch *stretch = place ? place->stretch : NULL;
        if (!stretch || stretch->is_counted)
            continue;
        place->stretch = stretch->namesake;
        stretch->is_counted = s->survey.has_counts = true;
        stretch->passes = counts.items[k].passes;
    }
}

static void add_up(Surveyor *s) {
    VV_FOR_EACH (stretch, s->stretches)
        if ((*stretch)->parent)
            (*stretch)->parent->departures =
                vv_add_counts((*stretch)->parent->departures, (*stretch)->passes);
    VV_FOR_EACH (stretch, s->stretches) {
        VvStretch *next = (*stretch)->next;
        if (next && next != *stretch)
            next->arrivals = vv_add_counts(next->arrivals, vv_completions(*stretch));
    }
    VV_FOR_EACH (loop, s->survey.loops)
        s->survey.iterations = vv_add_counts(s->survey.iterations, (*loop)->passes);
}

VvSurvey vv_survey_log(VvArena *arena, VvLog *log, const VvSection *first) {
    Surveyor s = {.arena = arena, .scratch.out_of_memory = arena->out_of_memory};
    // Few guards have a bridge. A first reading finds which, so that the others take no memory.
    VvLog *scout = vv_open_scout(&s.scratch, log);
    for (const VvSection *section = NULL; (section = vv_next_section(scout)); vv_take_counts(scout))
        if (section->is_bridge)
            make_place(&s, (VvCounter){VV_AT_BRIDGE, section->guard});
    scout = vv_open_scout(&s.scratch, log);
    for (const VvSection *section = first; section;) {
        if (vv_is_optimized(section))
            add_section(&s, section);
        section = vv_next_section(scout);
        add_counts(&s, vv_take_counts(scout));
    }
    add_up(&s);
    vv_arena_release(&s.scratch);
    return s.survey;
}

static int by_line(const void *line, const void *loop) {
    return VV_ORDER(*(const uint32_t *)line, (*(const VvStretch *const *)loop)->line);
}

const VvStretch *vv_surveyed_loop(const VvSurvey *survey, uint32_t line) {
    if (survey->loops.count == 0)
        return NULL;
    VvStretch **found = bsearch(&line, survey->loops.items, survey->loops.count, sizeof *found, by_line);
    return found ? *found : NULL;
}

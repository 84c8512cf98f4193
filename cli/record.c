#include "cli/record.h"

#include "cli/options.h"
#include "cli/terminal.h"
#include "oracle/support/bits.h"
#include "oracle/support/printable.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SHOWN_RANGES = 6, SHOWN_BYTES = 32 };

json_t *cli_json_text(const char *text) {
    json_t *string = text ? json_string(text) : json_null();
    if (string || !text)
        return string;
    VvArena arena = {0};
    char *repaired = VV_NEW(&arena, char, 3 * strlen(text) + 1);
    for (char *end = repaired; *text;) {
        size_t length = (uint8_t)*text < 0x80 ? 1 : vv_printable_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xEF\xBF\xBD");
        text += length ? length : 1;
    }
    string = json_string(repaired);
    vv_arena_release(&arena);
    return string;
}

void cli_print_json(json_t *object) {
    json_dumpf(object, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    (void)putchar('\n');
    (void)fflush(stdout);
    json_decref(object);
}

const char *cli_text_at(const json_t *record, const char *key) {
    return json_string_value(json_object_get(record, key));
}

VvVerdict cli_verdict_at(const json_t *record, const char *key) {
    const char *name = cli_text_at(record, key);
    for (VvVerdict verdict = VV_PROVED; name && vv_verdict_name(verdict); verdict++)
        if (strcmp(name, vv_verdict_name(verdict)) == 0)
            return verdict;
    return VV_NO_VERDICT;
}

int64_t cli_number_at(const json_t *record, const char *key) {
    return json_integer_value(json_object_get(record, key));
}

static void set_text(json_t *record, const char *key, const char *text) {
    json_object_set_new(record, key, cli_json_text(text));
}

void cli_set_count(json_t *object, const char *key, uint64_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void set_time(json_t *record, const char *key, double time) {
    json_object_set_new(record, key, json_real(round(time * 1000) / 1000));
}

void cli_record_place(json_t *record, const CliLoop *loop) {
    set_text(record, "file", loop->file);
    cli_set_count(record, "line", loop->loop.line);
    set_text(record, "location", loop->loop.location);
    json_object_set_new(record, "loop",
                        loop->loop.number < 0 ? json_null() : json_integer(loop->loop.number));
}

json_t *cli_new_record(const CliLoop *loop) {
    json_t *record = json_object();
    cli_record_place(record, loop);
    cli_record_report(record, &(VvReport){.verdict = VV_UNKNOWN}, NULL);
    set_text(record, "same_as", NULL);
    set_text(record, "reason_with_bridges", NULL);
    json_object_set_new(record, "notes", json_array());
    return record;
}

static json_t *estimate_json(const VvEstimate *estimate) {
    if (!estimate->limit)
        return json_null();
    json_t *object = json_object();
    set_time(object, "scalar_cycles", estimate->scalar_cycles);
    set_time(object, "vector_cycles", estimate->vector_cycles);
    set_time(object, "speedup", estimate->scalar_cycles / estimate->vector_cycles);
    if (estimate->unrolled_cycles > 0)
        set_time(object, "unrolled_cycles", estimate->unrolled_cycles);
    set_text(object, "limit", estimate->limit);
    return object;
}

static void record_compiled(json_t *record, const VvCompiled *compiled) {
    json_t *schedule = json_object();
    cli_set_count(schedule, "cycles_before", compiled->schedule.cycles_before);
    cli_set_count(schedule, "cycles_after", compiled->schedule.cycles_after);
    cli_set_count(schedule, "sunk_ops", compiled->schedule.sunk_ops);
    cli_set_count(schedule, "compensation_ops", compiled->schedule.compensation_ops);
    json_object_set_new(record, "vectorized", json_boolean(compiled->lanes));
    cli_set_count(record, "lanes", compiled->lanes);
    set_text(record, "reason", compiled->lanes ? NULL : compiled->reason);
    json_object_set_new(record, "estimate", estimate_json(&compiled->estimate));
    json_object_set_new(record, "schedule", schedule);
    cli_set_count(record, "code_bytes", compiled->code.size);
}

static char *hex_text(VvArena *arena, const uint8_t *bytes, size_t count) {
    static const char digits[] = "0123456789abcdef";
    char *text = VV_NEW(arena, char, 2 * count + 1);
    for (size_t k = 0; k < count; k++) {
        text[2 * k] = digits[bytes[k] >> 4];
        text[2 * k + 1] = digits[bytes[k] & 15];
    }
    return text;
}

static json_t *input_json(const VvInput *input) {
    VvArena arena = {0};
    json_t *words = json_array();
    json_t *memory = json_object();
    for (uint32_t k = 0; k < input->word_count; k++)
        json_array_append_new(words, json_sprintf("0x%" PRIx64, input->words[k]));
    VV_FOR_EACH (range, input->memory)
        set_text(memory, vv_arena_printf(&arena, "0x%" PRIx64, range->address),
                 hex_text(&arena, range->bytes, range->size));
    vv_arena_release(&arena);
    json_t *object = json_pack("{s:o, s:o}", "inputs", words, "memory", memory);
    if (input->signal_after)
        cli_set_count(object, "signal_after", input->signal_after);
    return object;
}

static json_t *confirmation_json(const VvConfirmation *confirmation) {
    json_t *object = json_object();
    cli_set_count(object, "steps", confirmation->steps);
    cli_set_count(object, "confirmed", confirmation->confirmed);
    cli_set_count(object, "queries", confirmation->queries);
    set_time(object, "ms", confirmation->ms);
    set_text(object, "limit", confirmation->limit);
    json_object_set_new(object, "refuted", json_boolean(confirmation->refuted));
    return object;
}

static CliStatus status_of(const VvReport *report) {
    if (vv_is_wrong(report))
        return CLI_WRONG;
    if (report->confirmation.export_error)
        return CLI_BAD_INPUT;
    return vv_is_proved(report) || report->verdict == VV_UNSUPPORTED ? CLI_OK : CLI_UNDECIDED;
}

void cli_record_report(json_t *record, const VvReport *report, const char *isa) {
    json_t *assumptions = json_array();
    VV_FOR_EACH (name, report->assumptions)
        json_array_append_new(assumptions, cli_json_text(*name));
    set_text(record, "isa", isa);
    record_compiled(record, &report->compiled);
    set_text(record, "verdict", vv_verdict_name(report->verdict));
    set_text(record, "detail", report->detail);
    json_object_set_new(record, "assumptions", assumptions);
    set_text(record, "machine_verdict", vv_verdict_name(report->machine_verdict));
    set_text(record, "machine_detail", report->machine_detail);
    cli_set_count(record, "runs", report->runs);
    cli_set_count(record, "emulated_runs", report->emulated_runs);
    cli_set_count(record, "vector_steps", report->vector_steps);
    cli_set_count(record, "mismatches", report->mismatches);
    set_time(record, "compile_us", report->compile_us);
    set_time(record, "proof_ms", report->proof_ms);
    set_time(record, "machine_proof_ms", report->machine_proof_ms);
    json_object_set_new(record, "confirmation",
                        report->confirmation.was_tried ? confirmation_json(&report->confirmation)
                                                       : json_null());
    if (report->confirmation.export_error)
        cli_add_note(record, report->confirmation.export_error);
    set_text(record, "difference", report->difference.kind ? report->difference.text : NULL);
    json_object_set_new(record, "counterexample",
                        report->counterexample ? input_json(report->counterexample) : json_null());
    set_text(record, "reproducer", report->reproducer);
    cli_set_count(record, "status", status_of(report));
}

void cli_add_note(json_t *record, const char *text) {
    json_array_append_new(json_object_get(record, "notes"), cli_json_text(text));
}

static const char *value_text(VvArena *arena, VvType type, const uint64_t *words) {
    if (vv_is_vector(type))
        return vv_arena_printf(arena, "bytes %s",
                               hex_text(arena, (const uint8_t *)words, vv_type_bytes(type)));
    if (type.kind == VV_KIND_FLOAT)
        return vv_arena_printf(arena, "%g (0x%" PRIx64 ")", vv_as_double(*words), *words);
    bool is_small = *words + 100000 <= 200000;
    return is_small ? vv_arena_printf(arena, "%" PRId64, (int64_t)*words)
                    : vv_arena_printf(arena, "0x%" PRIx64, *words);
}

void cli_note_input(VvArena *arena, json_t *record, const VvProgram *source, const VvInput *input) {
    enum { LINE_BYTES = 80 };
    const VvTrace *entry = source->traces.items[0];
    const char *line = "inputs:";
    const uint64_t *words = input->words;
    for (VvRef ref = 0; ref < entry->input_count; ref++) {
        if (strlen(line) > LINE_BYTES) {
            cli_add_note(record, line);
            line = "       ";
        }
        VvType type = vv_op(entry, ref)->type;
        line = vv_arena_printf(arena, "%s %s = %s%s", line, vv_value_text(arena, entry, ref),
                               value_text(arena, type, words), ref + 1 < entry->input_count ? "," : "");
        words += vv_type_words(type);
    }
    cli_add_note(record, line);
    for (uint32_t k = 0; k < input->memory.count && k < SHOWN_RANGES; k++) {
        const VvMemoryRange *range = &input->memory.items[k];
        bool is_cut = range->size > SHOWN_BYTES;
        cli_add_note(record,
                     vv_arena_printf(arena, "memory at 0x%" PRIx64 ", %u bytes: %s%s", range->address,
                                     range->size,
                                     hex_text(arena, range->bytes, is_cut ? SHOWN_BYTES : range->size),
                                     is_cut ? "..." : ""));
    }
    if (input->memory.count > SHOWN_RANGES)
        cli_add_note(record,
                     vv_arena_printf(arena, "and %u more ranges", input->memory.count - SHOWN_RANGES));
}

#include "oracle/check/reproducer.h"

#include "oracle/check/options.h"
#include "oracle/equiv/assumptions.h"
#include "oracle/run/memory.h"
#include "oracle/support/bits.h"
#include "oracle/support/files.h"
#include "oracle/support/printable.h"
#include "oracle/support/process.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { BYTES_IN_LINE = 32, BYTES_IN_GROUP = 8, WORDS_IN_LINE = 6, MAX_NAME_CLASHES = 100 };

VvReproducer vv_reproducer_of(const VvProgram *source, const VvOptions *options, const VvReport *report) {
    VvReproducer reproducer = {
        .source = source,
        .options = *options,
        .input = report->counterexample,
        .iteration_limit = report->iteration_limit,
        .failure =
            vv_failure_of(report->in_machine_code ? VV_STAGE_CODE : VV_STAGE_PROGRAM, report->difference)};
    if (report->proof_contradicted) {
        reproducer.given = report->compiled;
        reproducer.failure = vv_failure(VV_STAGE_PROVER, VV_FAILURE_UNSOUND, report->difference.text);
    } else if (!report->difference.kind && report->confirmation.refuted) {
        reproducer.failure = vv_failure(VV_STAGE_PROVER, VV_FAILURE_FALSE_STEP, report->detail);
        reproducer.lemma = report->confirmation.refuted;
    }
    return reproducer;
}

static void write_option(FILE *out, const char *name, VvOptionKind kind, const char *const *words,
                         int64_t value) {
    (void)fprintf(out, "%s:", name);
    if (kind == VV_OPTION_CHOICE)
        (void)fprintf(out, " %s", words[value]);
    else if (kind != VV_OPTION_LIST)
        (void)fprintf(out, " %" PRId64, value);
    else if (value == 0)
        (void)fputs(" none", out);
    for (uint32_t k = 0; kind == VV_OPTION_LIST && words[k]; k++)
        if (value >> k & 1)
            (void)fprintf(out, " %s", words[k]);
    (void)fputc('\n', out);
}

static void write_options(FILE *out, const VvOptions *options) {
#define WRITE(field, Type, name, kind, words, ...)                                                           \
    write_option(out, name, VV_OPTION_##kind, words, options->field);
    VV_OPTIONS(WRITE)
#undef WRITE
}

static void write_line(FILE *out, const char *start, const char *text, size_t length) {
    (void)fputs(start, out);
    (void)vv_put_escaped(out, text, text + length);
    (void)fputc('\n', out);
}

// As one word, however it was spaced.
static void write_list(FILE *out, const char *key, const char *list) {
    (void)fprintf(out, "%s: ", key);
    for (; *list; list++)
        (void)fputc(isgraph((uint8_t)*list) ? *list : ',', out);
    (void)fputc('\n', out);
}

static void write_pair_rules(FILE *out, VvPairRules rules, bool reassociate) {
    (void)fprintf(out, "equiv: %s\n", rules.names_exits ? "named-exits" : "inferred-exits");
    write_option(out, "assume", VV_OPTION_LIST, vv_assumption_names, rules.assumptions);
    if (reassociate)
        write_option(out, "reassociate", VV_OPTION_FLAG, NULL, true);
    if (rules.operations)
        write_list(out, "operations", rules.operations);
    if (rules.types)
        write_list(out, "types", rules.types);
}

static void write_failure(FILE *out, VvFailure failure) {
    // Escapes would make the text too long to be read back whole.
    for (char *letter = failure.text; *letter; letter += vv_printable_length(letter))
        if (!vv_printable_length(letter))
            *letter = '?';
    // Nor are blanks at the end read back.
    for (char *end = strchr(failure.text, '\0'); end > failure.text && isspace((uint8_t)end[-1]); end--)
        end[-1] = '\0';
    (void)fprintf(out, "stage: %s\nfailure: %s\ndetail: %s\n", vv_stage_names[failure.stage],
                  vv_failure_name(&failure), failure.text);
    if (failure.status)
        (void)fprintf(out, "status: %d\n", failure.status);
}

static void write_block(FILE *out, const char *key, const char *text) {
    (void)fprintf(out, "%s:\n", key);
    while (*text) {
        size_t length = strcspn(text, "\n");
        write_line(out, "  ", text, length);
        text += length + (text[length] == '\n');
    }
}

static void write_bytes(FILE *out, const uint8_t *bytes, uint32_t size) {
    for (uint32_t k = 0; k < size && k < BYTES_IN_LINE; k++)
        (void)fprintf(out, "%s%02x", k % BYTES_IN_GROUP ? "" : " ", bytes[k]);
    (void)fputc('\n', out);
}

static void write_input(FILE *out, const VvInput *input, uint64_t iteration_limit) {
    (void)fputs("inputs:", out);
    for (uint32_t k = 0; k < input->word_count; k++)
        (void)fprintf(out, "%s 0x%" PRIx64, k && k % WORDS_IN_LINE == 0 ? "\ninputs:" : "", input->words[k]);
    (void)fputc('\n', out);
    if (input->signal_after)
        (void)fprintf(out, "signal-after: %u\n", input->signal_after);
    if (iteration_limit)
        (void)fprintf(out, "iteration-limit: %" PRIu64 "\n", iteration_limit);
    VV_FOR_EACH (range, input->memory)
        for (uint32_t at = 0; at < range->size; at += BYTES_IN_LINE) {
            (void)fprintf(out, "memory: 0x%" PRIx64, range->address + at);
            write_bytes(out, range->bytes + at, range->size - at);
        }
}

char *vv_reproducer_text(VvArena *arena, const VvReproducer *reproducer) {
    const VvCode *code = &reproducer->given.code;
    char *buffer = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&buffer, &length);
    if (!out)
        abort();
    (void)fprintf(out, "%s %d\n", VV_REPRODUCER_MAGIC, VV_REPRODUCER_VERSION);
    if (reproducer->failure.kind)
        write_failure(out, reproducer->failure);
    if (reproducer->pass)
        write_line(out, "pass: ", reproducer->pass, strlen(reproducer->pass));
    if (reproducer->is_flaky)
        write_option(out, "flaky", VV_OPTION_FLAG, NULL, true);

    if (reproducer->pair.applies)
        write_pair_rules(out, reproducer->pair, reproducer->options.reassociate);
    else
        write_options(out, &reproducer->options);
    write_block(out, "source", vv_program_text(arena, reproducer->source));
    if (reproducer->given.program)
        write_block(out, "program", vv_program_text(arena, reproducer->given.program));
    for (uint32_t at = 0; at < code->size; at += BYTES_IN_LINE) {
        (void)fputs("code:", out);
        write_bytes(out, code->bytes + at, code->size - at);
    }
    if (reproducer->input)
        write_input(out, reproducer->input, reproducer->iteration_limit);
    else
        (void)fprintf(out, "seed: %" PRIu64 "\n", reproducer->seed);
    if (reproducer->lemma)
        write_block(out, "lemma", reproducer->lemma);
    if (reproducer->output)
        write_block(out, "output", reproducer->output);
    if (reproducer->errors)
        write_block(out, "errors", reproducer->errors);
    (void)fputs("end\n", out);
    if (fclose(out) != 0)
        abort();
    char *text = vv_arena_text(arena, buffer, length);
    free(buffer);
    return text;
}

// If not, a range may hide another's bytes, which must not come to light.
static bool has_ascending_ranges(const VvInput *input) {
    uint64_t end = 0;
    VV_FOR_EACH (range, input->memory) {
        if (range->address < end || range->address + (range->size - 1) < range->address)
            return false;
        end = range->address + range->size;
        if (end == 0 && range + 1 < input->memory.items + input->memory.count)
            return false;
    }
    return true;
}

// A byte that no line gives is 0 if the source touches it, and filler if not.
static bool goes_without_saying(const VvMemory *touched, uint64_t address, const uint8_t *bytes,
                                uint32_t size) {
    for (uint32_t k = 0; k < size; k++) {
        const VvPage *page = vv_find_page(touched, address + k);
        if (bytes[k] || !page || !(page->marks[(address + k) % VV_PAGE_BYTES] & VV_BYTE_TOUCHED))
            return false;
    }
    return true;
}

// Zeros are left out a group at a time, so that the items that stay are whole.
static const VvInput *without_zeros(VvArena *arena, const VvReproducer *reproducer) {
    VvInput *input = vv_arena_copy(arena, reproducer->input, 1, sizeof *input);
    // Every comparison starts with this run, also one in which a signal comes.
    VvInput quiet = *input;
    quiet.signal_after = 0;
    VvRunOptions options = {.iteration_limit = reproducer->iteration_limit, .fill = true};
    const VvMemory *touched = vv_interpret(arena, reproducer->source, &quiet, options).memory;
    memset(&input->memory, 0, sizeof input->memory);
    VV_FOR_EACH (range, quiet.memory) {
        VvMemoryRange *kept = NULL;
        for (uint32_t at = 0; at < range->size; at += BYTES_IN_GROUP) {
            VvMemoryRange group = {range->address + at, VV_MIN(range->size - at, BYTES_IN_GROUP),
                                   range->bytes + at};
            if (goes_without_saying(touched, group.address, group.bytes, group.size)) {
                kept = NULL;
            } else if (kept) {
                kept->size += group.size;
            } else {
                kept = VV_PUSH(arena, input->memory);
                *kept = group;
            }
        }
    }
    return input;
}

char *vv_short_reproducer_text(VvArena *arena, const VvReproducer *reproducer) {
    VvReproducer shorter = *reproducer;
    // What crashed or hung may have been the interpreter.
    bool is_safe = shorter.failure.kind != VV_FAILURE_ABORT && shorter.failure.kind != VV_FAILURE_HANG;
    if (shorter.input && is_safe && !vv_first_unmodelled(shorter.source) &&
        has_ascending_ranges(shorter.input))
        shorter.input = without_zeros(arena, reproducer);
    return vv_reproducer_text(arena, &shorter);
}

static bool holds_text(VvArena *arena, const char *path, const char *text) {
    size_t length = 0;
    const char *held = vv_read_whole_file(arena, path, &length);
    return held && length == strlen(text) && memcmp(held, text, length) == 0;
}

const char *vv_write_reproducer(VvArena *arena, const VvReproducer *reproducer, const char *directory,
                                const char **error) {
    const char *text = vv_short_reproducer_text(arena, reproducer);
    uint64_t hash = 0;
    for (const char *letter = text; *letter; letter++)
        hash = vv_scramble(hash + (uint8_t)*letter);
    bool goes_on = vv_make_directories(arena, directory);
    for (uint32_t clash = 0; goes_on && clash < MAX_NAME_CLASHES; clash++) {
        const char *path =
            vv_arena_printf(arena, "%s/%s-%s-%08x.case", directory, vv_stage_names[reproducer->failure.stage],
                            vv_failure_name(&reproducer->failure), (uint32_t)hash + clash);
        if (vv_write_whole_file(arena, path, text, strlen(text), false))
            return path;
        goes_on = errno == EEXIST;
        if (goes_on && holds_text(arena, path, text))
            return path;
    }
    *error = vv_arena_printf(arena, "cannot save a reproducer in %s: %s", directory, vv_error_text(errno));
    return NULL;
}

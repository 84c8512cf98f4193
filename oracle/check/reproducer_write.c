#include "oracle/check/reproducer.h"

#include "oracle/equiv/assumptions.h"
#include "oracle/support/bits.h"
#include "oracle/support/files.h"
#include "oracle/support/printable.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { BYTES_IN_LINE = 32, BYTES_IN_GROUP = 8, WORDS_IN_LINE = 6, MAX_NAME_CLASHES = 100 };

const char *vv_stage_name(VvStage stage) {
    static const char *const names[VV_STAGE_COUNT] = {"compiler", "program", "code", "prover"};
    return names[stage];
}

VvFailure vv_failure(VvStage stage, const char *kind, const char *text) {
    VvFailure failure = {.stage = stage};
    (void)snprintf(failure.kind, sizeof failure.kind, "%s", kind);
    (void)snprintf(failure.text, sizeof failure.text, "%.*s", (int)strcspn(text, "\r\n"), text);
    return failure;
}

VvReproducer vv_reproducer_of(const VvProgram *source, const VvOptions *options, const VvReport *report) {
    VvStage stage = report->proof_contradicted ? VV_STAGE_PROVER
                    : report->in_machine_code  ? VV_STAGE_CODE
                                               : VV_STAGE_PROGRAM;
    const char *kind = report->proof_contradicted ? "unsound" : vv_difference_name(report->difference.kind);
    return (VvReproducer){.source = source,
                          .options = *options,
                          .given = report->proof_contradicted ? report->compiled : (VvCompiled){0},
                          .input = report->counterexample,
                          .iteration_limit = report->iteration_limit,
                          .failure = vv_failure(stage, kind, report->difference.text)};
}

static void write_options(FILE *out, const VvOptions *options) {
    unsigned passes = options->passes;
    (void)fprintf(out, "isa: %s\npasses:%s%s%s%s\n", options->isa == VV_ISA_AVX2 ? "avx2" : "sse4.1",
                  passes & VV_PASS_VECTORIZE ? " vectorize" : "", passes & VV_PASS_SHUFFLE ? " shuffle" : "",
                  passes & VV_PASS_SCHEDULE ? " schedule" : "", passes ? "" : " none");
    (void)fprintf(out, "reassociate: %d\ncost-threshold: %d\nsink-stores: %d\nlift-budget: %u\n",
                  options->reassociate, options->cost_threshold, options->sink_stores, options->lift_budget);
}

static void write_pair_rules(FILE *out, VvPairRules rules) {
    (void)fprintf(out, "equiv: %s\nassume:%s", rules.names_exits ? "named-exits" : "inferred-exits",
                  rules.assumptions ? "" : " none");
    for (unsigned k = 0; k < VV_ASSUMPTION_COUNT; k++)
        if (rules.assumptions >> k & 1)
            (void)fprintf(out, " %s", vv_assumption_names[k]);
    (void)fputc('\n', out);
}

static void write_line(FILE *out, const char *start, const char *text, size_t length) {
    (void)fputs(start, out);
    (void)vv_put_escaped(out, text, text + length);
    (void)fputc('\n', out);
}

static void write_failure(FILE *out, VvFailure failure) {
    // Escapes would make the text too long to be read back whole.
    for (char *letter = failure.text; *letter; letter += vv_printable_length(letter))
        if (!vv_printable_length(letter))
            *letter = '?';
    (void)fprintf(out, "stage: %s\nfailure: %s\ndetail: %s\n", vv_stage_name(failure.stage), failure.kind,
                  failure.text);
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
    if (reproducer->failure.kind[0])
        write_failure(out, reproducer->failure);
    if (reproducer->pass)
        write_line(out, "pass: ", reproducer->pass, strlen(reproducer->pass));

    if (reproducer->pair.applies)
        write_pair_rules(out, reproducer->pair);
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
    (void)fputs("end\n", out);
    if (fclose(out) != 0)
        abort();
    char *text = vv_arena_text(arena, buffer, length);
    free(buffer);
    return text;
}

static bool holds_text(VvArena *arena, const char *path, const char *text) {
    size_t length = 0;
    const char *held = vv_read_whole_file(arena, path, &length);
    return held && length == strlen(text) && memcmp(held, text, length) == 0;
}

const char *vv_write_reproducer(VvArena *arena, const VvReproducer *reproducer, const char *directory,
                                const char **error) {
    const char *text = vv_reproducer_text(arena, reproducer);
    uint64_t hash = 0;
    for (const char *letter = text; *letter; letter++)
        hash = vv_scramble(hash + (uint8_t)*letter);
    bool goes_on = vv_make_directories(arena, directory);
    for (uint32_t clash = 0; goes_on && clash < MAX_NAME_CLASHES; clash++) {
        const char *path =
            vv_arena_printf(arena, "%s/%s-%s-%08x.case", directory, vv_stage_name(reproducer->failure.stage),
                            reproducer->failure.kind, (uint32_t)hash + clash);
        if (vv_write_whole_file(arena, path, text, strlen(text), false))
            return path;
        goes_on = errno == EEXIST;
        if (goes_on && holds_text(arena, path, text))
            return path;
    }
    *error = vv_arena_printf(arena, "cannot save a reproducer in %s: %s", directory, vv_error_text(errno));
    return NULL;
}

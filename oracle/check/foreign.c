#include "oracle/check/foreign.h"

#include "ir/build.h"
#include "reader/pairs.h"
#include "text/text.h"

#include <assert.h>
#include <string.h>

enum { KEPT_BYTES = 16 << 10 }; // of an output that is no AFTER

const VvProgram *vv_as_loop(VvArena *arena, const VvProgram *source) {
    if (!vv_is_one_pass(source))
        return source;
    VvProgram *loop = vv_copy_program(arena, source);
    VvEdge *back = vv_jump_of(loop->traces.items[0])->edge;
    *back = (VvEdge){.iterations = 1, .arg_count = back->arg_count, .args = back->args};
    return loop;
}

const char *vv_why_not_for_foreign(VvArena *arena, const VvProgram *source) {
    if (vv_first_unmodelled(source))
        return "the source has an operation that is not modelled";
    return vv_is_plain_loop(vv_as_loop(arena, source))
               ? NULL
               : "--optimizer takes only a plain loop, with no bridge and nothing before its label";
}

// Text for a case, which cannot hold a NUL. NULL if there is none.
static const char *excerpt(VvArena *arena, const char *bytes, size_t size) {
    static const char escape[] = "\\x00";
    size = VV_MIN(size, KEPT_BYTES);
    char *text = VV_NEW(arena, char, size * sizeof escape + 1);
    char *end = text;
    for (size_t k = 0; k < size; k++)
        end = bytes[k] ? mempcpy(end, &bytes[k], 1) : stpcpy(end, escape);
    return size > 0 ? text : NULL;
}

// Whether there are only blank lines and comments.
static bool says_nothing(const char *text) {
    for (text += strspn(text, " \t\r\n"); *text == '#'; text += strspn(text, " \t\r\n"))
        text += strcspn(text, "\n");
    return *text == '\0';
}

static VvFailure malformed(const char *why) {
    return vv_failure(VV_STAGE_OPTIMIZER, VV_FAILURE_MALFORMED, why);
}

// Gives the case its AFTER, or a failure.
static void read_after(VvArena *arena, VvReproducer *pair, const char *before, const char *after) {
    VvPair parsed = vv_parse_pair(arena, before, after, vv_is_one_pass(pair->source));
    if (!parsed.after) {
        // BEFORE is text of our own making.
        assert(parsed.diagnostic.message);
        pair->failure = malformed(vv_arena_printf(arena, "line %u of AFTER: %s", parsed.diagnostic.line,
                                                  parsed.diagnostic.message));
        return;
    }
    // As it was read, a ticker at a constant address is one more input.
    pair->source = parsed.before.program;
    if (pair->input && pair->input->word_count != vv_input_words(pair->source))
        pair->input = NULL;
    pair->given.program = parsed.after;
    pair->pair.names_exits = parsed.names_exits;
}

VvAnswered vv_ask_optimizer(VvArena *arena, const VvOptimizer *optimizer, const VvReproducer *subject,
                            volatile VvStage *stage) {
    VvReproducer pair = {.source = subject->source,
                         .options.reassociate = subject->options.reassociate,
                         .pair = subject->pair,
                         .input = subject->input,
                         .iteration_limit = subject->iteration_limit,
                         .seed = subject->seed};
    pair.pair.applies = true;
    const char *before = vv_program_text(arena, vv_as_loop(arena, subject->source));
    *stage = VV_STAGE_OPTIMIZER;
    VvReply reply = optimizer->reply(optimizer->context, arena, before, optimizer->reply_seconds);
    *stage = VV_STAGE_PROGRAM;
    const char *errors = excerpt(arena, reply.errors, reply.errors_size);
    if (reply.failure.kind)
        pair.failure = reply.failure;
    else if (strlen(reply.output) < reply.output_size)
        pair.failure = malformed("AFTER is not text: it has a NUL byte");
    else if (says_nothing(reply.output))
        return (VvAnswered){VV_ANSWER_DECLINED, pair, errors};
    else
        read_after(arena, &pair, before, reply.output);
    if (!pair.failure.kind)
        return (VvAnswered){strcmp(before, reply.output) == 0 ? VV_ANSWER_UNCHANGED : VV_ANSWER_CHANGED, pair,
                            errors};
    pair.input = NULL;
    pair.output = excerpt(arena, reply.output, reply.output_size);
    pair.errors = errors;
    return (VvAnswered){VV_ANSWER_NONE, pair, errors};
}

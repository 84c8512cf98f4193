/* The solver's model of a failed obligation is only a hint: it knows nothing of floats, and starts in the
 * middle of a run. So the model and many variations of it are run, and only a difference between runs counts.
 */
#include "oracle/prove/refute.h"

#include "oracle/inputs/draw.h"

enum {
    MODEL_EFFORT = 3000000, // see VvQuery
    MOST_BUFFERS = 256,     // a pointer that cannot have its own buffer should at least lie among so many
};

typedef struct Model {
    VvTerms *terms;
    const VvShape *shape;
    const VvPath *path;
    uint64_t most_count;
    VvModel values;
} Model;

// What makes a model easy to run and to read: counts are small, and each pointer has a page of its own. The
// most important come first.
static VvTermList soft_constraints(const Model *model) {
    VvTerms *terms = model->terms;
    const VvTrace *source = model->path->source;
    VvTermList constraints = {0};
    for (VvRef input = 0; input < source->input_count; input++) {
        VvTerm *value = model->path->start[input].scalar;
        VvInterval range = {0, model->most_count};
        if (vv_is_pointer(model->shape, input))
            range = (VvInterval){VV_FIRST_SHORT_ADDRESS, MOST_BUFFERS * VV_SHORT_SPACING};
        if (value && vv_op(source, input)->type.kind != VV_KIND_FLOAT)
            *VV_PUSH(terms->arena, constraints) = vv_sym_in_range(terms, value, range);
    }
    for (VvRef input = 0; input < source->input_count; input++) {
        VvTerm *value = model->path->start[input].scalar;
        VvInterval page = {VV_FIRST_SHORT_ADDRESS + input * VV_SHORT_SPACING, VV_PAGE_BYTES};
        if (value && vv_is_pointer(model->shape, input))
            *VV_PUSH(terms->arena, constraints) = vv_sym_in_range(terms, value, page);
    }
    return constraints;
}

static bool find_model(Model *model, VvTerm *goal, VvTheory theory) {
    const VvDecider *decider = model->path->heap.rules->decider;
    VvQuery query = {.theory = theory, .effort = MODEL_EFFORT};
    if (goal)
        *VV_PUSH(model->terms->arena, query.conditions) = vv_sym_not(model->terms, goal);
    VV_FOR_EACH (fact, decider->facts->conditions)
        *VV_PUSH(model->terms->arena, query.conditions) = *fact;
    // The solver for floats takes no soft constraints.
    VvTermList soft = theory == VV_THEORY_FLOATS ? (VvTermList){0} : soft_constraints(model);
    return vv_find_model(decider->solver, model->terms, &query, soft, &model->values);
}

static uint64_t value_in_model(VvTerm *leaf, void *context) {
    const Model *model = context;
    VV_FOR_EACH (assignment, model->values)
        if (assignment->leaf == leaf)
            return assignment->value;
    return 0;
}

static uint64_t in_model(Model *model, VvTerm *term) {
    return vv_term_evaluate(model->terms, term, value_in_model, model);
}

// The model's state, with or without its array data.
static VvInput *model_input(Model *model, bool with_data) {
    VvArena *arena = model->terms->arena;
    const VvTrace *entry = model->shape->program->traces.items[0];
    VvValue *values = VV_NEW(arena, VvValue, entry->input_count);
    for (VvRef ref = 0; ref < entry->input_count; ref++) {
        const VvSymbolic *start = &model->path->start[ref];
        if (start->scalar)
            values[ref].words[0] = in_model(model, start->scalar);
        for (uint32_t k = 0; start->bytes && k < vv_type_bytes(vv_op(entry, ref)->type); k++)
            values[ref].bytes[k] =
                (uint8_t)(in_model(model, start->bytes[k].term) >> 8 * start->bytes[k].index);
    }
    VvInput *input = VV_NEW(arena, VvInput, 1);
    input->word_count = vv_pack_words(arena, entry, NULL, values, &input->words);
    VV_FOR_EACH (assignment, model->values) {
        const VvTerm *leaf = assignment->leaf;
        if (leaf->kind == VV_TERM_LOAD && (with_data || leaf->imm[1] != VV_SPACE_PLAIN))
            vv_add_range(arena, input, in_model(model, leaf->args[0]), &assignment->value,
                         (uint32_t)leaf->imm[0] / 8);
    }
    return input;
}

bool vv_offer_inputs(const VvProgram *source, const VvPath *path, VvTerm *goal, VvInputJudge *judge,
                     void *context) {
    static const VvTheory theories[] = {VV_THEORY_INTEGERS, VV_THEORY_BITS, VV_THEORY_FLOATS};
    VvTerms *terms = path->heap.rules->decider->terms;
    Model model = {.terms = terms,
                   .shape = vv_find_shape(terms->arena, source),
                   .path = path,
                   .most_count = VV_SMALL_COUNT};
    VvInputSearch search = {terms->arena,    model.shape, judge, context, path->heap.rules->reassociates,
                            terms->deadline, {0}};
    for (size_t k = 0; path->start && k < VV_COUNT(theories); k++)
        if ((theories[k] != VV_THEORY_FLOATS || terms->is_thorough) &&
            find_model(&model, goal, theories[k]) &&
            vv_search_near(&search, model_input(&model, true), model_input(&model, false)))
            return true;
    return vv_search_afresh(&search);
}

static bool is_real(Model *model, VvTerm *goal) {
    VV_FOR_EACH (fact, model->path->heap.rules->decider->facts->conditions)
        if (!in_model(model, *fact))
            return false;
    return !goal || !in_model(model, goal);
}

VvInput *vv_model_as_input(const VvProgram *source, const VvPath *path, VvTerm *goal, uint64_t most_count) {
    VvTerms *terms = path->heap.rules->decider->terms;
    Model model = {
        .terms = terms, .shape = vv_find_shape(terms->arena, source), .path = path, .most_count = most_count};
    // Integers are quick to find that there is none, and take what they do not model for any value.
    if (!find_model(&model, goal, VV_THEORY_INTEGERS) ||
        (!is_real(&model, goal) && !find_model(&model, goal, VV_THEORY_BITS)))
        return NULL;
    return model_input(&model, true);
}

typedef struct Comparer {
    VvArena *arena; // for the result
    const VvProgram *source;
    const VvProgram *program;
    const VvParts *parts; // if not NULL, the inputs that it is offered are states at the label
    VvRefutation found;
} Comparer;

// A guess at the state from which the preamble reaches the label in this one: what it passes on unchanged, or
// with a constant added, is taken back. Any other input is a small number.
static VvInput *before_preamble(VvArena *arena, const VvParts *parts, const VvInput *at_label,
                                uint64_t seed) {
    const VvTrace *preamble = parts->preamble->traces.items[0];
    const VvEdge *label = vv_label_edge(parts->preamble);
    VvInput *input = vv_copy_input(arena, at_label);
    input->word_count = vv_input_words(parts->preamble);
    input->words = VV_NEW(arena, uint64_t, input->word_count);
    for (uint32_t k = 0; k < input->word_count; k++)
        input->words[k] = vv_scramble(seed + k) % VV_SMALL_COUNT;
    VV_FOR_EACH_WORD (word, preamble, label) {
        const VvOp *op = vv_op(preamble, word.ref);
        int64_t added = 0;
        bool adds = op->opcode == VV_INT_ADD && vv_known_const(preamble, op->args[1], &added);
        VvRef from = adds ? op->args[0] : word.ref;
        if (from < preamble->input_count)
            vv_word_of(preamble, input, from)[word.part] =
                at_label->words[word.index] - (adds ? (uint64_t)added : 0);
    }
    return input;
}

static bool shows_difference(void *context, const VvInput *input, VvRunOptions options) {
    Comparer *comparer = context;
    VvArena scratch = {.out_of_memory = comparer->arena->out_of_memory};
    if (comparer->parts)
        input = before_preamble(&scratch, comparer->parts, input, options.fill_seed);
    VvComparedRuns runs = vv_compare(&scratch, comparer->source, comparer->program, input, options);
    if (runs.difference.kind) {
        const VvInput *complete = vv_touched_input(comparer->arena, input, &runs.source);
        options.fill = false;
        VvDifference replayed =
            vv_compare(&scratch, comparer->source, comparer->program, complete, options).difference;
        if (replayed.kind)
            comparer->found = (VvRefutation){complete, vv_arena_printf(comparer->arena, "%s", replayed.text)};
    }
    vv_arena_release(&scratch);
    return comparer->found.input;
}

VvRefutation vv_refute(VvArena *arena, const VvProgram *source, const VvProgram *program, const VvPath *path,
                       VvTerm *goal, const VvParts *from_label) {
    Comparer comparer = {arena, source, program, from_label, {0}};
    if (vv_input_words(source) == vv_input_words(program))
        vv_offer_inputs(from_label ? from_label->loop : source, path, goal, shows_difference, &comparer);
    return comparer.found;
}

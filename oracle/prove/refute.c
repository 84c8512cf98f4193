/* The solver's model of a failed obligation is only a hint: it knows nothing of floats, and starts in the
 * middle of a run. So the model and many variations of it are run, and only a difference between runs counts.
 */
#include "oracle/prove/refute.h"

#include "ir/access.h"
#include "oracle/support/bits.h"

enum { TRIES_PER_MODEL = 200, MODEL_EFFORT = 3000000, SMALL = 300, ITERATION_LIMIT = 1000, NEAR_BYTES = 160 };
enum { PLANTED_ITEMS = 32, PLANTING_TRIES = 400 };
static const uint64_t first_buffer = 0x10000000;
static const uint64_t buffer_spacing = 0x100000;

typedef struct Search {
    VvInputJudge *judge;
    void *context;
    VvTerms *terms;
    const VvProgram *source;
    const VvTrace *trace; // its first pass
    const VvPath *path;
    bool *is_pointer; // by input
    VvModel model;
    uint64_t random;
} Search;

static uint64_t next_random(Search *search, uint64_t bound) {
    search->random = search->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (search->random >> 24) % bound;
}

// Marks the inputs that addresses are based on.
static bool *find_pointers(VvTerms *terms, const VvTrace *trace) {
    bool *is_pointer = VV_TERMS_NEW(terms, bool, trace->ops.count);
    for (VvRef ref = trace->ops.count; ref-- > 0;) {
        const VvOp *op = vv_op(trace, ref);
        VvOpClass class = vv_op_class(op->opcode);
        is_pointer[ref] |= op->type.kind == VV_KIND_REF;
        if (class == VV_CLASS_LOAD || class == VV_CLASS_STORE ||
            (is_pointer[ref] && op->opcode == VV_INT_ADD))
            is_pointer[op->args[0]] = true;
    }
    return is_pointer;
}

static uint64_t usual_value(const Search *search, VvRef input) {
    return search->is_pointer[input] ? first_buffer + input * buffer_spacing : 0;
}

static VvTermList wishes_for(const Search *search) {
    VvTerms *terms = search->terms;
    VvTermList wishes = {0};
    for (int exact = 0; exact <= 1; exact++)
        for (VvRef input = 0; input < search->path->source->input_count; input++) {
            VvTerm *value = search->path->start[input].scalar;
            bool is_pointer = search->is_pointer[input];
            VvArc loose = is_pointer ? (VvArc){first_buffer, 256 * buffer_spacing} : (VvArc){0, SMALL};
            VvArc tight = {usual_value(search, input), is_pointer ? VV_PAGE_BYTES : 0};
            if (value && vv_op(search->path->source, input)->type.kind != VV_KIND_FLOAT &&
                (!exact || is_pointer))
                *VV_PUSH(terms->arena, wishes) = vv_sym_in_range(terms, value, exact ? tight : loose);
        }
    return wishes;
}

static bool find_model(Search *search, VvTerm *goal, VvTheory theory) {
    const VvDecider *decider = search->path->heap.rules->decider;
    VvQuery query = {.theory = theory, .effort = MODEL_EFFORT};
    if (goal)
        *VV_PUSH(search->terms->arena, query.conditions) = vv_sym_not(search->terms, goal);
    VV_FOR_EACH (fact, decider->facts->conditions)
        *VV_PUSH(search->terms->arena, query.conditions) = *fact;
    return vv_find_model(decider->solver, search->terms, &query, wishes_for(search), &search->model);
}

static uint64_t value_in_model(VvTerm *leaf, void *context) {
    const Search *search = context;
    VV_FOR_EACH (assignment, search->model)
        if (assignment->leaf == leaf)
            return assignment->value;
    return 0;
}

static uint64_t in_model(Search *search, VvTerm *term) {
    return vv_term_evaluate(search->terms, term, value_in_model, search);
}

// The model's state, with or without its array data. With no model, every pointer gets a buffer of its own.
static VvInput *model_input(Search *search, bool with_data) {
    VvArena *arena = search->terms->arena;
    const VvTrace *trace = search->trace;
    VvInput *input = vv_new_input(arena, vv_input_words(search->source));
    uint64_t *word = input->words;
    for (VvRef ref = 0; ref < trace->input_count; word += vv_type_words(vv_op(trace, ref++)->type)) {
        const VvSymbolic *value = search->model.count ? &search->path->start[ref] : NULL;
        if (!value || value->scalar)
            *word = value ? in_model(search, value->scalar) : usual_value(search, ref);
        for (uint32_t k = 0; value && value->bytes && k < vv_type_bytes(vv_op(trace, ref)->type); k++)
            word[k / 8] |= (in_model(search, value->bytes[k].term) >> 8 * value->bytes[k].index & 0xFF)
                           << k % 8 * 8;
    }
    VV_FOR_EACH (assignment, search->model) {
        const VvTerm *leaf = assignment->leaf;
        if (leaf->kind == VV_TERM_LOAD && (with_data || leaf->imm[1] != VV_SPACE_PLAIN))
            vv_add_range(arena, input, in_model(search, leaf->args[0]), &assignment->value,
                         (uint32_t)leaf->imm[0] / 8);
    }
    return input;
}

static uint64_t *word_of(const VvTrace *trace, const VvInput *input, VvRef ref) {
    uint64_t *word = input->words;
    for (VvRef before = 0; before < ref; before++)
        word += vv_type_words(vv_op(trace, before)->type);
    return word;
}

// Makes arrays overlap or end at a page, and changes counts and floats.
static void vary(Search *search, VvInput *input, uint64_t one_in) {
    const VvTrace *trace = search->trace;
    for (VvRef ref = 0; ref < trace->input_count; ref++) {
        uint64_t *word = word_of(trace, input, ref);
        VvRef other = (VvRef)next_random(search, trace->input_count);
        uint64_t near = next_random(search, NEAR_BYTES) >> next_random(search, 6) << next_random(search, 4);
        if (next_random(search, one_in) != 0)
            continue;
        if (vv_op(trace, ref)->type.kind == VV_KIND_FLOAT)
            *word = (UINT64_C(0x3FF) << 52) + (next_random(search, 1 << 20) << 34);
        else if (!search->is_pointer[ref] && !search->is_pointer[other] && other != ref)
            *word = *word_of(trace, input, other) + (near % 2 ? near : near % 3);
        else if (!search->is_pointer[ref])
            *word = next_random(search, 2) ? *word + 1 : next_random(search, SMALL);
        else if (other != ref && search->is_pointer[other])
            *word = *word_of(trace, input, other) + (next_random(search, 2) ? near : -near);
        else
            *word = (*word | (VV_PAGE_BYTES - 1)) + 1 - near;
    }
}

// Puts one of the loop's constants into one item of each array. A wrong constant in a single lane shows on no
// other data, and the model of the claim that it breaks says nothing about data.
static void plant_constant(Search *search, VvArena *arena, VvInput *input) {
    const VvTrace *trace = search->trace;
    const VvOp *constant = NULL;
    uint64_t seen = 0;
    VV_FOR_EACH (op, trace->ops)
        if (op->opcode == VV_CONST && next_random(search, ++seen) == 0)
            constant = op;
    VV_FOR_EACH (op, trace->ops) {
        if (!constant || vv_op_class(op->opcode) != VV_CLASS_LOAD)
            continue;
        VvAccess access = vv_access_of(trace, op);
        if (access.base >= trace->input_count || access.index == VV_NONE ||
            access.bytes > sizeof *constant->imm)
            continue;
        uint64_t first = access.index < trace->input_count ? *word_of(trace, input, access.index) : 0;
        uint64_t item = first + next_random(search, PLANTED_ITEMS);
        uint64_t address =
            *word_of(trace, input, access.base) + (uint64_t)access.offset + item * (uint64_t)access.scale;
        vv_add_range(arena, input, address, constant->imm, access.bytes);
    }
}

// A ticker that is counted down runs out after some iterations, or not at all.
static void quieten_ticker(Search *search, VvArena *arena, VvInput *input) {
    const VvTrace *trace = search->trace;
    uint64_t count = vv_counts_ticker(trace) ? next_random(search, SMALL) << 8 * next_random(search, 2) : 0;
    VV_FOR_EACH (op, trace->ops)
        if (vv_reads_ticker(op) && op->args[0] < trace->input_count)
            vv_add_range(arena, input, *word_of(trace, input, op->args[0]) + (uint64_t)op->descr->offset,
                         &count, sizeof count);
}

static bool try_input(Search *search, const VvInput *start, uint32_t attempt) {
    VvArena scratch = {.out_of_memory = search->terms->give_up};
    VvInput *input = vv_copy_input(&scratch, start);
    if (attempt >= 8 && attempt < TRIES_PER_MODEL)
        vary(search, input, search->model.count ? 2 + attempt % 5 : 2);
    if (attempt >= TRIES_PER_MODEL)
        plant_constant(search, &scratch, input);
    if (attempt != 4) // once, the ticker is as the model has it
        quieten_ticker(search, &scratch, input);
    input->signal_after = attempt % 8 == 6 ? 1 + (uint32_t)next_random(search, 3) : 0;
    VvRunOptions options = {.iteration_limit = ITERATION_LIMIT,
                            .fill = true,
                            .fill_seed = attempt % 7 == 2 ? 0 : attempt + 1,
                            .reassociate = search->terms->reassociate};
    bool is_accepted = search->judge(search->context, input, options);
    vv_arena_release(&scratch);
    return is_accepted;
}

static bool try_model(Search *search) {
    const VvInput *starts[] = {model_input(search, true), model_input(search, false)};
    for (uint32_t attempt = 0;
         attempt < TRIES_PER_MODEL + PLANTING_TRIES && vv_terms_clock() < search->terms->deadline; attempt++)
        if (try_input(search, starts[attempt % 2], attempt))
            return true;
    return false;
}

bool vv_offer_inputs(const VvProgram *source, const VvPath *path, VvTerm *goal, VvInputJudge *judge,
                     void *context) {
    static const VvTheory theories[] = {VV_THEORY_INTEGERS, VV_THEORY_BITS};
    VvTerms *terms = path->heap.rules->decider->terms;
    const VvTrace *trace = vv_first_pass(terms->arena, vv_split_source(terms->arena, source));
    Search search = {judge, context, terms, source, trace, path, find_pointers(terms, trace), {0}, 1};
    for (size_t k = 0; path->start && k < sizeof theories / sizeof *theories; k++)
        if (find_model(&search, goal, theories[k]) && try_model(&search))
            return true;
    search.model.count = 0;
    return try_model(&search);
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
        input->words[k] = vv_scramble(seed + k) % SMALL;
    const uint64_t *word = at_label->words;
    for (uint32_t k = 0; k < label->arg_count;
         word += vv_type_words(vv_op(preamble, label->args[k++])->type)) {
        const VvOp *op = vv_op(preamble, label->args[k]);
        int64_t added = 0;
        bool adds = op->opcode == VV_INT_ADD && vv_known_const(preamble, op->args[1], &added);
        VvRef from = adds ? op->args[0] : label->args[k];
        if (from >= preamble->input_count)
            continue;
        uint64_t *own = word_of(preamble, input, from);
        memcpy(own, word, vv_type_words(op->type) * sizeof *word);
        *own -= adds ? (uint64_t)added : 0;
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

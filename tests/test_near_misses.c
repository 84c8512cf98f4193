// The cases of corpus/near-misses, whose README.md gives their form. Only the proofs judge them: runs would
// find most of the misses first, and hide a hole in a proof.
#include "oracle/equiv/proof.h"
#include "oracle/machine/machine.h"
#include "oracle/prove/report.h"
#include "support/pairs.h"

#include <stdlib.h>

// Generous, so that no miss goes unproved for lack of time.
enum { SECONDS = 300 };

// Why the program is not proved, or NULL if it is.
typedef const char *Judge(Fixture *f, const char *source, const char *program, unsigned assumptions);

static VvProof proof_of(Fixture *f, const char *source, const char *program, VvProofOptions options) {
    VvProver *prover = vv_prover_new();
    options.timeout_seconds = SECONDS;
    VvProof proof =
        vv_prove(prover, &f->arena, parsed(&f->arena, source), parsed(&f->arena, program), &options);
    vv_prover_free(prover);
    assert_int_equal(proof.verdict == VV_PROVED, proof.detail == NULL);
    return proof;
}

static const char *judge_program(Fixture *f, const char *source, const char *program, unsigned assumptions) {
    assert_int_equal(assumptions, 0);
    return proof_of(f, source, program, (VvProofOptions){0}).detail;
}

static const char *judge_reassociated(Fixture *f, const char *source, const char *program,
                                      unsigned assumptions) {
    assert_non_null(judge_program(f, source, program, assumptions));
    return proof_of(f, source, program, (VvProofOptions){.reassociate = true}).detail;
}

// ci/faults looks for this message, to tell that confirmation has caught a fault in the rules.
static void expect_confirmed(Fixture *f, VvRecords records, const char *program) {
    VvConfirmer *confirmer = vv_confirmer_new(NULL);
    VvConfirmation confirmation = vv_confirm(confirmer, &f->arena, records, SECONDS);
    vv_confirmer_free(confirmer);
    if (confirmation.refuted)
        fail_msg("Z3 refutes a step:\n%s\n%s", program, confirmation.refuted);
    if (!vv_is_confirmed(&confirmation))
        fail_msg("%s:\n%s", vv_confirmation_text(&f->arena, &confirmation), program);
}

static const char *judge_and_confirm(Fixture *f, const char *source, const char *program,
                                     unsigned assumptions) {
    assert_int_equal(assumptions, 0);
    VvProof proof = proof_of(f, source, program, (VvProofOptions){.records_steps = true});
    if (!proof.detail)
        expect_confirmed(f, proof.records, program);
    return proof.detail;
}

typedef struct PairRules {
    bool is_one_pass;
    bool reassociates;
    bool is_thorough; // and without `any-nan`
} PairRules;

static const char *judge_pair_by(Fixture *f, const char *before, const char *after, unsigned assumptions,
                                 PairRules rules) {
    VvPair pair = vv_parse_pair(&f->arena, before, after, rules.is_one_pass);
    const VvDiagnostic *flaw = pair.before.program ? &pair.diagnostic : &pair.before.diagnostic;
    if (!pair.after)
        fail_msg("line %u: %s\n%s\n%s", flaw->line, flaw->message, before, after);
    VvPairing pairing;
    const char *obstacle =
        vv_make_pairing(&f->arena, pair.before.program, pair.after, pair.names_exits, &pairing);
    if (obstacle)
        return obstacle;
    pairing.is_rpython = assumptions & VV_RPYTHON;
    pairing.reassociates = rules.reassociates;
    VvPairTask task = {.pairing = &pairing,
                       .solver = f->solver,
                       .assumptions = assumptions & VV_ALL_ASSUMPTIONS,
                       .is_thorough = rules.is_thorough,
                       .seconds = SECONDS,
                       .records_steps = rules.is_thorough};
    VvPairProof proof = vv_prove_pair(&f->arena, &task);
    task.any_nan = true;
    if (!proof.holds && proof.failed_on_floats && !rules.is_thorough)
        proof = vv_prove_pair(&f->arena, &task);
    if (proof.holds && rules.is_thorough)
        expect_confirmed(f, proof.records, after);
    return proof.holds ? NULL : proof.detail;
}

static const char *judge_pair(Fixture *f, const char *before, const char *after, unsigned assumptions) {
    return judge_pair_by(f, before, after, assumptions, (PairRules){0});
}

static const char *judge_pass(Fixture *f, const char *before, const char *after, unsigned assumptions) {
    return judge_pair_by(f, before, after, assumptions, (PairRules){.is_one_pass = true});
}

static const char *judge_pass_reassociated(Fixture *f, const char *before, const char *after,
                                           unsigned assumptions) {
    assert_non_null(judge_pass(f, before, after, assumptions));
    return judge_pair_by(f, before, after, assumptions,
                         (PairRules){.is_one_pass = true, .reassociates = true});
}

static const char *judge_pair_reassociated(Fixture *f, const char *before, const char *after,
                                           unsigned assumptions) {
    assert_non_null(judge_pair(f, before, after, assumptions));
    return judge_pair_by(f, before, after, assumptions, (PairRules){.reassociates = true});
}

static const char *judge_pass_thoroughly(Fixture *f, const char *before, const char *after,
                                         unsigned assumptions) {
    return judge_pair_by(f, before, after, assumptions,
                         (PairRules){.is_one_pass = true, .is_thorough = true});
}

static const char *judge_text(Fixture *f, const char *text, const char *same, unsigned assumptions) {
    assert_int_equal(assumptions, 0);
    assert_string_equal(text, same);
    VvDiagnostic diagnostic;
    return vv_parse_program(&f->arena, text, strlen(text), &diagnostic) ? NULL : diagnostic.message;
}

// The code, of *size bytes, and after it the offset of each trace's head.
static const char *assembled(VvArena *arena, const char *text, uint32_t traces, uint32_t *size) {
    const char *heads = "";
    for (uint32_t k = 0; k < traces; k++)
        heads = vv_arena_printf(arena, "%s.long head%u - start\n", heads, k);
    // Braces hold a case's choices, so masks and broadcasts are written between angle brackets.
    char *source = vv_arena_printf(arena, "%s", text);
    for (char *at = source; (at = strpbrk(at, "<>"));)
        *at = *at == '<' ? '{' : '}';
    ShellResult result =
        shell_run(arena,
                  "as -o $T/code.o <<'END' && objcopy -O binary -j .text $T/code.o $T/code && "
                  "stat --printf '%%s %%n' $T/code\n"
                  ".intel_syntax noprefix\n.macro exit number\nmov eax, \\number\nret\n.endm\n"
                  "start:\n%s%sEND",
                  source, heads);
    if (result.status != 0)
        fail_msg("%s\n%s", result.err, text);
    char *path = NULL;
    *size = (uint32_t)strtoul(result.out, &path, 10) - traces * (uint32_t)sizeof(uint32_t);
    return shell_read_file(arena, path + 1);
}

// The number after `words` in the text, or VV_NONE.
static uint32_t number_after(const char *text, const char *words) {
    const char *at = strstr(text, words);
    return at ? (uint32_t)strtoul(at + strlen(words), NULL, 10) : VV_NONE;
}

static VvInputMap map_of_input(VvArena *arena, const char *text, uint32_t trace, uint32_t input) {
    static const char *const places[] = {
        [VV_PLACE_GPR] = "gpr", [VV_PLACE_VECTOR] = "vector", [VV_PLACE_STACK] = "stack"};
    for (VvPlaceKind kind = VV_PLACE_GPR; kind <= VV_PLACE_STACK; kind++) {
        uint32_t at = number_after(
            text, vv_arena_printf(arena, "# input %u of trace %u in %s", input, trace, places[kind]));
        if (at != VV_NONE)
            return (VvInputMap){.parts = {{kind, at}}, .entry_word = VV_NONE};
    }
    return (VvInputMap){.entry_word = input};
}

static void add_held_mask(VvArena *arena, const char *text, uint32_t trace, VvTraceMap *map) {
    uint32_t byte =
        number_after(text, vv_arena_printf(arena, "# k1 of trace %u starts with the byte", trace));
    VvHeldConstant *held = VV_NEW(arena, VvHeldConstant, 1);
    *held = (VvHeldConstant){{VV_PLACE_MASK, 1}, 1, {(uint8_t)byte}};
    map->constants = held;
    map->constant_count = byte != VV_NONE;
}

static const char *judge_code_for(Fixture *f, const char *program_text, const char *text, VvIsa isa) {
    VvArena *arena = &f->arena;
    const VvProgram *program = parsed(arena, program_text);
    uint32_t count = program->traces.count;
    uint32_t spills = number_after(text, "# spills");
    VvTraceMap *traces = VV_NEW(arena, VvTraceMap, count);
    VvCode code = {
        .map = {.traces = traces, .trace_count = count, .spill_bytes = spills == VV_NONE ? 0 : spills}};
    code.bytes = (const uint8_t *)assembled(arena, text, count, &code.size);
    code.text_size = code.size;
    for (uint32_t k = 0; k < count; k++) {
        VvInputMap *inputs = VV_NEW(arena, VvInputMap, program->traces.items[k]->input_count);
        for (VvRef input = 0; input < program->traces.items[k]->input_count; input++)
            inputs[input] = map_of_input(arena, text, k, input);
        traces[k].inputs = inputs;
        add_held_mask(arena, text, k, &traces[k]);
        memcpy(&traces[k].head, code.bytes + code.size + k * sizeof(uint32_t), sizeof(uint32_t));
    }
    VvProver *prover = vv_prover_new();
    VvCodeAnswer answer = vv_prove_code(prover, arena,
                                        &(VvCodeQuestion){.program = program,
                                                          .code = &code,
                                                          .isa = isa,
                                                          .timeout_seconds = SECONDS,
                                                          .records_steps = isa != VV_ISA_AVX2});
    vv_prover_free(prover);
    assert_int_equal(answer.verdict == VV_PROVED, answer.detail == NULL);
    if (!answer.detail && isa != VV_ISA_AVX2)
        expect_confirmed(f, answer.records, text);
    return answer.detail;
}

static const char *judge_code(Fixture *f, const char *program, const char *text, unsigned assumptions) {
    assert_int_equal(assumptions, 0);
    return judge_code_for(f, program, text, VV_ISA_AVX2);
}

static const char *judge_avx512(Fixture *f, const char *program, const char *text, unsigned assumptions) {
    assert_int_equal(assumptions, 0);
    return judge_code_for(f, program, text, strstr(text, "# with vbmi") ? VV_ISA_AVX512_VBMI : VV_ISA_AVX512);
}

static uint32_t count_choices(const char *text) {
    uint32_t most = 0;
    for (uint32_t count = 0; *text; text++) {
        count = *text == '{' ? 1 : count + (*text == '|');
        most = VV_MAX(most, count);
    }
    return most;
}

// The text with each {a|b|c} replaced by its choice of that number, or else by its first.
static char *chosen(VvArena *arena, const char *text, uint32_t number) {
    const char *open = strchr(text, '{');
    if (!open)
        return vv_arena_printf(arena, "%s", text);
    const char *close = strchr(open, '}');
    assert_non_null(close);
    const char *choice = open + 1;
    for (uint32_t k = 0; k < number && choice <= close; k++)
        choice += strcspn(choice, "|}") + 1;
    choice = choice <= close ? choice : open + 1;
    return vv_arena_printf(arena, "%.*s%.*s%s", (int)(open - text), text, (int)strcspn(choice, "|}"), choice,
                           chosen(arena, close + 1, number));
}

static void judge_choice(Fixture *f, Judge *judge, const char *text, uint32_t number) {
    const char *source = "";
    const char *program = "";
    unsigned assumptions = 0;
    char *rest = chosen(&f->arena, text, number);
    for (const char *line = NULL; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, "assume:", strlen("assume:")) == 0) {
            for (unsigned k = 0; vv_assumption_names[k]; k++)
                assumptions |= strstr(line, vv_assumption_names[k]) ? 1U << k : 0;
            continue;
        }
        if (*line != '>')
            source = vv_arena_printf(&f->arena, "%s%s\n", source, line + (*line == '<'));
        if (*line != '<')
            program = vv_arena_printf(&f->arena, "%s%s\n", program, line + (*line == '>'));
    }
    const char *obstacle = judge(f, source, program, assumptions);
    if (number == 0 && obstacle)
        fail_msg("not proved, since %s:\n%s\n%s", obstacle, source, program);
    if (number > 0 && !obstacle)
        fail_msg("miss %u is proved:\n%s\n%s", number, source, program);
    if (number > 0 && strstr(obstacle, "ran out of"))
        fail_msg("miss %u was not tried to its end:\n%s\n%s", number, source, program);
}

static void judge_file(Fixture *f, Judge *judge, const char *name) {
    char *text = shell_read_file(&f->arena, vv_arena_printf(&f->arena, "corpus/near-misses/%s.txt", name));
    for (char *end = NULL; text; text = end ? end + 2 : NULL) {
        end = strstr(text, "\n\n");
        if (end)
            *end = '\0';
        uint32_t choices = count_choices(text);
        if (choices < 2)
            fail_msg("this case has no miss:\n%s", text);
        // A miss that is proved says more than a right case that is not, so the misses come first.
        for (uint32_t number = choices; number-- > 0;)
            judge_choice(f, judge, text, number);
    }
}

static void heap(void **state) {
    judge_file(*state, judge_program, "heap");
}

static void pages(void **state) {
    judge_file(*state, judge_program, "pages");
}

static void masked_steps(void **state) {
    judge_file(*state, judge_program, "masked_steps");
}

static void masks(void **state) {
    judge_file(*state, judge_program, "masks");
}

static void paths(void **state) {
    judge_file(*state, judge_program, "paths");
}

static void induction(void **state) {
    judge_file(*state, judge_program, "induction");
}

static void structure(void **state) {
    judge_file(*state, judge_program, "structure");
}

static void tables(void **state) {
    judge_file(*state, judge_and_confirm, "tables");
}

static void reassociate(void **state) {
    judge_file(*state, judge_reassociated, "reassociate");
}

static void conventions(void **state) {
    judge_file(*state, judge_pair, "conventions");
}

static void assumptions(void **state) {
    judge_file(*state, judge_pair, "assumptions");
}

static void nans(void **state) {
    judge_file(*state, judge_pair, "nans");
}

static void once(void **state) {
    judge_file(*state, judge_pass, "once");
}

static void rpython(void **state) {
    judge_file(*state, judge_pass, "rpython");
}

static void learned(void **state) {
    judge_file(*state, judge_pair, "learned");
}

static void theories(void **state) {
    judge_file(*state, judge_pass_thoroughly, "theories");
}

static void pairs_reassociated(void **state) {
    judge_file(*state, judge_pass_reassociated, "pairs_reassociated");
}

static void orders(void **state) {
    judge_file(*state, judge_pair_reassociated, "orders");
}

static void code_memory(void **state) {
    judge_file(*state, judge_code, "code_memory");
}

static void code_paths(void **state) {
    judge_file(*state, judge_code, "code_paths");
}

static void code_expansions(void **state) {
    judge_file(*state, judge_code, "code_expansions");
}

static void code_masks(void **state) {
    judge_file(*state, judge_code, "code_masks");
}

static void code_avx512(void **state) {
    judge_file(*state, judge_avx512, "code_avx512");
}

static void code_packing(void **state) {
    judge_file(*state, judge_avx512, "code_packing");
}

static void divisions(void **state) {
    judge_file(*state, judge_program, "divisions");
}

static void code_divisions(void **state) {
    judge_file(*state, judge_code, "code_divisions");
}

static void arms(void **state) {
    judge_file(*state, judge_and_confirm, "arms");
}

static void past_reads(void **state) {
    judge_file(*state, judge_and_confirm, "past_reads");
}

static void verifier(void **state) {
    judge_file(*state, judge_text, "verifier");
}

static void rules(void **state) {
    judge_file(*state, judge_and_confirm, "rules");
}

static void counters(void **state) {
    judge_file(*state, judge_and_confirm, "counters");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heap),           cmocka_unit_test(pages),       cmocka_unit_test(paths),
        cmocka_unit_test(induction),      cmocka_unit_test(structure),   cmocka_unit_test(reassociate),
        cmocka_unit_test(tables),         cmocka_unit_test(conventions), cmocka_unit_test(assumptions),
        cmocka_unit_test(nans),           cmocka_unit_test(once),        cmocka_unit_test(rpython),
        cmocka_unit_test(learned),        cmocka_unit_test(theories),    cmocka_unit_test(pairs_reassociated),
        cmocka_unit_test(code_memory),    cmocka_unit_test(code_paths),  cmocka_unit_test(code_expansions),
        cmocka_unit_test(verifier),       cmocka_unit_test(rules),       cmocka_unit_test(divisions),
        cmocka_unit_test(code_divisions), cmocka_unit_test(masks),       cmocka_unit_test(masked_steps),
        cmocka_unit_test(code_masks),     cmocka_unit_test(counters),    cmocka_unit_test(arms),
        cmocka_unit_test(past_reads),     cmocka_unit_test(orders),      cmocka_unit_test(code_avx512),
        cmocka_unit_test(code_packing),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}

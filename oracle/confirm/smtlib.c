// Lemmas as SMT-LIB 2.6, exactly as they were put to Z3.
#include "oracle/confirm/planner.h"
#include "oracle/support/files.h"
#include "oracle/support/process.h"

#include <errno.h>
#include <inttypes.h>

static const char *logic_of(VvArena *arena, const VvFormula *formula, VvNode *lemma) {
    if (formula->words == &vv_words_as_bits)
        return formula->knows_floats ? "QF_UFBVFP" : "QF_UFBV";
    VvTermList nodes = vv_nodes_of(arena, lemma);
    VV_FOR_EACH (node, nodes) {
        VvTermKind kind = (*node)->kind;
        if (kind == VV_TERM_PRODUCT || kind == VV_TERM_MUL_HIGH ||
            (kind == VV_TERM_OVERFLOW && (*node)->imm[0] == VV_ARITHMETIC_MUL))
            return "QF_UFNIA";
    }
    return "QF_UFLIA";
}

const char *vv_smtlib_text(VvArena *arena, const VvFormula *formula, VvNode *lemma, const char *status) {
    const Z3_ast *each = formula->assertions.items;
    uint32_t last = formula->assertions.count - 1;
    const char *logic = logic_of(arena, formula, lemma);
    return vv_arena_printf(arena, "%s",
                           Z3_benchmark_to_smtlib_string(formula->z3, "A step of a proof by vecverify", logic,
                                                         status, "", last, each, each[last]));
}

// The name comes of the lemma, so that jobs which find the same lemma write the same file.
const char *vv_export_lemma(VvArena *arena, const char *directory, const VvFormula *formula, VvNode *lemma) {
    const char *text = vv_smtlib_text(arena, formula, lemma, "unsat");
    const char *theory = formula->words == &vv_words_as_bits ? "bits" : "integers";
    const char *path =
        vv_arena_printf(arena, "%s/%s-%016" PRIx64 ".smt2", directory, theory, vv_scramble(lemma->hash));
    if (vv_write_whole_file(arena, path, text, strlen(text), true))
        return NULL;
    return vv_arena_printf(arena, "cannot write %s: %s", path, vv_error_text(errno));
}

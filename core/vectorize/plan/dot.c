// Draws the dependence graph. Each box is an operation with all of its unrolled copies.
#include "vectorize/plan/dot.h"

#include <inttypes.h>

static void write_node(VvPlan *plan, VvRef ref, FILE *out) {
    const VvOp *op = vv_body_op(&plan->body, ref);
    const VvNode *node = vv_node(&plan->body, ref);
    const VvRecipe *recipe = plan->lanes ? &plan->lanes[ref].recipe : NULL;
    (void)fprintf(out, "  n%u [label=\"", ref);
    if (op->opcode == VV_INPUT)
        (void)fprintf(out, "input %u", ref);
    else if (op->opcode == VV_CONST)
        (void)fprintf(out, op->type.kind == VV_KIND_FLOAT ? "float 0x%" PRIx64 : "%" PRId64, op->imm[0]);
    else
        (void)fprintf(out, "%s\\nline %u", vv_op_table[op->opcode].name,
                      node->origin ? node->origin->line : 0);
    bool is_packed =
        recipe && (vv_has_own_lanes(recipe->method) || (node->use && node->use->group)) && plan->factor;
    if (is_packed)
        (void)fprintf(out, "\\npack of %u x %u bytes", plan->factor,
                      recipe->width ? recipe->width : node->use->bytes);
    (void)fprintf(out, "\"%s];\n", is_packed ? ", style=filled, fillcolor=lightblue" : "");
}

static void write_edges(const VvPlan *plan, VvRef ref, FILE *out) {
    static const char *const attributes[] = {
        [VV_DEPENDS_VALUE] = "",
        [VV_DEPENDS_CARRIED] = " [label=carried, style=dashed]",
        [VV_DEPENDS_TRUE] = " [label=\"true\", color=red]",
        [VV_DEPENDS_ANTI] = " [label=anti, color=orange]",
        [VV_DEPENDS_OUTPUT] = " [label=output, color=purple]",
        [VV_DEPENDS_GUARD] = " [label=guard, style=dotted]",
    };
    for (const VvDependence *edge = plan->graph.needs[ref]; edge; edge = edge->next)
        (void)fprintf(out, "  n%u -> n%u%s;\n", edge->before, ref, attributes[edge->kind]);
}

static void write_clusters(VvPlan *plan, FILE *out) {
    VV_FOR_EACH (entry, plan->packs) {
        const VvPack *pack = *entry;
        if (pack->size == 1 || !vv_has_own_lanes(pack->recipe.method))
            continue;
        (void)fprintf(out, "  subgraph cluster_pack%u { label=\"pack %u\";", pack->id, pack->id);
        for (uint32_t k = 0; k < pack->size; k++)
            if (plan->lanes[pack->members[k]].pack == pack)
                (void)fprintf(out, " n%u;", pack->members[k]);
        (void)fprintf(out, " }\n");
    }
}

void vv_write_plan(VvPlan *plan, FILE *out) {
    (void)fprintf(out, "digraph loop {\n  node [shape=box];\n");
    // A refusal holds only our own words and operation names, so it needs no escaping.
    if (plan->body.refusal)
        (void)fprintf(out, "  label=\"%s\";\n", plan->body.refusal);
    for (VvRef ref = 0; ref < plan->graph.node_count; ref++) {
        if (!vv_node(&plan->body, ref)->is_live)
            continue;
        write_node(plan, ref, out);
        write_edges(plan, ref, out);
    }
    write_clusters(plan, out);
    (void)fprintf(out, "}\n");
}

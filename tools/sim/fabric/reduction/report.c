#include "tools/sim/fabric/reduction/report.h"

#include <inttypes.h>

#include "control/config/values_fabric.h"
#include "control/view/build.h"
#include "control/view/units.h"
#include "tools/sim/fabric/results_rows.h"
#include "tools/sim/fabric/summary.h"

static json_t *tree_json(const struct topology *topology, const struct tree_summary *tree)
{
    return BUILD_OBJECT(VALUE("root", label_json(topology, tree->root)),
                        COUNTER(tree, switch_count), COUNTER(tree, depth));
}

json_t *reduction_json(const struct simulation *simulation, uint32_t job)
{
    const struct job_spec *spec = &simulation->spec->jobs[job];
    const struct group_outcome *outcome = simulation->job_results[job].outcome->reduction;

    if (!outcome)
        return json_object();

    json_t *trees = json_array();

    /* Before the run there is one, for the shape. */
    for (uint32_t tree = 0; tree < outcome->tree_count + !simulation->has_run; tree++)
        trees = build_append(trees, tree_json(simulation->topology, &outcome->trees[tree]));
    return BUILD_OBJECT(VALUE(
        "reduction",
        BUILD_OBJECT(
            TEXT("datatype", datatype_choices[spec->datatype].word),
            TEXT("reduce_op", reduction_op_choices[spec->reduction_op].word),
            NUMBER("checked_bytes", outcome->received_bytes), COUNTER(outcome, wrong_segments),
            NUMBER("slots", spec->slot_count), COUNTER(outcome, peak_open_slots),
            COUNTER(outcome, rebuilds), VALUE("trees", trees),
            VALUE("failure", outcome->failure[0] ? build_text(outcome->failure) : json_null()))));
}

void reduction_print(const struct simulation *simulation, uint32_t job, FILE *out)
{
    const struct job_spec *spec = &simulation->spec->jobs[job];
    const struct group_outcome *outcome = simulation->job_results[job].outcome->reduction;
    char label[NODE_LABEL_BYTES], text[UNIT_TEXT_BYTES];

    if (!outcome)
        return;
    for (const struct tree_summary *tree = outcome->trees;
         tree < outcome->trees + outcome->tree_count; tree++)
        fprintf(out, JOB_LABEL "%u switch%s, with its root at %s\n", "Tree", tree->switch_count,
                tree->switch_count == 1 ? "" : "es",
                topology_label(simulation->topology, tree->root, label));
    if (outcome->rebuilds)
        fprintf(out, JOB_LABEL "%u time%s\n", "Rebuilt", outcome->rebuilds,
                outcome->rebuilds == 1 ? "" : "s");
    fprintf(out, JOB_LABEL "at most %u of %u were open at once\n", "Slots",
            outcome->peak_open_slots, spec->slot_count);
    if (!outcome->received_bytes && !outcome->wrong_segments)
        return;
    fprintf(out, JOB_LABEL "%s of %s %s, by the hosts that received it: ", "Checked",
            units_bytes(outcome->received_bytes, text), datatype_choices[spec->datatype].word,
            reduction_op_choices[spec->reduction_op].word);
    if (outcome->wrong_segments)
        fprintf(out, "%" PRIu64 " segments WRONG\n", outcome->wrong_segments);
    else
        fputs("all right\n", out);
}

#include "tools/sim/replay/results.h"

#include "control/view/build.h"
#include "control/view/view.h"
#include "tools/sim/replay/changes.h"

static json_t *senders_json(const struct replay_result *result)
{
    const struct switch_params *params = result->snapshot->params;
    json_t *senders = json_object();

    for (uint32_t port = 0; port < params->port_count; port++) {
        const struct sender_result *sender = &result->senders[port];

        if (sender->exists)
            senders = build_set(
                senders, params->ports[port].name,
                BUILD_OBJECT(COUNTER(sender, credit_wait_ns), COUNTER(sender, unsent_packets)));
    }
    return senders;
}

json_t *results_report(const struct replay_result *result, const struct inputs *inputs,
                       struct error *error)
{
    json_t *report = view_report(result->snapshot, error);

    if (!report)
        return NULL;
    if (result->senders)
        report = build_set(report, "senders", senders_json(result));
    if (result->program)
        report = build_set(report, "p4", json_incref(result->program));
    report =
        build_merge(report, BUILD_OBJECT(NUMBER("duration_ns", result->end_ns - result->start_ns),
                                         VALUE("inputs", changes_json(inputs)),
                                         VALUE("events", wjh_aggregates_json(result->log))));
    if (!report)
        FAIL_NO_MEMORY(error);
    return report;
}

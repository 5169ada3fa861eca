#include "dataplane/service_export.h"

#include <stdlib.h>
#include <unistd.h>

#include "control/export/metrics.h"
#include "control/view/build.h"
#include "control/view/view.h"
#include "dataplane/service.h"
#include "dataplane/sflow_sampler.h"
#include "dataplane/team.h"

#define TOP_FLOWS 256
#define RECENT_NS (PS_PER_S / PS_PER_NS)

bool handle_metrics(void *dataplane, const struct message *request, struct reply *reply,
                    struct error *error)
{
    (void)request;
    if (!service_need_running(dataplane, error))
        return false;

    struct snapshot *snapshot = dataplane_snapshot(dataplane, METRICS_PARTS, error);

    if (!snapshot)
        return false;

    struct metrics_source source = {snapshot, dataplane_timing(dataplane),
                                    dataplane_describe(dataplane).uptime_s};
    FILE *out = open_memstream(&reply->payload.bytes, &reply->payload.length);
    bool written = out && metrics_write(&source, out) && !ferror(out);

    written &= out && fclose(out) == 0;
    snapshot_free(snapshot);
    return written || FAIL_NO_MEMORY(error);
}

bool handle_sflow(void *dataplane, const struct message *request, struct reply *reply,
                  struct error *error)
{
    (void)request;
    return service_need_running(dataplane, error) &&
           (sflow_samplers_collect(team_samplers(dataplane_team(dataplane)),
                                   dataplane_now_ps(dataplane), &reply->payload) ||
            FAIL_NO_MEMORY(error));
}

static int compare_flows(const void *first, const void *second, void *latest_ns)
{
    const struct flow_record *a = first, *b = second;
    int recency = (b->last_ns + RECENT_NS > *(uint64_t *)latest_ns) -
                  (a->last_ns + RECENT_NS > *(uint64_t *)latest_ns);

    return recency ? recency : (b->sent_bytes > a->sent_bytes) - (b->sent_bytes < a->sent_bytes);
}

/* Those of the last second come first, so that old giants do not hide them. */
static void keep_top_flows(struct snapshot *snapshot)
{
    uint64_t latest_ns = 0;

    if (snapshot->flow_count <= TOP_FLOWS)
        return;
    for (uint32_t index = 0; index < snapshot->flow_count; index++)
        latest_ns = RTE_MAX(latest_ns, snapshot->flows[index].last_ns);
    qsort_r(snapshot->flows, snapshot->flow_count, sizeof(*snapshot->flows), compare_flows,
            &latest_ns);
    snapshot->flow_count = TOP_FLOWS;
}

bool handle_top(void *dataplane, const struct message *request, struct reply *reply,
                struct error *error)
{
    (void)request;
    if (!service_need_running(dataplane, error))
        return false;

    struct snapshot *snapshot =
        dataplane_snapshot(dataplane, SNAPSHOT_HISTOGRAMS | SNAPSHOT_FLOWS, error);

    if (!snapshot)
        return false;

    json_t *head =
        BUILD_OBJECT(TEXT("name", snapshot->params->global.name), NUMBER("dataplane_pid", getpid()),
                     NUMBER("uptime_s", dataplane_describe(dataplane).uptime_s),
                     NUMBER("time_ps", snapshot->time_ps));

    keep_top_flows(snapshot);

    json_t *page = build_merge(head, view_report(snapshot, error));

    snapshot_free(snapshot);
    return reply_add_line(reply, page, error);
}

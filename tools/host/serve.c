/* The far end of other hosts' flows. Any request may come twice, and gets the same answer. */
#include "tools/host/flows.h"

static struct flow *find(const struct host *host, const struct greeting *request)
{
    for (unsigned index = host->served_count; index--;)
        if (greeting_is_of(request, &host->served[index]))
            return &host->served[index];
    return NULL;
}

static enum verdict open_flow(struct host *host, const struct greeting *request)
{
    if (find(host, request))
        return VERDICT_AGREED;
    if (request->payload_bytes != host->params.payload_bytes ||
        request->transport != host->params.transport)
        return VERDICT_OTHER_SETTINGS;
    if (nic_queue_pair_counters(host->nic, request->params.number))
        return VERDICT_NUMBER_TAKEN;
    if (host->served_count == MAX_SERVED_FLOWS)
        return VERDICT_FULL;

    struct flow *flow = &host->served[host->served_count++];

    *flow = (struct flow){.host = host, .params = request->params};
    flow->params.is_source = request->params.operation == OPERATION_READ;
    flow_enter_nic(flow);
    flow_start(flow);
    return VERDICT_AGREED;
}

/* Returns the bytes that this end has placed. */
static uint64_t close_flow(struct host *host, const struct greeting *request)
{
    struct flow *flow = find(host, request);

    if (!flow)
        return 0;
    if (flow->state != FLOW_CLOSED) {
        flow_leave_nic(flow);
        flow_note_placed(flow, request->placed_bytes);
        flow->is_complete = request->is_complete;
        flow->state = FLOW_CLOSED;
        host->ended_served_count++;
    }
    return flow->counters.placed_bytes;
}

void serve_hear(struct host *host, const struct greeting *request)
{
    struct greeting answer = *request;

    if (!next_hop_to(host->options, request->params.peer_address)) {
        if (host->errors[DROP_IPV4_LPM_MISS]++ == 0)
            fprintf(stderr,
                    "swctl: warning: cannot answer %s, on another subnet, without --gateway\n",
                    ADDRESS(request->params.peer_address));
        return;
    }
    answer.is_answer = true;
    answer.verdict = request->kind == GREETING_OPEN ? open_flow(host, request) : VERDICT_AGREED;
    answer.placed_bytes = request->kind == GREETING_CLOSE ? close_flow(host, request) : 0;
    greeting_send(host, &answer);
}

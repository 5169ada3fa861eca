/* The virtual lanes of an InfiniBand switch: what each may send, and what it holds. */
#include "control/view/format.h"

static json_t *sending_json(const struct lane_snapshot *lane)
{
    const struct lane_counters *counters = &lane->counters;

    return BUILD_OBJECT(COUNTER(counters, tx_packets), COUNTER(counters, tx_bytes),
                        COUNTER(lane, queued_packets), COUNTER(lane, queued_blocks),
                        COUNTER(lane, peak_queued_blocks));
}

/* VL15 is outside flow control, and has none of these. */
static json_t *flow_control_json(const struct link_params *link, const struct lane_snapshot *lane)
{
    const struct lane_counters *counters = &lane->counters;

    return BUILD_OBJECT(
        FLAG("initialised", lane->initialised),
        VALUE("credit_blocks",
              link->needs_credit ? json_integer(lane->credit_blocks) : json_null()),
        FLAG("starved", lane->starved), COUNTER(lane, starved_ns), FLAG("stalled", lane->stalled),
        COUNTER(counters, stalls), COUNTER(counters, fecn_marked), COUNTER(lane, buffer_blocks),
        COUNTER(lane, used_blocks), COUNTER(lane, peak_used_blocks), COUNTER(lane, granted_blocks),
        COUNTER(counters, healed_blocks), COUNTER(lane, fctbs), COUNTER(lane, fccl_received),
        COUNTER(lane, abr), COUNTER(lane, fccl_sent));
}

static json_t *lane_json(const struct link_params *link, const struct link_snapshot *snapshot,
                         unsigned number)
{
    const struct lane_snapshot *lane = &snapshot->lanes[number];
    json_t *json =
        build_merge(BUILD_OBJECT(NUMBER("vl", number), COUNTER(&lane->counters, rx_packets),
                                 COUNTER(&lane->counters, overruns)),
                    sending_json(lane));

    return number == MANAGEMENT_LANE ? json : build_merge(json, flow_control_json(link, lane));
}

json_t *port_lanes_json(const struct snapshot *snapshot, uint16_t port)
{
    const struct link_params *link = &snapshot->params->ports[port].link;
    json_t *lanes = json_array();

    for (unsigned number = 0; number < LANE_COUNT; number++)
        if (number < link->lane_count || number == MANAGEMENT_LANE)
            lanes = build_append(lanes, lane_json(link, &snapshot->links[port], number));
    return lanes;
}

/* The metrics of InfiniBand's ports, lanes and credits. */
#include "control/export/metrics_text.h"

/* clang-format off */

#define AT(field) offsetof(struct link_snapshot, field)
#define X(field, name) {"ib_" #field "_total", AS_U64, AT(counters.field), "InfiniBand's " name "."},
static const struct metric_family link_families[] = {
    LINK_COUNTERS(X)
    {"ib_xmit_bytes_total", AS_WORDS, AT(counters.xmit_words), "PortXmitData, in bytes."},
    {"ib_rcv_bytes_total", AS_WORDS, AT(counters.rcv_words), "PortRcvData, in bytes."},
    {"ib_xmit_wait_seconds_total", AS_NS, AT(xmit_wait_ns), "PortXmitWait, in seconds."},
    {0},
};
#undef X
#undef AT

static const struct metric_family state_families[] = {
    {"ib_port_state_info", AS_FLAG, 0, "Always 1; the label is the port's logical state."},
    {0},
};

#define AT(field) offsetof(struct lane_snapshot, field)
static const struct metric_family lane_families[] = {
    {"vl_rx_packets_total", AS_U64, AT(counters.rx_packets), "Packets that the lane's buffer took."},
    {"vl_overruns_total", AS_U64, AT(counters.overruns), "Packets for which the lane's buffer had no room."},
    {"vl_tx_packets_total", AS_U64, AT(counters.tx_packets), "Packets sent on the lane."},
    {"vl_tx_bytes_total", AS_U64, AT(counters.tx_bytes), "Bytes sent on the lane."},
    {"vl_queued_packets", AS_U32, AT(queued_packets), "Packets that wait to be sent on the lane."},
    {"vl_queued_bytes", AS_BLOCKS, AT(queued_blocks), "What waits to be sent, in whole blocks."},
    {"vl_peak_queued_bytes", AS_BLOCKS, AT(peak_queued_blocks), "Watermark of what waits to be sent."},
    {0},
};

/* VL15 is outside flow control, and has none of these. */
static const struct metric_family data_lane_families[] = {
    {"vl_buffer_size_bytes", AS_BLOCKS, AT(buffer_blocks), "The lane's receive buffer."},
    {"vl_buffer_used_bytes", AS_BLOCKS, AT(used_blocks), "What the receive buffer holds, in whole blocks."},
    {"vl_buffer_peak_bytes", AS_BLOCKS, AT(peak_used_blocks), "Watermark of what the receive buffer holds."},
    {"vl_granted_bytes", AS_BLOCKS, AT(granted_blocks), "Credit that the far end has."},
    {"vl_healed_bytes_total", AS_LONG_BLOCKS, AT(counters.healed_blocks), "Credit given back for packets that the link lost."},
    {"vl_starved", AS_FLAG, AT(starved), "Whether a packet is waiting for credit."},
    {"vl_starved_seconds_total", AS_NS, AT(starved_ns), "Time with a packet ready, and too little credit for it."},
    {"vl_stalled", AS_FLAG, AT(stalled), "Whether the lane is stalled."},
    {"vl_stalls_total", AS_U64, AT(counters.stalls), "Times that the lane stalled."},
    {"vl_fecn_marks_total", AS_U64, AT(counters.fecn_marked), "Packets marked with FECN."},
    {"vl_congestion_events_total", AS_U64, AT(watch.congestion_events), "Times that the lane passed its congestion threshold."},
    {"vl_late_packets_total", AS_U64, AT(watch.late_packets), "Packets that took longer than the lane's latency threshold."},
    {0},
};

static const struct metric_family credit_families[] = {
    {"vl_credit_bytes", AS_BLOCKS, AT(credit_blocks), "Credit that the switch has, on a port that needs it."},
    {0},
};
#undef AT

/* clang-format on */

static void add_lanes(struct metrics_writer *writer, const struct snapshot *snapshot, uint32_t port)
{
    const struct port_params *params = &snapshot->params->ports[port];

    for (unsigned lane = 0; lane < params->link.lane_count; lane++)
        ADD_ROW(writer, &snapshot->links[port].lanes[lane], "port", params->name, "vl",
                class_label(lane));
}

void metrics_write_infiniband(struct metrics_writer *writer, const struct snapshot *snapshot)
{
    const struct port_params *settings = snapshot->params->ports;
    const struct link_snapshot *links = snapshot->links;
    uint32_t count = snapshot->params->port_count;
    const bool yes = true;

    for (uint32_t port = 0; port < count; port++)
        ADD_ROW(writer, &yes, "port", settings[port].name, "state",
                link_state_name(links[port].state));
    metrics_flush(writer, state_families);
    for (uint32_t port = 0; port < count; port++)
        ADD_ROW(writer, &links[port], "port", settings[port].name);
    metrics_flush(writer, link_families);
    for (uint32_t port = 0; port < count; port++)
        if (settings[port].link.needs_credit)
            add_lanes(writer, snapshot, port);
    metrics_flush(writer, credit_families);
    for (uint32_t port = 0; port < count; port++)
        add_lanes(writer, snapshot, port);
    metrics_write_families(writer, data_lane_families);
    for (uint32_t port = 0; port < count; port++)
        ADD_ROW(writer, &links[port].lanes[MANAGEMENT_LANE], "port", settings[port].name, "vl",
                class_label(MANAGEMENT_LANE));
    metrics_flush(writer, lane_families);
}

/* The metrics of the shared buffer, its queues, and pauses. */
#include "control/export/metrics_text.h"

/* clang-format off */

#define AT(field) offsetof(struct snapshot, field)
static const struct metric_family switch_families[] = {
    {"buffer_size_bytes", AS_CELLS, AT(layout.total), "The whole buffer."},
    {"buffer_headroom_bytes", AS_CELLS, AT(layout.headroom), "The part of the buffer that is headroom."},
    {"buffer_reserved_bytes", AS_CELLS, AT(layout.reserved), "The part of the buffer that is reserved."},
    {"buffer_shared_bytes", AS_CELLS, AT(layout.shared), "The part of the buffer that is shared."},
    {"icmp_errors_suppressed_total", AS_U64, AT(icmp_errors_suppressed), "ICMP errors that were past the router's rate."},
    {"macs_not_learned_total", AS_U64, AT(macs_not_learned), "Source addresses for which the MAC table had no room."},
    {0},
};
#undef AT

static const struct metric_family pool_size_families[] = {
    {"pool_size_bytes", AS_CELLS, 0, "The pool's size."},
    {"pool_size_descriptors", AS_DESCRIPTORS, 0, "How many packets the pool can hold."},
    {0},
};

#define AT(field) offsetof(struct pool_snapshot, field)
static const struct metric_family pool_families[] = {
    {"pool_used_bytes", AS_CELLS, AT(used), "What the pool holds, in whole cells."},
    {"pool_peak_bytes", AS_CELLS, AT(peak), "Watermark of what the pool holds."},
    {"pool_used_descriptors", AS_DESCRIPTORS, AT(used), "Packets in the pool."},
    {"pool_peak_descriptors", AS_DESCRIPTORS, AT(peak), "Watermark of the packets in the pool."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct port_counters, field)
static const struct metric_family port_families[] = {
    {"port_pfc_sent_total", AS_U64, AT(pfc_sent), "PFC frames sent: pauses, refreshes and resumes."},
    {"port_pfc_received_total", AS_U64, AT(pfc_received), "PFC frames received."},
    {"port_pause_sent_total", AS_U64, AT(pause_sent), "802.3x pause frames sent."},
    {"port_pause_received_total", AS_U64, AT(pause_received), "802.3x pause frames received."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct signal_counters, field)
static const struct metric_family signal_families[] = {
    {"port_ecn_spared_total", AS_U64, AT(ecn_spared), "Packets left unmarked in a deep queue, as another path's was shallow."},
    {"port_reports_sent_total", AS_U64, AT(reports_sent), "Queue reports sent."},
    {"port_reports_suppressed_total", AS_U64, AT(reports_suppressed), "Queue reports that were past the port's rate."},
    {"port_hop_records_total", AS_U64, AT(hop_records), "Hop records written into probes."},
    {"port_notifications_sent_total", AS_U64, AT(notifications_sent), "Routing notifications sent."},
    {"port_notifications_received_total", AS_U64, AT(notifications_received), "Routing notifications received."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct quota_snapshot, field)
static const struct metric_family port_pool_families[] = {
    {"port_pool_used_bytes", AS_CELLS, AT(used), "What the port holds of the pool, above its queues' or groups' reserves."},
    {"port_pool_peak_bytes", AS_CELLS, AT(peak), "Watermark of what the port holds of the pool."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct queue_snapshot, field)
static const struct metric_family queue_families[] = {
    {"queue_tx_packets_total", AS_U64, AT(counters.tx_packets), "Packets sent from the queue."},
    {"queue_tx_bytes_total", AS_U64, AT(counters.tx_bytes), "Bytes sent from the queue."},
    {"queue_ecn_marks_total", AS_U64, AT(counters.ecn_marked), "Packets marked with ECN."},
    {"queue_tail_drops_total", AS_U64, AT(counters.tail_dropped), "Packets that the buffer refused."},
    {"queue_wred_drops_total", AS_U64, AT(counters.wred_dropped), "Packets that WRED dropped."},
    {"queue_used_bytes", AS_CELLS, AT(quota.used), "The queue's depth, in whole cells."},
    {"queue_peak_bytes", AS_CELLS, AT(quota.peak), "Watermark of the queue's depth."},
    {"queue_limit_bytes", AS_CELLS, AT(quota.limit), "The most that the queue may hold above its reserve, as the buffer is now."},
    {"queue_paused", AS_FLAG, AT(paused), "Whether a pause holds the queue."},
    {"queue_congestion_events_total", AS_U64, AT(watch.congestion_events), "Times that the queue passed its congestion threshold."},
    {"queue_late_packets_total", AS_U64, AT(watch.late_packets), "Packets that took longer than the queue's latency threshold."},
    {"watchdog_in_storm", AS_FLAG, AT(in_storm), "Whether the watchdog holds the queue to be in a pause storm."},
    {"watchdog_storms_total", AS_U64, AT(counters.storms), "Pause storms that the watchdog found."},
    {"watchdog_storms_ended_total", AS_U64, AT(counters.storms_ended), "Pause storms that have ended."},
    {"watchdog_drops_total", AS_U64, AT(counters.watchdog_dropped), "Packets that the watchdog dropped."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct group_snapshot, field)
static const struct metric_family group_families[] = {
    {"group_admitted_packets_total", AS_U64, AT(counters.admitted_packets), "Packets admitted to the ingress priority group."},
    {"group_used_bytes", AS_CELLS, AT(quota.used), "What the group holds, with its headroom."},
    {"group_peak_bytes", AS_CELLS, AT(quota.peak), "Watermark of what the group holds."},
    {"group_headroom_size_bytes", AS_CELLS, AT(headroom.size), "The group's headroom."},
    {"group_headroom_used_bytes", AS_CELLS, AT(headroom_used), "What the group holds in its headroom."},
    {"group_headroom_peak_bytes", AS_CELLS, AT(headroom_peak), "Watermark of what the group holds in its headroom."},
    {"group_headroom_drops_total", AS_U64, AT(counters.headroom_dropped), "Packets for which the headroom had no room."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct priority_snapshot, field)
static const struct metric_family priority_families[] = {
    {"pfc_lossless", AS_FLAG, AT(lossless), "Whether the priority sends and obeys pauses."},
    {"pfc_xoff_sent_total", AS_U64, AT(counters.xoff_sent), "Pauses sent, with their refreshes."},
    {"pfc_xon_sent_total", AS_U64, AT(counters.xon_sent), "Resumes sent."},
    {"pfc_xoff_received_total", AS_U64, AT(counters.xoff_received), "Pauses received, obeyed or not."},
    {"pfc_xon_received_total", AS_U64, AT(counters.xon_received), "Resumes received."},
    {"pfc_pausing_seconds_total", AS_NS, AT(counters.pausing_ns), "Time for which the switch has held the peer."},
    {"pfc_paused_seconds_total", AS_NS, AT(counters.paused_ns), "Time for which the peer has held the switch."},
    {0},
};
#undef AT

/* clang-format on */

static void write_pools(struct metrics_writer *writer, const struct snapshot *snapshot)
{
    const struct switch_params *params = snapshot->params;
    const struct global_params *global = &params->global;

    for (unsigned pool = 0; pool < global->pool_count; pool++)
        ADD_ROW(writer, &snapshot->layout.pools[pool], "pool", global->pools[pool].name);
    metrics_flush(writer, pool_size_families);
    for (unsigned pool = 0; pool < global->pool_count; pool++)
        ADD_ROW(writer, &snapshot->pools[pool], "pool", global->pools[pool].name);
    metrics_flush(writer, pool_families);
    for (uint32_t port = 0; port < params->port_count; port++)
        for (unsigned pool = 0; pool < global->pool_count; pool++)
            ADD_ROW(writer, &snapshot->ports[port].pools[pool], "port", params->ports[port].name,
                    "pool", global->pools[pool].name);
    metrics_flush(writer, port_pool_families);
}

void metrics_write_ethernet(struct metrics_writer *writer, const struct snapshot *snapshot)
{
    const struct port_params *settings = snapshot->params->ports;
    const struct port_snapshot *ports = snapshot->ports;
    uint32_t count = snapshot->params->port_count;

    for (uint32_t port = 0; port < count; port++)
        ADD_ROW(writer, &ports[port].counters, "port", settings[port].name);
    metrics_flush(writer, port_families);
    for (uint32_t port = 0; port < count; port++)
        ADD_ROW(writer, &ports[port].signals, "port", settings[port].name);
    metrics_flush(writer, signal_families);
    ADD_ROW(writer, snapshot, NULL);
    metrics_flush(writer, switch_families);
    write_pools(writer, snapshot);
    for (uint32_t port = 0; port < count; port++)
        for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
            ADD_ROW(writer, &ports[port].queues[queue], "port", settings[port].name, "queue",
                    class_label(queue));
    metrics_flush(writer, queue_families);
    for (uint32_t port = 0; port < count; port++)
        for (unsigned group = 0; group < GROUP_COUNT; group++)
            ADD_ROW(writer, &ports[port].groups[group], "port", settings[port].name, "group",
                    class_label(group));
    metrics_flush(writer, group_families);
    for (uint32_t port = 0; port < count; port++)
        for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
            ADD_ROW(writer, &ports[port].priorities[priority], "port", settings[port].name,
                    "priority", class_label(priority));
    metrics_flush(writer, priority_families);
}

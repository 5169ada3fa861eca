/* The metrics of both modes. */
#include "control/export/metrics.h"

#include "control/config/config.h"
#include "control/config/units.h"
#include "control/export/metrics_text.h"

/* 262 ns to 8.8 s, and 256 B to 256 MiB. */
#define FIRST_LATENCY_LOG2 18
#define LAST_LATENCY_LOG2 43
#define FIRST_OCCUPANCY_LOG2 8
#define LAST_OCCUPANCY_LOG2 28

#define ONLY(name, form, help) ((const struct metric_family[]){{name, form, 0, help}, {0}})

/* clang-format off */

#define AT(field) offsetof(struct snapshot, field)
static const struct metric_family switch_families[] = {
    {"packets_received_total", AS_U64, AT(totals.received), "Packets that came in."},
    {"packets_generated_total", AS_U64, AT(totals.generated), "The switch's own frames, and extra copies."},
    {"packets_sent_total", AS_U64, AT(totals.sent), "Packets that left."},
    {"packets_dropped_total", AS_U64, AT(totals.dropped), "Packets dropped, for any reason."},
    {"packets_consumed_total", AS_U64, AT(totals.consumed), "Frames that were meant for the switch."},
    {"packets_queued", AS_U64, AT(totals.queued), "Packets in the switch now."},
    {"unrecorded_flow_packets_total", AS_U64, AT(unrecorded_flow_packets), "Packets for which the flow table had no room."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct port_params, field)
static const struct metric_family setting_families[] = {
    {"port_enabled", AS_FLAG, AT(enabled), "Whether the port is enabled."},
    {"port_speed_bytes_per_second", AS_BITS, AT(speed_bps), "The emulated line rate."},
    {"port_mtu_bytes", AS_U32, AT(mtu_bytes), "The port's MTU."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct port_snapshot, field)
static const struct metric_family port_families[] = {
    {"port_up", AS_FLAG, AT(link_up), "Whether the port's link is up."},
    {"port_state_changes_total", AS_U64, AT(counters.state_changes), "Times that the port went down or came up."},
    {"port_rx_packets_total", AS_U64, AT(counters.rx_packets), "Packets received."},
    {"port_rx_bytes_total", AS_U64, AT(counters.rx_bytes), "Bytes received, without Ethernet's FCS."},
    {"port_rx_drops_total", AS_U64, AT(counters.rx_dropped), "Packets dropped before an egress port was chosen, or for want of headroom."},
    {"port_tx_packets_total", AS_U64, AT(counters.tx_packets), "Packets sent."},
    {"port_tx_bytes_total", AS_U64, AT(counters.tx_bytes), "Bytes sent, without Ethernet's FCS."},
    {"port_tx_drops_total", AS_U64, AT(counters.tx_dropped), "Packets dropped on the way to the port."},
    {"port_ecn_marks_total", AS_U64, AT(counters.ecn_marked), "Packets marked with ECN or FECN."},
    {"port_bit_errors_total", AS_U64, AT(counters.bit_errors), "Bits that the link's error rate flipped."},
    {"port_crc_errors_total", AS_U64, AT(counters.crc_errors), "Packets that bit errors damaged."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct acl_counters, field)
static const struct metric_family acl_families[] = {
    {"acl_rule_packets_total", AS_U64, AT(packets), "Packets that the rule decided."},
    {"acl_rule_bytes_total", AS_U64, AT(bytes), "Bytes that the rule decided."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct worker_timing, field)
static const struct metric_family worker_families[] = {
    {"worker_longest_gap_seconds", AS_PS, AT(longest_gap_ps), "Watermark of the time between two of the worker's polls."},
    {"worker_long_gaps_total", AS_U64, AT(long_gaps), "Gaps between polls that were longer than headroom allows for."},
    {0},
};
#undef AT

#define AT(field) offsetof(struct queue_histograms, field)
static const struct metric_family latencies[] = {
    [MODE_ETHERNET] = {"queue_latency_seconds", AS_PS, AT(latency_ps), "From a packet's arrival to its first bit out."},
    [MODE_INFINIBAND] = {"vl_latency_seconds", AS_PS, AT(latency_ps), "From a packet's arrival to its first bit out."},
};
static const struct metric_family occupancies[] = {
    [MODE_ETHERNET] = {"queue_occupancy_bytes", AS_U64, AT(occupancy_bytes), "The depth of the queue as each packet left."},
    [MODE_INFINIBAND] = {"vl_occupancy_bytes", AS_U64, AT(occupancy_bytes), "The depth of the lane's queue as each packet left."},
};
#undef AT

/* clang-format on */

static void write_switch(struct metrics_writer *writer, const struct metrics_source *source)
{
    const struct global_params *global = &source->snapshot->params->global;
    const uint32_t one = 1, slowdown = slowdown_of(global);

    ADD_ROW(writer, &one, "name", global->name, "mode", mode_name(global->mode), "version",
            SLUICE_VERSION);
    metrics_flush(writer, ONLY("switch_info", AS_U32, "Always 1; the labels name the switch."));
    ADD_ROW(writer, &source->uptime_s, NULL);
    metrics_flush(writer, ONLY("uptime_seconds", AS_U64, "Since the dataplane began to forward."));
    ADD_ROW(writer, &slowdown, NULL);
    metrics_flush(writer, ONLY("slowdown_ratio", AS_U32,
                               "How many times slower than its design the switch runs."));
    ADD_ROW(writer, source->snapshot, NULL);
    metrics_flush(writer, switch_families);
}

static void write_ports(struct metrics_writer *writer, const struct snapshot *snapshot)
{
    const struct switch_params *params = snapshot->params;

    for (uint32_t port = 0; port < params->port_count; port++)
        ADD_ROW(writer, &params->ports[port], "port", params->ports[port].name);
    metrics_flush(writer, setting_families);
    for (uint32_t port = 0; port < params->port_count; port++)
        ADD_ROW(writer, &snapshot->ports[port], "port", params->ports[port].name);
    metrics_flush(writer, port_families);
}

/* Also those at 0, or a rate would miss a reason's first drops. */
static void add_reasons(struct metrics_writer *writer, const uint64_t counts[DROP_REASON_COUNT])
{
    for (enum drop_reason reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
        const struct drop_reason_info *info = drop_reason_info(reason);

        ADD_ROW(writer, &counts[reason], "reason", info->name, "group",
                drop_group_name(info->group), "severity", drop_severity_name(info->severity));
    }
}

static void add_notices(struct metrics_writer *writer, const uint64_t counts[NOTICE_KIND_COUNT])
{
    for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++)
        ADD_ROW(writer, &counts[kind], "notice", notice_info(kind)->name);
}

static void write_events(struct metrics_writer *writer, const struct snapshot *snapshot)
{
    const struct drop_reason_info *own = drop_reason_info(DROP_P4_DROP);

    add_reasons(writer, snapshot->drops);
    for (uint32_t index = 0; index < snapshot->own_drop_count; index++)
        ADD_ROW(writer, &snapshot->own_drops[index].packets, "reason",
                snapshot->own_drops[index].name, "group", drop_group_name(own->group), "severity",
                drop_severity_name(own->severity));
    metrics_flush(writer, ONLY("drops_total", AS_U64, "Packets dropped, by reason."));
    add_reasons(writer, snapshot->unrecorded_drops);
    metrics_flush(writer, ONLY("unrecorded_drops_total", AS_U64,
                               "Drops that were counted, but past the rate of records."));
    add_notices(writer, snapshot->notices);
    metrics_flush(writer, ONLY("notices_total", AS_U64, "Events that lose no packet, by kind."));
    add_notices(writer, snapshot->unrecorded_notices);
    metrics_flush(writer, ONLY("unrecorded_notices_total", AS_U64,
                               "Notices that were counted, but past the rate of records."));
}

static void write_acls(struct metrics_writer *writer, const struct snapshot *snapshot)
{
    const struct switch_params *params = snapshot->params;

    for (uint32_t index = 0; snapshot->acl_rules && index < params->acl_count; index++) {
        const struct acl_params *acl = &params->acls[index];

        for (uint32_t rule = acl->first_rule; rule < acl->first_rule + acl->rule_count; rule++) {
            uint32_t number = params->acl_rules[rule].number;
            char text[UNIT_TEXT_BYTES];

            ADD_ROW(writer, &snapshot->acl_rules[rule], "acl", acl->name, "rule",
                    number == ACL_DEFAULT_RULE ? "default" : integer_format(number, text));
        }
    }
    metrics_flush(writer, acl_families);
}

static void write_histograms(struct metrics_writer *writer, const struct snapshot *snapshot)
{
    const struct global_params *global = &snapshot->params->global;

    for (uint32_t index = 0; index < snapshot->histogram_count; index++) {
        const struct histograms_snapshot *queue = &snapshot->histograms[index];

        ADD_ROW(writer, &queue->histograms, "port", snapshot->params->ports[queue->port].name,
                is_infiniband(global) ? "vl" : "queue", class_label(queue->queue));
    }
    metrics_write_histogram(writer, &latencies[global->mode], FIRST_LATENCY_LOG2,
                            LAST_LATENCY_LOG2);
    metrics_write_histogram(writer, &occupancies[global->mode], FIRST_OCCUPANCY_LOG2,
                            LAST_OCCUPANCY_LOG2);
    metrics_clear_rows(writer);
}

static void write_workers(struct metrics_writer *writer, const struct timing_report *timing)
{
    char text[UNIT_TEXT_BYTES];

    for (unsigned index = 0; index < timing->worker_count; index++)
        ADD_ROW(writer, &timing->workers[index], "worker", integer_format(index, text));
    metrics_flush(writer, worker_families);
}

bool metrics_write(const struct metrics_source *source, FILE *out)
{
    const struct snapshot *snapshot = source->snapshot;
    struct metrics_writer writer = {.out = out, .cell_bytes = snapshot->params->global.cell_bytes};

    write_switch(&writer, source);
    write_ports(&writer, snapshot);
    if (snapshot->links)
        metrics_write_infiniband(&writer, snapshot);
    else
        metrics_write_ethernet(&writer, snapshot);
    write_events(&writer, snapshot);
    write_acls(&writer, snapshot);
    write_histograms(&writer, snapshot);
    write_workers(&writer, source->timing);
    return !writer.has_failed;
}

void metrics_write_health(bool has_dataplane, FILE *out)
{
    fprintf(out,
            "# HELP sluice_dataplane_up Whether the dataplane answered. If not, there is no other "
            "metric.\n# TYPE sluice_dataplane_up gauge\nsluice_dataplane_up %d\n",
            has_dataplane);
}

#include "control/view/format.h"

#define IF_SLOWED "SPEED is the real rate, and DESIGN is what it stands for."

json_t *packets_json(const struct packet_totals *totals)
{
    return BUILD_OBJECT(COUNTER(totals, received), COUNTER(totals, generated),
                        COUNTER(totals, sent), COUNTER(totals, dropped), COUNTER(totals, consumed),
                        COUNTER(totals, queued));
}

static json_t *counters_json(const struct port_params *params, const struct port_snapshot *port)
{
    const struct port_counters *counters = &port->counters;
    const char *link = port->link_up ? "up" : "down";

    return BUILD_OBJECT(
        TEXT("link", params->enabled ? link : "disabled"), NUMBER("speed_bps", params->speed_bps),
        VALUE("design_speed_bps", params->design_speed_bps
                                      ? json_integer((json_int_t)params->design_speed_bps)
                                      : json_null()),
        NUMBER("mtu_bytes", params->mtu_bytes), COUNTER(counters, rx_packets),
        COUNTER(counters, rx_bytes), COUNTER(counters, rx_dropped), COUNTER(counters, tx_packets),
        COUNTER(counters, tx_bytes), COUNTER(counters, tx_dropped), COUNTER(counters, ecn_marked),
        COUNTER(counters, bit_errors), COUNTER(counters, crc_errors),
        COUNTER(counters, state_changes));
}

static json_t *signals_json(const struct signal_counters *counters)
{
    return BUILD_OBJECT(COUNTER(counters, ecn_spared), COUNTER(counters, reports_sent),
                        COUNTER(counters, reports_suppressed), COUNTER(counters, hop_records),
                        COUNTER(counters, notifications_sent),
                        COUNTER(counters, notifications_received));
}

/* The counts of pauses are in every report, whatever the mode. */
static json_t *infiniband_json(const struct snapshot *snapshot, uint16_t index, unsigned parts)
{
    const struct port_counters *counters = &snapshot->ports[index].counters;
    json_t *port = json_object();

    if (parts & PORT_PFC)
        port = build_merge(
            port, BUILD_OBJECT(COUNTER(counters, pfc_sent), COUNTER(counters, pfc_received)));
    if (parts & PORT_COUNTERS)
        port = build_merge(port, port_link_json(snapshot, index));
    if (parts & (PORT_BUFFER | PORT_QUEUES))
        port = build_set(port, "vls", port_lanes_json(snapshot, index));
    return port;
}

static json_t *port_json(const struct snapshot *snapshot, uint16_t index, unsigned parts)
{
    json_t *port = json_object();

    if (parts & PORT_COUNTERS)
        port = build_merge(port,
                           counters_json(&snapshot->params->ports[index], &snapshot->ports[index]));
    if (snapshot->links)
        return build_merge(port, infiniband_json(snapshot, index, parts));
    if (parts & PORT_PFC)
        port = build_merge(port, port_pfc_json(snapshot, index));
    if (parts & PORT_COUNTERS)
        port = build_merge(port, signals_json(&snapshot->ports[index].signals));
    if (parts & PORT_BUFFER)
        port = build_merge(port, port_buffer_json(snapshot, index));
    if (parts & PORT_QUEUES)
        port = build_set(port, "queues", port_queues_json(snapshot, index));
    return port;
}

json_t *ports_json(const struct snapshot *snapshot, unsigned parts)
{
    json_t *ports = json_object();

    for (uint32_t index = 0; ports && index < snapshot->params->port_count; index++)
        ports = build_set(ports, snapshot->params->ports[index].name,
                          port_json(snapshot, (uint16_t)index, parts));
    return ports;
}

static json_t *fields(const struct view_source *source)
{
    return BUILD_OBJECT(
        SLOWDOWN(source->snapshot->params),
        VALUE("packets", packets_json(&source->snapshot->totals)),
        VALUE("ports", with_devices(ports_json(source->snapshot, PORT_EVERYTHING), source, true)));
}

static const struct table_spec ports_table = {
    .rows = {"ports", "*"},
    .if_none = "The switch has no ports.",
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"LINK", "link", &as_text, 0},
            {"SPEED", "speed_bps", &as_speed, 0},
            {"DESIGN", "design_speed_bps", &as_speed, COLUMN_OPTIONAL},
            {"RX PKTS", "rx_packets", &as_count, 0},
            {"RX BYTES", "rx_bytes", &as_bytes, 0},
            {"RX DROP", "rx_dropped", &as_count, 0},
            {"TX PKTS", "tx_packets", &as_count, 0},
            {"TX BYTES", "tx_bytes", &as_bytes, 0},
            {"TX DROP", "tx_dropped", &as_count, 0},
            {"ECN", "ecn_marked", &as_count, COLUMN_OPTIONAL},
            {"PFC RX", "pfc_received", &as_count, COLUMN_OPTIONAL},
            {"PFC TX", "pfc_sent", &as_count, COLUMN_OPTIONAL},
            {"PAUSE RX", "pause_received", &as_count, COLUMN_OPTIONAL},
            {"PAUSE TX", "pause_sent", &as_count, COLUMN_OPTIONAL},
        },
};

static const struct table_spec faults_table = {
    .title = "Link faults",
    .rows = {"ports", "*"},
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"UP/DOWN CHANGES", "state_changes", &as_count, COLUMN_ACTIVITY},
            {"BIT ERRORS", "bit_errors", &as_count, COLUMN_ACTIVITY},
            {"CRC ERRORS", "crc_errors", &as_count, COLUMN_ACTIVITY},
        },
};

static const struct table_spec signals_table = {
    .title = "Congestion signals",
    .rows = {"ports", "*"},
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"ECN SPARED", "ecn_spared", &as_count, COLUMN_ACTIVITY},
            {"REPORTS", "reports_sent", &as_count, COLUMN_ACTIVITY},
            {"SUPPRESSED", "reports_suppressed", &as_count, COLUMN_ACTIVITY},
            {"HOP RECORDS", "hop_records", &as_count, COLUMN_ACTIVITY},
            {"NOTIFY RX", "notifications_received", &as_count, COLUMN_ACTIVITY},
            {"NOTIFY TX", "notifications_sent", &as_count, COLUMN_ACTIVITY},
        },
};

const struct view_format ports_format = {
    fields,
    .tables = {&ports_table, &faults_table, &signals_table, &nics_table, &nic_counters_table},
    .if_slowed = IF_SLOWED};

static const struct table_spec infiniband_ports_table = {
    .rows = {"ports", "*"},
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"LINK", "link", &as_text, 0},
            {"STATE", "state", &as_text, 0},
            {"SPEED", "speed_bps", &as_speed, 0},
            {"DESIGN", "design_speed_bps", &as_speed, COLUMN_OPTIONAL},
            {"RX PKTS", "rx_packets", &as_count, 0},
            {"RX BYTES", "rx_bytes", &as_bytes, 0},
            {"RX DROP", "rx_dropped", &as_count, 0},
            {"TX PKTS", "tx_packets", &as_count, 0},
            {"TX BYTES", "tx_bytes", &as_bytes, 0},
            {"TX DROP", "tx_dropped", &as_count, 0},
            {"XMIT WAIT", "xmit_wait_ns", &as_time_ns, 0},
            {"FECN", "ecn_marked", &as_count, COLUMN_OPTIONAL},
        },
};

const struct view_format infiniband_ports_format = {
    fields, .tables = {&infiniband_ports_table, &faults_table, &nics_table, &nic_counters_table},
    .if_slowed = IF_SLOWED};

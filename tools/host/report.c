#include "tools/host/report.h"

#include <inttypes.h>

#include "control/view/build.h"
#include "control/view/print.h"
#include "control/view/units.h"

#define REPORT_VERSION 1

static void write_mbps(const json_t *bps, char text[CELL_BYTES])
{
    snprintf(text, CELL_BYTES, "%.1f", json_number_value(bps) / 1e6);
}

static const struct cell_type as_mbps = {write_mbps, .align_right = true};

static const struct table_spec flow_table = {
    .rows = {"flows", "*"},
    .columns =
        {
            {"Peer", "peer", &as_text, 0},
            {"Verb", "operation", &as_text, 0},
            {"Data", "direction", &as_text, 0},
            {"State", "state", &as_text, 0},
            {"Bytes", "bytes", &as_bytes, 0},
            {"Time", "time_ns", &as_time_ns, 0},
            {"Mb/s", "rate_bps", &as_mbps, 0},
            {"CNPs", "cnps", &as_count, COLUMN_OPTIONAL},
            {"Resent", "resent_packets", &as_count, COLUMN_OPTIONAL},
            {"NAKs", "naks", &as_count, COLUMN_OPTIONAL},
            {"Timeouts", "timeouts", &as_count, COLUMN_OPTIONAL},
        },
};

static const char *state_name(const struct flow *flow)
{
    if (!flow->has_run)
        return flow->refusal.verdict ? "refused" : "unanswered";
    if (flow->has_failed)
        return "failed";
    return flow->is_complete ? "done" : "stopped";
}

static json_t *build_flow(const struct flow *flow, bool is_own)
{
    static const char *const operations[] = {
        [OPERATION_WRITE] = "write", [OPERATION_SEND] = "send", [OPERATION_READ] = "read"};
    const struct queue_pair_params *params = &flow->params;
    const struct queue_pair_counters *counters = &flow->counters;
    uint64_t time_ns = (flow->end_ps - flow->start_ps) / PS_PER_NS;
    double rate_bps = time_ns ? 8.0 * (double)flow->bytes * NS_PER_S / (double)time_ns : 0;

    return BUILD_OBJECT(
        TEXT("peer", ADDRESS(params->peer_address)), NUMBER("queue_pair", params->number),
        FLAG("own", is_own), TEXT("operation", operations[params->operation]),
        TEXT("direction", params->is_source ? "out" : "in"), TEXT("state", state_name(flow)),
        COUNTER(flow, messages), COUNTER(flow, bytes), NUMBER("time_ns", time_ns),
        NUMBER("rate_bps", RTE_MIN(rate_bps, 1e18)),
        NUMBER("rtt_ns", flow->has_run ? params->base_rtt_ps / PS_PER_NS : 0),
        COUNTER(counters, sent_packets), COUNTER(counters, resent_packets),
        COUNTER(counters, placed_packets), COUNTER(counters, reordered_packets),
        COUNTER(counters, duplicate_packets), COUNTER(counters, discarded_packets),
        COUNTER(counters, naks), COUNTER(counters, timeouts), COUNTER(counters, cnps));
}

static json_t *build_port(const struct host *host, const struct nic_port_counters *port)
{
    return BUILD_OBJECT(COUNTER(port, tx_packets), COUNTER(port, tx_bytes),
                        COUNTER(port, rx_packets), COUNTER(port, rx_bytes),
                        COUNTER(port, rx_ignored), NUMBER("rx_bad_icrc", host->bad_icrc_packets),
                        COUNTER(port, pfc_received), COUNTER(port, paused_ns),
                        COUNTER(port, marks_received), COUNTER(port, cnps_sent),
                        COUNTER(port, probes_sent), COUNTER(port, reports_received));
}

static json_t *build_report(const struct host *host, const struct nic_port_counters *port,
                            enum ending ending)
{
    json_t *flows = json_array();

    for (unsigned index = 0; index < host->own_count; index++)
        flows = build_append(flows, build_flow(&host->own[index], true));
    for (unsigned index = 0; index < host->served_count; index++)
        flows = build_append(flows, build_flow(&host->served[index], false));
    return BUILD_OBJECT(NUMBER("version", REPORT_VERSION), TEXT("ended", ending_name(ending)),
                        NUMBER("duration_ns", host->real_ps / PS_PER_NS),
                        NUMBER("stalled_ns", host->stalled_ps / PS_PER_NS),
                        COUNTER(host->options, slowdown), VALUE("port", build_port(host, port)),
                        VALUE("errors", ending_build_errors(host->errors)), VALUE("flows", flows));
}

static void print_port(const struct host *host, const struct nic_port_counters *port, FILE *out)
{
    char text[UNIT_TEXT_BYTES], whole[UNIT_TEXT_BYTES];

    fprintf(
        out, "Sent      %" PRIu64 " frames (%s), with %" PRIu64 " CNPs and %" PRIu64 " probes\n",
        port->tx_packets, units_bytes(port->tx_bytes, text), port->cnps_sent, port->probes_sent);
    fprintf(out,
            "Received  %" PRIu64 " frames (%s), with %" PRIu64 " marks and %" PRIu64 " reports\n",
            port->rx_packets, units_bytes(port->rx_bytes, text), port->marks_received,
            port->reports_received);
    if (host->bad_icrc_packets)
        fprintf(out, "Bad ICRC  %" PRIu64 " frames\n", host->bad_icrc_packets);
    fprintf(out, "Paused    %s, by %" PRIu64 " frames\n", units_time(port->paused_ns, text),
            port->pfc_received);
    fprintf(out, "Stalled   %s of %s\n", units_time(host->stalled_ps / PS_PER_NS, text),
            units_time(host->real_ps / PS_PER_NS, whole));
}

bool host_report_print(const struct host *host, enum ending ending, FILE *out, struct error *error)
{
    struct nic_port_counters port = nic_port_counters(host->nic, 0);
    json_t *report = build_report(host, &port, ending);
    bool wants_json = host->options->wants_json;

    if (!report)
        return FAIL_NO_MEMORY(error);
    if (!wants_json)
        print_port(host, &port, out);

    bool printed = wants_json ? view_print_json(report, out, error)
                              : ending_print_tables(&flow_table, report, out, error);

    json_decref(report);
    return printed;
}

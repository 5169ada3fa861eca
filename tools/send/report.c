#include "tools/send/report.h"

#include <inttypes.h>

#include "control/view/build.h"
#include "control/view/print.h"
#include "control/view/table.h"
#include "control/view/units.h"

#define REPORT_VERSION 1
#define BPS_PER_MBPS 1e6

static const struct table_spec lane_table = {
    .rows = {"vls", "*"},
    .columns =
        {
            {"VL", "vl", &as_count, 0},
            {"Sent", "tx_packets", &as_count, COLUMN_ACTIVITY},
            {"Received", "rx_packets", &as_count, COLUMN_ACTIVITY},
            {"Starved", "starved_ns", &as_time_ns, COLUMN_ACTIVITY},
            {"Credit blocks", "credit_blocks", &as_count, 0},
            {"Healed blocks", "healed_blocks", &as_count, COLUMN_ACTIVITY | COLUMN_OPTIONAL},
        },
};

static uint64_t span_ns(const struct flow *flow)
{
    return (flow->last_ps - flow->first_ps) / PS_PER_NS;
}

static json_t *build_flow(const struct flow *flow)
{
    return BUILD_OBJECT(COUNTER(flow, packets), COUNTER(flow, bytes), COUNTER(flow, updates),
                        NUMBER("span_ns", span_ns(flow)));
}

static json_t *build_lane(const struct adapter_lane *lane, unsigned index)
{
    json_t *row = BUILD_OBJECT(NUMBER("vl", index), NUMBER("tx_packets", lane->sent.packets),
                               NUMBER("tx_bytes", lane->sent.bytes),
                               NUMBER("rx_packets", lane->received.packets),
                               NUMBER("rx_bytes", lane->received.bytes));

    if (index == MANAGEMENT_LANE) /* which has no credit to wait for */
        return build_set(row, "starved_ns", json_integer(0));
    return build_merge(row,
                       BUILD_OBJECT(FLAG("initialised", lane->is_ready),
                                    NUMBER("credit_blocks", credit_available_blocks(&lane->credit)),
                                    NUMBER("starved_ns", lane->starved_ps / PS_PER_NS),
                                    NUMBER("used_blocks", lane->credit.used_blocks),
                                    COUNTER(lane, healed_blocks)));
}

static json_t *build_report(const struct adapter *adapter, enum ending ending)
{
    json_t *lanes = json_array();

    for (unsigned index = 0; index < LANE_COUNT; index++)
        lanes = build_append(lanes, build_lane(&adapter->lanes[index], index));
    return BUILD_OBJECT(NUMBER("version", REPORT_VERSION), TEXT("ended", ending_name(ending)),
                        VALUE("lid", adapter->lid ? json_integer(adapter->lid) : json_null()),
                        NUMBER("duration_ns", adapter->now_ps / PS_PER_NS),
                        VALUE("sent", build_flow(&adapter->sent)),
                        VALUE("received", build_flow(&adapter->received)),
                        NUMBER("starved_ns", adapter->starved_ps / PS_PER_NS),
                        VALUE("errors", ending_build_errors(adapter->errors)), VALUE("vls", lanes));
}

/* The span ends as the last packet starts, so the rate leaves out an average one. */
static void print_flow(const char *label, const struct flow *flow, FILE *out)
{
    char size[UNIT_TEXT_BYTES], time[UNIT_TEXT_BYTES];
    double packets = (double)flow->packets;

    fprintf(out, "%-9s %" PRIu64 " packet%s", label, flow->packets, flow->packets == 1 ? "" : "s");
    if (flow->packets)
        fprintf(out, " (%s)", units_bytes(flow->bytes, size));
    if (flow->packets > BURST_PACKETS && span_ns(flow))
        fprintf(out, " in %s, at %.1f Mb/s", units_time(span_ns(flow), time),
                8.0 * (double)flow->bytes * (packets - 1) / packets / BPS_PER_MBPS * NS_PER_S /
                    (double)span_ns(flow));
    fputc('\n', out);
}

static bool print_text(const struct adapter *adapter, const json_t *report, FILE *out,
                       struct error *error)
{
    char time[UNIT_TEXT_BYTES];

    if (adapter->lid)
        fprintf(out, "%-9s %u\n", "LID", adapter->lid);
    print_flow("Sent", &adapter->sent, out);
    print_flow("Received", &adapter->received, out);
    if (adapter->options->in_path)
        fprintf(out, "%-9s %s\n", "Starved", units_time(adapter->starved_ps / PS_PER_NS, time));
    return ending_print_tables(&lane_table, report, out, error);
}

bool send_report_print(const struct adapter *adapter, enum ending ending, FILE *out,
                       struct error *error)
{
    json_t *report = build_report(adapter, ending);

    if (!report)
        return FAIL_NO_MEMORY(error);

    bool printed = adapter->options->wants_json ? view_print_json(report, out, error)
                                                : print_text(adapter, report, out, error);

    json_decref(report);
    return printed;
}

/* The virtual lanes of an InfiniBand switch: what each may send, and what it holds. */
#include "control/view/format.h"
#include "control/view/units.h"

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
        COUNTER(lane, abr), COUNTER(lane, fccl_sent), COUNTER(&lane->watch, congestion_events),
        COUNTER(&lane->watch, late_packets));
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

static json_t *fields(const struct view_source *source)
{
    return BUILD_OBJECT(SLOWDOWN(source->snapshot->params),
                        VALUE("ports", ports_json(source->snapshot, PORT_BUFFER | PORT_QUEUES)));
}

static void write_blocks(const json_t *blocks, char text[CELL_BYTES])
{
    units_bytes((uint64_t)json_integer_value(blocks) * BLOCK_BYTES, text);
}

static void write_state(const json_t *lane, char text[CELL_BYTES])
{
    const char *state = "ready";

    if (!json_object_get(lane, "initialised"))
        return;
    if (json_is_true(json_object_get(lane, "stalled")))
        state = "stalled";
    else if (json_is_false(json_object_get(lane, "initialised")))
        state = "init";
    else if (json_is_true(json_object_get(lane, "starved")))
        state = "starved";
    snprintf(text, CELL_BYTES, "%s", state);
}

static const struct cell_type as_blocks_in_bytes = {write_blocks, .align_right = true};
static const struct cell_type as_state = {.write = write_state};

static const struct table_spec credits_table = {
    .title =
        "In blocks of 64 bytes. CREDIT is what the port may send, and GRANTED what it may be sent.",
    .rows = {"ports", "*", "vls", "*"},
    .if_none = "No lane has carried a packet; --all shows each one's credit.",
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"VL", "vl", &as_count, 0},
            {"STATE", FIELD_ROW, &as_state, 0},
            {"CREDIT", "credit_blocks", &as_count, 0},
            {"QUEUED", "queued_blocks", &as_count, COLUMN_ACTIVITY},
            {"STARVED", "starved_ns", &as_time_ns, COLUMN_ACTIVITY},
            {"TX PKTS", "tx_packets", &as_count, COLUMN_ACTIVITY},
            {"BUFFER", "buffer_blocks", &as_count, 0},
            {"USED", "used_blocks", &as_count, 0},
            {"PEAK", "peak_used_blocks", &as_count, 0},
            {"GRANTED", "granted_blocks", &as_count, 0},
            {"RX PKTS", "rx_packets", &as_count, COLUMN_ACTIVITY},
            {"OVERRUNS", "overruns", &as_count, COLUMN_ACTIVITY | COLUMN_OPTIONAL},
            {"HEALED", "healed_blocks", &as_count, COLUMN_ACTIVITY | COLUMN_OPTIONAL},
            {"STALLS", "stalls", &as_count, COLUMN_ACTIVITY | COLUMN_OPTIONAL},
        },
};

static const struct table_spec queues_table = {
    .rows = {"ports", "*", "vls", "*"},
    .if_none = "Every queue is idle.",
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"VL", "vl", &as_count, 0},
            {"TX PKTS", "tx_packets", &as_count, COLUMN_ACTIVITY},
            {"TX BYTES", "tx_bytes", &as_bytes, 0},
            {"FECN", "fecn_marked", &as_count, 0},
            {"DEPTH", "queued_blocks", &as_blocks_in_bytes, 0},
            {"PEAK", "peak_queued_blocks", &as_blocks_in_bytes, COLUMN_ACTIVITY},
            {"STARVED", "starved_ns", &as_time_ns, 0},
            {"STALLS", "stalls", &as_count, COLUMN_OPTIONAL},
        },
};

static const struct table_spec thresholds_table = {
    .title = "Thresholds passed",
    .rows = {"ports", "*", "vls", "*"},
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"VL", "vl", &as_count, 0},
            {"TIMES CONGESTED", "congestion_events", &as_count, COLUMN_ACTIVITY},
            {"LATE PKTS", "late_packets", &as_count, COLUMN_ACTIVITY},
        },
};

static const struct table_spec buffers_table = {
    .title = "Receive buffers",
    .rows = {"ports", "*", "vls", "*"},
    .if_none = "Every receive buffer is idle.",
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"VL", "vl", &as_count, 0},
            {"SIZE", "buffer_blocks", &as_blocks_in_bytes, 0},
            {"USED", "used_blocks", &as_blocks_in_bytes, 0},
            {"PEAK", "peak_used_blocks", &as_blocks_in_bytes, 0},
            {"RX PKTS", "rx_packets", &as_count, COLUMN_ACTIVITY},
            {"OVERRUNS", "overruns", &as_count, COLUMN_ACTIVITY},
        },
};

#define IF_SLOWED "Times are real ones, and so that much longer than the design's."

const struct view_format credits_format = {fields, .tables = {&credits_table},
                                           .if_slowed = IF_SLOWED};
const struct view_format lane_queues_format = {fields, .tables = {&queues_table, &thresholds_table},
                                               .if_slowed = IF_SLOWED};
const struct view_format lane_buffers_format = {fields, .tables = {&buffers_table}};

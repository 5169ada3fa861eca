#include "control/view/format.h"

static json_t *queue_json(const struct snapshot *snapshot, uint16_t port, unsigned number)
{
    const struct global_params *global = &snapshot->params->global;
    const struct queue_snapshot *queue = &snapshot->ports[port].queues[number];
    const struct queue_counters *counters = &queue->counters;
    uint8_t pool = snapshot->params->ports[port].queues[number].pool;

    return build_merge(
        BUILD_OBJECT(NUMBER("queue", number), TEXT("pool", global->pools[pool].name),
                     FLAG("paused", queue->paused), COUNTER(counters, tx_packets),
                     COUNTER(counters, tx_bytes), COUNTER(counters, ecn_marked),
                     COUNTER(counters, tail_dropped), COUNTER(counters, wred_dropped),
                     COUNTER(counters, watchdog_dropped), FLAG("in_storm", queue->in_storm),
                     COUNTER(counters, storms), COUNTER(counters, storms_ended),
                     COUNTER(&queue->watch, congestion_events),
                     COUNTER(&queue->watch, late_packets)),
        quota_json(global, &queue->quota));
}

json_t *port_queues_json(const struct snapshot *snapshot, uint16_t port)
{
    json_t *queues = json_array();

    for (unsigned number = 0; number < QUEUE_COUNT; number++)
        queues = build_append(queues, queue_json(snapshot, port, number));
    return queues;
}

static json_t *fields(const struct view_source *source)
{
    return BUILD_OBJECT(VALUE("ports", ports_json(source->snapshot, PORT_QUEUES)));
}

static const struct table_spec queues_table = {
    .rows = {"ports", "*", "queues", "*"},
    .if_none = "Every queue is idle.",
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"QUEUE", "queue", &as_count, 0},
            {"TX PKTS", "tx_packets", &as_count, COLUMN_ACTIVITY},
            {"TX BYTES", "tx_bytes", &as_bytes, 0},
            {"ECN", "ecn_marked", &as_count, 0},
            {"TAIL DROP", "tail_dropped", &as_count, COLUMN_ACTIVITY},
            {"WRED DROP", "wred_dropped", &as_count, COLUMN_ACTIVITY | COLUMN_OPTIONAL},
            {"STORM DROP", "watchdog_dropped", &as_count, COLUMN_ACTIVITY | COLUMN_OPTIONAL},
            {"DEPTH", "used_bytes", &as_bytes, 0},
            {"PEAK", "peak_bytes", &as_bytes, COLUMN_ACTIVITY},
            {"PAUSED", "paused", &as_yes_no, COLUMN_ACTIVITY | COLUMN_OPTIONAL},
        },
};

static const struct table_spec thresholds_table = {
    .title = "Thresholds passed",
    .rows = {"ports", "*", "queues", "*"},
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"QUEUE", "queue", &as_count, 0},
            {"TIMES CONGESTED", "congestion_events", &as_count, COLUMN_ACTIVITY},
            {"LATE PKTS", "late_packets", &as_count, COLUMN_ACTIVITY},
        },
};

const struct view_format queues_format = {fields, .tables = {&queues_table, &thresholds_table}};

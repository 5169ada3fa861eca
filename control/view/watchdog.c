/* The PFC watchdog: where it is on, and the storms that it has found. */
#include "control/view/format.h"

static json_t *queues_json(const struct snapshot *snapshot, uint16_t index)
{
    const struct global_params *global = &snapshot->params->global;
    const struct port_params *port = &snapshot->params->ports[index];
    unsigned watched = 0;
    json_t *queues = json_array();

    if (port->watchdog.detect_ps)
        FOR_EACH_BIT (priority, port_lossless_priorities(global, port))
            watched |= 1U << global->priorities[priority].queue;
    for (unsigned number = 0; number < QUEUE_COUNT; number++) {
        const struct queue_snapshot *queue = &snapshot->ports[index].queues[number];
        const struct queue_counters *counters = &queue->counters;

        queues = build_append(
            queues, BUILD_OBJECT(NUMBER("queue", number), FLAG("watched", watched >> number & 1),
                                 FLAG("paused", queue->paused), FLAG("in_storm", queue->in_storm),
                                 COUNTER(counters, storms), COUNTER(counters, storms_ended),
                                 COUNTER(counters, watchdog_dropped)));
    }
    return queues;
}

static json_t *port_json(const struct snapshot *snapshot, uint16_t index)
{
    static const char *const actions[] = {
        [WATCHDOG_DROP] = "drop", [WATCHDOG_FORWARD] = "forward", [WATCHDOG_ALERT] = "alert"};
    const struct watchdog_params *params = &snapshot->params->ports[index].watchdog;
    bool is_on = params->detect_ps;

    return BUILD_OBJECT(
        FLAG("enabled", is_on), TEXT("action", is_on ? actions[params->action] : NULL),
        VALUE("detect_ns", is_on ? nanoseconds_json(params->detect_ps) : json_null()),
        VALUE("restore_ns", is_on ? nanoseconds_json(params->restore_ps) : json_null()),
        VALUE("queues", queues_json(snapshot, index)));
}

static json_t *fields(const struct view_source *source)
{
    const struct switch_params *params = source->snapshot->params;
    json_t *ports = json_object();

    for (uint32_t index = 0; ports && index < params->port_count; index++)
        ports = build_set(ports, params->ports[index].name,
                          port_json(source->snapshot, (uint16_t)index));
    return BUILD_OBJECT(SLOWDOWN(params), VALUE("ports", ports));
}

static void write_state(const json_t *queue, char text[CELL_BYTES])
{
    if (json_is_true(json_object_get(queue, "in_storm")))
        snprintf(text, CELL_BYTES, "storm");
    else if (json_is_true(json_object_get(queue, "watched")))
        snprintf(text, CELL_BYTES,
                 json_is_true(json_object_get(queue, "paused")) ? "paused" : "ok");
}

static const struct cell_type as_state = {.write = write_state};

static const struct table_spec watchdog_table = {
    .rows = {"ports", "*", "queues", "*"},
    .if_none = "No queue is watched. That takes a lossless priority, and: swctl set watchdog",
    .columns =
        {
            {"PORT", FIELD_KEY, &as_text, 0},
            {"QUEUE", "queue", &as_count, 0},
            {"WATCHED", "watched", &as_yes_no, COLUMN_ACTIVITY},
            {"STATE", FIELD_ROW, &as_state, 0},
            {"ACTION", "action", &as_text, 0},
            {"DETECT", "detect_ns", &as_time_ns, 0},
            {"RESTORE", "restore_ns", &as_time_ns, 0},
            {"STORMS", "storms", &as_count, COLUMN_ACTIVITY},
            {"ENDED", "storms_ended", &as_count, 0},
            {"DROPPED", "watchdog_dropped", &as_count, 0},
        },
};

const struct view_format watchdog_format = {
    fields, .tables = {&watchdog_table},
    .if_slowed = "These times are real, and the design's are that much shorter."};

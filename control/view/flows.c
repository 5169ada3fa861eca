/* The flow records, the busiest first. */
#include <netinet/in.h>
#include <stdlib.h>

#include "control/view/format.h"

#define TOP_FLOWS 20
#define PATH_WIDTH 44

/* Ties go by key, so that the order owes nothing to the table that held them. */
static int compare_flows(const void *first, const void *second)
{
    const struct flow_record *a = first;
    const struct flow_record *b = second;

    if (a->sent_bytes != b->sent_bytes)
        return a->sent_bytes > b->sent_bytes ? -1 : 1;
    if (a->dropped_packets != b->dropped_packets)
        return a->dropped_packets > b->dropped_packets ? -1 : 1;
    return memcmp(&a->key, &b->key, sizeof(a->key));
}

static struct flow_record *sort_flows(const struct snapshot *snapshot)
{
    struct flow_record *flows = calloc(snapshot->flow_count + 1, sizeof(*flows));

    if (flows && snapshot->flow_count)
        qsort(memcpy(flows, snapshot->flows, snapshot->flow_count * sizeof(*flows)),
              snapshot->flow_count, sizeof(*flows), compare_flows);
    return flows;
}

static json_t *number_if(bool has, uint64_t number)
{
    return has ? json_integer((json_int_t)number) : json_null();
}

static json_t *address_json(const struct flow_key *key, const uint8_t bytes[16], uint16_t lid)
{
    struct ip_address address = {.family = key->kind == FLOW_IPV4 ? IP_V4 : IP_V6};
    char text[IP_TEXT_BYTES];
    struct mac mac;

    if (key->kind == FLOW_INFINIBAND)
        return json_integer(lid);
    memcpy(&mac, bytes, sizeof(mac));
    memcpy(address.bytes, bytes, sizeof(address.bytes));
    return build_text(key->kind == FLOW_ETHERNET ? mac_format(&mac, text)
                                                 : ip_format(&address, text));
}

static json_t *key_json(const struct flow_key *key)
{
    static const char *const kinds[] = {[FLOW_ETHERNET] = "ethernet",
                                        [FLOW_IPV4] = "ipv4",
                                        [FLOW_IPV6] = "ipv6",
                                        [FLOW_INFINIBAND] = "infiniband"};
    bool is_infiniband = key->kind == FLOW_INFINIBAND;
    bool has_ports = !is_infiniband && (key->source_port || key->destination_port);

    return BUILD_OBJECT(
        TEXT("kind", kinds[key->kind]), VALUE("protocol", number_if(!is_infiniband, key->protocol)),
        VALUE("source", address_json(key, key->source, key->source_port)),
        VALUE("destination", address_json(key, key->destination, key->destination_port)),
        VALUE("source_port", number_if(has_ports, key->source_port)),
        VALUE("destination_port", number_if(has_ports, key->destination_port)),
        VALUE("queue_pair", number_if(key->has_queue_pair, key->queue_pair)));
}

/* In the order of the ports, and without those that have been removed. */
static json_t *path_json(const struct switch_params *params, const struct flow_record *flow)
{
    json_t *path = json_object();

    for (uint32_t least = 0;;) {
        unsigned next = FLOW_PATH_PORTS;

        for (unsigned index = 0; index < flow->path_count; index++)
            if (flow->path_ports[index] >= least && flow->path_ports[index] < params->port_count &&
                (next == FLOW_PATH_PORTS || flow->path_ports[index] < flow->path_ports[next]))
                next = index;
        if (next == FLOW_PATH_PORTS)
            return path;
        path = build_set(path, port_name(params, flow->path_ports[next]),
                         json_integer((json_int_t)flow->path_packets[next]));
        least = flow->path_ports[next] + 1U;
    }
}

static json_t *flow_json(const struct switch_params *params, const struct flow_record *flow,
                         size_t index)
{
    uint64_t sent = flow->sent_packets;
    unsigned __int128 latency_sum_ps = (unsigned __int128)flow->latency_sum_ns * PS_PER_NS;

    return build_merge(
        build_merge(BUILD_OBJECT(NUMBER("rank", index + 1)), key_json(&flow->key)),
        BUILD_OBJECT(
            TEXT("in_port", port_name(params, flow->in_port)), COUNTER(flow, priority),
            VALUE("path", path_json(params, flow)), COUNTER(flow, first_ns), COUNTER(flow, last_ns),
            COUNTER(flow, sent_packets), COUNTER(flow, sent_bytes), COUNTER(flow, dropped_packets),
            TEXT("last_drop",
                 flow->dropped_packets ? drop_reason_info(flow->last_reason)->name : NULL),
            COUNTER(flow, marked_packets), COUNTER(flow, reordered_packets),
            COUNTER(flow, late_psn_packets),
            VALUE("mean_latency_ns",
                  sent ? nanoseconds_json((uint64_t)(latency_sum_ps / sent)) : json_null()),
            VALUE("max_latency_ns", sent ? nanoseconds_json(flow->latency_max_ps) : json_null())));
}

json_t *flows_json(const struct snapshot *snapshot)
{
    struct flow_record *flows = sort_flows(snapshot);
    json_t *rows = flows ? json_array() : NULL;

    for (uint32_t index = 0; rows && index < snapshot->flow_count; index++)
        rows = build_append(rows, flow_json(snapshot->params, &flows[index], index));
    free(flows);
    return BUILD_OBJECT(COUNTER(snapshot, unrecorded_flow_packets), VALUE("flows", rows));
}

static json_t *fields(const struct view_source *source)
{
    const struct snapshot *snapshot = source->snapshot;
    json_t *json =
        BUILD_OBJECT(SLOWDOWN(snapshot->params), COUNTER(snapshot, unrecorded_flow_packets));

    if (snapshot->params->global.telemetry.flow_entries)
        return json;
    return build_set(json, "note",
                     build_text("Flow records are off, as they cost packet rate. To turn them on: "
                                "swctl set telemetry flows=4096"));
}

static bool list_flows(struct view_cursor *cursor)
{
    cursor->items = sort_flows(cursor->source.snapshot);
    cursor->item_count = cursor->source.snapshot->flow_count;
    return cursor->items;
}

static json_t *take_flow(struct view_cursor *cursor)
{
    size_t index = cursor->next++;

    cursor->extra_weight += 3;
    return flow_json(cursor->source.snapshot->params,
                     (const struct flow_record *)cursor->items + index, index);
}

static void write_end(const json_t *address, const json_t *port, char text[CELL_BYTES])
{
    const char *name = json_string_value(address);
    bool needs_brackets = name && strchr(name, ':');

    if (!name)
        snprintf(text, CELL_BYTES, "LID %d", (int)json_integer_value(address));
    else if (!json_is_integer(port))
        snprintf(text, CELL_BYTES, "%s", name);
    else
        snprintf(text, CELL_BYTES, "%s%s%s:%d", needs_brackets ? "[" : "", name,
                 needs_brackets ? "]" : "", (int)json_integer_value(port));
}

static void write_source(const json_t *flow, char text[CELL_BYTES])
{
    write_end(json_object_get(flow, "source"), json_object_get(flow, "source_port"), text);
}

static void write_destination(const json_t *flow, char text[CELL_BYTES])
{
    write_end(json_object_get(flow, "destination"), json_object_get(flow, "destination_port"),
              text);
}

static void write_protocol(const json_t *flow, char text[CELL_BYTES])
{
    const char *kind = json_string_value(json_object_get(flow, "kind"));
    const json_t *queue_pair = json_object_get(flow, "queue_pair");
    const json_t *protocol = json_object_get(flow, "protocol");
    unsigned number = (unsigned)json_integer_value(protocol);

    if (json_is_integer(queue_pair))
        snprintf(text, CELL_BYTES, "QP %#x", (unsigned)json_integer_value(queue_pair));
    else if (kind && strcmp(kind, "ethernet") == 0)
        snprintf(text, CELL_BYTES, "0x%04x", number);
    else if (number == IPPROTO_TCP || number == IPPROTO_UDP)
        snprintf(text, CELL_BYTES, number == IPPROTO_TCP ? "tcp" : "udp");
    else if (number == IPPROTO_ICMP || number == IPPROTO_ICMPV6)
        snprintf(text, CELL_BYTES, number == IPPROTO_ICMP ? "icmp" : "icmpv6");
    else if (json_is_integer(protocol))
        snprintf(text, CELL_BYTES, "%u", number);
}

/* Each port's share is given only where there are several. */
static void write_path(const json_t *flow, char text[CELL_BYTES])
{
    json_t *path = json_object_get(flow, "path");
    double sent = json_number_value(json_object_get(flow, "sent_packets"));
    size_t length = 0;
    const char *port;
    json_t *packets;

    json_object_foreach (path, port, packets) {
        char item[2 * NAME_BYTES];

        if (json_object_size(path) == 1)
            snprintf(item, sizeof(item), "%.*s", NAME_BYTES, port);
        else
            snprintf(item, sizeof(item), "%.*s %.0f%%", NAME_BYTES, port,
                     100 * json_number_value(packets) / sent);
        if (length && length + strlen(item) > PATH_WIDTH) {
            snprintf(text + length, CELL_BYTES - length, ", ...");
            return;
        }
        length +=
            (size_t)snprintf(text + length, CELL_BYTES - length, "%s%s", length ? ", " : "", item);
    }
}

static const struct cell_type as_source = {.write = write_source};
static const struct cell_type as_destination = {.write = write_destination};
static const struct cell_type as_protocol = {.write = write_protocol};
static const struct cell_type as_path = {.write = write_path};

/* A flow has too much to say for one line, so three tables share its number. */
static const struct table_spec keys_table = {
    .rows = {"flows", "*"},
    .if_none = "No flow has been seen.",
    .first_rows = TOP_FLOWS,
    .columns =
        {
            {"#", "rank", &as_count, 0},
            {"SOURCE", FIELD_ROW, &as_source, 0},
            {"DESTINATION", FIELD_ROW, &as_destination, 0},
            {"TYPE", FIELD_ROW, &as_protocol, 0},
            {"PACKETS", "sent_packets", &as_count, 0},
            {"BYTES", "sent_bytes", &as_bytes, 0},
        },
};

static const struct table_spec paths_table = {
    .rows = {"flows", "*"},
    .first_rows = TOP_FLOWS,
    .columns =
        {
            {"#", "rank", &as_count, 0},
            {"IN", "in_port", &as_text, 0},
            {"PRIO", "priority", &as_count, 0},
            {"LATENCY", "mean_latency_ns", &as_time_ns, 0},
            {"MAX", "max_latency_ns", &as_time_ns, 0},
            {"OUT", FIELD_ROW, &as_path, 0},
        },
};

static const struct table_spec trouble_table = {
    .rows = {"flows", "*"},
    .first_rows = TOP_FLOWS,
    .columns =
        {
            {"#", "rank", &as_count, 0},
            {"MARKED", "marked_packets", &as_count, COLUMN_ACTIVITY},
            {"REORDERED", "reordered_packets", &as_count, COLUMN_ACTIVITY},
            {"LATE PSN", "late_psn_packets", &as_count, COLUMN_ACTIVITY},
            {"DROPPED", "dropped_packets", &as_count, COLUMN_ACTIVITY},
            {"LAST DROP", "last_drop", &as_text, COLUMN_OPTIONAL},
        },
};

static const struct table_spec unrecorded_table = {
    .rows = {"unrecorded_flow_packets"},
    .columns = {{"PACKETS NOT RECORDED: FLOW TABLE FULL", FIELD_ROW, &as_count, COLUMN_ACTIVITY}},
};

const struct view_format flows_format = {
    fields,
    .rows = {"flows", list_flows, take_flow},
    .tables = {&keys_table, &paths_table, &trouble_table, &unrecorded_table},
    .if_slowed = "These times are real, and the design's are that much shorter.",
};

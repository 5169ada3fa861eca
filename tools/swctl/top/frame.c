#include "tools/swctl/top/frame.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "control/view/units.h"
#include "pipeline/base/time.h"
#include "pipeline/base/wire.h"
#include "pipeline/infiniband/format.h"

#define SHOWN_FLOWS 10
#define NS_PER_S 1e9

/* clang-format off */

#define PORT_COLUMNS(marks)                                                                       \
    {"PORT", 0, true}, {"LINK", 3, true}, {"SPEED", 7, false}, {"RX b/s", 1, false},              \
    {"RX%", 2, false}, {"RX p/s", 6, false}, {"TX b/s", 1, false}, {"TX%", 2, false},             \
    {"TX p/s", 6, false}, {"DROP/s", 1, false}, {marks, 4, false}
static const struct top_column ethernet_ports[] = {
    PORT_COLUMNS("ECN/s"), {"PAUSED", 5, false}, {0}};
static const struct top_column infiniband_ports[] = {
    PORT_COLUMNS("FECN/s"), {"WAIT", 5, false}, {0}};

#define QUEUE_COLUMNS(class)                                                                      \
    {"PORT", 0, true}, {class, 0, false}, {"TX b/s", 1, false}, {"TX p/s", 9, false},             \
    {"DEPTH", 1, false}, {"PEAK", 7, false}, {"P50", 5, false}, {"P99", 2, false},                \
    {"P99.9", 8, false}
static const struct top_column queues[] = {
    QUEUE_COLUMNS("QUEUE"), {"ECN/s", 4, false}, {"DROP/s", 3, false}, {"STATE", 4, true}, {0}};
static const struct top_column lanes[] = {
    QUEUE_COLUMNS("VL"), {"FECN/s", 6, false}, {"CREDIT", 4, false}, {"STARVED", 2, false},
    {"STATE", 4, true}, {0}};

static const struct top_column pauses[] = {
    {"PORT", 0, true}, {"PRIO", 0, false}, {"PAUSED", 1, false}, {"XOFF RX/s", 2, false},
    {"PAUSING", 1, false}, {"XOFF TX/s", 2, false}, {0}};
static const struct top_column drops[] = {
    {"DROP REASON", 0, true}, {"DROP/s", 0, false}, {"TOTAL", 1, false}, {0}};
static const struct top_column flows[] = {
    {"FLOW FROM", 0, true}, {"TO", 0, true}, {"QP", 6, false}, {"IN", 5, true}, {"OUT", 4, true},
    {"TX b/s", 1, false}, {"TX p/s", 7, false}, {"MARK/s", 3, false}, {"DROP/s", 2, false}, {0}};

/* clang-format on */

/* The same part of both reports. `before` is NULL for one that is new. */
struct pair {
    const json_t *before;
    const json_t *after;
    double seconds;
};

struct builder {
    struct top_frame *frame;
    struct pair reports;
    bool is_infiniband;
    bool has_failed;
    struct top_row spare; /* written to once memory has run out */
};

static struct pair member(struct pair pair, const char *key)
{
    return (struct pair){json_object_get(pair.before, key), json_object_get(pair.after, key),
                         pair.seconds};
}

static struct pair element(struct pair pair, size_t index)
{
    return (struct pair){json_array_get(pair.before, index), json_array_get(pair.after, index),
                         pair.seconds};
}

static double value(struct pair pair, const char *key)
{
    return json_number_value(json_object_get(pair.after, key));
}

static const char *text(struct pair pair, const char *key)
{
    const char *found = json_string_value(json_object_get(pair.after, key));

    return found ? found : "-";
}

static bool flag(struct pair pair, const char *key)
{
    return json_is_true(json_object_get(pair.after, key));
}

/* A counter that has fallen was cleared, and has counted that much since. */
static double rate(struct pair pair, const char *key)
{
    json_int_t before = json_integer_value(json_object_get(pair.before, key));
    json_int_t after = json_integer_value(json_object_get(pair.after, key));

    return (double)(after < before ? after : after - before) / pair.seconds;
}

static double time_share(struct pair pair, const char *ns_key)
{
    return rate(pair, ns_key) / NS_PER_S;
}

static struct top_row *add_row(struct builder *builder, enum top_table_id id)
{
    struct top_table *table = &builder->frame->tables[id];
    struct top_row *row = &builder->spare;

    if (table->row_count == table->row_room) {
        struct top_row *rows = reallocarray(table->rows, 2 * table->row_room + 1, sizeof(*rows));

        builder->has_failed |= !rows;
        if (rows) {
            table->rows = rows;
            table->row_room = 2 * table->row_room + 1;
        }
    }
    if (table->row_count < table->row_room)
        row = &table->rows[table->row_count++];
    *row = (struct top_row){.place = table->row_count};
    return row;
}

__attribute__((format(printf, 2, 3))) static void put(struct top_row *row, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(row->cells[row->cell_count++], TOP_CELL_BYTES, format, arguments);
    va_end(arguments);
}

static const char *scaled(double amount, char written[UNIT_TEXT_BYTES])
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    unsigned step = 0;

    for (; amount >= 999.5 && step + 1 < sizeof(prefixes) / sizeof(*prefixes); step++)
        amount /= 1000;
    (void)snprintf(written, UNIT_TEXT_BYTES, "%.3g%s", amount, prefixes[step]);
    return written;
}

/* These return what they are given, for a key. */
static double put_rate(struct top_row *row, double amount)
{
    char written[UNIT_TEXT_BYTES];

    put(row, "%s", scaled(amount, written));
    return amount;
}

static double put_share(struct top_row *row, double share)
{
    put(row, "%.1f%%", 100 * fmin(share, 1));
    return share;
}

static double put_bytes(struct top_row *row, double bytes)
{
    char written[UNIT_TEXT_BYTES];

    put(row, "%s", units_bytes((uint64_t)bytes, written));
    return bytes;
}

static double put_time(struct top_row *row, double ns)
{
    char written[UNIT_TEXT_BYTES];

    put(row, "%s", ns < 0 ? "-" : units_time((uint64_t)ns, written));
    return ns;
}

static double bucket_field(const json_t *buckets, size_t index, size_t field)
{
    return json_number_value(json_array_get(json_array_get(buckets, index), field));
}

/* What a bucket has gained. `*old` follows `index` through `before`, as both lists rise. */
static double gain(const json_t *before, size_t *old, const json_t *after, size_t index)
{
    double count = bucket_field(after, index, 1);

    for (; *old < json_array_size(before) &&
           bucket_field(before, *old, 0) <= bucket_field(after, index, 0);
         ++*old)
        count -= bucket_field(before, *old, 1);
    return count;
}

double top_quantile(const json_t *before, const json_t *after, double share)
{
    double total = 0, below = 0;
    size_t old = 0;

    for (size_t index = 0; index < json_array_size(after); index++) {
        double count = gain(before, &old, after, index);

        if (count < 0) /* it was cleared */
            return top_quantile(NULL, after, share);
        total += count;
    }
    if (old < json_array_size(before))
        return top_quantile(NULL, after, share);
    old = 0;
    for (size_t index = 0; total > 0 && index < json_array_size(after); index++) {
        below += gain(before, &old, after, index);
        if (below >= share * total)
            return bucket_field(after, index, 0);
    }
    return -1;
}

static const json_t *find_latencies(const json_t *report, const char *port, double queue)
{
    const json_t *rows = json_object_get(report, "histograms");

    for (size_t index = 0; index < json_array_size(rows); index++) {
        struct pair row = {.after = json_array_get(rows, index)};

        if (value(row, "queue") == queue && strcmp(text(row, "port"), port) == 0)
            return json_object_get(row.after, "latency_ns");
    }
    return NULL;
}

static const char *state_of(struct pair queue)
{
    static const char *const states[][2] = {{"in_storm", "storm"},
                                            {"paused", "paused"},
                                            {"stalled", "stalled"},
                                            {"starved", "starved"}};

    for (size_t index = 0; index < sizeof(states) / sizeof(*states); index++)
        if (flag(queue, states[index][0]))
            return states[index][1];
    return "-";
}

/* Leaves an idle one out. It also gives its port's row the keys that that has no column for. */
static void add_queue(struct builder *builder, const char *name, struct pair queue,
                      double port_keys[SORT_COUNT])
{
    bool is_lane = builder->is_infiniband;
    double number = value(queue, is_lane ? "vl" : "queue");
    double depth =
        is_lane ? value(queue, "queued_blocks") * BLOCK_BYTES : value(queue, "used_bytes");
    double dropped =
        rate(queue, "tail_dropped") + rate(queue, "wred_dropped") + rate(queue, "watchdog_dropped");
    double starved = time_share(queue, "starved_ns");

    if (rate(queue, "tx_packets") + depth + dropped + starved == 0 && *state_of(queue) == '-')
        return;

    const json_t *before = find_latencies(builder->reports.before, name, number);
    const json_t *after = find_latencies(builder->reports.after, name, number);
    struct top_row *row = add_row(builder, TOP_QUEUES);

    put(row, "%s", name);
    put(row, "%.0f", number);
    row->keys[SORT_TX] = put_rate(row, 8 * rate(queue, "tx_bytes"));
    put_rate(row, rate(queue, "tx_packets"));
    row->keys[SORT_DEPTH] = put_bytes(row, depth);
    put_bytes(row, is_lane ? value(queue, "peak_queued_blocks") * BLOCK_BYTES
                           : value(queue, "peak_bytes"));
    put_time(row, top_quantile(before, after, 0.5));
    row->keys[SORT_LATENCY] = put_time(row, top_quantile(before, after, 0.99));
    put_time(row, top_quantile(before, after, 0.999));
    row->keys[SORT_MARKS] = put_rate(row, rate(queue, is_lane ? "fecn_marked" : "ecn_marked"));
    if (!is_lane)
        row->keys[SORT_DROPS] = put_rate(row, dropped);
    else if (json_is_integer(member(queue, "credit_blocks").after))
        put_bytes(row, value(queue, "credit_blocks") * BLOCK_BYTES);
    else
        put(row, "-");
    row->keys[SORT_PAUSE] = is_lane ? put_share(row, starved) : flag(queue, "paused");
    put(row, "%s", state_of(queue));
    port_keys[SORT_DEPTH] += depth;
    port_keys[SORT_LATENCY] = fmax(port_keys[SORT_LATENCY], row->keys[SORT_LATENCY]);
}

/* Returns the share of the time for which the peer held it. */
static double add_pauses(struct builder *builder, const char *name, struct pair priority)
{
    double paused = time_share(priority, "paused_ns"), pausing = time_share(priority, "pausing_ns");
    double received = rate(priority, "xoff_received"), sent = rate(priority, "xoff_sent");

    if (paused + pausing + received + sent == 0)
        return 0;

    struct top_row *row = add_row(builder, TOP_PAUSES);

    put(row, "%s", name);
    put(row, "%.0f", value(priority, "priority"));
    put_share(row, paused);
    row->keys[SORT_RX] = put_rate(row, received);
    put_share(row, pausing);
    row->keys[SORT_TX] = put_rate(row, sent);
    row->keys[SORT_PAUSE] = fmax(paused, pausing);
    return paused;
}

/* Utilisation is of the wire, so it counts Ethernet's FCS, preamble and gap. */
static double put_direction(const struct builder *builder, struct top_row *row, double speed_bps,
                            double bytes, double packets)
{
    double overhead = builder->is_infiniband ? 0 : ETHERNET_OVERHEAD_BYTES * packets;

    put_rate(row, 8 * bytes);
    put_share(row, 8 * (bytes + overhead) / fmax(speed_bps, 1));
    put_rate(row, packets);
    return bytes;
}

static void add_port(struct builder *builder, const char *name, struct pair port)
{
    struct pair classes = member(port, builder->is_infiniband ? "vls" : "queues");
    struct pair priorities = member(port, "priorities");
    struct top_row *row = add_row(builder, TOP_PORTS);
    double speed_bps = value(port, "speed_bps"), held = time_share(port, "xmit_wait_ns");

    for (size_t index = 0; index < json_array_size(classes.after); index++) {
        struct pair queue = element(classes, index);

        /* The number of lanes has changed. */
        if (value((struct pair){.after = queue.before}, "vl") != value(queue, "vl"))
            queue.before = queue.after;
        add_queue(builder, name, queue, row->keys);
    }
    for (size_t index = 0; index < json_array_size(priorities.after); index++)
        held = fmax(held, add_pauses(builder, name, element(priorities, index)));
    if (row == &builder->spare)
        return;
    put(row, "%s", name);
    put(row, "%s", text(port, "link"));
    put_rate(row, speed_bps);
    row->keys[SORT_RX] =
        put_direction(builder, row, speed_bps, rate(port, "rx_bytes"), rate(port, "rx_packets"));
    row->keys[SORT_TX] =
        put_direction(builder, row, speed_bps, rate(port, "tx_bytes"), rate(port, "tx_packets"));
    row->keys[SORT_DROPS] = put_rate(row, rate(port, "rx_dropped") + rate(port, "tx_dropped"));
    row->keys[SORT_MARKS] = put_rate(row, rate(port, "ecn_marked"));
    row->keys[SORT_PAUSE] = put_share(row, held);
}

static void add_drops(struct builder *builder)
{
    struct pair counts = member(builder->reports, "drops");
    const char *reason;
    json_t *total;

    json_object_foreach ((json_t *)counts.after, reason, total) {
        struct top_row *row = add_row(builder, TOP_DROPS);

        put(row, "%s", reason);
        row->keys[SORT_NAME] = put_rate(row, rate(counts, reason));
        put(row, "%" JSON_INTEGER_FORMAT, json_integer_value(total));
    }
}

static const json_t *find_flow(const json_t *list, const json_t *flow)
{
    static const char *const keys[] = {
        "first_ns",         "source",     "destination", "source_port",
        "destination_port", "queue_pair", "protocol",    NULL};

    for (size_t index = 0; index < json_array_size(list); index++) {
        const json_t *other = json_array_get(list, index);
        const char *const *key = keys;

        while (*key && json_equal(json_object_get(flow, *key), json_object_get(other, *key)))
            key++;
        if (!*key)
            return other;
    }
    return NULL;
}

static void put_end(struct top_row *row, struct pair flow, const char *address, const char *port)
{
    const char *name = text(flow, address);

    if (json_is_integer(member(flow, address).after))
        put(row, "LID %.0f", value(flow, address));
    else if (json_is_integer(member(flow, port).after))
        put(row, strchr(name, ':') ? "[%s]:%.0f" : "%s:%.0f", name, value(flow, port));
    else
        put(row, "%s", name);
}

static void add_flow(struct builder *builder, struct pair flow)
{
    /* It may be old, and only new among the busiest. */
    if (!flow.before)
        flow.seconds =
            fmax(flow.seconds, (value(flow, "last_ns") - value(flow, "first_ns")) / NS_PER_S);
    if (rate(flow, "sent_packets") + rate(flow, "dropped_packets") == 0)
        return;

    struct top_row *row = add_row(builder, TOP_FLOWS);
    json_t *path = json_object_get(flow.after, "path");

    put_end(row, flow, "source", "source_port");
    put_end(row, flow, "destination", "destination_port");
    if (json_is_integer(member(flow, "queue_pair").after))
        put(row, "%#x", (unsigned)value(flow, "queue_pair"));
    else
        put(row, "-");
    put(row, "%s", text(flow, "in_port"));
    if (json_object_size(path) == 1)
        put(row, "%s", json_object_iter_key(json_object_iter(path)));
    else if (json_object_size(path))
        put(row, "%zu ports", json_object_size(path));
    else
        put(row, "-");
    row->keys[SORT_NAME] = put_rate(row, 8 * rate(flow, "sent_bytes"));
    put_rate(row, rate(flow, "sent_packets"));
    row->keys[SORT_MARKS] = put_rate(row, rate(flow, "marked_packets"));
    row->keys[SORT_DROPS] = put_rate(row, rate(flow, "dropped_packets"));
    row->keys[SORT_LATENCY] = value(flow, "mean_latency_ns");
}

static void write_heading(struct top_frame *frame, struct pair reports)
{
    struct pair packets = member(reports, "packets");
    unsigned long uptime_s = (unsigned long)value(reports, "uptime_s");
    char figures[4][UNIT_TEXT_BYTES];

    (void)snprintf(frame->title, sizeof(frame->title), "%.64s (%.16s), up %lu:%02lu:%02lu",
                   text(reports, "name"), text(reports, "mode"), uptime_s / 3600,
                   uptime_s / 60 % 60, uptime_s % 60);
    (void)snprintf(
        frame->summary, sizeof(frame->summary),
        "Packets: %s/s in, %s/s out, %s/s dropped, %s queued",
        scaled(rate(packets, "received"), figures[0]), scaled(rate(packets, "sent"), figures[1]),
        scaled(rate(packets, "dropped"), figures[2]), scaled(value(packets, "queued"), figures[3]));
}

bool top_frame_build(struct top_frame *frame, const json_t *before, const json_t *after)
{
    /* The switch's own clock, which wraps, is the one that pauses are timed by. */
    uint64_t interval_ps = (uint64_t)json_integer_value(json_object_get(after, "time_ps")) -
                           (uint64_t)json_integer_value(json_object_get(before, "time_ps"));
    struct pair reports = {before, after, fmax((double)interval_ps, 1) / (double)PS_PER_S};
    struct builder builder = {frame, reports,
                              .is_infiniband = strcmp(text(reports, "mode"), "infiniband") == 0};
    struct pair ports = member(reports, "ports"), list = member(reports, "flows");
    const char *name;
    json_t *port;

    frame->tables[TOP_PORTS].columns = builder.is_infiniband ? infiniband_ports : ethernet_ports;
    frame->tables[TOP_QUEUES].columns = builder.is_infiniband ? lanes : queues;
    frame->tables[TOP_PAUSES].columns = pauses;
    frame->tables[TOP_DROPS].columns = drops;
    frame->tables[TOP_FLOWS] = (struct top_table){flows, .most_rows = SHOWN_FLOWS};
    write_heading(frame, reports);
    json_object_foreach ((json_t *)ports.after, name, port)
        add_port(&builder, name, member(ports, name));
    add_drops(&builder);
    for (size_t index = 0; index < json_array_size(list.after); index++) {
        const json_t *flow = json_array_get(list.after, index);

        add_flow(&builder, (struct pair){find_flow(list.before, flow), flow, reports.seconds});
    }
    return !builder.has_failed;
}

void top_frame_clear(struct top_frame *frame)
{
    for (unsigned id = 0; id < TOP_TABLE_COUNT; id++) {
        free(frame->tables[id].rows);
        frame->tables[id] = (struct top_table){0};
    }
    frame->summary[0] = '\0';
}

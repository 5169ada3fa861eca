/* The latency and occupancy of each queue or lane: as quantiles, and bucket by bucket. */
#include "control/config/units.h"
#include "control/view/format.h"

#define IF_SLOWED "These times are real, and the design's are that much shorter."
#define BAR_WIDTH 40

/* What a histogram counts, and how its fields are named. */
struct measure {
    size_t offset; /* in struct queue_histograms */
    const char *unit;
    json_t *(*value)(uint64_t value);
};

static json_t *bytes_json(uint64_t bytes)
{
    return json_integer((json_int_t)bytes);
}

static const struct measure latency = {offsetof(struct queue_histograms, latency_ps), "ns",
                                       nanoseconds_json};
static const struct measure occupancy = {offsetof(struct queue_histograms, occupancy_bytes),
                                         "bytes", bytes_json};

static const struct histogram *histogram_of(const struct histograms_snapshot *queue,
                                            const struct measure *measure)
{
    return (const void *)((const char *)&queue->histograms + measure->offset);
}

static json_t *name_json(const struct snapshot *snapshot, const struct histograms_snapshot *queue)
{
    return BUILD_OBJECT(TEXT("port", port_name(snapshot->params, queue->port)),
                        COUNTER(queue, queue));
}

static json_t *with_figure(json_t *summary, const char *name, const struct measure *measure,
                           uint64_t value)
{
    char key[NAME_BYTES];

    snprintf(key, sizeof(key), "%s_%s", name, measure->unit);
    return build_set(summary, key, measure->value(value));
}

static json_t *summary_json(const struct snapshot *snapshot,
                            const struct histograms_snapshot *queue, const struct measure *measure)
{
    static const struct {
        const char *name;
        uint32_t ppm;
    } quantiles[] = {
        {"p50", 500000}, {"p90", 900000}, {"p99", 990000}, {"p999", 999000}, {"p9999", 999900},
    };
    const struct histogram *histogram = histogram_of(queue, measure);
    uint64_t count = histogram_count(histogram);
    json_t *summary =
        build_merge(name_json(snapshot, queue), BUILD_OBJECT(NUMBER("packets", count)));

    summary = with_figure(summary, "mean", measure,
                          count ? (uint64_t)((histogram->sum + count / 2) / count) : 0);
    for (size_t index = 0; index < sizeof(quantiles) / sizeof(*quantiles); index++)
        summary = with_figure(summary, quantiles[index].name, measure,
                              histogram_quantile(histogram, quantiles[index].ppm));
    return with_figure(summary, "max", measure, histogram->max);
}

/* By the port's name, and then by the queue's number. */
static json_t *summaries_json(const struct snapshot *snapshot, const struct measure *measure)
{
    json_t *ports = json_object();

    for (uint32_t next = 0; next < snapshot->histogram_count;) {
        uint16_t port = snapshot->histograms[next].port;
        json_t *queues = json_object();
        char number[UNIT_TEXT_BYTES];

        for (; next < snapshot->histogram_count && snapshot->histograms[next].port == port; next++)
            queues = build_set(queues, integer_format(snapshot->histograms[next].queue, number),
                               summary_json(snapshot, &snapshot->histograms[next], measure));
        ports = build_set(ports, port_name(snapshot->params, port), queues);
    }
    return ports;
}

json_t *quantiles_json(const struct snapshot *snapshot)
{
    return BUILD_OBJECT(VALUE("latency", summaries_json(snapshot, &latency)),
                        VALUE("occupancy", summaries_json(snapshot, &occupancy)));
}

static json_t *buckets_json(const struct histograms_snapshot *queue, const struct measure *measure)
{
    const struct histogram *histogram = histogram_of(queue, measure);
    json_t *buckets = json_array();

    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        uint64_t limit =
            bucket < HISTOGRAM_BUCKETS - 1 ? histogram_bucket_limit(bucket) : histogram->max;

        if (histogram->buckets[bucket])
            buckets = build_append(buckets, json_pack("[o, I]", measure->value(limit),
                                                      (json_int_t)histogram->buckets[bucket]));
    }
    return buckets;
}

static json_t *row_json(const struct snapshot *snapshot, const struct histograms_snapshot *queue)
{
    return build_merge(name_json(snapshot, queue),
                       BUILD_OBJECT(VALUE("latency_ns", buckets_json(queue, &latency)),
                                    VALUE("occupancy_bytes", buckets_json(queue, &occupancy))));
}

json_t *histograms_json(const struct snapshot *snapshot)
{
    json_t *rows = json_array();

    for (uint32_t index = 0; index < snapshot->histogram_count; index++)
        rows = build_append(rows, row_json(snapshot, &snapshot->histograms[index]));
    return rows;
}

static json_t *common_fields(const struct view_source *source)
{
    const struct switch_params *params = source->snapshot->params;
    json_t *fields = BUILD_OBJECT(SLOWDOWN(params));

    if (params->global.telemetry.histograms)
        return fields;
    return build_set(fields, "note",
                     build_text("Histograms are off. To turn them on: swctl set telemetry "
                                "histograms=on"));
}

static json_t *latency_fields(const struct view_source *source)
{
    return build_merge(common_fields(source), quantiles_json(source->snapshot));
}

static bool list_queues(struct view_cursor *cursor)
{
    cursor->item_count = cursor->source.snapshot->histogram_count;
    return true;
}

static json_t *take_queue(struct view_cursor *cursor)
{
    const struct snapshot *snapshot = cursor->source.snapshot;
    json_t *row = row_json(snapshot, &snapshot->histograms[cursor->next++]);

    cursor->extra_weight += json_array_size(json_object_get(row, "latency_ns")) +
                            json_array_size(json_object_get(row, "occupancy_bytes"));
    return row;
}

/* clang-format off */
#define QUANTILE_COLUMNS(class, unit, type)                                                  \
    {{"PORT", "port", &as_text, 0}, {class, "queue", &as_count, 0},                          \
     {"PACKETS", "packets", &as_count, 0}, {"MEAN", "mean_" unit, &(type), 0},               \
     {"P50", "p50_" unit, &(type), 0}, {"P90", "p90_" unit, &(type), 0},                     \
     {"P99", "p99_" unit, &(type), 0}, {"P99.9", "p999_" unit, &(type), 0},                  \
     {"P99.99", "p9999_" unit, &(type), 0}, {"MAX", "max_" unit, &(type), 0}}

#define LATENCY_FORMAT(class)                                                                \
    {latency_fields, .if_slowed = IF_SLOWED, .tables = {                                     \
        &(const struct table_spec){                                                          \
            "Latency, from arrival to first bit out", {"latency", "*", "*"},                 \
            "No packet has been measured.",                                                  \
            .columns = QUANTILE_COLUMNS(class, "ns", as_time_ns)},                           \
        &(const struct table_spec){                                                          \
            "Occupancy of its queue as each packet left", {"occupancy", "*", "*"},           \
            .columns = QUANTILE_COLUMNS(class, "bytes", as_bytes)}}}
/* clang-format on */

const struct view_format latency_format = LATENCY_FORMAT("QUEUE");
const struct view_format lane_latency_format = LATENCY_FORMAT("VL");

static double bucket_limit(const json_t *buckets, size_t index)
{
    return json_number_value(json_array_get(json_array_get(buckets, index), 0));
}

static double bucket_count(const json_t *buckets, size_t index)
{
    return json_number_value(json_array_get(json_array_get(buckets, index), 1));
}

/* One line for each doubling that holds a packet, or with `all` for each bucket. */
static void print_buckets(const json_t *buckets, const char *title, const struct cell_type *type,
                          bool all, FILE *out)
{
    static const char bar[BAR_WIDTH + 1] = "########################################";
    double total = 0;
    double below = 0;

    for (size_t index = 0; index < json_array_size(buckets); index++)
        total += bucket_count(buckets, index);
    fprintf(out, "  %15s  %14s  %10s\n", title, "PACKETS", "CUMULATIVE");
    for (size_t next = 0; next < json_array_size(buckets);) {
        double first_limit = bucket_limit(buckets, next);
        double count = bucket_count(buckets, next++);
        char limit[CELL_BYTES];

        while (!all && next < json_array_size(buckets) &&
               bucket_limit(buckets, next) < 2 * first_limit)
            count += bucket_count(buckets, next++);
        below += count;
        type->write(json_array_get(json_array_get(buckets, next - 1), 0), limit);

        int width = (int)(BAR_WIDTH * count / total);

        fprintf(out, "  %15s  %14.0f  %9.3f%%%s%.*s\n", limit, count, 100 * below / total,
                width ? "  " : "", width, bar);
    }
}

static void print_histograms(const json_t *page, const char *class, bool all, FILE *out)
{
    const json_t *rows = json_object_get(page, "histograms");
    bool is_first_page = json_object_get(page, "version");

    if (!json_array_size(rows))
        fputs("No packet has been measured.\n", out);
    for (size_t index = 0; index < json_array_size(rows); index++) {
        const json_t *row = json_array_get(rows, index);
        char port[CELL_BYTES];

        as_text.write(json_object_get(row, "port"), port);
        fprintf(out, "%s%s %s %d\n", index || !is_first_page ? "\n" : "", port, class,
                (int)json_integer_value(json_object_get(row, "queue")));
        print_buckets(json_object_get(row, "latency_ns"), "LATENCY UP TO", &as_time_ns, all, out);
        print_buckets(json_object_get(row, "occupancy_bytes"), "OCCUPANCY UP TO", &as_bytes, all,
                      out);
    }
}

static void print_queues(const json_t *page, bool all, FILE *out)
{
    print_histograms(page, "queue", all, out);
}

static void print_lanes(const json_t *page, bool all, FILE *out)
{
    print_histograms(page, "VL", all, out);
}

const struct view_format histograms_format = {common_fields,
                                              .rows = {"histograms", list_queues, take_queue},
                                              .if_slowed = IF_SLOWED, .print = print_queues};
const struct view_format lane_histograms_format = {common_fields,
                                                   .rows = {"histograms", list_queues, take_queue},
                                                   .if_slowed = IF_SLOWED, .print = print_lanes};

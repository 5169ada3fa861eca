#include "tools/sim/fabric/sweep/columns.h"

#include "control/config/text.h"
#include "control/view/build.h"

#define ONLY(pattern) (1U << PATTERN_##pattern)
#define PAIRS (ONLY(SHIFT) | ONLY(PERMUTATION) | ONLY(INCAST))
#define COLLECTIVES \
    (ONLY(ALL_TO_ALL) | ONLY(ALL_REDUCE) | ONLY(ALL_GATHER) | ONLY(REDUCE_SCATTER) | ONLY(REDUCE))

static const struct {
    const char *field;
    const char *title;
    const char *unit;
    unsigned patterns;
} job_columns[] = {
    {"completion_us", "Time", "us", PAIRS | COLLECTIVES | ONLY(BARRIER) | ONLY(TRAINING)},
    {"step_us", "Step", "us", ONLY(TRAINING)},
    {"bus_gbytes_per_s", "Bus", "GB/s", COLLECTIVES},
    {"flow_gbps.mean", "Mean flow", "Gb/s", PAIRS},
    {"flow_gbps.min", "Slowest flow", "Gb/s", PAIRS},
    {"flow_time_us.p50", "Median flow", "us", ONLY(POISSON)},
    {"flow_time_us.p99", "p99 flow", "us", ONLY(POISSON)},
    {"packet_latency_us.p99", "p99 latency", "us", ~0U},
};

static const struct {
    const char *name;
    const char *title;
    const char *unit;
    const char *value;
} fabric_columns[] = {
    {"dropped_packets", "Dropped", NULL, "packets.dropped"},
    {"pfc_sent", "PFC frames", NULL, "sum(switches.*.pfc_sent)"},
    {"ecn_marked", "ECN marks", NULL, "sum(switches.*.ecn_marked)"},
    {"peak_queue_bytes", "Top queue", "B", "max(switches.*.peak_queue_bytes)"},
};

static json_t *column_json(json_t *name, json_t *group, json_t *title, const char *unit,
                           json_t *value)
{
    return BUILD_OBJECT(VALUE("name", name), VALUE("group", group), VALUE("title", title),
                        TEXT("unit", unit), VALUE("value", value));
}

static json_t *add_job(json_t *columns, const struct job_spec *job)
{
    for (size_t index = 0; index < COUNT_OF(job_columns); index++) {
        const char *field = job_columns[index].field;

        /* A background job's time is that of the others. */
        if (!(job_columns[index].patterns & 1U << job->pattern) ||
            (!job->repeat && strcmp(field, "completion_us") == 0))
            continue;
        columns = build_append(
            columns, column_json(json_sprintf("jobs.%s.%s", job->name, field),
                                 json_sprintf("Job %s", job->name),
                                 build_text(job_columns[index].title), job_columns[index].unit,
                                 json_sprintf("jobs[\"%s\"].%s", job->name, field)));
    }
    return columns;
}

static json_t *extra_json(const char *text)
{
    const char *start = text + strspn(text, BLANKS);
    size_t name_bytes = strcspn(start, ":[\"'");
    const char *value = start[name_bytes] == ':' ? start + name_bytes + 1 : start;

    while (value != start && name_bytes && is_blank(start[name_bytes - 1]))
        name_bytes--;

    bool is_named = value != start && name_bytes;

    value += strspn(value, BLANKS);

    json_t *name = is_named ? json_stringn(start, name_bytes) : json_string(value);

    return column_json(name, build_text("Columns"), json_incref(name), NULL, json_string(value));
}

static bool add_extra(json_t *columns, const char *text, struct error *error)
{
    if (!text_check_printable(text, error)) {
        error_prepend(error, "--column: ");
        return false;
    }

    size_t count = json_array_size(columns);

    if (json_array_append_new(columns, extra_json(text)) != 0)
        return FAIL_NO_MEMORY(error);

    const char *name = text_at(json_array_get(columns, count), "name");

    for (size_t index = 0; index < count; index++)
        if (strcmp(name, text_at(json_array_get(columns, index), "name")) == 0)
            return REFUSE(error, "--column: there is a column '%s' already", EXCERPT(name));
    return true;
}

json_t *columns_choose(const struct fabric_spec *spec, const struct word_list *extra,
                       struct error *error)
{
    json_t *columns = json_array();

    for (uint32_t job = 0; job < spec->job_count; job++)
        columns = add_job(columns, &spec->jobs[job]);
    for (size_t index = 0; index < COUNT_OF(fabric_columns); index++)
        columns = build_append(columns, column_json(build_text(fabric_columns[index].name),
                                                    build_text("Fabric"),
                                                    build_text(fabric_columns[index].title),
                                                    fabric_columns[index].unit,
                                                    build_text(fabric_columns[index].value)));

    bool chosen = columns || FAIL_NO_MEMORY(error);

    for (size_t index = 0; chosen && index < extra->count; index++)
        chosen = add_extra(columns, extra->items[index], error);
    if (chosen)
        return columns;
    json_decref(columns);
    return NULL;
}

#include "control/events/tally.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "control/events/flow.h"
#include "control/view/build.h"
#include "pipeline/base/random.h"

#define BUCKET_COUNT (2 * TALLY_FLOWS)

struct row {
    uint64_t count;
    uint64_t first_unix_time_ns;
    struct wjh_event latest;
    struct event_flow flow;
    LIST_ENTRY(row) in_bucket;
    TAILQ_ENTRY(row) by_age;
};

LIST_HEAD(bucket, row);

struct tally {
    size_t row_count;
    TAILQ_HEAD(, row) by_age; /* the quietest first */
    struct bucket buckets[BUCKET_COUNT];
    struct row others[EVENT_CAUSE_COUNT]; /* the flows that gave way */
    struct row rows[TALLY_FLOWS];
};

struct tally *tally_create(void)
{
    struct tally *tally = calloc(1, sizeof(*tally));

    if (tally)
        TAILQ_INIT(&tally->by_age);
    return tally;
}

void tally_free(struct tally *tally)
{
    free(tally);
}

void tally_clear(struct tally *tally)
{
    memset(tally, 0, offsetof(struct tally, rows));
    TAILQ_INIT(&tally->by_age);
}

static uint64_t hash_bytes(const void *bytes, size_t count, uint64_t hash)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= count; at += sizeof(uint64_t))
        hash = hash_mix(load_raw64((const uint8_t *)bytes + at), hash);
    return hash;
}

static struct bucket *bucket_of(struct tally *tally, const struct wjh_event *event,
                                const struct event_flow *flow)
{
    uint64_t hash = hash_bytes(flow, sizeof(*flow), event->cause);

    hash = hash_bytes(event->out_port, NAME_BYTES, hash_bytes(event->in_port, NAME_BYTES, hash));
    return &tally->buckets[hash % BUCKET_COUNT];
}

static bool is_row_of(const struct row *row, const struct wjh_event *event,
                      const struct event_flow *flow)
{
    const struct wjh_event *own = &row->latest;

    return own->cause == event->cause && own->wjh_id == event->wjh_id &&
           own->priority == event->priority && own->queue == event->queue &&
           own->acl_rule == event->acl_rule && memcmp(&row->flow, flow, sizeof(*flow)) == 0 &&
           strcmp(own->in_port, event->in_port) == 0 &&
           strcmp(own->out_port, event->out_port) == 0 && strcmp(own->acl, event->acl) == 0 &&
           strcmp(own->own_name, event->own_name) == 0;
}

static void add_to_others(struct tally *tally, const struct row *row)
{
    struct row *others = &tally->others[row->latest.cause];

    if (!others->count || row->first_unix_time_ns < others->first_unix_time_ns)
        others->first_unix_time_ns = row->first_unix_time_ns;
    others->count += row->count;
    others->latest.cause = row->latest.cause;
    others->latest.wjh_id = cause_info(row->latest.cause)->wjh_id;
    others->latest.sequence = row->latest.sequence;
    others->latest.unix_time_ns = row->latest.unix_time_ns;
}

/* It is in neither list. */
static struct row *take_row(struct tally *tally)
{
    if (tally->row_count < TALLY_FLOWS)
        return &tally->rows[tally->row_count++];

    struct row *row = TAILQ_FIRST(&tally->by_age);

    add_to_others(tally, row);
    TAILQ_REMOVE(&tally->by_age, row, by_age);
    LIST_REMOVE(row, in_bucket);
    return row;
}

void tally_add(struct tally *tally, const struct wjh_event *event)
{
    struct event_headers headers;
    struct row *row;

    event_read_headers(event, &headers);

    struct bucket *bucket = bucket_of(tally, event, &headers.flow);

    LIST_FOREACH (row, bucket, in_bucket)
        if (is_row_of(row, event, &headers.flow))
            break;
    if (row) {
        TAILQ_REMOVE(&tally->by_age, row, by_age);
    } else {
        row = take_row(tally);
        row->count = 0;
        row->first_unix_time_ns = event->unix_time_ns;
        row->flow = headers.flow;
        LIST_INSERT_HEAD(bucket, row, in_bucket);
    }
    TAILQ_INSERT_TAIL(&tally->by_age, row, by_age);
    row->count++;
    row->latest = *event;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = *(const struct row *const *)left, *b = *(const struct row *const *)right;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->latest.sequence > b->latest.sequence) - (a->latest.sequence < b->latest.sequence);
}

static json_t *row_json(const struct tally *tally, const struct row *row)
{
    const struct wjh_event *latest = &row->latest;
    bool is_others = row == &tally->others[latest->cause];
    json_t *json = BUILD_OBJECT(COUNTER(row, count), COUNTER(row, first_unix_time_ns),
                                FLAG("other_flows", is_others));

    if (!is_others)
        return build_merge(json, event_json(latest));
    json = build_merge(json, BUILD_OBJECT(COUNTER(latest, unix_time_ns),
                                          TEXT("reason", event_name(latest)), TEXT("detail", "")));
    return build_merge(json, cause_json(latest->cause));
}

json_t *tally_json(const struct tally *tally)
{
    const struct row **rows = calloc(TALLY_FLOWS + EVENT_CAUSE_COUNT, sizeof(struct row *));
    size_t count = 0;

    if (!rows)
        return NULL;
    for (; count < tally->row_count; count++)
        rows[count] = &tally->rows[count];
    for (unsigned cause = 0; cause < EVENT_CAUSE_COUNT; cause++)
        if (tally->others[cause].count)
            rows[count++] = &tally->others[cause];
    qsort(rows, count, sizeof(struct row *), compare_rows);

    json_t *json = json_array();

    for (size_t index = 0; index < count; index++)
        json = build_append(json, row_json(tally, rows[index]));
    free(rows);
    return json;
}

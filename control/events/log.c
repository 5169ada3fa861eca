#include "control/events/log.h"

#include <stdlib.h>

#include "control/config/config.h"
#include "control/events/tally.h"
#include "control/view/build.h"
#include "control/view/view.h"

enum channel_number {
    DROP_CHANNELS = DROP_GROUP_HOST + 1, /* one for each group */
    CHANNEL_LINKS = DROP_CHANNELS,
    CHANNEL_CONGESTION,
    CHANNEL_LATENCY,
    CHANNEL_STORMS,
    CHANNEL_COUNT,
};

struct channel {
    uint64_t first; /* the oldest that is kept */
    uint64_t end;
    struct wjh_event events[CHANNEL_EVENTS];
};

/* From calloc, so pages that no event reaches are never touched. */
struct wjh_log {
    uint64_t sequence;
    uint64_t cleared_sequence;
    uint64_t recorded[EVENT_CAUSE_COUNT];
    struct tally *tally;
    struct channel channels[CHANNEL_COUNT];
};

struct wjh_log *wjh_log_create(void)
{
    struct wjh_log *log = calloc(1, sizeof(*log));

    if (log && (log->tally = tally_create()))
        return log;
    free(log);
    return NULL;
}

void wjh_log_free(struct wjh_log *log)
{
    if (log)
        tally_free(log->tally);
    free(log);
}

static unsigned channel_of(unsigned cause)
{
    enum drop_group group = cause_info(cause)->group;

    if (!cause_is_notice(cause))
        return group;
    if (cause == CAUSE_OF_NOTICE(NOTICE_CONGESTION))
        return CHANNEL_CONGESTION;
    if (cause == CAUSE_OF_NOTICE(NOTICE_LATENCY))
        return CHANNEL_LATENCY;
    return group == DROP_GROUP_L1 ? CHANNEL_LINKS : CHANNEL_STORMS;
}

void wjh_log_add(struct wjh_log *log, struct wjh_event *event)
{
    struct channel *channel = &log->channels[channel_of(event->cause)];

    event->sequence = ++log->sequence;
    log->recorded[event->cause]++;
    channel->events[channel->end++ % CHANNEL_EVENTS] = *event;
    if (channel->end - channel->first > CHANNEL_EVENTS)
        channel->first++;
    tally_add(log->tally, event);
}

void wjh_log_clear(struct wjh_log *log)
{
    for (unsigned number = 0; number < CHANNEL_COUNT; number++)
        log->channels[number].first = log->channels[number].end;
    log->cleared_sequence = log->sequence;
    tally_clear(log->tally);
}

uint64_t wjh_log_cleared_sequence(const struct wjh_log *log)
{
    return log->cleared_sequence;
}

/* Goes through the first channels together, from the latest event back. */
struct walk {
    const struct wjh_log *log;
    unsigned channel_count;
    uint64_t passed[CHANNEL_COUNT];
};

static const struct wjh_event *walk_back(struct walk *walk)
{
    const struct wjh_event *latest = NULL;
    unsigned found_in = 0;

    for (unsigned number = 0; number < walk->channel_count; number++) {
        const struct channel *channel = &walk->log->channels[number];
        uint64_t end = channel->end - walk->passed[number];
        const struct wjh_event *event = &channel->events[(end - 1) % CHANNEL_EVENTS];

        if (end > channel->first && (!latest || event->sequence > latest->sequence)) {
            latest = event;
            found_in = number;
        }
    }
    walk->passed[found_in] += latest != NULL;
    return latest;
}

size_t wjh_log_latest_drops(const struct wjh_log *log, struct wjh_event *drops, size_t most)
{
    struct walk walk = {log, DROP_CHANNELS, {0}};
    const struct wjh_event *event;
    size_t count = 0;

    while (count < most && (event = walk_back(&walk)))
        drops[most - ++count] = *event;
    memmove(drops, drops + most - count, count * sizeof(*drops));
    return count;
}

json_t *wjh_events_json(const struct wjh_log *log, uint64_t after)
{
    const struct wjh_event **kept = calloc(CHANNEL_COUNT, sizeof(void *[CHANNEL_EVENTS]));
    struct walk walk = {log, CHANNEL_COUNT, {0}};
    const struct wjh_event *event;
    size_t count = 0;

    if (!kept)
        return NULL;
    if (after > log->sequence)
        after = log->sequence;
    while ((event = walk_back(&walk)) && event->sequence > after)
        kept[count++] = event;

    json_t *events = json_array();

    for (size_t index = count; index-- > 0;)
        events = build_append(events, event_json(kept[index]));
    free(kept);
    return BUILD_OBJECT(COUNTER(log, sequence),
                        NUMBER("overwritten", log->sequence - after - count),
                        VALUE("events", events));
}

json_t *wjh_aggregates_json(const struct wjh_log *log)
{
    return tally_json(log->tally);
}

static uint64_t total_of(const struct snapshot *snapshot, unsigned cause)
{
    if (cause_is_notice(cause))
        return snapshot->notices[cause - DROP_REASON_COUNT];

    uint64_t total = snapshot->drops[cause];

    for (uint32_t index = 0; cause == DROP_P4_DROP && index < snapshot->own_drop_count; index++)
        total += snapshot->own_drops[index].packets;
    return total;
}

json_t *wjh_totals_json(const struct wjh_log *log, const struct snapshot *snapshot)
{
    json_t *totals = json_array();

    for (unsigned cause = DROP_NONE + 1; cause < EVENT_CAUSE_COUNT; cause++) {
        uint64_t total = total_of(snapshot, cause), recorded = log->recorded[cause];

        if (total)
            totals = build_append(
                totals,
                build_merge(BUILD_OBJECT(TEXT("reason", cause_info(cause)->name),
                                         NUMBER("total", total), NUMBER("recorded", recorded),
                                         NUMBER("left_out", total - recorded)),
                            cause_json(cause)));
    }
    return totals;
}

/* The port's latest change of this direction that the log still has, or null. */
static json_t *latest_change_json(const struct wjh_log *log, const char *port, bool up)
{
    const struct channel *channel = &log->channels[CHANNEL_LINKS];

    for (uint64_t place = channel->end; place-- > channel->first;) {
        const struct wjh_event *event = &channel->events[place % CHANNEL_EVENTS];

        if ((event->cause == CAUSE_OF_NOTICE(NOTICE_LINK_RETURNED)) == up &&
            strcmp(event->out_port, port) == 0)
            return event_json(event);
    }
    return json_null();
}

static json_t *links_json(const struct wjh_log *log, const struct snapshot *snapshot)
{
    json_t *links = json_array();

    for (uint32_t port = 0; port < snapshot->params->port_count; port++) {
        const struct port_params *params = &snapshot->params->ports[port];
        const struct port_counters *counters = &snapshot->ports[port].counters;
        const char *state = snapshot->ports[port].link_up ? "up" : "down";

        links = build_append(
            links, BUILD_OBJECT(TEXT("port", params->name),
                                TEXT("state", params->enabled ? state : "disabled"),
                                COUNTER(counters, state_changes), COUNTER(counters, bit_errors),
                                COUNTER(counters, crc_errors),
                                VALUE("last_down", latest_change_json(log, params->name, false)),
                                VALUE("last_up", latest_change_json(log, params->name, true))));
    }
    return links;
}

static json_t *program_reasons_json(const struct snapshot *snapshot)
{
    json_t *names = json_array();

    for (uint32_t index = 0; index < snapshot->own_drop_count; index++)
        names = build_append(names, build_text(snapshot->own_drops[index].name));
    return names;
}

json_t *wjh_head_json(const struct wjh_log *log, const struct snapshot *snapshot)
{
    return BUILD_OBJECT(NUMBER("version", VIEW_JSON_VERSION),
                        TEXT("mode", mode_name(snapshot->params->global.mode)),
                        VALUE("program_reasons", program_reasons_json(snapshot)),
                        VALUE("links", links_json(log, snapshot)),
                        VALUE("totals", wjh_totals_json(log, snapshot)));
}

json_t *wjh_log_json(const struct wjh_log *log, const struct snapshot *snapshot)
{
    return build_set(build_merge(wjh_head_json(log, snapshot), wjh_events_json(log, 0)),
                     "aggregates", wjh_aggregates_json(log));
}

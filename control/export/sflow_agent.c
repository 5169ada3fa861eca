#include "control/export/sflow_agent.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <event2/event.h>

#include "control/config/units.h"
#include "control/export/endpoint.h"
#include "control/export/inquiry.h"
#include "control/export/sflow_datagram.h"
#include "control/export/side_loop.h"
#include "control/protocol/daemon.h"
#include "control/protocol/system_time.h"

#define ROUND_MS 100
#define DROPS_PER_ROUND 100
#define COMPLAINT_MS 60000

/* A round asks for each in turn, as far as it is wanted. */
enum step {
    STEP_PACKETS, /* always, as it names the ports */
    STEP_DROPS,
    STEP_COUNTERS,
};

struct sflow_agent {
    /* Never changed. */
    struct sflow_params params;
    struct endpoint collector;
    const struct switch_paths *paths;
    int fd;
    uint64_t opened_ms;
    uint64_t opened_unix_ns;

    struct side_loop loop;
    struct event *timer;
    struct inquiry inquiry;
    enum step step;
    struct sflow_datagram datagram;
    uint64_t quiet_until_ms; /* after a complaint */

    struct sflow_batch batch; /* the latest; these start again with its epoch */
    uint32_t packet_sequences[MAX_LIVE_PORTS];
    uint32_t counter_sequence;
    uint64_t counters_due_ms;

    bool knows_log;
    json_int_t log_instance;
    uint64_t log_sequence;
    uint32_t drop_sequence;
    uint32_t drops_left_out;
};

static void complain(struct sflow_agent *agent)
{
    uint64_t now_ms = monotonic_ms();

    if (now_ms < agent->quiet_until_ms)
        return;
    daemon_log("cannot send sFlow to %s: %s", agent->collector.text, strerror(errno));
    agent->quiet_until_ms = now_ms + COMPLAINT_MS;
}

/* The collector finds a loss by the gap in the sequence. */
static void send_datagram(void *context, const uint8_t *bytes, size_t length)
{
    struct sflow_agent *agent = context;

    if (sendto(agent->fd, bytes, length, 0, &agent->collector.any, agent->collector.bytes) < 0)
        complain(agent);
}

static bool send_packets(struct sflow_agent *agent, struct payload reply)
{
    struct sflow_batch batch;
    struct sflow_sample sample;

    if (reply.length < sizeof(batch))
        return false;
    memcpy(&batch, reply.bytes, sizeof(batch));
    if (batch.port_count > MAX_LIVE_PORTS ||
        reply.length != sizeof(batch) + batch.sample_count * sizeof(sample))
        return false;
    if (batch.epoch != agent->batch.epoch) {
        memset(agent->packet_sequences, 0, sizeof(agent->packet_sequences));
        agent->counters_due_ms = agent->counter_sequence = 0;
    }
    agent->batch = batch;
    for (size_t at = sizeof(batch); at < reply.length; at += sizeof(sample)) {
        memcpy(&sample, reply.bytes + at, sizeof(sample));
        if (sample.out_port < batch.port_count)
            sflow_add_packet(&agent->datagram, ++agent->packet_sequences[sample.out_port], &batch,
                             &sample);
    }
    return true;
}

/* The most that one reason may have of a round, so that a storm crowds out no other. */
static unsigned fair_share(const unsigned counts[DROP_REASON_COUNT])
{
    unsigned share = DROPS_PER_ROUND;

    for (; share > 1; share--) {
        unsigned total = 0;

        for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
            total += counts[reason] < share ? counts[reason] : share;
        if (total <= DROPS_PER_ROUND)
            break;
    }
    return share;
}

static bool read_drop(const struct sflow_agent *agent, const json_t *json, struct wjh_event *drop)
{
    return event_from_json(drop, json, agent->batch.is_infiniband) &&
           !cause_is_notice(drop->cause) && drop->unix_time_ns >= agent->opened_unix_ns;
}

static void send_drops(struct sflow_agent *agent, const json_t *page)
{
    json_int_t instance = json_integer_value(json_object_get(page, "instance"));
    const json_t *events = json_object_get(page, "events");
    unsigned counts[DROP_REASON_COUNT] = {0}, sent[DROP_REASON_COUNT] = {0};
    struct wjh_event drop;

    if (agent->log_sequence && instance != agent->log_instance) {
        agent->log_sequence = 0;
        return;
    }
    if (agent->knows_log)
        agent->drops_left_out += (uint32_t)json_integer_value(json_object_get(page, "overwritten"));
    agent->knows_log = true;
    agent->log_instance = instance;
    agent->log_sequence = (uint64_t)json_integer_value(json_object_get(page, "sequence"));
    for (size_t index = 0; index < json_array_size(events); index++)
        if (read_drop(agent, json_array_get(events, index), &drop))
            counts[drop.cause]++;

    unsigned share = fair_share(counts);

    for (size_t index = 0; index < json_array_size(events); index++) {
        if (!read_drop(agent, json_array_get(events, index), &drop))
            continue;
        agent->drops_left_out += (uint32_t)drop.skipped;
        if (sent[drop.cause]++ < share)
            sflow_add_drop(&agent->datagram, ++agent->drop_sequence, agent->drops_left_out,
                           &agent->batch, &drop);
        else
            agent->drops_left_out++;
    }
}

static void send_counters(struct sflow_agent *agent, const json_t *page)
{
    uint16_t port = 0;
    const char *name;
    json_t *counters;

    agent->counter_sequence++;
    json_object_foreach (json_object_get(page, "ports"), name, counters)
        sflow_add_counters(&agent->datagram, agent->counter_sequence, port++, name, counters);

    /* Early rather than late, as the interval is a promise of the longest gap. */
    agent->counters_due_ms =
        monotonic_ms() + agent->params.counter_interval_s * UINT64_C(1000) - ROUND_MS;
}

static bool take_reply(struct sflow_agent *agent, struct payload reply)
{
    if (agent->step == STEP_PACKETS)
        return send_packets(agent, reply);

    json_t *page = json_loadb(reply.bytes, reply.length, JSON_DISABLE_EOF_CHECK, NULL);

    if (!page)
        return false;
    if (agent->step == STEP_DROPS)
        send_drops(agent, page);
    else
        send_counters(agent, page);
    json_decref(page);
    return true;
}

static void ask(struct sflow_agent *agent, enum step step, json_t *request)
{
    agent->step = step;
    inquiry_start(&agent->inquiry, &agent->paths->dataplane, request);
}

/* A dataplane that does not answer is for the main thread to tell of. */
static void on_reply(void *context, struct payload reply, const struct error *failure)
{
    struct sflow_agent *agent = context;
    char after[UNIT_TEXT_BYTES];

    agent->datagram.uptime_ms = (uint32_t)(monotonic_ms() - agent->opened_ms);

    bool goes_on = !failure && take_reply(agent, reply);

    sflow_flush(&agent->datagram);
    if (goes_on && agent->step < STEP_DROPS && agent->params.sends_drops)
        ask(agent, STEP_DROPS,
            json_pack("{s:s, s:s, s:s}", "request", "wjh", "what", "since", "after",
                      integer_format(agent->log_sequence, after)));
    else if (goes_on && agent->step < STEP_COUNTERS && agent->params.counter_interval_s &&
             monotonic_ms() >= agent->counters_due_ms)
        ask(agent, STEP_COUNTERS, json_pack("{s:s, s:s}", "request", "show", "what", "ports"));
    else
        timer_set_ms(agent->timer, ROUND_MS);
}

static void on_round(evutil_socket_t fd, short what, void *context)
{
    struct sflow_agent *agent = context;

    (void)fd, (void)what;
    if (agent->datagram.agent.family ||
        endpoint_find_source(&agent->collector, &agent->datagram.agent)) {
        ask(agent, STEP_PACKETS, json_pack("{s:s}", "request", "sflow"));
        return;
    }
    complain(agent);
    timer_set_ms(agent->timer, ROUND_MS);
}

static bool set_up(struct sflow_agent *agent, struct error *error)
{
    struct event_base *events = agent->loop.events;

    agent->fd =
        socket(agent->collector.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (agent->fd < 0)
        return FAIL(error, STATUS_SYSTEM, "cannot make a socket to reach %s: %s",
                    agent->collector.text, strerror(errno));
    agent->inquiry = (struct inquiry){.events = events, .done = on_reply, .context = agent};
    agent->timer = evtimer_new(events, on_round, agent);
    return (agent->timer && event_add(agent->timer, &(struct timeval){0}) == 0) ||
           FAIL_NO_MEMORY(error);
}

struct sflow_agent *sflow_agent_open(const struct sflow_params *params,
                                     const struct switch_paths *paths, struct error *error)
{
    struct sflow_agent *agent = malloc(sizeof(*agent));

    if (!agent) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *agent = (struct sflow_agent){
        .params = *params,
        .collector = endpoint_make(&params->collector, params->port),
        .paths = paths,
        .fd = -1,
        .opened_ms = monotonic_ms(),
        .opened_unix_ns = system_time_ns(CLOCK_REALTIME),
        .datagram = {.send = send_datagram, .context = agent, .agent = params->agent},
    };
    if (side_loop_open(&agent->loop, "sluice-sflow", error) && set_up(agent, error))
        return agent;
    error_prepend(error, "[sflow]: ");
    sflow_agent_close(agent);
    return NULL;
}

void sflow_agent_start(struct sflow_agent *agent)
{
    daemon_log("sending sFlow to %s", agent->collector.text);
    side_loop_start(&agent->loop);
}

void sflow_agent_close(struct sflow_agent *agent)
{
    if (!agent)
        return;
    side_loop_stop(&agent->loop);
    inquiry_cancel(&agent->inquiry);
    if (agent->timer)
        event_free(agent->timer);
    side_loop_close(&agent->loop);
    if (agent->fd >= 0)
        close(agent->fd);
    free(agent);
}

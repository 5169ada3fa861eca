#include "pipeline/queue/flow_control.h"

#include "pipeline/fate.h"
#include "pipeline/packet/formats.h"
#include "pipeline/queue/watchdog.h"

#define REFRESH_QUANTA 32768

static uint64_t quanta_ps(const struct port *port, uint32_t quanta)
{
    return wire_time_ps(&port->wire, quanta * PAUSE_QUANTUM_BYTES);
}

void pause_clock_wind(struct pause_clock *clock, uint8_t running, uint64_t now_ps)
{
    FOR_EACH_BIT (priority, running) {
        uint64_t elapsed_ps = now_ps - clock->since_ps + clock->odd_ps[priority];

        clock->total_ns[priority] += elapsed_ps / PS_PER_NS;
        clock->odd_ps[priority] = (uint16_t)(elapsed_ps % PS_PER_NS);
    }
    clock->since_ps = now_ps;
}

static void update_wanted(struct pipeline *pipeline, struct port *port)
{
    struct pause_sender *sender = &port->pausing;

    sender->wanted = 0;
    FOR_EACH_BIT (priority, port->lossless)
        if (sender->groups >> pipeline->global->priorities[priority].group & 1)
            sender->wanted |= 1U << priority;
    if (sender->wanted && port->params->flow_control == FLOW_CONTROL_PAUSE)
        sender->wanted = UINT8_MAX;
    if (flow_control_has_frame(port)) {
        port->wire_free_ps = time_later(port->wire_free_ps, pipeline->now_ps);
        pipeline_wake_port(pipeline, port, port->wire_free_ps);
    }
}

void flow_control_set_group(struct pipeline *pipeline, struct port *port, unsigned group,
                            bool pause)
{
    if ((port->pausing.groups >> group & 1) == pause)
        return;
    port->pausing.groups ^= 1U << group;
    pipeline->pausing_groups += pause ? 1 : -1;
    update_wanted(pipeline, port);
}

/* Waiting until the group is within its limit lets a late sender get its share of the pool. */
void flow_control_try_resume(struct pipeline *pipeline, struct port *port, unsigned number)
{
    const struct group *group = &port->groups[number];

    if (amount_fits(group->headroom_used, group->headroom.xon_threshold) &&
        account_within_limit(&group->account))
        flow_control_set_group(pipeline, port, number, false);
}

static void set_told(struct port *port, uint8_t told, uint64_t now_ps)
{
    pause_clock_wind(&port->pausing.clock, port->pausing.told, now_ps);
    port->pausing.told = told;
    port->pausing.refresh_due = false;
    port->pausing.refresh_ps = now_ps + quanta_ps(port, REFRESH_QUANTA);
}

struct packet *flow_control_take_frame(struct pipeline *pipeline, struct port *port)
{
    struct pause_sender *sender = &port->pausing;
    struct packet *packet =
        generate_packet(pipeline, PAUSE_FRAME_BYTES, CONTROL_PRIORITY, pipeline->now_ps);

    if (!packet)
        return NULL;
    /* A resume takes the form of the pause that it ends. */
    if (sender->wanted)
        sender->told_whole_link = port->params->flow_control == FLOW_CONTROL_PAUSE;

    struct pause_request request = {.whole_link = sender->told_whole_link,
                                    .priorities = sender->wanted | sender->told};

    FOR_EACH_BIT (priority, request.priorities) {
        bool pause = sender->wanted >> priority & 1;

        request.quanta[priority] = pause ? PAUSE_MAX_QUANTA : 0;
        port->priorities[priority].xoff_sent += pause;
        port->priorities[priority].xon_sent += !pause;
    }
    port->counters.pause_sent += request.whole_link;
    port->counters.pfc_sent += !request.whole_link;
    pause_encode(&request, &pipeline->global->mac, packet_data(packet));
    set_told(port, sender->wanted, pipeline->now_ps);
    return packet;
}

static uint8_t queues_of(const struct pipeline *pipeline, unsigned priorities)
{
    uint8_t queues = 0;

    FOR_EACH_BIT (priority, priorities)
        queues |= 1U << pipeline->global->priorities[priority].queue;
    return queues;
}

static void set_paused(struct pipeline *pipeline, struct port *port, uint8_t priorities)
{
    struct pause_receiver *receiver = &port->paused;

    pause_clock_wind(&receiver->clock, receiver->priorities, pipeline->now_ps);
    receiver->priorities = priorities;
    receiver->queues = watchdog_filter(port, queues_of(pipeline, priorities), pipeline->now_ps);
}

static void count_request(struct port *port, const struct pause_request *request)
{
    port->counters.pause_received += request->whole_link;
    port->counters.pfc_received += !request->whole_link;
    FOR_EACH_BIT (priority, request->priorities) {
        port->priorities[priority].xoff_received += request->quanta[priority] != 0;
        port->priorities[priority].xon_received += request->quanta[priority] == 0;
    }
}

static void obey(struct pipeline *pipeline, struct port *port, const struct pause_request *request)
{
    struct pause_receiver *receiver = &port->paused;
    uint8_t priorities = receiver->priorities;

    if (request->whole_link != (port->params->flow_control == FLOW_CONTROL_PAUSE))
        return;
    FOR_EACH_BIT (priority, request->priorities & port->lossless) {
        receiver->until_ps[priority] =
            pipeline->now_ps + quanta_ps(port, request->quanta[priority]);
        priorities |= 1U << priority;
        if (request->quanta[priority])
            watchdog_hear(port, queues_of(pipeline, 1U << priority), pipeline->now_ps);
    }
    set_paused(pipeline, port, priorities);
}

static void obey_request(struct pipeline *pipeline, struct port *port)
{
    port->paused.arriving = false;
    obey(pipeline, port, &port->paused.request);
}

static void suffer_storm(struct pipeline *pipeline, struct port *port)
{
    bool whole_link = port->params->flow_control == FLOW_CONTROL_PAUSE;
    struct pause_request request = {.whole_link = whole_link,
                                    .priorities = whole_link ? UINT8_MAX : port->paused.storm};

    port->paused.storm_ps = pipeline->now_ps + quanta_ps(port, REFRESH_QUANTA);
    if (!port->up)
        return;
    FOR_EACH_BIT (priority, request.priorities)
        request.quanta[priority] = PAUSE_MAX_QUANTA;
    count_request(port, &request);
    obey(pipeline, port, &request);
}

void pipeline_set_pause_storm(struct pipeline *pipeline, uint16_t index, uint8_t priorities)
{
    struct port *port = &pipeline->ports[index];

    if (port->link || port->remote)
        return;
    port->paused.storm = priorities;
    port->paused.storm_ps = pipeline->now_ps;
    pipeline_wake_port(pipeline, port, pipeline->now_ps);
}

void flow_control_receive(struct pipeline *pipeline, struct port *port, struct packet *packet)
{
    const uint8_t *frame = packet_data(packet);
    const struct mac *destination = (const struct mac *)(frame + ETHERNET_DESTINATION_AT);
    struct pause_request request;

    if (!pause_decode(frame, packet->mbuf.data_len, &request) ||
        !(mac_equal(destination, &PAUSE_DESTINATION) ||
          mac_equal(destination, &pipeline->global->mac))) {
        drop_packet(pipeline, packet, DROP_MAC_CONTROL_PARSING, NO_PORT);
        return;
    }
    count_request(port, &request);

    /* Only if the driver let two frames overlap on the wire. */
    if (port->paused.arriving)
        obey_request(pipeline, port);
    port->paused.request = request;
    port->paused.arriving = true;
    port->paused.arriving_ps = packet_last_bit_ps(pipeline, packet);
    pipeline_wake_port(pipeline, port, pipeline->now_ps);
    consume_packet(pipeline, packet);
}

uint64_t flow_control_next_timer_ps(const struct port *port, uint64_t now_ps)
{
    const struct pause_receiver *receiver = &port->paused;
    uint64_t next_ps = now_ps + MAX_IDLE_PS;

    if (port->pausing.told && !port->pausing.refresh_due)
        next_ps = port->pausing.refresh_ps;
    if (receiver->arriving)
        next_ps = time_earlier(next_ps, receiver->arriving_ps);
    if (receiver->storm)
        next_ps = time_earlier(next_ps, receiver->storm_ps);
    FOR_EACH_BIT (priority, receiver->priorities)
        next_ps = time_earlier(next_ps, receiver->until_ps[priority]);
    watchdog_hasten(port, &next_ps);
    /* The watchdog's time can be past, if it was changed, or a long pause has only now ended. */
    return time_later(next_ps, now_ps);
}

void flow_control_run_timers(struct pipeline *pipeline, struct port *port)
{
    struct pause_receiver *receiver = &port->paused;
    uint64_t now_ps = pipeline->now_ps;
    uint8_t expired = 0;

    port->wire_free_ps = time_later(port->wire_free_ps, now_ps);
    if (receiver->arriving && !time_before(now_ps, receiver->arriving_ps))
        obey_request(pipeline, port);
    if (receiver->storm && !time_before(now_ps, receiver->storm_ps))
        suffer_storm(pipeline, port);
    FOR_EACH_BIT (priority, receiver->priorities)
        expired |= !time_before(now_ps, receiver->until_ps[priority]) << priority;
    if (expired)
        set_paused(pipeline, port, receiver->priorities & ~expired);
    if (watchdog_run(pipeline, port))
        set_paused(pipeline, port, receiver->priorities);

    if (port->pausing.told && !port->pausing.refresh_due &&
        !time_before(now_ps, port->pausing.refresh_ps)) {
        port->pausing.refresh_due = true;
        /* Others may have left the pool since a packet of this group did. */
        FOR_EACH_BIT (group, port->pausing.groups)
            flow_control_try_resume(pipeline, port, group);
    }
}

void flow_control_review(struct pipeline *pipeline, struct port *port)
{
    uint8_t lossless_groups = 0;

    FOR_EACH_BIT (priority, port->up ? port->lossless : 0)
        lossless_groups |= 1U << pipeline->global->priorities[priority].group;
    for (unsigned number = 0; number < GROUP_COUNT; number++) {
        const struct group *group = &port->groups[number];

        if (!(lossless_groups >> number & 1))
            flow_control_set_group(pipeline, port, number, false);
        else if (!amount_fits(group->headroom_used, group->headroom.xoff_threshold))
            flow_control_set_group(pipeline, port, number, true);
        else
            flow_control_try_resume(pipeline, port, number);
    }
    if (!port->up) {
        set_told(port, 0, pipeline->now_ps);
        port->paused.arriving = false;
    }
    /* After a change of speed or form, the pause that the peer has may not be the one it needs. */
    port->pausing.refresh_due = port->pausing.told != 0;
    update_wanted(pipeline, port);
    watchdog_review(pipeline, port);
    /* A new map can bring a pause to a queue that has heard none. */
    watchdog_hear(port, queues_of(pipeline, port->paused.priorities) & ~port->watchdog.held,
                  pipeline->now_ps);
    set_paused(pipeline, port, port->up ? port->paused.priorities & port->lossless : 0);
}

#include "test/pipeline/rig/rig.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_IDLE_EVENTS 1000000

uint64_t bytes_time_ps(uint64_t bytes, uint64_t speed_bps)
{
    return (uint64_t)((unsigned __int128)bytes * 8 * PS_PER_S / speed_bps);
}

uint64_t frame_time_ps(uint32_t frame_bytes, uint64_t speed_bps)
{
    return bytes_time_ps((frame_bytes < 60 ? 60 : frame_bytes) + 24, speed_bps);
}

static struct plan *build_plan(struct switch_params *params)
{
    struct error error;
    struct plan *plan = plan_build(params, &error);

    if (!plan)
        printf("\nplan_build: %s\n", error.message);
    REQUIRE(plan);
    return plan;
}

static uint64_t hold_time_ps(const struct rig *rig, uint16_t port, uint32_t bytes)
{
    uint64_t speed_bps = rig->params->ports[port].speed_bps;

    return is_infiniband(&rig->params->global) ? bytes_time_ps(bytes, speed_bps)
                                               : frame_time_ps(bytes, speed_bps);
}

struct rig *rig_start_with(struct switch_params *params, struct rig_options options)
{
    struct workers workers = options.workers;
    struct plan *plan = build_plan(params);
    struct rig *rig = calloc(1, sizeof(*rig));
    struct error error;

    REQUIRE(rig);
    rig->plan = plan;
    rig->params = plan_params(plan);
    rig->cut_through = options.cut_through;
    rig->driver.rubbish = 0xa5;
    rig->driver.infiniband = is_infiniband(&rig->params->global);
    rig->workers = workers;

    struct pipeline_driver drivers[MAX_TEST_WORKERS];
    uint8_t owners[MAX_PORTS];

    for (unsigned i = 0; i < MAX_TEST_WORKERS; i++) {
        drivers[i] = driver_callbacks(&rig->driver, options.cut_through);
        drivers[i].sound_links = options.sound_links;
        drivers[i].credit_by_call = options.credit_by_call;
        drivers[i].samples_drops = options.samples_drops;
        drivers[i].allocate_frame = options.allocates_frames ? driver_allocate_frame : NULL;
    }
    if (workers.count) {
        workers_assign(&workers, rig->params, owners);
        rig->workers.crew = crew_create(plan, owners, drivers, workers.count, &error);
    } else {
        rig->pipeline = pipeline_create(plan, drivers, &error);
    }
    REQUIRE(rig->pipeline || rig->workers.crew);
    return rig;
}

struct rig *rig_start_crew(struct switch_params *params, bool cut_through, struct workers workers)
{
    return rig_start_with(params,
                          (struct rig_options){.cut_through = cut_through, .workers = workers});
}

struct rig *rig_start_as(struct switch_params *params, bool cut_through)
{
    return rig_start_crew(params, cut_through, (struct workers){0});
}

struct rig *rig_start(struct switch_params *params)
{
    return rig_start_as(params, true);
}

static void drop_snapshot(struct rig *rig)
{
    if (rig->snapshot)
        snapshot_free(rig->snapshot);
    rig->snapshot = NULL;
}

static void renumber_ports(struct rig *rig, const struct switch_params *next)
{
    const struct rig before = *rig;

    for (uint32_t port = 0; port < next->port_count; port++) {
        uint16_t old = switch_params_find_port(rig->params, next->ports[port].name);
        bool kept = old != NO_PORT && next->ports[port].enabled;

        rig->driver.full[port] = old != NO_PORT && before.driver.full[old];
        rig->last_departure_ps[port] = kept ? before.last_departure_ps[old] : 0;
        rig->wire_held_ps[port] = kept ? before.wire_held_ps[old] : 0;
    }
}

static bool commit(struct rig *rig, const struct plan *plan, struct error *error)
{
    uint8_t owners[MAX_PORTS];

    if (rig->pipeline)
        return pipeline_commit(rig->pipeline, plan, error);
    workers_assign(&rig->workers, plan_params(plan), owners);
    workers_wake_all(&rig->workers);
    return crew_commit(rig->workers.crew, plan, owners, error);
}

void rig_commit(struct rig *rig, struct switch_params *params)
{
    struct plan *plan = build_plan(params);
    uint64_t transmitted = rig->driver.transmitted;
    struct error error;

    drop_snapshot(rig);
    if (!commit(rig, plan, &error)) {
        printf("\npipeline_commit: %s\n", error.message);
        REQUIRE(false);
    }
    REQUIRE(rig->driver.transmitted == transmitted);
    renumber_ports(rig, plan_params(plan));
    plan_free(rig->plan);
    rig->plan = plan;
    rig->params = plan_params(plan);
}

void rig_finish(struct rig *rig)
{
    /* A snapshot would deliver a crew's mail, which its end must cope with too. */
    if (rig->pipeline)
        rig_look(rig);
    drop_snapshot(rig);
    pipeline_destroy(rig->pipeline);
    crew_destroy(rig->workers.crew);
    CHECK_EQUAL(rig->driver.live_packets, 0);
    plan_free(rig->plan);
    driver_forget(&rig->driver);
    free(rig);
}

/* Of the frames sent since number `first`, none of which may be before `earliest_ps`. */
static void check_departures(struct rig *rig, size_t first, uint64_t earliest_ps)
{
    for (size_t i = first; i < rig->driver.sent_count; i++) {
        const struct sent_frame *sent = &rig->driver.sent[i];
        uint16_t port = sent->port;

        REQUIRE(port < rig->params->port_count && rig->params->ports[port].enabled);
        REQUIRE(rig->workers.clocks_lag || !time_before(sent->time_ps, earliest_ps));
        REQUIRE(!time_before(rig->now_ps, sent->time_ps));
        REQUIRE(sent->time_ps - rig->last_departure_ps[port] >= rig->wire_held_ps[port]);
        rig->last_departure_ps[port] = sent->time_ps;
        rig->wire_held_ps[port] = hold_time_ps(rig, port, sent->length);
    }
}

static struct pipeline *pipeline_of(struct rig *rig, uint16_t port)
{
    return rig->pipeline ? rig->pipeline : workers_wake_owner(&rig->workers, rig->params, port);
}

bool rig_next_event(const struct rig *rig, uint64_t *when_ps)
{
    return rig->pipeline ? pipeline_next_event(rig->pipeline, when_ps)
                         : workers_next_event(&rig->workers, when_ps);
}

static void advance_crew(struct rig *rig, uint64_t to_ps)
{
    size_t first = rig->driver.sent_count;
    uint64_t from_ps = rig->now_ps;
    uint64_t due_ps = 0;

    while (rig_next_event(rig, &due_ps) && !time_before(to_ps, due_ps)) {
        rig->now_ps = time_later(due_ps, rig->now_ps);
        workers_run(&rig->workers, rig->now_ps);
    }
    rig->now_ps = to_ps;
    workers_run(&rig->workers, to_ps);
    check_departures(rig, first, from_ps);
}

static void advance_pipeline(struct rig *rig, uint64_t to_ps)
{
    size_t first = rig->driver.sent_count;
    uint64_t from_ps = rig->now_ps;
    uint64_t due_ps = 0;
    bool due = pipeline_next_event(rig->pipeline, &due_ps);

    rig->now_ps = to_ps;
    pipeline_advance(rig->pipeline, to_ps);
    REQUIRE(due || rig->driver.sent_count == first);
    check_departures(rig, first, time_later(due_ps, from_ps));
    REQUIRE(!pipeline_next_event(rig->pipeline, &due_ps) || time_before(to_ps, due_ps));
}

void rig_advance(struct rig *rig, uint64_t to_ps)
{
    REQUIRE(to_ps - rig->now_ps <= MAX_IDLE_PS);
    (rig->pipeline ? advance_pipeline : advance_crew)(rig, to_ps);
}

void rig_wait(struct rig *rig, uint64_t duration_ps)
{
    for (; duration_ps > MAX_IDLE_PS; duration_ps -= MAX_IDLE_PS)
        rig_advance(rig, rig->now_ps + MAX_IDLE_PS);
    rig_advance(rig, rig->now_ps + duration_ps);
}

void rig_drain(struct rig *rig)
{
    for (unsigned idle_events = 0; rig->driver.live_packets;) {
        uint64_t live_packets = rig->driver.live_packets;
        uint64_t due_ps = 0;

        REQUIRE(rig_next_event(rig, &due_ps));
        rig_advance(rig, time_later(due_ps, rig->now_ps));
        idle_events = rig->driver.live_packets < live_packets ? 0 : idle_events + 1;
        REQUIRE(idle_events < MAX_IDLE_EVENTS);
    }
}

static void receive_burst(struct rig *rig, struct pipeline *pipeline, struct packet **packets,
                          unsigned count)
{
    size_t first = rig->driver.sent_count;
    uint64_t from_ps = rig->now_ps;

    rig->now_ps = packets[count - 1]->arrival_ps;
    pipeline_receive(pipeline, packets, count);
    check_departures(rig, first, from_ps);
}

void rig_receive_packets(struct rig *rig, struct packet **packets, unsigned count)
{
    if (rig->pipeline) {
        receive_burst(rig, rig->pipeline, packets, count);
        return;
    }
    /* A worker gets together what one port received at one instant. */
    for (unsigned first = 0, end = 0; first < count; first = end) {
        const struct packet *packet = packets[first];

        while (end < count && packets[end]->in_port == packet->in_port &&
               packets[end]->arrival_ps == packet->arrival_ps)
            end++;
        if (packet->arrival_ps != rig->now_ps)
            rig_advance(rig, packet->arrival_ps);
        receive_burst(rig, pipeline_of(rig, packet->in_port), packets + first, end - first);
    }
}

void rig_receive(struct rig *rig, uint16_t port, struct frame frame)
{
    struct packet *packet = driver_make_packet(&rig->driver, &frame, port, rig->now_ps);

    rig_receive_packets(rig, &packet, 1);
}

void rig_inject(struct rig *rig, uint16_t port, struct frame frame)
{
    pipeline_inject(pipeline_of(rig, port), port,
                    driver_make_packet(&rig->driver, &frame, NO_PORT, 0));
}

void rig_receive_train(struct rig *rig, uint16_t port, struct frame frame, unsigned count)
{
    uint64_t each_ps = hold_time_ps(rig, port, frame.length);

    for (unsigned i = 0; i < count; i++) {
        struct packet *packet = driver_make_packet(&rig->driver, &frame, port, rig->now_ps);

        rig_receive_packets(rig, &packet, 1);
        rig_wait(rig, each_ps);
    }
}

void rig_offer(struct rig *rig, uint16_t port, struct frame frame)
{
    driver_forget(&rig->driver);
    rig_receive(rig, port, frame);
    rig_wait(rig, SETTLE_PS);
}

void rig_block(struct rig *rig, uint16_t port, uint16_t from)
{
    const struct port_params *params = &rig->params->ports[port];
    uint64_t sent = rig_look_at_port(rig, port)->counters.tx_packets;

    rig->driver.full[port] = true;
    rig_offer(rig, from, FRAME(.from = from, .to = port, .bridged = !params->routed));
    rig_wait(rig, frame_time_ps(60, params->speed_bps));
    REQUIRE(rig_look_at_port(rig, port)->counters.tx_packets == sent + 1);
    driver_forget(&rig->driver);
}

void rig_unblock(struct rig *rig, uint16_t port)
{
    size_t first = rig->driver.sent_count;

    rig->driver.full[port] = false;
    pipeline_unblock_port(pipeline_of(rig, port), port);
    check_departures(rig, first, rig->now_ps);
}

void rig_set_link(struct rig *rig, uint16_t port, bool up)
{
    size_t first = rig->driver.sent_count;

    if (rig->pipeline)
        pipeline_set_link(rig->pipeline, port, up);
    else
        crew_set_link(rig->workers.crew, port, up);
    workers_wake_all(&rig->workers);
    check_departures(rig, first, rig->now_ps);
    if (!up)
        rig->wire_held_ps[port] = 0;
}

void rig_set_pause_storm(struct rig *rig, uint16_t port, uint8_t priorities)
{
    if (rig->pipeline)
        pipeline_set_pause_storm(rig->pipeline, port, priorities);
    else
        crew_set_pause_storm(rig->workers.crew, port, priorities);
    workers_wake_all(&rig->workers);
}

void rig_set_error_rate(struct rig *rig, uint16_t port, uint64_t rate)
{
    if (rig->pipeline)
        pipeline_set_error_rate(rig->pipeline, port, rate);
    else
        crew_set_error_rate(rig->workers.crew, port, rate);
}

void rig_clear_telemetry(struct rig *rig)
{
    if (rig->pipeline)
        pipeline_clear_telemetry(rig->pipeline);
    else
        crew_clear_telemetry(rig->workers.crew);
}

/* A multicast packet is stored once, however many queues it waits in, until its last bit is out. */
static bool holds_multicast(const struct snapshot *snapshot)
{
    const struct switch_params *params = snapshot->params;
    uint64_t used_blocks = 0, multicast_packets = 0;

    for (uint32_t port = 0; snapshot->links && port < params->port_count; port++) {
        multicast_packets += snapshot->links[port].counters.multicast_rcv_packets;
        for (unsigned lane = 0; lane < LANE_COUNT; lane++)
            used_blocks += snapshot->links[port].lanes[lane].used_blocks;
    }
    return multicast_packets && (used_blocks || snapshot->totals.queued);
}

static void check_books(const struct rig *rig)
{
    const struct packet_totals *totals = &rig->snapshot->totals;
    uint64_t named_drops = 0;

    for (unsigned reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
        named_drops += rig->snapshot->drops[reason];
    for (uint32_t index = 0; index < rig->snapshot->own_drop_count; index++)
        named_drops += rig->snapshot->own_drops[index].packets;
    REQUIRE(CHECK_EQUAL(totals->received + totals->generated,
                        totals->sent + totals->dropped + totals->consumed + totals->queued));
    REQUIRE(totals->dropped == named_drops);
    REQUIRE(totals->sent == rig->driver.transmitted - rig->tx_loss);
    REQUIRE(holds_multicast(rig->snapshot) ||
            CHECK_EQUAL(totals->queued, rig->driver.live_packets));
    REQUIRE(rig->workers.clocks_lag || rig->snapshot->time_ps == rig->now_ps);
}

const struct snapshot *rig_look(struct rig *rig)
{
    unsigned parts = SNAPSHOT_FDB | SNAPSHOT_NEIGHBORS | SNAPSHOT_ECMP | SNAPSHOT_HISTOGRAMS |
                     SNAPSHOT_FLOWS | SNAPSHOT_ACLS;

    drop_snapshot(rig);
    rig->snapshot = rig->pipeline ? pipeline_snapshot(rig->pipeline, parts)
                                  : crew_snapshot(rig->workers.crew, parts);
    REQUIRE(rig->snapshot);
    check_books(rig);
    return rig->snapshot;
}

const struct port_snapshot *rig_look_at_port(struct rig *rig, uint16_t port)
{
    return &rig_look(rig)->ports[port];
}

void rig_require_empty(struct rig *rig)
{
    const struct snapshot *snapshot = rig_look(rig);

    REQUIRE(snapshot->totals.queued == 0);
    for (unsigned pool = 0; pool < rig->params->global.pool_count; pool++)
        REQUIRE(!amount_any(snapshot->pools[pool].used));
    for (uint32_t index = 0; index < rig->params->port_count; index++) {
        const struct port_snapshot *port = &snapshot->ports[index];

        for (unsigned i = 0; i < GROUP_COUNT; i++)
            REQUIRE(!amount_any(port->groups[i].quota.used | port->groups[i].headroom_used));
        for (unsigned i = 0; i < QUEUE_COUNT; i++)
            REQUIRE(!amount_any(port->queues[i].quota.used));
        for (unsigned i = 0; i < rig->params->global.pool_count; i++)
            REQUIRE(!amount_any(port->pools[i].used));
        for (unsigned i = 0; i < PRIORITY_COUNT; i++)
            REQUIRE(!port->priorities[i].pausing);
        for (unsigned i = 0; snapshot->links && i < LANE_COUNT; i++) {
            const struct lane_snapshot *lane = &snapshot->links[index].lanes[i];

            REQUIRE(CHECK_EQUAL(lane->used_blocks, 0));
            REQUIRE(!lane->queued_packets && !lane->queued_blocks && !lane->starved);
        }
    }
}

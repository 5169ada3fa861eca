/* A port that sends a run of packets ahead of its turns does just what it would have done. */
#include "test/pipeline/infiniband/random_switch.h"
#include "test/pipeline/rig/seeds.h"

#define ROUNDS 40

static struct rig *start_live(struct random *random, const struct shape *shape)
{
    struct switch_params *params = random_switch(random, shape);

    params->global.telemetry.histograms = true;
    params->global.telemetry.flow_entries = 0;
    for (uint32_t port = 0; port < params->port_count; port++) {
        struct link_params *link = &params->ports[port].link;

        link->needs_credit = one_in(random, 2);
        for (unsigned lane = 0; lane < MAX_DATA_LANES; lane++) {
            link->lanes[lane].watch.latency_ps = 0;
            link->lanes[lane].buffer_bytes += (uint32_t)ONE_OF(random, 0, 64 * 1024);
        }
    }

    struct rig *rig = rig_start_with(params, (struct rig_options){0});

    for (uint16_t port = 0; port < (uint16_t)params->port_count; port++)
        for (uint8_t lane = 0; lane < params->ports[port].link.lane_count; lane++)
            if (params->ports[port].link.needs_credit)
                rig_receive(rig, port, UPDATE(.operand = INIT, .lane = lane));
    return rig;
}

static void receive_burst(struct random *random, struct rig *rig, uint16_t port)
{
    uint32_t hosts = rig->params->port_count;
    uint8_t lane = (uint8_t)random_below(random, rig->params->ports[port].link.lane_count);
    struct packet_spec spec = {
        .to = (uint16_t)random_below(random, hosts),
        .dlid = (uint32_t)ONE_OF(random, 0, 0, 0, SPRAYED_LID, SPRAYED_LID, GROUP_LID),
        .length = (uint32_t)ONE_OF(random, ONE_BLOCK_BYTES, 66, 250),
        .marked = true,
        ON_LANE(lane),
    };

    receive_many(rig, port, packet_build(spec), random_between(random, 1, 50));
}

static void play_round(struct random *random, struct rig *rig)
{
    for (uint16_t port = 0; port < (uint16_t)rig->params->port_count; port++) {
        const struct link_params *link = &rig->params->ports[port].link;

        if (link->needs_credit)
            grant(rig, port, random_below(random, link->lane_count),
                  (uint32_t)ONE_OF(random, 7, 40, 2000));
        if (one_in(random, 2))
            receive_burst(random, rig, port);
    }
}

/* No run can pass the time that the switch has been given, so this allows none. */
static void advance_in_turns(struct rig *rig, uint64_t to_ps)
{
    uint64_t due_ps;

    while (rig_next_event(rig, &due_ps) && time_before(due_ps, to_ps))
        rig_advance(rig, time_later(due_ps, rig->now_ps));
    rig_advance(rig, to_ps);
}

static uint64_t digest_after(struct random random, void (*advance)(struct rig *, uint64_t))
{
    struct shape shape = random_shape(&random);

    shape.discards = one_in(&random, 3);
    for (unsigned host = 0; host < shape.host_count; host++)
        shape.lane_counts[host] = (uint8_t)ONE_OF(&random, 1, 1, 2);

    struct rig *rig = start_live(&random, &shape);

    for (unsigned round = 0; round < ROUNDS; round++) {
        play_round(&random, rig);
        advance(rig, rig->now_ps +
                         random_below(&random, (uint32_t)ONE_OF(&random, 300, 3000) * PS_PER_NS));
    }

    uint64_t digest = digest_outcome(rig, 0);

    rig_finish(rig);
    return digest;
}

static void same_in_runs(struct random *random)
{
    CHECK_EQUAL(digest_after(*random, rig_advance), digest_after(*random, advance_in_turns));
}

TEST(a_run_of_departures_has_the_bytes_times_and_counters_of_single_turns)
{
    for_each_seed(100, same_in_runs);
}

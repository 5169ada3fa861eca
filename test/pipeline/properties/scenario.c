#include "test/pipeline/properties/scenario.h"

#include <stdlib.h>

#include "test/pipeline/properties/random_traffic.h"
#include "test/pipeline/rig/outcome.h"

#define STEPS 1500
#define DEEP_STEP_FRAMES 8

struct run {
    const struct scenario *scenario;
    struct rig *rig;
    struct random script;
    struct random delivery;
    uint64_t now_ps;
    unsigned victim;
    uint64_t wire_free_ps[HOST_COUNT];
    struct packet *burst[BURST_PACKETS];
    unsigned burst_count;
    struct frame train_frame;
    uint16_t train_port;
    unsigned train_left;

    uint64_t digest;
    uint32_t flow_of_serial[STEPS * DEEP_STEP_FRAMES + 1];
    uint32_t last_serial[HOST_COUNT][FLOW_COUNT];
};

static void check_order(struct run *run, unsigned host, uint32_t serial)
{
    uint32_t flow = run->flow_of_serial[serial];

    /* A commit may move a flow to another queue, where it overtakes itself. */
    if (serial == 0 || flow == NO_FLOW || run->scenario->commits)
        return;
    REQUIRE(serial > run->last_serial[host][flow]);
    run->last_serial[host][flow] = serial;
}

static void check_refusal(const struct rig *rig, const struct drop_record *record)
{
    const struct refusal *refusal = &record->refusal;
    uint64_t most =
        refusal->counts_descriptors ? 1 : MAX_FRAME_BYTES + rig->params->global.cell_bytes;

    REQUIRE((refusal->quota != REFUSED_BY_NONE) ==
            (record->reason == DROP_TAIL_DROP || record->reason == DROP_EARLY_DROP ||
             record->reason == DROP_HEADROOM_OVERFLOW));
    REQUIRE(refusal->used + most > refusal->limit);
}

/* A sum, because the frames of different ports come in no order. */
static void collect(struct run *run)
{
    struct driver *driver = &run->rig->driver;

    for (size_t i = 0; i < driver->sent_count; i++) {
        const struct sent_frame *sent = &driver->sent[i];
        unsigned host = host_on_port(run->rig->params, sent->port);

        check_order(run, host, sent->serial);
        run->digest += digest_bytes(hash_mix(sent->time_ps - run->scenario->start_ps, host),
                                    sent->bytes, sent->stored_bytes);
    }
    for (size_t i = 0; i < driver->dropped_count; i++) {
        const struct dropped_frame *drop = &driver->dropped[i];

        check_refusal(run->rig, &drop->record);
        run->digest += digest_drop(drop, run->scenario->start_ps);
    }
    for (size_t i = 0; i < driver->noticed_count; i++)
        run->digest += digest_notice(&driver->noticed[i], run->scenario->start_ps);
    driver_forget(driver);
}

static void deliver_burst(struct run *run)
{
    if (run->burst_count)
        rig_receive_packets(run->rig, run->burst, run->burst_count);
    run->burst_count = 0;
    collect(run);
}

static void catch_up(struct run *run)
{
    deliver_burst(run);
    rig_advance(run->rig, run->now_ps);
    collect(run);
}

static void meddle(struct run *run)
{
    struct rig *rig = run->rig;

    if (run->scenario->extra_advances) {
        deliver_burst(run);
        for (unsigned left = random_below(&run->delivery, 4); left > 0; left--)
            rig_wait(rig, (run->now_ps - rig->now_ps) / random_between(&run->delivery, 1, 4));
        rig_look(rig);
    }
    if (run->scenario->idle_commits && one_in(&run->delivery, 50)) {
        catch_up(run);
        rig_commit(rig, params_copy(rig->params));
    }
}

static void add_to_burst(struct run *run, const struct frame *frame, uint16_t port)
{
    run->burst[run->burst_count++] =
        driver_make_packet(&run->rig->driver, frame, port, run->now_ps);
    if (run->burst_count >= run->scenario->burst_packets)
        deliver_burst(run);
}

static void send_frame(struct run *run, uint16_t port)
{
    struct rig *rig = run->rig;
    unsigned host = host_on_port(rig->params, port);

    if (time_before(run->now_ps, run->wire_free_ps[host]))
        return;

    struct frame frame = random_frame(&run->script, host, run->victim,
                                      &run->flow_of_serial[rig->driver.last_serial + 1]);

    run->wire_free_ps[host] =
        run->now_ps + frame_time_ps(frame.length, rig->params->ports[port].speed_bps) + 1;
    add_to_burst(run, &frame, port);
    if (run->scenario->trains) {
        run->train_frame = frame;
        run->train_port = port;
        run->train_left = random_below(&run->script, 40);
    }
}

static void continue_train(struct run *run)
{
    run->train_left--;
    for (unsigned left = run->scenario->deep ? DEEP_STEP_FRAMES : 1; left > 0; left--) {
        struct frame frame = random_likeness(&run->script, &run->train_frame);

        run->flow_of_serial[run->rig->driver.last_serial + 1] = NO_FLOW;
        add_to_burst(run, &frame, run->train_port);
    }
}

static void mend_everything(struct run *run)
{
    catch_up(run);
    run->rig->driver.out_of_memory = false;
    for (uint32_t port = 0; port < run->rig->params->port_count; port++) {
        rig_unblock(run->rig, (uint16_t)port);
        rig_set_link(run->rig, (uint16_t)port, true);
        rig_set_pause_storm(run->rig, (uint16_t)port, 0);
        rig_set_error_rate(run->rig, (uint16_t)port, 0);
    }
}

/* Takes away what makes each frame go alone, and mostly the quotas that keep queues short. */
static void suit_trains(struct random *random, struct switch_params *params,
                        const struct scenario *scenario)
{
    static const struct watch_params out_of_reach = {.congestion_bytes = MAX_BUFFER_BYTES,
                                                     .latency_ps = PS_PER_DAY};
    bool is_roomy = !one_in(random, 3);

    params->global.signals = (struct signal_params){0};
    params->global.telemetry.flow_entries = 0;
    for (struct port_params *port = params->ports; port < params->ports + params->port_count;
         port++) {
        port->acls = port->router_acls = (struct acl_pair){0};
        port->link.error_rate = 0;
        port->watchdog.detect_ps *= !is_roomy;
        for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
            port->queues[queue].watch =
                scenario->by_every_rule ? out_of_reach : (struct watch_params){0};
            if (is_roomy)
                port->queues[queue].quota = port->pool_quotas[queue] = (struct quota_params){0};
        }
    }
    if (scenario->deep)
        params_fit_buffer(
            params, (uint32_t)ONE_OF(random, 1, 20) * 1000000 / params->global.cell_bytes, 100000);
}

static struct switch_params *next_params(struct random *random, const struct scenario *scenario)
{
    struct switch_params *params = random_params(random, scenario->reserves);

    if (scenario->trains)
        suit_trains(random, params, scenario);
    params->global.signals.records_hops &= !scenario->timeless;
    params->global.signals.sends_reports &= !scenario->timeless;

    /* They would be copied at every step. */
    params->global.telemetry.histograms &= !scenario->check;
    if (!scenario->commit_proof)
        return params;
    params->global.mac_table_entries = STEPS;
    for (uint32_t port = 0; port < params->port_count; port++)
        params->ports[port].flow_control = FLOW_CONTROL_OFF;
    return params;
}

static void cause_mishap(struct run *run, uint16_t port)
{
    struct random *script = &run->script;
    struct rig *rig = run->rig;

    catch_up(run);
    switch (random_below(script, 11)) {
    case 0:
        rig_set_link(rig, port, false);
        break;
    case 1:
        if (run->scenario->commits)
            rig_commit(rig, next_params(script, run->scenario));
        break;
    case 2:
        rig->driver.full[port] = run->scenario->machine_trouble;
        break;
    case 3:
        rig->driver.out_of_memory = run->scenario->machine_trouble;
        break;
    case 4:
        run->victim = random_below(script, HOST_COUNT + FAR_ROUTES);
        break;
    case 5:
        rig_inject(rig, port, random_frame(script, 0, run->victim, &(uint32_t){0}));
        break;
    case 6:
        rig_set_pause_storm(rig, port, (uint8_t)random_next(script));
        break;
    case 7:
        rig_set_error_rate(rig, port, ERROR_RATE_BITS / 10000);
        break;
    default:
        mend_everything(run);
        run->now_ps += ONE_OF(script, 0, 0, 0, 0, 30 * PS_PER_US, 30 * PS_PER_US, PS_PER_S);
    }
}

static void step(struct run *run)
{
    uint16_t port = (uint16_t)random_below(&run->script, run->rig->params->port_count);

    if (run->train_left) {
        continue_train(run);
        return;
    }
    if (run->scenario->trains && one_in(&run->script, 2)) {
        deliver_burst(run);
        run->now_ps += random_below(&run->script, 2 * PS_PER_US);
    }
    if (!one_in(&run->script, 4))
        run->now_ps += random_below(&run->script, 150 * PS_PER_NS);
    meddle(run);
    if (one_in(&run->script, run->scenario->trains ? 10 : 60))
        cause_mishap(run, port);
    else
        send_frame(run, port);
    /* A snapshot delivers all mail. */
    if (run->scenario->check && (run->rig->pipeline || one_in(&run->delivery, 100))) {
        deliver_burst(run);
        run->scenario->check(run->rig);
    }
}

static uint64_t digest_counters(struct rig *rig)
{
    const struct snapshot *snapshot = rig_look(rig);
    uint64_t digest = digest_bytes(0, &snapshot->totals, sizeof(snapshot->totals));

    digest = digest_bytes(digest, snapshot->pools, sizeof(snapshot->pools));
    digest = hash_mix(digest, snapshot->macs_not_learned);
    digest = hash_mix(digest, snapshot->fdb_count);
    digest = hash_mix(digest, digest_telemetry(snapshot));
    for (uint32_t path = 0; path < rig->params->path_count; path++)
        digest = hash_mix(digest + snapshot->paths[path].packets, snapshot->paths[path].bytes);
    digest =
        digest_bytes(digest, snapshot->ecmps, rig->params->ecmp_count * sizeof(*snapshot->ecmps));
    for (uint32_t index = 0; index < rig->params->port_count; index++) {
        const struct port_snapshot *port = &snapshot->ports[index];

        digest = digest_bytes(digest, &port->counters, sizeof(port->counters));
        for (unsigned i = 0; i < PRIORITY_COUNT; i++) {
            digest = digest_bytes(digest, &port->queues[i].quota.peak, sizeof(amount_t));
            digest = digest_bytes(digest, &port->groups[i].quota.peak, sizeof(amount_t));
            digest = digest_bytes(digest, &port->pools[i].peak, sizeof(amount_t));
            digest = digest_bytes(digest, &port->queues[i].counters, sizeof(struct queue_counters));
            digest = digest_bytes(digest, &port->groups[i].counters, sizeof(struct group_counters));
            digest = digest_bytes(digest, &port->groups[i].headroom_peak, sizeof(amount_t));
            digest = digest_bytes(digest, &port->priorities[i].counters,
                                  sizeof(port->priorities[i].counters));
        }
    }
    return digest;
}

uint64_t scenario_run(struct random random, const struct scenario *scenario)
{
    struct run *run = calloc(1, sizeof(*run));
    struct rig_options options = {.workers = scenario->workers};

    REQUIRE(run);
    run->scenario = scenario;
    options.cut_through = !one_in(&random, 3) && !scenario->trains;
    options.samples_drops = one_in(&random, 3);
    run->rig = rig_start_with(next_params(&random, scenario), options);
    run->rig->driver.rubbish = scenario->rubbish;
    run->rig->driver.segment_bytes = (uint32_t)ONE_OF(&random, 0, 0, 2048, 255);
    run->rig->driver.snap_bytes = (uint32_t)ONE_OF(&random, 0, 0, 0, 128, 50);
    run->delivery = random_make(random.state, 1);
    if (scenario->deep) /* only frames that have a next hop stay in their train */
        run->victim = HOST_COUNT + random_below(&random, FAR_ROUTES);
    run->script = random;
    run->now_ps = scenario->start_ps;
    for (unsigned host = 0; host < HOST_COUNT; host++)
        run->wire_free_ps[host] = run->now_ps;
    rig_wait(run->rig, scenario->start_ps);

    for (unsigned i = 0; i < STEPS; i++)
        step(run);
    mend_everything(run);

    /* Long enough for every neighbor that will not answer. */
    run->now_ps += 10 * PS_PER_S;
    catch_up(run);
    rig_require_empty(run->rig);

    uint64_t digest = run->digest + digest_counters(run->rig);

    rig_finish(run->rig);
    free(run);
    return digest;
}

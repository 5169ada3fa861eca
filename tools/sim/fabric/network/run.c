/* Takes steps until the run ends, and then adds up the books. */
#include <stdlib.h>

#include "pipeline/infiniband/holds.h"
#include "tools/sim/fabric/deadlock.h"
#include "tools/sim/fabric/deadlock_credit.h"
#include "tools/sim/fabric/network/connections.h"
#include "tools/sim/fabric/network/events.h"
#include "tools/sim/fabric/network/stations.h"
#include "tools/sim/fabric/network/step.h"
#include "tools/sim/interrupt.h"
#include "tools/sim/progress.h"

#define LEAST_LOOK_PERIOD_PS (250 * PS_PER_US)
#define LOOK_PERIOD_FRAMES 16
#define LOOK_PERIOD_CABLES 8
#define WORK_BETWEEN_CHECKS 65536 /* steps and hops, between looks at signals and the clock */

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Long enough that a queue which is moving at all will have sent something. */
static uint64_t look_period_ps(const struct network *network)
{
    uint64_t period_ps = LEAST_LOOK_PERIOD_PS;

    for (uint32_t end = 0; end < network->topology->end_count; end++) {
        const struct outlet *outlet = &network->outlets[end];

        period_ps = time_later(period_ps, LOOK_PERIOD_CABLES * outlet->delay_ps);
        period_ps = time_later(period_ps,
                               wire_time_ps(&outlet->wire, LOOK_PERIOD_FRAMES * MAX_FRAME_BYTES));
    }
    return period_ps;
}

static uint64_t shortest_lifetime_ps(const struct network *network,
                                     const struct network_outcome *outcome)
{
    uint64_t shortest_ps = 0;

    for (uint32_t step = 0; runs_infiniband(network) && step < outcome->cycle_length; step++) {
        uint32_t end = outcome->cycle[step].end, node = network->topology->ends[end].node;
        uint64_t lifetime_ps = holds_lifetime_ps(
            network->switches[node], (uint16_t)(end - network->topology->nodes[node].first_end));

        if (lifetime_ps && (!shortest_ps || lifetime_ps < shortest_ps))
            shortest_ps = lifetime_ps;
    }
    return shortest_ps;
}

/* A watchdog could, a lifetime that ends before the hosts give up, or an event that is to come. */
static bool may_be_broken(const struct network *network, const struct network_outcome *outcome)
{
    if (outcome->lifetime_ps && outcome->lifetime_ps < nic_patience_ps(&network->spec->nic))
        return true;
    for (uint32_t step = 0; step < outcome->cycle_length; step++) {
        uint32_t end = outcome->cycle[step].end, node = network->topology->ends[end].node;
        const struct port_params *port =
            &plan_params(network->plans[node])
                 ->ports[end - network->topology->nodes[node].first_end];

        if (port->watchdog.detect_ps && port->watchdog.action != WATCHDOG_ALERT)
            return true;
    }
    return events_next_change_ps(network) < network->spec->time_limit_ps;
}

/* Sets outcome->end if the run is stuck for good. It keeps the first cycle, or else the fatal one.
 */
static bool look_for_deadlock(struct network *network, struct network_outcome *outcome)
{
    struct network_outcome seen = {0};

    if (!(runs_infiniband(network)
              ? credit_finder_look(network->credit_finder, network->switches, &seen.cycle,
                                   &seen.cycle_length)
              : deadlock_look(network->finder, network->switches, &seen.cycle, &seen.cycle_length)))
        return FAIL_NO_MEMORY(network->error);
    if (!seen.cycle_length)
        return true;
    seen.lifetime_ps = shortest_lifetime_ps(network, &seen);
    if (!may_be_broken(network, &seen))
        outcome->end = RUN_DEADLOCKED;
    else if (network->cycle)
        return true;
    free(network->cycle);
    network->cycle = reallocarray(NULL, seen.cycle_length, sizeof(*seen.cycle));
    if (!network->cycle)
        return FAIL_NO_MEMORY(network->error);
    outcome->cycle = memcpy(network->cycle, seen.cycle, seen.cycle_length * sizeof(*seen.cycle));
    outcome->cycle_length = seen.cycle_length;
    outcome->lifetime_ps = seen.lifetime_ps;
    /* A deadlock is quiet, so now_ps, when the next thing happens, may be far off. */
    outcome->deadlock_ps = network->step_end_ps;
    return true;
}

static bool check_in(const struct network *network, struct progress *progress)
{
    if (progress_is_due(progress))
        progress_show(progress, "%.1f us of virtual time, %.1f million hops",
                      (double)network->now_ps / (double)PS_PER_US,
                      (double)network->packet_hops / 1e6);
    return interrupt_check(network->error);
}

/* Moves now_ps to where something next happens. Sets outcome->end if the run ends first. */
static bool move_on(struct network *network, struct network_outcome *outcome)
{
    uint64_t next_ps = calendar_first_ps(&network->calendar);

    next_ps = least(next_ps < network->step_end_ps ? network->step_end_ps : next_ps,
                    events_next_ps(network));
    if (next_ps >= network->spec->time_limit_ps) {
        if (runs_infiniband(network) && !look_for_deadlock(network, outcome))
            return false;
        if (outcome->end == RUN_DEADLOCKED)
            return true;
        outcome->end = next_ps == NO_TIME_PS ? RUN_IDLE : RUN_OUT_OF_TIME;
        if (outcome->end == RUN_OUT_OF_TIME)
            network->step_end_ps = network->spec->time_limit_ps;
        return true;
    }
    network->now_ps = next_ps;
    return calendar_turn_to(&network->calendar, next_ps) || FAIL_NO_MEMORY(network->error);
}

static bool take_steps(struct network *network, struct network_outcome *outcome,
                       struct progress *progress)
{
    const struct calendar *calendar = &network->calendar;
    uint64_t period_ps = look_period_ps(network), look_ps = period_ps, steps = 0, check_at = 0;

    while (!network->is_stopped) {
        if (!move_on(network, outcome))
            return false;
        if (outcome->end == RUN_STOPPED && network->now_ps >= look_ps) {
            if (!look_for_deadlock(network, outcome))
                return false;
            look_ps = network->now_ps + period_ps;
        }
        if (outcome->end != RUN_STOPPED)
            return true;
        if (events_next_ps(network) <= network->now_ps) {
            if (!events_run(network, network->error))
                return false;
            period_ps = look_period_ps(network);
        }
        network->step_end_ps = least((calendar->slot + 1) * calendar->slot_ps,
                                     least(events_next_ps(network), network->spec->time_limit_ps));
        network_step(network);
        if (network->has_failed)
            return false;
        if (++steps + network->packet_hops >= check_at) {
            check_at = steps + network->packet_hops + WORK_BETWEEN_CHECKS;
            if (!check_in(network, progress))
                return false;
        }
    }
    return true;
}

static void count_frame(void *context, const struct entry *entry)
{
    *(uint64_t *)context += entry->kind == ENTRY_FRAME;
}

static bool add_switch(const struct pipeline *pipeline, struct network_outcome *outcome)
{
    struct snapshot *snapshot = pipeline_snapshot(pipeline, 0);

    if (!snapshot)
        return false;
    for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++)
        outcome->drops[reason] += snapshot->drops[reason];
    for (uint32_t own = 0; own < snapshot->own_drop_count; own++)
        outcome->drops[DROP_P4_DROP] += snapshot->own_drops[own].packets;
    outcome->sent_packets += snapshot->totals.generated;
    outcome->received_packets += snapshot->totals.consumed;
    outcome->dropped_packets += snapshot->totals.dropped;
    outcome->in_network_packets += snapshot->totals.queued;
    snapshot_free(snapshot);
    return true;
}

static bool add_up(struct network *network, struct network_outcome *outcome)
{
    const struct topology *topology = network->topology;

    outcome->end_ps = network->is_stopped ? network->told_ps : network->step_end_ps;
    for (uint32_t node = 0; node < topology->node_count; node++) {
        /* Nothing is due by then. It winds the clocks of pauses. */
        station_advance(network, node, network->step_end_ps - (network->step_end_ps > 0));
        if (node >= network->host_count && !add_switch(network->switches[node], outcome))
            return FAIL_NO_MEMORY(network->error);
        for (unsigned plane = 0; node < network->host_count && plane < topology->plane_count;
             plane++) {
            struct nic_port_counters counters = network_host_counters(network, node, plane);

            outcome->sent_packets += counters.tx_packets;
            outcome->received_packets += counters.rx_packets;
        }
    }
    for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++) {
        outcome->drops[reason] += network->link_drops[reason];
        outcome->dropped_packets += network->link_drops[reason];
    }
    outcome->packet_hops = network->packet_hops;
    calendar_visit(&network->calendar, count_frame, &outcome->in_network_packets);
    connections_count_open(network);
    return true;
}

bool network_run(struct network *network, const struct network_client *client,
                 struct network_outcome *outcome, struct error *error)
{
    struct progress progress = progress_start();

    *outcome = (struct network_outcome){.end = RUN_STOPPED};
    network->client = client;
    network->error = error;

    bool has_run = take_steps(network, outcome, &progress);

    progress_erase(&progress);
    return has_run && add_up(network, outcome);
}

void network_stop(struct network *network)
{
    network->is_stopped = true;
}

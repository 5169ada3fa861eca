#include "tools/sim/fabric/network/events.h"

#include <stdlib.h>

#include "tools/sim/fabric/network/adapters.h"
#include "tools/sim/fabric/network/stations.h"
#include "tools/sim/fabric/reduction/group.h"

/* In InfiniBand its ports' params follow the state of a link, and a host's its errors too. */
static void review_link(struct network *network, uint32_t end)
{
    const struct topology *topology = network->topology;

    if (!runs_infiniband(network))
        return;
    network->stations[topology->ends[end].node].needs_plan = true;
    network->stations[topology_peer_node(topology, end)].needs_plan = true;
}

static void learn(struct network *network, uint32_t index)
{
    const struct event_spec *event = &network->spec->events[index];
    const struct chosen_links *links = &network->event_links[index];

    for (uint32_t link = 0; link < links->count; link++) {
        const struct link_end *end = &network->topology->ends[links->ends[link]];
        struct known_link *known = &network->known_links[links->ends[link]];

        if (event->action == EVENT_SPEED)
            known->speed_bps = link_speed_after(event, end);
        else if (event->action != EVENT_ERRORS)
            known->up = event->action == EVENT_UP;
        network->known_links[end->peer] = *known;
        if (event->action == EVENT_UP)
            review_link(network, links->ends[link]);
    }
}

static void swap_known_and_real(struct network *network)
{
    for (uint32_t index = 0; index < network->topology->end_count; index++) {
        struct link_end *end = &network->topology->ends[index];
        struct known_link known = network->known_links[index];

        network->known_links[index] = (struct known_link){end->speed_bps, end->up};
        end->speed_bps = known.speed_bps;
        end->up = known.up;
    }
}

static uint64_t next_convergence_ps(const struct network *network)
{
    const struct fabric_spec *spec = network->spec;

    if (network->converged_events == spec->event_count)
        return NO_TIME_PS;

    uint64_t at_ps = spec->events[network->converged_events].at_ps;

    return at_ps ? at_ps + spec->routing.convergence_ps : 0;
}

/* The routes see the links as they were the convergence time ago. */
static bool converge(struct network *network, struct error *error)
{
    while (next_convergence_ps(network) <= network->now_ps)
        learn(network, network->converged_events++);
    swap_known_and_real(network);
    routing_set_time(network->routing, network->now_ps);

    bool has_converged = routing_converge(network->routing, error);

    swap_known_and_real(network);
    return has_converged;
}

bool events_prepare(struct network *network, struct error *error)
{
    const struct fabric_spec *spec = network->spec;
    const struct topology *topology = network->topology;

    network->event_links = calloc(spec->event_count + 1, sizeof(*network->event_links));
    network->known_links = calloc(topology->end_count + 1, sizeof(*network->known_links));
    if (!network->event_links || !network->known_links)
        return FAIL_NO_MEMORY(error);
    for (uint32_t index = 0; index < spec->event_count; index++) {
        const struct event_spec *event = &spec->events[index];
        struct chosen_links *links = &network->event_links[index];

        links->ends =
            topology_choose_links(topology, &event->links, spec->seed, &links->count, error);
        if (!links->ends) {
            error_prepend(error, "%s: [event %s]: ", event->place, event->name);
            return false;
        }
    }
    for (uint32_t end = 0; end < topology->end_count; end++)
        network->known_links[end] =
            (struct known_link){topology->ends[end].speed_bps, topology->ends[end].up};
    routing_restart_time(network->routing);
    return converge(network, error);
}

void events_free(struct network *network)
{
    for (uint32_t index = 0; network->event_links && index < network->spec->event_count; index++)
        free(network->event_links[index].ends);
    free(network->event_links);
    free(network->known_links);
}

static uint64_t next_event_ps(const struct network *network)
{
    const struct fabric_spec *spec = network->spec;

    return network->applied_events < spec->event_count ? spec->events[network->applied_events].at_ps
                                                       : NO_TIME_PS;
}

uint64_t events_next_change_ps(const struct network *network)
{
    uint64_t event_ps = next_event_ps(network), convergence_ps = next_convergence_ps(network);

    return event_ps < convergence_ps ? event_ps : convergence_ps;
}

uint64_t events_next_ps(const struct network *network)
{
    uint64_t change_ps = events_next_change_ps(network);
    uint64_t managers_ps = routing_next_ps(network->routing);

    return change_ps < managers_ps ? change_ps : managers_ps;
}

static void set_up(struct network *network, uint32_t index, bool up)
{
    if (network->topology->ends[index].up == up)
        return;
    network->topology->ends[index].up = up;
    station_follow_link(network, index);
}

/* A switch has its new speed with its next plan. */
static void set_speed(struct network *network, uint32_t index, uint16_t port, uint64_t speed_bps)
{
    struct link_end *end = &network->topology->ends[index];

    network->histories[index].busy_ps = network_busy_ps(network, index);
    network->outlets[index].busy_bytes = 0;
    network->outlets[index].wire = wire_make(speed_bps);
    end->speed_bps = speed_bps;
    if (end->node < network->host_count)
        nic_set_speed(network->stations[end->node].nic, port, speed_bps);
    else
        network->stations[end->node].needs_plan = true;
}

/* Of what comes in at this end. */
static void set_error_rate(struct network *network, uint32_t index, uint16_t port, uint64_t rate)
{
    const struct link_end *end = &network->topology->ends[index];

    if (end->node >= network->host_count) {
        pipeline_set_error_rate(network->switches[end->node], port, rate);
        return;
    }
    noise_set_rate(&network->histories[end->peer].noise, rate);
    outlet_review(network, end->peer);
}

static void change_end(struct network *network, const struct event_spec *event, uint32_t index)
{
    const struct link_end *end = &network->topology->ends[index];
    uint16_t port = (uint16_t)(index - network->topology->nodes[end->node].first_end);

    station_advance(network, end->node, network->now_ps);
    if (event->action == EVENT_SPEED)
        set_speed(network, index, port, link_speed_after(event, end));
    else if (event->action == EVENT_ERRORS)
        set_error_rate(network, index, port, event->error_rate);
    else
        set_up(network, index, event->action == EVENT_UP);
    outlet_review(network, index);
    station_set_wake(network, end->node);
}

/* Whether the node is to have new params. */
static bool take_need(struct network *network, uint32_t node, bool has_converged)
{
    bool needs_plan = network->stations[node].needs_plan;

    network->stations[node].needs_plan = false;
    return needs_plan || (has_converged && routing_has_changed(network->routing, node));
}

bool events_run(struct network *network, struct error *error)
{
    for (; next_event_ps(network) <= network->now_ps; network->applied_events++) {
        const struct event_spec *event = &network->spec->events[network->applied_events];
        const struct chosen_links *links = &network->event_links[network->applied_events];

        for (uint32_t link = 0; link < links->count; link++) {
            change_end(network, event, links->ends[link]);
            change_end(network, event, network->topology->ends[links->ends[link]].peer);
            if (event->action != EVENT_DOWN)
                review_link(network, links->ends[link]);
        }
    }

    bool converges = next_convergence_ps(network) <= network->now_ps ||
                     routing_next_ps(network->routing) <= network->now_ps;

    if (converges && !converge(network, error))
        return false;
    for (uint32_t node = network->host_count; node < network->topology->node_count; node++)
        if (take_need(network, node, converges) && !station_replan(network, node, error))
            return false;
    if (!runs_infiniband(network))
        return true;
    if (converges) {
        adapters_note_lids(network);
        groups_review(network);
    }
    for (uint32_t host = 0; host < network->host_count; host++)
        if (take_need(network, host, converges))
            adapter_configure(network, host);
    return true;
}

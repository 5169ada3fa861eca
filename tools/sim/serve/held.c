#include "tools/sim/serve/held.h"

#include <stdlib.h>

#include "tools/sim/fabric/infiniband/subnets.h"
#include "tools/sim/fabric/results_json.h"
#include "tools/sim/fabric/summary.h"

static bool sets_first_state(const struct event_spec *event)
{
    return !event->at_ps && event->action != EVENT_ERRORS;
}

static bool change_links(struct held_fabric *held, const struct event_spec *event, uint32_t *count,
                         struct error *error)
{
    struct topology *topology = held->simulation.topology;
    uint32_t *ends = topology_choose_links(topology, &event->links, held->spec->seed, count, error);

    if (!ends)
        return false;
    for (uint32_t index = 0; index < *count; index++) {
        struct link_end *end = &topology->ends[ends[index]], *peer = &topology->ends[end->peer];

        if (event->action == EVENT_SPEED)
            end->speed_bps = peer->speed_bps = link_speed_after(event, end);
        else
            end->up = peer->up = event->action == EVENT_UP;
    }
    free(ends);
    return true;
}

static bool start_links(struct held_fabric *held, struct error *error)
{
    const struct fabric_spec *spec = held->spec;
    uint32_t count;

    for (const struct event_spec *event = spec->events; event != spec->events + spec->event_count;
         event++) {
        if (sets_first_state(event) && !change_links(held, event, &count, error)) {
            error_prepend(error, "%s: [event %s]: ", event->place, event->name);
            return false;
        }
    }
    return routing_converge(held->simulation.routing, error);
}

/* Or every run would undo what the user has done to those links since. */
static bool keep_later_events(struct held_fabric *held, struct error *error)
{
    const struct fabric_spec *spec = held->spec;
    struct fabric_spec *later = &held->later_spec;

    *later = *spec;
    later->event_count = 0;
    later->events = calloc(spec->event_count + 1, sizeof(*later->events));
    for (uint32_t index = 0; later->events && index < spec->event_count; index++)
        if (!sets_first_state(&spec->events[index]))
            later->events[later->event_count++] = spec->events[index];
    return later->events || FAIL_NO_MEMORY(error);
}

bool held_open(struct held_fabric *held, struct fabric_spec *spec,
               const struct warning_sink *warnings, struct error *error)
{
    struct simulation *simulation = &held->simulation;

    *held = (struct held_fabric){.spec = spec};
    if (!simulation_lay_out(simulation, spec, warnings, error) || !keep_later_events(held, error) ||
        (spec->job_count && !simulation_prepare_run(simulation, error)))
        return false;
    held->subnets = routing_subnets(simulation->routing);
    /* A first run that starts at once is that of `fabric run`, to the byte. */
    held->is_prepared = spec->job_count && !spec->external_manager;
    return held->is_prepared || start_links(held, error);
}

static void forget_outcome(struct held_outcome *outcome)
{
    free(outcome->json.bytes);
    free(outcome->summary.bytes);
    *outcome = (struct held_outcome){0};
}

void held_close(struct held_fabric *held)
{
    forget_outcome(&held->outcome);
    simulation_close(&held->simulation);
    free(held->later_spec.events);
    if (held->spec)
        fabric_spec_free(held->spec);
}

static bool write_outcome(const struct simulation *simulation, struct held_outcome *outcome,
                          struct error *error)
{
    FILE *json = open_memstream(&outcome->json.bytes, &outcome->json.length);
    FILE *summary = open_memstream(&outcome->summary.bytes, &outcome->summary.length);
    bool is_written = json && summary && results_print_json(simulation, json, error);

    if (is_written)
        fabric_summary_print(simulation, summary);
    is_written &= json && fclose(json) == 0;
    is_written &= summary && fclose(summary) == 0;
    if (!is_written)
        forget_outcome(outcome);
    return is_written || FAIL_NO_MEMORY(error);
}

static void add_counters(struct held_fabric *held)
{
    const struct simulation *simulation = &held->simulation;

    for (uint32_t end = 0; held->subnets && end < simulation->topology->end_count; end++) {
        struct link_counters *sums =
            &subnets_port_at(held->subnets, simulation->topology, end)->counters;
        struct link_counters run = network_link_counters(simulation->network, end);

        run.link_downs = 0; /* the node counts these itself, in a run or not */
#define X(field, name) sums->field += run.field;
        LINK_COUNTERS(X)
#undef X
    }
}

void held_run(struct held_fabric *held)
{
    struct simulation *simulation = &held->simulation;
    struct error *verdict = &held->outcome.verdict;
    bool was_prepared = held->is_prepared;

    forget_outcome(&held->outcome);
    held->is_prepared = false;
    if (!was_prepared)
        simulation->spec = &held->later_spec;
    if ((!was_prepared && !simulation_prepare_run(simulation, verdict)) ||
        !simulation_run(simulation, verdict))
        return;
    add_counters(held);
    /* The run may have ended before the news of its last event had spread. */
    if (write_outcome(simulation, &held->outcome, verdict) &&
        routing_converge(simulation->routing, verdict) &&
        simulation_check_finished(simulation, verdict))
        verdict->status = STATUS_OK;
}

bool held_set_links(struct held_fabric *held, const char *links, bool up, uint32_t *count,
                    struct error *error)
{
    struct event_spec event = {.action = up ? EVENT_UP : EVENT_DOWN};

    return link_choice_parse(links, &event.links, error) &&
           change_links(held, &event, count, error) &&
           routing_converge(held->simulation.routing, error);
}

/* That is so if something is active, and no link that is short of it touches a node with one. */
static bool is_plane_up(const struct subnet *subnet)
{
    bool has_active_port = false;

    for (uint32_t index = 0; index < subnet_node_count(subnet); index++) {
        const struct managed_node *node = subnet_node(subnet, index);
        bool has_active = false, has_waiting = false;

        for (unsigned port = 1; port <= node->port_count; port++) {
            uint8_t state = node->ports[port].state;
            struct subnet_port far = subnet_far_end(subnet, (struct subnet_port){index, port});

            has_active |= state == LINK_ACTIVE;
            has_waiting |= state == LINK_INIT || state == LINK_ARMED;
            if (state == LINK_ACTIVE &&
                subnet_node(subnet, far.node)->ports[far.port].state != LINK_ACTIVE)
                return false;
        }
        if (has_active && has_waiting)
            return false;
        has_active_port |= has_active;
    }
    return has_active_port;
}

bool held_is_up(const struct held_fabric *held)
{
    for (uint32_t plane = 0; held->subnets && plane < held->spec->topology.planes; plane++)
        if (!is_plane_up(subnets_plane(held->subnets, plane)))
            return false;
    return true;
}

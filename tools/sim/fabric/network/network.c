/* Makes a network, answers questions about it, and frees it. */
#include <stdlib.h>

#include "pipeline/infiniband/holds.h"
#include "tools/sim/fabric/deadlock.h"
#include "tools/sim/fabric/deadlock_credit.h"
#include "tools/sim/fabric/network/adapters.h"
#include "tools/sim/fabric/network/connections.h"
#include "tools/sim/fabric/network/events.h"
#include "tools/sim/fabric/network/memory.h"
#include "tools/sim/fabric/network/stations.h"
#include "tools/sim/fabric/reduction/group.h"
#include "tools/sim/hugepages.h"

#define FIRST_INTERVAL_PS PS_PER_US
#define LEAST_HUGEPAGED_BYTES (16 * HUGEPAGE_BYTES)

void network_fail_for_memory(struct network *network)
{
    if (!network->has_failed && network->error)
        error_format(network->error, STATUS_SYSTEM,
                     "out of memory after %.1f us of virtual time, with %zu packets under way",
                     (double)network->now_ps / (double)PS_PER_US,
                     arena_packets_in_use(network->arena));
    network->has_failed = true;
}

bool network_grow(struct network *network, void *items, uint32_t *room, size_t item_bytes)
{
    void *old, *grown;

    memcpy(&old, items, sizeof(old));
    grown = *room < UINT32_MAX / 4 ? reallocarray(old, *room * 2 + 64, item_bytes) : NULL;
    if (!grown) {
        network_fail_for_memory(network);
        return false;
    }
    memcpy(items, &grown, sizeof(grown));
    *room = *room * 2 + 64;
    return true;
}

static void lay_links(struct network *network)
{
    const struct topology *topology = network->topology;
    uint64_t slot_ps = time_later(network->spec->nic.latency_ps, PS_PER_NS);

    for (uint32_t index = 0; index < topology->end_count; index++) {
        const struct link_end *end = &topology->ends[index];
        uint32_t peer_node = topology->ends[end->peer].node;

        network->outlets[index] = (struct outlet){
            .delay_ps = end->cable_mm * CABLE_PS_PER_MM,
            .peer_node = peer_node,
            .peer_port = (uint16_t)(end->peer - topology->nodes[peer_node].first_end),
            .mode = network->spec->mode,
            .wire = wire_make(end->speed_bps),
        };
        network->histories[index].noise.random = random_make(network->spec->seed, index);
        outlet_review(network, index);
        slot_ps = time_earlier(slot_ps, network->outlets[index].delay_ps);
    }
    network->calendar.slot_ps = slot_ps;
}

static bool allocate_arrays(struct network *network)
{
    const struct topology *topology = network->topology;

    network->arena = arena_create();
    network->stations = calloc(topology->node_count, sizeof(*network->stations));
    network->plans = calloc(topology->node_count, sizeof(struct plan *));
    network->switches = calloc(topology->node_count, sizeof(struct pipeline *));
    network->active_nodes = calloc(topology->node_count + 1, sizeof(*network->active_nodes));
    network->outlets = calloc(topology->end_count, sizeof(*network->outlets));
    network->histories = calloc(topology->end_count, sizeof(*network->histories));
    network->traffics = calloc(network->spec->job_count + 1, sizeof(*network->traffics));
    network->job_states = calloc(network->spec->job_count + 1, sizeof(*network->job_states));
    if (!runs_infiniband(network))
        network->finder = deadlock_finder_create(topology);
    else if (adapters_prepare(network))
        network->credit_finder = credit_finder_create(topology);
    return network->arena && network->stations && network->plans && network->switches &&
           network->active_nodes && network->outlets && network->histories && network->traffics &&
           network->job_states && (network->finder || network->credit_finder);
}

static bool build(struct network *network, uint64_t extra_bytes, struct error *error)
{
    if (!network_fits_memory(network, extra_bytes, error))
        return false;
    if (network->needed_bytes >= LEAST_HUGEPAGED_BYTES)
        hugepages_wish_for_heap(network->needed_bytes);
    if (!allocate_arrays(network))
        return FAIL_NO_MEMORY(error);
    lay_links(network);
    if (!events_prepare(network, error))
        return false;
    for (; network->station_count < network->topology->node_count; network->station_count++) {
        if (!station_create(network, network->station_count, error)) {
            station_destroy(network, network->station_count);
            return false;
        }
    }
    if (runs_infiniband(network)) {
        adapters_note_lids(network);
        for (uint32_t host = 0; host < network->host_count; host++)
            adapter_configure(network, host);
    }
    for (uint32_t end = 0; end < network->topology->end_count; end++)
        if (!network->topology->ends[end].up)
            station_follow_link(network, end);
    return true;
}

struct network *network_create(const struct fabric_spec *spec, struct topology *topology,
                               struct routing *routing, uint64_t extra_bytes, struct error *error)
{
    struct network *network = calloc(1, sizeof(*network));

    if (!network) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    network->spec = spec;
    network->topology = topology;
    network->routing = routing;
    network->host_count = topology->host_count;
    network->interval_ps = spec->interval_ps ? spec->interval_ps : FIRST_INTERVAL_PS;
    if (build(network, extra_bytes, error))
        return network;
    network_free(network);
    return NULL;
}

/* Frames go with the arena. */
static void free_post(void *context, const struct entry *entry)
{
    (void)context;
    if (entry->kind == ENTRY_POST)
        free(entry->subject);
}

void network_free(struct network *network)
{
    if (!network)
        return;
    for (uint32_t node = 0; node < network->station_count; node++)
        station_destroy(network, node);
    calendar_visit(&network->calendar, free_post, NULL);
    calendar_free(&network->calendar);
    connections_free(network);
    groups_free(network);
    events_free(network);
    for (uint32_t job = 0; network->traffics && job < network->spec->job_count; job++)
        free(network->traffics[job].series_bytes);
    deadlock_finder_free(network->finder);
    credit_finder_free(network->credit_finder);
    adapters_free(network);
    arena_destroy(network->arena);
    free(network->cycle);
    free(network->job_states);
    free(network->traffics);
    free(network->histories);
    free(network->outlets);
    free(network->active_nodes);
    free(network->switches);
    free(network->plans);
    free(network->stations);
    free(network->tasks.items);
    free(network->entries.items);
    free(network->notes.items);
    free(network);
}

enum mode network_mode(const struct network *network)
{
    return network->spec->mode;
}

void network_tap_link(struct network *network, uint32_t end, const struct network_tap *tap)
{
    uint32_t peer = network->topology->ends[end].peer;

    network->tap = *tap;
    network->outlets[end].is_tapped = network->outlets[peer].is_tapped = true;
    outlet_review(network, end);
    outlet_review(network, peer);
}

const struct traffic *network_traffic(const struct network *network, uint32_t job)
{
    return &network->traffics[job];
}

const struct routing *network_routing(const struct network *network)
{
    return network->routing;
}

uint64_t network_interval_ps(const struct network *network)
{
    return network->interval_ps;
}

struct nic_port_counters network_host_counters(const struct network *network, uint32_t host,
                                               unsigned plane)
{
    return nic_port_counters(network->stations[host].nic, plane);
}

struct link_counters network_link_counters(const struct network *network, uint32_t end)
{
    const struct link_end *link = &network->topology->ends[end];
    uint16_t port = (uint16_t)(end - network->topology->nodes[link->node].first_end);

    if (link->node >= network->host_count)
        return holds_link_counters(network->switches[link->node], port);

    /* A host never sees what the network has damaged on the way to it. */
    const struct outlet_history *inward = &network->histories[link->peer];
    struct link_counters counters = nic_link_counters(network->stations[link->node].nic, port);

    counters.symbol_errors += inward->struck_bits;
    counters.rcv_errors += inward->struck_frames;
    counters.local_physical_errors += inward->struck_frames;
    return counters;
}

uint16_t network_lid(const struct network *network, uint32_t node, unsigned plane)
{
    return network->books[plane].lid_of_address[node];
}

const struct pipeline *network_switch(const struct network *network, uint32_t node)
{
    return network->switches[node];
}

uint64_t network_busy_ps(const struct network *network, uint32_t end)
{
    const struct outlet *outlet = &network->outlets[end];

    return network->histories[end].busy_ps + (uint64_t)((unsigned __int128)outlet->busy_bytes * 8 *
                                                        PS_PER_S / outlet->wire.speed_bps);
}

#include "tools/sim/fabric/network/adapters.h"

#include <stdlib.h>

#include "control/subnet/node.h"
#include "tools/sim/fabric/network/stations.h"

uint64_t adapters_bytes(const struct topology *topology)
{
    return topology->plane_count *
           (sizeof(struct lid_book) + topology->node_count * sizeof(uint16_t) +
            topology->host_count * (sizeof(struct managed_node) + 2 * sizeof(struct managed_port)));
}

bool adapters_prepare(struct network *network)
{
    const struct topology *topology = network->topology;

    network->books = calloc(topology->plane_count, sizeof(*network->books));
    for (unsigned plane = 0; network->books && plane < topology->plane_count; plane++) {
        struct lid_book *book = &network->books[plane];

        book->lid_of_address = calloc(topology->node_count, sizeof(*book->lid_of_address));
        if (!book->lid_of_address)
            return false;
    }
    return network->books;
}

void adapters_free(struct network *network)
{
    for (unsigned plane = 0; network->books && plane < network->topology->plane_count; plane++)
        free(network->books[plane].lid_of_address);
    free(network->books);
}

static void note_lid(struct lid_book *book, uint32_t node, uint16_t lid)
{
    book->lid_of_address[node] = lid;
    if (lid && lid < FIRST_MULTICAST_LID)
        book->address_of_lid[lid] = node;
}

void adapters_note_lids(struct network *network)
{
    const struct topology *topology = network->topology;

    for (unsigned plane = 0; plane < topology->plane_count; plane++) {
        struct lid_book *book = &network->books[plane];

        for (uint32_t lid = 0; lid < FIRST_MULTICAST_LID; lid++)
            book->address_of_lid[lid] = NO_NIC_ADDRESS;
        for (uint32_t host = 0; host < topology->host_count; host++)
            note_lid(book, host, routing_adapter(network->routing, host, plane)->address.lid);
    }
    for (uint32_t node = topology->host_count; node < topology->node_count; node++)
        note_lid(&network->books[topology->nodes[node].plane], node,
                 plan_params(network->plans[node])->global.infiniband.lid);
}

void adapter_configure(struct network *network, uint32_t host)
{
    station_advance(network, host, network->now_ps);
    for (unsigned plane = 0; plane < network->topology->plane_count; plane++) {
        uint32_t end = network->topology->nodes[host].first_end + plane;
        struct link_params link = network->spec->link;

        node_write_link(routing_adapter(network->routing, host, plane), 1, &link);
        if (link_awaits_sweep(network, end))
            link.state = LINK_INIT;
        if (!link.error_rate)
            link.error_rate = network->histories[network->topology->ends[end].peer].noise.rate;
        nic_configure_link(network->stations[host].nic, plane, &link, &network->books[plane]);
    }
    station_set_wake(network, host);
}

static bool is_member(const struct managed_port *port, uint16_t partition)
{
    for (unsigned index = 0; index < MAX_PORT_PKEYS; index++)
        if ((port->pkeys[index] & PKEY_PARTITION_MASK) == partition)
            return true;
    return false;
}

bool adapter_check_job(const struct network *network, const struct job_spec *job, uint32_t host,
                       struct error *error)
{
    uint8_t signal_level = network->spec->nic.signal_dscp;
    uint8_t levels[] = {job->service_level,
                        signal_level == SIGNALS_WITH_DATA ? job->service_level : signal_level};

    for (unsigned plane = 0; plane < network->topology->plane_count; plane++) {
        const struct managed_port *port = &routing_adapter(network->routing, host, plane)->ports[1];

        if (port->state != LINK_ACTIVE)
            continue;
        if (!is_member(port, job->partition))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: [job %s]: host %u is no member of partition 0x%04x; add it to "
                        "full or limited there, or leave it out of the job",
                        job->place, job->name, host, job->partition);
        for (size_t index = 0; index < sizeof(levels); index++)
            if (port->lane_of_level[levels[index]] >= port->lane_count)
                return FAIL(error, STATUS_BAD_INPUT,
                            "%s: [job %s]: host %u could never send on %s = %u, which sl2vl "
                            "maps to VL %u; its data lanes end at VL %u",
                            job->place, job->name, host, index ? "signal_sl" : "sl", levels[index],
                            port->lane_of_level[levels[index]], port->lane_count - 1U);
    }
    return true;
}

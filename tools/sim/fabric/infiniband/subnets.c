#include "tools/sim/fabric/infiniband/subnets.h"

#include <stdlib.h>

#include "tools/sim/fabric/infiniband/site_subnet.h"
#include "tools/sim/fabric/link_ends.h"

/* After the vendor's number: the kind of node, its plane, and its own number, leaving one between.
 */
#define HOST_GUIDS ((uint64_t)SLUICE_VENDOR_ID << 40 | UINT64_C(1) << 32)
#define SWITCH_GUIDS ((uint64_t)SLUICE_VENDOR_ID << 40 | UINT64_C(2) << 32)
#define GUID_PLANE_SHIFT 24
#define GUID_NUMBER_SHIFT 4

struct subnets {
    uint32_t plane_count;
    struct subnet *planes[];
};

struct subnet *subnets_plane(const struct subnets *subnets, uint32_t plane)
{
    return subnets->planes[plane];
}

static struct subnet_port port_of(const struct topology *topology, uint32_t end)
{
    uint32_t node = topology->ends[end].node;
    unsigned number = node < topology->host_count ? 1 : topology->ends[end].number;

    return (struct subnet_port){subnet_node_of(topology, node), (uint8_t)number};
}

struct managed_node *subnets_node_at(const struct subnets *subnets, const struct topology *topology,
                                     uint32_t end)
{
    return subnet_node(subnets->planes[link_plane(topology, end)], port_of(topology, end).node);
}

struct managed_port *subnets_port_at(const struct subnets *subnets, const struct topology *topology,
                                     uint32_t end)
{
    return &subnets_node_at(subnets, topology, end)->ports[port_of(topology, end).port];
}

static uint64_t guid_of(uint64_t kind, uint64_t plane, uint64_t number)
{
    return kind | plane << GUID_PLANE_SHIFT | number << GUID_NUMBER_SHIFT;
}

static bool open_plane(struct subnet *subnet, const struct topology *topology, uint32_t plane,
                       const struct switch_params *(*params_of)(const void *context, uint32_t node),
                       const void *context, struct error *error)
{
    bool ok = true;

    for (uint32_t index = 0; ok && index < topology->plane_switch_count; index++) {
        uint32_t node = topology_switch(topology, plane, index);

        ok = node_open_switch(subnet_node(subnet, topology->host_count + index),
                              guid_of(SWITCH_GUIDS, plane, index), topology->nodes[node].name,
                              params_of(context, node), error);
    }
    for (uint32_t host = 0; ok && host < topology->host_count; host++) {
        uint32_t far_end = topology->ends[topology->nodes[host].first_end + plane].peer;
        uint32_t leaf = topology->ends[far_end].node;

        ok = node_open_adapter(
            subnet_node(subnet, host), guid_of(HOST_GUIDS, plane, host), topology->nodes[host].name,
            &params_of(context, leaf)->ports[far_end - topology->nodes[leaf].first_end], error);
    }
    return ok && (!topology->inventory ||
                  site_subnet_dress(subnet, topology,
                                    params_of(context, topology->host_count)->ports, error));
}

struct subnets *subnets_create(const struct topology *topology,
                               const struct switch_params *(*params_of)(const void *context,
                                                                        uint32_t node),
                               const void *context, struct error *error)
{
    uint32_t node_count = topology->inventory ? topology->inventory->member_count
                                              : topology->host_count + topology->plane_switch_count;
    struct subnets *subnets =
        calloc(1, sizeof(*subnets) + topology->plane_count * sizeof(struct subnet *));
    bool ok = subnets || FAIL_NO_MEMORY(error);

    if (ok && node_count >= FIRST_MULTICAST_LID)
        ok = FAIL(error, STATUS_BAD_INPUT,
                  "a plane has %u hosts and switches, but an InfiniBand subnet has LIDs for %u",
                  node_count, FIRST_MULTICAST_LID - 1);
    for (uint32_t plane = 0; ok && plane < topology->plane_count; plane++) {
        subnets->planes[subnets->plane_count++] = subnet_create(node_count, error);
        ok = subnets->planes[plane] &&
             open_plane(subnets->planes[plane], topology, plane, params_of, context, error);
    }
    for (uint32_t end = 0; ok && end < topology->end_count; end++)
        if (end < topology->ends[end].peer)
            ok = subnet_join(subnets->planes[link_plane(topology, end)], port_of(topology, end),
                             port_of(topology, topology->ends[end].peer), error);
    if (!ok) {
        subnets_free(subnets);
        return NULL;
    }
    subnets_follow_links(subnets, topology);
    return subnets;
}

void subnets_free(struct subnets *subnets)
{
    for (uint32_t plane = 0; subnets && plane < subnets->plane_count; plane++)
        subnet_free(subnets->planes[plane]);
    free(subnets);
}

void subnets_follow_links(struct subnets *subnets, const struct topology *topology)
{
    for (uint32_t index = 0; index < topology->end_count; index++) {
        const struct link_end *end = &topology->ends[index];

        if (index < end->peer)
            subnet_set_link(subnets->planes[link_plane(topology, index)], port_of(topology, index),
                            end->up, end->speed_bps);
    }
    for (uint32_t plane = 0; plane < subnets->plane_count; plane++)
        subnet_send_traps(subnets->planes[plane]);
}

/* An InfiniBand fabric as its managers see it: a subnet for each plane. One thread owns it. */
#pragma once

#include "control/subnet/subnet.h"
#include "tools/sim/fabric/topology.h"

struct subnets;

/*
 * The nodes start with the params that `params_of` gives for each switch, which are only read.
 * Every link is as the topology has it, and no manager has run. It keeps no pointer to either.
 */
struct subnets *subnets_create(const struct topology *topology,
                               const struct switch_params *(*params_of)(const void *context,
                                                                        uint32_t node),
                               const void *context, struct error *error);
void subnets_free(struct subnets *subnets);

struct subnet *subnets_plane(const struct subnets *subnets, uint32_t plane);

/* A subnet numbers its nodes as the topology does those of plane 0. Its ports count from 1. */
static inline uint32_t subnet_node_of(const struct topology *topology, uint32_t node)
{
    if (node < topology->host_count)
        return node;
    return node - topology->nodes[node].plane * topology->plane_switch_count;
}

/* The node and the port that stand for one of the topology's ends. */
struct managed_node *subnets_node_at(const struct subnets *subnets, const struct topology *topology,
                                     uint32_t end);
struct managed_port *subnets_port_at(const struct subnets *subnets, const struct topology *topology,
                                     uint32_t end);

/* Gives every cable the state and speed that it has in the topology, and sends the traps. */
void subnets_follow_links(struct subnets *subnets, const struct topology *topology);

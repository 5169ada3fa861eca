/* Where the end of a link is in its topology. */
#pragma once

#include "tools/sim/fabric/topology.h"

/* Its index among its node's ports. */
static inline uint16_t link_port(const struct topology *topology, uint32_t end)
{
    return (uint16_t)(end - topology->nodes[topology->ends[end].node].first_end);
}

/* The plane of a link is that of its switches. */
static inline unsigned link_plane(const struct topology *topology, uint32_t end)
{
    uint32_t node = topology->ends[end].node;

    return node < topology->host_count ? link_port(topology, end) : topology->nodes[node].plane;
}

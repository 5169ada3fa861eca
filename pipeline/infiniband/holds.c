#include "pipeline/infiniband/holds.h"

#include "pipeline/infiniband/infiniband.h"
#include "pipeline/infiniband/link.h"

uint16_t holds_starved_lanes(const struct pipeline *pipeline, uint16_t port)
{
    return pipeline->ports[port].link->starved;
}

const struct packet *holds_first_packet(const struct pipeline *pipeline, uint16_t port,
                                        unsigned lane)
{
    return pipeline->ports[port].link->lanes[lane].line.head;
}

struct link_counters holds_link_counters(const struct pipeline *pipeline, uint16_t port)
{
    struct link_snapshot copy;

    link_copy(&pipeline->ports[port], pipeline->now_ps, &copy);
    return copy.counters;
}

uint32_t holds_buffer_blocks(const struct pipeline *pipeline, uint16_t port, unsigned lane)
{
    return pipeline->ports[port].link->lanes[lane].credit.size_blocks;
}

uint64_t holds_lifetime_ps(const struct pipeline *pipeline, uint16_t port)
{
    return pipeline->ports[port].link->shortest_life_ps;
}
